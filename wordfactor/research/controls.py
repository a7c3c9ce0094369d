"""The IC that is left once what was already known is taken out."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from wordfactor.research.attention import VOLUME_OVERLAP
from wordfactor.research.attributes import Groups
from wordfactor.research.grids import by_blocks, carry, centred_ranks, divide, take_rows
from wordfactor.research.inference import estimate
from wordfactor.research.sample import Sample

_PAST_DAYS = (1, 5, 20)


def controlled_ic(
    sample: Sample, own: Mapping[str, np.ndarray], groups: Groups | None
) -> pd.DataFrame:
    """Partial rank correlations with each period's return and with the next abnormal volume.

    There is a row for each target under no control, each control alone, and all together. An
    asset that lacks a control keeps its row, at the control's middle rank.
    """
    controls = _known_at_cutoff(sample) | {name: [grid] for name, grid in own.items()}
    controls = {name: grids for name, grids in controls.items() if _any_known(grids, sample)}
    grids: list[np.ndarray] = []
    chosen: dict[str, list[int]] = {"nothing": []}
    for name, members in controls.items():
        chosen[name] = list(range(len(grids), len(grids) + len(members)))
        grids += members
    overlaps = dict(zip(sample.labels, sample.periods, strict=True))
    volume = take_rows(sample.abnormal_volume, sample.rows_of_first("open"))
    if _any_known([volume], sample):
        overlaps["volume"] = VOLUME_OVERLAP

    def block(days: slice) -> np.ndarray:
        targets = [*(sample.returns(period, days) for period in sample.periods), volume[days]]
        columns = [*(g[days] for g in grids), sample.values[days], *targets[: len(overlaps)]]
        kept = sample.kept[days]
        ranks = np.stack([centred_ranks(column, kept) for column in columns], axis=1)
        total = ranks @ ranks.mT
        if groups is None:
            return np.stack([total, total], axis=1)
        codes = np.broadcast_to(groups.codes, sample.kept.shape)[days]
        return np.stack([total, total - _between_groups(ranks, codes, kept)], axis=1)

    total, within = by_blocks(block, sample.kept.shape).swapaxes(0, 1)
    tries = {name: (total, members) for name, members in chosen.items()}
    if groups is not None:
        tries[groups.kind] = (within, [])
    tries["all"] = (within, list(range(len(grids))))
    rows = {}
    for name, (products, members) in tries.items():
        daily = _partial(products, members, len(grids))
        for column, (target, overlap) in enumerate(overlaps.items()):
            rows[name, target] = estimate(daily[:, column], overlap)
    index = pd.MultiIndex.from_tuples(rows, names=["control", "target"])
    return pd.DataFrame(list(rows.values()), index).rename(columns={"mean": "ic"})


def _known_at_cutoff(sample: Sample) -> dict[str, list[np.ndarray]]:
    bars = sample.bars
    last = sample.rows_of_first("close") - 1
    closes = carry(np.where(bars.traded, bars.close * bars.adj_factor, np.nan))
    latest = take_rows(closes, last)
    known = {
        "past return": [latest / take_rows(closes, last - days) for days in _PAST_DAYS],
        "abnormal volume": [take_rows(sample.abnormal_volume, last)],
    }
    if sample.settled.baseline is not None:
        known["usual coverage"] = [sample.grid(sample.settled.baseline)]
    return known


def _any_known(grids: list[np.ndarray], sample: Sample) -> bool:
    return any((np.isfinite(grid) & sample.kept).any() for grid in grids)


def _between_groups(ranks: np.ndarray, groups: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The part of each day's cross products that group means explain. No group is one more."""
    days, width = len(groups), groups.max() + 2
    cells = (groups + 1 + np.arange(days)[:, None] * width).ravel()

    def sums(weights: np.ndarray) -> np.ndarray:
        return np.bincount(cells, weights.ravel(), days * width).reshape(days, width)

    totals = np.stack([sums(column) for column in ranks.swapaxes(0, 1)], axis=1)
    return totals / np.maximum(sums(kept), 1)[:, None] @ totals.mT


def _partial(products: np.ndarray, controls: list[int], factor: int) -> np.ndarray:
    """Days x targets, from cross products ordered as controls, the factor, then targets."""
    left = products[:, factor:, factor:]
    scale = np.diagonal(left, axis1=1, axis2=2)
    if controls:
        shared = products[:, controls, factor:]
        inverse = np.linalg.pinv(products[:, controls][:, :, controls], 1e-10, hermitian=True)
        left = left - shared.mT @ inverse @ shared
    # What the controls explain entirely leaves only rounding error, which has no IC.
    variance = np.diagonal(left, axis1=1, axis2=2)
    variance = np.where(variance > 1e-6 + 1e-9 * scale, variance, 0)
    return divide(left[:, 0, 1:], np.sqrt(variance[:, :1] * variance[:, 1:]))
