"""What became of each order, in raw prices and shares."""

from datetime import date
from typing import NamedTuple, get_type_hints

import pandas as pd


class Fill(NamedTuple):
    date: date
    asset: str
    side: str
    shares: float
    price: float
    fees: float
    slippage: float
    left: float  # the position afterwards


class Skip(NamedTuple):
    date: date
    asset: str
    side: str
    reason: str


class Ledger:
    def __init__(self) -> None:
        self.fills: list[Fill] = []
        self.skips: list[Skip] = []

    def table(self) -> pd.DataFrame:
        return _table(self.fills, Fill)

    def trades(self) -> pd.DataFrame:
        return self.table().drop(columns=["slippage", "left"])

    def skipped(self) -> pd.DataFrame:
        return _table(self.skips, Skip)

    def round_trips(self) -> pd.DataFrame:
        """A row for each position, from its first purchase to its last sale; NaT while open."""
        fills = self.table()
        closes = fills["left"] == 0
        trip = closes.groupby(fills["asset"]).cumsum() - closes
        value, buying = fills["shares"] * fills["price"], fills["side"] == "buy"
        trips = fills.assign(
            paid=(value + fills["fees"]).where(buying, 0.0),
            received=(value - fills["fees"]).where(~buying, 0.0),
            sold=fills["date"].where(closes),
        ).groupby([fills["asset"], trip.rename("trip")], sort=False)
        table = trips.agg(
            bought=("date", "first"),
            sold=("sold", "last"),
            paid=("paid", "sum"),
            received=("received", "sum"),
        )
        profit = (table.pop("received") - table["paid"]).where(table["sold"].notna())
        table = table.assign(profit=profit, **{"return": profit / table["paid"]})
        return table.droplevel("trip").reset_index()


def _table(rows: list, kind: type) -> pd.DataFrame:
    dtypes = {date: "datetime64[us]", str: "str", float: "float64"}
    columns = {name: dtypes[hint] for name, hint in get_type_hints(kind).items()}
    return pd.DataFrame(rows, columns=list(columns)).astype(columns)
