"""Input past a limit is refused, and no input ends in an error that is not the user's to fix."""

import gzip
import json
import tempfile
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.data import news_parts, read_table
from wordfactor.data.io import sheets, sources
from wordfactor.data.io.parse_values import strip_html


def copies(path, text, rows, categorical=False):
    texts = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [text])
    table = pa.table({"time": ["2026-01-05"] * rows, "text": texts})
    pq.write_table(table, path, store_schema=categorical)
    return path


@pytest.mark.parametrize("read", [wf.read_news, read_table])
@pytest.mark.parametrize("categorical", [False, True])
def test_parquet_that_unpacks_out_of_proportion(tmp_path, read, categorical):
    with pytest.raises(wf.InputError, match="unpacks to over 500 times"):
        read(copies(tmp_path / "a.parquet", "long text " * 10_000, 60_000, categorical))


@pytest.mark.parametrize("codec", ["zstd", "lz4", "dictionary"])
def test_feather_that_unpacks_out_of_proportion(tmp_path, monkeypatch, codec):
    texts = pa.array(["long text " * 1000] * 500)
    is_coded = codec == "dictionary"
    table = pa.table({"time": ["2026-01-05"] * 500, "text": texts})
    table = table.set_column(1, "text", texts.dictionary_encode()) if is_coded else table
    path = tmp_path / "a.feather"
    with pa.ipc.new_file(
        path, table.schema, options=pa.ipc.IpcWriteOptions(compression=None if is_coded else codec)
    ) as file:
        file.write(table)
    assert len(wf.read_news(path)) == 500
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 1 << 20)
    monkeypatch.setattr(sources, "MAX_UNPACKED_TIMES", 50)
    if not is_coded:
        monkeypatch.delattr(pl, "read_ipc")  # it is refused before it is unpacked
    with pytest.raises(wf.InputError, match="unpacks to over 50 times"):
        wf.read_news(path)


def test_a_far_off_cell_in_excel_is_refused_unless_it_is_only_formatted(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    book.active.append(["time", "text"])
    book.active.append(["2026-01-05", "x"])
    book.active["XFD50000"].number_format = "0.00"
    book.save(path)
    assert len(wf.read_news(path)) == 1
    book.active["XFD50000"] = "stray"
    book.save(path)
    with pytest.raises(wf.InputError, match="column XFD and row 50,000"):
        wf.read_news(path)


def test_copies_of_a_text_come_in_batches_of_the_usual_size(tmp_path):
    (part,) = news_parts(copies(tmp_path / "a.parquet", "long text " * 1000, 8000))
    rows = [len(batch) for batch in part.batches()]
    assert sum(rows) == 8000
    assert max(rows) * 10_000 < 1.1 * sheets.BATCH_BYTES


@pytest.mark.parametrize("head", [b"", b"time,text\n", "时间,内容\n".encode("gbk"), b'{"a": 1}\n'])
def test_a_gzip_of_blank_lines(tmp_path, monkeypatch, head):
    monkeypatch.setattr(sources, "MAX_UNPACKED_BYTES", 1 << 20)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(head + b"\n" * (4 << 20)))
    with pytest.raises(wf.InputError, match="unpacks to over"):
        wf.read_news(tmp_path)


def test_blank_lines_under_a_wide_header(write):
    with pytest.raises(wf.InputError, match="mostly blank lines"):
        wf.read_news(write("time,text" + ",x" * 1000 + "\n" * 100_000))


@pytest.mark.parametrize("row", ["2026-01-05,{}", '{{"time": "2026-01-05", "text": "{}"}}'])
def test_a_row_is_measured_from_its_start(write, monkeypatch, row):
    monkeypatch.setattr(sheets, "BATCH_BYTES", 5000)
    monkeypatch.setattr(sources, "MAX_ROW_BYTES", 9000)
    head = row.format("a") if "time" in row else "time,text"
    assert len(wf.read_news(write(f"{head}\n{row.format('a' * 8900)}\n"))["text"].iloc[-1]) == 8900
    with pytest.raises(wf.InputError, match="has a row of over"):
        wf.read_news(write(f"{head}\n{row.format('a' * 9100)}\n"))


@pytest.mark.parametrize("joint", ["\n", ","])
def test_records_that_each_have_a_field_of_their_own(write, joint):
    item = '{{"time": "2026-01-05", "text": "a", "by": {{"k{}": 1}}}}'
    text = joint.join(map(item.format, range(3000)))
    with pytest.raises(wf.InputError, match="lack most of its columns"):
        wf.read_news(write(f"[{text}]" if joint == "," else text, "a.json"))


@pytest.mark.parametrize("lines", [0, 1])
@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_deeply_nested_json(write, opening, closing, lines):
    deep = '{"time": "2026-01-05", "text": "a", "more": ' + opening * 100_000 + "1"
    text = '{"time": "2026-01-05", "text": "a"}\n' * lines + deep + closing * 100_000 + "}"
    with pytest.raises(wf.InputError, match="nested too deeply"):
        wf.read_news(write(text, "a.json"))


def test_tags_within_tags():
    assert strip_html(pl.Series(["a" + "<" * 2000 + "b>" * 2000]))[0].startswith("a")


def pieces(*choices):
    return st.lists(st.sampled_from(choices), max_size=25).map("".join)


def read_or_refuse(data):
    with tempfile.TemporaryDirectory() as folder, suppress(wf.InputError):
        Path(folder, "a.csv").write_bytes(data)
        assert read_table(folder).width
        news = wf.read_news(folder)
        assert list(news) == ["time", "title", "text", "source"]
        assert news.notna().all(axis=None)
        return news


TEXT = pieces(*',\t;"\n 甲#', "2026-01-05", "time", "one two three").map("公司{}中标".format)


@given(TEXT, st.sampled_from(",\t;"), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_text_in_a_sound_csv_is_read(text, separator, encoding):
    table = pd.DataFrame({"time": ["2026-01-05 09:30"], "text": text}).to_csv(sep=separator)
    assert read_or_refuse(table.encode(encoding))["text"].tolist() == [text]


@given(
    st.sampled_from(["", "time,text\n", "date\ttime\ttitle\r", "time, text\r\n", "a;b\n"]),
    pieces(*',\t;"\n\r \0\ufeff甲#', "2026-01-05", "09:30", "time", "one two three", "1717416000"),
    st.sampled_from(["utf-8", "gb18030", "utf-16"]),
)
def test_fuzzed_csv(header, rows, encoding):
    read_or_refuse((header + rows).encode(encoding))
    assert len(read_or_refuse(f"time,text\n2026-01-05,a{len(rows)}\n".encode(encoding))) == 1


@given(st.binary(max_size=40))
def test_fuzzed_bytes(data):
    read_or_refuse(data)
    assert (
        read_or_refuse(f"time,text\n2026-01-05,x{data.hex()}".encode())["text"][0]
        == f"x{data.hex()}"
    )


JSON = st.recursive(
    st.sampled_from([None, True, 7, 1e300, 10**30, "2026-01-05", 1717416000, "a b c", "\ud83d"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["time", "text", "data", "columns", "0"]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(JSON, min_size=1, max_size=3))
@example([{}, {}])
@example([[[{}]]])
@example([[[], [], [True]]])
@example([{}, {"text": [], "time": ["a b c", 1e300]}])
def test_fuzzed_json(lines):
    read_or_refuse("\n".join(map(json.dumps, lines)).encode())
    article = {"time": "2026-01-05", "text": "kept", "more": json.dumps(lines)}
    assert read_or_refuse(json.dumps([article]).encode())["text"].tolist() == ["kept"]


@given(pieces(*"-/:.+ TZ年月日09٣", "2026", "01", "13", "Jan", "PM", "ET", "UTC", "下午", "9" * 20))
@example("2026-01-13 ٣:13")
def test_fuzzed_times(written):
    with suppress(wf.InputError):
        time = wf.read_news(pd.DataFrame({"time": [written], "text": "a"}))["time"][0]
        assert time.year >= 1700


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%Y/%m/%d %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%Y%m%d%H%M%S", "%d %B %Y %X"]),
)
def test_any_time_in_a_usual_form_is_read(moment, form):
    news = wf.read_news(pd.DataFrame({"time": [moment.strftime(form)], "text": "a"}))
    assert news["time"][0] == moment.replace(microsecond=0)


@given(
    pieces(*"<>/&;# =甲\0", "<p>", "<!--", "-->", "<script>", "</script>", "b", "&lt;", "&#xd800;")
)
def test_fuzzed_html(text):
    (visible,) = strip_html(pl.Series(["kept " + text]))
    assert visible.startswith("kept")
    assert len(visible) <= len("kept " + text)
