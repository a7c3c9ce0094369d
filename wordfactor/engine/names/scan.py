"""The search for many literals at once, in array operations that leave the GIL free.

A sieve hashes the opening bytes of every word and every Chinese character, and lets through the
one place in thirty where some literal may start. A trie reads on from those, several bytes to a
step.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.hashing import MULTIPLIER, KeyFinder, to_slots
from wordfactor.engine.text import (
    CASE_BIT,
    HAN_BYTES,
    WINDOW_BYTES,
    WINDOW_MASKS,
    buffers,
    byte_windows,
    is_alphanumeric,
    is_letter,
    small_letters,
)

PADDING = "\n" * 2 * WINDOW_BYTES
# Large enough that threads seldom meet at the GIL, and small enough for the processor's cache.
_BLOCK_BYTES = HAN_BYTES << 18

# From this first byte on, a character is "wide": it takes three bytes or more.
_FIRST_OF_WIDE = 0xE0

_SLOT_BITS = 19
# With this many bytes or more for each wide character, it is quicker to list them.
_SPARSE = 16
_LEAD_BYTES = 2
_LEAD = WINDOW_MASKS[_LEAD_BYTES]
_CASE_BITS_AFTER_LEAD = np.uint64(0x2020202020200000)


class Matches(NamedTuple):
    """Parallel arrays: the number of each literal or spelling found, and its span in bytes."""

    number: np.ndarray
    start: np.ndarray
    end: np.ndarray


class Scanner:
    """Finds every occurrence of many literals, but none that starts inside a Latin word.

    A single letter or digit is sure to be found only where it is a whole word.

    Args:
        literals: Texts to find as they stand. None may be empty or end in a line break.
        caseless: For each literal, whether to ignore the case of ASCII letters.
    """

    def __init__(self, literals: Sequence[str], caseless: Sequence[bool]) -> None:
        data, offsets = buffers(pl.Series([*literals, PADDING]))
        starts, sizes, any_case = offsets[:-2], np.diff(offsets[:-1]), np.array(caseless, bool)
        openings, wide = byte_windows(data)[starts], data[starts] >= _FIRST_OF_WIDE

        def tries(chosen: np.ndarray) -> list[Trie]:
            by_case = {False: chosen & ~any_case, True: chosen & any_case}
            return [
                Trie(data, offsets, np.flatnonzero(which), ignores_case)
                for ignores_case, which in by_case.items()
                if which.any()
            ]

        self._sizes = sizes
        self._passes: list[tuple[WideSieve | WordSieve, list[Trie]]] = []
        if wide.any():
            self._passes.append((WideSieve(openings[wide], sizes[wide]), tries(wide)))
        if (rest := ~wide).any():
            self._passes.append(
                (WordSieve(openings[rest], sizes[rest], any_case[rest]), tries(rest))
            )

    def scan(self, data: np.ndarray) -> Matches:
        """Every match in UTF-8 that ends in `PADDING`, overlapping ones included, in no order."""
        size = len(data) - len(PADDING) + 1  # so that there is always a block
        blocks = [slice(at, min(at + _BLOCK_BYTES, size)) for at in range(0, size, _BLOCK_BYTES)]
        found = [(np.zeros(0, np.int64), np.zeros(0, np.int64))]
        for sieve, tries in self._passes:
            starts = np.concatenate([sieve.sift(data, block) for block in blocks])
            found += (level for trie in tries for level in trie.find(data, starts))
        literal, start = map(np.concatenate, zip(*found, strict=True))
        return Matches(literal, start, start + self._sizes.take(literal))


class _Openings:
    """The first `width` bytes of some literals, hashed in such a way that case does not matter."""

    def __init__(self, openings: np.ndarray, width: int) -> None:
        # Shifted like this, the multiplier drops the bytes past the width.
        self._multiplier = (MULTIPLIER << 8 * (WINDOW_BYTES - width)) % 2**64
        letters = is_letter(openings.view(np.uint8)).reshape(-1, WINDOW_BYTES).any(axis=0)
        self._case_bits = (letters * np.uint8(CASE_BIT)).view("<u8")[0] & WINDOW_MASKS[width]
        self._table = np.zeros(2**_SLOT_BITS, bool)
        self._table[self._slots(openings.copy())] = True

    def may_hold(self, windows: np.ndarray) -> np.ndarray:
        """Which windows may be among them. The windows are overwritten."""
        return self._table.take(self._slots(windows), mode="wrap")

    def _slots(self, windows: np.ndarray) -> np.ndarray:
        if self._case_bits:
            windows |= self._case_bits
        return to_slots(windows, _SLOT_BITS, self._multiplier)


class WideSieve:
    """For literals that start with a wide character, given as their first window and their size.

    It tests up to two characters everywhere, and up to a whole window where those pass.
    """

    def __init__(self, openings: np.ndarray, sizes: np.ndarray) -> None:
        widths = np.where(sizes < WINDOW_BYTES, sizes - sizes % HAN_BYTES, WINDOW_BYTES)
        self._all = _Openings(openings, min(int(widths.min()), 2 * HAN_BYTES))
        # Each width has its own test, so that 铜 does not blunt the test for longer words.
        self._by_width = [_Openings(openings[widths == n], n) for n in set(widths.tolist())]

    def sift(self, data: np.ndarray, block: slice) -> np.ndarray:
        """The places in a block of `data` that pass."""
        windows = byte_windows(data)[block]
        is_wide = data[block.start : block.stop + HAN_BYTES - 1] >= _FIRST_OF_WIDE
        if np.count_nonzero(is_wide) * _SPARSE < len(windows):
            starts = np.flatnonzero(is_wide[: len(windows)])
        else:
            starts = self._first_test(windows, is_wide.view(np.uint8))
        ahead = byte_windows(data)[block.start :][starts]
        passes = reduce(or_, (openings.may_hold(ahead.copy()) for openings in self._by_width))
        return block.start + starts.take(np.flatnonzero(passes))

    def _first_test(self, windows: np.ndarray, is_wide: np.ndarray) -> np.ndarray:
        """At most one wide character starts in any three bytes.

        So every third window is read, and shifted to that start. This takes half the time of
        listing the characters and gathering their windows.
        """
        early = is_wide[2:] + is_wide[2:]
        early += is_wide[1:-1]
        early_bits = early[::HAN_BYTES].copy()
        early_bits *= 8
        aligned = windows[::HAN_BYTES].copy()
        aligned >>= early_bits
        passed = _places(self._all.may_hold(aligned))
        return HAN_BYTES * passed + (early_bits.take(passed) >> 3)


class WordSieve:
    """For the other literals, given as their first window, their size and whether in any case.

    A word's *lead*, its first two bytes, says how many to hash: as many as the shortest literal
    with that lead has. So "GE" does not blunt the test for all other words.
    """

    def __init__(self, openings: np.ndarray, sizes: np.ndarray, caseless: np.ndarray) -> None:
        firsts = np.unique(openings.astype(np.uint8))
        self._signs = firsts[~is_alphanumeric(firsts)]
        openings, sizes = _with_every_lead(openings, sizes, caseless)
        self._masks = np.full(int(_LEAD) + 1, WINDOW_MASKS[-1])
        np.minimum.at(self._masks, _leads(openings), WINDOW_MASKS.take(sizes, mode="clip"))
        self._table = np.zeros(2**_SLOT_BITS, bool)
        self._table[self._slots(openings)] = True

    def sift(self, data: np.ndarray, block: slice) -> np.ndarray:
        """The places in a block of `data` that pass."""
        part = data[block]
        in_word = is_alphanumeric(part)
        opens = np.empty_like(in_word)
        np.greater(in_word[1:], in_word[:-1], out=opens[1:])
        # The byte "before" the first is the last, which is padding.
        opens[0] = in_word[0] and not data[block.start - 1].tobytes().isalnum()
        for sign in self._signs:
            opens |= part == sign
        starts = _places(opens)
        slots = self._slots(byte_windows(data)[block][starts])
        return block.start + starts.take(_places(self._table.take(slots, mode="wrap")))

    def _slots(self, windows: np.ndarray) -> np.ndarray:
        windows &= self._masks.take(_leads(windows), mode="wrap")
        windows |= _CASE_BITS_AFTER_LEAD
        return to_slots(windows, _SLOT_BITS)


def _places(marked: np.ndarray) -> np.ndarray:
    """`np.flatnonzero`, in half the time where marks are few: empty runs of eight go first."""
    if np.count_nonzero(marked) * WINDOW_BYTES > len(marked):
        return np.flatnonzero(marked)
    runs = np.append(marked, np.zeros(-len(marked) % WINDOW_BYTES, bool)).view(np.uint64)
    filled = np.flatnonzero(runs != 0)
    within = np.flatnonzero(runs.take(filled).view(bool))
    return filled.take(within >> 3) << 3 | within & 7


def _leads(windows: np.ndarray) -> np.ndarray:
    return (windows & _LEAD).view(np.int64)


def _with_every_lead(
    openings: np.ndarray, sizes: np.ndarray, caseless: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each opening in every case that its lead may have. A lone byte takes all that may follow."""
    for bits in range(0, 8 * _LEAD_BYTES, 8):
        letter = is_letter((openings >> np.uint64(bits)).astype(np.uint8))
        which = np.flatnonzero(caseless & letter)
        openings = np.append(openings, openings[which] ^ np.uint64(CASE_BIT << bits))
        sizes, caseless = np.append(sizes, sizes[which]), np.append(caseless, caseless[which])
    lone = sizes == 1
    first, second = np.meshgrid(
        np.unique(openings[lone].astype(np.uint8)), np.arange(256, dtype=np.uint8)
    )
    ends_word = ~(is_alphanumeric(first) & is_alphanumeric(second))
    pairs = (first + second.astype(np.uint64) * 256)[ends_word]
    return np.append(openings[~lone], pairs), np.append(sizes[~lone], np.full(len(pairs), 2))


class _Level(NamedTuple):
    """The edges from the nodes at one depth to those at the next.

    Attributes:
        steps: For each parent, how many bytes its edges have. None overshoots a literal's end.
        edges: The key of the edge that leads to each child.
        endings: The literals that end at this depth, in the order of their nodes.
        first_ending: Where each child's literals start in `endings`, and where the last one's end.
        is_parent: Which children have edges of their own.
    """

    steps: np.ndarray
    edges: KeyFinder
    endings: np.ndarray
    first_ending: np.ndarray
    is_parent: np.ndarray


class Trie:
    """Tells which literals stand at given places. It compares every byte, and so is exact.

    Args:
        data: The bytes of the literals, and then a window's worth of padding.
        offsets: The bounds between them.
        literal: The numbers of those to find.
        caseless: Whether to ignore the case of ASCII letters.
    """

    def __init__(self, data: np.ndarray, offsets: np.ndarray, literal: np.ndarray, caseless: bool):
        self._caseless = caseless
        self._levels: list[_Level] = []
        windows, at, left = byte_windows(data), offsets[literal], np.diff(offsets)[literal]
        node, nodes = np.zeros(len(literal), np.int64), 1
        while len(literal):
            # A key must hold both the bytes and the parent's number.
            steps = np.full(nodes, (64 - (nodes - 1).bit_length()) // 8)
            np.minimum.at(steps, node, left)
            step = steps[node]
            node, edges = pd.factorize(self._keys(windows[at], node, step, nodes))
            at, left, nodes = at + step, left - step, len(edges)
            ends, goes_on = np.flatnonzero(left == 0), np.flatnonzero(left)
            endings = literal[ends[np.argsort(node[ends], kind="stable")]]
            first_ending = np.append(0, np.bincount(node[ends], minlength=nodes).cumsum())
            is_parent = np.bincount(node[goes_on], minlength=nodes) > 0
            self._levels.append(_Level(steps, KeyFinder(edges), endings, first_ending, is_parent))
            literal, node, at, left = literal[goes_on], node[goes_on], at[goes_on], left[goes_on]

    def find(self, data: np.ndarray, starts: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The literals that stand at any of `starts`, beside their start, level by level."""
        windows, at, node = byte_windows(data), starts, np.zeros(len(starts), np.int64)
        for steps, edges, endings, first_ending, is_parent in self._levels:
            step = steps.take(node)
            ahead = windows[np.minimum(at, len(windows) - 1)]
            found, node = edges.find(self._keys(ahead, node, step, len(steps)))
            place, ending = members(first_ending, node)
            yield endings.take(ending), starts.take(found.take(place))
            goes_on = np.flatnonzero(is_parent.take(node))
            if not len(goes_on):
                return
            found, node = found.take(goes_on), node.take(goes_on)
            starts, at = starts.take(found), (at + step).take(found)

    def _keys(
        self, ahead: np.ndarray, node: np.ndarray, step: np.ndarray, nodes: int
    ) -> np.ndarray:
        """One number for a node and the `step` bytes that lead on from it."""
        if self._caseless:
            ahead = small_letters(ahead.view(np.uint8)).view(ahead.dtype)
        return (ahead & WINDOW_MASKS.take(step)) * np.uint64(nodes) + node.view(np.uint64)


def members(bounds: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The position in `groups`, and the number, of each of their members.

    Group n has the members from `bounds[n]` up to `bounds[n + 1]`.
    """
    first = bounds.take(groups)
    counts = bounds[1:].take(groups) - first
    filled = np.flatnonzero(counts > 0)
    first, counts = first.take(filled), counts.take(filled)
    if counts.max(initial=1) == 1:  # as nearly always; `repeat` is slow
        return filled, first
    earlier = counts.cumsum() - counts
    return filled.repeat(counts), np.arange(counts.sum()) + (first - earlier).repeat(counts)
