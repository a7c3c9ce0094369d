"""What a market's rules consist of. Each file in `markets/` fills in one `Market`."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple, TypeAlias, TypeVar

from wordfactor.language import N_

_Rule = TypeVar("_Rule")
# Each rule with its first day, oldest first.
History: TypeAlias = Sequence[tuple[date, _Rule]]
ALWAYS = date.min
# Added before rounding down, because binary fractions fall just short of whole numbers.
NUDGE = 1e-6


class Terms(NamedTuple):
    """The rules of an asset that do not change with the date.

    Attributes:
        board: The name under which its limits and levies are listed. No two markets share one.
        least: The smallest order.
        step: The step in size above that.
        tick: The step in price.
        same_day: Whether what is bought can be sold on that day (T+0).
    """

    board: str
    least: int
    step: int
    tick: float
    same_day: bool

    def in_lots(self, shares: float) -> int:
        """The largest order of at most `shares` that the board accepts; 0 if none."""
        whole = int(shares + NUDGE)
        return whole - whole % self.step if whole >= self.least else 0


class Limit(NamedTuple):
    """The daily limit in percent, of an ordinary stock and of an ST one. 0 is no limit."""

    ordinary: int
    st: int


class Debut(NamedTuple):
    """The limits of a new stock in percent, and for how many trading days they hold."""

    days: int
    up: float = 0
    down: float = 0


class Rate(NamedTuple):
    """A levy as a share of the value of a purchase and of a sale, and as a sum per share."""

    purchase: float
    sale: float
    per_share: float = 0.0


class Levy(NamedTuple):
    """A duty or a fee on some boards' trades, in the codes that end in `suffix`."""

    boards: Collection[str]
    rates: History[Rate]
    suffix: str = ""


_WHOLE_SHARES = Terms("plain", 1, 1, 0.01, True)


@dataclass(frozen=True, eq=False)
class Market:
    """The rules of one market. By default it has whole shares and no more.

    Attributes:
        calendar: Its name in `exchange_calendars`. None if a code does not tell its market.
        suffixes: What follows the dot in its codes.
        spell: Gives our spelling of a code in capitals, or None if the code is not this market's.
        days_per_year: Its usual number of trading days. By default the calendar is counted.
        boards: Patterns with their terms. The first that matches a whole code applies.
        same_day: Matches the codes that are T+0 although their board is not.
        has_own_lots: Whether each company sets its lot, which only a stock list can tell.
        limits: The daily price limits, by board. One that is not listed has none.
        debuts: The limits of new listings, by board and by the date of the listing.
        rounds_inward: The boards that round a limit toward the last close, not to the nearest tick.
        levies: What is paid on a trade beside the commission.
        commission: The brokers' usual share of the traded value.
        min_commission: Their usual least fee on an order.
        no_shorts: Why nothing can be sold short, if that is so.
        summary: The rules in a few words, for a page.
    """

    calendar: str | None
    suffixes: Sequence[str] = ()
    spell: Callable[[str], str | None] | None = None
    days_per_year: int | None = None
    boards: Sequence[tuple[str, Terms]] = ()
    same_day: str = ""
    has_own_lots: bool = False
    limits: Mapping[str, History[Limit]] = field(default_factory=dict)
    debuts: Mapping[str, History[Debut]] = field(default_factory=dict)
    rounds_inward: Collection[str] = ()
    levies: Sequence[Levy] = ()
    commission: float = 0.0
    min_commission: float = 0.0
    no_shorts: str = ""
    summary: str = N_("whole shares, suspensions, and no commission unless one is given")

    def terms(self, asset: str) -> Terms:
        """The terms on which one of its codes is traded."""
        matches = (terms for codes, terms in self.boards if re.fullmatch(codes, asset))
        terms = next(matches, _WHOLE_SHARES)
        return terms._replace(same_day=True) if re.fullmatch(self.same_day, asset) else terms


def in_force(history: History[_Rule], day: date) -> _Rule:
    """The rule that holds on a day."""
    return next(rule for first, rule in reversed(history) if first <= day)
