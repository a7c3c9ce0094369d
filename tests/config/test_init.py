import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import wordfactor as wf

LINE = "init news.csv --stocks stocks.csv --prices prices.csv"


@pytest.fixture(autouse=True)
def doubtful(tmp_path, monkeypatch):
    """News with no zone and no order of day and month, and prices that may be adjusted."""
    monkeypatch.chdir(tmp_path)
    rows = "".join(f"0{day}/06/2026 08:00,云岭精工中标,甲\n" for day in range(1, 6))
    Path("news.csv").write_text("time,text,editor\n" + rows, "utf-8")
    Path("stocks.csv").write_text("code,name\n600001,云岭精工\n", "utf-8")
    days = pd.bdate_range("2026-06-01", periods=5)
    prices = {
        "date": days,
        "code": "600001.SH",
        "close": 10,
        "adj_factor": [1, 1, 1.02, 1.02, 1.02],
    }
    pd.DataFrame(prices).to_csv("prices.csv", index=False)


def written(name="wordfactor.toml"):
    return tomllib.loads(Path(name).read_text("utf-8"))


def test_without_a_terminal_all_questions_are_listed_with_their_flags(run):
    done = run(LINE)
    assert done.exit_code == 1
    for flag in ("--dayfirst", "--monthfirst", "--tz ZONE", "--adjusted", "--unadjusted"):
        assert f"\n  {flag}" in done.stderr
    assert "assumed until you answer: adjusted = " in done.stdout
    assert not Path("wordfactor.toml").exists()


def test_flags_answer_and_the_file_works(run):
    done = run(f"{LINE} --dayfirst --tz UTC --adjusted")
    assert done.exit_code == 0, done.output
    for fact in ("rows: 5", "2026-06-01 – 2026-06-05", "code → asset", "unused: editor"):
        assert fact in done.stdout
    assert written()["news"] == {"path": "news.csv", "tz": "UTC", "dayfirst": True}
    assert written()["prices"] == {"path": "prices.csv", "adjusted": True}
    assert "times without a zone are UTC" in run("factor --window 2").stdout


def test_its_examples_work_once_they_are_switched_on(run):
    run(f"{LINE} --dayfirst --tz UTC --adjusted")
    lines = Path("wordfactor.toml").read_text("utf-8").splitlines()[1:]
    Path("on.toml").write_text("\n".join(line.removeprefix("# ") for line in lines), "utf-8")
    config = wf.load_config("on.toml")
    assert (config["backtest"]["top"], len(config["factor"]["steps"])) == (50, 2)


def test_a_config_is_never_replaced(run):
    Path("wordfactor.toml").write_text("not even TOML")
    assert "exists already" in run(f"{LINE} --dayfirst --tz UTC --adjusted").stderr
    assert Path("wordfactor.toml").read_text() == "not even TOML"


@pytest.mark.skipif(os.name != "posix", reason="needs any character in a file's name")
def test_names_stay_text_and_paths_start_at_the_file(run):
    name, header = 'D:\\新闻 "a" {b}\'s #1.csv', "发布\\n时刻"
    Path(name).write_text(f"{header},ts,text\n2026-06-01T08:00+08:00,1,云岭精工\n", "utf-8")
    line = ["init", name, "--stocks=stocks.csv", f"--columns=time={header}", "--config=sub/a.toml"]
    assert run(line).exit_code == 0
    assert written("sub/a.toml")["news"] == {"path": f"../{name}", "columns": {header: "time"}}
    assert Path(wf.load_config("sub/a.toml")["news"]["path"][0]).samefile(name)


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_is_asked_until_the_answer_fits():
    ours, theirs = os.openpty()
    os.write(ours, b"yes\n1\nMars/Base\n\n2\n")
    line = [sys.executable, "-m", "wordfactor", *LINE.split()]
    done = subprocess.run(line, stdin=theirs, capture_output=True, text=True, timeout=120)
    os.close(ours)
    os.close(theirs)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Mars/Base" in done.stdout
    assert written()["news"] == {"path": "news.csv", "tz": "Asia/Shanghai", "dayfirst": True}
    assert written()["prices"] == {"path": "prices.csv", "adjusted": False}
