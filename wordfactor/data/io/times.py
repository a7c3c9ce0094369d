"""Times and dates as people write them. An order of day and month is never guessed."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial

import polars as pl

from wordfactor.data.io.parse_values import as_text, stripped
from wordfactor.data.io.sheets import Column
from wordfactor.data.io.written_times import (
    EARLIEST,
    LATEST,
    NAIVE,
    YEAR_LAST,
    parse_any_form,
    parse_common_form,
)
from wordfactor.data.io.zones import FIXED_ZONES, in_one_zone, split_header, zone_of
from wordfactor.errors import InputError, Question
from wordfactor.market.clock import to_utc

_NUMBER = r"(?-u)^-?\d+(\.\d*)?([eE]\+?\d+)?$"
_FORMS_BY_DIGITS = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_EXCEL_DAY_OF_1970 = 25569
# Numbers that would give earlier times are more likely something else.
_EARLIEST_EXCEL = datetime(1920, 1, 1)
_EARLIEST_UNIX = datetime(1973, 3, 4)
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
        """Naive dates. A moment other than midnight in its own zone is dated in `zone()`."""
        values = column.values
        # A table of prices has each date once for every asset.
        if values.dtype != pl.Datetime and 4 * len(distinct := values.unique()) < len(values):
            with suppress(InputError):  # raised again below, with the right row
                days = self.days(column.holding(distinct), zone)
                return values.replace_strict(distinct, days, return_dtype=NAIVE)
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
