"""Row-wise arithmetic on grids of trading days x assets."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

# A block and its temporaries stay in the processor's cache.
_BLOCK_CELLS = 1 << 16


def by_blocks(work: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Join `work(days)` over blocks of days. numpy frees the GIL, so threads use every core."""
    step = max(1, _BLOCK_CELLS // max(1, shape[1]))
    first = work(slice(0, step))
    if shape[0] <= step:
        return first
    joined = np.empty((shape[0], *first.shape[1:]), first.dtype)
    joined[:step] = first

    def fill(start: int) -> None:
        joined[start : start + step] = work(slice(start, start + step))

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        list(pool.map(fill, range(step, shape[0], step)))
    return joined


def take_rows(grid: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of those rows, with NaN (or False) for any that lie outside the grid."""
    taken = grid.take(rows, axis=0, mode="clip")
    taken[(rows < 0) | (rows >= len(grid))] = False if grid.dtype == bool else np.nan
    return taken


def centred_ranks(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row's average ranks less their mean, among the finite cells marked; 0 elsewhere."""
    among = among & np.isfinite(values)
    # Infinity sorts last as NaN would, but keeps numpy on its vectorised sort.
    keys = np.where(among, values, np.inf)
    rows, width = keys.shape
    order = np.argsort(keys, axis=1)
    order += np.arange(rows)[:, None] * width
    ordered = keys.take(order)
    ranks = np.arange(width) - (among.sum(axis=1, keepdims=True) - 1) / 2

    same = np.zeros((rows, width), bool)
    np.equal(ordered[:, 1:], ordered[:, :-1], out=same[:, 1:])
    # A tie runs from where `same` switches on to where it switches off.
    edges = np.flatnonzero(np.diff(same.ravel(), append=False))
    first, last = edges[::2], edges[1::2]
    tied = same.ravel()
    tied[first] = True
    flat = ranks.ravel()
    flat[tied] = np.repeat((flat[first] + flat[last]) / 2, last - first + 1)

    unsorted = np.empty(rows * width)
    unsorted[order.ravel()] = flat
    return unsorted.reshape(rows, width) * among


def row_dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, and NaN wherever `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def row_mean(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    among = among & ~np.isnan(values)
    return divide(np.where(among, values, 0).sum(axis=1), among.sum(axis=1))


def correlate(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The correlation of each pair of centred rows; NaN where either is constant."""
    return divide(row_dot(a, b), np.sqrt(row_dot(a, a) * row_dot(b, b)))


def correlate_among(a: np.ndarray, b: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The correlation of each pair of rows of ranks, over the cells marked."""
    a, b, size = a * among, b * among, among.sum(axis=1)
    sum_a, sum_b = a.sum(axis=1), b.sum(axis=1)
    # Ranks are multiples of a half, so these sums are exact and a constant row gives exactly 0.
    spread = (size * row_dot(a, a) - sum_a**2) * (size * row_dot(b, b) - sum_b**2)
    return divide(size * row_dot(a, b) - sum_a * sum_b, np.sqrt(np.maximum(spread, 0)))


def carry(grid: np.ndarray) -> np.ndarray:
    """Fill each NaN from the row before, in place."""
    for row in range(1, len(grid)):
        np.copyto(grid[row], grid[row - 1], where=np.isnan(grid[row]))
    return grid
