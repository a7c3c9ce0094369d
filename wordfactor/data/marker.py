"""How simulated data says so, so that nothing made from it passes for a real market.

Simulated news and prices have `SIMULATED` as their `source`, which outlives saving. A result that
has no sources says so in its `attrs`.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

SIMULATED = "simulated"


def any_simulated(sources: Iterable[object]) -> bool:
    """Whether the simulated market is among `sources`. Pass distinct values: it reads them all."""
    return any(isinstance(source, str) and source == SIMULATED for source in sources)


def mark(table: pd.DataFrame, simulated: bool = True) -> pd.DataFrame:
    """Note in the `attrs` of `table` whether it comes from simulated data, and return it."""
    table.attrs[SIMULATED] = bool(simulated)
    return table


def mark_prices(prices: pd.DataFrame) -> pd.DataFrame:
    """`mark` a price table and give it a `source` column, since attrs do not survive a CSV file."""
    prices["source"] = pd.Categorical.from_codes(np.zeros(len(prices), np.int8), [SIMULATED])
    return mark(prices)


def is_marked(table: object) -> bool:
    """Whether `mark` noted that `table` is simulated. Anything without `attrs` is not."""
    return bool(getattr(table, "attrs", {}).get(SIMULATED))
