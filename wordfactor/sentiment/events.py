"""The event of each mention: what an article says happened to that company.

A glance at the headline settles the plain cases, which are most. For the rest, a linear model
weighs the words around each name. See docs/events.md and training/events.py.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from wordfactor.engine.ngrams import Symbols, hash_ngrams, hash_slots, stems
from wordfactor.engine.text import batch_slices
from wordfactor.sentiment.excerpts import Excerpts, Mentions, Pieces

EVENTS = (
    "price_move", "earnings", "dividend", "buyback", "insider_buy", "insider_sell", "pledge",
    "financing", "deal", "contract", "product", "management", "legal", "distress", "rating",
    "clarification", "other",
)  # fmt: skip
EVENT = pl.Enum(EVENTS)
SLOT_BITS = 19
WEIGHT_STEP = 1 / 32  # the stored weights are whole multiples of this
HEAVIEST = 120  # such steps; 16 bits then hold the sum over the longest piece
PRICE_MOVE, OTHER = EVENTS.index("price_move"), EVENTS.index("other")
_WORTH_PREFETCHING = 30_000  # bytes
_PART_BYTES = 1 << 17  # Arrays of this size stay in the cache, which saves a tenth of the time.
_EXTRA_WORDS = 4  # added to each piece's length, so that a lone word is not trusted too much


class Weights(NamedTuple):
    """Whole numbers that speak for each event against "other", which the last axis leaves out.

    Attributes:
        slots: The n-grams that have a weight.
        words: Zones x those n-grams x events.
        settings: `Excerpts.setting` x events.
        glance_slots, glance_words: The same for the word pairs of a headline, in one zone.
        glance_bars: The score at which a glance settles each event.
    """

    slots: np.ndarray
    words: np.ndarray
    settings: np.ndarray
    glance_slots: np.ndarray
    glance_words: np.ndarray
    glance_bars: np.ndarray


def event_of(articles: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    """Say what each article reports about each asset that it names or is tagged with.

    Args:
        articles: `title` and `text`.
        hits: Each name's `row`, `asset`, `in_title`, and `start` and `end` in bytes.

    Returns:
        `row`, `asset` and `event`, once for each pair in `hits` and sorted by both. An event is
        one of `EVENTS`, and depends on its own article alone.

    Example:
        >>> articles = pl.DataFrame({"title": ["甲公司涨停，乙公司拟回购股份"], "text": ""})
        >>> names = {"row": 0, "asset": [0, 1], "in_title": True, "start": [0, 18], "end": [9, 27]}
        >>> event_of(articles, pl.DataFrame(names))["event"].to_list()
        ['price_move', 'buyback']
    """
    return _shipped_model().events(articles, hits)


def event_of_tags(articles: pl.DataFrame, tags: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """The event of each of a publisher's tags, judged where the article names that asset.

    Args:
        articles: `title` and `text`.
        tags: Hits with no place in the text.
        names: The hits of the same articles. Untagged ones show who else is in the story.

    Returns:
        `row`, `asset` and `event`, once for each pair in `tags` and sorted by both.
    """
    found = event_of(articles, placed_tags(tags, names))
    return found.join(tags, on=["row", "asset"], how="semi", maintain_order="left")


def placed_tags(tags: pl.DataFrame, names: pl.DataFrame) -> pl.DataFrame:
    """The `names` in the tagged articles, and the `tags` of the assets that those do not name."""
    names = names.select(tags.columns).cast(tags.schema).join(tags, on="row", how="semi")
    return pl.concat([names, tags.join(names, on=["row", "asset"], how="anti")])


def event_numbers(events: pl.Series, names: Sequence[str] = EVENTS) -> pl.Series:
    """The position of each event among `names`, or null for any other."""
    return events.cast(pl.Enum(names), strict=False).to_physical()


class EventModel:
    """Weights, laid out for quick look-up."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._words = _Table(weights.slots, weights.words)
        self._glance = _Table(weights.glance_slots, weights.glance_words)

    def events(self, articles: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
        """The `row`, `asset` and `event` of each mention, under these weights."""
        if hits.is_empty():
            return hits.select("row", "asset", event=pl.lit(None, EVENT))
        mentions = Mentions(articles, hits)
        by_article = self.glance(mentions)
        events, unsettled = by_article.take(mentions.article), by_article == OTHER
        if unsettled.any():
            events[events == OTHER] = self.scores(mentions.excerpts(unsettled)).argmax(axis=1)
        columns = [hits[name][mentions.hit] for name in ("row", "asset")]
        return pl.DataFrame([*columns, pl.Series("event", EVENTS, EVENT)[events]])

    def glance(self, mentions: Mentions) -> np.ndarray:
        """For each article, the event that its headline settles for all its assets, or "other"."""
        scores = self._glance.scores(mentions.glances(), None)
        article, event = np.divmod(np.flatnonzero(scores > self._weights.glance_bars), OTHER)
        clear = np.bincount(article).take(article) == 1
        clear &= may_settle(mentions.assets.take(article), mentions.brief.take(article), event)
        events = np.full(len(scores), OTHER)
        events[article[clear]] = event[clear]
        return events

    def scores(self, excerpts: Excerpts) -> np.ndarray:
        """Mentions x events: the highest wins."""
        by_piece = self._words.scores(excerpts.pieces, excerpts.zone)
        words = by_piece.take(excerpts.reads, axis=0).sum(axis=0)
        total = words + self._weights.settings.take(excerpts.setting, axis=0)
        scores = np.zeros((len(words), len(EVENTS)), np.float32)
        scores[:, :OTHER] = np.where(words > 0, total, -1)  # no event rests on the setting alone
        return scores


def may_settle(assets: np.ndarray, brief: np.ndarray, event: np.ndarray) -> np.ndarray:
    """Whether a headline can speak for all the `assets` of its article.

    It can for a list of movers, and for its one company if it is `brief`. But if it reports only
    that company's move, the text may give the cause.
    """
    return np.where(event == PRICE_MOVE, assets > 1, (assets == 1) & brief)


def read_pieces(pieces: Pieces) -> tuple[Symbols, list[np.ndarray]]:
    """The words of the pieces, and the slots of the word and of the pair that start at each."""
    text = stems(*pieces)
    return text, [hash_slots(hashes, SLOT_BITS) for hashes in hash_ngrams(text, 2)]


def damping(text: Symbols) -> np.ndarray:
    """What one n-gram of each piece counts for. As under an L2 norm, it falls with length."""
    return 1 / np.sqrt(text.lengths + _EXTRA_WORDS, dtype=np.float32)


class _Table:
    """The weights of some n-grams, in each zone."""

    def __init__(self, slots: np.ndarray, words: np.ndarray) -> None:
        self._numbers = np.zeros(1 << SLOT_BITS, np.uint16)  # 0 for an n-gram with no weight
        self._numbers[slots] = np.arange(1, len(slots) + 1)
        self._zone_size = len(slots) + 1
        # With no weight below 0, four 16-bit sums can run side by side in each 64-bit word. numpy
        # adds those four times as fast.
        raised = np.pad(words.astype(np.int16), [(0, 0), (1, 0), (0, 0)]) + HEAVIEST
        self._words = raised.reshape(-1, OTHER).view(np.uint64)

    def scores(self, pieces: Pieces, zone: np.ndarray | None) -> np.ndarray:
        """Pieces x events: from words and pairs in each `zone`, or with none from pairs alone."""
        data, offsets = pieces
        if len(data) > _WORTH_PREFETCHING:
            self._numbers.max()  # Read in order, it reaches the cache far sooner than at random.
        scores = np.empty((len(offsets) - 1, OTHER), np.float32)
        for part in batch_slices(np.diff(offsets), _PART_BYTES):
            bounds = offsets[part.start : part.stop + 1]
            text, ngrams = read_pieces(Pieces(data[bounds[0] : bounds[-1]], bounds - bounds[0]))
            totals = self._totals(text, ngrams, None if zone is None else zone[part])
            np.multiply(totals, damping(text)[:, None], out=scores[part])
        return scores

    def _totals(
        self, text: Symbols, ngrams: list[np.ndarray], zone: np.ndarray | None
    ) -> np.ndarray:
        """Pieces x events. Whole numbers, so that no order of adding can change them."""
        ngrams = ngrams[1:] if zone is None else ngrams
        numbers = [self._numbers.take(slots) for slots in ngrams]
        if zone is not None:
            zone_starts = np.repeat(zone * self._zone_size, text.lengths)
            numbers = [zone_starts + number for number in numbers]
        by_word = self._words.take(numbers[0], axis=0)
        for number in numbers[1:]:
            by_word += self._words.take(number, axis=0)
        # As quick as `reduceat`, which would stall other threads. Overflow cancels in a difference.
        running = by_word.cumsum(axis=0, out=by_word).take(text.ends - 1, axis=0)
        sums = np.diff(running, axis=0, prepend=np.uint64(0)).view(np.uint16)
        return (sums - (HEAVIEST * len(ngrams) * text.lengths).astype(np.uint16)[:, None]).view(
            np.int16
        )


@cache
def _shipped_model() -> EventModel:
    with np.load(Path(__file__).with_name("events.npz")) as archive:
        return EventModel(Weights(**archive))
