"""Row-wise arithmetic on grids of trading days x assets."""

from collections.abc import Callable, Sequence
from functools import cache
from threading import Lock

import numpy as np
from threadpoolctl import ThreadpoolController

from wordfactor.threads import in_threads

# A block and its temporaries stay in the processor's cache. Smaller ones wait more for the GIL.
_BLOCK_CELLS = 1 << 18
# Blocks for `lagged_dots` are this tall, since each also reads the rows around it.
_LAGGED_DAYS = 24
# Sums of multiples of this are exact in any order, so rounding never splits a tie.
_WEIGHT_STEP = 2.0**-32
_blas_limit = Lock()
_native_pools = cache(ThreadpoolController)


def summable(weights: np.ndarray) -> np.ndarray:
    """The weights, rounded so finely that only the last bits of their sums change."""
    return np.round(weights / _WEIGHT_STEP) * _WEIGHT_STEP


def by_blocks(
    work: Callable[[slice], np.ndarray], shape: tuple[int, ...], height: int | None = None
) -> np.ndarray:
    """Work on a grid in blocks of days. numpy frees the GIL, so threads use every core.

    Args:
        work: Gives an array with a row for each day of the slice that it is given.
        shape: The shape of the grid, which sets the height of a block.
        height: The days in a block, in place of that.

    Returns:
        The results of `work`, joined in order of days.
    """
    step = height or max(1, _BLOCK_CELLS // max(1, shape[1]))
    first = work(slice(0, step))
    if shape[0] <= step:
        return first
    joined = np.empty((shape[0], *first.shape[1:]), first.dtype)
    joined[:step] = first
    _fill(joined, work, step)
    return joined


def by_lagged_blocks(work: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """`by_blocks` for work that calls `lagged_dots`.

    BLAS keeps to one thread meanwhile: its own on top of ours nearly double the time. The lock
    makes sure that the limit which is put back is the user's.
    """
    with _blas_limit, _native_pools().limit(limits=1, user_api="blas"):
        return by_blocks(work, shape, _LAGGED_DAYS)


def by_strips(work: Callable[[slice], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Work along time, on all cores. `work` gives a float for every day of a slice of assets."""
    step = max(1, _BLOCK_CELLS // max(1, shape[0]))
    joined = np.empty(shape)
    joined[:, :step] = work(slice(0, step))
    _fill(joined.T, lambda assets: work(assets).T, step)
    return joined


def _fill(joined: np.ndarray, work: Callable[[slice], np.ndarray], step: int) -> None:
    """Work out all the rows after the first `step`."""

    def fill(start: int) -> None:
        joined[start : start + step] = work(slice(start, start + step))

    if len(joined) > step:
        list(in_threads(fill, range(step, len(joined), step)))


def take_rows(grid: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy of those rows, with NaN (or False) for any that lie outside the grid."""
    taken = grid.take(rows, axis=0, mode="clip")
    taken[(rows < 0) | (rows >= len(grid))] = False if grid.dtype == bool else np.nan
    return taken


def lagged_dots(
    weights: np.ndarray, grid: np.ndarray, rows: np.ndarray, offsets: Sequence[int], power: int = 1
) -> np.ndarray:
    """Days x offsets: each day's weights times `grid[row + offset] ** power`; NaN outside the grid.

    One matrix product over the rows in reach does more sums than are needed, and is far quicker.

    Args:
        weights: Days x assets, or a stack of such grids, which gives a stack of results.
        grid: The rows to be weighted, of the same assets.
        rows: The row of `grid` that belongs to each day of `weights`.
        offsets: The distances from that row at which to take the sum.
        power: The power to which `grid` is raised.
    """
    wanted = rows[:, None] + np.array(offsets)
    inside = (wanted >= 0) & (wanted < len(grid))
    if not inside.any():
        return np.full((*weights.shape[:-1], len(offsets)), np.nan)
    first, last = wanted[inside].min(), wanted[inside].max()
    reach = grid[first : last + 1].astype(float, copy=False)
    products = weights @ (reach if power == 1 else reach**power).T
    day = np.arange(len(rows))[:, None]
    return np.where(inside, products[..., day, (wanted - first).clip(0, last - first)], np.nan)


def divide(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The quotient, and NaN wherever `bottom` is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


def count_by_row(cells: np.ndarray) -> np.ndarray:
    """The number of cells marked in each row. In 32 bits it is about twice as fast."""
    return cells.sum(axis=-1, dtype=np.int32).astype(np.int64)


def row_mean(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The mean of each row's `values` in the cells marked, without NaNs; NaN if there is none."""
    among = among & ~np.isnan(values)
    return divide(np.where(among, values, 0).sum(axis=1), count_by_row(among))


def sum_by_label(labels: np.ndarray, count: int, *grids: np.ndarray | None) -> list[np.ndarray]:
    """Add up each day's cells that share a label.

    Args:
        labels: Days x assets: whole numbers from 0 to below `count`.
        count: The number of labels.
        *grids: Days x assets to add up. None counts the cells.

    Returns:
        Days x labels for each of `grids`.
    """
    days = len(labels)
    bins = (labels + np.arange(days)[:, None] * count).ravel()
    weights = (None if grid is None else grid.ravel() for grid in grids)
    return [np.bincount(bins, each, days * count).reshape(days, count) for each in weights]


def marked_cells(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.nonzero` of a grid, in 32 bits and without a search, which spares much fresh memory."""
    rows, columns = (np.arange(size, dtype=np.int32) for size in cells.shape)
    return rows.repeat(count_by_row(cells)), np.broadcast_to(columns, cells.shape)[cells]


def runs(marked: np.ndarray) -> np.ndarray:
    """A row for each unbroken run of marked days: its first position, and that after its last."""
    return np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)


def forward_fill(grid: np.ndarray) -> np.ndarray:
    """Fill each gap from the day before, in place."""
    for row in np.flatnonzero(np.isnan(grid[1:]).any(axis=1)):
        np.copyto(grid[row + 1], grid[row], where=np.isnan(grid[row + 1]))
    return grid
