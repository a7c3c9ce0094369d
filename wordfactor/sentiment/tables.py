"""Users' tables of texts: reading their texts and labels, and adding a tone to each row."""

from contextlib import suppress
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data import Table, read_table
from wordfactor.data.io.headers import NEWS, Columns, Fields, missing
from wordfactor.data.io.parse_values import as_text
from wordfactor.data.io.sheets import Column
from wordfactor.data.io.sources import describe
from wordfactor.data.io.times import TimeParser
from wordfactor.engine.text import whole_text
from wordfactor.errors import ColumnError, InputError
from wordfactor.sentiment.labels import label_names, polarity
from wordfactor.sentiment.tone import tone

_HEADERS = {
    "text": NEWS["text"] + " sentence post comment review 文本 评论 帖子",
    "title": NEWS["title"],
    "label": "sentiment label sentilabel polarity class target y 情感 情绪 情感倾向 标签 正负面 "
    "entitiessentimentbasic entitiessentiment sentimentbasic sentimentlabel",
    "time": f"{NEWS['time']} {NEWS['date']}",
}


def read_labelled(
    source: Table, *, columns: Columns = None, dayfirst: bool | None = None
) -> pd.DataFrame:
    """Read a StockTwits export, or any table of texts and labels.

    Args:
        source: A file, several files or a DataFrame.
        columns: Headers that are not recognised, each mapped to "text", "title", "label" or "time".
        dayfirst: Whether 01/02/2026 is in February. It is needed only if the dates leave it open.

    Returns:
        A row for each of the table's. `text` includes the title, and `label` is missing where a
        row has none. Labels lose their case, width and stops, so `Bullish.` is `bullish`. Labels
        that are all whole numbers become integers. There is a `time` if the table has one, and a
        `title` if it has both titles and texts.

    Example:
        >>> read_labelled(pd.DataFrame({"message": ["going long"], "sentiment": ["Bullish"]}))
                 text    label
        0  going long  bullish
    """
    table = read_table(source)
    found = _find_columns(table, source, columns)
    if "label" not in found:
        raise _missing_column("label", table, source)
    texts = _texts(table, found, source)
    rows = pd.DataFrame({"text": texts.to_pandas(), "label": _labels(found["label"])})
    if "time" in found:
        row_numbers = pl.int_range(1, len(table) + 1, eager=True)
        column = Column(found["time"], found["time"].name, row_numbers, describe(source))
        rows["time"] = TimeParser(dayfirst, "UTC").times(column).to_pandas()
    if "title" in found and "text" in found:
        rows["title"] = as_text(found["title"]).fill_null("").to_pandas()
    return rows


def score_table(source: Table, classifier: Any = None, *, columns: Columns = None) -> pd.DataFrame:
    """Add a tone to each row of a table of texts.

    Args:
        source: A file, several files or a DataFrame.
        classifier: A fitted `SentimentClassifier`, or None for the built-in tone.
        columns: Headers that are not recognised, each mapped to "text" or "title".

    Returns:
        Every row and column of `source`, and `tone`. A classifier adds `predicted` and a
        `chance_` column for each label, and leaves out `tone` if its labels have no direction.
        A name that the table already has gets "_new" added.

    Example:
        >>> score_table(pd.DataFrame({"title": ["Acme cuts guidance"]})).round()
                        title  tone
        0  Acme cuts guidance  -1.0
    """
    table = read_table(source)
    texts = _texts(table, _find_columns(table, source, columns), source)
    if classifier is None:
        added = {"tone": tone(texts).to_numpy()}
    else:
        chances, labels = classifier.predict_proba(texts), classifier.classes_
        added = {"predicted": labels[chances.argmax(axis=1)]}
        added |= {f"chance_{label}": chances[:, n] for n, label in enumerate(labels)}
        with suppress(InputError):  # labels such as 0, 1 and 2 have no direction
            added["tone"] = chances @ polarity(labels)
    rows = table.to_pandas()
    for name, values in added.items():
        while name in rows:
            name += "_new"
        rows[name] = values
    return rows


def _find_columns(table: pl.DataFrame, source: Table, columns: Columns) -> dict[str, pl.Series]:
    fields = Fields(_HEADERS, columns)
    found = fields.match(table.columns, describe(source))
    if "text" in fields.mapped and "title" not in fields.mapped:
        found.pop("title", None)  # the user asked for that column alone
    return {field: table.to_series(position) for field, position in found.items()}


def _texts(table: pl.DataFrame, found: dict[str, pl.Series], source: Table) -> pl.Series:
    parts = {field: as_text(found[field]) for field in ("title", "text") if field in found}
    if not parts:
        raise _missing_column("text", table, source)
    return whole_text(pl.DataFrame({"title": "", "text": "", **parts}))


def _labels(values: pl.Series) -> pd.Series:
    names = label_names(values)
    numbers = names.cast(pl.Float64, strict=False)
    if numbers.null_count() == names.null_count() and (numbers % 1 == 0).all():
        return numbers.to_pandas().astype("Int64")
    return names.to_pandas()


def _missing_column(field: str, table: pl.DataFrame, source: Table) -> ColumnError:
    return missing(field, table.columns, describe(source), f"--{field}-column HEADER")
