"""The inputs of `python -m benchmarks everything`: written once as files, and loaded by name."""

import os
import tempfile
from importlib import import_module
from itertools import product
from pathlib import Path
from string import ascii_uppercase

import numpy as np
import pandas as pd
import polars as pl

import wordfactor as wf
from benchmarks.corpus import many_articles, stock_list

SEED, DAYS, NAMES, LONG_ARTICLES = 2027, 1000, 20_000, 100
QUERIES = {"Chinese": "人工智能", "English": "interest rates"}
CONFIG = """
news.path = "news.parquet"
stocks.path = "stocks.csv"
factor.store = "store.parquet"
"""
BASELINES = {
    "by_polars": "factor", "alphalens_statistics": "research", "alphalens_clean": "research",
    "plain_backtest": "trading", "textbook_trending": "topics",
}  # fmt: skip


def write_inputs(folder, language, articles, assets):
    """Real articles drawn at random, the assets that they mention most, and random prices."""
    (folder / "tiny_files").mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    news = many_articles(articles, language, days=DAYS if articles > 1000 else 180, seed=SEED)
    listed = stock_list(language)[["asset", "name", "industry"]]
    counts = wf.news_factor(news, listed).counts.sum().nlargest(assets)
    stocks = listed.set_index("asset").loc[counts.index].reset_index(names="asset")
    factor = wf.news_factor(news, stocks)
    factor.save("factor.parquet")
    stocks.to_csv("stocks.csv", index=False)
    held = pd.DataFrame({"证券代码": stocks["asset"][::10], "股票余额": 1000})
    held.to_csv("holdings.csv", index=False)
    _prices(factor.values).to_parquet("prices.parquet")
    _many_names(listed, language).to_csv("names.csv", index=False)
    table = pl.from_pandas(news)
    table.write_parquet("news.parquet")
    table.write_csv("news.csv")
    Path("stored.toml").write_text(CONFIG)
    each = 10 if language == "Chinese" else 2  # thousands of files in either language
    for number, part in enumerate(table.gather_every(6).iter_slices(each)):
        part.write_csv(f"tiny_files/{number:05}.csv")
    texts = _headlines(news)[: max(articles // 10, 1000)]
    labels = np.where(wf.tone(texts) > 0, "bullish", "bearish")
    pd.DataFrame({"text": texts, "label": labels}).to_csv("labelled.csv", index=False)
    date = factor.counts[counts.index[0]].iloc[40:-2].idxmax()
    asked = f"{counts.index[0]}\n{date:%F}\n{QUERIES[language]}"
    Path("asked.txt").write_text(asked, encoding="utf-8")


def _headlines(news):
    return news["title"].where(news["title"] != "", news["text"].str[:60]).tolist()


def _prices(grid):
    rng = np.random.default_rng(SEED)
    close = (50 * np.exp(rng.normal(0, 0.02, grid.shape).cumsum(axis=0))).round(2).ravel()
    start = (close * rng.normal(1, 0.01, grid.size)).round(2)
    bars = {"open": start, "high": np.maximum(start, close), "low": np.minimum(start, close)}
    bars |= {"close": close, "volume": rng.lognormal(14, 1, grid.size).round(), "adj_factor": 1.0}
    index = pd.MultiIndex.from_product([grid.index, grid.columns], names=["date", "asset"])
    return pd.DataFrame(bars, index).reset_index()


def _many_names(listed, language):
    """The real list, and names spliced from the opening of one real name and the end of another."""
    rng = np.random.default_rng(SEED)
    first, second = (pd.Series(rng.choice(listed["name"], 3 * NAMES), dtype="str") for _ in "12")
    if language == "Chinese":
        names = first.str[:2] + second.str[-2:]
        codes = [f"{start + n:06}.{suffix}" for n in range(1, 15_000)
                 for start, suffix in [(0, "SZ"), (600_000, "SH")]]  # fmt: skip
    else:
        names = first.str.split().str[0] + " " + second.str.split().str[-1]
        codes = ["Q" + "".join(letters) for letters in product(ascii_uppercase, repeat=4)]
    spliced = pd.DataFrame({"asset": pd.Series(codes), "name": names}).dropna()
    return pd.concat([listed, spliced]).drop_duplicates("name").drop_duplicates("asset").head(NAMES)


class Inputs:
    """Each method loads, from the current folder, the input that cases know by its name."""

    def __init__(self, language):
        self.chinese = language == "Chinese"

    def named(self, names):
        found = {"pd": pd, "out": lambda suffix="": Path(tempfile.mkdtemp(), f"out{suffix}")}
        asked = Path("asked.txt").read_text("utf-8").splitlines()
        found |= dict(zip(["asset", "date", "query"], asked, strict=True))
        for name in names:
            if name in wf.__all__:
                found[name] = getattr(wf, name)
            elif name in BASELINES:
                found[name] = getattr(import_module(f"benchmarks.{BASELINES[name]}"), name)
            elif hasattr(self, name):
                found[name] = getattr(self, name)()
        return found

    def news(self):
        return pd.read_parquet("news.parquet")

    def polars_news(self):
        return pl.read_parquet("news.parquet")

    def object_news(self):
        return self.news().astype(object)

    def long_news(self):
        """The same text in a hundred articles."""
        group = pl.int_range(pl.len()) * LONG_ARTICLES // pl.len()
        parts = self.polars_news().group_by(group, maintain_order=True)
        joined = parts.agg(pl.col("time", "title").last(), pl.col("text").str.join("\n"))
        return joined.select("time", "title", "text").to_pandas()

    def month(self):
        """The same articles in 31 days, so that all are in one window."""
        news = self.news()
        seconds = np.linspace(1, 31 * 86_400 - 1, len(news)).astype("timedelta64[s]")
        return news.assign(time=np.datetime64("2023-01-01", "us") + seconds)

    def texts(self):
        return self.news()["text"].tolist()

    def headlines(self):
        return _headlines(self.news())

    def stocks(self):
        return pd.read_csv("stocks.csv")

    def names(self):
        return self.stocks()["name"].str.normalize("NFKC").unique().tolist()

    def names_20000(self):
        return pd.read_csv("names.csv", keep_default_na=False)

    def members(self):
        return self.stocks()[["asset"]].iloc[::2]

    def prices(self):
        return pd.read_parquet("prices.parquet")

    def closes(self):
        return self.prices().pivot(index="date", columns="asset", values="close")

    def weights(self):
        """Equal weights in the cheapest tenth of the assets, every twenty days."""
        chosen = self.closes().iloc[::20].rank(axis=1, pct=True) <= 0.1
        return chosen.div(chosen.sum(axis=1), axis=0)

    def factor(self):
        return wf.load_factor("factor.parquet")

    def pairs(self):
        return self.factor().mentions[["date", "asset"]].drop_duplicates()

    def last_day(self):
        """A thousandth of the articles again, a day later and so new."""
        late = self.news().nlargest(len(self.news()) // DAYS, "time")
        return late.assign(time=late["time"] + pd.Timedelta(days=1))

    def scores(self):
        return self.factor().mentions[["article_id", "asset"]].assign(tone=0.5, weight=2)

    def themes(self):
        return wf.find_themes(self.news(), self.stocks())

    def values(self):
        return self.factor().values

    def dense(self):
        """The factor with its ties broken, without which alphalens fails, and opening prices."""
        values = self.values().stack().dropna()
        jitter = np.random.default_rng(SEED).random(len(values)) * 1e-6
        return values + jitter, self.prices().pivot(index="date", columns="asset", values="open")

    def vectorizer(self):
        import rjieba
        from sklearn.feature_extraction.text import TfidfVectorizer

        options = {"tokenizer": rjieba.cut, "token_pattern": None} if self.chinese else {}
        return TfidfVectorizer(**options)

    def labelled(self):
        table = pd.read_csv("labelled.csv", keep_default_na=False)
        return table["text"].tolist(), table["label"].tolist()

    def classifier(self):
        return wf.SentimentClassifier().fit(*(column[:1000] for column in self.labelled()))

    def svm(self):
        return import_module("benchmarks.sentiment").plain_svm(self.chinese)

    def fitted_svm(self):
        return self.svm().fit(*(column[:1000] for column in self.labelled()))

    def tushare(self):
        """Start a loopback server that holds a week of data, and give that week."""
        from benchmarks.everything.tushare_server import serve

        return serve(pl.read_csv("stocks.csv"), pl.read_csv("labelled.csv")["text"])
