"""What a table's contents show about whether its prices were multiplied by their factor.

Bars have the columns of `valid_bars`, but come sorted by asset and then date, each with a factor.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordfactor.market.rules import price_limit

Arrays = dict[str, np.ndarray]

# Positions in `multiples`.
RAW, BACKWARD, FORWARD = range(3)
# Log odds. Nothing about one stock counts for more, since its factor may simply be wrong.
CERTAIN = 8.0
# How far a day's average price usually is from its close, at most, in powers of ten (2%).
_USUAL_MISFIT = 0.01
_CENT = 0.01
# A step of less than this, in money, is lost in the rounding of prices.
_VISIBLE = 0.03
# The least that is taken for a usual move: from a close to the next open, and to the next close.
_NIGHT, _DAY = 0.004, 0.012
_ROWS_TO_SHOW_A_MULTIPLE = 10


class Steps(NamedTuple):
    """The bars at which a factor changes visibly, and the logarithm of each change."""

    rows: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, bars: Arrays) -> "Steps":
        """The steps of these bars."""
        code, factor = bars["code"], bars["adj_factor"]
        rows = 1 + np.flatnonzero((code[1:] == code[:-1]) & (factor[1:] != factor[:-1]))
        sizes = np.log(factor[rows] / factor[rows - 1])
        # A factor worked out from a rounded Adj Close wobbles every day.
        in_money = np.abs(sizes) * bars["close"][rows] * np.minimum(factor[rows], 1)
        return cls(rows, sizes).where(in_money > _VISIBLE)

    def where(self, keep: np.ndarray) -> "Steps":
        """Only those that `keep` marks."""
        return Steps(self.rows[keep], self.sizes[keep])


def multiples(bars: Arrays) -> list[np.ndarray]:
    """What raw prices may have been multiplied by: nothing, 后复权's factor or 前复权's."""
    code, factor = bars["code"], bars["adj_factor"]
    ends = np.flatnonzero(np.diff(code, append=-1))
    last = factor[ends].repeat(np.diff(ends, prepend=-1))
    return [np.ones(len(code)), factor, factor / last]


def reference_falls(bars: Arrays, reference: np.ndarray, steps: Steps) -> bool | None:
    """Whether the exchange's previous close falls at the steps, as it does beside raw prices."""
    rows, sizes = steps.where(reference[steps.rows] > 0)
    if not len(rows):
        return None
    gaps = np.log(reference[rows] / bars["close"][rows - 1])
    return bool(np.mean(np.abs(gaps + sizes) <= np.abs(gaps)) > 0.5)


def middle_of_limits(bars: Arrays) -> np.ndarray:
    """The previous close from which a day's limits were set. NaN where there are none."""
    if not {"up_limit", "down_limit"} <= bars.keys():
        return np.full(len(bars["code"]), np.nan)
    up, down = bars["up_limit"], bars["down_limit"]
    return np.where((down < up) & (up < 2 * down), (up + down) / 2, np.nan)


def odds_from_moves(bars: Arrays, steps: Steps, assets: Sequence[str]) -> float:
    """The log odds that prices are adjusted: at a step, a raw one falls and they stay put."""
    code, close = bars["code"], bars["close"]
    if not len(steps.rows):
        return 0.0
    first = np.where(bars["open"] > 0, bars["open"], close) if "open" in bars else close
    moves = np.log(first / np.roll(close, 1))
    is_ordinary = code == np.roll(code, 1)
    is_ordinary[0] = is_ordinary[steps.rows] = False
    usual = _mean_by_asset(np.abs(moves), is_ordinary, code)[code[steps.rows]]
    usual = np.fmax(usual, _NIGHT if "open" in bars else _DAY)

    def surprise(move: np.ndarray) -> np.ndarray:  # under Student's t with 3 degrees of freedom
        return 2 * np.log1p((move / usual) ** 2 / 3)

    odds = surprise(moves[steps.rows] + steps.sizes) - surprise(moves[steps.rows])
    # Whichever reading takes the price past its daily limit is the wrong one.
    as_given = close[steps.rows] / close[steps.rows - 1] - 1
    times_factor = (1 + as_given) * np.exp(steps.sizes) - 1
    widest = _daily_limits(bars, steps.rows, assets) + _VISIBLE / close[steps.rows]
    odds[np.abs(times_factor) > widest] += CERTAIN
    odds[np.abs(as_given) > widest] -= CERTAIN
    by_asset = np.bincount(code[steps.rows], odds.clip(-CERTAIN, CERTAIN))
    return float(by_asset.clip(-CERTAIN, CERTAIN).sum())


def _daily_limits(bars: Arrays, rows: np.ndarray, assets: Sequence[str]) -> np.ndarray:
    """The largest rise that the exchange allows at each of the rows. NaN is no limit."""
    days, day_at = np.unique(bars["date"][rows], return_inverse=True)
    codes, code_at = np.unique(bars["code"][rows], return_inverse=True)
    ones = np.ones((len(days), len(codes)))
    limits = price_limit([assets[at] for at in codes], pd.DatetimeIndex(days), ones, None, up=True)
    return limits[day_at, code_at] - 1


def are_off_the_cent(prices: np.ndarray) -> np.ndarray:
    """Which prices are no whole number of cents, by more than 32-bit floats would explain."""
    return np.abs(prices - prices.round(2)) > 1e-7 * prices + 1e-9


def multiple_from_cents(bars: Arrays) -> np.ndarray:
    """By asset, the multiple that leaves whole cents far more often than by chance, or `RAW`."""
    code, close = bars["code"], bars["close"]
    rounding = 0.00005 if are_off_the_cent(close).mean() > 0.2 else _CENT / 2
    shown = np.full(code.max() + 1, RAW)
    for kind, multiple in enumerate(multiples(bars)):
        cents = close / multiple / _CENT
        slack = rounding / multiple / _CENT + 1e-6 * cents
        # A round multiple leaves round prices whole, and a price that repeats is one witness.
        telling = (slack < 0.2) & are_off_the_cent(multiple / 10) & (close != np.roll(close, 1))
        shown[_nearly_all(np.abs(cents - cents.round()) <= slack, telling, code)] = kind
    return shown


def multiple_from_limits(bars: Arrays) -> np.ndarray:
    """By asset, the multiple that parts the closes from limits that were left raw, or `RAW`."""
    code, middle, before = bars["code"], middle_of_limits(bars), np.roll(bars["close"], 1)
    telling = (np.abs(middle - before) > _VISIBLE) & (code == np.roll(code, 1))
    shown = np.full(code.max() + 1, RAW)
    for kind, multiple in enumerate(multiples(bars)):
        fits = np.abs(middle - before / multiple) < _CENT + _CENT / multiple
        shown[_nearly_all(fits, telling, code)] = kind
    return shown


def _nearly_all(fits: np.ndarray, telling: np.ndarray, code: np.ndarray) -> np.ndarray:
    are_enough = np.bincount(code, telling) >= _ROWS_TO_SHOW_A_MULTIPLE
    return are_enough & (_mean_by_asset(fits, telling, code) > 0.95)


def multiple_from_amounts(bars: Arrays) -> np.ndarray:
    """By asset, the multiple that best fits the amounts traded, or `RAW` if none does."""
    misfits = np.nan_to_num(_misfits(bars), nan=np.inf)
    best = FORWARD - misfits[::-1].argmin(axis=0)  # the prices are known to be adjusted
    return np.where(misfits.min(axis=0) < _USUAL_MISFIT, best, RAW)


def has_raw_volume(bars: Arrays) -> np.ndarray:
    """By asset, whether the amounts show that only the prices were multiplied by the factor."""
    misfits = _misfits(bars)
    return (misfits[BACKWARD] < _USUAL_MISFIT) & (2 * misfits[BACKWARD] < misfits[RAW])


def amounts_show_adjustment(bars: Arrays) -> bool | None:
    """Whether the amounts traded fit the prices better without the factor. None is unclear."""
    misfits, rows = _misfits(bars), np.bincount(bars["code"])
    as_given = np.nansum(misfits[RAW] * rows)
    restored = np.nansum(np.minimum(misfits[BACKWARD], misfits[FORWARD]) * rows)
    better, worse = sorted([as_given, restored])
    beyond_chance = worse - better > max(2 * _USUAL_MISFIT * rows.sum() ** 0.5, worse / 4)
    is_clear = beyond_chance and better < _USUAL_MISFIT * rows.sum()
    return bool(restored < as_given) if is_clear else None


def _misfits(bars: Arrays) -> np.ndarray:
    """By multiple and asset, how far the average price is from the close, whatever its unit."""
    code = bars["code"]
    if not {"amount", "volume"} <= bars.keys():
        return np.full((3, code.max() + 1), np.nan)
    value = bars["volume"] * bars["close"]
    traded = (bars["amount"] > 0) & (value > 0)
    ratios = np.divide(bars["amount"], value, out=np.ones(len(code)), where=traded)
    logs = (np.log10(ratios * multiple) for multiple in multiples(bars))
    return np.array([_mean_by_asset(np.abs(x - x.round()), traded, code) for x in logs])


def _mean_by_asset(values: np.ndarray, counted: np.ndarray, code: np.ndarray) -> np.ndarray:
    rows = np.bincount(code, counted)
    return np.bincount(code, np.where(counted, values, 0)) / np.where(rows, rows, np.nan)
