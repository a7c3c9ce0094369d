import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf

A, B = "600001.SH", "600002.SH"
EDGES = [("2026-05-25 08:00", "澜川智能"), ("2026-07-01 08:00", "澜川智能")]


@pytest.mark.parametrize(
    ("time", "options", "day"),
    [
        ("2026-06-02 09:14:59", {}, "2026-06-02"),
        ("2026-06-02 09:15:00", {}, "2026-06-03"),
        ("2026-06-02 14:59:59", {"cutoff": "close"}, "2026-06-02"),
        ("2026-06-02 15:00:00", {"cutoff": "close"}, "2026-06-03"),
        ("2026-06-02 19:59:00", {"cutoff": "20:00"}, "2026-06-02"),
        ("2026-06-06 12:00:00", {}, "2026-06-08"),  # a Saturday
        ("2026-06-18 16:00:00", {}, "2026-06-22"),  # the Dragon Boat holiday
        ("2026-06-02 00:00:00", {}, "2026-06-03"),
        ("2026-06-02 00:00:01", {}, "2026-06-02"),
        ("2026-06-02 02:00:00", {"tz": "UTC"}, "2026-06-03"),
        ("2026-06-06 00:00:00", {"calendar": "24/7", "cutoff": "close"}, "2026-06-06"),
    ],
)
def test_the_day_on_which_an_article_lands(news, stocks, time, options, day):
    counts = wf.news_factor(news(*EDGES, (time, "云岭精工")), stocks, window=2, **options).counts
    assert counts[A][counts[A] > 0].to_dict() == {pd.Timestamp(day): 1}


def test_values_need_a_listing_and_a_full_window(news, stocks):
    listed = stocks.assign(start=["2026-06-01", None], end=["2026-06-05", None])
    values = wf.news_factor(news(*EDGES), listed, window=2).values
    assert values[A].dropna().index.strftime("%d").tolist() == ["03", "04", "05"]
    assert values[B].first_valid_index() == pd.Timestamp("2026-05-27")


def test_the_last_row_is_provisional_and_not_exported(news, stocks):
    factor = wf.news_factor(news(*EDGES, ("2026-07-01 10:00", "云岭精工")), stocks, window=2)
    assert factor.provisional == factor.values.index[-1] == pd.Timestamp("2026-07-02")
    assert factor.to_series().index[-1] == (pd.Timestamp("2026-07-01"), B)
    assert factor.to_series().notna().all()


SETTINGS = st.fixed_dictionaries(
    {
        "count": st.sampled_from(["articles", "mentions", "stories", "relevance"]),
        "method": st.sampled_from(["ratio", "textbook", "surprise"]),
        "cutoff": st.sampled_from(["open", "close", "11:00"]),
        "signed": st.booleans(),
        "window": st.sampled_from([3, 10]),
    }
)


@pytest.fixture(scope="module")
def patchy(market):
    """The simulated news with an outage, bare dates and articles delivered twice."""
    news = market.news.sort_values("time", ignore_index=True).drop(range(2000, 2300))
    news.loc[news.index[::50], "time"] = news["time"].dt.normalize()
    return pd.concat([news, news[::40].assign(source="another wire")], ignore_index=True)


def assert_same(first, second, rows=slice(None)):
    for grid in ("counts", "baseline", "values", "ranks", "tone"):
        ours = getattr(first, grid).iloc[rows]
        assert_frame_equal(ours, getattr(second, grid).loc[ours.index], check_exact=True)


@given(st.floats(0.2, 1), SETTINGS)
def test_later_news_changes_no_earlier_value(market, patchy, share, options):
    moment = patchy["time"].min() + share * (patchy["time"].max() - patchy["time"].min())
    bare = patchy["time"] == patchy["time"].dt.normalize()
    known = patchy[patchy["time"] + pd.to_timedelta(bare.astype(int), "D") <= moment]
    early, full = (wf.news_factor(news, market.stocks, **options) for news in (known, patchy))
    assert_same(early, full, slice(-1))
    assert early.outages.equals(full.outages[full.outages < early.provisional])


@settings(max_examples=8)
@given(st.floats(0.2, 0.9))
def test_later_listings_and_renames_change_no_earlier_value(market, factor, share):
    day = factor.values.index[int(share * len(factor.values))]
    known = market.stocks[~(market.stocks["start"] > day)].copy()
    known.loc[known["end"] > day, "end"] = pd.NaT
    early = wf.news_factor(market.news, known).ranks.loc[:day]
    assert_frame_equal(early, factor.ranks.loc[:day, early.columns])


@settings(max_examples=6)
@given(st.integers(0, 999), st.integers(1, 5), SETTINGS)
def test_neither_order_nor_files_matter(market, patchy, tmp_path_factory, seed, files, options):
    folder, shuffled = tmp_path_factory.mktemp("news"), patchy.sample(frac=1, random_state=seed)
    for number, rows in enumerate(np.array_split(np.arange(len(shuffled)), files)):
        if number % 2:
            shuffled.iloc[rows].to_csv(folder / f"{number}.csv", index=False)
        else:
            shuffled.iloc[rows].to_parquet(folder / f"{number}.parquet")
    whole, split = (wf.news_factor(news, market.stocks, **options) for news in (patchy, folder))
    assert_same(whole, split)
    assert_frame_equal(whole.flow, split.flow)
