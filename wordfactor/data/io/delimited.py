"""CSV and its relatives: where the header is, what separates the cells, and the cells as text.

The CSV libraries can stream a file, but cannot say where its rows begin. So it is cut here into
blocks of whole rows, which lets every worker read and search its own part of one large file.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.data.io import sheets, sources
from wordfactor.data.io.headers import HEADER_WITHIN_ROWS, find_header
from wordfactor.data.io.sheets import ReadOptions, Sheet, numbered
from wordfactor.data.io.sources import UTF_8, Sample, open_text
from wordfactor.errors import InputError

_LINE = re.compile(r"[^\r\n]*(?:\r*\n|\r)|[^\r\n]+")
_ROW_NUMBER = re.compile(r"0|[1-9]\d{0,4}")
_SEPARATORS = ",\t;|"
# Stands in for the separator of a table with one column.
_NO_SEPARATOR = "\x1f"
# How many cells past the header's last are checked to be blank.
_SPARE_COLUMNS = 16
# Read as a row of its own after sound rows. After a quote that is still open, it closes that.
_LAST_LINE = 'end"'

# No article is this long, so a quote that stays open for longer is a stray one.
_MAX_QUOTED_BYTES = 1 << 20
# Pieces of this size stay in the processor's cache.
_PIECE_BYTES = 1 << 18


@dataclass(frozen=True)
class Layout:
    """How a file is written.

    Attributes:
        encoding: The name of its codec.
        separator: What stands between cells.
        head: Its text up to the end of the header, as UTF-8.
        names: The cells of the header.
        preamble: The rows above the header.
    """

    encoding: str
    separator: str
    head: bytes
    names: list[str]
    preamble: list[list[str]]

    @property
    def first_row(self) -> int:
        """The number that a spreadsheet would show beside the row below the header."""
        return len(self.preamble) + 2

    @property
    def is_plain(self) -> bool:
        """Whether `parse` can take the file's rows as they are, with nothing translated."""
        return self.encoding == UTF_8 and self.head.endswith(b"\n")

    @property
    def is_padded(self) -> bool:
        """Whether a space follows each separator."""
        gaps = len(self.names) - 1
        return gaps > 0 and self.head.splitlines()[-1].count(f"{self.separator} ".encode()) == gaps


class _Fit(NamedTuple):
    """How well a separator suits a file. Earlier fields count for more."""

    known_names: int
    makes_a_table: bool
    share_as_wide_as_header: float
    width: int


class _Trial(NamedTuple):
    """A file's first lines as one separator splits them."""

    fit: _Fit
    separator: str
    header: list[str]
    preamble: list[list[str]]
    head_lines: int


def find_layout(sample: Sample, options: ReadOptions) -> Layout:
    """Find the header and the separator from a file's first lines."""
    found = islice(_LINE.finditer(sample.text), HEADER_WITHIN_ROWS)
    written = [line[0] for line in found]
    lines = [line.lstrip("\ufeff").rstrip("\r\n") + "\n" for line in written]
    trials = (_try_separator(separator, lines, options) for separator in _SEPARATORS)
    best = max(trials, key=lambda trial: trial.fit)
    names = [name.strip() for name in best.header]
    separator = best.separator
    below = "".join(lines[best.head_lines : best.head_lines + 1])
    if len(names) == 1:
        separator = _NO_SEPARATOR
    elif separator not in below:  # 通达信 has tabs in the header and commas below it
        fitting = (each for each in _SEPARATORS if below.count(each) == len(names) - 1)
        separator = next(fitting, separator)
    head = "".join(written[: best.head_lines]).encode()
    return Layout(sample.encoding, separator, head, names, best.preamble)


def _try_separator(separator: str, lines: list[str], options: ReadOptions) -> _Trial:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, last_lines = zip(*((row, reader.line_num) for row in reader), strict=True)
    at, known_names = find_header(rows, options.known)
    width = len(rows[at])
    widths = Counter(len(row) for row in rows[at:] if row)
    share = widths[width] / max(widths.total(), 1)
    makes_a_table = width > 1 and (known_names > 0 or share > 0.5)
    fit = _Fit(known_names, makes_a_table, share, width)
    # R, and pandas with index_label=False, give the column of row numbers no header.
    below = [row for row in rows[at + 1 : at + 4] if row]
    is_numbered = all(len(row) == width + 1 and _ROW_NUMBER.fullmatch(row[0]) for row in below)
    has_index = is_numbered and width > 1 and any(row[-1].strip() for row in below)
    return _Trial(fit, separator, [""] * has_index + rows[at], list(rows[:at]), last_lines[at])


def read(path: Path, layout: Layout, options: ReadOptions) -> Iterator[Sheet]:
    """The file from top to bottom, in at least one sheet."""
    row = layout.first_row
    with _open_rows(path, layout) as stream:
        for block in read_blocks(stream, str(path), quoted=True):
            sheet = parse(block, layout, str(path), row)
            row += len(sheet)
            yield sheet.tidied(options)
    if row == layout.first_row:
        yield parse(b"", layout, str(path), row)


def _open_rows(path: Path, layout: Layout) -> IO[bytes]:
    """What follows the header, as UTF-8 whose lines end in a line feed."""
    stream = open_text(path, layout.encoding)
    stream.read(len(layout.head))
    if not layout.head.endswith(b"\r"):
        return stream
    # Excel for Mac ends lines with a bare carriage return.
    translated = pa.TransformInputStream(
        pa.input_stream(stream), lambda data: bytes(data).replace(b"\r", b"\n")
    )
    return io.BufferedReader(translated)


def parse(body: bytes, layout: Layout, origin: str, first_row: int) -> Sheet:
    """Every row of `body` as text, blank ones too. The first is numbered `first_row`."""
    lines = count_bytes(body, "\n") + (not body.endswith(b"\n"))
    sources.check_cells(origin, lines, len(layout.names), len(body))
    if layout.is_padded:
        cells = _parse_untidy(body, layout, origin, first_row)
    else:
        try:
            cells = _parse_tidy(body, layout, quote='"')
            if 0 < len(cells) < lines:
                cells = _with_swallowed_rows(cells, body, layout)
        except pl.exceptions.PolarsError:
            if _has_a_row_on_each_line(body, layout):
                cells = _unquoted(_parse_tidy(body, layout, quote=None))
            else:
                cells = _parse_untidy(body, layout, origin, first_row)
    if ends_mid_row(body, layout):
        raise InputError(
            f"{origin}, row {first_row + len(cells) - 1}: the file ends in the middle of a row. "
            "Download it again, or delete that row."
        )
    cells = numbered(cells, range(len(layout.names)), first_row)
    return Sheet(layout.names, cells, origin, layout.preamble)


def ends_mid_row(body: bytes, layout: Layout) -> bool:
    """Whether the last line has too few cells and no line break, as a cut download leaves it."""
    last = body[body.rfind(b"\n") + 1 :]
    return b'"' not in last and 0 < last.count(layout.separator.encode()) < len(layout.names) - 1


def _parse_tidy(body: bytes, layout: Layout, quote: str | None) -> pl.DataFrame:
    schema = {str(at): pl.String for at in range(len(layout.names))}
    if not body:
        return pl.DataFrame(schema=schema)
    return pl.read_csv(
        body, has_header=False, schema=schema, separator=layout.separator, quote_char=quote
    )


def _has_a_row_on_each_line(body: bytes, layout: Layout) -> bool:
    """Whether each line has just the header's separators, so that no quote can be hiding one."""
    separator, gaps = layout.separator.encode(), len(layout.names) - 1
    filled = (line for line in io.BytesIO(body) if line.strip())
    starts_blank = not io.BytesIO(body).readline().strip()  # polars takes its width from that line
    return not starts_blank and all(line.count(separator) == gaps for line in filled)


def _with_swallowed_rows(cells: pl.DataFrame, body: bytes, layout: Layout) -> pl.DataFrame:
    """A row for each line, if the cells that span lines come of stray quotes that happen to pair.

    They do if every line is a whole row, and a column such as the time then keeps its one shape.
    """
    if not _has_a_row_on_each_line(body, layout):
        return cells
    lines = _unquoted(_parse_tidy(body, layout, quote=None))
    for name in cells.columns:
        shapes = _shapes(lines[name])
        # Words prove nothing between commas, since text is full of both.
        telling = shapes and all("0" in shape or layout.separator == "\t" for shape in shapes)
        if telling and '"' not in "".join(shapes) and shapes == _shapes(cells[name]):
            return lines
    return cells


def _shapes(values: pl.Series) -> set[str]:
    """The values with each number as "0" and each word as "a"."""
    shapes = values.drop_nulls().str.replace_all(r"-?\d+", "0").str.replace_all(r"\pL+", "a")
    return set(shapes.unique())


def _unquoted(cells: pl.DataFrame) -> pl.DataFrame:
    """Take the quotes off the cells that are properly quoted, and leave stray ones as text."""
    is_quoted = pl.all().str.contains(r'^"([^"]|"")*"$')
    inner = pl.all().str.slice(1).str.head(-1).str.replace_all('""', '"', literal=True)
    return cells.select(pl.when(is_quoted).then(inner).otherwise(pl.all()))


def _parse_untidy(body: bytes, layout: Layout, origin: str, first_row: int) -> pl.DataFrame:
    """Rows with stray quotes, spare separators or padding, which polars and Arrow both refuse."""
    width = len(layout.names)
    names = [str(at) for at in range(width + _SPARE_COLUMNS)]
    rows = body.decode().removesuffix("\n") + "\n" if body else ""
    # The blank line keeps pandas from taking a wide first row's cells for an index.
    text = f"{layout.separator.join(names)}\n\n{rows}{_LAST_LINE}"
    table = pd.read_csv(
        io.StringIO(text), sep=layout.separator, usecols=names, dtype="string",
        skipinitialspace=True, keep_default_na=False, na_values=[""], skip_blank_lines=False,
    )  # fmt: skip
    cells = pl.from_pandas(table)[1:]
    too_wide = pl.any_horizontal(pl.col(names[width:]).str.contains(r"\S"))
    # A stray quote runs on to the next, and the dated rows between them end up in one cell.
    dated_row = rf"\n\d{{4}}[-/]\d\d[-/]\d\d[\d :T]*\x{ord(layout.separator):02x}"
    swallows_rows = pl.any_horizontal(pl.all().str.contains(dated_row))
    is_last = pl.int_range(pl.len()) == pl.len() - 1
    never_closed = is_last & pl.col("0").ne_missing(_LAST_LINE)
    bad = cells.select(too_wide | swallows_rows | never_closed).to_series().arg_true()
    if len(bad):
        raise InputError(
            f"{origin}, row {first_row + bad[0]}: the row does not fit the header's {width} "
            "columns. Look for a quote that is never closed, or put quotes round text that "
            "contains the separator."
        )
    return cells[:-1, :width]


def read_blocks(stream: IO[bytes], origin: str, *, quoted: bool) -> Iterator[bytes]:
    """The rest of `stream` in blocks. If `quoted`, a line break within quotes ends no row."""
    while block := stream.read(sheets.BATCH_BYTES):
        in_quotes = count_bytes(block, '"') % 2 == 1 if quoted else None
        yield block + _rest_of_row(stream, origin, _last_line_size(block), in_quotes)


def block_sizes(stream: IO[bytes], origin: str) -> Iterator[int]:
    """The lengths of the quoted blocks that `read_blocks` would give, without holding them."""
    size = quotes = begun = 0
    while piece := stream.read(min(_PIECE_BYTES, sheets.BATCH_BYTES - size)):
        size, quotes = size + len(piece), quotes + count_bytes(piece, '"')
        begun = _last_line_size(piece) + (0 if b"\n" in piece else begun)
        if size == sheets.BATCH_BYTES:
            yield size + len(_rest_of_row(stream, origin, begun, quotes % 2 == 1))
            size = quotes = begun = 0
    if size:
        yield size


def count_bytes(data: bytes, mark: str) -> int:
    """How often an ASCII mark occurs. On a block, numpy is several times as fast as bytes.count."""
    values = np.frombuffer(data, np.uint8)
    pieces = (values[at : at + _PIECE_BYTES] for at in range(0, len(values), _PIECE_BYTES))
    return sum(int(np.count_nonzero(piece == ord(mark))) for piece in pieces)


def _last_line_size(data: bytes) -> int:
    return len(data) - data.rfind(b"\n") - 1


def _rest_of_row(stream: IO[bytes], origin: str, begun: int, in_quotes: bool | None) -> bytes:
    """Read to the end of a row, `begun` bytes into its line. With None, quotes mean nothing."""
    rest = bytearray()
    while line := stream.readline(sources.MAX_ROW_BYTES + 1):
        rest += line
        sources.check_row(origin, begun + len(rest))
        if in_quotes is not None and line.count(b'"') % 2:
            in_quotes = not in_quotes
        if not in_quotes or len(rest) > _MAX_QUOTED_BYTES:
            break
    return bytes(rest)
