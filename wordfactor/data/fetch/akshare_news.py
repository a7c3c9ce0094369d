"""Free Chinese news through akshare: flash wires as they pass, and announcements by the day.

The folder is locked only while a file is replaced, so that a long download of announcements does
not hold up a collector.
"""

from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import pandas as pd
import polars as pl

from wordfactor.data.fetch import waiting
from wordfactor.data.fetch.akshare_client import Akshare
from wordfactor.data.fetch.folder import Folder, by_day, opened, reach
from wordfactor.data.fetch.waiting import (
    DAY,
    FetchError,
    PassingFault,
    check_dated,
    counted,
    log,
    retry,
    warn_of,
)
from wordfactor.data.news.coverage import BEIJING, Span, merged, seconds
from wordfactor.market.clock import Clock
from wordfactor.market.codes import normalize_code

ANNOUNCEMENTS, HOLDS = "announcements", "akshare articles"
_USUAL = {"datetime": "发布时间", "title": "标题", "content": "内容"}
# Each wire's function and columns, under the name that tushare gives the source.
WIRES = {
    "eastmoney": ("stock_info_global_em", _USUAL | {"content": "摘要", "url": "链接"}),
    "cls": ("stock_info_global_cls", _USUAL | {"day": "发布日期"}),
    "sina": ("stock_info_global_sina", {"datetime": "时间", "content": "内容"}),
    "10jqka": ("stock_info_global_ths", _USUAL | {"url": "链接"}),
    "futu": ("stock_info_global_futu", _USUAL | {"url": "链接"}),
}
_NOTICES = {
    "code": "代码",
    "title": "公告标题",
    "category": "公告类型",
    "day": "公告日期",
    "url": "网址",
    "shown": "名称",  # where the worker puts the time at which the site showed it
}
_SCHEMA = dict.fromkeys("datetime title content src codes category url".split(), pl.String)
# What tells one announcement from another. The rest of its link holds a stock's code.
_NUMBER = pl.col("url").str.extract(r"([^/]*)$")
_STAMP = "%Y-%m-%d %H:%M:%S"
_TIME = pl.col("datetime").str.to_datetime(_STAMP, strict=False)
# Beijing has no summer time.
_UNIX_TIME = _TIME.dt.epoch("s") + seconds("1970-01-01")
# A wire whose newest article is older than this may have stalled, and proves nothing since.
_FRESH_SECONDS = 3600
# A wire that keeps failing may have banned us, so it is left alone for longer each time.
_LONGEST_REST_SECONDS = 900
# By this long after a day's start, its announcements have all been listed.
_SETTLED = pd.Timedelta(days=2)
# After a pause, a wire is read back through at most this many pages. futu has only the one.
MOST_PAGES = dict.fromkeys(WIRES, 100) | {"futu": 1}
# What is filed after the close is mostly dated the next day. So the announcements of one date
# stand for the time from this hour of the day before to this hour of their own.
_CLOSE = pd.Timedelta(hours=15)
# Before a long holiday they may be dated this far ahead. A time that is earlier still is a fault.
_DATED_AHEAD = pd.Timedelta(days=10)
# A day that lacks more than this share of its announcements counts as a gap.
_MOSTLY_SENT = 0.05


def collect(client: Akshare, path: Path, wires: list[str], every: float | None) -> list[str]:
    """Poll the wires once and name those that failed or, with `every`, poll until stopped."""
    failures: Counter[str] = Counter()
    next_round = dict.fromkeys(wires, 0)
    for this_round in count():
        began = waiting.now()
        for wire in [wire for wire in wires if next_round[wire] <= this_round]:
            try:
                _poll(client, path, wire)
                del failures[wire]
            except FetchError as error:
                log.warning("No news came from %s. %s", wire, error)
                failures[wire] += 1
                longest = int(_LONGEST_REST_SECONDS // (every or 1))
                next_round[wire] = this_round + min(2 ** (failures[wire] - 1), longest)
        if every is None:
            break
        waiting.sleep(max(0, every - (waiting.now() - began).total_seconds()))
    return list(failures)


def _poll(client: Akshare, path: Path, wire: str) -> None:
    asked = seconds(waiting.now())
    reply = _page(client, wire)
    oldest, newest = reach(_times(reply))
    with opened(path, HOLDS) as folder:
        last_held = _last_held(folder, wire, newest) or oldest
    with suppress(FetchError):  # the site goes no further back, and what is left is a gap
        for _ in range(MOST_PAGES[wire] - 1):
            if oldest <= last_held:
                break
            older = _page(client, wire, before=oldest)
            longer = pl.concat([reply, older]).unique(maintain_order=True)
            if len(longer) == len(reply):
                break
            reply, oldest = longer, min(oldest, reach(_times(longer))[0])
    end = max(asked, newest + 1) if asked - newest < _FRESH_SECONDS else newest + 1
    with opened(path, HOLDS) as folder:
        _add(folder, reply, (wire, oldest, end), last_held)
    if last_held + 1 < oldest:
        since, until = (pd.Timestamp(at, unit="s", tz=BEIJING) for at in (last_held, oldest))
        log.warning("The polls of %s did not overlap, so %s to %s is a gap.", wire, since, until)


def _last_held(folder: Folder, wire: str, newest: int) -> int | None:
    """The time of the last saved article up to `newest`, or None for a wire that is new."""
    emptied = None
    for file in sorted(folder.path.glob(f"{wire}-????-??-??.parquet"), reverse=True):
        times = _times(folder.read(file.stem, _SCHEMA))
        if (times <= newest).any():
            return max(times.filter(times <= newest))
        if not file.exists():  # it was set aside, so its whole day is wanted again
            emptied = seconds(file.stem[-10:])
    return emptied


def _add(folder: Folder, reply: pl.DataFrame, span: Span, last_held: int) -> None:
    """Put a wire's new articles, and the span that they cover, into the files of their days."""
    (wire, oldest, _), spans = span, by_day([span], BEIJING)
    days = sorted({*spans, *reply["datetime"].str.head(10)})
    # The day before holds the last poll's articles, and those that the wire has stamped anew.
    days = sorted({*days, *(f"{pd.Timestamp(day) - DAY:%Y-%m-%d}" for day in days)})
    held = {day: folder.read(f"{wire}-{day}", _SCHEMA) for day in days}
    new = _unseen(reply, pl.concat(held.values()))
    noted = {day: folder.note(f"{wire}-{day}").get("covered", []) for day in days}
    # A wire that lagged and then leapt ahead hid what earlier polls seemed to cover.
    has_leapt = any(last_held < oldest <= end for day in days for _, _, end in noted[day])
    for day in days:
        had = _without(noted[day], last_held + 1, oldest) if has_leapt else noted[day]
        if len(times := _times(held[day])) and not folder.note(f"{wire}-{day}"):
            had = [(wire, *reach(times))]  # it was saved again, and its note was lost
        covered = merged([*had, *spans.get(day, [])])
        added = new.filter(pl.col("datetime").str.starts_with(day))
        if len(added) or covered != merged(noted[day]):
            rows = pl.concat([held[day], added]).sort(*_SCHEMA)
            folder.write(f"{wire}-{day}", rows, covered=covered)


def _times(articles: pl.DataFrame) -> pl.Series:
    return articles.select(_UNIX_TIME).to_series().drop_nulls()


def _page(client: Akshare, wire: str, before: int | None = None) -> pl.DataFrame:
    """A wire's latest articles, or those that follow a page which reached back to `before`."""
    try:
        rows, _ = client.call(*WIRES[wire], before=before)
    except PassingFault:  # only once more, since the other wires must not wait long for this one
        rows, _ = client.call(*WIRES[wire], before=before)
    if "day" in rows:
        rows = rows.with_columns(datetime=pl.col("day") + " " + pl.col("datetime"))
    dated = _as_articles(rows, wire).filter(_UNIX_TIME.is_not_null())
    check_dated(len(dated), max(len(rows), 1), wire)  # a wire is never empty
    return dated


def _as_articles(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    rows = rows.with_columns(src=pl.lit(source))
    return rows.select(name if name in rows else pl.lit("").alias(name) for name in _SCHEMA)


def _unseen(reply: pl.DataFrame, held: pl.DataFrame) -> pl.DataFrame:
    """The articles that are not held. Each keeps its first time and words, if it is edited."""
    words = pl.concat_str("datetime", "title", "content")
    identity = pl.when(pl.col("url") == "").then(words).otherwise("url").alias("id")
    reply = reply.with_columns(identity).unique("id", keep="first", maintain_order=True)
    held = held.with_columns(identity)
    # With no link to go by, an edit is an article that takes another's place in the same second.
    # The reply's oldest second may be cut short, so an absence there shows no edit.
    replaced = held.filter(pl.col("url") == "", pl.col("datetime") > reply["datetime"].min())
    edits = replaced.join(reply, on="id", how="anti").group_by("datetime").len("edits")
    new = reply.join(held, on="id", how="anti", maintain_order="left")
    new = new.join(edits, on="datetime", how="left", maintain_order="left")
    place = pl.int_range(pl.len()).over("datetime")
    return new.filter(place >= pl.col("edits").fill_null(0)).select(*_SCHEMA)


def _without(spans: list[Span], since: int, until: int) -> list[Span]:
    before = [(key, start, min(end, since)) for key, start, end in spans]
    return before + [(key, max(start, until), end) for key, start, end in spans]


def announcements(client: Akshare, path: Path, days: pd.DatetimeIndex) -> None:
    """Fetch the announcements of each date, but for the dates that the folder holds complete."""
    asked, lacking = waiting.beijing_now(), []
    if days[-1] == asked.normalize():  # some that are public now are dated ahead
        days = pd.date_range(days[0], days[-1] + _DATED_AHEAD)
    past_trading_days = Clock("XSHG").trading_days(days[0], asked - DAY)
    names = {f"{ANNOUNCEMENTS}-{day:%Y-%m-%d}": day for day in days}
    for name in counted([name for name in names if not Folder(path).is_complete(name)], "days"):
        day = names[name]
        reply, unsent = retry(client.call, "stock_notice_report", _NOTICES, date=f"{day:%Y%m%d}")
        sent = _one_row_each(reply.filter(day=f"{day:%Y-%m-%d}"), day)
        # One that counts only later would make the news seem to reach a cutoff that it has not.
        public = Clock("XSHG").published(sent.select(_TIME).to_series())
        new = sent.filter(public.dt.epoch("s") <= seconds(asked))
        # The exchanges have no day without announcements, so the site's history stops short.
        is_blank = sent.is_empty() and day in past_trading_days
        if is_blank or unsent:
            lacking.append(f"{day:%Y-%m-%d}")
        span = (ANNOUNCEMENTS, seconds(day - DAY + _CLOSE), seconds(min(asked, day + _CLOSE)))
        spans = [] if is_blank or unsent > _MOSTLY_SENT * len(sent) else merged([span])
        complete = asked > day + _SETTLED and not (is_blank or unsent or len(new) < len(sent))
        with opened(path, HOLDS) as folder:
            # Each keeps the time with which it was first saved, so that none counts twice.
            rows = pl.concat([folder.read(name, _SCHEMA), new]).filter(_NUMBER.is_first_distinct())
            covered = merged(folder.note(name).get("covered", []) + spans)
            if len(rows) or covered or day <= asked:
                folder.write(name, rows.sort("url"), covered=covered, complete=complete)
    warn_of(lacking, "Some or all announcements are missing for %s. The next run will ask again.")


def _one_row_each(reply: pl.DataFrame, day: pd.Timestamp) -> pl.DataFrame:
    """Announcements with all their codes. Those are the text too, so that a search finds them."""
    codes = pl.Series([normalize_code(code) for code in reply["code"]], dtype=pl.String)
    rows = reply.with_columns(codes=codes).sort("codes").group_by(number=_NUMBER)
    all_codes = pl.col("codes").unique(maintain_order=True).str.join(" ")
    table = rows.agg(pl.exclude("codes").first(), all_codes)
    shown = pl.col("shown").str.head(19).str.to_datetime(_STAMP, strict=False)
    # Midnight is how a bare date is written, and counts as the end of that day.
    time = pl.when(shown >= day - _DATED_AHEAD).then(shown).otherwise(day).dt.to_string(_STAMP)
    return _as_articles(table.with_columns(datetime=time, content="codes"), ANNOUNCEMENTS)
