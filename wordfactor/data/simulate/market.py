"""A seeded market of invented A-share companies, for demos and tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isfinite
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordfactor.data import marker
from wordfactor.data.prices.validation import NUMBERS
from wordfactor.data.simulate import simulated_news
from wordfactor.errors import InputError, check_count
from wordfactor.market.clock import MARGIN, Clock
from wordfactor.market.rules import price_limits
from wordfactor.market.stock_list import StockList
from wordfactor.threads import refuse_fork

_LAST_DAY = pd.Timestamp("2025-12-31")
_MAX_ASSETS, _MAX_DAYS = 7000, 2500
_MAX_EFFECT, _EFFECT_DAYS = 0.5, 5

# The chance of each event, for one asset on one day.
_BURST_CHANCE, _SUSPENSION_CHANCE = 0.01, 0.001
_SPLIT_CHANCE, _SPLIT_OR_DIVIDEND_CHANCE = 0.0005, 0.004
_LONGEST_SUSPENSION = 10
# What is left of a price after each, and the least price in cents at which a stock splits.
_AFTER_SPLIT, _AFTER_DIVIDEND, _LEAST_TO_SPLIT = 0.5, 0.98, 1500
# How a burst's articles, and its hold on their tone, fade over its first three days.
_HEAT_BY_DAY, _MOOD_BY_DAY = [1, 0.3, 0.1], [4, 2, 1]
# How far an average burst moves the open.
_OPENING_JUMP = 0.025


class _Board(NamedTuple):
    suffix: str
    first_code: int
    share_of_market: float


_BOARDS = [
    _Board("SH", 600000, 0.35),
    _Board("SZ", 1, 0.3),
    _Board("SZ", 300001, 0.25),
    _Board("SH", 688001, 0.1),
]


@dataclass(frozen=True, repr=False)
class Market:
    """Simulated tables, as `read_news`, `read_stocks` and `read_prices` give them."""

    news: pd.DataFrame
    stocks: pd.DataFrame
    prices: pd.DataFrame

    def __repr__(self) -> str:
        assets, days = self.stocks["asset"].nunique(), self.prices["date"].nunique()
        return f"<simulated market: {assets:,} assets, {days:,} days, {len(self.news):,} articles>"


def simulate(assets: int = 300, days: int = 500, seed: int = 0, *, effect: float = 0.02) -> Market:
    """Invent a market of A-shares, with Chinese news, a dated stock list and prices.

    Each day 1% of the assets get a burst of news, good or bad, before the open. Its tone moves
    that opening price, too early to trade on, and volume rises for a few days. The larger the
    move, the weightier the event. A day's move of 2% or more is then reported in the news.

    Args:
        assets: How many companies there are, up to 7,000.
        days: How many Shanghai trading days there are, up to 2,500. They end on 2025-12-31.
        seed: The same seed gives the same market.
        effect: The extra return that follows a burst of either tone, spread over the five trading
            days from that open: 0.02 is +2%, a negative value is a reversal, and 0 plants nothing.

    Returns:
        The tables `news`, `stocks` and `prices`. The news and the prices have "simulated" as
        their `source`, so that reports on them say so.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=10, days=30)
        >>> market.stocks["asset"].nunique(), market.prices["date"].nunique()
        (10, 30)
    """
    refuse_fork()
    _check(assets, days, seed, effect)
    rng = np.random.default_rng(seed)
    # Twice as many calendar days, and a holiday, hold more than enough trading days.
    schedule = Clock("XSHG").schedule(_LAST_DAY - pd.Timedelta(days=2 * days) - MARGIN, _LAST_DAY)
    dates, codes = schedule.index[-days:], _codes(assets)
    first, last = _listings(rng, assets, days)
    day = np.arange(days)[:, None]
    listed = (day >= first) & (day <= last)
    stocks = simulated_news.companies(rng, codes, dates, first, last)

    # Not on the day of a new listing: the articles would predate it.
    in_the_news = listed & ((day > first) | (first == 0))
    bursts = _Bursts.draw(rng, in_the_news)
    counts = np.where(in_the_news, _article_counts(rng, bursts), 0)
    mood = np.sign(_spread(bursts.tone, _MOOD_BY_DAY))
    since_eve = schedule.iloc[-days - 1 :]
    drafts = simulated_news.draft_articles(rng, since_eve, stocks, counts, mood, bursts.heat)

    drift = _spread(bursts.starts, [effect / _EFFECT_DAYS] * _EFFECT_DAYS)
    suspended = _suspensions(rng, listed.shape) & (day > first)
    traded = listed & ~suspended
    # The limits of a price of 100 are percentages.
    percents = price_limits(codes, dates, np.full(listed.shape, 100.0), StockList(stocks))
    bars = _bars(rng, traded, percents, bursts, drift)
    moves = np.where(traded, bars["close"] / bars["pre_close"] - 1, 0)
    news = simulated_news.write_articles(drafts, schedule["close"].iloc[-days:], moves)
    return Market(news, stocks, _price_table(bars, traded, dates, codes))


class _Bursts(NamedTuple):
    """Grids of days x assets."""

    starts: np.ndarray  # where a burst begins
    tone: np.ndarray  # there, 1 or -1; elsewhere 0
    heat: np.ndarray  # its strength on that day and the next few; about 1 at the start

    @classmethod
    def draw(cls, rng: np.random.Generator, possible: np.ndarray) -> "_Bursts":
        starts = possible & (rng.random(possible.shape) < _BURST_CHANCE)
        tone = np.where(starts, rng.choice(np.array([-1, 1], np.int8), starts.shape), 0)
        strength = np.where(starts, rng.gamma(shape=2, scale=0.5, size=starts.shape), 0)
        return cls(starts, tone, _spread(strength, _HEAT_BY_DAY))


def _article_counts(rng: np.random.Generator, bursts: _Bursts) -> np.ndarray:
    """Most assets are named about once in two weeks. A burst has at least two articles."""
    usual = np.minimum(rng.lognormal(mean=-2.6, sigma=1.0, size=bursts.heat.shape[1]), 3)
    in_a_burst = 4 + 3 * usual
    return rng.poisson(usual + bursts.heat * in_a_burst) + np.where(bursts.starts, 2, 0)


def _check(assets: int, days: int, seed: int, effect: float) -> None:
    check_count("assets", assets)
    check_count("days", days, 2)
    check_count("seed", seed, 0)
    if assets > _MAX_ASSETS or days > _MAX_DAYS:
        raise InputError(f"simulate makes at most {_MAX_ASSETS:,} assets and {_MAX_DAYS:,} days.")
    if not isinstance(effect, Real) or not isfinite(effect) or abs(effect) > _MAX_EFFECT:
        raise InputError(f"effect must be a return from -0.5 to 0.5, such as 0.02; got {effect!r}.")


def _codes(assets: int) -> pd.Index:
    shares = [board.share_of_market for board in _BOARDS]
    sizes = np.diff(np.round(np.cumsum([0, *shares]) * assets).astype(int))
    codes = [
        f"{board.first_code + offset:06}.{board.suffix}"
        for board, size in zip(_BOARDS, sizes, strict=True)
        for offset in range(size)
    ]
    return pd.Index(sorted(codes))


def _listings(rng: np.random.Generator, assets: int, days: int) -> tuple[np.ndarray, np.ndarray]:
    """Each asset's first and last day: a tenth list late, and a twentieth leave early."""
    first, last = np.zeros(assets, int), np.full(assets, days - 1)
    late, early, _ = np.split(rng.permutation(assets), [assets // 10, assets // 10 + assets // 20])
    first[late] = rng.integers(1, days // 2 + 1, len(late))
    last[early] = rng.integers(days // 2, days, len(early)) - 1
    return first, last


def _spread(events: np.ndarray, weights: Sequence[float]) -> np.ndarray:
    """Each event, weighted over its own day and those that follow."""
    total = np.zeros(events.shape, np.float32)
    for lag, weight in enumerate(weights[: len(events)]):
        total[lag:] += events[: len(events) - lag] * weight
    return total


def _suspensions(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    halted = np.zeros(shape, bool)
    for day, asset in np.argwhere(rng.random(shape) < _SUSPENSION_CHANCE):
        halted[day : day + rng.integers(1, _LONGEST_SUSPENSION + 1), asset] = True
    return halted


def _bars(
    rng: np.random.Generator,
    traded: np.ndarray,
    limit_percents: tuple[np.ndarray, np.ndarray],
    bursts: _Bursts,
    drift: np.ndarray,
) -> dict[str, np.ndarray]:
    """Days x assets of each price column. Prices run in whole cents, a day at a time."""
    assets = traded.shape[1]
    close = np.round(rng.lognormal(mean=7.6, sigma=0.6, size=assets))  # about 20 yuan
    factor = np.ones(assets)
    risk, beta = rng.uniform(0.01, 0.022, assets), rng.uniform(0.7, 1.3, assets)
    usual_lots, busyness = rng.lognormal(mean=11, sigma=0.8, size=assets), np.zeros(assets)
    bars = {name: np.empty(traded.shape) for name in NUMBERS}
    for day, trading in enumerate(traded):
        gap_noise, day_noise, high_noise, low_noise, volume_noise = rng.standard_normal((5, assets))
        before = _after_splits_and_dividends(rng, close, trading)
        factor = factor * (close / before)
        up, down = (np.floor((before * side[day].round() + 50) / 100) for side in limit_percents)

        market_gap, market_move = rng.normal(0, 0.003), rng.normal(0.0003, 0.009)
        surprise = bursts.tone[day] * bursts.heat[day]
        gap = beta * market_gap + 0.4 * risk * gap_noise + _OPENING_JUMP * surprise
        opening = _within(before * (1 + gap), down, up)
        # A stock that opens at a limit stays locked there all day, and hardly trades.
        locked = (opening == up) | (opening == down)
        move = np.where(locked, 0, beta * market_move + risk * day_noise + drift[day])
        closing = _within(opening * (1 + move), down, up)
        swing = np.where(locked, 0, risk)
        high = _within(np.maximum(opening, closing) * (1 + swing * high_noise**2 / 3), down, up)
        low = _within(np.minimum(opening, closing) * (1 - swing * low_noise**2 / 3), down, up)
        busyness = 0.6 * busyness + 0.25 * volume_noise  # a busy day tends to follow a busy one
        lots = usual_lots * np.exp(busyness) * (1 + bursts.heat[day]) * np.where(locked, 0.1, 1)
        volume = np.ceil(lots) * 100

        cents = {
            "open": opening, "high": high, "low": low, "close": closing,
            "pre_close": before, "up_limit": up, "down_limit": down,
        }  # fmt: skip
        for name, values in cents.items():
            bars[name][day] = values / 100
        bars["volume"][day], bars["adj_factor"][day] = volume, factor
        close = np.where(trading, closing, close)
    return bars


def _after_splits_and_dividends(
    rng: np.random.Generator, close: np.ndarray, trading: np.ndarray
) -> np.ndarray:
    """The last close in today's shares, in cents."""
    draw = rng.random(len(close))
    splits = trading & (draw < _SPLIT_CHANCE) & (close > _LEAST_TO_SPLIT)
    pays = trading & (draw < _SPLIT_OR_DIVIDEND_CHANCE)
    return np.round(close * np.select([splits, pays], [_AFTER_SPLIT, _AFTER_DIVIDEND], 1))


def _within(cents: np.ndarray, down: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Whole cents, at least one, and within the limits where those are not NaN."""
    return np.fmin(np.fmax(np.round(cents), np.fmax(down, 1)), up)


def _price_table(
    bars: dict[str, np.ndarray], traded: np.ndarray, dates: pd.DatetimeIndex, codes: pd.Index
) -> pd.DataFrame:
    day, asset = np.nonzero(traded)
    columns = {name: bars.pop(name)[traded] for name in list(bars)}
    prices = pd.DataFrame({"date": dates[day], "asset": codes[asset], **columns}, copy=False)
    return marker.mark_prices(prices)
