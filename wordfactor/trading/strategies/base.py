"""The groundwork of every strategy on many assets."""

from __future__ import annotations

import heapq
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.market import normalize_code
from wordfactor.market.clock import MARGIN
from wordfactor.trading.backtrader.broker import END_OF_DAY, MarketBroker, install_rules
from wordfactor.trading.backtrader.feeds import MarketFeed, NewsFeed
from wordfactor.trading.backtrader.internals import Order, StrategyBase
from wordfactor.trading.signals import Signal, best_first


class Needs(NamedTuple):
    """What `backtest` and `orders` must know of a strategy.

    Attributes:
        spikes: It acts on values that reach its `threshold`, for `hold` days.
        purchase_dates: It decides by the days on which its positions were opened.
        targets: It holds target weights, on a calendar that `offset` moves.
        lasting_rows: A row of the factor holds until the next, however late that comes.
        whole_market: It holds every asset, and so needs cash for each.
        values: It holds only assets that the factor has values for.
    """

    spikes: bool = False
    purchase_dates: bool = False
    targets: bool = False
    lasting_rows: bool = False
    whole_market: bool = False
    values: bool = True


class NewsStrategy(StrategyBase):
    """A base for strategies that choose among `NewsFeed`s, or from a `MarketFeed`.

    `before_open` is called once for each trading day, when the bars end at the previous close and
    `signals` has the values to trade at the coming open. It does not wait for late listings.
    A Cerebro that lacks the market rules is given them.

    Args:
        exclude: What never to buy: any of "main", "chinext", "star", "beijing" and "st". These
            have no signals. It needs a `MarketFeed`.

    Attributes:
        today: The trading day for which orders are being placed.
        day: Its number. The next trading day's is one more.
        needs: What `backtest` and `orders` must know of it.

    Example:
        >>> import pandas as pd
        >>> import wordfactor as wf
        >>> class BuyEverySpike(NewsStrategy):
        ...     def before_open(self):
        ...         for signal in self.signals(3):
        ...             self.enter(signal.asset, budget=6_000)
        >>> days = pd.bdate_range("2024-03-04", periods=3)
        >>> prices = pd.DataFrame({"date": days, "asset": "KO", "open": 60.0, "close": 60.0})
        >>> factor = pd.DataFrame({"KO": [4.0, 1.0, 1.0]}, days)
        >>> wf.backtest(factor, prices, strategy=BuyEverySpike).holdings
          asset  shares  price   value
        0    KO   100.0   60.0  6000.0
    """

    params: Any = (("exclude", ()),)
    needs = Needs()
    knows_next_open = True  # So the broker lets none of its orders cheat on the close.
    today: date
    day: int

    def before_open(self) -> None:
        """Place the day's orders. Subclasses write this."""

    def signals(self, least: float = -math.inf) -> Iterator[Signal]:
        """Get the values to trade at the coming open.

        Args:
            least: The lowest value wanted.

        Returns:
            The signals, highest first, then by count, then by code.
        """
        if not any(source.has_factor for source in self._sources):
            raise InputError(f"{type(self).__name__} needs a factor. Give its feeds factor=.")
        return self._signals_on(self.today, least)

    def holdings(self) -> dict[str, NewsFeed]:
        """Get the assets held.

        Returns:
            Their feeds, by code.
        """
        held = (feed for feed, position in self.broker.positions.items() if position)
        return {feed.asset: feed for feed in held if isinstance(feed, NewsFeed)}

    def feed(self, asset: str) -> NewsFeed:
        """Get the feed of an asset.

        Args:
            asset: Its code, in any spelling.

        Returns:
            The feed, at its latest bar.
        """
        code = normalize_code(asset)
        if code in self._news_feeds:
            return self._news_feeds[code]
        if self._market is None:
            raise InputError(f"This Cerebro has no NewsFeed for {code}. Add one to trade it.")
        return self._market.feed(code)

    def enter(
        self, asset: str, budget: float, *, room: float = math.inf, reason: str = ""
    ) -> Order:
        """Buy at the coming open, or not at all if that is blocked.

        Args:
            asset: Its code, in any spelling.
            budget: The sum to spend, before fees. It buys as many lots as it pays for at the open.
            room: The order is dropped unless the open's sales leave fewer positions than this.
            reason: Why, for `Backtest.orders`.

        Returns:
            The order.
        """
        feed = self.feed(asset)
        # Backtrader wants a size now. The broker sets the true one from the budget.
        estimate = budget / feed.close[0] if len(feed) else 1.0
        valid = datetime.combine(self.today, END_OF_DAY)
        return self.buy(feed, size=estimate, valid=valid, budget=budget, room=room, reason=reason)

    def leave(self, asset: str, *, reason: str = "") -> None:
        """Sell a whole position at the first open that allows it.

        Args:
            asset: Its code, in any spelling.
            reason: Why, for `Backtest.orders`.
        """
        feed = self.feed(asset)
        waiting = (order for order in self.broker.pending if order.data is feed)
        if not any(order.issell() and order.exectype == order.Market for order in waiting):
            self.close(feed, reason=reason)

    def prenext(self) -> None:
        """Trade as usual while some feeds have no bar yet."""
        self.next()

    def next(self) -> None:
        """Call `before_open` if this bar is the first to be seen of its day."""
        stamps = [feed.datetime[0] for feed in self._sources if len(feed)]
        if not stamps:
            return
        coming_day = bisect_right(self._ordinals, int(max(stamps)))
        if self._bar_days is not None:  # The next trading day with a weekly or monthly bar.
            coming_day = self._bar_days[bisect_left(self._bar_days, coming_day)]
        if self.day < coming_day < len(self._ordinals):
            self.day, self.today = coming_day, date.fromordinal(self._ordinals[coming_day])
            if self.today not in self._missing:
                self.before_open()

    def _signals_on(self, day: date, least: float) -> Iterator[Signal]:
        due = self._signal_days.get(day, day)
        each = (source.signals(due, least) for source in self._sources)
        signals = heapq.merge(*each, key=best_first)
        if self._excluded is None or self._market is None:
            return signals
        universe = self._market.universe
        excluded = self._excluded[min(universe.bar_on(day), len(self._excluded) - 1)]
        return (signal for signal in signals if not excluded[universe.columns[signal.asset]])

    def _need_market(self, who: str) -> MarketFeed:
        if self._market is None:
            raise InputError(
                f"{who} needs the whole market as one feed. Add a "
                "MarketFeed(prices=..., factor=...) in place of the NewsFeeds."
            )
        return self._market

    def _prepare_run(self) -> None:
        self._news_feeds = {feed.asset: feed for feed in self.datas if isinstance(feed, NewsFeed)}
        self._market = next((feed for feed in self.datas if isinstance(feed, MarketFeed)), None)
        self._sources = list(self._news_feeds.values()) if self._market is None else [self._market]
        if not self._sources:
            raise InputError(
                f"{type(self).__name__} trades NewsFeeds or a MarketFeed, and this Cerebro has "
                "neither. Add a NewsFeed(prices=..., factor=..., asset=...) for each asset."
            )
        first = pd.Timestamp(min(source.first_day for source in self._sources))
        if self._market is not None and self._market.has_factor:  # Its past may predate the prices.
            first = min(first, self._market.universe.days[0])
        last = pd.Timestamp(max(source.last_day for source in self._sources))
        days = self._sources[0].clock.trading_days(first, last + MARGIN)
        self.day, self._ordinals = -1, [day.toordinal() for day in days.date]
        self._read_dates(days)
        self._excluded: np.ndarray | None = None
        if self.p.exclude:
            self._excluded = self._need_market("exclude=").universe.excluded(self.p.exclude)
        if not isinstance(self.cerebro.broker, MarketBroker):
            install_rules(self.cerebro).start()
            for strategy in self.cerebro.runningstrats:
                strategy.broker = strategy.sizer.broker = self.cerebro.broker

    def _read_dates(self, days: pd.DatetimeIndex) -> None:
        """Note the days that a market's prices lack, and those of rare prices and a rare factor."""
        self._missing: frozenset[date] = frozenset()
        self._bar_days: list[int] | None = None
        self._signal_days: dict[date, date] = {}
        self._step, self._factor_days = 1, []
        if self._market is None:
            return
        universe = self._market.universe
        bars = universe.bars
        self._missing = universe.missing_days
        if bars.step > 1:
            self._bar_days = [*days.get_indexer(bars.days), len(days)]
        if universe.has_factor and universe.step > 1:
            entries = universe.entry_days()
            traded = universe.valued & entries.notna()
            self._step, self._factor_days = universe.step, list(days.searchsorted(entries[traded]))
            due = universe.clock.entry_days(universe.days[traded], bars.entry_at)
            self._signal_days = dict(zip(entries[traded].date, due.date, strict=True))
