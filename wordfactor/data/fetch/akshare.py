"""The exchanges' stock list, flash wires and announcements, for free through akshare.

A child process keeps calls from hanging. The folder is locked only while a file is replaced, so
that a long download of announcements does not hold up a collector.
"""

import contextlib
import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.coverage import BEIJING, Span, merged, seconds
from wordfactor.data.fetch import waiting
from wordfactor.data.fetch.folder import Folder, by_day, opened, time_range
from wordfactor.data.fetch.waiting import (
    DAY,
    LONGEST_QUOTE,
    FetchError,
    RateLimit,
    TransientError,
    check_dated,
    log,
    retry,
    warn_of,
)
from wordfactor.data.io.parse_values import normalize_codes
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.errors import import_extra
from wordfactor.market.clock import Clock

TIMEOUT_SECONDS = 15.0
# Between two requests to one site.
PAUSE_SECONDS = 1.0

_LISTING = {"ts_code": "证券代码", "name": "证券简称", "list_date": "上市日期"}
_SHANGHAI = _LISTING | {"fullname": "公司全称", "company": "公司简称"}
_SHENZHEN = {
    "ts_code": "A股代码", "name": "A股简称", "list_date": "A股上市日期", "industry": "所属行业",
}  # fmt: skip
_DELISTED_SH = _LISTING | {
    "ts_code": "公司代码",
    "name": "公司简称",
    "delist_date": "暂停上市日期",
}
_RENAMES = {
    "ts_code": "证券代码", "before": "原证券简称", "name": "新证券简称", "start_date": "变更日期",
}  # fmt: skip
_A_SHARE = r"^(6\d{5}\.SH|[03]\d{5}\.SZ|\d{6}\.BJ)$"
# On some days a name carries a passing mark, and is cut short to fit it.
_MARKED = r"^(XD|XR|DR|N|C)\p{Han}"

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


class Akshare:
    """Calls akshare's functions, until it is closed."""

    def __init__(self) -> None:
        if find_spec("akshare") is None:
            import_extra("akshare", "akshare")
        self._child: Any = None

    def close(self) -> None:
        if child := self._child:
            self._child = None
            with contextlib.suppress(OSError), child:
                child.kill()

    def call(
        self, function: str, columns: dict[str, str], **arguments: Any
    ) -> tuple[pl.DataFrame, int]:
        """One try at a table of text, and how many of the rows that the site promised it lacks.

        `columns` maps our names to akshare's, and the other columns are dropped. For a wire, the
        argument `before` asks for the page after the last, which reached back to that Unix time.
        """
        self._child = self._child or _start()
        try:
            print(json.dumps([function, arguments]), file=self._child.stdin, flush=True)
            answer = json.loads(self._child.stdout.readline())
        except (OSError, ValueError):
            self.close()
            answer = {"error": 'it hung, or it cannot start (try: python -c "import akshare")'}
        if answer.get("refused"):
            message = f"The site behind akshare's {function} refuses us ({answer['error']})."
            raise RateLimit(message, pause=300, patience=900)
        if "error" in answer:
            raise TransientError(f"akshare's {function} failed: {answer['error'][:LONGEST_QUOTE]}.")
        rows = answer["rows"]
        if rows and (lacking := columns.values() - rows[0].keys()):
            raise TransientError(f"akshare's {function} sent no column {min(lacking)}.")
        cells = {ours: [row[theirs] for row in rows] for ours, theirs in columns.items()}
        return pl.DataFrame(cells, dict.fromkeys(columns, pl.String)), answer["unsent"]


def _start() -> subprocess.Popen[str]:
    script = Path(__file__).with_name("akshare_worker.py")
    return subprocess.Popen(
        [sys.executable, "-P", script, str(TIMEOUT_SECONDS), str(PAUSE_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # akshare stamps some wires in the local zone. This spelling of Beijing's suits Windows too.
        env=os.environ | {"TZ": "CST-8"},
    )


def stocks(client: Akshare) -> tuple[pl.DataFrame, bool]:
    """Listed and delisted stocks under their known names, and whether every site answered."""
    table = partial(_table, client)
    boards = ["主板A股", "科创板"]
    shanghai = pl.concat(table("stock_info_sh_name_code", _SHANGHAI, symbol=b) for b in boards)
    name = pl.when(pl.col("name").str.contains(_MARKED)).then("company").otherwise("name")
    lists = [
        shanghai.with_columns(name=name).drop("company"),
        table("stock_info_sz_name_code", _SHENZHEN),
        table("stock_info_sh_delist", _DELISTED_SH),
        table("stock_info_sz_delist", _LISTING | {"delist_date": "终止上市日期"}),
    ]
    beijing = renames = None
    try:
        beijing = table("stock_info_bj_name_code", _LISTING | {"industry": "所属行业"})
        lists.append(beijing)
    except FetchError as error:
        log.warning("The stock list lacks the Beijing exchange. %s", error)
    try:
        renames = table("stock_info_sz_change_name", _RENAMES, symbol="简称变更")
    except FetchError as error:
        log.warning("The stock list lacks Shenzhen's past names. %s", error)
    # A company whose B shares were delisted is in both lists, and its A shares still trade.
    listings = pl.concat(lists, how="diagonal").unique("ts_code", keep="first").sort("ts_code")
    tables = [listings] if renames is None else [listings, _history(listings, renames)]
    merged = pl.from_pandas(read_stocks([each.to_pandas() for each in tables]))
    return merged, beijing is not None and renames is not None


def _table(client: Akshare, function: str, columns: dict[str, str], **options: str) -> pl.DataFrame:
    rows = retry(client.call, function, columns, **options)[0]
    codes = normalize_codes(rows["ts_code"])
    rows = rows.with_columns(ts_code=codes).filter(codes.str.contains(_A_SHARE))
    if rows.is_empty():
        raise FetchError(f"akshare's {function} sent an empty list. Run again later.")
    return rows


def _history(listings: pl.DataFrame, renames: pl.DataFrame) -> pl.DataFrame:
    """Shenzhen's names in the form of tushare's history."""
    shenzhen = listings.filter(pl.col("ts_code").str.ends_with(".SZ"))
    renames = renames.join(shenzhen, on="ts_code", how="semi").sort("start_date")
    originals = renames.unique("ts_code", keep="first").select("ts_code", "before")
    # An ST name that no rename brought shows a hole in the list, so it is left undated.
    is_known = pl.col("before").is_not_null() | ~pl.col("name").str.contains("ST|PT|退")
    known = shenzhen.join(originals, on="ts_code", how="left").filter(is_known)
    # A day before any listing, to which the first name is then cut.
    name, start = pl.coalesce("before", "name"), pl.lit("1990-01-01")
    first = known.select("ts_code", name=name, start_date=start)
    return pl.concat([first, renames.drop("before")])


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
    oldest, newest = time_range(_times(reply))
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
            reply, oldest = longer, min(oldest, time_range(_times(longer))[0])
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
            had = [(wire, *time_range(times))]  # it was saved again, and its note was lost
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
    except TransientError:  # only once more, since the other wires must not wait long for this one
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
    for name in Folder(path).incomplete(names, "days"):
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
    codes = normalize_codes(reply["code"])
    rows = reply.with_columns(codes=codes).sort("codes").group_by(number=_NUMBER)
    all_codes = pl.col("codes").unique(maintain_order=True).str.join(" ")
    table = rows.agg(pl.exclude("codes").first(), all_codes)
    shown = pl.col("shown").str.head(19).str.to_datetime(_STAMP, strict=False)
    # Midnight is how a bare date is written, and counts as the end of that day.
    time = pl.when(shown >= day - _DATED_AHEAD).then(shown).otherwise(day).dt.to_string(_STAMP)
    return _as_articles(table.with_columns(datetime=time, content="codes"), ANNOUNCEMENTS)
