"""Prices that came already multiplied by their factor, turned back into those that traded.

Left alone, they would be adjusted twice. Bars are laid out as in `valid_bars`, sorted by date.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from wordfactor.data.prices import adjustment_signs as signs
from wordfactor.data.prices.adjustment_signs import BACKWARD, CERTAIN, RAW, Arrays, Steps
from wordfactor.errors import Question
from wordfactor.market.rules import is_mainland_stock

PRICES = ["open", "high", "low", "close", "pre_close"]
_LIMITS = ["up_limit", "down_limit"]
_JUDGED = ["date", "code", "open", "close", "adj_factor", "pre_close", "amount", "volume", *_LIMITS]
_ASSETS_JUDGED = 200
# Cents and limits are clear at once, and cost more to look at.
_ROWS_FOR_MULTIPLES = 20_000
# One stock's odd factor among others' is a fault, and no sign of how the table was made.
_WITNESSES = 3
# Steps in a factor: one that is worth a question, one that must not be misread, and a split.
_WORTH_ASKING, _COSTLY, _SPLIT = np.log([1.01, 1.03, 1.15])
# Log odds: 7 to 1, and 1,000 to 1.
_LIKELY, _CLEAR = 2.0, 7.0


def as_traded(bars: Arrays, assets: Sequence[str], origin: str, adjusted: bool | None) -> Arrays:
    """The bars with raw prices or, where those cannot be known, with a factor of 1.

    `adjusted` is what the user says of the prices. With None, the table must show it. What this
    returns is read again by every report, and must then be taken for raw.
    """
    if "adj_factor" not in bars:
        return bars
    said = bars["said_adjusted"]
    for rows, by_vendor in [(said, True), (~said, False)]:
        if not rows.any():
            continue
        is_raw = adjusted is False or (adjusted is None and bars["said_raw"][rows].all())
        as_ours = is_raw or bool(bars["our_headers"][rows.argmax()])
        sample = _sample(bars, rows)
        found = adjusted or _are_adjusted(sample, assets, by_vendor and not is_raw, as_ours)
        if is_raw:
            bars = bars if found is False else _with_pre_close(bars)
        elif found:
            bars = _restored(bars, rows, by_vendor)
        elif found is None:
            raise Question(
                f"{origin} has adjustment factors, and its prices may already include them: they "
                "do not clearly fall where the factor rises. Pass adjusted=True to read_prices if "
                "they do (前复权 or 后复权), or adjusted=False if they are as traded.",
                "adjusted",
                {"adjusted": True, "as traded": False},
            )
    return bars


def _sample(bars: Arrays, rows: np.ndarray) -> Arrays:
    """Those of the rows that belong to a few assets and have a factor, by asset and date."""
    codes = bars["code"]
    at = np.flatnonzero(rows & (codes < codes[rows.argmax()] + _ASSETS_JUDGED))
    at = at[(bars["adj_factor"][at] > 0) & (bars["close"][at] > 0)]
    at = at[np.argsort(codes[at].astype(np.uint16), kind="stable")]  # 16 bits sort by radix
    return {name: bars[name][at] for name in _JUDGED if name in bars}


def _are_adjusted(
    sample: Arrays, assets: Sequence[str], by_vendor: bool, as_ours: bool
) -> bool | None:
    """What the contents show, or else what the layout says. None is a doubt worth a question.

    Under our own headers prices are raw by definition, so `as_ours` takes more to raise one.
    """
    factor = sample["adj_factor"]
    if not len(factor):
        return False
    steps = Steps.of(sample)
    # A jump between 1 and a much larger factor may be one from or to "unknown".
    before, after = factor[steps.rows - 1], factor[steps.rows]
    is_sound = (np.minimum(before, after) != 1) | (np.abs(steps.sizes) < _SPLIT)
    sound = steps.where(is_sound)
    has_pre_close = "pre_close" in sample
    falls = signs.reference_falls(sample, sample["pre_close"], sound) if has_pre_close else None
    if falls:
        return False
    if _show_a_multiple({name: values[:_ROWS_FOR_MULTIPLES] for name, values in sample.items()}):
        return True
    limits_fall = signs.reference_falls(sample, signs.middle_of_limits(sample), sound)
    odds = signs.odds_from_moves(sample, sound, assets)
    # People also make pre_close and limits by shifting raw closes, so the moves must agree.
    if odds > 0 and False in (falls, limits_fall) and not limits_fall:
        return True
    if abs(odds) > _CLEAR * min(_WITNESSES, _count_assets(sample)):
        return odds > 0
    if (shown := by_vendor or signs.amounts_show_adjustment(sample)) is not None:
        return shown
    # A factor may really start at 1. Given `pre_close`, `complete_factors` tells if it does.
    starts = (before == 1) & (np.diff(sample["code"][steps.rows], prepend=-1) != 0)
    steps = sound if has_pre_close else steps.where(is_sound | starts)
    return None if not limits_fall and _leave_doubt(sample, steps, assets, as_ours) else False


def _leave_doubt(sample: Arrays, steps: Steps, assets: Sequence[str], as_ours: bool) -> bool:
    """Whether the moves at the steps are worth a question. The larger a step, the sooner."""
    largest = np.abs(steps.sizes).max(initial=0)
    if largest < _WORTH_ASKING:
        return False
    odds = signs.odds_from_moves(sample, steps, assets)
    is_mainland = is_mainland_stock(assets[sample["code"][0]])
    if as_ours and _count_assets(sample) > 1:
        return odds > _CLEAR + CERTAIN  # more than one odd factor can give
    if as_ours and not is_mainland:  # Yahoo's factors, which we store, are less exact
        return odds > _CLEAR
    if as_ours or not is_mainland:  # elsewhere, few vendors save a factor with adjusted prices
        return odds > (0 if largest > _COSTLY else _LIKELY)
    if signs.are_off_the_cent(sample["close"]).mean() > 0.2:
        return odds > -_CLEAR  # no such price ever traded
    return odds > (-_LIKELY if largest > _COSTLY else 0)


def _count_assets(bars: Arrays) -> int:
    return int(np.count_nonzero(np.bincount(bars["code"])))


def _show_a_multiple(bars: Arrays) -> bool:
    shown = np.maximum(signs.multiple_from_cents(bars), signs.multiple_from_limits(bars))
    return bool(np.count_nonzero(shown != RAW) >= min(_WITNESSES, _count_assets(bars)))


def _with_pre_close(bars: Arrays) -> Arrays:
    """Raw bars that look adjusted, with a `pre_close` that tells the next reader otherwise."""
    table = pl.DataFrame({name: bars[name] for name in ["code", "close", "adj_factor"]})
    pre_close = (pl.col("close") * pl.col("adj_factor")).shift(1) / pl.col("adj_factor")
    return bars | {"pre_close": table.select(pre_close.over("code")).to_series().to_numpy()}


def _restored(bars: Arrays, rows: np.ndarray, by_vendor: bool) -> Arrays:
    at = np.flatnonzero(rows)
    at = at[np.argsort(bars["code"][at], kind="stable")]
    part = {name: values[at] for name, values in bars.items()}
    table = pl.DataFrame({name: part[name] for name in ["code", "adj_factor"]}, nan_to_null=True)
    filled = pl.col("adj_factor").forward_fill().backward_fill().over("code").fill_null(1.0)
    factor = part["adj_factor"] = table.select(filled).to_series().to_numpy()
    code, multiples = part["code"], signs.multiples(part)

    by_limits = signs.multiple_from_limits(part)
    kind = np.full(len(by_limits), BACKWARD) if by_vendor else signs.multiple_from_amounts(part)
    for shown in [] if by_vendor else [signs.multiple_from_cents(part), by_limits]:
        kind = np.where(shown == RAW, kind, shown)
    # Where the last factor is 1, both ways of adjusting are the same.
    kind = np.where(multiples[signs.FORWARD] == factor, BACKWARD, kind[code])
    multiple = np.choose(kind, multiples)

    mended = {name: part[name] / multiple for name in PRICES if name in part}
    for name in part.keys() & _LIMITS:
        mended[name] = np.where(by_limits[code] == RAW, part[name] / multiple, part[name])
    mended["adj_factor"] = np.where(kind == RAW, 1, factor)  # no sign showed the raw prices
    if by_vendor and "volume" in part:
        is_raw = signs.has_raw_volume(part)[code]
        mended["volume"] = np.where(is_raw, part["volume"], (part["volume"] * factor).round())
    whole = {name: bars[name].copy() for name in mended}
    for name, values in mended.items():
        whole[name][at] = values
    return bars | whole
