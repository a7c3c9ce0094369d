"""The adjusted prices that returns run between, and what a holder gets who cannot sell."""

import numpy as np

from wordfactor.data.prices.bars import Bars
from wordfactor.stats.grids import by_blocks, forward_fill


def adjusted_entries(bars: Bars) -> np.ndarray:
    """A new grid of the adjusted entry prices, with NaN where there is none."""
    return _adjusted(bars.entry, bars.adj_factor, bars.has_entry)


def adjusted_closes(bars: Bars) -> np.ndarray:
    """A new grid of the adjusted closes, with NaN where the asset did not trade."""
    return _adjusted(bars.close, bars.adj_factor, bars.traded)


def fill_exits(entries: np.ndarray, bars: Bars, assets: np.ndarray) -> np.ndarray:
    """Turn entry prices, in place, into the price of a sale that is ordered for each day.

    A suspended holder waits for the reopening. One whose asset never trades again is left with
    its last close.

    Args:
        entries: Some columns of `adjusted_entries`, at least up to their last bars.
        bars: The prices.
        assets: The position in `bars` of each of those columns.
    """
    is_gone = np.isnan(entries[-1])
    gone = assets[is_gone]
    last_bar = len(bars.days) - 1 - bars.traded[::-1, gone].argmax(axis=0)
    entries[-1, is_gone] = bars.close[last_bar, gone] * bars.adj_factor[last_bar, gone]
    forward_fill(entries[::-1])  # Backwards in time: each gap takes the next price.
    return entries


def _adjusted(prices: np.ndarray, factors: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    return by_blocks(
        lambda days: np.where(is_real[days], prices[days] * factors[days], np.nan), prices.shape
    )
