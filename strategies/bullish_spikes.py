"""Buy only the spikes whose news is bullish."""

import wordfactor as wf
from wordfactor.cli.trading import script_inputs
from wordfactor.trading import SpikeStrategy


class BullishSpikes(SpikeStrategy):
    # A signed value is the ratio times the tone, so three times the attention at 0.5 gives 1.5.
    params = (("threshold", 1.5), ("least_tone", 0.3))

    def should_buy(self, signal):
        return signal.tone >= self.p.least_tone


if __name__ == "__main__":
    factor, prices = script_inputs(__doc__, signed=True)
    print(wf.backtest(factor, prices, strategy=BullishSpikes))
