"""The returns that a backtest is compared with."""

from __future__ import annotations

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices
from wordfactor.data.dated import by_date
from wordfactor.errors import InputError
from wordfactor.language import N_, _
from wordfactor.market import normalize_code
from wordfactor.trading.backtesting.plan import Plan

# No market returns 50% on most days, so positive numbers of that size are levels.
_LEAST_USUAL_LEVEL = 0.5
# Nor does one move 20% on most days, so returns of that size are in percent.
_MOST_USUAL_RETURN = 0.2
# Daily returns that are usually below this may be a rate of interest, which changes slowly.
_MOST_INTEREST = 0.002
# No other market's holiday lasts this many of our trading days.
_LONGEST_HOLIDAY = 10
# How many of a backtest's first days are also tried as its start.
STARTS = 5
_MARKET, _MEMBERS = N_("equal-weighted market"), N_("equal-weighted index members")
_INDEX, _UNNAMED = N_("weighted index members"), N_("benchmark")


class Benchmark(NamedTuple):
    """What a backtest is compared with.

    Attributes:
        returns: Its return from close to close on each of the days, under a name for the page.
        from_entry: On the first few, its return from the price at which the strategy can first
            trade. That leaves out the night before, as the strategy must.
    """

    returns: pd.Series
    from_entry: np.ndarray

    def since(self, start: int) -> pd.Series:
        """The returns of a run that starts on the day of that number."""
        returns = self.returns.iloc[start:].copy()
        returns.iloc[0] = self.from_entry[start]
        return returns


def find_benchmark(benchmark: Any, prices: Table, plan: Plan) -> Benchmark:
    """The returns of `backtest`'s `benchmark` on the days of a plan."""
    if benchmark is None:
        return _from_choices(plan)
    days, from_open = plan.days, pd.Series(dtype=float)
    if isinstance(benchmark, pd.Series):
        returns = _from_series(benchmark, days)
    else:
        returns, from_open = _from_prices(benchmark, prices)
    _check_covers(returns, days)
    # A return dated on another market's trading day goes to our next.
    within = returns.loc[days[0] : days[-1]]
    growth = np.ones(len(days))
    np.multiply.at(growth, days.searchsorted(within.index), 1 + within.to_numpy())
    returns = pd.Series(growth - 1, days, name=str(returns.name or _UNNAMED))
    if not plan.universe.bars.has_open:  # The strategy starts at the day's close.
        return Benchmark(returns, np.zeros(STARTS))
    return Benchmark(returns, from_open.reindex(days).fillna(returns).to_numpy())


def _from_choices(plan: Plan) -> Benchmark:
    """The index, or else the assets that the strategy could choose, each from its first entry."""
    universe, bars = plan.universe, plan.universe.bars
    chosen, returns = np.ones(bars.close.shape, bool), universe.returns
    name = _MARKET if universe.factor.members is None else _MEMBERS
    name = name if universe.factor.index_weights is None else _INDEX

    def from_entry(cells: Any) -> np.ndarray:
        return bars.close[cells] / np.where(bars.has_entry[cells], bars.entry[cells], np.nan) - 1

    if name == _MARKET and plan.strategy.needs.values:
        entries = universe.entry_days()
        (rows,) = (universe.valued & entries.notna()).nonzero()
        latest = entries[rows].searchsorted(bars.days, side="right") - 1
        chosen = np.isfinite(universe.values)[rows[latest.clip(0)]]
        for row in range(1, len(chosen)):  # Nobody can sell a suspended asset that loses its value.
            chosen[row] |= chosen[row - 1] & ~bars.traded[row - 1]
        joins, returns = np.nonzero(chosen & ~np.r_[chosen[:1], chosen[:-1]]), returns.copy()
        returns[joins] = from_entry(joins)
    if name == _MARKET and (exclude := plan.settings()["exclude"]):
        chosen &= ~universe.excluded(exclude)
    daily = pd.Series(universe.market_returns(returns, chosen), bars.days, name=name)
    firsts = bars.days.get_indexer(plan.days[:STARTS])
    first_days = universe.market_returns(from_entry(firsts), chosen[firsts], firsts)
    return Benchmark(daily.loc[plan.days], first_days)


def benchmark_label(benchmark: pd.Series) -> str:
    """The name of a benchmark in the current language, unless it is the user's own."""
    name = str(benchmark.name)
    return _(name) if name in (_MARKET, _MEMBERS, _INDEX, _UNNAMED) else name


def _check_covers(returns: pd.Series, days: pd.DatetimeIndex) -> None:
    # Levels that begin on the first day lack its return, which is as near as many files come.
    latest_start = days[1] if len(days) > 1 else days[0]
    first, last = returns.index.min(), returns.index.max()
    if not (first <= latest_start and last >= days[-1]):
        found = f"runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}" if len(returns) else "is empty"
        raise InputError(
            f"The benchmark {found}, and the backtest from {days[0]:%Y-%m-%d} to "
            f"{days[-1]:%Y-%m-%d}. Give one that covers those days."
        )


def _from_series(series: pd.Series, days: pd.DatetimeIndex) -> pd.Series:
    if series.dtype.kind not in "iuf":
        raise InputError("A benchmark Series needs numbers, with dates as its index.")
    series = by_date(series.dropna(), "The benchmark", drop_times=True)
    # Returns that have added up to more than that began near 0, as levels do not.
    starts_high = len(series) and series.iloc[0] > _MOST_USUAL_RETURN
    if starts_high and (series > 0).all() and series.median() > _LEAST_USUAL_LEVEL:
        return series.pct_change().dropna()
    if _is_cumulative(series.to_numpy(float)):
        raise InputError(
            "The benchmark looks like cumulative returns, since each number is close to the one "
            "before. Give daily returns, or levels such as 1 + the cumulative return."
        )
    if series.abs().median() > _MOST_USUAL_RETURN or series.min() < -1:
        raise InputError("The benchmark's returns look like percentages. Divide them by 100.")
    # Levels make up for a hole on the day after it. Returns that are missing are lost.
    spans = np.diff(days.searchsorted(series.index, side="right"))
    if spans.any() and spans.max() > max(_LONGEST_HOLIDAY, 2 * np.median(spans[spans > 0])):
        before, after = series.index[spans.argmax() :][:2]
        raise InputError(
            f"The benchmark has no returns between {before:%Y-%m-%d} and {after:%Y-%m-%d}. Add "
            "those days, or give its levels."
        )
    return series


def _is_cumulative(numbers: np.ndarray) -> bool:
    """Whether numbers change far less than they measure, by von Neumann's ratio.

    It is about 2 for daily returns, and nears 0 for their running sum. A short series varies more.
    """
    changes = np.diff(numbers)
    if (
        len(changes) < 2
        or not np.median(np.abs(changes))
        or np.median(np.abs(numbers)) < _MOST_INTEREST
    ):
        return False
    return bool((changes**2).sum() / (numbers**2).sum() < min(len(numbers) / 40, 1))


def _from_prices(benchmark: Any, prices: Table) -> tuple[pd.Series, pd.Series]:
    """One asset's returns from close to close, and from each open that is known to its close."""
    # Unlike Path.exists, this does not raise on text that cannot be a path.
    is_code = isinstance(benchmark, str) and not os.path.exists(benchmark)  # noqa: PTH110
    if is_code:
        table = read_prices(prices)
        code = normalize_code(benchmark)
        alike = [
            each for each in table["asset"].unique() if each.startswith(f"{benchmark.strip()}.")
        ]
        if benchmark.strip().isdigit() and set(alike) - {code}:
            raise InputError(
                f"The benchmark {benchmark!r} could be {' or '.join(sorted({code, *alike}))}: an "
                "index and a stock can share their digits. Give the code with its exchange."
            )
        table = table[table["asset"] == code]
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
    table = table.set_index("date")
    if (table["close"] <= 0).any():
        raise InputError(
            "The benchmark has a close of 0 or less, as cumulative returns do. Give prices, or "
            "levels such as 1 + the cumulative return."
        )
    levels, opens = table["close"] * table["adj_factor"], table.reindex(columns=["open"])["open"]
    returns = levels.dropna().pct_change().dropna().rename(assets[0])
    return returns, table["close"] / opens.where(opens > 0) - 1
