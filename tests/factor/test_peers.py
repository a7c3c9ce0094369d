from collections import Counter
from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import wordfactor as wf

STOCKS = pd.DataFrame(
    {
        "code": ["000858.SZ", "300308.SZ", "600519.SH", "603019.SH"],
        "name": ["五粮液", "中际旭创", "贵州茅台", "中科曙光"],
        "industry": ["白酒", "科技", "白酒", "白酒"],
    }
)
DAYS = pd.bdate_range("2025-03-03", "2025-03-10")


@pytest.fixture(scope="module")
def news():
    rows = [(day, "08:00", "中际旭创发布公告") for day in range(len(DAYS))]
    rows += [(1, "08:01", "贵州茅台与五粮液合作"), (2, "08:01", "贵州茅台与五粮液再度合作")]
    rows += [(2, "10:00", "贵州茅台与中科曙光签约")]
    rows += [(4, f"08:0{n}", f"五粮液提价{n}元") for n in range(1, 8)]
    times = [f"{DAYS[day]:%Y-%m-%d} {time}" for day, time, _ in rows]
    return pd.DataFrame({"time": times, "text": [text for *_, text in rows]})


@pytest.fixture(scope="module")
def small(news):
    return wf.news_factor(news, STOCKS, window=1)


def test_peers_are_those_before_the_cutoff(small):
    assert small.peers(DAYS[0]).empty
    assert small.peers(DAYS[2])["weight"].tolist() == [1, 1]
    own = small.peers(DAYS[3]).query("asset == '600519.SH'")
    assert own[["peer", "weight"]].values.tolist() == [["000858.SZ", 2 / 3], ["603019.SH", 1 / 3]]


def test_spread_is_the_weighted_mean_of_the_peers_and_leads_to_their_news(small, tmp_path):
    own = small.values.loc[DAYS[4]]
    small.spread().save(tmp_path / "spread.parquet")
    spread = wf.load_factor(tmp_path / "spread.parquet")
    values = spread.values.loc[DAYS[4]]
    assert own["000858.SZ"] == 8
    assert values["600519.SH"] == pytest.approx((2 * 8 + 1) / 3)
    assert values[["000858.SZ", "603019.SH"]].tolist() == [1, 1] and np.isnan(values["300308.SZ"])
    explained = spread.explain("600519", DAYS[4])
    assert explained[["asset", "weight"]].values.tolist() == [["000858.SZ", 2 / 3]] * 7
    assert spread.headlines([DAYS[4]] * 2, ["600519.SH", "000858.SZ"]) == ["五粮液提价1元", ""]


def test_spread_over_an_industry_leaves_the_asset_itself_out(small):
    spread = small.spread("industry")
    np.testing.assert_array_equal(spread.values.loc[DAYS[4]], [1, np.nan, 4.5, 4.5])
    assert spread.headlines([DAYS[4]], ["603019.SH"]) == ["五粮液提价1元"]


def test_a_table_takes_the_peers_known_at_its_own_cutoff(small, news):
    days = pd.bdate_range(DAYS[0], "2025-03-12")
    table = pd.DataFrame({"000858": 3.0, "600519": 0.0, "603019": 6.0}, days)
    spread = wf.as_factor(table).spread(over=small)
    # The news of 10:00 on day 2 is first in the peers of day 3, and none are known after the news.
    expected = [np.nan, 3, 3, 4, 4, 4, np.nan, np.nan]
    np.testing.assert_array_equal(spread.values["600519.SH"], expected)
    assert spread.clock.cutoff == "close" and spread.provisional == DAYS[-1]
    early = wf.news_factor(news[news["time"] < "2025-03-06"], STOCKS, window=1)
    assert wf.as_factor(table).spread(over=early).update(news).values.equals(spread.values)


def test_peers_match_a_count_by_hand(market):
    rng, names = np.random.default_rng(0), market.stocks["name"].unique()
    lists = ["、".join(rng.choice(names, rng.integers(1, 13))) + "涨停" for _ in range(1000)]
    news = pd.DataFrame({"time": rng.choice(market.news["time"], len(lists)), "text": lists})
    factor = wf.news_factor(news, market.stocks)
    date = factor.days[140]
    recent = factor.mentions.query("@factor.days[20] < date <= @date and assets <= 10")
    together = recent.groupby("article_id")["asset"].agg(list)
    shared = pd.Series(Counter(pair for assets in together for pair in permutations(assets, 2)))
    expected = shared / shared.groupby(level=0).transform("sum")
    assert len(expected) > 20
    assert factor.peers(date).set_index(["asset", "peer"])["weight"].to_dict() == expected.to_dict()


def test_what_has_no_links_says_so(small):
    table = wf.as_factor(pd.DataFrame({"600519": 1.0}, DAYS))
    for over, words in (("peers", "has none"), ("industry", "no stock list"), ("per", "one of")):
        with pytest.raises(wf.InputError, match=words):
            table.spread(over)
    with pytest.raises(wf.InputError, match="share no day"):
        wf.as_factor(pd.DataFrame({"600519": 1.0}, ["2024-03-04"])).spread(small)
