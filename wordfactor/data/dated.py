"""Tables by date: their index, how often they come, and which dates they hold only in part.

Prices, controls, index members, benchmarks and combined tables all ask here. No verdict looks
ahead.
"""

from typing import TypeVar

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import ArrayLike

from wordfactor.data.io.sheets import Column, to_polars
from wordfactor.data.io.times import TimeParser, period_ends
from wordfactor.errors import InputError, Question

Dated = TypeVar("Dated", pd.Series, pd.DataFrame)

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


def by_date(
    table: Dated,
    what: str,
    *,
    drop_times: bool = False,
    allow_repeats: bool = False,
    dayfirst: bool | None = None,
) -> Dated:
    """Index a table by plain dates, in order.

    Args:
        table: Its index holds dates in any spelling that the readers know. A timestamp with a zone
            is dated in that zone. A week, month, quarter or year is dated at its end.
        what: How a message names the table, such as "The benchmark".
        drop_times: Whether a time of day is dropped. Otherwise it is an error.
        allow_repeats: Whether several rows may share a date. They then stay in order of time.
        dayfirst: Whether 01/02/2026 is in February. Needed only if no row shows the order.

    Returns:
        The same rows under a naive DatetimeIndex named "date", in microseconds.

    Example:
        >>> by_date(pd.Series([2.0, 1.0], [20260602, 20260601]), "The benchmark").tolist()
        [1.0, 2.0]
    """
    table = table.set_axis(_times(table.index, what, dayfirst))
    if not table.index.is_monotonic_increasing:
        table = table.sort_index(kind="stable")
    days = table.index.normalize()
    if not drop_times and (days != table.index).any():
        raise InputError(
            f"{what} needs dates, but its index has times of day. Give dates, and cutoff=."
        )
    if not allow_repeats and days.has_duplicates:
        raise InputError(f"{what} has {days[days.duplicated()][0]:%Y-%m-%d} twice. Keep one.")
    return table.set_axis(days)


def usual_step(day_numbers: np.ndarray) -> int:
    """The usual number of trading days between dates: 1 if daily, 5 if weekly, about 21 if monthly.

    Example:
        >>> usual_step(np.array([0, 5, 9, 14, 19]))
        5
    """
    gaps = np.sort(np.diff(np.unique(day_numbers)))
    return int(gaps[(len(gaps) - 1) // 2]) if len(gaps) > 1 else 1


def _times(index: pd.Index, what: str, dayfirst: bool | None) -> pd.DatetimeIndex:
    if isinstance(index, pd.PeriodIndex):
        index = index.end_time.normalize()
    times = index if isinstance(index, pd.DatetimeIndex) else _parsed(index, what, dayfirst)
    if times.hasnans:
        raise InputError(f"{what} has a row with no date. Give it one or delete it.")
    return times.tz_localize(None).as_unit("us").rename("date")


def _parsed(index: pd.Index, what: str, dayfirst: bool | None) -> pd.DatetimeIndex:
    values = to_polars(index.to_flat_index())
    if (times := period_ends(values)) is not None:
        return pd.DatetimeIndex(times.to_numpy())
    # Each row keeps its own date, though summer time moves its offset.
    if values.dtype == pl.String:
        values = values.str.replace(r"(:\d\d(\.\d+)?)[+-]\d\d:?\d\d$", "$1")
    column = Column.of(values, "the date", what)
    try:
        return pd.DatetimeIndex(TimeParser(dayfirst).times(column).to_pandas())
    except Question:
        raise
    except InputError as error:
        raise InputError(
            f"{what} needs dates as its index or first column, which starts with {index[0]}. If "
            f"it is a long table, pivot it first. {error}"
        ) from None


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
