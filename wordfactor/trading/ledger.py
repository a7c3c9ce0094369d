"""What became of each order, in raw prices and shares."""

from datetime import date
from typing import Any, Literal, NamedTuple

import pandas as pd

Side = Literal["buy", "sell"]
# Why an order was blocked or cut. `report.tables` explains each to the reader.
Reason = Literal[
    "limit-up", "limit-down", "suspended", "no free slot", "below one lot", "cash", "volume",
    "T+1", "not held", "delisted", "beyond the limit",
]  # fmt: skip


class Fill(NamedTuple):
    """A trade that opens or closes, but never both.

    `slippage` is a sum of money, `left` is the position afterwards (negative if short), and
    `borrowing` is what the borrowed shares that it returns have cost. `reason` is the strategy's,
    and `volume` the bar's.
    """

    date: date
    asset: str
    side: Side
    shares: float
    price: float
    fees: float
    slippage: float
    left: float
    borrowing: float
    reason: str
    volume: float

    def split_at_zero(self) -> list["Fill"]:
        """A trade that turns a position round, as the end of one and the start of another."""
        opened = round(abs(self.left), 8)
        share = opened / self.shares
        start = self._replace(
            shares=opened, fees=self.fees * share, slippage=self.slippage * share, borrowing=0.0
        )
        end = self._replace(
            shares=round(self.shares - opened, 8),
            fees=self.fees - start.fees,
            slippage=self.slippage - start.slippage,
            left=0.0,
        )
        return [end, start]


class Skip(NamedTuple):
    """An order that was blocked or cut."""

    date: date
    asset: str
    side: Side
    reason: Reason


_DTYPES = {"date": "datetime64[us]", "asset": "str", "side": "str", "reason": "str"}


class Ledger:
    """The fills and skips of one run, in order of time.

    Attributes:
        borrowing_fees: All that was paid for borrowed shares, those still owed included.
    """

    def __init__(self) -> None:
        # The fields of one `Fill` after another: so many objects would slow the garbage collector.
        self._cells: list[Any] = []
        self.skips: list[Skip] = []
        self.borrowing_fees = 0.0
        self._table: pd.DataFrame | None = None

    def add(self, fill: Fill) -> None:
        """Record a fill."""
        self._cells += fill
        self._table = None

    def fills_table(self) -> pd.DataFrame:
        """A row for each `Fill`."""
        if self._table is None:
            self._table = _table(self._cells, Fill._fields)
        return self._table

    def trades(self) -> pd.DataFrame:
        """The fills as users see them: date, asset, side, shares, price and fees."""
        return self.fills_table()[["date", "asset", "side", "shares", "price", "fees"]].copy()

    def orders(self) -> pd.DataFrame:
        """The fills with the strategy's reasons: date, asset, side, shares and reason."""
        return self.fills_table()[["date", "asset", "side", "shares", "reason"]].copy()

    def skipped(self) -> pd.DataFrame:
        """A row for each `Skip`."""
        return _table([cell for skip in self.skips for cell in skip], Skip._fields)

    def round_trips(self) -> pd.DataFrame:
        """A row for each position: asset, bought, sold, paid, profit and return.

        A position runs from its first fill to its last. While it is open, `profit`, `return` and
        the later date are missing. If any position was short there is a column `side`, "long" or
        "short". A short is `sold` before it is `bought`, and `paid` is the worth of what was sold.
        """
        fills = self.fills_table()
        is_purchase, is_last = fills["side"] == "buy", fills["left"] == 0
        is_short = (fills["left"] < 0) | (is_last & is_purchase)
        is_first = is_last.groupby(fills["asset"]).shift(fill_value=True)
        value = fills["shares"] * fills["price"]
        spent = value.where(is_purchase, -value) + fills["fees"] + fills["borrowing"]
        fills = fills.assign(
            trip=is_first.groupby(fills["asset"]).cumsum(),
            short=is_short,
            closed=fills["date"].where(is_last),
            paid=value.where(is_short, spent).where(is_purchase != is_short, 0.0),
            spent=spent,
        )
        trips = fills.groupby(["asset", "trip"], sort=False).agg(
            short=("short", "first"),
            opened=("date", "first"),
            closed=("closed", "last"),
            paid=("paid", "sum"),
            spent=("spent", "sum"),
        )
        short, opened, closed = trips["short"], trips["opened"], trips["closed"]
        table = pd.DataFrame(
            {
                "side": short.map({True: "short", False: "long"}),
                "bought": closed.where(short, opened),
                "sold": opened.where(short, closed),
                "paid": trips["paid"],
                "profit": (0 - trips["spent"]).where(closed.notna()),
            }
        )
        table["return"] = table["profit"] / table["paid"]
        return table.drop(columns=[] if short.any() else "side").droplevel("trip").reset_index()


def _table(cells: list[Any], names: tuple[str, ...]) -> pd.DataFrame:
    """A table from its cells, row after row."""
    columns = {name: cells[place :: len(names)] for place, name in enumerate(names)}
    return pd.DataFrame(
        {name: pd.Series(it, dtype=_DTYPES.get(name, float)) for name, it in columns.items()}
    )
