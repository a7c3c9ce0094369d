"""How a backtest was set up, in words."""

from __future__ import annotations

from typing import Any

import pandas as pd

from wordfactor.factor import Settings
from wordfactor.factor.settings import worded
from wordfactor.language import N_, _, listed
from wordfactor.market.codes import market_of
from wordfactor.trading.backtesting.plan import Plan

_AT_OPEN = N_("cutoff {cutoff} on the {calendar} calendar, traded at the first open after it")
_AT_CLOSE = N_("cutoff {cutoff} on the {calendar} calendar, traded at the first close after it")
# What None means for the options where it is not "none".
_USUAL = {
    "commission": N_("the market's usual"),
    "min_commission": N_("the market's usual"),
    "borrow_fee": N_("1% a year, on short positions"),
    "weights": N_("the index's if it has them, or else equal"),
}
# Our own options, and the words that they take. Those of a user's strategy stay as they are.
_WORDS = {
    N_("threshold"), N_("hold"), N_("max_positions"), N_("stop_loss"), N_("take_profit"),
    N_("top"), N_("bottom"), N_("buffer"), N_("offset"), N_("tolerance"),
    N_("rebalance"), N_("D"), N_("W"), N_("M"),
    N_("weights"), N_("equal"), N_("index"),
    N_("exclude"), N_("main"), N_("chinext"), N_("star"), N_("beijing"), N_("st"),
    N_("cash"), N_("commission"), N_("min_commission"), N_("slippage"), N_("volume_share"),
    N_("borrow_fee"), N_("lots"),
    N_("SpikeStrategy"), N_("TopStrategy"), N_("AvoidStrategy"), N_("WeightsStrategy"),
}  # fmt: skip


def option_text(word: object) -> str:
    """A built-in strategy, option or choice in the current language, or else the word as given."""
    text = str(word)
    return _(text) if text in _WORDS else text


def describe_settings(plan: Plan) -> dict[str, str]:
    """The options, the factor, the timing, the assets and the rules of `plan`, by label."""
    universe, clock = plan.universe, plan.universe.clock
    options = plan.settings()
    del options["volume_cap"]
    texts = {option_text(name): _describe_option(name, value) for name, value in options.items()}
    if universe.factor.steps:
        texts[_("made as")] = universe.factor.recipe
    if (factor_settings := universe.factor.settings) is not None:
        texts[_("factor")] = _describe_factor(factor_settings)
        texts[_("zone of times that state none")] = worded(clock.news_zone)
    timing = _(_AT_OPEN if universe.bars.entry_at == "open" else _AT_CLOSE)
    texts[_("timing")] = timing.format(cutoff=worded(clock.cutoff), calendar=worded(clock.calendar))
    priced = universe.first_bars
    texts[_("assets")] = _("{priced:,} of the factor's {assets:,} have prices").format(
        priced=len(priced), assets=len(universe.assets)
    )
    texts[_("rules")] = "; ".join(map(_, sorted({market_of(asset).summary for asset in priced})))
    return texts


def _describe_option(name: str, value: Any) -> str:
    if isinstance(value, list | tuple):
        return listed(map(option_text, value)) or _("none")
    if value is None:
        return _(_USUAL[name]) if name in _USUAL else _("none")
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    if isinstance(value, dict | pd.DataFrame | pd.Series):
        return _("a table of your own")
    return f"{value:,.10g}" if isinstance(value, int | float) else option_text(value)


def _describe_factor(made: Settings) -> str:
    if made.signed:
        text = _("{method} of {count} over {window} days, signed by tone")
    else:
        text = _("{method} of {count} over {window} days")
    return text.format(method=worded(made.method), count=worded(made.count), window=made.window)
