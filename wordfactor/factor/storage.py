"""A saved factor: one Parquet file with a row for each mention, and its steps beside them.

The steps are JSON in the file's metadata. Their tables are further Parquet files, which lie between
the rows and the footer, where other readers pass over them. Nothing in a file is ever run.

Every release opens the files of all earlier ones, which tests/factor/format_* hold. So the names in
`_KINDS`, and those of their fields, are part of the format.
"""

import base64
import io
import json
import zlib
from collections.abc import Mapping
from dataclasses import fields
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from wordfactor.errors import InputError
from wordfactor.factor.learning_report import Fits
from wordfactor.factor.links import ThemeRecord
from wordfactor.factor.news import News
from wordfactor.factor.old_formats import read_old
from wordfactor.factor.panel import Panel
from wordfactor.factor.record import History, Record
from wordfactor.factor.search import Search
from wordfactor.factor.settings import Settings
from wordfactor.factor.steps.combine import Combine
from wordfactor.factor.steps.mentions import Correct, LearnTone, Select, Taken
from wordfactor.factor.steps.spread import Spread, ThemeHeat
from wordfactor.factor.steps.values import Apply, Between, Given, Negate, Neutralize, Smooth, Within
from wordfactor.feed import Deliveries, Feed
from wordfactor.files import PathLike, replacing
from wordfactor.market import Clock, StockList

FORMAT_VERSION = 3
_METADATA_KEY = "wordfactor.factor"
# The checksum is that of the whole file as it is with these zeros in its place.
_CHECKSUM_KEY, _CHECKSUM_LABEL, _ZEROS = "wordfactor.checksum", b"wordfactor-crc32:", b"00000000"
_CLASSES = (
    News, Record, History, Search, Settings, Clock, Feed, Deliveries, Fits,
    Select, Correct, LearnTone, Taken,
    Given, Between, Within, Smooth, Neutralize, Negate, Apply, Combine,
    Spread, ThemeHeat, ThemeRecord,
)  # fmt: skip
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in _CLASSES}
_POSITION = "asset_number"
_TEXT_TYPES = (pa.string(), pa.large_string(), pa.string_view())


def write_factor(path: PathLike, panel: Panel, notes: str = "") -> None:
    """Write the file, replacing any old one atomically. `notes` are the caller's own."""
    if Path(path).suffix.lower() in (".csv", ".xlsx", ".json"):
        raise InputError(f"A factor is saved as Parquet. For {path}, write out factor.to_frame().")
    news = panel.origins[0].news if panel.origins else None
    rows = pl.DataFrame(schema={"date": pl.Datetime("us"), "asset": pl.String})
    if news is not None:
        mentions = news.mentions.rename({"asset": _POSITION})
        codes = pl.Series("asset", news.assets.tolist(), pl.Categorical).gather(mentions[_POSITION])
        dates = pl.Series("date", news.days.to_numpy()).gather(mentions["day"])
        rows = pl.DataFrame([dates, codes]).hstack(mentions)
    packer = _Packer(None if news is None else news.mentions)
    packer.pack(panel)
    sizes = [len(table) for table in packer.tables]
    header = {"format": FORMAT_VERSION, "objects": packer.objects, "tables": sizes, "notes": notes}
    metadata = {
        _METADATA_KEY: json.dumps(header, ensure_ascii=False),
        _CHECKSUM_KEY: (_CHECKSUM_LABEL + _ZEROS).decode(),
        "ARROW:schema": _arrow_schema(rows),
    }
    content = _parquet(rows, metadata=metadata)
    footer = bytearray(content[_footer_start(content) :])
    pieces = [content[: -len(footer)], *packer.tables]
    place, checksum = _checksum(pieces, footer)
    footer[place] = checksum
    with replacing(path) as scratch, scratch.open("wb") as file:
        file.writelines([*pieces, footer])


def read_factor(path: PathLike) -> Panel:
    """The panel that `write_factor` was given."""
    return read_noted_factor(path)[0]


def read_noted_factor(path: PathLike) -> tuple[Panel, str]:
    """The panel and the notes that `write_factor` was given."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"No such factor file: {path}. Make one with `wordfactor factor`.")
    content = memoryview(path.read_bytes())
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        header = json.loads(file.metadata.metadata[_METADATA_KEY.encode()])
        if header["format"] <= FORMAT_VERSION:
            return _read(content, file, header), header.get("notes", "")
    # Damaged bytes can raise anything, in any of the libraries that read them.
    except (Exception, pl.exceptions.PanicException) as error:
        raise InputError(
            f"{path} is not a saved factor, or is damaged. "
            "Make one with Factor.save or `wordfactor factor --out FILE.parquet`."
        ) from error
    raise InputError(
        f"{path} has format {header['format']}, and this wordfactor reads up to "
        f"{FORMAT_VERSION}. Upgrade wordfactor."
    )


def _read(content: memoryview, file: pq.ParquetFile, header: dict[str, Any]) -> Panel:
    end = _footer_start(content)
    if header["format"] > 1:
        footer = bytearray(content[end:])
        place, checksum = _checksum([content[:end]], footer)
        if footer[place] != checksum:
            raise ValueError("The checksum does not match.")
    if header["format"] < FORMAT_VERSION:
        return read_old(file.read(), header)
    edges = end - sum(header["tables"]) + np.cumsum([0, *header["tables"]])
    tables = [content[start:stop] for start, stop in pairwise(edges)]
    rows = _polars(content, without=("date", "asset"))
    rows.columns = ["asset" if name == _POSITION else name for name in rows.columns]
    objects: list[Any] = []
    for kind, parts in header["objects"]:
        objects.append(_unpack(kind, _resolved(parts, objects), rows, tables))
    pa.default_memory_pool().release_unused()  # Or else Arrow keeps what it needed for reading.
    return objects[-1]


class _Packer:
    """Lays out objects as JSON and tables. Each follows its parts, and stands only once.

    Args:
        mentions: The table that the file's own rows hold.
    """

    def __init__(self, mentions: pl.DataFrame | None) -> None:
        self.objects: list[tuple[str, Any]] = []
        self.tables: list[memoryview] = []
        self._mentions = mentions
        self._places: dict[
            int, tuple[int, Any]
        ] = {}  # The object is held, so its id stays its own.

    def pack(self, value: Any) -> Any:
        """A value as JSON, in which {"object": number} stands for one of `objects`."""
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, list):
            return [self.pack(item) for item in value]
        if id(value) not in self._places:
            kind, parts = self._parts(value)
            self.objects.append((kind, [self.pack(part) for part in parts]))
            self._places[id(value)] = len(self.objects) - 1, value
        return {"object": self._places[id(value)][0]}

    def _parts(self, value: Any) -> tuple[str, list[Any]]:
        """The kind of an object, and what `_unpack` needs to make it again."""
        match value:
            case Panel():
                return "panel", [value.step, *(given.panel for given in value.inputs)]
            case _ if type(value) in _CLASSES:
                names = [field.name for field in fields(value) if field.metadata.get("saved", True)]
                return type(value).__name__, [[name, getattr(value, name)] for name in names]
            case Mapping():
                return "mapping", [list(pair) for pair in value.items()]
            case tuple():
                return "tuple", list(value)
            case StockList():
                return "stock list", [value.table]
            case pd.Timestamp():
                return "time", [value.isoformat(), value.tz and str(value.tz)]
            case pd.Timedelta():
                return "seconds", [value.total_seconds()]
            case pl.DataFrame():
                return ("rows", []) if value is self._mentions else ("polars", [self._table(value)])
            case pd.DataFrame() if not isinstance(value.index, pd.DatetimeIndex):
                return "pandas", [self._table(pa.Table.from_pandas(value))]
            case pd.DataFrame() | pd.Series():
                return "grid", [value.to_numpy(), *value.axes]
            case pd.DatetimeIndex():
                return "days", [value.strftime("%Y-%m-%d").tolist(), value.name]
            case pd.Index():
                return "labels", [[str(label) for label in value], value.name]
            case np.ndarray():
                cells = value.ravel()
                if cells.dtype == object:
                    cells = pd.array(cells, dtype="string")
                return "array", [self._table(pa.table({"cells": cells})), list(value.shape)]
        raise TypeError(f"A {type(value).__name__} cannot be saved.")

    def _table(self, table: pl.DataFrame | pa.Table) -> int:
        self.tables.append(_parquet(table))
        return len(self.tables) - 1


def _resolved(parts: Any, objects: list[Any]) -> Any:
    if isinstance(parts, list):
        return [_resolved(part, objects) for part in parts]
    return objects[parts["object"]] if isinstance(parts, dict) else parts


def _unpack(kind: str, parts: list[Any], rows: pl.DataFrame, tables: list[memoryview]) -> Any:
    """The inverse of `_Packer._parts`. A panel's step is taken again."""

    def table() -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(tables[parts[0]])).read()

    match kind:
        case "panel":
            step, *inputs = parts
            return Panel.of_news(step) if isinstance(step, News) else step.take(*inputs)
        case "mapping":
            return dict(parts)
        case "tuple":
            return tuple(parts)
        case "stock list":
            return StockList(*parts)
        case "time":
            return (
                pd.Timestamp(parts[0]).tz_convert(parts[1]) if parts[1] else pd.Timestamp(parts[0])
            )
        case "seconds":
            return pd.Timedelta(seconds=parts[0])
        case "rows":
            return rows
        case "polars":
            return _polars(tables[parts[0]])
        case "pandas":
            return table().to_pandas()
        case "grid":
            return (pd.Series if len(parts) == 2 else pd.DataFrame)(*parts)
        case "days":
            return pd.DatetimeIndex(parts[0], name=parts[1]).as_unit("us")
        case "labels":
            return pd.Index(parts[0], name=parts[1])
        case "array":
            return np.array(table()["cells"].to_numpy()).reshape(parts[1])
    return _KINDS[kind](**dict(parts))


def _polars(content: memoryview, without: tuple[str, ...] = ()) -> pl.DataFrame:
    """A Parquet file's table, in which the mentions of an article share one copy of its texts.

    Arrow reads it, because polars would hang in the processes that `optstrategy` forks.
    """
    schema = pq.read_schema(pa.BufferReader(content))
    texts = [field.name for field in schema if field.type in _TEXT_TYPES]
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
    table = file.read([name for name in schema.names if name not in without])

    def column(name: str) -> pl.Series:
        if name not in texts:
            return pl.Series(name, table[name])
        found = pl.Series(name, dtype=pl.String)
        for chunk in table[name].chunks:
            found.append(pl.Series(chunk.dictionary).gather(pl.Series(chunk.indices)))
        return found.rechunk()

    return pl.DataFrame([column(name) for name in table.column_names])


def _parquet(table: pl.DataFrame | pa.Table, **options: Any) -> memoryview:
    buffer = io.BytesIO()
    if isinstance(table, pl.DataFrame):
        table.write_parquet(buffer, **options)
    else:
        pq.write_table(table, buffer, compression="zstd")
    return buffer.getbuffer()


def _arrow_schema(rows: pl.DataFrame) -> str:
    """The rows' types with signed codes for categories, which pandas needs on an older pyarrow."""
    category = pa.dictionary(pa.int32(), pa.large_string())
    schema = pa.schema(
        field.with_type(category) if pa.types.is_dictionary(field.type) else field
        for field in rows.clear().to_arrow().schema
    )
    return base64.b64encode(schema.serialize()).decode()


def _footer_start(content: memoryview) -> int:
    """A Parquet file ends with its footer, four bytes for that footer's size, and "PAR1"."""
    return len(content) - 8 - int.from_bytes(content[-8:-4], "little")


def _checksum(pieces: list[memoryview], footer: bytearray) -> tuple[slice, bytes]:
    """Where in the footer a file's checksum stands, and what it should be."""
    start = footer.rindex(_CHECKSUM_LABEL) + len(_CHECKSUM_LABEL)
    stop, checksum = start + len(_ZEROS), 0
    for piece in (*pieces, memoryview(footer[:start] + _ZEROS + footer[stop:])):
        checksum = zlib.crc32(piece, checksum)
    return slice(start, stop), b"%08x" % checksum
