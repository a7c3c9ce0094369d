"""From news to a factor."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.engine.days import NewsDays
from wordfactor.errors import InputError
from wordfactor.factor.aliases import Aliases, Phrases
from wordfactor.factor.corpus import Corpus, gather
from wordfactor.factor.counting import mention_weights
from wordfactor.factor.headlines import asset_counts
from wordfactor.factor.news import Factor
from wordfactor.factor.record import Record
from wordfactor.factor.search import Search, plan_search
from wordfactor.factor.settings import Settings
from wordfactor.feed import Deliveries, judge_feed

# Fifty years of 20,000 assets. A grid of this size takes 2 GB.
_MAX_CELLS = 250_000_000


def news_factor(
    news: Table,
    stocks: Table,
    *,
    window: int = 30,
    method: str = "ratio",
    count: str = "articles",
    cutoff: str = "open",
    calendar: str | None = None,
    tz: str | None = None,
    signed: bool = False,
    scorer: Any = None,
    aliases: Aliases | None = None,
    ignore: Phrases | None = None,
    tags: str | None = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> Factor:
    """How much more each asset is in the news than usual, on each trading day.

    By default the value is `max(1, (count + 1) / (baseline + 1))`, where the count covers the
    articles between the previous trading day's cutoff and this one's, and the baseline is the
    mean of the previous `window` counts from the sources that are up, scaled by the day's flow.

    Args:
        news: Anything that `read_news` takes: a DataFrame, path, folder or glob. Files are
            streamed, so they need not fit in memory.
        stocks: Anything that `read_stocks` takes.
        window: The number of trading days in the baseline.
        method: "ratio" (above), "textbook" (the count over its plain moving average) or
            "surprise" (-log10 of the chance of so high a count).
        count: "articles", "mentions" (every occurrence), "stories" (reprints add nothing) or
            "relevance" (each article shared among the assets that it names).
        cutoff: "open" (15 minutes before it), "close", or "HH:MM" in exchange time.
        calendar: A name from exchange_calendars. By default it follows from the codes.
        tz: The zone of times that state none. By default the exchange's.
        signed: Multiply by the mean tone of the day's mentions.
        scorer: A trained classifier or a function of texts, in place of the built-in tone.
        aliases: Further spellings, as {code: [spellings]} or a two-column file.
        ignore: Phrases that name no company, as a list or a file with one on each line.
        tags: A column of the publisher's own codes, used in place of matching names.
        columns: What the news's unknown headers mean, as for `read_news`.
        dayfirst: The order of day and month in the news's dates, as for `read_news`.
        executor: Where to search the news, such as a Dask cluster. By default, all cores.
        progress: Show a progress bar on a terminal.

    Returns:
        A `Factor`. The value dated D uses only articles published before D's cutoff. It is NaN
        during an outage, while the asset is not listed, and until it has a full window.

    Example:
        One article on each of two days, and then five: (5 + 1) / (1 + 1).

        >>> days = ["2026-06-01"] + ["2026-06-02"] + ["2026-06-03"] * 5
        >>> times = [f"{day} 08:0{minute}" for minute, day in enumerate(days)]
        >>> news = pd.DataFrame({"time": times, "text": "贵州茅台发布公告"})
        >>> factor = news_factor(news, {"600519.SH": "贵州茅台"}, window=2)
        >>> factor.values["600519.SH"].tolist()
        [nan, nan, 3.0]
    """
    if scorer is not None and not signed:
        raise InputError("scorer= has no effect without signed=True (--signed). Pass both.")
    if scorer is not None:
        from wordfactor.sentiment import load_scorer  # slow to import

        scorer = load_scorer(scorer)
    search = plan_search(
        stocks,
        aliases,
        ignore,
        calendar=calendar,
        cutoff=cutoff,
        tz=tz,
        tagged=tags is not None,
        stories=count == "stories",
        events=True,
        signed=signed,
        scorer=scorer,
    )
    settings = Settings(
        window, method, count, cutoff, search.clock.calendar, search.clock.tz, bool(signed)
    )
    parts = search.parts(news, columns=columns, tags=tags, dayfirst=dayfirst)
    corpus = gather(parts, search, executor, progress)
    clock = search.clock
    deliveries = Deliveries.of(
        corpus.articles, clock, news, columns=columns, tz=clock.news_zone, dayfirst=dayfirst
    )
    record = _record(corpus, deliveries, search, count)
    if record.mentions.is_empty():
        raise InputError(_nothing_found(search, len(corpus.articles), tags))
    return Factor(record, settings)


def _record(corpus: Corpus, deliveries: Deliveries, search: Search, count: str) -> Record:
    """Land the articles and their mentions on trading days, and leave out the strays."""
    clock = search.clock
    span = deliveries.span(clock)
    days = NewsDays.spanning(*span, clock)
    first, last = (pd.Timestamp(moment, tz="UTC") for moment in span)
    assets = len(search.stock_list.assets)
    if len(days) * assets > _MAX_CELLS:
        raise InputError(
            f"The news runs from {first:%Y-%m-%d} to {last:%Y-%m-%d}, which for "
            f"{assets:,} assets is over the limit of {_MAX_CELLS:,} values. "
            "Check the dates, or take a shorter period."
        )
    rows = corpus.mentions["named"]
    time = corpus.named["time"].gather(rows)
    mentions = pl.DataFrame(
        {
            "time": time.dt.convert_time_zone(clock.zone),
            "source": corpus.named["source"].gather(rows),
            "headline": corpus.named["headline"].rechunk().gather(rows),
            "day": days.land(time.to_numpy()).astype(np.int32),
            **corpus.mentions.drop("named").to_dict(),
            "count": mention_weights(corpus, count),
            "assets": asset_counts(rows.to_numpy()),
        }
    )
    start, end = np.array(span).view(np.int64).tolist()
    is_news = pl.col("time").dt.epoch("us").is_between(start, end)
    if not mentions.select(is_news.all()).item():
        mentions = mentions.filter(is_news)
    feed = judge_feed(deliveries, mentions, days, clock, search.stock_list.assets)
    return Record(search.stock_list, feed, mentions)


def _nothing_found(search: Search, articles: int, tags: str | None) -> str:
    example = " ".join(search.stock_list.table.iloc[0][["asset", "name"]]).strip()
    if tags is not None:
        return f"No code in the column {tags!r} is in the stock list, which starts with {example}."
    return (
        f"No name from the stock list was found in the {articles:,} articles. The list starts with "
        f"{example}: check that it has names in the news's language, and dates that cover the "
        "news. If the news has a column of codes, name it with tags= (--tags)."
    )
