"""The one test of significance: of a mean, allowing for overlap, short samples and many tries."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from wordfactor.language import _

LEVEL = 0.05
# One market mood can last this long, so no p-value from fewer days supports a claim on returns.
LEAST_DAYS = 60
# Nor does one from fewer values, however far apart they are.
_LEAST_VALUES = 12
# Months and weeks differ in length, so a period this much over a whole number of them is as many.
UNEVEN = 0.15
# With this many draws, a corrected p-value near the level is known to about 0.003.
_DRAWS = 4000


class Estimate(NamedTuple):
    """A mean of daily values, and its test against zero. What cannot be tested is NaN.

    Attributes:
        mean: The mean of the values.
        t_stat: The mean over its standard error.
        p_value: The two-sided p-value.
        low: The lower end of the 95% confidence interval.
        high: Its upper end.
        days: The number of values.
    """

    mean: float
    t_stat: float
    p_value: float
    low: float
    high: float
    days: int


def estimate(
    daily: np.ndarray | pd.Series, overlap: int = 1, *, step: int = 1, least_days: int = LEAST_DAYS
) -> Estimate:
    """Estimate the mean of a daily series, and test it against zero.

    The variance is the equal-weighted cosine estimator: the mean square of the series' slowest
    cosine waves, which makes the statistic Student's t with one degree of freedom per wave.
    Newey-West errors are too small in short samples, where this test just loses power.

    Args:
        daily: The values in order of time. NaNs are left out.
        overlap: The number of days that each value spans, such as 5 for five-day returns.
        step: The trading days from one value to the next.
        least_days: The fewest trading days that support a claim.

    Returns:
        The mean and its test. With too few days for a claim, or for one wave, there is no test.

    Example:
        >>> result = estimate(np.random.default_rng(0).normal(0.5, 1, size=100))
        >>> bool(is_significant(result.p_value))
        True
    """
    from scipy.fft import dct
    from scipy.special import stdtr, stdtrit

    values = np.asarray(daily, float)
    values = values[~np.isnan(values)]
    days = len(values)
    mean = float(values.mean()) if days else np.nan
    waves = _waves(days, overlap, step)
    if waves < 1 or days * step < least_days or days < _LEAST_VALUES:
        return Estimate(mean, np.nan, np.nan, np.nan, np.nan, days)
    # The transform gives twice the sum of the values times each wave.
    error = np.sqrt(np.mean(dct(values - mean)[1 : waves + 1] ** 2) / 2) / days
    with np.errstate(divide="ignore", invalid="ignore"):
        t_stat = mean / error
    margin = error * stdtrit(waves, 1 - LEVEL / 2)
    p_value = 2 * stdtr(waves, -abs(t_stat))
    return Estimate(mean, t_stat, p_value, mean - margin, mean + margin, days)


def estimates(
    daily: pd.DataFrame, name: str, overlap: int | None = None, **options: int
) -> pd.DataFrame:
    """Estimate the mean of each column.

    Args:
        daily: Days x series.
        name: What to call the column of means.
        overlap: The days that each value spans. By default it is read from labels such as "5D".
        **options: `step` and `least_days`, which go to `estimate`.

    Returns:
        A row for each column of `daily`, with the fields of `Estimate`.
    """
    rows = [estimate(daily[label], overlap or days_in(label), **options) for label in daily]
    return pd.DataFrame(rows, index=daily.columns).rename(columns={"mean": name})


def joint_estimates(
    daily: Mapping[tuple[Any, ...], pd.Series], steps: Sequence[int]
) -> pd.DataFrame:
    """Estimate many mean ICs, and correct each p-value for all, allowing for their correlation.

    This is Westfall and Young's (1993) step-down method. It needs the p-values that chance would
    give. Under the cosine estimator the mean and each wave are independent normal draws, correlated
    across the series as those are, so they can be drawn directly. A bootstrap of days would share
    the fault of Newey-West errors in short samples.

    Args:
        daily: Each series by day, under a label that ends with its period, such as "5D".
        steps: For each, the trading days from one value to the next.

    Returns:
        A row for each: ic, t_stat, p_value, p_corrected, days, and `chance`, the size of mean that
        the best of them passes by chance at the level. `attrs["usual_least_p"]` is the median of
        the least p-value by chance.
    """
    from scipy.special import stdtr, stdtrit

    options = [(days_in(label[-1]), step) for label, step in zip(daily, steps, strict=True)]
    rows = [estimate(s, o, step=step) for s, (o, step) in zip(daily.values(), options, strict=True)]
    table = pd.DataFrame(rows, pd.MultiIndex.from_tuples(daily)).rename(columns={"mean": "ic"})
    corrected, chance = holm(table["p_value"]).to_numpy(copy=True), np.full(len(table), np.nan)
    order = np.argsort(table["p_value"].to_numpy(), kind="stable")[: table["p_value"].count()]
    if len(order):
        series, tested = list(daily.values()), table.iloc[order]
        waves = np.array([_waves(rows[n].days, *options[n]) for n in order])
        grid = pd.concat([series[n] for n in order], axis=1, ignore_index=True, sort=True)
        drawn = 2 * stdtr(waves, -np.abs(_t_by_chance(grid, waves)))
        least_of_rest = np.minimum.accumulate(drawn[:, ::-1], axis=1)[:, ::-1]
        p_values = tested["p_value"].to_numpy()
        shares = ((least_of_rest <= p_values).sum(axis=0) + 1) / (len(drawn) + 1)
        # Holm's bound always holds, and is finer than the draws can be.
        shares = np.clip(shares, p_values, p_values * np.arange(len(order), 0, -1))
        corrected[order] = np.maximum.accumulate(shares).clip(max=1)
        usual, rare = np.quantile(least_of_rest[:, 0], [0.5, LEVEL])
        errors = (tested["high"] - tested["ic"]) / stdtrit(waves, 1 - LEVEL / 2)
        chance[order] = errors * stdtrit(waves, 1 - np.clip(rare, LEVEL / len(order), LEVEL) / 2)
        table.attrs["usual_least_p"] = float(usual)
    table = table.assign(p_corrected=corrected, chance=chance)
    return table[["ic", "t_stat", "p_value", "p_corrected", "days", "chance"]]


def _t_by_chance(daily: pd.DataFrame, waves: np.ndarray) -> np.ndarray:
    """Draws x series: t statistics of series that are correlated like these, but have no mean."""
    centred = (daily - daily.mean()).dropna(how="all").fillna(0).to_numpy()
    centred = centred / np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny)
    root = np.asarray(np.linalg.qr(centred, mode="r"), np.float32)
    rng = np.random.default_rng(0)

    def draw() -> np.ndarray:
        return rng.standard_normal((_DRAWS, len(root)), np.float32) @ root

    squares = sum(draw() ** 2 * (wave < waves) for wave in range(waves.max()))
    return draw() / np.sqrt(np.maximum(squares / waves, np.finfo(np.float32).tiny))


def _waves(days: int, overlap: int, step: int) -> int:
    # The first limit is the estimator's usual rule. The second keeps every wave at least four
    # overlaps long, where the overlap has not yet damped it.
    return int(min(0.4 * days ** (2 / 3), days / (2 * steps_in(overlap, step))))


def days_in(label: str) -> int:
    """The number of days in a period's label: 5 for "5D"."""
    return int(label.removesuffix("D"))


def steps_in(period: int, step: int) -> int:
    """How many holdings of `period` trading days are open at once, if one starts every `step`."""
    return max(1, math.ceil(period / step - UNEVEN))


def is_significant(p_value: float | pd.Series) -> Any:
    """Whether a p-value is below the level. NaN, which is no test, is not."""
    return p_value < LEVEL


def holm(p_values: pd.Series) -> pd.Series:
    """Correct p-values for the number of tests. Holm's method holds however they are related.

    Args:
        p_values: One for each test made. NaN is no test.

    Returns:
        The corrected p-values, in the same order.

    Example:
        >>> holm(pd.Series([0.01, 0.04])).tolist()
        [0.02, 0.04]
    """
    ordered = p_values.dropna().sort_values()
    corrected = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return corrected.reindex(p_values.index)


def p_text(p_value: float) -> str:
    """A p-value as a sentence quotes it, such as "p = 0.030" or "p < 0.001"."""
    if np.isnan(p_value):
        return _("too few days to test")
    if p_value < 0.001:
        return "p < 0.001"
    return f"p = {p_value:.3f}" if p_value < 0.1 else f"p = {p_value:.2f}"
