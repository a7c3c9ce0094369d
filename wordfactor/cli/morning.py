"""The commands `orders` and `brief`."""

from __future__ import annotations

from datetime import date
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.command import StandardCommand
from wordfactor.cli.options import factor_input, prices_option
from wordfactor.cli.output import format_option, show, show_json, to_records
from wordfactor.cli.trading import factor_or_weights_input, strategy_options
from wordfactor.language import _, day_text

if TYPE_CHECKING:
    from wordfactor.factor import Factor

_holdings_option = click.option(
    "--holdings", metavar="FILE", help="What the account holds, as the broker exports it."
)
_cash_option = click.option(
    "--cash", type=float, help="The money available.  [default: as --holdings states]"
)
_as_of_option = click.option(
    "--as-of", metavar="TIME", help="In exchange time. A date is its morning.  [default: now]"
)


@click.command(cls=StandardCommand)
@factor_or_weights_input
@prices_option
@_holdings_option
@_cash_option
@_as_of_option
@strategy_options
@format_option
def orders(factor: Factor, form: str, **options: Any) -> None:
    """Print what the backtest's strategy would sell and buy today. It places no order.

    The exit status is 3 if the news is stale or damaged.
    """
    from wordfactor.data.marker import SIMULATED, is_marked
    from wordfactor.trading.orders import FLAGS, orders

    table = orders(factor, **options)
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


@click.command(cls=StandardCommand)
@factor_input
@click.option("--prices", metavar="PATH", help="Daily prices, for the orders.")
@_holdings_option
@_cash_option
@_as_of_option
@strategy_options
@click.option("--trends/--no-trends", default=True, help="Add the terms that trend in NEWS.")
@click.option("--out", metavar="FILE.html", help="The page to write.")
@click.option(
    "--format", "form", type=click.Choice(["text", "json"]), default="text",
    help="json prints the whole brief, and needs no --out.",
)  # fmt: skip
def brief(factor: Factor, trends: bool, out: str | None, form: str, **options: Any) -> None:
    """Write the morning's page: the feed, your holdings, the orders, the spikes and the trends.

    If the news is stale or damaged, the page says so and has no orders, and the exit status is 3.
    """
    from wordfactor import morning

    if out is None and form != "json":
        raise click.UsageError("Give --out FILE.html, or --format json.")
    given = click.get_current_context().params
    if trends and given["news"]:
        options |= {name: given[name] for name in ("columns", "dayfirst")}
        options["news"] = list(given["news"])
    result = morning.brief(factor, **options)
    if out is not None:
        result.save(out)
    if form == "json":
        facts = {
            "date": f"{result.today.trade_date:%Y-%m-%d}",
            "as_of": result.today.moment.isoformat(timespec="seconds"),
            "status": result.status,
            "simulated": factor.simulated,
            "verdict": result.verdict,
            "gaps": result.gaps,
            "notes": result.notes,
        }
        tables = {n: None if t is None else to_records(t) for n, t in result.tables.items()}
        show_json(facts | tables)
    else:
        click.echo(f"{result}\n{_('Wrote {path}').format(path=out)}")
    if result.error is not None:
        raise result.error
