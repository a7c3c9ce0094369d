"""No command harms a file, and what they write stays what it was: text or numbers."""

import csv
import io
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner

from wordfactor.cli import main
from wordfactor.cli.command import StandardCommand
from wordfactor.cli.output import show
from wordfactor.files import to_csv, write_table

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, modes and limits")
SAVED = "--factor factor.parquet --prices prices.csv"


def run(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = "news/a.csv news/deep/b.csv posts/p.csv stocks.csv prices.csv size.csv index.csv"
    for name in [*names.split(), "factor.parquet"]:
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("mine")
    Path("link.csv").symlink_to("news/a.csv")
    Path("hard.csv").hardlink_to("stocks.csv")
    return tmp_path


@posix
@pytest.mark.parametrize(
    "line",
    [
        "factor news --stocks stocks.csv --out news/a.csv",
        "factor news --stocks stocks.csv --out news/deep/../deep/b.csv",
        "factor news/*.csv --stocks stocks.csv --out news/a.csv",
        "factor news --stocks stocks.csv --out link.csv",
        "factor link.csv --stocks stocks.csv --out news/a.csv",
        "factor news --stocks stocks.csv --out hard.csv",
        "factor news --stocks stocks.csv --aliases size.csv --out size.csv",
        "factor --factor factor.parquet --out factor.parquet",
        f"backtest {SAVED} --out page.html --trades factor.parquet",
        f"backtest {SAVED} --out page.html --trades prices.csv",
        f"backtest {SAVED} --out page.html --benchmark index.csv --trades index.csv",
        f"backtest {SAVED} --out page.html --trades ./page.html",
        f"tearsheet {SAVED} --control size=size.csv --out size.csv",
        "sentiment train posts --out posts/p.csv",
        "sentiment score posts --out posts/p.csv",
        "graph news --out news/a.csv",
    ],
)
def test_an_input_is_never_an_output(folder, line):
    result = run(line)
    assert result.exit_code == 2
    assert "is an input" in result.output or "the same file" in result.output
    assert {path.read_text() for path in folder.rglob("*") if path.is_file()} == {"mine"}


def test_every_command_that_reads_and_writes_files_is_guarded():
    def commands(group):
        for name in group.list_commands(None):
            command = group.get_command(None, name)
            if isinstance(command, click.Group):
                yield from commands(command) if name != "fetch" else ()
            elif name != "demo":
                yield command

    writers = [c for c in commands(main) if "out" in [param.name for param in c.params]]
    assert len(writers) >= 7
    assert all(isinstance(command, StandardCommand) for command in writers)


@posix
def test_a_link_and_a_mode_stay(folder):
    Path("news/a.csv").chmod(0o600)
    write_table(pd.DataFrame({"a": [1]}), "link.csv")
    assert Path("link.csv").is_symlink()
    assert Path("news/a.csv").read_text() == "a\n1\n"
    assert stat.S_IMODE(Path("news/a.csv").stat().st_mode) == 0o600


@posix
@pytest.mark.parametrize("name", ["out.parquet", "out.csv"])
def test_a_full_disk_gives_a_short_message_and_keeps_the_old_file(tmp_path, factor, name):
    factor.save(tmp_path / "factor.parquet")
    (tmp_path / name).write_text("mine")
    # A limit on the size of files fails a write as a full disk does.
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000));"
        "from wordfactor.cli import main; main()"
    )
    inputs = ["--factor", tmp_path / "factor.parquet", "--out", tmp_path / name]
    line = [sys.executable, "-B", "-c", limited, "factor", *inputs]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot write")
    assert len(done.stderr.splitlines()) == 1
    assert (tmp_path / name).read_text() == "mine"
    assert len(list(tmp_path.iterdir())) == 2


def test_text_stays_text_and_numbers_numbers():
    table = pd.DataFrame(
        {
            "=1+1": ["=SUM(A1)", " @x", "-1.5", "-1+2", "a\x1b[2Jb", "two\nlines", None],
            "mixed": [-1.5, "+cmd", 3, None, "ok", "-2e-3", "\r=1"],
        }
    )
    assert list(csv.reader(io.StringIO(to_csv(table)))) == [
        ["'=1+1", "mixed"],
        ["'=SUM(A1)", "-1.5"],
        ["' @x", "'+cmd"],
        ["-1.5", "3"],
        ["'-1+2", ""],
        ["a [2Jb", "ok"],
        ["two\nlines", "-2e-3"],
        ["", "' =1"],
    ]


def test_json_escapes_what_would_drive_a_terminal(capsys):
    show(pd.DataFrame({"headline": ["涨\x1b\x9b停"]}), "json")
    printed = capsys.readouterr().out
    assert json.loads(printed) == [{"headline": "涨\x1b\x9b停"}]
    assert "\x1b" not in printed and "\x9b" not in printed


def test_commands_map_the_headers_and_dates_of_any_table(tmp_path, monkeypatch, market, factor):
    monkeypatch.chdir(tmp_path)
    factor.save("factor.parquet")
    prices = market.prices.drop(columns="source")
    prices.to_csv("prices.csv", index=False)
    odd = prices.rename(columns={"close": "fin", "open": "deb"})
    odd.to_csv("odd.csv", index=False, date_format="%d/%m/%Y")
    members = pd.DataFrame({"who": factor.values.columns[:20], "since": "01/02/2020"})
    members.to_csv("odd_members.csv", index=False)
    members["who"].rename("asset").to_csv("members.csv", index=False)
    start = "tearsheet --factor factor.parquet --out page.html --format csv --windows 30"
    plain = run(f"{start} --prices prices.csv --within members.csv")
    mapped = run(
        f"{start} --prices odd.csv --price-columns close=fin,open=deb --dayfirst "
        "--within odd_members.csv --member-columns asset=who,start=since"
    )
    assert plain.exit_code == mapped.exit_code == 0
    assert mapped.stdout == plain.stdout
