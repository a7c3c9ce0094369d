"""A feed hour by hour: what it usually delivers, and when it fell silent."""

import numpy as np
import pandas as pd
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from wordfactor.market import Clock

HOUR, TICK = np.timedelta64(1, "h"), np.timedelta64(1, "us")
# Empty hours are a silence once they would have held this many articles, in this many of them.
# News comes in bursts, so far fewer can be chance. One hour alone can be a daily batch run late.
_SILENT_ARTICLES, _SILENT_HOURS = 30, 3
# An hour's usual flow is its median over seven days of the same kind. These stand in for days
# not yet seen, so that it is 0 with one day, the lower of two, and a true median from three.
_UNSEEN = np.array([0, 0, 0, np.inf, 0, np.inf, 0])


class Hours:
    """The hours from one moment to another, in whole calendar days. Nothing here looks ahead.

    Args:
        first: The first moment, as `article_moments` gives them.
        last: The last moment.
        clock: Tells the holidays. Without one, every weekday is a working day.
        edge: A moment at which an hour must begin, such as a cutoff.

    Attributes:
        starts: When each hour begins.
        working: Whether each hour lies in a weekday on which the exchange is open.
    """

    def __init__(
        self, first: np.datetime64, last: np.datetime64, clock: Clock | None, edge: np.datetime64
    ) -> None:
        local = pd.Timestamp(first, tz="UTC").tz_convert(clock.zone if clock else "UTC")
        eve = local.tz_localize(None).normalize() - pd.Timedelta(days=1)
        origin = (eve - local.utcoffset()).as_unit("us").to_datetime64()
        origin += (edge - origin) % HOUR
        days = int((last - origin) // (24 * HOUR)) + 1
        self.starts = origin + np.arange(24 * days) * HOUR
        dates = pd.date_range(eve - pd.Timedelta(days=1), periods=days + 2)
        working = dates.day_of_week < 5
        if clock is not None:
            working &= dates.isin(clock.trading_days(dates[0], dates[-1]))
        self.working = working[1:-1].repeat(24)
        # The days to either side tell a Monday from a Friday, and a Saturday from a Sunday.
        self._kinds = working[:-2] + 2 * working[1:-1] + 4 * working[2:]
        weekday = dates.day_of_week < 5
        self._plain_kinds = weekday[:-2] + 2 * weekday[1:-1] + 4 * weekday[2:]

    def position(self, until: np.ndarray) -> np.ndarray:
        """The position of the hour that runs up to each of some moments."""
        return (until - TICK - self.starts[0]) // HOUR

    def count(self, until: np.ndarray, articles: np.ndarray) -> np.ndarray:
        """The number of articles in each hour, from those columns of `Deliveries.counts`."""
        return np.bincount(self.position(until), articles, len(self.starts))

    def usual(self, counts: np.ndarray) -> np.ndarray:
        """The number of articles to expect in each hour, from earlier days of the same kind."""
        days = counts.reshape(-1, 24)
        usual = np.full(days.shape, np.inf)
        # An empty working day says nothing of the hours that the feed keeps.
        telling = days.any(axis=1) | ~self.working[::24]
        for kind in np.union1d(self._kinds, self._plain_kinds):
            seen = np.flatnonzero((self._kinds == kind) & telling)
            # The eve of a holiday is like a Friday, but brings no Friday column: expect the less.
            alike = np.flatnonzero((self._kinds == kind) | (self._plain_kinds == kind))
            history = np.vstack([np.tile(_UNSEEN[:, None], 24), days[seen]])
            medians = np.sort(sliding_window_view(history, len(_UNSEEN), axis=0))[..., 3]
            usual[alike] = np.minimum(usual[alike], medians[np.searchsorted(seen, alike)])
        return usual.ravel()

    def within(self, gaps: pl.DataFrame) -> np.ndarray:
        """The share of each hour that lies in some gaps, which are in order and do not overlap."""
        if gaps.is_empty():
            return np.zeros(len(self.starts))
        start, end = ((gaps[edge].to_numpy() - self.starts[0]) / HOUR for edge in ("start", "end"))
        lost = np.cumsum(end - start)
        edges, totals = np.ravel([start, end], "F"), np.ravel([lost - (end - start), lost], "F")
        return np.diff(np.interp(np.arange(len(self.starts) + 1), edges, totals)).round(6)


def silences(counts: np.ndarray, usual: np.ndarray, day: np.ndarray | None = None) -> np.ndarray:
    """The hours that lie in a run of empty ones too long for chance.

    Args:
        counts: The number of articles in each hour.
        usual: The number to expect.
        day: The day of each hour. A run is then judged on each day from what that day had seen.
    """
    empty = counts == 0
    run = np.cumsum(~empty)
    part = run if day is None else run + day
    run_start = np.searchsorted(run, run)
    part_end = np.searchsorted(part, part, side="right")

    def so_far(amounts: np.ndarray) -> np.ndarray:
        totals = np.append(0, np.cumsum(amounts * empty))
        return totals[part_end] - totals[run_start]

    return empty & (so_far(usual) >= _SILENT_ARTICLES) & (so_far(usual > 0) >= _SILENT_HOURS)
