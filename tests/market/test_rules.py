import shutil
import subprocess
import sys
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import wordfactor
from wordfactor.market import Clock
from wordfactor.market.rules import (
    Fees,
    at_limit_down,
    at_limit_up,
    days_per_year,
    is_traded,
    price_limit,
    price_limits,
    terms_of,
)
from wordfactor.market.stock_list import StockList


def limits(asset, days, pre_close=10.0, names=None, dated=True):
    days = pd.DatetimeIndex([days] if isinstance(days, str) else days)
    stocks = None
    if names:
        stocks = pd.DataFrame(names, columns=["name", "start", "end"]).assign(
            asset=asset, dated=dated
        )
        stocks = StockList(stocks.astype({"start": "datetime64[us]", "end": "datetime64[us]"}))
    up, down = price_limits([asset], days, np.full((len(days), 1), pre_close), stocks)
    return [None if np.isnan(u) else (u, d) for u, d in zip(up[:, 0], down[:, 0], strict=True)]


@pytest.mark.parametrize(
    ("asset", "day", "expected"),
    [
        ("600519.SH", "2024-03-01", (11.0, 9.0)),
        ("002594.SZ", "2024-03-01", (11.0, 9.0)),
        ("600519.SH", "1996-12-13", None),
        ("300750.SZ", "2020-08-21", (11.0, 9.0)),
        ("300750.SZ", "2020-08-24", (12.0, 8.0)),
        ("688981.SH", "2024-03-01", (12.0, 8.0)),
        ("920118.BJ", "2024-03-01", (13.0, 7.0)),
        ("AAPL", "2024-03-01", None),
    ],
)
def test_limits_go_by_board_and_date(asset, day, expected):
    assert limits(asset, day) == [expected]


def test_limits_round_half_up_as_decimals_do():
    cents = np.arange(50, 30_000)
    up, down = price_limits(
        ["600000.SH"] * len(cents), pd.DatetimeIndex(["2024-03-01"]), cents[None] / 100
    )
    for found, rate in [(up, "1.1"), (down, "0.9")]:
        exact = [(int(c) * Decimal(rate)).quantize(1, ROUND_HALF_UP) / 100 for c in cents]
        assert found[0].tolist() == [float(price) for price in exact]


def test_beijing_rounds_inward():
    assert limits("920118.BJ", "2024-03-01", 10.05) == [(13.06, 7.04)]  # 13.065 and 7.035
    assert limits("920118.BJ", "2024-03-01", 10.02) == [(13.02, 7.02)]  # 13.026 and 7.014


def test_st_limits_hold_only_while_the_name_did():
    names = [("甲股份", "2010-01-04", "2024-03-03"), ("*ST 甲", "2024-03-04", "2024-03-05")]
    days = ["2024-03-01", "2024-03-04", "2024-03-05", "2024-03-06"]
    assert limits("600000.SH", days, names=names) == [(11, 9), (10.5, 9.5), (10.5, 9.5), (11, 9)]


@pytest.mark.parametrize(
    ("asset", "days", "expected"),
    [
        ("600000.SH", ["2026-07-03", "2026-07-06"], [(10.5, 9.5), (11, 9)]),
        ("300001.SZ", ["2020-08-21", "2020-08-24"], [(10.5, 9.5), (12, 8)]),
        ("688001.SH", ["2024-03-01"], [(12, 8)]),
    ],
)
def test_st_limits_go_by_board_and_date(asset, days, expected):
    assert limits(asset, days, names=[("ST甲", "2019-08-01", None)]) == expected


def test_an_undated_st_name_says_nothing_about_the_past():
    names = [("*ST甲", "2010-01-04", None)]
    assert limits("600000.SH", "2024-03-01", names=names, dated=False) == [(11, 9)]


def test_new_listings():
    week = pd.bdate_range("2024-03-06", "2024-03-11")  # its third to sixth days
    listed = [("甲", "2024-03-04", None)]
    assert limits("603000.SH", week, names=listed) == [None, None, None, (11, 9)]
    assert limits("920001.BJ", ["2024-03-04", "2024-03-05"], names=listed) == [None, (13, 7)]
    old = [("甲", "2019-03-04", None)]
    assert limits("603000.SH", ["2019-03-04", "2019-03-05"], names=old) == [(14.4, 6.4), (11, 9)]


@pytest.mark.parametrize(
    ("asset", "shares", "expected"),
    [
        ("600519.SH", 299.9, 200), ("600519.SH", 99, 0), ("300750.SZ", 137, 100),
        ("688981.SH", 199, 0), ("688981.SH", 237.5, 237), ("920118.BJ", 137, 137),
        ("920118.BJ", 99, 0), ("AAPL", 7.9, 7), ("600519.SH", 110 / 1.1, 100),
    ],
)  # fmt: skip
def test_lots(asset, shares, expected):
    assert terms_of(asset).in_lots(shares) == expected


def test_commission():
    assert Fees("600519.SH").commission(100_000) == 25
    assert Fees("600519.SH").commission(10_000) == 5
    assert Fees("600519.SH", rate=0.0001, minimum=0).commission(10_000) == 1
    assert Fees("600519.SH", rate=0).commission(10_000) == 0
    assert Fees("AAPL").commission(100_000) == 0
    assert Fees("AAPL", rate=0.001).commission(100) == pytest.approx(0.1)


@pytest.mark.parametrize(
    ("asset", "day", "purchase", "sale"),
    [
        ("600519.SH", date(2023, 8, 28), 1, 51),
        ("600519.SH", date(2023, 8, 25), 1, 101),
        ("600519.SH", date(2022, 4, 28), 2, 102),
        ("920118.BJ", date(2022, 4, 28), 2.5, 102.5),
        ("600519.SH", date(2008, 9, 18), 103, 103),
        ("000001.SZ", date(2008, 4, 23), 302.55, 302.55),
        ("AAPL", date(2024, 3, 1), 0, 0),
    ],
)
def test_levies_on_10_000_shares_at_10(asset, day, purchase, sale):
    assert Fees(asset).levies(day, 10_000, 10, is_sale=False) == pytest.approx(purchase)
    assert Fees(asset).levies(day, 10_000, 10, is_sale=True) == pytest.approx(sale)


@pytest.mark.parametrize(
    ("rule", "firsts", "seconds", "expected"),
    [
        (is_traded, [10, 10, 10, 0, np.nan], [5, np.nan, 0, 5, 5], [1, 1, 0, 0, 0]),
        (at_limit_up, [10.99, 10.999, 11, 11], [11, 11, 11, np.nan], [0, 1, 1, 0]),
        (at_limit_down, [9.01, 9.001, 9, 9], [9, 9, 9, np.nan], [0, 1, 1, 0]),
    ],
)
def test_single_bars_and_grids_follow_one_rule(rule, firsts, seconds, expected):
    assert list(map(rule, firsts, seconds)) == expected
    assert rule(np.array(firsts), np.array(seconds)).tolist() == expected


@pytest.mark.parametrize(
    ("asset", "day", "pre_close", "expected"),
    [
        ("510300.SH", "2024-03-01", 3.505, (3.856, 3.155)),  # 3.8555 and 3.1545
        ("588000.SH", "2024-03-01", 0.853, (1.024, 0.682)),
        ("159915.SZ", "2020-08-21", 2.0, (2.2, 1.8)),
        ("159915.SZ", "2020-08-24", 2.0, (2.4, 1.6)),
        ("113050.SH", "2022-07-29", 120.0, None),
        ("113050.SH", "2022-08-01", 120.004, (144.005, 96.003)),
        ("019547.SH", "2024-03-01", 100.0, None),
        ("0700.HK", "2024-03-01", 300.0, None),
    ],
)
def test_funds_and_bonds_have_their_own_limits_and_ticks(asset, day, pre_close, expected):
    assert limits(asset, day, pre_close) == [expected]


def test_a_new_convertible_has_wider_limits_on_its_first_day():
    found = limits("123200.SZ", ["2024-03-04", "2024-03-05"], 100, [("甲转债", "2024-03-04", None)])
    assert found == [(157.3, 56.7), (120, 80)]


def test_st_days_from_the_prices():
    days, st = pd.bdate_range("2024-03-04", periods=3), np.array([[1], [0], [np.nan]])
    up = price_limit(["600000.SH"], days, np.full((3, 1), 10.0), None, up=True, st=st)
    assert up.ravel().tolist() == [10.5, 11, 11]


@pytest.mark.parametrize(
    ("asset", "day", "each_side"),
    [
        ("510300.SH", date(2024, 3, 1), 0),
        ("159915.SZ", date(2024, 3, 1), 0),
        ("113050.SH", date(2024, 3, 1), 0),
        ("0700.HK", date(2021, 7, 30), 100),
        ("0700.HK", date(2021, 8, 1), 130),
        ("0700.HK", date(2023, 11, 16), 130),
        ("0700.HK", date(2023, 11, 17), 100),
        ("2800.HK", date(2024, 3, 1), 0),
    ],
)
def test_levies_on_100_000_of_a_fund_a_bond_or_a_hong_kong_stock(asset, day, each_side):
    for sale in (False, True):
        assert Fees(asset).levies(day, 1_000, 100, is_sale=sale) == pytest.approx(each_side)


@pytest.mark.parametrize("calendar", ["XSHG", "XHKG", "XNYS", "XLON", "XTKS", "24/7"])
def test_a_year_has_the_calendars_days(calendar):
    last = pd.Timestamp("2025-12-31")
    counted = len(Clock(calendar).trading_days(pd.Timestamp("2016"), last)) / 10
    assert days_per_year(calendar, last) == pytest.approx(counted, abs=1.5)


def test_one_file_adds_a_market(tmp_path):
    shutil.copytree(Path(wordfactor.__file__).parent, tmp_path / "wordfactor")
    (tmp_path / "wordfactor/market/markets/taiwan.py").write_text(TAIWAN)
    code = """
import numpy as np, pandas as pd
from wordfactor.market import calendar_for, normalize_code, rules
asset, days = normalize_code("tpe:2330"), pd.DatetimeIndex(["2024-03-04"])
up, _ = rules.price_limits([asset], days, np.array([[100.0]]))
tax = rules.Fees(asset).levies(days[0].date(), 1000, 100, True)
print(asset, calendar_for([asset]), rules.terms_of(asset).in_lots(2500), up.item(), tax)
"""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.split() == ["2330.TW", "XTAI", "2000", "110.0", "300.0"], done.stderr


TAIWAN = """
from wordfactor.market.market import ALWAYS, Levy, Limit, Market, Rate, Terms

MARKET = Market(
    calendar="XTAI",
    suffixes=["TW"],
    spell=lambda text: text[4:] + ".TW" if text.startswith("TPE:") else None,
    boards=[(".*", Terms("taiwan", 1000, 1000, 0.01, True))],
    limits={"taiwan": [(ALWAYS, Limit(10, 10))]},
    levies=[Levy(["taiwan"], [(ALWAYS, Rate(0, 0.003))])],
)
"""
