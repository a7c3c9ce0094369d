import html
import re
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest

from wordfactor.errors import InputError
from wordfactor.page import Markup, Page, date_axis, new_figure, percent_axis

HOSTILE = '<script>alert("x")</script>{body}'


def cells(page):
    return re.findall(r"<t[dh] [^>]*>(.*?)</t[dh]>", page.render())


def chart(title):
    figure, ax = new_figure()
    ax.plot(pd.date_range("2026-01-01", periods=50), np.linspace(0, 0.02, 50), label=title)
    ax.set(title=title, ylabel=title)
    ax.legend()
    date_axis(ax)
    percent_axis(ax)
    return figure


def drawn_texts(figure):
    page = Page("t")
    page.figure(figure)
    svg = re.search(r"<svg.*</svg>", page.render(), re.S)[0]
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


def test_text_stays_text_in_every_block():
    page = Page(HOSTILE, HOSTILE)
    for add in (page.heading, page.text, page.note, page.html):
        add(HOSTILE)
    page.findings([HOSTILE])
    page.tiles({HOSTILE: HOSTILE})
    table = pd.DataFrame({HOSTILE: [HOSTILE], "b": [1]}, index=pd.Index([HOSTILE], name=HOSTILE))
    page.table(table, {"b": lambda _: HOSTILE})
    page.figure(chart(HOSTILE))
    assert "<script" not in page.render()
    assert html.unescape(page.render()).count(HOSTILE) == 18


def test_trusted_markup_is_kept():
    page = Page("t")
    page.html(Markup("<svg id='graph'></svg>"))
    assert "<svg id='graph'></svg>" in page.render()


def test_cells_are_formatted_by_type_or_on_request():
    table = pd.DataFrame(
        {
            "date": pd.to_datetime(["2026-06-01"]),
            "shares": [12000],
            "ic": [-0.00001],
            "gap": [np.nan],
            "gain": [0.1234],
            "cost": [2.5],
        },
        index=[7],
    )
    page = Page("t")
    page.table(table, {"gain": ".1%", "cost": "{:.0f} bp"})
    assert cells(page) == [*table, "2026-06-01", "12,000", "0.000", "–", "12.3%", "2 bp"]


def test_a_meaningful_index_is_shown_and_an_empty_table_is_fine():
    page = Page("t")
    page.table(pd.DataFrame({"ic": [0.5]}, index=["1D"]))
    page.table(pd.DataFrame({"none": []}))
    assert cells(page) == ["", "ic", "1D", "0.500", "none"]


def test_chinese_and_cashtags_are_real_text_and_settings_are_untouched():
    before = dict(matplotlib.rcParams.copy())
    for title in ("贵州茅台", "$AAPL_ and $TSLA^"):
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            texts = drawn_texts(chart(title))
        assert texts.count(title) == 3
        assert "1%" in texts
    assert dict(matplotlib.rcParams.copy()) == before


def test_a_log_axis_shows_no_formula_source():
    figure, ax = new_figure()
    ax.semilogy([1, 1000])
    assert not any("mathdefault" in (text or "") for text in drawn_texts(figure))


def test_the_saved_page_needs_nothing_else(tmp_path):
    page = Page("报告", simulated=True)
    page.figure(chart("a"))
    text = page.save(tmp_path / "new" / "page.html").read_text(encoding="utf-8")
    assert "报告" in text
    assert "Simulated" in text
    assert all(target.startswith("#") for target in re.findall(r'(?:src|href)="(.*?)"', text))
    assert "Simulated" not in Page("real").render()


def test_inline_holds_the_whole_page_in_a_frame():
    page = Page('a "quoted" title')
    page.text("<b>")
    assert html.unescape(re.search(r'srcdoc="(.*?)"', page.inline(), re.S)[1]) == page.render()


def test_matplotlib_loads_only_for_a_figure_and_pyplot_never():
    code = (
        "import sys; from wordfactor.page import Page, new_figure;"
        "assert 'matplotlib' not in sys.modules;"
        "Page('t').figure(new_figure()[0]);"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_page_never_replaces_a_table(tmp_path):
    table = tmp_path / "factor.parquet"
    table.write_bytes(b"kept")
    with pytest.raises(InputError, match="saved as HTML"):
        Page("Title").save(table)
    assert table.read_bytes() == b"kept"
