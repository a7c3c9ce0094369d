"""Where the real data is, and which of its rows are held out."""

import os
import zlib
from pathlib import Path

_PARTS = ("test", "dev", "train", "train", "train")


def data_path(*parts):
    """A path inside the folder of real data that WORDFACTOR_DATA names."""
    if "WORDFACTOR_DATA" not in os.environ:
        raise SystemExit("Set WORDFACTOR_DATA to the folder of real data: see docs/figures.md.")
    return Path(os.environ["WORDFACTOR_DATA"], *parts)


def part_of(key):
    """The part to which a text, or a document's name, belongs. Repeats stay on one side.

    Settings are chosen by learning from "train" and scoring "dev". The shipped weights learn from
    both, and "test" is only ever reported on.
    """
    return _PARTS[zlib.crc32(key.encode()) % len(_PARTS)]
