"""Strategies that hold target weights."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.errors import InputError, check_count, check_number
from wordfactor.factor.attributes import AttributeGrid
from wordfactor.factor.formulas import SPIKE
from wordfactor.market.clock import MARGIN, Clock
from wordfactor.market.rules import at_limit_down, check_short, ticks
from wordfactor.trading.account import MOST_SHORT, Targets
from wordfactor.trading.strategies.base import Needs, NewsStrategy

# Between rebalancing days, a position that misses its target by this share was cut or never filled.
_FAR_OFF = 0.25
# Weights that were saved with few digits can sum to this much over 1.
_ROUNDING = 1e-3
_USUAL_TOP = 0.1
# A tie of up to this many is shared, however few the places.
_SMALL_TIE = 10
# Sums of weights that agree to this many digits are equal.
_DIGITS = 10
# Spread over a whole market, a spike's money would make trades too small to be worth their fees.
_LEAST_STEP = 0.1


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
        latest = bisect_right(self._rebalancing_dates, self.today) - 1
        self._bar = universe.bar_on(self.today)
        if latest < 0 or self._bar == len(universe.ordinals):
            return
        self.row = self._rebalancing_rows[latest]
        self._rebalancing_bar = universe.bar_on(self._rebalancing_dates[latest])
        self._is_rebalancing = self._bar == self._rebalancing_bar
        values = np.where(self._may_hold(), self._values[self.row], np.nan)
        held = self._held_weights()
        wanted = np.nan_to_num(np.asarray(self.targets(values, held), float))
        self._check_weights(wanted, self.today)
        if not self._is_rebalancing:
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
        latest = {day: bisect_right(self._rebalancing_dates, day.date()) - 1 for day in days}
        return {day: self._rebalancing_rows[at] for day, at in latest.items() if at >= 0}

    def _may_hold(self) -> np.ndarray:
        listed = self._universe.first_rows <= self._rebalancing_bar
        return listed if self._excluded is None else listed & ~self._excluded[self._rebalancing_bar]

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
        for asset in self._universe.codes[short].tolist():
            check_short(asset)
            self.broker.account.shorts = True

    def _drifted(self, wanted: np.ndarray) -> np.ndarray:
        """What the weights would be at the last close, had every order filled."""
        universe = self._universe
        growth = universe.last_closes[self._bar - 1] / universe.entry_prices(self._rebalancing_bar)
        drifted = wanted * np.nan_to_num(growth, nan=1.0)
        equity = 1 + drifted.sum() - wanted.sum()
        return drifted / equity if equity > 0 else np.zeros_like(wanted)

    def _due(self, wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Which assets to trade today."""
        gap = wanted - held
        is_off = np.abs(gap) >= self.p.tolerance * np.abs(wanted)
        due = is_off & ((wanted != 0) | (held != 0))
        if self._is_rebalancing:
            return due
        since = slice(self._rebalancing_bar, self._bar)
        could_buy, could_sell = self._can_buy[since].any(axis=0), self._can_sell[since].any(axis=0)
        was_blocked = ~np.where(gap > 0, could_buy, could_sell)
        due &= was_blocked | (np.abs(gap) > _FAR_OFF * np.abs(wanted))
        return due & ((wanted == 0) | ~self._is_below_a_lot(gap))

    def _fund(self, wanted: np.ndarray, held: np.ndarray, due: np.ndarray) -> None:
        """For subclasses: add trades to `wanted` and `due`, to raise or to use up cash."""

    def _is_below_a_lot(self, weights: np.ndarray) -> np.ndarray:
        universe, last = self._universe, self._bar - 1
        least = self.broker.account.least[: len(self.assets)]
        lots = least * universe.last_closes[last] / universe.scales_on(last)
        return np.abs(weights) * self.broker.getvalue() < lots

    def _reasons(self, due: np.ndarray, wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
        """Why each of the assets in the columns `due` is traded."""
        if not self._is_rebalancing:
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
        bars, self.assets = universe.bars, universe.assets
        self._values, self.ties = universe.values, Counter()

        entries = universe.entry_days()
        is_traded = entries.notna() & ~entries.duplicated(keep="last")
        (rows,) = (self._usable_rows() & is_traded).nonzero()
        if not len(rows):
            raise universe.no_shared_day()
        rows = rows[
            _rebalancing_days(entries[rows], universe.clock, self.p.rebalance, self.p.offset)
        ]
        self._rebalancing_rows, self._rebalancing_dates = rows.tolist(), entries[rows].date.tolist()

        self._can_buy = self._can_sell = bars.has_entry
        if self.broker.p.limits:
            is_down = at_limit_down(bars.entry, bars.down_limit, ticks(self.assets))
            self._can_buy, self._can_sell = bars.can_buy, bars.has_entry & ~is_down


class SizedStrategy(PortfolioStrategy):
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
        return ~self._excluded[self._rebalancing_bar]

    def _prepare_run(self) -> None:
        super()._prepare_run()
        for row in np.flatnonzero(self._universe.valued):  # before the run, and not years into it
            self._check_weights(np.nan_to_num(self._values[row]), self._universe.days[row])
        is_wanted = (np.abs(self._values) > 0).any(axis=0)
        unknown = self._universe.codes[
            is_wanted & (self._universe.first_rows == len(self._universe.ordinals))
        ]
        if len(unknown):
            raise InputError(
                f"The prices lack {len(unknown):,} of the assets that have weights, such as "
                f"{', '.join(unknown[:3])}. Check the codes, and add their prices or drop them."
            )


class TopStrategy(SizedStrategy):
    """Hold the highest values with all the equity, and sell the lowest short for as much again.

    Assets that tie at the edge share the places that are left. If they number over ten and more
    than all the places, as stocks with no news do, none is held and those places stay in cash.

    It takes the parameters of `PortfolioStrategy`, and these.

    Args:
        top: How many to hold, or a share of those with values, such as 0.2. By default 0.1,
            unless `bottom` is given.
        bottom: Likewise, how many to sell short.
        buffer: A holding stays until its rank is this share beyond the edge. With `top=50`, 0.5
            keeps it down to rank 75.
        weights: "equal"; "index" for the weights of `within`; or numbers such as market values,
            in any table that `tear_sheet` takes as a control. An asset that lacks one is not held.

    Attributes:
        ties: How many rebalancing days had a tie at an edge that was "shared", or "left out".

    Example:
        >>> import pandas as pd
        >>> import wordfactor as wf
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> prices = pd.DataFrame({"date": days[1], "asset": ["GE", "KO", "PG"], "close": 50.0})
        >>> factor = pd.DataFrame({"GE": 3.0, "KO": 2.0, "PG": 2.0}, days)
        >>> wf.backtest(factor, prices, strategy="top", top=2).holdings["value"].tolist()
        [500000.0, 250000.0, 250000.0]
    """

    params: Any = (("top", None), ("bottom", None), ("buffer", 0.0))

    def targets(self, values: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The weights of the top, less those of the bottom."""
        sizes, wanted = self._sizes(), np.zeros(len(values))
        (ranked,) = np.isfinite(values + sizes).nonzero()
        ties = set()
        for sign, edge in self._edges.items():
            places = int(edge) if isinstance(edge, Integral) else max(round(edge * len(ranked)), 1)
            if not (places := min(places, len(ranked) // len(self._edges))):
                continue
            is_held = sign * held[ranked] > 0
            shares = _choose(sign * values[ranked], is_held, places, self.p.buffer)
            if (shares % 1).any():
                ties.add("shared")
            elif shares.sum() < places:
                ties.add("left out")
            if shares.any():
                weights = shares * sizes[ranked]
                wanted[ranked] += sign * weights / weights.sum() * shares.sum() / places
        if self._is_rebalancing:
            self.ties.update(ties)
        return wanted

    def _prepare_run(self) -> None:
        for name, edge in {"top": self.p.top, "bottom": self.p.bottom}.items():
            if isinstance(edge, Integral):
                check_count(name, edge)
            elif edge is not None and not (isinstance(edge, float) and 0 < edge <= 1):
                raise InputError(
                    f"{name} must be a whole number of assets, such as 50, or a share of them, "
                    f"such as 0.2; got {edge!r}."
                )
        if self.p.buffer != 0:
            check_number("buffer", self.p.buffer, above=0)
        given = {1: self.p.top, -1: self.p.bottom}
        self._edges = {sign: edge for sign, edge in given.items() if edge} or {1: _USUAL_TOP}
        super()._prepare_run()
        if self.p.bottom:
            check_short(self.assets[0])


class AvoidStrategy(SizedStrategy):
    """Hold the factor's assets, or its index, but step out of each for a while after a spike.

    Spikes are acted on every day. Their money tops up the positions that are furthest below their
    targets, and those furthest above pay for an asset's return. Each moves by a tenth of its
    target or more, so that few are traded.

    It takes the parameters of `PortfolioStrategy`, with "M" for `rebalance`, and these.

    Args:
        threshold: The lowest value that is a spike.
        hold: The trading days from an asset's last spike to its return.
        weights: "equal", "index", or a table of numbers such as market values. By default the
            index's, if the factor has them.

    Example:
        >>> import pandas as pd
        >>> import wordfactor as wf
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> prices = pd.DataFrame({"date": days[1], "asset": ["GE", "KO", "PG"], "close": 50.0})
        >>> factor = pd.DataFrame({"GE": 1.0, "KO": 4.0, "PG": 1.0}, days)
        >>> wf.backtest(factor, prices, strategy="avoid").holdings["asset"].tolist()
        ['GE', 'PG']
    """

    params: Any = (("threshold", SPIKE), ("hold", 5), ("rebalance", "M"), ("weights", None))
    needs = Needs(spikes=True, targets=True, whole_market=True, values=False)

    def targets(self, values: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The weights of the market's assets that have had no spike of late."""
        universe = self._universe
        # An asset that had stopped trading is kept, but is not bought.
        is_in = universe.bars.has_entry[max(self._rebalancing_bar - 1, 0)] | (held > 0)
        is_in |= self._universe.first_rows == self._rebalancing_bar
        is_in &= self._may_hold() & self._in_market[self.row] & ~self._spiked(self.p.hold)
        sizes = np.nan_to_num(self._sizes()) * is_in
        return sizes / (sizes.sum() or 1.0)

    def _spiked(self, days: int) -> np.ndarray:
        """Which assets had a spike to trade within so many trading days, today included."""
        first, last = self._entry_numbers.searchsorted([self.day - days, self.day], side="right")
        if 1 < self._universe.step <= days:  # However long a month is, its spikes last to its end.
            first = min(first, last - 1)
        return self._spikes[first:last].any(axis=0)

    def _fund(self, wanted: np.ndarray, held: np.ndarray, due: np.ndarray) -> None:
        gap = wanted - held
        spare = round(1 - held.sum() - gap[due].sum(), _DIGITS)
        if not (spare and due.any()):
            return
        sign = np.sign(spare)
        steps = np.maximum(sign * gap, _LEAST_STEP * wanted)
        may_move = ~due & (held > 0) & (sign * gap > -_LEAST_STEP * wanted)
        (others,) = (may_move & ~self._is_below_a_lot(steps)).nonzero()
        furthest = (-sign * gap[others] / wanted[others]).round(_DIGITS)
        others = others[np.argsort(furthest, kind="stable")]
        left = abs(spare) - steps[others].cumsum() + steps[others]
        others, left = others[left.round(_DIGITS) > 0], left[left.round(_DIGITS) > 0]
        wanted[others] = held[others] + sign * np.minimum(steps[others], left)
        due[others] = True

    def _reasons(self, due: np.ndarray, wanted: np.ndarray, held: np.ndarray) -> np.ndarray:
        usual = super()._reasons(due, wanted, held)
        returns = (held == 0) & self._spiked(self.p.hold + 1)
        cases = [self._spiked(self.p.hold), returns, wanted * held > 0]
        return np.select(
            [case[due] for case in cases], ["spike", "spike passed", "rebalance"], usual
        )

    def _prepare_run(self) -> None:
        check_number("threshold", self.p.threshold)
        check_count("hold", self.p.hold)
        super()._prepare_run()
        universe, entries = self._universe, self._universe.entry_days()
        traded = universe.valued & entries.notna()
        self._entry_numbers = np.searchsorted(
            self._ordinals, [day.toordinal() for day in entries[traded].date]
        )
        self._spikes = (self._values >= self.p.threshold)[traded]
        self._in_market = np.ones(self._values.shape, bool)
        if universe.stock_list is not None:
            unlisted = ~self.assets.isin(universe.stock_list.assets)
            self._in_market = universe.stock_list.listed(universe.days, self.assets) | unlisted
        if universe.factor.members is not None:
            self._in_market &= universe.factor.final(universe.factor.members)


def _rebalancing_days(
    days: pd.DatetimeIndex, clock: Clock, rebalance: str | int, offset: int
) -> np.ndarray:
    """Which of `days` are the first in their period.

    Args:
        days: The trading days that have values to trade, ascending.
        clock: Their calendar.
        rebalance: "D", "W", "M", or a number of trading days from the first of `days`.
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


def _choose(values: np.ndarray, is_held: np.ndarray, places: int, buffer: float) -> np.ndarray:
    """Each asset's share of one of `places`, from 0 to 1."""
    if buffer:
        # Tied values all get the worst of their ranks, so the buffer ends before a large tie.
        ranks = len(values) - np.sort(values).searchsorted(values)
        stays = is_held & (ranks <= round(places * (1 + buffer), 9))
        values = np.where(stays, len(values), 0) - ranks  # Those that stay rank above all others.
    edge = np.partition(values, -places)[-places]
    above, tied = values > edge, values == edge
    if tied.sum() > max(places, _SMALL_TIE):
        return above.astype(float)
    return above + tied * (places - above.sum()) / tied.sum()
