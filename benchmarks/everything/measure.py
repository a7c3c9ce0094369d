"""Measure one case. This module loads no heavy library until asked."""

import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

from benchmarks.harness import peak_gb, timed

# Articles and assets of the small input, a tenth of the large one, and the large one.
SIZES = {
    "Chinese": [(1000, 20), (20_000, 500), (200_000, 5000)],
    "English": [(1000, 20), (3000, 50), (30_000, 500)],
}
SIZE_NAMES = ["small", "tenth", "large"]
# A baseline moves on to the next size only if it should take less than this.
BASELINE_SECONDS = 3
_PROGRAMS = {"wordfactor": [sys.executable, "-m", "wordfactor"], "python": [sys.executable]}


def prepare(inputs, language):
    from benchmarks.everything.inputs import write_inputs
    from wordfactor import load_config

    partly = inputs / f"{language}.partial"
    for name, size in zip(SIZE_NAMES, SIZES[language], strict=True):
        write_inputs(partly / name, language, *size)
    partly.rename(inputs / language)
    for name in SIZE_NAMES:  # A store knows its news by their paths, so it is built in place.
        load_config(inputs / language / name / "stored.toml").factor()


def measure(case, inputs, language):
    """The cells of a case's row. Sizes run from small to large, so each sets the peak in turn."""
    command = _is_command(case.code)
    sizes = case.sizes or (["small", "large"] if command else SIZE_NAMES)
    seconds, peaks, repeat = {}, {}, 5 if command and case.baseline else 1
    with tempfile.TemporaryDirectory() as tempfile.tempdir:
        for size in sizes:
            os.chdir(inputs / language / size)
            seconds[size] = _seconds(case.code, language, size, repeat)
            peaks[size] = peak_gb(of_children=command)
        ratios, each = [], 0
        for size in sizes if case.baseline else []:
            articles, _ = SIZES[language][SIZE_NAMES.index(size)]
            if each * articles > BASELINE_SECONDS:
                break
            os.chdir(inputs / language / size)
            with warnings.catch_warnings(action="ignore"):
                theirs = _seconds(case.baseline, language, size, repeat)
            ratio, each = theirs / seconds[size], theirs / articles
            ratios.append(f"{size} {ratio:.{2 if ratio < 1 else 1}f}x")
    growth = [f"{of['large'] / of['tenth']:.1f}x" for of in (seconds, peaks) if len(of) == 3]
    against = f"{case.against}: {', '.join(ratios)}" if ratios else ""
    peak = f"{max(peaks.values()):.2f}"
    return [seconds["small"], seconds.get("large", ""), peak, ", ".join(growth), against]


def _is_command(code):
    return code.split()[0] in _PROGRAMS


def _seconds(code, language, size, repeat):
    """A command is timed cold. A call is timed with its inputs loaded and its imports paid."""
    if _is_command(code):
        if " fetch " in code:
            from benchmarks.everything.inputs import Inputs

            Inputs(language).tushare()
        return timed(partial(_run, code), repeat)[0]
    from benchmarks.everything.inputs import Inputs

    compiled = compile(code, code, "eval")
    inner = [name for part in compiled.co_consts for name in getattr(part, "co_names", ())]
    call = partial(eval, compiled, Inputs(language).named({*compiled.co_names, *inner}))
    if size == "small":
        call()
    first = timed(call, 1)[0]
    return min(first, timed(call, 3 if first < 0.1 else 1)[0]) if first < 0.5 else first


def _run(code):
    asset, date, query = Path("asked.txt").read_text("utf-8").splitlines()
    known = {"ASSET": asset, "DATE": date, "QUERY": query}
    program, *words = (known.get(word, word) for word in shlex.split(code))
    words = [word.replace("OUT", f"{tempfile.mkdtemp()}/out") for word in words]
    subprocess.run([*_PROGRAMS[program], *words], check=True, capture_output=True, text=True)
