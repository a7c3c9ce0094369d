"""One file as sheets, whichever format it is in."""

import csv
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from wordfactor.data.account import log
from wordfactor.data.io import delimited, json_tables, sheets, sources
from wordfactor.data.io.headers import HEADER_WITHIN_ROWS, find_header
from wordfactor.data.io.sheets import Sheet, Wanted, flat_sheet, numbered, read_frame
from wordfactor.data.io.sources import TABLE_NAME
from wordfactor.data.io.text import SAMPLE_BYTES, open_text, read_sample, undecodable
from wordfactor.errors import InputError

if TYPE_CHECKING:
    from pyarrow.parquet import ColumnChunkMetaData, FileMetaData

_MAGIC = {b"PAR1": "parquet", b"ARRO": "arrow", b"PK\3\4": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_LZ4_AND_ZSTD_MARKS = [0x184D2204, 0xFD2FB528]
_MAX_BATCH_ROWS = 1 << 16
# Text that takes less room than this a row is short, or is kept once for many rows.
_FEW_BYTES = 32

_STATED_CORNER = re.compile(rb'dimension ref="\w+:([A-Z]+)(\d+)"')
_FILLED_CELL = re.compile(rb'[<:]c [^<>]*?\br="([A-Z]+)(\d+)"[^<>/]*>\s*<[^/]')


def format_of(path: Path) -> str:
    """A key of `_READERS`, chosen by content, since many an .xls file is really text."""
    with path.open("rb") as file:
        return "text" if path.suffix.lower() == ".zip" else _MAGIC.get(file.read(4), "text")


def layout_of(path: Path, wanted: Wanted) -> delimited.Layout | None:
    """The layout of a delimited file, or None for any other file."""
    if format_of(path) != "text":
        return None
    with faults_of(path):
        sample = read_sample(path)
    if _is_blank(sample.text) or json_tables.is_json(sample.text):
        return None
    return delimited.find_layout(sample, wanted)


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    """Name the file in whatever a parser raises about it."""
    try:
        yield
    except InputError:
        raise
    except UnicodeError:
        raise undecodable(path) from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}: this is not JSON ({error.msg}). Repair or delete it."
        ) from None
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be a table.") from None
    except (
        csv.Error,
        OSError,
        ValueError,
        pa.ArrowException,
        pl.exceptions.PolarsError,
        zipfile.BadZipFile,
    ) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise InputError(f"{path} cannot be read: {cause}. Save or download it again.") from error


def read_file(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    """The sheets of a file: none if it is empty."""
    with faults_of(path):
        for sheet in _READERS[format_of(path)](path, wanted):
            needs_label = not wanted.lean and "label" not in sheet.cells
            yield sheet.labelled(label_of(path)) if needs_label else sheet


def label_of(path: Path) -> str:
    """A file's bare name, or the code in a partition such as `ts_code=600519.SH`."""
    partition = re.search(r"(?:code|asset|ticker|symbol)=([^/\\]+)", str(path.parent))
    return partition[1] if partition else TABLE_NAME.sub("", TABLE_NAME.sub("", path.name))


def read_parquet(
    path: Path, wanted: Wanted, groups: Sequence[int] | None = None
) -> Iterator[Sheet]:
    """Some row groups of a Parquet file, or all, a few pages at a time."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        names, metadata = file.schema_arrow.names, file.metadata
        positions = wanted.positions(names)
        loaded = [names[at] for at in positions]
        if not metadata.num_rows:
            yield flat_sheet(pl.DataFrame(file.read(loaded)), str(path), 1)
            return
        groups = groups or range(metadata.num_row_groups)
        row = 1 + sum(metadata.row_group(group).num_rows for group in range(groups[0]))
        text_bytes = _unpacked_size(path, metadata, groups, loaded, row - 1)
        sources.check_unpacked(path, text_bytes)
        if wanted.lean:
            rows = sum(metadata.row_group(group).num_rows for group in groups)
            size = min(sheets.BATCH_BYTES * rows // max(text_bytes, 1) + 1, _MAX_BATCH_ROWS)
            batches = file.iter_batches(size, groups, loaded, use_threads=False)
        elif metadata.num_rows > _MAX_BATCH_ROWS:  # three times as fast, but slower to start
            batches = [pl.read_parquet(path, glob=False, hive_partitioning=False)]
        else:
            batches = [file.read()]
        for batch in batches:
            cells = pl.DataFrame(batch)
            if any(dtype == pl.Struct for dtype in cells.dtypes):
                yield flat_sheet(cells, str(path), row)
            else:
                yield Sheet(names, numbered(cells, positions, row), str(path))
            row += len(batch)


def _unpacked_size(
    path: Path, metadata: "FileMetaData", groups: Sequence[int], loaded: list[str], skipped: int
) -> int:
    """The bytes in some row groups. Parquet counts a repeated text once, so that is measured."""
    found = [metadata.row_group(group) for group in groups]
    size: int = sum(group.total_byte_size for group in found)
    sources.check_unpacked(path, size)
    chunks = (group.column(at) for group in found for at in range(group.num_columns))
    repeating = {chunk.path_in_schema for chunk in chunks if _may_repeat_long_text(chunk)}
    if names := repeating.intersection(loaded):
        # Unlike Arrow, polars lets the copies of a text share its memory.
        rows = pl.scan_parquet(path, glob=False).slice(skipped, sum(g.num_rows for g in found))
        size += _text_bytes(rows.select(names))
    return size


def _text_bytes(rows: pl.LazyFrame) -> int:
    lengths = rows.select(
        pl.selectors.string().str.len_bytes(), pl.selectors.categorical().cat.len_bytes()
    )
    return int(sum(lengths.cast(pl.Int64).sum().collect().to_numpy().flat))


def _may_repeat_long_text(chunk: "ColumnChunkMetaData") -> bool:
    if chunk.physical_type != "BYTE_ARRAY" or not chunk.has_dictionary_page:
        return False
    if chunk.num_values * chunk.total_uncompressed_size < 4 * sheets.BATCH_BYTES:
        return False
    bounds = chunk.statistics
    if bounds is None or not bounds.has_min_max:  # writers leave out bounds that are long
        return True
    # Times, codes and sources repeat too, but their bounds are short.
    is_short = max(len(bounds.min_raw), len(bounds.max_raw)) < _FEW_BYTES
    return not is_short and bool(chunk.total_uncompressed_size < _FEW_BYTES * chunk.num_values)


def _read_arrow(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    sources.check_whole(path, path.stat().st_size)
    sources.check_unpacked(path, _compressed_buffer_bytes(path))
    cells = pl.read_ipc(path)
    sources.check_unpacked(path, _text_bytes(cells.lazy()))
    yield flat_sheet(cells, str(path), 1)


def _compressed_buffer_bytes(path: Path) -> int:
    """What a Feather file's buffers unpack to. No library tells without unpacking them.

    Each starts on a multiple of 8 bytes with its size, and goes on with its codec's mark.
    """
    words = np.fromfile(path, "<i8")
    sizes = words[:-1][np.isin(words[1:].astype(np.uint32), _LZ4_AND_ZSTD_MARKS)]
    return int(sizes[(sizes > 0) & (sizes < 1 << 40)].sum())  # any other is data, by chance


def _read_text(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    sample = read_sample(path)
    if _is_blank(sample.text):
        return
    if not json_tables.is_json(sample.text):
        yield from delimited.read(path, delimited.find_layout(sample, wanted), wanted)
    elif json_tables.is_json_lines(path, sample.text):
        yield from json_tables.read_json_lines(path, sample.encoding, wanted)
    else:
        with open_text(path, sample.encoding) as stream:
            data = stream.read(sources.MAX_WHOLE_BYTES + 1)
        sources.check_whole(path, len(data))
        frame = json_tables.find_table(json.loads(data), str(path))
        if len(frame.columns):
            yield read_frame(frame, wanted, str(path), 1)


def _is_blank(text: str) -> bool:
    # pandas saves a DataFrame without columns as "".
    return len(text) < SAMPLE_BYTES // 4 and not text.strip('\ufeff"\r\n\t ')


class _Worksheet(NamedTuple):
    name: str
    known_names: int
    sheet: Sheet


def read_excel(path: Path, wanted: Wanted) -> Iterator[Sheet]:
    """The worksheet with the best header, and any others that have the same."""
    import fastexcel

    sources.check_whole(path, path.stat().st_size)
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            sources.check_unpacked(path, sum(part.file_size for part in archive.infolist()))
            for part in archive.infolist():
                if "worksheets/" in part.filename:
                    _check_extent(path, archive, part)
    try:
        book = fastexcel.read_excel(path)
        grids = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise ValueError(str(error)) from error
    found = [
        _worksheet(name, grid, f"{path} ({name})" if len(grids) > 1 else str(path), wanted)
        for name, grid in grids.items()
        if not grid.is_empty()
    ]
    if not found:
        return
    best = max(found, key=lambda each: (each.known_names, len(each.sheet)))
    alike = [each for each in found if _is_same_table(each, best)]
    for each in (each for each in found if not _is_same_table(each, best)):
        is_as_wide = len(each.sheet.names) == len(best.sheet.names)
        has_data_on_top = any(
            re.search(r"\d{4}", name) or name.isupper() for name in each.sheet.names
        )
        if is_as_wide and has_data_on_top and best.known_names > each.known_names == 0:
            raise InputError(
                f"{each.sheet.origin} has the columns of the worksheet {best.name!r}, but not its "
                "header. Copy the header there, or delete that worksheet."
            )
        log.warning("%s was left out: its header is not that of %r.", each.sheet.origin, best.name)
        best.sheet.notes.left_out[f"on the worksheet {each.name}"] += len(each.sheet)
    for each in alike:
        yield each.sheet.labelled(each.name) if len(alike) > 1 else each.sheet


def _check_extent(path: Path, archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> None:
    """Refuse a worksheet that a far-off cell makes too large to load."""
    most = sources.MAX_EMPTY_CELLS + part.file_size // len("<c><v></v></c>")
    with archive.open(part) as xml:
        stated = _STATED_CORNER.search(xml.read(4096))
    if stated and _column_number(stated[1]) * int(stated[2]) <= most:
        return
    # The stated size also covers cells that are only formatted, and those take no memory.
    column, row = b"", 0
    for cell in _FILLED_CELL.finditer(archive.read(part)):
        if (len(cell[1]), cell[1]) > (len(column), column):
            column = cell[1]
        row = max(row, int(cell[2]))
    if _column_number(column) * row > most:
        raise InputError(
            f"{path} has a worksheet that is nearly empty, yet reaches column {column.decode()} "
            f"and row {row:,}. Delete the stray cells far from the table, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))


def _worksheet(name: str, grid: pl.DataFrame, origin: str, wanted: Wanted) -> _Worksheet:
    rows = [list(row) for row in grid.head(HEADER_WITHIN_ROWS).fill_null("").rows()]
    at, known_names = find_header(rows, wanted.known)
    cells = numbered(grid[at + 1 :], range(grid.width), at + 2)
    sheet = Sheet([cell.strip() for cell in rows[at]], cells, origin, rows[:at])
    return _Worksheet(name, known_names, sheet.tidied(wanted))


def _is_same_table(one: _Worksheet, best: _Worksheet) -> bool:
    """Whether a worksheet has the best one's header, or as many known names if that is several."""
    is_as_good = best.known_names > 1 and one.known_names == best.known_names
    return is_as_good or one.sheet.names == best.sheet.names


_READERS = {"parquet": read_parquet, "arrow": _read_arrow, "excel": read_excel, "text": _read_text}
