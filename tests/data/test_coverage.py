import shutil
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.data.coverage import BEIJING, download_gaps, merged, read_coverage, seconds
from wordfactor.data.fetch.folder import Folder, by_day
from wordfactor.market.clock import Clock

STORED = Path(__file__).with_name("format_1")
BEFORE, AFTER = "1970-01-01 08:00", "2200-01-01 08:00"


def gaps(news, assets=()):
    table = download_gaps(read_coverage(news, Clock("XSHG")), assets)
    times = pl.col("start", "end").dt.convert_time_zone(BEIJING).dt.strftime("%F %R")
    return table.select(pl.coalesce("source", "asset"), times).rows()


@pytest.fixture
def folder(tushare, tmp_path, set_clock):
    set_clock("2024-03-08 10:30")
    tushare.tables["news"] = [
        {"datetime": f"2024-03-0{day} 09:00:00", "content": "快讯", "src": "sina"}
        for day in range(1, 9)
    ]
    wf.fetch_news(tmp_path, start="2024-03-01", end="2024-03-02")
    return wf.fetch_news(tmp_path, start="2024-03-06")


def test_days_that_were_never_asked_for_are_gaps(folder):
    expected = [
        ("sina", BEFORE, "2024-03-01 00:00"),
        ("sina", "2024-03-03 00:00", "2024-03-06 00:00"),
        ("sina", "2024-03-08 10:30", AFTER),
    ]
    for news in [folder, str(folder / "sina-*"), sorted(folder.glob("*.parquet"))]:
        assert gaps(news) == expected
    assert gaps(folder / "sina-2024-03-06.parquet") == [
        ("sina", BEFORE, "2024-03-06 00:00"),
        ("sina", "2024-03-07 00:00", AFTER),
    ]


def test_other_news_has_no_gaps_and_fills_those_of_its_source(folder, tmp_path_factory):
    own = pd.DataFrame({"time": ["2024-03-04 12:00"], "text": "快讯", "source": "sina"})
    lookalike = tmp_path_factory.mktemp("own") / "sina-2024-03-04.parquet"
    own.to_parquet(lookalike)
    assert gaps(own) == gaps(lookalike) == []
    assert gaps([folder, own])[1] == ("sina", "2024-03-03 00:00", "2024-03-04 12:00")
    assert gaps([folder, own.assign(source="cls")]) == gaps(folder)


def test_format_1_keeps_its_coverage_when_it_is_resumed(tmp_path, yahoo, set_clock):
    assert gaps(STORED / "tushare_news")[:2] == [
        ("sina", BEFORE, "2024-03-04 00:00"),
        ("sina", "2024-03-05 09:00", AFTER),
    ]
    folder = shutil.copytree(STORED / "yahoo_news", tmp_path / "news")
    followed = [("AAPL", BEFORE, "2024-03-04 22:00"), ("AAPL", "2024-03-04 22:00", AFTER)]
    assert gaps(folder, ["AAPL"]) == followed
    set_clock("2024-03-06 12:00")
    attributes = {"publishTime": "2024-03-04T18:00:00Z"}
    story = {"__typename": "Story", "id": "2", "title": "Second", "contentAttributes": attributes}
    yahoo.news = {"MSFT": [story]}
    wf.fetch_news(folder, assets="MSFT", session=yahoo.session)
    assert gaps(folder, ["AAPL", "MSFT"]) == [
        *followed,
        ("MSFT", BEFORE, "2024-03-05 02:00"),
        ("MSFT", "2024-03-06 12:00", AFTER),
    ]


HOURS = st.tuples(st.integers(0, 99), st.integers(1, 30))


@given(polls=st.lists(HOURS, min_size=1, max_size=5), now=st.integers(1, 120))
def test_later_polls_change_no_earlier_gap(tmp_path_factory, polls, now):
    origin = seconds("2024-03-04")

    def uncovered_hours(until):
        folder = Folder(tmp_path_factory.mktemp("news"))
        spans = [("cls", origin + 3600 * a, origin + 3600 * min(a + n, until)) for a, n in polls]
        for day, cut in ({"2024-03-04": []} | by_day(merged(spans), BEIJING)).items():
            folder.write(f"cls-{day}", pl.DataFrame({"datetime": [day]}), covered=cut)
        found = download_gaps(read_coverage(folder.path, Clock("XSHG")), [])
        edges = found.select((pl.col("start", "end").dt.epoch("s") - origin) / 3600).rows()
        return [hour for hour in range(now) if any(a <= hour < b for a, b in edges)]

    expected = [hour for hour in range(now) if not any(a <= hour < a + n for a, n in polls)]
    assert uncovered_hours(now) == uncovered_hours(999) == expected


@given(place=st.floats(0, 1, exclude_max=True), junk=st.binary(min_size=1, max_size=20))
def test_a_damaged_file_keeps_its_rows_or_is_set_aside(tmp_path_factory, place, junk):
    folder = Folder(tmp_path_factory.mktemp("news"))
    rows = pl.DataFrame({"content": [f"快讯{n}" for n in range(50)]})
    folder.write("cls", rows, covered=[("cls", 0, 60)])
    data = bytearray(folder.file("cls").read_bytes())
    at = int(place * len(data))
    data[at : at + len(junk)] = junk
    folder.file("cls").write_bytes(data)
    folder.write("cls", held := folder.read("cls", rows.schema))
    assert held.equals(rows) or data in [f.read_bytes() for f in folder.path.glob(".set-aside/*")]
