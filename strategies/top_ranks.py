"""Hold the stocks with the highest values, and choose again every ten trading days."""

from itertools import islice

import wordfactor as wf
from wordfactor.cli.trading import script_inputs
from wordfactor.trading import NewsStrategy


class TopRanks(NewsStrategy):
    params = (("top", 10), ("every", 10))
    next_choice = 0

    def before_open(self):
        if self.day < self.next_choice:
            return
        self.next_choice = self.day + self.p.every
        # Most stocks tie at 1, their usual attention, and only their codes would order those.
        best = [s.asset for s in islice(self.signals(), self.p.top) if s.ratio > 1]
        held = self.holdings()
        for asset in held:
            if asset not in best:
                self.leave(asset)
        for asset in best:
            if asset not in held:
                self.enter(asset, self.broker.getvalue() / self.p.top)


if __name__ == "__main__":
    factor, prices = script_inputs(__doc__)
    print(wf.backtest(factor, prices, strategy=TopRanks))
