"""What n-grams cannot learn from little data: negation, and that less of a bad thing is good.

The words and phrases of the lexicon are *cues*. They are found in the text and combined by four
rules. Each then stands for a verdict such as "bearish, negated", whose weight is learnt like that
of any n-gram. Saved models hold weights for these verdicts, so a change to a rule needs a new model
format.

The rules work on arrays with an entry for each cue of a batch. `gap` is the number of words, or
Chinese characters, between a cue and the one before it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from wordfactor.engine.ngrams import (
    SPELT_WORD,
    Symbols,
    characters,
    extend_hashes,
    hash_slots,
    words,
)

# Weights and saved models know a kind by its place here, so the list cannot change by itself.
KINDS = ["stop", "but", "plain", "routine", "not", "undo", "good", "profit", "cost", "bad",
         "up", "down", "surge", "plunge", "bullish", "bearish"]  # fmt: skip
(STOP, BUT, PLAIN, ROUTINE, NOT, UNDO, GOOD, PROFIT, COST, BAD,
 UP, DOWN, SURGE, PLUNGE, BULLISH, BEARISH) = range(len(KINDS))  # fmt: skip
LONGEST_CUE = 8  # in words

_FILTER_BITS = 18
_MAY_GROW, _MAY_BE_CUE = 1, 2  # flags in the filter

# By kind: a cue's sign when it stands alone, and whether more of it is good.
SIGN, WORTH = np.zeros((2, len(KINDS)), np.int8)
SIGN[[UP, SURGE, BULLISH]], SIGN[[DOWN, PLUNGE, BEARISH, BAD]] = 1, -1
WORTH[[GOOD, PROFIT]], WORTH[[COST, BAD]] = 1, -1

# The widest gaps across which cues combine.
_SUBJECT_GAP, _OBJECT_GAP, _NEGATION_GAP, _PHRASE_GAP = 10, 2, 5, 1
_NEW_TEXT = 100  # the gap before a text's first cue; every real gap is capped below it
_VERDICT_SEED = np.uint32(0xC0E5C0E5)


class Lexicon:
    """Cues, ready to be found in many texts at once.

    Args:
        kinds: The kind of each cue, as its place in `KINDS`. It is kept as the attribute `kinds`.
    """

    def __init__(self, kinds: Mapping[str, int]) -> None:
        self.kinds = dict(kinds)
        cues = words(characters(pl.Series(list(kinds), dtype=pl.String), numbers=False))
        sizes, starts = cues.lengths - 1, cues.starts
        hashes = np.zeros(len(kinds), np.uint32)
        # One look-up in this small table rules out most n-grams, which spares them a search.
        # Without it, `tone` takes about 30% longer on English posts.
        self._filter = np.zeros(1 << _FILTER_BITS, np.uint8)
        for size in range(1, LONGEST_CUE + 1):
            growing = sizes >= size
            hashes[growing] = extend_hashes(hashes[growing], cues.codes[starts[growing] + size - 1])
            self._filter[hash_slots(hashes[sizes > size], _FILTER_BITS)] |= _MAY_GROW
            self._filter[hash_slots(hashes[sizes == size], _FILTER_BITS)] |= _MAY_BE_CUE
        order = np.argsort(hashes, kind="stable")
        self._hashes = hashes[order]
        self._kinds = np.array(list(kinds.values()), np.uint8)[order]

    def find(self, text: Symbols) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Find the longest cue at each place, without overlaps.

        Args:
            text: Words, read with `numbers=False`.

        Returns:
            The start, end and kind of each cue, in order. Plain cues only hide the cues inside
            them, and are left out.
        """
        size_at, kind_at = np.zeros((2, len(text.codes)), np.uint8)
        starts = np.arange(len(text.codes))
        hashes = extend_hashes(np.uint32(0), text.codes)
        for size in range(1, LONGEST_CUE + 1):
            flags = self._filter.take(hash_slots(hashes, _FILTER_BITS))
            likely = np.flatnonzero(flags & _MAY_BE_CUE != 0)
            candidates = hashes.take(likely)
            entries = np.searchsorted(self._hashes, candidates)
            known = np.flatnonzero(self._hashes.take(entries, mode="clip") == candidates)
            found = starts.take(likely.take(known))
            size_at[found], kind_at[found] = size, self._kinds.take(entries.take(known))
            growing = np.flatnonzero(flags & _MAY_GROW != 0)
            starts = starts.take(growing)
            hashes = extend_hashes(
                hashes.take(growing), text.codes.take(starts + size, mode="clip")
            )
        start = np.flatnonzero(size_at != 0)
        end, kind = start + size_at[start], kind_at[start]
        keep = kind != PLAIN
        keep[1:] &= start[1:] >= np.maximum.accumulate(end)[:-1]
        return start[keep], end[keep], kind[keep]


@cache
def shipped_lexicon() -> Lexicon:
    """The cues of lexicon.txt."""
    return Lexicon({cue: KINDS.index(kind) for cue, kind in read_lists("lexicon.txt").items()})


def read_lists(file: str) -> dict[str, str]:
    """The heading above each word in a file of lists. lexicon.txt opens with the format."""
    headings: dict[str, str] = {}
    heading = ""
    for line in Path(__file__).with_name(file).read_text("utf-8").splitlines():
        if line.startswith("["):
            heading = line.strip("[]")
        elif not line.startswith("#"):
            for stem, *endings in (entry.split("/") for entry in line.split()):
                headings |= {(stem + end).replace("_", " "): heading for end in ["", *endings]}
    return headings


@dataclass(frozen=True)
class Cues:
    """The cues of many texts, in order.

    Attributes:
        start: The position of each cue's first word.
        end: The position just past its last word.
        verdicts: A hash of what the rules made of it, or 0 where it only ends a clause.
        overruled: Whether a rule set its usual meaning aside.
    """

    start: np.ndarray
    end: np.ndarray
    verdicts: np.ndarray
    overruled: np.ndarray

    def overruled_words(self) -> np.ndarray:
        """The positions of the words of overruled cues, some of them repeated."""
        start, end = self.start[self.overruled, None], self.end[self.overruled, None]
        return np.minimum(start + np.arange(LONGEST_CUE), end - 1)


def read_cues(text: Symbols, lexicon: Lexicon) -> Cues:
    """Find the cues in some texts and apply the four rules.

    Args:
        text: Words, read with `numbers=False`.
        lexicon: The cues to look for.

    Returns:
        Each cue with its verdict, which depends on its own text alone.
    """
    start, end, kind = lexicon.find(text)
    gap = np.minimum(start - _previous(end), _NEW_TEXT - 1).astype(np.int8)
    firsts = np.searchsorted(start, text.starts)
    gap[firsts[firsts < len(gap)]] = _NEW_TEXT
    sign, inverted, moved = _apply_directions(kind, gap)
    sign, negated = _apply_negations(kind, sign, gap)
    conceded = _conceded(kind, sign, gap)
    turned = inverted | negated
    # Weights are indexed by this number, so the place value of each part is fixed.
    is_english, moves_profit = text.codes.take(start) >= SPELT_WORD, moved == PROFIT
    parts = [(sign + 1, 16), (turned, 8), (conceded, 4), (moves_profit, 2), (is_english, 1)]
    reading = sum(part.astype(np.uint32) * place_value for part, place_value in parts)
    verdicts = extend_hashes(_VERDICT_SEED, reading * len(KINDS) + kind)
    verdicts[_is(kind, STOP, BUT)] = 0
    return Cues(start, end, verdicts, turned | conceded)


def _apply_directions(kind: np.ndarray, gap: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rule 1: a direction takes its sign from what moves, as in "cuts losses" and 亏损收窄.

    Returns each cue's sign, whether that reverses its usual meaning, and the kind that it moves.
    """
    sign, can_move = SIGN.take(kind), WORTH.take(kind) != 0
    gives_cause = (kind == PLUNGE) & (_previous(kind) == BAD)  # 因亏损暴跌: the price fell
    has_subject = _is(kind, UP, DOWN, SURGE, PLUNGE) & _previous(can_move) & ~gives_cause
    has_subject &= gap <= _SUBJECT_GAP
    # After a subject, only the very next word is an object: "profit falls on higher costs".
    in_reach = (gap == 0) | ((gap <= _OBJECT_GAP) & ~_previous(has_subject))
    has_object = _is(kind, UP, DOWN) & _next(can_move & in_reach)
    has_subject &= ~has_object
    moved = np.select([has_subject, has_object], [_previous(kind), _next(kind)], STOP)
    less_is_better = WORTH.take(moved) < 0
    sign = np.where(less_is_better, -sign, sign)
    sign[_next(has_subject) | _previous(has_object)] = 0  # its direction now speaks for it
    # "Losses widen" keeps the meaning of "losses", and "losses narrow" does not.
    eases = less_is_better & (sign > 0)
    is_eased = _next(eases & has_subject) | _previous(eases & has_object)
    return sign, less_is_better | is_eased, moved


def _apply_negations(kind: np.ndarray, sign: np.ndarray, gap: np.ndarray) -> tuple[np.ndarray, ...]:
    """Rules 2 and 3: negation turns over the next phrase, and undoing turns over a neighbour.

    Returns each cue's sign, and whether these rules set its usual meaning aside.
    """
    polar, worth = sign != 0, WORTH.take(kind)
    near, adjacent = gap <= _NEGATION_GAP, gap <= _PHRASE_GAP
    negator, undoer = kind == NOT, kind == UNDO
    doubled = _previous(negator) & adjacent & (negator | undoer)  # 不会终止回购 cancels out
    turns = (negator | undoer) & ~doubled & ~_next(doubled)
    reached = _previous(turns) & near
    lacking = reached & (worth > 0) & adjacent & ~_next(polar & near)  # "no profit"
    reached |= _previous(reached & ~polar & (worth != 0)) & near  # 未实现业绩增长
    undone = _next(turns & undoer & near & ~_next(reached & polar))  # 重组失败
    # Like cues side by side are one phrase, which turns as a whole: 退市风险警示.
    phrase = np.cumsum((sign != _previous(sign)) | ~adjacent)
    phrase_flipped = np.zeros(len(kind) + 1, bool)
    phrase_flipped[phrase[(reached | undone) & polar]] = True
    flipped = phrase_flipped.take(phrase)
    sign = np.where(flipped, -sign, sign)
    sign[lacking] = -1
    # A negator that has done its work must not also vote: by itself it leans bearish.
    spent = negator & _next(reached & (flipped | lacking))
    return sign, flipped | lacking | spent


def _conceded(kind: np.ndarray, sign: np.ndarray, gap: np.ndarray) -> np.ndarray:
    """Rule 4: what comes just before "but" is conceded, and the news comes after it."""
    same_text = gap < _NEW_TEXT
    before_but = _next((kind == BUT) & same_text)
    for _ in range(2):  # reach back over a noun and a comma
        before_but |= _next(before_but & (sign == 0) & same_text)
    return before_but & (sign != 0)


def _is(kind: np.ndarray, *kinds: int) -> np.ndarray:
    return np.logical_or.reduce([kind == one for one in kinds])


def _previous(values: np.ndarray) -> np.ndarray:
    """The previous cue's value. It wraps round, but the first cue is far from any other."""
    return np.concatenate([values[-1:], values[:-1]])


def _next(values: np.ndarray) -> np.ndarray:
    return np.concatenate([values[1:], values[:1]])
