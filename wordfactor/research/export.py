"""The table that alphalens's own functions take."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wordfactor.research.attributes import read_groups
from wordfactor.research.sample import Sample

if TYPE_CHECKING:
    from wordfactor.data import Table

_NO_GROUP = "(none)"


def to_alphalens(
    factor: Any,
    prices: Table,
    periods: int | Iterable[int] = (1, 5, 10),
    *,
    buckets: int = 5,
    groupby: Any = None,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
) -> pd.DataFrame:
    """The `factor_data` that every function of `alphalens.tears` and `.performance` accepts.

    It has a row per (date, asset) that could be bought: a forward return per period ("1D", ...),
    `factor`, `group` if there are industries or a `groupby`, and `factor_quantile`. The date is
    the factor's, and returns start at the first price after its cutoff. A period that outruns
    the prices is NaN and costs the others nothing. The options are those of `tear_sheet`.
    """
    sample = Sample(
        factor, prices, periods=periods, buckets=buckets,
        stocks=stocks, cutoff=cutoff, calendar=calendar,
    )  # fmt: skip
    kept = sample.kept
    periods_by_label = zip(sample.labels, sample.periods, strict=True)
    columns: dict[str, Any] = {label: sample.returns(p)[kept] for label, p in periods_by_label}
    columns["factor"] = sample.values[kept]
    if groups := read_groups(groupby, sample):
        codes = np.broadcast_to(groups.codes, kept.shape)[kept]
        named = pd.Categorical.from_codes(codes, groups.names)
        # alphalens drops rows without a group from any grouped statistic, silently.
        columns["group"] = named.add_categories(_NO_GROUP).fillna(_NO_GROUP)
        columns["group"] = columns["group"].remove_unused_categories()
    columns["factor_quantile"] = sample.buckets[kept].astype(int)
    index = pd.MultiIndex(
        levels=[_with_frequency(sample.days[sample.span]), sample.assets],
        codes=np.nonzero(kept[sample.span]),
        names=["date", "asset"],
        verify_integrity=False,
    )
    table = pd.DataFrame(columns, index, copy=False)
    table.attrs["simulated"] = sample.simulated
    return table


def _with_frequency(days: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """alphalens counts lags in the index's frequency, so it must know the holidays."""
    weekdays = tuple(day < 5 or day in days.day_of_week for day in range(7))
    closed = pd.date_range(days[0], days[-1]).difference(days)
    holidays = closed[np.take(weekdays, closed.day_of_week)]
    return pd.DatetimeIndex(
        days, freq=pd.offsets.CustomBusinessDay(weekmask=weekdays, holidays=holidays)
    )
