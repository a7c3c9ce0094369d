"""The one ranker, `average_ranks`, and what is built on it: percentiles and rank correlations.

Correlations use centred ranks: each row's average ranks less their mean, and 0 in cells left out.
A correlation is then three dot products, with no mask. Cells are set to 0 by multiplying by the
mask, which takes 20 microseconds a block where `np.where` takes 110.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from wordfactor.stats.grids import (
    by_blocks,
    by_lagged_blocks,
    count_by_row,
    divide,
    lagged_dots,
    take_rows,
)

_CELLS_SAMPLED = 64
_LAST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Ranked:
    """A grid that was sorted once. The ranks within any part of it follow by counting.

    Attributes:
        ranks: Days x assets: the centred ranks.
        known: The cells that were ranked.
    """

    ranks: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, values: Callable[[slice], np.ndarray], among: np.ndarray) -> Self:
        """Rank a grid block by block, so that its values are never held whole.

        Args:
            values: Gives the rows of the grid for a slice of days.
            among: The cells to rank. Those that are not finite are left out too.
        """
        known = among.copy()

        def block(days: slice) -> np.ndarray:
            part = values(days)
            known[days] &= np.isfinite(part)
            return centred_ranks(part, known[days])

        return cls(by_blocks(block, among.shape), known)

    @classmethod
    def of_grid(cls, values: np.ndarray, among: np.ndarray) -> Self:
        """Rank a grid that is at hand, among the finite cells marked."""
        return cls.of(lambda days: values[days], among)

    def within(self, cells: np.ndarray) -> "Ranked":
        """The whole grid ranked anew, among those of `cells` that are known."""
        known, rows = self.known & cells, np.arange(len(cells))
        ranks = by_blocks(lambda days: self.among(known[days], rows[days]), known.shape)
        return Ranked(ranks, known)

    def among(self, cells: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The centred ranks of some rows, among fewer cells.

        Args:
            cells: For each of `rows`, the cells to keep if they are known.
            rows: Rows of the grid. One that lies outside it has no known cell.
        """
        known = take_rows(self.known, rows)
        cells = cells & known
        if not cells.any():
            return np.zeros(cells.shape, np.float32)
        ranks = self.ranks.take(rows, axis=0, mode="clip")
        dropped = known ^ cells
        # Whichever are fewer are counted: usually a handful of cells were dropped.
        if np.count_nonzero(dropped) > np.count_nonzero(cells):
            ranks = _ranks_against(ranks, cells)
        elif dropped.any():
            ranks -= _ranks_against(ranks, dropped)
        ranks *= cells
        return ranks


def _ranks_against(ranks: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each cell, half of: the number of its row's `others` below it, less the number above."""
    days, width = ranks.shape
    # Distinct ranks are at least 1 apart, so each has a slot of its own.
    slots = (ranks + np.float32(width / 2)).astype(np.int32)
    slots += np.arange(days, dtype=np.int32)[:, None] * width
    taken = slots[others]
    # Along the slots, the count goes up by a half on reaching one of `others`, and on passing it.
    steps = np.sort(np.concatenate([taken, taken + 1]))
    halves = np.arange(len(steps) + 1, dtype=np.float32) / 2
    below = np.repeat(halves, np.diff(steps, prepend=0, append=slots.size)).take(slots)
    count = count_by_row(others)
    below -= (count.cumsum() - count / 2).astype(np.float32)[:, None]
    return below


def percentiles(values: np.ndarray) -> np.ndarray:
    """Each row's `average_ranks` over its number of values, as pandas's `rank(pct=True)` gives.

    Args:
        values: Days x assets, with NaN for cells to leave out.

    Returns:
        Days x assets, above 0 and up to 1, and NaN where `values` is.
    """

    def block(days: slice) -> np.ndarray:
        known = ~np.isnan(values[days])
        ranks = divide(average_ranks(values[days], known), _count(known))
        ranks[~known] = np.nan
        return ranks

    return by_blocks(block, values.shape)


def centred_ranks(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row's `average_ranks` less their mean, among the finite cells marked; 0 elsewhere."""
    among = among & np.isfinite(values)
    ranks = average_ranks(values, among)
    ranks -= (_count(among).astype(np.float32) + 1) / 2
    ranks *= among
    return ranks


def average_ranks(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Rank each row from 1 upwards. Equal values share the mean of their ranks.

    Args:
        values: Days x assets.
        among: The cells to rank, none of which may be NaN.

    Returns:
        Days x assets as float32, which holds halves exactly. Cells outside `among` mean nothing.

    Example:
        >>> values = np.array([[1.0, 7.0, 1.0, 3.0]])
        >>> average_ranks(values, values > 0).tolist()
        [[1.5, 4.0, 1.5, 3.0]]
    """
    if not among.any():
        return np.zeros(values.shape, np.float32)
    # Most of a news factor is one tie, which a few cells of each row are enough to find.
    step = max(1, values.shape[1] // _CELLS_SAMPLED)
    sample = np.sort(np.where(among[:, ::step], values[:, ::step], np.nan))
    sample_size = _count(among[:, ::step])
    median = np.take_along_axis(sample, sample_size // 2, axis=1)
    if np.count_nonzero(sample == median) > sample_size.sum() / 2:
        return _ranks_around_tie(values, among, median)
    return _ranks_by_sorting(values, among)


def _ranks_around_tie(values: np.ndarray, among: np.ndarray, tie: np.ndarray) -> np.ndarray:
    """Sort only the values that differ from each row's `tie`.

    On 1,000 x 5,500 cells of which 95% tie, this takes 18 ms where a full sort takes 74.
    """
    others = among & (values != tie)
    other_count = _count(others)
    tie_size = _count(among) - other_count
    cells = np.flatnonzero(others)
    filled = np.arange(other_count.max(initial=1)) < other_count
    packed = np.full(filled.shape, np.nan)
    packed[filled] = values.take(cells)

    tie_rank = _count(packed < tie) + (tie_size + 1) / 2
    other_ranks = _ranks_by_sorting(packed, filled) + np.where(packed > tie, tie_size, 0)
    ranks = np.repeat(tie_rank.astype(np.float32), values.shape[1], axis=1)
    ranks.put(cells, other_ranks[filled])
    return ranks


def _ranks_by_sorting(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Sort whole numbers that hold each value's high bits and its column, as `sort` is three times
    as fast as `argsort`. The low bits then settle the few values whose high bits are equal.
    """
    days, width = values.shape
    bits = width.bit_length()
    low = (1 << bits) - 1
    keys = np.add(values, 0, dtype=float, order="C").view(np.int64)  # Adding turns -0 into 0.
    keys ^= (keys >> 63) & _LAST  # Now the whole numbers are in the order of the floats.
    keys[~among] = _LAST
    packed = keys & ~low
    packed |= np.arange(width)
    packed.sort()
    order = packed & low
    order += np.arange(days)[:, None] * width  # positions in the flattened grid
    packed >>= bits

    like_previous = np.zeros(values.shape, bool)
    like_previous[:, 1:] = (packed[:, 1:] == packed[:, :-1]) & (packed[:, 1:] != _LAST >> bits)
    places = np.flatnonzero(like_previous.ravel() | np.roll(like_previous.ravel(), -1))
    cells = order.take(places)
    exact = (~like_previous.take(places)).cumsum() << bits | keys.take(cells) & low
    again = np.argsort(exact, kind="stable")  # quick, since nearly all are in order
    order.put(places, cells[again])

    ranks = np.tile(np.arange(1, width + 1, dtype=np.float32), days)
    starts = np.flatnonzero(np.diff(exact[again], prepend=-1))
    sizes = np.diff(starts, append=len(places))
    ranks[places] = np.repeat(ranks[places[starts]] + (sizes - 1) / 2, sizes)
    unsorted = np.empty(values.shape, np.float32)
    unsorted.ravel()[order.ravel()] = ranks
    return unsorted


def _count(cells: np.ndarray) -> np.ndarray:
    """The number of cells marked in each row, as a column."""
    return count_by_row(cells)[:, None]


def correlate(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The correlation of each pair of centred rows; NaN where either is constant."""
    a, b = a.astype(float, copy=False), b.astype(float, copy=False)
    return divide(np.vecdot(a, b), np.sqrt(np.vecdot(a, a) * np.vecdot(b, b)))


def lagged_correlation(
    first: Ranked, second: Ranked, rows: np.ndarray, offsets: Sequence[int]
) -> np.ndarray:
    """Correlate each day of one grid with nearby days of another, where both are known.

    Args:
        first: The grid whose days the result has.
        second: The other grid, of the same assets.
        rows: The row of `second` that belongs to each day of `first`.
        offsets: The distances from that row at which to correlate.

    Returns:
        Days x offsets; NaN where either side is constant or missing.
    """

    def block(days: slice) -> np.ndarray:
        a, has_a = first.ranks[days].astype(float), first.known[days].astype(float)

        def dots(weights: list[np.ndarray], grid: np.ndarray, power: int = 1) -> np.ndarray:
            return lagged_dots(np.stack(weights), grid, rows[days], offsets, power)

        size, sum_a, sum_aa = dots([has_a, a, a * a], second.known)
        sum_b, sum_ab = dots([has_a, a], second.ranks)
        (sum_bb,) = dots([has_a], second.ranks, power=2)
        # Ranks are multiples of a half, so the sums are exact and a constant row gives exactly 0.
        spread = (size * sum_aa - sum_a**2) * (size * sum_bb - sum_b**2)
        return divide(size * sum_ab - sum_a * sum_b, np.sqrt(np.maximum(spread, 0)))

    return by_lagged_blocks(block, first.known.shape)


def big_ties(ordered: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The value that over a third of each day's assets share, or NaN.

    In sorted order, so long a run must cover the point one third or two thirds of the way along.

    Args:
        ordered: Each day's values in order, followed by infinity for the cells left out.
        size: A column with each day's number of values.
    """
    thirds = np.hstack([size // 3, 2 * size // 3]).clip(max=ordered.shape[1] - 1)
    lower, upper = np.hsplit(np.take_along_axis(ordered, thirds, axis=1), 2)
    lower_run, upper_run = _count(ordered == lower), _count(ordered == upper)
    run = np.maximum(lower_run, upper_run)
    is_big = (size > 0) & (run > 1) & (3 * run > size)
    return np.where(is_big, np.where(lower_run >= upper_run, lower, upper), np.nan)
