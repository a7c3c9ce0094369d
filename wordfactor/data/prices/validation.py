"""What makes a price table valid. Every table passes through here, however it was given.

A table is a dict of equally long arrays. Each step hands back the very arrays that it was given
where they need no mending, so one that was read before is checked but never copied.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.account import Ledger, ledger
from wordfactor.data.io.headers import ADJUSTED
from wordfactor.data.prices import adjustment
from wordfactor.data.prices.adjustment import (
    PRICES,
    Arrays,
    as_traded,
    complete_factors,
    spread_factors,
)
from wordfactor.data.vendors import Vendor
from wordfactor.errors import ColumnError, InputError, Question
from wordfactor.market.codes import is_a_share
from wordfactor.threads import in_threads

# Raises an error, given a column's name, where it is wrong, and the end of the message.
Refuse = Callable[[str, np.ndarray, str], None]

# In the order of the columns that `read_prices` gives.
NUMBERS = "open high low close volume adj_factor pre_close up_limit down_limit".split()
COLUMNS = [*NUMBERS, "is_st", "adj_close"]
_OF_FILES = ["expects_factor", "said"]
_NEVER_NEGATIVE = {"volume", "adj_factor"}
_NEVER_ZERO = {*PRICES, "adj_close", "adj_factor"}
# Two downloads of one close may differ by this share, through rounding.
_SAME_CLOSE = 1e-6
_MICROSECONDS_IN_A_DAY = 86_400_000_000
# Rows are put in order through a grid of days x assets if it has at most this many cells a row.
_SPARSEST_GRID = 8

# These only help to read the others.
CLUES = ["return", "amount", "trading"]
NUMBER_FIELDS = [*COLUMNS, "divisor", *CLUES]
_SHARES_IN_A_LOT = 100
_UNITS = {"百万": 10**6, "亿": 10**8, "万": 10**4, "千": 1000}
# What amount / (volume x close) comes to, with the amount in yuan, thousands or ten thousands.
_IN_LOTS_BY_RATIO = {100: True, 0.1: True, 0.01: True, 1: False, 0.001: False, 0.0001: False}
_ROWS_JUDGED = 2000


def _valid_numbers(numbers: Arrays, refuse: Refuse) -> Arrays:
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
            `standard_numbers`, and what is known of each row's file: `expects_factor` if it has
            factors, what its headers `said` of whether prices include them,
            and `ex_date` where it lists only the days on which they change.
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
    if not rows or is_blank(rows["close"]):
        raise InputError(
            f"{origin} holds no closing prices. If it is a download, it failed: check "
            "the code and the dates, and fetch it again."
        )
    if not _is_in_order(rows["date"], rows["code"]):
        rows = _put_in_order(rows, assets, origin)
    if "ex_date" in rows:
        rows = spread_factors(rows, assets, origin)
    if (no_close := np.isnan(rows["close"])).any():
        ledger().left_out["no close"] += int(no_close.sum())
        rows = {name: values[~no_close] for name, values in rows.items()}
    blank = [name for name in COLUMNS if name in rows and is_blank(rows[name])]
    bars = {name: values for name, values in rows.items() if name not in blank}
    bars, is_open = as_traded(bars, assets, origin, adjusted)
    factor = complete_factors(bars, assets, origin)
    # Beside an adjusted close the question is settled, however the table is later cut or saved.
    return (
        bars | {"adj_factor": factor} | ({"adj_close": bars["close"] * factor} if is_open else {})
    )


def is_blank(values: np.ndarray) -> bool:
    """Whether all the values are NaN. The first nearly always settles it."""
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
        table = table.group_by("cell", maintain_order=True).agg(firsts, pl.col(_OF_FILES).max())
        ledger().left_out["joined to another row of that day and asset"] += len(cells) - len(table)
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


class PriceRows(NamedTuple):
    """Prices as arrays.

    Attributes:
        arrays: `date`, `code` (a position in `assets`) and the columns of numbers.
        assets: The distinct codes, sorted.
        simulated: Whether they come from the simulated market.
        shared: The columns of the user's DataFrame that hold just what the arrays do.
    """

    arrays: Arrays
    assets: list[str]
    simulated: bool
    shared: Mapping[str, pd.Series] = {}


def standard_numbers(numbers: Arrays, vendor: Vendor, refuse: Refuse) -> Arrays:
    """Valid numbers, where `adj_factor` or `pre_close` says all that is known of the adjustment."""
    numbers = _valid_numbers(_unsigned(numbers) if vendor.signed else numbers, refuse)
    returns, divisor = (numbers.pop(name, None) for name in ["return", "divisor"])
    adj_close = numbers.get("adj_close")
    if (trading := numbers.pop("trading", None)) is not None and "volume" in numbers:
        numbers["volume"] = np.where(trading == 0, 0, numbers["volume"])
    if "close" not in numbers:
        if adj_close is None:
            return numbers
        # Raw opens would not match an adjusted close, and a factor would adjust it twice.
        unfit = {*PRICES, *adjustment.LIMITS, "adj_factor", "amount"}
        return {name: numbers[name] for name in numbers if name not in unfit} | {"close": adj_close}
    close = numbers["close"]
    if adj_close is not None and "adj_factor" not in numbers:
        factor = np.divide(adj_close, close, out=np.full(len(close), np.nan), where=close != 0)
        why = ", and its close has the other sign. Delete the column, or download it again."
        refuse("adj_close", factor < 0, why)
        numbers["adj_factor"] = np.where(factor == 0, np.nan, factor)
    elif returns is not None and not numbers.keys() & {"adj_factor", "pre_close"}:
        numbers["pre_close"] = (close / np.where(returns > -1, 1 + returns, np.nan)).round(4)
    elif divisor is not None:
        factor = numbers.get("adj_factor", np.ones(len(close)))
        if np.isnan(factor).all():  # Compustat has none for a stock that never paid a dividend
            factor = np.ones(len(close))
        numbers["adj_factor"] = factor / np.where(divisor > 0, divisor, np.nan)
    return numbers


def _unsigned(numbers: Arrays) -> Arrays:
    """CRSP negates a price that is a quote, and writes a missing volume as -99."""
    mended = {name: np.abs(values) for name, values in numbers.items() if name in PRICES}
    if "volume" in numbers:
        mended["volume"] = np.where(numbers["volume"] < 0, np.nan, numbers["volume"])
    return numbers | mended


class TableFacts(NamedTuple):
    """What is known of one table besides its numbers.

    Attributes:
        headers: The header of each field.
        vendor: Its layout.
        volume: The unit of A-share volume, if the user has said.
        origin: What to call it in a message.
        notes: Where to note what is found.
    """

    headers: dict[str, str]
    vendor: Vendor
    volume: str | None
    origin: str
    notes: Ledger


def with_table_facts(arrays: Arrays, assets: list[str], facts: TableFacts) -> Arrays:
    """One table's rows, with volume in shares and the facts that `valid_bars` needs."""
    arrays, size, named = dict(arrays), len(arrays["date"]), facts.headers
    if "volume" in arrays:
        a_shares = np.array([is_a_share(asset) for asset in assets], bool)
        arrays["volume"] = _volume_in_shares(arrays, a_shares, facts)
    if "adj_factor" not in arrays:
        arrays.pop("amount", None)
    if facts.vendor.ex_dates:
        arrays["ex_date"] = np.ones(size)
    said = adjustment.BY_VENDOR if facts.vendor.adjusted else adjustment.UNSAID
    # A factor that we worked out, as from Adj Close, is not in the closes.
    if "adj_factor" in arrays and ("adj_factor" not in named or "divisor" in named):
        said = adjustment.SAID_RAW
    elif ADJUSTED.search(named.get("close", "")):
        said = adjustment.SAID_ADJUSTED
    elif "不复权" in named.get("close", ""):
        said = adjustment.SAID_RAW
    arrays["said"] = np.full(size, said, np.int8)
    arrays["expects_factor"] = np.full(size, "adj_factor" in arrays)
    return arrays


def _volume_in_shares(rows: Arrays, a_shares: np.ndarray, facts: TableFacts) -> np.ndarray:
    """The volume of `rows`, whose codes index `a_shares`. Only those are ever in lots."""
    unit = next((size for word, size in _UNITS.items() if word in facts.headers["volume"]), None)
    volume = rows["volume"] * unit if unit else rows["volume"]
    if not a_shares.any():
        return volume
    in_lots, proof = _is_in_lots(rows, facts)
    facts.notes.meanings.add(("volume", f"in {'lots' if in_lots else 'shares'}, by {proof}"))
    if not in_lots and not facts.volume:
        is_scaled = unit or facts.vendor.adjusted or proof not in ("default", "the vendor")
        if not is_scaled and _are_hundredths(volume[:: len(volume) // _ROWS_JUDGED + 1]):
            raise Question(
                f"{facts.origin} has volumes in hundredths, but shares are whole. Pass "
                'volume="lots" if they are lots of 100 (手), or else volume="shares".',
                "volume",
                {"lots of 100 (手)": "lots", "shares (股)": "shares"},
            )
        return volume
    shares = (volume * (_SHARES_IN_A_LOT if in_lots else 1)).round()
    return shares if a_shares.all() else np.where(a_shares[rows["code"]], shares, volume)


def _is_in_lots(rows: Arrays, facts: TableFacts) -> tuple[bool, str]:
    """Whether volume is in lots, and what says so."""
    header, vendor = facts.headers["volume"], facts.vendor
    if facts.volume:
        return facts.volume == "lots", "your answer"
    if re.search(r"股|share", header, re.IGNORECASE):
        return False, "the header"
    if re.search(r"(?<!总)手|lot", header, re.IGNORECASE):
        return True, "the header"
    if "amount" in rows and "close" in rows and len(rows["date"]):
        spread = slice(None, None, len(rows["date"]) // _ROWS_JUDGED + 1)
        shown = _shows_lots(rows, spread, 0.1 if vendor.lots is None else 0.02)
        if shown is None and vendor.lots is None:  # prices adjusted backwards end as they traded
            shown = _shows_lots(rows, rows["date"] == rows["date"].max(), 0.1)
        if shown is not None:
            return shown, "the amounts traded"
    return (False, "default") if vendor.lots is None else (vendor.lots, "the vendor")


def _are_hundredths(volume: np.ndarray) -> bool:
    """Whether volumes often have two decimals and never more."""
    volume = volume[volume > 0]
    is_whole, are_cents = (np.abs(volume - volume.round(n)) < 1e-6 for n in (0, 2))
    return bool(are_cents.all() and (~is_whole).sum() > len(volume) / 4)


def _shows_lots(rows: Arrays, some: slice | np.ndarray, tolerance: float) -> bool | None:
    """What the amounts of some rows show, if nine in ten agree.

    Adjusted prices can fit the wrong unit by chance, so only a close fit overrules a vendor.
    """
    amount, value = rows["amount"][some], rows["volume"][some] * rows["close"][some]
    traded = (amount > 0) & (value > 0)
    ratios = amount[traded] / value[traded]
    for usual, in_lots in _IN_LOTS_BY_RATIO.items():
        near = np.count_nonzero(np.abs(ratios / usual - 1) < 0.1)
        if near > 0.9 * len(ratios) and abs(np.median(ratios) / usual - 1) < tolerance:
            return in_lots
    # 前复权 lowers old prices, though not so far that shares would look like this.
    return True if len(ratios) and np.min(ratios) > _SHARES_IN_A_LOT else None
