"""One pass over the news, on this machine's cores or on a cluster, to the mentions in it."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from tqdm import tqdm

from wordfactor.data import NewsPart, Table, news_parts, read_stocks
from wordfactor.data.io.headers import NEWS, OWN_FIELDS, Fields
from wordfactor.engine.duplicates import article_keys, lead_fingerprints
from wordfactor.engine.names.matcher import Matcher, matcher_for
from wordfactor.engine.text import headlines
from wordfactor.errors import ColumnError, InputError
from wordfactor.factor.aliases import Aliases, Phrases, read_aliases, read_ignored
from wordfactor.market import Clock, StockList, calendar_for, normalize_code
from wordfactor.sentiment.events import event_of, event_of_tags, placed_tags
from wordfactor.sentiment.passages import passage_texts
from wordfactor.threads import in_threads, refuse_fork

# The files that decide what is found in a text, and what it is taken to mean.
_MODEL_FILES = (
    "engine/names/**/*.*",
    "engine/hashing.py",
    "engine/ngrams.py",
    "engine/text.py",
    "market/codes.py",
    "sentiment/*.*",
)
# So many of a scorer's answers are kept, to tell later whether it is still the same scorer.
SAMPLES = 5
_ARTICLES = pl.Schema(
    {"key": pl.UInt64(), "time": pl.Datetime("us", "UTC"), "source": pl.Categorical()}
)


class Found(NamedTuple):
    """The little that is kept of some news, so that memory follows the mentions and not the text.

    Attributes:
        articles: Every article: `key` (its hash), `time` (when it became public, in UTC), `source`.
        mentions: The columns of `Record.mentions`, with the article's `row` in place of the `day`.
        unlisted: The publisher's tags that are not in the stock list.
        samples: A few of the tones that the user's scorer gave, by text.
    """

    articles: pl.DataFrame
    mentions: pl.DataFrame
    unlisted: set[str]
    samples: dict[str, float]


# It is shown each batch, the hits in it and what is kept of it, on any thread.
Listener = Callable[[pl.DataFrame, pl.DataFrame, Found], None]


@dataclass(frozen=True, eq=False)
class Search:
    """What to look for in the news: everything that a worker, or a later update, needs.

    Attributes:
        reading: The `columns`, `tags` and `dayfirst` of `news_parts`.
        count: What a mention counts for, or None to find no more than who is named.
        signed: Whether each mention gets a tone.
        scorer: The user's own, as `load_scorer` gives it. It is never saved.
        scorer_file: The file from which that was read.
    """

    stock_list: StockList
    clock: Clock
    aliases: dict[str, list[str]]
    ignore: list[str]
    reading: dict[str, Any]
    count: str | None = None
    signed: bool = False
    scorer_file: str | None = None
    scorer: Any = field(default=None, metadata={"saved": False})

    @classmethod
    def plan(
        cls,
        stocks: Table,
        aliases: Aliases | None,
        ignore: Phrases | None,
        reading: dict[str, Any],
        timing: dict[str, Any],
        **switches: Any,
    ) -> Self:
        """A search from the arguments of `news_factor`. `timing` holds those of `Clock`."""
        refuse_fork()
        stock_list = read_stock_list(stocks)
        calendar = timing["calendar"] or calendar_for(stock_list.table["asset"].tolist())
        clock = Clock(**timing | {"calendar": calendar})
        if isinstance(reading["columns"], Mapping):
            reading = reading | {"columns": dict(reading["columns"])}
        spellings = read_aliases(aliases, stock_list.assets)
        return cls(stock_list, clock, spellings, read_ignored(ignore), reading, **switches)

    def with_scorer(self, scorer: Any) -> Self:
        """The same search with the user's scorer, if there is one."""
        if scorer is None:
            return self
        if self.is_given("tone"):
            raise InputError("The news has a column of tones, so scorer= cannot apply. Drop one.")
        from wordfactor.sentiment import load_scorer  # slow to import

        file = Path(scorer).expanduser().resolve() if isinstance(scorer, str | os.PathLike) else ""
        return replace(self, scorer=load_scorer(scorer), scorer_file=str(file) or None)

    @property
    def is_tagged(self) -> bool:
        """Whether the publisher's codes stand in for matching names."""
        return self.reading.get("tags") is not None

    def is_given(self, name: str) -> bool:
        """Whether the news has a column of the user's own "tone", "event", "weight" or "id"."""
        return name in Fields(NEWS | dict.fromkeys(OWN_FIELDS, ""), self.reading["columns"]).mapped

    @property
    def finds_names(self) -> bool:
        """Whether names are looked for in the text: to count them, or to tell a tag's event."""
        return not self.is_tagged or (self.count is not None and not self.is_given("event"))

    @property
    def models(self) -> int:
        """A checksum of the built-in models, or 0 if this search uses none."""
        is_scored = self.signed and not self.is_given("tone")
        return _model_checksum() if self.finds_names or is_scored else 0

    @property
    def matcher(self) -> Matcher:
        """The compiled names."""
        return matcher_for(self.stock_list, self.clock.zone, self.aliases, self.ignore)

    def codes(self, positions: pl.Series) -> pl.Series:
        """The code of the asset at each position."""
        return pl.Series("asset", self.stock_list.assets.tolist()).gather(positions)

    def parts(self, news: Table) -> list[NewsPart]:
        """The news in parts that can be read side by side."""
        return news_parts(news, tz=self.clock.news_zone, **self.reading)

    def published(self, batch: pl.DataFrame) -> pl.DataFrame:
        """The batch with `time` as when each article became public."""
        return batch.with_columns(time=self.clock.published(batch["time"]))

    def run(
        self,
        news: Table,
        executor: Executor | None,
        progress: bool,
        listener: Listener | None = None,
    ) -> Found:
        """Search all the news. An article that was delivered twice is found twice."""
        results, total = self._in_parts(self.parts(news), executor, listener)
        hidden = None if progress else True  # None shows it on a terminal, but not in logs or mail.
        bar = tqdm(
            results, "Reading news", total, unit="part", delay=0.5, leave=False, disable=hidden
        )
        found = [batch for batches in bar for batch in batches]
        starts = np.cumsum([0, *(len(batch.articles) for batch in found)]).tolist()
        mentions = [
            batch.mentions.with_columns(pl.col("row") + start)
            for batch, start in zip(found, starts, strict=False)
        ]
        return Found(
            pl.concat([pl.DataFrame(schema=_ARTICLES), *(batch.articles for batch in found)]),
            pl.concat(mentions, how="vertical_relaxed") if found else pl.DataFrame(),
            {tag for batch in found for tag in batch.unlisted},
            next((batch.samples for batch in found if batch.samples), {}),
        )

    def passages(self, news: Table, hide_names: bool) -> Iterator[pl.DataFrame]:
        """For each batch, the `key`, `asset` and `text` of every mention."""

        def of_batch(batch: pl.DataFrame) -> pl.DataFrame:
            batch = self.published(batch)
            hits = self.matcher.hits(batch)
            if self.is_tagged:
                hits = placed_tags(self._tag_hits(batch)[0], hits)
            texts = passage_texts(batch, hits, hide_names)
            return texts.select(_keys(batch).gather(texts["row"]), "asset", "text")

        _ = self.matcher  # compiled once, before the threads ask for it
        return in_threads(of_batch, (b for part in self.parts(news) for b in part.batches()))

    def _in_parts(
        self, parts: list[NewsPart], executor: Executor | None, listener: Listener | None
    ) -> tuple[Iterable[list[Found]], int | None]:
        """The results in the order of the news, and how many there will be, if that is known."""
        in_part = partial(self._in_part, listener=listener)
        if executor is not None and not forks(executor):
            return executor.map(in_part, parts), len(parts)
        if self.finds_names:
            _ = self.matcher  # compiled once, before the threads ask for it
        if len(parts) >= pl.thread_pool_size():
            return in_threads(in_part, parts), len(parts)
        # A file that cannot be split, such as a gzip, is read in turn and searched on all cores.
        batches = (batch for part in parts for batch in part.batches())
        return in_threads(lambda batch: [self._in_batch(batch, listener)], batches), None

    def _in_part(self, part: NewsPart, listener: Listener | None) -> list[Found]:
        return [self._in_batch(batch, listener) for batch in part.batches()]

    def _in_batch(self, batch: pl.DataFrame, listener: Listener | None) -> Found:
        batch = self.published(batch)
        articles = batch.select_seq(_keys(batch), "time", pl.col("source").cast(pl.Categorical))
        hits, unlisted = self._tag_hits(batch) if self.is_tagged else (self.matcher.hits(batch), [])
        named, of_named, counted = _count_hits(hits)
        texts = pl.DataFrame([batch[name][named] for name in ("title", "text")])
        own = [batch[name][named] for name in OWN_FIELDS if name in batch.columns]
        by_article = articles[named].hstack([named, headlines(texts), *own])
        if self.count == "stories":
            by_article = by_article.with_columns(fingerprint=lead_fingerprints(texts))
        local = pl.col("time").dt.convert_time_zone(self.clock.zone)
        mentions = by_article.with_columns(local)[of_named].hstack(counted)
        samples: dict[str, float] = {}
        if self.count is None:
            return Found(articles, mentions, set(unlisted), samples)
        if "event" in mentions.columns:
            events = mentions["event"].fill_null("other")
        elif self.is_tagged:
            events = event_of_tags(batch, hits, self.matcher.hits(batch))["event"]
        else:
            events = event_of(batch, hits)["event"]
        mentions = mentions.with_columns(events.cast(pl.Categorical))
        if self.signed and self.models:
            from wordfactor.sentiment import tone_toward  # slow to import, and seldom needed

            scorer = self.scorer and _sampling(self.scorer, samples)
            tones = tone_toward(batch, hits, scorer).sort("row", "asset")
            # The user's own column of tones stays.
            mentions = mentions.hstack(tones.drop("row", *mentions.columns, strict=False))
        elif self.signed:
            mentions = mentions.with_columns(profit_change=pl.lit(None, pl.Float64))
        found = Found(articles, with_counts(mentions, of_named, self.count), set(unlisted), samples)
        if listener is not None:
            listener(batch, hits, found)
        return found

    def _tag_hits(self, batch: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
        """A hit with no place in the text for each listed code among the tags; and the others."""
        tags = batch.select("tags").with_row_index("row").explode("tags").drop_nulls()
        position = {asset: number for number, asset in enumerate(self.stock_list.assets.tolist())}
        codes = {tag: normalize_code(tag) for tag in tags["tags"].unique().to_list()}
        listed = {tag: position.get(code) for tag, code in codes.items()}
        asset = pl.col("tags").replace_strict(listed, default=None, return_dtype=pl.Int64)
        hits = tags.select(pl.col("row").cast(pl.Int64), asset=asset).drop_nulls().unique()
        hits = hits.sort("row", "asset").with_columns(in_title=False, start=0, end=0)
        return hits, [code for code in codes.values() if code not in position]


def read_stock_list(stocks: Table) -> StockList:
    """The stock list, with errors that say that it is not the news which is at fault."""
    try:
        return StockList(read_stocks(stocks))
    except ColumnError as error:  # It advises columns=, which here belongs to the news.
        raise InputError(
            f"Cannot read the stock list. {error} For the stock list, pass that to read_stocks."
        ) from error
    except InputError as error:
        raise InputError(f"Cannot read the stock list. {error}") from error


def with_counts(mentions: pl.DataFrame, article: np.ndarray, count: str) -> pl.DataFrame:
    """Add each mention's `count`, and how many `assets` its article names.

    Args:
        mentions: All those of some articles.
        article: A small number for the article of each.
        count: One of `COUNTS`. Under "stories" the record later sets reprints to 0.
    """
    counts = pl.Series(np.ones(len(mentions), np.int8))
    if count == "mentions":
        counts = mentions["hits"]
    elif count == "relevance":
        shares = np.where(mentions["in_title"].to_numpy(), 2.0, 1.0)
        counts = pl.Series(shares / np.bincount(article, shares)[article])
    assets = np.bincount(article).astype(np.int32)[article]
    return with_count(mentions.with_columns(assets=assets), counts)


def with_count(mentions: pl.DataFrame, counts: pl.Series) -> pl.DataFrame:
    """Set the `count`. If the user gave a `weight`, it is multiplied by that."""
    if "weight" not in mentions.columns:
        return mentions.with_columns(count=counts)
    weights = mentions["weight"].fill_null(1)
    return mentions.with_columns(weights, unweighted=counts, count=counts * weights)


def forks(executor: Executor | None) -> bool:
    """Whether the executor starts its workers by forking this process.

    Polars hangs in a forked process. A pool has no public way to tell how it starts workers, and
    to try one would be to fork. Should the attribute move, this fails loudly and does not hang.
    """
    if not isinstance(executor, ProcessPoolExecutor):
        return False
    context = executor._mp_context
    return context is not None and context.get_start_method() == "fork"


def _keys(batch: pl.DataFrame) -> pl.Series:
    """What tells one article from another: its id, or else its words, or else its whole row."""
    if "id" in batch.columns:
        batch = batch.with_columns(title=pl.lit(""), text=pl.col("id").cast(pl.String))
    elif "tags" in batch.columns:
        cells = [pl.col("tags").list.join(","), "source", *(n for n in OWN_FIELDS if n in batch)]
        is_blank = (batch["title"] == "") & (batch["text"] == "")
        _refuse_rows_alike(batch.filter(is_blank))
        row = pl.concat_str(cells, separator="\n", ignore_nulls=True)
        batch = batch.with_columns(text=pl.when(is_blank).then(row).otherwise("text"))
    return batch.select_seq(article_keys()).to_series()


def _refuse_rows_alike(blank: pl.DataFrame) -> None:
    """With only a date, equal rows may be one article delivered twice, or two articles."""
    ends_its_day = pl.col("time").dt.microsecond() == 999_999
    dated = blank.filter(ends_its_day, pl.col("tags").list.len() > 0)
    if len(alike := dated.filter(dated.is_duplicated())):
        raise InputError(
            f"Rows on {alike['tags'][0][0]} have the same date and no text, so they may be one "
            'article or several. Name a column that tells them apart, as in columns={"news_id": '
            '"id"}, or keep one row with their number as its "weight".'
        )


def _sampling(scorer: Callable[[list[str]], Any], samples: dict[str, float]) -> Any:
    """The scorer, noting its first few answers in `samples`."""
    from wordfactor.sentiment.scorers import apply_scorer

    def score(texts: list[str]) -> np.ndarray:
        tones = apply_scorer(scorer, pl.Series(texts))
        samples.update(zip(texts[:SAMPLES], tones[:SAMPLES].tolist(), strict=True))
        return tones

    return score


@cache
def _model_checksum() -> int:
    package, checksum = Path(__file__).parents[1], 0
    for path in sorted(path for pattern in _MODEL_FILES for path in package.glob(pattern)):
        if path.suffix in (".py", ".txt", ".npz"):
            checksum = zlib.crc32(path.read_bytes().replace(b"\r\n", b"\n"), checksum)
    return checksum


def _count_hits(hits: pl.DataFrame) -> tuple[pl.Series, np.ndarray, pl.DataFrame]:
    """The rows that have hits; and a mention for each of their assets, after its place in those."""
    row, asset = hits["row"].to_numpy(), hits["asset"].to_numpy()
    # Numpy does this in a third of the time of polars' group_by and sort.
    assets = asset.max(initial=0) + 1
    pairs, mention, counts = np.unique(
        row * assets + asset, return_inverse=True, return_counts=True
    )
    in_title = np.zeros(len(pairs), bool)
    in_title[mention[hits["in_title"].to_numpy()]] = True
    row, asset = np.divmod(pairs, assets)
    is_first = np.diff(row, prepend=-1) > 0
    mentions = {"asset": asset.astype(np.int32), "hits": counts.astype(np.int32)}
    named = pl.Series("row", row[is_first], pl.Int64)
    return named, is_first.cumsum() - 1, pl.DataFrame({**mentions, "in_title": in_title})
