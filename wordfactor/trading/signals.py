"""Which of a factor's values a bar holds, and which are traded on a day.

`Clock` decides both. Its answers are tabulated here, since Backtrader asks bar by bar.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.errors import InputError, check_choice
from wordfactor.market.clock import MARGIN, Clock

if TYPE_CHECKING:
    from wordfactor.factor import Settled

LINES = ("ratio", "count", "rank", "tone")
Entry = Literal["open", "close"]


class Signal(NamedTuple):
    """One asset's value. `ratio` is the factor's value, whatever its method."""

    asset: str
    ratio: float
    count: float  # type: ignore[assignment]
    rank: float
    tone: float


def best_first(signal: Signal) -> tuple[float, float, str]:
    """A sort key: by value, then by count, then by code."""
    return -signal.ratio, -signal.count if signal.count == signal.count else 0.0, signal.asset


@dataclass(frozen=True)
class Timetable:
    """The row of a factor that applies at a time; -1 where there is none."""

    clock: Clock
    days: tuple[date, ...]
    entry_at: Entry

    @cached_property
    def traded(self) -> dict[date, int]:
        """The row that is traded on each day. Of two that reach the same day, the later."""
        entries = self.clock.entry_days(pd.DatetimeIndex(self.days), self.entry_at)
        return {day.date(): row for row, day in enumerate(entries) if day is not pd.NaT}

    def daily(self, at: str) -> dict[date, int]:
        """The row that a daily bar of each date holds."""
        return self._held if at == "bar" else self._coming

    def intraday(self, end: datetime, at: str) -> int:
        """The row held by a bar that ends at a naive exchange time."""
        if at == "next_open":
            opens, closes = self._hours
            day = bisect_left(closes, end)
            day += day < len(closes) and closes[day] == end
            end = max([end, *opens[day : day + 1]])
        cutoffs, rows = self._steps
        return rows[bisect_left(cutoffs, end)]

    def is_after_hours(self, moment: datetime) -> bool:
        """Whether no more trading follows on the day of a naive exchange time."""
        _, closes = self._hours
        day = bisect_left(closes, moment)
        return day == len(closes) or not moment < closes[day] < _midnight_after(moment)

    @cached_property
    def _schedule(self) -> pd.DataFrame:
        first, last = pd.Timestamp(self.days[0]), pd.Timestamp(self.days[-1])
        return self.clock.schedule(first - MARGIN, last + MARGIN)

    @cached_property
    def _dates(self) -> pd.DatetimeIndex:
        return pd.date_range(self._schedule.index[0], self._schedule.index[-1])

    @cached_property
    def _held(self) -> dict[date, int]:
        rows = self._rows(self.clock.days_held_by_daily_bars(self._dates))
        return dict(zip(self._dates.date, rows, strict=True))

    @cached_property
    def _coming(self) -> dict[date, int]:
        days, dates = self._schedule.index, self._dates[:-1]
        following = days[days.searchsorted(dates, side="right")].date
        return dict(zip(dates.date, (self.traded.get(day, -1) for day in following), strict=True))

    @cached_property
    def _steps(self) -> tuple[list[datetime], list[int]]:
        """The cutoffs, and the row that is held up to each and after the last."""
        held = self.clock.days_held_at(pd.DatetimeIndex(self._schedule["cutoff"]))
        return self._local("cutoff"), [*self._rows(held), -1]

    @cached_property
    def _hours(self) -> tuple[list[datetime], list[datetime]]:
        return self._local("open"), self._local("close")

    def _local(self, column: str) -> list[datetime]:
        moments = pd.DatetimeIndex(self._schedule[column]).tz_convert(self.clock.zone)
        return list(moments.tz_localize(None).to_pydatetime())

    def _rows(self, days: pd.DatetimeIndex) -> list[int]:
        return pd.DatetimeIndex(self.days).get_indexer(days).tolist()


# Every feed and indicator of one factor shares its timetable.
_timetable = lru_cache(maxsize=8)(Timetable)


@dataclass(frozen=True, eq=False)
class Signals:
    """A factor as one array of days x assets for each of `LINES`. Absent ones are NaN."""

    timetable: Timetable
    assets: np.ndarray
    grids: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, settled: Settled, assets: pd.Index, entry_at: Entry = "open") -> Signals:
        values = settled.values
        columns = values.columns.get_indexer(assets)
        if (columns < 0).any():
            raise InputError(
                f"The factor has no asset {assets[columns < 0][0]!r}; it has codes such as "
                f"{', '.join(values.columns[:3])}. Check the code, or add it to the stock list."
            )
        chosen = slice(None) if assets.equals(values.columns) else columns
        absent = np.broadcast_to(np.nan, (len(values), len(assets)))
        tables = values, settled.counts, settled.ranks, settled.tone
        grids = tuple(absent if table is None else table.to_numpy()[:, chosen] for table in tables)
        timetable = _timetable(settled.clock, tuple(values.index.date), entry_at)
        return cls(timetable, assets.to_numpy(str), grids)

    def only(self, column: int) -> Signals:
        keep = slice(column, column + 1)
        return replace(self, assets=self.assets[keep], grids=tuple(g[:, keep] for g in self.grids))

    def lines(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The first asset's lines at `rows`."""
        columns = (np.where(rows < 0, np.nan, grid[rows, 0]) for grid in self.grids)
        return dict(zip(LINES, columns, strict=True))

    def traded_on(self, day: date, least: float) -> Iterator[Signal]:
        """The values of at least `least` that are traded on `day`, in the order of `best_first`."""
        row = self.timetable.traded.get(day)
        if row is None:
            return
        values, counts = self.grids[0][row], self.grids[1][row]
        (found,) = (values >= least).nonzero()
        if len(found) > 1:
            keys = self.assets[found], -counts[found].astype(float), -values[found]
            found = found[np.lexsort(keys)]
        for column in found:
            yield Signal(str(self.assets[column]), *(float(g[row, column]) for g in self.grids))


def check_at(at: str) -> None:
    check_choice("at", at, ["bar", "next_open"])


def _midnight_after(moment: datetime) -> datetime:
    return datetime.fromordinal(moment.toordinal() + 1)
