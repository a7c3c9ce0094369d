"""A plain SMA crossover on a plain feed. The three marked lines add a news filter."""

import backtrader as bt

from wordfactor.cli.trading import script_inputs
from wordfactor.trading import MentionRatio, install_rules


class SmaCross(bt.Strategy):
    params = (("factor", None), ("calm", 2))

    def __init__(self):
        self.cross = bt.ind.CrossOver(bt.ind.SMA(period=5), bt.ind.SMA(period=20))
        self.news = MentionRatio(self.data, factor=self.p.factor, at="next_open")  # 1

    def next(self):
        if not self.position and self.news[0] >= self.p.calm:  # 2
            return  # 3: do not buy into a spike
        if self.cross[0] > 0 and not self.position:
            self.order_target_percent(target=0.95)
        elif self.cross[0] < 0:
            self.close()


if __name__ == "__main__":
    factor, prices = script_inputs(__doc__)
    asset = factor.counts.sum().filter(prices["asset"].unique()).idxmax()  # the most covered
    bars = prices[prices["asset"] == asset].set_index("date")
    # A plain feed knows nothing of splits, so adjust its prices first.
    scale = bars["adj_factor"] / bars["adj_factor"].iloc[0]
    bars = bars.assign(**bars.filter(["open", "high", "low", "close"]).mul(scale, axis=0))

    for label, calm in [("Plain", float("inf")), ("With the news filter", 2)]:
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(bt.feeds.PandasData(dataname=bars), name=asset)
        cerebro.addstrategy(SmaCross, factor=factor, calm=calm)
        broker = install_rules(cerebro, cash=1_000_000)
        cerebro.run()
        print(f"{label}, {asset}: {len(broker.trades)} trades, equity {broker.getvalue():,.0f}")
