"""Writing a file so that a failure never harms the old one, and so that text stays text."""

from __future__ import annotations

import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordfactor.errors import InputError, WriteError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
# Control characters in a headline would drive the terminal. Tabs and line feeds are harmless.
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"\t|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?%?")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a hidden scratch path that replaces `path` only if the block succeeds.

    A symbolic link stays a link, and a file keeps its permissions.
    """
    target = Path(os.path.realpath(Path(path).expanduser()))
    if target.exists() and not target.is_file():
        kind = "a folder" if target.is_dir() else "not a plain file"
        raise InputError(f"{path} is {kind}. Give the name of a file to write.")
    scratch = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():  # It may be private, so its new contents are too until they are whole.
            scratch.touch(mode=0o600)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise WriteError(f"Cannot write {path}: {cause}. Any old file is unchanged.") from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write the columns of `table` as Parquet if the name says so, and otherwise as CSV."""
    with replacing(path) as scratch:
        if Path(path).suffix.lower() == ".parquet":
            table.to_parquet(scratch)
        else:
            scratch.write_text(to_csv(table), encoding="utf-8", newline="")


def to_csv(table: pd.DataFrame) -> str:
    """CSV in which text stays text, in a spreadsheet and on a terminal, and numbers numbers."""
    safe = table.rename(columns=_inert)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            safe.isetitem(position, table.iloc[:, position].astype(object).map(_inert))
    return safe.to_csv(index=False, lineterminator="\n")


def _inert(cell: Any) -> Any:
    """An apostrophe goes before text that a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    text = CONTROLS.sub(" ", cell)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
