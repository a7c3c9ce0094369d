"""Daily bars as one long table, from however they were saved.

This file turns what was given into dates, codes and numbers. `price_validation` then judges them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import marker, vendors
from wordfactor.data.io import asset_columns, headers
from wordfactor.data.io.headers import Columns, Fields
from wordfactor.data.io.parse_values import as_text, parse_numbers
from wordfactor.data.io.partitions import read_all
from wordfactor.data.io.sheets import Column, Sheet, Wanted
from wordfactor.data.io.sources import Table, describe
from wordfactor.data.io.times import TimeParser, check_dayfirst, day_orders
from wordfactor.data.prices import layouts
from wordfactor.data.prices.adjustment_signs import Arrays
from wordfactor.data.prices.file_codes import FileCodes
from wordfactor.data.prices.frames import typed_rows
from wordfactor.data.prices.numbers import CLUES, NUMBER_FIELDS, PriceRows, completed, our_numbers
from wordfactor.data.prices.validation import COLUMNS, valid_bars
from wordfactor.data.vendors import Vendor
from wordfactor.errors import InputError
from wordfactor.market.clock import Clock
from wordfactor.market.codes import calendar_of
from wordfactor.threads import in_threads, refuse_fork

# A clue's cell may be CRSP's letter for a missing return, or a "turnover" in percent.
_NO_CLUE = r"^\D*$|%"


def read_prices(
    source: Table,
    *,
    columns: Columns = None,
    dayfirst: bool | None = None,
    asset: str | None = None,
    adjusted: bool | None = None,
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
            if the table does not show it.

    Returns:
        A row per bar, sorted by `date` and `asset`, with `close` and `adj_factor`. A price times
        `adj_factor` is comparable across days. `open`, `high`, `low`, `volume` (in shares),
        `pre_close`, `up_limit`, `down_limit` and `is_st` are there where given. A row without a
        close is no bar.

    Raises:
        InputError: If a cell cannot be read or is impossible, or a day has two different closes.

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
    rows = _given_rows(source, columns, dayfirst, asset)
    bars = valid_bars(rows.arrays, rows.assets, describe(source), adjusted)

    def column(name: str) -> pd.Series:
        array = "code" if name == "asset" else name
        if name in rows.shared and bars[array] is rows.arrays.get(array):
            return rows.shared[name].reset_index(drop=True)
        if name == "asset":
            return pd.Series(pd.Index(rows.assets).take(bars["code"]))
        return pd.Series(np.require(bars[name], requirements="W"), copy=False)

    names = ["date", "asset", *(name for name in COLUMNS if name in bars)]
    prices = pd.DataFrame(dict(zip(names, in_threads(column, names), strict=True)), copy=False)
    return marker.mark_prices(prices) if rows.simulated else prices


def read_price_rows(source: Table) -> PriceRows:
    """`read_prices` for a caller that wants arrays, and will not change them.

    It spares writing a code in each row and looking each one up again. An asset may have no bar.
    """
    rows = _given_rows(source, None, None, None)
    bars = valid_bars(rows.arrays, rows.assets, describe(source))
    return PriceRows(bars, rows.assets, rows.simulated)


def _given_rows(
    source: Table, columns: Columns, dayfirst: bool | None, asset: str | None
) -> PriceRows:
    check_dayfirst(dayfirst)
    fields = Fields(headers.PRICES, columns, vendors.PRICES)
    rows = typed_rows(source, fields) if isinstance(source, pd.DataFrame) else None
    if rows is None:
        refuse_fork()
        parser = _PriceParser(fields, TimeParser(dayfirst), FileCodes(source, asset))
        wanted = Wanted(fields.keys | asset_columns.CODE_MAP_KEYS)
        # A doubtful date such as 01/02/2026 is settled by a look at all the files.
        all_orders = partial(read_all, source, wanted, parser.day_orders)
        parser = replace(parser, times=TimeParser(dayfirst, whole=all_orders))
        rows = _joined(read_all(source, wanted, parser.parse))
    return rows._replace(simulated=rows.simulated or marker.is_marked(source))


class _Parsed(NamedTuple):
    """What a sheet holds: tables of prices, or old codes and their new ones."""

    tables: list[PriceRows]
    new_codes: Mapping[str, str]


def _joined(sheets: list[_Parsed]) -> PriceRows:
    """The rows of all sheets, under today's codes."""
    tables = [table for sheet in sheets for table in sheet.tables]
    new_codes = {old: new for sheet in sheets for old, new in sheet.new_codes.items()}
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


@dataclass(frozen=True)
class _PriceParser:
    """Turns each sheet into long tables of dates, codes and numbers."""

    fields: Fields
    times: TimeParser
    file_codes: FileCodes

    def day_orders(self, sheet: Sheet) -> set[bool]:
        if asset_columns.new_codes(sheet) is not None:
            return set()
        return set().union(*(day_orders(given["date"].values) for given in self._columns(sheet)))

    def parse(self, sheet: Sheet) -> _Parsed:
        if (new_codes := asset_columns.new_codes(sheet)) is not None:
            return _Parsed([], new_codes)
        vendor = self.fields.vendor(sheet.names)
        return _Parsed([self._parse(given, vendor) for given in self._columns(sheet)], {})

    def _columns(self, sheet: Sheet) -> Iterator[dict[str, Column]]:
        return layouts.long_columns(sheet, self.fields, self.file_codes)

    def _parse(self, given: dict[str, Column], vendor: Vendor) -> PriceRows:
        numbers = _numbers(given, vendor)
        # A row with no number in it need have no date or code either.
        if (blank := _blank_rows(numbers)).any():
            numbers = {name: values[~blank] for name, values in numbers.items()}
            given = {name: column.where(pl.Series(~blank)) for name, column in given.items()}
        if "share_class" in given:
            given["asset"] = _with_share_classes(given)
        assets, codes = asset_columns.numbered_assets(given["asset"], vendor)
        dates = self.times.days(given["date"], lambda: Clock(calendar_of(assets[0]) or "XNYS").zone)
        given["date"].refuse(dates.is_null(), ". Give the row a date or delete it.")
        arrays = numbers | {"date": dates.to_numpy(), "code": codes}
        _refuse_intraday(given, arrays)
        named = {field: column.name for field, column in given.items()}
        simulated = "source" in given and marker.any_simulated(given["source"].values.unique())
        return PriceRows(completed(arrays, assets, named, vendor), assets, simulated)


def _numbers(given: dict[str, Column], vendor: Vendor) -> Arrays:
    columns = {name: given[name] for name in NUMBER_FIELDS if name in given}
    if "is_st" in columns:
        flags = as_text(columns["is_st"].values).str.to_lowercase()
        columns["is_st"] = columns["is_st"].holding(flags.replace({"true": "1", "false": "0"}))
    for name in columns.keys() & CLUES:
        if (text := columns[name].values).dtype == pl.String:
            clues = pl.select(pl.when(~text.str.contains(_NO_CLUE)).then(text)).to_series()
            columns[name] = columns[name].holding(clues)
    parsed = _floats(columns)
    return our_numbers(
        {name: values.to_numpy() for name, values in parsed.items()},
        vendor,
        lambda name, wrong, why: given[name].refuse(pl.Series(wrong), why),
    )


def _floats(columns: dict[str, Column]) -> dict[str, pl.Series]:
    untyped = {name: each for name, each in columns.items() if not each.values.dtype.is_numeric()}
    parsed = parse_numbers(untyped)
    return {name: parsed.get(name, each.values).cast(pl.Float64) for name, each in columns.items()}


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
