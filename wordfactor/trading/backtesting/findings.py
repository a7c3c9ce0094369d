"""A backtest's outcome and settings in words. Each sentence is whole, so it can be translated."""

from __future__ import annotations

import math
from typing import Any

import pandas as pd

from wordfactor.factor import Settings
from wordfactor.factor.settings import worded
from wordfactor.language import N_, _, day_text, listed
from wordfactor.market.codes import market_of
from wordfactor.stats.significance import LEAST_DAYS, estimate, is_significant, p_text
from wordfactor.trading.backtesting.plan import Plan

# Past this many orders below a lot for each purchase, the account is too small for the strategy.
_MANY_SMALL_ORDERS = 0.1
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


def on_no_trade(any_blocked: bool) -> str:
    """Why nothing was traded."""
    if any_blocked:
        return _("Every order was blocked, so nothing was traded. The reasons are in skipped.")
    return _("No order was placed, so nothing was traded.")


def on_return(stats: pd.DataFrame, days: int, benchmark_name: str) -> str:
    """The total return over `days` trading days, beside the benchmark's."""
    own, other = stats["strategy"], stats["benchmark"]
    return _(
        "Over {days:,} trading days the strategy returned {own:+.1%}, with {exposure:.0%} of its "
        "money in stocks on average. The benchmark ({benchmark}) returned {other:+.1%}."
    ).format(
        days=days,
        own=own["total_return"],
        exposure=own["exposure"],
        benchmark=benchmark_name,
        other=other["total_return"],
    )


def on_ruin(equity: pd.Series) -> str:
    """The verdict on a run that lost all its money."""
    return _(
        "The strategy lost all its money: the equity fell to {equity:,.0f} on {day}, and the run "
        "ends there."
    ).format(equity=equity.iloc[-1], day=day_text(equity.index[-1]))


def on_drawdown(drawdown: pd.Series) -> str:
    """When the worst of the strategy's drawdowns began, was deepest, and ended."""
    low, highs = drawdown.idxmin(), drawdown.index[drawdown == 0]
    before, after = highs[highs < low], highs[highs > low]
    if len(after):
        sentence = _(
            "The worst drawdown, {depth:.1%}, ran from {peak} to {low}, and was made up by {end}."
        )
    else:
        sentence = _(
            "The worst drawdown, {depth:.1%}, ran from {peak} to {low}, and was never made up."
        )
    peak, end = before[-1] if len(before) else drawdown.index[0], after[0] if len(after) else low
    return sentence.format(
        depth=drawdown[low], peak=day_text(peak), low=day_text(low), end=day_text(end)
    )


def on_volume(share: float, capacity: float, cuts: int, reruns: pd.Series) -> list[str]:
    """The cash at which the cap at a `share` of the volume begins to bite, and what it took."""
    if not share:
        return []
    if math.isnan(capacity):
        return [_("The prices have no volumes, so a fill may be more than the market could give.")]
    bites = _(
        "The cap at {share:.3g}% of a day's volume begins to bite at an account of about "
        "{cash:,.0f}."
    ).format(share=100 * share, cash=float(f"{capacity:.2g}"))
    cost = _(
        "Orders cut by the cap: {cuts:,}. Without it the return would have been "
        "{no_volume_cap:+.1%}, and not {as_traded:+.1%}."
    )
    return [bites, cost.format(cuts=cuts, **reruns)] if cuts else [bites]


def on_chance(gap: pd.Series, step: int, days_with_values: int) -> list[str]:
    """Whether the `gap` to the benchmark, on bars of `step` trading days, could be chance."""
    # Days in cash during an outage say nothing about the factor.
    if days_with_values < LEAST_DAYS:
        sentence = _("Values cover {days:,} trading days: too few days to judge the gap.")
        return [sentence.format(days=days_with_values)]
    if not gap.any():
        return []
    p_value = estimate(gap, step=step).p_value
    if math.isnan(p_value):
        return [_("That is too few days to judge the gap between them.")]
    if is_significant(p_value):
        sentence = _("The gap between them is beyond what chance gives ({p}).")
    else:
        sentence = _("The gap between them is within what chance gives ({p}).")
    return [sentence.format(p=p_text(p_value))]


def on_start(runs: pd.DataFrame) -> list[str]:
    """The range of the returns in `Backtest.by_start`."""
    low, high = runs.min(), runs.max()
    sentence = _(
        "According to which of {count} days it starts on, the return is between {low:+.1%} and "
        "{high:+.1%}, and the lead over the benchmark between {least:+.1%} and {most:+.1%}."
    ).format(
        count=len(runs),
        low=low["strategy"],
        high=high["strategy"],
        least=low["excess"],
        most=high["excess"],
    )
    return [sentence] if len(runs) > 1 else []


def on_frictions(own: pd.Series, rerun_returns: pd.Series) -> list[str]:
    """What costs and limits took, from the total return of each run in `Backtest.frictions`."""
    no_costs, no_costs_or_limits = rerun_returns["no_costs"], rerun_returns["no_costs_or_limits"]
    if own["costs"]:
        said = [_("Before costs, the return would have been {total:+.1%}.").format(total=no_costs)]
    else:
        said = [_("No commission or slippage was charged, so real returns would be lower.")]
    if no_costs_or_limits != no_costs:
        sentence = _(
            "A backtest that also traded at the price limits, as nobody can count on doing, "
            "would claim {total:+.1%}."
        )
        said.append(sentence.format(total=no_costs_or_limits))
    return said


def on_break_even(cost: float, paid: float) -> str:
    """The `cost` that takes the excess return, beside what was `paid`, as shares of a trade."""
    if math.isnan(cost):
        return _("These trades have no excess return even before costs.")
    return _(
        "The excess return is gone at a cost of {cost:.3%} on each purchase and sale. This run "
        "paid {paid:.3%}."
    ).format(cost=cost, paid=paid)


def on_ties(ties: dict[str, int]) -> list[str]:
    """What `TopStrategy` did with the ties at its edge."""
    sentences = {
        "shared": _(
            "Assets that tied at the edge of the portfolio shared its last places. Rebalancing "
            "days with such a tie: {days:,}."
        ),
        "left out": _(
            "Where more assets tied at the edge than the portfolio has places, none of them was "
            "held, and those places stayed in cash. Rebalancing days with such a tie: {days:,}."
        ),
    }
    return [text.format(days=ties[kind]) for kind, text in sentences.items() if kind in ties]


def on_small_orders(trades: pd.DataFrame, skipped: pd.DataFrame) -> list[str]:
    """A warning if many purchases came to less than a lot."""
    count = (skipped["reason"] == "below one lot").sum()
    if count <= _MANY_SMALL_ORDERS * (trades["side"] == "buy").sum():
        return []
    sentence = _(
        "The account is too small for this many positions, so it misses the dearer stocks. Orders "
        "below one lot: {count:,}. Give it more cash, or fewer positions."
    )
    return [sentence.format(count=count)]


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
