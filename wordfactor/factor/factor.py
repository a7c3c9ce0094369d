"""The factor: what users hold, whatever it was made from."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table, read_members, read_prices
from wordfactor.data.prices.bars import adjusted_closes, load_bars
from wordfactor.engine.names.spellings import spellings
from wordfactor.errors import InputError, check_choice, check_number
from wordfactor.factor.aliases import Aliases, Phrases
from wordfactor.factor.attributes import wide_table
from wordfactor.factor.formulas import SPIKE
from wordfactor.factor.headlines import best_mentions
from wordfactor.factor.learning_report import Learning
from wordfactor.factor.links import Peers, ThemeRecord, row_as_of
from wordfactor.factor.news import News
from wordfactor.factor.panel import Panel
from wordfactor.factor.plot import plot_asset
from wordfactor.factor.settings import worded
from wordfactor.factor.steps.mentions import Correct, LearnTone, Names, Select, Taken
from wordfactor.factor.steps.spread import Spread
from wordfactor.factor.steps.values import Apply, Between, Negate, Neutralize, Smooth, Within
from wordfactor.factor.storage import read_factor, write_factor
from wordfactor.feed import list_faults
from wordfactor.files import PathLike
from wordfactor.language import _, day_text, paragraph, with_aside
from wordfactor.market import normalize_code, parse_day
from wordfactor.market.stock_list import spell_cells
from wordfactor.page import Markup
from wordfactor.stats.grids import count_by_row, divide, marked_cells
from wordfactor.stats.ranks import percentiles
from wordfactor.threads import refuse_fork

Grid = TypeVar("Grid")
TableFunction = Callable[[pd.DataFrame], Any]
# Keywords stand out against the headlines of this many trading days before.
_BACKGROUND_DAYS = 5
_SHOWN_IN_NOTEBOOK = 5


class Factor:
    """A value for each trading day and asset, the moment at which it was known, and its making.

    Get one from `news_factor`, `as_factor`, `combine` or `load_factor`. Every grid is `days` x
    `assets`. A factor is never changed: each step gives a new one. Where several news factors stand
    behind it, its counts and articles are the first one's, and its health is the worst of all. What
    only news can tell is None, or empty, for a plain table.

    Attributes:
        days: Consecutive trading days, as naive dates.
        assets: Codes, in ascending order.
        clock: The calendar, and the cutoff at which each day's value is known.
        stock_list: The assets' names and listings, or None.
        provisional: The day from which later data may still change the values, or None.
        simulated: Whether the factor rests on simulated data.
        signed: Whether a value's sign is the tone of the news, and its size the attention.
        usual: The value that ties all assets at their usual attention, or None without such a tie.
        settings: The options of `news_factor` that give these very values, or None if none do.
        has_news: Whether articles stand behind the values.
    """

    def __init__(self, panel: Panel) -> None:
        self.panel, self._origins = panel, panel.origins
        self.days, self.assets, self.clock = panel.days, panel.assets, panel.clock
        self.stock_list, self.provisional = panel.stock_list, panel.provisional
        self.simulated, self.signed, self.usual = panel.simulated, panel.signed, panel.usual
        self.settings, self.has_news = panel.settings, bool(panel.origins)

    @cached_property
    def values(self) -> pd.DataFrame:
        """The factor's values, with NaN where an asset has none."""
        return self._grid(self.panel.values)

    @cached_property
    def ranks(self) -> pd.DataFrame:
        """Each day's percentiles of `values`, up to 1. Ties share one rank."""
        return self._grid(percentiles(self.values.to_numpy()))

    @property
    def stocks(self) -> pd.DataFrame | None:
        """The stock list as `read_stocks` gives it, or None."""
        return None if self.stock_list is None else self.stock_list.table

    @property
    def members(self) -> np.ndarray | None:
        """Where each asset was in every index given to `within`, or None if there was none."""
        return self.panel.members

    @cached_property
    def index_weights(self) -> pd.DataFrame | None:
        """Each member's weight in the last index given to `within` that has weights, or None.

        A row holds the newest snapshot up to that day, as shares of the factor's own members, and
        0 for other assets. It is NaN if no member has a weight. A snapshot rests on its own day's
        close, so a day's return is earned by the row before.
        """
        weighted = [spells for spells in self.panel.memberships if "weight" in spells]
        if not weighted or self.members is None:
            return None
        spells = weighted[-1][weighted[-1]["asset"].isin(self.assets)].dropna(subset="weight")
        weights = np.zeros((len(self.days), len(self.assets)))
        cells = spell_cells(spells, self.days, self.assets)
        for (column, rows), weight in zip(cells, spells["weight"].tolist(), strict=True):
            weights[rows, column] = weight
        weights *= self.members
        return self._grid(divide(weights, weights.sum(axis=1, keepdims=True)))

    @property
    def steps(self) -> tuple[Any, ...]:
        """What was done to the news or the table, in order. A combination is a new start."""
        panel, steps = self.panel, []
        while len(panel.inputs) == 1:
            steps.append(panel.step)
            panel = panel.inputs[0].panel
        if isinstance(panel.step, News):
            return (*panel.step.edits, *steps[::-1])
        return (panel.step, *steps[::-1]) if panel.inputs else tuple(steps[::-1])

    @property
    def recipe(self) -> str:
        """The steps in words: "news", "table", or such as "news.smooth(halflife=5)"."""
        return self.panel.recipe()

    @property
    def selection(self) -> str:
        """The conditions given to `select`, such as "in_title=True", or ""."""
        edits = self._origins[0].news.edits if self.has_news else ()
        chosen = (edit for edit in edits if isinstance(edit, Select | Taken))
        return ", ".join(edit.arguments for edit in chosen if edit.name == "select")

    @property
    def measures_attention(self) -> bool:
        """Whether a value is counts against a baseline. Smoothed or combined values are not."""
        return self.settings is not None or self.usual is not None

    @property
    def attention(self) -> "Factor":
        """The factor whose spikes are behind this one: itself, or the one that it was made from."""
        if self.measures_attention or not self.has_news:
            return self
        return next(Factor(g.panel) for g in self.panel.inputs if g.panel.origins).attention

    # The final rows, from which research and backtests start.

    @cached_property
    def final_days(self) -> pd.DatetimeIndex:
        """The days whose values later data cannot change: all before `provisional`."""
        if self.provisional is None:
            return self.days
        return self.days[: self.days.searchsorted(self.provisional)]

    def final(self, grid: Grid) -> Grid:
        """Cut one of this factor's grids down to its `final_days`.

        Args:
            grid: A DataFrame or array with a row for each of `days`, or None.

        Returns:
            The same kind of thing, with no copy made.
        """
        rows = slice(len(self.final_days))
        if isinstance(grid, pd.DataFrame):
            return grid.iloc[rows]
        return grid if grid is None else grid[rows]  # type: ignore[index]

    def to_series(self) -> pd.Series:
        """The final values, as alphalens takes them.

        Returns:
            A Series named "factor" and indexed by (date, asset), with no NaN.
        """
        values = self.final(self.values.to_numpy())
        known = ~np.isnan(values)
        days, assets = known.any(axis=1), known.any(axis=0)
        index = pd.MultiIndex(
            [self.final_days[days], self.assets[assets]],
            marked_cells(known[days].compress(assets, axis=1)),
            names=["date", "asset"],
            verify_integrity=False,
        )
        return pd.Series(values[known], index, name="factor", copy=False)

    def to_frame(self) -> pd.DataFrame:
        """The rows of `to_series` as a long table.

        Returns:
            The columns date, asset, count, baseline, value, rank and, if signed, tone. A factor
            that is not made from news has no count and no baseline.
        """
        known = ~np.isnan(self.final(self.values.to_numpy()))
        dates = self.final_days.repeat(count_by_row(known))
        assets = self.assets.take(marked_cells(known)[1])
        numbers = {name: self.final(g.to_numpy())[known] for name, g in self._columns().items()}
        return pd.DataFrame({"date": dates, "asset": assets, **numbers}, copy=False)

    def latest(self, as_of: Any = None) -> pd.DataFrame:
        """The ranked values to trade on the trading day under way or, once it is over, the next.

        A day is over at its close, or at a cutoff within its hours.

        Args:
            as_of: The moment, in exchange time unless it has a zone. By default, now.

        Returns:
            A row for each asset with a value, best first: name, count and baseline (if made from
            news), value, rank, tone (if signed), event, headline, date (of the value), trade_date,
            final (False while the news has not reached the cutoff), and missing (what the day's
            news lacked, or "").

        Raises:
            StaleNewsError: If the news is stale, or the feed was down. An old signal is never
                given in their place.
            InputError: If the day has no values for another reason, such as no full window.
        """
        refuse_fork()
        moment = self.clock.moment(as_of)
        trade_date, date = self.clock.days_to_trade(moment)
        missing = self._lacks(moment, trade_date, date)
        if date not in self.days or self.values.loc[date].isna().all():
            earlier = self.values.loc[:date].last_valid_index()
            last = (
                ""
                if earlier is None
                else _(" Its last before that are of {day}.").format(day=day_text(earlier))
            )
            raise InputError(
                _(
                    "There is no signal for {day}: {recipe} has no values dated {date}.{last} "
                    "Bring the tables up to date, or ask for another day with as_of= (--as-of)."
                ).format(
                    day=day_text(trade_date), recipe=self.recipe, date=day_text(date), last=last
                )
            )
        grids = self.between(date, date)._columns()  # Only that day needs ranking.
        table = pd.DataFrame({name: grid.loc[date] for name, grid in grids.items()})
        keys = [name for name in ("value", "count") if name in table]
        table = table.dropna(subset="value").sort_values(keys, ascending=False, kind="stable")
        names = "" if self.stock_list is None else self.stock_list.names_on(table.index, date)
        table.insert(0, "name", names)
        best = self.best_mentions([date] * len(table), table.index).set_axis(table.index)
        return table.assign(
            event=best["event"],
            headline=best["headline"],
            date=date,
            trade_date=trade_date,
            final=date in self.final_days,
            missing=missing,
        )

    def save(self, path: PathLike) -> None:
        """Write a file that `load_factor` opens, in this release and in every later one.

        Args:
            path: A Parquet file. Any old one is replaced atomically.
        """
        refuse_fork()
        write_factor(path, self.panel)

    # Steps on the values.

    def between(self, start: Any = None, end: Any = None) -> "Factor":
        """Keep the trading days from `start` to `end`, with their values as they are.

        Args:
            start: The first date. By default the factor's.
            end: The last date, which is included. By default the factor's.

        Returns:
            A new factor.

        Example:
            >>> import wordfactor as wf
            >>> table = pd.DataFrame({"600519": [1.0, 3.0]}, ["2026-06-01", "2026-06-02"])
            >>> wf.as_factor(table).between("2026-06-02").to_series().tolist()
            [3.0]
        """
        first = None if start is None else parse_day(start, "start")
        last = None if end is None else parse_day(end, "end")
        return Factor(Between(first, last).take(self.panel))

    def within(self, members: Table) -> "Factor":
        """Keep values only for each day's index members, and rank among them.

        Args:
            members: A table or path with dated snapshots, or with a start and an end date for each
                asset; or a list of codes. A column of weights becomes `index_weights`.

        Returns:
            A new factor, with the same counts and baselines.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> factor.within(["000001", "600000"]).to_frame()["asset"].unique().tolist()
            ['000001.SZ', '600000.SH']
        """
        return Factor(Within(read_members(members, weights=True).copy()).take(self.panel))

    def smooth(self, halflife: float) -> "Factor":
        """Average each asset's values up to each day, with weights that halve as they age.

        A cell with no value stays without one, and is left out of later averages.

        Args:
            halflife: The trading days over which a value's weight halves.

        Returns:
            A new factor.

        Example:
            >>> import wordfactor as wf
            >>> table = pd.DataFrame({"600519": [4.0, 1.0]}, ["2026-06-01", "2026-06-02"])
            >>> wf.as_factor(table).smooth(halflife=1).to_series().tolist()
            [4.0, 2.0]
        """
        check_number("halflife", halflife, above=0)
        return Factor(Smooth(float(halflife)).take(self.panel))

    def neutralize(self, *, industry: Any = False, **controls: Any) -> "Factor":
        """Take out of each day's values what controls, such as size and industry, explain.

        A dense factor becomes its least-squares residual. A tie, such as that of all assets with
        no news, stays one tie: the other assets are fitted among themselves, and keep their mean.

        Args:
            industry: True for the stock list's industries, or labels as `tear_sheet` takes for
                `groupby`. Assets with no label make one more group.
            **controls: Tables of numbers, as `tear_sheet` takes for `controls`. A dated row is
                known from its close. An asset has no value while it lacks a control.

        Returns:
            A new factor.

        Example:
            >>> import wordfactor as wf
            >>> table = pd.DataFrame({"AAPL": 5.0, "IBM": 1.0, "XOM": 2.0}, ["2026-06-01"])
            >>> industries = {"AAPL": "computers", "IBM": "computers", "XOM": "oil"}
            >>> wf.as_factor(table).neutralize(industry=industries).to_series().tolist()
            [2.0, -2.0, 0.0]
        """
        if industry is None or isinstance(industry, bool):
            industry = bool(industry)
        else:
            industry = wide_table(industry, "industry").copy()
        if industry is False and not controls:
            raise InputError("Say what to take out, as in neutralize(size=table, industry=True).")
        tables = {
            n: wide_table(table, f"The control {n!r}").copy() for n, table in controls.items()
        }
        return Factor(Neutralize(tables, industry).take(self.panel))

    def spread(self, over: Any = "peers") -> "Factor":
        """Give each asset the weighted mean of its neighbours' values, without its own.

        Args:
            over: Who they are at each day's cutoff: "peers" (see `peers`); a news factor, for its
                peers; "industry", or labels as `neutralize` takes; or what `find_themes` gives,
                for the other members of each asset's themes.

        Returns:
            A new factor. An asset has no value while none of its neighbours has one.

        Example:
            >>> import wordfactor as wf
            >>> table = pd.DataFrame({"AAPL": 5.0, "IBM": 1.0, "MSFT": 3.0}, ["2026-06-01"])
            >>> industries = dict.fromkeys(table, "computers")
            >>> wf.as_factor(table).spread(over=industries).to_series().tolist()
            [2.0, 4.0, 3.0]
        """
        if isinstance(over, Factor):
            return Factor(Spread("peers").take(self.panel, Panel.of_news(over._news("give peers"))))
        if isinstance(getattr(over, "record", None), ThemeRecord):
            over = over.record
        elif isinstance(over, str) and not Path(over).expanduser().is_file():
            check_choice("over, if not a factor, themes or labels,", over, ("peers", "industry"))
        else:
            over = wide_table(over, "over").copy()
        return Factor(Spread(over).take(self.panel))

    def __neg__(self) -> "Factor":
        """Turn the factor round, so that its lowest values rank highest."""
        return Factor(Negate().take(self.panel))

    def apply(self, function: TableFunction) -> "Factor":
        """Change the values with a function of your own, and keep their timing and headlines.

        Args:
            function: From a table of days x assets to another. It is also run on fewer days, which
                shows most ways of looking ahead. It is not saved, but its values are.

        Returns:
            A new factor.

        Raises:
            InputError: If a value changes with the days that follow it.

        Example:
            >>> import wordfactor as wf
            >>> table = pd.DataFrame({"600519": [4.0, 2.0]}, ["2026-06-01", "2026-06-02"])
            >>> wf.as_factor(table).apply(lambda t: t.rolling(2).mean()).to_series().tolist()
            [3.0]
        """
        return Factor(Apply.of(function, self.panel).take(self.panel))

    # Steps on the news behind the values. The steps on the values are then taken again.

    def select(
        self,
        *,
        events: Names | None = None,
        exclude: Names | None = None,
        sources: Names | None = None,
        in_title: bool | None = None,
        max_assets: int | None = None,
        tone: str | None = None,
        contains: Names | None = None,
        where: str | None = None,
    ) -> "Factor":
        """Count only the mentions that meet every condition, with no second pass over the news.

        Args:
            events: Keep only these events, such as "earnings". docs/events.md lists them.
            exclude: Drop these events, such as "price_move".
            sources: Keep only these sources.
            in_title: Keep only the mentions that are in the title or, if False, that are not.
            max_assets: Drop the articles that name more assets than this.
            tone: Keep only "positive" or "negative" tones. The factor must once have been signed.
            contains: Keep only the headlines that hold this text, or any of these, in either case.
            where: An SQL condition on one row of `mentions`, such as "tone < -0.5 and assets = 1".

        Returns:
            A new factor, whose baselines come from the same mentions. Its flow and health are still
            those of the whole feed, but it has no values while its own sources are down.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> factor.select(events=["earnings"]).mentions["event"].unique().tolist()
            ['earnings']
        """
        names = {"events": events, "exclude": exclude, "sources": sources}
        step = Select.of(
            **names,
            in_title=in_title,
            max_assets=max_assets,
            tone=tone,
            contains=contains,
            where=where,
        )
        return self._remade(
            "select mentions", lambda news: news.then(step) if step.conditions else news
        )

    def with_mentions(self, table: Table) -> "Factor":
        """Bring in your own scores or corrections. They survive `save` and `update`.

        Args:
            table: A DataFrame or file with `article_id` and `asset`, as `mentions` and `passages`
                have them, and any of `tone` (-1 to 1), `event`, `weight` (it multiplies the count,
                and 0 drops the mention) and new columns. A blank cell changes nothing.

        Returns:
            A new factor. To multiply an unsigned one by its new tone, `rescore(signed=True)`.

        Raises:
            InputError: If a row names no mention, or a value is out of range.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> wrong = factor.mentions.head(2)[["article_id", "asset"]].assign(weight=0)
            >>> len(factor.mentions) - len(factor.with_mentions(wrong).mentions)
            2
        """
        self._one_feed("take scores for its mentions")
        # A learnt tone belongs to the mentions that it was learnt on.
        known = [
            news.readable(news.described if news.fits else news.record.described)
            for news, *_ in self._origins
        ]
        step = Correct.of(table, pl.concat(known, how="diagonal_relaxed"))

        def corrected(news: News) -> News:
            if news.fits:
                return news.then(step)
            # Corrections are facts, so they come before any selection.
            edits = sorted([*news.edits, step], key=lambda edit: isinstance(edit, Select))
            return News.of(news.record, news.settings, edits)

        return self._remade("take scores for its mentions", corrected)

    def learn_tone(self, prices: Table, target: str = "reaction") -> "Factor":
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
        step = LearnTone(read_prices(prices).copy(), target)
        return self._remade("learn a tone", lambda news: news.then(step).rescored(signed=True))

    def rescore(
        self, *, window: int | None = None, method: str | None = None, signed: bool | None = None
    ) -> "Factor":
        """Compute the values again from the same mentions, with no second pass over the news.

        Args:
            window: The number of trading days in the baseline. By default it stays as it is.
            method: "ratio", "textbook" or "surprise". By default it stays as it is.
            signed: False gives attention alone. The mentions keep their tone, for `select` and
                for signing the factor again.

        Returns:
            A new factor.
        """
        sign = None if signed is None else bool(signed)
        given = {"window": window, "method": method, "signed": sign}
        changes = {name: value for name, value in given.items() if value is not None}
        if not changes:
            return self
        self._news("be rescored")
        return Factor(self.panel.remade(lambda news: news.rescored(**changes), _again(iter(()))))

    def update(
        self,
        news: Table,
        *,
        stocks: Table | None = None,
        aliases: Aliases | None = None,
        ignore: Phrases | None = None,
        scorer: Any = None,
        apply: TableFunction | Sequence[TableFunction] = (),
        columns: Mapping[str, str] | None = None,
        dayfirst: bool | None = None,
        executor: Executor | None = None,
        progress: bool = False,
    ) -> "Factor":
        """Add news without reading the old again. The result equals a rebuild on all of it.

        Args:
            news: New, late or repeated articles. It and the other arguments of `news_factor` mean
                what they do there, and by default stay as they were.
            stocks: A newer stock list. It may differ only after the day on which the old news ends.
            scorer: The same scorer again, if the factor was saved and it was not a file.
            apply: The function that was given to `apply`, or all of them in order, likewise.

        Returns:
            A new factor, with the same steps taken on the same tables.

        Raises:
            InputError: If the stock list, aliases or models have changed in a way that needs the
                old text.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news[:-50], market.stocks, window=5).smooth(3)
            >>> whole = wf.news_factor(market.news, market.stocks, window=5).smooth(3)
            >>> factor.update(market.news[-60:]).values.equals(whole.values)
            True
        """
        self._one_feed("be updated")
        changes = {"stocks": stocks, "aliases": aliases, "ignore": ignore, "scorer": scorer}
        changes |= {"columns": columns, "dayfirst": dayfirst}
        extended = cache(lambda record: record.extended(news, executor, progress, **changes))
        functions = iter([apply] if callable(apply) else apply)
        return self._remade(
            "be updated",
            lambda old: News.of(extended(old.record), old.settings, old.edits),
            functions,
        )

    # The way back to the news.

    @cached_property
    def counts(self) -> pd.DataFrame | None:
        """The count of each asset's mentions between the previous day's cutoff and each day's."""
        return self._news_grid(News.counts, 0)

    @cached_property
    def baseline(self) -> pd.DataFrame | None:
        """The count to expect: the mean of the previous `window` days, scaled by the day's flow.

        Only the sources that are up on the day count. Under "textbook" it is the plain mean of a
        window that ends with the day itself.
        """
        return self._news_grid(News.baseline, np.nan)

    @cached_property
    def tone(self) -> pd.DataFrame | None:
        """The mean tone of each day's mentions. It is 0 without any, or if they have no tone."""
        return self._news_grid(News.tone, 0)

    @property
    def mentions(self) -> pd.DataFrame | None:
        """A fresh copy of every mention, under the date of the value in which it is new.

        The columns are date, time, asset, source, headline, hits, in_title, tone (if it has one),
        count, event, how many `assets` its article names, `starting_tone` (if the tone is learnt),
        `article_id`, `profit_change` (if it was built signed), and any of your own. To change them,
        use `with_mentions`.
        """
        if (rows := self.mention_rows) is None:
            return None
        dates = pl.Series("date", self.days.to_numpy()).gather(rows["day"])
        return (
            self._origins[0].news.readable(rows.with_columns(day=0)).with_columns(dates).to_pandas()
        )

    @property
    def mention_rows(self) -> pl.DataFrame | None:
        """The same for the reports, with `day` and `asset` as positions in `days` and `assets`."""
        if not self.has_news:
            return None
        refuse_fork()
        news, dates, _ = self._origins[0]
        if dates.equals(news.days):
            return news.described
        rows = np.full(len(news.days) + 1, -1, np.int32)
        rows[news.days.get_indexer(dates)] = np.arange(len(dates))
        day = rows[news.described["day"].to_numpy()]
        return news.described.with_columns(day=day).filter(day >= 0)

    def passages(self, news: Table, *, hide_names: bool = False) -> pd.DataFrame:
        """The words about each mention, to hand to a model of your own.

        Args:
            news: The factor's news or some of it, since a factor keeps no text.
            hide_names: Leave out the companies' names. A language model may remember what happened
                to a company next, and this makes that harder, though not impossible.

        Returns:
            The `article_id`, `asset`, `time` and `text` of each mention whose article is in `news`.

        Example:
            >>> import wordfactor as wf
            >>> times = ["2026-06-01 08:00", "2026-06-02 08:00"]
            >>> news = pd.DataFrame({"time": times, "text": "贵州茅台提价，五粮液跌停"})
            >>> factor = wf.news_factor(news, {"600519": "贵州茅台", "000858": "五粮液"}, window=1)
            >>> factor.passages(news[:1], hide_names=True)["text"].tolist()
            ['跌停', '提价']
        """
        own = self._news("give passages")
        search, rows = own.record.full_history("give passages").search, self.mention_rows
        assert rows is not None
        texts = pl.concat(search.passages(news, hide_names), how="vertical_relaxed")
        texts = texts.cast({"asset": pl.Int32}).unique(["key", "asset"], keep="first")
        found = rows.drop("text", strict=False).join(texts, ["key", "asset"], maintain_order="left")
        if found.is_empty():
            raise InputError("The news has none of the factor's articles. Give its own news.")
        return own.readable(found).select("article_id", "asset", "time", "text").to_pandas()

    def peers(self, as_of: Any = None) -> pd.DataFrame:
        """Who shared the news: the assets that articles of the last 120 trading days name together.

        Args:
            as_of: A date, which stands for that day's cutoff, or a moment. By default, the end of
                the news.

        Returns:
            The `asset`, `peer` and `weight` of each pair, with an asset's closest peer first. The
            weight is the peer's share of all the asset's shared articles. An article that names
            over ten assets is a list, and does not count.

        Example:
            >>> import wordfactor as wf
            >>> times = ["2026-06-01 08:00", "2026-06-02 08:00"]
            >>> news = pd.DataFrame({"time": times, "text": "贵州茅台提价，五粮液跟进"})
            >>> factor = wf.news_factor(news, {"600519": "贵州茅台", "000858": "五粮液"}, window=1)
            >>> factor.peers("2026-06-02").values.tolist()
            [['000858.SZ', '600519.SH', 1.0], ['600519.SH', '000858.SZ', 1.0]]
        """
        refuse_fork()
        news = self._news("have peers")
        asset, peer, articles = Peers(news).on(row_as_of(news, as_of))
        pairs = pd.DataFrame({"asset": news.assets[asset], "peer": news.assets[peer]})
        pairs = pairs.assign(weight=articles).groupby(["asset", "peer"], as_index=False).sum()
        pairs["weight"] /= pairs.groupby("asset")["weight"].transform("sum")
        return pairs.sort_values(["asset", "weight"], ascending=[True, False], ignore_index=True)

    @property
    def learning(self) -> Learning | None:
        """After `learn_tone`, the terms that it learnt and its score on unseen news."""
        if not self.has_news or (news := self._origins[0].news).fits is None:
            return None
        return Learning(news.mentions, news.days, news.fits)

    @cached_property
    def flow(self) -> pd.DataFrame | None:
        """The number of articles by trading day and source, whatever they are about."""
        return self._by_source("flow", "max")

    @cached_property
    def health(self) -> pd.DataFrame | None:
        """By trading day and source, the share of its usual period for which it was delivering."""
        return self._by_source("health", "min")

    @cached_property
    def faults(self) -> pd.DataFrame:
        """A row for each run of days on which a source fell short, and none on a healthy feed.

        The columns are source, kind ("not started", "down" or "hours missing"), start, end, days
        and health (the mean).
        """
        return list_faults(pd.DataFrame() if self.health is None else self.health)

    @property
    def last_article(self) -> pd.Timestamp | None:
        """When the news ends, in exchange time."""
        return min((origin.news.feed.last_article for origin in self._origins), default=None)

    @property
    def strays(self) -> int:
        """How many articles were left out, because they are dated far from the rest."""
        return max((origin.news.feed.strays for origin in self._origins), default=0)

    @cached_property
    def uncovered(self) -> pd.DataFrame:
        """The `asset`, `start` and `end` of each run of days that a download never reached."""
        runs = []
        for news, dates, _is_needed in self._origins:
            own, days, dates = news.feed.uncovered, self.days[dates.notna()], dates.dropna()
            first, last = dates.searchsorted(own["start"]), dates.searchsorted(own["end"], "right")
            kept = first < last
            runs.append(own[kept].assign(start=days[first[kept]], end=days[last[kept] - 1]))
        if not runs:
            return pd.DataFrame({"asset": [], "start": self.days[:0], "end": self.days[:0]})
        return pd.concat(runs).drop_duplicates(ignore_index=True)

    @property
    def outages(self) -> pd.DatetimeIndex:
        """The days that have no values because the feed was down."""
        is_down = np.zeros(len(self.days), bool)
        for news, dates, is_needed in self._origins:
            is_down |= is_needed & dates.isin(news.days[news.is_outage])
        return self.days[is_down]

    def headlines(
        self, dates: Sequence[Any] | pd.Index, assets: Sequence[str] | pd.Index
    ) -> list[str]:
        """The headline that is most about each asset on each day.

        Args:
            dates: Trading days.
            assets: A code for each of the dates.

        Returns:
            A headline for each pair, or "" where the asset had no mention.
        """
        return self.best_mentions(dates, assets)["headline"].tolist()

    def best_mentions(
        self, dates: Sequence[Any] | pd.Index, assets: Sequence[str] | pd.Index, time: bool = False
    ) -> pd.DataFrame:
        """The mention that is most about each asset on each day.

        Real news comes before a price report or a passing mention. Next comes an article that
        names the asset in its title, then the one with fewest assets, and with most hits.
        After `smooth`, it is taken from the day whose news adds most to the value, and after
        `spread` from the neighbour or the theme that does.

        Args:
            dates: Trading days.
            assets: A code for each of the dates.
            time: Also give the `time` at which it became public.

        Returns:
            The `event` and `headline` for each pair, or "" where the asset had no mention.
        """
        best = pd.DataFrame("", range(len(assets)), ["event", "headline"])
        best["time"] = pd.Series(pd.NaT, best.index, f"datetime64[us, {self.clock.zone}]")
        cells = self.days.get_indexer(dates), self.assets.get_indexer(assets)
        for news, (rows, columns) in self.panel.leading(*cells):
            refuse_fork()
            wanted = np.where((rows < 0) | (columns < 0), -1, rows * len(news.assets) + columns)
            more = best_mentions(news.described, news.cells, wanted).to_pandas()
            best = more.mask(best["headline"] != "", best, axis=0) if best["event"].any() else more
        return best if time else best.drop(columns="time")

    def explain(self, asset: str, date: Any) -> pd.DataFrame:
        """The articles behind one value.

        Args:
            asset: A code, in any common spelling.
            date: The trading day of the value.

        Returns:
            The day's rows of `mentions`, in order of time. Their `count` adds up to the day's.
            After `smooth`, those of the earlier days that still move the value come first. Each
            then has its `date`, and that day's `weight` against 1 for the day itself. After
            `spread` they are the neighbours', each with its `asset` and `weight`, and in a factor
            of themes they are the themes', each with its `theme` and `weight`.

        Example:
            >>> import wordfactor as wf
            >>> market = wf.simulate(assets=10, days=40)
            >>> factor = wf.news_factor(market.news, market.stocks, window=5)
            >>> date, asset = factor.to_series().idxmax()
            >>> len(factor.explain(asset, date)) == int(factor.counts.loc[date, asset])
            True
        """
        own, trails = self._news("be explained"), self.panel.trails
        news = self.panel.explaining_news
        refuse_fork()
        weights = self.panel.behind(self._row(date), self._column(asset))
        by_cell = {row * len(news.assets) + column: w for (row, column), w in weights.items()}
        rows = np.flatnonzero(np.isin(news.cells, list(by_cell)))
        articles = news.readable(news.described[rows])
        if news is not own:
            articles = articles.rename({"asset": "theme"})
        elif not any(trail.crosses_assets for trail in trails):
            articles = articles.drop("asset")
        if trails:
            weight = pl.Series([by_cell[cell] for cell in news.cells[rows]], dtype=pl.Float64)
            articles = articles.with_columns(weight=weight)
        else:
            articles = articles.drop("date")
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

        refuse_fork()
        self._news("have keywords")
        cell = np.array([self._row(date)]), np.array([self._column(asset)])
        news, ([row], [column]) = next(self.panel.leading(*cell))
        texts = news.mentions.filter(day=row, asset=column).sort("time", "headline")["headline"]
        if (texts == "").all():
            return []
        just_before = pl.col("day").is_between(row - _BACKGROUND_DAYS, row - 1)
        background = news.mentions.filter(just_before)["headline"].unique().sort()
        own = news.stock_list.only(news.assets[column]).table
        names = spellings(own)["spelling"].to_list()
        found = keywords(texts, top=top, background=background, stop_words=names, stocks=own)
        return found["term"].tolist()

    def plot(self, asset: str, prices: Table) -> Any:
        """Draw one asset's price, its count against its baseline, and its spikes.

        Args:
            asset: A code, in any common spelling.
            prices: Anything that `read_prices` takes. Closes are adjusted for splits and dividends.

        Returns:
            A matplotlib figure. The eight largest spikes are listed with their events and
            headlines. A factor with no news shows its values.
        """
        code = self.assets[self._column(asset)]
        bars = load_bars(prices, self.days, pd.Index([code]), clock=self.clock)
        closes = pd.Series(adjusted_closes(bars)[:, 0], bars.days).where(bars.traded[:, 0])
        days = pd.DataFrame({name: grid[code] for name, grid in self._columns().items()})
        attention = self.attention.values[code].reindex(self.days)
        spikes = attention[(attention.abs() >= SPIKE) & self.has_news].to_frame("value")
        told = self.attention.best_mentions(spikes.index, [code] * len(spikes))
        name = self.stock_list.names_on([code], self.days[-1])[0] if self.stock_list else ""
        spikes = spikes.join(told.set_axis(spikes.index))
        return plot_asset(f"{name} {code}".strip(), closes, days, spikes)

    def news_day(self, date: Any) -> pd.Timestamp:
        """Find the day on which the news factor has a value's articles, which `combine` may move.

        Args:
            date: One of this factor's days.

        Returns:
            The news factor's own day.
        """
        return self._origins[0].dates[self._row(date)] if self.has_news else parse_day(date)

    def __repr__(self) -> str:
        title = _("{kind}: {assets:,} assets, {days:,} trading days between {first} and {last}")
        title = title.format(
            kind=_("Simulated factor") if self.simulated else _("Factor"),
            assets=len(self.assets),
            days=len(self.days),
            first=day_text(self.days[0]),
            last=day_text(self.days[-1]),
        )
        if self.settings is None or not self.days.equals(self._origins[0].news.days):
            made = _("{recipe}, cutoff {cutoff} on {calendar}").format(
                recipe=self.recipe,
                cutoff=worded(self.clock.cutoff),
                calendar=worded(self.clock.calendar),
            )
            return f"{title}\n{made}"
        news = self._origins[0].news
        if self.selection:
            counted = _("{mentions:,} mentions with {selection} in {articles:,} articles")
        else:
            counted = _("{mentions:,} mentions in {articles:,} articles")
        articles = news.feed.flow.to_numpy().sum()
        facts = [
            counted.format(
                mentions=len(news.mentions), selection=self.selection, articles=articles
            ),
            _("{count} outages").format(count=len(self.outages)),
        ]
        if self.strays:
            facts.append(_("{count:,} mis-dated articles left out").format(count=self.strays))
        made = self.settings.in_words(news.fits.target if news.fits else None)
        return "\n".join(
            [with_aside(title, _("the last is provisional")), _("; ").join(facts), made]
        )

    def _repr_html_(self) -> str:
        """The `repr`, over the highest values of the last day that has any."""
        lines = Markup("<br>").join(repr(self).splitlines())
        if (day := self.values.last_valid_index()) is None:
            return str(lines)
        top = self.values.loc[day].nlargest(_SHOWN_IN_NOTEBOOK).index
        table = pd.DataFrame({name: grid.loc[day, top] for name, grid in self._columns().items()})
        if self.has_news:
            table.insert(0, "name", self._origins[0].news.stock_list.names_on(top, day))
            table["headline"] = self.headlines([day] * len(top), top)
        shown = table.rename_axis(index=None, columns=f"{day:%Y-%m-%d}").round(3).to_html()
        return f'<div class="tex2jax_ignore mathjax_ignore"><p>{lines}</p>{shown}</div>'

    def _grid(self, array: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(array, self.days, self.assets, copy=False)

    def _columns(self) -> dict[str, pd.DataFrame]:
        """The grids that long tables show, by the name of their column."""
        grids = {
            "count": self.counts,
            "baseline": self.baseline,
            "value": self.values,
            "rank": self.ranks,
            "tone": self.tone if self.signed else None,
        }
        return {name: grid for name, grid in grids.items() if grid is not None}

    def _row(self, date: Any) -> int:
        day = parse_day(date)
        if day in self.days:
            return self.days.get_loc(day)
        message = f"{day:%Y-%m-%d} is not a trading day between {self.panel.span()}."
        if self.days[0] < day < self.days[-1]:
            message += f" Its news lands on {self.days[self.days > day][0]:%Y-%m-%d}."
        raise InputError(message)

    def _column(self, asset: str) -> int:
        code = normalize_code(asset)
        if code in self.assets:
            return self.assets.get_loc(code)
        stocks = self.stocks
        of_that_name = (
            self.assets[:0] if stocks is None else stocks["asset"][stocks["name"] == asset]
        )
        example = next(iter(of_that_name), self.assets[0])
        raise InputError(f"{asset} is not a code in the stock list. Give one such as {example}.")

    def _news(self, purpose: str) -> News:
        """The first news behind the values, or an error that says what cannot be done without."""
        if not self.has_news:
            raise InputError(f"This factor is not made from news, so it cannot {purpose}.")
        return self._origins[0].news

    def _one_feed(self, purpose: str) -> None:
        """Raise `InputError` unless all the news factors behind this one hold the same articles."""
        refuse_fork()
        first = self._news(purpose).record
        if not all(first.has_same_articles(origin.news.record) for origin in self._origins):
            raise InputError(
                f"This factor combines different news, so it cannot {purpose}. Do that to the "
                "factor that it concerns, and combine them again."
            )

    def _remade(
        self,
        purpose: str,
        change: Callable[[News], News],
        functions: Iterator[TableFunction] | None = None,
    ) -> "Factor":
        refuse_fork()
        self._news(purpose)
        return Factor(self.panel.remade(change, _again(functions or iter(()))))

    def _news_grid(self, of: Callable[[News], np.ndarray], blank: float) -> pd.DataFrame | None:
        if not self.has_news:
            return None
        return self._grid(self.panel.of_news_days(of(self._origins[0].news), blank))

    def _by_source(self, name: str, how: str) -> pd.DataFrame | None:
        tables = [
            getattr(news.feed, name).reindex(dates, fill_value=0).set_axis(self.days)
            for news, dates, _ in self._origins
        ]
        if len(tables) < 2:
            return tables[0] if tables else None
        return pd.concat(tables, axis=1).T.groupby(level=0, sort=False).agg(how).T

    def _lacks(self, moment: pd.Timestamp, trade_date: pd.Timestamp, date: pd.Timestamp) -> str:
        """Say what a signal lacks. Raise if news that it needs is stale, or was down."""
        sentences = []
        for news, _dates, is_needed in self._origins:
            try:
                sentences.append(news.lacks(moment, trade_date))
            except InputError:
                if is_needed:
                    raise
                sentences.append(_("The news is stale or was down."))
        neutral = _("The factor {name} has no values for the day, and counts as neutral.")
        sentences += [neutral.format(name=name) for name, days in self.panel.absent if date in days]
        return paragraph(dict.fromkeys(sentences))


def _again(functions: Iterator[TableFunction]) -> Callable[[Any, Panel], Any]:
    """Readies a step for other values. Only `Apply` holds a result, and must be run afresh."""

    def again(step: Any, raw: Panel) -> Any:
        if not isinstance(step, Apply):
            return step
        if (function := next(functions, step.function.call)) is None:
            raise InputError(
                f"The factor was saved after apply({step.name}), and a saved factor holds no code. "
                "Pass the function again, as in update(news, apply=function). Take any other step "
                "on the news before apply."
            )
        return Apply.of(function, raw)

    return again


def load_factor(path: PathLike) -> Factor:
    """Open a saved factor. It needs no news to be rescored, explained or put through the reports.

    Args:
        path: A file written by `Factor.save` or `wordfactor factor`, in this or an earlier release.

    Returns:
        The factor as it was saved.
    """
    return Factor(read_factor(path))
