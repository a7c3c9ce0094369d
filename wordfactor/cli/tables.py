"""Options that say how to read a command's stock list, prices, index members and holdings."""

from functools import partial
from typing import Any

import click

from wordfactor.errors import InputError

# By the parameter that names a table: the one that maps its headers, and its reader.
_TABLES = {
    "stocks": ("stock_columns", "read_stocks"),
    "prices": ("price_columns", "read_prices"),
    "within": ("member_columns", "read_members"),
    "holdings": ("holding_columns", "read_holdings"),
}


def header_pairs(
    _context: click.Context, _option: click.Parameter, given: tuple[str, ...]
) -> dict[str, str] | None:
    """Turn NAME=HEADER pairs into the `columns` that the readers take."""
    pairs = [item.split("=", 1) for text in given for item in text.split(",")]
    if any(len(pair) != 2 for pair in pairs):
        raise click.BadParameter("write pairs such as time=发布时间,text=正文")
    return {header: name for name, header in pairs} or None


def header_options(names: list[str | None]) -> list[click.Option]:
    """The options on how to read each table among a command's parameters."""
    options = [
        click.Option(
            [f"--{mapping.replace('_', '-')}"],
            metavar="NAME=HEADER",
            multiple=True,
            callback=header_pairs,
            help=f"Unrecognised headers of --{table}, such as asset=证券.",
        )
        for table, (mapping, _) in _TABLES.items()
        if table in names
    ]
    if "prices" in names:
        meaning = "Whether --prices include their adjustment factor, if they do not show it."
        options.append(click.Option(["--adjusted/--unadjusted"], default=None, help=meaning))
    return options


def read_tables(params: dict[str, Any]) -> None:
    """Put the table in place of each path that needs the user's headers or order of dates."""
    for table, (mapping, reader) in _TABLES.items():
        columns, dayfirst = params.pop(mapping, None), params.get("dayfirst")
        adjusted = params.pop("adjusted", None) if table == "prices" else None
        stated = {} if adjusted is None else {"adjusted": adjusted}
        if params.get(table) and (columns or stated or dayfirst is not None):
            params[table] = (_read(reader, params[table], dayfirst, columns=columns, **stated),)


def _read(reader: str, paths: Any, dayfirst: bool | None, **options: Any) -> Any:
    from wordfactor import data
    from wordfactor.data.lists.holdings import read_holdings

    read: Any = read_holdings if reader == "read_holdings" else getattr(data, reader)
    if reader == "read_members":
        read = partial(read, weights=True)
    try:
        # One --dayfirst serves all tables, so it must not overrule a table that shows its order.
        return read(paths, **options)
    except InputError:
        if dayfirst is None:
            raise
    return read(paths, dayfirst=dayfirst, **options)
