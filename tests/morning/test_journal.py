"""Mornings in a row from one config: the journal, and the push to a server on this machine."""

import json
import logging
import shutil
import signal
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.cli import main

SECRET = "key-7f3a9c"
CONFIG = """
[news]
path = "news"
[stocks]
path = "stocks.csv"
[prices]
path = "prices.parquet"
[factor]
window = 10
store = "store.parquet"
steps = [{ smooth = { halflife = 3 } }]
[backtest]
strategy = "top"
top = 4
rebalance = "D"
[morning]
holdings = "holdings.csv"
cash = 100000
journal = "journal"
notify = ["$HOOK"]
trends = false
themes = false
"""
# It dies with the journal's files written, just before their folder would get its name.
KILLED = """
import os, pathlib, signal, sys
from wordfactor.cli import main
pathlib.Path.rename = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


@pytest.fixture
def hook(monkeypatch):
    pytest.importorskip("apprise")

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.messages.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.messages, server.status = [], 200
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("HOOK", f"json://127.0.0.1:{server.server_port}/{SECRET}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture(scope="module")
def small():
    return wf.simulate(assets=20, days=50, seed=2)


@pytest.fixture
def desk(tmp_path, monkeypatch, small):
    monkeypatch.chdir(tmp_path)
    Path("wordfactor.toml").write_text(CONFIG)
    Path("news").mkdir()
    small.stocks.to_csv("stocks.csv", index=False)
    small.prices.to_parquet("prices.parquet")
    Path("holdings.csv").write_text("asset,shares\n")
    return pd.DatetimeIndex(small.prices["date"].unique())


def morning(day, *more):
    return CliRunner().invoke(main, ["brief", f"--as-of={day:%Y-%m-%d}", *more])


def kept(name):
    return json.loads(Path("journal", name, "morning.json").read_bytes())


def test_twenty_mornings(desk, small, hook, caplog):
    caplog.set_level(logging.DEBUG)
    days, news, prices = desk[-22:-2], small.news, small.prices.copy()
    prices = prices.filter(["date", "asset", "open", "close", "volume", "adj_factor"])
    zone, held, sent, said = news["time"].dt.tz, {}, news[:0], {}
    for number, day in enumerate(days):
        date, now = f"{day:%Y-%m-%d}", (day + pd.Timedelta("9h16m")).tz_localize(zone)
        new = news[(news["time"] <= now) & ~news.index.isin(sent.index)]
        if number == 4:  # late news on a stock that was not chosen
            missed = small.stocks[~small.stocks["asset"].isin(held)].iloc[0]
            late = news[news["time"] < now - pd.Timedelta(days=1)].tail(1)
            late = late.assign(time=(days[3] + pd.Timedelta("8h")).tz_localize(zone), title="")
            stories = [late.assign(text=f"{missed['name']}中标第{n}个项目") for n in range(30)]
            new = pd.concat([new, *stories])
        if number == 8:  # an outage, whose news is lost
            news, new = news.drop(new.index), new[:0]
        if number == 12:  # a bonus issue of ten for ten
            split = next(iter(held))
            after = (prices["asset"] == split) & (prices["date"] >= day)
            prices.loc[after, ["open", "close", "adj_factor"]] *= [0.5, 0.5, 2]
            held[split] *= 2
        if len(new):
            new.to_parquet(f"news/{date}.parquet")
        sent = pd.concat([sent, new])
        prices[prices["date"] <= day].to_parquet("prices.parquet")
        pd.DataFrame(held.items(), columns=["asset", "shares"]).to_csv("holdings.csv", index=False)
        if number == 14 and hasattr(signal, "SIGKILL"):
            killed = subprocess.run([sys.executable, "-c", KILLED, "brief", f"--as-of={date}"])
            assert killed.returncode == -signal.SIGKILL and not Path("journal", date).exists()
        hook.status = 500 if number == 16 else 200

        done = morning(day)
        said[number], run = done.output, kept(date)
        assert done.exit_code == {8: 3, 16: 4}.get(number, 0), done.output
        assert len(hook.messages) == number + 1
        if number == 8:
            assert run["orders"] is None and "stale" in hook.messages[-1]["message"]
            continue
        rebuilt = wf.news_factor(sent, small.stocks, window=10).smooth(3)
        options = {"strategy": "top", "top": 4, "rebalance": "D"}
        expected = wf.orders(rebuilt, "prices.parquet", held, 100_000, day, **options)
        orders = pd.read_csv(f"journal/{date}/orders.csv")
        columns = ["asset", "side", "shares"]
        assert orders[columns].values.tolist() == expected[columns].values.tolist()
        assert run["signal"] == rebuilt.values.loc[day].dropna().to_dict()
        assert all(asset in hook.messages[-1]["message"] for asset in expected["asset"])
        if number == 5:
            skipped = expected[expected["side"] == "buy"].iloc[0]
            expected = expected.drop(skipped.name)
        for asset, side, shares in expected[columns].values:
            held[asset] = held.get(asset, 0) + (shares if side == "buy" else -shares)
        held = {asset: shares for asset, shares in held.items() if shares}

    assert sorted(p.name for p in Path("journal").glob("2*")) == [f"{d:%Y-%m-%d}" for d in days]
    assert [number for number in said if "revised the signal" in said[number]] == [4]
    assert f"{days[3]:%Y-%m-%d} would add buy {missed['asset']}" in said[4]
    assert f"do not show 1 of the orders of {days[5]:%Y-%m-%d}: buy {skipped['name']}" in said[6]
    assert "The push to address 1 failed" in said[16]
    written = [path.read_bytes() for path in Path().rglob("*") if path.is_file()]
    assert SECRET not in "".join([*said.values(), caplog.text, repr(written)])


def test_a_second_run_is_kept_beside_the_first_and_tells_of_other_settings(desk, small, hook):
    small.news.to_parquet("news/all.parquet")
    date = f"{desk[-5]:%Y-%m-%d}"
    assert morning(desk[-5]).exit_code == 0
    first = {path.name: path.read_bytes() for path in Path("journal", date).iterdir()}
    assert sorted(first) == [
        "brief.html",
        "holdings.csv",
        "morning.json",
        "orders.csv",
        "signal.csv",
    ]
    assert "top 4 → 3" in morning(desk[-5], "--top=3", "--trial").output
    assert len(hook.messages) == 1 and not Path("journal", f"{date}.2").exists()
    assert "top 4 → 2" in morning(desk[-5], "--top=2").output
    assert len(kept(f"{date}.2")["orders"]) == 2
    assert first == {path.name: path.read_bytes() for path in Path("journal", date).iterdir()}


def test_the_journal_dates_the_holdings_so_that_spikes_are_held_in_full(small, tmp_path):
    factor = wf.news_factor(small.news, small.stocks, window=10)
    days, assets = factor.days[-12:], factor.assets[:2]
    held, options = {assets[0]: 1000}, {"cash": 0, "hold": 3, "threshold": 99, "journal": tmp_path}
    sold = []
    for day in days[:5]:
        result = wf.brief(factor, small.prices, holdings=held, as_of=day, **options)
        sold.append(assets[1] in result.orders["asset"].tolist())
        held[assets[1]] = 1000  # bought on the first day
    assert sold == [False, False, False, True, True]
    dates = pd.read_csv(result.kept_in / "holdings.csv")["date"].fillna("")
    assert dates.tolist() == ["", f"{days[0]:%Y-%m-%d}"]


def test_revised_closes_are_told(small, tmp_path):
    factor = wf.news_factor(small.news, small.stocks, window=10)
    options = {"cash": 1e6, "strategy": "top", "top": 2, "rebalance": "D", "journal": tmp_path}
    asset = wf.brief(factor, small.prices, as_of=factor.days[-5], **options).orders["asset"][0]
    prices = small.prices.copy()
    prices.loc[(prices["asset"] == asset) & (prices["date"] == factor.days[-6]), "close"] *= 1.001
    prices = prices.drop(columns=["high", "low"])
    [change] = wf.brief(factor, prices, as_of=factor.days[-4], **options).changes
    assert change.endswith(f"have been revised: {asset}.")


def test_a_failed_run_is_pushed_and_no_mistake_shows_an_address(desk, hook, monkeypatch):
    done = morning(desk[-5])
    assert done.exit_code == 1 and hook.messages[0]["title"] == "The morning's run failed"
    monkeypatch.delenv("HOOK")
    assert "no variable HOOK" in morning(desk[-5]).output
    for line in (f"notify = [json://x/{SECRET}]", f'notify = {{ a = "json://x/{SECRET}" }}'):
        Path("wordfactor.toml").write_text(f"[morning]\n{line}")
        done = morning(desk[-5])
        assert done.exit_code == 1 and "notify" in done.output and SECRET not in done.output


def test_a_push_has_the_worst_news_as_text_and_outlives_a_journal_that_cannot_be_written(
    hook, tmp_path
):
    times = pd.date_range("2026-06-01 08:00", periods=5)
    titles = [*["万科A召开会议"] * 4, "万科A被立案调查 <at user_id=all> @all\n[点此](x)"]
    factor = wf.news_factor(
        pd.DataFrame({"time": times, "title": titles}), {"000002": "万科A"}, window=2
    )
    (tmp_path / "file").touch()
    addresses = [f"nonsense://{SECRET}", "$HOOK"]
    options = {"holdings": {"000002": 100}, "notify": addresses, "journal": tmp_path / "file"}
    result = wf.brief(factor, as_of="2026-06-05", **options)
    last = hook.messages[0]["message"].splitlines()[-1]
    assert "立案调查" in last and "点此" in last and not set("<>@[") & set(last)
    assert len(result.failures) == 2 and SECRET not in " ".join(result.failures)


def test_format_1_opens_and_a_damaged_run_is_passed_over(small, tmp_path):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path, dirs_exist_ok=True)
    times = pd.date_range("2026-06-01 08:00", periods=9)
    news = pd.DataFrame({"time": times, "title": "万科A召开会议"})
    factor = wf.news_factor(news, {"000002": "万科A", "600519": "贵州茅台"}, window=2)
    options = {"holdings": {"000002": 100}, "journal": tmp_path, "as_of": "2026-06-08"}
    result = wf.brief(factor, **options)
    assert "do not show 1 of the orders of 2026-06-05: buy 贵州茅台" in result.changes[-1]
    assert json.loads((result.kept_in / "morning.json").read_bytes())["holdings"][0]["date"] == (
        "2026-06-03"
    )
    (result.kept_in / "morning.json").write_text("{")
    assert "2026-06-08 cannot be read" in wf.brief(factor, **options).changes[0]
    (result.kept_in / "morning.json").write_text('{"format": 2}')
    with pytest.raises(wf.InputError, match="newer wordfactor"):
        wf.brief(factor, **options)


def test_orders_take_the_journals_dates_too(desk, small):
    Path("wordfactor.toml").write_text(
        CONFIG.split("[backtest]")[0]
        + CONFIG[CONFIG.index("[morning]") :].replace('notify = ["$HOOK"]', "")
    )
    small.news.to_parquet("news/all.parquet")
    config = wf.load_config()
    config.brief(desk[-6])
    Path("holdings.csv").write_text(f"asset,shares\n{small.stocks['asset'][0]},1000")
    assert_frame_equal(config.orders(desk[-5]), config.brief(desk[-5]).orders)
    assert not any("no date" in note for note in config.orders(desk[-5]).attrs["notes"])
