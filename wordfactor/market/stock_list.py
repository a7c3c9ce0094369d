"""The stock list: the order of assets, their names on a date, and when they were listed.

Nothing here uses polars, which hangs in the processes that Backtrader's `optstrategy` forks.
"""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

# A stock under special treatment has a name that begins with ST, *ST, SST or S*ST.
_ST_NAME = r"S?\*?ST"


class StockList:
    """The answers that a table from `read_stocks` holds.

    Args:
        table: A row per name, with `asset`, `name`, `start`, `end`, `industry` and `dated`.
            `start` and `end` are inclusive, and NaT is unbounded.

    Example:
        >>> import wordfactor as wf
        >>> stocks = StockList(wf.read_stocks({"600519": "贵州茅台", "000002": "万科A"}))
        >>> stocks.assets.tolist()
        ['000002.SZ', '600519.SH']
        >>> stocks.names_on(["600519.SH"], "2026-06-01")
        ['贵州茅台']
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StockList) and self._row_hashes == other._row_hashes

    def __hash__(self) -> int:
        return hash(self._row_hashes)

    @cached_property
    def _row_hashes(self) -> bytes:
        """Taken once, so that what is cached under this list is not found for an edited table."""
        return pd.util.hash_pandas_object(self.table, False, categorize=False).to_numpy().tobytes()

    @cached_property
    def assets(self) -> pd.Index:
        """Each code once, sorted. An asset's position in any grid is its position here."""
        return pd.Index(sorted(set(self.table["asset"].tolist())), name="asset")

    @cached_property
    def listings(self) -> pd.DataFrame:
        """A row per asset: `asset`, and the `start` and `end` of its listing. NaT is unbounded.

        A listing runs from an asset's first name to its last: a gap between names is not one in
        the listing.
        """
        first = self.table.sort_values("start", na_position="first")
        last = self.table.sort_values("end", ascending=False, na_position="first")
        starts = first.drop_duplicates("asset").set_index("asset")["start"]
        ends = last.drop_duplicates("asset").set_index("asset")["end"]
        return pd.DataFrame({"start": starts, "end": ends}).reindex(self.assets).reset_index()

    @cached_property
    def last_days(self) -> dict[str, date]:
        """The last day of each asset whose listing has an end."""
        ended = self.listings.dropna(subset="end")
        return dict(zip(ended["asset"], ended["end"].dt.date, strict=True))

    @cached_property
    def lots(self) -> dict[str, int]:
        """The shares in a board lot, for each asset whose row states them in `lot`."""
        stated = self.table.reindex(columns=["asset", "lot"]).dropna()
        return dict(zip(stated["asset"], map(int, stated["lot"]), strict=True))

    @cached_property
    def undated_st(self) -> pd.Index:
        """The assets that are ST by today's name, with no dated name to say since when."""
        table = self.table
        undated = table[~table["asset"].isin(table.loc[table["dated"], "asset"])]
        return pd.Index(undated.loc[_is_st(undated["name"]), "asset"].unique())

    @cached_property
    def st_spells(self) -> pd.DataFrame:
        """`asset`, `start` and `end` of each spell under special treatment (ST).

        Only a dated name counts: today's name says nothing about the past.
        """
        dated = self.table[self.table["dated"]]
        return dated.loc[_is_st(dated["name"]), ["asset", "start", "end"]]

    @cached_property
    def industries(self) -> pd.Series:
        """The latest industry of each asset that has one, by asset."""
        known = self.table[self.table["industry"].fillna("") != ""]
        in_order = known.sort_values("start", na_position="first", kind="stable")
        return in_order.groupby("asset")["industry"].last()

    def listed(self, days: pd.DatetimeIndex, assets: pd.Index | None = None) -> np.ndarray:
        """Whether each asset was listed on each day.

        Args:
            days: Ascending dates.
            assets: The grid's columns; by default `self.assets`. An unknown one is never listed.

        Returns:
            Booleans, days x assets.
        """
        return covered(self.listings, days, self.assets if assets is None else assets)

    def names_on(self, assets: Sequence[str] | pd.Index | pd.Series, dates: Any) -> list[str]:
        """The name that each asset bore on its date.

        Of several names in force, the newest wins, and then the first in the table. With none in
        force, an asset keeps its last name. A name is never used before it was given.

        Args:
            assets: Codes, which may repeat.
            dates: A date for each code, or one date for all.

        Returns:
            A name for each code, or "" where it had none.
        """
        asked = pd.DataFrame({"asset": pd.Series(list(assets), dtype=object)})
        asked["date"] = pd.to_datetime(list(dates) if pd.api.types.is_list_like(dates) else dates)
        names = self.table[["asset", "name", "start", "end"]].astype({"asset": object})
        names = names.assign(row=np.arange(len(names)))
        pairs = asked.reset_index(names="question").merge(names, on="asset")
        begun = pairs[~(pairs["start"] > pairs["date"])]
        ranked = begun.assign(ended=begun["end"] < begun["date"]).sort_values(
            ["ended", "start", "row"], ascending=[True, False, True], na_position="last"
        )
        best = ranked.drop_duplicates("question").set_index("question")["name"]
        return best.reindex(asked.index).fillna("").tolist()

    def asset_named(self, name: str) -> str | None:
        """The asset that ever bore a name, unless none or several did."""
        named = self.table.loc[self.table["name"].str.casefold() == name.casefold(), "asset"]
        return named.iloc[0] if named.nunique() == 1 else None

    def only(self, asset: str) -> "StockList":
        """The list of one asset's names, which is empty if the asset is unknown."""
        return StockList(self.table[self.table["asset"] == asset])


def _is_st(names: pd.Series) -> pd.Series:
    return names.str.normalize("NFKC").str.replace(" ", "").str.match(_ST_NAME, case=False)


def covered(spells: pd.DataFrame, days: pd.DatetimeIndex, assets: pd.Index) -> np.ndarray:
    """Spells, such as listings or times in an index, as a grid.

    Args:
        spells: Rows of `asset`, `start` and `end`. Both days count, and NaT is unbounded.
        days: Ascending dates.
        assets: The grid's columns. Spells of other assets are left out.

    Returns:
        Whether any spell covers each cell, as booleans of days x assets.
    """
    by_asset = np.zeros((len(assets), len(days)), bool)
    for column, rows in spell_cells(spells, days, assets):
        by_asset[column, rows] = True
    return np.ascontiguousarray(by_asset.T)


def spell_cells(
    spells: pd.DataFrame, days: pd.DatetimeIndex, assets: pd.Index
) -> list[tuple[int, slice]]:
    """The column and the rows that each spell takes up in the grid of `covered`."""
    if days.empty or spells.empty:
        return []
    columns = assets.get_indexer(spells["asset"]).tolist()
    starts = days.searchsorted(spells["start"].fillna(days[0])).tolist()
    stops = days.searchsorted(spells["end"].fillna(days[-1]), side="right").tolist()
    return [
        (column, slice(start, stop))
        for column, start, stop in zip(columns, starts, stops, strict=True)
        if column >= 0
    ]
