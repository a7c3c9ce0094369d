"""The user's texts and options, made ready for the engine."""

import os
import re
from collections.abc import Iterable
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data import Table, read_articles, read_lines, read_stocks, read_table
from wordfactor.data.marker import any_simulated, mark
from wordfactor.engine.names.spellings import spellings
from wordfactor.engine.terms.tokens import Entries, Tokenizer, TokenizerChoice
from wordfactor.engine.text import as_texts, headlines, whole_text
from wordfactor.errors import InputError
from wordfactor.files import PathLike

Texts = Iterable[Any]
# Further words for the segmenter: a list, or a file in jieba's format.
Dictionary = PathLike | Iterable[str] | None

# A line of that format is `word [frequency] [tag]`.
_DICTIONARY_LINE = re.compile(r"(?P<word>.+?)(?: (?P<frequency>\d+))?(?: [a-z]+)?")


def corpus(texts: Texts, option: str = "texts") -> pl.Series:
    """`texts` as a column that holds at least one text. Errors call it `option`."""
    column = as_texts(texts, option)
    if not (column != "").any():
        raise InputError(f"{option} is empty. Give at least one text.")
    return column


def one_or_many(texts: str | Texts, option: str) -> pl.Series:
    """A column of at least one text, for an option that may also be a single text."""
    return corpus([texts] if isinstance(texts, str) else texts, option)


def article_labels(texts: Texts, size: int) -> pd.Index:
    """How results refer to the texts: by a Series' index, otherwise by position."""
    return texts.index.to_flat_index() if isinstance(texts, pd.Series) else pd.RangeIndex(size)


def list_articles(
    source: Table, text: str | None = None, **reading: Any
) -> tuple[pd.DataFrame, pl.Series]:
    """A table that shows each article by its time and headline, and each article's whole text.

    With `text`, the articles are that column of a table with no times. Otherwise `reading` goes to
    the reader of news.
    """
    if text is None:
        articles = read_articles(source, **reading)
    else:
        table = read_table(source)
        if text not in table.columns:
            raise InputError(
                f"There is no column {text!r}. Use one of: {', '.join(table.columns)}."
            )
        articles = pl.DataFrame({"title": "", "text": as_texts(table[text]), "source": ""})
    listing = headlines(articles).to_frame()
    if "time" in articles.columns:
        listing.insert_column(0, articles["time"])
    simulated = any_simulated(articles["source"].unique())
    return mark(listing.to_pandas(), simulated), whole_text(articles)


def make_tokenizer(
    choice: TokenizerChoice, dictionary: Dictionary, names: Iterable[str] = ()
) -> Tokenizer:
    """The tokenizer that the user's options describe. It keeps `names` whole."""
    return Tokenizer(choice, names=names, entries=_read_dictionary(dictionary))


def listed_names(stocks: Table | None, day: pd.Timestamp | None = None) -> Iterable[str]:
    """`company_names` of the user's stock list, if there is one."""
    return () if stocks is None else company_names(spellings(read_stocks(stocks)), day)


def company_names(spelt: pl.DataFrame, day: pd.Timestamp | None = None) -> pl.Series:
    """The full names in a table of spellings, or only those that had appeared by `day`."""
    names = spelt.filter(kind="name")
    if day is not None:
        names = names.filter(pl.col("start") <= day.date())
    return names["spelling"].unique().sort()


def _read_dictionary(dictionary: Dictionary) -> Entries:
    if dictionary is None:
        return ()
    if not isinstance(dictionary, str | os.PathLike):
        words = (str(word).strip() for word in dictionary)
        return tuple((word, None) for word in words if word)
    try:
        lines = read_lines(dictionary)
    except (OSError, UnicodeError) as error:
        raise InputError(f"dictionary must be a list of words or a text file: {error}") from None
    found = filter(None, (_DICTIONARY_LINE.fullmatch(line.strip()) for line in lines))
    return tuple((line["word"], int(line["frequency"] or 0) or None) for line in found)
