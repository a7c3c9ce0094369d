"""tushare's news, a file for each source and day."""

from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.fetch.folder import Folder
from wordfactor.data.fetch.tushare_client import Endpoint, Tushare, union
from wordfactor.data.fetch.waiting import FetchError, beijing_now, counted, log
from wordfactor.data.news.coverage import seconds

_NEWS = Endpoint("news", cap=1500, key="datetime content", texts="title channels")
_MAJOR_NEWS = Endpoint("major_news", cap=400, key="pub_time title", texts="content src")
_COLUMNS = ["datetime", "title", "content", "channels", "src", "repeated_content"]
_SECOND = pd.Timedelta(seconds=1)
# Articles reach tushare a little after they are published, and a stalled source may catch up.
_LATE, _STALLED = pd.Timedelta(hours=1), pd.Timedelta(days=7)


def download(client: Tushare, folder: Folder, days: pd.DatetimeIndex, sources: list[str]) -> None:
    """Fetch each source's days, but for those that the folder holds complete."""
    names = {f"{source}-{day:%Y-%m-%d}": (source, day) for day in days for source in sources}
    missing = [name for name in names if not folder.is_complete(name)]
    empty: dict[str, list[str]] = {source: [] for source in sources}
    for name in counted(missing, "days"):
        source, day = names[name]
        last, asked = day + pd.Timedelta(days=1) - _SECOND, beijing_now()
        rows = _window(client, source, day, last)
        rows = _mark_repeated_bodies(union([*map(_unmarked, folder.read(name)), rows]), source)
        grace = _STALLED if rows.is_empty() else _LATE
        covered = [(source, seconds(day), seconds(min(asked, last + _SECOND)))]
        folder.write(name, rows, complete=asked > last + grace, covered=covered)
        if rows.is_empty():
            empty[source].append(f"{day:%Y-%m-%d}")
    for source, dates in empty.items():
        if dates:
            log.warning(
                "tushare has no %s news on %d of the days, from %s to %s. The source may have "
                "stalled, or its name may be misspelt.", source, len(dates), dates[0], dates[-1],
            )  # fmt: skip


def _endpoint(source: str) -> Endpoint:
    return _NEWS if source.isascii() else _MAJOR_NEWS


def _window(client: Tushare, source: str, first: pd.Timestamp, last: pd.Timestamp) -> pl.DataFrame:
    """The articles from `first` to `last`, halving the span for as long as a reply is full."""
    endpoint = _endpoint(source)
    # A second wider, since tushare does not say whether its bounds are inclusive.
    params: dict[str, Any] = {
        "src": source,
        "start_date": str(first - _SECOND),
        "end_date": str(last + _SECOND),
    }
    # One second cannot be halved, so it is paged.
    page = client.rows(endpoint, **params) if first == last else client.page(endpoint, **params)
    rows = page.rename({"pub_time": "datetime"}, strict=False).with_columns(src=pl.lit(source))
    times = rows["datetime"].str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)
    if 0 < times.null_count() == len(times):
        raise FetchError(f"tushare sent {source} news whose times cannot be read, for {first:%F}.")
    if undated := times.null_count():
        log.warning("Left out %d articles that %s sent with no time.", undated, source)
    rows = rows.with_columns(pl.lit("").alias(name) for name in _COLUMNS if name not in rows)
    rows = rows.select(*_COLUMNS, pl.exclude(_COLUMNS)).filter(times.is_between(first, last))
    if first == last or not endpoint.may_be_cut(page):
        return rows
    middle = (first + (last - first) / 2).floor("s")
    halves = [(first, middle), (middle + _SECOND, last)]
    return union([rows, *(_window(client, source, *half) for half in halves)])


def _mark_repeated_bodies(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    """Set aside a body that an earlier article has under another title, as in `major_news`.

    Left in `content`, its companies would be counted once for every title.
    """
    if _endpoint(source) is _NEWS:
        return rows
    repeated = pl.col("title") != pl.col("title").first().over("content")
    return rows.with_columns(
        content=pl.when(repeated).then(pl.lit("")).otherwise("content"),
        repeated_content=pl.when(repeated).then("content").otherwise(pl.lit("")),
    )


def _unmarked(rows: pl.DataFrame) -> pl.DataFrame:
    """Saved rows as tushare sent them, so that a new copy of one is seen to be the same."""
    whole = pl.col("content") + pl.col("repeated_content")
    return rows.with_columns(content=whole, repeated_content=pl.lit(""))
