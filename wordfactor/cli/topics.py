"""The themes, keywords, similar, trends and graph commands."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.command import ConfigCommand, settings_in
from wordfactor.cli.output import format_option, page_option, printable, show
from wordfactor.config import Config
from wordfactor.language import _, day_text, listed

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS: dict[str, dict[str, Any]] = {
    "date": {"metavar": "DAY", "help": "[default: the last day of the news]"},
    "window": {"type": int, "help": "Days in the baseline.  [default: 30]"},
    "min-count": {"type": int, "help": "The fewest stories that make a trend.  [default: 3]"},
    "ngram-range": {"type": int, "nargs": 2, "metavar": "MIN MAX", "help": "Words in a term."},
    "stop-words": {"metavar": "WORD", "multiple": True, "help": "A further word to leave out."},
    "tokenizer": {"type": click.Choice(["rjieba", "jieba"]), "help": "[default: rjieba]"},
    "text": {"metavar": "COLUMN", "help": "Read this column of a table that has no times."},
    "dictionary": {"metavar": "FILE", "help": "More words, in jieba's format."},
}  # fmt: skip
_WORDING = ("tokenizer", "dictionary")
_TEXTS = settings_in("news", "stocks", but=["news.tags", "news.tz"])
_DATED = [*_TEXTS, "news.tz", "factor.cutoff", "factor.calendar"]
# The most characters of a headline on the terminal. CSV and JSON have all of it.
_HEADLINE_WIDTH = 80
_NEEDS_ASSET = "needs --asset. For a whole day's terms, use the trends command"


class _NewsCommand(ConfigCommand):
    """A command that reads the news itself, so that any question still open is about the news."""

    def invoke(self, ctx: click.Context) -> Any:
        with Config().asking("news"):
            return super().invoke(ctx)


def _options(*names: str, top: int) -> list[click.Option]:
    """--top with that default, and the named options."""
    named = (click.Option([f"--{name}"], **_OPTIONS[name]) for name in names)
    return [click.Option(["--top"], default=top, help="How many to give."), *named]


def _given(config: Config, options: dict[str, Any]) -> dict[str, Any]:
    """Only what the user set, so that the library's defaults apply."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if "path" in config["stocks"]:
        given["stocks"] = config.table("stocks")
    reading = config.reading("cutoff", "calendar")
    return given | {key: value for key, value in reading.items() if key != "tags"}


def _refuse(options: dict[str, Any], names: tuple[str, ...], reason: str) -> None:
    if unused := [f"--{name.replace('_', '-')}" for name in names if name in options]:
        raise click.UsageError(f"{', '.join(unused)} {reason}.")


def _report(table: pd.DataFrame, form: str) -> None:
    """Print the table, and on stderr the day that it describes."""
    from wordfactor.data.marker import SIMULATED, is_marked

    notes = [table.attrs["date"]] if "date" in table.attrs else []
    if is_marked(table):
        notes.append(SIMULATED)
    if notes:
        click.echo(", ".join(notes), err=True)
    if "assets" in table and form != "json":
        table = table.assign(assets=table["assets"].map(" ".join))
    if "headline" in table and form == "table":
        table = table.assign(headline=table["headline"].map(_shortened))
    show(table, form)


def _shortened(headline: str) -> str:
    return headline if len(headline) <= _HEADLINE_WIDTH else headline[: _HEADLINE_WIDTH - 1] + "…"


def _pop_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Take out the options that say how to read the articles, and those that only dates need."""
    for name in ("cutoff", "calendar", "tz"):
        options.pop(name, None)
    return {name: options.pop(name) for name in ("text", "columns", "dayfirst") if name in options}


@click.command(
    cls=_NewsCommand,
    settings=_DATED,
    params=_options("date", "window", "ngram-range", "stop-words", "text", *_WORDING, top=10),
)
@click.option("--asset", metavar="CODE", help="This asset's keywords on --date. Needs --stocks.")
@format_option
def keywords(config: Config, asset: str | None, form: str, **options: Any) -> None:
    """The key terms of each article, or of an asset's news on a day."""
    from wordfactor import topics
    from wordfactor.topics.inputs import list_articles

    news, options = config.needed("news"), _given(config, options)
    if asset is not None:
        if "stocks" not in options:
            raise click.UsageError("--asset needs --stocks.")
        _refuse(options, ("text",), "cannot go with --asset")
        return _report(topics.asset_keywords(news, asset=asset, **options), form)
    flags = click.get_current_context().meta["flags"]
    _refuse(options, ("date", "window"), _NEEDS_ASSET)
    _refuse(
        flags.get("news", {}) | flags.get("factor", {}), ("cutoff", "calendar", "tz"), _NEEDS_ASSET
    )
    listing, texts = list_articles(news, **_pop_reading(options))
    found = topics.keywords(texts, **options)
    # Summing joins the strings without a call into Python for each article.
    joined = (found["term"] + ", ").groupby(found["article"]).sum()
    listing["keywords"] = joined.str.removesuffix(", ")
    _report(listing, form)


@click.command(
    cls=_NewsCommand, settings=_TEXTS, params=_options("ngram-range", "text", *_WORDING, top=10)
)
@click.option("--query", metavar="TEXT", help="Find the articles nearest to this text.")
@click.option("--to", metavar="PATH", help="Compare NEWS as a whole with this other news.")
@format_option
def similar(config: Config, query: str | None, to: str | None, form: str, **options: Any) -> None:
    """The articles nearest to a query, or the similarity of two bodies of news."""
    if (query is None) == (to is None):
        raise click.UsageError("Give either --query TEXT or --to PATH.")
    import pandas as pd

    from wordfactor import topics
    from wordfactor.data.marker import is_marked, mark
    from wordfactor.topics.inputs import list_articles

    news, options = config.needed("news"), _given(config, options)
    reading = _pop_reading(options)
    listing, texts = list_articles(news, **reading)
    if to is None:
        found = topics.similar(texts, str(query), **options)
        table = listing.loc[found["article"]]
        table.insert(0, "similarity", found["similarity"].to_numpy())
    else:
        del options["top"]
        other_listing, others = list_articles(to, **reading)
        table = pd.DataFrame({"similarity": [topics.similarity(texts, others, **options)]})
        table = mark(table, is_marked(listing) or is_marked(other_listing))
    _report(table, form)


@click.command(
    cls=_NewsCommand,
    settings=_DATED,
    params=_options("date", "window", "min-count", "ngram-range", "stop-words", *_WORDING, top=20),
)
@click.option("--method", type=click.Choice(["score", "ratio"]), help="[default: score]")
@click.option(
    "--term", "terms", metavar="TERM", multiple=True, help="Give this term's history up to --date."
)
@click.option(
    "--start", metavar="DAY", help="Where --term's history starts.  [default: a window back]"
)
@format_option
def trends(config: Config, terms: tuple[str, ...], form: str, **options: Any) -> None:
    """The terms that overshoot their moving average on a day, or one term's history."""
    from wordfactor import topics

    news, options = config.needed("news"), _given(config, options)
    if not terms:
        _refuse(options, ("start",), "needs --term")
        return _report(topics.trending(news, **options), form)
    _refuse(options, ("method", "min_count", "ngram_range", "stop_words"), "cannot go with --term")
    del options["top"]
    _report(topics.term_history(news, terms, end=options.pop("date", None), **options), form)


@click.command(
    cls=_NewsCommand,
    settings=_DATED,
    page="graph.html",
    params=_options("date", "window", "min-count", "stop-words", *_WORDING, top=20),
)
@click.option("--neighbours", default=10, help="The nearest terms to add for each trending one.")
@click.option("--clusters", default=8, help="Colours.")
@click.option("--seed", default=0, help="The same seed gives the same graph.")
@page_option
def graph(config: Config, out: str, **options: Any) -> None:
    """Draw a day's trending terms among their nearest terms."""
    from wordfactor.topics import term_graph

    drawn = term_graph(config.needed("news"), **_given(config, options))
    click.echo(_("Wrote {path}: {what}").format(path=drawn.save(out), what=repr(drawn)))


@click.command(
    cls=_NewsCommand, settings=[*_DATED, "factor.aliases", "factor.ignore", "themes.window"]
)
@click.option(
    "--term", multiple=True, metavar="NAME[=SPELLING,...]",
    help="A theme of your own; may be repeated.  [default: those found in the news]",
)  # fmt: skip
@click.option("--as-of", metavar="TIME", help="A date is its cutoff.  [default: the news's end]")
@click.option("--top", type=click.IntRange(1), default=10, help="How many to give.")
@click.option("--members", metavar="THEME", help="List this theme's stocks instead.")
@page_option
@format_option
def themes(
    config: Config,
    term: tuple[str, ...],
    as_of: str | None,
    top: int,
    members: str | None,
    out: str | None,
    form: str,
) -> None:
    """Print and save the day's hot themes, with their stocks and headlines."""
    named = (text.partition("=") for text in term)
    terms = {name: others.split(",") if others else [] for name, _sign, others in named}
    found = config.themes(**{"terms": terms} if terms else {})
    title = _("Hot themes on {day}") if members is None else _("Members on {day}")
    table = found.hot(as_of, top) if members is None else found.members(members, as_of).head(top)
    click.echo(title.format(day=day_text(found.day(as_of))), err=form != "table")
    if members is not None or form == "json":
        show(table, form)
    elif form == "csv":
        lists = {name: table[name].map(" | ".join) for name in ("assets", "names", "headlines")}
        show(table.assign(**lists), form)
    else:
        for theme in table.to_dict("records"):
            counted = _("{count:,} articles, against a usual {baseline:.1f}").format(**theme)
            lines = [f"{theme['theme']}: {counted}", listed(theme["names"]), *theme["headlines"]]
            click.echo("\n" + "\n  ".join(printable(_shortened(line)) for line in lines if line))
        if table.empty:
            click.echo(_("No theme was in the day's news."))
    beside = config.path and members is None and form == "table"
    if path := out or (beside and config.path and config.path.with_name("themes.html")):
        found.save(path, as_of, top)
        click.echo("\n" + _("Wrote {path}").format(path=path), err=form != "table")
