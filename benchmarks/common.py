"""What every benchmark needs: the real data, a timer and a table."""

import os
import subprocess
import sys
import time
from itertools import chain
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
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def print_table(header, rows):
    """Print a Markdown table, ready for docs/figures.md."""
    for row in chain([header, ["---"] * len(header)], rows):
        cells = [f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |", flush=True)
    print()


def run_command(*arguments):
    """Run `wordfactor` in a process of its own, as a user would."""
    command = [sys.executable, "-m", "wordfactor", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True)
