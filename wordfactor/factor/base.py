"""What every factor has, whatever it was made from. The reports rely on nothing else."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.errors import InputError
from wordfactor.factor.learning_report import Learning
from wordfactor.factor.settings import Settings
from wordfactor.feed import list_faults
from wordfactor.files import PathLike
from wordfactor.market import Clock, StockList, parse_day
from wordfactor.market.stock_list import covered, spell_cells
from wordfactor.stats.grids import count_by_row, divide, marked_cells
from wordfactor.stats.ranks import percentiles
from wordfactor.threads import refuse_fork

Grid = TypeVar("Grid")


class BaseFactor(ABC):
    """A value for each trading day and asset, and the moment at which it was known.

    A subclass gives `values`, and overrides whatever else it can tell. The defaults are those of
    a factor that knows nothing of the news. Every grid is `days` x `assets`.

    Attributes:
        days: Consecutive trading days, as naive dates.
        assets: Codes, in ascending order.
        clock: The calendar, and the cutoff at which each day's value is known.
        stock_list: The assets' names and listings, or None.
        provisional: The day from which later data may still change the values, or None.
        simulated: Whether the factor rests on simulated data.
        memberships: For each index that it is kept `within`, the spells of `read_members`.
    """

    def __init__(
        self,
        days: pd.DatetimeIndex,
        assets: pd.Index,
        clock: Clock,
        *,
        stock_list: StockList | None = None,
        provisional: pd.Timestamp | None = None,
        simulated: bool = False,
        memberships: Sequence[pd.DataFrame] = (),
    ) -> None:
        self.days, self.assets, self.clock = days, assets, clock
        self.stock_list = stock_list
        self.provisional = provisional
        self.simulated = simulated
        self.memberships = tuple(memberships)

    @property
    @abstractmethod
    def values(self) -> pd.DataFrame:
        """The factor's values, with NaN where an asset has none."""

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each day's percentiles of `values`, up to 1. Ties share one rank."""
        return self._grid(percentiles(self.values.to_numpy()))

    @property
    def stocks(self) -> pd.DataFrame | None:
        """The stock list as `read_stocks` gives it, or None."""
        return None if self.stock_list is None else self.stock_list.table

    @cached_property
    def members(self) -> np.ndarray | None:
        """Where each asset was in every index given to `within`, or None if there was none."""
        grids = [covered(spells, self.days, self.assets) for spells in self.memberships]
        return np.logical_and.reduce(grids) if grids else None

    @cached_property
    def index_weights(self) -> pd.DataFrame | None:
        """Each member's weight in the last index given to `within` that has weights, or None.

        A row holds the newest snapshot up to that day, as shares of the factor's own members, and
        0 for other assets. It is NaN if no member has a weight. A snapshot rests on its own day's
        close, so a day's return is earned by the row before.
        """
        weighted = [spells for spells in self.memberships if "weight" in spells]
        if not weighted or self.members is None:
            return None
        spells = weighted[-1][weighted[-1]["asset"].isin(self.assets)].dropna(subset="weight")
        weights = np.zeros((len(self.days), len(self.assets)))
        cells = spell_cells(spells, self.days, self.assets)
        for (column, rows), weight in zip(cells, spells["weight"].tolist(), strict=True):
            weights[rows, column] = weight
        weights *= self.members
        return self._grid(divide(weights, weights.sum(axis=1, keepdims=True)))

    @property
    def recipe(self) -> str:
        """How the factor was made: "news", "table", or such as "news.smooth(halflife=5)"."""
        return "news" if self.has_news else "table"

    @property
    def signed(self) -> bool:
        """Whether a value's sign is the tone of the news, and its size the attention."""
        return False

    @property
    def usual(self) -> float | None:
        """The value that ties all assets at their usual attention, or None without such a tie."""
        return None

    @property
    def measures_attention(self) -> bool:
        """Whether a value is counts against a baseline. Smoothed or combined values are not."""
        return self.settings is not None or self.usual is not None

    @property
    def attention(self) -> "BaseFactor":
        """The factor whose spikes are behind this one: itself, or the one that it was made from."""
        return self

    # The final rows, from which research and backtests start.

    @cached_property
    def final_days(self) -> pd.DatetimeIndex:
        """The days whose values later data cannot change: all before `provisional`."""
        if self.provisional is None:
            return self.days
        return self.days[: self.days.searchsorted(self.provisional)]

    def final(self, grid: Grid) -> Grid:
        """Cut one of this factor's grids down to its `final_days`.

        Args:
            grid: A DataFrame or array with a row for each of `days`, or None.

        Returns:
            The same kind of thing, with no copy made.
        """
        rows = slice(len(self.final_days))
        if isinstance(grid, pd.DataFrame):
            return grid.iloc[rows]
        return grid if grid is None else grid[rows]  # type: ignore[index]

    def to_series(self) -> pd.Series:
        """The final values, as alphalens takes them.

        Returns:
            A Series named "factor" and indexed by (date, asset), with no NaN.
        """
        values = self.final(self.values.to_numpy())
        known = ~np.isnan(values)
        days, assets = known.any(axis=1), known.any(axis=0)
        index = pd.MultiIndex(
            [self.final_days[days], self.assets[assets]],
            marked_cells(known[days].compress(assets, axis=1)),
            names=["date", "asset"],
            verify_integrity=False,
        )
        return pd.Series(values[known], index, name="factor", copy=False)

    def to_frame(self) -> pd.DataFrame:
        """The rows of `to_series` as a long table.

        Returns:
            The columns date, asset, count, baseline, value, rank and, if signed, tone. A factor
            that is not made from news has no count and no baseline.
        """
        known = ~np.isnan(self.final(self.values.to_numpy()))
        dates = self.final_days.repeat(count_by_row(known))
        assets = self.assets.take(marked_cells(known)[1])
        numbers = {name: self.final(g.to_numpy())[known] for name, g in self._columns().items()}
        return pd.DataFrame({"date": dates, "asset": assets, **numbers}, copy=False)

    def latest(self, as_of: Any = None) -> pd.DataFrame:
        """The ranked values to trade on the trading day under way or, once it is over, the next.

        A day is over at its close, or at a cutoff within its hours.

        Args:
            as_of: The moment, in exchange time unless it has a zone. By default, now.

        Returns:
            A row for each asset with a value, best first: name, count and baseline (if made from
            news), value, rank, tone (if signed), event, headline, date (of the value), trade_date,
            final (False while the news has not reached the cutoff), and missing (what the day's
            news lacked, or "").

        Raises:
            StaleNewsError: If the news is stale, or the feed was down. An old signal is never
                given in their place.
            InputError: If the day has no values for another reason, such as no full window.
        """
        refuse_fork()
        moment = self.clock.moment(as_of)
        trade_date, date = self.clock.days_to_trade(moment)
        missing = self._check_news(moment, trade_date)
        if date not in self.days or self.values.loc[date].isna().all():
            earlier = self.values.loc[:date].last_valid_index()
            last = "" if earlier is None else f" Its last before that are of {earlier:%Y-%m-%d}."
            raise InputError(
                f"There is no signal for {trade_date:%Y-%m-%d}: {self.recipe} has no values dated "
                f"{date:%Y-%m-%d}.{last} Bring the tables up to date, or ask for another day with "
                "as_of= (--as-of)."
            )
        table = pd.DataFrame({name: grid.loc[date] for name, grid in self._columns().items()})
        keys = [name for name in ("value", "count") if name in table]
        table = table.dropna(subset="value").sort_values(keys, ascending=False, kind="stable")
        names = "" if self.stock_list is None else self.stock_list.names_on(table.index, date)
        table.insert(0, "name", names)
        best = self.best_mentions([date] * len(table), table.index).set_axis(table.index)
        return table.assign(
            event=best["event"],
            headline=best["headline"],
            date=date,
            trade_date=trade_date,
            final=date in self.final_days,
            missing=missing,
        )

    def save(self, path: PathLike) -> None:
        """Write a file that `load_factor` opens. Only a news factor can be saved.

        Args:
            path: As for `Factor.save`.
        """
        raise InputError(
            f"Only a news factor can be saved, and this is {self.recipe}. Save the news factor "
            "and repeat the steps on it, or write out the values: to_frame(), or --out FILE.csv."
        )

    # The way back to the news.

    @property
    def counts(self) -> pd.DataFrame | None:
        """The count of each day's mentions, or None."""
        return None

    @property
    def baseline(self) -> pd.DataFrame | None:
        """The count that was to be expected, or None."""
        return None

    @property
    def tone(self) -> pd.DataFrame | None:
        """The mean tone of each day's mentions, or None."""
        return None

    @property
    def mentions(self) -> pd.DataFrame | None:
        """Every mention, under the date of the value that counts it, or None."""
        return None

    @property
    def mention_rows(self) -> pl.DataFrame | None:
        """The same for the reports, as `Factor.mention_rows` describes it, or None."""
        return None

    @property
    def learning(self) -> Learning | None:
        """What `learn_tone` learnt for the news behind the values, or None."""
        return None

    @property
    def flow(self) -> pd.DataFrame | None:
        """The number of articles by trading day and source, or None."""
        return None

    @property
    def health(self) -> pd.DataFrame | None:
        """By trading day and source, the share of its usual period for which it was delivering.

        It runs from 0 to 1, and is None for a factor that is not made from news.
        """
        return None

    @cached_property
    def faults(self) -> pd.DataFrame:
        """A row for each run of days on which a source fell short, and none on a healthy feed.

        The columns are source, kind ("not started", "down" or "hours missing"), start, end, days
        and health (the mean).
        """
        return list_faults(pd.DataFrame() if self.health is None else self.health)

    @property
    def last_article(self) -> pd.Timestamp | None:
        """When the news ends, in exchange time, or None for a factor that is not made from news."""
        return None

    @property
    def strays(self) -> int:
        """How many articles were left out, because they are dated far from the rest."""
        return 0

    @property
    def uncovered(self) -> pd.DataFrame:
        """The `asset`, `start` and `end` of each run of days that a download never reached."""
        return pd.DataFrame({"asset": [], "start": self.days[:0], "end": self.days[:0]})

    @property
    def outages(self) -> pd.DatetimeIndex:
        """The days that have no values because the feed was down."""
        return self.days[:0]

    @property
    def has_news(self) -> bool:
        """Whether articles stand behind the values, so that `headlines` can find them."""
        return self.counts is not None

    def headlines(
        self, dates: Sequence[Any] | pd.Index, assets: Sequence[str] | pd.Index
    ) -> list[str]:
        """The headline that is most about each asset on each day.

        Args:
            dates: Trading days.
            assets: A code for each of the dates.

        Returns:
            A headline for each pair, or "" where the asset had no mention.
        """
        return self.best_mentions(dates, assets)["headline"].tolist()

    def best_mentions(
        self, dates: Sequence[Any] | pd.Index, assets: Sequence[str] | pd.Index
    ) -> pd.DataFrame:
        """The mention that is most about each asset on each day.

        Args:
            dates: Trading days.
            assets: A code for each of the dates.

        Returns:
            The `headline` and `event` for each pair, or "" where the asset had no mention.
        """
        return pd.DataFrame("", range(len(assets)), ["headline", "event"])

    def explain(self, asset: str, date: Any) -> pd.DataFrame:
        """The articles behind one value, if the factor `has_news`.

        Args:
            asset: A code, in any common spelling.
            date: The trading day of the value.

        Returns:
            As for `Factor.explain`.
        """
        raise self._no_news()

    def keywords(self, asset: str, date: Any, *, top: int = 8) -> list[str]:
        """The terms that set the headlines of `explain` apart.

        Args:
            asset: As for `explain`, like `date`.
            top: The most terms to give.

        Returns:
            The terms, most telling first.
        """
        raise self._no_news()

    def news_day(self, date: Any) -> pd.Timestamp:
        """Find the day on which the news factor has a value's articles, which `combine` may move.

        Args:
            date: One of this factor's days.

        Returns:
            The news factor's own day.
        """
        return parse_day(date)

    @property
    def settings(self) -> Settings | None:
        """The options of `news_factor` that give these very values, or None if none do."""
        return None

    def rescore(
        self, *, window: int | None = None, method: str | None = None, signed: bool | None = None
    ) -> "BaseFactor":
        """Compute the values again from the same mentions. Only a factor with `settings` can.

        Args:
            window: As for `news_factor`. By default it stays as it is.
            method: As for `news_factor`. By default it stays as it is.
            signed: As for `news_factor`. By default it stays as it is.

        Returns:
            A new factor.
        """
        raise InputError("Only the result of news_factor can be rescored. Do that first.")

    def select(self, **conditions: Any) -> "BaseFactor":
        """Count only some mentions. Only a factor with `settings` can.

        Args:
            **conditions: As for `Factor.select`.

        Returns:
            A new factor.
        """
        raise InputError("Only the result of news_factor can select mentions. Do that first.")

    def _grid(self, array: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(array, self.days, self.assets, copy=False)

    def _columns(self) -> dict[str, pd.DataFrame]:
        """The grids that long tables show, by the name of their column."""
        grids = {
            "count": self.counts,
            "baseline": self.baseline,
            "value": self.values,
            "rank": self.ranks,
            "tone": self.tone if self.signed else None,
        }
        return {name: grid for name, grid in grids.items() if grid is not None}

    def _span(self) -> str:
        return f"{self.days[0]:%Y-%m-%d} and {self.days[-1]:%Y-%m-%d}"

    def _row(self, date: Any) -> int:
        day = parse_day(date)
        if day in self.days:
            return self.days.get_loc(day)
        message = f"{day:%Y-%m-%d} is not a trading day between {self._span()}."
        if self.days[0] < day < self.days[-1]:
            message += f" Its news lands on {self.days[self.days > day][0]:%Y-%m-%d}."
        raise InputError(message)

    def _check_news(self, moment: pd.Timestamp, trade_date: pd.Timestamp) -> str:
        """Raise if the news behind a signal is stale or was down; otherwise say what it lacked."""
        return ""

    def _no_news(self) -> InputError:
        return InputError("This factor is not made from news, so no articles stand behind it.")
