"""A factor's values as a strategy meets them: a day's, best first, or one asset's, bar by bar."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.factor import Factor
from wordfactor.trading.feeds.timetable import NO_ROW, Entry, Timetable, shared_timetable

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
