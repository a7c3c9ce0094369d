"""What a backtest gives back."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wordfactor.factor.gaps import find_gaps, gap_table
from wordfactor.files import PathLike
from wordfactor.language import _, speaking
from wordfactor.market.rules import days_per_year
from wordfactor.trading.backtesting import findings
from wordfactor.trading.backtesting.benchmark import STARTS, Benchmark, benchmark_label
from wordfactor.trading.backtesting.plan import Plan, Run
from wordfactor.trading.backtesting.statistics import (
    break_even_cost,
    by_period,
    drawdown,
    relative_stats,
    return_stats,
    trade_stats,
    with_excess,
)
from wordfactor.trading.signals import NO_ROW

if TYPE_CHECKING:
    from wordfactor.page import Page


class Backtest:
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
        trading = trade_stats(self._run, lengths.sum() / year)
        relative = relative_stats(self.returns, self.benchmark, year, lengths)
        own = return_stats(self.returns, year, lengths) | trading | relative
        both = {"strategy": own, "benchmark": return_stats(self.benchmark, year, lengths)}
        return pd.DataFrame(both, index=list(own), dtype=float)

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
        """As `by_year`, for each month."""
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
        """What the data lacked, as in `TearSheet.gaps`."""
        return gap_table(find_gaps(self._plan.universe))

    @property
    def impossible_moves(self) -> pd.DataFrame:
        """The moves that were left out, as in `TearSheet.impossible_moves`."""
        return self._plan.universe.impossible_moves

    @property
    def findings(self) -> list[str]:
        """Plain sentences on what the data lacked, and then on the outcome."""
        notice = [_("The market is simulated.")] if self.simulated else []
        return [*notice, *self.gaps["sentence"], *self._outcome()]

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write the report as one HTML file that opens offline.

        Args:
            path: The file to write, such as "backtest.html".
            lang: "en" or "zh". By default English, or the language of `speaking`.

        Returns:
            Its path.
        """
        with speaking(lang):
            return self._page().save(path)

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
        from wordfactor.trading.report.page import build_page  # which brings in matplotlib

        return build_page(
            strategy_name=findings.option_text(self._plan.strategy.__name__),
            benchmark_name=benchmark_label(self.benchmark),
            simulated=self.simulated,
            gaps=self.gaps["sentence"].tolist(),
            findings=self._outcome(),
            stats=self.stats,
            curves=with_excess((1 + self._both).cumprod() - 1),
            drawdowns=self._both.apply(drawdown),
            worst_drawdown=findings.on_drawdown(drawdown(self.returns)),
            by_year=self.by_year,
            by_month=self.by_month,
            by_start=self.by_start,
            carries=self._plan.strategy.needs.targets,
            rerun_curves=self._rerun_curves(),
            skipped=self.skipped,
            positions=self._named_round_trips(),
            settings=findings.describe_settings(self._plan),
        )

    def _repr_html_(self) -> str:
        return self._page().inline()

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
