"""How far a term's count overshoots its moving baseline."""

import numpy as np

from wordfactor.engine.baseline import moving_baseline
from wordfactor.engine.text import batch_slices
from wordfactor.topics.window import NewsWindow

# A term is news once it doubles.
_USUAL_SWING = 2
# The count that chance alone gives a new term. It grows with the feed, as wires retell each other.
_LEAST_PRIOR, _STORIES_PER_PRIOR, _MOST_PRIOR = 0.3, 2000, 2
_BLOCK_CELLS = 1 << 20


def trend_scores(counts: np.ndarray, days: NewsWindow, day: int) -> dict[str, np.ndarray]:
    """The count, baseline, ratio and score on `day` of each term in `counts`, days x terms."""
    count, baseline = counts[day], _baseline(counts, days, day)
    prior = min(_LEAST_PRIOR + days.flow[day] / _STORIES_PER_PRIOR, _MOST_PRIOR)
    return {
        "count": count.astype(np.int64),
        "baseline": baseline,
        "ratio": (count + 1) / (baseline + 1),
        "score": overshoot(count, _USUAL_SWING * baseline + prior),
    }


def overshoot(count: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The signed root of Dunning's (1993) log-likelihood ratio for a Poisson count.

    It reads like a z-score: 3 stories against none are worth less than 60 against 10.
    """
    deviance = count * np.log(np.maximum(count, 1) / expected) - (count - expected)
    return np.sign(count - expected) * np.sqrt(2 * np.maximum(deviance, 0))


def _baseline(counts: np.ndarray, days: NewsWindow, day: int) -> np.ndarray:
    """From a window of days before `day`, or from as many as there are."""
    rows = np.append(days.baseline_rows(day), day)
    known = len(rows) - 1
    if not known or days.outages[day]:
        return np.full(counts.shape[1], np.nan)
    # A block of terms at a time, because only the last day of each grid of baselines is kept.
    blocks = batch_slices(np.full(counts.shape[1], len(rows)), _BLOCK_CELLS)
    return np.concatenate(
        [moving_baseline(counts[rows, block], days.flow[rows], known)[-1] for block in blocks]
    )
