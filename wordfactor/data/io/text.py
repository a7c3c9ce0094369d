"""Text files as UTF-8, whatever their compression and encoding."""

import codecs
import io
import re
import zipfile
from pathlib import Path
from typing import IO, Any, NamedTuple

import pyarrow as pa

from wordfactor.data.io.sources import check_unpacked
from wordfactor.errors import InputError
from wordfactor.files import PathLike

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
