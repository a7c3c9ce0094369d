"""Time every public function and command: python -m benchmarks [WORD...]

A word is a section, or part of a case's text. The sections are:
start-up reading fetching factor research topics sentiment shapes commands
"""

import argparse
import compileall
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import wordfactor
from benchmarks import suite
from benchmarks.common import print_table
from benchmarks.suite_cases import CASES

HEADER = ["Case", "Text", "Small, s", "Large, s", "Peak GB", "10x: time, memory", "Baseline / ours"]


def spawned(work, *arguments):
    """Call `work` in a new process, so that its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def rows(cases, languages, inputs, failures):
    for case in cases:
        for language in [name for name in languages if name in case.languages]:
            if not (inputs / language).exists():
                spawned(suite.prepare, inputs, language)
            try:
                cells = spawned(suite.measure, case, inputs, language)
            except Exception as error:  # one crash must not cost the other timings
                failures.append(f"{case.code} ({language}): {getattr(error, 'stderr', error)!r}")
                cells = ["failed", "", "", "", ""]
            yield [f"`{case.code}`", language, *cells]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--language", choices=suite.SIZES)
    parser.add_argument("--inputs", metavar="DIR", help="keep the inputs here, for the next run")
    options = parser.parse_args()
    languages = [options.language] if options.language else list(suite.SIZES)
    # As pip does on installing. Otherwise each process might compile the package again.
    compileall.compile_dir(Path(wordfactor.__file__).parent, quiet=1)
    failures, words = [], set(options.words)
    texts = words - set(CASES)
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Path(options.inputs or scratch).resolve()
        for section, cases in CASES.items():
            chosen = [c for c in cases if section in words or any(w in c.code for w in texts)]
            if chosen:
                print(f"### {section.capitalize()}\n")
                print_table(HEADER, rows(chosen, languages, inputs, failures))
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
