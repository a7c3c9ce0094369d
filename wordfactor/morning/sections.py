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
from wordfactor.factor import BaseFactor
from wordfactor.factor.headlines import Rereader
from wordfactor.feed.verdicts import RECENT_DAYS
from wordfactor.market import StockList
from wordfactor.sentiment.events import EVENTS
from wordfactor.trading.orders_inputs import Today

# An investigation or a stoppage is often announced in soothing words, so these always lead.
_ALARMS = ["legal", "distress"]
# A tone within this of 0 is routine.
ROUTINE_TONE = 0.2
_MOST_SPIKES, _MOST_TRENDS = 15, 10
# Counting terms takes most of the time of the trends, so their baseline is two weeks.
_TREND_DAYS = 10
# The date in the name of a file.
_DATE = re.compile(r"\d{4}-?\d\d-?\d\d")
_NEWS_COLUMNS = ["asset", "name", "time", "source", "event", "tone", "headline"]


def feed_health(factor: BaseFactor, today: Today) -> pd.DataFrame:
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
    table = table[(table["articles"] > 0) | (table["usual"] > 0)].rename_axis("source")
    return table.sort_values(["health", "usual"], ascending=[True, False]).reset_index()


def news_on(factor: BaseFactor, assets: Collection[str], today: Today) -> pd.DataFrame:
    """The articles on `assets` from the start of today's news up to the moment, worst first."""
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
        event=np.take(EVENTS, found["event"].to_numpy()),
        tone=found["tone"] if "tone" in found.columns else _tones(found, codes, factor),
    )
    is_alarm = table["event"].isin(_ALARMS)
    table = table.assign(calm=~is_alarm).sort_values(["calm", "tone", "time", "headline"])
    return table.drop_duplicates(["asset", "headline"], ignore_index=True)[_NEWS_COLUMNS]


def _tones(mentions: pl.DataFrame, codes: pd.Index, factor: BaseFactor) -> np.ndarray:
    """Each headline's tone toward the asset. One that is about several others has none."""
    assert factor.stocks is not None
    held = StockList(factor.stocks[factor.stocks["asset"].isin(codes)])
    positions = pl.Series(held.assets.get_indexer(codes), dtype=mentions["asset"].dtype)
    found = Rereader(held, factor.clock.zone).read(mentions.with_columns(asset=positions))
    alone = found.unnamed.filter(mentions["assets"].gather(found.unnamed["row"]) == 1)
    return found.tones(alone)


def spikes(latest: pd.DataFrame, threshold: float, signed: bool) -> pd.DataFrame:
    """The largest values of `Factor.latest` that have news today and reach `threshold`."""
    sizes = latest["value"].abs() if signed else latest["value"]
    sizes = sizes[(sizes >= threshold) & (latest["count"] > 0)]
    best = sizes.sort_values(ascending=False, kind="stable").index[:_MOST_SPIKES]
    columns = ["name", "value", "count", "baseline", "event", "headline"]
    return latest.loc[best, columns].rename_axis("asset").reset_index()


def trends(factor: BaseFactor, news: Table, today: Today, **reading: Any) -> pd.DataFrame:
    """The terms that trend on the factor's day, by its own clock and stock list."""
    from wordfactor.topics import trending  # slow to import

    clock = factor.clock
    days = factor.days[factor.days <= today.date].difference(factor.outages)
    # An outage in the window is judged against the days before it.
    recent = _articles_since(
        days[-(_TREND_DAYS + RECENT_DAYS + 1) :][0], factor, news, today, reading
    )
    timing: dict[str, Any] = {"cutoff": clock.cutoff, "calendar": clock.calendar}
    return trending(
        recent, today.date, window=_TREND_DAYS, top=_MOST_TRENDS, stocks=factor.stocks, **timing
    )


def _articles_since(
    first: pd.Timestamp, factor: BaseFactor, news: Table, today: Today, reading: dict[str, Any]
) -> pd.DataFrame:
    """The articles of the days from `first` to today, up to the moment.

    The factor knows how many there are. So the news is read backwards until all are found, which
    on two million articles saves 1.5 s.
    """
    assert factor.flow is not None
    clock, time = factor.clock, pl.col("time")
    expected = factor.flow.loc[first : today.date].to_numpy().sum()
    start, end = clock.period(first)[0], clock.period(today.date)[1]
    by_date = sorted(expand(news), key=lambda item: _DATE.findall(describe(item))[-1:])
    parts = news_parts(by_date, tz=clock.news_zone, **reading)
    found, keys = [], set()
    for part in reversed(parts):
        for batch in part.batches():
            published = batch.with_columns(time=clock.published(batch["time"]))
            found.append(published.filter(time.is_between(start, end, "left")))
            keys.update(found[-1].select(article_keys()).to_series().to_list())
        if len(keys) == expected:
            break
    if not keys:
        raise InputError("news= has none of the factor's latest days. Give the factor's own news.")
    articles = pl.concat(found).with_columns(time.dt.convert_time_zone(clock.zone))
    return articles.filter(time <= today.moment.to_pydatetime()).to_pandas()
