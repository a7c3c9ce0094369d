"""One entry for each phrase, however many of its parts rank high."""

from collections.abc import Iterator

import numpy as np

from wordfactor.topics.phrases import Phrases
from wordfactor.topics.reader import LONGEST

# A longer phrase explains a term when it holds the term in this share of the term's texts.
_EXPLAINED = 0.7
# A term is a repeat when, in this share of its texts, it always touches a term shown already.
_REPEATED = 0.5
# A story that fills at most this share of the texts gets at most this many terms.
_MINOR, _TERMS_PER_STORY = 0.05, 2
_SAME_STORY = 0.75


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
        if _most_explained(term_at, rows, starts, ends) < _EXPLAINED * counts[candidate]:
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


def _most_explained(
    term_at: np.ndarray, rows: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> int:
    """In how many texts the commonest longer term holds the uses from `starts` to `ends`."""
    size, back = np.tril_indices(LONGEST + 1, -1)
    opens = starts[:, None] - back
    around = term_at[size, opens].astype(np.int64)
    holds = (around >= 0) & (size > (ends - starts)[:, None]) & (opens + size >= ends[:, None])
    pairs = np.unique((around << 32 | rows[:, None])[holds])
    return np.unique_counts(pairs >> 32).counts.max(initial=0)
