"""Time every public function and command: python -m benchmarks everything [WORD...]

A word is a section, or part of a case's text. The sections are:
start-up reading fetching factor transforms themes research morning topics sentiment shapes commands
"""

import argparse
import compileall
import sys
import tempfile
from pathlib import Path

import wordfactor
from benchmarks.everything.cases import CASES
from benchmarks.everything.measure import SIZES, measure, prepare
from benchmarks.harness import print_table, spawned

HEADER = ["Case", "Text", "Small, s", "Large, s", "Peak GB", "10x: time, memory", "Baseline / ours"]


def rows(cases, languages, inputs, failures):
    for case in cases:
        for language in [name for name in languages if name in case.languages]:
            if not (inputs / language).exists():
                spawned(prepare, inputs, language)
            try:
                cells = spawned(measure, case, inputs, language)
            except Exception as error:  # one crash must not cost the other timings
                failures.append(f"{case.code} ({language}): {getattr(error, 'stderr', error)!r}")
                cells = ["failed", "", "", "", ""]
            yield [f"`{case.code}`", language, *cells]


def main(arguments):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--language", choices=SIZES)
    parser.add_argument("--inputs", metavar="DIR", help="keep the inputs here, for the next run")
    options = parser.parse_args(arguments)
    languages = [options.language] if options.language else list(SIZES)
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
