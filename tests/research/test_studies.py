import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.stats.significance import holm, joint_estimates


@pytest.fixture
def world(make_world):
    return make_world(days=220, assets=40)


def knowing(world, share):
    """A table known at the close, with this much of the next day's return in it."""
    coming = world.open.shift(-2) / world.open.shift(-1) - 1
    return share * coming.fillna(0) / 0.02 + world.noise()


def spearman(table, world, cells=None):
    coming = world.open.shift(-2) / world.open.shift(-1) - 1
    cells = table.notna() if cells is None else cells
    ranks = (grid.where(cells).rank(axis=1) for grid in (table, coming))
    return next(ranks).corrwith(next(ranks), axis=1)


def test_the_best_is_chosen_before_the_holdout_and_tested_after(world):
    start = world.days[120]
    faded = pd.concat([knowing(world, 0.3)[:118], world.noise()[118:]])
    variants = {"noise": world.noise(), "faded": faded, "steady": knowing(world, 0.1)}
    result = wf.study(variants, world.prices(), 1, holdout=start)
    assert result.best == ("faded", "1D")
    daily = spearman(faded, world)
    assert result.summary.loc[result.best, ["ic", "days"]].tolist() == pytest.approx(
        [daily[:118].mean(), 118]
    )
    assert result.holdout[["ic", "days"]].tolist() == pytest.approx([daily[120:].mean(), 98])
    assert result.findings[0].endswith("but the holdout does not confirm it.")
    del variants["faded"]
    assert "confirms it" in wf.study(variants, world.prices(), 1, holdout=start).findings[0]


@settings(max_examples=8)
@given(st.integers(0, 100), st.integers(80, 150))
def test_nothing_from_the_holdout_on_touches_the_summary(make_world, seed, day):
    world = make_world(days=160, assets=12, seed=seed)
    world.close.iloc[day - 3 : day + 4, 0] = np.nan  # sold only once it reopens, in the holdout
    variants = {name: world.noise() for name in "abc"}
    first = wf.study(variants, world.prices(), holdout=world.days[day])
    for table in (world.open, world.close, *variants.values()):
        table.iloc[day:] *= np.exp(0.05 * world.noise().iloc[day:])
    second = wf.study(variants, world.prices(), holdout=world.days[day])
    pd.testing.assert_frame_equal(first.summary, second.summary)
    assert first.best == second.best and first.holdout["ic"] != second.holdout["ic"]


def test_with_a_base_each_row_is_the_gain_on_the_same_rows(world):
    base, extra = knowing(world, 0.1), knowing(world, 0.2)
    base.iloc[:30], base.iloc[:, :5], extra.iloc[:, -5:] = np.nan, np.nan, np.nan
    # Known at the next open, it is traded at the same one as the base.
    later = wf.as_factor((base + extra).shift(1), cutoff="open")
    variants = {"both": base + extra, "later": later, "worse": -base}
    result = wf.study(variants, world.prices(), 1, base=base)
    cells = (base + extra).notna()
    gain = (spearman(base + extra, world, cells) - spearman(base, world, cells)).mean()
    assert result.summary["ic"].iloc[:2].tolist() == pytest.approx([gain, gain])
    assert result.best[0] != "worse" and result.summary["p_corrected"].max() < 0.05


def test_near_copies_cost_little_and_unrelated_tests_cost_as_much_as_under_holm():
    rng = np.random.default_rng(0)
    effect = pd.Series(rng.normal(0.15, 1, 400))
    copies = {(n, "1D"): effect + rng.normal(0, 0.02, 400) for n in range(30)}
    others = {(n, "1D"): pd.Series(rng.normal(size=400)) for n in range(1, 30)}
    near, apart = (joint_estimates(own, [1] * 30) for own in (copies, copies | others))
    assert 0.001 < near["p_value"].min() < near["p_corrected"].min() < 2 * near["p_value"].min()
    least = apart["p_value"].min()
    assert apart["p_corrected"].min() == pytest.approx(1 - (1 - least) ** 30, rel=0.15)
    for table in (near, apart):
        assert table["p_corrected"].between(table["p_value"], holm(table["p_value"])).all()


def test_few_studies_of_chance_find_anything():
    rng, found = np.random.default_rng(1), []
    for _ in range(150):
        noise = pd.DataFrame(rng.normal(size=(124, 1)) + rng.normal(size=(124, 6)))
        daily = {(n, "5D"): series for n, series in noise.rolling(5).mean().items()}
        found.append(joint_estimates(daily, [1] * 6)["p_corrected"].min() < 0.05)
    assert 0.01 < np.mean(found) <= 0.08


def test_a_study_leaves_no_grids_on_the_factors_and_keeps_names_as_text(market, factor, tmp_path):
    other = factor.select(exclude=["price_move"])
    result = wf.study({"<all>": factor, "$real$": other}, market.prices, holdout=factor.days[120])
    assert not other.panel.step.grids
    alone = wf.tear_sheet(other, market.prices, (1, 5), end=factor.days[119]).summary
    np.testing.assert_allclose(result.summary.loc["$real$", "p_value"], alone["p_value"])
    page = result.save(tmp_path / "study.html").read_text("utf-8")
    assert "&lt;all&gt;" in page and "<all>" not in page and "Simulated" in page


def test_what_cannot_be_studied_is_said(world, factor):
    table, prices = world.noise(), world.prices()
    cases = [
        ({"us": table, "china": factor}, {}, "calendar XSHG"),
        ({"short": table[:40]}, {}, "Too few days"),
        ({}, {}, "Too few days"),
        ({"a": table}, {"holdout": "2030-01-01"}, "holdout, 2030-01-01, has no data"),
        ({"a": table}, {"holdout": "2001-01-01"}, "before the holdout, 2001-01-01"),
        (table, {}, "must be named"),
    ]
    for factors, options, words in cases:
        with pytest.raises(wf.InputError, match=words):
            wf.study(factors, prices, **options)


def test_a_plot_has_the_price_the_counts_and_the_spikes_headlines(market, factor):
    day, asset = factor.to_series().idxmax()
    price, lower, notes = factor.plot(asset[:6], market.prices).axes
    own = market.prices[market.prices["asset"] == asset]
    drawn, adjusted = price.lines[0].get_ydata(), (own["close"] * own["adj_factor"]).to_numpy()
    assert drawn[-1] / drawn[0] == pytest.approx(adjusted[-1] / adjusted[0])
    np.testing.assert_array_equal(lower.lines[0].get_ydata(), factor.baseline[asset])
    assert any(factor.headlines([day], [asset])[0][:20] in t.get_text() for t in notes.texts)
    assert len(wf.as_factor(factor.values).plot(asset, market.prices).axes) == 2


def test_a_notebook_shows_a_small_table(factor):
    html = factor._repr_html_()
    assert html.count("<tr") == 6 and factor.values.iloc[-1].idxmax() in html
