"""The account as a Backtrader broker."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import fields
from datetime import date, datetime, time
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

from wordfactor.data import Table, read_stocks
from wordfactor.errors import InputError, check_number
from wordfactor.market import StockList
from wordfactor.trading.account import VOLUME_SHARE, Account, Position, Request, Targets
from wordfactor.trading.backtrader.feeds import MarketFeed
from wordfactor.trading.backtrader.internals import SchemeBase, default_params, is_watched
from wordfactor.trading.backtrader.order_flow import OrderFlow
from wordfactor.trading.backtrader.traded_feed import TradedFeed
from wordfactor.trading.ledger import Ledger

# The latest stamp that Backtrader gives a daily bar.
END_OF_DAY = time(23, 59, 59, 999_990)
# The account's arguments but for the cash, which Backtrader's broker has already.
_RULES = tuple((field.name, field.default) for field in fields(Account)[1:])


def install_rules(
    cerebro: bt.Cerebro,
    *,
    cash: float | None = None,
    commission: float | None = None,
    min_commission: float | None = None,
    slippage: float = 0.0,
    volume_share: float = VOLUME_SHARE,
    volume_cap: float | None = None,
    stocks: Table | None = None,
    shorts: bool = False,
    borrow_fee: float | None = None,
    same_day: Collection[str] = (),
) -> MarketBroker:
    """Give a Cerebro a `MarketBroker`, keeping the cash and the settings of its present one.

    Args:
        cerebro: Each of its feeds' names, such as "600519.SH" or "600519_daily.csv", says which
            rules apply. An order on a feed whose name does not tell is an error.
        cash: The money to start with. By default, that of the present broker.
        commission: A share of the traded value. By default it is the Cerebro's own scheme if one
            was set, or else 0.00025 for A-shares and 0 for others. Levies come on top.
        min_commission: The least commission on an order. By default it is 5 for A-shares, unless
            `commission` is 0.
        slippage: The share of the price lost on each market or stop fill, up to the price limit.
        volume_share: The largest share of a bar's volume that fills take. 0 is no cap, and
            neither has a bar whose volume is unknown.
        volume_cap: Takes the place of `volume_share`, and makes an unknown volume an error.
        stocks: A stock list, for the listing dates, lots and dated ST names of feeds other than
            `NewsFeed`. Such a feed may then bear its company's name.
        shorts: Whether a sale beyond the position goes short. For an A-share that is an error.
        borrow_fee: The yearly fee on the worth of borrowed shares, charged for each night. By
            default it is the `interest` of the Cerebro's own scheme, or else 0.01.
        same_day: The codes of further funds that can be sold on the day of purchase.

    Returns:
        The new broker. After the run, its `trades` and `skipped` list what became of the orders.

    Example:
        >>> import pandas as pd
        >>> class BuyDaily(bt.Strategy):
        ...     def next(self):
        ...         self.buy(size=137)
        >>> days, price = pd.bdate_range("2024-03-04", periods=3), [10.0, 11.0, 11.5]
        >>> bars = pd.DataFrame({"open": price, "close": price}, days)
        >>> cerebro = bt.Cerebro()
        >>> _ = cerebro.adddata(bt.feeds.PandasData(dataname=bars), name="600000.SH")
        >>> _ = cerebro.addstrategy(BuyDaily)
        >>> broker = install_rules(cerebro, cash=100_000)
        >>> _ = cerebro.run()
        >>> broker.skipped
                date      asset side    reason
        0 2024-03-05  600000.SH  buy  limit-up
        >>> broker.trades
                date      asset side  shares  price    fees
        0 2024-03-06  600000.SH  buy   100.0   11.5  5.0115
    """
    old = cerebro.broker
    if type(old) not in (bt.brokers.BackBroker, MarketBroker):
        raise InputError(
            f"The market rules would replace this Cerebro's {type(old).__name__}. "
            "Use Backtrader's default broker, or derive yours from MarketBroker. To trade live, "
            "get each morning's orders from wordfactor.orders."
        )
    kept = {name: getattr(old.p, name) for name in default_params(bt.brokers.BackBroker)}
    rules = {
        "commission_rate": commission,
        "min_commission": min_commission,
        "slippage": slippage,
        "volume_share": volume_share,
        "volume_cap": volume_cap,
        "stocks": stocks,
        "shorts": shorts,
        "borrow_fee": borrow_fee,
        "same_day": same_day,
    }
    broker = MarketBroker(**kept, **rules)
    broker.take_over(old)
    if cash is not None:
        check_number("cash", cash, above=0)
        broker.set_cash(cash)
    return cerebro.setbroker(broker)


class MarketBroker(OrderFlow):
    """A cash account, long only unless `shorts` is set.

    `trades` and `skipped` list what became of its orders.

    Exits go first, then short sales, then purchases. An entry is cut to whole lots, and to the cash
    in hand or, if short, to twice the equity. A blocked entry at the market is dropped; any other
    blocked order is tried again on the next bar.

    An order may carry `budget=`, a sum that sets its size at the fill, and `room=`, which drops an
    entry unless fewer than that many positions are left after the bar's exits.

    It takes the parameters of Backtrader's `BackBroker`, those of `install_rules`, and these.

    Args:
        commission_rate: The `commission` of `install_rules`. Backtrader has a use for that name.
        holdings: What is held beside the cash at the first bar of a `MarketFeed`, as rows of
            (asset, shares, date bought).
        ceilings: The most shares that a bar can give, for some of that market's assets.
        lots: False trades any fraction of a share.
        costs: False waives all fees and `slippage`, to measure what they take.
        limits: False trades at the price limits, to measure what they take.
    """

    params = (*_RULES, ("stocks", None), ("holdings", ()), ("ceilings", ()))

    def __init__(self) -> None:
        self._stock_list = None if self.p.stocks is None else StockList(read_stocks(self.p.stocks))
        super().__init__()

    def init(self) -> None:
        """Empty the books. Backtrader calls this before each run."""
        self.account = Account(self.p.cash, **{name: getattr(self.p, name) for name, _ in _RULES})
        super().init()
        self._traded_feeds: dict[bt.AbstractDataBase, TradedFeed] = {}
        self._targets: list[tuple[bt.Strategy, Targets]] = []
        self._market: MarketFeed | None = None
        self._replayed: list[TradedFeed] | None = None
        self._worth, self._today = 0.0, date.min

    def start(self) -> None:
        """Give a `MarketFeed`'s assets the account's first positions, in their own order."""
        super().start()
        markets = (feed for feed in self.cerebro.datas if isinstance(feed, MarketFeed))
        if (market := next(markets, None)) is not None:
            self._market = market
            self.account.add(market.universe.codes, market.universe.stock_list)

    @property
    def cash(self) -> float:
        """The account's."""
        return self.account.cash

    @cash.setter
    def cash(self, cash: float) -> None:
        self.account.cash = cash

    @property
    def ledger(self) -> Ledger:
        """The fills and the skips so far."""
        return self.account.ledger

    @property
    def trades(self) -> pd.DataFrame:
        """Each fill: date, asset, side ("buy" or "sell"), raw shares, raw price and fees."""
        return self.ledger.trades()

    @property
    def skipped(self) -> pd.DataFrame:
        """Each order that was blocked or cut, once a day: date, asset, side and reason."""
        return self.ledger.skipped()

    @property
    def holdings(self) -> pd.DataFrame:
        """The open positions at their last close: asset, raw shares, raw price and value.

        A short has negative shares and value.
        """
        rows, own = [], self._own_feeds()
        for position in self.account.open:
            if position in own:
                quote = own[position].last_quote()
            else:
                quote = self._whole_market.universe.last_quote(position.slot, self._row)
            if quote is not None:
                shares = quote.raw_shares(position.size)
                rows.append((position.asset, shares, quote.price, shares * quote.price))
        return pd.DataFrame(rows, columns=["asset", "shares", "price", "value"])

    def getposition(self, data: bt.AbstractDataBase) -> bt.Position:
        """The position in the feed `data`."""
        return self._traded(data).shown_position()

    def opened(self, data: bt.AbstractDataBase) -> date:
        """The day on which the position in the feed `data` was opened."""
        return self._traded(data).position.opened

    def get_value(self, datas: Any = None, mkt: bool = False, lever: bool = False) -> float:
        """Get the equity, or the worth of positions at their last real closes.

        Args:
            datas: The feeds whose positions to value. A `MarketFeed` stands for all its assets.
            mkt: Whether to leave the cash out.
            lever: Makes no difference, since there is no margin.

        Returns:
            The sum. A short counts as negative.
        """
        if not datas:
            return self._worth if mkt else super().get_value()
        worth = 0.0
        for feed in datas:
            if feed is self._market:
                others = [traded.feed for traded in self._own_feeds().values()]
                worth += self._worth - (self.get_value(others) if others else 0.0)
            elif size := self.getposition(feed).size:
                worth += size * self._traded(feed).last_close()
        return worth

    getvalue = get_value

    def get_leverage(self) -> float:
        """1 while anything is held, as Backtrader has it for stocks that are paid in full."""
        return 1.0 if self._worth else 0.0

    def getcommissioninfo(self, data: bt.AbstractDataBase) -> bt.CommInfoBase:
        """Get the commission scheme of a feed.

        Args:
            data: The feed.

        Returns:
            The user's own, if one is in force. Or else one that gives the commission and the
            levies on the feed's present bar.
        """
        scheme = self._users_scheme(data)
        if scheme is not None and scheme.stocklike and self.p.commission_rate is None:
            return scheme
        traded = self._traded(data)
        self._apply_scheme(traded)
        if traded.scheme is None:
            rate = traded.position.fees.rate
            traded.scheme = _MarketFees(commission=rate, traded=traded, account=self.account)
        return traded.scheme

    def order_targets(self, owner: bt.Strategy, targets: Targets) -> None:
        """Trade the assets of the `MarketFeed` to target weights at the next open.

        The equity and the positions are valued there. A change of less than a lot is not ordered.

        Args:
            owner: The strategy.
            targets: What it wants to hold.
        """
        if len(targets.slots):
            self._targets.append((owner, targets))

    def next(self) -> None:
        """Trade to any targets, and try each waiting order on the new bar."""
        if self._replayed is None:
            self._begin()
        for traded in self._replayed or ():
            traded.note_replayed_close()
        for owner, targets in self._targets:
            self._trade_to(owner, targets)
        self._targets = []
        super().next()

    def _begin(self) -> None:
        """Open the account, on the first bar."""
        self._replayed = [self._traded(feed) for feed in self.cerebro.datas if feed.replaying]
        if self._market is None:
            return
        for strategy in self.cerebro.runningstrats:
            self._market.show_assets(strategy)
        universe, positions = self._market.universe, self.account.positions
        for asset, shares, bought in self.p.holdings:
            column = universe.columns[asset]
            scale, price = universe.purchase(column, bought, self._row)
            self.account.deposit(positions[column], shares / scale, price, bought)
        for asset, shares in dict(self.p.ceilings).items():
            positions[universe.columns[asset]].ceiling = shares

    def _trade_to(self, owner: bt.Strategy, targets: Targets) -> None:
        self._note_present()
        account, universe = self.account, self._whole_market.universe
        row = universe.bar_on(self._today)
        scales = universe.scales_on(row)
        requests = account.requests(targets, self._with_own(universe.entry_prices(row)), scales)
        if self._needs_orders(owner):
            for request in requests:
                self._place(owner, request)
            return
        columns = [request.position.slot for request in requests]
        for request, quote in zip(requests, universe.quotes(row, columns), strict=True):
            if quote.price > 0:
                account.fill(request, quote)
            else:
                account.miss(request, quote.day, universe.last_quote(request.position.slot, row))

    def _needs_orders(self, owner: bt.Strategy) -> bool:
        """Whether any part of Backtrader would look at orders, which take long to make."""
        has_scheme = len(self.comminfo) > 1 or self.comminfo[None] is not self.p.commission
        slips = self.p.slip_perc or self.p.slip_fixed
        has_scheme = has_scheme or type(self.p.commission) is not bt.CommInfoBase
        return bool(self.pending or self.p.filler or slips or has_scheme or is_watched(owner))

    def _place(self, owner: bt.Strategy, request: Request) -> None:
        """Make a request a market order for the present bar."""
        place = self.buy if request.sign > 0 else self.sell
        feed = self._whole_market.feed(request.position.asset)
        valid = datetime.combine(self._today, END_OF_DAY)
        order = place(owner, feed, request.size, valid=valid, reason=request.reason, coc=False)
        order.created.dt = min(order.created.dt, self._now - 1)  # It was decided overnight.

    @property
    def _whole_market(self) -> MarketFeed:
        assert self._market is not None
        return self._market

    @property
    def _row(self) -> int:
        """The market's present bar, as a row of its grids."""
        market = self._whole_market
        return (
            market.universe.bar_on(date.fromordinal(int(market.datetime[0]))) if len(market) else 0
        )

    def _close_books(self) -> float:
        closes = (
            np.zeros(0) if self._market is None else self._market.universe.last_closes[self._row]
        )
        self._worth = self.account.close_bar(self._with_own(closes), self._today)
        return self._worth

    def _with_own(self, prices: np.ndarray) -> np.ndarray:
        """The market's `prices`, followed by the last closes of the other feeds that are held."""
        prices = np.append(prices, np.zeros(len(self.account.positions) - len(prices)))
        for position, traded in self._own_feeds().items():
            prices[position.slot] = traded.shown.adjbase = traded.last_close()
        return prices

    def _own_feeds(self) -> dict[Position, TradedFeed]:
        """The feeds that are held, by position, apart from those of the `MarketFeed`."""
        first = 0 if self._market is None else len(self._market.universe.codes)
        if len(self.account.positions) == first:
            return {}
        feeds = self._traded_feeds.values()
        return {
            each.held: each
            for each in feeds
            if each.held and each.held.size and each.held.slot >= first
        }

    def _shown_positions(self) -> dict[bt.AbstractDataBase, bt.Position]:
        own = self._own_feeds()
        feeds = (
            own[position].feed if position in own else self._whole_market.feed(position.asset)
            for position in self.account.open
        )
        return {feed: self.getposition(feed) for feed in feeds}

    def _traded(self, feed: bt.AbstractDataBase) -> TradedFeed:
        if (traded := self._traded_feeds.get(feed)) is None:
            traded = self._traded_feeds[feed] = TradedFeed(feed, self.account, self._stock_list)
            if traded.is_news_feed and self._market is not None and feed.market is self._market:
                traded.held = self.account.positions[self._market.universe.columns[feed.asset]]
        return traded


class _MarketFees(SchemeBase):
    """Shows sizers and analyzers what the account would charge on a feed's present bar."""

    params = (("traded", None), ("account", None))

    def _fee(self, size: float, price: float) -> float:
        traded, account = self.p.traded, self.p.account
        if not len(traded.feed):
            return account.fees(traded.position, date.max, size, price)
        quote = traded.quote()
        return account.fees(traded.position, quote.day, size * quote.scale, quote.raw_price(price))


def run_strategy(
    market: MarketFeed, broker: MarketBroker, strategy: type[bt.Strategy], params: dict[str, Any]
) -> tuple[Any, list[tuple[float, float, float]]]:
    """Run a strategy on a market, until its last bar or until no equity is left.

    Returns:
        The strategy; and after each bar the cash, the equity and the worth of the shorts.
    """
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.setbroker(broker)
    cerebro.adddata(market)
    cerebro.addstrategy(strategy, **params)
    cerebro.addanalyzer(_Balances)
    (finished,) = cerebro.run()
    return finished, finished.analyzers[0].rows


class _Balances(bt.Analyzer):
    def start(self) -> None:
        self.rows: list[tuple[float, float, float]] = []

    def next(self) -> None:
        account = self.strategy.broker.account
        self.rows.append((account.cash, account.equity, account.borrowed))
        if (
            account.equity <= 0
            and len(self.rows) > 1
            and self.data.datetime.date() not in self.data.universe.missing_days
        ):
            self.strategy.env.runstop()
