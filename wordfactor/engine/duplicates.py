"""When two articles are the same. There are three degrees, and each has one function.

| Degree | Function | Used to |
|---|---|---|
| The same article: equal time, title and text | `article_keys` | Drop rows that were saved twice |
| The same wording, at any time | `wording_keys` | Keep a model's training texts out of its test |
| The same story | `story_marks`, then `find_reprints` | Count a story once, however many tell it |

An article is a reprint, and so no new story, if one from the 24 hours before it shares about half
of its lead or has the same headline.
"""

import numpy as np
import polars as pl
import polars_hash

from wordfactor.engine import ngrams
from wordfactor.engine.hashing import MULTIPLIER, to_slots
from wordfactor.engine.text import WINDOW_BYTES, buffers, byte_windows, headlines, starts_character
from wordfactor.threads import in_threads

STORY_LIFE = np.timedelta64(24, "h")

# Wires agree on how a story opens, and differ in how much background they add.
_LEAD_BYTES = 480
# What a wire or a retweet puts around a story: links, "RT @user:", a headline and a dateline.
_BOILERPLATE = r"https?://\S+|\bRT @\w+:?|^【[^】]*】(?:[^，。]{0,16}[电讯]，)?"
# A shorter headline, such as 午间公告, heads many stories.
_SHORTEST_HEADLINE_BYTES = 36
_SHARED_LEAD = 0.5

_BIN_BITS, _VALUE_BITS = 5, 16
_BINS = 2**_BIN_BITS
_EMPTY_BIN = 2**_VALUE_BITS - 1
_LOWER_CASE = np.uint64(0x2020202020202020)

_LINKS_AND_HANDLES = rf"^RT @\w+:|{ngrams.LINKS}"


def article_keys() -> pl.Expr:
    """A hash of the columns `time`, `title` and `text`, named `key`.

    Saved factors and users' corrections hold these numbers, so they must never change.
    """
    content = stable_hash(pl.col("text")) * 31 + stable_hash(pl.col("title"))
    moment = pl.col("time").to_physical().reinterpret(signed=False)
    return (content ^ moment * pl.lit(MULTIPLIER, pl.UInt64)).alias("key")


def stable_hash(texts: pl.Expr) -> pl.Expr:
    """XXH3 of each text. Polars' own hash may change with any release."""
    return polars_hash.NonCryptographicHashingNameSpace(texts).xxh3_64()


def wording_keys(texts: pl.Series) -> np.ndarray:
    """A hash that is equal for texts that differ only in case, spacing, links or @handles.

    Saved sentiment models hold these numbers, so they must never change.
    """

    def of_batch(batch: pl.Series) -> np.ndarray:
        words = ngrams.words(ngrams.characters(batch.str.replace_all(_LINKS_AND_HANDLES, " ")))
        phrases = np.array(list(ngrams.hash_ngrams(words, 3)), np.uint64)
        return words.totals((phrases**2).sum(axis=0))

    return np.concatenate(list(in_threads(of_batch, ngrams.ngram_batches(texts))))


def story_marks(articles: pl.DataFrame) -> pl.DataFrame:
    """All that `find_reprints` needs of each `title` and `text`, so that they need not be kept.

    Returns:
        A row for each article: `fingerprint` (of its lead) and `headline_key`.
    """
    keys = headline_keys(headlines(articles))
    return pl.DataFrame({"fingerprint": lead_fingerprints(articles), "headline_key": keys})


def find_reprints(articles: pl.DataFrame, *, within: str | None = None) -> np.ndarray:
    """Which articles retell a story from the 24 hours before them.

    Args:
        articles: `time`, `key` (from `article_keys`) and the columns of `story_marks`, with the
            rows in any order. The key settles ties in time, so the order of rows never matters.
        within: A column of integers, such as the asset. Only rows that agree on it are compared.

    Returns:
        True for each row that is a reprint, in the order given.
    """
    order = articles.select(pl.arg_sort_by("time", "key")).to_series().to_numpy()
    times = articles["time"].to_numpy()[order]
    groups = articles[within].to_numpy()[order] if within else np.zeros(len(order), np.int64)
    same_lead = _same_leads(times, articles["fingerprint"].to_numpy()[order], groups)
    same_headline = _same_headlines(times, articles["headline_key"].gather(order), groups)
    reprints = np.empty(len(order), bool)
    reprints[order] = same_lead | same_headline
    return reprints


def lead_fingerprints(articles: pl.DataFrame) -> pl.Series:
    """A one-permutation MinHash of each article's lead, in 32 bins. Saved factors hold them.

    Every run of eight bytes is hashed to a bin and a value, and a bin keeps its least value. The
    share of bins on which two texts agree estimates the share of runs that they have in common.
    """
    body = pl.when(pl.col("text") == "").then("title").otherwise("text")
    texts = articles.select(body).to_series()
    runs, rows = _runs_in_leads(texts)
    hashes = to_slots(runs | _LOWER_CASE, _BIN_BITS + _VALUE_BITS)
    bins, values = hashes >> _VALUE_BITS, hashes.astype(np.uint16)
    least = np.full(len(texts) * _BINS, _EMPTY_BIN, np.uint16)
    np.minimum.at(least, rows * _BINS + bins, values)
    return pl.Series(least.reshape(-1, _BINS))


def _runs_in_leads(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The eight bytes that start at each character of each lead, as a number; and their row."""
    bare = texts.str.head(_LEAD_BYTES).str.replace_all(_BOILERPLATE, "").str.strip_chars()
    padded = pl.when(bare == "").then(texts).otherwise(bare) + " " * WINDOW_BYTES
    data, offsets = buffers(pl.select(padded).to_series())
    sizes = np.diff(offsets)
    lead_sizes = np.minimum(sizes - WINDOW_BYTES, _LEAD_BYTES)
    stretches = np.column_stack([lead_sizes, sizes - lead_sizes]).ravel()
    in_lead = np.repeat(np.tile([True, False], len(texts)), stretches)
    starts = np.flatnonzero(in_lead & starts_character(data))
    rows = np.repeat(np.arange(len(texts)), np.diff(np.searchsorted(starts, offsets)))
    return byte_windows(data)[starts], rows


def headline_keys(texts: pl.Series) -> pl.Series:
    """A hash of each headline's letters and digits, or null where they are too few to tell."""
    bare = texts.str.replace_all(r"[\s\p{P}]+", "")
    long_enough = bare.str.len_bytes() >= _SHORTEST_HEADLINE_BYTES
    return pl.select(pl.when(long_enough).then(bare.hash())).to_series()


def _same_leads(times: np.ndarray, prints: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Which rows, given in order of time, share their lead with a recent one of their group."""
    later, earlier = _candidate_pairs(prints, groups)
    close = (times[later] - times[earlier] <= STORY_LIFE) & (groups[later] == groups[earlier])
    later, earlier = later[close], earlier[close]
    ours, theirs = prints[later], prints[earlier]
    used = (ours != _EMPTY_BIN) | (theirs != _EMPTY_BIN)
    agreeing = ((ours == theirs) & used).sum(axis=1)
    alike = agreeing >= _SHARED_LEAD * np.maximum(used.sum(axis=1), 1)
    repeated = np.zeros(len(times), bool)
    repeated[later[alike]] = True
    return repeated


def _candidate_pairs(prints: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each band of two bins, each row with the latest row before it that agrees on both.

    Pairs of numbers are sorted as one. For 100,000 rows that takes 11 ms, where polars'
    `shift().over(band, group)` takes 535.
    """
    rows = np.arange(len(prints), dtype=np.uint64)
    salt = (groups.astype(np.uint64) + np.uint64(1)) * np.uint64(MULTIPLIER)

    def neighbours(band: np.ndarray) -> np.ndarray:
        bucket, _ = _halves((band ^ salt) * np.uint64(MULTIPLIER))
        bucket, row = _halves(np.sort(_joined(bucket, rows)))
        same = np.flatnonzero(bucket[1:] == bucket[:-1])
        return _joined(row[same + 1], row[same])

    bands = np.ascontiguousarray(prints).view(np.uint32).T
    pairs = pl.Series(np.concatenate(list(in_threads(neighbours, bands)))).unique().to_numpy()
    later, earlier = _halves(pairs)
    return later.view(np.int64), earlier.view(np.int64)


def _joined(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Two 32-bit numbers as one, which sorts as the pair would."""
    return high << np.uint64(32) | low


def _halves(joined: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return joined >> np.uint64(32), joined & np.uint64(0xFFFFFFFF)


def _same_headlines(times: np.ndarray, keys: pl.Series, groups: np.ndarray) -> np.ndarray:
    """Which rows share their headline with a recent one, as when a wire rewrites a story."""
    rows = pl.DataFrame({"time": times, "headline": keys, "group": groups}).with_row_index()
    rows = rows.drop_nulls().sort("headline", "group", "index")
    reprints = rows.filter(
        pl.col("headline") == pl.col("headline").shift(),
        pl.col("group") == pl.col("group").shift(),
        pl.col("time").diff() <= STORY_LIFE.item(),
    )
    repeated = np.zeros(len(times), bool)
    repeated[reprints["index"].to_numpy()] = True
    return repeated
