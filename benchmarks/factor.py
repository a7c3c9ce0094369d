"""`news_factor` on a million articles and 5,524 names, beside what a user could run instead."""

import tempfile
from collections import Counter
from pathlib import Path

import jieba
import pandas as pd
import polars as pl

import wordfactor as wf
from benchmarks.corpus import SETS, many_articles, stock_list, with_distinct_titles
from benchmarks.everything.inputs import _many_names
from benchmarks.harness import measure_command, peak_gb, print_table, run_command, spawned, timed
from wordfactor.engine.names.matcher import Matcher

SAMPLE = 10_000


def jieba_tokenizer(names):
    tokenizer = jieba.Tokenizer()
    for name in names:
        tokenizer.add_word(name)
    return tokenizer


def textbook(days, tokenizer, names, window=30):
    """The recipe: cut every article, keep the tokens that are names, divide by a moving mean."""
    counts = {}
    for day, news in days:
        tokens = Counter(token for text in news["content"] for token in tokenizer.cut(text))
        counts[day] = {token: count for token, count in tokens.items() if token in names}
    table = pd.DataFrame.from_dict(counts, orient="index").fillna(0).sort_index()
    return (table / table.rolling(window).mean()).rank(axis=1, pct=True)


def by_polars(news, names, window=30):
    """The fastest alternative that we know. It has no calendar and no disambiguation."""
    counts = (
        news.lazy()
        .unique(["time", "title", "text"])
        .select(
            day=pl.col("time").dt.date(),
            name=pl.concat_str("title", "text", separator="\n")
            .str.normalize("NFKC")
            .str.extract_many(names)
            .list.unique(),
        )
        .explode("name")
        .drop_nulls()
        .group_by("day", "name")
        .len()
        .collect(engine="streaming")
    )
    grid = counts.select("day").unique().join(counts.select("name").unique(), how="cross")
    count = pl.col("len").fill_null(0)
    return (
        grid.lazy()
        .join(counts.lazy(), on=["day", "name"], how="left")
        .sort("day")
        .with_columns(value=(count + 1) / (count.rolling_mean(window).shift().over("name") + 1))
        .with_columns(rank=pl.col("value").rank().over("day"))
        .collect()
    )


def write_tushare_files(news, folder):
    table = news.rename(columns={"time": "datetime", "text": "content"})
    for day, rows in table.groupby(table["datetime"].dt.date):
        rows[["datetime", "content", "title"]].to_csv(folder / f"{day}.csv", index=False)


def speed(size=1_000_000):
    news, stocks = many_articles(size), stock_list()
    names = stocks["name"].str.normalize("NFKC").unique().tolist()
    frame = pl.from_pandas(news)
    tokenizer, sample = (
        jieba_tokenizer(names),
        news.head(SAMPLE).rename(columns={"text": "content"}),
    )
    days = sample.groupby(sample["time"].dt.date)
    recipe = timed(lambda: textbook(days, tokenizer, set(names)), 1)[0] * size / len(sample)
    seconds = {
        f"The jieba recipe (timed on {len(sample):,}, scaled)": recipe,
        "A hand-written polars pipeline": timed(lambda: by_polars(frame, names))[0],
    }
    for label, options in [
        ("", {}),
        (', count="stories"', {"count": "stories"}),
        (", signed=True", {"signed": True}),
    ]:
        seconds[f"`news_factor(...{label}).ranks`"] = timed(
            lambda options=options: wf.news_factor(news, stocks, **options).ranks
        )[0]
    with tempfile.TemporaryDirectory() as scratch:
        folder, listed = Path(scratch, "news"), Path(scratch, "stocks.csv")
        folder.mkdir()
        write_tushare_files(news, folder)
        stocks.to_csv(listed, index=False)
        files = sorted(folder.iterdir())
        some = ((path.stem, pd.read_csv(path)) for path in files[:10])
        seconds[f"The recipe on {len(files):,} CSV files (timed on 10, scaled)"] = (
            timed(lambda: textbook(some, tokenizer, set(names)), 1)[0] * len(files) / 10
        )
        command = ["factor", folder, "--stocks", listed, "--out", Path(scratch, "factor.parquet")]
        seconds["`wordfactor factor` on those files"] = timed(lambda: run_command(*command))[0]
    print_table(
        [f"{size:,} articles", "Seconds", "Times the recipe's speed"],
        [(label, f"{taken:.2f}", f"{recipe / taken:.0f}") for label, taken in seconds.items()],
    )


def _compile(names):
    stocks = wf.read_stocks(names)
    return timed(lambda: Matcher(stocks, zone="UTC"), 1)[0]


def compiling():
    """20,000 names, each time in a new process, so that loading the word tables counts too."""
    rows = []
    for language in SETS:
        names = _many_names(stock_list(language)[["asset", "name", "industry"]], language)
        rows.append((language, f"{min(spawned(_compile, names) for _ in range(3)):.2f}"))
    print_table(["Compiling 20,000 names", "Seconds"], rows)


def _rebuild(news, stocks):
    return timed(lambda: wf.news_factor(news, stocks).values, 1)[0], peak_gb()


def _update(saved, day):
    return timed(lambda: wf.load_factor(saved).update(day).values, 1)[0], peak_gb()


def scale():
    """The command on weekly Parquet files of one million articles, and of ten million."""
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder, stocks, out = (Path(scratch, name) for name in ("news", "stocks.csv", "f.parquet"))
        folder.mkdir()
        stock_list().to_csv(stocks, index=False)
        for millions in range(1, 11):
            start = f"{2015 + millions}-01-01"
            news = many_articles(1_000_000, start=start, days=365, seed=millions)
            news = with_distinct_titles(news)
            for week, articles in news.groupby(news["time"].dt.to_period("W")):
                articles.to_parquet(folder / f"{millions}-{week.start_time:%Y%m%d}.parquet")
            if millions in (1, 10):
                seconds, peak = measure_command("factor", folder, "--stocks", stocks, "--out", out)
                rows.append((f"{millions},000,000", f"{seconds:.1f}", f"{peak:.2f}"))
        day = Path(scratch, "day.parquet")
        many_articles(2_740, start="2026-01-01", days=1, seed=11).to_parquet(day)
        for label, work, arguments in [
            ("Those and a day: `news_factor(...).values`", _rebuild, ([folder, day], stocks)),
            ("The same by `load_factor(...).update(day).values`", _update, (out, day)),
        ]:
            seconds, peak = spawned(spawned, work, *arguments)  # so that the parent is small
            rows.append((label, f"{seconds:.1f}", f"{peak:.2f}"))
    print_table(["Articles", "Seconds", "Peak GB"], rows)


PARTS = (speed, compiling, scale)
