"""What the headlines can still tell once the text is gone, and which one to show for a value."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.names.matcher import matcher_for
from wordfactor.engine.text import batch_slices
from wordfactor.market import StockList
from wordfactor.sentiment.events import event_of
from wordfactor.threads import in_threads

# Small enough for all cores to have work, and for a batch's arrays to stay small.
_BATCH_BYTES = 1 << 20
# Stands for a text that names an asset well after its opening.
_LATE_IN_THE_TEXT = " " * 200 + "X"


class HeadlineHits(NamedTuple):
    """Some mentions' headlines, searched again. Each mention is an article with a title alone.

    Attributes:
        mentions: Rows of `Record.mentions`.
        articles: The `title` and empty `text` of each.
        hits: Every name in those titles, as `Matcher.hits` gives them.
        unnamed: A tag, in the same form, for each mention whose own asset has no such hit.
    """

    mentions: pl.DataFrame
    articles: pl.DataFrame
    hits: pl.DataFrame
    unnamed: pl.DataFrame

    def own(self, table: pl.DataFrame) -> pl.DataFrame:
        """The rows of a table by `row` and `asset` that are on the mention's own asset."""
        return table.filter(table["asset"] == self.mentions["asset"].gather(table["row"]))

    def tones(self, tags: pl.DataFrame) -> np.ndarray:
        """Each headline's built-in tone toward its asset, if it names it or `tags` has it; or 0."""
        from wordfactor.sentiment import tone_toward  # slow to import, and seldom needed

        scored = self.own(tone_toward(self.articles, pl.concat([self.hits, tags])))
        tones = np.zeros(len(self.mentions))
        tones[scored["row"].to_numpy()] = scored["tone"].to_numpy()
        return tones


class HeadlineSearch:
    """Searches the headlines of mentions for the names of a stock list."""

    def __init__(self, stock_list: StockList, zone: str) -> None:
        self._matcher = matcher_for(stock_list, zone)

    @staticmethod
    def batches(mentions: pl.DataFrame) -> list[pl.DataFrame]:
        """The mentions in consecutive parts, each of a size for one call of `read`."""
        sizes = mentions["headline"].str.len_bytes().to_numpy() + 1
        return [mentions[rows] for rows in batch_slices(sizes, _BATCH_BYTES)]

    def read(self, mentions: pl.DataFrame) -> HeadlineHits:
        """Search one batch."""
        time = pl.col("time").dt.convert_time_zone("UTC")
        articles = mentions.select(time, title="headline", text=pl.lit(""))
        hits = self._matcher.hits(articles)
        tags = mentions.with_row_index("row").select("row", "asset", in_title=False, start=0, end=0)
        tags = tags.cast(hits.schema).select(hits.columns)
        unnamed = tags.join(hits, on=["row", "asset"], how="anti", maintain_order="left")
        return HeadlineHits(mentions, articles, hits, unnamed)


def with_events(mentions: pl.DataFrame, stock_list: StockList, zone: str) -> pl.DataFrame:
    """Mentions that were saved without `event` and `assets`, with both told from the headlines."""
    mentions = mentions.with_columns(assets=pl.len().over("key").cast(pl.Int32))
    reader = HeadlineSearch(stock_list, zone)
    events = in_threads(lambda batch: _events(reader.read(batch)), reader.batches(mentions))
    return mentions.with_columns(event=pl.concat(events))


def _events(found: HeadlineHits) -> pl.Series:
    # A headline is about an asset that it does not name only if the article names no other.
    is_one_of_many = found.mentions["assets"].gather(found.unnamed["row"]).to_numpy() > 1
    end = np.where(is_one_of_many, len(_LATE_IN_THE_TEXT), 0)
    unnamed = found.unnamed.with_columns(start=np.maximum(end - 1, 0), end=end)
    hits = pl.concat([found.hits, unnamed], how="vertical_relaxed")
    events = event_of(found.articles.with_columns(text=pl.lit(_LATE_IN_THE_TEXT)), hits)
    return found.own(events)["event"].cast(pl.Categorical)


def best_mentions(mentions: pl.DataFrame, cells: np.ndarray, wanted: np.ndarray) -> pl.DataFrame:
    """The `event`, `headline` and `time` that are most about each of the `wanted` cells, or "".

    Args:
        mentions: As `News.described` has them.
        cells: A number for the day and asset of each mention.
        wanted: Such numbers.
    """
    asked, distinct = pd.factorize(wanted)
    is_wanted = np.isin(cells, distinct, kind="table")
    slots = pd.Index(distinct).get_indexer(cells[is_wanted])
    names = ("in_title", "assets", "hits", "time")
    mentions = mentions.select(*names, "event", "headline").filter(is_wanted)
    in_title, assets, hits, time = (mentions[name].to_physical().to_numpy() for name in names)
    event = mentions["event"]
    is_move, is_other = ((event == name).to_numpy() for name in ("price_move", "other"))
    merits = [~is_move & ~is_other, in_title, -assets, ~is_move, hits, -time]
    # Each merit in turn knocks out all but a cell's best, which spares sorting the mentions.
    left = np.arange(len(slots))
    for merit in merits:
        own, best = merit[left].astype(np.int64), np.full(len(distinct), np.iinfo(np.int64).min)
        np.maximum.at(best, slots[left], own)
        left = left[own == best[slots[left]]]
    found = mentions.select("event", "headline", "time")[left].with_columns(slot=slots[left])
    is_tied = np.bincount(slots[left])[slots[left]] > 1
    untied = found.filter(is_tied).sort("headline", "event").unique("slot", keep="first")
    found = pl.concat([found.filter(~is_tied), untied])
    found = pl.DataFrame({"slot": asked}).join(found, "slot", "left", maintain_order="left")
    return found.select(pl.col("event").cast(pl.String), "headline", "time").fill_null("")
