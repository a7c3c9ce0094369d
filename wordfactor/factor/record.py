"""What a news factor is computed from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.errors import InputError
from wordfactor.factor.headlines import with_events
from wordfactor.feed import Feed
from wordfactor.market import StockList
from wordfactor.market.stock_list import covered
from wordfactor.sentiment.events import EVENTS
from wordfactor.stats.grids import summable

# The order in which users see the columns of the mentions, after the date, time, asset and source.
_SHOWN = ("headline", "hits", "in_title", "tone", "count", "event", "assets", "starting_tone")


class Lesson(NamedTuple):
    """What `learn_tone` leaves beside the mentions, as JSON takes it. `Learning` describes each."""

    target: str
    refits: list[str]
    terms: dict[Any, list[Any]]
    after_selections: int  # how many calls of `select` came before it


@dataclass(frozen=True)
class Record:
    """All that is kept from the pass over the news. Any window and method follow from it.

    Attributes:
        stock_list: The assets that were looked for.
        feed: What the sources delivered. It does not follow from `mentions`.
        mentions: `day` and `asset` (positions in `days` and `assets`), `time`, `source`,
            `headline`, `hits`, `in_title`, `count`, `event` (a position in `EVENTS`), `assets`
            and, if ever signed, `tone`. Format 1 lacks `event` and `assets`: see `described`.
        members: For each call of `within`, the index's spells of `asset`, `start` and `end`.
        selections: For each call of `select`, its conditions in words.
        lesson: Only if the tone is learnt. The mentions then also have a `starting_tone`, and the
            `answer` on which each is scored, or NaN. That lies in its future, and is never shown.
    """

    stock_list: StockList
    feed: Feed
    mentions: pl.DataFrame
    members: tuple[pd.DataFrame, ...] = ()
    selections: tuple[str, ...] = ()
    lesson: Lesson | None = None

    @property
    def days(self) -> pd.DatetimeIndex:
        """The rows of every grid."""
        return self.feed.flow.index

    @property
    def assets(self) -> pd.Index:
        """The columns of every grid."""
        return self.stock_list.assets

    @cached_property
    def described(self) -> pl.DataFrame:
        """The mentions, with `event` and `assets` even if they were saved without."""
        if "event" in self.mentions.columns:
            return self.mentions
        return with_events(self.mentions, self.stock_list, str(self.feed.last_article.tz))

    def check_has_tone(self, purpose: str) -> None:
        """Raise `InputError` unless the mentions have a tone."""
        if "tone" not in self.mentions.columns:
            raise InputError(
                f"This factor has no tone, so it cannot {purpose}. Build it with signed=True "
                "(--signed), or call learn_tone (--learn-tone)."
            )

    def cells(self) -> np.ndarray:
        """The place of each mention in a flattened grid."""
        day, asset = self.mentions["day"].to_numpy(), self.mentions["asset"].to_numpy()
        return day.astype(np.int64) * len(self.assets) + asset

    def counts(self) -> np.ndarray:
        """Each day's count for each asset: in whole numbers, unless the weights are fractions."""
        totals = self.total("count")
        return totals if self.mentions["count"].dtype.is_float() else totals.astype(np.int64)

    @cached_property
    def listed_counts(self) -> np.ndarray:
        """Counts with NaN where the asset was unlisted or uncovered, to keep short windows out."""
        counts = self.total("count")
        counts[~self.stock_list.listed(self.days)] = np.nan
        if len(self.feed.uncovered):
            counts[self.uncovered()] = np.nan
        return counts

    def uncovered(self) -> np.ndarray:
        """Where a download by asset never reached, so that a count of 0 means nothing."""
        return covered(self.feed.uncovered, self.days, self.assets)

    def articles(self) -> np.ndarray:
        """The number of articles that mention each asset on each day."""
        return self._sum_by_cell(None)

    def total(self, column: str) -> np.ndarray:
        """The sum of a column of the mentions for each day and asset."""
        weights = self.mentions[column].to_numpy()
        if weights.dtype.kind == "f":
            weights = summable(weights)
        return self._sum_by_cell(weights)

    def readable(self, mentions: pl.DataFrame) -> pl.DataFrame:
        """Some of `described`, with dates, codes and events in place of positions."""
        mentions = mentions.with_columns(pl.Series("event", EVENTS).gather(mentions["event"]))
        return mentions.select(
            pl.Series("date", self.days.to_numpy()).gather(mentions["day"]),
            "time",
            pl.Series("asset", self.assets.tolist()).gather(mentions["asset"]),
            pl.col("source").cast(pl.String),
            *(name for name in _SHOWN if name in mentions.columns),
        )

    def _sum_by_cell(self, weights: np.ndarray | None) -> np.ndarray:
        height, width = len(self.days), len(self.assets)
        return np.bincount(self.cells(), weights, height * width).reshape(height, width)
