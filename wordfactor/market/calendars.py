"""Exchange calendars, from `exchange_calendars`. Only this file touches its private parts."""

from functools import cache

import exchange_calendars
import pandas as pd

from wordfactor.errors import InputError

# Building a calendar is slow and its length costs little, so most calls share these years.
_FIRST_YEAR, _LAST_YEAR = 2005, 2030
# The library counts in nanoseconds, which run out in 2262. No later day is known.
_LATEST = pd.Timestamp("2200-12-31")


def calendar_name(name: object) -> str:
    """The library's own name for a calendar, given that name or an alias in any letter case."""
    try:
        return exchange_calendars.resolve_alias(str(name).upper())
    except exchange_calendars.errors.InvalidCalendarName:
        raise InputError(
            f"Unknown calendar {name!r}. Use a name from exchange_calendars, "
            "such as XSHG (all A-shares), XNYS, XHKG or 24/7."
        ) from None


def time_zone(name: str) -> str:
    """The time zone of a calendar's exchange."""
    return str(_calendar_class(name).tz)


def opens_and_closes(name: str, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
    """The UTC `open` and `close` of each trading day that is known from `start` to `end`."""
    start, end = min(start, _LATEST + pd.Timedelta(days=1)), min(end, _LATEST)
    return _schedule(name, min(start.year, _FIRST_YEAR), max(end.year, _LAST_YEAR)).loc[start:end]


@cache
def _schedule(name: str, first_year: int, last_year: int) -> pd.DataFrame:
    """An explicit range, because the library's default one moves with today's date."""
    calendar = _calendar_class(name)
    start, end = pd.Timestamp(first_year, 1, 1), pd.Timestamp(last_year, 12, 31)
    start, end = max(start, calendar.bound_min() or start), min(end, calendar.bound_max() or end)
    table = calendar(start=start, end=end).schedule[["open", "close"]]
    return table.set_axis(pd.DatetimeIndex(table.index, freq=None, name="date").as_unit("us"))


def _calendar_class(name: str) -> type[exchange_calendars.ExchangeCalendar]:
    """The library's private table spares building a calendar, which takes 0.08 s for XNYS.

    Users upgrade the library for new holidays, so this must still work if that table moves.
    """
    return _private_classes().get(name) or type(exchange_calendars.get_calendar(name))


def _private_classes() -> dict[str, type[exchange_calendars.ExchangeCalendar]]:
    dispatcher = getattr(exchange_calendars.calendar_utils, "global_calendar_dispatcher", None)
    return getattr(dispatcher, "_calendar_factories", {})
