"""The tables and charts of a backtest's page. The terminal shows its statistics too."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import pandas as pd

from wordfactor.language import N_, _
from wordfactor.page import (
    BLUE,
    GREY,
    ORANGE,
    Page,
    date_axis,
    new_figure,
    percent_axis,
    rise_and_fall_colors,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure


# A broad portfolio opens tens of thousands, which no page should hold.
_MOST_POSITIONS = 2000
_PERCENT = "+z.1%"
# The label and the colour of each run in `Backtest.frictions`.
_RUNS = {
    "as_traded": (N_("As traded"), BLUE),
    "no_costs": (N_("Without costs"), GREY),
    "no_costs_or_limits": (N_("Without costs or price limits"), ORANGE),
    "no_volume_cap": (N_("Without the cap on volume"), "#7a5195"),
}
# The label and the format of each row of `Backtest.stats`. Its annual excess gives way to `lead`,
# so that a page has one figure for the excess: the total return less the benchmark's.
_STATS = {
    "total_return": (N_("Total return"), "+.1%"),
    "lead": (N_("Excess return"), "+.1%"),
    "annual_return": (N_("Return a year"), "+.1%"),
    "volatility": (N_("Volatility a year"), ".1%"),
    "sharpe": (N_("Sharpe ratio"), ".2f"),
    "max_drawdown": (N_("Worst drawdown"), ".1%"),
    "tracking_error": (N_("Tracking error"), ".1%"),
    "information_ratio": (N_("Information ratio"), ".2f"),
    "beta": (N_("Beta"), ".2f"),
    "turnover": (N_("Turnover, times a year"), ".1f"),
    "exposure": (N_("Mean share in stocks"), ".0%"),
    "win_rate": (N_("Positions that won"), ".0%"),
    "costs": (N_("Fees and slippage"), ",.0f"),
    "trades": (N_("Trades"), ",.0f"),
}
_HEADLINE_STATS = (
    "total_return",
    "lead",
    "information_ratio",
    "sharpe",
    "max_drawdown",
    "trades",
)
# The meaning of each of the ledger's reasons.
_REASONS = {
    N_("limit-up"): N_("The price was at its upper limit, where sellers are scarce."),
    N_("limit-down"): N_("The price was at its lower limit, where buyers are scarce."),
    N_("suspended"): N_("The stock did not trade that day."),
    N_("no free slot"): N_("The sale that was to make room was blocked."),
    N_("below one lot"): N_("The money or the shares came to less than the smallest order."),
    N_("cash"): N_("The cash left did not pay for one lot."),
    N_("volume"): N_("The order was cut to the cap on its share of the day's volume."),
    N_("T+1"): N_("The shares were bought that same day."),
    N_("beyond the limit"): N_("The order's price was outside the day's price limits."),
    N_("not held"): N_("There was nothing to sell."),
    N_("delisted"): N_("The stock was gone, so the position was closed at its last price."),
}
# The format of each column of the positions.
_POSITIONS = {
    N_("asset"): "", N_("name"): "", N_("side"): "", N_("bought"): "", N_("sold"): "",
    N_("paid"): ",.0f", N_("profit"): "+z,.0f", N_("return"): "+.1%", N_("value"): ".2f",
    N_("count"): ".4g", N_("event"): "", N_("headline"): "", N_("published"): "",
}  # fmt: skip
_MONTHS = (
    N_("Jan"), N_("Feb"), N_("Mar"), N_("Apr"), N_("May"), N_("Jun"),
    N_("Jul"), N_("Aug"), N_("Sep"), N_("Oct"), N_("Nov"), N_("Dec"),
)  # fmt: skip
# They stand in cells, and are named here for the catalogue.
_SIDES = N_("buy"), N_("sell"), N_("long"), N_("short")


def stats_table(stats: pd.DataFrame, benchmark_name: str) -> pd.DataFrame:
    """`Backtest.stats` as text, with a label for each row."""
    stats = _with_lead(stats)
    rows = [
        [_(label), *(_text(value, spec) for value in stats.loc[name])]
        for name, (label, spec) in _STATS.items()
    ]
    return pd.DataFrame(rows, columns=[_("statistic"), _("strategy"), benchmark_name])


def headline_stats(stats: pd.DataFrame) -> dict[str, str]:
    """The strategy's main statistics as text, by label."""
    stats, texts = _with_lead(stats), {}
    for name in _HEADLINE_STATS:
        label, spec = _STATS[name]
        texts[_(label)] = _text(stats.at[name, "strategy"], spec, missing="–")
    return texts


def skipped_table(skipped: pd.DataFrame) -> pd.DataFrame:
    """How often each side was blocked for each reason, and what the reason means."""
    rows = [
        [_(side), _(reason), times, _(_REASONS[reason])]
        for (side, reason), times in skipped.value_counts(["side", "reason"]).items()
    ]
    return pd.DataFrame(rows, columns=[_("side"), _("reason"), _("times"), _("meaning")])


def _with_lead(stats: pd.DataFrame) -> pd.DataFrame:
    own, other = stats.loc["total_return"]
    return pd.concat([stats, pd.DataFrame({"strategy": own - other}, ["lead"])])


def _text(value: float, spec: str, missing: str = "") -> str:
    return missing if math.isnan(value) else format(value, spec)


def add_returns(page: Page, returns: pd.DataFrame, period: str, benchmark_name: str) -> None:
    """The strategy's, the benchmark's and the excess return, with the index under `period`."""
    labels = [_("strategy"), benchmark_name, _("excess")]
    table = returns.set_axis(labels, axis=1).set_axis(returns.index.astype(str).rename(period))
    page.table(table, dict.fromkeys(labels, _PERCENT))


def add_months(page: Page, returns: pd.Series) -> None:
    """Monthly returns with a row for each year, and a column for each month."""
    months = returns.index
    table = returns.set_axis([months.year.astype(str), months.month]).unstack()
    table = table.rename_axis(_("year")).rename(columns=lambda month: _(_MONTHS[month - 1]))
    page.table(table, dict.fromkeys(table.columns, _PERCENT))


def add_frictions(page: Page, rerun_curves: pd.DataFrame) -> None:
    """The return so far of each run in `Backtest.frictions` that differs from the others."""
    distinct = rerun_curves.T.drop_duplicates().T
    if len(distinct.columns) == 1:
        page.text(_("No cost was charged, and no order met a price limit."))
        return
    figure, ax = new_figure()
    for name, curve in distinct.items():
        label, color = _RUNS[name]
        label = _("{run}: {total:+.1%}").format(run=_(label), total=curve.iloc[-1])
        ax.plot(curve, color=color, linewidth=1.3, label=label)
    ax.legend(frameon=False, fontsize=9)
    ax.set_ylabel(_("Return so far"))
    percent_axis(ax)
    date_axis(ax)
    page.figure(figure, narrow_too=True)
    page.note(
        _(
            "Each line is a full run. A freed order changes the later ones too, so the gap "
            "between the lines is partly luck."
        )
    )


def add_skipped(page: Page, skipped: pd.DataFrame, carries: bool) -> None:
    """The blocked orders by reason. A strategy that `carries` them tries a purchase again."""
    if skipped.empty:
        page.text(_("No order was blocked."))
        return
    page.table(skipped_table(skipped))
    if carries:
        page.note(_("A blocked order is tried and counted each day, until the targets change."))
    else:
        page.note(_("A blocked purchase is dropped. A blocked sale is tried again each day."))


def add_positions(page: Page, positions: pd.DataFrame) -> None:
    """The last of `Backtest.round_trips`, in the current language."""
    if positions.empty:
        page.text(_("Nothing was bought."))
        return
    if len(positions) > _MOST_POSITIONS:
        text = _(
            "The last {shown:,} of {count:,}, each with the value that prompted it. The earliest "
            "{hidden:,} are left out here: round_trips has them, and --trades writes every trade."
        )
    else:
        text = _("{count:,} in all, oldest first, each with the value that prompted it.")
    page.text(
        text.format(
            shown=_MOST_POSITIONS, count=len(positions), hidden=len(positions) - _MOST_POSITIONS
        )
    )
    shown = positions.tail(_MOST_POSITIONS).copy()
    for name in shown.columns.intersection(["side", "event"]):
        shown[name] = shown[name].map(_, na_action="ignore")
    formats = {_(name): spec for name, spec in _POSITIONS.items() if spec}
    page.table(shown.rename(columns=_), formats)
    page.note(_("Profit is after costs. A position with no profit was still open at the end."))


def equity_chart(curves: pd.DataFrame, drawdowns: pd.DataFrame, benchmark_name: str) -> Figure:
    """The return so far above the drawdown. Both tables have `strategy` and `benchmark`."""
    figure, (top, bottom) = new_figure(2, height=5, sharex=True, height_ratios=[2, 1])
    for column, label, color in [
        ("benchmark", benchmark_name, GREY),
        ("strategy", _("strategy"), BLUE),
    ]:
        # The space keeps matplotlib from hiding a name that begins with an underscore.
        top.plot(curves[column], color=color, label=f" {label}", linewidth=1.4)
        bottom.plot(drawdowns[column], color=color, linewidth=1)
    bottom.fill_between(drawdowns.index, drawdowns["strategy"], color=BLUE, alpha=0.12)
    top.legend(frameon=False, fontsize=9)
    for ax, label in [(top, _("Return so far")), (bottom, _("Drawdown"))]:
        ax.set_ylabel(label)
        percent_axis(ax)
    date_axis(bottom)
    return figure


def excess_chart(excess: pd.Series) -> Figure:
    """The excess return so far, shaded by its sign."""
    figure, ax = new_figure(height=2.6)
    ax.plot(excess, color=GREY, linewidth=1)
    sides = excess.clip(lower=0), excess.clip(upper=0)
    for side, color in zip(sides, rise_and_fall_colors(), strict=True):
        ax.fill_between(excess.index, side, color=color, alpha=0.3, linewidth=0)
    ax.set_ylabel(_("Excess return so far"))
    percent_axis(ax)
    date_axis(ax)
    return figure
