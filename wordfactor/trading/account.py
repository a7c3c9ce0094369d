"""Backtrader's simulated broker without its stale fills, NaN values and cascading rejections."""

from __future__ import annotations

import math
from collections import deque
from datetime import date
from typing import Any

import backtrader as bt
import pandas as pd

from wordfactor.trading.feed import MarketFeed
from wordfactor.trading.ledger import Fill, Ledger, Skip
from wordfactor.trading.quotes import Listing, Quote
from wordfactor.trading.stamps import wall_time, zone_of

# Prices cannot tell a delisting from a suspension, so only a very long silence counts as one.
_DAYS_TO_WRITE_OFF = 180
_AT_MARKET = (bt.Order.Market, bt.Order.Close)


class _Fee(bt.CommInfoBase):
    """Hands Backtrader the fee that the broker has worked out for the fill under way."""

    params = (("stocklike", True), ("commtype", bt.CommInfoBase.COMM_FIXED))
    amount = 0.0

    def _getcommission(self, size: float, price: float, pseudoexec: bool) -> float:
        return self.amount

    def get_credit_interest(self, data: Any, pos: bt.Position, dt: Any) -> float:
        return 0.0


class Account(bt.brokers.BackBroker):
    """The life of an order, up to the moment when a real bar offers it a price."""

    pending: deque[bt.Order]
    _stocks: pd.DataFrame | None = None

    def init(self) -> None:
        super().init()
        self.ledger = Ledger()
        self._listings: dict[bt.AbstractDataBase, Listing] = {}
        self._fee = _Fee()

    @property
    def trades(self) -> pd.DataFrame:
        return self.ledger.trades()

    @property
    def skipped(self) -> pd.DataFrame:
        return self.ledger.skipped()

    @property
    def holdings(self) -> pd.DataFrame:
        """The open positions at their last close: asset, raw shares, raw price and value."""
        rows = []
        for listing in map(self._listing, self.positions):
            if listing.position and (ago := listing.last_traded()) is not None:
                quote = listing.quote(ago)
                shares = round(listing.position.size * quote.scale, 8)
                price = quote.raw(listing.feed.close[ago])
                rows.append((listing.asset, shares, price, shares * price))
        return pd.DataFrame(rows, columns=["asset", "shares", "price", "value"])

    def getposition(self, data: bt.AbstractDataBase) -> bt.Position:
        return self._listing(data).position

    def getcommissioninfo(self, data: bt.AbstractDataBase) -> bt.CommInfoBase:
        return self._fee

    def transmit(self, order: bt.Order, check: bool = True) -> bt.Order:
        """Accept at once: Backtrader's check lets one oversized order reject those after it."""
        order.data = order.p.data  # or each `order.data` takes a failed look-up first
        listing = self._listing(order.data)
        if not len(order.data):
            order.created.dt = 0.0
        order.seen, order.blocked, order.at_close = order.created.dt, False, None
        if order.exectype == order.Market:
            self._replace_blocked(order)
            if self.p.coc and order.info.get("coc", True):
                current = order.seen == self._master().datetime[0] and listing.traded()
                order.at_close = listing.quote() if current else None
                order.addinfo(coc=current)
        self.orders.append(order)
        self.submit_accept(order)
        return order

    def notify(self, order: bt.Order) -> None:
        """As `order.clone()`, at a tenth of its cost."""
        order.executed.markpending()
        clone = _copy(order)
        clone.executed = _copy(order.executed)
        self.notifs.append(clone)

    def next(self) -> None:
        for source in self.cerebro.datas:
            if isinstance(source, MarketFeed):
                source.catch_up([*self.positions, *(order.data for order in self.pending)])
        if self.pending:
            self.pending = deque(sorted(self.pending, key=_turn))
            self._clock, self._opened = self._master(), 0
        super().next()

    def _get_value(self, datas: Any = None, lever: bool = False) -> float:
        if datas:
            return sum(self._worth(self._listing(data)) for data in datas)
        # Backtrader revalues every feed that it has ever seen, and one NaN close spoils the sum.
        for data in [data for data, position in self.positions.items() if not position]:
            del self.positions[data]
        unpriced = [data for data in self.positions if math.isnan(data.close[0])]
        aside = {data: self.positions.pop(data) for data in unpriced}
        super()._get_value(lever=lever)
        self.positions.update(aside)
        if aside:
            self._value += self._get_value(unpriced)
            self._valuelever, self._fundval = self._value, self._value / self._fundshares
        return self._value

    def _worth(self, listing: Listing) -> float:
        ago = listing.last_traded() if listing.position else None
        return 0.0 if ago is None else listing.position.size * listing.feed.close[ago]

    def _try_exec(self, order: bt.Order) -> None:
        if order.at_close:
            super()._try_exec(order)
            order.at_close = None
            order.addinfo(coc=False)
            if not order.alive():
                return
        listing, now = self._listing(order.data), self._clock.datetime[0]
        stamp = order.data.datetime[0] if len(order.data) else 0.0
        fresh, order.seen = stamp == now or stamp > order.seen, stamp
        if _has_lapsed(order, now):
            self._end(order, order.Expired)
        elif fresh and listing.traded() and order.data.open[0] > 0:
            super()._try_exec(order)
        elif fresh and order.data._timeframe < bt.TimeFrame.Days:
            pass  # a quiet minute is no suspension
        # Feeds stamp a day at different times, so a bar is missing only once its time has come.
        elif fresh or (int(now) > int(stamp) and now % 1 >= stamp % 1 - 1e-6):
            self._miss_bar(order, listing, now)

    def _miss_bar(self, order: bt.Order, listing: Listing, now: float) -> None:
        if order.exectype not in _AT_MARKET:
            return
        today = wall_time(now, zone_of(self._clock)).date()
        ago = listing.last_traded()
        if order.isbuy() or ago is None or not listing.position:
            self._block(order, today, "suspended" if order.isbuy() else "not held", drop=True)
            return
        delisted = listing.delisted is not None and listing.day(ago) <= listing.delisted < today
        if delisted or (today - listing.day(ago)).days > _DAYS_TO_WRITE_OFF:
            quote = listing.quote(ago)._replace(day=today)
            self.ledger.skips.append(Skip(today, listing.asset, "sell", "delisted"))
            order.executed.remsize = -listing.position.size
            price = quote.raw(listing.feed.close[ago])
            self._fill(order, quote, listing.position.size, price, price, 0.0, now)
        else:
            self._block(order, today, "suspended")

    def _fill(
        self, order: bt.Order, quote: Quote, size: float, price: float, quoted: float, fee: float,
        stamp: float | None,
    ) -> None:  # fmt: skip
        """Have Backtrader execute `size` of the feed's units at a raw price."""
        listing, shares = self._listing(order.data), round(size * quote.scale, 8)
        if order.issell():
            fee = min(
                fee, self.cash + shares * price
            )  # a minimum fee must not overdraw the account
        was_open = bool(listing.position)
        self.positions[order.data] = listing.position
        filler, self.p.filler, self._fee.amount = self.p.filler, lambda *_: size, fee
        super()._execute(order, ago=0, price=price * quote.scale, dtcoc=stamp)
        self.p.filler, self._fee.amount = filler, 0.0
        if not listing.position:
            del self.positions[order.data]
        if order.status == order.Margin:
            self.ledger.skips.append(Skip(quote.day, listing.asset, "buy", "cash"))
            return
        if order.isbuy():
            self._opened += not was_open
            listing.bought = _add(listing.bought, quote.day, size)
        listing.filled = _add(listing.filled, order.data.datetime[0], shares)
        slip, left = abs(price - quoted) * shares, listing.position.size * quote.scale
        self.ledger.fills.append(
            Fill(quote.day, listing.asset, _side(order), shares, price, fee, slip, left)
        )

    def _block(self, order: bt.Order, day: date, reason: str, *, drop: bool = False) -> None:
        if order.blocked != (day, reason):  # once a day, however many bars it has
            self.ledger.skips.append(
                Skip(day, self._listing(order.data).asset, _side(order), reason)
            )
        order.blocked = day, reason
        if drop or (order.isbuy() and order.exectype in _AT_MARKET):
            self._end(order, order.Rejected)

    def _end(self, order: bt.Order, status: int) -> None:
        order.cancel()
        order.status = status
        self.notify(order)
        self._ococheck(order)
        self._bracketize(order, cancel=True)

    def _replace_blocked(self, order: bt.Order) -> None:
        """A strategy that repeats a blocked sale every day means one sale, not their sum."""
        if order.issell():
            for old in [old for old in self.pending if old.blocked and old.data is order.data]:
                if old.owner is order.owner and old.exectype == old.Market and old.issell():
                    self.cancel(old)

    def _master(self) -> bt.AbstractDataBase:
        """The feed with the latest bar, which is Backtrader's present."""
        started = (feed for feed in self.cerebro.datas if len(feed))
        return max(started, key=lambda feed: feed.datetime[0])

    def _listing(self, data: bt.AbstractDataBase) -> Listing:
        if data not in self._listings:
            self._listings[data] = Listing(data, self._stocks)
        return self._listings[data]


def _copy(original: Any) -> Any:
    copy = object.__new__(type(original))
    copy.__dict__ = vars(original).copy()
    return copy


def _turn(order: bt.Order) -> tuple[int, bool]:
    """The open, the day, then the close, so that no purchase spends a later sale's money."""
    return {order.Market: 0, order.Close: 2}.get(order.exectype, 1), order.isbuy()


def _has_lapsed(order: bt.Order, now: float) -> bool:
    """Backtrader lets a market order outlive `valid`. One valid only for the day on which it was
    placed still gets its first chance, as users expect."""
    if order.exectype != order.Market or not order.valid or now <= order.valid:
        return False
    return bool(order.blocked) or order.valid >= int(order.created.dt) + 1


def _side(order: bt.Order) -> str:
    return "buy" if order.isbuy() else "sell"


def _add(tally: tuple[Any, float], key: Any, amount: float) -> tuple[Any, float]:
    return key, amount + (tally[1] if tally[0] == key else 0.0)
