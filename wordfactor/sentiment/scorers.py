"""The tone of an article toward each company that it names, by any scorer."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from wordfactor.errors import InputError
from wordfactor.sentiment.figures import read_figures
from wordfactor.sentiment.labels import polarity
from wordfactor.sentiment.passages import NAME_HERE, find_passages
from wordfactor.sentiment.tone import read_tones

Scorer = Callable[[list[str]], Any]

_MOST_PASSAGES = 3  # of one mention; the news comes first, and the rest is background
_ROUNDING = 1e-6  # how far past -1 or 1 a scorer's arithmetic may stray


def tone_toward(articles: pl.DataFrame, hits: pl.DataFrame, scorer: Any = None) -> pl.DataFrame:
    """Score each mention on the words about that asset in that article.

    Where an asset is named several times, each passage counts in proportion to its strength, so
    that a neutral one does not dilute the news.

    Args:
        articles: `title` and `text`.
        hits: Each name's `row`, `asset`, `in_title`, and `start` and `end` in bytes.
        scorer: A classifier, its path, a function of a list of texts, or None for the built-in.

    Returns:
        `row`, `asset`, `tone` and `profit_change`, once for each pair in `hits`. The change is the
        first that the asset's passages state as its own, or null.

    Example:
        >>> articles = pl.DataFrame({"title": ["Acme surges while Borel plunges"], "text": ""})
        >>> names = {"row": 0, "asset": [0, 1], "in_title": True, "start": [0, 18], "end": [4, 23]}
        >>> tone_toward(articles, pl.DataFrame(names))["tone"].round().to_list()
        [1.0, -1.0]
    """
    if hits.is_empty():
        blank = pl.lit(None, pl.Float64)
        return hits.select("row", "asset", tone=blank, profit_change=blank)
    # The built-in tone has learnt what a name's place means, as in "prefer Acme to Borel".
    scorer = load_scorer(scorer)
    gap = NAME_HERE if scorer is None else " "
    passages = find_passages(articles, hits, gap)
    by_mention = passages.hits.group_by("row", "asset", maintain_order=True)
    named = by_mention.agg(pl.col("passage").head(_MOST_PASSAGES), pl.any("is_main"))
    named = named.explode("passage")
    # The figures after "Acme, which competes with Borel," are Acme's.
    is_own = named["is_main"] | ~passages.is_object.gather(named["passage"])
    texts = passages.texts.gather(named["passage"]).replace(gap.strip(), None)
    # Many passages are the same, and a scorer may be slow.
    coded = texts.to_arrow().dictionary_encode()
    distinct = pl.Series(coded.dictionary)
    if scorer is None:
        tones, changes, losses = read_tones(distinct)
    else:
        tones, (_, changes, losses) = apply_scorer(scorer, distinct), read_figures(distinct)
    scores = pl.DataFrame({"tone": tones, "change": changes, "was_loss": losses}, nan_to_null=True)
    tone, change = pl.col("tone"), pl.col("change").drop_nulls().first()
    return (
        named.hstack(scores.select(pl.all().gather(pl.Series(coded.indices))))
        .with_columns(pl.when(is_own).then("change"))
        .group_by("row", "asset", maintain_order=True)
        .agg(
            tone=((tone * tone.abs()).sum() / tone.abs().sum()).fill_nan(0.0),
            # A headline may give a percentage whose base the body shows to be a loss.
            profit_change=pl.when(pl.max("was_loss") == 0).then(change),
        )
    )


def load_scorer(scorer: Any) -> Scorer | None:
    """Check a scorer, and read its file if it has one.

    Args:
        scorer: A fitted classifier, the path of a saved one, a function of a list of texts, or
            None for the built-in tone. For each text a function returns a number from -1 to 1, a
            label, or what a transformers pipeline returns.

    Returns:
        A function of a list of texts, or None for the built-in tone.
    """
    if isinstance(scorer, str | os.PathLike):
        # Imported here, so that the built-in tone does not wait for scikit-learn.
        from wordfactor.sentiment.classifier.estimator import SentimentClassifier

        scorer = SentimentClassifier.load(scorer)
    if hasattr(scorer, "predict_proba"):
        return partial(_classifier_tone, scorer)
    if scorer is not None and not callable(scorer):
        raise InputError(
            "scorer must be a fitted SentimentClassifier, the path of a saved one, or a function "
            f"of a list of texts; got {type(scorer).__name__}."
        )
    return scorer


def apply_scorer(scorer: Any, texts: pl.Series) -> np.ndarray:
    """The tone, from -1 to 1, that a user's scorer gives each of `texts`."""
    if texts.is_empty():
        return np.zeros(0)
    answers = scorer(texts.to_list())
    try:
        tones = np.array([_as_tone(answer) for answer in answers], float)
    except (TypeError, KeyError) as error:
        raise InputError(
            "scorer must return, for each text, a number or a dict with a label and a score."
        ) from error
    if len(tones) != len(texts):
        raise InputError(f"scorer returned {len(tones)} values for {len(texts)} texts.")
    if not (np.abs(tones) <= 1 + _ROUNDING).all():
        worst = tones[np.abs(tones).argmax()]
        raise InputError(f"scorer must return values from -1 to 1; got {worst}. Rescale them.")
    return tones.clip(-1, 1)


def _classifier_tone(classifier: Any, texts: list[str]) -> np.ndarray:
    """The chance of the bullish class less that of the bearish one."""
    return classifier.predict_proba(texts) @ polarity(classifier.classes_)


def _as_tone(answer: Any) -> float:
    if isinstance(answer, list):  # a pipeline's chance of every label
        return sum(_as_tone(dict(part)) for part in answer)
    if isinstance(answer, dict):  # a pipeline's likeliest label
        return _as_tone(str(answer["label"])) * float(answer["score"])
    if isinstance(answer, str):
        return float(polarity([answer])[0])
    return float(answer)
