"""`brief`: one morning's run, from the factor to the page, the journal and the phone."""

from __future__ import annotations

import gc
import json
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import asdict
from functools import partial
from typing import Any

import pandas as pd

from wordfactor.data import Table, read_prices
from wordfactor.data.lists.holdings import Holdings, read_holdings
from wordfactor.errors import InputError, StaleNewsError, WriteError
from wordfactor.factor import Factor, FactorLike, as_factor
from wordfactor.factor.formulas import SPIKE
from wordfactor.files import PathLike
from wordfactor.language import N_, _
from wordfactor.market.clock import MARGIN
from wordfactor.morning import sections
from wordfactor.morning.journal import Journal, Run
from wordfactor.morning.push import Addresses, push, pushing_failure
from wordfactor.morning.result import Brief
from wordfactor.threads import refuse_fork
from wordfactor.trading.orders import Note, plan_orders
from wordfactor.trading.orders_inputs import StalePricesError, Today, find_today


def brief(
    factor: FactorLike,
    prices: Table | None = None,
    *,
    holdings: Holdings | None = None,
    cash: float | None = None,
    news: Table | None = None,
    as_of: Any = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
    trends: bool = True,
    themes: bool | Mapping[str, Any] = True,
    journal: PathLike | None = None,
    notify: Addresses = None,
    trial: bool = False,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Brief:
    """The orders, the news on your holdings, the hot themes, the spikes and the feed's health.

    Stale news or prices raise nothing here. The brief says so, has no orders, and keeps the error.

    Args:
        factor: A factor that is made from news, or the path of a saved one.
        prices: Daily prices, for the orders.
        holdings: Anything that `read_holdings` takes. It adds their news and, with prices, orders.
        cash: What the account can spend. By default it is what the holdings state, or else 0.
        news: The articles, for the themes and the terms that trend.
        as_of: The moment, in exchange time. A bare date is that day's morning. By default, now.
        columns: What the news's unknown headers mean, as in `{"pub": "time"}`.
        dayfirst: Whether 01/02/2026 in the news is in February.
        trends: False leaves out the trending terms.
        themes: False leaves out the themes. A mapping gives `find_themes` its `terms` or `window`.
        journal: A folder in which each run is kept. The brief then tells what has changed since the
            last one, and dates the holdings that have no date.
        notify: Apprise addresses to push a short message to, in which $NAME is read from the
            environment. An error is pushed too. It needs the extra `push`.
        trial: Read the journal, but add nothing to it and push nothing.
        settings: Further settings by name, of whose change the journal should tell.
        **options: The strategy, its parameters and the costs, as for `orders`. A `threshold` also
            says what is listed as a spike. By default that is 3, before any smoothing or combining.

    Returns:
        The tables, and the page that `save` writes.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=10, days=40)
        >>> factor = wf.news_factor(market.news, market.stocks, window=5)
        >>> wf.brief(factor, as_of=factor.days[-2]).status
        'ok'
    """
    refuse_fork()
    notify = None if trial else notify
    with pushing_failure(notify):
        factor = as_factor(factor)
        if not factor.has_news:
            raise InputError(
                "A brief needs a factor that is made from news. For a table, use orders."
            )
        options = {name: value for name, value in options.items() if value is not None}
        has_account = holdings is not None or cash is not None
        if not (has_account and prices is not None) and (
            cash is not None or options.keys() - {"threshold"}
        ):
            raise InputError(
                _("Orders need prices, and holdings or cash (--prices, --holdings, --cash).")
            )
        today = find_today(factor, as_of)
        past = None if journal is None else Journal(journal, factor, today)
        lots = None if holdings is None else read_holdings(holdings)
        if lots is not None and past is not None:
            lots = past.dated(lots)
        result = Brief(factor, today, options.get("threshold", SPIKE))
        latest = _add_news(result, lots, "threshold" in options)
        account, articles = None, None
        has_articles = result.health is not None and result.health["articles"].any()
        with ThreadPoolExecutor(1) as pool:  # Reading the text and the orders take a core each.
            if latest is not None and news is not None and has_articles and (trends or themes):
                read = partial(sections.recent_articles, columns=columns, dayfirst=dayfirst)
                articles = pool.submit(copy_context().run, read, factor, news, today)
            if latest is not None and prices is not None and has_account:
                account = _Account(factor, read_prices(prices), options)
                account.add_orders(result, lots, cash)
        if articles is not None:
            _add_topics(result, articles.result(), trends, themes)
        if past is not None:
            run = _as_run(result, latest, lots, cash, account, {**options, **(settings or {})})
            result._changes = past.changes(run, account)
        if past is not None and not trial:
            signal = None if latest is None else latest.rename_axis("asset").reset_index()
            tables = {"signal": signal, "orders": result.orders, "holdings": lots}
            try:
                result.kept_in = past.keep(run, result.page().render(), tables)
            except WriteError as error:  # The orders must still go out.
                result.failures.append(str(error))
        if notify:
            result.failures += push(notify, result.title, result.message)
    return result


def _add_news(
    result: Brief, lots: pd.DataFrame | None, is_own_threshold: bool
) -> pd.DataFrame | None:
    """Add what the factor alone can tell, and give its `latest`, or None if the news is stale."""
    factor, today = result.factor, result.today
    result.health = sections.feed_health(factor, today)
    if lots is not None:
        result.held = lots["asset"].unique().tolist()
        result.holdings_news = sections.news_on(factor, result.held, today)
    try:
        latest = factor.latest(today.moment)
    except StaleNewsError as error:
        result.error = error
        if result.holdings_news is not None and result.holdings_news.empty:
            result.holdings_news = None  # No news from a dead feed is not good news.
        return None
    result._lacks_news, result._ranked = bool(latest["missing"].iloc[0]), len(latest)
    # The user's threshold is on the scale of the user's factor, and the default on the news's.
    spiking = factor if is_own_threshold else factor.attention
    values = latest if spiking is factor else spiking.latest(today.moment)
    result.spikes = sections.spikes(values, result.threshold, spiking.signed)
    return latest


def _add_topics(result: Brief, articles: pd.DataFrame, trends: bool, themes: Any) -> None:
    factor, today = result.factor, result.today
    if themes:
        options = themes if isinstance(themes, Mapping) else {}
        try:
            result.themes = sections.hot_themes(
                factor, articles, today, result.held or [], **options
            )
        except InputError as error:  # A young feed has a signal before it has themes.
            result._no_themes = str(error)
    if trends:  # Last, since the segmenter's dictionary stays in memory.
        result.trends = sections.trends(factor, articles, today)


class _Account:
    """Makes the orders of this morning, and those of an earlier one again."""

    def __init__(self, factor: Factor, prices: pd.DataFrame, options: dict[str, Any]) -> None:
        self._factor, self._prices, self._options = factor, prices, options

    def add_orders(self, result: Brief, lots: pd.DataFrame | None, cash: float | None) -> None:
        notes: list[Note] = []
        if cash is None and lots is not None and lots.attrs["cash"] is None:
            cash, notes = 0, [Note(N_("No cash was given, so only sales pay for purchases."))]
        try:
            result.orders, own = self._orders(lots, cash, result.today)
        except StalePricesError as error:
            result.error = error
            return
        gc.collect()  # Backtrader's objects hold one another, and with them the market's grids.
        result._notes = (*notes, *own)
        result._newest = sections.newest_news(self._factor, result.orders["asset"], result.today)

    def closes(self, date: Any) -> pd.Series:
        """By asset, the closes of the trading day before a morning."""
        day, dates = pd.Timestamp(date), self._prices["date"]
        eve = self._factor.clock.trading_days(day - MARGIN, day)[-2]
        rows = self._prices.iloc[dates.searchsorted(eve) : dates.searchsorted(eve, "right")]
        return rows.set_index("asset")["close"]

    def trades(self, run: Run) -> set[tuple[str, str]] | None:
        """`Run.trades` as today's news and prices would have made them, if they still can."""
        with suppress(InputError):
            today = find_today(self._factor, run.date)
            lots = read_holdings(run.holdings, columns={"date": "date"}) if run.holdings else None
            table = self._orders(lots, run.cash or 0, today)[0]
            return set(zip(table["side"], table["asset"], strict=True))
        return None

    def _orders(self, lots: pd.DataFrame | None, cash: float | None, today: Today) -> Any:
        return plan_orders(self._factor, self._prices, lots, cash, today, **self._options)


def _as_run(
    result: Brief,
    latest: pd.DataFrame | None,
    lots: pd.DataFrame | None,
    cash: float | None,
    account: _Account | None,
    settings: dict[str, Any],
) -> Run:
    """The morning as the journal keeps it."""
    factor, today, orders = result.factor, result.today, result.orders
    own = asdict(factor.panel.origins[0].news.settings)
    own["recipe"] = re.sub(r"between\(.*?\)", "between()", factor.recipe)  # An open end moves on.
    closes = pd.Series(dtype=float) if account is None else account.closes(today.trade_date)
    named = [*(result.held or []), *([] if orders is None else orders["asset"])]
    return Run(
        date=f"{today.trade_date:%Y-%m-%d}",
        as_of=today.moment.isoformat(timespec="seconds"),
        status=result.status,
        settings=json.loads(json.dumps(own | settings, default=_in_words)),
        value_date=f"{today.date:%Y-%m-%d}",
        signal=None if latest is None else latest["value"].to_dict(),
        holdings=_rows(
            lots if lots is None else lots.assign(date=lots["date"].dt.strftime("%Y-%m-%d"))
        ),
        cash=float(cash) if cash is not None else None if lots is None else lots.attrs["cash"],
        orders=_rows(orders if orders is None else orders[["asset", "name", "side", "shares"]]),
        closes=closes[closes.index.isin(named)].dropna().to_dict(),
    )


def _rows(table: pd.DataFrame | None) -> list[dict[str, Any]] | None:
    return None if table is None else json.loads(table.to_json(orient="records"))


def _in_words(setting: Any) -> str:
    """A setting that JSON cannot hold, such as a strategy's class. A table is only named as one."""
    if isinstance(setting, pd.DataFrame | pd.Series):
        return "table"
    return getattr(setting, "__qualname__", str(setting))
