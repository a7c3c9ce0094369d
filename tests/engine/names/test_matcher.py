"""Which companies a text names. The sentences are invented."""

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.engine.names.matcher import Matcher

CHINESE = {
    "600519": "贵州茅台",
    "000002": "万  科Ａ",
    "200002": "万科B",
    "000858": "五粮液",
    "000100": "TCL科技",
    "000001": "平安银行",
    "601318": "中国平安",
    "601988": "中国银行",
    "601229": "上海银行",
    "300024": "机器人",
    "603883": "老百姓",
    "000061": "农产品",
    "000876": "新希望",
    "601099": "太平洋",
    "600663": "陆家嘴",
    "600030": "中信证券",
    "300059": "东方财富",
    "300033": "同花顺",
    "002608": "*ST舜船",
    "688256": "寒武纪-U",
    "603195": "XD公牛集",
    "000651": "格力电器",
    "600518": "康美药业",
    "600916": "中国黄金",
    "601567": "三星医疗",
    "002594": "比亚迪",
}
ENGLISH = {
    "AAPL": "Apple Inc.",
    "TGT": "Target Corporation",
    "GPS": "The Gap, Inc.",
    "ALL": "Allstate Corp",
    "SO": "Southern Company (The)",
    "IT": "Gartner Inc",
    "JPM": "J P Morgan Chase & Co",
    "GE": "General Electric Co",
    "IBM": "International Business Machines Corp",
    "XOM": "EXXON MOBIL CORP",
    "MCD": "McDonald's Corporation",
    "BBY": "Best Buy Co.",
    "GS": "Goldman Sachs Group",
    "BRK-B": "Berkshire Hathaway Inc. (Class B)",
    "WMT": "Wal-Mart Stores",
    "F": "Ford Motor Company",
    "U": "Unity Software Inc.",
    "INTC": "Intel Corp",
    "GOOG": "Alphabet Inc. Class C",
    "GOOGL": "Alphabet Inc. Class A",
    "MMM": "3M Company",
    "META": "Meta Platforms, Inc.",
    "NWSA": "News Corporation",
    "T": "AT&T Inc.",
}

CHINESE_CASES = {
    "贵州茅台酒批价回升": "600519",
    "平安银行行长出席发布会": "000001",
    "中国平安保险发布年报": "601318",
    "五 粮 液发布年报": "000858",
    "ｔｃｌ科技、ＴＣＬ科技": "000100",
    "tcl科技拟回购股份": "000100",
    "万科Ａ发布半年报": "000002 200002",
    "万科拟出售物流资产": "000002 200002",
    "茅台上半年净利润增长": "600519",
    "格力拟每10股派20元": "000651",
    "茅台批价回落": "600519",
    "中国黄金储备连续增加": "",
    "平安发布半年报": "",
    "三星发布新款手机": "",
    "市场投入5000万科研经费": "",
    "*ST舜船今日复牌": "002608",
    "ST康美收到问询函": "600518",
    "XD贵州茅盘中走高": "600519",
    "寒武纪涨停": "688256",
    "公牛集团发布年报": "603195",
    "600519.SH 今日放量": "600519",
    "某白酒企业（600519）今日放量": "600519",
    "股票代码：000858": "000858",
    "成交额600519元，合同金额(600519万元)，编号1600519.SH": "",
    "上证指数(000001)收涨，000001.SH 站上年线": "",
    "中国银行业协会发布倡议": "",
    "上海银行间同业拆放利率下行": "",
    "中国银行业绩稳步增长，净利润同比上升": "601988",
    "人形机器人产业加速落地": "",
    "机器人概念午后走强，多股涨停": "",
    "机器人：拟回购公司股份": "300024",
    "让老百姓吃上放心的农产品，给乡村带来新希望": "",
    "老百姓公告，上半年净利润同比增长12%": "603883",
    "新希望：5月生猪销售收入同比增长": "000876",
    "台风在西北太平洋生成，陆家嘴论坛如期举行": "",
    "比亚迪在匈牙利的工厂开始招工": "002594",
    "中信证券研报认为，贵州茅台估值偏低": "600519",
    "中信证券：看好下半年消费复苏。中信证券维持原有判断": "",
    "中信证券(600030)认为市场将震荡": "",
    "某公司启动上市辅导，辅导机构为中信证券": "",
    "中信证券：上半年净利润同比增长20%": "600030",
    "中信证券：母公司8月净利5亿元": "600030",
    "中信证券因保荐业务违规被证监会处罚": "600030",
    "东方财富网讯，两市高开。据同花顺数据，涨停股增多": "",
    "同花顺：拟每10股派现30元": "300033",
}
ENGLISH_CASES = {
    "Apple's profit rose": "AAPL",
    "APPLE SHARES FALL AS INTEL WARNS": "AAPL INTC",
    "She ate an apple and a pineapple; intelligence is intel": "",
    "Analysts raised the price target to close the gap": "",
    "Broker Lifts Price Target, Sees The Gap Narrowing": "",
    "Target cuts its outlook while Gap Inc. closes stores": "GPS TGT",
    "Wildfires spread across Southern California on Monday": "",
    "Southern Co said its plant was delayed": "SO",
    "ALL of IT spending fell, the U.N. said": "",
    "Good News For Investors": "",
    "$ALL and $it rallied, as did $BRK.B": "ALL BRK-B IT",
    "The maker (NYSE: IBM) and the driller ( XOM.N ) and a carmaker (F.N)": "F IBM XOM",
    "JPMorgan and ExxonMobil agreed a loan": "JPM XOM",
    "J.P. Morgan Chase said profit rose": "JPM",
    "IBM wins a contract": "IBM",
    "McDonald’s and Walmart raised wages": "MCD WMT",
    "It is the best buy of the year": "",
    "Best Buy and AT&T sign a deal": "BBY T",
    "A startup raises $3M, and another 2.3M": "",
    "3M and INTC rallied": "INTC MMM",
    "Meta lays off staff": "META",
    "Ford recalls trucks": "F",
    "The prize went to actor Harrison Ford yesterday": "",
    "Goldman Sachs analysts upgraded Intel": "INTC",
    "Goldman posts record profit": "GS",
    "Alphabet Inc. reported earnings": "GOOG GOOGL",
    "$GOOG is up": "GOOG",
}


def table(names):
    return pd.DataFrame({"asset": list(names), "name": list(names.values())})


def named(texts, stocks, time="2026-06-01 10:00", **options):
    found = wf.find_mentions(pd.DataFrame({"time": time, "text": list(texts)}), stocks, **options)
    codes = found["asset"].str.replace(r"\.S[HZ]$", "", regex=True)
    return [" ".join(sorted(codes[found["article"] == row])) for row in range(len(texts))]


@pytest.mark.parametrize(("names", "cases"), [(CHINESE, CHINESE_CASES), (ENGLISH, ENGLISH_CASES)])
def test_the_company_counts_and_the_word_does_not(names, cases):
    assert dict(zip(cases, named(cases, table(names)), strict=True)) == cases


def test_the_model_carries_over_to_names_that_are_not_listed():
    stocks = table({"600001": "向阳花", "600002": "地平线", "600003": "新起点"})
    texts = [
        "向阳花：拟回购股份",
        "地平线涨停，报12.3元",
        "太阳从地平线升起",
        "站在新起点上继续前进",
    ]
    assert named(texts, stocks) == ["600001", "600002", "", ""]


def test_a_legal_name_counts():
    stocks = table({"000061": "农产品"}).assign(fullname="深圳市农产品集团股份有限公司")
    assert named(["深圳市农产品集团股份有限公司成立于深圳"], stocks) == ["000061"]


def test_todays_legal_name_is_not_given_to_a_former_business():
    stocks = pd.DataFrame(
        {
            "asset": "600001",
            "name": ["云岭精工", "澜川控股"],
            "start": [None, "2026-06-01"],
            "end": ["2026-05-31", None],
            "fullname": "深圳澜川速运控股股份有限公司",
        }
    )
    times = ["2026-05-29 10:00", "2026-06-02 10:00"]
    assert named(["深圳澜川速运控股股份有限公司成立"] * 2, stocks, times) == ["", "600001"]


def test_a_name_counts_for_whoever_bore_it_that_day():
    stocks = pd.DataFrame(
        [
            ("600001", "云岭精工", None, "2026-05-31"),
            ("600001", "澜川智能", "2026-06-01", None),
            ("600002", "云岭精工", "2026-06-03", None),
        ],
        columns=["asset", "name", "start", "end"],
    )
    times = ["2026-05-31 23:30", "2026-06-01 00:30", "2026-06-03 00:30"]
    assert named(["云岭精工公告"] * 3, stocks, times) == ["600001", "", "600002"]
    assert named(["澜川智能公告"] * 3, stocks, times) == ["", "600001", "600001"]


def test_a_short_form_ends_when_a_second_company_claims_it():
    stocks = table({"000651": "格力电器", "600185": "格力地产"}).assign(start=[None, "2026-06-02"])
    times = ["2026-06-01 10:00", "2026-06-02 10:00"]
    assert named(["格力拟每10股派20元"] * 2, stocks, times) == ["000651", ""]


def test_the_user_has_the_last_word(tmp_path):
    stocks, texts = table(CHINESE), ["酱香龙头提价", "贵州茅台机场通航", "人形机器人"]
    aliases = {"600519.SH": "酱香龙头", 300024: ["机器人"]}
    assert named(texts, stocks, aliases=aliases, ignore=["贵州茅台机场"]) == [
        "600519",
        "",
        "300024",
    ]
    (tmp_path / "aliases.csv").write_text("600519,酱香龙头\n300024,机器人\n", encoding="gbk")
    (tmp_path / "ignore.txt").write_text("贵州茅台机场\r\n\r\n", encoding="utf-8-sig")
    files = {"aliases": tmp_path / "aliases.csv", "ignore": tmp_path / "ignore.txt"}
    assert named(texts, stocks, **files) == ["600519", "", "300024"]
    with pytest.raises(wf.InputError, match="no code from the stock list"):
        named(texts, stocks, aliases={"600000": "浦发"})


def test_hits_count_a_repeated_title_and_a_bracketed_code_once():
    news = pd.DataFrame(
        {
            "time": "2026-06-01 10:00",
            "title": ["贵州茅台提价", "贵州茅台提价", "白酒提价"],
            "text": [
                "【贵州茅台提价】贵州茅台(600519.SH)公告",
                "某某社今日快讯：贵州茅台提价",
                "贵州茅台公告",
            ],
        },
        index=["a", "b", "c"],
    )
    found = wf.find_mentions(news, table(CHINESE))
    assert found[["article", "hits", "in_title"]].to_numpy().tolist() == [
        ["a", 2, True], ["b", 1, True], ["c", 1, False],
    ]  # fmt: skip


def test_rejected_hits_come_with_their_reason():
    news = pd.DataFrame(
        {"time": ["2026-06-01 10:00"], "text": "中信证券认为，中国银行业协会与五粮液：拟回购"}
    )
    hits = wf.find_hits(news, table(CHINESE))
    assert dict(zip(hits["match"], hits["reason"], strict=True)) == {
        "中信证券": "quoted as a source", "中国银行": "part of a longer name", "五粮液": "",
    }  # fmt: skip


PIECES = [
    *CHINESE.values(),
    "Apple",
    "$GE",
    "600519",
    ".SH",
    "(",
    ")",
    "公告",
    " ",
    "N",
    "😀",
    "\0",
    "\n",
]


@pytest.fixture(scope="module")
def both_languages():
    return Matcher(wf.read_stocks(table(CHINESE | ENGLISH)), zone="Asia/Shanghai")


@given(
    st.lists(
        st.lists(st.sampled_from(PIECES), max_size=5).map("".join),
        min_size=1,
        max_size=6,
        unique=True,
    )
)
def test_an_article_is_judged_alone(both_languages, texts):
    def hits_of_each(texts):
        time = pd.Timestamp("2026-06-01", tz="UTC")
        hits = both_languages.hits(pl.DataFrame({"time": time, "title": "", "text": texts}))
        return [hits.filter(row=row).drop("row").rows() for row in range(len(texts))]

    together = hits_of_each(texts)
    assert together[-1:] == hits_of_each(texts[-1:])
    assert together[::-1] == hits_of_each(texts[::-1])


def test_a_column_of_articles_is_no_list_of_names():
    with pytest.raises(wf.InputError, match="limit of 500 characters"):
        named(["公告"], table({"600001": "公告" * 2000}))


def test_a_ticker_is_not_taken_for_a_marked_name():
    # STC is also "S" and the first two letters of TCL科技, and NTC is "N" and those two.
    stocks = table({"000100": "TCL科技", "STC": "Stewart Information Services"})
    assert named(["$STC rose", "$NTC rose"], stocks, calendar="XSHG") == ["STC", ""]


def test_a_debut_marker_means_the_newcomer_for_its_first_days():
    stocks = table({"600001": "云岭精工", "600002": "云岭生物"}).assign(start=[None, "2026-06-01"])
    times = ["2026-06-01 10:00", "2026-07-01 10:00"]
    assert named(["N云岭大涨"] * 2, stocks, times) == ["600002", ""]


@pytest.mark.parametrize("stocks", [CHINESE, ENGLISH])
@pytest.mark.parametrize("explain", [False, True])
def test_a_batch_with_no_articles_has_no_hits(stocks, explain):
    batch = pl.DataFrame(schema={"time": pl.Datetime("us", "UTC"), "title": str, "text": str})
    hits = Matcher(wf.read_stocks(stocks), zone="UTC").hits(batch, explain=explain)
    assert hits.is_empty() and "asset" in hits.columns


def test_names_that_were_compiled_before_never_stand_in_for_changed_ones():
    news = pd.DataFrame({"time": ["2026-06-01 08:00"], "text": "宁德时代公告，茅子涨停"})
    stocks = wf.read_stocks({"600519": "贵州茅台", "300750": "宁德时代"})

    def found(**options):
        return sorted(wf.find_mentions(news, stocks, **options)["asset"])

    assert found() == ["300750.SZ"]
    assert found(aliases={"600519": ["茅子"]}) == ["300750.SZ", "600519.SH"]
    assert found(aliases={"600519": ["茅子"]}, ignore=["宁德时代公告"]) == ["600519.SH"]
    stocks["name"] = stocks["name"].to_numpy()[::-1]
    assert found() == ["600519.SH"]
