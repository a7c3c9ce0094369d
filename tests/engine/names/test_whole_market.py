"""A whole market's names, nicknames, and other companies' names. All text is invented."""

from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.engine.names.english.names import company, is_equity

SHORT_FORMS = Path(__file__).with_name("short_forms")
US = {
    "MRK": "Merck & Company Inc. Common Stock (new)",
    "KO": "Coca-Cola Company (The) Common Stock",
    "F": "Ford Motor Company Common Stock",
    "F^B": "Ford Motor Company 6.20% Notes due 2059",
    "GS": "Goldman Sachs Group Inc. (The) Common Stock",
    "GSBD": "Goldman Sachs BDC Inc. Common Stock",
    "DAL": "Delta Air Lines Inc. Common Stock",
    "DLA": "Delta Apparel Inc. Common Stock",
    "ZORV": "Zorvexa Therapeutics Inc. Common Stock",
    "ZORVW": "Zorvexa Therapeutics Inc. Warrant",
    "QUIL": "Quillmark Municipal Income Fund",
    "HWB": "Hartwell Brands Inc. Common Stock",
    "QTWO": "Q2 Holdings Inc. Common Stock",
    "TBBK": "The Bancorp Inc Common Stock",
    "CR": "Crane Co. Common Stock",
    "REGI": "Renewable Energy Group Inc. Common Stock",
    "CLNE": "Clean Energy Fuels Corp. Common Stock",
    "TME": "Tencent Music Entertainment Group American Depositary Shares",
    "IEA": "Infrastructure and Energy Alternatives Inc. Common Stock",
    "LEVI": "Levi Strauss & Co Class A Common Stock",
    "NEXT": "NextDecade Corporation Common Stock",
    "XQRT": "Ocean Tools Inc. Common Stock",
}
US_CASES = {
    "Zorvexa doses a first patient": "ZORV",
    "Zorvexa Therapeutics Inc. Prices Offering": "ZORV",
    "$ZORVW doubled": "ZORVW",
    "Ford Motor Company recalls trucks": "F",
    "Goldman posts record profit": "GS",
    "Delta cuts flights": "DAL",
    "Quillmark hires a manager": "",
    "Quillmark Municipal Income Fund declares a distribution": "QUIL",
    "Hartwell said the talks had failed": "",
    "Hartwell (HWB) said the talks had failed": "HWB",
    "Why Hartwell Stock Jumped Today": "HWB",
    "Q2 revenue rose, and Q2 earnings beat forecasts": "",
    "Q2 Holdings Reports Results": "QTWO",
    "Lakeside Community Bancorp, Inc. Declares Dividend": "",
    "Crane raises its outlook": "CR",
    "Mobile Crane Market To Double": "",
    "Renewable Energy Market Grows As Clean Energy Stocks Rally": "",
    "Tencent reports a higher profit": "",
    "IEA cuts its oil forecast": "",
    "The test measures quick response time (XQRT) in adults": "",
    "Levi & Hartwell Reminds Investors Of A Deadline": "",
    "Stocks To Hold For The Next Decade": "",
    "Crane -3% after hours": "CR",
    "Merck KGaA raises its outlook": "",
    "Merck raises its outlook": "MRK",
    "Merck KGaA sued Merck & Co over the name": "MRK",
    "Coca-Cola HBC AG buys a bottler": "",
    "Coca-Cola Europacific Partners plc buys a bottler": "",
    "Coca-Cola Sues Acme Corp": "KO",
    "Coca-Cola And Acme Inc Sign A Deal": "KO",
}
A_SHARES = {
    "601398": "工商银行",
    "601939": "建设银行",
    "600036": "招商银行",
    "601988": "中国银行",
    "601857": "中国石油",
    "600029": "南方航空",
    "601111": "中国国航",
    "300750": "宁德时代",
    "600104": "上汽集团",
    "000716": "黑芝麻",
    "002594": "比亚迪",
    "600916": "中国黄金",
    "300207": "欣旺达",
}
A_SHARE_CASES = {
    "工行、建行和招行下调存款利率": "600036 601398 601939",
    "工行业绩好于预期": "601398",
    "工行为小微企业提供贷款": "601398",
    "多家企业参加工行的签约仪式": "601398",
    "中石油与南航签署协议": "600029 601857",
    "宁王再度大涨": "300750",
    "施工行业回暖，化工行业承压": "",
    "湖南航空产业加快发展，美国西南航空停飞": "",
    "基建行业迎来旺季，员工集中行权": "",
    "出口增长，其中石油占三成": "",
    "记者从中国航发获悉": "",
    "辽宁王先生中奖": "",
    "上汽大众发布新车": "",
    "黑芝麻智能发布新款芯片": "",
    "比亚迪电子午后拉升": "",
    "中国黄金国际涨超5%": "",
    "比亚迪（西安）有限公司成立": "",
    "苏州比亚迪晶芯科技有限公司成立": "",
    "比亚迪股份有限公司入股云岭科技有限公司": "002594",
    "比亚迪入股云岭科技有限公司": "002594",
    "比亚迪智能化战略发布": "002594",
    "比亚迪电子业务收入增长": "002594",
    "比亚迪分拆比亚迪电子": "002594",
    "宁德时代动力电池出货量居首": "300750",
    "欣旺达电子股份有限公司发布年报": "300207",
}


def named(texts, names, time="2026-06-01 10:00", **columns):
    stocks = pd.DataFrame({"asset": list(names), "name": list(names.values()), **columns})
    found = wf.find_mentions(pd.DataFrame({"time": time, "text": list(texts)}), stocks)
    codes = found["asset"].str.replace(r"\.S[HZ]$", "", regex=True)
    return [" ".join(sorted(codes[found["article"] == row])) for row in range(len(texts))]


def test_periods_currencies_nationalities_and_surnames_name_nobody():
    assert wf.find_mentions(SHORT_FORMS / "news.csv", SHORT_FORMS / "stocks.csv").empty


@pytest.mark.parametrize(("names", "cases"), [(US, US_CASES), (A_SHARES, A_SHARE_CASES)])
def test_only_the_company_that_is_meant_counts(names, cases):
    assert dict(zip(cases, named(cases, names), strict=True)) == cases


@pytest.mark.parametrize(
    ("name", "equity"),
    [
        ("Acme Inc. Class A Common Stock", True),
        ("Acme Partners LP Common Units representing Limited Partner Interests", True),
        ("Acme S.A. Sponsored ADR representing 2 Pfd Shares", True),
        ("Preferred Bank Common Stock", True),
        ("Acme Inc. Warrants expiring 2030", False),
        ("Acme Acquisition Corp. Unit", False),
        ("Acme Acquisition Corp. Right", False),
        ("Acme Inc. Preferred Series B", False),
        ("Acme Partners LP 9% Series A Preferred Units", False),
        ("Acme Inc. Depositary Shares each representing a 1/40th interest in a share", False),
    ],
)
def test_which_securities_share_their_issuers_news(name, equity):
    assert is_equity(name, "ACME") == equity


@pytest.mark.parametrize(
    "name",
    [
        "Acme Mills Inc. Common Shares",
        "Acme Mills Limited ADS",
        "Acme Mills Group AG Registered Ordinary Shares",
        "Acme Mills Corporation Acme Mills Corporation Common Stock",
        "Acme Mills N.V. New York Registry Shares",
    ],
)
def test_the_description_is_no_part_of_the_name(name):
    assert company(name) == "Acme Mills"


def test_a_nickname_does_not_count_before_it_was_used():
    times = ["2019-06-03 10:00", "2022-06-01 10:00"]
    assert named(["宁王再度大涨"] * 2, A_SHARES, times) == ["", "300750"]


def test_a_nickname_goes_with_the_company_and_not_with_its_code():
    assert named(["工行下调存款利率"], {"601398": "云岭精工"}) == [""]
    times = ["2026-05-29 10:00", "2026-06-02 10:00"]
    listed = named(["工行下调存款利率"] * 2, {"601398": "工商银行"}, times, start="2026-06-01")
    assert listed == ["", "601398"]


@settings(max_examples=10)
@given(st.sets(st.sampled_from(list(US)), min_size=1, max_size=len(US) - 1))
def test_a_later_listing_changes_no_earlier_count(later):
    earlier = {code: name for code, name in US.items() if code not in later}
    starts = ["2026-07-01" if code in later else None for code in US]
    assert named(US_CASES, US, start=starts) == named(US_CASES, earlier)
