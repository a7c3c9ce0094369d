"""The moving baseline, for companies and terms alike. Row t depends on rows up to t alone."""

import numpy as np

from wordfactor.stats.grids import by_strips

# Added to both sides of the flow ratio, so that a thin feed is hardly scaled at all.
_FLOW_PRIOR = 10
# Fractional counts that enter and leave a running sum may leave this much behind.
_ROUNDING_DUST = 1e-9
_RUN = 32


def trailing_mean(values: np.ndarray, window: int, skip: np.ndarray | None = None) -> np.ndarray:
    """The mean of the `window` rows before each row, reaching back past rows marked `skip`.

    It is NaN on skipped rows, and wherever the window is short or holds a NaN. Give it a large
    grid `by_strips`, which keeps its steps in the processor's cache.
    """
    if values.ndim == 1:
        return trailing_mean(values[:, None], window, skip)[:, 0]
    if skip is not None and skip.any():
        means = np.full(values.shape, np.nan)
        means[~skip] = trailing_mean(values[~skip], window)
        return means
    values = values.astype(float)
    missing = np.isnan(values)
    values[missing] = 0
    means = trailing_sum(values, window)
    means *= np.abs(means) > _ROUNDING_DUST
    means += 0  # Dust below zero has left -0.
    means /= window
    patchy = np.flatnonzero(missing.any(axis=0))
    gaps = trailing_sum(missing[:, patchy], window)
    means[:, patchy] = np.where(gaps == 0, means[:, patchy], np.nan)
    return means


def trailing_sum(values: np.ndarray, window: int) -> np.ndarray:
    """The sum of the `window` rows before each row, of values with no NaN."""
    # From each row's window to the next, one row enters and one leaves.
    sums = np.zeros(values.shape)
    sums[1:] = values[:-1]
    sums[window + 1 :] -= values[: -window - 1]
    # A running total within runs of rows, and then across them: `cumsum` takes thrice as long.
    for row in range(1, _RUN):
        later = sums[row::_RUN]
        later += sums[row - 1 :: _RUN][: len(later)]
    for row in range(_RUN, len(sums), _RUN):
        sums[row : row + _RUN] += sums[row - 1]
    sums[:window] = np.nan
    return sums


def moving_baseline(
    counts: np.ndarray,
    flow: np.ndarray,
    window: int,
    outages: np.ndarray | None = None,
    own: np.ndarray | None = None,
) -> np.ndarray:
    """The count to expect on each day (rows) for each company or term (columns).

    That is the mean of the previous `window` days, scaled by the day's flow of *other* articles
    against its own mean, so that a heavy Monday is no spike but a feed about one stock can be.

    Args:
        counts: Days x companies or terms, with NaN where there is no count.
        flow: The number of all articles on each day.
        window: The number of days in the mean.
        outages: Which days to skip.
        own: The number of articles behind each count, where that is not the count itself.

    Returns:
        A grid like `counts`, with NaN on outages and until the window is full.
    """
    usual_flow = trailing_mean(flow, window, outages)

    def strip(assets: slice) -> np.ndarray:
        mean = own_mean = trailing_mean(counts[:, assets], window, outages)
        if own is not None:
            own_mean = trailing_mean(own[:, assets], window, outages)
        articles = (counts if own is None else own)[:, assets]
        return mean * flow_scale(flow[:, None], articles, usual_flow[:, None], own_mean)

    return by_strips(strip, counts.shape)


def flow_scale(
    flow: float | np.ndarray, own: np.ndarray, usual_flow: float | np.ndarray, own_mean: np.ndarray
) -> np.ndarray:
    """A day's number of articles that are not a column's `own`, against the usual such number."""
    others = np.maximum(flow - own, 0) + _FLOW_PRIOR
    return others / (np.maximum(usual_flow - own_mean, 0) + _FLOW_PRIOR)
