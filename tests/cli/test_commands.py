import io
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.files import replacing


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [
        (hour, "天气", "")
        for hour in pd.date_range("2026-06-01 01:16", "2026-06-05 09:16", freq="h")
    ]
    rows += [
        ("2026-06-05 08:00", "=云岭精工中标大单", "云岭精工中标大单\x1b[2J"),
        ("2026-06-05 08:10", "", "云岭精工业协会成立，人形机器人受关注"),
    ]
    pd.DataFrame(rows, columns=["time", "title", "text"]).to_csv("news.csv", index=False)
    (tmp_path / "stocks.csv").write_text(
        "code,name\n600001,云岭精工\n300024,机器人\n", encoding="utf-8"
    )
    (tmp_path / "others.csv").write_text("code,name\n600002,澜川智能\n", encoding="utf-8")
    (tmp_path / "prices.csv").write_text(
        "date,code,close\n2020-06-01,600001,9\n2020-06-02,600001,9\n"
    )


NEWS = "news.csv --stocks stocks.csv --window 2"


def test_signal_from_news_and_from_a_saved_factor():
    assert "times without a zone are Asia/Shanghai" in run(f"factor {NEWS} --out f.parquet").output
    table = run(f"signal {NEWS} --as-of '2026-06-05 09:16'").output
    assert "Signal for 2026-06-05 (final)" in table
    assert "云岭精工中标大单" in table
    assert run("signal --factor f.parquet --as-of '2026-06-05 09:16'").output == table


def test_signal_for_programs():
    (row,) = json.loads(run(f"signal {NEWS} --as-of '2026-06-05 09:16' --format json").output)
    assert (row["asset"], row["value"], row["date"], row["final"]) == (
        "600001.SH",
        3,
        "2026-06-05",
        True,
    )
    table = pd.read_csv(
        io.StringIO(run(f"signal {NEWS} --as-of '2026-06-05 09:16' --format csv").output)
    )
    assert table["headline"].tolist() == ["'=云岭精工中标大单"]


def test_factor_as_csv():
    run(f"factor {NEWS} --out f.csv")
    assert pd.read_csv("f.csv").iloc[-1].tolist() == ["2026-06-05", "600001.SH", 2, 0, 3, 1]


def test_explain_shows_hits_and_reasons():
    shown = run(f"explain {NEWS} --asset 600001 --date 2026-06-05").output
    assert "count 2, baseline 0.00, value 3.00" in shown
    assert "«云岭精工»中标大单" in shown
    assert "Keywords: " in shown
    assert "\x1b" not in shown
    rejected = run(f"explain {NEWS} --asset 300024 --date 2026-06-05 --rejected").output
    assert "everyday word or place" in rejected


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("factor nothing.csv --stocks stocks.csv --out f.parquet", "nothing.csv"),
        ("factor stocks.csv --stocks stocks.csv --out f.parquet", "time"),
        ("factor news.csv --stocks others.csv --out f.parquet", "No name from the stock list"),
        (
            "factor news.csv --stocks stocks.csv --out f.parquet",
            "Too little news for a window of 30",
        ),
        ("factor news.csv --out f.parquet", "--stocks"),
        (f"factor {NEWS} --cutoff noon --out f.parquet", "cutoff must be"),
        (f"factor {NEWS} --out .", "is a folder"),
        (f"factor {NEWS} --out ./stocks.csv", "is an input"),
        (f"signal {NEWS}", "stale"),
        ("signal --factor news.csv", "not a saved factor"),
        ("signal --factor f.parquet --cutoff close", "--cutoff cannot apply"),
        (f"explain {NEWS} --asset 600519 --date 2026-06-05", "not a code in the stock list"),
        (f"tearsheet {NEWS} --prices prices.csv --out t.html", "2020-06"),
        (f"backtest {NEWS} --prices prices.csv --out t.html", "2020-06"),
    ],
)
def test_a_mistake_gets_its_cause_and_a_failing_status(line, cause):
    result = run(line)
    assert result.exit_code != 0
    assert cause in result.stderr


def test_a_failed_write_keeps_the_old_file(tmp_path):
    target = tmp_path / "out" / "factor.csv"
    with replacing(target) as scratch:
        scratch.write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(target) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert [path.read_text() for path in target.parent.iterdir()] == ["old"]


def test_the_demo_says_simulated_on_any_console(tmp_path):
    out = tmp_path / "演示 1"
    command = [
        sys.executable,
        "-m",
        "wordfactor",
        "demo",
        "--out",
        out,
        "--assets",
        "30",
        "--days",
        "90",
    ]
    done = subprocess.run(
        command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    assert (done.returncode, done.stderr) == (0, b"")
    assert wf.load_factor(out / "factor.parquet").simulated
    for page in ("tearsheet.html", "backtest.html"):
        assert "simulated" in (out / page).read_text(encoding="utf-8").lower()


@pytest.mark.parametrize(
    ("line", "unwanted"),
    [
        ("--help", "pandas polars numpy pyarrow"),
        (f"factor {NEWS} --out f.parquet", "alphalens backtrader matplotlib sklearn scipy jieba"),
    ],
)
def test_commands_import_only_what_they_use(line, unwanted):
    call = f"wordfactor.cli.main({line.split()}, standalone_mode=False)"
    script = f"import sys, wordfactor.cli; {call}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, check=True
    ).stdout.split()
    assert not set(unwanted.encode().split()) & set(loaded)
