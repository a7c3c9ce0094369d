"""`wordfactor brief` from a config, on five years of news and prices for the whole market."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.corpus import many_articles, stock_list, with_distinct_titles
from benchmarks.harness import measure_command, print_table, spawned
from wordfactor.market import Clock

ARTICLES, YEARS = 10_000_000, range(2021, 2026)
MORNINGS = [f"2025-12-{day}" for day in (18, 19, 22, 23, 24, 25, 26)]
CONFIG = """
[news]
path = "news"
[stocks]
path = "stocks.csv"
[prices]
path = "prices.parquet"
[factor]
store = "store.parquet"
[morning]
holdings = "holdings.csv"
cash = 200000
journal = "journal"
"""


def write_inputs(folder):
    """A file of news for each day, the stock list, random prices and 50 holdings.

    The days from the first morning on wait in `coming`.
    """
    stocks = stock_list()
    stocks.to_csv(folder / "stocks.csv", index=False)
    (folder / "wordfactor.toml").write_text(CONFIG)
    for name in ("news", "coming"):
        (folder / name).mkdir()
    for year in YEARS:
        news = many_articles(ARTICLES // len(YEARS), start=f"{year}-01-01", days=365, seed=year)
        news = with_distinct_titles(news)
        # A file ends at 09:16, as the news does when the brief is run.
        for day, articles in news.groupby((news["time"] + pd.Timedelta("14h44m")).dt.normalize()):
            place = "news" if f"{day:%F}" < MORNINGS[0] else "coming"
            articles.to_parquet(folder / place / f"{year}-{day:%Y%m%d}.parquet", index=False)
    days = Clock("XSHG").trading_days(pd.Timestamp(f"{YEARS[0]}"), pd.Timestamp(MORNINGS[-1]))[:-1]
    assets, rng = np.sort(stocks["asset"].unique()), np.random.default_rng(0)
    walks = np.exp(rng.normal(0, 0.008, (len(days), len(assets))).cumsum(axis=0))
    close = (20 * walks).round(2).ravel()
    index = pd.MultiIndex.from_product([days, assets], names=["date", "asset"])
    prices = pd.DataFrame({"open": close, "close": close, "volume": 1e6, "adj_factor": 1.0}, index)
    prices.reset_index().to_parquet(folder / "prices.parquet")
    held = {"asset": rng.choice(assets, 50, replace=False), "shares": 1000, "bought": days[-9]}
    pd.DataFrame(held).to_csv(folder / "holdings.csv", index=False)


def mornings(folder):
    """The seconds and peak GB of the first pass, and then of each morning with its new files."""
    config = ["--config", folder / "wordfactor.toml"]
    yield "The first pass", *measure_command("factor", *config)
    for day in MORNINGS:
        for file in sorted((folder / "coming").iterdir()):
            if file.stem[-8:] <= day.replace("-", ""):
                shutil.move(file, folder / "news")
        written = (folder / "store.parquet").stat().st_mtime
        figures = measure_command("brief", *config, "--as-of", day)
        is_written = (folder / "store.parquet").stat().st_mtime != written
        yield f"`brief` on {day}{', which writes the store' if is_written else ''}", *figures


def speed():
    with tempfile.TemporaryDirectory() as scratch:
        spawned(write_inputs, Path(scratch))
        print_table([f"{ARTICLES:,} articles", "Seconds", "Peak GB"], mornings(Path(scratch)))


PARTS = (speed,)
