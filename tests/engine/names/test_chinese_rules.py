"""Each rule for Chinese names on its own. The name under test stands in [brackets]."""

import re

import numpy as np
import polars as pl
import pytest

from wordfactor.engine.names.chinese import model, rules, words


def sides(sentence):
    before, _, after = re.split(r"[\[\]]", sentence)
    return pl.Series([before]), pl.Series([after])


def edges(sentence):
    name = re.split(r"[\[\]]", sentence)[1]
    units = np.concatenate(model.name_units([name]))
    return model.edges(model.surroundings(*sides(sentence)), units)


@pytest.mark.parametrize(
    ("rule", "applies", "does_not"),
    [
        (rules.names_an_institution, "[中国银行]业协会", "[中国银行]业绩增长"),
        (rules.names_a_sector_or_place, "[机器人]、算力等板块", "[机器人]涨停"),
        (rules.names_a_sector_or_place, "[张家界]市政府", "[张家界]市值上升"),
        (rules.names_another_firm, "[格力]地产", "[格力]集团"),
        (rules.names_a_whole_trade, "[中国黄金]储备", "[中国黄金]公告"),
        (rules.has_own_news, "[中信证券]：上半年净利润增长", "[中信证券]：看好消费"),
        (rules.gives_an_opinion, "[中信证券]研报认为", "[中信证券]涨停"),
        (rules.has_dateline, "[东方财富]网讯", "[东方财富]涨停"),
    ],
)
def test_a_rule_on_the_text_that_follows(rule, applies, does_not):
    assert rule(sides(applies)[1]).item()
    assert not rule(sides(does_not)[1]).item()


@pytest.mark.parametrize(
    ("rule", "applies", "does_not"),
    [
        (rules.straddles_two_words, "股[东诚]意", "，[东诚]拟回购"),
        (rules.follows_a_surname, "股东黄[永强]", "收购[永强]"),
        (rules.continues_an_amount, "投入５８[万科]研经费", "增持[万科]"),
        (rules.heads_own_news, "【[白云机场]：拟回购", "抵达[白云机场]：旅客"),
        (rules.heads_own_news, "[白云机场]:拟回购", "[白云机场]迎来旅客"),
    ],
)
def test_a_rule_on_the_edges(rule, applies, does_not):
    assert rule(edges(applies)).item()
    assert not rule(edges(does_not)).item()


def test_credits_and_hirings():
    assert rules.is_credited(pl.Series(["来源：", "收购"])).tolist() == [True, False]
    assert rules.is_hired(*sides("保荐机构为[中信证券]")).item()
    assert rules.is_hired(*sides("[中信证券]担任独立财务顾问")).item()
    assert not rules.is_hired(*sides("[中信证券]因保荐业务被罚")).item()


def test_the_word_list_is_read_from_where_jieba_keeps_it():
    (word,) = words.dictionary().filter(text="机器人").iter_rows()
    assert word == ("机器人", 384, "n")


def test_names_split_into_their_likeliest_words():
    splits = words.split_names(["智慧能源", "机器人"])
    assert [[word.text for word in split] for split in splits] == [
        ["智慧", "能源"], ["机器人"],
    ]  # fmt: skip
