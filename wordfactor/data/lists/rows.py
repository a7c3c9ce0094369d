"""What stock lists and index members share: a table of codes and dates, or only the codes."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.io import headers
from wordfactor.data.io.headers import Fields
from wordfactor.data.io.parse_values import (
    PROSE,
    are_codes,
    as_text,
    columns_that,
    data_rows,
    is_code,
    refuse_database_numbers,
)
from wordfactor.data.io.partitions import read_with_code_map
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.io.sources import TABLE_NAME, Table, describe
from wordfactor.data.io.times import TimeParser, are_dates, check_dayfirst, day_orders, is_date
from wordfactor.errors import InputError
from wordfactor.threads import refuse_fork

NO_DAY = pl.lit(None, pl.Datetime("us"))
# Vendors write "no start" as 0, and "no end" as a date in 2099 or later.
_ZERO_DATE = r"0+(\.0)?|0000-00-00.*"
_FAR_DATE = r"(2099|2[1-9]\d\d|[3-9]\d{3})[-/]?\d\d[-/]?\d\d(\.0| .*)?"
_CODE_AND_NAME = r"^\s*(\S*\d{6}\S*)\s+(\S.*)"
_ADDED = re.compile(r"add(?!r)|inclu|调入|纳入|调进")
_REMOVED = re.compile(r"remov|delet|drop|exclu|调出|剔除")
_CHANGE = (
    r"(?i)^\s*(add(ed|ition)?|remov(ed?|al)|delet(ed?|ion)|drop(ped)?|in|out"
    r"|调入|纳入|新增|调出|剔除)\s*$"
)


def read_rows(
    source: Table | Iterable[str],
    fields: Fields,
    dayfirst: bool | None,
    parse: Callable[[Sheet, Fields, bool | None], pl.DataFrame],
) -> pl.DataFrame:
    """The rows that `parse` makes of each sheet in `source`, of which there must be some."""
    refuse_fork()
    check_dayfirst(dayfirst)
    table = _codes_as_table(source)
    parts, new_codes = read_with_code_map(table, fields.keys, lambda s: parse(s, fields, dayfirst))
    if not (tables := [part for part in parts if len(part)]):
        raise InputError(f"{describe(table)} lists no stocks.")
    return pl.concat(tables).with_columns(pl.col("asset").replace(new_codes))


def find_columns(
    sheet: Sheet, fields: Fields, flag: str, dates: tuple[str, str]
) -> tuple[Sheet, dict[str, int]]:
    """The sheet without blank rows, and the position of each known field, always with "asset".

    Args:
        sheet: The table.
        fields: Its known headers.
        flag: The command line's option that maps them.
        dates: What two columns of dates are in a table without a header.
    """
    if len(sheet.names) == 1 and re.match(_CODE_AND_NAME, sheet.names[0]):
        sheet = _split_at_spaces(sheet)
    if _lacks_header(sheet, fields):
        sheet, found = _without_header(sheet, dates)
    else:
        found = fields.match(sheet.names, sheet.origin)
        _refuse_changes(sheet, found)
        sheet = data_rows(sheet, fields.vendor(sheet.names))
    if "asset" in found and "asset" not in fields.mapped:
        found = _with_names_set_apart(sheet, found)
    if "asset" not in found:
        position = sheet.unnamed(lambda values: any(map(is_code, as_text(values[:1]))))
        if position is None:
            fitting = columns_that(are_codes, sheet, found.values())
            if not fitting:
                _refuse_codes_as_header(sheet)
                refuse_database_numbers(sheet, None)
            position = sheet.only_one("asset", fitting, flag)
        found["asset"] = position
    refuse_database_numbers(sheet, found["asset"])
    filled = [as_text(sheet.column(at).values).str.contains(r"\S") for at in found.values()]
    sheet = sheet.without(~pl.select(pl.any_horizontal(filled)).to_series(), "blank rows")
    codes = as_text(sheet.column(found["asset"]).values)
    is_remark = codes.str.contains(PROSE) & ~codes.str.contains(r"\d{6}")
    return sheet if is_remark.all() else sheet.without(is_remark, "words in place of a code"), found


def _with_names_set_apart(sheet: Sheet, found: dict[str, int]) -> dict[str, int]:
    """RiceQuant and others put Chinese names under `symbol`, and the codes in another column."""
    first = as_text(sheet.column(found["asset"]).values.head(1))
    if not first.str.contains(r"^\D*\p{Han}\D*$").any():
        return found
    codes = columns_that(are_codes, sheet, found.values())
    codes = [at for at in codes if re.search(r"\d{6}", as_text(sheet.column(at).values)[0])]
    return {"name": found["asset"], **found, "asset": codes[0]} if codes else found


def _split_at_spaces(sheet: Sheet) -> Sheet:
    """Lines such as `600519 贵州茅台` as two columns."""
    line = pl.col("0").str.strip_chars()
    parts = {"0": line.str.extract(r"(\S+)"), "1": line.str.extract(r"\s+(.*)")}
    names = sheet.names[0].split(maxsplit=1)
    return replace(sheet, names=names, cells=sheet.cells.with_columns(**parts))


def _lacks_header(sheet: Sheet, fields: Fields) -> bool:
    """Whether what stands as the header is the first row of data."""
    if not sheet.names or fields.mapped or not fields.keys.isdisjoint(sheet.keys):
        return False
    codes = [name for name in sheet.names if is_code(name)]
    has_values = any(map(is_date, sheet.names)) or any(re.search(r"\d{4}", code) for code in codes)
    # Several words in capitals are more likely headers than tickers.
    is_ticker = is_code(sheet.names[0]) and (len(sheet.names) < 3 or len(codes) == 1)
    return has_values or is_ticker


def _without_header(sheet: Sheet, dates: tuple[str, str]) -> tuple[Sheet, dict[str, int]]:
    """The sheet with its first row put back, and its columns as their cells show them."""
    top = pl.DataFrame({str(at): [name] for at, name in enumerate(sheet.names)})
    top = top.with_columns(row=len(sheet.preamble) + 1)
    cells = pl.concat([top, sheet.cells], how="diagonal_relaxed")
    whole = replace(sheet, names=[f"column {at + 1}" for at in range(top.width - 1)], cells=cells)
    days = columns_that(are_dates, whole)
    codes = [0] if is_code(sheet.names[0]) else columns_that(are_codes, whole, days)
    others = columns_that(bool, whole, days + codes)
    if len(codes) != 1 or len(days) not in (0, 2) or len(others) > 1:
        raise InputError(
            f"{sheet.origin} has no header: it starts with {headers.listing(sheet.names)}. Add a "
            "first line that names its columns in their order, such as asset,name,start,end."
        )
    found = dict(zip(dates, days, strict=False)) | {"asset": codes[0]}
    if others and re.search(r"[^\W\d]", sheet.names[others[0]]):  # and no weight
        found["name"] = others[0]
    return whole, found


def _refuse_changes(sheet: Sheet, found: dict[str, int]) -> None:
    """Refuse a list of additions and removals, which never names the stocks that stayed."""
    keys = dict(enumerate(sheet.keys))
    added, removed = ([at for at in keys if word.match(keys[at])] for word in (_ADDED, _REMOVED))
    in_two_columns = added and removed and set(added) & set(columns_that(_hold_codes, sheet))
    others = (as_text(sheet.column(at).values) for at in keys if at not in found.values())
    in_one_column = "end" not in found and any(
        values.str.contains(_CHANGE).all() and (values != "IN").any()  # India or Indiana
        for values in others
    )
    if in_two_columns or in_one_column or "chgsmp04" in keys.values():  # CSMAR's kind of change
        raise InputError(
            f"{sheet.origin} is a list of changes, with additions and removals. It leaves out the "
            "stocks that never changed. Give each member with its start and end dates, or all "
            "the members on each date."
        )


def _refuse_codes_as_header(sheet: Sheet) -> None:
    if len(sheet.names) > 2 and are_codes([name for name in sheet.names[1:] if name]):
        raise InputError(f"{sheet.origin} has its codes across the top. Give each one a row.")


def _hold_codes(cells: list[str]) -> bool:
    return any(is_code(cell.split(",")[0]) for cell in cells)


def parse_days(given: dict[str, Column], names: list[str], dayfirst: bool | None) -> dict[str, Any]:
    """The date columns `names`, which share one order of day and month. Null is unbounded."""
    columns = {name: given[name] for name in names if name in given}
    parser = TimeParser(dayfirst, whole=lambda: (day_orders(c.values) for c in columns.values()))
    days: dict[str, Any] = dict.fromkeys(names, NO_DAY)
    for name, column in columns.items():
        # A far start is "not yet". Taken for no start, it would hold for all the past.
        placeholder = _ZERO_DATE if name in ("start", "listed") else f"{_ZERO_DATE}|{_FAR_DATE}"
        unbounded = as_text(column.values).str.contains(rf"^\s*({placeholder})\s*$")
        bounded = pl.select(pl.when(~unbounded).then(column.values)).to_series()
        days[name] = parser.days(column.holding(bounded))
    if "start" in columns and "end" in columns:
        given["end"].refuse(days["end"] < days["start"], ", which is before the start. Correct it.")
    return days


def _codes_as_table(source: Any) -> Table:
    """Bare codes, or a dict of codes to names, as a table. A table stays as it is."""
    if isinstance(source, dict):
        return pd.DataFrame({"asset": list(source), "name": list(source.values())})
    if isinstance(source, set | frozenset):
        source = sorted(source, key=str)
    elif not isinstance(source, pd.Series | pd.Index | np.ndarray | pl.Series):
        is_list = isinstance(source, list | tuple) and len(source) > 0
        if not is_list or any(map(_is_table, source)):
            return source
    return pd.DataFrame({"asset": pd.Series(list(source), dtype=object)})


def _is_table(item: Any) -> bool:
    if not isinstance(item, str):
        return not isinstance(item, int | np.integer)
    if is_code(item):
        return False
    looks_like_a_path = bool(TABLE_NAME.search(item) or re.search(r"[/\\*]", item))
    return looks_like_a_path or os.path.exists(item)  # noqa: PTH110 (Path raises on a long name)
