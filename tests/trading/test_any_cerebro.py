"""The rules under any feed name, order type and kind of asset, behind Backtrader's interface."""

import backtrader as bt
import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.trading import (
    MarketFeed,
    NewsFeed,
    NewsStrategy,
    SpikeStrategy,
    TopStrategy,
    install_rules,
)

A, B = "600000.SH", "600001.SH"
FREE = {"commission": 0}


def buy(size, **options):
    return lambda strategy: strategy.buy(size=size, **options)


def sell(size, **options):
    return lambda strategy: strategy.sell(size=size, **options)


def fills(desk, broker):
    """Day, side, shares and price."""
    return [(day, *rest) for day, _, *rest, _ in desk.rows(broker.trades)]


def named(desk, name):
    bars = desk.prices(A, [10, 11, 11.5]).set_index("date")
    return bt.feeds.PandasData(dataname=bars, name=name)


@pytest.mark.parametrize(
    ("name", "asset", "stocks"),
    [
        ("000001_daily", "000001.SZ", None),
        ("600000_daily.csv", A, None),
        ("平安银行", "000001.SZ", {"000001": "平安银行"}),
        ("pingan", "000001.SZ", {"000001": "PingAn"}),
    ],
)
def test_a_name_that_tells_the_asset_brings_its_rules(desk, name, asset, stocks):
    broker = desk.run([named(desk, name)], {0: buy(137), 1: buy(137)}, rules={"stocks": stocks})
    assert desk.rows(broker.skipped) == [(1, asset, "buy", "limit-up")]
    assert desk.rows(broker.trades) == [(2, asset, "buy", 100, 11.5, 5.0115)]


@pytest.mark.parametrize("name", ["平安银行", "pingan", "gree", "data0", "2024"])
def test_any_other_name_is_asked_about(desk, name):
    with pytest.raises(wf.InputError, match=f"{name}.* is no code.*name="):
        desk.run([named(desk, name)], {2: buy(137)})


@pytest.mark.parametrize(
    "stop",
    [
        {"exectype": bt.Order.Stop, "price": 9.5},
        {"exectype": bt.Order.StopTrail, "trailamount": 0.5},
        {"exectype": bt.Order.StopLimit, "price": 9.5, "plimit": 9},
        {"exectype": bt.Order.StopTrailLimit, "price": 10, "plimit": 9.5, "trailamount": 0.5},
    ],
)
def test_a_stop_that_a_locked_day_reached_sells_at_the_next_open(desk, feed, stop):
    broker = desk.run([feed(A, [10, 10, 9, 9.8])], {0: buy(100), 1: sell(100, **stop)})
    assert fills(desk, broker) == [(1, "buy", 100, 10), (3, "sell", 100, 9.8)]
    assert desk.rows(broker.skipped) == [(2, A, "sell", "limit-down")]


def test_a_stop_to_buy_waits_out_a_locked_day(desk, feed):
    broker = desk.run([feed(A, [10, 11, 10.2])], {0: buy(100, exectype=bt.Order.Stop, price=10.5)})
    assert fills(desk, broker) == [(2, "buy", 100, 10.2)]


def test_a_brackets_stop_outlasts_a_locked_day_and_cancels_its_other_leg(desk, feed):
    def bracket(strategy):
        strategy.buy_bracket(size=100, exectype=bt.Order.Market, stopprice=9.5, limitprice=10.5)

    broker = desk.run([feed(A, [10, 10, 9, 9.8, 10.6])], {0: bracket})
    assert fills(desk, broker) == [(1, "buy", 100, 10), (3, "sell", 100, 9.8)]
    assert [order.getstatusname() for order in broker.orders][1:] == ["Completed", "Canceled"]


@pytest.mark.parametrize(
    ("price", "close", "expected"),
    [(11, 10.1, [(1, "buy", 100, 11)]), (10.99, 10.1, [(1, "buy", 100, 10.99)]), (11, 11, [])],
)
def test_a_limit_order_at_limit_up_fills_if_the_limit_breaks(desk, feed, price, close, expected):
    order = buy(100, exectype=bt.Order.Limit, price=price)
    assert fills(desk, desk.run([feed(A, [10, 11], [10, close])], {0: order})) == expected


def test_a_limit_order_at_limit_down_fills_if_the_limit_breaks(desk, feed):
    steps = {0: buy(100), 1: sell(100, exectype=bt.Order.Limit, price=9)}
    broker = desk.run([feed(A, [10, 10, 9], [10, 10, 9.6])], steps)
    assert fills(desk, broker)[1:] == [(2, "sell", 100, 9)]


def test_a_stop_limit_does_not_buy_a_bar_that_rises_and_locks(desk, feed):
    order = buy(100, exectype=bt.Order.StopLimit, price=11, plimit=11)
    assert desk.run([feed(A, [10, 10.2], [10, 11])], {0: order}).trades.empty


def test_a_market_order_can_lead_a_group_that_cancels_together(desk, feed):
    def either(strategy):
        strategy.buy(size=200, exectype=bt.Order.Limit, price=9.5, oco=strategy.buy(size=100))

    assert fills(desk, desk.run([feed(A, [10, 10, 9.4])], {0: either})) == [(1, "buy", 100, 10)]


@pytest.mark.parametrize(
    ("asset", "shares", "fee"),
    [("510300.SH", 100, 5), ("113050.SH", 130, 5), ("0700.HK", 137, 13.7)],
)
def test_funds_bonds_and_hong_kong_have_their_own_lots_and_fees(desk, feed, asset, shares, fee):
    broker = desk.run([feed(asset, [100] * 3)], {0: buy(137), 1: sell(137)})
    assert [row[3:] for row in desk.rows(broker.trades)] == [(shares, 100, fee)] * 2


@pytest.mark.parametrize(
    ("asset", "price", "fills_there"),
    [
        ("510300.SH", 1.099, True),
        ("510300.SH", 1.1, False),
        ("159915.SZ", 1.1, True),
        ("159915.SZ", 1.2, False),
        ("159572.SZ", 1.15, True),  # not a listed ChiNext fund, but its price shows it
        ("159572.SZ", 1.2, False),
        ("113050.SH", 1.199, True),
        ("113050.SH", 1.2, False),
    ],
)
def test_the_limits_and_ticks_of_funds_and_bonds(desk, feed, asset, price, fills_there):
    broker = desk.run([feed(asset, [1, price])], {0: buy(100)})
    assert fills(desk, broker) == [(1, "buy", 100, price)] * fills_there


@pytest.mark.parametrize(
    ("asset", "rules", "same_day"),
    [
        ("510300.SH", {}, False),
        ("513100.SH", {}, True),
        ("113050.SH", {}, True),
        ("159297.SZ", {}, False),
        ("159297.SZ", {"same_day": ["159297"]}, True),
    ],
)
def test_what_can_be_sold_on_the_day_of_purchase(desk, feed, asset, rules, same_day):
    def in_and_out(strategy):
        strategy.buy(size=100)
        strategy.sell(size=100, exectype=bt.Order.Close)

    broker = desk.run([feed(asset, [10, 10], [10, 10.2])], {0: in_and_out}, rules=rules)
    assert fills(desk, broker)[1:] == [(1, "sell", 100, 10.2)] * same_day


def test_a_day_that_the_whole_market_lacks_is_no_suspension(desk):
    prices = pd.concat(desk.prices(code, [10, None, 10.5]) for code in (A, B, "600002.SH"))
    feeds = [NewsFeed(prices=prices, asset=A), desk.plain_feed(desk.prices("KO", [10] * 3))]
    broker = desk.run(feeds, {0: buy(100)})
    assert broker.skipped.empty
    assert fills(desk, broker) == [(2, "buy", 100, 10.5)]


def test_an_order_history_is_booked_as_given(desk, feed):
    def history(cerebro):
        cerebro.add_order_history([("2024-03-05", 137, 11.0), ("2024-03-06", -37, 11.2)])

    broker = desk.run([feed(A, [10, 11, 11.5]), history], {}, rules=FREE)
    assert fills(desk, broker) == [(1, "buy", 137, 11), (2, "sell", 37, 11.2)]
    levies = 1507 * 0.00001 + 414.4 * 0.00051
    assert broker.getvalue() == pytest.approx(100_000 - 1507 + 414.4 + 1150 - levies)


def test_the_commission_scheme_gives_what_is_charged(desk, feed):
    data = feed(A, [10] * 2)
    scheme = desk.run([data], {}).getcommissioninfo(data)
    assert scheme.p.commission == 0.00025
    assert scheme.getcommission(10_000, 10) == pytest.approx(25 + 1)
    assert scheme.getcommission(-10_000, 10) == pytest.approx(25 + 1 + 50)
    own = desk.run([data], {}, prepare=lambda broker: broker.setcommission(0.002))
    assert own.getcommissioninfo(data).getcommission(100, 10) == 2


def test_a_scheme_for_futures_is_refused(desk, feed):
    with pytest.raises(wf.InputError, match="mult= or leverage="):
        desk.run([feed(A, [10] * 2)], {0: buy(100)}, prepare=lambda b: b.setcommission(mult=10))


class Diary(bt.Strategy):
    """Trades in several ways, and notes all that the broker tells it."""

    def start(self):
        self.seen = []

    def next(self):
        broker, day = self.broker, len(self)
        if day == 1:
            self.buy(size=100, note="first")
        elif day == 2:
            self.sell(size=150, valid=pd.Timedelta(days=5))
        elif day == 3:
            self.buy(size=20, exectype=bt.Order.Limit, price=9)
        elif day == 4:
            self.order_target_percent(target=0.5)
        worth = broker.getvalue(), broker.getvalue(mkt=True), broker.getvalue([self.data])
        self.seen.append((broker.getcash(), *worth, broker.fundvalue, self.position.price))
        broker.add_cash(500)

    def notify_order(self, order):
        made, done = order.created, order.executed
        self.seen.append(
            (order.status, order.size, order.p.size, order.valid or 0, order.dteos, len(order.info))
        )
        self.seen.append((made.dt, made.size, made.price, made.pclose, done.remsize, done.psize))
        self.seen.append((done.size, done.price, done.value, done.comm, done.pnl, done.dt or 0))

    def notify_trade(self, trade):
        self.seen.append((trade.size, trade.price, trade.pnl, trade.pnlcomm, trade.barlen))


def test_where_no_rule_applies_a_strategy_sees_what_backtrader_would_show(desk, feed):
    diaries = []
    for has_rules in (False, True):
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(feed("KO", [10, 11, 12, 10, 9.5, 9], [10.5, 11.5, 11, 8.5, 9, 9.2]))
        cerebro.addstrategy(Diary)
        cerebro.broker.setcommission(0.001)
        cerebro.broker.set_slippage_perc(0.002)
        if has_rules:
            install_rules(cerebro, shorts=True, borrow_fee=0)
        diaries.append(cerebro.run()[0].seen)
    assert diaries[0][1][0] == bt.Order.Submitted
    assert diaries[1] == [pytest.approx(entry, rel=1e-12) for entry in diaries[0]]


def test_a_feed_from_the_market_is_always_at_todays_bar(desk):
    seen = []

    class Keeper(NewsStrategy):
        kept = None

        def before_open(self):
            self.kept = self.feed(B) if self.kept is None else self.kept
            seen.append((len(self.kept), *self.kept.close.get(size=1), *self.kept.high.get(-1)))

    prices = pd.concat([desk.prices(A, [10] * 4), desk.prices(B, [None, 20, None, 21])])
    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(MarketFeed(prices=prices))
    cerebro.addstrategy(Keeper)
    cerebro.run()
    assert seen == [(0,), (0,), (1, 20), (1, 20), (2, 21, 20)]


def test_a_waiting_sale_is_not_suspended_on_a_day_that_the_market_lacks(desk):
    prices = pd.concat(desk.prices(code, [10, 10, 9, None, 9.2]) for code in (A, B, "600002.SH"))
    result = wf.backtest(desk.factor(5, {A: {0: 5}, B: {}, "600002.SH": {}}), prices, hold=1)
    assert desk.rows(result.skipped) == [(2, A, "sell", "limit-down")]
    assert desk.rows(result.trades)[1][:3] == (4, A, "sell")


def on_market(desk, strategy, prepare, **options):
    """KO spikes on the second day and PG on the third. Each open is above the close before."""
    opens = pd.Series(range(10, 17))
    prices = pd.concat(desk.prices(asset, opens, opens + 0.5) for asset in ("KO", "PG"))
    factor = desk.factor(7, {"KO": {0: 2, 1: 5}, "PG": {2: 5, 3: 2, 4: 2, 5: 2, 6: 2}})
    cerebro = bt.Cerebro(**options)
    cerebro.adddata(MarketFeed(prices=prices, factor=factor, cutoff="open"))
    cerebro.addstrategy(
        strategy,
        **{SpikeStrategy: {"hold": 2}, TopStrategy: {"top": 1, "rebalance": "D"}}[strategy],
    )
    prepare(cerebro)
    return cerebro.run()[0]


@pytest.mark.parametrize("strategy", [SpikeStrategy, TopStrategy])
@pytest.mark.parametrize("observed", [False, True])
def test_cheat_on_close_moves_none_of_our_strategies_fills(desk, strategy, observed):
    honest = on_market(desk, strategy, lambda _: None, stdstats=False)
    cheat = on_market(desk, strategy, lambda it: it.broker.set_coc(True), stdstats=observed)
    assert len(honest.broker.trades) >= 3
    pd.testing.assert_frame_equal(cheat.broker.trades, honest.broker.trades)


def test_cheat_on_close_is_refused_with_values_of_the_next_open(desk):
    data = NewsFeed(prices=desk.prices(A, [10] * 2), asset=A, at="next_open")
    with pytest.raises(wf.InputError, match="before its signal"):
        desk.run([data], {0: buy(100)}, prepare=lambda broker: broker.set_coc(True))


@pytest.mark.parametrize("strategy", [SpikeStrategy, TopStrategy])
@pytest.mark.parametrize("options", [{}, {"runonce": False}])
def test_backtraders_analyzers_and_observers_see_a_markets_assets(desk, strategy, options):
    def watch(cerebro):
        cerebro.addanalyzer(bt.analyzers.PyFolio, _name="folio")
        cerebro.addobserver(bt.observers.DataTrades)

    run = on_market(desk, strategy, watch, **options)
    _, positions, transactions, _ = run.analyzers.folio.get_pf_items()
    trades, trips = run.broker.trades, run.broker.ledger.round_trips().dropna()
    signed = trades["shares"].where(trades["side"] == "buy", -trades["shares"])
    seen = zip(transactions["symbol"], transactions["amount"], transactions["price"], strict=True)
    assert sorted(seen) == sorted(zip(trades["asset"], signed, trades["price"], strict=True))
    assert positions["market"].max() > 0
    assert positions.iloc[-1].sum() == pytest.approx(run.broker.getvalue())
    for line in (run.stats.trades.pnlplus, run.stats.datatrades.lines[0]):
        assert pd.Series(line.array).sum() == pytest.approx(trips["profit"].sum())
    assert trips["profit"].sum() > 0


@pytest.mark.filterwarnings("ignore")
def test_a_market_can_be_plotted(desk, monkeypatch):
    import matplotlib

    monkeypatch.setattr(matplotlib, "use", lambda *_, **__: None)  # Backtrader asks for a window.
    plot = pytest.importorskip("backtrader.plot").Plot()
    plot.mpyplot = pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("Agg")
    monkeypatch.setattr(plot, "show", lambda: None)
    ((figure,),) = on_market(desk, SpikeStrategy, lambda _: None).env.plot(plot, iplot=False)
    assert len(figure.axes) >= 3
    pyplot.close(figure)


def statuses(data, order, prepare=None, **rules):
    heard = []

    class Listening(bt.Strategy):
        def nextstart(self):
            order(self)

        def notify_order(self, order):
            if order.status > order.Accepted:
                heard.append((order.getstatusname(), order.executed.size))

    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(data)
    cerebro.addstrategy(Listening)
    if prepare:
        prepare(cerebro.broker)
    install_rules(cerebro, cash=100_000, **rules)
    cerebro.run()
    return heard


def test_a_filler_spreads_a_purchase_as_backtrader_does(feed):
    filler = bt.broker.fillers.FixedSize(size=100)
    heard = statuses(feed(A, [10] * 5), buy(350), lambda broker: broker.set_filler(filler))
    assert heard == [("Partial", 100), ("Partial", 200), ("Completed", 300)]


def test_a_purchase_that_the_cap_cuts_is_not_called_complete(feed):
    data = [10] * 4
    assert statuses(feed(A, data, volume=400), buy(300)) == [("Partial", 100), ("Canceled", 100)]
    resting = buy(200, exectype=bt.Order.Limit, price=10)
    assert statuses(feed(A, data, volume=400), resting) == [("Partial", 100), ("Completed", 200)]


def test_a_bracket_that_the_cap_cuts_keeps_its_stop(desk, feed):
    def bracket(strategy):
        strategy.buy_bracket(size=300, exectype=bt.Order.Market, stopprice=9.5, limitprice=15)

    broker = desk.run([feed(A, [10, 10, 10, 9.4], volume=400)], {0: bracket})
    assert fills(desk, broker) == [(1, "buy", 100, 10), (3, "sell", 100, 9.4)]


def test_a_limit_order_beyond_the_days_limit_is_rejected(desk, feed):
    order = buy(100, exectype=bt.Order.Limit, price=11.01)
    assert statuses(feed(A, [10] * 3), order) == [("Rejected", 0)]
    steps = {0: buy(100), 1: sell(100, exectype=bt.Order.Limit, price=8.99)}
    broker = desk.run([feed(A, [10] * 3)], steps)
    assert desk.rows(broker.skipped) == [(2, A, "sell", "beyond the limit")]


def test_interest_on_long_positions_and_compensation_are_refused(desk, feed):
    def interest(broker):
        broker.setcommission(interest=0.05, interest_long=True)

    with pytest.raises(wf.InputError, match=r"interest_long=.*Backtrader's own broker"):
        desk.run([feed(A, [10] * 2)], {0: buy(100)}, prepare=interest)
    feeds = [feed(A, [10] * 2), feed(B, [10] * 2)]
    feeds[0].compensate(feeds[1])
    with pytest.raises(wf.InputError, match=r"compensate.*Backtrader's own broker"):
        desk.run(feeds, {0: buy(100)})


def test_a_feed_that_shows_each_open_first_is_traded(desk):
    data = desk.plain_feed(desk.prices("KO", [10, 11, 12]))
    data.addfilter(bt.filters.BarReplayer_Open)
    broker = desk.run([data], {0: lambda s: s.position or s.broker.orders or s.buy(size=100)})
    assert fills(desk, broker) == [(1, "buy", 100, 11)]
