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
from wordfactor.sentiment.lexicon import read_lists

_MEASURES = ["net", "profit", "revenue", "unrelated"]  # the most telling first
_NET, _PROFIT, _REVENUE, _UNRELATED = range(len(_MEASURES))
_HEADINGS = {word: heading.split() for word, heading in read_lists("figures.txt").items()}
# Each word's role, which is a number for a measure, and its sign.
_ROLES: dict[str, tuple[int | str, int]] = {
    word: (_MEASURES.index(role) if role in _MEASURES else role, int(sign))
    for word, (role, sign) in _HEADINGS.items()
}
_WIDE = list("０１２３４５６７８９．％－"), list("0123456789.%-")
_PERCENTS = {"%": 0.01, "percent": 0.01, "per cent": 0.01, "pct": 0.01, "pc": 0.01, "倍": 1}
_UNITS = _PERCENTS | {
    "亿": 1e8, "万": 1e4, "元": 1, "billion": 1e9, "bln": 1e9, "bn": 1e9, "b": 1e9, "million": 1e6,
    "mln": 1e6, "mn": 1e6, "m": 1e6, "crore": 1e7, "cr": 1e7, "lakh": 1e5, "cents": 0.01,
}  # fmt: skip
_PERCENT_ENDS = tuple(_PERCENTS)
_SIGNS = {"-": -1, "下降": -1, "增长": 1}
_LEAST_TOTAL = 1e4  # a smaller amount is for one share


def _any_of(words: Iterable[str], edge: str = r"(?-u:\b)") -> str:
    """A pattern for the longest of the words. An English one has an `edge` before it."""
    ordered = [word.replace(".", r"\.") for word in sorted(words, key=len, reverse=True)]
    return "|".join(rf"{edge}{word}(?-u:\b)" if word[0].islower() else word for word in ordered)


_NUMBER = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"
_PERCENT, _AMOUNT = (rf"{_NUMBER} ?(?:{_any_of(units, '')})元?" for units in (_PERCENTS, _UNITS))
# A range, or a single figure. A whole number with no unit is mostly a date.
_FIGURE = (
    rf"(?:{_AMOUNT}|{_NUMBER})[-~～—–至到]+(?:增长|下降)?{_AMOUNT}"
    rf"|(?:{_PERCENT}|{_NUMBER}) (?:to|and|[-–]) {_PERCENT}"
    rf"|[$€£]?{_AMOUNT}|[$€£]{_NUMBER}|[0-9,]+\.[0-9]+"
)
# A Chinese clause that opens with none of these characters is about something else.
_OPENINGS = "".join(word[0] for word in _ROLES if word[0] > "~") + "较比与相而约或即实超低高好符"
_TOKEN = rf"(?i)[-+]?(?:{_FIGURE})|{_any_of(_ROLES)}|[，；,][{HAN_RANGE}--[{_OPENINGS}]]"
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
# A sign, a number and a unit. A hyphen after a figure is a range's, and no minus.
_PARTS = re.compile(rf"((?<![0-9%元万亿倍a-z ])-|增长|下降|)[$€£]?({_NUMBER}) ?({_UNIT})?")
# English gives the basis after the figure. Of "+8%/+12%", nothing tells which is whose.
_QUARTERLY = _any_of(word for word in _ROLES if _ROLES[word] == ("yearly", -1) and word.isascii())
_UNUSABLE = rf"(?i)[-+$€£]?{_AMOUNT} (?:{_QUARTERLY})|[-+]?{_PERCENT}(?:/[-+]?{_PERCENT})+"
_MEASURE = (
    "[净纯盈溢]利|利润|亏|营收|收入"
    r"|(?:profit|loss|income|earnings|sales|revenue|turnover|eps|pat)(?:e?s)?(?-u:\b)"
)
_CHANGE_FIRST = rf"(?i)({_PERCENT}) ([a-z]+) in ((?:[^ ]+ ){{0,4}}?(?:{_MEASURE}))"
# A quick test, which spares most texts the rest.
_HAS_FIGURES = rf"(?i)(?:{_MEASURE})[^。]*[0-9０-９](?:\.[0-9]| ?[%％倍亿万元mbcp])|{_CHANGE_FIRST}"


def read_figures(texts: pl.Series) -> np.ndarray:
    """Compare the figures in each text.

    Returns:
        3 x texts: whether the results are better (1) or worse (-1), or 0 if the figures leave it
        open; the change in net profit, or NaN; and 1 where it is NaN because the base is a loss.

    Example:
        >>> read_figures(pl.Series(["营收增长1%；净利润2亿元，同比下降74%", "Sales: $9m vs $8m"]))
        array([[-1.  ,  1.  ],
               [-0.74,   nan],
               [ 0.  ,  0.  ]])
    """
    found = np.full((len(texts), 3), (0, nan, 0))
    if len(rows := texts.str.contains(_HAS_FIGURES).arg_true()):
        stories = texts.gather(rows).str.replace_many(*_WIDE).str.replace_all(_UNUSABLE, "")
        # "A 20% rise in profit" is read as "profit rise 20%".
        tokens = stories.str.replace(_CHANGE_FIRST, "$3 $2 $1").str.extract_all(_TOKEN)
        found[rows] = [
            _verdict(line.lower().split("|")) for line in tokens.list.join("|").to_list()
        ]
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
    percent: str = ""
    way: int = 0
    was_loss: int = 0
    expected: bool = False

    def compare(self, has_revenue: bool) -> tuple[float, float]:
        """A number above 0 if it is better than before, and its change on a base above 0."""
        is_loss = self.now_sign < 0 or self.now.startswith("-")
        if self.was_loss > 0 or (self.was_loss and is_loss):
            return self.was_loss, nan
        if self.percent:
            change = prod(_value(self.percent, self.way or 1))
            if self.before_sign * self.sign < 0 or self.before.startswith("-"):
                change = nan
            # Nothing falls by more than all of itself, so that was a profit and is now a loss.
            if change < -1 or (not is_loss and not isnan(change)):
                return change, change
        if self.now and self.before and not self.expected:
            now, unit = _value(self.now, self.now_sign)
            before, unit_before = _value(self.before, self.before_sign)
            now, before = now * (unit or unit_before or 1), before * (unit_before or unit or 1)
            if (abs(now) >= _LEAST_TOTAL) == (abs(before) >= _LEAST_TOTAL):
                return now - before, now / before - 1 if before >= _LEAST_TOTAL else nan
        if self.percent or (self.way and self.before):
            return self.way * self.sign, nan
        # A bare "loss" may be a fund's or a trade's. Beside revenue, or as a profit, it is results.
        return -(is_loss and bool(self.now) and (has_revenue or self.sign > 0)), nan

    def hints_at_earlier_loss(self) -> bool:
        """Whether it says so, or has a percentage, which gives a change on any other base."""
        is_below_zero = self.before.startswith("-") or (self.before != "" and self.before_sign < 0)
        return is_below_zero or self.was_loss != 0 or self.percent != ""


def _verdict(tokens: list[str]) -> tuple[float, float, bool]:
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
            if statement.measure != _NET:
                return way, nan, False
            return way, change, isnan(change) and statement.hints_at_earlier_loss()
    return 0, nan, False


def _statements(tokens: list[str]) -> tuple[int, list[_Statement]]:
    """The direction that comes before any measure, or 0; and what follows each measure."""
    found: list[_Statement] = []
    opening, last = 0, None
    slot, is_yearly, is_own = "now", True, True
    for token in tokens:
        role, sign = _ROLES.get(token, ("figure", 1))
        if last is None and found and found[-1].measure == _NET and found[-1].percent:
            break  # nothing later can be more telling
        if role == "not_own" or token == "。":
            last, is_own = None, token == "。"
        elif isinstance(role, int):
            if last and slot == "before" and max(role, last.measure) < _REVENUE:
                last.before_sign = sign  # "against a loss of"
            elif last and role == _NET == last.measure and not (last.percent or last.before):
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
            slot, last.way = "difference", last.way if last.percent else sign
        elif role in ("now", "before"):
            slot = role
        elif role != "figure":
            setattr(last, role, sign)
        elif token.endswith(_PERCENT_ENDS):
            last.percent = last.percent or (
                token if slot == "difference" or token[0] in "+-" else ""
            )
        elif slot == "before":
            slot, last.before = "now", last.before or token
        elif slot == "now":
            last.now = last.now or token
    return opening, found


@lru_cache(maxsize=1 << 14)  # a body repeats its headline's figures
def _value(figure: str, sign: int) -> tuple[float, float]:
    """A figure's number, or the middle of its range; and its unit, or 0."""
    parts = _PARTS.findall(figure.replace(",", ""))
    unit = _UNITS.get(parts[-1][2], 0)
    # The ends of a range may differ in unit and in sign: 9000万至1.2亿, 下降10%至增长30%.
    ends = (
        float(number) * _SIGNS.get(mark, sign) * (_UNITS[own] / unit if own and unit else 1)
        for mark, number, own in parts
    )
    return sum(ends) / len(parts), unit
