"""The commands `factor`, `signal` and `explain`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wordfactor.cli.command import StandardCommand
from wordfactor.cli.options import factor_input
from wordfactor.cli.output import format_option, show, write_table
from wordfactor.language import _, day_text, listed, paragraph, speaking, with_aside

if TYPE_CHECKING:
    import pandas as pd

    from wordfactor.factor import Factor


@click.command(cls=StandardCommand)
@factor_input
@click.option(
    "--out", required=True, metavar="FILE", help="FILE.parquet, or FILE.csv for the values alone."
)
def factor(factor: Factor, out: str) -> None:
    """Compute the factor from news and a stock list, and save it."""
    if Path(out).suffix.lower() == ".csv":
        write_table(_marked(factor.to_frame(), factor), out)
    else:
        factor.save(out)
    click.echo(factor)
    click.echo(_("Wrote {path}").format(path=out))


@click.command(cls=StandardCommand)
@factor_input
@click.option("--as-of", metavar="TIME", help="In exchange time.  [default: now]")
@click.option("--top", type=click.IntRange(1), default=20, help="How many assets to list.")
@format_option
def signal(factor: Factor, as_of: str | None, top: int, form: str) -> None:
    """Print the top names to trade today, with their headlines."""
    from wordfactor.factor.settings import worded

    # What is `missing` is a sentence, but CSV and JSON are the same in every language.
    with speaking(None if form == "table" else "en"):
        latest = factor.latest(as_of)
    # A smoothed or combined factor's leader may have no news today.
    leaders = latest if factor.settings is None else latest[latest["count"] > 0]
    table = leaders.head(top).reset_index()
    if form != "table":
        show(_marked(table, factor), form)
        return
    first = latest.iloc[0]
    title = _("Simulated signal for {day}") if factor.simulated else _("Signal for {day}")
    state = _("final") if first["final"] else _("provisional: the news has not reached the cutoff")
    click.echo(with_aside(title.format(day=day_text(first["trade_date"])), state))
    if first["missing"]:
        click.echo(paragraph([_("Some news is missing."), first["missing"]]))
    click.echo(_("Times without a zone are {zone}.").format(zone=worded(factor.clock.news_zone)))
    click.echo()
    show(table.drop(columns=["date", "trade_date", "final", "missing"]))


@click.command(cls=StandardCommand)
@factor_input
@click.option("--asset", required=True, metavar="CODE")
@click.option("--date", required=True, metavar="DAY", help="The trading day of the value.")
@click.option("--rejected", is_flag=True, help="Also list the rejected hits, with the reason.")
@format_option
def explain(factor: Factor, asset: str, date: str, rejected: bool, form: str) -> None:
    """Show the articles behind one value, and each hit in its context."""
    from wordfactor.factor.settings import worded
    from wordfactor.market import normalize_code, parse_day

    code, day = normalize_code(asset), parse_day(date)
    articles = factor.explain(code, day)
    if form != "table":
        show(_hits(code, factor.news_day(day), rejected) if rejected else articles, form)
        return
    click.echo(_value_in_words(factor, code, day))
    if len(articles):
        click.echo(_("Keywords: {terms}").format(terms=listed(factor.keywords(code, day))))
        click.echo("\n" + _("Articles, in {zone} time").format(zone=worded(factor.clock.zone)))
        # The ids are for programs, which take CSV or JSON.
        columns = [*articles.columns.drop(["headline", "article_id"]), "headline"]
        show(_short_times(articles)[columns])
    given = click.get_current_context().params
    if rejected or (given["news"] and not given["tags"]):
        hits = _hits(code, factor.news_day(day), rejected)
        click.echo("\n" + (_("Hits") if len(hits) else _("No hits.")))
        if len(hits):
            show(_short_times(hits))


def _value_in_words(factor: Factor, asset: str, day: pd.Timestamp) -> str:
    assert factor.counts is not None and factor.baseline is not None
    count, baseline, value = (
        grid.loc[day, asset] for grid in (factor.counts, factor.baseline, factor.values)
    )
    if not math.isnan(value):
        text = _("{asset} on {day}: count {count:g}, baseline {baseline:.2f}, value {value:.2f}")
    elif day in factor.outages:
        text = _("{asset} on {day}: count {count:g}, no value (the feed had an outage)")
    else:
        text = _("{asset} on {day}: count {count:g}, no value (not listed, or no full window)")
    text = text.format(asset=asset, day=day_text(day), count=count, baseline=baseline, value=value)
    if factor.simulated:
        text = with_aside(text, _("simulated"))
    return with_aside(text, _("provisional")) if day == factor.provisional else text


def _hits(asset: str, day: pd.Timestamp, rejected: bool) -> pd.DataFrame:
    from wordfactor.factor import find_hits

    given = click.get_current_context().params
    if not given["news"] or given["tags"]:
        raise click.UsageError(
            "--rejected looks at the text: give NEWS and --stocks, without --tags."
        )
    names = ("aliases", "ignore", "cutoff", "calendar", "tz", "columns", "dayfirst")
    options = {name: given[name] for name in names if given[name] is not None}
    hits = find_hits(list(given["news"]), list(given["stocks"]), asset=asset, date=day, **options)
    hits = hits.assign(
        rejected=hits["reason"], context=hits["before"] + "«" + hits["match"] + "»" + hits["after"]
    ).sort_values("time", kind="stable")
    return (
        hits[["time", "rejected", "context"]]
        if rejected
        else hits.loc[hits["reason"] == "", ["time", "context"]]
    )


def _marked(table: pd.DataFrame, factor: Factor) -> pd.DataFrame:
    """The table, with a column that says so if its numbers are simulated."""
    return table.assign(data="simulated") if factor.simulated else table


def _short_times(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(time=table["time"].dt.strftime("%Y-%m-%d %H:%M"))
