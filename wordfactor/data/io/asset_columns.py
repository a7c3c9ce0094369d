"""The codes and dates of prices, stock lists and members, whatever their headers are."""

import re
from collections.abc import Callable, Collection

import numpy as np
import polars as pl

from wordfactor.data.io.headers import key
from wordfactor.data.io.parse_values import as_text, is_code, parse_codes, stripped
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.vendors import Vendor
from wordfactor.errors import InputError

# Databases' own numbers, which would pass for A-share codes.
_NOT_CODES = {"permno", "lpermno", "permco", "gvkey", "cik", "cikstr", "innercode"}
# The columns of tushare's `bse_mapping`.
_OLD_CODE, _NEW_CODE = "ocode", "ncode"
CODE_MAP_KEYS = {_OLD_CODE, _NEW_CODE}
_ROWS_JUDGED = 200
_A_SHARE_DIGITS = re.compile(r"(00|30|60|68|43|8[37]|92)\d{4}")


def wanted_rows(sheet: Sheet, vendor: Vendor) -> Sheet:
    """The sheet without the rows that its vendor adds, such as units or test issues."""
    sheet = sheet.without_units()
    if vendor.name:
        sheet.notes.meanings.add(("layout", vendor.name))
    for at, name in enumerate(sheet.names):
        if pattern := vendor.skip.get(key(name)):
            sheet = sheet.without(
                as_text(sheet.column(at).values).str.contains(pattern), f"no stock, by its {name}"
            )
    return sheet


def are_codes(cells: list[str]) -> bool:
    """Whether nine in ten of the cells are codes. Numbers need all six digits of an A-share."""
    if len(cells) > 1 and len(set(cells)) == 1 and cells[0].isalpha():  # USD or NYSE
        return False
    return sum(map(_is_whole_code, cells)) >= 0.9 * len(cells)


def _is_whole_code(cell: str) -> bool:
    is_number = cell[0].isdigit() and not cell[-1].isalpha()
    return _A_SHARE_DIGITS.fullmatch(cell) is not None if is_number else is_code(cell)


def columns_that(
    fit: Callable[[list[str]], bool], sheet: Sheet, taken: Collection[int] = ()
) -> list[int]:
    """The positions, other than those taken, of the columns whose first filled cells fit."""
    samples = {
        at: stripped(sheet.column(at).values.drop_nulls().head(_ROWS_JUDGED)).drop_nulls().to_list()
        for at, name in enumerate(sheet.names)
        if at not in taken and key(name) not in _NOT_CODES
    }
    return [at for at, cells in samples.items() if cells and fit(cells)]


def refuse_database_numbers(sheet: Sheet, asset: int | None) -> None:
    """Refuse a table whose assets, at that position or at none, are only a database's numbers."""
    for name in sheet.names if asset is None else [sheet.names[asset]]:
        if key(name) in _NOT_CODES:
            raise InputError(
                f"{sheet.origin} tells its stocks only by {name}, a number that no exchange or "
                "article uses. Export it again with the ticker."
            )


def parse_assets(column: Column, vendor: Vendor) -> pl.Series:
    """A column of codes in our spelling."""
    if vendor.respell:
        text = as_text(column.values).str.strip_chars()
        for theirs, ours in vendor.respell.items():
            text = text.str.replace_all(f"(?i){theirs}", ours)
        column = column.holding(text)
    # An A-share that has lost its zeros has four digits at most.
    column.refuse(
        as_text(column.values).str.contains(r"^[1-9]\d{4}$"),
        ", which is no stock's code, though it may be a database's number. Give the ticker.",
    )
    return parse_codes(column)


def numbered_assets(column: Column, vendor: Vendor) -> tuple[list[str], np.ndarray]:
    """The distinct codes in our spelling, sorted, and each row's position among them."""
    # The streaming engine uses every core: 5 million codes take 50 ms, or 115 without it.
    text = as_text(column.values).to_frame("code").lazy()
    spelt = text.select(pl.col("code").unique()).collect(engine="streaming").to_series()
    try:
        ours = parse_assets(column.holding(spelt), vendor)
    except InputError:
        parse_assets(column, vendor)  # raises it again, with the right row
        raise
    positions = text.select(pl.col("code").cast(pl.Enum(spelt)).to_physical())
    return renumbered(ours.to_list(), positions.collect(engine="streaming").to_series().to_numpy())


def renumbered(codes: list[str], positions: np.ndarray) -> tuple[list[str], np.ndarray]:
    """`codes` sorted and each once, and the new positions of those at `positions`."""
    distinct, moved = np.unique(np.array(codes, str), return_inverse=True)
    return distinct.tolist(), moved.astype(np.int32).take(positions)


def new_codes(sheet: Sheet) -> dict[str, str] | None:
    """Each old code's new one, if the sheet is tushare's map of Beijing's codes."""
    keys = [key(name) for name in sheet.names]
    if not CODE_MAP_KEYS.issubset(keys):
        return None
    old, new = (parse_codes(sheet.column(keys.index(each))) for each in (_OLD_CODE, _NEW_CODE))
    return dict(zip(old, new, strict=True))
