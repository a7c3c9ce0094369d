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
        return universe.market_returns.loc[days].rename("equal-weighted market")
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
    if not isinstance(series.index, pd.DatetimeIndex) or series.dtype.kind not in "iuf":
        raise InputError("A benchmark Series needs numbers, with dates as its index.")
    series = series.set_axis(series.index.tz_localize(None).normalize()).dropna().sort_index()
    are_levels = series.median() > 0.5  # no market returns 50% on most days
    return series.pct_change().dropna() if are_levels else series


def _priced(benchmark: Any, prices: Table) -> pd.Series:
    if isinstance(benchmark, str) and not os.path.exists(benchmark):  # noqa: PTH110
        table = read_prices(prices)
        table = table[table["asset"] == normalize_code(benchmark)]
    else:
        table = read_prices(benchmark)
    assets = table["asset"].unique()
    if len(assets) != 1:
        given = f" {benchmark!r}" if isinstance(benchmark, str) else ""
        raise InputError(
            f"The benchmark{given} has prices of {len(assets)} assets, and needs one. "
            "Give a code that is in the prices, or a table of one asset's prices."
        )
    levels = pd.Series((table["close"] * table["adj_factor"]).to_numpy(), table["date"])
    return levels.dropna().pct_change().dropna().rename(assets[0])
