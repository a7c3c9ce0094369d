"""Long, wide, two-level and one-stock price tables, each as the columns of a long one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from wordfactor.data.account import Ledger
from wordfactor.data.io import headers
from wordfactor.data.io.formats import label_of
from wordfactor.data.io.headers import Fields, key
from wordfactor.data.io.parse_values import (
    are_codes,
    as_text,
    columns_that,
    data_rows,
    is_code,
    is_prose,
    refuse_database_numbers,
)
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.io.sources import Table, expand
from wordfactor.data.io.times import are_dates, is_date, looks_like_time
from wordfactor.errors import InputError, Question
from wordfactor.market.codes import code_in, is_a_share, normalize_code

_CLOSES = {"close", "adj_close"}
_VALUES = {*_CLOSES, "adj_factor", "up_limit", "down_limit"}
_DATES = set(headers.PRICES["date"].split())
# What the upper level of a two-level header is called, if it is called anything.
_LEVEL_NAMES = {"", "price", "ticker", "attributes"}
# How pandas spells a two-level header in one string.
_PAIR = re.compile(r"\('?(.*?)'?, '?(.*?)'?\)")
# How R's quantmod does, and many people.
_JOINED = re.compile(r"(.+?)[._ ](open|high|low|close|volume|adjusted|adj[._ ]close)", re.I)
_PRICE_WORD = re.compile(
    r"open|clos|high|low|pri?c|vol|^px|ret$|[开收]盘|^今|最[高低新]|[价量额幅率]$", re.I
)
# The headers of a time of day beside the date.
CLOCKS = {"time", "时间"}
_FLAG = "--price-columns"

# Words in file names that would pass for tickers.
_NOT_CODES = {
    "bars", "close", "daily", "data", "index", "ohlc", "ohlcv", "price", "quote", "sheet", "stock",
    "table", "test",
}  # fmt: skip
# Six digits that may be a month, as in 202401.csv.
_MONTH = re.compile(r"(19|20)\d{4}")
_B_SHARE = re.compile(r"[29]00\d{3}\D")


class FileCodes:
    """The codes that the names of a source's files and worksheets stand for.

    Args:
        source: All that is being read.
        asset: The user's code for a table that has none.
    """

    def __init__(self, source: Table, asset: str | None) -> None:
        self._source, self.asset = source, asset

    def of(self, sheet: Sheet) -> pl.Series | None:
        """Each row's code, or None if nothing tells."""
        cells = sheet.cells
        labels = cells["label"] if "label" in cells else pl.repeat("", len(sheet), eager=True)
        title = _code_in_title(sheet)
        codes = {label: self._code(label) or title for label in labels.unique()}
        if not all(codes.values()):
            return None
        return as_text(labels.replace_strict(codes, return_dtype=pl.String)).alias("asset")

    def _code(self, label: str) -> str | None:
        named = _code_in(label)
        if not self.asset:
            return named
        if not named or self._is_the_only_file(label):
            return self.asset
        # old.csv and 202401.csv may be parts of the user's stock, unless it has a file of its own.
        is_doubtful = named.islower() or _MONTH.fullmatch(label)
        return self.asset if is_doubtful and not self._has_own_file else named

    def _is_the_only_file(self, label: str) -> bool:
        source = self._source
        if isinstance(source, list | tuple) and len(source) == 1:
            source = source[0]
        is_file = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_file()
        return is_file and self._labels == [label]

    @cached_property
    def _labels(self) -> list[str]:
        return [label_of(item) for item in expand(self._source) if isinstance(item, Path)]

    @cached_property
    def _has_own_file(self) -> bool:
        named = {normalize_code(code) for code in map(_code_in, self._labels) if code}
        return normalize_code(self.asset) in named


def long_columns(sheet: Sheet, known: Fields, codes: FileCodes) -> Iterator[dict[str, Column]]:
    """The sheet's columns by field, always with "date" and "asset", and perhaps with "clock"."""
    if levels := _two_levels(sheet):
        yield from _stack_levels(*levels, known)
        return
    found = known.match(sheet.names, sheet.origin)
    _refuse_dates_as_header(sheet, found)
    if (date := found.get("date", sheet.unnamed(looks_like_time))) is None:
        date = sheet.only_one("date", columns_that(are_dates, sheet, found.values()), _FLAG)
    found["date"] = date
    if not found.keys() & _VALUES:
        yield _stacked(sheet, date, {"close": _wide_columns(sheet, found, known, codes)})
        return
    # A table of factors or limits has no bars, and one with opens or volumes is not such a table.
    if found.keys() & {"open", "high", "low", "volume"} and not found.keys() & _CLOSES:
        raise sheet.missing("close", _FLAG)
    clocks = (at for at, name in enumerate(sheet.keys) if name in CLOCKS and at != date)
    if (clock := next(clocks, None)) is not None:
        found["clock"] = clock
    sheet = data_rows(sheet, known.vendor(sheet.names))
    given = sheet.columns(found)
    if "asset" in found:
        refuse_database_numbers(sheet, found["asset"])
    else:
        given["asset"] = _unheaded_asset(sheet, found, codes)
    yield given


def _refuse_dates_as_header(sheet: Sheet, found: dict[str, int]) -> None:
    dates = sum(map(is_date, sheet.names))
    if dates > 2 or (dates == 2 and not found.keys() & _VALUES):
        raise InputError(
            f"{sheet.origin} has its dates across the top. Transpose it, so that each row is a "
            "day, and keep one row of headers: date, and then each stock's code."
        )
    numbers = sum(name.lstrip("-$")[:1].isdigit() for name in sheet.names)
    if dates and 2 * numbers >= len(sheet.names):
        raise InputError(
            f"{sheet.origin} has no header: it starts with {headers.listing(sheet.names)}. Add a "
            "first line that names its columns in their order, such as date,open,high,low,close."
        )


def _unheaded_asset(sheet: Sheet, found: dict[str, int], codes: FileCodes) -> Column:
    """The codes of a table with no header for them: the file's own, or a column that has some."""
    if not codes.asset:
        refuse_database_numbers(sheet, None)
    implied = codes.of(sheet)
    days = pl.DataFrame({"day": sheet.column(found["date"]).values})
    # A name in small letters, such as panel.csv, may be no ticker at all.
    is_certain = (
        implied is not None
        and (codes.asset or not implied.str.contains("^[a-z]+$").any())
        and not days.with_columns(implied).drop_nulls().is_duplicated().any()
    )
    # A column that differs in every row of one stock's table is a number of some other kind.
    fitting = [
        at
        for at in ([] if is_certain else columns_that(are_codes, sheet, found.values()))
        if sheet.column(at).values.n_unique() < len(sheet) or days["day"].n_unique() == 1
    ]
    if fitting:
        return sheet.column(sheet.only_one("asset", fitting, _FLAG))
    if implied is None:
        raise Question(
            f"{sheet.origin} does not say which stock it is about. If a column has the codes, name "
            'it with columns={"my header": "asset"}. If not, name the file after the code '
            '(600519.SH.csv, AAPL.csv), or pass asset="AAPL" to read_prices.',
            "asset",
        )
    return Column(implied, "asset", sheet.cells["row"], sheet.origin)


def _wide_columns(
    sheet: Sheet, found: dict[str, int], known: Fields, codes: FileCodes
) -> dict[str, int]:
    """The position of each asset's closes, where the other headers are mostly assets."""
    positions = {
        name: at
        for at, name in enumerate(sheet.names)
        if at != found["date"] and key(name) not in headers.UNNAMED | known.unused
    }
    field_names = {name for name in positions if key(name) in known.keys}
    if len(field_names) == 1 and is_code(*field_names):  # LOW and OPEN are tickers too
        field_names.clear()
    words = {
        name
        for name in positions
        if (name.islower() or _PRICE_WORD.search(name)) and not is_code(name)
    }
    if len(field_names | words) >= len(positions) / 2 or (
        "asset" in found and not is_code(sheet.names[found["asset"]])
    ):
        raise sheet.missing("close", _FLAG)
    names = [name for name in positions if is_prose(name) and not code_in(name)]
    if 2 * len(names) <= len(positions) and all(name.isascii() for name in names):
        return {(is_prose(name) and code_in(name)) or name: at for name, at in positions.items()}
    if len(positions) == 1 and (own := codes.of(sheet)) is not None and own.n_unique() == 1:
        return {own[0]: positions[names[0]]}
    raise InputError(
        f"{sheet.origin} heads its columns with names, such as {names[0]!r}. Put each stock's "
        "code in its place, as in 600519.SH or AAPL."
    )


def _two_levels(sheet: Sheet) -> tuple[Sheet, list[tuple[str, str]]] | None:
    """The rows and the two names of each column, where the header is like `yfinance.download`'s."""
    pairs = [_PAIR.fullmatch(name) for name in sheet.names]
    if any(pairs):
        named = zip(pairs, sheet.names, strict=True)
        return sheet, [(pair[1], pair[2]) if pair else (name, "") for pair, name in named]
    joined = [_JOINED.fullmatch(name) for name in sheet.names]
    if len(joined) > 1 and all(pair and is_code(pair[1]) for pair in joined[1:]):
        fields = [(pair[2], pair[1]) for pair in joined[1:] if pair]
        return sheet, [(sheet.names[0], ""), *fields]
    above = sheet.preamble[-1:]
    below = [
        [str(cell or "") for cell in row[1 : len(sheet.names) + 1]]  # past the row's number
        for row in sheet.cells.head(2).rows()
    ]
    # Saved without its index, a table has only the tickers under its first header.
    for lower in ([cell if key(cell) != "ticker" else "" for cell in row] for row in below[:1]):
        pairs_below = list(zip(sheet.names, lower, strict=True))
        by_key = {key(name): cell for name, cell in pairs_below}
        if (
            by_key.get("date") == ""
            and is_code(close := by_key.get("close", ""))
            and not close.isdigit()
        ):
            return replace(sheet, cells=sheet.cells[1:]), pairs_below
    if not sheet.names or key(sheet.names[0]) not in _LEVEL_NAMES:
        return None
    rows = [*above, sheet.names, *below]
    # Under its two levels, the header ends in a row that holds only the name of the index.
    for at, (upper, lower, last) in enumerate(zip(rows, rows[1:], rows[2:], strict=False)):
        index_name = last[0]
        if key(index_name) in _DATES and not any(last[1:]):
            body = sheet.cells[at + 2 - len(above) :]
            if (body["0"] == index_name).any():
                raise InputError(
                    f"{sheet.origin} has several headers. Save each download on its own."
                )
            unmerged = pl.Series(upper).replace("", None).forward_fill().fill_null("")
            names = list(zip(unmerged, lower, strict=False))
            return replace(sheet, cells=body), [(index_name, ""), *names[1:]]
    return None


def _stack_levels(
    sheet: Sheet, pairs: list[tuple[str, str]], known: Fields
) -> Iterator[dict[str, Column]]:
    """A two-level table as long ones: one for each set of fields that some assets have."""
    dates = [
        at
        for at, pair in enumerate(pairs)
        if not pair[1] and key(pair[0]) in _DATES | headers.UNNAMED
    ]
    if not dates:
        raise sheet.missing("date", _FLAG)
    date = min(dates, key=lambda at: key(pairs[at][0]) not in _DATES)
    fields_first = any(key(first) in ("close", "adjclose") for first, _ in pairs)
    by_header: dict[str, dict[str, int]] = defaultdict(dict)
    for at, pair in enumerate(pairs):
        header, asset = pair if fields_first else pair[::-1]
        if header and asset:
            by_header[header][asset] = at
    names = list(by_header)
    fields = {field: by_header[names[at]] for field, at in known.match(names, sheet.origin).items()}
    if not fields.keys() & _VALUES:
        raise replace(sheet, names=names).missing("close", _FLAG)
    # A failed symbol adds an Adj Close column that the others lack.
    groups = defaultdict(list)
    for asset in dict.fromkeys(asset for positions in fields.values() for asset in positions):
        groups[tuple(field for field in fields if asset in fields[field])].append(asset)
    for present, assets in groups.items():
        yield _stacked(sheet, date, {f: {a: fields[f][a] for a in assets} for f in present})


def _stacked(sheet: Sheet, date: int, fields: dict[str, dict[str, int]]) -> dict[str, Column]:
    """One asset's rows below another's. Every field lists the same assets."""
    assets = list(next(iter(fields.values())))
    each_row = np.tile(np.arange(len(sheet)), len(assets))
    columns = {
        "date": sheet.cells[str(date)].gather(each_row),
        "asset": pl.Series(assets).gather(np.arange(len(assets)).repeat(len(sheet))),
    }
    for field, positions in fields.items():
        parts = [sheet.cells[str(at)] for at in positions.values()]
        dtype = pl.Float64 if all(part.dtype.is_numeric() for part in parts) else pl.String
        columns[field] = pl.concat([part.cast(dtype) for part in parts], rechunk=True)
    roles = {at: field for field in fields for at in fields[field].values()} | {date: "date"}
    sheet.notes.add(Ledger({name: roles.get(at, "") for at, name in enumerate(sheet.names)}))
    rows = sheet.cells["row"].gather(each_row)
    return {name: Column(values, name, rows, sheet.origin) for name, values in columns.items()}


def _code_in_title(sheet: Sheet) -> str | None:
    """The A-share code that opens the row above the header, as 通达信 writes it."""
    words = " ".join(sheet.preamble[0]).split() if sheet.preamble else []
    code = code_in(words[0]) if words else None
    return code if code and is_a_share(code) else None


def _code_in(label: str) -> str | None:
    """The one code in the name of a file or worksheet, such as `sh600519` or `AAPL_daily`.

    A guess from small letters, such as `aapl`, stays in them.
    """
    if label.lower() in _NOT_CODES:
        return None
    if code := code_in(label[:6] if _B_SHARE.match(label) else label):
        return code
    label = label.removesuffix("_us_d")  # Stooq's
    label = re.sub(r"^Download Data - [A-Z]+_US_[A-Z]{4}_", "", label)  # MarketWatch's
    if is_code(label.upper()) and not label.isdigit():
        return label
    words = re.split(r"[_ ]|-(?![A-Z]$)", label)  # BRK-B stays whole
    codes = [
        word
        for word in words
        if is_code(word)
        and not re.fullmatch(r"[1-9]\d*|\d{4}", word)
        and word.lower() not in _NOT_CODES
    ]
    return codes[0] if len(codes) == 1 else None
