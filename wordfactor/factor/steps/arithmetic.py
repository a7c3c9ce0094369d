"""The arithmetic of factors from factors. Grids are trading days x assets.

Row t depends on rows up to t alone, and assets that tie come out with exactly one value.
"""

from collections.abc import Sequence

import numpy as np

from wordfactor.factor.panel import Tie
from wordfactor.stats.grids import by_blocks, divide, row_mean, sum_by_label

# A share this small is rounding error.
_ROUNDING = 1e-12
# Controls that differ by less than this share are taken as one and the same.
_COLLINEAR = 1e-10
# Under this weight, a day's news no longer explains a smoothed value.
FADED = 0.01


def smoothed(values: np.ndarray, tie: Tie, halflife: float) -> tuple[np.ndarray, Tie]:
    """Each asset's exponentially weighted mean, and the tie of those that never left it."""
    means = _decaying_mean(values, halflife)
    level, apart = _decaying_mean(tie.level, halflife), _decaying_mean(tie.apart, halflife)
    tied = (apart < _ROUNDING) & ~np.isnan(level)
    apart[tied] = 0
    np.copyto(means, level, where=tied)
    return means, Tie(level, apart)


def leading_rows(sizes: np.ndarray, halflife: float) -> np.ndarray:
    """For each cell, the row up to it whose size is largest once decayed, or else its own."""
    decay = 0.5 ** (1 / halflife)
    days_to_fade = -halflife * np.log2(FADED)
    rows = np.empty(sizes.shape, np.int32)
    strongest, leader = np.zeros(sizes.shape[1]), np.zeros(sizes.shape[1], np.int32)
    for day, size in enumerate(sizes):
        strongest *= np.where(day - leader <= days_to_fade, decay, 0)
        rows[day] = leader = np.where(size >= strongest, day, leader)
        strongest = np.maximum(strongest, size)
    return rows


def _decaying_mean(values: np.ndarray, halflife: float) -> np.ndarray:
    """As pandas's `ewm(halflife).mean()`, but NaN wherever `values` is."""
    decay = 0.5 ** (1 / halflife)
    mean, weight = np.zeros((2, values.shape[1]))
    means = np.empty(values.shape)
    for day, row in enumerate(values):
        known = ~np.isnan(row)
        weight = weight * decay + known
        # Written as a step, so that a value that never changes stays exactly what it is.
        mean += np.where(known, row - mean, 0) / np.maximum(weight, 1)
        means[day] = np.where(known, mean, np.nan)
    return means


def neutralized(
    values: np.ndarray, tie: Tie, controls: Sequence[np.ndarray], groups: np.ndarray
) -> np.ndarray:
    """Take out of each day's values what the controls and the groups explain.

    With no tie, that leaves the least-squares residual. A tie stays where it is: the assets
    outside it are fitted among themselves, and keep their mean distance from it. Each cell takes
    part as far as it is `tie.apart`, or a value that smoothing has all but returned to the tie
    would only rank the controls.

    Args:
        values: The factor.
        tie: Its tie.
        controls: Grids of numbers. A cell that lacks one has no result.
        groups: A grid of whole numbers from 0. Each group has an intercept of its own.
    """

    def block(days: slice) -> np.ndarray:
        known = np.logical_and.reduce([np.isfinite(grid[days]) for grid in (values, *controls)])
        has_tie, level = ~np.isnan(tie.level[days]), np.nan_to_num(tie.level[days])
        excess = np.where(known, values[days] - level, 0)
        weights = np.where(known, tie.apart[days], 0)
        numbers = [np.where(known, control[days], 0) for control in controls]
        residuals = _residuals(excess, weights, numbers, groups[days])
        mean = _quotient(excess.sum(axis=1, keepdims=True), weights.sum(axis=1, keepdims=True))
        return np.where(known, level + residuals + weights * np.where(has_tie, mean, 0), np.nan)

    return by_blocks(block, values.shape)


def _residuals(
    totals: np.ndarray, weights: np.ndarray, controls: list[np.ndarray], groups: np.ndarray
) -> np.ndarray:
    """`totals` less `weights` times each day's weighted least-squares fit of `totals / weights`.

    Taking each group's mean out of both sides gives the same fit as a column for each group.
    """
    count = groups.max() + 1
    sizes, *sums = sum_by_label(groups, count, weights, totals, *(weights * c for c in controls))
    cells = groups + np.arange(len(groups))[:, None] * count
    mean, *control_means = (_quotient(total, sizes).take(cells) for total in sums)
    residuals = totals - weights * mean
    if controls:
        raw = np.stack(controls, axis=1)  # days x controls x assets
        centred = raw - np.stack(control_means, axis=1)
        weighted = centred * weights[:, None]
        products = weighted @ centred.mT
        # Each control gets a length of 1, whatever its unit, or of 0 if the groups explain it.
        lengths = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
        varies = lengths > _ROUNDING * np.sqrt(np.vecdot(raw * weights[:, None], raw))
        scale = _quotient(varies, lengths)[..., None]
        inverse = np.linalg.pinv(scale * products * scale.mT, _COLLINEAR, hermitian=True)
        slopes = scale * (inverse @ (scale * (centred @ residuals[..., None])))
        residuals -= (slopes.mT @ weighted)[:, 0]
    # What is explained entirely leaves rounding error, which must not be ranked.
    noise = _ROUNDING * np.abs(totals).max(axis=1, keepdims=True) * weights
    return np.where(np.abs(residuals) > noise, residuals, 0)


def combined(
    parts: Sequence[np.ndarray],
    ties: Sequence[Tie],
    weights: Sequence[float],
    needs_all: bool,
    clip: float,
) -> tuple[np.ndarray, Tie]:
    """The weighted sum of each day's z-scores, each no larger than `clip`.

    With `needs_all`, they are taken among the assets that have a value in every part. Otherwise a
    part adds 0 where it has none, as it does on a day when its values are all equal. Assets that
    tie in every part still tie.
    """
    given = [~np.isnan(part) for part in parts]
    valued = np.all(given, axis=0) if needs_all else np.any(given, axis=0)
    total, level = np.where(valued, 0.0, np.nan), np.zeros((len(valued), 1))
    for part, known, tie, weight in zip(parts, given, ties, weights, strict=True):
        known &= valued
        size = known.sum(axis=1, keepdims=True)
        mean = row_mean(part, known)[:, None]
        centred = np.where(known, part - mean, 0)
        spread = np.sqrt(np.vecdot(centred, centred)[:, None] / np.maximum(size - 1, 1))
        scale = weight * _quotient(spread > _ROUNDING * np.abs(mean), spread)
        limit = abs(weight) * clip if weight else 0
        total += (centred * scale).clip(-limit, limit)
        level += np.where(size > 0, (tie.level - mean) * scale, 0).clip(-limit, limit)
    # An asset that one part lacks is out of the tie of the others, unless that part is empty.
    aparts = [
        np.where(known, tie.apart, known.any(axis=1, keepdims=True))
        for known, tie in zip(given, ties, strict=True)
    ]
    return total, Tie(level, np.where(valued, np.maximum.reduce(aparts), np.nan))


def _quotient(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, and 0 wherever `bottom` is not positive."""
    return np.where(bottom > 0, divide(top, bottom), 0)
