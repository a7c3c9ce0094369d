"""Feeds of prices with the factor beside them: one asset's, or a whole market's."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.market import normalize_code
from wordfactor.market.clock import MARGIN
from wordfactor.trading.arrays import ArrayFeed
from wordfactor.trading.signals import LINES, Signal
from wordfactor.trading.universe import Universe


class NewsFeed(ArrayFeed):
    """One asset's daily bars, with the factor as the lines `ratio`, `count`, `rank` and `tone`.

    A bar holds the latest value that was known when it ended. With `at="next_open"` it holds the
    value that will be known when a market order from `next()` fills, which `backtest` trades.

    Prices are adjusted from the first bar on, so splits and dividends move neither indicators nor
    positions. A raw price is the adjusted one divided by the line `scale`. A suspended day has no
    bar. Other options are `stocks`, `cutoff` and `calendar`, and those of any Backtrader feed.
    """

    lines: Any = (*LINES, "scale", "up_limit", "down_limit")

    def __init__(
        self,
        *,
        prices: Table | Universe,
        asset: str,
        factor: Any = None,
        at: str = "bar",
        stocks: Table | None = None,
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        self.asset = normalize_code(asset)
        if isinstance(prices, Universe):
            universe = prices
        else:
            universe = Universe(
                prices, factor, [asset], stocks=stocks, at=at, cutoff=cutoff, calendar=calendar
            )
        super().__init__(universe.lines(self.asset))
        self._name = self.p.name or self.asset
        self.clock, self.entry_at = universe.clock, universe.bars.entry_at
        self.first_day = universe.first_bars[self.asset]
        self.last_day = date.fromordinal(int(universe.ordinals[-1]))
        self.delisted = universe.delistings.get(self.asset)
        self.has_factor = universe.signals is not None
        self._signals = universe.signals and universe.signals.only(universe.columns[self.asset])

    def signals(self, day: date, least: float) -> Iterator[Signal]:
        if self._signals and self.first_day <= day:
            yield from self._signals.traded_on(day, least)


def news_feeds(
    prices: Table,
    factor: Any = None,
    assets: Iterable[str] | None = None,
    *,
    at: str = "bar",
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    **options: Any,
) -> list[NewsFeed]:
    """A `NewsFeed` for each of `assets`, or for all that have prices, from one pass over them."""
    universe = Universe(
        prices, factor, assets, stocks=stocks, at=at, cutoff=cutoff, calendar=calendar
    )
    chosen = universe.first_bars if assets is None else universe.assets
    return [NewsFeed(prices=universe, asset=asset, **options) for asset in chosen]


class MarketFeed(ArrayFeed):
    """A whole market as one feed, for a `NewsStrategy`. Its prices are the equal-weighted index.

    Backtrader steps every feed on every bar. This one has a bar on each trading day, makes an
    asset's `NewsFeed` when a strategy asks for it, and steps that only while it is held or ordered.
    """

    def __init__(
        self,
        *,
        prices: Table | Universe,
        factor: Any = None,
        stocks: Table | None = None,
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        if not isinstance(prices, Universe):
            prices = Universe(prices, factor, stocks=stocks, cutoff=cutoff, calendar=calendar)
        self.universe, self.clock = prices, prices.clock
        self.has_factor = prices.signals is not None
        days = prices.bars.days
        # A bar before the first price lets orders in for the first open.
        eve = self.clock.trading_days(days[0] - MARGIN, days[0] - pd.Timedelta(days=1))[-1]
        self.first_day, self.last_day = eve.date(), days[-1].date()
        index = np.r_[1.0, np.cumprod(1 + prices.market_returns.to_numpy())]
        arrays = {"open": index, "high": index, "low": index, "close": index}
        super().__init__(arrays | {"datetime": np.r_[eve.toordinal(), prices.ordinals]})
        self._name = self.p.name or "market"

    def start(self) -> None:
        super().start()
        self._feeds: dict[str, NewsFeed] = {}

    def signals(self, day: date, least: float) -> Iterator[Signal]:
        assert self.universe.signals is not None
        # An asset with no bar so far takes no slot, whether or not it has bars later.
        first_bars = self.universe.first_bars
        for signal in self.universe.signals.traded_on(day, least):
            if first_bars.get(signal.asset, date.max) <= day:
                yield signal

    def feed(self, asset: str) -> NewsFeed:
        """The asset's feed, at today's bar."""
        if asset not in self._feeds:
            feed = self._feeds[asset] = NewsFeed(prices=self.universe, asset=asset)
            feed.open_in(self._env)
        self._feeds[asset].seek(self._stamps[0])
        return self._feeds[asset]

    def catch_up(self, feeds: Iterable[Any]) -> None:
        """Bring those of `feeds` that were made here to today's bar."""
        if len(self):
            today = self._stamps[0]
            for feed in feeds:
                if feed._name in self._feeds and self._feeds[feed._name] is feed:
                    feed.seek(today)
