"""The download folder: plain Parquet files, each replaced whole, by one run at a time.

A file of news holds one day, and notes the spans of that day which its replies proved to cover.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from wordfactor.data.coverage import NOTE_KEY, Span, read_note, seconds
from wordfactor.data.fetch.waiting import log, with_progress
from wordfactor.errors import InputError
from wordfactor.files import PathLike, replacing

_FORMAT = 1
# Hidden, so that no reader takes its files for data, whether it is given the folder or a glob.
_SET_ASIDE = ".set-aside"
_DAY = 86_400
_LONGEST = 366 * _DAY
# Fewer articles than this do not show which of them is out of place.
_ENOUGH = 5


@dataclass(frozen=True)
class Folder:
    """Each file notes what it covers in its own metadata, so the two can never disagree."""

    path: Path

    def file(self, name: str) -> Path:
        return self.path / f"{name}.parquet"

    def note(self, name: str) -> dict[str, Any]:
        """What was noted with a file; nothing if it is missing or damaged."""
        return read_note(self.file(name))

    def incomplete(self, names: Iterable[str], unit: str) -> Iterable[str]:
        """The files to fetch, under a progress bar: all but those saved after they had settled."""
        return with_progress([name for name in names if not self.note(name).get("complete")], unit)

    def read(self, name: str, schema: Mapping[str, Any]) -> pl.DataFrame:
        """The file's rows in the columns of `schema`; none if there is no such file.

        A file that is damaged, or lacks those columns, is moved aside with its note. So ask for
        the note after the rows.
        """
        empty = pl.DataFrame(schema=schema)
        if not self.file(name).exists():
            return empty
        data = pa.BufferReader(self.file(name).read_bytes())
        try:
            file = pq.ParquetFile(data, page_checksum_verification=True)
            whole = file.read().replace_schema_metadata()  # polars panics on damaged metadata
            if len(whole) != file.metadata.num_rows:
                raise ValueError("rows are missing")
            rows = pl.concat([empty, pl.DataFrame(whole.select(empty.columns))])
        except (pl.exceptions.PolarsError, pa.ArrowException, KeyError, OSError, ValueError):
            self._set_aside(name, "cannot be read")
            self.file(name).unlink()
            return empty
        if whole.num_columns > rows.width:
            self._set_aside(name, "has further columns, which a download would drop")
        return rows

    def write(self, name: str, rows: pl.DataFrame, **note: Any) -> None:
        """Replace a file, and keep `note` in its metadata. One that is not ours is set aside."""
        if self.file(name).exists() and not self.note(name):
            self._set_aside(name, "was damaged, or saved by another program")
        table = rows.to_arrow(compat_level=pl.CompatLevel.oldest())
        table = table.replace_schema_metadata(_noted(note))
        with replacing(self.file(name)) as scratch:
            pq.write_table(table, scratch, compression="zstd", write_page_checksum=True)

    def _set_aside(self, name: str, why: str) -> None:
        data = self.file(name).read_bytes()
        copy = self.path / _SET_ASIDE / f"{name}-{hashlib.sha256(data).hexdigest()[:8]}.parquet"
        with replacing(copy) as scratch:
            scratch.write_bytes(data)
        log.warning("%s %s. It is kept unchanged as %s.", self.file(name), why, copy)


@contextmanager
def locked(file: Path, what: object) -> Iterator[None]:
    """Hold a lock on `what` against other downloads, after waiting for any that has it."""
    lock = filelock.FileLock(file)
    try:
        held = lock.acquire(blocking=False)
    except filelock.Timeout:
        log.warning("Another download is using %s. Waiting for it to finish.", what)
        held = lock.acquire()
    with held:
        yield


@contextmanager
def opened(out: PathLike, holds: str) -> Iterator[Folder]:
    """Lock a folder that holds one kind of download, such as "tushare news"."""
    path = Path(out).expanduser()
    if path.is_file() or path.suffix.lower() in (".csv", ".xlsx", ".json"):
        raise InputError(f"{holds} go into a folder of Parquet files, and {out} names a file.")
    path.mkdir(parents=True, exist_ok=True)
    with locked(path / ".lock", path):
        _claim(path / ".wordfactor.json", holds)
        for scratch in path.glob(".*.tmp"):  # left by a run that was killed
            scratch.unlink()
        yield Folder(path)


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
            rows.write_parquet(scratch, metadata=_noted({}))


def _noted(note: dict[str, Any]) -> dict[str, str]:
    return {NOTE_KEY.decode(): json.dumps({"format": _FORMAT, **note})}


def time_range(times: Iterable[int]) -> tuple[int, int]:
    """The oldest and newest of a reply's Unix times, but for a pinned or misdated article."""
    ordered = sorted(times)
    # The middle half sets the scale. A stray lies beyond a silence several times as long.
    low, high = len(ordered) // 4, len(ordered) - 1 - len(ordered) // 4
    silence = max(_DAY, 4 * (ordered[high] - ordered[low])) if len(ordered) >= _ENOUGH else _LONGEST
    while low > 0 and ordered[low] - ordered[low - 1] <= silence:
        low -= 1
    while high < len(ordered) - 1 and ordered[high + 1] - ordered[high] <= silence:
        high += 1
    return ordered[low], ordered[high]


def by_day(spans: Iterable[Span], zone: str) -> dict[str, list[Span]]:
    """The last year of each span, cut at the midnights of a zone that has no summer time."""
    days, offset = defaultdict(list), -seconds("1970-01-01", zone)
    for key, start, end in spans:
        first = max(start, end - _LONGEST)
        for midnight in range(first - (first + offset) % _DAY, end, _DAY):
            days[midnight].append((key, max(first, midnight), min(end, midnight + _DAY)))
    return {f"{pd.Timestamp(day + offset, unit='s'):%Y-%m-%d}": cut for day, cut in days.items()}
