"""Counts to values. Arrays are trading days x assets, and row t depends on rows up to t alone."""

import numpy as np
import pandas as pd

from wordfactor.engine.baseline import trailing_mean


def ratio(counts: np.ndarray, baseline: np.ndarray) -> np.ndarray:
    """`max(1, (count + 1) / (baseline + 1))`. The floor ties assets at their usual attention."""
    values = counts + 1
    for day, row in enumerate(values):  # by rows, to spare a second grid
        row /= baseline[day] + 1
    return np.maximum(values, 1, out=values)


def mean_including_today(counts: np.ndarray, window: int) -> np.ndarray:
    """The textbook's denominator."""
    return trailing_mean(np.vstack([counts, counts[:1]]), window)[1:]


def textbook(counts: np.ndarray, mean: np.ndarray) -> np.ndarray:
    return np.divide(counts, mean, out=np.full(mean.shape, np.nan), where=mean > 0)


def surprise(
    counts: np.ndarray, baseline: np.ndarray, window: int, outages: np.ndarray
) -> np.ndarray:
    """`-log10 P(X >= count)`, for a negative binomial X, and 0 at or below the baseline.

    X has the baseline as its mean, but at least half an article per window, since silence does
    not make a mention impossible. Its variance-to-mean ratio is the window's, and at least 1.
    """
    above = counts > baseline
    mean = trailing_mean(counts, window, outages)[above]
    squares = trailing_mean(counts**2, window, outages)[above]
    variance = (squares - mean**2) * window / max(window - 1, 1)
    # Just above 1, the distribution is Poisson to within rounding.
    dispersion = np.maximum(variance / np.maximum(mean, 1e-9), 1 + 1e-7)
    size = np.maximum(baseline[above], 0.5 / window) / (dispersion - 1)
    values = np.where(np.isnan(baseline), np.nan, 0)
    values[above] = -_log_tail(counts[above], size, 1 - 1 / dispersion) / np.log(10)
    return values


def _log_tail(count: np.ndarray, size: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """`log P(X >= count)` for a negative binomial X."""
    from scipy import special

    log_none = size * np.log1p(-odds)
    tail = -np.expm1(log_none)  # right for a count of 1, as most are, and far quicker
    rest = count != 1
    tail[rest] = special.betainc(count[rest], size[rest], odds[rest])
    # Past the smallest float, the first term of the tail stands for all of it.
    tiny = tail < 1e-300
    logs = np.log(np.maximum(tail, 1e-300))
    count, size, odds = count[tiny], size[tiny], odds[tiny]
    logs[tiny] = count * np.log(odds) + log_none[tiny] - np.log(count) - special.betaln(count, size)
    return logs


def percentiles(values: np.ndarray) -> np.ndarray:
    """Each row's ranks over its count of values, with ties at their mean rank, as pandas gives."""
    ranks = np.full(values.shape, np.nan)
    for day, row in enumerate(values):
        ordered = np.sort(row)
        ordered = ordered[: ordered.searchsorted(np.nan)]
        if len(ordered):
            # Most assets tie with the middle one, and need no search of their own.
            middle = ordered[len(ordered) // 2]
            tied = row == middle
            rest = np.flatnonzero(~tied & (row == row))
            wanted = np.append(row[rest], middle)
            found = ordered.searchsorted(wanted) + ordered.searchsorted(wanted, "right") + 1
            ranks[day] = np.where(tied, found[-1] / (2 * len(ordered)), np.nan)
            ranks[day, rest] = found[:-1] / (2 * len(ordered))
    return ranks


def covered(periods: pd.DataFrame, days: pd.DatetimeIndex, assets: pd.Index) -> np.ndarray:
    """Whether any row of asset, start and end (inclusive; blank is unbounded) covers each cell."""
    column = assets.get_indexer(periods["asset"])
    first = days.searchsorted(periods["start"].fillna(days[0]))
    last = days.searchsorted(periods["end"].fillna(days[-1]), side="right")
    by_asset = np.zeros((len(assets), len(days)), bool)
    for asset, start, end in zip(column.tolist(), first.tolist(), last.tolist(), strict=True):
        if asset >= 0:
            by_asset[asset, start:end] = True
    return np.ascontiguousarray(by_asset.T)
