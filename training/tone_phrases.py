"""Model-labelled sentences made from the lexicon, for what the public sets hardly contain.

They teach the weight of each rule's verdict, and that routine notices are neutral.
"""

import random
import re
from pathlib import Path

import pandas as pd

from wordfactor.sentiment import lexicon
from wordfactor.sentiment.passages import NAME_HERE

EXAMPLES = Path(__file__).with_name("tone_examples.txt")
NOTICES = {
    "zh": """关于召开{n}年第一次临时股东大会的通知|{n}年年度股东大会决议公告
|第三届董事会第{n}次会议决议公告|监事会会议决议公告
|关于修订公司章程的公告|独立董事{n}年度述职报告|关于变更办公地址的公告|关于完成工商变更登记的公告|关于举行业绩说明会的公告
|{n}年半年度报告摘要|{n}年第三季度报告|将于{n}月{n}日披露年报|发布{n}年年度报告|关于续聘会计师事务所的公告|关于聘任证券事务代表的公告
|董事会换届选举|股东会法律意见书|投资者关系活动记录表|关于会计政策变更的公告|募集资金存放与使用情况专项报告|内部控制评价报告
|关于变更投资者联系电话的公告|将于下周召开董事会|今日发布公告|公告称|在互动平台表示|接受机构调研|收盘报{n}元|成交额{n}亿元|平开|股价持平
|关于使用闲置资金进行现金管理的公告|关于日常关联交易的公告|选举职工代表监事|更换保荐代表人|总部位于上海|主要从事产品的研发、生产和销售
|定于{n}月{n}日召开年度股东大会|股票今日正常交易|拟于{n}月{n}日审议中期业绩
|{n}月{n}日披露一季报，公司{n}年一季度实现|发布{n}年半年度报告，实现营业|披露年报，{n}年实现归母
|公告称，预计{n}年半年度归属于上市公司股东的|{n}月{n}日公告，上半年实现营业总|发布业绩快报，报告期内公司实现
|{n}月{n}日披露三季报，前三季度实现营业|公告，预计全年实现归属于母公司所有者的|{n}年全年
|财联社{n}月{n}日电|出席行业会议|今天天气多云|可转债付息公告|目前生产经营正常|不存在应披露而未披露的重大事项|维持中性评级|业绩符合预期""",
    "en": """to hold annual general meeting on May {n}
|announces date of third quarter earnings call
|to report fourth quarter results on February {n}|to present at investor conference
|files form {n}-K|files annual report with the SEC|schedules conference call and webcast
|notice of annual meeting
|announces results of annual shareholder meeting|Q{n} earnings call transcript|changes its address
|declares regular quarterly dividend|appoints new board member|names chief legal officer
|the board will meet on Tuesday|is based in New York|said in a statement on Monday
|declined to comment|will report results on Thursday|reports earnings next week
|shares were unchanged|closed at ${n}|results in line with estimates|publishes proxy statement
|the report was published on Friday
|total voting rights|will release its financial results next week|the market opens at {n}""",
}
OPENINGS = {
    "zh": [
        "",
        "",
        "公司",
        "上半年",
        "一季度",
        "预计{n}年",
        "公告称，公司",
        "今日",
        "股东",
        "产品",
        "项目",
        "股价",
    ],
    "en": ["", "", "the company ", "quarterly ", "Q{n} ", "says ", "the firm's ", "full-year "],
}
CLOSINGS = {
    "zh": ["", "", "", "{n}%", "{n}亿元", "。", "计划", "的公告"],
    "en": ["", "", "", " {n}%", " in the third quarter", " this year", " on Tuesday", "."],
}
BETWEEN = {
    "zh": ["", "", "同比", "大幅", "{n}亿元，同比", "进一步"],
    "en": [" ", " ", " has ", " to "],
}
JOINS = {"zh": ["，", "但", "，但"], "en": [" but ", ", but ", ", "]}
NEGATORS = {
    "zh": [
        "不",
        "未",
        "没有",
        "并未",
        "不会",
        "不存在",
        "未能",
        "否认",
        "未出现",
        "并非",
        "并没有",
    ],
    "en": [
        "not ",
        "no ",
        "did not ",
        "won't ",
        "never ",
        "isn't ",
        "denies ",
        "not very ",
        "avoids ",
    ],
}
UNDOERS = {
    "zh": ["终止{}", "取消{}", "撤销{}", "解除{}", "{}失败", "{}终止"],
    "en": ["cancels {}", "suspends {}", "withdraws {}", "{} dismissed", "{} rejected"],
}


def phrases(each=1500, seed=0):
    """About `each` sentences of every pattern in each language, and every polar cue alone."""
    draw = random.Random(seed)
    rows = [row for language in NOTICES for row in _sentences(language, each, draw)]
    rows = [(draw.choice(["", NAME_HERE]) + text, label) for text, label in rows]
    for line in EXAMPLES.read_text("utf-8").splitlines():
        if line.startswith(("+", "-", "0")):
            label, text = {"+": 1, "-": -1, "0": 0}[line[0]], line[2:]
            named = re.sub(" ?@ ?", NAME_HERE, text)
            rows += [(named, label), (text.replace("@", ""), label)] * 4
    table = pd.DataFrame(rows, columns=["text", "label"])
    return table.assign(text=table["text"].str.replace("{n}", "1"))


def _sentences(language, each, draw):
    words = {kind: [] for kind in range(len(lexicon.KINDS))}
    for cue, kind in lexicon.shipped_lexicon().kinds.items():
        if cue.isascii() == (language == "en"):
            words[kind].append(cue)

    def valued(values, *kinds):
        return [(cue, int(values[kind])) for kind in kinds for cue in words[kind]]

    polar = valued(
        lexicon.SIGN, lexicon.BULLISH, lexicon.BEARISH, lexicon.BAD, lexicon.SURGE, lexicon.PLUNGE
    )
    moves = valued(lexicon.SIGN, lexicon.UP, lexicon.DOWN)
    nouns = valued(lexicon.WORTH, lexicon.GOOD, lexicon.PROFIT, lexicon.COST, lexicon.BAD)
    notices = NOTICES[language].replace("\n", "").split("|")
    pick, space = draw.choice, " " if language == "en" else ""

    def framed(text):
        return pick(OPENINGS[language]) + text + pick(CLOSINGS[language])

    yield from polar
    yield from ((cue, 0) for cue in words[lexicon.GOOD] + words[lexicon.ROUTINE] + notices)
    for _ in range(each):
        (cue, sign), (move, way), (noun, worth) = pick(polar), pick(moves), pick(nouns)
        negator, between = pick(NEGATORS[language]), pick(BETWEEN[language])
        good, profit, cost = (
            pick(words[kind]) for kind in (lexicon.GOOD, lexicon.PROFIT, lexicon.COST)
        )
        contrary = pick([other for other, its_way in moves if its_way != way])
        mixed = good + between + contrary + pick(JOINS[language]) + profit + between + move
        yield framed(cue), sign
        yield framed(noun + between + move), way * worth
        yield framed(negator + cue), -sign
        yield pick([
            (framed(move + space + noun), way * worth),
            (framed(noun + space + negator + move), -way * worth),
            (framed(pick([good, profit]) + space + negator + move), -way),
            (framed(pick(UNDOERS[language]).format(cue)), -sign),
        ])  # fmt: skip
        yield pick([
            (framed(mixed), way),
            (framed(mixed), way),
            (framed(cost + space + pick(words[lexicon.SURGE])), -1),
            (framed(cost + space + pick(words[lexicon.PLUNGE])), 1),
            (framed(negator + pick([good, profit])), -1),
        ])  # fmt: skip
        yield pick(OPENINGS[language][:3]) + pick(notices), 0
