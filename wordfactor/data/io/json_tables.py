"""The table in a JSON document, or in a file of JSON Lines."""

import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.io import sources
from wordfactor.data.io.delimited import count, read_blocks
from wordfactor.data.io.headers import NEWS, key
from wordfactor.data.io.parse_values import is_code
from wordfactor.data.io.sheets import Sheet, Wanted, flat_sheet, read_frame
from wordfactor.data.io.text import open_text
from wordfactor.errors import InputError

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


def is_json(start: str) -> bool:
    """Whether a file that starts with this text is JSON or JSON Lines, if only after a remark."""
    return bool(re.match(r'\ufeff?\s*((```|//).*\n\s*)?(\{\s*["}]|\[\s*[]["{])', start))


def is_json_lines(path: Path, start: str) -> bool:
    """Whether a JSON file has a record on each line. Only its name can tell if it has just one."""
    has_two_records = re.match(r"\ufeff?\s*{.*}\s*\n\s*{", start) is not None
    return has_two_records or (".jsonl" in path.name and "[" not in start[:2])


def read_json_lines(path: Path, encoding: str, wanted: Wanted) -> Iterator[Sheet]:
    """The file from top to bottom, a block at a time."""
    row = 1
    with open_text(path, encoding) as stream:
        for block in read_blocks(stream, str(path), quoted=False):
            if block.strip() and (sheet := _block_as_sheet(block, path, row, wanted)).names:
                yield sheet
            row += count(block, "\n")


def _block_as_sheet(block: bytes, path: Path, row: int, wanted: Wanted) -> Sheet:
    lines = enumerate(io.BytesIO(block.removeprefix(b"\xef\xbb\xbf")), row)
    records = (_record(line, path, at) for at, line in lines if line.strip())
    first = list(islice(records, 1))
    if _articles(first) in ([], first):  # a line is a record, and not a page of them
        with suppress(pl.exceptions.PolarsError):  # a bad line, or a field whose type varies
            schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
            width = _width(pl.Struct(schema))
            sources.check_cells(str(path), count(block, "\n"), width, len(block))
            return flat_sheet(pl.read_ndjson(block, schema=schema), str(path), row)
    return read_frame(find_table([*first, *records], str(path)), wanted, str(path), row)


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


def find_table(document: Any, origin: str) -> pd.DataFrame:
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
