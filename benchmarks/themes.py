"""Themes and peers against vendors' lists and later returns, and their speed."""

import re
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import wordfactor as wf
from benchmarks.corpus import many_articles, stock_list
from benchmarks.harness import data_path, measure_command, peak_gb, print_table, spawned, timed


def _table(name):
    return pd.read_parquet(data_path("wire_2026", f"{name}.parquet"))


def _both_feeds():
    feeds = [wf.read_news(data_path(name, "news.parquet")) for name in ("wire_2026", "flash_2026")]
    return pd.concat(feeds, ignore_index=True)


def members():
    """The share of each theme's top 20 that a vendor lists. Every second theme guided the rules."""
    listed, news = _table("theme_members").groupby("theme")["ts_code"].agg(set), _both_feeds()
    news = news[news["time"] < "2026-07-31 15:00"]
    naming = news.loc[wf.find_mentions(news, stock_list())["article"].unique()]
    texts = naming["title"] + " " + naming["text"]
    common = sorted(name for name in listed.index if texts.str.contains(name, False).sum() >= 20)
    themes = wf.find_themes(news, stock_list(), common)
    tops = {name: themes.members(name, "2026-07-31")["asset"][:20] for name in common}
    shares = pd.Series({name: top.isin(listed[name]).mean() for name, top in tops.items()})
    sizes = pd.Series({name: len(top) for name, top in tops.items()})
    parts = {"Guided the rules": common[::2], "The others": common[1::2], "All": common}
    rows = [[k, len(v), shares[v].mean(), sizes[v].mean()] for k, v in parts.items()]
    print_table(["Themes", "Number", "Listed by a vendor", "Members given, of 20"], rows)


def hot():
    """A day's top ten against a vendor's names, and against the reasons given for limit-ups."""
    names = [*_table("boards")["name"], *_table("theme_members")["theme"]]
    names = {re.sub("(概念股?|板块|Ⅱ|Ⅲ)$", "", name) for name in names}
    reasons = _table("limit_up_reasons").dropna()
    tags = reasons["reason"].str.split("+").explode().value_counts()
    longer, reasons = (
        names | set(tags.index[tags >= 5]),
        reasons.groupby("date")["reason"].agg(list),
    )
    themes = wf.find_themes(data_path("wire_2026", "news.parquet"), stock_list(), cutoff="close")
    rows = []
    for first, last in (("2026-04-07", "2026-06-30"), ("2026-07-01", "2026-08-21")):
        is_theme, is_tag, is_found, is_near = [], [], [], []
        for day in themes.days[(themes.days >= first) & (themes.days <= last)]:
            top = themes.hot(day)["theme"].tolist()
            is_theme += [theme in names for theme in top]
            is_tag += [theme in longer for theme in top]
            given = reasons.get(day, [])
            behind = [n for n in names if len(n) > 1 and sum(n in each for each in given) >= 8]
            is_found += [name in top for name in behind]
            is_near += [any(name in theme or theme in name for theme in top) for name in behind]
        marks = is_theme, is_tag, is_found, is_near
        shares = [pd.Series(own, dtype=float).mean() for own in marks]
        rows.append([f"{first} to {last}", *shares])
    heads = ["Top ten in boards", "Or among reasons", "Limit-up theme found", "Or part of its name"]
    print_table(["Days", *heads], rows)


def peers():
    """How the peers of 1 June moved with a stock afterwards, beside its Shenwan industry."""
    closes = _table("prices").pivot(index="trade_date", columns="ts_code", values="close")
    returns = closes.set_axis(pd.to_datetime(closes.index)).pct_change().loc["2026-06-01":]
    returns = returns.sub(returns.mean(axis=1), axis=0)
    classes = _table("industries").astype({"start": "datetime64[s]"}).query("start <= '2026-06-01'")
    industry = classes.sort_values("start").groupby("ts_code")["sw_code"].last().str[:4]
    pairs = wf.news_factor(_both_feeds(), stock_list()).peers("2026-06-01")
    pairs = pairs[pairs["asset"].isin(returns.columns) & pairs["peer"].isin(returns.columns)]
    industry, found = industry.reindex(returns.columns), []
    for asset, own in pairs.groupby("asset"):
        others = industry.index[industry == industry[asset]].drop(asset, errors="ignore")
        theirs = returns[own["peer"]].fillna(0) @ own["weight"].to_numpy()
        if len(own) >= 5 and len(others) and returns[asset].std() > 0:
            means = theirs, returns[others].mean(axis=1)
            found.append([len(own), *(returns[asset].corr(mean) for mean in means)])
    table = pd.DataFrame(found, columns=["size", "peers", "industry"])
    rows = []
    for least in (5, 10):
        kept = table[table["size"] >= least]
        own, usual = kept["peers"].mean(), kept["industry"].mean()
        rows.append([least, len(kept), own, usual, own - usual])
    print_table(["Least peers", "Stocks", "Peers", "Industry", "Gain"], rows)


def speed():
    """Themes from a Parquet file, and `spread` on 5,000 assets or more x 1,250 days."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, stocks = Path(folder, "news.parquet"), data_path("flash_2026", "stocks.csv")
        for size, days in ((100_000, 188), (1_000_000, 1880)):
            many_articles(size, start="2021-01-01", days=days).to_parquet(
                path, row_group_size=50_000
            )
            command = measure_command("themes", path, "--stocks", stocks)[0]
            rows.append([f"{size:,}", *spawned(_speed, path), command])
    heads = ["find_themes", "Peak GB", "Days", "factor", "Peers", "Industry", "Themes", "Command"]
    print_table(["Articles", *heads], rows)


def _speed(path):
    stocks = stock_list()
    seconds, themes = timed(lambda: wf.find_themes(path, stocks), repeat=1)
    peak, factor = peak_gb(), wf.news_factor(path, stocks)
    noise = np.random.default_rng(0).normal(size=factor.values.shape)
    dense = factor.apply(lambda table: noise[: len(table)])
    works = [lambda over=over: dense.spread(over).values for over in ("peers", "industry", themes)]
    steps = [timed(work, repeat=1)[0] for work in (lambda: themes.factor().values, *works)]
    return seconds, peak, len(factor.days), *steps


PARTS = (members, hot, peers, speed)
