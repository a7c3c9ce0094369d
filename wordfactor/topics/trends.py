"""How far terms overshoot their moving baseline: a day's top terms, and given terms day by day."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any, Unpack

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.marker import mark
from wordfactor.engine.baseline import moving_baseline
from wordfactor.engine.terms.tokens import StopWords, TokenizerChoice
from wordfactor.engine.text import HAN, HAN_RANGE, batch_slices
from wordfactor.errors import InputError, check_choice, check_count
from wordfactor.topics.inputs import Dictionary, listed_names, make_tokenizer, one_or_many
from wordfactor.topics.mentions import assets_near, hits_in, with_passages
from wordfactor.topics.phrases import Phrases, best_first, fold, limit_per_story
from wordfactor.topics.scanner import LONGEST_PHRASE, Chunks, TermScanner
from wordfactor.topics.window import Archive, NewsOptions, NewsWindow, read_day, read_period

# A term is mere background unless it is in this many stories, or in the leads of this many.
_MANY_STORIES, _MANY_LEADS = 10, 2

# Normalisation could turn any other character into part of a term, as it does Ａ and ㈱.
_UNUSUAL = rf"[^\x00-\x7f{HAN_RANGE}\pP\pZ]"
# With more terms than this, the prefilter would leave few texts out.
_MOST_TERMS = 200
# This much of a term is rare enough, and keeps the prefilter's pattern small.
_TRACE_CHARACTERS, _TRACE_WORD = 8, "[a-z]{1,16}"

# A term is news once it doubles.
_USUAL_SWING = 2
# The count that chance alone gives a new term. It grows with the feed, as wires retell each other.
_LEAST_PRIOR, _STORIES_PER_PRIOR, _MOST_PRIOR = 0.3, 2000, 2
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Trends:
    """A day's trending terms, with what they were found in."""

    table: pd.DataFrame
    terms: np.ndarray  # as rows of phrases.table
    days: NewsWindow
    phrases: Phrases
    stories: pl.DataFrame  # the day's, with their texts
    hits: pl.DataFrame | None  # in those, with their passages, if there is a stock list


def trending(
    news: Table,
    date: Any = None,
    *,
    window: int = 30,
    top: int = 20,
    method: str = "score",
    min_count: int = 3,
    ngram_range: tuple[int, int] = (1, 3),
    stocks: Table | None = None,
    stop_words: StopWords = None,
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    **news_options: Unpack[NewsOptions],
) -> pd.DataFrame:
    """The terms that a day's news uses far more than usual, from nothing published later.

    Args:
        news: The articles: a DataFrame, file, folder or glob.
        date: The day. By default, the last day of the news.
        window: How many days before it make the baseline. With fewer, all there are.
        top: The most terms to give.
        method: The column to rank by, "score" or "ratio".
        min_count: The fewest stories that make a trend.
        ngram_range: The fewest and most words in a term. If three are allowed, a name may run to
            eight.
        stocks: A stock list. It makes days trading days, keeps company names whole,
            and adds the column `assets`.
        stop_words: Words to leave out besides the built-in ones.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        **news_options: `calendar`, such as "XSHG", makes days the factor's trading days. With
            neither it nor `stocks`, they are calendar days in the news's own time zone, or in
            `tz`. `cutoff` ends a trading day's news, by default at the open. `tz` is the zone of
            times that state none, `columns` maps headers that are not recognised, and `dayfirst`
            says whether 01/02/2026 is in February.

    Returns:
        A row for each term, best first. `count` is the day's stories that use it, reprints left
        out. `baseline` is its mean count over the window, scaled by the day's news flow. `ratio`
        is `(count + 1) / (baseline + 1)`. `score` reads like a z-score, and shrinks rare terms.
        `assets` lists the codes most often named beside the term. `attrs["date"]` is the day.

    Example:
        >>> news = pd.DataFrame(
        ...     [
        ...         ("2026-03-02 10:00", "Oil steadies"),
        ...         ("2026-03-03 10:00", "Swine flu is in Texas"),
        ...         ("2026-03-03 11:00", "Airlines brace for swine flu"),
        ...         ("2026-03-03 12:00", "A vaccine for swine flu may take months"),
        ...     ],
        ...     columns=["time", "title"],
        ... )
        >>> trending(news).round(1)
                term  count  baseline  ratio  score
        0  swine flu      3       0.0    4.0    2.9
    """
    check_choice("method", method, ["score", "ratio"])
    days = read_day(Archive(news, stocks, **news_options), date, window)
    scanner = TermScanner(days.tokenizer(tokenizer, dictionary), stop_words)
    return find_trends(days, scanner, top, method, min_count, ngram_range).table


def find_trends(
    days: NewsWindow,
    scanner: TermScanner,
    top: int,
    method: str = "score",
    min_count: int = 3,
    ngram_range: tuple[int, int] = (1, 3),
) -> Trends:
    """The trends of the one day that `days` asks for. The options are those of `trending`."""
    check_count("top", top)
    check_count("min_count", min_count)
    day, date = days.first_asked, f"{days.dates[-1]:%Y-%m-%d}"
    if day == 0:
        raise InputError(
            f"{date} is the first day of the news, so nothing can trend against the days before. "
            "Choose a later day, or add earlier news."
        )
    stories = days.load(days.stories().filter(day=day))
    phrases = Phrases(scanner, stories["whole"], min_count, ngram_range)
    counts, is_boilerplate = phrases.count_earlier(days.stream(before=day), len(days.dates))
    counts[day] = phrases.table["count"].to_numpy()
    scores = _trend_scores(counts, days, day)

    leads = phrases.table["leads"].to_numpy()
    is_prominent = (counts[day] >= _MANY_STORIES) | (leads >= min(min_count, _MANY_LEADS))
    is_rising = scores["score"] > 0 if method == "score" else scores["ratio"] > 1
    eligible = phrases.table["showable"].to_numpy() & is_prominent & is_rising & ~is_boilerplate
    distinct = limit_per_story(phrases, fold(phrases, best_first(scores[method], eligible)))
    best = np.fromiter(islice(distinct, top), np.int64)

    table = phrases.table.select("term", **scores)[best].to_pandas()
    hits = None if days.archive.stocks is None else with_passages(hits_in(days, stories), stories)
    if hits is not None:
        assets = [
            assets_near(spelling, phrases.texts_with(term), hits)
            for spelling, term in zip(table["term"], best, strict=True)
        ]
        table["assets"] = pd.Series(assets, dtype=object)
    table.attrs["date"] = date
    return Trends(mark(table, days.simulated), best, days, phrases, stories, hits)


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

    Args:
        news: The articles: a DataFrame, file, folder or glob.
        terms: A term or several, each of one to eight words with no stop word, number or date.
        start: The first day. By default, `window` days before `end`.
        end: The last day. By default, the last day of the news.
        window: How many days before each make its baseline.
        stocks: A stock list. It makes days trading days, and keeps company names whole.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        **news_options: `calendar`, `cutoff` and `tz` divide the news into days; `columns` and
            `dayfirst` say how to read it. `trending` describes each.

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
        pl.DataFrame({"term": asked, **_trend_scores(counts[:, columns], days, day)})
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


def _trend_scores(counts: np.ndarray, days: NewsWindow, day: int) -> dict[str, np.ndarray]:
    """The count, baseline, ratio and score on `day` of each term in `counts`, days x terms."""
    count, baseline = counts[day], _baseline(counts, days, day)
    prior = min(_LEAST_PRIOR + days.flow[day] / _STORIES_PER_PRIOR, _MOST_PRIOR)
    return {
        "count": count.astype(np.int64),
        "baseline": baseline,
        "ratio": (count + 1) / (baseline + 1),
        "score": overshoot(count, _USUAL_SWING * baseline + prior),
    }


def overshoot(count: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The signed root of Dunning's (1993) log-likelihood ratio for a Poisson count.

    It reads like a z-score: 3 stories against none are worth less than 60 against 10.
    """
    deviance = count * np.log(np.maximum(count, 1) / expected) - (count - expected)
    return np.sign(count - expected) * np.sqrt(2 * np.maximum(deviance, 0))


def _baseline(counts: np.ndarray, days: NewsWindow, day: int) -> np.ndarray:
    """From a window of days before `day`, or from as many as there are."""
    rows = np.append(days.baseline_rows(day), day)
    known = len(rows) - 1
    if not known or days.outages[day]:
        return np.full(counts.shape[1], np.nan)
    # A block of terms at a time, because only the last day of each grid of baselines is kept.
    blocks = batch_slices(np.full(counts.shape[1], len(rows)), _BLOCK_CELLS)
    return np.concatenate(
        [moving_baseline(counts[rows, block], days.flow[rows], known)[-1] for block in blocks]
    )
