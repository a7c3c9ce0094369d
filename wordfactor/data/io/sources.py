"""The files that a source stands for, their limits, and their text in any packing or encoding."""

import codecs
import glob
import io
import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.errors import InputError
from wordfactor.files import PathLike
from wordfactor.language import _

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

UTF_8 = "utf-8"
# What chardet may answer, and the codec that reads each.
_CODECS = {
    "ascii": UTF_8,
    "utf-8": UTF_8,
    "utf-8-sig": UTF_8,
    None: UTF_8,  # text with control characters
    "utf-16": "utf-16",
    "utf-16-le": "utf-16-le",
    "gb18030": "gb18030",
    "cp1252": "cp1252",
    # A few characters of GBK can pass for Big5. GB2312 reads those, and refuses true Big5.
    "big5hkscs": "gb2312",
}
# Enough text for any header, and less than the longest cell that the csv module takes.
SAMPLE_BYTES = 100_000
_PIECE_BYTES = 1 << 18
_ASCII_RUN = re.compile(rb"[\t-~]{20,}")
_MAX_RUNS = 100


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
        raise InputError(
            _("The folder {folder} holds no CSV, Excel, JSON or Parquet file.").format(
                folder=source
            )
        )
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    if matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207 (may be absolute)
        found = [file for match in matches for file in _matched(Path(match))]
        if found:
            return list(dict.fromkeys(found))
    raise InputError(_("No file matches {path}. Check the path.").format(path=text[:200]))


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
                _(
                    "{path} is not a CSV, Excel, JSON or Parquet file. Move it out of the "
                    'folder, or pick files with a glob such as "{glob}".'
                ).format(path=entry.path, glob=folder / "*.csv")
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


class Sample(NamedTuple):
    """The start of a text file, and the encoding that it is in."""

    text: str
    encoding: str


def read_lines(path: PathLike) -> list[str]:
    """The lines of a small text file.

    Args:
        path: A file in any encoding that the readers of tables understand.

    Returns:
        Its lines, without their line breaks or a byte-order mark.
    """
    path = Path(path).expanduser()
    try:
        with open_text(path, read_sample(path).encoding) as stream:
            return stream.read().decode("utf-8-sig").splitlines()
    except UnicodeError:
        raise undecodable(path) from None


def undecodable(path: Path) -> InputError:
    """The error for a file whose bytes are not text in any one encoding that we read."""
    return InputError(
        f"{path} is not a CSV, Excel, JSON or Parquet file, or its text is damaged, in Big5 or in "
        "several encodings. Save it again, as UTF-8 if it is text."
    )


def read_sample(path: Path) -> Sample:
    """The start of a file, and its encoding."""
    with _open_bytes(path) as stream:
        start = piece = stream.read(_PIECE_BYTES)
        # ASCII is the same in UTF-8 and GBK, so the bytes that tell them apart may lie far down.
        while piece and piece.isascii():
            piece = stream.read(_PIECE_BYTES)
        encoding = encoding_of(piece + stream.read(_PIECE_BYTES) or start)
    return Sample(codecs.getincrementaldecoder(encoding)().decode(start[:SAMPLE_BYTES]), encoding)


def encoding_of(data: bytes) -> str:
    """The codec for some bytes of a file, which may end in the middle of a character."""
    import chardet

    # Pages of English would outweigh a few Chinese names, so only the ends of each run are shown.
    telling = _ASCII_RUN.sub(_ends, data, _MAX_RUNS)
    found = chardet.detect(telling, include_encodings=filter(None, _CODECS), compat_names=False)
    return _CODECS[found["encoding"]]


def _ends(run: re.Match[bytes]) -> bytes:
    """A run without its middle. That is of even length, since UTF-16 has two bytes to a unit."""
    return run[0][: 8 + len(run[0]) % 2] + run[0][-8:]


def open_text(path: Path, encoding: str) -> IO[bytes]:
    """The file's text, as a stream of UTF-8."""
    stream = _open_bytes(path)
    if encoding == UTF_8:
        return stream
    return io.BufferedReader(pa.transcoding_input_stream(pa.input_stream(stream), encoding, "utf8"))


class _Unpacked(io.RawIOBase):
    """The bytes of a compressed file, up to the limit on how far it may unpack."""

    def __init__(self, stream: pa.NativeFile, path: Path) -> None:
        self._stream, self._path, self._size = stream, path, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self._size += size
        check_unpacked(self._path, self._size)
        return size

    def close(self) -> None:
        self._stream.close()
        super().close()


def _open_bytes(path: Path) -> IO[bytes]:
    suffix = path.suffix.lower()
    if compression := {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(suffix):
        return io.BufferedReader(_Unpacked(pa.input_stream(path, compression), path))
    if suffix != ".zip":
        return path.open("rb")
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.match(r"__MACOSX|.*/$", name)]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files. Unzip it and give the folder.")
        check_unpacked(path, archive.getinfo(names[0]).file_size)
        return archive.open(names[0])
