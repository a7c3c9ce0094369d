"""What the judges work on: a batch of articles, the hits in it, and why some do not count."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
import polars as pl

from wordfactor.engine.names.scan import PADDING
from wordfactor.engine.text import back_to_character, buffers, text_spans, title_offsets


class Kind(IntEnum):
    """How far a spelling can be trusted on its own, from least to most.

    The judges question the kinds below `SURE`. Where one text has several kinds, the highest holds.
    """

    HINT = 0  # part of a name that could be anyone's, such as Levi or German
    SHORT = 1  # a distinctive part of a name, such as 茅台 or Verizon
    NICKNAME = 2  # a short form from a shipped table, such as 工行 or Disney
    NAME = 3  # a listed name
    SURE = 4  # a full legal name, or a name with a market marker
    CODE = 5
    ALIAS = 6  # the user's own
    IGNORE = 7  # a phrase that the user says names nothing


class FoundBy(IntEnum):
    """How a spelling is found: by searching for its text, or by looking up what a shape matched."""

    TEXT = 0
    CODE = 1  # 600519.SH, for any way of writing that code
    ST_MARKER = 2  # 康美, for ST康美
    DEBUT_MARKER = 3  # 云岭, for N云岭 and C云岭
    DIVIDEND_MARKER = 4  # 贵州茅, for XD贵州茅


class Reason(IntEnum):
    """Why a hit does not count."""

    NONE = 0
    IGNORED_PHRASE = 1
    PART_OF_A_LONGER_NAME = 2
    EVERYDAY_WORD_OR_PLACE = 3
    QUOTED_AS_A_SOURCE = 4
    CODE_OF_THE_NAME_BEFORE_IT = 5
    NOT_A_STOCK_CODE = 6
    ACTING_FOR_A_CLIENT = 7

    def __str__(self) -> str:
        return "" if self is Reason.NONE else self.name.lower().replace("_", " ")


class TextBuffer:
    """Each article's `title` and `text` end to end, each followed by a line break.

    A title that the text repeats is left out, so that its words are found once.

    Attributes:
        data: The bytes, in UTF-8, and then the scan's `PADDING`. All positions count in these.
        bounds: Where each article starts, and then where the last one ends.
        text_start: Where each article's text starts.
        title_start, title_end: Where each title stands, which may be inside the text.
    """

    def __init__(self, articles: pl.DataFrame) -> None:
        offsets = title_offsets(articles)
        repeated = offsets >= 0
        self.data, self.bounds = _lay_out(articles, repeated)
        starts = self.bounds[:-1]
        title_size = articles["title"].str.len_bytes().to_numpy().astype(np.int64)
        self.text_start = starts + np.where(repeated, 0, title_size) + len("\n")
        self.title_start = np.where(repeated, self.text_start + offsets, starts)
        self.title_end = self.title_start + title_size

    def rows(self, positions: np.ndarray) -> np.ndarray:
        """The article in which each position lies."""
        return np.searchsorted(self.bounds, positions, side="right") - 1

    def between(self, starts: np.ndarray, ends: np.ndarray) -> pl.Series:
        """The text of each span, copied out by Arrow."""
        return pl.Series(text_spans(self.data, starts, ends))

    def before(self, rows: np.ndarray, starts: np.ndarray, size: int) -> pl.Series:
        """About `size` bytes of the same article that lead up to each position."""
        first = np.maximum(starts - size, self.bounds[rows])
        return self.between(back_to_character(self.data, first), starts)

    def after(self, rows: np.ndarray, ends: np.ndarray, size: int) -> pl.Series:
        """About `size` bytes of the same article that follow each position."""
        last = np.minimum(ends + size, self.bounds[rows + 1] - len("\n"))
        return self.between(ends, back_to_character(self.data, last))


def _lay_out(articles: pl.DataFrame, skip_title: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bytes of all articles, and the bounds between them.

    The pieces are put in order by indexing, which moves only pointers, so that the bytes are
    copied once.
    """
    count, own = len(articles), np.flatnonzero(~skip_title)
    # All that stands between two texts is one piece.
    titles = ("\n" + articles["title"][own]) + "\n"
    pieces = pl.concat([articles["text"], titles, pl.Series(["\n\n", "\n" + PADDING])]).rechunk()
    order = np.full(2 * count + 1, len(pieces) - 2, np.uint32)
    order[1::2] = np.arange(count)
    order[2 * own] = count + np.arange(len(own))
    order[-1] = len(pieces) - 1
    data, offsets = buffers(pieces[order])  # `gather` takes six times as long
    return data[1:], offsets[::2].copy()


@dataclass
class Hits:
    """Parallel arrays with one entry per hit, in the order of the text.

    Attributes:
        text: The batch in which they were found.
        row: The article.
        start, end: Positions in `text`.
        spelling: The spelling's number in the `SpellingIndex`.
        asset: The position in the stock list's order.
        kind: A `Kind`.
        reason: A `Reason`. The checks and the judges write to it.
    """

    text: TextBuffer
    row: np.ndarray
    start: np.ndarray
    end: np.ndarray
    spelling: np.ndarray
    asset: np.ndarray
    kind: np.ndarray
    reason: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Self:
        if which.dtype == bool:  # positions are quicker to apply seven times
            which = np.flatnonzero(which)
        arrays = self.row, self.start, self.end, self.spelling, self.asset, self.kind, self.reason
        return type(self)(self.text, *(array[which] for array in arrays))

    def __len__(self) -> int:
        return len(self.row)

    def counting(self) -> np.ndarray:
        """Which hits name an asset and have not been rejected so far."""
        return (self.reason == Reason.NONE) & (self.kind != Kind.IGNORE)

    def question(self, asked: np.ndarray, check: Callable[[Self, np.ndarray], np.ndarray]) -> None:
        """Put a check to the `asked` hits that still count and are of a kind open to doubt.

        The check gets all the hits and the positions of those, and returns a reason for each.
        """
        which = np.flatnonzero(asked & (self.reason == Reason.NONE) & (self.kind < Kind.SURE))
        if len(which):
            self.reason[which] = check(self, which)

    def new_spans(self) -> np.ndarray:
        """Which hits have another span than the one before. Share classes have the same."""
        return (np.diff(self.start, prepend=-1) != 0) | (np.diff(self.end, prepend=-1) != 0)

    def written(self) -> pl.Series:
        """Each hit as the article has it."""
        return self.text.between(self.start, self.end)

    def before(self, size: int) -> pl.Series:
        """About `size` bytes of the article that lead up to each hit."""
        return self.text.before(self.row, self.start, size)

    def after(self, size: int) -> pl.Series:
        """About `size` bytes of the article that follow each hit."""
        return self.text.after(self.row, self.end, size)

    def mentions(self) -> np.ndarray:
        """A number that is equal for the hits of one asset in one article."""
        return self.row * (self.asset.max(initial=0) + 1) + self.asset

    def beside(self, marked: np.ndarray, which: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Whether the article of each hit (of `which`) holds a `marked` hit of the same asset."""
        mentions = self.mentions()
        asked, known = mentions[which], np.sort(mentions[marked])
        return np.searchsorted(known, asked, side="right") > np.searchsorted(known, asked)


def matches(texts: pl.Series, pattern: str) -> np.ndarray:
    """Which texts hold a match of a regular expression."""
    # ASCII word boundaries keep the regex engine on its fast path.
    return texts.str.contains(pattern.replace(r"\b", r"(?-u:\b)")).to_numpy()


def matches_among(texts: pl.Series, pattern: str, among: np.ndarray) -> np.ndarray:
    """`matches` for a slow pattern, tried only on the texts that a quick test has picked."""
    found = np.zeros(len(texts), bool)
    if len(which := np.flatnonzero(among)):
        found[which] = matches(texts[which], pattern)
    return found


def first_reason(*rules: tuple[np.ndarray, Reason]) -> np.ndarray:
    """For each hit, the reason of the first rule that applies to it, or else `Reason.NONE`."""
    applies, reasons = zip(*rules, strict=True)
    return np.select(applies, reasons, default=Reason.NONE)
