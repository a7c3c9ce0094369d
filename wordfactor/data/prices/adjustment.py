"""Adjustment factors: whether prices already include them, and how their gaps are bridged.

Whether prices are adjusted comes from the user, a header, a vendor or an identity. Their moves can
only confirm that they are raw, or raise the question. A missing factor is never taken to be 1.
Bars are laid out as in `valid_bars`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.account import ledger
from wordfactor.data.dated import partial_dates
from wordfactor.errors import InputError, Question
from wordfactor.market import Clock, is_a_share
from wordfactor.stats.grids import runs

Arrays = dict[str, np.ndarray]

PRICES = ["open", "high", "low", "close", "pre_close"]
LIMITS = ["up_limit", "down_limit"]
# What a file's headers say of its prices. The vendors that adjust them multiply by the factor.
UNSAID, SAID_RAW, SAID_ADJUSTED, BY_VENDOR = range(4)
# More than a dividend moves a factor, and more than a price moves on all but the wildest day.
JUMP = 1.25

_JUDGED = ["code", "open", "close", "adj_factor", "pre_close", "adj_close", "amount", "volume"]
_ROWS_JUDGED = 100_000
# A smaller change in a factor is rounding.
_LEAST_STEP = 1e-4
# How far rounding to a cent may part two statements of one close.
_ROUNDING = 0.003
# A fall that equals a dividend of this size to the last digit is no chance.
_LARGE_DIVIDEND = 0.03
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

# With fewer stocks than this, a day without any bar may be a day on which all were suspended.
ENOUGH_TO_SHOW_A_LOST_DAY = 3
_ASSETS_NAMED = 5
_NO_ROWS = np.array([], np.int64)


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
    codes = bars["code"]
    every = min(int(np.count_nonzero(rows)) // _ROWS_JUDGED, assets // (4 * _MANY_STOCKS)) + 1
    is_chosen = np.arange(assets) % every == codes[rows.argmax()] % every
    at = np.flatnonzero(rows & is_chosen.take(codes))
    at = at[(bars["adj_factor"][at] > 0) & (bars["close"][at] > 0)]
    at = at[np.argsort(codes[at].astype(np.uint16), kind="stable")]  # 16 bits sort by radix
    return {name: bars[name][at] for name in _JUDGED if name in bars}


def _settled(bars: Arrays, said: int, origin: str) -> tuple[bool, str]:
    """Whether the prices are adjusted, and what shows it. A doubt is a `Question`."""
    if said in (SAID_RAW, SAID_ADJUSTED):
        return said == SAID_ADJUSTED, "the header"
    steps = _steps(bars)
    if not steps.any():
        return (True, "the vendor") if said == BY_VENDOR else (False, _NOTHING_TO_ADJUST)
    falls, witness = None, _BY_PRE_CLOSE
    if "adj_close" in bars:
        before = np.roll(bars["adj_close"], 1) * bars["close"] / bars["adj_close"]
        falls, witness = _falls(bars, before, steps), "the adjusted close"
    if falls is None and "pre_close" in bars:
        falls, witness = _falls(bars, bars["pre_close"], steps), _BY_PRE_CLOSE
    if falls:
        return False, witness
    odds = _odds_of_adjustment(bars, steps)
    if said == BY_VENDOR:
        if odds > -_CLEAR:
            return True, "the vendor"
    elif falls is False and odds > 0:  # People also shift raw closes, and edit factors.
        return True, witness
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
    # Where rows are missing, the close before is not the one that is stated.
    is_off = is_known & (steps == 0) & (np.abs(gaps) > _ROUNDING)
    at_steps = is_known & (steps != 0) & ~np.roll(is_off, 1) & ~np.roll(is_off, -1)
    if not at_steps.any():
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
    is_exact = (steps[rows] > _LARGE_DIVIDEND) & (np.abs(moves[rows] + steps[rows]) < 1e-9)
    odds[is_split | is_exact] = -_CERTAIN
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


def complete_factors(
    bars: Mapping[str, np.ndarray], assets: Sequence[str], origin: str
) -> np.ndarray:
    """A factor for each of the bars, which are sorted by date and laid out as in `valid_bars`.

    Between the factors given, it moves as `pre_close` says: by the previous close over it.
    """
    if "adj_factor" in bars:
        factor = bars["adj_factor"]
        if len(unknown := _false_ones(bars)):
            factor = factor.copy()
            factor[unknown] = np.nan
        if not np.isnan(factor).any():
            return factor
    elif "pre_close" in bars:
        factor = np.full(len(bars["close"]), np.nan)
    else:
        return np.ones(len(bars["close"]))
    needed = ["date", "code", "close", "pre_close", "expects_factor"]
    columns = {name: bars[name] for name in needed if name in bars} | {"adj_factor": factor}
    table = pl.DataFrame(columns, nan_to_null=True)
    _refuse_assets_without_factors(table, assets, origin)
    return _bridged(table, assets).to_numpy()


def spread_factors(
    rows: dict[str, np.ndarray], assets: Sequence[str], origin: str
) -> dict[str, np.ndarray]:
    """Carry factors that are given only on their ex-dates to the rows that follow.

    Past a stock's last one they stay blank, since `pre_close` may know of later dividends.
    """
    names = ["code", "close", "pre_close", "adj_factor", "ex_date"]
    table = pl.DataFrame({name: rows[name] for name in names if name in rows}, nan_to_null=True)
    factor, ex_date = pl.col("adj_factor").forward_fill(), pl.col("ex_date")
    is_covered = pl.coalesce(ex_date, ex_date.shift(1)).backward_fill().is_not_null()
    if "pre_close" not in table:
        early = table.filter((factor.is_null() & is_covered).over("code"))["code"]
        if len(early):
            raise InputError(
                f"{origin} has bars of {assets[early[0]]} from before its first adjustment factor. "
                "Download the factors from the day of listing, or add a pre_close column."
            )
    spread = pl.when(is_covered).then(factor).otherwise("adj_factor").over("code")
    return rows | {"adj_factor": table.select(spread).to_series().to_numpy()}


def _bridged(bars: pl.DataFrame, assets: Sequence[str]) -> pl.Series:
    """The given factors, and between them the chain of steps, scaled to meet the nearest."""
    step = _step(bars, assets) if "pre_close" in bars else pl.repeat(1.0, pl.len())
    chain = step.fill_null(1.0).cum_prod()
    scale = (pl.col("adj_factor") / chain).forward_fill().backward_fill().fill_null(1.0)
    return bars.select(pl.coalesce("adj_factor", scale * chain).over("code")).to_series()


def _step(bars: pl.DataFrame, assets: Sequence[str]) -> pl.Expr:
    """How much each bar's factor exceeds that of the asset's bar before."""
    step = pl.col("close").shift(1) / pl.col("pre_close")
    if len(assets) < ENOUGH_TO_SHOW_A_LOST_DAY:
        return step
    # A move over a day that the table lacks, for all stocks or for many, is no dividend.
    dates, counts = bars["date"].value_counts().sort("date")
    lost = pd.DatetimeIndex(dates.to_numpy()[partial_dates(counts)])
    if all(map(is_a_share, assets)):
        days = Clock("XSHG").trading_days(pd.Timestamp(dates[0]), pd.Timestamp(dates[-1]))
        lost = lost.union(days[~days.isin(dates.to_numpy())])
    if lost.empty:
        return step
    before, until = (
        pl.col("date").replace_strict(dates, pl.Series(lost.searchsorted(dates.to_numpy(), side)))
        for side in ("left", "right")
    )
    return pl.when(step.log().abs() > (before - until.shift(1)) * np.log(JUMP)).then(step)


def _refuse_assets_without_factors(bars: pl.DataFrame, assets: Sequence[str], origin: str) -> None:
    """Refuse a stock that should have factors like the others, and has nothing to derive them."""
    if bars["adj_factor"].is_null().all():
        return
    clues = pl.col([name for name in ["adj_factor", "pre_close"] if name in bars])
    has_clue = pl.any_horizontal(clues.is_not_null()).any()
    lacking = pl.col("expects_factor").any() & ~has_clue & (pl.len() > 1)
    codes = bars.group_by("code").agg(lacking=lacking).filter("lacking")["code"].sort()
    if len(codes):
        named = ", ".join(assets[code] for code in codes[:_ASSETS_NAMED])
        raise InputError(
            f"{origin} has adjustment factors, but none for {named}. "
            "Fill them in, add a pre_close column, or leave those stocks out."
        )


def _false_ones(bars: Mapping[str, np.ndarray]) -> np.ndarray:
    """The rows whose factor of 1 stands for "unknown": the prices deny the jump to or from it."""
    found = [_false_runs(np.flatnonzero(bars["code"] == code), bars) for code in _doubtful(bars)]
    return np.concatenate([_NO_ROWS, *found])


def _doubtful(bars: Mapping[str, np.ndarray]) -> np.ndarray:
    """The few assets worth a closer look, found without sorting the table by asset.

    A real 1 comes before any larger factor, and the price falls when the factor leaves it.
    """
    codes, factor, close = bars["code"], bars["adj_factor"], bars["close"]
    is_one, is_above_one = factor == 1, factor > 1
    if not (is_one.any() and is_above_one.any()):
        return _NO_ROWS
    at_one, above_one = np.flatnonzero(is_one), np.flatnonzero(is_above_one)
    size = codes.max() + 1
    last_one, first_larger = np.full(size, -1), np.full(size, len(codes))
    np.maximum.at(last_one, codes.take(at_one), at_one)
    np.minimum.at(first_larger, codes.take(above_one), above_one)
    have_both = np.flatnonzero((last_one >= 0) & (first_larger < len(codes)))
    one, larger = last_one[have_both], first_larger[have_both]
    return have_both[(one > larger) | _is_denied(close[one], close[larger], factor[larger])]


def _is_denied(close_at_one: np.ndarray, close: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Whether a factor jumps from 1, and the price falls less than halfway to match it."""
    return (factor > JUMP) & (close / close_at_one > 1 / np.sqrt(factor))


def _false_runs(rows: np.ndarray, bars: Mapping[str, np.ndarray]) -> np.ndarray:
    """Those of one asset's rows that lie in a run of false ones."""
    rows = rows[~np.isnan(bars["adj_factor"][rows])]
    factor, close = bars["adj_factor"][rows], bars["close"][rows]
    false = np.zeros(len(rows), bool)
    for start, stop in runs(factor == 1):
        if start > 0 and factor[start - 1] > 1:
            # Only a reverse split lowers a factor, and that lifts the price.
            least_rise = max(np.sqrt(factor[start - 1]), JUMP)
            false[start:stop] = close[start] / close[start - 1] < least_rise
        elif stop < len(rows) and "pre_close" in bars:
            unmoved = np.isclose(bars["pre_close"][rows[stop]], close[stop - 1])
            false[start:stop] = unmoved and _is_denied(close[stop - 1], close[stop], factor[stop])
    return rows[false]
