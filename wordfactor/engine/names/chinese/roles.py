"""Whether a broker or a wire is in a Chinese article only as a source or an adviser."""

import re

import numpy as np
import polars as pl

from wordfactor.engine.names.hits import matches, matches_among

BYTES_BEFORE, BYTES_AFTER = 96, 90

_BROKER = re.compile("(证券|期货|建投|海通|君安|宏源|中金公司|中国银河|第一创业|国联民生|太平洋)$")
_WIRE = re.compile("网$|同花顺|东方财富|大智慧|生意宝|上海钢联|卓创资讯|指南针|财富趋势")
_CODE = r"^(证券)?([(（][0-9A-Za-z.]{6,9}[)）])?"
_FILLER = (
    r"(也|则|还|亦|均|今日|近日|日前|此前|最新|发布|发表|出具|在|的|一份|其|[0-9]+[年月日]|[，, ])*"
)
_OWN_NEWS = (
    _CODE + _FILLER + r"(：|:|称|表示|晚间|公告|披露|预计|实现|[，, ]"
    r"|[0-9]+年度?|上半年|全年|母公司|[第前]?[一二三四]季度?|[0-9]+月|归母|扣非)*"
    r"(亏损|计提|定增|配股|[^，。；\n]{0,20}(被罚|遭[^，。]{0,5}(立案|处罚)|完成[增减]持|涉嫌违)"
    r"|公告|公司[^债治]|本公司|净利|营收|营业收入|业绩(快报|预|说明)|[半]?年报|半?年?度报告|季报|拟|获(批|准|得|证监)|被|遭|因|收到|回购|增持"
    r"|减持|控股股东|股东|董事|总经理|总裁|子公司|全资|完成|已|涨停|跌停|股[票价]|[AH]股(股票|复牌|停牌)|复牌|停牌|吸收合并|向专业)"
)
_OPINION = (
    _CODE
    + _FILLER
    + r"(：|:|认为|指出|表示|称|建议|预计|预测|判断|看好|强调|提示|点评|观点|统计|测算|维持|给予"
    r"|上调|下调|首次覆盖|[^，。；、\n]{0,8}(研报|研究|报告[^书]|展望|分析|首席|策略|团队|经济学家|认为|指出)"
    r"|[^，。；、\n]{2,3}(：|表示))"
)
_DATELINE = (
    r"^(网?(讯|消息|获悉|报道|记者|快讯|独家)|财经|金融研究|期货通|问财|(?i:choice|ifind|app)|[^，。\n]{0,4}数据"
    r"|[^，。\n]{0,6}[0-9]+月[0-9]+日[电讯]|统计|监测|[^，。\n]{0,5}指数|[)）]\s*$)"
)
_HIRED_BEFORE = (
    r"(保荐|辅导|承销|财务顾问|主办)(人|机构|券商|商)?(分别|均)?[为是：:][^，。；\n]{0,24}$"
)
_HIRED_AFTER = (
    _CODE + r"(([、和与及][^，。；\n]{2,18})?(共同)?(担任|为其?|作为)"
    r"[^，。；\n]{0,8}(保荐|辅导|承销|顾问)"
    r"|[^，。；、\n]{0,14}(营业部|分公司[位买卖净]|席位|REIT))"
)
_HIRING_WORD = "保荐|辅导|承销|顾问|主办|营业部|分公司|席位|REIT"
_CREDIT = r"(来源|来自|据|作者)[:：]? ?$"


def is_broker(name: str) -> bool:
    """Whether the name is that of a firm that publishes research and sponsors listings."""
    return _BROKER.search(name) is not None


def is_wire(name: str) -> bool:
    """Whether the name is that of a firm that publishes news or data."""
    return _WIRE.search(name) is not None


def has_own_news(after: pl.Series) -> np.ndarray:
    """The firm is the subject, as in 中信证券：上半年净利润增长."""
    return matches(after, _OWN_NEWS)


def is_credited(before: pl.Series) -> np.ndarray:
    """As in 来源：东方财富."""
    return matches(before, _CREDIT)


def has_dateline(after: pl.Series) -> np.ndarray:
    """As in 东方财富网讯 and 同花顺数据."""
    return matches(after, _DATELINE)


def gives_an_opinion(after: pl.Series) -> np.ndarray:
    """As in 中信证券研报认为."""
    return matches(after, _OPINION)


def is_hired(before: pl.Series, after: pl.Series) -> np.ndarray:
    """As in 保荐机构为中信证券."""
    led_up_to = matches_among(before, _HIRED_BEFORE, matches(before, _HIRING_WORD))
    return led_up_to | matches_among(after, _HIRED_AFTER, matches(after, _HIRING_WORD))
