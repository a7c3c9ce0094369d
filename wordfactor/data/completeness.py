"""Dates that a table holds only in part, and tables that have stopped.

Prices, controls, index members and combined tables all ask here. No verdict looks ahead.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

# The loss of Shanghai or of Shenzhen leaves less than this share of the A-shares.
_WHOLE = 2 / 3
# So few assets may well be suspended together.
_LEAST_LACKING = 5
# The usual count is the upper quartile of this many dates. So a table that has shrunk for good
# is whole again after 60.
_DATES_COMPARED = 80
# Two dates have the same assets if this share of them is on both.
_SAME_ASSETS = 0.8
_DAYS_OF_GRACE = 5


def partial_dates(counts: ArrayLike) -> np.ndarray:
    """Which dates have some assets, but far fewer than the dates before them.

    Example:
        >>> partial_dates([300, 300, 6, 0, 298]).tolist()
        [False, False, True, False, False]
    """
    assets = pd.Series(np.asarray(counts, float)).replace(0, np.nan)
    usual = assets.rolling(_DATES_COMPARED, min_periods=1).quantile(0.75).shift()
    return ((assets < _WHOLE * usual) & (usual - assets >= _LEAST_LACKING)).to_numpy(copy=True)


def partial_rows(known: np.ndarray) -> np.ndarray:
    """The `partial_dates` of a grid of dates x assets whose assets may change on purpose.

    A screen, or a table of reports, brings other assets on each date. A row that was cut has only
    some of those that the last two whole rows shared.
    """
    counts = known.sum(axis=1)
    partial = partial_dates(counts)
    whole = np.flatnonzero((counts > 0) & ~partial)
    for row in np.flatnonzero(partial):
        before = known[whole[: whole.searchsorted(row)][-2:]]
        usual = before[0] & before[-1]
        partial[row] = min(usual[before[-1]].mean(), before[-1, known[row]].mean()) >= _SAME_ASSETS
    return partial


def has_stopped(days_late: int, step: float = 1) -> bool:
    """Whether a table has missed two of its dates, and a week more.

    Args:
        days_late: The trading days since its last whole date.
        step: The usual number of trading days between its dates.
    """
    return days_late > 2 * step + _DAYS_OF_GRACE
