"""The built-in scorer: a results story's figures, or else two linear models over n-grams and cues.

training/tone.py learns the weights.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.ngrams import (
    LINKS,
    MASKED,
    Symbols,
    characters,
    hash_ngrams,
    hash_slots,
    ngram_batches,
    words,
)
from wordfactor.engine.text import as_texts
from wordfactor.sentiment.figures import read_figures
from wordfactor.sentiment.lexicon import read_cues, shipped_lexicon
from wordfactor.threads import in_threads

WEIGHT_STEP = 1 / 32  # the stored weights are whole multiples of this
SLOT_BITS = 20
_LONGEST_NGRAM = 3
_TICKERS = r"\$[A-Za-z]+(?:[._][A-Za-z]+)?"  # a ticker says who, not what
_EXTRA_WORDS = 4  # added to each text's length, so that a lone word is not trusted too much
# The size of the tone that figures give: for the smallest change, and the change that adds most of
# the rest. A change that has no size, such as a swing from a loss, counts as that one.
_LEAST_TONE, _LARGE_CHANGE = 0.6, 0.5


def tone(texts: Iterable[Any]) -> pd.Series:
    """Score how bearish or bullish each Chinese or English text is, offline.

    A text's tone depends on that text alone. Links, @handles and $tickers are ignored.

    Args:
        texts: A list, array or Series of strings.

    Returns:
        A Series from -1 (bearish) to 1 (bullish), with the index of `texts` if it has one.
        Routine notices are near 0, and a missing or empty text is 0.

    Example:
        >>> tone(["亏损收窄", "Acme cuts guidance", ""]).round().tolist()
        [1.0, -1.0, 0.0]
    """
    scores = np.hstack(list(in_threads(read_tones, ngram_batches(as_texts(texts)))))[0]
    index = texts.index if isinstance(texts, pd.Series) else None
    return pd.Series(scores, index, name="tone")


def read_tones(texts: pl.Series) -> np.ndarray:
    """`read_figures` with each text's tone as the first row, worked out on the calling thread."""
    ways, changes, were_losses = read_figures(texts)
    sizes = np.tanh(np.nan_to_num(np.abs(changes) / _LARGE_CHANGE, nan=1))
    tones = ways * (_LEAST_TONE + (1 - _LEAST_TONE) * sizes)
    batches = ngram_batches(texts.filter(ways == 0))
    tones[ways == 0] = np.hstack([read_evidence(batch).tone for batch in batches])
    return np.array([tones, changes, were_losses])


@dataclass(frozen=True)
class Evidence:
    """The features of many texts. Each is a slot below 2 ** `SLOT_BITS`, or 0 for none.

    Attributes:
        text: The words.
        ngrams: For n from 1 to 3, the slot of the n-gram that starts at each word.
        cues: The slot of the verdict on the cue that starts at each word.
    """

    text: Symbols
    ngrams: list[np.ndarray]
    cues: np.ndarray

    @property
    def damping(self) -> np.ndarray:
        """What one feature of each text counts for. As under an L2 norm, it falls with length."""
        return 1 / np.sqrt(self.text.lengths + _EXTRA_WORDS)

    @cached_property
    def odds(self) -> np.ndarray:
        """2 x texts: the log odds of being bullish rather than bearish, and of leaning at all."""
        weights = shipped_weights()
        by_word = weights.take(self.cues, axis=0)
        for slots in self.ngrams:
            by_word += weights.take(slots, axis=0)
        return self.text.totals(by_word).T * self.damping * WEIGHT_STEP

    @property
    def tone(self) -> np.ndarray:
        """The way that each text leans, times the chance that it leans at all."""
        bullish, leaning = np.tanh(self.odds / 2)  # 2p - 1, for a chance p
        return bullish * (1 + leaning) / 2


def read_evidence(texts: pl.Series) -> Evidence:
    """The evidence in one of `ngram_batches`. Links, @handles and $tickers are left out."""
    text = words(characters(texts.str.replace_all(f"{LINKS}|{_TICKERS}", " "), numbers=False))
    cues = read_cues(text, shipped_lexicon())
    cue_slots = np.zeros(len(text.codes), np.uint32)
    cue_slots[cues.start] = hash_slots(cues.verdicts, SLOT_BITS)
    # The n-grams of 亏损 must not vote in 没有亏损.
    text.codes[cues.overruled_words()] = MASKED
    ngrams = [hash_slots(hashes, SLOT_BITS) for hashes in hash_ngrams(text, _LONGEST_NGRAM)]
    return Evidence(text, ngrams, cue_slots)


@cache
def shipped_weights() -> np.ndarray:
    """Slots x 2: what each feature adds to the two `Evidence.odds`, in units of `WEIGHT_STEP`.

    The first row, which stands for no feature, is 0.
    """
    with np.load(Path(__file__).with_name("tone.npz")) as archive:
        return archive["weights"].astype(np.float32)
