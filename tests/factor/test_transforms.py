"""The values that between, smooth, neutralize, within and combine give."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor import as_factor, combine
from wordfactor.data import read_members
from wordfactor.market import Clock

DAYS = Clock("XSHG").trading_days(pd.Timestamp("2025-03-03"), pd.Timestamp("2025-06-30"))
ASSETS = pd.Index([f"{600000 + n}.SH" for n in range(30)], name="asset")
INDUSTRY = pd.Series(list("abc") * 10, ASSETS)


def table(seed, blank=0.0):
    rng = np.random.default_rng(seed)
    values = pd.DataFrame(rng.normal(size=(len(DAYS), len(ASSETS))), DAYS, ASSETS)
    return values.mask(rng.random(values.shape) < blank)


def sparse(seed):
    """Most assets tie at 1, as in a news factor."""
    return table(seed).clip(lower=0.5) + 0.5


def residuals(values, size):
    design = np.column_stack([size, pd.get_dummies(INDUSTRY[values.index])]).astype(float)
    return values - design @ np.linalg.lstsq(design, values)[0]


def z_scores(values):
    return values.sub(values.mean(axis=1), axis=0).div(values.std(axis=1), axis=0)


def test_between_keeps_the_values_and_can_still_be_rescored(factor):
    first, last = factor.days[[50, 90]]
    part = factor.between(first, f"{last:%Y%m%d}")
    assert_frame_equal(part.values, factor.values.loc[first:last])
    assert part.provisional is None
    assert factor.between(first).provisional == factor.provisional
    assert_frame_equal(part.rescore(window=5).values, factor.rescore(window=5).values[first:last])
    with pytest.raises(wf.InputError, match="no trading day from"):
        factor.between(last, first)


def test_smooth_is_pandas_ewm_where_there_is_a_value(factor):
    for original in (factor, as_factor(table(0, blank=0.2))):
        expected = original.values.ewm(halflife=2.5).mean().where(original.values.notna())
        assert_frame_equal(original.smooth(halflife=2.5).values, expected, rtol=1e-10)


@pytest.mark.parametrize("halflife", [0, -1, np.inf, np.nan, "5", None, True])
def test_smooth_needs_a_positive_halflife(factor, halflife):
    with pytest.raises(wf.InputError, match="halflife must be a number above 0"):
        factor.smooth(halflife)


@pytest.mark.parametrize("unit", [1, 1e11])
def test_a_dense_factor_becomes_its_least_squares_residual(unit):
    values, size = table(1, blank=0.1), table(2) + 9
    size.iloc[:, 0], size.iloc[5, 1] = np.nan, -np.inf
    neutral = as_factor(values).neutralize(size=size * unit, twin=size, industry=INDUSTRY).values
    for day in DAYS:
        known = values.loc[day].notna() & np.isfinite(size.loc[day])
        expected = residuals(values.loc[day, known], size.loc[day, known])
        assert_allclose(neutral.loc[day], expected.reindex(ASSETS), atol=1e-9)


def test_a_morning_factor_meets_yesterdays_control():
    values, size = table(1), table(2)
    neutral = as_factor(values, cutoff="open").neutralize(size=size, industry=INDUSTRY).values
    assert neutral.iloc[0].isna().all()
    assert_allclose(neutral.iloc[9], residuals(values.iloc[9], size.iloc[8]), atol=1e-12)


def test_the_tie_stays_and_the_rest_are_fitted_among_themselves():
    values, size = sparse(3), table(4)
    neutral = as_factor(values).neutralize(size=size, industry=INDUSTRY).values
    for day in DAYS:
        rest = values.loc[day][values.loc[day] > 1]
        expected = residuals(rest, size.loc[day, rest.index]) + rest.mean()
        assert_allclose(neutral.loc[day], expected.reindex(ASSETS, fill_value=1), atol=1e-9)
    assert (neutral.to_numpy()[values == 1] == 1).all()


@pytest.mark.parametrize("method", ["ratio", "surprise"])
def test_a_news_factors_tie_stays_one_tie(factor, method):
    news = factor.rescore(method=method)
    size = pd.Series(np.arange(len(news.assets)), news.assets)
    tied = news.values == news.usual
    both = combine({"a": news, "b": news.neutralize(size=size)}, {"a": -0.3, "b": 1})
    for made in (news.neutralize(size=size, industry=True), both, both.neutralize(size=size)):
        assert made.values.where(tied).nunique(axis=1).max() == 1


def test_news_that_has_all_but_faded_does_not_come_to_rank_the_control():
    values = pd.DataFrame(1.0, DAYS, ASSETS)
    values.iloc[0, :10] = 2  # long ago
    values.iloc[20, 20:] = np.arange(2, 12)
    size = pd.Series(np.arange(30.0), ASSETS)
    last = as_factor(values).smooth(1).neutralize(size=size).values.iloc[20]
    assert_allclose(last[:10], 1, atol=1e-4)
    assert (last[10:20] == 1).all()
    assert_allclose(last[20:], 1 + 5.5 / 2, atol=1e-3)  # Size explains all but their mean.


def test_what_is_explained_entirely_leaves_no_noise_to_rank():
    size = table(5)
    assert (as_factor(3 * size + 1).neutralize(size=size).values == 0).all(axis=None)
    by_industry = INDUSTRY.map({"a": 0.1, "b": 0.7, "c": 1e9 / 3})
    assert_frame_equal(
        as_factor(size).neutralize(same=by_industry, industry=INDUSTRY).values,
        as_factor(size).neutralize(industry=INDUSTRY).values,
    )


def test_a_later_change_of_industry_leaves_earlier_values_alone():
    stocks = pd.DataFrame({"asset": ASSETS, "name": ASSETS, "industry": INDUSTRY.to_numpy()})
    stocks["start_date"] = pd.Timestamp("2020-01-02")
    moved = stocks[:1].assign(name="新名", industry="b", start_date=DAYS[40])
    before, after = (
        as_factor(table(1), stocks=rows).neutralize(industry=True).values
        for rows in (stocks, pd.concat([stocks, moved]))
    )
    assert_frame_equal(before[:40], after[:40])
    assert (before.iloc[40:, 0] != after.iloc[40:, 0]).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Say what to take out"),
        ({"industry": True}, "no stock list with industries"),
        ({"sector": INDUSTRY}, "'sector' must hold numbers"),
        ({"size": {"AAPL": 1.0}}, "shares no asset"),
    ],
)
def test_neutralize_names_what_is_wrong(options, message):
    with pytest.raises(wf.InputError, match=message):
        as_factor(table(0)).neutralize(**options)


def test_index_weights_hold_from_each_snapshot_and_survive_saving(factor, tmp_path):
    a, b, c = factor.assets[:3]
    first, second = factor.days[[40, 60]]
    snapshots = pd.DataFrame(
        {
            "trade_date": [first, first, first, second, second],
            "con_code": [a, b, "601999.SH", a, c],
            "weight": [30, 10, 60, 20, 80],
        }
    )
    expected = pd.DataFrame(0.0, factor.days, factor.assets)
    expected.iloc[:40], expected.iloc[40:60, :2] = np.nan, [0.75, 0.25]
    expected.iloc[60:, :3] = [0.2, 0, 0.8]
    factor.within(snapshots).save(tmp_path / "factor.parquet")
    for made in (
        wf.load_factor(tmp_path / "factor.parquet"),
        factor.within(snapshots).smooth(3),
        factor.smooth(3).within(snapshots),
        as_factor(factor.values).within(snapshots),
    ):
        assert_frame_equal(made.index_weights, expected)
        assert_frame_equal(made.values.notna(), (expected > 0) & factor.values.notna())
    assert factor.within([a, b]).index_weights is None


def test_combine_adds_z_scores_at_the_open_that_trades_them():
    morning, evening = table(1), table(2)
    both = combine({"a": as_factor(morning, cutoff="open"), "b": evening}, {"b": 2, "a": -1})
    expected = 2 * z_scores(evening).shift(1) - z_scores(morning)
    assert_frame_equal(both.values, expected[1:], check_freq=False)
    assert (both.clock.cutoff, both.provisional) == ("open", None)


def test_z_scores_are_taken_among_the_assets_that_every_factor_has():
    full, gappy = table(1), table(2, blank=0.2).iloc[:, 3:]
    flat = pd.DataFrame(0.1, DAYS, ASSETS)
    values = combine({"full": full, "gappy": gappy, "flat": flat}).values
    assert_allclose(values, z_scores(full + 0 * gappy) + z_scores(gappy), atol=1e-12)
    assert values.index[0] == DAYS[1]


def test_a_cutoff_just_before_the_open_is_not_moved_earlier():
    late = as_factor(table(1), cutoff="09:25")
    assert combine({"a": table(2), "late": late}).clock.cutoff == "09:25"


def test_a_weekly_row_holds_until_the_next_but_a_daily_one_does_not():
    daily, weekly = table(1), table(2).iloc[4::5]
    expected = z_scores(daily) + z_scores(weekly).reindex(DAYS).ffill()
    assert_allclose(combine({"d": daily, "w": weekly}).values, expected[4:], atol=1e-12)
    assert len(combine({"w": weekly, "v": -weekly}).values.dropna()) == len(weekly)
    holed = combine({"d": daily, "h": table(2).drop(DAYS[10])}).values
    assert holed.index[holed.isna().all(axis=1)].tolist() == [DAYS[11]]
    assert combine({"d": daily, "w": weekly[:3]}).days[-1] == DAYS[14 + 9]


@pytest.mark.parametrize(
    ("other", "weights", "message"),
    [
        (table(1).set_axis(list("ABCDEF") * 5, axis=1).iloc[:9, :6], None, "'b' is on XNYS"),
        (table(1).rename(columns=lambda code: code.replace("600", "601")), None, "No asset has"),
        (table(1)[:0], None, "'b' cannot be combined"),
        (table(1) * np.nan, None, "it has no values"),
        (table(1), {"a": 1}, "a weight for each of 'a', 'b'"),
        (table(1), {"a": 1, "b": np.nan}, "weight of 'b' must be a number"),
        (table(1), {"a": 0, "b": 0}, "Every weight is 0"),
    ],
)
def test_combine_names_what_is_wrong(other, weights, message):
    with pytest.raises(wf.InputError, match=message):
        combine({"a": table(0), "b": other}, weights)


STEPS = {
    "between": lambda made, other: made.between(DAYS[3]),
    "smooth": lambda made, other: made.smooth(3),
    "neutralize": lambda made, other: made.neutralize(size=other, industry=other > 0),
    "within": lambda made, other: made.within(
        read_members(
            other.stack()[lambda v: v > -1]
            .rename_axis(["date", "asset"])
            .abs()
            .rename("weight")
            .reset_index(),
            weights=True,
            partial="keep",
        )
    ),
    "combine": lambda made, other: combine({"own": made, "other": other}),
    "weekly": lambda made, other: combine({"own": made, "other": other[::5]}),
}


@given(
    steps=st.lists(st.sampled_from(list(STEPS)), min_size=1, max_size=3),
    cutoff=st.sampled_from(["open", "close", "14:30"]),
    kind=st.sampled_from([sparse, lambda seed: table(seed, blank=0.1)]),
    day=st.integers(20, 60),
    ends=st.booleans(),
)
def test_later_data_never_changes_an_earlier_value(steps, cutoff, kind, day, ends):
    """All that is known before the open of `day` stays, and the rest is replaced or cut off."""
    known = day + (cutoff == "open")

    def values(own, other):
        made = as_factor(own, cutoff=cutoff)
        for step in steps:
            made = STEPS[step](made, other)
        return made.values[made.clock.entry_days(made.days) <= DAYS[day]]

    own, other = kind(1), table(2)
    # An index's members on a date are announced before it, so they are no later data.
    kept = day + ("within" in steps)
    new_own, new_other = own[:known], other[:kept]
    if not ends:
        new_own = pd.concat([new_own, 9 * table(3)[known:]])
        new_other = pd.concat([new_other, 9 * table(4)[kept:]])
    assert_frame_equal(values(own, other), values(new_own, new_other), rtol=0, atol=1e-12)
