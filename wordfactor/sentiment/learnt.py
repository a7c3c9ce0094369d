"""A tone that is fitted to returns: a ridge regression that pulls toward the tone it starts from.

Its settings were chosen on news before 2020 and of 2026. See docs/reference/select.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from scipy.sparse.linalg import lsqr

from wordfactor.engine.terms.matrix import count_pairs, inverse_frequency
from wordfactor.engine.terms.tokens import Tokenizer
from wordfactor.engine.text import buffers, from_buffers
from wordfactor.sentiment.events import EVENTS
from wordfactor.sentiment.passages import find_passages
from wordfactor.sentiment.tone import (
    SLOT_BITS,
    WEIGHT_STEP,
    Evidence,
    read_evidence,
    shipped_weights,
)

_SLOTS = 1 << SLOT_BITS
# How far each kind of weight is expected to stray from 0, against noise of 1.
_WORD_SPREAD, _START_SPREAD, _TONE_SPREAD, _ODDS_SPREAD, _DETAIL_SPREAD = 0.55, 0.3, 0.17, 0.04, 0.1
# A return of this many times the mean size is a tone of tanh(1), so that outliers teach no more.
_FULL_RETURN = 0.8
# Tones are this many times the regression's scale, on which the starting tone is too sure.
_GAIN = 2.0
_EXTRA_WORDS = 4  # added to each squared length, so that a lone word is not trusted too much
_ITERATIONS = 40
_PERCENTAGE = r"[0-9]+(?:\.[0-9]+)?[%％]"
_USUAL_PERCENTAGE = 20
_TERMS_EACH_WAY, _LEAST_USES = 25, 5
_UNSEEN = " \ue001"  # closes a term, which would otherwise be read as the end of a headline


@dataclass(frozen=True)
class Features:
    """What is weighed for some mentions.

    Attributes:
        texts: The words about each.
        ngrams: Mentions x slots: whether each n-gram or cue occurs in them.
        summaries: Mentions x a few numbers, each times its spread.
        focus: How far the words are about this asset, up to 1.
        start: The tone before any learning.
    """

    texts: pl.Series
    ngrams: sparse.csr_matrix
    summaries: np.ndarray
    focus: np.ndarray
    start: np.ndarray

    @classmethod
    def read(
        cls, texts: pl.Series, focus: np.ndarray, start: np.ndarray, events: np.ndarray
    ) -> Self:
        """Read one batch. `events` are positions in `EVENTS`."""
        evidence = read_evidence(texts)
        tone = evidence.tone * focus
        # The tone levels off where its log odds still tell good news from better.
        odds = evidence.odds[0] * focus
        summaries = [
            np.full(len(texts), _START_SPREAD),
            start * _START_SPREAD,
            tone * _TONE_SPREAD,
            odds * _ODDS_SPREAD,
            tone * _size(texts) * _DETAIL_SPREAD,
            np.eye(len(EVENTS))[events] * _DETAIL_SPREAD,
        ]
        return cls(
            texts, _ngrams(evidence), np.column_stack(summaries).astype(np.float32), focus, start
        )

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """Batches end to end."""
        arrays = zip(*((part.summaries, part.focus, part.start) for part in parts), strict=True)
        ngrams = sparse.vstack([part.ngrams for part in parts], "csr")
        return cls(pl.concat(part.texts for part in parts), ngrams, *map(np.concatenate, arrays))

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(*(field[rows] for field in vars(self).values()))


class LearntTone:
    """One fit.

    Args:
        features: The mentions to learn from.
        returns: The abnormal return of each.
        importance: What each counts for, up to 1.
    """

    def __init__(self, features: Features, returns: np.ndarray, importance: np.ndarray) -> None:
        self._features, self._importance = features, importance
        ngrams = features.ngrams
        uses = np.bincount(ngrams.indices, minlength=_SLOTS)
        # Rare n-grams, and those that the built-in tone knows to matter, may stray furthest.
        self._spreads = inverse_frequency(uses, len(returns)) * _known_strength()
        self._squares = self._spreads**2
        used, trust = np.flatnonzero(uses), np.sqrt(importance)
        values = self._spreads[ngrams.indices]
        values *= np.repeat(self._damping(features) * trust, np.diff(ngrams.indptr))
        columns = (np.cumsum(uses > 0, dtype=np.int32) - 1)[ngrams.indices]
        words = sparse.csr_matrix((values, columns, ngrams.indptr), (len(returns), len(used)))
        summaries = sparse.csr_matrix(features.summaries * trust[:, None])
        goals = np.tanh(returns / (_FULL_RETURN * np.abs(returns).mean() or 1))
        errors = (goals - features.start / _GAIN) * trust
        design = sparse.hstack([words, summaries], "csr")
        solution = lsqr(design, errors, damp=1, iter_lim=_ITERATIONS)[0] * _GAIN
        self._words = np.zeros(_SLOTS)
        self._words[used] = solution[: len(used)] * self._spreads[used]
        self._summaries = solution[len(used) :]

    def tone(self, features: Features) -> np.ndarray:
        """The tone of each mention, from -1 to 1. It depends on no other mention."""
        words = features.ngrams @ self._words * self._damping(features)
        return np.tanh(words + self._without_words(features))

    def terms(self) -> pd.DataFrame:
        """The words that weigh most each way in a headline of the usual length. See `Learning`."""
        features = self._features
        tokens = Tokenizer()(features.texts)
        pairs = count_pairs(tokens.rows(), tokens.ids, (len(tokens), len(tokens.words)))
        uses = np.bincount(pairs.indices, minlength=len(tokens.words))
        is_word = tokens.words.str.contains(r"^\p{L}{2,}$").to_numpy()
        is_common = (pairs > 0).T @ self._importance >= _LEAST_USES
        chosen = np.flatnonzero(is_word & is_common)
        terms, weights, changes = tokens.words.gather(chosen), np.zeros(0), np.zeros(0)
        if len(terms):
            ngrams, built_in = _ngrams(read_evidence(terms + _UNSEEN)), shipped_weights()[:, 0]
            changes = ngrams @ self._words * np.median(self._damping(features))
            # The built-in weights act through the summaries, which are near enough a line in them.
            odds = features.ngrams @ built_in.astype(float)
            odds -= odds.mean()
            slope = odds @ self._without_words(features) / (odds @ odds or 1)
            weights = changes + slope * (ngrams @ built_in)
        table = pd.DataFrame(
            {
                "term": terms.to_list(),
                "weight": weights,
                "change": changes,
                "mentions": uses[chosen],
            }
        )
        table = table.sort_values("weight", ascending=False, kind="stable")
        ends = [table[table["weight"] > 0].head(_TERMS_EACH_WAY)]
        ends.append(table[table["weight"] < 0].tail(_TERMS_EACH_WAY))
        return pd.concat(ends, ignore_index=True)

    def _without_words(self, features: Features) -> np.ndarray:
        return features.start + (features.summaries * self._summaries).sum(axis=1)

    def _damping(self, features: Features) -> np.ndarray:
        lengths = np.sqrt(features.ngrams @ self._squares + _EXTRA_WORDS)
        return _WORD_SPREAD * features.focus / lengths


def own_words(articles: pl.DataFrame, hits: pl.DataFrame, assets: pl.Series) -> pl.Series:
    """What each `title` says about one of `assets`, with no company's name in it.

    That is all of a title that names no other company, and otherwise the asset's own passages.
    """
    data, offsets = buffers(articles["title"])
    starts, ends = (
        offsets[hits["row"].to_numpy()] + hits[at].to_numpy() for at in ("start", "end")
    )
    size = len(data) + 1
    in_name = np.cumsum(np.bincount(starts, minlength=size) - np.bincount(ends, minlength=size))
    texts = from_buffers(np.where(in_name[:-1] > 0, np.uint8(ord(" ")), data), offsets)
    is_own = pl.col("asset") == pl.lit(assets).gather(pl.col("row"))
    shared = hits.filter(~is_own)["row"].unique()
    if shared.is_empty():
        return texts
    passages = find_passages(articles, hits.filter(pl.col("row").is_in(shared.implode())))
    own = passages.hits.with_columns(passages.texts.gather(passages.hits["passage"]).alias("text"))
    own = own.filter(is_own).group_by("row").agg(pl.col("text").str.join("，"))
    texts = texts.scatter(shared.sort(), "")
    own = own.sort("row")
    return texts.scatter(own["row"], own["text"]) if len(own) else texts


def _ngrams(evidence: Evidence) -> sparse.csr_matrix:
    slots = np.column_stack([evidence.cues, *evidence.ngrams])
    starts = np.r_[0, evidence.text.ends] * slots.shape[1]
    slots = slots.ravel()
    found = sparse.csr_matrix(
        (slots > 0, slots.astype(np.int32), starts), (len(starts) - 1, _SLOTS)
    )
    found.eliminate_zeros()
    found.sum_duplicates()
    return found


def _size(texts: pl.Series) -> np.ndarray:
    """How many powers of ten each text's largest percentage is above the usual, or 0 with none."""
    number = pl.element().str.strip_chars_end("%％").cast(pl.Float64)
    largest = texts.str.extract_all(_PERCENTAGE).list.eval(number).list.max()
    sizes = largest.fill_null(_USUAL_PERCENTAGE).to_numpy().clip(max=10_000)
    return np.log10((1 + sizes) / (1 + _USUAL_PERCENTAGE))


@cache
def _known_strength() -> np.ndarray:
    return 1 + np.abs(shipped_weights()[:, 0]) * WEIGHT_STEP
