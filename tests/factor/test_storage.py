"""Saved factors. No file in format_*/ is ever rewritten.

signed.parquet is a factor on a simulated market, kept within an index that changes once. The
other signed_* files hold what that release computed from it.
"""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal

import wordfactor as wf

FORMAT_1 = Path(__file__).with_name("format_1")
FORMAT_2 = Path(__file__).with_name("format_2")
FORMAT_3 = Path(__file__).with_name("format_3")
A, B = "600001.SH", "600002.SH"


@pytest.fixture(scope="module", params=["as released", "saved again"])
def released(request, tmp_path_factory):
    factor = wf.load_factor(FORMAT_1 / "signed.parquet")
    if request.param == "as released":
        return factor
    path = tmp_path_factory.mktemp("saved") / "again.parquet"
    factor.save(path)
    return wf.load_factor(path)


def csv_lines(table):
    return table.to_csv(index=False).splitlines()


def test_format_1_keeps_its_grids(released):
    stored = pd.read_csv(FORMAT_1 / "signed_grids.csv", parse_dates=["date"])
    grids = {name: getattr(released, name) for name in ("counts", "baseline", "values", "ranks")}
    grids["tone"] = released.tone
    grids["rescored"] = released.rescore(window=8, method="surprise").values
    for name, grid in grids.items():
        expected = stored.pivot(index="date", columns="asset", values=name)
        assert grid.index.tolist() == expected.index.tolist()
        assert grid.columns.tolist() == expected.columns.tolist()
        np.testing.assert_allclose(grid, expected, rtol=1e-9, err_msg=name)


def test_format_1_keeps_its_mentions(released):
    stored = (FORMAT_1 / "signed_mentions.csv").read_text("utf-8").splitlines()
    assert csv_lines(released.mentions[stored[0].split(",")]) == stored


def test_format_1_keeps_its_settings_stocks_flow_and_signal(released):
    stored = json.loads((FORMAT_1 / "signed_facts.json").read_text("utf-8"))
    assert asdict(released.settings).items() >= stored["settings"].items()
    assert repr(released).splitlines() == stored["repr"]
    assert csv_lines(released.stocks) == stored["stocks"]
    assert released.flow.to_dict("list") == stored["flow"]
    latest = released.latest(stored["as_of"]).reset_index()
    assert csv_lines(latest[stored["latest"][0].split(",")]) == stored["latest"]


def test_format_1_without_tone_or_members():
    """The file holds hourly news to 5 June 09:16, with three articles on A that morning."""
    factor = wf.load_factor(FORMAT_1 / "ratio.parquet")
    assert factor.values.loc["2026-06-05"].to_dict() == {A: 4, B: 1}
    assert factor.explain(A, "2026-06-05")["headline"].str[:6].tolist() == ["云岭精工中标"] * 3
    assert factor.latest("2026-06-05 09:16")["final"].all()


@pytest.mark.parametrize("count", ["articles", "relevance"])
def test_a_saved_factor_opens_whole(market, tmp_path, count):
    factor = wf.news_factor(market.news, market.stocks, count=count, signed=True, cutoff="close")
    factor = factor.within(market.stocks["asset"][:9].tolist())
    factor.save(tmp_path / "因子 [1].parquet")
    loaded = wf.load_factor(tmp_path / "因子 [1].parquet")
    for table in ("counts", "values", "tone", "flow", "health", "mentions", "stocks"):
        assert_frame_equal(getattr(loaded, table), getattr(factor, table), check_exact=True)
    assert repr(loaded) == repr(factor)
    assert repr(loaded).startswith("Simulated")


def flipped(path, scratch, flips):
    """The file opened with one bit flipped in each of many ways, or None where it is refused."""
    content = path.read_bytes()
    for bit in np.random.default_rng(0).integers(8 * len(content), size=flips):
        damaged = bytearray(content)
        damaged[bit // 8] ^= 1 << bit % 8
        scratch.write_bytes(damaged)
        try:
            yield wf.load_factor(scratch)
        except wf.InputError:
            yield None


def test_any_flipped_bit_is_refused(tmp_path):
    wf.load_factor(FORMAT_1 / "signed.parquet").save(tmp_path / "whole")
    assert not any(flipped(tmp_path / "whole", tmp_path / "damaged", 600))


def test_damage_to_format_1_raises_no_other_error(tmp_path):
    opened = list(flipped(FORMAT_1 / "signed.parquet", tmp_path / "damaged", 150))
    assert None in opened
    for factor in filter(None, opened):
        assert factor.values.shape == factor.tone.shape


def test_format_1_keeps_its_outages_and_its_strays():
    """Wire b is down on 10 June, both are on the 15th, and one article is dated 20 May."""
    factor = wf.load_factor(FORMAT_1 / "damaged_feed.parquet")
    stored = pd.read_csv(FORMAT_1 / "damaged_feed.csv", index_col=0)
    np.testing.assert_allclose(factor.values, stored, rtol=1e-9)
    assert factor.outages.tolist() == [pd.Timestamp("2026-06-15")]


def test_format_2_keeps_the_record_of_the_feed():
    """The same news as above."""
    factor = wf.load_factor(FORMAT_2 / "damaged_feed.parquet")
    stored = pd.read_csv(FORMAT_2 / "damaged_feed.csv", index_col=0)
    np.testing.assert_allclose(factor.values, stored, rtol=1e-9)
    assert factor.health.loc["2026-06-10"].tolist() == [1, 0]
    assert (factor.outages.tolist(), factor.strays) == ([pd.Timestamp("2026-06-15")], 1)


@pytest.mark.parametrize("name", ["selected", "learnt", "thinned"])
def test_format_2_keeps_its_values_and_still_does_when_saved_again(name, tmp_path):
    """Each CSV file is the `to_frame` of release 0.2.0."""
    stored = pd.read_csv(FORMAT_2 / f"{name}.csv", parse_dates=["date"])
    factor = wf.load_factor(FORMAT_2 / f"{name}.parquet")
    factor.save(tmp_path / "again.parquet")
    for opened in (factor, wf.load_factor(tmp_path / "again.parquet")):
        assert_frame_equal(opened.to_frame(), stored, check_dtype=False, rtol=1e-9)


def test_format_2_keeps_its_steps_takes_corrections_and_says_why_it_cannot_grow(market):
    learnt = wf.load_factor(FORMAT_2 / "learnt.parquet")
    steps = "select(max_assets=4).learn_tone(target='reaction').select(tone='positive')"
    assert learnt.recipe == f"news.{steps}"
    assert learnt.learning.scores()["rank_correlation"].round(4).tolist()[:2] == [0.2282, 0.232]
    selected = wf.load_factor(FORMAT_2 / "selected.parquet")
    assert selected.index_weights.iloc[-1, :2].tolist() == pytest.approx([1 / 21, 2 / 21])
    dropped = selected.mentions[["article_id", "asset"]].head(1).assign(weight=0)
    assert len(selected.with_mentions(dropped).mentions) == 365
    with pytest.raises(wf.InputError, match=r"earlier release.*Build the factor again"):
        selected.update(market.news)


def test_format_3_keeps_every_kind_of_step():
    """The CSV file is the `to_frame` of release 0.3.0."""
    factor = wf.load_factor(FORMAT_3 / "every_step.parquet")
    stored = pd.read_csv(FORMAT_3 / "every_step.csv", parse_dates=["date"])
    assert_frame_equal(factor.to_frame(), stored, check_dtype=False, rtol=1e-9)
    steps = "with_mentions select smooth neutralize within spread negate apply themes learn_tone"
    assert all(f".{step}(" in factor.recipe for step in steps.split())


def test_other_programs_read_the_mentions(factor, tmp_path):
    chosen = factor.select(in_title=True)
    chosen.smooth(2).save(tmp_path / "factor.parquet")
    for read in (pd.read_parquet, lambda path: pl.read_parquet(path).to_pandas()):
        rows = read(tmp_path / "factor.parquet").astype({"asset": str})
        counts = chosen.counts.stack()
        assert rows.groupby(["date", "asset"])["count"].sum().to_dict() == dict(counts[counts > 0])


def test_other_files_are_refused(tmp_path):
    path, table = tmp_path / "factor.parquet", pl.DataFrame({"a": [1]})
    table.write_parquet(path)
    with pytest.raises(wf.InputError, match="not a saved factor"):
        wf.load_factor(path)
    table.write_parquet(path, metadata={"wordfactor.factor": json.dumps({"format": 99})})
    with pytest.raises(wf.InputError, match="Upgrade wordfactor"):
        wf.load_factor(path)
