"""`orders`: a backtest of one morning, which starts from what the account holds."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.data.lists.holdings import Holdings, read_holdings
from wordfactor.data.marker import mark
from wordfactor.errors import InputError, check_number
from wordfactor.factor import Factor, FactorLike, as_factor
from wordfactor.language import N_, _, listed
from wordfactor.market import StockList
from wordfactor.market.rules import at_limit_down, at_limit_up, check_short, terms_of, ticks
from wordfactor.stats.significance import UNEVEN
from wordfactor.trading.backtesting.plan import Plan
from wordfactor.trading.backtesting.run import strategy_class, with_defaults
from wordfactor.trading.feeds.universe import Universe
from wordfactor.trading.orders_inputs import Today, find_today, morning_market
from wordfactor.trading.strategies import NewsStrategy, SpikeStrategy, WeightsStrategy

# What each flag means. An order gets the first that applies.
FLAGS = {
    "suspended": N_("It did not trade on the last trading day, and may still be suspended."),
    "T+1": N_("Some of these shares cannot be sold today. No purchase counts on their money."),
    "limit-down": N_("It closed at limit-down, and may open there."),
    "limit-up": N_("It closed at limit-up, and may open there."),
}
# The options of `backtest` that go to the broker, and its names for them.
_RULES = {"commission": "commission_rate"} | {
    name: name for name in ("min_commission", "slippage", "volume_cap", "borrow_fee", "lots")
}
_UNKNOWN = N_(
    "These holdings are not in the factor or have no prices, so they are left alone and do not "
    "count in the equity: {assets}."
)
_UNDATED = N_(
    "These holdings have no date of purchase: {assets}. Each is dated by its first spike within "
    "the holding period, and is sold if it had none."
)
_LEFT_OUT = N_("These get no order, for lack of cash, a free slot or a whole lot: {assets}.")
_MOST_NAMED = 8
# Backtrader divides by the cash with which it starts.
_NO_CASH = 1e-9


class Note(NamedTuple):
    """A sentence on what was assumed or left out. `str` gives it in the current language."""

    sentence: str
    assets: Iterable[str] = ()
    day: str = ""

    def __str__(self) -> str:
        return _(self.sentence).format(assets=self.listing(self.assets), day=self.day)

    @staticmethod
    def listing(assets: Iterable[str]) -> str:
        """The first few codes, for a sentence."""
        return listed(dict.fromkeys(assets), _MOST_NAMED)


def orders(
    factor: FactorLike,
    prices: Table,
    holdings: Holdings | None = None,
    cash: float | None = None,
    as_of: Any = None,
    *,
    strategy: str | type[NewsStrategy] = "spikes",
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    start: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """What the backtest's strategy would sell and buy today, sized by the last close.

    No order is placed, and nothing after `as_of` plays a part.

    Args:
        factor: As for `backtest`, like `strategy`, `stocks`, `cutoff`, `calendar` and `start`.
        prices: Daily prices, up to the last close.
        holdings: Anything that `read_holdings` takes. None is an empty account.
        cash: The money available. By default, what the broker's export states.
        as_of: The moment, in exchange time. A bare date is that day's morning. By default, now.
        **options: The strategy's parameters and the costs, as for `backtest`.

    Returns:
        A row per order, sales first: `asset`, `name`, `side`, `shares`, `reason`, `price` (the
        last close), `flag` ("suspended", "T+1", "limit-down", "limit-up" or ""), `event` and
        `headline`. `attrs["date"]` is the trading day, and `attrs["notes"]` has sentences on
        what was assumed or left out.

    Raises:
        StaleNewsError: If the news is stale, or the feed was down.
        InputError: If the prices do not reach the last close.

    Example:
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> prices = pd.DataFrame({"date": days[1], "asset": ["KO", "PG"], "close": [50, 100]})
        >>> factor = pd.DataFrame({"KO": [1.0, 4.0], "PG": [4.0, 1.0]}, days)
        >>> today = orders(factor, prices, {"PG": 10}, 500, "2024-03-06", strategy="top", top=1,
        ...                rebalance="D")
        >>> today[["asset", "side", "shares", "reason"]]
          asset  side  shares   reason
        0    PG  sell      10  dropped
        1    KO   buy      30   chosen
    """
    factor = as_factor(factor, cutoff=cutoff, calendar=calendar)
    lots = None if holdings is None else read_holdings(holdings)
    today = find_today(factor, as_of)
    lacked = factor.latest(today.moment)["missing"].iloc[0] if factor.has_news else ""
    early = _("The cutoff has not passed, so later news may still change these orders.")
    table, notes = plan_orders(
        factor, prices, lots, cash, today, strategy=strategy, stocks=stocks, start=start, **options
    )
    sentences = [lacked, early if today.is_early and factor.has_news else "", *map(str, notes)]
    table.attrs["notes"] = list(filter(None, sentences))
    return table


def plan_orders(
    factor: Factor,
    prices: Table,
    lots: pd.DataFrame | None,
    cash: float | None,
    today: Today,
    *,
    strategy: str | type[NewsStrategy] = "spikes",
    stocks: Table | None = None,
    start: Any = None,
    **options: Any,
) -> tuple[pd.DataFrame, tuple[Note, ...]]:
    """`orders` and its notes, once the holdings are read and the news is known to be fresh."""
    options = {name: value for name, value in options.items() if value is not None}
    rules = {theirs: options.pop(name) for name, theirs in _RULES.items() if name in options}
    kind = strategy_class(strategy, options)
    account = read_holdings({}) if lots is None else lots
    rules = {"commission_rate": None, "cash": _cash(cash, account)} | rules
    universe, suspended = morning_market(factor, prices, today, stocks=stocks, start=start)
    notes = _check_age(universe, today, kind)
    if options.get("exclude"):
        _take_st_from_names(universe)

    is_known = account["asset"].isin(list(universe.first_bars))
    held = _positions(account[is_known], today)
    for asset in held.index[held["shares"] < 0]:
        check_short(asset)
        rules["shorts"] = True
    plan = Plan(
        universe, universe.bars.days[-1:], kind, with_defaults(kind, options, universe), rules
    )
    dates = held["date"].fillna(_likely_dates(plan, held.index)).dt.date
    plan = replace(plan, holdings=tuple(zip(held.index, held["shares"], dates, strict=True)))
    table, left_out = _run(plan, held, suspended)

    undated = held.index[held["date"].isna()] if issubclass(kind, SpikeStrategy) else []
    named = {_UNKNOWN: account["asset"][~is_known], _UNDATED: undated, _LEFT_OUT: left_out}
    notes += [Note(text, tuple(codes)) for text, codes in named.items() if len(codes)]
    table = _described(table, universe, today)
    table.attrs = {"date": f"{today.trade_date:%Y-%m-%d}"}
    return mark(table, universe.simulated), tuple(notes)


def _cash(given: float | None, lots: pd.DataFrame) -> float:
    cash = lots.attrs["cash"] if given is None else given
    if cash is None:
        raise InputError("The holdings do not state the cash. Give it with cash= (--cash), or 0.")
    if cash != 0:
        check_number("cash", cash, above=0)
    return float(cash) or _NO_CASH


def _check_age(universe: Universe, today: Today, kind: type[NewsStrategy]) -> list[Note]:
    """Raise if the factor's next values are overdue. Weights hold until they are changed."""
    last = universe.days[universe.valued][-1]
    age = len(universe.clock.trading_days(last, today.date)) - 1
    if age and not issubclass(kind, WeightsStrategy):
        leeway = 0 if universe.step == 1 else UNEVEN * universe.step
        if age >= universe.step + leeway:
            raise InputError(
                f"The factor is stale: its last values are of {last:%Y-%m-%d}, and the orders for "
                f"{today.trade_date:%Y-%m-%d} need newer ones. Bring it up to date, or ask for "
                "another day with as_of= (--as-of)."
            )
    note = Note(N_("The factor's last values are of {day}."), day=f"{last:%Y-%m-%d}")
    return [note] if age else []


def _take_st_from_names(universe: Universe) -> None:
    """Undated names are today's. They say nothing to a backtest, but they do this morning."""
    bars, stocks = universe.bars, universe.stock_list
    if bars.is_st is None and stocks is not None and (stocks.table["name"] != "").any():
        named = StockList(stocks.table.assign(dated=True)).st_spells["asset"]
        bars.is_st = np.broadcast_to(universe.assets.isin(named), bars.close.shape)


def _positions(lots: pd.DataFrame, today: Today) -> pd.DataFrame:
    """By asset: the `shares`, those `available` to sell, and the `date` of the first purchase."""
    if len(later := lots[lots["date"] > today.trade_date]):
        raise InputError(
            f"The holdings have {later['asset'].iloc[0]} bought on {later['date'].iloc[0]:%Y-%m-%d}"
            f", which is after {today.trade_date:%Y-%m-%d}. Give the holdings of that morning."
        )
    waits = np.array([not terms_of(asset).same_day for asset in lots["asset"]], bool)
    by_rule = lots["shares"].mask(waits & (lots["date"] == today.trade_date), 0)
    held = lots.assign(available=lots["available"].fillna(by_rule)).groupby("asset")
    held = held.agg({"shares": "sum", "available": "sum", "date": "min"})
    return held[held["shares"] != 0]


def _likely_dates(plan: Plan, assets: pd.Index) -> pd.Series:
    """For holdings with no date: the first spike that would still be held, or else long ago."""
    universe, settings = plan.universe, plan.settings()
    dates = pd.Series(universe.bars.days[-2:][0], assets)
    if issubclass(plan.strategy, SpikeStrategy):
        check_number("threshold", settings["threshold"])
        check_number("hold", settings["hold"], above=0)
        hold, day = int(settings["hold"]), plan.days[0]
        before = universe.clock.trading_days(day - pd.Timedelta(days=2 * hold + 30), day)[:-1]
        values = universe.factor.values[assets].set_axis(universe.entry_days())
        spikes = values[values.index.isin(before[-hold:])] >= settings["threshold"]
        dates[:] = before[-hold:][0]
        if len(spikes) and len(assets):
            dates = spikes.idxmax().where(spikes.any(), dates)
    return dates


def _run(plan: Plan, held: pd.DataFrame, suspended: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """The orders with their flags, and the assets whose orders found no cash, slot or whole lot.

    The first run lets everything trade. If that touches what may be blocked, a second run blocks
    it, so that no other order counts on its money or its slot.
    """
    ledger = plan.run().ledger
    wanted = ledger.orders()
    is_suspended = wanted["asset"].isin(suspended)
    available = held["available"].where(held["available"] < held["shares"])
    available = available.reindex(wanted["asset"]).to_numpy()
    is_locked = (wanted["side"] == "sell") & (wanted["shares"] > available)
    wanted["flag"] = np.select([is_suspended, is_locked], ["suspended", "T+1"], "")
    doubtful = wanted[wanted["flag"] != ""]
    table = wanted
    if len(doubtful):
        most = np.where(is_suspended, 0, available)[doubtful.index]
        offered = dict(zip(doubtful["asset"], most, strict=True))

        def filler(order: Any, price: float, ago: int) -> float:
            return offered.get(order.data.asset, math.inf) / order.data.scale[ago]

        ledger = replace(plan, rules=plan.rules | {"filler": filler}).run().ledger
        sure = ledger.orders().assign(flag="")
        table = pd.concat([sure[~sure["asset"].isin(doubtful["asset"])], doubtful])
    skipped = ledger.skipped()["asset"]
    left_out = skipped[~skipped.isin(table["asset"])].tolist()
    return table.sort_values("side", ascending=False, kind="stable", ignore_index=True), left_out


def _described(table: pd.DataFrame, universe: Universe, today: Today) -> pd.DataFrame:
    """The orders with their names, last closes, limits and news."""
    assets, bars, stock_list = table["asset"], universe.bars, universe.stock_list
    columns = universe.assets.get_indexer(assets)
    close, tick = bars.close[-2, columns], ticks(assets)
    cases = [
        table["flag"] != "",
        at_limit_down(close, bars.down_limit[-2, columns], tick),
        at_limit_up(close, bars.up_limit[-2, columns], tick),
    ]
    shares = table["shares"].round(6)
    news = universe.factor.best_mentions([today.date] * len(table), assets.tolist())
    return pd.DataFrame(
        {
            "asset": assets,
            "name": "" if stock_list is None else stock_list.names_on(assets, today.trade_date),
            "side": table["side"],
            "shares": shares if (shares % 1).any() else shares.astype("int64"),
            "reason": table["reason"],
            "price": bars.close[-1, columns],
            "flag": np.select(cases, [table["flag"], "limit-down", "limit-up"], ""),
            "event": news["event"],
            "headline": news["headline"],
        }
    )
