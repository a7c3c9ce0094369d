import contextlib
import io
import os
import random
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import requests
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.data import read_members
from wordfactor.data.fetch import FetchError, folder
from wordfactor.data.fetch import tushare as provider

DAY = {"start": "2024-03-04", "end": "2024-03-04"}
WEEK = {"start": "2024-03-04", "end": "2024-03-08"}


def flashes(count, seconds=60, start="2024-03-04", src="sina"):
    times = pd.date_range(start, periods=count, freq=f"{seconds}s")
    return [
        {
            "datetime": str(time),
            "content": f"快讯{n}",
            "title": None,
            "channels": "公司",
            "src": src,
        }
        for n, time in enumerate(times)
    ]


def bar(code, day, close=10.0, pre_close=10.0):
    prices = dict.fromkeys(["open", "high", "low", "close"], close)
    return {"ts_code": code, "trade_date": day, **prices, "pre_close": pre_close, "vol": 3.0}


def texts(path):
    return sorted(wf.read_news(path)["text"])


def contents(rows):
    return sorted(row["content"] for row in rows)


def test_news_keeps_every_field_and_opens_in_pandas(tushare, tmp_path):
    tushare.tables["news"] = flashes(7, 36000) + flashes(2, src="cls")
    wf.fetch_news(tmp_path, **WEEK, source=["sina", "cls"])
    saved = pd.read_parquet(tmp_path)
    assert saved["src"].value_counts().to_dict() == {"sina": 7, "cls": 2}
    assert set(saved["channels"]) == {"公司"}
    news = wf.read_news(tmp_path)
    assert set(news["title"]) == {""}
    assert news["time"].max() == pd.Timestamp("2024-03-06 12:00")


@pytest.mark.parametrize(("cap", "inclusive"), [(1500, True), (1000, False), (200, True)])
def test_a_full_page_of_news_is_split(tushare, tmp_path, cap, inclusive):
    tushare.tables["news"] = flashes(3201, 27)
    tushare.caps["news"], tushare.inclusive = cap, inclusive
    assert texts(wf.fetch_news(tmp_path, **WEEK)) == contents(tushare.tables["news"])


def test_more_than_a_page_within_one_second_is_paged(tushare, tmp_path):
    tushare.caps["news"] = 50
    tushare.tables["news"] = [row | {"datetime": "2024-03-04 09:00:00"} for row in flashes(123)]
    assert texts(wf.fetch_news(tmp_path, **DAY)) == contents(tushare.tables["news"])


def long_article(minute, title, content):
    return {
        "pub_time": f"2024-03-04 09:{minute:02}:00",
        "title": title,
        "content": content,
        "src": "新浪财经",
    }


def test_repeats_that_fill_the_cap_hide_no_article(tushare, tmp_path):
    stories = [long_article(n, f"题{n}", f"<p>文{n}</p>") for n in range(16)]
    tushare.tables["major_news"] = [story for story in stories for _ in range(61)]
    wf.fetch_news(tmp_path, **DAY, source="新浪财经")
    assert texts(tmp_path) == sorted(f"文{n}" for n in range(16))


def test_a_body_under_several_titles_counts_once(tushare, tmp_path, set_clock):
    tushare.tables["major_news"] = [long_article(n, f"题{n}", "甲公司中标") for n in range(3)]
    set_clock("2024-03-04 12:00")
    for _ in range(2):
        wf.fetch_news(tmp_path, **DAY, source="新浪财经")
    assert wf.read_news(tmp_path)["text"].tolist() == ["甲公司中标", "", ""]
    assert pd.read_parquet(tmp_path)["repeated_content"].tolist() == [
        "",
        "甲公司中标",
        "甲公司中标",
    ]


def test_a_rerun_fetches_what_is_missing_and_completes_today(tushare, tmp_path, set_clock):
    rows = flashes(12, 6 * 3600, "2024-03-04 03:00")
    tushare.tables["news"] = rows[:6]
    set_clock("2024-03-05 10:00")
    wf.fetch_news(tmp_path, start="2024-03-04")
    tushare.tables["news"], tushare.calls = rows[:4] + rows[5:], []  # one has been withdrawn
    set_clock("2024-03-07 08:00")
    wf.fetch_news(tmp_path, start="2024-03-04", end="2024-03-06")
    assert [params["end_date"][:10] for _, params in tushare.calls] == ["2024-03-06", "2024-03-07"]
    assert texts(tmp_path) == contents(rows)


def test_a_stalled_source_is_reported_and_asked_again(tushare, tmp_path, set_clock, caplog):
    set_clock("2024-03-06 08:00")
    wf.fetch_news(tmp_path, **DAY)
    assert "no news for sina-2024-03-04" in caplog.text
    tushare.tables["news"] = flashes(3)
    assert len(texts(wf.fetch_news(tmp_path, **DAY))) == 3


@pytest.mark.parametrize("fault", [500, 404, 200, "timeout", "查询数据失败，请确认参数！"])
def test_a_passing_fault_is_retried(tushare, tmp_path, pauses, monkeypatch, fault):
    monkeypatch.setattr(
        "wordfactor.data.fetch.tushare.TIMEOUT_SECONDS", 0.4 if fault == "timeout" else 30
    )
    tushare.tables["news"], tushare.faults = flashes(3), [fault]
    assert len(texts(wf.fetch_news(tmp_path, **DAY))) == 3
    assert pauses[0] == 1


def test_a_reply_without_columns_is_never_no_news(tushare, tmp_path):
    tushare.tables["news"], tushare.faults = flashes(3), [502] * 5
    with pytest.raises(FetchError, match="error instead of a table"):
        wf.fetch_news(tmp_path, **DAY)
    assert not list(tmp_path.glob("*.parquet"))
    assert len(texts(wf.fetch_news(tmp_path, **DAY))) == 3


@pytest.mark.parametrize(
    ("message", "pause"),
    [
        ("抱歉，您访问接口(news)频率超限(400次/分钟)，具体频次详情：", 15),
        ("抱歉，您每分钟最多访问该接口2次，权限的具体详情访问：", 15),
        ("抱歉，您每小时最多访问该接口2次，权限的具体详情访问：", 600),
    ],
)
def test_a_rate_limit_is_waited_out(tushare, tmp_path, pauses, caplog, message, pause):
    tushare.tables["news"], tushare.faults = flashes(3), [message] * 6
    assert len(texts(wf.fetch_news(tmp_path, **DAY))) == 3
    assert pauses == [pause] * 6
    assert f"Waiting {pause} seconds" in caplog.text


@pytest.mark.parametrize(
    ("message", "explanation"),
    [
        ("您的token不对，请确认。", "rejected the token"),
        ("抱歉，您没有接口(news)访问权限，权限的具体详情访问：", "news licence"),
        ("抱歉，您没有访问该接口的权限", "news licence"),
        ("抱歉，您访问接口(news)频率超限(40次/天)，具体频次详情：", "quota"),
        ("抱歉，您每天最多访问该接口2次，权限的具体详情访问：", "quota"),
        ("您的IP数量超限，最大数量为10个！", "too many IP"),
    ],
)
def test_a_lasting_refusal_stops_at_once(tushare, tmp_path, pauses, message, explanation):
    tushare.faults = [message]
    with pytest.raises(FetchError, match=explanation):
        wf.fetch_news(tmp_path, **WEEK)
    assert (len(tushare.calls), pauses) == (1, [])


def test_the_token_is_in_no_log_error_or_file(tushare, tmp_path, caplog):
    tushare.tables["news"] = flashes(3)
    tushare.faults = [None, *[f"系统繁忙 {tushare.token}"] * 5]
    with pytest.raises(FetchError, match="系统繁忙") as raised:
        wf.fetch_news(tmp_path, **WEEK)
    assert tushare.token not in "".join(traceback.format_exception(raised.value)) + caplog.text
    assert not any(tushare.token.encode() in path.read_bytes() for path in tmp_path.iterdir())


@pytest.fixture
def sent(monkeypatch):
    """The requests that would have left the machine. Each is answered with a redirect to HTTP."""
    seen = []

    def send(_, request, proxies, **options):
        seen.append((request, requests.utils.select_proxy(request.url, proxies)))
        response = requests.Response()
        response.status_code, response.url, response.request = 307, request.url, request
        response.raw = io.BytesIO()
        if len(seen) == 1:
            response.headers["location"] = "http://mirror.invalid/dataapi/news"
        return response

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", send)
    monkeypatch.setenv("TUSHARE_TOKEN", "secret")
    monkeypatch.delenv("TUSHARE_URL", raising=False)
    return seen


def ask_once(endpoint, **params):
    with pytest.raises(FetchError):
        provider.Client()._ask(endpoint, params)


def test_the_token_travels_over_https_even_if_redirected(sent, pauses, tmp_path):
    with pytest.raises(FetchError):
        wf.fetch_news(tmp_path, **DAY)
    assert {request.url for request, _ in sent} == {"https://api.waditu.com/dataapi/news"}


def test_plain_http_goes_only_to_this_machine(sent, monkeypatch, tmp_path):
    monkeypatch.setenv("TUSHARE_URL", "http://mirror.invalid/dataapi")
    with pytest.raises(wf.InputError, match="https://"):
        wf.fetch_news(tmp_path, **DAY)
    assert not sent
    monkeypatch.setenv("TUSHARE_URL", "http://localhost/dataapi")
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", "elsewhere.invalid")
    ask_once(provider.Endpoint("news", cap=1, key="title"))
    assert [proxy or None for _, proxy in sent] == [None]


def test_the_request_is_the_one_that_tushares_client_sends(sent):
    import tushare

    ask_once(provider.Endpoint("daily", cap=1, key="ts_code close"), trade_date="20240304")
    with contextlib.suppress(ValueError):  # the reply is empty
        tushare.pro_api("secret").daily(fields="ts_code,close", trade_date="20240304")
    ours, theirs = (
        f"{request.method} {request.url} {request.body}".replace("http:", "https:")
        for request, _ in sent
    )
    assert ours == theirs


def test_the_token_may_be_where_tushare_keeps_it(tushare, tmp_path, monkeypatch):
    for name in ["TUSHARE_TOKEN", "TS_TOKEN"]:
        monkeypatch.delenv(name, raising=False)
    for name in ["HOME", "USERPROFILE"]:
        monkeypatch.setenv(name, str(tmp_path))
    with pytest.raises(wf.InputError, match="TUSHARE_TOKEN"):
        wf.fetch_news(tmp_path / "news", **DAY)
    (tmp_path / "tk.csv").write_text(f"token\n{tushare.token}\n")
    tushare.tables["news"] = flashes(3)
    assert len(texts(wf.fetch_news(tmp_path / "news", **DAY))) == 3


def test_a_killed_download_ends_as_an_undisturbed_one(tushare, tmp_path):
    tushare.tables["news"], tushare.caps["news"] = flashes(700, 600), 100
    whole = pd.read_parquet(wf.fetch_news(tmp_path / "whole", **WEEK))
    command = [sys.executable, "-m", "wordfactor", "fetch", "news", "--out", tmp_path / "killed"]
    rng = random.Random(0)
    for _ in range(2):
        tushare.calls, last_call = [], rng.randint(3, 7)
        process = subprocess.Popen([*command, "--start", WEEK["start"], "--end", WEEK["end"]])
        tushare.on_call = lambda p=process, n=last_call: len(tushare.calls) >= n and p.kill()
        assert process.wait(60) != 0
    tushare.on_call = lambda: None
    (tmp_path / "killed" / ".sina-2024-03-08.parquet.0a1b.tmp").write_bytes(b"PAR1 half")
    pd.testing.assert_frame_equal(
        pd.read_parquet(wf.fetch_news(tmp_path / "killed", **WEEK)), whole
    )
    assert sorted(os.listdir(tmp_path / "killed")) == sorted(os.listdir(tmp_path / "whole"))  # noqa: PTH208


def test_a_full_disk_loses_nothing(tushare, tmp_path, set_clock, monkeypatch):
    set_clock("2024-03-04 12:00")
    tushare.tables["news"] = flashes(3)
    wf.fetch_news(tmp_path, **DAY)
    tushare.tables["news"] = flashes(5)

    def write_half(table, path, **_):
        path.write_bytes(b"PAR1")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(folder.pq, "write_table", write_half)
        wf.fetch_news(tmp_path, **DAY)
    assert len(texts(tmp_path)) == 3
    assert len(texts(wf.fetch_news(tmp_path, **DAY))) == 5


@pytest.mark.parametrize("is_readable", [True, False])
@pytest.mark.parametrize("kind", ["news", "days", "assets", "members"])
def test_a_file_that_is_not_as_we_saved_it_is_never_lost(tushare, tmp_path, kind, is_readable):
    weight = {"index_code": "000300.SH", "con_code": "600519.SH", "trade_date": "20240304"}
    tushare.tables |= {"news": flashes(3), "daily": [bar("600519.SH", "20240304")]}
    tushare.tables["index_weight"] = [weight]
    fetch = {"news": wf.fetch_news, "members": wf.fetch_members}.get(kind, wf.fetch_prices)
    options = DAY | ({"assets": "600519"} if kind == "assets" else {})
    (file,) = fetch(tmp_path, **options).glob("*.parquet")
    rows = pd.read_parquet(file)
    file.write_bytes(rows.to_parquet() if is_readable else b"PAR1 half")
    theirs = file.read_bytes()
    if is_readable:
        tushare.tables["news"] = []  # withdrawn since
    pd.testing.assert_frame_equal(pd.read_parquet(fetch(tmp_path, **options)), rows)
    assert [kept.read_bytes() for kept in (tmp_path / ".set-aside").iterdir()] == [theirs]


def test_two_runs_at_once_double_nothing(tushare, tmp_path):
    tushare.tables["news"] = flashes(119, 3600)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: wf.fetch_news(tmp_path, **WEEK), range(2)))
    assert texts(tmp_path) == contents(tushare.tables["news"])
    assert len(tushare.calls) == 5


def test_a_folder_holds_one_kind_of_download(tushare, tmp_path):
    tushare.tables["news"] = flashes(3)
    wf.fetch_news(tmp_path, **DAY)
    with pytest.raises(wf.InputError, match="holds tushare articles"):
        wf.fetch_prices(tmp_path, **DAY)


def listing(code, name, listed="20000104", delisted=None, status="L"):
    return {
        "ts_code": code,
        "name": name,
        "list_date": listed,
        "delist_date": delisted,
        "list_status": status,
    }


def change(code, name, start, end=None):
    return {"ts_code": code, "name": name, "start_date": start, "end_date": end, "ann_date": None}


@pytest.mark.parametrize("name", ["stocks.parquet", "stocks.csv", "stocks"])
def test_stocks_come_with_their_whole_history(tushare, tmp_path, name):
    tushare.tables["stock_basic"] = [
        listing("600001.SH", "甲新"),
        listing("600002.SH", "乙退", delisted="20200601", status="D"),
        listing("600003.SH", "丙", status="P"),
        listing("T600018.SH", "旧港", delisted="20061020", status="D"),
        listing("001872.SZ", "丁港"),
    ]
    hidden = change("600001.SH", "ST甲", "20061009", "20091231")
    tushare.hidden_in_bulk = [hidden]
    tushare.tables["namechange"] = [
        change("600001.SH", "甲申购", "19991220", "19991221"),
        change("600001.SH", "甲", "19991222", "20061008"),
        change("600001.SH", "甲", "19991222"),
        hidden,
        change("600001.SH", "甲新", "20100101"),
        change("600002.SH", "乙", "20000104"),
        change("600002.SH", "乙退", "20200501"),
        change("001872.SZ", "丁港", "20000104"),
        change("000022.SZ", "丁港", "20000104"),
    ]
    stocks = wf.read_stocks(wf.fetch_stocks(tmp_path / name, start="2024-01-01"))
    rows = (
        stocks[["asset", "name", "start", "end", "dated"]]
        .astype("string")
        .fillna("")
        .to_numpy()
        .tolist()
    )
    assert rows == [
        ["001872.SZ", "丁港", "2000-01-04", "", "True"],
        ["600001.SH", "甲", "2000-01-04", "2006-10-08", "True"],
        ["600001.SH", "ST甲", "2006-10-09", "2009-12-31", "True"],
        ["600001.SH", "甲新", "2010-01-01", "", "True"],
        ["600002.SH", "乙", "2000-01-04", "2020-04-30", "True"],
        ["600002.SH", "乙退", "2020-05-01", "2020-06-01", "True"],
        ["600003.SH", "丙", "2000-01-04", "", "False"],
    ]


def test_stocks_without_a_name_history_say_so(tushare, tmp_path, caplog):
    tushare.tables["stock_basic"], tushare.denied = [listing("600001.SH", "甲")], {"namechange"}
    assert wf.read_stocks(wf.fetch_stocks(tmp_path))["dated"].tolist() == [False]
    assert "no name history" in caplog.text


@pytest.mark.parametrize("paging", ["sound", "overlapping", "ignored"])
def test_a_day_beyond_the_cap_is_whole(tushare, tmp_path, paging):
    codes = [f"{600000 + n}.SH" for n in range(130)]
    funds = [f"{510000 + n}.SH" for n in range(75)]
    tushare.paging, tushare.caps = paging, tushare.caps | {"daily": 100, "stk_limit": 100}
    tushare.tables["stock_basic"] = [listing(code, code) for code in codes]
    tushare.tables["daily"] = [bar(code, "20240304") for code in codes]
    tushare.tables["adj_factor"] = [row | {"adj_factor": 2.5} for row in tushare.tables["daily"]]
    limits = {"up_limit": 11.0, "down_limit": 9.0}
    tushare.tables["stk_limit"] = [
        bar(code, "20240304") | limits for code in codes[80:] + funds + codes[:80]
    ]
    prices = wf.read_prices(wf.fetch_prices(tmp_path, **DAY))
    assert pd.read_parquet(tmp_path)["ts_code"].tolist() == codes
    assert prices[["volume", "adj_factor", "up_limit"]].drop_duplicates().to_numpy().tolist() == [
        [300, 2.5, 11]
    ]


def test_a_cut_day_that_cannot_be_continued_is_not_saved(tushare, tmp_path):
    tushare.paging, tushare.denied = "ignored", {"stock_basic"}
    tushare.tables["daily"] = [bar(f"{n:06}.SZ", "20240304") for n in range(100, 6101)]
    with pytest.raises(FetchError, match="cut daily off at 6,000 rows"):
        wf.fetch_prices(tmp_path, **DAY)
    assert not list(tmp_path.glob("*.parquet"))


@pytest.mark.parametrize("assets", [None, "600519"])
def test_a_free_account_gets_adjusted_returns(tushare, tmp_path, assets):
    tushare.denied = set(tushare.tables) - {"daily"}
    tushare.tables["daily"] = [
        bar("600519.SH", "20240304", 20, 20),
        bar("600519.SH", "20240305", 11, 10),
    ]
    wf.fetch_prices(tmp_path, **DAY, assets=assets)
    tushare.calls = []
    prices = wf.read_prices(
        wf.fetch_prices(tmp_path, start="20240304", end="20240305", assets=assets)
    )
    assert (prices["close"] * prices["adj_factor"]).pct_change().iloc[1] == pytest.approx(0.1)
    assert "up_limit" not in prices
    assert "20240304" not in str(tushare.calls)


def test_a_recoded_stock_appears_once(tushare, tmp_path):
    codes = ["000022.SZ", "001872.SZ", "430017.BJ", "920017.BJ", "830799.BJ"]
    tushare.tables["daily"] = [bar(code, "20240304") for code in codes]
    tushare.tables["bse_mapping"] = [
        {"o_code": "430017.BJ", "n_code": "920017.BJ"},
        {"o_code": "830799.BJ", "n_code": "920799.BJ"},
    ]
    prices = wf.read_prices(wf.fetch_prices(tmp_path, **DAY))
    assert prices["asset"].tolist() == ["001872.SZ", "920017.BJ", "920799.BJ"]


def test_a_trading_day_without_bars_is_asked_for_again(tushare, tmp_path, caplog):
    wf.fetch_prices(tmp_path, **DAY)
    assert "no bars for 2024-03-04" in caplog.text
    tushare.tables["daily"] = [bar("600519.SH", "20240304")]
    assert len(wf.read_prices(wf.fetch_prices(tmp_path, **DAY))) == 1


@pytest.mark.parametrize("name", ["members", "members.csv"])
def test_members_start_from_the_snapshot_in_force(tushare, tmp_path, name):
    snapshots = {"20240229": ["600001.SH", "600002.SH"], "20240329": ["600002.SH", "600003.SH"]}
    tushare.tables["index_weight"] = [
        {"index_code": "000905.SH", "con_code": code, "trade_date": day, "weight": 50.0}
        for day, codes in snapshots.items()
        for code in codes
    ]
    path = wf.fetch_members(tmp_path / name, start="2024-03-04", end="2024-04-30", index="000905")
    assert read_members(path).astype("string").fillna("").to_numpy().tolist() == [
        ["600001.SH", "2024-02-29", "2024-03-28"],
        ["600002.SH", "2024-02-29", ""],
        ["600003.SH", "2024-03-29", ""],
    ]
    with pytest.raises(FetchError, match=r"no members of 000906\.SH"):
        wf.fetch_members(tmp_path / "other", **DAY, index="000906.SH")


@pytest.mark.parametrize("table", ["news", "stocks", "prices", "members"])
def test_commands_explain_a_bad_token(tushare, tmp_path, monkeypatch, table):
    monkeypatch.setenv("TUSHARE_TOKEN", "mistyped")
    result = CliRunner().invoke(main, ["fetch", table, "--start", "20240304", "--out", tmp_path])
    assert (result.exit_code, "rejected the token" in result.output) == (1, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "start="),
        ({"start": "2024-03-05", "end": "2024-03-04"}, "after the last day"),
        (DAY | {"source": "a/b"}, "source must be"),
        (DAY | {"assets": "600519,AAPL"}, "mix A-shares"),
        (DAY | {"provider": "yahoo"}, "assets="),
        (DAY | {"provider": "tushare", "assets": "AAPL"}, "A-shares alone"),
    ],
)
def test_bad_options_are_refused_before_any_call(tushare, tmp_path, options, message):
    with pytest.raises(wf.InputError, match=message):
        wf.fetch_news(tmp_path, **options)
    assert not tushare.calls


@pytest.mark.parametrize("assets", [None, "600519"])
@pytest.mark.parametrize("ration", ["1次/分钟", "1次/小时", "1次/天"])
def test_a_rationed_optional_endpoint_is_gone_without(
    tushare, tmp_path, pauses, caplog, ration, assets
):
    days = pd.date_range(**WEEK).strftime("%Y%m%d")
    # A two-for-one split on the third day, and no other move.
    closes = [20, 20, 10, 10, 10]
    tushare.tables["daily"] = [bar("600519.SH", d, c, c) for d, c in zip(days, closes, strict=True)]
    tushare.tables["adj_factor"] = [
        row | {"adj_factor": 60 / row["close"]} for row in tushare.tables["daily"]
    ]

    def allow_one_call():
        names = [name for name, _ in tushare.calls]
        if names[-1] == "adj_factor" and (assets or names.count("adj_factor") > 1):
            tushare.faults = [f"抱歉，您访问接口(adj_factor)频率超限({ration})，具体频次详情："]

    tushare.on_call = allow_one_call
    prices = wf.read_prices(wf.fetch_prices(tmp_path, **WEEK, assets=assets))
    assert (prices["close"] * prices["adj_factor"]).pct_change().tolist()[1:] == [0] * 4
    assert (pauses, caplog.text.count("Going on without adj_factor")) == ([], 1)


def test_a_paid_accounts_limit_on_an_optional_endpoint_is_waited_out(tushare, tmp_path, pauses):
    tushare.tables["daily"] = [bar("600519.SH", "20240304")]
    tushare.tables["adj_factor"] = [bar("600519.SH", "20240304") | {"adj_factor": 3.0}]
    tushare.faults = [None, "抱歉，您访问接口(adj_factor)频率超限(200次/分钟)"]
    assert wf.read_prices(wf.fetch_prices(tmp_path, **DAY))["adj_factor"].tolist() == [3]
    assert pauses == [15]


def test_a_rationed_name_history_neither_stalls_nor_harms_a_list(tushare, tmp_path, pauses):
    tushare.tables["stock_basic"] = [listing("600001.SH", "甲")]
    tushare.tables["namechange"] = [change("600001.SH", "甲", "20000104")]
    path = wf.fetch_stocks(tmp_path)
    tushare.faults = [None] * 3 + ["抱歉，您访问接口(namechange)频率超限(1次/小时)"]
    with pytest.raises(FetchError, match="that file was kept"):
        wf.fetch_stocks(tmp_path)
    assert (wf.read_stocks(path)["dated"].tolist(), pauses) == ([True], [])


def test_empty_months_of_members_are_filled_or_named(tushare, tmp_path, caplog):
    tushare.tables["index_weight"] = [
        {"index_code": "000300.SH", "con_code": "600001.SH", "trade_date": "20240131"},
        {"index_code": "399300.SZ", "con_code": "600002.SH", "trade_date": "20240229"},
    ]
    path = wf.fetch_members(tmp_path, start="2024-02-01", end="2024-04-30")
    assert read_members(path).astype("string").fillna("").to_numpy().tolist() == [
        ["600001.SH", "2024-01-31", "2024-02-28"],
        ["600002.SH", "2024-02-29", ""],
    ]
    assert "no members of 000300.SH for 2024-03, 2024-04." in caplog.text


def test_stocks_that_did_not_trade_fail_no_download(tushare, tmp_path, caplog):
    tushare.tables["daily"] = [bar("600519.SH", "20240304"), bar("600001.SH", "20091215")]
    tushare.tables["stock_basic"] = [
        listing("600519.SH", "甲"),
        listing("600001.SH", "乙", delisted="20091229", status="D"),
        listing("600002.SH", "停牌"),
        listing("600003.SH", "新股", listed="20250102"),
    ]
    for assets in [wf.fetch_stocks(tmp_path / "stocks.csv"), "600519,600001,600002"]:
        prices = wf.read_prices(wf.fetch_prices(tmp_path / "daily", **DAY, assets=assets))
        assert prices["asset"].tolist() == ["600519.SH"]
    assert "No bars for 600002.SH," in caplog.text
    with pytest.raises(FetchError, match=r"no bars for 609999\.SH"):
        wf.fetch_prices(tmp_path / "daily", **DAY, assets="609999")


@pytest.mark.parametrize("assets", [None, "600519"])
def test_a_weekend_is_nothing_to_do(tushare, tmp_path, assets):
    wf.fetch_prices(tmp_path, start="2024-03-02", end="2024-03-03", assets=assets)
    assert not tushare.calls


def test_days_past_the_calendar_are_not_skipped_in_silence(tushare, tmp_path, set_clock):
    set_clock("2090-03-06")
    with pytest.raises(wf.InputError, match="calendar does not cover"):
        wf.fetch_prices(tmp_path, start="2090-03-01")


def test_an_article_with_an_unreadable_time_loses_no_other(tushare, tmp_path, caplog):
    tushare.tables["news"] = flashes(3)
    tushare.tables["news"][1]["datetime"] = "2024-03-04 --"
    assert texts(wf.fetch_news(tmp_path, **DAY)) == ["快讯0", "快讯2"]
    assert "Left out 1 articles" in caplog.text
