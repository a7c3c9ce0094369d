"""A factor and prices, lined up, from which feeds and the account's quotes are cut."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator
from datetime import date
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices
from wordfactor.data.prices.bars import adjusted_closes
from wordfactor.errors import InputError, check_choice
from wordfactor.factor import Alignment, FactorLike, as_factor
from wordfactor.market.markets.mainland import STOCK_BOARDS
from wordfactor.market.rules import terms_of
from wordfactor.stats.grids import forward_fill
from wordfactor.trading.account import Quote
from wordfactor.trading.signals import LINES, Signals, check_at


class Universe(Alignment):
    """An `Alignment` in the shapes that feeds need. It takes `NewsFeed`'s arguments too.

    Attributes:
        codes: The `assets` as an array.
        columns: Each asset's column in `bars` and `signals`.
        signals: The factor's final rows, or None without a factor.
        is_today: Whether the last bar is today's, so that undated names are that day's too.
    """

    is_today = False

    def __init__(
        self,
        factor: FactorLike | None,
        prices: Table,
        *,
        at: str = "bar",
        cutoff: str | None = None,
        calendar: str | None = None,
        **options: Any,
    ) -> None:
        check_at(at)
        timed = None if factor is None else as_factor(factor, cutoff=cutoff, calendar=calendar)
        super().__init__(timed, prices, calendar=calendar, **options)
        self.at, self._prices = at, prices
        self.codes = self.assets.to_numpy(object)
        self.columns = {asset: column for column, asset in enumerate(self.codes)}
        self.signals: Signals | None = None
        if self.has_factor:
            self.signals = Signals.of(self.factor, self.assets, self.bars.entry_at)

    @cached_property
    def ordinals(self) -> np.ndarray:
        """The days of `bars` as Backtrader numbers them."""
        return np.array([day.toordinal() for day in self.bars.days.date], float)

    def bar_on(self, day: date) -> int:
        """The row of `bars` for `day`, or for the first of their days after it."""
        return bisect_left(self.ordinals, day.toordinal())

    @cached_property
    def last_closes(self) -> np.ndarray:
        """Each asset's latest close by day, as its feed has it. NaN before its first bar."""
        closes = self.scales_on(slice(None))
        closes *= self.bars.close
        closes[~self.bars.has_entry] = np.nan
        return forward_fill(closes)

    def scales_on(self, rows: int | slice) -> np.ndarray:
        """Each asset's `scale` line on some rows of `bars`: it adjusts from the first bar on."""
        return self.bars.adj_factor[rows] / self._first_factors

    def entry_prices(self, row: int) -> np.ndarray:
        """The price of each asset's unit at a row's entry, or else at its last close."""
        adjusted = self.bars.entry[row] * self.scales_on(row)
        return np.where(self.bars.has_entry[row], adjusted, self.last_closes[row])

    def quotes(self, row: int, columns: list[int]) -> Iterator[Quote]:
        """What some assets offer at a row's entry. One that did not trade has the price NaN."""
        bars, stamp, chosen = self.bars, float(self.ordinals[row]), np.array(columns, int)
        prices = np.where(bars.has_entry[row], bars.entry[row], np.nan)
        limits = bars.up_limit[row], bars.down_limit[row]
        lines = prices, self.scales_on(row), *limits, bars.volume[row]
        cells = (line[chosen].tolist() for line in lines)
        return map(Quote, repeat(date.fromordinal(int(stamp))), repeat(stamp), *cells)

    def last_quote(self, column: int, row: int) -> Quote | None:
        """An asset's last close up to a row, if it has had one."""
        if row < self.first_rows[column]:
            return None
        while not self.bars.has_entry[row, column]:
            row -= 1
        stamp, close = float(self.ordinals[row]), float(self.bars.close[row, column])
        scale = float(self.bars.adj_factor[row, column] / self._first_factors[column])
        return Quote(date.fromordinal(int(stamp)), stamp, close, scale)

    def purchase(self, column: int, bought: date, row: int) -> tuple[float, float]:
        """An asset's scale at its last bar up to `row`, and a unit's price when it was `bought`."""
        lines = AssetLines(self, column)
        last = lines.rows.searchsorted(row, side="right") - 1
        first = min(lines.rows.searchsorted(self.bar_on(bought)), last)
        return float(lines.get("scale")[last]), float(lines.get("open")[first])

    @cached_property
    def first_rows(self) -> np.ndarray:
        """The row of each asset's first bar, or one past the last for an asset with none."""
        has_bar = self.bars.has_entry
        return np.where(has_bar.any(axis=0), has_bar.argmax(axis=0), len(has_bar))

    @cached_property
    def _first_factors(self) -> np.ndarray:
        rows = self.first_rows.clip(max=len(self.bars.days) - 1)
        return self.bars.adj_factor[rows, np.arange(len(rows))]

    def excluded(self, kinds: str | Collection[str]) -> np.ndarray:
        """Where an asset is on one of the boards in `kinds`, or is ST and they include "st"."""
        kinds = [str(kind).lower() for kind in ([kinds] if isinstance(kinds, str) else kinds)]
        for kind in kinds:
            check_choice("exclude", kind, [*STOCK_BOARDS, "st"])
        on_board = np.array([terms_of(asset).board in kinds for asset in self.columns])
        if "st" not in kinds:
            return np.broadcast_to(on_board, (len(self.ordinals), len(on_board)))
        stocks, is_st = self.stock_list, self.bars.is_st
        named = self.assets.isin([] if stocks is None else stocks.undated_st) & ~on_board
        if self.is_today and stocks is not None and (stocks.table["name"] != "").any():
            return on_board | named | (np.zeros_like(self.bars.traded) if is_st is None else is_st)
        unknown = self.assets[named & (self.first_rows < len(self.ordinals))]
        if len(unknown) and "is_st" in (table := read_prices(self._prices)):
            unknown = unknown.difference(table.loc[table["is_st"].notna(), "asset"].unique())
        if is_st is None or len(unknown):
            which = f" for {', '.join(unknown[:3])}" if len(unknown) else ""
            raise InputError(
                "To exclude ST stocks, the days of that status must be known, and today's names "
                f"do not tell them{which}. Give a stock list with a name history, or prices with "
                "is_st."
            )
        return on_board | is_st

    @cached_property
    def last_day(self) -> date:
        """The last day of the prices."""
        return self.bars.days[-1].date()

    @cached_property
    def first_bars(self) -> dict[str, date]:
        """The day of the first bar of each asset that has one."""
        priced = self.first_rows < len(self.bars.days)
        return dict(
            zip(self.codes[priced], self.bars.days.date[self.first_rows[priced]], strict=True)
        )

    def market_returns(
        self, returns: np.ndarray, chosen: Any = True, rows: np.ndarray | slice = slice(None)
    ) -> np.ndarray:
        """The daily return of the assets or of each day's index members, weighted as the index.

        Args:
            returns: Those of the assets, on some `rows` of `bars`.
            chosen: Where an asset counts, in the same shape. An index's weights ignore it.
            rows: By default, all.
        """
        known, days = ~np.isnan(returns) & chosen, self.bars.days[rows]
        if self.has_factor and (members := self.factor.members) is not None:
            latest_rows = self.days.searchsorted(days, side="right") - 1
            known &= members[latest_rows.clip(0)]
        mean = np.where(known, returns, 0).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
        if self.has_factor and (index := self.factor.index_weights) is not None:
            # Weights rest on their day's close. A suspended member keeps its weight, and earns 0.
            weights = index.to_numpy()[(self.days.searchsorted(days) - 1).clip(0)]
            weighted = (weights * np.nan_to_num(returns)).sum(axis=1)
            mean = np.where(np.isnan(weighted), mean, weighted)
        return mean

    @cached_property
    def missing_days(self) -> frozenset[date]:
        """The trading days that the prices lack for the whole market."""
        return frozenset(self.bars.days.date[self.bars.missing])

    def lines(self, asset: str) -> AssetLines:
        """The lines of an asset's `NewsFeed`."""
        if asset not in self.first_bars:
            raise InputError(f"The prices have no bar for {asset}. Check the code and the dates.")
        return AssetLines(self, self.columns[asset])

    @cached_property
    def returns(self) -> np.ndarray:
        """Each day's return since the asset's last close, with dividends; NaN without a bar."""
        # Row by row and in place, since a whole market's grid is large.
        grid = adjusted_closes(self.bars)
        last_close = np.full(len(self.assets), np.nan)
        for row in grid:
            before, last_close = last_close, np.where(np.isnan(row), last_close, row)
            row /= before
        grid -= 1
        return grid

    def news_behind(self, rows: np.ndarray, assets: pd.Series) -> pd.DataFrame:
        """The `event`, `headline` and day `published` behind each asset's value in its row."""
        best = self.factor.best_mentions(self.days[rows], assets.tolist(), time=True)
        day = best["time"].dt.tz_localize(None).dt.normalize()
        return day.to_frame("published").join(best[["event", "headline"]].astype("str"))

    @cached_property
    def factor_rows(self) -> np.ndarray:
        """The factor's row that each day's bar holds."""
        assert self.signals is not None
        timetable = self.signals.timetable
        return np.array([timetable.daily_row(day, self.at) for day in self.bars.days.date])


class AssetLines:
    """Cuts each line of one asset from the grids on request, adjusted from its first bar.

    Attributes:
        rows: The rows of the grids in which the asset has a bar.
    """

    def __init__(self, universe: Universe, column: int) -> None:
        self._universe, self._column = universe, column
        self.rows = universe.bars.has_entry[:, column].nonzero()[0]
        factors = self._cut(universe.bars.adj_factor)
        self._scale = factors / factors[0]

    def get(self, name: str) -> np.ndarray:
        """The line of that name, with a value for each bar. One that we lack is NaN."""
        universe, bars = self._universe, self._universe.bars
        if name == "datetime":
            return universe.ordinals[self.rows]
        if name == "scale":
            return self._scale
        if name == "volume":
            return self._cut(bars.volume)
        if name in ("open", "close", "up_limit", "down_limit"):
            # Without opens a bar is one price, so a market order fills at the next close.
            return self._cut(bars.entry if name == "open" else getattr(bars, name)) * self._scale
        if name in ("high", "low"):
            extreme = np.fmax if name == "high" else np.fmin
            given = self._cut(getattr(bars, name) if bars.has_open else bars.close) * self._scale
            return extreme(given, extreme(self.get("open"), self.get("close")))
        if name in LINES and universe.signals is not None:
            return universe.signals.line(name, self._column, universe.factor_rows[self.rows])
        return np.full(len(self.rows), np.nan)

    def _cut(self, grid: np.ndarray) -> np.ndarray:
        return grid[:, self._column][self.rows]
