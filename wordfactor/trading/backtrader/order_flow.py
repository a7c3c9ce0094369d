"""When a Backtrader order meets a real bar, and what its strategy is told of the outcome.

This mends Backtrader's stale fills and cascading rejections. How much fills, and at what cost, is
for the account to say.
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

import backtrader as bt

from wordfactor.errors import InputError
from wordfactor.market.rules import at_limit_down, at_limit_up
from wordfactor.trading.account import DAYS_TO_WRITE_OFF, Account, Quote, Request, Trade, priority
from wordfactor.trading.backtrader.internals import BrokerBase, is_intraday, name_of, on_offer
from wordfactor.trading.backtrader.traded_feed import TradedFeed

_AT_MARKET = (bt.Order.Market, bt.Order.Close)
_STOPS = (bt.Order.Stop, bt.Order.StopTrail)
# Orders that wait in the book at their price or better. The others take the price that they find.
_RESTING = (bt.Order.Limit, bt.Order.StopLimit, bt.Order.StopTrailLimit)
# What no later bar will mend.
_FINAL = ("not held", "no free slot", "below one lot", "cash", "beyond the limit")
# A stamp is a day's ordinal plus the share of the day that has passed. This one is before any bar.
_NO_STAMP = 0.0
_STAMP_ROUNDING = 1e-6
# When in a bar an order is met: at the open, at the close, or else in between.
_MOMENTS, _IN_BETWEEN = {bt.Order.Market: 0, bt.Order.Close: 2}, 1


@dataclass(slots=True)
class Progress:
    """How far an order has come. The broker keeps this as `order.progress`.

    Attributes:
        traded: Its feed.
        request: What it asks of the account.
        placed: The stamp of the moment at which it was placed, where that can be within a bar.
        last_bar: The stamp of the latest bar that the order has met.
        takes_open: Whether it takes the next open: a market order, or a stop that was reached.
        quote: The bar on which it is being tried, if that is not the feed's present one: the last
            under cheat-on-close, or a day within a resampled bar.
    """

    traded: TradedFeed
    request: Request
    placed: float
    last_bar: float
    takes_open: bool
    quote: Quote | None = None


class OrderFlow(BrokerBase):
    """Takes each Backtrader order to `account`, as a request and a quote."""

    account: Account
    pending: deque[bt.Order]

    def _traded(self, feed: bt.AbstractDataBase) -> TradedFeed:
        """For subclasses: the broker's view of a feed."""
        raise NotImplementedError

    def transmit(self, order: bt.Order, check: bool = True) -> bt.Order:
        """Accept `order` at once, and return it.

        The cash is not checked: Backtrader's check lets one oversized order reject those after it.
        """
        order.data = feed = order.p.data  # or each `order.data` takes a failed look-up first
        traded, created = self._traded(feed), order.created
        info, parent = order.info, order.p.parent
        request = Request(
            traded.position,  # A feed of no known market fails here, where it is ordered.
            1 if order.isbuy() else -1,
            abs(created.size),
            reason=info.get("reason", ""),
            budget=info.get("budget"),
            room=info.get("room", math.inf),
            only_closes=parent is not None and parent.ordtype != order.ordtype,
        )
        if not len(feed):
            created.dt = _NO_STAMP  # and not that of the feed's last bar
        placed = self._latest_feed().datetime[0] if traded.has_whole_periods else created.dt
        is_market = order.exectype == bt.Order.Market
        order.progress = Progress(traded, request, placed, created.dt, is_market)
        if is_market and traded.blocked:
            self._cancel_blocked_exits(order)
        if is_market and self.p.coc and info.get("coc", True):
            self._keep_closing_quote(order)
        self.orders.append(order)
        if check and self.p.checksubmit:
            order.submit()
            self.notify(order)
        self.submit_accept(order)
        return order

    def next(self) -> None:
        """Try each waiting order on the new bar, and value the positions."""
        if self.pending or self.account.loans:
            self.pending = deque(sorted(self.pending, key=_place_in_queue))
            self._note_present()
        super().next()

    def _note_present(self) -> None:
        latest = self._latest_feed()
        self._now, self._today = latest.datetime[0], self._traded(latest).day()

    def _latest_feed(self) -> bt.AbstractDataBase:
        """The feed with the latest bar, whose stamp is Backtrader's present."""
        started = (feed for feed in self.cerebro.datas if len(feed))
        return max(started, key=lambda feed: feed.datetime[0])

    def _cancel_blocked_exits(self, order: bt.Order) -> None:
        """A strategy that repeats a blocked sale every day means one sale, not their sum."""
        traded = order.progress.traded
        for old in traded.blocked:
            if old.alive() and old.owner is order.owner and old.ordtype == order.ordtype:
                self.cancel(old)
        traded.blocked = [old for old in traded.blocked if old.alive()]

    def _keep_closing_quote(self, order: bt.Order) -> None:
        """Let an order cheat on the close only if its feed has a real bar now."""
        traded = order.progress.traded
        if getattr(order.owner, "knows_next_open", False):  # Its signal came after that close.
            order.info["coc"] = False
        elif getattr(traded.feed, "at", None) == "next_open":
            raise InputError(
                'A NewsFeed with at="next_open" holds news from after the close, so cheat-on-close '
                'would trade before its signal. Use at="bar", or leave out set_coc(True).'
            )
        elif order.created.dt == self._latest_feed().datetime[0] and traded.traded():
            order.progress.quote = traded.quote()

    def _try_order(self, order: bt.Order) -> None:
        progress = order.progress
        traded = progress.traded
        if order.exectype == bt.Order.Historical:
            self._note_present()
            self._ask_for_price(order)
            return
        if progress.quote is not None:
            self._ask_for_price(order)
            progress.quote = None
            if not order.alive():
                return
        feed, now = traded.feed, self._now
        stamp = traded.stamps[0] if len(feed) else _NO_STAMP
        is_new_bar = stamp == now or stamp > progress.last_bar
        progress.last_bar = stamp
        if traded.has_whole_periods:
            self._try_on_period(order, is_new_bar)
        elif _has_lapsed(order, now):
            self._end_order(order, order.Expired)
        elif not is_new_bar:
            if _is_next_bar_overdue(stamp, now):
                self._miss_bar(order)
        elif (traded.is_news_feed or traded.traded()) and (price := on_offer(feed, "open")) > 0:
            if stamp > order.created.dt or self.p.coo or not progress.takes_open:
                self._offer(order, price)
        elif not (is_intraday(feed) or traded.opens_early):  # a quiet minute is no suspension
            self._miss_bar(order)

    def _offer(self, order: bt.Order, opening_price: float) -> None:
        if order.progress.takes_open:
            self._ask_at_open(order, opening_price)
        else:
            self._ask_for_price(order)

    def _try_on_period(self, order: bt.Order, is_new_bar: bool) -> None:
        """Try an order on a bar of several days, but never on a day before it was placed."""
        progress = order.progress
        traded = progress.traded
        if not is_new_bar or not traded.traded():
            if self._now - progress.last_bar > DAYS_TO_WRITE_OFF and progress.request.closable():
                self._miss_bar(order)
        elif not traded.is_news_feed:
            if traded.first_day_of_bar().toordinal() > progress.placed:
                self._offer(order, traded.feed.open[0])
        else:
            # Not before the asset's last fill either, so that its fills stay in order of time.
            after = max(progress.placed, traded.position.filled_on - 1)
            if order.exectype == bt.Order.Close:
                after = max(after, int(progress.last_bar) - _STAMP_ROUNDING)
            for progress.quote in traded.each_day_of_bar(after):
                if order.alive() and _has_lapsed(order, progress.quote.stamp):
                    self._end_order(order, order.Expired)
                elif order.alive():
                    self._offer(order, traded.feed.tick_open)
            progress.quote = None

    def _miss_bar(self, order: bt.Order) -> None:
        """Deal with an order whose asset did not trade. Limit and stop orders simply wait."""
        progress = order.progress
        traded = progress.traded
        is_gap_in_data = self._today in getattr(traded.feed, "missing_days", ())
        if not is_gap_in_data and (progress.takes_open or order.exectype == bt.Order.Close):
            traded.shown_position()
            trade = self.account.miss(progress.request, self._today, traded.last_quote())
            self._tell(order, trade, self._now)

    def _take_price(self, order: bt.Order, price: float, ago: int, stamp: float | None) -> None:
        traded, request = order.progress.traded, order.progress.request
        quote = order.progress.quote or traded.quote(ago)
        quote.price = quote.raw_price(price)
        scheme = self._apply_scheme(traded)
        traded.shown_position()
        if order.exectype == bt.Order.Historical:
            trade = self._book_history(order, quote)
        else:
            if (
                traded.has_whole_periods
                and not traded.is_news_feed
                and price != traded.feed.open[0]
            ):
                quote.up_limit = quote.down_limit = math.nan  # Only the first day's are known.
            if order.exectype in _RESTING:
                created, is_plain = order.created, order.exectype == bt.Order.Limit
                request.limit = created.price if is_plain else created.pricelimit
                quote.later = _later_price(order, quote)
            if self.p.filler is not None:
                request.most = self.p.filler(order, price, ago) * quote.scale
            trade = self.account.fill(request, quote)
        if trade and scheme is not None and self.account.costs:
            scheme.confirmexec(request.sign * trade[0] * quote.scale, trade[1] / quote.scale)
        own_stamp = traded.stamps[0] if traded.has_whole_periods else quote.stamp
        self._tell(order, trade, stamp or own_stamp)

    def _apply_scheme(self, traded: TradedFeed) -> bt.CommInfoBase | None:
        """Give a feed's position any commission scheme of the user's, and return that."""
        scheme = self._users_scheme(traded.feed)
        if scheme is None or self.p.commission_rate is not None:
            return None
        traded.position.commission = scheme.getcommission
        traded.position.interest = scheme.p.interest if scheme.stocklike else 0.0
        return scheme

    def _users_scheme(self, feed: bt.AbstractDataBase) -> bt.CommInfoBase | None:
        """The scheme from `setcommission` or `addcommissioninfo`, if there is one."""
        scheme = self.comminfo.get(name_of(feed)) or self.comminfo[None]
        if type(scheme) is bt.CommInfoBase and scheme is self.p.commission:
            return None
        if scheme.p.mult != 1 or scheme.p.leverage != 1 or scheme.p.interest_long:
            raise InputError(
                "The market rules are for stocks, funds and bonds that are paid in full, and this "
                "commission scheme has mult= or leverage=, or interest_long=. Leave those out, or "
                "use Backtrader's own broker."
            )
        return scheme

    def _book_history(self, order: bt.Order, quote: Quote) -> Trade | None:
        """Book a trade that has happened, whatever the rules, if the cash covers it."""
        account, request = self.account, order.progress.request
        shares = request.sign * request.size * quote.scale
        if not request.closable() and shares * quote.price > account.cash:
            account.skip(request, quote.day, "cash")
            self._end_order(order, order.Margin)
            return None
        fee = account.fees(request.position, quote.day, shares, quote.price)
        return account.book(request, quote, request.size, quote.price, fee)

    def _tell(self, order: bt.Order, trade: Trade | None, stamp: float) -> None:
        """Pass the account's answer on, and keep or end what is left of the order.

        An entry at the market is ended, since its moment has passed, unless a filler spreads it.
        """
        progress = order.progress
        traded, request = progress.traded, progress.request
        if trade:
            size, price, fee, borrowing = trade
            order.executed.remsize = request.sign * (request.size + size)
            self._report_fill(
                order, traded.shown, request.sign * size, price, fee, borrowing, stamp
            )
        if request.obstacle is None:
            return
        is_spread = request.obstacle == "volume" and self.p.filler is not None
        has_passed = order.exectype in _AT_MARKET and not (request.closable() or is_spread)
        if request.obstacle in _FINAL or has_passed:
            self._end_order(order, order.Canceled if order.executed.size else order.Rejected)
        elif order.exectype in _STOPS:  # Once reached, it is a market order, whatever the price.
            order.triggered = progress.takes_open = True
        elif (
            order.exectype == bt.Order.Market and request.closable() and order not in traded.blocked
        ):
            traded.blocked.append(order)


def _place_in_queue(order: bt.Order) -> tuple[int, int]:
    """A sort key: the open, the day, then the close; and within each, the account's `priority`."""
    request = order.progress.request
    moment = 0 if order.progress.takes_open else _MOMENTS.get(order.exectype, _IN_BETWEEN)
    return moment, priority(request.sign, request.size, request.position.size)


def _later_price(order: bt.Order, quote: Quote) -> float:
    """The raw price that follows a fill in its bar. The far end does only if it is at the open."""
    is_purchase, tick = order.isbuy(), order.progress.request.position.terms.tick
    start, far_end, close = (
        on_offer(order.data, line) / quote.scale
        for line in ("open", "low" if is_purchase else "high", "close")
    )
    opened_there = (at_limit_up if is_purchase else at_limit_down)(start, quote.price, tick)
    return far_end if opened_there and not math.isnan(far_end) else close


def _is_next_bar_overdue(last_stamp: float, now: float) -> bool:
    """Feeds stamp a day at different times, so a bar is missing only once its time has come."""
    last_day, usual_time = divmod(last_stamp, 1)
    today, time_now = divmod(now, 1)
    return today > last_day and time_now >= usual_time - _STAMP_ROUNDING


def _has_lapsed(order: bt.Order, now: float) -> bool:
    """Whether a market order is past its `valid`, which Backtrader would ignore.

    One that is valid only for the day on which it was placed still gets its first chance, as
    users expect.
    """
    if not order.valid or now <= order.valid or order.exectype != bt.Order.Market:
        return False
    is_for_a_later_day = int(order.valid) > int(order.created.dt)
    return is_for_a_later_day or order.progress.request.noted is not None
