"""How the market answered each mention: before the factor could trade it, and after."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.prices.bars import Bars, adjusted_closes, adjusted_entries, fill_exits
from wordfactor.market import Clock

# With fewer assets there is no market to measure against.
_LEAST_ASSETS = 2
NEVER = np.datetime64("9999-01-01", "us")


class Targets(NamedTuple):
    """An abnormal return for each mention.

    Attributes:
        returns: The asset's return less the mean of all assets over the same span, or NaN.
        known: When that was known, in UTC: the close of its last bar, or else `NEVER`. No bar
            after that moment bears on it.
    """

    returns: np.ndarray
    known: np.ndarray


class Reactions:
    """Mentions beside the bars, from which impossible moves have been taken out.

    Args:
        mentions: `time`, `day` and `asset`, as in `Record.mentions`.
        bars: The prices of their factor's assets.
        clock: Their factor's.
        entry_rows: The row of `bars` that trades each final day. A later mention has no entry.

    Attributes:
        entries: The row of `bars` at which each mention is traded, or -1.
    """

    def __init__(
        self, mentions: pl.DataFrame, bars: Bars, clock: Clock, entry_rows: np.ndarray
    ) -> None:
        self._bars = bars
        self._times, self._assets = mentions["time"].to_numpy(), mentions["asset"].to_numpy()
        self.entries = np.append(entry_rows, -1).take(mentions["day"].to_numpy(), mode="clip")
        self._closes = clock.moments(bars.days, "close")
        self._prices = adjusted_entries(bars)

    def reaction(self) -> Targets:
        """From the last close before each article to the entry price. Nobody earns it.

        An asset that did not trade at both ends has none. An entry at a price limit counts.
        """
        # An article stamped with the very moment of the close came too late to move it.
        before = np.searchsorted(self._closes, self._times, side="right") - 1
        own, market = self._growth(adjusted_closes(self._bars), before, self.entries)
        return self._targets(own - market, self.entries)

    def later(self, period: int) -> Targets:
        """From the entry price to that of `period` rows later, where the entry could be bought.

        As in the tear sheet, `fill_exits` prices the sale of an asset with no bar. The return of
        one that never trades again is `NEVER` known.
        """
        bars, entries = self._bars, self.entries
        bought = np.where(bars.can_buy, self._prices, np.nan)
        exits = np.where(entries >= 0, entries + period, -1)
        own, market = self._growth(bought, entries, exits)
        halted = np.flatnonzero(np.isnan(own) & ~np.isnan(market))
        assets, columns = np.unique(self._assets[halted], return_inverse=True)
        sold = fill_exits(self._prices[:, assets], bars, assets)[exits[halted], columns]
        own[halted] = sold / bought[entries[halted], self._assets[halted]]
        # Those returns are known on the next row with an entry price, or else past the end.
        end = len(bars.days)
        rows = np.where(bars.has_entry[:, assets], np.arange(end)[:, None], end)
        exits[halted] = np.minimum.accumulate(rows[::-1])[::-1][exits[halted], columns]
        return self._targets(own - market, exits)

    def _growth(
        self, start_prices: np.ndarray, starts: np.ndarray, ends: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """From a row of `start_prices` to one of entry prices: each mention's, and the mean."""
        days = len(self._bars.days)
        inside = np.flatnonzero((starts >= 0) & (ends > starts) & (ends < days))
        first, last, assets = starts[inside], ends[inside], self._assets[inside]
        span_of, spans = pd.factorize(first * days + last)
        means = np.full(len(spans), np.nan)
        for number, span in enumerate(spans.tolist()):
            growth = self._prices[span % days] / start_prices[span // days]
            growth = growth[~np.isnan(growth)]
            if len(growth) >= _LEAST_ASSETS:
                means[number] = growth.mean()
        own, market = np.full((2, len(starts)), np.nan)
        own[inside] = self._prices[last, assets] / start_prices[first, assets]
        market[inside] = means[span_of]
        return own, market

    def _targets(self, returns: np.ndarray, last_rows: np.ndarray) -> Targets:
        known = np.append(self._closes, NEVER).take(last_rows, mode="clip")
        return Targets(returns, np.where(np.isnan(returns), NEVER, known))
