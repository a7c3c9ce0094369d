"""Find the companies that a batch of articles names. Each article is judged on its own text.

The checks that hold in any language are here: overlaps, ignored phrases and codes that add nothing.
"""

import gc
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.names.chinese.judge import ChineseJudge
from wordfactor.engine.names.english.judge import EnglishJudge
from wordfactor.engine.names.hits import Hits, Kind, Reason, TextBuffer, matches
from wordfactor.engine.names.index import UNKNOWN, SpellingIndex
from wordfactor.engine.names.scan import Matches
from wordfactor.engine.names.shapes import ShapeReader, shapes_for
from wordfactor.engine.names.spellings import as_table, list_spellings, users_spellings
from wordfactor.engine.text import has_han, is_alphanumeric
from wordfactor.errors import InputError
from wordfactor.market import StockList

_SHOWN_BYTES = 60
_MAX_NAME = 500
_LONGEST_BYTES = 2**16  # more than any spelling has

# Room for " Inc (" between a name and its code.
_CODE_GAP_BYTES = 16
_OPENS_BRACKET = r"^[^\n]*[(（<]"
# Hits with these reasons do mean the company, whether or not they count.
_MEANS_THE_COMPANY = [Reason.NONE, Reason.QUOTED_AS_A_SOURCE, Reason.ACTING_FOR_A_CLIENT]
# What precedes the six digits of an index or a fund, whose codes overlap with stocks'.
_INDEX_OR_FUND = r"(指数?|ETF|LOF|基金|混合|债券|货币|联接|[0-9]{2}0|50)[A-C]? ?[(（]?(基金|指数)?$"
_INDEX_OR_FUND_BYTES = 18
_LAST_ASCII = 127


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Compiling makes many objects and no cycles. Looking for some costs 0.4 s on 20,000 names."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Matcher:
    """The spellings of a stock list, compiled once for any number of batches.

    Args:
        stocks: A table from `read_stocks`.
        aliases: Further spellings, by asset.
        ignore: Phrases that name nothing.
        zone: The exchange's time zone, in which names begin and end.

    Attributes:
        assets: The stock list's order of assets, in which hits give their positions.
    """

    @_collector_paused()
    def __init__(
        self,
        stocks: pd.DataFrame,
        aliases: Mapping[str, Iterable[str]] | None = None,
        ignore: Iterable[str] | None = None,
        *,
        zone: str,
    ) -> None:
        self.assets = StockList(stocks).assets
        self.zone = zone
        listed = list_spellings(stocks)
        spellings = listed + users_spellings(listed, aliases or {}, ignore or [])
        columns = list(zip(*spellings, strict=True))  # kept rows would keep the collector busy
        self._listed_columns = [column[: len(listed)] for column in columns]
        _check_lengths(columns[0])
        self._index = index = SpellingIndex(columns, self.assets)
        shapes = shapes_for(self.assets.tolist(), index.found_by)
        self._shapes = ShapeReader(shapes, index.number)
        self._scanner, self._meanings = index.scanner(spellings, shapes)
        self._judges = _judges(index, self.assets)

    @cached_property
    def spellings(self) -> pl.DataFrame:
        """What `spellings(stocks)` gives, without working them out again."""
        return as_table(zip(*self._listed_columns, strict=True))

    def hits(self, batch: pl.DataFrame, *, explain: bool = False) -> pl.DataFrame:
        """The hits that count in a batch of articles.

        Args:
            batch: `time` (UTC), `title` and `text`.
            explain: Add the rejected hits, and the columns before, match, after and reason.

        Returns:
            A row for each hit: row, asset (position in `assets`), in_title, and start and end
            (byte offsets in the title or the text).
        """
        text = TextBuffer(batch)
        found = self._occurrences(text)
        rows = text.rows(found.start)
        hits = self._index.hits(found, text, rows, self._days(batch["time"], rows))
        _reject_overlapped(hits)
        _reject_ignored(hits)
        if not explain:
            hits = hits[hits.reason == Reason.NONE]
        _reject_other_codes(hits)
        for judge in self._judges:
            judge.judge(hits)
        _reject_codes_after_names(hits)
        if not explain:
            return _places(hits[hits.counting()])
        hits = hits[hits.kind != Kind.IGNORE]
        return _places(hits).hstack(_explanations(hits))

    def _days(self, times: pl.Series, rows: np.ndarray) -> np.ndarray:
        """The exchange's date at each of the sorted rows, counted from 1970."""
        is_new = np.diff(rows, prepend=-1) > 0  # a change of zone is slow, so each is done once
        dates = times[rows[is_new]].dt.convert_time_zone(self.zone).dt.date()
        return dates.to_physical().to_numpy().take(is_new.cumsum() - 1)

    def _occurrences(self, text: TextBuffer) -> Matches:
        """The spellings in a batch, in order of their start and then with the longest first."""
        literal, start, end = self._scanner.scan(text.data)
        meaning = self._meanings.take(literal)
        is_shape = np.flatnonzero(meaning >= len(self._index))
        shapes = meaning[is_shape] - len(self._index)
        shaped = self._shapes.read(text.data, shapes, start[is_shape], end[is_shape])
        meaning[is_shape] = UNKNOWN
        spelling, start, end = map(np.append, (meaning, start, end), shaped)
        kept = np.flatnonzero((spelling != UNKNOWN) & ~_inside_a_word(text, end))
        start, end = start.take(kept), end.take(kept)
        order = np.argsort(start * _LONGEST_BYTES - (end - start), kind="stable")
        return Matches(spelling.take(kept.take(order)), start.take(order), end.take(order))


def matcher_for(
    stock_list: StockList,
    zone: str,
    aliases: Mapping[str, list[str]] | None = None,
    ignore: list[str] | None = None,
) -> Matcher:
    """A `Matcher`, compiled once for a worker's batches, or a morning's factor and its topics."""
    return compiled(stock_list, zone, json.dumps([aliases or {}, ignore or []]))


@lru_cache(maxsize=2)
def compiled(stock_list: StockList, zone: str, aliases_and_ignore: str) -> Matcher:
    """The cache behind `matcher_for`."""
    return Matcher(stock_list.table, *json.loads(aliases_and_ignore), zone=zone)


def _check_lengths(texts: Iterable[str]) -> None:
    longest = max(texts, key=len)
    if len(longest) > _MAX_NAME:
        raise InputError(
            f"The name or phrase {longest[:30]!r}... is over the limit of {_MAX_NAME} "
            "characters. Check that its column holds names."
        )


def _judges(index: SpellingIndex, assets: pd.Index) -> list[ChineseJudge | EnglishJudge]:
    """A judge for each language among the spellings that may mean something else."""
    names = index.texts(Kind.NAME, Kind.NICKNAME, Kind.SHORT, Kind.HINT)
    chinese = {number: text for number, text in names.items() if has_han(text)}
    english = {number: text for number, text in names.items() if number not in chinese}
    judges: list[ChineseJudge | EnglishJudge] = []
    if chinese:
        judges.append(ChineseJudge(chinese, set(index.texts(Kind.SHORT)), len(index)))
    if english:
        judges.append(EnglishJudge(english, assets.tolist(), len(index)))
    return judges


def _inside_a_word(text: TextBuffer, positions: np.ndarray) -> np.ndarray:
    """Which positions have a Latin letter or a digit on both sides."""
    return is_alphanumeric(text.data.take(positions)) & is_alphanumeric(
        text.data.take(positions - 1)
    )


def _places(hits: Hits) -> pl.DataFrame:
    title_start, title_end = hits.text.title_start[hits.row], hits.text.title_end[hits.row]
    in_title = (hits.start >= title_start) & (hits.end <= title_end)
    origin = np.where(in_title, title_start, hits.text.text_start[hits.row])
    return pl.DataFrame(
        {
            "row": hits.row,
            "asset": hits.asset,
            "in_title": in_title,
            "start": hits.start - origin,
            "end": hits.end - origin,
        }
    )


def _explanations(hits: Hits) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "before": hits.before(_SHOWN_BYTES).str.strip_chars_start(),
            "match": hits.written(),
            "after": hits.after(_SHOWN_BYTES),
            "reason": pl.Series([str(reason) for reason in Reason]).gather(hits.reason),
        }
    )


def _reject_overlapped(hits: Hits) -> None:
    """Where spans overlap, the longer wins, and then the earlier."""
    new = hits.new_spans()
    start, end = hits.start[new], hits.end[new]
    lost = end <= _furthest_ends(end)[:-1]  # wholly inside an earlier span
    outer = np.flatnonzero(~lost)
    crossing = np.flatnonzero(start[outer[1:]] < end[outer[:-1]])
    for left, right in zip(outer[crossing], outer[crossing + 1], strict=True):
        if not lost[left]:
            left_is_shorter = end[left] - start[left] < end[right] - start[right]
            lost[left if left_is_shorter else right] = True
    span_of_hit = np.cumsum(new) - 1
    hits.reason[lost[span_of_hit]] = Reason.PART_OF_A_LONGER_NAME


def _reject_ignored(hits: Hits) -> None:
    """Nothing counts inside a phrase that the user ignores."""
    is_phrase = hits.kind == Kind.IGNORE
    if is_phrase.any():
        phrases_begun = np.searchsorted(hits.start[is_phrase], hits.start, side="right")
        inside = hits.end <= _furthest_ends(hits.end[is_phrase])[phrases_begun]
        hits.reason[inside] = Reason.IGNORED_PHRASE


def _reject_other_codes(hits: Hits) -> None:
    """Six digits with no exchange may be the code of an index or a fund."""
    first_byte = hits.text.data[hits.start]
    # Such a code opens with "(", "（" or "代码". Every other opens with a letter, a digit or "$".
    no_exchange = (first_byte == ord("(")) | (first_byte > _LAST_ASCII)
    bare = np.flatnonzero((hits.kind == Kind.CODE) & no_exchange)
    other = matches(hits[bare].before(_INDEX_OR_FUND_BYTES), _INDEX_OR_FUND)
    hits.reason[bare[other]] = Reason.NOT_A_STOCK_CODE


def _reject_codes_after_names(hits: Hits) -> None:
    """A name with its code in brackets is one occurrence, which counts only if the name does."""
    meant = np.flatnonzero(np.isin(hits.reason, _MEANS_THE_COMPANY))
    name, code = meant[:-1], meant[1:]
    follows = (hits.kind[code] == Kind.CODE) & (hits.kind[name] != Kind.CODE)
    name, code = name[follows], code[follows]
    same = (hits.asset[name] == hits.asset[code]) & (hits.row[name] == hits.row[code])
    near = same & (hits.start[code] - hits.end[name] <= _CODE_GAP_BYTES)
    name, code = name[near], code[near]
    in_brackets = matches(hits.text.between(hits.end[name], hits.end[code]), _OPENS_BRACKET)
    hits.reason[code[in_brackets]] = Reason.CODE_OF_THE_NAME_BEFORE_IT


def _furthest_ends(ends: np.ndarray) -> np.ndarray:
    """How far the first n spans reach, for each n from 0 to all of them."""
    return np.append(0, np.maximum.accumulate(ends))
