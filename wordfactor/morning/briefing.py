"""`brief`: all that a trader needs before the open."""

from __future__ import annotations

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from wordfactor.data import Table
from wordfactor.data.lists.holdings import Holdings, read_holdings
from wordfactor.errors import InputError, StaleNewsError
from wordfactor.factor import Factor, FactorLike, as_factor
from wordfactor.factor.formulas import SPIKE
from wordfactor.factor.gaps import news_gaps
from wordfactor.files import PathLike
from wordfactor.language import N_, _, day_text, speaking
from wordfactor.morning import sections
from wordfactor.morning.page import build_page
from wordfactor.page import Page
from wordfactor.threads import refuse_fork
from wordfactor.trading.orders import Note, plan_orders
from wordfactor.trading.orders_inputs import StalePricesError, Today, find_today

# The feed's faults are told for this many trading days, today included.
_DAYS_OF_FAULTS = 5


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
    **options: Any,
) -> Brief:
    """The feed's health, the news on your holdings, the orders, the spikes and the trends.

    Stale news or prices raise nothing here. The brief says so, has no orders, and keeps the error.

    Args:
        factor: A factor that is made from news, or the path of a saved one.
        prices: Daily prices, for the orders.
        holdings: Anything that `read_holdings` takes. It adds their news and, with prices, orders.
        cash: As for `orders`, but 0 if neither it nor the holdings state any.
        news: The articles, for the terms that trend.
        as_of: As for `orders`.
        columns: What the news's unknown headers mean, as for `read_news`.
        dayfirst: The order of day and month in the news's dates, as for `read_news`.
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
    factor = as_factor(factor)
    if not factor.has_news:
        raise InputError("A brief needs a factor that is made from news. For a table, use orders.")
    lots = None if holdings is None else read_holdings(holdings)
    options = {name: value for name, value in options.items() if value is not None}
    has_orders = prices is not None and (lots is not None or cash is not None)
    if not has_orders and (cash is not None or options.keys() - {"threshold"}):
        raise InputError("Orders need prices, and holdings or cash (--prices, --holdings, --cash).")
    today = find_today(factor, as_of)
    result = Brief(factor, today, options.get("threshold", SPIKE))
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
        return result
    result._lacks_news = bool(latest["missing"].iloc[0])
    # The user's threshold is on the scale of the user's factor, and the default on the news's.
    spiking = factor if "threshold" in options else factor.attention
    if spiking is not factor:
        latest = spiking.latest(today.moment)
    result.spikes = sections.spikes(latest, result.threshold, spiking.signed)
    with ThreadPoolExecutor(1) as pool:  # The trends and the orders take a core each.
        trends = None
        if news is not None and result.health["articles"].any():
            reading = {"columns": columns, "dayfirst": dayfirst}
            trends = pool.submit(sections.trends, factor, news, today, **reading)
        if prices is not None and has_orders:
            _add_orders(result, prices, lots, cash, options)
        result.trends = None if trends is None else trends.result()
    return result


def _add_orders(
    result: Brief, prices: Table, lots: pd.DataFrame | None, cash: float | None, options: Any
) -> None:
    notes = []
    if cash is None and lots is not None and lots.attrs["cash"] is None:
        cash, notes = 0, [Note(N_("No cash was given, so only sales pay for purchases."))]
    try:
        result.orders, own = plan_orders(result.factor, prices, lots, cash, result.today, **options)
        result._notes = (*notes, *own)
    except StalePricesError as error:
        result.error = error


@dataclass(eq=False, repr=False)
class Brief:
    """The result of `brief`. A table is None where its input was not given, or is stale.

    Attributes:
        factor: The factor that it was made from.
        today: Its `moment`, its `trade_date`, and the `date` of the values.
        threshold: The lowest value that is listed as a spike.
        health: Each source's articles today, its usual number, and its health from 0 to 1.
        held: The codes of the holdings.
        holdings_news: The articles on them since the last cutoff, worst first.
        orders: As `orders` gives them.
        spikes: The largest values, each with its event and headline.
        trends: As `trending` gives them.
        error: Why there are no orders, if the news or the prices are stale.
    """

    factor: Factor
    today: Today
    threshold: float
    health: pd.DataFrame | None = None
    held: list[str] | None = None
    holdings_news: pd.DataFrame | None = None
    orders: pd.DataFrame | None = None
    spikes: pd.DataFrame | None = None
    trends: pd.DataFrame | None = None
    error: InputError | None = None
    _lacks_news: bool = True
    _notes: tuple[Note, ...] = ()

    @property
    def status(self) -> str:
        """One of "ok", "stale news" (or damaged) and "stale prices"."""
        if self.error is None:
            return "ok"
        return "stale news" if isinstance(self.error, StaleNewsError) else "stale prices"

    @property
    def tables(self) -> dict[str, pd.DataFrame | None]:
        """The tables by name, in the order of the page."""
        names = ("health", "holdings_news", "orders", "spikes", "trends")
        return {name: getattr(self, name) for name in names}

    @property
    def verdict(self) -> str:
        """One sentence on whether today's data can be traded on."""
        if self.status == "stale news":
            return _("The news is stale or damaged, so there are no signals and no orders today.")
        if self.status == "stale prices":
            return _("The prices do not reach the last close, so there are no orders today.")
        if self.today.is_early:
            return _("The cutoff has not passed, so later news may still change this brief.")
        if self._lacks_news:
            return _("Some of today's news is missing.")
        return _("The news is fresh, and every source is delivering.")

    @property
    def gaps(self) -> list[str]:
        """Sentences on what the news lacked over the last five trading days."""
        days = self.factor.days[self.factor.days <= self.today.date][-_DAYS_OF_FAULTS:]
        sentences = [gap.sentence for gap in news_gaps(self.factor, days)]
        last = self.factor.last_article
        if self._lacks_news and last is not None and last < self.today.moment:
            sentences.insert(0, _("The news ends at {time}.").format(time=f"{last:%Y-%m-%d %H:%M}"))
        return sentences

    @property
    def notes(self) -> list[str]:
        """Sentences on what the orders assumed or left out."""
        return list(map(str, self._notes))

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write the brief as one HTML file that opens offline.

        Args:
            path: The file to write, such as "brief.html".
            lang: "en" or "zh".

        Returns:
            Its path.
        """
        with speaking(lang):
            return self._page().save(path)

    def _page(self) -> Page:
        return build_page(
            self.factor,
            self.today,
            self.tables,
            verdict=self.verdict,
            is_stale=self.error is not None,
            gaps=self.gaps,
            notes=self.notes,
            held=self.held or [],
            threshold=self.threshold,
        )

    def _repr_html_(self) -> str:
        return self._page().inline()

    def __repr__(self) -> str:
        title = _("Simulated brief for {day}") if self.factor.simulated else _("Brief for {day}")
        lines = [title.format(day=day_text(self.today.trade_date)), self.verdict]
        return "\n".join([*lines, *self.gaps, *self.notes])
