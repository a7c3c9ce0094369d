import gzip
import json
import pickle
import tempfile
import zipfile
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordfactor as wf
from wordfactor.data import news_parts, read_lines, read_table
from wordfactor.data.io import sheets, sources
from wordfactor.errors import ColumnError

NEWS = pd.DataFrame(
    {
        "time": pd.to_datetime(["2026-01-13 09:30:05", "2026-01-02 18:00:00"]).as_unit("us"),
        "title": ["甲公司中标", ""],
        "text": ['他说:"好",\n第二行', "乙公司; 亏损"],
        "source": ["wire", "wire"],
    }
)
ISO = {"date_format": "iso", "force_ascii": False}
SAVERS = {
    "a.csv": lambda path: NEWS.to_csv(path),
    "bom.csv": lambda path: NEWS.to_csv(path, index=False, encoding="utf-8-sig"),
    "gbk.csv": lambda path: NEWS.to_csv(path, index=False, encoding="gbk", lineterminator="\r\n"),
    "utf16.xls": lambda path: NEWS.to_csv(path, sep="\t", encoding="utf-16"),
    "le.txt": lambda path: NEWS.to_csv(path, sep="\t", encoding="utf-16-le"),
    "semicolon.csv": lambda path: NEWS.to_csv(path, sep=";"),
    "a.csv.gz": lambda path: NEWS.to_csv(path, encoding="gbk"),
    "a.csv.zip": lambda path: NEWS.to_csv(path),
    "a.xlsx": lambda path: NEWS.to_excel(path, startrow=2),
    "a.parquet": lambda path: NEWS.set_index("time").to_parquet(path),
    "a.feather": lambda path: NEWS.to_feather(path),
    "a.jsonl": lambda path: NEWS.to_json(path, orient="records", lines=True, **ISO),
    **{
        f"{orient}.json": lambda path, orient=orient: NEWS.to_json(path, orient=orient, **ISO)
        for orient in ["records", "columns", "index", "split", "table"]
    },
}


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(sheets, "BATCH_BYTES", 5000)


def streamed(source, **options):
    parts = [pickle.loads(pickle.dumps(part)) for part in news_parts(source, **options)]
    return [batch for part in parts for batch in part.batches()]


def time_of(value, **options):
    return wf.read_news(pd.DataFrame({"time": [value], "text": "x"}), **options)["time"][0]


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_gives_the_same_news(tmp_path, name):
    SAVERS[name](tmp_path / name)
    pd.testing.assert_frame_equal(wf.read_news(tmp_path / name), NEWS)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Nestlé’s café", "cp1252"), ("Estée Lauder beat Hermès", "cp1252"), ("贵州茅台", "gbk"),
     ("联通", "gbk"), ("🚀🚀🚀 $TSLA ▓▒░", "utf-8"), ("é", "utf-8"), ("光莆股份", "utf-8"),
     ("café charset=windows-1252", "utf-8")],
)  # fmt: skip
def test_short_files_are_decoded(write, text, encoding):
    path = write(f"time,text\n2026-01-05,{text}\n", encoding=encoding)
    assert wf.read_news(path)["text"].tolist() == [text]


@pytest.mark.parametrize("padding", range(3))
def test_a_long_line_of_json_is_decoded(write, padding):
    records = [{"time": "2026-01-05", "text": "x" * padding + "甲公司中标" * 100_000}]
    path = write(json.dumps(records, ensure_ascii=False), "a.json")
    assert wf.read_news(path)["text"][0] == records[0]["text"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("2026-01-05T09:30:00.250", "2026-01-05 09:30:00.25"),
        ("2026/1/5 9:30", "2026-01-05 09:30"),
        ("2026年1月5日 星期一 下午3:05", "2026-01-05 15:05"),
        ("2026年01月05日 09时30分07秒", "2026-01-05 09:30:07"),
        ("20260105", "2026-01-05"),
        ("2026-01-05,一", "2026-01-05"),
        ("2026-01-05,星期一", "2026-01-05"),
        ("20260105 09:30:07", "2026-01-05 09:30:07"),
        ("20260105T093007", "2026-01-05 09:30:07"),
        (20260105093007, "2026-01-05 09:30:07"),
        (202601050930, "2026-01-05 09:30"),
        (46027.5, "2026-01-05 12:00"),
        ("1/25/26 12:05 AM", "2026-01-25 00:05"),
        ("25.01.2026 13:00", "2026-01-25 13:00"),
        ("Jan 5, 2026 at 3:05 p.m.", "2026-01-05 15:05"),
        ("05-Jan-26", "2026-01-05"),
        ("05-Jan-70", "1970-01-05"),
        ("Mon Jun 01 09:30:00 2026", "2026-06-01 09:30"),
        ("2026-01-05 09:30 GMT+8", "2026-01-05 01:30Z"),
        ("2026-01-05 EST", "2026-01-05 05:00Z"),
        ("2026-01-05 24:00:00", "2026-01-06"),
        (1767605400, "2026-01-05 09:30Z"),
        ("1767605400123", "2026-01-05 09:30:00.123Z"),
        ("2026-01-05T09:30:00+08:00", "2026-01-05 01:30Z"),
        ("2026-01-05 09:30:00+05:30", "2026-01-05 04:00Z"),
        ("Mon, 05 Jan 2026 09:30:00 GMT", "2026-01-05 09:30Z"),
        ("Mon Jan 05 09:30:00 +0000 2026", "2026-01-05 09:30Z"),
        ("January 5, 2026 9:30am EST", "2026-01-05 14:30Z"),
        (datetime(2026, 1, 5, 9, 30, tzinfo=timezone(timedelta(hours=8))), "2026-01-05 01:30Z"),
        (datetime(2026, 1, 5, 9, 30, tzinfo=timezone(timedelta(hours=5.5))), "2026-01-05 04:00Z"),
        (datetime(2026, 1, 5).date(), "2026-01-05"),
    ],
)
def test_times_as_people_write_them(written, meant):
    assert time_of(written) == pd.Timestamp(meant)


@pytest.mark.parametrize(
    "written",
    [
        "09:30",
        "01-05 09:30",
        "2026-02-30",
        "2026-01-05 25:00",
        "2026-01-05 09:30 CST",
        7,
        "26/01/13",
        "5 1 2026",
        "Jan 2026",
        "Jan 5 09:30",
        "Jan 5 2026 0930 UTC",
        "2026-01-05 09:30+99:99",
        None,
    ],
)
def test_other_times_are_refused(written):
    with pytest.raises(wf.InputError, match="row 0: time is"):
        time_of(written)


def test_tz_serves_only_times_without_a_zone(write, tmp_path):
    assert time_of("2026-01-05 09:30", tz="America/New_York") == pd.Timestamp("2026-01-05 14:30Z")
    assert time_of("2026-01-05T09:30:00Z", tz="Asia/Tokyo") == pd.Timestamp("2026-01-05 09:30Z")
    write("time,text\n2026-01-05 09:30,a\n2026-01-05 09:30+00:00,b\n")
    with pytest.raises(wf.InputError, match=r"row 2.*tz="):
        wf.read_news(tmp_path)
    times = wf.read_news(tmp_path, tz="Asia/Shanghai")["time"]
    assert times.dt.tz_convert("UTC").dt.hour.tolist() == [1, 9]


@pytest.mark.parametrize("time", ["15:04:00", "15:04", "150400", "1504"])
def test_a_date_and_a_time_in_two_columns_are_joined(write, time):
    news = wf.read_news(write(f"标题,发布日期,发布时间\n甲,2026-01-05,{time}\n"))
    assert news.loc[0].tolist() == [pd.Timestamp("2026-01-05 15:04"), "甲", "", ""]


def test_a_time_of_day_may_be_a_duration():
    frame = pd.DataFrame({"date": ["2026-01-05"], "time": pd.Timedelta(hours=9), "title": "a"})
    assert wf.read_news(frame)["time"][0] == pd.Timestamp("2026-01-05 09:00")


def test_a_header_may_be_the_name_of_another_field(write):
    path = write("time,title\n2026-01-05,a\n")
    for columns in [{"title": "text"}, {"text": "title"}]:
        assert wf.read_news(path, columns=columns).loc[0, ["title", "text"]].tolist() == ["", "a"]


def test_day_and_month_are_never_guessed(write, tmp_path):
    write("time,text\n01/01/2026,a\n01/02/2026,b\n", "a.csv")
    with pytest.raises(wf.InputError, match=r"a\.csv, row 3: time is '01/02/2026'.*dayfirst"):
        wf.read_news(tmp_path)
    assert wf.read_news(tmp_path, dayfirst=False)["time"][1] == pd.Timestamp("2026-01-02")
    write("text,time\nc,13/02/2026\n", "b.csv")
    assert streamed(tmp_path)[0]["time"][1] == datetime(2026, 2, 1)


@pytest.mark.parametrize("saved", [True, False])
def test_the_last_row_can_settle_the_order_of_the_first(tmp_path, small_batches, saved):
    frame = pd.DataFrame({"time": ["01/02/2026"] * 2000 + ["13/02/2026"], "text": "article"})
    frame.to_csv(tmp_path / "a.csv")
    batches = streamed(tmp_path if saved else frame)
    assert len(batches) > 2
    assert batches[0]["time"][0] == datetime(2026, 2, 1)


def test_html_goes_but_codes_and_comparisons_stay():
    bodies = {
        '<p class="a">贵州<em>茅台</em></p><p>涨&nbsp;1%</p>': "贵州茅台\n涨 1%",
        '<script>x="五粮液"</script>正文<!-- 注 -->': "正文",
        "&lt;b&gt;Macy&amp;#39;s&lt;/b&gt; AT&amp;T": "Macy's AT&T",
        "Exxon <XOM.N>, PE<10 and ROE>15, a<b and c>d, R&D; S&P": None,
    }
    news = wf.read_news(pd.DataFrame({"time": "2026-01-05", "text": list(bodies)}))
    assert news["text"].tolist() == [clean or body for body, clean in bodies.items()]
    pd.testing.assert_frame_equal(wf.read_news(news), news)


def test_broken_html_is_read_as_a_browser_would():
    bodies = {
        "text<script>cut short": "text",
        "text" + "<!-- <b>" * 50_000: "text",
        "<font size=1>x" * 5000: "x" * 5000,
        "<!-- a -->Exxon <XOM.N></br>?a=1&copy=2": "Exxon <XOM.N>\n?a=1&copy=2",
    }
    news = wf.read_news(pd.DataFrame({"time": "2026-01-05", "text": list(bodies)}))
    assert news["text"].tolist() == list(bodies.values())


def test_a_dataframe_keeps_its_index_and_is_left_alone():
    frame = pd.DataFrame(
        {"t": NEWS["time"].to_numpy(), "正文": [None, 7], "k": ["A,B", None]}, index=["y", "x"]
    )
    before = frame.copy()
    news = wf.read_news(frame, columns={"t": "time"}, tags="k")
    assert news["text"].to_dict() == {"y": "", "x": "7"}
    assert news["k"].map(list).tolist() == [["A", "B"], []]
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(wf.read_news(frame, columns={"time": "t"}, tags="k"), news)
    pd.testing.assert_frame_equal(wf.read_news(news, tags="k"), news)


def test_times_may_be_an_unnamed_index(tmp_path):
    frame = NEWS.set_index("time").rename_axis(None)
    frame.to_csv(tmp_path / "a.csv")
    assert wf.read_news(frame)["time"].tolist() == NEWS["time"].tolist()
    pd.testing.assert_frame_equal(wf.read_news(tmp_path), NEWS)


def test_yfinance_news_saved_as_json(write):
    content = {
        "title": "T",
        "summary": "S",
        "pubDate": "2026-01-05T09:30:00Z",
        "provider": {"displayName": "W"},
    }
    item = {"id": "1", "content": content}
    for path in [write(json.dumps([item]), "a.json"), write(json.dumps(item), "a.jsonl")]:
        assert wf.read_news(path).loc[0].tolist() == [
            pd.Timestamp("2026-01-05 09:30Z"),
            "T",
            "S",
            "W",
        ]


@pytest.mark.parametrize(
    ("text", "bodies"),
    [
        (
            "新闻导出,\n\ntime,text\n2026-01-05,a\n\ntime,text\n2026-01-05,b\n数据来源:某\n",
            ["a", "b"],
        ),
        ('time\ttext\n2026-01-05\t"Open quote\n2026-01-05\t5" disk\n', ['"Open quote', '5" disk']),
        ('time,text\n2026-01-05,5" disk\n2026-01-05,"a,\nb",\n', ['5" disk', "a,\nb"]),
        ("time,text\r\n\r\n2026-01-05,a\r\n", ["a"]),
        ("time\ttext\n   \n2026-01-05\ta\n", ["a"]),
        ('time, text\r2026-01-05, "a, b"\r2026-01-05, NA', ["a, b", "NA"]),
    ],
)
def test_untidy_rows(write, text, bodies):
    assert wf.read_news(write(text))["text"].tolist() == bodies


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,text\n2026-01-05,a\n2026-01-05,b,c\n", "row 3: the row does not fit"),
        ('time,text\n2026-01-05,a\n2026-01-05,"b\n2026-01-05,c,d\n', "row 3: the row does not fit"),
        ("time,text\n2026-01-05,a\nloose line\n", "row 3: time is 'loose line'"),
        ("time,text\n2026-01-05,a\n,b\n", "row 3: time is blank"),
        ("time,text,source\n2026-01-05,a,b\n2026-01-05,cut", "row 3: the file ends in the middle"),
        ('{"time": "2026-01-05", "text": "a"}\n{"time": \n', "row 2: this is not JSON"),
        ('// saved today\n[{"time": "2026-01-05", "text": "a"}]', "line 1: this is not JSON"),
        ("date,close\n2026-01-05,1\n", "no text or title column"),
        ("when,text\nsoon,a\n", "no time column. It has: 'when', 'text'"),
        ("PAR1 cut short", "cannot be read"),
        ("PK\3\4 cut short", "cannot be read"),
    ],
)
def test_a_fault_names_its_file_among_others(write, tmp_path, text, message):
    write("time,text\n2026-01-05,fine\n", "a.csv")
    write(text, "b.csv")
    with pytest.raises(wf.InputError, match=rf"b\.csv.*{message}"):
        wf.read_news(tmp_path)


def test_a_missing_column_carries_the_option_that_names_it(write):
    with pytest.raises(ColumnError) as raised:
        wf.read_news(write("when,text\nsoon,a\n"))
    assert raised.value.option == "--columns time=HEADER"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk", "utf-16"])
def test_lines_are_read_in_any_encoding(write, encoding):
    path = write("中国银行业\r\n建设银行卡\r\n", "a.txt", encoding)
    assert read_lines(path) == ["中国银行业", "建设银行卡"]


def test_folders(write, tmp_path):
    with pytest.raises(wf.InputError, match="holds no CSV"):
        wf.read_news(tmp_path)
    with pytest.raises(wf.InputError, match="No file matches"):
        wf.read_news(tmp_path / "*.csv")
    write('""\n', "empty.csv")
    with pytest.raises(wf.InputError, match="is empty"):
        wf.read_news(tmp_path)
    for name in ["README.md", ".hidden.csv", "~$a.xlsx"]:
        write("junk", name)
    write("time,text\n2026-01-05,甲公司中标", "a.csv")
    write("time,text\n2026-01-05,乙公司亏损\n", "b.csv", "gbk")
    assert wf.read_news([tmp_path, tmp_path / "a.csv"])["text"].tolist() == [
        "甲公司中标",
        "乙公司亏损",
    ]
    write("junk", "more.pkl")
    with pytest.raises(wf.InputError, match=r"more\.pkl is not a CSV"):
        wf.read_news(tmp_path)


@pytest.mark.parametrize(
    "name", ["a.csv", "a.csv.gz", "gbk.csv", "a.parquet", "groups.parquet", "a.jsonl", None]
)
def test_a_large_source_comes_in_small_batches(tmp_path, small_batches, name):
    bodies = [f'第{n}条,"引文"\n{n * 7919}' for n in range(3000)]
    frame = pd.DataFrame({"time": "2026-01-05 09:30:00", "text": bodies})
    path = tmp_path / str(name)
    if "csv" in path.name:
        frame.to_csv(path, encoding="gbk" if "gbk" in name else None)
    elif "parquet" in path.name:
        frame.to_parquet(path, row_group_size=100 if "groups" in name else None)
    elif name:
        frame.to_json(path, orient="records", lines=True)
    batches = streamed(path if name else frame)
    assert pl.concat(batches)["text"].to_list() == bodies
    assert max(map(len, batches)) < 500


def test_a_fault_deep_in_a_large_file_has_its_row(write, small_batches):
    rows = ["2026-01-05,article"] * 2000
    rows[1500] = "yesterday,article"
    with pytest.raises(wf.InputError, match="row 1502: time is 'yesterday'"):
        streamed(write("\n".join(["time,text", *rows])))


def test_inputs_past_a_limit_are_refused(write, tmp_path, monkeypatch, small_batches):
    monkeypatch.setattr(sources, "MAX_WHOLE_BYTES", 1000)
    monkeypatch.setattr(sources, "MAX_ROW_BYTES", 9000)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps([{"text": "a" * 2000}]).encode()))
    with pytest.raises(wf.InputError, match="Save it as Parquet"):
        wf.read_news(tmp_path / "a.json.gz")
    with pytest.raises(wf.InputError, match="has a row of over"):
        wf.read_news(write("time,text\n2026-01-05," + "a" * 50_000))
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", "")
        archive.writestr("b.csv", "")
    with pytest.raises(wf.InputError, match="Unzip it"):
        wf.read_news(tmp_path / "a.zip")


@given(
    st.lists(st.lists(st.text('a甲 ,;\t"\n|', max_size=8), max_size=4), min_size=1, max_size=4),
    st.sampled_from(",\t;"),
)
def test_any_split_into_files_reads_back_the_same(files, separator):
    files[0].append("last")
    with tempfile.TemporaryDirectory() as folder:
        for number, bodies in enumerate(files):
            frame = pd.DataFrame({"datetime": "2026-01-05 09:30:00", "content": bodies})
            frame.to_csv(Path(folder, f"{number}.csv"), sep=separator, index=False)
        assert wf.read_news(folder)["text"].tolist() == [body for each in files for body in each]


def test_read_table_keeps_headers_and_zeros(write):
    table = read_table(write("A title,,\ncode,note,note\n000001,time,\n"))
    assert table.to_dicts() == [{"code": "000001", "note": "time", "note_3": None}]
    assert read_table(write("post\nup, up\ndown\nflat\n"))["post"].to_list() == [
        "up, up",
        "down",
        "flat",
    ]


@pytest.mark.parametrize(
    ("path", "rows"),
    [("flash_2026/news.parquet", 102_729), ("reuters_2008/news.parquet", 31_119),
     ("astock/news.csv", 1477), ("formats/news", 1673)],
)  # fmt: skip
def test_real_news(real_data, path, rows):
    assert len(wf.read_news(real_data / path)) == rows


def test_the_table_can_be_edited(tmp_path):
    NEWS.to_parquet(tmp_path / "a.parquet")
    news = wf.read_news(tmp_path / "a.parquet")
    news.iloc[0] = news.iloc[1]
    assert news.iloc[0].tolist() == NEWS.iloc[1].tolist()
