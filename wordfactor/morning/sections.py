"""The tables of a brief, each from what was known at its moment."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table, news_parts
from wordfactor.data.io.sources import describe, expand
from wordfactor.engine.duplicates import article_keys
from wordfactor.errors import InputError
from wordfactor.factor import Factor
from wordfactor.factor.headlines import HeadlineSearch
from wordfactor.factor.links import LINK_DAYS
from wordfactor.feed.verdicts import RECENT_DAYS
from wordfactor.market import StockList
from wordfactor.themes import find_themes
from wordfactor.trading.orders_inputs import Today

# An investigation or a stoppage is often announced in soothing words, so these lead unless
# their tone is plainly good, as when a warning of delisting is lifted.
_ALARMS, _RELIEF_TONE = ["legal", "distress"], 1 / 3
# A headline with more names than this is a roundup.
_FEW_ASSETS = 3
# A tone within this of 0 is routine.
ROUTINE_TONE = 0.2
_MOST_SPIKES, _MOST_TRENDS, _MOST_THEMES = 15, 10, 8
# The text of this many days is always read again, and that of more while they have few articles.
_LEAST_DAYS_READ, _MOST_ARTICLES_READ = 21, 100_000
# Counting terms takes most of the time of the trends, so their baseline is two weeks.
_TREND_DAYS = 10
# The date in the name of a file.
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_NEWS_COLUMNS = ["asset", "name", "time", "source", "event", "tone", "headline", "in_passing"]


def silence(factor: Factor, today: Today) -> float:
    """The share of the day's usual news that has been lost since the feed fell silent, or 0."""
    feeds = (origin.news.feed for origin in factor.panel.origins)
    cutoff = factor.clock.period(today.date)[1]
    is_under_way = (feed for feed in feeds if feed.flow.index[-1] == today.date)
    return max((feed.overdue(today.moment, cutoff) for feed in is_under_way), default=0)


def feed_health(factor: Factor, today: Today) -> pd.DataFrame:
    """Each recent `source`, worst first: today's `articles`, its `usual` number, and `health`."""
    assert factor.flow is not None and factor.health is not None
    flow = factor.flow
    recent = flow[flow.index < today.date].tail(RECENT_DAYS)
    table = pd.DataFrame(
        {
            "articles": flow.reindex([today.date], fill_value=0).iloc[0],
            "usual": recent.where(recent > 0).median().fillna(0).round().astype("int64"),
            "health": factor.health.reindex([today.date], fill_value=0.0).iloc[0],
        }
    )
    table["health"] *= 1 - silence(factor, today)
    table = table[(table["articles"] > 0) | (table["usual"] > 0)].rename_axis("source")
    return table.sort_values(["health", "usual"], ascending=[True, False]).reset_index()


def news_on(factor: Factor, assets: Collection[str], today: Today) -> pd.DataFrame:
    """The articles on `assets` from the start of today's news up to the moment.

    An asset's own news comes before the roundups that name it, and the worst of each comes first.
    """
    mentions, stock_list = factor.mention_rows, factor.stock_list
    assert mentions is not None and stock_list is not None
    found = mentions.filter(
        pl.col("day") >= int(factor.days.searchsorted(today.date)),
        pl.col("time") <= today.moment.to_pydatetime(),
        pl.col("asset").is_in(stock_list.assets.get_indexer(list(assets)).tolist()),
    )
    if found.is_empty():
        return pd.DataFrame(columns=_NEWS_COLUMNS)
    codes = stock_list.assets[found["asset"].to_numpy()]
    table = found.select("time", pl.col("source").cast(pl.String), "headline").to_pandas()
    table = table.assign(
        asset=codes,
        name=stock_list.names_on(codes, today.trade_date),
        event=found["event"].to_list(),
        tone=found["tone"].fill_null(0)
        if "tone" in found.columns
        else _tones(found, codes, factor),
    )
    is_own = (found["assets"] == 1) | (found["in_title"] & (found["assets"] <= _FEW_ASSETS))
    table = table.assign(in_passing=~is_own.to_numpy(), calm=~is_alarm(table))
    table = table.sort_values(["in_passing", "calm", "tone", "time", "headline"])
    return table.drop_duplicates(["asset", "headline"], ignore_index=True)[_NEWS_COLUMNS]


def is_alarm(news: pd.DataFrame) -> pd.Series:
    """Which rows tell of legal trouble or distress, and not of its end."""
    return news["event"].isin(_ALARMS) & (news["tone"] < _RELIEF_TONE)


def newest_news(factor: Factor, assets: Collection[str], today: Today) -> pd.DataFrame:
    """By asset, the `time`, `event` and `headline` of its last article up to the moment."""
    mentions, stock_list = factor.mention_rows, factor.stock_list
    assert mentions is not None and stock_list is not None
    found = mentions.select("asset", "time", "event", "headline").filter(
        pl.col("asset").is_in(stock_list.assets.get_indexer(list(assets)).tolist()),
        pl.col("time") <= today.moment.to_pydatetime(),
    )
    newest = found.sort("time", "headline").unique("asset", keep="last").to_pandas()
    return newest.set_index(stock_list.assets[newest["asset"]]).drop(columns="asset")


def _tones(mentions: pl.DataFrame, codes: pd.Index, factor: Factor) -> np.ndarray:
    """Each headline's tone toward the asset. One that is about several others has none."""
    assert factor.stocks is not None
    held = StockList(factor.stocks[factor.stocks["asset"].isin(codes)])
    positions = pl.Series(held.assets.get_indexer(codes), dtype=mentions["asset"].dtype)
    found = HeadlineSearch(held, factor.clock.zone).read(mentions.with_columns(asset=positions))
    alone = found.unnamed.filter(mentions["assets"].gather(found.unnamed["row"]) == 1)
    return found.tones(alone)


def spikes(latest: pd.DataFrame, threshold: float, signed: bool) -> pd.DataFrame:
    """The largest values of `Factor.latest` that have news today and reach `threshold`."""
    sizes = latest["value"].abs() if signed else latest["value"]
    sizes = sizes[(sizes >= threshold) & (latest["count"] > 0)]
    best = sizes.sort_values(ascending=False, kind="stable").index[:_MOST_SPIKES]
    columns = ["name", "value", "count", "baseline", "event", "headline"]
    return latest.loc[best, columns].rename_axis("asset").reset_index()


def trends(factor: Factor, articles: pd.DataFrame, today: Today) -> pd.DataFrame:
    """The terms that trend on the factor's day, by its own clock and stock list."""
    from wordfactor.topics import trending  # slow to import

    timing: dict[str, Any] = {"cutoff": factor.clock.cutoff, "calendar": factor.clock.calendar}
    return trending(
        articles, today.date, window=_TREND_DAYS, top=_MOST_TRENDS, stocks=factor.stocks, **timing
    )


def hot_themes(
    factor: Factor, articles: pd.DataFrame, today: Today, held: Collection[str], **options: Any
) -> pd.DataFrame:
    """`Themes.hot`, with a list of the holdings that belong to each in `held`."""
    history, clock = factor.panel.origins[0].news.record.history, factor.clock
    if history is not None:
        options |= {"aliases": history.search.aliases, "ignore": history.search.ignore}
    themes = find_themes(
        articles, factor.stocks, cutoff=clock.cutoff, calendar=clock.calendar, **options
    )
    hot = themes.hot(today.date, _MOST_THEMES)
    members = (themes.members(theme, today.date)["asset"] for theme in hot["theme"])
    return hot.assign(held=[own[own.isin(held)].tolist() for own in members])


def recent_articles(factor: Factor, news: Table, today: Today, **reading: Any) -> pd.DataFrame:
    """The articles of the last days, up to the moment, for the trends and the themes.

    The factor knows how many there are, so the news is read backwards only until all are found.
    """
    feed, clock, time = factor.panel.origins[0].news.feed, factor.clock, pl.col("time")
    flow = feed.flow.sum(axis=1)[~feed.outages].loc[: today.date][::-1][: LINK_DAYS + 1]
    first = flow.index[: max(_LEAST_DAYS_READ, (flow.cumsum() <= _MOST_ARTICLES_READ).sum())][-1]
    start, end = clock.period(first)[0], clock.period(today.date)[1]
    expected, known = feed.flow.loc[first : today.date].to_numpy().sum(), feed.last_article
    by_date = sorted(expand(news), key=lambda item: _DATE.findall(describe(item))[-1:])
    found, keys = [], pl.Series(dtype=pl.UInt64)
    for part in reversed(news_parts(by_date, tz=clock.news_zone, **reading)):
        for batch in part.batches():
            published = batch.with_columns(time=clock.published(batch["time"]))
            found.append(published.filter(time.is_between(start, end, "left")))
            keys.append(
                found[-1].filter(time <= known.tz_convert("UTC")).select(article_keys())["key"]
            )
        if len(keys) >= expected and keys.n_unique() >= expected:
            break
    if keys.is_empty():
        raise InputError("news= has none of the factor's latest days. Give the factor's own news.")
    articles = pl.concat(found).select("time", "title", "text", "source")
    articles = articles.with_columns(time.dt.convert_time_zone(clock.zone))
    return articles.filter(time <= today.moment.to_pydatetime()).to_pandas()
