"""Rows as a file holds them, with enough of their origin to say where a fault lies."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timezone
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.data.account import Ledger
from wordfactor.data.io.headers import STOCKS, UNNAMED, key, listing, missing
from wordfactor.errors import ColumnError, InputError

# About how much is read at a time. Half as much makes a factor a tenth slower.
BATCH_BYTES = 16 << 20

_TOTALS = ["Total", "合计", "总计"]
# Under these headers, "Total" is the oil company.
_NAME_HEADERS = STOCKS["name"].split()
# CSMAR's row of units has it, and ends the header.
_NO_UNIT = "没有单位"
_NOTHING = r"^\s*(```\s*)?$"
_REMARK = (
    r"(?i)^\s*($|#|```|\x1a|数据来源|来源|注[:：]|备注|合计|总计|"
    r"(source|notes?|total|file creation time|exported|generated)[ :])"
)

_CODE_FIELDS = ["ticker", "symbol", "code", "StockID", "stock_code", "name"]


@dataclass(frozen=True)
class ReadOptions:
    """How a reader has its tables loaded.

    Attributes:
        known: The headers that it knows, as `headers.key` writes them.
        streaming: Whether it takes rows a batch at a time, and needs no other columns or labels.
    """

    known: Collection[str] = frozenset()
    streaming: bool = False

    def positions(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns to load."""
        known = {*self.known, *UNNAMED}
        useful = [at for at, name in enumerate(names) if key(name) in known]
        return useful if self.streaming and useful else list(range(len(names)))


@dataclass(frozen=True)
class Column:
    """One column's values, with the header, row numbers and file that an error should name."""

    values: pl.Series
    name: str
    rows: pl.Series
    origin: str

    @classmethod
    def of(cls, values: pl.Series, name: str = "", origin: str = "", first_row: int = 1) -> Self:
        """Values that come from no sheet, with their rows numbered in order."""
        return cls(values, name, pl.int_range(len(values), eager=True) + first_row, origin)

    def holding(self, values: pl.Series) -> "Column":
        """The same rows with other values."""
        return replace(self, values=values)

    def where(self, keep: pl.Series) -> "Column":
        """Only the rows that `keep` marks."""
        return replace(self, values=self.values.filter(keep), rows=self.rows.filter(keep))

    def refuse(
        self, bad: pl.Series, why: str, error: Callable[[str], InputError] = InputError
    ) -> None:
        """Raise an error if any row is `bad`. `why` follows "FILE, row N: HEADER is VALUE"."""
        positions = bad.arg_true()
        if positions.is_empty():
            return
        cell = self.values.slice(positions[0], 1)
        value = str(cell.to_list()[0]) if cell.dtype.is_nested() else cell.cast(pl.String)[0]
        shown = repr(value[:60]) if value and value.strip() else "blank"
        message = (
            f"{self.origin}, row {self.rows[positions[0]]}: "
            f"{self.name or 'the first column'} is {shown}{why}"
        )
        if len(positions) > 1:
            message += f" ({len(positions) - 1:,} more rows like it follow.)"
        raise error(message)


@dataclass(frozen=True)
class Sheet:
    """Consecutive rows under one header.

    Since headers can repeat, `cells` names its columns by position: "0", "1" and so on. It also
    has "row", the number that a spreadsheet would show, and may have "label", the name of the
    file or worksheet. `preamble` is what stands above the header. `notes` says what became of
    its rows and columns, and is shared by every sheet that is made from it.
    """

    names: list[str]
    cells: pl.DataFrame
    origin: str
    preamble: list[list[str]] = field(default_factory=list)
    notes: Ledger = field(default_factory=Ledger)

    def __len__(self) -> int:
        return self.cells.height

    @property
    def keys(self) -> list[str]:
        """The headers as `headers.key` writes them."""
        return [key(name) for name in self.names]

    def column(self, position: int) -> Column:
        """The column at a position in the header."""
        return Column(
            self.cells[str(position)], self.names[position], self.cells["row"], self.origin
        )

    def columns(self, positions: Mapping[str, int]) -> dict[str, Column]:
        """The column of each field, given the positions that `Fields.match` found."""
        roles = {self.names[position]: name for name, position in positions.items()}
        self.notes.add(Ledger(dict.fromkeys(self.names, "") | roles))
        return {name: self.column(position) for name, position in positions.items()}

    def unnamed(self, fits: Callable[[pl.Series], bool]) -> int | None:
        """The position of a saved index that has no name, if its values fit."""
        positions = (at for at, name in enumerate(self.names) if key(name) in UNNAMED)
        return next((at for at in positions if fits(self.cells[str(at)])), None)

    def only_one(self, field: str, fitting: Sequence[int], flag: str) -> int:
        """The column for a field that no header names: the only one whose cells fit.

        Args:
            field: What the column is to hold.
            fitting: The positions of the unclaimed columns whose cells could be that.
            flag: The command line's option that names this table's columns.
        """
        if not fitting:
            raise self.missing(field, flag)
        if len(fitting) > 1:
            names, short = [self.names[at] for at in fitting], field.split()[0]
            raise ColumnError(
                f"{self.origin} has several columns that could be the {field}: {listing(names)}. "
                f'Name the right one with columns={{"my header": "{short}"}}.',
                f"{flag} {short}=HEADER",
                {name: {name: short} for name in names},
            )
        return fitting[0]

    def missing(self, field: str, flag: str) -> ColumnError:
        """The error for having no column for `field`, which the command line's `flag` names."""
        return missing(field, self.names, self.origin, f"{flag} {field.split()[0]}=HEADER")

    def without(self, rows: pl.Series, reason: str) -> "Sheet":
        """The sheet less the rows that are marked, which are counted under the reason."""
        if not rows.any():
            return self
        self.notes.left_out[reason] += int(rows.sum())
        return replace(self, cells=self.cells.filter(~rows.fill_null(False)))

    def labelled(self, label: str | pl.Series) -> "Sheet":
        """The sheet with the name of its file or worksheet, or with a name for each row."""
        return replace(self, cells=self.cells.with_columns(label=pl.lit(label)))

    def without_units(self) -> "Sheet":
        """The sheet without the rows of labels and units that CSMAR puts under a header."""
        for values in self.cells.head(2).iter_columns():
            if values.dtype == pl.String and _NO_UNIT in (top := values.to_list()):
                heads = top[: top.index(_NO_UNIT) + 1]
                return self.without(self.cells[values.name].is_in(heads), "labels and units")
        return self

    def tidied(self, options: ReadOptions) -> "Sheet":
        """A sheet of text without its blank rows, repeated headers, totals and remarks."""
        drop = self._blanks_and_remarks(options) | self._repeated_headers(options)
        if options.known and not options.streaming and key(self.names[0]) not in _NAME_HEADERS:
            drop |= self.cells["0"].is_in(_TOTALS).fill_null(False)
        return self.without(drop, "blank rows, repeated headers, totals and remarks")

    def _blanks_and_remarks(self, options: ReadOptions) -> pl.Series:
        """The rows that have nothing past their first cell, and no data in that."""
        first, *rest = (self.cells[str(at)] for at in range(len(self.names)))
        found = self._passing_all(values.str.len_bytes().fill_null(0) == 0 for values in rest[::-1])
        if not found.any():
            return found
        return found & first.fill_null("").str.contains(_REMARK if options.known else _NOTHING)

    def _repeated_headers(self, options: ReadOptions) -> pl.Series:
        # In a lone column of unknown meaning, a cell that equals the header may well be data.
        may_be_data = len(self.names) == 1 and not options.known
        if may_be_data or not any(self.names[1:] or self.names):
            return pl.repeat(False, len(self), eager=True)
        cells = (self.cells[str(at)].fill_null("") for at in reversed(range(len(self.names))))
        # Joining files leaves byte-order marks, and the quotes after them, in the first column.
        return self._passing_all(
            (values.str.strip_chars('\ufeff"') if values.name == "0" else values) == name
            for values, name in zip(cells, reversed(self.names), strict=True)
        )

    def _passing_all(self, tests: Iterable[pl.Series]) -> pl.Series:
        """The rows that pass every test. Most sheets have none, and need only the first test."""
        passing = pl.repeat(True, len(self), eager=True)
        for test in tests:
            passing &= test
            if not passing.any():
                break
        return passing


def numbered(cells: pl.DataFrame, positions: Sequence[int], first_row: int) -> pl.DataFrame:
    """`cells` with the column names that a sheet needs."""
    cells.columns = [str(position) for position in positions]
    return cells.with_row_index("row", first_row)


def read_frame(
    frame: pd.DataFrame, options: ReadOptions, origin: str = "The DataFrame", first_row: int = 0
) -> Sheet:
    """A DataFrame's columns, after those levels of its index that may hold data."""
    columns = frame_columns(frame)
    names = [name for name, _ in columns]
    positions = options.positions(names)
    cells = pl.DataFrame([to_polars(columns[at][1]).alias(str(at)) for at in positions])
    return Sheet(names, numbered(cells, positions, first_row), origin)


def flat_sheet(cells: pl.DataFrame, origin: str, first_row: int) -> Sheet:
    """A polars table, with nested fields as columns such as "content.title"."""
    while nested := [name for name, dtype in cells.schema.items() if dtype == pl.Struct]:
        cells = cells.unnest(nested, separator=".")
    return Sheet(cells.columns, numbered(cells, range(cells.width), first_row), origin)


def frame_columns(frame: pd.DataFrame) -> list[tuple[str, pd.Series | pd.Index]]:
    """The name and values of each index level that is not just row numbers, then of each column."""
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    index = [
        (str(level.name or ""), level)
        for level in levels
        if (level.name or level.dtype.kind not in "iu") and level.name not in list(frame.columns)
    ]
    return [*index, *((str(name), values) for name, values in frame.items())]


def to_polars(values: pd.Series | pd.Index) -> pl.Series:
    """One column. Python objects other than lists become text."""
    if isinstance(values.dtype, pd.PeriodDtype | pd.IntervalDtype):
        values = values.astype(str)
    zone = getattr(values.dtype, "tz", None)
    if isinstance(zone, timezone) and zone.utcoffset(None).seconds % 3600:  # polars lacks +05:30
        values = values.astype(str)
    if values.dtype != object:
        return pl.Series(pa.array(values, from_pandas=True))
    try:
        return pl.Series(pa.array(values, pa.large_string(), from_pandas=True))
    except (pa.ArrowException, UnicodeError):
        cells = [_plain(cell) for cell in values]
    if any(isinstance(cell, list) for cell in cells):
        lists = [[cell] if isinstance(cell, str) else cell for cell in cells]
        return pl.Series(pa.array(lists, pa.large_list(pa.large_string())))
    return pl.Series(cells, dtype=pl.String)


def _code_in(item: Any) -> Any:
    """The code in a record such as {"ticker": "XYZ", "score": 1}, as services tag articles."""
    if not isinstance(item, dict):
        return item
    return next((item[name] for name in _CODE_FIELDS if name in item), item)


def _plain(cell: Any) -> Any:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return [str(_code_in(item)) for item in cell]
    # Half an emoji, where a feed cut a post short, is not valid text.
    return None if pd.isna(cell) else str(cell).encode(errors="ignore").decode()
