"""Faults in the prices get one answer from both reports, the alphalens table and the feeds."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import wordfactor as wf
from wordfactor.data.prices.bars import load_bars
from wordfactor.market import Clock, StockList
from wordfactor.trading import NewsFeed

CLOCK = Clock("XSHG")
DAYS = CLOCK.trading_days(pd.Timestamp("2024-01-02"), pd.Timestamp("2024-12-31"))
ASSETS = [f"60000{i}.SH" for i in range(8)]
A = ASSETS[0]


def flat(days=30):
    index = pd.MultiIndex.from_product([DAYS[:days], ASSETS], names=["date", "asset"])
    columns = {"open": 10.0, "close": 10.0, "volume": 1e6, "adj_factor": 1.0}
    return pd.DataFrame(columns, index).reset_index()


def from_day(prices, day, asset=A, **columns):
    prices = prices.copy()
    for name, value in columns.items():
        prices.loc[(prices["asset"] == asset) & (prices["date"] >= DAYS[day]), name] = value
    return prices


def without(prices, days, asset=A):
    return prices[~((prices["asset"] == asset) & prices["date"].isin(DAYS[days]))]


def bars_of(prices, stocks=None):
    stocks = None if stocks is None else StockList(wf.read_stocks(pd.DataFrame(stocks)))
    return load_bars(
        prices, None, pd.Index(sorted(set(prices["asset"]))), clock=CLOCK, stocks=stocks
    )


def factor(days=30):
    values = np.random.default_rng(0).uniform(0, 2, (days, len(ASSETS)))
    return pd.DataFrame(values, DAYS[:days], ASSETS).assign(**{A: 5.0})


@pytest.mark.parametrize("dropped", [[], ["adj_factor"], ["open"]])
def test_a_missed_split_is_no_loss_anywhere(dropped, tmp_path):
    prices = from_day(flat(), 10, open=5.0, close=5.0).drop(columns=dropped)
    assert_allclose(wf.to_alphalens(factor(), prices)[["1D", "10D"]].dropna(), 0, atol=1e-12)
    sheet, test = wf.tear_sheet(factor(), prices), wf.backtest(factor(), prices, hold=20)
    assert_allclose(test.benchmark, 0, atol=1e-12)
    assert_allclose(test.returns, 0, atol=1e-3)
    for result in (sheet, test):
        assert result.impossible_moves.to_numpy().tolist() == [[DAYS[10], A, -0.5]]
        assert f"1 in all, the largest -50.0% in {A} on 2024-01-16" in result.findings[0]
        assert "no adj_factor" in result.findings[1]
    page = test.save(tmp_path / "page.html").read_text()
    assert page.index("count as no return") < page.index("the strategy returned")


def test_the_rest_of_a_bar_after_a_missed_split_counts():
    bars = bars_of(from_day(from_day(flat(), 10, open=5.0, close=5.2), 11, open=5.2))
    assert_allclose((bars.close * bars.adj_factor)[9:12, 0], [10, 10.4, 10.4])
    assert_allclose([bars.down_limit[10, 0], bars.up_limit[10, 0]], [4.5, 5.5])


def test_pre_close_mends_a_stale_factor_exactly():
    prices = from_day(flat().assign(pre_close=10.0), 10, open=5.1, close=5.1, pre_close=5.0)
    bars = bars_of(from_day(prices, 11, pre_close=5.1))
    assert_allclose((bars.close * bars.adj_factor)[9:12, 0], [10, 10.2, 10.2])


@pytest.mark.parametrize("tick", [{"close": 100.0}, {"open": 1.0}, {"open": 1.0, "close": 1.0}])
def test_one_bad_tick_earns_nothing(tick):
    bars = bars_of(from_day(from_day(flat(), 10, **tick), 11, open=10.0, close=10.0))
    assert_allclose((bars.close * bars.adj_factor)[:, 0], 10)
    assert_allclose((bars.open * bars.adj_factor)[:, 0], 10)


FALL = from_day(flat(), 10, open=7.5, close=7.5)
TRUE_MOVES = {
    "ex-rights": (from_day(FALL, 10, adj_factor=4 / 3), None),
    "new listing": (without(FALL, slice(7)), None),
    "listed as the table starts": (
        FALL[FALL["date"] >= DAYS[8]],
        {"asset": [A], "list_date": [DAYS[7]]},
    ),
    "resumption": (without(from_day(FALL, 10, open=2.0, close=2.0), slice(5, 10)), None),
    "days missing for one stock": (without(FALL, slice(8, 10)), None),
    "no limit given": (from_day(FALL.assign(up_limit=11.0), 10, up_limit=99999.99), None),
    "delisting period": (FALL, {"asset": [A], "name": ["退市某某"], "start": [DAYS[10]]}),
    "wrongly ST": (
        from_day(flat(), 10, open=9.0, close=9.0),
        {"asset": [A], "name": ["ST某某"], "start": [DAYS[0]]},
    ),
    "rounded": (
        from_day(from_day(flat(), 0, open=0.44, close=0.44), 10, open=0.49, close=0.49),
        None,
    ),
    "wider board": (from_day(flat(), 10, open=8.0, close=8.0).replace(A, "300001.SZ"), None),
}


@pytest.mark.parametrize("case", TRUE_MOVES)
def test_true_exceptions_are_believed(case):
    assert bars_of(*TRUE_MOVES[case]).impossible_moves.empty


def test_a_short_halt_does_not_hide_a_split():
    prices = without(from_day(flat(), 10, open=5.0, close=5.0), slice(8, 10))
    assert len(bars_of(prices).impossible_moves) == 1


@settings(max_examples=30, deadline=None, derandomize=True)
@given(seed=st.integers(0, 10_000), day=st.integers(1, 18))
def test_nothing_after_an_open_decides_its_fill_or_its_price(seed, day):
    rng, prices = np.random.default_rng(seed), flat(20)
    moves = [1, 1, 1.02, 1.098, 1.102, 0.9, 0.5, 2]
    closes = 10 * rng.choice(moves, (20, 8)).cumprod(axis=0)
    opens = np.vstack([closes[:1], closes[:-1]]) * rng.choice(moves, (20, 8))
    prices = prices.assign(open=opens.ravel(), close=closes.ravel())
    prices = prices[(rng.random(len(prices)) > 0.1) | (prices["date"] == DAYS[0])]
    cut = prices[prices["date"] <= DAYS[day]]
    cut = cut.assign(close=cut["close"].where(cut["date"] < DAYS[day], cut["open"]))
    whole, early = bars_of(prices), bars_of(cut)
    for grid in ("can_buy", "up_limit", "down_limit", "adj_factor", "missing"):
        assert_array_equal(getattr(whole, grid)[: day + 1], getattr(early, grid))
    assert_array_equal(whole.close[:day], early.close[:day])


@pytest.mark.parametrize("close", [10.5, 11.0, 11.01])
def test_an_open_under_the_limit_is_bought_whatever_the_close(close):
    assert bars_of(from_day(flat(11), 10, open=10.98, close=close)).can_buy[10, 0]


def test_days_that_the_market_lacks_are_no_suspension_and_no_period():
    prices = flat(100)
    prices.loc[prices["date"] >= DAYS[50], ["open", "close"]] = 13.0
    prices = prices[~prices["date"].isin(DAYS[30:70])]
    data = wf.to_alphalens(factor(100), prices)
    assert_allclose(data[["1D", "5D", "10D"]].fillna(0), 0)
    assert data.loc[DAYS[28], "1D"].isna().all()
    sheet, test = wf.tear_sheet(factor(100), prices), wf.backtest(factor(100), prices)
    assert sheet.account.loc["exit day has no prices"].tolist() == [8, 40, 80]
    assert sheet.account.loc["suspended"].sum() == 0
    assert test.skipped.empty
    assert not test.returns.index.isin(DAYS[30:70]).any()
    assert test.stats.loc[["total_return", "volatility"], "benchmark"].tolist() == pytest.approx(
        [0.3, 0]
    )
    for result in (sheet, test):
        assert result.findings[0].startswith("The prices lack 40 of 100 trading days")


def test_volume_that_is_always_zero_is_traded_by_both_reports():
    prices = flat().assign(volume=0)
    assert wf.tear_sheet(factor(), prices).account.at["suspended", "1D"] == 0
    assert wf.backtest(factor(), prices).trades["date"].iloc[0] == DAYS[1]


def test_unknown_st_days_are_named_and_known_ones_are_not_bought():
    prices = from_day(flat(), 1, open=10.5, close=10.5)
    undated = pd.DataFrame({"asset": [A], "name": ["*ST某某"]})
    for report in (wf.tear_sheet, wf.backtest):
        assert (
            report(factor(), prices, stocks=undated).findings[0].startswith("ST days are unknown")
        )
    known = wf.backtest(factor(), prices, stocks=undated.assign(start=DAYS[0]))
    assert known.gaps.empty
    assert known.skipped["reason"].tolist() == ["limit-up"]


def test_bars_past_the_calendar_are_refused():
    last = CLOCK.trading_days(DAYS[0], pd.Timestamp("2030-12-31"))[-1]
    prices = flat().replace({"date": {DAYS[29]: last + pd.Timedelta(days=7)}})
    with pytest.raises(wf.InputError, match="pip install -U exchange-calendars"):
        NewsFeed(prices=prices, asset=A)
    with pytest.raises(wf.InputError, match="pip install -U exchange-calendars"):
        wf.tear_sheet(factor(), prices)


def test_assets_and_days_without_prices_are_named():
    prices = flat(20)
    gaps = wf.tear_sheet(factor(), prices[prices["asset"] != A]).gaps.set_index("kind")
    assert gaps["count"].to_dict() == {"days outside the prices": 11, "assets without prices": 1}
    assert wf.tear_sheet(factor(), flat()).gaps.empty
