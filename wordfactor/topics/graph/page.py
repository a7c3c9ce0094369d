"""The term graph as a page: an SVG whose labels never overlap, with zoom, search and cards."""

import unicodedata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wordfactor.data.marker import is_marked
from wordfactor.language import N_, _, day_text, listed, with_aside
from wordfactor.page import COLORS, Markup, Page

_WIDTH = 1020
# The least height of the canvas for its width, and the share that nodes keep clear at each edge.
_ASPECT, _BORDER = 0.72, 0.08
# Labels are placed on a grid of square cells, this many pixels wide.
_CELL = 6
_TRENDING_FONT, _OTHER_FONT = 15, 12
# In ems: the room for a label's dot, its height, and generous widths of its characters.
_DOT_ROOM, _LINE_HEIGHT, _WIDE, _NARROW = 1.3, 1.45, 1.02, 0.62
# Covering one cell of another label is worse than any distance.
_OVERLAP_COST = 1e6
# The share of the canvas that labels may fill. Beyond it they stray far from their places.
_FILL = 0.25
# The headings of the table.
_COLUMNS = (
    N_("term"), N_("count"), N_("baseline"), N_("ratio"), N_("score"), N_("assets"), N_("nearest"),
)  # fmt: skip


def graph_page(nodes: pd.DataFrame, edges: pd.DataFrame, trends: pd.DataFrame) -> Page:
    """The page for the three tables of a `TermGraph`."""
    page = Page(
        _("Term graph, {day}").format(day=day_text(pd.Timestamp(trends.attrs["date"]))),
        _("{count} trending terms, in bold, with the terms nearest to them in the news").format(
            count=len(trends)
        ),
        simulated=is_marked(trends),
    )
    page.html(
        Markup("<style>{}</style>").format(_resource("graph.css")) + _svg(nodes, edges, trends)
    )
    page.html(Markup("<script>{}</script>").format(_resource("graph.js")))
    page.note(
        _(
            "Tap a term for its links, stocks and headlines. Scroll or use the buttons to zoom; "
            "drag to move. Positions are the first two principal components of the Word2Vec "
            "vectors, moved just enough to keep labels apart. Colours are K-Means clusters. Thick "
            "lines join close terms."
        )
    )
    page.heading(_("Trending terms"))
    nearest = edges.groupby("source")["target"].agg(lambda terms: listed(terms.iloc[:5]))
    table = trends.assign(nearest=trends["term"].map(nearest))
    if "assets" in table:
        names = nodes.set_index("term")["names"].str[:3].map(listed)
        table["assets"] = table["term"].map(names)
    headings = {name: _(name) for name in _COLUMNS}
    formats = {headings[name]: ".1f" for name in ("baseline", "ratio", "score")}
    page.table(table.rename(columns=headings), formats)
    return page


def label_boxes(nodes: pd.DataFrame) -> np.ndarray:
    """The left, top, width and height of each label: the free place nearest to the node's own."""
    fonts = np.where(nodes["trending"], _TRENDING_FONT, _OTHER_FONT)
    ems = np.array([_ems(term) for term in nodes["term"]])
    pixels = np.column_stack([(ems + _DOT_ROOM) * fonts, _LINE_HEIGHT * fonts])
    sizes = np.ceil(pixels / _CELL).astype(int)
    area = sizes.prod(axis=1).sum() / _FILL
    columns = int(max(_WIDTH // _CELL, np.sqrt(area), sizes[:, 0].max() + 1))
    rows = int(max(_ASPECT * columns, area / columns))
    points = nodes[["x", "y"]].to_numpy()
    shares = (points - points.min(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    wanted = _BORDER + (1 - 2 * _BORDER) * shares
    taken, boxes = np.zeros((rows, columns), bool), []
    for (across, up), (width, height) in zip(wanted, sizes, strict=True):
        overlaps = _overlaps(taken, width, height)
        tops, lefts = np.arange(overlaps.shape[0])[:, None], np.arange(overlaps.shape[1])
        distance = np.hypot(lefts - across * lefts.max(), tops - (1 - up) * tops.max())
        cost = overlaps * _OVERLAP_COST + distance
        top, left = np.unravel_index(cost.argmin(), cost.shape)
        taken[top : top + height, left : left + width] = True
        boxes.append((left, top, width, height))
    return np.array(boxes) * _CELL


def _overlaps(taken: np.ndarray, width: int, height: int) -> np.ndarray:
    """For each top left corner, how many taken cells a box there would cover."""
    above_and_left = np.pad(taken.cumsum(axis=0).cumsum(axis=1), (1, 0))
    strips = above_and_left[height:] - above_and_left[:-height]
    return strips[:, width:] - strips[:, :-width]


def _ems(term: str) -> float:
    """A generous estimate of a label's width, in any sans-serif font."""
    is_wide = (unicodedata.east_asian_width(c) in "WF" or c in "mw&" for c in term)
    return sum(_WIDE if wide else _NARROW for wide in is_wide)


def _svg(nodes: pd.DataFrame, edges: pd.DataFrame, trends: pd.DataFrame) -> Markup:
    boxes = label_boxes(nodes)
    dots = boxes[:, :2] + boxes[:, 3:] * [0.35, 0.5]
    number = {term: place for place, term in enumerate(nodes["term"])}
    colors = [COLORS[cluster % len(COLORS)] for cluster in nodes["cluster"]]
    line = Markup(
        '<line data-ends="{} {}" x1="{:.0f}" y1="{:.0f}" x2="{:.0f}" y2="{:.0f}" stroke="{}" '
        'stroke-width="{:.1f}"/>'
    )
    ends = zip(edges["source"].map(number), edges["target"].map(number), strict=True)
    marks = [
        line.format(a, b, *dots[a], *dots[b], colors[a], 0.4 + 1.6 * max(similarity, 0) ** 2)
        for (a, b), similarity in zip(ends, edges["similarity"], strict=True)
    ]
    node = Markup(
        '<g class="{classes}" data-node="{place}" tabindex="0" '
        'transform="translate({x:.0f} {y:.0f})" fill="{color}"><title>{tip}</title>'
        '<circle r="{radius}"/><text x="9" font-size="{font}">{term}</text></g>'
    )
    tips = _tips(edges, trends)
    for place, (term, trending) in enumerate(zip(nodes["term"], nodes["trending"], strict=True)):
        x, y = dots[place]
        marks.append(
            node.format(
                classes="node trending" if trending else "node",
                place=place,
                x=x,
                y=y,
                color=colors[place],
                tip=tips.get(term, term),
                radius=6 if trending else 3,
                font=_TRENDING_FONT if trending else _OTHER_FONT,
                term=term,
            )
        )
    width, height = np.maximum((boxes[:, :2] + boxes[:, 2:]).max(axis=0), [_WIDTH, 0]) + _CELL
    frame = Markup(
        '<div class="graph"><div class="zoom"><input type="search" placeholder="{}">'
        '<button data-zoom="0.7" aria-label="{}">+</button>'
        '<button data-zoom="1.43" aria-label="{}">−</button><button data-zoom="0">{}</button></div>'
        '<figure><svg viewBox="0 0 {} {}" role="img" aria-label="{}">{}</svg></figure>{}</div>'
    )
    controls = _("Find a term or a stock"), _("Zoom in"), _("Zoom out"), _("Reset")
    drawing, cards = Markup("\n").join(marks), Markup("\n").join(map(_card, nodes.itertuples()))
    return frame.format(*controls, width, height, _("Term graph"), drawing, cards)


def _card(node: Any) -> Markup:
    """What a tap on a term shows."""
    headlines = node.headlines or [_("It is not in the day's news.")]
    items = Markup().join(Markup("<li>{}</li>").format(headline) for headline in headlines)
    card = Markup("<aside hidden><p><b>{}</b> {}</p><ul>{}</ul></aside>")
    return card.format(node.term, listed(map(with_aside, node.names, node.assets)), items)


def _tips(edges: pd.DataFrame, trends: pd.DataFrame) -> dict[str, str]:
    counted = _("{term}: {count} stories against a usual {baseline:.1f}")
    tips = {
        term: counted.format(term=term, count=count, baseline=baseline)
        for term, count, baseline in trends[["term", "count", "baseline"]].to_numpy()
    }
    for source, target, similarity in edges.to_numpy():
        near = _("near {term} ({similarity:.2f})").format(term=source, similarity=similarity)
        tips[target] = f"{tips.get(target, target)}\n{near}"
    return tips


def _resource(name: str) -> Markup:
    return Markup(Path(__file__).with_name(name).read_text("utf-8"))
