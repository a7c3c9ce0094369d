"""A step's result: values by trading day and asset, their timing, and the way back to the news.

A panel is never changed. It holds the step that made it and that step's inputs, which is all that
is needed to save it, or to make it again from more news.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from wordfactor.data.marker import any_simulated
from wordfactor.factor.news import News
from wordfactor.factor.settings import Settings
from wordfactor.market import Clock, StockList
from wordfactor.market.stock_list import covered
from wordfactor.stats.grids import by_blocks
from wordfactor.stats.ranks import big_ties

Cells = tuple[np.ndarray, np.ndarray]  # rows and columns, with -1 for none


class Tie(NamedTuple):
    """The value that assets share when there is nothing to tell them apart.

    Attributes:
        level: A column with each day's value, or NaN on a day with no tie.
        apart: How far each cell's value rests on days off the tie. It is 0 in the tie and 1
            outside, and in between only after smoothing. It is NaN where there is no value.
    """

    level: np.ndarray
    apart: np.ndarray


def find_tie(values: np.ndarray, usual: float | None) -> Tie:
    """The tie at `usual` or, without one, at any value that a third of a day's assets share."""

    def levels(days: slice) -> np.ndarray:
        known = ~np.isnan(values[days])
        ordered = np.sort(np.where(known, values[days], np.inf))
        return big_ties(ordered, known.sum(axis=1, keepdims=True))

    if usual is None:
        level = by_blocks(levels, values.shape)
    else:
        level = np.full((len(values), 1), float(usual))
    return Tie(level, np.where(np.isnan(values), np.nan, values != level))


class Step(Protocol):
    """A frozen dataclass of plain data that makes one panel from others."""

    @property
    def take(self) -> Callable[..., "Panel"]:
        """The method that takes the inputs and gives the result."""

    def words(self, panel: "Panel") -> str:
        """The step that made `panel`, as a call such as "smooth(halflife=5)"."""


class Trail(Protocol):
    """Which cells of its input stand behind a value, where that is not just the same cell."""

    crosses_assets: ClassVar[bool]

    @property
    def source(self) -> "Panel | None":
        """The panel of themes whose cells stand in for the input's, if one does."""

    def leading(self, rows: np.ndarray, columns: np.ndarray) -> Cells:
        """For each cell, the one whose news adds most to it."""

    def behind(self, row: int, column: int) -> dict[tuple[int, int], float]:
        """The weight of each cell whose news moves one value."""


class Input(NamedTuple):
    """A panel that another was made from.

    Attributes:
        dates: Its date behind each of the other's days, or NaT.
        is_needed: Whether the other has no values where this one has none.
    """

    panel: "Panel"
    dates: pd.DatetimeIndex
    is_needed: bool = True


class Origin(NamedTuple):
    """The news behind a panel, however many steps away. The other fields are as in `Input`."""

    news: News
    dates: pd.DatetimeIndex
    is_needed: bool


@dataclass(frozen=True, eq=False)
class Panel:
    """Values on a grid of `days` x `assets`. `Factor` describes the fields that it shares.

    Attributes:
        step: What made it. The first step of a news factor is its `News`.
        inputs: What that was given.
        grid: The values, before any index leaves assets out. None stands for those of the `News`,
            which are worked out on first use.
        known_tie: The tie, if the step knows it better than the values show.
        trail: Only if a value rests on other cells than its own.
        absent: The name and the days of each factor that counts as neutral for lack of values.
    """

    step: Step | News
    days: pd.DatetimeIndex
    assets: pd.Index
    clock: Clock
    grid: np.ndarray | None
    stock_list: StockList | None
    inputs: tuple[Input, ...] = ()
    known_tie: Tie | None = None
    trail: Trail | None = None
    provisional: pd.Timestamp | None = None
    simulated: bool = False
    memberships: tuple[pd.DataFrame, ...] = ()
    signed: bool = False
    usual: float | None = None
    settings: Settings | None = None
    absent: tuple[tuple[str, pd.DatetimeIndex], ...] = ()

    @classmethod
    def of_news(cls, news: News) -> Self:
        """The news's own values."""
        news.check_window_fits()
        return cls(
            news,
            news.days,
            news.assets,
            news.clock,
            None,
            news.stock_list,
            provisional=news.days[-1],
            simulated=any_simulated(news.feed.flow.columns),
            signed=news.settings.signed,
            usual=news.usual,
            settings=news.settings,
        )

    def keeping(self, step: Step, **changes: Any) -> Self:
        """The result of a step that leaves values as they are, but for `changes` to the fields."""
        same: dict[str, Any] = {
            "inputs": (Input(self, self.days),),
            "grid": self.values,
            "trail": None,
        }
        return replace(self, step=step, **same | changes)

    def changing(self, step: Step, grid: np.ndarray, tie: Tie | None, **changes: Any) -> Self:
        """The result of a step that gives other values, which no longer measure attention."""
        return self.keeping(step, grid=grid, known_tie=tie, usual=None, settings=None, **changes)

    def remade(
        self, change: Callable[[News], News], again: Callable[[Any, "Panel"], Step]
    ) -> "Panel":
        """Take the same steps from changed news. `again` readies a step for its new first input."""
        if isinstance(self.step, News):
            return Panel.of_news(change(self.step))
        if not self.origins:
            return self
        inputs = [given.panel.remade(change, again) for given in self.inputs]
        return again(self.step, inputs[0]).take(*inputs)

    @cached_property
    def members(self) -> np.ndarray | None:
        """Where each asset was in every index given to `within`, or None if there was none."""
        grids = [covered(spells, self.days, self.assets) for spells in self.memberships]
        return np.logical_and.reduce(grids) if grids else None

    @cached_property
    def values(self) -> np.ndarray:
        """The values, with NaN where an asset has none."""
        grid = self.origins[0].news.values if self.grid is None else self.grid
        return grid if self.members is None else np.where(self.members, grid, np.nan)

    @cached_property
    def tie(self) -> Tie:
        """The tie among the values."""
        return self.known_tie or find_tie(self.values, self.usual)

    @cached_property
    def origins(self) -> tuple[Origin, ...]:
        """All the news behind the values. The first gives the assets and the counts."""
        if isinstance(self.step, News):
            return (Origin(self.step, self.days, True),)
        return tuple(
            Origin(news, dates_at(own, panel.days.get_indexer(dates)), is_needed and was_needed)
            for panel, dates, is_needed in self.inputs
            for news, own, was_needed in panel.origins
        )

    def recipe(self, name: str | None = None) -> str:
        """How it was made. `name` stands for its start, in place of "news" or "table"."""
        if isinstance(self.step, News):
            return ".".join([name or "news", *(edit.words() for edit in self.step.edits)])
        if not self.inputs:
            return name or "table"
        if getattr(self.step, "names_its_inputs", False):
            return self.step.words(self)
        return ".".join(filter(None, [self.inputs[0].panel.recipe(name), self.step.words(self)]))

    def leading(self, rows: np.ndarray, columns: np.ndarray) -> Iterator[tuple[News, Cells]]:
        """For each origin, its cells whose news adds most to some of the values."""
        if isinstance(self.step, News):
            yield self.step, (rows, columns)
        if self.trail is not None:
            known = (rows >= 0) & (columns >= 0)
            leading = self.trail.leading(rows, columns)
            rows, columns = (np.where(known, places, -1) for places in leading)
            if self.trail.source is not None:
                yield from self.trail.source.leading(rows, columns)
                return
        for given in self.inputs:
            if given.panel.origins:
                yield from given.panel.leading(*self._in(given, rows, columns))

    def behind(self, row: int, column: int) -> dict[tuple[int, int], float]:
        """The weight of each cell of `explaining_news` that moves one value."""
        if row < 0 or column < 0:
            return {}
        if isinstance(self.step, News):
            return {(row, column): 1.0}
        given = next(given for given in self.inputs if given.panel.origins)
        own = {(row, column): 1.0} if self.trail is None else self.trail.behind(row, column)
        if self.trail is not None and self.trail.source is not None:
            return own
        weights: dict[tuple[int, int], float] = {}
        rows, columns = self._in(given, *np.array(list(own), int).reshape(-1, 2).T)
        for its_row, its_column, weight in zip(rows, columns, own.values(), strict=True):
            for cell, share in given.panel.behind(int(its_row), int(its_column)).items():
                weights[cell] = max(weights.get(cell, 0), weight * share)
        return weights

    @property
    def trails(self) -> list[Trail]:
        """Those on the way to the first origin. With none, a value rests on its own cell alone."""
        earlier = next((given.panel.trails for given in self.inputs if given.panel.origins), [])
        return earlier if self.trail is None else [self.trail, *earlier]

    @property
    def explaining_news(self) -> News:
        """The first origin, or the themes' own mentions if the trail leads to those."""
        return next((trail.source for trail in self.trails if trail.source), self).origins[0].news

    def of_news_days(self, grid: np.ndarray, blank: float) -> np.ndarray:
        """A grid of the first origin on this panel's days, with `blank` on those that it lacks."""
        news, dates, _ = self.origins[0]
        rows = news.days.get_indexer(dates)
        if rows[0] >= 0 and (np.diff(rows) == 1).all():
            return grid[rows[0] : rows[-1] + 1]  # A slice copies nothing.
        return np.where(rows[:, None] < 0, blank, grid[rows])

    def span(self) -> str:
        """The first and last day, for a message."""
        return f"{self.days[0]:%Y-%m-%d} and {self.days[-1]:%Y-%m-%d}"

    def _in(self, given: Input, rows: np.ndarray, columns: np.ndarray) -> Cells:
        """The same cells in an input."""
        own_rows = np.append(given.panel.days.get_indexer(given.dates), -1)
        own_columns = np.append(given.panel.assets.get_indexer(self.assets), -1)
        return own_rows[rows], own_columns[columns]


def dates_at(days: pd.DatetimeIndex, rows: np.ndarray) -> pd.DatetimeIndex:
    """The days at some rows, with NaT for -1."""
    return days.take(rows, allow_fill=True, fill_value=pd.NaT)
