"""Raw text to the sparse matrices that the classifiers learn from.

A text is read as the hashes of its n-grams and cues, in named blocks. What is learnt is a plain
dict of arrays, so that a model can be saved without pickle. It has the word lists, the `keys` and
`idf` of each block, and the `scale` of every column.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from wordfactor.engine.hashing import key_index
from wordfactor.engine.ngrams import LINKS, Symbols, characters, hash_ngrams, ngram_batches, words
from wordfactor.engine.terms.matrix import count_pairs, inverse_frequency, tf_idf
from wordfactor.engine.terms.tokens import stop_list
from wordfactor.errors import InputError, import_extra
from wordfactor.sentiment.classifier.storage import Arrays
from wordfactor.sentiment.lexicon import BUT, STOP, Lexicon, read_cues, shipped_lexicon
from wordfactor.threads import in_threads

# An English word, a number, an accented word, or any other single character.
_TOKEN = r"[a-z]+(?:'[a-z]+)?|[-+]?[0-9][0-9.]*%?|[\p{Latin}]+|\S"

_AUTOENCODER_TERMS = 10_000
_BLOCK_WEIGHTS = {"words": 1, "characters": 0.8, "cues": 0.15}
_RATIO_POWER = 0.75  # below 1, so that naive Bayes guides the head without deciding for it
# Below this many texts, a term seen once may be all there is to learn from.
_MANY_TEXTS = 1000


class Occurrences(NamedTuple):
    """The text in which each feature occurs, and its hash. A hash of 0 stands for no feature."""

    rows: np.ndarray
    hashes: np.ndarray


def _current_word_lists() -> Arrays:
    """Today's cues and stop words. A model keeps its own copy, so later edits cannot change it."""
    kinds = shipped_lexicon().kinds
    meaningful = {cue for cue, kind in kinds.items() if kind not in (STOP, BUT)}
    stop_words = [word for word in stop_list("english") if word.replace("'", "") not in meaningful]
    return {
        "cues": np.array(list(kinds)),
        "cue_kinds": np.array(list(kinds.values()), np.uint8),
        "stop_words": np.array(stop_words),
    }


class Vectorizer:
    """Word and character n-grams and cues or, for the autoencoder, word 1 to 3-grams.

    Args:
        model: "linear" or "autoencoder".
        clean: Whether to drop English stop words and punctuation.
        stem: Whether to reduce English words to Porter stems.
        learnt: What an earlier `fit` learnt. Without it, the word lists are today's.

    Attributes:
        learnt: The word lists, and after `fit` all the rest.
    """

    def __init__(self, model: str, clean: bool, stem: bool, learnt: Arrays | None = None) -> None:
        self.model, self._clean, self._stem = model, clean, stem
        self.learnt = learnt = _current_word_lists() if learnt is None else learnt
        self._stop_words = learnt["stop_words"].tolist()
        cues, kinds = learnt["cues"].tolist(), learnt["cue_kinds"].tolist()
        self._lexicon = Lexicon(dict(zip(cues, kinds, strict=True)))

    def fit(self, texts: pl.Series, classes: np.ndarray) -> sparse.csr_matrix:
        """Learn the columns from `texts` and their `classes`, and give their matrix."""
        learnt, batches = self.learnt, ngram_batches(texts)
        found = list(in_threads(self._read, batches))
        blocks = {}
        for block in found[0]:
            keys, counts = _count_all([each[block] for each in found], batches)
            kept = self._columns_to_keep(counts)
            learnt[f"{block}.keys"], counts = keys[kept].to_numpy(), counts[:, kept]
            learnt[f"{block}.idf"] = inverse_frequency(counts.getnnz(axis=0), len(texts))
            blocks[block] = _weighted(block, counts, learnt)
        matrix = sparse.hstack(list(blocks.values()), "csr")
        if not matrix.nnz:
            raise InputError("The texts have no words to learn from. Check the text column.")
        if self.model == "autoencoder":
            learnt["scale"] = 1 / matrix.max(axis=0).toarray().ravel()
        else:
            scales = [_linear_scale(block, values, classes) for block, values in blocks.items()]
            learnt["scale"] = np.concatenate(scales)
        return self._scaled(matrix)

    def transform(self, texts: pl.Series) -> sparse.csr_matrix:
        """The matrix of `texts`, with the columns that `fit` has learnt."""
        learnt = self.learnt
        keys = {name: key_index(array) for name, array in learnt.items() if name.endswith(".keys")}

        def matrix(batch: pl.Series) -> sparse.csr_matrix:
            blocks = [
                _weighted(block, _count(found, keys[f"{block}.keys"], len(batch)), learnt)
                for block, found in self._read(batch).items()
            ]
            return self._scaled(sparse.hstack(blocks, "csr"))

        return sparse.vstack(list(in_threads(matrix, ngram_batches(texts))), "csr")

    def _columns_to_keep(self, counts: sparse.csr_matrix) -> np.ndarray:
        texts_with = counts.getnnz(axis=0)
        least = 2 if counts.shape[0] >= _MANY_TEXTS else 1
        kept = np.flatnonzero(texts_with >= least)
        if self.model == "autoencoder":
            return kept[np.argsort(-texts_with[kept], kind="stable")[:_AUTOENCODER_TERMS]]
        return kept

    def _scaled(self, matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        values = matrix.data * self.learnt["scale"][matrix.indices]
        matrix.data = values.clip(0, 1) if self.model == "autoencoder" else values
        return matrix

    def _read(self, texts: pl.Series) -> dict[str, Occurrences]:
        """Each block of features in one of `ngram_batches`, in the order of the model's columns."""
        texts = texts.str.replace_all(LINKS, " ")
        letters = characters(self._normalised(texts))
        if self.model == "autoencoder":
            return {"terms": _ngrams(words(letters), 1, 3)}
        as_written = words(characters(texts, numbers=False))
        cues = read_cues(as_written, self._lexicon)
        return {
            "words": _ngrams(words(letters), 1, 2),
            "characters": _ngrams(letters, 2, 5),
            "cues": Occurrences(as_written.rows()[cues.start], cues.verdicts),
        }

    def _normalised(self, texts: pl.Series) -> pl.Series:
        """Cleaning drops punctuation and stop words, but no emoji, number or negation."""
        if not (self._clean or self._stem):
            return texts
        tokens = texts.str.to_lowercase().str.replace_all("’", "'").str.extract_all(_TOKEN)
        distinct = tokens.explode().drop_nulls().unique()
        read_as = distinct
        if self._stem:
            stemmer = import_extra("snowballstemmer", "autoencoder").stemmer("porter")
            read_as = pl.Series(stemmer.stemWords(distinct.to_list()), dtype=pl.String)
        if self._clean:
            is_punctuation = distinct.str.contains(r"^\pP$")
            read_as = read_as.set(distinct.is_in(self._stop_words) | is_punctuation, "")
        return tokens.list.eval(pl.element().replace(distinct, read_as)).list.join(" ")


def _ngrams(text: Symbols, shortest: int, longest: int) -> Occurrences:
    hashes = list(hash_ngrams(text, longest))[shortest - 1 :]
    return Occurrences(np.tile(text.rows().astype(np.int32), len(hashes)), np.concatenate(hashes))


def log_count_ratio(matrix: sparse.csr_matrix, classes: np.ndarray) -> np.ndarray:
    """For each column, naive Bayes's log ratio between the classes that use it most and least."""
    counts = np.array([matrix[classes == k].getnnz(axis=0) + 1 for k in np.unique(classes)])
    return np.ptp(np.log(counts / counts.sum(axis=1, keepdims=True)), axis=0)


def _count(found: Occurrences, keys: pd.Index, texts: int) -> sparse.csr_matrix:
    columns = np.where(found.hashes == 0, -1, keys.get_indexer(found.hashes))
    return count_pairs(found.rows, columns, (texts, len(keys)))


def _count_all(
    found: list[Occurrences], batches: list[pl.Series]
) -> tuple[pd.Index, sparse.csr_matrix]:
    """Every hash in the batches, and their counts."""
    keys = key_index(pd.unique(np.concatenate([each.hashes for each in found])))
    counted = in_threads(lambda n: _count(found[n], keys, len(batches[n])), range(len(batches)))
    return keys, sparse.vstack(list(counted), "csr")


def _weighted(block: str, counts: sparse.csr_matrix, learnt: Arrays) -> sparse.csr_matrix:
    if block == "cues":
        return counts.sqrt()
    return tf_idf(counts, learnt[f"{block}.idf"], sublinear=True)


def _linear_scale(block: str, values: sparse.csr_matrix, classes: np.ndarray) -> np.ndarray:
    if block == "cues":
        return np.full(values.shape[1], _BLOCK_WEIGHTS[block])
    return log_count_ratio(values, classes) ** _RATIO_POWER * _BLOCK_WEIGHTS[block]
