"""The keywords, similar, trends and graph commands."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.options import FACTOR_OPTIONS, Command
from wordfactor.cli.output import format_option, show

if TYPE_CHECKING:
    import pandas as pd

_OPTIONS: dict[str, dict[str, Any]] = {
    "date": {"metavar": "DAY", "help": "[default: the last day of the news]"},
    "window": {"type": int, "help": "Days in the baseline.  [default: 30]"},
    "min-count": {"type": int, "help": "The fewest stories that make a trend.  [default: 3]"},
    "ngram-range": {"type": int, "nargs": 2, "metavar": "MIN MAX", "help": "Words in a term."},
    "stocks": {"metavar": "FILE", "multiple": True, "help": "A stock list: its names stay whole."},
    "stop-words": {"metavar": "WORD", "multiple": True, "help": "A further word to leave out."},
    "tokenizer": {"type": click.Choice(["rjieba", "jieba"]), "help": "[default: rjieba]"},
    "text": {"metavar": "COLUMN", "help": "Read this column of a table that has no times."},
    "dictionary": {"metavar": "FILE", "help": "More words, in jieba's format."},
}  # fmt: skip
_WORDING = ("stocks", "tokenizer", "dictionary", "columns")
_DAYS = ("date", "window", "cutoff", "calendar", "tz")


def _options(*names: str, top: int) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for name in reversed(names):
            click.option(f"--{name}", **(FACTOR_OPTIONS | _OPTIONS)[name])(command)
        click.option("--top", default=top, help="How many to give.")(command)
        return click.argument("news", nargs=-1, required=True)(command)

    return add


def _given(options: dict[str, Any]) -> dict[str, Any]:
    """Only what the user set, so that the library's defaults apply."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    return given | {name: list(given[name]) for name in ("stocks", "stop_words") if name in given}


def _refuse(options: dict[str, Any], names: tuple[str, ...], reason: str) -> None:
    if unused := [f"--{name.replace('_', '-')}" for name in names if name in options]:
        raise click.UsageError(f"{', '.join(unused)} {reason}.")


def _report(table: pd.DataFrame, form: str) -> None:
    """Print the table, and on stderr the day that it describes."""
    notes = [table.attrs.get("date"), table.attrs.get("simulated") and "simulated"]
    if any(notes):
        click.echo(", ".join(filter(None, notes)), err=True)
    if "assets" in table and form != "json":
        table = table.assign(assets=table["assets"].map(" ".join))
    show(table, form)


def _articles(news: tuple[str, ...], options: dict[str, Any]) -> tuple[pd.DataFrame, pd.Series]:
    """How to list each article, and its whole text."""
    from wordfactor.topics.corpus import read_texts

    table = read_texts(list(news), options.pop("text", None), options.pop("columns", None))
    texts = table.pop("whole")
    return table, texts


@click.command()
@_options(*_DAYS, "ngram-range", "stop-words", "text", *_WORDING, top=10)
@click.option("--asset", metavar="CODE", help="This asset's keywords on --date. Needs --stocks.")
@format_option
def keywords(news: tuple[str, ...], asset: str | None, form: str, **options: Any) -> None:
    """The key terms of each article, or of an asset's news on a day."""
    from wordfactor import topics

    options = _given(options)
    if asset is not None:
        if "stocks" not in options:
            raise click.UsageError("--asset needs --stocks.")
        _refuse(options, ("text",), "cannot go with --asset")
        return _report(topics.asset_keywords(list(news), asset=asset, **options), form)
    _refuse(options, _DAYS, "needs --asset. For a whole day's terms, use the trends command")
    listing, texts = _articles(news, options)
    found = topics.keywords(texts, **options)
    listing["keywords"] = (found["term"] + ", ").groupby(found["article"]).sum().str[:-2]
    _report(listing, form)


@click.command()
@_options("ngram-range", "text", *_WORDING, top=10)
@click.option("--query", metavar="TEXT", help="Find the articles nearest to this text.")
@click.option("--to", metavar="PATH", help="Compare NEWS as a whole with this other news.")
@format_option
def similar(
    news: tuple[str, ...], query: str | None, to: str | None, form: str, **options: Any
) -> None:
    """The articles nearest to a query, or the similarity of two bodies of news."""
    if (query is None) == (to is None):
        raise click.UsageError("Give either --query TEXT or --to PATH.")
    import pandas as pd

    from wordfactor import topics

    options = _given(options)
    others = None if to is None else _articles((to,), dict(options))[1]
    listing, texts = _articles(news, options)
    if others is None:
        found = topics.similar(texts, str(query), **options)
        table = listing.loc[found["article"]]
        table.insert(0, "similarity", found["similarity"].to_numpy())
    else:
        del options["top"]
        table = pd.DataFrame({"similarity": [topics.similarity(texts, others, **options)]})
        table.attrs = listing.attrs
    _report(table, form)


@click.command()
@_options(*_DAYS, "min-count", "ngram-range", "stop-words", *_WORDING, top=20)
@click.option("--method", type=click.Choice(["score", "ratio"]), help="[default: score]")
@click.option(
    "--term", "terms", metavar="TERM", multiple=True, help="Give this term's history up to --date."
)
@click.option(
    "--start", metavar="DAY", help="Where --term's history starts.  [default: a window back]"
)
@format_option
def trends(news: tuple[str, ...], terms: tuple[str, ...], form: str, **options: Any) -> None:
    """The terms that overshoot their moving average on a day, or one term's history."""
    from wordfactor import topics

    options = _given(options)
    if not terms:
        _refuse(options, ("start",), "needs --term")
        return _report(topics.trending(list(news), **options), form)
    _refuse(options, ("method", "min_count", "ngram_range", "stop_words"), "cannot go with --term")
    del options["top"]
    _report(topics.term_history(list(news), terms, end=options.pop("date", None), **options), form)


@click.command()
@_options(*_DAYS, "min-count", "stop-words", *_WORDING, top=20)
@click.option("--neighbours", default=10, help="The nearest terms to add for each trending one.")
@click.option("--clusters", default=8, help="Colours.")
@click.option("--seed", default=0, help="The same seed gives the same graph.")
@click.option("--out", required=True, metavar="FILE.html", help="The page to write.")
def graph(news: tuple[str, ...], out: str, **options: Any) -> None:
    """Draw a day's trending terms among their nearest terms."""
    from wordfactor.topics import term_graph

    drawn = term_graph(list(news), **_given(options))
    click.echo(f"Wrote {drawn.save(out)}: {drawn!r}")
