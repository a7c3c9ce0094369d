import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.data.prices.reader import read_price_rows

DAYS = pd.to_datetime(["2024-03-04", "2024-03-05"]).rename("Date")
WIDE = pd.DataFrame({"AAPL": [10.0, 11.0], "LOW": [np.nan, 20.0]}, DAYS)
LONG = ["2024-03-04,AAPL,10.0", "2024-03-05,AAPL,11.0", "2024-03-05,LOW,20.0"]
LEVELS = pd.concat({"Close": WIDE, "Open": WIDE - 1}, axis=1, names=["Price", "Ticker"])


def rows(source, columns="date asset close", **options):
    prices = wf.read_prices(source, **options)
    return [",".join(row) for row in prices[columns.split()].astype("string").fillna("").to_numpy()]


def returns(**columns):
    days = pd.bdate_range("2024-03-04", periods=len(columns["close"]))
    prices = wf.read_prices(pd.DataFrame({"date": days, "asset": "600519.SH", **columns}))
    return (prices["close"] * prices["adj_factor"]).pct_change().round(4).tolist()[1:]


@pytest.mark.parametrize("suffix", [None, "csv", "parquet", "excel"])
@pytest.mark.parametrize(
    "frame",
    [WIDE, WIDE.rename_axis(None), WIDE.tz_localize("America/New_York"), LEVELS,
     LEVELS.swaplevel(axis=1), LEVELS.stack(future_stack=True).rename_axis(columns=None)],
)  # fmt: skip
def test_wide_and_two_level_tables(tmp_path, frame, suffix):
    path = tmp_path / ("a.xlsx" if suffix == "excel" else f"a.{suffix}")
    if suffix == "excel":
        plain = frame.reset_index("Ticker") if frame.index.nlevels > 1 else frame
        plain.tz_localize(None).to_excel(path)
    elif suffix:
        getattr(frame, f"to_{suffix}")(path)
    assert rows(path if suffix else frame) == LONG


def test_one_file_or_worksheet_per_stock(write, tmp_path):
    write("Date,Close\n2024-03-05,11\n2024-03-04,10", "aapl.csv")
    write("Date,Close\n2024-03-04,null\n2024-03-05,20\n", "LOW_daily.csv")
    assert rows(tmp_path) == LONG
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for asset in WIDE:
            WIDE[asset].rename("Close").to_excel(book, sheet_name=asset)
    assert rows(tmp_path / "book.xlsx") == LONG


def test_a_folder_of_yfinance_downloads(tmp_path):
    for asset in WIDE:
        LEVELS.xs(asset, axis=1, level=1, drop_level=False).to_csv(tmp_path / f"{len(asset)}.csv")
    assert rows(tmp_path) == LONG


def test_a_table_must_say_which_stock_it_is(write):
    path = write("date,close\n2024-03-04,10\n", "data.csv")
    with pytest.raises(wf.InputError, match="which stock"):
        wf.read_prices(path)
    assert rows(path, asset="aapl") == LONG[:1]


@pytest.mark.parametrize(
    ("text", "shares"),
    [
        ("trade_date,ts_code,close,vol\n20240304,600519.SH,10,1.5\n", 150),
        ("trade_date,ts_code,close,vol\n20240304,AAPL,10,150\n", 150),
        ("日期,股票代码,收盘,成交量,振幅\n2024-03-04,600519,10,15,1\n", 1500),
        ("日期,股票代码,收盘,成交量(手)\n2024-03-04,600519,10,15\n", 1500),
        ("date,code,close,volume,p_change\n2024-03-04,600519,10,15,1\n", 1500),
        ("date,code,close,volume,amount\n2024-03-04,600519,10,15,15100\n", 1500),
        ("date,code,close,volume,amount\n2024-03-04,sh.600519,10,1500,15100\n", 1500),
        ('Date,Symbol,Price,Vol.\n2024-03-04,AAPL,"1,010.5",1.5K\n', 1500),
        ("date;code;close;volume\n2024-03-04;SAP.DE;10,5;1.500\n", 1500),
    ],
)
def test_volume_is_in_shares(write, text, shares):
    prices = wf.read_prices(write(text))
    assert prices["volume"].tolist() == [shares]
    pd.testing.assert_frame_equal(wf.read_prices(prices), prices)


def test_a_tongdaxin_export(write):
    text = "600000 某银行 日线 不复权\r\n  日期\t  收盘\t  成交量\r\n"
    text += "2024/03/04,7.10,900\r\n数据来源:通达信\r\n"
    assert rows(write(text, "export.txt", "gbk"), "date asset close volume") == [
        "2024-03-04,600000.SH,7.1,900.0"
    ]


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-04 00:00:00+08:00",
        "2024-03-04 15:00:00",
        "2024-03-03T16:00:00Z",
        1709481600,
        1709510400000,
    ],
)
def test_a_bar_is_dated_at_its_exchange(stamp):
    frame = pd.DataFrame({"date": [stamp], "code": "600519", "close": 1})
    assert rows(frame, "date") == ["2024-03-04"]


SPLIT = {"close": [20, 22, 11, 12.1], "pre_close": [20, 20, 11, 11]}


@pytest.mark.parametrize(
    "columns",
    [
        SPLIT,
        {"close": SPLIT["close"], "Adj Close": [10, 11, 11, 12.1]},
        {"close": SPLIT["close"], "adj_factor": [4, None, 8, None]},
        SPLIT | {"adj_factor": [None, 4, None, None]},
        SPLIT | {"adj_factor": [None] * 4},
        SPLIT | {"adj_factor": [4, 1, 1, 8]},
        SPLIT | {"adj_factor": [4, 4, 1, 1]},
        SPLIT | {"adj_factor": [1, 4, 8, 8]},
        SPLIT | {"adj_factor": [1, 1, 2, 2]},
        {"close": SPLIT["close"], "adj_factor": [4, 1, 8, 8]},
        {"close": [10, 11, 22, 24.2], "adj_factor": [2, 2, 1, 1]},
    ],
)
def test_a_split_is_no_return_and_a_lost_factor_is_not_one(columns):
    assert returns(**columns) == [0.1, 0, 0.1]


def test_a_day_missing_from_a_download_is_not_a_dividend():
    before = pd.DataFrame({"code": [1, 2, 4], "date": "2024-03-04", "close": 20, "pre_close": 20})
    after = before.assign(date="2024-03-06", close=[21, 10, 20], pre_close=[21, 10, 20])
    last = after.assign(date="2024-03-07", pre_close=[21, 10, 16], close=[21, 10, 16])
    factors = wf.read_prices([before, after, last])["adj_factor"].tolist()
    assert factors == [1, 1, 1, 1, 2, 1, 1, 2, 1.25]


def test_a_stock_without_any_factor_among_others_is_refused(write):
    text = "date,code,close,adj_factor\n" + "".join(
        f"2024-03-0{d},A,1,2\n2024-03-0{d},B,1,\n" for d in "45"
    )
    with pytest.raises(wf.InputError, match="none for B"):
        wf.read_prices(write(text))


def test_overlaps_fold_and_factors_join(write, tmp_path):
    write("date,code,close\n2024-03-04,A,10\n2024-03-05,A,5\n", "a.csv")
    write("date,code,close\n2024-03-05,A,5\n", "b.csv")
    write("date,code,adj_factor\n2024-03-04,A,3\n2024-03-05,A,6\n2024-03-06,A,6\n", "c.csv")
    assert rows(tmp_path, "close adj_factor") == ["10.0,3.0", "5.0,6.0"]
    write("date,code,close\n2024-03-05,A,5.5\n", "b.csv")
    with pytest.raises(wf.InputError, match="two closes for A on 2024-03-05"):
        wf.read_prices(tmp_path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date,code,close\n2024-03-04,A,1\n2024-03-05,A,one\n", "row 3: close is 'one'"),
        ('date,code,close\n2024-03-04,A,"1,234"\n', "thousands or decimals"),
        ("date,code,close\n,A,1\n", "row 2: date is blank"),
        ("date,code,close\n" + "2024-03-04,A,1\n" * 9 + "soon,A,1\n", "row 11: date is 'soon'"),
        ("date,code,close\n03/04/2024,A,1\n", "dayfirst"),
        ("date,code,px\n2024-03-04,A,1\n", "no close column"),
        ("Price,Close\nTicker,X\nDate,\n", "holds no closing prices"),
    ],
)
def test_faults(write, text, message):
    with pytest.raises(wf.InputError, match=message):
        wf.read_prices(write(text))


def test_a_clean_table_is_shared_and_a_disturbed_one_is_mended(market):
    prices = market.prices
    assert np.shares_memory(read_price_rows(prices).arrays["close"], prices["close"].to_numpy())
    respelt = prices.assign(asset=prices["asset"].str[:6])
    for disturbed in [prices[::-1], pd.concat([prices, prices.tail(1)]), respelt]:
        pd.testing.assert_frame_equal(wf.read_prices(disturbed), prices)


@pytest.mark.parametrize(
    ("name", "count", "last"),
    [
        ("akshare_hist_603883.csv", 116, "2026-07-13,603883.SH"),
        ("baostock_sz.000061.csv", 667, "2026-03-10,000061.SZ"),
        ("nasdaq_com", 20, "2020-05-22,AAPL"),
        ("tongdaxin", 3872, "2016-06-30,600000.SH"),
        ("tushare_daily_sh600000.csv", 431, "2020-10-14,600000.SH"),
        ("tushare_legacy_600519.xlsx", 612, "2019-11-28,600519.SH"),
        ("wide_closes.csv", 350, "2018-03-26,SOUTHWEST"),
        ("yahoo_old", 60, "2012-09-12,AAPL"),
        ("yfinance_download.csv", 60, "2024-03-27,AAPL"),
        ("yfinance_history", 62, "2022-03-31,CALM"),
    ],
)
def test_real_files(real_data, name, count, last):
    bars = rows(real_data / "formats" / "prices" / name, "date asset")
    assert (len(bars), bars[-1]) == (count, last)


def outcome(table):
    try:
        return wf.read_prices(table).to_csv()
    except wf.InputError as error:
        return str(error)


@settings(max_examples=60)
@given(
    st.permutations("date asset open close volume adj_factor pre_close up_limit".split()),
    st.permutations(range(4)),
    st.sampled_from("open close volume adj_factor pre_close up_limit".split()),
    st.sampled_from([slice(1, 2), slice(None)]),
    st.sampled_from([0.0, 1.0, -1.0, np.nan, np.inf]),
)
def test_neither_the_order_of_columns_nor_their_spelling_matters(order, row_order, name, at, odd):
    table = pd.DataFrame({"date": DAYS.as_unit("us").repeat(2), "asset": ["A", "B"] * 2})
    table = table.assign(open=9.0, close=10.0, volume=5.0, adj_factor=2.0)
    table = table.assign(pre_close=10.0, up_limit=11.0).iloc[row_order].reset_index(drop=True)
    table.iloc[at, table.columns.get_loc(name)] = odd
    before = table.copy()
    expected = outcome(table.rename(columns={"asset": "code"}))  # has to be parsed
    assert outcome(table) == outcome(table[order]) == expected
    pd.testing.assert_frame_equal(table, before)


def test_a_table_that_was_read_before_is_still_checked(market):
    prices = market.prices.head(3)
    assert "pre_close" not in wf.read_prices(prices.assign(pre_close=0.0))
    with pytest.raises(wf.InputError, match=r"row 1: volume is '-5.0', which is negative"):
        wf.read_prices(prices.assign(volume=[1.0, -5.0, 1.0]))
    with pytest.raises(wf.InputError, match="row 0: date is blank"):
        wf.read_prices(prices.assign(date=prices["date"].shift()))
    assert "source" not in wf.read_prices(
        pd.DataFrame(dict(prices.items())).assign(source=pd.Categorical(["wind"] * 3))
    )
    afternoon = prices.assign(date=prices["date"] + np.timedelta64(15, "h"))
    pd.testing.assert_frame_equal(wf.read_prices(afternoon), prices)


def test_changing_the_result_leaves_the_source_alone(market):
    source = market.prices.head(3).copy()
    prices = wf.read_prices(source[source.columns[::-1]])
    prices.loc[0, "close"] = -1
    assert (source["close"] > 0).all()


@pytest.mark.parametrize("kind", [object, "category", "string"])
@pytest.mark.parametrize("by", [["date", "asset"], ["asset", "date"]])
def test_an_ordinary_frame_gives_what_its_file_does(market, tmp_path, kind, by):
    frame = market.prices.head(400).sort_values(by)[["asset", "close", "date", "volume"]]
    frame = frame.astype({"asset": kind, "date": "datetime64[ns]", "volume": int}).assign(note="x")
    frame.attrs.clear()
    frame.to_csv(tmp_path / "saved.csv")
    expected = wf.read_prices(tmp_path / "saved.csv")
    for given_as in [frame, frame.set_index(by), frame.rename(columns={"asset": "ts_code"})]:
        pd.testing.assert_frame_equal(wf.read_prices(given_as), expected)


def test_editing_the_result_leaves_the_given_table_alone(market):
    given = market.prices.copy()
    prices = wf.read_prices(given)
    prices.iloc[0] = prices.iloc[-1]
    pd.testing.assert_frame_equal(given, market.prices)
