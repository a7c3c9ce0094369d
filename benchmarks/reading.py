"""Reading, beside plain pandas and polars."""

import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

import wordfactor as wf
from benchmarks.harness import data_path, print_table, timed
from wordfactor.data import news_parts
from wordfactor.errors import Question

ARTICLES = 1_000_000


@cache
def articles():
    """A million distinct flash items, as tushare's `news` gives them."""
    real = pl.read_parquet(data_path("flash_2026", "news.parquet"))
    number = pl.int_range(pl.len())
    return real[np.arange(ARTICLES) % len(real)].select(
        datetime=(pl.datetime(2023, 1, 1) + pl.duration(seconds=number * 86 + 1)).dt.strftime(
            "%F %T"
        ),
        content=pl.col("content") + number.cast(pl.String),
        title="title",
        channels=pl.col("channels").list.join(" "),
    )


@cache
def prices():
    return wf.simulate(assets=5000, days=1250).prices.drop(columns="source")


def stream(source):
    """What the engine does: every batch of every part, on all cores."""
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        return sum(pool.map(lambda part: sum(map(len, part.batches())), news_parts(source)))


def with_times(table):
    if isinstance(table, pd.DataFrame):
        return pd.to_datetime(table["datetime"])
    return table.with_columns(pl.col("datetime").str.to_datetime("%F %T"))


def news_files(folder, count, rows, suffix):
    table = articles().head(rows)
    for number, part in enumerate(table.iter_slices(rows // count)):
        getattr(part, f"write_{suffix}")(folder / f"{number:05}.{suffix}")
    files, read = sorted(folder.iterdir()), getattr(pd, f"read_{suffix}")
    scan = getattr(pl, f"scan_{suffix}")
    assert stream(folder) == rows
    return (
        lambda: stream(folder),
        lambda: with_times(scan(files)).collect(),
        lambda: with_times(pd.concat(map(read, files))),
    )


def news_frame(dtype):
    frame = articles().to_pandas().astype(dtype)
    return lambda: stream(frame), lambda: with_times(pl.from_pandas(frame)), None


def price_files(folder):
    table = pl.from_pandas(prices()).with_columns(pl.col("date").dt.strftime("%Y%m%d"))
    for (asset,), bars in table.partition_by("asset", as_dict=True).items():
        bars.reverse().write_csv(folder / f"{asset}.csv")
    files = sorted(folder.iterdir())
    return (
        lambda: wf.read_prices(folder),
        lambda: pl.scan_csv(files).sort("date", "asset").collect().to_pandas(),
        lambda: pd.concat(map(pd.read_csv, files)).sort_values(["date", "asset"]),
    )


CASES = {
    "folder": ("1M articles, 1,000 CSV files", lambda f: news_files(f, 1000, ARTICLES, "csv")),
    "tiny": ("100,000 articles, 10,000 CSV files", lambda f: news_files(f, 10_000, 100_000, "csv")),
    "csv": ("1M articles, one CSV file", lambda f: news_files(f, 1, ARTICLES, "csv")),
    "download": ("1M articles, 1,000 Parquet files",
                 lambda f: news_files(f, 1000, ARTICLES, "parquet")),
    "parquet": ("1M articles, one Parquet file", lambda f: news_files(f, 1, ARTICLES, "parquet")),
    "frame": ("1M articles, DataFrame with text times", lambda _: news_frame("str")),
    "objects": ("1M articles, DataFrame of objects", lambda _: news_frame(object)),
    "clean": ("5.9M bars, clean DataFrame",
              lambda _: (lambda: wf.read_prices(prices()), None, None)),
    "bars": ("5.9M bars, 5,000 CSV files", price_files),
    "simulate": ("simulate(5000, 1250)", lambda _: (lambda: wf.simulate(5000, 1250), None, None)),
}  # fmt: skip


def speed():
    rows = []
    for label, prepare in CASES.values():
        with tempfile.TemporaryDirectory() as folder:
            works = zip(prepare(Path(folder)), [3, 3, 1], strict=True)
            rows.append([label, *(timed(work, n)[0] if work else "" for work, n in works)])
    print_table(["Input", "wordfactor (s)", "polars (s)", "pandas (s)"], rows)


def cut_tables(count, stocks, rng):
    """Tables of real raw prices in which some factor moves, with three choices of columns."""
    real = pd.read_parquet(data_path("ashare_2018", "prices.parquet"))
    real["date"] = pd.to_datetime(real["date"])
    rows, days = list(real.groupby("asset").indices.values()), np.sort(real["date"].unique())
    bars = ["open", "high", "low", "close", "volume"]
    while count:
        length = rng.choice([60, 250, len(days)])
        first = rng.integers(len(days) - length + 1)
        chosen = rng.choice(len(rows), rng.choice(stocks), replace=False)
        table = real.iloc[np.concatenate([rows[at] for at in chosen])]
        table = table[table["date"].between(days[first], days[first + length - 1])]
        factors = table.groupby("asset")["adj_factor"].nunique()
        if len(factors) in stocks and (factors > 1).any():
            count -= 1
            columns = [["close"], bars, [*bars, "pre_close"]][count % 3]
            yield table[["date", "asset", "adj_factor", *columns]].copy()


def returns(prices):
    prices = prices.sort_values(["asset", "date"])
    return np.log(prices["close"] * prices["adj_factor"]).groupby(prices["asset"]).diff().dropna()


def adjustment():
    """How often raw and adjusted tables are read rightly, asked about or misread."""
    rng, outcomes = np.random.default_rng(0), defaultdict(Counter)
    for kind, stocks in [("adjusted", range(1, 6)), ("raw", range(1, 6)), ("raw", range(20, 41))]:
        for number, table in enumerate(cut_tables(300, stocks, rng)):
            if kind == "adjusted":  # forwards and backwards in turn
                last = table.groupby("asset")["adj_factor"].transform("last") if number % 2 else 1
                names = table.columns.difference(["date", "asset", "adj_factor", "volume"])
                table[names] = table[names].mul(table["adj_factor"] / last, axis=0).round(2)
            true = returns(table.assign(adj_factor=1) if kind == "adjusted" else table)
            try:
                is_right = np.allclose(returns(wf.read_prices(table)), true, atol=1e-6)
                outcome = "Right" if is_right else "Misread"
            except Question:
                outcome = "Asked"
            has_pre_close = "yes" if "pre_close" in table else "no"
            outcomes[kind, f"{stocks[0]} to {stocks[-1]}", has_pre_close][outcome] += 1
    names = ["Right", "Asked", "Misread"]
    rows = [[*case, *(counts[name] for name in names)] for case, counts in outcomes.items()]
    print_table(["Prices", "Stocks", "pre_close", *names], rows)


PARTS = (speed, adjustment)
