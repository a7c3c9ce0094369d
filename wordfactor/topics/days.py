"""The news up to a day, divided into days. Nothing later is ever kept."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table, news_parts, read_stocks
from wordfactor.engine.baseline import find_outages
from wordfactor.engine.stories import repeats
from wordfactor.engine.text import in_threads
from wordfactor.errors import InputError, check_count
from wordfactor.market.clock import Clock, parse_day
from wordfactor.market.codes import calendar_for
from wordfactor.topics.corpus import whole_text

_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Days:
    """The days asked for, after the `window` days that give them a baseline."""

    dates: pd.DatetimeIndex
    # day (position in `dates`), time, title, text, source, whole (title and text) and reprint;
    # in order of time. Times are UTC under a calendar, otherwise as the news states them.
    articles: pl.DataFrame
    flow: np.ndarray  # stories on each day
    outages: np.ndarray
    first: int  # the position of the first day asked for
    window: int
    stocks: pd.DataFrame | None
    clock: Clock | None

    @property
    def simulated(self) -> bool:
        return bool((self.articles["source"] == "simulated").any())

    def stories(self) -> pl.DataFrame:
        """The first telling of each story."""
        return self.articles.filter(~pl.col("reprint"))

    def mentions(self, articles: pl.DataFrame) -> pl.DataFrame:
        """The `row` of `articles` and the `asset` of each mention."""
        from wordfactor.engine.matcher import Matcher

        assert self.stocks is not None and self.clock is not None
        matcher = Matcher(self.stocks, zone=self.clock.zone)
        utc = pl.col("time").dt.replace_time_zone("UTC")
        hits = matcher.hits(articles.select(utc, "title", "text")).select("row", "asset").unique()
        codes = pl.Series(matcher.assets.tolist(), dtype=pl.String)
        return hits.with_columns(pl.col("row").cast(pl.Int64), asset=codes.gather(hits["asset"]))


def read_days(
    news: Table,
    date: Any,
    *,
    window: int,
    history: bool = False,
    since: Any = None,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    tz: str | None = None,
    columns: dict[str, str] | None = None,
) -> Days:
    """The day `date` (None: the last day of the news), and the window before it.

    With `history`, the days asked for start at `since`, or a window before `date`.
    Times are read first, so that only the window's text is ever held in memory.
    """
    check_count("window", window)
    listed = None if stocks is None else read_stocks(stocks)
    clock = _clock(listed, cutoff, calendar, tz)
    parts = news_parts(news, columns=columns, tz=tz)

    def times_of(part: Any) -> np.ndarray:
        found = [_moments(batch["time"], clock, tz) for batch in part.batches()]
        return np.concatenate([np.array([], "datetime64[us]"), *found])

    times = list(in_threads(times_of, parts))
    if not sum(map(len, times)):
        raise InputError("The news is empty. Give at least one article.")
    dates, ends, flow = _timeline(np.concatenate(times), date, clock, exact=not history)
    outages = find_outages(flow)
    first = len(dates) - 1
    if since is not None:
        first = int(dates.searchsorted(parse_day(since, "start")))
    elif history:
        first = max(first - window, 0)
    if first == len(dates):
        raise InputError(f"start must not be after the last day, {dates[-1]:%Y-%m-%d}.")
    # A thin day is judged on its own when asked for: it may still be under way.
    outages[-1] &= history
    start = np.append(first, np.flatnonzero(~outages[:first])[-window:]).min()
    # A reprint may follow its original by a day, so reading starts that much earlier.
    opens = (ends[start - 1] if start else min(t.min() for t in times if len(t))) - _DAY

    def articles_of(number: int) -> list[pl.DataFrame]:
        moments, found = times[number], []
        if ((opens <= moments) & (moments < ends[-1])).any():
            for batch in parts[number].batches():
                own, moments = moments[: len(batch)], moments[len(batch) :]
                timed = batch.select("title", "text", "source").with_columns(time=own)
                found.append(timed.filter((opens <= own) & (own < ends[-1])))
        return found

    batches = [batch for found in in_threads(articles_of, range(len(parts))) for batch in found]
    articles = pl.concat(batches).sort("time", maintain_order=True)
    moments = articles["time"].to_numpy()
    body = articles.select(pl.when(pl.col("text") == "").then("title").otherwise("text"))
    articles = articles.with_columns(
        day=np.searchsorted(ends, moments, side="right") - start,
        whole=whole_text(articles),
        reprint=repeats(moments, body.to_series()),
    ).filter(pl.col("day") >= 0)
    flow = np.bincount(articles.filter(~pl.col("reprint"))["day"], minlength=len(dates) - start)
    return Days(
        dates[start:], articles, flow, outages[start:], first - start, window, listed, clock
    )


def _clock(
    stocks: pd.DataFrame | None, cutoff: str | None, calendar: str | None, tz: str | None
) -> Clock | None:
    if calendar is None and stocks is None:
        if cutoff is not None:
            raise InputError("cutoff needs trading days. Give stocks or calendar as well.")
        return None
    assets = [] if stocks is None else stocks["asset"]
    return Clock(calendar or calendar_for(assets), cutoff or "open", tz)


def _moments(times: pl.Series, clock: Clock | None, tz: str | None) -> np.ndarray:
    if clock is not None:
        times = clock.published(times)
    elif tz is not None and getattr(times.dtype, "time_zone", None):
        times = Clock("24/7").published(times).dt.convert_time_zone(tz)
    return times.dt.replace_time_zone(None).to_numpy()


def _timeline(
    moments: np.ndarray, date: Any, clock: Clock | None, exact: bool
) -> tuple[pd.DatetimeIndex, np.ndarray, np.ndarray]:
    """Each day from the first article's to `date`, the moment when it ends, and its articles."""
    earliest, latest = pd.Timestamp(moments.min()), pd.Timestamp(moments.max())
    if clock is None:
        dates = pd.date_range(earliest.normalize(), latest.normalize(), unit="us", name="date")
        ends = dates.to_numpy() + _DAY
    else:
        cutoffs = clock.days_spanning(earliest.tz_localize("UTC"), latest.tz_localize("UTC"))
        dates, ends = cutoffs.index, cutoffs.dt.tz_convert(None).dt.as_unit("us").to_numpy()
    day = dates[-1] if date is None else parse_day(date)
    if not dates[0] <= day <= dates[-1]:
        raise InputError(
            f"{day:%Y-%m-%d} is outside the news, which covers {dates[0]:%Y-%m-%d} to "
            f"{dates[-1]:%Y-%m-%d}. Choose a day in that range."
        )
    last = dates.searchsorted(day, side="right") - 1
    if exact and dates[last] != day:
        raise InputError(
            f"{day:%Y-%m-%d} is not a trading day. Its news counts on {dates[last + 1]:%Y-%m-%d}."
        )
    flow = np.bincount(np.searchsorted(ends, moments, side="right"), minlength=len(dates))
    if exact and not flow[last]:
        before = dates[np.flatnonzero(flow[:last])[-1]]
        raise InputError(
            f"The news has no article on {day:%Y-%m-%d}. The last day before it that has one is "
            f"{before:%Y-%m-%d}."
        )
    return dates[: last + 1], ends[: last + 1], flow[: last + 1]
