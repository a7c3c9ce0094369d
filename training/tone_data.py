"""The labelled sets behind `tone`, each split into rows to learn from and rows to report on.

Every set is a table of text and label (-1, 0 or 1). docs/reference/models.md credits the sources.
"""

import re
import zlib

import pandas as pd
import polars as pl

from training.data import data_path
from wordfactor.sentiment.labels import polarity
from wordfactor.sentiment.passages import find_passages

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


def listed_names():
    return pl.read_csv(data_path("flash_2026", "stocks.csv"))["name"].to_list()


def entity_hits(table):
    """Articles and hits for `tone_toward`. Asset 0 is a row's entity, and 1 any other company."""
    articles = pl.DataFrame({"title": "", "text": table["text"].to_list()})
    others = articles["text"].str.extract_many(listed_names()).to_list()
    hits = []
    for row, (text, name) in enumerate(zip(table["text"], table["name"], strict=True)):
        names = [name, *(other for other in others[row] if name not in other)]
        for found in re.finditer("|".join(map(re.escape, names)).encode(), text.encode()):
            hits.append((row, int(found[0] != name.encode()), False, *found.span()))
    return articles, pl.DataFrame(hits, ["row", "asset", "in_title", "start", "end"], orient="row")


def entity_passages(table):
    """The words about each row's entity, where it is first named."""
    passages = find_passages(*entity_hits(table))
    own = passages.hits.filter(asset=0).unique("row", keep="first", maintain_order=True)
    return table.iloc[own["row"]].assign(text=passages.texts.gather(own["passage"]).to_list())


def _read(name):
    rows = pd.read_csv(data_path("sentiment", name))
    rows = rows.rename(columns={"message": "text", "sentiment": "label"})
    return rows[["text"]].assign(label=polarity(rows["label"]))


def _one_in(parts, table):
    """Hold out by a hash of the text, so that repeats stay on one side."""
    held = table["text"].map(lambda text: zlib.crc32(text.encode()) % parts == 0)
    return table[~held], table[held]
