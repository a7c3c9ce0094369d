"""Terms as 64-bit keys, so that no string is built to count them.

A term's *key* is a polynomial hash of its spelling. An n-gram's key follows from its words' keys,
and keys agree between batches and runs.
"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from wordfactor.engine.hashing import MULTIPLIER
from wordfactor.engine.terms.tokens import Tokens
from wordfactor.engine.text import HAN, buffers


class NgramHasher:
    """The keys and spellings of n-grams over one list of words.

    With `glue`, Chinese words join with no space, so a phrase is one term however it was
    segmented. Without it all words join with a space, as in scikit-learn.
    """

    def __init__(self, words: pl.Series, *, glue: bool = False) -> None:
        self.words, self.glue = words, glue
        spaced = words + " "
        if glue:
            spaced = spaced.str.replace(f"({HAN}) $", "$1")
        data, offsets = buffers(spaced)
        sizes = np.diff(offsets)
        powers = np.cumprod(np.full(sizes.max(initial=0) + 1, np.uint64(MULTIPLIER)))
        places = np.arange(len(data)) - np.repeat(offsets[:-1], sizes)
        self.keys = np.add.reduceat(powers[places] * data, offsets[:-1])
        # The key of words a and b together is key(a) + shift(a) * key(b).
        self._shifts = powers[sizes - 1]

    def ngrams(
        self,
        tokens: Tokens,
        longest: int,
        grow: Callable[[int, np.ndarray], np.ndarray | bool] = lambda size, keys: True,
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For n from 1 to `longest`: where each unbroken n-gram starts, and its key.

        `grow` says which n-grams, given n and their keys, are worth another word.
        """
        ids = tokens.ids
        starts = np.flatnonzero(ids)
        keys = self.keys.take(ids.take(starts))
        yield starts, keys
        if longest == 1:
            return
        goes_on = np.append(ids != 0, False)
        goes_on[tokens.offsets] = False
        shifts = self._shifts.take(ids.take(starts))
        for size in range(1, longest):
            kept = np.flatnonzero(goes_on.take(starts + size) & grow(size, keys))
            starts, shifts = starts.take(kept), shifts.take(kept)
            last = ids.take(starts + size)
            keys = keys.take(kept) + shifts * self.keys.take(last)
            shifts *= self._shifts.take(last)
            yield starts, keys

    def spell(self, ids: np.ndarray, starts: np.ndarray, sizes: np.ndarray) -> pl.Series:
        """The n-grams of `sizes` words at `starts` in `ids`."""
        columns = [
            self.words.gather(np.where(sizes > place, ids.take(starts + place, mode="clip"), 0))
            for place in range(sizes.max(initial=1))
        ]
        spelt = pl.select(pl.concat_str(columns, separator=" ").str.strip_chars_end(" "))
        terms = spelt.to_series().alias("term")
        return glued(terms) if self.glue else terms


def glued(terms: pl.Series) -> pl.Series:
    """The terms with no space beside a Chinese character."""
    return terms.str.replace_all(f" ?({HAN}) ?", "$1")


def distinct_pairs(
    firsts: np.ndarray, seconds: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct pairs of two arrays of positions, in order, and how often each occurs."""
    width = int(seconds.max(initial=0)) + 1
    cells, counts = np.unique_counts(firsts.astype(np.int64) * width + seconds)
    firsts = cells // width
    return firsts, cells - firsts * width, counts
