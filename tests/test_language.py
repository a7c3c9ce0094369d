"""The catalogue against the source, and Chinese pages and commands against English words."""

import gettext
import html
import re
from datetime import date
from pathlib import Path
from string import Formatter

import numpy as np
import pandas as pd
import pytest
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.factor.settings import COUNTS, METHODS
from wordfactor.language import Sentence, _, day_text, listed, locale_language, paragraph
from wordfactor.page import Page, date_axis, new_figure
from wordfactor.sentiment.classifier.evaluation import evaluate
from wordfactor.sentiment.classifier.heads import HEADS
from wordfactor.sentiment.events import EVENTS
from wordfactor.trading.orders import FLAGS
from wordfactor.trading.strategies import REASONS

SOURCE = Path(wf.__file__).parent
PO = SOURCE / "locale/zh/LC_MESSAGES/wordfactor.po"
RED, GREEN = "#d0342c", "#1a8f54"
# What a Chinese quant writes in Latin letters too: symbols, proper names, and columns to supply.
ALLOWED = {
    "IC", "ICIR", "ST", "F1", "Holm", "XGBoost", "Word2Vec", "K-Means", "wordfactor", "Apprise",
    "adj_factor", "pre_close", "up_limit", "skipped",
}  # fmt: skip
# Asset codes, and recipes, which are Python.
CODE = re.compile(r"\d{6}\.[A-Z]{2}|(news|table|combine)[.(][ -~]*\)")
# Flags, arguments and columns, which the user types as they are.
TYPED = re.compile(r"--[\w-]+|[\w(]+=\w*|\w+_\w+")


def words_in(text):
    return set(re.findall(r"[A-Za-z][A-Za-z0-9_-]*[A-Za-z0-9]", CODE.sub("", text)))


def assert_chinese(text, own=()):
    assert not words_in(text) - ALLOWED - set(own)
    # Neither Latin punctuation beside a Chinese character, nor a space after a Chinese stop.
    assert not re.findall(r".{0,9}(?:[一-鿿](?:[,;:.]| \()|[。，；] ).{0,9}", CODE.sub("", text))


@pytest.fixture(scope="module")
def catalogue():
    with PO.open("rb") as file:
        return read_po(file)


@pytest.fixture
def chinese_page(tmp_path):
    """Saves a result in Chinese, checks all that a reader sees or hears, and returns that."""

    def check(result, own=()):
        page = result.save(tmp_path / "page.html", lang="zh").read_text(encoding="utf-8")
        assert '<html lang="zh">' in page
        page = re.sub(r"<(style|script).*?</\1>", "", page, flags=re.S)
        page = re.sub(r"</?span.*?>", "", page)
        spoken = re.findall(r'aria-label="(.*?)"', page)
        text = html.unescape("\n".join([re.sub(r"<.*?>", "\n", page, flags=re.S), *spoken]))
        assert_chinese(text, own)
        return text

    return check


@pytest.fixture(scope="module")
def own(market):
    """The Latin words in the data itself."""
    texts = [*market.news["title"], *market.news["source"].unique(), *market.stocks["name"]]
    return words_in(" ".join(texts))


def one_text(text):
    return text if isinstance(text, str) else text[0]


def test_the_catalogue_has_the_messages_of_the_source_and_no_others(catalogue):
    in_source = {message for _file, _line, message, *_rest in extract_from_dir(SOURCE)}
    assert in_source == {message.id for message in catalogue if message.id}, "Run make messages."
    assert not catalogue.obsolete


def test_each_message_is_translated_with_the_same_placeholders(catalogue):
    def placeholders(text):
        return {(name, spec) for _text, name, spec, _how in Formatter().parse(text) if name}

    for message in list(catalogue)[1:]:
        english, chinese = one_text(message.id), one_text(message.string)
        assert chinese and not message.fuzzy, english
        if english != "{year}-{month:02}-{day:02}":  # A Chinese date has no leading zeros.
            assert placeholders(chinese) == placeholders(english), english
        own = {
            "factor",
            "tearsheet",
            "backtest",
            "parquet",
            "html",
            "CSV",
            "Excel",
            "JSON",
            "Parquet",
        }
        own |= words_in(" ".join(TYPED.findall(english)))
        assert_chinese(re.sub(r"\{.*?\}", "0", chinese), own)


def test_the_compiled_catalogue_matches_its_source(catalogue):
    with PO.with_suffix(".mo").open("rb") as file:
        compiled = gettext.GNUTranslations(file)._catalog
    written = {one_text(message.id): one_text(message.string) for message in catalogue}
    found = {one_text(key): text for key, text in compiled.items()}
    assert found | {"": ""} == written | {"": ""}


def test_every_word_of_our_own_in_a_table_has_a_translation(catalogue):
    assert all(word in catalogue for word in (*EVENTS, *REASONS, *FLAGS, *COUNTS, *METHODS, *HEADS))


def test_dates_lists_and_sentences_are_joined_as_each_language_does():
    def written():
        return day_text(date(2026, 3, 5)), listed("ab"), paragraph(["a", "", "b"]), _(""), str(kept)

    kept = Sentence("Wrote {path}", path="x")
    assert written() == ("2026-03-05", "a, b", "a b", "", "Wrote x")
    with wf.speaking("zh"):
        assert written() == ("2026年3月5日", "a、b", "ab", "", "已写入 x")
        assert (listed("abc", most=2), listed("ab", most=2)) == ("a、b等", "a、b")


@pytest.mark.parametrize(
    ("setting", "lang"), [("zh_CN.UTF-8", "zh"), ("zh_TW:en", "zh"), ("C", "en"), ("de_DE", "en")]
)
def test_the_locale_chooses_the_language(monkeypatch, setting, lang):
    monkeypatch.setenv("LANGUAGE", setting)
    assert locale_language() == lang


def test_red_is_up_in_chinese_alone():
    def written():
        page = Page("")
        page.findings(["2026-03-05 是-1.5%，<b>+0.000，A-1"])
        page.table(pd.DataFrame({"x": [0.02, -0.01], "y": ["+3 x", "-4 y"]}), {"x": "+.0%"})
        return page.render()

    assert "<span" not in written()
    with wf.speaking("zh"):
        page = written()
    colored = re.findall(r'<span class="(\w+)">(.*?)<', page)
    assert colored == [("fall", "-1.5%"), ("rise", "+2%"), ("fall", "-1%")]
    assert f"--rise: {RED}; --fall: {GREEN};" in page
    assert "<b>" not in page


@pytest.mark.parametrize("days", [3, 20, 200, 4000])
def test_a_date_axis_names_no_month_in_english(days):
    page = Page("")
    with wf.speaking("zh"):
        figure, ax = new_figure()
        ax.plot(pd.date_range("2026-03-30", periods=days), range(days))
        date_axis(ax)
        page.figure(figure)
    assert not words_in(" ".join(re.findall(r">([^<]*)</text>", page.render())))


def damaged(market):
    """A factor and prices that lack days, assets and a source, and have an impossible move."""
    news, prices = market.news, market.prices.copy()
    days = np.sort(prices["date"].unique())
    times = news["time"].dt.tz_localize(None)
    down = times.between(days[60], days[66])
    down |= times.between(days[90], days[99]) & (news["source"] == news["source"].iloc[0])
    first = prices["asset"] == prices["asset"].iloc[0]
    prices.loc[first & (prices["date"] == days[120]), ["open", "high", "low", "close"]] *= 2
    lost = prices["date"].isin(days[130:132]) | prices["asset"].isin(prices["asset"].unique()[-5:])
    return wf.news_factor(news[~down], market.stocks), prices[~lost]


def monthly(market, factor):
    ends = factor.days.to_series().groupby(factor.days.to_period("M")).max()[:-1]
    prices = market.prices[market.prices["date"].isin(ends)][["date", "asset", "close"]]
    return wf.as_factor(factor.values.loc[ends].dropna(how="all"), cutoff="close"), prices


# How to make the inputs, and a phrase which shows that the case reached its own findings.
SHEETS = {
    "plain": (lambda m, f: (f, m.prices), "行情播报"),
    "thin": (lambda m, f: (f.between(None, f.days[45]), m.prices), "不足以下结论"),
    "monthly": (monthly, "每期间隔"),
    "signed": (
        lambda m, f: (
            wf.news_factor(m.news, m.stocks, signed=True, method="surprise", count="stories"),
            m.prices,
        ),
        "因子绝对值",
    ),
    "learnt": (lambda m, f: (f.learn_tone(m.prices), m.prices), "情绪学习结果"),
    "derived": (lambda m, f: (f.select(exclude="other").smooth(5), m.prices), "构造方式"),
    "gaps": (lambda m, f: damaged(m), "数据缺失情况"),
}


@pytest.mark.parametrize("case", SHEETS)
def test_a_tear_sheet_is_all_chinese(case, market, factor, chinese_page, own):
    make, phrase = SHEETS[case]
    sheet = wf.tear_sheet(*make(market, factor))
    english = sheet.findings
    assert phrase in chinese_page(sheet, own)
    with wf.speaking("zh"):
        assert_chinese("\n".join(sheet.findings), own)
    assert sheet.findings == english


@pytest.mark.parametrize(
    "options",
    [
        {"stop_loss": 0.05, "exclude": ["st", "chinext"]},
        {"cash": 100},
        {"strategy": "top", "top": 10, "cash": 20_000},
        {"strategy": "avoid", "weights": "equal"},
        {"strategy": "weights"},
    ],
    ids=["spikes", "no trade", "top", "avoid", "weights"],
)
def test_a_backtest_is_all_chinese(options, market, factor, chinese_page, own):
    if options.get("strategy") == "weights":
        factor = wf.as_factor(pd.DataFrame(0.1, factor.days[40:60], factor.assets[:5]))
    result = wf.backtest(factor, market.prices, end=factor.days[-1], **options)
    assert "最大回撤" in chinese_page(result, own)


def test_a_backtest_with_gaps_is_all_chinese(market, chinese_page, own):
    assert "视为行情错误" in chinese_page(wf.backtest(*damaged(market)), own)


@pytest.mark.parametrize(
    ("days_late", "priced", "phrase"),
    [(-7, None, "交易清单"), (-7, 2000, "行情未更新"), (21, None, "新闻已过期")],
)
def test_a_brief_is_all_chinese(days_late, priced, phrase, market, factor, chinese_page, own):
    held = pd.DataFrame({"asset": [*factor.assets[:12], "999999.SH"], "shares": 1000})
    prices = market.prices.sort_values("date")[:priced]
    as_of = factor.days[-1] + pd.Timedelta(days=days_late)
    brief = wf.brief(factor, prices, holdings=held, news=market.news, as_of=as_of)
    assert phrase in chinese_page(brief, own)


def test_a_term_graph_is_all_chinese(market, factor, chinese_page, own):
    pytest.importorskip("gensim")
    graph = wf.term_graph(market.news, factor.days[-5], min_count=1, top=5, stocks=market.stocks)
    assert "热词图谱" in chinese_page(graph, own | words_in(" ".join(graph.nodes["term"])))


@pytest.mark.parametrize("model", ["linear", "autoencoder"])
def test_an_evaluation_is_all_chinese(model, chinese_page):
    if model == "autoencoder":
        pytest.importorskip("torch")
    texts = [f"{words} {n}" for n in range(20) for words in ("业绩大增", "亏损扩大")]
    rows = pd.DataFrame({"text": texts, "label": ["利好", "利空"] * 20})
    result = evaluate(rows, wf.SentimentClassifier(model=model, epochs=2))
    assert "共读取 40 行" in chinese_page(result)
    assert result.notes[0] == "Read 40 rows: 40 labelled, 0 unlabelled."


def run(*arguments, locale="zh_CN.UTF-8"):
    result = CliRunner().invoke(main, list(map(str, arguments)), env={"LANGUAGE": locale})
    assert result.exit_code == 0, result.output
    return result.stdout


def test_commands_follow_the_locale_and_leave_data_alone(tmp_path, monkeypatch, own):
    monkeypatch.chdir(tmp_path)
    said = run("demo", "--out", "演示", "--assets", 10, "--days", 50)
    assert_chinese(said, {"factor", "tearsheet", "backtest", "parquet", "html", "simulated"})
    assert "分层收益" in Path("演示/tearsheet.html").read_text(encoding="utf-8")
    saved = wf.load_factor("演示/factor.parquet")
    day, asset = saved.days[-3], saved.counts.iloc[-3].idxmax()
    given = ["--factor", "演示/factor.parquet"]
    for command in (
        ["signal", *given, "--as-of", f"{day:%Y-%m-%d} 09:16"],
        ["explain", *given, "--asset", asset, "--date", f"{day:%Y-%m-%d}"],
    ):
        data = run(*command, "--format", "csv")
        assert data == run(*command, "--format", "csv", locale="en")
        columns = data.splitlines()[0].split(",")
        assert not words_in(run(*command)) - own - {*columns, "True", "False"}
        assert run(*command, "--lang", "en") == run(*command, locale="en") != run(*command)
