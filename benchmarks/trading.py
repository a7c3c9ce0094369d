"""`backtest` beside the same strategy on plain Backtrader, and what it earns on real news."""

import tempfile
from pathlib import Path

import backtrader as bt
import numpy as np
import pandas as pd

import wordfactor as wf
from benchmarks.corpus import real_sets
from benchmarks.harness import measure_command, peak_gb, print_table, timed
from wordfactor.data.prices.bars import load_bars
from wordfactor.market import Clock
from wordfactor.trading import SpikeStrategy, news_feeds

CASH, THRESHOLD, HOLD, SLOTS = 1_000_000, 3, 5, 10


def random_market(assets, days):
    """Main-board stocks with limit moves, suspensions and late listings, and a spiky factor."""
    rng = np.random.default_rng(0)
    dates = Clock("XSHG").trading_days(pd.Timestamp("2019"), pd.Timestamp("2025-12-31"))[-days:]
    codes = pd.Index([f"{600000 + n}.SH" for n in range(assets)])
    shape = days, assets
    close = (20 * np.exp(rng.normal(0, 0.02, shape).cumsum(axis=0))).round(2)
    gap = rng.choice([0.9, 1, 1.1], shape, p=[0.01, 0.98, 0.01]) + rng.normal(0, 0.003, shape)
    listed = np.arange(days)[:, None] >= rng.choice([0] * 9 + [days // 3], assets)
    traded = listed & (rng.random(shape) > 0.01)
    last = pd.DataFrame(np.where(traded, close, np.nan)).ffill().shift().to_numpy()
    # An open beyond the limit would be left out as a fault in the prices.
    start = (np.where(np.isnan(last), close, last) * gap.clip(0.9, 1.1)).round(2)
    day, asset = np.nonzero(traded)
    start, close = start[day, asset], close[day, asset]
    prices = pd.DataFrame({"date": dates[day], "asset": codes[asset], "open": start})
    prices = prices.assign(high=np.maximum(start, close), low=np.minimum(start, close), close=close)
    values = np.where(rng.random(shape) < 0.1, 1 + rng.exponential(1.5, shape), 1.0)
    # Known at the close, so a stock's first value can be traded on its second day.
    factor = pd.DataFrame(np.where(listed, values, np.nan), dates, codes)
    return factor, prices.assign(volume=1e7, adj_factor=1.0)


class PlainFeed(bt.feeds.PandasData):
    lines = ("ratio",)
    params = (("ratio", -1),)


class PlainFees(bt.CommInfoBase):
    params = (("stocklike", True), ("commtype", bt.CommInfoBase.COMM_FIXED))
    day = None

    def _getcommission(self, size, price, pseudoexec):
        value = abs(size) * price
        duty = 0 if size > 0 else 0.0005 if str(self.day) >= "2023-08-28" else 0.001
        return max(value * 0.00025, 5) + value * (0.00001 + duty)


class PlainSpikes(bt.Strategy):
    """The same strategy as a Backtrader user would write it, sharing no code with ours."""

    params = (("factor", None), ("threshold", THRESHOLD))

    def start(self):
        self.bought, self.fills, self.day = {}, [], 0

    def next(self):
        self.day += 1
        self.values = self.p.factor.loc[pd.Timestamp(self.datetime.date())]

    def next_open(self):
        if not self.day:
            return
        now = max(d.datetime[0] for d in self.datas if len(d))
        fees = self.broker.comminfo[None]
        fees.day = bt.num2date(now).date()
        cash, budget, held = self.broker.getcash(), self.broker.getvalue() / SLOTS, set(self.bought)

        def tradable(d, side):
            if not len(d) or d.datetime[0] != now:
                return False
            limit = int(d.close[-1] * (100 + 10 * side) + 0.500001) / 100
            return len(d) == 1 or side * (limit - d.open[0]) > 0.005

        for d in sorted(held, key=lambda d: d._name):
            if self.day - self.bought[d] >= HOLD and tradable(d, -1):
                size = self.getposition(d).size
                cash += size * d.open[0] - fees.getcommission(-size, d.open[0])
                self.close(d)
                del self.bought[d]
        spikes = self.values[self.values >= self.p.threshold].sort_values(ascending=False).index
        feeds = [self.getdatabyname(asset) for asset in spikes]
        for d in [d for d in feeds if len(d) and d not in held][: SLOTS - len(self.bought)]:
            size = int(budget / d.open[0] + 1e-6) // 100 * 100 if tradable(d, 1) else 0
            while size and size * d.open[0] + fees.getcommission(size, d.open[0]) > cash:
                size -= 100
            if size:
                cash -= size * d.open[0] + fees.getcommission(size, d.open[0])
                self.buy(d, size=size)
                self.bought[d] = self.day

    prenext, prenext_open, nextstart_open = next, next_open, next_open

    def notify_order(self, order):
        if order.status == order.Completed:
            done = order.executed
            fill = bt.num2date(done.dt), order.data._name, abs(done.size), done.price, done.comm
            self.fills.append(fill)


def plain_backtest(factor, prices, threshold=THRESHOLD):
    cerebro = bt.Cerebro(cheat_on_open=True)
    for asset, bars in prices.groupby("asset"):
        bars = bars.set_index("date").drop(columns="asset").assign(ratio=factor[asset])
        cerebro.adddata(PlainFeed(dataname=bars), name=asset)
    cerebro.broker.setcash(CASH)
    cerebro.broker.addcommissioninfo(PlainFees())
    cerebro.addstrategy(PlainSpikes, factor=factor, threshold=threshold)
    fills = cerebro.run()[0].fills
    return pd.DataFrame(fills, columns=["date", "asset", "shares", "price", "fees"])


def own_cerebro(factor, prices):
    cerebro = bt.Cerebro(stdstats=False)
    for feed in news_feeds(prices, factor):
        cerebro.adddata(feed)
    cerebro.broker.setcash(CASH)
    cerebro.addstrategy(SpikeStrategy)
    cerebro.run()
    return cerebro.broker.trades


def assert_same_fills(ours, plain):
    ours, plain = (
        t[list(plain)].sort_values(list(plain), ignore_index=True) for t in (ours, plain)
    )
    pd.testing.assert_frame_equal(ours, plain, check_dtype=False, rtol=1e-12)


def speed():
    rows = []
    for assets, days in [(20, 250), (300, 500)]:
        factor, prices = market = random_market(assets, days)
        slow, plain = timed(lambda market=market: plain_backtest(*market), repeat=1)
        rows.append([f"{assets} x {days}", "`PandasData`, defaults", len(plain), slow, "1x"])
        for label, run in [
            ("`backtest`", lambda *market: wf.backtest(*market).trades),
            ("`SpikeStrategy` on `news_feeds`", own_cerebro),
        ]:
            seconds, fills = timed(lambda run=run, f=factor, p=prices: run(f, p))
            assert_same_fills(fills, plain)
            rows.append(
                [f"{assets} x {days}", label, len(fills), seconds, f"{slow / seconds:.0f}x"]
            )
    print_table(["Assets x days", "Method", "Fills", "Seconds", "Speed"], rows)


def market():
    factor, prices = random_market(5000, 1250)
    seconds, result = timed(lambda: wf.backtest(factor, prices), repeat=1)
    with tempfile.TemporaryDirectory() as folder:
        page, _ = timed(lambda: result.save(Path(folder, "backtest.html")), repeat=1)
    peak = peak_gb()
    grids, _ = timed(lambda: load_bars(prices, None, factor.columns, clock=Clock("XSHG")).can_buy)
    row = ["5,000 x 1,250", len(result.trades), seconds, page, f"{peak:.1f}", grids]
    header = ["Assets x days", "Fills", "`backtest`, s", "`save`, s", "Peak GB"]
    print_table([*header, "Price table to tradable entries, s"], [row])


def avoid():
    factor, prices = random_market(5000, 1000)
    seconds, result = timed(
        lambda: wf.backtest(factor, prices, strategy="avoid", threshold=10), repeat=1
    )
    row = ["5,000 x 1,000", len(result.trades), seconds, f"{peak_gb():.1f}"]
    print_table(["Assets x days", "Fills", '`strategy="avoid"`, s', "Peak GB"], [row])


def real():
    rows = []
    for name, news, stocks, prices, window in real_sets():
        result = wf.backtest(wf.news_factor(news, stocks, window=window), prices)
        own, ends = result.stats["strategy"], result.frictions.iloc[-1] / CASH - 1
        returns = [*ends, result.stats.at["total_return", "benchmark"], own["max_drawdown"]]
        counts = len(result.returns), len(result.trades), len(result.skipped)
        rows.append([f"`{name}`", *counts, *(f"{r:+.1%}" for r in returns), f"{own['sharpe']:.2f}"])
    header = ["Data", "Days", "Trades", "Blocked", "Return", "No costs", "No costs or limits"]
    print_table([*header, "Equal-weighted market", "Worst drawdown", "Sharpe"], rows)


def command():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, news, stocks, prices, window in real_sets():
            inputs = [news, "--stocks", stocks, "--prices", prices, "--window", window]
            seconds, _ = measure_command("backtest", *inputs, "--out", Path(folder, "b.html"))
            rows.append([f"`{name}`", seconds])
    print_table(["Data", "`wordfactor backtest`, news to page, s"], rows)


PARTS = (market, avoid, speed, real, command)
