"""Backtrader feeds, an indicator, market rules, a strategy and the backtest built from them."""

from wordfactor.trading.broker import MarketBroker, install_rules
from wordfactor.trading.feed import MarketFeed, NewsFeed, news_feeds
from wordfactor.trading.indicator import MentionRatio
from wordfactor.trading.result import Backtest
from wordfactor.trading.run import backtest
from wordfactor.trading.signals import Signal
from wordfactor.trading.strategy import NewsStrategy, SpikeStrategy

__all__ = [
    "Backtest", "MarketBroker", "MarketFeed", "MentionRatio", "NewsFeed", "NewsStrategy",
    "Signal", "SpikeStrategy", "backtest", "install_rules", "news_feeds",
]  # fmt: skip
