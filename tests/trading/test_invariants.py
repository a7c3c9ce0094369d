"""What holds on any market: the books balance, nothing peeks, and every route agrees."""

from dataclasses import replace

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf
from tests.trading.plain_backtrader import assert_same_fills, plain_backtest, random_market
from wordfactor.trading import MarketFeed, NewsFeed, SpikeStrategy, install_rules, news_feeds

ASSETS = ["000001.SZ", "300001.SZ", "600000.SH", "600001.SH", "688001.SH", "920001.BJ"]
OPTIONS = st.fixed_dictionaries(
    {
        "hold": st.integers(1, 4),
        "max_positions": st.integers(1, 4),
        "cash": st.sampled_from([9_000, 1_000_000]),
        "cutoff": st.sampled_from(["open", "close", "10:00"]),
        "stop_loss": st.sampled_from([None, 0.05]),
        "slippage": st.sampled_from([0, 0.01]),
        "volume_share": st.sampled_from([0, 0.1]),
    }
)
PORTFOLIO = {
    "rebalance": st.sampled_from(["D", "W", "M", 3]),
    "tolerance": st.sampled_from([0, 0.3]),
    "cash": st.sampled_from([20_000, 1_000_000]),
    "cutoff": st.sampled_from(["open", "close"]),
    "volume_share": st.sampled_from([0, 0.1]),
}
STRATEGIES = {
    "spikes": OPTIONS,
    "top": st.fixed_dictionaries(
        PORTFOLIO | {"top": st.sampled_from([2, 0.5]), "buffer": st.sampled_from([0, 1])}
    ),
    "avoid": st.fixed_dictionaries(
        PORTFOLIO | {"threshold": st.just(4), "hold": st.integers(1, 2)}
    ),
    "weights": st.fixed_dictionaries(PORTFOLIO),
}


def as_weights(factor):
    return (factor - 1) / 18


def rough_market(desk, seed):
    """Limit moves, splits, suspensions, late listings and early ends, all far too often."""
    rng, size, tables = np.random.default_rng(seed), len(desk.days), []
    for asset in ASSETS:
        adj_factor = rng.choice([1, 1.03, 2], size, p=[0.85, 0.1, 0.05]).cumprod()
        moves = rng.choice([0.9, 0.97, 1, 1.02, 1.1], (2, size))  # each from the close before
        opens, closes = (20 * np.r_[1, moves[1, :-1].cumprod()] * moves / adj_factor).round(2)
        absent = rng.random(size) < 0.15
        if asset == ASSETS[0]:
            absent[:] = False
        else:
            absent[: rng.choice([0, 0, 9])] = absent[rng.choice([size, size, 12]) :] = True
        closes[absent] = np.nan
        volume = rng.choice([0, 3e4, 1e7], size, p=[0.05, 0.25, 0.7])
        tables.append(desk.prices(asset, opens, closes, adj_factor=adj_factor, volume=volume))
    factor = pd.DataFrame(rng.choice([1.0, 1, 1, 3, 4], (size, len(ASSETS))), desk.days, ASSETS)
    prices = pd.concat(tables)  # The adjusted close shows that the others are as traded.
    return factor, prices.assign(adj_close=prices["close"] * prices["adj_factor"])


@given(st.integers(0, 10**6), OPTIONS)
def test_cash_and_holdings_reconcile_with_the_trades(desk, seed, options):
    factor, prices = rough_market(desk, seed)
    result = wf.backtest(factor, prices, **options)
    real = prices[prices["volume"] > 0].set_index(["date", "asset"])
    worth = (real["close"] * real["adj_factor"]).unstack().reindex(desk.days).ffill()

    cash, units = options["cash"], dict.fromkeys(ASSETS, 0.0)
    for day in result.equity.index:
        for trade in result.trades[result.trades["date"] == day].itertuples():
            bar, sign = real.loc[day, trade.asset], 1 if trade.side == "buy" else -1
            assert abs(trade.price / bar["open"] - 1) <= options["slippage"] + 1e-12
            assert trade.shares <= (options["volume_share"] or np.inf) * bar["volume"] + 1e-6
            cash -= sign * trade.shares * trade.price + trade.fees
            units[trade.asset] += sign * trade.shares / bar["adj_factor"]
        held = {asset: size for asset, size in units.items() if abs(size) > 1e-6}
        assert cash >= 0
        assert all(size > 0 for size in held.values())
        assert len(held) <= options["max_positions"]
        assert result.cash[day] == pytest.approx(cash, abs=1e-4)
        value = sum(size * worth.at[day, asset] for asset, size in held.items())
        assert result.equity[day] == pytest.approx(cash + value, abs=1e-4)
    assert result.holdings["value"].sum() == pytest.approx(value, abs=1e-4)


@pytest.mark.parametrize("strategy", STRATEGIES)
@settings(max_examples=10)
@given(st.integers(0, 10**6), st.data(), st.integers(2, 17), st.booleans())
def test_later_prices_and_values_change_no_earlier_trade(desk, strategy, seed, data, cut, removed):
    options = data.draw(STRATEGIES[strategy]) | {"strategy": strategy}
    (factor, prices), day = rough_market(desk, seed), desk.days[cut]
    other_factor, other_prices = rough_market(desk, seed + 1)
    if strategy == "weights":
        factor, other_factor = as_weights(factor), as_weights(other_factor)
        priced = prices.query(f"date <= '{day}' and volume > 0")["asset"]
        assume(len(priced))  # Weights for an asset with no price at all are refused.
        factor, other_factor = (table[priced.unique()] for table in (factor, other_factor))
    changed = pd.concat([factor[:day], other_factor[cut + 1 :]])
    later = other_prices[(other_prices["date"] > day) & (not removed)]
    first = wf.backtest(factor, prices, **options)
    second = wf.backtest(changed, pd.concat([prices[prices["date"] <= day], later]), **options)
    for table in ("trades", "skipped"):
        assert_frame_equal(*(getattr(r, table).query(f"date <= '{day}'") for r in (first, second)))


@pytest.mark.parametrize("strategy", STRATEGIES)
@settings(max_examples=3)
@given(st.integers(0, 10**6), st.data())
def test_each_morning_follows_from_the_holdings_alone(desk, strategy, seed, data):
    options = data.draw(STRATEGIES[strategy]) | {"strategy": strategy, "slippage": 0}
    factor, prices = rough_market(desk, seed)
    if strategy == "weights":
        factor = as_weights(factor)[prices.query("volume > 0")["asset"].unique()]
    whole = wf.backtest(factor, prices, **options)
    plan, trips = whole._plan, whole.round_trips
    for number, day in list(enumerate(plan.days))[1 + seed % 3 :: 3]:
        before = replace(plan, days=plan.days[:number]).run()
        bought = trips[trips["bought"] < day].groupby("asset")["bought"].last()
        holdings = [
            (h.asset, h.shares, bought[h.asset].date()) for h in before.holdings.itertuples()
        ]
        rules = plan.rules | {"cash": before.cash.iloc[-1]}
        morning = replace(plan, days=plan.days[[number]], rules=rules, holdings=holdings).run()
        expected = whole.orders[whole.orders["date"] == day]
        assert_frame_equal(
            *(
                t.sort_values("asset", ignore_index=True)
                for t in (morning.ledger.orders(), expected)
            )
        )


@settings(max_examples=4)
@given(st.integers(50, 150))
def test_later_news_changes_no_earlier_trade(market, factor, cut):
    day = factor.values.index[cut]
    news = market.news[market.news["time"].dt.tz_localize(None) < day + pd.Timedelta(hours=10)]
    shorter = wf.backtest(wf.news_factor(news, market.stocks), market.prices).trades
    whole = wf.backtest(factor, market.prices).trades
    assert len(shorter)
    assert_frame_equal(shorter, whole.iloc[: len(shorter)])


@pytest.mark.parametrize("opens", [True, False])
@pytest.mark.parametrize(
    ("cutoff", "lag_to_open", "lag_to_close"),
    [
        ("open", 0, 0),
        ("08:00", 0, 0),
        ("09:30", 1, 0),
        ("13:00", 1, 0),
        ("close", 1, 1),
        ("20:00", 1, 1),
    ],
)
def test_forward_returns_start_at_the_backtests_fill(
    market, cutoff, lag_to_open, lag_to_close, opens
):
    factor = wf.news_factor(market.news, market.stocks, cutoff=cutoff)
    prices = market.prices if opens else market.prices.drop(columns=["open", "high", "low"])
    result = wf.backtest(
        factor, prices, hold=5, max_positions=40, cash=1e9, commission=0, volume_share=0
    )
    forward = wf.to_alphalens(factor, prices, periods=(5,))

    days, lag = factor.values.index, lag_to_open if opens else lag_to_close
    quoted = prices.set_index(["date", "asset"])["open" if opens else "close"]
    fills = result.trades.set_index(["date", "asset", "side"])
    compared = 0
    for trip in result.round_trips.dropna(subset="sold").itertuples():
        entry = days.get_loc(trip.bought)
        row = forward.loc[days[entry - lag], trip.asset]
        purchase = fills.loc[trip.bought, trip.asset, "buy"]
        assert row["factor"] == trip.value >= 3
        assert purchase["price"] == quoted[trip.bought, trip.asset]
        if trip.sold == days[entry + 5]:  # the sale was not blocked
            sale = fills.loc[trip.sold, trip.asset, "sell"]
            gain = sale["shares"] * sale["price"] / (purchase["shares"] * purchase["price"]) - 1
            assert row["5D"] == pytest.approx(gain, abs=1e-9)
            compared += 1
    assert compared > 15
    for skip in result.skipped.query("side == 'buy'").itertuples():
        assert (days[days.get_loc(skip.date) - lag], skip.asset) not in forward.index


@pytest.mark.parametrize("mode", [{}, {"runonce": False}, {"preload": False}])
def test_spike_strategy_on_a_users_cerebro_matches_backtest(market, factor, mode):
    options = {"threshold": 2, "hold": 3, "max_positions": 3}
    cerebro = bt.Cerebro(stdstats=not mode, **mode)
    for feed in news_feeds(market.prices, factor)[::-1]:
        cerebro.adddata(feed)
    cerebro.broker.setcash(1_000_000)
    cerebro.addstrategy(SpikeStrategy, **options)
    cerebro.run()
    result = wf.backtest(factor, market.prices, **options)
    last = result.returns.index[-1]
    assert len(result.trades) > 50
    assert_frame_equal(cerebro.broker.trades.loc[lambda t: t["date"] <= last], result.trades)

    whole = bt.Cerebro(**mode)
    whole.adddata(MarketFeed(prices=market.prices, factor=factor))
    whole.addstrategy(SpikeStrategy, **options)
    broker = install_rules(whole, cash=1_000_000)
    whole.run()
    assert_frame_equal(broker.trades, cerebro.broker.trades)


def test_backtest_makes_the_fills_of_the_same_strategy_on_plain_backtrader():
    factor, prices = random_market(assets=40, days=100)
    result = wf.backtest(factor, prices)
    assert len(result.trades) > 100
    assert {"limit-up", "suspended"} <= set(result.skipped["reason"])
    assert_same_fills(result.trades, plain_backtest(factor, prices))


@pytest.mark.parametrize(("at", "day"), [("next_open", 2), ("bar", 3)])
def test_a_users_market_order_matches_backtest_with_next_open(desk, at, day):
    asset = ASSETS[0]
    factor, prices = desk.factor(5, {asset: {2: 5}}), desk.prices(asset, [10] * 5)
    feed = NewsFeed(prices=prices, factor=factor, asset=asset, at=at, cutoff="open")
    steps = dict.fromkeys(range(5), lambda s: s.data.ratio[0] >= 3 and s.buy(size=100))
    assert desk.rows(desk.run([feed], steps).trades)[0][0] == day
    assert desk.rows(wf.backtest(factor, prices, cutoff="open").trades)[0][0] == 2


def test_a_lone_feed_does_not_buy_an_old_spike_when_it_reopens(desk):
    asset = ASSETS[0]
    factor, prices = desk.factor(5, {asset: {1: 5}}), desk.prices(asset, [10, None, None, 10, 10])
    cerebro = bt.Cerebro()
    cerebro.adddata(NewsFeed(prices=prices, factor=factor, asset=asset, cutoff="open"))
    cerebro.addstrategy(SpikeStrategy)
    broker = install_rules(cerebro, cash=1e6)
    cerebro.run()
    assert broker.trades.empty


def test_a_tie_goes_by_count_then_code_and_the_provisional_day_is_left_out(desk):
    a, b, c = "600000.SH", "600001.SH", "600002.SH"
    stocks = pd.DataFrame({"asset": [a, b, c], "name": ["甲乙科技", "丙丁能源", "戊己医药"]})
    names = dict(stocks.to_numpy())
    # After a silent day, any count is twice the two-day mean.
    counts = {a: [1, 1, 1, 0, 3, 0], b: [1, 1, 1, 0, 7, 0], c: [1, 1, 1, 0, 7, 0]}
    rows = []
    for day in range(6):
        titles = [f"{names[x]}发布第{n}号公告" for x in names for n in range(counts[x][day])]
        rows += [(desk.days[day] + pd.Timedelta(hours=8), title) for title in titles]
    news = pd.DataFrame(rows, columns=["time", "title"]).assign(text="")
    factor = wf.news_factor(news, stocks, window=2, method="textbook")
    prices = pd.concat(desk.prices(asset, [10] * 7) for asset in names)
    assert factor.provisional == desk.days[4]
    assert factor.values.iloc[-1].tolist() == [2, 2, 2]
    with pytest.raises(wf.InputError, match="never reaches the threshold of 2"):
        wf.backtest(factor, prices, threshold=2)

    later = pd.DataFrame({"time": [desk.days[4] + pd.Timedelta(hours=10)], "title": "大盘低开"})
    factor = wf.news_factor(pd.concat([news, later]), stocks, window=2, method="textbook")
    for slots, bought in [(1, [b]), (2, [b, c]), (3, [b, c, a])]:
        result = wf.backtest(factor, prices, threshold=2, max_positions=slots)
        assert result.trades["asset"].tolist() == bought
