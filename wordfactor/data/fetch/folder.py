"""The download folder: plain Parquet files, each replaced whole, by one run at a time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import polars as pl
import pyarrow.parquet as pq

from wordfactor.data.fetch.waiting import log
from wordfactor.data.news.coverage import NOTE_KEY, read_note
from wordfactor.errors import InputError
from wordfactor.files import PathLike, replacing

_FORMAT = 1


@dataclass(frozen=True)
class Folder:
    """Each file notes what it covers in its own metadata, so the two can never disagree."""

    path: Path

    def file(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def note(self, name: str) -> dict[str, Any]:
        """What was noted with a file; nothing if it is missing or damaged."""
        return read_note(self.file(name))

    def is_complete(self, name: str) -> bool:
        """Whether a file was written after its period had settled, and so needs no refetching."""
        return bool(self.note(name).get("complete"))

    def read(self, name: str) -> list[pl.DataFrame]:
        """The file's rows, in a list that is empty if there is no such file."""
        return [pl.read_parquet(self.file(name).read_bytes())] if self.note(name) else []

    def write(self, name: str, rows: pl.DataFrame, **note: Any) -> None:
        """Replace a file, and keep `note` in its metadata."""
        table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
        table = table.replace_schema_metadata({NOTE_KEY: json.dumps({"format": _FORMAT, **note})})
        with replacing(self.file(name)) as scratch:
            pq.write_table(table, scratch, compression="zstd")


@contextmanager
def opened(out: PathLike, holds: str) -> Iterator[Folder]:
    """Lock a folder that holds one kind of download, such as "tushare news"."""
    path = Path(out).expanduser()
    if path.is_file() or path.suffix.lower() in (".csv", ".xlsx", ".json"):
        raise InputError(f"{holds} go into a folder of Parquet files, and {out} names a file.")
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning("Another download is writing to %s. Waiting for it to finish.", path)
        lock.acquire()
    try:
        _claim(path / ".wordfactor.json", holds)
        for scratch in path.glob(".*.tmp"):  # left by a run that was killed
            scratch.unlink()
        yield Folder(path)
    finally:
        lock.release()


def _claim(marker: Path, holds: str) -> None:
    """Note what the folder holds, unless it already holds something else."""
    if marker.exists():
        found = json.loads(marker.read_bytes())
        if found["format"] > _FORMAT:
            raise InputError(f"A newer wordfactor wrote {marker.parent}. Upgrade this one.")
        if found["holds"] == holds:
            return
        if any(marker.parent.glob("*.parquet")):
            raise InputError(
                f"{marker.parent} holds {found['holds']}. Give {holds} a folder of their own."
            )
    with replacing(marker) as scratch:
        scratch.write_text(json.dumps({"format": _FORMAT, "holds": holds}))


def save_table(rows: pl.DataFrame, path: Path) -> None:
    """One table as a CSV or Parquet file, by its name."""
    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            rows.write_csv(scratch, include_bom=True, datetime_format="%Y-%m-%d")
        else:
            rows.write_parquet(
                scratch, metadata={NOTE_KEY.decode(): json.dumps({"format": _FORMAT})}
            )
