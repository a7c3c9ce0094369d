import random

import pandas as pd
import pytest

# Invented words, so that no built-in cue can give the answer away.
WORDS = {
    "bullish": ["zorp", "blick", "甲子"],
    "bearish": ["quax", "frell", "乙丑"],
    "neutral": ["mimsy"],
}
FILLER = ["the", "chart", "today", "friday", "volume", "says", "price", "week", "今天", "市场"]


def _posts(count, labels=("bullish", "bearish"), seed=0):
    draw, rows = random.Random(seed), []
    for n in range(count):
        label = labels[n % len(labels)]
        text = [*draw.sample(FILLER, 5), draw.choice(WORDS[label])]
        rows.append((" ".join(draw.sample(text, 6)), label))
    return pd.DataFrame(rows, columns=["text", "label"])


@pytest.fixture(scope="session")
def posts():
    """Makes simulated posts in which one word gives the label."""
    return _posts
