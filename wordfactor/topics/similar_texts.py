"""Cosine similarity between texts."""

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import csr_matrix

from wordfactor.data import Table
from wordfactor.engine.terms.matrix import inverse_frequency, learn_terms, tf_idf
from wordfactor.engine.terms.tokens import StopWords, TokenizerChoice, without_stop_words
from wordfactor.errors import check_count
from wordfactor.topics.inputs import (
    Dictionary,
    Texts,
    article_labels,
    corpus,
    listed_names,
    make_tokenizer,
    one_or_many,
)


def similar(
    texts: Texts,
    query: str | Texts,
    *,
    top: int = 10,
    ngram_range: tuple[int, int] = (1, 1),
    stop_words: StopWords = "both",
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    stocks: Table | None = None,
) -> pd.DataFrame:
    """The texts nearest to a query, by the cosine of their TF-IDF vectors.

    Args:
        texts: A list or Series of texts to search.
        query: A text, or a list of texts that is taken as a whole.
        top: The most texts to give.
        ngram_range: The fewest and most words in a term.
        stop_words: Words to leave out: "english", "chinese", "both", a list, or None.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        stocks: A stock list, whose names always stay whole.

    Returns:
        A row for each text, nearest first: article (a Series' index label, otherwise the
        position), similarity and text. A text that shares no term with the query is left out.

    Example:
        >>> similar(["Gold falls", "Oil rises", "Oil"], "oil prices").round(2)
           article  similarity       text
        0        2        1.00        Oil
        1        1        0.61  Oil rises
    """
    check_count("top", top)
    column, tokenize = corpus(texts), make_tokenizer(tokenizer, dictionary, listed_names(stocks))
    tokens = without_stop_words(tokenize(column), stop_words)
    asked = without_stop_words(tokenize(one_or_many(query, "query")), stop_words)
    vocabulary = learn_terms(tokens, ngram_range)
    counts, _ = vocabulary.count(tokens)
    query_counts, _ = vocabulary.count(asked)
    idf = inverse_frequency(counts.getnnz(axis=0), len(column))
    cosines = tf_idf(counts, idf) @ _direction(query_counts, idf)
    best = np.argsort(-cosines, kind="stable")[: min(top, np.count_nonzero(cosines))]
    return pd.DataFrame(
        {
            "article": article_labels(texts, len(column))[best],
            "similarity": np.minimum(cosines[best], 1),
            "text": column.gather(best).to_pandas(),
        }
    )


def similarity(
    first: str | Texts,
    second: str | Texts,
    *,
    ngram_range: tuple[int, int] = (1, 1),
    stop_words: StopWords = "both",
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    stocks: Table | None = None,
) -> float:
    """How alike two bodies of text are. IDF comes from all the texts of both.

    Args:
        first: A text, or a list of texts whose term counts are added up.
        second: The same, for the other body.
        ngram_range: The fewest and most words in a term.
        stop_words: Words to leave out: "english", "chinese", "both", a list, or None.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        stocks: A stock list, whose names always stay whole.

    Returns:
        The cosine of their TF-IDF vectors, from 0 (no term in common) to 1.

    Example:
        >>> round(similarity("Oil rises", "Oil falls"), 2)
        0.34
    """
    firsts, seconds = one_or_many(first, "first"), one_or_many(second, "second")
    tokenize = make_tokenizer(tokenizer, dictionary, listed_names(stocks))
    tokens = without_stop_words(tokenize(pl.concat([firsts, seconds])), stop_words)
    counts, _ = learn_terms(tokens, ngram_range).count(tokens)
    idf = inverse_frequency(counts.getnnz(axis=0), len(tokens))
    cosine = _direction(counts[: len(firsts)], idf) @ _direction(counts[len(firsts) :], idf)
    return min(float(cosine), 1.0)


def _direction(counts: csr_matrix, idf: np.ndarray) -> np.ndarray:
    """The unit TF-IDF vector of all the texts together, or zeros if they have no term."""
    vector = np.ravel(counts.sum(axis=0)) * idf
    return vector / (np.linalg.norm(vector) or 1)
