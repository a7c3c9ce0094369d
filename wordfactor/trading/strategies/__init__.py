"""Which orders to place.

Each built-in strategy decides from the holdings, the days on which they were opened, the calendar
and what was known at the cutoff. So one morning can be run alone, and gives the backtest's orders.
"""

from wordfactor.language import N_
from wordfactor.trading.strategies.base import NewsStrategy
from wordfactor.trading.strategies.portfolio import (
    AvoidStrategy,
    PortfolioStrategy,
    TopStrategy,
    WeightsStrategy,
)
from wordfactor.trading.strategies.spikes import SpikeStrategy

STRATEGIES: dict[str, type[NewsStrategy]] = {
    "spikes": SpikeStrategy,
    "top": TopStrategy,
    "avoid": AvoidStrategy,
    "weights": WeightsStrategy,
}
# The meaning of each reason that they give for an order.
REASONS = {
    N_("spike"): N_("Its value reached the threshold."),
    N_("spike passed"): N_("Its spike is over."),
    N_("hold ended"): N_("It has been held for the full period."),
    N_("stop loss"): N_("It closed at or below the stop loss."),
    N_("take profit"): N_("It closed at or above the profit target."),
    N_("own rule"): N_("A rule of your own strategy sells it."),
    N_("chosen"): N_("It joins the portfolio."),
    N_("dropped"): N_("It leaves the portfolio."),
    N_("rebalance"): N_("It is brought to its target weight."),
    N_("carried"): N_("The last rebalancing left it off its target."),
}

__all__ = [
    "REASONS", "STRATEGIES", "AvoidStrategy", "NewsStrategy", "PortfolioStrategy",
    "SpikeStrategy", "TopStrategy", "WeightsStrategy",
]  # fmt: skip
