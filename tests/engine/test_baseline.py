import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from wordfactor.engine.baseline import moving_baseline, trailing_mean


@given(
    st.lists(st.sampled_from([0, 1, 2.5, 7, np.nan]), min_size=1, max_size=20), st.integers(1, 5)
)
def test_the_trailing_mean_is_a_shifted_rolling_mean(values, window):
    expected = pd.Series(values, dtype=float).rolling(window).mean().shift()
    np.testing.assert_allclose(trailing_mean(np.array(values, float), window), expected, atol=1e-12)


def test_windows_reach_back_past_skipped_rows():
    means = trailing_mean(np.array([2, 4, 99, 6, 0]), 2, np.array([0, 0, 1, 0, 0], bool))
    np.testing.assert_array_equal(means, [np.nan, np.nan, np.nan, 3, 5])


def test_the_baseline_scales_with_the_other_articles():
    baseline = moving_baseline(np.array([[2], [4], [5]]), np.array([12, 34, 55]), 2)
    assert baseline[2, 0] == 3 * (50 + 10) / (20 + 10)
