import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from wordfactor.engine.terms.tokens import Tokenizer
from wordfactor.topics.scanner import TermScanner
from wordfactor.topics.trends import prefilter, term_keys

SCANNER = TermScanner(Tokenizer(names=["万 科Ａ", "Bank of America"]), None)
TERMS = ["人工智能", "万科A", "AI芯片", "Swine flu", "bank of america", "café", "нефть"]
PIECES = [
    *TERMS, "人工", "智能", "⼈⼯智能", "万 科Ａ", "ＡＩ", "芯片", "SWINE", "ſwine", "ﬂu", "flu",
    "cafe\u0301", "НЕФТЬ", " ", " ", "\u3000", "，", "\n", "'s", "（记者 张三）",
]  # fmt: skip


def chunk(texts):
    return [(pl.Series(texts, dtype=pl.String), np.arange(len(texts)))]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 2**32 - 1))
def test_the_prefilter_changes_no_count(seed):
    texts = ["".join(row) for row in np.random.default_rng(seed).choice(PIECES, (1000, 3))]
    every, columns = term_keys(SCANNER, pl.Series(TERMS))
    plain = SCANNER.count(chunk(texts), len(texts), every)[0][:, columns]
    assert plain.any(axis=0).all()
    for term, expected in zip(TERMS, plain.T, strict=True):
        keys, (whole,) = term_keys(SCANNER, pl.Series([term]))
        kept = prefilter(chunk(texts), pl.Series([term]), SCANNER)
        assert SCANNER.count(kept, len(texts), keys)[0][:, whole].tolist() == expected.tolist()


def test_texts_without_the_term_are_left_out():
    texts = ["工人智能", "人工 智能", "Swine flu", "A flu", "人工，服务智能"]
    ((_, days),) = prefilter(chunk(texts), pl.Series(["人工智能", "swine flu"]), SCANNER)
    assert days.tolist() == [1, 2]


def test_a_users_tokenizer_sees_every_text():
    scanner = TermScanner(Tokenizer(lambda text: text.replace("mice", "mouse").split()), None)
    ((_, days),) = prefilter(chunk(["mice"]), pl.Series(["mouse"]), scanner)
    assert days.tolist() == [0]


def test_a_chunk_with_no_such_text_counts_nothing():
    terms = pl.Series(["人工智能"])
    keys, _ = term_keys(SCANNER, terms)
    counts, _ = SCANNER.count(prefilter(chunk(["苹果", ""]), terms, SCANNER), 2, keys)
    assert not counts.any()
