"""News as `time, title, text, source`, whole or in batches, from whichever columns hold them."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import time, timedelta
from functools import lru_cache, partial
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data import vendors
from wordfactor.data.account import log
from wordfactor.data.io import headers, sheets
from wordfactor.data.io.headers import NEWS, OWN_FIELDS, Columns, Fields, key
from wordfactor.data.io.parse_values import as_text, parse_numbers, strip_html, stripped
from wordfactor.data.io.partitions import Partition, read_all, split_source
from wordfactor.data.io.sheets import Column, ReadOptions, Sheet
from wordfactor.data.io.sources import Table, describe, expand
from wordfactor.data.io.times import (
    SAMPLE_ROWS,
    TimeParser,
    check_dayfirst,
    day_orders,
    first_times,
    in_one_zone,
    looks_like_time,
    split_header,
    zone_in,
    zone_of,
)
from wordfactor.errors import ColumnError, InputError, Question
from wordfactor.market.clock import Clock, to_utc
from wordfactor.threads import refuse_fork

_TEXT_FIELDS = ["title", "text", "source"]

_TIMES, _DATES, _TEXTS = (NEWS[name].split() for name in ("time", "date", "text"))
# A stock list has dates and words too, but is no news.
_OF_STOCK_LISTS = {each for spellings in headers.STOCKS.values() for each in spellings.split()}
# 09:30, 930, or a time on the day from which Excel counts.
_TIME_OF_DAY = r"(?i)^\s*((上午|下午)? ?\d\d?[:时]\d\d|\d{1,6}$|1899-12-3\d )"
_ABOUT_TIME = re.compile("time|date|stamp|时|日")
# Five characters of Chinese, or three words.
_PROSE = r"\p{Han}.{4}|\pL\S*\s+\S+\s+\S*\pL"
_OF_DATABASES = {"createdat", "createtime", "createdtime", "created", "timestamp", "ts"}
_SOURCE_RECORD = r"""^\{.*?['"](?:name|title)['"]: ?(?:'([^']*)'|"([^"]*)").*\}$"""
_LINKS = ("link", "url")
_GOOGLE_ZONE = "America/Los_Angeles"
# Services in these zones write an article that has only a date as their own midnight, in UTC.
_ZONES_OF_SERVICES = [_GOOGLE_ZONE, "America/New_York", "Asia/Shanghai"]
_DAYS_TO_SHOW_A_HABIT = 20
_HOUR = 3_600_000_000
_LONG_TEXT = 30
_FURTHEST_ZONE = timedelta(hours=14)


@dataclass(frozen=True)
class _ArticleReader:
    """Turns sheets into articles."""

    fields: Fields
    parser: TimeParser

    @property
    def options(self) -> ReadOptions:
        return _NewsOptions(self.fields.keys, streaming=True)

    def articles(self, sheet: Sheet) -> pl.DataFrame:
        """The sheet's articles, with the "row" of each."""
        sheet = sheet.without_units()
        found = _find_columns(sheet, self.fields)
        times = _stamps(sheet, found, self.fields)
        given = {name: column.values for name, column in sheet.columns(found).items()}
        if "text" in given:
            given["text"] = _texts(sheet, found, self.fields)
        else:
            _warn_of_unused_text(sheet, found, self.fields)
        if "source" in given:
            given["source"] = _source_names(given["source"])
        blank = pl.repeat("", len(sheet), eager=True)
        columns = {"time": self._times(sheet, found, times)}
        for name in _TEXT_FIELDS:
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
        return _with_bare_dates(times, written, sheet, self.fields)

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
        return _stamps(sheet, _find_columns(sheet, self.fields), self.fields).values

    def day_orders(self, sheet: Sheet) -> set[bool]:
        return day_orders(self.stamps(sheet))


@dataclass(frozen=True)
class NewsPart:
    """Some of the articles. It can be pickled, and reads its own files."""

    _partition: Partition
    _reader: _ArticleReader

    def batches(self) -> Iterator[pl.DataFrame]:
        """Tables of time, title, text, source and, if asked for, tags. None is empty."""
        for batch in self._partition(self._reader.articles):
            if len(batch):
                yield batch.drop("row")


def news_parts(source: Table, **reading: Any) -> list[NewsPart]:
    """The articles in parts, whose memory use does not grow with the source.

    `reading` is the `columns`, `tags`, `tz` and `dayfirst` of `read_news`. Naive times stay naive
    here: `tz` serves only a column that mixes them with aware ones.

    Returns:
        The parts in order. Nothing but the files' headers and sizes has been checked yet.
    """
    reader = _reader_for(source, **reading)
    return [NewsPart(partition, reader) for partition in split_source(source, reader.options)]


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


def read_articles(source: Table, **reading: Any) -> pl.DataFrame:
    """All the articles in polars. `reading` is `columns`, `tags`, `tz` and `dayfirst`.

    Returns:
        A row per article: `time`, `title`, `text`, `source` and, if asked for, `tags`.
    """
    reader = _reader_for(source, **reading)
    batches = read_all(source, reader.options, reader.articles)
    times = _in_one_zone([batch["time"] for batch in batches], reader.parser.tz, source)
    table = pl.concat([batch.drop("time", "row") for batch in batches if len(batch)])
    return table.select(times.alias("time"), pl.all())


def read_times(source: Table, **reading: Any) -> pd.DataFrame:
    """The `time` of each article. It checks all that `read_news` does, but keeps no text."""
    reader = _reader_for(source, **reading)
    batches = read_all(source, reader.options, lambda sheet: reader.articles(sheet)["time"])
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
        whole = partial(read_all, source, reader.options, reader.day_orders)
    else:  # decided now, or every part would carry the whole DataFrame to its worker
        tables = [item for item in expand(source) if isinstance(item, pd.DataFrame)]
        whole = partial(list, [_day_orders_of_frame(reader, frame) for frame in tables])
    return replace(reader, parser=replace(reader.parser, whole=whole))


def _day_orders_of_frame(reader: _ArticleReader, frame: pd.DataFrame) -> set[bool]:
    """The whole frame is searched only if its first rows have dates that start with a day."""
    sample = reader.stamps(sheets.read_frame(frame.iloc[:1000], reader.options))
    if sample.dtype != pl.String or not sample.str.contains(r"^\s*\d\d?[-/.]").any():
        return set()
    return set().union(*read_all(frame, reader.options, reader.day_orders))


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


def _to_pandas(table: pl.DataFrame, tags: str | None) -> dict[str, Any]:
    return {str(tags if col.name == "tags" else col.name): col.to_pandas().array for col in table}


def _read_keeping_index(
    frame: pd.DataFrame, reader: _ArticleReader, tags: str | None
) -> pd.DataFrame:
    """Like the batches, but under the frame's index, and sharing the columns that were clean."""
    sheet = sheets.read_frame(frame, reader.options)
    table = reader.articles(sheet)
    found = _find_columns(sheet, reader.fields)
    originals = [values for _, values in sheets.frame_columns(frame)]
    clean = {
        name: originals[found[name]].array
        for name in _TEXT_FIELDS
        if name in found
        and originals[found[name]].dtype == "str"
        and table[name].equals(sheet.cells[str(found[name])])
    }
    times = _in_one_zone([table["time"]], reader.parser.tz, frame) if len(table) else table["time"]
    changed = _to_pandas(table.drop("time", "row", *clean), tags)
    columns = {"time": times.to_pandas().array, **clean, **changed}
    index = frame.index if len(table) == len(frame) else frame.index[table["row"].to_numpy()]
    order = dict.fromkeys(["time", *_TEXT_FIELDS, *changed])
    return pd.DataFrame({name: columns[name] for name in order}, index=index)


@dataclass(frozen=True)
class _NewsOptions(ReadOptions):
    """The columns with known headers, or all of them if the time or the text has none."""

    def positions(self, names: Sequence[str]) -> list[int]:
        """The positions of the columns to load."""
        names = _without_zones(names, self.known)
        keys = list(map(key, names))
        if set(keys).isdisjoint(_TIMES + _DATES) or set(keys).isdisjoint(_TEXTS):
            return list(range(len(names)))
        # Google News, which only its links give away, has at most a summary.
        links = _LINKS if set(keys).isdisjoint(_TEXTS[: _TEXTS.index("summary")]) else ()
        return sorted({*super().positions(names), *(at for at, k in enumerate(keys) if k in links)})


def _find_columns(sheet: Sheet, fields: Fields) -> dict[str, int]:
    """The position of each field. There is a time or a date, and a title, a text or tags."""
    if "asset" in sheet.keys and {"intitle", "baseline"}.intersection(sheet.keys):
        raise InputError(
            f"{sheet.origin} is a saved factor, not news. Move it away from the news, or pick the "
            "news with a glob."
        )
    found = fields.match(_without_zones(sheet.names, fields.keys), sheet.origin)
    has_time, has_text = found.keys() & {"time", "date"}, found.keys() & {"title", "text"}
    if len(has_time) == 2 and "time" not in fields.mapped and _is_time_of_saving(sheet, found):
        found["time"] = found.pop("date")
    if has_time and has_text:
        return found
    if not has_time and any(first_times(Column.of(pl.Series([name]))) for name in sheet.names):
        raise InputError(
            f"{sheet.origin} has no header: its first row is an article. Add a first line that "
            "names the columns, such as time,title,text."
        )
    free = [
        at
        for at, name in enumerate(sheet.names)
        if at not in found.values() and key(name) not in _OF_STOCK_LISTS | fields.unused
    ]
    if not has_time:
        index = sheet.unnamed(looks_like_time)
        fitting = [at for at in free if _holds_times(sheet.column(at))]
        found["time"] = sheet.only_one("time", fitting if index is None else [index], "--columns")
    if not has_text:
        fitting = [at for at in free if _holds_prose(sheet.column(at))]
        if fitting or "tags" not in found:  # A vendor's codes need no text.
            found["text"] = sheet.only_one("text or title", fitting, "--columns")
    return found


def _is_time_of_saving(sheet: Sheet, found: dict[str, int]) -> bool:
    """Whether the time is only a database's, beside a date of publication that has its own."""
    time_key, date_key = (key(sheet.names[found[name]]) for name in ("time", "date"))
    if time_key not in _OF_DATABASES or "pub" not in date_key:
        return False
    published = first_times(sheet.column(found["date"]))
    return any(each and each.time() != time(0) for each in published)


def _warn_of_unused_text(sheet: Sheet, found: dict[str, int], fields: Fields) -> None:
    """Warn of a column of long text beside titles that have none."""
    for at, name in enumerate(sheet.names):
        if at not in found.values() and key(name) not in fields.unused and str(at) in sheet.cells:
            column = sheet.column(at)
            if column.values.dtype == pl.String and _holds_prose(column):
                is_long = as_text(column.values.head(SAMPLE_ROWS)).str.len_chars() > _LONG_TEXT
                if is_long.any():
                    _warn_of_text(name)


@lru_cache(maxsize=64)  # Once for each header, however many batches have it.
def _warn_of_text(header: str) -> None:
    log.warning(
        'The news has text under %r, which is not read. Pass columns={"%s": "text"}, or "unused".',
        header,
        header,
    )


def _with_bare_dates(times: pl.Series, written: Column, sheet: Sheet, fields: Fields) -> pl.Series:
    """The times, with each that is only a service's way to write a date at the end of that day."""
    if zone_of(times) != "UTC" or "time" in fields.mapped:
        return times
    rows = (times.dt.epoch("us") % _HOUR == 0).arg_true()  # Few are on the hour.
    on_the_hour = times.gather(rows)
    from_google = pl.repeat(False, len(rows), eager=True)
    for at, name in enumerate(sheet.names):
        if key(name) in _LINKS and str(at) in sheet.cells:
            links = as_text(sheet.column(at).values.gather(rows))
            from_google |= links.str.contains("news.google.", literal=True)
    for zone in _ZONES_OF_SERVICES:
        local = on_the_hour.dt.convert_time_zone(zone)
        is_bare = local.dt.hour() == 0
        if "date" not in fields.mapped:
            is_known = from_google & (zone == _GOOGLE_ZONE)
            _ask_if_dates(times, rows.filter(is_bare & ~is_known), written, zone)
            is_bare &= is_known
        if is_bare.any():
            ends = local.filter(is_bare).dt.offset_by("1d").dt.offset_by("-1us")
            times = times.clone().scatter(rows.filter(is_bare), ends.dt.convert_time_zone("UTC"))
    return times


def _ask_if_dates(times: pl.Series, rows: pl.Series, written: Column, zone: str) -> None:
    """Ask if many of the times, which are at `rows`, are midnight in the zone."""
    if 4 * len(rows) > len(times) and times.gather(rows).n_unique() >= _DAYS_TO_SHOW_A_HABIT:
        name = written.name
        answers: dict[str, object] = {"bare dates": {name: "date"}, "true times": {name: "time"}}
        written.refuse(
            pl.int_range(len(times), eager=True).is_in(rows.cast(pl.Int64).implode()),
            f", which is midnight in {zone}, as are many others. Pass "
            f'columns={{"{name}": "date"}} if those are bare dates, or "time" if they are not.',
            partial(ColumnError, option=f"--columns date={name} or time={name}", answers=answers),
        )


def _source_names(values: pl.Series) -> pl.Series:
    """Sources by name, where a service's whole record of each was saved as text."""
    if values.dtype != pl.String or not values.head(SAMPLE_ROWS).str.starts_with("{").any():
        return values
    return values.str.replace(_SOURCE_RECORD, "$1$2")


def _texts(sheet: Sheet, found: dict[str, int], fields: Fields) -> pl.Series:
    """The texts. Unless the user chose the column, a summary stands in for one that is blank."""
    values = as_text(sheet.column(found["text"]).values)
    keys = sheet.keys
    others = (keys.index(each) for each in _TEXTS if each in keys and "text" not in fields.mapped)
    for at in (at for at in others if keys[at] not in fields.unused):
        column = sheet.column(at).values
        if at not in found.values() and column.dtype == pl.String:
            values = values.zip_with(values != "", as_text(column))
            sheet.notes.roles[sheet.names[at]] = "text, where that is blank"
    return values


def _stamps(sheet: Sheet, found: dict[str, int], fields: Fields) -> Column:
    """The times as written. Of two columns for the same moment, the absolute one is taken."""
    usual = _joined(sheet, found.get("time"), found.get("date"))
    if fields.mapped.keys() & {"time", "date"} or not len(sheet):
        return usual
    keys = [key(name) for name in _without_zones(sheet.names, fields.keys)]
    zones = [split_header(name)[1] for name in sheet.names]
    keys = ["" if each in fields.unused else each for each in keys]
    chosen = found.get("time", found.get("date"))
    for at in (at for at, each in enumerate(keys) if each in _TIMES + _DATES and at != chosen):
        dates = (n for n, each in enumerate(keys) if each in _DATES and zones[n] == zones[at])
        other = _joined(sheet, at, next(dates, None))
        if _is_absolute_form(other, usual):
            sheet.notes.roles[sheet.names[at]] = "time"
            return other
    return usual


def _without_zones(names: Sequence[str], known: Collection[str]) -> list[str]:
    """Headers in which an unknown one such as time_utc is plain `time`."""
    plain = list(names)
    for at, name in enumerate(names):
        rest, zone = split_header(name)
        if zone and key(name) not in known and key(rest) in ["", *_TIMES, *_DATES]:
            plain[at] = rest if key(rest) else "time"
    return plain


def _holds_times(column: Column) -> bool:
    """Whether the cells are times. Ids and counts can pass for those, so numbers need a hint."""
    if not first_times(column):
        return False
    is_number = as_text(column.values.head(SAMPLE_ROWS)).str.contains(r"^[\s\d.]*$").all()
    return not is_number or _ABOUT_TIME.search(key(column.name)) is not None


def _holds_prose(column: Column) -> bool:
    if column.values.dtype not in (pl.String, pl.Categorical) or first_times(column):
        return False
    sample = stripped(column.values.drop_nulls().head(SAMPLE_ROWS)).drop_nulls()
    return 2 * sample.str.contains(_PROSE).sum() >= len(sample) > 0


def _is_absolute_form(other: Column, usual: Column) -> bool:
    """Whether `other` gives, with its zone, the moment that `usual` gives without one."""
    moments = enumerate(first_times(other))
    row, moment = next(((n, t) for n, t in moments if t and t.time() != time(0)), (0, None))
    if moment is None or moment.tzinfo is None:
        return False
    written = first_times(usual)
    if not written or (local := written[row]) is None:  # such as "2 hours ago"
        return True
    if local.tzinfo is not None:
        return False
    gap = moment.replace(tzinfo=None) - local
    if local.time() == time(0):
        return -_FURTHEST_ZONE <= gap <= _FURTHEST_ZONE + timedelta(days=1)
    # Any other gap is another event, such as the download. The local time may lack its seconds.
    return abs(gap) <= 2 * _FURTHEST_ZONE and gap % timedelta(minutes=15) < timedelta(minutes=1)


def _joined(sheet: Sheet, time_at: int | None, date_at: int | None) -> Column:
    """The column of times, joined to that of dates where a file keeps the two apart."""
    column, *dates = (sheet.column(at) for at in (time_at, date_at) if at is not None)
    if dates and _is_time_of_day(column.values):
        days = _day_text(dates[0].values)
        values = days.zip_with(days.str.contains(":"), days + " " + _clock_text(column.values))
        # Finviz leaves the date blank where it is that of the row above.
        values = values.fill_null(stripped(column.values))
        column = Column(values, f"{dates[0].name} {column.name}", column.rows, column.origin)
    return column.holding(_with_dates_from_above(column.values))


def _is_time_of_day(values: pl.Series) -> bool:
    return as_text(values.drop_nulls().head(20)).str.contains(_TIME_OF_DAY).all()


def _day_text(dates: pl.Series) -> pl.Series:
    days = stripped(dates).str.replace(r"[ T]00:00:00(\.0+)?$", "")
    return days.str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1-$2-$3")


def _clock_text(times: pl.Series) -> pl.Series:
    clocks = stripped(times).str.replace(r"^1899-12-3\d ", "").fill_null("00:00")
    # 93000 is 09:30:00 where any row is that long, and 930 is 09:30 otherwise.
    clocks = clocks.str.zfill(6 if clocks.str.contains(r"^\d{5,6}$").any() else 4)
    clocks = clocks.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "$1:$2:$3")
    return clocks.str.replace(r"^(\d\d)(\d\d)$", "$1:$2")


def _with_dates_from_above(values: pl.Series) -> pl.Series:
    """Finviz lists news latest first, and dates only the top item of each day."""
    day = r"^\s*([A-Za-z]{3}-\d\d-\d\d)\s"
    if values.dtype != pl.String or not values.head(1).str.contains(day).any():
        return values
    text = stripped(values)
    clocks = text.str.to_time("%I:%M%p", strict=False)
    above = text.str.replace(day, "").str.to_time("%I:%M%p", strict=False).shift()
    # Rows in any other order have been sorted since, and stay without a date.
    dated = text.str.extract(day).forward_fill() + " " + text
    return dated.zip_with((clocks <= above).fill_null(False), text)
