"""The statistics of a backtest, and the benchmark beside them."""

from __future__ import annotations

import math
import os
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices
from wordfactor.errors import InputError
from wordfactor.market import Clock, normalize_code
from wordfactor.trading.universe import Universe


def days_per_year(clock: Clock, days: pd.DatetimeIndex) -> int:
    """252, as pyfolio and quantstats assume, unless the market also trades at weekends."""
    month = clock.trading_days(days[-1] - pd.Timedelta(days=27), days[-1])
    return 365 if len(month) == 28 else 252


def drawdown(returns: pd.Series) -> pd.Series:
    """The loss from the highest equity so far, the starting cash included."""
    growth = (1 + returns).cumprod()
    return growth / growth.cummax().clip(lower=1) - 1


def return_stats(returns: pd.Series, year: int) -> dict[str, float]:
    growth, spread = (1 + returns).prod(), returns.std()
    return {
        "total_return": growth - 1,
        "annual_return": growth ** (year / len(returns)) - 1,
        "volatility": spread * math.sqrt(year),
        "sharpe": returns.mean() / spread * math.sqrt(year) if spread > 1e-12 else math.nan,
        "max_drawdown": drawdown(returns).min(),
    }


def benchmark_returns(
    benchmark: Any, prices: Table, universe: Universe, days: pd.DatetimeIndex
) -> pd.Series:
    """The benchmark's return on each of `days`, under a name for the page."""
    if benchmark is None:
        assert universe.settled is not None
        kind = "market" if universe.settled.members is None else "index members"
        return universe.market_returns.loc[days].rename(f"equal-weighted {kind}")
    returns = _given(benchmark) if isinstance(benchmark, pd.Series) else _priced(benchmark, prices)
    first, last = returns.index.min(), returns.index.max()
    # Levels that begin on the first day lack its return, which is as near as many files come.
    if not (first <= days[min(1, len(days) - 1)] and last >= days[-1]):
        found = f"runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}" if len(returns) else "is empty"
        raise InputError(
            f"The benchmark {found}, and the backtest from {days[0]:%Y-%m-%d} to "
            f"{days[-1]:%Y-%m-%d}. Give one that covers those days."
        )
    # A return dated on another market's trading day goes to our next.
    within = returns.loc[days[0] : days[-1]]
    growth = np.ones(len(days))
    np.multiply.at(growth, days.searchsorted(within.index), 1 + within.to_numpy())
    return pd.Series(growth - 1, days, name=str(returns.name or "benchmark"))


def _given(series: pd.Series) -> pd.Series:
    dated = series.index.inferred_type in ("datetime64", "datetime", "date")
    if not dated or series.dtype.kind not in "iuf":
        raise InputError("A benchmark Series needs numbers, with dates as its index.")
    days = pd.DatetimeIndex(series.index).tz_localize(None).normalize()
    series = series.set_axis(days).dropna().sort_index()
    if series.index.has_duplicates:
        twice = series.index[series.index.duplicated()][0]
        raise InputError(f"The benchmark has {twice:%Y-%m-%d} twice. Give one number a day.")
    if (series > 0).all() and series.median() > 0.5:  # no market returns 50% on most days
        return series.pct_change().dropna()
    if series.abs().median() > 0.2 or series.min() < -1:
        raise InputError("The benchmark's returns look like percentages. Divide them by 100.")
    return series


def _priced(benchmark: Any, prices: Table) -> pd.Series:
    if isinstance(benchmark, str) and not os.path.exists(benchmark):  # noqa: PTH110
        table = read_prices(prices)
        table = table[table["asset"] == normalize_code(benchmark)]
        if table.empty:
            raise InputError(
                f"The benchmark {benchmark!r} is neither a file nor a code in the prices. "
                "Check the path, or add its prices."
            )
    else:
        table = read_prices(benchmark, asset="benchmark")
    assets = table["asset"].unique()
    if len(assets) != 1:
        raise InputError(
            f"The benchmark has prices of {len(assets)} assets, and needs one. "
            "Give a code that is in the prices, or a table of one asset's prices."
        )
    levels = pd.Series((table["close"] * table["adj_factor"]).to_numpy(), table["date"])
    return levels.dropna().pct_change().dropna().rename(assets[0])
