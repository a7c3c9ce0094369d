"""A tushare server on the loopback interface, and a Yahoo transport, that misbehave on request."""

import json
import random
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
import requests

CAPS = {
    "news": 1500, "major_news": 400, "daily": 6000, "adj_factor": 6000, "stk_limit": 5800,
    "stock_basic": 6000, "namechange": 10000, "index_weight": 6000,
}  # fmt: skip
# The field that a range filters, by endpoint.
RANGED = {"news": "datetime", "major_news": "pub_time", "namechange": "ann_date"}


class FakeTushare:
    token = "0123secret4567"

    def __init__(self):
        self.tables = {name: [] for name in CAPS}
        self.caps = dict(CAPS)
        self.calls = []
        self.faults = []  # what the next calls get: an HTTP status, a message, "timeout" or None
        self.denied = set()
        self.paging = "sound"  # or "overlapping", "ignored"
        self.inclusive = True
        self.hidden_in_bulk = []
        self.on_call = lambda: None
        self.random = random.Random(0)

    def answer(self, request):
        name, params = request["api_name"], request["params"]
        self.calls.append((name, params))
        self.on_call()
        fault = self.faults.pop(0) if self.faults else None
        if fault == "timeout":
            threading.Event().wait(0.5)
        if isinstance(fault, int):
            return fault, "<html>Busy</html>"
        if request["token"] != self.token:
            fault = "您的token不对，请确认。"
        elif name in self.denied:
            fault = f"抱歉，您没有接口({name})访问权限，权限的具体详情访问：https://tushare.pro"
        elif name not in self.tables:
            fault = "请指定正确的接口名"
        if fault:
            return 200, json.dumps({"code": 40203, "msg": fault, "data": None})
        rows, more = self.page(name, params)
        fields = request["fields"].split(",")
        items = [[row.get(field) for field in fields] for row in rows]
        data = {"fields": fields, "items": items, "has_more": more}
        return 200, json.dumps({"code": 0, "msg": "", "data": data})

    def page(self, name, params):
        rows = self.tables[name][::-1]
        for field in {"src", "trade_date", "list_status", "index_code", "ts_code"} & set(params):
            wanted = set(params[field].split(","))
            rows = [row for row in rows if row[field] in wanted]
        if "start_date" in params:
            field = RANGED.get(name, "trade_date")
            edges = params["start_date"], params["end_date"]
            rows = [row for row in rows if edges[0] <= (row.get(field) or "") <= edges[1]]
            rows = [row for row in rows if self.inclusive or row[field] not in edges]
        if "ts_code" not in params:
            rows = [row for row in rows if row not in self.hidden_in_bulk]
        cap = self.caps.get(name, 1000)
        offset = 0 if self.paging == "ignored" else params.get("offset", 0)
        if self.paging == "overlapping" and 0 < offset < len(rows):
            rows[offset - 1], rows[offset] = rows[offset], rows[offset - 1]
        page = rows[offset : offset + min(cap, params.get("limit", cap))]
        self.random.shuffle(page)
        return page, offset + len(page) < len(rows)


@pytest.fixture
def write(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that downloads would have slept."""
    slept = []
    monkeypatch.setattr("wordfactor.data.fetch.waiting.time", SimpleNamespace(sleep=slept.append))
    return slept


@pytest.fixture
def set_clock(monkeypatch):
    def set_to(moment, zone="Asia/Shanghai"):
        stamp = pd.Timestamp(moment, tz=zone)
        monkeypatch.setattr("wordfactor.data.fetch.waiting.now", lambda: stamp)

    return set_to


@pytest.fixture
def tushare(monkeypatch, pauses):
    fake = FakeTushare()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = fake.answer(request)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None  # clients time out and are killed on purpose
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("TUSHARE_URL", f"http://127.0.0.1:{server.server_port}/dataapi")
    monkeypatch.setenv("TUSHARE_TOKEN", fake.token)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield fake
    server.shutdown()
    server.server_close()


class FakeYahoo(requests.adapters.BaseAdapter):
    """Answers in place of the network, for every address."""

    def __init__(self):
        self.bars = {}  # symbol: {day: (close, adjusted close)}
        self.news = {}
        self.faults = []  # HTTP statuses or exceptions for the next requests for data
        self.asked = []
        self.session = requests.Session()
        self.session.mount("https://", self)
        self.session.mount("http://", self)

    def send(self, request, **_):
        url, status, body = urlsplit(request.url), 200, ""
        query = {name: values[0] for name, values in parse_qs(url.query).items()}
        wants_data = "period1" in query or "nexus" in url.netloc
        if wants_data and self.faults:
            status, body = self.faults.pop(0), {"error": "no"}
            if isinstance(status, Exception):
                raise status
        elif "/chart/" in url.path:
            status, body = self.chart(url.path.rpartition("/")[2], query)
        elif wants_data:
            variables = json.loads(request.body)["variables"]
            assets = self.news.get(variables["listInput"]["queryVariables"]["tickerSymbol"][0], [])
            edges = [{"node": {"asset": asset}} for asset in assets]
            body = {"data": {"lightyearList": {"main": {"edges": edges}}}}
        elif "getcrumb" in url.path:
            body = "crumb"
        elif "/quote" in url.path:
            body = {"quoteResponse": {"result": []}, "quoteSummary": {"result": []}}
        response = requests.Response()
        response.status_code, response.url, response.request = status, request.url, request
        response._content = (body if isinstance(body, str) else json.dumps(body)).encode()
        return response

    def chart(self, symbol, query):
        if symbol not in self.bars:
            error = {"code": "Not Found", "description": "No data found, symbol may be delisted"}
            return 404, {"chart": {"result": None, "error": error}}
        zone = "Asia/Shanghai" if symbol.endswith(".SS") else "America/New_York"
        bars = {
            int(pd.Timestamp(f"{day} 09:30", tz=zone).timestamp()): bar
            for day, bar in self.bars[symbol].items()
        }
        if "period1" in query:
            self.asked.append(symbol)
            bars = {
                t: b for t, b in bars.items() if int(query["period1"]) <= t < int(query["period2"])
            }
        closes, adjusted = ([bar[at] for bar in bars.values()] for at in range(2))
        quote = dict.fromkeys(["open", "high", "low", "close"], closes) | {
            "volume": [500] * len(bars)
        }
        result = {
            "meta": {"currency": "USD", "instrumentType": "EQUITY", "exchangeTimezoneName": zone},
            "timestamp": list(bars),
            "indicators": {"quote": [quote], "adjclose": [{"adjclose": adjusted}]},
        }
        return 200, {"chart": {"result": [result], "error": None}}

    def close(self):
        pass


@pytest.fixture
def yahoo(monkeypatch, tmp_path_factory, pauses):
    monkeypatch.setenv("YF_DISABLE_CURL_CFFI", "1")
    import yfinance

    yfinance.set_tz_cache_location(str(tmp_path_factory.mktemp("yahoo")))
    return FakeYahoo()
