"""Reading holdings, as a broker's program exports them."""

import csv
import re
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import polars as pl

from wordfactor.data.io import headers
from wordfactor.data.io.formats import format_of
from wordfactor.data.io.headers import Columns, Fields, key
from wordfactor.data.io.parse_values import as_text, is_code, parse_codes, parse_numbers, stripped
from wordfactor.data.io.partitions import read_all
from wordfactor.data.io.sheets import Column, Sheet, Wanted, numbered
from wordfactor.data.io.sources import Table, describe, expand
from wordfactor.data.io.text import read_lines
from wordfactor.data.io.times import check_dayfirst
from wordfactor.data.lists.rows import parse_days
from wordfactor.errors import InputError
from wordfactor.market.codes import A_SHARE_SUFFIXES
from wordfactor.threads import refuse_fork

Holdings: TypeAlias = Table | Mapping[Any, float] | pd.Series

_FIELDS = {
    "asset": headers.STOCKS["asset"] + " mstrinstrumentid sid financialinstrument security",
    # Where a program gives both, 股票余额 is yesterday's and the others count today's trades.
    "shares": "shares 实际数量 当前持仓 参考持股 当前拥股 当前数量 持仓数量 证券数量 股票余额 "
    "股份余额 持股数量 持有数量 拥股数量 库存数量 证券余额 股票数量 总持仓 持仓量 持仓股数 持股数 "
    "持仓 股数 数量 quantity qty position pos volume mnvolume totalamount currentamount",
    "available": "available 可用余额 可卖数量 可用数量 可用股份 股份可用 可卖余额 可售数量 可卖 "
    "可用 canusevolume mncanusevolume enableamount closeableamount sellable cansellqty",
    "date": "date bought datebought buydate purchasedate dateacquired acquired opendate "
    "买入日期 建仓日期 开仓日期 买入时间 建仓时间",
}
_TOTAL = r"(?i)^\W*(.*\btotals?|[合总小]\s*计|汇总|共\s*\d+\s*条.*)\W*$"
_CASH_HEADERS = ("可用", "可用资金", "可用金额", "资金可用")
_STATED_CASH = re.compile(r"(?:资金可用|可用(?:资金|金额)?)\s*[:：]\s*([\d,]+(?:\.\d+)?)")
_CELL = re.compile(rb"\S+(?: \S+)*")
# An account's export is some kilobytes.
_MAX_BYTES = 20 << 20


def read_holdings(
    source: Holdings, *, columns: Columns = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read what an account holds.

    Args:
        source: One file or DataFrame, or the shares by code as a dict or Series.
        columns: Maps headers that are not recognised to fields, as in `{"n": "shares"}`.
        dayfirst: Whether 01/02/2026 is in February. Needed only if no row shows the order.

    Returns:
        A row per position or lot: `asset`, `shares` (negative if short), `available` (to sell
        today, or NaN) and `date` (of the purchase, or NaT). `attrs["cash"]` is the available cash
        that a line of balances above the header states, or None.

    Raises:
        InputError: If the codes or the shares are missing, or a cell cannot be read.

    Example:
        >>> read_holdings(pd.DataFrame({"证券代码": [2], "股票余额": [500], "可用余额": [300]}))
               asset  shares  available date
        0  000002.SZ   500.0      300.0  NaT
    """
    refuse_fork()
    check_dayfirst(dayfirst)
    if isinstance(source, Mapping | pd.Series):
        source = pd.DataFrame(list(source.items()), columns=["asset", "shares"])
    table, *others = expand(source)
    if others:
        raise InputError(
            f"{describe(source)} is several tables, and the exports of several days would be "
            "added up. Name the one file that has today's holdings."
        )
    fields = Fields(_FIELDS, columns)
    report = _report_as_sheet(table, fields) if isinstance(table, Path) else None
    sheets = read_all(table, Wanted(fields.keys), lambda s: s) if report is None else [report]
    rows = pl.concat(_parse(sheet, fields, dayfirst) for sheet in sheets)
    holdings = rows.filter(pl.col("shares") != 0).to_pandas()
    holdings.attrs["cash"] = getattr(table, "attrs", {}).get("cash", _cash_in(sheets[0].preamble))
    return holdings


def _parse(sheet: Sheet, fields: Fields, dayfirst: bool | None) -> pl.DataFrame:
    found, keys = fields.match(sheet.names, sheet.origin), list(map(key, sheet.names))
    if {"amount", "enableamount"} <= set(keys):  # PTrade. Elsewhere an amount is money.
        found.setdefault("shares", keys.index("amount"))
    if "asset" not in found and (index := sheet.unnamed(_holds_codes)) is not None:
        found["asset"] = index
    for field in ("asset", "shares"):
        if field not in found:
            option = f"--holding-columns {field}=HEADER"
            raise headers.missing(field, sheet.names, sheet.origin, option)
    given = sheet.where(_are_positions(sheet, found)).columns(found)
    counts = {name: given[name] for name in ("shares", "available") if name in given}
    for column in counts.values():
        if re.search(r"[手万]|\blots?\b", column.name, re.IGNORECASE):
            raise InputError(f"{sheet.origin} does not count {column.name} in shares. Convert it.")
    codes, numbers = parse_codes(given["asset"]), parse_numbers(counts | _decimal_mark(sheet))
    given["shares"].refuse(numbers["shares"].is_null(), ". Give the number of shares held.")
    is_grouped = as_text(given["shares"].values).str.contains(r"^\d{1,3}\.\d{3}$")
    is_doubtful = is_grouped & codes.str.contains_any(list(A_SHARE_SUFFIXES))
    given["shares"].refuse(
        is_doubtful & (numbers["shares"] % 1 != 0), ", but A-shares are whole. Save 1.200 as 1200."
    )
    return pl.DataFrame([codes, numbers["shares"]]).with_columns(
        available=numbers.get("available", pl.lit(None, pl.Float64)),
        **parse_days(given, ["date"], dayfirst),
    )


def _decimal_mark(sheet: Sheet) -> dict[str, Column]:
    """A number with the decimal mark of the sheet's prices, since 1,200 shares do not show it."""
    texts = (as_text(sheet.column(at).values) for at in range(len(sheet.names)))
    has_comma = any(text.str.contains(r"^-?[\d.]+,\d\d?$").any() for text in texts)
    return {"mark": _cell("0,5" if has_comma else "0.5", "the decimal mark")}


def _cell(text: str, name: str) -> Column:
    return Column(pl.Series([text]), name, pl.Series([1]), "The holdings")


def _holds_codes(values: pl.Series) -> bool:
    return all(map(is_code, as_text(values)))


def _are_positions(sheet: Sheet, found: dict[str, int]) -> pl.Series:
    """The rows that are no total, cash or small print."""
    codes, shares = (stripped(sheet.column(found[name]).values) for name in ("asset", "shares"))
    texts = [as_text(sheet.column(at).values) for at in range(len(sheet.names))]
    is_labelled = pl.select(pl.any_horizontal(t.str.contains(_TOTAL) for t in texts)).to_series()
    has_code = pl.Series([is_code(code or "") for code in codes], dtype=pl.Boolean)
    is_total = codes.fill_null("").str.contains(_TOTAL) | (is_labelled & ~has_code)
    return ~is_total & (has_code | shares.is_not_null())


def _cash_in(preamble: list[list[str]]) -> float | None:
    """The available cash in `人民币: 余额:9 可用:8`, or in a small table above the header."""
    stated = _STATED_CASH.findall("\n".join(" ".join(row) for row in preamble))
    for names, values in pairwise(preamble):
        pairs = zip(names, values, strict=False)
        stated += [value for name, value in pairs if key(name) in _CASH_HEADERS]
    if not stated:
        return None
    return parse_numbers({"cash": _cell(stated[0], "the available cash")})["cash"][0]


def _report_as_sheet(path: Path, fields: Fields) -> Sheet | None:
    """The positions in a text report that is no plain table, or None for any other file."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over {_MAX_BYTES >> 20} MB, so it is no list of holdings.")
    if format_of(path) != "text":
        return None
    lines = read_lines(path)
    if any(re.match(r'"?[^,]+,"?Header"?,', line) for line in lines):
        return _open_positions(lines, path)
    for at, line in enumerate(lines[: headers.HEADER_WITHIN_ROWS]):
        names = re.split(r" {2,}", line.strip())
        if not re.search(r"[\t,;|]", line) and len(fields.keys.intersection(map(key, names))) > 1:
            rows = {n: _under(line, each) for n, each in enumerate(lines[at + 1 :], at + 2)}
            return replace(_sheet(names, rows, path), preamble=[s.split() for s in lines[:at]])
    return None


def _open_positions(lines: list[str], path: Path) -> Sheet:
    """The stocks in an activity statement of Interactive Brokers, which has many sections."""
    section = {
        number: row
        for number, row in enumerate(csv.reader(lines), 1)
        if len(row) > 3 and row[0].lower().endswith("open positions")
    }
    if not section:
        raise InputError(f"{path} has no section Open Positions. Export the statement with it.")
    stocks = {n: row for n, row in section.items() if row[1:4] == ["Data", "Summary", "Stocks"]}
    return _sheet(next(iter(section.values())), stocks, path)


def _under(header: str, line: str) -> list[str]:
    """A line's cells in a table that is aligned with spaces, as 通达信 writes it.

    A cell may be blank or hold spaces. In GBK, a character has as many bytes as it is wide.
    """
    starts = [found.start() for found in _CELL.finditer(header.encode("gbk", "replace"))]
    cells = [""] * len(starts)
    for found in re.finditer(rb"\S+", line.encode("gbk", "replace")):
        cells[max(bisect_left(starts, found.end()) - 1, 0)] += found[0].decode("gbk") + " "
    return [cell.strip() for cell in cells] if line.strip("-= ") else []


def _sheet(names: list[str], rows: dict[int, list[str]], path: Path) -> Sheet:
    """A sheet from rows of cells by their line's number."""
    cells = [[(row[at:] or [""])[0] for row in rows.values()] for at in range(len(names))]
    table = pl.DataFrame([pl.Series(str(at), each, pl.String) for at, each in enumerate(cells)])
    table = numbered(table, range(len(names)), 0).with_columns(row=pl.Series(list(rows)))
    return Sheet(names, table, str(path))
