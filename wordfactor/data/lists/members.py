"""Reading index members: which assets were in an index, and when."""

import functools
import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import vendors
from wordfactor.data.account import ledger
from wordfactor.data.dated import partial_rows
from wordfactor.data.io import headers
from wordfactor.data.io.headers import Columns, Fields, key
from wordfactor.data.io.parse_values import as_text, columns_that, parse_assets, parse_numbers
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.io.sources import Table
from wordfactor.data.io.times import are_dates
from wordfactor.data.lists.rows import find_columns, parse_days, read_rows
from wordfactor.errors import ColumnError, Question, check_choice

_FLAG = "--member-columns"
_LISTING = Fields({n: headers.STOCKS[n] for n in ["listed", "delisted"]}, None, vendors.STOCKS)
_DATE_ADDED = {"dateadded", "datefirstadded"}
_AS_OF = re.compile(r"(?i)(?:\bas (?:of|at)|截至|截止日期)\W*(\d{4}[\d年月/.-]+|\w[\w ,./-]*\d\d)")
_NEVER = datetime(9000, 1, 1)


def read_members(
    source: Table | Iterable[str],
    *,
    columns: Columns = None,
    dayfirst: bool | None = None,
    weights: bool = False,
    partial: str | None = None,
) -> pd.DataFrame:
    """Read the members of an index.

    Args:
        source: A file, folder, glob or DataFrame, or a list of them. It has start and end dates,
            or dated snapshots, each of which holds from its date until the next one. A bare list
            of codes holds for all time.
        columns: Maps headers that are not recognised to fields, as in `{"joined": "start"}`.
        dayfirst: Whether 01/02/2026 is in February. Needed only if no row shows the order.
        weights: Whether to keep the table's weights, if it has any. Each snapshot then makes
            spells of its own, with a `weight` in the table's unit.
        partial: What to do with a snapshot that has far fewer members than those before: "skip"
            it as a cut download, or "keep" it. By default you are asked.

    Returns:
        A row per spell in the index: `asset`, `start` and `end`. Both days count, and NaT is
        unbounded.

    Raises:
        InputError: If there are no codes, or a code or a date cannot be read.

    Example:
        >>> import pandas as pd
        >>> snapshots = {"date": ["2024-01-31", "2024-02-29"], "tickers": ["AAPL,IBM", "AAPL"]}
        >>> read_members(pd.DataFrame(snapshots))
          asset      start        end
        0  AAPL 2024-01-31        NaT
        1   IBM 2024-01-31 2024-02-28
    """
    if partial is not None:
        check_choice("partial", partial, ("skip", "keep"))
    fields = Fields(headers.MEMBERS, columns, vendors.MEMBERS)
    rows = read_rows(source, fields, dayfirst, functools.partial(_parse, weights=weights))
    columns_kept = ["asset", "start", "end", "weight"]
    given = rows.filter(pl.col("date").is_null()).select(columns_kept)
    snapshots = _whole(rows.drop_nulls("date"), partial)
    spells = pl.concat([given, _until_the_next(snapshots).select(columns_kept)])
    if spells["weight"].is_null().all():
        return _unbroken(spells).to_pandas()
    return spells.unique().sort(columns_kept).to_pandas()


def _parse(sheet: Sheet, fields: Fields, dayfirst: bool | None, weights: bool) -> pl.DataFrame:
    """One sheet as rows of `asset`, `index`, and either `start` and `end` or a snapshot's date."""
    sheet, found = find_columns(sheet, fields, _FLAG, ("start", "end"))
    if not weights:
        found.pop("weight", None)
    _ask_about_other_dates(sheet, found, fields)
    given = sheet.columns(found)
    if not given.keys() & {"date", "start", "end"}:
        given |= _date_in_title(sheet)
    if _has_spells(given):
        given.pop("date", None)  # only the day on which the list was exported
    days = parse_days(given, ["start", "end", "date"], dayfirst)
    if "date" in given:
        given["date"].refuse(days["date"].is_null(), ". Give every row of a snapshot its date.")
    index = as_text(given["index"].values) if "index" in given else pl.lit("")
    weight = _weights(given["weight"]) if "weight" in given else pl.lit(None, pl.Float64)
    # A cell may hold a whole day's members.
    codes = given["asset"].values
    if codes.dtype != pl.List:
        codes = as_text(codes).str.replace_all(r"[\[\]{}']", "").str.replace_all(";", ",")
        codes = codes.str.split(",")
    table = codes.to_frame("asset").with_columns(**days, index=index, row=given["asset"].rows)
    table = table.with_columns(weight=weight).explode("asset")
    column = replace(given["asset"], values=table["asset"], rows=table["row"])
    return table.with_columns(parse_assets(column, fields.vendor(sheet.names))).drop("row")


def _ask_about_other_dates(sheet: Sheet, found: dict[str, int], fields: Fields) -> None:
    """Dates under an unknown header may be those of snapshots, which would hold for all time."""
    if found.keys() & {"date", "end"}:
        return
    of_listing = _LISTING.match(sheet.names, sheet.origin)  # a stock list is a bare list of codes
    fitting = columns_that(are_dates, sheet, [*found.values(), *of_listing.values()])
    fitting = [at for at in fitting if key(sheet.names[at]) not in fields.unused]
    if "start" in found:  # an end is blank, or far off, for those that are still in
        fitting = [at for at in fitting if sheet.column(at).values.n_unique() > 1]
    if not fitting:
        return
    raise ColumnError(
        f"{sheet.origin} has dates under {headers.listing([sheet.names[at] for at in fitting])}. "
        'Say what each is with columns={"my header": "start"}: "start" or "end" of a spell in '
        'the index, or "date" of a full list of members. Any other column is "unused".',
        f"{_FLAG} start=HEADER,end=HEADER or date=HEADER",
        {role: {sheet.names[fitting[0]]: role} for role in ("start", "end", "date", "unused")},
    )


def _date_in_title(sheet: Sheet) -> dict[str, Column]:
    """The date of a snapshot that states it above the header, as funds' holdings do."""
    for at, row in enumerate(sheet.preamble):
        if stated := _AS_OF.search(" ".join(row)):
            dates, rows = (pl.repeat(each, len(sheet), eager=True) for each in (stated[1], at + 1))
            return {"date": Column(dates, "the date of the list", rows, sheet.origin)}
    return {}


def _unbroken(spells: pl.DataFrame) -> pl.DataFrame:
    """The spells in order, with those that touch or overlap as one."""
    start, end = pl.col("start"), pl.col("end")
    reached = end.fill_null(_NEVER).cum_max().shift(1).over("asset")
    after_a_gap = (start > reached.dt.offset_by("1d")).fill_null(False)
    runs = spells.sort("asset", "start").group_by("asset", run=after_a_gap.cum_sum())
    joined = runs.agg(start.first(), end=pl.when(~end.has_nulls()).then(end.max()))
    return joined.drop("run").sort("asset", "start")


def _has_spells(given: dict[str, Column]) -> bool:
    """A "Date added" alone makes no spell: snapshots of the S&P 500 have that column too."""
    return "end" in given or ("start" in given and key(given["start"].name) not in _DATE_ADDED)


def _weights(column: Column) -> pl.Series:
    if column.values.dtype == pl.String:
        column = column.holding(column.values.str.strip_chars("%％< "))
    return parse_numbers({"weight": column})["weight"]


def _whole(snapshots: pl.DataFrame, partial: str | None) -> pl.DataFrame:
    """The snapshots, less those that are only partly there if the user says to skip them."""
    for each in [] if partial == "keep" else snapshots.partition_by("index"):
        rows, columns = (each[name].rank("dense").to_numpy() - 1 for name in ("date", "asset"))
        known = np.zeros((rows.max() + 1, columns.max() + 1), bool)
        known[rows, columns] = True
        cut = each.filter(partial_rows(known)[rows])
        cut = cut.group_by("index", "date").len("size").sort("date")
        if len(cut) and partial is None:
            raise Question(
                f"The snapshot of {cut['date'][0]:%Y-%m-%d} has only {cut['size'][0]:,} members, "
                'far fewer than those before. Pass partial="skip" to read_members if it is a cut '
                'download, so that the one before holds on, or partial="keep" if the index shrank.',
                "partial",
                {"a cut download": "skip", "the index shrank": "keep"},
            )
        ledger().left_out["snapshots that are only partly there"] += int(cut["size"].sum())
        snapshots = snapshots.join(cut, on=["index", "date"], how="anti")
    return snapshots


def _until_the_next(snapshots: pl.DataFrame) -> pl.DataFrame:
    """Each row of a snapshot as a spell, which ends the day before its index's next snapshot."""
    dates = snapshots.select("index", "date").unique().sort("index", "date")
    dates = dates.with_columns(
        start="date", end=pl.col("date").shift(-1).over("index").dt.offset_by("-1d")
    )
    return snapshots.drop("start", "end").join(dates, on=["index", "date"])
