"""Whether prices include their factor, and what volume counts: proven, confirmed or asked."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.data import account_of
from wordfactor.errors import Question

DAYS = pd.bdate_range("2024-05-06", periods=24)


def table(kind, step, stocks=1, seed=0, extra=()):
    """Bars of one kind with a step in the factor, and each stock's true growth over them."""
    rng = np.random.default_rng(seed)
    factor = np.where(np.arange(24) < 15, 3.0, 3.0 * step)
    multiple = {"raw": 1, "qfq": factor / factor[-1], "hfq": factor}[kind]
    parts, growth = [], []
    for number in range(stocks):
        worth = 90 * np.exp(rng.normal(0, 0.015, 25).cumsum())
        close = (worth[1:] / factor).round(2)
        columns = {
            "date": DAYS, "asset": f"{600101 + number}.SH", "adj_factor": factor, "volume": 5e4,
            "close": (close * multiple).round(2), "amount": 5e4 * close,
            "pre_close": ((worth[:-1] / factor).round(2) * multiple).round(2),
        }  # fmt: skip
        parts.append(pd.DataFrame(columns).drop(columns=list({"amount", "pre_close"} - {*extra})))
        growth.append(worth[-1] / worth[1])
    return pd.concat(parts, ignore_index=True), growth


def growth_of(prices):
    worth = (prices["close"] * prices["adj_factor"]).groupby(prices["asset"])
    return (worth.last() / worth.first()).to_numpy()


@settings(max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(["raw", "qfq", "hfq"]), st.integers(1, 5),
       st.sampled_from([1.005, 1.03, 1.5, 2.0]))  # fmt: skip
def test_a_few_stocks_are_read_rightly_or_asked_about(seed, kind, stocks, step):
    bars, growth = table(kind, step, stocks, seed)
    try:
        prices = wf.read_prices(bars)
    except Question as question:
        assert (question.key, set(question.answers.values())) == ("adjusted", {True, False})
        assert kind != "raw" or step < 1.5
        prices = wf.read_prices(bars, adjusted=kind != "raw")
    np.testing.assert_allclose(growth_of(prices), growth, rtol=0.002)


@pytest.mark.parametrize("step", [1.001, 1.02, 2.0])
@pytest.mark.parametrize("seed", range(5))
def test_a_raw_market_is_never_asked_about(step, seed):
    bars, growth = table("raw", step, 20, seed)
    np.testing.assert_allclose(growth_of(wf.read_prices(bars)), growth, rtol=0.002)


def test_an_adjusted_market_is_asked_about():
    with pytest.raises(Question, match="may already include"):
        wf.read_prices(table("qfq", 1.05, 20)[0])


@pytest.mark.parametrize("kind", ["raw", "qfq", "hfq"])
@pytest.mark.parametrize("extra", [["amount"], ["pre_close"], ["amount", "pre_close"]])
def test_an_identity_settles_it(kind, extra):
    bars, growth = table(kind, 1.5, extra=extra)
    prices = wf.read_prices(bars)
    np.testing.assert_allclose(growth_of(prices), growth, rtol=0.002)
    if "amount" in extra:
        np.testing.assert_allclose(prices["close"], bars["amount"] / 5e4, atol=0.011)


def test_a_header_settles_it():
    bars, growth = table("qfq", 1.01)
    prices = wf.read_prices(bars.rename(columns={"close": "收盘价(前复权)"}))
    np.testing.assert_allclose(growth_of(prices), growth, rtol=0.002)


def test_moves_that_deny_a_vendors_layout_raise_the_question():
    bars = pd.DataFrame({"date": DAYS[:3], "close": [20, 22, 12.1], "factor": [3, 3, 6]})
    with pytest.raises(Question):
        wf.read_prices(bars.assign(paused=0), asset="600101")


@pytest.mark.parametrize("adjusted", [True, False])
def test_an_answer_outlasts_cutting_and_saving(tmp_path, adjusted):
    prices = wf.read_prices(table("qfq", 1.03, 2)[0], adjusted=adjusted)
    part = prices[prices["asset"] == "600101.SH"].iloc[::2]
    part.to_csv(tmp_path / "saved.csv")
    for source in [part, tmp_path / "saved.csv"]:
        np.testing.assert_allclose(growth_of(wf.read_prices(source)), growth_of(part))


def test_a_table_that_was_adjusted_after_reading_is_not_adjusted_again():
    bars, growth = table("raw", 1.2)
    prices = wf.read_prices(bars, adjusted=False)
    prices["close"] *= prices["adj_factor"]
    np.testing.assert_allclose(growth_of(wf.read_prices(prices)), growth, rtol=0.002)


@pytest.mark.parametrize(("answer", "shares"), [("lots", 5_100_025), ("shares", 51_000)])
def test_volumes_in_hundredths_are_asked_about(answer, shares):
    bars = pd.DataFrame({"date": DAYS[:1], "asset": "600101", "close": 8, "volume": 51000.25})
    with pytest.raises(Question) as raised:
        wf.read_prices(bars)
    assert raised.value.key == "volume"
    assert wf.read_prices(wf.read_prices(bars, volume=answer))["volume"].tolist() == [shares]


def test_the_account_of_prices(write):
    path = write(
        "ts_code,trade_date,close,pre_close,vol,pct_chg\n600101.SH,20240603,8,8,5,0\n\n"
        "600101.SH,20240603,8,8,5,0\n600101.SH,20240604,,8,0,\n600101.SH,20240605,9,8,5,1\n"
    )
    account = account_of("prices", path)
    assert (account.rows, account.first.day, account.last.day) == (2, 3, 5)
    assert (account.used["vol"], account.unused) == ("volume", ("pct_chg",))
    assert sorted(account.left_out.values()) == [1, 1, 1]
    assert account.meanings["volume"] == "in lots, by the vendor"
    assert account.meanings["prices"].startswith("as traded")
