"""What a download covered, so that time which it never reached is not taken for silence.

A file of downloaded news is named `SOURCE-YYYY-MM-DD.parquet`, and notes in its own metadata the
spans of time which it holds in full. Any choice of files thus carries its own record.
"""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq

from wordfactor.data.io.sources import Table, expand
from wordfactor.data.news import news_parts
from wordfactor.market.clock import Clock

NOTE_KEY = b"wordfactor"
BEIJING = "Asia/Shanghai"
# Yahoo is asked about one asset at a time, and answers with articles from many sources.
BY_ASSET = "yahoo"
# A source or, for Yahoo, an asset; then Unix seconds from a start up to an end.
Span = tuple[str, int, int]

_DAY_FILE = re.compile(r"(\w+)-(\d{4}-\d\d-\d\d)\.parquet")
_DAY = 86_400
_FIRST, _LAST = 0, 7_258_118_400  # the years 1970 and 2200
# News from elsewhere stands in for a download this long after each article: a long weekend.
_STANDS_IN = 4 * _DAY
_SPANS = pl.Schema({"key": pl.String, "start": pl.Int64, "end": pl.Int64})
# The kinds are "download" (a source has one), "source" and "asset" (a span that one covered),
# "seen" (a span in which format 1 saw an asset) and "elsewhere" (other news stands in).
_COVERAGE = pl.Schema([("kind", pl.String), *_SPANS.items()])


def read_coverage(
    news: Table | None,
    clock: Clock | None,
    articles: pl.DataFrame | None = None,
    earlier: pl.DataFrame | None = None,
    **reading: Any,
) -> pl.DataFrame:
    """What the downloads among `news` noted, and when the rest of it was delivering.

    Args:
        news: Anything that `read_news` takes.
        clock: Places the times of the news that is not a download.
        articles: The `time` and `source` of the articles in `news`. They save reading it again
            where nothing is a download.
        earlier: The coverage of other news, to which this is added.
        **reading: The `columns`, `tz` and `dayfirst` with which the news is read.

    Returns:
        Rows of a `kind` and a `Span`, for `download_gaps`.
    """
    rows: list[tuple[str, str, int, int]] = []
    items: list[Any] = [] if news is None else [news]
    others = []
    for item in items if news is None or isinstance(news, pl.DataFrame) else expand(news):
        name = _DAY_FILE.fullmatch(item.name) if isinstance(item, Path) else None
        if not name or not (note := read_note(item)):
            others.append(item)
            continue
        spans = {"download": [(name[1], _FIRST, _FIRST)]}
        if name[1] == BY_ASSET:
            spans |= {"asset": note.get("covered", []), "seen": seen_unrecorded(item, note)}
        else:
            spans["source"] = (
                note["covered"] if "covered" in note else _of_format_1(item, name, note)
            )
        rows += [(kind, *span) for kind in spans for span in spans[kind]]
    table = pl.DataFrame(rows, _COVERAGE, orient="row")
    table = table if earlier is None else pl.concat([earlier, table])
    elsewhere = []
    if articles is not None and (news is None or not (table["kind"] == "download").any()):
        elsewhere = [_delivering(articles)]
    elif others and clock is not None:
        elsewhere = [
            _delivering(batch.with_columns(time=clock.published(batch["time"])))
            for part in news_parts(others, **reading)
            for batch in part.batches()
        ]
    return pl.concat([table, *elsewhere]).unique()


def download_gaps(
    coverage: pl.DataFrame, assets: Iterable[str], published: np.ndarray | None = None
) -> pl.DataFrame:
    """The stretches of time that downloads did not cover, and no other news stood in for.

    Whether a moment is in a gap depends on nothing that was published after it.

    Args:
        coverage: The spans that were covered, from `read_coverage`.
        assets: The codes that matter. One that Yahoo was never asked about is one long gap.
        published: Ascending moments at which there was news. A download has no gaps before the
            last of them that precedes it, since the days up to then may have final values.

    Returns:
        `source`, `asset`, `start` and `end`, in UTC with the end left out, sorted and without
        overlaps. A gap is of one source (`asset` is null) or, for Yahoo, of one asset in all
        sources (`source` is null). The first gap of each may start in 1970. Its last starts where
        the download has got to, and ends in 2200. There are no rows if nothing was downloaded.
    """

    def spans(kind: str) -> list[Span]:
        return coverage.filter(kind=kind).drop("kind").rows()

    def before(download: list[Span]) -> int:
        begins = np.datetime64(min((start for _, start, _ in download), default=_LAST), "s")
        if published is None or not (published < begins).any():
            return _FIRST
        return seconds(published[published < begins][-1], "UTC")

    sources = {source for source, _, _ in spans("download")}
    # Format 1 kept no record. An asset counts as followed from its first article on.
    last_seen = max((end for _, _, end in spans("seen")), default=_FIRST)
    by_asset = spans("asset") + [(asset, start, last_seen) for asset, start, _ in spans("seen")]
    by_source, followed = spans("source"), list(assets) if BY_ASSET in sources else []
    if sources:
        # Each day's first article alone stands in, however the news was split into files.
        firsts = coverage.filter(kind="elsewhere").group_by("key", day=pl.col("start") // _DAY)
        elsewhere = firsts.agg(pl.min("start", "end")).drop("day").rows()
        anywhere = [("", start, end) for _, start, end in elsewhere]
        anywhere = merged([("", _FIRST, before(by_asset)), *anywhere])
        by_asset += [(asset, start, end) for asset in followed for _, start, end in anywhere]
        by_source += elsewhere + [
            (source, _FIRST, before([span for span in by_source if span[0] == source]))
            for source in sources
        ]
    gaps = [
        _gaps(by_source, sources - {BY_ASSET}).rename({"key": "source"}),
        _gaps(by_asset, followed).rename({"key": "asset"}),
    ]
    moments = (pl.col("start", "end") * 1_000_000).cast(pl.Datetime("us", "UTC"))
    return pl.concat(gaps, how="diagonal").select("source", "asset", moments)


def read_note(path: Path) -> dict[str, Any]:
    """What a download noted with a file; nothing if the file is missing, damaged or not ours."""
    try:
        return json.loads((pq.read_schema(path).metadata or {}).get(NOTE_KEY, "{}"))
    except (OSError, ValueError):
        return {}


def merged(spans: Iterable[Span]) -> list[Span]:
    """The spans in order, with those that touch joined and the empty ones left out."""
    joined: list[Span] = []
    for key, start, end in sorted((key, start, end) for key, start, end in spans):
        if joined and joined[-1][0] == key and start <= joined[-1][2]:
            joined[-1] = (key, joined[-1][1], max(end, joined[-1][2]))
        elif start < end:
            joined.append((key, start, end))
    return joined


def seconds(moment: Any, zone: str = BEIJING) -> int:
    """A moment in Unix seconds. A naive one is in `zone`."""
    stamp = pd.Timestamp(moment)
    return int((stamp if stamp.tz else stamp.tz_localize(zone)).timestamp())


def seen_unrecorded(path: Path, note: dict[str, Any]) -> list[Span]:
    """From each asset's first article to its last, among those that format 1 saved from Yahoo."""
    if not note or "covered" in note:
        return note.get("seen", [])
    times = pl.col("published").dt.epoch("s")
    rows = pl.read_parquet(path.read_bytes(), columns=["tickers", "published"]).explode("tickers")
    return rows.group_by("tickers").agg(start=times.min(), end=times.max() + 1).rows()


def _of_format_1(path: Path, name: re.Match[str], note: dict[str, Any]) -> list[Span]:
    """A day from tushare is whole if it had settled, and otherwise reaches its last article."""
    source, start = name[1], seconds(name[2])
    if note.get("complete"):
        return [(source, start, start + _DAY)]
    last = pl.read_parquet(path.read_bytes(), columns=["datetime"])["datetime"].max()
    return [(source, start, seconds(last) + 1)] if last else []


def _delivering(articles: pl.DataFrame) -> pl.DataFrame:
    """The coverage of news that is no download, from each source's first article of each day."""
    start = pl.col("start")
    times = articles.select(key="source", start=pl.col("time").dt.epoch("s"))
    firsts = times.group_by("key", day=start // _DAY).agg(start.min()).cast({"key": pl.String})
    return firsts.select(kind=pl.lit("elsewhere"), key="key", start=start, end=start + _STANDS_IN)


def _gaps(spans: list[Span], keys: Iterable[str]) -> pl.DataFrame:
    """All the time of each key that its spans leave out."""
    wanted = set(keys)
    edges = [(key, edge - 1, edge) for key in wanted for edge in (_FIRST, _LAST + 1)]
    covered = merged([*edges, *(span for span in spans if span[0] in wanted)])
    table = pl.DataFrame(covered, _SPANS, orient="row")
    return table.select("key", start="end", end=pl.col("start").shift(-1).over("key")).drop_nulls()
