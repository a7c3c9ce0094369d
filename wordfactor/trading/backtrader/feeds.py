"""Prices and a factor as feeds: one asset's, or a whole market's."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator
from datetime import date
from functools import partial
from typing import Any, Self

import backtrader as bt
import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.errors import InputError
from wordfactor.factor import FactorLike
from wordfactor.market import StockList, normalize_code
from wordfactor.market.clock import MARGIN
from wordfactor.market.codes import code_in
from wordfactor.trading.backtrader.internals import (
    FeedBase,
    first_day_of_bar,
    has_long_bars,
    is_intraday,
    name_of,
    original_of,
    show_to_watchers,
)
from wordfactor.trading.signals import LINES, Signal
from wordfactor.trading.universe import AssetLines, Universe

_OWN_LINES = (*LINES, "scale", "up_limit", "down_limit")
# 23:59:59.99999, the stamp that Backtrader's CSV feeds give a daily bar, as a share of a day.
_END_OF_DAY = 1 - 1e-5 / 86_400


class ArrayFeed(FeedBase):
    """Daily bars from arrays.

    Args:
        arrays: A float array for each line, by its name. Lines left out are NaN. `datetime`
            holds day ordinals, ascending.
        default_name: The feed's name, unless the user gives it another.
    """

    def __init__(self, arrays: dict[str, np.ndarray], default_name: str) -> None:
        super().__init__(default_name)
        self._arrays = arrays

    def start(self) -> None:
        """Go back to the first bar. Backtrader calls this before each run."""
        super().start()
        self._bars_loaded = 0
        self.time_of_day = _END_OF_DAY if self._has_neighbour_that_stamps_late() else 0.0

    def preload(self) -> None:
        """Load every bar from `fromdate` to `todate`."""
        if not self._can_load_in_bulk():
            super().preload()
            return
        stamps = self._arrays["datetime"] + self.time_of_day
        span = slice(stamps.searchsorted(self.fromdate), stamps.searchsorted(self.todate, "right"))
        arrays = self._arrays | {"datetime": stamps}
        self._load_in_bulk({name: values[span] for name, values in arrays.items()})
        self._bars_loaded = len(stamps)

    def clone(self, **options: Any) -> Self:
        """Copy the feed, as `resampledata` does. Backtrader's own copy would lose our lines.

        Args:
            **options: Those of any Backtrader feed, such as `fromdate`.

        Returns:
            A feed with no name, on the same bars.
        """
        twin = self._twin()
        for name, value in options.items():
            setattr(twin.p, name, value)
        return twin

    def _load_next_bar(self) -> bool:
        if self._bars_loaded == len(self._arrays["datetime"]):
            return False
        for name, values in self._arrays.items():
            getattr(self.lines, name)[0] = float(values[self._bars_loaded])
        self.lines.datetime[0] += self.time_of_day
        self._bars_loaded += 1
        return True

    def _has_neighbour_that_stamps_late(self) -> bool:
        """Whether to stamp bars at the end of the day, and not at midnight as pandas feeds do.

        Backtrader steps once for each distinct stamp. Beside CSV feeds midnight would double the
        steps, and beside intraday feeds it would show a day's close before its first minute.
        """
        cerebro = self.getenvironment()
        return isinstance(cerebro, bt.Cerebro) and any(map(_stamps_late, cerebro.datas))

    def __eq__(self, other: object) -> Any:
        # Backtrader would compare prices, even for `feed in feeds`.
        if isinstance(other, bt.AbstractDataBase):
            return self is other
        return super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        if isinstance(other, bt.AbstractDataBase):
            return self is not other
        return super().__ne__(other)

    __hash__ = object.__hash__


def _stamps_late(feed: bt.AbstractDataBase) -> bool:
    """Whether a feed of the user's own has bars after midnight."""
    if isinstance(feed, ArrayFeed) or original_of(feed) is not feed:
        return False
    frame = feed.p.dataname
    if not isinstance(frame, pd.DataFrame) or is_intraday(feed):
        return True
    return isinstance(frame.index, pd.DatetimeIndex) and not frame.index.is_normalized


class NewsFeed(ArrayFeed):
    """One asset's daily bars, with the factor as the lines `ratio`, `count`, `rank` and `tone`.

    Prices are adjusted from the first bar on, so splits and dividends move neither indicators nor
    positions. A raw price is the adjusted one divided by the line `scale`. The lines `up_limit`
    and `down_limit` are adjusted likewise. A suspended day has no bar. The options of any
    Backtrader feed, such as `fromdate`, work too. A resampled or replayed bar has the lines of its
    last day, except that `count` covers the whole bar.

    Args:
        prices: Anything that `read_prices` takes. One stock's table needs no column of codes.
        asset: The asset's code, in any spelling.
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
            Without one, the factor's lines are NaN.
        at: With "bar", a bar holds the latest value that was known when it ended. With
            "next_open", it holds the value that will be known when a market order from `next()`
            fills, which is the one that `backtest` trades. Never use that with cheat-on-close.
        stocks: A stock list, for listing dates and dated ST names. By default, the factor's.
        cutoff: When a plain table's values were known; by default at the close.
        calendar: A plain table's calendar, such as "XSHG". By default it follows the codes.

    Example:
        >>> import backtrader as bt
        >>> import pandas as pd
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> prices = pd.DataFrame({"date": days, "close": [60.0, 61.0]})
        >>> factor = pd.DataFrame({"KO": [1.0, 4.0]}, days)
        >>> class Watch(bt.Strategy):
        ...     def next(self):
        ...         print(self.data.close[0], self.data.ratio[0])
        >>> cerebro = bt.Cerebro()
        >>> _ = cerebro.adddata(NewsFeed(prices=prices, factor=factor, asset="KO"))
        >>> _ = cerebro.addstrategy(Watch)
        >>> _ = cerebro.run()
        60.0 1.0
        61.0 4.0
    """

    lines: Any = _OWN_LINES
    market: MarketFeed | None = None  # the one that made it

    def __init__(
        self,
        *,
        prices: Table | Universe,
        asset: str,
        factor: FactorLike | None = None,
        at: str = "bar",
        stocks: Table | None = None,
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        self.asset = normalize_code(asset)
        options = {"stocks": stocks, "at": at, "cutoff": cutoff, "calendar": calendar}
        universe = _universe(factor, prices, assets=[asset], **options)
        lines = universe.lines(self.asset)
        super().__init__({name: lines.get(name) for name in self.getlinealiases()}, self.asset)
        self.clock, self.entry_at, self.at = universe.clock, universe.bars.entry_at, universe.at
        self.last_day, self.missing_days = universe.last_day, universe.missing_days
        self.has_factor = universe.has_factor
        self._describe(universe, self.asset)

    def follower(self, market: MarketFeed, asset: str) -> NewsFeed:
        """Make the feed that `MarketFeed` hands out, with this one as its model.

        Args:
            market: A running feed, at whose date the new one always is.
            asset: The new feed's asset.

        Returns:
            A feed that needs no stepping.
        """
        universe = market.universe
        lines = universe.lines(asset)
        first_day, last_day = market.first_day.toordinal(), universe.last_day.toordinal()
        has_bar = np.zeros(last_day - first_day + 1, np.intc)
        has_bar[lines.get("datetime").astype(int) - first_day] = 1
        load = partial(_stamped_line, lines, market.time_of_day)
        feed = self._follower(market, asset, has_bar.cumsum() - 1, first_day, load)
        feed._describe(universe, asset)
        feed.market = market
        return feed

    def days_of_bar(self) -> list[dict[str, float]]:
        """Look inside the present bar of a resampled feed.

        Returns:
            The lines of each of its days, by name.
        """
        first, last = self._span_of_bar()
        ends = self._arrays["datetime"].searchsorted([first.toordinal(), last.toordinal() + 1])
        lines = self._arrays.items()
        return [{name: float(line[row]) for name, line in lines} for row in range(*ends)]

    def _describe(self, universe: Universe, asset: str) -> None:
        self.asset, self.first_day = asset, universe.first_bars[asset]
        self.stock_list, self._signals = universe.stock_list, None
        if universe.signals is not None:
            self._signals = universe.signals.only(universe.columns[asset])

    def _span_of_bar(self) -> tuple[date, date]:
        last = date.fromordinal(int(self.datetime[0]))
        if not has_long_bars(self):
            return last, last
        previous = date.fromordinal(int(self.datetime[-1])) if len(self) > 1 else None
        return first_day_of_bar(self, last, previous), last

    def _finish_long_bar(self) -> None:
        last_day = self._arrays["datetime"].searchsorted(self.datetime[0], "right") - 1
        for name in _OWN_LINES:
            getattr(self, name)[0] = float(self._arrays[name][last_day])
        if self._signals is not None:
            self.count[0] = self._signals.count_over(*self._span_of_bar(), self.at)

    def signals(self, day: date, least: float) -> Iterator[Signal]:
        """The asset's value, if one of at least `least` is traded on `day`.

        Args:
            day: A trading day.
            least: The lowest value wanted.

        Yields:
            One signal or none. There is none before the asset's first bar.
        """
        if self._signals is not None and self.first_day <= day:
            yield from self._signals.traded_on(day, least)


def _universe(factor: FactorLike | None, prices: Table | Universe, **options: Any) -> Universe:
    """Feeds that are made together are given the one `Universe` in place of prices."""
    return prices if isinstance(prices, Universe) else Universe(factor, prices, **options)


def _stamped_line(lines: AssetLines, time_of_day: float, name: str) -> np.ndarray:
    return lines.get(name) + time_of_day if name == "datetime" else lines.get(name)


def news_feeds(
    prices: Table,
    factor: FactorLike | None = None,
    assets: Iterable[str] | None = None,
    *,
    at: str = "bar",
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    **options: Any,
) -> list[NewsFeed]:
    """Make the feeds of many assets from one pass over the prices.

    Args:
        prices: Anything that `read_prices` takes.
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
        assets: The codes wanted. By default, all of the factor's assets that have prices.
        at: "bar" for the value known when a bar ends, or "next_open" for the one traded next.
        stocks: A stock list, for listing dates and dated ST names. By default, the factor's.
        cutoff: When a plain table's values were known; by default at the close.
        calendar: A plain table's calendar, such as "XSHG". By default it follows the codes.
        **options: Those of any Backtrader feed, such as `fromdate`.

    Returns:
        A `NewsFeed` for each asset.

    Example:
        >>> import pandas as pd
        >>> prices = pd.DataFrame({"date": "2024-03-04", "asset": ["KO", "PG"], "close": [60, 160]})
        >>> [feed.asset for feed in news_feeds(prices)]
        ['KO', 'PG']
    """
    universe = Universe(
        factor, prices, assets=assets, stocks=stocks, at=at, cutoff=cutoff, calendar=calendar
    )
    chosen = universe.first_bars if assets is None else universe.assets
    return [NewsFeed(prices=universe, asset=asset, **options) for asset in chosen]


class MarketFeed(ArrayFeed):
    """A whole market as one feed, for a `NewsStrategy`. Its prices are the equal-weighted index.

    Backtrader steps every feed on every bar. This one has a bar on each trading day, and makes an
    asset's `NewsFeed` when a strategy asks for it. That follows this one's date without steps.
    `SpikeStrategy` has an example.

    Args:
        prices: Anything that `read_prices` takes.
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
            Without one, the market is every asset in the prices.
        stocks: A stock list, for listing dates and dated ST names. By default, the factor's.
        cutoff: When a plain table's values were known; by default at the close.
        calendar: A plain table's calendar, such as "XSHG". By default it follows the codes.
    """

    def __init__(
        self,
        *,
        prices: Table | Universe,
        factor: FactorLike | None = None,
        stocks: Table | None = None,
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        universe = _universe(factor, prices, stocks=stocks, cutoff=cutoff, calendar=calendar)
        self.universe, self.clock = universe, universe.clock
        self.has_factor = universe.has_factor
        # A bar before the first price lets orders in for the first open.
        first = universe.bars.days[0]
        eve = self.clock.trading_days(first - MARGIN, first - pd.Timedelta(days=1))[-1]
        self.first_day, self.last_day = eve.date(), universe.last_day
        level = np.r_[1.0, np.cumprod(1 + universe.market_returns(universe.returns))]
        arrays = {"open": level, "high": level, "low": level, "close": level}
        arrays["volume"] = np.zeros(len(level))  # A plot cannot scale its axis to NaN.
        arrays["datetime"] = np.r_[eve.toordinal(), universe.ordinals]
        super().__init__(arrays, "market")

    def start(self) -> None:
        """Forget the feeds of an earlier run. Backtrader calls this before each."""
        super().start()
        self._feed_by_asset: dict[str, NewsFeed] = {}
        self._model: NewsFeed | None = None
        self._observed: list[dict] = []

    def show_assets(self, strategy: bt.Strategy) -> None:
        """Let analyzers and observers see the assets' feeds. The broker calls this before a run.

        Args:
            strategy: The one that they watch.
        """
        for feeds in show_to_watchers(strategy, self, self.universe.codes):
            feeds.update(dict.fromkeys(self._feed_by_asset.values()))
            self._observed.append(feeds)

    def signals(self, day: date, least: float) -> Iterator[Signal]:
        """The values that are traded on a day.

        Args:
            day: A trading day.
            least: The lowest value wanted.

        Yields:
            The signals, highest first, then by count, then by code. An asset with no bar so far
            is left out, whether or not it has bars later.
        """
        assert self.universe.signals is not None
        first_bars = self.universe.first_bars
        for signal in self.universe.signals.traded_on(day, least):
            if first_bars.get(signal.asset, date.max) <= day:
                yield signal

    def feed(self, asset: str) -> NewsFeed:
        """Get an asset's feed during a run.

        Args:
            asset: The asset's code, as in the factor.

        Returns:
            The feed, at today's bar.
        """
        feed = self._feed_by_asset.get(asset)
        if feed is None:
            if self._model is None:
                self._model = NewsFeed(prices=self.universe, asset=asset)
            feed = self._feed_by_asset[asset] = self._model.follower(self, asset)
            for feeds in self._observed:
                feeds[feed] = None
        return feed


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
