"""The strategy that buys spikes."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from datetime import date
from itertools import islice

from wordfactor.errors import check_count, check_number
from wordfactor.factor.formulas import SPIKE
from wordfactor.stats.significance import UNEVEN
from wordfactor.trading.backtrader.feeds import NewsFeed
from wordfactor.trading.signals import Signal
from wordfactor.trading.strategies.base import Needs, NewsStrategy


class SpikeStrategy(NewsStrategy):
    """Buy the highest values at or above `threshold`, and sell `hold` trading days later.

    On a `MarketFeed` with a weekly or rarer factor, a `hold` of about n weeks or months ends on the
    factor's nth next date, and a position that is chosen again on that date is kept.

    Override `should_buy` or `should_sell` to change the rules.

    Args:
        threshold: The lowest value to buy.
        hold: The trading days from a purchase to its sale.
        max_positions: The most assets held at once. Each gets an equal share of the previous
            close's equity.
        stop_loss: Sell at the open after a close this far below the purchase price, such as 0.08.
        take_profit: Sell at the open after a close this far above the purchase price.

    Example:
        >>> import backtrader as bt
        >>> import pandas as pd
        >>> from wordfactor.trading import MarketFeed, install_rules
        >>> days = pd.bdate_range("2024-03-04", periods=3)
        >>> prices = pd.DataFrame({"date": days, "asset": "KO", "close": [50.0, 50.0, 55.0]})
        >>> factor = pd.DataFrame({"KO": [4.0, 1.0, 1.0]}, days)
        >>> cerebro = bt.Cerebro()
        >>> _ = cerebro.adddata(MarketFeed(prices=prices, factor=factor))
        >>> _ = cerebro.addstrategy(SpikeStrategy, hold=1, max_positions=2)
        >>> broker = install_rules(cerebro, cash=10_000)
        >>> _ = cerebro.run()
        >>> broker.trades
                date asset  side  shares  price  fees
        0 2024-03-05    KO   buy   100.0   50.0   0.0
        1 2024-03-06    KO  sell   100.0   55.0   0.0
    """

    params = (
        ("threshold", SPIKE),
        ("hold", 5),
        ("max_positions", 10),
        ("stop_loss", None),
        ("take_profit", None),
    )
    needs = Needs(spikes=True, purchase_dates=True)
    _day_chosen: dict[str, int]
    _leaving: set[str]

    def should_buy(self, signal: Signal) -> bool:
        """Decide on a spike in an asset that is not held.

        Args:
            signal: The asset and its value, which is at least `threshold`.

        Returns:
            Whether to buy it if a slot is free.
        """
        return True

    def should_sell(self, feed: NewsFeed, days_held: int) -> bool:
        """Decide on a position.

        Args:
            feed: The asset's feed, at the previous close.
            days_held: The trading days from the purchase to the coming open.

        Returns:
            Whether to sell. Once that is true, the sale is tried until it fills.
        """
        return self._is_due(days_held) or bool(self._stop_reached(feed))

    def before_open(self) -> None:
        """Sell the positions that are due, and fill the free slots with the best spikes."""
        held, ordered = self.holdings(), self._leaving
        self._leaving = {
            asset
            for asset, feed in held.items()
            if asset in ordered or self.should_sell(feed, self._days_held(feed))
        }
        slots = self.p.max_positions
        free_slots = max(slots - len(held) + len(self._leaving), 0)
        # A sale that was ordered on an earlier day stands.
        renewable = {
            asset
            for asset in self._leaving - ordered
            if self._steps_held and self._is_due(self._days_held(held[asset]))
        }
        spikes = self.signals(self.p.threshold)
        spikes = (spike for spike in spikes if spike.asset not in held or spike.asset in renewable)
        chosen = [spike.asset for spike in islice(filter(self.should_buy, spikes), free_slots)]
        self._leaving.difference_update(chosen)
        for asset in sorted(self._leaving):
            self.leave(asset, reason=self._reason_to_sell(held[asset]))
        for place, asset in enumerate(asset for asset in chosen if asset not in held):
            # If a sale is blocked, the lowest of the spikes are the ones that find no room.
            self.enter(asset, self.broker.getvalue() / slots, room=slots - place, reason="spike")
        self._day_chosen |= dict.fromkeys(chosen, self.day)

    def _reason_to_sell(self, feed: NewsFeed) -> str:
        if self._is_due(self._days_held(feed)):
            return "hold ended"
        return self._stop_reached(feed) or "own rule"

    def _stop_reached(self, feed: NewsFeed) -> str:
        """The stop that a close has reached since the purchase, or ""."""
        if self.p.stop_loss is None and self.p.take_profit is None:
            return ""
        paid, bought, ago = self.getposition(feed).price, self.broker.opened(feed).toordinal(), 0
        while -ago < len(feed) and feed.datetime[ago] >= bought:
            # Rounded, so that a close exactly at a stop reaches it.
            gain = round(feed.close[ago] / paid - 1, 12)
            if self.p.stop_loss is not None and gain <= -self.p.stop_loss:
                return "stop loss"
            if self.p.take_profit is not None and gain >= self.p.take_profit:
                return "take profit"
            ago -= 1
        return ""

    def _is_due(self, days_held: int) -> bool:
        return self.day >= self._due_day(self.day - days_held)

    def _due_day(self, chosen: int) -> int:
        if self._steps_held:
            last = bisect_right(self._factor_days, chosen) + self._steps_held - 1
            if last < len(self._factor_days):
                return self._factor_days[last]
        return chosen + self.p.hold

    def _days_held(self, feed: NewsFeed) -> int:
        """The trading days since the asset was bought, or was last chosen again."""
        bought = self.broker.opened(feed).toordinal()
        chosen = bisect_left(self._ordinals, bought)
        if feed.asset not in self._day_chosen:  # It was held before the run.
            while self._steps_held and (due := self._due_day(chosen)) < self.day:
                spikes = self._signals_on(date.fromordinal(self._ordinals[due]), self.p.threshold)
                if all(spike.asset != feed.asset for spike in spikes):
                    break
                chosen = due
        return self.day - max(chosen, self._day_chosen.setdefault(feed.asset, chosen))

    def _prepare_run(self) -> None:
        check_number("threshold", self.p.threshold)
        check_count("hold", self.p.hold)
        check_count("max_positions", self.p.max_positions)
        if self.p.stop_loss is not None:
            check_number("stop_loss", self.p.stop_loss, above=0, below=1)
        if self.p.take_profit is not None:
            check_number("take_profit", self.p.take_profit, above=0)
        self._day_chosen, self._leaving = {}, set()
        super()._prepare_run()
        # Months differ in length: a sale that came a day late would idle its slot for a month.
        steps = round(self.p.hold / self._step)
        is_whole = abs(self.p.hold / self._step - steps) <= UNEVEN * steps
        self._steps_held = steps if self._step > 1 and is_whole else 0
