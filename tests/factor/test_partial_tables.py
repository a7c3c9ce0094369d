"""Tables that are dated by period, are only partly there, or have stopped."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.data.dated import partial_dates
from wordfactor.factor.alignment import Alignment
from wordfactor.factor.attributes import wide_table
from wordfactor.factor.gaps import find_gaps
from wordfactor.market import Clock

DAYS = Clock("XSHG").trading_days(*pd.to_datetime(["2024-03-01", "2024-08-30"]))
ASSETS = [f"{n:06}.SZ" for n in range(1, 13)] + [f"{n}.SH" for n in range(600001, 600009)]


def noise(seed, index=DAYS):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(len(index), 20)), index, ASSETS)


def long(closes, **others):
    table = pd.DataFrame({name: each.stack() for name, each in {"close": closes, **others}.items()})
    return table.rename_axis(["date", "asset"]).dropna(subset="close").reset_index()


def gaps(factor, prices):
    return {gap.kind: gap for gap in find_gaps(Alignment(wf.as_factor(factor), prices))}


@given(st.lists(st.integers(0, 40), min_size=1, max_size=120), st.integers(0, 120))
def test_later_dates_never_change_a_verdict(counts, cut):
    assert partial_dates(counts[:cut]).tolist() == partial_dates(counts)[:cut].tolist()


def test_a_month_that_pandas_wrote_is_known_at_its_end(tmp_path):
    monthly = noise(0, pd.period_range("2024-04", "2024-07", freq="M"))
    monthly.to_csv(tmp_path / "monthly.csv")
    days = wf.as_factor(wide_table(tmp_path / "monthly.csv", "It")).values.dropna().index
    assert days.strftime("%m-%d").tolist() == ["04-30", "05-31", "06-28", "07-31"]


def test_a_monthly_control_counts_from_the_next_month():
    monthly = noise(0, pd.period_range("2024-02", "2024-08", freq="M"))
    changed = monthly.copy()
    changed.loc["2024-06"] = noise(2).iloc[0]
    factor = wf.as_factor(noise(1), cutoff="open")
    one, other = (factor.neutralize(size=each).values for each in (monthly, changed))
    assert one.index[(one != other).any(axis=1)][0] == pd.Timestamp("2024-07-01")


@pytest.mark.parametrize("stopped", [slice(None), slice(12)])
def test_a_control_that_has_stopped_is_refused(stopped):
    control = noise(0)
    control.iloc[-30:, stopped] = np.nan
    with pytest.raises(wf.InputError, match=f"stops on {DAYS[-31]:%Y-%m-%d}"):
        wf.as_factor(noise(1)).neutralize(size=control)
    assert wf.as_factor(noise(1)).neutralize(size=noise(0)[:-2]).values.iloc[-1].count() == 20


def test_partial_rows_are_not_combined():
    cut = noise(0)
    cut.iloc[50:52, 4:] = np.nan
    both = wf.combine({"whole": noise(1), "cut": cut})
    assert both.values.loc[DAYS[50:54]].count(axis=1).tolist() == [20, 0, 0, 20]
    assert gaps(both, long(10 + noise(2) / 100))["partial rows"].count == 2
    with pytest.raises(wf.InputError, match="only 4 of its usual 20"):
        wf.combine({"whole": noise(1), "cut": cut[:52]})


def test_a_fall_on_a_day_that_one_exchange_lacks_is_no_dividend():
    closes = pd.DataFrame(10.0, DAYS, ASSETS)
    closes.iloc[40:] = 9.1
    pre_close = closes.shift().fillna(10.0)
    closes.iloc[40, :12] = np.nan
    prices = long(closes, pre_close=pre_close)
    assert set(wf.read_prices(prices)["adj_factor"]) == {1}
    assert gaps(noise(0), prices)["days with partial prices"].first == DAYS[40]


def test_twenty_days_that_one_exchange_lacks_are_named():
    closes = 10 + noise(1) / 100
    closes.iloc[30:50, :12] = np.nan
    found = gaps(noise(0), long(closes).assign(adj_factor=2.0))
    assert found["days with partial prices"][1:4] == (20, DAYS[30], DAYS[49])


def test_a_split_in_prices_without_factors_opens_the_reports():
    days = Clock("XNYS").trading_days(*pd.to_datetime(["2024-03-01", "2024-03-28"]))
    closes = pd.DataFrame({"AAA": [400.0] * 10 + [100.0] * 10, "BBB": 50.0}, days)
    assert "-75.0% in AAA" in gaps(closes, closes)["possible splits"].sentence
    assert "possible splits" not in gaps(closes, wf.read_prices(closes, adjusted=True))


def test_reports_on_different_days_are_no_partial_rows():
    reports = pd.DataFrame(np.nan, DAYS, ASSETS)
    for row, assets in [(0, slice(15)), (3, slice(15, 18)), (6, slice(18, 20))]:
        reports.iloc[row, assets] = noise(0).iloc[row, assets]
    assert wf.combine({"whole": noise(1), "roe": reports}).values.loc[DAYS[20]].count() == 20
