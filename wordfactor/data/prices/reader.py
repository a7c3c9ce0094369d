"""Daily bars as one long table, from however they were saved.

This file turns what was given into dates, codes and numbers. `validation` then judges them.
"""

import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.data import marker, vendors
from wordfactor.data.account import ledger
from wordfactor.data.io import headers, parse_values
from wordfactor.data.io.headers import Columns, Fields, key
from wordfactor.data.io.parse_values import as_text, parse_numbers
from wordfactor.data.io.partitions import read_with_code_map
from wordfactor.data.io.sheets import Column, Sheet, frame_columns
from wordfactor.data.io.sources import Table, describe
from wordfactor.data.io.times import TimeParser, check_dayfirst, day_orders
from wordfactor.data.prices import layouts
from wordfactor.data.prices.adjustment import Arrays
from wordfactor.data.prices.layouts import FileCodes
from wordfactor.data.prices.validation import (
    CLUES,
    COLUMNS,
    NUMBER_FIELDS,
    PriceRows,
    TableFacts,
    standard_numbers,
    valid_bars,
    with_table_facts,
)
from wordfactor.data.vendors import Vendor
from wordfactor.errors import InputError, check_choice
from wordfactor.market.clock import Clock
from wordfactor.market.codes import calendar_of, normalize_code
from wordfactor.threads import in_threads, refuse_fork

# A clue's cell may be CRSP's letter for a missing return, or a "turnover" in percent.
_NO_CLUE = r"^\D*$|%"

# A code with anything else in it goes to `parse_codes`, which may mend or refuse it.
_PLAIN_CODE = re.compile(r"(?!\d{5}$)[\w^&=]+([.-][A-Za-z]+)*|[A-Za-z]+\.\d{6}")


def read_prices(
    source: Table,
    *,
    columns: Columns = None,
    dayfirst: bool | None = None,
    asset: str | None = None,
    adjusted: bool | None = None,
    volume: str | None = None,
) -> pd.DataFrame:
    """Read daily bars from a long, wide, two-level or one-stock table.

    Args:
        source: A file, folder, glob or DataFrame, or a list of them. Overlapping ones are folded,
            and separate tables of factors or limits are joined to their bars.
        columns: Maps headers that are not recognised to fields, as in `{"px": "close"}`.
        dayfirst: Whether 01/02/2026 is in February. Needed only if no row shows the order.
        asset: The code of a one-stock table that has no column of codes. Among several files,
            one that is named after a code keeps that code.
        adjusted: Whether the prices already include the table's adjustment factor. Needed only
            if the table does not prove it.
        volume: "shares" or "lots": the unit of A-share volume. By default the header, the amounts
            traded or the vendor tell, and otherwise it is shares.

    Returns:
        A row per bar, sorted by `date` and `asset`, with `close` and `adj_factor`. A price times
        `adj_factor` is comparable across days. `open`, `high`, `low`, `volume` (in shares),
        `pre_close`, `up_limit`, `down_limit` and `is_st` are there where given. A row without a
        close is no bar. Where `pre_close` does not show that the prices are raw, `adj_close` is
        added, so that no question is asked twice.

    Raises:
        InputError: If a cell cannot be read or is impossible, or a day has two different closes.
        Question: If the table leaves a meaning open. Its `key` is the argument that answers it.

    Example:
        >>> import pandas as pd
        >>> import wordfactor as wf
        >>> split = {"date": [20240304, 20240305], "close": [20, 11], "pre_close": [20, 10]}
        >>> wf.read_prices(pd.DataFrame(split), asset="sh.600519")
                date      asset  close  adj_factor  pre_close
        0 2024-03-04  600519.SH   20.0         1.0       20.0
        1 2024-03-05  600519.SH   11.0         2.0       10.0
    """
    if not isinstance(adjusted, bool | None):
        raise InputError(f"adjusted must be True, False or None; got {adjusted!r}.")
    if volume is not None:
        check_choice("volume", volume, ("shares", "lots"))
    rows = _given_rows(source, columns, dayfirst, asset, volume)
    bars = valid_bars(rows.arrays, rows.assets, describe(source), adjusted)

    def column(name: str) -> pd.Series:
        array = "code" if name == "asset" else name
        if name in rows.shared and bars[array] is rows.arrays.get(array):
            return rows.shared[name].reset_index(drop=True)
        if name == "asset":
            return pd.Series(pd.Index(rows.assets).array.take(bars["code"]), copy=False)
        return pd.Series(np.require(bars[name], requirements="W"), copy=False)

    names = ["date", "asset", *(name for name in COLUMNS if name in bars)]
    prices = pd.DataFrame(dict(zip(names, in_threads(column, names), strict=True)), copy=False)
    return marker.mark_prices(prices) if rows.simulated else prices


def read_price_rows(source: Table) -> PriceRows:
    """The bars that `read_prices` gives, as arrays that the caller must not change.

    It spares writing a code in each row and looking each one up again. An asset may have no bar.
    """
    rows = _given_rows(source, None, None, None, None)
    bars = valid_bars(rows.arrays, rows.assets, describe(source))
    return PriceRows(bars, rows.assets, rows.simulated)


def _given_rows(
    source: Table, columns: Columns, dayfirst: bool | None, asset: str | None, volume: str | None
) -> PriceRows:
    check_dayfirst(dayfirst)
    fields = Fields(headers.PRICES, columns, vendors.PRICES)
    rows = _typed_rows(source, fields, volume) if isinstance(source, pd.DataFrame) else None
    if rows is None:
        refuse_fork()
        rows = _parsed_rows(source, fields, dayfirst, FileCodes(source, asset), volume)
    return rows._replace(simulated=rows.simulated or marker.is_marked(source))


def _parsed_rows(
    source: Table, fields: Fields, dayfirst: bool | None, codes: FileCodes, volume: str | None
) -> PriceRows:
    """The rows of every long table that the source's sheets hold."""

    def orders(sheet: Sheet) -> set[bool]:
        tables = layouts.long_columns(sheet, fields, codes)
        return set().union(*(day_orders(given["date"].values) for given in tables))

    # A doubtful date such as 01/02/2026 is settled by a look at all the files.
    times = TimeParser(dayfirst, whole=lambda: read_with_code_map(source, fields.keys, orders)[0])

    def parse(sheet: Sheet) -> list[PriceRows]:
        tables, vendor = layouts.long_columns(sheet, fields, codes), fields.vendor(sheet.names)
        return [_parse(given, sheet, vendor, times, volume) for given in tables]

    sheets, new_codes = read_with_code_map(source, fields.keys, parse)
    return _joined([table for tables in sheets for table in tables], new_codes)


def _joined(tables: list[PriceRows], new_codes: Mapping[str, str]) -> PriceRows:
    """The rows of all tables, under today's codes."""
    if len(tables) == 1 and not new_codes:
        return tables[0]
    spelt = [[new_codes.get(asset, asset) for asset in table.assets] for table in tables]
    assets = sorted(set().union(*spelt))
    positions = {asset: at for at, asset in enumerate(assets)}
    parts = []
    for table, own in zip(tables, spelt, strict=True):
        moved = np.array([positions[asset] for asset in own], np.int32)
        parts.append(table.arrays | {"code": moved.take(table.arrays["code"])})

    def whole(name: str) -> np.ndarray:
        return np.concatenate(
            [part[name] if name in part else np.full(len(part["date"]), np.nan) for part in parts]
        )

    names = list(dict.fromkeys(name for part in parts for name in part))
    arrays = dict(zip(names, in_threads(whole, names), strict=True))
    return PriceRows(arrays, assets, any(table.simulated for table in tables))


def _parse(
    given: dict[str, Column], sheet: Sheet, vendor: Vendor, times: TimeParser, volume: str | None
) -> PriceRows:
    """One long table as dates, codes and numbers."""
    numbers = _numbers(given, vendor)
    # A row with no number in it need have no date or code either.
    if (blank := _blank_rows(numbers)).any():
        sheet.notes.left_out["no numbers"] += int(blank.sum())
        numbers = {name: values[~blank] for name, values in numbers.items()}
        given = {name: column.where(pl.Series(~blank)) for name, column in given.items()}
    if "share_class" in given:
        given["asset"] = _with_share_classes(given)
    assets, codes = parse_values.numbered_assets(given["asset"], vendor)
    dates = times.days(given["date"], lambda: Clock(calendar_of(assets[0]) or "XNYS").zone)
    given["date"].refuse(dates.is_null(), ". Give the row a date or delete it.")
    arrays = numbers | {"date": dates.to_numpy(), "code": codes}
    _refuse_intraday(given, arrays)
    named = {field: column.name for field, column in given.items()}
    simulated = "source" in given and marker.any_simulated(given["source"].values.unique())
    facts = TableFacts(named, vendor, volume, sheet.origin, sheet.notes)
    return PriceRows(with_table_facts(arrays, assets, facts), assets, simulated)


def _numbers(given: dict[str, Column], vendor: Vendor) -> Arrays:
    columns = {name: given[name] for name in NUMBER_FIELDS if name in given}
    if "is_st" in columns:
        flags = as_text(columns["is_st"].values).str.to_lowercase()
        columns["is_st"] = columns["is_st"].holding(flags.replace({"true": "1", "false": "0"}))
    for name in columns.keys() & CLUES:
        if (text := columns[name].values).dtype == pl.String:
            clues = pl.select(pl.when(~text.str.contains(_NO_CLUE)).then(text)).to_series()
            columns[name] = columns[name].holding(clues)
    return standard_numbers(
        _floats(columns), vendor, lambda name, wrong, why: given[name].refuse(pl.Series(wrong), why)
    )


def _floats(columns: dict[str, Column]) -> Arrays:
    untyped = {name: each for name, each in columns.items() if not each.values.dtype.is_numeric()}
    numbers = {name: each.values for name, each in columns.items()} | parse_numbers(untyped)
    return {name: values.cast(pl.Float64).to_numpy() for name, values in numbers.items()}


def _blank_rows(numbers: Arrays) -> np.ndarray:
    first, *others = numbers.values()
    blank = np.isnan(first)
    for values in others:
        if blank.any():
            blank &= np.isnan(values)
    return blank


def _with_share_classes(given: dict[str, Column]) -> Column:
    """The tickers, with its class after each that two classes share, as in BRK-A and BRK-B."""
    rows = pl.DataFrame({name: as_text(given[name].values) for name in ["asset", "share_class"]})
    rows = rows.with_columns(date=given["date"].values)
    letter = pl.col("share_class")
    is_shared = (letter.n_unique().over("asset", "date") > 1).any().over("asset") & (letter != "")
    spelt = pl.when(is_shared).then(pl.col("asset") + "-" + letter).otherwise("asset")
    return given["asset"].holding(rows.select(spelt).to_series())


def _refuse_intraday(given: dict[str, Column], rows: Arrays) -> None:
    """Refuse a table whose first asset has different closes at different times of one day."""
    if "close" not in rows or not len(rows["code"]):
        return
    at = np.flatnonzero(rows["code"] == rows["code"][0])
    bars = pl.DataFrame({name: rows[name][at] for name in ["date", "close"]}, nan_to_null=True)
    bars = bars.with_columns(stamp=given.get("clock", given["date"]).values.gather(at)).drop_nulls()
    varies = (pl.col("stamp").n_unique() > 1) & (pl.col("close").n_unique() > 1)
    if bars.group_by("date").agg(varies=varies)["varies"].any():
        raise InputError(
            f"{given['date'].origin} holds intraday bars, several to a day. Export daily bars."
        )


def _typed_rows(frame: pd.DataFrame, fields: Fields, volume: str | None) -> PriceRows | None:
    """The rows of a long frame that needs no parsing, whatever its headers; otherwise None.

    Every report reads its prices again, and this spares it a copy of them.
    """
    columns = frame_columns(frame)
    names = [name for name, _ in columns]
    found, vendor = fields.match(names, describe(frame)), fields.vendor(names)
    given = {field: columns[at][1] for field, at in found.items()}
    if frame.empty or vendor.skip or vendor.respell or not _is_typed(given, names):
        return None

    def refuse(name: str, wrong: np.ndarray, why: str) -> None:
        values = pl.Series(given[name].to_numpy())
        Column.of(values, names[found[name]], describe(frame), 0).refuse(pl.Series(wrong), why)

    numbers = {name: given[name].to_numpy(float) for name in NUMBER_FIELDS if name in given}
    with ThreadPoolExecutor(1) as pool:  # 3.6 million rows take 57 ms, or 78 without it
        numbering = pool.submit(_numbered, given["asset"])
        dates = pd.DatetimeIndex(given["date"]).as_unit("us").to_numpy()
        are_days = _are_days(dates)
        valid = standard_numbers(numbers, vendor, refuse)
    spelt, positions = numbering.result()
    if not (are_days and spelt and all(map(_PLAIN_CODE.fullmatch, spelt))):
        return None
    ours = [normalize_code(code) for code in spelt]
    assets, codes = parse_values.renumbered(ours, positions)
    named = {field: names[at] for field, at in found.items()}
    ledger().roles |= dict.fromkeys(names, "") | {name: field for field, name in named.items()}
    facts = TableFacts(named, vendor, volume, describe(frame), ledger())
    arrays = with_table_facts(valid | {"date": dates, "code": codes}, assets, facts)

    text = str(pd.Series([""]).dtype)  # whichever this version of pandas gives to text
    kept = {name: "float64" for name in numbers if arrays.get(name) is numbers[name]}
    kept |= {"date": "datetime64[us]"} | ({"asset": text} if ours == spelt else {})
    shared = {name: pd.Series(given[name]) for name in kept if str(given[name].dtype) == kept[name]}
    simulated = "source" in given and marker.any_simulated(_distinct(given["source"]))
    return PriceRows(arrays, assets, simulated, shared)


def _is_typed(given: Mapping[str, pd.Series | pd.Index], names: list[str]) -> bool:
    kinds = {
        name: values.dtype.kind if isinstance(values.dtype, np.dtype) else None
        for name, values in given.items()
    }
    return (
        {"date", "asset", "close"} <= given.keys()
        and kinds["date"] == "M"
        and given["asset"].dtype.kind in "OU"
        and all(kinds[name] in ("f", "i", "u") for name in NUMBER_FIELDS if name in given)
        and not any(key(name) in layouts.CLOCKS for name in names)
    )


def _numbered(assets: pd.Series | pd.Index) -> tuple[list[str], np.ndarray]:
    """The distinct spellings and each row's position among them; none unless all are text."""
    with suppress(pa.ArrowException):  # text mixed with numbers
        texts = pa.chunked_array(pa.array(assets))
        if not texts.null_count:
            coded = texts.dictionary_encode().unify_dictionaries().combine_chunks()
            return [str(code) for code in coded.dictionary.to_pylist()], coded.indices.to_numpy()
    return [], np.array([])


def _distinct(values: pd.Series | pd.Index) -> pd.Index:
    if isinstance(values.dtype, pd.CategoricalDtype) and len(values.dtype.categories) == 1:
        return values.dtype.categories
    return pd.Index(values.unique())


def _are_days(dates: np.ndarray) -> bool:
    """Whether no date is blank or has a time of day."""
    day = np.timedelta64(1, "D") // np.timedelta64(1, "us")
    moments = dates.view(np.int64)
    # In blocks that stay in the cache, and by division, which numpy does faster than remainders.
    blocks = np.array_split(moments, len(moments) // 65_536 + 1)
    return all((block // day * day == block).all() for block in blocks)
