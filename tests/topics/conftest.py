import numpy as np
import pandas as pd
import pytest

WORDS = [a + b + c for a in "bdfgklmp" for b in ["al", "or", "un", "ix", "em"] for c in "aiouy"]


@pytest.fixture(scope="session")
def feed():
    """Makes a steady feed of unrelated articles from 2026-03-01 to the day asked about, 03-12.

    `plant` maps a day of March to phrases, each of which opens one of that day's articles.
    """

    def make(plant=None, daily=30, days=12, seed=0):
        random = np.random.default_rng(seed)
        rows = []
        for day in range(1, days + 1):
            phrases = (plant or {}).get(day, [])
            for number in range(max(daily, len(phrases))):
                words = random.choice(WORDS, 26)
                lead = f"{words[0]}, {phrases[number]}, " if number < len(phrases) else ""
                time = pd.Timestamp(2026, 3, day, 6) + pd.Timedelta(minutes=number)
                rows.append((time, lead + " ".join(words[1:])))
        return pd.DataFrame(rows, columns=["time", "text"])

    return make
