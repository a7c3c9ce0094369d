"""The facts that are kept from the pass over the news, and how more news is added to them."""

from collections.abc import Callable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.io.headers import OWN_FIELDS
from wordfactor.engine.days import NewsDays
from wordfactor.engine.duplicates import STORY_LIFE, find_reprints, headline_keys, stable_hash
from wordfactor.errors import InputError
from wordfactor.factor.aliases import Aliases, Phrases, read_aliases, read_ignored
from wordfactor.factor.headlines import with_events
from wordfactor.factor.search import Found, Search, read_stock_list, with_count, with_counts
from wordfactor.feed import Deliveries, Feed, judge_feed
from wordfactor.language import _
from wordfactor.market import StockList

# Fifty years of 20,000 assets. A grid of this size takes 2 GB.
_MAX_CELLS = 250_000_000
# A model's arithmetic may differ this much between machines.
_SAME_TONE = 1e-3
_REBUILD = "Build the factor again from all the news."


class Function:
    """A user's function, which is left behind when its factor is saved or pickled."""

    def __init__(self, call: Callable[..., Any] | None = None) -> None:
        self.call = call

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, ()


@dataclass(frozen=True)
class History:
    """What is needed to add news to a record just as if it had been there from the start.

    Attributes:
        search: What was looked for, without the scorer.
        models: `Search.models` at the time.
        seen: The `key` and `source` of every article, so that a repeat adds nothing.
        deliveries: The articles by source and hour, and what downloads covered.
        strays: The mentions that are dated far from the rest. Later news may reach them.
        unlisted: The tags that were passed over, because the stock list lacked them.
        samples: A few of the tones that the user's scorer gave, by text. None without a scorer.
    """

    search: Search
    models: int
    seen: pl.DataFrame
    deliveries: Deliveries
    strays: pl.DataFrame
    unlisted: list[str]
    samples: dict[str, float] | None
    scorer: Function = field(default_factory=Function, metadata={"saved": False})


@dataclass(frozen=True, eq=False)
class Record:
    """All that is kept from the pass over the news. Any window and method follow from it.

    Attributes:
        stock_list: The assets that were looked for.
        feed: The verdicts on the deliveries. They are saved too, so that values never change.
        mentions: `key` (the article's hash), `day` and `asset` (positions in the feed's days and
            the stock list's assets), `time`, `source`, `headline`, `hits`, `in_title`, `count`,
            `event` and `assets`. There may be a `tone` and `profit_change`, the user's `id` and
            `weight` (with the `unweighted` count), and under "stories" the `fingerprint` of the
            article's lead.
        history: None in a file of format 1 or 2, whose mentions lack more: see `described`.
    """

    stock_list: StockList
    feed: Feed
    mentions: pl.DataFrame
    history: History | None = None

    @classmethod
    def of(cls, news: Table, search: Search, found: Found) -> Self:
        """The record of what a search has found in the news."""
        if found.articles.is_empty():
            raise InputError("The news holds no articles.")
        articles, repeats = _distinct(found.articles)
        history = History(
            replace(search, scorer=None),
            search.models,
            articles.drop("time"),
            Deliveries.of(articles, search.clock, news, **_download_reading(search)),
            found.mentions.drop("row").clear(),
            sorted(found.unlisted),
            None if search.scorer is None else found.samples,
            Function(search.scorer),
        )
        mentions = _settled(history.strays, found.mentions.drop("row"), repeats, search)
        record = cls._judged(mentions, history)
        if record.mentions.is_empty():
            raise InputError(_nothing_found(search, len(articles)))
        return record

    def extended(
        self, news: Table, executor: Executor | None, progress: bool, **changes: Any
    ) -> Self:
        """The record of the old news and this together. `changes` are those of `_next_search`."""
        old = self.full_history("be updated")
        search = _next_search(old, **changes)
        found = search.run(news, executor, progress)
        articles, repeats = _distinct(found.articles)
        # The source that sorts first gets the credit, so that the order of delivery never matters.
        earlier = old.seen.filter(_is_in("key", articles["key"]))
        again = articles.join(earlier, on="key", suffix="_before")
        moved = again.filter(pl.col("source").cast(str) < pl.col("source_before").cast(str))
        kept = earlier.join(moved, on="key", how="anti")
        added = articles.join(kept, on="key", how="anti", maintain_order="left")
        credited = [kept, moved.select(kept.columns), repeats.join(earlier, on="key", how="anti")]
        seen = old.seen.filter(~_is_in("key", moved["key"])) if len(moved) else old.seen
        history = replace(
            old,
            search=replace(search, scorer=None),
            seen=pl.concat([seen, added.drop("time")]),
            deliveries=old.deliveries.extended(
                added,
                moved.select("key", "time", source="source_before"),
                search.clock,
                news,
                **_download_reading(search),
            ),
            unlisted=sorted({*old.unlisted, *found.unlisted}),
            scorer=Function(search.scorer),
        )
        mentions = pl.concat([self.mentions.drop("day"), old.strays])
        if not search.stock_list.assets.equals(self.stock_list.assets):
            places = search.stock_list.assets.get_indexer(self.stock_list.assets).astype(np.int32)
            mentions = mentions.with_columns(asset=places[mentions["asset"].to_numpy()])
        if len(found.articles):
            mentions = _settled(mentions, found.mentions.drop("row"), pl.concat(credited), search)
        # In one piece, or else polars would copy all the mentions for each later filter.
        return self._judged(mentions.rechunk(), history)

    def has_same_articles(self, other: "Record") -> bool:
        """Whether two records were made from the same news, under whatever settings."""
        if self is other or self.history is None or other.history is None:
            return self is other
        return self.history.seen["key"].bitwise_xor() == other.history.seen["key"].bitwise_xor()

    def full_history(self, purpose: str) -> History:
        """The history, or an error that says why there is none."""
        if self.history is None:
            raise InputError(
                f"This factor was saved by an earlier release, which kept no list of its articles, "
                f"so it cannot {purpose}. {_REBUILD}"
            )
        return self.history

    @cached_property
    def described(self) -> pl.DataFrame:
        """The mentions, with `key`, `event` and `assets` even if they were saved without."""
        mentions = self.mentions
        if "key" not in mentions.columns:
            words = pl.concat_str(pl.col("time").dt.epoch(), "source", "headline", separator="\n")
            mentions = mentions.with_columns(key=stable_hash(words))
        if "event" not in mentions.columns:
            mentions = with_events(mentions, self.stock_list, str(self.feed.last_article.tz))
        return mentions

    @classmethod
    def _judged(cls, mentions: pl.DataFrame, history: History) -> Self:
        """Land the mentions on trading days, set the strays aside, and judge the feed."""
        stock_list, clock = history.search.stock_list, history.search.clock
        first, last = history.deliveries.span(clock)
        days = NewsDays.spanning(first, last, clock)
        if len(days) * len(stock_list.assets) > _MAX_CELLS:
            raise InputError(
                f"The news runs from {days.dates[0]:%Y-%m-%d} to {days.dates[-1]:%Y-%m-%d}, which "
                f"for {len(stock_list.assets):,} assets is over the limit of {_MAX_CELLS:,} "
                "values. Check the dates, or take a shorter period."
            )
        times = mentions["time"].to_numpy()
        is_stray = (times < first) | (times > last)
        strays = mentions[np.flatnonzero(is_stray)]
        mentions = mentions.with_columns(day=days.land(times).astype(np.int32))
        if len(strays):
            mentions = mentions.filter(~is_stray)
        feed = judge_feed(history.deliveries, mentions, days, clock, stock_list.assets)
        return cls(stock_list, feed, mentions, replace(history, strays=strays))


def _is_in(column: str, values: pl.Series) -> pl.Expr:
    return pl.col(column).is_in(values.implode())


def _download_reading(search: Search) -> dict[str, Any]:
    return search.reading | {"tz": search.clock.news_zone}


def _distinct(articles: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each article once; and the `key` and first `source` of those that came more than once."""
    keys = np.sort(articles["key"].to_numpy())
    is_copy = _is_in("key", pl.Series(keys[1:][keys[1:] == keys[:-1]]))
    first_source = pl.col("source").cast(pl.String).min().cast(pl.Categorical)
    merged = articles.filter(is_copy).group_by("key", "time").agg(first_source)
    if len(merged):
        articles = pl.concat([articles.filter(~is_copy), merged])
    return articles, merged.drop("time")


def _settled(
    old: pl.DataFrame, new: pl.DataFrame, repeats: pl.DataFrame, search: Search
) -> pl.DataFrame:
    """Old and new mentions together, with one for each article and asset.

    Args:
        old: Mentions that are settled among themselves.
        new: Those just found.
        repeats: The `key` of each article that has come more than once, and its credited `source`.
        search: What found them.
    """
    mentions = pl.concat([old, new], how="vertical_relaxed")
    # Copies may carry different tags, and a later version of an article has the id of the first.
    article = "id" if "id" in mentions.columns else "key"
    doubtful = mentions["id"].slice(len(old)) if article == "id" else repeats["key"]
    if len(doubtful):
        copies = mentions.with_row_index().filter(_is_in(article, doubtful))
        # Where copies disagree, their values choose one, so that the order of rows never matters.
        order = [name for name in ("time", "tone", "weight", "event", "headline") if name in copies]
        ranked = copies.sort(*order, "index", nulls_last=True)
        kept = ranked.filter(pl.struct(article, "asset").is_first_distinct()).sort("index")
        credit = kept.select("key").join(repeats, on="key", how="left", maintain_order="left")
        kept = kept.with_columns(credit["source"].fill_null(kept["source"]))
        kept = with_counts(kept, pd.factorize(kept["key"].to_numpy())[0], str(search.count))
        changed = [name for name in ("source", "assets", "count", "unweighted") if name in kept]
        is_kept = np.ones(len(mentions), bool)
        is_kept[copies["index"]], is_kept[kept["index"]] = False, True
        mentions = mentions.with_columns(
            mentions[name].clone().scatter(kept["index"], kept[name]) for name in changed
        ).filter(is_kept)
        new = pl.concat([new.select("time"), kept.select("time")])
    if search.count == "stories" and len(new):
        return _without_reprints(mentions, new["time"].to_numpy().min())
    return mentions


def _without_reprints(mentions: pl.DataFrame, since: np.datetime64) -> pl.DataFrame:
    """From a moment on, count only the mentions whose article retells no earlier one."""
    times = mentions["time"].to_numpy()
    rows = np.flatnonzero(times >= since - STORY_LIFE)
    recent = mentions.select("time", "key", "asset", "fingerprint", "headline")[rows]
    recent = recent.with_columns(headline_key=headline_keys(recent["headline"]))
    is_first = ~find_reprints(recent, within="asset")
    counts = mentions["unweighted" if "weight" in mentions else "count"].to_numpy().copy()
    is_due = times[rows] >= since
    counts[rows[is_due]] = is_first[is_due]
    return with_count(mentions, pl.Series(counts))


def _next_search(
    history: History,
    stocks: Table | None,
    aliases: Aliases | None,
    ignore: Phrases | None,
    scorer: Any,
    **reading: Any,
) -> Search:
    """The search for more news, unless what has changed would need the old text."""
    old = history.search
    stock_list = old.stock_list if stocks is None else read_stock_list(stocks)
    search = replace(
        old,
        stock_list=stock_list,
        aliases=old.aliases if aliases is None else read_aliases(aliases, stock_list.assets),
        ignore=old.ignore if ignore is None else read_ignored(ignore),
        reading=old.reading | {name: value for name, value in reading.items() if value is not None},
    )
    end = history.deliveries.latest.tz_convert(old.clock.zone).tz_localize(None).normalize()
    changed = {"The phrases to ignore": set(old.ignore) ^ set(search.ignore)}
    if stocks is not None or aliases is not None:
        (names, spellings), (new_names, new_spellings) = (_as_of(s, end) for s in (old, search))
        changed["The stock list's names or dates"] = (
            {asset for asset, *_ in names ^ new_names}
            | set(old.stock_list.assets.difference(stock_list.assets))
            | set(stock_list.assets.intersection(history.unlisted))
        )
        changed["The aliases"] = spellings ^ new_spellings
    changed["Your own columns"] = {n for n in OWN_FIELDS if old.is_given(n) != search.is_given(n)}
    for what, differences in changed.items():
        if differences:
            raise InputError(
                f"{what} have changed for the days up to {end:%Y-%m-%d}, as with "
                f"{min(differences)}, and the old text is not kept. {_REBUILD}"
            )
    if history.models != search.models:
        raise InputError(f"The built-in models have changed since the factor was built. {_REBUILD}")
    return _with_same_scorer(search, history, scorer)


def _as_of(search: Search, end: pd.Timestamp) -> tuple[set[tuple[Any, ...]], set[str]]:
    """The names and the aliases as far as they bear on the articles up to the day `end`."""
    table = search.stock_list.table
    table = table[~(table["start"] > end)].filter(
        ["asset", "name", "fullname", "dated", "start", "end"]
    )
    table = table.assign(end=table["end"].mask(table["end"] >= end))
    if not search.finds_names:
        table = table[["asset"]]
    listed = set(table["asset"])
    aliases = {f"{n} ({a})" for a, names in search.aliases.items() for n in names if a in listed}
    return set(table.astype(object).where(table.notna(), None).itertuples(False, None)), aliases


def _with_same_scorer(search: Search, history: History, scorer: Any) -> Search:
    if history.samples is None:
        if scorer is not None:
            raise InputError(f"The old news was not scored by a scorer of your own. {_REBUILD}")
        return search
    if scorer is None and (scorer := history.scorer.call or search.scorer_file) is None:
        raise InputError(
            "The tone came from your own scorer, and a saved factor holds no code. Pass the same "
            "function or model again: update(news, scorer=...)."
        )
    from wordfactor.sentiment.scorers import apply_scorer  # slow to import

    file = search.scorer_file
    search = search.with_scorer(scorer)
    tones = apply_scorer(search.scorer, pl.Series(list(history.samples), dtype=pl.String))
    if not np.allclose(tones, list(history.samples.values()), atol=_SAME_TONE):
        raise InputError(f"The scorer has changed: it gives old texts other tones. {_REBUILD}")
    return replace(search, scorer_file=search.scorer_file or file)


def _nothing_found(search: Search, articles: int) -> str:
    example = " ".join(search.stock_list.table.iloc[0][["asset", "name"]]).strip()
    if (tags := search.reading["tags"]) is not None:
        return f"No code in the column {tags!r} is in the stock list, which starts with {example}."
    return _(
        "No name from the stock list was found in the {articles:,} articles. The "
        "list starts with {example}: check that it has names in the news's "
        "language, and dates that cover the news. If the news has a column of "
        "codes, name it with tags= (--tags)."
    ).format(articles=articles, example=example)
