import pickle
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from wordfactor import InputError
from wordfactor.engine.hashing import KeyFinder
from wordfactor.engine.terms.keys import NgramHasher, distinct_pairs
from wordfactor.engine.terms.matrix import count_pairs, learn_terms
from wordfactor.engine.terms.tokens import Tokenizer, is_stop_word, new_jieba
from wordfactor.engine.text import as_texts

PARTS = [
    *["苹果", "香蕉", "市场", "寒武纪", "的", "股", "，", "。", "【", "Ａ", "𠀀", "é", "😀"],
    *[" ", "\n", "A", "b", "bank", "U.S.", "3.5", "1,200", "%", "'s", "-", "."],
]
texts_of = st.lists(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), max_size=6)


def split(texts, *args, **options):
    tokens = Tokenizer(*args, **options)(as_texts(texts))
    words = tokens.words.gather(tokens.ids).to_list()
    return [words[a:b] for a, b in zip(tokens.offsets[:-1], tokens.offsets[1:], strict=True)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("苹果橙子香蕉", ["苹果", "橙子", "香蕉"]),
        ("央行降息，股市上涨", ["央行", "降息", "", "股市", "上涨"]),
        ("Lehman's U.S. unit", ["lehman", "u.s.", "unit"]),
        ("AT&T paid $1,200.50", ["at&t", "paid", "", "1,200.50"]),
        ("ＧＰＴ-5发布", ["gpt-5", "发布"]),
        ("A股上涨", ["a股", "上涨"]),
        ("Meta股价", ["meta", "股价"]),
        ("see https://t.co/a1 now", ["see", "", "now"]),
        ("title\nbody", ["title", "", "body"]),
        ("", []),
    ],
)
def test_tokens(text, words):
    assert split([text]) == [words]


@given(texts_of)
def test_a_texts_tokens_do_not_depend_on_its_neighbours(texts):
    assert split(texts) == [split([text])[0] for text in texts]


def test_a_letter_that_ends_one_text_does_not_claim_the_next():
    assert split(["plan A", "股价上涨"]) == [["plan", "a"], ["股价", "上涨"]]


def test_many_batches_give_the_segmenters_own_words():
    import rjieba

    random = np.random.default_rng(0)
    runs = ["".join(map(chr, random.integers(0x4E00, 0x5200, 30))) for _ in range(4000)]
    assert split(runs) == [rjieba.cut(run) for run in runs]


@pytest.mark.parametrize("tokenizer", ["rjieba", str.split])
def test_names_stay_whole(tokenizer):
    names = ["*ST舜船", "万科A", "中际旭创", "平安银行", "Bank of America"]
    text = "*ST舜船和万科Ａ与中际旭创涨 平安银行行长 BANK OF AMERICA fell"
    [words] = split([text], tokenizer, names=names)
    assert {name.lower() for name in names} <= set(words)


def test_the_insides_of_jieba_are_where_we_set_them(monkeypatch):
    ours = new_jieba()
    kind = type(ours)
    assert vars(ours).keys() == vars(kind()).keys()
    monkeypatch.setattr(kind, "initialize", lambda *_: pytest.fail("jieba loaded its own cache"))
    assert ours.lcut("苹果橙子香蕉") == ["苹果", "橙子", "香蕉"]


def test_jieba_takes_entries_and_leaves_its_global_dictionary_alone(capfd):
    [words] = split(
        ["固态钠电池和T+0交易"], "jieba", entries=(("固态钠电池", 1000), ("T+0交易", None))
    )
    assert words == ["固态钠电池", "和", "t+0交易"]
    assert "固态钠电池" not in sys.modules["jieba"].dt.FREQ
    assert capfd.readouterr() == ("", "")


def test_a_dictionary_stays_with_its_tokenizer():
    own = pickle.loads(pickle.dumps(Tokenizer(entries=(("固态钠电池", None),))))
    assert "固态钠电池" in own(as_texts(["固态钠电池"])).words
    assert split(["固态钠电池"]) != [["固态钠电池"]]


@given(texts_of, st.sampled_from([(1, 1), (1, 3), (2, 2), (2, 4)]))
def test_counts_equal_a_plain_count_of_unbroken_ngrams(texts, sizes):
    tokens = Tokenizer()(as_texts(texts))
    vocabulary = learn_terms(tokens, sizes)
    counts, totals = vocabulary.count(tokens)
    terms = vocabulary.terms.to_list()
    assert terms == sorted(set(terms))
    for row, words in enumerate(split(texts)):
        grams = [
            words[i : i + n]
            for n in range(sizes[0], sizes[1] + 1)
            for i in range(len(words) - n + 1)
        ]
        expected = Counter(" ".join(gram) for gram in grams if all(gram))
        found = zip(counts[row].indices, counts[row].data, strict=True)
        assert {terms[column]: value for column, value in found} == expected
        assert totals[row] == expected.total()


def test_a_glued_phrase_is_one_term_however_it_was_segmented():
    tokens = Tokenizer(str.split)(as_texts(["存储芯片", "存储 芯片", "car go", "cargo"]))
    (_, words), (_, pairs) = NgramHasher(tokens.words, glue=True).ngrams(tokens, 2)
    assert words[0] == pairs[0]
    assert words[-1] != pairs[1]


def test_pairs_too_many_for_32_bits():
    counts = count_pairs(
        np.array([70_000, 3, 70_000, 5]), np.array([99_999, 1, 99_999, -1]), (70_001, 100_000)
    )
    assert dict(counts.todok().items()) == {(3, 1): 1, (70_000, 99_999): 2}


@given(st.lists(st.tuples(st.integers(0, 2**31 - 1), st.integers(0, 3))))
def test_distinct_pairs_equal_a_plain_count(pairs):
    firsts, seconds = np.array(pairs * 2, np.int32).reshape(-1, 2).T
    found = list(zip(*distinct_pairs(firsts, seconds), strict=True))
    assert found == sorted((*pair, uses) for pair, uses in Counter(pairs * 2).items())


def test_the_finder_finds_every_known_key_and_no_other():
    keys = np.random.default_rng(0).integers(0, 2**64, 5000, np.uint64)
    starts, positions = KeyFinder(keys[::50]).find(keys)
    assert (starts.tolist(), positions.tolist()) == (list(range(0, 5000, 50)), list(range(100)))


@pytest.mark.parametrize(
    ("stop_words", "expected"),
    [("english", [1, 0, 0]), ("chinese", [0, 1, 0]), ("both", [1, 1, 0]), (["Oil"], [0, 0, 1])],
)
def test_stop_words(stop_words, expected):
    assert is_stop_word(as_texts(["the", "的", "oil"]), stop_words).tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"choice": "spacy"}, "tokenizer must be"),
        ({"choice": str.split, "entries": (("a", None),)}, "not a function"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        Tokenizer(**options)
