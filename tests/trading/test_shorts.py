"""Short sales, worked out by hand. A fee of 36.5% a year is 0.1% a night."""

import backtrader as bt
import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.trading import NewsFeed

SHORTS = {"shorts": True, "borrow_fee": 0.365}
FREE_SHORTS = {"shorts": True, "borrow_fee": 0}


def sell(size, **options):
    return lambda strategy: strategy.sell(size=size, **options)


def close(strategy):
    strategy.close()


def trips(broker):
    table = broker.ledger.round_trips()
    return table[["side", "paid", "profit"]].round(6).to_numpy().tolist()


def test_a_short_pays_for_each_night_on_the_last_close(desk, feed):
    data = feed("KO", [50, 50, 50, 50, 48, 45], [50, 50, 50, 52, 40, 45])
    broker = desk.run([data], {2: sell(100), 4: close}, rules=SHORTS | {"commission": 0.001})
    assert desk.rows(broker.trades) == [
        (3, "KO", "sell", 100, 50, 5),
        (5, "KO", "buy", 100, 45, 4.5),
    ]
    # Thursday night on 5,200, and the weekend's three on 4,000.
    assert broker.ledger.borrowing_fees == pytest.approx(5.2 + 12)
    assert broker.getcash() == pytest.approx(100_000 + 500 - 9.5 - 17.2)
    assert trips(broker) == [["short", 5_000, 473.3]]
    trip = broker.ledger.round_trips().iloc[0]
    assert (trip["sold"], trip["bought"]) == (desk.days[3], desk.days[5])
    assert broker.orders[-1].executed.comm == pytest.approx(4.5 + 17.2)


def test_an_open_short_is_a_debt(desk, feed):
    broker = desk.run([feed("KO", [50, 50, 60])], {0: sell(100)}, rules=SHORTS)
    assert broker.holdings.to_numpy().tolist() == [["KO", -100, 60, -6_000]]
    assert broker.getvalue() == pytest.approx(100_000 - 1_000 - 5)
    assert broker.ledger.round_trips()[["bought", "profit"]].isna().all(axis=None)


@pytest.mark.parametrize(("price", "factor", "owed"), [(25, 2, 200), (40, 1.25, 125)])
def test_a_split_or_a_dividend_gives_a_short_nothing(desk, price, factor, owed):
    prices = desk.prices("KO", [50, 50, price, price], adj_factor=[1, 1, factor, factor])
    broker = desk.run([NewsFeed(prices=prices, asset="KO")], {0: sell(100), 2: close}, rules=SHORTS)
    assert desk.rows(broker.trades)[1] == (3, "KO", "buy", owed, price, 0)
    assert trips(broker) == [["short", 5_000, -10]]


def test_a_cover_waits_through_a_suspension_and_the_fee_runs_on(desk, feed):
    feeds = [feed("KO", [50, 50, None, None, 70]), feed("PG", [10] * 5)]
    broker = desk.run(feeds, {0: sell(100), 1: close, 2: close, 3: close}, rules=SHORTS)
    assert desk.rows(broker.trades)[1:] == [(4, "KO", "buy", 100, 70, 0)]
    assert broker.getcash() == pytest.approx(100_000 - 2_000 - 15)


def test_a_short_in_a_delisted_stock_is_closed_at_the_last_price(desk, feed):
    stocks = pd.DataFrame({"symbol": ["KO"], "name": "Cola", "delist_date": desk.days[2]})
    data = NewsFeed(prices=desk.prices("KO", [50, 50, 5]), asset="KO", stocks=stocks)
    broker = desk.run([data, feed("PG", [10] * 5)], {0: sell(100), 2: close}, rules=FREE_SHORTS)
    assert desk.rows(broker.skipped) == [(3, "KO", "buy", "delisted")]
    assert trips(broker) == [["short", 5_000, 4_500]]
    assert broker.holdings.empty


def test_an_order_that_turns_a_position_round_ends_one_trip_and_starts_another(desk, feed):
    def target(size):
        return lambda strategy: strategy.order_target_size(target=size)

    steps = {0: target(100), 1: target(-300), 2: target(50), 3: close}
    broker = desk.run(
        [feed("KO", [10, 10, 12, 11, 15])], steps, rules=SHORTS | {"commission": 0.01}
    )
    assert [row[2:] for row in desk.rows(broker.trades)] == [
        ("buy", 100, 10, 10), ("sell", 100, 12, 12), ("sell", 300, 12, 36),
        ("buy", 300, 11, 33), ("buy", 50, 11, 5.5), ("sell", 50, 15, 7.5),
    ]  # fmt: skip
    assert trips(broker) == [["long", 1_010, 178], ["short", 3_600, 227.4], ["long", 555.5, 187]]
    assert broker.getcash() == pytest.approx(100_000 + 178 + 227.4 + 187)


def test_shorts_stop_at_twice_the_equity_and_can_always_be_covered(desk, feed):
    broker = desk.run([feed("KO", [10, 10, 20])], {0: sell(10**6), 1: close}, rules=FREE_SHORTS)
    assert broker.trades["shares"].tolist() == [20_000, 20_000]
    assert broker.getcash() == -100_000


def test_a_short_sale_pays_for_a_purchase_at_the_same_open(desk, feed):
    def pair(strategy):
        strategy.buy(strategy.datas[1], size=1, budget=130_000)
        strategy.sell(size=1, budget=30_000)

    broker = desk.run([feed("KO", [9, 10]), feed("PG", [9, 20])], {0: pair}, rules=FREE_SHORTS)
    assert broker.holdings["shares"].tolist() == [-3_000, 6_500]


def test_a_short_bracket_only_covers(desk, feed):
    def bracket(strategy):
        strategy.sell_bracket(size=10.5, exectype=bt.Order.Market, stopprice=55, limitprice=40)

    broker = desk.run([feed("KO", [50, 50, 58, 39])], {0: bracket}, rules=FREE_SHORTS)
    assert trips(broker) == [["short", 500, -80]]


def test_a_shares_cannot_be_sold_short(desk, feed):
    with pytest.raises(wf.InputError, match=r"600000\.SH cannot be sold short.*excess return"):
        desk.run([feed("600000.SH", [10, 10])], {0: sell(100)}, rules=SHORTS)


def test_without_lots_any_fraction_is_traded(desk):
    weights, prices = pd.DataFrame({"KO": 1.0}, desk.days[:1]), desk.prices("KO", [7, 7])
    result = wf.backtest(weights, prices, strategy="weights", lots=False, commission=0.01)
    assert result.trades["shares"].item() == pytest.approx(1_000_000 / 7.07, rel=1e-11)


def test_a_run_ends_on_the_day_that_the_equity_is_gone(desk):
    prices = desk.prices("KO", [10, 10, 15, 21, 30, 5, 5])
    weights = pd.DataFrame({"KO": -1.0}, desk.days[:1])
    result = wf.backtest(weights, prices, strategy="weights", borrow_fee=0, cash=1000)
    assert result.equity.tolist() == [1000, 500, -100]
    assert result.benchmark.index.equals(result.equity.index)
    assert result.stats.at["sharpe", "strategy"] < 0
    assert "lost all its money: the equity fell to -100 on 2024-03-07" in result.findings[-1]
    assert "lost all its money" in repr(result)
    assert "lost all its money" in result._repr_html_()
