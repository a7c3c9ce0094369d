"""What else an English name can mean.

`words.npz` has the senses of ordinary words; `training/english_words.py` builds it. The
model-labelled table `usage.txt` has the names that the press keeps for one company.
"""

import re
import zlib
from bisect import bisect_left
from collections import defaultdict
from enum import IntEnum
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

WORDS_FILE = Path(__file__).with_name("words.npz")
# A name with fewer letters turns up by chance in lower case, as "amd" does for "and".
_SAFE_LETTERS = 5
_TOP_BITS = 16  # Half a hash. Going by it first makes a look-up twice as fast.

_USAGE_FILE = Path(__file__).with_name("usage.txt")
_NOT_A_LETTER = re.compile(r"[^a-z0-9&]")
_PERIOD_OR_NUMBER = re.compile("[qh]?[0-9]+")
# Short forms are filed under this many letters of the company's name.
_FILED_UNDER = 4


class Sense(IntEnum):
    """What else a word or two-word phrase can be, from least to most in the way."""

    NOTHING = 0
    RARE_WORD = 1  # apple, oracle
    PERSON = 2  # Harris, Franklin
    COMMON_WORD = 3  # target, gap, news
    PLACE = 4  # Boston, New York, American


_SENSES = list(Sense)


def word_hash(word: str) -> int:
    """The key of a word in the table, which holds no text."""
    return zlib.crc32(word.lower().encode())


@cache
def _table() -> tuple[memoryview, bytes, memoryview]:
    """The hashes in ascending order, the sense of each, and where each top half starts."""
    with np.load(WORDS_FILE) as saved:
        hashes, senses = saved["steps"].cumsum(dtype=np.uint32), saved["senses"].tobytes()
    counts = np.bincount(hashes >> _TOP_BITS, minlength=2**_TOP_BITS)
    return hashes.data, senses, np.append(0, counts.cumsum()).data


@lru_cache(maxsize=1 << 16)
def _look_up(word: str) -> Sense | None:
    hashes, senses, starts = _table()
    key = word_hash(word)
    top = key >> _TOP_BITS
    at = bisect_left(hashes, key, starts[top], end := starts[top + 1])
    return _SENSES[senses[at]] if at < end and hashes[at] == key else None


def sense(word: str) -> Sense:
    """What else a word or two-word phrase is likely to be, in any case."""
    return _look_up(word) or Sense.NOTHING


def is_coined(word: str) -> bool:
    """Whether the word is in no list of words, people or towns, however rare, as Palantir is."""
    return _look_up(word) is None


def sense_of_name(name: str) -> Sense:
    """What else a whole name can be.

    A phrase of ordinary words, such as Best Buy, is as much in the way as a rare word. So are
    initials.
    """
    words = name.replace("-", " ").split(" ")
    if len(words) > 1 and sense(name) != Sense.PLACE:
        ordinary = all(sense(word) != Sense.NOTHING for word in words)
        return Sense.RARE_WORD if ordinary else Sense.NOTHING
    if is_initials(name):
        return max(sense(name), Sense.RARE_WORD)
    return sense(name)


def is_initials(name: str) -> bool:
    """Whether the name has only a letter or two, as GE does."""
    return len(name) <= 2


def needs_its_case(name: str) -> bool:
    """Whether the name in lower case is an ordinary word, or too short to be safe."""
    return len(name) < _SAFE_LETTERS or sense(name) not in (Sense.NOTHING, Sense.PERSON)


def established_forms(company: str) -> list[str]:
    """The short forms that mean this company, whichever others are listed: Delta, Disney, IBM."""
    key = _key(company)
    filed = _short_forms().get(key[:_FILED_UNDER], [])
    return [short for opening, short in filed if key.startswith(opening)]


def is_familiar(name: str) -> bool:
    """Whether readers take the name for the company, though it is a word, as Apple is."""
    return _key(name) in _familiar()


def is_shared(name: str) -> bool:
    """Whether the name mostly means something else, as Dow, Q2 and Renewable Energy do."""
    spaced = name.lower().replace("-", " ").replace("’", "'")
    return spaced in _shared() or _PERIOD_OR_NUMBER.fullmatch(spaced) is not None


def _key(name: str) -> str:
    return _NOT_A_LETTER.sub("", name.lower())


def _entries(section: str) -> list[str]:
    body = _USAGE_FILE.read_text("utf-8").partition(f"[{section}]")[2].partition("\n[")[0]
    lines = [line for line in body.splitlines() if line and not line.startswith("#")]
    return [entry for line in lines for entry in line.split(", ")]


@cache
def _familiar() -> set[str]:
    return set(map(_key, _entries("familiar names")))


@cache
def _shared() -> set[str]:
    return {name.lower().replace("-", " ") for name in _entries("shared names")}


@cache
def _short_forms() -> dict[str, list[tuple[str, str]]]:
    filed = defaultdict(list)
    for entry in _entries("short forms"):
        opening = _key(entry.rpartition("=")[2])
        filed[opening[:_FILED_UNDER]].append((opening, re.split("[|=]", entry)[0]))
    return filed
