"""The steps from one factor's values to another's. `Factor` describes each."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.factor.attributes import NO_GROUP, AttributeGrid
from wordfactor.factor.panel import Cells, Input, Panel, Tie
from wordfactor.factor.record import Function
from wordfactor.factor.steps import arithmetic
from wordfactor.market import Clock, StockList
from wordfactor.market.stock_list import covered

# A function may add in another order when it is given fewer rows.
_SAME_VALUE = 1e-9


@dataclass(frozen=True)
class Given:
    """The first step of a plain table: floats by consecutive trading day and asset."""

    values: pd.DataFrame
    clock: Clock
    stock_list: StockList | None

    def take(self) -> Panel:
        days, assets = self.values.axes
        return Panel(self, days, assets, self.clock, self.values.to_numpy(), self.stock_list)

    def words(self, panel: Panel) -> str:
        return "table"


@dataclass(frozen=True)
class Between:
    """Some of the days. An open end moves on with the news.

    Attributes:
        is_final: Whether to take the provisional day as final, as a morning's orders must.
    """

    start: pd.Timestamp | None
    end: pd.Timestamp | None
    is_final: bool = False

    def take(self, whole: Panel) -> Panel:
        rows = whole.days.slice_indexer(self.start, self.end)
        days, tie, provisional = whole.days[rows], whole.known_tie, whole.provisional
        if days.empty:
            first, last = self._ends(whole)
            raise InputError(
                f"The factor has no trading day from {first:%Y-%m-%d} to {last:%Y-%m-%d}. "
                f"Choose a start and a later end between {whole.span()}."
            )
        if provisional is not None:
            is_final = self.is_final or provisional > days[-1]
            provisional = None if is_final else max(provisional, days[0])
        return whole.keeping(
            self,
            days=days,
            inputs=(Input(whole, days),),
            grid=whole.values[rows],
            known_tie=tie and Tie(tie.level[rows], tie.apart[rows]),
            provisional=provisional,
        )

    def words(self, panel: Panel) -> str:
        first, last = self._ends(panel.inputs[0].panel)
        return f"between({first:%Y-%m-%d}, {last:%Y-%m-%d})"

    def _ends(self, whole: Panel) -> tuple[pd.Timestamp, pd.Timestamp]:
        return self.start or whole.days[0], self.end or whole.days[-1]


@dataclass(frozen=True)
class Within:
    """An index's members alone, given as the spells of `read_members`."""

    spells: pd.DataFrame

    def take(self, whole: Panel) -> Panel:
        if not covered(self.spells, whole.days, whole.assets).any():
            raise InputError(
                f"No member is an asset of the factor between {whole.span()}. "
                "Check the members' codes and dates."
            )
        tie = None if whole.settings else whole.tie
        return whole.keeping(self, memberships=(*whole.memberships, self.spells), known_tie=tie)

    def words(self, panel: Panel) -> str:
        return "within(index)"


@dataclass(frozen=True)
class Smooth:
    """Each asset's exponentially weighted mean."""

    halflife: float

    def take(self, raw: Panel) -> Panel:
        values, tie = arithmetic.smoothed(raw.values, raw.tie, self.halflife)
        trail = _FadingNews(raw, self.halflife) if raw.origins else None
        return raw.changing(self, values, tie, trail=trail)

    def words(self, panel: Panel) -> str:
        return f"smooth(halflife={self.halflife:g})"


@dataclass(frozen=True)
class _FadingNews:
    """The trail of a smoothed value, which rests on the articles of earlier days as well."""

    raw: Panel
    halflife: float
    source: None = None
    crosses_assets: ClassVar[bool] = False

    def leading(self, rows: np.ndarray, columns: np.ndarray) -> Cells:
        return self._leading_rows[rows, columns], columns

    def behind(self, row: int, column: int) -> dict[tuple[int, int], float]:
        weights = 0.5 ** (np.arange(row, 0, -1) / self.halflife)
        earlier = np.flatnonzero((self._sizes[:row, column] > 0) & (weights >= arithmetic.FADED))
        return {(day, column): weights[day] for day in earlier.tolist()} | {(row, column): 1.0}

    @cached_property
    def _sizes(self) -> np.ndarray:
        """How far from the tie each cell with news lay before smoothing."""
        raw = self.raw
        distance = np.nan_to_num(np.abs(raw.values - np.nan_to_num(raw.tie.level)))
        if any(trail.crosses_assets for trail in raw.trails):
            return distance
        return np.where(raw.of_news_days(raw.origins[0].news.counts(), 0) > 0, distance, 0)

    @cached_property
    def _leading_rows(self) -> np.ndarray:
        return arithmetic.leading_rows(self._sizes, self.halflife)


@dataclass(frozen=True)
class Neutralize:
    """What some controls leave unexplained. The tables are as `wide_table` gives them.

    Attributes:
        industry: Labels, or whether to take the stock list's industries.
    """

    controls: dict[str, pd.DataFrame | pd.Series]
    industry: pd.DataFrame | pd.Series | bool

    def take(self, raw: Panel) -> Panel:
        facts = AttributeGrid(raw.days, raw.assets, raw.clock)
        labels = np.zeros((1, 1), int)
        if self.industry is not False:
            groups = facts.groups(None if self.industry is True else self.industry, raw.stock_list)
            if groups is None:
                raise InputError(
                    "The factor has no stock list with industries. Add a column of them to the "
                    "stock list, or give a label for each asset as industry= (industry=FILE)."
                )
            labels = groups.codes - NO_GROUP
        numbers = [facts.numbers(table, f"The control {n!r}") for n, table in self.controls.items()]
        labels = np.broadcast_to(labels, raw.values.shape)
        return raw.changing(
            self, arithmetic.neutralized(raw.values, raw.tie, numbers, labels), raw.tie
        )

    def words(self, panel: Panel) -> str:
        names = [*self.controls] if self.industry is False else [*self.controls, "industry"]
        return f"neutralize({', '.join(names)})"


@dataclass(frozen=True)
class Negate:
    """The values turned round."""

    def take(self, raw: Panel) -> Panel:
        # Subtracting from 0 leaves no -0.
        return raw.changing(
            self, 0 - raw.values, Tie(0 - raw.tie.level, raw.tie.apart), signed=False
        )

    def words(self, panel: Panel) -> str:
        return "negate()"


@dataclass(frozen=True)
class Apply:
    """The values that a user's function gave. They are saved, and the function is not."""

    name: str
    values: np.ndarray
    function: Function = field(default_factory=Function, metadata={"saved": False})

    @classmethod
    def of(cls, function: Callable[[pd.DataFrame], Any], raw: Panel) -> Self:
        """Run the function, and refuse it if fewer days give any earlier day another value."""
        if not callable(function):
            raise InputError(f"apply takes a function of a table; got {type(function).__name__}.")
        values, days = _result(function, raw, len(raw.days)), len(raw.days)
        # A function that fills gaps from later days shows only when it is cut inside a gap.
        is_blank = np.isnan(raw.values)
        gap_ends = np.flatnonzero((is_blank[:-1] & ~is_blank[1:]).any(axis=1)) + 1
        for cut in sorted({days // 3, days // 2, days - 1, *gap_ends[:1], *gap_ends[-1:]} - {0}):
            early = values[:cut]
            with suppress(*([Exception] if cut < days - 1 else [])):  # It may need more days.
                early = _result(function, raw, cut)
            differs = ~np.isclose(early, values[:cut], _SAME_VALUE, _SAME_VALUE, equal_nan=True)
            if differs.any():
                row, column = np.argwhere(differs)[0]
                raise InputError(
                    f"The function looks ahead: {raw.assets[column]} on {raw.days[row]:%Y-%m-%d} "
                    f"gets {values[row, column]:g}, but {early[row, column]:g} without the days "
                    f"after {raw.days[cut - 1]:%Y-%m-%d}. Use only earlier rows, as rolling and "
                    "expanding do, and nothing random."
                )
        return cls(
            getattr(function, "__name__", "function").strip("<>"), values, Function(function)
        )

    def take(self, raw: Panel) -> Panel:
        return raw.changing(self, self.values, None, signed=False)

    def words(self, panel: Panel) -> str:
        return f"apply({self.name})"


def _result(function: Callable[[pd.DataFrame], Any], raw: Panel, days: int) -> np.ndarray:
    """What the function makes of its own copy of the first days."""
    table = pd.DataFrame(raw.values[:days], raw.days[:days], raw.assets, copy=True)
    result = function(table)
    if isinstance(result, np.ndarray) and result.shape == table.shape:
        result = pd.DataFrame(result, table.index, table.columns)
    if not isinstance(result, pd.DataFrame) or not all(
        len(own) == len(given) and own.isin(given).all() and own.is_unique
        for own, given in zip(result.axes, (raw.days[:days], raw.assets), strict=True)
    ):
        raise InputError("The function must return a table with the same days and assets.")
    try:
        values = result.reindex(index=raw.days[:days], columns=raw.assets).to_numpy(
            float, na_value=np.nan
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"The function must return numbers ({error}).") from None
    return np.where(np.isinf(values), np.nan, values)
