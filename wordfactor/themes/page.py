"""The page of a day's hot themes."""

from collections.abc import Callable

import pandas as pd

from wordfactor.data.marker import any_simulated
from wordfactor.factor.news import News
from wordfactor.language import _, day_text, listed, with_aside
from wordfactor.page import BLUE, GREY, Markup, Page, date_axis, new_figure
from wordfactor.page.svg import to_svg

_DAYS_DRAWN = 40
_CARD = Markup(
    '<section class="theme"><div><h3>{}</h3><p>{}</p><p>{}</p><ul>{}</ul></div>{}</section>'
)


def themes_page(
    news: News, day: pd.Timestamp, hot: pd.DataFrame, heat: Callable[[str], pd.DataFrame]
) -> Page:
    """A card for each row of `Themes.hot`: its stocks, its headlines and a chart of its `heat`."""
    cutoff = news.clock.period(day)[1].tz_convert(news.clock.zone)
    subtitle = _("The news up to {day}, {time}").format(day=day_text(day), time=f"{cutoff:%H:%M}")
    page = Page(_("Hot themes"), subtitle, any_simulated(news.feed.flow.columns))
    page.gaps([missing] if (missing := news.feed.missing(day)) else [])
    if hot.empty:
        page.text(_("No theme was in the day's news."))
    for theme in hot.to_dict("records"):
        counted = _("{count:,} articles, against a usual {baseline:.1f}").format(**theme)
        stocks = listed(map(with_aside, theme["names"], theme["assets"]))
        headlines = Markup().join(Markup("<li>{}</li>").format(h) for h in theme["headlines"])
        chart = _chart(heat(theme["theme"]).loc[:day].tail(_DAYS_DRAWN))
        page.html(_CARD.format(theme["theme"], counted, stocks, headlines, chart))
    page.note(
        _(
            "Bars are each day's articles, and the line is their baseline. The stocks are those "
            "that the news ties to the theme, with the day's own first."
        )
    )
    return page


def _chart(heat: pd.DataFrame) -> Markup:
    figure, ax = new_figure(width=4, height=1.5)
    ax.bar(heat.index, heat["count"], color=[*[GREY] * (len(heat) - 1), BLUE])
    ax.plot(heat.index, heat["baseline"], color=BLUE, linewidth=1)
    date_axis(ax, ticks=(2, 5))
    return to_svg(figure)
