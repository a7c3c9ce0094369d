"""TF-IDF as a scikit-learn transformer."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from wordfactor.data import Table
from wordfactor.engine.terms.matrix import inverse_frequency, learn_terms, tf_idf
from wordfactor.engine.terms.tokens import StopWords, TokenizerChoice, Tokens, without_stop_words
from wordfactor.engine.text import as_texts
from wordfactor.errors import InputError, check_choice, check_count
from wordfactor.topics.inputs import Dictionary, Texts, corpus, listed_names, make_tokenizer


class Tfidf(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Chinese, English or mixed texts to a sparse matrix of TF x IDF.

    IDF is `ln((N + 1) / (DF + 1)) + 1`. N-grams do not cross punctuation.

    Args:
        ngram_range: The fewest and most words in a term.
        norm: "l2" or "l1" scales each row to length one. With None, TF is a term's share of all
            the terms in its text.
        min_df: Drop terms that are in fewer texts than this. A float is a share of the texts.
        max_df: Drop terms that are in more texts than this. A float is a share of the texts.
        max_features: Keep only this many of the most used terms.
        sublinear_tf: Use `1 + ln(count)` in place of the count.
        stop_words: Words to leave out: "english", "chinese", "both", a list, or None.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a text file with
            `word [frequency]` on each line.
        stocks: A stock list, whose names always stay whole.

    Attributes:
        idf_: The IDF of each column, once fitted.

    Example:
        >>> Tfidf().fit(["苹果橙子香蕉", "苹果香蕉香蕉", "橙子香蕉梨"]).idf_.round(4)
        array([1.6931, 1.2877, 1.2877, 1.    ])
    """

    def __init__(
        self,
        *,
        ngram_range: tuple[int, int] = (1, 1),
        norm: str | None = "l2",
        min_df: float = 1,
        max_df: float = 1.0,
        max_features: int | None = None,
        sublinear_tf: bool = False,
        stop_words: StopWords = None,
        tokenizer: TokenizerChoice = "rjieba",
        dictionary: Dictionary = None,
        stocks: Table | None = None,
    ) -> None:
        self.ngram_range = ngram_range
        self.norm = norm
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.sublinear_tf = sublinear_tf
        self.stop_words = stop_words
        self.tokenizer = tokenizer
        self.dictionary = dictionary
        self.stocks = stocks

    def fit(self, X: Texts, y: Any = None) -> Self:
        """Learn the terms and their IDF.

        Args:
            X: A list or Series of texts. A missing one counts as empty.
            y: Ignored; pipelines pass it.

        Returns:
            This transformer.
        """
        self._fit(X)
        return self

    def fit_transform(self, X: Texts, y: Any = None) -> sparse.csr_matrix:
        """`fit` and then `transform`, reading the texts once.

        Args:
            X: A list or Series of texts.
            y: Ignored; pipelines pass it.

        Returns:
            TF x IDF, as texts x terms.
        """
        return self._weights(*self._fit(X))

    def transform(self, X: Texts) -> sparse.csr_matrix:
        """Weigh the terms that `fit` learnt.

        Args:
            X: A list or Series of texts.

        Returns:
            TF x IDF, as texts x terms.
        """
        check_is_fitted(self, "idf_")
        return self._weights(*self._vocabulary.count(self._tokens(as_texts(X))))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The term of each column.

        Args:
            input_features: Ignored; pipelines pass it.

        Returns:
            The terms, in sorted order. The words of an n-gram join with a space.
        """
        check_is_fitted(self, "idf_")
        return self._vocabulary.terms.to_numpy()

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each term."""
        return {term: column for column, term in enumerate(self.get_feature_names_out())}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _fit(self, texts: Texts) -> tuple[sparse.csr_matrix, np.ndarray]:
        if self.norm is not None:
            check_choice("norm, if not None,", self.norm, ["l2", "l1"])
        if self.max_features is not None:
            check_count("max_features", self.max_features)
        column = corpus(texts)
        least = _in_texts("min_df", self.min_df, len(column))
        most = _in_texts("max_df", self.max_df, len(column))
        self._tokenizer = make_tokenizer(self.tokenizer, self.dictionary, listed_names(self.stocks))
        tokens = self._tokens(column)
        vocabulary = learn_terms(tokens, self.ngram_range)
        counts, totals = vocabulary.count(tokens)
        frequency = counts.getnnz(axis=0)
        wanted = self._commonest((least <= frequency) & (frequency <= most), counts)
        if not wanted.any():
            raise InputError(
                f"No term is left of the {len(wanted)} in the texts. Check that they hold words "
                "besides stop words, or lower min_df, or raise max_df."
            )
        self._vocabulary = vocabulary.only(wanted)
        self.idf_ = inverse_frequency(frequency[wanted], len(column))
        return (counts if wanted.all() else counts[:, wanted]), totals

    def _tokens(self, texts: pl.Series) -> Tokens:
        return without_stop_words(self._tokenizer(texts), self.stop_words)

    def _commonest(self, wanted: np.ndarray, counts: sparse.csr_matrix) -> np.ndarray:
        if self.max_features is None or wanted.sum() <= self.max_features:
            return wanted
        uses = np.ravel(counts.sum(axis=0, dtype=float))
        # The very sort that scikit-learn uses, so that ties fall the same way.
        best = np.flatnonzero(wanted)[(-uses[wanted]).argsort()[: self.max_features]]
        return np.isin(np.arange(len(wanted)), best)

    def _weights(self, counts: sparse.csr_matrix, totals: np.ndarray) -> sparse.csr_matrix:
        return tf_idf(counts, self.idf_, totals=totals, norm=self.norm, sublinear=self.sublinear_tf)


def _in_texts(option: str, limit: Any, texts: int) -> float:
    """A document frequency as a number of texts: an integer is one already, a float is a share."""
    if isinstance(limit, Integral) and int(limit) >= 0:
        return int(limit)
    if isinstance(limit, Real) and 0 <= float(limit) <= 1:
        return float(limit) * texts
    raise InputError(f"{option} must be a number of texts, or a share from 0 to 1; got {limit!r}.")
