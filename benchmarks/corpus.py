"""The real sets, and large inputs of their kind."""

import numpy as np
import pandas as pd
import polars as pl

import wordfactor as wf
from benchmarks.harness import data_path

SETS = {"Chinese": "flash_2026", "English": "reuters_2008"}
# The news, stocks, prices and window of each set that has all three tables.
_REAL = {
    "flash_2026": ("news.parquet", "stocks.csv", "prices.parquet", 10),
    "stocknet": ("tweets.parquet", "stocks.tsv", "prices.csv.gz", 30),
    "reuters_2008": ("news.parquet", "stocks.csv", "prices.parquet", 30),
}


def real_sets():
    """The name, the paths of the news, stocks and prices, and the window of each real set."""
    for name, (*files, window) in _REAL.items():
        yield name, *(data_path(name, file) for file in files), window


def stock_list(language="Chinese"):
    return wf.read_stocks(data_path(SETS[language], "stocks.csv"))


def many_articles(size, language="Chinese", *, start="2023-01-01", days=1000, seed=0):
    """Real articles drawn at random, each made distinct by a number and spread over `days`."""
    real = pl.from_pandas(wf.read_news(data_path(SETS[language], "news.parquet")))
    rng = np.random.default_rng(seed)
    seconds = np.sort(rng.integers(0, days * 86_400, size))
    drawn = real[rng.integers(0, len(real), size)].with_columns(
        time=pl.Series(pd.Timestamp(start) + pd.to_timedelta(seconds, "s")),
        text=pl.format("{} #{}-{}", "text", pl.lit(seed), pl.int_range(size)),
    )
    return drawn.to_pandas()


def with_distinct_titles(news):
    """Repeated headlines would make a saved factor far smaller than a real one."""
    numbers = (" " + news.index.astype(str)).where(news["title"] != "", "")
    return news.assign(title=news["title"] + numbers)
