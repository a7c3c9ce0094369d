"""One self-contained HTML page from tables and figures."""

from markupsafe import Markup

from wordfactor.page.document import Page, Report
from wordfactor.page.style import (
    BLUE,
    COLORS,
    GREY,
    ORANGE,
    date_axis,
    new_figure,
    percent_axis,
    rise_and_fall_colors,
)

__all__ = [
    "BLUE", "COLORS", "GREY", "ORANGE", "Markup", "Page", "Report", "date_axis", "new_figure",
    "percent_axis", "rise_and_fall_colors",
]  # fmt: skip
