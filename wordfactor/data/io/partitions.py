"""A source cut into partitions of like size, which can be read apart and in any process."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import accumulate, chain, groupby, islice, pairwise
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.account import Ledger, ledger
from wordfactor.data.io import delimited, formats, sheets
from wordfactor.data.io.delimited import block_sizes
from wordfactor.data.io.parse_values import parse_codes
from wordfactor.data.io.sheets import ReadOptions, Sheet
from wordfactor.data.io.sources import UTF_8, Table, describe, encoding_of, expand
from wordfactor.errors import InputError
from wordfactor.threads import refuse_fork

T = TypeVar("T")
Convert: TypeAlias = Callable[[Sheet], T]
# About a batch of a source, or a whole file that cannot be split. It can be pickled. Given a
# function, it gives that function's result for each of its sheets, in order.
Partition: TypeAlias = Callable[[Convert[Any]], Iterator[Any]]

# Opening a file costs about as much as reading this many bytes.
_FILE_COST = 2048
# The old code and the new in tushare's `bse_mapping`.
_CODE_MAP = ["ocode", "ncode"]


def _read_frame(
    frame: pd.DataFrame, first_row: int, options: ReadOptions, convert: Convert[T]
) -> Iterator[T]:
    yield convert(sheets.read_frame(frame, options, first_row=first_row))


def _read_file(path: Path, options: ReadOptions, convert: Convert[T]) -> Iterator[T]:
    return map(convert, formats.read_file(path, options))


def _read_row_groups(
    path: Path, groups: list[int], options: ReadOptions, convert: Convert[T]
) -> Iterator[T]:
    with formats.parse_errors(path):
        yield from map(convert, formats.read_parquet(path, options, groups))


def _read_bytes(
    path: Path, layout: delimited.Layout, span: range, options: ReadOptions, convert: Convert[T]
) -> Iterator[T]:
    try:
        with formats.parse_errors(path), path.open("rb") as file:
            file.seek(span.start)
            sheet = delimited.parse(file.read(len(span)), layout, str(path), 0)
        yield convert(sheet.tidied(options))
    except InputError:
        for _ in _read_file(path, options, convert):  # only a pass from the top knows the row
            pass
        raise


def _read_small_files(paths: list[Path], options: ReadOptions, convert: Convert[T]) -> Iterator[T]:
    """Parse and convert files as one, since the work per call outweighs theirs.

    Joining their bytes reads 10,000 tiny CSV files in under a third of the time of `pl.scan_csv`.
    """
    for as_written in (True, False):
        with suppress(InputError):
            return iter([convert(sheet) for sheet in _merged(_joined(paths, options, as_written))])
    # One at a time, so that a fault is traced to its file and row.
    return map(convert, _apart(paths, options))


def _apart(paths: Iterable[Path], options: ReadOptions) -> Iterator[Sheet]:
    return (sheet for path in paths for sheet in formats.read_file(path, options))


def _joined(paths: list[Path], options: ReadOptions, as_written: bool) -> Iterator[Sheet]:
    """Runs of files with one head. `as_written` joins those after a UTF-8 file undecoded."""
    at = 0
    while at < len(paths):
        layout = formats.layout_of(paths[at], options)
        if layout and (bodies := _bodies(islice(paths, at, None), layout, as_written)):
            yield from _parse_as_one(bodies, layout, options)
            at += len(bodies)
        else:
            yield from formats.read_file(paths[at], options)
            at += 1


def _parse_as_one(
    bodies: dict[Path, bytes], layout: delimited.Layout, options: ReadOptions
) -> Iterable[Sheet]:
    first = next(iter(bodies))
    with formats.parse_errors(first):
        sheet = delimited.parse(b"".join(bodies.values()), layout, str(first), layout.first_row)
    if not options.streaming:
        lines = [body.count(b"\n") for body in bodies.values()]
        if sum(lines) != len(sheet):  # line breaks within cells hide where each file ends
            return _apart(bodies, options)
        files = np.arange(len(bodies)).repeat(lines)
        sheet = sheet.labelled(pl.Series(map(formats.label_of, bodies)).gather(files))
    return [sheet.tidied(options)]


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


def split_source(source: Table, options: ReadOptions) -> list[Partition]:
    """The partitions of `source`, in order. Only a streaming reader has its large tables split."""
    refuse_fork()
    partitions: list[Partition] = []
    for is_file, items in groupby(expand(source), lambda item: isinstance(item, Path)):
        if is_file:
            partitions += _split_files(items, options)
        else:
            partitions += (
                partition for frame in items for partition in _split_frame(frame, options)
            )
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


def _split_files(items: Iterable[Path], options: ReadOptions) -> Iterator[Partition]:
    paths = list(items)
    for run, size in _runs(path.stat().st_size + _FILE_COST for path in paths):
        path = paths[run.start]
        if run.stop - run.start > 1:
            yield partial(_read_small_files, paths[run], options)
        elif options.streaming and size > sheets.BATCH_BYTES + _FILE_COST:
            with formats.parse_errors(path):
                yield from _split_large_file(path, options) or [partial(_read_file, path, options)]
        else:
            yield partial(_read_file, path, options)


def _split_large_file(path: Path, options: ReadOptions) -> list[Partition]:
    """Parquet by row groups and plain CSV by bytes. Any other file gives no partitions."""
    if formats.format_of(path) == "parquet":
        import pyarrow.parquet as pq

        metadata = pq.read_metadata(path)
        groups = list(range(metadata.num_row_groups))
        runs = _runs(metadata.row_group(group).total_byte_size for group in groups)
        return [partial(_read_row_groups, path, groups[run], options) for run, _ in runs]
    layout = formats.layout_of(path, options)
    with path.open("rb") as file:
        # A compressed or re-encoded file does not start with its head, and is streamed instead.
        if not (layout and layout.is_plain and file.read(len(layout.head)) == layout.head):
            return []
        edges = pairwise(accumulate(block_sizes(file, str(path)), initial=len(layout.head)))
        return [partial(_read_bytes, path, layout, range(*span), options) for span in edges]


def _split_frame(frame: pd.DataFrame, options: ReadOptions) -> Iterator[Partition]:
    if not options.streaming or frame.empty:
        yield partial(_read_frame, frame, 0, options)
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
        yield partial(_read_frame, frame.iloc[start : start + step], start, options)


def read_all(source: Table, options: ReadOptions, convert: Convert[T]) -> list[T]:
    """`convert` of every sheet of `source`, on all cores."""
    partitions, converted = split_source(source, options), []

    def read(partition: Partition) -> list[tuple[T, Ledger]]:
        return list(partition(lambda sheet: (convert(sheet), sheet.notes)))

    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        for result, notes in chain.from_iterable(pool.map(read, partitions)):
            converted.append(result)
            ledger().add(notes)
    if not converted:
        raise InputError(f"{describe(source)} is empty. If it is a download, fetch it again.")
    return converted


def read_with_code_map(
    source: Table, known: Collection[str], convert: Convert[T]
) -> tuple[list[T], dict[str, str]]:
    """`convert` of each sheet, but for tushare's map of Beijing's codes, which comes as a dict."""

    def read(sheet: Sheet) -> tuple[list[T], dict[str, str]]:
        if not set(_CODE_MAP).issubset(sheet.keys):
            return [convert(sheet)], {}
        old, new = (parse_codes(sheet.column(sheet.keys.index(name))) for name in _CODE_MAP)
        return [], dict(zip(old, new, strict=True))

    results, maps = zip(*read_all(source, ReadOptions({*known, *_CODE_MAP}), read), strict=True)
    return list(chain(*results)), dict(pair for each in maps for pair in each.items())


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
