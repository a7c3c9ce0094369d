import re

import numpy as np
import pandas as pd
import pytest

import wordfactor as wf
from wordfactor import language
from wordfactor.research import words
from wordfactor.sentiment.events import EVENTS


@pytest.fixture(scope="module")
def market():
    return wf.simulate(assets=40, days=130)


@pytest.fixture(scope="module")
def factor(market):
    return wf.news_factor(market.news, market.stocks, window=10)


def tagged(world, rows):
    """A factor from (day, asset, title), each published before that day's open."""
    news = pd.DataFrame(rows, columns=["day", "asset", "title"])
    news = pd.DataFrame(
        {
            "time": world.days[news["day"]] + pd.to_timedelta(7 * 3600 + news.index, "s"),
            "title": "$"
            + news["asset"]
            + " "
            + news["title"]
            + " ("
            + news.index.astype(str)
            + ")",
        }
    )
    stocks = pd.DataFrame({"asset": world.assets, "name": world.assets + "zor Inc"})
    return wf.news_factor(news, stocks, window=5)


EARNINGS = "quarterly profit rises 20 percent, beats estimates"
LEGAL = "is sued by regulators in fraud lawsuit"


def test_each_number_is_a_mean_of_daily_means_against_the_average_asset(make_world):
    world = make_world(days=90, assets=12)
    rows = [
        (day, world.assets[at], title)
        for day in range(90)
        for title, most in ((EARNINGS, 4), (LEGAL, 2))
        for at in world.rng.integers(0, 12, world.rng.integers(1, most + 1))
    ]
    factor = tagged(world, rows)
    table = wf.tear_sheet(factor, world.prices(), 5).by_event
    mentions = factor.mentions[factor.mentions["date"] < factor.provisional]
    assert table["share"].to_dict() == pytest.approx(
        mentions["event"].astype(str).value_counts(normalize=True).to_dict()
    )
    logs = np.log(world.volume)
    grids = {
        "reaction": world.open / world.close.shift() - 1,
        "5D": world.open.shift(-5) / world.open - 1,
        "volume": (logs - logs.rolling(20).mean().shift()).iloc[:-5],
    }
    for column, grid in grids.items():
        abnormal = grid.sub(grid.mean(axis=1), axis=0).stack().rename("size")
        each = mentions.join(abnormal, on=["date", "asset"]).astype({"event": str})
        expected = each.groupby(["event", "date"])["size"].mean().groupby("event").mean()
        assert len(expected) >= 2
        assert table[column].to_dict() == pytest.approx(expected.to_dict())


def test_many_mentions_on_few_days_support_no_claim(make_world):
    world = make_world(days=90, assets=40)
    winners = world.assets[:20]
    for day in (30, 50, 70):
        world.open.iloc[day + 1 :, :20] *= 1.1
    rows = [(day, asset, EARNINGS) for day in (30, 50, 70) for asset in [*winners] * 3]
    rows += [(day, world.assets[day % 40], LEGAL) for day in range(90)]
    row = wf.tear_sheet(tagged(world, rows), world.prices(), 1).by_event.loc["earnings"]
    assert (row["mentions"], row["days"]) == (180, 3)
    assert row["1D"] > 0.03
    assert np.isnan(row["1D_p"])


def test_a_planted_effect_is_found_for_its_event_alone(make_world):
    world = make_world(days=100, assets=40)
    rows = []
    for day in range(100):
        sued, earner = world.rng.choice(40, 2, replace=False)
        world.open.iloc[day + 1 :, sued] *= 0.96
        rows += [(day, world.assets[sued], LEGAL), (day, world.assets[earner], EARNINGS)]
    sheet = wf.tear_sheet(tagged(world, rows), world.prices(), 1)
    assert sheet.by_event.index[sheet.by_event["1D_p"] < 0.05].tolist() == ["legal"]
    assert any("After legal, the 1D return against the average" in s for s in sheet.findings)


@pytest.mark.parametrize("start", [None, "2025-09-01"])
def test_without_price_reports_is_the_selected_factor(market, factor, start):
    sheet = wf.tear_sheet(factor, market.prices, start=start)
    rest = wf.tear_sheet(factor.select(exclude=["price_move"]), market.prices, start=start)
    ic = sheet.price_moves["ic"]
    assert ic["without price_move"][1:].tolist() == pytest.approx(rest.summary["ic"].tolist())
    assert ic["all"][1:].tolist() == pytest.approx(sheet.summary["ic"].tolist())
    assert rest.price_moves.empty
    share = sheet.by_event.at["price_move", "share"]
    assert any(s.startswith(f"Reports of price moves are {share:.0%}") for s in sheet.findings)


def test_derived_factors_keep_their_events_and_say_how_they_were_made(market, factor, tmp_path):
    closes = market.prices.pivot(index="date", columns="asset", values="close")
    combined = wf.combine({"news": factor, "price": closes})
    for derived in (factor.smooth(3), factor.neutralize(industry=True), combined):
        sheet = wf.tear_sheet(derived, market.prices, 5)
        assert sheet.threshold is None
        assert sheet.settings.at["recipe", "value"] == derived.recipe
        assert sheet.price_moves.index.unique("mentions").tolist() == ["all"]
        assert set(sheet.spikes["event"]) <= {*EVENTS, ""}
    assert "What is the news about?" in sheet.save(tmp_path / "page.html").read_text("utf-8")
    assert wf.tear_sheet(closes, market.prices).by_event.empty


def test_a_learnt_tone_shows_nothing_from_after_the_end(market, factor, tmp_path):
    learnt = factor.learn_tone(market.prices, target="5D")
    whole = wf.tear_sheet(learnt, market.prices, 1, windows=(), methods=())
    page = whole.save(tmp_path / "page.html").read_text("utf-8")
    assert "What the tone learnt" in page
    assert whole.learnt_terms["term"].iloc[0] in page
    assert set(whole.learnt_findings) and whole.learnt_findings[0] in " ".join(whole.findings)

    end = factor.days[90]
    known = factor.learn_tone(market.prices[market.prices["date"] <= end], target="5D")
    early, cut = (wf.tear_sheet(each, market.prices, end=end) for each in (learnt, known))
    assert early.learnt_terms.empty
    pd.testing.assert_frame_equal(early.learnt_scores, cut.learnt_scores)


def test_every_text_of_the_page_goes_through_the_catalogue(market, factor, tmp_path, monkeypatch):
    class Marking:
        def gettext(self, message):
            return f"«{message}»"

        def ngettext(self, singular, plural, count):
            return f"«{plural}»"

    sheet = wf.tear_sheet(factor, market.prices, windows=(5,), methods=())
    english = sheet.findings
    plain = language._catalogue("en")
    monkeypatch.setattr(language, "_catalogue", {"zh": Marking(), "en": plain}.get)
    page = sheet.save(tmp_path / "page.html", lang="zh").read_text("utf-8")
    texts = re.findall(r"<(?:h1|h2|p|li|th)\b[^>]*>([^<]+)<", page)
    texts += re.findall(r'<text [^>]*font-weight="bold"[^>]*>([^<]+)<', page)
    assert len(texts) > 100
    assert {text for text in texts if "«" not in text} <= {"t", "p", "1D", "5D", "10D"}
    assert sheet.findings == english
    assert set(EVENTS) <= words._LABELS
