"""Tables on the terminal: aligned text, CSV or JSON."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING, Any

import click

from wordfactor.files import CONTROLS, to_csv
from wordfactor.language import _

if TYPE_CHECKING:
    import pandas as pd

# Columns of our own words. A person reads them translated, and a program never does.
_WORDED = ("event", "side", "reason", "flag")

format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table",
    help="How to print the result.",
)  # fmt: skip
page_option = click.option(
    "--out", metavar="FILE.html", help="The page to write.  [default: beside the config file]"
)


class StaleNews(click.ClickException):
    """Ends a command with a status of its own, so that a script can tell bad news from a fault."""

    exit_code = 3


class NotDelivered(click.ClickException):
    """Likewise, for a brief that was made but not pushed, or not kept in the journal."""

    exit_code = 4


def show(table: pd.DataFrame, form: str = "table") -> None:
    """Print the columns of `table`, without its index."""
    if form == "json":
        show_json(to_records(table))
    else:
        click.echo(to_csv(table) if form == "csv" else _aligned(table), nl=False)


def show_json(content: Any) -> None:
    """Print lists and dicts as JSON, with control characters escaped and Chinese as it is."""
    text = json.dumps(content, ensure_ascii=False, indent=2)
    click.echo(CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain values that JSON can hold, with times as text and None for blanks."""
    times = {name: table[name].astype(str).where(table[name].notna()) for name in _times(table)}
    return json.loads(table.assign(**times).to_json(orient="records"))


def _times(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if dtype.kind == "M"]


def _aligned(table: pd.DataFrame) -> str:
    from tabulate import tabulate

    cells, sides = [], []
    for name, values in table.items():
        texts = values.map("{:.3f}".format) if values.dtype.kind == "f" else values.map(str)
        texts = texts.map(_, na_action="ignore") if name in _WORDED else texts
        cells.append([printable(text) for text in texts.where(values.notna(), "")])
        sides.append("right" if values.dtype.kind in "iuf" else "left")
    header = [printable(str(name)) for name in table.columns]
    rows = [header, *zip(*cells, strict=True)]
    return tabulate(rows, tablefmt="plain", colalign=sides, disable_numparse=True) + "\n"


def printable(text: str) -> str:
    """Text on one line, with nothing that would drive the terminal."""
    return re.sub(r"[\t\n]", " ", CONTROLS.sub(" ", text))
