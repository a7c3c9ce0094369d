"""The steps that carry values along links: from an asset's neighbours, or from its themes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.factor.attributes import NO_GROUP, AttributeGrid
from wordfactor.factor.links import Links, Peers, ThemeRecord
from wordfactor.factor.news import News
from wordfactor.factor.panel import Cells, Input, Panel, Tie, dates_at
from wordfactor.market.clock import MARGIN
from wordfactor.stats.grids import by_blocks, divide, take_rows


@dataclass(frozen=True)
class Spread:
    """The weighted mean of each asset's neighbours. `Factor.spread` describes it.

    Attributes:
        over: "peers" (those of the last input), "industry", labels as `wide_table` gives them, or
            themes.
    """

    over: str | pd.DataFrame | pd.Series | ThemeRecord

    def take(self, raw: Panel, *other: Panel) -> Panel:
        # As in `combine`, the first news gives the assets.
        lead = other[0] if other and not raw.origins else raw
        assets, columns = lead.assets, raw.assets.get_indexer(lead.assets)
        level = raw.tie.level
        # Measured from the tie, neighbours that all tie have exactly the tie as their mean.
        excess = take_rows(raw.values.T, columns).T - np.nan_to_num(level)
        inputs, provisional = [Input(raw, raw.days)], raw.provisional
        if news := self._news(raw, *other):
            rows = _rows_known(news, raw)
            graph = _Graph(self._links(news, rows, assets), excess, self.name)
            unsettled = raw.days[rows >= len(news.days) - 1]
            provisional = min(filter(None, [provisional, *unsettled[:1]]), default=None)
            dates = dates_at(news.days, np.where(rows < len(news.days), rows, -1))
            inputs += [Input(panel, dates, is_needed=False) for panel in other]
        else:
            graph = _Graph(self._industries(raw), excess, self.name)
        values = _day_by_day(graph.means, excess.shape) + np.nan_to_num(level)
        values[:, columns < 0] = np.nan
        if lead.stock_list is not None:
            values[~lead.stock_list.listed(raw.days, assets)] = np.nan
        return raw.changing(
            self,
            values,
            Tie(level, np.where(np.isnan(values), np.nan, values != level)),
            assets=assets,
            stock_list=lead.stock_list,
            inputs=tuple(inputs),
            trail=graph,
            provisional=provisional,
            simulated=raw.simulated or lead.simulated,
        )

    @property
    def name(self) -> str:
        """What links the assets: "peers", "industry" or "themes"."""
        if isinstance(self.over, ThemeRecord):
            return "themes"
        return self.over if isinstance(self.over, str) else "industry"

    def words(self, panel: Panel) -> str:
        return f"spread(over={self.name})"

    def _news(self, *panels: Panel) -> News | None:
        """The news that gives the links, if any does."""
        if isinstance(self.over, ThemeRecord):
            return self.over.news
        if self.name != "peers":
            return None
        if not panels[-1].origins:
            raise InputError(
                "Peers come from the news, and this factor has none. Give a news factor, as in "
                "spread(over=factor)."
            )
        return panels[-1].origins[0].news

    def _links(self, news: News, rows: np.ndarray, assets: pd.Index) -> Callable[[int], Links]:
        """The links of the news's `rows`, among these assets."""
        source = self.over if isinstance(self.over, ThemeRecord) else Peers(news)
        places = None if assets.equals(news.assets) else assets.get_indexer(news.assets)

        def on(row: int) -> Links:
            if not 0 <= rows[row] < len(news.days):
                return Links(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
            asset, other, weight = links = source.on(rows[row])
            if places is None:
                return links
            asset, other = places[asset], places[other] if self.name == "peers" else other
            kept = (asset >= 0) & (other >= 0)
            return Links(asset[kept], other[kept], weight[kept])

        return on

    def _industries(self, raw: Panel) -> Callable[[int], Links]:
        labels = None if isinstance(self.over, str) else self.over
        groups = AttributeGrid(raw.days, raw.assets, raw.clock).groups(labels, raw.stock_list)
        if groups is None:
            raise InputError(
                "The factor has no stock list with industries. Add a column of them to the stock "
                "list, or give a label for each asset as over=."
            )
        codes = np.broadcast_to(groups.codes, raw.values.shape)

        def on(row: int) -> Links:
            assets = np.flatnonzero(codes[row] != NO_GROUP)
            return Links(assets, codes[row, assets], np.ones(len(assets)))

        return on


@dataclass(frozen=True)
class ThemeHeat:
    """The weighted mean of the heat of each asset's themes. `Themes.factor` describes it."""

    record: ThemeRecord

    def take(self, own: Panel) -> Panel:
        if own.step is not self.record.news:
            raise InputError(
                "A factor of themes keeps no text, so its news cannot be changed. Run find_themes "
                "again, or take this step on the other factors before you combine them."
            )
        themes = Panel.of_news(self.record.themes)
        graph = _Graph(self.record.on, themes.values - 1, "heat", themes)

        def mean_heat(row: int) -> np.ndarray:
            asset, theme, weight = self.record.on(row)
            total = np.bincount(asset, weight, len(own.assets))
            above = np.bincount(asset, weight * graph.excess[row].take(theme), len(own.assets))
            return 1 + np.divide(above, total, np.zeros(len(total)), where=total > 0)

        values = _day_by_day(mean_heat, own.values.shape)
        values[np.isnan(own.values)] = np.nan
        tie = Tie(np.ones((len(values), 1)), np.where(np.isnan(values), np.nan, values != 1))
        return own.changing(self, values, tie, trail=graph)

    def words(self, panel: Panel) -> str:
        return "themes()"


@dataclass(frozen=True)
class _Graph:
    """Each day's links, and the trail from a value to the neighbours or themes that move it.

    Attributes:
        links: Those of a row.
        excess: The values to carry, less their tie.
        kind: Under "peers" and "heat" a link leads straight to a column of `excess`. Otherwise it
            leads to a group, and through that to the other members.
        source: The panel that those columns belong to, if it is not the step's input.
    """

    links: Callable[[int], Links]
    excess: np.ndarray
    kind: str
    source: Panel | None = None
    crosses_assets: ClassVar[bool] = True

    def means(self, row: int) -> np.ndarray:
        """Each asset's weighted mean of its neighbours that have a value, or NaN."""
        asset, other, weight = self.links(row)
        is_known = ~np.isnan(self.excess[row])
        totals = []
        for amounts in (np.nan_to_num(self.excess[row]), is_known.astype(float)):
            if self.kind == "peers":
                others = amounts.take(other)
            else:
                own = weight * amounts.take(asset)
                others = np.bincount(other, own).take(other) - own
            totals.append(np.bincount(asset, weight * others, len(amounts)))
        return divide(*totals)

    def leading(self, rows: np.ndarray, columns: np.ndarray) -> Cells:
        leaders = np.full(len(rows), -1)
        for row in np.unique(rows[(rows >= 0) & (columns >= 0)]):
            asked = np.flatnonzero((rows == row) & (columns >= 0))
            parts = self._weights(row, columns[asked]) * np.abs(np.nan_to_num(self.excess[row]))
            leaders[asked] = np.where(parts.sum(axis=1) > 0, parts.argmax(axis=1).ravel(), -1)
        return rows, leaders

    def behind(self, row: int, column: int) -> dict[tuple[int, int], float]:
        weights = self._weights(row, np.array([column])).toarray()[0] * ~np.isnan(self.excess[row])
        return {(row, int(n)): weights[n] / weights.sum() for n in np.flatnonzero(weights)}

    def _weights(self, row: int, columns: np.ndarray) -> Any:
        """A sparse table of some assets x the columns of `excess`."""
        from scipy.sparse import coo_array  # slow to import

        asset, other, weight = self.links(row)
        size, is_direct = self.excess.shape[1], self.kind in ("peers", "heat")
        height = max(size, asset.max(initial=0) + 1, columns.max() + 1)
        shape = height, size if is_direct else other.max(initial=0) + 1
        links = coo_array((weight, (asset, other)), shape).tocsr()
        if is_direct:
            return links[columns]
        shared = (links[columns] @ links.T).tocoo()
        shared.data[columns[shared.row] == shared.col] = 0
        return shared.tocsr()


def _day_by_day(work: Callable[[int], np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The grid whose rows `work` gives, on all cores."""
    return by_blocks(lambda days: np.array([work(row) for row in range(shape[0])[days]]), shape)


def _rows_known(news: News, panel: Panel) -> np.ndarray:
    """The news's last row by each of the panel's cutoffs: -1 before it, and past its end after."""
    if news.clock.calendar != panel.clock.calendar:
        raise InputError(
            f"The factor is on the calendar {panel.clock.calendar}, and its links on "
            f"{news.clock.calendar}. Give both the same calendar=."
        )
    days = news.clock.trading_days(news.days[0], news.days[-1] + MARGIN)
    own, theirs = news.clock.moments(days, "cutoff"), panel.clock.moments(panel.days, "cutoff")
    rows = own.searchsorted(theirs, "right") - 1
    if not ((rows >= 0) & (rows < len(news.days))).any():
        raise InputError(
            f"The factor lies between {panel.span()}, and the news that gives its links between "
            f"{news.days[0]:%Y-%m-%d} and {news.days[-1]:%Y-%m-%d}. They share no day."
        )
    return rows
