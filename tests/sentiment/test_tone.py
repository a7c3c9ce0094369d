import subprocess
import sys
from importlib.resources import files

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.engine.ngrams import characters, words
from wordfactor.sentiment.lexicon import PLAIN, shipped_lexicon

PAIRS = [
    ("亏损收窄", "亏损扩大"),
    ("净亏损3亿元，同比减少40%", "净利润3亿元，同比减少40%"),
    ("业绩超预期", "业绩不及预期"),
    ("公司没有亏损", "公司没有盈利"),
    ("撤销退市风险警示", "实施退市风险警示"),
    ("股价并没有下跌", "股价并没有上涨"),
    ("重组成功", "重组失败"),
    ("终止减持", "终止回购"),
    ("成本大幅下降", "成本大幅上涨"),
    ("营收下降，但净利润大幅增长", "营收增长，但净利润大幅下降"),
    ("不存在财务造假", "涉嫌财务造假"),
    ("Acme cuts losses", "Acme cuts guidance"),
    ("Net loss for the quarter narrowed", "Net loss for the quarter widened"),
    ("not bad", "not good"),
    ("Earnings beat expectations", "Earnings didn't beat expectations"),
    ("profit soars", "debt soars"),
    ("Acme avoids bankruptcy", "Acme files for bankruptcy"),
    ("stock +8% premarket", "stock -8% premarket"),
    ("🚀🚀", "📉📉"),
]
ROUTINE = [
    "关于召开2025年年度股东大会的通知",
    "平安银行：第四届董事会第五次会议决议公告",
    "公司将于8月20日披露半年报",
    "Acme to hold annual shareholder meeting on March 3",
    "Acme will report earnings on Tuesday",
]


@pytest.mark.parametrize(("good", "bad"), PAIRS)
def test_phrasing_negation_and_emoji(good, bad):
    up, down = wf.tone([good, bad])
    assert up > 0.2 and down < -0.2


def test_routine_notices_are_about_zero():
    assert wf.tone(ROUTINE).abs().max() < 0.1


def test_missing_texts_are_zero_and_a_series_keeps_its_index():
    scores = wf.tone(pd.Series([None, "", "涨停"], index=[7, 8, 3]))
    assert scores.index.tolist() == [7, 8, 3]
    assert scores[[7, 8]].tolist() == [0, 0] and scores[3] > 0.5
    assert wf.tone([]).empty


def test_one_string_is_refused():
    with pytest.raises(wf.InputError, match="Wrap it"):
        wf.tone("涨停")


def test_tickers_handles_and_links_carry_no_tone():
    plain, dressed = wf.tone(["looks weak", "$MOON @bull looks weak https://example.com/up"])
    assert plain == dressed


CUES = st.lists(
    st.sampled_from(sorted(shipped_lexicon().kinds)) | st.sampled_from(["不", "but", "亏损"])
)


@given(st.lists(st.text() | CUES.map(" ".join), min_size=1, max_size=6))
def test_tone_is_bounded_and_depends_on_its_own_text_alone(texts):
    together = wf.tone(texts)
    assert together.between(-1, 1).all()
    assert together.tolist() == [wf.tone([text])[0] for text in texts]


def test_many_batches_agree_with_one():
    texts = [text for pair in PAIRS for text in pair]
    assert np.array_equal(wf.tone(texts * 2000), np.tile(wf.tone(texts), 2000))


def test_every_cue_is_found_whole():
    listed = {cue: kind for cue, kind in shipped_lexicon().kinds.items() if kind != PLAIN}
    text = words(characters(pl.Series(list(listed)), numbers=False))
    start, end, kind = shipped_lexicon().find(text)
    assert np.array_equal(end - start, text.lengths - 1)
    assert kind.tolist() == list(listed.values())


def test_tone_and_events_are_light_and_no_module_hides_the_function():
    assert len(files("wordfactor.sentiment").joinpath("tone.npz").read_bytes()) < 5e6
    code = """
import sys, wordfactor.sentiment.tone, wordfactor.sentiment.events, wordfactor as wf
from wordfactor.sentiment import tone_toward
assert wf.tone(["涨停", "up"])[0] > 0
assert not {"sklearn", "scipy", "torch"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-X", "utf8", "-"], input=code.encode(), check=True)


@pytest.mark.parametrize(("name", "least"), [("wind", 0.93), ("stockemotions", 0.75)])
def test_sign_on_held_out_rows(real_data, name, least):
    from training import tone_data

    held = getattr(tone_data, name)()[1]
    assert (np.sign(wf.tone(held["text"])) == held["label"]).mean() >= least
