"""Dated trading rules: price limits, lot sizes and fees.

A-shares follow their board's rules of the day. Other markets have whole shares and no more.
"""

from collections.abc import Sequence
from datetime import date
from typing import TypeVar

import numpy as np
import pandas as pd

from wordfactor.market.clock import MARGIN, Clock
from wordfactor.market.codes import is_a_share

_Rule = TypeVar("_Rule")

# Each history lists (first day, value), oldest first.
_ALWAYS = date.min
_CHINEXT_REFORM = date(2020, 8, 24)

# The daily limit in percent, as (ordinary, ST). 0 is no limit.
_LIMITS: dict[str, list[tuple[date, tuple[int, int]]]] = {
    "main": [(_ALWAYS, (0, 0)), (date(1996, 12, 16), (10, 5)), (date(2026, 7, 6), (10, 10))],
    "chinext": [(_ALWAYS, (10, 5)), (_CHINEXT_REFORM, (20, 20))],
    "star": [(_ALWAYS, (20, 20))],
    "beijing": [(_ALWAYS, (30, 30))],
    "plain": [(_ALWAYS, (0, 0))],
}
# The limits of a new stock by listing date, as (trading days, percent up, percent down).
_OLD_LISTINGS = [(_ALWAYS, (1, 0, 0)), (date(2014, 1, 1), (1, 44, 36))]
_LISTINGS: dict[str, list[tuple[date, tuple[int, int, int]]]] = {
    "main": [*_OLD_LISTINGS, (date(2023, 4, 10), (5, 0, 0))],
    "chinext": [*_OLD_LISTINGS, (_CHINEXT_REFORM, (5, 0, 0))],
    "star": [(_ALWAYS, (5, 0, 0))],
    "beijing": [(_ALWAYS, (1, 0, 0))],
    "plain": [(_ALWAYS, (1, 0, 0))],
}
# The smallest order, and the step above it.
_LOTS = {
    "main": (100, 100), "chinext": (100, 100), "star": (200, 1), "beijing": (100, 1),
    "plain": (1, 1),
}  # fmt: skip

# Shares of the traded value, as (purchase, sale).
_STAMP_DUTY = [
    (_ALWAYS, (0.001, 0.001)),
    (date(2007, 5, 30), (0.003, 0.003)),
    (date(2008, 4, 24), (0.001, 0.001)),
    (date(2008, 9, 19), (0.0, 0.001)),
    (date(2023, 8, 28), (0.0, 0.0005)),
]
# By exchange, as (share of the traded value, yuan per share).
_TRANSFER_FEES = [
    (_ALWAYS, {"SH": (0.0, 0.0003), "SZ": (0.0000255, 0.0), "BJ": (0.000025, 0.0)}),
    (date(2015, 8, 1), {"SH": (0.00002, 0.0), "SZ": (0.00002, 0.0), "BJ": (0.000025, 0.0)}),
    (date(2022, 4, 29), dict.fromkeys(["SH", "SZ", "BJ"], (0.00001, 0.0))),
]
_COMMISSION, _MIN_COMMISSION = 0.00025, 5.0

# A price within half a cent of a limit is at it.
HALF_TICK = 0.005


def board(asset: str) -> str:
    """An A-share's board: "main", "chinext", "star" or "beijing". Other assets are "plain"."""
    if not is_a_share(asset):
        return "plain"
    if asset.endswith(".BJ"):
        return "beijing"
    if asset.startswith(("688", "689")):
        return "star"
    return "chinext" if asset.startswith("30") else "main"


def round_to_lot(asset: str, shares: float) -> int:
    """The largest order of at most `shares` that the asset's board accepts; 0 if none."""
    least, step = _LOTS[board(asset)]
    whole = int(shares + 1e-6)
    return whole - whole % step if whole >= least else 0


def commission_on(
    asset: str, value: float, *, rate: float | None = None, minimum: float | None = None
) -> float:
    """The broker's fee on an order: by default 0.025% and at least 5 yuan, or 0 outside China."""
    usual_rate, usual_minimum = (_COMMISSION, _MIN_COMMISSION) if is_a_share(asset) else (0.0, 0.0)
    if rate is None:
        rate = usual_rate
    if minimum is None:
        minimum = usual_minimum if rate else 0.0
    return max(value * rate, minimum) if value else 0.0


def levies_on(asset: str, day: date, shares: float, price: float, *, sale: bool) -> float:
    """Stamp duty and transfer fee on a trade."""
    if not is_a_share(asset):
        return 0.0
    of_value, per_share = _in_force(_TRANSFER_FEES, day)[asset[-2:]]
    return shares * (price * (_in_force(_STAMP_DUTY, day)[sale] + of_value) + per_share)


def price_limits(
    assets: Sequence[str] | pd.Index,
    days: pd.DatetimeIndex,
    pre_close: np.ndarray,
    stocks: pd.DataFrame | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The raw limit-up and limit-down prices, days x assets. NaN is no limit.

    `stocks`, as `read_stocks` gives it, supplies listing dates and, where its names are dated,
    the days of ST status.
    """
    return (
        price_limit(assets, days, pre_close, stocks, up=True),
        price_limit(assets, days, pre_close, stocks, up=False),
    )


def price_limit(
    assets: Sequence[str] | pd.Index,
    days: pd.DatetimeIndex,
    pre_close: np.ndarray,
    stocks: pd.DataFrame | None,
    *,
    up: bool,
) -> np.ndarray:
    """One side of `price_limits`."""
    boards = np.array([board(asset) for asset in list(assets)])
    if (boards == "plain").all():
        return np.full(pre_close.shape, np.nan)
    percent = _limit_percent(pd.Index(assets), boards, days, stocks, up=up)
    # In whole cents, since binary fractions round 11.055 down. In place, since grids are large.
    limit = pre_close * 100
    limit += 0.5 + 1e-6
    np.floor(limit, out=limit)
    limit *= 100 + percent if up else 100 - percent
    limit += np.where(boards == "beijing", 0 if up else 99, 50)  # Beijing rounds inward
    limit /= 100
    np.floor(limit, out=limit)
    limit /= 100
    limit[percent == 0] = np.nan
    return limit


def _limit_percent(
    assets: pd.Index,
    boards: np.ndarray,
    days: pd.DatetimeIndex,
    stocks: pd.DataFrame | None,
    *,
    up: bool,
) -> np.ndarray:
    by_board = np.zeros((2, len(days), len(_LIMITS)), np.uint8)
    for position, history in enumerate(_LIMITS.values()):
        for first, percents in history:
            by_board[:, days.date >= first, position] = np.array(percents)[:, None]
    columns = pd.Index(list(_LIMITS)).get_indexer(boards)
    percent = by_board[0].take(columns, axis=1)
    if stocks is None:
        return percent
    rows = stocks.assign(column=assets.get_indexer(stocks["asset"])).query("column >= 0")
    for column, span, rise, fall in _first_days(rows, boards, days):
        percent[span, column] = rise if up else fall
    for column, span in _st_days(rows, days):
        percent[span, column] = by_board[1, span, columns[column]]
    return percent


def _first_days(
    rows: pd.DataFrame, boards: np.ndarray, days: pd.DatetimeIndex
) -> list[tuple[int, slice, int, int]]:
    """Each new listing's column, its days under special limits, and those limits."""
    listed = rows.groupby("column")["start"].min(skipna=False)
    listed = listed[listed.between(days[0] - MARGIN, days[-1])]
    if listed.empty:
        return []
    calendar = Clock("XSHG").trading_days(days[0] - MARGIN, days[-1])
    positions = calendar.searchsorted(days)
    found = []
    for (column, day), first in zip(listed.items(), calendar.searchsorted(listed), strict=True):
        length, rise, fall = _in_force(_LISTINGS[boards[column]], day.date())
        found.append((column, slice(*positions.searchsorted([first, first + length])), rise, fall))
    return found


def _st_days(rows: pd.DataFrame, days: pd.DatetimeIndex) -> list[tuple[int, slice]]:
    names = rows["name"].str.normalize("NFKC").str.replace(" ", "")
    marked = rows[rows["dated"] & names.str.match(r"S?\*?ST", case=False)]
    starts = days.searchsorted(marked["start"].fillna(days[0]))
    ends = days.searchsorted(marked["end"].fillna(days[-1]), side="right")
    return list(zip(marked["column"], map(slice, starts, ends), strict=True))


def _in_force(history: Sequence[tuple[date, _Rule]], day: date) -> _Rule:
    return next(rule for first, rule in reversed(history) if first <= day)
