"""A seeded market of invented A-share companies and Chinese news, for demos and tests."""
# ruff: noqa: E501 (a template reads best on one line)

import re
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import marker
from wordfactor.data.prices.validation import NUMBERS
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
# Each board's suffix and first code, and its share of the market.
_BOARDS = {("SH", 600000): 0.35, ("SZ", 1): 0.3, ("SZ", 300001): 0.25, ("SH", 688001): 0.1}

# Rare characters, so that no pair of them is an everyday word or a real company.
_FIRSTS = (
    "晟昶珩琤璟瑄珣琰璠瑀玥珺琨璨瑭玹珅琮璘瑢旻昉昫晞暄曜昀晔暻曈岑峤崧嵘岫峥崟嶷岷峪"
    "沣泓洵浚淳澍濯沅泠洹涣渟澈瀚沄泾洺涪湛潞桉栩梓棠楷榕樾柘桢棣楠槿橦钧铖铮锴镕钰铄"
    "锟镛钺铉骐骁骅骧翊翎"
)
_SECONDS = (
    "祺禛祯禧祎祚禔祐禄祜芃芮苓茗荃莘菁萃蓁蔚芊苒茵荟莞菡葳蕤蘅芷恪恺悌惇愉憬懋忻恂悫"
    "弈彧彦彬彰徵徽劭勖勰邺郅郢鄞邈迢逵遒邃逦绎绮绶缙缜纾绍绥缇缦竑竣端笙筠箐篁簧舜舫"
    "舸艋颀颂颍颐颢飒飏韬"
)
_INDUSTRIES = {
    "半导体": ("微电", "功率芯片"), "医药": ("药业", "创新药"), "电气设备": ("电气", "储能系统"),
    "化工": ("新材", "特种树脂"), "食品": ("食品", "预制菜"), "软件服务": ("软件", "工业软件"),
    "机械": ("重工", "数控机床"), "汽车配件": ("汽配", "智能座舱"), "物流": ("物流", "冷链仓储"),
    "有色金属": ("矿业", "锂精矿"), "环保": ("环保", "污水处理"), "通信设备": ("通信", "光模块"),
}  # fmt: skip

# Headline and body, by tone. {n} is a small number, {p} a percentage and {x} an amount.
_STORIES = {
    1: [
        ("{name}：净利润同比增长{p}%", "{name}公告，{product}销量大增，上季度实现净利润{x}亿元，同比增长{p}%，超出市场预期。"),
        ("{name}中标{x}亿元{product}项目", "{name}公告，公司中标{city}{product}项目，金额{x}亿元，预计对业绩产生积极影响。"),
        ("{name}：拟回购不超过{x}亿元股份", "{name}发布公告称，基于对未来发展的信心，拟在{n}个月内回购股份，金额不超过{x}亿元。"),
        ("{name}获控股股东增持", "{name}披露，控股股东近日增持公司股份{p}万股，并计划继续增持不低于{x}亿元。"),
        ("{name}{product}研发取得突破", "{name}表示，新一代{product}已通过{n}家客户验证，订单饱满，产能将提升{p}%。"),
        ("{name}签订重大合同", "{name}与{city}客户签订{n}年期{product}供货协议，总额约{x}亿元，有望增厚利润。"),
    ],
    -1: [
        ("{name}：预计亏损{x}亿元", "{name}公告，受{product}价格下跌影响，预计本期亏损{x}亿元，营收同比下降{p}%。"),
        ("{name}遭立案调查", "{name}公告，因涉嫌信息披露违法违规被立案调查，涉及金额约{x}亿元，请投资者注意风险。"),
        ("{name}：股东拟减持不超过{n}%股份", "{name}发布公告称，大股东因资金需求拟减持不超过{n}%股份，其持股的{p}%已被质押。"),
        ("{name}{city}工厂停产整顿", "{name}披露，{city}工厂发生事故被责令停产，{product}产量预计下滑{p}%。"),
        ("{name}{x}亿元债务逾期", "{name}公告，公司有{x}亿元借款逾期，{n}个银行账户被冻结，可能面临诉讼。"),
        ("{name}终止{product}项目", "{name}表示，因需求疲软终止{city}{product}项目，将计提减值损失{x}亿元。"),
    ],
    0: [
        ("{name}将召开股东大会", "{name}公告，将于{n}日后在{city}召开临时股东大会，审议{product}业务相关议案。"),
        ("{name}接待{p}家机构调研", "{name}在调研中介绍了{product}业务的情况，目前在{city}设有{n}个生产基地。"),
        ("{name}回应{product}业务进展", "{name}在互动平台表示，{product}收入占比约{p}%，具体情况以定期报告为准。"),
        ("{name}在{city}设立子公司", "{name}公告，在{city}设立子公司，注册资本{x}亿元，经营范围包括{product}。"),
        ("{industry}板块午后震荡", "{industry}板块成交{p}亿元，{name}换手率为{x}%，板块内{n}只个股振幅居前。"),
        ("{product}行业会议在{city}举行", "会议共有{p}家企业参加，{name}董事长出席并介绍了未来{n}年的规划。"),
    ],
}  # fmt: skip
_GENERAL = [
    ("央行开展{p}0亿元逆回购操作", "央行今日开展{p}0亿元{n}天期逆回购操作，另有{x}亿元到期，银行间资金面保持平稳。"),
    ("{city}发布{industry}产业规划", "{city}提出，未来{n}年培育{p}家{product}企业，设立{x}亿元产业基金。"),
    ("{product}价格本周上涨{x}%", "行业数据显示，{city}市场{product}报价连续{n}周回升，开工率为{p}%。"),
    ("{product}出口同比下降{x}%", "海关数据显示，上月{city}口岸{product}出口额为{p}亿元，连续{n}个月回落。"),
    ("国际油价报每桶{p}美元", "原油期货盘中波动{x}%，交易员关注{n}日后公布的库存数据和美联储利率决议。"),
    ("机构：关注{industry}板块", "研报认为，{product}渗透率已达{p}%，未来{n}年行业规模年均增速约{x}%。"),
    ("{city}迎来强降雨", "气象台预计，未来{n}小时{city}降雨量将达{p}毫米，最大风速每秒{x}米。"),
    ("融资余额变动{x}亿元", "交易所数据显示，{industry}行业有{p}只个股获融资买入，其中{n}只金额过亿。"),
]  # fmt: skip
# A fall and a rise, each told in two ways. {move} is the size of the move on the {date}.
_PRICE_REPORTS = [
    ("{name}收跌{move}%", "{name}{date}震荡走低，收盘跌{move}%，换手率{x}%，{industry}板块{p}只个股中有{n}只跟跌。"),
    ("{industry}板块个股下挫 {name}跌{move}%", "{date}，{name}跌{move}%，成交额{x}亿元，主力资金净流出{p}{n}万元。"),
    ("{name}收涨{move}%", "{name}{date}震荡走高，收盘涨{move}%，换手率{x}%，{industry}板块{p}只个股中有{n}只跟涨。"),
    ("{industry}板块个股拉升 {name}涨{move}%", "{date}，{name}涨{move}%，成交额{x}亿元，主力资金净流入{p}{n}万元。"),
]  # fmt: skip
_TEMPLATES = [*_STORIES[-1], *_STORIES[0], *_STORIES[1], *_GENERAL, *_PRICE_REPORTS]
# The bad and the good stories, from the one that moves a price least to the one that moves it most.
# A burst tells the first two, the next two or the last two, as its heat passes these bounds.
_BY_FORCE, _HEAT_BOUNDS = np.array([[5, 2, 3, 0, 4, 1], [4, 3, 2, 5, 1, 0]]), [0.7, 1.4]
_REPORTED_MOVE = 0.02  # from one close to the next; ordinary news gives way to a report of it
_CITIES = ["合肥", "成都", "苏州", "武汉", "西安", "宁波", "长沙", "青岛", "厦门", "郑州", "重庆", "无锡"]  # fmt: skip
_ENDINGS = ["", "", "", "详情见当日披露的文件。", "记者已就此致电相关方面。", "市场人士正关注后续进展。"]  # fmt: skip
# How busy the wires are in each hour of the day, and how much busier on a weekday.
_HOURLY_FLOW = np.array([1] * 7 + [4] * 2 + [8] * 6 + [10] * 4 + [6] * 3 + [3] * 2)
_WEEKDAY_FLOW = 4
# The share of articles that are reprinted, and the least and most seconds until they are.
_REPRINTED, _REPRINT_DELAY = 0.08, (60, 3600)
# The usual chance of a bad, neutral and good tone, and the share that follow a burst's instead.
_TONE_CHANCES, _FOLLOW_THE_BURST = [0.2, 0.55, 0.25], 0.85
# General articles on a day, one more for this many assets, and those after the last cutoff.
_GENERAL_A_DAY, _ASSETS_PER_GENERAL, _GENERAL_AT_THE_END = 30, 25, 10
# One company in this many is renamed, no sooner than this many days after it lists.
_RENAMED_ONE_IN, _DAYS_BEFORE_RENAMING = 12, 10
_FIRST_RENAMED = 5
# How long before the first day the older companies were listed.
_AGE_AT_THE_START = pd.Timedelta(days=1400)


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
    check_count("assets", assets)
    check_count("days", days, 2)
    check_count("seed", seed, 0)
    if assets > _MAX_ASSETS or days > _MAX_DAYS:
        raise InputError(f"simulate makes at most {_MAX_ASSETS:,} assets and {_MAX_DAYS:,} days.")
    if not isinstance(effect, Real) or not abs(float(effect)) <= _MAX_EFFECT:
        raise InputError(f"effect must be a return from -0.5 to 0.5, such as 0.02; got {effect!r}.")
    rng = np.random.default_rng(seed)
    # Twice as many calendar days, and a holiday, hold more than enough trading days.
    schedule = Clock("XSHG").schedule(_LAST_DAY - pd.Timedelta(days=2 * days) - MARGIN, _LAST_DAY)
    dates, codes = schedule.index[-days:], _codes(assets)
    first, last = _listings(rng, assets, days)
    day = np.arange(days)[:, None]
    listed = (day >= first) & (day <= last)
    stocks = _companies(rng, codes, dates, first, last)

    # Not on the day of a new listing: the articles would predate it.
    in_the_news = listed & ((day > first) | (first == 0))
    bursts = _Bursts.draw(rng, in_the_news)
    counts = np.where(in_the_news, _article_counts(rng, bursts), 0)
    mood = np.sign(_spread(bursts.tone, _MOOD_BY_DAY))
    since_eve = schedule.iloc[-days - 1 :]
    drafts = _draft_articles(rng, since_eve, stocks, counts, mood, bursts.heat)

    drift = _spread(bursts.starts, [effect / _EFFECT_DAYS] * _EFFECT_DAYS)
    suspended = _suspensions(rng, listed.shape) & (day > first)
    traded = listed & ~suspended
    # The limits of a price of 100 are percentages.
    percents = price_limits(codes, dates, np.full(listed.shape, 100.0), StockList(stocks))
    bars = _bars(rng, traded, percents, bursts, drift)
    moves = np.where(traded, bars["close"] / bars["pre_close"] - 1, 0)
    news = _write_articles(drafts, schedule["close"].iloc[-days:], moves)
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


def _codes(assets: int) -> pd.Index:
    sizes = np.diff(np.round(np.cumsum([0, *_BOARDS.values()]) * assets).astype(int))
    codes = [
        f"{first + offset:06}.{suffix}"
        for (suffix, first), size in zip(_BOARDS, sizes, strict=True)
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


def _companies(
    rng: np.random.Generator,
    codes: pd.Index,
    dates: pd.DatetimeIndex,
    first: np.ndarray,
    last: np.ndarray,
) -> pd.DataFrame:
    """A dated stock list. Every twelfth company is renamed, to a new name or to an ST one."""
    pairs = rng.permutation(len(_FIRSTS) * len(_SECONDS))
    stems = (_FIRSTS[pair // len(_SECONDS)] + _SECONDS[pair % len(_SECONDS)] for pair in pairs)
    industries = rng.choice(list(_INDUSTRIES), len(codes)).tolist()
    days, rows = list(dates), []
    for number, (code, industry) in enumerate(zip(codes, industries, strict=True)):
        stem, trade = next(stems), _INDUSTRIES[industry][0]
        start = days[first[number]] if first[number] > 0 else days[0] - _AGE_AT_THE_START
        end = days[last[number]] if last[number] < len(days) - 1 else pd.NaT
        name, fullname = stem + trade, f"{stem}{trade}股份有限公司"
        turn, place = divmod(number, _RENAMED_ONE_IN)
        earliest = first[number] + _DAYS_BEFORE_RENAMING
        if place == _FIRST_RENAMED and earliest < last[number]:
            change = days[rng.integers(earliest, last[number])]
            rows.append((code, name, start, change - pd.Timedelta(days=1), industry, fullname))
            name = f"*ST{stem}" if turn % 2 == 0 else next(stems) + trade
            start = change
        rows.append((code, name, start, end, industry, fullname))
    table = pd.DataFrame(rows, columns=["asset", "name", "start", "end", "industry", "fullname"])
    return table.astype({"start": "M8[us]", "end": "M8[us]"}).assign(dated=True)


def _draft_articles(
    rng: np.random.Generator,
    schedule: pd.DataFrame,
    stocks: pd.DataFrame,
    counts: np.ndarray,
    mood: np.ndarray,
    heat: np.ndarray,
) -> pl.DataFrame:
    """Drafts of `counts` articles on each day and asset, among general news and reprints.

    `schedule` starts a day before the counts. `mood` is the tone of a burst, or 0, and `heat` its
    strength. `_write_articles` finishes the drafts, once there are prices to report.
    """
    day, asset = (np.repeat(axis, counts[counts > 0]) for axis in np.nonzero(counts))
    usual_tone, burst_tone = rng.choice([-1, 0, 1], len(day), p=_TONE_CHANCES), mood[day, asset]
    follows = (burst_tone != 0) & (rng.random(len(day)) < _FOLLOW_THE_BURST)
    tone = np.where(follows, burst_tone, usual_tone).astype(int)
    # General news runs on past the last cutoff, so that the last day's value is final.
    usual_flow = _GENERAL_A_DAY + counts.shape[1] / _ASSETS_PER_GENERAL
    flow = np.append(rng.poisson(usual_flow, len(counts)), _GENERAL_AT_THE_END)
    general = np.repeat(np.arange(len(flow)), flow)
    # Positions in _TEMPLATES, which has equally many stories of each tone and then the general.
    per_tone = len(_STORIES[0])
    story = rng.integers(per_tone, size=len(day))
    force = 2 * np.searchsorted(_HEAT_BOUNDS, heat[day, asset]) + story % 2
    templates = [
        (tone + 1) * per_tone + np.where(follows, _BY_FORCE[(tone > 0).astype(int), force], story),
        len(_STORIES) * per_tone + rng.integers(len(_GENERAL), size=len(general)),
    ]
    edges = pd.DatetimeIndex([*schedule["cutoff"], schedule["close"].iloc[-1]])
    day = np.concatenate([day, general])
    clock = edges.tz_convert("Asia/Shanghai").tz_localize(None).as_unit("s").to_numpy()
    times = _times(rng, clock, day)
    asset = np.concatenate([asset, rng.integers(counts.shape[1], size=len(general))])
    news = _draw_details(rng, _subjects(stocks, asset, times)).with_columns(
        template=np.concatenate(templates),
        asset=asset,
        ordinary=np.append(~follows, np.zeros(len(general), bool)),
        written=times.astype("M8[us]"),
        opening=pl.lit(""),
    )

    copied = np.flatnonzero(rng.random(len(day)) < _REPRINTED)
    later = times[copied] + rng.integers(*_REPRINT_DELAY, size=len(copied)).astype("m8[s]")
    same_day = later < clock[day[copied] + 1]
    reprints = news[copied[same_day]].with_columns(opening=pl.lit("据报道，"))
    times = np.concatenate([times, later[same_day]])
    at_midnight = times == times.astype("M8[D]")  # which would be taken for a bare date
    times[at_midnight] += np.timedelta64(1, "s")
    return pl.concat([news, reprints]).with_columns(time=times.astype("M8[us]"))


def _write_articles(drafts: pl.DataFrame, closes: pd.Series, moves: np.ndarray) -> pd.DataFrame:
    """The news. After a large move, and until the next close, ordinary articles report that move.

    `closes` has the moment at which each trading day ends, and `moves` its return for each asset.
    """
    closed = closes.dt.tz_convert("Asia/Shanghai").dt.tz_localize(None).to_numpy()
    day = np.searchsorted(closed, drafts["written"].to_numpy()) - 1
    move = np.where(day >= 0, moves[day, drafts["asset"].to_numpy()], 0)
    reports = drafts["ordinary"].to_numpy() & (np.abs(move) >= _REPORTED_MOVE)
    template = drafts["template"].to_numpy()
    report = len(_TEMPLATES) - len(_PRICE_REPORTS) + 2 * (move > 0) + template % 2
    slots = drafts.with_row_index().with_columns(
        template=np.where(reports, report, template),
        move=np.abs(100 * move).round(2),
        date=pl.Series(closed).dt.strftime("%-m月%-d日").gather(day),
    )
    written = [
        rows.select(
            "index",
            "time",
            title=_fill(_TEMPLATES[n][0]),
            text=_fill("{opening}" + _TEMPLATES[n][1] + "{ending}"),
        )
        for (n,), rows in slots.partition_by("template", as_dict=True).items()
    ]
    news = pl.concat(written).sort("time", "index").drop("index")
    return news.with_columns(source=pl.lit(marker.SIMULATED)).to_pandas()


def _times(rng: np.random.Generator, edges: np.ndarray, day: np.ndarray) -> np.ndarray:
    """A moment between the edges of each article's day, seldom at night or at the weekend."""
    hours = np.arange(edges[0].astype("M8[h]"), edges[-1].astype("M8[h]") + np.timedelta64(2, "h"))
    is_weekday = np.is_busday(hours.astype("M8[D]"))
    flow = _HOURLY_FLOW[hours.astype(int) % 24] * np.where(is_weekday, _WEEKDAY_FLOW, 1)
    # Draw evenly along the running total of the flow, and turn that back into a time.
    seconds, total = hours.astype("M8[s]").astype(int), np.cumsum(flow) - flow
    bounds = np.interp(edges.astype(int), seconds, total)
    drawn = np.interp(rng.uniform(bounds[day], bounds[day + 1]), total, seconds)
    return drawn.astype(np.int64).astype("M8[s]")


def _subjects(stocks: pd.DataFrame, asset: np.ndarray, times: np.ndarray) -> pl.DataFrame:
    """The name that each article's asset bore at the time, with its industry and product."""
    oldest = np.flatnonzero(~stocks["asset"].duplicated())[asset]
    newest = np.flatnonzero(~stocks["asset"].duplicated(keep="last"))[asset]
    rows = np.where(times >= stocks["start"].to_numpy()[newest], newest, oldest)
    products = {industry: product for industry, (_, product) in _INDUSTRIES.items()}
    table = pl.from_pandas(stocks[["name", "industry"]])
    return table.with_columns(product=pl.col("industry").replace(products))[rows]


def _draw_details(rng: np.random.Generator, subjects: pl.DataFrame) -> pl.DataFrame:
    size = len(subjects)
    return subjects.with_columns(
        n=rng.integers(2, 10, size),
        p=rng.integers(11, 99, size),
        x=rng.integers(101, 1999, size) / 100,
        city=pl.Series(_CITIES).gather(rng.integers(len(_CITIES), size=size)),
        ending=pl.Series(_ENDINGS).gather(rng.integers(len(_ENDINGS), size=size)),
    )


def _fill(template: str) -> pl.Expr:
    return pl.format(re.sub(r"{\w+}", "{}", template), *re.findall(r"{(\w+)}", template))
