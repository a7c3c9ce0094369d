"""Saved factors of formats 1 and 2. They keep the verdicts on their feed, and so their values."""

from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from wordfactor.factor.learning_report import Fits
from wordfactor.factor.news import News
from wordfactor.factor.panel import Panel
from wordfactor.factor.record import Record
from wordfactor.factor.settings import Settings
from wordfactor.factor.steps.mentions import Taken
from wordfactor.factor.steps.values import Within
from wordfactor.feed import Feed
from wordfactor.market import StockList
from wordfactor.market.clock import MARGIN

_MENTION_COLUMNS = {"day", "time", "asset", "source", "headline", "hits", "in_title", "count"}


def read_old(rows: pa.Table, header: dict[str, Any]) -> Panel:
    """The factor of a file's rows and of the JSON in its metadata."""
    if header["format"] == 1:
        header = _from_format_1(header)
    settings = Settings(**header["settings"])
    days = pd.DatetimeIndex(header["days"], name="date").as_unit("us")
    stock_list = StockList(_spells(header["stocks"]))
    flow = pd.DataFrame(header["flow"], days).rename_axis(columns="source")
    health = pd.DataFrame(header["health"], days, dtype=float)
    feed = Feed(
        flow=flow,
        health=health.reindex(columns=flow.columns, fill_value=1.0),
        outages=np.isin(np.arange(len(days)), header["outages"]),
        delivered=header["delivered"],
        uncovered=_spells(header["uncovered"]),
        strays=header["strays"],
        last_article=pd.Timestamp(header["last_article"]).tz_convert(settings.clock.zone),
        stale_after=pd.Timedelta(seconds=header["stale_after_seconds"]),
        due=tuple(header.get("due", ())),
    )
    record = Record(stock_list, feed, _mentions(rows, days, stock_list.assets))
    edits, fits = [Taken("select", words) for words in header.get("selections", ())], None
    if learnt := header.get("lesson"):
        fits = Fits(learnt["target"], learnt["refits"], learnt["terms"])
        edits.insert(learnt["after_selections"], Taken("learn_tone", f"target={fits.target!r}"))
    news = News(record, settings, tuple(edits), record.mentions, feed, fits)
    indices = [_spells(members) for members in header["members"]]
    if header["format"] == 1 and not _is_consistent(news, indices):
        raise ValueError("The parts of the file disagree.")
    panel = Panel.of_news(news)
    for spells in indices:
        panel = Within(spells).take(panel)
    return panel


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only outages of the whole feed, and worked them out from its flow like this."""
    flow = np.sum(list(header["flow"].values()), axis=0)
    outages = np.zeros(len(flow), bool)
    recent: list[int] = []
    for day, articles in enumerate(flow[:-1].tolist()):
        usual = median(recent[-30:] or [0])
        outages[day] = usual >= 20 and articles < 0.1 * usual
        recent += [articles] if articles else []
    return header | {
        "health": dict.fromkeys(header["flow"], np.where(outages, 0, 1)),
        "outages": np.flatnonzero(outages),
        "delivered": 1.0,
        "uncovered": {"asset": [], "start": [], "end": []},
        "strays": 0,
    }


def _is_consistent(news: News, indices: list[pd.DataFrame]) -> bool:
    """Whether a file without a checksum agrees with itself, wherever it says a thing twice."""
    mentions, days, flow, settings = news.mentions, news.days, news.feed.flow, news.settings
    day, hits, count = (mentions[name].to_numpy() for name in ("day", "hits", "count"))
    wait = days.to_numpy()[day] - mentions["time"].to_numpy()
    counted = {"articles": count == 1, "mentions": count == hits}
    checks = [
        set(mentions.columns) == _MENTION_COLUMNS | ({"tone"} if settings.signed else set()),
        not any(column.null_count() for column in mentions),
        {"asset", "name", "start", "end", "dated"} <= set(news.stock_list.table),
        all(set(spells) == {"asset", "start", "end"} for spells in indices),
        days.is_monotonic_increasing and days.is_unique,
        flow.to_numpy().dtype.kind == "i" and flow.to_numpy().min() >= 0,
        flow.to_numpy().sum(axis=1)[day].all(),
        (hits > 0).all() and (np.abs(wait) < MARGIN).all(),
        counted.get(settings.count, (count >= 0) & (count <= 1)).all(),
        not settings.signed or np.isfinite(mentions["tone"].to_numpy()).all(),
    ]
    return all(checks)


def _mentions(table: pa.Table, days: pd.DatetimeIndex, assets: pd.Index) -> pl.DataFrame:
    """The rows, with positions in place of dates and codes."""
    # Arrow does the work, because polars hangs in the processes that `optstrategy` forks.
    table.validate(full=True)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns["day"] = pc.index_in(columns.pop("date"), pa.array(days))
    codes = pa.array(assets.tolist(), columns["asset"].type)
    columns["asset"] = pc.index_in(columns["asset"], codes)
    if "event" in columns:
        columns["event"] = columns["event"].dictionary_encode()
    return pl.DataFrame([pl.Series(name, own.combine_chunks()) for name, own in columns.items()])


def _spells(columns: dict[str, list[object]]) -> pd.DataFrame:
    dates = {name: pd.to_datetime(columns[name]).as_unit("us") for name in ("start", "end")}
    return pd.DataFrame({**columns, **dates})
