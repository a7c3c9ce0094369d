"""`orders` gives the backtest's orders, from what is known on each morning."""

import os
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.factor import as_factor
from wordfactor.market import Clock
from wordfactor.trading import SpikeStrategy, orders_inputs

CASH = 2_000_000
DAYS = pd.bdate_range("2024-03-04", periods=6)
TODAY = "2024-03-11 09:16"
A, B, C, STAR = "600000.SH", "600001.SH", "600002.SH", "688001.SH"


class OnlyRisers(SpikeStrategy):
    def should_buy(self, signal):
        feed = self.feed(signal.asset)
        return feed.close[0] > feed.close[-2]


STRATEGIES = {
    "spikes": {"threshold": 1.5, "hold": 3, "max_positions": 4, "stop_loss": 0.02},
    "top": {"strategy": "top", "top": 4, "rebalance": "W", "buffer": 0.5},
    "avoid": {"strategy": "avoid", "threshold": 2, "hold": 2, "exclude": ["chinext"]},
    "weights": {"strategy": "weights"},
    "subclass": {"strategy": OnlyRisers, "threshold": 1.3, "hold": 2},
}


@pytest.fixture(scope="module")
def small():
    market = wf.simulate(assets=14, days=28, seed=3)
    return market, wf.news_factor(market.news, market.stocks, window=5)


def factor_for(name, factor):
    if name != "weights":
        return factor
    rng = np.random.default_rng(0)
    rows = rng.random((6, len(factor.assets))) * (rng.random((6, len(factor.assets))) < 0.4)
    return pd.DataFrame(
        0.95 * rows / rows.sum(1, keepdims=True), factor.days[5:23:3], factor.assets
    )


def without_gaps(prices):
    """Every asset trades on every day, and opens at its last close less any split or dividend."""
    closes = prices.pivot(index="date", columns="asset", values="close").ffill().bfill()
    steps = np.random.default_rng(0).choice([1, 1.02, 2], closes.shape, p=[0.9, 0.05, 0.05])
    factors = pd.DataFrame(steps.cumprod(axis=0), closes.index, closes.columns)
    closes = (80 * (1 + closes.pct_change().fillna(0).clip(-0.04, 0.04)).cumprod() / factors).round(
        2
    )
    opens = (closes.shift() / steps).fillna(closes)
    grids = {"open": opens, "close": closes, "adj_factor": factors}
    return pd.DataFrame({name: grid.stack() for name, grid in grids.items()}).reset_index()


def replay(factor, prices, options, first=0):
    """Each morning's orders from the backtest's account, beside the backtest's own."""
    factor, prices = as_factor(factor), wf.read_prices(prices)  # once, and not each morning
    result = wf.backtest(factor, prices, cash=CASH, **options)
    scales = prices.pivot(index="date", columns="asset", values="adj_factor").ffill()
    units, bought, cash = {}, {}, CASH
    for day in result.equity.index:
        scale = scales.loc[day]  # The broker has credited the day's new shares.
        rows = [(asset, round(n * scale[asset], 6), bought[asset]) for asset, n in units.items()]
        held = pd.DataFrame(rows, columns=["asset", "shares", "date"])
        if day >= result.equity.index[first]:
            ours = wf.orders(factor, prices, held, cash, f"{day:%Y-%m-%d} 09:16", **options)
            theirs = result.orders[result.orders["date"] == day]
            yield ours, theirs, result.skipped[result.skipped["date"] == day]
        for fill in result.trades[result.trades["date"] == day].itertuples():
            shares = fill.shares if fill.side == "buy" else -fill.shares
            cash -= shares * fill.price + fill.fees
            bought.setdefault(fill.asset, day)
            units[fill.asset] = units.get(fill.asset, 0) + shares / scales.at[day, fill.asset]
            if abs(units[fill.asset]) < 1e-6:
                del units[fill.asset], bought[fill.asset]


def rows_of(table, *columns):
    return sorted(table[["asset", "side", *columns]].round(3).itertuples(index=False, name=None))


@pytest.mark.parametrize("name", STRATEGIES)
def test_without_gaps_every_morning_has_the_backtests_orders_to_the_share(small, name):
    market, factor = small
    sides = []
    mornings = replay(factor_for(name, factor), without_gaps(market.prices), STRATEGIES[name])
    for ours, theirs, _ in mornings:
        assert rows_of(ours, "shares", "reason") == rows_of(theirs, "shares", "reason")
        sides += list(ours["side"])
    assert min(sides.count("buy"), sides.count("sell")) >= 5


@pytest.mark.parametrize("name", STRATEGIES)
def test_with_gaps_only_sizes_top_ups_and_what_the_open_blocks_differ(small, name):
    market, factor = small
    compared = 0
    for ours, theirs, blocked in replay(factor_for(name, factor), market.prices, STRATEGIES[name]):
        ours, theirs = (
            table[~table["reason"].isin(["rebalance", "carried"])]
            for table in (ours[~ours["asset"].isin(blocked["asset"])], theirs)
        )
        assert rows_of(ours, "reason") == rows_of(theirs, "reason")
        compared += len(theirs)
    assert compared >= 8


@pytest.mark.parametrize("cutoff", ["open", "close"])
def test_nothing_after_as_of_plays_a_part(small, cutoff):
    market, _ = small
    whole = wf.news_factor(market.news, market.stocks, window=5, cutoff=cutoff)
    for day in whole.days[[12, 20]]:
        moment = day + pd.Timedelta("09:16:00")
        news = market.news[market.news["time"].dt.tz_localize(None) <= moment]
        factor = wf.news_factor(news, market.stocks, window=5, cutoff=cutoff)
        prices = market.prices[market.prices["date"] < day]
        # Today's factors are known before the open, and today's prices are not.
        today = market.prices[market.prices["date"] == day]
        prices = pd.concat(
            [prices, today.assign(**today.filter(["open", "high", "low", "close"]) * 1.01)]
        )
        then = wf.orders(factor, prices, None, CASH, moment, threshold=1.1)
        assert len(then)
        assert_frame_equal(then, wf.orders(whole, market.prices, None, CASH, day, threshold=1.1))


def test_a_weekly_table_is_replayed_too(small):
    market, factor = small
    weekly = factor.values.iloc[5:-1:5] + np.arange(len(factor.assets)) / 100
    for options in ({"threshold": 1.1, "max_positions": 3}, {"strategy": "top", "top": 3}):
        # It takes three dates to show that a table is weekly.
        mornings = list(replay(weekly, without_gaps(market.prices), options, first=10))
        assert any(len(ours) for ours, _, _ in mornings)
        for ours, theirs, _ in mornings:
            assert rows_of(ours, "shares", "reason") == rows_of(theirs, "shares", "reason")


def test_a_moment_before_the_cutoff_needs_a_factor_that_ends_there(small):
    market, factor = small
    moment = factor.days[15] + pd.Timedelta(hours=7)
    with pytest.raises(wf.InputError, match="from after as_of"):
        wf.orders(factor, market.prices, None, CASH, moment)
    news = market.news[market.news["time"].dt.tz_localize(None) <= moment]
    early = wf.orders(wf.news_factor(news, market.stocks, window=5), market.prices, {}, 0, moment)
    assert "later news may still change" in early.attrs["notes"][-1]


def test_stale_news_is_an_error(small):
    market, factor = small
    with pytest.raises(wf.StaleNewsError):
        wf.orders(factor, market.prices, None, CASH, factor.days[-1] + pd.Timedelta(days=9))


def test_prices_that_are_stale_or_half_downloaded_are_an_error(small):
    market, factor = small
    eve, day = factor.days[[14, 15]]
    prices = market.prices
    with pytest.raises(wf.InputError, match=f"need the close of {eve:%Y-%m-%d}"):
        wf.orders(factor, prices[prices["date"] != eve], None, CASH, day)
    few = prices[(prices["date"] < eve) | prices["asset"].isin(factor.assets[:3])]
    with pytest.raises(wf.InputError, match="only 3 of"):
        wf.orders(factor, few, None, CASH, day)


def by_hand(holdings, cash=0, *, last=None, values=None, as_of=TODAY, **options):
    """Stocks at 10 yuan, of which C spikes today. `last` has other last closes."""
    closes = pd.DataFrame(10.0, DAYS[:-1], [A, B, C, STAR])
    factor = pd.DataFrame(1.0, DAYS, closes.columns)
    for asset, close in (last or {}).items():
        closes.loc[DAYS[-2], asset] = close
    for (day, asset), value in (values or {(5, C): 5}).items():
        factor.loc[DAYS[day], asset] = value
    prices = closes.stack().dropna().rename_axis(["date", "asset"]).rename("close").reset_index()
    options = {"cutoff": "open", "max_positions": 1, "hold": 2, "commission": 0} | options
    return wf.orders(factor, prices.assign(open=10.0), holdings, cash, as_of, **options)


def holding(**columns):
    return pd.DataFrame({"asset": [A], "shares": 1050, "date": DAYS[0], **columns})


def test_a_sale_takes_the_odd_shares_and_pays_for_a_purchase_in_lots():
    table = by_hand(holding(), 100)
    assert list(table.columns[:5]) == ["asset", "name", "side", "shares", "reason"]
    assert table[["asset", "side", "shares", "reason", "flag"]].to_numpy().tolist() == [
        [A, "sell", 1050, "hold ended", ""],
        [C, "buy", 1000, "spike", ""],
    ]
    assert table.attrs["date"] == "2024-03-11"


@pytest.mark.parametrize(
    ("held", "last", "flag"),
    [(holding(), {A: np.nan}, "suspended"), (holding(available=0), {}, "T+1")],
)
def test_no_purchase_counts_on_a_sale_that_is_blocked(held, last, flag):
    table = by_hand(held, last=last)
    assert rows_of(table, "shares", "flag") == [(A, "sell", 1050, flag)]
    assert C in table.attrs["notes"][-1]


def test_the_shares_that_are_free_still_pay():
    table = by_hand(holding(available=400), 100, max_positions=2)
    assert rows_of(table, "shares", "flag") == [(A, "sell", 1050, "T+1"), (C, "buy", 400, "")]


def test_shares_bought_today_wait():
    lots = pd.concat([holding(), holding(date=DAYS[-1])]).rename(columns={"date": "bought"})
    assert rows_of(by_hand(lots, as_of="2024-03-11 10:00"), "flag") == [(A, "sell", "T+1")]


def test_closes_at_a_limit_and_a_suspended_spike_are_flagged():
    table = by_hand(holding(), 100, last={A: 9.0, C: 11.0})
    assert rows_of(table, "price", "flag") == [
        (A, "sell", 9, "limit-down"),
        (C, "buy", 11, "limit-up"),
    ]
    table = by_hand(None, 5000, last={C: np.nan})
    assert rows_of(table, "shares", "flag") == [(C, "buy", 400, "suspended")]


def test_a_board_can_be_left_out():
    values = {(5, STAR): 9, (5, C): 5}
    assert by_hand(None, 5000, values=values)["asset"].tolist() == [STAR]
    assert by_hand(None, 5000, values=values, exclude="star")["asset"].tolist() == [C]


def test_st_stocks_are_left_out_by_todays_names():
    stocks = {A: "甲股份", B: "乙股份", C: "*ST丙"}
    options = {"values": {(5, C): 9, (5, B): 5}, "stocks": stocks}
    assert by_hand(None, 5000, **options)["name"].tolist() == ["*ST丙"]
    assert by_hand(None, 5000, exclude="st", **options)["name"].tolist() == ["乙股份"]


def test_a_holding_without_a_date_is_dated_by_its_spike():
    values = {(4, A): 5, (3, B): 5, (4, B): 5}
    table = by_hand({A: 100, B: 100, C: 100}, values=values)
    assert rows_of(table) == [(B, "sell"), (C, "sell")]
    assert "no date of purchase" in table.attrs["notes"][0]


def test_an_unknown_holding_is_left_alone_and_named():
    table = by_hand({"510300": 9000}, 5100)
    assert rows_of(table, "shares") == [(C, "buy", 500)]
    assert "510300.SH" in table.attrs["notes"][0]


def test_a_short_is_covered():
    prices = pd.DataFrame({"date": DAYS[4], "asset": ["KO", "PG"], "close": 50.0})
    weights = pd.DataFrame({"KO": 0.5, "PG": 0.0}, DAYS[4:5])
    table = wf.orders(weights, prices, {"PG": -20}, 11_000, TODAY, strategy="weights")
    assert rows_of(table, "shares") == [("KO", "buy", 100), ("PG", "buy", 20)]


def test_a_daily_table_that_has_stopped_is_stale():
    prices = pd.DataFrame({"date": DAYS, "asset": "KO", "close": 50.0})
    with pytest.raises(wf.InputError, match="factor is stale"):
        wf.orders(pd.DataFrame({"KO": 5.0}, DAYS[:3]), prices, None, 1000, TODAY)


@pytest.mark.parametrize(
    ("holdings", "cash", "message"),
    [
        (holding(), None, "do not state the cash"),
        (holding(), -1, "cash must be"),
        (holding(date="2024-04-01"), 0, "holdings of that morning"),
        (holding(shares=-100), 0, "cannot be sold short"),
    ],
)
def test_an_account_that_cannot_be_is_refused(holdings, cash, message):
    with pytest.raises(wf.InputError, match=message):
        by_hand(holdings, cash)


@pytest.mark.parametrize("late", [2, 15])
def test_prices_of_which_most_stopped_days_ago_are_stale(late):
    days = Clock("XNYS").trading_days(pd.Timestamp("2024-01-02"), pd.Timestamp("2024-03-11"))
    closes = pd.DataFrame(10.0, days[:-1], [f"{a}{b}" for a in "ABCDEFGHIJ" for b in "KLMNOPQRST"])
    factor = closes + np.arange(100)
    closes.iloc[-late:, 30:] = np.nan
    prices = closes.stack().dropna().rename_axis(["date", "asset"]).rename("close").reset_index()
    with pytest.raises(wf.InputError, match="stale: only 30 of 100"):
        wf.orders(factor, prices, None, CASH, TODAY, strategy="top")


FOUR = [A, B, C, "600003.SH"]


def quarters(holdings, today=None, **options):
    """A daily portfolio of four stocks at 10 yuan. `today` has the columns of today's bars."""
    prices = pd.DataFrame(
        {"date": DAYS[:-1].repeat(4), "asset": FOUR * 5, "open": 10.0, "close": 10.0}
    )
    if today:
        bars = pd.DataFrame({"date": DAYS[-1], "asset": FOUR, **today})
        known = {name: 1.0 if name == "adj_factor" else 10.0 for name in today}
        closes = [5.2, 10.3, 9.9, 10.1]
        prices = pd.concat([prices.assign(**known), bars.assign(open=closes, close=closes)])
    weights = pd.DataFrame(0.25, DAYS[:-1], FOUR)
    return wf.orders(weights, prices, holdings, 0, TODAY, strategy="weights", **options)


def doubled(**columns):
    return pd.DataFrame({"asset": FOUR, "shares": [20_000, 10_000, 10_000, 10_000], **columns})


@pytest.mark.parametrize(
    ("holdings", "today"),
    [
        (doubled(), {"adj_factor": [2, 1, 1, 1]}),
        (doubled(), {"pre_close": [5, 10, 10, 10]}),
        (doubled(price=[5, 10, 10, 10]), None),
        (doubled(price=[5, 10, 10, 10]), {"adj_factor": [2, 1, 1, 1]}),
        (doubled(value=100_000), None),
        (doubled(price=10, value=100_000), None),
    ],
)
def test_a_bonus_issue_trades_nothing(holdings, today):
    table = quarters(holdings, today)
    assert table.empty
    assert [A in note for note in table.attrs["notes"]] == [True]


def test_a_change_in_shares_that_nothing_explains_is_flagged_and_pays_for_nothing():
    table = quarters(doubled())
    assert rows_of(table, "shares", "flag") == [(A, "sell", 7500, "unexplained")]
    assert f"do not fit the prices, as after a bonus issue: {A}" in table.attrs["notes"][0]


def test_a_position_that_the_export_confirms_as_large_is_trimmed():
    table = quarters(doubled(price=10))
    assert rows_of(table, "shares", "flag")[0] == (A, "sell", 7500, "")
    assert table["side"].tolist() == ["sell", "buy", "buy", "buy"]


def test_an_export_from_before_the_bonus_issue_is_named_and_not_topped_up():
    table = quarters(doubled(price=10).assign(shares=10_000), {"adj_factor": [2, 1, 1, 1]})
    assert table.empty
    assert "Give the broker's export of this morning" in table.attrs["notes"][-1]


def test_an_export_price_far_above_the_close_pays_for_nothing():
    table = quarters(doubled(price=[20, 10, 10, 10]).assign(shares=10_000))
    assert rows_of(table, "flag") == [(A, "sell", "unexplained")]


def test_a_delisted_holding_is_named_and_does_not_count():
    stocks = pd.DataFrame({"ts_code": [A, B, C], "name": ["甲退", "乙股份", "丙股份"]})
    stocks = stocks.assign(list_date="20100104", delist_date=["20240307", None, None])
    table = by_hand({A: 700}, 10_100, last={A: np.nan}, stocks=stocks, max_positions=2)
    assert rows_of(table, "shares") == [(C, "buy", 500)]
    assert table.attrs["notes"] == [
        "The stock list says that these holdings are delisted, so they are left alone and do not "
        f"count in the equity: {A}."
    ]


def test_st_is_decided_stock_by_stock_where_only_some_names_are_dated():
    shenzhen = ["000001.SZ", "000002.SZ"]
    stocks = pd.DataFrame(
        [
            (shenzhen[0], "甲股份", "2010-01-04", "2023-05-03"),
            (shenzhen[0], "ST甲", "2023-05-04", None),
            (shenzhen[1], "乙股份", "2010-01-04", None),
            (A, "*ST丙", None, None),
            (B, "丁股份", None, None),
        ],
        columns=["asset", "name", "start", "end"],
    )
    factor = pd.DataFrame(5.0, DAYS[:-1], [*shenzhen, A, B])
    prices = factor.stack().rename_axis(["date", "asset"]).rename("close").reset_index()
    options = {"stocks": stocks, "exclude": "st"}
    table = wf.orders(factor, prices, None, CASH, TODAY, **options)
    assert table["asset"].tolist() == [shenzhen[1], B]
    # Today's name does not tell a backtest since when.
    with pytest.raises(wf.InputError, match=f"do not tell them for {A}"):
        wf.backtest(factor, prices, **options)
    flagged = prices.assign(is_st=prices["asset"].isin([A, shenzhen[0]]))
    assert set(wf.backtest(factor, flagged, **options).trades["asset"]) == {shenzhen[1], B}


def test_hong_kong_orders_are_in_the_stock_lists_lots_or_say_that_they_are_not():
    prices = pd.DataFrame({"date": DAYS, "asset": "0700.HK", "close": 300.0})
    factor, options = pd.DataFrame({"0700.HK": 5.0}, DAYS[:-1]), {"max_positions": 1}
    table = wf.orders(factor, prices, None, 55_700, TODAY, **options)
    assert table["shares"].tolist() == [185]
    assert "board lots of these are unknown" in table.attrs["notes"][0]
    stocks = pd.DataFrame({"asset": ["0700.HK"], "name": "腾讯控股", "lot": 100})
    table = wf.orders(factor, prices, None, 55_700, TODAY, stocks=stocks, **options)
    assert (table["shares"].tolist(), table.attrs["notes"]) == ([100], [])


def test_a_date_of_purchase_beats_the_guess_from_the_spikes():
    values = {(2, A): 5, (4, A): 5}  # The guess is that it was bought on the second.
    assert by_hand({A: 100}, values=values).empty
    assert rows_of(by_hand(holding(date=DAYS[2]), values=values)) == [(A, "sell")]
    assert by_hand(holding(date=DAYS[4]), values={(0, B): 5}).empty


def test_an_order_has_its_amount_and_the_value_and_rank_behind_it():
    table = by_hand(holding(), 100, values={(5, C): 5, (5, B): 2})
    assert table[["amount", "value", "rank"]].to_numpy().tolist() == [
        [10_500, 1, 3],
        [10_000, 5, 1],
    ]


def test_an_order_is_cut_to_its_share_of_the_usual_volume():
    volumes = [4000, 4000, 4000, 4000, 10]
    prices = pd.DataFrame({"date": DAYS[:-1], "asset": "KO", "close": 10.0, "volume": volumes})
    given = pd.DataFrame({"KO": 5.0}, DAYS[:-1]), prices, None, 1_000_000, TODAY
    table = wf.orders(*given)
    assert table["shares"].tolist() == [1000]
    assert "cut to the cap" in table.attrs["notes"][0]
    assert wf.orders(*given, volume_share=0)["shares"].tolist() == [10_000]


def test_real_mornings_match_the_backtest_across_ex_dates():
    path = Path(os.environ.get("WORDFACTOR_DATA", "nowhere"), "ashare_2018", "prices.parquet")
    if not path.exists():
        pytest.skip("needs the real data")
    prices = wf.read_prices(path).query("'2019-05-27' <= date <= '2019-06-14'")
    grids = prices.pivot(index="date", columns="asset", values=["adj_factor", "close"]).dropna(
        axis=1
    )
    growth = grids["adj_factor"].iloc[-1] / grids["adj_factor"].iloc[3]
    assets = [*growth.nlargest(10).index, *growth.index[:10].difference(growth.nlargest(10).index)]
    prices = prices[prices["asset"].isin(assets)].assign(open=lambda bars: bars["pre_close"])
    options = {"strategy": "top", "top": 15, "rebalance": "D", "volume_share": 0}
    factor = -grids["close"][assets].pct_change().iloc[1:]
    assert growth[assets[9]] > 1.3
    for ours, theirs, _ in replay(factor, prices.drop(columns=["high", "low"]), options):
        assert rows_of(ours, "shares", "reason") == rows_of(theirs, "shares", "reason")


@pytest.fixture(scope="module")
def two_years():
    """Two assets stop trading in the first months. One of them keeps rows with no volume."""
    days = Clock("XSHG").trading_days(pd.Timestamp("2022-01-01"), pd.Timestamp("2023-12-31"))
    assets, rng = [f"{600000 + n}.SH" for n in range(12)], np.random.default_rng(1)
    closes = 50 * np.exp(rng.normal(0, 0.015, (len(days), 12)).cumsum(axis=0))
    bars = pd.DataFrame(closes, days, assets).rename_axis(index="date", columns="asset").stack()
    prices = bars.round(2).rename("close").reset_index().assign(volume=1e7)
    prices.loc[(prices["asset"] == B) & (prices["date"] > days[60]), "volume"] = 0
    prices = prices[(prices["asset"] != A) | (prices["date"] < days[40])]
    values = pd.DataFrame(rng.exponential(1, closes.shape), days, assets)
    return values, wf.read_prices(prices.assign(open=prices["close"]))


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 2, "hold": 200, "stop_loss": 0.1},
        {"strategy": "top", "top": 6, "rebalance": "M"},
        {"strategy": "top", "top": 6, "rebalance": 250, "offset": 20},
        {"strategy": "avoid", "threshold": 3},
    ],
)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.sampled_from([1, 120]), st.integers(400, 483), st.sampled_from([1, 150]))
def test_old_prices_are_left_out_without_changing_an_order(two_years, options, step, morning, ago):
    values, prices = two_years
    day, bought = values.index[[morning, morning - ago]]
    factor = values.iloc[:morning].iloc[::-step].iloc[::-1]
    held = pd.DataFrame({"asset": [A, B, C], "shares": 2000, "date": bought})
    whole = wf.orders(factor, prices, held, CASH, day, **options)
    with mock.patch.object(orders_inputs, "_LEAST_ROWS", 0):
        cut = wf.orders(factor, prices, held, CASH, day, **options)
    assert_frame_equal(cut, whole)
    assert cut.attrs == whole.attrs


def test_recent_prices_keep_each_last_trade_and_all_rows_for_a_subclass(two_years, monkeypatch):
    monkeypatch.setattr(orders_inputs, "_LEAST_ROWS", 0)
    prices, day = two_years[1], pd.Timestamp("2023-12-01")
    recent = orders_inputs.recent_prices(prices, day, {})
    assert recent["date"].min() == pd.Timestamp("2023-08-02")
    traded = prices[prices["volume"] > 0].groupby("asset")["close"].last()
    assert recent[recent["volume"] > 0].groupby("asset")["close"].last().equals(traded)
    assert len(orders_inputs.recent_prices(prices, day, {"strategy": OnlyRisers})) == len(prices)
