"""Abnormal volume: log volume less its usual level."""

from functools import cached_property

import numpy as np

from wordfactor.data.prices.bars import Bars
from wordfactor.engine.baseline import trailing_sum
from wordfactor.stats.grids import by_blocks, by_strips
from wordfactor.stats.ranks import Ranked

# Abnormal volume is persistent, so its daily statistics are tested as if they overlapped.
VOLUME_OVERLAP = 2
# The effect on volume is many times larger than any on returns, and shows sooner.
LEAST_VOLUME_DAYS = 20
_WINDOW = 20
_LEAST_SHARE_KNOWN = 0.5


class Volume:
    """Trading volume as grids with a row for each day of the prices.

    Args:
        bars: The prices.

    Attributes:
        logs: Log volume in constant shares, or a split would look like a burst of trading.
        usual: The `usual_level` of `logs`.
    """

    def __init__(self, bars: Bars) -> None:
        traded, volume, adj_factor = bars.traded, bars.volume, bars.adj_factor

        def log_volume(days: slice) -> np.ndarray:
            shares = volume[days] / adj_factor[days]
            return np.log(np.where(traded[days] & (shares > 0), shares, np.nan))

        self.logs = by_blocks(log_volume, traded.shape)
        self.usual = by_strips(lambda assets: usual_level(self.logs[:, assets]), traded.shape)
        self._traded = traded

    @cached_property
    def abnormal(self) -> Ranked:
        """`logs` less `usual`, ranked among the assets that traded."""
        return Ranked.of(lambda days: self.logs[days] - self.usual[days], self._traded)


def usual_level(logs: np.ndarray) -> np.ndarray:
    """The mean of the 20 rows before each row, if at least half of them are known."""
    known = ~np.isnan(logs)
    days = trailing_sum(known, _WINDOW)
    days[days < _LEAST_SHARE_KNOWN * _WINDOW] = np.nan
    return trailing_sum(np.where(known, logs, 0), _WINDOW) / days
