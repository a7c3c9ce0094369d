"""Judging the feed from its deliveries. Each day is judged from the news up to its own cutoff."""

from collections import defaultdict
from statistics import median

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.coverage import download_gaps
from wordfactor.engine.days import NewsDays
from wordfactor.feed.deliveries import Deliveries
from wordfactor.feed.hours import HOUR, TICK, Hours, silences
from wordfactor.feed.verdicts import (
    BUSY_FEED,
    OUTAGE_SHARE,
    POOLED,
    RECENT_DAYS,
    Feed,
    by_day_and_source,
    lost_days,
)
from wordfactor.market import Clock

# A source must have run for this many days in a row before it can be missed.
SETTLING_DAYS = 3
# Posts may give each author as their source.
_MAX_SOURCES = 200
# A source's first day may be short. This many articles show the pace at which it delivers.
_ENOUGH_FOR_A_PACE = 5
# A collector's gaps may be seconds long.
_AS_GOOD_AS_WHOLE = 0.98
# The weight of an hour in which a source usually sends nothing, in articles.
_QUIET_HOUR = 0.01
# Weekends recur and outages seldom do, so the two longest silences are not taken as usual.
_LONGEST_SILENCES = 3


def judge_feed(
    deliveries: Deliveries,
    mentions: pl.DataFrame | None,
    days: NewsDays,
    clock: Clock | None,
    assets: pd.Index,
) -> Feed:
    """When each source was up, and which days lack too much to have values.

    Args:
        deliveries: The facts.
        mentions: The `day` and `source` of each mention, without strays. With None, every article
            matters alike.
        days: The days from the first article of `Deliveries.span` on. They may end before the last.
        clock: The clock of those days.
        assets: The codes that a download by asset should have covered.
    """
    first, last = deliveries.span(clock)
    hours = deliveries.hours.sort("until")
    gaps = download_gaps(deliveries.coverage, assets, hours["first"].to_numpy())
    hours = hours.filter(
        pl.col("first").is_between(first.item(), min(last, days.ends[-1] - TICK).item())
    )
    hours = hours.with_columns(day=days.land(hours["first"].to_numpy()))
    counts = deliveries.counts.join(hours.select("until", "day"), "until")
    daily = counts.group_by("source", "day").agg(pl.sum("articles"), pl.min("until"))
    sources, judged, starts = _sources(daily, days, gaps["source"].drop_nulls())
    flow = by_day_and_source(daily, len(days), sources, daily["articles"].to_numpy())
    uptime, health = _Uptime(days, clock, first, last), np.ones(flow.shape)
    for (source,), own in counts.filter(pl.col("source").is_in(judged)).group_by("source"):
        column = sources.get_loc(source)
        health[:, column] = uptime.health(own, flow[:, column], gaps.filter(source=source))
    for source, day in starts.items():
        health[:day, sources.get_loc(source)] = 0

    named = flow if mentions is None else by_day_and_source(mentions, len(days), sources)
    outages, share_up, delivered = lost_days(named, health, np.zeros(len(days), bool))
    # Many thin sources can fail together, and a wire can die inside a feed that has no labels.
    # The few articles of a day off may well name nobody.
    is_telling = (uptime.hours_off == 0) | (flow.sum(axis=1) >= BUSY_FEED)
    outages |= uptime.dead_days(named.sum(axis=1), 1, share_up) & is_telling
    outages |= uptime.dead_days(flow.sum(axis=1), 1, lost_days(flow, health, outages)[1])
    outages[-1] = False
    recent = hours.filter(pl.col("day") >= len(days) - RECENT_DAYS)
    pauses = (recent["first"] - recent["last"].shift()).drop_nulls().top_k(_LONGEST_SILENCES)
    return Feed(
        flow=pd.DataFrame(flow, days.dates, sources),
        health=pd.DataFrame(health, days.dates, sources),
        outages=outages,
        delivered=delivered,
        uncovered=_uncovered(gaps.drop_nulls("asset"), days, last),
        strays=int(deliveries.counts["articles"].sum() - flow.sum()),
        last_article=pd.Timestamp(last, tz="UTC").tz_convert(clock.zone if clock else "UTC"),
        stale_after=max(pd.Timedelta(days=1), pd.Timedelta(pauses.min() or 0)),
        due=uptime.due(counts),
    )


def _sources(
    daily: pl.DataFrame, days: NewsDays, downloaded: pl.Series
) -> tuple[pd.Index, list[str], dict[str, int]]:
    """The columns of `Feed.flow`; the sources that can have faults; and the day of late starts."""
    articles, day = pl.col("articles"), pl.col("day")
    table = daily.group_by("source").agg(
        pl.col("day", "articles", "until").get(day.arg_min()), most=articles.max(), n=articles.sum()
    )
    table = table.cast({"source": pl.String}).sort("n", "source", descending=True)
    hours_left = (days.ends[table["day"]] - table["until"].to_numpy()) / HOUR + 1
    busy_pace = np.clip(BUSY_FEED * hours_left / 24, _ENOUGH_FOR_A_PACE, BUSY_FEED)
    # The feed's first day may be minutes long, so a source of its second day is not late.
    late = table.filter(day > 1, articles >= pl.Series(busy_pace), pl.col("source") != POOLED)
    judged = table.filter((pl.col("most") >= BUSY_FEED) | pl.col("source").is_in(list(downloaded)))
    # Sizes depend on later news, so they decide only which sources that are always up are pooled.
    names = {*table["source"][:_MAX_SOURCES], *judged["source"], *late["source"]}
    if len(names) < len(table):
        names.add(POOLED)
    starts = dict(late.select("source", "day").iter_rows())
    return pd.Index(sorted(names), name="source"), list(set(judged["source"]) - {POOLED}), starts


class _Uptime:
    """Judges sources over the days of one feed, whose articles run from `first` to `last`."""

    def __init__(
        self, days: NewsDays, clock: Clock | None, first: np.datetime64, last: np.datetime64
    ) -> None:
        self._days, self._hours = len(days), Hours(first, days.ends[-1], clock, days.ends[0])
        starts = self._hours.starts
        self._day = days.land(starts + HOUR - TICK)
        self._observed = (starts >= first) & (starts + HOUR <= last)
        # A calendar that shuts at weekends has no days off: they are part of a longer Monday.
        rest, length = self._by_day(~self._hours.working), self._by_day(np.ones(len(starts)))
        self.hours_off = np.where(length <= 24, rest, 0)

    def health(self, own: pl.DataFrame, flow: np.ndarray, gaps: pl.DataFrame) -> np.ndarray:
        """The share of its usual period for which one source was delivering on each day.

        Args:
            own: Its rows of `Deliveries.counts`.
            flow: Its articles on each day.
            gaps: Its rows of `download_gaps`.
        """
        counts = self._hours.count(own["until"].to_numpy(), own["articles"].to_numpy())
        usual = self._hours.usual(counts) * self._observed
        silent = self._share(silences(counts, usual, self._day), usual)
        silent *= np.maximum.accumulate(flow) >= BUSY_FEED
        missed = self._share(self._hours.within(gaps), usual + _QUIET_HOUR * self._observed)
        health = 1 - np.maximum(silent, missed)
        dead = self.dead_days(flow, SETTLING_DAYS, np.ones(len(flow)))
        # The last day is thin because it is under way, so a source stays as it was until it speaks.
        dead[-1] = dead[-2:].all() and not flow[-1]
        health[dead] = 0
        return np.where(health < _AS_GOOD_AS_WHOLE, health.round(3), 1)

    def dead_days(self, amounts: np.ndarray, settling: int, share_up: np.ndarray) -> np.ndarray:
        """The days on which a busy flow of articles or mentions is under a tenth of its median.

        Args:
            amounts: The flow on each day.
            settling: It is not missed until it has run for this many days in a row, which a
                weekly column never does.
            share_up: The share of the median to expect on each day, from the sources that are up.
        """
        dead, is_daily = np.zeros(len(amounts), bool), False
        # A working day is compared with all earlier days, and a day off with days like it.
        history: defaultdict[float, list[int]] = defaultdict(list)
        for day, (amount, off) in enumerate(zip(amounts.tolist(), self.hours_off, strict=True)):
            is_daily = is_daily or sum(map(bool, history[0][-settling:])) == settling
            recent = history[off][-RECENT_DAYS:]
            if is_daily and recent and amount < OUTAGE_SHARE * max(recent):  # A median is slower.
                usual = median(recent) * share_up[day]
                dead[day] = usual >= BUSY_FEED and amount < OUTAGE_SHARE * usual
            if amount or (history[0] and not dead[day] and share_up[day] == 1):
                for kind in {0, off}:
                    history[kind].append(amount)
        return dead

    def due(self, counts: pl.DataFrame) -> tuple[float, ...]:
        """`Feed.due`, from the rows of `Deliveries.counts`."""
        totals = self._hours.count(counts["until"].to_numpy(), counts["articles"].to_numpy())
        return tuple(self._hours.usual(totals)[self._day == self._days - 1].tolist())

    def _by_day(self, amounts: np.ndarray) -> np.ndarray:
        return np.bincount(self._day, amounts, self._days)[: self._days]

    def _share(self, lost: np.ndarray, weights: np.ndarray) -> np.ndarray:
        whole = self._by_day(weights)
        return self._by_day(lost * weights) / np.where(whole > 0, whole, 1)


def _uncovered(gaps: pl.DataFrame, days: NewsDays, last: np.datetime64) -> pd.DataFrame:
    """The days of each asset's gaps. An hour does not count: assets are polled one by one."""
    start, end = gaps["start"].to_numpy(), np.minimum(gaps["end"].to_numpy(), last)
    first_day, last_day = days.land(start + HOUR), days.land(end - HOUR)
    matters = (end - start > HOUR) & (first_day <= last_day)
    return pd.DataFrame(
        {
            "asset": gaps["asset"].filter(matters).to_list(),
            "start": days.dates[first_day[matters]],
            "end": days.dates[last_day[matters]],
        }
    )
