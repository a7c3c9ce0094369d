"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli import values
from wordfactor.cli.tables import header_pairs
from wordfactor.cli.transforms import transform_options
from wordfactor.errors import import_extra

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from wordfactor.factor import Factor

Command = Callable[..., Any]

prices_option = click.option(
    "--prices", required=True, metavar="PATH", help="Daily prices: a file, folder or glob."
)


_NAMES = {"metavar": "NAME,...", "multiple": True, "callback": values.names}
# The options of `Factor.select`.
_SELECTION: dict[str, dict[str, Any]] = {
    "events": _NAMES | {"help": "Count only these events, such as earnings,contract."},
    "exclude": _NAMES | {"help": "Leave out these events, such as price_move."},
    "sources": _NAMES | {"help": "Count only these sources."},
    "in_title": {"default": None, "help": "Count only the mentions that are (not) in a title."},
    "max_assets": {"type": int, "help": "Leave out articles that name more assets than this."},
    "tone": {"type": click.Choice(["positive", "negative"]), "help": "Count only this tone."},
    "contains": {
        "metavar": "TEXT",
        "multiple": True,
        "help": "Count only headlines with this text.",
    },
    "where": {"metavar": "SQL", "help": 'Count only such mentions: "tone < -0.5 and assets = 1".'},
}
# Defaults are None here, so that the library's apply and a saved factor keeps its own.
FACTOR_OPTIONS: dict[str, dict[str, Any]] = {
    "stocks": {"metavar": "FILE", "multiple": True, "help": "The stock list; may be repeated."},
    "factor": {"metavar": "FILE", "help": "A saved factor. Any NEWS is added to it."},
    "mentions": {"metavar": "FILE", "help": "Your own tone, event or weight for some mentions."},
    "within": {"metavar": "FILE", "help": "Index members to rank among."},
    "window": {"type": int, "help": "Trading days in the baseline.  [default: 30]"},
    "method": {"type": click.Choice(["ratio", "textbook", "surprise"]), "help": "[default: ratio]"},
    "count": {
        "type": click.Choice(["articles", "mentions", "stories", "relevance"]),
        "help": "[default: articles]",
    },
    "cutoff": {"metavar": "open|close|HH:MM", "help": "End of a day's news.  [default: open]"},
    "calendar": {"metavar": "NAME", "help": "Such as XSHG.  [default: from the codes]"},
    "tz": {"metavar": "ZONE", "help": "Zone of times that state none.  [default: the exchange's]"},
    "signed": {"default": None, "help": "Multiply by the day's tone."},
    "scorer": {"metavar": "FILE", "help": "A saved sentiment model, for --signed or --tone."},
    "aliases": {"metavar": "FILE", "help": "Further spellings: a table of code and spelling."},
    "ignore": {"metavar": "FILE", "help": "Phrases that name no company, one a line."},
    "tags": {"metavar": "COLUMN", "help": "Use this column of codes in place of matching."},
    "columns": {
        "metavar": "NAME=HEADER", "multiple": True, "callback": header_pairs,
        "help": "Unrecognised news headers, such as time=发布时间.",
    },
    "dayfirst": {"default": None, "help": "How to read a date such as 01/02/2026."},
    "scheduler": {"metavar": "ADDRESS", "help": "Search the news on this Dask cluster."},
    **_SELECTION,
}  # fmt: skip
_LEARNING: dict[str, dict[str, Any]] = {
    "learn_tone": {"is_flag": True, "help": "Sign with a tone that is learnt from --prices."},
    "learn_target": {"metavar": "reaction|5D", "help": "What it learns.  [default: reaction]"},
}
_SWITCHES = {
    "dayfirst": "--dayfirst/--monthfirst",
    "in_title": "--in-title/--not-in-title",
    "signed": "--signed/--unsigned",
}


def option(name: str, settings: dict[str, Any]) -> Callable[[Command], Command]:
    """The decorator for one row of a table of options such as `FACTOR_OPTIONS`."""
    return click.option(_SWITCHES.get(name, f"--{name.replace('_', '-')}"), **settings)


def factor_input(command: Command) -> Command:
    """Add NEWS and the factor's options, and call the command with `factor` in their place."""
    has_prices = any(param.name == "prices" for param in getattr(command, "__click_params__", []))
    shared = FACTOR_OPTIONS | _LEARNING
    if not has_prices:
        shared["prices"] = {"metavar": "PATH", "help": "Daily prices, for --learn-tone."}
    command = transform_options(command)

    @wraps(command)
    def run(news: tuple[str, ...], **options: Any) -> Any:
        given = {name: options.pop(name) for name in shared}
        given = {name: value for name, value in given.items() if value not in (None, ())}
        learns, target = given.pop("learn_tone"), given.pop("learn_target", "")
        if not learns and (target or "prices" in given):
            flag = "--learn-target" if target else "--prices"
            raise click.UsageError(f"{flag} has no effect without --learn-tone.")
        prices = given.pop("prices", options.get("prices"))
        if learns and not prices:
            raise click.UsageError("--learn-tone needs --prices.")
        learning = {"prices": prices, "target": target or "reaction"} if learns else None
        return command(factor=_factor(list(news), learning, **given), **options)

    for name, settings in reversed(shared.items()):
        option(name, settings)(run)
    return click.argument("news", nargs=-1)(run)


def _factor(
    news: list[str],
    learning: dict[str, Any] | None,
    within: str | None = None,
    signed: bool | None = None,
    tone: str | None = None,
    mentions: str | None = None,
    **options: Any,
) -> Factor:
    """Correct, select, learn from what is left, and only then select by the tone."""
    selection = {name: options.pop(name) for name in _SELECTION if name in options}
    if "factor" in options:
        factor = _load(news, **options)
    else:
        factor = _build(news, bool(signed or tone or learning), **options)
        signed = bool(signed) if learning is None else signed
    if mentions is not None:
        factor = factor.with_mentions(mentions)
    if selection:
        factor = factor.select(**selection)
    if learning is not None:
        factor = factor.learn_tone(**learning)
        click.echo(f"{factor.learning}\n", err=True)
    if tone is not None:
        factor = factor.select(tone=tone)
    factor = factor.rescore(signed=signed)
    return factor if within is None else factor.within(within)


def _load(news: list[str], factor: str, **options: Any) -> Factor:
    """A saved factor, brought up to date with any NEWS."""
    scoring = {name: options.pop(name) for name in ("window", "method") if name in options}
    # --dayfirst may be meant for the prices.
    usable = (
        ("stocks", "aliases", "ignore", "scorer", "columns", "dayfirst") if news else ["dayfirst"]
    )
    if fixed := [f"--{name}" for name in options if name not in usable]:
        raise click.UsageError(
            f"A saved --factor has already read its news, so {', '.join(fixed)} cannot "
            "apply. Build it again from NEWS and --stocks."
        )
    from wordfactor.factor import load_factor

    saved = load_factor(factor)
    return (saved.update(news, progress=True, **options) if news else saved).rescore(**scoring)


def _build(news: list[str], signed: bool, scheduler: str | None = None, **options: Any) -> Factor:
    if not (news and "stocks" in options):
        raise click.UsageError("Give NEWS and --stocks, or a saved --factor.")
    from wordfactor.factor import news_factor

    stocks = list(options.pop("stocks"))
    with _cluster(scheduler) as executor:
        return news_factor(news, stocks, signed=signed, executor=executor, progress=True, **options)


@contextmanager
def _cluster(scheduler: str | None) -> Iterator[Executor | None]:
    if scheduler is None:
        yield None
        return
    with import_extra("distributed", "cluster").Client(scheduler, timeout=10) as client:
        yield client.get_executor()
