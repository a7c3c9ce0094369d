"""The verdicts on a feed: what each source delivered, when it did not, and what that cost."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.feed.hours import HOUR, silences
from wordfactor.language import _, paragraph
from wordfactor.market.stock_list import covered

# A feed is busy from this many articles a day. In a thinner one, an empty day is a true zero.
BUSY_FEED = 20
# Less than this share of what is usual is as good as nothing.
OUTAGE_SHARE = 0.1
RECENT_DAYS = 30
# A source is up on a day if it was delivering for this share of it.
UP = 0.5
# The name that the smallest of very many sources share.
POOLED = "other"
# After this many days without their main sources, the sources that remain may become the feed.
_GIVEN_UP_AFTER = 15


@dataclass(frozen=True)
class Feed:
    """What is known of the whole feed, as `judge_feed` finds it.

    Attributes:
        flow: The number of articles by trading day and source.
        health: Likewise, the share of its usual period for which each source was delivering.
        outages: Whether each day lacks too much to have values. The last never does.
        delivered: The share of the last day's usual mentions whose sources are up so far.
        uncovered: Spells of `asset`, `start` and `end` that a download by asset never reached.
        strays: How many articles were left out, as dated far from the rest.
        last_article: When the news ends, in exchange time.
        stale_after: A silence that this feed does not normally keep.
        due: The articles that each hour of the last day usually brings, up to its cutoff.
    """

    flow: pd.DataFrame
    health: pd.DataFrame
    outages: np.ndarray
    delivered: float
    uncovered: pd.DataFrame
    strays: int
    last_article: pd.Timestamp
    stale_after: pd.Timedelta
    due: tuple[float, ...]

    def among(self, mentions: pl.DataFrame) -> Self:
        """The feed behind a selection of the mentions, which has their `day` and `source`.

        Days on which none of the sources that matter to the selection is up are outages too.
        """
        named = by_day_and_source(mentions, len(self.flow), self.flow.columns)
        outages, _, delivered = lost_days(named, self.health.to_numpy(), self.outages)
        return replace(self, outages=outages, delivered=min(delivered, self.delivered))

    def overdue(self, moment: pd.Timestamp, cutoff: pd.Timestamp) -> float:
        """The share of the last day's usual news that a silence up to `moment` has cost, or 0."""
        due, hour = np.array(self.due), pd.Timedelta(HOUR)
        hours_left = np.arange(len(due), 0, -1)  # from the start of each to the cutoff
        is_empty = hours_left <= (cutoff - self.last_article) / hour
        lost = due[is_empty & (hours_left - 1 >= (cutoff - moment) / hour)]
        return float(lost.sum() / due.sum()) if silences(np.zeros(len(lost)), lost).any() else 0

    def missing(self, day: pd.Timestamp) -> str:
        """What one day lacked, in sentences, or "". A source that is long dead is not missed."""
        row = self.health.index.get_loc(day)
        health = self.health.to_numpy()
        was_up = health[max(row - RECENT_DAYS, 0) : row + 1].any(axis=0)
        lacking = (health[row] < 1) & was_up & (start_days(health) <= row)
        sentences = [_lack(*source) for source in self.health.iloc[row][lacking].items()]
        spells = self.uncovered
        if assets := int(((spells["start"] <= day) & (day <= spells["end"])).sum()):
            sentence = _("The download does not cover {count} of the assets.")
            sentences.append(sentence.format(count=f"{assets:,}"))
        return paragraph(sentences)


def _lack(source: str, health: float) -> str:
    if not health:
        sentence = _("The source {source} was down.") if source else _("The feed was down.")
    elif source:
        sentence = _("The source {source} missed {share} of its usual period.")
    else:
        sentence = _("The feed missed {share} of its usual period.")
    return sentence.format(source=source, share=f"{1 - health:.0%}")


def source_columns(sources: pl.Series, columns: pd.Index) -> np.ndarray:
    """The position among the columns of `Feed.flow` of each source."""
    position = {name: number for number, name in enumerate(columns)}
    # Arrow does the work, because polars hangs in the processes that `optstrategy` forks.
    coded = sources.to_arrow().dictionary_encode()
    known = [position.get(name, position.get(POOLED, 0)) for name in coded.dictionary.to_pylist()]
    return np.array(known, np.int32)[coded.indices.to_numpy()]


def by_day_and_source(
    rows: pl.DataFrame, days: int, sources: pd.Index, weights: np.ndarray | None = None
) -> np.ndarray:
    """The number of rows, or their total weight, for each `day` and `source`."""
    cells = rows["day"].to_numpy().astype(np.int64) * len(sources)
    cells += source_columns(rows["source"], sources)
    return np.bincount(cells, weights, days * len(sources)).astype(np.int64).reshape(days, -1)


def start_days(health: np.ndarray) -> np.ndarray:
    """The first day on which each source was delivering."""
    return np.argmax(health > 0, axis=0)


def lost_days(
    mentions: np.ndarray, health: np.ndarray, outages: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    """The days on which no sources with a real share of the usual mentions were up.

    The usual mentions are those of the recent days that were not lost. So a source keeps its share
    through an outage, and loses it bit by bit while the others carry on without it.

    Args:
        mentions: Their number by day and source.
        health: As in `Feed`.
        outages: The days that are known to be lost.

    Returns:
        Those outages and the further ones; each day's share of the usual mentions whose sources
        were up; and `Feed.delivered`.
    """
    outages, share_up, delivered = outages.copy(), np.ones(len(health)), 1.0
    if (health == 1).all():
        return outages, share_up, delivered
    usual = np.zeros(health.shape[1], np.int64)
    recent: deque[np.ndarray] = deque()
    for day, (found, is_up) in enumerate(zip(mentions, health >= UP, strict=True)):
        if total := usual.sum():
            share_up[day], a_day = usual @ is_up / total, total / len(recent)
            # Mentions that did come overrule the sources' names, which may just have changed.
            share_found = found @ (health[day] > 0) / a_day
            delivered = min(max(usual @ health[day] / total, share_found), 1)
            is_lost = share_up[day] < OUTAGE_SHARE and share_found < UP
            lately = slice(max(day - _GIVEN_UP_AFTER, 0), day)
            if is_lost and (share_up[lately] < OUTAGE_SHARE).all():
                remaining = (mentions[lately] @ is_up).mean()
                if remaining >= min(OUTAGE_SHARE * a_day, BUSY_FEED):
                    is_lost, delivered = False, 1.0
            outages[day] |= is_lost
        if not outages[day]:
            recent.append(found)
            usual += found - (recent.popleft() if len(recent) > RECENT_DAYS else 0)
    outages[-1] = False  # It is still under way.
    return outages, share_up, float(delivered) if total else 1.0


def list_faults(health: pd.DataFrame) -> pd.DataFrame:
    """The runs of days on which each source fell short, from `Feed.health`."""
    rows = []
    for source in health.columns[(health < 1).any().to_numpy(bool)]:
        shares = health[source]
        kinds = pd.Series("hours missing", health.index).mask(shares == 0, "down")
        kinds = kinds.mask(shares.cummax() == 0, "not started").mask(shares == 1, "")
        for _number, run in shares[kinds != ""].groupby((kinds != kinds.shift()).cumsum()):
            start, end = run.index[0], run.index[-1]
            rows.append((source, kinds[start], start, end, len(run), run.mean()))
    table = pd.DataFrame(rows, columns=["source", "kind", "start", "end", "days", "health"])
    return table.sort_values(["start", "source"], ignore_index=True)


def fault_days(faults: pd.DataFrame, kind: str, days: pd.DatetimeIndex) -> pd.DataFrame:
    """Some `days` x the sources that ever had one kind of `list_faults`: whether they had it."""
    spells = faults[faults["kind"] == kind].rename(columns={"source": "asset"})
    sources = pd.Index(spells["asset"].unique())
    return pd.DataFrame(covered(spells, days, sources), days, sources)
