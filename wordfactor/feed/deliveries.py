"""The facts about a feed: what each source delivered in each hour, and what downloads covered."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.coverage import read_coverage
from wordfactor.engine.days import NewsDays
from wordfactor.feed.hours import HOUR, Hours, silences
from wordfactor.market.clock import MARGIN, Clock

_DAY, _HOUR_MICROS = 24 * HOUR, 3_600_000_000
# News of under a day has no values yet, so the feed can start afresh after a gap this long.
_RESTART_GAP = 60 * _DAY
# A long gap outlasts any holiday, and the feed would have delivered this many articles in it.
_LONG_GAP, _ARTICLES_IN_GAP = 14 * _DAY, 100
# The news has resumed after a silence with more than this many articles. After a long gap they
# must also have this many dates, because any number of articles may share a default date.
_MOST_STRAYS, _DATES_TO_RESUME = 20, 3
# A default date may lie in the year 1, for which no calendar can be built.
_CALENDARS_BEGIN = np.datetime64("1900-02-01", "us")
_FIRST_AND_LAST = pl.min("first"), pl.max("last")


@dataclass(frozen=True)
class Deliveries:
    """All that the feed is judged from. Its moments are naive UTC, and its rows in no order.

    Attributes:
        counts: The `articles` of each `source` in the hour `until` a moment. Hours are counted
            back from the next cutoff, so that none lies in two days.
        hours: For each such hour, the `first` and the `last` article of any source.
        coverage: As `read_coverage` gives it.
    """

    counts: pl.DataFrame
    hours: pl.DataFrame
    coverage: pl.DataFrame

    @classmethod
    def of(
        cls, articles: pl.DataFrame, clock: Clock | None, news: Table | None = None, **reading: Any
    ) -> Self:
        """The deliveries of some articles.

        Args:
            articles: The `time` (as published, in UTC) and `source` of each, free of repeats.
            clock: Gives the cutoffs. Without one, days end at midnight.
            news: What the articles were read from, for the notes that downloads leave.
            **reading: The `columns`, `tz` and `dayfirst` with which to read that.
        """
        counts, hours = _by_hour(articles, clock)
        return cls(counts, hours, read_coverage(news, clock, articles, **reading))

    def extended(
        self,
        added: pl.DataFrame,
        removed: pl.DataFrame,
        clock: Clock,
        news: Table | None = None,
        **reading: Any,
    ) -> Self:
        """These deliveries with more articles. They are judged as if all had come at once.

        Args:
            added: The `time` and `source` of each further article.
            removed: Old articles that are in `added` again, at the same time from another source.
            clock: The clock of these deliveries.
            news: What `added` was read from.
            **reading: The `columns`, `tz` and `dayfirst` with which to read that.
        """
        counts, hours = _by_hour(added, clock)
        taken = _by_hour(removed, clock)[0].with_columns(-pl.col("articles"))
        counts = pl.concat([self.counts, counts, taken]).group_by("source", "until").sum()
        hours = pl.concat([self.hours, hours]).group_by("until").agg(_FIRST_AND_LAST)
        coverage = read_coverage(news, clock, added, self.coverage, **reading)
        return type(self)(counts.filter(pl.col("articles") > 0), hours, coverage)

    @property
    def latest(self) -> pd.Timestamp:
        """When the very last article was published, even if it is a stray."""
        return pd.Timestamp(self.hours["last"].max(), tz="UTC")

    def span(self, clock: Clock | None) -> tuple[np.datetime64, np.datetime64]:
        """The first and the last article that are no strays.

        Later news never moves the last one back, nor the first one once a day can have a value.
        """
        totals = self.counts.group_by("until").agg(pl.sum("articles"))
        table = self.hours.join(totals, "until").sort("until")
        first, last = table["first"].to_numpy(), table["last"].to_numpy()
        starts = np.append(0, np.flatnonzero(first[1:] - last[:-1] >= _RESTART_GAP) + 1)
        ends = np.append(starts[1:], len(table)) - 1
        lasting = starts[last[ends] - first[starts] >= _DAY]
        if not len(lasting):
            largest = np.add.reduceat(table["articles"].to_numpy(), starts).argmax()
            return first[starts[largest]], last[ends[largest]]
        return first[lasting[0]], _end_of_news(table[int(lasting[0]) :], clock)


def _by_hour(articles: pl.DataFrame, clock: Clock | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`Deliveries.counts` and `Deliveries.hours`."""
    time = articles["time"].cast(pl.Datetime("us")).to_numpy()
    cutoffs = time[:0]
    if clock is not None and len(time):
        start, end = np.maximum([time.min(), time.max()], _CALENDARS_BEGIN)
        margin = MARGIN.as_unit("us")  # In nanoseconds, the year 9999 would overflow.
        schedule = clock.schedule(start - margin, end + margin)
        cutoffs = NewsDays(schedule["cutoff"]).ends
    # Beyond the calendar, hours begin on the hour.
    past = np.append(cutoffs, np.datetime64(0, "us")).view(np.int64) % _HOUR_MICROS
    # Most exchanges keep to one minute past the hour, which spares finding each article's day.
    is_steady = len(set(past[:-1])) == 1 and time.max() < cutoffs[-1]
    past = past[0] if is_steady else past[np.searchsorted(cutoffs, time, "right")]
    until = ((time.view(np.int64) - past) // _HOUR_MICROS + 1) * _HOUR_MICROS + past
    table = pl.DataFrame({"until": until.view(time.dtype), "time": time})
    table = table.group_by(articles["source"].cast(pl.Categorical), "until").agg(
        articles=pl.len().cast(pl.Int64), first=pl.min("time"), last=pl.max("time")
    )
    return table.drop("first", "last"), table.group_by("until").agg(_FIRST_AND_LAST)


def _end_of_news(table: pl.DataFrame, clock: Clock | None) -> np.datetime64:
    """The last article by which the news had resumed after any long gap or silence.

    Each hour is judged from the hours up to it. A stray thus makes no day final, and true news
    that is taken for strays only delays its days until more follows.
    """
    until, articles, first, last = (
        table[name].to_numpy() for name in ("until", "articles", "first", "last")
    )
    gap = first - np.append(first[0], last[:-1])
    lived = np.minimum(gap, _LONG_GAP).cumsum() + (last - first).cumsum()
    due = (articles.cumsum() - articles) * (gap / lived.clip(_LONG_GAP))
    is_long = (gap >= _LONG_GAP) & (due >= _ARTICLES_IN_GAP)
    is_new_date = np.append(True, np.diff(first.astype("datetime64[D]")).astype(bool))
    resumed = _since(is_long, articles) > _MOST_STRAYS
    resumed &= _since(is_long, is_new_date) >= _DATES_TO_RESUME
    kept = np.flatnonzero(resumed)
    hours = Hours(first[0], until[kept[-1]], clock, until[0])
    counts = hours.count(until[: kept[-1] + 1], articles[: kept[-1] + 1])
    after_silence = _since(silences(counts, hours.usual(counts)), counts)
    return last[kept[after_silence[hours.position(until[kept])] > _MOST_STRAYS][-1]]


def _since(marks: np.ndarray, amounts: np.ndarray) -> np.ndarray:
    """The running total of the amounts from the latest mark on. It is infinite before any mark."""
    totals = amounts.cumsum()
    return totals - np.maximum.accumulate(np.where(marks, totals - amounts, -np.inf))
