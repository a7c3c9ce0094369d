import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from wordfactor.research.grids import by_blocks, centred_ranks

GRIDS = arrays(
    float,
    array_shapes(min_dims=2, max_dims=2, max_side=9),
    elements=st.sampled_from([np.nan, np.inf, -np.inf, -1.5, -0.0, 0.0, 1.0, 2.0, 7.0]),
    fill=st.nothing(),
)


@given(GRIDS)
def test_centred_ranks_are_those_of_pandas(values):
    among = values != 7
    ranks = pd.DataFrame(values).where(among & np.isfinite(values)).rank(axis=1)
    expected = ranks.sub(ranks.mean(axis=1), axis=0).fillna(0)
    np.testing.assert_array_equal(centred_ranks(values, among), expected)


def test_blocks_are_joined_in_order():
    grid = np.arange(700_000.0).reshape(700, 1000)
    np.testing.assert_array_equal(by_blocks(lambda d: grid[d, :2], grid.shape), grid[:, :2])
