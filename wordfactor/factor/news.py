"""The news factor: counts, baselines and values by trading day and asset, and their articles."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.simulate.marker import any_simulated
from wordfactor.engine.names.spellings import spellings
from wordfactor.errors import InputError, StaleNewsError
from wordfactor.factor import formulas
from wordfactor.factor.alignment import Alignment
from wordfactor.factor.derived import DerivableFactor
from wordfactor.factor.headlines import best_mentions
from wordfactor.factor.learning_report import Learning
from wordfactor.factor.record import Record
from wordfactor.factor.selection import Names, select_mentions
from wordfactor.factor.settings import Settings
from wordfactor.factor.storage import read_factor, write_factor
from wordfactor.factor.words import worded
from wordfactor.feed import expected_counts
from wordfactor.feed.verdicts import OUTAGE_SHARE
from wordfactor.files import PathLike
from wordfactor.language import _, paragraph, with_aside
from wordfactor.market import StockList, normalize_code
from wordfactor.threads import refuse_fork

# The value of an asset at or below its baseline, under the methods that tie all such assets.
_USUAL_VALUES = {"ratio": 1, "surprise": 0}
# Keywords stand out against the headlines of this many trading days before.
_BACKGROUND_DAYS = 5
# A day under way is stale once a silence has cost it this share of its usual articles.
_MOST_OVERDUE = 0.8


class Factor(DerivableFactor):
    """The result of `news_factor`. Its grids are trading days (naive dates) x assets.

    The value dated D uses only articles published before D's cutoff. It is NaN during an outage,
    while the asset is not listed, and until the asset has a full window. The last row is
    `provisional`: the news has not reached its cutoff, so later articles may still change it.

    Get one from `news_factor` or `load_factor`. `BaseFactor` describes what all factors share.
    """

    stock_list: StockList
    provisional: pd.Timestamp

    def __init__(self, record: Record, settings: Settings) -> None:
        super().__init__(
            record.days,
            record.assets,
            settings.clock,
            stock_list=record.stock_list,
            provisional=record.days[-1],
            simulated=any_simulated(record.feed.flow.columns),
            memberships=record.members,
        )
        self._record, self._settings = record, settings
        self._feed = record.feed
        self._is_outage = record.feed.outages & (settings.method != "textbook")
        self._check_window_fits()

    @property
    def settings(self) -> Settings:
        """The options that the factor was built with."""
        return self._settings

    @property
    def signed(self) -> bool:
        """Whether the values are multiplied by the tone."""
        return self.settings.signed

    @property
    def usual(self) -> float | None:
        """The value that ties all assets at their usual attention. "textbook" has no such tie."""
        return 0 if self.signed else _USUAL_VALUES.get(self.settings.method)

    @property
    def has_news(self) -> bool:
        """Always True: articles stand behind every value."""
        return True

    @property
    def flow(self) -> pd.DataFrame:
        """The number of articles by trading day and source, whatever they are about."""
        return self._feed.flow

    @property
    def health(self) -> pd.DataFrame:
        """By trading day and source, the share of its usual period for which it was delivering."""
        return self._feed.health

    @property
    def last_article(self) -> pd.Timestamp:
        """When the news ends, in exchange time."""
        return self._feed.last_article

    @property
    def strays(self) -> int:
        """How many articles were left out, because they are dated far from the rest."""
        return self._feed.strays

    @property
    def uncovered(self) -> pd.DataFrame:
        """The `asset`, `start` and `end` of each run of days that a download never reached."""
        return self._feed.uncovered

    @property
    def outages(self) -> pd.DatetimeIndex:
        """The days that have no values because the feed was down."""
        return self.days[self._is_outage]

    @cached_property
    def counts(self) -> pd.DataFrame:
        """The count of each asset's mentions between the previous day's cutoff and each day's."""
        return self._grid(self._record.counts())

    @cached_property
    def baseline(self) -> pd.DataFrame:
        """The count to expect: the mean of the previous `window` days, scaled by the day's flow.

        Only the sources that are up on the day count. Under "textbook" it is the plain mean of a
        window that ends with the day itself.
        """
        counts, window = self._record.listed_counts, self.settings.window
        if self.settings.method == "textbook":
            return self._grid(formulas.mean_including_today(counts, window))
        record = self._record
        own = None if self.settings.count == "articles" else record.articles()
        return self._grid(
            expected_counts(self._feed, record.mentions, counts, own, record.uncovered(), window)
        )

    @cached_property
    def values(self) -> pd.DataFrame:
        """Each count against its baseline, by the factor's `method`, and times `tone` if signed."""
        counts, baseline = self._record.listed_counts, self.baseline.to_numpy()
        if self.settings.method == "ratio":
            values = formulas.ratio(counts, baseline)
        elif self.settings.method == "textbook":
            values = formulas.textbook(counts, baseline)
        else:
            values = formulas.surprise(counts, baseline, self.settings.window, self._is_outage)
        if self.signed:
            values *= self.tone.to_numpy()
        if self.members is not None:
            values[~self.members] = np.nan
        return self._grid(values)

    @cached_property
    def tone(self) -> pd.DataFrame:
        """The mean tone of each day's mentions. It is 0 without any, or if they have no tone."""
        if "tone" not in self._record.mentions.columns:
            return self._grid(np.zeros((len(self.days), len(self.assets))))
        return self._grid(self._record.total("tone") / np.maximum(self._record.articles(), 1))

    @cached_property
    def mentions(self) -> pd.DataFrame:
        """Every mention, with its date, time, asset, source, headline, hits and in_title.

        Then come its tone (if it has one), count, event, and how many `assets` its article names.
        A learnt tone adds the `starting_tone`.
        """
        refuse_fork()
        return self._record.readable(self._record.described).to_pandas()

    @property
    def mention_rows(self) -> pl.DataFrame:
        """The same for the reports, with positions in `days`, `assets` and `EVENTS`."""
        refuse_fork()
        return self._record.described

    @property
    def selection(self) -> str:
        """The conditions given to `select`, such as "in_title=True", or ""."""
        return ", ".join(self._record.selections)

    @property
    def recipe(self) -> str:
        """How the factor was made, such as "news.select(in_title=True)"."""
        steps = [f".select({words})" for words in self._record.selections]
        if lesson := self._record.lesson:
            steps.insert(lesson.after_selections, f".learn_tone(target={lesson.target!r})")
        return "news" + "".join(steps)

    @property
    def learning(self) -> Learning | None:
        """After `learn_tone`, the terms that it learnt and its score on unseen news."""
        lesson = self._record.lesson
        return None if lesson is None else Learning(self._record, lesson)

    def select(  # type: ignore[override]
        self,
        *,
        events: Names | None = None,
        exclude: Names | None = None,
        sources: Names | None = None,
        in_title: bool | None = None,
        max_assets: int | None = None,
        tone: str | None = None,
    ) -> Self:
        """Count only the mentions that meet every condition, with no second pass over the news.

        Args:
            events: Keep only these events, such as "earnings". docs/events.md lists them.
            exclude: Drop these events, such as "price_move".
            sources: Keep only these sources.
            in_title: Keep only the mentions that are in the title or, if False, that are not.
            max_assets: Drop the articles that name more assets than this.
            tone: Keep only "positive" or "negative" tones. The factor must once have been signed.

        Returns:
            A new factor, whose baselines come from the same mentions. Its flow and health are
            still those of the whole feed. It also has an outage while its own sources are down.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> factor.select(events=["earnings"]).mentions["event"].unique().tolist()
            ['earnings']
        """
        refuse_fork()
        record = select_mentions(
            self._record,
            events=events,
            exclude=exclude,
            sources=sources,
            in_title=in_title,
            max_assets=max_assets,
            tone=tone,
        )
        return type(self)(record, self.settings)

    def learn_tone(self, prices: Table, target: str = "reaction") -> Self:
        """Sign the factor with a tone whose words weigh as this market answered them before.

        Each mention is scored by a fit on only those whose target was known before its cutoff.
        Until 200 are, it keeps the factor's own tone or, without one, its headline's built-in tone.

        Args:
            prices: Daily prices, as anything that `read_prices` takes.
            target: "reaction", the abnormal return from the last close before the article to the
                entry; or a period such as "5D", for the abnormal return from the entry.

        Returns:
            A signed factor. Its `learning` has the terms, and the score on unseen news.

        Raises:
            InputError: If the prices do not match the news, or too few mentions have a target.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=30, days=70)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> factor.learn_tone(market.prices).learning.scores().index.tolist()
            ['learnt', 'starting', 'gain']
        """
        refuse_fork()
        from wordfactor.factor.learning import learn  # slow to import, and seldom needed

        record = learn(self._record, Alignment(self, prices), target)
        return type(self)(record, replace(self.settings, signed=True))

    def rescore(
        self, *, window: int | None = None, method: str | None = None, signed: bool | None = None
    ) -> Self:
        """Compute the values again from the same mentions, with no second pass over the news.

        Args:
            window: As for `news_factor`. By default it stays as it is.
            method: As for `news_factor`. By default it stays as it is.
            signed: False gives attention alone. The mentions keep their tone, for `select` and
                for signing the factor again.

        Returns:
            A new factor.
        """
        if signed:
            self._record.check_has_tone("be signed")
        sign = None if signed is None else bool(signed)
        given = {"window": window, "method": method, "signed": sign}
        changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        rescored = type(self)(self._record, replace(self.settings, **changes))
        # A tear sheet tries nine settings, so grids that stay the same are passed on.
        same = ["counts", "tone"]
        bases = {
            (own.window, own.method == "textbook") for own in (self.settings, rescored.settings)
        }
        if len(bases) == 1:
            same.append("baseline")
        vars(rescored).update({name: vars(self)[name] for name in same if name in vars(self)})
        return rescored

    def _within(self, spells: pd.DataFrame) -> Self:
        record = replace(self._record, members=(*self._record.members, spells))
        return type(self)(record, self.settings)

    def explain(self, asset: str, date: Any) -> pd.DataFrame:
        """The articles behind one value.

        Args:
            asset: A code, in any common spelling.
            date: The trading day of the value.

        Returns:
            The day's rows of `mentions`, in order of time. Their `count` adds up to the day's.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> date, asset = factor.to_series().idxmax()
            >>> len(factor.explain(asset, date)) == int(factor.counts.loc[date, asset])
            True
        """
        refuse_fork()
        mentions = self._record.described.filter(asset=self._column(asset), day=self._row(date))
        articles = self._record.readable(mentions).drop("date", "asset")
        return articles.sort("time", "headline").to_pandas()

    def keywords(self, asset: str, date: Any, *, top: int = 8) -> list[str]:
        """The terms that set one value's headlines apart from all those of the five days before.

        Args:
            asset: A code, in any common spelling.
            date: The trading day of the value.
            top: The most terms to give.

        Returns:
            The terms, most telling first, without the asset's own names.
        """
        from wordfactor.topics import keywords  # slow to import, and seldom needed

        texts = self.explain(asset, date)["headline"]
        row = self._row(date)
        just_before = pl.col("day").is_between(row - _BACKGROUND_DAYS, row - 1)
        background = self._record.mentions.filter(just_before)["headline"].unique().sort()
        own = self.stock_list.only(normalize_code(asset)).table
        names = spellings(own)["spelling"].to_list()
        found = keywords(texts, top=top, background=background, stop_words=names, stocks=own)
        return found["term"].tolist()

    def best_mentions(
        self, dates: Sequence[Any] | pd.Index, assets: Sequence[str] | pd.Index
    ) -> pd.DataFrame:
        """The mention that is most about each asset on each day.

        Real news comes before a price report or a passing mention. Next comes an article that
        names the asset in its title, then the one with fewest assets, and with most hits.

        Args:
            dates: Trading days.
            assets: A code for each of the dates.

        Returns:
            The `event` and `headline` for each pair, or "" where the asset had no mention.
        """
        refuse_fork()
        rows, columns = self.days.get_indexer(dates), self.assets.get_indexer(assets)
        wanted = np.where((rows < 0) | (columns < 0), -1, rows * len(self.assets) + columns)
        return best_mentions(self._record.described, self._record.cells(), wanted).to_pandas()

    def save(self, path: PathLike) -> None:
        """Write a file that `load_factor` opens, in this release and in every later one.

        Args:
            path: A Parquet file. Any old one is replaced atomically.
        """
        refuse_fork()
        write_factor(path, self._record, self.settings)

    def __repr__(self) -> str:
        settings, lesson = self.settings, self._record.lesson
        method = worded(settings.method)
        if self.signed and lesson:
            signed = _("signed (learnt from {target} returns) {method}")
            method = signed.format(target=worded(lesson.target), method=method)
        elif self.signed:
            method = _("signed {method}").format(method=method)
        if self.selection:
            counted = _("{mentions:,} mentions with {selection} in {articles:,} articles")
        else:
            counted = _("{mentions:,} mentions in {articles:,} articles")
        facts = [
            counted.format(
                mentions=len(self._record.mentions),
                selection=self.selection,
                articles=self.flow.to_numpy().sum(),
            ),
            _("{count} outages").format(count=len(self.outages)),
        ]
        if self.strays:
            facts.append(_("{count:,} mis-dated articles left out").format(count=self.strays))
        made = _(
            "{method} of {count}, window {window}, cutoff {cutoff} on {calendar}; times without a "
            "zone are {zone}"
        ).format(
            method=method,
            count=worded(settings.count),
            window=settings.window,
            cutoff=worded(settings.cutoff),
            calendar=worded(settings.calendar),
            zone=worded(self.clock.news_zone),
        )
        title = with_aside(self._title(), _("the last is provisional"))
        return "\n".join([title, _("; ").join(facts), made])

    def _check_window_fits(self) -> None:
        outages = len(self.outages)
        usable = len(self.days) - outages
        if self.settings.method != "textbook":  # Only its window takes in the day itself.
            usable -= 1
        if usable < self.settings.window:
            skipped = f", not counting {outages} outages" if outages else ""
            raise InputError(
                f"Too little news for a window of {self.settings.window} trading days: it covers "
                f"{usable} before the last, from {self.days[0]:%Y-%m-%d}{skipped}. "
                "Add earlier news, or choose a shorter window (--window)."
            )

    def _check_news(self, moment: pd.Timestamp, trade_date: pd.Timestamp) -> str:
        """Make sure that the values to trade exist, and rest on news that is fresh at `moment`."""
        date = self.clock.days_to_trade(self.clock.moment(trade_date))[1]
        cutoff = self.clock.period(date)[1]
        last_article = self._feed.last_article
        silence = min(moment, cutoff) - last_article
        overdue = self._feed.overdue(moment, cutoff) if date == self.provisional else 0
        if date > self.provisional or silence > self._feed.stale_after or overdue > _MOST_OVERDUE:
            raise StaleNewsError(
                f"The news is stale: it ends at {last_article:%Y-%m-%d %H:%M}, "
                f"and the signal for {trade_date:%Y-%m-%d} needs newer articles. "
                "Update the news, or ask for a past signal with as_of= (--as-of)."
            )
        no_signal = f"There is no signal for {trade_date:%Y-%m-%d}"
        missing = self._feed.missing(date) if date in self.days else ""
        is_down_now = date == self.provisional and self._feed.delivered < OUTAGE_SHARE
        if date in self.outages or is_down_now:
            raise StaleNewsError(f"{no_signal}: the feed had an outage. {missing}".strip())
        if date not in self.days or self.values.loc[date].isna().all():
            raise InputError(f"{no_signal}: it has no full window of news. {missing}".strip())
        if overdue:
            sentence = _("The news ends at {time}, and lacks {share} of the day's usual articles.")
            ended = sentence.format(time=f"{last_article:%Y-%m-%d %H:%M}", share=f"{overdue:.0%}")
            return paragraph([missing, ended])
        return missing

    def _column(self, asset: str) -> int:
        code = normalize_code(asset)
        if code in self.assets:
            return self.assets.get_loc(code)
        stocks = self.stock_list.table
        of_that_name = stocks.loc[stocks["name"] == asset, "asset"]
        example = of_that_name.iloc[0] if len(of_that_name) else self.assets[0]
        raise InputError(f"{asset} is not a code in the stock list. Give one such as {example}.")


def load_factor(path: PathLike) -> Factor:
    """Open a saved factor. It needs no news to be rescored, explained or put through the reports.

    Args:
        path: A file written by `Factor.save` or `wordfactor factor`, in this or an earlier release.

    Returns:
        The factor as it was saved.
    """
    return Factor(*read_factor(path))
