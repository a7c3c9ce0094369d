"""What the news lacked reaches both reports and their commands, ahead of any result."""

import pandas as pd
import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli.factor import tearsheet
from wordfactor.cli.trading import backtest
from wordfactor.factor.gaps import news_gaps
from wordfactor.market import Clock

DAYS = Clock("XNYS").trading_days(pd.Timestamp("2024-03-11"), pd.Timestamp("2024-05-10"))
STOCKS = {"KO": "Coca-Cola", "XOM": "Exxon Mobil", "MSFT": "Microsoft"}
PRICES = pd.DataFrame(50.0, DAYS.rename("date"), list(STOCKS))


def wires(silent):
    """Three steady wires, of which those in `silent` send nothing on those days."""
    times = pd.date_range("2024-03-08 09:25", "2024-05-10 16:00", freq="20min")
    names = list(STOCKS.values())
    texts = [f"{names[i % 3]} shares rose on report {i}" for i in range(len(times))]
    tables = []
    for source in ("a", "b", "c"):
        table = pd.DataFrame({"time": times, "text": texts, "source": source})
        if source in silent:
            table = table[~table["time"].between("2024-04-15 09:15", "2024-04-18 09:15")]
        tables.append(table.assign(text=table["text"] + f" from {source}"))
    return pd.concat(tables, ignore_index=True)


def test_a_healthy_feed_lacks_nothing():
    factor = wf.news_factor(wires(""), STOCKS, window=5)
    assert news_gaps(factor, factor.final_days) == []


@pytest.mark.parametrize(("silent", "kind"), [("c", "source down"), ("abc", "news outage")])
def test_both_commands_open_with_what_the_news_lacked(silent, kind, tmp_path):
    factor = wf.news_factor(wires(silent), STOCKS, window=5)
    gap = news_gaps(factor, factor.final_days)[0]
    assert gap[:4] == (kind, 3, pd.Timestamp("2024-04-16"), pd.Timestamp("2024-04-18"))
    assert news_gaps(factor, DAYS[:10]) == []
    factor.save(tmp_path / "factor.parquet")
    PRICES.to_csv(tmp_path / "prices.csv")
    for command in (tearsheet, backtest):
        files = {"factor": "factor.parquet", "prices": "prices.csv", "out": "page.html"}
        options = [f"--{name}={tmp_path / file}" for name, file in files.items()]
        assert (
            CliRunner()
            .invoke(command, [*options, "--threshold=1.01"])
            .output.startswith(gap.sentence)
        )
        assert gap.sentence in (tmp_path / "page.html").read_text()


def test_a_stray_article_is_counted():
    stray = pd.DataFrame({"time": [pd.Timestamp("2020-01-06 10:00")], "text": "Old", "source": "a"})
    factor = wf.news_factor(pd.concat([wires(""), stray]), STOCKS, window=5)
    assert [gap[:2] for gap in news_gaps(factor, factor.final_days)] == [("stray articles", 1)]


def test_members_that_have_stopped_are_named(market, factor):
    def kinds(dates):
        rows = [(date, asset, 1.0) for date in dates for asset in factor.assets[:20]]
        within = factor.within(pd.DataFrame(rows, columns=["date", "asset", "weight"]))
        return wf.tear_sheet(within, market.prices).gaps["kind"].tolist()

    assert "members stopped" not in kinds(factor.days[::21])
    assert "members stopped" in kinds(factor.days[:70:21])
