"""The factor as an indicator on a user's own feed."""

from __future__ import annotations

import math
from typing import Any

import backtrader as bt
import pandas as pd

from wordfactor.factor import settle
from wordfactor.market import normalize_code
from wordfactor.trading.signals import LINES, Signals, check_at
from wordfactor.trading.stamps import asset_of, exchange_time, is_date, wall_time, zone_of

# In days: longer than any gap within a trading day, and shorter than the gap between daily bars.
_OVERNIGHT = 0.75


class MentionRatio(bt.Indicator):
    """The lines `ratio`, `count`, `rank` and `tone` on any daily or intraday feed.

    The asset is the feed's name unless `asset=` gives it. A bar holds the latest value that was
    known when it ended, or NaN if there is none. With `at="next_open"` it holds the value that
    will be known when a market order from `next()` fills. Stamps with no zone are exchange time.
    """

    lines: Any = LINES
    plotlines = {name: {"_plotskip": True} for name in LINES[1:]}  # noqa: RUF012

    def __init__(
        self,
        *,
        factor: Any,
        asset: str | None = None,
        at: str = "bar",
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        super().__init__()
        check_at(at)
        feed = self.data
        while not isinstance(feed, bt.AbstractDataBase):  # a line of the feed, or an indicator
            feed = feed._clock if hasattr(feed, "_clock") else feed.lines[0]._owner
        self.asset = asset_of(feed, ", or pass asset=") if asset is None else normalize_code(asset)
        self._feed, self._zone, self._at = feed, zone_of(feed), at
        settled = settle(factor, cutoff=cutoff, calendar=calendar)
        signals = Signals.of(settled, pd.Index([self.asset]), getattr(feed, "entry_at", "open"))
        self._timetable, self._exchange = signals.timetable, settled.clock.zone
        # The NaN at the end is row -1.
        self._columns = [[*grid[:, 0].astype(float).tolist(), math.nan] for grid in signals.grids]
        self._latest = self._earlier = (0, -math.inf)
        self._intraday = False

    def next(self) -> None:
        stamp = self._feed.datetime[0]
        # Backtrader calls again for the same bar when another feed ticks.
        if len(self) != self._latest[0]:
            self._earlier = self._latest
        self._latest = len(self), stamp
        row = self._row(stamp, self._earlier[1])
        for line, column in zip(self.lines, self._columns, strict=False):
            line[0] = column[row]

    def once(self, start: int, end: int) -> None:
        end = min(end, self.buflen())
        stamps = [*self._feed.datetime.array, -math.inf]
        rows = [self._row(stamps[bar], stamps[bar - 1]) for bar in range(start, end)]
        for line, column in zip(self.lines, self._columns, strict=False):
            for bar, row in enumerate(rows, start):
                line.array[bar] = column[row]

    def _row(self, stamp: float, previous: float) -> int:
        stated = wall_time(stamp, self._zone)
        end = exchange_time(stamp, self._zone, self._exchange)
        # Intraday feeds are often left at Backtrader's default timeframe, so the stamps decide too.
        self._intraday |= 0 < stamp - previous <= _OVERNIGHT
        if self._feed._timeframe >= bt.TimeFrame.Days and stamp - previous > _OVERNIGHT:
            # Some vendors give a daily bar the exchange's midnight, in UTC.
            dated = next(filter(is_date, (stated, end)), None)
            if dated and not self._intraday:
                return self._timetable.daily(self._at).get(dated.date(), -1)
            if self._timetable.is_after_hours(end):
                return self._timetable.daily(self._at).get(end.date(), -1)
        return self._timetable.intraday(end, self._at)

    def _plotlabel(self) -> list[str]:
        return [self.asset]
