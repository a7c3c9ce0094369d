"""Every use of Backtrader's private parts, behind names of our own.

They are those of 1.9.78.123, which is why that version is pinned. `test_internals.py` fails if
one of them moves, or if another module uses one. No rule of the market belongs here.
"""

from __future__ import annotations

import array
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date, timedelta, tzinfo
from functools import cached_property, lru_cache
from typing import Any, Self

import backtrader as bt
import numpy as np
import pandas as pd

# Every feed and order of a bar asks for the same few stamps.
stamp_to_time = lru_cache(maxsize=1024)(bt.num2date)
Order = bt.Order
_PERIODS = {bt.TimeFrame.Weeks: "W", bt.TimeFrame.Months: "M", bt.TimeFrame.Years: "Y"}


def name_of(feed: bt.AbstractDataBase) -> str:
    """The name that a feed was given, or an empty one."""
    return feed._name


def is_intraday(feed: bt.AbstractDataBase) -> bool:
    """Whether a feed declares bars that are shorter than a day."""
    return feed._timeframe < bt.TimeFrame.Days


def has_long_bars(feed: bt.AbstractDataBase) -> bool:
    """Whether a feed declares bars of more than one day."""
    timeframe, count = feed._timeframe, feed._compression
    return timeframe in _PERIODS or (timeframe == bt.TimeFrame.Days and count > 1)


def first_day_of_bar(feed: bt.AbstractDataBase, day: date, previous: date | None) -> date:
    """When a long bar began, given its own date and that of the bar before, if there is one."""
    timeframe, count = feed._timeframe, feed._compression
    after_previous = date.min if previous is None else previous + timedelta(1)
    if timeframe in _PERIODS:
        period = pd.Period(day, _PERIODS[timeframe]) - (count - 1)
        return max(period.start_time.date(), after_previous)
    return after_previous if previous else pd.bdate_range(end=day, periods=count)[0].date()


def on_offer(feed: bt.AbstractDataBase, line: str) -> float:
    """What orders are matched with: a replayed bar's latest part, or else the bar."""
    part = getattr(feed, "tick_" + line, None)
    return getattr(feed, line)[0] if part is None else part


def original_of(feed: bt.AbstractDataBase) -> bt.AbstractDataBase:
    """The feed that `feed` was cloned from, as `resampledata` does, or else `feed` itself."""
    while feed._clone:
        feed = feed.p.dataname
    return feed


def opens_early(feed: bt.AbstractDataBase) -> bool:
    """Whether `BarReplayer_Open` shows each bar's open first, as a step with no volume."""
    return any(isinstance(step, bt.filters.BarReplayer_Open) for step, *_ in feed._filters)


def is_compensated(feed: bt.AbstractDataBase) -> bool:
    """Whether a feed's trades are meant to close positions in another."""
    return feed._compensate is not None


def zone_of(feed: bt.AbstractDataBase) -> tzinfo | None:
    """The zone that a feed states. Backtrader stores such a feed's stamps in UTC."""
    feed = original_of(feed)
    frame = feed.p.dataname
    if isinstance(frame, pd.DataFrame):
        column = getattr(feed.p, "datetime", None)
        stamps = frame.index if column is None else frame.get(column)
        if stamps is not None and isinstance(stamps.dtype, pd.DatetimeTZDtype):
            return stamps.dtype.tz
    return feed._gettzinput() or feed._gettz()


def feed_under(source: Any) -> bt.AbstractDataBase:
    """The feed that a line or an indicator is computed from."""
    while not isinstance(source, bt.AbstractDataBase):
        source = source._clock if hasattr(source, "_clock") else source.lines[0]._owner
    return source


def default_params(kind: Any) -> dict[str, Any]:
    """The `params` of a Backtrader class and of its bases, with their defaults."""
    return dict(kind.params._getpairs())


class PastLine(bt.LineBuffer):
    """A line that hides the future.

    Backtrader's preloaded lines show the next bar at `[1]`, and the very last at `[-1]` on the
    first.
    """

    def __getitem__(self, ago: int) -> float:
        if ago > 0:
            raise IndexError("A later bar is not known yet.")
        index = self._idx + ago
        return self.array[index] if index >= 0 else math.nan

    def get(self, ago: int = 0, size: int = 1) -> Any:
        """The `size` values that end `ago` bars from now."""
        if ago > 0:
            raise IndexError("A later bar is not known yet.")
        return super().get(ago, size) if self._idx + ago >= -1 else self.array[:0]


class FollowingLine(PastLine):
    """A line that is always at the date of another feed, and is loaded when first read.

    Nothing has to step it, which for 300 positions would take most of a bar's time.

    Attributes:
        follows: The other feed's stamps; this line's bar on each day; and the first such day.
        before_first: What is read before the first bar.
    """

    follows: tuple[bt.LineBuffer, array.array, int]
    before_first = math.nan
    load: Callable[[str], np.ndarray]
    name: str
    # What `LineBuffer.__init__` would set, for a line that is never written to.
    mode, bindings, useislice, extension, _tz = bt.LineBuffer.UnBounded, (), False, 0, None

    @property
    def lines(self) -> list[bt.LineBuffer]:
        """Itself alone, as for any line."""
        return [self]

    @cached_property
    def array(self) -> array.array:
        """Every value, later ones included, as for any preloaded line."""
        return array.array("d", self.load(self.name).tobytes())

    @property
    def lencount(self) -> int:
        """How many bars have come."""
        stamps, bars, first_day = self.follows
        return bars[int(stamps.array[stamps._idx]) - first_day] + 1 if stamps._idx >= 0 else 0

    @property
    def _idx(self) -> int:
        return self.lencount - 1

    def __getitem__(self, ago: int) -> float:
        if ago > 0:
            raise IndexError("A later bar is not known yet.")
        stamps, bars, first_day = self.follows  # `lencount` again, to spare the hottest call
        index = bars[int(stamps.array[stamps._idx]) - first_day] + ago
        return self.array[index] if index >= 0 and stamps._idx >= 0 else self.before_first


class FeedBase(bt.feed.DataBase):
    """A feed that can be loaded in bulk, is quick to step, and hides later bars.

    On 300 feeds, bulk loading takes 0.2 s in place of 11 s. Leaving out the ticks and
    shortening `advance`, `advance_peek` and `__len__` takes the steps from 4.6 s to 1.4 s.
    """

    # The broker reads these before the lines. Only replaying needs them.
    tick_open = tick_high = tick_low = tick_close = None

    def __init__(self, default_name: str) -> None:
        super().__init__()
        self._name = self.p.name or default_name
        self._buffers = list(self.lines.lines)
        self._stamps = self.lines.datetime
        for name, line in zip(self.getlinealiases(), self._buffers, strict=False):
            setattr(self, name, line)  # or each `feed.close` takes a failed look-up first
            if line is not self._stamps:
                line.__class__ = PastLine

    def _load_next_bar(self) -> bool:
        """For subclasses: write the next bar to `[0]` of the lines, or return False at the end."""
        raise NotImplementedError

    def _can_load_in_bulk(self) -> bool:
        """Filters and changes of zone work on one bar at a time."""
        return not (self._filters or self._tzinput)

    def _load_in_bulk(self, arrays: dict[str, np.ndarray]) -> None:
        """Give each line all its values, and go back to before the first. Absent lines are NaN."""
        absent = np.full(len(arrays["datetime"]), np.nan)
        for name, line in zip(self.getlinealiases(), self._buffers, strict=False):
            line.array = array.array("d", arrays.get(name, absent).tobytes())
            line.extension = 0
        self.home()

    def _finish_long_bar(self) -> None:
        """For subclasses: set the lines that resampling and replaying leave out."""

    def _twin(self) -> Self:
        """A copy with empty lines of its own, no filters and no name."""
        lines = [PastLine() for _ in self._buffers]
        lines[self.DateTime].__class__ = bt.LineBuffer
        return self._with_lines(lines)

    def _follower(
        self, leader: FeedBase, name: str, bars: np.ndarray, first_day: int, load: Callable
    ) -> Self:
        """A copy whose lines are `FollowingLine`s, at a tenth of the cost of a new feed.

        `bars` has the number of its latest bar on each day from `first_day`, or -1. `load` gives
        the values of a line, by its name.
        """
        follows = leader._stamps, array.array("i", bars.astype(np.intc).tobytes()), first_day
        lines = [object.__new__(FollowingLine) for _ in self._buffers]
        for alias, line in zip(self.getlinealiases(), lines, strict=True):
            line.follows, line.load, line.name = follows, load, alias
        feed = self._with_lines(lines)
        feed._stamps.before_first = 1.0  # Backtrader cannot date an order by NaN
        feed._name, feed._tz, feed._id = name, None, leader._id
        feed.setenvironment(leader.getenvironment())
        return feed

    def _with_lines(self, lines: list[Any]) -> Self:
        feed = shallow_copy(self)
        feed.p = feed.params = shallow_copy(self.p)
        feed.plotinfo = shallow_copy(self.plotinfo)
        feed.l = feed.lines = shallow_copy(self.lines)
        feed._buffers = feed.lines.lines = lines
        attributes = vars(feed)
        for names, line in zip(_line_names(self.getlinealiases()), lines, strict=True):
            line._owner = feed
            for name in names:
                attributes[name] = line
        feed.line, feed._stamps = lines[0], feed.datetime
        feed._name, feed._filters, feed._ffilters, feed._started = "", [], [], False
        feed._timeframe, feed._compression = self.p.timeframe, self.p.compression
        feed.resampling = feed.replaying = 0
        return feed

    def load(self) -> bool:
        """Load one bar, and say whether there was one."""
        loaded = super().load()
        if loaded and self.resampling:
            self._finish_long_bar()
        return loaded

    def _last(self, datamaster: Any = None) -> bool:
        flushed = super()._last(datamaster)
        if flushed and self.resampling:
            self._finish_long_bar()
        return flushed

    def __len__(self) -> int:
        return self._stamps.lencount

    def advance_peek(self) -> float:
        """The stamp of the next bar, or infinity after the last."""
        stamps = self._stamps
        return stamps.array[stamps.lencount] if stamps.lencount < stamps.buflen() else math.inf

    def advance(self, size: int = 1, datamaster: Any = None, ticks: bool = True) -> None:
        """Move on by `size` bars. The other arguments are Backtrader's, for replaying."""
        if datamaster is not None or self.replaying:
            super().advance(size, datamaster, ticks)
            return
        for line in self._buffers:
            line._idx += size
            line.lencount += size

    def qbuffer(self, savemem: int = 0, replaying: bool = False) -> None:
        """Keep every bar, whatever is asked: `exactbars` misaligns feeds that have gaps."""

    def _load(self) -> bool:
        return self._load_next_bar()

    def _tick_fill(self, force: bool = False) -> None:
        if self.replaying:
            super()._tick_fill(force)

    def _tick_nullify(self) -> None:
        if self.replaying:
            super()._tick_nullify()

    def _stage2(self) -> None:
        """Called as a strategy starts. In batch, an indicator longer than its feed would crash."""
        super()._stage2()
        cerebro = self.getenvironment()
        for strategy in cerebro.runningstrats:
            periods = dict(zip(strategy.datas, getattr(strategy, "_minperiods", []), strict=False))
            if periods.get(self, 0) > self.buflen():
                cerebro._dorunonce = False


@lru_cache
def _line_names(aliases: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """The attributes under which a feed has each of its lines."""
    return [(alias, f"line_{place}", f"line{place}") for place, alias in enumerate(aliases)]


class IndicatorBase(bt.Indicator):
    """An indicator that is labelled with its asset in plots."""

    asset: str

    def _plotlabel(self) -> list[str]:
        return [self.asset]


class StrategyBase(bt.Strategy):
    """A strategy that is set up even if a subclass replaces `__init__` and `start`."""

    def _prepare_run(self) -> None:
        """For subclasses: called before `start`."""

    def _start(self) -> None:
        self._prepare_run()
        super()._start()


class SchemeBase(bt.CommInfoBase):
    """A commission scheme for stocks, whose fee is `_fee`."""

    params: Any = (("stocklike", True), ("commtype", bt.CommInfoBase.COMM_PERC), ("percabs", True))

    def _fee(self, size: float, price: float) -> float:
        """For subclasses: the fee on a trade. A sale has a negative size."""
        raise NotImplementedError

    def _getcommission(self, size: float, price: float, pseudoexec: bool) -> float:
        return self._fee(size, price)


class BrokerBase(bt.brokers.BackBroker):
    """Backtrader's broker, opened at the points where the market has a say.

    On each bar, a waiting order goes to `_try_order`. That may `_ask_for_price`, and if the bar
    reaches the order's price, Backtrader answers with `_take_price`. That may `_report_fill`.
    Then `_close_books` values the positions.
    """

    cash: float
    _hides_positions = False

    def _try_order(self, order: bt.Order) -> None:
        """For subclasses: decide whether the order meets a bar now."""
        raise NotImplementedError

    def _take_price(self, order: bt.Order, price: float, ago: int, stamp: float | None) -> None:
        """For subclasses: fill what can be filled at the feed's `price`, on the bar at `ago`.

        `stamp` is None unless the fill is dated back, as under cheat-on-close.
        """
        raise NotImplementedError

    def _close_books(self) -> float:
        """For subclasses: settle the bar's charges, and give the worth of all positions."""
        raise NotImplementedError

    def _shown_positions(self) -> dict[bt.AbstractDataBase, bt.Position]:
        """For subclasses: the open positions, by feed."""
        raise NotImplementedError

    @property
    def positions(self) -> dict[bt.AbstractDataBase, bt.Position]:
        """The open positions, by feed."""
        return defaultdict(bt.Position, {} if self._hides_positions else self._shown_positions())

    @positions.setter
    def positions(self, _empty: Any) -> None:
        pass

    def _ask_for_price(self, order: bt.Order) -> None:
        super()._try_exec(order)

    def _ask_at_open(self, order: bt.Order, price: float) -> None:
        """Offer an order of any type the opening `price`, with Backtrader's own slippage."""
        if self.p.slip_open and (self.p.slip_perc or self.p.slip_fixed):
            if order.isbuy():
                price = self._slip_up(on_offer(order.data, "high"), price)
            else:
                price = self._slip_down(on_offer(order.data, "low"), price)
        if price is not None:
            self._take_price(order, price, 0, None)

    def _report_fill(
        self,
        order: bt.Order,
        position: bt.Position,
        size: float,
        price: float,
        fee: float,
        borrowing: float,
        stamp: float,
    ) -> None:
        """Tell an order and its `position` of a fill, whose `size` is negative for a sale.

        Backtrader's trades count the fees for `borrowing` as commission.
        """
        entry_price, position.adjbase = position.price, price
        moment = stamp_to_time(stamp, order.data._tz)
        held, mean_price, opened, closed = position.update(size, price, moment)
        order.comminfo = self.getcommissioninfo(order.data)
        closing_fee = fee * (closed / size)
        opening = opened, opened * price, fee - closing_fee
        closing = closed, -closed * entry_price, closing_fee + borrowing * self.p.int2pnl
        profit = closed * (entry_price - price)
        order.execute(stamp, size, price, *closing, *opening, None, profit, held, mean_price)
        self.notify(order)
        self._ococheck(order)

    def _end_order(self, order: bt.Order, status: int) -> None:
        """End an order with `status`. A bracket's legs live on only if it has bought something."""
        order.cancel()
        order.status = status
        self.notify(order)
        self._ococheck(order)
        self._bracketize(order, cancel=not order.executed.size)

    def take_over(self, old: bt.brokers.BackBroker) -> None:
        """Keep the commission schemes and the histories that the broker `old` was given."""
        self.comminfo, self._userhist, self._fundhist = old.comminfo, old._userhist, old._fundhist

    def next(self) -> None:
        """Try the waiting orders. Backtrader sees no positions, since the account values them."""
        self._hides_positions = True
        try:
            super().next()
        finally:
            self._hides_positions = False

    def orderstatus(self, order: bt.Order) -> int:
        """The present status of an order, given it or one of its notified copies."""
        return next((own for own in reversed(self.orders) if own.ref == order.ref), order).status

    def notify(self, order: bt.Order) -> None:
        """Queue `order` for its strategy as it is now, at a tenth of the cost of its `clone`."""
        order.executed.markpending()
        notice = shallow_copy(order)
        notice.executed = shallow_copy(order.executed)
        self.notifs.append(notice)

    def _try_exec(self, order: bt.Order) -> None:
        self._try_order(order)

    def _execute(
        self, order: bt.Order, ago: int = 0, price: float | None = None, dtcoc: Any = None
    ) -> None:
        if price is not None:
            self._take_price(order, price, ago, dtcoc)

    def _get_value(self, datas: Any = None, lever: bool = False) -> float:
        """Apply Backtrader's rules for added cash and funds, with the positions as cash."""
        worth = self._close_books()
        cash = self.cash
        self.cash = value = cash + worth
        super()._get_value()
        self.cash = cash + (self.cash - value)
        return self.get_value()


def is_watched(strategy: bt.Strategy) -> bool:
    """Whether a strategy, or anything that watches it, looks at its orders or its trades."""

    def listens(watcher: Any, base: type[Any]) -> bool:
        return any(
            getattr(getattr(watcher, name), "__func__", None) is not getattr(base, name)
            for name in ("notify_order", "notify_trade")
        )

    if len(strategy.observers) or listens(strategy, bt.Strategy):
        return True
    return any(listens(analyzer, bt.Analyzer) for analyzer in _analyzers(strategy))


def show_to_watchers(strategy: bt.Strategy, market: FeedBase, names: Iterable[str]) -> list[dict]:
    """Let analyzers see the feeds of `names`, since they know only those of the Cerebro.

    Returns:
        For each observer of `market`, the set of feeds whose trades it counts, as a dict's keys.
    """
    for analyzer in _analyzers(strategy):
        if isinstance(analyzer, bt.analyzers.Transactions):
            analyzer._idnames += enumerate(names, len(analyzer._idnames))
    observers = [each for each in strategy.observers if isinstance(each, bt.Observer)]
    return [observer.ddatas for observer in observers if market in observer.ddatas]


def _analyzers(strategy: bt.Strategy) -> list[bt.Analyzer]:
    analyzers = list(strategy.analyzers)
    for analyzer in analyzers:
        analyzers.extend(analyzer._children)
    return analyzers


def shallow_copy(original: Any) -> Any:
    """A copy that shares its attributes' values. It is quicker than `copy.copy`."""
    copy = object.__new__(type(original))
    copy.__dict__ = vars(original).copy()
    return copy
