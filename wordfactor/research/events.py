"""Spikes: which cells they are, the days around them, the limit-ups after them, and the biggest."""

import numpy as np
import pandas as pd

from wordfactor.research.sample import LEAST_VOLUME_DAYS, VOLUME_OVERLAP, Sample, usual_level
from wordfactor.research.statistics import return_paths
from wordfactor.stats.grids import (
    by_blocks,
    by_lagged_blocks,
    count_by_row,
    divide,
    lagged_dots,
    row_mean,
    take_rows,
)
from wordfactor.stats.significance import estimate

_EVENT_DAYS = range(-10, 21)
_LIMIT_PERIODS = (1, 5)
_BIGGEST = 15


def find_spikes(sample: Sample, threshold: float | None) -> np.ndarray:
    """Days x assets: the values that reach `threshold` or, with None, the day's top bucket.

    Spikes that could not be bought are marked too, since they still warn of a limit-up.
    """
    if threshold is not None:
        return sample.values >= threshold
    in_top = sample.buckets == sample.bucket_count
    least_in_top = np.where(in_top, sample.values, np.inf).min(axis=1, keepdims=True)
    return sample.values >= least_in_top


def event_study(sample: Sample, spikes: np.ndarray) -> pd.DataFrame:
    """Return and volume around the spikes that could be bought, against the other assets.

    The return is cumulative and zero at entry. Spikes of one day are averaged first, since they
    share that day's shocks.
    """
    # Weekly or rarer prices cannot show the days around a spike.
    events = spikes & sample.kept & (sample.bars.step == 1)
    returns = return_paths(sample, events, sample.kept, _EVENT_DAYS)
    # The return at entry is 0 but for rounding error, which a test might find significant.
    at_entry = returns[:, _EVENT_DAYS.index(0)]
    at_entry[~np.isnan(at_entry)] = 0
    volumes = _event_volumes(sample, events)
    rows = []
    for column, offset in enumerate(_EVENT_DAYS):
        gain = estimate(returns[:, column], overlap=max(abs(offset), 1), step=sample.step)
        volume = estimate(
            volumes[:, column], VOLUME_OVERLAP, step=sample.step, least_days=LEAST_VOLUME_DAYS
        )
        rows.append(
            {
                "return": gain.mean,
                "return_low": gain.low,
                "return_high": gain.high,
                "volume": volume.mean,
                "volume_low": volume.low,
                "volume_high": volume.high,
                "days": gain.days,
            }
        )
    return pd.DataFrame(rows, pd.Index(_EVENT_DAYS, name="day"))


def _event_volumes(sample: Sample, events: np.ndarray) -> np.ndarray:
    """Days x offsets: log volume over its level before the event window, less the market's.

    The level is held fixed. A moving one would absorb the spike, and show a slump after it.
    """
    logs, usual = sample.log_volume, sample.usual_volume
    known = ~np.isnan(logs)
    filled = by_blocks(lambda days: np.where(known[days], logs[days], 0), logs.shape)
    # Each asset against its own mean, so that listings and suspensions do not move the market.
    levels = filled.sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    market = by_blocks(lambda days: row_mean(logs[days] - levels, known[days]), logs.shape)
    rows = sample.entry_rows[:, None] + np.array(_EVENT_DAYS)
    window_starts = rows[:, 0]
    market_before = take_rows(usual_level(market), window_starts)
    market_change = market.take(rows, mode="clip") - market_before[:, None]

    def mean_change(days: slice) -> np.ndarray:
        entries, before = sample.entry_rows[days], take_rows(usual, window_starts[days])
        chosen = events[days] & ~np.isnan(before)
        weights = np.stack([chosen, np.where(chosen, before, 0)])
        count, sum_before = lagged_dots(weights, known, entries, _EVENT_DAYS)
        sum_now = lagged_dots(weights[0], filled, entries, _EVENT_DAYS)
        return divide(sum_now - sum_before, count)

    return by_lagged_blocks(mean_change, events.shape) - market_change


def limit_ups(sample: Sample, spikes: np.ndarray) -> pd.DataFrame:
    """How often an asset closes at limit-up soon after a spike, beside how often any asset does.

    "fresh" leaves out what a buyer could not use or knew already: assets that could not be
    bought, and those whose last known close was at limit-up. No rows if there are no limits.
    """
    bars = sample.bars
    limited = bars.traded & ~np.isnan(bars.up_limit)
    locked = limited & bars.at_limit_up(bars.close)
    opens = sample.rows_of_first("open")
    everything = np.isfinite(sample.values) & take_rows(limited, opens)
    locked_before = take_rows(locked, sample.rows_of_first("close") - 1)
    fresh = everything & sample.buyable & ~locked_before
    # Someone who buys at a close can only gain from the closes after it.
    first_usable = sample.entry_rows if bars.has_open else sample.entry_rows + 1
    universes = {"all": (everything, opens), "fresh": (fresh, first_usable)}
    rows = {}
    for name, (universe, first) in universes.items():
        for period, label in zip(_LIMIT_PERIODS, sample.label(_LIMIT_PERIODS), strict=True):
            hit = np.logical_or.reduce([take_rows(locked, first + k) for k in range(period)])
            among = universe & (first + period <= sample.end)[:, None]
            rows[name, label] = _hit_rates(hit & among, spikes & among, among, period, sample.step)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["assets", "within"])
    return table[table["spikes"] > 0]


def _hit_rates(
    hit: np.ndarray, spikes: np.ndarray, among: np.ndarray, period: int, step: int
) -> dict[str, float]:
    both, hits, events, size = (count_by_row(cells) for cells in (hit & spikes, hit, spikes, among))
    rate, base_rate = divide(both.sum(), events.sum()), divide(hits.sum(), size.sum())
    # Tested against the same day's base rate: limit-ups and spikes both come in waves.
    excess = estimate(both - events * divide(hits, size), period, step=step)
    return {
        "spikes": events.sum(),
        "limit_ups": both.sum(),
        "rate": float(rate),
        "base_rate": float(base_rate),
        "lift": float(divide(rate, base_rate)),
        # With no limit-up after any spike, the test would see only a steady, tiny shortfall.
        "p_value": excess.p_value if both.any() else np.nan,
        "foreseen": float(divide(both.sum(), hits.sum())),
    }


def biggest_spikes(sample: Sample) -> pd.DataFrame:
    """The largest values, and what followed. Returns are NaN where the entry could not be had."""
    factor = sample.factor
    rows, columns = _biggest_cells(sample)
    table = pd.DataFrame({"date": sample.days[rows], "asset": sample.assets[columns]})
    if sample.stock_list is not None:
        table["name"] = sample.stock_list.names_on(table["asset"], table["date"])
    table["value"] = sample.values[rows, columns]
    for name, grid in {"count": factor.counts, "baseline": factor.baseline}.items():
        if grid is not None:
            table[name] = grid.to_numpy()[rows, columns]
    for label, period in sample.periods_by_label.items():
        returns = sample.returns(period, rows)[np.arange(len(rows)), columns]
        table[label] = np.where(sample.kept[rows, columns], returns, np.nan)
    if factor.has_news:
        table = table.join(factor.best_mentions(table["date"], table["asset"]))
    return table


def _biggest_cells(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the largest values that have prices, largest first."""
    strength = sample.strength
    priced = sample.bars.traded.any(axis=0) & sample.kept.any(axis=1)[:, None]
    eligible = np.isfinite(strength) & priced
    if sample.factor.usual is not None:
        eligible &= sample.values != sample.factor.usual
    cells, sizes = np.flatnonzero(eligible), strength[eligible]
    if len(cells) > _BIGGEST:  # Only the few that can make the list need sorting.
        large = sizes >= np.partition(sizes, -_BIGGEST)[-_BIGGEST]
        cells, sizes = cells[large], sizes[large]
    biggest = cells[np.argsort(-sizes, kind="stable")[:_BIGGEST]]
    return np.divmod(biggest, len(sample.assets))
