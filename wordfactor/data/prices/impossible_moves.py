"""Moves that a day's price limit rules out, such as a split that the adjustment factor missed."""

from typing import NamedTuple

import numpy as np

from wordfactor.stats.grids import by_blocks

# An ST stock is judged as an ordinary one, since lists are often wrong about its days.
_LEAST_LIMIT = 0.1
# Adjusted prices are rounded twice: by this share before they were scaled, and by a cent after.
_SLACK, _CENT = 0.005, 0.01
# A listing has no limit for up to this many days. Nor may the first day after so long a halt,
# which can start a relisting or a delisting period.
_FREE_DAYS = 5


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

    def only(self, chosen: np.ndarray) -> "Moves":
        """The moves at the positions that are marked."""
        return Moves(*(field[chosen] for field in self))


def find_moves(
    *,
    entry: np.ndarray,
    close: np.ndarray,
    last_close: np.ndarray,
    pre_close: np.ndarray,
    up_limit: np.ndarray,
    traded: np.ndarray,
) -> Moves:
    """Find the impossible moves. Nothing after a bar's first price decides how that is judged.

    Args:
        entry: Each bar's first price. This and the rest are grids of trading days x assets.
        close: Its close.
        last_close: The asset's close before, in that day's shares according to the factors.
        pre_close: The close before as the table gives it, or else `last_close`.
        up_limit: The limit that the rules set on `pre_close`. NaN is no limit.
        traded: Where there is a real bar.

    Returns:
        The moves. One into the first price is taken for a change of units, so the bar starts from
        that price, or from `pre_close` if that explains it. One after it is cut from the close.
    """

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
    return moves.only((jumped | ran_off) & is_seasoned & (absent < _FREE_DAYS))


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
