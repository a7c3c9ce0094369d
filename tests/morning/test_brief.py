"""The brief, in Python and as a command, and the command `orders`."""

import json

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.cli import main

STOCKS = {
    "600519.SH": "贵州茅台",
    "000002.SZ": "万科A",
    "600036.SH": "招商银行",
    "601857.SH": "中国石油",
}
TODAY = "2026-06-05 09:16"
STORIES = [
    ("2026-06-04 16:00", "贵州茅台净利润大增，业绩超预期"),
    ("2026-06-04 17:00", "万科A净利润大幅下滑，亏损扩大"),
    ("2026-06-04 18:00", "招商银行收到证监会立案告知书，被立案调查"),
    *[(f"2026-06-04 19:0{n}", f"中国石油中标重大项目{n} 1<2") for n in range(6)],
    ("2026-06-05 09:14", "早间天气晴"),
    ("2026-06-05 10:00", "贵州茅台董事长辞职"),
]


def some_news():
    days = pd.date_range("2026-05-28 08:00", "2026-06-04 08:00")
    usual = [(f"{day}", f"{name}召开会议") for day in days for name in STOCKS.values()]
    return pd.DataFrame([*usual, *STORIES], columns=["time", "title"]).assign(source="wire")


def some_prices(last="2026-06-04"):
    index = pd.MultiIndex.from_product([pd.bdate_range("2026-05-28", last), STOCKS])
    return pd.DataFrame({"open": 10.0, "close": 10.0}, index.set_names(["date", "asset"]))


HELD = pd.DataFrame({"asset": list(STOCKS)[:3], "shares": 1000, "date": "2026-06-04"})


@pytest.mark.parametrize("signed", [False, True])
def test_the_news_on_holdings_comes_worst_first_and_ends_at_the_moment(signed):
    factor = wf.news_factor(some_news(), STOCKS, window=3, signed=signed)
    news = wf.brief(factor, holdings=HELD, as_of=TODAY).holdings_news
    assert news["name"].tolist() == ["招商银行", "万科A", "贵州茅台"]
    assert news["event"].tolist() == ["legal", "earnings", "earnings"]
    assert news["tone"].iloc[1] < 0 < news["tone"].iloc[2]
    later = wf.brief(factor, holdings=HELD, as_of="2026-06-05 11:00").holdings_news
    assert "贵州茅台董事长辞职" in later["headline"].tolist()


def test_a_close_cutoff_still_shows_the_nights_news():
    factor = wf.news_factor(some_news(), STOCKS, window=3, cutoff="close")
    assert wf.brief(factor, holdings=HELD, as_of=TODAY).holdings_news["event"][0] == "legal"


def test_the_page_has_its_sections_in_order(tmp_path):
    news = some_news()
    factor = wf.news_factor(news, STOCKS, window=3)
    result = wf.brief(factor, some_prices(), holdings=HELD, cash=20_000, news=news, as_of=TODAY)
    assert result.status == "ok"
    page = result.save(tmp_path / "brief.html").read_text(encoding="utf-8")
    headings = ["Orders", "Your holdings", "Spikes", "Trending terms", "The feed"]
    places = [page.index(f">{heading}</h2>") for heading in headings]
    assert places == sorted(places)


def test_orders_and_spikes(tmp_path):
    factor = wf.news_factor(some_news(), STOCKS, window=3)
    options = {"holdings": HELD, "as_of": TODAY, "threshold": 1.5}
    result = wf.brief(factor, some_prices(), cash=20_000, **options)
    assert result.spikes[["asset", "count", "event"]].to_numpy().tolist() == [
        ["601857.SH", 6, "contract"]
    ]
    assert result.orders[["asset", "side", "shares"]].to_numpy().tolist() == [
        ["601857.SH", "buy", 500]
    ]
    page = result.save(tmp_path / "brief.html").read_text(encoding="utf-8")
    assert "Buy 500" in page
    assert "1&lt;2" in page
    penniless = wf.brief(factor, some_prices(), **options)
    assert penniless.orders.empty
    assert "No cash was given" in penniless.notes[0]


def test_trends_are_those_of_the_whole_news_in_files_of_any_order(market, factor, tmp_path):
    day = factor.days[-10]
    for number, (_, part) in enumerate(market.news.groupby(market.news["time"].dt.month)):
        part.to_parquet(tmp_path / f"{7 * number % 10}.parquet")
    expected = wf.trending(market.news, day, window=10, top=10, stocks=market.stocks)
    assert len(expected)
    for news in (market.news, tmp_path):
        assert_frame_equal(wf.brief(factor, news=news, as_of=day).trends, expected)


def test_a_collector_that_stopped_in_the_night_is_told():
    times = pd.date_range("2026-05-18", "2026-06-04 23:00", freq="4min")
    news = pd.DataFrame({"time": times + pd.Timedelta(seconds=5), "title": "贵州茅台召开会议"})
    result = wf.brief(wf.news_factor(news, STOCKS, window=3), as_of=TODAY)
    assert result.status == "feed down" and "down since 2026-06-04 23:00" in result.verdict
    assert result.health["health"].item() == pytest.approx(13.75 / 24, abs=0.03)
    assert result.gaps == ["The news ends at 2026-06-04 23:00."]


def test_a_derived_factor_has_a_brief_and_a_table_has_none(market, factor, tmp_path):
    held, day = dict.fromkeys(factor.assets[:20], 100), factor.days[-5]
    options = {"holdings": held, "as_of": day, "strategy": "top", "top": 5}
    result = wf.brief(factor.smooth(3), market.prices, **options)
    assert len(result.orders)
    assert_frame_equal(
        result.holdings_news, wf.brief(factor, holdings=held, as_of=day).holdings_news
    )
    assert "Simulated data" in result.save(tmp_path / "brief.html").read_text(encoding="utf-8")
    with pytest.raises(wf.InputError, match="made from news"):
        wf.brief(factor.values)
    with pytest.raises(wf.InputError, match="Orders need prices"):
        wf.brief(factor, holdings=held, strategy="top")


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    some_news().to_csv("news.csv", index=False)
    pd.Series(STOCKS, name="name").rename_axis("asset").to_csv("stocks.csv")
    some_prices().to_csv("prices.csv")
    some_prices("2026-06-03").to_csv("old.csv")
    HELD.rename(columns={"shares": "n"}).to_csv("held.csv", index=False)

    def invoke(command, *more, as_of=TODAY):
        arguments = [command, "news.csv", "--stocks=stocks.csv", "--window=3", f"--as-of={as_of}"]
        return CliRunner().invoke(main, [*arguments, *more])

    return invoke


ACCOUNT = ["--holdings=held.csv", "--holding-columns=shares=n", "--cash=20000", "--threshold=1.5"]


def test_the_commands_suit_a_bot(run):
    orders = json.loads(run("orders", "--prices=prices.csv", *ACCOUNT, "--format=json").stdout)
    assert [(row["asset"], row["shares"], row["date"]) for row in orders] == [
        ("601857.SH", 500, "2026-06-05")
    ]
    assert "601857.SH" in run("orders", "--prices=prices.csv", "--unadjusted", *ACCOUNT).stdout
    done = run("brief", "--prices=prices.csv", *ACCOUNT, "--format=json")
    brief = json.loads(done.stdout)
    assert (done.exit_code, brief["status"], brief["date"]) == (0, "ok", "2026-06-05")
    assert brief["orders"][0]["shares"] == 500
    assert brief["holdings_news"][0]["event"] == "legal"
    assert json.loads(run("brief", "--format=json").stdout)["orders"] is None


def test_stale_news_has_status_3_and_replaces_yesterdays_page(run, tmp_path):
    account, later = ["--prices=prices.csv", *ACCOUNT], "2026-06-11 09:16"
    assert run("brief", *account, "--out=brief.html").exit_code == 0
    done = run("brief", *account, "--out=brief.html", "--format=json", as_of=later)
    assert (done.exit_code, json.loads(done.stdout)["status"]) == (3, "stale news")
    page = (tmp_path / "brief.html").read_text(encoding="utf-8")
    assert "Brief for 2026-06-11" in page
    assert "stale or damaged" in page
    assert "Buy 500" not in page
    assert "No article names" not in page
    assert run("orders", *account, as_of=later).exit_code == 3
    assert run("signal", as_of=later).exit_code == 3


def test_stale_prices_fail_but_leave_the_news(run, tmp_path):
    done = run("brief", "--prices=old.csv", *ACCOUNT, "--out=brief.html")
    assert done.exit_code == 1
    assert "need the close of 2026-06-04" in done.stderr
    page = (tmp_path / "brief.html").read_text(encoding="utf-8")
    assert "no orders today" in page
    assert "立案" in page


def test_a_smoothed_or_combined_factor_lists_the_spikes_of_its_news():
    factor = wf.news_factor(some_news(), STOCKS, window=3)
    plain = wf.brief(factor, as_of=TODAY).spikes
    assert plain["asset"].tolist() == ["601857.SH"]
    for made in (factor.smooth(halflife=5), wf.combine({"news": factor}, weights={"news": -1})):
        assert_frame_equal(wf.brief(made, as_of=TODAY).spikes, plain)


def test_a_holdings_own_news_leads_and_the_end_of_distress_is_no_alarm(tmp_path):
    roundups = [
        (f"2026-06-04 20:0{n}", f"跌幅榜{n}：贵州茅台、万科A、招商银行、中国石油暴跌跌停")
        for n in range(3)
    ]
    lifted = [("2026-06-04 21:00", "中国石油：撤销退市风险警示，明日摘帽")]
    more = pd.DataFrame(roundups + lifted, columns=["time", "title"]).assign(source="wire")
    factor = wf.news_factor(pd.concat([some_news(), more]), STOCKS, window=3)
    result = wf.brief(factor, holdings=dict.fromkeys(STOCKS, 100), as_of=TODAY)
    news = result.holdings_news
    assert news["name"].tolist()[:2] == ["招商银行", "万科A"]
    assert news.query("name == '贵州茅台'")["headline"].iloc[0].startswith("贵州茅台净利润")
    page = result.save(tmp_path / "brief.html").read_text(encoding="utf-8")
    assert all(headline.replace("<", "&lt;") in page for headline in news["headline"])


def test_an_order_shows_its_amount_value_rank_and_dated_news(tmp_path):
    later = [("2026-06-05 16:00", "中国石油跌停"), ("2026-06-08 09:14", "早间天气晴")]
    news = pd.concat([some_news(), pd.DataFrame(later, columns=["time", "title"])]).fillna("wire")
    factor = wf.news_factor(news, STOCKS, window=3).smooth(5)
    options = {"strategy": "top", "top": 1, "rebalance": "D", "as_of": "2026-06-08"}
    result = wf.brief(factor, some_prices("2026-06-05"), cash=20_000, **options)
    page = result.save(tmp_path / "brief.html").read_text(encoding="utf-8")
    value = factor.values.at["2026-06-08", "601857.SH"]
    for words in ("Buy 1 for about 19,000", f"value is {value:.3g}, rank 1 of 4", "中国石油跌停"):
        assert words in page
    assert "Behind the value, 2026-06-04" in page and "Newest, 2026-06-05 16:00" in page


def test_hot_themes_name_the_holdings_that_belong_to_them(tmp_path):
    told = [
        (f"2026-06-04 1{n}:30", "白酒概念走强，贵州茅台、万科A、招商银行涨停") for n in range(3)
    ]
    news = pd.concat([some_news(), pd.DataFrame(told, columns=["time", "title"])]).fillna("wire")
    factor = wf.news_factor(news, STOCKS, window=3)
    options = {"holdings": {"600519": 100, "601857": 100}, "news": news, "as_of": TODAY}
    result = wf.brief(factor, themes={"window": 3}, **options)
    assert result.themes[["theme", "held"]].values.tolist() == [["白酒", ["600519.SH"]]]
    page = result.save(tmp_path / "brief.html").read_text(encoding="utf-8")
    assert page.index("You hold 贵州茅台.") < page.index(">Trending terms</h2>")
    assert wf.brief(factor, **options).themes is None
