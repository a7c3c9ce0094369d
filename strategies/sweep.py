"""Choose a threshold and a holding period on the earlier days, and judge them on the later."""

import backtrader as bt

from wordfactor.cli.trading import script_inputs
from wordfactor.trading import MarketFeed, SpikeStrategy, install_rules


def sweep(factor, prices, days, **grid):
    """The return of each (threshold, hold) over `days`, from several processes."""
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(MarketFeed(prices=prices, factor=factor, fromdate=days[0], todate=days[-1]))
    cerebro.optstrategy(SpikeStrategy, **grid)
    cerebro.addanalyzer(bt.analyzers.TimeReturn, timeframe=bt.TimeFrame.NoTimeFrame, _name="total")
    install_rules(cerebro, cash=1_000_000)
    return {
        (run.p.threshold, run.p.hold): sum(run.analyzers.total.get_analysis().values())
        for (run,) in cerebro.run()
    }


if __name__ == "__main__":
    factor, prices = script_inputs(__doc__)
    days = factor.values.dropna(how="all").index[:-1]  # the last is provisional
    split = len(days) * 2 // 3

    earlier = sweep(factor, prices, days[:split], threshold=[2, 3, 5], hold=[2, 5, 10])
    for (threshold, hold), total in earlier.items():
        print(f"threshold {threshold}, hold {hold:2}: {total:+.1%}")
    threshold, hold = max(earlier, key=earlier.get)
    later = sweep(factor, prices, days[split:], threshold=threshold, hold=hold)
    # The best of nine is partly luck, so only this last figure is evidence.
    print(f"Best, threshold {threshold} and hold {hold}, later: {later[threshold, hold]:+.1%}")
