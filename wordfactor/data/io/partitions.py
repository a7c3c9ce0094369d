"""A source cut into partitions of like size, which can be read apart and in any process."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.account import Ledger, ledger
from wordfactor.data.io import delimited, formats, sheets
from wordfactor.data.io.delimited import block_sizes
from wordfactor.data.io.sheets import ReadOptions, Sheet
from wordfactor.data.io.sources import UTF_8, Table, describe, encoding_of, expand
from wordfactor.errors import InputError
from wordfactor.threads import refuse_fork

T = TypeVar("T")
# Opening a file costs about as much as reading this many bytes.
_FILE_COST = 2048


@dataclass(frozen=True)
class Partition:
    """About a batch of a source, or a whole file that cannot be split."""

    options: ReadOptions

    def read(self, convert: Callable[[Sheet], T]) -> Iterator[T]:
        """`convert` of each sheet, in order."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Rows(Partition):
    frame: pd.DataFrame
    first_row: int

    def read(self, convert: Callable[[Sheet], T]) -> Iterator[T]:
        yield convert(sheets.read_frame(self.frame, self.options, first_row=self.first_row))


@dataclass(frozen=True)
class _File(Partition):
    path: Path

    def read(self, convert: Callable[[Sheet], T]) -> Iterator[T]:
        return map(convert, formats.read_file(self.path, self.options))


@dataclass(frozen=True)
class _RowGroups(_File):
    groups: list[int]

    def read(self, convert: Callable[[Sheet], T]) -> Iterator[T]:
        with formats.parse_errors(self.path):
            yield from map(convert, formats.read_parquet(self.path, self.options, self.groups))


@dataclass(frozen=True)
class _ByteRange(_File):
    layout: delimited.Layout
    start: int
    size: int

    def read(self, convert: Callable[[Sheet], T]) -> Iterator[T]:
        try:
            with formats.parse_errors(self.path), self.path.open("rb") as file:
                file.seek(self.start)
                sheet = delimited.parse(file.read(self.size), self.layout, str(self.path), 0)
            yield convert(sheet.tidied(self.options))
        except InputError:
            for _ in super().read(convert):  # only a pass from the top knows the row's number
                pass
            raise


@dataclass(frozen=True)
class _SmallFiles(Partition):
    """Files that are parsed and converted as one, since the work per call outweighs theirs.

    Joining their bytes reads 10,000 tiny CSV files in under a third of the time of `pl.scan_csv`.
    """

    paths: list[Path]

    def read(self, convert: Callable[[Sheet], T]) -> Iterator[T]:
        for as_written in (True, False):
            with suppress(InputError):
                return iter([convert(sheet) for sheet in _merged(self._joined(as_written))])
        # One at a time, so that a fault is traced to its file and row.
        return map(convert, self._apart(self.paths))

    def _apart(self, paths: Iterable[Path]) -> Iterator[Sheet]:
        for path in paths:
            yield from formats.read_file(path, self.options)

    def _joined(self, as_written: bool) -> Iterator[Sheet]:
        """Runs of files with one head. `as_written` joins those after a UTF-8 file undecoded."""
        at = 0
        while at < len(self.paths):
            layout = formats.layout_of(self.paths[at], self.options)
            if layout and (bodies := _bodies(islice(self.paths, at, None), layout, as_written)):
                yield from self._as_one(bodies, layout)
                at += len(bodies)
            else:
                yield from formats.read_file(self.paths[at], self.options)
                at += 1

    def _as_one(self, bodies: dict[Path, bytes], layout: delimited.Layout) -> Iterable[Sheet]:
        first = next(iter(bodies))
        with formats.parse_errors(first):
            sheet = delimited.parse(b"".join(bodies.values()), layout, str(first), layout.first_row)
        if not self.options.streaming:
            lines = [body.count(b"\n") for body in bodies.values()]
            if sum(lines) != len(sheet):  # line breaks within cells hide where each file ends
                return self._apart(bodies)
            files = np.arange(len(bodies)).repeat(lines)
            sheet = sheet.labelled(pl.Series(map(formats.label_of, bodies)).gather(files))
        return [sheet.tidied(self.options)]


def _bodies(paths: Iterable[Path], layout: delimited.Layout, as_written: bool) -> dict[Path, bytes]:
    """The rows of each file, up to the first file that has another head or is cut short."""
    bodies: dict[Path, bytes] = {}
    if not layout.head.endswith(b"\n"):
        return bodies
    head = layout.head.decode().encode(layout.encoding)
    for path in paths:
        with path.open("rb", buffering=0) as file:
            if file.read(len(head)) != head:
                break
            body = file.read()
        if not (as_written and layout.encoding == UTF_8):
            with formats.parse_errors(path):
                text = (head + body).decode(encoding_of(head + body)).encode()
            if not text.startswith(layout.head):
                break
            body = text[len(layout.head) :]
        if delimited.ends_mid_row(body, layout):
            break
        bodies[path] = body if not body or body.endswith(b"\n") else body + b"\n"
    return bodies


def _merged(found: Iterable[Sheet]) -> Iterator[Sheet]:
    """Runs of sheets with the same header as one, up to the size of a batch."""
    for _, run in groupby(found, lambda sheet: (sheet.names, sheet.cells.dtypes, sheet.preamble)):
        held: list[Sheet] = []
        size = 0
        for sheet in run:
            if size >= sheets.BATCH_BYTES:
                yield _as_one(held)
                held, size = [], 0
            held.append(sheet)
            size += int(sheet.cells.estimated_size())
        yield _as_one(held)


def _as_one(held: list[Sheet]) -> Sheet:
    for sheet in held[1:]:
        held[0].notes.add(sheet.notes)
    return replace(held[0], cells=pl.concat([each.cells for each in held], rechunk=len(held) > 1))


def cut(source: Table, options: ReadOptions) -> list[Partition]:
    """The partitions of `source`, in order. Only a streaming reader has its large tables split."""
    refuse_fork()
    partitions: list[Partition] = []
    for is_file, items in groupby(expand(source), lambda item: isinstance(item, Path)):
        if is_file:
            partitions += _cut_files(items, options)
        else:
            partitions += (partition for frame in items for partition in _cut_frame(frame, options))
    return partitions


def _runs(sizes: Iterable[int]) -> Iterator[tuple[slice, int]]:
    """Consecutive items that fit in a batch together, and their size. A large one stands alone."""
    start = total = count = 0
    for count, size in enumerate(sizes, 1):
        if total and total + size > sheets.BATCH_BYTES:
            yield slice(start, count - 1), total
            start, total = count - 1, 0
        total += size
    yield slice(start, count), total


def _cut_files(items: Iterable[Path], options: ReadOptions) -> Iterator[Partition]:
    paths = list(items)
    for run, size in _runs(path.stat().st_size + _FILE_COST for path in paths):
        path = paths[run.start]
        if run.stop - run.start > 1:
            yield _SmallFiles(options, paths[run])
        elif options.streaming and size > sheets.BATCH_BYTES + _FILE_COST:
            with formats.parse_errors(path):
                yield from _cut_large_file(path, options) or [_File(options, path)]
        else:
            yield _File(options, path)


def _cut_large_file(path: Path, options: ReadOptions) -> list[Partition]:
    """Parquet by row groups and plain CSV by bytes. Any other file gives no partitions."""
    if formats.format_of(path) == "parquet":
        import pyarrow.parquet as pq

        metadata = pq.read_metadata(path)
        groups = list(range(metadata.num_row_groups))
        runs = _runs(metadata.row_group(group).total_byte_size for group in groups)
        return [_RowGroups(options, path, groups[run]) for run, _ in runs]
    layout = formats.layout_of(path, options)
    partitions: list[Partition] = []
    with path.open("rb") as file:
        # A compressed or re-encoded file does not start with its head, and is streamed instead.
        if layout and layout.is_plain and file.read(len(layout.head)) == layout.head:
            start = len(layout.head)
            for size in block_sizes(file, str(path)):
                partitions.append(_ByteRange(options, path, layout, start, size))
                start += size
    return partitions


def _cut_frame(frame: pd.DataFrame, options: ReadOptions) -> Iterator[Partition]:
    if not options.streaming or frame.empty:
        yield _Rows(options, frame, 0)
        return
    # The size of a row is judged from a few runs of rows. Picking single ones would make Arrow
    # copy the whole column.
    starts = range(0, len(frame), len(frame) // 8 + 1)
    sample = sheets.read_frame(pd.concat([frame.iloc[at : at + 50] for at in starts]), options)
    batches = sample.cells.estimated_size() / len(sample) * len(frame) / sheets.BATCH_BYTES
    # Each part has a fixed cost, so those of a frame, which is in memory anyway, hold up to two
    # batches. Every thread gets as many, unless they would be under an eighth of a batch.
    threads = pl.thread_pool_size()
    parts = min(math.ceil(batches / 2 / threads) * threads, int(batches * 8))
    step = math.ceil(len(frame) / max(parts, 1))
    for start in range(0, len(frame), step):
        rows = frame.iloc[start : start + step]
        yield _Rows(options, rows, start)


def read_all(source: Table, options: ReadOptions, convert: Callable[[Sheet], T]) -> list[T]:
    """`convert` of every sheet of `source`, on all cores."""
    partitions, converted = cut(source, options), []

    def read(partition: Partition) -> list[tuple[T, Ledger]]:
        return list(partition.read(lambda sheet: (convert(sheet), sheet.notes)))

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for result, notes in chain.from_iterable(pool.map(read, partitions)):
            converted.append(result)
            ledger().add(notes)
    if not converted:
        raise InputError(f"{describe(source)} is empty. If it is a download, fetch it again.")
    return converted


def read_table(source: Table, known: Collection[str] = frozenset()) -> pl.DataFrame:
    """Any saved table, under its own headers.

    Args:
        source: A DataFrame, file, folder, glob or list of them.
        known: Headers to expect, as `headers.key` writes them. They help to find the header.

    Returns:
        Every row. CSV and Excel cells come as text, and a blank or repeated header is numbered.
        A column with neither header nor values is left out.
    """

    def named(sheet: Sheet) -> pl.DataFrame:
        names = [
            name if name and name not in sheet.names[:at] else f"{name or 'column'}_{at + 1}"
            for at, name in enumerate(sheet.names)
        ]
        kept = [at for at, name in enumerate(sheet.names) if name or sheet.cells[str(at)].count()]
        return sheet.cells.select(pl.col(str(at)).alias(names[at]) for at in kept or [0])

    return pl.concat(read_all(source, ReadOptions(known), named), how="diagonal_relaxed")
