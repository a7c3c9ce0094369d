"""A sample of every row in the table of vendors. The layouts are real and the values invented."""

import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.data import read_members, vendors
from wordfactor.data.io import headers

# By vendor: the file, and the table that it holds, both as CSV.
PRICES = {
    "CRSP": (
        "PERMNO,date,TICKER,SHRCLS,PRC,VOL,RET,CFACPR\n"
        "1,20240603,XYZ,A,40,-99,C,2\n1,20240604,XYZ,A,-21,500,0.05,1\n"
        "2,20240603,XYZ,B,4,7,-66,1\n2,20240604,,,,,,\n",
        "asset,close,volume,adj_factor\nXYZ-A,40,,1\nXYZ-B,4,7,1\nXYZ-A,21,500,2"),
    "Stooq": ("<TICKER>,<DATE>,<CLOSE>,<VOL>,<OPENINT>\nXYZ_A.US,20240603,8,5,0\n",
              "asset,volume\nXYZ-PA,5"),
    "JoinQuant": ("time,code,close,volume,money,factor\n2024-06-03,600101.XSHG,80,50,4000,10\n",
                  "close,volume,adj_factor\n8,500,10"),
    "qlib": ("instrument,datetime,$close,$volume,$factor\nSH600101,2024-06-03,1,4000,0.125\n",
             "asset,close,volume\n600101.SH,8,500"),
    "baostock": ("date,code,close,volume,amount,tradestatus,isST\n"
                 "2024-06-03,sh.600101,85,500,4000,1,1\n2024-06-04,sh.600101,85,,,0,0\n",
                 "volume,is_st\n500,1\n0,0"),
    "Polygon": ("ticker,close,window_start\nXYZ,8,1717387200000000000\n", "date\n2024-06-03"),
    "RESSET in English": ("Stkcd,Date,Clpr,Trdvol,AdjClpr1\n901,2024-06-03,8,500,24\n",
                          "close,volume,adj_factor\n8,500,3"),
    "Futu": ("code,time_key,close,last_close\nHK.00901,2024-06-03 00:00:00,8,7\n",
             "asset,pre_close\n0901.HK,7"),
    "Wind database": (
        "S_INFO_WINDCODE,TRADE_DT,S_DQ_CLOSE,S_DQ_VOLUME,S_DQ_ADJCLOSE,S_DQ_ADJFACTOR\n"
        "600101.SH,20240603,8,5,24,3\n", "close,volume,adj_factor\n8,500,3"),
    "CSMAR": ("Stkcd,Trddt,Clsprc,Dnshrtrd,Adjprcwd\n证券代码,交易日期,日收盘价,股数,可比价格\n"
              "没有单位,没有单位,元/股,股,元/股\n901,2024-06-03,8,500,24\n",
              "asset,close,volume,adj_factor\n000901.SZ,8,500,3"),
    "CSMAR in Chinese": (
        "证券代码,交易日期,日收盘价,考虑现金红利再投资的日个股回报率\n"
        "901,2024-06-03,8,0\n901,2024-06-04,4.4,0.1\n", "close,adj_factor\n8,1\n4.4,2"),
    "RESSET": ("股票代码_Stkcd,日期_Date,收盘价(元)_Clpr,复权价1(元)_AdjClpr1\n"
               "901,2024-06-03,8,24\n",
               "close,adj_factor\n8,3"),
    "Uqer": ("secID,ticker,tradeDate,highestPrice,closePrice,turnoverVol,accumAdjFactor\n"
             "000901.XSHE,901,2024-06-03,9,8,500,0.5\n", "high,volume,adj_factor\n9,500,0.5"),
    "tushare": ("ts_code,trade_date,close,vol\n600101.SH,20240603,8,5\n", "volume\n500"),
    "tushare get_hist_data": ("date,code,close,volume,p_change\n2024-06-03,600101,8,5,1\n",
                              "volume\n500"),
    "tushare get_k_data": ("date,open,close,high,low,volume,code\n2024-06-03,8,8,8,8,5,600101\n",
                           "volume\n500"),
    "akshare from Tencent": ("date,open,close,high,low,amount\n2024-06-03,8,8,8,8,5\n",
                             "volume\n500"),
    "同花顺": ("时间,收盘,涨幅,振幅,总手\n2024-06-03,8,1%,2%,500\n", "volume\n500"),
    "Eastmoney, also through akshare": ("日期,收盘,成交量,振幅\n2024-06-03,8,5,1\n", "volume\n500"),
    "通达信": ("日期,开盘,最高,最低,收盘,成交量,成交额\n2024/06/03,1,1,1,0.085,500,4000\n",
            "volume\n500"),
    "Yahoo": ("Date,Close,Adj Close,Volume\n2024-06-03,8,4,500\n", "volume,adj_factor\n500,0.5"),
    "Alpha Vantage": ("date,1. open,4. close,5. adjusted close,6. volume\n2024-06-03,7,8,4,500\n",
                      "open,close,volume,adj_factor\n7,8,500,0.5"),
    "Compustat": ("gvkey,datadate,tic,ajexdi,prccd,trfd\n001001,20240603,XYZ,2,8,1.5\n",
                  "asset,close,adj_factor\nXYZ,8,0.75"),
}  # fmt: skip
# Each says that the factor is 3 from May, and 6 from the 4th of June.
FACTORS = {
    "baostock factors": "code,dividOperateDate,foreAdjustFactor,backAdjustFactor,adjustFactor\n"
                        "sh.600101,2024-05-06,0.5,3,3\nsh.600101,2024-06-04,1,6,2\n",
    "akshare factors": "date,hfq_factor\n2024-06-04,6\n2024-05-06,3\n1900-01-01,1\n",
    "RiceQuant factors": "ex_date,order_book_id,ex_cum_factor,ex_factor\n"
                         "2024-05-06,600101.XSHG,3,3\n2024-06-04,600101.XSHG,6,2\n",
}  # fmt: skip
SHARED_LISTS = {
    "HKEX": ("Stock Code,Name of Securities,Category\n700,BETA,Equity\n12345,W,Warrants\n",
             "asset\n0700.HK"),
    "SPDR holdings": ("Name,Ticker,Identifier,SEDOL\nEXAMPLE,XYZ,1,2\nUS DOLLAR,-,9,-\n",
                      "asset\nXYZ"),
    "Nasdaq directory": ("Symbol|Security Name|Test Issue\nXYZ.U|Example Units|N\nZVZZT|Test|Y\n",
                         "asset\nXYZ-UN"),
    "Nasdaq screener": ("Symbol,Name,Last Sale\nXYZ^D,Example,$8\nXYZ/V ,Example,$8\n",
                        "asset\nXYZ-PD\nXYZ-V"),
    "iShares holdings": ("Ticker,Name,Asset Class,Market Value\nBRKB,B,Equity,9\nUSD,CASH,Cash,1\n",
                         "asset\nBRK-B"),
}  # fmt: skip
THEME = "ts_code,con_code,con_name\n885001.TI,600101.SH,丙丁电力\n"
QLIB = "instrument,start_datetime,end_datetime\nSH600101,2020-01-02,2020-06-30\n"
STOCKS = {
    "baostock": ("code,code_name\nsh.000001,指数\nsz.000901,甲乙食品\n", "asset\n000901.SZ"),
    "JoinQuant": (",display_name,name,start_date,end_date\n"
                  "000901.XSHE,甲乙,JY,1998-04-03,2200-01-01\n",
                  "name,start,end,dated\n甲乙,1998-04-03,,False"),
    "Eastmoney": ("f12,f14\n000901,甲乙食品\n", "asset,name\n000901.SZ,甲乙食品"),
    "qlib": (QLIB, "start,end,dated\n2020-01-02,2020-06-30,False"),
    "tushare members": (THEME, "asset,name\n600101.SH,丙丁电力"),
    "tushare namechange": ("ts_code,name,start_date\n"
                           "600101.SH,甲,20010129\n600101.SH,乙,20100105\n",
                           "name,end\n甲,2010-01-04\n乙,"),
    "CSMAR": ("Stkcd,Stknme,Listdt\n证券代码,证券简称,上市\n没有单位,没有单位,没有单位\n"
              "000901,甲乙食品,1998-04-03\n", "name,start\n甲乙食品,1998-04-03"),
    "CSMAR yearly": ("Symbol,ShortName,EndDate,LISTINGDATE\n代码,名,截止,首次上市\n"
                     "没有单位,没有单位,没有单位,没有单位\n000901,甲乙,2023-12-31,1998-04-03\n",
                     "name,start,end\n甲乙,1998-04-03,"),
    "Shenzhen's renames": ("变更日期,证券代码,证券简称,变更后简称\n"
                           "2020-01-02,000901,乙,ST甲\n2021-01-05,000901,乙,乙\n",
                           "name,end,dated\nST甲,2021-01-04,True\n乙,,True"),
    "Wind database": ("S_INFO_WINDCODE,S_INFO_NAME,S_INFO_LISTDATE\n000901.SZ,甲乙食品,19980403\n",
                      "name,start\n甲乙食品,1998-04-03"),
    "CRSP": ("permno,namedt,nameenddt,ticker,comnam\n1,1990-01-02,1999-12-31,,OLD CORP\n"
             "1,2000-01-03,2024-12-31,XYZ,EXAMPLE CORP\n",
             "asset,name,start\nXYZ,EXAMPLE CORP,2000-01-03"),
    **SHARED_LISTS,
}  # fmt: skip
MEMBERS = {
    "Wind database": ("S_INFO_WINDCODE,S_CON_WINDCODE,S_CON_INDATE,S_CON_OUTDATE\n"
                      "000999.SH,600101.SH,20200102,20200630\n",
                      "asset,start,end\n600101.SH,2020-01-02,2020-06-30"),
    "tushare members": (THEME, "asset\n600101.SH"),
    "CSMAR": ("Indexcd,Enddt,Stkcd,Weight\n000999,2024-06-28,000901,1.5\n",
              "asset,start\n000901.SZ,2024-06-28"),
    "qlib": (QLIB, "start,end\n2020-01-02,2020-06-30"),
    "CRSP": ("permno,ticker,start,ending\n1,XYZ,2020-01-02,2020-06-30\n",
             "asset,end\nXYZ,2020-06-30"),
    **SHARED_LISTS,
}  # fmt: skip
TABLES = {
    "PRICES": (wf.read_prices, PRICES),
    "STOCKS": (wf.read_stocks, STOCKS),
    "MEMBERS": (read_members, MEMBERS),
}


@pytest.mark.parametrize(
    ("table", "name"),
    [(table, row.name) for table in TABLES for row in getattr(vendors, table) if not row.ex_dates],
)
def test_each_vendors_sample(write, table, name):
    read, samples = TABLES[table]
    text, expected = samples[name]
    fields = headers.Fields(getattr(headers, table), None, getattr(vendors, table))
    assert fields.vendor(text.splitlines()[0].replace("|", ",").split(",")).name == name
    result = read(write(text, "600101.csv"))
    wanted = expected.splitlines()[0].split(",")
    assert result[wanted].to_csv(index=False, float_format="%g").splitlines() == expected.split(
        "\n"
    )
    pd.testing.assert_frame_equal(read(result), result)


@pytest.mark.parametrize("name", [row.name for row in vendors.PRICES if row.ex_dates])
@pytest.mark.parametrize("day", ["2024-06-04", "2024-06-05"])  # the ex-date may have no bar
def test_each_vendors_factors_by_ex_date(write, name, day):
    factors = write(FACTORS[name], "600101.csv")
    dates = ["2024-05-31", "2024-06-03", day, "2024-06-06"]
    bars = pd.DataFrame({"date": dates, "code": "sh.600101", "close": [20, 20, 10, 10.5]})
    assert wf.read_prices([bars, factors])["adj_factor"].tolist() == [3, 3, 6, 6]


def test_bars_from_before_the_first_ex_date_need_pre_close(write):
    factors = write("code,dividOperateDate,backAdjustFactor\nsh.600101,2024-06-04,6\n", "f.csv")
    dates = pd.bdate_range("2024-06-03", periods=4)
    bars = pd.DataFrame({"date": dates, "code": "sh.600101", "close": [20, 10, 10, 5]})
    with pytest.raises(wf.InputError, match="before its first adjustment factor"):
        wf.read_prices([bars, factors])
    prices = wf.read_prices([bars.assign(preclose=[20, 10, 10, 5]), factors])
    assert prices["adj_factor"].tolist() == [3, 6, 6, 12]
