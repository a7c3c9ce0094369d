"""The page and the command."""

import html
import re
from typing import get_args

import pandas as pd
import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.trading.backtesting.report import skipped_table
from wordfactor.trading.ledger import Reason


def test_the_page_shows_each_headline_as_text(market, tmp_path):
    news = market.news.assign(title="<快讯> A&B " + market.news["title"])
    factor = wf.news_factor(news, market.stocks)
    result = wf.backtest(factor, market.prices)
    page = result.save(tmp_path / "backtest.html").read_text(encoding="utf-8")
    first = result.round_trips.iloc[0]
    assert first["headline"] in factor.explain(first["asset"], first["bought"])["headline"].tolist()
    assert first["event"] in factor.explain(first["asset"], first["bought"])["event"].tolist()
    assert page.count("&lt;快讯&gt; A&amp;B") == len(result.round_trips)
    assert "<快讯>" not in page
    assert "Simulated" in page
    assert "simulated" in repr(result)


def test_a_backtest_with_no_trade_still_reports(market, factor):
    result = wf.backtest(factor, market.prices, cash=10)
    assert list(result.trades) == ["date", "asset", "side", "shares", "price", "fees"]
    assert list(result.skipped) == ["date", "asset", "side", "reason"]
    assert (result.returns == 0).all()
    assert "nothing was traded" in result._repr_html_()


def test_the_command(market, factor, files, tmp_path):
    out, trades = tmp_path / "backtest.html", tmp_path / "trades.csv"
    options = ["--prices", files["prices"], "--out", out, "--trades", trades, "--hold", "3"]
    expected = wf.backtest(factor, market.prices, hold=3)
    factor.save(tmp_path / "factor.parquet")
    for source in (
        [files["news"], "--stocks", files["stocks"]],
        ["--factor", tmp_path / "factor.parquet"],
    ):
        done = CliRunner().invoke(main, ["backtest", *map(str, source + options)])
        assert done.exit_code == 0, done.output
        assert f"{expected.stats.at['total_return', 'strategy']:+.1%}" in done.output
        assert "simulated" in done.output
        assert pd.read_csv(trades)["shares"].tolist() == pytest.approx(expected.trades["shares"])
        assert "<svg" in out.read_text(encoding="utf-8")

    done = CliRunner().invoke(main, ["backtest", *map(str, source + options), "--stop-loss", "8"])
    assert done.exit_code == 1
    assert "stop_loss must be a number above 0 and below 1" in done.output


def test_the_command_takes_each_strategy(market, factor, files, tmp_path):
    def run(*options):
        outputs = ["--out", tmp_path / "backtest.html", "--trades", tmp_path / "trades.csv"]
        options = [*options, "--prices", files["prices"], *outputs]
        return CliRunner().invoke(main, ["backtest", *map(str, options)])

    def check(done, table, **options):
        assert done.exit_code == 0, done.output
        expected = wf.backtest(table, market.prices, **options).trades["shares"]
        assert pd.read_csv(tmp_path / "trades.csv")["shares"].tolist() == pytest.approx(expected)

    start, end = (f"{day:%Y-%m-%d}" for day in factor.days[[60, 90]])
    options = [
        "--strategy",
        "top",
        "--top",
        "0.2",
        "--rebalance",
        "10",
        "--leave-out",
        "star, chinext",
    ]
    done = run(files["news"], "--stocks", files["stocks"], *options, "--start", start, "--end", end)
    top = {"top": 0.2, "rebalance": 10, "exclude": ["star", "chinext"]}
    check(done, factor, strategy="top", start=start, end=end, **top)

    weights = pd.DataFrame([[0.5, 0.2], [None, 0.9]], factor.days[[-20, -10]], factor.assets[:2])
    weights.to_csv(tmp_path / "wide.csv")
    weights.stack().dropna().rename("weight").to_csv(tmp_path / "long.csv")
    for name in ("wide.csv", "long.csv"):
        done = run("--weights", tmp_path / name, "--cutoff", "open")
        check(done, weights, strategy="weights", cutoff="open")
    assert "--window cannot apply" in run("--weights", tmp_path / name, "--window", 5).output


def test_the_excess_by_day_month_and_year():
    days = pd.to_datetime(["2023-12-28", "2023-12-29", "2024-01-02"])
    prices = pd.DataFrame({"date": days, "asset": "KO", "close": [10, 12, 9]})
    index = pd.Series([0, 0.1, -0.5], days)
    weights = pd.DataFrame({"KO": [1]}, days[:1])
    result = wf.backtest(weights, prices, strategy="weights", cutoff="open", benchmark=index)
    assert result.excess.tolist() == pytest.approx([0, 1.2 / 1.1 - 1, 0.9 / 0.55 - 1])
    for table, labels in [
        (result.by_year, ["2023", "2024"]),
        (result.by_month, ["2023-12", "2024-01"]),
    ]:
        assert table.index.astype(str).tolist() == labels
        assert table.to_numpy().ravel() == pytest.approx([0.2, 0.1, 0.1, -0.25, -0.5, 0.25])
    assert "+25.0%" in result._repr_html_()


def test_each_first_day_is_a_run_of_its_own(market, factor):
    for options in ({}, {"strategy": "top", "top": 5, "rebalance": 5}):
        result = wf.backtest(factor, market.prices, end=factor.days[70], **options)
        starts = result.returns.index[:5]
        runs = [
            wf.backtest(factor, market.prices, start=day, end=factor.days[70], **options)
            for day in starts
        ]
        totals = pd.DataFrame([run.stats.loc["total_return"] for run in runs], starts)
        assert result.by_start[list(totals)].to_numpy() == pytest.approx(totals.to_numpy())
        low, high = totals["strategy"].agg(["min", "max"])
        assert f"between {low:+.1%} and {high:+.1%}" in result._repr_html_()


def test_at_the_break_even_cost_the_excess_return_is_gone(desk):
    prices = desk.prices("KO", [100, 101, 101, 103, 103])
    weights = pd.DataFrame({"KO": [0.5, 0, 0.5, 0, 0]}, desk.days[:5])

    def run(index_return, commission):
        index = pd.Series([index_return, 0, 0, 0, 0], desk.days[:5])
        options = {"cutoff": "open", "benchmark": index, "commission": commission}
        return wf.backtest(weights, prices, strategy="weights", **options)

    # Four trades of half the equity earn 1.5%, which is 0.5% more than the index.
    cost = run(0.01, 0.001).break_even_cost
    assert cost == pytest.approx(0.005 / 2, rel=0.03)
    assert run(0.01, cost).excess.iloc[-1] == pytest.approx(0, abs=2e-5)
    assert "no excess return even before costs" in " ".join(run(0.02, 0).findings)


def test_a_position_has_the_name_of_its_day(desk):
    names = {
        "name": ["甲虎科技", "乙龙股份"],
        "start": desk.days[[0, 3]],
        "end": [desk.days[2], None],
    }
    stocks = pd.DataFrame({"asset": "600000.SH", **names})
    factor, prices = desk.factor(5, {"600000.SH": {0: 3}}), desk.prices("600000.SH", [10] * 5)
    page = wf.backtest(factor, prices, stocks=stocks)._repr_html_()
    assert "甲虎科技" in page
    assert "乙龙股份" not in page


def test_every_reason_for_a_blocked_order_is_explained():
    table = skipped_table(pd.DataFrame({"side": "buy", "reason": get_args(Reason)}))
    assert table["meaning"].nunique() == len(get_args(Reason))


def test_a_file_of_weights_with_an_asset_twice_on_a_date_is_refused(desk, tmp_path):
    desk.prices("KO", [10] * 3).to_csv(tmp_path / "prices.csv", index=False)
    (tmp_path / "w.csv").write_text("date,asset,weight\n2024-03-04,KO,0.3\n2024-03-04,KO,0.2\n")
    files = {"--weights": "w.csv", "--prices": "prices.csv", "--out": "b.html"}
    done = CliRunner().invoke(
        main, ["backtest", *(f"{k}={tmp_path / v}" for k, v in files.items())]
    )
    assert done.exit_code == 1
    assert "KO twice on 2024-03-04" in done.output


def test_the_page_has_one_figure_for_the_excess_and_dates_its_drawdown(desk):
    prices = desk.prices("KO", [10, 10, 12, 9, 11, 13, 15])
    index = pd.Series([100, 100, 100, 100, 100, 100, 125], desk.days[:7])
    weights = pd.DataFrame({"KO": 1.0}, desk.days[:1])
    result = wf.backtest(weights, prices, strategy="weights", benchmark=index)
    page = html.unescape(result._repr_html_())
    assert "+25.0%" in page  # and neither the ratio's +20% nor the annual figure
    assert "+20.0%" not in re.sub(r"(?s)<table.*</table>", "", page)
    assert "Excess return a year" not in page
    assert "-25.0%, ran from 2024-03-06 to 2024-03-07, and was made up by 2024-03-11" in page


def test_headlines_are_dated_and_the_page_says_which_positions_it_leaves_out(
    market, factor, monkeypatch
):
    monkeypatch.setattr("wordfactor.trading.backtesting.report._MOST_POSITIONS", 5)
    result = wf.backtest(
        factor.smooth(5), market.prices, strategy="top", top=3, end=factor.days[80]
    )
    trips, mentions = result.round_trips, factor.mentions
    days = mentions["time"].dt.tz_convert("Asia/Shanghai").dt.tz_localize(None).dt.normalize()
    known = set(zip(mentions["asset"], mentions["headline"], days, strict=True))
    assert set(trips[["asset", "headline", "published"]].itertuples(index=False)) <= known
    assert (trips["published"] <= trips["bought"]).all()
    assert (trips["published"] < trips["bought"] - pd.Timedelta(days=3)).any()
    assert f"The earliest {len(trips) - 5} are left out" in result._repr_html_()
