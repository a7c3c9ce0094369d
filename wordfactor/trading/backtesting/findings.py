"""The outcome of a backtest in words. Each sentence is written whole, so it can be translated."""

from __future__ import annotations

import math

import pandas as pd

from wordfactor.language import _, day_text
from wordfactor.stats.significance import LEAST_DAYS, estimate, is_significant, p_text

# Past this many orders below a lot for each purchase, the account is too small for the strategy.
_MANY_SMALL_ORDERS = 0.1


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


def on_drawdown(drawdown: pd.Series) -> list[str]:
    """When the worst of the strategy's drawdowns began, was deepest, and ended."""
    if not drawdown.min() < 0:
        return []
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
    return [
        sentence.format(
            depth=drawdown[low], peak=day_text(peak), low=day_text(low), end=day_text(end)
        )
    ]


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
