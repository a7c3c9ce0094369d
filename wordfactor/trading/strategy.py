"""Strategies on many assets: the groundwork, and one that buys spikes."""

from __future__ import annotations

import heapq
import math
from bisect import bisect_right
from collections.abc import Iterator
from datetime import date, datetime, time
from itertools import islice

import backtrader as bt
import pandas as pd

from wordfactor.errors import InputError, check_count, check_number
from wordfactor.market import normalize_code
from wordfactor.market.clock import MARGIN
from wordfactor.trading.broker import MarketBroker, install_rules
from wordfactor.trading.feed import MarketFeed, NewsFeed
from wordfactor.trading.signals import Signal, best_first


class NewsStrategy(bt.Strategy):
    """A base for strategies that choose among `NewsFeed`s, or from a `MarketFeed`.

    `before_open` is called once for each trading day, when the bars end at the previous close and
    `signals` has the values to trade at the coming open. It does not wait for late listings.
    A Cerebro that lacks the market rules is given them.
    """

    today: date  # the trading day for which orders are being placed
    day: int  # its number: the next trading day's is one more

    def before_open(self) -> None:
        """Place the day's orders."""

    def signals(self, least: float = -math.inf) -> Iterator[Signal]:
        """The day's values of at least `least`: highest first, then by count, then by code."""
        if not any(source.has_factor for source in self._sources):
            raise InputError(f"{type(self).__name__} needs a factor. Give its feeds factor=.")
        each = (source.signals(self.today, least) for source in self._sources)
        return heapq.merge(*each, key=best_first)

    def holdings(self) -> dict[str, NewsFeed]:
        """The feeds of the assets held, by code."""
        held = (feed for feed, position in self.broker.positions.items() if position)
        return {feed.asset: feed for feed in held if isinstance(feed, NewsFeed)}

    def feed(self, asset: str) -> NewsFeed:
        """The feed of an asset, in any spelling of its code."""
        code = normalize_code(asset)
        if code in self._feeds:
            return self._feeds[code]
        if self._market is None:
            raise InputError(f"This Cerebro has no NewsFeed for {code}. Add one to trade it.")
        return self._market.feed(code)

    def enter(self, asset: str, budget: float, *, room: float = math.inf) -> bt.Order:
        """Buy as many lots as `budget` pays for at the open, or nothing if that is blocked.

        The order is dropped unless the open's sales leave fewer than `room` positions.
        """
        feed = self.feed(asset)
        estimate = budget / feed.close[0] if len(feed) else 1.0
        valid = datetime.combine(self.today, time(23, 59, 59, 999_990))
        return self.buy(feed, size=estimate, valid=valid, budget=budget, room=room)

    def leave(self, asset: str) -> None:
        """Sell the whole position at the first open that allows it."""
        feed = self.feed(asset)
        waiting = (order for order in self.broker.pending if order.data is feed)
        if not any(order.issell() and order.exectype == order.Market for order in waiting):
            self.close(feed)

    def prenext(self) -> None:
        self.next()

    def next(self) -> None:
        stamp = max((feed.datetime[0] for feed in self._sources if len(feed)), default=0)
        day = bisect_right(self._days, int(stamp))
        if stamp and self.day < day < len(self._days):
            self.day, self.today = day, date.fromordinal(self._days[day])
            self.before_open()

    def _start(self) -> None:
        # Not in __init__ or start, which subclasses are used to replacing without calling.
        self._feeds = {feed.asset: feed for feed in self.datas if isinstance(feed, NewsFeed)}
        self._market = next((feed for feed in self.datas if isinstance(feed, MarketFeed)), None)
        self._sources = list(self._feeds.values()) if self._market is None else [self._market]
        if not self._sources:
            raise InputError(
                f"{type(self).__name__} trades NewsFeeds or a MarketFeed, and this Cerebro has "
                "neither. Add a NewsFeed(prices=..., factor=..., asset=...) for each asset."
            )
        first = pd.Timestamp(min(source.first_day for source in self._sources))
        last = pd.Timestamp(max(source.last_day for source in self._sources))
        days = self._sources[0].clock.trading_days(first, last + MARGIN)
        self.day, self._days = -1, [day.toordinal() for day in days.date]
        if not isinstance(self.cerebro.broker, MarketBroker):
            install_rules(self.cerebro)
            for strategy in self.cerebro.runningstrats:
                strategy.broker = strategy.sizer.broker = self.cerebro.broker
        super()._start()


class SpikeStrategy(NewsStrategy):
    """Buy the highest values at or above `threshold`, and sell `hold` trading days later.

    Each of `max_positions` gets an equal share of the previous close's equity. A position whose
    close is `stop_loss` below its purchase price, or `take_profit` above, is sold at the next open.
    Override `should_buy` or `should_sell` to change the rules.
    """

    params = (
        ("threshold", 3.0),
        ("hold", 5),
        ("max_positions", 10),
        ("stop_loss", None),
        ("take_profit", None),
    )
    _bought: dict[str, int]
    _leaving: set[str]

    def should_buy(self, signal: Signal) -> bool:
        """Whether to buy a spike in an asset that is not held."""
        return True

    def should_sell(self, feed: NewsFeed, days_held: int) -> bool:
        gain = round(feed.close[0] / self.getposition(feed).price - 1, 12)
        stopped = self.p.stop_loss is not None and gain <= -self.p.stop_loss
        reached = self.p.take_profit is not None and gain >= self.p.take_profit
        return days_held >= self.p.hold or stopped or reached

    def before_open(self) -> None:
        held = self.holdings()
        self._leaving = {
            asset
            for asset, feed in held.items()
            if asset in self._leaving
            or self.should_sell(feed, self.day - self._bought.setdefault(asset, self.day - 1))
        }
        for asset in sorted(self._leaving):
            self.leave(asset)

        slots = self.p.max_positions
        spikes = (s for s in self.signals(self.p.threshold) if s.asset not in held)
        free = max(slots - len(held) + len(self._leaving), 0)
        for place, signal in enumerate(islice(filter(self.should_buy, spikes), free)):
            self.enter(signal.asset, self.broker.getvalue() / slots, room=slots - place)
            self._bought[signal.asset] = self.day

    def _start(self) -> None:
        check_number("threshold", self.p.threshold)
        check_count("hold", self.p.hold)
        check_count("max_positions", self.p.max_positions)
        if self.p.stop_loss is not None:
            check_number("stop_loss", self.p.stop_loss, above=0, below=1)
        if self.p.take_profit is not None:
            check_number("take_profit", self.p.take_profit, above=0)
        self._bought, self._leaving = {}, set()
        super()._start()
