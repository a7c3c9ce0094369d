"""The command `backtest`, and the options of the scripts in `strategies/`."""

from __future__ import annotations

import argparse
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli import values
from wordfactor.cli.command import StandardCommand
from wordfactor.cli.options import Command, factor_input, option, prices_option
from wordfactor.cli.output import show, write_table
from wordfactor.errors import WordfactorError
from wordfactor.language import _

if TYPE_CHECKING:
    import pandas as pd

    from wordfactor.factor import Factor

_USUAL = "  [default: {} for A-shares, else 0]"


def _number_or_word(_context: click.Context, _option: click.Parameter, given: str | None) -> Any:
    """50 is a count and 0.2 a share. Anything else is left for the library to judge."""
    for kind in (int, float):
        with suppress(ValueError, TypeError):
            return kind(given)  # type: ignore[arg-type]
    return given


_EDGE = {"metavar": "N|SHARE", "callback": _number_or_word}
# Defaults are None here, so that each strategy's own apply.
_STRATEGY_OPTIONS: dict[str, dict[str, Any]] = {
    "strategy": {
        "type": click.Choice(["spikes", "top", "avoid", "weights"]), "help": "[default: spikes]",
    },
    "threshold": {"type": float, "help": "spikes, avoid: the lowest spike.  [default: 3]"},
    "hold": {"type": int, "help": "spikes, avoid: trading days in, or out.  [default: 5]"},
    "max_positions": {"type": int, "help": "spikes: equal shares of the equity.  [default: 10]"},
    "stop_loss": {"type": float, "help": "spikes: sell after a close this far down, such as 0.08."},
    "take_profit": {"type": float, "help": "spikes: likewise, this far up."},
    "top": _EDGE | {"help": "top: how many to hold, such as 50 or 0.2.  [default: 0.1]"},
    "bottom": _EDGE | {"help": "top: how many to sell short."},
    "buffer": {"type": float, "help": "top: keep a holding this share past the edge, such as 0.5."},
    "weighting": {"metavar": "equal|index|FILE", "help": "top, avoid: what sizes the positions."},
    "rebalance": {
        "metavar": "D|W|M|DAYS", "callback": _number_or_word,
        "help": "[default: W for top, M for avoid, D for weights]",
    },
    "offset": {"type": int, "help": "Rebalance this many trading days into each period."},
    "tolerance": {"type": float, "help": "Leave a position within this share of its target."},
    "leave_out": {
        "metavar": "NAME,...", "callback": values.names,
        "help": "Never buy these: main, chinext, star, beijing, st.",
    },
    "commission": {"type": float, "help": "Share of the value." + _USUAL.format(0.00025)},
    "min_commission": {"type": float, "help": "For each order." + _USUAL.format(5)},
    "slippage": {"type": float, "help": "Share of the price lost on each fill."},
    "volume_cap": {"type": float, "help": "Largest share of a day's volume, such as 0.05."},
}  # fmt: skip
# On the command line, --exclude and --weights have other meanings.
_KEYWORDS = {"leave_out": "exclude", "weighting": "weights"}


def strategy_options(command: Command) -> Command:
    """Add the options that choose and size a strategy. Those given arrive as `backtest`'s own."""

    @wraps(command)
    def run(**options: Any) -> Any:
        given = {_KEYWORDS.get(name, name): options.pop(name) for name in _STRATEGY_OPTIONS}
        return command(**options, **{key: it for key, it in given.items() if it is not None})

    for name, settings in reversed(_STRATEGY_OPTIONS.items()):
        option(name, settings)(run)
    return run


def factor_or_weights_input(command: Command) -> Command:
    """As `factor_input`, with --weights as another source. It goes above `strategy_options`."""
    own = {param.name for param in getattr(command, "__click_params__", [])}
    from_news = factor_input(command)
    of_factor = {param.name for param in from_news.__click_params__} - own  # type: ignore[attr-defined]

    @click.option("--weights", metavar="FILE", help="Target weights to hold, in place of NEWS.")
    @wraps(from_news)
    def run(weights: str | None, **options: Any) -> Any:
        if weights is None:
            return from_news(**options)
        given = {name: options.pop(name) for name in of_factor}
        given = {name: it for name, it in given.items() if it not in (None, False, (), {})}
        factor = _read_weights(weights, **given)
        return command(factor=factor, **options | {"strategy": options["strategy"] or "weights"})

    return run


def _read_weights(
    path: str, stocks: tuple[str, ...] = (), within: str | None = None, **options: Any
) -> Factor:
    from wordfactor.factor import as_factor
    from wordfactor.factor.attributes import wide_table

    options.pop("dayfirst", None)  # It may be meant for the prices.
    if unfit := sorted(options.keys() - {"cutoff", "calendar"}):
        name = "NEWS" if "news" in unfit else "--" + unfit[0].replace("_", "-")
        raise click.UsageError(f"--weights takes the place of the factor, so {name} cannot apply.")
    factor = as_factor(
        wide_table(path, "The weights", once=True), stocks=list(stocks) or None, **options
    )
    return factor if within is None else factor.within(within)


@click.command(cls=StandardCommand)
@factor_or_weights_input
@prices_option
@click.option("--out", required=True, metavar="FILE.html", help="The page to write.")
@click.option("--trades", metavar="FILE.csv", help="Also write the trades.")
@strategy_options
@click.option("--cash", type=float, help="The money to start with.  [default: 1,000,000]")
@click.option("--borrow-fee", type=float, help="Yearly, on short positions.  [default: 0.01]")
@click.option("--start", metavar="DATE", help="The date of the first value to trade.")
@click.option("--end", metavar="DATE", help="The last day of the run.")
@click.option(
    "--benchmark",
    metavar="CODE|FILE",
    help="An asset in the prices, or a file of its own.  [default: the market, or --within]",
)
def backtest(factor: Factor, prices: str, out: str, trades: str | None, **options: Any) -> None:
    """Trade the factor, or a table of weights, on Backtrader under the market's rules."""
    from wordfactor import trading
    from wordfactor.trading.backtesting.benchmark import benchmark_label
    from wordfactor.trading.report.tables import stats_table

    result = trading.backtest(factor, prices, **options)
    result.save(out)
    if trades is not None:
        write_table(result.trades, trades)
    click.echo("\n".join(result.findings) + "\n")
    show(stats_table(result.stats, benchmark_label(result.benchmark)))
    click.echo()
    for path in filter(None, [out, trades]):
        click.echo(_("Wrote {path}").format(path=path))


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
