from pathlib import Path

import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main

INPUTS = """
[news]
path = "news"
[stocks]
path = "stocks.csv"
[prices]
path = "prices.parquet"
"""


@pytest.fixture(scope="session")
def small():
    return wf.simulate(assets=20, days=50, seed=1)


@pytest.fixture
def project(tmp_path, monkeypatch, small):
    """The current folder, with news by month. Call it to write the rest of the config."""
    monkeypatch.chdir(tmp_path)
    Path("news").mkdir()
    for month, rows in small.news.groupby(small.news["time"].dt.strftime("%Y-%m")):
        rows.to_csv(f"news/{month}.csv", index=False)
    small.stocks.to_csv("stocks.csv", index=False)
    small.prices.to_parquet("prices.parquet")

    def write(text="[factor]\nwindow = 5"):
        Path("wordfactor.toml").write_text(INPUTS + text, encoding="utf-8")
        return wf.load_config()

    return write


@pytest.fixture
def run():
    return lambda line, **more: CliRunner().invoke(main, line, catch_exceptions=False, **more)
