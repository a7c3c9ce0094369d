"""The statistics of a backtest, from its returns and its trades."""

from __future__ import annotations

import math
from bisect import bisect_left

import numpy as np
import pandas as pd

from wordfactor.trading.backtesting.plan import Run

# Returns that vary by less than this are constant but for rounding, and have no Sharpe ratio.
_LEAST_SPREAD = 1e-12
# The break-even cost is searched for among this many shares of the value.
_STEPS = 10**12


def drawdown(returns: pd.Series) -> pd.Series:
    """The loss from the highest equity so far, the starting cash included."""
    growth = (1 + returns).cumprod()
    return growth / growth.cummax().clip(lower=1) - 1


def return_stats(returns: pd.Series, year: float, lengths: np.ndarray) -> dict[str, float]:
    """What `returns` alone can tell.

    Args:
        returns: The return of each bar.
        year: The number of bars in a year.
        lengths: The number of bars that each return spans: more than 1 after missing days.
    """
    growth, single = (1 + returns).prod(), returns[lengths == 1]
    spread = single.std()
    sharpe = single.mean() / spread * math.sqrt(year) if spread > _LEAST_SPREAD else math.nan
    return {
        "total_return": growth - 1,
        "annual_return": max(growth, 0.0) ** (year / lengths.sum()) - 1,
        "volatility": spread * math.sqrt(year),
        "sharpe": sharpe,
        "max_drawdown": drawdown(returns).min(),
    }


def beta(returns: pd.Series, benchmark: pd.Series) -> float:
    """The slope of `returns` on the benchmark's, or NaN if those are constant."""
    return returns.cov(benchmark) / benchmark.var() if benchmark.std() > _LEAST_SPREAD else math.nan


def by_period(returns: pd.DataFrame, period: str) -> pd.DataFrame:
    """Daily returns compounded over each "M" or "Y", `with_excess`."""
    periods = returns.index.to_period(period).rename({"M": "month", "Y": "year"}[period])
    return with_excess((1 + returns).groupby(periods).prod() - 1)


def with_excess(returns: pd.DataFrame) -> pd.DataFrame:
    """The columns `strategy` and `benchmark`, and their difference as `excess`."""
    return returns.assign(excess=returns["strategy"] - returns["benchmark"])


def break_even_cost(run: Run, cash: float, benchmark: pd.Series) -> float:
    """The cost of each trade, as a share of its value, that would leave the benchmark's return.

    It takes the place of the fees and slippage that were paid, on the same trades. It is NaN if
    the strategy lagged even without costs.
    """
    fills, before = run.ledger.fills_table(), run.equity.shift(fill_value=cash)
    daily = pd.DataFrame({"traded": fills["shares"] * fills["price"]})
    daily["paid"] = fills["fees"] + fills["slippage"]
    daily = daily.groupby(fills["date"]).sum().reindex(before.index, fill_value=0.0)
    gross = ((run.equity + daily["paid"]) / before).to_numpy()
    traded, goal = (daily["traded"] / before).to_numpy(), (1 + benchmark).prod()

    def lead(cost: float) -> float:
        return (gross - cost * traded).clip(0).prod() - goal

    if not lead(0) > 0 > lead(1):
        return math.nan
    return bisect_left(range(_STEPS), True, key=lambda step: lead(step / _STEPS) <= 0) / _STEPS


def trade_stats(run: Run, years: float) -> dict[str, float]:
    """What the trades of a run over `years` tell. `Backtest.stats` defines each statistic."""
    fills, profits = run.ledger.fills_table(), run.ledger.round_trips()["profit"].dropna()
    bought_and_sold = (fills["shares"] * fills["price"]).sum()
    return {
        "turnover": bought_and_sold / 2 / run.equity.mean() / years,
        "exposure": (1 + (2 * run.borrowed - run.cash) / run.equity)[run.equity > 0].mean(),
        "win_rate": (profits > 0).mean(),
        "costs": fills["fees"].sum() + fills["slippage"].sum() + run.ledger.borrowing_fees,
        "trades": len(fills),
    }
