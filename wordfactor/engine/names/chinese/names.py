"""The spellings of a Chinese listed name, and its nicknames in the model-labelled table."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import numpy as np

from wordfactor.engine.names.chinese.words import Word, is_common
from wordfactor.engine.names.hits import FoundBy, Kind

_MARKED = re.compile(
    r"(?P<lead>(?:S?\*?ST|XD|XR|DR|PT|退市|[NCSG](?=[^ -~]))*)(?P<core>.+?)"
    r"(?P<tail>(?:-[UWD]+|(?<=[^ -~])[ABH]股?|退)*)",
    re.IGNORECASE,
)
_LEGAL = re.compile("(?:股份)?有限(?:责任)?公司$")
# On an ex-dividend day the marker pushes the last character out of the name.
_CUT_SHORT = {"股": "份", "科": "技", "集": "团"}
_DIVIDEND_MARKERS = ("XD", "XR", "DR")
# Exchanges pad a shorter name with spaces, and cut a name short to fit a marker into this width.
_USUAL_LENGTH = 4
# Frequencies in jieba's dictionary, from which on the parts of a name make a likely phrase.
_COMMON_BEFORE_A_TAIL, _COMMON_IN_A_PAIR, _COMMON_AMONG_MORE = 100, 3, 3000

# The trades and legal words with which names end.
TAILS = frozenset(
    """股份 科技 集团 控股 国际 实业 发展 公司 企业 高科 高新 新材 材料 电子 光电 电气
    电器 电工 电机 生物 药业 医药 制药 医疗 健康 眼科 基因 智能 信息 技术 软件 网络
    数据 通信 通讯 传媒 影视 教育 文化 能源 新能 绿能 锂能 电力 电源 燃气 环保 环境
    生态 化学 化工 石化 矿业 铝业 锂业 钴业 钨业 纸业 乳业 酒业 种业 味业 农业 食品
    啤酒 精密 精工 重工 机电 机械 装备 动力 液压 汽车 家居 家电 物流 地产 置业 建设
    建工 银行 证券 保险 人寿 期货 基金 信托 资本 投资 金融 金控 资管 航空 水泥 钢铁
    玻璃 激光 光学 创新 时代 易购 智家 威视 快递 酒店 旅游 资源 黄金""".split()
)
PLACES = frozenset(
    """中国 北京 上海 天津 重庆 河北 山西 辽宁 吉林 江苏 浙江 安徽 福建 江西 山东 河南
    湖北 湖南 广东 海南 四川 贵州 云南 陕西 甘肃 青海 广西 西藏 宁夏 新疆 深圳 广州
    南京 杭州 宁波 厦门 青岛 大连 武汉 成都 西安 苏州 无锡 合肥 洛阳 泸州 涪陵 东阿
    烟台 珠海""".split()
)

_NICKNAMES_FILE = Path(__file__).with_name("nicknames.txt")


def company(name: str) -> str:
    """The name without its spaces, market markers and legal form."""
    parts = _MARKED.fullmatch(_LEGAL.sub("", "".join(name.split())))
    if parts is None or len(parts["core"]) < 2:
        return ""
    core = parts["core"]
    if parts["lead"].upper().startswith(_DIVIDEND_MARKERS) and len(core) == _USUAL_LENGTH - 1:
        return core + _CUT_SHORT.get(core[-1], "")
    return core


def starts_with_place(name: str) -> bool:
    """Whether the name opens with the country, a province or a city."""
    return name[:2] in PLACES


def is_ambiguous(name: str, parts: list[Word]) -> bool:
    """Whether a name, split into `parts`, could be ordinary text: a word or a likely phrase."""
    if len(name) <= 2 or len(parts) == 1 or starts_with_place(name):
        return not name.endswith("股份")
    if name.endswith(("股份", "集团", "控股", "公司")):
        return False
    if name[-2:] in TAILS:  # 智慧能源 is a phrase, and 蓝海能源 a brand
        return len(parts) == 2 and parts[0].frequency >= _COMMON_BEFORE_A_TAIL
    common = _COMMON_IN_A_PAIR if len(parts) == 2 else _COMMON_AMONG_MORE
    return all(part.frequency >= common for part in parts) or "之" in name


def claims(company: str) -> set[str]:
    """The short forms that could point to this company, and so to no other."""
    return {company, company[:2], company[:3], company[2:], company[-2:]}


def short_form(company: str) -> str:
    """茅台 for 贵州茅台 and 格力 for 格力电器, or "" where the name has no such part."""
    if len(company) < _USUAL_LENGTH:
        return ""
    if starts_with_place(company):
        return "" if company[-2:] in TAILS or company.endswith("业") else company[2:]
    return company[:-2] if company[-2:] in TAILS else ""


def _legal_forms(legal: str, company: str) -> list[str]:
    """The legal name, and the listed one with the trade that follows it: 老百姓大药房连锁."""
    if not legal:
        return []
    _, _, trade = _LEGAL.sub("", legal).partition(company)
    tells_the_trade = len(re.sub("集团|控股|[()（）]", "", trade)) >= 3
    return [legal, company + trade] if tells_the_trade else [legal]


def forms(name: str, company: str, legal: str, asset: str) -> Iterator[tuple[str, Kind]]:
    """Each way to write a listed `name`, whose core is `company`. `asset` adds none in Chinese."""
    tight = "".join(name.split())
    # ST and new-listing markers leave two characters of a longer name.
    clipped = len(company) == 2 and not tight.startswith(company)
    short = company if clipped else short_form(company)
    if not clipped:
        yield company, Kind.NAME
    if short and not short.isascii() and not is_common(short):
        yield short, Kind.SHORT
    if tight != company:
        yield tight.lstrip("*"), Kind.SURE
        if tight[-1] in "AB":
            yield from ((company + letter, Kind.SURE) for letter in "AB")
    if len(company) < _USUAL_LENGTH and not clipped:
        gaps = [" "] if len(company) == 3 else [" ", "  ", "\u3000"]
        yield from ((gap.join(company), Kind.NAME) for gap in gaps)
    elif " " in name:
        yield name.lstrip("*"), Kind.SURE
    for form in _legal_forms(legal, company):
        yield form, Kind.SURE
        if "(" in form or "（" in form:
            yield form.translate(str.maketrans("()（）", "（）()")), Kind.SURE


def marked_forms(company: str) -> Iterator[tuple[str, FoundBy]]:
    """What is left of the name behind each market marker, which the news may show on any day."""
    yield company[:2], FoundBy.ST_MARKER
    yield company[:2], FoundBy.DEBUT_MARKER
    if len(company) >= _USUAL_LENGTH:
        yield company[:3], FoundBy.DIVIDEND_MARKER


def nicknames(company: str) -> list[tuple[str, int]]:
    """The company's nicknames, each with its first day, counted from 1970.

    They go by the name and not by the code, which a shell or a later listing may have had.
    """
    return _nickname_table().get(company, [])


@cache
def _nickname_table() -> dict[str, list[tuple[str, int]]]:
    table: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for line in _NICKNAMES_FILE.read_text("utf-8").splitlines():
        if line and not line.startswith("#"):
            companies, since, *texts = line.split()
            day = int(np.datetime64(since, "D").astype(np.int64))
            for company in companies.split("/"):
                table[company] += [(text, day) for text in texts]
    return table
