"""The commands `demo`, `factor`, `signal`, `explain`, `tearsheet` and `study`."""

from __future__ import annotations

import math
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wordfactor.cli.command import FACTOR, ConfigCommand, StandardCommand, settings_in
from wordfactor.cli.output import format_option, page_option, show
from wordfactor.config import Config
from wordfactor.files import write_table
from wordfactor.language import _, day_text, listed, paragraph, speaking, with_aside

if TYPE_CHECKING:
    import pandas as pd

    from wordfactor.factor import Factor


def factor_of(config: Config, uses_prices: bool = True) -> Factor:
    """The config's factor. A tone that was learnt for it is shown."""
    learns = config.has_step("learn_tone")
    given = click.get_current_context().meta["flags"]
    if not (learns or uses_prices) and "path" in given.get("prices", {}):
        raise click.UsageError("--prices has no effect without --learn-tone.")
    if learns and "path" not in config["prices"]:
        raise click.UsageError("--learn-tone needs --prices.")
    made = config.factor()
    if learns:
        click.echo(f"{made.learning}\n", err=True)
    return made


@click.command(cls=StandardCommand)
@click.option(
    "--out", default="demo", type=click.Path(file_okay=False, path_type=Path), metavar="DIR"
)
@click.option("--assets", default=300, help="Companies to invent.")
@click.option("--days", default=500, help="Trading days to simulate.")
@click.option("--seed", default=0)
def demo(out: Path, assets: int, days: int, seed: int) -> None:
    """Write the factor, tear sheet and backtest of a simulated market."""
    import wordfactor as wf

    market = wf.simulate(assets=assets, days=days, seed=seed)
    factor = wf.news_factor(market.news, market.stocks)
    click.echo(factor)
    for name in ("news", "stocks", "prices"):
        write_table(getattr(market, name), out / "simulated" / f"{name}.parquet")
    factor.save(out / "factor.parquet")
    wf.tear_sheet(factor, market.prices).save(out / "tearsheet.html")
    wf.backtest(factor, market.prices).save(out / "backtest.html")
    wrote = _(
        "Wrote factor.parquet, tearsheet.html and backtest.html in {folder}, and their inputs in "
        "{inputs}."
    )
    click.echo(wrote.format(folder=out, inputs=out / "simulated"))
    click.echo(_("Simulated returns say nothing about real ones."))


@click.command(cls=ConfigCommand, settings=FACTOR)
@click.option("--out", metavar="FILE", help="FILE.parquet, or FILE.csv for the values alone.")
def factor(config: Config, out: str | None) -> None:
    """Compute the factor from news and a stock list, and save it or bring its store up to date."""
    if out is None and config.path is None and "store" not in config["factor"]:
        raise click.UsageError("Give --out FILE.")
    factor = factor_of(config, uses_prices=False)
    click.echo(factor)
    if out is None:
        return
    if Path(out).suffix.lower() == ".csv":
        write_table(_marked(factor.to_frame(), factor), out)
    else:
        factor.save(out)
    click.echo(_("Wrote {path}").format(path=out))


@click.command(cls=ConfigCommand, settings=FACTOR)
@click.option("--as-of", metavar="TIME", help="In exchange time.  [default: now]")
@click.option("--top", type=click.IntRange(1), default=20, help="How many assets to list.")
@format_option
def signal(config: Config, as_of: str | None, top: int, form: str) -> None:
    """Print the top names to trade today, with their headlines."""
    from wordfactor.factor.settings import worded

    factor = factor_of(config, uses_prices=False)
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


@click.command(cls=ConfigCommand, settings=FACTOR)
@click.option("--asset", required=True, metavar="CODE")
@click.option("--date", metavar="DAY", help="The trading day of the value.  [default: the last]")
@click.option("--rejected", is_flag=True, help="Also list the rejected hits, with the reason.")
@format_option
def explain(config: Config, asset: str, date: str | None, rejected: bool, form: str) -> None:
    """Show the articles behind one value, and each hit in its context."""
    from wordfactor.factor.settings import worded
    from wordfactor.market import normalize_code, parse_day

    factor = factor_of(config, uses_prices=False)
    code, day = normalize_code(asset), factor.days[-1] if date is None else parse_day(date)
    articles = factor.explain(code, day)
    if form != "table":
        show(_hits(config, code, factor.news_day(day), rejected) if rejected else articles, form)
        return
    click.echo(_value_in_words(factor, code, day))
    if len(articles):
        click.echo(_("Keywords: {terms}").format(terms=listed(factor.keywords(code, day))))
        click.echo("\n" + _("Articles, in {zone} time").format(zone=worded(factor.clock.zone)))
        # The ids are for programs, which take CSV or JSON.
        columns = [*articles.columns.drop(["headline", "article_id"]), "headline"]
        show(_short_times(articles)[columns])
    if rejected or _has_text(config):
        hits = _hits(config, code, factor.news_day(day), rejected)
        click.echo("\n" + (_("Hits") if len(hits) else _("No hits.")))
        if len(hits):
            show(_short_times(hits))


@click.command(cls=ConfigCommand, settings=FACTOR + settings_in("tearsheet"), page="tearsheet.html")
@page_option
@format_option
def tearsheet(config: Config, out: str | None, form: str) -> None:
    """Test whether the factor predicts returns and volume."""
    config.needed("prices")
    sheet = config.tear_sheet(factor_of(config))
    path = out and sheet.save(out)
    columns = ["ic", "icir", "t_stat", "p_value", "p_corrected", "days"]
    # Beside CSV or JSON, sentences go to the error stream, so that the table can be piped.
    click.echo("\n".join([*sheet.findings, ""]), err=form != "table")
    show(sheet.summary[columns].reset_index(names="period"), form)
    if path:
        click.echo("\n" + _("Wrote {path}").format(path=path), err=form != "table")


@click.command(cls=ConfigCommand, settings=FACTOR + settings_in("study"), page="study.html")
@page_option
@format_option
def study(config: Config, out: str | None, form: str) -> None:
    """Test the grid of variants under [study] together, and the best of them on a holdout."""
    result = config.study()
    path = out and result.save(out)
    click.echo("\n".join([*result.findings, ""]), err=form != "table")
    show(result.summary.drop(columns="chance").sort_values("p_value").reset_index(), form)
    if path:
        click.echo("\n" + _("Wrote {path}").format(path=path), err=form != "table")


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


def _has_text(config: Config) -> bool:
    return "path" in config["news"] and "path" in config["stocks"] and "tags" not in config["news"]


def _hits(config: Config, asset: str, day: pd.Timestamp, rejected: bool) -> pd.DataFrame:
    from wordfactor.factor import find_hits

    if not _has_text(config):
        raise click.UsageError(
            "--rejected looks at the text: give NEWS and --stocks, without --tags."
        )
    options = config.reading("aliases", "ignore", "cutoff", "calendar")
    hits = find_hits(
        config.needed("news"), config.table("stocks"), asset=asset, date=day, **options
    )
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
