"""Times, dates and zones as people write them. An order of day and month is never guessed.

A column in one common form takes a single pass. Any other stamp is split into its clock time and
the rest: its date and zone. Articles share few dates, so dateutil reads only the distinct ones. It
takes 30 microseconds a value, which would be half a minute for a million whole stamps.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property, lru_cache, partial
from zoneinfo import available_timezones

import polars as pl
from dateutil import parser

from wordfactor.data.io.parse_values import as_text, stripped
from wordfactor.data.io.sheets import Column
from wordfactor.errors import InputError, Question
from wordfactor.market.clock import to_utc

# The offsets that have a zone of their own, such as Etc/GMT-8 for eight hours ahead.
FIXED_ZONES = {timedelta(hours=n): f"Etc/GMT{-n:+}" if n else "UTC" for n in range(-12, 15)}
FIXED_ZONES[timedelta(hours=5.5)] = "Asia/Kolkata"
# CST is missing because it is both Beijing's and Chicago's.
_WORDS = {
    "UTC": "UTC GMT 世界时",
    "America/New_York": "ET EST EDT EASTERN NY NYC NEWYORK 美东 纽约",
    "America/Chicago": "CT CDT CHICAGO",
    "America/Los_Angeles": "PT PST PDT PACIFIC",
    "Asia/Shanghai": "BJ BJT BEIJING SHANGHAI 北京 东八区",
    "Asia/Hong_Kong": "HKT 香港",
    "Asia/Singapore": "SGT",
    "Asia/Tokyo": "JST",
    "Europe/London": "LONDON",
    "Europe/Paris": "CET CEST",
}
ZONE_OF_WORD = {word: zone for zone, words in _WORDS.items() for word in words.split()}
ZONE_NAME = r"(?:AFRICA|AMERICA|ASIA|AUSTRALIA|EUROPE|US)/[A-Z_]+"
_IN_HEADER = re.compile(
    r"(?:UTC|GMT) ?(?P<hours>[+-]\d\d?|8)(?::?(?P<minutes>\d\d))?"
    rf"|(?P<name>{ZONE_NAME}|UTC|GMT|(?<![A-Z])(?:{'|'.join(ZONE_OF_WORD)}|NEW.YORK)(?![A-Z]))"
)
# An exchange's own midnight is a bare date too, so it must not be moved.
_ZONE_OF_NO_EXCHANGE = "Etc/GMT+1"
_MICROSECOND = timedelta(microseconds=1)

NAIVE = pl.Datetime("us")
EARLIEST, LATEST = datetime(1700, 1, 1), datetime(2200, 1, 1)
# 01/02/2026, whose order of day and month the caller must settle.
YEAR_LAST = r"^\s*(?<first>\d{1,2})[-/.](?<second>\d{1,2})[-/.](?<year>\d{4}|\d\d)\b"

_COMMON_FORMS = {
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": "%Y-%m-%d %H:%M:%S",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d": "%Y-%m-%dT%H:%M:%S",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d+": "%Y-%m-%d %H:%M:%S%.f",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+": "%Y-%m-%dT%H:%M:%S%.f",
    r"\d{4}-\d\d-\d\d \d\d:\d\d": "%Y-%m-%d %H:%M",
    r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d": "%Y/%m/%d %H:%M:%S",
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d{4}/\d\d/\d\d": "%Y/%m/%d",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ": "%Y-%m-%dT%H:%M:%SZ",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\+00:00": "%Y-%m-%d %H:%M:%S+00:00",
}
# Hours ahead of UTC. CST is missing because it is both Beijing's and Chicago's.
_ZONES = {"UTC": 0, "GMT": 0, "UT": 0, "EST": -5, "EDT": -4, "PST": -8, "PDT": -7, "CDT": -5,
          "MST": -7, "MDT": -6, "HKT": 8, "CET": 1, "CEST": 2, "JST": 9, "SGT": 8}  # fmt: skip
# A zone whose offset depends on the date, as in "6:05 PM ET".
_PLACES = "|".join([ZONE_NAME, *(word for word in ZONE_OF_WORD if word not in _ZONES)])
_PLACE = rf"(?:^|[ (\[]|(?-u:\b))({_PLACES})(?:时间| TIME|(?-u:\b))[)\]]?"
# 09:30-10:30 is a span of time, while 09:30-05:00 and 09:30:00-10:00 end in an offset.
_SPAN = r" (?<start>\d\d?:\d\d(?::\d\d)?) ?- ?(?<end>\d\d?:\d\d(?::\d\d)?)\D*$"
_SPAN_OF_12_HOURS = r":\d\d ?([AP]M)? ?- ?\d\d?:\d\d ?[AP]M"
_MAX_STAMP_LENGTH = 100
# A caption, a dash before the time, or the name that JavaScript puts after an offset.
_NOISE = r"^(?:发布|发表)?时间: ?| [—–|]|([+-]\d{4}) \(.*\)$"

_ZONE = rf" ?(?:Z|{'|'.join(_ZONES)})[-+\d:]*|(?: ?\+| -)[\d:]+(?: UTC)?"
_BARE_DATE = r"\d{4}-\d\d?-\d\d?|\D*\d+\D+\d{2,4}"
# Stands in for the clock time, since dateutil looks for a zone only after a time.
_MIDNIGHT = " 00:00 "
# Dates that polars reads far faster than dateutil.
_COMMON_DATES = ["%Y-%m-%d", "%B %d, %Y", "%d %B %Y", "%d-%B-%Y"]

# Spellings that dateutil lacks or misreads, each with a plainer one.
_STAMP_REWRITES = [
    (r"\(?(星期|周)[一二三四五六日天]\)?|,[一二三四五六日]$", " "),
    (r"^(\d{4}|\d\d)年 ?(\d\d?)月 ?(\d\d?)日?", "$1-$2-$3 "),
    (r"^(\d{4})(\d\d)(\d\d)T? ?(\d\d):?(\d\d):?(\d\d)?", "$1-$2-$3 $4:$5:$6"),
]
_LONG_ZONES = [
    (r"CHINA STANDARD TIME|中国标准时间", "BJT"),
    (r"CENTRAL (STANDARD|DAYLIGHT) TIME", "CT"),
    (r"\b([EMP])(?:ASTERN|OUNTAIN|ACIFIC) ([SD])(?:TANDARD|AYLIGHT) TIME", "${1}${2}T"),
]
_DATE_REWRITES = [
    (r"\b(MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? +", ""),
    (r"^(\d{4})(\d\d)(\d\d)\b", "$1-$2-$3"),
    (r"^(\d{4}|\d\d)[-/.] ?(\d\d?)[-/.] ?(\d\d?)\b", "$1-$2-$3"),
    (r"^(69|[7-9]\d)(-\d\d?-)", "19$1$2"),
    (r"^(\d\d-\d\d?-)", "20$1"),
    (rf"^({_BARE_DATE})({_ZONE})$", f"$1{_MIDNIGHT}$2"),
    # To dateutil, as to POSIX, GMT+8 is eight hours behind.
    (r"(?:GMT|UTC)([+-])|([+-][\d:]+) UTC$", "$1$2"),
]
_CLOCK = (
    r"(?:^| AT |[ ,T])(?<half>上午|下午)? ?(?<hour>\d\d?)[:时点](?<minute>\d\d?)分?"
    r":?(?:(?<second>\d\d?(?:[.,]\d+)?)秒?)?(?: ?(?<meridiem>[AP])(?:\.?M\.?|(?-u:\b)))?"
)
# In any other date, dateutil would guess which number is the month.
_MONTH_IS_CLEAR = re.compile(r"^\d{4}-\d\d?-\d|JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC")

_NUMBER = r"(?-u)^-?\d+(\.\d*)?([eE]\+?\d+)?$"
_FORMS_BY_DIGITS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_EXCEL_DAY_OF_1970 = 25569
# Numbers that would give earlier times are more likely something else.
_EARLIEST_EXCEL = datetime(1920, 1, 1)
_EARLIEST_UNIX = datetime(1973, 3, 4)
_YEAR = r"(?<year>(?:19|20)\d\d)"
# The label of a period, and how many months each of its parts has.
_PERIODS = {
    rf"^{_YEAR}(?:年度?)?(?<part>)$": 12,
    rf"^{_YEAR}(?:[-/.年 ]?M|[-/.年] ?)(?<part>\d\d?)月?份?$": 1,
    rf"^{_YEAR}(?<part>\d\d)$": 1,
    rf"^(?<part>\d\d?)[-/]{_YEAR}$": 1,
    rf"^{_YEAR}(?:[-/. 年]?Q|年第?)(?<part>[1-4])(?:季度?)?$": 3,
    rf"^Q(?<part>[1-4])[-/ ]?{_YEAR}$": 3,
    rf"^{_YEAR}[- ]?H(?<part>[12])$": 6,
}
_MONTHS = "JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC".split()
_MONTH_AND_DAY = r"\d\d?[-/月]\d\d?日?|[A-Z]{3,9}\.?[ -]\d\d?|\d\d?[ -][A-Z]{3,9}"
# Why a stamp that has this pattern is no time, and what to do.
_CAUSES = {
    r"(?i)\bago\b|today|yesterday|just now|[钟时天秒]前|[今昨前][天日]|刚刚": (
        "which counts from when it was saved. Write it"
    ),
    r"(?i)^\d\d?:\d\d(:\d\d)? ?([AP]M)?$": (
        'which has no date. Name the column of dates with columns={"my header": "date"}, '
        "or write it"
    ),
    rf"(?i)^({_MONTH_AND_DAY}),?( ?\d\d?:\d\d(:\d\d)?\D*)?$": (
        "whose year is missing. Write it with the year,"
    ),
    r"\bCST\b": "whose CST may be Beijing's or Chicago's. Delete it, pass tz= (--tz), and write it",
    r"^(19|20)\d{8}$": "which may be a date and hour or a Unix time. Write it",
}

SAMPLE_ROWS = 50
_DATE = re.compile(
    r"((19|20)\d\d(0[1-9]|1[0-2])[0-3]\d|\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4})"
    r"([ T]\d.*)?"
)


@lru_cache(maxsize=4096)
def split_header(header: str) -> tuple[str, str | None]:
    """A header without the zone that it names, and that zone: `created_utc` is `CREATED_`, UTC."""
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", header)).upper()
    if not (found := _IN_HEADER.search(text)):
        return header, None
    if found["hours"]:
        hours, minutes = int(found["hours"]), int(found["minutes"] or 0)
        zone = FIXED_ZONES.get(timedelta(hours=hours, minutes=minutes if hours > 0 else -minutes))
    else:
        zone = zone_named(found["name"])
    return text.replace(found[0], ""), zone


@lru_cache(maxsize=256)
def zone_named(name: str) -> str | None:
    """The zone that a word such as ET or a name such as ASIA/SHANGHAI stands for."""
    if "/" not in name:
        return ZONE_OF_WORD.get(re.sub(r"[\W_]", "", name))
    return next((zone for zone in available_timezones() if zone.upper() == name), None)


def zone_in(cell: str) -> str | None:
    """The zone that a cell such as Asia/Shanghai, ET, UTC+8 or -0500 stands for."""
    text = _rewritten(pl.Series([cell.upper().strip()]), _LONG_ZONES)[0]
    text = re.sub(r"^(?=[+-]?\d)\+?", "UTC+", text).replace("+-", "-")
    rest, zone = split_header({"Z": "UTC", "ETC/UTC": "UTC", "PRC": "BJT"}.get(text, text))
    return zone if re.fullmatch(r"\W*(TIME|时间)?\W*", rest) else None


def zone_of(times: pl.Series) -> str | None:
    """The zone of a column of times, or None if they are naive."""
    return getattr(times.dtype, "time_zone", None)


def in_one_zone(wall: pl.Series, moments: pl.Series, zones: Iterable[str]) -> pl.Series:
    """Times from several zones as one column, in which each still means what it would alone.

    The clock takes midnight for a bare date, so a change of zone may neither hide a midnight nor
    make one. If none of `zones` will do, a bare date becomes the end of its day, in UTC if no other
    time is midnight there. Failing that, one that would pass for a date is a microsecond later.

    Args:
        wall: The times as they are written.
        moments: The same times in UTC.
        zones: The zones to try, best first.
    """
    is_bare = _is_midnight(wall)
    for zone in dict.fromkeys(zones):
        local = moments.dt.convert_time_zone(zone)
        if (_is_midnight(local) == is_bare).all():
            return local
    ends = moments + (timedelta(days=1) - _MICROSECOND)
    moments = ends.zip_with(is_bare, moments)
    if not _is_midnight(moments).any():
        return moments
    local = moments.dt.convert_time_zone(_ZONE_OF_NO_EXCHANGE)
    return (local + _MICROSECOND).zip_with(_is_midnight(local), local)


def _is_midnight(times: pl.Series) -> pl.Series:
    return (times.dt.time() == time(0)).fill_null(False)


def parse_common_form(text: pl.Series) -> pl.Series | None:
    """The times of a column that keeps to one common form, or None for any other column."""
    first = text.drop_nulls().first() if text.has_nulls() else text.first()
    forms = (form for pattern, form in _COMMON_FORMS.items() if re.fullmatch(pattern, str(first)))
    if (form := next(forms, None)) is None:
        return None
    times = text.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    if times.null_count() > text.null_count() or not times.is_between(EARLIEST, LATEST).all():
        return None
    return times.dt.replace_time_zone("UTC") if form.endswith(("Z", "+00:00")) else times


def parse_any_form(text: pl.Series, dayfirst: bool) -> tuple[pl.Series, pl.Series]:
    """Parse stamps that may each be written in their own way.

    Args:
        text: The stamps, without padding.
        dayfirst: Whether 01/02/2026 is in February.

    Returns:
        The times on the wall, null where a stamp is not understood, and their offsets ahead of
        UTC, null where a stamp states no zone.
    """
    text = text.str.to_uppercase().str.replace_all(r"\s+", " ")
    is_foreign = text.str.contains(r"[\d--0-9]")  # digits that polars cannot cast
    text = text.set(is_foreign | _is_span(text) | (text.str.len_bytes() > _MAX_STAMP_LENGTH), None)
    if text.str.contains(_NOISE).any():
        text = text.str.replace_all(_NOISE, "$1")
    if text.str.contains("D TIME|T TIME|标准时间").any():
        text = _rewritten(text, _LONG_ZONES)
    places = text.str.extract(_PLACE)
    if not places.is_null().all():
        text = text.str.replace(_PLACE, " ").str.strip_chars()
    text = text.str.replace(YEAR_LAST, "$3-$2-$1" if dayfirst else "$3-$1-$2")
    text = _rewritten(text, _STAMP_REWRITES)
    clocks = text.str.extract_groups(_CLOCK).struct.unnest().select(_since_midnight()).to_series()
    written = text.str.replace(_CLOCK, _MIDNIGHT).alias("written")
    dates = written.to_frame().join(
        _parse_dates(written.unique().drop_nulls()), "written", "left", maintain_order="left"
    )
    wall, offsets = dates["day"] + clocks, dates["offset"]
    for place in places.unique().drop_nulls():
        rows = places.eq_missing(place) & offsets.is_null()
        if zone := zone_named(place):
            offsets = (wall - to_utc(wall, zone).dt.replace_time_zone(None)).zip_with(rows, offsets)
        else:
            wall = wall.set(rows, None)
    return wall, offsets


def _is_span(text: pl.Series) -> pl.Series:
    if not text.str.contains(r" \d\d?:\d\d ?([AP]M)? ?-|- ?\d\d?:\d\d:\d\d").any():
        return pl.repeat(False, len(text), eager=True)
    start, end = text.str.extract_groups(_SPAN).struct.unnest()
    is_alike = start.str.count_matches(":") == end.str.count_matches(":")
    is_span = is_alike & (start.str.zfill(8) < end.str.zfill(8))
    return (is_span | text.str.contains(_SPAN_OF_12_HOURS)).fill_null(False)


def _rewritten(text: pl.Series, rewrites: list[tuple[str, str]]) -> pl.Series:
    for pattern, plainer in rewrites:
        text = text.str.replace(pattern, plainer)
    return text


def _since_midnight() -> pl.Expr:
    """The groups of `_CLOCK` as a duration: zero if there is no clock time, and null if wrong."""
    hour, minute = (pl.col(name).cast(pl.Int64).fill_null(0) for name in ("hour", "minute"))
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    half = pl.coalesce("meridiem", "half")
    hour = (
        pl.when(half.is_null() | (hour > 12)).then(hour)
        .when(half.is_in(["P", "下午"])).then(hour % 12 + 12)
        .otherwise(hour % 12)
    )  # fmt: skip
    microseconds = (second * 1e9).round().cast(pl.Int64) // 1000
    elapsed = pl.duration(hours=hour, minutes=minute, microseconds=microseconds, time_unit="us")
    is_end_of_day = elapsed == timedelta(hours=24)
    return pl.when(((hour < 24) & (minute < 60) & (second < 61)) | is_end_of_day).then(elapsed)


def _parse_dates(written: pl.Series) -> pl.DataFrame:
    """The `day` and `offset` of each distinct date as it was `written`."""
    plain = _rewritten(written, _DATE_REWRITES)
    bare = plain.str.strip_chars().str.strip_suffix(_MIDNIGHT.rstrip()).str.strip_chars()
    tries = (bare.str.to_datetime(form, time_unit="us", strict=False) for form in _COMMON_DATES)
    days = pl.select(pl.coalesce(pl.when(day >= EARLIEST).then(day) for day in tries)).to_series()
    parsed = [
        (day, None) if day else _parse_date(date) for day, date in zip(days, plain, strict=True)
    ]
    schema = pl.Schema({"day": NAIVE, "offset": pl.Duration("us")})
    return pl.DataFrame(parsed, schema, orient="row").with_columns(written)


class _FixedCentury(parser.parserinfo):
    """Reads a two-digit year as strptime does. dateutil's own reading changes with today's date."""

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        if century_specified or year >= 100:
            return year
        return year + (2000 if year < 69 else 1900)


_DATEUTIL = parser.parser(_FixedCentury())


@lru_cache(maxsize=1 << 15)
def _parse_date(date: str) -> tuple[datetime | None, timedelta | None]:
    if not _MONTH_IS_CLEAR.search(date):
        return None, None
    try:
        # dateutil fills gaps from a default, so a date is whole if two defaults give the same.
        one, other = (
            _DATEUTIL.parse(date, default, tzinfos=_offset_seconds)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 2))
        )
        offset = one.utcoffset()
    except (ValueError, OverflowError, KeyError):
        return None, None
    if abs(offset or timedelta()) > timedelta(hours=14) or re.search(r"[+-]\d\d:[6-9]", date):
        return None, None
    if one != other or one.time() != datetime.min.time():
        return None, None
    return one.replace(tzinfo=None), offset


def _offset_seconds(zone: str | None, seconds: int | None) -> int | None:
    """Stands in for dateutil's own look-up, which depends on the computer's zone."""
    return seconds if zone is None or seconds is not None else _ZONES[zone] * 3600


def day_orders(values: pl.Series) -> set[bool]:
    """The orders that a column proves: True for 13/01/2026 and False for 01/13/2026."""
    if values.dtype not in (pl.String, pl.Categorical):
        return set()
    first, second, year = (part.cast(pl.Int32) for part in _year_last_parts(values).drop_nulls())
    # 26/01/13 proves nothing: its year may come first.
    proofs = {True: (first > 12) & (year > 31), False: second > 12}
    return {order for order, proof in proofs.items() if proof.any()}


def _year_last_parts(values: pl.Series) -> pl.DataFrame:
    return values.cast(pl.String).str.extract_groups(YEAR_LAST).struct.unnest()


@dataclass(frozen=True)
class TimeParser:
    """Reads columns of times or dates, and refuses a row that is wrong or ambiguous.

    Attributes:
        dayfirst: Whether 01/02/2026 is in February. With None, another row must show the order.
        tz: The zone of times that state none, where they stand among others that do.
        whole: Gives the `day_orders` of every part of the table. It is called only when a part
            leaves the order open, since it reads the table again.
    """

    dayfirst: bool | None = None
    tz: str | None = None
    whole: Callable[[], Iterable[set[bool]]] = tuple

    def times(self, column: Column, zone: str | None = None) -> pl.Series:
        """Microsecond times, null where blank. They are naive only if nothing gives their zone.

        A zone in the stamp comes first, then one in the header, then `zone`, which is the vendor's.
        """
        zone = split_header(column.name)[1] or zone
        times = self._as_written(column, zone or self.tz)
        if zone is None or zone_of(times):
            return times
        return to_utc(times, zone).dt.convert_time_zone(zone)

    def _as_written(self, column: Column, tz: str | None) -> pl.Series:
        values = column.values
        if values.dtype in (pl.Date, pl.Null):
            return values.cast(NAIVE)
        if values.dtype == pl.Datetime:
            return values.dt.cast_time_unit("us")
        if values.dtype.is_numeric():
            return _from_numbers(column, values)
        text = values.cast(pl.String) if values.dtype != pl.List else as_text(values)
        if (times := parse_common_form(text)) is not None:
            return times
        text = stripped(text).str.normalize("NFKC")
        if text.str.contains(_NUMBER).all():
            return _from_numbers(column, text.cast(pl.Float64))
        wall, offsets = parse_any_form(text, self._is_day_first(column, text))
        _check(column, wall, text.is_not_null())
        return _in_their_zone(column, wall, offsets, tz)

    def days(self, column: Column, zone: Callable[[], str] = lambda: "UTC") -> pl.Series:
        """Naive dates. A moment other than midnight in its own zone is dated in `zone()`.

        A week, month, quarter or year is dated at its end, since it is not known before.
        """
        values = column.values
        # A table of prices has each date once for every asset.
        if values.dtype != pl.Datetime and 4 * len(distinct := values.unique()) < len(values):
            with suppress(InputError):  # raised again below, with the right row
                days = self.days(column.holding(distinct), zone)
                return values.replace_strict(distinct, days, return_dtype=NAIVE)
        if (ends := period_ends(values)) is not None:
            return ends
        # Midnight keeps its date, though its offset changes with summer time.
        if values.dtype == pl.String and values.head(50).str.contains(r":\d\d[+-]\d").any():
            column = column.holding(values.str.replace(r"[ T]00:00:00(\.0+)?[+-][\d:]+$", ""))
        times = self.times(column)
        wall = times.dt.replace_time_zone(None)
        days = wall.dt.truncate("1d")
        if not zone_of(times) or (days == wall).all():
            return days
        local = times.dt.convert_time_zone(zone()).dt.replace_time_zone(None).dt.truncate("1d")
        return days.zip_with((days == wall).fill_null(True), local)

    @cached_property
    def _orders_of_whole(self) -> set[bool]:
        return set().union(*self.whole())

    def _is_day_first(self, column: Column, text: pl.Series) -> bool:
        if self.dayfirst is not None or not text.str.contains(YEAR_LAST).any():
            return bool(self.dayfirst)
        own_orders = day_orders(text)
        orders = own_orders or self._orders_of_whole
        if len(orders) == 1:
            return next(iter(orders))
        parts = _year_last_parts(text)
        first, second = parts["first"].cast(pl.Int32), parts["second"].cast(pl.Int32)
        if own_orders:
            column.refuse(
                second > 12, ", while other rows put the day first. Write dates as 2026-01-31."
            )
        column.refuse(
            (first != second) | (parts["year"].str.len_bytes() == 2),
            ", which can be read in more than one order. Pass dayfirst=True (--dayfirst) for "
            "day/month/year or dayfirst=False (--monthfirst), or write dates as 2026-01-31.",
            partial(Question, key="dayfirst", answers={"day first": True, "month first": False}),
        )
        return False  # every date is like 01/01/2026, the same in either order


def period_ends(values: pl.Series) -> pl.Series | None:
    """The last day of each label such as 2025-01, 2025Q1 or 2024, if all the cells are such."""
    if values.dtype.is_temporal() or values.dtype.is_nested() or values.is_null().all():
        return None
    if len(values) > 1 and period_ends(values.drop_nulls().head(1)) is None:
        return None
    text = stripped(values).str.normalize("NFKC").str.to_uppercase()
    if text.str.contains(r"^[\d-]{10}/[\d-]{10}$").all():  # a week, as pandas writes it
        return text.str.tail(10).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False)
    if values.dtype.is_float() and (values % 1 != 0).any():  # 2025.1 is January or October
        return None
    text = text.str.replace(r"^([A-Z]{3})[A-Z]*[-., ]+(\d{4})$", "$1/$2")
    text = text.str.replace_many(_MONTHS, [str(month) for month in range(1, 13)])
    text = text.str.replace_many(list("一二三四"), list("1234"))
    for pattern, months in _PERIODS.items():
        if text.str.contains(pattern).all():
            parts = text.str.extract_groups(pattern).struct.unnest().cast(pl.Int32, strict=False)
            month = parts["part"].fill_null(1) * months
            if month.is_between(1, 12).all():
                return pl.select(pl.datetime(parts["year"], month, 1).dt.month_end()).to_series()
    return None


def _in_their_zone(
    column: Column, wall: pl.Series, offsets: pl.Series, tz: str | None
) -> pl.Series:
    """Naive times if none states a zone. Otherwise those that state none are in `tz`."""
    stated = offsets.filter(wall.is_not_null()).unique().sort()
    if stated.is_null().all():
        return wall
    if tz is None:
        column.refuse(
            wall.is_not_null() & offsets.is_null(),
            ", with no time zone, while other rows state one. Say which it is in with tz= (--tz).",
            partial(Question, key="tz"),
        )
    moments = (wall - offsets).dt.replace_time_zone("UTC")
    if stated.has_nulls():
        moments = moments.fill_null(to_utc(wall, str(tz)))
    own = [str(tz) if offset is None else FIXED_ZONES.get(offset, "UTC") for offset in stated]
    return in_one_zone(wall, moments, own if len(own) == 1 or stated.has_nulls() else ["UTC", *own])


def check_dayfirst(dayfirst: object) -> None:
    """Refuse a `dayfirst` option that is not True, False or None."""
    if not isinstance(dayfirst, bool | None):
        raise InputError(f"dayfirst must be True, False or None; got {dayfirst!r}.")


def _from_numbers(column: Column, numbers: pl.Series) -> pl.Series:
    """20260601, 20260601093000, Excel's day numbers or Unix times, which are told apart by size."""
    values = numbers.cast(pl.Float64).fill_nan(None)
    given, typical = values.is_not_null(), values.median()
    if not isinstance(typical, float):  # every row is blank
        return values.cast(pl.Int64).cast(NAIVE)
    for digits, form in _FORMS_BY_DIGITS.items():
        year = typical / 10 ** (digits - 4)
        if 1800 <= year < LATEST.year:
            text = values.cast(pl.Int64, strict=False).cast(pl.String)
            text = text.set(text.str.len_bytes() != digits, None)
            return _check(column, text.str.to_datetime(form, time_unit="us", strict=False), given)
    if 10_000 < typical < 80_000:  # Excel's numbers for 1927 to 2119
        seconds = ((values - _EXCEL_DAY_OF_1970) * 86400).round()
        times = (seconds * 1e6).cast(pl.Int64, strict=False).cast(NAIVE)
        return _check(column, times, given, _EARLIEST_EXCEL, LATEST)
    # 2026060109 is a date and an hour, or else a Unix time in 2034.
    values = values.set(values.is_between(1.99e9, 2.1e9).fill_null(False), None)
    times = _check(column, _from_unix(values), given, _EARLIEST_UNIX, LATEST)
    return times.dt.replace_time_zone("UTC")


def _from_unix(values: pl.Series) -> pl.Series:
    """Seconds, milliseconds, microseconds or nanoseconds since 1970, each known by its size."""
    microseconds_each = pl.select(
        pl.when(values < 1e11).then(1e6)
        .when(values < 1e14).then(1e3)
        .when(values < 1e17).then(1.0)
        .otherwise(1e-3)
    ).to_series()  # fmt: skip
    return (values * microseconds_each).round().cast(pl.Int64, strict=False).cast(NAIVE)


def _check(
    column: Column,
    times: pl.Series,
    given: pl.Series,
    earliest: datetime = EARLIEST,
    latest: datetime = datetime.max,
) -> pl.Series:
    """`times`, once every row that was `given` is known to have one within the bounds."""
    bad = given & ~times.is_between(earliest, latest).fill_null(False)
    if bad.any():
        written = as_text(column.values.filter(bad).head(1))[0].strip()[:100]
        causes = (cause for pattern, cause in _CAUSES.items() if re.search(pattern, written))
        cause = next(causes, "which is not a date or time. Write it")
        column.refuse(bad, f", {cause} as 2026-01-31 09:30:00.")
    return times


def is_date(text: str) -> bool:
    """Whether a cell could be nothing but a date."""
    return _DATE.fullmatch(text) is not None


def are_dates(cells: list[str]) -> bool:
    """Whether all the cells are dates."""
    return all(map(is_date, cells))


def first_times(column: Column) -> list[datetime | None]:
    """The times in a column's first rows, or none if anything else is there."""
    rows = slice(SAMPLE_ROWS)
    sample = Column(column.values[rows], column.name, column.rows[rows], column.origin)
    for dayfirst in (False, True):
        with suppress(InputError, pl.exceptions.PolarsError):
            times = TimeParser(dayfirst, "UTC").times(sample).to_list()
            return times if any(times) else []
    return []


def looks_like_time(values: pl.Series) -> bool:
    """Whether a column without a header holds dates, rather than row numbers or text."""
    if values.dtype in (pl.Date, pl.Datetime) or values.is_empty():
        return True
    first = as_text(values.drop_nulls().head(1))
    is_period = first.str.contains(r"\D").any() and period_ends(first) is not None
    return is_period or first.str.contains(r"^\s*(\d{1,4}[-/.年]\d{1,2}[-/.月]\d|\d{8})").any()
