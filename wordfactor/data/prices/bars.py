"""A long price table as grids of trading days x assets, less the moves that cannot have been."""

from __future__ import annotations

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data.dated import partial_dates, usual_step
from wordfactor.data.io.sources import Table
from wordfactor.data.prices.adjustment import ENOUGH_TO_SHOW_A_LOST_DAY
from wordfactor.data.prices.reader import read_price_rows
from wordfactor.data.prices.validation import PriceRows, is_blank
from wordfactor.errors import InputError
from wordfactor.market.clock import MARGIN, Clock
from wordfactor.market.rules import (
    HALF_TICK,
    at_limit_up,
    is_mainland_stock,
    is_traded,
    price_limit,
    ticks,
)
from wordfactor.market.stock_list import StockList, covered
from wordfactor.stats.grids import by_blocks, count_by_row, forward_fill

# Rounding to a cent moves the limit of a 2 yuan stock by up to this share.
_ROUNDING = 0.0025
# Prices count as adjusted once over one in this many closes near a limit has passed it.
_ONE_IN = 10
# Vendors write "no limit" as 99999.99 up, and 0 or 0.01 down.
_NO_UP_LIMIT, _NO_DOWN_LIMIT = 99999, 0.01
# Prices are weekly or rarer if they have this many dates, usually this many trading days apart.
_LEAST_RARE_DATES, _LEAST_RARE_STEP = 4, 4
_DAY = np.timedelta64(1, "D")

# An ST stock is judged as an ordinary one, since lists are often wrong about its days.
_LEAST_LIMIT = 0.1
# Adjusted prices are rounded twice: by this share before they were scaled, and by a cent after.
_SLACK, _CENT = 0.005, 0.01
# A listing has no limit for up to this many days. Nor may the first day after so long a halt,
# which can start a relisting or a delisting period.
_FREE_DAYS = 5


def load_bars(
    prices: Table,
    days: pd.DatetimeIndex | None,
    assets: pd.Index,
    *,
    clock: Clock,
    stocks: StockList | None = None,
    end: pd.Timestamp | None = None,
) -> Bars:
    """Lay prices out as grids.

    Args:
        prices: Anything that `read_prices` takes.
        days: The grids' rows, ascending; or None for every trading day that the prices span
            or, if they are weekly or rarer, those that they have.
        assets: The grids' columns.
        clock: Says which days are trading days.
        stocks: Gives listing dates and ST status, on which price limits depend.
        end: The last date to use. Later rows are dropped before anything is worked out.

    Returns:
        The grids.
    """
    table = read_price_rows(prices)
    if end is not None:
        table = _until(table, end)
    dates = _runs(table)[1]
    first, last = dates[0], dates[-1]
    clock.check_reaches(last)
    step = 1
    if days is None:
        days = clock.trading_days(first, last)
        if len(dates) >= _LEAST_RARE_DATES:
            step = usual_step(days.searchsorted(dates, side="right"))
        if step < _LEAST_RARE_STEP:
            step = 1
        else:
            table = _period_closes(table, clock.trading_days(first - MARGIN, last))
            days = _runs(table)[1]
    is_wanted = pd.Index(table.assets).isin(assets).take(table.arrays["code"])
    if not is_wanted.any():
        theirs, ours = ", ".join(table.assets[:3]), ", ".join(assets[:3])
        raise InputError(
            f"The prices share no asset with the factor: they have codes such as {theirs}, and it "
            f"has {ours}. Give prices of the same stocks."
        )
    starts, dates = _runs(table)
    if not dates[np.logical_or.reduceat(is_wanted, starts)].isin(days).any():
        wanted = f"{days[0]:%Y-%m-%d} to {days[-1]:%Y-%m-%d}" if len(days) else "no trading day"
        raise InputError(
            f"The prices share no day with the factor: they run from {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}, and it needs {wanted}. Give prices of the same period."
        )
    is_wanted[: starts[dates.searchsorted(days[0])]] = False
    _refuse_negative_prices(table, is_wanted)
    return Bars(table, days, assets, stocks, step)


def _refuse_negative_prices(table: PriceRows, is_wanted: np.ndarray) -> None:
    """`read_prices` gives them as saved, but no return can come from them."""
    for column in ("open", "close"):
        if column in table.arrays and (wrong := (table.arrays[column] < 0) & is_wanted).any():
            code, date = (table.arrays[name][wrong.argmax()] for name in ("code", "date"))
            raise InputError(
                f"{table.assets[code]} has a negative {column} on {pd.Timestamp(date):%Y-%m-%d}. "
                "Prices adjusted by subtracting dividends (前复权) give wrong returns: export "
                "unadjusted ones, with their factors."
            )


def _runs(table: PriceRows) -> tuple[np.ndarray, pd.DatetimeIndex]:
    """The first row of each date, and that date. The table is sorted, so each has one run."""
    dates = table.arrays["date"]
    every_day = np.arange(dates[0], dates[-1] + _DAY, _DAY)
    starts = np.unique(dates.searchsorted(every_day))
    return starts, pd.DatetimeIndex(dates[starts], name="date")


def _only(table: PriceRows, rows: slice | np.ndarray) -> PriceRows:
    return table._replace(arrays={name: values[rows] for name, values in table.arrays.items()})


def _until(table: PriceRows, end: pd.Timestamp) -> PriceRows:
    dates = pd.DatetimeIndex(table.arrays["date"])
    if end < dates[0]:
        raise InputError(
            f"The prices start on {dates[0]:%Y-%m-%d}, which is after the end, {end:%Y-%m-%d}. "
            "Choose a later end."
        )
    return _only(table, slice(dates.searchsorted(min(end, dates[-1]), side="right")))


def _period_closes(table: PriceRows, days: pd.DatetimeIndex) -> PriceRows:
    """Weekly or monthly bars as closes, each on the last of `days` up to its label.

    Their opens may be the first day's or the last's, and their limits are not a day's.
    """
    unused = ["open", "high", "low", "pre_close", "up_limit", "down_limit"]
    arrays = {name: values for name, values in table.arrays.items() if name not in unused}
    arrays["date"] = days.to_numpy()[days.searchsorted(arrays["date"], side="right") - 1]
    repeated = pd.MultiIndex.from_arrays([arrays["date"], arrays["code"]]).duplicated(keep="last")
    return _only(table._replace(arrays=arrays), ~repeated)


class Bars:
    """Raw bars as arrays of `days` x `assets`, NaN where there is no bar.

    Every grid has the `impossible_moves` taken out. Each is built once and then shared, so copy
    one before changing it. The table is used up.

    Attributes:
        step: The usual number of trading days from one of `days` to the next: 1, or about 5 for
            weekly prices and 21 for monthly ones.
        volume: NaN throughout if the table has none, or has nothing but 0, which means the same.
        is_unadjusted: Whether the table has no adjustment factor but 1, and nothing says that
            its prices are adjusted.
    """

    def __init__(
        self,
        table: PriceRows,
        days: pd.DatetimeIndex,
        assets: pd.Index,
        stocks: StockList | None,
        step: int,
    ) -> None:
        self.days, self.assets, self.step = days, assets, step
        self.simulated = table.simulated
        self._table, self._stocks = table.arrays, stocks
        self.has_open = self._is_given("open")
        self.entry_at: Literal["open", "close"] = "open" if self.has_open else "close"
        self.is_unadjusted = "adj_close" not in self._table and bool(
            (self._table["adj_factor"] == 1).all()
        )
        self._has_volume = self._is_given("volume") and bool((self._table["volume"] > 0).any())
        if not self._has_volume:
            self._table.pop("volume", None)

        starts, dates = _runs(table)
        self._rows_by_date = pd.Series(np.diff(starts, append=len(self._table["date"])), dates)
        # Grids also span the table's other dates: a day's limits follow from the bar before it.
        self._span = days.union(dates[dates <= days.max()])
        rows = self._span.get_indexer(days)
        is_unbroken = len(rows) > 0 and (np.diff(rows) == 1).all()
        self._rows = slice(rows[0], None) if is_unbroken else rows  # a slice copies nothing
        self._table_rows = self._lay_out(assets.get_indexer(table.assets))

        # Each column makes room for the next grid: fresh memory costs more than the copying.
        del self._table["date"], self._table["code"]
        grids = {}
        for column in ("open", "close", "volume", "adj_factor"):
            grids[column] = self._grid(column)
            self._table.pop(column, None)
        self.open, self.volume = grids["open"][self._rows], grids["volume"][self._rows]
        self._close, self._adj_factor = grids["close"], forward_fill(grids["adj_factor"])

    @cached_property
    def high(self) -> np.ndarray:
        return self._extreme("high")

    @cached_property
    def low(self) -> np.ndarray:
        return self._extreme("low")

    @cached_property
    def close(self) -> np.ndarray:
        return self._mended(self._close[self._rows], self._moves.close)

    @cached_property
    def adj_factor(self) -> np.ndarray:
        """Carried over gaps; NaN before an asset's first bar."""
        factor, moves = self._adj_factor[self._rows], self._moves
        if not len(moves.rows):
            return factor
        cells = moves.rows, moves.columns
        assets, columns = np.unique(moves.columns, return_inverse=True)
        steps = np.ones((len(factor) + 1, len(assets)))
        steps[moves.rows, columns] = self._last_close[cells] / moves.pre_close
        # A close that was cut changes the factor from the next day, and so not its own open.
        steps[moves.rows + 1, columns] *= moves.close / self._close[self._rows][cells]
        factor = factor.copy()
        factor[:, assets] *= steps[:-1].cumprod(axis=0)
        return factor

    @cached_property
    def pre_close(self) -> np.ndarray:
        """The close before each day, in that day's shares: as given, or else derived."""
        return self._mended(self._pre_close, self._moves.pre_close)

    @cached_property
    def up_limit(self) -> np.ndarray:
        """As given, or else computed by the board's rules. NaN is no limit."""
        return self._limit(up=True)

    @cached_property
    def down_limit(self) -> np.ndarray:
        """The lowest price allowed: as given, or else by the board's rules. NaN is no limit."""
        return self._limit(up=False)

    @cached_property
    def traded(self) -> np.ndarray:
        """Where there is a real bar, and not a placeholder with no volume."""
        return is_traded(self._close[self._rows], self.volume if self._has_volume else np.nan)

    @cached_property
    def partial(self) -> np.ndarray:
        """Which of `days` have bars for far fewer assets than the days before."""
        return partial_dates(count_by_row(self._table_rows >= 0))[self._rows]

    @cached_property
    def missing(self) -> np.ndarray:
        """Which of `days` the prices lack for all or much of the market. They are no suspension."""
        traded = count_by_row(self.traded)
        listed = self._rows_by_date.reindex(self.days)

        def vanished(counts: pd.Series) -> np.ndarray:
            return (counts.isna() & (counts.ffill() >= ENOUGH_TO_SHOW_A_LOST_DAY)).to_numpy()

        return vanished(listed) | vanished(pd.Series(traded).where(traded > 0)) | self.partial

    @cached_property
    def impossible_moves(self) -> pd.DataFrame:
        """The `date`, `asset` and `move` of each move beyond the day's limit."""
        moves = self._moves
        days, assets = self.days[moves.rows], self.assets[moves.columns]
        return pd.DataFrame({"date": days, "asset": assets, "move": moves.sizes})

    @cached_property
    def is_st(self) -> np.ndarray | None:
        """Where an asset was ST, by the table or else by dated names. None if neither tells."""
        stocks, given = self._stocks, self._grid("is_st")[self._rows]
        if stocks is None or not stocks.table["dated"].any():
            return given == 1 if self._is_given("is_st") else None
        named = covered(stocks.st_spells, self.days, self.assets)
        return np.where(np.isnan(given), named, given == 1)

    @property
    def has_limits_given(self) -> bool:
        """Whether the table states limits or ST days, which then do not rest on the stock list."""
        return self._is_given("up_limit") or self._is_given("is_st")

    @property
    def entry(self) -> np.ndarray:
        """The raw price at which a value is traded: the open, or the close if there are none."""
        return self.open if self.has_open else self.close

    @cached_property
    def has_entry(self) -> np.ndarray:
        """Where the asset traded, and its entry price is known."""
        return self.traded & (self.entry > 0)

    @cached_property
    def can_buy(self) -> np.ndarray:
        """Where there is an entry price, and it was not at limit-up."""
        return self.has_entry & ~self.at_limit_up(self.entry)

    def at_limit_up(self, prices: np.ndarray) -> np.ndarray:
        """Where one of the grids of raw prices is at `up_limit`."""
        limit, tick = self.up_limit, ticks(self.assets)
        return by_blocks(lambda days: at_limit_up(prices[days], limit[days], tick), limit.shape)

    @cached_property
    def _last_close(self) -> np.ndarray:
        """The asset's close before each day, in that day's shares according to the factors."""
        derived = np.empty_like(self._close)
        derived[0] = np.nan
        np.multiply(self._close[:-1], self._adj_factor[:-1], out=derived[1:])
        forward_fill(derived)
        derived /= self._adj_factor
        return derived[self._rows]

    @cached_property
    def _pre_close(self) -> np.ndarray:
        if "pre_close" not in self._table:
            return self._last_close
        return self._given_or("pre_close", self._last_close.copy())

    @cached_property
    def _up_by_rule(self) -> np.ndarray:
        return self._by_rule(up=True)

    @cached_property
    def _moves(self) -> Moves:
        """The impossible moves. Nothing after a bar's first price decides how that is judged.

        One into the first price is taken for a change of units, so the bar starts from that
        price, or from `pre_close` if that explains it. One after it is cut from the close.
        """
        is_judged = np.array([is_mainland_stock(asset) for asset in self.assets.tolist()])
        if self.step > 1 or not is_judged.any():
            return Moves(*np.empty((5, 0), int))
        close, traded = self._close[self._rows], self.traded & is_judged
        entry = self.open if self.has_open else close
        last_close, pre_close, up_limit = self._last_close, self._pre_close, self._up_by_rule

        def is_suspect(days: slice) -> np.ndarray:
            last, before = last_close[days], pre_close[days]
            reach = (up_limit[days] - before + _CENT) * last / before
            is_far = (np.abs(entry[days] - last) > reach) | (np.abs(close[days] - last) > reach)
            return is_far & traded[days]

        cells = np.divmod(np.flatnonzero(by_blocks(is_suspect, close.shape)), close.shape[1])
        absent, is_seasoned = _history(traded, *cells)
        last, given, end = last_close[cells], pre_close[cells], close[cells]
        start = np.where(entry[cells] > 0, entry[cells], end)
        limit = np.maximum(up_limit[cells] / given - 1, _LEAST_LIMIT)

        def is_beyond(price: np.ndarray, base: np.ndarray, days: np.ndarray | int) -> np.ndarray:
            slack = _SLACK + _CENT / np.minimum(price, base)
            growth = price / base
            return (growth > (1 + limit) ** days + slack) | (growth < (1 - limit) ** days - slack)

        # A day without a bar may have been traded all the same, and moved by a limit of its own.
        jumped = is_beyond(start, last, absent + 1)
        base = np.where(jumped, np.where(is_beyond(start, given, 1), start, given), last)
        # From an open at one limit, a close can reach the other: under three limits away.
        ran_off = is_beyond(end, base, np.where(jumped, 3, absent + 1))
        sizes = np.where(jumped & ~is_beyond(end, last, absent + 1), start, end) / last - 1
        moves = Moves(*cells, sizes, base, np.where(ran_off, start, end))
        moves = moves.only((jumped | ran_off) & is_seasoned & (absent < _FREE_DAYS))
        return moves.only(~self._has_no_limit(moves)) if moves.rows.size else moves

    def _has_no_limit(self, moves: Moves) -> np.ndarray:
        """Which bars the table frees from their limits, or start a delisting period."""
        rows, columns = moves.rows, moves.columns
        free = np.zeros(len(rows), bool)
        if "up_limit" in self._table:
            free |= self._grid("up_limit")[self._rows][rows, columns] > _NO_UP_LIMIT
        if self._stocks is not None:
            names = self._stocks.table
            delisting = names[names["dated"] & names["name"].str.contains("^退市|退$")]
            first_bars = self.days.searchsorted(delisting["start"].fillna(self.days[0]))
            starts = set(zip(first_bars, self.assets.get_indexer(delisting["asset"]), strict=True))
            free |= [cell in starts for cell in zip(rows, columns, strict=True)]
        return free

    def _mended(self, grid: np.ndarray, believed: np.ndarray) -> np.ndarray:
        """`grid`, with `believed` in the bars that hold an impossible move."""
        cells = self._moves.rows, self._moves.columns
        if (grid[cells] != believed).any():
            grid = grid.copy()
            grid[cells] = believed
        return grid

    def _extreme(self, column: str) -> np.ndarray:
        """The high or the low. A bar whose close was cut is one price."""
        grid, moves = self._grid(column)[self._rows], self._moves
        cut = moves.only(moves.close != self._close[self._rows][moves.rows, moves.columns])
        grid[cut.rows, cut.columns] = cut.close
        return grid

    def _lay_out(self, columns: np.ndarray) -> np.ndarray:
        """Each cell's row of the table, or -1. `columns` has the column of each code, or -1."""
        width, codes = len(self.assets), self._table["code"]
        columns = np.where(columns < 0, width, columns)  # Unwanted assets share a spare column.
        counts = self._rows_by_date.reindex(self._span, fill_value=0).to_numpy()
        starts = counts.cumsum() - counts

        def block(days: slice) -> np.ndarray:
            first, last = starts[days][0], starts[days][0] + counts[days].sum()
            rows = np.full((len(counts[days]), width + 1), -1, np.int32)
            cells = np.repeat(np.arange(0, rows.size, width + 1), counts[days])
            cells += columns.take(codes[first:last])
            rows.ravel()[cells] = np.arange(first, last, dtype=np.int32)
            return rows[:, :width]

        return by_blocks(block, (len(self._span), width))

    def _is_given(self, column: str) -> bool:
        return column in self._table and not is_blank(self._table[column])

    def _grid(self, column: str) -> np.ndarray:
        rows = self._table_rows
        if column not in self._table:
            return np.full(rows.shape, np.nan)

        def block(days: slice) -> np.ndarray:
            values = self._table[column].take(rows[days]).astype(float, copy=False)
            values[rows[days] < 0] = np.nan
            return values

        return by_blocks(block, rows.shape)

    def _given_or(self, column: str, derived: np.ndarray) -> np.ndarray:
        """`derived`, overwritten wherever the table has a value in `column`."""
        if column in self._table:
            given = self._grid(column)[self._rows]
            np.copyto(derived, given, where=~np.isnan(given))
        return derived

    def _known_as_adjusted(self, limit: np.ndarray, *, up: bool) -> np.ndarray:
        """The days by whose entry the prices have shown that they are adjusted ones.

        A raw close never passes its limit. An adjusted one misses the computed limit by a hair,
        as often above as below, which would let a locked stock be traded.
        """
        close = self.close

        def near_and_beyond(days: slice) -> np.ndarray:
            excess = close[days] - limit[days] if up else limit[days] - close[days]
            near = np.abs(excess) < _ROUNDING * limit[days]
            return np.column_stack([count_by_row(near), count_by_row(near & (excess > HALF_TICK))])

        near, beyond = by_blocks(near_and_beyond, limit.shape).T
        shown = _ONE_IN * beyond.cumsum() > near.cumsum()
        return np.r_[False, shown[:-1]] if self.has_open else shown

    def _by_rule(self, *, up: bool) -> np.ndarray:
        if self.step > 1:
            return np.full(self._pre_close.shape, np.nan)
        st = self._grid("is_st")[self._rows] if "is_st" in self._table else None
        return price_limit(self.assets, self.days, self._pre_close, self._stocks, up=up, st=st)

    def _limit(self, *, up: bool) -> np.ndarray:
        limit = self._up_by_rule if up else self._by_rule(up=False)
        cells = self._moves.rows, self._moves.columns
        limit = self._mended(limit, limit[cells] * (self._moves.pre_close / self._pre_close[cells]))
        inward = 1 - _ROUNDING if up else 1 + _ROUNDING
        if (adjusted := self._known_as_adjusted(limit, up=up)).any():
            limit = limit * np.where(adjusted, inward, 1)[:, None]
        column = "up_limit" if up else "down_limit"
        if column in self._table:
            limit = self._given_or(column, limit.copy())
            unlimited = limit > _NO_UP_LIMIT if up else limit <= _NO_DOWN_LIMIT
            limit[unlimited] = np.nan
        return limit


class Moves(NamedTuple):
    """The bars that hold an impossible move, in order of days, and what is believed of them.

    Attributes:
        rows: Each bar's day.
        columns: Its asset.
        sizes: The move from the close before, as a fraction.
        pre_close: The believed close before, in the bar's own terms.
        close: The believed close.
    """

    rows: np.ndarray
    columns: np.ndarray
    sizes: np.ndarray
    pre_close: np.ndarray
    close: np.ndarray

    def only(self, chosen: np.ndarray) -> Moves:
        """The moves at the positions that are marked."""
        return Moves(*(field[chosen] for field in self))


def _history(
    traded: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each bar, the days without one just before it, and whether it is past a debut."""
    before = rows[:, None] - np.arange(1, _FREE_DAYS + 1)
    had_bar = traded[before.clip(0), columns[:, None]] & (before >= 0)
    absent = np.where(had_bar.any(axis=1), had_bar.argmax(axis=1), _FREE_DAYS)
    assets, positions = np.unique(columns, return_inverse=True)
    first = traded[:, assets].argmax(axis=0)[positions]
    # What trades on the table's first day is no new listing, unless the stock list says so.
    return absent, (first == 0) | (rows >= first + _FREE_DAYS)


def adjusted_entries(bars: Bars) -> np.ndarray:
    """A new grid of the adjusted entry prices, with NaN where there is none."""
    return _adjusted(bars.entry, bars.adj_factor, bars.has_entry)


def adjusted_closes(bars: Bars) -> np.ndarray:
    """A new grid of the adjusted closes, with NaN where the asset did not trade."""
    return _adjusted(bars.close, bars.adj_factor, bars.traded)


def fill_exits(entries: np.ndarray, bars: Bars, assets: np.ndarray) -> np.ndarray:
    """Turn entry prices, in place, into the price of a sale that is ordered for each day.

    A suspended holder waits for the reopening. One whose asset never trades again is left with
    its last close.

    Args:
        entries: Some columns of `adjusted_entries`, at least up to their last bars.
        bars: The prices.
        assets: The position in `bars` of each of those columns.
    """
    is_gone = np.isnan(entries[-1])
    gone = assets[is_gone]
    last_bar = len(bars.days) - 1 - bars.traded[::-1, gone].argmax(axis=0)
    entries[-1, is_gone] = bars.close[last_bar, gone] * bars.adj_factor[last_bar, gone]
    forward_fill(entries[::-1])  # Backwards in time: each gap takes the next price.
    return entries


def _adjusted(prices: np.ndarray, factors: np.ndarray, is_real: np.ndarray) -> np.ndarray:
    return by_blocks(
        lambda days: np.where(is_real[days], prices[days] * factors[days], np.nan), prices.shape
    )
