"""A factor lined up with the returns that someone could have earned from it, and with volume."""

from collections.abc import Iterable
from functools import cached_property, partial
from typing import Literal

import numpy as np
import pandas as pd

from wordfactor.data.prices.bars import adjusted_closes, adjusted_entries, fill_exits
from wordfactor.engine.baseline import trailing_sum
from wordfactor.errors import InputError, check_count
from wordfactor.factor import Alignment
from wordfactor.factor.attributes import AttributeGrid
from wordfactor.research.buckets import assign_buckets
from wordfactor.stats.grids import by_blocks, by_strips, count_by_row, forward_fill, take_rows
from wordfactor.stats.ranks import Ranked

_USUAL_PERIODS = (1, 5, 10)
_LEAST_BUCKETS, _MOST_BUCKETS = 3, 100
_MOST_PERIODS, _LONGEST_PERIOD = 60, 10_000
# Abnormal volume is persistent, so its daily statistics are tested as if they overlapped.
VOLUME_OVERLAP = 2
# The effect on volume is many times larger than any on returns, and shows sooner.
LEAST_VOLUME_DAYS = 20
_VOLUME_WINDOW = 20
_LEAST_SHARE_KNOWN = 0.5


class Sample:
    """Grids of the factor's final `days` x `assets`, and the rows of `bars` that they refer to.

    Args:
        alignment: The factor beside its prices.
        periods: One holding period or several, in trading days, or None for the usual ones.
        buckets: The number of buckets.

    Attributes:
        values: The factor's values.
        rows: 0, 1, 2 and so on: each day's row in the sample's own grids.
        entry_rows: Each day's row in `bars` at which its values are traded.
        end: The number of rows of `bars` up to the last trade in any of the assets.
        buyable: Where the entry could be bought, and the prices run on to the end of the
            shortest period. What happens to the asset after entry plays no part.
        kept: The buyable cells that have a value.
        span: The days from the first with a kept cell to the last.
        periods: The holding periods in rows of `bars`, shortest first.
        labels: Their lengths in trading days, such as "5D".
        step: The usual number of trading days between the days that have kept cells.
        dates: The rows of the days that have kept cells.
        shown_rows: The rows of daily tables: `span`, or `dates` for a weekly or rarer factor.
        attributes: Lays the user's groups and controls on these grids.
    """

    def __init__(
        self, alignment: Alignment, periods: int | Iterable[int] | None, buckets: int = 5
    ) -> None:
        self.factor, self.bars, self.step = alignment.factor, alignment.bars, alignment.step
        if periods is None:
            periods = (*_USUAL_PERIODS, max(self.step, *_USUAL_PERIODS))
        self.periods = self.in_rows(_checked_periods(periods))
        self.labels = self.label(self.periods)
        self.periods_by_label = dict(zip(self.labels, self.periods, strict=True))
        check_count("buckets", buckets, least=_LEAST_BUCKETS)
        if buckets > _MOST_BUCKETS:
            raise InputError(f"buckets must be at most {_MOST_BUCKETS}; got {buckets}.")
        self.bucket_count, self.bucket_numbers = buckets, range(1, buckets + 1)

        self.alignment = alignment
        self.stock_list = alignment.stock_list
        self.days, self.assets = alignment.days, alignment.assets
        self.simulated = alignment.simulated
        self.attributes = AttributeGrid(self.days, self.assets, alignment.clock)

        self.values = self.grid(self.factor.values)
        self.rows = np.arange(len(self.days))
        self.entry_rows = self.rows_of_first(self.bars.entry_at)
        self.end = int(np.flatnonzero(self.bars.traded.any(axis=1)).max(initial=-1)) + 1
        self.buyable = take_rows(self.bars.can_buy, self.entry_rows)
        self.buyable[~self.complete(self.periods[0])] = False
        self.kept = np.isfinite(self.values) & self.buyable
        self.dates = used = np.flatnonzero(self.kept.any(axis=1))
        if not len(used):
            raise alignment.no_shared_day(held_for=self.labels[0])
        self.span = slice(used[0], used[-1] + 1)
        self.shown_rows = self.span if self.step == 1 else self.dates
        self._ranked_returns: dict[int, Ranked] = {}

    def in_rows(self, periods: Iterable[int]) -> tuple[int, ...]:
        """Periods in trading days as the nearest numbers of rows of `bars`, each once."""
        return tuple(sorted({max(1, round(period / self.bars.step)) for period in periods}))

    def label(self, periods: Iterable[int]) -> pd.Index:
        """The label of each period in rows of `bars`: "5D" for 5 days, or for one week."""
        return pd.Index([f"{period * self.bars.step}D" for period in periods])

    def grid(self, table: pd.DataFrame) -> np.ndarray:
        """The final rows of one of the factor's tables, as an array."""
        return np.ascontiguousarray(self.factor.final(table.to_numpy(float)))

    def frame(self, daily: np.ndarray, columns: pd.Index) -> pd.DataFrame:
        """Daily results as a table of the `shown_rows`."""
        return pd.DataFrame(daily, self.days, columns).iloc[self.shown_rows]

    def rows_of_first(self, at: Literal["open", "close"]) -> np.ndarray:
        """The row of `bars` of the first open or close after each cutoff.

        A day outside the prices gets a row so far past their end that no offset reaches back.
        """
        rows = self.alignment.entry_rows(at)
        return np.where(rows >= 0, rows, len(self.bars.days) + _LONGEST_PERIOD)

    def complete(self, period: int) -> np.ndarray:
        """Which days have a holding period of this length that ends within the prices."""
        return self.entry_rows + period < self.end

    @cached_property
    def prices(self) -> np.ndarray:
        """The adjusted price at which a trade ordered for each day of `bars` is done.

        `fill_exits` has the rule for an asset with no bar. A day that the whole market lacks has
        no price.
        """
        bars = self.bars
        prices = adjusted_entries(bars)[: self.end]
        # Never held, as it never traded; but a NaN would spoil every product over the row.
        prices[-1, ~bars.traded.any(axis=0)] = 1
        fill_exits(prices, bars, np.arange(len(self.assets)))
        prices[bars.missing[: self.end]] = np.nan
        return prices

    def returns(self, period: int, days: slice | np.ndarray = slice(None)) -> np.ndarray:
        """The return from each entry to `period` rows later. Only kept cells are real."""
        entries = self.entry_rows[days]
        returns = take_rows(self.prices, entries + period)
        returns /= take_rows(self.prices, entries)
        returns -= 1
        return returns

    def release_bars(self) -> None:
        """Keep `prices`, which is all that `returns` needs, and free the other grids of prices.

        For a whole market, memory that is used again is much quicker than fresh memory.
        """
        self.prices  # noqa: B018
        del self.bars, self.alignment

    def ranked_returns(self, period: int) -> Ranked:
        """The returns over `period`, ranked among the buyable cells."""
        ranked = self._ranked_returns.get(period)
        if ranked is None:
            ranked = Ranked.of(partial(self.returns, period), self.buyable)
        if period in self.periods:  # Any other serves one table alone.
            self._ranked_returns[period] = ranked
        return ranked

    def ranked_past_returns(self, length: int) -> Ranked:
        """The returns over `length` rows up to the last close known, ranked among kept cells."""
        last_close = self.rows_of_first("close") - 1

        def growth(days: slice) -> np.ndarray:
            rows = last_close[days]
            return take_rows(self._closes, rows) / take_rows(self._closes, rows - length)

        return Ranked.of(growth, self.kept)

    @cached_property
    def ranked_last_return(self) -> Ranked:
        """`ranked_past_returns` over one row."""
        return self.ranked_past_returns(1)

    @cached_property
    def _closes(self) -> np.ndarray:
        return forward_fill(adjusted_closes(self.bars))

    @cached_property
    def ranked(self) -> Ranked:
        """The factor, ranked among the kept cells."""
        return Ranked.of_grid(self.values, self.kept)

    @property
    def strength(self) -> np.ndarray:
        """The values without a signed factor's sign: bad news is attention too."""
        return np.abs(self.values) if self.factor.signed else self.values

    @cached_property
    def buckets(self) -> np.ndarray:
        """Each kept cell's bucket, from 1, and 0 in the other cells."""
        usual, signed = self.factor.usual, self.factor.signed
        return assign_buckets(self.values, self.kept, self.bucket_count, usual=usual, signed=signed)

    @cached_property
    def bucket_sizes(self) -> np.ndarray:
        """Days x buckets: the number of assets."""
        return np.column_stack([count_by_row(self.buckets == n) for n in self.bucket_numbers])

    @cached_property
    def log_volume(self) -> np.ndarray:
        """By day of `bars`, and in constant shares, or a split would look like heavy trading."""
        traded, volume, adj_factor = self.bars.traded, self.bars.volume, self.bars.adj_factor

        def block(days: slice) -> np.ndarray:
            shares = volume[days] / adj_factor[days]
            return np.log(np.where(traded[days] & (shares > 0), shares, np.nan))

        return by_blocks(block, traded.shape)

    @cached_property
    def usual_volume(self) -> np.ndarray:
        """The `usual_level` of `log_volume`."""
        logs = self.log_volume
        return by_strips(lambda assets: usual_level(logs[:, assets]), logs.shape)

    @cached_property
    def abnormal_volume(self) -> Ranked:
        """`log_volume` less `usual_volume`, ranked among the assets that traded."""
        logs, usual = self.log_volume, self.usual_volume
        return Ranked.of(lambda days: logs[days] - usual[days], self.bars.traded)


def _checked_periods(periods: int | Iterable[int]) -> tuple[int, ...]:
    given = list(periods) if isinstance(periods, Iterable) else [periods]
    if not given or isinstance(periods, str):
        raise InputError(f"periods must be trading days, such as (1, 5, 10); got {periods!r}.")
    for period in given:
        check_count("Each of periods", period)
    if len(set(given)) > _MOST_PERIODS or max(given) > _LONGEST_PERIOD:
        raise InputError(
            f"Give at most {_MOST_PERIODS} periods, of up to {_LONGEST_PERIOD:,} days."
        )
    return tuple(sorted({int(period) for period in given}))


def rows_by_reason(sample: Sample) -> pd.DataFrame:
    """Reasons x periods: the cells of days x assets, each under the first reason that applies."""
    factor, bars, entries = sample.factor, sample.bars, sample.entry_rows
    since_first_bar = np.logical_or.accumulate(bars.traded)
    until_last_bar = np.logical_or.accumulate(bars.traded[::-1])[::-1]
    traded_at_entry = take_rows(bars.traded, entries)
    reasons = {
        "news outage": sample.days.isin(factor.outages)[:, None],
        "no factor value": ~np.isfinite(sample.values),
        "asset has no prices": ~bars.traded.any(axis=0),
        "day has no prices": ~traded_at_entry.any(axis=1, keepdims=True),
        "not listed": ~take_rows(since_first_bar & until_last_bar, entries),
        "suspended": ~traded_at_entry,
        "no opening price": ~take_rows(bars.has_entry, entries),
        "limit-up at entry": ~take_rows(bars.can_buy, entries),
    }
    counts = {"provisional day": (len(factor.days) - len(sample.days)) * len(sample.assets)}
    remaining = np.ones(sample.values.shape, bool)
    for reason, applies in reasons.items():
        counts[reason] = int(np.count_nonzero(remaining & applies))
        remaining &= ~applies

    daily = remaining.sum(axis=1)
    columns = {}
    for label, period in sample.periods_by_label.items():
        complete = sample.complete(period)
        lost = complete & take_rows(bars.missing, entries + period)
        columns[label] = {
            **counts,
            "prices end too soon": daily[~complete].sum(),
            "exit day has no prices": daily[lost].sum(),
            "kept": daily[complete & ~lost].sum(),
        }
    return pd.DataFrame(columns).rename_axis("reason")


def usual_level(logs: np.ndarray) -> np.ndarray:
    """The mean of the 20 rows before each row, if at least half of them are known."""
    known = ~np.isnan(logs)
    days = trailing_sum(known, _VOLUME_WINDOW)
    days[days < _LEAST_SHARE_KNOWN * _VOLUME_WINDOW] = np.nan
    return trailing_sum(np.where(known, logs, 0), _VOLUME_WINDOW) / days
