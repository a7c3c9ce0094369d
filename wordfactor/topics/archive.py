"""News that is read again for each pass, so that memory does not grow with its text."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import NewsPart, Table, news_parts, read_stocks
from wordfactor.engine.days import NewsDays, article_moments
from wordfactor.errors import InputError
from wordfactor.feed import Deliveries, Feed, judge_feed
from wordfactor.market import Clock, StockList
from wordfactor.market.codes import calendar_for
from wordfactor.threads import in_threads

# Text is handed on about this much at a time.
_CHUNK_BYTES = 24 << 20
_NO_ARTICLES = pl.DataFrame(schema={"time": pl.Datetime("us"), "source": pl.Categorical})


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
        self._parts = news_parts(news, columns=columns, tz=tz, dayfirst=dayfirst)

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
        self._deliveries = Deliveries.of(articles, self.clock)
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
