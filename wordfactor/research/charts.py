"""The tear sheet's figures, each drawn from plain tables."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from wordfactor.language import _, with_aside
from wordfactor.page import (
    BLUE,
    GREY,
    ORANGE,
    date_axis,
    new_figure,
    percent_axis,
    rise_and_fall_colors,
)
from wordfactor.research.words import label
from wordfactor.stats.significance import days_in, estimates

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_PANELS_ACROSS = 3
_MOST_SOURCES, _MOST_TERMS = 6, 15
_LONGEST_LABEL, _LONGEST_VARIANT = 28, 64
_MOST_MONTH_TICKS, _MOST_BUCKET_TICKS = 4, 10
# A band may reach this many times as far from zero as its curve before it is cut off.
_WIDEST_BAND = 2.5
# In inches: the page, and the room beside, above and below each panel for its labels.
_WIDTH, _BESIDE, _ABOVE, _BELOW, _BELOW_WITH_CAPTION = 11, 0.62, 0.3, 0.3, 0.55
_LETTER = 0.07
_INK, _SOFT_INK, _OUTAGE, _BAND = "#1c2430", "#3d4652", "#c8475b", "#dfe3e8"


def ic_over_time(ic: pd.DataFrame, decay: pd.DataFrame) -> Figure:
    """The running total of the IC, beside the mean IC by holding period."""
    figure, (running, by_period) = _figure(1, 2, width_ratios=[3, 2])
    _lines(running, ic.cumsum().ffill(limit_area="inside"), _("Running total of the IC"))
    _bars(by_period, decay, "ic", _("Mean IC by holding period, with 95% intervals"))
    by_period.set_xticks(range(len(decay)), decay.index)
    return figure


def ic_by_month(table: pd.DataFrame) -> Figure:
    """A panel per period, with a bar for each month."""
    figure, axes = _panel_per_period(table.columns, height=2.2, below=_BELOW, sharey=True)
    ticks = _ticks(len(table), _MOST_MONTH_TICKS)
    for ax, (period, ic) in zip(axes, table.items(), strict=True):
        _draw_bars(ax, ic, _signed_colors(ic), width=0.8)
        ax.set_xticks(ticks, table.index[ticks].strftime("%Y-%m"))
        _finish(ax, _("Mean {period} IC by month").format(period=period))
    return figure


def ic_by_group(groups: pd.DataFrame) -> Figure:
    """A panel per period, with a bar for each group."""
    periods = groups.columns.drop("assets")
    names = [with_aside(_short(name), assets) for name, assets in groups["assets"].items()]
    height = 0.8 + 0.21 * len(groups)
    figure, axes = _panel_per_period(periods, height, below=_BELOW, names=names, sharex=True)
    for ax, period in zip(axes, periods, strict=True):
        ic, title = groups[period], _("Mean {period} IC by group").format(period=period)
        _across(ax, ic, _signed_colors(ic), title)
    return figure


def by_event(table: pd.DataFrame, period: str) -> Figure:
    """A row per event: its share of mentions, the reaction before entry, and what came after."""
    titles = {
        "reaction": _("Reaction before entry"),
        period: _("{period} return after entry").format(period=period),
    }
    if table["volume"].notna().any():
        titles["volume"] = _("Abnormal volume after entry")
    names, height = [label(event) for event in table.index], 0.8 + 0.23 * len(table)
    figure, (shares, *axes) = _figure(1, 1 + len(titles), height, below=_BELOW, names=names)
    _across(shares, table["share"], GREY, _("Share of mentions"))
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        colors = _signed_colors(table[name], solid=table[f"{name}_p"].notna())
        ax.hlines(range(len(table)), table[f"{name}_low"], table[f"{name}_high"], _INK, lw=1)
        _across(ax, table[name], colors, title)
    # On one scale, so that what can be earned is seen beside what cannot. An event with too few
    # days for a test may run off it.
    ends = table[[f"{name}_{end}" for name in ("reaction", period) for end in ("low", "high")]]
    reach = ends.abs().max(axis=None)
    if not reach > 0:
        reach = np.abs([*axes[0].get_xlim(), *axes[1].get_xlim()]).max()
    for ax in axes[:2]:
        ax.set_xlim(-1.05 * reach, 1.05 * reach)
    for ax in (shares, *axes[:2]):
        ax.xaxis.set_major_formatter(lambda value, _place: f"{100 * value:zg}%")
    return figure


def variants(summary: pd.DataFrame, best: tuple[Any, str], holdout: pd.Series | None) -> Figure:
    """A panel per period, with a bar for each variant of a study, inside what chance could give."""
    factors, periods = (summary.index.unique(level) for level in ("factor", "period"))
    names, height = [_short(name, _LONGEST_VARIANT) for name in factors], 0.8 + 0.21 * len(factors)
    figure, axes = _panel_per_period(periods, height, below=_BELOW, names=names, sharex=True)
    for ax, period in zip(axes, periods, strict=True):
        own = summary.xs(period, level="period").reindex(factors)
        for side in (1, -1):
            _draw_bars(ax, side * own["chance"], _BAND, width=1, across=True)
        colors = _signed_colors(own["ic"], solid=own["p_value"].notna())
        _across(ax, own["ic"], colors, _("{target} IC").format(target=period))
        if holdout is not None and period == best[1]:
            ax.plot(holdout["ic"], factors.get_loc(best[0]), "o", color=_INK)
    return figure


def learnt_terms(terms: pd.DataFrame) -> Figure:
    """The terms that raise the tone most, beside those that lower it most."""
    weights = terms["weight"]
    sides = {
        _("Terms that raise the tone"): weights[weights > 0].nlargest(_MOST_TERMS),
        _("Terms that lower the tone"): weights[weights < 0].nsmallest(_MOST_TERMS),
    }
    rows = max(map(len, sides.values()))
    figure, axes = new_figure(1, 2, height=0.8 + 0.23 * rows)
    for ax, (title, side) in zip(axes, sides.items(), strict=True):
        _across(ax, side, _signed_colors(side), title)
        named = terms.loc[side.index, ["term", "mentions"]].itertuples(index=False)
        ax.set_yticks(range(len(side)), [with_aside(_short(term), f"{n:,}") for term, n in named])
        ax.set_ylim(rows - 0.4, -0.6)
    return figure


def bucket_returns(by_day: pd.DataFrame, step: int) -> Figure:
    """A panel per period, with each bucket's mean return and its interval."""
    periods = by_day.columns.unique("period")
    figure, axes = _panel_per_period(periods, height=2.7)
    for ax, period in zip(axes, periods, strict=True):
        table = estimates(by_day[period], "return", days_in(period), step=step)
        _bars(
            ax, table, "return", _("{period} return over the average asset").format(period=period)
        )
        ticks = _ticks(len(table), _MOST_BUCKET_TICKS)
        ax.set_xticks(ticks, table.index[ticks])
        ax.set_xlabel(_("Bucket, from lowest value to highest"))
        percent_axis(ax)
    return figure


def cumulative_by_bucket(table: pd.DataFrame) -> Figure:
    """The shortest period, with a line per bucket that is darker towards either end."""
    from matplotlib.colors import LinearSegmentedColormap

    period = table.columns[0][0]
    curves = table[period]
    figure, (ax,) = _figure(height=3)
    rise, fall = rise_and_fall_colors()
    shades = LinearSegmentedColormap.from_list("buckets", [fall, "#c3c8cf", rise])
    ax.set_prop_cycle(color=shades(np.linspace(0, 1, curves.shape[1])))
    _lines(
        ax,
        curves,
        _("Each bucket against the average asset, held for {period}, before costs").format(
            period=period
        ),
    )
    percent_axis(ax)
    return figure


def cumulative_returns(table: pd.DataFrame) -> Figure:
    """A line per period."""
    figure, (ax,) = _figure(height=2.9)
    title = _("Top bucket against bottom bucket, before costs, by holding period")
    _lines(ax, table, title)
    percent_axis(ax)
    return figure


def events(table: pd.DataFrame) -> Figure:
    """The return around a spike and, if there is any, the volume."""
    titles = {"return": _("Cumulative abnormal return, zero at entry")}
    if table["volume"].notna().any():
        titles["volume"] = _("Abnormal log volume")
    figure, axes = _figure(1, len(titles))
    for ax, (name, title) in zip(axes, titles.items(), strict=True):
        ax.plot(table.index, table[name], color=BLUE, linewidth=1.8, marker="o", markersize=2.5)
        low, high = table[f"{name}_low"], table[f"{name}_high"]
        ax.fill_between(table.index, low, high, color=BLUE, alpha=0.15, linewidth=0)
        ax.axvline(0, color=ORANGE, linewidth=1, linestyle="--")
        ax.set_xlabel(_("Trading days from entry"))
        _finish(ax, title)
        _frame_around(ax, table[name])
    percent_axis(axes[0])
    return figure


def volume_ic(table: pd.DataFrame) -> Figure:
    """A bar for each day around the cutoff."""
    figure, (ax,) = _figure(height=2.9)
    title = _("IC with abnormal volume before the cutoff (grey) and after it (blue)")
    _bars(ax, table, "ic", title, color=np.where(table.index < 0, GREY, BLUE))
    ax.set_xticks(range(len(table)), table.index)
    ax.set_xlabel(_("Trading days from the first open after the cutoff"))
    return figure


def flow(articles: pd.DataFrame, sources: pd.Index, outages: pd.DataFrame) -> Figure:
    """Each day's articles, stacked in the order of `sources`, with the outages shaded."""
    figure, (ax,) = _figure(height=2.7)
    layers = [articles[source] for source in sources[:_MOST_SOURCES]]
    names = [_short(source) for source in sources[:_MOST_SOURCES]]
    if len(sources) > _MOST_SOURCES:
        layers.append(articles[sources[_MOST_SOURCES:]].sum(axis=1))
        names.append(_("others"))
    # Each day's step reaches back to the trading day before, as its articles do.
    days = articles.index
    areas = ax.stackplot(days, *layers, step="pre", linewidth=0)
    gaps = [
        ax.axvspan(days[days < start].max(), end, color=_OUTAGE, alpha=0.2, linewidth=0)
        for start, end in zip(outages["start"], outages["end"], strict=True)
    ]
    if gaps:
        _legend(ax, [*areas, gaps[0]], [*names, _("outage")])
    elif len(areas) > 1:
        _legend(ax, areas, names)
    _finish(ax, _("Articles per trading day"))
    ax.margins(x=0)
    date_axis(ax)
    return figure


def _figure(
    rows: int = 1,
    columns: int = 1,
    height: float = 3.2,
    *,
    below: float = _BELOW_WITH_CAPTION,
    names: Sequence[str] = (),
    **options: Any,
) -> tuple[Figure, list[Axes]]:
    """Panels that are each `height` tall, with `names` down the side of each row if given.

    The margins are fixed, since a layout engine takes as long as the drawing itself.
    """
    ems = (sum(1 if letter.isascii() else 2 for letter in name) for name in names)
    left = 0.2 + _LETTER * max(ems) if names else _BESIDE
    between = _BESIDE / 2 if names else _BESIDE
    panel_width = (_WIDTH - left - _BESIDE / 3 - between * (columns - 1)) / columns
    margins = {
        "left": left / _WIDTH,
        "right": 1 - _BESIDE / 3 / _WIDTH,
        "bottom": below / (height * rows),
        "top": 1 - _ABOVE / (height * rows),
        "wspace": between / panel_width,
        "hspace": (below + _ABOVE) / (height - below - _ABOVE),
    }
    figure, axes = new_figure(
        rows, columns, width=_WIDTH, height=height * rows, squeeze=False, gridspec_kw=margins,
        **options,
    )  # fmt: skip
    figure.set_layout_engine("none")
    for ax in axes.flat:
        ax.locator_params(axis="y", nbins=5)
        # Left to itself, an axis measures all its ticks to place its label.
        ax.xaxis.set_label_coords(0.5, -0.14)
        ax.yaxis.set_label_coords(0, 0.5)
    if names:
        for ax in axes.flat:
            shown = names if ax in axes[:, 0] else []
            ax.set_yticks(range(len(shown)), shown)
            ax.set_ylim(len(names) - 0.4, -0.6)
    return figure, list(axes.flat)


def _panel_per_period(
    periods: pd.Index, height: float, **options: Any
) -> tuple[Figure, list[Axes]]:
    count = len(periods)
    rows, columns = math.ceil(count / _PANELS_ACROSS), min(count, _PANELS_ACROSS)
    figure, axes = _figure(rows, columns, height, **options)
    for spare in axes[count:]:
        spare.remove()
    return figure, axes[:count]


def _ticks(count: int, most: int) -> range:
    return range(0, count, math.ceil(count / most))


def _lines(ax: Axes, table: pd.DataFrame, title: str) -> None:
    lines = ax.plot(table.index, table.to_numpy(), linewidth=1.4)
    named = sorted({*_ticks(len(lines), _MOST_BUCKET_TICKS), len(lines) - 1})
    _legend(ax, [lines[at] for at in named], [str(table.columns[at]) for at in named])
    _finish(ax, title)
    ax.margins(x=0.01)
    date_axis(ax)


def _bars(ax: Axes, table: pd.DataFrame, column: str, title: str, color: Any = None) -> None:
    """Bars with their intervals. Unless given a `color`, each has that of its sign."""
    values, solid = table[column], table["low"].notna()
    _draw_bars(ax, values, _signed_colors(values, solid) if color is None else _faded(color, solid))
    ax.vlines(range(len(table)), table["low"], table["high"], color=_INK, linewidth=1)
    _finish(ax, title)


def _across(ax: Axes, values: pd.Series, colors: Any, title: str) -> None:
    """A bar to the left or right for each of the figure's `names`."""
    _draw_bars(ax, values, colors, across=True)
    ax.grid(visible=False, axis="y")
    ax.locator_params(axis="x", nbins=4)
    ax.axvline(0, color=GREY, linewidth=0.8)
    _title(ax, title)


def _draw_bars(
    ax: Axes, values: pd.Series, colors: Any, width: float = 0.65, across: bool = False
) -> None:
    """All the bars as one collection. `Axes.bar` takes about a millisecond for each."""
    from matplotlib.collections import PolyCollection

    sides = np.arange(len(values))[:, None] + np.array([-1, -1, 1, 1]) * width / 2
    ends = np.outer(values.fillna(0), [0, 1, 1, 0])
    corners = np.stack([ends, sides] if across else [sides, ends], axis=-1)
    ax.add_collection(PolyCollection(list(corners), facecolors=colors, linewidths=0))
    ax.autoscale_view()


def _signed_colors(values: pd.Series, solid: Any = True) -> np.ndarray:
    return _faded(np.where(values > 0, *rise_and_fall_colors()), solid)


def _faded(colors: Any, solid: Any) -> np.ndarray:
    from matplotlib.colors import to_rgba_array

    colors, solid = np.broadcast_arrays(colors, solid)
    return to_rgba_array(colors.tolist(), np.where(solid, 1, 0.3))


def _frame_around(ax: Axes, values: pd.Series) -> None:
    """Let a very wide band run off the chart, where it would flatten the curve."""
    reach = _WIDEST_BAND * values.abs().max()
    if reach > 0:
        low, high = ax.get_ylim()
        ax.set_ylim(max(low, -reach), min(high, reach))


def _legend(ax: Axes, handles: list[Any], names: list[str]) -> None:
    ax.legend(
        handles, names, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=11, frameon=False,
        fontsize=9, labelcolor=_SOFT_INK,
    )  # fmt: skip


def _finish(ax: Axes, title: str) -> None:
    ax.axhline(0, color=GREY, linewidth=0.8)
    _title(ax, title)


def _short(name: object, most: int = _LONGEST_LABEL) -> str:
    text = " ".join(str(name).split()) or _("(unnamed)")
    return text if len(text) <= most else f"{text[: most - 1]}…"


def _title(ax: Axes, title: str) -> None:
    ax.set_title(title, loc="left", y=1, fontsize=10.5, fontweight="bold", color=_INK)
