import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.data import read_members
from wordfactor.market.stock_list import covered


def rows(table, columns="asset name start end dated"):
    return [",".join(row) for row in table[columns.split()].astype("string").fillna("").to_numpy()]


def spells(source):
    return rows(read_members(source), "asset start end")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("symbol,name,list_date\n2,万科Ａ,19910129\n", "000002.SZ,万科Ａ,1991-01-29,,False"),
        ("证券代码,证券简称,退市日期\nSH600001,甲,2009/12/29\n", "600001.SH,甲,,2009-12-29,False"),
        ("Symbol,Security,Date added\nM,Macy&#39;s,2015-03-23\nTotal,,\n", "M,Macy's,,,False"),
        ("name,ticker\nTotal,TOT\n", "TOT,Total,,,False"),
        ("ticker,name\nNA,Nano Labs\n", "NA,Nano Labs,,,False"),
        ("asset,name,start,end\nFB,Facebook,,2022-06-08\n", "FB,Facebook,,2022-06-08,True"),
        ("code,name,start,end\nA,Agilent,2000-01-03,9999-12-31\n", "A,Agilent,2000-01-03,,True"),
        ('code,name\n"600,519",茅台\n', "600519.SH,茅台,,,False"),
        ("600519,茅台\n", "600519.SH,茅台,,,False"),
        ("AAPL\n", "AAPL,,,,False"),
        ('{"AAPL": "Apple"}', "AAPL,Apple,,,False"),
        (",display_name,name,start_date,end_date\n000001.XSHE,平安,PA,1991-04-03,2200-01-01\n",
         "000001.SZ,平安,1991-04-03,,False"),
        ("code,code_name,type\nof.159001,基金,5\nsh.000001,指数,2\n"
         "sz.399001,成指,2\nsz.000001,银行,1\n",
         "000001.SZ,银行,,,False"),
        ('{"0": {"cik_str": 1, "ticker": "BRK-B", "title": "BRK INC"}}', "BRK-B,BRK INC,,,False"),
    ],
)  # fmt: skip
def test_lists_as_people_save_them(write, text, expected):
    stocks = wf.read_stocks(write(text))
    assert rows(stocks) == [expected]
    pd.testing.assert_frame_equal(wf.read_stocks(stocks), stocks)


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, pd.Index])
def test_a_plain_list_of_codes(kind):
    assert wf.read_stocks(kind(["sh.600519", 2]))["asset"].tolist() == ["600519.SH", "000002.SZ"]


def test_a_dict_of_names():
    assert rows(wf.read_stocks({"600519": "茅台"})) == ["600519.SH,茅台,,,False"]


def test_a_list_and_a_name_history_merge(write, tmp_path):
    write(
        "ts_code,name,industry,list_date,delist_date\n"
        "600001.SH,甲新,钢铁,20000104,\n600002.SH,乙,银行,20050104,\n"
        "001872.SZ,港口,水运,19930505,\n000022.SZ,港湾,水运,19930505,20181226\n",
        "basic.csv",
    )
    write(
        "ts_code,name,start_date,end_date\n"
        "600001.SH,甲新,20100101,\n600001.SH,ST甲,20050101,\n600001.SH,ST甲,20050101,20081231\n"
        "001872.SZ,港湾,19930505,\n001872.SZ,港口,20181226,\n000022.SZ,港湾,19930505,\n",
        "names.csv",
    )
    stocks = wf.read_stocks(tmp_path)
    assert rows(stocks) == [
        "600001.SH,,2000-01-04,2004-12-31,False",
        "600001.SH,ST甲,2005-01-01,2008-12-31,True",
        "600001.SH,,2009-01-01,2009-12-31,False",
        "600001.SH,甲新,2010-01-01,,True",
        "600002.SH,乙,2005-01-04,,False",
        "001872.SZ,港湾,1993-05-05,2018-12-25,True",
        "001872.SZ,港口,2018-12-26,,True",
    ]
    assert stocks["industry"].tolist()[:4] == ["钢铁"] * 4
    stocks.to_csv(tmp_path / "saved.csv")
    pd.testing.assert_frame_equal(wf.read_stocks(tmp_path / "saved.csv"), stocks)


def test_a_users_own_names_may_overlap(write):
    text = "asset,name,start\nGOOG,Google,2004-08-19\nGOOG,Alphabet,2015-10-02\n"
    assert wf.read_stocks(write(text))["end"].isna().all()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,city\n甲,北京\n", "no asset column"),
        (",name\n0,甲\n1,乙\n", "no asset column"),
        ("code,name\n600001,甲\n,乙\n", "row 3: code is blank"),
        ("code,name,start,end\nA,a,2020-01-02,2019-01-02\n", "row 2: end is '2019-01-02'"),
        ("code,name,list_date\nA,a,01/02/2020\n", "dayfirst"),
        ("code,name\n", "lists no stocks"),
    ],
)
def test_faults(write, text, message):
    with pytest.raises(wf.InputError, match=message):
        wf.read_stocks(write(text))


def test_a_snapshot_holds_from_its_date_until_the_next(write, tmp_path):
    write("trade_date,con_code\n20240329,A\n20240329,C\n20240131,A\n20240131,B\n", "a.csv")
    write('date,tickers\n2024-02-29,"B,C"\n', "b.csv")
    assert spells(tmp_path) == [
        "A,2024-01-31,2024-02-28", "A,2024-03-29,", "B,2024-01-31,2024-03-28", "C,2024-02-29,",
    ]  # fmt: skip
    assert spells(read_members(tmp_path)) == spells(tmp_path)


def test_members_with_dates_or_without(write):
    assert spells(write("con_code,in_date,out_date\n1,20200102,20210104\n")) == [
        "000001.SZ,2020-01-02,2021-01-04"
    ]
    assert spells(write("Symbol,Date added\nZTS,2013-06-21\n")) == ["ZTS,2013-06-21,"]
    assert spells(["MSFT", "aapl"]) == ["AAPL,,", "MSFT,,"]


@pytest.mark.parametrize(
    ("name", "count"),
    [("sec_company_tickers.json", 10_061), ("sp500_constituents.csv", 503),
     ("tushare_2019.csv", 3694), ("tushare_2023-03.csv", 5122),
     ("tushare_fullname_zh_headers.csv", 5485)],
)  # fmt: skip
def test_real_lists(real_data, name, count):
    stocks = wf.read_stocks(real_data / "formats" / "stocks" / name)
    assert (len(stocks), (stocks["name"] == "").sum(), stocks["dated"].sum()) == (count, 0, 0)


def test_a_real_baostock_list_keeps_its_stocks_alone(real_data):
    path = real_data / "formats" / "stocks" / "baostock_2023_with_delisted_gbk.csv"
    shares = pd.read_csv(path, encoding="gbk").query("type == 1")
    stocks = wf.read_stocks(path)
    assert sorted(stocks["name"]) == sorted(shares["code_name"])
    assert stocks["end"].count() == shares["outDate"].count()


def test_a_weight_holds_from_its_snapshot_until_the_next(write):
    path = write("trade_date,con_code,weight\n20240131,A,60\n20240131,B,40\n20240229,A,100\n")
    weighted = read_members(path, weights=True)
    assert rows(weighted, "asset start end weight") == [
        "A,2024-01-31,2024-02-28,60.0", "A,2024-02-29,,100.0", "B,2024-01-31,2024-02-28,40.0",
    ]  # fmt: skip
    pd.testing.assert_frame_equal(read_members(weighted, weights=True), weighted)
    assert spells(weighted) == spells(path) == ["A,2024-01-31,", "B,2024-01-31,2024-02-28"]
    assert "weight" not in read_members(["A"], weights=True)


@pytest.mark.parametrize("far", ["2099-12-31", "2999-12-31", "9999-12-31", "20991231"])
def test_a_start_in_the_far_future_makes_no_member_today(write, far):
    members = read_members(write(f"asset,start,end\nAAPL,2020-01-02,{far}\nNEW,{far},{far}\n"))
    in_index = covered(
        members, pd.DatetimeIndex(["2024-03-04"]).as_unit("us"), pd.Index(["AAPL", "NEW"])
    )
    assert in_index.tolist() == [[True, False]]


@pytest.mark.parametrize("far", ["2099-12-31", "9999-12-31"])
def test_a_stock_that_lists_in_the_far_future_is_not_listed_today(write, far):
    stocks = write(f"code,name,list_date\nAAPL,Apple,1980-12-12\nZBRA,Zebra Technologies,{far}\n")
    times = pd.date_range("2024-03-04 08:00", periods=4)
    news = pd.DataFrame({"time": times, "text": "Apple Inc buys Zebra Technologies Corp"})
    factor = wf.news_factor(news, stocks, window=2)
    assert set(factor.mentions["asset"]) == {"AAPL"}
    assert factor.values.notna().any().to_dict() == {"AAPL": True, "ZBRA": False}
