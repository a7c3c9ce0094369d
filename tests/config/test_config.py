import inspect
import json
import tomllib
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor import data
from wordfactor.cli import main
from wordfactor.config.file import toml
from wordfactor.config.settings import ANY, SECTIONS, STEPS

WHOLE = """
[factor]
window = 5
steps = [{ select = { exclude = ["price_move"] } }, { smooth = { halflife = 5 } }]
[tearsheet]
periods = [2]
windows = []
[backtest]
strategy = "top"
top = 3
rebalance = "D"
slippage = 0.001
cash = 500000
[morning]
cash = 200000
trends = false
"""
TOP = {"strategy": "top", "top": 3, "rebalance": "D", "slippage": 0.001}


@pytest.fixture(scope="module")
def plain(small):
    return wf.news_factor(small.news, small.stocks, window=5)


@pytest.fixture(scope="module")
def stepped(plain):
    return plain.select(exclude=["price_move"]).smooth(5)


def test_the_file_gives_what_python_does_from_any_folder(project, small, stepped, monkeypatch):
    config, day = project(WHOLE), stepped.days[-3]
    monkeypatch.chdir("news")
    assert_frame_equal(config.factor().values, stepped.values)
    expected = wf.tear_sheet(stepped, small.prices, [2], windows=[])
    assert_frame_equal(config.tear_sheet().summary, expected.summary)
    expected = wf.backtest(stepped, small.prices, cash=500000, **TOP)
    assert_frame_equal(config.backtest().trades, expected.trades)
    orders = wf.orders(stepped, small.prices, cash=200000, as_of=day, **TOP)
    assert len(orders) == 3
    assert_frame_equal(config.brief(day).orders, orders)
    assert_frame_equal(config.orders(day), orders)


def test_commands_need_no_arguments_and_say_what_they_read(project, run, stepped):
    project(WHOLE)
    as_of = f"--as-of {stepped.days[-3]:%Y-%m-%d}"
    for line in (
        *("factor", "tearsheet", "backtest", f"brief {as_of}", f"orders {as_of}"),
        *(f"signal {as_of}", f"explain --asset {stepped.assets[0]}", "trends --window 5"),
        *("keywords --top 1", "similar --query 合同"),
    ):
        done = run(line)
        assert done.exit_code == 0, done.output
        assert done.stderr.startswith("Using the settings in wordfactor.toml")
    assert {page.stem for page in Path().glob("*.html")} == {"tearsheet", "backtest", "brief"}
    assert "Give NEWS and --stocks" in run("signal --no-config").stderr


def test_another_config_has_its_own_paths_and_pages(project, run, monkeypatch):
    project(WHOLE)
    Path("wordfactor.toml").rename("mine.toml")
    monkeypatch.chdir("news")
    assert run("backtest --config ../mine.toml").exit_code == 0
    assert Path("../backtest.html").exists()
    assert "is an input" in run("backtest --config ../mine.toml --out ../mine.toml").stderr
    assert "is an input" in run("factor --config ../mine.toml --out ../stocks.csv").stderr
    assert "No such config file" in run("backtest --config mine.toml").stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--smooth 2", lambda f: f.select(exclude="price_move").smooth(2)),
        (
            "--exclude other --window 3",
            lambda f: f.rescore(window=3).select(exclude="other").smooth(5),
        ),
        ("--max-assets 1", lambda f: f.select(exclude="price_move", max_assets=1).smooth(5)),
        (
            "--neutralize industry",
            lambda f: f.select(exclude="price_move").smooth(5).neutralize(industry=True),
        ),
        ("--factor saved.parquet", lambda f: f),
    ],
)
def test_flags_beat_the_file(project, run, plain, flags, expected):
    project(WHOLE)
    plain.save("saved.parquet")
    assert run(f"factor {flags} --out out.parquet").exit_code == 0
    assert_frame_equal(wf.load_factor("out.parquet").values, expected(plain).values)


def test_another_strategy_keeps_the_costs_alone(project):
    config = project(WHOLE)
    assert config.replace(backtest={"top": 5})["backtest"] == TOP | {"top": 5, "cash": 500000}
    spikes = config.replace(backtest={"strategy": "spikes"})["backtest"]
    assert spikes == {"strategy": "spikes", "slippage": 0.001, "cash": 500000}
    assert config["backtest"]["top"] == 3
    with pytest.raises(wf.InputError, match="Did you mean top"):
        config.replace(backtest={"tops": 5})


def test_a_word_is_no_path_and_a_code_is_one_only_if_the_file_exists(project):
    Path("index").mkdir()
    given = project("[backtest]\nweights = 'index'\nbenchmark = '000300.SH'")["backtest"]
    assert given == {"weights": "index", "benchmark": "000300.SH"}
    given = project("[backtest]\nweights = 'w.csv'\nbenchmark = 'stocks.csv'")["backtest"]
    assert list(given.values()) == [str(Path.cwd() / name) for name in ("w.csv", "stocks.csv")]


def test_the_cap_on_volume_is_a_key_and_a_flag(project, run):
    project(WHOLE.replace("slippage = 0.001", "volume_share = 0.0001"))

    def largest(flags):
        assert run(f"backtest {flags} --trades trades.csv").exit_code == 0
        return pd.read_csv("trades.csv")["shares"].max()

    assert largest("") < largest("--volume-share 0")


def test_a_brief_needs_no_account(project, run, stepped):
    project("[factor]\nwindow = 5\n[backtest]\nstrategy = 'top'")
    done = run(f"brief --as-of {stepped.days[-3]:%Y-%m-%d} --no-trends --format json")
    assert json.loads(done.stdout)["orders"] is None
    assert not Path("brief.html").exists()


def test_steps_come_in_their_own_order_and_take_tables(project, small, plain):
    closes = small.prices.pivot(index="date", columns="asset", values="close")
    closes.to_csv("size.csv")
    pd.DataFrame({"asset": plain.assets[:15]}).to_csv("members.csv", index=False)
    start = plain.days[20]
    config = project(f"""
        [factor]
        window = 5
        steps = [
            {{ neutralize = {{ size = "size.csv" }} }},
            {{ smooth = {{ halflife = 2 }} }},
            {{ negate = {{}} }},
            {{ within = {{ members = "members.csv" }} }},
            {{ combine = {{ factors = {{ size = "size.csv" }}, clip = 1 }} }},
            {{ between = {{ start = {start:%Y-%m-%d} }} }},
        ]""")
    own = (-plain.neutralize(size=closes).smooth(2)).within(list(plain.assets[:15]))
    expected = wf.combine({"news": own, "size": closes}, clip=1).between(start)
    assert_frame_equal(config.factor().values, expected.values)


def test_every_key_is_the_name_of_an_argument():
    def arguments(*functions):
        return {name for each in functions for name in inspect.signature(each).parameters}

    for section in ("news", "stocks", "prices", "members", "holdings"):
        assert SECTIONS[section].keys() - {"path"} <= arguments(getattr(data, f"read_{section}"))
    own = {"path", "weights", "store", "scheduler", "steps"}
    assert SECTIONS["factor"].keys() - own <= arguments(wf.news_factor)
    assert SECTIONS["tearsheet"].keys() <= arguments(wf.tear_sheet)
    assert SECTIONS["themes"].keys() <= arguments(wf.find_themes)
    assert SECTIONS["morning"].keys() <= arguments(wf.brief)
    for step in STEPS.keys() - {"negate", "themes"}:
        method = wf.combine if step == "combine" else getattr(wf.Factor, step)
        assert STEPS[step].keys() - {ANY} <= arguments(method)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[factor]\nwindwo = 5", "[factor] has no key windwo. Did you mean window?"),
        ("[factor]\nWindow = 5", "Did you mean window?"),
        ("[factor]\ntz = 'UTC'", "It belongs in [news]."),
        ("[factor]\nsmooth = 5", "It is one of the steps"),
        ("[backtest]\nmax-positions = 5", "Did you mean max_positions?"),
        ("[backtset]\ntop = 5", "no section [backtset]. Did you mean backtest?"),
        ("window = 5", "window stands before any section. It belongs in [factor] or"),
        ("news = 'news'", "Write [news] above path = ..."),
        ("[factor]\nwindow = '20'", 'window in [factor] must be a whole number; got "20"'),
        ("[factor]\nwindow = true", "window in [factor] must be a whole number; got true"),
        ("[factor]\nwindow = 2.5", "window in [factor] must be a whole number"),
        ("[factor]\ncutoff = 09:15:00", "cutoff in [factor] must be text in quotes"),
        ("[prices]\nadjusted = 'no'", "adjusted in [prices] must be true or false"),
        ("[factor]\nmethod = 'suprise'", "Did you mean surprise?"),
        (
            "[tearsheet]\nperiods = [1, 'a']",
            "Each of periods in [tearsheet] must be a whole number",
        ),
        ("[factor]\nsteps = [{ smoth = {} }]", "no step smoth. Did you mean smooth?"),
        ("[factor]\nsteps = [{ smooth = { half_life = 5 } }]", "Did you mean halflife?"),
        ("[factor]\nsteps = [{ smooth = 5 }]", "Write { smooth = { halflife = ... } }"),
        ("[factor]\nsteps = [{ smooth = {} }]", "smooth needs the key halflife"),
        ("[factor]\nsteps = [{ negate = {}, select = {} }]", "has one name"),
        ("[factor]\nsteps = ['negate']", "Each of steps in [factor] must be a step"),
        ("[news]\npath = ''", "is empty"),
        ('[news]\npath = "D:\\news"', "between single quotes"),
        ('[news]\npath = "D:\\data"', "between single quotes"),
        ("[news]\npath = “新闻”", "line 2, column 8): path = “新闻”"),
        ("[news]\ntz = 'UTC'\ntz = 'UTC'", "line 3"),
        ("[news]\npath = [", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "a.toml").write_text(text, encoding="utf-8")
    with pytest.raises(wf.InputError) as raised:
        wf.load_config(tmp_path / "a.toml")
    assert message in str(raised.value)
    assert "a.toml" in str(raised.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
@pytest.mark.parametrize("name", ["新闻", "数据", "每日快讯"])
def test_a_file_is_read_as_notepad_saves_it(tmp_path, encoding, name):
    (tmp_path / "a.toml").write_bytes(f"[news]\r\npath = '{name}'\r\n".encode(encoding))
    assert wf.load_config(tmp_path / "a.toml")["news"] == {"path": [str(tmp_path / name)]}


def test_a_glob_works_in_a_folder_whose_name_looks_like_one(project, plain):
    project()
    Path("[2026]").mkdir()
    for name in ("news", "stocks.csv"):
        Path(name).rename(f"[2026]/{name}")
    Path("[2026]/a.toml").write_text("news.path = 'news/*.csv'\nstocks.path = 'stocks.csv'")
    assert_frame_equal(wf.load_config("[2026]/a.toml").factor().counts, plain.counts)


@given(st.dictionaries(st.text(), st.text() | st.booleans() | st.lists(st.text()), min_size=1))
def test_any_text_stays_text(table):
    table["D:\\新闻\\"] = "\"'\n[a]\x7f\u2028"
    assert tomllib.loads("\n".join(f"key = {toml(table)}".splitlines())) == {"key": table}


def test_a_question_comes_with_its_flag_and_its_key(project, run, small):
    project()
    small.prices.rename(columns={"close": "fin"}).to_parquet("prices.parquet")
    asked = run("backtest").stderr
    assert (
        "pass --price-columns NAME=HEADER, or set columns in [prices] of wordfactor.toml" in asked
    )
    assert run("backtest --price-columns close=fin").exit_code == 0
    Path("odd.csv").write_text("time,text\n01/02/2026 08:00,a\n03/02/2026 08:00,b\n")
    for command in ("signal", "trends"):
        asked = run(f"{command} odd.csv").stderr
        assert asked.count("pass --dayfirst or --monthfirst, or set dayfirst in [news]") == 1


def test_a_study_tries_every_combination_in_one_pass(project, market, monkeypatch):
    config = project(
        """
        [study]
        window = [5, 10]
        periods = 5
        steps = [[], [{ select = { tone = "negative" } }, { spread = { over = "industry" } }]]
        """
    )
    for name in ("news", "stocks", "prices"):
        getattr(market, name).to_parquet(f"long_{name}.parquet")
        config = config.replace(**{name: {"path": f"long_{name}.parquet"}})
    signed = wf.news_factor(market.news, market.stocks, signed=True)
    passes, build = [], wf.news_factor
    monkeypatch.setattr(wf, "news_factor", lambda *a, **k: passes.append(1) or build(*a, **k))
    summary = config.study().summary
    variant = signed.rescore(window=10, signed=False).select(tone="negative").spread("industry")
    name = "window=10, select(tone='negative').spread(over=industry)"
    assert len(summary) == 4 and len(passes) == 1
    expected = wf.tear_sheet(variant, market.prices, 5).summary["ic"].iloc[0]
    assert summary.at[(name, "5D"), "ic"] == pytest.approx(expected)


def test_themes_are_a_step_and_a_command(project, small):
    term = "业绩"
    config = project(
        f"""
        [factor]
        steps = [{{ themes = {{}} }}, {{ spread = {{ over = "themes" }} }}]
        [themes]
        terms = {{ "{term}" = ["净利"] }}
        window = 5
        """
    )
    themes = wf.find_themes(small.news, small.stocks, {term: ["净利"]}, window=5)
    assert_frame_equal(config.factor().values, themes.factor().spread(themes).values)
    day = themes.heat(term)["count"][10:].idxmax()
    result = CliRunner().invoke(main, ["themes", "--as-of", f"{day:%Y-%m-%d}"])
    assert themes.hot(day)["headlines"][0][0] in result.output
    assert term in Path("themes.html").read_text("utf-8")
    with pytest.raises(wf.InputError, match="must come first"):
        config.replace(select={"in_title": True}).factor()
