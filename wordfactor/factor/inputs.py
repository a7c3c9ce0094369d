"""Taking in whatever may stand for a factor, alone or with others: ours, or a plain table."""

import os
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_stocks
from wordfactor.data.dated import by_date, usual_step
from wordfactor.errors import InputError, check_choice, check_number
from wordfactor.factor.factor import Factor, load_factor
from wordfactor.factor.steps.combine import Combine
from wordfactor.factor.steps.values import Given
from wordfactor.files import PathLike
from wordfactor.market import Clock, StockList, calendar_for, normalize_code
from wordfactor.market.clock import MARGIN

FactorLike: TypeAlias = Factor | pd.DataFrame | pd.Series | PathLike
# Fewer dates than this do not show that a table is weekly or monthly.
_LEAST_RARE_DATES = 3


def as_factor(
    factor: FactorLike,
    *,
    cutoff: str | None = None,
    calendar: str | None = None,
    stocks: Table | None = None,
) -> Factor:
    """Take in anything that may stand for a factor, so that it has a factor's methods.

    Args:
        factor: A factor, the path of a saved one, a table of trading days x assets, or a Series
            or one-column table by (date, asset). Its dates may be weekly, monthly or rarer.
        cutoff: When a plain table's values were known. By default at the close, which is safe
            for anything computed from that day's prices.
        calendar: A plain table's calendar. By default it follows from the codes.
        stocks: A plain table's stock list, for names, listings and industries.

    Returns:
        A factor. One that knows its own timing is returned as it is, and cannot be given another.

    Example:
        >>> table = pd.DataFrame({"600519": [0.5, 0.7]}, ["2026-06-01", "2026-06-02"])
        >>> as_factor(table).clock
        Clock(calendar='XSHG', cutoff='close', tz=None)
    """
    if isinstance(factor, str | os.PathLike):
        factor = load_factor(factor)
    if not isinstance(factor, Factor):
        values = _plain_values(factor)
        clock = Clock(calendar or calendar_for(values.columns.tolist()), cutoff or "close")
        stock_list = None if stocks is None else StockList(read_stocks(stocks))
        return Factor(Given(_on_trading_days(values, clock), clock, stock_list).take())
    if stocks is not None:
        raise InputError("stocks= is for a plain table. A factor keeps the list it was made with.")
    own = factor.clock
    if Clock(calendar or own.calendar, cutoff or own.cutoff, own.tz) != own:
        raise InputError(
            f"This factor was built with cutoff {own.cutoff!r} on {own.calendar}, and cannot be "
            "timed otherwise. Pass cutoff= and calendar= to news_factor instead."
        )
    return factor


def combine(
    factors: Mapping[str, FactorLike],
    weights: Mapping[str, float] | None = None,
    *,
    missing: str = "drop",
    clip: float | None = None,
) -> Factor:
    """Add up the daily z-scores of several factors.

    Values meet at the open at which each can first be traded, so this morning's news meets
    yesterday's close. A weekly or monthly table's row holds until its next, and so does each
    asset's figure where assets report on different days.

    Args:
        factors: Anything that `as_factor` takes, by name. A plain table counts as known at the
            close: wrap it in `as_factor` to say otherwise.
        weights: A number for each name. A negative one turns that factor round. By default all
            are 1.
        missing: Under "drop", an asset has a value only where every factor gives it one. Under
            "neutral", a factor with no value adds 0, so an outage in the news stops nothing.
        clip: The largest size of a z-score, such as 3. By default there is no limit.

    Returns:
        A factor that is dated by that open. Its assets, stock list and counts are those of the
        first factor that is made from news.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=10, days=40)
        >>> news = wf.news_factor(market.news, market.stocks, window=5)
        >>> closes = market.prices.pivot(index="date", columns="asset", values="close")
        >>> both = wf.combine({"news": news, "move": closes.diff()}, {"news": -1, "move": 2})
        >>> both.recipe
        'combine(-1 x news, 2 x move)'
    """
    if not isinstance(factors, Mapping) or not factors:
        raise InputError('combine takes factors by name, as in {"news": factor, "value": table}.')
    check_choice("missing", missing, ("drop", "neutral"))
    if clip is not None:
        check_number("clip", clip, above=0)
    weighted = _checked_weights(weights, list(factors))
    step = Combine({str(name): float(weighted[name]) for name in factors}, missing, clip)
    return Factor(step.take(*(_part(name, given).panel for name, given in factors.items())))


def _part(name: str, given: FactorLike) -> Factor:
    try:
        part = as_factor(given)
    except InputError as error:
        raise InputError(f"{name!r} cannot be combined. {error}") from None
    if np.isnan(part.values.to_numpy()).all():
        raise InputError(f"{name!r} cannot be combined: it has no values.")
    return part


def _checked_weights(weights: Mapping[str, float] | None, names: list[str]) -> Mapping[str, float]:
    if weights is None:
        return dict.fromkeys(names, 1)
    if not isinstance(weights, Mapping) or set(weights) != set(names):
        raise InputError(
            f"Give a weight for each of {', '.join(map(repr, names))} by name, and for nothing "
            f"else; got {weights!r}."
        )
    for name, weight in weights.items():
        check_number(f"The weight of {name!r}", weight)
    if not any(weights.values()):
        raise InputError("Every weight is 0, which would tie all assets. Give one that is not.")
    return weights


def _plain_values(table: Any) -> pd.DataFrame:
    """Floats by date and code, both in order. An infinite value becomes NaN."""
    if isinstance(table, pd.DataFrame) and table.index.nlevels == 2 and table.shape[1] == 1:
        table = table.iloc[:, 0]
    if isinstance(table, pd.Series) and table.index.nlevels == 2 and table.index.is_unique:
        if isinstance(table.index.levels[1], pd.DatetimeIndex | pd.PeriodIndex):
            table = table.swaplevel()
        table = table.unstack()
    expected = "A factor is the result of news_factor, or a DataFrame of trading days x assets"
    if not isinstance(table, pd.DataFrame) or table.empty:
        got = "an empty one" if isinstance(table, pd.DataFrame) else type(table).__name__
        raise InputError(f"{expected}; got {got}.")
    table = by_date(table, "The factor")
    try:
        array = table.to_numpy(float, copy=True, na_value=np.nan)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"{expected} that holds numbers ({error}). This one's columns start with "
            f"{table.columns[0]}. Pivot a long table first, and delete what is no number."
        ) from None
    assets = pd.Index([normalize_code(code) for code in table.columns.tolist()], name="asset")
    if assets.has_duplicates:
        raise InputError(f"The factor has {assets[assets.duplicated()][0]} twice. Keep one.")
    if np.isinf(array).any():
        array = np.where(np.isinf(array), np.nan, array)
    return pd.DataFrame(array, table.index, assets, copy=False).sort_index(axis=1)


def _on_trading_days(values: pd.DataFrame, clock: Clock) -> pd.DataFrame:
    """A row for every trading day, so that a gap is NaN and never shortens a horizon."""
    days = clock.trading_days(values.index[0], values.index[-1])
    stray = values.loc[values.index.difference(days)].dropna(how="all").index
    if not len(stray):
        return values.reindex(days)
    values = values.dropna(how="all")
    if len(values) < _LEAST_RARE_DATES or usual_step(days.searchsorted(values.index)) == 1:
        raise InputError(
            f"The factor has values on {len(stray)} days when {clock.calendar} was closed, such as "
            f"{stray[0]:%Y-%m-%d}. Keep trading days only, or choose another calendar=."
        )
    values = values.set_axis(_days_for_labels(values.index, clock))
    latest = values.groupby(level=0).last() if values.index.has_duplicates else values
    return latest.reindex(clock.trading_days(latest.index[0], latest.index[-1]))


def _days_for_labels(labels: pd.DatetimeIndex, clock: Clock) -> pd.DatetimeIndex:
    """Move the label of a week or a month off a closed day, so that it is traded after that day.

    It goes back if nothing can be traded after that day's cutoff, and otherwise forward.
    """
    clock.check_reaches(labels[-1])
    days = clock.trading_days(labels[0] - MARGIN, labels[-1] + MARGIN)
    before = days[days.searchsorted(labels, side="right") - 1]
    stays_ahead = clock.entry_days(before, "close") > labels
    return before.where(stays_ahead, days[days.searchsorted(labels)])
