"""What the market rules need to know about a bar, from a `NewsFeed` or from any other feed."""

from __future__ import annotations

import math
from datetime import date
from functools import cached_property
from typing import NamedTuple

import backtrader as bt
import numpy as np
import pandas as pd

from wordfactor.market import is_a_share
from wordfactor.market.rules import price_limits
from wordfactor.trading.stamps import asset_of, wall_time, zone_of


class Quote(NamedTuple):
    """A bar's raw limits and volume. A feed's price is the raw price times `scale`."""

    day: date
    scale: float
    up: float
    down: float
    volume: float

    def raw(self, price: float) -> float:
        """A feed's price as it was quoted, without the rounding error of scaling there and back."""
        return price if self.scale == 1 else float(f"{price / self.scale:.14g}")


class Listing:
    """The broker's view of one feed."""

    def __init__(self, feed: bt.AbstractDataBase, stocks: pd.DataFrame | None) -> None:
        self.feed, self._zone, self._all_stocks = feed, zone_of(feed), stocks
        self.position = bt.Position()
        self.bought: tuple[date, float] = date.min, 0.0  # on the latest day with a purchase
        self.filled: tuple[float, float] = 0.0, 0.0  # raw shares, on the latest bar with a fill
        self._lines = {name: getattr(feed.lines, name) for name in feed.getlinealiases()}
        self._adjusted = hasattr(feed, "asset")

    @cached_property
    def asset(self) -> str:
        """Found on first use, since a feed that is never traded needs no name."""
        return asset_of(self.feed)

    @cached_property
    def delisted(self) -> date | None:
        if self._adjusted or self._stocks is None:
            return getattr(self.feed, "delisted", None)
        last = self._stocks["end"].max(skipna=False)
        return None if pd.isna(last) else last.date()

    @cached_property
    def _stocks(self) -> pd.DataFrame | None:
        stocks = self._all_stocks
        return None if stocks is None else stocks[stocks["asset"] == self.asset]

    def day(self, ago: int = 0) -> date:
        return wall_time(self._lines["datetime"][ago], self._zone).date()

    def traded(self, ago: int = 0) -> bool:
        """Whether the bar is real, and not NaN or a placeholder with no volume."""
        return self._lines["close"][ago] > 0 and self._lines["volume"][ago] != 0

    def last_traded(self, before: date = date.max) -> int | None:
        """How many bars ago the last real one was, as a line index."""
        for ago in range(0, -min(len(self.feed), len(self._lines["close"].array)), -1):
            if self.traded(ago) and self.day(ago) < before:
                return ago
        return None

    def quote(self, ago: int = 0) -> Quote:
        day = self.day(ago)
        scale = self._given("scale", ago) if self._adjusted else math.nan
        up, down = self._given("up_limit", ago), self._given("down_limit", ago)
        if math.isnan(scale):
            scale = 1.0
            if math.isnan(up) and is_a_share(self.asset):
                up, down = self._limits(day, ago)
        return Quote(day, scale, up / scale, down / scale, self._lines["volume"][ago])

    def _given(self, line: str, ago: int) -> float:
        return self._lines[line][ago] if line in self._lines else math.nan

    def _limits(self, day: date, ago: int) -> tuple[float, float]:
        pre_close = self._given("pre_close", ago)
        if math.isnan(pre_close) and (last := self.last_traded(before=day)) is not None:
            pre_close = self._lines["close"][last]
        days = pd.DatetimeIndex([day])
        up, down = price_limits([self.asset], days, np.array([[pre_close]]), self._stocks)
        return up.item(), down.item()
