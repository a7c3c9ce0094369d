from math import nan

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.sentiment.figures import read_figures

# A text, the sign of its tone, and its change in net profit.
STORIES = [
    ("上半年营业收入60亿元，同比增长1%；净利润2亿元，同比下降74%。", -1, -0.74),
    ("营收同比下降34.68%；归属于上市公司股东的净利润4986.3万元，同比增长263.32%", 1, 2.6332),
    ("净利润12亿元，同比微降1.2%", -1, -0.012),
    ("净利润2亿元，同比-12.5%", -1, -0.125),
    ("净利润2亿元，同比增长-12.5%", -1, -0.125),
    ("净利润２亿元，同比下降１２％", -1, -0.12),
    ("净利润同比增长1.5倍", 1, 1.5),
    ("净利润比上年同期增长27,500%", 1, 275),
    ("预计净利润50亿元-55亿元，同比增长54%-70%", 1, 0.62),
    ("预计净利润同比下降20%至40%", -1, -0.3),
    ("预计净利润同比增长25.00% - 45.00%", 1, 0.35),
    ("预计净利润同比变动-10%至30%", 1, 0.1),
    ("预计净利润同比下降10%至增长30%", 1, 0.1),
    ("预计净利润9000万元至1.1亿元，上年同期为5000万元", 1, 1),
    ("净利润由去年同期的10亿元降至2.5亿元", -1, -0.75),
    ("净利润同比减少3000万元，上年同期1亿元", -1, nan),
    ("净利润3亿元，环比增长50%，同比下降10%", -1, -0.1),
    ("扣非净利润增长30%，归母净利润下降5%", -1, -0.05),
    ("扣除非经常性损益后的净利润同比增长30%", 1, nan),
    ("上半年净利润亏损3亿元，同比下降250%", -1, -2.5),
    ("净利润亏损3000万元，上年同期盈利1亿元", -1, -1.3),
    ("净利润为-2400万元—-1600万元，上年同期盈利4000万元", -1, -1.5),
    ("净亏损3亿元，同比减少40%", 1, nan),
    ("净亏损3亿元，同比增加140%", -1, nan),
    ("净利润-3亿元，亏损同比扩大40%", -1, nan),
    ("净利润-4.9亿元，上年同期亏损2.5亿元", -1, nan),
    ("净利润3亿元，同比增长134%，实现扭亏为盈", 1, nan),
    ("净利润3亿元，同比增长400%，上年同期亏损1亿元", 1, nan),
    ("净利润3亿元，同比增长400%；上年同期为-1亿元", 1, nan),
    ("营收同比增长45%；净亏损2亿元", -1, nan),
    ("上半年归母净利润-3.2亿元", -1, nan),
    ("发布业绩预告，预计2018年净利亏损约15亿元-20亿元", -1, nan),
    ("因涉嫌财务造假被立案调查，去年净利润增长2%", -1, 0.02),
    ("Net profit was 9.1 million against 10.6", -1, 9.1 / 10.6 - 1),
    ("Net profit was EUR9.1m, compared with EUR7m in 2008", 1, 0.3),
    ("Net income rose to $1.2 billion, or 50 cents a share, from $800 million", 1, 0.5),
    ("Sales rose 12 percent but profit fell 3 per cent", -1, -0.03),
    ("posts 20% rise in Q3 net profit", 1, 0.2),
    ("Q2 net profit down 8 pc at Rs 57 cr; revenues rise 19%", -1, -0.08),
    ("sees net profit up 10 to 20 percent", 1, 0.15),
    ("swung to a net loss of $3 million from a profit of $2 million", -1, -2.5),
    ("Net profit was $3 million, against a loss of $2 million", 1, nan),
    ("Net loss was $1 million versus a loss of $4 million", 1, nan),
    ("Net loss was $4 million versus $1 million", -1, nan),
    ("Operating loss was EUR 1.2 mn, compared to a profit of EUR 3.4 mn", -1, nan),
    ("Operating profit totalled EUR 5.1 mn, compared to EUR 4.0 mn", 1, nan),
    ("Net sales were EUR 90.2 mn, against EUR 101.5 mn", -1, nan),
    ("净利润亏损2亿元，同比转盈为亏", -1, nan),
    ("净利润-1亿元，转盈为亏，同比下降150%", -1, -1.5),
    ("净利润5000万元，2025年同期为-6000万元，同比增长183%", 1, nan),
    ("净利润600万元，2025年同期为800万元；扣非净利润同比增长141%", -1, -0.25),
    ("Profit was up 5% from the previous quarter but down 12% from a year earlier", -1, -0.12),
    ("Net profit up 4% QoQ, down 9% YoY", -1, -0.09),
    ("posts 20% rise in PAT", 1, 0.2),
    ("posts 20% rise in losses", -1, nan),
    ("Q2 PAT down 23% at Rs 450 crore", -1, -0.23),
    ("纯利12亿元，按季升3%，按年跌15%", -1, -0.15),
    ("Earnings were 50 cents a share, against 40 cents", 1, nan),
]


@pytest.mark.parametrize(("text", "sign", "change"), STORIES)
def test_a_results_story(text, sign, change):
    assert read_figures(pl.Series([text]))[1][0] == pytest.approx(change, nan_ok=True)
    assert wf.tone([text])[0] * sign > 1 / 3


@pytest.mark.parametrize(
    "text",
    [
        "净利润2亿元",
        "净利润2亿元，研发投入同比增长20%",
        "Profit was $5 million and orders rose 20%",
        "净利润环比增长50%",
        "营收和净利润分别增长10%和20%",
        "分红占净利润的30%",
        "净利润增长率不低于20%",
        "净利息收入同比增长5%",
        "标的公司去年净利润同比增长80%",
        "Profit of $5 million compared with an estimate of $6 million",
        "Profit was $5 million. Shares fell 4%.",
        "Profit taking sends it down 3%",
        "profit margin rose 2%",
        "posts 20% rise in patents",
        "a 12% drop in patient visits",
        "a 20% rise in profitability",
        "收入/净利润同比+8%/+12%",
        "净利润较上季度增长50%",
        "Profit rose 5% sequentially",
        "Profit rose to $20 million from $15 million in the previous quarter",
        "Net income was 54 cents a share, compared with $4.23 billion",
        "Profits at its health care unit fell 8 percent",
        "which kept its profit forecast, rose 4 percent",
        "a third-quarter loss, and was down 5 percent",
    ],
)
def test_other_figures_are_no_change_in_profit(text):
    assert np.isnan(read_figures(pl.Series([text]))[1][0])


@pytest.mark.parametrize(
    "text",
    [
        "Shares plunge as profit rises 2%",
        "Profit rose 2% but missed estimates",
        "净利润增长2%，不及预期",
    ],
)
def test_figures_leave_the_tone_to_the_words_when_those_say_more(text):
    assert read_figures(pl.Series([text])).ravel().tolist() == [0, 0.02, 0]


def test_a_larger_change_has_a_stronger_tone():
    assert wf.tone([f"净利润同比增长{n}%" for n in (1, 20, 80)]).is_monotonic_increasing


PIECES = (
    "净利润 亏损 上年同期 增长 下降 - 至 0 1.5 ,000 % 亿 元 ， 。 profit from to m $ ² ٣".split()
)


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.lists(st.sampled_from([*PIECES, " "])).map("".join), min_size=1, max_size=3))
def test_any_text_is_read_by_itself(texts):
    together = np.array(read_figures(pl.Series(texts)))
    alone = np.hstack([read_figures(pl.Series([text])) for text in texts])
    assert np.array_equal(together, alone, equal_nan=True) and not np.isinf(together).any()


STOCKS = pd.DataFrame({"asset": ["600001.SH", "600002.SH"], "name": ["青松股份", "白鹭科技"]})
NEWS = pd.DataFrame(
    {
        "time": pd.date_range("2024-03-04 08:00", periods=4),
        "text": [
            "青松股份营收增长1%；净利润同比下降25%。白鹭科技净利润同比增长10%至30%。",
            "青松股份涨停",
            "白鹭科技净利润1亿元，同比扭亏",
            "青松股份净利润同比增长60%",
        ],
    }
)


def changes(factor):
    return factor.mentions.sort_values(["time", "asset"])["profit_change"].tolist()


def stated(text, title=""):
    stocks = {"ACME": "Acmetron", "BORL": "Borelix"}
    news = NEWS.assign(title=title, text=text)
    mentions = wf.news_factor(news, stocks, window=2, signed=True).mentions
    return mentions.groupby("asset")["profit_change"].first().dropna().round(4).to_dict()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Acmetron, which competes with Borelix, said profit fell 8%.", {"ACME": -0.08}),
        ("Acmetron slowed, under the strain of Borelix's bid. Net income fell 8%.", {}),
        ("Acmetron held a call. The largest bottler of Borelix drinks said profit fell 8%.", {}),
        ("Acmetron held a call. Houston-based Borelix said profit fell 8%.", {"BORL": -0.08}),
        ("Shares of Acmetron sank when it said profit fell 8%.", {"ACME": -0.08}),
        ("Acmetron said sales rose 12% while net profit fell 8%.", {"ACME": -0.08}),
    ],
)
def test_a_change_in_profit_is_not_given_to_a_name_in_passing(text, expected):
    assert stated(text) == expected


def test_the_headline_says_whose_results_they_are():
    text = "Results at Acmetron showed that profit fell 8%."
    assert stated(text, "Acmetron reports") == {"ACME": -0.08}
    assert stated(text, "Borelix reports") == {}


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("净利润100万元，较上年同期实现扭亏为盈，同比增长150%", nan),
        ("净利润100万元，上年同期亏损200万元", nan),
        ("净利润250万元；扣非净利润100万元，上年同期亏损200万元", 1.5),
        ("净利润同比增加150万元，上年同期100万元", 1.5),
    ],
)
def test_the_body_can_show_that_a_headlines_base_is_a_loss(body, expected):
    news = NEWS.assign(title="青松股份净利润同比增长150%", text=f"青松股份公告，{body}。")
    factor = wf.news_factor(news, STOCKS, window=2, signed=True)
    assert changes(factor) == pytest.approx([expected] * 4, nan_ok=True)


def test_profit_beats_revenue_across_a_turn():
    news = NEWS.assign(text="青松股份营收增长10%，而净利润下降30%，而大盘上涨。")
    mentions = wf.news_factor(news, STOCKS, window=2, signed=True).mentions
    assert set(mentions["profit_change"]) == {-0.3} and (mentions["tone"] < -1 / 3).all()


def test_a_figure_that_the_end_of_a_passage_cuts_is_not_read():
    story = "Acmetron said {}net income fell to $900 million from $1.25 billion a year earlier."
    news = pd.DataFrame({"text": [story.format("x" * n + " ") for n in range(135, 175)]})
    news["time"] = pd.date_range("2024-03-04 08:00", periods=len(news), freq="3h")
    found = wf.news_factor(news, {"ACME": "Acmetron"}, window=2, signed=True).mentions
    assert set(found["profit_change"].round(4).fillna(9)) == {-0.28, 9}


@pytest.mark.parametrize("scorer", [None, lambda texts: [0.5] * len(texts)])
def test_profit_change_is_saved_updated_and_selected_on(scorer, tmp_path):
    wf.news_factor(NEWS[:3], STOCKS, window=2, signed=True, scorer=scorer).save(
        tmp_path / "f.parquet"
    )
    factor = wf.load_factor(tmp_path / "f.parquet").update(NEWS[3:], scorer=scorer)
    assert changes(factor) == pytest.approx([-0.25, 0.2, nan, nan, 0.6], nan_ok=True)
    assert changes(factor.select(where="profit_change > 0")) == pytest.approx([0.2, 0.6])


def test_profit_change_stands_beside_the_users_own_tone_and_needs_a_signed_factor():
    options = {"window": 2, "columns": {"mine": "tone"}}
    factor = wf.news_factor(NEWS.assign(mine=0.1), STOCKS, signed=True, **options)
    assert changes(factor)[0] == -0.25 and set(factor.mentions["tone"]) == {0.1}
    assert "profit_change" not in wf.news_factor(NEWS, STOCKS, window=2).mentions


@pytest.mark.parametrize("report", ["2025年度报告", "2026年半年度报告", "2026年第一季度报告"])
def test_a_brokers_own_report_is_no_research_note(report):
    stocks = pd.DataFrame({"asset": ["600003.SH"], "name": ["红杉证券"]})
    news = NEWS.assign(text=f"红杉证券发布{report}，净利润同比增长25%。")
    assert changes(wf.news_factor(news, stocks, window=2, signed=True)) == [0.25] * 4
