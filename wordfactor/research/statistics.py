"""Daily statistics of a sample: ICs, bucket returns, turnover and cumulative returns."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from wordfactor.factor.attributes import Groups
from wordfactor.research.sample import LEAST_VOLUME_DAYS, VOLUME_OVERLAP, Sample
from wordfactor.stats.grids import (
    by_blocks,
    by_lagged_blocks,
    count_by_row,
    divide,
    forward_fill,
    lagged_dots,
    row_mean,
    sum_by_label,
    take_rows,
)
from wordfactor.stats.ranks import Ranked, centred_ranks, correlate, lagged_correlation
from wordfactor.stats.significance import days_in, estimates, steps_in
from wordfactor.threads import in_threads

_VOLUME_DAYS = range(-10, 11)


def rank_ic(sample: Sample, factor: Ranked, periods: Sequence[int] = ()) -> pd.DataFrame:
    """Each day's Spearman correlation of `factor` with the forward returns of its known cells.

    It has all the sample's days, since a variant may have values on more than the sample's own
    factor. The periods are by default the sample's.
    """
    periods = periods or sample.periods
    targets = [sample.ranked_returns(period) for period in periods]
    return pd.DataFrame(correlations(factor, targets), sample.days, sample.label(periods))


def correlations(factor: Ranked, targets: Sequence[Ranked]) -> np.ndarray:
    """Days x targets: each target is ranked anew among the cells in which `factor` is known."""
    every_row = np.arange(len(factor.known))

    def block(days: slice) -> np.ndarray:
        ranks, known, rows = factor.ranks[days].astype(float), factor.known[days], every_row[days]
        return np.column_stack([correlate(ranks, t.among(known, rows)) for t in targets])

    return by_blocks(block, factor.known.shape)


def volume_ic(sample: Sample) -> pd.DataFrame:
    """The IC against abnormal volume, by days from the first open after the cutoff.

    Every row with a value counts, bought or not. Each day is ranked once, not once per offset.
    """
    volume = sample.abnormal_volume
    priced = np.isfinite(sample.values) & volume.known.any(axis=0)
    factor = Ranked.of_grid(sample.strength, priced)
    daily = lagged_correlation(factor, volume, sample.rows_of_first("open"), _VOLUME_DAYS)
    columns = pd.Index(_VOLUME_DAYS, name="day")
    if sample.bars.step > 1:  # Weekly or rarer bars have no day's volume.
        daily[:] = np.nan
    table = pd.DataFrame(daily, columns=columns)
    return estimates(table, "ic", VOLUME_OVERLAP, step=sample.step, least_days=LEAST_VOLUME_DAYS)


def ic_by_group(sample: Sample, groups: Groups) -> pd.DataFrame:
    """The mean of the daily ICs within each group, and the number of its assets."""
    grids = [sample.ranked, *map(sample.ranked_returns, sample.periods)]
    columns = ["assets", *sample.labels]

    def within(code: int) -> list[float]:
        member = groups.codes == code
        assets = np.flatnonzero(member.any(axis=0))
        among = sample.kept.take(assets, axis=1) & member[:, assets]
        if not among.any():
            return [0] * len(columns)
        factor, *targets = (
            centred_ranks(g.ranks.take(assets, axis=1), among & g.known.take(assets, axis=1))
            for g in grids
        )
        daily = np.array([correlate(factor, target) for target in targets])
        return [among.any(axis=0).sum(), *row_mean(daily, np.isfinite(daily))]

    rows = list(in_threads(within, range(len(groups.names))))
    table = pd.DataFrame(rows, groups.names.rename("group"), columns)
    return table[table["assets"] > 0].astype({"assets": int})


def bucket_returns(sample: Sample) -> pd.DataFrame:
    """Each bucket's mean forward return less that of all the day's kept assets."""
    buckets, sizes = sample.buckets, sample.bucket_sizes

    def block(days: slice) -> np.ndarray:
        columns = []
        for period in sample.periods:
            returns = sample.returns(period, days)
            # Label 0 holds the cells that were not kept.
            sums = sum_by_label(buckets[days], sample.bucket_count + 1, returns)[0][:, 1:]
            market = divide(sums.sum(axis=1), sizes[days].sum(axis=1))
            columns.append(divide(sums, sizes[days]) - market[:, None])
        return np.hstack(columns)

    return sample.frame(by_blocks(block, sample.buckets.shape), _by_bucket(sample))


def turnover(sample: Sample) -> pd.DataFrame:
    """The share of each bucket's assets that were not in it a period earlier."""
    sizes, columns = sample.bucket_sizes, []
    for label in sample.labels:
        earlier = _rows_a_period_earlier(sample, label)
        unmoved = sample.buckets == sample.buckets[earlier]
        stayed = np.column_stack(
            [count_by_row(unmoved & (sample.buckets == b)) for b in sample.bucket_numbers]
        )
        was_filled = (sizes[earlier] > 0) & (earlier >= 0)[:, None]
        columns.append(np.where(was_filled, 1 - divide(stayed, sizes), np.nan))
    return sample.frame(np.hstack(columns), _by_bucket(sample))


def rank_autocorrelation(sample: Sample) -> pd.DataFrame:
    """The correlation of each day's ranks with those of a period earlier."""
    ranked = sample.ranked
    if sample.step == 1:
        lags = [-period for period in sample.periods]
        return sample.frame(lagged_correlation(ranked, ranked, sample.rows, lags), sample.labels)
    earlier = (_rows_a_period_earlier(sample, label) for label in sample.labels)
    daily = [lagged_correlation(ranked, ranked, rows, [0]) for rows in earlier]
    return sample.frame(np.hstack(daily), sample.labels)


def _rows_a_period_earlier(sample: Sample, label: str) -> np.ndarray:
    """For each day, the factor's own date that lies a period before it, or -1."""
    dates = sample.rows if sample.step == 1 else sample.dates
    lag = steps_in(days_in(label), sample.step)
    earlier = np.full(len(sample.rows), -1)
    earlier[dates[lag:]] = dates[:-lag]
    return earlier


def return_paths(sample: Sample, long: np.ndarray, short: np.ndarray, offsets: range) -> np.ndarray:
    """The mean return of some assets less that of others, around each day's entry.

    Args:
        sample: The factor and its prices.
        long: Days x assets: the cells that are bought.
        short: The cells that they are measured against.
        offsets: Trading days from entry.

    Returns:
        Days x offsets, NaN if either side is empty. At a negative offset it is minus the return
        from then until entry, so that the path runs through zero.
    """
    prices = sample.prices
    before, after = [k for k in offsets if k < 0], [k for k in offsets if k >= 0]

    def block(days: slice) -> np.ndarray:
        entries = sample.entry_rows[days]
        weights = _equal_weights(long[days]) - _equal_weights(short[days])
        paid = take_rows(prices, entries)
        # The weights add up to 0, so the "minus 1" of each asset's return cancels out.
        run_up = lagged_dots(weights * paid, prices, entries, before, power=-1)
        return np.hstack([-run_up, lagged_dots(weights / paid, prices, entries, after)])

    return by_lagged_blocks(block, long.shape)


def cumulative_returns(sample: Sample) -> pd.DataFrame:
    """The compound return of the top bucket against the bottom one, before costs.

    If a period spans n of the factor's dates, an nth of the capital enters on each, so that
    overlapping returns count once. Days are those of the prices on which the gains are realised.
    """
    top, bottom = sample.buckets == sample.bucket_count, sample.buckets == 1
    paths = return_paths(sample, top, bottom, _days_held(sample))
    return _compound(sample, paths)


def cumulative_by_bucket(sample: Sample) -> pd.DataFrame:
    """The compound return of each bucket against all the day's kept assets, before costs."""
    labels, prices = np.array(sample.bucket_numbers, np.int8)[:, None, None], sample.prices

    def block(days: slice) -> np.ndarray:
        entries = sample.entry_rows[days]
        shares = (sample.buckets[days] == labels) * (1 / take_rows(prices, entries))
        return lagged_dots(shares, prices, entries, _days_held(sample)).swapaxes(0, 1)

    sizes = sample.bucket_sizes
    worth = by_lagged_blocks(block, sample.buckets.shape)  # days x buckets x days held
    market = divide(worth.sum(axis=1), sizes.sum(axis=1, keepdims=True))
    paths = divide(worth, sizes[:, :, None]) - market[:, None]
    curves = {bucket: _compound(sample, paths[:, bucket - 1]) for bucket in sample.bucket_numbers}
    return pd.concat(curves, axis=1).swaplevel(axis=1).reindex(columns=_by_bucket(sample))


def _days_held(sample: Sample) -> range:
    return range(min(sample.periods[-1], sample.end) + 1)


def _compound(sample: Sample, paths: np.ndarray) -> pd.DataFrame:
    """Days of the prices x periods, from each entry's return by `_days_held`."""
    longest = paths.shape[1] - 1
    # Days of entry x days held: that day's gain, and the row of the prices on which it falls.
    gains = np.nan_to_num(np.diff(forward_fill(paths[sample.span].T.copy()).T))
    entries = sample.entry_rows[sample.span]
    rows = np.minimum(entries[:, None] + np.arange(1, longest + 1), sample.end)
    daily = [
        np.bincount(rows[:, :period].ravel(), gains[:, :period].ravel(), sample.end + 1)
        / steps_in(days_in(label), sample.step)
        for label, period in sample.periods_by_label.items()
    ]
    held = slice(entries[0], min(entries[-1] + longest + 1, sample.end))
    # A short leg can lose more than the capital, and then there is nothing left to compound.
    growth = np.maximum(1 + np.column_stack(daily)[held], 0).cumprod(axis=0)
    return pd.DataFrame(growth - 1, sample.bars.days[held], sample.labels)


def _equal_weights(cells: np.ndarray) -> np.ndarray:
    return cells * divide(np.ones(1), count_by_row(cells))[:, None]


def _by_bucket(sample: Sample) -> pd.MultiIndex:
    return pd.MultiIndex.from_product(
        [sample.labels, sample.bucket_numbers], names=["period", "bucket"]
    )
