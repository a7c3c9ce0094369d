"""Adjustment factors without gaps. A missing one is never taken to be 1."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.completeness import partial_dates
from wordfactor.data.prices.raw import JUMP
from wordfactor.errors import InputError
from wordfactor.market import Clock, is_a_share
from wordfactor.stats.grids import runs

# With fewer stocks than this, a day without any bar may be a day on which all were suspended.
ENOUGH_TO_SHOW_A_LOST_DAY = 3
_ASSETS_NAMED = 5
_NO_ROWS = np.array([], np.int64)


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
