"""The sentences, from tables written by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from wordfactor.research.findings import findings


def table(rows, columns, names=None):
    frame = pd.DataFrame(list(rows.values()), pd.Index(list(rows)), columns.split())
    return frame.rename_axis(names)


def controlled(ic, p_value):
    rows = {(name, "1D"): [ic, p_value] for name in ("nothing", "size", "industry", "all")}
    return table(rows, "ic p_value", ["control", "target"])


def replace(tables, **changes):
    return SimpleNamespace(**vars(tables) | changes)


QUIET = SimpleNamespace(
    summary=table({"1D": [0.02, 0.01, 100]}, "ic p_value days"),
    controlled=controlled(0.015, 0.02),
    spread=table({"1D": [np.nan, np.nan, 0]}, "spread p_value days"),
    stability=pd.DataFrame(),
    volume_ic=table({0: [np.nan, np.nan, 0]}, "ic p_value days"),
    events=table({5: [np.nan, np.nan, np.nan, 0]}, "return return_low return_high days"),
    by_event=pd.DataFrame(),
    price_moves=pd.DataFrame(),
    limit_ups=pd.DataFrame(),
    comparison=pd.DataFrame(),
    settings=table({"signed": [False]}, "value"),
    learnt_findings=[],
    spike_count=1200,
    step=1,
    simulated=False,
)  # fmt: skip


def test_subjects_without_evidence_get_no_sentence():
    assert findings(QUIET) == [
        "Higher values were followed by higher returns: over 100 trading days, the mean IC is "
        "+0.020 at 1D (p = 0.010).",
        "Controlling for size and industry, the 1D IC survives (+0.015, p = 0.020).",
    ]


@pytest.mark.parametrize(
    ("ic", "p_value", "left"),
    [
        (0.01, 0.3, "+0.010, p = 0.30"),
        (-0.03, 0.0001, "-0.030, p < 0.001"),
        (np.nan, np.nan, "nothing is left"),
    ],
)
def test_an_ic_survives_only_with_its_sign_and_significance(ic, p_value, left):
    first, second = findings(replace(QUIET, controlled=controlled(ic, p_value)))
    assert first.startswith(
        "It is not proven that the factor predicts returns, since its 1D IC does not survive"
    )
    assert second.endswith(f"the 1D IC does not survive ({left}).")


@pytest.mark.parametrize(
    ("low", "days", "ending"),
    [
        (0.001, 60, "before costs (95% interval +0.10% to +2.00%)."),
        (-0.001, 60, "before costs (95% interval -0.10% to +2.00%, which includes zero)."),
        (np.nan, 59, "before costs. That rests on 59 days, too few to judge."),
    ],
)
def test_a_spike_return_comes_with_its_doubt(low, days, ending):
    events = table({5: [0.01, low, 0.02, days]}, "return return_low return_high days")
    said = findings(replace(QUIET, events=events))[-1]
    assert "the 1,200 spikes that could be bought returned +1.00%" in said
    assert said.endswith(ending)


@pytest.mark.parametrize(
    ("corrected", "count", "verdict"),
    [
        ([0.2, np.nan], "none remains", "It is not proven"),
        ([0.2, 0.01], "1 remains", "It is not proven"),
        ([0.01, 0.01], "2 remain", "Higher values were followed"),
    ],
)
def test_the_verdict_weighs_the_other_settings(corrected, count, verdict):
    tried = pd.MultiIndex.from_tuples([(30, "ratio", "1D"), (60, "ratio", "1D")])
    comparison = pd.DataFrame({"p_value": 0.001, "p_corrected": corrected}, tried)
    settings = table({"window": [30], "method": ["ratio"]}, "value")
    said = findings(replace(QUIET, comparison=comparison, settings=settings))
    assert said[0].startswith(verdict) and f", {count} significant" in said[-1]
