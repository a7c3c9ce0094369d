"""`orders`: a backtest of one morning, which starts from what the account holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices
from wordfactor.data.lists.holdings import Holdings, read_holdings
from wordfactor.data.marker import mark
from wordfactor.errors import InputError, check_number
from wordfactor.factor import Factor, FactorLike, as_factor
from wordfactor.language import N_, _, listed
from wordfactor.market.codes import market_of
from wordfactor.market.rules import at_limit_down, at_limit_up, check_short, ticks
from wordfactor.stats.significance import UNEVEN
from wordfactor.trading.account import VOLUME_SHARE
from wordfactor.trading.backtesting.plan import Plan, Run, strategy_class, with_defaults
from wordfactor.trading.orders_inputs import (
    Today,
    find_today,
    morning_market,
    positions_of,
    recent_prices,
)
from wordfactor.trading.strategies import NewsStrategy
from wordfactor.trading.universe import Universe

# What each flag means. An order gets the first that applies.
FLAGS = {
    "suspended": N_("It did not trade on the last trading day, and may still be suspended."),
    N_("unexplained"): N_(
        "The holding does not fit the prices, as after a bonus issue. Check it first. No other "
        "order counts on it."
    ),
    "T+1": N_("Some of these shares cannot be sold today. No purchase counts on their money."),
    "limit-down": N_("It closed at limit-down, and may open there."),
    "limit-up": N_("It closed at limit-up, and may open there."),
}
# The options of `backtest` that go to the broker, and its names for them.
_RULES = {"commission": "commission_rate"} | {
    name: name
    for name in ("min_commission", "slippage", "volume_share", "volume_cap", "borrow_fee", "lots")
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
_DELISTED = N_(
    "The stock list says that these holdings are delisted, so they are left alone and do not count "
    "in the equity: {assets}."
)
_SPLIT = N_(
    "These holdings have a bonus issue or a split today, and are taken to include the new shares: "
    "{assets}."
)
_EXPORTED = N_(
    "The export's price of these holdings is far from the last close, so it is used in its place: "
    "{assets}."
)
_UNEXPLAINED = N_(
    "These holdings do not fit the prices, as after a bonus issue: {assets}. Give the broker's "
    "export of this morning, with its prices."
)
_CUT = N_("These orders are cut to the cap on their share of the usual volume: {assets}.")
_NO_LOTS = N_(
    "The board lots of these are unknown, so their orders are in single shares: {assets}. Round "
    "them, or give a stock list with a column lot."
)
_MOST_NAMED = 8
# A dividend changes the factor by less than this, and the shares not at all.
_LEAST_SPLIT = 0.1
# An account follows its strategy if most of at least three positions are this near their targets.
_NEAR_TARGET, _ENOUGH_POSITIONS = 0.1, 3
# No rounding to lots puts a position this far above its target.
_SURPLUS = 0.25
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
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
        prices: Daily prices, up to the last close.
        holdings: Anything that `read_holdings` takes. None is an empty account.
        cash: The money available. By default, what the broker's export states.
        as_of: The moment, in exchange time. A bare date is that day's morning. By default, now.
        strategy: "spikes", "top", "avoid" or "weights", or a subclass of `NewsStrategy`.
        stocks: A stock list, for listing dates and dated ST names. By default, the factor's.
        cutoff: When a plain table's values were known; by default at the close.
        calendar: A plain table's calendar, such as "XSHG". By default it follows the codes.
        start: The date of the first value to trade, from which rebalancing days are counted.
        **options: The strategy's parameters and the costs, under the names that `backtest` takes.

    Returns:
        A row per order, sales first: `asset`, `name`, `side`, `shares`, `reason`, `price` (the
        last close, less any split or dividend of today), `amount` (shares x price), the `value`
        behind it and its `rank` (1 is the highest), `flag` ("suspended", "unexplained", "T+1",
        "limit-down", "limit-up" or ""), and the news's day `published`, `event` and `headline`.
        `attrs["date"]` is the trading day, and `attrs["notes"]` has sentences on what was assumed
        or left out.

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
    usual = {"commission_rate": None, "volume_share": VOLUME_SHARE, "cash": _cash(cash, account)}
    held = positions_of(account, today)
    valued = factor.days[factor.values.notna().any(axis=1) & (factor.days <= today.date)]
    bought = held["date"].dropna() if kind.needs.purchase_dates else []
    since = min([today.date, *valued[-2:], *bought])
    bars = recent_prices(read_prices(prices), since, {"strategy": strategy, **options})
    universe, now = morning_market(factor, bars, today, held["price"], stocks=stocks, start=start)
    notes = _check_age(universe, today, kind)

    last_days = {} if universe.stock_list is None else universe.stock_list.last_days
    delisted = [asset for asset, day in last_days.items() if day < today.trade_date.date()]
    priced = universe.assets[universe.first_rows < len(universe.ordinals) - 1]
    named: dict[str, Any] = {_DELISTED: held.index.intersection(delisted)}
    named[_UNKNOWN] = held.index.difference(priced).difference(delisted)
    held = held[held.index.isin(priced.difference(delisted))].drop(columns="price").join(now)
    for asset in held.index[held["shares"] < 0]:
        check_short(asset)
        rules["shorts"] = True
    params = with_defaults(kind, options, universe)
    plan = Plan(universe, universe.bars.days[-1:], kind, params, usual | rules)
    named[_UNDATED] = held.index[held["date"].isna() & kind.needs.purchase_dates]
    named[_SPLIT] = held.index[((held["split"] - 1).abs() > _LEAST_SPLIT) & ~held["is_exported"]]
    named[_EXPORTED] = held.index[held["is_exported"]]
    held["date"] = held["date"].fillna(_likely_dates(plan, held.index))

    table, run, more = _flagged_orders(plan, held, universe.assets.intersection(delisted))
    lots_known = {} if universe.stock_list is None else universe.stock_list.lots
    unlotted = [a for a in table["asset"] if market_of(a).has_own_lots and a not in lots_known]
    named |= {_NO_LOTS: unlotted} | more
    notes += [Note(text, tuple(codes)) for text, codes in named.items() if len(codes)]
    table = _described(table, universe, today, run)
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
    if age and not kind.needs.lasting_rows:
        leeway = 0 if universe.step == 1 else UNEVEN * universe.step
        if age >= universe.step + leeway:
            raise InputError(
                f"The factor is stale: its last values are of {last:%Y-%m-%d}, and the orders for "
                f"{today.trade_date:%Y-%m-%d} need newer ones. Bring it up to date, or ask for "
                "another day with as_of= (--as-of)."
            )
    note = Note(N_("The factor's last values are of {day}."), day=f"{last:%Y-%m-%d}")
    return [note] if age else []


def _likely_dates(plan: Plan, assets: pd.Index) -> pd.Series:
    """For holdings with no date: the first spike that would still be held, or else long ago."""
    universe, settings = plan.universe, plan.settings()
    dates = pd.Series(universe.bars.days[-2:][0], assets)
    if plan.strategy.needs.purchase_dates:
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


def _flagged_orders(
    plan: Plan, held: pd.DataFrame, delisted: pd.Index
) -> tuple[pd.DataFrame, Run, dict[str, Any]]:
    """The orders with their flags, the run behind them, and the assets that each note names.

    The first run lets all that is listed trade. If that touches what is in doubt, a second run
    blocks it, so that no other order counts on its money or its slot.
    """
    universe, ceilings = plan.universe, dict.fromkeys(delisted, 0.0)
    run = _holding(plan, held).run(ceilings=ceilings)
    table, skipped = run.ledger.orders(), run.ledger.skipped()
    cut = skipped.loc[skipped["reason"] == "volume", "asset"]
    is_sale = table["side"] == "sell"
    surplus = _surplus(plan, held, table.loc[is_sale & (table["reason"] != "dropped"), "asset"])
    unexplained = held.index[held["is_disputed"]].union(surplus.index)
    available = held["available"].where(held["available"] < held["shares"])
    available = available.reindex(table["asset"]).to_numpy()
    cases = {
        "suspended": table["asset"].isin(universe.assets[~universe.bars.traded[-2]]),
        "unexplained": table["asset"].isin(unexplained),
        "T+1": is_sale & (table["shares"] > available),
    }
    table["flag"] = np.select(list(cases.values()), list(cases), "")
    doubtful = table[table["flag"] != ""]
    if len(doubtful):
        most = np.where(table["flag"] == "T+1", available, 0)[doubtful.index]
        ceilings |= zip(doubtful["asset"], most, strict=True)
        sure = held.assign(shares=held["shares"].div(surplus, fill_value=1))
        run = _holding(plan, sure).run(ceilings=ceilings)
        others, skipped = run.ledger.orders().assign(flag=""), run.ledger.skipped()
        table = pd.concat([others[~others["asset"].isin(doubtful["asset"])], doubtful])
    left_out = skipped["asset"][~skipped["asset"].isin([*table["asset"], *delisted])]
    named = {_UNEXPLAINED: unexplained, _CUT: cut[cut.isin(table["asset"])], _LEFT_OUT: left_out}
    return table.sort_values("side", ascending=False, kind="stable", ignore_index=True), run, named


def _holding(plan: Plan, held: pd.DataFrame) -> Plan:
    """The plan with these positions. They are in today's shares, and it starts on the eve."""
    universe, today = plan.universe, len(plan.universe.ordinals) - 1
    scales, holdings = universe.scales_on(today), []
    for asset, shares, bought in zip(held.index, held["shares"], held["date"].dt.date, strict=True):
        column = universe.columns[asset]
        last = universe.last_quote(column, today - 1)
        assert last is not None
        holdings.append((asset, shares * (last.scale / float(scales[column])), bought))
    return replace(plan, holdings=tuple(holdings))


def _surplus(plan: Plan, held: pd.DataFrame, trimmed: pd.Series) -> pd.Series:
    """The positions that have grown with nothing to explain it, and by what multiple.

    Those are the ones that today's orders trim, whose price today nothing confirms, and that stand
    far above yesterday's targets in an account that is otherwise at them.
    """
    suspects = held.index[~held["is_confirmed"] & held.index.isin(trimmed)]
    if suspects.empty or not plan.strategy.needs.targets:
        return pd.Series(dtype=float)
    free = {"lots": False, "costs": False, "limits": False, "volume_share": 0, "volume_cap": None}
    model = replace(plan, days=plan.universe.bars.days[-2:-1]).run(cash=1e9, **free).holdings
    multiples = (held["shares"] * held["price"] / model.set_index("asset")["value"]).dropna()
    multiples /= multiples.median()
    if len(multiples) < _ENOUGH_POSITIONS or (multiples - 1).abs().median() > _NEAR_TARGET:
        return pd.Series(dtype=float)
    is_far = multiples > 1 + _SURPLUS + plan.settings()["tolerance"]
    return multiples[is_far & multiples.index.isin(suspects)]


def _described(table: pd.DataFrame, universe: Universe, today: Today, run: Run) -> pd.DataFrame:
    """The orders with their names, prices, signals, limits and news."""
    assets, bars, stock_list = table["asset"], universe.bars, universe.stock_list
    columns = universe.assets.get_indexer(assets)
    close, tick = bars.close[-2, columns], ticks(assets)
    cases = [
        table["flag"] != "",
        at_limit_down(close, bars.down_limit[-2, columns], tick),
        at_limit_up(close, bars.up_limit[-2, columns], tick),
    ]
    shares = table["shares"].round(6)
    # A carried order rests on the values of its rebalancing day.
    latest = np.flatnonzero(universe.valued)[-1]
    rows = np.where(table["reason"] == "carried", run.rows.get(today.trade_date, latest), latest)
    used, places = np.unique(rows, return_inverse=True)
    ranks = pd.DataFrame(np.where(bars.traded[-1], universe.values[used], np.nan))
    ranks = ranks.rank(axis=1, ascending=False, method="min").to_numpy()[places, columns]
    news = universe.news_behind(rows, assets)
    news["published"] = news["published"].dt.strftime("%Y-%m-%d").fillna("")
    return pd.DataFrame(
        {
            "asset": assets,
            "name": "" if stock_list is None else stock_list.names_on(assets, today.trade_date),
            "side": table["side"],
            "shares": shares if (shares % 1).any() else shares.astype("int64"),
            "reason": table["reason"],
            "price": bars.close[-1, columns],
            "amount": (shares * bars.close[-1, columns]).round(2),
            "value": universe.values[rows, columns],
            "rank": pd.array(ranks, "Int64"),
            "flag": np.select(cases, [table["flag"], "limit-down", "limit-up"], ""),
        }
    ).join(news)
