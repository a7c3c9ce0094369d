import numpy as np

from wordfactor.engine.days import NewsDays
from wordfactor.market import Clock


def moments(*stamps):
    return np.array([f"2026-06-{stamp}" for stamp in stamps], "datetime64[us]")


def test_an_article_at_the_cutoff_lands_on_the_next_trading_day():
    # Friday's cutoff is 09:15 in Shanghai, which is 01:15 UTC.
    times = moments("05T01:14:59", "05T01:15", "07T12:00")
    days = NewsDays.spanning(times[0], times[-1], Clock("XSHG"))
    assert days.dates.day.tolist() == [5, 8]
    assert days.land(times).tolist() == [0, 1, 1]


def test_without_a_clock_days_end_at_midnight():
    times = moments("05T23:59:59", "06T00:00", "08T09:00")
    days = NewsDays.spanning(times[0], times[-1], None)
    assert days.dates.day.tolist() == [5, 6, 7, 8]
    assert days.land(times).tolist() == [0, 1, 3]
    assert days[:2].land(times).tolist() == [0, 1, 2]
