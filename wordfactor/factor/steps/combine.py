"""Several factors as one, lined up by the open at which each value can first be traded."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data.dated import partial_rows
from wordfactor.errors import InputError
from wordfactor.factor.panel import Input, Panel, Tie, dates_at
from wordfactor.factor.steps import arithmetic
from wordfactor.market import Clock
from wordfactor.market.clock import MARGIN
from wordfactor.stats.grids import take_rows

# A table's first row has no gap before it to show how often rows come. A quarter is assumed.
_FIRST_GAP = 63
# Holidays shorten some gaps, so a table's period is the longest of its last few.
_RECENT_GAPS = 3
# The trading days for which a figure holds if its asset reports on a day of its own.
_REPORT_LIFE = 300


@dataclass(frozen=True)
class Combine:
    """The weighted sum of daily z-scores. `combine` describes the fields."""

    weights: dict[str, float]
    missing: str
    clip: float | None
    names_its_inputs: ClassVar[bool] = True

    def take(self, *panels: Panel) -> Panel:
        parts, needs_all = dict(zip(self.weights, panels, strict=True)), self.missing == "drop"
        lead = min(panels, key=lambda part: (not part.origins, part.stock_list is None))
        clock = _shared_clock(parts, lead.clock)
        first, last = min(p.days[0] for p in panels), max(p.days[-1] for p in panels)
        days = clock.trading_days(first, last + MARGIN)

        for name, part in parts.items():
            _refuse_a_partial_end(name, part)
        timings = [_Timing.of(part, days) for part in panels]
        fresh = np.any([timing.fresh for timing in timings], axis=0)
        holds = [timing.holds for timing in timings]
        shared = np.flatnonzero(fresh & np.all(holds, axis=0))
        if not len(shared):
            raise _nothing_shared(parts)
        ends = shared if needs_all else np.flatnonzero(fresh)
        kept = slice(ends[0], ends[-1] + 1)
        laid = [t.lay(p, lead.assets, fresh, kept) for p, t in zip(panels, timings, strict=True)]
        grids, ties = zip(*laid, strict=True)
        is_known = [~np.isnan(grid) for grid in grids]
        if not np.all(is_known, axis=0).any():
            raise _nothing_shared(parts)
        weights = list(self.weights.values())
        values, tie = arithmetic.combined(grids, ties, weights, needs_all, self.clip or np.inf)

        days, inputs, absent = days[kept], [], []
        unsettled = np.zeros(len(days), bool)
        for (name, part), timing, known in zip(parts.items(), timings, is_known, strict=True):
            dates = dates_at(part.days, timing.latest[kept])
            if part.provisional is not None:
                unsettled |= dates >= part.provisional
            inputs.append(Input(part, dates.where(~dates.duplicated()), needs_all))
            absent += [(inner, days[dates.isin(own)]) for inner, own in part.absent]
            if not needs_all:
                absent.append((name, days[~known.any(axis=1)]))
        stock_lists = (part.stock_list for part in (lead, *panels) if part.stock_list is not None)
        return Panel(
            self,
            days,
            lead.assets,
            clock,
            values,
            next(stock_lists, None),
            tuple(inputs),
            tie,
            provisional=days[unsettled][0] if unsettled.any() else None,
            simulated=any(part.simulated for part in panels),
            memberships=tuple(spells for part in (lead, *panels) for spells in part.memberships),
            absent=tuple(absent),
        )

    def words(self, panel: Panel) -> str:
        parts = zip(self.weights.items(), panel.inputs, strict=True)
        words = [f"{weight:g} x {given.panel.recipe(name)}" for (name, weight), given in parts]
        if self.missing != "drop":
            words.append(f"missing={self.missing!r}")
        if self.clip is not None:
            words.append(f"clip={self.clip:g}")
        return f"combine({', '.join(words)})"


class _Timing(NamedTuple):
    """Which row of a factor is traded at the open of each day.

    Attributes:
        latest: The newest row that is known by then, or -1.
        rows: Days x assets: the row whose value counts, or -1. One column may stand for all.
        fresh: Whether any row is traded for the first time.
    """

    latest: np.ndarray
    rows: np.ndarray
    fresh: np.ndarray

    @classmethod
    def of(cls, part: Panel, days: pd.DatetimeIndex) -> "_Timing":
        # An open that lies past the calendar is NaT, which sorts last.
        entries = days.searchsorted(part.clock.entry_days(part.days))
        today = np.arange(len(days))
        latest = entries.searchsorted(today, "right") - 1
        if part.origins:  # A day with no values is an outage, which old values must not hide.
            fresh = np.isin(today, entries)
            return cls(latest, np.where(fresh, latest, -1)[:, None], fresh)
        known = ~np.isnan(part.values)
        known[passed_over(part)] = False
        given = np.flatnonzero(known.any(axis=1))
        fresh = np.isin(today, entries[given])
        return cls(latest, _held_rows(known, given, entries, len(days)), fresh)

    @property
    def holds(self) -> np.ndarray:
        """Whether any row counts on each day."""
        return self.rows.max(axis=1) >= 0

    def lay(
        self, part: Panel, assets: pd.Index, is_traded: np.ndarray, kept: slice
    ) -> tuple[np.ndarray, Tie]:
        """The part's values and tie on the `kept` days, in the columns `assets`."""
        rows = np.where(is_traded[:, None], self.rows, -1)[kept]
        newest, columns = rows.max(axis=1), part.assets.get_indexer(assets)
        values, apart = take_rows(part.values, newest), take_rows(part.tie.apart, newest)
        if rows.shape[1] > 1:
            day, asset = np.nonzero(rows != newest[:, None])
            own = rows[day, asset]
            values[day, asset] = np.where(own < 0, np.nan, part.values[own, asset])
            apart[day, asset] = 1
        if not part.assets.equals(assets):
            values, apart = (take_rows(grid.T, columns).T for grid in (values, apart))
        return values, Tie(take_rows(part.tie.level, newest), apart)


def passed_over(part: Panel) -> np.ndarray:
    """Which rows of a plain table are only partly there. The news has its own rules of health."""
    return np.zeros(len(part.days), bool) if part.origins else partial_rows(~np.isnan(part.values))


def _refuse_a_partial_end(name: str, part: Panel) -> None:
    """Today's orders would come from that row. Earlier ones are passed over, and reports say so."""
    if (partial := passed_over(part)).any():
        counts = np.count_nonzero(~np.isnan(part.values), axis=1)
        if partial[last := np.flatnonzero(counts)[-1]]:
            raise InputError(
                f"{name!r} cannot be combined: its last row, {part.days[last]:%Y-%m-%d}, has only "
                f"{counts[last]:,} of its usual {counts[~partial & (counts > 0)][-1]:,} assets. "
                "Complete its last rows, or drop them."
            )


def _held_rows(known: np.ndarray, given: np.ndarray, entries: np.ndarray, days: int) -> np.ndarray:
    """`_Timing.rows` of a table, from the cells that it fills and the rows that have any.

    A row that repeats the assets of the one before belongs to a daily, weekly or monthly series. It
    holds until a whole period has been missed, and a blank in it means no value. Any other row
    brings the reports of some assets, and leaves the figures of the rest standing.
    """
    gaps = pd.Series(given, dtype=float).diff().rolling(_RECENT_GAPS, min_periods=1).max()
    lives = 2 * gaps.fillna(_FIRST_GAP).to_numpy(int) - 1
    rows = np.full((days, known.shape[1]), -1, np.int32)
    source, until = np.zeros((2, known.shape[1]), np.int32)
    before, starts = known[given[0]], [*entries[given].tolist(), days]
    for row, life, start, stop in zip(given, lives, starts, starts[1:], strict=False):
        own, held = known[row], until > start
        is_series = 2 * np.count_nonzero(own & before) > min(own.sum(), before.sum())
        if is_series and 2 * np.count_nonzero(own & held) > held.sum():
            until[:] = start
        source[own], until[own] = row, start + (life if is_series else _REPORT_LIFE)
        rows[start:stop] = np.where(np.arange(start, stop)[:, None] < until, source, -1)
        before = own
    return rows


def _shared_clock(parts: Mapping[str, Panel], lead: Clock) -> Clock:
    """The cutoff "open", unless a factor is known only later than that, just before the open."""
    if any(part.clock.calendar != lead.calendar for part in parts.values()):
        each = ", ".join(f"{name!r} is on {part.clock.calendar}" for name, part in parts.items())
        raise InputError(
            f"Factors on different calendars cannot be combined: {each}. If they are of one "
            "market, give each the same calendar= in news_factor or as_factor."
        )
    clock = Clock(lead.calendar, "open", lead.tz)
    for part in parts.values():
        own, shared = (c.schedule(part.days[0], part.days[0]) for c in (part.clock, clock))
        if ((shared["cutoff"] < own["cutoff"]) & (own["cutoff"] < own["open"])).any():
            clock = Clock(lead.calendar, part.clock.cutoff, lead.tz)
    return clock


def _nothing_shared(parts: Mapping[str, Panel]) -> InputError:
    each = "; ".join(
        f"{name!r} lies between {part.span()}, with codes such as {part.assets[0]}"
        for name, part in parts.items()
    )
    return InputError(f"No asset has a value in all of the factors on any day: {each}.")
