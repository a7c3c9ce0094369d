"""The tear sheet and its page: what the data lacked, the verdict, the evidence, the small print."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.errors import check_choice, check_count, check_number
from wordfactor.factor import METHODS, Alignment, FactorLike, as_factor
from wordfactor.factor.gaps import run_of_days
from wordfactor.factor.settings import worded
from wordfactor.language import _, day_text, paragraph
from wordfactor.page import Page, Report
from wordfactor.research import charts
from wordfactor.research.findings import findings
from wordfactor.research.sample import Sample
from wordfactor.research.tables import Tables
from wordfactor.research.words import add_table, heading, label, p_cell
from wordfactor.stats.significance import LEAST_DAYS, is_significant
from wordfactor.threads import in_threads

# These each keep only one core busy, and so a page works them out side by side. None may
# hold a sentence, since the language does not pass into threads.
_ONE_CORE_TABLES = ("by_event", "spikes", "limit_ups", "account", "stability")
_MOST_GROUPS = 15
_MOST_ROWS = 10
_FEW_ASSETS = 10  # Below this, the mean size of a bucket is shown with a decimal.


def tear_sheet(
    factor: FactorLike,
    prices: Table,
    periods: int | Iterable[int] | None = None,
    *,
    buckets: int = 5,
    groupby: Any = None,
    controls: Any = None,
    threshold: float | None = None,
    windows: Sequence[int] = (30, 60, 250),
    methods: Sequence[str] = METHODS,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    start: Any = None,
    end: Any = None,
) -> TearSheet:
    """Test whether a factor predicts returns and volume, on entries that could have been had.

    Args:
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
        prices: Daily prices, in any form that `read_prices` takes.
        periods: One holding period or up to 60, in trading days. Under weekly or rarer prices,
            each becomes the nearest whole number of bars. By default they are 1, 5 and 10, and
            the factor's own step if that is longer, such as 21 for a monthly one.
        buckets: The number of buckets into which each day's assets are sorted, from 3 to 100.
        groupby: A label for each asset: a mapping or Series by asset, a Series by (date, asset),
            a table of days x assets, or a long table or file. A dated row is taken as known at
            that day's close. By default, the stock list's industries.
        controls: Further numbers to take out of the IC, by name, as in `{"size": market_caps}`.
            Each has any of the shapes of `groupby`.
        threshold: The least value that counts as a spike. By default it is 3 for a news factor,
            and the spikes of a plain table or a transformed factor are its top bucket.
        windows: Other windows to compare with a news factor's own.
        methods: Other methods to compare with its own.
        stocks: A stock list, for listing dates, dated ST names and industries. By default, the
            factor's own.
        cutoff: When a plain table's values were known: "open", "close" (the default) or a time
            such as "12:00". A news factor has its own.
        calendar: A plain table's exchange calendar. By default it follows from the codes.
        start: The date of the first value to test. Earlier news and prices serve as its history.
        end: The last date of both values and prices. No return reaches past it, so later days
            stay unseen.

    Returns:
        The tables, each computed on first use, with `findings` in words and `save` for the page.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=20, days=80)
        >>> factor = wf.news_factor(market.news, market.stocks)
        >>> result = wf.tear_sheet(factor, market.prices, periods=(1, 5))
        >>> result.summary.index.tolist()
        ['1D', '5D']
        >>> "too few to judge" in result.findings[0]
        True
    """
    if threshold is not None:
        check_number("threshold", threshold)
    windows, methods = np.atleast_1d(windows).tolist(), np.atleast_1d(methods).tolist()
    for window in windows:
        check_count("Each of windows", window)
    for method in methods:
        check_choice("Each of methods", method, METHODS)
    factor = as_factor(factor, cutoff=cutoff, calendar=calendar)
    alignment = Alignment(factor, prices, stocks=stocks, start=start, end=end)
    sample = Sample(alignment, periods, buckets)
    return TearSheet(sample, groupby, controls, threshold, windows, methods)


class TearSheet(Tables, Report):
    """The evidence on one factor, as DataFrames and as a page. `tear_sheet` makes one.

    Periods are labelled "1D", "5D" and so on. Daily tables are dated by the factor. Tables that
    need the news are empty for a plain factor. Returns are fractions, before costs.

    A mean that is tested comes with `t_stat`, `p_value`, `low` and `high` (its 95% interval), and
    the number of `days` on which it rests. With too few for a claim, the test is NaN.

    Attributes:
        threshold: The least value that counts as a spike, or None for the top bucket.
        step: The usual number of trading days between the dates that are tested.
        simulated: Whether the factor or the prices are simulated.
    """

    @property
    def findings(self) -> list[str]:
        """Plain sentences on what the data lacked, and then on what the evidence supports."""
        return [*self.gaps["sentence"], *findings(self)]

    def __repr__(self) -> str:
        title = "TearSheet (simulated)" if self.simulated else "TearSheet"
        return "\n".join([title, *self.gaps["sentence"], str(self.summary.round(4))])

    def _page(self) -> Page:
        # The first frees much memory for the next two, which prepare what the rest share.
        for name in ("comparison", "controlled", "events"):
            getattr(self, name)
        list(in_threads(partial(getattr, self), _ONE_CORE_TABLES))
        is_news = "method" in self.settings.index
        title = _("News factor tear sheet") if is_news else _("Factor tear sheet")
        page = Page(title, paragraph(_subtitle(self)), simulated=self.simulated)
        page.gaps(self.gaps["sentence"].tolist())
        page.findings(findings(self))
        for add_section in (
            _ic, _buckets, _events, _by_event, _learnt_tone, _volume, _controls, _comparison,
            _spikes, _coverage, _left_out, _settings,
        ):  # fmt: skip
            add_section(page, self)
        page.note(_("These are statistics of the past, before costs. They promise no profit."))
        return page


def _subtitle(tables: Tables) -> Iterator[str]:
    settings, days = tables.settings["value"], tables.ic.index
    yield _("{assets:,} assets, {first} to {last}.").format(
        assets=settings["assets"], first=day_text(days[0]), last=day_text(days[-1])
    )
    if "method" in settings:
        method, window, count = map(worded, settings[["method", "window", "count"]])
        if settings["signed"]:
            yield _("Method signed {method}, {window}-day window, {count}.").format(
                method=method, window=window, count=count
            )
        else:
            yield _("Method {method}, {window}-day window, {count}.").format(
                method=method, window=window, count=count
            )
    if "recipe" in settings:
        yield _("Made as {recipe}.").format(recipe=settings["recipe"])
    cutoff, entry = settings[["cutoff", "entry"]]
    if cutoff == "open":
        yield _("Known 15 minutes before the open.")
    elif cutoff == "close":
        yield _("Known at the close.")
    else:
        yield _("Known at {cutoff}.").format(cutoff=cutoff)
    if "open" in entry:
        yield _("Traded at the first open after that.")
    else:
        yield _("Traded at the first close after that.")


def _ic(page: Page, tables: Tables) -> None:
    page.heading(_("Does it predict returns?"))
    columns = ["ic", "icir", "t_stat", "p_corrected", "positive", "days"]
    counted = {} if tables.step == 1 else {"days": "dates"}
    add_table(page, tables.summary[columns].rename(columns=counted).rename_axis("period"))
    page.note(
        _(
            "The IC is each day's rank correlation between the factor and the return from "
            "entry. ICIR is its mean over its standard deviation, not annualised. Every t, p "
            "and interval on this page allows for overlapping returns and for the length of "
            "the sample. The p here is corrected for the number of periods. A dash, or a pale "
            "bar, has too few days for a test."
        )
    )
    if not tables.summary["days"].any():
        return
    page.figure(charts.ic_over_time(tables.ic, tables.decay))
    page.figure(charts.ic_by_month(tables.ic_by_month))
    if len(tables.ic_by_year) > 1:
        add_table(page, tables.ic_by_year.rename(index=str, columns=counted), "+z.3f")
    groups = tables.ic_by_group
    if len(groups) > 1:
        page.figure(charts.ic_by_group(groups.nlargest(_MOST_GROUPS, "assets")))
        if len(groups) > _MOST_GROUPS:
            shown = _(
                "The IC within the {shown} largest of {total} groups, with their numbers of assets."
            ).format(shown=_MOST_GROUPS, total=len(groups))
        else:
            shown = _("The IC within {total} groups, with their numbers of assets.").format(
                total=len(groups)
            )
        page.note(paragraph([shown, _("Small groups are mostly noise.")]))


def _buckets(page: Page, tables: Tables) -> None:
    page.heading(_("Returns by bucket"))
    page.figure(charts.bucket_returns(tables.bucket_returns_by_day, tables.step))
    filled = tables.bucket_sizes[tables.bucket_sizes.any(axis=1)]
    sizes = " / ".join(
        f"{size:.1f}" if size < _FEW_ASSETS else f"{size:,.0f}" for size in filled.mean()
    )
    page.note(
        _(
            "Lines are 95% intervals. On an average day the buckets hold {sizes} assets. "
            "Equal values are never split, so a large tie, such as the assets at their usual "
            "attention, is one bucket."
        ).format(sizes=sizes)
    )
    if tables.spread["days"].any():
        page.figure(charts.cumulative_by_bucket(tables.cumulative_by_bucket))
        page.figure(charts.cumulative_returns(tables.cumulative_returns))
        page.note(
            _(
                "If a period spans n of the factor's dates, an nth of the capital enters on each. "
                "The bottom bucket is a yardstick: it may not be possible to sell it short."
            )
        )
    table = tables.spread[["spread", "t_stat", "p_value"]].join(tables.stability)
    add_table(page, table.rename_axis("period"))


def _events(page: Page, tables: Tables) -> None:
    page.heading(_("Around a spike"))
    rule = _spike_rule(tables)
    if not tables.spike_count:
        page.text(
            _(
                "No spike (value: {rule}) could be bought. A lower threshold would find more."
            ).format(rule=rule)
        )
        return
    if not tables.events["days"].any():
        page.text(_("This needs daily prices."))
        return
    page.figure(charts.events(tables.events))
    page.note(
        _(
            "{count:,} spikes (value: {rule}) that could be bought, on {days:,} days, against "
            "the average asset, with 95% bands where there are days enough. Volume is "
            "against its level before day −10. Only what lies to the right of the dashed line "
            "could have been earned."
        ).format(count=tables.spike_count, rule=rule, days=tables.events.at[0, "days"])
    )


def _spike_rule(tables: Tables) -> str:
    threshold = tables.threshold
    return (
        _("top bucket")
        if threshold is None
        else _("at least {threshold:g}").format(threshold=threshold)
    )


def _by_event(page: Page, tables: Tables) -> None:
    table, periods = tables.by_event, tables.summary.index
    if table.empty:
        return
    page.heading(_("What is the news about?"))
    page.figure(charts.by_event(table, periods[len(periods) // 2]))
    shown = table[["mentions", "share", "spike_share", "days", "reaction", *periods, "volume"]]
    starred = {
        name: partial(_starred, set(table.loc[is_significant(table[f"{name}_p"]), name]), name)
        for name in ("reaction", *periods, "volume")
    }
    add_table(page, shown.rename(index=label), formats=starred)
    page.note(
        _(
            "The reaction runs from the last close before the article to entry, so nobody who "
            "trades the factor earns it. Returns and abnormal log volume follow entry, where "
            "it could be bought. All are against the average asset. Mentions cluster, so "
            "those of one day are averaged first and count as one observation. A star "
            "is significant once corrected for the number of events and periods. "
            "Lines are uncorrected 95% intervals."
        )
    )


def _starred(significant: set[float], column: str, value: float) -> str:
    star = "*" if value in significant else "\N{PUNCTUATION SPACE}"
    return format(value, "+z.2f" if column == "volume" else "+z.2%") + star


def _learnt_tone(page: Page, tables: Tables) -> None:
    if tables.learnt_scores.empty:
        return
    page.heading(_("What the tone learnt"))
    add_table(page, tables.learnt_scores.rename(index=label), "+z.3f")
    page.note(
        _(
            "Each tone's rank correlation with the target, on mentions that no fit had seen, with "
            "its 95% interval. The starting tone is the one before learning, which is the built-in "
            "tone unless you gave another."
        )
    )
    terms = tables.learnt_terms
    if terms.empty:
        page.text(_("No terms are shown: none was learnt, or the last fit came after these days."))
        return
    page.figure(charts.learnt_terms(terms))
    page.note(
        _(
            "What each term adds to a headline's tone in the last fit, with the number of mentions "
            "that taught it. Earlier days were scored by earlier fits."
        )
    )


def _volume(page: Page, tables: Tables) -> None:
    page.heading(_("Does attention lead volume?"))
    if tables.volume_ic["days"].any():
        page.figure(charts.volume_ic(tables.volume_ic))
        page.note(
            _(
                "Abnormal volume is log volume less its mean over the 20 days before. Grey bars "
                "show the factor following trading; blue bars show it leading. Late bars can dip, "
                "once a burst has raised that mean."
            )
        )
    else:
        page.text(_("This needs several assets with more than 20 days of daily volume."))
    if not tables.limit_ups.empty:
        add_table(page, tables.limit_ups.rename(index=label))
        page.note(
            _(
                "How often a close at limit-up follows a spike, against any asset on any day. "
                "Fresh assets could be bought at entry, and were not at limit-up at the last "
                "close."
            )
        )


def _controls(page: Page, tables: Tables) -> None:
    page.heading(_("Is it just yesterday's move?"))
    _side_by_side(page, tables.controlled, "p_value")
    page.note(
        _(
            "Partial rank correlations with each period's return, or the coming day's "
            "abnormal volume. Controls use only what was known at the cutoff. Past return "
            "covers the last 1, 5 and 20 days, and a news factor's usual coverage is its "
            "baseline."
        )
    )
    if not tables.price_moves.empty:
        _side_by_side(page, tables.price_moves, "p_corrected")
        page.note(
            _(
                "The factor from all its mentions and, where it can be computed again, from those "
                "that report more than a price move. The last day's return was known at the "
                "cutoff."
            )
        )


def _comparison(page: Page, tables: Tables) -> None:
    table = tables.comparison
    if table.empty:
        return
    page.heading(_("Other windows and methods"))
    table = table.rename(index=worded, level="method")
    days = table["days"].groupby(level=["window", "method"]).max()
    _side_by_side(page, table, "p_corrected", days=days)
    sentences = [
        _(
            "A longer window starts later, and one longer than the news is left out. Fewer than "
            "{least} days support no claim, and get no p."
        ).format(least=LEAST_DAYS)
    ]
    if (tests := table["p_value"].count()) > 1:
        corrected = _("Each p is corrected for the {tests} tests here, as in a study of variants.")
        sentences.insert(0, corrected.format(tests=tests))
    page.note(paragraph(sentences))


def _spikes(page: Page, tables: Tables) -> None:
    if tables.spikes.empty:
        return
    page.heading(_("Biggest spikes"))
    spikes = tables.spikes
    if "event" in spikes:
        spikes = spikes.assign(event=spikes["event"].map(label))
    add_table(page, spikes, "+z.1%")
    page.note(
        _("Returns are from entry. A dash: it could not be bought, or the prices end too soon.")
    )


def _coverage(page: Page, tables: Tables) -> None:
    if tables.coverage.empty:
        return
    page.heading(_("News coverage"))
    page.figure(charts.flow(tables.flow, tables.coverage.index, tables.outages))
    add_table(page, tables.coverage.head(_MOST_ROWS).rename(index={"": _("(unnamed)")}))
    page.note(paragraph(_outage_note(tables)))


def _outage_note(tables: Tables) -> Iterator[str]:
    outages = tables.outages
    if outages.empty:
        yield _("The feed as a whole had no outage.")
        return
    down, days = outages["days"].sum(), len(tables.flow)
    if tables.settings["value"].get("method") == "textbook":
        yield _(
            "The whole feed was down on {down:,} of {days:,} trading days, which the textbook "
            "method counts as quiet days."
        ).format(down=down, days=days)
    else:
        yield _(
            "The whole feed was down on {down:,} of {days:,} trading days, which have no values."
        ).format(down=down, days=days)
    longest = outages.nlargest(_MOST_ROWS, "days").sort_index()
    runs = _("; ").join(map(run_of_days, longest["start"], longest["end"]))
    yield (
        _("The longest outages: {runs}.").format(runs=runs)
        if len(outages) > _MOST_ROWS
        else _("Outages: {runs}.").format(runs=runs)
    )


def _left_out(page: Page, tables: Tables) -> None:
    page.heading(_("Rows left out"))
    add_table(page, tables.account[tables.account.any(axis=1)].rename(index=label), ",")
    page.note(
        _(
            "A row is one asset on one day, and is chosen by what was known at entry. An "
            "asset that is later suspended is sold when it reopens; one that never reopens, "
            "at its last close."
        )
    )
    moves = tables.impossible_moves
    if len(moves):
        largest = moves["move"].abs().nlargest(_MOST_ROWS).index
        add_table(page, moves.loc[largest])
        page.note(_("The largest of the moves beyond the day's limit, which count as no return."))


def _settings(page: Page, tables: Tables) -> None:
    page.heading(_("Settings"))
    # The subtitle has these.
    shown = tables.settings["value"].drop(["entry", "assets", "recipe"], errors="ignore")
    shown["spike"] = _spike_rule(tables)
    page.table(pd.DataFrame([shown.dropna().map(worded).rename(heading)], index=[0]))


def _side_by_side(page: Page, table: pd.DataFrame, p_column: str, **more: pd.Series) -> None:
    """Spread the last level of the index across: an IC and a p-value for each of its labels."""
    p_heading = _("{target} p") if p_column == "p_value" else _("{target} corrected p")
    columns, formats = {}, {}
    for target in table.index.unique(-1):
        part, p_name = table.xs(target, level=-1), p_heading.format(target=label(target))
        columns[_("{target} IC").format(target=label(target))] = part["ic"]
        columns[p_name], formats[p_name] = part[p_column], p_cell
    add_table(page, pd.DataFrame(columns | more).rename(index=label), "+z.3f", formats)
