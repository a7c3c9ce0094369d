"""`wordfactor init`: read each input once, ask what it does not prove, and write the config."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.command import ConfigCommand, settings_in
from wordfactor.cli.output import printable
from wordfactor.config import FILE_NAME, Config
from wordfactor.config.file import toml
from wordfactor.config.settings import SECTIONS, flag_of
from wordfactor.errors import InputError, Question
from wordfactor.language import N_, _, listed

if TYPE_CHECKING:
    from wordfactor.data import Account

_INPUTS = {"stocks": N_("Stock list"), "news": N_("News"), "prices": N_("Prices")}
# Without a terminal these stand in for an open answer, so that the next question comes to light.
_STAND_INS = {"tz": "UTC", "asset": "600519.SH"}
_MOST_COLUMNS = 20
# The words of `Account.meanings`, listed for the catalogue.
_MEANINGS = (
    N_("zone"), N_("layout"), N_("prices"), N_("in lots"), N_("in shares"), N_("adjusted"),
    N_("as traded"), N_("as given, with no factor"), N_("your answer"), N_("the header"),
    N_("the vendor"), N_("the amounts traded"), N_("the adjusted close"), N_("default"),
    N_("a factor that never moves"), N_("default, which the moves bear out"),
)  # fmt: skip
_REST = """\
[factor]
store = "cache/factor.parquet"  # {store}
window = 30  # {window}
# steps = [{{ select = {{ exclude = ["price_move"] }} }}, {{ smooth = {{ halflife = 5 }} }}]
{calendar}
[backtest]  # {backtest}
# strategy = "top"
# top = 50

[morning]  # {morning}
# holdings = "holdings.csv"
# cash = 200000
journal = "journal"  # {journal}
# notify = ["$WECOM_URL"]
"""


@click.command(
    cls=ConfigCommand, settings=[*settings_in(*_INPUTS), "factor.calendar"], reads_file=False
)
@click.option("--config", "path", default=FILE_NAME, metavar="FILE", help="The file to write.")
def init(config: Config, path: str) -> None:
    """Show what is understood of your files, ask what they do not prove, and write a config.

    Without a terminal, it lists the questions and the flags that answer them.
    """
    file = Path(path).expanduser()
    if os.path.lexists(file):
        raise InputError(f"{path} exists already. Edit it, or name a new file with --config.")
    if "path" not in config["news"] or "path" not in config["stocks"]:
        raise click.UsageError("Give NEWS and --stocks, and --prices if you have them.")
    questions: list[str] = []
    sections: dict[str, dict[str, Any]] = {}
    for section, title in _INPUTS.items():
        if "path" in config[section]:
            click.echo(f"{_(title)}: {printable(listed(config[section]['path'], 3))}")
            sections[section] = _settled(
                config, section, questions, lambda: _zone(config, sections)
            )
            click.echo()
    if questions:
        advice = _("Nothing was written. Answer with these flags, or run this in a terminal.")
        raise InputError("\n\n".join([advice, *questions]))
    content = _as_toml(sections, config["factor"].get("calendar"), file.parent).encode()
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("xb") as stream:  # It fails if the file has appeared in the meantime.
        stream.write(content)
    click.echo(_("Wrote {path}").format(path=path))


def _zone(config: Config, sections: dict[str, dict[str, Any]]) -> str:
    """The zone of the stock list's exchange."""
    from wordfactor.market import Clock, calendar_for

    assets = Config(sections).table("stocks")["asset"]
    return Clock(config["factor"].get("calendar") or calendar_for(assets)).zone


def _settled(
    config: Config, section: str, questions: list[str], zone: Callable[[], str]
) -> dict[str, Any]:
    """Read one input until nothing is open, show its account, and give the keys of its section.

    Without a terminal each question goes to `questions`, and its first answer is assumed.
    """
    keys, is_asking, assumed = config[section], sys.stdin.isatty(), []
    # The one flag serves all tables, so it is kept only for those that ask.
    dayfirst = None if section == "news" else keys.pop("dayfirst", None)
    before_typing = None
    while True:
        try:
            account = _account(section, keys)
            break
        except Question as question:
            key = question.key
            if key not in SECTIONS[section]:
                raise
            if key == "dayfirst" and dayfirst is not None and key not in keys:
                keys[key] = dayfirst
                continue
            if is_asking:
                before_typing = None if question.answers else dict(keys)
                answer = _ask(question, zone() if key == "tz" else None)
            elif (text := _with_flags(question, section)) in questions:
                return keys
            else:
                questions.append(text)
                answer = next(iter(question.answers.values()), _STAND_INS.get(key))
                assumed.append(f"{key} = {toml(answer)}")
            if answer is not None:
                keys[key] = keys.get(key, {}) | answer if key == "columns" else answer
        except InputError as error:
            if before_typing is None and not questions:
                raise
            click.echo(error)
            if before_typing is None:
                return keys
            keys, before_typing = before_typing, None
    _show(account)
    if assumed:
        click.echo(printable("  " + _("assumed until you answer") + ": " + listed(assumed)))
    return keys


def _account(section: str, keys: dict[str, Any]) -> Account:
    from wordfactor.data import account_of

    options = {key: value for key, value in keys.items() if key != "path"}
    account = account_of(section, keys["path"], **options)
    if section == "news" and account.first is None:
        raise InputError("The news holds no articles.")
    if section == "news" and account.first.tz is None:  # type: ignore[union-attr]
        unknown = _("The times of the news state no zone. Which are they in?")
        raise Question(unknown, "tz")
    return account


def _ask(question: Question, default: str | None) -> Any:
    click.echo(printable(str(question)))
    if question.answers:
        for number, words in enumerate(question.answers, 1):
            click.echo(f"  {number}. {printable(_(words))}")
        chosen = click.prompt(_("Your answer"), type=click.IntRange(1, len(question.answers)))
        return list(question.answers.values())[chosen - 1]
    if question.key == "columns":
        return {click.prompt(_("The column's header")): click.prompt(_("What it holds"))}
    return click.prompt(question.key, default=default).strip()


def _with_flags(question: Question, section: str) -> str:
    """A question, and under it the flag for each answer."""
    flag, lines = flag_of(section, question.key), [printable(str(question))]
    for words, value in question.answers.items():
        if isinstance(value, bool):
            given = flag.split("/")[not value]
        elif isinstance(value, dict):
            given = " ".join(f"{flag} {shlex.quote(f'{n}={h}')}" for h, n in value.items())
        else:
            given = f"{flag} {value}"
        lines.append(printable(f"  {given}  ({_(words)})"))
    if not question.answers:
        lines.append(f"  {flag} {SECTIONS[section][question.key].metavar}")
    return "\n".join(lines)


def _show(account: Account) -> None:
    span = account.first and f"{account.first:%Y-%m-%d} – {account.last:%Y-%m-%d}"
    used = (name if name == role else f"{name} → {role}" for name, role in account.used.items())
    left_out = (f"{count:,} ({_(reason)})" for reason, count in account.left_out.items())
    facts = {
        _("rows"): f"{account.rows:,}",
        _("dates"): span,
        _("columns used"): listed(used, _MOST_COLUMNS),
        _("columns unused"): listed(account.unused, _MOST_COLUMNS) or _("none"),
        **{_(subject): _worded(meaning) for subject, meaning in account.meanings.items()},
        _("rows left out"): listed(left_out) or _("none"),
    }
    for subject, fact in facts.items():
        if fact:
            click.echo(printable(f"  {subject}: {fact}"))


def _worded(meanings: str) -> str:
    pairs = (meaning.partition(", by ")[::2] for meaning in meanings.split("; "))
    return _("; ").join(
        _("{what}, by {proof}").format(what=_(what), proof=_(proof)) if proof else _(what)
        for what, proof in pairs
    )


def _as_toml(sections: dict[str, dict[str, Any]], calendar: str | None, folder: Path) -> str:
    lines = ["# " + _("Commands read this file. Flags beat it, and its paths start here."), ""]
    for section in (name for name in SECTIONS if name in sections):
        paths = [_from(folder, path) for path in sections[section]["path"]]
        keys = sections[section] | {"path": paths if len(paths) > 1 else paths[0]}
        lines += [f"[{section}]", *(f"{key} = {toml(value)}" for key, value in keys.items()), ""]
    rest = _REST.format(
        store=_("A cache, so that only new files are read. It is safe to delete."),
        window=_("Trading days in the baseline."),
        calendar=f"calendar = {toml(calendar)}\n" if calendar else "",
        backtest=_("It is also the morning's strategy."),
        journal=_("Each morning's signal, orders and page are kept here."),
        morning=_("The account, for the orders."),
    )
    return "\n".join([*lines, rest])


def _from(folder: Path, path: str) -> str:
    """A relative path as seen from the config's folder, so that the two can move together."""
    if Path(path).is_absolute() or Path(path).resolve().drive != folder.resolve().drive:
        return str(Path(path).absolute())
    return Path(os.path.relpath(path, folder.resolve())).as_posix()
