"""One asset's price, count and spikes in a figure for a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from wordfactor.language import _, with_aside
from wordfactor.page import BLUE, GREY, ORANGE, date_axis, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SPIKES, _LONGEST_HEADLINE = 8, 60
_LINE_HEIGHT = 0.22  # inches
_CHINESE = ("PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "Noto Sans CJK JP", "SimHei")


def plot_asset(title: str, closes: pd.Series, days: pd.DataFrame, spikes: pd.DataFrame) -> Figure:
    """Draw the figure that `Factor.plot` describes.

    Args:
        title: The asset's name and code.
        closes: Its adjusted closes by day.
        days: Its `value` by day, with its `count` and `baseline` if it has news.
        spikes: The `value`, `event` and `headline` of its spikes by day.
    """
    told = spikes.loc[spikes["value"].abs().nlargest(_MOST_SPIKES).index].sort_index()
    heights = [3, 2, _LINE_HEIGHT * len(told)][: 3 if len(told) else 2]
    figure, axes = new_figure(len(heights), height=sum(heights), height_ratios=heights)
    price, lower = axes[:2]
    price.plot(closes.dropna(), color=BLUE, linewidth=1.2)
    marks = closes.ffill().bfill().reindex(spikes.index, method="nearest")
    price.scatter(marks.index, marks, color=ORANGE, zorder=3)
    price.set_title(title, loc="left", fontweight="bold", **_as_text())
    if "count" in days:
        lower.vlines(days.index, 0, days["count"], color=GREY, linewidth=2, label=_("Count"))
        lower.plot(days["baseline"], color=BLUE, linewidth=1, label=_("Baseline"))
    else:
        lower.plot(days["value"].dropna(), color=BLUE, linewidth=1, label=_("Value"))
    lower.legend(frameon=False, loc="upper left", prop={"family": _as_text()["family"]})
    lower.sharex(price)
    date_axis(lower)
    for number, (day, spike) in enumerate(told.iterrows(), 1):
        price.annotate(number, (day, marks[day]), (0, 6), textcoords="offset points", ha="center")
        words = with_aside(f"{spike['value']:.1f}", _(spike["event"]))
        line = f"{number}  {day:%Y-%m-%d}  {words}  {spike['headline'][:_LONGEST_HEADLINE]}"
        axes[2].text(0, 1 - number / len(told), line, fontsize=9, **_as_text())
        axes[2].set_axis_off()
    return figure


def _as_text() -> dict[str, Any]:
    """Options under which a headline's dollar signs stay text, and Chinese finds a font."""
    from matplotlib.font_manager import fontManager

    installed = {font.name for font in fontManager.ttflist}
    return {"parse_math": False, "family": ["sans-serif", *(f for f in _CHINESE if f in installed)]}
