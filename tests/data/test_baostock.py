"""The real baostock client, against a loopback server that speaks its protocol."""

import json
import signal
import socketserver
import subprocess
import sys
import tempfile
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.data import read_members
from wordfactor.data.fetch import FetchError, baostock

constants = pytest.importorskip("baostock.common.contants")

WEEK = {"start": "2024-03-04", "end": "2024-03-08", "provider": "baostock"}
DAYS = ["2024-03-04", "2024-03-05", "2024-03-06", "2024-03-07", "2024-03-08"]
BY_DAY, BY_STOCK = "query_daily_history_k_AStock", "query_history_k_data_plus"
FIELDS = (
    "date,code,open,high,low,close,preclose,volume,amount,adjustflag,turn,tradestatus,pctChg,"
    "peTTM,pbMRQ,psTTM,pcfNcfTTM,isST"
)
END = b"<![CDATA[]]>\n"


def bar(code, day, close=10.0, pre_close=None, trading=True, st=False):
    prices = dict.fromkeys(["open", "high", "low", "close"], f"{close:.4f}")
    traded = {"volume": "9000000", "amount": f"{9e6 * close:.4f}"} if trading else {}
    flags = {"adjustflag": "3", "tradestatus": str(int(trading)), "isST": str(int(st))}
    return (
        {"date": day, "code": code, "preclose": str(pre_close or close)} | prices | traded | flags
    )


def message(kind, *parts):
    body = "\1".join(parts)
    data = zlib.compress(body.encode()) if kind in ("96", "99") else body.encode()
    packed = f"00.9.40\1{kind}\1{len(data):010}".encode() + data
    return packed + f"\1{zlib.crc32(packed)}".encode() + END


def records(rows, fields):
    return json.dumps({"record": [[row.get(f, "") for f in fields.split(",")] for row in rows]})


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Connection)
        self.bars = [bar("sh.600519", day) for day in DAYS]
        self.members = {}  # by the day of the update
        self.faults = {}  # by function: what its next calls get
        self.calls, self.on_call, self.finished = [], lambda: None, threading.Event()

    def handle_error(self, *_):
        pass  # clients time out and are killed on purpose

    def answer(self, function, user, *arguments):
        success = ["0", "success", function, user]
        if function == BY_DAY:
            rows = [row for row in self.bars if row["date"] == arguments[0]]
            return message("99", *success, records(rows, FIELDS), FIELDS)
        if function == BY_STOCK:
            page, size, code, fields, start, end, _, adjustment = arguments
            assert (page, adjustment) == ("1", "3")
            if not code.startswith(("sh.", "sz.")):
                return message("96", "10004011", "股票代码未标识sh或sz")
            rows = [row for row in self.bars if row["code"] == code and start <= row["date"] <= end]
            return message("96", *success, page, size, records(rows[:2000], fields), *arguments[2:])
        if function.endswith("_stocks"):
            page, size, day = arguments
            # Before its history begins, it sends the latest list.
            update = max([d for d in self.members if d <= day] or self.members)
            rows = [{"updateDate": update, "code": code} for code in self.members[update]]
            fields = "updateDate,code,code_name"
            return message("62", *success, page, size, records(rows, fields), day, fields)
        return message("01", *success)

    def asked(self, function):
        return [call[2:] for call in self.calls if call[0] == function]


class Connection(socketserver.StreamRequestHandler):
    def handle(self):
        server = self.server
        for line in self.rfile:
            call = line.decode()[21:].split("\1")[:-1]
            server.calls.append(call)
            server.on_call()
            reply, faults = server.answer(*call), server.faults.get(call[0])
            fault = faults.pop(0) if faults else ""
            if fault == "drop":
                self.wfile.write(reply[:30])
                return
            if fault == "hang":
                server.finished.wait(20)
            while fault == "drip" and not server.finished.wait(0.02):
                self.wfile.write(b" ")
            spoilt = {
                "garbled": reply[:25] + b"\xff\xfe" + reply[27:],
                "empty": END,
                "short": message("01", "0", "success"),
                "cut": message("99", "0", "success", *call[:2], '{"record": [["2024', FIELDS),
                "ragged": message("99", "0", "success", *call[:2], '{"record": [["1"]]}', FIELDS),
                "no number": message(
                    "99",
                    "0",
                    "success",
                    *call[:2],
                    records([bar("sh.600519", DAYS[1]) | {"close": "x"}], FIELDS),
                    FIELDS,
                ),
            }
            self.wfile.write(
                message("04", fault, "拒绝") if fault.isdigit() else spoilt.get(fault, reply)
            )


@pytest.fixture(autouse=True)
def server(monkeypatch, pauses, set_clock, tmp_path_factory):
    set_clock("2024-03-20 12:00")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("locks")))
    with Server() as fake:
        for name in ["BAOSTOCK_SERVER_IP", "BAOSTOCK_VIP_SERVER_IP"]:
            monkeypatch.setattr(constants, name, "127.0.0.1")
        monkeypatch.setattr(constants, "BAOSTOCK_SERVER_PORT", fake.server_address[1])
        threading.Thread(target=fake.serve_forever, args=[0.01], daemon=True).start()
        yield fake
        fake.finished.set()
        fake.shutdown()


def returns(prices, asset):
    own = prices[prices["asset"] == asset]
    return (own["close"] * own["adj_factor"]).pct_change().tolist()[1:]


@pytest.mark.parametrize("assets", [None, "600519,000002,000003"])
def test_returns_are_right_across_ex_dates_and_suspensions(server, tmp_path, capfd, assets):
    server.bars = [
        # An ex-date before the download, another on its first day, and a 10送10 on its third.
        bar("sh.600519", "2024-03-01", 30, 40),
        *map(bar, ["sh.600519"] * 5, DAYS, [20, 22, 12.1, 12.1, 11.1], [20, 20, 11, 12.1, 11.1]),
    ]
    # Two stocks halve while suspended. One's close follows at once, and the other's does not.
    for code, close in [("sz.000002", 5), ("sz.000003", 10)]:
        server.bars += [bar(code, day, 10) for day in DAYS[:2]]
        server.bars += [bar(code, day, close, 5, trading=False) for day in DAYS[2:4]]
        server.bars += [bar(code, DAYS[4], 5.5, 5)]
    wf.fetch_prices(tmp_path, **WEEK | {"end": DAYS[1]}, assets=assets)
    prices = wf.read_prices(wf.fetch_prices(tmp_path, **WEEK, assets=assets))
    assert returns(prices, "600519.SH") == pytest.approx([0.1, 0.1, 0, 0])
    for asset in ["000002.SZ", "000003.SZ"]:
        assert returns(prices, asset) == pytest.approx([0, 0, 0, 0.1])
        assert prices.loc[prices["asset"] == asset, "volume"].tolist() == [9e6, 9e6, 0, 0, 9e6]
    assert capfd.readouterr() == ("", "")
    assert server.calls[-1][0] == "logout"
    server.calls.clear()
    wf.fetch_prices(tmp_path, **WEEK, assets=assets)
    assert not server.calls


def test_a_suspension_in_which_the_reference_price_alone_falls_counts_it_once(server, tmp_path):
    closes, references = [10, 10, 10, 10, 5.5], [10, 5, 5, 5, 5]
    trading = [True, False, False, False, True]
    server.bars = list(map(bar, ["sz.000002"] * 5, DAYS, closes, references, trading))
    prices = wf.read_prices(wf.fetch_prices(tmp_path, **WEEK))
    assert returns(prices, "000002.SZ") == pytest.approx([0, 0, 0, 0.1])


def test_st_days_and_suspensions_reach_the_backtest(server, tmp_path):
    """On Tuesday two stocks open 5% up, which is the limit for the one that is ST."""
    server.bars = [bar("sh.600004", day, trading=day != DAYS[1]) for day in DAYS]
    server.bars += [bar("sh.600003", day, st=True) for day in DAYS]
    for code in ["sh.600001", "sh.600002"]:
        closes, references = [10, *[10.5] * 4], [10, 10, *[10.5] * 3]
        server.bars += map(
            bar, [code] * 5, DAYS, closes, references, [True] * 5, [code == "sh.600002"] * 5
        )
    folder = wf.fetch_prices(tmp_path, **WEEK)
    values = pd.DataFrame(0.0, pd.to_datetime(DAYS), ["600001", "600002", "600003", "600004"])
    values.iloc[0] = 9

    def bought_on_tuesday(**options):
        fills = wf.backtest(values, folder, threshold=5, hold=2, max_positions=4, **options).trades
        return sorted(fills.loc[(fills["date"] == DAYS[1]) & (fills["shares"] > 0), "asset"])

    assert bought_on_tuesday() == ["600001.SH", "600003.SH"]
    assert bought_on_tuesday(exclude="st") == ["600001.SH"]


def test_an_empty_or_half_day_is_named_and_asked_for_again(server, tmp_path, caplog):
    codes = [f"{exchange}{n:02}" for exchange in ["sh.6000", "sz.0001"] for n in range(10)]
    whole = [bar(code, day) for day in DAYS for code in codes]
    server.bars = whole[20:70] + whole[80:]
    wf.fetch_prices(tmp_path, **WEEK)
    assert "no bars for 2024-03-04, 2024-03-07, or far too few" in caplog.text
    for _ in range(2):  # the days that are held still show how many stocks to expect
        server.calls.clear()
        wf.fetch_prices(tmp_path, **WEEK)
        assert server.asked(BY_DAY) == [[DAYS[0]], [DAYS[3]]]
        server.bars = whole
    assert len(wf.read_prices(tmp_path)) == 100


@pytest.mark.parametrize("assets", [None, "600519"])
def test_a_day_that_comes_late_leaves_no_hole(server, tmp_path, set_clock, assets):
    set_clock("2024-03-08 18:30")
    late = server.bars.pop()
    wf.fetch_prices(tmp_path, **WEEK, assets=assets)
    server.bars.append(late)
    assert len(wf.read_prices(wf.fetch_prices(tmp_path, **WEEK, assets=assets))) == 5


def test_a_long_history_is_whole(server, tmp_path):
    days = pd.bdate_range("2010-01-04", "2024-03-08").strftime("%F")
    server.bars = [bar("sh.600519", day) for day in days]
    wf.fetch_prices(tmp_path, **WEEK | {"start": days[0]}, assets="600519")
    assert pd.read_parquet(tmp_path)["date"].tolist() == days.tolist()


def test_a_day_of_exactly_one_page_is_whole(server, tmp_path):
    server.bars = [bar(f"sh.{600000 + n}", DAYS[0]) for n in range(2000)]
    assert len(wf.read_prices(wf.fetch_prices(tmp_path, **WEEK | {"end": DAYS[0]}))) == 2000
    assert server.asked(BY_DAY) == [[DAYS[0]]]


def test_a_mistyped_code_is_an_error_but_a_listed_one_that_it_lacks_is_not(tmp_path, caplog):
    with pytest.raises(FetchError, match=r"no bars for 609999\.SH"):
        wf.fetch_prices(tmp_path, **WEEK, assets="609999,600519")
    assert len(wf.read_prices(tmp_path)) == 5
    stocks = pd.DataFrame({"code": ["600519.SH", "920017.BJ"], "list_date": "2020-07-27"})
    wf.fetch_prices(tmp_path, **WEEK, assets=stocks)
    assert "No bars for 920017.BJ" in caplog.text


@pytest.mark.parametrize(
    "fault",
    ["drop", "hang", "drip", "garbled", "empty", "short", "cut", "ragged", "no number", "10005001"],
)
def test_a_bad_reply_is_retried_and_never_saved(server, tmp_path, monkeypatch, capfd, fault):
    if fault in ("hang", "drip"):
        monkeypatch.setattr(baostock, "TIMEOUT_SECONDS", 0.3)
    server.faults[BY_DAY] = ["", *[fault] * 6]
    with pytest.raises(FetchError, match=r"baostock.* It failed 5 times"):
        wf.fetch_prices(tmp_path, **WEEK)
    assert [file.stem for file in tmp_path.glob("*.parquet")] == DAYS[:1]
    assert len(wf.read_prices(wf.fetch_prices(tmp_path, **WEEK))) == 5
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("fault", ["10001005", "drop", "short"])
def test_a_failed_login_is_explained(server, tmp_path, fault):
    server.faults["login"] = [fault] * 5
    with pytest.raises(FetchError, match="login"):
        wf.fetch_prices(tmp_path, **WEEK)
    assert not server.asked(BY_DAY)


def test_a_server_that_is_down_is_explained(server, tmp_path):
    server.shutdown()
    server.server_close()
    with pytest.raises(FetchError, match="login failed"):
        wf.fetch_prices(tmp_path, **WEEK)


@pytest.mark.parametrize("function", ["login", BY_DAY])
def test_the_blacklist_stops_the_command_at_once(server, tmp_path, pauses, function):
    server.faults[function] = ["10001011"]
    command = "fetch prices --provider baostock --start 2024-03-04 --out".split()
    result = CliRunner().invoke(main, [*command, tmp_path])
    assert (result.exit_code, "blacklisted" in result.output, pauses) == (1, True, [])
    assert server.calls[-1][0] == function


def test_two_downloads_never_ask_at_once(server, tmp_path):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda name: wf.fetch_prices(tmp_path / name, **WEEK), "ab"))
    assert [call[0] for call in server.calls] == ["login", *[BY_DAY] * 5, "logout"] * 2


def test_a_killed_download_carries_on(server, tmp_path):
    script = (
        "import sys, baostock.common.contants as c, wordfactor as wf;"
        f"c.BAOSTOCK_SERVER_IP, c.BAOSTOCK_SERVER_PORT = {server.server_address};"
        f"import tempfile; tempfile.tempdir = {tempfile.gettempdir()!r};"
        f"wf.fetch_prices(sys.argv[1], **{WEEK})"
    )
    process = subprocess.Popen([sys.executable, "-c", script, tmp_path])
    server.on_call = lambda: len(server.asked(BY_DAY)) == 3 and (process.kill(), process.wait())
    assert process.wait(60) == -signal.SIGKILL
    server.on_call, server.calls = lambda: None, []
    prices = wf.read_prices(wf.fetch_prices(tmp_path, **WEEK))
    assert prices["date"].astype(str).tolist() == DAYS
    assert server.asked(BY_DAY) == [[day] for day in DAYS[2:]]


@pytest.mark.parametrize(
    ("index", "name", "out"),
    [("000300.SH", "hs300", "a"), ("000905", "zz500", "a.csv"), ("000016", "sz50", "a.parquet")],
)
def test_members_change_on_the_day_of_the_update(server, tmp_path, caplog, index, name, out):
    server.members = {
        "2024-01-29": ["sh.600001", "sh.600002"],
        "2024-02-26": ["sh.600001", "sh.600002"],
        "2024-03-11": ["sh.600002", "sz.000003"],
    }
    command = f"fetch members --provider baostock --start 2024-01-01 --index {index} --out".split()
    assert CliRunner().invoke(main, [*command, tmp_path / out]).exit_code == 0
    assert read_members(tmp_path / out).astype("string").fillna("").to_numpy().tolist() == [
        ["000003.SZ", "2024-03-11", ""],
        ["600001.SH", "2024-01-29", "2024-03-10"],
        ["600002.SH", "2024-01-29", ""],
    ]
    assert {call[0] for call in server.calls} == {"login", f"query_{name}_stocks", "logout"}
    assert "for 2023-12" in caplog.text


def test_bad_options_are_refused_before_any_call(server, tmp_path):
    with pytest.raises(wf.InputError, match=r"index must be one of 000300\.SH"):
        wf.fetch_members(tmp_path, **WEEK, index="000852")
    with pytest.raises(wf.InputError, match="A-shares alone"):
        wf.fetch_prices(tmp_path, **WEEK, assets="AAPL")
    with pytest.raises(wf.InputError, match="provider must be one of"):
        wf.fetch_news(tmp_path, **WEEK)
    assert not server.calls
