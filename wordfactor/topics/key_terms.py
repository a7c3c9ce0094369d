"""The terms that set apart a text, a body of texts, or a day's news of one asset."""

from itertools import islice
from typing import Any, Unpack

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.marker import mark
from wordfactor.engine.names.spellings import spellings
from wordfactor.engine.terms.keys import glued
from wordfactor.engine.terms.matrix import inverse_frequency, learn_terms, tf_idf
from wordfactor.engine.terms.tokens import StopWords, TokenizerChoice
from wordfactor.engine.text import as_texts
from wordfactor.errors import InputError, check_count
from wordfactor.market.codes import normalize_code
from wordfactor.topics.inputs import (
    Dictionary,
    Texts,
    article_labels,
    corpus,
    listed_names,
    make_tokenizer,
)
from wordfactor.topics.mentions import hits_in, with_passages
from wordfactor.topics.phrases import Phrases, best_first, fold
from wordfactor.topics.scanner import Chunks, TermScanner, is_lone_character, is_noise, rejoin_words
from wordfactor.topics.window import Archive, NewsOptions, NewsWindow, read_day

# An undated background is cut into this many stretches, which stand in for days.
_STRETCHES = 30
# In a text of more terms than this, a lone character is more likely a fragment than a keyword.
_FEW_TERMS = 10


def keywords(
    texts: Texts,
    *,
    top: int = 10,
    background: Texts | None = None,
    ngram_range: tuple[int, int] | None = None,
    stop_words: StopWords = None,
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    stocks: Table | None = None,
) -> pd.DataFrame:
    """The best terms by TF-IDF, with no stop words, numbers or dates among them.

    Args:
        texts: A list or Series of texts.
        top: The most terms to give for each text or, with `background`, in all.
        background: Other texts. With them, `texts` are taken together and set against these.
            Without them, each text is set against the rest of `texts`.
        ngram_range: The fewest and most words in a term: by default (1, 1), or with
            `background` (1, 3).
        stop_words: Words to leave out besides the built-in ones.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        stocks: A stock list, whose names always stay whole.

    Returns:
        The terms, best first. Without `background` the columns are article (a Series' index
        label, otherwise the position), term, and score, the term's share of the text times its
        IDF. With it they are term, count (texts that use it) and score.

    Example:
        >>> keywords(["Oil and gold", "Oil and cocoa"], top=1).round(2)
           article   term  score
        0        0   gold    0.7
        1        1  cocoa    0.7
    """
    check_count("top", top)
    column = corpus(texts)
    scanner = TermScanner(make_tokenizer(tokenizer, dictionary, listed_names(stocks)), stop_words)
    if background is None:
        found = _keywords_of_each(scanner, column, top, ngram_range or (1, 1))
        return found.assign(article=article_labels(texts, len(column))[found["article"]])
    earlier = as_texts(background, "background")
    stretch = np.arange(len(earlier)) * _STRETCHES // max(len(earlier), 1)
    phrases = Phrases(scanner, column.unique(maintain_order=True), 1, ngram_range or (1, 3))
    return _key_phrases(phrases, [(earlier, stretch)], days=_STRETCHES, texts=len(earlier), top=top)


def _key_phrases(
    phrases: Phrases, background: Chunks, *, days: int, texts: int, top: int
) -> pd.DataFrame:
    """The `top` phrases against a background of that many `days` and `texts`."""
    counts, is_boilerplate = phrases.count_earlier(background, days)
    scores = phrases.table["weight"].to_numpy() * inverse_frequency(counts.sum(axis=0), texts)
    showable = phrases.table["showable"].to_numpy()
    eligible = showable & ~is_boilerplate
    if not eligible.any():  # of a routine announcement, boilerplate is all there is to say
        eligible = showable
    best = np.fromiter(islice(fold(phrases, best_first(scores, eligible)), top), np.int64)
    return phrases.table.select("term", "count", score=scores)[best].to_pandas()


def _keywords_of_each(
    scanner: TermScanner, texts: pl.Series, top: int, ngram_range: tuple[int, int]
) -> pd.DataFrame:
    tokens, _, _ = scanner.tokenize(texts)
    tokens = tokens.broken_at(is_noise(tokens.words, scanner.stop_words))
    vocabulary = learn_terms(tokens, ngram_range)
    counts, totals = vocabulary.count(tokens)
    idf = inverse_frequency(counts.getnnz(axis=0), len(texts))
    scores = tf_idf(counts, idf, totals=totals, norm=None).tocoo()
    is_fragment = (
        is_lone_character(vocabulary.terms)[scores.col] & (totals > _FEW_TERMS)[scores.row]
    )
    cells = pl.DataFrame({"article": scores.row, "term": scores.col, "score": scores.data})
    best = _best_of_each(cells.filter(~is_fragment), top)
    terms = glued(vocabulary.terms)
    if vocabulary.ngram_range == (1, 1):
        terms = terms.replace(tokens.words, rejoin_words(tokens))
    return best.with_columns(term=terms.gather(best["term"])).to_pandas()


def _best_of_each(cells: pl.DataFrame, top: int) -> pl.DataFrame:
    """The `top` rows of each article by score, then by term. `cells` are sorted by article."""
    articles = cells["article"].to_numpy()
    # Sorting the whole table takes 2.7 times as long. So first each row becomes one integer, its
    # article above its rounded score with the bits flipped, and those pick the contenders.
    falling_score = ~cells["score"].to_numpy().astype(np.float32).view(np.uint32)
    keys = (articles.astype(np.int64) << 32) | falling_score
    sizes = np.bincount(articles)
    last_wanted = np.cumsum(sizes) - sizes + np.minimum(sizes, min(top, len(cells))) - 1
    contenders = cells.filter(keys <= np.repeat(np.sort(keys)[last_wanted], sizes))
    ranked = contenders.sort("article", -pl.col("score"), "term")
    return ranked.filter(pl.int_range(pl.len()).over("article") < min(top, len(cells)))


def asset_keywords(
    news: Table,
    stocks: Table,
    asset: str,
    date: Any = None,
    *,
    window: int = 30,
    top: int = 10,
    ngram_range: tuple[int, int] = (1, 3),
    stop_words: StopWords = None,
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    **news_options: Unpack[NewsOptions],
) -> pd.DataFrame:
    """Why an asset is in the news: the keywords of what a trading day's stories say of it.

    Args:
        news: The articles: a DataFrame, file, folder or glob.
        stocks: A stock list.
        asset: A code from that list.
        date: The trading day. By default, the last day of the news.
        window: How many trading days before it, with all their news, make the background.
        top: The most terms to give.
        ngram_range: The fewest and most words in a term.
        stop_words: Words to leave out besides the built-in ones.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        **news_options: `calendar`, `cutoff` and `tz` divide the news into days; `columns` and
            `dayfirst` say how to read it. `trending` describes each.

    Returns:
        A row for each term, best first: term, count (stories that use it) and score. The asset's
        own names are left out. `attrs["date"]` is the day.
    """
    check_count("top", top)
    archive, code = Archive(news, stocks, **news_options), normalize_code(asset)
    if archive.stocks is None or code not in archive.stocks.assets:
        raise InputError(f"{code} is not in the stock list. Give a code that is.")
    days = read_day(archive, date, window)
    unwanted = [code, *spellings(archive.stocks.only(code).table)["spelling"]]
    if not isinstance(stop_words, str | None):  # the named lists always apply
        unwanted += stop_words
    scanner = TermScanner(days.tokenizer(tokenizer, dictionary), unwanted)
    table = _key_phrases(
        Phrases(scanner, _passages_about(code, days), 1, ngram_range),
        days.stream(before=days.first_asked),
        days=len(days.dates),
        texts=days.flow[: days.first_asked].sum(),
        top=top,
    )
    table.attrs["date"] = f"{days.dates[-1]:%Y-%m-%d}"
    return mark(table, days.simulated)


def _passages_about(code: str, days: NewsWindow) -> pl.Series:
    """The fullest passage about an asset in each of the day's stories, or else in its reprints."""
    articles = days.load(days.articles.filter(day=days.first_asked))
    hits = hits_in(days, articles).filter(asset=code)
    if hits.is_empty():
        raise InputError(
            f"No article mentions {code} on {days.dates[-1]:%Y-%m-%d}. Choose another day."
        )
    in_reprint = articles["reprint"].gather(hits["row"])
    if not in_reprint.all():
        hits = hits.filter(~in_reprint)
    fullest = pl.col("passage").sort_by(pl.col("passage").str.len_bytes(), "start").last()
    return with_passages(hits, articles).group_by("row").agg(fullest).sort("row")["passage"]
