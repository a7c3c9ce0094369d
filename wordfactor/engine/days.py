"""Landing news on days, for the factor and for trending terms alike."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.market import Clock


def article_moments(times: pl.Series, clock: Clock | None, tz: str | None = None) -> np.ndarray:
    """The moments, as naive `datetime64`, by which articles land on days.

    Under a clock that is when each became public, in UTC. Without one it is the wall time: in
    `tz` if that is given, and otherwise as the news states it.
    """
    if clock is not None:
        times = clock.published(times)
    elif tz is not None and getattr(times.dtype, "time_zone", None):
        times = Clock("24/7").published(times).dt.convert_time_zone(tz)
    return times.dt.replace_time_zone(None).to_numpy()


@dataclass(frozen=True)
class NewsDays:
    """Consecutive days. Each takes the articles from the end of the day before up to its own end.

    Moments are those of `article_moments`.

    Example:
        Saturday's news lands on Monday.

        >>> moments = np.array(["2026-06-05T00:30", "2026-06-06T12:00"], "datetime64[us]")
        >>> days = NewsDays.spanning(moments[0], moments[1], Clock("XSHG"))
        >>> days.dates[days.land(moments)].day_name().tolist()
        ['Friday', 'Monday']
    """

    cutoffs: pd.Series  # by date, marked as UTC

    @classmethod
    def spanning(
        cls,
        first: pd.Timestamp | np.datetime64,
        last: pd.Timestamp | np.datetime64,
        clock: Clock | None,
    ) -> Self:
        """The days on which the articles from the moment `first` to the moment `last` land.

        They are trading days under a clock, and otherwise calendar days that end at midnight.
        """
        first, last = pd.Timestamp(first), pd.Timestamp(last)
        if clock is not None:
            return cls(clock.days_spanning(first.tz_localize("UTC"), last.tz_localize("UTC")))
        dates = pd.date_range(first.normalize(), last.normalize(), unit="us", name="date")
        midnights = dates + pd.Timedelta(days=1)
        return cls(pd.Series(midnights.tz_localize("UTC"), dates))

    def __len__(self) -> int:
        return len(self.cutoffs)

    def __getitem__(self, days: slice) -> Self:
        return type(self)(self.cutoffs.iloc[days])

    @property
    def dates(self) -> pd.DatetimeIndex:
        """The days, as naive dates."""
        return self.cutoffs.index

    @property
    def ends(self) -> np.ndarray:
        """The moment at which each day ends. An article of exactly then belongs to the next."""
        return self.cutoffs.dt.tz_convert(None).dt.as_unit("us").to_numpy()

    def land(self, moments: np.ndarray) -> np.ndarray:
        """The position of the day that counts each moment, or `len(self)` after the last day."""
        return Clock.land(self.cutoffs, moments)
