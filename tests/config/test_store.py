"""With a store, the factor is always that of a rebuild, and old files are not read again."""

import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.config import store
from wordfactor.factor.search import Search

STORED = "[factor]\nwindow = 5\nstore = 'store.parquet'\n"
STORE = Path("store.parquet")


@pytest.fixture
def read(project, monkeypatch):
    """Checks a config's factor against one with no store, and gives the files that it scanned."""
    scanned, run = [], Search.run

    def noting(self, news, *more):
        scanned.extend(Path(name).name for name in news)
        return run(self, news, *more)

    monkeypatch.setattr(Search, "run", noting)

    def check(more=""):
        config = project(STORED + more)
        expected = config.replace(factor={"store": None}).factor()
        scanned.clear()
        factor = config.factor()
        for name in ("values", "counts", "flow", "health", "stocks"):
            assert_frame_equal(getattr(factor, name), getattr(expected, name))
        assert factor.settings == expected.settings
        return sorted(set(scanned))

    return check


@pytest.fixture
def months(project):
    return sorted(path.name for path in Path("news").iterdir())


def edit(name, change):
    change(pd.read_csv(f"news/{name}")).to_csv(f"news/{name}", index=False)


def test_only_new_and_grown_files_are_read(read, months):
    last = pd.read_csv(f"news/{months[-1]}")
    edit(months[-1], lambda rows: rows[:-60])
    assert read() == months
    written = STORE.stat().st_mtime_ns
    assert read() == []
    assert STORE.stat().st_mtime_ns == written
    last[-60:-40].to_csv(f"news/{months[-1]}", mode="a", header=False, index=False)
    assert read() == months[-1:]
    last[-30:-10].to_parquet("news/today.parquet")
    assert read() == ["today.parquet"]
    # A collector writes its Parquet file afresh, with late news among the old.
    last[-40:][::-1].to_parquet("news/today.parquet")
    assert read() == ["today.parquet"]
    Path("news/today.parquet").rename("news/yesterday.parquet")
    assert read() == ["yesterday.parquet"]
    assert read() == []


def test_a_little_news_is_read_again_until_it_is_worth_writing(read, months):
    last = pd.read_csv(f"news/{months[-1]}")
    edit(months[-1], lambda rows: rows[:-200])
    read()
    written = STORE.read_bytes()
    last[-200:-199].to_csv("news/today.csv", index=False)
    assert read() == read() == ["today.csv"]
    Path("news/today.csv").unlink()
    assert read() == []
    assert STORE.read_bytes() == written
    last[-200:].to_csv("news/today.csv", index=False)
    assert (read(), read()) == (["today.csv"], [])


def test_a_file_that_was_only_a_header_may_grow(read, months):
    rows = pd.read_csv(f"news/{months[-1]}")
    edit(months[-1], lambda rows: rows[:-20])
    rows[:0].to_csv("news/today.csv", index=False)
    read()
    rows[-20:].to_csv("news/today.csv", index=False)
    assert read() == ["today.csv"]


def test_tagged_news_may_grow(project, read, small):
    shutil.rmtree("news")
    Path("news").mkdir()
    assets = small.stocks["asset"].tolist()
    rows = small.news.assign(codes=[[assets[at % 7]] for at in range(len(small.news))])
    rows[:-90].to_parquet("news/old.parquet")
    rows[-90:-40].to_parquet("news/today.parquet")

    def factor():
        config = project(STORED)
        return config.replace(news={"tags": "codes"}, factor={"store": STORE}).factor()

    factor()
    rows[-90:].to_parquet("news/today.parquet")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "news_factor", None)  # no rebuild
        expected = wf.news_factor(rows, small.stocks, tags="codes", window=5)
        assert_frame_equal(factor().values, expected.values)


def same_size_and_time(name):
    path = Path("news", name)
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b" 1", b" 0"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    "change",
    [
        lambda name: edit(name, lambda rows: rows[5:]),
        lambda name: edit(name, lambda rows: rows.assign(title="撤回", text="")),
        lambda name: edit(name, lambda rows: rows.assign(source="other")),
        lambda name: Path("news", name).unlink(),
        same_size_and_time,
    ],
)
def test_news_that_is_taken_back_means_a_rebuild(read, months, change, caplog):
    read()
    change(months[-1])
    with caplog.at_level(logging.INFO, "wordfactor"):
        assert months[0] in read()
    assert f"{months[-1]} has changed or is gone" in caplog.text
    assert read() == []


def test_any_change_to_an_old_file_means_a_rebuild(read, months, monkeypatch):
    monkeypatch.setattr(store, "_WATCHED_FILES", 1)
    read()
    edit(months[0], lambda rows: rows[5:])
    assert read() == months


def test_the_last_file_may_grow_whatever_was_written_after_it(read, months, monkeypatch):
    monkeypatch.setattr(store, "_WATCHED_FILES", 1)
    rows = pd.read_csv(f"news/{months[-1]}")
    rows[-30:-20].to_csv("news/today.csv", index=False)
    edit(months[-1], lambda rows: rows[:-30])
    monkeypatch.setattr(store, "_WATCHED_BYTES", (20_000, 20_000))
    assert Path("news", months[-1]).stat().st_size > 20_000
    read()
    rows[-30:].to_csv("news/today.csv", index=False)
    assert read() == ["today.csv"]


def test_a_file_that_changes_during_a_run_is_read_again(project, read, months, monkeypatch):
    build = store.news_factor

    def while_writing(*given, **options):
        with Path("news", months[-1]).open("a", encoding="utf-8") as file:
            file.write(half := "2025-12-30 08:00:00,half a row,,simulated\n")
        factor = build(*given, **options)
        path = Path("news", months[-1])
        path.write_text(path.read_text("utf-8").removesuffix(half), "utf-8")
        return factor

    with monkeypatch.context() as patch:
        patch.setattr(store, "news_factor", while_writing)
        project(STORED).factor()
    assert read() == months[-1:]


def test_steps_and_scoring_need_no_news(project, read):
    read()
    assert read("method = 'surprise'\nsteps = [{ smooth = { halflife = 3 } }]") == []
    assert read("steps = [{ select = { exclude = ['other'] } }]") == []
    assert wf.load_factor(STORE).recipe == "news"


@pytest.mark.parametrize("setting", ["cutoff = 'close'", "count = 'stories'", "signed = true"])
def test_another_search_means_a_rebuild(read, months, setting):
    read()
    assert read(setting) == months
    assert read(setting) == []


def test_so_do_other_aliases_and_another_version(read, months, small, monkeypatch):
    for alias in ("公司", "市场"):
        Path("aliases.csv").write_text(f"code,name\n{small.stocks['asset'][0]},{alias}\n", "utf-8")
        assert read("aliases = 'aliases.csv'") == months
    monkeypatch.setattr(store, "version", lambda name: "99")
    assert read("aliases = 'aliases.csv'") == months


def test_a_stock_list_means_a_rebuild_only_if_it_bears_on_old_news(read, months, small):
    read()
    listing = {"asset": "601999.SH", "name": "澜川智能", "start": pd.Timestamp("2026-06-01")}
    longer = pd.concat([small.stocks, pd.DataFrame([listing])])
    longer.to_csv("stocks.csv", index=False)
    assert len(read()) == 1
    longer[1:].to_csv("stocks.csv", index=False)
    assert read() == months


@pytest.mark.parametrize("damage", [lambda old: old[:200] + bytes(50) + old[250:], lambda _: b""])
def test_a_damaged_store_is_made_again(read, months, damage):
    read()
    STORE.write_bytes(damage(STORE.read_bytes()))
    assert read() == months
    assert read() == []
    STORE.unlink()
    assert read() == months


@pytest.mark.parametrize("kind", ["text", "prices", "saved factor", "cut short"])
def test_a_file_that_is_no_store_is_left_alone(project, read, months, kind, caplog):
    read()
    if kind == "saved factor":
        wf.load_factor(STORE).save(STORE)
    else:
        others = {"text": b"mine", "prices": Path("prices.parquet").read_bytes()}
        STORE.write_bytes(others.get(kind, STORE.read_bytes()[:999]))
    before = STORE.read_bytes()
    assert read() == months
    assert STORE.read_bytes() == before
    assert "left alone" in caplog.text


def test_a_store_that_cannot_be_written_stops_nothing(read, months, caplog):
    STORE.mkdir()
    assert read() == months
    assert "is a folder" in caplog.text


def test_a_run_that_is_stopped_or_doubled_changes_nothing(project, read, months, monkeypatch):
    Path("news", months[-1]).rename("later.csv")
    read()
    Path("later.csv").rename(Path("news", months[-1]))
    config = project(STORED)

    def stop(_file):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "fsync", stop)
        config.factor()
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: config.factor(), range(2))
    assert_frame_equal(first.values, second.values)
    assert read() == []


def test_a_fault_is_reported_under_the_files_own_name(project, read):
    read()
    Path("news/today.csv").write_text("time,text\nsoon,a\n")
    with pytest.raises(wf.InputError) as raised:
        project(STORED).factor()
    assert str(Path("news/today.csv").absolute()) in str(raised.value)


def test_commands_spare_the_store(project, run):
    project(STORED)
    assert "the same file" in run("factor --out store.parquet").stderr
    assert "among the news" in run("factor --store news/store.parquet").stderr
    assert run("factor news").exit_code == 0
    before = STORE.read_bytes()
    assert run("factor --cutoff close").exit_code == 0
    assert run("factor --cutoff close --out store.parquet").exit_code == 2
    assert STORE.read_bytes() == before
    assert run("factor --factor store.parquet --out values.csv").exit_code == 0
