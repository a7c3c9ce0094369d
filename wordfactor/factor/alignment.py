"""A factor lined up with prices. The tear sheet and the backtest both start here."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices, read_stocks
from wordfactor.data.dated import usual_step
from wordfactor.data.prices.bars import load_bars
from wordfactor.errors import InputError
from wordfactor.factor.factor import Factor
from wordfactor.market import Clock, StockList, calendar_for, normalize_code, parse_day


class Alignment:
    """A factor's final rows beside the bars at which they are traded.

    Args:
        factor: The result of `as_factor`. None serves feeds that have prices alone.
        prices: Anything that `read_prices` takes.
        assets: One code or several. By default the factor's, or without one the prices'.
        stocks: A stock list, in place of the factor's own.
        calendar: The calendar of prices alone.
        start: The date of the first value to use. Earlier prices still serve as history.
        end: The last date of both values and prices. Later ones play no part.

    Attributes:
        has_factor: Whether a factor was given.
        assets: The codes, in the order of the columns of `bars`.
        clock: The calendar and cutoff.
        stock_list: The assets' names and listings, or None.
        bars: The prices, on every trading day that they span, or on their own weekly or rarer days.
        simulated: Whether the factor or the prices are simulated.
    """

    def __init__(
        self,
        factor: Factor | None,
        prices: Table,
        *,
        assets: Iterable[str] | None = None,
        stocks: Table | None = None,
        calendar: str | None = None,
        start: Any = None,
        end: Any = None,
    ) -> None:
        if factor is not None and (start is not None or end is not None):
            factor = factor.between(start, end)
        self._factor, self.has_factor = factor, factor is not None
        if assets is not None:
            codes = [assets] if isinstance(assets, str) else assets
            self.assets = pd.Index([normalize_code(code) for code in codes]).unique()
            if len(self.assets) == 1:  # One stock's table often has no column of codes.
                prices = read_prices(prices, asset=self.assets[0])
        elif factor is not None:
            self.assets = factor.assets
        else:
            prices = read_prices(prices)
            self.assets = pd.Index(prices["asset"].unique()).sort_values()
        self.clock = factor.clock if factor else Clock(calendar or calendar_for(self.assets))
        self.stock_list = factor.stock_list if factor else None
        if stocks is not None:
            self.stock_list = StockList(read_stocks(stocks))
        last = None if end is None else parse_day(end, "end")
        self.bars = load_bars(
            prices, None, self.assets, clock=self.clock, stocks=self.stock_list, end=last
        )
        self.simulated = self.bars.simulated or (factor is not None and factor.simulated)

    @property
    def factor(self) -> Factor:
        """The factor. Without one this is an error, as is all that follows from it."""
        if self._factor is None:
            raise InputError("A factor is the result of news_factor, or a table; got none.")
        return self._factor

    @property
    def days(self) -> pd.DatetimeIndex:
        """The factor's final days."""
        return self.factor.final_days

    def entry_days(self, at: Literal["open", "close"] | None = None) -> pd.DatetimeIndex:
        """The day of the first open or close after the cutoff of each of `days`; NaT if unknown.

        By default it is the one that trades the value: the open, unless the prices have none.
        Under weekly or rarer prices it is their next day, for the last value before that day.
        """
        bars = self.bars
        if bars.step == 1:
            return self.clock.entry_days(self.days, at or bars.entry_at)
        wanted = self.clock.entry_days(self.days, "close")
        rows = bars.days.searchsorted(wanted)
        # Before the first price, no more than one period can be waited out.
        earliest = bars.days[0] - (bars.days[1] - bars.days[0])
        entries = bars.days[rows.clip(max=len(bars.days) - 1)]
        entries = entries.where(self.valued & (wanted > earliest) & (wanted <= bars.days[-1]))
        return entries.where(~entries.duplicated(keep="last"))

    def entry_rows(self, at: Literal["open", "close"] | None = None) -> np.ndarray:
        """The row of `bars` for each of `entry_days`, or -1 outside the prices."""
        return self.bars.days.get_indexer(self.entry_days(at))

    @property
    def values(self) -> np.ndarray:
        """The factor's values on `days`, in all its assets. They are no copy."""
        return self.factor.final(self.factor.values.to_numpy())

    @cached_property
    def valued(self) -> np.ndarray:
        """Which of `days` have any value. A factor with none at all is an error."""
        valued = np.isfinite(self.values).any(axis=1)
        if not valued.any():
            raise InputError(
                "The factor has no values on any final day. Give more news, or a shorter window."
            )
        return valued

    @cached_property
    def step(self) -> int:
        """The usual number of trading days between the values that can be traded."""
        own = 1 if self.factor.has_news else usual_step(np.flatnonzero(self.valued))
        return max(own, self.bars.step)

    @cached_property
    def impossible_moves(self) -> pd.DataFrame:
        """Those of `bars.impossible_moves` that fall on or after the day of the first value."""
        moves = self.bars.impossible_moves
        return moves[moves["date"] >= self.days[self.valued][0]].reset_index(drop=True)

    def traded_days(self) -> pd.DatetimeIndex:
        """The days of `bars` from the first that trades a value to the end of the last row's turn.

        Days that the prices lack are left out.
        """
        valued = self.valued
        entries = self.entry_days()
        first, last = entries[valued].min(), entries.max()
        days = self.bars.days
        wanted = (days >= first) & (days <= last)
        if self.step > 1 and wanted.any():
            after = np.flatnonzero(wanted)[-1] + 1
            wanted[after : after + round(self.step / self.bars.step)] = True
        days = days[wanted & ~self.bars.missing]
        if days.empty:
            raise self.no_shared_day()
        return days

    def no_shared_day(self, held_for: str | None = None) -> InputError:
        """The error for prices at which no value can be traded, or be held for a period ("5D")."""
        priced, valued = self.bars.days, self.days[self.valued]
        condition, advice = "", ""
        if held_for is not None:
            condition = f" on which an asset could be bought and held for {held_for}"
            advice = ", or shorter periods"
        return InputError(
            f"The prices share no day with the factor{condition}: they run from "
            f"{priced[0]:%Y-%m-%d} to {priced[-1]:%Y-%m-%d}, and it has values from "
            f"{valued[0]:%Y-%m-%d} to {valued[-1]:%Y-%m-%d}. "
            f"Give prices of the same period{advice}."
        )
