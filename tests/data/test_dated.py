from datetime import date

import pandas as pd
import pytest

from wordfactor.data.dated import by_date
from wordfactor.errors import InputError

DAYS = pd.DatetimeIndex(["2026-06-01", "2026-06-02"], name="date").as_unit("us")


@pytest.mark.parametrize(
    "index",
    [
        ["2026-06-02", "2026-06-01"],
        [20260602, 20260601],
        [date(2026, 6, 2), date(2026, 6, 1)],
        pd.DatetimeIndex(["2026-06-02", "2026-06-01"], tz="Asia/Shanghai").as_unit("ns"),
    ],
)
def test_every_kind_of_date_gives_the_same_index(index):
    pd.testing.assert_series_equal(by_date(pd.Series([2, 1], index), "It"), pd.Series([1, 2], DAYS))


@pytest.mark.parametrize(
    ("index", "message"),
    [
        ([0, 1], "starts with 0"),
        (["2026-06-01", "2026-06-01"], "2026-06-01 twice"),
        (["2026-06-01", "2026-06-02 15:00"], "times of day"),
        (pd.DatetimeIndex(["2026-06-01", None]), "no date"),
        (["2026-06-01", None], "no date"),
    ],
)
def test_other_indexes_are_refused(index, message):
    with pytest.raises(InputError, match=f"The table .*{message}"):
        by_date(pd.DataFrame({"a": [1, 2]}, index), "The table")


def test_rows_of_one_day_stay_in_order_of_time():
    series = pd.Series([2, 1], ["2026-06-01 15:00", "2026-06-01 09:00"])
    dated = by_date(series, "It", drop_times=True, allow_repeats=True)
    assert list(dated.items()) == [(DAYS[0], 1), (DAYS[0], 2)]


@pytest.mark.parametrize(
    ("label", "last_day"),
    [("2025-01", "2025-01-31"), (202502, "2025-02-28"), ("2025年3月", "2025-03-31"),
     ("Apr 2025", "2025-04-30"), ("2025M05", "2025-05-31"), ("2025Q1", "2025-03-31"),
     ("2025年第二季度", "2025-06-30"), ("2024", "2024-12-31"), (2024, "2024-12-31"),
     ("2025-01-06/2025-01-12", "2025-01-12"), (pd.Period("2025-06"), "2025-06-30"),
     ("2025/1/31", "2025-01-31"), ("31.01.2025", "2025-01-31"), ("Jan 31, 2025", "2025-01-31")],
)  # fmt: skip
def test_a_period_is_known_at_its_end(label, last_day):
    assert by_date(pd.Series([1], [label]), "It").index[0] == pd.Timestamp(last_day)
