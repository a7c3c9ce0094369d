"""What the markets' rules say of an asset: its terms, its fees, and its price limits by day."""

from collections.abc import Iterable, Sequence
from datetime import date
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.market.clock import MARGIN, Clock
from wordfactor.market.codes import market_of
from wordfactor.market.market import NUDGE, Debut, Terms, in_force
from wordfactor.market.markets import MARKETS
from wordfactor.market.markets.mainland import STOCK_BOARDS
from wordfactor.market.stock_list import StockList, spell_cells

# A stock's price within half a cent of a limit is at it.
HALF_TICK = 0.005
_LIMITS = {board: rule for market in MARKETS.values() for board, rule in market.limits.items()}
_ROUND_INWARD = [board for market in MARKETS.values() for board in market.rounds_inward]
_LEVIES = [levy for market in MARKETS.values() for levy in market.levies]
_YEARS_COUNTED = 4


def is_traded(close: Any, volume: Any) -> Any:
    """Whether a bar is real: it has a close, and is no placeholder with a volume of 0.

    An unknown volume is NaN. Like the two rules below, it takes numbers or grids of them.
    """
    return (close > 0) & (volume != 0)


def at_limit_up(price: Any, limit: Any, tick: Any = 2 * HALF_TICK) -> Any:
    """Whether a raw price is at its upper limit, where nobody sells. NaN is no limit."""
    return price >= limit - tick / 2


def at_limit_down(price: Any, limit: Any, tick: Any = 2 * HALF_TICK) -> Any:
    """Whether a raw price is at its lower limit, where nobody buys. NaN is no limit."""
    return price <= limit + tick / 2


@cache
def terms_of(asset: str) -> Terms:
    """The terms on which a normalised code is traded."""
    return market_of(asset).terms(asset)


def ticks(assets: Iterable[str]) -> np.ndarray:
    """Each asset's step in price, for `at_limit_up` and `at_limit_down` on a grid."""
    return np.array([terms_of(asset).tick for asset in list(assets)])


def is_mainland_stock(asset: str) -> bool:
    """Whether an asset is a mainland stock: only then does its code settle its daily limit."""
    return terms_of(asset).board in STOCK_BOARDS


def limits_shown_by(price: float, up: float, down: float, terms: Terms) -> tuple[float, float]:
    """A day's limits, given that `price` was traded.

    A fund that passes 10% is one of those with 20%, which its code did not tell.
    """
    if terms.board != "fund" or not (price > up + terms.tick or price < down - terms.tick):
        return up, down
    pre_close = round((up + down) / 2, 3)
    return round(pre_close * 1.2, 3), round(pre_close * 0.8, 3)


def check_short(asset: str) -> None:
    """Raise `InputError` unless the asset's market lets it be sold short."""
    if reason := market_of(asset).no_shorts:
        raise InputError(
            f"{asset} cannot be sold short: {reason}. Hold the long side alone, and read its "
            "excess return over the benchmark, which is what a hedge with index futures would keep."
        )


def days_per_year(calendar: str, day: pd.Timestamp) -> int:
    """A calendar's trading days in a year: as its market states, or else counted up to `day`."""
    market = MARKETS.get(calendar)
    if market is not None and market.days_per_year:
        return market.days_per_year
    first = day - pd.Timedelta(days=365 * _YEARS_COUNTED - 1)
    days = Clock(calendar).trading_days(first, day)
    return round(365 * len(days) / ((day - days[0]).days + 1))


class Fees:
    """What a trade in an asset pays to the broker and in levies.

    Args:
        asset: A normalised code.
        rate: The commission, as a share of the traded value. By default the market's usual.
        minimum: The least commission. By default the market's usual, unless `rate` is 0.
    """

    def __init__(self, asset: str, rate: float | None = None, minimum: float | None = None) -> None:
        market = market_of(asset)
        self.rate = market.commission if rate is None else rate
        usual_minimum = market.min_commission if self.rate else 0.0
        self.minimum = usual_minimum if minimum is None else minimum
        self._payer = terms_of(asset).board, asset.rpartition(".")[2]

    def commission(self, value: float) -> float:
        """The broker's fee on an order."""
        fee = value * self.rate
        return fee if fee > self.minimum or not value else self.minimum

    def levies(self, day: date, shares: float, price: float, is_sale: bool) -> float:
        """The duties and the exchange's fees on a trade."""
        purchase, sale, per_share = _levy_rates(self._payer, day)
        return shares * (price * (sale if is_sale else purchase) + per_share)


@lru_cache(maxsize=256)
def _levy_rates(payer: tuple[str, str], day: date) -> tuple[float, ...]:
    """The sum of each field of the `Rate`s that a board and a suffix pay on a day."""
    board, suffix = payer
    due = [levy for levy in _LEVIES if board in levy.boards and levy.suffix in ("", suffix)]
    rates = [in_force(levy.rates, day) for levy in due]
    return tuple(map(sum, zip((0.0, 0.0, 0.0), *rates, strict=True)))


def price_limits(
    assets: Sequence[str] | pd.Index,
    days: pd.DatetimeIndex,
    pre_close: np.ndarray,
    stocks: StockList | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The raw limit-up and limit-down prices, days x assets. NaN is no limit.

    `stocks` supplies listing dates and the days of ST status.
    """
    return (
        price_limit(assets, days, pre_close, stocks, up=True),
        price_limit(assets, days, pre_close, stocks, up=False),
    )


def price_limit(
    assets: Sequence[str] | pd.Index,
    days: pd.DatetimeIndex,
    pre_close: np.ndarray,
    stocks: StockList | None,
    *,
    up: bool,
    st: np.ndarray | None = None,
) -> np.ndarray:
    """The raw limit-up or limit-down prices, days x assets. NaN is no limit.

    `stocks` supplies listing dates and ST days, which a 1 or 0 in the grid `st` overrides.
    """
    codes = list(assets)
    boards = np.array([terms_of(asset).board for asset in codes])
    if not np.isin(boards, list(_LIMITS)).any():
        return np.full(pre_close.shape, np.nan)
    move = _limit_per_mille(pd.Index(assets), boards, days, stocks, st, up=up)
    # With these thousandths of a tick added, rounding down rounds as each board does.
    rounding = np.where(np.isin(boards, _ROUND_INWARD), 0 if up else 999, 500)
    # In whole ticks, since binary fractions round 11.055 down. In place, since grids are large.
    ticks_per_unit = np.rint(1 / ticks(codes))
    limit = pre_close * ticks_per_unit
    limit += 0.5 + NUDGE
    np.floor(limit, out=limit)
    limit *= 1000 + move if up else 1000 - move
    limit += rounding
    limit /= 1000
    np.floor(limit, out=limit)
    limit /= ticks_per_unit
    limit[move == 0] = np.nan
    return limit


def _limit_per_mille(
    assets: pd.Index,
    boards: np.ndarray,
    days: pd.DatetimeIndex,
    stocks: StockList | None,
    st: np.ndarray | None,
    *,
    up: bool,
) -> np.ndarray:
    """How far each asset may move on each day, in thousandths. 0 is no limit."""
    # Days x boards, and a last column of zeros for the boards that are not listed.
    ordinary, treated = np.zeros((2, len(days), len(_LIMITS) + 1), np.int16)
    dates = days.date
    for position, history in enumerate(_LIMITS.values()):
        for first, limit in history:
            in_force = dates >= first
            ordinary[in_force, position] = 10 * limit.ordinary
            treated[in_force, position] = 10 * limit.st
    board_of = pd.Index(list(_LIMITS)).get_indexer(boards)
    move = ordinary.take(board_of, axis=1)
    is_st = np.zeros(move.shape, bool)
    if stocks is not None:
        for column, rows, debut in _debuts(stocks, assets, days):
            move[rows, column] = round(10 * (debut.up if up else debut.down))
        for column, rows in spell_cells(stocks.st_spells, days, assets):
            is_st[rows, column] = True
    if st is not None:
        is_st = np.where(np.isnan(st), is_st, st == 1)
    np.copyto(move, treated.take(board_of, axis=1), where=is_st)
    return move


def _debuts(
    stocks: StockList, assets: pd.Index, days: pd.DatetimeIndex
) -> list[tuple[int, slice, Debut]]:
    """Each new listing's column, its rows under special limits, and those limits."""
    listings, earliest = stocks.listings, days[0] - MARGIN
    new = listings[listings["start"].between(earliest, days[-1]) & listings["asset"].isin(assets)]
    calendars, found = {}, []
    for asset, listed in zip(new["asset"], new["start"], strict=True):
        market = market_of(asset)
        if (history := market.debuts.get(terms_of(asset).board)) is None:
            continue
        if market not in calendars:
            calendar = Clock(str(market.calendar)).trading_days(earliest, days[-1])
            calendars[market] = calendar, calendar.searchsorted(days)
        calendar, day_numbers = calendars[market]
        debut = in_force(history, listed.date())
        first = calendar.searchsorted(listed)
        rows = slice(*day_numbers.searchsorted([first, first + debut.days]))
        found.append((assets.get_loc(asset), rows, debut))
    return found
