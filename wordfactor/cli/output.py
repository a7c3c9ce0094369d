"""Tables as aligned text, CSV or JSON."""

from __future__ import annotations

import re
import unicodedata
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

format_option = click.option(
    "--format", "form", type=click.Choice(["table", "csv", "json"]), default="table",
    help="How to print the result.",
)  # fmt: skip


def show(table: pd.DataFrame, form: str = "table") -> None:
    """Print the columns of `table`, without its index."""
    if form == "json":
        dated = table.assign(**{name: table[name].astype("str") for name in _times(table)})
        click.echo(dated.to_json(orient="records", force_ascii=False, indent=2))
    else:
        click.echo(to_csv(table) if form == "csv" else _aligned(table), nl=False)


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula is quoted with an apostrophe."""
    texts = table.select_dtypes(["str", "object", "category"]).astype("str")
    safe = {name: texts[name].str.replace(r"^([=+\-@\t\r])", r"'\1", regex=True) for name in texts}
    return table.assign(**safe).to_csv(index=False, lineterminator="\n")


def _times(table: pd.DataFrame) -> list[str]:
    return [name for name, dtype in table.dtypes.items() if dtype.kind == "M"]


def _aligned(table: pd.DataFrame) -> str:
    columns = []
    for name, values in table.items():
        texts = values.map("{:.3f}".format) if values.dtype.kind == "f" else values.astype("str")
        # Control characters in a headline would otherwise drive the terminal.
        cells = [re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", c) for c in [str(name), *texts.fillna("")]]
        widths = [sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in s) for s in cells]
        widest = max(widths)
        gaps = [" " * (widest - width) for width in widths]
        right = values.dtype.kind in "iuf"
        columns.append([g + c if right else c + g for c, g in zip(cells, gaps, strict=True)])
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))
