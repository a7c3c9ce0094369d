import pandas as pd
import pytest


@pytest.fixture(scope="session")
def stocks():
    return pd.DataFrame({"asset": ["600001.SH", "600002.SH"], "name": ["云岭精工", "澜川智能"]})


@pytest.fixture(scope="session")
def news():
    """Builds distinct articles from (time, text) or (time, text, copies)."""

    def build(*rows):
        rows = [(time, text) for time, text, *copies in rows for _ in range((copies or [1])[0])]
        return pd.DataFrame(
            [(pd.Timestamp(time), f"{text} 第{n}条") for n, (time, text) in enumerate(rows)],
            columns=["time", "text"],
        )

    return build
