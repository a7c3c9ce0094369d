"""The factor as an indicator on a user's own feed."""

from __future__ import annotations

import math
from datetime import datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

import backtrader as bt
import pandas as pd

from wordfactor.factor import FactorLike, as_factor
from wordfactor.market import normalize_code
from wordfactor.trading.backtrader.feeds import asset_of
from wordfactor.trading.backtrader.internals import (
    IndicatorBase,
    feed_under,
    first_day_of_bar,
    has_long_bars,
    is_intraday,
    stamp_to_time,
    zone_of,
)
from wordfactor.trading.signals import LINES, Signals, check_at

# In days: longer than any gap within a trading day, and shorter than the gap between daily bars.
_OVERNIGHT = 0.75
# The stamp of the bar before the first.
_NEVER = -math.inf


class MentionRatio(IndicatorBase):
    """The lines `ratio`, `count`, `rank` and `tone` on any daily or intraday feed.

    A bar holds the latest value that was known when it ended, or NaN if there is none. Stamps
    with no zone are exchange time. On bars of several days, `count` covers the whole bar. As with
    any indicator, the feed is the first argument.

    Args:
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
        asset: The feed's asset. By default it is the feed's name.
        at: "bar" for the value known when a bar ends, or "next_open" for the one traded next.
        cutoff: When a plain table's values were known; by default at the close.
        calendar: A plain table's calendar, such as "XSHG". By default it follows the codes.

    Example:
        >>> import backtrader as bt
        >>> import pandas as pd
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> factor = pd.DataFrame({"KO": [1.0, 4.0]}, days)
        >>> class Watch(bt.Strategy):
        ...     def __init__(self):
        ...         self.news = MentionRatio(self.data, factor=factor)
        ...
        ...     def next(self):
        ...         print(self.data.datetime.date(), self.news.ratio[0])
        >>> cerebro = bt.Cerebro()
        >>> bars = pd.DataFrame({"close": 60.0}, days)
        >>> _ = cerebro.adddata(bt.feeds.PandasData(dataname=bars), name="KO")
        >>> _ = cerebro.addstrategy(Watch)
        >>> _ = cerebro.run()
        2024-03-04 1.0
        2024-03-05 4.0
    """

    lines: Any = LINES
    plotlines = {name: {"_plotskip": True} for name in LINES if name != "ratio"}  # noqa: RUF012

    def __init__(
        self,
        *,
        factor: FactorLike,
        asset: str | None = None,
        at: str = "bar",
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        super().__init__()
        check_at(at)
        feed = feed_under(self.data)
        self._source, self._zone, self._at = feed, zone_of(feed), at
        factor = as_factor(factor, cutoff=cutoff, calendar=calendar)
        if asset is None:
            asset = asset_of(feed, factor.assets, factor.stock_list, ", or pass asset=")
        self.asset = normalize_code(asset)
        signals = Signals.of(factor, pd.Index([self.asset]), getattr(feed, "entry_at", "open"))
        self._signals, self._has_long_bars = signals, has_long_bars(feed)
        self._timetable = signals.timetable
        # A stamp that states no zone is exchange time already.
        self._exchange_zone = None if self._zone is None else ZoneInfo(factor.clock.zone)
        # Each line's value by row. NO_ROW, which is -1, finds the NaN at the end.
        self._values = [
            [*grid.ravel().astype(float).tolist(), math.nan] for grid in signals.grids.values()
        ]
        self._bars_seen, self._stamp, self._previous_stamp = 0, _NEVER, _NEVER
        self._has_intraday_stamps = False

    def next(self) -> None:
        """Set the current bar's values. Backtrader calls this when it runs bar by bar."""
        # It calls again for the same bar when another feed ticks.
        if len(self) != self._bars_seen:
            self._bars_seen, self._previous_stamp = len(self), self._stamp
        self._stamp = self._source.datetime[0]
        row = self._row(self._stamp, self._previous_stamp)
        for line, values in zip(self.lines, self._values, strict=False):
            line[0] = values[row]
        if self._has_long_bars:
            self.lines.count[0] = self._count_over_bar(self._stamp, self._previous_stamp)

    def once(self, start: int, end: int) -> None:
        """Set the bars from `start` up to `end`. Backtrader calls this when it runs in batch."""
        stamps = self._source.datetime.array
        for bar in range(start, min(end, self.buflen())):
            stamp, previous_stamp = stamps[bar], stamps[bar - 1] if bar else _NEVER
            row = self._row(stamp, previous_stamp)
            for line, values in zip(self.lines, self._values, strict=False):
                line.array[bar] = values[row]
            if self._has_long_bars:
                self.lines.count.array[bar] = self._count_over_bar(stamp, previous_stamp)

    def _count_over_bar(self, stamp: float, previous_stamp: float) -> float:
        """The count over the days of a long bar, as far as it is known at the bar's end."""
        last = stamp_to_time(stamp, self._zone).date()
        previous = stamp_to_time(previous_stamp, self._zone).date() if previous_stamp > 0 else None
        first = first_day_of_bar(self._source, last, previous)
        if self._row(stamp, previous_stamp) != self._timetable.daily_row(last, self._at):
            last -= timedelta(1)  # a replayed bar, in the course of a day
        return self._signals.count_over(first, last, self._at)

    def _row(self, stamp: float, previous_stamp: float) -> int:
        """The factor's row for the bar at `stamp`, which may be a day's bar or a shorter one."""
        end = bt.num2date(stamp, tz=self._exchange_zone)
        gap = stamp - previous_stamp
        # Intraday feeds are often left at Backtrader's default timeframe, so the stamps decide too.
        if 0 < gap <= _OVERNIGHT:
            self._has_intraday_stamps = True
        if gap > _OVERNIGHT and not is_intraday(self._source):
            if not self._has_intraday_stamps:
                # Some vendors give a daily bar the exchange's midnight, in UTC.
                for reading in (stamp_to_time(stamp, self._zone), end):
                    if _is_date(reading):
                        return self._timetable.daily_row(reading.date(), self._at)
            if self._timetable.is_after_hours(end):
                return self._timetable.daily_row(end.date(), self._at)
        return self._timetable.intraday_row(end, self._at)


def _is_date(moment: datetime) -> bool:
    """Whether a time is one of the two that Backtrader gives a bare date: its start or its end."""
    return moment.time() == time(0) or moment.time() >= time(23, 59, 59)
