"""The words and phrases that serve as cues, and where they stand in a text."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

from wordfactor.engine.ngrams import Symbols, characters, extend_hashes, hash_slots, words

# Weights and saved models know a kind by its place here, so the list cannot change by itself.
KINDS = ["stop", "but", "plain", "routine", "not", "undo", "good", "profit", "cost", "bad",
         "up", "down", "surge", "plunge", "bullish", "bearish"]  # fmt: skip
(STOP, BUT, PLAIN, ROUTINE, NOT, UNDO, GOOD, PROFIT, COST, BAD,
 UP, DOWN, SURGE, PLUNGE, BULLISH, BEARISH) = range(len(KINDS))  # fmt: skip
LONGEST_CUE = 8  # in words

_FILTER_BITS = 18
_MAY_GROW, _MAY_BE_CUE = 1, 2  # flags in the filter


class Lexicon:
    """Cues, ready to be found in many texts at once.

    Args:
        kinds: The kind of each cue, as its place in `KINDS`. It is kept as the attribute `kinds`.
    """

    def __init__(self, kinds: Mapping[str, int]) -> None:
        self.kinds = dict(kinds)
        cues = words(characters(pl.Series(list(kinds), dtype=pl.String), numbers=False))
        sizes, starts = cues.lengths - 1, cues.starts
        hashes = np.zeros(len(kinds), np.uint32)
        # One look-up in this small table rules out most n-grams, which spares them a search.
        # Without it, `tone` takes about 30% longer on English posts.
        self._filter = np.zeros(1 << _FILTER_BITS, np.uint8)
        for size in range(1, LONGEST_CUE + 1):
            growing = sizes >= size
            hashes[growing] = extend_hashes(hashes[growing], cues.codes[starts[growing] + size - 1])
            self._filter[hash_slots(hashes[sizes > size], _FILTER_BITS)] |= _MAY_GROW
            self._filter[hash_slots(hashes[sizes == size], _FILTER_BITS)] |= _MAY_BE_CUE
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._kinds = np.array(list(kinds.values()), np.uint8)[order]

    def find(self, text: Symbols) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find the longest cue at each place, without overlaps.

        Args:
            text: Words, read with `numbers=False`.

        Returns:
            The start, end and kind of each cue, in order. Plain cues only hide the cues inside
            them, and are left out.
        """
        size_at, kind_at = np.zeros((2, len(text.codes)), np.uint8)
        starts = np.arange(len(text.codes))
        hashes = extend_hashes(np.uint32(0), text.codes)
        for size in range(1, LONGEST_CUE + 1):
            flags = self._filter.take(hash_slots(hashes, _FILTER_BITS))
            likely = np.flatnonzero(flags & _MAY_BE_CUE != 0)
            candidates = hashes.take(likely)
            entries = np.searchsorted(self._hashes, candidates)
            known = np.flatnonzero(self._hashes.take(entries, mode="clip") == candidates)
            found = starts.take(likely.take(known))
            size_at[found], kind_at[found] = size, self._kinds.take(entries.take(known))
            growing = np.flatnonzero(flags & _MAY_GROW != 0)
            starts = starts.take(growing)
            hashes = extend_hashes(
                hashes.take(growing), text.codes.take(starts + size, mode="clip")
            )
        start = np.flatnonzero(size_at != 0)
        end, kind = start + size_at[start], kind_at[start]
        keep = kind != PLAIN
        keep[1:] &= start[1:] >= np.maximum.accumulate(end)[:-1]
        return start[keep], end[keep], kind[keep]


@cache
def shipped_lexicon() -> Lexicon:
    """The cues of lexicon.txt."""
    return Lexicon({cue: KINDS.index(kind) for cue, kind in read_lists("lexicon.txt").items()})


def read_lists(file: str) -> dict[str, str]:
    """The heading above each word in a file of lists. lexicon.txt opens with the format."""
    headings: dict[str, str] = {}
    heading = ""
    for line in files(__package__).joinpath(file).read_text("utf-8").splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif not line.startswith("#"):
            for stem, *endings in (entry.split("/") for entry in line.split()):
                headings |= {(stem + end).replace("_", " "): heading for end in ["", *endings]}
    return headings
