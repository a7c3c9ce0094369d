"""Reading holdings, as a broker's program exports them."""

import csv
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd
import polars as pl

from wordfactor.data.account import ledger, recording
from wordfactor.data.io import delimited, headers
from wordfactor.data.io.formats import format_of
from wordfactor.data.io.headers import Columns, Fields, key
from wordfactor.data.io.parse_values import as_text, is_code, parse_codes, parse_numbers, stripped
from wordfactor.data.io.partitions import read_all
from wordfactor.data.io.sheets import Column, ReadOptions, Sheet, numbered
from wordfactor.data.io.sources import UTF_8, Sample, Table, describe, expand, read_lines
from wordfactor.data.io.times import check_dayfirst, is_date
from wordfactor.data.lists.rows import NO_DAY, parse_days
from wordfactor.errors import ColumnError, InputError
from wordfactor.language import _
from wordfactor.market.codes import A_SHARE_SUFFIXES
from wordfactor.threads import refuse_fork

Holdings: TypeAlias = Table | Mapping[Any, float] | pd.Series | Sequence[Mapping[str, Any]]

# These may be the days of snapshots or of purchases.
_ANY_DATE = "日期 时间 交易日期 交易日 tradingday tradedate datetime timestamp time"
_FIELDS = {
    "asset": headers.STOCKS["asset"] + " mstrinstrumentid sid financialinstrument security "
    "资产代码",
    # Where a program gives both, 股票余额 is yesterday's and the others count today's trades.
    "shares": "shares 实际数量 当前持仓 参考持股 当前拥股 当前数量 持仓数量 证券数量 股票余额 "
    "股份余额 持股数量 持有数量 拥股数量 库存数量 证券余额 股票数量 总持仓 持仓量 持仓股数 持股数 "
    "持仓 股数 数量 quantity qty position pos volume mnvolume totalamount currentamount",
    "available": "available 可用余额 可卖数量 可用数量 可用股份 股份可用 可卖余额 可售数量 可卖 "
    "可用 canusevolume mncanusevolume enableamount closeableamount sellable cansellqty",
    "date": "bought datebought buydate purchasedate dateacquired acquired opendate "
    "买入日期 建仓日期 开仓日期 买入时间 建仓时间 date",
}
# A table of balances above the positions has these headers too, so they do not show which is which.
_CONTEXT = {
    "as_of": "asof asofdate reportdate snapshotdate positiondate holdingdate businessdate "
    "持仓日期 数据日期 业务日期 " + _ANY_DATE,
    "price": "lastprice last currentprice marketprice markprice closeprice 最新价 当前价 市价 现价 "
    "参考市价 最新价格 收盘价 mdlastprice lastsaleprice price",
    "value": "marketvalue currentvalue positionvalue mktval 市值 最新市值 参考市值 证券市值 "
    "股票市值 持仓市值 mdmarketvalue marketval value",
    "side": "side positionside longshort direction 方向 持仓方向 多空 多空方向",
    "action": "buysell action transactiontype transcode activity 买卖标志 买卖方向 买卖 业务名称 "
    "交易类型 委托方向 操作 type",
    "currency": "currency currencyprimary ccy 币种 货币",
    "market": "交易市场 市场 市场名称 交易所 market exchange listingexchange",
    "detail": "levelofdetail datadiscriminator",
}
_DATINGS = {"the days of purchase": "date", "snapshots, of which the latest counts": "as_of"}
_FLAG = "--holding-columns"
_TOTAL = r"(?i)^\W*(.*\btotals?|[合总小]\s*计|汇总|共\s*\d+\s*条.*)\W*$"
_SHORT = r"(?i)^(.*\bshort|空[头仓]?|融券|看空)$"
# 48 is QMT's number for a long position.
_LONG = r"(?i)^(.*\blong|l|多[头仓]?|看多|净|net|48|1)$"
_TRADE = r"(?i)^(you )?(buy|sell|bought|sold|bot|sld)\b|^(证券|担保品|融资|融券)?(买入?|卖出?)$"
_HONG_KONG = r"(?i)HKD|HK\$|港|^(SE)?HK(EX)?$"
_YUAN = r"(?i)^$|CN[YH]|RMB|人民币|^[\d.]+$"
_AMOUNT = r"^[^\pL#]*\d[^\pL]*[万亿元]*$"
# Numbers whose mark cannot be one of thousands.
_WITH_DECIMAL_COMMA = r"^-?[\d.]+,\d\d?$"
_WITH_DECIMAL_POINT = r"^-?([\d,]+\.(\d\d?|\d{4,})|(0|[\d,]{4,})\.\d+)$"
_CASH_HEADERS = ("可用", "可用资金", "可用金额", "资金可用")
_STATED_CASH = re.compile(
    r"(?<![^\W\d万亿元])(?:资金可用|可用(?:资金|金额)?)\s*[:：]\s*(-?[\d,]+(?:\.\d+)?\s?[万亿]?)"
)
_FOREIGN_MONEY = re.compile("美元|美金|港币|港元|USD|HKD")
_CELL = re.compile(rb"\S+(?: \S+)*")
# An account's export is some kilobytes.
_MAX_BYTES = 20 << 20


def read_holdings(
    source: Holdings, *, columns: Columns = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read what an account holds.

    Args:
        source: One file or DataFrame, a list of rows as dicts, or the shares by code as a dict or
            Series. Of several dated snapshots, the latest is read.
        columns: Maps headers that are not recognised to fields, as in `{"n": "shares"}`.
        dayfirst: Whether 01/02/2026 is in February. Needed only if no row shows the order.

    Returns:
        A row per position or lot: `asset`, `shares` (negative if short), `available` (to sell
        today, or NaN) and `date` (of the purchase, or NaT). `price` and `value` are there if
        the export has them. `attrs["cash"]` is the available yuan that a line of balances above
        the header states, and `attrs["as_of"]` the snapshot's date as text. Either may be None.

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
    elif isinstance(source, list | tuple) and all(isinstance(row, Mapping) for row in source):
        source = pd.DataFrame(source, columns=None if source else ["asset", "shares"])
    table, *others = expand(source)
    if others:
        raise InputError(
            _(
                "{source} is several tables, and the exports of several days would be added "
                "up. Name the one file that has today's holdings."
            ).format(source=describe(source))
        )
    fields = Fields(_FIELDS | _CONTEXT, columns)
    options = ReadOptions(fields.keys - Fields(_CONTEXT).keys)
    report = _text_as_sheet(table, options) if isinstance(table, Path) else None
    with recording():  # A sheet's notes are taken below, once it has been parsed.
        sheets = read_all(table, options, lambda s: s) if report is None else [report]
    kept = getattr(table, "attrs", {})
    if "cash" in kept and "date" in sheets[0].names:  # We have read it before.
        fields.add("date", "date")
    parts = [
        _parse(sheet, fields, dayfirst).with_columns(sheet=at) for at, sheet in enumerate(sheets)
    ]
    for sheet in sheets:
        ledger().add(sheet.notes)
    rows = pl.concat(parts, how="diagonal")
    if (as_of := rows["as_of"].max()) is not None:
        is_earlier = (rows["as_of"] < as_of).fill_null(False)
        ledger().left_out["earlier snapshots"] += int(is_earlier.sum())
        rows = rows.filter(~is_earlier)
    if rows.unique(["asset", "sheet"])["asset"].is_duplicated().any():
        raise InputError(
            f"{describe(source)} has the same asset on several worksheets, and the exports of "
            "several days would be added up. Keep only the worksheet that has today's holdings."
        )
    ledger().left_out["no shares"] += int((rows["shares"] == 0).sum())
    holdings = rows.filter(pl.col("shares") != 0).drop("as_of", "sheet").to_pandas()
    holdings.attrs["cash"] = kept.get("cash", _cash_in(sheets[0].preamble))
    holdings.attrs["as_of"] = kept.get("as_of", as_of and str(as_of)[:10])
    return holdings


def _parse(sheet: Sheet, fields: Fields, dayfirst: bool | None) -> pl.DataFrame:
    found, keys = fields.match(sheet.names, sheet.origin), sheet.keys
    if {"amount", "enableamount"} <= set(keys):  # PTrade. Elsewhere an amount is money.
        found.setdefault("shares", keys.index("amount"))
    if "asset" not in found and (index := sheet.unnamed(_holds_codes)) is not None:
        found["asset"] = index
    for field in ("asset", "shares"):
        if field not in found:
            raise sheet.missing(field, _FLAG)
    given = _positions(sheet, found).columns(found)
    counts = {name: given[name] for name in ("shares", "available") if name in given}
    for column in counts.values():
        if re.search(r"[手万]|\blots?\b", column.name, re.IGNORECASE):
            raise InputError(f"{sheet.origin} does not count {column.name} in shares. Convert it.")
    mark = _decimal_mark(sheet)
    codes, numbers = _codes(given), parse_numbers(counts | mark)
    given["shares"].refuse(numbers["shares"].is_null(), ". Give the number of shares held.")
    written, shares = as_text(given["shares"].values), numbers["shares"].abs()
    is_grouped = written.str.contains(r"^\d{1,3}\.\d{3}$")
    # Some exports write every count as 100.000. Unless this one shows that, 2.000 may be 2000.
    has_lot = (written.str.contains(".", literal=True) & (shares >= 100)).any()
    has_decimals = has_lot and _has_cell(sheet, _WITH_DECIMAL_POINT)
    is_doubtful = is_grouped & codes.str.contains_any(list(A_SHARE_SUFFIXES))
    is_doubtful &= (shares % 1 != 0) | (shares.is_between(1, 99) & (not has_decimals))
    given["shares"].refuse(is_doubtful, ", but A-shares are whole. Save 1.200 as 1200.")
    rows = pl.DataFrame([codes, _signed(numbers["shares"], given)]).with_columns(
        available=numbers.get("available", pl.lit(None, pl.Float64)),
        **parse_days(given, ["date", "as_of"], dayfirst),
    )
    for name in ("price", "value"):
        if name in given:
            text = as_text(given[name].values)
            column = given[name].holding(text.set(~text.str.contains(_AMOUNT), None))
            with suppress(InputError):  # The shares are what matters.
                rows = rows.with_columns(parse_numbers({name: column} | mark)[name])
    for name in ("date", "as_of"):
        is_open = name in given and key(given[name].name) in ["date", *_ANY_DATE.split()]
        if is_open and name not in fields.mapped and rows[name].n_unique() > 1:
            repeated = rows.select(pl.col(name).n_unique().over("asset") > 1).to_series()
            _ask(given[name], repeated, ", and its asset has rows of other dates too.", _DATINGS)
            if name == "as_of":  # No asset comes twice, so these are no snapshots.
                rows = rows.with_columns(as_of=NO_DAY)
                sheet.notes.roles[given[name].name] = ""
    return rows


def _ask(column: Column, rows: pl.Series, why: str, answers: dict[str, str]) -> None:
    """Ask about a column if any row is marked. `answers` has the field that each stands for."""
    ways = " or ".join(f'{{"{column.name}": "{to}"}} for {words}' for words, to in answers.items())
    option = " or ".join(f"{_FLAG} {to}={column.name}" for to in answers.values())
    mappings: dict[str, object] = {words: {column.name: to} for words, to in answers.items()}
    column.refuse(
        rows, f"{why} Pass columns={ways}.", partial(ColumnError, option=option, answers=mappings)
    )


def _signed(shares: pl.Series, given: dict[str, Column]) -> pl.Series:
    """The shares, negative where the side is short. A list of trades is refused."""
    unused = {"a column that means nothing": headers.UNUSED}
    for column in (given[name] for name in ("side", "action") if name in given):
        cells = stripped(column.values).str.normalize("NFKC").str.strip_chars(".。")
        why = ", so this is a list of trades, without the older positions. Export the holdings."
        _ask(column, cells.str.contains(_TRADE), why, unused)
        is_short = cells.str.contains(_SHORT).fill_null(False)
        if column is given.get("side"):
            is_unknown = ~is_short & ~cells.str.contains(_LONG) & (shares > 0)
            _ask(column, is_unknown, ", which is no side. Write long or short.", unused)
        shares = (-shares.abs()).zip_with(is_short, shares)
    return shares


def _codes(given: dict[str, Column]) -> pl.Series:
    """The codes. A short number is an A-share that has lost its zeros, unless its row says not."""
    text = as_text(given["asset"].values).str.strip_chars("=\"' ")
    for column in (given[name] for name in ("market", "currency") if name in given):
        cells, is_short = as_text(column.values).str.strip_chars(), text.str.contains(r"^\d{1,5}$")
        in_hong_kong = cells.str.contains(_HONG_KONG)
        text = (text + ".HK").zip_with(is_short & in_hong_kong, text)
        if column is given.get("currency"):
            why = ", so its number is no A-share's. Give the code with its exchange, as in 7203.T."
            column.refuse(is_short & ~in_hong_kong & ~cells.str.contains(_YUAN), why)
    return parse_codes(given["asset"].holding(text))


def _decimal_mark(sheet: Sheet) -> dict[str, Column]:
    """A number with the decimal mark of the sheet's prices, since 1,200 shares do not show it."""
    return {"mark": _cell("0,5" if _has_cell(sheet, _WITH_DECIMAL_COMMA) else "0.5", "the mark")}


def _has_cell(sheet: Sheet, pattern: str) -> bool:
    texts = (as_text(sheet.column(at).values) for at in range(len(sheet.names)))
    return any(text.str.contains(pattern).any() for text in texts)


def _cell(text: str, name: str) -> Column:
    return Column.of(pl.Series([text]), name, "The holdings")


def _holds_codes(values: pl.Series) -> bool:
    return all(map(is_code, as_text(values)))


def _positions(sheet: Sheet, found: dict[str, int]) -> Sheet:
    """The rows that are no total, cash or small print, and no lot of a position that has a row."""
    codes, shares = (stripped(sheet.column(found[name]).values) for name in ("asset", "shares"))
    texts = [as_text(sheet.column(at).values) for at in range(len(sheet.names))]
    is_labelled = pl.select(pl.any_horizontal(t.str.contains(_TOTAL) for t in texts)).to_series()
    codes = codes.fill_null("")
    has_code = pl.Series([is_code(code) and code != "CASH" for code in codes], dtype=pl.Boolean)
    is_total = codes.str.contains(_TOTAL) | (is_labelled & ~has_code)
    sheet = sheet.without(is_total | (~has_code & shares.is_null()), "totals, cash and remarks")
    codes = as_text(sheet.column(found["asset"]).values).str.strip_chars()
    is_lot = pl.Series(map(is_date, codes), dtype=pl.Boolean)  # E*Trade's lots show their dates.
    if "detail" in found:
        is_detail = as_text(sheet.column(found["detail"]).values).str.to_lowercase() == "lot"
        is_lot |= is_detail & codes.is_in(codes.filter(~is_detail).implode())
    return sheet.without(is_lot, "lots of a position that is given whole")


def _cash_in(preamble: list[list[str]]) -> float | None:
    """The available yuan in `人民币: 余额:9 可用:8`, or in a small table above the header."""
    stated, column = [], None
    for row in preamble:
        line, keys = " ".join(row), [key(cell) for cell in row]
        if not _FOREIGN_MONEY.search(line):
            stated += _STATED_CASH.findall(line)
            if column is not None:
                stated += [cell for cell in row[column : column + 1] if re.search(r"\d", cell)]
        column = next((at for at, name in enumerate(keys) if name in _CASH_HEADERS), column)
    if not stated:
        return None
    cells = {"cash": _cell(stated[0], "the available cash"), "mark": _cell("0.5", "")}
    return parse_numbers(cells)["cash"][0]


def _text_as_sheet(path: Path, options: ReadOptions) -> Sheet | None:
    """The positions in a text file that is no plain table, or None for any other file."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is over {_MAX_BYTES >> 20} MB, so it is no list of holdings.")
    if format_of(path) != "text":
        return None
    # Brokers' programs cut long names to a number of bytes, even in the middle of a character.
    data = path.read_bytes()
    text = data.decode("gb18030", "replace") if "代码".encode("gbk") in data else ""
    is_cut = "\ufffd" in text
    lines = text.splitlines() if is_cut else read_lines(path)
    if any(re.match(r'"?[^,]+,"?Header"?,', line) for line in lines):
        return _open_positions(lines, path)
    for at, line in enumerate(lines[: headers.HEADER_WITHIN_ROWS]):
        names = re.split(r" {2,}", line.strip())
        if (
            not re.search(r"[\t,;|]", line)
            and sum(key(name) in options.known for name in names) > 1
        ):
            rows = {n: _under(line, each) for n, each in enumerate(lines[at + 1 :], at + 2)}
            return replace(_sheet(names, rows, path), preamble=[s.split() for s in lines[:at]])
    if not is_cut:
        return None
    layout = delimited.find_layout(Sample(text, UTF_8), options)
    sheet = delimited.parse(text.encode()[len(layout.head) :], layout, str(path), layout.first_row)
    return sheet.tidied(options)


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
