"""The count and score of given terms, day by day."""

import re
from collections.abc import Iterable
from typing import Any, Unpack

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.marker import mark
from wordfactor.engine.terms.tokens import TokenizerChoice
from wordfactor.engine.text import HAN, HAN_RANGE
from wordfactor.errors import InputError
from wordfactor.topics.archive import Archive, NewsOptions
from wordfactor.topics.inputs import Dictionary, listed_names, make_tokenizer, one_or_many
from wordfactor.topics.scanner import LONGEST_PHRASE, Chunks, TermScanner
from wordfactor.topics.trend_score import trend_scores
from wordfactor.topics.window import read_period

# Normalisation could turn any other character into part of a term, as it does Ａ and ㈱.
_UNUSUAL = rf"[^\x00-\x7f{HAN_RANGE}\pP\pZ]"
# With more terms than this, the prefilter would leave few texts out.
_MOST_TERMS = 200
# This much of a term is rare enough, and keeps the prefilter's pattern small.
_TRACE_CHARACTERS, _TRACE_WORD = 8, "[a-z]{1,16}"


def term_history(
    news: Table,
    terms: str | Iterable[str],
    *,
    start: Any = None,
    end: Any = None,
    window: int = 30,
    stocks: Table | None = None,
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    **news_options: Unpack[NewsOptions],
) -> pd.DataFrame:
    """What `trending` measures, for terms of your choice on each day of a period.

    `news`, `window`, `stocks`, `tokenizer`, `dictionary` and the `news_options` (`cutoff`,
    `calendar`, `tz`, `columns`, `dayfirst`) are as for `trending`.

    Args:
        terms: A term or several, each of one to eight words with no stop word, number or date.
        start: The first day. By default, `window` days before `end`.
        end: The last day. By default, the last day of the news.

    Returns:
        A row for each day and term: date, term, count, baseline, ratio and score. An outage has
        no baseline, and neither has the first day of the news.

    Example:
        >>> news = pd.DataFrame(
        ...     {"time": ["2026-03-02 10:00", "2026-03-03 10:00"], "title": ["Oil", "Swine flu"]}
        ... )
        >>> term_history(news, "swine flu")[["date", "count"]]
                date  count
        0 2026-03-02      0
        1 2026-03-03      1
    """
    asked = one_or_many(terms, "terms").unique(maintain_order=True)
    days = read_period(Archive(news, stocks, **news_options), start, end, window)
    names = listed_names(stocks, days.dates[days.first_asked])
    scanner = TermScanner(make_tokenizer(tokenizer, dictionary, names), None)
    keys, columns = term_keys(scanner, asked)
    chunks = prefilter(days.stream(before=len(days.dates)), asked, scanner)
    counts, _ = scanner.count(chunks, len(days.dates), keys)
    table = pl.concat(
        pl.DataFrame({"term": asked, **trend_scores(counts[:, columns], days, day)})
        for day in range(days.first_asked, len(days.dates))
    ).to_pandas()
    table.insert(0, "date", days.dates[days.first_asked :].repeat(len(asked)))
    return mark(table, days.simulated)


def term_keys(scanner: TermScanner, terms: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The sorted keys of all n-grams within the terms, and where each whole term's key stands."""
    tokens, breaks, hasher = scanner.tokenize(terms)
    ngrams = hasher.ngrams(tokens.broken_at(breaks), LONGEST_PHRASE)
    key_of = {
        (start, size): key
        for size, (starts, keys) in enumerate(ngrams, 1)
        for start, key in zip(starts, keys, strict=True)
    }
    whole = []
    for term, start, size in zip(terms, tokens.offsets[:-1], np.diff(tokens.offsets), strict=True):
        if (start, size) not in key_of:
            raise InputError(
                f"{term!r} is not a term. Give 1 to {LONGEST_PHRASE} words, with no punctuation, "
                "stop word, number or date among them."
            )
        whole.append(key_of[start, size])
    every = np.unique(list(key_of.values()))
    return every, np.searchsorted(every, whole)


def prefilter(chunks: Chunks, terms: pl.Series, scanner: TermScanner) -> Chunks:
    """`chunks` less most of the texts that lack all `terms`, which then need no segmenting."""
    may_respell_words = callable(scanner.tokenizer.choice)
    if may_respell_words or len(terms) > _MOST_TERMS:
        yield from chunks
        return
    tokens, _, _ = scanner.tokenize(terms)
    words = (tokens.words.gather(tokens.part(slice(n, n + 1)).ids) for n in range(len(terms)))
    pattern = "|".join([_UNUSUAL, *(_trace(" ".join(term)) for term in words)])
    for texts, day in chunks:
        kept = texts.str.contains(pattern)
        yield texts.filter(kept), day[kept.to_numpy()]


def _trace(term: str) -> str:
    """What a text shows however it spaces the term: its Chinese characters, or its longest word."""
    if characters := re.findall(HAN, term):
        return f"[^{HAN_RANGE}]*".join(characters[:_TRACE_CHARACTERS])
    longest = max(re.findall(_TRACE_WORD, term), key=len, default="")
    return f"(?i-u:{longest})"
