"""From news to a factor, or only to the mentions and hits in it."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.errors import InputError
from wordfactor.factor.aliases import Aliases, Phrases
from wordfactor.factor.factor import Factor
from wordfactor.factor.news import News
from wordfactor.factor.panel import Panel
from wordfactor.factor.record import Record
from wordfactor.factor.search import Search
from wordfactor.factor.settings import Settings
from wordfactor.market import normalize_code, parse_day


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
        tags: A column of the publisher's own codes, used in place of matching names. The news
            then needs no text.
        columns: What the news's unknown headers mean, as for `read_news`. It also names the
            columns of your own "tone", "event", "weight" and "id".
        dayfirst: Whether 01/02/2026 in the news is in February.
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
    reading = {"columns": columns, "tags": tags, "dayfirst": dayfirst}
    timing = {"calendar": calendar, "cutoff": cutoff, "tz": tz}
    search = Search.plan(stocks, aliases, ignore, reading, timing, count=count, signed=bool(signed))
    clock = search.clock
    settings = Settings(window, method, count, cutoff, clock.calendar, clock.tz, bool(signed))
    search = search.with_scorer(scorer)
    record = Record.of(news, search, search.run(news, executor, progress))
    return Factor(Panel.of_news(News.of(record, settings)))


def find_mentions(
    news: Table,
    stocks: Table,
    *,
    aliases: Aliases | None = None,
    ignore: Phrases | None = None,
    tags: str | None = None,
    calendar: str | None = None,
    tz: str | None = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
    executor: Executor | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Find which assets each article names.

    Args:
        news: The articles. This and every other argument is as for `news_factor`.
        stocks: The assets to look for.

    Returns:
        A row for each article and asset that it names: article, time, asset, hits, in_title.
        `article` is the index label in `news`, or the position for files. An article delivered
        twice appears under its first label. `time` is when it became public, in exchange time.

    Example:
        >>> news = pd.DataFrame({"time": "2026-06-01 08:00", "text": ["天气晴", "贵州茅台提价"]})
        >>> find_mentions(news, {"600519.SH": "贵州茅台"})[["article", "asset", "hits"]]
           article      asset  hits
        0        1  600519.SH     1
    """
    reading = {"columns": columns, "tags": tags, "dayfirst": dayfirst}
    search = Search.plan(stocks, aliases, ignore, reading, {"calendar": calendar, "tz": tz})
    found = search.run(news, executor, progress)
    if found.articles.is_empty():
        raise InputError("The news holds no articles.")
    mentions = found.mentions.unique(["key", "asset"], keep="first", maintain_order=True)
    return pd.DataFrame(
        {
            "article": _labels(news, mentions["row"]),
            "time": mentions["time"].to_pandas(),
            "asset": search.codes(mentions["asset"]).to_pandas(),
            "hits": mentions["hits"].to_numpy().astype(np.int64),
            "in_title": mentions["in_title"].to_numpy(),
        }
    )


def find_hits(
    news: Table,
    stocks: Table,
    *,
    asset: str | None = None,
    date: Any = None,
    aliases: Aliases | None = None,
    ignore: Phrases | None = None,
    cutoff: str = "open",
    calendar: str | None = None,
    tz: str | None = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Show every hit in its context, the rejected ones too.

    Args:
        news: The articles. Arguments that are not listed here are as for `news_factor`.
        stocks: The assets to look for.
        asset: Keep only the hits on this code.
        date: Keep only the articles that land on this trading day.

    Returns:
        A row for each hit: article (as for `find_mentions`), time, asset, before, match, after and
        reason. `reason` is "" where the hit counts, and otherwise says why it was rejected.

    Example:
        >>> news = pd.DataFrame({"time": ["2026-06-01 08:00"], "text": ["今日贵州茅台提价"]})
        >>> hit = find_hits(news, {"600519.SH": "贵州茅台"}).iloc[0]
        >>> hit[["before", "match", "after", "reason"]].tolist()
        ['今日', '贵州茅台', '提价', '']
    """
    timing = {"calendar": calendar, "cutoff": cutoff, "tz": tz}
    search = Search.plan(
        stocks, aliases, ignore, {"columns": columns, "dayfirst": dayfirst}, timing
    )
    period = None if date is None else search.clock.period(parse_day(date))
    tables, seen = [], 0
    for batch in (batch for part in search.parts(news) for batch in part.batches()):
        batch = search.published(batch).with_row_index("article", seen)
        seen += len(batch)
        if period is not None:
            batch = batch.filter(pl.col("time").is_between(*period, "left"))
        hits = search.matcher.hits(batch, explain=True)
        hits = hits.with_columns(asset=search.codes(hits["asset"]))
        if asset is not None:
            hits = hits.filter(asset=normalize_code(asset))
        articles = batch.select("article", pl.col("time").dt.convert_time_zone(search.clock.zone))
        contexts = hits.select("asset", "before", "match", "after", "reason")
        tables.append(articles[hits["row"]].hstack(contexts))
    if not tables:
        raise InputError("The news holds no articles.")
    table = pl.concat(tables)
    return table.to_pandas().assign(article=_labels(news, table["article"]))


def _labels(news: Table, rows: pl.Series) -> np.ndarray:
    """The index labels of these rows of a DataFrame. Other news has only positions."""
    positions = rows.to_numpy().astype(np.int64)
    return news.index[positions].to_numpy() if isinstance(news, pd.DataFrame) else positions
