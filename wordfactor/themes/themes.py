"""The themes of some news, and the questions that they answer."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.engine.days import NewsDays
from wordfactor.engine.duplicates import headline_keys
from wordfactor.errors import InputError, StaleNewsError, check_count
from wordfactor.factor import Factor, Settings
from wordfactor.factor.aliases import Aliases, Phrases
from wordfactor.factor.links import LINK_DAYS, ThemeRecord, recent_rows, row_as_of
from wordfactor.factor.news import News
from wordfactor.factor.panel import Panel
from wordfactor.factor.record import Record
from wordfactor.factor.search import Search
from wordfactor.factor.steps.spread import ThemeHeat
from wordfactor.files import PathLike
from wordfactor.language import _, day_text, listed, paragraph, speaking
from wordfactor.market import StockList
from wordfactor.themes.sentences import ThemeReader, called_themes
from wordfactor.threads import in_threads, refuse_fork
from wordfactor.topics.trends import overshoot

Terms = str | Iterable[str] | Mapping[str, str | Iterable[str]]
# A term is a theme while its labelled sentences have this many points: see `called_themes`.
# It also needs a point for every so many of its articles, which keeps out everyday words.
_POINTS, _ARTICLES_PER_POINT = 6, 50
# A theme may run for weeks and lift its own baseline, so it is scored against half of that.
_SHARE_OF_BASELINE = 0.5
# A word can be all over the news and move no stock, so the ties of these last days score too.
_DAYS_OF_TIES = 5
# A term gives way to a longer one that has this share of its articles.
_SAME_THEME = 0.7
_ASSETS_SHOWN, _HEADLINES_SHOWN = 5, 3
_MOST_SPELLINGS, _LONGEST_SPELLING = 50_000, 200


class Themes:
    """The themes that `find_themes` found. No answer for a day rests on news after its cutoff.

    Attributes:
        days: The trading days. The last is provisional.
        names: Every term that was counted. One that was found is a theme only on some days.
    """

    def __init__(self, record: ThemeRecord) -> None:
        self.record, self.days, self.names = record, record.news.days, record.themes.assets

    def day(self, as_of: Any = None) -> pd.Timestamp:
        """The trading day that `hot` and `members` describe at `as_of`."""
        return self.days[row_as_of(self.record.news, as_of)]

    def hot(self, as_of: Any = None, top: int = 10) -> pd.DataFrame:
        """The day's hottest themes.

        Args:
            as_of: A date, which stands for that day's cutoff, or a moment. By default, the end of
                the news.
            top: The most themes to give.

        Returns:
            A row for each theme, by `score`: theme, count (of the day's articles), baseline, ratio,
            score, and lists of its leading `assets`, their `names`, and its `headlines`.

        Raises:
            InputError: If the day has no full window of news before it, or the feed was down.
        """
        refuse_fork()
        check_count("top", top)
        themes, row = self.record.themes, self._row_with_baseline(as_of)
        count, baseline = themes.counts()[row], themes.baseline()[row]
        ties = self.record.ties.filter(pl.col("day").is_between(row + 1 - _DAYS_OF_TIES, row))
        tied_daily = np.bincount(ties["theme"], minlength=len(count)) / _DAYS_OF_TIES
        score = overshoot(count, _SHARE_OF_BASELINE * baseline + 1) + np.sqrt(tied_daily)
        found = np.flatnonzero(self.record.is_known[row] & (count > 0) & ~np.isnan(score))
        found = found[np.argsort(-score[found], kind="stable")]
        hottest = [n for n in found[: 3 * top] if not self._gives_way(n, found, count)][:top]
        members, today = self._members(row), themes.mentions.filter(day=row)
        members = members.sort_values("is_new", ascending=False, kind="stable")
        leading = [members[members["theme"] == n].head(_ASSETS_SHOWN) for n in hottest]
        today = today.sort("in_title", "hits", "time", "headline", descending=True)
        wording = headline_keys(today["headline"]).fill_null(today["headline"].hash())
        today = today.filter(pl.struct("asset", wording).is_first_distinct())
        headlines = [today.filter(asset=n)["headline"] for n in hottest]
        return pd.DataFrame(
            {
                "theme": self.names[hottest],
                "count": count[hottest],
                "baseline": baseline[hottest],
                "ratio": (count[hottest] + 1) / (baseline[hottest] + 1),
                "score": score[hottest],
                "assets": [own["asset"].tolist() for own in leading],
                "names": [own["name"].tolist() for own in leading],
                "headlines": [own.head(_HEADLINES_SHOWN).to_list() for own in headlines],
            }
        )

    def members(self, theme: str, as_of: Any = None) -> pd.DataFrame:
        """The assets that the news of the last 120 trading days ties to a theme.

        Args:
            theme: Its name, in either case.
            as_of: A date, which stands for that day's cutoff, or a moment. By default, the end of
                the news.

        Returns:
            The asset, name, weight and latest headline of each, strongest first. The weight is the
            number of days with such news, times their share of the asset's days in the news.

        Raises:
            InputError: If the term was no theme on that day.
        """
        refuse_fork()
        row = row_as_of(self.record.news, as_of)
        known = self.names[self.record.is_known[row]].tolist()
        name = {name.lower(): name for name in known}.get(str(theme).strip().lower())
        if name is None:
            near = difflib.get_close_matches(str(theme), known, cutoff=0.4)
            raise InputError(
                f"{theme!r} is no theme on {self.days[row]:%Y-%m-%d}. "
                + (f"The nearest are {listed(near)}. " if near else "")
                + "To follow a term of your own, name it in terms= (--term)."
            )
        members = self._members(row)
        own = members[members["theme"] == self.names.get_loc(name)]
        return own[["asset", "name", "weight", "headline"]].reset_index(drop=True)

    def heat(self, theme: str) -> pd.DataFrame:
        """A theme's `count` and `baseline` on each day, those before it was found included."""
        if theme not in self.names:
            raise InputError(f"{theme!r} is none of the themes. `names` lists them.")
        themes, column = self.record.themes, self.names.get_loc(theme)
        heat = {"count": themes.counts()[:, column], "baseline": themes.baseline()[:, column]}
        return pd.DataFrame(heat, self.days)

    def factor(self) -> Factor:
        """How hot each asset's themes are.

        Returns:
            The mean of `max(1, ratio)` over the asset's themes, weighted as in `members`. An asset
            with no theme has 1.
        """
        if not self.record.is_known.any():
            raise InputError("The news has no themes. Name your own with terms= (--term).")
        return Factor(ThemeHeat(self.record).take(Panel.of_news(self.record.news)))

    def save(
        self, path: PathLike, as_of: Any = None, top: int = 10, lang: str | None = None
    ) -> Path:
        """Write the day's `hot` themes as one HTML page in "en" or "zh", and return its path."""
        from wordfactor.themes.page import themes_page

        day = self.day(as_of)
        with speaking(lang):
            return themes_page(self.record.news, day, self.hot(day, top), self.heat).save(path)

    def __repr__(self) -> str:
        first, last = self.days[0], self.days[-1]
        return f"Themes: {len(self.names):,} between {first:%Y-%m-%d} and {last:%Y-%m-%d}"

    def _row_with_baseline(self, as_of: Any) -> int:
        news = self.record.news
        row, window = row_as_of(news, as_of), news.settings.window
        day = self.days[row]
        if news.is_outage[row]:
            down = _("There are no hot themes for {day}: the feed had an outage.")
            raise StaleNewsError(
                paragraph([down.format(day=day_text(day)), news.feed.missing(day)])
            )
        if (before := int((~news.is_outage[:row]).sum())) < window:
            raise InputError(
                _(
                    "Too little news before {day} to tell what is hot: {days} trading days for "
                    "a window of {window}. Add earlier news, or shorten the window (--window)."
                ).format(day=day_text(day), days=before, window=window)
            )
        return row

    def _gives_way(self, theme: int, others: np.ndarray, count: np.ndarray) -> bool:
        """Whether a term is mostly part of a longer one, as 存储 is of 存储芯片."""
        rivals = self.names[others[count[others] >= _SAME_THEME * count[theme]]]
        return any(self.names[theme] in rival for rival in rivals.drop(self.names[theme]))

    def _members(self, row: int) -> pd.DataFrame:
        """Those of all themes, strongest first. `is_new` marks a tie of that very day."""
        news, ties = self.record.news, self.record.ties
        latest = ties[recent_rows(ties["day"].to_numpy(), row)].group_by("asset", "theme").last()
        asset, theme, weight = self.record.on(row)
        table = pd.DataFrame({"asset": asset, "theme": theme, "weight": weight})
        table = table.merge(latest.to_pandas(), on=["asset", "theme"])
        codes = news.assets[table["asset"]]
        names = news.stock_list.names_on(codes, self.days[row])
        table = table.assign(asset=codes, name=names, is_new=table["day"] == row)
        return table.sort_values(["weight", "day", "asset"], ascending=[False, False, True])


def find_themes(
    news: Table,
    stocks: Table,
    terms: Terms | None = None,
    *,
    cutoff: str = "open",
    window: int = 20,
    calendar: str | None = None,
    tz: str | None = None,
    aliases: Aliases | None = None,
    ignore: Phrases | None = None,
    columns: Mapping[str, str] | None = None,
    dayfirst: bool | None = None,
    progress: bool = False,
) -> Themes:
    """Find the market's themes in the news, with their heat and their members on each day.

    Args:
        news: The articles. Arguments that are not listed here are as for `news_factor`.
        stocks: The assets that may belong to a theme.
        terms: Your own themes: a list, or {theme: [other spellings]}. By default they are the
            terms that the news calls a theme, as in 算力概念 or "solar stocks", each from the day
            on which it has done so often enough.
        window: The number of trading days in a theme's baseline.

    Returns:
        `Themes`.

    Example:
        >>> texts = ["白酒概念走强，五粮液涨停", "贵州茅台：公司不涉及算力业务"]
        >>> news = pd.DataFrame({"time": "2026-06-01 08:00", "text": texts})
        >>> stocks = {"600519": "贵州茅台", "000858": "五粮液"}
        >>> themes = find_themes(news, stocks, terms=["白酒", "算力"])
        >>> [themes.members(theme)["name"].tolist() for theme in ("白酒", "算力")]
        [['五粮液'], []]
    """
    reading = {"columns": columns, "tags": None, "dayfirst": dayfirst}
    timing = {"calendar": calendar, "cutoff": cutoff, "tz": tz}
    search = Search.plan(stocks, aliases, ignore, reading, timing, count="articles")
    clock = search.clock
    settings = Settings(window, "ratio", "articles", cutoff, clock.calendar, clock.tz, False)
    called = _called_themes(search, news) if terms is None else None
    if called is not None:
        totals = called.group_by("term").agg(pl.sum("points"))
        terms = totals.filter(pl.col("points") >= _POINTS)["term"].to_list()
    spellings = _spellings(terms, may_be_none=called is not None)
    reader = ThemeReader(spellings)
    found = search.run(news, None, progress, reader)
    record = Record.of(news, search, found)
    names = pd.Index(list(spellings), dtype=str)
    days = _Landing(record)
    mentions = _each_once(days.land(pl.concat(reader.mentions)), found.articles["key"])
    mentions = mentions.rename({"theme": "asset"}).with_columns(
        pl.col("time").dt.convert_time_zone(clock.zone),
        pl.col("asset", "hits", "assets").cast(pl.Int32),
        count=pl.lit(1, pl.Int8),
        event=pl.lit("other", pl.Categorical),
    )
    themes = News.of(Record(_as_stock_list(names), record.feed, mentions), settings)
    is_known = np.ones(themes.counts().shape, bool)
    if called is not None:
        is_known = _is_known(days.land(called), names, themes.counts())
    return Themes(
        ThemeRecord(
            News.of(record, settings),
            replace(themes, is_of_themes=True),
            is_known,
            _latest_each_day(days.land(pl.concat(reader.ties))),
        )
    )


class _Landing:
    """Lands rows on a record's days, and leaves out those that it took for strays."""

    def __init__(self, record: Record) -> None:
        history = record.full_history("find themes")
        self._span = history.deliveries.span(history.search.clock)
        self._days = NewsDays.spanning(*self._span, history.search.clock)

    def land(self, rows: pl.DataFrame) -> pl.DataFrame:
        times, (first, last) = rows["time"].to_numpy(), self._span
        rows = rows.with_columns(day=self._days.land(times).astype(np.int32))
        return rows.filter((times >= first) & (times <= last))


def _called_themes(search: Search, news: Table) -> pl.DataFrame:
    """The first pass over the news. An article that came twice counts once."""
    batches = (batch for part in search.parts(news) for batch in part.batches())
    matcher = search.matcher
    found = list(in_threads(lambda b: called_themes(search.published(b), matcher), batches))
    if not found:
        raise InputError("The news holds no articles.")
    return pl.concat(found).unique()


def _each_once(mentions: pl.DataFrame, delivered: pl.Series) -> pl.DataFrame:
    """Of an article that came twice, the source that sorts first has the credit, as for assets."""
    is_copy = pl.col("key").is_in(delivered.filter(delivered.is_duplicated()).implode())
    copies = mentions.filter(is_copy).sort(pl.col("source").cast(pl.String))
    return pl.concat([mentions.filter(~is_copy), copies.unique(["key", "theme"], keep="first")])


def _latest_each_day(ties: pl.DataFrame) -> pl.DataFrame:
    """`ThemeRecord.ties`: one for each day, asset and theme, with its latest headline."""
    pair = ["day", "asset", "theme"]
    latest = ties.filter(pl.col("time") == pl.max("time").over(pair))
    return latest.group_by(pair).agg(pl.max("headline")).sort(pair)


def _is_known(called: pl.DataFrame, names: pd.Index, counts: np.ndarray) -> np.ndarray:
    """Days x themes: whether the term had enough points within the life of a link."""
    points = np.zeros((len(counts), len(names) + 1), int)
    cells = called["day"].to_numpy(), names.get_indexer(called["term"].to_list())
    np.add.at(points, cells, called["points"].to_numpy())
    points, articles = (
        pd.DataFrame(grid).rolling(LINK_DAYS, min_periods=1).sum().to_numpy()
        for grid in (points[:, :-1], counts)
    )
    return (points >= _POINTS) & (points * _ARTICLES_PER_POINT >= articles)


def _spellings(terms: Any, may_be_none: bool) -> dict[str, list[str]]:
    """Each theme's spellings, its name among them, with the themes sorted."""

    def texts(given: Any) -> list[str]:
        return [" ".join(str(t).split()) for t in ([given] if isinstance(given, str) else given)]

    others = terms if isinstance(terms, Mapping) else dict.fromkeys(texts(terms), ())
    spellings = {texts(name)[0]: [*texts(name), *texts(own or ())] for name, own in others.items()}
    every = [text for own in spellings.values() for text in own]
    if not (every or may_be_none) or "" in every:
        raise InputError('terms must name each theme, as in ["算力"] or {"CPO": ["光模块"]}.')
    if len(every) > _MOST_SPELLINGS or max(map(len, every), default=0) > _LONGEST_SPELLING:
        raise InputError(
            f"terms may hold {_MOST_SPELLINGS:,} spellings of {_LONGEST_SPELLING} characters each."
        )
    return {name: list(dict.fromkeys(spellings[name])) for name in sorted(spellings)}


def _as_stock_list(names: pd.Index) -> StockList:
    """The themes in the form of a stock list, so that they are counted just as assets are."""
    table = pd.DataFrame({"asset": names, "name": names, "fullname": "", "industry": ""})
    return StockList(table.assign(start=pd.NaT, end=pd.NaT, dated=False))
