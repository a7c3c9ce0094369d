"""News as runs of meaningful words, and the counting of given terms in it.

Numbers, dates, a wire's credits and its stock phrases are never a topic.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from wordfactor.engine.hashing import KeyFinder
from wordfactor.engine.terms.keys import NgramHasher, distinct_pairs
from wordfactor.engine.terms.tokens import StopWords, Tokenizer, Tokens, is_stop_word
from wordfactor.engine.text import HAN
from wordfactor.threads import in_threads

# Every n-gram of up to this many words is tried. A longer one must extend one that is counted.
SHORT_PHRASE = 3
# A Chinese name or title runs to many of the segmenter's words.
LONGEST_PHRASE = 8

# Texts with the day of each, a chunk at a time.
Chunks = Iterable[tuple[pl.Series, np.ndarray]]

_NUMERAL = "[〇零一二三四五六七八九十百千万亿两几半数多余]"
_UNIT = (
    "[美欧日港韩加澳]?元|吨|桶|盎司|千瓦时?|平方米|公里|米|个?百分点|个?基点"
    "|[股点倍成个家名人次只条项件台辆艘架枚份笔手位起例届批期级岁号轮头]"
)
_PERIOD = "年|个?月|日|周|天|个?季度?|个?小时|分钟?|秒|时|个?交易日|个?工作日"
_NUMBERS = [
    r"[0-9.,]+(?:-[0-9.,]+)*(?:st|nd|rd|th|s|k|m|b|mn|bn|mln|bln|x|pct|bps?|am|pm)?",
    r"(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty|hundred|thousand"
    r"|million|mln|billion|bln|trillion|percent|percentage|pct|cent|dozen|half|first|second|third|fourth"
    r"|fifth)s?",
    f"第|第?{_NUMERAL}+(?:{_UNIT}|{_PERIOD})?[内来前后末底初]?|百分之{_NUMERAL}*",
    "[元吨桶点倍个家名次只条项件台辆艘架枚份笔位起例届批期级岁号轮]|个?百分点|个?基点",
]
_DATES = [
    r"(?:mon|tues|wednes|thurs|fri|satur|sun|to|yester)days?|tomorrow|tonight|overnight|weekend",
    r"january|february|march|april|june|july|august|september|october|november|december",
    r"jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec|a\.m\.?|p\.m\.?|gmt|utc|e[sd]?t",
    r"(?:[a-z0-9]+-)?(?:year|quarter|month|week|day|hour|minute)s?(?:-[a-z]+)?",
    r"morning|afternoon|evening|night|last|next|earlier|later|early|late",
    r"(?:fy|q|h)[0-9]{1,2}|fy[0-9]{4}|[1-4]q[0-9]*|[0-9]{4}[qh][1-4]",
    f"(?:[今昨明去前后本上下同次当全近每]|{_NUMERAL})*(?:{_PERIOD})[内来前后间末底初中度份起]?",
    "[上下本]?(?:周|星期|礼拜)[一二三四五六日天末]|[上中下]午|[早午晚夜]间|凌晨|[今昨明当][晚早晨夜]",
    "[上中下]旬|同期|同比|环比|时间|当地|日电|日讯",
]
_BOILERPLATE = [
    r"[a-z0-9-]+\.(?:[a-z]{1,2}|com|net|org)|rt|[a-z]",  # codes, sites, and stray letters
    r"inc|corp|co|ltd|llc|lp|plc|ag|sa|spa|nv|mr|mrs|ms|reuters|讯|记者",
]
_NOISE = f"^(?:{'|'.join([*_NUMBERS, *_DATES, *_BOILERPLATE])})$"
# Who wrote it and for whom, a post's addressees, and HTML escapes.
_CREDITS = (
    r"\((?:[A-Z][a-z]+ )?(?:[Rr]eport(?:ing|ed)|Writ(?:ing|ten)|Edit(?:ing|ed)|Compiled) by[^)]*\)?"
    r"|（(?:[^（）]{0,12}(?:记者|编辑|来源|作者)[^（）]*）|[^（）]{1,12}）\s*$)"
    r"|(?:责任编辑|文章来源|免责声明)[:：][^\n]*|@[A-Za-z0-9_]+|&[a-z]{2,6};"
)
# With fewer words, and no figure, a clause is as likely a name in a list as a turn of phrase.
_TEMPLATE_WORDS = 4

# A character belongs to a word if it stands beside it this often, and in this share of its uses.
_LEAST_USES, _LEAST_SHARE = 5, 0.8


class _Found(NamedTuple):
    """For each find, the text that holds it and its position among the keys looked for."""

    rows: np.ndarray
    positions: np.ndarray


@dataclass(frozen=True)
class TermScanner:
    """Finds terms in news, leaving out noise and the user's `stop_words`."""

    tokenizer: Tokenizer
    stop_words: StopWords

    def tokenize(self, texts: pl.Series) -> tuple[Tokens, np.ndarray, NgramHasher]:
        """The tokens, which of their words end a phrase, and the hasher of their n-grams."""
        tokens = _without_units(
            self.tokenizer(texts, lambda part: part.str.replace_all(_CREDITS, "\n"))
        )
        # "of" belongs inside names, as in Bank of England.
        breaks = is_noise(tokens.words, self.stop_words) & (tokens.words != "of").to_numpy()
        return tokens, breaks, NgramHasher(tokens.words, glue=True)

    def count(
        self, chunks: Chunks, days: int, terms: np.ndarray, clauses: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Count terms and clauses, both given as distinct keys, in that many days of texts.

        The openings of a term of more than `SHORT_PHRASE` words must be among the terms too.

        Returns:
            The number of texts that use each term, as days x terms; and the number of days on
            which each clause was seen.
        """
        if clauses is None:
            clauses = np.array([], np.uint64)
        counts = np.zeros((days, len(terms)), np.int32)
        seen = np.zeros((days, len(clauses)), bool)
        term_finder, clause_finder = KeyFinder(terms), KeyFinder(clauses)
        for texts, day in chunks:
            for used, met in self._scan(texts, term_finder, clause_finder):
                np.add.at(counts.ravel(), day[used.rows] * len(terms) + used.positions, np.int32(1))
                seen[day[met.rows], met.positions] = True
        return counts, seen.sum(axis=0)

    def _scan(
        self, texts: pl.Series, term_finder: KeyFinder, clause_finder: KeyFinder
    ) -> Iterator[tuple[_Found, _Found]]:
        """For each batch of texts: the terms in it, once for each text; and the clauses."""
        tokens, breaks, hasher = self.tokenize(texts)
        clauses = Clauses(hasher)

        def worth_growing(size: int, keys: np.ndarray) -> np.ndarray | bool:
            return size < SHORT_PHRASE or term_finder.may_know(keys)

        def scan(part: slice) -> tuple[_Found, _Found]:
            batch = tokens.part(part)
            rows = batch.rows() + part.start
            ngrams = hasher.ngrams(batch.broken_at(breaks), LONGEST_PHRASE, worth_growing)
            by_size = [_find(term_finder, rows, *found) for found in ngrams]
            holders, terms, _ = distinct_pairs(*map(np.concatenate, zip(*by_size, strict=True)))
            return _Found(holders, terms), _find(clause_finder, rows, *clauses.find(batch))

        return in_threads(scan, tokens.batches())


def _find(finder: KeyFinder, rows: np.ndarray, starts: np.ndarray, keys: np.ndarray) -> _Found:
    """The known ones among `keys`, which start at `starts`. `rows` has each token's text."""
    known, positions = finder.find(keys)
    return _Found(rows.take(starts.take(known)), positions)


def _without_units(tokens: Tokens) -> Tokens:
    """Make the unit after a figure part of it: 美元 is a topic, but not in 30美元."""
    figures = tokens.words.str.contains("^[0-9]").to_numpy()
    units = tokens.words.str.contains(f"^(?:{_UNIT}|dollars?|euros?|yuan|yen|pounds?)$").to_numpy()
    at = np.flatnonzero(units.take(tokens.ids))
    at = at[figures[tokens.ids[at - 1]] & ~tokens.edges()[at]]
    ids = tokens.ids.copy()
    ids[at] = ids[at - 1]
    return Tokens(tokens.words, ids, tokens.offsets)


def is_noise(words: pl.Series, stop_words: StopWords) -> np.ndarray:
    """Which words are stop words, the filler of any report, numbers, units or dates."""
    listed = is_stop_word(words, "both") | is_stop_word(words, stop_words)
    return listed | (words.is_in(_filler()) | words.str.contains(_NOISE)).to_numpy()


@cache
def _filler() -> list[str]:
    return Path(__file__).with_name("filler.txt").read_text("utf-8").split()


class Clauses:
    """Keys for the stretches between punctuation. Figures are left out, so templates match."""

    def __init__(self, hasher: NgramHasher) -> None:
        figures = hasher.words.str.contains("^[0-9]").to_numpy()
        # A clause's key is the sum of its words'. Their keys are sums too, so they are scrambled
        # first, or clauses that only swap letters between words would be equal.
        mixed = hasher.keys ^ (hasher.keys >> np.uint64(29))
        self._keys = np.where(figures, 0, mixed * mixed)
        self._sizes = np.where(figures, _TEMPLATE_WORDS, 1)
        self._keys[0] = self._sizes[0] = 0  # punctuation

    def find(self, tokens: Tokens) -> tuple[np.ndarray, np.ndarray]:
        """Where each clause starts, and its key."""
        starts = np.flatnonzero((tokens.ids == 0) | tokens.edges()[:-1])
        return starts, np.add.reduceat(self._keys.take(tokens.ids), starts)

    def could_be_templates(self, tokens: Tokens, starts: np.ndarray) -> np.ndarray:
        """Which of the clauses at `starts` have enough words, or a figure."""
        return np.add.reduceat(self._sizes.take(tokens.ids), starts) >= _TEMPLATE_WORDS


def is_lone_character(words: pl.Series) -> np.ndarray:
    """Which words are a single Chinese character."""
    return words.str.contains(f"^{HAN}$").to_numpy()


def rejoin_words(tokens: Tokens) -> pl.Series:
    """`tokens.words`, each with the lone character that nearly always stands beside it.

    The segmenter cuts 英伟达 into 英 and 伟达, so 伟达 is respelt 英伟达.
    """
    words, ids = tokens.words, tokens.ids
    could_be_cut = words.str.contains(f"^{HAN}{{2,3}}$").to_numpy()
    needed = np.maximum(_LEAST_SHARE * np.bincount(ids, minlength=len(words)), _LEAST_USES)

    def companions(word_at: np.ndarray, character_at: np.ndarray) -> pl.Series:
        """For each word, the character that belongs to it on one side, or ""."""
        word, character, uses = distinct_pairs(ids[word_at], ids[character_at])
        belongs = could_be_cut[word] & (uses >= needed[word])
        companion = np.zeros(len(words), np.int64)
        companion[word[belongs]] = character[belongs]
        return words.gather(companion)

    lone, starts_text = np.flatnonzero(is_lone_character(words).take(ids)), tokens.edges()
    leading, trailing = lone[~starts_text[lone + 1]], lone[~starts_text[lone]]
    return companions(leading + 1, leading) + words + companions(trailing - 1, trailing)
