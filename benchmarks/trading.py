"""`backtest` beside the same strategy on plain Backtrader, and what it earns on real news."""

import tempfile
from pathlib import Path

import backtrader as bt

import wordfactor as wf
from benchmarks.corpus import real_sets
from benchmarks.harness import measure_command, peak_gb, print_table, timed
from tests.trading.plain_backtrader import CASH, assert_same_fills, plain_backtest, random_market
from wordfactor.data.prices.bars import load_bars
from wordfactor.market import Clock
from wordfactor.trading import SpikeStrategy, news_feeds


def own_cerebro(factor, prices):
    cerebro = bt.Cerebro(stdstats=False)
    for feed in news_feeds(prices, factor):
        cerebro.adddata(feed)
    cerebro.broker.setcash(CASH)
    cerebro.addstrategy(SpikeStrategy)
    cerebro.run()
    return cerebro.broker.trades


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
