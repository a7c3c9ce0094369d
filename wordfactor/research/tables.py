"""Every table of the tear sheet, each computed when it is first asked for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.errors import InputError
from wordfactor.factor.formulas import SPIKE
from wordfactor.factor.gaps import find_gaps, gap_table
from wordfactor.feed import fault_days
from wordfactor.research import events, statistics
from wordfactor.research.by_event import by_event, price_moves
from wordfactor.research.controls import BUILT_IN_CONTROLS, controlled_ic
from wordfactor.research.sample import Sample, rows_by_reason
from wordfactor.research.studies import compare_settings
from wordfactor.stats.grids import runs
from wordfactor.stats.significance import days_in, estimates, holm

_DECAY_PERIODS = (1, 2, 3, 5, 10, 20)


class Tables:
    """The tables of a `TearSheet`, from which its findings and its page are made."""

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
        for name in self._controls:
            if name in BUILT_IN_CONTROLS:
                raise InputError(f"The control {name!r} is built in. Give yours another name.")
        if threshold is None and sample.factor.measures_attention:
            threshold = SPIKE
        self.threshold = threshold
        self.step, self.simulated = sample.step, sample.simulated

    @cached_property
    def ic(self) -> pd.DataFrame:
        """Trading days x periods: the rank correlation of the factor with the forward return."""
        return statistics.rank_ic(self._sample, self._sample.ranked).iloc[self._sample.shown_rows]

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
        return estimates(statistics.rank_ic(sample, sample.ranked, periods), "ic", step=self.step)

    @cached_property
    def bucket_sizes(self) -> pd.DataFrame:
        """Trading days x buckets: the number of assets."""
        return self._sample.frame(self._sample.bucket_sizes, self.bucket_returns.index)

    @cached_property
    def bucket_returns_by_day(self) -> pd.DataFrame:
        """Trading days x (period, bucket): the mean return, less that of all the day's assets."""
        return statistics.bucket_returns(self._sample)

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
        return statistics.cumulative_by_bucket(self._sample)

    @cached_property
    def turnover(self) -> pd.DataFrame:
        """Trading days x (period, bucket): the share of assets new since a period earlier."""
        return statistics.turnover(self._sample)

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
        days_down = fault_days(self._sample.factor.faults, "down", self.flow.index).sum()
        rows = {}
        for source, articles in self.flow.items():
            active = articles.index[articles > 0]
            if len(active):
                down = int(days_down.get(source, 0))
                rows[source] = [articles.sum(), articles.median(), active[0], active[-1], down]
        columns = ["articles", "daily_median", "first", "last", "days_down"]
        table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("source")
        return table.sort_values("articles", ascending=False)

    @cached_property
    def outages(self) -> pd.DataFrame:
        """A row per run of trading days with the whole feed down: `start`, `end` and `days`."""
        factor, days = self._sample.factor, self._sample.days
        down = factor.outages
        if factor.health is not None:  # The textbook method has values even with every source down.
            down = down.union(factor.days[(factor.health == 0).all(axis=1)])
        starts, stops = runs(days.isin(down)).T
        return pd.DataFrame({"start": days[starts], "end": days[stops - 1], "days": stops - starts})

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
    def _scored_days(self) -> tuple[pd.Timestamp, pd.Timestamp]:
        """The first day, and the last whose learnt target lies within the prices."""
        sample, learning = self._sample, self._sample.factor.learning
        held = 0 if learning is None or learning.target == "reaction" else days_in(learning.target)
        complete = sample.days[sample.complete(held)]
        before_all = sample.days[0] - pd.Timedelta(days=1)
        return sample.days[0], complete[-1] if len(complete) else before_all

    @cached_property
    def _spikes(self) -> np.ndarray:
        return events.find_spikes(self._sample, self.threshold)
