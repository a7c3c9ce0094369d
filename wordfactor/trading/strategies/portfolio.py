"""Strategies that hold target weights."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.errors import InputError, check_count, check_number
from wordfactor.factor.attributes import AttributeGrid
from wordfactor.market.clock import MARGIN, Clock
from wordfactor.market.rules import at_limit_down, check_short, ticks
from wordfactor.trading.account import MOST_SHORT, Targets
from wordfactor.trading.strategies.base import Needs, NewsStrategy

# Between rebalancing days, a position that misses its target by this share was cut or never filled.
_FAR_OFF = 0.25
# Weights that were saved with few digits can sum to this much over 1.
_ROUNDING = 1e-3


class PortfolioStrategy(NewsStrategy):
    """A base for strategies that hold a share of the equity in each asset of a `MarketFeed`.

    Subclasses write `targets`. Each position is traded to its target at the open of a rebalancing
    day, which is the first day in its period to have values. Until the next, the targets drift with
    the prices, and only what was blocked or cut is traded.

    Args:
        rebalance: "D", "W", "M", or a number of trading days from the factor's first value.
        offset: The trading days by which each period starts late: 1 makes "W" trade on Tuesdays.
        tolerance: A position within this share of its target is left alone, such as 0.2.

    Attributes:
        assets: The codes, in the order of the arrays that `targets` takes and gives.
        row: The factor's row that the latest rebalancing day traded.

    Example:
        >>> import wordfactor as wf
        >>> class InProportion(PortfolioStrategy):
        ...     def targets(self, values, held):
        ...         return values / np.nansum(values)
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> prices = pd.DataFrame({"date": days[1], "asset": ["KO", "PG"], "close": 50.0})
        >>> factor = pd.DataFrame({"KO": 3.0, "PG": 1.0}, days)
        >>> wf.backtest(factor, prices, strategy=InProportion, cash=10_000).holdings
          asset  shares  price   value
        0    KO   150.0   50.0  7500.0
        1    PG    50.0   50.0  2500.0
    """

    params: Any = (("rebalance", "W"), ("offset", 0), ("tolerance", 0.0))
    needs = Needs(targets=True)
    assets: pd.Index
    row: int
    ties: Counter[str]

    def targets(self, values: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Say what to hold. This is asked every morning, so that blocked orders can be carried.

        Args:
            values: The factor's values for the latest rebalancing day. NaN for an asset that has
                none, is excluded, or has had no price yet.
            held: Each asset's share of the equity at the last close.

        Returns:
            Each asset's share of the equity on that day. NaN is none, and a short is negative.
        """
        raise NotImplementedError(f"{type(self).__name__} needs a method targets(values, held).")

    def before_open(self) -> None:
        """Order what is due to reach the targets."""
        universe = self._universe
        turn = bisect_right(self._turn_days, self.today) - 1
        self._bar = universe.bar_on(self.today)
        if turn < 0 or self._bar == len(universe.ordinals):
            return
        self.row, self._turn_bar = self._turn_rows[turn], universe.bar_on(self._turn_days[turn])
        self._is_turn = self._bar == self._turn_bar
        values = np.where(self._may_hold(), self._values[self.row], np.nan)
        held = self._held_weights()
        wanted = np.nan_to_num(np.asarray(self.targets(values, held), float))
        self._check_weights(wanted, self.today)
        if not self._is_turn:
            wanted = self._drifted(wanted)
        is_due = self._due(wanted, held)
        self._fund(wanted, held, is_due)
        if self._excluded is not None:  # It may have become ST since the rebalancing day.
            is_due &= ~self._excluded[self._bar] | (np.abs(wanted) < np.abs(held))
        (due,) = is_due.nonzero()
        # If the cash runs out, it is the top-ups and the lowest values that go without.
        due = due[np.lexsort((-values[due], held[due] != 0))]
        self.broker.order_targets(self, Targets(due, wanted[due], self._reasons(due, wanted, held)))

    def rows_behind(self, days: pd.DatetimeIndex) -> dict[pd.Timestamp, int]:
        """Find the values that each day's orders rest on.

        Args:
            days: Trading days.

        Returns:
            By day, the factor's row of the latest rebalancing day. Days before the first have none.
        """
        turns = {day: bisect_right(self._turn_days, day.date()) - 1 for day in days}
        return {day: self._turn_rows[turn] for day, turn in turns.items() if turn >= 0}

    def _may_hold(self) -> np.ndarray:
        listed = self._first_bars <= self._turn_bar
        return listed if self._excluded is None else listed & ~self._excluded[self._turn_bar]

    def _held_weights(self) -> np.ndarray:
        sizes = self.broker.account.sizes[: len(self.assets)]
        worth = np.where(sizes != 0, sizes * self._universe.last_closes[self._bar - 1], 0.0)
        return worth / (abs(self.broker.getvalue()) or 1.0)

    def _check_weights(self, wanted: np.ndarray, day: Any) -> None:
        if wanted.shape != self.assets.shape:
            raise InputError("targets must give an array with a weight for each of self.assets.")
        short = wanted < 0
        if wanted.sum() > 1 + _ROUNDING or -wanted[short].sum() > MOST_SHORT + _ROUNDING:
            raise InputError(
                f"The weights for {day:%Y-%m-%d} sum to {wanted.sum():.4g}, with shorts of "
                f"{abs(wanted[short].sum()):.4g}. They are shares of the equity, so the sum can be "
                f"at most 1, and the shorts at most {MOST_SHORT}. Divide each row by its sum, or "
                "percentages by 100."
            )
        for asset in self._codes[short].tolist():
            check_short(asset)
            self.broker.account.shorts = True

    def _drifted(self, wanted: np.ndarray) -> np.ndarray:
        """What the weights would be at the last close, had every order filled."""
        bars, closes, turn = self._universe.bars, self._universe.last_closes, self._turn_bar
        entry = bars.entry[turn] * self._universe.scales_on(turn)
        growth = closes[self._bar - 1] / np.where(bars.has_entry[turn], entry, closes[turn])
        drifted = wanted * np.nan_to_num(growth, nan=1.0)
        equity = 1 + drifted.sum() - wanted.sum()
        return drifted / equity if equity > 0 else np.zeros_like(wanted)

    def _due(self, wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Which assets to trade today."""
        gap = wanted - held
        is_off = np.abs(gap) >= self.p.tolerance * np.abs(wanted)
        due = is_off & ((wanted != 0) | (held != 0))
        if self._is_turn:
            return due
        since = slice(self._turn_bar, self._bar)
        could_buy, could_sell = self._can_buy[since].any(axis=0), self._can_sell[since].any(axis=0)
        was_blocked = ~np.where(gap > 0, could_buy, could_sell)
        due &= was_blocked | (np.abs(gap) > _FAR_OFF * np.abs(wanted))
        return due & ((wanted == 0) | ~self._is_below_a_lot(gap))

    def _fund(self, wanted: np.ndarray, held: np.ndarray, due: np.ndarray) -> None:
        """For subclasses: add trades to `wanted` and `due`, to raise or to use up cash."""

    def _is_below_a_lot(self, weights: np.ndarray) -> np.ndarray:
        universe, last = self._universe, self._bar - 1
        lots = self._lots * universe.last_closes[last] / universe.scales_on(last)
        return np.abs(weights) * self.broker.getvalue() < lots

    def _reasons(self, due: np.ndarray, wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Why each of the assets in the columns `due` is traded."""
        if not self._is_turn:
            return np.full(len(due), "carried")
        cases = [wanted[due] == 0, wanted[due] * held[due] <= 0]
        return np.select(cases, ["dropped", "chosen"], "rebalance")

    def _usable_rows(self) -> np.ndarray:
        """The factor's rows on which a portfolio can be chosen."""
        return self._universe.valued

    def _prepare_run(self) -> None:
        super()._prepare_run()
        if self.p.tolerance != 0:
            check_number("tolerance", self.p.tolerance, above=0, below=1)
        self._universe = universe = self._need_market(type(self).__name__).universe
        bars, self.assets, self._codes = universe.bars, universe.assets, universe.codes
        self._values, self.ties = universe.values, Counter()

        entries = universe.entry_days()
        is_traded = entries.notna() & ~entries.duplicated(keep="last")
        (rows,) = (self._usable_rows() & is_traded).nonzero()
        if not len(rows):
            raise universe.no_shared_day()
        rows = rows[
            _rebalancing_days(entries[rows], universe.clock, self.p.rebalance, self.p.offset)
        ]
        self._turn_rows, self._turn_days = rows.tolist(), entries[rows].date.tolist()

        self._first_bars = universe.first_rows
        self._lots = self.broker.account.least[: len(self.assets)]
        self._can_buy = self._can_sell = bars.has_entry
        if self.broker.p.limits:
            is_down = at_limit_down(bars.entry, bars.down_limit, ticks(self.assets))
            self._can_buy, self._can_sell = bars.can_buy, bars.has_entry & ~is_down


class WeightedStrategy(PortfolioStrategy):
    """A base for strategies that choose assets, and size them by the parameter `weights`."""

    params: Any = (("weights", "equal"),)

    def _sizes(self) -> np.ndarray:
        """The positive number to which each asset's weight is in proportion, or else NaN."""
        sizes = self._size_grid[self.row]
        return np.where(sizes > 0, sizes, np.nan)

    def _usable_rows(self) -> np.ndarray:
        factor, weights = self._universe.factor, self.p.weights
        if weights is None:
            weights = "equal" if factor.index_weights is None else "index"
        name = weights if isinstance(weights, str) else None
        if name == "equal":
            self._size_grid = np.broadcast_to(1.0, self._values.shape)
            return super()._usable_rows()
        if name == "index" and (weights := factor.index_weights) is None:
            raise InputError(
                'weights="index" needs a factor that is within() a table of members with weights.'
            )
        facts = AttributeGrid(factor.days, factor.assets, factor.clock)
        self._size_grid = factor.final(facts.numbers(weights, "weights"))
        return super()._usable_rows() & (self._size_grid > 0).any(axis=1)


class WeightsStrategy(PortfolioStrategy):
    """Hold a table of weights: the factor's values are the shares of the equity.

    A row with no values changes nothing. In any other, a blank is 0. What a row leaves over stays
    in cash. It takes the parameters of `PortfolioStrategy`, and by default trades every row.
    """

    params: Any = (("rebalance", "D"),)
    needs = Needs(targets=True, lasting_rows=True, values=False)

    def targets(self, values: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The values themselves."""
        return values

    def _may_hold(self) -> np.ndarray:
        if self._excluded is None:
            return np.ones(len(self.assets), bool)
        return ~self._excluded[self._turn_bar]

    def _prepare_run(self) -> None:
        super()._prepare_run()
        for row in np.flatnonzero(self._universe.valued):  # before the run, and not years into it
            self._check_weights(np.nan_to_num(self._values[row]), self._universe.days[row])
        is_wanted = (np.abs(self._values) > 0).any(axis=0)
        unknown = self._codes[is_wanted & (self._first_bars == len(self._universe.ordinals))]
        if len(unknown):
            raise InputError(
                f"The prices lack {len(unknown):,} of the assets that have weights, such as "
                f"{', '.join(unknown[:3])}. Check the codes, and add their prices or drop them."
            )


def _rebalancing_days(
    days: pd.DatetimeIndex, clock: Clock, rebalance: str | int, offset: int
) -> np.ndarray:
    """Which of `days` are the first in their period.

    Args:
        days: The trading days that have values to trade, ascending.
        clock: Their calendar.
        rebalance: As for `PortfolioStrategy`. A number is counted from the first of `days`.
        offset: The trading days by which every period starts late.
    """
    check_count("offset", offset, least=0)
    if not isinstance(rebalance, str):
        check_count("rebalance", rebalance)
    elif (rebalance := rebalance.upper()) not in ("D", "W", "M"):
        raise InputError(
            f'rebalance must be "D", "W", "M" or a number of trading days; got {rebalance!r}.'
        )
    calendar = clock.trading_days(days[0] - MARGIN, days[-1])
    numbers = calendar.searchsorted(days)
    if isinstance(rebalance, str):
        periods = calendar[(numbers - offset).clip(0)].to_period(rebalance).asi8
    else:
        periods = (numbers - numbers[0] - offset) // rebalance
    return np.r_[True, periods[1:] != periods[:-1]]
