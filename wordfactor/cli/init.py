"""The command `demo`."""

from pathlib import Path

import click

from wordfactor.cli.command import StandardCommand
from wordfactor.cli.output import write_table
from wordfactor.language import _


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
