import html
import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import wordfactor as wf
from wordfactor.cli import main


def page_of(sheet, tmp_path):
    text = sheet.save(tmp_path / "page.html").read_text(encoding="utf-8")
    assert not re.search(r"\bnan\b", text, re.I)
    return text


@pytest.mark.parametrize("effect", [0.03, 0, -0.03])
def test_a_planted_effect_is_found_with_its_sign_and_size(effect):
    market = wf.simulate(assets=200, days=300, seed=1, effect=effect)
    sheet = wf.tear_sheet(wf.news_factor(market.news, market.stocks), market.prices, windows=())
    # Some spikes are the echo of a burst, or chance, and carry only part of the effect.
    assert sheet.events.at[5, "return"] == pytest.approx(0.85 * effect, abs=0.007)
    assert (sheet.summary.at["5D", "p_value"] < 0.05) == bool(effect)
    assert sheet.summary.at["5D", "ic"] * effect >= 0
    verdict = {0.03: "by higher returns", 0: "Nothing in the IC", -0.03: "by lower returns"}
    assert verdict[effect] in sheet.findings[0]
    assert sheet.volume_ic["ic"].idxmax() == 0


def test_a_short_sample_supports_no_claim(make_world):
    world = make_world(days=40)
    oracle = world.open.shift(-2) / world.open.shift(-1) + 0.01 * world.noise()
    assert "too few to judge" in wf.tear_sheet(oracle, world.prices()).findings[0]


def test_a_leak_draws_a_warning(world):
    oracle = world.open.shift(-2) / world.open.shift(-1) + 0.01 * world.noise()
    assert "known at its cutoff" in wf.tear_sheet(oracle, world.prices()).findings[0]


def test_the_comparison_repeats_separate_runs(market, factor):
    table = wf.tear_sheet(factor, market.prices).comparison
    assert list(table.index.unique("window")) == [30, 60]
    assert len(table) == 2 * 3 * 3
    for window, method in [(30, "ratio"), (60, "surprise"), (60, "textbook")]:
        alone = wf.tear_sheet(factor.rescore(window=window, method=method), market.prices).summary
        np.testing.assert_allclose(table.loc[window].loc[method, "ic"], alone["ic"])
    variants = {
        f"{window} {method}": factor.rescore(window=window, method=method)
        for window, method in table.index.droplevel("period").unique()
    }
    studied = wf.study(variants, market.prices, (1, 5, 10)).summary
    np.testing.assert_allclose(table["p_corrected"], studied["p_corrected"])


def test_outages_and_the_provisional_day_are_left_out_and_shown(make_world, tmp_path):
    world = make_world(days=60, assets=5)
    rows = [
        (day + pd.Timedelta(hours=8, minutes=i), f"${world.rng.choice(world.assets)} item {i}")
        for day in world.days.delete([40, 41, 42])
        for i in range(30)
    ]
    news = pd.DataFrame(rows, columns=["time", "text"]).assign(source="wire")
    factor = wf.news_factor(news, list(world.assets), window=10)
    sheet = wf.tear_sheet(factor, world.prices(), 1)
    assert sheet.outages.to_numpy().tolist() == [[world.days[40], world.days[42], 3]]
    assert sheet.coverage.at["wire", "days_down"] == 3
    assert sheet.account.loc[["provisional day", "news outage"], "1D"].tolist() == [5, 15]
    assert (sheet.account.sum() == factor.values.size).all()
    assert sheet.ic.loc[world.days[40:43]].isna().all(axis=None)
    assert f"{world.days[40]:%Y-%m-%d} to {world.days[42]:%Y-%m-%d}" in page_of(sheet, tmp_path)


def test_a_signed_factor_keeps_the_silent_majority_in_the_middle(market):
    signed = wf.news_factor(market.news, market.stocks, signed=True)
    data = wf.to_alphalens(signed, market.prices)
    assert (np.sign(data["factor"]) == np.sign(data["factor_quantile"] - 3)).all()
    assert set(data["factor_quantile"]) == {1, 2, 3, 4, 5}
    sheet = wf.tear_sheet(signed, market.prices, windows=())
    assert sheet.volume_ic.at[0, "ic"] > 0.03
    assert any("either sign come before heavy trading" in text for text in sheet.findings)


def test_the_page_shows_headlines_as_text_and_says_simulated(market, tmp_path):
    markup = "<marquee onstart=alert(1)>"  # the readers strip the tags that articles really use
    news = market.news.assign(title=markup + market.news["title"], source=f"_{markup[:9]}")
    factor = wf.news_factor(news, market.stocks)
    sheet = wf.tear_sheet(factor, market.prices, 1, windows=(), methods=())
    text = page_of(sheet, tmp_path)
    top = sheet.spikes.iloc[0]
    assert "<marquee" not in text
    assert markup in top["headline"]
    assert top["headline"] in html.unescape(text)
    assert top["name"] in text
    assert "Simulated" in text
    assert "simulated" in repr(sheet)
    assert sheet._repr_html_().startswith("<iframe")


@pytest.mark.parametrize(
    "case", ["closes only", "one asset", "one day", "constant", "no spike", "many periods"]
)
def test_thin_inputs_still_make_a_page(world, case, tmp_path):
    factor, prices = world.sparse(), world.prices()
    factor, prices, options = {
        "closes only": (factor, prices[["date", "asset", "close"]], {}),
        "one asset": (factor.iloc[:, :1], prices, {"threshold": 2}),
        "one day": (factor.iloc[[50]], prices, {}),
        "constant": (factor * 0, prices, {}),
        "no spike": (factor, prices, {"threshold": 1000}),
        "many periods": (factor, prices, {"periods": (2, 3, 20, 200), "buckets": 4}),
    }[case]
    sheet = wf.tear_sheet(factor, prices, **options)
    assert sheet.findings[0].startswith("Nothing")
    assert sheet.findings[0] in html.unescape(page_of(sheet, tmp_path))


def test_the_summary_loads_no_plotting_library():
    code = (
        "import sys, wordfactor as wf; m = wf.simulate(10, 60);"
        "wf.tear_sheet(wf.news_factor(m.news, m.stocks), m.prices).summary;"
        "assert not {'alphalens', 'matplotlib', 'backtrader', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_takes_the_functions_spikes_and_each_control_once(
    market, factor, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    factor.save("factor.parquet")
    market.prices.to_parquet("prices.parquet")
    command = "tearsheet --factor factor.parquet --prices prices.parquet --out page.html --lang en"
    result = CliRunner().invoke(main, f"{command} --smooth 5")
    assert result.exit_code == 0, result.output
    assert "(value: top bucket)" in (tmp_path / "page.html").read_text(encoding="utf-8")
    twice = CliRunner().invoke(main, f"{command} --control size=a.csv --control size=b.csv")
    assert "give each name once" in twice.output


def test_the_command_gives_the_numbers_of_the_function(market, factor, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    factor.save("factor.parquet")
    market.prices.to_parquet("prices.parquet")
    market.prices[["date", "asset", "close"]].to_csv("levels.csv", index=False)
    command = "tearsheet --factor factor.parquet --prices prices.parquet --out page.html"
    options = "--periods 2,7 --controls level=levels.csv --format json"
    result = CliRunner().invoke(main, f"{command} {options}")
    assert result.exit_code == 0, result.output
    printed = pd.DataFrame(json.loads(result.stdout)).set_index("period")
    expected = wf.tear_sheet(factor, market.prices, (2, 7)).summary
    assert printed["ic"].to_dict() == pytest.approx(expected["ic"].to_dict(), abs=1e-9)
    assert ">level<" in (tmp_path / "page.html").read_text(encoding="utf-8")

    mistake = CliRunner().invoke(main, f"{command} --periods soon")
    assert mistake.exit_code == 2
    assert "1,5,10" in mistake.output


@pytest.mark.parametrize(
    ("name", "files", "window"),
    [
        ("flash_2026", ("news.parquet", "stocks.csv", "prices.parquet"), 10),
        ("stocknet", ("tweets.parquet", "stocks.tsv", "prices.csv.gz"), 30),
        ("reuters_2008", ("news.parquet", "stocks.csv", "prices.parquet"), 30),
    ],
)
def test_real_news_leads_volume_and_leaks_no_return(real_data, name, files, window):
    news, stocks, prices = (real_data / name / file for file in files)
    sheet = wf.tear_sheet(wf.news_factor(news, stocks, window=window), prices)
    assert sheet.summary["ic"].abs().max() < 0.05
    assert 0.03 < sheet.volume_ic.at[0, "ic"] < 0.2


def test_persistent_random_factors_are_rarely_significant(make_world):
    p_values = []
    for seed in range(200):
        if seed % 20 == 0:
            world = make_world(days=260, assets=30, seed=seed)
            prices = wf.read_prices(world.prices())
        factor = world.noise().ewm(alpha=0.02).mean()
        p_values.append(wf.tear_sheet(factor, prices, periods=(1, 10)).summary["p_value"])
    assert ((pd.DataFrame(p_values) < 0.05).mean() <= 0.10).all()
