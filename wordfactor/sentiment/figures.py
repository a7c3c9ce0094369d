"""The figures of a results story: whether it did better than a year before, and by how much.

A text is cut down to its measures, directions and numbers. A measure opens a statement, which takes
in what follows it. Net profit speaks for the text, or else another profit, or else revenue.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from math import isnan, nan, prod
from operator import attrgetter

import numpy as np
import polars as pl

from wordfactor.engine.text import HAN_RANGE

_NET, _PROFIT, _REVENUE, _UNRELATED = range(4)  # measures, the most telling first
# Each word's role, and its sign: -1 for a loss, a fall, or a loss that grows.
_WORDS = {
    (_NET, 1): "净利 纯利 盈利 应占利润 应占溢利 profit profits net_income net_result earnings pat",
    (_NET, -1): "亏损 净亏 预亏 loss losses",
    (_PROFIT, 1): """利润 溢利 业绩 扣非净利 扣非后净利 扣非归母净利 损益的净利 损益后的净利
        损益后净利 调整净利 调整后净利 operating_profit operating_income operating_earnings
        operating_result pretax_profit pre-tax_profit profit_before gross_profit adjusted_profit
        adjusted_earnings earnings_per_share earnings-per-share ebit ebitda eps""",
    (_PROFIT, -1): "扣非净亏 operating_loss pretax_loss pre-tax_loss loss_before loss_per_share",
    (_REVENUE, 1): "营收 收入 营业额 销售额 sales revenue revenues turnover",
    (_UNRELATED, 1): """。 ._ ; and while as on after 净利率 净利润率 利润率 净利息 净利差 盈利能力 毛利 每股 成本 费用
        现金 资产 销量 产量 价格 股价 市值 增长率  依次 分别 主要 减值 增持 减持 不低于 margin
        margins cost costs expenses debt dividend shares stock price prices index respectively
        profit_booking profit_taking profit-taking stop_loss job_losses from_the because due_to""",
    ("way", 1): """增 升 涨 提高 up rise rises rose risen grow grows grew grown growth jump jumps
        jumped increase increases increased climbs climbed surge surges surged soar soars soared
        gain gains""",
    ("way", -1): """降 减 跌 下滑 缩水 立案 处罚 退市 违约 down fall falls fell fallen drop drops dropped decline
        declines declined decrease decreases decreased slips slipped dips dipped slumps slumped
        plunge plunges plunged tumble tumbles tumbled slide slides slid""",
    ("was_loss", 1): "扭亏 转盈 减亏 收窄 narrows narrowed narrower",
    ("was_loss", -1): "增亏 扩大 widens widened wider",
    ("now", 1): "至 到 达 to at",
    ("before", 1): "上年同期 去年同期 上年为 from against compared compared_to as_compared as_compared_to as_against versus vs",
    ("yearly", 1): "同比 year-on-year yoy",
    ("yearly", -1): "环比 quarter-on-quarter qoq sequentially previous_quarter",
    ("expected", 1): "预期 estimate estimates expectations consensus beat beats misses missed",
    ("not its own", 1): "子公司 标的 参股 联营 目标公司",
}
_ROLES = {word.replace("_", " "): role for role, words in _WORDS.items() for word in words.split()}
_WIDE = list("０１２３４５６７８９．％－"), list("0123456789.%-")
_SHARES = {"%": 0.01, "percent": 0.01, "per cent": 0.01, "pct": 0.01, "pc": 0.01, "倍": 1}
_UNITS = _SHARES | {
    "亿": 1e8, "万": 1e4, "元": 1, "billion": 1e9, "bln": 1e9, "bn": 1e9, "b": 1e9, "million": 1e6,
    "mln": 1e6, "mn": 1e6, "m": 1e6, "crore": 1e7, "cr": 1e7, "lakh": 1e5, "cents": 0.01,
}  # fmt: skip
_SHARE_ENDS = tuple(_SHARES)
_SIGNS = {"-": -1, "下降": -1, "增长": 1}
_NO_WORD = ("figure", 1)
_LEAST_TOTAL = 1e4  # a smaller amount is for one share


def _any_of(words: Iterable[str], edge: str = r"(?-u:\b)") -> str:
    """A pattern for the longest of the words. An English one has an `edge` before it."""
    ordered = sorted(words, key=len, reverse=True)
    return "|".join(rf"{edge}{w}(?-u:\b)" if "a" < w < "{" else w.replace(".", r"\.") for w in ordered)


_NUMBER = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"
_SHARE, _UNIT = (rf"{_NUMBER} ?(?:{_any_of(units, edge='')})元?" for units in (_SHARES, _UNITS))
_RANGE = rf"(?:{_UNIT}|{_NUMBER})[-~～—–至到]+(?:增长|下降)?{_UNIT}|(?:{_SHARE}|{_NUMBER}) (?:to|and|[-–]) {_SHARE}"
# A Chinese clause that opens with none of these is about something else.
_OPENINGS = "".join(word[0] for word in _ROLES if word[0] > "~") + "较比与相而约或即实超低高好符"
_OTHER_SUBJECT = rf"[，；,][{HAN_RANGE}--[{_OPENINGS}]]"
# A whole number with no unit is mostly a date.
_TOKEN = rf"(?i)[-+]?(?:{_RANGE}|[$€£]?{_UNIT}|[$€£]{_NUMBER}|[0-9,]+\.[0-9]+)|{_any_of(_ROLES)}|{_OTHER_SUBJECT}"
_AMOUNT = re.compile(rf"((?<![0-9%元万亿倍a-z ])-|[增下][长降]|)[$€£]?({_NUMBER}) ?({'|'.join(sorted(_UNITS, key=len, reverse=True))})?")
_CHANGE_FIRST = rf"(?i)({_SHARE}) ([a-z]+) in ((?:[^ ]+ ){{0,4}}?(?:profit|income|earnings|loss|sales))"
_MEASURE = "净利|[纯盈溢]利|利润|[净预]亏|亏损|营收|收入|profit|loss|income|earnings|sales|revenue|turnover|eps"
# A quick test, which spares most texts the rest.
_HAS_FIGURES = rf"(?i)(?:{_MEASURE})[^。]*[0-9０-９](?:\.[0-9]| ?[%％倍亿万元mbcp])|(?:%|cent|pc) [a-z]+ in "


def read_figures(texts: pl.Series) -> np.ndarray:
    """Compare the figures in each text.

    Returns:
        2 x texts: whether the results are better (1) or worse (-1), or 0 if the figures leave it
        open; and the change in net profit, which is NaN if none is stated or the base is a loss.

    Example:
        >>> read_figures(pl.Series(["营收增长1%；净利润2亿元，同比下降74%", "Sales: $9m vs $8m"]))
        array([[-1.  ,  1.  ],
               [-0.74,   nan]])
    """
    found = np.full((len(texts), 2), (0, nan))
    if len(rows := texts.str.contains(_HAS_FIGURES).arg_true()):
        stories = texts.gather(rows).str.replace_many(*_WIDE)
        # "A 20% rise in profit" is read as "profit rise 20%".
        tokens = stories.str.replace(_CHANGE_FIRST, "$3 $2 $1").str.extract_all(_TOKEN)
        found[rows] = [_verdict(line.lower().split("|")) for line in tokens.list.join("|").to_list()]
    return found.T


@dataclass(slots=True)
class _Statement:
    """What a text says of one measure. Figures stay as written, since most are never needed."""

    measure: int
    sign: int  # -1 if the measure is a loss, so that its rise is a fall in profit
    now_sign: int
    before_sign: int
    now: str = ""
    before: str = ""
    share: str = ""
    way: int = 0
    was_loss: int = 0
    expected: bool = False

    def compare(self, has_revenue: bool) -> tuple[float, float]:
        """A number above 0 if it is better than before, and its change on a base above 0."""
        is_loss = self.now_sign < 0 or self.now.startswith("-")
        if self.was_loss > 0 or (self.was_loss and is_loss):
            return self.was_loss, nan
        if self.share:
            change = prod(_value(self.share, self.way or 1))
            if self.before_sign * self.sign < 0 or self.before.startswith("-"):
                change = nan
            # Nothing falls by more than all of itself, so that was a profit and is now a loss.
            if change < -1 or (not is_loss and not isnan(change)):
                return change, change
        if self.now and self.before and not self.expected:
            now, unit = _value(self.now, self.now_sign)
            before, unit_before = _value(self.before, self.before_sign)
            now, before = now * (unit or unit_before or 1), before * (unit_before or unit or 1)
            is_total = before >= _LEAST_TOTAL
            return now - before, now / before - 1 if is_total else nan
        if self.share or (self.way and self.before):
            return self.way * self.sign, nan
        return -(is_loss and has_revenue and bool(self.now)), nan


def _verdict(tokens: list[str]) -> tuple[float, float]:
    opening, statements = _statements(tokens)
    statements.sort(key=attrgetter("measure"))
    for statement in statements:
        # The words tell well enough how revenue moved, unless there are only two amounts.
        if statement.measure == _REVENUE and not (statement.before and statement is statements[0]):
            break
        way, change = statement.compare(statements[-1].measure == _REVENUE)
        if way or change == 0:
            # A rise may be bad news beside what was expected, or after "Shares fall as".
            way = 0 if statement.expected or way * opening < 0 else (way > 0) - (way < 0)
            return way, change if statement.measure == _NET else nan
    return 0, nan


def _statements(tokens: list[str]) -> tuple[int, list[_Statement]]:
    """The direction that comes before any measure, or 0; and what follows each measure."""
    found: list[_Statement] = []
    opening, last = 0, None
    slot, is_yearly, is_own = "now", True, True
    for token in tokens:
        role, sign = _ROLES.get(token, _NO_WORD)
        if last is None and found and found[-1].measure == _NET and found[-1].share:
            break  # nothing later can be more telling
        if role == "not its own" or token == "。":
            last, is_own = None, token == "。"
        elif isinstance(role, int):
            if last and slot == "before" and max(role, last.measure) < _REVENUE:
                last.before_sign = sign  # "against a loss of"
            elif last and role == _NET == last.measure and not (last.share or last.before):
                # 净利润亏损3亿 gives the amount's sign, and -3亿，亏损减少40% says what moves.
                last.now_sign, last.sign = (last.now_sign, sign) if last.now else (sign, last.sign)
            elif role != _UNRELATED and is_own:
                last, slot, is_yearly = _Statement(role, sign, sign, sign), "now", True
                found.append(last)
            else:
                last = None
        elif last is None or token[0] in "，；,":
            last, opening = None, sign if role == "way" and not found else opening
        elif role == "yearly":
            slot, is_yearly = "now", sign > 0
        elif not is_yearly:
            continue
        elif role == "way":
            slot, last.way = "difference", last.way if last.share else sign
        elif role in ("now", "before"):
            slot = role
        elif role != "figure":
            setattr(last, role, sign)
        elif token.endswith(_SHARE_ENDS):
            last.share = last.share or (token if slot == "difference" or token[0] in "+-" else "")
        elif slot == "before":
            slot, last.before = "now", last.before or token
        elif slot == "now":
            last.now = last.now or token
    return opening, found


@lru_cache(maxsize=1 << 14)  # a body repeats its headline's figures
def _value(figure: str, sign: int) -> tuple[float, float]:
    """A figure's number, or the middle of its range; and its unit, or 0."""
    parts = _AMOUNT.findall(figure.replace(",", ""))
    unit = _UNITS.get(parts[-1][2], 0)
    # The ends of a range may differ in unit and in sign: 9000万至1.2亿, 下降10%至增长30%.
    ends = (
        float(number) * _SIGNS.get(mark, sign) * (_UNITS[own] / unit if own and unit else 1)
        for mark, number, own in parts
    )
    return sum(ends) / len(parts), unit
