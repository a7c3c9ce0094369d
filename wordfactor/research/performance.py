"""Daily statistics of the kept rows: IC, bucket returns, turnover and cumulative returns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wordfactor.research.grids import (
    by_blocks,
    centred_ranks,
    correlate,
    correlate_among,
    divide,
    row_dot,
    take_rows,
)
from wordfactor.research.sample import Sample, period_labels


def rank_ic(
    sample: Sample, periods: Sequence[int], values: np.ndarray | None = None
) -> pd.DataFrame:
    """Each day's Spearman correlation of the factor, or other `values`, with forward returns."""
    factor = sample.values if values is None else values

    def block(days: slice) -> np.ndarray:
        among = sample.buyable[days] & np.isfinite(factor[days])
        return _ic(factor[days], [sample.returns(period, days) for period in periods], among)

    return sample.frame(by_blocks(block, factor.shape), period_labels(periods))


def ic_by_group(sample: Sample, codes: np.ndarray, names: pd.Index) -> pd.DataFrame:
    """The mean of the daily ICs within each group, and the number of its assets."""
    returns = [sample.returns(period) for period in sample.periods]
    table = np.empty((len(names), len(returns) + 1))
    for code in range(len(names)):
        member = codes == code
        assets = np.flatnonzero(member.any(axis=0))
        among = sample.kept.take(assets, axis=1) & member[:, assets]
        if not among.any():
            table[code] = 0
            continue
        factor, *targets = (grid.take(assets, axis=1) for grid in [sample.values, *returns])
        table[code] = [among.any(axis=0).sum(), *pd.DataFrame(_ic(factor, targets, among)).mean()]
    groups = pd.DataFrame(table, names.rename("group"), ["assets", *sample.labels])
    return groups[groups["assets"] > 0].astype({"assets": int})


def _ic(factor: np.ndarray, targets: list[np.ndarray], among: np.ndarray) -> np.ndarray:
    ranks = centred_ranks(factor, among)
    return np.column_stack([correlate(ranks, centred_ranks(t, among)) for t in targets])


def bucket_sums(sample: Sample, days: slice, weights: np.ndarray | None = None) -> np.ndarray:
    """Days x buckets: the sum of `weights` in each bucket, or its number of assets."""
    buckets, width = sample.buckets[days], sample.bucket_count + 1
    cells = buckets + np.arange(len(buckets))[:, None] * width
    flat = None if weights is None else weights.ravel()
    return np.bincount(cells.ravel(), flat, len(buckets) * width).reshape(-1, width)[:, 1:]


def bucket_sizes(sample: Sample) -> np.ndarray:
    return by_blocks(lambda days: bucket_sums(sample, days), sample.buckets.shape)


def bucket_returns(sample: Sample, sizes: np.ndarray) -> pd.DataFrame:
    """Each bucket's mean forward return less that of all the day's kept assets."""

    def block(days: slice) -> np.ndarray:
        columns = []
        for period in sample.periods:
            sums = bucket_sums(sample, days, sample.returns(period, days))
            market = divide(sums.sum(axis=1), sizes[days].sum(axis=1))
            columns.append(divide(sums, sizes[days]) - market[:, None])
        return np.hstack(columns)

    return sample.frame(by_blocks(block, sample.buckets.shape), _by_bucket(sample))


def turnover(sample: Sample, sizes: np.ndarray) -> pd.DataFrame:
    """The share of each bucket's assets that were not in it a period earlier."""
    columns = []
    for period in sample.periods:
        now, before = sample.buckets[period:], sample.buckets[:-period]
        stayed = now * (now == before)
        counts = [np.count_nonzero(stayed == b + 1, axis=1) for b in range(sample.bucket_count)]
        new = np.full(sizes.shape, np.nan)
        new[period:] = 1 - divide(np.column_stack(counts), sizes[period:] * (sizes[:-period] > 0))
        columns.append(new)
    return sample.frame(np.hstack(columns), _by_bucket(sample))


def rank_autocorrelation(sample: Sample) -> pd.DataFrame:
    """The correlation of each day's ranks with those of a period earlier."""
    ranks, kept, rows = sample.ranks, sample.kept, np.arange(len(sample.days))

    def lagged(days: slice, period: int) -> np.ndarray:
        earlier = rows[days] - period
        both = kept[days] & take_rows(kept, earlier)
        return correlate_among(ranks[days], take_rows(ranks, earlier), both)

    def block(days: slice) -> np.ndarray:
        return np.column_stack([lagged(days, period) for period in sample.periods])

    return sample.frame(by_blocks(block, ranks.shape), sample.labels)


def paths(sample: Sample, long: np.ndarray, short: np.ndarray, offsets: range) -> np.ndarray:
    """Days x offsets: the value, that many days from entry, of a position opened for nothing.

    It holds one unit spread evenly over the day's `long` assets, against one over its `short`
    ones, and is never rebalanced. It is NaN if either side is empty.
    """
    prices = np.nan_to_num(sample.prices)

    def block(days: slice) -> np.ndarray:
        entries = sample.entry_rows[days]
        bought, sold = (divide(s[days], s[days].sum(axis=1, keepdims=True)) for s in (long, short))
        cost = take_rows(prices, entries)
        shares = (bought - sold) / np.where(cost > 0, cost, np.inf)
        return np.column_stack([row_dot(shares, take_rows(prices, entries + k)) for k in offsets])

    return by_blocks(block, long.shape)


def cumulative_returns(sample: Sample) -> pd.DataFrame:
    """The compound return of the top bucket against the bottom one, before costs.

    For a period of n days, an nth of the capital enters each day and is held for n, so that
    overlapping returns count once. Days are those of the prices on which the gains are realised.
    """
    top, bottom = sample.buckets == sample.bucket_count, sample.buckets == 1
    longest = min(sample.periods[-1], sample.end)
    gains = np.nan_to_num(np.diff(paths(sample, top, bottom, range(longest + 1))))[sample.span]
    entries = sample.entry_rows[sample.span]
    rows = np.minimum(entries[:, None] + np.arange(1, longest + 1), sample.end)
    daily = [
        np.bincount(rows[:, :period].ravel(), gains[:, :period].ravel(), sample.end + 1) / period
        for period in sample.periods
    ]
    held = slice(entries[0], min(entries[-1] + longest + 1, sample.end))
    # A short leg can lose more than the capital, and then there is nothing left to compound.
    growth = np.maximum(1 + np.column_stack(daily)[held], 0).cumprod(axis=0)
    return pd.DataFrame(growth - 1, sample.bars.days[held], sample.labels)


def _by_bucket(sample: Sample) -> pd.MultiIndex:
    buckets = range(1, sample.bucket_count + 1)
    return pd.MultiIndex.from_product([sample.labels, buckets], names=["period", "bucket"])
