"""The asset of any Backtrader feed, ours or a user's, and the time of its bars."""

from collections.abc import Container
from datetime import date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo

import backtrader as bt
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.market import StockList, normalize_code
from wordfactor.market.codes import code_in
from wordfactor.trading.backtrader.internals import (
    bar_length,
    declared_zone,
    name_of,
    original_of,
)

_PERIODS = {bt.TimeFrame.Weeks: "W", bt.TimeFrame.Months: "M", bt.TimeFrame.Years: "Y"}


def asset_of(
    feed: bt.AbstractDataBase, known: Container[str], stocks: StockList | None, other_fix: str
) -> str:
    """The asset that a feed, or the one that it was cloned from, is named after.

    Args:
        feed: Any feed.
        known: Codes that count in any spelling, even one that could be a mere word.
        stocks: A list whose names count.
        other_fix: Ends the error for a name that does not tell.
    """
    original = original_of(feed)
    if asset := getattr(original, "asset", None):
        return asset
    names = [str(name) for name in (name_of(original), name_of(feed)) if name]
    for name in names:
        if (code := normalize_code(name)) in known:
            return code
        if asset := (stocks and stocks.asset_named(name)) or code_in(name):
            return asset
    cause = f"The feed name {names[0]!r} is no code" if names else "A feed has no name"
    raise InputError(
        f"{cause}, so its asset and market are unknown. Add it with its code, as in "
        f'cerebro.adddata(feed, name="600519.SH") or name="AAPL"{other_fix}.'
    )


def has_long_bars(feed: bt.AbstractDataBase) -> bool:
    """Whether a feed declares bars of more than one day."""
    timeframe, count = bar_length(feed)
    return timeframe in _PERIODS or (timeframe == bt.TimeFrame.Days and count > 1)


def first_day_of_bar(feed: bt.AbstractDataBase, day: date, previous: date | None) -> date:
    """When a long bar began, given its own date and that of the bar before, if there is one."""
    timeframe, count = bar_length(feed)
    after_previous = date.min if previous is None else previous + timedelta(1)
    if timeframe in _PERIODS:
        period = pd.Period(day, _PERIODS[timeframe]) - (count - 1)
        return max(period.start_time.date(), after_previous)
    return after_previous if previous else pd.bdate_range(end=day, periods=count)[0].date()


def zone_of(feed: bt.AbstractDataBase) -> tzinfo | None:
    """The zone that a feed states. Backtrader stores such a feed's stamps in UTC."""
    feed = original_of(feed)
    frame = feed.p.dataname
    if isinstance(frame, pd.DataFrame):
        column = getattr(feed.p, "datetime", None)
        stamps = frame.index if column is None else frame.get(column)
        if stamps is not None and isinstance(stamps.dtype, pd.DatetimeTZDtype):
            return stamps.dtype.tz
    return declared_zone(feed)


def exchange_time(stamp: float, zone: tzinfo | None, exchange_zone: str) -> datetime:
    """A stamp as naive exchange time, which is also how one that states no zone is read."""
    return bt.num2date(stamp, tz=None if zone is None else ZoneInfo(exchange_zone))


def is_date(moment: datetime) -> bool:
    """Whether a time is one of the two that Backtrader gives a bare date: its start or its end."""
    return moment.time() == time(0) or moment.time() >= time(23, 59, 59)
