import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from wordfactor.data.prices.bars import load_bars
from wordfactor.errors import InputError
from wordfactor.market import Clock

A, B, NAN = "600000.SH", "000001.SZ", np.nan
CLOCK = Clock("XSHG")
PRICES = pd.DataFrame(
    [
        ("2024-03-04", A, 10.0, 10.0, 500, 1.0),
        ("2024-03-05", A, 11.0, 11.0, 500, 1.0),  # opens at limit-up
        ("2024-03-07", A, 6.05, 6.0, 500, 2.0),  # suspended, split, and again at limit-up
        ("2024-03-08", A, 6.0, 6.0, 0, 2.0),  # a placeholder
        ("2024-03-05", B, 20.0, 20.0, 700, 1.0),
        ("2024-03-06", B, 21.99, 21.0, 700, 1.0),
        ("2024-03-06", "600001.SH", 1.0, 1.0, 1, 1.0),
    ],
    columns=["date", "asset", "open", "close", "volume", "adj_factor"],
)


def load(prices=PRICES, days=None, assets=(A, B)):
    days = None if days is None else pd.DatetimeIndex(days)
    return load_bars(prices, days, pd.Index(assets), clock=CLOCK)


def test_grids_follow_the_given_assets():
    bars = load(assets=[A, "600009.SH", B])
    assert bars.days.day.tolist() == [4, 5, 6, 7, 8]
    assert_array_equal(bars.close.T, [[10, 11, NAN, 6, 6], [NAN] * 5, [NAN, 20, 21, NAN, NAN]])
    assert_array_equal(bars.adj_factor[:, 0], [1, 1, 1, 2, 2])
    assert np.isnan(bars.high).all()


def test_what_could_be_bought():
    bars = load()
    assert_array_equal(bars.up_limit[:, 0], [NAN, 11, 12.1, 6.05, 6.6])
    assert_array_equal(bars.down_limit[:, 0], [NAN, 9, 9.9, 4.95, 5.4])
    assert_array_equal(bars.traded.T, [[1, 1, 0, 1, 0], [0, 1, 1, 0, 0]])
    assert_array_equal(bars.can_buy.T, [[1, 0, 0, 0, 0], [0, 1, 1, 0, 0]])


def test_limits_use_bars_outside_the_days_asked_for():
    assert_array_equal(load(days=["2024-03-07", "2024-03-11"]).up_limit[:, 0], [6.05, 6.6])
    assert_array_equal(load(days=["2024-03-04", "2024-03-07"]).up_limit[:, 0], [NAN, 6.05])


def test_given_limits_come_first():
    given = PRICES.assign(up_limit=[NAN, 99999.99, NAN, 6.3, NAN, 21.99, NAN])
    assert_array_equal(load(given).up_limit[1:, 0], [NAN, 12.1, 6.05, 6.3])
    assert_array_equal(load(given).can_buy[1:3].T, [[1, 0], [1, 0]])


def test_a_given_pre_close_comes_first():
    assert load(PRICES.assign(pre_close=9.5)).up_limit[1, 0] == 10.45


def test_prices_without_opens_are_entered_at_the_close():
    bars = load(PRICES.drop(columns=["open", "volume"]))
    assert (bars.has_open, bars.entry_at) == (False, "close")
    assert_array_equal(bars.entry[:, 0], [10, 11, NAN, 6, 6])
    assert_array_equal(bars.can_buy[:, 0], [1, 0, 0, 1, 1])


def test_prices_of_other_assets_or_days_are_refused():
    with pytest.raises(InputError, match=r"share no asset.*AAPL"):
        load(assets=["AAPL"])
    for days in (["2023-03-06"], ["2025-03-06"], []):
        with pytest.raises(InputError, match=r"share no day.*2024-03-04 to 2024-03-08"):
            load(days=days)


def test_negative_prices_are_refused():
    prices = pd.DataFrame(
        {"date": ["2026-06-01", "2026-06-02"], "asset": "600000.SH", "close": [-0.1, 1]}
    )
    with pytest.raises(InputError, match="negative close on 2026-06-01"):
        load_bars(prices, None, pd.Index(["600000.SH"]), clock=Clock("XSHG"))


def test_adjusted_prices_cannot_buy_a_locked_stock():
    # Five times 10.07, 11.08 and 10.03, 11.03: both are limit-ups, and neither is 110% to the cent.
    rows = [("06-01", "600000", 50.35), ("06-02", "600000", 55.40)]
    rows += [("06-01", "600001", 50.15), ("06-02", "600001", 55.15)]
    prices = pd.DataFrame(
        [(f"2026-{d}", *row) for d, *row in rows], columns=["date", "asset", "close"]
    )
    bars = load_bars(prices, None, pd.Index(["600000.SH", "600001.SH"]), clock=Clock("XSHG"))
    assert bars.can_buy.tolist() == [[True, True], [False, False]]


def test_a_volume_that_is_always_zero_is_unknown():
    bars = load(PRICES.assign(volume=0))
    assert np.isnan(bars.volume).all()
    assert_array_equal(bars.traded[:, 0], [1, 1, 0, 1, 1])
