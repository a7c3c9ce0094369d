"""An account under the market's rules, its Backtrader adapter, strategies and the backtest.

Each part imports only from those above it:

    ledger        what became of each order
    account       fills a request against a quote, under the market's rules
    signals       which value a bar holds, and which is traded on a day
    universe      a factor and prices as grids, and as the account's quotes
    backtrader/   the adapter: feeds, the indicator, and the account as a broker
    strategies/   which orders to place
    backtesting/  a strategy run on a whole market, its result and its page
    orders        a backtest of one morning
"""

from wordfactor.trading.backtesting.backtest import Backtest, backtest
from wordfactor.trading.backtrader.broker import MarketBroker, install_rules
from wordfactor.trading.backtrader.feeds import MarketFeed, NewsFeed, news_feeds
from wordfactor.trading.backtrader.indicator import MentionRatio
from wordfactor.trading.signals import Signal
from wordfactor.trading.strategies import (
    AvoidStrategy,
    NewsStrategy,
    PortfolioStrategy,
    SpikeStrategy,
    TopStrategy,
    WeightsStrategy,
)

__all__ = [
    "AvoidStrategy", "Backtest", "MarketBroker", "MarketFeed", "MentionRatio", "NewsFeed",
    "NewsStrategy", "PortfolioStrategy", "Signal", "SpikeStrategy", "TopStrategy",
    "WeightsStrategy", "backtest", "install_rules", "news_feeds",
]  # fmt: skip
