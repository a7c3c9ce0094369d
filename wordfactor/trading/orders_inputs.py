"""What is known on one morning, in the shape that a backtest of that one day needs."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data import Table
from wordfactor.data.dated import partial_dates
from wordfactor.errors import InputError
from wordfactor.factor import Factor
from wordfactor.factor.steps.values import Between
from wordfactor.language import _
from wordfactor.market.clock import MARGIN, parse_day
from wordfactor.market.rules import terms_of
from wordfactor.trading.strategies import STRATEGIES
from wordfactor.trading.universe import Universe

# An export's price within this share of ours is the same price, at another moment. The smallest
# usual bonus issue takes 4.8% off.
_SAME_PRICE = 0.04
# Factors that follow from rounded prices wobble by less than this.
_SAME_FACTOR = 1e-4
# A value may be in another currency than the price, as in Stock Connect, but not this much lower.
_LEAST_RATE = 0.85
# A bonus issue lowers a price. One that is this many times ours may be another asset's.
_MOST_RISE = 1.3
# Monthly rebalancing looks back two months. A small table is kept whole, since it takes longer to
# show that its prices are adjusted ones.
_HISTORY, _LEAST_ROWS = pd.Timedelta(days=120), 300_000
# The options that make a strategy look further back, in trading days.
_SPANS, _LONGEST_SPAN = ("hold", "rebalance", "offset"), 10_000
_PRICES = ["open", "high", "low", "close", "pre_close"]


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


def positions_of(lots: pd.DataFrame, today: Today) -> pd.DataFrame:
    """By asset: `shares`, those `available`, the first purchase's `date` and a stated `price`."""
    if len(later := lots[lots["date"] > today.trade_date]):
        raise InputError(
            f"The holdings have {later['asset'].iloc[0]} bought on {later['date'].iloc[0]:%Y-%m-%d}"
            f", which is after {today.trade_date:%Y-%m-%d}. Give the holdings of that morning."
        )
    waits = np.array([not terms_of(asset).same_day for asset in lots["asset"]], bool)
    by_rule = lots["shares"].mask(waits & (lots["date"] == today.trade_date), 0)
    stated = lots.reindex(columns=["price", "value"]).abs().replace(0, np.nan)
    price, by_value = stated["price"], stated["value"] / lots["shares"].abs()
    price = price.mask(price.isna() | (by_value < _LEAST_RATE * price), by_value)
    held = lots.assign(available=lots["available"].fillna(by_rule), price=price).groupby("asset")
    held = held.agg({"shares": "sum", "available": "sum", "date": "min", "price": "min"})
    return held[held["shares"] != 0]


def recent_prices(
    table: pd.DataFrame, since: pd.Timestamp, options: Mapping[str, Any]
) -> pd.DataFrame:
    """The rows of `read_prices` that decisions from a day on rest on, under `orders`' options.

    Each asset's last trade before those stands for all its past. A user's own strategy may look
    back any distance, so it gets every row.
    """
    span = sum(int(days) for name in _SPANS if isinstance(days := options.get(name), Integral))
    first = since - _HISTORY - pd.Timedelta(days=2 * min(span, _LONGEST_SPAN))
    dates = table["date"]
    spare = min(dates.searchsorted(first), dates.searchsorted(since) - _LEAST_ROWS)
    if spare <= 0 or options.get("strategy", "spikes") not in list(STRATEGIES):
        return table
    opening, assets = dates.iloc[spare - 1], table["asset"]
    start, stop = dates.searchsorted(opening), dates.searchsorted(opening, "right")
    is_kept = np.ones(len(table), bool)
    if "volume" in table and table["volume"].any():
        is_kept[:stop] = table["volume"].iloc[:stop] != 0
    # Most assets traded on that day, which spares a search for their last trade.
    is_kept[:start] &= ~assets.iloc[:start].isin(assets.iloc[start:stop][is_kept[start:stop]])
    earlier = np.flatnonzero(is_kept[:start])
    is_kept[earlier] = ~assets.iloc[earlier].duplicated(keep="last")
    recent = table[is_kept].assign(date=lambda bars: bars["date"].clip(lower=opening))
    return _as_raw(recent.sort_values(["date", "asset"], ignore_index=True))


def _as_raw(table: pd.DataFrame) -> pd.DataFrame:
    """With the column that shows the prices to be raw, so that a part of them draws no question."""
    return table.assign(adj_close=table["close"] * table["adj_factor"])


def morning_market(
    factor: Factor,
    table: pd.DataFrame,
    today: Today,
    exported: pd.Series,
    *,
    stocks: Table | None,
    start: Any,
) -> tuple[Universe, pd.DataFrame]:
    """The market up to the last close, with a bar for today; and `_todays_prices`.

    `table` is from `read_prices`, and `exported` has the prices in the broker's export, by asset.

    Raises:
        StalePricesError: If the prices do not reach the last close.
    """
    # The news is fresh, and what comes later is too late to trade.
    first = None if start is None else parse_day(start, "start")
    known = Factor(Between(first, today.date, is_final=True).take(factor.panel))
    past = table.iloc[: table["date"].searchsorted(today.trade_date)]
    eve = factor.clock.trading_days(today.trade_date - MARGIN, today.trade_date)[-2]
    days = {"day": f"{today.trade_date:%Y-%m-%d}", "eve": f"{eve:%Y-%m-%d}"}
    recent = past.iloc[past["date"].searchsorted(eve - MARGIN) :]
    if "volume" in recent and recent["volume"].any():
        recent = recent[recent["volume"] != 0]
    if not (recent["date"] == eve).any():
        message = _(
            "The prices are stale: the orders for {day} need the close of {eve}. Update the "
            "prices, or ask for another day with as_of= (--as-of)."
        )
        raise StalePricesError(message.format(**days))

    last = past.drop_duplicates("asset", keep="last").set_index("asset").sort_index()
    now = _todays_prices(table, last, today, exported)
    flat = dict.fromkeys(last.columns.intersection(_PRICES), now["price"])
    coming = last.assign(
        date=today.trade_date, adj_factor=last["adj_factor"] * now["split"], **flat
    )
    coming[coming.columns.intersection(["up_limit", "down_limit"])] = np.nan
    if "volume" in coming:
        # One day's says little, since a day at the limit has almost none. A suspended asset gets
        # a volume too, so that its order has a size.
        usual = recent.groupby("asset")["volume"].median().reindex(last.index)
        coming["volume"] = usual.fillna(recent["volume"].max())
    both = pd.concat([past, coming.reset_index()], ignore_index=True)
    universe = Universe(known, _as_raw(both), stocks=stocks)
    universe.is_today = True
    if universe.bars.step > 1 or (
        known.days[-1] == today.date and universe.entry_days()[-1] != today.trade_date
    ):
        raise InputError(
            "Orders are for the open, and the backtest trades these prices at a close. Give daily "
            "prices with opens."
        )
    counts = universe.bars.traded[:-1].sum(axis=1)
    if partial_dates(np.r_[counts[:-1], max(counts[-1], 1)])[-1]:
        message = _(
            "The prices are stale: only {found:,} of {before:,} assets have the close of {eve}. "
            "Update the prices."
        )
        raise StalePricesError(message.format(found=counts[-1], before=counts.max(), **days))
    return universe, now


def _todays_prices(
    table: pd.DataFrame, last: pd.DataFrame, today: Today, exported: pd.Series
) -> pd.DataFrame:
    """What each asset's last close comes to after any split or dividend of today.

    Of today's rows, only the factor and `pre_close` are read, which are known before the open.

    Returns:
        By asset: that `price`; the `split`, or how many of today's shares one of the last close's
        has become; whether today's row or the export `is_confirmed` it; whether it `is_exported`,
        in place of ours; and whether that `is_disputed` by today's row, or is too high to believe.
    """
    rows = table[table["date"] == today.trade_date].set_index("asset").reindex(last.index)
    split = rows["adj_factor"] / last["adj_factor"]
    is_known = split.notna() & ("pre_close" in table or bool((table["adj_factor"] != 1).any()))
    split = split.where((split - 1).abs() > _SAME_FACTOR, 1.0)
    price = rows.reindex(columns=["pre_close"])["pre_close"].where(split != 1)
    price = price.fillna(last["close"] / split)
    exported = exported.reindex(last.index)
    differs = (exported / price - 1).abs() > _SAME_PRICE
    return pd.DataFrame(
        {
            "price": price.mask(differs, exported),
            "split": split.mask(differs, last["close"] / exported),
            "is_confirmed": is_known | exported.notna(),
            "is_exported": differs,
            "is_disputed": differs & (is_known | (exported > _MOST_RISE * price)),
        }
    )
