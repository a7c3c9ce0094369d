"""One file as sheets, whichever format it is in."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.data.account import log
from wordfactor.data.io import delimited, sheets, sources
from wordfactor.data.io.delimited import count_bytes, read_blocks
from wordfactor.data.io.headers import HEADER_WITHIN_ROWS, NEWS, find_header, key
from wordfactor.data.io.parse_values import is_code
from wordfactor.data.io.sheets import ReadOptions, Sheet, flat_sheet, numbered, read_frame
from wordfactor.data.io.sources import SAMPLE_BYTES, TABLE_NAME, open_text, read_sample, undecodable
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

# Where pandas, tushare and other services keep a table's header and its rows.
_HEADER_AND_ROWS = [("columns", "data"), ("fields", "items"), ("fields", "data")]
# Where a service's reply keeps what was asked for.
_ENVELOPES = ["data", "result"]
_WHEN = {*NEWS["time"].split(), *NEWS["date"].split()}
# A reply has a "message" of its own.
_WHAT = {*NEWS["title"].split(), *NEWS["text"].split()} - {"message"}
# About what a field takes as text.
_FIELD_BYTES = 16
# A mapping that has this many more keys than any of its values is keyed by row, not by column.
_MORE_ROWS_THAN_COLUMNS = 30


def format_of(path: Path) -> str:
    """A key of `_READERS`, chosen by content, since many an .xls file is really text."""
    with path.open("rb") as file:
        return "text" if path.suffix.lower() == ".zip" else _MAGIC.get(file.read(4), "text")


def layout_of(path: Path, options: ReadOptions) -> delimited.Layout | None:
    """The layout of a delimited file, or None for any other file."""
    if format_of(path) != "text":
        return None
    with parse_errors(path):
        sample = read_sample(path)
    if _is_blank(sample.text) or _is_json(sample.text):
        return None
    return delimited.find_layout(sample, options)


@contextmanager
def parse_errors(path: Path) -> Iterator[None]:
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


def read_file(path: Path, options: ReadOptions) -> Iterator[Sheet]:
    """The sheets of a file: none if it is empty."""
    with parse_errors(path):
        for sheet in _READERS[format_of(path)](path, options):
            needs_label = not options.streaming and "label" not in sheet.cells
            yield sheet.labelled(label_of(path)) if needs_label else sheet


def label_of(path: Path) -> str:
    """A file's bare name, or the code in a partition such as `ts_code=600519.SH`."""
    partition = re.search(r"(?:code|asset|ticker|symbol)=([^/\\]+)", str(path.parent))
    return partition[1] if partition else TABLE_NAME.sub("", TABLE_NAME.sub("", path.name))


def read_parquet(
    path: Path, options: ReadOptions, groups: Sequence[int] | None = None
) -> Iterator[Sheet]:
    """Some row groups of a Parquet file, or all, a few pages at a time."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
        names, metadata = file.schema_arrow.names, file.metadata
        positions = options.positions(names)
        loaded = [names[at] for at in positions]
        if not metadata.num_rows:
            yield flat_sheet(pl.DataFrame(file.read(loaded)), str(path), 1)
            return
        groups = groups or range(metadata.num_row_groups)
        row = 1 + sum(metadata.row_group(group).num_rows for group in range(groups[0]))
        text_bytes = _unpacked_size(path, metadata, groups, loaded, row - 1)
        sources.check_unpacked(path, text_bytes)
        if options.streaming:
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


def _read_arrow(path: Path, options: ReadOptions) -> Iterator[Sheet]:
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


def _read_text(path: Path, options: ReadOptions) -> Iterator[Sheet]:
    sample = read_sample(path)
    if _is_blank(sample.text):
        return
    if not _is_json(sample.text):
        yield from delimited.read(path, delimited.find_layout(sample, options), options)
    elif _is_json_lines(path, sample.text):
        yield from _read_json_lines(path, sample.encoding, options)
    else:
        with open_text(path, sample.encoding) as stream:
            data = stream.read(sources.MAX_WHOLE_BYTES + 1)
        sources.check_whole(path, len(data))
        frame = _find_table(json.loads(data), str(path))
        if len(frame.columns):
            yield read_frame(frame, options, str(path), 1)


def _is_blank(text: str) -> bool:
    # pandas saves a DataFrame without columns as "".
    return len(text) < SAMPLE_BYTES // 4 and not text.strip('\ufeff"\r\n\t ')


class _Worksheet(NamedTuple):
    name: str
    known_names: int
    sheet: Sheet


def _read_excel(path: Path, options: ReadOptions) -> Iterator[Sheet]:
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
        _worksheet(name, grid, f"{path} ({name})" if len(grids) > 1 else str(path), options)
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


def _worksheet(name: str, grid: pl.DataFrame, origin: str, options: ReadOptions) -> _Worksheet:
    rows = [list(row) for row in grid.head(HEADER_WITHIN_ROWS).fill_null("").rows()]
    at, known_names = find_header(rows, options.known)
    cells = numbered(grid[at + 1 :], range(grid.width), at + 2)
    sheet = Sheet([cell.strip() for cell in rows[at]], cells, origin, rows[:at])
    return _Worksheet(name, known_names, sheet.tidied(options))


def _is_same_table(one: _Worksheet, best: _Worksheet) -> bool:
    """Whether a worksheet has the best one's header, or as many known names if that is several."""
    is_as_good = best.known_names > 1 and one.known_names == best.known_names
    return is_as_good or one.sheet.names == best.sheet.names


_READERS = {"parquet": read_parquet, "arrow": _read_arrow, "excel": _read_excel, "text": _read_text}


def _is_json(start: str) -> bool:
    """Whether a file that starts with this text is JSON or JSON Lines, if only after a remark."""
    return bool(re.match(r'\ufeff?\s*((```|//).*\n\s*)?(\{\s*["}]|\[\s*[]["{])', start))


def _is_json_lines(path: Path, start: str) -> bool:
    """Whether a JSON file has a record on each line. Only its name can tell if it has just one."""
    has_two_records = re.match(r"\ufeff?\s*{.*}\s*\n\s*{", start) is not None
    return has_two_records or (".jsonl" in path.name and "[" not in start[:2])


def _read_json_lines(path: Path, encoding: str, options: ReadOptions) -> Iterator[Sheet]:
    """The file from top to bottom, a block at a time."""
    row = 1
    with open_text(path, encoding) as stream:
        for block in read_blocks(stream, str(path), quoted=False):
            if block.strip() and (sheet := _block_as_sheet(block, path, row, options)).names:
                yield sheet
            row += count_bytes(block, "\n")


def _block_as_sheet(block: bytes, path: Path, row: int, options: ReadOptions) -> Sheet:
    lines = enumerate(io.BytesIO(block.removeprefix(b"\xef\xbb\xbf")), row)
    records = (_record(line, path, at) for at, line in lines if line.strip())
    first = list(islice(records, 1))
    if _articles(first) in ([], first):  # a line is a record, and not a page of them
        with suppress(pl.exceptions.PolarsError):  # a bad line, or a field whose type varies
            schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
            width = _width(pl.Struct(schema))
            sources.check_cells(str(path), count_bytes(block, "\n"), width, len(block))
            return flat_sheet(pl.read_ndjson(block, schema=schema), str(path), row)
    return read_frame(_find_table([*first, *records], str(path)), options, str(path), row)


def _width(dtype: Any, depth: int = 0) -> int:
    """The number of plain fields within a type."""
    if depth > sources.MAX_NESTING:
        raise RecursionError
    if isinstance(dtype, pl.Struct):
        return sum(_width(field.dtype, depth + 1) for field in dtype.fields)
    return _width(dtype.inner, depth + 1) if isinstance(dtype, pl.List) else 1


def _fields(record: dict[str, Any], within: str = "") -> Iterator[str]:
    """The names of the columns that a record fills."""
    for name, value in record.items():
        yield from (
            _fields(value, f"{within}{name}.") if isinstance(value, dict) else [within + name]
        )


def _record(line: bytes, path: Path, row: int) -> Any:
    try:
        return json.loads(line)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, row {row}: this is not JSON ({error.msg}). Repair or delete it."
        ) from None


def _find_table(document: Any, origin: str) -> pd.DataFrame:
    """The table in parsed JSON: records, any of pandas' layouts, or a service's reply."""
    document = _articles(document) or document
    if _is_records(document):
        fields = Counter(
            name for each in document if isinstance(each, dict) for name in _fields(each)
        )
        sources.check_cells(origin, len(document), len(fields), _FIELD_BYTES * fields.total())
    return _from_list(document) if isinstance(document, list) else _from_mapping(document)


def _from_list(items: list[Any]) -> pd.DataFrame:
    if all(isinstance(item, dict) for item in items):
        return pd.json_normalize(items)
    if all(isinstance(item, list) for item in items):
        return _from_rows(items[0], items[1:])
    return pd.DataFrame({"code": items})


def _from_rows(header: list[Any], rows: list[Any], index: Any = None) -> pd.DataFrame:
    if any(isinstance(row, list) and len(row) != len(header) for row in rows):
        raise ValueError("its rows are not all as long as its header")
    return pd.DataFrame(rows, index, list(map(str, header)))


def _articles(document: Any) -> list[Any]:
    """The items of the outermost lists of articles, in any number of pages and envelopes."""
    level = [document]
    while level:
        lists = [each for each in level if _is_records(each) and _is_article(_opened(each[0]))]
        if lists:
            return [_opened(item) for each in lists for item in each]
        inner = (each.values() if isinstance(each, dict) else each for each in level)
        level = [value for values in inner for value in values if isinstance(value, dict | list)]
    return [document] if isinstance(document, dict) and _is_article(document) else []


def _opened(item: Any) -> Any:
    """A record without the envelope that Reddit or Elasticsearch puts round each."""
    inner = item.get("data", item.get("_source")) if isinstance(item, dict) else None
    return inner if isinstance(inner, dict) and _is_article(inner) else item


def _is_article(item: dict[str, Any]) -> bool:
    keys = {key(name) for name, value in item.items() if not isinstance(value, dict | list)}
    return bool(keys & _WHEN and keys & _WHAT)


def _from_mapping(data: dict[str, Any]) -> pd.DataFrame:
    for header, rows in _HEADER_AND_ROWS:
        if isinstance(data.get(header), list) and isinstance(data.get(rows), list):
            return _from_rows(data[header], data[rows], data.get("index"))
    values = list(data.values())
    if records := [record for value in values if _is_records(value) for record in value]:
        return _from_list(records)
    if inner := next((data[at] for at in _ENVELOPES if isinstance(data.get(at), dict)), None):
        return _from_mapping(inner)
    if values and all(isinstance(value, dict | list) for value in values):
        return pd.DataFrame.from_dict(data, orient="index" if _is_by_row(data) else "columns")
    if values and all(map(is_code, data)):
        return pd.DataFrame({"code": list(data), "name": values})
    return pd.json_normalize(data)


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _is_by_row(data: dict[str, Any]) -> bool:
    is_numbered = all(re.match(r"\d", name) for name in data)
    return is_numbered or len(data) > max(map(len, data.values())) + _MORE_ROWS_THAN_COLUMNS
