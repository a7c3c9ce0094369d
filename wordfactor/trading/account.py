"""A cash account that fills a request against a quote, under the market's rules.

It knows nothing of Backtrader. A size is in units that splits and dividends do not change: raw
shares are a size times the quote's `scale`, and a unit's price is the raw price times that.
"""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np

from wordfactor.errors import InputError, check_number
from wordfactor.market import StockList, normalize_code
from wordfactor.market.codes import market_of
from wordfactor.market.market import NUDGE, Terms
from wordfactor.market.rules import (
    Fees,
    at_limit_down,
    at_limit_up,
    check_short,
    limits_shown_by,
    terms_of,
)
from wordfactor.trading.ledger import Fill, Ledger, Reason, Side, Skip

# The largest share of a bar's volume that fills take by default, as in rqalpha.
VOLUME_SHARE = 0.25
# Shorts may be worth this many times the equity: the US initial margin of 50%.
MOST_SHORT = 2
# Prices cannot tell a delisting from a suspension, so only a very long silence counts as one.
DAYS_TO_WRITE_OFF = 180
_USUAL_BORROW_FEE = 0.01
_NIGHTS_IN_A_YEAR = 365
# Scaling there and back leaves rounding errors: in a size, in a cost, and in a target.
_NEARLY_ALL, _CASH_MARGIN, _ON_TARGET = 1 - 1e-9, 1e-6, 1e-12
# Without lots, a purchase that the cash does not cover is cut to one of this many sizes.
_FRACTIONS = 2**44


@dataclass(slots=True)
class Quote:
    """What the market offers in one asset at one moment, in raw prices and shares.

    Attributes:
        day: The date.
        stamp: The bar's date as an ordinal, plus any share of the day. Its fills share its volume.
        price: The price on offer.
        scale: The raw shares in one unit.
        up_limit: The limit-up price, or NaN.
        down_limit: The limit-down price, or NaN.
        volume: The bar's volume, or NaN.
        later: A price that is known to come later in the bar, for an order that waits in the book.
    """

    day: date
    stamp: float
    price: float
    scale: float = 1.0
    up_limit: float = math.nan
    down_limit: float = math.nan
    volume: float = math.nan
    later: float = math.nan

    def raw_price(self, price: float) -> float:
        """A unit's price as it was quoted, without the rounding error of scaling there and back."""
        return price if self.scale == 1 else float(f"{price / self.scale:.14g}")

    def raw_shares(self, size: float) -> float:
        """A size as shares, without that rounding error."""
        return float(size) if self.scale == 1 else round(size * self.scale, 8)


@dataclass(slots=True, eq=False)
class Position:
    """What an account holds of one asset, and the terms on which it trades it.

    Attributes:
        asset: The code.
        slot: Its place in the account's `positions` and `sizes`.
        terms: Its lots, tick and T+1.
        in_lots: Gives the largest order of at most so many shares.
        fees: The market's fees, at the account's commission.
        delisted: The last day of its listing, if that is known.
        commission: The user's own, from signed shares and a price. It replaces that in `fees`.
        interest: The user's own yearly fee on borrowed shares, or 0.
        ceiling: The most shares that one bar can give, whatever its volume.
        size: What is held. A short is negative.
        price: The mean price of a unit.
        opened: The day on which it was opened.
        bought: The units bought on the day `bought_on`, which T+1 keeps from being sold.
        filled: The shares traded on the bar stamped `filled_on`, which use up its volume.
    """

    asset: str
    slot: int
    terms: Terms
    in_lots: Callable[[float], float]
    fees: Fees
    delisted: date | None = None
    commission: Callable[[float, float], float] | None = None
    interest: float = 0.0
    ceiling: float = math.inf
    size: float = 0.0
    price: float = 0.0
    opened: date = date.min
    bought: float = 0.0
    bought_on: date = date.min
    filled: float = 0.0
    filled_on: float = 0.0


@dataclass(slots=True, eq=False)
class Request:
    """A wish to trade. The account cuts it to lots and to the cash, and takes each fill off it.

    Attributes:
        position: The one to change.
        sign: 1 for a purchase, and -1 for a sale.
        size: The units that are left to trade.
        reason: The strategy's.
        budget: A sum that sets the size at the fill.
        room: An entry is refused unless the bar's exits leave fewer positions than this.
        only_closes: Whether it may not open a position, like the legs of a bracket.
        limit: The price of a unit at which it waits in the book. It then meets no slippage.
        most: The most shares to trade on the next try.
        obstacle: Why the last try left some of it undone, or None.
        noted: The day and the reason of its last row among the ledger's skips.
    """

    position: Position
    sign: int
    size: float
    reason: str = ""
    budget: float | None = None
    room: float = math.inf
    only_closes: bool = False
    limit: float | None = None
    most: float = math.inf
    obstacle: Reason | None = None
    noted: tuple[date, Reason] | None = None

    def closable(self) -> float:
        """The size of the position that it would close before it opened one."""
        against = -self.sign * self.position.size
        return against if against > 0 else 0.0


class Targets(NamedTuple):
    """What to hold after the next open.

    Attributes:
        slots: The positions to trade. If the cash runs out, the last purchases are cut.
        weights: Each one's share of the equity, negative if short.
        reasons: Why each is traded.
    """

    slots: np.ndarray
    weights: np.ndarray
    reasons: np.ndarray


# The size of a fill, the price of a unit, the fees, and what the shares returned cost to borrow.
Trade = tuple[float, float, float, float]


@dataclass(slots=True)
class _Loan:
    """The shares that a short position owes.

    Attributes:
        paid_until: The day up to which the fee has been charged.
        worth: Their worth at the last close or fill, on which the next night's fee is due.
        paid: The fees so far on the shares that are still owed.
    """

    paid_until: date
    worth: float = 0.0
    paid: float = 0.0


def priority(sign: int, size: float, held: float) -> int:
    """A trade's place among those of one moment: exits first, then short sales, then purchases.

    So a sale pays for a purchase. It takes numbers, or arrays of them.
    """
    enters = -sign * held < size * _NEARLY_ALL
    return 2 * enters + (sign > 0)


@dataclass(eq=False)
class Account:
    """Cash and positions. `MarketBroker` describes the arguments, which are its parameters.

    Attributes:
        positions: One for each asset that may be traded, held or not.
        sizes: Their sizes.
        least: The smallest order in each, in shares.
        open: Those that are held, oldest first. It is a set that keeps its order.
        equity: The worth of the cash and the positions at the last close.
        borrowed: The worth of the short positions.

    Example:
        >>> account = Account(cash=2_000)
        >>> (position,) = account.add(["600000.SH"])
        >>> account.fill(Request(position, 1, 137), Quote(date(2024, 3, 4), 1.0, price=10.0))
        (100.0, 10.0, 5.01, 0.0)
        >>> round(account.cash, 2), position.size
        (994.99, 100.0)
    """

    cash: float
    commission_rate: float | None = None
    min_commission: float | None = None
    slippage: float = 0.0
    volume_share: float = VOLUME_SHARE
    volume_cap: float | None = None
    shorts: bool = False
    borrow_fee: float | None = None
    same_day: Collection[str] = ()
    lots: bool = True
    costs: bool = True
    limits: bool = True

    def __post_init__(self) -> None:
        # The bound above each option, and the values that it may also take.
        for name, value, bound, others in [
            ("commission", self.commission_rate, 1, (None, 0)),
            ("min_commission", self.min_commission, math.inf, (None, 0)),
            ("slippage", self.slippage, 1, (None, 0)),
            ("volume_share", self.volume_share, 1, (0, 1)),
            ("volume_cap", self.volume_cap, 1, (None, 1)),
            ("borrow_fee", self.borrow_fee, math.inf, (None, 0)),
        ]:
            if value not in others:
                check_number(name, value, above=0, below=bound)
        self.volume_share = self.volume_cap or self.volume_share
        codes = [self.same_day] if isinstance(self.same_day, str) else self.same_day
        self.same_day = set(map(normalize_code, codes))
        self.ledger = Ledger()
        self.positions: list[Position] = []
        self.sizes, self.least = np.zeros((2, 0))
        self.open: dict[Position, None] = {}
        self.loans: dict[Position, _Loan] = {}
        self.equity, self.borrowed = self.cash, 0.0
        self._opened_on_this_bar = 0

    def add(self, assets: Iterable[str], stocks: StockList | None = None) -> list[Position]:
        """Make an empty position for each asset. `stocks` gives board lots and delistings."""
        lots, last_days = ({}, {}) if stocks is None else (stocks.lots, stocks.last_days)
        added = []
        for slot, asset in enumerate(assets, len(self.positions)):
            terms = terms_of(asset)
            if asset in lots and market_of(asset).has_own_lots:
                terms = terms._replace(least=lots[asset], step=lots[asset])
            if asset in self.same_day:
                terms = terms._replace(same_day=True)
            fees = Fees(asset, self.commission_rate, self.min_commission)
            in_lots = terms.in_lots if self.lots else float
            added.append(Position(asset, slot, terms, in_lots, fees, last_days.get(asset)))
        self.positions += added
        self.sizes = np.append(self.sizes, np.zeros(len(added)))
        self.least = np.append(self.least, [new.terms.least * self.lots for new in added])
        return added

    def deposit(self, position: Position, size: float, price: float, bought: date) -> None:
        """Hold `size` units from the start, as if bought at a unit's `price` on an earlier day."""
        position.size = self.sizes[position.slot] = size
        position.price, position.opened = price, bought
        self.open[position] = None

    def worth(self, prices: np.ndarray) -> float:
        """The worth of the positions, given a unit's price for each."""
        return float(np.sum(self.sizes * prices, where=self.sizes != 0))

    def close_bar(self, prices: np.ndarray, day: date) -> float:
        """Charge the fees on borrowed shares up to `day`, and give the positions' `worth`."""
        for position, loan in self.loans.items():
            self._charge(position, loan, day)
            loan.worth = -position.size * float(prices[position.slot])
        self.borrowed = sum(loan.worth for loan in self.loans.values())
        self._opened_on_this_bar = 0
        worth = self.worth(prices)
        self.equity = self.cash + worth
        return worth

    def requests(self, targets: Targets, prices: np.ndarray, scales: np.ndarray) -> list[Request]:
        """What reaches `targets` at a unit's price and a scale for each position, by `priority`.

        A change of less than a lot is not asked for.
        """
        slots, weights, reasons = targets
        equity = max(self.cash + self.worth(prices), 0.0)
        held, price = self.sizes[slots], prices[slots]
        # An asset with no price yet gets a request too, so that it is counted as blocked.
        changes = np.where(price > 0, weights * equity / price - held, weights)
        signs, sizes = np.where(changes > 0, 1, -1), np.abs(changes)
        is_small = (held * weights > 0) & (sizes * scales[slots] + NUDGE < self.least[slots])
        (due,) = (~is_small & (sizes > _ON_TARGET * np.abs(held))).nonzero()
        due = due[np.argsort(priority(signs[due], sizes[due], held[due]), kind="stable")]  # type: ignore[arg-type]
        positions = map(self.positions.__getitem__, slots[due].tolist())
        return list(
            map(Request, positions, *(each[due].tolist() for each in (signs, sizes, reasons)))
        )

    def fill(self, request: Request, quote: Quote) -> Trade | None:
        """Trade as much of a request as the rules allow, and note what stands in the way."""
        position, sign, price = request.position, request.sign, quote.price
        request.obstacle, closable = None, request.closable()
        if not closable and not self._may_enter(request):
            self._block(request, quote.day, "not held")
            return None
        up, down = limits_shown_by(price, quote.up_limit, quote.down_limit, position.terms)
        if self.limits and (obstacle := _limit_in_the_way(request, quote, up, down)):
            self._block(request, quote.day, obstacle)
            return None
        if self.slippage and self.costs and request.limit is None:
            price *= 1 + sign * self.slippage
            # A comparison with NaN is false, so a missing limit leaves the first argument.
            price = min(price, up) if sign > 0 else max(price, down)
        if request.budget is not None:
            request.size = request.budget / price / quote.scale
        offered = self._shares_offered(request, quote)
        if not closable:
            size = self._size_entry(request, quote, price, offered)
        elif request.size * _NEARLY_ALL <= closable or not self._may_enter(request):
            size = self._size_exit(request, quote, closable, offered)
        else:
            size = self._size_reversal(request, quote, price, closable, offered)
        if not size:
            return None
        request.budget = None  # The rest is a number of shares.
        fee = self.fees(position, quote.day, sign * size * quote.scale, price)
        return self.book(request, quote, size, price, fee)

    def miss(self, request: Request, today: date, last: Quote | None) -> Trade | None:
        """Deal with a request whose asset did not trade. `last` is its last close, if any."""
        position, closable = request.position, request.closable()
        request.obstacle = None
        if last is None or not closable:
            may_open = request.sign > 0 or self.shorts
            self._block(request, today, "suspended" if may_open else "not held")
            return None
        is_delisted = position.delisted is not None and last.day <= position.delisted < today
        if not is_delisted and (today - last.day).days <= DAYS_TO_WRITE_OFF:
            self._block(request, today, "suspended")
            return None
        self.skip(request, today, "delisted")
        request.size, quote = closable, Quote(today, last.stamp, last.price, last.scale)
        return self.book(request, quote, closable, last.price, 0.0)

    def fees(self, position: Position, day: date, shares: float, price: float) -> float:
        """The commission and the levies on raw `shares`, which are negative for a sale."""
        if not self.costs:
            return 0.0
        fees, count = position.fees, abs(shares)
        if position.commission is None:
            commission = fees.commission(count * price)
        else:
            commission = position.commission(shares, price)
        return commission + fees.levies(day, count, price, shares < 0)

    def book(self, request: Request, quote: Quote, size: float, price: float, fee: float) -> Trade:
        """Trade `size` units of a request at a raw `price`, whatever the rules."""
        position, sign, day = request.position, request.sign, quote.day
        shares, unit_price = quote.raw_shares(size), price * quote.scale
        before = position.size
        after = before + sign * size
        if sign < 0 and fee > shares * price:  # A minimum fee must not leave the cash below zero.
            fee = min(fee, max(self.cash, 0.0) + shares * price)
        borrowing = 0.0
        if before < 0 or after < 0:
            borrowing = self._change_loan(position, day, after, unit_price)
        self.cash -= sign * size * unit_price + fee
        request.size -= size
        position.size = self.sizes[position.slot] = after
        if not after:
            del self.open[position]
            position.price = 0.0
        elif before * after <= 0:
            self.open[position] = None
            self._opened_on_this_bar += not before
            position.price, position.opened = unit_price, day
        elif before * sign > 0:
            position.price = (position.price * before + sign * size * unit_price) / after
        if sign > 0:
            position.bought = size + (position.bought if position.bought_on == day else 0.0)
            position.bought_on = day
        position.filled = shares + (position.filled if position.filled_on == quote.stamp else 0.0)
        position.filled_on = quote.stamp
        fill = Fill(
            day, position.asset, "buy" if sign > 0 else "sell", shares, price, fee,
            abs(price - quote.price) * shares, after * quote.scale, borrowing, request.reason,
            quote.volume,
        )  # fmt: skip
        for part in fill.split_at_zero() if before * after < 0 else (fill,):
            self.ledger.add(part)
        return size, unit_price, fee, borrowing

    def skip(self, request: Request, day: date, reason: Reason) -> None:
        """List a request as blocked or cut: once a day, however many bars that has."""
        if request.noted != (day, reason):
            side: Side = "buy" if request.sign > 0 else "sell"
            self.ledger.skips.append(Skip(day, request.position.asset, side, reason))
        request.noted = day, reason

    def _block(self, request: Request, day: date, reason: Reason) -> None:
        request.obstacle = reason
        self.skip(request, day, reason)

    def _may_enter(self, request: Request) -> bool:
        if request.only_closes:
            return False
        if request.sign < 0 and self.shorts:
            asset = request.position.asset
            if market_of(asset).no_shorts and request.closable():
                return False  # Its purchase was cut to whole lots, and this is to sell them all.
            check_short(asset)
        return request.sign > 0 or self.shorts

    def _shares_offered(self, request: Request, quote: Quote) -> float:
        """The most raw shares that the bar can still give."""
        position = request.position
        most = request.most if request.most < position.ceiling else position.ceiling
        if self.volume_share and quote.volume >= 0:
            taken = position.filled if position.filled_on == quote.stamp else 0.0
            left = self.volume_share * quote.volume - taken
            return most if most < left else max(left, 0.0)
        if self.volume_cap:
            raise InputError(
                f"volume_cap needs volumes, and {position.asset} has none on {quote.day}. "
                "Add them to the prices, or leave the cap out."
            )
        return most

    def _size_entry(self, request: Request, quote: Quote, price: float, offered: float) -> float:
        """How many units can be bought, or sold short, now."""
        in_lots, scale = request.position.in_lots, quote.scale
        wanted = in_lots(request.size * scale)
        available = wanted if wanted <= offered else in_lots(offered)
        if len(self.open) - self._opened_on_this_bar >= request.room:
            self._block(request, quote.day, "no free slot")
        elif not wanted:
            self._block(request, quote.day, "below one lot")
        elif not available:
            self._block(request, quote.day, "volume")
        elif not (shares := self._affordable(request, quote, price, available, 0.0)):
            self._block(request, quote.day, "cash")
        else:
            is_cut_by_volume = shares == available < wanted
            if is_cut_by_volume:
                self._block(request, quote.day, "volume")
            request.size = (wanted if is_cut_by_volume else shares) / scale
            return shares / scale
        return 0.0

    def _size_exit(self, request: Request, quote: Quote, held: float, offered: float) -> float:
        """How much of a position of size `held` can be closed now. The rest stays asked for."""
        position, scale = request.position, quote.scale
        wanted = _closed_in_lots(position, request.size, held, scale)
        if not wanted:
            self._block(request, quote.day, "below one lot")
            return 0.0
        request.size, request.budget, free = wanted, None, held
        if position.bought_on == quote.day and request.sign < 0 and not position.terms.same_day:
            free -= position.bought
        size = min(wanted, free, offered / scale)
        if size >= wanted * _NEARLY_ALL:
            return wanted
        self._block(request, quote.day, "T+1" if size == free else "volume")
        return _closed_in_lots(position, size, held, scale)

    def _size_reversal(
        self, request: Request, quote: Quote, price: float, held: float, offered: float
    ) -> float:
        """How many units a request can trade that closes `held` and goes on to the other side."""
        asked, closed = request.size, held * quote.scale
        if offered < closed:  # The whole request waits for what is left of the old position to go.
            size = self._size_exit(request, quote, held, offered)
            request.size = asked
            return size
        wanted = request.position.in_lots(min((asked - held) * quote.scale, offered - closed))
        request.size = held + self._affordable(request, quote, price, wanted, closed) / quote.scale
        return request.size

    def _affordable(
        self, request: Request, quote: Quote, price: float, most: float, closed: float
    ) -> float:
        """The largest entry of at most `most` raw shares, in a trade that also `closed` some."""
        position = request.position
        if request.sign < 0:
            room = MOST_SHORT * self.equity - self.borrowed
            return position.in_lots(max(min(most, room / price), 0.0))

        def cost(shares: float) -> float:
            bought = shares + closed
            return bought * price + self.fees(position, quote.day, bought, price)

        cash = self.cash if quote.scale == 1 else self.cash - _CASH_MARGIN
        if cost(most) <= cash:
            return most
        if self.lots and cost(position.terms.least) > cash:
            return 0
        # Fees may follow any scheme of the user's, so the answer is searched for.
        sizes, unit = (int(most), 1) if self.lots else (_FRACTIONS, most / _FRACTIONS)
        first_too_dear = bisect_right(range(sizes), cash, key=lambda size: cost(size * unit))
        return position.in_lots(max(first_too_dear - 1, 0) * unit)

    def _change_loan(self, position: Position, day: date, size: float, price: float) -> float:
        """Note that a position becomes `size`, and give the fees paid on the shares returned."""
        loan = self.loans.setdefault(position, _Loan(day))
        self._charge(position, loan, day)
        owed, still_owed = max(-position.size, 0.0), max(-size, 0.0)
        settled = loan.paid * (1 - still_owed / owed) if still_owed < owed else 0.0
        self.borrowed += still_owed * price - loan.worth
        loan.paid, loan.worth = loan.paid - settled, still_owed * price
        if not still_owed:
            del self.loans[position]
        return settled

    def _charge(self, position: Position, loan: _Loan, day: date) -> None:
        """Pay the borrowing fee for each night up to `day`, closed days included."""
        if (nights := (day - loan.paid_until).days) > 0:
            usual = position.interest or _USUAL_BORROW_FEE
            rate = usual if self.borrow_fee is None else self.borrow_fee
            fee = loan.worth * rate * nights / _NIGHTS_IN_A_YEAR if self.costs else 0.0
            loan.paid_until, loan.paid = day, loan.paid + fee
            self.cash -= fee
            self.ledger.borrowing_fees += fee


def _closed_in_lots(position: Position, size: float, held: float, scale: float) -> float:
    """The largest exit of at most `size`. Odd shares can be traded only with all the rest."""
    return held if size >= held * _NEARLY_ALL else position.in_lots(size * scale) / scale


def _limit_in_the_way(request: Request, quote: Quote, up: float, down: float) -> Reason | None:
    """Why the day's price limits keep a request from trading, if they do."""
    tick = request.position.terms.tick
    at_limit, limit = (at_limit_up, up) if request.sign > 0 else (at_limit_down, down)
    if request.limit is not None:
        if request.sign * (request.limit / quote.scale - limit) > tick / 2:
            return "beyond the limit"
        if not at_limit(quote.later, limit, tick):  # It is filled as the price leaves the limit.
            return None
    if at_limit(quote.price, limit, tick):
        return "limit-up" if request.sign > 0 else "limit-down"
    return None
