"""What all factors share, and how one is lined up with prices."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import wordfactor as wf
from wordfactor.factor import Alignment, as_factor

A, B = "600001.SH", "600002.SH"
# Thursday, Friday and Monday.
TABLE = pd.DataFrame(
    {B: [np.nan, 1, 5], A: [np.nan, 2, np.inf]}, ["2026-06-04", "2026-06-05", "2026-06-08"]
)


def prices(first, last):
    days = pd.bdate_range(first, last)
    return pd.DataFrame({"date": days, "asset": A, "open": 10.0, "close": 10.0})


def days_of_month(days):
    return days.day.tolist()


def test_a_plain_table_is_taken_as_known_at_the_close():
    table = pd.DataFrame({"600001": [2.0, 1.0]}, ["2026-06-03", "2026-06-01"])
    factor = as_factor(table)
    assert (factor.clock.calendar, factor.clock.cutoff) == ("XSHG", "close")
    assert factor.values[A].fillna(0).tolist() == [1, 0, 2]
    assert as_factor(table, cutoff="open").clock.cutoff == "open"
    with pytest.raises(wf.InputError, match="closed, such as 2026-06-06"):
        as_factor(table.set_axis(["2026-06-05", "2026-06-06"]))


def test_a_plain_table_is_final_throughout_and_has_no_news():
    factor = as_factor(TABLE)
    assert days_of_month(factor.final_days) == [4, 5, 8]
    assert factor.to_frame().drop(columns="date").to_dict("list") == {
        "asset": [A, B, B],
        "value": [2, 1, 5],
        "rank": [1, 0.5, 1],
    }
    assert not factor.has_news
    assert factor.final(factor.counts) is None
    assert factor.headlines(factor.days[:1], [A]) == [""]


def test_a_news_factor_is_final_but_for_its_last_row(factor):
    assert as_factor(factor) is factor
    assert_frame_equal(factor.final(factor.values), factor.values.iloc[:-1])
    assert len(factor.final(factor.counts.to_numpy())) == len(factor.days) - 1


def test_a_factor_cannot_be_retimed(factor):
    with pytest.raises(wf.InputError, match="built with cutoff 'open'"):
        as_factor(factor, cutoff="close")


def test_any_factor_goes_into_both_reports(market, factor):
    doubled = factor.apply(lambda table: 2 * table)
    assert_frame_equal(
        wf.tear_sheet(doubled, market.prices).ic, wf.tear_sheet(factor, market.prices).ic
    )
    # With a slot for every asset, the counts that break ties play no part.
    assert_series_equal(
        wf.backtest(doubled, market.prices, threshold=6, max_positions=40).returns,
        wf.backtest(factor, market.prices, threshold=3, max_positions=40).returns,
    )


@pytest.mark.parametrize(
    ("cutoff", "entries", "rows", "traded"),
    [("close", [5, 8, 9], [0, 1, 2], [8, 9]), ("open", [4, 5, 8], [-1, 0, 1], [5, 8])],
)
def test_values_are_lined_up_with_the_first_open_after_their_cutoff(cutoff, entries, rows, traded):
    aligned = Alignment(wf.as_factor(TABLE, cutoff=cutoff), prices("2026-06-05", "2026-06-12"))
    assert days_of_month(aligned.entry_days()) == entries
    assert aligned.entry_rows().tolist() == rows
    assert days_of_month(aligned.traded_days()) == traded


def test_a_factor_keeps_its_values_when_the_table_is_edited():
    table = pd.DataFrame({A: [1.0, 2.0]}, pd.to_datetime(["2026-06-01", "2026-06-02"]))
    factor = wf.as_factor(table)
    table.iloc[0, 0] = 9
    assert factor.to_series().tolist() == [1, 2]


def test_prices_of_another_period_are_an_error():
    aligned = Alignment(wf.as_factor(TABLE), prices("2026-05-18", "2026-05-22"))
    with pytest.raises(wf.InputError, match=r"share no day.*05-22.*from 2026-06-05 to 2026-06-08"):
        aligned.traded_days()


def test_prices_alone_give_the_assets_and_the_calendar():
    aligned = Alignment(None, prices("2026-06-01", "2026-06-05"))
    assert (aligned.assets.tolist(), aligned.clock.calendar) == ([A], "XSHG")
    with pytest.raises(wf.InputError, match="A factor is the result of news_factor"):
        aligned.traded_days()
