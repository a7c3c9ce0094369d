"""Adjustment factors without gaps. A missing one is never taken to be 1."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.errors import InputError
from wordfactor.market import Clock, is_a_share

# More than a dividend moves a factor, and more than a price moves on all but the wildest day.
_JUMP = 1.25


def complete_factors(bars: pl.DataFrame, assets: pl.Series, origin: str) -> pl.Series:
    """A factor for each of the bars, which are sorted by date and have each asset's `code`.

    Between the factors given, it moves as `pre_close` says: by the previous close over it.
    """
    if "adj_factor" not in bars:
        bars = bars.with_columns(adj_factor=pl.lit(None, pl.Float64))
    values = {n: bars[n].to_numpy() for n in ["close", "adj_factor", "pre_close"] if n in bars}
    factor = bars["adj_factor"].clone().scatter(false_ones(bars["code"].to_numpy(), values), None)
    if not factor.has_nulls():
        return factor
    bars = bars.with_columns(adj_factor=factor)
    _check_coverage(bars, assets, origin)
    if "pre_close" not in bars and factor.is_null().all():
        return factor.fill_null(1.0)
    step = _step(bars, assets) if "pre_close" in bars else pl.repeat(1.0, pl.len())
    chain = step.fill_null(1.0).cum_prod()
    scale = (pl.col("adj_factor") / chain).forward_fill().backward_fill().fill_null(1.0)
    return bars.select(pl.coalesce("adj_factor", scale * chain).over("code")).to_series()


def _step(bars: pl.DataFrame, assets: pl.Series) -> pl.Expr:
    """How much each bar's factor exceeds that of the asset's bar before."""
    step = pl.col("close").shift(1) / pl.col("pre_close")
    if len(assets) < 3 or not all(map(is_a_share, assets)):
        return step
    # A trading day on which no stock has a bar was left out, and its move is no dividend.
    dates = bars["date"].unique().sort()
    days = Clock("XSHG").trading_days(pd.Timestamp(dates[0]), pd.Timestamp(dates[-1]))
    absent = np.searchsorted(days[~days.isin(dates.to_numpy())], dates.to_numpy())
    if not absent.any():
        return step
    skipped = pl.col("date").replace_strict(dates, pl.Series(absent)).diff()
    return pl.when(step.log().abs() > skipped * np.log(_JUMP)).then(step)


def _check_coverage(bars: pl.DataFrame, assets: pl.Series, origin: str) -> None:
    if "expected" not in bars or bars["adj_factor"].is_null().all():
        return
    clues = pl.col([name for name in ["adj_factor", "pre_close"] if name in bars])
    blind = (
        pl.col("expected").any() & ~pl.any_horizontal(clues.is_not_null()).any() & (pl.len() > 1)
    )
    codes = bars.group_by("code").agg(blind=blind).filter("blind")["code"].sort()
    if len(codes):
        raise InputError(
            f"{origin} has adjustment factors, but none for {', '.join(assets.gather(codes[:5]))}. "
            "Fill them in, add a pre_close column, or leave those stocks out."
        )


def false_ones(codes: np.ndarray, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """The rows whose factor of 1 stands for "unknown": the prices deny the jump to or from it."""
    factor, close = values["adj_factor"], values["close"]
    is_one = factor == 1
    if not is_one.any() or not np.fmax.reduce(factor) > 1:
        return np.array([], np.int64)
    # A real 1 comes before any larger factor, and only assets that break or strain that are sorted.
    rows, size = np.arange(len(codes), dtype=np.int32), codes.max() + 1
    last_one, first_larger = np.full(size, -1, np.int32), np.full(size, len(codes), np.int32)
    larger = factor > 1
    np.maximum.at(last_one, codes[is_one], rows[is_one])
    np.minimum.at(first_larger, codes[larger], rows[larger])
    both = np.flatnonzero((last_one >= 0) & (first_larger < len(codes)))
    one, large = last_one[both], first_larger[both]
    doubtful = both[(one > large) | _denied(close[one], close[large], factor[large])]
    found = [_false_runs(np.flatnonzero(codes == code), values) for code in doubtful]
    return np.concatenate([np.array([], np.int64), *found])


def _denied(close_at_one: np.ndarray, close: np.ndarray, factor: np.ndarray) -> np.ndarray:
    """Whether a factor's jump from 1 has no matching fall in the price."""
    return (factor > _JUMP) & (close / close_at_one > factor**-0.5)


def _false_runs(rows: np.ndarray, values: Mapping[str, np.ndarray]) -> np.ndarray:
    rows = rows[~np.isnan(values["adj_factor"][rows])]
    factor, close = values["adj_factor"][rows], values["close"][rows]
    edges = np.flatnonzero(np.diff(factor == 1, prepend=False, append=False))
    false = np.zeros(len(rows), bool)
    for start, stop in edges.reshape(-1, 2):
        if start and factor[start - 1] > 1:  # only a reverse split, which lifts the price, may fall
            false[start:stop] = close[start] / close[start - 1] < max(
                factor[start - 1] ** 0.5, _JUMP
            )
        elif stop < len(rows) and "pre_close" in values:
            unmoved = np.isclose(values["pre_close"][rows[stop]], close[stop - 1])
            false[start:stop] = unmoved & _denied(close[stop - 1], close[stop], factor[stop])
    return rows[false]
