"""The table that alphalens's own functions take."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.data.marker import mark
from wordfactor.factor import Alignment, FactorLike, as_factor
from wordfactor.factor.attributes import NO_GROUP
from wordfactor.research.sample import Sample
from wordfactor.stats.grids import by_blocks, marked_cells

_NO_GROUP = "(none)"
_MONDAY_TO_FRIDAY = range(5)


def to_alphalens(
    factor: FactorLike,
    prices: Table,
    periods: int | Iterable[int] | None = None,
    *,
    buckets: int = 5,
    groupby: Any = None,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    start: Any = None,
    end: Any = None,
) -> pd.DataFrame:
    """Make the `factor_data` that every function of `alphalens.tears` and `.performance` accepts.

    The rows are the ones that `tear_sheet` tests.

    Args:
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
        prices: Daily prices, in any form that `read_prices` takes.
        periods: One holding period or several, in trading days; by default 1, 5 and 10.
        buckets: The number of buckets into which each day's assets are sorted, from 3 to 100.
        groupby: A label for each asset, dated or not. By default, the stock list's industries.
        stocks: A stock list, for listing dates and dated ST names. By default, the factor's.
        cutoff: When a plain table's values were known; by default at the close.
        calendar: A plain table's calendar, such as "XSHG". By default it follows the codes.
        start: The date of the first value to use.
        end: The last date of both values and prices.

    Returns:
        A row per (date, asset) that could be bought. The columns are a forward return per period
        ("1D", ...), `factor`, `group` if there are industries or a `groupby`, and
        `factor_quantile`. The date is the factor's, and returns start at the first price after
        its cutoff. A period that outruns the prices is NaN and costs the others nothing.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=20, days=80)
        >>> factor = wf.news_factor(market.news, market.stocks)
        >>> wf.to_alphalens(factor, market.prices, periods=(1, 5)).columns.tolist()
        ['1D', '5D', 'factor', 'group', 'factor_quantile']
    """
    factor = as_factor(factor, cutoff=cutoff, calendar=calendar)
    sample = Sample(
        Alignment(factor, prices, stocks=stocks, start=start, end=end), periods, buckets
    )
    sample.release_bars()
    kept = sample.kept
    columns: dict[str, Any] = {
        label: by_blocks(partial(sample.returns, period), kept.shape)[kept]
        for label, period in sample.periods_by_label.items()
    }
    columns["factor"] = sample.values[kept]
    if groups := sample.attributes.groups(groupby, sample.stock_list):
        # alphalens drops rows without a group from any grouped statistic, silently.
        names = groups.names.append(pd.Index([_NO_GROUP]))
        codes = np.where(groups.codes == NO_GROUP, len(groups.names), groups.codes)
        codes = np.broadcast_to(codes.astype(np.int32), kept.shape)[kept]
        used = np.bincount(codes, minlength=len(names)) > 0
        renumbered = (used.cumsum() - 1).astype(np.int32)
        columns["group"] = pd.Categorical.from_codes(renumbered[codes], names[used], validate=False)
    columns["factor_quantile"] = sample.buckets[kept].astype(int)
    index = pd.MultiIndex(
        levels=[_with_frequency(sample.days[sample.span]), sample.assets],
        codes=marked_cells(kept[sample.span]),
        names=["date", "asset"],
        verify_integrity=False,
    )
    return mark(pd.DataFrame(columns, index, copy=False), sample.simulated)


def _with_frequency(days: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """alphalens counts lags in the index's frequency, so it must know the holidays."""
    trades_on = tuple(day in _MONDAY_TO_FRIDAY or day in days.day_of_week for day in range(7))
    closed = pd.date_range(days[0], days[-1]).difference(days)
    holidays = closed[np.take(trades_on, closed.day_of_week)]
    return pd.DatetimeIndex(
        days, freq=pd.offsets.CustomBusinessDay(weekmask=trades_on, holidays=holidays)
    )
