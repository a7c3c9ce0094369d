"""The terms that set a text, or a day's news of one asset, apart."""

from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.terms import Split, StopWords, check_ngram_range, glued, learn_terms
from wordfactor.engine.text import as_texts
from wordfactor.errors import InputError, check_count
from wordfactor.topics.corpus import Dictionary, Texts, corpus, labels, make_tokenizer
from wordfactor.topics.folding import fold
from wordfactor.topics.noise import is_noise
from wordfactor.topics.phrases import Phrases
from wordfactor.topics.reader import Reader
from wordfactor.topics.weights import document_frequency, inverse_frequency, weigh

if TYPE_CHECKING:
    from wordfactor.data import Table

# An undated background is cut into this many stretches, which stand in for days.
_STRETCHES = 30


def keywords(
    texts: Texts,
    *,
    top: int = 10,
    background: Texts | None = None,
    ngram_range: tuple[int, int] | None = None,
    stop_words: StopWords = None,
    tokenizer: Split = "rjieba",
    dictionary: Dictionary = None,
    stocks: "Table | None" = None,
) -> pd.DataFrame:
    """The `top` terms by TF-IDF, best first, with no stop words, numbers or dates.

    By default, of each text against the others. Columns: article (a Series' index label,
    otherwise the position), term, and score, the term's share of the text times its IDF.

    With `background`, of all `texts` together against those other texts, phrases included.
    Columns: term, count (texts that use it) and score.
    """
    check_count("top", top)
    column = corpus(texts)
    reader = Reader(make_tokenizer(tokenizer, stocks, dictionary), stop_words)
    if background is not None:
        earlier = as_texts(background, "background")
        days = np.arange(len(earlier)) * _STRETCHES // max(len(earlier), 1)
        return _together(reader, column, earlier, days, top, ngram_range or (1, 3))
    found = _of_each(reader, column, top, check_ngram_range(ngram_range or (1, 1)))
    return found.assign(article=labels(texts, len(column))[found["article"]])


def asset_keywords(
    news: "Table",
    stocks: "Table",
    asset: str,
    date: Any = None,
    *,
    window: int = 30,
    top: int = 10,
    ngram_range: tuple[int, int] = (1, 3),
    cutoff: str | None = None,
    calendar: str | None = None,
    tz: str | None = None,
    stop_words: StopWords = None,
    tokenizer: Split = "rjieba",
    dictionary: Dictionary = None,
    columns: dict[str, str] | None = None,
) -> pd.DataFrame:
    """The keywords of an asset's stories on a trading day, against the `window` days of news before.

    Columns: term, count (stories that use it) and score. The asset's own name is left out.
    """
    from wordfactor.engine.names import spellings
    from wordfactor.market.codes import normalize_code
    from wordfactor.topics.days import read_days

    check_count("top", top)
    days = read_days(
        news, date, window=window, stocks=stocks, cutoff=cutoff, calendar=calendar, tz=tz,
        columns=columns,
    )  # fmt: skip
    code, day = normalize_code(asset), days.dates[-1]
    if days.stocks is None or code not in set(days.stocks["asset"]):
        raise InputError(f"{code} is not in the stock list. Give a code that is.")
    today = days.articles.filter(day=days.first)
    own = today[days.mentions(today).filter(asset=code)["row"].sort()]
    if own.is_empty():
        raise InputError(f"No article mentions {code} on {day:%Y-%m-%d}. Choose another day.")
    if not own["reprint"].all():
        own = own.filter(~pl.col("reprint"))
    before = days.stories().filter(pl.col("day") < days.first)
    reader = Reader(make_tokenizer(tokenizer, days.stocks, dictionary, day), stop_words)
    names = spellings(days.stocks[days.stocks["asset"] == code])["spelling"].str.to_lowercase()
    table = _together(
        reader, own["whole"], before["whole"], before["day"].to_numpy(), top, ngram_range,
        leave_out=[code.lower(), *names],
    )  # fmt: skip
    table.attrs = {"date": f"{day:%Y-%m-%d}", "simulated": days.simulated}
    return table


def _of_each(
    reader: Reader, texts: pl.Series, top: int, ngram_range: tuple[int, int]
) -> pd.DataFrame:
    tokens = reader.read(texts)[0]
    tokens = tokens.broken_at(is_noise(tokens.words, reader.stop_words))
    vocabulary = learn_terms(tokens, ngram_range)
    counts, totals = vocabulary.count(tokens)
    idf = inverse_frequency(document_frequency(counts, len(vocabulary.terms)), len(texts))
    scores = weigh(counts, totals, idf, norm=None)
    rows = counts.spread(np.arange(len(texts)))
    cells = pl.DataFrame({"article": rows, "term": counts.columns, "score": scores})
    order = cells.select(pl.arg_sort_by("article", -pl.col("score"), "term")).to_series()
    best = cells[order.filter(np.arange(len(rows)) - counts.offsets[rows] < top)]
    terms = glued(vocabulary.terms).gather(best["term"])
    return best.with_columns(term=terms).to_pandas()


def _together(
    reader: Reader,
    texts: pl.Series,
    earlier: pl.Series,
    days: np.ndarray,
    top: int,
    ngram_range: tuple[int, int],
    leave_out: list[str] | None = None,
) -> pd.DataFrame:
    phrases = Phrases(reader, texts.unique(maintain_order=True), 1, ngram_range)
    counts, routine = phrases.earlier(earlier, days, days.max(initial=0) + 1)
    table = phrases.table.with_columns(
        score=pl.col("weight") * pl.Series(inverse_frequency(counts.sum(axis=0), len(earlier)))
    )
    wanted = table["whole"] & ~table["term"].is_in(leave_out or [])
    eligible = np.flatnonzero(wanted.to_numpy())
    ranked = eligible[np.argsort(-table["score"].to_numpy()[eligible], kind="stable")]
    if not routine[ranked].all():  # of a routine announcement, boilerplate is all there is to say
        ranked = ranked[~routine[ranked]]
    best = list(islice(fold(phrases, ranked), top))
    return table.select("term", "count", "score")[np.array(best, np.int64)].to_pandas()
