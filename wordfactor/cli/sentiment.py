"""`wordfactor sentiment train`, `evaluate` and `score`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from wordfactor.cli.command import StandardCommand
from wordfactor.cli.output import format_option, show
from wordfactor.files import write_table
from wordfactor.language import _

if TYPE_CHECKING:
    from wordfactor.sentiment.classifier.evaluation import Evaluation

_MODELS = ["linear", "autoencoder"]
_tables = click.argument("tables", nargs=-1, required=True)
_TEXT_COLUMN = click.Option(["--text-column"], help="The header of the texts, if not recognised.")
_LEARNING_OPTIONS = [
    click.Option(["--head"], type=click.Choice(["logistic", "svm", "forest", "xgboost"]),
                 default="logistic", help="The classifier on top of the features or codes."),
    click.Option(["--balance"], type=click.Choice(["weights", "undersample"]),
                 help="Make the classes count equally."),
    click.Option(["--search"], default=0, help="Settings of the head to cross-validate."),
    click.Option(["--clean"], is_flag=True, help="Drop English stop words and punctuation."),
    click.Option(["--stem"], is_flag=True, help="Reduce English words to their stems."),
    click.Option(["--epochs"], default=100, help="The most that the autoencoder trains for."),
    click.Option(["--random-state"], default=0, help="The seed of training."),
    click.Option(["--test-size"], default=0.2, help="The share of rows to test on."),
    _TEXT_COLUMN,
    click.Option(["--label-column"], help="The header of the labels, if not recognised."),
    click.Option(["--time-column"], help="The header of the times, if not recognised."),
    click.Option(["--dayfirst/--monthfirst"], default=None, help="How to read 01/02/2026."),
]  # fmt: skip


@click.group()
def sentiment() -> None:
    """Score the tone of texts, and train or test a classifier."""


@sentiment.command(cls=StandardCommand, params=[*_LEARNING_OPTIONS])
@_tables
@click.option("--out", required=True, help="The model file to write.")
@click.option("--model", type=click.Choice(_MODELS), default="linear", help="What to train.")
def train(tables: tuple[str, ...], out: str, **options: Any) -> None:
    """Train a classifier on TABLES of texts and labels, such as a StockTwits export.

    It is first tested on held-out rows, then trained on all rows and saved.
    """
    from wordfactor.sentiment import SentimentClassifier
    from wordfactor.sentiment.classifier import evaluation

    reading = _pop_table_options(options)
    fitted, tested, notes = evaluation.train(tables, SentimentClassifier(**options), **reading)
    fitted.save(out)
    click.echo("\n".join(notes))
    if tested is not None:
        _show_scores(tested)
    click.echo("\n" + _("Saved {path}, trained on all labelled rows.").format(path=out))


@sentiment.command(cls=StandardCommand, params=[*_LEARNING_OPTIONS])
@_tables
@click.option("--model", default="linear", help="linear, autoencoder, or a saved model.")
@click.option("--test", help="A separate table to test on, in place of a split.")
@click.option("--out", help="A page to write, which compares the heads and plots the codes.")
def evaluate(tables: tuple[str, ...], test: str | None, out: str | None, **options: Any) -> None:
    """Print accuracy, F1 and the confusion matrix on held-out rows of TABLES."""
    from wordfactor.sentiment import SentimentClassifier
    from wordfactor.sentiment.classifier import evaluation

    reading = _pop_table_options(options)
    if options["model"] in _MODELS:
        classifier = SentimentClassifier(**options)
    else:
        classifier = SentimentClassifier.load(options.pop("model"))
        _refuse_settings(options)
    tested = evaluation.evaluate(tables, classifier, test=test, **reading)
    click.echo("\n".join(tested.notes))
    _show_scores(tested)
    if out:
        click.echo("\n" + _("Saved {path}").format(path=tested.save(out)))


@sentiment.command(cls=StandardCommand, params=[_TEXT_COLUMN])
@_tables
@click.option("--model", "--scorer", help="A saved model. Without it, the built-in tone is used.")
@click.option("--out", help="A CSV or Parquet file to write, in place of printing.")
@format_option
def score(
    tables: tuple[str, ...], model: str | None, out: str | None, text_column: str | None, form: str
) -> None:
    """Add a tone, from -1 (bearish) to 1 (bullish), to each row of TABLES."""
    from wordfactor import sentiment as library

    classifier = library.SentimentClassifier.load(model) if model else None
    columns = {text_column: "text"} if text_column else None
    scored = library.score_table(tables, classifier, columns=columns)
    if out is None:
        return show(scored, form)
    write_table(scored, out)
    click.echo(_("Saved {path}: {count:,} rows.").format(path=out, count=len(scored)))


def _pop_table_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take the options about the table out of `options`, which leaves the classifier's."""
    named = {options.pop(f"{field}_column"): field for field in ("text", "label", "time")}
    named.pop(None, None)
    return {"columns": named, **{name: options.pop(name) for name in ("test_size", "dayfirst")}}


def _refuse_settings(options: dict[str, Any]) -> None:
    context = click.get_current_context()
    for name in options:
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT:
            flag = "--" + name.replace("_", "-")
            raise click.UsageError(f"A saved model has its own settings. Leave out {flag}.")


def _show_scores(tested: Evaluation) -> None:
    for table in (tested.summary, tested.confusion):
        click.echo()
        show(table.reset_index())
