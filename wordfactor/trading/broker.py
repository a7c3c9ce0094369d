"""Backtrader's broker under the market's rules: it fills only what could have been filled."""

from __future__ import annotations

import math
from bisect import bisect_right
from datetime import date
from typing import Any

import backtrader as bt

from wordfactor.data import Table, read_stocks
from wordfactor.errors import InputError, check_number
from wordfactor.market import is_a_share
from wordfactor.market.rules import HALF_TICK, commission_on, levies_on, round_to_lot
from wordfactor.trading.account import Account
from wordfactor.trading.ledger import Skip
from wordfactor.trading.quotes import Listing, Quote

_SLIPPING = (bt.Order.Market, bt.Order.Close, bt.Order.Stop, bt.Order.StopTrail)


def install_rules(
    cerebro: bt.Cerebro,
    *,
    cash: float | None = None,
    commission: float | None = None,
    min_commission: float | None = None,
    slippage: float = 0.0,
    volume_cap: float | None = None,
    stocks: Table | None = None,
) -> MarketBroker:
    """Give `cerebro` a `MarketBroker`, keeping the cash and the settings of its present one.

    Each feed's name, such as "600519.SH", says which rules apply. `commission` and `slippage` are
    shares of the traded value; `volume_cap` is the largest share of a bar's volume to take.
    `stocks` gives listing dates and dated ST names for feeds other than `NewsFeed`.
    """
    old = cerebro.broker
    if type(old) not in (bt.brokers.BackBroker, MarketBroker):
        raise InputError(
            f"The market rules would replace this Cerebro's {type(old).__name__}. "
            "Use Backtrader's default broker, or derive yours from MarketBroker."
        )
    params = {name: getattr(old.p, name) for name in bt.brokers.BackBroker.params._getkeys()}
    params |= {"commission_rate": commission, "min_commission": min_commission}
    params |= {"slippage": slippage, "volume_cap": volume_cap, "stocks": stocks}
    broker = MarketBroker(**params)
    broker.comminfo = old.comminfo
    if cash is not None:
        check_number("cash", cash, above=0)
        broker.set_cash(cash)
    return cerebro.setbroker(broker)


class MarketBroker(Account):
    """A cash account, long only. `trades` and `skipped` list what became of its orders.

    Sales go before purchases. A purchase is cut to whole lots and to the cash in hand. A blocked
    market purchase is dropped; any other blocked order is tried again on the next bar.

    A purchase may carry `budget=`, a sum that sets its size at the fill, and `room=`, which drops
    it unless fewer than that many positions are left after the bar's sales.
    """

    params = (
        ("commission_rate", None),
        ("min_commission", None),
        ("slippage", 0.0),
        ("volume_cap", None),
        ("stocks", None),
        # Switched off to measure what they take.
        ("costs", True),
        ("limits", True),
    )

    def __init__(self) -> None:
        for option, value, below in [
            ("commission", self.p.commission_rate, 1),
            ("min_commission", self.p.min_commission, math.inf),
            ("slippage", self.p.slippage, 1),
        ]:
            if value not in (None, 0):
                check_number(option, value, above=0, below=below)
        if self.p.volume_cap not in (None, 1):
            check_number("volume_cap", self.p.volume_cap, above=0, below=1)
        self._stocks = None if self.p.stocks is None else read_stocks(self.p.stocks)
        super().__init__()

    def _execute(
        self, order: bt.Order, ago: int = 0, price: float | None = None, dtcoc: Any = None
    ) -> None:
        if price is None:
            return
        listing, buying = self._listing(order.data), order.isbuy()
        quote = order.at_close or listing.quote(ago)
        quoted = quote.raw(price)
        locked = quoted >= quote.up - HALF_TICK if buying else quoted <= quote.down + HALF_TICK
        if locked and self.p.limits:
            self._block(order, quote.day, "limit-up" if buying else "limit-down")
            return
        most = self._liquidity(order, listing, quote, price, ago)
        price = self._slipped(order, quoted, quote)
        if buying:
            size = self._size_purchase(order, listing, quote, price, most)
        else:
            size = self._size_sale(order, listing, quote, most)
        if size:
            fee = self._fees(listing, quote.day, size * quote.scale, price, sale=not buying)
            self._fill(order, quote, size, price, quoted, fee, dtcoc)

    def _size_purchase(
        self, order: bt.Order, listing: Listing, quote: Quote, price: float, most: float
    ) -> float:
        def cost(shares: int) -> float:
            return shares * price + self._fees(listing, quote.day, shares, price, sale=False)

        budget, room = order.info.get("budget"), order.info.get("room", math.inf)
        asked = order.executed.remsize * quote.scale if budget is None else budget / price
        wanted = round_to_lot(listing.asset, asked)
        offered = shares = round_to_lot(listing.asset, min(wanted, most))
        cash = self.cash if quote.scale == 1 else self.cash - 1e-6  # scaling rounds the cost
        if cost(shares) > cash:
            shares = round_to_lot(listing.asset, bisect_right(range(shares), cash, key=cost) - 1)
        if len(self.positions) - self._opened >= room:
            self._block(order, quote.day, "no free slot", drop=True)
        elif not shares:
            reason = "cash" if offered else "volume" if wanted else "below one lot"
            self._block(order, quote.day, reason, drop=reason != "volume")
        else:
            if shares == offered < wanted:
                self.ledger.skips.append(Skip(quote.day, listing.asset, "buy", "volume"))
            order.executed.remsize = shares / quote.scale
            return order.executed.remsize
        return 0.0

    def _size_sale(self, order: bt.Order, listing: Listing, quote: Quote, most: float) -> float:
        def in_lots(size: float) -> float:
            """Odd shares can be sold only with all the rest."""
            if size >= held * (1 - 1e-9):
                return held
            return round_to_lot(listing.asset, size * quote.scale) / quote.scale

        held, (day, bought) = listing.position.size, listing.bought
        free = held - bought if day == quote.day and is_a_share(listing.asset) else held
        wanted = in_lots(-order.executed.remsize)
        if not wanted:
            self._block(order, quote.day, "below one lot" if held else "not held", drop=True)
            return 0.0
        order.executed.remsize = -wanted
        size = min(wanted, free, most / quote.scale)
        if size >= wanted * (1 - 1e-9):
            return wanted
        self._block(order, quote.day, "T+1" if size == free else "volume")
        return in_lots(size)

    def _liquidity(
        self, order: bt.Order, listing: Listing, quote: Quote, price: float, ago: int
    ) -> float:
        """The most raw shares that the bar can still give."""
        most = math.inf if self.p.filler is None else self.p.filler(order, price, ago) * quote.scale
        if self.p.volume_cap is None:
            return most
        if math.isnan(quote.volume):
            raise InputError(
                f"volume_cap needs volumes, and {listing.asset} has none on {quote.day}. "
                "Add them to the prices, or leave the cap out."
            )
        stamp, taken = listing.filled
        taken = taken if stamp == order.data.datetime[0] else 0.0
        return min(most, max(self.p.volume_cap * quote.volume - taken, 0.0))

    def _slipped(self, order: bt.Order, price: float, quote: Quote) -> float:
        if not (self.p.slippage and self.p.costs and order.exectype in _SLIPPING):
            return price
        # A comparison with NaN is false, so a missing limit leaves the first argument.
        if order.isbuy():
            return min(price * (1 + self.p.slippage), quote.up)
        return max(price * (1 - self.p.slippage), quote.down)

    def _fees(
        self, listing: Listing, day: date, shares: float, price: float, *, sale: bool
    ) -> float:
        if not self.p.costs:
            return 0.0
        scheme = self.comminfo.get(listing.feed._name, self.comminfo[None])
        untouched = scheme is self.p.commission and type(scheme) is bt.CommInfoBase
        if untouched or self.p.commission_rate is not None:
            rate, minimum = self.p.commission_rate, self.p.min_commission
            commission = commission_on(listing.asset, shares * price, rate=rate, minimum=minimum)
        else:  # the user's own, from setcommission or addcommissioninfo
            commission = scheme.getcommission(-shares if sale else shares, price)
        return commission + levies_on(listing.asset, day, shares, price, sale=sale)
