"""The brief as a page. Rows are cards, since a table with headlines does not fit a phone."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

import pandas as pd

from wordfactor.factor import Factor
from wordfactor.factor.settings import worded
from wordfactor.language import _, day_text, ngettext, paragraph
from wordfactor.morning.sections import ROUTINE_TONE
from wordfactor.page import Markup, Page
from wordfactor.trading.orders import FLAGS, Note
from wordfactor.trading.orders_inputs import Today
from wordfactor.trading.strategies import REASONS

_MOST_SOURCES, _MOST_HEADLINES, _MOST_NAMES = 8, 3, 3
_CARD = Markup(
    '<li><div class="top"><span><b>{}</b> <small>{}</small></span><span>{}</span></div>{}</li>'
)


def build_page(
    factor: Factor,
    today: Today,
    tables: Mapping[str, Any],
    *,
    verdict: str,
    is_stale: bool,
    gaps: Sequence[str],
    notes: Sequence[str],
    held: Sequence[str],
    threshold: float,
) -> Page:
    """The page of a `Brief`, whose attributes the arguments are."""
    title = _("Brief for {day}").format(day=day_text(today.trade_date))
    made = _("As of {time}, {zone} time.")
    made = made.format(time=f"{today.moment:%Y-%m-%d %H:%M}", zone=worded(factor.clock.zone))
    page = Page(title, made, factor.simulated)
    style = Markup(files(__package__).joinpath("brief.css").read_text(encoding="utf-8"))
    page.html(Markup("<style>{}</style>").format(style))
    page.html(Markup('<p class="verdict {}">{}</p>').format("stale" if is_stale else "", verdict))
    _health(page, tables["health"], gaps)
    if tables["holdings_news"] is not None:
        _holdings(page, tables["holdings_news"], held, factor)
    if tables["orders"] is not None:
        _orders(page, tables["orders"], notes)
    if tables["spikes"] is not None:
        _spikes(page, tables["spikes"], threshold, factor.signed)
    if tables["trends"] is not None:
        _trends(page, tables["trends"], factor, today)
    return page


def _health(page: Page, health: pd.DataFrame, gaps: Sequence[str]) -> None:
    page.heading(_("The feed"))
    labels = [_("Source"), _("Articles"), _("Usual"), _("Delivering")]
    shown = health.head(_MOST_SOURCES).replace({"source": {"": _("(unnamed)")}})
    page.table(shown.set_axis(labels, axis=1), {labels[-1]: ".0%"})
    page.gaps(gaps)


def _holdings(page: Page, news: pd.DataFrame, held: Sequence[str], factor: Factor) -> None:
    page.heading(_("Your holdings"))
    cards = []
    for asset, articles in news.groupby("asset", sort=False):
        lines = [
            _line(row.headline, row.event, _tone(row.tone), f"{row.time:%m-%d %H:%M} {row.source}")
            for row in articles.head(_MOST_HEADLINES).itertuples()
        ]
        count = ngettext("{count:,} article", "{count:,} articles", len(articles))
        side = Markup("<small>{}</small>").format(count.format(count=len(articles)))
        cards.append(_CARD.format(articles["name"].iloc[0], asset, side, Markup().join(lines)))
    _cards(page, cards, _("No article names your holdings."))
    if cards:
        page.note(_("Worst first: legal trouble and distress, and then by tone, from -1 to +1."))
    if unknown := [asset for asset in held if asset not in factor.assets]:
        sentence = _("These are not in the stock list, so their news is not shown: {assets}.")
        page.note(sentence.format(assets=Note.listing(unknown)))
    if factor.selection:
        sentence = _("Only the mentions that the factor counts are shown: {recipe}.")
        page.note(sentence.format(recipe=factor.recipe))


def _orders(page: Page, orders: pd.DataFrame, notes: Sequence[str]) -> None:
    page.heading(_("Orders"))
    for note in [_("Sizes are by the last close. No order has been placed."), *notes]:
        page.note(note)
    cards = []
    for order in orders.itertuples():
        is_purchase = order.side == "buy"
        action = _("Buy {shares:,}") if is_purchase else _("Sell {shares:,}")
        side = _signed(action.format(shares=order.shares), is_purchase)
        reason = _(REASONS[order.reason]) if order.reason in REASONS else order.reason
        close = f"{order.price:,.3f}".removesuffix("0")  # Only funds have a third digit.
        price = _("Last close {price}.").format(price=close)
        body = Markup("<p><small>{}</small></p>").format(paragraph([reason, price]))
        if order.flag:
            body += Markup('<p class="flag">{}</p>').format(_(FLAGS[order.flag]))
        body += _line(order.headline, order.event)
        cards.append(_CARD.format(order.name, order.asset, side, body))
    _cards(page, cards, _("There is nothing to trade today."))


def _spikes(page: Page, spikes: pd.DataFrame, threshold: float, signed: bool) -> None:
    page.heading(_("Spikes"))
    cards = []
    for row in spikes.to_dict("records"):
        value = row["value"]
        side = _signed(f"{value:+.1f}", value > 0) if signed else f"{value:.1f}"
        counts = _("{count:,.4g} today against {baseline:,.1f} usually").format(**row)
        body = _line(row["headline"], row["event"], counts)
        cards.append(_CARD.format(row["name"], row["asset"], side, body))
    _cards(page, cards, _("No value reached {threshold:g}.").format(threshold=threshold))


def _trends(page: Page, trends: pd.DataFrame, factor: Factor, today: Today) -> None:
    assert factor.stock_list is not None
    page.heading(_("Trending terms"))
    cards = []
    for row in trends.to_dict("records"):
        codes = row["assets"][:_MOST_NAMES]
        names = factor.stock_list.names_on(codes, today.trade_date) if codes else []
        named = " · ".join(name or code for name, code in zip(names, codes, strict=True))
        counts = _("{count:,.4g} today against {baseline:,.1f} usually").format(**row)
        body = Markup("<p><small>{}</small></p>").format(named) if named else ""
        cards.append(
            _CARD.format(row["term"], "", Markup("<small>{}</small>").format(counts), body)
        )
    _cards(page, cards, _("No term stands out today."))


def _cards(page: Page, cards: Iterable[Markup], if_none: str) -> None:
    if joined := Markup().join(cards):
        page.html(Markup('<ul class="cards">{}</ul>').format(joined))
    else:
        page.text(if_none)


def _line(headline: str, event: str, *details: str) -> Markup:
    """A headline after its event, with small print below."""
    if not headline:
        return Markup()
    line = Markup('<p><span class="event">{}</span> {} <small class="details">{}</small></p>')
    return line.format(_(event).replace("_", " "), headline, Markup(" · ").join(details))


def _tone(tone: float) -> str:
    text = _("tone {tone:+z.1f}").format(tone=tone)
    return _signed(text, tone > 0) if abs(tone) >= ROUTINE_TONE else text


def _signed(text: str, is_rise: bool) -> Markup:
    return Markup('<b class="{}">{}</b>').format("rise" if is_rise else "fall", text)
