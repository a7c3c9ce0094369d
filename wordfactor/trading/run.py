"""`backtest`: a Cerebro with one `MarketFeed`, the market rules and a strategy."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date
from typing import Any

import backtrader as bt
import pandas as pd

from wordfactor.data import Table
from wordfactor.errors import InputError, check_number
from wordfactor.trading.broker import MarketBroker
from wordfactor.trading.feed import MarketFeed
from wordfactor.trading.performance import benchmark_returns
from wordfactor.trading.result import Backtest, Run
from wordfactor.trading.strategy import NewsStrategy, SpikeStrategy
from wordfactor.trading.universe import Universe


def backtest(
    factor: Any,
    prices: Table,
    *,
    threshold: float | None = None,
    hold: int | None = None,
    max_positions: int | None = None,
    cash: float = 1_000_000,
    stop_loss: float | None = None,
    take_profit: float | None = None,
    commission: float | None = None,
    min_commission: float | None = None,
    slippage: float = 0.0,
    volume_cap: float | None = None,
    benchmark: pd.Series | Table | None = None,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    strategy: type[NewsStrategy] = SpikeStrategy,
    **params: Any,
) -> Backtest:
    """Trade a factor on Backtrader, under the market's rules, over the days that it covers.

    By default, buy values of at least `threshold` (3) at the first open after their cutoff, up to
    `max_positions` (10), and sell `hold` (5) trading days later: see `SpikeStrategy`. `strategy`
    may be any `NewsStrategy`; further keywords are its parameters. For the costs, see
    `install_rules`. `benchmark` is a Series of daily returns or of levels, the code of an asset in
    `prices`, or one asset's price table; by default it is the equal-weighted market.

    A plain DataFrame of days x assets is taken as known at the close unless `cutoff` says
    otherwise. `stocks` gives it listing dates and dated ST names.
    """
    check_number("cash", cash, above=0)
    named = {"threshold": threshold, "hold": hold, "max_positions": max_positions}
    named |= {"stop_loss": stop_loss, "take_profit": take_profit}
    params |= {name: value for name, value in named.items() if value is not None}
    _check_strategy(strategy, params)
    if factor is None:
        raise InputError("backtest needs a factor. Make one with news_factor(news, stocks).")
    universe = Universe(prices, factor, stocks=stocks, cutoff=cutoff, calendar=calendar)
    rules = {"cash": cash, "commission_rate": commission, "min_commission": min_commission}
    rules |= {"slippage": slippage, "volume_cap": volume_cap}
    plan = Plan(universe, _days_covered(universe), strategy, params, rules)
    reference = benchmark_returns(benchmark, prices, universe, plan.days)
    return Backtest(plan, plan.run(), reference)


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a run needs, so that the result can repeat it with a rule switched off."""

    universe: Universe
    days: pd.DatetimeIndex
    strategy: type[NewsStrategy]
    params: dict[str, Any]
    rules: dict[str, Any]

    def run(self, **switches: bool) -> Run:
        cerebro = bt.Cerebro(stdstats=False)
        broker = cerebro.setbroker(MarketBroker(**self.rules, **switches))
        feed = MarketFeed(prices=self.universe)
        feed.p.todate = self.days[-1].to_pydatetime()
        # The first orders go in after the bar before.
        before = self.universe.bars.days[self.universe.bars.days < self.days[0]]
        feed.p.fromdate = before[-1].to_pydatetime() if len(before) else None
        cerebro.adddata(feed)
        cerebro.addstrategy(self.strategy, **self.params)
        cerebro.addanalyzer(_Balances, _name="balances")
        (strategy,) = cerebro.run()
        rows = strategy.analyzers.balances.rows[1:]
        balances = pd.DataFrame(rows, self.days, columns=["cash", "equity"])
        return Run(broker.ledger, balances, broker.holdings)


class _Balances(bt.Analyzer):
    def start(self) -> None:
        self.rows: list[tuple[float, float]] = []

    def next(self) -> None:
        self.rows.append((self.strategy.broker.getcash(), self.strategy.broker.getvalue()))


def _check_strategy(strategy: Any, params: dict[str, Any]) -> None:
    if not (isinstance(strategy, type) and issubclass(strategy, NewsStrategy)):
        raise InputError(
            f"strategy must be a subclass of SpikeStrategy or NewsStrategy; got {strategy!r}. "
            "Run any other strategy on your own Cerebro, with install_rules(cerebro)."
        )
    known = list(strategy.params._getkeys())  # type: ignore[attr-defined]
    if unknown := [name for name in params if name not in known]:
        raise InputError(
            f"{strategy.__name__} has no parameter {unknown[0]!r}. "
            f"It has: {', '.join(known) or 'none'}."
        )


def _days_covered(universe: Universe) -> pd.DatetimeIndex:
    """The days with prices, from the first that trades a value to the one for the last row."""
    assert universe.signals is not None
    traded, values = universe.signals.timetable.traded, universe.signals.grids[0]
    first = next((day for day, row in traded.items() if not pd.isna(values[row]).all()), date.max)
    if first == date.max:
        raise InputError("The factor has no values to trade. Give more news, or a shorter window.")
    days, last = universe.bars.days, max(traded)
    covered = days[(days.date >= first) & (days.date <= last)]
    if covered.empty:
        raise InputError(
            f"The prices share no day with the factor: they run from {days[0]:%Y-%m-%d} to "
            f"{days[-1]:%Y-%m-%d}, and its values are traded from {first} to {last}. "
            "Give prices of the same period."
        )
    return covered
