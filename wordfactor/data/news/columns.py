"""Which columns of a table hold an article's time and its text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import time, timedelta
from functools import lru_cache, partial

import polars as pl

from wordfactor.data.account import log
from wordfactor.data.io import headers
from wordfactor.data.io.headers import NEWS, Fields, key
from wordfactor.data.io.parse_values import as_text, stripped
from wordfactor.data.io.sheets import Column, Sheet, Wanted
from wordfactor.data.io.times import (
    SAMPLE_ROWS,
    first_times,
    looks_like_time,
    split_header,
    zone_of,
)
from wordfactor.errors import ColumnError, InputError

_TIMES, _DATES, _TITLES, _TEXTS = (NEWS[name].split() for name in ("time", "date", "title", "text"))
# A stock list has dates and words too, but is no news.
_OF_STOCK_LISTS = {each for spellings in headers.STOCKS.values() for each in spellings.split()}
# 09:30, 930, or a time on the day from which Excel counts.
_TIME_OF_DAY = r"(?i)^\s*((上午|下午)? ?\d\d?[:时]\d\d|\d{1,6}$|1899-12-3\d )"
_ABOUT_TIME = re.compile("time|date|stamp|时|日")
# Five characters of Chinese, or three words.
_PROSE = r"\p{Han}.{4}|\pL\S*\s+\S+\s+\S*\pL"
_OF_DATABASES = {"createdat", "createtime", "createdtime", "created", "timestamp", "ts"}
_SOURCE_RECORD = r"""^\{.*?['"](?:name|title)['"]: ?(?:'([^']*)'|"([^"]*)").*\}$"""
_LINKS = ("link", "url")
_GOOGLE_ZONE = "America/Los_Angeles"
# Services in these zones write an article that has only a date as their own midnight, in UTC.
_ZONES_OF_SERVICES = [_GOOGLE_ZONE, "America/New_York", "Asia/Shanghai"]
_DAYS_TO_SHOW_A_HABIT = 20
_HOUR = 3_600_000_000
_LONG_TEXT = 30
_FURTHEST_ZONE = timedelta(hours=14)


@dataclass(frozen=True)
class NewsWanted(Wanted):
    """The columns with known headers, or all of them if the time or the text has none."""

    def positions(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns to load."""
        names = _without_zones(names, self.known)
        keys = list(map(key, names))
        if set(keys).isdisjoint(_TIMES + _DATES) or set(keys).isdisjoint(_TEXTS):
            return list(range(len(names)))
        # Google News, which only its links give away, has at most a summary.
        links = _LINKS if set(keys).isdisjoint(_TEXTS[: _TEXTS.index("summary")]) else ()
        return sorted({*super().positions(names), *(at for at, k in enumerate(keys) if k in links)})


def find_columns(sheet: Sheet, fields: Fields) -> dict[str, int]:
    """The position of each field. There is a time or a date, and a title, a text or tags."""
    keys = set(map(key, sheet.names))
    if "asset" in keys and keys & {"intitle", "baseline"}:
        raise InputError(
            f"{sheet.origin} is a saved factor, not news. Move it away from the news, or pick the "
            "news with a glob."
        )
    found = fields.match(_without_zones(sheet.names, fields.keys), sheet.origin)
    has_time, has_text = found.keys() & {"time", "date"}, found.keys() & {"title", "text"}
    if len(has_time) == 2 and "time" not in fields.mapped and _is_time_of_saving(sheet, found):
        found["time"] = found.pop("date")
    if has_time and has_text:
        return found
    if not has_time and any(first_times(_cell(name)) for name in sheet.names):
        raise InputError(
            f"{sheet.origin} has no header: its first row is an article. Add a first line that "
            "names the columns, such as time,title,text."
        )
    free = [
        at
        for at, name in enumerate(sheet.names)
        if at not in found.values() and key(name) not in _OF_STOCK_LISTS | fields.unused
    ]
    if not has_time:
        index = sheet.unnamed(looks_like_time)
        fitting = [at for at in free if _holds_times(sheet.column(at))]
        found["time"] = _only_one("time", fitting if index is None else [index], sheet)
    if not has_text:
        fitting = [at for at in free if _holds_prose(sheet.column(at))]
        if fitting or "tags" not in found:  # A vendor's codes need no text.
            found["text"] = _only_one("text or title", fitting, sheet)
    return found


def _is_time_of_saving(sheet: Sheet, found: dict[str, int]) -> bool:
    """Whether the time is only a database's, beside a date of publication that has its own."""
    time_key, date_key = (key(sheet.names[found[name]]) for name in ("time", "date"))
    if time_key not in _OF_DATABASES or "pub" not in date_key:
        return False
    published = first_times(sheet.column(found["date"]))
    return any(each and each.time() != time(0) for each in published)


def name_unused_text(sheet: Sheet, found: dict[str, int], fields: Fields) -> None:
    """Warn of a column of long text beside titles that have none."""
    for at, name in enumerate(sheet.names):
        if at not in found.values() and key(name) not in fields.unused and str(at) in sheet.cells:
            column = sheet.column(at)
            if column.values.dtype == pl.String and _holds_prose(column):
                is_long = as_text(column.values.head(SAMPLE_ROWS)).str.len_chars() > _LONG_TEXT
                if is_long.any():
                    _warn_of_text(name)


@lru_cache(maxsize=64)  # Once for each header, however many batches have it.
def _warn_of_text(header: str) -> None:
    log.warning(
        'The news has text under %r, which is not read. Pass columns={"%s": "text"}, or "unused".',
        header,
        header,
    )


def with_bare_dates(times: pl.Series, written: Column, sheet: Sheet, fields: Fields) -> pl.Series:
    """The times, with each that is only a service's way to write a date at the end of that day."""
    if zone_of(times) != "UTC" or "time" in fields.mapped:
        return times
    rows = (times.dt.epoch("us") % _HOUR == 0).arg_true()  # Few are on the hour.
    on_the_hour = times.gather(rows)
    from_google = pl.repeat(False, len(rows), eager=True)
    for at, name in enumerate(sheet.names):
        if key(name) in _LINKS and str(at) in sheet.cells:
            links = as_text(sheet.column(at).values.gather(rows))
            from_google |= links.str.contains("news.google.", literal=True)
    for zone in _ZONES_OF_SERVICES:
        local = on_the_hour.dt.convert_time_zone(zone)
        is_bare = local.dt.hour() == 0
        if "date" not in fields.mapped:
            is_known = from_google & (zone == _GOOGLE_ZONE)
            _ask_if_dates(times, rows.filter(is_bare & ~is_known), written, zone)
            is_bare &= is_known
        if is_bare.any():
            ends = local.filter(is_bare).dt.offset_by("1d").dt.offset_by("-1us")
            times = times.clone().scatter(rows.filter(is_bare), ends.dt.convert_time_zone("UTC"))
    return times


def _ask_if_dates(times: pl.Series, rows: pl.Series, written: Column, zone: str) -> None:
    """Ask if many of the times, which are at `rows`, are midnight in the zone."""
    if 4 * len(rows) > len(times) and times.gather(rows).n_unique() >= _DAYS_TO_SHOW_A_HABIT:
        name = written.name
        answers: dict[str, object] = {"bare dates": {name: "date"}, "true times": {name: "time"}}
        written.refuse(
            pl.int_range(len(times), eager=True).is_in(rows.cast(pl.Int64).implode()),
            f", which is midnight in {zone}, as are many others. Pass "
            f'columns={{"{name}": "date"}} if those are bare dates, or "time" if they are not.',
            partial(ColumnError, option=f"--columns date={name} or time={name}", answers=answers),
        )


def source_names(values: pl.Series) -> pl.Series:
    """Sources by name, where a service's whole record of each was saved as text."""
    if values.dtype != pl.String or not values.head(SAMPLE_ROWS).str.starts_with("{").any():
        return values
    return values.str.replace(_SOURCE_RECORD, "$1$2")


def texts(sheet: Sheet, found: dict[str, int], fields: Fields) -> pl.Series:
    """The texts. Unless the user chose the column, a summary stands in for one that is blank."""
    values = as_text(sheet.column(found["text"]).values)
    keys = [key(name) for name in sheet.names]
    others = (keys.index(each) for each in _TEXTS if each in keys and "text" not in fields.mapped)
    for at in (at for at in others if keys[at] not in fields.unused):
        column = sheet.column(at).values
        if at not in found.values() and column.dtype == pl.String:
            values = values.zip_with(values != "", as_text(column))
            sheet.notes.roles[sheet.names[at]] = "text, where that is blank"
    return values


def stamps(sheet: Sheet, found: dict[str, int], fields: Fields) -> Column:
    """The times as written. Of two columns for the same moment, the absolute one is taken."""
    usual = _joined(sheet, found.get("time"), found.get("date"))
    if fields.mapped.keys() & {"time", "date"} or not len(sheet):
        return usual
    keys = [key(name) for name in _without_zones(sheet.names, fields.keys)]
    zones = [split_header(name)[1] for name in sheet.names]
    keys = ["" if each in fields.unused else each for each in keys]
    chosen = found.get("time", found.get("date"))
    for at in (at for at, each in enumerate(keys) if each in _TIMES + _DATES and at != chosen):
        dates = (n for n, each in enumerate(keys) if each in _DATES and zones[n] == zones[at])
        other = _joined(sheet, at, next(dates, None))
        if _is_absolute_form(other, usual):
            sheet.notes.roles[sheet.names[at]] = "time"
            return other
    return usual


def _without_zones(names: Sequence[str], known: Collection[str]) -> list[str]:
    """Headers in which an unknown one such as time_utc is plain `time`."""
    plain = list(names)
    for at, name in enumerate(names):
        rest, zone = split_header(name)
        if zone and key(name) not in known and key(rest) in ["", *_TIMES, *_DATES]:
            plain[at] = rest if key(rest) else "time"
    return plain


def _only_one(field: str, fitting: list[int], sheet: Sheet) -> int:
    option = f"--columns {field.split()[0]}=HEADER"
    return headers.only_one(field, fitting, sheet.names, sheet.origin, option)


def _cell(text: str) -> Column:
    return Column(pl.Series([text]), "", pl.Series([0]), "")


def _holds_times(column: Column) -> bool:
    """Whether the cells are times. Ids and counts can pass for those, so numbers need a hint."""
    if not first_times(column):
        return False
    is_number = as_text(column.values.head(SAMPLE_ROWS)).str.contains(r"^[\s\d.]*$").all()
    return not is_number or _ABOUT_TIME.search(key(column.name)) is not None


def _holds_prose(column: Column) -> bool:
    if column.values.dtype not in (pl.String, pl.Categorical) or first_times(column):
        return False
    sample = stripped(column.values.drop_nulls().head(SAMPLE_ROWS)).drop_nulls()
    return 2 * sample.str.contains(_PROSE).sum() >= len(sample) > 0


def _is_absolute_form(other: Column, usual: Column) -> bool:
    """Whether `other` gives, with its zone, the moment that `usual` gives without one."""
    moments = enumerate(first_times(other))
    row, moment = next(((n, t) for n, t in moments if t and t.time() != time(0)), (0, None))
    if moment is None or moment.tzinfo is None:
        return False
    written = first_times(usual)
    if not written or (local := written[row]) is None:  # such as "2 hours ago"
        return True
    if local.tzinfo is not None:
        return False
    gap = moment.replace(tzinfo=None) - local
    if local.time() == time(0):
        return -_FURTHEST_ZONE <= gap <= _FURTHEST_ZONE + timedelta(days=1)
    # Any other gap is another event, such as the download. The local time may lack its seconds.
    return abs(gap) <= 2 * _FURTHEST_ZONE and gap % timedelta(minutes=15) < timedelta(minutes=1)


def _joined(sheet: Sheet, time_at: int | None, date_at: int | None) -> Column:
    """The column of times, joined to that of dates where a file keeps the two apart."""
    column, *dates = (sheet.column(at) for at in (time_at, date_at) if at is not None)
    if dates and _is_time_of_day(column.values):
        days = _day_text(dates[0].values)
        values = days.zip_with(days.str.contains(":"), days + " " + _clock_text(column.values))
        # Finviz leaves the date blank where it is that of the row above.
        values = values.fill_null(stripped(column.values))
        column = Column(values, f"{dates[0].name} {column.name}", column.rows, column.origin)
    return column.holding(_with_dates_from_above(column.values))


def _is_time_of_day(values: pl.Series) -> bool:
    return as_text(values.drop_nulls().head(20)).str.contains(_TIME_OF_DAY).all()


def _day_text(dates: pl.Series) -> pl.Series:
    days = stripped(dates).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    return days.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")


def _clock_text(times: pl.Series) -> pl.Series:
    clocks = stripped(times).str.replace(r"^1899-12-3\d ", "").fill_null("00:00")
    # 93000 is 09:30:00 where any row is that long, and 930 is 09:30 otherwise.
    clocks = clocks.str.zfill(6 if clocks.str.contains(r"^\d{5,6}$").any() else 4)
    clocks = clocks.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")
    return clocks.str.replace(r"^(\d\d)(\d\d)$", "$1:$2")


def _with_dates_from_above(values: pl.Series) -> pl.Series:
    """Finviz lists news latest first, and dates only the top item of each day."""
    day = r"^\s*([A-Za-z]{3}-\d\d-\d\d)\s"
    if values.dtype != pl.String or not values.head(1).str.contains(day).any():
        return values
    text = stripped(values)
    clocks = text.str.to_time("%I:%M%p", strict=False)
    above = text.str.replace(day, "").str.to_time("%I:%M%p", strict=False).shift()
    # Rows in any other order have been sorted since, and stay without a date.
    dated = text.str.extract(day).forward_fill() + " " + text
    return dated.zip_with((clocks <= above).fill_null(False), text)
