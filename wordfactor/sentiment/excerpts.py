"""The few words around each mention from which its event is judged.

Every mention gets an event, so this cuts bytes where `passages` parses clauses, which alone takes
twice as long as all of `event_of`. It keeps to numpy where it can, as polars calls cost more.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from wordfactor.engine.text import (
    back_to_character,
    buffers,
    text_spans,
)
from wordfactor.sentiment.passages import INTRODUCES, LEADS_WITHIN, LIST

# Between the names of a list, or a name and its code: separators, "Inc" and names that we lack.
_JOINS = rf"{LIST}|^(?:[ ,()（）&$#]|\.? [A-Z][A-Za-z.]*|\. ?[,(]| and | or )*$"
# What stands right before a name that opens a clause of its own.
_NEW_SUBJECT = r"(?:[，、；;]|[^ -~][0-9.%]*[ 　]|而|[a-z%], | (?:while|whereas|but|as) )$"
_SENTENCE_END = r"[。；！？\n]|[a-z0-9%)]{2}\.\"? [A-Z\"*]"
_LAST_SENTENCE_END = r"(?:[。；！？】\n]|\.\"? )[^。；！？】\n.]*$"
_HEADLINE_END = "[】。\n]"
# All sizes are in bytes.
_SEPARATOR = 3  # a gap between names that is this short holds no news: 、 or 和
_LONGEST_GAP = 90  # beyond it, two names have no bearing on each other
_GLANCE, _HEADLINE, _OPENING = 90, 210, 220
# Before and after a name, in English and in Chinese, whose formal sentences come late to the point.
_REACH = np.array([[60, 90], [132, 210]])
_BRIEF = 120
_SHORTEST_HEADLINE, _LONGEST_HEADLINE = 21, 160  # 【快讯】 is only a column's name
# Upper bounds of the classes of a mention's first place, its hits and its article's assets.
_PLACES, _HITS, _ASSETS = [60, 160, 400, 1200], [1, 2, 4], [1, 2, 4]
_SPARE_BYTE = pl.Series([" "])  # room for `_closed` to end the last span
_TITLE_PLACE = 8  # a byte of the title counts as this many of the text


class Role(IntEnum):
    """How much an article is about an asset."""

    TITLED = 0  # the headline names it, or the publisher tagged it
    LEADING = 1  # the text opens with it, and the headline names no asset
    PASSING = 2


class Zone(IntEnum):
    """Where words stand in relation to a mention. They weigh differently in each zone."""

    TITLE_AFTER = 0  # the first three are in the order of `Role`
    TITLE_OF_LEADING = 1
    TITLE_OF_PASSING = 2
    TITLE_BEFORE = 3
    TEXT_OF_TITLED = 4
    TEXT_AFTER = 5
    TEXT_BEFORE = 6
    OPENING = 7  # of an English text, for the companies that it is about


SETTINGS = (len(Role), len(_PLACES) + 1, len(_HITS) + 1, len(_ASSETS) + 1, 2, 2, 2)


class Pieces(NamedTuple):
    """Pieces of text, as `ngrams.stems` takes them."""

    data: np.ndarray
    offsets: np.ndarray


class Excerpts(NamedTuple):
    """What there is to weigh for some mentions, which are in order of article and asset.

    Attributes:
        pieces: The words. The names of one list share their pieces.
        zone: The `Zone` of each piece.
        reads: 4 x mentions: the pieces that each reads.
        setting: For each mention, its role, its first place, how often it is named and how many
            assets share its article, as a flat index into an array of the shape `SETTINGS`.
    """

    pieces: Pieces
    zone: np.ndarray
    reads: np.ndarray
    setting: np.ndarray


@dataclass
class Names:
    """Hits in order of article, with those in the headline first, and then in order of place.

    Attributes:
        article: The position among the articles that have hits.
        mention: The position among the mentions, which are in order of article and asset.
        in_title: Whether it is in the headline. A tag stands before that.
        start, end: Its bytes in the title or the text.
    """

    article: np.ndarray
    mention: np.ndarray
    in_title: np.ndarray
    start: np.ndarray
    end: np.ndarray

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(*(array.take(which) for array in vars(self).values()))


class _Fields(NamedTuple):
    """Titles or texts, each from its `low` to its `high` in `data`, which has a byte to spare."""

    data: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def followed_by(self, more: "_Fields") -> "_Fields":
        moved = (more.data, more.low + len(self.data), more.high + len(self.data))
        return _Fields(*map(np.concatenate, zip(self, moved, strict=True)))


def _gather(texts: pl.Series, rows: np.ndarray) -> _Fields:
    data, offsets = buffers(texts[rows].append(_SPARE_BYTE))
    return _Fields(data, offsets[:-2], offsets[1:-1])


class Mentions:
    """The mentions in a batch, in order of row and asset.

    Args:
        articles: `title` and `text`.
        hits: Each name's `row`, `asset`, `in_title`, and `start` and `end` in bytes.

    Attributes:
        hit: One row of `hits` for each mention.
        article: The position of each mention's article, among those that have hits.
        assets: How many assets each of those articles has.
        titled: Whether its headline names one of them.
        brief: Whether it does, and is so short that a glance takes in nearly all of it.
    """

    def __init__(self, articles: pl.DataFrame, hits: pl.DataFrame) -> None:
        row, start, end = (hits[name].to_numpy().astype(int) for name in ("row", "start", "end"))
        in_text = ~hits["in_title"].to_numpy() & (end > 0)
        asset = hits["asset"] if hits["asset"].dtype.is_integer() else hits["asset"].rank("dense")
        place = (in_text.astype(int) << 32) + start + (end > 0)  # tags come first
        order = np.argsort((row << 33) + place, kind="stable")
        names = Names(row, asset.to_numpy(), ~in_text, start, end)[order]
        opens = _changes(names.article)
        self._firsts = np.flatnonzero(opens)
        self._rows = names.article.take(self._firsts)
        names.article = np.cumsum(opens) - 1

        by_mention, opens = _group(names.article * (int(names.mention.max()) + 1) + names.mention)
        names.mention = np.empty(len(hits), int)
        names.mention[by_mention] = np.cumsum(opens) - 1
        first_hits = by_mention.compress(opens)
        self.hit, self.article = order.take(first_hits), names.article.take(first_hits)
        self.assets = np.bincount(self.article)

        self._names, self._texts = names, articles["text"]
        self._heads = _gather(articles["title"], self._rows)
        untitled = self._heads.low == self._heads.high
        if untitled.any():
            self._stand_in_for_titles(untitled)
        self.titled = names.in_title.take(self._firsts)
        self.brief = self.titled & (self._heads.high - self._heads.low <= _BRIEF)

    def glances(self) -> Pieces:
        """The opening of each article's headline, less the name if it starts with one."""
        (data, low, high), first = self._heads, self._names[self._firsts]
        starts = low + first.end * (first.in_title & (first.start <= _SEPARATOR))
        return _closed(data, starts, np.minimum(starts + _GLANCE, high))

    def excerpts(self, wanted: np.ndarray) -> Excerpts:
        """Cut out the words on each mention in the `wanted` articles, which is a mask with any."""
        names = self._names[np.flatnonzero(wanted.take(self._names.article))]
        by_mention, opens = _group(names.mention)
        opens = np.flatnonzero(opens)
        count, first = np.diff(opens, append=len(by_mention)), by_mention.take(opens)
        article, titled = names.article.take(first), names.in_title.take(first)
        place = names.start.take(first) * np.where(titled, _TITLE_PLACE, 1)
        leads = _changes(names.article).take(first) & (place < LEADS_WITHIN)
        role = np.where(titled, Role.TITLED, Role.PASSING - leads)
        measures = [(_PLACES, place), (_HITS, count), (_ASSETS, self.assets.take(article))]

        fields = self._heads.followed_by(_gather(self._texts, self._rows[wanted]))
        data = fields.data
        text_field = np.cumsum(wanted) + len(wanted) - 1
        field = np.where(names.in_title, names.article, text_field.take(names.article))
        list_of, spans = _find_lists(fields, field, names)

        number = list_of.take(first)
        listed = np.bincount(number).take(number) > 1
        low, last = fields.low.take(article), fields.high.take(article) - 1
        chinese = (data.take([low, (low + last) // 2, last]) > 127).any(axis=0)
        classes = [np.searchsorted(*measure) for measure in measures]
        setting = np.ravel_multi_index(
            [role, *classes, listed, self.titled.take(article), chinese], SETTINGS
        )

        # The mentions that one list introduces share their pieces. Those in a headline do not.
        _, reader, shared = np.unique(
            np.where(titled, -1 - first, number * len(Role) + role),
            return_index=True,
            return_inverse=True,
        )
        first, article, titled = first.take(reader), article.take(reader), titled.take(reader)
        # Its first hit in the text, or else its last in the headline.
        in_titles = np.bincount(names.mention, names.in_title).take(names.mention.take(first))
        steps = np.minimum(in_titles.astype(int), count.take(reader) - 1)
        in_text = by_mention.take(opens.take(reader) + steps)

        low, start, end, high = spans.take(list_of.take(first), axis=1)
        before, after = _REACH.take(chinese.take(reader), axis=1)
        low = back_to_character(data, np.maximum(low, start - before))
        low += _find(data, low, np.where(titled, low, start), _LAST_SENTENCE_END, 0)
        head_start = np.where(titled, end, fields.low.take(article))
        head_end = np.where(titled, high, fields.high.take(article))
        _, _, end, high = spans.take(list_of.take(in_text), axis=1)
        unnamed, text = names.in_title.take(in_text), text_field.take(article)
        end = np.where(unnamed, fields.low.take(text), end)  # then the text's opening stands in
        high = np.where(unnamed, fields.high.take(text), high)
        high = back_to_character(data, np.minimum(high, end + after))
        # Later sentences are still about a company in the headline, such as why its price moved.
        ending = _find(data, end, np.where(titled, end, high), _SENTENCE_END, _REACH.max())

        role, opening = role.take(reader), fields.low.take(text)
        # Those who are named in passing all read the same headline, which is cut out once.
        own_head = titled | _changes(article * len(Role) + role)
        # It says the most about an English headline. In Chinese it mostly repeats it.
        has_opening = (role != Role.PASSING) & ~chinese.take(reader)
        opening_end = np.minimum(opening + _OPENING, fields.high.take(text))
        parts: list[Any] = [
            (low, start, np.where(titled, Zone.TITLE_BEFORE, Zone.TEXT_BEFORE)),
            (
                end,
                np.minimum(high, end + ending),
                np.where(titled, Zone.TEXT_OF_TITLED, Zone.TEXT_AFTER),
            ),
            np.array([head_start, np.minimum(head_end, head_start + _HEADLINE), role])[:, own_head],
            ([0], [0], [Zone.OPENING]),  # an empty one, for those who read no opening
            np.array([opening, opening_end, np.full(len(text), Zone.OPENING)])[:, has_opening],
        ]
        starts, ends, zones = np.concatenate(parts, axis=1)
        each, heads = np.arange(len(reader)), 2 * len(reader) - 1 + np.cumsum(own_head)
        openings = heads[-1] + 1 + np.cumsum(has_opening) * has_opening
        reads = np.array([each, each + len(reader), heads, openings]).take(shared, axis=1)
        return Excerpts(_closed(data, starts, ends), zones, reads, setting)

    def _stand_in_for_titles(self, untitled: np.ndarray) -> None:
        """Take the first sentence of an untitled text for its title, with the hits in it.

        `headlines` and `title_offsets` would serve, but add a fifth to `event_of` on a flash wire.
        """
        data, low, high = _gather(self._texts, self._rows[untitled])
        high = back_to_character(data, np.minimum(high, low + _LONGEST_HEADLINE))
        least = back_to_character(data, np.minimum(high, low + _SHORTEST_HEADLINE))
        high = np.minimum(high, least + _find(data, least, high, _HEADLINE_END, _LONGEST_HEADLINE))
        data, low, high = self._heads.followed_by(_Fields(data, low, high))
        field = np.where(
            untitled, np.cumsum(untitled) + len(untitled) - 1, np.arange(len(untitled))
        )
        self._heads, names = _Fields(data, low[field], high[field]), self._names
        names.in_title |= names.end <= ((high - low)[field] * untitled).take(names.article)


def _find_lists(fields: _Fields, field: np.ndarray, names: Names) -> tuple[np.ndarray, np.ndarray]:
    """Find the lists in each title or text, and part their words where the subject changes.

    A list is a run of names with nothing but separators between them, or a lone name.

    Returns:
        The list of each name; and, as 4 x lists, where its words begin, where it starts and ends,
        and where its words stop.
    """
    low, high = fields.low.take(field), fields.high.take(field)
    start, end = low + names.start, low + names.end
    gap = start[1:] - end[:-1]
    near = (field[1:] == field[:-1]) & (gap < _LONGEST_GAP)
    # A tag's words are not those of a name that happens to come after it.
    near &= (names.end[:-1] > 0) | (names.end[1:] == 0)
    opens = np.concatenate([[True], ~near | (gap > _SEPARATOR), [True]])
    second = np.flatnonzero(near & (gap > _SEPARATOR)) + 1

    def gaps_match(second: np.ndarray, pattern: str) -> np.ndarray:
        gaps = pl.Series(text_spans(fields.data, end.take(second - 1), start.take(second)))
        return gaps.str.contains(pattern).to_numpy()

    listed = gaps_match(second, _JOINS)
    opens[second[listed]] = False
    second = second[~listed & (names.mention[second] != names.mention[second - 1])]
    second = second[gaps_match(second, _NEW_SUBJECT)]
    second = second[~gaps_match(second, INTRODUCES)]
    high[second - 1] = low[second] = start[second]
    edges = np.flatnonzero(opens)
    first, last = edges[:-1], edges[1:] - 1
    spans = np.stack([low.take(first), start.take(first), end.take(last), high.take(last)])
    return np.cumsum(opens[:-1]) - 1, spans


def _changes(values: np.ndarray) -> np.ndarray:
    """Which values differ from the one before."""
    return np.concatenate([[True], values[1:] != values[:-1]])


def _group(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of `keys`, and which of them open a run in that order."""
    order = np.argsort(keys, kind="stable")
    return order, _changes(keys.take(order))


def _find(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, pattern: str, otherwise: int
) -> np.ndarray:
    """How many bytes into each span a pattern first matches."""
    # A direct search varies by release: pyarrow 25 matches bytes, and polars 2.2 counts characters.
    before = pl.Series(text_spans(data, starts, ends)).str.replace(f"(?:{pattern})(?s:.*)", "")
    found = before.str.len_bytes().to_numpy().astype(int)
    return np.where(found == ends - starts, otherwise, found)


def _closed(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Pieces:
    """The spans end to end, each closed by a zero byte."""
    _, offsets, copied = text_spans(data, starts, ends + 1).buffers()
    bounds = np.frombuffer(offsets, np.int64)[: len(starts) + 1]
    closed = np.frombuffer(copied, np.uint8)[: bounds[-1]].copy()
    closed[bounds[1:] - 1] = 0
    return Pieces(closed, bounds)
