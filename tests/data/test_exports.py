"""Exports whose headers alone would mislead. The files have real layouts and invented values."""

from pathlib import Path

import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.data import read_members
from wordfactor.errors import ColumnError

FILES = Path(__file__).parent / "exports"
CODE_MAP = pd.DataFrame({"name": ["甲"], "o_code": ["830901.BJ"], "n_code": ["920901.BJ"]})


def rows(table, columns):
    cells = table[columns.split()].map(lambda x: round(x, 4) if isinstance(x, float) else x)
    return [
        ",".join("" if pd.isna(x) else str(x).removesuffix(" 00:00:00") for x in row)
        for row in cells.to_numpy()
    ]


def returns(prices):
    return (prices["close"] * prices["adj_factor"]).pct_change().round(4).tolist()[1:]


@pytest.mark.parametrize("name", ["joinquant/600101.XSHG.csv", "tushare_pro_bar_qfq.csv"])
def test_adjusted_prices_are_not_adjusted_again(name):
    prices = wf.read_prices(FILES / name)
    assert returns(prices) == [0.02, -0.0098, 0.0198]
    assert rows(prices, "close pre_close volume") == [
        "20.0,19.8,1000000.0", "20.4,20.0,1200000.0", "10.1,10.2,1800000.0", "10.3,10.1,1500000.0",
    ]  # fmt: skip
    pd.testing.assert_frame_equal(wf.read_prices(prices), prices)


@pytest.mark.parametrize(
    ("text", "close", "volume"),
    [
        ("date,close,volume\n2024-06-03,8,510.123", 8, 510.123),
        ("日期,开盘,收盘,最高,最低,成交量\n2024-06-03,8,8,8,8,510", 8, 51_000),
        ("date,close,volume,amount\n2024-06-03,8,10,13000", 8, 1000),
        ("日期,收盘,成交量(百万股)\n2024-06-03,8,1.25", 8, 1_250_000),
        ("日期,收盘,成交量(千股)\n2024-06-03,8,1.25", 8, 1250),
        ("date,code,close,volume,preClose,change,factor\n2024-06-03,600101,8,5,7,1,12.5", 8, 5),
    ],
)
def test_units_without_a_vendor(write, text, close, volume):
    bar = wf.read_prices(write(text, "600101.csv")).iloc[0]
    assert (bar["close"], bar["volume"]) == (close, volume)


def test_negative_prices_are_no_header(write):
    path = write("1991/04/03,-2.1,-2.1,-2.1,-2.1,100\n1991/04/04,-2,-2,-2,-2,300\n", "600101.csv")
    with pytest.raises(wf.InputError, match="has no header"):
        wf.read_prices(path)


def test_names_under_the_header_symbol(write):
    text = "order_book_id,symbol,exchange,industry_name\n000901.XSHE,甲乙食品,XSHE,食品\n"
    assert rows(wf.read_stocks(write(text, "a.csv")), "asset name industry") == [
        "000901.SZ,甲乙食品,食品"
    ]


@pytest.mark.parametrize(
    ("name", "columns", "first", "count"),
    [
        ("eastmoney_turnover_lots.csv", "asset volume", "002901.SZ,5100000.0", 3),
        ("tushare_get_k_data.csv", "asset volume", "000901.SZ,5100000.0", 2),
        ("akshare_tx/sh600101.csv", "asset volume", "600101.SH,5100000.0", 2),
        ("stooq/xyz-b.us.txt", "asset volume", "XYZ-B,120000.0", 2),
        ("crsp_ticker.csv", "date asset close", "2024-06-03,QRS,12.0", 4),
        ("csmar_TRD_Dalyr.csv", "asset open close", "000901.SZ,8.0,8.1", 4),
    ],
)
def test_prices(name, columns, first, count):
    bars = rows(wf.read_prices(FILES / name), columns)
    assert (bars[0], len(bars)) == (first, count)


def test_a_map_of_codes_joins_a_recoded_stock():
    prices = wf.read_prices([FILES / "beijing_recoded.csv", CODE_MAP])
    assert prices["asset"].tolist() == ["920901.BJ"] * 4
    old = pd.DataFrame({"code": ["830901"]})
    for read in [wf.read_stocks, read_members]:
        assert read([old, CODE_MAP])["asset"].tolist() == ["920901.BJ"]


def test_stock_lists():
    stocks = wf.read_stocks(FILES / "csmar_TRD_Co.xlsx")
    assert (
        rows(stocks, "asset name start industry")[0] == "000901.SZ,甲乙食品,1998-04-03,食品制造业"
    )
    for name in ["csindex_cons.xlsx", "csindex_cons_old.xlsx"]:
        assert rows(wf.read_stocks(FILES / name), "asset name")[0] == "000901.SZ,甲乙食品"
    assert wf.read_stocks(FILES / "nasdaq_otherlisted.txt")["asset"].tolist() == ["XYZ", "XYZ-P"]
    listed = rows(wf.read_stocks(FILES / "qlib_instruments.txt"), "asset name start end")
    assert listed[1] == "600101.SH,,2020-01-02,2020-12-31"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("csindex_cons.xlsx", ["000901.SZ,2024-06-28,", "600101.SH,2024-06-28,"]),
        ("csindex_cons_old.xlsx", ["000901.SZ,,", "600101.SH,,"]),
        ("qlib_instruments.txt",
         ["000901.SZ,2020-01-02,2020-06-30", "600101.SH,2020-01-02,2020-12-31"]),
    ],
)  # fmt: skip
def test_members(name, expected):
    assert rows(read_members(FILES / name), "asset start end") == expected


@pytest.mark.parametrize(
    ("read", "name", "columns", "cause"),
    [
        (read_members, "wikipedia_changes.csv", {"added_ticker": "asset"}, "list of changes"),
        (read_members, "add_remove_changes.csv", {"add": "asset"}, "list of changes"),
        (wf.read_stocks, "wikipedia_changes.csv", {"added_ticker": "asset"}, "list of changes"),
        (wf.read_prices, "headerless/600101.csv", {"20240603": "date"}, "has no header"),
        (wf.read_prices, "crsp_permno.csv", {"PERMNO": "asset"}, "only by PERMNO"),
        (wf.read_stocks, "crsp_permno.csv", {"PERMNO": "asset"}, "only by PERMNO"),
        (wf.read_prices, "intraday/xyz.us.txt", {"Date": "date"}, "intraday"),
    ],
)
def test_a_refusal_names_the_cause_and_no_mapping_gets_round_it(read, name, columns, cause):
    for mapping in [None, columns]:
        with pytest.raises(wf.InputError, match=cause):
            read(FILES / name, columns=mapping)


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (read_members, "日期,代码,操作\n20240603,600101,纳入\n20240603,000901,剔除\n", "changes"),
        (read_members, "600101,2024-06-03\n", "has no header"),
        (read_members, "date,symbol,type\n2024-06-03,SH600101,add\n", "changes"),
        (read_members, "Indexcd,Chgsmp02,Chgsmp04\n000999,600101,2\n", "changes"),
        (read_members, "date,600101.SH,000901.SZ\n2024-06-03,1,0\n", "codes across the top"),
        (wf.read_prices, "date,90001,90002\n2024-06-03,8,9\n", "no stock's code"),
        (wf.read_prices, "code,2024-06-03,2024-06-04,2024-06-05\nA,1,2,3\n", "Transpose"),
        (wf.read_prices, "time,code,close\n2024-06-03 09:35,A,1\n2024-06-03 09:40,A,2\n",
         "intraday"),
        (wf.read_prices, "date,code,close,Adj Close\n2024-06-03,A,1,-2\n", "row 2: Adj Close"),
    ],
)  # fmt: skip
def test_other_refusals(write, read, text, cause):
    with pytest.raises(wf.InputError, match=cause):
        read(write(text))


@pytest.mark.parametrize(
    ("read", "text", "columns", "expected"),
    [
        (wf.read_prices, "Tag,Papier,close\n2024-06-03,600101,8\n", "date asset",
         "2024-06-03,600101.SH"),
        (wf.read_prices, "date,XYZ.Open,XYZ.Close\n2024-06-03,7,8\n", "asset open", "XYZ,7.0"),
        (wf.read_stocks, "标的,中文名\n600101,丙丁电力\n", "asset name", "600101.SH,丙丁电力"),
        (wf.read_prices, "date,收盘(前复权),收盘(不复权),code\n2024-06-03,4,8,A\n", "close",
         "8.0"),
        (wf.read_stocks, "ts_code,area\n600101.SH,四川\n", "asset name", "600101.SH,"),
        (wf.read_stocks, "600101 丙丁电力\n", "asset name", "600101.SH,丙丁电力"),
        (read_members, "date,tickers\n2024-06-03,['XYZ']\n", "asset", "XYZ"),
        (wf.read_stocks, "丙丁电力,600101\n", "asset name", "600101.SH,丙丁电力"),
        (read_members, "标的,截面\n600101,20240603\n", "asset start", "600101.SH,2024-06-03"),
        (read_members, "code,list_date\n600101,20010129\n", "asset start", "600101.SH,"),
    ],
)  # fmt: skip
def test_the_only_column_that_fits_is_taken(write, read, text, columns, expected):
    assert rows(read(write(text)), columns) == [expected]


@pytest.mark.parametrize(
    ("read", "text", "option"),
    [
        (wf.read_prices, "a,b,code,close\n2024-06-03,2024-06-04,A,8\n", "--price-columns date="),
        (wf.read_prices, "date,a,b,close\n2024-06-03,600101,000300,8\n", "--price-columns asset="),
        (wf.read_prices, "Tag,Opnprc,Clsprc\n2024-06-03,7,8\n", "--price-columns close="),
        (wf.read_prices, "date,code,open,px,factor\n2024-06-03,A,7,8,1\n", "--price-columns close"),
        (wf.read_prices, "date,code,px,factor\n2024-06-03,A,8,1\n", "--price-columns close="),
        (wf.read_stocks, "a,b\n600101,000300\n", "--stock-columns asset="),
        (wf.read_stocks, "code,曾用名,现名\n600101,丙丁,丙丁电力\n", "--stock-columns name="),
        (read_members, "code,a,b\n600101,2020-01-02,2021-01-04\n", "--member-columns start="),
        (read_members, "code,a\nA,2020-01-02\nB,2021-01-04\n", "--member-columns start="),
        (read_members, "code,start,a\nA,2020-01-02,2021-01-04\nB,2020-01-02,\n",
         "--member-columns start="),
    ],
)  # fmt: skip
def test_where_two_readings_fit_the_user_is_asked(write, read, text, option):
    with pytest.raises(ColumnError) as raised:
        read(write(text))
    assert raised.value.option.startswith(option)


def test_a_folder_of_stocks_keeps_its_codes_when_one_is_asked_for(write, tmp_path):
    write("date,close\n2024-06-03,1\n", "aapl.csv")
    other = write("date,close\n2024-06-04,2\n", "msft.csv")
    assert rows(wf.read_prices(tmp_path, asset="AAPL"), "asset close") == ["AAPL,1.0", "MSFT,2.0"]
    assert rows(wf.read_prices(other, asset="IBM"), "asset") == ["IBM"]


def test_parts_of_one_stock_all_take_its_code(write, tmp_path):
    write("date,close\n2024-06-03,1\n", "old.csv")
    write("date,close\n2024-07-01,2\n", "202407.csv")
    assert rows(wf.read_prices(tmp_path, asset="IBM"), "asset") == ["IBM", "IBM"]


def test_a_funds_holdings_count_from_the_date_above_them(write):
    text = 'Fund\nFund Holdings as of,"Jun 03, 2024"\n\nTicker,Name,Weight\nXYZ,Example,1\n'
    assert rows(read_members(write(text)), "asset start") == ["XYZ,2024-06-03"]


def test_pre_close_alone_shows_that_a_dividend_was_taken_out():
    days = pd.bdate_range("2024-03-04", periods=3)
    table = pd.DataFrame({"date": days, "close": [49, 49, 49.49], "pre_close": 49})
    prices = wf.read_prices(table.assign(adj_factor=[0.95, 0.95, 1]), asset="600101")
    assert returns(prices) == [0, 0.01]
    assert prices["close"].round(2).tolist() == [51.58, 51.58, 49.49]
