"""The page: blocks in reading order. Text is escaped unless it is `Markup`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from markupsafe import Markup, escape

from wordfactor.errors import InputError
from wordfactor.files import PathLike, replacing
from wordfactor.language import _, current_language, speaking
from wordfactor.page.style import narrow_down, rise_and_fall_colors

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = str | Callable[[Any], str]
_MISSING = "–"
_TABLES = (".csv", ".tsv", ".parquet", ".feather", ".xlsx", ".xls", ".json", ".jsonl", ".gz")
# Fewer sections than this are seen at a glance, without links to them.
_LEAST_SECTIONS_LINKED = 4
# A number with a sign, unless it is zero or part of a date or a code.
_SIGNED = re.compile(r"(?<![0-9A-Za-z])([+-])(?=[0,.]*[1-9])[0-9]+(?:[,.][0-9]+)*%?")
_WRITTEN_NUMBER = re.compile(r"[+-]?[0-9,.]*%?")
# A cell with more characters than this is prose, which needs room to wrap in.
_LONGEST_LABEL = 20


class Page:
    """A report that needs no network, no fonts and no other file."""

    def __init__(self, title: str, subtitle: str = "", simulated: bool = False) -> None:
        self.title, self.subtitle, self.simulated = title, subtitle, simulated
        self._sections: list[str] = []
        self._blocks: list[Markup] = []

    def heading(self, text: str) -> None:
        self._sections.append(text)
        self.html(Markup('<h2 id="section-{}">{}</h2>').format(len(self._sections), text))

    def text(self, text: str) -> None:
        self.html(Markup("<p>{}</p>").format(text))

    def note(self, text: str) -> None:
        """Small print, such as how to read the chart above."""
        self.html(Markup('<p class="note">{}</p>').format(text))

    def gaps(self, sentences: Sequence[str]) -> None:
        """A warning box of what the data lacked, or nothing if it lacked nothing."""
        if sentences:
            box = Markup('<div class="gaps"><p>{}</p><ul>{}</ul></div>')
            self.html(box.format(_("What the data lacked"), _each("<li>{}</li>", sentences)))

    def findings(self, sentences: Iterable[str]) -> None:
        """A highlighted list of what the reader should take away."""
        items = _each("<li>{}</li>", map(_colored, sentences))
        self.html(Markup('<ul class="findings">{}</ul>').format(items))

    def tiles(self, numbers: Mapping[str, str]) -> None:
        """A row of headline numbers, already formatted, by label."""
        tile = Markup("<div><dt>{}</dt><dd>{}</dd></div>")
        tiles = Markup().join(tile.format(name, _colored(text)) for name, text in numbers.items())
        self.html(Markup('<dl class="tiles">{}</dl>').format(tiles))

    def table(self, table: pd.DataFrame, formats: Mapping[Any, Format] | None = None) -> None:
        """A table, with its index unless that is only unnamed row numbers.

        `formats` gives a column a spec (".1%"), a template ("{:.1f} bp") or a function.
        """
        labelled = any(table.index.names) or table.index.dtype.kind not in "iu"
        levels = range(table.index.nlevels if labelled else 0)
        columns = [(table.index.names[i] or "", table.index.get_level_values(i)) for i in levels]
        header, cells = [], []
        for name, values in [*columns, *table.items()]:
            texts = [_cell(value, (formats or {}).get(name)) for value in values]
            kind = _kind(values.dtype.kind, texts)
            label = " ".join(map(str, name)) if isinstance(name, tuple) else name
            header.append(Markup('<th class="{}">{}</th>').format(kind, label))
            shown = map(_colored if kind == "number" else escape, texts)
            cells.append([f'<td class="{kind}">{text}</td>' for text in shown])
        rows = _each("<tr>{}</tr>\n", (Markup("".join(row)) for row in zip(*cells, strict=True)))
        frame = (
            '<div class="table"><table><thead><tr>{}</tr></thead>\n<tbody>{}</tbody></table></div>'
        )
        self.html(Markup(frame).format(Markup().join(header), rows))

    def figure(self, figure: Figure, *, narrow_too: bool = False) -> None:
        """A chart. On a phone it scrolls, unless `narrow_too` draws it again by `narrow_down`."""
        from wordfactor.page.svg import to_svg

        drawn = to_svg(figure)
        if narrow_too:
            narrow_down(figure)
            drawn += Markup('<div class="narrow">{}</div>').format(to_svg(figure))
        self.html(Markup("<figure>{}</figure>").format(drawn))

    def html(self, markup: Markup) -> None:
        """Add trusted markup. A plain string is escaped like any other text."""
        self._blocks.append(escape(markup))

    def render(self) -> str:
        link = Markup('<a href="#section-{}">{}</a>')
        links = [link.format(number, text) for number, text in enumerate(self._sections, 1)]
        warning = _("Simulated data: nothing here describes a real market.")
        notice = Markup('<p class="simulated">{}</p>').format(warning)
        page = Markup(_resource("page.html")).format(
            title=self.title,
            subtitle=self.subtitle,
            style=Markup(_resource("page.css")),
            colors=Markup("--rise: {}; --fall: {};").format(*rise_and_fall_colors()),
            notice=notice if self.simulated else "",
            lang=current_language(),
            footer=_("Made with wordfactor."),
            links=Markup().join(links if len(links) >= _LEAST_SECTIONS_LINKED else []),
            body=Markup("\n").join(self._blocks),
        )
        return str(page)

    def save(self, path: PathLike) -> Path:
        """Write the page, and return its path."""
        if Path(path).suffix.lower() in _TABLES:
            raise InputError(f"A page is saved as HTML, not as {path}. End its name with .html.")
        with replacing(path) as scratch:
            scratch.write_text(self.render(), encoding="utf-8")
        return Path(path).expanduser()

    def inline(self) -> str:
        """The page in a frame, so that its styles and a notebook's leave each other alone."""
        frame = Markup(
            '<iframe title="{}" srcdoc="{}" sandbox="allow-scripts" '
            'style="width:100%;height:85vh;min-height:600px;border:0"></iframe>'
        )
        # In a frame, a bare fragment would resolve against the notebook's own address.
        page = self.render().replace('<a href="#section-', '<a href="about:srcdoc#section-')
        return str(frame.format(self.title, page))

    _repr_html_ = inline


class Report:
    """A result that is saved as a page, and that a notebook shows as one."""

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write the page as one HTML file that opens offline.

        Args:
            path: The file to write. An existing one is replaced.
            lang: "en" or "zh". By default it is English, or the language of the command.

        Returns:
            The path that was written.
        """
        with speaking(lang):
            return self._page().save(path)

    def _repr_html_(self) -> str:
        return self._page().inline()

    def _page(self) -> Page:
        raise NotImplementedError


def _each(template: str, items: Iterable[str]) -> Markup:
    return Markup().join(Markup(template).format(item) for item in items)


def _kind(dtype_kind: str, texts: Sequence[str]) -> str:
    """The style of a column. Numbers may come already written, with a format for each row."""
    if dtype_kind == "M":
        return "date"
    if dtype_kind in "iuf" or all(map(_WRITTEN_NUMBER.fullmatch, texts)):
        return "number"
    return "prose" if max(map(len, texts)) > _LONGEST_LABEL else "words"


def _colored(text: str) -> Markup:
    """Escaped text. In Chinese, its signed numbers have the colour of a rise or a fall."""
    if current_language() != "zh":
        return escape(text)

    def span(number: re.Match[str]) -> str:
        return f'<span class="{"rise" if number[1] == "+" else "fall"}">{number[0]}</span>'

    return Markup(_SIGNED.sub(span, str(escape(text))))


def _resource(name: str) -> str:
    return files("wordfactor.page").joinpath(name).read_text(encoding="utf-8")


def _cell(value: Any, spec: Format | None) -> str:
    if pd.api.types.is_scalar(value) and pd.isna(value):
        return _MISSING
    if callable(spec):
        return spec(value)
    if spec is not None:
        return spec.format(value) if "{" in spec else format(value, spec)
    if isinstance(value, pd.Timestamp):
        return value.strftime("%Y-%m-%d" if value == value.normalize() else "%Y-%m-%d %H:%M")
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    return format(value, "," if isinstance(value, Integral) else "z,.3f")
