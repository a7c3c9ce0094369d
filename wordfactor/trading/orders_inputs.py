"""What is known on one morning, in the shape that a backtest of that one day needs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data import Table, read_prices
from wordfactor.errors import InputError
from wordfactor.factor import Factor
from wordfactor.factor.steps.values import Between
from wordfactor.language import _
from wordfactor.market.clock import MARGIN, parse_day
from wordfactor.market.rules import is_traded
from wordfactor.trading.feeds.universe import Universe

# A last day with under this share of the bars of the day before was not downloaded in full.
_LEAST_SHARE_OF_BARS = 0.5
# With fewer assets than this, half of them may really be suspended.
_ENOUGH_TO_JUDGE_A_DAY = 10


class StalePricesError(InputError):
    """Prices that do not reach the last close."""


class Today(NamedTuple):
    """The morning that is asked about.

    Attributes:
        moment: `as_of`, in exchange time.
        trade_date: The trading day under way at that moment, or else the next.
        date: The date of the value that it trades.
        is_early: Whether that value's cutoff is still to come.
    """

    moment: pd.Timestamp
    trade_date: pd.Timestamp
    date: pd.Timestamp
    is_early: bool


def find_today(factor: Factor, as_of: Any) -> Today:
    """The morning of `as_of`. A bare date stands for 09:16, or its like on another exchange."""
    clock = factor.clock
    moment = clock.moment(as_of)
    trade_date, date = clock.days_to_trade(moment)
    cutoff = clock.period(date)[1].tz_convert(clock.zone)
    if as_of is not None and moment == moment.normalize():
        usual = replace(clock, cutoff="open").period(trade_date)[1].tz_convert(clock.zone)
        moment = max(cutoff, usual) + pd.Timedelta(minutes=1)
    elif as_of is not None and moment < cutoff and _knows_later(factor, date, moment):
        raise InputError(
            f"The factor's value for {trade_date:%Y-%m-%d} rests on data from after as_of, up to "
            f"its cutoff at {cutoff:%Y-%m-%d %H:%M}. Give that time or a later one, or the date "
            "alone; or build the factor from the news up to as_of."
        )
    return Today(moment, trade_date, date, moment < cutoff)


def _knows_later(factor: Factor, date: pd.Timestamp, moment: pd.Timestamp) -> bool:
    mentions = factor.mention_rows
    return date in factor.final_days or (
        mentions is not None and bool((mentions["time"] > moment.to_pydatetime()).any())
    )


def morning_market(
    factor: Factor, prices: Table, today: Today, *, stocks: Table | None, start: Any
) -> tuple[Universe, pd.Index]:
    """The market up to the last close, with a bar for today at that close; and what is suspended.

    Raises:
        StalePricesError: If the prices do not reach the last close.
    """
    # The news is fresh, and what comes later is too late to trade.
    first = None if start is None else parse_day(start, "start")
    known = Factor(Between(first, today.date, is_final=True).take(factor.panel))
    table = read_prices(prices)
    past = table.iloc[: table["date"].searchsorted(today.trade_date)]
    eve = factor.clock.trading_days(today.trade_date - MARGIN, today.trade_date)[-2]
    traded = _traded_on_the_eve(past, eve, today)

    last = past.drop_duplicates("asset", keep="last").sort_values("asset")
    flat = {name: last["close"] for name in ("open", "high", "low", "pre_close") if name in last}
    coming = last.assign(date=today.trade_date, **flat)
    coming[coming.columns.intersection(["up_limit", "down_limit"])] = np.nan
    if "volume" in coming:  # A suspended asset gets a bar too, so that its order has a size.
        coming["volume"] = coming["volume"].mask(coming["volume"] == 0, past["volume"].max())
    universe = Universe(known, pd.concat([past, coming], ignore_index=True), stocks=stocks)
    if universe.bars.step > 1 or (
        known.days[-1] == today.date and universe.entry_days()[-1] != today.trade_date
    ):
        raise InputError(
            "Orders are for the open, and the backtest trades these prices at a close. Give daily "
            "prices with opens."
        )
    return universe, universe.assets.difference(traded)


def _traded_on_the_eve(past: pd.DataFrame, eve: pd.Timestamp, today: Today) -> pd.Series:
    recent = past.iloc[past["date"].searchsorted(eve - MARGIN) :]
    if "volume" in recent and recent["volume"].any():
        recent = recent[is_traded(recent["close"], recent["volume"])]
    bars = recent["date"].value_counts().sort_index()
    found, before = bars.get(eve, 0), bars[bars.index < eve].tail(1).sum()
    days = {"day": f"{today.trade_date:%Y-%m-%d}", "eve": f"{eve:%Y-%m-%d}"}
    if not found:
        message = _(
            "The prices are stale: the orders for {day} need the close of {eve}. Update the "
            "prices, or ask for another day with as_of= (--as-of)."
        )
        raise StalePricesError(message.format(**days))
    if before >= _ENOUGH_TO_JUDGE_A_DAY and found < _LEAST_SHARE_OF_BARS * before:
        message = _(
            "The prices are stale: only {found:,} of {before:,} assets have the close of {eve}. "
            "Update the prices."
        )
        raise StalePricesError(message.format(found=found, before=before, **days))
    return recent.loc[recent["date"] == eve, "asset"]
