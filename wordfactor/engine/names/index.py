"""The spellings by number: what to scan for, and whose each one was on a given day."""

import numpy as np
import pandas as pd

from wordfactor.engine.names.english.words import is_initials, needs_its_case
from wordfactor.engine.names.hits import FoundBy, Hits, Kind, Reason, TextBuffer
from wordfactor.engine.names.scan import Matches, Scanner, members
from wordfactor.engine.names.shapes import Shape
from wordfactor.engine.names.spellings import Spelling
from wordfactor.engine.text import FULL_WIDTH, HAN_BYTES

UNKNOWN = -1


class SpellingIndex:
    """Gives one number to the spellings that have the same text, whatever their case.

    Each number has one or more entries: an asset, a kind, and the days on which they held.

    Args:
        columns: Each field of every `Spelling`, the user's included.
        assets: The stock list's order of assets.
    """

    def __init__(self, columns: list[tuple], assets: pd.Index) -> None:
        self._texts, codes, starts, ends, kinds, ways = columns
        self._numbers: dict[FoundBy, dict[str, int]] = {way: {} for way in FoundBy}
        numbers, size = [], 0
        for text, way in zip(self._texts, ways, strict=True):
            number = self._numbers[way].setdefault(text.lower(), size)
            size += number == size
            numbers.append(number)
        self._number_of_each = numbers
        # A phrase to ignore has no asset. Any will do, since its hits are never returned.
        asset = assets.get_indexer(list(codes)).clip(min=0)
        self._kind_of_each = kind = np.fromiter(kinds, np.int64)
        # By number, with the most trusted kind first.
        order = np.lexsort((asset, -kind, np.array(numbers)))
        self._asset, self._kind = asset[order], kind[order]
        self._start, self._end = (np.fromiter(days, np.int64)[order] for days in (starts, ends))
        self._first_entry = np.append(0, np.bincount(numbers).cumsum())

    def __len__(self) -> int:
        return len(self._first_entry) - 1

    def number(self, text: str, found_by: FoundBy) -> int:
        """The number of a spelling, or `UNKNOWN`."""
        return self._numbers[found_by].get(text.lower(), UNKNOWN)

    def texts(self, *kinds: Kind) -> dict[int, str]:
        """The spellings of some kinds, by number."""
        chosen = np.flatnonzero(np.isin(self._kind_of_each, kinds)).tolist()
        return {self._number_of_each[each]: self._texts[each] for each in chosen}

    def found_by(self, way: FoundBy) -> list[str]:
        """The spellings that are found in one way."""
        return list(self._numbers[way])

    def scanner(self, spellings: list[Spelling], shapes: list[Shape]) -> tuple[Scanner, np.ndarray]:
        """A scanner, and what each of its literals stands for: a spelling, or a shape it opens.

        The shapes are numbered after the spellings. Those are given again, since the index keeps
        none, to spare memory.
        """
        cased: dict[str, int] = {}
        caseless: dict[str, int] = {}
        for number, spelling in zip(self._number_of_each, spellings, strict=True):
            if spelling.found_by == FoundBy.TEXT:
                forms, any_case = _literals(spelling)
                for form in forms:
                    (caseless if any_case else cased)[form] = number
        texts, numbers = [*cased, *caseless], [*cased.values(), *caseless.values()]
        in_any_case = [False] * len(cased) + [True] * len(caseless)
        for number, shape in enumerate(shapes, len(self)):
            texts += shape.openings
            # An opening such as 代码 joins the Chinese names, which spares a walk of its own.
            in_any_case += [not text[0].isascii() for text in shape.openings]
            numbers += [number] * len(shape.openings)
        return Scanner(texts, in_any_case), np.array(numbers)

    def hits(self, found: Matches, text: TextBuffer, rows: np.ndarray, days: np.ndarray) -> Hits:
        """One hit for each asset that bore a spelling on its day. Each has a row and a day."""
        occurrence, entry = members(self._first_entry, found.number)
        day = days[occurrence]
        in_force = (self._start[entry] <= day) & (day <= self._end[entry])
        occurrence, entry = occurrence[in_force], entry[in_force]
        hits = Hits(
            text,
            row=rows[occurrence],
            start=found.start[occurrence],
            end=found.end[occurrence],
            spelling=found.number[occurrence],
            asset=self._asset[entry],
            kind=self._kind[entry],
            reason=np.full(len(entry), Reason.NONE, np.int8),
        )
        return _most_trusted(hits)


def _most_trusted(hits: Hits) -> Hits:
    """Of the hits on one span, those of the kind that comes first, and each asset once."""
    new = hits.new_spans()
    best_kind = hits.kind[new][np.cumsum(new) - 1]
    same_asset_again = ~new & (hits.asset == np.roll(hits.asset, 1))
    return hits[(hits.kind == best_kind) & ~same_asset_again]


def _literals(spelling: Spelling) -> tuple[list[str], bool]:
    """The texts that find a spelling, and whether the scan may ignore their ASCII case."""
    text = spelling.text
    if not text.isascii():
        if len(text.encode()) >= HAN_BYTES * len(text):
            return [text], True
        # Latin letters are mixed in, as in TCL科技, and Chinese text may widen them.
        wide = [form.translate(FULL_WIDTH) for form in (text, text.upper(), text.lower())]
        return [text, *wide, text.upper()], True
    if spelling.kind >= Kind.SURE or not needs_its_case(text):
        return [text.lower()], True
    is_ticker = text == spelling.asset and spelling.kind < Kind.NAME
    forms = [text] if is_initials(text) or is_ticker else [text, text.upper(), text.capitalize()]
    return [form for form in forms if not form.islower()], False
