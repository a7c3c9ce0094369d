"""The labelled sets behind `tone`, each split into rows to learn from and rows to report on.

Every set is a table of text and label (-1, 0 or 1). docs/reference/models.md credits the sources.
"""

import re
import zlib

import pandas as pd
import polars as pl

from training.data import data_path, part_of
from wordfactor.sentiment.labels import polarity
from wordfactor.sentiment.passages import NAME_HERE, find_passages

WIND_HELD_OUT_FROM = "2018-03-01"


def stockemotions():
    return _read("stockemotions_train.csv"), _read("stockemotions_val.csv")


def tfns():
    return _read("tfns_train.csv"), _read("tfns_valid.csv")


def spy():
    return _one_in(10, _read("stocktwits_spy_2017.csv.gz").drop_duplicates("text"))


def finfe():
    return _one_in(5, _read("finfe_train.csv"))


def wind():
    rows = pd.read_excel(data_path("sentiment", "wind_headlines.xlsx"), engine="openpyxl")
    table = pd.DataFrame(
        {"text": rows["标题"], "name": rows["公司"], "label": rows["正/负面"] * 2 - 1}
    )
    later = pd.to_datetime(rows["日期"], format="%Y年%m月%d日") >= WIND_HELD_OUT_FROM
    return table[~later], table[later]


def cfsc():
    rows = pd.read_csv(data_path("sentiment", "cfsc_entities.csv"))
    rows = rows.rename(columns={"sentence": "text", "term": "name"})
    rows = rows[[name in text for name, text in zip(rows["name"], rows["text"], strict=True)]]
    return _one_in(5, rows.assign(label=polarity(rows["polarity"])))


def sentfin():
    return _entities("sentfin_train.parquet")


def finnsp():
    """Its rows that are not negative are taken as neutral, which nearly all of them are."""
    return _entities("finnsp_train.parquet")


def results_stories(parts):
    """Results items of `wire_2026` whose headline gives the `change` in one company's net profit.

    `text` is the body without that headline. They are never learnt from, and parted by company.
    """
    news = pl.read_parquet(data_path("wire_2026", "news.parquet"))
    number = r"([0-9]+(?:\.[0-9]+)?)"
    pattern = (
        r"^([^：]+)：[^%]*净利[^%，]*?同比[预大]?(增|上升|下降|下滑|降|减)[长加少]?"
        rf"{number}(?:%?[-—~至到]{number})?%"
    )
    rows = news.filter(~pl.col("title").str.contains("扣非|子公司|亏|调整")).select(
        pl.col("title").str.extract_groups(pattern).struct.unnest(),
        "title",
        text=pl.col("content").str.replace("^【[^】]*】", ""),
    )
    rows = rows.rename({"1": "name"}).filter(pl.col("name").is_in(listed_names()))
    size = pl.mean_horizontal(pl.col("3", "4").cast(pl.Float64)) / 100
    rows = rows.with_columns(
        change=pl.when(pl.col("2").is_in(["增", "上升"])).then(size).otherwise(-size)
    )
    rows = rows.filter(pl.col("name").map_elements(part_of, pl.String).is_in(parts))
    return rows.select("title", "text", "name", "change").unique("text", maintain_order=True)


def listed_names():
    return pl.read_csv(data_path("flash_2026", "stocks.csv"))["name"].to_list()


def entity_hits(table, alone=False):
    """Articles and hits for `tone_toward`. Asset 0 is a row's entity, and 1 any other company.

    The others are the listed ones and those of the text's other rows, or none if it is `alone`.
    """
    articles = pl.DataFrame({"title": "", "text": table["text"].to_list()})
    listed = articles["text"].str.extract_many(listed_names()).to_list()
    labelled = table.groupby("text")["name"].agg(list).to_dict()
    hits = []
    for row, (text, name) in enumerate(zip(table["text"], table["name"], strict=True)):
        others = [] if alone else listed[row] + labelled[text]
        names = [name, *(other for other in others if name not in other)]
        for found in re.finditer("|".join(map(re.escape, names)).encode(), text.encode()):
            hits.append((row, int(found[0] != name.encode()), False, *found.span()))
    return articles, pl.DataFrame(hits, ["row", "asset", "in_title", "start", "end"], orient="row")


def entity_passages(table, alone=False):
    """The words about each row's entity, where it is first named."""
    passages = find_passages(*entity_hits(table, alone), NAME_HERE)
    own = passages.hits.filter(asset=0).unique("row", keep="first", maintain_order=True)
    return table.iloc[own["row"]].assign(text=passages.texts.gather(own["passage"]).to_list())


def _entities(name):
    rows = pd.read_parquet(data_path("sentiment", name)).rename(columns={"entity": "name"})
    rows = rows[[bool(n) and n in text for n, text in zip(rows["name"], rows["text"], strict=True)]]
    rows = rows.assign(label=polarity(rows["label"].replace("not_negative", "neutral")))
    return _one_in(5, rows)


def _read(name):
    rows = pd.read_csv(data_path("sentiment", name))
    rows = rows.rename(columns={"message": "text", "sentiment": "label"})
    return rows[["text"]].assign(label=polarity(rows["label"]))


def _one_in(parts, table):
    """Hold out by a hash of the text, so that repeats stay on one side."""
    held = table["text"].map(lambda text: zlib.crc32(text.encode()) % parts == 0)
    return table[~held], table[held]
