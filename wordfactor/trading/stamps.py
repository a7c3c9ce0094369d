"""What the stamp on any Backtrader bar means."""

from datetime import datetime, time, tzinfo
from zoneinfo import ZoneInfo

import backtrader as bt
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.market import normalize_code


def asset_of(feed: bt.AbstractDataBase, option: str = "") -> str:
    """The asset that a feed is named after."""
    asset = getattr(feed, "asset", None) or (feed._name and normalize_code(feed._name))
    if not asset:
        raise InputError(
            "A feed has no name, so its asset is unknown. "
            f'Add it with cerebro.adddata(feed, name="600519.SH"){option}.'
        )
    return asset


def zone_of(feed: bt.AbstractDataBase) -> tzinfo | None:
    """The zone that a feed states. Backtrader stores such a feed's stamps in UTC."""
    while feed._clone:
        feed = feed.p.dataname
    frame = feed.p.dataname
    own = None
    if isinstance(frame, pd.DataFrame):
        column = getattr(feed.p, "datetime", None)
        stamps = frame.index if column is None else frame.get(column)
        own = getattr(getattr(stamps, "dtype", None), "tz", None)
    return own or feed._gettzinput() or feed._gettz()


def wall_time(stamp: float, zone: tzinfo | None) -> datetime:
    return bt.num2date(stamp, tz=zone)


def exchange_time(stamp: float, zone: tzinfo | None, exchange: str) -> datetime:
    """A stamp in the exchange's zone, which is also how one that states no zone is read."""
    return bt.num2date(stamp, tz=zone and ZoneInfo(exchange))


def is_date(moment: datetime) -> bool:
    """Whether a stamp is one of the two that Backtrader gives a bare date."""
    return not time(0) < moment.time() < time(23, 59, 59)
