"""A factor's values as a strategy meets them: which row a bar holds, and which is traded on a day.

`Clock` decides both. Its answers are tabulated here, since Backtrader asks bar by bar.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.errors import InputError, check_choice
from wordfactor.factor import Factor
from wordfactor.market.clock import MARGIN, Clock

Entry = Literal["open", "close"]
# The row where the factor has no value. It is also what pandas' `get_indexer` gives for a miss.
NO_ROW = -1
# The factor's lines on a feed or an indicator, in the order of `Signal`'s fields.
LINES = ("ratio", "count", "rank", "tone")


class Signal(NamedTuple):
    """One asset's value on one day.

    Attributes:
        asset: The asset's code.
        ratio: The factor's value, whatever its method.
        count: The count behind the value. NaN if the factor is a plain table.
        rank: The value's percentile among that day's values, from 0 to 1.
        tone: The tone of the day's mentions, as in `Factor.tone`. NaN for a plain table.
    """

    asset: str
    ratio: float
    count: float  # type: ignore[assignment]
    rank: float
    tone: float


def best_first(signal: Signal) -> tuple[float, float, str]:
    """A sort key: by value, then by count, then by code."""
    count = 0.0 if math.isnan(signal.count) else signal.count
    return -signal.ratio, -count, signal.asset


def check_at(at: str) -> None:
    """Refuse an unknown value of the option `at`, which `NewsFeed` describes."""
    check_choice("at", at, ["bar", "next_open"])


@dataclass(frozen=True)
class Timetable:
    """The row of a factor that applies at a time, or `NO_ROW`. Times are naive exchange time.

    Attributes:
        clock: The factor's calendar and cutoff.
        days: The day of each of the factor's rows.
        entry_at: The price at which values are traded.
    """

    clock: Clock
    days: tuple[date, ...]
    entry_at: Entry

    @cached_property
    def traded_rows(self) -> dict[date, int]:
        """The row that is traded on each day. Of two that reach the same day, the later."""
        entries = self.clock.entry_days(pd.DatetimeIndex(self.days), self.entry_at)
        return {day.date(): row for row, day in enumerate(entries) if day is not pd.NaT}

    def daily_row(self, day: date, at: str) -> int:
        """The row that the daily bar of `day` holds."""
        rows = self._known_at_bar if at == "bar" else self._traded_next
        return rows.get(day, NO_ROW)

    def daily_rows(self, first: date, last: date, at: str) -> list[int]:
        """The rows that the daily bars from `first` to `last` hold, each once."""
        days = self._schedule.loc[pd.Timestamp(first) : pd.Timestamp(last)].index.date
        return sorted({self.daily_row(day, at) for day in days} - {NO_ROW})

    def intraday_row(self, end: datetime, at: str) -> int:
        """The row held by a bar that ends at `end`."""
        moment = end if at == "bar" else self._next_fill(end)
        return self._known_until_cutoff[bisect_left(self._cutoffs, moment)]

    def is_after_hours(self, moment: datetime) -> bool:
        """Whether no more trading follows on the day of `moment`."""
        day = bisect_left(self._closes, moment)
        if day == len(self._closes):
            return True
        close = self._closes[day]
        return close == moment or close.date() > moment.date()

    def _next_fill(self, moment: datetime) -> datetime:
        """When a market order placed at `moment` fills: at once, or else at the next open."""
        day = bisect_right(self._closes, moment)
        return moment if day == len(self._opens) else max(moment, self._opens[day])

    @cached_property
    def _schedule(self) -> pd.DataFrame:
        first, last = pd.Timestamp(self.days[0]), pd.Timestamp(self.days[-1])
        return self.clock.schedule(first - MARGIN, last + MARGIN)

    @cached_property
    def _calendar_days(self) -> pd.DatetimeIndex:
        return pd.date_range(self._schedule.index[0], self._schedule.index[-1])

    @cached_property
    def _known_at_bar(self) -> dict[date, int]:
        """By date, the latest row that is known when that date's bar ends."""
        rows = self._rows_of(self.clock.days_held_by_daily_bars(self._calendar_days))
        return dict(zip(self._calendar_days.date, rows, strict=True))

    @cached_property
    def _traded_next(self) -> dict[date, int]:
        """By date, the row that is traded on the following trading day."""
        trading_days, dates = self._schedule.index, self._calendar_days[:-1]
        following = trading_days[trading_days.searchsorted(dates, side="right")].date
        rows = (self.traded_rows.get(day, NO_ROW) for day in following)
        return dict(zip(dates.date, rows, strict=True))

    @cached_property
    def _known_until_cutoff(self) -> list[int]:
        """The row that is held up to each cutoff, and then the one after the last."""
        held = self.clock.days_held_at(pd.DatetimeIndex(self._schedule["cutoff"]))
        return [*self._rows_of(held), NO_ROW]

    @cached_property
    def _cutoffs(self) -> list[datetime]:
        return self._exchange_times("cutoff")

    @cached_property
    def _opens(self) -> list[datetime]:
        return self._exchange_times("open")

    @cached_property
    def _closes(self) -> list[datetime]:
        return self._exchange_times("close")

    def _exchange_times(self, column: str) -> list[datetime]:
        moments = pd.DatetimeIndex(self._schedule[column]).tz_convert(self.clock.zone)
        return list(moments.tz_localize(None).to_pydatetime())

    def _rows_of(self, days: pd.DatetimeIndex) -> list[int]:
        return pd.DatetimeIndex(self.days).get_indexer(days).tolist()


# Every feed and indicator of one factor shares its timetable.
shared_timetable = lru_cache(maxsize=8)(Timetable)


@dataclass(frozen=True, eq=False)
class Signals:
    """A factor as arrays.

    Attributes:
        timetable: Which row applies when.
        assets: The code of each column.
        grids: An array of days x assets for each of `LINES`, NaN where the factor has none.
    """

    timetable: Timetable
    assets: np.ndarray
    grids: dict[str, np.ndarray]

    @classmethod
    def of(cls, factor: Factor, assets: pd.Index, entry_at: Entry = "open") -> Signals:
        """The final rows of `factor` in `assets`, for prices whose entry is at `entry_at`."""
        columns = factor.assets.get_indexer(assets)
        if (columns < 0).any():
            raise InputError(
                f"The factor has no asset {assets[columns < 0][0]!r}; it has codes such as "
                f"{', '.join(factor.assets[:3])}. Check the code, or add it to the stock list."
            )
        chosen = slice(None) if assets.equals(factor.assets) else columns  # a slice copies nothing
        absent = np.broadcast_to(np.nan, (len(factor.final_days), len(assets)))
        tables = factor.values, factor.counts, factor.ranks, factor.tone
        grids = {
            line: absent if table is None else factor.final(table.to_numpy())[:, chosen]
            for line, table in zip(LINES, tables, strict=True)
        }
        timetable = shared_timetable(factor.clock, tuple(factor.final_days.date), entry_at)
        return cls(timetable, assets.to_numpy(str), grids)

    def only(self, column: int) -> Signals:
        """The signals of the one asset in `column`."""
        keep = slice(column, column + 1)
        grids = {line: grid[:, keep] for line, grid in self.grids.items()}
        return replace(self, assets=self.assets[keep], grids=grids)

    def line(self, name: str, column: int, rows: np.ndarray) -> np.ndarray:
        """A line of the asset in `column`, at `rows`. `NO_ROW` gives NaN."""
        return np.where(rows == NO_ROW, np.nan, self.grids[name][rows, column])

    def count_over(self, first: date, last: date, at: str) -> float:
        """The first asset's count over a bar of several days, or NaN if none of them has one."""
        counts = self.grids["count"][self.timetable.daily_rows(first, last, at), 0]
        return math.nan if np.isnan(counts).all() else float(np.nansum(counts))

    def traded_on(self, day: date, least: float) -> Iterator[Signal]:
        """The values of at least `least` that are traded on `day`, in the order of `best_first`.

        A strategy usually takes a few of thousands, so the arrays are sorted and not the signals.
        """
        row = self.timetable.traded_rows.get(day)
        if row is None:
            return
        values, counts = self.grids["ratio"][row], self.grids["count"][row]
        (found,) = (values >= least).nonzero()
        if len(found) > 1:
            last_key_first = self.assets[found], -counts[found].astype(float), -values[found]
            found = found[np.lexsort(last_key_first)]
        for column in found:
            numbers = (float(grid[row, column]) for grid in self.grids.values())
            yield Signal(str(self.assets[column]), *numbers)
