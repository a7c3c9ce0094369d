"""`backtest`, which checks the options and runs a plan, and the result that it gives."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.errors import InputError, check_number
from wordfactor.factor import FactorLike
from wordfactor.factor.gaps import find_gaps, gap_table
from wordfactor.language import _, day_text
from wordfactor.market.rules import days_per_year
from wordfactor.page import Page, Report
from wordfactor.trading.account import VOLUME_SHARE
from wordfactor.trading.backtesting import findings, report
from wordfactor.trading.backtesting.benchmark import (
    STARTS,
    Benchmark,
    benchmark_label,
    find_benchmark,
)
from wordfactor.trading.backtesting.plan import Plan, Run, strategy_class, with_defaults
from wordfactor.trading.backtesting.statistics import (
    beta,
    break_even_cost,
    by_period,
    drawdown,
    return_stats,
    trade_stats,
    with_excess,
)
from wordfactor.trading.signals import NO_ROW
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
        stop_loss: Sell at the open after a close this far below the purchase price, such as 0.08.
        take_profit: Sell at the open after a close this far above the purchase price.
        commission: A share of the traded value; by default 0.00025 for A-shares and 0 for others.
            Levies come on top.
        min_commission: The least commission on an order. By default it is 5 for A-shares, unless
            `commission` is 0.
        slippage: The share of the price lost on each fill, up to the price limit.
        volume_share: The largest share of a day's volume that a fill takes. 0 is no cap.
        volume_cap: Takes the place of `volume_share`, and makes an unknown volume an error.
        borrow_fee: The yearly fee on the worth of borrowed shares; by default 0.01.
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


class Backtest(Report):
    """The result of `backtest`. Prices and shares are the raw ones of their day.

    Attributes:
        trades: Each fill: date, asset, side ("buy" or "sell"), shares, price and fees.
        orders: The same fills with the strategy's `reason` for each, in place of price and fees.
        skipped: Each order that was blocked or cut, once a day: date, asset, side and reason.
        holdings: The positions left at the last close: asset, shares, price and value.
        equity: The worth of the cash and the positions at each close.
        cash: The cash at each close.
        returns: The daily returns, as pyfolio and quantstats take them. Days that the prices lack
            have no row, and the move across them falls on the day after.
        benchmark: The benchmark's daily returns, under its name. The first runs from the price
            at which the strategy could first trade, where that is known.
        days_per_year: The calendar's trading days in a year, on which annual figures rest.
        settings: Each option of the strategy and the broker, defaults included.
        simulated: Whether the factor or the prices are simulated.
    """

    def __init__(self, plan: Plan, run: Run, benchmark: Benchmark) -> None:
        days = run.equity.index
        self._plan, self._run = replace(plan, days=days), run
        self._benchmark = benchmark._replace(returns=benchmark.returns[days])
        self.trades, self.skipped = run.ledger.trades(), run.ledger.skipped()
        self.orders = run.ledger.orders()
        self.holdings, self.equity, self.cash = run.holdings, run.equity, run.cash
        self.settings = plan.settings()
        before = self.equity.shift(fill_value=self.settings["cash"])
        self.returns = (self.equity / before - 1).rename("returns")
        self.benchmark = self._benchmark.since(0)
        self.days_per_year = days_per_year(plan.universe.clock.calendar, days[-1])
        self.simulated = plan.universe.simulated

    @cached_property
    def stats(self) -> pd.DataFrame:
        """A row for each statistic, with the columns `strategy` and `benchmark`.

        `turnover` is how many times a year the equity is bought and sold, `exposure` the mean
        share of it in stocks, long or short, `win_rate` the share of closed positions that made
        money after costs, and `costs` the sum of fees and slippage.
        The Sharpe ratio takes no risk-free rate.
        `excess_return` is the annual return less the benchmark's. `tracking_error` is the
        volatility of the daily difference, and `information_ratio` its Sharpe ratio.
        """
        lengths, year = self._lengths, self.days_per_year / self._plan.universe.bars.step
        own, other, gap = (
            return_stats(returns, year, lengths)
            for returns in (self.returns, self.benchmark, self.returns - self.benchmark)
        )
        own |= trade_stats(self._run, lengths.sum() / year) | {
            "excess_return": own["annual_return"] - other["annual_return"],
            "tracking_error": gap["volatility"],
            "information_ratio": gap["sharpe"],
            "beta": beta(self.returns[lengths == 1], self.benchmark[lengths == 1]),
        }
        return pd.DataFrame({"strategy": own, "benchmark": other}, index=list(own), dtype=float)

    @cached_property
    def excess(self) -> pd.Series:
        """The excess curve: the strategy's growth so far over the benchmark's, less 1."""
        return (((1 + self.returns) / (1 + self.benchmark)).cumprod() - 1).rename("excess")

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """Each year's `strategy` and `benchmark` return, and their difference as `excess`."""
        return by_period(self._both, "Y")

    @cached_property
    def by_month(self) -> pd.DataFrame:
        """Each month's `strategy` and `benchmark` return, and their difference as `excess`."""
        return by_period(self._both, "M")

    @cached_property
    def round_trips(self) -> pd.DataFrame:
        """Each position: asset, bought, sold, paid, profit, return, and what prompted it.

        That is the `value` traded, and for a factor made from news its `count`, `event`,
        `headline` and the day that was `published`. For a carried order, they are those of its
        rebalancing day.
        """
        universe, trips = self._plan.universe, self._run.ledger.round_trips()
        factor, signals = universe.factor, universe.signals
        assert signals is not None
        rows_by_day = {day: row for row, day in enumerate(universe.entry_days()) if pd.notna(day)}
        rows_by_day |= self._run.rows
        rows = _opened(trips).map(rows_by_day).fillna(NO_ROW).to_numpy(int)
        columns = universe.assets.get_indexer(trips["asset"])
        prompts = pd.DataFrame({"value": signals.grids["ratio"][rows, columns]})
        if factor.counts is not None:
            prompts["count"] = signals.grids["count"][rows, columns]
        if factor.has_news:
            prompts = prompts.join(universe.news_behind(rows, trips["asset"]))
        return trips.join(prompts[rows != NO_ROW])

    @cached_property
    def frictions(self) -> pd.DataFrame:
        """Equity `as_traded`, rerun with `no_costs`, and rerun with `no_costs_or_limits`.

        The last is what a backtest that buys at limit-up and sells at limit-down would claim. If
        the cap on volume cut any order, there is also a rerun with `no_volume_cap`.
        """
        # A rule that never applied needs no run without it.
        had_costs = self.stats.at["costs", "strategy"] != 0
        no_costs = self._plan.run(costs=False) if had_costs else self._run
        met_limit = any(skip.reason in ("limit-up", "limit-down") for skip in no_costs.ledger.skips)
        no_limits = self._plan.run(costs=False, limits=False) if met_limit else no_costs
        runs = {"as_traded": self._run, "no_costs": no_costs, "no_costs_or_limits": no_limits}
        if self._uncapped is not self._run:
            runs["no_volume_cap"] = self._uncapped
        return pd.DataFrame({name: run.equity for name, run in runs.items()}).ffill()

    @cached_property
    def capacity(self) -> float:
        """The starting cash at which the cap on volume begins to bite; NaN with no cap or volumes.

        It scales the cash until the fill that took most of its day's volume, in a run without the
        cap, just reaches the cap.
        """
        fills = self._uncapped.ledger.fills_table()
        shares = fills.groupby(["date", "asset"])["shares"].transform("sum")
        cash, cap = self.settings["cash"], self.settings["volume_share"] or np.nan
        return float(cash * cap / (shares / fills["volume"]).max())

    @cached_property
    def by_start(self) -> pd.DataFrame:
        """The total `strategy`, `benchmark` and `excess` return from each of five first days.

        Each is a full run, whose rebalancing days move with its first day.
        """
        firsts = self._plan.days[:STARTS].rename("start")
        later = [self._plan.delayed(bars).run().equity for bars in range(1, len(firsts))]
        own = [equity.iloc[-1] / self.settings["cash"] - 1 for equity in [self.equity, *later]]
        other = [(1 + self._benchmark.since(start)).prod() - 1 for start in range(len(firsts))]
        return with_excess(pd.DataFrame({"strategy": own, "benchmark": other}, firsts))

    @cached_property
    def break_even_cost(self) -> float:
        """The cost of each trade, as a share of its value, at which the excess return is gone.

        It stands for all fees and slippage, on each purchase and each sale that was made. It is
        NaN if the strategy lagged the benchmark even before costs.
        """
        return break_even_cost(self._run, self.settings["cash"], self.benchmark)

    @property
    def gaps(self) -> pd.DataFrame:
        """A row per thing that the data lacked: `kind`, `count`, `first`, `last` and `sentence`."""
        return gap_table(find_gaps(self._plan.universe))

    @property
    def impossible_moves(self) -> pd.DataFrame:
        """A row per move beyond the day's limit, which was left out: `date`, `asset`, `move`."""
        return self._plan.universe.impossible_moves

    @property
    def findings(self) -> list[str]:
        """Plain sentences on what the data lacked, and then on the outcome."""
        notice = [_("The market is simulated.")] if self.simulated else []
        return [*notice, *self.gaps["sentence"], *self._outcome()]

    @cached_property
    def _both(self) -> pd.DataFrame:
        return pd.DataFrame({"strategy": self.returns, "benchmark": self.benchmark})

    @cached_property
    def _cuts(self) -> int:
        """How many orders the cap on volume cut."""
        return int((self.skipped["reason"] == "volume").sum())

    @cached_property
    def _uncapped(self) -> Run:
        return self._plan.run(volume_share=0, volume_cap=None) if self._cuts else self._run

    @cached_property
    def _lengths(self) -> np.ndarray:
        """The number of bars that each return spans."""
        rows = self._plan.universe.bars.days.get_indexer(self._plan.days)
        return np.diff(rows, prepend=rows[0] - 1)

    def _outcome(self) -> list[str]:
        universe, step = self._plan.universe, self._plan.universe.bars.step
        if self.trades.empty:
            return [findings.on_no_trade(not self.skipped.empty), *findings.on_ties(self._run.ties)]
        traded = universe.valued & universe.entry_days().isin(self._plan.days)
        days, days_with_values = len(self.returns) * step, traded.sum() * universe.step
        if self._plan.strategy.needs.lasting_rows:
            days_with_values = days
        gap = (self.returns - self.benchmark)[self._lengths == 1]
        paid = self.trades["shares"] @ self.trades["price"]
        if self.equity.iloc[-1] <= 0:
            return [findings.on_ruin(self.equity)]
        reruns = self._rerun_curves().iloc[-1]
        return [
            findings.on_return(self.stats, days, benchmark_label(self.benchmark)),
            *findings.on_chance(gap, step, days_with_values),
            *findings.on_start(self.by_start),
            *findings.on_frictions(self.stats["strategy"], reruns),
            findings.on_break_even(self.break_even_cost, self.stats.at["costs", "strategy"] / paid),
            *findings.on_volume(self.settings["volume_share"], self.capacity, self._cuts, reruns),
            *findings.on_ties(self._run.ties),
            *findings.on_small_orders(self.trades, self.skipped),
        ]

    def _rerun_curves(self) -> pd.DataFrame:
        """The return so far of each run in `frictions`."""
        return self.frictions / self.settings["cash"] - 1

    def _named_round_trips(self) -> pd.DataFrame:
        """`round_trips` with each asset's name on the day it was opened, if names are known."""
        trips, stock_list = self.round_trips.copy(), self._plan.universe.stock_list
        if stock_list is not None and len(trips):
            trips.insert(1, "name", stock_list.names_on(trips["asset"], _opened(trips)))
        return trips

    def _page(self) -> Page:
        days, benchmark = self.returns.index, benchmark_label(self.benchmark)
        strategy = findings.option_text(self._plan.strategy.__name__)
        subtitle = _("{strategy}, {first} to {last}").format(
            strategy=strategy, first=day_text(days[0]), last=day_text(days[-1])
        )
        page = Page(_("Backtest"), subtitle, simulated=self.simulated)
        page.gaps(self.gaps["sentence"].tolist())
        page.findings(self._outcome())
        page.tiles(report.headline_stats(self.stats))

        page.heading(_("Equity and drawdown"))
        curves, drawdowns = with_excess((1 + self._both).cumprod() - 1), self._both.apply(drawdown)
        page.figure(report.equity_chart(curves, drawdowns, benchmark), narrow_too=True)
        if drawdowns["strategy"].min() < 0:
            page.note(findings.on_drawdown(drawdowns["strategy"]))
        page.table(report.stats_table(self.stats, benchmark))

        page.heading(_("Against the benchmark"))
        page.figure(report.excess_chart(curves["excess"]), narrow_too=True)
        page.note(_("The excess return is the strategy's return less the benchmark's."))
        report.add_returns(page, self.by_year, _("year"), benchmark)
        page.text(_("The excess return of each month:"))
        report.add_months(page, self.by_month["excess"])

        page.heading(_("How much is luck"))
        report.add_returns(page, self.by_start, _("first day"), benchmark)
        page.note(
            _(
                "Each row is a full run to the same last day. Any rebalancing days move with the "
                "first day. A result that lies within this range of another is no better than it."
            )
        )

        page.heading(_("What costs and blocked orders took"))
        report.add_frictions(page, self._rerun_curves())
        report.add_skipped(page, self.skipped, carries=self._plan.strategy.needs.targets)

        page.heading(_("Positions"))
        report.add_positions(page, self._named_round_trips())

        page.heading(_("Settings"))
        settings = findings.describe_settings(self._plan)
        page.table(pd.DataFrame(settings.items(), columns=[_("setting"), _("set to")]))
        return page

    def __repr__(self) -> str:
        days = self.returns.index
        kind = "Backtest on simulated data" if self.simulated else "Backtest"
        yearly = ("volatility", "excess_return", "tracking_error", "turnover")
        labelled = self.stats.rename(index={name: f"{name} (a year)" for name in yearly})
        table = labelled.to_string(float_format="{:,.3f}".format, na_rep="")
        title = f"{kind}, {days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}"
        ruin = [findings.on_ruin(self.equity)] if self.equity.iloc[-1] <= 0 else []
        return "\n".join([title, *self.gaps["sentence"], *ruin, table])


def _opened(trips: pd.DataFrame) -> pd.Series:
    """The first day of each position. A short is sold before it is bought."""
    return trips["bought"].mask(
        trips["bought"].isna() | (trips["sold"] < trips["bought"]), trips["sold"]
    )
