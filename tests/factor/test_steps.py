"""Any chain of steps can be saved and brought up to date, and none looks ahead."""

import pickle

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.cli import main

A, B = "600001.SH", "600002.SH"


def rolling(table):
    return table.rolling(3, min_periods=1).mean()


@pytest.fixture(scope="module")
def small():
    return wf.simulate(assets=25, days=90, seed=1)


@pytest.fixture(scope="module")
def feed(small):
    """News with an outage, strays, two wires, and articles that both of them deliver."""
    news = small.news.sort_values("time", ignore_index=True).drop(range(2000, 2150))
    strays = news[300:302].assign(time=[pd.Timestamp("1999-01-04 10:00"), "2099-01-04 10:00"])
    retold = news[5::9].assign(time=news["time"] + pd.Timedelta(hours=3))
    copies = news[::7].assign(source="another wire")
    feed = pd.concat([news, strays, retold, copies], ignore_index=True)
    return feed.assign(time=pd.to_datetime(feed["time"]))


@pytest.fixture(scope="module")
def steps(small, feed):
    closes = small.prices.pivot(index="date", columns="asset", values="close")
    early = wf.news_factor(feed[:900], small.stocks, window=3).mentions[["article_id", "asset"]]
    fixes = early[:9].assign(weight=[0, 2, 0.5] * 3, tone=-1, event="mine", note="checked")
    labels = dict(zip(closes.columns, "xyz" * 9, strict=False))
    return {
        "select": lambda f: f.select(where="assets < 4 and event <> 'rating'"),
        "correct": lambda f: f.with_mentions(fixes),
        "rescore": lambda f: f.rescore(window=4, method="surprise"),
        "between": lambda f: f.between(closes.index[12]),
        "within": lambda f: f.within(closes.columns[2:].tolist()),
        "smooth": lambda f: f.smooth(2),
        "neutralize": lambda f: f.neutralize(size=closes, industry=labels),
        "negate": lambda f: -f,
        "apply": lambda f: f.apply(rolling),
        "combine": lambda f: wf.combine({"move": closes.diff(), "news": f}, clip=2),
        "neutral": lambda f: wf.combine(
            {"a": f, "b": -f.smooth(1), "c": closes}, missing="neutral"
        ),
    }


NAMES = "select correct rescore between within smooth neutralize negate apply combine neutral"
CHAINS = st.lists(st.sampled_from(NAMES.split()), max_size=4)
OPTIONS = st.fixed_dictionaries(
    {
        "count": st.sampled_from(["articles", "mentions", "stories", "relevance"]),
        "cutoff": st.sampled_from(["open", "close"]),
        "signed": st.booleans(),
    }
)


def made(news, small, steps, chain, options):
    factor = wf.news_factor(news, small.stocks, window=5, **options)
    for name in chain:
        factor = steps[name](factor)
    return factor


def assert_same(first, second):
    for name in ("values", "counts", "baseline", "tone", "flow", "health", "stocks"):
        assert_frame_equal(getattr(first, name), getattr(second, name), check_exact=True)
    ours, theirs = (
        factor.mentions.sort_values(["article_id", "asset"], ignore_index=True)
        for factor in (first, second)
    )
    assert_frame_equal(ours, theirs)
    for name in ("recipe", "provisional", "last_article", "strays", "clock", "signed", "usual"):
        assert getattr(first, name) == getattr(second, name)
    assert first.outages.equals(second.outages)


def reopened(factor, folder):
    factor.save(folder / "factor.parquet")
    return wf.load_factor(folder / "factor.parquet")


@given(CHAINS, OPTIONS)
def test_any_chain_survives_saving(small, feed, steps, tmp_path_factory, chain, options):
    factor = made(feed, small, steps, chain, options)
    loaded = reopened(factor, tmp_path_factory.mktemp("saved"))
    assert_same(loaded, factor)
    date, asset = factor.mentions.iloc[-40][["date", "asset"]]
    assert_frame_equal(loaded.explain(asset, date), factor.explain(asset, date))


@given(CHAINS, OPTIONS, st.integers(0, 999))
def test_any_split_updates_to_the_rebuild(
    small, feed, steps, tmp_path_factory, chain, options, seed
):
    rng = np.random.default_rng(seed)
    # Most articles come in their turn. Some are late, and some come twice.
    turn = np.searchsorted(np.sort(rng.integers(1500, len(feed), 2)), np.arange(len(feed)))
    turn[900:] = np.where(rng.random(len(feed)) < 0.1, rng.integers(0, 3, len(feed)), turn)[900:]
    factor = made(feed[turn == 0], small, steps, chain, options)
    for number in (1, 2):
        more = feed[(turn == number) | (rng.random(len(feed)) < 0.05)]
        factor = reopened(factor, tmp_path_factory.mktemp("saved"))
        factor = factor.update(more, apply=[rolling] * 16)
    assert_same(factor, made(feed, small, steps, chain, options))


@given(CHAINS, OPTIONS, st.integers(1500, 3500))
def test_later_news_changes_no_final_value_of_any_chain(small, feed, steps, chain, options, rows):
    known = feed[feed["time"] < feed["time"][rows]]
    early, full = (made(news, small, steps, chain, options) for news in (known, feed))
    final = early.final(early.values)
    assert_frame_equal(final, full.values.loc[final.index], check_exact=True)


def test_a_learnt_tone_is_saved_and_learnt_again(small, feed, tmp_path):
    old, whole = (
        wf.news_factor(news, small.stocks, window=5)
        .learn_tone(small.prices)
        .select(tone="negative")
        for news in (feed[:3000], feed)
    )
    assert_same(reopened(old, tmp_path).update(feed[3000:]), whole)


def test_a_vendors_feed_updates_to_its_rebuild(small, tmp_path):
    rng, codes = np.random.default_rng(0), sorted(set(small.stocks["asset"]))
    rows = small.news[["time"]].iloc[rng.integers(0, 1500, 3000)].reset_index(drop=True)
    rows = rows.assign(code=rng.choice(codes[:5], 3000), n=rng.integers(0, 900, 3000))
    rows = rows.assign(s=rng.uniform(-1, 1, 3000), w=rng.integers(0, 3, 3000))
    columns = {"s": "tone", "w": "weight", "n": "id"}
    old, whole = (
        wf.news_factor(
            news, codes, tags="code", columns=columns, window=5, signed=True, count="relevance"
        )
        for news in (rows[:2000], rows)
    )
    assert_same(reopened(old, tmp_path).update(rows[2000:]), whole)


def test_a_table_and_its_steps_are_saved(small, tmp_path):
    closes = small.prices.pivot(index="date", columns="asset", values="close")
    factor = wf.as_factor(closes, stocks=small.stocks).neutralize(industry=True).apply(rolling)
    loaded = reopened(factor, tmp_path)
    assert_frame_equal(loaded.values, factor.values, check_exact=True)
    assert loaded.recipe == "table.neutralize(industry).apply(rolling)"
    for call in (lambda: loaded.update(small.news), lambda: loaded.select(in_title=True)):
        with pytest.raises(wf.InputError, match="not made from news"):
            call()


@settings(max_examples=6)
@given(st.integers(1500, 3500))
def test_listings_and_renames_after_the_old_news_need_no_rebuild(small, rows):
    news = small.news.sort_values("time")
    day = news["time"].iloc[rows - 1].normalize()
    known = small.stocks[~(small.stocks["start"] > day)].copy()
    known.loc[known["end"] >= day, "end"] = pd.NaT
    updated = wf.news_factor(news[:rows], known, window=5).update(news[rows:], stocks=small.stocks)
    assert_same(updated, wf.news_factor(news, small.stocks, window=5))


@pytest.fixture(scope="module")
def days(news):
    return news(*((f"2026-06-0{day} 08:00", "云岭精工中标", day) for day in range(1, 5)))


def test_what_needs_the_old_text_says_so(days, stocks, monkeypatch):
    factor = wf.news_factor(days[:6], stocks, window=2, signed=True)
    for change, message in [
        ({"stocks": stocks.assign(name=["云岭精密", "澜川智能"])}, "stock list.*as with 600001.SH"),
        ({"stocks": stocks[:1]}, "stock list.*as with 600002.SH"),
        ({"aliases": {A: ["小云"]}}, "aliases.*as with 小云"),
        ({"ignore": ["云岭精工路"]}, "phrases to ignore"),
        ({"scorer": lambda texts: [1] * len(texts)}, "not scored by a scorer of your own"),
    ]:
        with pytest.raises(wf.InputError, match=f"{message}.*Build the factor again"):
            factor.update(days[6:], **change)
    assert factor.update(days, stocks=stocks.assign(industry="机械")).counts[A].sum() == 10
    monkeypatch.setattr("wordfactor.factor.search._model_checksum", lambda: 1)
    with pytest.raises(wf.InputError, match="models have changed"):
        factor.update(days[6:])


def test_a_saved_factor_asks_for_its_functions_again(days, stocks, tmp_path):
    def gloomy(texts):
        return [-0.5] * len(texts)

    factor = wf.news_factor(days[:6], stocks, window=2, signed=True, scorer=gloomy)
    factor = factor.apply(lambda table: table * 2)
    loaded, value = reopened(factor, tmp_path), factor.update(days).values[A].iloc[-1]
    assert value == pytest.approx(-5 / 3.5)
    assert_frame_equal(pickle.loads(pickle.dumps(factor)).values, factor.values)
    for given_again, message in [
        ({}, "Pass the same function or model again"),
        ({"scorer": lambda texts: [1] * len(texts)}, "scorer has changed"),
        ({"scorer": gloomy}, r"apply\(lambda\).*Pass the function again"),
    ]:
        with pytest.raises(wf.InputError, match=message):
            loaded.update(days, **given_again)
    assert loaded.update(days, scorer=gloomy, apply=lambda t: t * 2).values[A].iloc[-1] == value


def test_the_command_adds_news_to_a_saved_factor(days, stocks, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wf.news_factor(days[:6], stocks, window=2).save("old.parquet")
    days[5:].to_csv("today.csv", index=False)
    CliRunner().invoke(main, "factor today.csv --factor old.parquet --out new.parquet".split())
    assert wf.load_factor("new.parquet").counts[A].tolist() == [1, 2, 3, 4]


def test_different_news_is_updated_apart(days, stocks):
    first, second = (wf.news_factor(news, stocks, window=2) for news in (days[:6], days[:7]))
    with pytest.raises(wf.InputError, match="combines different news"):
        wf.combine({"a": first, "b": second}).update(days)


@pytest.mark.parametrize(
    "function",
    [
        lambda table: table.shift(-1),
        lambda table: table - table.mean(),
        lambda table: table.bfill(),
        lambda table: table.rank(),
        lambda table: table.rolling(5, center=True, min_periods=1).mean(),
    ],
)
def test_a_function_that_looks_ahead_is_refused(factor, function):
    with pytest.raises(wf.InputError, match="looks ahead"):
        factor.apply(function)


def test_a_function_keeps_timing_and_headlines_and_harms_nothing(factor):
    def in_place(table):
        table.iloc[:] = table.rank(axis=1)
        return table

    before, ranked = factor.values.copy(), factor.apply(in_place)
    assert_frame_equal(factor.values, before)
    assert_frame_equal(ranked.values, before.rank(axis=1))
    assert_frame_equal((-factor).values, -before)
    day = factor.days[-5]
    assert ranked.latest(day)["headline"].equals(factor.latest(day)["headline"])
    with pytest.raises(wf.InputError, match="same days and assets"):
        factor.apply(lambda table: table.dropna(how="all"))


def z_scores(table):
    return table.sub(table.mean(axis=1), axis=0).div(table.std(axis=1), axis=0)


def test_a_book_goes_on_through_an_outage_and_says_so(market):
    closes = market.prices.pivot(index="date", columns="asset", values="close")
    days, time = closes.index, market.news["time"]
    news = market.news[~time.between(days[98], days[101]) & (time < days[130])]
    factor = wf.news_factor(news, market.stocks)
    both = wf.combine({"news": factor, "size": closes}, missing="neutral", clip=1.5)
    news_z, size_z = (z_scores(t).clip(-1.5, 1.5) for t in (factor.values, closes.shift()))
    expected = news_z.add(size_z, fill_value=0).loc[days[1:]]
    np.testing.assert_allclose(both.values.loc[days[1:]], expected, atol=1e-9)
    assert days[100] in factor.outages and both.outages.empty
    for day in days[[100, 140]]:
        assert "news has no values for the day" in both.latest(day)["missing"].iloc[0]
    assert both.latest(days[60])["missing"].iloc[0] == ""


def test_figures_that_are_reported_on_different_days_all_hold(market):
    closes = market.prices.pivot(index="date", columns="asset", values="close")
    closes = closes.dropna(axis=1).iloc[:, :6]
    reports = closes * np.nan
    for column in range(6):
        reports.iloc[column::63, column] = closes.iloc[column::63, column] % 1
    both = wf.combine({"size": closes, "roe": reports.dropna(how="all")})
    expected = (z_scores(closes) + z_scores(reports.ffill())).shift()[6:]
    np.testing.assert_allclose(both.values.loc[expected.index], expected, atol=1e-9)


def test_a_report_says_when_the_tone_is_from_later_text(news, stocks):
    def kinds(year, **options):
        days = pd.bdate_range(f"{year}-06-01", periods=14)
        rows = [(day + pd.Timedelta(hours=8), "云岭精工业绩大增") for day in days]
        factor = wf.news_factor(news(*rows), stocks, window=2, signed=True, **options)
        prices = pd.DataFrame({"date": days, "asset": A, "open": 10.0, "close": 10.0})
        return wf.backtest(factor, prices, threshold=0.1).gaps["kind"].tolist()

    assert "tone from later text" in kinds(2015)
    assert "tone from later text" not in kinds(2026)
    assert "tone from later text" not in kinds(2015, scorer=lambda texts: [1] * len(texts))
