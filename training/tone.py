"""Train the weights of `tone`: WORDFACTOR_DATA=... python -m training.tone [--dev FILE]

With --dev it leaves out the development rows and writes to FILE, which is how the settings were
chosen. The held-out rows are never learnt from: benchmarks/sentiment.py reports on them.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from training import tone_data
from training.data import part_of
from training.tone_phrases import phrases
from wordfactor import sentiment
from wordfactor.sentiment.passages import NAME_HERE
from wordfactor.sentiment.tone import SLOT_BITS, WEIGHT_STEP, read_evidence

# What one row of each set counts for. The SPY posts are many, noisy and all about 2017.
WORTH = {
    "stockemotions": 7.5,
    "spy": 0.1,
    "tfns": 1,
    "finfe": 0.5,
    "wind": 2,
    "cfsc": 1,
    "sentfin": 4,
    "finnsp": 0.5,
    "phrases": 0.7,
    "names": 1,
}
UNMARKED = ["wind", "cfsc"]
CUE_SCALE = 4  # cues are few and trusted, so they are penalised less than n-grams
NEUTRAL_WORTH = 0.5
TWO_CLASS_WORTH = 0.5  # sets without a neutral class say little about what is neutral
C = 3.0
LEAN_GAIN = 1.3  # makes up for the neutral rows, which the chance of leaning already allows for


def training_rows(with_dev=True):
    """Every row to learn from: its text, label, set and worth."""
    made = ("phrases", "names")
    sets = {name: getattr(tone_data, name)()[0] for name in WORTH if name not in made}
    if not with_dev:
        sets = {name: rows[rows["text"].map(part_of) != "dev"] for name, rows in sets.items()}
    sets["phrases"] = phrases()
    # Names are taken out or taught as neutral, so that no weight learns how a company fared.
    wind = sets["wind"]
    unnamed = [
        text.replace(name, NAME_HERE) for text, name in zip(wind["text"], wind["name"], strict=True)
    ]
    sets["wind"] = wind.assign(text=unnamed)
    sets["names"] = pd.DataFrame({"text": tone_data.listed_names(), "label": 0})
    for name in ("cfsc", "sentfin", "finnsp"):
        # A user's stock list may or may not have the other companies of a text.
        versions = [tone_data.entity_passages(sets[name], alone) for alone in (False, True)]
        sets[name] = pd.concat(versions)
    rows = pd.concat([table[["text", "label"]].assign(set=name) for name, table in sets.items()])
    repeats = rows.groupby(["set", "text"])["label"].transform("size").to_numpy()
    worth = rows["set"].map(WORTH) / np.where(rows["set"] == "phrases", np.sqrt(repeats), repeats)
    rows = rows.assign(worth=worth).reset_index(drop=True)
    # A whole text has no mark where a name stood, so headlines are also learnt without one.
    is_twice = rows["set"].isin(UNMARKED)
    rows.loc[is_twice, "worth"] /= 2
    unmarked = rows[is_twice].assign(text=rows["text"].str.replace(NAME_HERE, " ")[is_twice])
    return pd.concat([rows, unmarked], ignore_index=True)


def feature_matrix(texts):
    """What `Evidence.odds` sums, as a matrix, and the scale at which each column is fitted."""
    evidence = read_evidence(pl.Series(texts))
    features = [*evidence.ngrams, evidence.cues]
    rows, columns = np.tile(evidence.text.rows(), len(features)), np.concatenate(features)
    used = columns != 0
    values = evidence.damping[rows[used]]
    shape = (len(texts), 1 << SLOT_BITS)
    scale = np.ones(shape[1])
    scale[evidence.cues] = CUE_SCALE
    return sparse.csr_matrix((values, (rows[used], columns[used])), shape), scale


def fit(matrix, scale, rows):
    """The stored weights: which way a text leans, and whether it leans at all."""
    label, worth = rows["label"].to_numpy(), rows["worth"].to_numpy()
    # A neutral row is half a vote for each side, which pulls its words toward 0.
    neutral = np.flatnonzero(label == 0)
    both = np.concatenate([np.arange(len(rows)), neutral])
    bullish = np.concatenate([label > 0, np.ones(len(neutral), bool)])
    votes = np.where(label == 0, worth * NEUTRAL_WORTH / 2, worth)[both]
    lean = _logistic(matrix[both], scale, bullish, votes) * LEAN_GAIN
    has_neutral = rows.groupby("set")["label"].transform(lambda labels: (labels == 0).any())
    strength = _logistic(
        matrix, scale, label != 0, worth * np.where(has_neutral, 1, TWO_CLASS_WORTH)
    )
    weights = np.stack([lean, strength], axis=1) / WEIGHT_STEP
    return weights.round().astype(np.int16)


def _logistic(matrix, scale, target, worth):
    """Logistic regression, penalising least the features with a high log count ratio."""
    seen = matrix.sign()
    columns = np.flatnonzero(seen.getnnz(axis=0) >= 2)
    counts = np.array([(worth * side) @ seen for side in (target, ~target)])[:, columns] + 1
    shares = np.log(counts / counts.sum(axis=1, keepdims=True))
    scale = np.where(
        scale[columns] > 1, scale[columns], np.sqrt(np.abs(shares[0] - shares[1]) + 0.1)
    )
    model = LogisticRegression(C=C, fit_intercept=False, solver="newton-cg", tol=1e-5)
    model.fit(matrix[:, columns] @ sparse.diags(scale), target, sample_weight=worth)
    weights = np.zeros(matrix.shape[1])
    weights[columns] = model.coef_[0] * scale
    return weights


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", type=Path, metavar="FILE")
    file = parser.parse_args().dev
    rows = training_rows(with_dev=file is None)
    target = file or Path(sentiment.__file__).with_name("tone.npz")
    np.savez_compressed(target, weights=fit(*feature_matrix(rows["text"]), rows))
    print(rows["set"].value_counts(), f"{target}: {target.stat().st_size:,} bytes", sep="\n")


if __name__ == "__main__":
    main()
