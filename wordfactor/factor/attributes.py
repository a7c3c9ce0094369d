"""The user's own facts about assets, such as industry or size, laid on a factor's grid.

Each may be a mapping or Series by asset, a Series by (date, asset), a table of days x assets, or a
long table or file with a code, an optional date and one other column. A dated row is taken as
known at that day's close, and holds until the asset's next.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import read_table
from wordfactor.data.dated import by_date, has_stopped, partial_dates
from wordfactor.data.io import headers
from wordfactor.data.io.parse_values import parse_numbers
from wordfactor.data.io.sheets import Column, to_polars
from wordfactor.errors import InputError
from wordfactor.language import _, day_text
from wordfactor.market import Clock, StockList, normalize_code
from wordfactor.stats.grids import forward_fill, take_rows

NO_GROUP = -1
# Fewer dates than this do not show how often a table has one.
_LEAST_DATES = 3
_TRADING_SHARE = 5 / 7
_ALWAYS = pd.Timestamp("1900-01-01")
_KEYS = headers.Fields(
    {
        "date": headers.PRICES["date"] + " period month quarter year 月份 年月 季度 年份 年度",
        "asset": headers.PRICES["asset"],
    }
)
# What a saved table calls the column of its row numbers.
_ROW_NUMBERS = {"column1", *headers.UNNAMED}


class Groups(NamedTuple):
    """A label for each asset on each day.

    Attributes:
        kind: "industry" if they come from the stock list, and otherwise "group".
        names: The labels, sorted.
        codes: Days x assets: a position in `names`, or `NO_GROUP`. Labels that never change
            make a single row, which broadcasts.
    """

    kind: str
    names: pd.Index
    codes: np.ndarray


@dataclass(frozen=True)
class AttributeGrid:
    """A factor's days and assets, on which facts are laid as they were known at each cutoff.

    Args:
        days: The trading days.
        assets: The codes.
        clock: The calendar and cutoff.

    Example:
        A fact dated 1 June is known at that close, so the morning of 2 June is the first to use it.

        >>> days = pd.to_datetime(["2026-06-01", "2026-06-02"])
        >>> grid = AttributeGrid(days, pd.Index(["600519.SH"]), Clock("XSHG", "open"))
        >>> grid.controls({"size": pd.DataFrame({"600519": [7.0, 8.0]}, days)})["size"].tolist()
        [[nan], [7.0]]
    """

    days: pd.DatetimeIndex
    assets: pd.Index
    clock: Clock

    def groups(self, groupby: Any, stocks: StockList | None) -> Groups | None:
        """Lay labels on the grid.

        Args:
            groupby: The user's labels, in any shape that this module takes, or None.
            stocks: The stock list, whose industries stand in for a `groupby` of None.

        Returns:
            The groups, or None if there are neither labels nor industries.
        """
        kind = "group"
        if groupby is None:
            if stocks is None or stocks.industries.empty:
                return None
            kind, groupby = "industry", _industries(stocks)
        dates, labels = self._by_asset(groupby, "groupby")
        codes, names = pd.factorize(labels.ravel(), sort=True)
        numbered = np.where(codes < 0, np.nan, codes).reshape(labels.shape)
        known = np.nan_to_num(self._known_at_cutoff(dates, numbered, "groupby"), nan=NO_GROUP)
        return Groups(kind, pd.Index(names.tolist()), known.astype(np.int32))

    def controls(self, controls: Any) -> dict[str, np.ndarray]:
        """Lay numbers on the grid.

        Args:
            controls: Tables by name, each in any shape that this module takes; or a lone table,
                which is named "control"; or None.

        Returns:
            A read-only grid of days x assets for each name, with NaN where nothing was known.
        """
        if controls is None:
            return {}
        # A mapping of numbers is one table by asset, not tables by name.
        if not isinstance(controls, Mapping) or any(map(pd.api.types.is_number, controls.values())):
            controls = {"control": controls}
        return {
            str(name): self.numbers(table, f"The control {name!r}")
            for name, table in controls.items()
        }

    def numbers(self, given: Any, what: str) -> np.ndarray:
        """One grid of `controls`. Messages call the table `what`."""
        dates, cells = self._by_asset(given, what)
        try:
            numbers = cells.astype(float)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"{what} must hold numbers ({error}). "
                "Pass labels as groupby, or to neutralize as industry."
            ) from None
        if dates is not None:
            self._refuse_if_stopped(dates, ~np.isnan(numbers), what)
        known = self._known_at_cutoff(dates, numbers, what)
        return np.broadcast_to(known, (len(self.days), len(self.assets)))

    def _refuse_if_stopped(self, dates: pd.Index, known: np.ndarray, what: str) -> None:
        """Each figure holds until the asset's next, so a table's last would hold for ever."""
        counts = known.sum(axis=1)
        whole = dates[(counts > 0) & ~partial_dates(counts)]
        if len(whole) < _LEAST_DATES or not has_stopped(late := (self.days > whole[-1]).sum()):
            return
        assets, rows = np.nonzero(known.T)
        gaps = np.diff(dates.to_numpy()[rows])[np.diff(assets) == 0] / np.timedelta64(1, "D")
        if gaps.any() and has_stopped(late, np.median(gaps[gaps > 0]) * _TRADING_SHARE):
            raise InputError(
                _(
                    "{what} stops on {last}, for all or many of its assets, and the factor runs "
                    "to {day}. Bring it up to date, or end the factor there with between(end=) "
                    "(--end)."
                ).format(what=what, last=day_text(whole[-1]), day=day_text(self.days[-1]))
            )

    def _by_asset(self, given: Any, what: str) -> tuple[pd.Index | None, np.ndarray]:
        """The dates, and dates x assets with NaN for blanks. Undated facts make a single row."""
        facts = wide_table(given, what)
        if isinstance(facts, pd.DataFrame):
            dates, codes = facts.index, facts.columns
        else:
            dates, codes = None, facts.index
        column_of = {normalize_code(code): column for column, code in enumerate(codes.tolist())}
        if len(column_of) < len(codes):
            twice = next(c for at, c in enumerate(codes) if column_of[normalize_code(c)] != at)
            raise InputError(f"{what} has {normalize_code(twice)} twice. Keep one.")
        columns = np.array([column_of.get(asset, -1) for asset in self.assets.tolist()])
        absent = columns < 0
        if absent.all():
            raise InputError(
                f"{what} shares no asset with the factor. Use codes such as {self.assets[0]}."
            )
        cells = np.atleast_2d(facts.to_numpy()).take(columns, axis=1)
        cells = np.where(pd.isna(cells) | absent, np.nan, cells)
        if cells.dtype == object:
            cells = np.where(cells == "", np.nan, cells)
        return dates, cells

    def _known_at_cutoff(self, dates: pd.Index | None, cells: np.ndarray, what: str) -> np.ndarray:
        if dates is None:
            return cells
        has_closed = self.clock.entry_days(self.days, "close") != self.days
        rows_known = np.where(
            has_closed, dates.searchsorted(self.days, "right"), dates.searchsorted(self.days)
        )
        if not rows_known.any():
            raise InputError(f"{what} starts after the factor's last day. Give earlier dates.")
        return take_rows(forward_fill(cells), rows_known - 1)


def wide_table(
    given: Any, what: str, dayfirst: bool | None = None, *, once: bool = False
) -> pd.DataFrame | pd.Series:
    """Any shape of facts as a table of dates x assets or, if undated, a Series by asset.

    Of an asset's rows on one date the last counts, unless each may be given only `once`.
    """
    if isinstance(given, str | os.PathLike):
        table = read_table(given, _KEYS.keys).to_pandas()
        return _with_numbers(wide_table(table, what, dayfirst, once=once))
    if isinstance(given, Mapping):
        given = pd.Series(given)
    if isinstance(given, pd.DataFrame):
        given = _indexed(given, what)
    if isinstance(given, pd.Series) and given.index.nlevels <= 2:
        if once and given.index.nlevels == 2 and (keys := given.dropna().index).has_duplicates:
            day, asset = keys[keys.duplicated()][0]
            raise InputError(f"{what} have {asset} twice on {day}. Add the rows up, or keep one.")
        given = given[~given.index.duplicated(keep="last")]
        if given.dtype.kind not in "iuf":
            # As objects, labels stay in one block; as strings, each asset is a column to visit.
            given = given.astype(object)
        if given.index.nlevels == 1:
            return given
        given = given.unstack()
    if not isinstance(given, pd.DataFrame):
        raise InputError(
            f"{what} must be a mapping by asset, a table or a file; got {type(given).__name__}."
        )
    if given.index.hasnans:  # An empty row has no date, and needs none.
        given = given[given.index.notna() | given.notna().any(axis=1)]
    return by_date(given, what, drop_times=True, allow_repeats=True, dayfirst=dayfirst)


def _with_numbers(table: pd.DataFrame | pd.Series) -> pd.DataFrame | pd.Series:
    """A file's cells as numbers, in any spelling, if all are. Labels stay as they are."""
    cells = to_polars(pd.Series(table.to_numpy().ravel()))
    if (
        cells.dtype != pl.String
        or cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
    ):
        return table
    try:
        numbers = parse_numbers({"": Column(cells, "", pl.int_range(len(cells), eager=True), "")})[
            ""
        ]
    except InputError:
        return table
    table = table.astype(object)
    table.iloc[:] = numbers.to_numpy().reshape(table.shape)
    return table.astype(float)


def _industries(stocks: StockList) -> pd.Series:
    """The stock list's industries. Where an asset's rows differ, each holds from its start."""
    rows = stocks.table[stocks.table["industry"].fillna("") != ""]
    rows = rows.sort_values("start", na_position="first", kind="stable")
    previous = rows.groupby("asset")["industry"].shift()
    changes = previous.notna() & (rows["industry"] != previous)
    if not changes.any():
        return stocks.industries
    dates = rows["start"].where(changes).fillna(_ALWAYS)
    return rows.set_index([dates, "asset"])["industry"][(changes | previous.isna()).to_numpy()]


def _indexed(table: pd.DataFrame, what: str) -> pd.DataFrame | pd.Series:
    """A long table as a Series by its keys, and a wide one with its dates as the index."""
    names = [str(name) for name in table.columns]
    keys = {field: table.columns[place] for field, place in _KEYS.match(names, what).items()}
    index_has_dates = isinstance(table.index, pd.DatetimeIndex | pd.PeriodIndex)
    if "asset" not in keys:
        if table.shape[1] == 1 and not index_has_dates:
            return table.iloc[:, 0]
        if isinstance(table.index, pd.RangeIndex) and names:
            return table.set_index(keys.get("date", table.columns[0]))
        return table

    if "date" in keys:
        table = table.set_index([keys["date"], keys["asset"]])
    else:
        table = table.set_index(keys["asset"], append=index_has_dates)
    table = table.drop(columns=[name for name in table if headers.key(str(name)) in _ROW_NUMBERS])
    if table.shape[1] != 1:
        raise InputError(
            f"{what} needs one column besides the code and the date. "
            f"It has: {headers.listing(names)}."
        )
    return table.iloc[:, 0]
