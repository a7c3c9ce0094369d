import numpy as np
import pandas as pd
import pytest

import wordfactor as wf


def test_partial_ic_equals_a_regression_done_day_by_day(world):
    size = world.noise()
    factor = (size.shift() + world.noise()).iloc[30:]
    groups = pd.Series(np.arange(30) % 4, world.assets)
    sheet = wf.tear_sheet(
        factor, world.prices(), 5, cutoff="open", controls={"size": size}, groupby=groups
    )
    logs = np.log(world.volume)
    known = [world.close.pct_change(days).shift() for days in (1, 5, 20)]
    known += [(logs - logs.rolling(20).mean().shift()).shift(), size.shift()]
    returns = world.open.shift(-5) / world.open - 1
    daily = []
    for day in factor.index[:-5]:
        x = np.column_stack([*(c.loc[day].rank() for c in known), pd.get_dummies(groups)])
        y = np.column_stack([factor.loc[day].rank(), returns.loc[day].rank()])
        daily.append(np.corrcoef((y - x @ np.linalg.lstsq(x, y)[0]).T)[0, 1])
    table = sheet.controlled.xs("5D", level="target")["ic"]
    assert list(table.index) == [
        "nothing",
        "past return",
        "abnormal volume",
        "size",
        "group",
        "all",
    ]
    assert table["all"] == pytest.approx(np.mean(daily), abs=1e-10)
    assert table["nothing"] == pytest.approx(sheet.summary.at["5D", "ic"], abs=1e-12)


def test_news_that_only_follows_price_does_not_survive(make_world):
    world = make_world(days=300, assets=60)
    shocks = 0.02 * world.noise()
    world.close = 50 * np.exp((shocks - 0.3 * shocks.shift().fillna(0)).cumsum())
    world.open = world.close.shift().fillna(50)
    factor = world.close.pct_change().rank(axis=1, pct=True) + 0.2 * world.noise()
    sheet = wf.tear_sheet(factor, world.prices(), 1)
    ic = sheet.controlled.xs("1D", level="target")["ic"]
    assert ic["nothing"] < -0.15
    assert abs(ic["past return"]) < 0.02
    assert "lower returns" in sheet.findings[0]
    assert "does not survive the controls" in sheet.findings[0]
    assert "past return and abnormal volume, the 1D IC does not survive" in sheet.findings[1]


@pytest.mark.parametrize(("cutoff", "last_known"), [("open", 59), ("12:00", 59), ("close", 60)])
def test_controls_use_nothing_from_after_the_cutoff(world, cutoff, last_known):
    factor, size = world.noise().iloc[[60]], world.noise()

    def controlled():
        sheet = wf.tear_sheet(factor, world.prices(), cutoff=cutoff, controls={"size": size})
        return sheet.controlled.xs("5D", level="target")["ic"]

    def scramble(days):
        for table in (world.close, world.volume, size):
            table.iloc[days] *= np.exp(world.noise().iloc[days])

    before = controlled()
    scramble(slice(last_known + 1, None))
    pd.testing.assert_series_equal(controlled(), before)
    scramble([last_known])
    assert (controlled() != before).drop("nothing").all()


def test_a_factor_that_is_its_own_control_has_no_ic_left(world):
    factor = world.noise()
    table = wf.tear_sheet(factor, world.prices(), controls={"itself": factor}).controlled
    assert table.loc["itself", "ic"].isna().all()


def test_controls_come_in_any_common_shape(world, tmp_path):
    factor, prices, size = world.noise(), world.prices(), world.noise().iloc[::20]
    long = size.stack().rename_axis(["trade_date", "ts_code"]).rename("total_mv")
    dated = long.reset_index().assign(trade_date=lambda t: t["trade_date"].dt.strftime("%Y%m%d"))
    dated.to_csv(tmp_path / "long.csv", index=False)
    size.to_csv(tmp_path / "wide.csv")
    size.to_parquet(tmp_path / "wide.parquet")
    shapes = [size.reindex(world.days).ffill(), size.rename(columns=str.lower), long, dated]
    shapes += [long.to_frame(), *tmp_path.iterdir()]
    ics = [
        wf.tear_sheet(factor, prices, controls={"size": shape}).controlled.at[("size", "1D"), "ic"]
        for shape in [size, *shapes]
    ]
    assert ics == pytest.approx([ics[0]] * len(ics))


def test_groups_come_in_any_common_shape(world, tmp_path):
    factor, prices = world.noise(), world.prices()
    groups = pd.Series(["银行", "白酒"] * 14, world.assets[:28].rename("code"), name="sector")
    groups.to_csv(tmp_path / "groups.csv")
    dated = pd.concat({world.days[0]: groups})
    blanks = groups.reindex(world.assets, fill_value="").astype("category")
    for shape in [
        groups,
        blanks,
        groups.to_dict(),
        groups.reset_index(),
        dated,
        tmp_path / "groups.csv",
    ]:
        table = wf.tear_sheet(factor, prices, groupby=shape).ic_by_group
        assert table["assets"].to_dict() == {"白酒": 14, "银行": 14}
        data = wf.to_alphalens(factor, prices, groupby=shape)
        assert data.xs(world.days[5])["group"].tolist() == [*groups, "(none)", "(none)"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"controls": {"size": pd.Series({"ZZZ": 1.0})}}, "shares no asset"),
        ({"controls": {"size": pd.Series({"QAA": "big"})}}, "must hold numbers"),
        ({"controls": {"all": pd.Series({"QAA": 1.0})}}, "another name"),
        ({"controls": {"size": pd.DataFrame({"QAA": [1]}, pd.to_datetime(["2030-01-02"]))}}, "day"),
        ({"groupby": pd.DataFrame({"code": ["QAA"], "a": [1], "b": [2]})}, "one column"),
        ({"groupby": 3}, "must be"),
    ],
)
def test_unusable_tables_are_explained(world, options, message):
    with pytest.raises(wf.InputError, match=message):
        wf.tear_sheet(world.noise(), world.prices(), **options)
