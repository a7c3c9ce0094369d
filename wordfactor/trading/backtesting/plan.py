"""One run of a strategy on a whole market, under the account's rules."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from wordfactor.errors import InputError
from wordfactor.trading.backtrader.broker import MarketBroker, run_strategy
from wordfactor.trading.backtrader.feeds import MarketFeed
from wordfactor.trading.backtrader.internals import default_params
from wordfactor.trading.ledger import Ledger
from wordfactor.trading.strategies import STRATEGIES, NewsStrategy
from wordfactor.trading.universe import Universe


class Run(NamedTuple):
    """What a run leaves: its orders, the cash and equity at each close, and the last positions.

    It ends early, on the day that the equity is gone.

    Attributes:
        borrowed: The worth of the short positions at each close.
        rows: For a portfolio, the factor's row behind each day's orders.
        ties: How many rebalancing days had a tie at an edge that was "shared", or "left out".
    """

    ledger: Ledger
    cash: pd.Series
    equity: pd.Series
    borrowed: pd.Series
    holdings: pd.DataFrame
    rows: dict[pd.Timestamp, int]
    ties: dict[str, int]


@dataclass(frozen=True, eq=False)
class Plan:
    """All that a run needs, so that the result can repeat it with a rule switched off.

    Attributes:
        universe: The factor and the prices.
        days: The trading days to run over, without those that the prices lack.
        strategy: The strategy's class.
        params: Those of its parameters that the user gave.
        rules: The parameters of `MarketBroker`.
        holdings: What is held beside the cash at the start: asset, raw shares and date bought.
    """

    universe: Universe
    days: pd.DatetimeIndex
    strategy: type[NewsStrategy]
    params: dict[str, Any]
    rules: dict[str, Any]
    holdings: tuple[tuple[str, float, date], ...] = ()

    def settings(self) -> dict[str, Any]:
        """Each option of the strategy and the broker, by its name in `backtest`."""
        settings = default_params(self.strategy) | self.params | self.rules
        settings["commission"] = settings.pop("commission_rate")
        settings["volume_share"] = settings.get("volume_cap") or settings["volume_share"]
        return settings

    def delayed(self, bars: int) -> Plan:
        """The same plan with its first day, and any rebalancing calendar, that many bars later."""
        params = self.params
        if self.strategy.needs.targets:
            params = params | {"offset": self.settings()["offset"] + bars * self.universe.bars.step}
        return replace(self, days=self.days[bars:], params=params)

    def run(self, **changes: Any) -> Run:
        """Run the strategy, with any `changes` to the parameters of `MarketBroker`."""
        broker = MarketBroker(**self.rules | changes | {"holdings": self.holdings})
        strategy, (_eve, *closes) = run_strategy(
            self._market_feed(), broker, self.strategy, self.params
        )
        days = self.universe.bars.days
        days = days[days >= self.days[0]][: len(closes)]
        balances = pd.DataFrame(closes, days, columns=["cash", "equity", "borrowed"])
        cash, equity, borrowed = (balances.loc[days.isin(self.days), name] for name in balances)
        rows = strategy.rows_behind(self.days) if strategy.needs.targets else {}
        ties = dict(strategy.ties) if strategy.needs.targets else {}
        return Run(broker.ledger, cash, equity, borrowed, broker.holdings, rows, ties)

    def _market_feed(self) -> MarketFeed:
        """The market from the eve of the first day, since orders go in after the bar before."""
        feed = MarketFeed(prices=self.universe)
        earlier = self.universe.bars.days[self.universe.bars.days < self.days[0]]
        if len(earlier):
            feed.p.fromdate = earlier[-1].to_pydatetime()
        feed.p.todate = self.days[-1].to_pydatetime()
        return feed


def strategy_class(strategy: Any, params: dict[str, Any]) -> type[NewsStrategy]:
    """The class that `backtest`'s `strategy` names, once it is known to take these parameters."""
    kind = STRATEGIES.get(strategy) if isinstance(strategy, str) else strategy
    if not (isinstance(kind, type) and issubclass(kind, NewsStrategy)):
        raise InputError(
            f"strategy must be one of {', '.join(STRATEGIES)}, or a subclass of SpikeStrategy or "
            f"NewsStrategy; got {strategy!r}. Run any other strategy on your own Cerebro, with "
            "install_rules(cerebro)."
        )
    known = default_params(kind)
    for name in params:
        if name not in known:
            takers = [key for key, other in STRATEGIES.items() if name in default_params(other)]
            hint = f" That one belongs to the strategy {' or '.join(takers)}." if takers else ""
            raise InputError(
                f"{kind.__name__} has no parameter {name!r}. It has: {', '.join(known)}.{hint}"
            )
    return kind


def with_defaults(
    kind: type[NewsStrategy], params: dict[str, Any], universe: Universe
) -> dict[str, Any]:
    """`params`, and the defaults that depend on the factor."""
    # A subclass that only inherits its needs may have chosen its own `hold`.
    follows_factor = kind.needs.spikes and "needs" in vars(kind)
    if follows_factor and universe.step > default_params(kind)["hold"]:
        return {"hold": universe.step} | params
    return params
