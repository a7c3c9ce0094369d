"""One table's numbers in our terms: volume in shares, and one way to state the adjustment."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data.prices.adjustment_signs import Arrays
from wordfactor.data.prices.raw import PRICES
from wordfactor.data.prices.validation import COLUMNS, Refuse, valid_numbers
from wordfactor.data.vendors import Vendor
from wordfactor.market.codes import is_a_share

# These only help to read the others.
CLUES = ["return", "amount", "trading"]
NUMBER_FIELDS = [*COLUMNS, "adj_close", "divisor", *CLUES]
_SHARES_IN_A_LOT = 100
_UNITS = {"百万": 10**6, "亿": 10**8, "万": 10**4, "千": 1000}
# What amount / (volume x close) comes to, with the amount in yuan, thousands or ten thousands.
_IN_LOTS_BY_RATIO = {100: True, 0.1: True, 0.01: True, 1: False, 0.001: False, 0.0001: False}
_ROWS_JUDGED = 2000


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


def our_numbers(numbers: Arrays, vendor: Vendor, refuse: Refuse) -> Arrays:
    """Valid numbers, where `adj_factor` or `pre_close` says all that is known of the adjustment."""
    numbers = valid_numbers(_unsigned(numbers) if vendor.signed else numbers, refuse)
    adj_close, returns, divisor = (numbers.pop(n, None) for n in ["adj_close", "return", "divisor"])
    if (trading := numbers.pop("trading", None)) is not None and "volume" in numbers:
        numbers["volume"] = np.where(trading == 0, 0, numbers["volume"])
    if "close" not in numbers:
        if adj_close is None:
            return numbers
        # Raw opens would not match an adjusted close, and a factor would adjust it twice.
        raw = {*PRICES, "up_limit", "down_limit", "adj_factor", "amount"}
        return {name: numbers[name] for name in numbers if name not in raw} | {"close": adj_close}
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


def completed(arrays: Arrays, assets: list[str], named: dict[str, str], vendor: Vendor) -> Arrays:
    """One table's dates, codes and numbers for `valid_bars`. `named` has each field's header."""
    arrays, size = dict(arrays), len(arrays["date"])
    if "volume" in arrays:
        a_shares = np.array([is_a_share(asset) for asset in assets], bool)
        arrays["volume"] = _volume_in_shares(arrays, a_shares, named["volume"], vendor)
    if "adj_factor" not in arrays:
        arrays.pop("amount", None)
    if vendor.ex_dates:
        arrays["ex_date"] = np.ones(size)
    is_ours = all(named.get(name) == name for name in ["date", "asset", "adj_factor"])
    # A factor that we worked out, as from Adj Close, is not in the closes.
    is_derived = "adj_factor" in arrays and ("adj_factor" not in named or "divisor" in named)
    arrays["our_headers"] = np.full(size, is_ours)
    arrays["said_raw"] = np.full(size, is_derived)
    arrays["said_adjusted"] = np.full(size, vendor.adjusted)
    arrays["expects_factor"] = np.full(size, "adj_factor" in arrays)
    return arrays


def _volume_in_shares(
    rows: Arrays, a_shares: np.ndarray, header: str, vendor: Vendor
) -> np.ndarray:
    """The volume of `rows`, whose codes index `a_shares`. Only those are ever in lots."""
    unit = next((size for word, size in _UNITS.items() if word in header), None)
    volume = rows["volume"] * unit if unit else rows["volume"]
    if not a_shares.any() or not _is_in_lots(rows, header, vendor):
        return volume
    shares = (volume * _SHARES_IN_A_LOT).round()
    return shares if a_shares.all() else np.where(a_shares[rows["code"]], shares, volume)


def _is_in_lots(rows: Arrays, header: str, vendor: Vendor) -> bool:
    """As the header's unit says, or else the amount traded, the vendor or the volume itself."""
    if re.search(r"股|share", header, re.IGNORECASE):
        return False
    if re.search(r"(?<!总)手|lot", header, re.IGNORECASE):
        return True
    spread = slice(None, None, len(rows["date"]) // _ROWS_JUDGED + 1)
    if "amount" in rows and "close" in rows and len(rows["date"]):
        shown = _shows_lots(rows, spread, 0.1 if vendor.lots is None else 0.02)
        if shown is None and vendor.lots is None:  # prices adjusted backwards end as they traded
            shown = _shows_lots(rows, rows["date"] == rows["date"].max(), 0.1)
        if shown is not None:
            return shown
    is_scaled = vendor.adjusted or any(word in header for word in _UNITS)
    return bool(vendor.lots) or (not is_scaled and _are_hundredths(rows["volume"][spread]))


def _are_hundredths(volume: np.ndarray) -> bool:
    """Whether volumes often have two decimals and never more. Shares are whole, unlike lots."""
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
