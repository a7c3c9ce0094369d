"""What a factor made from others keeps, and the places where it goes."""

import pickle

import backtrader as bt
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor import as_factor, combine
from wordfactor.cli import main
from wordfactor.trading import MentionRatio, NewsFeed

STEPS = {
    "between": lambda news, closes: news.between(news.days[20]),
    "smooth": lambda news, closes: news.smooth(3),
    "neutralize": lambda news, closes: news.neutralize(size=closes, industry=True),
    "combine": lambda news, closes: combine({"move": closes.diff(), "news": news}),
    "chain": lambda news, closes: combine(
        {"news": news.smooth(2).within(news.assets).neutralize(size=closes), "size": closes}
    ).smooth(2),
}


@pytest.fixture(scope="module")
def closes(market):
    return market.prices.pivot(index="date", columns="asset", values="close")


@pytest.fixture(scope="module")
def damaged(market, factor):
    """A factor within an index, whose feed was down on the 100th day."""
    start, end = factor.clock.period(factor.days[100])
    times = market.news["time"]
    times = times if times.dt.tz else times.dt.tz_localize(factor.clock.zone)
    news = market.news[~times.between(start, end)]
    return wf.news_factor(news, market.stocks, window=10).within(factor.assets[2:])


@pytest.fixture(scope="module", params=STEPS)
def made(request, damaged, closes):
    return STEPS[request.param](damaged, closes)


def morning(day):
    return day + pd.Timedelta("09:20:00")


def test_it_keeps_what_the_news_factor_knows(made, damaged):
    days = made.days
    assert (made.clock, made.provisional) == (damaged.clock, damaged.provisional)
    assert made.stock_list is damaged.stock_list
    assert made.simulated
    assert (made.members == damaged.members[-len(days) :]).all()
    assert made.values.iloc[:, :2].isna().all(axis=None)
    assert made.outages.tolist() == damaged.outages.tolist() == [damaged.days[100]]
    assert made.values.loc[made.outages].isna().all(axis=None)
    assert_frame_equal(made.faults, damaged.faults)
    for name in ("health", "flow", "counts", "baseline", "tone"):
        assert_frame_equal(getattr(made, name), getattr(damaged, name).loc[days], check_freq=False)
    assert_frame_equal(pickle.loads(pickle.dumps(made)).values, made.values)


def test_it_leads_back_to_the_articles(made, damaged):
    date, asset = damaged.to_series()[made.days[30] :].idxmax()
    articles, own = made.explain(asset, date), damaged.explain(asset, date)
    assert_frame_equal(articles[own.columns].tail(len(own)).reset_index(drop=True), own)
    assert made.keywords(asset, date) == damaged.keywords(asset, date)
    signal = made.latest(morning(date))
    assert_allclose(signal["value"], made.values.loc[date].dropna().sort_values(ascending=False))
    assert signal.loc[asset, "headline"] in damaged.explain(asset, date)["headline"].tolist()
    assert (signal["final"] & (signal["trade_date"] == date)).all()


def test_a_smoothed_spike_leads_back_to_the_day_of_its_news(news, stocks):
    days = pd.bdate_range("2026-03-02 08:00", periods=16, normalize=False)
    rows = [(day, "大盘平稳") for day in days]
    rows += [(days[4], "云岭精工中标", 8), (days[6], "云岭精工公告")]
    smooth = wf.news_factor(news(*rows), stocks, window=3).smooth(1)
    dates = days.normalize()
    for made in (smooth, smooth.smooth(1), combine({"news": smooth})):
        # The lone article of two days later was under its baseline, and moved nothing.
        assert "中标" in made.latest(days[6]).loc["600001.SH", "headline"]
        assert "中标" in made.keywords("600001", dates[6])[0]
        articles = made.explain("600001", dates[6])
        assert articles["date"].tolist() == [dates[4]] * 8 + [dates[6]]
        assert articles["weight"].tolist() == [0.25] * 8 + [1]
    assert smooth.headlines(dates[[3, 14]], ["600001.SH"] * 2) == ["", ""]
    assert smooth.explain("600001", dates[14]).empty


def test_a_step_on_the_news_is_taken_before_those_on_the_values(factor, market):
    start, titles = factor.days[50], factor.select(in_title=True)
    assert_frame_equal(factor.between(start).select(in_title=True).values, titles.values[start:])
    assert_frame_equal(factor.smooth(2).select(in_title=True).values, titles.smooth(2).values)
    learnt = factor.between(start).learn_tone(market.prices)
    assert_frame_equal(learnt.values, factor.learn_tone(market.prices).values[start:])


def test_it_gives_no_signal_from_stale_or_missing_news(made):
    with pytest.raises(wf.StaleNewsError, match="outage"):
        made.latest(morning(made.outages[0]))
    with pytest.raises(wf.StaleNewsError, match="stale"):
        made.latest(made.days[-1] + pd.Timedelta(days=20))


def test_it_goes_into_both_reports_and_alphalens(made, market, tmp_path):
    sheet = wf.tear_sheet(made, market.prices, windows=[10], methods=["ratio"])
    assert "news outage" in sheet.gaps["kind"].tolist()
    assert sheet.summary["ic"].notna().all()
    assert sheet.spikes["headline"].any()
    result = wf.backtest(made, market.prices, threshold=made.to_series().quantile(0.97))
    assert result.round_trips["headline"].any()
    data = wf.to_alphalens(made, market.prices)
    assert len(data) > 3000
    assert_allclose(data["factor"], made.to_series()[data.index])
    if made.recipe.endswith("smooth(halflife=2)"):  # Pages are slow, so only the chain is drawn.
        for report in (sheet, result):
            assert "The news was down" in report.save(tmp_path / "a.html").read_text("utf-8")


def test_it_goes_into_the_feeds_and_the_indicator(made, market):
    asset, seen = made.assets[5], {}

    class Watch(bt.Strategy):
        def __init__(self):
            self.news = MentionRatio(self.data, factor=made, asset=asset)

        def next(self):
            seen[pd.Timestamp(self.data.datetime.date())] = self.data.ratio[0], self.news.ratio[0]

    cerebro = bt.Cerebro(stdstats=False)
    cerebro.adddata(NewsFeed(prices=market.prices, asset=asset, factor=made))
    cerebro.addstrategy(Watch)
    cerebro.run()
    expected = made.final(made.values)[asset].dropna()
    assert_allclose([seen[day] for day in expected.index], np.column_stack([expected, expected]))


def test_this_morning_needs_only_yesterdays_close(market, factor, closes):
    today, yesterday = factor.days[[120, 119]]
    _, cutoff = factor.clock.period(today)
    times = market.news["time"]
    times = times if times.dt.tz else times.dt.tz_localize(factor.clock.zone)
    so_far = wf.news_factor(market.news[times < cutoff], market.stocks)
    signal = combine({"news": so_far, "size": closes[:yesterday]}).latest(morning(today))
    in_hindsight = combine({"news": factor, "size": closes}).latest(morning(today))
    assert not signal["final"].any()
    assert_frame_equal(signal.drop(columns="final"), in_hindsight.drop(columns="final"))
    with pytest.raises(wf.InputError, match=r"no values dated.*Bring the tables up to date"):
        combine({"news": so_far, "size": closes[:119]}).latest(morning(today))


def test_evening_news_is_explained_under_the_open_that_trades_it(market, closes):
    evening = wf.news_factor(market.news, market.stocks, cutoff="close")
    both = combine({"news": evening, "size": closes})
    date, asset = evening.to_series()[: evening.days[-5]].idxmax()
    next_day = evening.days[evening.days > date][0]
    assert both.news_day(next_day) == date
    assert both.counts.loc[next_day, asset] == evening.counts.loc[date, asset]
    assert_frame_equal(both.explain(asset, next_day), evening.explain(asset, date))
    assert (both.mentions.groupby(["date", "asset"]).size()[next_day, asset]) == len(
        both.explain(asset, next_day)
    )
    assert (both.days[both.mention_rows["day"].to_numpy()] == both.mentions["date"]).all()
    signal, own = (each.latest(morning(next_day)) for each in (both, evening))
    assert signal.loc[asset, "headline"] == own.loc[asset, "headline"] != ""


def test_a_second_news_factor_lends_its_headlines_and_outages(factor, damaged):
    titles = factor.select(events=["earnings"])
    both = combine({"earnings": titles, "all": damaged})
    day = factor.days[120]
    first, second = (each.best_mentions([day] * 40, factor.assets) for each in (titles, damaged))
    expected = pd.concat([first[first["headline"] != ""], second[first["headline"] == ""]])
    assert_frame_equal(both.best_mentions([day] * 40, factor.assets), expected.sort_index())
    assert both.outages.tolist() == damaged.outages.tolist()
    assert_frame_equal(both.faults, damaged.faults)


def test_a_plain_table_has_a_signal_but_no_articles(closes):
    table = as_factor(closes).smooth(2)
    signal = table.latest(morning(closes.index[50]))
    assert_allclose(signal["value"], np.sort(table.values.iloc[49].dropna())[::-1])
    assert signal["final"].all()
    with pytest.raises(wf.InputError, match="not made from news"):
        table.explain(closes.columns[0], closes.index[50])


@pytest.mark.parametrize("cutoff", ["open", "close"])
def test_each_days_own_move_earns_nothing(market, cutoff):
    news = wf.news_factor(market.news, market.stocks, cutoff=cutoff)
    # Random walks, so that only a leak can foretell a move.
    shape = len(news.days), len(news.assets)
    moves = pd.DataFrame(np.random.default_rng(0).normal(0, 0.015, shape), news.days, news.assets)
    close = 20 * (1 + moves).cumprod()
    bars = {"open": close.shift().fillna(20).stack(), "close": close.stack()}
    prices = pd.DataFrame(bars).rename_axis(["date", "asset"]).reset_index()

    def ic(table):
        return wf.tear_sheet(combine({"news": news, "move": table}), prices).summary["ic"].iloc[0]

    assert abs(ic(moves)) < 0.05
    assert ic(as_factor(moves, cutoff="open")) > 0.5  # A leak would show.


def test_neutralising_real_news_does_not_turn_its_ic_round(real_data):
    folder = real_data / "flash_2026"
    news = wf.news_factor(folder / "news.parquet", folder / "stocks.csv", window=10)
    prices = wf.read_prices(folder / "prices.parquet")
    traded = prices.assign(amount=prices["close"] * prices["volume"])
    size = np.log1p(traded.pivot(index="date", columns="asset", values="amount"))
    for made in (news, news.smooth(5)):
        neutral = made.neutralize(size=size, industry=True)
        assert wf.tear_sheet(neutral, prices).summary.loc["5D", "ic"] < 0


def test_the_commands_take_every_step(market, factor, closes, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factor.save("factor.parquet")
    factor.rescore(window=5).save("fast.parquet")
    closes.to_csv("wide.csv")
    moves = closes.diff()
    moves.stack().rename("move").reset_index().to_parquet("long.parquet")
    steps = (
        "--factor factor.parquet --smooth 3 --neutralize size=wide.csv --neutralize industry "
        "--combine move=long.parquet --combine fast=fast.parquet --combine size=wide.csv "
        "--combine-weights news=-1,move=2,fast=1,size=0.5"
    )

    def run(line):
        return CliRunner().invoke(main, line.split())

    assert run(f"factor {steps} --out values.csv").exit_code == 0
    news = factor.smooth(3).neutralize(size=closes, industry=True)
    expected = combine(
        {"news": news, "move": moves, "fast": factor.rescore(window=5), "size": closes},
        {"news": -1, "move": 2, "fast": 1, "size": 0.5},
    )
    assert_allclose(pd.read_csv("values.csv")["value"], expected.to_series(), atol=1e-5)
    assert run(f"factor {steps} --out made.parquet").exit_code == 0
    assert_allclose(wf.load_factor("made.parquet").values, expected.values, atol=1e-9)
    day = factor.days[120]
    signal = run(f"signal {steps} --as-of {day:%Y-%m-%d} --top 40 --format csv").output
    assert [line.split(",")[0] for line in signal.splitlines()[1:]] == list(
        expected.latest(day).index
    )
    for line, message in {
        f"{steps} --out wide.csv": "is an input",
        "--factor factor.parquet --neutralize size --out a.csv": "size=caps.csv",
        "--factor factor.parquet --combine-weights news=1 --out a.csv": "needs --combine",
        "--factor factor.parquet --combine a=wide.csv --combine-weights a=x --out a.csv": "float",
    }.items():
        result = run(f"factor {line}")
        assert result.exit_code != 0
        assert message in result.output
