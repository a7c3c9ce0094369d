"""Reading stock lists: each asset's code, its names, and when it bore them."""

import re
from collections.abc import Iterable

import pandas as pd
import polars as pl

from wordfactor.data import vendors
from wordfactor.data.io import headers
from wordfactor.data.io.headers import Columns, Fields
from wordfactor.data.io.parse_values import (
    as_text,
    columns_that,
    is_code,
    parse_assets,
    parse_numbers,
    strip_html,
)
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.io.sources import Table
from wordfactor.data.lists.rows import find_columns, parse_days, read_rows

_FLAG = "--stock-columns"
_NAME_HINT = re.compile(r"name|nme?$|名|简称", re.IGNORECASE)
_ENOUGH_TO_TELL_NAMES = 30
_WORD = r"^(?!https?:)\D*[^\W\d_]{2}"

_COLUMNS = ["asset", "name", "start", "end", "industry", "fullname", "dated", "lot"]
_DAY = pl.duration(days=1)
_START, _END = pl.col("start"), pl.col("end")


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
    stocks = _merge_names(rows)
    return (stocks.drop("lot") if stocks["lot"].is_null().all() else stocks).to_pandas()


def _parse(sheet: Sheet, fields: Fields, dayfirst: bool | None) -> pl.DataFrame:
    """One sheet as the rows that `_merge_names` takes."""
    vendor = fields.vendor(sheet.names)
    sheet, found = find_columns(sheet, fields, _FLAG, ("listed", "delisted"))
    if not found.keys() & {"name", "fullname"}:
        found |= _unheaded_names(sheet, found)
    given = sheet.columns(found)
    texts = {name: _text(given.get(name)) for name in ["name", "industry", "fullname"]}
    days = parse_days(given, ["start", "end", "listed", "delisted"], dayfirst)
    table = parse_assets(given["asset"], vendor).to_frame().with_columns(**texts, **days)
    _refuse_merged_codes(given["asset"], table)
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
    return {"name": sheet.only_one("name", fitting, _FLAG)} if fitting else {}


def _are_names(cells: list[str]) -> bool:
    """Whether the cells are words, nearly all different, and neither codes nor web addresses."""
    words = {cell for cell in cells if re.search(_WORD, cell) and not is_code(cell)}
    return len(words) >= 0.9 * len(cells)


def _refuse_merged_codes(spelt: Column, table: pl.DataFrame) -> None:
    """Refuse two spellings of one code that have different names, and no dates to part them."""
    rows = table.with_columns(spelt=as_text(spelt.values).str.strip_chars())
    is_plain = pl.col("start").is_null() & pl.col("end").is_null() & (pl.col("name") != "")
    first = {
        name: pl.col(name).filter(is_plain).first().over("asset") for name in ("spelt", "name")
    }
    differs = is_plain & (pl.col("spelt") != first["spelt"]) & (pl.col("name") != first["name"])
    if rows["asset"].n_unique() < rows["spelt"].n_unique():
        spelt.refuse(
            rows.select(differs).to_series(),
            ", which is another spelling of an earlier row's code, under another name. Give each "
            "company a code of its own, or spell both rows alike if they are one company.",
        )


def _lots(column: Column) -> pl.Series:
    """Lots are whole, so a comma or point before three digits marks thousands."""
    text = as_text(column.values).str.replace_all(r"[,.](\d{3})\b", "$1")
    lots = parse_numbers({"lot": column.holding(text)})["lot"]
    return lots.set((lots <= 0).fill_null(False), None)


def _text(column: Column | None) -> pl.Series | pl.Expr:
    return pl.lit("") if column is None else strip_html(as_text(column.values)).str.strip_chars()


def _merge_names(rows: pl.DataFrame) -> pl.DataFrame:
    """The table that `read_stocks` gives, from the rows of all its sources.

    `rows` also have `listed`, `delisted` and `change`, which marks tushare's history. A row is of
    that history, or is dated by the user, or is undated: a plain listing.
    """
    rows = rows.with_row_index("order").with_columns(
        pl.col("order").min().over("asset"),
        pl.col("listed").min().over("asset"),
        pl.col("delisted").max().over("asset"),
        pl.col("lot").max().over("asset"),
        *(_filled_from_same_asset(name) for name in ["industry", "fullname"]),
        undated=_START.is_null() & _END.is_null() & ~pl.col("dated"),
    )
    rows = _without_recoded(rows)
    history = _within_listing(_in_sequence(rows.filter("change")))
    own = _within_listing(rows.filter(~pl.col("change") & ~pl.col("undated")))
    dated = pl.concat([history, own])
    plain = rows.filter("undated")
    # A name that the history dates must not also count before it was given.
    named = plain.join(history, on="asset", how="anti").join(own, on=["asset", "name"], how="anti")
    has_name = pl.col("name") != ""
    with_names = rows.filter(has_name)["asset"].implode()
    named = named.filter(has_name | ~pl.col("asset").is_in(with_names))
    merged = pl.concat([dated, _within_listing(named), _gaps(history, plain)])
    merged = merged.sort("order", "start", maintain_order=True).select(_COLUMNS)
    return merged.unique(["asset", "name", "start", "end"], keep="first", maintain_order=True)


def _filled_from_same_asset(name: str) -> pl.Expr:
    text = pl.col(name)
    return pl.when(text != "").then(text).otherwise(text.max().over("asset"))


def _without_recoded(rows: pl.DataFrame) -> pl.DataFrame:
    """Drop any code that is no longer listed and whose whole history a listed one repeats."""
    listed = rows.filter("undated", pl.col("delisted").is_null())["asset"].implode()
    changes = rows.filter("change").with_columns(listed=pl.col("asset").is_in(listed))
    changes = changes.with_columns(copied=pl.col("listed").any().over("name", "start"))
    old = changes.filter(~pl.col("listed") & pl.col("copied").all().over("asset"))
    return rows.join(old, on="asset", how="anti", maintain_order="left")


def _in_sequence(changes: pl.DataFrame) -> pl.DataFrame:
    """One name at a time: each ends, at the latest, the day before the next begins."""
    changes = changes.sort("asset", "start", "end", "name", nulls_last=True)
    changes = changes.unique(["asset", "start"], keep="first", maintain_order=True)
    return changes.with_columns(end=pl.min_horizontal(_END, _START.shift(-1).over("asset") - _DAY))


def _within_listing(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows cut to the days on which their asset was listed, less those that have none."""
    rows = rows.with_columns(
        start=pl.max_horizontal(_START, "listed"), end=pl.min_horizontal(_END, "delisted")
    )
    return rows.filter((_START <= _END).fill_null(True))


def _gaps(history: pl.DataFrame, plain: pl.DataFrame) -> pl.DataFrame:
    """Undated rows for the listed days that a history leaves out.

    Those before its last name have no name, since today's may not have existed yet.
    """
    since = (_END.shift(1).over("asset") + _DAY).fill_null(pl.col("listed"))
    before = history.with_columns(start=since, end=_START - _DAY, name=pl.lit(""))
    ends = history.unique("asset", keep="last").select("asset", since=_END + _DAY)
    after = plain.unique("asset", keep="last").join(ends, on="asset")
    after = after.with_columns(start="since", end="delisted").drop("since")
    gaps = pl.concat([before, after]).filter(_START.is_not_null())
    return _within_listing(gaps).with_columns(dated=False)
