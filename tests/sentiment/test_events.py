import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wordfactor.engine.names.matcher import Matcher
from wordfactor.sentiment.events import EVENTS, event_of, event_of_tags

NAMES = ["晟祺微电", "昶禛药业", "珩禧重工", "Zenbrook", "Quillon"]
HITS = {"row": int, "asset": int, "in_title": bool, "start": int, "end": int}


def batch(articles, tags=()):
    """Articles of (title, text), with a hit at every name and one for each (row, asset) tag."""
    hits = [(row, asset, False, 0, 0) for row, asset in tags]
    for row, fields in enumerate(articles):
        for in_title, field in zip([True, False], fields, strict=True):
            for asset, name in enumerate(NAMES):
                end = 0
                for before in field.split(name)[:-1]:
                    start = end + len(before.encode())
                    end = start + len(name.encode())
                    hits.append((row, asset, in_title, start, end))
    table = pl.DataFrame(articles, {"title": pl.String, "text": pl.String}, orient="row")
    return table, pl.DataFrame(hits, HITS, orient="row")


def events(title, text="", tags=()):
    return event_of(*batch([(title, text)], [(0, asset) for asset in tags]))["event"].to_list()


HEADLINES = {
    "price_move": ("{}午后封涨停 成交额超20亿元", "{} shares tumble 9 percent"),
    "earnings": ("{}：前三季度净利润同比下降12%", "{} quarterly profit tops estimates"),
    "dividend": ("{}：拟每10股派现2.5元", "{} lifts quarterly dividend to 40 cents"),
    "buyback": ("{}：拟斥资2亿元回购股份", "{} approves $300 million stock buyback"),
    "insider_buy": ("{}：董事长拟增持不低于500万元", "{} director buys 8,000 shares"),
    "insider_sell": ("{}：两名股东拟减持不超2%", "{} director sells 8,000 shares"),
    "pledge": ("{}：实控人质押1200万股", "{} chairman pledges shares as collateral"),
    "financing": ("{}：拟定增募资不超8亿元", "{} to raise $1 billion in bond offering"),
    "deal": ("{}：拟收购某软件公司60%股权", "{} agrees to buy rival for $2 billion"),
    "contract": ("{}：中标3亿元地铁项目", "{} wins $90 million Navy contract"),
    "product": ("{}：新药获批开展临床试验", "{} unveils new tablet computer"),
    "management": ("{}：总经理因个人原因辞职", "{} names new chief executive"),
    "legal": ("{}：收到证监局警示函", "Investors sue {} for fraud"),
    "distress": ("{}：股票将被实施退市风险警示", "{} files for bankruptcy"),
    "rating": ("高盛上调{}评级至买入", "Barclays downgrades {} to underweight"),
    "clarification": ("{}：公司不涉及机器人业务", "{} denies rumors"),
    "other": ("{}董事长出席行业论坛", "{} to present at a conference in May"),
}


@pytest.mark.parametrize("event", EVENTS)
@pytest.mark.parametrize("language", [0, 1], ids=["Chinese", "English"])
def test_each_event_by_name_by_tag_and_without_a_title(event, language):
    headline = HEADLINES[event][language].format(NAMES[3 * language])
    assert events(headline) == [event]
    assert events("", f"【{headline}】" if language == 0 else headline) == [event]
    unnamed = HEADLINES[event][language].format(["公司", "Company"][language])
    assert events(unnamed, tags=[1]) == [event]


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("晟祺微电涨停", "晟祺微电涨停。消息面上，公司昨晚公告中标5亿元项目。", ["contract"]),
        ("Zenbrook jumps after raising its profit forecast", "", ["earnings"]),
        (
            "芯片板块走强 晟祺微电涨停",
            "昶禛药业、珩禧重工跟涨。消息面上，海外龙头业绩大增。",
            ["price_move"] * 3,
        ),
        ("晟祺微电涨停，昶禛药业拟回购股份", "", ["price_move", "buyback"]),
        ("Zenbrook recalls cars while Quillon raises dividend", "", ["distress", "dividend"]),
        (
            "今日晚间公告精选",
            "1、晟祺微电公告，股东拟减持不超过2%股份。2、昶禛药业公告，上半年净利润同比增长30%。"
            "3、珩禧重工公告，中标4亿元项目。",
            ["insider_sell", "earnings", "contract"],
        ),
        (
            "晟祺微电：拟回购股份",
            "晟祺微电公告，拟回购股份。" + "详见公告。" * 9 + "记者致电昶禛药业。",
            ["buyback", "other"],
        ),
        (
            "Zenbrook profit rises",
            "Zenbrook posted a higher profit. " * 6 + "It competes with rivals such as Quillon.",
            ["earnings", "other"],
        ),
    ],
)
def test_each_company_gets_its_own_event(title, text, expected):
    assert events(title, text) == expected


@pytest.mark.parametrize(
    ("text", "event"),
    [
        ("记者获悉，晟祺微电日前被市场监管部门约谈。", "legal"),
        ("晟祺微电拟为子公司的借款提供担保。", "financing"),
        ("晟祺微电近日完成2亿元C轮融资。", "financing"),
        ("某投资集团拟以现金收购晟祺微电51%的股权。", "deal"),
        (
            "晟祺微电股份有限公司（以下简称“公司”）于2025年3月18日接到控股股东某某实业集团有限公司的"
            "通知，获悉其将所持有的本公司部分股份办理了质押手续。",
            "pledge",
        ),
        ("Turnover at Zenbrook slipped to £48m.", "earnings"),
        ("Zenbrook said like-for-like sales grew 2 per cent.", "earnings"),
        ("Zenbrook is paying a final dividend of 3.1p.", "dividend"),
        ('Zenbrook added 2 per cent after HSBC upgraded it to "overweight".', "rating"),
        ("Zenbrook plans a £90m share buy-back.", "buyback"),
    ],
)
def test_formal_and_british_wording(text, event):
    assert events(text) == events("", text) == [event]


def test_a_tag_is_judged_where_its_asset_is_named():
    digest = "晟祺微电股东拟减持股份。昶禛药业净利润同比增长。珩禧重工中标项目。"
    articles, names = batch(
        [("晚间公告精选", digest), ("公司拟回购股份", ""), ("晟祺微电涨停", "")]
    )
    _, tags = batch([], [(1, 4), (0, 2), (0, 0)])
    expected = [(0, 0, "insider_sell"), (0, 2, "contract"), (1, 4, "buyback")]
    assert event_of_tags(articles, tags, names).rows() == expected
    assert event_of_tags(articles, tags.clear(), names).is_empty()


def test_no_hits_give_no_rows():
    found = event_of(*batch([("天气晴", "")]))
    assert found.columns == ["row", "asset", "event"] and found.is_empty()


@pytest.mark.parametrize("text", ["", " ", "。", "😀"])
def test_a_tag_on_no_words_is_other(text):
    assert events("", text, tags=[0]) == ["other"]


PIECES = [
    *NAMES, *"涨停 回购股份 中标 净利润 、 ， 。 ： 【 】 公告 é 😀 1.5 9 . ( ) \0".split(" "),
    " ", ", ", ". ", "\n", " and ", " profit ", "sues", "a", "x" * 70, "字" * 50,
]  # fmt: skip
FIELDS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(FIELDS, FIELDS, st.sets(st.integers(0, 4), max_size=2)), max_size=6),
    st.randoms(),
)
def test_an_event_depends_on_its_article_alone(drawn, random):
    tags = [(row, asset) for row, (*_, tagged) in enumerate(drawn) for asset in tagged]
    articles, hits = batch([fields[:2] for fields in drawn], tags)
    together = event_of(
        articles, hits[random.sample(range(len(hits)), len(hits))] if len(hits) else hits
    )
    assert together.drop("event").equals(hits.select("row", "asset").unique().sort("row", "asset"))
    for row, (title, text, tagged) in enumerate(drawn):
        assert together.filter(row=row)["event"].to_list() == events(title, text, tagged)


def test_the_simulated_market_shows_its_events(market):
    articles = pl.from_pandas(market.news).with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    found = event_of(articles, Matcher(market.stocks, zone="UTC").hits(articles))
    found = found.with_columns(articles["title"].gather(found["row"]))
    expected = {
        "收涨|收跌|板块个股": "price_move", "净利润|亏损": "earnings", "回购": "buyback",
        "增持": "insider_buy", "减持": "insider_sell", "中标|合同": "contract", "立案": "legal",
        "停产|逾期": "distress", "突破|子公司": "product", "股东大会|调研": "other",
    }  # fmt: skip
    for words, event in expected.items():
        assert set(found.filter(pl.col("title").str.contains(words))["event"]) == {event}
