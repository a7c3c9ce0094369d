"""The backtest's page: its sections, in reading order, and its charts."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from wordfactor.language import N_, _, day_text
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
from wordfactor.trading.report import tables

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


def build_page(
    *,
    strategy_name: str,
    benchmark_name: str,
    simulated: bool,
    gaps: list[str],
    findings: list[str],
    stats: pd.DataFrame,
    curves: pd.DataFrame,
    drawdowns: pd.DataFrame,
    worst_drawdown: list[str],
    by_year: pd.DataFrame,
    by_month: pd.DataFrame,
    by_start: pd.DataFrame,
    rerun_curves: pd.DataFrame,
    skipped: pd.DataFrame,
    carries: bool,
    positions: pd.DataFrame,
    settings: dict[str, str],
) -> Page:
    """Lay a backtest out.

    Args:
        strategy_name: For the subtitle.
        benchmark_name: For the chart and the table.
        simulated: Whether the page must say that the data is simulated.
        gaps: The sentences on what the data lacked.
        findings: The sentences on the outcome.
        stats: As `Backtest.stats`.
        curves: The return so far by day, in the columns `strategy`, `benchmark` and `excess`.
        drawdowns: The drawdown by day, in the first two of those columns.
        worst_drawdown: A sentence on its dates, if there was one.
        by_year: As `Backtest.by_year`.
        by_month: As `Backtest.by_month`.
        by_start: As `Backtest.by_start`.
        rerun_curves: The return so far by day, in the columns of `Backtest.frictions`.
        skipped: As `Backtest.skipped`.
        carries: Whether the strategy tries a blocked purchase again.
        positions: As `Backtest.round_trips`, with the assets' names where they are known.
        settings: The text of each setting, by label.

    Returns:
        The page, ready to save.
    """
    subtitle = _("{strategy}, {first} to {last}").format(
        strategy=strategy_name, first=day_text(curves.index[0]), last=day_text(curves.index[-1])
    )
    page = Page(_("Backtest"), subtitle, simulated=simulated)
    page.gaps(gaps)
    page.findings(findings)
    page.tiles(tables.headline_stats(stats))

    page.heading(_("Equity and drawdown"))
    page.figure(_equity_chart(curves, drawdowns, benchmark_name), narrow_too=True)
    for sentence in worst_drawdown:
        page.note(sentence)
    page.table(tables.stats_table(stats, benchmark_name))

    page.heading(_("Against the benchmark"))
    page.figure(_excess_chart(curves["excess"]), narrow_too=True)
    page.note(_("The excess return is the strategy's return less the benchmark's."))
    _add_percentages(page, tables.returns_table(by_year, _("year"), benchmark_name))
    page.text(_("The excess return of each month:"))
    _add_percentages(page, tables.months_table(by_month["excess"]))

    page.heading(_("How much is luck"))
    _add_percentages(page, tables.returns_table(by_start, _("first day"), benchmark_name))
    page.note(
        _(
            "Each row is a full run to the same last day. Any rebalancing days move with the first "
            "day. A result that lies within this range of another is no better than it."
        )
    )

    page.heading(_("What costs and blocked orders took"))
    _add_frictions(page, rerun_curves)
    _add_skipped(page, skipped, carries)

    page.heading(_("Positions"))
    _add_positions(page, positions)

    page.heading(_("Settings"))
    page.table(pd.DataFrame(settings.items(), columns=[_("setting"), _("set to")]))
    return page


def _add_percentages(page: Page, table: pd.DataFrame) -> None:
    page.table(table, dict.fromkeys(table.columns, _PERCENT))


def _add_frictions(page: Page, rerun_curves: pd.DataFrame) -> None:
    distinct = rerun_curves.T.drop_duplicates().T
    if len(distinct.columns) == 1:
        page.text(_("No cost was charged, and no order met a price limit."))
        return
    page.figure(_frictions_chart(distinct), narrow_too=True)
    page.note(
        _(
            "Each line is a full run. A freed order changes the later ones too, so the gap "
            "between the lines is partly luck."
        )
    )


def _add_skipped(page: Page, skipped: pd.DataFrame, carries: bool) -> None:
    if skipped.empty:
        page.text(_("No order was blocked."))
        return
    page.table(tables.skipped_table(skipped))
    if carries:
        page.note(_("A blocked order is tried and counted each day, until the targets change."))
    else:
        page.note(_("A blocked purchase is dropped. A blocked sale is tried again each day."))


def _add_positions(page: Page, positions: pd.DataFrame) -> None:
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
    page.table(*tables.positions_table(positions.tail(_MOST_POSITIONS)))
    page.note(_("Profit is after costs. A position with no profit was still open at the end."))


def _equity_chart(curves: pd.DataFrame, drawdowns: pd.DataFrame, benchmark_name: str) -> Figure:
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


def _excess_chart(excess: pd.Series) -> Figure:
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


def _frictions_chart(curves: pd.DataFrame) -> Figure:
    """The return so far of each run that is a column of `curves`."""
    figure, ax = new_figure()
    for name, curve in curves.items():
        label, color = _RUNS[name]
        label = _("{run}: {total:+.1%}").format(run=_(label), total=curve.iloc[-1])
        ax.plot(curve, color=color, linewidth=1.3, label=label)
    ax.legend(frameon=False, fontsize=9)
    ax.set_ylabel(_("Return so far"))
    percent_axis(ax)
    date_axis(ax)
    return figure
