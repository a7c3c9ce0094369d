"""Hold a basket, but step out of a stock for ten days after a spike in its news.

On A-shares, attention has tended to come before lower returns.
"""

import wordfactor as wf
from wordfactor.cli.trading import script_inputs
from wordfactor.trading import NewsStrategy


class AvoidSpikes(NewsStrategy):
    params = (("basket", 40), ("threshold", 3), ("pause", 10))

    def start(self):
        self.basket, self.paused_until = [], {}

    def before_open(self):
        if not self.basket:  # Put your own stocks here. These are simply the first by code.
            self.basket = sorted(signal.asset for signal in self.signals())[: self.p.basket]
        for signal in self.signals(self.p.threshold):
            self.paused_until[signal.asset] = self.day + self.p.pause
        held = self.holdings()
        for asset in self.basket:
            paused = self.day < self.paused_until.get(asset, 0)
            if paused and asset in held:
                self.leave(asset)
            elif not paused and asset not in held:
                self.enter(asset, self.broker.getvalue() / len(self.basket))


if __name__ == "__main__":
    factor, prices = script_inputs(__doc__)
    for label, threshold in [("Always in", float("inf")), ("Avoiding spikes", 3)]:
        result = wf.backtest(factor, prices, strategy=AvoidSpikes, threshold=threshold)
        print(f"{label}: {result.stats.at['total_return', 'strategy']:+.1%}")
