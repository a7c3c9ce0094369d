"""Backtrader's private parts are used in one module alone, and are where that module expects."""

import ast
import inspect
from pathlib import Path

import backtrader as bt
import pandas as pd
import pytest

from wordfactor.trading.backtrader import internals

INTERNALS = Path(internals.__file__)
SCRIPTS = Path(__file__).parents[2] / "strategies"

# Each private name that `internals` reads or writes, by the object that has it.
ATTRIBUTES = {
    "feed": ["_name", "_timeframe", "_clone", "_filters", "_tzinput", "_tz", "_started",
             "_compression", "_ffilters", "_id", "_compensate"],
    "line": ["_idx", "_owner", "lencount", "extension"],
    "indicator": ["_clock"],
    "strategy": ["_minperiods"],
    "cerebro": ["_dorunonce"],
    "broker": ["_fundhist", "_userhist"],
    "analyzer": ["_children", "_idnames"],
}  # fmt: skip
# Each private method that it calls or overrides, with its parameters.
METHODS = {
    "feed": {
        "_load": [],
        "_last": ["datamaster"],
        "_stage2": [],
        "_tick_fill": ["force"],
        "_tick_nullify": [],
        "_gettz": [],
        "_gettzinput": [],
    },
    "indicator": {"_plotlabel": []},
    "strategy": {"_start": []},
    "params": {"_getpairs": []},
    "commission": {"_getcommission": ["size", "price", "pseudoexec"]},
    "broker": {
        "_try_exec": ["order"],
        "_execute": ["order", "ago", "price", "cash", "position", "dtcoc"],
        "_get_value": ["datas", "lever"],
        "_slip_up": ["pmax", "price", "doslip", "lim"],
        "_slip_down": ["pmin", "price", "doslip", "lim"],
        "_ococheck": ["order"],
        "_bracketize": ["order", "cancel"],
    },
}


@pytest.fixture(scope="module")
def plain():
    """The objects of a finished run that has nothing of ours in it."""

    class Plain(bt.Strategy):
        def __init__(self):
            self.average = bt.ind.SMA(period=2)

    bars = pd.DataFrame({"close": 1.0}, pd.date_range("2024-03-04", periods=3))
    cerebro = bt.Cerebro(stdstats=False)
    feed = cerebro.adddata(bt.feeds.PandasData(dataname=bars))
    cerebro.addstrategy(Plain)
    cerebro.addanalyzer(bt.analyzers.Transactions)
    (strategy,) = cerebro.run()
    return {
        "cerebro": cerebro,
        "feed": feed,
        "line": feed.close,
        "strategy": strategy,
        "indicator": strategy.average,
        "analyzer": strategy.analyzers[0],
        "params": Plain.params,
        "broker": cerebro.broker,
        "commission": cerebro.broker.comminfo[None],
    }


def private_names(path):
    """The attributes and methods in a file that begin with one underscore."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    names = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    for kind in (node for node in nodes if isinstance(node, ast.ClassDef)):
        names |= {node.name for node in kind.body if isinstance(node, ast.FunctionDef)}
    return {name for name in names if name.startswith("_") and not name.startswith("__")}


def names_in_backtrader(plain):
    return {name for thing in plain.values() for name in dir(thing)}


@pytest.mark.parametrize("owner", ATTRIBUTES)
def test_private_attributes_are_still_there(plain, owner):
    assert set(ATTRIBUTES[owner]) <= set(dir(plain[owner]))


@pytest.mark.parametrize("owner", METHODS)
def test_private_methods_take_the_same_parameters(plain, owner):
    for name, parameters in METHODS[owner].items():
        assert list(inspect.signature(getattr(plain[owner], name)).parameters) == parameters, name


def test_the_lists_above_are_complete(plain):
    listed = {name for names in [*ATTRIBUTES.values(), *METHODS.values()] for name in names}
    assert private_names(INTERNALS) & names_in_backtrader(plain) <= listed


def test_no_other_module_uses_or_shadows_a_private_name(plain):
    theirs = names_in_backtrader(plain)
    others = {*INTERNALS.parents[1].rglob("*.py"), *SCRIPTS.glob("*.py")} - {INTERNALS}
    found = {path.name: private_names(path) & theirs for path in others}
    assert {name: used for name, used in found.items() if used} == {}
