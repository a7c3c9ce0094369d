import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.sentiment import tone_toward
from wordfactor.sentiment.events import event_of

NAMES = ["青松股份", "白鹭科技", "红杉银行", "Acme", "Borel", "暴跌科技", "Cole Inc"]
COLUMNS = dict.fromkeys(["row", "asset", "in_title", "start", "end"], pl.Int64) | {
    "in_title": pl.Boolean
}


def located(texts, titles=None):
    articles = pl.DataFrame({"title": titles or [""] * len(texts), "text": texts})
    hits = [
        (row, NAMES.index(found[0].decode()), field == "title", *found.span())
        for field in ("text", "title")
        for row, text in enumerate(articles[field])
        for found in re.finditer("|".join(NAMES).encode(), text.encode())
    ]
    return articles, pl.DataFrame(hits, COLUMNS, orient="row")


def tones(text, scorer=None, title=""):
    return tone_toward(*located([text], [title]), scorer).sort("asset")["tone"].to_list()


@pytest.mark.parametrize(
    ("text", "signs"),
    [
        ("青松股份涨停，白鹭科技跌停", [1, -1]),
        ("青松股份涨停 白鹭科技跌停", [1, -1]),
        ("青松股份大跌而白鹭科技大涨", [-1, 1]),
        ("青松股份业绩大增白鹭科技巨亏", [1, -1]),
        ("利好青松股份，利空白鹭科技", [1, -1]),
        ("青松股份、某某股份、白鹭科技等跌停，红杉银行逆势涨停", [-1, -1, 1]),
        ("青松股份，白鹭科技，红杉银行涨停", [1, 1, 1]),
        ("跌停的有青松股份、白鹭科技。涨停的有红杉银行。", [-1, -1, 1]),
        ("青松股份：净利润大增；白鹭科技：亏损扩大", [1, -1]),
        ("板块大涨，青松股份(600000.SH)公告称，股东白鹭科技拟减持。大盘暴涨", [-1, -1]),
        ("青松股份涨停，沪指暴跌，两市多股跌停", [1]),
        ("青松股份发布公告。公司被立案调查。", [-1]),
        ("Acme surges while Borel plunges", [1, -1]),
        ("Acme Inc. beat estimates, but Borel Corp missed.", [1, -1]),
        ("Acme, Cole and Borel fell 3%. Oil rallied to a record high.", [-1, -1]),
        ("Analyst upgrades Acme, downgrades Borel", [1, -1]),
        ("Shares of Acme rose 2.5% and Borel's profit fell", [1, -1]),
        ("Acme, the widget maker, cut its outlook", [-1]),
        ("Going to crash. $Acme", [-1]),
        ("青松股份上半年营业收入60亿元，同比增长1%；净利润2亿元，同比下降74%。", [-1]),
        ("青松股份一季度营收4亿元，同比下降4%。净利润1亿元，同比增长40%。", [1]),
        ("青松股份发布年报。年报显示，去年净利润同比下降37%。大盘暴涨。", [-1]),
        ("青松股份【600001】、白鹭科技[600002.SH]跌停", [-1, -1]),
        ("1、青松股份被立案调查；2、某某股份业绩大增，订单创新高", [-1]),
        ("青松股份：遭立案调查；某某股份：净利润增长80%", [-1]),
        ("青松股份涨停；芯片板块大跌，多股跌停", [1]),
        ("青松股份：撤销退市风险警示", [1]),
        ("青松股份下周一摘帽", [1]),
        ("青松股份因非法吸收公众存款被查，白鹭科技旗下平台爆雷", [-1, -1]),
        ("青松股份卷入诈骗案", [-1]),
        ("In the third quarter, Acme, Finland's largest mill, saw its profit fall", [-1]),
        ("Acme sales rose 4%. Net profit was 9.1 million against 10.6.", [-1]),
        ("Prefer Acme, avoid Borel", [1, -1]),
        ("Acme remains a top pick", [1]),
        ("Acme wins rail order; Borel to cut 900 jobs", [1, -1]),
    ],
)
def test_each_company_gets_the_words_about_it(text, signs):
    found = np.array(tones(text))
    assert np.sign(found).tolist() == signs and np.abs(found).min() > 0.2


@pytest.mark.parametrize("brackets", ["()", "<>", "[]", "{}"])
def test_a_code_reads_the_same_in_any_brackets(brackets):
    text = "Acme Inc (ACM.O), Borel Corp (BRL.O) and Cole Inc (COL.O) fell 6%."
    other = text.translate(str.maketrans("()", brackets))
    assert tones(other) == tones(text) and max(tones(text)) < -1 / 3
    assert event_of(*located([other]))["event"].to_list() == ["price_move"] * 3


@pytest.mark.parametrize(
    "text",
    [
        "Acme shares could crash, says analyst at Borel",
        "Acme is a strong buy: Jane Roe, Borel",
        "Acme profit plunges, according to Borel",
    ],
)
def test_tone_does_not_leak_to_a_source(text):
    subject, source = np.abs(tones(text))
    assert subject > 1 / 3 > source


def test_a_name_carries_no_tone():
    assert tones("暴跌科技：召开股东大会") == tones("青松股份：召开股东大会")
    assert tones("暴跌科技") == [0]


def test_a_neutral_passage_does_not_dilute_the_title():
    def scorer(texts):
        return [0.8 * ("中标" in text) for text in texts]

    assert tones("青松股份位于上海。", scorer, title="青松股份中标") == pytest.approx([0.8])


def test_a_tag_takes_the_title_or_else_the_text():
    articles = pl.DataFrame({"title": ["业绩大增", ""], "text": ["", "涉嫌造假"]})
    tags = [(0, 0, False, 0, 0), (0, 1, False, 0, 0), (1, 0, False, 0, 0)]
    hits = pl.DataFrame(tags, COLUMNS, orient="row")
    assert tone_toward(articles, hits).sort("row")["tone"].sign().to_list() == [1, 1, -1]


def test_no_hits():
    assert tone_toward(*located(["无关"])).columns == ["row", "asset", "tone", "profit_change"]


PIECES = st.sampled_from([*NAMES, *"，。、： ,.", "涨停", "亏损", "公告，", " and ", "fell", "不"])
ARTICLES = st.lists(st.lists(PIECES, max_size=9).map("".join), min_size=1, max_size=5)


@given(ARTICLES, ARTICLES)
def test_later_articles_change_no_earlier_tone(earlier, later):
    alone = tone_toward(*located(earlier, earlier[::-1])).sort("row", "asset")
    both = tone_toward(*located(earlier + later, earlier[::-1] + later)).sort("row", "asset")
    assert both.filter(pl.col("row") < len(earlier)).rows() == alone.rows()
    assert alone["tone"].is_between(-1, 1).all()


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (-0.25, -0.25),
        ("positive", 1),
        ({"label": "NEGATIVE", "score": 0.9}, -0.9),
        ({"label": "neutral", "score": 0.9}, 0),
        ([{"label": "Positive", "score": 0.7}, {"label": "Negative", "score": 0.2}], 0.5),
    ],
)
def test_what_a_scorer_may_return(answer, expected):
    assert tones("Acme rose", lambda texts: [answer] * len(texts)) == pytest.approx([expected])


@pytest.mark.parametrize(
    ("scorer", "message"),
    [
        (lambda texts: [], "0 values for 1 texts"),
        (lambda texts: [7], "from -1 to 1; got 7"),
        (lambda texts: [float("nan")], "from -1 to 1; got nan"),
        (lambda texts: None, "for each text"),
        (lambda texts: [{"label": "LABEL_1", "score": 1}], "Cannot tell what is bullish"),
        (3, "scorer must be"),
    ],
)
def test_a_bad_scorer_is_explained(scorer, message):
    with pytest.raises(wf.InputError, match=message):
        tones("Acme rose", scorer)


def test_a_classifier_or_its_file_scores(posts, tmp_path):
    rows = posts(60)
    model = wf.SentimentClassifier().fit(rows["text"], rows["label"])
    model.save(tmp_path / "model.npz")
    found = tones("Acme zorp, Borel quax", model)
    assert found[0] > 0.3 and found[1] < -0.3
    assert tones("Acme zorp, Borel quax", tmp_path / "model.npz") == found


def test_held_out_entities(real_data):
    from training import tone_data

    held = tone_data.cfsc()[1].query("label != 0")
    found = tone_toward(*tone_data.entity_hits(held)).filter(asset=0).sort("row")["tone"]
    assert (found.sign().to_numpy() == held["label"]).mean() > 0.92


def test_the_signed_factor_gives_one_sentence_two_signs():
    stocks = pd.DataFrame({"asset": ["600001.SH", "600002.SH"], "name": NAMES[:2]})
    title = "青松股份涨停，白鹭科技跌停"
    news = pd.DataFrame(
        {
            "time": pd.date_range("2024-03-01 08:00", periods=20),
            "title": title,
            "text": f"【{title}】财联社电，大盘平开。",
        }
    )
    tone = wf.news_factor(news, stocks, window=3, signed=True).tone.loc["2024-03-12"]
    assert tone["600001.SH"] > 0.5 and tone["600002.SH"] < -0.5


def mentions_in(text):
    stocks = pd.DataFrame(
        {
            "asset": ["AAPL", "INTC", "TSLA"] if text.isascii() else ["600001", "600002", "600003"],
            "name": ["Apple Inc", "Intel Corp", "Tesla Inc"] if text.isascii() else NAMES[:3],
        }
    )
    news = pd.DataFrame({"time": pd.date_range("2024-03-04 08:00", periods=3), "title": text})
    factor = wf.news_factor(news.assign(text=""), stocks, window=2, signed=True)
    return factor.mentions.drop_duplicates("asset").sort_values("asset")


@pytest.mark.parametrize("brackets", ["<>", "[]"])
def test_the_factor_reads_codes_in_any_brackets(brackets):
    text = "Apple Inc (AAPL.O), Intel Corp (INTC.O) and Tesla Inc (TSLA.O) fell 6%."
    found = mentions_in(text.translate(str.maketrans("()", brackets)))
    assert found["tone"].tolist() == mentions_in(text)["tone"].tolist()
    assert found["tone"].max() < -1 / 3 and found["event"].tolist() == ["price_move"] * 3


@pytest.mark.parametrize("brackets", ["（）", "【】", "〔〕", "<>", "[]"])
def test_the_factor_reads_chinese_codes_in_any_brackets(brackets):
    text = "青松股份(600001.SH)、白鹭科技(600002.SH)跌停；红杉银行(600003)营收增长1%；净利润下降74%"
    found = mentions_in(text.translate(str.maketrans("()", brackets)))
    assert found["tone"].max() < -1 / 3
    assert found["event"].tolist() == ["price_move", "price_move", "earnings"]
    assert found["profit_change"].fillna(0).tolist() == [0, 0, -0.74]


@pytest.mark.parametrize(
    ("options", "expected"),
    [({}, -1), ({"tags": "codes"}, -1), ({"scorer": lambda texts: [1] * len(texts)}, 1)],
)
def test_headers_named_tone_and_event_are_not_the_users_own_when_mapped_away(options, expected):
    times = pd.date_range("2026-06-01 08:00", periods=10)
    news = pd.DataFrame({"time": times, "event": "青松股份跌停", "tone": "x", "codes": "600001"})
    columns = {"event": "title", "tone": "unused"}
    factor = wf.news_factor(
        news, {"600001": "青松股份"}, columns=columns, signed=True, window=3, **options
    )
    assert set(factor.mentions["tone"].round()) == {expected}
