"""A factor's baseline: the moving one, from only the sources that were up on each day."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from wordfactor.engine.baseline import flow_scale, moving_baseline
from wordfactor.feed.verdicts import OUTAGE_SHARE, Feed, source_columns, start_days
from wordfactor.stats.grids import summable

# A source has a baseline of its own once it has been up for this share of the window.
_ENOUGH_HISTORY = 1 / 3
# A source that delivers with less health than this has thinned out.
_THIN = 0.6
# Mentions exceed what the flow promises at this many times as much, plus two standard errors.
_EXCESS = 1.2


def expected_counts(
    feed: Feed,
    mentions: pl.DataFrame,
    counts: np.ndarray,
    own: np.ndarray | None,
    uncovered: np.ndarray,
    window: int,
    pools: bool = True,
) -> np.ndarray:
    """The count to expect on each day for each asset, or NaN without a full window.

    It computes nothing in polars, which hangs in a forked process.

    Args:
        feed: The verdicts on the feed.
        mentions: The `day`, `asset`, `source` and `count` of each.
        counts: Days x assets, with NaN where an asset is unlisted or uncovered.
        own: The number of articles behind each count, or None where counts are articles.
        uncovered: The cells that a download by asset never reached.
        window: The number of days in the mean.
        pools: Whether, in a thinned flow, the other assets' mentions may tell what to expect.
    """
    flow = feed.flow.to_numpy().sum(axis=1)
    baseline = moving_baseline(counts, flow, window, feed.outages, own)
    if (feed.health.to_numpy() < 1).any() or len(feed.uncovered):
        for day, expected in _Repairs(feed, mentions, uncovered, pools).rows(window):
            baseline[day] = np.where(np.isnan(baseline[day]), np.nan, expected)
    return baseline


class _Repairs:
    """Works out afresh the baseline of each day whose sources differ from its window's."""

    def __init__(
        self, feed: Feed, mentions: pl.DataFrame, uncovered: np.ndarray, pools: bool
    ) -> None:
        self._flow, self._health = feed.flow.to_numpy(), feed.health.to_numpy()
        self._starts, self._outages = start_days(self._health), feed.outages
        self._uncovered = uncovered
        self._is_thin = ((self._health < _THIN) & (self._flow > 0)).any(axis=1) & pools
        day = mentions["day"].to_numpy()
        order = np.argsort(day, kind="stable")
        order = order[~self._outages[day[order]]]
        self._first_mention = np.searchsorted(day[order], np.arange(len(self._flow) + 1))
        self._asset = mentions["asset"].to_numpy()[order]
        self._count = mentions["count"].to_numpy()[order]
        self._source = source_columns(mentions["source"], feed.flow.columns)[order]

    def rows(self, window: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each such day, with its row of the baseline."""
        kept = np.flatnonzero(~self._outages)
        for seen in range(window, len(kept)):
            day, before = kept[seen], kept[seen - window : seen]
            weights, is_new = self._weights(day, before)
            uncovered = self._uncovered[kept[seen - window : seen + 1]]
            is_patchy = (uncovered.any(axis=0) != uncovered.all(axis=0)).any()
            if is_patchy or is_new.any() or (weights != 1).any():
                covered = np.flatnonzero(~uncovered.any(axis=0)) if is_patchy else None
                yield day, self._row(day, before, weights, is_new, covered)

    def _weights(self, day: int, before: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What each source's mentions in the window are worth today, and which sources are new."""
        health, uptime = self._health[day], self._health[before].sum(axis=0)
        past = self._flow[before].sum(axis=0)
        is_judged = (self._starts <= day) & (past + self._flow[day] > 0)
        is_new = is_judged & (uptime < _ENOUGH_HISTORY * health * len(before))
        has_history = ~is_new & (uptime > 0)
        worth = np.divide(health * len(before), uptime, np.zeros(len(past)), where=has_history)
        weights = np.where(is_judged, np.round(worth * 2**16) / 2**16, 1)  # so that sums are exact
        if is_new.any() and weights @ past < OUTAGE_SHARE * past.sum():
            # Only new sources are left. If they took over with no outage, they are likely the old
            # ones renamed. Otherwise nothing tells what to expect of them.
            is_seamless = day - before[0] == len(before)
            return np.full(len(past), 1 if is_seamless else np.nan), np.zeros(len(past), bool)
        return weights, is_new

    def _row(
        self,
        day: int,
        before: np.ndarray,
        weights: np.ndarray,
        is_new: np.ndarray,
        covered: np.ndarray | None,
    ) -> np.ndarray:
        mean, own_mean = self._totals(before[0], day, weights) / len(before)
        count, own = self._totals(day, day + 1, ~is_new)
        flow = self._flow[day] @ ~is_new
        usual_flow = self._flow[before].sum(axis=0) @ weights / len(before)
        if covered is not None:  # The flow grows with each asset that a download takes in.
            flow, usual_flow = own[covered].sum(), summable(own_mean[covered]).sum()
        scale = flow_scale(flow, own, usual_flow, own_mean)
        if self._is_thin[day] or self._is_thin[before].any():
            scale *= _excess_over_flow(own, own_mean * scale)
        expected = mean * scale
        # A new source is expected to agree with the rest, so their ratio stays the asset's value.
        from_new, _ = self._totals(day, day + 1, is_new)
        return expected + from_new * np.minimum((expected + 1) / (count + 1), 1)

    def _totals(self, start: int, stop: int, weights: np.ndarray) -> np.ndarray:
        """Each asset's count and articles over a range of days, with a weight for each source."""
        rows = slice(self._first_mention[start], self._first_mention[stop])
        worth = weights.astype(float)[self._source[rows]]
        amounts, assets = (summable(worth * self._count[rows]), worth), self._uncovered.shape[1]
        return np.array([np.bincount(self._asset[rows], amount, assets) for amount in amounts])


def _excess_over_flow(found: np.ndarray, due: np.ndarray) -> np.ndarray:
    """For each asset, the others' mentions over what a thinned flow promises, if far more, or 1."""
    found, due = found.sum() - found, np.maximum(summable(due).sum() - due, 0)
    is_beyond_chance = (due > 0) & (found > _EXCESS * due + 2 * np.sqrt(due))
    return np.divide(found, due, np.ones(len(due)), where=is_beyond_chance)
