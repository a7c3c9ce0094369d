"""What a reader accepts: the files that a folder or a glob stands for, and their limits."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import polars as pl

from wordfactor.errors import InputError
from wordfactor.files import PathLike

Table: TypeAlias = pd.DataFrame | pl.DataFrame | PathLike | Sequence[pd.DataFrame | PathLike]

TABLE_NAME = re.compile(
    r"\.(csv|tsv|tab|txt|json|jsonl|ndjson|parquet|pq|feather|arrow|xls[xmb]?|ods|zip)$"
    r"|\.(gz|bz2|zst)$",
    re.IGNORECASE,
)
# Files that plainly hold no table. Any other might, so it is never passed over in silence.
_BYSTANDER = re.compile(
    r"^(readme|licen[cs]e|thumbs\.db|desktop\.ini)|\.(md|rst|py|ipynb|log|png|jpe?g|pdf|lock)$",
    re.IGNORECASE,
)
_HIDDEN = (".", "_", "~$")

MAX_ROW_BYTES = 32 << 20
# Excel, JSON and Feather files cannot be read in parts.
MAX_WHOLE_BYTES = 512 << 20
# Any file may unpack to this size. Past it, only to so many times its own: news reaches about ten.
MAX_UNPACKED_BYTES = 256 << 20
MAX_UNPACKED_TIMES = 500
# Lines in a batch, and cells that it lacks since its rows are blank or short. Each takes memory.
MAX_BLANKS = 1 << 22
# A worksheet is loaded as a full grid, at about 50 bytes a cell.
MAX_EMPTY_CELLS = 1 << 24
MAX_NESTING = 32


def expand(source: Table) -> list[Path | pd.DataFrame]:
    """The DataFrames and files of `source`, in order. A file that is named twice comes once."""
    if isinstance(source, pl.DataFrame):
        return [source.to_pandas()]
    if isinstance(source, pd.DataFrame):
        return [source]
    if isinstance(source, str | os.PathLike):
        return list(_files(source))
    if not isinstance(source, list | tuple) or not source:
        given = "an empty list" if isinstance(source, list | tuple) else type(source).__name__
        raise InputError(f"Expected a DataFrame, file, folder, glob or list of them; got {given}.")
    items = (item for each in source for item in expand(each))
    return list({item if isinstance(item, Path) else id(item): item for item in items}.values())


def describe(source: Table) -> str:
    """`source` in a few words, to open a message."""
    if isinstance(source, list | tuple):
        return describe(source[0]) + (f" (and {len(source) - 1} more)" if len(source) > 1 else "")
    return str(source) if isinstance(source, str | os.PathLike) else "The DataFrame"


def _files(source: PathLike) -> list[Path]:
    text = os.fspath(source)
    path = Path(text).expanduser()
    if not text:
        raise InputError("The path is empty. Give a file, folder or glob.")
    if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on a name that is too long)
        if found := list(_walk(path)):
            return found
        raise InputError(f"The folder {source} holds no CSV, Excel, JSON or Parquet file.")
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207 (may be absolute)
        found = [file for match in matches for file in _matched(Path(match))]
        if found:
            return list(dict.fromkeys(found))
    raise InputError(f"No file matches {text[:200]}. Check the path.")


def _matched(path: Path) -> Iterator[Path]:
    if path.is_dir():
        yield from _walk(path)
    elif not path.name.startswith("~$") and not _BYSTANDER.search(path.name):
        yield path


def _walk(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(_HIDDEN) or _BYSTANDER.search(entry.name):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name)
        elif TABLE_NAME.search(entry.name):
            yield folder / entry.name
        else:
            raise InputError(
                f"{entry.path} is not a CSV, Excel, JSON or Parquet file. Move it out of the "
                f'folder, or pick files with a glob such as "{folder / "*.csv"}".'
            )


def check_row(origin: str, size: int) -> None:
    """Refuse a row of a text file that has more bytes than the limit."""
    if size > MAX_ROW_BYTES:
        raise InputError(f"{origin} has a row of over {MAX_ROW_BYTES >> 20} MB. Is it a table?")


def check_whole(path: Path, size: int) -> None:
    """Refuse a file that is too large to be read whole."""
    if size > MAX_WHOLE_BYTES:
        raise InputError(
            f"{path} is over {MAX_WHOLE_BYTES >> 20} MB, the limit for a format that must be read "
            "whole. Save it as Parquet, CSV or JSON Lines, which have no limit."
        )


def check_unpacked(path: Path, size: int) -> None:
    """Refuse a compressed file that unpacks to `size`, if that is out of all proportion."""
    if size > MAX_UNPACKED_BYTES and size > MAX_UNPACKED_TIMES * path.stat().st_size:
        raise InputError(
            f"{path} unpacks to over {MAX_UNPACKED_TIMES} times its size, so it must repeat itself "
            "almost throughout. Drop the repeated rows, or save it as plain CSV."
        )


def check_cells(origin: str, rows: int, width: int, size: int) -> None:
    """Refuse `size` bytes of rows that would fill far more cells than they can hold."""
    if rows * width - size > MAX_BLANKS or (rows > MAX_BLANKS and size < 4 * rows):
        raise InputError(
            f"{origin} is mostly blank lines, or rows that lack most of its columns. "
            "Delete the blank lines and the rare columns."
        )
