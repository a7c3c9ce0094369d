"""The strategy that holds the market, less its spikes."""

from __future__ import annotations

from typing import Any

import numpy as np

from wordfactor.errors import check_count, check_number
from wordfactor.factor.formulas import SPIKE
from wordfactor.trading.strategies.base import Needs
from wordfactor.trading.strategies.portfolio import WeightedStrategy

# Sums of weights that agree to this many digits are equal.
_DIGITS = 10
# Spread over a whole market, a spike's money would make trades too small to be worth their fees.
_LEAST_STEP = 0.1


class AvoidStrategy(WeightedStrategy):
    """Hold the factor's assets, or its index, but step out of each for a while after a spike.

    Spikes are acted on every day. Their money tops up the positions that are furthest below their
    targets, and those furthest above pay for an asset's return. Each moves by a tenth of its
    target or more, so that few are traded.

    It takes the parameters of `PortfolioStrategy`, with "M" for `rebalance`, and these.

    Args:
        threshold: The lowest value that is a spike.
        hold: The trading days from an asset's last spike to its return.
        weights: As for `TopStrategy`. By default the index's, if the factor has them.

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
        is_in = universe.bars.has_entry[max(self._turn_bar - 1, 0)] | (held > 0)
        is_in |= self._first_bars == self._turn_bar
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
