"""Tables on the terminal and in files: aligned text, CSV, JSON or Parquet."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from wordfactor.files import replacing
from wordfactor.language import _

if TYPE_CHECKING:
    import pandas as pd

# Control characters in a headline would drive the terminal. Tabs and line feeds are harmless.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"\t|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?%?")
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


def show(table: pd.DataFrame, form: str = "table") -> None:
    """Print the columns of `table`, without its index."""
    if form == "json":
        show_json(to_records(table))
    else:
        click.echo(to_csv(table) if form == "csv" else _aligned(table), nl=False)


def show_json(content: Any) -> None:
    """Print lists and dicts as JSON, with control characters escaped and Chinese as it is."""
    text = json.dumps(content, ensure_ascii=False, indent=2)
    click.echo(_CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def to_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows as plain values that JSON can hold, with times as text and None for blanks."""
    times = {name: table[name].astype(str).where(table[name].notna()) for name in _times(table)}
    return json.loads(table.assign(**times).to_json(orient="records"))


def write_table(table: pd.DataFrame, path: str | Path) -> None:
    """Write the columns of `table` as Parquet if the name says so, and otherwise as CSV."""
    with replacing(path) as scratch:
        if Path(path).suffix.lower() == ".parquet":
            table.to_parquet(scratch)
        else:
            scratch.write_text(to_csv(table), encoding="utf-8", newline="")


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which text stays text, in a spreadsheet and on a terminal, and numbers numbers."""
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_inert))
    return safe.to_csv(index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    text = _CONTROLS.sub(" ", cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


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
    return re.sub(r"[\t\n]", " ", _CONTROLS.sub(" ", text))
