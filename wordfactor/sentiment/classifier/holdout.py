"""Which rows to learn from and which to test on. Repeats of a text always stay on one side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.duplicates import wording_keys
from wordfactor.errors import InputError
from wordfactor.language import N_, Sentence


@dataclass(frozen=True)
class Holdout:
    """Labelled rows in two parts.

    Attributes:
        train: The rows to learn from.
        test: The rows to test on.
        notes: How the parts were made, a sentence each.
    """

    train: pd.DataFrame
    test: pd.DataFrame
    notes: list[Sentence]


def hold_out(rows: pd.DataFrame, test_size: float) -> Holdout:
    """Set aside the latest rows or, without times, a random share of each class.

    Args:
        rows: `text`, `label` and perhaps `time`.
        test_size: The share to test on.

    Returns:
        Two parts that share no text.
    """
    if not 0 < test_size < 1:
        raise InputError(f"test_size must be above 0 and below 1; got {test_size}.")
    wording = wording_keys(pl.Series(rows["text"]))
    if "time" in rows and rows["time"].nunique() > 1:
        parts = _latest(rows, wording, test_size)
    else:
        parts = _at_random(rows, wording, test_size)
    lost = sorted(set(rows["label"]) - set(parts.train["label"]))
    # With a single class, `fit` has the better message.
    if rows["label"].nunique() > 1 and (lost or parts.test.empty):
        left = f"no {lost[0]} text to train on" if lost else "nothing to test on"
        raise InputError(
            f"The split leaves {left}. {' '.join(map(str, parts.notes))} Add different texts, or "
            "change test_size (--test-size; `train` takes 0 to skip the test)."
        )
    return parts


def stratified_folds(texts: pl.Series, classes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """The fold of each text. Each class's distinct texts are shuffled and dealt out in turn."""
    _, firsts, wording = np.unique(wording_keys(texts), return_index=True, return_inverse=True)
    shuffled = pd.Series(classes[firsts]).sample(frac=1, random_state=seed)
    turn = shuffled.groupby(shuffled).cumcount().sort_index().to_numpy()
    return turn[wording] % folds


def _at_random(rows: pd.DataFrame, wording: np.ndarray, test_size: float) -> Holdout:
    distinct = rows.assign(wording=wording).drop_duplicates("wording")
    drawn = distinct.groupby("label").sample(frac=test_size, random_state=0)
    held = np.isin(wording, drawn["wording"])
    split = N_("Split at random, repeats together: {train:,} to train, {test:,} to test.")
    return Holdout(rows[~held], rows[held], [Sentence(split, train=(~held).sum(), test=held.sum())])


def _latest(rows: pd.DataFrame, wording: np.ndarray, test_size: float) -> Holdout:
    times = rows["time"]
    second_time = times[times > times.min()].min()  # the first time is always left to train on
    start = max(times.quantile(1 - test_size, interpolation="higher"), second_time)
    early, late = (times < start).to_numpy(), (times >= start).to_numpy()
    # A later repeat would flatter the test, and its label would bring the future into training.
    repeat = late & np.isin(wording, wording[early])
    train, test = rows[early], rows[late & ~repeat]
    split = N_("Split by time: {train:,} earlier to train, {test:,} to test from {start}.")
    notes = [Sentence(split, train=len(train), test=len(test), start=start)]
    if repeat.any():
        repeats = N_("Left out {count:,} later repeats of training texts.")
        notes.append(Sentence(repeats, count=repeat.sum()))
    if times.hasnans:
        notes.append(
            Sentence(N_("Left out {count:,} rows with no time."), count=times.isna().sum())
        )
    return Holdout(train, test, notes)
