from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf

STOCKS = {
    "600519.SH": "贵州茅台",
    "000858.SZ": "五粮液",
    "300308.SZ": "中际旭创",
    "300502.SZ": "新易盛",
    "603019.SH": "中科曙光",
    "600011.SH": "华能电力",
}
DAYS = pd.bdate_range("2025-03-03", "2025-03-31")


def articles(*rows):
    """News at 08:00 on the days numbered, beside one daily article that names a stock."""
    rows = [*rows, *((day, "华能电力发布公告") for day in range(len(DAYS)))]
    times = [DAYS[day] + timedelta(hours=8, seconds=n) for n, (day, _) in enumerate(rows)]
    return pd.DataFrame({"time": times, "text": [text for _, text in rows]})


def members(text, terms=("算力", "白酒", "电力")):
    themes = wf.find_themes(articles((1, text)), STOCKS, terms)
    return {t: found for t in terms if (found := sorted(themes.members(t, DAYS[1])["name"]))}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("算力概念走强，中科曙光涨停，新易盛跟涨", {"算力": ["中科曙光", "新易盛"]}),
        ("中科曙光发布新一代算力产品", {"算力": ["中科曙光"]}),
        ("算力概念走强。贵州茅台、五粮液涨超3%", {}),
        (
            "算力概念股中科曙光走出三连板并且再度涨停，白酒概念股五粮液涨停",
            {"算力": ["中科曙光"], "白酒": ["五粮液"]},
        ),
        ("贵州茅台：公司暂无算力相关业务", {}),
        ("贵州茅台被列为算力概念股。公司今日澄清", {}),
    ],
)
def test_a_sentence_ties_its_stocks_to_its_theme_unless_they_deny_it(text, expected):
    assert members(text) == expected  # 电力 in the name 华能电力 is no theme


def test_a_weight_is_the_days_tied_squared_over_the_days_in_the_news():
    tied = [(day, f"中科曙光发布算力产品{day}") for day in (1, 2, 2, 3)]
    news = articles(*tied, (4, "中科曙光召开股东会"), (4, "新易盛获得智算订单"))
    table = wf.find_themes(news, STOCKS, {"算力": ["智算"]}).members("算力", DAYS[4])
    assert table.values.tolist() == [
        ["603019.SH", "中科曙光", 9 / 4, "中科曙光发布算力产品3"],
        ["300502.SZ", "新易盛", 1.0, "新易盛获得智算订单"],
    ]


def test_a_term_is_a_theme_only_from_the_day_on_which_the_news_has_called_it_one_enough():
    told = [(day, "午后CPO概念走强，中际旭创、新易盛、中科曙光涨停") for day in (6, 9)]
    themes = wf.find_themes(articles(*told, (9, "热门板块很多，天气晴")), STOCKS, window=5)
    assert themes.names.tolist() == ["CPO"]
    assert themes.hot(DAYS[6]).empty
    with pytest.raises(wf.InputError, match="no theme on 2025-03-11"):
        themes.members("CPO", DAYS[6])
    assert themes.members("cpo", DAYS[9])["weight"].tolist() == [2, 2, 2]
    assert themes.hot(DAYS[9])[["theme", "count"]].values.tolist() == [["CPO", 1]]


def test_an_everyday_word_that_is_seldom_called_a_theme_is_none():
    told = [(day, "AI概念走强，中际旭创、新易盛、中科曙光涨停") for day in (1, 2)]
    themes = wf.find_themes(articles(*told, *[(3, "AI改变生活")] * 400), STOCKS)
    assert len(themes.members("AI", DAYS[2])) == 3
    with pytest.raises(wf.InputError, match="no theme"):
        themes.members("AI", DAYS[3])


def test_english_themes_are_found_and_denied():
    stocks = {"FSLR": "First Solar Inc", "ENPH": "Enphase Energy Inc", "NVDA": "Nvidia Corp"}
    texts = [
        "Battery stocks rallied as First Solar Inc and Enphase Energy Inc rose 9%.",
        "European stocks fell, as did First Solar Inc and Enphase Energy Inc.",
        "Nvidia Corp denies that it will make a battery.",
    ]
    rows = [(day + timedelta(hours=8), text) for day in DAYS[:3] for text in texts]
    themes = wf.find_themes(pd.DataFrame(rows, columns=["time", "text"]), stocks)
    assert themes.names.tolist() == ["battery"]
    assert themes.members("Battery")["asset"].tolist() == ["ENPH", "FSLR"]


@pytest.fixture(scope="module")
def heated():
    """算力 has one article a day and five on the last, which also has four more of other news."""
    steady = [(day, text) for day in range(11) for text in ("算力需求增长", "白酒消费平稳")]
    ties = [(1, "中科曙光发布算力产品"), (2, "中科曙光发布算力产品"), (2, "中科曙光进军白酒")]
    ties += [(3, "五粮液发布白酒新品")]
    last = [(10, f"<算力>新政第{n}条") for n in range(4)]
    return wf.find_themes(articles(*steady, *ties, *last), STOCKS, ["算力", "白酒"], window=5)


def test_heat_is_the_count_against_the_baseline(heated):
    hot = heated.hot(DAYS[10])
    # For 白酒 the other articles went from 2 to 6, with 10 added to both.
    assert hot[["theme", "count", "baseline"]].values.tolist() == [
        ["算力", 5, 1.0],
        ["白酒", 1, pytest.approx(16 / 12)],
    ]
    assert hot["names"].tolist() == [["中科曙光"], ["五粮液", "中科曙光"]]


def test_of_two_terms_in_as_many_articles_the_one_lately_tied_to_stocks_is_the_hotter():
    rows = [(day, text) for day in range(11) for text in ("算力需求增长", "白酒消费平稳")]
    rows += [(day, "中科曙光发布算力产品") for day in (5, 6, 10)]
    rows += [(day, "白酒产量公布") for day in (5, 6, 10)]
    hot = wf.find_themes(articles(*rows), STOCKS, ["算力", "白酒"], window=5).hot(DAYS[10])
    assert hot["theme"].tolist() == ["算力", "白酒"]
    # Two of the three ties fall in the last five days.
    assert hot["score"][0] - hot["score"][1] == pytest.approx((2 / 5) ** 0.5)


def test_headlines_that_differ_only_in_punctuation_are_shown_once():
    texts = [
        "湖南：到2030年 全省算力规模力争翻番",
        "湖南：到2030年，全省算力规模力争翻番",
        "算力",
        "算力热",
    ]
    themes = wf.find_themes(articles(*((6, text) for text in texts)), STOCKS, ["算力"], window=5)
    assert themes.hot(DAYS[6])["headlines"][0] == texts[:0:-1]


def test_an_article_that_came_twice_counts_once_and_a_member_has_its_latest_headline():
    news = articles((6, "中科曙光发布算力产品"), (6, "中科曙光中标算力项目"))
    news = pd.concat([news.assign(source="b"), news.head(1).assign(source="a")])
    themes = wf.find_themes(news, STOCKS, ["算力"], window=5)
    assert themes.heat("算力")["count"].sum() == 2
    members = themes.members("算力", DAYS[6])
    assert members[["weight", "headline"]].values.tolist() == [[1, "中科曙光中标算力项目"]]


def test_the_factor_is_the_mean_heat_of_an_assets_themes(heated, tmp_path):
    factor = heated.factor()
    values = factor.values.loc[DAYS[10]]
    assert values["603019.SH"] == pytest.approx((2 * 3 + 0.5 * 1) / 2.5)
    assert values.drop("603019.SH").tolist() == [1] * 5
    factor.smooth(2).save(tmp_path / "themes.parquet")
    loaded = wf.load_factor(tmp_path / "themes.parquet")
    assert loaded.values.equals(factor.smooth(2).values)
    assert "算力" in loaded.headlines([DAYS[11]], ["603019.SH"])[0]
    explained = factor.explain("603019", DAYS[10])
    assert explained.groupby("theme")["weight"].agg(["size", "max"]).to_dict("index") == {
        "算力": {"size": 5, "max": 0.8},
        "白酒": {"size": 1, "max": 0.2},
    }
    with pytest.raises(wf.InputError, match="Run find_themes again"):
        factor.select(in_title=False)


def test_spread_over_themes_takes_the_other_members(heated):
    table = pd.DataFrame({"603019": 1.0, "000858": 5.0, "600519": 9.0}, DAYS[5:8])
    values = wf.as_factor(table).spread(over=heated).values.loc[DAYS[6]]
    assert values.dropna().to_dict() == {"000858.SZ": 1.0, "603019.SH": 5.0}


def test_the_page_keeps_headlines_as_text(heated, tmp_path):
    heated.save(tmp_path / "themes.html", DAYS[10])
    page = (tmp_path / "themes.html").read_text("utf-8")
    assert "&lt;算力&gt;" in page and "中科曙光" in page and page.count("<h3>") == 2


def test_what_cannot_be_answered_is_said(heated):
    with pytest.raises(wf.InputError, match=r"no theme.*nearest are 算力"):
        heated.members("算力股", DAYS[10])
    with pytest.raises(wf.InputError, match="Too little news"):
        heated.hot(DAYS[2])
    with pytest.raises(wf.InputError, match="no news before"):
        heated.members("算力", "2024-01-01")
    with pytest.raises(wf.StaleNewsError):
        heated.hot("2025-06-03")
    with pytest.raises(wf.InputError, match="terms must name"):
        wf.find_themes(articles(), STOCKS, [" "])
    with pytest.raises(wf.InputError, match="no themes"):
        wf.find_themes(articles(), STOCKS, window=5).factor()


def test_a_moment_before_the_cutoff_sees_nothing_after_it(heated):
    assert heated.members("白酒", DAYS[3] + timedelta(hours=7))["name"].tolist() == ["中科曙光"]
    assert len(heated.members("白酒", DAYS[3] + timedelta(hours=10))) == 2


NAMES = list(STOCKS.values())
STORY = st.tuples(
    st.integers(0, len(DAYS) - 1),
    st.sampled_from(["算力", "算力租赁", "白酒", "CPO"]),
    st.sampled_from(["{}概念走强，{}涨停", "{1}布局{0}", "{1}澄清：不涉及{0}"]),
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True),
)


@given(st.lists(STORY, min_size=25, max_size=60), st.integers(6, len(DAYS) - 2))
def test_later_news_changes_no_theme_member_peer_or_value(stories, day):
    news = articles(*((n, form.format(term, "、".join(own))) for n, term, form, own in stories))
    date = DAYS[day]

    def known(news):
        themes, factor = (
            wf.find_themes(news, STOCKS, window=3),
            wf.news_factor(news, STOCKS, window=3),
        )
        names = themes.names[themes.record.is_known[day]]
        made = [factor.spread(), factor.spread(themes), *([themes.factor()] if len(names) else [])]
        tables = [themes.hot(date), factor.peers(date), *(themes.members(n, date) for n in names)]
        return [t.values.tolist() for t in tables], [f.values[:date].to_numpy() for f in made]

    early, late = (
        known(news[news["time"] < DAYS[day + 1]]),
        known(news.sample(frac=1, random_state=0)),
    )
    assert early[0] == late[0]
    np.testing.assert_array_equal(early[1], late[1])
