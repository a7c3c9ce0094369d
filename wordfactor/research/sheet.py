"""The tear sheet: every table, each computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.errors import check_choice, check_count, check_number
from wordfactor.factor import METHODS, Alignment, FactorLike, as_factor
from wordfactor.factor.formulas import SPIKE
from wordfactor.factor.gaps import find_gaps, gap_table
from wordfactor.files import PathLike
from wordfactor.language import speaking
from wordfactor.page import Page
from wordfactor.research import coverage, events, statistics
from wordfactor.research.by_event import by_event, price_moves
from wordfactor.research.controls import check_control_names, controlled_ic
from wordfactor.research.findings import Evidence, findings
from wordfactor.research.left_out import rows_by_reason
from wordfactor.research.report.page import build_page
from wordfactor.research.report.tables import Tables
from wordfactor.research.sample import Sample
from wordfactor.research.studies import compare_settings
from wordfactor.stats.significance import days_in, estimates, holm
from wordfactor.threads import in_threads

_DECAY_PERIODS = (1, 2, 3, 5, 10, 20)
# These each keep only one core busy, and so a page works them out side by side. None may
# hold a sentence, since the language does not pass into threads.
_ONE_CORE_TABLES = ("by_event", "spikes", "limit_ups", "account", "stability")


def tear_sheet(
    factor: FactorLike,
    prices: Table,
    periods: int | Iterable[int] | None = None,
    *,
    buckets: int = 5,
    groupby: Any = None,
    controls: Any = None,
    threshold: float | None = None,
    windows: Sequence[int] = (30, 60, 250),
    methods: Sequence[str] = METHODS,
    stocks: Table | None = None,
    cutoff: str | None = None,
    calendar: str | None = None,
    start: Any = None,
    end: Any = None,
) -> TearSheet:
    """Test whether a factor predicts returns and volume, on entries that could have been had.

    Args:
        factor: A factor, the path of a saved one, or a plain table of trading days x assets.
        prices: Daily prices, in any form that `read_prices` takes.
        periods: One holding period or up to 60, in trading days. Under weekly or rarer prices,
            each becomes the nearest whole number of bars. By default they are 1, 5 and 10, and
            the factor's own step if that is longer, such as 21 for a monthly one.
        buckets: The number of buckets into which each day's assets are sorted, from 3 to 100.
        groupby: A label for each asset: a mapping or Series by asset, a Series by (date, asset),
            a table of days x assets, or a long table or file. A dated row is taken as known at
            that day's close. By default, the stock list's industries.
        controls: Further numbers to take out of the IC, by name, as in `{"size": market_caps}`.
            Each has any of the shapes of `groupby`.
        threshold: The least value that counts as a spike. By default it is 3 for a news factor,
            and the spikes of a plain table or a transformed factor are its top bucket.
        windows: Other windows to compare with a news factor's own.
        methods: Other methods to compare with its own.
        stocks: A stock list, for listing dates, dated ST names and industries. By default, the
            factor's own.
        cutoff: When a plain table's values were known: "open", "close" (the default) or a time
            such as "12:00". A news factor has its own.
        calendar: A plain table's exchange calendar. By default it follows from the codes.
        start: The date of the first value to test. Earlier news and prices serve as its history.
        end: The last date of both values and prices. No return reaches past it, so later days
            stay unseen.

    Returns:
        The tables, each computed on first use, with `findings` in words and `save` for the page.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=20, days=80)
        >>> factor = wf.news_factor(market.news, market.stocks)
        >>> result = wf.tear_sheet(factor, market.prices, periods=(1, 5))
        >>> result.summary.index.tolist()
        ['1D', '5D']
        >>> "too few to judge" in result.findings[0]
        True
    """
    if threshold is not None:
        check_number("threshold", threshold)
    windows, methods = np.atleast_1d(windows).tolist(), np.atleast_1d(methods).tolist()
    for window in windows:
        check_count("Each of windows", window)
    for method in methods:
        check_choice("Each of methods", method, METHODS)
    factor = as_factor(factor, cutoff=cutoff, calendar=calendar)
    alignment = Alignment(factor, prices, stocks=stocks, start=start, end=end)
    sample = Sample(alignment, periods, buckets)
    return TearSheet(sample, groupby, controls, threshold, windows, methods)


class TearSheet:
    """The evidence on one factor, as DataFrames and as a page. `tear_sheet` makes one.

    Periods are labelled "1D", "5D" and so on. Daily tables are dated by the factor. Tables that
    need the news are empty for a plain factor. Returns are fractions, before costs.

    A mean that is tested comes with `t_stat`, `p_value`, `low` and `high` (its 95% interval), and
    the number of `days` on which it rests. With too few for a claim, the test is NaN.

    Attributes:
        threshold: The least value that counts as a spike, or None for the top bucket.
        step: The usual number of trading days between the dates that are tested.
        simulated: Whether the factor or the prices are simulated.
    """

    def __init__(
        self,
        sample: Sample,
        groupby: Any,
        controls: Any,
        threshold: float | None,
        windows: Sequence[int],
        methods: Sequence[str],
    ) -> None:
        self._sample, self._windows, self._methods = sample, windows, methods
        self._groups = sample.attributes.groups(groupby, sample.stock_list)
        self._controls = sample.attributes.controls(controls)
        check_control_names(self._controls)
        if threshold is None and sample.factor.measures_attention:
            threshold = SPIKE
        self.threshold = threshold
        self.step, self.simulated = sample.step, sample.simulated

    @cached_property
    def ic(self) -> pd.DataFrame:
        """Trading days x periods: the rank correlation of the factor with the forward return."""
        return statistics.rank_ic(self._sample, self._sample.periods, self._sample.ranked)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per period: the mean `ic` and its test.

        It also has `ic_std`, `icir` (the mean over that, not annualised), `positive` (the share
        of days with an IC above zero) and `p_corrected` (for the number of periods).
        """
        ic, table = self.ic, estimates(self.ic, "ic", step=self.step)
        table.insert(1, "icir", ic.mean() / ic.std())
        positive = (ic > 0).sum() / ic.count()
        return table.assign(ic_std=ic.std(), positive=positive, p_corrected=holm(table["p_value"]))

    @cached_property
    def ic_by_month(self) -> pd.DataFrame:
        """Months x periods: the mean IC."""
        return self.ic.resample("ME").mean()

    @cached_property
    def ic_by_year(self) -> pd.DataFrame:
        """Years x periods: the mean IC, and the number of `days` that have one."""
        years = self.ic.groupby(self.ic.index.year.rename("year"))
        return years.mean().assign(days=years.count().iloc[:, 0])

    @cached_property
    def ic_by_group(self) -> pd.DataFrame:
        """A row per industry, or group of `groupby`: its `assets` and each period's mean IC."""
        if self._groups is None:
            return pd.DataFrame()
        return statistics.ic_by_group(self._sample, self._groups)

    @cached_property
    def decay(self) -> pd.DataFrame:
        """A row per holding period, from 1 day to 20 and your own: the mean `ic` and its test."""
        sample = self._sample
        periods = sorted({*sample.in_rows(_DECAY_PERIODS), *sample.periods})
        return estimates(statistics.rank_ic(sample, periods, sample.ranked), "ic", step=self.step)

    @cached_property
    def bucket_sizes(self) -> pd.DataFrame:
        """Trading days x buckets: the number of assets."""
        return self._sample.frame(self._sizes, self.bucket_returns.index)

    @cached_property
    def bucket_returns_by_day(self) -> pd.DataFrame:
        """Trading days x (period, bucket): the mean return, less that of all the day's assets."""
        return statistics.bucket_returns(self._sample, self._sizes)

    @cached_property
    def bucket_returns(self) -> pd.DataFrame:
        """Buckets x periods: the mean of `bucket_returns_by_day`."""
        means = self.bucket_returns_by_day.mean().unstack("period")
        return means[self._sample.labels].rename_axis(columns=None)

    @cached_property
    def spread(self) -> pd.DataFrame:
        """A row per period: the top bucket's return less the bottom one's, and its test."""
        daily = self.bucket_returns_by_day.swaplevel(axis=1)
        return estimates(
            (daily[self._sample.bucket_count] - daily[1]).rename_axis(columns=None),
            "spread",
            step=self.step,
        )

    @cached_property
    def cumulative_returns(self) -> pd.DataFrame:
        """The compound return of the top bucket against the bottom one, by holding period."""
        return statistics.cumulative_returns(self._sample)

    @cached_property
    def cumulative_by_bucket(self) -> pd.DataFrame:
        """Trading days x (period, bucket): the compound return against the average asset."""
        return statistics.cumulative_by_bucket(self._sample, self._sizes)

    @cached_property
    def turnover(self) -> pd.DataFrame:
        """Trading days x (period, bucket): the share of assets new since a period earlier."""
        return statistics.turnover(self._sample, self._sizes)

    @cached_property
    def rank_autocorrelation(self) -> pd.DataFrame:
        """Trading days x periods: the correlation of the ranks with those of a period earlier."""
        return statistics.rank_autocorrelation(self._sample)

    @cached_property
    def stability(self) -> pd.DataFrame:
        """A row per period: the outer buckets' mean turnover, and the mean rank autocorrelation."""
        turnover = self.turnover.mean().swaplevel()
        columns = {
            "top_turnover": turnover[self._sample.bucket_count],
            "bottom_turnover": turnover[1],
            "rank_autocorrelation": self.rank_autocorrelation.mean(),
        }
        return pd.DataFrame(columns, self._sample.labels)

    @cached_property
    def events(self) -> pd.DataFrame:
        """A row per day from 10 before a spike's entry to 20 after.

        `return` is cumulative, zero at entry, and less that of the average asset. `volume` is
        abnormal log volume. Each has a 95% band, as in `return_low` and `return_high`.
        """
        return events.event_study(self._sample, self._spikes)

    @cached_property
    def spike_count(self) -> int:
        """The number of spikes that could be bought."""
        return int(np.count_nonzero(self._spikes & self._sample.kept))

    @cached_property
    def by_event(self) -> pd.DataFrame:
        """A row per event, most mentioned first: what came before entry, and what came after.

        It has the `mentions`, their `share` of all, their `spike_share` of those behind spikes,
        and the `days` on which any could be bought. `reaction` is the return from the last close
        before the article to entry, which nobody earns. Each period's return and the `volume`
        follow entry. These are against the average asset, and each has a 95% interval and a
        corrected p-value, as in `5D_low`, `5D_high` and `5D_p`.
        """
        return by_event(self._sample, self._spikes)

    @cached_property
    def price_moves(self) -> pd.DataFrame:
        """A row per (mentions, target): the IC with all mentions, and without price reports.

        The targets are the `last day`, whose return was known at the cutoff, and each period.
        Only a factor that has `select` can be computed again without the reports.
        """
        return price_moves(self._sample, self.ic, self.by_event)

    @cached_property
    def volume_ic(self) -> pd.DataFrame:
        """A row per day from -10 to 10: the mean `ic` against abnormal volume, and its test.

        Day 0 has the first open after the cutoff.
        """
        return statistics.volume_ic(self._sample)

    @cached_property
    def learnt_terms(self) -> pd.DataFrame:
        """The `terms` of a learnt tone. Empty without one, or if it was refitted after `end`."""
        factor = self._sample.factor
        if factor.learning is None or factor.learning.refits[-1] > factor.days[-1]:
            return pd.DataFrame()
        return factor.learning.terms

    @cached_property
    def learnt_scores(self) -> pd.DataFrame:
        """The `scores` of a learnt tone on this sheet's unseen news. Empty without one."""
        learning = self._sample.factor.learning
        return pd.DataFrame() if learning is None else learning.scores(*self._scored_days)

    @property
    def learnt_findings(self) -> list[str]:
        """`learnt_scores` in sentences, which are among the `findings`."""
        learning = self._sample.factor.learning
        return [] if learning is None else learning.findings(*self._scored_days)

    @cached_property
    def limit_ups(self) -> pd.DataFrame:
        """A row per (assets, within): how often a limit-up close follows a spike.

        `rate` is the share of `spikes` that had one, `base_rate` that of any asset, `lift` their
        ratio, and `foreseen` the share of all limit-ups that had a spike. "fresh" assets could be
        bought and were not at limit-up already. It is empty in a market with no price limits.
        """
        return events.limit_ups(self._sample, self._spikes)

    @cached_property
    def controlled(self) -> pd.DataFrame:
        """A row per (control, target): the IC after taking out what was known at the cutoff."""
        return controlled_ic(self._sample, self._controls, self._groups)

    @cached_property
    def comparison(self) -> pd.DataFrame:
        """A row per (window, method, period): the summary of a `study` of those settings."""
        return compare_settings(self._sample, self._windows, self._methods)

    @cached_property
    def spikes(self) -> pd.DataFrame:
        """The 15 biggest values of assets with prices, with their returns, events and headlines."""
        return events.biggest_spikes(self._sample)

    @cached_property
    def flow(self) -> pd.DataFrame:
        """Trading days x sources: the number of articles."""
        flow = self._sample.factor.flow
        return pd.DataFrame() if flow is None else flow.reindex(self._sample.days)

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """A row per source: `articles`, `daily_median`, `first` and `last` day, `days_down`."""
        return coverage.by_source(self.flow, self._sample.factor.faults)

    @cached_property
    def outages(self) -> pd.DataFrame:
        """A row per run of trading days with the whole feed down: `start`, `end` and `days`."""
        factor = self._sample.factor
        down = factor.outages
        if factor.health is not None:  # The textbook method has values even with every source down.
            down = down.union(factor.days[(factor.health == 0).all(axis=1)])
        return coverage.outage_runs(self._sample.days, down)

    @cached_property
    def account(self) -> pd.DataFrame:
        """Reasons x periods: how many of the factor's rows were left out, and how many kept."""
        return rows_by_reason(self._sample)

    @property
    def gaps(self) -> pd.DataFrame:
        """A row per thing that the data lacked: `kind`, `count`, `first`, `last` and `sentence`."""
        return gap_table(find_gaps(self._sample.alignment))

    @property
    def impossible_moves(self) -> pd.DataFrame:
        """A row per move beyond the day's limit, which was left out: `date`, `asset`, `move`."""
        return self._sample.alignment.impossible_moves

    @cached_property
    def settings(self) -> pd.DataFrame:
        """A row per setting of the factor and of this test, with its `value`."""
        sample = self._sample
        built_with, clock = sample.factor.settings, sample.factor.clock
        rows: dict[str, Any] = {"cutoff": clock.cutoff, "calendar": clock.calendar}
        if built_with is not None:
            rows = asdict(built_with) | rows | {"tz": clock.news_zone}
        if sample.factor.steps:
            rows["recipe"] = sample.factor.recipe
        rows |= {
            "entry": f"first {sample.bars.entry_at} after that",
            "periods": ", ".join(sample.labels),
            "buckets": sample.bucket_count,
            "spike": "top bucket" if self.threshold is None else f"at least {self.threshold:g}",
            "assets": int(sample.kept.any(axis=0).sum()),
        }
        return pd.Series(rows, dtype=object, name="value").rename_axis("setting").to_frame()

    @property
    def findings(self) -> list[str]:
        """Plain sentences on what the data lacked, and then on what the evidence supports."""
        return [*self.gaps["sentence"], *findings(Evidence.of(self))]

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write the page as one HTML file that opens offline.

        Args:
            path: The file to write. An existing one is replaced.
            lang: "en" or "zh". By default it is English, or the language of the command.

        Returns:
            The path that was written.
        """
        with speaking(lang):
            return self._page().save(path)

    def _repr_html_(self) -> str:
        return self._page().inline()

    def __repr__(self) -> str:
        title = "TearSheet (simulated)" if self.simulated else "TearSheet"
        return "\n".join([title, *self.gaps["sentence"], str(self.summary.round(4))])

    @property
    def _scored_days(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first day, and the last whose learnt target lies within the prices."""
        sample, learning = self._sample, self._sample.factor.learning
        held = 0 if learning is None or learning.target == "reaction" else days_in(learning.target)
        complete = sample.days[sample.complete(held)]
        before_all = sample.days[0] - pd.Timedelta(days=1)
        return sample.days[0], complete[-1] if len(complete) else before_all

    def _page(self) -> Page:
        # The first frees much memory for the next two, which prepare what the rest share.
        for name in ("comparison", "controlled", "events"):
            getattr(self, name)
        list(in_threads(partial(getattr, self), _ONE_CORE_TABLES))
        return build_page(Tables.of(self))

    @cached_property
    def _sizes(self) -> np.ndarray:
        return statistics.bucket_sizes(self._sample)

    @cached_property
    def _spikes(self) -> np.ndarray:
        return events.find_spikes(self._sample, self.threshold)
