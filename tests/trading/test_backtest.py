"""Fills, fees and cash worked out by hand.

In March 2024 an A-share purchase pays 0.025% (at least 5) + 0.001%, and a sale 0.05% more.
"""

import numpy as np
import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.market import Clock
from wordfactor.trading import NewsStrategy, SpikeStrategy

A, B, C = "600000.SH", "600001.SH", "600002.SH"
DAYS = pd.date_range("2024-03-04", periods=3)


@pytest.fixture
def trade(desk):
    def run(prices, spikes, **options):
        prices = pd.concat(prices if isinstance(prices, list) else [prices])
        factor = desk.factor(desk.days.get_loc(prices["date"].max()) + 1, spikes)
        usual = {"cutoff": "open", "cash": 200_000, "max_positions": 2, "hold": 2}
        result = wf.backtest(factor, prices, **usual | options)
        return desk.rows(result.trades), desk.rows(result.skipped), result

    return run


def test_a_round_trip(desk, trade):
    prices = desk.prices(A, [10, 10.3, 10.5, 11, 11], [10, 10.4, 10.8, 11, 11])
    trades, skipped, result = trade(prices, {A: {1: 3}})
    # 100,000 / 10.3 = 9,708 shares. 99,910 x 0.026% and 106,700 x 0.076%.
    assert trades == [(1, A, "buy", 9700, 10.3, 25.9766), (3, A, "sell", 9700, 11, 81.092)]
    assert skipped == []
    equity = [200_000, 200_944.0234, 204_824.0234, 206_682.9314, 206_682.9314]
    assert result.equity.tolist() == pytest.approx(equity, abs=1e-6)
    assert result.cash.iloc[-1] == pytest.approx(206_682.9314, abs=1e-6)
    assert result.returns.iloc[1] == pytest.approx(944.0234 / 200_000)


def test_the_minimum_commission(desk, trade):
    trades, _, result = trade(desk.prices(A, [10] * 4), {A: {1: 3}}, cash=2_000)
    assert trades == [(1, A, "buy", 100, 10, 5.01), (3, A, "sell", 100, 10, 5.51)]
    assert result.cash.iloc[-1] == pytest.approx(1_989.48)


@pytest.mark.parametrize(
    ("asset", "shares"), [(A, 300), ("688001.SH", 333), ("920001.BJ", 333), ("AAPL", 333)]
)
def test_lots(desk, trade, asset, shares):
    trades, _, _ = trade(desk.prices(asset, [30] * 3), {asset: {1: 3}}, cash=20_000)
    assert trades[0][3] == shares


def test_a_share_of_equity_below_one_lot_buys_nothing(desk, trade):
    trades, skipped, result = trade(desk.prices(A, [1500] * 3), {A: {1: 3}})
    assert (trades, skipped) == ([], [(1, A, "buy", "below one lot")])
    assert result.cash.iloc[-1] == 200_000


def test_an_opening_gap_cuts_the_order_to_the_cash(desk, trade):
    prices = desk.prices(A, [9.5, 10, 10])
    trades, _, result = trade(prices, {A: {1: 3}}, cash=100_000, max_positions=1)
    assert trades == [(1, A, "buy", 9900, 10, 25.74)]  # 10,000 would leave nothing for fees
    assert result.cash.iloc[-1] == pytest.approx(974.26)
    assert result.holdings.to_numpy().tolist() == [[A, 9900, 10, 99_000]]


def test_a_purchase_at_limit_up_is_dropped_and_its_slot_stays_empty(desk, trade):
    prices = [desk.prices(A, [10, 11, 11.5, 11.5]), desk.prices(B, [10] * 4)]
    trades, skipped, result = trade(prices, {A: {1: 9}, B: {1: 4}}, max_positions=1)
    assert (trades, skipped) == ([], [(1, A, "buy", "limit-up")])
    # Without limits or costs: 18,100 shares from 11 to 11.5.
    assert result.frictions.iloc[-1].tolist() == pytest.approx([200_000, 200_000, 209_050])


def test_a_cent_below_the_limit_fills(desk, trade):
    trades, _, _ = trade(desk.prices(A, [10, 10.99], [10, 11]), {A: {1: 3}})
    assert trades == [(1, A, "buy", 9000, 10.99, 25.7166)]


def test_a_sale_at_limit_down_is_tried_daily(desk, trade):
    trades, skipped, result = trade(desk.prices(A, [10, 10, 10, 9, 8.1, 8]), {A: {1: 3}})
    assert trades == [(1, A, "buy", 10_000, 10, 26), (5, A, "sell", 10_000, 8, 60.8)]
    assert skipped == [(3, A, "sell", "limit-down"), (4, A, "sell", "limit-down")]
    assert result.cash.iloc[-1] == pytest.approx(179_913.2)


def test_given_limits_replace_computed_ones(desk, trade):
    prices = desk.prices(A, [10, 10.5, 11.55], up_limit=[11, 10.5, 12.6])
    trades, skipped, _ = trade(prices, {A: {1: 3, 2: 3}})
    assert skipped == [(1, A, "buy", "limit-up")]
    assert trades == [(2, A, "buy", 8600, 11.55, 25.8258)]


def test_only_a_dated_st_name_narrows_the_limit(desk, trade):
    prices = desk.prices(A, [10, 10.5])
    history = pd.DataFrame(
        {"ts_code": A, "name": ["甲乙股份", "ST甲乙"], "start_date": ["20100104", "20230504"]}
    ).assign(end_date=["20230503", None])
    assert trade(prices, {A: {1: 3}}, stocks=history)[:2] == ([], [(1, A, "buy", "limit-up")])
    today = pd.DataFrame({"ts_code": [A], "name": "ST甲乙", "list_date": "20100104"})
    assert trade(prices, {A: {1: 3}}, stocks=today)[0] == [(1, A, "buy", 9500, 10.5, 25.935)]


@pytest.mark.parametrize("placeholders", [False, True])
def test_nothing_fills_while_suspended(desk, trade, placeholders):
    gap = 10 if placeholders else None
    volume = [1e7, 0, 1e7, 1e7, 0, 0, 1e7]
    prices = desk.prices(A, [10, gap, 10, 10, gap, gap, 9.5], volume=volume)
    trades, skipped, result = trade(prices, {A: {1: 3, 2: 3}})
    assert trades == [(2, A, "buy", 10_000, 10, 26), (6, A, "sell", 10_000, 9.5, 72.2)]
    assert skipped == [(1, A, "buy", "suspended"), *((d, A, "sell", "suspended") for d in (4, 5))]
    assert result.equity.iloc[-3:].tolist() == pytest.approx([199_974, 199_974, 194_901.8])


def test_a_sale_makes_room_the_same_morning_unless_it_is_blocked(desk, trade):
    spikes, other = {A: {1: 3}, B: {3: 3}}, desk.prices(B, [20] * 4)
    trades, _, _ = trade([desk.prices(A, [10] * 4), other], spikes, max_positions=1)
    assert [row[:4] for row in trades[1:]] == [(3, A, "sell", 19_900), (3, B, "buy", 9900)]
    trades, skipped, _ = trade([desk.prices(A, [10, 10, 10, 9]), other], spikes, max_positions=1)
    assert len(trades) == 1
    assert skipped == [(3, A, "sell", "limit-down"), (3, B, "buy", "no free slot")]


def test_a_late_listing_delays_nobody_and_takes_no_slot_before_it_lists(desk, trade):
    prices = [desk.prices(A, [None, None, None, 20, 20]), desk.prices(B, [10] * 5)]
    spikes = {A: {0: 9, 3: 9}, B: {0: 3}, C: {0: 9}}
    trades, skipped, _ = trade(prices, spikes, max_positions=1)
    assert [row[:3] for row in trades] == [(0, B, "buy"), (2, B, "sell"), (3, A, "buy")]
    assert skipped == []


def test_a_delisted_position_is_closed_once_the_delisting_is_known(desk, trade):
    prices = [desk.prices(A, [10, 10, 9.5]), desk.prices(B, [10] * 7)]
    stocks = pd.DataFrame({"ts_code": [A, B], "name": ["甲乙", "丙丁"], "list_date": "20100104"})
    stocks["delist_date"] = ["20240308", None]
    trades, skipped, result = trade(prices, {A: {1: 3}, B: {}}, stocks=stocks)
    assert trades == [(1, A, "buy", 10_000, 10, 26), (5, A, "sell", 10_000, 9.5, 0)]
    assert [row[3] for row in skipped] == ["suspended", "suspended", "delisted"]
    assert result.cash.iloc[-1] == pytest.approx(194_974)


def test_with_no_stock_list_half_a_year_of_silence_is_a_delisting(desk):
    days = pd.to_datetime(["2024-03-04", "2024-03-05", "2024-12-31"])
    prices = pd.DataFrame({"date": days, "asset": ["GONE", "GONE", "AAPL"], "close": 10.0})
    factor = pd.DataFrame({"GONE": [5.0, 1, 1], "AAPL": 1.0}, days)
    trades = wf.backtest(factor, prices).trades
    # 181 days after the last bar is a Monday holiday.
    assert trades["date"].astype(str).tolist() == ["2024-03-05", "2024-09-03"]


def test_a_split_neither_makes_nor_loses(desk, trade):
    prices = desk.prices(A, [10, 10, 5, 5], adj_factor=[3, 3, 6, 6])
    trades, skipped, result = trade(prices, {A: {1: 3}}, stop_loss=0.1)
    assert trades == [(1, A, "buy", 10_000, 10, 26), (3, A, "sell", 20_000, 5, 76)]
    assert skipped == []
    assert result.equity.tolist() == pytest.approx([200_000, 199_974, 199_974, 199_898])


def test_lots_and_limits_after_a_split_use_raw_prices(desk, trade):
    prices = desk.prices(A, [39, 14.3, 14.5], adj_factor=[1, 3, 3])
    trades, skipped, _ = trade(prices, {A: {1: 3, 2: 3}})
    assert skipped == [(1, A, "buy", "limit-up")]  # 39 / 3 x 1.1
    assert trades == [(2, A, "buy", 6800, 14.5, 25.636)]


def test_a_dividend_is_reinvested(desk, trade):
    prices = desk.prices("KO", [50, 50, 48, 60], adj_factor=[1, 1, 50 / 48, 50 / 48])
    trades, _, result = trade(wf.read_prices(prices, adjusted=False), {"KO": {1: 3}})
    # 2 a share on 2,000 shares buys 83 1/3 more at 48.
    assert trades == [(1, "KO", "buy", 2000, 50, 0), (3, "KO", "sell", 2083.3333, 60, 0)]
    assert result.equity.tolist() == pytest.approx([200_000, 200_000, 200_000, 225_000])


def test_slippage_stays_within_the_limits(desk, trade):
    prices = desk.prices(A, [10, 10, 10, 9.05])
    trades, _, result = trade(prices, {A: {1: 3}}, slippage=0.01)
    assert trades == [(1, A, "buy", 9900, 10.1, 25.9974), (3, A, "sell", 9900, 9, 67.716)]
    assert result.cash.iloc[-1] == pytest.approx(189_016.2866)
    assert result.stats.at["costs", "strategy"] == pytest.approx(93.7134 + 990 + 495)


def test_the_volume_cap_cuts_a_purchase_and_spreads_a_sale(desk, trade):
    prices = desk.prices(A, [10] * 5, volume=[1e7, 50_500, 1e7, 30_000, 1e7])
    trades, skipped, result = trade(prices, {A: {1: 3}}, volume_share=0.1)
    sales = [(3, A, "sell", 3000, 10, 22.8), (4, A, "sell", 2000, 10, 15.2)]
    assert trades == [(1, A, "buy", 5000, 10, 13), *sales]
    assert skipped == [(1, A, "buy", "volume"), (3, A, "sell", "volume")]
    assert result.round_trips["profit"].tolist() == pytest.approx([-51])


@pytest.mark.parametrize(
    ("closes", "options", "sold"),
    [
        ([10, 9.6, 9.5, 10, 10, 10], {"stop_loss": 0.05}, 3),
        ([10, 10.8, 10, 10, 10, 10], {"take_profit": 0.08}, 2),
        ([10, 9.8, 10.7, 10, 10, 10], {"stop_loss": 0.05, "take_profit": 0.08}, 5),
    ],
)
def test_stops_sell_at_the_open_after_the_close_that_reached_them(
    desk, trade, closes, options, sold
):
    trades, _, _ = trade(desk.prices(A, [10] * 6, closes), {A: {1: 3}}, hold=4, **options)
    assert trades[1][:3] == (sold, A, "sell")


def test_the_highest_values_come_first_and_a_held_stock_is_not_bought_again(desk, trade):
    prices = [desk.prices(asset, [10] * 3) for asset in (A, B, C)]
    trades, _, _ = trade(prices, {A: {1: 2.99, 2: 3}, B: {1: 4, 2: 9}, C: {2: 3}})
    assert [row[:3] for row in trades] == [(1, B, "buy"), (2, A, "buy")]


def test_a_plain_table_is_taken_as_known_at_the_close(desk, trade):
    assert trade(desk.prices(A, [10] * 3), {A: {1: 3}}, cutoff=None)[0][0][0] == 2


def test_statistics(desk, trade):
    prices = [desk.prices("KO", [10, 10, 8, 12, 12]), desk.prices("PEP", [10, 11, 11, 11, 9.9])]
    _, _, result = trade(prices, {"KO": {1: 3}, "PEP": {2: 3}})
    # 10,000 KO from 10 to 12, and 9,090 PEP from 11 to 9.9.
    returns = np.array([0, 0, -0.1, 220 / 180 - 1, 210_001 / 220_000 - 1])
    market = np.array([0, 0.05, -0.1, 0.25, -0.05])
    assert result.stats["strategy"].to_dict() == pytest.approx(
        {
            "total_return": 0.050005,
            "annual_return": 1.050005 ** (252 / 5) - 1,
            "volatility": returns.std(ddof=1) * 252**0.5,
            "sharpe": returns.mean() / returns.std(ddof=1) * 252**0.5,
            "max_drawdown": -0.1,
            "turnover": (220_000 + 99_990 + 89_991) / 2 / (1_010_001 / 5) * 252 / 5,
            "exposure": (0.5 + 179_990 / 180_000 + 99_990 / 220_000) / 5,
            "win_rate": 0.5,
            "costs": 0,
            "trades": 4,
            "excess_return": 1.050005 ** (252 / 5) - 1.1221875 ** (252 / 5),
            "tracking_error": (returns - market).std(ddof=1) * 252**0.5,
            "information_ratio": (returns - market).mean()
            / (returns - market).std(ddof=1)
            * 252**0.5,
            "beta": np.polyfit(market, returns, 1)[0],
        }
    )
    assert result.benchmark.tolist() == pytest.approx(market)
    assert result.stats.at["total_return", "benchmark"] == pytest.approx(0.1221875)


def test_each_kind_of_benchmark(desk, trade):
    index = desk.prices("SPY", [100, 110, 99])
    levels = index.set_index("date")["close"]
    returns, by_date = levels.pct_change().tz_localize("UTC"), levels.set_axis(levels.index.date)
    for benchmark in ["SPY", index, index[["date", "close"]], levels, by_date, returns]:
        _, _, result = trade(
            [desk.prices("KO", [10] * 3), index], {"KO": {0: 3}}, benchmark=benchmark
        )
        assert result.benchmark.tolist() == pytest.approx([0, 0.1, -0.1])


def test_within_an_index_the_benchmark_is_each_days_members(desk):
    news = pd.DataFrame({"time": desk.days[:6] + pd.Timedelta(hours=8), "text": "$KO is up"})
    factor = wf.news_factor(news, ["KO", "PG"], window=1)
    members = pd.DataFrame({"date": desk.days[[0, 3]], "asset": ["KO", "PG"]})
    prices = pd.concat([desk.prices("KO", [8, 10, 11, 22, 11]), desk.prices("PG", [9, 9, 5, 4, 5])])
    benchmark = wf.backtest(factor.within(members), prices, threshold=1).benchmark
    assert benchmark.tolist() == pytest.approx([0, 0.1, -0.2, 0.25])  # It starts at the open.
    assert benchmark.name == "equal-weighted index members"


def test_a_few_days_support_no_claim(desk, trade):
    prices = [desk.prices(A, [10, 10, 10.5, 11, 11.5]), desk.prices(B, [10, 9.5, 9, 8.5, 8])]
    _, _, result = trade(prices, {A: {1: 3}, B: {}}, hold=9)
    assert "too few days" in " ".join(result.findings)


@pytest.mark.parametrize(("lead", "verdict"), [("steady", "beyond"), ("by spells", "within")])
def test_the_gap_to_the_benchmark_is_judged_with_allowance_for_long_spells(lead, verdict):
    days = Clock("XNYS").trading_days(pd.Timestamp("2024-01-01"), pd.Timestamp("2024-12-31"))[:100]
    prices = pd.DataFrame({"date": days, "asset": "KO", "open": 10.0, "close": 10.0})
    # Each leads by 1% on 65 days and trails by 1% on 35, so a plain t-test gives 3.1 for both.
    gap = np.repeat([0.01, -0.01], [65, 35])
    if lead == "steady":
        gap = np.where(np.arange(100) * 7 % 20 < 7, -0.01, 0.01)
    factor, benchmark = pd.DataFrame({"KO": 3.0}, days), pd.Series(-gap, days)
    result = wf.backtest(factor, prices, cutoff="open", benchmark=benchmark)
    assert (gap > 0).sum() == 65
    assert f"is {verdict} what chance gives" in result.findings[1]


@pytest.mark.parametrize("code", [A, "600000", "sh.600000"])
def test_a_strategy_may_spell_a_code_in_any_way(desk, code):
    class Buy(NewsStrategy):
        def before_open(self):
            if self.today == desk.days[1].date():
                self.enter(code, 1000)

    result = wf.backtest(desk.factor(3, {A: {}}), desk.prices(A, [10] * 3), strategy=Buy)
    assert desk.rows(result.trades) == [(1, A, "buy", 100, 10, 5.01)]


def test_only_the_days_that_the_factor_covers_count(desk):
    factor = desk.factor(6, {A: {0: np.nan, 1: np.nan, 2: 3}})
    result = wf.backtest(factor, desk.prices(A, [10] * 12), cutoff="open")
    assert result.returns.index.equals(desk.days[2:6])
    assert desk.rows(result.trades) == [(2, A, "buy", 10_000, 10, 26)]


def test_a_subclass_with_its_own_parameter(desk, trade):
    class Choosy(SpikeStrategy):
        params = (("never", None),)

        def __init__(self):
            self.never = self.p.never

        def should_buy(self, signal):
            return signal.asset != self.never

    prices = [desk.prices(A, [10] * 2), desk.prices(B, [10] * 2)]
    trades, _, _ = trade(prices, {A: {1: 9}, B: {1: 3}}, strategy=Choosy, never=A, max_positions=1)
    assert [row[1] for row in trades] == [B]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"hold": 0}, "hold must be a whole number of at least 1"),
        ({"max_positions": 2.5}, "max_positions must be a whole number"),
        ({"threshold": float("nan")}, "threshold must be a number"),
        ({"cash": -1}, "cash must be a number above 0"),
        ({"stop_loss": 8}, "stop_loss must be a number above 0 and below 1"),
        ({"slippage": -0.01}, "slippage must be a number"),
        ({"volume_cap": 0}, "volume_cap must be a number"),
        ({"volume_share": 25}, "volume_share must be a number"),
        ({"treshold": 3}, "no parameter 'treshold'. It has: .*threshold"),
        ({"strategy": object}, "subclass of SpikeStrategy"),
        ({"benchmark": "SPY"}, "'SPY' is neither a file nor a code"),
        ({"benchmark": pd.Series([0.6, -0.3, 0.9], DAYS)}, "look like percentages"),
        ({"benchmark": pd.Series(100, DAYS.repeat(2))}, "2024-03-04 twice"),
        ({"benchmark": pd.Series(0.01, pd.date_range("2020", periods=9))}, "covers those days"),
    ],
)
def test_bad_options(desk, trade, options, message):
    with pytest.raises(wf.InputError, match=message):
        trade(desk.prices(A, [10] * 3), {A: {1: 3}}, **options)


def test_prices_that_miss_the_factor(desk):
    factor, prices = desk.factor(3, {A: {}}), desk.prices(A, [None] * 9 + [10, 10])
    with pytest.raises(wf.InputError, match="share no day"):
        wf.backtest(factor, prices)
    with pytest.raises(wf.InputError, match="share no asset"):
        wf.backtest(factor, desk.prices(B, [10] * 3))
    with pytest.raises(wf.InputError, match="has no values"):
        wf.backtest(factor * np.nan, prices)


def test_by_default_a_fill_is_at_most_a_quarter_of_the_volume_and_the_findings_say_so(desk, trade):
    prices = desk.prices("KO", [10, 10, 11, 12], volume=[1e6, 8_000, 1e6, 1e6])
    trades, skipped, result = trade(prices, {"KO": {1: 3}})
    assert [row[3] for row in trades] == [2000, 2000]
    assert skipped == [(1, "KO", "buy", "volume")]
    # It wanted 10,000 shares, so an account of a fifth the size would have got all it wanted.
    assert result.capacity == pytest.approx(40_000)
    said = " ".join(result.findings)
    assert "begins to bite at an account of about 40,000" in said
    assert "would have been +10.0%, and not +2.0%" in said
    assert trade(prices, {"KO": {1: 3}}, cash=40_000)[1] == []
    for options in ({"volume_share": 0}, {"volume_cap": 1, "cash": 160_000}):
        assert trade(prices, {"KO": {1: 3}}, **options)[1] == []


def test_prices_without_volumes_have_no_cap(desk, trade):
    prices = desk.prices("KO", [10] * 3).drop(columns="volume")
    trades, _, result = trade(prices, {"KO": {1: 3}})
    assert trades[0][3] == 10_000
    assert "no volumes" in " ".join(result.findings)
    with pytest.raises(wf.InputError, match="volume_cap needs volumes"):
        trade(prices, {"KO": {1: 3}}, volume_cap=0.1)


@pytest.mark.parametrize("benchmark", [None, "SPY"])
@pytest.mark.parametrize("has_opens", [True, False])
def test_holding_the_benchmark_matches_it_over_a_gap_on_the_first_night(desk, benchmark, has_opens):
    prices = desk.prices("SPY", [100, 105, 107, 110], [100, 106, 108, 111])
    prices = prices if has_opens else prices[["date", "asset", "close"]]
    weights = pd.DataFrame({"SPY": 1.0}, desk.days[:1])
    result = wf.backtest(weights, prices, strategy="weights", lots=False, benchmark=benchmark)
    total = 111 / (105 if has_opens else 106) - 1
    assert result.stats.loc["total_return"].tolist() == pytest.approx([total, total])
    assert result.by_start["excess"].tolist() == pytest.approx([0, 0, 0])


def test_the_default_benchmark_holds_what_the_strategy_could_choose(desk, trade):
    new = desk.prices("NEW", [None, 10, 20, 40, 44], [None, 10, 20, 44, 44])
    spikes = {"KO": {0: 3}, "NEW": {0: np.nan, 1: np.nan, 2: np.nan}}
    _, _, result = trade([desk.prices("KO", [10] * 5), new], spikes)
    assert result.benchmark.tolist() == pytest.approx([0, 0, 0, 0.05, 0])
    star = desk.prices("688001.SH", [10, 11, 12])
    _, _, result = trade(
        [desk.prices(A, [10] * 3), star], {A: {0: 3}, "688001.SH": {}}, exclude="star"
    )
    assert result.benchmark.tolist() == [0, 0, 0]


def test_digits_that_an_index_shares_with_a_stock_are_asked_about(desk, trade):
    prices = [desk.prices("000905.SZ", [10] * 3), desk.prices("000905.SH", [5000, 5000, 5100])]
    with pytest.raises(wf.InputError, match=r"could be 000905\.SH or 000905\.SZ"):
        trade(prices, {"000905.SZ": {0: 3}}, benchmark="000905")
    result = trade(prices, {"000905.SZ": {0: 3}}, benchmark="000905.SH")[2]
    assert result.benchmark.tolist() == pytest.approx([0, 0, 0.02])


@pytest.mark.parametrize("length", [60, 250])
@pytest.mark.parametrize("seed", range(4))
def test_cumulative_returns_are_refused_as_a_benchmark(length, seed):
    days = Clock("XNYS").trading_days(pd.Timestamp("2024-01-01"), pd.Timestamp("2024-12-31"))[
        :length
    ]
    daily = pd.Series(np.random.default_rng(seed).normal(0.003 * seed, 0.01, length), days)
    given = (
        pd.DataFrame({"KO": 3.0}, days),
        pd.DataFrame({"date": days, "asset": "KO", "close": 10.0}),
    )
    levels = (1 + daily).cumprod()
    for cumulative in (levels - 1, 100 * daily.cumsum().sub(daily.iloc[0])):
        with pytest.raises(wf.InputError, match="cumulative returns"):
            wf.backtest(*given, benchmark=cumulative)
    for benchmark in (daily, levels):
        assert wf.backtest(*given, benchmark=benchmark).benchmark[1:].tolist() == pytest.approx(
            daily[2:]
        )


def test_a_year_of_a_shares_has_243_days_and_annual_figures_are_labelled(desk, trade):
    _, _, result = trade(desk.prices(A, [10, 10, 10.5, 10.5]), {A: {1: 3}})
    total, annual = result.stats.loc[["total_return", "annual_return"], "strategy"]
    assert annual == pytest.approx((1 + total) ** (243 / 4) - 1)
    assert "excess_return (a year)" in repr(result)


def test_benchmark_returns_with_a_hole_are_refused_but_levels_and_holidays_are_not(market, factor):
    days = factor.days
    returns = pd.Series(np.resize([0.01, -0.005], len(days)), days)
    levels = (1 + returns).cumprod()

    def total(benchmark):
        result = wf.backtest(factor, market.prices, benchmark=benchmark, end=days[100])
        return result.stats.at["total_return", "benchmark"]

    with pytest.raises(wf.InputError, match=f"no returns between {days[59]:%Y-%m-%d} and"):
        total(returns.drop(days[60:90]))
    whole = total(returns)
    assert total(levels.drop(days[60:90])) == pytest.approx(whole)
    assert total(levels.drop(days[60:66]).pct_change()) == pytest.approx(whole)
