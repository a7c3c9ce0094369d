"""Which assets the news ties to each other, and to themes, as it was known at each cutoff.

Nothing here computes in polars, which hangs in the processes that `optstrategy` forks.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.errors import InputError, StaleNewsError
from wordfactor.factor.news import News
from wordfactor.language import _, day_text

# A link lasts this many trading days, the day itself among them.
LINK_DAYS = 120
# An article that names more assets is a list, and says nothing of any two.
_MOST_ASSETS = 10


class Links(NamedTuple):
    """Parallel arrays: the position of an asset, that of its peer or group, and a weight."""

    asset: np.ndarray
    other: np.ndarray
    weight: np.ndarray


class Peers:
    """The pairs of assets that share articles."""

    def __init__(self, news: News) -> None:
        names = ("key", "day", "asset", "assets", "count")
        key, day, asset, named, count = (news.described[name].to_numpy() for name in names)
        rows = np.flatnonzero((named > 1) & (named <= _MOST_ASSETS) & (count > 0))
        rows = rows[np.argsort(key[rows])]
        key, day, asset, size = key[rows], day[rows].astype(np.int64), asset[rows], len(news.assets)
        pairs = []
        for apart in range(1, _MOST_ASSETS):
            first = np.flatnonzero(key[apart:] == key[:-apart])
            for one, other in ((first, first + apart), (first + apart, first)):
                pairs.append((day[one] * size + asset[one]) * size + asset[other])
        cells, articles = np.unique(np.concatenate(pairs), return_counts=True)
        self._day = cells // size**2
        self._links = Links(cells // size % size, cells % size, articles.astype(float))

    def on(self, row: int) -> Links:
        """The articles that each pair shared. A pair stands once for each day that it did."""
        recent = recent_rows(self._day, row)
        return Links(*(column[recent] for column in self._links))


@dataclass(frozen=True, eq=False)
class ThemeRecord:
    """All that is kept of the themes in some news.

    Attributes:
        news: The assets' mentions.
        themes: The themes' mentions, on the same feed. Each theme stands where an asset would.
        is_known: Days x themes: whether the term was a theme by that day's cutoff.
        ties: The `day`, `asset`, `theme` (positions) and `headline` of each day on which the news
            tied an asset to a theme, in order of those three.
    """

    news: News
    themes: News
    is_known: np.ndarray
    ties: pl.DataFrame

    def on(self, row: int) -> Links:
        """Each member's weight: its days tied to the theme, times their share of its days in news.

        The first favours a lasting tie, and the second a stock that is known for little else.
        """
        day, pair, assets, themes = self._pairs
        days = np.bincount(pair[recent_rows(day, row)], minlength=len(assets))
        kept = np.flatnonzero((days > 0) & self.is_known[row].take(themes))
        in_news = self._days_in_news[row + 1] - self._days_in_news[max(row + 1 - LINK_DAYS, 0)]
        kept = kept[self._listed[row].take(assets[kept])]
        return Links(assets[kept], themes[kept], days[kept] ** 2 / in_news.take(assets[kept]))

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, ...]:
        """The day of each tie and the number of its pair; and the asset and theme of each pair."""
        day, asset, theme = (self.ties[name].to_numpy() for name in ("day", "asset", "theme"))
        size = max(len(self.themes.assets), 1)
        pairs, pair = np.unique(asset.astype(np.int64) * size + theme, return_inverse=True)
        return day, pair, pairs // size, pairs % size

    @cached_property
    def _days_in_news(self) -> np.ndarray:
        """On how many days each asset was mentioned before each row."""
        return np.pad(self.news.counts() > 0, ((1, 0), (0, 0))).cumsum(axis=0, dtype=np.int32)

    @cached_property
    def _listed(self) -> np.ndarray:
        return self.news.stock_list.listed(self.news.days)


def recent_rows(days: np.ndarray, row: int) -> slice:
    """The part of some ascending day numbers whose links still hold on the day `row`."""
    return slice(*days.searchsorted([row + 1 - LINK_DAYS, row + 1]))


def row_as_of(news: News, as_of: Any) -> int:
    """The day to show at `as_of`. It holds no article from after that moment.

    A bare date is that day's cutoff. Any other moment gets the day that `Factor.latest` trades,
    and None stands for the end of the news.
    """
    clock, last_article = news.clock, news.feed.last_article
    moment = clock.moment(last_article if as_of is None else as_of)
    if as_of is not None and moment == moment.normalize():
        day = moment.tz_localize(None)
    else:
        day = clock.days_to_trade(moment)[1]
        if moment < min(clock.period(day)[1], last_article):
            day -= pd.Timedelta(days=1)
    if day < news.days[0]:
        raise InputError(
            _(
                "There is no news before {time:%Y-%m-%d %H:%M}. Choose a day from {day} on, "
                "or add earlier news."
            ).format(time=moment, day=day_text(news.days[0]))
        )
    if len(clock.trading_days(news.days[-1], max(day, news.days[-1]))) > 1:
        raise StaleNewsError(
            _(
                "The news is stale: it ends at {time:%Y-%m-%d %H:%M}, before {day}. Update "
                "the news, or ask for an earlier day with as_of= (--as-of)."
            ).format(time=last_article, day=day_text(day))
        )
    return int(news.days.searchsorted(day, "right")) - 1
