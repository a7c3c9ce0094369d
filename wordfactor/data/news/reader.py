"""News as `time, title, text, source`, whole or in batches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data import vendors
from wordfactor.data.io import sheets
from wordfactor.data.io.headers import NEWS, OWN_FIELDS, Columns, Fields
from wordfactor.data.io.parse_values import as_text, parse_numbers, strip_html, stripped
from wordfactor.data.io.partitions import Partition, cut, read_all
from wordfactor.data.io.sheets import Column, Sheet, Wanted
from wordfactor.data.io.sources import Table, describe, expand
from wordfactor.data.io.times import (
    TimeParser,
    check_dayfirst,
    day_orders,
    in_one_zone,
    zone_in,
    zone_of,
)
from wordfactor.data.news.columns import (
    NewsWanted,
    find_columns,
    name_unused_text,
    source_names,
    stamps,
    texts,
    with_bare_dates,
)
from wordfactor.errors import ColumnError, InputError, Question
from wordfactor.market.clock import Clock, to_utc
from wordfactor.threads import refuse_fork

_TEXTS = ["title", "text", "source"]


@dataclass(frozen=True)
class _ArticleReader:
    """Turns sheets into articles."""

    fields: Fields
    parser: TimeParser

    @property
    def wanted(self) -> Wanted:
        return NewsWanted(self.fields.keys, lean=True)

    def articles(self, sheet: Sheet) -> pl.DataFrame:
        """The sheet's articles, with the "row" of each."""
        sheet = sheet.without_units()
        found = find_columns(sheet, self.fields)
        times = stamps(sheet, found, self.fields)
        given = {name: column.values for name, column in sheet.columns(found).items()}
        if "text" in given:
            given["text"] = texts(sheet, found, self.fields)
        if "source" in given:
            given["source"] = source_names(given["source"])
        blank = pl.repeat("", len(sheet), eager=True)
        if "text" not in given:
            name_unused_text(sheet, found, self.fields)
        columns = {"time": self._times(sheet, found, times)}
        for name in _TEXTS:
            columns[name] = strip_html(as_text(given[name])) if name in given else blank
        if "tags" in given:
            columns["tags"] = _tags(given["tags"])
        for name in (name for name in OWN_FIELDS if name in found):
            columns[name] = own_values(name, sheet.column(found[name]))
        table = pl.DataFrame({**columns, "row": sheet.cells["row"]})
        if table["time"].has_nulls():
            written = (table["title"] + table["text"]).str.contains(r"\S")
            if "tags" in given:
                written |= table["tags"].list.len() > 0
            times.refuse(
                table["time"].is_null() & written, ". Give the article a time or delete it."
            )
        if "id" in found:
            lacks_id = table["id"].is_null() & table["time"].is_not_null()
            sheet.column(found["id"]).refuse(lacks_id, ". Give every article an id.")
        sheet.notes.left_out["no time and no text"] += table["time"].null_count()
        return table.drop_nulls("time") if table["time"].has_nulls() else table

    def _times(self, sheet: Sheet, found: dict[str, int], written: Column) -> pl.Series:
        times = self.parser.times(written, self.fields.vendor(sheet.names).zone)
        if zone_of(times):
            zone = "as the stamps, their header or the service state it"
        elif "zone" in found and len(sheet):
            times = self._in_stated_zones(times, sheet.column(found["zone"]))
            zone = f"as the column {sheet.names[found['zone']]} states it"
        else:
            zone = self.parser.tz or "the exchange's, since none is stated"
        sheet.notes.meanings.add(("zone", zone))
        return with_bare_dates(times, written, sheet, self.fields)

    def _in_stated_zones(self, wall: pl.Series, column: Column) -> pl.Series:
        """Times with no zone, in that of their row's cell. Where it is blank, `tz` stands in."""
        cells = stripped(column.values).zip_with(
            wall.is_not_null(), pl.Series([None], dtype=pl.String)
        )
        if cells.is_null().all():
            return wall
        named = {cell: zone_in(cell) for cell in cells.drop_nulls().unique()}
        zones = cells.replace_strict(named, default=self.parser.tz, return_dtype=pl.String)
        column.refuse(
            zones.is_null() & wall.is_not_null(),
            ", which does not tell a zone. Write it as Asia/Shanghai or +08:00, or set the column "
            f'aside with columns={{"{column.name}": "unused"}} and pass tz=.',
            partial(
                ColumnError,
                option=f"--columns unused={column.name}",
                answers={"it is not the zone of the times": {column.name: "unused"}},
            ),
        )
        distinct = zones.drop_nulls().unique().sort().to_list()
        moments = to_utc(wall, distinct[0])
        for zone in distinct[1:]:
            moments = to_utc(wall, zone).zip_with(zones.eq_missing(zone), moments)
        return in_one_zone(wall, moments, distinct)

    def stamps(self, sheet: Sheet) -> pl.Series:
        """The sheet's times as they are written."""
        return stamps(sheet, find_columns(sheet, self.fields), self.fields).values

    def day_orders(self, sheet: Sheet) -> set[bool]:
        return day_orders(self.stamps(sheet))


@dataclass(frozen=True)
class NewsPart:
    """Some of the articles. It can be pickled, and reads its own files."""

    _partition: Partition
    _reader: _ArticleReader

    def batches(self) -> Iterator[pl.DataFrame]:
        """Tables of time, title, text, source and, if asked for, tags. None is empty."""
        for batch in self._partition.read(self._reader.articles):
            if len(batch):
                yield batch.drop("row")


def news_parts(
    source: Table,
    *,
    columns: Columns = None,
    tags: str | None = None,
    tz: str | None = None,
    dayfirst: bool | None = None,
) -> list[NewsPart]:
    """The articles in parts, whose memory use does not grow with the source.

    It takes the arguments of `read_news`. Naive times stay naive here: `tz` serves only a column
    that mixes them with aware ones.

    Returns:
        The parts in order. Nothing but the files' headers and sizes has been checked yet.
    """
    reader = _reader_for(source, columns, tags, tz, dayfirst)
    return [NewsPart(partition, reader) for partition in cut(source, reader.wanted)]


def read_news(
    source: Table,
    *,
    columns: Columns = None,
    tz: str | None = None,
    tags: str | None = None,
    dayfirst: bool | None = None,
) -> pd.DataFrame:
    """Read articles, in the order given and with HTML removed.

    Args:
        source: A DataFrame, whose index is kept, or a file, folder, glob or list of them. A time
            and a title, a text or tags are enough.
        columns: Headers that are not recognised, and what they hold, as in `{"ts": "time"}`.
            A column of your own "tone", "event", "weight" or "id" is kept if it is named here.
        tz: The zone of times that state none, in the stamp or its header. Without it they stay
            naive.
        tags: The header of a column of asset codes to keep, as lists.
        dayfirst: Whether a date such as 01/02/2026 is in February. It is needed only where no
            other row shows the order.

    Returns:
        A row per article: `time`, `title`, `text`, `source` and, if asked for, the tags. Text that
        is missing is "".

    Raises:
        InputError: A column is missing or a row cannot be read. The message says which.

    Example:
        >>> table = pd.DataFrame({"刊出": ["2026年6月1日 08:05"], "正文": ["<p>甲公司中标</p>"]})
        >>> news = read_news(table, columns={"刊出": "time"})
        >>> news.loc[0, "time"], news.loc[0, "text"]
        (Timestamp('2026-06-01 08:05:00'), '甲公司中标')
    """
    if isinstance(source, pd.DataFrame):
        return _read_keeping_index(source, _reader_for(source, columns, tags, tz, dayfirst), tags)
    table = read_articles(source, columns=columns, tz=tz, tags=tags, dayfirst=dayfirst)
    return pd.DataFrame(_to_pandas(table, tags), copy=True)  # polars lends read-only memory


def read_articles(
    source: Table,
    *,
    columns: Columns = None,
    tz: str | None = None,
    tags: str | None = None,
    dayfirst: bool | None = None,
) -> pl.DataFrame:
    """`read_news`, with the same arguments, for callers that work in polars.

    Returns:
        A row per article: `time`, `title`, `text`, `source` and, if asked for, `tags`.
    """
    reader = _reader_for(source, columns, tags, tz, dayfirst)
    batches = read_all(source, reader.wanted, reader.articles)
    times = _in_one_zone([batch["time"] for batch in batches], reader.parser.tz, source)
    table = pl.concat([batch.drop("time", "row") for batch in batches if len(batch)])
    return table.select(times.alias("time"), pl.all())


def read_times(source: Table, **reading: Any) -> pd.DataFrame:
    """The `time` of each article. It checks all that `read_news` does, but keeps no text."""
    reader = _reader_for(source, **reading)
    batches = read_all(source, reader.wanted, lambda sheet: reader.articles(sheet)["time"])
    return _in_one_zone(batches, reader.parser.tz, source).to_frame().to_pandas()


def _reader_for(
    source: Table,
    columns: Columns = None,
    tags: str | None = None,
    tz: str | None = None,
    dayfirst: bool | None = None,
) -> _ArticleReader:
    refuse_fork()
    check_dayfirst(dayfirst)
    fields = Fields(NEWS | dict.fromkeys(OWN_FIELDS, ""), columns, vendors.NEWS)
    if tags is not None:
        fields.add("tags", tags)
    zone = Clock("24/7", tz=tz).tz if tz else None  # a clock refuses a zone that does not exist
    reader = _ArticleReader(fields, TimeParser(dayfirst, zone))
    given = source if isinstance(source, list | tuple) else [source]
    if not any(isinstance(item, pd.DataFrame | pl.DataFrame) for item in given):
        whole = partial(read_all, source, reader.wanted, reader.day_orders)
    else:  # decided now, or every part would carry the whole DataFrame to its worker
        tables = [item for item in expand(source) if isinstance(item, pd.DataFrame)]
        whole = partial(list, [_day_orders_of_frame(reader, frame) for frame in tables])
    return replace(reader, parser=replace(reader.parser, whole=whole))


def _day_orders_of_frame(reader: _ArticleReader, frame: pd.DataFrame) -> set[bool]:
    """The whole frame is searched only if its first rows have dates that start with a day."""
    sample = reader.stamps(sheets.read_frame(frame.iloc[:1000], reader.wanted))
    if sample.dtype != pl.String or not sample.str.contains(r"^\s*\d\d?[-/.]").any():
        return set()
    return set().union(*read_all(frame, reader.wanted, reader.day_orders))


def own_values(field: str, column: Column) -> pl.Series:
    """A column of the user's own tone, event, weight or id, checked, and with null for a blank."""
    if field in ("event", "id"):
        is_numbered = field == "id" and column.values.dtype.is_signed_integer()
        if is_numbered:
            return column.values.cast(pl.Int64)
        return stripped(column.values).str.replace(r"^(\d+)\.0$", "$1")  # as pandas saves 12
    numbers = parse_numbers({field: column})[field]
    if field == "tone":
        column.refuse(numbers.abs() > 1, ", but a tone runs from -1 to 1. Rescale the column.")
    else:
        column.refuse(numbers < 0, ", but a weight is 0 or more. Put the sign in the tone.")
    return numbers


def _tags(values: pl.Series) -> pl.Series:
    if values.dtype == pl.List(pl.Struct):
        values = sheets.to_polars(pd.Series(values.to_list(), dtype=object))
    if values.dtype == pl.List:
        return values.cast(pl.List(pl.String)).fill_null([])
    return as_text(values).str.extract_all(r"""[^\s,;|，、；'"\[\](){}]+""")


def _in_one_zone(times: list[pl.Series], tz: str | None, source: Table) -> pl.Series:
    """The batches' times as one column."""
    times = [each for each in times if len(each)]
    if not times:
        raise InputError(f"{describe(source)} holds no articles, only a header.")
    if tz:
        times = [t if zone_of(t) else to_utc(t, tz).dt.convert_time_zone(tz) for t in times]
    zones = {zone_of(each) for each in times}
    if len(zones) > 1 and None in zones:
        raise Question(
            f"{describe(source)} has times with a zone and times without. "
            "Say which zone the latter are in with tz= (--tz).",
            "tz",
        )
    if len(zones) == 1:
        return pl.concat(times)
    wall = pl.concat(each.dt.replace_time_zone(None) for each in times)
    moments = pl.concat(each.dt.convert_time_zone("UTC") for each in times)
    return in_one_zone(wall, moments, [tz or "UTC", *sorted(map(str, zones))])


def _to_pandas(table: pl.DataFrame, tags: str | None) -> dict[str, pd.Series]:
    return {
        str(tags if name == "tags" else name): table[name].to_pandas() for name in table.columns
    }


def _read_keeping_index(
    frame: pd.DataFrame, reader: _ArticleReader, tags: str | None
) -> pd.DataFrame:
    """Like the batches, but under the frame's index, and sharing the columns that were clean."""
    sheet = sheets.read_frame(frame, reader.wanted)
    table = reader.articles(sheet)
    found = find_columns(sheet, reader.fields)
    originals = [values for _, values in sheets.frame_columns(frame)]
    clean = {
        name: originals[found[name]].array
        for name in _TEXTS
        if name in found
        and originals[found[name]].dtype == "str"
        and table[name].equals(sheet.cells[str(found[name])])
    }
    times = _in_one_zone([table["time"]], reader.parser.tz, frame) if len(table) else table["time"]
    changed = _to_pandas(table.drop("time", "row", *clean), tags)
    columns = {"time": times.to_pandas().array, **clean, **{n: v.array for n, v in changed.items()}}
    index = frame.index if len(table) == len(frame) else frame.index[table["row"].to_numpy()]
    order = dict.fromkeys(["time", *_TEXTS, *changed])
    return pd.DataFrame({name: columns[name] for name in order}, index=index)
