"""A saved factor: one Parquet file with a row for each mention, and the rest as JSON beside them.

Every release opens the files of all earlier ones. tests/factor/format_* hold such files.
"""

import io
import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from wordfactor.errors import InputError
from wordfactor.factor.record import Lesson, Record
from wordfactor.factor.settings import Settings
from wordfactor.feed import Feed
from wordfactor.files import PathLike, replacing
from wordfactor.market import StockList
from wordfactor.market.clock import MARGIN
from wordfactor.sentiment.events import EVENTS

FORMAT_VERSION = 2
_METADATA_KEY = "wordfactor.factor"
# The checksum is that of the whole file as it is with these zeros in its place.
_CHECKSUM_KEY, _CHECKSUM_LABEL, _ZEROS = "wordfactor.checksum", b"wordfactor-crc32:", b"00000000"
_MENTION_COLUMNS = {"day", "time", "asset", "source", "headline", "hits", "in_title", "count"}


def write_factor(path: PathLike, record: Record, settings: Settings) -> None:
    """Write the file, replacing any old one atomically."""
    if Path(path).suffix.lower() in (".csv", ".xlsx", ".json"):
        raise InputError(f"A factor is saved as Parquet. For {path}, write out factor.to_frame().")
    feed = record.feed
    header = {
        "format": FORMAT_VERSION,
        "settings": asdict(settings),
        "stocks": _spells_to_json(record.stock_list.table),
        "days": record.days.strftime("%Y-%m-%d").tolist(),
        "flow": feed.flow.to_dict("list"),
        "health": feed.health.loc[:, (feed.health < 1).any()].to_dict("list"),
        "outages": np.flatnonzero(feed.outages).tolist(),
        "delivered": feed.delivered,
        "uncovered": _spells_to_json(feed.uncovered),
        "strays": feed.strays,
        "last_article": feed.last_article.isoformat(),
        "stale_after_seconds": feed.stale_after.total_seconds(),
        "due": feed.due,
        "members": [_spells_to_json(members) for members in record.members],
        "selections": record.selections,
        "lesson": None if record.lesson is None else record.lesson._asdict(),
    }
    metadata = {
        _METADATA_KEY: json.dumps(header, ensure_ascii=False),
        _CHECKSUM_KEY: (_CHECKSUM_LABEL + _ZEROS).decode(),
    }
    buffer = io.BytesIO()
    rows = record.readable(record.described)
    if record.lesson is not None:
        rows = rows.with_columns(record.mentions["answer"])
    rows.write_parquet(buffer, metadata=metadata)
    place, checksum = _checksum(buffer.getvalue())
    buffer.getbuffer()[place] = checksum
    with replacing(path) as scratch:
        Path(scratch).write_bytes(buffer.getbuffer())


def read_factor(path: PathLike) -> tuple[Record, Settings]:
    """What `write_factor` was given."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InputError(f"No such factor file: {path}. Make one with `wordfactor factor`.")
    content = path.read_bytes()
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        header = json.loads(file.metadata.metadata[_METADATA_KEY.encode()])
        if header["format"] <= FORMAT_VERSION:
            return _read(content, file, header)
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


def _checksum(content: bytes) -> tuple[slice, bytes]:
    """Where a file's checksum stands, and what it should be."""
    start = content.rindex(_CHECKSUM_LABEL) + len(_CHECKSUM_LABEL)
    stop, view = start + len(_ZEROS), memoryview(content)
    checksum = zlib.crc32(view[stop:], zlib.crc32(_ZEROS, zlib.crc32(view[:start])))
    return slice(start, stop), b"%08x" % checksum


def _read(content: bytes, file: pq.ParquetFile, header: dict[str, Any]) -> tuple[Record, Settings]:
    if header["format"] == 1:
        header = _from_format_1(header)
    else:
        place, checksum = _checksum(content)
        if content[place] != checksum:
            raise ValueError("The checksum does not match.")
    settings = Settings(**header["settings"])
    days = pd.DatetimeIndex(header["days"], name="date").as_unit("us")
    stock_list = StockList(_spells_from_json(header["stocks"]))
    flow = pd.DataFrame(header["flow"], days).rename_axis(columns="source")
    health = pd.DataFrame(header["health"], days, dtype=float)
    feed = Feed(
        flow=flow,
        health=health.reindex(columns=flow.columns, fill_value=1.0),
        outages=np.isin(np.arange(len(days)), header["outages"]),
        delivered=header["delivered"],
        uncovered=_spells_from_json(header["uncovered"]),
        strays=header["strays"],
        last_article=pd.Timestamp(header["last_article"]).tz_convert(settings.clock.zone),
        stale_after=pd.Timedelta(seconds=header["stale_after_seconds"]),
        due=tuple(header.get("due", ())),
    )
    mentions = _read_mentions(file.read(), days, stock_list.assets)
    members = tuple(_spells_from_json(members) for members in header["members"])
    lesson = Lesson(**header["lesson"]) if header.get("lesson") else None
    selections = tuple(header.get("selections", ()))
    record = Record(stock_list, feed, mentions, members, selections, lesson)
    if header["format"] == 1 and not _is_consistent(record, settings):
        raise ValueError("The parts of the file disagree.")
    return record, settings


def _from_format_1(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only outages of the whole feed. Its values stay as they were saved."""
    flow = np.sum(list(header["flow"].values()), axis=0)
    outages = np.zeros(len(flow), bool)
    for day in range(1, len(flow) - 1):
        recent = flow[:day][flow[:day] > 0][-30:]
        usual = np.median(recent) if len(recent) else 0
        outages[day] = usual >= 20 and flow[day] < 0.1 * usual
    return header | {
        "health": dict.fromkeys(header["flow"], np.where(outages, 0, 1)),
        "outages": np.flatnonzero(outages),
        "delivered": 1.0,
        "uncovered": {"asset": [], "start": [], "end": []},
        "strays": 0,
    }


def _is_consistent(record: Record, settings: Settings) -> bool:
    """Whether a file without a checksum agrees with itself, wherever it says a thing twice."""
    mentions, days, flow = record.mentions, record.days, record.feed.flow
    day, hits, count = (mentions[name].to_numpy() for name in ("day", "hits", "count"))
    wait = days.to_numpy()[day] - mentions["time"].to_numpy()
    counted = {"articles": count == 1, "mentions": count == hits}
    checks = [
        set(mentions.columns) == _MENTION_COLUMNS | ({"tone"} if settings.signed else set()),
        not any(column.null_count() for column in mentions),
        {"asset", "name", "start", "end", "dated"} <= set(record.stock_list.table),
        all(set(spells) == {"asset", "start", "end"} for spells in record.members),
        days.is_monotonic_increasing and days.is_unique,
        flow.to_numpy().dtype.kind == "i" and flow.to_numpy().min() >= 0,
        flow.to_numpy().sum(axis=1)[day].all(),
        (hits > 0).all() and (np.abs(wait) < MARGIN).all(),
        counted.get(settings.count, (count >= 0) & (count <= 1)).all(),
        not settings.signed or np.isfinite(mentions["tone"].to_numpy()).all(),
    ]
    return all(checks)


def _read_mentions(table: pa.Table, days: pd.DatetimeIndex, assets: pd.Index) -> pl.DataFrame:
    """The inverse of `Record.readable`."""
    # Arrow does the work, because polars hangs in the processes that `optstrategy` forks.
    table.validate(full=True)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    columns["day"] = pc.index_in(columns.pop("date"), pa.array(days))
    codes = pa.array(assets.tolist(), columns["asset"].type)
    columns["asset"] = pc.index_in(columns["asset"], codes)
    if "event" in columns:
        events = pa.array(EVENTS, columns["event"].type)
        columns["event"] = pc.index_in(columns["event"], events).cast(pa.uint8())
    return pl.DataFrame([pl.Series(name, own.combine_chunks()) for name, own in columns.items()])


def _spells_to_json(table: pd.DataFrame) -> dict[str, list[object]]:
    """A table with the dates `start` and `end`, by column."""
    dates = pl.col("start", "end").dt.strftime("%Y-%m-%d")
    return pl.from_pandas(table).with_columns(dates).to_dict(as_series=False)


def _spells_from_json(columns: dict[str, list[object]]) -> pd.DataFrame:
    dates = {name: pd.to_datetime(columns[name]).as_unit("us") for name in ("start", "end")}
    return pd.DataFrame({**columns, **dates})
