"""`backtest`: check the options, make a plan, and run it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.errors import InputError, check_number
from wordfactor.factor import FactorLike
from wordfactor.trading.account import VOLUME_SHARE
from wordfactor.trading.backtesting.benchmark import find_benchmark
from wordfactor.trading.backtesting.plan import Plan, strategy_class, with_defaults
from wordfactor.trading.backtesting.result import Backtest
from wordfactor.trading.strategies import NewsStrategy
from wordfactor.trading.universe import Universe

_MANY_ASSETS = 100


def backtest(
    factor: FactorLike,
    prices: Table,
    *,
    threshold: float | None = None,
    hold: int | None = None,
    max_positions: int | None = None,
    cash: float | None = None,
    stop_loss: float | None = None,
    take_profit: float | None = None,
    commission: float | None = None,
    min_commission: float | None = None,
    slippage: float = 0.0,
    volume_share: float = VOLUME_SHARE,
    volume_cap: float | None = None,
    borrow_fee: float | None = None,
    lots: bool = True,
    benchmark: pd.Series | Table | None = None,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    start: Any = None,
    end: Any = None,
    strategy: str | type[NewsStrategy] = "spikes",
    **params: Any,
) -> Backtest:
    """Trade a factor on Backtrader, under the market's rules, over the days that it covers.

    A value is traded at the first open after its cutoff, or at the first close if the prices have
    no opens. The provisional day is left out. The run ends early if the equity is gone.

    Args:
        factor: A factor, the path of a saved one, or a plain DataFrame of trading days x assets.
        prices: Anything that `read_prices` takes.
        threshold: The lowest value that is a spike, for "spikes" and "avoid"; by default 3.
        hold: The trading days for which a spike is held, or avoided; by default 5, or until the
            next date of a factor that is rarer than weekly.
        max_positions: The most spikes held at once, in equal shares; by default 10.
        cash: The money to start with. By default 1,000,000; or for "avoid" on over 100 assets,
            100,000 for each.
        stop_loss: As for `SpikeStrategy`.
        take_profit: As for `SpikeStrategy`.
        commission: As for `install_rules`.
        min_commission: As for `install_rules`.
        slippage: As for `install_rules`.
        volume_share: The largest share of a day's volume that a fill takes. 0 is no cap.
        volume_cap: As for `install_rules`.
        borrow_fee: As for `install_rules`.
        lots: False trades any fraction of a share.
        benchmark: A Series of levels or of daily returns (0.01 is 1%), the code of an asset in
            `prices`, or one asset's price table. By default it is the assets that the strategy
            could choose, equally weighted; or after `within`, the index.
        stocks: A stock list, for listing dates and dated ST names. By default, the factor's.
        cutoff: When a plain DataFrame's values were known; by default at the close. A factor
            from `news_factor` knows its own.
        calendar: A plain DataFrame's calendar, such as "XSHG". By default it follows the codes.
        start: The date of the first value to trade.
        end: The last day of the run.
        strategy: "spikes", "top", "avoid" or "weights", which name `SpikeStrategy`, `TopStrategy`,
            `AvoidStrategy` and `WeightsStrategy`; or any subclass of `NewsStrategy`.
        **params: The strategy's other parameters, such as `top`, `rebalance` and `exclude`.

    Returns:
        The trades, the returns, their statistics and the report.

    Example:
        >>> days = pd.bdate_range("2024-03-04", periods=4)
        >>> prices = pd.DataFrame({"date": days, "asset": "KO", "close": [50, 50, 52, 55]})
        >>> factor = pd.DataFrame({"KO": [4.0, 1.0, 1.0, 1.0]}, days)
        >>> result = backtest(factor, prices, hold=2, max_positions=1, cash=10_000)
        >>> result.trades
                date asset  side  shares  price  fees
        0 2024-03-05    KO   buy   200.0   50.0   0.0
        1 2024-03-07    KO  sell   200.0   55.0   0.0
        >>> result.equity.tolist()
        [10000.0, 10400.0, 11000.0]
    """
    if factor is None:
        raise InputError("backtest needs a factor. Make one with news_factor(news, stocks).")
    given = {
        "threshold": threshold,
        "hold": hold,
        "max_positions": max_positions,
        "stop_loss": stop_loss,
        "take_profit": take_profit,
    }
    params |= {name: value for name, value in given.items() if value is not None}
    kind = strategy_class(strategy, params)
    timing = {"cutoff": cutoff, "calendar": calendar, "start": start, "end": end}
    universe = Universe(factor, prices, stocks=stocks, **timing)
    days = universe.traded_days()
    if kind.needs.lasting_rows:  # The last row drifts like any other.
        days = universe.bars.days[(universe.bars.days >= days[0]) & ~universe.bars.missing]
    rules = {
        "cash": _usual_cash(kind, universe) if cash is None else cash,
        "commission_rate": commission,
        "min_commission": min_commission,
        "slippage": slippage,
        "volume_share": volume_share,
        "volume_cap": volume_cap,
        "borrow_fee": borrow_fee,
        "lots": lots,
    }
    check_number("cash", rules["cash"], above=0)
    plan = Plan(universe, days, kind, with_defaults(kind, params, universe), rules)
    if kind.needs.spikes:
        _check_reachable(plan.settings()["threshold"], universe)
    reference = find_benchmark(benchmark, prices, plan)
    return Backtest(plan, plan.run(), reference)


def _usual_cash(kind: type[NewsStrategy], universe: Universe) -> float:
    """A million does not buy a lot of each stock in a whole market."""
    count = universe.factor.values.iloc[universe.valued.argmax()].count()
    return 1e5 * count if kind.needs.whole_market and count > _MANY_ASSETS else 1_000_000


def _check_reachable(threshold: Any, universe: Universe) -> None:
    check_number("threshold", threshold)
    highest = np.nanmax(universe.values)
    if highest < threshold:
        raise InputError(
            f"The factor never reaches the threshold of {threshold:g}: its highest value is "
            f'{highest:.4g}. Give a lower threshold, or hold its best values with strategy="top".'
        )
