"""Buy stocks that get three times their usual attention, on a Cerebro of your own."""

import backtrader as bt

from wordfactor.cli.trading import script_inputs
from wordfactor.trading import MarketFeed, SpikeStrategy, install_rules

if __name__ == "__main__":
    factor, prices = script_inputs(__doc__)

    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(MarketFeed(prices=prices, factor=factor))
    cerebro.addstrategy(SpikeStrategy, threshold=3, hold=5, max_positions=10, stop_loss=0.08)
    cerebro.addanalyzer(bt.analyzers.DrawDown, _name="drawdown")
    broker = install_rules(cerebro, cash=1_000_000, slippage=0.001)
    (strategy,) = cerebro.run()

    print(broker.trades.tail().to_string(index=False))
    print(f"Blocked orders: {broker.skipped['reason'].value_counts().to_dict()}")
    print(f"Worst drawdown: {strategy.analyzers.drawdown.get_analysis().max.drawdown:.1f}%")
    print(f"Final equity: {broker.getvalue():,.0f}")
