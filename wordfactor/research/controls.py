"""The IC that is left once what was already known is taken out."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from wordfactor.factor.attributes import NO_GROUP, Groups
from wordfactor.language import N_
from wordfactor.research.sample import LEAST_VOLUME_DAYS, VOLUME_OVERLAP, Sample
from wordfactor.stats.grids import by_blocks, divide, sum_by_label, take_rows
from wordfactor.stats.ranks import Ranked
from wordfactor.stats.significance import LEAST_DAYS, days_in, estimate

_PAST_DAYS = (1, 5, 20)
BUILT_IN_CONTROLS = {
    N_("nothing"), N_("past return"), N_("abnormal volume"), N_("usual coverage"), N_("industry"),
    N_("group"), N_("all"),
}  # fmt: skip
# Controls that differ by less than this share are taken as one and the same.
_COLLINEAR = 1e-10
# A sum of squares within this much of zero, or this share of what it was, is rounding error.
_ROUNDING, _ROUNDING_SHARE = 1e-6, 1e-9


class _Variable(NamedTuple):
    """A ranked grid, and the row of it that belongs to each day of the factor."""

    ranked: Ranked
    rows: np.ndarray

    def is_known_in(self, cells: np.ndarray) -> bool:
        return bool((take_rows(self.ranked.known, self.rows) & cells).any())


def controlled_ic(
    sample: Sample, own: Mapping[str, np.ndarray], groups: Groups | None
) -> pd.DataFrame:
    """Partial rank correlations with each period's return and with the next abnormal volume.

    An asset that lacks a control keeps its row, at the control's middle rank.

    Args:
        sample: The factor and its prices.
        own: The user's controls by name, as days x assets.
        groups: Groups whose means are one more control, or None.

    Returns:
        A row for each target under no control, each control alone, and all together.
    """
    controls: list[_Variable] = []
    positions: dict[str, list[int]] = {"nothing": []}
    for name, members in _known_at_cutoff(sample, own).items():
        positions[name] = list(range(len(controls), len(controls) + len(members)))
        controls += members
    factor = _Variable(sample.ranked, sample.rows)
    targets = [_Variable(sample.ranked_returns(period), sample.rows) for period in sample.periods]
    overlaps = {label: days_in(label) for label in sample.labels}
    volume = _Variable(sample.abnormal_volume, sample.rows_of_first("open"))
    # A signed factor ranks bad news last, although it draws as much trading as good.
    if not sample.factor.signed and sample.bars.step == 1 and volume.is_known_in(sample.kept):
        targets.append(volume)
        overlaps["volume"] = VOLUME_OVERLAP

    overall, within_groups = _cross_products([*controls, factor, *targets], sample.kept, groups)
    tries = {name: (overall, chosen) for name, chosen in positions.items()}
    if groups is not None:
        tries[groups.kind] = (within_groups, [])
    tries["all"] = (within_groups, list(range(len(controls))))
    rows = {}
    for name, (products, chosen) in tries.items():
        daily = _partial_correlations(products, chosen, factor=len(controls))
        for column, (target, overlap) in enumerate(overlaps.items()):
            least = LEAST_VOLUME_DAYS if target == "volume" else LEAST_DAYS
            rows[name, target] = estimate(
                daily[:, column], overlap, step=sample.step, least_days=least
            )
    index = pd.MultiIndex.from_tuples(rows, names=["control", "target"])
    return pd.DataFrame(list(rows.values()), index).rename(columns={"mean": "ic"})


def _known_at_cutoff(sample: Sample, own: Mapping[str, np.ndarray]) -> dict[str, list[_Variable]]:
    """The variables of each control, by name. A control with no value at all is left out."""
    last_close = sample.rows_of_first("close") - 1
    past_returns = [
        sample.ranked_last_return,
        *map(sample.ranked_past_returns, sample.in_rows(_PAST_DAYS)[1:]),
    ]
    controls = {
        "past return": [_Variable(ranked, sample.rows) for ranked in past_returns],
        "abnormal volume": [_Variable(sample.abnormal_volume, last_close)],
    }
    baseline = sample.factor.baseline
    grids = {} if baseline is None else {"usual coverage": sample.grid(baseline)}
    for name, grid in {**grids, **own}.items():
        controls[name] = [_Variable(Ranked.of_grid(grid, sample.kept), sample.rows)]
    return {name: found for name, found in controls.items() if found[0].is_known_in(sample.kept)}


def _cross_products(
    variables: list[_Variable], kept: np.ndarray, groups: Groups | None
) -> tuple[np.ndarray, np.ndarray]:
    """Days x variables x variables: sums of products of ranks, overall and within the groups."""

    def block(days: slice) -> np.ndarray:
        each = [v.ranked.among(kept[days], v.rows[days]) for v in variables]
        ranks = np.stack(each, axis=1, dtype=float)
        overall = within = ranks @ ranks.mT
        if groups is not None:
            codes = np.broadcast_to(groups.codes, kept.shape)[days]
            within = overall - _between_groups(ranks, codes, kept[days])
        return np.stack([overall, within], axis=1)

    both = by_blocks(block, kept.shape)
    return both[:, 0], both[:, 1]


def _between_groups(ranks: np.ndarray, codes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The part of each day's cross products that the means of the groups explain."""
    labels = codes - NO_GROUP  # The assets with no group make one more, numbered 0.
    sums = sum_by_label(labels, labels.max() + 1, kept, *ranks.swapaxes(0, 1))
    sizes, totals = sums[0], np.stack(sums[1:], axis=1)
    return totals / np.maximum(sizes, 1)[:, None] @ totals.mT


def _partial_correlations(products: np.ndarray, controls: list[int], factor: int) -> np.ndarray:
    """Days x targets: the factor's correlation with each target, once `controls` are taken out.

    `controls` and `factor` are positions in `products`. The targets are all after the factor.
    """
    unexplained = products[:, factor:, factor:]
    squares_before = np.diagonal(unexplained, axis1=1, axis2=2)
    if controls:
        shared = products[:, controls, factor:]
        inverse = np.linalg.pinv(products[:, controls][:, :, controls], _COLLINEAR, hermitian=True)
        unexplained = unexplained - shared.mT @ inverse @ shared
    # What the controls explain entirely leaves only rounding error, which has no IC.
    squares = np.diagonal(unexplained, axis1=1, axis2=2)
    squares = np.where(squares > _ROUNDING + _ROUNDING_SHARE * squares_before, squares, 0)
    return divide(unexplained[:, 0, 1:], np.sqrt(squares[:, :1] * squares[:, 1:]))
