"""Files whose zone, side, date or clutter changes what they mean. The values are invented."""

import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.data import account_of, read_members
from wordfactor.errors import Question


def rows(table, columns):
    return table[columns.split()].to_numpy().tolist()


def workbook(path, **sheets):
    with pd.ExcelWriter(path / "book.xlsx") as book:
        for name, cells in sheets.items():
            table = pd.DataFrame(map(pd.Series, cells))
            table.to_excel(book, sheet_name=name, header=False, index=False)
    return path / "book.xlsx"


def answered(read, source, words):
    """What a reader gives once its question has had the answer that starts with `words`."""
    with pytest.raises(Question) as raised:
        read(source)
    (value,) = (v for said, v in raised.value.answers.items() if said.startswith(words))
    return read(source, **{raised.value.key: value})


@pytest.mark.parametrize("header", ["timezone", "tz", "时区", "Time Zone"])
@pytest.mark.parametrize(
    ("zone", "hour"),
    [("UTC", 10), ("Asia/Shanghai", 2), ("+08:00", 2), ("-0500", 15), ("GMT+8", 2), ("8", 2),
     ("ET", 14), ("US/Eastern", 14), ("北京时间", 2), ("China Standard Time", 2)],
)  # fmt: skip
def test_a_column_of_zones_counts(write, header, zone, hour):
    path = write(f"time,{header},text\n2026-06-02 10:00,{zone},a\n2026-06-02 10:00,UTC,b\n")
    times = wf.read_news(path, tz="Asia/Tokyo")["time"]
    assert times.dt.tz_convert("UTC").dt.hour.tolist() == [hour, 10]


def test_a_zone_that_cannot_be_read_is_asked_about(write):
    path = write("time,tz,text\n2026-06-02 10:00,CST,a\n")
    assert answered(wf.read_news, path, "it is not")["time"][0] == pd.Timestamp("2026-06-02 10:00")


def test_twint(write):
    path = write(
        "id,created_at,date,time,timezone,tweet\n"
        "1,2024-01-16 12:30:05 Eastern Standard Time,2024-01-16,12:30:05,-0500,a\n"
        "2,2024-06-17 08:10:00 Eastern Daylight Time,2024-06-17,08:10:00,-0500,b\n"
    )
    times = wf.read_news(path)["time"].dt.tz_convert("UTC")
    assert times.dt.strftime("%X").tolist() == ["17:30:05", "12:10:00"]


def google(site):
    days = pd.bdate_range(end="2024-02-29", periods=30)
    stamps = days.strftime("%a, %d %b %Y 08:00:00 GMT")
    return pd.DataFrame({"title": "Closes lower", "link": f"https://{site}/x", "pub_date": stamps})


def test_midnight_in_los_angeles_is_a_bare_date():
    after_the_close, next_open = (
        pd.Timestamp("2024-02-29 21:00Z"),
        pd.Timestamp("2024-03-01 14:30Z"),
    )
    other = google("example.com")
    for news in [wf.read_news(google("news.google.com")), answered(wf.read_news, other, "bare")]:
        assert after_the_close < news["time"].max() < next_open
    assert answered(wf.read_news, other, "true")["time"].max() == pd.Timestamp("2024-02-29 08:00Z")


def test_a_message_body_is_the_text_and_any_other_long_text_is_named(write, caplog):
    text = (
        ",Title,TimeStamp,{}\n0,My plan,1710403200.0,Adding more Zorvex Systems before earnings\n"
    )
    assert wf.read_news(write(text.format("Message body")))["text"][0].startswith("Adding")
    assert not caplog.text
    assert account_of("news", write(text.format("Remarks"))).unused == ("Remarks",)
    assert "'Remarks'" in caplog.text


def test_row_numbers_without_a_header(write):
    news = wf.read_news(write('time,text\n0,2026-01-05,"a, b"\n1,2026-01-06,c\n'))
    assert news["text"].tolist() == ["a, b", "c"]


@pytest.mark.parametrize(
    ("name", "text", "asset"),
    [
        ("a.csv", "Date,Open,Close\n,AAPL,AAPL\n2025-03-03,9,10.5\n", "AAPL"),
        ("a.csv", ",Date,Open,Close\n,,AAPL,AAPL\n0,2025-03-03,9,10.5\n", "AAPL"),
        ("00700.csv", "日期,某某控股\n2025-03-03,10.5\n", "0700.HK"),
        ("01810_data.csv", ",日期,开盘,收盘\n0,2025-03-03,9,10.5\n", "1810.HK"),
        ("a.csv", "日期,甲公司(600101)\n2025-03-03,10.5\n", "600101.SH"),
    ],
)
def test_which_stock_prices_are_of(write, name, text, asset):
    assert rows(wf.read_prices(write(text, name)), "asset close") == [[asset, 10.5]]


def test_names_are_no_assets(write):
    with pytest.raises(wf.InputError, match="with names, such as '贵州茅台'"):
        wf.read_prices(write("日期,贵州茅台,万科A\n2025-03-03,1500,7\n"))


def test_dates_across_the_top_get_advice_that_works(tmp_path):
    cells = [[None, None, "日期", "Date", *pd.to_datetime(["2025-03-13", "2025-03-14"])],
             ["收盘价", "close", "甲公司", "ZRVX.N", 10.5, 10.7],
             [None, None, "乙公司", "QLLN.O", 20.1, 19.9]]  # fmt: skip
    with pytest.raises(wf.InputError, match=r"Transpose it.*each stock's code"):
        wf.read_prices(workbook(tmp_path, a=cells))
    turned = pd.DataFrame(cells).T.iloc[3:].to_numpy()
    assert wf.read_prices(workbook(tmp_path, a=turned))["close"].tolist() == [
        20.1,
        10.5,
        19.9,
        10.7,
    ]


def test_two_companies_are_never_merged_in_silence(write):
    with pytest.raises(wf.InputError, match=r"row 3: code is 'zpc'.*another name"):
        wf.read_stocks(write("code,name\nZPC,Zeta Paper\nzpc,Zorvex Preferred\n"))
    assert len(wf.read_stocks(write("code,name\nZPC,Zeta Paper\nZPC,Zeta\n"))) == 2


def test_the_listing_date_is_not_the_founding_date(write):
    path = write("证券代码,证券简称,公司成立日期,公司上市日期\n600001,甲乙,1995-03-01,2001-06-18\n")
    assert wf.read_stocks(path)["start"].tolist() == [pd.Timestamp("2001-06-18")]


def test_no_worksheet_is_skipped_in_silence(tmp_path):
    headed = [["序号", "股票代码", "股票简称"], [1, "000004", "庚辛电子"]]
    bare = [[1, "600001", "甲乙科技"], [2, "600002", "丙丁实业"]]
    with pytest.raises(wf.InputError, match=r"\(a\) has the columns of the worksheet 'b'"):
        wf.read_stocks(workbook(tmp_path, a=bare, b=headed))
    account = account_of("stocks", workbook(tmp_path, notes=[["Notes"], ["Some"]], b=headed))
    assert (account.rows, account.left_out) == (1, {"on the worksheet notes": 1})


def test_a_footer_is_no_asset(tmp_path):
    cells = [["Ticker", "Name"], ["ZRVX", "Zorvex"], ["QLLN", "Quillon"],
             ["Figures supplied by Example Feed", "Some may be absent"],
             ["Last refreshed 2025-03-14", None]]  # fmt: skip
    assert wf.read_stocks(workbook(tmp_path, a=cells))["asset"].tolist() == ["ZRVX", "QLLN"]


def test_hong_kongs_list_gives_equities_and_lots(write):
    stocks = wf.read_stocks(
        write(
            "List of Securities\nUpdated as at 14/03/2025\n"
            "Stock Code,Name of Securities,Category,Board Lot\n"
            '00001,ALPHA,Equity,"2,000"\n12345,XX-BETA,Derivative Warrants,"10,000"\n'
            "80700,BETA-R,Equity,100\n"
        )
    )
    assert rows(stocks, "asset name lot") == [
        ["0001.HK", "ALPHA", 2000],
        ["80700.HK", "BETA-R", 100],
    ]
    pd.testing.assert_frame_equal(wf.read_stocks(stocks), stocks)


def test_weights_are_read_like_other_numbers(write):
    path = write('code,weight\nA,"2,500"\nB,"1,234.5"\nC,６０.５\nD,1.5%\n')
    assert read_members(path, weights=True)["weight"].tolist() == [2500, 1234.5, 60.5, 1.5]


def test_a_cut_snapshot_is_asked_about():
    sizes = {"2024-01-31": 20, "2024-02-29": 2, "2024-03-29": 20}
    table = pd.DataFrame(
        [(day, 600000 + n) for day in sizes for n in range(sizes[day])], columns=["date", "code"]
    )
    assert answered(read_members, table, "a cut")["end"].isna().tolist() == [True] * 20
    assert answered(read_members, table, "the index")["end"].count() == 18


@pytest.mark.parametrize(
    "stated", ["As of 14-Mar-2025", "as of March 14, 2025", "截至2025年3月14日"]
)
def test_members_count_from_the_date_above_them(tmp_path, stated):
    cells = [["Fund Name:", "Example"], ["Holdings:", stated], [None, None],
             ["Name", "Ticker", "Identifier", "SEDOL"], ["ZORVEX", "ZRVX", 1, 1]]  # fmt: skip
    members = read_members(workbook(tmp_path, a=cells))
    assert rows(members, "asset start") == [["ZRVX", pd.Timestamp("2025-03-14")]]


ETRADE = (
    'Account Summary\nAccount,Net Account Value\n"Sample -0000",3500.00\n\n\nView Summary\n'
    "Symbol,Last Price $,Quantity,Price Paid $,Value $\nKO,60.00,50.0000,58.00,3000.00\n"
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ETRADE + "  02/05/2024,60,20,55,1200\n  06/17/2024,60,30,60,1800\n", [["KO", 50]]),
        (ETRADE + "CASH,,,,500.00,\nTOTAL,,,2900,3500,\n\nGenerated at Mar 14\n", [["KO", 50]]),
        ("Symbol,Side,Quantity\nKO,Long,100\nGE,Short,200\nF,Short,-5\n",
         [["KO", 100], ["GE", -200], ["F", -5]]),
        ("代码,方向,数量\n600001,空,100\n600002,多,200\n",
         [["600001.SH", -100], ["600002.SH", 200]]),
        ("代码,币种,数量\n700,HKD,100\n2,人民币,200\n", [["0700.HK", 100], ["000002.SZ", 200]]),
        ("代码,交易市场,数量\n700,沪港通,100\n", [["0700.HK", 100]]),
        ("Symbol,Quantity,LevelOfDetail\nKO,50,SUMMARY\nKO,20,LOT\nKO,30,LOT\n", [["KO", 50]]),
        ("时间,资产代码,资产名称,持仓数量\n2025-03-13,600001,,700\n2025-03-13,000004,,1200\n",
         [["600001.SH", 700], ["000004.SZ", 1200]]),
        ("日期,代码,数量\n20250312,KO,9\n20250313,GE,5\n", [["KO", 9], ["GE", 5]]),
        ("持仓日期,代码,数量\n20250312,KO,900\n20250312,GE,5\n20250313,KO,1000\n", [["KO", 1000]]),
    ],
)  # fmt: skip
def test_positions(write, text, expected):
    assert rows(wf.read_holdings(write(text)), "asset shares") == expected


def test_an_exports_prices_and_date(write):
    holdings = wf.read_holdings(write("日期,代码,数量,成本价,市价,市值\n20250313,2,100,5,7,700\n"))
    assert (rows(holdings, "price value"), holdings.attrs["as_of"]) == ([[7, 700]], "2025-03-13")


def test_dates_may_be_snapshots_or_purchases(write, tmp_path):
    path = write("date,asset,shares\n" + "".join(f"2025-03-1{d},KO,1000\n" for d in "123"))
    assert answered(wf.read_holdings, path, "snapshots")["shares"].tolist() == [1000]
    lots = answered(wf.read_holdings, path, "the days of purchase")
    assert wf.read_holdings(lots)["date"].dt.day.tolist() == [11, 12, 13]
    day = [["asset", "shares"], ["KO", 1000]]
    with pytest.raises(wf.InputError, match="several worksheets"):
        wf.read_holdings(workbook(tmp_path, monday=day, tuesday=day))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Symbol,Action,Quantity\nKO,Buy,100\nKO,Sell,100\n", "list of trades"),
        ("代码,买卖标志,数量\n2,证券买入,100\n2,证券卖出,100\n", "list of trades"),
        ("Symbol,Side,Quantity\nKO,B,100\n", "no side"),
        ("Symbol,Currency,Quantity\n7203,JPY,100\n", "with its exchange"),
    ],
)
def test_what_is_no_list_of_positions(write, text, cause):
    with pytest.raises(wf.InputError, match=cause):
        wf.read_holdings(write(text))


@pytest.mark.parametrize(
    ("above", "cash"),
    [
        ("融资可用:500000 可用:1000", 1000),
        ("可用:20.5万", 205_000),
        ("美元: 余额:9 可用:8\n人民币: 余额:90 可用:80", 80),
        ("币种,可用\n美元,8\n人民币,80", 80),
    ],
)
def test_the_available_cash(write, above, cash):
    assert wf.read_holdings(write(f"{above}\n\n证券代码,股票余额\n2,100\n")).attrs["cash"] == cash


def test_a_name_cut_in_the_middle_of_a_character(tmp_path):
    text = '证券名称\t证券代码\t参考持股\t\n甲乙\t="600001"\t800\t\n某某?\t="159001"\t1300\t\n'
    (tmp_path / "a.xls").write_bytes(text.encode("gbk").replace(b"?", b"\xb1"))
    assert wf.read_holdings(tmp_path / "a.xls")["shares"].tolist() == [800, 1300]


def test_holdings_as_a_list():
    assert wf.read_holdings([]).empty
    assert rows(wf.read_holdings([{"symbol": "KO", "qty": 5}]), "asset shares") == [["KO", 5]]
