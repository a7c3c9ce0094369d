"""Whether prices already include their factor, and the prices that traded if they do.

The answer comes from the user, a header, a vendor or an identity. The moves of the prices can only
confirm that they are raw, or raise the question. Bars are laid out as in `valid_bars`.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wordfactor.data.account import ledger
from wordfactor.errors import Question

Arrays = dict[str, np.ndarray]

PRICES = ["open", "high", "low", "close", "pre_close"]
LIMITS = ["up_limit", "down_limit"]
# What a file's headers say of its prices. The vendors that adjust them multiply by the factor.
UNSAID, SAID_RAW, SAID_ADJUSTED, BY_VENDOR = range(4)
# More than a dividend moves a factor, and more than a price moves on all but the wildest day.
JUMP = 1.25

_JUDGED = ["code", "open", "close", "adj_factor", "pre_close", "adj_close", "amount", "volume"]
_ROWS_JUDGED = 200_000
# A smaller change in a factor is rounding.
_LEAST_STEP = 1e-4
# With this many stocks, prices that were adjusted could not hide it.
_MANY_STOCKS = 20
# Log odds. No stock counts for more than the first, since its factor may simply be wrong.
_CERTAIN, _CLEAR = 10.0, 7.0
# The least that is taken for a usual move: from a close to the next open, and to the next close.
_NIGHT, _DAY = 0.004, 0.012
# The same for a price that moves at no other time.
_STILL = 0.001
# How far a day's average price usually is from its close, at most, in powers of ten (2%).
_USUAL_MISFIT = 0.01
_NOTHING_TO_ADJUST, _BY_PRE_CLOSE = "a factor that never moves", "pre_close"


def as_traded(
    bars: Arrays, assets: Sequence[str], origin: str, adjusted: bool | None
) -> tuple[Arrays, bool]:
    """The bars with raw prices or, where those cannot be known, with a factor of 1.

    `adjusted` is what the user says of the prices, or None.

    Returns:
        The bars, and whether their columns would leave the question open for the next reader.
    """
    kinds = range(int(bars["said"].min()), int(bars["said"].max()) + 1)
    is_open = bool(adjusted) or "adj_close" in bars or kinds[-1] != UNSAID
    if "adj_factor" not in bars:
        usual = "as traded, by pre_close" if "pre_close" in bars else "as given, with no factor"
        ledger().meanings.add(("prices", "adjusted" if adjusted else usual))
        return bars, is_open
    for said in kinds:
        if not (rows := bars["said"] == said).any():
            continue
        if adjusted is None:
            found, proof = _settled(_sample(bars, rows, len(assets)), said, origin)
        else:
            found, proof = adjusted, "your answer"
        ledger().meanings.add(("prices", f"{'adjusted' if found else 'as traded'}, by {proof}"))
        is_open |= found or proof not in (_NOTHING_TO_ADJUST, _BY_PRE_CLOSE)
        if found:
            bars = _restored(bars, rows, said == BY_VENDOR)
    return bars, is_open


def _sample(bars: Arrays, rows: np.ndarray, assets: int) -> Arrays:
    """Those of the rows that have a factor, by asset and date. A large table gives some assets."""
    codes, every = bars["code"], np.count_nonzero(rows) // _ROWS_JUDGED + 1
    is_chosen = np.arange(assets) % every == codes[rows.argmax()] % every
    at = np.flatnonzero(rows & is_chosen.take(codes))
    at = at[(bars["adj_factor"][at] > 0) & (bars["close"][at] > 0)]
    at = at[np.argsort(codes[at].astype(np.uint16), kind="stable")]  # 16 bits sort by radix
    return {name: bars[name][at] for name in _JUDGED if name in bars}


def _settled(bars: Arrays, said: int, origin: str) -> tuple[bool, str]:
    """Whether the prices are adjusted, and what shows it. A doubt is a `Question`."""
    if said in (SAID_RAW, SAID_ADJUSTED):
        return said == SAID_ADJUSTED, "the headers"
    steps = _steps(bars)
    if not steps.any():
        return (True, "the vendor") if said == BY_VENDOR else (False, _NOTHING_TO_ADJUST)
    close = bars["close"]
    if "adj_close" in bars:
        before = np.roll(bars["adj_close"], 1) * close / bars["adj_close"]
        if (falls := _falls(bars, before, steps)) is not None:
            return not falls, "the adjusted close"
    falls = _falls(bars, bars["pre_close"], steps) if "pre_close" in bars else None
    if falls:
        return False, _BY_PRE_CLOSE
    odds = _odds_of_adjustment(bars, steps)
    if said == BY_VENDOR:
        if odds > -_CLEAR:
            return True, "the vendor"
    elif falls is False and odds > 0:  # People also make a pre_close by shifting raw closes.
        return True, _BY_PRE_CLOSE
    elif odds > -_CLEAR and _amounts_prove_adjustment(bars):
        return True, "the amounts traded"
    elif odds <= (_CERTAIN if len(np.unique(bars["code"])) >= _MANY_STOCKS else -_CLEAR):
        return False, "default, which the moves bear out"
    raise Question(
        f"{origin} has adjustment factors, and its prices may already include them. Pass "
        "adjusted=True (--adjusted) if they do (前复权 or 后复权), or adjusted=False "
        "(--unadjusted) if they are as traded.",
        "adjusted",
        {"adjusted (前复权 or 后复权)": True, "as traded (不复权)": False},
    )


def _steps(bars: Arrays) -> np.ndarray:
    """The logarithm of each bar's factor over that of the asset's bar before, or 0."""
    code, factor = bars["code"], bars["adj_factor"]
    steps = np.log(factor / np.roll(factor, 1))
    steps[(np.diff(code, prepend=-1) != 0) | (np.abs(steps) < _LEAST_STEP)] = 0
    # A jump to 1, and the one back from it, may be to and from "unknown".
    rows = np.flatnonzero(steps)
    to_one = (factor[rows] == 1) & (steps[rows] < -np.log(JUMP))
    steps[rows[to_one | (np.roll(to_one, 1) & (np.diff(code[rows], prepend=-1) == 0))]] = 0
    return steps


def _falls(bars: Arrays, previous: np.ndarray, steps: np.ndarray) -> bool | None:
    """Whether a stated previous close falls by each step, or stays put. None is neither."""
    with np.errstate(all="ignore"):
        gaps = np.log(np.roll(bars["close"], 1) / previous)
    is_known = np.isfinite(gaps) & (np.diff(bars["code"], prepend=-1) == 0)
    ordinary, at_steps = gaps[is_known & (steps == 0)], is_known & (steps != 0)
    # Where rows are missing, the close before is not the one that is stated.
    if not at_steps.any() or 2 * np.count_nonzero(np.abs(ordinary) > 0.003) > len(ordinary):
        return None
    shares = gaps[at_steps] / steps[at_steps]
    weights = np.abs(steps[at_steps]).clip(max=0.02)  # Rounding can hide a small step.
    if np.average(np.abs(shares - 1) < 0.3, weights=weights) >= 0.5:
        return True
    return False if np.average(np.abs(shares) < 0.3, weights=weights) > 0.5 else None


def _odds_of_adjustment(bars: Arrays, steps: np.ndarray) -> float:
    """The log odds that prices are adjusted: at a step, a raw one falls and they stay put."""
    code, close, rows = bars["code"], bars["close"], np.flatnonzero(steps)
    first = np.where(bars["open"] > 0, bars["open"], close) if "open" in bars else close
    moves = np.log(first / np.roll(close, 1))
    is_ordinary = (np.diff(code, prepend=-1) == 0) & (steps == 0)
    usual = _mean_by_asset(np.abs(moves), is_ordinary, code)[code[rows]]
    usual = np.where(usual == 0, _STILL, np.fmax(usual, _NIGHT if "open" in bars else _DAY))

    def surprise(move: np.ndarray) -> np.ndarray:  # under Student's t with 3 degrees of freedom
        return 2 * np.log1p((move / usual) ** 2 / 3)

    odds = surprise(moves[rows] + steps[rows]) - surprise(moves[rows])
    is_split = (np.abs(moves[rows]) > np.log(JUMP)) & (np.abs(moves[rows] / steps[rows] + 1) < 0.3)
    odds[is_split] = -_CERTAIN
    return float(np.bincount(code[rows], odds).clip(-_CERTAIN, _CERTAIN).sum())


def _multiples(bars: Arrays) -> list[np.ndarray]:
    """What raw prices may have been multiplied by: nothing, 后复权's factor or 前复权's."""
    code, factor = bars["code"], bars["adj_factor"]
    ends = np.flatnonzero(np.diff(code, append=-1))
    return [np.ones(len(code)), factor, factor / factor[ends].repeat(np.diff(ends, prepend=-1))]


def _misfits(bars: Arrays) -> np.ndarray:
    """By multiple and row, how far the asset is from amount = price x volume, in any unit."""
    code = bars["code"]
    if not {"amount", "volume"} <= bars.keys():
        return np.full((3, len(code)), np.inf)
    value = bars["volume"] * bars["close"]
    traded = (bars["amount"] > 0) & (value > 0)
    ratios = np.divide(bars["amount"], value, out=np.ones(len(code)), where=traded)
    logs = (np.log10(ratios * multiple) for multiple in _multiples(bars))
    misfits = [_mean_by_asset(np.abs(x - x.round()), traded, code)[code] for x in logs]
    return np.nan_to_num(misfits, nan=np.inf)


def _amounts_prove_adjustment(bars: Arrays) -> bool:
    as_given, *restored = _misfits(bars)
    return bool(
        np.mean((np.minimum(*restored) < _USUAL_MISFIT) & (as_given > 2 * _USUAL_MISFIT)) > 0.5
    )


def _mean_by_asset(values: np.ndarray, counted: np.ndarray, code: np.ndarray) -> np.ndarray:
    rows = np.bincount(code, counted)
    return np.bincount(code, np.where(counted, values, 0)) / np.where(rows, rows, np.nan)


def _restored(bars: Arrays, rows: np.ndarray, by_vendor: bool) -> Arrays:
    """Raw prices where the vendor, the amounts or a last factor of 1 tells their scale."""
    at = np.flatnonzero(rows)
    at = at[np.argsort(bars["code"][at], kind="stable")]
    part = {name: values[at] for name, values in bars.items()}
    table = pl.DataFrame({name: part[name] for name in ["code", "adj_factor"]}, nan_to_null=True)
    filled = pl.col("adj_factor").forward_fill().backward_fill().over("code").fill_null(1.0)
    factor = part["adj_factor"] = table.select(filled).to_series().to_numpy()

    forward, (as_given, backward_misfit, forward_misfit) = _multiples(part)[2], _misfits(part)
    is_forward = (forward_misfit <= backward_misfit) & (not by_vendor)
    fits = np.minimum(backward_misfit, forward_misfit) < _USUAL_MISFIT
    is_known = by_vendor | fits | (forward == factor)
    multiple = np.where(is_known, np.where(is_forward, forward, factor), 1)

    mended = {name: part[name] / multiple for name in [*PRICES, *LIMITS] if name in part}
    mended["adj_factor"] = np.where(is_known, factor, 1)
    if not by_vendor:  # Limits may have been adjusted or left alone, so the rules will set them.
        mended |= {name: np.full(len(at), np.nan) for name in LIMITS if name in part}
    elif "volume" in part:
        is_raw = (backward_misfit < _USUAL_MISFIT) & (2 * backward_misfit < as_given)
        mended["volume"] = np.where(is_raw, part["volume"], (part["volume"] * factor).round())
    whole = {name: bars[name].copy() for name in mended}
    for name, values in mended.items():
        whole[name][at] = values
    return bars | whole
