"""One entry for each phrase, however many of its parts rank high."""

from collections.abc import Iterator

import numpy as np

from wordfactor.topics.phrases import Phrases
from wordfactor.topics.reader import FREE_WORDS, LONGEST

# A longer phrase explains a term when it holds the term in this share of the term's texts.
_EXPLAINED = 0.7
# A term is a repeat when, in this share of its texts, it always touches a term shown already.
_REPEATED = 0.5
# A story that fills at most this share of the texts gets at most this many terms.
_MINOR, _TERMS_PER_STORY = 0.05, 2
_SAME_STORY = 0.75
# Each size of phrase, with each number of words by which it can start before a term.
_AROUND = np.tril_indices(LONGEST + 1, -1)


def fold(phrases: Phrases, ranked: np.ndarray) -> Iterator[int]:
    """The terms `ranked` (rows of `phrases.table`), less those that another of them explains."""
    term, row, start, size = (phrases.uses[c].to_numpy() for c in ("term", "row", "start", "size"))
    bounds = np.searchsorted(term, np.arange(len(phrases.table) + 1))
    start = start + LONGEST  # a margin, so that looking around a use never leaves the arrays
    term_at = np.full((LONGEST + 1, len(phrases.tokens.ids) + 2 * LONGEST + 1), -1, np.int32)
    eligible = np.isin(term, ranked)
    term_at[size[eligible], start[eligible]] = term[eligible]
    counts = phrases.table["count"].to_numpy()
    shown = np.zeros(term_at.shape[1], bool)
    for candidate in ranked.tolist():
        own = slice(bounds[candidate], bounds[candidate + 1])
        rows, starts, ends = row[own], start[own], start[own] + size[own]
        beside = np.minimum(starts[:, None] + np.arange(-1, LONGEST + 1), ends[:, None])
        apart = len(np.unique(rows[~shown[beside].any(axis=1)]))
        if apart <= (1 - _REPEATED) * counts[candidate]:
            continue
        better = np.column_stack(
            [_longer(term_at, starts, ends), _shifted(term_at, starts, ends, counts, candidate)]
        )
        if _most_texts(better, rows) < _EXPLAINED * counts[candidate]:
            shown[np.clip(beside, starts[:, None], ends[:, None] - 1)] = True
            yield candidate


def vary(phrases: Phrases, terms: Iterator[int]) -> Iterator[int]:
    """`terms`, less the third and later of one small story, so that it cannot fill a list."""
    covered = np.zeros(len(phrases.tokens), np.int32)
    for term in terms:
        rows = phrases.rows(term)
        minor = len(rows) <= _MINOR * len(covered)
        if not minor or np.mean(covered[rows] >= _TERMS_PER_STORY) < _SAME_STORY:
            covered[rows] += 1
            yield term


def _longer(term_at: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each use, the longer terms that hold it, padded with -1."""
    size, back = _AROUND
    opens = starts[:, None] - back
    holds = (size > (ends - starts)[:, None]) & (opens + size >= ends[:, None])
    return np.where(holds, term_at[size, opens], -1)


def _shifted(
    term_at: np.ndarray, starts: np.ndarray, ends: np.ndarray, counts: np.ndarray, term: int
) -> np.ndarray:
    """For each use, the commoner terms a word to either side, padded with -1.

    So "insurer american international" gives way to "american international group".
    """
    sizes = (ends - starts)[:, None]
    beside = term_at[sizes, starts[:, None] + [-1, 1]]
    return np.where((sizes >= FREE_WORDS) & (counts[beside] > counts[term]), beside, -1)


def _most_texts(terms: np.ndarray, rows: np.ndarray) -> int:
    """In how many texts the commonest of `terms`, given for each use, stands."""
    pairs = np.unique((terms.astype(np.int64) << 32 | rows[:, None])[terms >= 0])
    return np.unique_counts(pairs >> 32).counts.max(initial=0)
