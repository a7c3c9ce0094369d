"""Prices and a factor side by side, from which each asset's feed is cut."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices, read_stocks
from wordfactor.data.bars import load_bars
from wordfactor.errors import InputError
from wordfactor.factor import settle
from wordfactor.market import Clock, calendar_for, normalize_code
from wordfactor.trading.signals import LINES, Signals, check_at


class Universe:
    """The bars and signals of `assets`: by default the factor's, or without one the prices'."""

    def __init__(
        self,
        prices: Table,
        factor: Any = None,
        assets: Iterable[str] | None = None,
        *,
        stocks: Table | None = None,
        at: str = "bar",
        cutoff: str | None = None,
        calendar: str | None = None,
    ) -> None:
        check_at(at)
        self.at = at
        self.settled = None if factor is None else settle(factor, cutoff=cutoff, calendar=calendar)
        if assets is not None:
            codes = [assets] if isinstance(assets, str) else assets
            self.assets = pd.Index([normalize_code(code) for code in codes]).unique()
            if len(self.assets) == 1:  # One stock's table often has no column of codes.
                prices = read_prices(prices, asset=self.assets[0])
        elif self.settled is not None:
            self.assets = self.settled.values.columns
        else:
            prices = read_prices(prices)
            self.assets = pd.Index(prices["asset"].unique()).sort_values()
        self.clock = (
            self.settled.clock if self.settled else Clock(calendar or calendar_for(self.assets))
        )
        known = self.settled.stocks if self.settled else None
        self.stocks = known if stocks is None else read_stocks(stocks)
        self.bars = load_bars(prices, None, self.assets, clock=self.clock, stocks=self.stocks)
        self.columns = {asset: column for column, asset in enumerate(self.assets.tolist())}
        self.signals: Signals | None = None
        if self.settled is not None:
            self.signals = Signals.of(self.settled, self.assets, self.bars.entry_at)

    @cached_property
    def has_bar(self) -> np.ndarray:
        return self.bars.traded & (self.bars.entry > 0)

    @cached_property
    def ordinals(self) -> np.ndarray:
        """The days as Backtrader numbers them."""
        return np.array([day.toordinal() for day in self.bars.days.date], float)

    @cached_property
    def first_bars(self) -> dict[str, date]:
        """The day of the first bar of each asset that has one."""
        days = self.bars.days.date[self.has_bar.argmax(axis=0)]
        priced = self.has_bar.any(axis=0)
        return dict(zip(self.assets[priced].tolist(), days[priced], strict=True))

    @cached_property
    def delistings(self) -> dict[str, date]:
        """The last day of each asset whose listing has ended."""
        if self.stocks is None:
            return {}
        ends = self.stocks.groupby("asset")["end"].max(skipna=False).dropna()
        return dict(zip(ends.index, ends.dt.date, strict=True))

    @cached_property
    def returns(self) -> pd.DataFrame:
        """Each day's return since the asset's last close, with dividends; NaN without a bar."""
        bars = self.bars
        growth = np.where(bars.traded, bars.close * bars.adj_factor, np.nan)
        last = np.full(len(self.assets), np.nan)
        for row in growth:
            before, last = last, np.where(np.isnan(row), last, row)
            row /= before
        growth -= 1
        return pd.DataFrame(growth, bars.days, self.assets, copy=False)

    @cached_property
    def market_returns(self) -> pd.Series:
        """The equal-weighted daily return of the assets, or of each day's index members."""
        returns = self.returns.to_numpy()
        known = ~np.isnan(returns)
        if self.settled is not None and (members := self.settled.members) is not None:
            rows = self.settled.values.index.searchsorted(self.bars.days, side="right") - 1
            known &= members[rows.clip(0)]
        mean = returns.sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
        return pd.Series(mean, self.bars.days)

    def lines(self, asset: str) -> dict[str, np.ndarray]:
        """An asset's bars, with prices adjusted from the first bar on."""
        if asset not in self.first_bars:
            raise InputError(f"The prices have no bar for {asset}. Check the code and the dates.")
        bars, column = self.bars, self.columns[asset]
        (days,) = self.has_bar[:, column].nonzero()

        def cut(grid: np.ndarray) -> np.ndarray:
            return grid[:, column][days]

        scale = cut(bars.adj_factor)
        scale /= scale[0]
        # Without opens a bar is one price, so a market order fills at the next close.
        start, close = cut(bars.entry), cut(bars.close)
        high, low = (cut(bars.high), cut(bars.low)) if bars.has_open else (close, close)
        prices = {
            "open": start,
            "high": np.fmax(high, np.maximum(start, close)),
            "low": np.fmin(low, np.minimum(start, close)),
            "close": close,
            "up_limit": cut(bars.up_limit),
            "down_limit": cut(bars.down_limit),
        }
        lines = {name: price * scale for name, price in prices.items()}
        lines |= {"datetime": self.ordinals[days], "volume": cut(bars.volume), "scale": scale}
        if self.signals is None:
            return lines | dict.fromkeys(LINES, np.full(len(days), np.nan))
        return lines | self.signals.only(column).lines(self._rows[days])

    @cached_property
    def _rows(self) -> np.ndarray:
        """The factor's row that each day's bar holds."""
        assert self.signals is not None
        rows = self.signals.timetable.daily(self.at)
        return np.array([rows.get(day, -1) for day in self.bars.days.date])
