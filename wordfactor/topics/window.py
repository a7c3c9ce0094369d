"""The days asked about, and the window of news before them. Nothing later is ever kept.

The news is read again for each pass, so that memory does not grow with its text.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import NewsPart, Table, news_parts, read_stocks
from wordfactor.data.marker import any_simulated
from wordfactor.engine.days import NewsDays, article_moments
from wordfactor.engine.duplicates import STORY_LIFE, article_keys, find_reprints, story_marks
from wordfactor.engine.terms.tokens import Tokenizer, TokenizerChoice
from wordfactor.engine.text import batch_slices, whole_text
from wordfactor.errors import InputError, check_count
from wordfactor.feed import Deliveries, Feed, judge_feed
from wordfactor.feed.health import SETTLING_DAYS
from wordfactor.feed.verdicts import BUSY_FEED, OUTAGE_SHARE, UP
from wordfactor.market import Clock, StockList
from wordfactor.market.clock import parse_day
from wordfactor.market.codes import calendar_for
from wordfactor.threads import in_threads
from wordfactor.topics.inputs import Dictionary, company_names, make_tokenizer

if TYPE_CHECKING:
    from wordfactor.engine.names.matcher import Matcher

# Text is handed on about this much at a time.
_CHUNK_BYTES = 24 << 20
_NO_ARTICLES = pl.DataFrame(schema={"time": pl.Datetime("us"), "source": pl.Categorical})
# In any time zone, a day has ended this long after its date began.
_SURELY_OVER = pd.Timedelta(days=2)
_BATCH_BYTES = 1 << 20


class NewsOptions(TypedDict, total=False):
    """How to read news and divide it into days. `trending` describes each; `Archive` takes them."""

    cutoff: str | None
    calendar: str | None
    tz: str | None
    columns: dict[str, str] | None
    dayfirst: bool | None


class Archive:
    """The user's news, of which only the times and the deliveries are held.

    Attributes:
        times: The moment of every article. An article's `row` is its position here.
        first: When the news begins, strays aside.
        last: When it ends, likewise.
        stocks: The stock list, if one was given.
        clock: The trading days, or None where days are calendar days.
    """

    def __init__(
        self,
        news: Table,
        stocks: Table | None,
        *,
        cutoff: str | None = None,
        calendar: str | None = None,
        tz: str | None = None,
        columns: dict[str, str] | None = None,
        dayfirst: bool | None = None,
    ) -> None:
        self.stocks = None if stocks is None else StockList(read_stocks(stocks))
        if not calendar and self.stocks is not None:
            calendar = calendar_for(self.stocks.assets)
        if not calendar and cutoff is not None:
            raise InputError("cutoff needs trading days. Give stocks or calendar as well.")
        self.clock = Clock(calendar, cutoff or "open", tz) if calendar else None
        reading: dict[str, Any] = {"columns": columns, "tz": tz, "dayfirst": dayfirst}
        self._parts = news_parts(news, **reading)

        def index(part: NewsPart) -> pl.DataFrame:
            source = pl.col("source").cast(pl.Categorical)
            batches = (
                batch.select(
                    pl.Series("time", article_moments(batch["time"], self.clock, tz)), source
                )
                for batch in part.batches()
            )
            return pl.concat([_NO_ARTICLES, *batches], how="vertical_relaxed")

        indexed = list(in_threads(index, self._parts))
        articles = pl.concat([_NO_ARTICLES, *indexed])
        self.times = articles["time"].to_numpy()
        self._first_rows = np.cumsum([0, *map(len, indexed)])
        if not len(self.times):
            raise InputError("The news is empty. Give at least one article.")
        # Without trading days, other news cannot be placed beside what a download has noted.
        noted = None if self.clock is None else news
        self._deliveries = Deliveries.of(articles, self.clock, noted, **reading)
        self.first, self.last = self._deliveries.span(self.clock)

    def feed(self, days: NewsDays) -> Feed:
        """The verdicts on the feed, over some days from its first on."""
        return judge_feed(self._deliveries, None, days, self.clock, pd.Index([]))

    def read(self, index: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """`index` in chunks, in order of its column `row`, with title, text and source added."""
        held: list[pl.DataFrame] = []
        size = 0
        for batch in _read_ahead(self._batches(index.sort("row"))):
            held.append(batch)
            size += sum(int(batch[name].str.len_bytes().sum()) for name in ("title", "text"))
            if size >= _CHUNK_BYTES:
                yield pl.concat(held)
                held, size = [], 0
        if held:
            yield pl.concat(held)

    def _batches(self, index: pl.DataFrame) -> Iterator[pl.DataFrame]:
        """Open only the parts that hold a wanted row, and take those rows from each batch."""
        rows = index["row"].to_numpy()
        bounds = np.searchsorted(rows, self._first_rows)
        for part in np.flatnonzero(np.diff(bounds)):
            first_row, start = self._first_rows[part], bounds[part]
            for batch in self._parts[part].batches():
                stop = min(np.searchsorted(rows, first_row + len(batch)), bounds[part + 1])
                texts = batch.select("title", "text", "source")[rows[start:stop] - first_row]
                yield index[start:stop].hstack(texts)
                first_row, start = first_row + len(batch), stop


def _read_ahead(batches: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Read each batch while the one before is worked on."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(lambda: next(batches, None))
        while (batch := coming.result()) is not None:
            coming = pool.submit(lambda: next(batches, None))
            yield batch


@dataclass(frozen=True)
class NewsWindow:
    """The days asked for, after the days that give them a baseline.

    Attributes:
        dates: All those days.
        first_asked: The position in `dates` of the first day asked for.
        baseline_days: How many days make a baseline, where there are that many.
        articles: In order of time: row (in the archive), time, day (position in `dates`), size
            (bytes) and reprint.
        flow: The number of stories on each day.
        outages: Whether the feed was down on each day.
        source_states: By day and source: 1 if it was up and mattered, -1 if it was down, or else 0.
        simulated: Whether any of the articles is simulated.
        archive: Where their texts are.
    """

    dates: pd.DatetimeIndex
    first_asked: int
    baseline_days: int
    articles: pl.DataFrame
    flow: np.ndarray
    outages: np.ndarray
    source_states: np.ndarray
    simulated: bool
    archive: Archive

    def baseline_rows(self, day: int) -> np.ndarray:
        """The days that make one day's baseline: those with the same sources up, if a few are."""
        rows = np.flatnonzero(~self.outages[:day])[-self.baseline_days :]
        alike = rows[(self.source_states[rows] * self.source_states[day] >= 0).all(axis=1)]
        return alike if len(alike) >= SETTLING_DAYS else rows

    def stories(self) -> pl.DataFrame:
        """The articles that are no reprints."""
        return self.articles.filter(~pl.col("reprint"))

    def load(self, articles: pl.DataFrame) -> pl.DataFrame:
        """Some of `self.articles`, with their title, text and `whole` (both together)."""
        none = articles.clear().with_columns(title=pl.lit(""), text=pl.lit(""), source=pl.lit(""))
        loaded = pl.concat([none, *self.archive.read(articles)])
        return loaded.with_columns(whole=whole_text(loaded)).sort("time", "whole")

    def stream(self, before: int) -> Iterator[tuple[pl.Series, np.ndarray]]:
        """The whole texts and the days of the stories before a day, a chunk at a time."""
        for chunk in self.archive.read(self.stories().filter(pl.col("day") < before)):
            yield whole_text(chunk), chunk["day"].to_numpy()

    @cached_property
    def matcher(self) -> "Matcher":
        """The matcher of the stock list, which must have been given."""
        from wordfactor.engine.names.matcher import matcher_for

        stocks, clock = self.archive.stocks, self.archive.clock
        assert stocks is not None and clock is not None
        return matcher_for(stocks, clock.zone)

    def tokenizer(self, choice: TokenizerChoice, dictionary: Dictionary) -> Tokenizer:
        """A tokenizer that keeps whole the names that were known on the first day asked for.

        They come from the matcher, so that the spellings are worked out only once.
        """
        if self.archive.stocks is None:
            return make_tokenizer(choice, dictionary)
        names = company_names(self.matcher.spellings, self.dates[self.first_asked])
        return make_tokenizer(choice, dictionary, names)


def read_day(archive: Archive, date: Any, window: int) -> NewsWindow:
    """The day `date`, by default the last of the news, and the `window` days before it."""
    check_count("window", window)
    days, day = _days_around(archive, date)
    last = days.dates.searchsorted(day)
    if days.dates[last] != day:
        raise InputError(
            f"{day:%Y-%m-%d} is not a trading day. Its news counts on {days.dates[last]:%Y-%m-%d}."
        )
    days = days[: last + 1]
    feed = archive.feed(days)
    flow = feed.flow.to_numpy().sum(axis=1)
    if not flow[-1]:
        raise InputError(
            f"The news has no article on {day:%Y-%m-%d}. The last day before it that has one is "
            f"{days.dates[flow > 0][-1]:%Y-%m-%d}."
        )
    return _read_window(archive, days, feed, int(last), window)


def read_period(archive: Archive, start: Any, end: Any, window: int) -> NewsWindow:
    """The days from `start` to `end`, and the `window` days before them.

    By default `end` is the last day of the news, and `start` is a window before it.
    """
    check_count("window", window)
    days, day = _days_around(archive, end)
    feed = archive.feed(days)
    days = days[: days.dates.searchsorted(day, side="right")]
    if start is None:
        first_asked = max(len(days) - 1 - window, 0)
    else:
        first_asked = int(days.dates.searchsorted(parse_day(start, "start")))
    if first_asked == len(days):
        raise InputError(f"start must not be after the last day, {days.dates[-1]:%Y-%m-%d}.")
    return _read_window(archive, days, feed, first_asked, window)


def _days_around(archive: Archive, date: Any) -> tuple[NewsDays, pd.Timestamp]:
    """The days from the first article's to `date` or a little beyond; and `date` as a day."""
    earliest, latest = pd.Timestamp(archive.first), pd.Timestamp(archive.last)
    asked = None if date is None else parse_day(date)
    if asked is not None and asked >= earliest:  # later news may lie beyond the calendar
        latest = min(latest, asked + _SURELY_OVER)
    days = NewsDays.spanning(earliest, latest, archive.clock)
    first, last = days.dates[0], days.dates[-1]
    day = last if asked is None else asked
    if not first <= day <= last:
        raise InputError(
            f"{day:%Y-%m-%d} is outside the news, which covers {first:%Y-%m-%d} to "
            f"{last:%Y-%m-%d}. Choose a day in that range."
        )
    return days, day


def _read_window(
    archive: Archive, days: NewsDays, feed: Feed, first_asked: int, window: int
) -> NewsWindow:
    flow, health = feed.flow.to_numpy(), feed.health.to_numpy()
    matters = flow >= np.maximum(OUTAGE_SHARE * flow.sum(axis=1, keepdims=True), BUSY_FEED)
    baseline = np.flatnonzero(~feed.outages[:first_asked])[-window:]
    start = int(baseline[0]) if len(baseline) else first_asked
    opens = days.ends[start - 1] if start else archive.first
    # Reading starts earlier, to see the originals of the first day's reprints.
    reading_from = max(opens - STORY_LIFE, archive.first)
    articles, simulated = _index_articles(archive, reading_from, days.ends[-1])
    day = days.land(articles["time"].to_numpy()) - start
    articles = articles.with_columns(day=day).filter(day >= 0)
    story_days = articles.filter(~pl.col("reprint"))["day"]
    return NewsWindow(
        dates=days.dates[start:],
        first_asked=first_asked - start,
        baseline_days=window,
        articles=articles,
        flow=np.bincount(story_days, minlength=len(days) - start),
        outages=feed.outages[start : len(days)],
        source_states=np.where(health >= UP, matters, -1)[start : len(days)],
        simulated=simulated,
        archive=archive,
    )


def _index_articles(
    archive: Archive, opens: np.datetime64, ends: np.datetime64
) -> tuple[pl.DataFrame, bool]:
    """`NewsWindow.articles` between two moments, with no days yet; and if any is simulated."""
    rows = np.flatnonzero((opens <= archive.times) & (archive.times < ends))
    if not len(rows):
        raise InputError("The news has no article on those days. Choose others.")
    size = (pl.col("title").str.len_bytes() + pl.col("text").str.len_bytes()).cast(pl.Int64)

    def without_text(batch: pl.DataFrame) -> pl.DataFrame:
        return batch.select("row", "time", "size", article_keys()).hstack(story_marks(batch))

    indexed: list[pl.DataFrame] = []
    simulated = False
    for chunk in archive.read(pl.DataFrame({"row": rows, "time": archive.times[rows]})):
        sized = chunk.with_columns(size=size)
        batches = [sized[part] for part in batch_slices(sized["size"].to_numpy(), _BATCH_BYTES)]
        indexed += in_threads(without_text, batches)
        simulated = simulated or any_simulated(chunk["source"].unique())
    articles = pl.concat(indexed)
    articles = articles.with_columns(reprint=find_reprints(articles)).sort("time", "key")
    return articles.select("row", "time", "size", "reprint"), simulated
