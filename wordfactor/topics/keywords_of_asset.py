"""The terms that set a day's news of one asset apart."""

from typing import Any, Unpack

import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.marker import mark
from wordfactor.engine.names.spellings import spellings
from wordfactor.engine.terms.stop_words import StopWords
from wordfactor.engine.terms.tokens import TokenizerChoice
from wordfactor.errors import InputError, check_count
from wordfactor.market.codes import normalize_code
from wordfactor.topics.archive import Archive, NewsOptions
from wordfactor.topics.inputs import Dictionary
from wordfactor.topics.keywords_of_texts import key_phrases
from wordfactor.topics.mentions import hits_in, with_passages
from wordfactor.topics.phrases import Phrases
from wordfactor.topics.scanner import TermScanner
from wordfactor.topics.window import NewsWindow, read_day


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

    `news`, `top`, `ngram_range`, `stop_words`, `tokenizer`, `dictionary` and the `news_options`
    (`cutoff`, `calendar`, `tz`, `columns`, `dayfirst`) are as for `trending`.

    Args:
        stocks: A stock list, as for `read_stocks`.
        asset: A code from that list.
        date: The trading day. By default, the last day of the news.
        window: How many trading days before it, with all their news, make the background.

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
    table = key_phrases(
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
