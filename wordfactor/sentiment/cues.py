"""What n-grams cannot learn from little data: negation, and that less of a bad thing is good.

The cues of lexicon.txt are found in the text and combined by three rules. Each then stands for a
verdict such as "bearish, negated", whose weight is learnt like that of any n-gram.
"""

from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
import polars as pl

from wordfactor.engine.grams import Symbols, buckets, characters, extend, words

KINDS = ["stop", "plain", "routine", "not", "undo", "good", "cost", "bad", "up", "down",
         "bullish", "bearish"]  # fmt: skip
STOP, PLAIN, ROUTINE, NOT, UNDO, GOOD, COST, BAD, UP, DOWN, BULLISH, BEARISH = range(len(KINDS))
_SIGN = np.array([0, 0, 0, 0, 0, 0, 0, -1, 1, -1, 1, -1], np.int8)
_WORTH = np.array([0, 0, 0, 0, 0, 1, -1, -1, 0, 0, 0, 0], np.int8)

# How many words or Chinese characters may lie between two cues that combine.
_SUBJECT_GAP, _OBJECT_GAP, _NEGATION_GAP = 10, 2, 5
_LONGEST = 8  # words in a cue
_FILTER_BITS = 18
_SEED = np.uint32(0xC0E5C0E5)


@dataclass(frozen=True)
class Cues:
    """The cues of many texts, in order."""

    start: np.ndarray
    end: np.ndarray
    hashes: np.ndarray  # of the verdict, or 0 for a mere end of clause
    turned: np.ndarray  # whether a rule reversed the cue's usual meaning

    def turned_words(self) -> np.ndarray:
        start, end = self.start[self.turned, None], self.end[self.turned, None]
        return np.minimum(start + np.arange(_LONGEST), end - 1)


def read_cues(text: Symbols) -> Cues:
    start, end, kind = _find(text)
    gap = np.full(len(kind), np.iinfo(np.int32).max)  # from the cue before, in the same text
    gap[1:] = start[1:] - end[:-1]
    firsts = np.searchsorted(start, text.ends)
    gap[firsts[firsts < len(gap)]] = np.iinfo(np.int32).max
    kind, sign, turned = _apply_directions(kind, gap)
    flipped = _flipped(kind, sign, gap)
    sign, turned = np.where(flipped, -sign, sign), turned | flipped
    english = text.codes[start] >> np.uint32(31)
    verdicts = (((kind * 3 + sign + 1) * 2 + turned) * 2 + english).astype(np.uint32)
    return Cues(start, end, extend(_SEED, verdicts) * (kind != STOP), turned)


def lexicon() -> dict[str, int]:
    """Every cue and its kind."""
    cues, kind = {}, STOP
    for line in files(__package__).joinpath("lexicon.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            kind = KINDS.index(line.strip("[]"))
        elif not line.startswith("#"):
            for stem, *endings in (entry.split("/") for entry in line.split()):
                cues |= {stem.replace("_", " ") + ending: kind for ending in ["", *endings]}
    return cues


def _before(values: np.ndarray) -> np.ndarray:
    """The previous cue's value. It wraps round, but the first cue's gap is endless."""
    return np.roll(values, 1)


def _after(values: np.ndarray) -> np.ndarray:
    return np.roll(values, -1)


def _apply_directions(kind: np.ndarray, gap: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rule 1: a direction takes its sign from what moves, as in "cuts losses" and 亏损收窄."""
    sign, worth = _SIGN[kind], _WORTH[kind]
    moves = (kind == UP) | (kind == DOWN)
    subject = moves & (_before(worth) != 0) & (gap <= _SUBJECT_GAP)
    # After a subject, only the very next word is an object: "profit falls on higher costs".
    target = moves & _after((worth != 0) & (gap <= np.where(_before(subject), 0, _OBJECT_GAP)))
    subject &= ~target
    inverse = subject & (_before(worth) < 0) | target & (_after(worth) < 0)
    spent = _after(subject) | _before(target)
    sign = np.where(inverse, -sign, sign) * ~spent
    # "Losses widen" keeps the meaning of "losses", and "losses narrow" does not.
    eased = inverse & (sign > 0)
    turned = inverse | _after(eased & subject) | _before(eased & target)
    return np.where(spent, GOOD, kind), sign, turned


def _flipped(kind: np.ndarray, sign: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Rules 2 and 3: negation turns over the next phrase, and undoing turns over a neighbour."""
    polar, near = sign != 0, gap <= _NEGATION_GAP
    noun = (kind == GOOD) | (kind == COST)
    negator, undoer = kind == NOT, kind == UNDO
    # Two in a row cancel out: 不会终止回购.
    doubled = _before(negator) & (gap <= 1) & (negator | undoer)
    turner = (negator | undoer) & ~doubled & ~_after(doubled)
    reached = _before(turner) & near
    reached |= _before(reached & noun) & near  # 未实现业绩增长
    undone = _after(turner & undoer & near & ~_after(reached & polar))
    # Like cues side by side are one phrase: 退市风险警示.
    opens = ~((sign == _before(sign)) & (gap <= 1))
    phrase = np.cumsum(opens)
    hit = np.zeros(len(kind) + 1, bool)
    hit[phrase[(reached | undone) & polar]] = True
    return hit[phrase]


def _find(text: Symbols) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The start, end and kind of the longest cue at each place, without overlaps."""
    keys, kinds, table = _tables()
    codes = np.append(text.codes, np.uint32(0))
    found = np.zeros(len(codes), np.uint8)  # 16 * length + kind
    hashes = extend(np.uint32(0), text.codes)
    at, length = None, 1
    while len(hashes):
        state = table.take(buckets(hashes, _FILTER_BITS))
        whole = np.flatnonzero(state >= 2)
        entry = np.searchsorted(keys, hashes[whole])
        known = keys.take(entry, mode="clip") == hashes[whole]
        whole = whole[known]
        found[whole if at is None else at[whole]] = 16 * length + kinds[entry[known]]
        growing = np.flatnonzero((state & 1).view(bool))
        at = growing if at is None else at[growing]
        hashes = extend(hashes[growing], codes.take(at + length, mode="clip"))
        length += 1
    start = np.flatnonzero(found != 0)
    end, kind = start + (found[start] >> 4), found[start] & 15
    keep = kind != PLAIN
    keep[1:] &= start[1:] >= np.maximum.accumulate(end)[:-1]
    return start[keep], end[keep], kind[keep]


@cache
def _tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted cue hashes, their kinds, and a filter: 1 may begin a longer cue, 2 may be a cue."""
    cues = lexicon()
    text = words(characters(pl.Series(list(cues))))
    sizes, starts = text.lengths - 1, text.ends - text.lengths
    keys, table = np.zeros(len(cues), np.uint32), np.zeros(1 << _FILTER_BITS, np.uint8)
    for n in range(_LONGEST):
        going = sizes > n
        keys[going] = extend(keys[going], text.codes[starts[going] + n])
        table[buckets(keys[sizes > n + 1], _FILTER_BITS)] |= 1
        table[buckets(keys[sizes == n + 1], _FILTER_BITS)] |= 2
    order = np.argsort(keys)
    return keys[order], np.array(list(cues.values()), np.uint8)[order], table
