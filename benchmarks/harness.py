"""What every benchmark needs: the real data, a timer, fresh processes and a table."""

import os
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from pathlib import Path


def data_path(*parts):
    """A path inside the folder of real data that WORDFACTOR_DATA names."""
    if "WORDFACTOR_DATA" not in os.environ:
        raise SystemExit("Set WORDFACTOR_DATA to the folder of real data: see docs/figures.md.")
    return Path(os.environ["WORDFACTOR_DATA"], *parts)


def timed(work, repeat=3):
    """The least wall-clock seconds of `repeat` calls, and the last result."""
    seconds = []
    for _ in range(repeat):
        if matcher := sys.modules.get("wordfactor.engine.names.matcher"):
            matcher.compiled.cache_clear()  # so that every call pays for compiling the names
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def peak_gb(of_children=False):
    """The most memory that this process has held, or the largest of its finished children."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN if of_children else resource.RUSAGE_SELF)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return usage.ru_maxrss * bytes_per_unit / 1e9


def spawned(work, *arguments):
    """Call `work` in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def run_command(*arguments, cwd=None):
    """Run `wordfactor` in a process of its own, as a user would."""
    command = [sys.executable, "-m", "wordfactor", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True)


def measure_command(*arguments):
    """The seconds and peak GB of one run of a command."""
    # A child's peak starts from its parent's size, so a small fresh process is the parent.
    return spawned(_measure_command, *arguments)


def _measure_command(*arguments):
    seconds, _ = timed(lambda: run_command(*arguments), repeat=1)
    return seconds, peak_gb(of_children=True)


def print_table(header, rows):
    """Print a Markdown table, ready for the docs."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(flush=True)
