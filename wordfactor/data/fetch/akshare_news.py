"""Free Chinese news through akshare: flash wires as they pass, and announcements by the day.

The folder is locked only while a file is replaced, so that a long download of announcements does
not hold up a collector.
"""

from collections import Counter
from contextlib import AbstractContextManager
from functools import partial
from itertools import count
from pathlib import Path

import pandas as pd
import polars as pl

from wordfactor.data.fetch import waiting
from wordfactor.data.fetch.akshare_client import Akshare
from wordfactor.data.fetch.folder import Folder, opened
from wordfactor.data.fetch.spans import by_day, reach
from wordfactor.data.fetch.waiting import FetchError, PassingFault, counted, log, retry, some
from wordfactor.data.news.coverage import BEIJING, Span, merged, seconds
from wordfactor.files import PathLike
from wordfactor.market.clock import Clock
from wordfactor.market.codes import normalize_code

ANNOUNCEMENTS = "announcements"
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
}
_COLUMNS = ["datetime", "title", "content", "src", "codes", "category", "url"]
_NO_ROWS = pl.DataFrame(schema=dict.fromkeys(_COLUMNS, pl.String))
_STAMP = "%Y-%m-%d %H:%M:%S"
_UNIX_TIME = (
    pl.col("datetime")
    .str.to_datetime(_STAMP, strict=False)
    .dt.replace_time_zone(BEIJING, ambiguous="latest", non_existent="null")
    .dt.epoch("s")
)
_DAY = pd.Timedelta(days=1)
# A wire whose newest article is older than this may have stalled, and proves nothing since.
_FRESH_SECONDS = 3600
# A wire that keeps failing may have banned us, so it is left alone for longer each time.
_LONGEST_REST_SECONDS = 900
# By this long after a day's start, its announcements have all been listed.
_SETTLED = pd.Timedelta(days=2)
# A day's announcements all count at its last moment, and no more do until the next day's. So its
# span runs from evening to evening, and leaves no gap before the next day's cutoff.
_EVENING = pd.Timedelta(hours=18)
# A day that lacks more than this share of its announcements counts as a gap.
_MOSTLY_SENT = 0.05


def locked(out: PathLike) -> AbstractContextManager[Folder]:
    """The folder, held against other downloads."""
    return opened(out, "akshare articles")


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
    # The next poll is the retry, and the other wires must not wait long for this one.
    try:
        reply = _latest(client, wire)
    except PassingFault:
        reply = _latest(client, wire)
    oldest, newest = reach(reply.select(_UNIX_TIME).to_series())
    end = max(asked, newest + 1) if asked - newest < _FRESH_SECONDS else newest + 1
    spans = by_day([(wire, oldest, end)], BEIJING)
    days = sorted({*spans, *reply["datetime"].str.head(10)})
    # The day before holds the last poll's articles, and those that the wire has stamped anew.
    days = sorted({*days, *(f"{pd.Timestamp(day) - _DAY:%Y-%m-%d}" for day in days)})
    with locked(path) as folder:
        held = {day: pl.concat([_NO_ROWS, *folder.read(f"{wire}-{day}")]) for day in days}
        noted = {day: folder.note(f"{wire}-{day}").get("covered", []) for day in days}
        everything = pl.concat(held.values())
        new = _unseen(reply, everything)
        times = everything.select(_UNIX_TIME).to_series()
        last_held = max(times.filter(times <= newest), default=oldest)
        covered_to = max((span[2] for day in days for span in noted[day]), default=last_held)
        # A wire that lagged and then leapt ahead hid what earlier polls seemed to cover.
        lost = (last_held + 1, oldest) if last_held < oldest <= covered_to else (0, 0)
        for day in days:
            added = new.filter(pl.col("datetime").str.starts_with(day))
            covered = merged([*_without(noted[day], *lost), *spans.get(day, [])])
            if len(added) or covered != merged(noted[day]):
                rows = pl.concat([held[day], added]).sort(_COLUMNS)
                folder.write(f"{wire}-{day}", rows, covered=covered)
    if last_held + 1 < oldest:
        since, until = (pd.Timestamp(at, unit="s", tz=BEIJING) for at in (last_held, oldest))
        log.warning(
            "The polls of %s did not overlap, so news from %s to %s may be missing. The gap is "
            "recorded.", wire, f"{since:{_STAMP}}", f"{until:{_STAMP}}",
        )  # fmt: skip


def _latest(client: Akshare, wire: str) -> pl.DataFrame:
    rows = client.call(*WIRES[wire]).rows
    if "day" in rows:
        rows = rows.with_columns(datetime=pl.col("day") + " " + pl.col("datetime"))
    dated = _as_articles(rows, wire).filter(_UNIX_TIME.is_not_null())
    if dated.is_empty():
        raise PassingFault("Its reply holds no article with a time.")
    if len(dated) < len(rows):
        log.warning("Left out %d articles that %s sent with no time.", len(rows) - len(dated), wire)
    return dated


def _as_articles(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    rows = rows.with_columns(src=pl.lit(source))
    return rows.select(name if name in rows else pl.lit("").alias(name) for name in _COLUMNS)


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
    return new.filter(place >= pl.col("edits").fill_null(0)).select(_COLUMNS)


def _without(spans: list[Span], since: int, until: int) -> list[Span]:
    before = [(key, start, min(end, since)) for key, start, end in spans]
    return before + [(key, max(start, until), end) for key, start, end in spans]


def announcements(client: Akshare, path: Path, days: pd.DatetimeIndex) -> None:
    """Fetch each past day's announcements, but for the days that the folder holds complete."""
    trading_days = Clock("XSHG").trading_days(days[0], days[-1])
    # Today's count from tonight, and would make the news seem to reach a cutoff that it has not.
    over = days[days + _DAY <= waiting.beijing_now()]
    missing = [day for day in over if not Folder(path).is_complete(_name(day))]
    lacking = []
    for day in counted(missing, "days"):
        asked = waiting.beijing_now()
        ask = partial(client.call, "stock_notice_report", _NOTICES, date=f"{day:%Y%m%d}")
        reply, unsent = retry(ask)
        new = _one_row_each(reply.filter(day=f"{day:%Y-%m-%d}"))
        # The exchanges have no day without announcements, so the site's history stops short.
        is_blank = new.is_empty() and day in trading_days
        is_gap = is_blank or unsent > _MOSTLY_SENT * len(new)
        if is_blank or unsent:
            lacking.append(f"{day:%Y-%m-%d}")
        span = (ANNOUNCEMENTS, seconds(day + _EVENING), seconds(day + _DAY + _EVENING))
        with locked(path) as folder:
            rows = pl.concat([*folder.read(_name(day)), new]).unique("url", keep="first")
            covered = folder.note(_name(day)).get("covered", []) + ([] if is_gap else [span])
            complete = asked > day + _SETTLED and not (is_blank or unsent)
            folder.write(_name(day), rows.sort("url"), covered=merged(covered), complete=complete)
    if lacking:
        log.warning(
            "Some or all of the announcements are missing for %s. The next run will ask again.",
            some(lacking),
        )


def _name(day: pd.Timestamp) -> str:
    return f"{ANNOUNCEMENTS}-{day:%Y-%m-%d}"


def _one_row_each(reply: pl.DataFrame) -> pl.DataFrame:
    """Announcements with all their codes. Those are the text too, so that a search finds them."""
    codes = pl.Series([normalize_code(code) for code in reply["code"]], dtype=pl.String)
    number = pl.col("url").str.extract(r"([^/]*)$")  # the rest of the link holds the code
    rows = reply.with_columns(codes=codes).sort("codes").group_by(number=number)
    table = rows.agg(
        pl.exclude("codes").first(), pl.col("codes").unique(maintain_order=True).str.join(" ")
    )
    # Midnight is how a bare date is written, and counts as the end of that day.
    table = table.with_columns(datetime=pl.col("day") + " 00:00:00", content="codes")
    return _as_articles(table, ANNOUNCEMENTS)
