"""Terms whose count on a day overshoots their moving baseline."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, Unpack

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.data.marker import mark
from wordfactor.engine.terms.stop_words import StopWords
from wordfactor.engine.terms.tokens import TokenizerChoice
from wordfactor.errors import InputError, check_choice, check_count
from wordfactor.topics.archive import Archive, NewsOptions
from wordfactor.topics.folding import fold, limit_per_story
from wordfactor.topics.inputs import Dictionary
from wordfactor.topics.mentions import assets_near, hits_in, with_passages
from wordfactor.topics.phrases import Phrases, best_first
from wordfactor.topics.scanner import TermScanner
from wordfactor.topics.trend_score import trend_scores
from wordfactor.topics.window import NewsWindow, read_day

# A term is mere background unless it is in this many stories, or in the leads of this many.
_MANY_STORIES, _MANY_LEADS = 10, 2


@dataclass(frozen=True)
class Trends:
    """A day's trending terms, with what they were found in."""

    table: pd.DataFrame
    terms: np.ndarray  # as rows of phrases.table
    days: NewsWindow
    phrases: Phrases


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
        news: A DataFrame, file, folder or glob, as for `read_news`.
        date: The day. By default, the last day of the news.
        window: How many days before it make the baseline. With fewer, all there are.
        top: The most terms to give.
        method: The column to rank by, "score" or "ratio".
        min_count: The fewest stories that make a trend.
        ngram_range: The fewest and most words in a term. If three are allowed, a name may run to
            eight.
        stocks: A stock list, as for `read_stocks`. It makes days trading days, keeps company
            names whole, and adds the column `assets`.
        stop_words: Words to leave out besides the built-in ones.
        tokenizer: As for `Tfidf`.
        dictionary: As for `Tfidf`.
        **news_options: `calendar`, such as "XSHG", makes days the factor's trading days. With
            neither it nor `stocks`, they are calendar days in the news's own time zone, or in
            `tz`. `cutoff` ends a trading day's news, as for `news_factor`. `tz`, `columns` and
            `dayfirst` say how to read the news, as for `read_news`.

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
    scores = trend_scores(counts, days, day)

    leads = phrases.table["leads"].to_numpy()
    is_prominent = (counts[day] >= _MANY_STORIES) | (leads >= min(min_count, _MANY_LEADS))
    is_rising = scores["score"] > 0 if method == "score" else scores["ratio"] > 1
    eligible = phrases.table["showable"].to_numpy() & is_prominent & is_rising & ~is_boilerplate
    distinct = limit_per_story(phrases, fold(phrases, best_first(scores[method], eligible)))
    best = np.fromiter(islice(distinct, top), np.int64)

    table = phrases.table.select("term", **scores)[best].to_pandas()
    if days.archive.stocks is not None:
        hits = with_passages(hits_in(days, stories), stories)
        assets = [
            assets_near(spelling, phrases.texts_with(term), hits)
            for spelling, term in zip(table["term"], best, strict=True)
        ]
        table["assets"] = pd.Series(assets, dtype=object)
    table.attrs["date"] = date
    return Trends(mark(table, days.simulated), best, days, phrases)
