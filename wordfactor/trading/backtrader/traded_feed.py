"""A feed's bars as the account's quotes, whether it is a `NewsFeed` or any other."""

from __future__ import annotations

import math
from collections.abc import Iterator
from datetime import date
from functools import cached_property

import backtrader as bt
import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.market import StockList
from wordfactor.market.codes import market_of
from wordfactor.market.rules import is_traded, price_limits
from wordfactor.trading.account import Account, Position, Quote
from wordfactor.trading.backtrader.feeds import NewsFeed, asset_of
from wordfactor.trading.backtrader.internals import (
    first_day_of_bar,
    has_long_bars,
    is_compensated,
    on_offer,
    opens_early,
    stamp_to_time,
    zone_of,
)


class TradedFeed:
    """The broker's view of one feed. `ago` is a line's index: 0 now, and -1 for the bar before.

    Args:
        feed: Any daily or intraday feed.
        account: The broker's.
        stock_list: Listing dates and dated ST names. A `NewsFeed` brings its own.

    Attributes:
        held: The account's position in it, or None until one is needed.
        shown: That position as Backtrader has them. `shown_position` brings it up to date.
        blocked: The market orders to close the position that have been blocked.
        scheme: The commission scheme that stands for the market's fees, once one is needed.
    """

    def __init__(
        self, feed: bt.AbstractDataBase, account: Account, stock_list: StockList | None
    ) -> None:
        self.feed, self._account, self._stock_list = feed, account, stock_list
        self.held: Position | None = None
        self.shown = bt.Position()
        self.blocked: list[bt.Order] = []
        self.scheme: bt.CommInfoBase | None = None
        self.is_news_feed, self.opens_early = isinstance(feed, NewsFeed), opens_early(feed)
        self._zone = zone_of(feed)
        self.stamps, self.closes, self._volumes = feed.datetime, feed.close, feed.volume
        self._is_replayed = bool(feed.replaying)
        # Whether a bar of several days arrives all at once, and not day by day as when replayed.
        self.has_whole_periods = has_long_bars(feed) and not self._is_replayed
        self._replayed_closes: dict[date, float] = {}
        self._limits: dict[tuple[date, float], tuple[float, float]] = {}

    @property
    def position(self) -> Position:
        """The account's. It is made on first use, since a feed that is not traded needs no name."""
        if self.held is None:
            if is_compensated(self.feed):
                raise InputError(
                    "The market rules keep a position in each feed, so compensate() cannot apply. "
                    "Trade the one feed, or use Backtrader's own broker."
                )
            stocks = self._stock_list
            known = () if stocks is None else stocks.assets
            asset = asset_of(
                self.feed, known, stocks, ", or give install_rules stocks= with that name"
            )
            own = self.feed.stock_list if self.is_news_feed else stocks
            (self.held,) = self._account.add([asset], own)
        return self.held

    def shown_position(self) -> bt.Position:
        """`shown`, with any trades that the account has made without an order."""
        if self.held is not None:
            self.shown.fix(self.held.size, self.held.price)
        return self.shown

    def day(self, ago: int = 0) -> date:
        """The date of a bar."""
        return stamp_to_time(self.stamps[ago], self._zone).date()

    def first_day_of_bar(self) -> date:
        """When the present bar began, on a feed of long bars."""
        return first_day_of_bar(self.feed, self.day(), self.day(-1) if len(self.feed) > 1 else None)

    def traded(self, ago: int = 0) -> bool:
        """Whether a bar is real, and not NaN or a placeholder with no volume."""
        if self._is_replayed and not ago:
            return is_traded(on_offer(self.feed, "close"), on_offer(self.feed, "volume"))
        return is_traded(self.closes[ago], self._volumes[ago])

    def last_traded(self, before: date = date.max) -> int | None:
        """The `ago` of the last real bar that is dated before `before`, or None."""
        bars_kept = min(len(self.feed), len(self.closes.array))  # `exactbars` keeps few
        for ago in range(0, -bars_kept, -1):
            if is_traded(self.closes[ago], self._volumes[ago]) and self.day(ago) < before:
                return ago
        return None

    def last_close(self) -> float:
        """The last real close, as the feed has it, or 0."""
        ago = 0 if self.is_news_feed or self.traded() else self.last_traded()
        return 0.0 if ago is None else self.closes[ago]

    def last_quote(self) -> Quote | None:
        """The last real bar at its close, if there has been one."""
        ago = self.last_traded()
        return None if ago is None else self.quote(ago)

    def note_replayed_close(self) -> None:
        """Keep a day's close for the next day's limits, since replaying overwrites it."""
        if len(self.feed) and self.traded():
            self._replayed_closes[self.day()] = self.closes[0]

    def quote(self, ago: int = 0) -> Quote:
        """A bar at its close. The rules give the limits that a feed lacks."""
        feed, stamp = self.feed, self.stamps[ago]
        day = stamp_to_time(stamp, self._zone).date()
        volume = on_offer(feed, "volume") if self._is_replayed else self._volumes[ago]
        if self.is_news_feed:
            scale = feed.scale[ago]
            up, down = feed.up_limit[ago] / scale, feed.down_limit[ago] / scale
            quote = Quote(day, stamp, math.nan, scale, up, down, volume)
            quote.price = quote.raw_price(self.closes[ago])
            return quote
        up, down = self._line_or_nan("up_limit", ago), self._line_or_nan("down_limit", ago)
        if math.isnan(up) and market_of(self.position.asset).limits:
            up, down = self._limits_by_rule(day, ago)
        return Quote(day, stamp, self.closes[ago], 1.0, up, down, volume)

    def each_day_of_bar(self, after: float) -> Iterator[Quote]:
        """Put each day of a resampled `NewsFeed`'s bar on offer in turn, if it is after a stamp."""
        feed = self.feed
        for day in feed.days_of_bar():
            stamp, scale = day["datetime"] + feed.time_of_day, day["scale"]
            if stamp > after:
                feed.tick_open, feed.tick_close = day["open"], day["close"]
                feed.tick_high, feed.tick_low = day["high"], day["low"]
                close, up, down = (
                    day[line] / scale for line in ("close", "up_limit", "down_limit")
                )
                yield Quote(
                    date.fromordinal(int(stamp)), stamp, close, scale, up, down, day["volume"]
                )
        feed.tick_open = feed.tick_high = feed.tick_low = feed.tick_close = None

    def _line_or_nan(self, name: str, ago: int) -> float:
        if name not in self.feed.getlinealiases():
            return math.nan
        return on_offer(self.feed, name) if self._is_replayed else getattr(self.feed, name)[ago]

    def _limits_by_rule(self, day: date, ago: int) -> tuple[float, float]:
        key = day, self._close_before(day, ago)
        if key not in self._limits:
            days, pre_close = pd.DatetimeIndex([day]), np.array([[key[1]]])
            up, down = price_limits([self.position.asset], days, pre_close, self._own_names)
            self._limits = {key: (up.item(), down.item())}
        return self._limits[key]

    def _close_before(self, day: date, ago: int) -> float:
        if not math.isnan(given := self._line_or_nan("pre_close", ago)):
            return given
        if self._is_replayed:
            closes = reversed(self._replayed_closes.items())
            return next((close for closed, close in closes if closed < day), math.nan)
        last = self.last_traded(before=day)
        return math.nan if last is None else self.closes[last]

    @cached_property
    def _own_names(self) -> StockList | None:
        return None if self._stock_list is None else self._stock_list.only(self.position.asset)
