"""Properties of the facts and the verdicts, on feeds that are thin, gappy and mis-dated."""

import json
from dataclasses import fields

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.engine.days import NewsDays
from wordfactor.feed import Deliveries, judge_feed
from wordfactor.market import Clock

ORIGIN, DAY = pd.Timestamp("2023-01-02", tz="UTC"), pd.Timedelta(days=1)
STOCKS = pd.DataFrame({"asset": ["AAPL", "IBM"], "name": ["Apple", "IBM"]})
ASSETS = pd.Index(STOCKS["asset"])
CLOCKS = st.sampled_from(
    [Clock("XNYS"), Clock("XNYS", "close"), Clock("XSHG", "11:20"), Clock("24/7")]
)
# A spell is a source, the day on which it starts, its length in days and its articles a day.
SPELLS = st.lists(
    st.tuples(
        st.sampled_from("abc"),
        st.integers(0, 60) | st.integers(-300, 400),
        st.sampled_from([0.01, 0.9, 3, 20, 70]),
        st.sampled_from([0.1, 2, 15, 60, 300]),
    ),
    min_size=1,
    max_size=7,
)


def articles_of(spells):
    rng, tables = np.random.default_rng(0), []
    for source, start, length, rate in spells:
        days = start + length * rng.random(1 + int(length * rate))
        times = ORIGIN + pd.to_timedelta((days * 43_200).astype(int) * 2 + 1, "s")
        tables.append(pd.DataFrame({"time": times.as_unit("us"), "source": source}))
    news = pl.from_pandas(pd.concat(tables)).sort("time", maintain_order=True)
    return news.with_columns(
        text=pl.format("report {}", pl.int_range(pl.len())),
        codes=pl.Series(rng.choice(["AAPL", "IBM", ""], len(news))),
    )


def judged(deliveries, clock):
    days = NewsDays.spanning(*deliveries.span(clock), clock)
    return judge_feed(deliveries, None, days, clock, ASSETS)


@given(SPELLS, CLOCKS)
def test_the_flow_counts_each_article_between_two_cutoffs(spells, clock):
    news = articles_of(spells)
    deliveries = Deliveries.of(news, clock)
    feed, (first, last) = judged(deliveries, clock), deliveries.span(clock)
    times = news["time"].to_numpy()
    kept = times[(first <= times) & (times <= last)]
    cutoffs = clock.moments(feed.flow.index, "cutoff")
    assert feed.flow.sum(axis=1).cumsum().tolist() == [(kept < end).sum() for end in cutoffs]
    assert (feed.strays, feed.last_article) == (len(news) - len(kept), pd.Timestamp(last, tz="UTC"))
    assert (first, last, deliveries.latest) == (kept[0], kept[-1], news["time"][-1])


@pytest.mark.parametrize("year", [1, 1970, 2099, 9999])
def test_a_default_date_is_a_stray(year):
    news = articles_of([("a", 0, 20, 2)]).select("time", "source")
    default = news.with_columns(time=pl.datetime(year, 1, 1, time_zone="UTC"))
    feed = judged(Deliveries.of(pl.concat([news, default]), Clock("XSHG")), Clock("XSHG"))
    assert (feed.strays, feed.last_article) == (len(default), news["time"][-1])


@settings(max_examples=60)
@given(SPELLS, CLOCKS, st.floats(0, 1))
@example([("a", 0, 70, 15), ("a", 76, 20, 15), ("a", 96, 20, 300)], Clock("XNYS"), 0.18)
def test_later_news_changes_no_final_day(spells, clock, share):
    def factors(news):
        options = {"calendar": clock.calendar, "cutoff": clock.cutoff, "window": 2}
        factor = wf.news_factor(news, STOCKS, tags="codes", **options)
        return factor, factor.select(sources=[source])

    news = articles_of([("a", 30, 3, 15), *spells])
    known = news.filter(pl.col("time") <= news["time"][int(share * (len(news) - 1))])
    source = known["source"][-1]
    try:
        before = factors(known)
    except wf.InputError:  # There is no value yet that could change.
        return
    for early, full in zip(before, factors(news), strict=True):
        assert early.provisional <= full.provisional
        # Whether a source is new is settled on its first day, so that day must be final.
        heard = early.final(early.flow).any()
        for grid, columns in [("values", ASSETS), ("health", heard.index[heard])]:
            ours = early.final(getattr(early, grid))[columns]
            theirs = getattr(full, grid).loc[ours.index, ours.columns]
            assert_frame_equal(ours, theirs, check_exact=True)
        assert early.outages.equals(full.outages[full.outages < early.provisional])


@settings(max_examples=40)
@given(SPELLS, CLOCKS, st.lists(st.sampled_from(["own", "a", "yahoo"]), min_size=2, max_size=4))
def test_extending_is_judged_as_all_at_once(tmp_path_factory, spells, clock, kinds):
    news = articles_of([("a", 0, 70, 15), *spells]).drop("codes")
    news = news.with_columns(part=pl.col("time").dt.epoch("s") // 500_000 % len(kinds))
    folder, deliveries, files = tmp_path_factory.mktemp("news"), None, []
    for number, kind in enumerate(kinds):
        part = news.filter(part=number).drop("part")
        files.append(folder / f"{kind}-2024-01-0{number + 1}.parquet")
        starts = (part["time"].dt.epoch("s") // 500_000 * 500_000).unique()
        covered = [["AAPL" if kind == "yahoo" else "a", at, at + 400_000] for at in starts]
        note = {} if kind == "own" else {"wordfactor": json.dumps({"covered": covered})}
        pq.write_table(part.to_arrow().replace_schema_metadata(note), files[-1])
        if deliveries is None:
            deliveries = Deliveries.of(part, clock, files[-1])
        else:
            deliveries = deliveries.extended(part, part.clear(), clock, files[-1])
    assert_same(judged(deliveries, clock), judged(Deliveries.of(news, clock, files), clock))


@given(SPELLS, CLOCKS, st.integers(1, 5))
def test_credit_moves_to_another_source_in_stored_deliveries(tmp_path_factory, spells, clock, step):
    news, path = articles_of(spells), tmp_path_factory.mktemp("facts") / "table.parquet"
    moves, tables = pl.int_range(pl.len()) % step == 0, {}
    for name, table in vars(Deliveries.of(news, clock)).items():
        table.write_parquet(path)
        tables[name] = pl.read_parquet(path.read_bytes())
    removed = news.filter(moves)
    moved = Deliveries(**tables).extended(removed.with_columns(source=pl.lit("b")), removed, clock)
    whole = news.with_columns(source=pl.when(moves).then(pl.lit("b")).otherwise("source"))
    assert_same(judged(moved, clock), judged(Deliveries.of(whole, clock), clock))


def assert_same(first, second):
    for field in fields(first):
        ours, theirs = getattr(first, field.name), getattr(second, field.name)
        if isinstance(ours, pd.DataFrame):
            assert_frame_equal(ours, theirs, check_exact=True)
        else:
            assert np.array_equal(ours, theirs), field.name
