"""Bars and members from any provider: what a folder still lacks, and when it has settled.

A provider of A-shares, such as `baostock.Baostock`, has:

- `bars_on(day)` and `bars_of(asset, since, until)`, in its `schema`, which starts with the date;
- `knows(asset)`, which tells a stock that did not trade from a mistyped code;
- `members(index, month)`, the snapshots of that month, and `twins`, indexes' other codes.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.dated import partial_dates
from wordfactor.data.fetch import waiting
from wordfactor.data.fetch.folder import Folder
from wordfactor.data.fetch.waiting import DAY, FetchError, beijing_now, log, warn_of, with_progress
from wordfactor.errors import InputError
from wordfactor.market.clock import Clock
from wordfactor.market.codes import calendar_of

# By this hour the day's bars, factors and limits have all arrived.
A_SHARES_SETTLED = pd.Timedelta(hours=18)
# By this long after a month's end, its index members have all arrived.
_MONTH_SETTLED = pd.Timedelta(days=10)


@dataclass(frozen=True)
class Listings:
    """A table from `read_stocks`, whose dates are blank if the user gave bare codes."""

    table: pd.DataFrame

    @property
    def codes(self) -> list[str]:
        return self.table["asset"].unique().tolist()

    def trading(self, start: pd.Timestamp, end: pd.Timestamp) -> list[str]:
        """The codes that were listed, on a market that has opened, on some day of the range."""
        outside = (self.table["start"] > end) | (self.table["end"] < start)
        has_opened = cache(lambda calendar: _has_opened(calendar, start, end))
        listed = self.table.loc[~outside, "asset"].unique()
        codes = [code for code in listed if has_opened(calendar_of(code))]
        if not codes:
            log.warning("Nothing to fetch: none of the stocks traded on those days.")
        return codes

    @cached_property
    def delisted(self) -> set[str]:
        gone = self.table["end"] < beijing_now().normalize()
        return set(self.table["asset"]) - set(self.table.loc[~gone, "asset"])

    @cached_property
    def dated(self) -> set[str]:
        """The stocks that the list gives dates, so that their codes are no typing mistakes."""
        return set(self.table.dropna(subset=["start", "end"], how="all")["asset"])


def _has_opened(calendar: str | None, start: pd.Timestamp, end: pd.Timestamp) -> bool:
    if calendar is None:  # it may trade on any day, as BTC-USD does
        return True
    try:
        Clock(calendar).check_reaches(end)
    except InputError:
        return True
    return bool((Clock(calendar).schedule(start, end)["open"] <= waiting.now()).any())


def bars_by_day(folder: Folder, start: pd.Timestamp, end: pd.Timestamp, provider: Any) -> None:
    """Every A-share's bars, a file for each trading day."""
    counts, lacking = [], []
    for day in with_progress(Clock("XSHG").trading_days(start, end), "days"):
        name, settled = f"{day:%Y-%m-%d}", beijing_now() > day + A_SHARES_SETTLED
        if (note := folder.note(name)).get("complete"):
            counts.append(note.get("assets", 0))
            continue
        bars = provider.bars_on(day)
        counts.append(len(bars))
        is_whole = len(bars) > 0 and not partial_dates(counts)[-1]
        if len(bars):
            folder.write(name, bars, complete=settled and is_whole, assets=len(bars))
        if settled and not is_whole:
            lacking.append(name)
    warn_of(lacking, "There were no bars for %s, or far too few. The next run will ask again.")
    Clock("XSHG").check_reaches(end)


def bars_by_asset(
    folder: Folder, start: pd.Timestamp, end: pd.Timestamp, assets: Listings, provider: Any
) -> None:
    """Some A-shares' bars, a file for each. Raw bars are never restated, so new ones are added."""
    date, days, idle = next(iter(provider.schema)), Clock("XSHG").trading_days(start, end), []
    for asset in with_progress(assets.trading(start, end), "stocks"):
        held, spans = folder.read(asset, provider.schema), [(start, end)]
        # What the file will cover. A day that has not settled is asked for again.
        first, last = start, min(end, (beijing_now() - A_SHARES_SETTLED).normalize())
        if note := folder.note(asset):
            held_first, held_last = pd.Timestamp(note["start"]), pd.Timestamp(note["end"])
            spans = [(start, held_first - DAY), (held_last + DAY, end)]
            first, last = min(first, held_first), max(last, held_last)
        new = [provider.bars_of(asset, since, until) for since, until in spans if since <= until]
        bars = pl.concat([held, *new]).unique(date, keep="last").sort(date)
        if bars.is_empty():
            idle.append(asset)
        elif new:
            # So are trading days after the newest bar, since the provider may be running late.
            newest = pd.Timestamp(bars[date][-1])
            last = newest if ((newest < days) & (days <= last)).any() else last
            folder.write(asset, bars, start=str(first.date()), end=str(last.date()))
    if unknown := [code for code in idle if code not in assets.dated and not provider.knows(code)]:
        raise FetchError(f"The provider has no bars for {', '.join(unknown)}. Check the codes.")
    warn_of(idle, "No bars for %s, which did not trade on those days or which the provider lacks.")


def members_by_month(
    folder: Folder, start: pd.Timestamp, end: pd.Timestamp, index: str, provider: Any
) -> None:
    """An index's snapshots, a file a month, from the month before `start`, which holds on it."""
    months = pd.period_range(start.to_period("M") - 1, end.to_period("M"))
    for month in map(pd.Period, folder.incomplete(map(str, months), "months")):
        settled = beijing_now() > month.end_time + _MONTH_SETTLED
        rows = provider.members(index, month)
        if rows.is_empty() and index in provider.twins and not folder.note(str(month)):
            rows = provider.members(provider.twins[index], month)
        if len(rows):
            folder.write(str(month), rows.with_columns(index_code=pl.lit(index)), complete=settled)
    empty = [month for month in months if not folder.note(str(month))]
    if len(empty) == len(months):
        raise FetchError(f"There were no members of {index} then. Check the code and the dates.")
    warn_of(
        [str(month) for month in empty if month.end_time < beijing_now()],
        f"There were no members of {index} for %s. The last snapshot before holds in those "
        "months, if there is one. The next run will ask again.",
    )
