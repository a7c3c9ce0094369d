"""The commands `backtest`, `orders` and `brief`, and the options of the example scripts."""

from __future__ import annotations

import argparse
from datetime import date
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.command import FACTOR, ConfigCommand, settings_in
from wordfactor.cli.factor import factor_of
from wordfactor.cli.output import (
    NotDelivered,
    format_option,
    page_option,
    show,
    show_json,
    to_records,
)
from wordfactor.config import Config
from wordfactor.config.settings import TRADING
from wordfactor.errors import WordfactorError
from wordfactor.files import write_table
from wordfactor.language import _, day_text

if TYPE_CHECKING:
    import pandas as pd

    from wordfactor.factor import Factor

_MORNING = [
    *FACTOR, "morning.holdings", "morning.cash", "morning.journal", *settings_in("holdings"),
    *(f"backtest.{key}" for key in TRADING),
]  # fmt: skip
_as_of_option = click.option(
    "--as-of", metavar="TIME", help="In exchange time. A date is its morning.  [default: now]"
)


@click.command(
    cls=ConfigCommand,
    settings=[*FACTOR, "factor.weights", *settings_in("backtest")],
    page="backtest.html",
)
@page_option
@click.option("--trades", metavar="FILE.csv", help="Also write the trades.")
def backtest(config: Config, out: str, trades: str | None) -> None:
    """Trade the factor, or a table of weights, on Backtrader under the market's rules."""
    from wordfactor.trading.backtesting.benchmark import benchmark_label
    from wordfactor.trading.backtesting.report import stats_table

    config.needed("prices")
    result = config.backtest(factor_of(config))
    result.save(out)
    if trades is not None:
        write_table(result.trades, trades)
    click.echo("\n".join(result.findings) + "\n")
    show(stats_table(result.stats, benchmark_label(result.benchmark)))
    click.echo()
    for path in filter(None, [out, trades]):
        click.echo(_("Wrote {path}").format(path=path))


@click.command(cls=ConfigCommand, settings=[*_MORNING, "factor.weights"])
@_as_of_option
@format_option
def orders(config: Config, as_of: str | None, form: str) -> None:
    """Print what the backtest's strategy would sell and buy today. It places no order.

    The exit status is 3 if the news is stale or damaged.
    """
    from wordfactor.data.marker import SIMULATED, is_marked
    from wordfactor.trading.orders import FLAGS

    config.needed("prices")
    table = config.orders(as_of, factor_of(config))
    day, is_simulated = table.attrs["date"], is_marked(table)
    title = _("Simulated orders for {day}") if is_simulated else _("Orders for {day}")
    # Beside CSV or JSON, sentences go to stderr, so that a program can read the rest.
    is_for_a_program = form != "table"
    click.echo(title.format(day=day_text(date.fromisoformat(day))), err=is_for_a_program)
    if is_for_a_program:
        table = table.assign(date=day)
        show(table.assign(data=SIMULATED) if is_simulated else table, form)
    elif len(table):
        show(table)
    else:
        click.echo(_("There is nothing to trade today."))
    flags = [
        _("{flag}: {meaning}").format(flag=_(flag), meaning=_(meaning))
        for flag, meaning in FLAGS.items()
        if flag in set(table["flag"])
    ]
    for sentence in [*flags, *table.attrs["notes"]]:
        click.echo(sentence, err=is_for_a_program)


@click.command(
    cls=ConfigCommand, settings=[*_MORNING, "morning.trends", "morning.themes"], page="brief.html"
)
@click.option("--trial", is_flag=True, help="Push nothing, and add nothing to the journal.")
@_as_of_option
@page_option
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text",
    help="json prints the whole brief, and needs no --out.",
)  # fmt: skip
def brief(config: Config, trial: bool, as_of: str | None, out: str | None, form: str) -> None:
    """Write the morning's page: the orders, your holdings, the themes, the spikes and the feed.

    If the news is stale or damaged, the page says so and has no orders, and the exit status is 3.
    It is 4 if a push failed, or the journal could not be written.
    """
    result = config.brief(as_of, trial=trial)
    if out is not None:
        result.save(out)
    if form == "json":
        facts = {
            "date": f"{result.today.trade_date:%Y-%m-%d}",
            "as_of": result.today.moment.isoformat(timespec="seconds"),
            "status": result.status,
            "simulated": result.factor.simulated,
            "verdict": result.verdict,
            "gaps": result.gaps,
            "notes": result.notes,
            "changes": result.changes,
        }
        tables = {n: None if t is None else to_records(t) for n, t in result.tables.items()}
        show_json(facts | tables)
    else:
        click.echo(f"{result}\n{_('Wrote {path}').format(path=out)}")
    if result.failures:
        raise NotDelivered("\n".join([*result.failures, str(result.error or "")]).strip())
    if result.error is not None:
        raise result.error


def script_inputs(description: str | None = None, **settings: Any) -> tuple[Factor, pd.DataFrame]:
    """The factor and prices that a script's command line names, or those of the simulated market.

    `settings` go to `news_factor`.
    """
    import wordfactor as wf

    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--news", nargs="+", metavar="PATH", help="default: a simulated market")
    parser.add_argument("--stocks", metavar="FILE")
    parser.add_argument("--prices", metavar="PATH")
    parser.add_argument("--window", type=int, default=30, help="trading days in the baseline")
    given = parser.parse_args()
    news, stocks, prices = files = given.news, given.stocks, given.prices
    if not any(files):
        print("Simulated market: these returns say nothing about real ones.")
        market = wf.simulate(assets=60, days=300)
        news, stocks, prices = market.news, market.stocks, market.prices
    elif not all(files):
        parser.error("give --news, --stocks and --prices, or none of them")
    try:
        factor = wf.news_factor(news, stocks, window=given.window, **settings)
        return factor, wf.read_prices(prices)
    except WordfactorError as error:
        parser.error(str(error))
