import pandas as pd
import pytest

import wordfactor as wf

A_SHARES = [["000002.SZ", 1200, 700], ["600519.SH", 100, 100]]
US = [["AAPL", 1200], ["BRK-B", -2.5]]

TONGHUASHUN = (
    "操作\t证券代码\t证券名称\t股票余额\t可用余额\t冻结数量\t成本价\t市值\t\r\n"
    '\t="000002"\t万科Ａ\t1200\t700\t500\t7.1\t8520\t\r\n'
    '\t="600519"\t贵州茅台\t100\t100\t0\t1500\t150000\t\r\n'
    '\t="600000"\t浦发银行\t0\t0\t0\t9\t0\t\r\n'
    "\t\t合计\t1300\t\t\t\t158520\t\r\n"
)
TONGDAXIN = (
    "人民币: 余额:9000.50  可用:8,000.25  可取:100.00  参考市值:158520.00\r\n"
    "-------------------------------------------------------------\r\n\r\n"
    "证券代码    证券名称      备注    证券数量    可卖数量    成本价\r\n"
    "000002      万  科Ａ              1200        700         7.100\r\n"
    "600519      贵州茅台      长线    100         100         1500.000\r\n"
)
HUATAI = (
    "币种\t余额\t可用\t参考市值\t资产\r\n人民币\t9000.50\t8000.25\t158520\t167520.5\r\n\r\n"
    "证券名称\t股票余额\t实际数量\t可卖数量\t证券代码\r\n"
    "万科Ａ\t700\t1200\t700\t2\r\n贵州茅台\t100\t100\t100\t600519\r\n"
)
EASTMONEY = "证券代码,持仓数量,可用数量\n000002,1200,700\n600519,100,100\n合计,1300,800\n"
QMT = "account_id,stock_code,volume,can_use_volume\n1,000002.SZ,1200,700\n1,600519.SH,100,100\n"
PTRADE = "sid,enable_amount,amount\n000002.SZ,700,1200\n600519.SS,100,100\n"
SCHWAB = (
    '"Positions for account Individual ...123 as of 09:15 AM ET, 2026/03/02"\n\n'
    '"Symbol","Description","Qty (Quantity)","Price","Asset Type",\n'
    '"AAPL","APPLE INC","1,200","$200.00","Equity",\n'
    '"BRK/B","BERKSHIRE","-2.5","$500.00","Equity",\n'
    '"Cash & Cash Investments","--","--","--","Cash and Money Market",\n'
    '"Account Total","--","--","--","--",\n'
)
STATEMENT = (
    "Statement,Header,Field Name,Field Value\nStatement,Data,Title,Activity Statement\n"
    "Trades,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity\n"
    "Trades,Data,Order,Stocks,USD,IBM,5\n"
    "Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Quantity,Mult\n"
    'Open Positions,Data,Summary,Stocks,USD,AAPL,"1,200",1\n'
    "Open Positions,Data,Lot,Stocks,USD,AAPL,200,1\n"
    "Open Positions,Data,Summary,Stocks,USD,BRK B,-2.5,1\n"
    "Open Positions,Total,,Stocks,USD,,,\n"
    "Open Positions,Data,Summary,Equity and Index Options,USD,AAPL 18DEC26 260 C,1,100\n"
)
WORKSTATION = "Financial Instrument,Position,Avg Price\nAAPL,1200,1\nBRK B,-2.5,1\n"


def read(tmp_path, text, name="table.xls", **options):
    (tmp_path / name).write_bytes(text.encode("gbk"))
    return wf.read_holdings(tmp_path / name, **options)


@pytest.mark.parametrize("text", [TONGHUASHUN, TONGDAXIN, HUATAI, EASTMONEY, QMT, PTRADE])
def test_mainland_exports(tmp_path, text):
    holdings = read(tmp_path, text)
    assert holdings[["asset", "shares", "available"]].to_numpy().tolist() == A_SHARES
    assert holdings.attrs["cash"] == (8000.25 if text in (TONGDAXIN, HUATAI) else None)
    pd.testing.assert_frame_equal(wf.read_holdings(holdings), holdings)
    assert wf.read_holdings(holdings).attrs == holdings.attrs


@pytest.mark.parametrize("text", [SCHWAB, STATEMENT, WORKSTATION])
def test_us_exports(tmp_path, text):
    assert read(tmp_path, text, "positions.csv")[["asset", "shares"]].to_numpy().tolist() == US


def test_own_headers_and_dates(tmp_path):
    holdings = read(
        tmp_path, "标的,n,买入日期\n2,100,20240304\n", columns={"标的": "asset", "n": "shares"}
    )
    assert holdings.loc[0, ["asset", "date"]].tolist() == ["000002.SZ", pd.Timestamp("2024-03-04")]


@pytest.mark.parametrize("row", ["KO;1,200;7.15", "KO;1.200;7,15", "KO;1,200;7"])
def test_the_prices_show_what_marks_thousands(tmp_path, row):
    assert read(tmp_path, f"asset;shares;cost\n{row}\n")["shares"].tolist() == [1200]


def test_a_point_that_may_mark_thousands_is_refused_unless_other_numbers_explain_it(tmp_path):
    for other in ("500;7.15", "500.000;7"):
        with pytest.raises(wf.InputError, match=r"row 2: shares is '2.000'"):
            read(tmp_path, f"asset;shares;cost\n600000;2.000;7\n600519;{other}\n")
    for other, shares in {"500.000;7.15": 500, "1500.000;7": 1500}.items():
        holdings = read(tmp_path, f"asset;shares;cost\n600000;2.000;7\n600519;{other}\n")
        assert holdings["shares"].tolist() == [2, shares]


def test_an_empty_account(tmp_path):
    assert read(tmp_path, "证券代码\t股票余额\r\n").empty
    assert read(tmp_path, "证券代码    证券数量\r\n").empty
    assert wf.read_holdings({}).empty


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("证券代码,可用余额\n600519,100\n", "no shares column"),
        ("证券名称,股票余额\n贵州茅台,100\n", "no asset column"),
        ("asset,shares\n600519,many\n", "row 2: shares is 'many'"),
        ("asset,shares\n600519,\n", "row 2: shares is blank"),
        ("asset,shares\n600519,1.200\n", "A-shares are whole"),
        ("asset,shares\n,100\n", "row 2: asset is blank"),
        ("证券代码,持仓数量(手)\n600519,1\n", "in shares"),
        ("Statement,Header,Field Name\n", "no section Open Positions"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, text, message):
    with pytest.raises(wf.InputError, match=message):
        read(tmp_path, text)


def test_the_exports_of_several_days_are_not_added_up(tmp_path):
    for name in ("monday.csv", "tuesday.csv"):
        (tmp_path / name).write_text(QMT)
    with pytest.raises(wf.InputError, match="several tables"):
        wf.read_holdings(tmp_path)
