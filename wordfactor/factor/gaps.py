"""What the data lacked, as data and as whole sentences. Every report opens with it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data.dated import has_stopped
from wordfactor.factor.alignment import Alignment
from wordfactor.factor.factor import Factor
from wordfactor.factor.panel import Panel
from wordfactor.factor.steps.combine import Combine, passed_over
from wordfactor.feed import fault_days
from wordfactor.language import N_, _, day_text, listed
from wordfactor.market.rules import HALF_TICK, at_limit_up, is_mainland_stock, price_limit
from wordfactor.market.stock_list import covered
from wordfactor.stats.grids import by_blocks, runs, take_rows

# A smaller share of assets or values without prices is usual, and changes little.
_NOTABLE_SHARE = 0.05
_MOST_NAMED = 3
# Within a year, few companies change their names.
_LONG_FOR_ONE_NAME = pd.Timedelta(days=365)
_ST_LIMIT = 1.05
# What a split of 3 for 2, and a reverse one of 1 for 2, do to a price, give or take a day's move.
_SPLIT, _REVERSE_SPLIT = 0.72, 1.85
# How often an index's members change is told by the longest gap among its last dates.
_LEAST_DATES, _RECENT_DATES, _LONG_AGO = 3, 12, pd.Timedelta(days=3650)
# The year of the latest labelled texts from which the built-in tone was learnt.
_TONE_LEARNT_UNTIL = 2022
# By the kind in `factor.faults`: the kind of gap, and its sentence.
_FAULTS = {
    "not started": (
        "source not started",
        N_(
            "Some sources had not started on {count:,} of {total:,} trading days ({runs}): "
            "{sources}."
        ),
    ),
    "down": (
        "source down",
        N_("Some sources were down on {count:,} of {total:,} trading days ({runs}): {sources}."),
    ),
    "hours missing": (
        "hours missing",
        N_(
            "Some sources lack hours of news on {count:,} of {total:,} trading days ({runs}): "
            "{sources}."
        ),
    ),
}


class Gap(NamedTuple):
    """One thing that the data lacked.

    Attributes:
        kind: Such as "news outage" or "impossible moves".
        count: The number of days, assets, values or moves that it concerns.
        first: The first day that it concerns.
        last: The last.
        sentence: What it is, and what was done about it.
    """

    kind: str
    count: int  # type: ignore[assignment]
    first: pd.Timestamp
    last: pd.Timestamp
    sentence: str


def find_gaps(alignment: Alignment) -> list[Gap]:
    """All that matters of what a factor's news, prices and stock list lacked."""
    subjects = (
        _missing_days, _rare_prices, _unpriced, _moves, _splits, _st_days, _undated_names,
        _later_tone,
    )  # fmt: skip
    others = [gap for subject in subjects for gap in subject(alignment)]
    return [*news_gaps(alignment.factor, alignment.days), *others]


def news_gaps(factor: Factor, days: pd.DatetimeIndex) -> list[Gap]:
    """What the news lacked on some of a factor's `days`, such as the day of one signal."""
    subjects = (_outages, _source_faults, _uncovered, _strays, _stopped_members)
    found = [gap for subject in subjects for gap in subject(factor, days)]
    return [*found, *_partial_rows(factor.panel, days)]


def gap_table(gaps: Iterable[Gap]) -> pd.DataFrame:
    """A row for each gap, with the fields of `Gap`."""
    return pd.DataFrame(list(gaps), columns=list(Gap._fields))


def run_of_days(first: pd.Timestamp, last: pd.Timestamp) -> str:
    """The days from `first` to `last`, for a sentence."""
    if first == last:
        return day_text(first)
    return _("{first} to {last}").format(first=day_text(first), last=day_text(last))


def _outages(factor: Factor, days: pd.DatetimeIndex) -> Iterator[Gap]:
    down = days.isin(factor.outages)
    if down.any():
        yield _on_days(
            "news outage",
            days[down],
            _(
                "The news was down on {count:,} of {total:,} trading days, which have no values "
                "({runs})."
            ).format(count=down.sum(), total=len(days), runs=_runs(days, down)),
        )


def _source_faults(factor: Factor, days: pd.DatetimeIndex) -> Iterator[Gap]:
    """The days that have values although a source fell short."""
    for fault, (kind, sentence) in _FAULTS.items():
        by_source = fault_days(factor.faults, fault, days)
        short, sources = by_source.to_numpy(copy=True), by_source.columns
        short[days.isin(factor.outages)] = False
        marked = np.asarray(short.any(axis=1))
        if marked.any():
            worst = np.argsort(-short.sum(axis=0), kind="stable")[: short.any(axis=0).sum()]
            names = [" ".join(name.split()) or _("(unnamed)") for name in sources[worst]]
            said = _(sentence).format(
                count=marked.sum(),
                total=len(days),
                runs=_runs(days, marked),
                sources=listed(names, _MOST_NAMED),
            )
            yield _on_days(kind, days[marked], said)


def _uncovered(factor: Factor, days: pd.DatetimeIndex) -> Iterator[Gap]:
    assets = pd.Index(factor.uncovered["asset"].unique())
    unreached = covered(factor.uncovered, days, assets)
    if unreached.any():
        lacking, marked = assets[unreached.any(axis=0)], unreached.any(axis=1)
        yield _on_days(
            "days not downloaded",
            days[marked],
            _(
                "The download did not reach some days of {count:,} of {total:,} assets ({names}), "
                "which have no values on those days."
            ).format(
                count=len(lacking), total=len(factor.assets), names=listed(lacking, _MOST_NAMED)
            ),
        )


def _strays(factor: Factor, days: pd.DatetimeIndex) -> Iterator[Gap]:
    if factor.strays and len(days):
        sentence = _("Articles dated far from the rest were left out: {count:,} in all.").format(
            count=factor.strays
        )
        yield Gap("stray articles", factor.strays, days[0], days[-1], sentence)


def _stopped_members(factor: Factor, days: pd.DatetimeIndex) -> Iterator[Gap]:
    """An index's last snapshot holds for ever, which is wrong once later ones are overdue."""
    for spells in factor.panel.memberships if len(days) else ():
        dates = pd.DatetimeIndex(spells["start"].dropna().unique()).sort_values()[-_RECENT_DATES:]
        if (
            len(dates) < _LEAST_DATES
            or not (spells["end"].isna() | (spells["end"] > days[-1])).any()
        ):
            continue
        trading = factor.clock.trading_days(max(dates[0], days[0] - _LONG_AGO), days[-1])
        rows = trading.searchsorted(dates)
        if has_stopped(len(trading) - 1 - rows[-1], np.diff(rows).max()):
            sentence = _(
                "The index's members were last updated on {day}, and are taken to hold since."
            )
            stale = days[days > dates[-1]]
            yield _on_days("members stopped", stale, sentence.format(day=day_text(dates[-1])))


def _partial_rows(panel: Panel, days: pd.DatetimeIndex) -> Iterator[Gap]:
    """The rows that `combine` passed over, however many steps ago."""
    for at, given in enumerate(panel.inputs):
        yield from _partial_rows(given.panel, days)
        if isinstance(panel.step, Combine):
            dates = given.panel.days[passed_over(given.panel)]
            if (marked := days.isin(panel.days[given.dates.isin(dates)])).any():
                sentence = _(
                    "{name} has far fewer assets than usual on {count:,} dates, which were passed "
                    "over ({runs})."
                ).format(
                    name=list(panel.step.weights)[at], count=marked.sum(), runs=_runs(days, marked)
                )
                yield _on_days("partial rows", days[marked], sentence)


def _missing_days(alignment: Alignment) -> Iterator[Gap]:
    bars, valued = alignment.bars, alignment.days[alignment.valued]
    # Holdings outlast the last value, so later days matter too.
    days = bars.days[bars.days >= valued[0]]
    partial = days.isin(bars.days[bars.partial])
    if partial.any():
        yield _on_days(
            "days with partial prices",
            days[partial],
            _(
                "The prices lack much of the market on {count:,} of {total:,} trading days "
                "({runs}). Those days are no suspension: nothing is traded on them, and no period "
                "starts or ends on one."
            ).format(count=partial.sum(), total=len(days), runs=_runs(days, partial)),
        )
    missing = days.isin(bars.days[bars.missing]) & ~partial
    if missing.any():
        yield _on_days(
            "days without prices",
            days[missing],
            _(
                "The prices lack {count:,} of {total:,} trading days for the whole market "
                "({runs}). Those days are no suspension: nothing is traded on them, and no period "
                "starts or ends on one."
            ).format(count=missing.sum(), total=len(days), runs=_runs(days, missing)),
        )
    entries = alignment.clock.entry_days(valued, bars.entry_at)
    outside = (entries < bars.days[0]) | (entries > bars.days[-1])
    # The last value of prices that end with the factor has yet to be traded.
    if outside.sum() > max(1, _NOTABLE_SHARE * len(valued)):
        yield _on_days(
            "days outside the prices",
            valued[outside],
            _(
                "The prices run from {first} to {last}, which leaves out "
                "{count:,} of the factor's {total:,} dates."
            ).format(
                first=day_text(bars.days[0]),
                last=day_text(bars.days[-1]),
                count=outside.sum(),
                total=len(valued),
            ),
        )


def _rare_prices(alignment: Alignment) -> Iterator[Gap]:
    bars = alignment.bars
    if bars.step > 1:
        yield _on_days(
            "rare prices",
            bars.days,
            _(
                "The prices are about {step} trading days apart, so a value waits up to that long "
                "for the first close after its cutoff, and price limits are unknown. Daily "
                "prices would trade it at the next open."
            ).format(step=bars.step),
        )


def _unpriced(alignment: Alignment) -> Iterator[Gap]:
    bars, days, valued = alignment.bars, alignment.days, np.isfinite(alignment.values)
    assets, priced = valued.any(axis=0), bars.traded.any(axis=0)
    lacking = alignment.assets[assets & ~priced]
    if len(lacking) >= _NOTABLE_SHARE * assets.sum():
        sentence = _(
            "The prices lack {count:,} of the factor's {total:,} assets, such as {names}, so "
            "the results say nothing about those."
        ).format(count=len(lacking), total=assets.sum(), names=listed(lacking[:_MOST_NAMED]))
        yield Gap("assets without prices", len(lacking), days[0], days[-1], sentence)
    rows = alignment.entry_rows()
    wanted = valued & priced & take_rows(~bars.missing, rows)[:, None]
    unmet = int(np.count_nonzero(wanted & ~take_rows(bars.has_entry, rows)))
    if unmet and (share := unmet / np.count_nonzero(wanted)) >= _NOTABLE_SHARE:
        sentence = _(
            "Among the assets with prices, {share:.0%} of the values have none on their day "
            "of entry, and count as suspended or not listed."
        ).format(share=share)
        yield Gap("values without prices", unmet, days[0], days[-1], sentence)


def _moves(alignment: Alignment) -> Iterator[Gap]:
    moves = alignment.impossible_moves
    if moves.empty:
        return
    day, asset, size = moves.loc[moves["move"].abs().idxmax()]
    sentence = _(
        "Moves beyond the day's price limit are faults in the prices, and count as no "
        "return: {count:,} in all, the largest {size:+.1%} in {asset} on {day}."
    ).format(count=len(moves), size=size, asset=asset, day=day_text(day))
    days = pd.DatetimeIndex(moves["date"])
    yield _on_days("impossible moves", days, sentence)
    if alignment.bars.is_unadjusted:
        yield _on_days(
            "no adjustment factors",
            days,
            _(
                "The prices have no adj_factor or pre_close, so dividends and share issues that "
                "are too small to pass a limit still count as losses."
            ),
        )


def _splits(alignment: Alignment) -> Iterator[Gap]:
    """Moves like those of a split, where no price limit shows one and no factor tells."""
    bars = alignment.bars
    has_no_limits = ~np.array([is_mainland_stock(asset) for asset in bars.assets.tolist()])
    if not (bars.is_unadjusted and has_no_limits.any()):
        return
    growth = np.where(bars.has_entry & has_no_limits, bars.entry / bars.pre_close, 1)
    growth[bars.days < alignment.days[alignment.valued][0]] = 1
    rows, columns = np.nonzero((growth < _SPLIT) | (growth > _REVERSE_SPLIT))
    if len(rows):
        worst = np.abs(np.log(growth[rows, columns])).argmax()
        row, column = rows[worst], columns[worst]
        sentence = _(
            "The prices have no adjustment factors, and some moves look like splits, which would "
            "count as returns: {count:,} in all, the largest {size:+.1%} in {asset} on {day}. Add "
            "adj_close, or pass adjusted=True if the prices are adjusted."
        ).format(
            count=len(rows),
            size=growth[row, column] - 1,
            asset=bars.assets[column],
            day=day_text(bars.days[row]),
        )
        yield _on_days("possible splits", bars.days[rows], sentence)


def _st_days(alignment: Alignment) -> Iterator[Gap]:
    """Entries that look locked at an ST stock's limit, where nothing says whether it was one."""
    bars, stocks = alignment.bars, alignment.stock_list
    if bars.has_limits_given or np.isnan(bars.up_limit).all():
        return
    dated = [] if stocks is None else stocks.table.loc[stocks.table["dated"], "asset"]
    entry, before = bars.entry, bars.pre_close
    at_st_limit = by_blocks(
        lambda days: np.abs(entry[days] - before[days] * _ST_LIMIT) <= HALF_TICK * _ST_LIMIT,
        entry.shape,
    )
    suspects = at_st_limit & bars.can_buy & ~alignment.assets.isin(dated)
    rows, columns = np.divmod(np.flatnonzero(suspects), entry.shape[1])
    cells = rows, columns
    locked = ~(bars.close[cells] > bars.entry[cells]) & ~(bars.high[cells] > bars.entry[cells])
    rows, columns = rows[locked], columns[locked]
    if not len(rows):
        return
    used, assets = np.unique(columns, return_inverse=True)
    codes = alignment.assets[used]
    before = before[:, used]
    limits = price_limit(codes, bars.days, before, None, up=True, st=np.ones(before.shape))
    locked = at_limit_up(bars.entry[rows, columns], limits[rows, assets])
    days = bars.days[rows[locked]]
    days = days[days >= alignment.days[alignment.valued][0]]
    if len(days):
        yield _on_days(
            "unknown ST days",
            days,
            _(
                "ST days are unknown without dated names or an up_limit column, so entries at +5% "
                "count as buyable even where the price rose no further: {count:,} in all."
            ).format(count=len(days)),
        )


def _undated_names(alignment: Alignment) -> Iterator[Gap]:
    factor, days = alignment.factor, alignment.days
    if not factor.has_news or factor.simulated or factor.stocks is None:
        return
    if not factor.stocks["dated"].any() and days[-1] - days[0] > _LONG_FOR_ONE_NAME:
        sentence = _(
            "The names in the stock list have no dates, so news under a company's earlier "
            "name is missed."
        )
        yield Gap("undated names", len(factor.assets), days[0], days[-1], sentence)


def _later_tone(alignment: Alignment) -> Iterator[Gap]:
    factor = alignment.factor
    days = alignment.days[alignment.days.year <= _TONE_LEARNT_UNTIL]
    is_used = any(origin.news.uses_built_in_tone for origin in factor.panel.origins)
    if len(days) and is_used and not factor.simulated:
        sentence = _(
            "The built-in tone was learnt from text of up to {year}, which is later than this "
            "news, so nobody could have scored it this way at the time."
        ).format(year=_TONE_LEARNT_UNTIL)
        yield _on_days("tone from later text", days, sentence)


def _on_days(kind: str, days: pd.DatetimeIndex, sentence: str) -> Gap:
    return Gap(kind, len(days), days[0], days[-1], sentence)


def _runs(days: pd.DatetimeIndex, marked: np.ndarray) -> str:
    """The longest runs of the marked days, in order."""
    edges = runs(marked)
    # The longest come first, and the rest only make `listed` say that there are more.
    order = np.argsort(edges[:, 0] - edges[:, 1], kind="stable")
    order[:_MOST_NAMED].sort()
    texts = (run_of_days(days[start], days[stop - 1]) for start, stop in edges[order])
    return listed(texts, _MOST_NAMED)
