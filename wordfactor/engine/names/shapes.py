"""Mentions that are found by their shape and then looked up: codes, and names behind a marker.

The scan finds a shape's possible openings, and its pattern is tried only there. That takes far
fewer literals than one for each form of each asset.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from itertools import product, repeat
from string import ascii_letters
from typing import NamedTuple

import numpy as np

from wordfactor.engine.names.hits import FoundBy
from wordfactor.engine.names.scan import Matches
from wordfactor.engine.text import FULL_WIDTH, HAN_FIRST_BYTES
from wordfactor.market import is_a_share, normalize_code

# The patterns run over UTF-8 bytes.
_HAN = rf"(?:[\x{HAN_FIRST_BYTES[0]:x}-\x{HAN_FIRST_BYTES[-1]:x}][\x80-\xbf]{{2}})"
_FULL_WIDTH_DIGIT = r"(?:\xef\xbc[\x90-\x99])"
_HALF_A_CODE = 3
_BOARDS = "(?:00|20|30|40|42|43|60|68|83|87|88|90|92)"
_TICKER, _TICKER_AND_CLASS = r"[A-Z]{1,5}\b", r"[A-Z]{1,5}[.-][AB]\b"
_US_EXCHANGES = ("NYSE", "NASDAQ", "AMEX")
_EXCHANGE = rf"\b(?i:{'|'.join(_US_EXCHANGES)})(?: ?[A-Za-z]{{2,8}})? ?(?::|：) ?"


class Shape(NamedTuple):
    """A pattern, the texts with which its matches open, and how to read a spelling from a match.

    `after_code` is for openings that end in half a code: the characters that may follow the whole.
    Testing those first spares over half of the tries of all patterns, which hold the GIL.
    """

    pattern: str
    openings: Collection[str]
    read: Callable[[str], str]
    found_by: FoundBy = FoundBy.CODE
    after_code: str = ""


def _digits(text: str) -> str:
    return normalize_code(re.sub(r"\D", "", text))


def _after_exchange(text: str) -> str:
    return normalize_code(text.partition(":")[2])


def _reuters_code(text: str) -> str:
    """XOM for XOM.N. A small letter is the share class, as in BRKb.N."""
    return normalize_code(re.sub("([ab])$", r".\1", text.partition(".")[0]))


def _after_marker(text: str) -> str:
    return re.sub("^[A-Z]+", "", text)


class ShapeReader:
    """Tries the patterns of shapes where their openings were found.

    Args:
        shapes: The shapes, which go by their position here.
        look_up: Gives the number of a spelling, from its text and how it was found.
    """

    def __init__(self, shapes: list[Shape], look_up: Callable[[str, FoundBy], int]) -> None:
        self._patterns = [re.compile(shape.pattern.encode()) for shape in shapes]
        self._numbers = [cache(partial(_number, shape, look_up)) for shape in shapes]
        self._may_follow = np.zeros((len(shapes), 256), bool)
        for allowed, shape in zip(self._may_follow, shapes, strict=True):
            allowed[[each.encode()[0] for each in shape.after_code] or slice(None)] = True

    def read(
        self, data: np.ndarray, shapes: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> Matches:
        """The spellings that these shapes give at these openings. Some may be `UNKNOWN`."""
        likely = self._may_follow[shapes, data.take(ends + _HALF_A_CODE)]
        shapes, starts = shapes[likely], starts[likely]
        found: list[int] = []
        view = data.data
        for shape, (pattern, number) in enumerate(zip(self._patterns, self._numbers, strict=True)):
            tried = map(pattern.match, repeat(view), starts[shapes == shape].tolist())
            for match in filter(None, tried):
                found += number(match[0]), *match.span()
        return Matches(*np.array(found, np.int64).reshape(-1, 3).T)


def _number(shape: Shape, look_up: Callable[[str, FoundBy], int], matched: bytes) -> int:
    """The number of the spelling for a match, such as that of "600519.SH" for "（600519）"."""
    return look_up(shape.read(unicodedata.normalize("NFKC", matched.decode())), shape.found_by)


def shapes_for(assets: Collection[str], marked: Callable[[FoundBy], Iterable[str]]) -> list[Shape]:
    """The shapes that could name these assets. `marked` gives the spellings behind a marker."""
    shapes = []
    if digits := {asset[:3] for asset in assets if is_a_share(asset)}:
        shapes += _a_share_shapes(digits, marked)
    if others := [asset for asset in assets if not is_a_share(asset)]:
        shapes += _other_shapes(others)
    return shapes


def _a_share_shapes(digits: set[str], marked: Callable[[FoundBy], Iterable[str]]) -> list[Shape]:
    """`digits` are the first three of each code."""

    def behind(markers: list[str], size: int, found_by: FoundBy) -> Shape:
        openings = _joined(markers, {text[0] for text in marked(found_by)})
        return Shape(f"(?:{'|'.join(markers)}){_HAN}{{{size}}}", openings, _after_marker, found_by)

    exchanges = ["SH", "SZ", "BJ", "sh", "sz", "bj"]
    exchange = "|".join(exchanges)
    in_brackets = rf"(?:\(|（) ?{_BOARDS}[0-9]{{4}} ?(?:\)|）|,|，)"
    wide_digits = {text.translate(FULL_WIDTH) for text in digits}
    return [
        Shape(rf"[0-9]{{6}}\.(?:{exchange}|SS|XSHG|XSHE)", digits, normalize_code, after_code="."),
        Shape(
            f"(?:{exchange})[.:]?[0-9]{{6}}",
            _joined(exchanges, ["", *".:"], digits),
            normalize_code,
        ),
        Shape(in_brackets, _joined("(（", ["", " "], digits), _digits, after_code=" )）,，"),
        Shape(f"（{_FULL_WIDTH_DIGIT}{{6}}）", _joined("（", wide_digits), _digits),
        Shape("代码(?::|：|为|是)? ?[0-9]{6}", ["代码"], _digits),
        behind(["ST"], 2, FoundBy.ST_MARKER),
        behind(["N", "C"], 2, FoundBy.DEBUT_MARKER),
        behind(["XD", "XR", "DR"], 3, FoundBy.DIVIDEND_MARKER),
    ]


def _other_shapes(assets: list[str]) -> list[Shape]:
    cashtags = _joined("$", ascii_letters)
    exchanges = [
        form for name in _US_EXCHANGES for form in _joined(*zip(name, name.lower(), strict=True))
    ]
    # As Reuters writes them, up to the dot: XOM, and BRKb for BRK-B.
    tickers = [asset.replace("-A", "a").replace("-B", "b") for asset in assets if "." not in asset]
    dotted = [ticker + "." for ticker in tickers if len(ticker) > 1]
    letters = _joined([ticker for ticker in tickers if len(ticker) == 1], [".N", ".O", ".US"])
    in_hong_kong = [asset for asset in assets if asset.endswith(".HK")]
    numbers = _joined(["", "0"], in_hong_kong)
    # A ticker is tried with and without its class, since the list may have it either way.
    forms = _TICKER, _TICKER_AND_CLASS
    return [
        *(Shape(rf"\B\$(?i:{ticker})", cashtags, normalize_code) for ticker in forms),
        *(Shape(_EXCHANGE + ticker, exchanges, _after_exchange) for ticker in forms),
        Shape(r"\b[A-Z]{2,5}[ab]?\.(?:N|O|OQ|US)\b", dotted, _reuters_code),
        # One letter needs its bracket, or "U.N." would name a company.
        Shape(r"\b[A-Z]\.(?:N|O|OQ|US) ?(?:\)|>|）)", letters, _reuters_code),
        Shape(r"\b[0-9]{4,5}\.HK\b", numbers, normalize_code),
    ]


def _joined(*choices: Iterable[str]) -> list[str]:
    """Every text that takes one part from each of the choices in turn."""
    return list(map("".join, product(*choices)))
