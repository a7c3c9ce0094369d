"""What makes a price table valid. Every table passes through here, however it was given.

A table is a dict of equally long arrays. Each step hands back the very arrays that it was given
where they need no mending, so one that was read before is checked but never copied.
"""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from wordfactor.data.prices.adjustment import complete_factors, spread_factors
from wordfactor.data.prices.adjustment_signs import Arrays
from wordfactor.data.prices.raw import PRICES, as_traded
from wordfactor.errors import ColumnError, InputError
from wordfactor.threads import in_threads

# Raises an error, given a column's name, where it is wrong, and the end of the message.
Refuse = Callable[[str, np.ndarray, str], None]

# In the order of the columns that `read_prices` gives.
NUMBERS = "open high low close volume adj_factor pre_close up_limit down_limit".split()
COLUMNS = [*NUMBERS, "is_st"]
_OF_FILES = ["expects_factor", "said_adjusted", "said_raw", "our_headers"]
_NEVER_NEGATIVE = {"volume", "adj_factor"}
_NEVER_ZERO = {*PRICES, "adj_close", "adj_factor"}
# Two downloads of one close may differ by this share, through rounding.
_SAME_CLOSE = 1e-6
_MICROSECONDS_IN_A_DAY = 86_400_000_000
# Rows are put in order through a grid of days x assets if it has at most this many cells a row.
_SPARSEST_GRID = 8


def valid_numbers(numbers: Arrays, refuse: Refuse) -> Arrays:
    """The number columns of one file, with NaN for every blank. Impossible values are refused."""
    lowest = {name: np.fmin.reduce(values, initial=np.inf) for name, values in numbers.items()}
    # Subtracting dividends (前复权) takes prices through 0. Anywhere else, 0 stands for a blank.
    zero_is_blank = lowest.get("close", 0) >= 0
    valid = dict(numbers)
    for name, values in numbers.items():
        if lowest[name] == -np.inf or np.fmax.reduce(values, initial=0) == np.inf:
            refuse(name, np.isinf(values), ". Correct it or leave it blank.")
        if name in _NEVER_NEGATIVE and lowest[name] < 0:
            refuse(name, values < 0, ", which is negative. Correct it.")
        if name in _NEVER_ZERO and zero_is_blank and lowest[name] <= 0:
            valid[name] = np.where(values == 0, np.nan, values)
    return valid


def valid_bars(
    rows: Arrays, assets: Sequence[str], origin: str, adjusted: bool | None = None
) -> Arrays:
    """One bar for each day and asset, in that order, each with a close and a factor.

    Args:
        rows: The rows of all files: `date`, `code` (a position in `assets`), the columns from
            `valid_numbers`, and what is known of each row's file: `expects_factor` if it has
            factors, `said_adjusted` or `said_raw` if its layout tells whether prices include
            them, `our_headers`, and `ex_date` where it lists only the days on which they change.
        assets: The distinct codes, sorted.
        origin: What to call the table in a message.
        adjusted: Whether the user says that the prices include the factor.

    Returns:
        The same columns, less those that are blank throughout.
    """
    if rows and "close" not in rows:
        raise ColumnError(
            f"{origin} has factors or limits, but no close column. Add the bars, or name your "
            'closes with columns={"my header": "close"}.',
            "--price-columns close=HEADER",
        )
    if not rows or _is_blank(rows["close"]):
        raise InputError(
            f"{origin} holds no closing prices. If it is a download, it failed: check "
            "the code and the dates, and fetch it again."
        )
    if not _is_in_order(rows["date"], rows["code"]):
        rows = _put_in_order(rows, assets, origin)
    if "ex_date" in rows:
        rows = spread_factors(rows, assets, origin)
    if (no_close := np.isnan(rows["close"])).any():
        rows = {name: values[~no_close] for name, values in rows.items()}
    blank = [name for name in COLUMNS if name in rows and _is_blank(rows[name])]
    bars = {name: values for name, values in rows.items() if name not in blank}
    bars = as_traded(bars, assets, origin, adjusted)
    return bars | {"adj_factor": complete_factors(bars, assets, origin)}


def _is_blank(values: np.ndarray) -> bool:
    # The first value nearly always settles it.
    return bool(np.isnan(values[:1]).all() and np.isnan(values).all())


def _is_in_order(dates: np.ndarray, codes: np.ndarray) -> bool:
    """Whether each row has a later date than the one before, or its date and a later code."""
    moments = dates.view(np.int64)  # numpy compares integers faster than dates
    if (moments[1:] < moments[:-1]).any():
        return False
    follows = codes[1:] > codes[:-1]
    follows |= moments[1:] != moments[:-1]
    return bool(follows.all())


def _put_in_order(rows: Arrays, assets: Sequence[str], origin: str) -> Arrays:
    """Sort, fold overlapping downloads, and join tables of factors or limits to their bars."""
    cells = rows["date"].view(np.int64) // _MICROSECONDS_IN_A_DAY
    cells -= cells.min()
    cells *= len(assets)
    cells += rows["code"]
    if (order := _order_through_grid(cells)) is not None:
        return dict(zip(rows, in_threads(lambda v: v.take(order), rows.values()), strict=True))
    table = pl.DataFrame(rows | {"cell": cells}).sort("cell", maintain_order=True)
    if (table["cell"].diff() == 0).any():
        table = table.fill_nan(None)
        _refuse_two_closes(table, assets, origin)
        firsts = pl.exclude(_OF_FILES).first(ignore_nulls=True)
        table = table.group_by("cell", maintain_order=True).agg(firsts, pl.col(_OF_FILES).any())
    return {name: table[name].to_numpy() for name in rows}


def _order_through_grid(cells: np.ndarray) -> np.ndarray | None:
    """The order that sorts the cells, or None if one comes twice or the grid is mostly empty."""
    size = cells.max() + 1
    if size > _SPARSEST_GRID * len(cells):
        return None
    grid = np.full(size, -1, np.int32)
    grid[cells] = np.arange(len(cells), dtype=np.int32)
    order = grid[grid >= 0]
    return order.astype(np.intp) if len(order) == len(cells) else None


def _refuse_two_closes(table: pl.DataFrame, assets: Sequence[str], origin: str) -> None:
    closes = table.drop_nulls("close").with_columns(other=pl.col("close").shift(1))
    differs = (pl.col("close") / pl.col("other") - 1).abs() > _SAME_CLOSE
    clashes = closes.filter((pl.col("cell").diff() == 0) & differs)
    if len(clashes):
        row = clashes.row(0, named=True)
        raise InputError(
            f"{origin} has two closes for {assets[row['code']]} on {row['date']:%Y-%m-%d}: "
            f"{row['other']:g} and {row['close']:g}. Give one bar a day, from one download."
        )
