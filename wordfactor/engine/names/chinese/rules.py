"""Rules on the text around a Chinese name. Each gives a boolean for each use.

The first show a name to be part of a longer one, or a company's own headline; `model` decides the
uses that none of them settles. The last show a broker or a wire to be only a source or an adviser.
"""

import re
from functools import cache

import numpy as np
import polars as pl

from wordfactor.engine.names.chinese.model import ANY_DIGIT, NOTHING, Edges, pair
from wordfactor.engine.names.chinese.names import TAILS
from wordfactor.engine.names.chinese.words import pair_level
from wordfactor.engine.names.hits import Hits, matches, matches_among
from wordfactor.engine.text import HAN_BYTES

# What turns a name into that of an industry, an institution, an index or an event.
_LONGER = (
    r"^(业[^务绩内界主]|业$|间|家[^族电庭居装]|(工业|行业|产业|企业)?(协会|学会|商会|联合会|联盟)"
    r"|(科技|工业|理工)?(大学|学院)[^生]|(产业|高峰)?(论坛|峰会|博览会)|监督?管理?[局委]|保险监督|管理局"
    r"|(行业|产业)?(指数|ETF)|[和与及][^，。、]{2,4}(工业|行业)(协会|联合会))"
)
_SECTOR = (
    r"^((、[^、，。；\n]{2,9})*等)?(板块|概念|方向|领域|行业|赛道|题材|产业链)"
    r"|^(市[^值场盈净占]|[县镇]|机场|海关|警方|景区|时期|诺伊|发布[^，。]{0,6}[雨风温雪雾色]预警)"
    r"|^(报[^告道收名价表喜送批销废警复0-9 ]|日报|网[^络点上站银下友红购约])"
)
# After a place and a trade, as in 中国黄金, these speak of the whole trade.
_ECONOMY = "^(储备|票房|企业|市场|产业|消费|需求|产量|[进出]口|事业|史|界|导航|技术|供应)"
_VENTURES = set(
    "大众 通用 丰田 本田 埃安 奥迪 大通 红岩 重机 雷沃 同城 房托 油服 数智 炼化".split()
)
_ANOTHER_FIRM = f"^({'|'.join(sorted(_VENTURES | TAILS - {'公司', '集团', '股份'}))})"
# Trades that make another company of a whole name. 证券, 保险, 汽车 and 科技 are not among them,
# since they mostly complete the company's own legal name.
_OFFSHOOTS = (
    "国际|智能|电子|微电子|半导体|光电|动力|能源|新材料|生物|健康|医疗|物流|地产|置业|物业"
    "|服务|生活|数科|金服|金科|金控|资本|资管|创投|产投|基金|期货|信托|银行|租赁|文旅|影业|音乐|实业"
)
# What makes such a trade the start of a phrase (智能化, 动力电池, 国际业务) or of the legal name.
_PHRASE_GOES_ON = (
    "化|业|板块|领域|产[品业能线量]|行业|市场|事业|部|项目|技术|系统|电[池芯站话]|驾驶|[汽客商乘]?用?车|终端"
    "|制造|工[厂程]|设备|装备|芯片|材料|器[件械]|平台|网络|中心|方[案面]|订单|客户|销|出货|收入|品牌|战略|布局"
    "|合作|航[线班]|[金油]价|会议|论坛|开支|支出|运作|[账存贷]|间|卡|体|算|眼镜|手[机表]|家[居电]|座舱|机器"
    "|辅助|转型|[及和与]新|重仓|经理|计划|类|级|性|型|药|[布特]|邮|.{0,2}(集团)?股份"
)
_OFFSHOOT, _OFFSHOOT_AS_A_PHRASE = f"^({_OFFSHOOTS})", f"^({_OFFSHOOTS})({_PHRASE_GOES_ON})"
_TRADE_OPENINGS = "（" + "".join(trade[0] for trade in _OFFSHOOTS.split("|"))
# A listed company is a 股份有限公司. A few more characters and a plain 有限公司 name a parent or a
# subsidiary, and leave no room for a verb and somebody else's name.
_BEFORE_LIMITED = 4
_LIMITED_COMPANY = (
    "^([^，。、：；与和及\n]{1,3}[^，。、份\n]|[^，。、与和及\n]{0,2}（[^）]{2,4}）[^，。、份\n]{0,6})"
    "有限(责任)?公司"
)
# These follow a name as words of their own, whatever word they could also end: 工行为, 国航将.
_SMALL_WORDS = [ord(word) for word in "为的在将已与和及等也还都就对向从于被把是有称拟获因"]
# A pair of characters at this `pair_level` is a word in its own right.
_WORD_LEVEL = 10
# Common surnames that seldom end a word.
_SURNAMES = list(map(ord, "王李张刘陈杨黄赵吴徐孙朱胡郭郑梁宋唐韩冯邓曹彭肖袁潘蒋蔡杜魏吕沈姚卢"))
_NUMERALS = [ord(numeral) for numeral in "百千万亿"]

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


def names_an_institution(after: pl.Series) -> np.ndarray:
    """As in 中国银行业协会 and 陆家嘴论坛. It holds even for a name that is no everyday word."""
    return matches(after, _LONGER)


def names_a_sector_or_place(after: pl.Series) -> np.ndarray:
    """As in 机器人板块 and 张家界市."""
    return matches(after, _SECTOR)


def names_another_firm(after: pl.Series) -> np.ndarray:
    """A short form takes another trade or a partner, as in 格力地产 and 上汽大众."""
    return matches(after, _ANOTHER_FIRM)


def may_be_an_offshoot(hits: Hits) -> np.ndarray:
    """A quick test, which most hits fail: a trade, a bracket or 有限 follows."""

    def follows(characters: str, gap: int) -> np.ndarray:
        at = hits.end + HAN_BYTES * gap
        second, third = (hits.text.data.take(at + step, mode="clip") for step in (1, 2))
        return _by_last_bytes(characters).take(second.astype(np.uint16) << 8 | third)

    # Two tests find 有限 after two, three or four characters.
    limited = follows("有限", _BEFORE_LIMITED - 1) | follows("有", _BEFORE_LIMITED)
    return follows(_TRADE_OPENINGS, 0) | follows("（", 2) | limited


@cache
def _by_last_bytes(characters: str) -> np.ndarray:
    """A table that marks the last two bytes of each character."""
    table = np.zeros((256, 256), bool)
    for character in characters:
        table[tuple(character.encode()[1:])] = True
    return table.ravel()


def names_an_offshoot(after: pl.Series) -> np.ndarray:
    """A trade makes the name another company's: 比亚迪电子, but not 比亚迪电子业务."""
    takes_a_trade = matches(after, _OFFSHOOT)
    is_phrase = matches_among(after, _OFFSHOOT_AS_A_PHRASE, takes_a_trade)
    is_subsidiary = matches_among(after, _LIMITED_COMPANY, matches(after, "有限"))
    return (takes_a_trade & ~is_phrase) | is_subsidiary


def lies_across_words(
    around: np.ndarray, edges: Edges, size: np.ndarray, words: np.ndarray
) -> np.ndarray:
    """A word runs over an edge of a nickname, as in 施工行业, 湖南航空 and 其中石油.

    One such word is forgiven if its outer character belongs to the next word along, as in 参加工行
    and 工行业绩. The longer a nickname is, the less likely is such a chance.

    Args:
        around: The `surroundings` of the uses.
        edges: Their edges.
        size: The number of characters in each.
        words: The words of two characters, each as a `pair`, in ascending order.
    """

    def is_word(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        units = pair(first, second)
        return words.take(np.searchsorted(words, units), mode="clip") == units

    left, right = around
    over_left = is_word(edges.before, edges.first) & (size <= 3)
    over_right = is_word(edges.last, edges.after) & (size == 2)
    likelier = pair_level(left[1], left[0]) >= pair_level(edges.before, edges.first)
    left_explained = (is_word(left[1], left[0]) & likelier) | np.isin(edges.before, _SMALL_WORDS)
    right_explained = is_word(right[0], right[1]) | np.isin(edges.after, _SMALL_WORDS)
    return (
        (over_left & over_right) | (over_left & ~left_explained) | (over_right & ~right_explained)
    )


def names_a_whole_trade(after: pl.Series) -> np.ndarray:
    """A name made of a place and a trade goes on as in 中国黄金储备."""
    return matches(after, _ECONOMY)


def straddles_two_words(edges: Edges) -> np.ndarray:
    """Two characters turn up by chance across two words, as 东诚 does in 股东诚意."""
    joins_left = pair_level(edges.before, edges.first) >= _WORD_LEVEL
    joins_right = pair_level(edges.last, edges.after) >= _WORD_LEVEL
    return joins_left | joins_right


def follows_a_surname(edges: Edges) -> np.ndarray:
    """Two characters are a given name, as 永强 is in 黄永强."""
    return np.isin(edges.before, _SURNAMES)


def continues_an_amount(edges: Edges) -> np.ndarray:
    """As 万科 does in 5000万科研经费."""
    return (edges.before == ANY_DIGIT) & np.isin(edges.first, _NUMERALS)


def heads_own_news(edges: Edges) -> np.ndarray:
    """白云机场：… is how wires headline a company's own news."""
    return np.isin(edges.before, [NOTHING, ord("【")]) & (edges.after == ord(":"))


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
    return matches(before, r"(来源|来自|据|作者)[:：]? ?$")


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
