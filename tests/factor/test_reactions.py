import numpy as np
import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.factor import Alignment
from wordfactor.factor.reactions import NEVER, Reactions

A, B = "600001.SH", "600002.SH"
DAYS = pd.bdate_range("2026-06-01", "2026-06-10")
NAN = np.nan
OPENS = [10, 10.2, 10.6, 10.4, 10.8, 11, 11.2, 11.4]
CLOSES = [10, 10.4, 10.5, 10.6, 10.9, 11.1, 11.3, 11.5]


@pytest.fixture
def reactions(news, stocks):
    """Of one article on A. B stands still, so A's abnormal return is half of its own."""

    def build(time, opens=OPENS, closes=CLOSES, **options):
        edges = ("2026-05-25 08:00", "澜川智能"), ("2026-06-12 08:00", "澜川智能")
        factor = wf.news_factor(news(*edges, (time, "云岭精工")), stocks, window=2, **options)
        moving = pd.DataFrame({"date": DAYS, "asset": A, "open": opens, "close": closes}).dropna()
        still = pd.DataFrame({"date": DAYS, "asset": B, "open": 20.0, "close": 20.0})
        alignment = Alignment(factor, pd.concat([moving, still]))
        mention = factor.mention_rows.filter(asset=0)
        return Reactions(mention, alignment.bars, alignment.clock, alignment.entry_rows())

    return build


@pytest.mark.parametrize(
    ("time", "cutoff", "growth", "known"),
    [
        ("2026-06-02 18:00", "open", 10.6 / 10.4, "2026-06-03"),
        ("2026-06-02 15:00", "open", 10.6 / 10.4, "2026-06-03"),
        ("2026-06-02 14:59", "open", 10.6 / 10, "2026-06-03"),
        ("2026-06-02 18:00", "close", 10.4 / 10.4, "2026-06-04"),
        ("2026-06-06 12:00", "open", 11 / 10.9, "2026-06-08"),
    ],
)
def test_the_reaction_runs_from_the_last_close_to_the_entry(reactions, time, cutoff, growth, known):
    answers = reactions(time, cutoff=cutoff).reaction()
    assert answers.returns == pytest.approx([(growth - 1) / 2])
    assert answers.known[0] == np.datetime64(f"{known}T07:00")


@pytest.mark.parametrize("time", ["2026-06-01 08:00", "2026-06-10 18:00"])
def test_there_is_no_reaction_outside_the_prices(reactions, time):
    answers = reactions(time).reaction()
    assert np.isnan(answers.returns[0])
    assert answers.known[0] == NEVER


def test_a_split_that_the_prices_missed_is_no_reaction(reactions):
    halved = np.r_[1, 1, [0.5] * 6]
    answers = reactions("2026-06-02 18:00", OPENS * halved, CLOSES * halved).reaction()
    assert answers.returns == pytest.approx([0])


def test_the_later_return_starts_at_the_entry(reactions):
    found = reactions("2026-06-02 18:00")
    assert found.later(2).returns == pytest.approx([(10.8 / 10.6 - 1) / 2])
    assert found.later(2).known[0] == np.datetime64("2026-06-05T07:00")
    assert np.isnan(found.later(6).returns[0])


def test_an_entry_at_limit_up_has_a_reaction_and_no_later_return(reactions):
    found = reactions("2026-06-01 18:00", opens=[10, 11, *OPENS[2:]])
    assert found.reaction().returns == pytest.approx([0.05])
    assert np.isnan(found.later(1).returns[0])


def test_a_suspended_holder_waits_and_a_delisted_one_keeps_the_last_close(news):
    stocks = {A: "云岭精工", B: "澜川智能", "600003.SH": "青禾生物", "600004.SH": "远岫能源"}
    rows = ("2026-05-25 08:00", "澜川智能"), ("2026-06-12 08:00", "澜川智能")
    factor = wf.news_factor(
        news(*rows, ("2026-06-01 18:00", "云岭精工、青禾生物")), stocks, window=2
    )
    paths = [[10, 10, 10, NAN, NAN, 11, 11, 11], 20, [10, 10, 9, *[NAN] * 5], 30]
    prices = pd.concat(
        pd.DataFrame({"date": DAYS, "asset": asset, "open": path, "close": path}).dropna()
        for asset, path in zip(stocks, paths, strict=True)
    )
    alignment = Alignment(factor, prices)
    mentions = factor.mention_rows.filter(assets=2)
    answers = Reactions(mentions, alignment.bars, alignment.clock, alignment.entry_rows()).later(2)
    assert answers.returns == pytest.approx([0.1, -0.1])
    assert list(answers.known) == [np.datetime64("2026-06-08T07:00"), NEVER]
