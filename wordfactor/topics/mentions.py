"""The passages in which articles name assets, and the assets in whose company a term is found."""

import re

import numpy as np
import polars as pl

from wordfactor.engine.terms.keys import glued
from wordfactor.topics.window import NewsWindow

_MOST_ASSETS = 5
# A passage is about a paragraph, and never runs into the next line or item of a digest.
_NEAR_BYTES = 360
_NEXT_ITEM = re.compile(r"\n|[①-⑳]|(?<=[。；])\s*\d{1,2}[、.．）](?!\d)")


def hits_in(days: NewsWindow, articles: pl.DataFrame) -> pl.DataFrame:
    """The hits in loaded `articles`, as `Matcher.hits` gives them but with each asset's code."""
    utc = pl.col("time").dt.replace_time_zone("UTC")
    hits = days.matcher.hits(articles.select(utc, "title", "text"))
    codes = pl.Series(days.matcher.assets.tolist(), dtype=pl.String)
    return hits.with_columns(pl.col("row").cast(pl.Int64), asset=codes.gather(hits["asset"]))


def with_passages(hits: pl.DataFrame, articles: pl.DataFrame) -> pl.DataFrame:
    """Add what each hit's article says of its asset: all of it, if the title names the asset."""
    holders = articles.select("text", "whole")[hits["row"]]
    spans = hits.select("start", "end", "in_title").hstack(holders).iter_rows()
    passages = [
        whole if in_title else _passage(text.encode(), start, end)
        for start, end, in_title, text, whole in spans
    ]
    return hits.with_columns(passage=pl.Series(passages, dtype=pl.String))


def _passage(text: bytes, start: int, end: int) -> str:
    before = text[max(start - _NEAR_BYTES, 0) : start].decode(errors="ignore")
    rest = text[start : end + _NEAR_BYTES].decode(errors="ignore")
    return _NEXT_ITEM.split(before)[-1] + _NEXT_ITEM.split(rest)[0]


def normalized(texts: pl.Series) -> pl.Series:
    """The texts in the form in which terms can be looked for."""
    return glued(texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"['’]s\b", ""))


def assets_near(term: str, rows: np.ndarray, hits: pl.DataFrame) -> list[str]:
    """The assets whose passages most often hold `term`, in the articles `rows`.

    Each article shares one vote among its assets, so a market round-up counts for little.
    """
    own = hits.filter(pl.col("row").is_in(rows.tolist()))
    holds_term = normalized(own["passage"]).str.contains(term, literal=True)
    named = own.filter(holds_term).select("row", "asset").unique()
    votes = named.select("asset", vote=1 / pl.len().over("row"))
    # Rounded, so that equal totals tie whatever the order in which they were added.
    totals = votes.group_by("asset").agg(pl.col("vote").sum().round(9))
    return totals.sort("vote", "asset", descending=[True, False])["asset"][:_MOST_ASSETS].to_list()
