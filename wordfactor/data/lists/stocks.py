"""Reading stock lists: each asset's code, its names, and when it bore them."""

import re
from collections.abc import Iterable

import pandas as pd
import polars as pl

from wordfactor.data import vendors
from wordfactor.data.io import headers
from wordfactor.data.io.asset_columns import columns_that, parse_assets
from wordfactor.data.io.headers import Columns, Fields
from wordfactor.data.io.markup import strip_html
from wordfactor.data.io.parse_values import as_text, is_code, parse_numbers
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.io.sources import Table
from wordfactor.data.lists.name_history import merge_names
from wordfactor.data.lists.rows import find_columns, parse_days, read_rows

_NAME_HINT = re.compile(r"name|nme?$|名|简称", re.IGNORECASE)
_ENOUGH_TO_TELL_NAMES = 30
_WORD = r"^(?!https?:)\D*[^\W\d_]{2}"


def read_stocks(
    source: Table | Iterable[str], *, columns: Columns = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read a stock list, a name history, or both merged into one.

    Args:
        source: A file, folder, glob or DataFrame, or a list of them. Also a dict of codes to
            names, or a list of codes, whose names are then blank.
        columns: Maps headers that are not recognised to fields, as in `{"ric": "asset"}`.
        dayfirst: Whether 01/02/2026 is in February. Needed only if no row shows the order.

    Returns:
        A row per name: `asset`, `name`, `start`, `end`, `industry`, `fullname` and `dated`.
        `start` and `end` are inclusive, and NaT is unbounded. `dated` is True where they come
        from a name history, and False where they are only listing dates. A list that
        gives board lots also has `lot`.

    Raises:
        InputError: If there are no codes, or a code or a date cannot be read.

    Example:
        >>> import pandas as pd
        >>> import wordfactor as wf
        >>> table = pd.DataFrame({"symbol": [2], "name": ["Vanke"], "list_date": [19910129]})
        >>> wf.read_stocks(table)[["asset", "name", "start", "end", "dated"]]
               asset   name      start end  dated
        0  000002.SZ  Vanke 1991-01-29 NaT  False
    """
    rows = read_rows(source, Fields(headers.STOCKS, columns, vendors.STOCKS), dayfirst, _parse)
    stocks = merge_names(rows)
    return (stocks.drop("lot") if stocks["lot"].is_null().all() else stocks).to_pandas()


def _parse(sheet: Sheet, fields: Fields, dayfirst: bool | None) -> pl.DataFrame:
    """One sheet as the rows that `merge_names` takes."""
    vendor = fields.vendor(sheet.names)
    sheet, found = find_columns(sheet, fields, "--stock-columns", ("listed", "delisted"))
    if not found.keys() & {"name", "fullname"}:
        found |= _unheaded_names(sheet, found)
    given = sheet.columns(found)
    texts = {name: _text(given.get(name)) for name in ["name", "industry", "fullname"]}
    days = parse_days(given, ["start", "end", "listed", "delisted"], dayfirst)
    table = parse_assets(given["asset"], vendor).to_frame().with_columns(**texts, **days)
    if "dated" in given:
        dated = pl.lit(as_text(given["dated"].values).str.to_lowercase().is_in(["true", "1"]))
    else:
        dated = pl.col("start").is_not_null() | pl.col("end").is_not_null()
    # tushare's history has superseded rows. In a user's own, names may overlap on purpose.
    return table.with_columns(
        name=pl.when(pl.col("name") == "").then("fullname").otherwise("name"),
        dated=dated,
        lot=_lots(given["lot"]) if "lot" in given else pl.lit(None, pl.Float64),
        change=pl.col("start").is_not_null() if vendor.name_changes else False,
    )


def _unheaded_names(sheet: Sheet, found: dict[str, int]) -> dict[str, int]:
    """The column of names, where no known header has them. Without it almost nothing matches."""
    fitting = columns_that(_are_names, sheet, found.values())
    # In a short list, cities and industries all differ too. There the header must hint at names.
    hinted = [at for at in fitting if _NAME_HINT.search(sheet.names[at])]
    fitting = hinted or (fitting if len(sheet) >= _ENOUGH_TO_TELL_NAMES else [])
    if not fitting:
        return {}
    option = "--stock-columns name=HEADER"
    return {"name": headers.only_one("name", fitting, sheet.names, sheet.origin, option)}


def _are_names(cells: list[str]) -> bool:
    """Whether the cells are words, nearly all different, and neither codes nor web addresses."""
    words = {cell for cell in cells if re.search(_WORD, cell) and not is_code(cell)}
    return len(words) >= 0.9 * len(cells)


def _lots(column: Column) -> pl.Series:
    """Lots are whole, so a comma or point before three digits marks thousands."""
    text = as_text(column.values).str.replace_all(r"[,.](\d{3})\b", "$1")
    lots = parse_numbers({"lot": column.holding(text)})["lot"]
    return lots.set((lots <= 0).fill_null(False), None)


def _text(column: Column | None) -> pl.Series | pl.Expr:
    return pl.lit("") if column is None else strip_html(as_text(column.values)).str.strip_chars()
