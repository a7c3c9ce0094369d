"""What a morning found, and how it is told: as a page, and as a short message.

On the page rows are cards, since a table with headlines does not fit a phone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd

from wordfactor.errors import InputError, StaleNewsError
from wordfactor.factor import Factor
from wordfactor.factor.gaps import news_gaps
from wordfactor.factor.settings import worded
from wordfactor.files import PathLike
from wordfactor.language import _, day_text, listed, ngettext, paragraph, speaking
from wordfactor.morning.sections import ROUTINE_TONE, is_alarm, silence
from wordfactor.page import Markup, Page
from wordfactor.trading.orders import FLAGS, Note
from wordfactor.trading.orders_inputs import Today
from wordfactor.trading.strategies import REASONS

# The feed's faults are told for this many trading days, today included.
_DAYS_OF_FAULTS = 5
_MOST_SOURCES, _MOST_HEADLINES, _MOST_NAMES = 8, 2, 3
# WeCom takes 2,048 bytes.
_ORDERS_PUSHED, _CHANGES_PUSHED, _HEADLINES_PUSHED, _LONGEST_PUSHED = 15, 2, 3, 50
_TOP = Markup('<div class="top"><span><b>{}</b> <small>{}</small></span><span>{}</span></div>')
_FOLD = Markup("<details><summary>{}</summary>{}</details>")
_SMALL = Markup("<p><small>{}</small></p>")


@dataclass(eq=False, repr=False)
class Brief:
    """The result of `brief`. A table is None where its input was not given, or is stale.

    Attributes:
        factor: The factor that it was made from.
        today: Its `moment`, its `trade_date`, and the `date` of the values.
        threshold: The lowest value that is listed as a spike.
        health: Each source's articles today, its usual number, and its health from 0 to 1.
        held: The codes of the holdings.
        holdings_news: The articles on them since the last cutoff: their own first, worst first.
        orders: As `orders` gives them.
        themes: As `Themes.hot` gives them, with the holdings that belong to each in `held`.
        spikes: The largest values, each with its event and headline.
        trends: As `trending` gives them.
        error: Why there are no orders, if the news or the prices are stale.
        kept_in: Its folder in the journal.
        failures: A sentence on each push that failed, and on a journal that could not be written.
    """

    factor: Factor
    today: Today
    threshold: float
    health: pd.DataFrame | None = None
    held: list[str] | None = None
    holdings_news: pd.DataFrame | None = None
    orders: pd.DataFrame | None = None
    themes: pd.DataFrame | None = None
    spikes: pd.DataFrame | None = None
    trends: pd.DataFrame | None = None
    error: InputError | None = None
    kept_in: Path | None = None
    failures: list[str] = field(default_factory=list)
    _lacks_news: bool = True
    _ranked: int = 0
    _newest: pd.DataFrame | None = None
    _no_themes: str = ""
    _notes: Sequence[object] = ()
    _changes: Sequence[object] = ()

    @property
    def status(self) -> str:
        """One of "ok", "feed down" (since some hour), "stale news" (or damaged), "stale prices"."""
        if self.error is None:
            return "feed down" if silence(self.factor, self.today) else "ok"
        return "stale news" if isinstance(self.error, StaleNewsError) else "stale prices"

    @property
    def tables(self) -> dict[str, pd.DataFrame | None]:
        """The tables by name, in the order of the page."""
        names = ("orders", "holdings_news", "themes", "spikes", "trends", "health")
        return {name: getattr(self, name) for name in names}

    @property
    def title(self) -> str:
        """The heading of the page and of the message."""
        title = _("Simulated brief for {day}") if self.factor.simulated else _("Brief for {day}")
        return title.format(day=day_text(self.today.trade_date))

    @property
    def verdict(self) -> str:
        """One sentence on whether today's data can be traded on."""
        if self.status == "stale news":
            return _("The news is stale or damaged, so there are no signals and no orders today.")
        if self.status == "stale prices":
            return _("The prices do not reach the last close, so there are no orders today.")
        if self.status == "feed down":
            down = _("The feed has been down since {time}, so the signal lacks all later news.")
            return down.format(time=f"{self.factor.last_article:%Y-%m-%d %H:%M}")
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

    @property
    def changes(self) -> list[str]:
        """Sentences from the journal: other settings, revised signals and unfilled orders."""
        return list(map(str, self._changes))

    @property
    def message(self) -> list[str]:
        """What is pushed: the verdict, the orders, and the worst news on the holdings."""
        lines = [self.verdict, *self.failures, *self.changes[:_CHANGES_PUSHED]]
        if self.orders is not None:
            lines.append(self._totals())
            for order in self.orders.head(_ORDERS_PUSHED).itertuples():
                flag = order.flag and f"({_(order.flag)})"
                lines.append(
                    f"{_action(order)} {order.name} {order.asset} ≈{order.amount:,.0f} {flag}"
                )
            if (more := len(self.orders) - _ORDERS_PUSHED) > 0:
                lines.append(_("{count} more orders are on the page.").format(count=more))
        if (news := self.holdings_news) is not None and len(news):
            bad = news[is_alarm(news) | (news["tone"] <= -ROUTINE_TONE)].drop_duplicates("asset")
            worst = bad.head(_HEADLINES_PUSHED).itertuples()
            lines += (
                f"⚠ {row.name or row.asset}: {row.headline[:_LONGEST_PUSHED]}" for row in worst
            )
        return lines

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write the brief as one HTML file that opens offline.

        Args:
            path: The file to write, such as "brief.html".
            lang: "en" or "zh".

        Returns:
            Its path.
        """
        with speaking(lang):
            return self.page().save(path)

    def page(self) -> Page:
        """The page. Its first screen says whether to trust today, and what to trade."""
        made = _("As of {time}, {zone} time.").format(
            time=f"{self.today.moment:%Y-%m-%d %H:%M}", zone=worded(self.factor.clock.zone)
        )
        title = _("Brief for {day}").format(day=day_text(self.today.trade_date))
        page = Page(title, made, self.factor.simulated)
        style = Markup(files(__package__).joinpath("brief.css").read_text(encoding="utf-8"))
        page.html(Markup("<style>{}</style>").format(style))
        doubt = "doubt" if self._lacks_news or self.today.is_early else ""
        kind = doubt if self.status == "ok" else "stale"
        page.html(Markup('<p class="verdict {}">{}</p>').format(kind, self.verdict))
        if changes := self.changes:
            heading = _("Since the last run: {count} to check").format(count=len(changes))
            fold = _FOLD.format(heading, Markup().join(map(Markup("<p>{}</p>").format, changes)))
            page.html(Markup('<div class="changes">{}</div>').format(fold))
        parts = (self._orders, self._holdings, self._themes, self._spikes, self._trends, self._feed)
        for add, table in zip(parts, self.tables.values(), strict=True):
            if table is not None:
                add(page, table)
        if self._no_themes:
            page.note(self._no_themes)
        return page

    def _repr_html_(self) -> str:
        return self.page().inline()

    def __repr__(self) -> str:
        return "\n".join([self.title, self.verdict, *self.changes, *self.gaps, *self.notes])

    def _totals(self) -> str:
        assert self.orders is not None
        if self.orders.empty:
            return _("There is nothing to trade today.")
        sales, purchases = (
            self.orders["amount"][self.orders["side"] == s] for s in ("sell", "buy")
        )
        return _(
            "Sell {sales} for about {sold:,.0f}. Buy {purchases} for about {bought:,.0f}."
        ).format(
            sales=len(sales), sold=sales.sum(), purchases=len(purchases), bought=purchases.sum()
        )

    def _orders(self, page: Page, orders: pd.DataFrame) -> None:
        page.heading(_("Orders"))
        page.text(self._totals())
        cards = []
        for order in orders.itertuples():
            action = _signed(_action(order), order.side == "buy")
            side = Markup('{} <span class="amount">{}</span>').format(
                action, f"{order.amount:,.0f}"
            )
            flag = order.flag and Markup('<span class="flag">{}</span>').format(_(order.flag))
            top = _TOP.format(order.name, Markup("{} {}").format(order.asset, flag), side)
            cards.append(_FOLD.format(top, self._why(order)))
        _cards(page, cards, "", "orders")
        sized = _(
            "Tap an order for its reason. Sizes are by the last close. No order has been placed."
        )
        for note in [sized, *self.notes] if cards else self.notes:
            page.note(note)

    def _why(self, order: Any) -> Markup:
        """An order's reason, the value that caused it, the news behind that, and the newest."""
        close = f"{order.price:,.3f}".removesuffix("0")  # Only funds have a third digit.
        value = _("Its value is {value:.3g}, rank {rank:,.0f} of {ranked:,}.")
        sentences = [
            _(REASONS[order.reason]) if order.reason in REASONS else order.reason,
            _("It has no value today.")
            if pd.isna(order.value)
            else value.format(value=order.value, rank=order.rank, ranked=self._ranked),
            _("Last close {price}.").format(price=close),
        ]
        body = _SMALL.format(paragraph(sentences))
        if order.flag:
            body += Markup('<p class="flag">{}</p>').format(_(FLAGS[order.flag]))
        if order.headline:
            when = _("Behind the value, {time}").format(time=order.published)
            body += _line(order.headline, order.event, when)
        if self._newest is not None and order.asset in self._newest.index:
            newest = self._newest.loc[order.asset]
            if newest["headline"] != order.headline:
                when = _("Newest, {time}").format(time=f"{newest['time']:%Y-%m-%d %H:%M}")
                body += _line(newest["headline"], newest["event"], when)
        return body

    def _holdings(self, page: Page, news: pd.DataFrame) -> None:
        page.heading(_("Your holdings"))
        cards = []
        for asset, articles in news.groupby("asset", sort=False):
            lines = [
                _line(
                    row.headline, row.event, _tone(row.tone), f"{row.time:%m-%d %H:%M} {row.source}"
                )
                for row in articles.itertuples()
            ]
            count = ngettext("{count:,} article", "{count:,} articles", len(articles))
            side = Markup("<small>{}</small>").format(count.format(count=len(articles)))
            card = _TOP.format(articles["name"].iloc[0], asset, side)
            card += Markup().join(lines[:_MOST_HEADLINES])
            if rest := lines[_MOST_HEADLINES:]:
                card += _FOLD.format(_("{count} more").format(count=len(rest)), Markup().join(rest))
            cards.append(card)
        _cards(page, cards, _("No article names your holdings."))
        if cards:
            page.note(
                _(
                    "A stock's own news comes before roundups. The worst is first: legal trouble "
                    "and distress, and then by tone, from -1 to +1."
                )
            )
        if unknown := [asset for asset in self.held or [] if asset not in self.factor.assets]:
            sentence = _("These are not in the stock list, so their news is not shown: {assets}.")
            page.note(sentence.format(assets=Note.listing(unknown)))
        if self.factor.selection:
            sentence = _("Only the mentions that the factor counts are shown: {recipe}.")
            page.note(sentence.format(recipe=self.factor.recipe))

    def _themes(self, page: Page, themes: pd.DataFrame) -> None:
        page.heading(_("Hot themes"))
        cards = []
        for row in themes.to_dict("records"):
            card = _TOP.format(row["theme"], "", _counted(row)) + self._names(row["assets"])
            if row["held"]:
                held = _("You hold {names}.").format(names=listed(self._named(row["held"])))
                card += Markup('<p class="held">{}</p>').format(held)
            cards.append(card + Markup("<p>{}</p>").format(row["headlines"][0]))
        _cards(page, cards, _("No theme was in the day's news."))

    def _spikes(self, page: Page, spikes: pd.DataFrame) -> None:
        page.heading(_("Spikes"))
        cards = []
        for row in spikes.to_dict("records"):
            value = row["value"]
            side = _signed(f"{value:+.1f}", value > 0) if self.factor.signed else f"{value:.1f}"
            body = _line(row["headline"], row["event"], _counted(row))
            cards.append(_TOP.format(row["name"], row["asset"], side) + body)
        _cards(page, cards, _("No value reached {threshold:g}.").format(threshold=self.threshold))

    def _trends(self, page: Page, trends: pd.DataFrame) -> None:
        page.heading(_("Trending terms"))
        rows = trends.to_dict("records")
        cards = [_TOP.format(r["term"], "", _counted(r)) + self._names(r["assets"]) for r in rows]
        _cards(page, cards, _("No term stands out today."))

    def _feed(self, page: Page, health: pd.DataFrame) -> None:
        page.heading(_("The feed"))
        labels = [_("Source"), _("Articles"), _("Usual"), _("Delivering")]
        shown = health.head(_MOST_SOURCES).replace({"source": {"": _("(unnamed)")}})
        page.table(shown.set_axis(labels, axis=1), {labels[-1]: ".0%"})
        page.gaps(self.gaps)

    @cached_property
    def _name_of(self) -> dict[str, str]:
        stocks = self.factor.stock_list
        assert stocks is not None
        names = stocks.names_on(stocks.assets, self.today.trade_date)
        return dict(zip(stocks.assets, names, strict=True))

    def _named(self, codes: list[str]) -> list[str]:
        return [self._name_of.get(code) or code for code in codes]

    def _names(self, codes: list[str]) -> Markup:
        return _SMALL.format(" · ".join(self._named(codes[:_MOST_NAMES]))) if codes else Markup()


def _action(order: Any) -> str:
    action = _("Buy {shares:,}") if order.side == "buy" else _("Sell {shares:,}")
    return action.format(shares=order.shares)


def _counted(row: dict[str, Any]) -> Markup:
    counts = _("{count:,.4g} today against {baseline:,.1f} usually").format(**row)
    return Markup("<small>{}</small>").format(counts)


def _cards(page: Page, cards: Iterable[Markup], if_none: str, kind: str = "") -> None:
    if joined := Markup().join(map(Markup("<li>{}</li>").format, cards)):
        page.html(Markup('<ul class="cards {}">{}</ul>').format(kind, joined))
    elif if_none:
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
