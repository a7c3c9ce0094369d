"""The real akshare, in its child process, against a loopback server that stands for every site."""

import hashlib
import io
import json
import os
import random
import subprocess
import sys
import threading
from contextlib import nullcontext
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pandas as pd
import polars as pl
import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.data.coverage import download_gaps, read_coverage, seconds
from wordfactor.data.fetch import FetchError, waiting
from wordfactor.data.fetch import akshare as provider
from wordfactor.data.fetch.folder import Folder
from wordfactor.market.clock import Clock

pytestmark = pytest.mark.skipif(not find_spec("akshare"), reason="akshare is not installed")

WIRES = {
    "np-weblist.eastmoney.com": "eastmoney", "www.cls.cn": "cls", "zhibo.sina.com.cn": "sina",
    "news.10jqka.com.cn": "10jqka", "news.futunn.com": "futu",
}  # fmt: skip
START = pd.Timestamp("2024-03-04 23:00")
MINUTE = pd.Timedelta(minutes=1)
START_WORKER = provider._start


class Sites:
    """Each wire shows the last `depth` of the `flashes` that were published by `now`.

    It can be paged back through the last `history` of them. With None it ignores such requests.
    """

    def __init__(self):
        self.now, self.depth, self.history = START + 30 * MINUTE, 20, None
        self.flashes = [(START + n * MINUTE, f"快讯{n}", n) for n in range(600)]
        self.notices, self.withheld = {}, 0
        self.faults = {}  # by a part of the address: an HTTP status, "garbled", "hang" or "drip"
        self.calls, self.on_call = [], lambda: None
        self.finished = threading.Event()

    def answer(self, host, query):
        if host in WIRES:
            out = [self.flash(*flash) for flash in self.flashes if flash[0] <= self.now][::-1]
            items = (self.older(out[: self.history], query) if self.history else out)[: self.depth]
            lists = {"fastNewsList": items, "roll_data": items, "list": items}
            lists["sortEnd"] = items[-1]["code"] if items else ""
            return {"data": lists | {"data": {"news": items}}, "result": {"data": {"feed": lists}}}
        if "anotice" in host:
            day, page = self.notices.get(query["begin_time"], []), int(query["page_index"])
            day = [item for item in day if (item["display_time"] or "")[:19] <= str(self.now)]
            items = day[: len(day) - self.withheld][100 * page - 100 : 100 * page]
            return {"data": {"total_hits": len(day), "list": items}}
        if "sse.com" in host:
            return {"result": SHANGHAI[query["STOCK_TYPE"]]}
        if "szse" in host:
            book = io.BytesIO()
            pd.DataFrame(SHENZHEN[query["CATALOGID"]]).to_excel(book, index=False)
            return book.getvalue()
        cells = dict.fromkeys(map(str, range(48)), "-")
        cells |= {"0": "20200727", "17": "医药", "22": "20240304", "38": "920017", "40": "星昊医药"}
        return f"null({json.dumps([{'totalPages': 1, 'content': [cells]}])})".encode()

    def older(self, items, query):
        if query.get("sortEnd"):
            return items[[item["code"] for item in items].index(query["sortEnd"]) + 1 :]
        if "last_time" in query:
            sign = query.pop("sign")
            digest = hashlib.sha1(urlencode(sorted(query.items())).encode()).hexdigest()
            assert sign == hashlib.md5(digest.encode()).hexdigest()
            return [item for item in items if item["ctime"] < int(query["last_time"])]
        return items[self.depth * (int(query.get("page", 1)) - 1) :]

    @staticmethod
    @cache
    def flash(time, text, number):
        unix = int(time.tz_localize("Asia/Shanghai").timestamp())
        return (
            dict.fromkeys(["summary", "content", "rich_text", "digest"], text)
            | dict.fromkeys(["showTime", "create_time"], str(time))
            | dict.fromkeys(["ctime", "rtime", "time"], unix)
            | dict.fromkeys(["code", "url", "detailUrl"], f"n{number}")
            | {"title": "", "level": "C"}
        )


def in_shanghai(code, name, company=None, delisted="-"):
    names = {"SEC_NAME_CN": name, "SEC_NAME_FULL": name, "COMPANY_ABBR": company or name}
    dates = {"LIST_DATE": "20010827", "DELIST_DATE": delisted}
    return {"A_STOCK_CODE": code, "COMPANY_CODE": code, "FULL_NAME": "", **names, **dates}


SHANGHAI = {
    "1": [in_shanghai("600519", "XD贵州茅", "贵州茅台"), in_shanghai("600054", "黄山旅游")],
    "8": [in_shanghai("688001", "华兴源创")],
    "1,2,8": [
        in_shanghai("600001", "邯郸钢铁", delisted="20091229"),
        in_shanghai("600054", "黄山B股", delisted="20200101"),
    ],
}
SHENZHEN = {
    "1110": {"A股代码": [1, 2], "A股简称": ["平安银行", "万科A"], "A股上市日期": "1991-04-03"}
    | {"所属行业": "金融"},
    "1793_ssgs": {"证券代码": [3, 200003], "证券简称": ["PT金田A", "PT金田B"]}
    | {"上市日期": "1991-07-03", "终止上市日期": "2002-06-14"},
    "SSGSGMXX": {"变更日期": ["2012-08-02", "2006-10-09"], "证券代码": 1}
    | {"原证券简称": ["S深发展A", "深发展A"], "新证券简称": ["平安银行", "S深发展A"]},
}


class SharedWorker(nullcontext):
    """One real worker for many downloads, since importing akshare takes longer than most tests."""

    child = None

    def start(self):
        if self.child is None or self.child.poll() is not None:
            self.stop()
            self.child = START_WORKER()
            self.stdin, self.stdout = self.child.stdin, self.child.stdout
        return self

    def kill(self):
        pass

    def stop(self):
        if self.child:
            with self.child:
                self.child.kill()


@pytest.fixture(scope="module")
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            fake, finished = self.server.sites, self.server.sites.finished
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            url = urlsplit(f"/{self.path}")
            fake.calls.append(url.netloc)
            fake.on_call()
            fault = next((f for part, f in fake.faults.items() if part in self.path), None)
            if fault == "hang":
                finished.wait(20)
            body = (
                b"<html>"
                if fault
                else fake.answer(url.netloc, dict(parse_qsl(url.query, keep_blank_values=True)))
            )
            self.send_response(fault if isinstance(fault, int) else 200)
            self.end_headers()
            while fault == "drip" and not finished.wait(0.05):
                self.wfile.write(b" ")
            self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

        def do_POST(self):
            self.do_GET()

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # clients time out and are killed on purpose
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    server.worker = SharedWorker()
    yield server
    server.worker.stop()
    server.shutdown()
    server.server_close()


@pytest.fixture
def sites(server, monkeypatch, pauses):
    fake = server.sites = Sites()
    monkeypatch.setattr(provider, "_start", server.worker.start)
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("FAKE_SITES", address)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("akshare_transport")), os.pathsep)
    # Should a request ever slip past the transport, it too ends at this server.
    for name in ["https_proxy", "http_proxy", "HTTPS_PROXY", "HTTP_PROXY"]:
        monkeypatch.setenv(name, address)
    monkeypatch.setattr(provider, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(waiting, "now", lambda: fake.now.tz_localize("Asia/Shanghai"))
    yield fake
    fake.finished.set()


@pytest.fixture
def collect(sites, monkeypatch, tmp_path):
    """Runs a collector. Between polls, time moves on by each number, or a function is called."""

    def run(*steps, source="sina", out=tmp_path):
        remaining = iter(steps)

        def sleep(_):
            step = next(remaining, None)
            if step is None:
                raise KeyboardInterrupt
            sites.now += (step() or 1 if callable(step) else step) * MINUTE

        monkeypatch.setattr(waiting, "sleep", sleep)
        with pytest.raises(KeyboardInterrupt):
            wf.fetch_news(out, provider="akshare", source=source, every=60)
        return wf.read_news(out)

    return run


def gaps(folder):
    """The gaps between the first poll and the last, in Beijing time."""
    table = download_gaps(read_coverage(folder, Clock("XSHG")), []).to_pandas()
    table = table[(table["start"].dt.year > 1970) & (table["end"].dt.year < 2200)]
    start, end = (table[n].dt.tz_convert("Asia/Shanghai").astype(str) for n in ["start", "end"])
    return list(zip(table["source"], start.str[:19], end.str[:19], strict=True))


def test_every_wire_is_stamped_in_beijing_time_and_doubles_nothing(collect, monkeypatch, tmp_path):
    monkeypatch.setenv("TZ", "America/New_York")
    monkeypatch.setattr(provider, "_start", START_WORKER)  # a new one, which inherits that zone
    news = collect(0, 19, 19, source=None)
    expected = [(START + n * MINUTE, f"快讯{n}") for n in range(11, 69)]
    assert set(news["source"]) == set(WIRES.values())
    for _, wire in news.groupby("source"):
        assert list(zip(wire["time"], wire["text"], strict=True)) == expected
    assert gaps(tmp_path) == []
    assert len(pd.read_parquet(tmp_path)) == 5 * 58
    assert "akshare" not in sys.modules


def test_polls_that_do_not_overlap_leave_a_gap(collect, tmp_path, caplog):
    assert len(collect(90, 5)) == 45
    assert gaps(tmp_path) == [("sina", "2024-03-04 23:30:01", "2024-03-05 00:41:00")]
    assert "did not overlap" in caplog.text


def test_after_a_pause_the_wires_are_paged_back(collect, sites, tmp_path):
    sites.history = 600
    news = collect(15, 90, source=None)
    for source, wire in news.groupby("source"):
        lost = range(46, 116) if source == "futu" else []
        assert wire["text"].tolist() == [f"快讯{n}" for n in range(11, 136) if n not in lost]
    assert gaps(tmp_path) == [("futu", "2024-03-04 23:45:01", "2024-03-05 00:56:00")]
    # Once for each of the first two polls, and five pages for 91 articles.
    assert sites.calls.count("zhibo.sina.com.cn") == 7


@pytest.mark.parametrize(("history", "most_pages"), [(60, 100), (600, 3)])
def test_only_what_paging_cannot_reach_is_a_gap(
    collect, sites, tmp_path, monkeypatch, history, most_pages
):
    sites.history = history
    monkeypatch.setitem(provider.MOST_PAGES, "sina", most_pages)
    assert len(collect(90)) == 20 + 60
    assert gaps(tmp_path) == [("sina", "2024-03-04 23:30:01", "2024-03-05 00:01:00")]


def test_a_page_that_fails_once_is_not_skipped(collect, sites, tmp_path):
    sites.history = 600
    sites.on_call = lambda: setattr(
        sites, "faults", {"sina": "garbled"} if len(sites.calls) == 3 else {}
    )
    assert len(collect(90)) == 110
    assert gaps(tmp_path) == []


def flip_a_bit(file):
    data = file.read_bytes()
    file.write_bytes(data[:300] + bytes([data[300] ^ 1]) + data[301:])


SPOILERS = {
    "resaved": lambda file: pd.read_parquet(file).assign(mine=1).to_parquet(file),
    "a column less": lambda file: pd.read_parquet(file).drop(columns="src").to_parquet(file),
    "cut short": lambda file: file.write_bytes(file.read_bytes()[:-50]),
    "a bit flipped": flip_a_bit,
}


@pytest.mark.parametrize("how", SPOILERS)
def test_a_spoilt_file_loses_nothing(collect, sites, tmp_path, caplog, how):
    sites.now, sites.depth = START + 459 * MINUTE, 400
    collect()
    file = tmp_path / "sina-2024-03-05.parquet"
    SPOILERS[how](file)
    spoilt, sites.depth = file.read_bytes(), 20
    # A file that can be read needs no help from the site.
    sites.history = None if how == "resaved" else 600
    texts = set(collect(1)["text"])
    assert texts >= {f"快讯{n}" for n in range(60, 461)}
    assert gaps(tmp_path) == []
    assert [kept.read_bytes() for kept in (tmp_path / ".set-aside").iterdir()] == [spoilt]
    assert "It is kept unchanged as" in caplog.text
    assert len(wf.read_news(tmp_path / "**" / "*.parquet")) == len(texts)


def test_a_wire_that_lags_and_leaps_leaves_a_gap(collect, sites, tmp_path):
    whole, sites.flashes = sites.flashes, sites.flashes[:31]
    collect(40, lambda: setattr(sites, "flashes", whole))
    assert gaps(tmp_path) == [("sina", "2024-03-04 23:30:01", "2024-03-04 23:52:00")]


def test_a_pinned_article_hides_no_gap(collect, sites, tmp_path):
    pinned = (pd.Timestamp("2024-01-01 09:00"), "置顶", -1)
    flashes, sites.flashes = sites.flashes, [*sites.flashes[:31], pinned]

    def much_later():
        sites.flashes = [*flashes[:121], pinned]
        return 90

    assert len(collect(much_later)) == 39
    assert gaps(tmp_path) == [("sina", "2024-03-04 23:30:01", "2024-03-05 00:42:00")]


def test_an_edited_article_counts_once(collect, sites):
    def edit():
        sites.flashes[25] = (sites.flashes[25][0], "更正", 25)
        sites.flashes.insert(27, (sites.flashes[26][0], "同一秒", 999))

    news = collect(edit, source="sina,eastmoney")
    for _, wire in news.groupby("source"):
        assert set(wire["text"]) == {"同一秒", *(f"快讯{n}" for n in range(11, 32))}
        assert len(wire) == 22


def test_dead_wires_stop_no_other(collect, sites, monkeypatch):
    monkeypatch.setattr(provider, "TIMEOUT_SECONDS", 0.4)
    monkeypatch.setattr(provider, "_start", START_WORKER)  # its own, since a hang ends it
    sites.faults = {"eastmoney": "drip", "cls": "garbled", "10jqka": 403, "futunn": "hang"}
    news = collect(sites.faults.clear, source=None)
    assert news["source"].value_counts().to_dict() == dict.fromkeys(WIRES.values(), 20) | {
        "sina": 21
    }
    assert sites.calls.count("www.cls.cn") == 3


def test_a_wire_that_refuses_is_asked_less_often(collect, sites):
    collect()
    sites.calls, sites.faults = [], {"cls": 429}
    collect(*[1] * 7, source="cls")
    assert len(sites.calls) == 4  # the first, second, fourth and eighth polls


def test_the_command_fails_only_if_no_wire_answers(sites, tmp_path):
    command = ["fetch", "news", "--provider", "akshare", "--out", tmp_path]
    sites.faults = {"cls": 500}
    assert CliRunner().invoke(main, command).exit_code == 0
    result = CliRunner().invoke(main, [*command, "--source", "cls"])
    assert (result.exit_code, "No wire answered (cls)" in result.output) == (1, True)


def test_a_killed_collector_ends_with_everything_or_a_gap(sites, collect, tmp_path):
    """Time moves on with every request, and at times while the collector is down."""
    rng, began, folder = random.Random(0), sites.now, tmp_path / "killed"
    script = (
        "import sys, wordfactor as wf; from wordfactor.data.fetch import akshare as client;"
        "client.PAUSE_SECONDS = 0;"
        "wf.fetch_news(sys.argv[1], provider='akshare', source='sina,cls', every=0.001)"
    )
    for downtime in [0, 70, 2]:
        process = subprocess.Popen(
            [sys.executable, "-c", script, folder], stderr=subprocess.DEVNULL
        )
        killer = threading.Timer(rng.uniform(0, 0.05), process.kill)
        last_call = len(sites.calls) + rng.randint(4, 12)

        def tick(killer=killer, last_call=last_call):
            sites.now += MINUTE
            if len(sites.calls) == last_call:
                killer.start()

        sites.on_call = tick
        assert process.wait(120) != 0
        sites.on_call = lambda: None
        sites.now += downtime * MINUTE
    killed, recorded = collect(source="sina,cls", out=folder), gaps(folder)

    polls, sites.now = (sites.now - began) // MINUTE, began
    whole = collect(*[10] * (polls // 10), polls % 10, source="sina,cls", out=tmp_path / "whole")
    assert not killed.duplicated().any()
    both = whole.merge(killed, how="outer", indicator="held")
    assert "right_only" not in set(both["held"])
    assert [source for source, _, _ in recorded] == ["cls", "sina"]
    for source, start, end in recorded:
        wire = both[(both["source"] == source) & (both["time"] > began)]
        in_gap = wire["time"].between(start, end, inclusive="left")
        assert in_gap.tolist() == (wire["held"] == "left_only").tolist()
    assert not list(folder.glob(".*.tmp"))


def notice(day, number, *codes, category="其他", shown=None):
    return {
        "art_code": f"AN{day}{number}", "title": f"公告{number}", "notice_date": f"{day} 00:00:00",
        "display_time": shown and f"{shown}:00:123",
        "columns": [{"column_code": "1", "column_name": category}] if category else [],
        "codes": [
            {"stock_code": code, "short_name": "某", "ann_type": "B" if code[0] == "9" else "A"}
            for code in codes
        ],
    }  # fmt: skip


def fetch_announcements(out, start="2024-03-03", end="2024-03-04"):
    return wf.fetch_news(out, provider="akshare", source="announcements", start=start, end=end)


def test_announcements_keep_their_codes_and_with_no_time_count_from_the_days_end(sites, tmp_path):
    sites.now, day = pd.Timestamp("2024-03-20"), "2024-03-04"
    sites.notices[day] = [
        notice(day, 0, "900901", "900902"),
        notice(day, 1, "600519", category=None),
        notice(day, 2, "900903", "600519", "000001"),
        *(notice(day, number, "000002") for number in range(3, 230)),
    ]
    for earlier in ["2024-02-28", "2024-02-29", "2024-03-01"]:
        sites.notices[earlier] = [notice(earlier, 999, "000002")]
    news = wf.read_news(fetch_announcements(tmp_path, "2024-02-28"), tags="codes").set_index(
        "title"
    )
    assert len(news) == 232
    codes = news["codes"].map(list)
    assert (codes["公告1"], codes["公告2"]) == (["600519.SH"], ["000001.SZ", "600519.SH"])
    stocks = {"600519": "贵州茅台", "000001": "平安银行", "000002": "万科A"}
    mentions = wf.news_factor(tmp_path, stocks, window=2).mentions
    counts = mentions.loc[mentions["date"] == "2024-03-05", "asset"].value_counts()
    assert (counts["600519.SH"], counts["000001.SZ"]) == (2, 1)
    sites.calls = []
    fetch_announcements(tmp_path)
    assert sites.calls == []


def test_announcements_that_were_not_sent_are_a_gap_until_they_are(sites, tmp_path, caplog):
    sites.now, days = pd.Timestamp("2024-03-20"), ["2024-03-04", "2024-03-06", "2024-03-07"]
    sites.notices = {day: [notice(day, n, "000002") for n in range(3)] for day in days}
    fetch_announcements(tmp_path, days[0], days[1])
    assert "missing for 2024-03-05" in caplog.text
    assert gaps(tmp_path) == [("announcements", "2024-03-04 15:00:00", "2024-03-05 15:00:00")]
    sites.withheld = 1
    sites.notices["2024-03-05"] = [notice("2024-03-05", n, "000002") for n in range(3)]
    assert len(wf.read_news(fetch_announcements(tmp_path, days[0], days[1]))) == 8
    assert len(gaps(tmp_path)) == 1
    sites.withheld = 0
    assert len(wf.read_news(fetch_announcements(tmp_path, days[0], days[2]))) == 12
    assert gaps(tmp_path) == []


def test_an_announcement_counts_from_when_it_was_shown(sites, tmp_path):
    """It is Wednesday morning. Each number is the title, and the key is the date."""
    sites.now = pd.Timestamp("2024-03-06 08:30")
    shown = {
        "2024-03-04": ["2024-03-04 08:00", "1900-01-01 08:00"],
        "2024-03-05": ["2024-03-05 08:00"],
        "2024-03-06": ["2024-03-05 20:07", None],
        "2024-03-09": ["2024-03-06 07:00", None],
    }
    for day, times in shown.items():
        sites.notices[day] = [
            notice(day, f"{day}/{n}"[8:].replace("/", "-"), "600519", shown=time)
            for n, time in enumerate(times)
        ]
    wf.fetch_news(tmp_path, provider="akshare", start="2024-03-04")
    assert set(wf.read_news(tmp_path)["source"]) == {"announcements", *WIRES.values()}
    news = wf.read_news(tmp_path / "announcements-*")
    assert dict(zip(news["title"], news["time"].astype(str), strict=True)) == {
        "公告04-0": "2024-03-04 08:00:00",
        "公告04-1": "2024-03-04 00:00:00",
        "公告05-0": "2024-03-05 08:00:00",
        "公告06-0": "2024-03-05 20:07:00",
        "公告09-0": "2024-03-06 07:00:00",
    }
    factor = wf.news_factor(tmp_path / "announcements-*", {"600519": "贵州茅台"}, window=2)
    assert factor.mentions["date"].dt.day.tolist() == [4, 5, 5, 6, 6]
    lacking = download_gaps(read_coverage(tmp_path, Clock("XSHG")), [])
    reached = lacking.filter(source="announcements")["start"].max()
    assert reached == sites.now.tz_localize("Asia/Shanghai")


def test_each_mornings_announcements_change_no_final_value(sites, tmp_path):
    rng, stocks = random.Random(0), {"600519": "贵州茅台", "000002": "万科A"}
    for day in pd.date_range("2024-02-26", "2024-03-15"):
        times = [day + rng.randint(-8 * 60, 14 * 60) * MINUTE for _ in range(40)]
        sites.notices[f"{day:%F}"] = [
            notice(f"{day:%F}", n, rng.choice(list(stocks)), shown=f"{time:%F %R}" if n else None)
            for n, time in enumerate(times)
        ]
    factors = []
    for now in ["03-07 09:16", "03-07 21:00", "03-08 09:16", "03-11 09:16", "03-14 09:16"]:
        sites.now = pd.Timestamp(f"2024-{now}")
        fetch_announcements(tmp_path, "2024-02-26", None)
        factors.append(wf.news_factor(tmp_path, stocks, window=3))
    last = factors[-1]
    assert gaps(tmp_path) == []
    assert (last.health["announcements"] == 1).all()
    for factor in factors:
        values = factor.values.loc[: sites.now.normalize()].drop(
            factor.provisional, errors="ignore"
        )
        assert values.notna().any(axis=None)
        pd.testing.assert_frame_equal(values, last.values.loc[values.index], check_freq=False)
    assert not wf.read_news(tmp_path).duplicated().any()


def test_an_announcement_without_codes_is_kept_untagged(sites, tmp_path):
    sites.now, days = pd.Timestamp("2024-03-20"), ["2024-03-04", "2024-03-05"]
    sites.notices = {day: [notice(day, n, "000002") for n in range(3)] for day in days}
    del sites.notices[days[0]][0]["codes"], sites.notices[days[0]][0]["columns"]
    sites.notices[days[0]][1]["codes"] = []
    news = wf.read_news(fetch_announcements(tmp_path, *days), tags="codes")
    assert sorted(map(list, news["codes"])) == [[], [], *[["000002.SZ"]] * 4]


def test_a_day_that_was_saved_without_times_is_topped_up_without_doubles(sites, tmp_path):
    """The file is as releases wrote it before they knew when an announcement was shown."""
    sites.now, day = pd.Timestamp("2024-03-06 09:16"), "2024-03-04"
    row = {
        "datetime": f"{day} 00:00:00", "title": "公告0", "content": "000002.SZ",
        "src": "announcements", "codes": "000002.SZ", "category": "其他",
        "url": f"https://data.eastmoney.com/notices/detail/000002/AN{day}0.html",
    }  # fmt: skip
    span = ("announcements", seconds(f"{day} 18:00"), seconds("2024-03-05 18:00"))
    Folder(tmp_path).write(
        f"announcements-{day}", pl.DataFrame([row]), covered=[span], complete=False
    )
    sites.notices = {
        day: [notice(day, n, "000001", "000002", shown=f"{day} 12:00") for n in range(2)],
        "2024-03-05": [notice("2024-03-05", 2, "000002", shown=f"{day} 20:00")],
        "2024-03-06": [notice("2024-03-06", 3, "000002", shown="2024-03-05 20:00")],
    }
    news = wf.read_news(fetch_announcements(tmp_path, day, None))
    hours = zip(news["title"], news["time"].dt.hour, strict=True)
    assert sorted(hours) == [("公告0", 0), ("公告1", 12), ("公告2", 20), ("公告3", 20)]
    assert gaps(tmp_path) == []


def test_a_refusal_is_waited_out_for_a_while(sites, tmp_path, pauses):
    sites.faults = {"anotice": 403}
    with pytest.raises(FetchError, match="did not lift in 15 minutes"):
        fetch_announcements(tmp_path)
    assert pauses == [300] * 3
    assert not list(tmp_path.glob("*.parquet"))


def test_the_stock_list_has_delistings_and_shenzhens_names(sites, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(provider, "_start", START_WORKER)  # akshare remembers these lists
    path = wf.fetch_stocks(tmp_path, provider="akshare")
    table = wf.read_stocks(path).sort_values(["asset", "start"])
    lines = table[["asset", "name", "start", "end", "dated"]].to_csv(index=False, header=False)
    assert lines.splitlines() == [
        "000001.SZ,深发展A,1991-04-03,2006-10-08,True",
        "000001.SZ,S深发展A,2006-10-09,2012-08-01,True",
        "000001.SZ,平安银行,2012-08-02,,True",
        "000002.SZ,万科A,1991-04-03,,True",
        "000003.SZ,PT金田A,1991-07-03,2002-06-14,False",
        "600001.SH,邯郸钢铁,2001-08-27,2009-12-29,False",
        "600054.SH,黄山旅游,2001-08-27,,False",
        "600519.SH,贵州茅台,2001-08-27,,False",
        "688001.SH,华兴源创,2001-08-27,,False",
        "920017.BJ,星昊医药,2020-07-27,,False",
    ]
    sites.faults = {"bse.cn": 500}
    with pytest.raises(FetchError, match="that file was kept"):
        wf.fetch_stocks(path, provider="akshare")
    assert "lacks the Beijing exchange" in caplog.text
    assert len(wf.read_stocks(path)) == 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"source": "yicai"}, "source must be one of eastmoney"),
        ({"source": "announcements"}, "start="),
        ({"every": 0}, "every must be"),
        ({"every": 60, "start": "2024-03-04"}, "second command"),
        ({"every": 60, "provider": None}, "--provider akshare"),
    ],
)
def test_bad_options_are_refused_before_any_request(sites, tmp_path, options, message):
    with pytest.raises(wf.InputError, match=message):
        wf.fetch_news(tmp_path, **{"provider": "akshare"} | options)
    assert not sites.calls


def test_the_folder_gives_a_factor_that_knows_the_gaps(sites, collect, tmp_path):
    """A steady wire is polled twice a day, but for one Wednesday on which the reply falls short."""
    times = pd.date_range("2024-03-04", "2024-03-16", freq="10min") + 5 * MINUTE
    sites.flashes = [(time, f"贵州茅台公布第{n}项消息", n) for n, time in enumerate(times)]
    sites.now, sites.depth = pd.Timestamp("2024-03-04 09:30"), 80
    collect(*[720] * 18, 1440, *[720] * 2, source="eastmoney")
    assert gaps(tmp_path) == [("eastmoney", "2024-03-13 09:30:00", "2024-03-13 20:15:00")]
    health = wf.news_factor(tmp_path, {"600519": "贵州茅台"}, window=3).health["eastmoney"]
    assert health["2024-03-14"] == pytest.approx(1 - 10.75 / 24, abs=0.03)
    assert (health["2024-03-05":].drop("2024-03-14") == 1).all()
