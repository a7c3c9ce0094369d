"""The steps that choose, correct or score mentions before they are counted."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table, read_table
from wordfactor.data.io.parse_values import as_text, parse_codes, stripped
from wordfactor.data.io.sheets import Column
from wordfactor.data.news import own_values
from wordfactor.errors import InputError, check_choice, check_count
from wordfactor.factor.news import HIDDEN, SHOWN, News, article_ids
from wordfactor.factor.search import with_count
from wordfactor.sentiment.events import EVENTS

Names = str | Iterable[str]

_TONES = {"positive": pl.col("tone") > 0, "negative": pl.col("tone") < 0}
_NAMES_SHOWN = 20
_KEYS = ["article_id", "asset"]
_SETTABLE = ("tone", "event", "weight")
# Quoted text and comments; or else a word that opens a subquery, or that stands before a bracket.
_SQL_CALL = r"""'[^']*'|"[^"]*"|--.*|(?s:/\*.*?\*/)|\b(select\b|over\b|\w+(?=\s*\())"""
# Any other function may take in further rows, as avg and lead do, and so look ahead.
_OF_ONE_ROW = (
    "and or not in between like when then else abs round floor ceil ln log sqrt pow least greatest "
    "coalesce nullif cast lower upper length trim left right substr strpos starts_with ends_with "
    "regexp_like date extract date_part"
).split()


@dataclass(frozen=True)
class Select:
    """The mentions that meet every one of the `conditions`, which are arguments of `select`."""

    conditions: dict[str, Any]
    name: ClassVar[str] = "select"

    @classmethod
    def of(cls, **given: Any) -> Self:
        """The conditions that are not None, as plain data."""
        conditions = {name: value for name, value in given.items() if value is not None}
        for name, value in conditions.items():
            if name in ("events", "exclude", "sources", "contains"):
                is_one = isinstance(value, str) or not isinstance(value, Iterable)
                conditions[name] = [value] if is_one else list(value)
            elif isinstance(value, np.generic):
                conditions[name] = value.item()
        return cls(conditions)

    def take(self, news: News) -> News:
        news = news.without_dropped()
        tests = [_test(name, value, news) for name, value in self.conditions.items()]
        mentions = news.described.filter(*tests)
        if mentions.is_empty():
            raise InputError(
                f"None of the {len(news.mentions):,} mentions has {self.arguments}. "
                "Select more widely."
            )
        return replace(news, mentions=mentions, feed=news.feed.among(mentions))

    @property
    def arguments(self) -> str:
        """The conditions in words."""
        return ", ".join(f"{name}={value!r}" for name, value in self.conditions.items())

    def words(self) -> str:
        return f"select({self.arguments})"


def _test(name: str, value: Any, news: News) -> pl.Expr | pl.Series:
    """Which mentions meet one condition."""
    mentions = news.described
    if name in ("events", "exclude"):
        own = sorted({*mentions["event"].unique(), *news.record.described["event"].unique()})
        _check_names(name, value, list(dict.fromkeys([*EVENTS, *own])), "event")
        return pl.col("event").cast(pl.String).is_in(value) == (name == "events")
    if name == "sources":
        # The flow pools the smallest of very many sources, so the mentions may know more.
        known = {*news.feed.flow.columns, *mentions["source"].unique()}
        _check_names(name, value, sorted(known), "source")
        return pl.col("source").cast(pl.String).is_in(value)
    if name == "in_title":
        if not isinstance(value, bool):
            raise InputError(f"in_title must be True or False; got {value!r}.")
        return pl.col("in_title") == value
    if name == "max_assets":
        check_count(name, value)
        return pl.col("assets") <= value
    if name == "tone":
        check_choice(name, value, _TONES)
        news.check_has_tone("select by tone")
        return _TONES[value]
    if name == "contains":
        if not value or not all(isinstance(text, str) and text for text in value):
            raise InputError(
                f"contains must be a word or phrase, or a list of them; got {value!r}."
            )
        return pl.col("headline").str.contains_any(value, ascii_case_insensitive=True)
    return _where(value, news.readable(mentions))


def _where(condition: Any, mentions: pl.DataFrame) -> pl.Series:
    """Which mentions meet a condition in SQL."""
    advice = f"The columns are {', '.join(mentions.columns)}; text goes in 'single quotes'."
    for word in re.findall(_SQL_CALL, str(condition).lower()):
        if word and word not in _OF_ONE_ROW:
            raise InputError(
                f"where={condition!r} cannot use {word}, which may look at other mentions, and so "
                'at later ones. Give a condition on one mention alone, such as "tone < -0.5".'
            )
    try:
        met = mentions.sql(f"select ({condition}\n) as met from self").to_series()
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0].split("; valid columns")[0]
        raise InputError(f"where={condition!r} cannot be used: {cause}. {advice}") from None
    if met.dtype != pl.Boolean or not isinstance(condition, str):
        raise InputError(f'where={condition!r} is no condition, such as "tone < -0.5". {advice}')
    return met


def _check_names(option: str, names: list[Any], known: Collection[str], kind: str) -> None:
    for name in names:
        if isinstance(name, str) and name in known:
            continue
        if list(known) == [""]:
            raise InputError(f"{option} cannot apply: the news has no column of sources.")
        close = get_close_matches(str(name).lower(), known, 1)
        guess = f" Did you mean {close[0]!r}?" if close else ""
        shown = ", ".join(list(filter(None, known))[:_NAMES_SHOWN])
        more = ", ..." if len(known) > _NAMES_SHOWN else "."
        raise InputError(
            f"Unknown {kind} {name!r} in {option}.{guess} The {kind}s are {shown}{more}"
        )


@dataclass(frozen=True)
class Correct:
    """The user's values for some mentions: `article_id`, `asset`, and a column for each field."""

    table: pl.DataFrame

    @classmethod
    def of(cls, given: Table, mentions: pl.DataFrame) -> Self:
        """Read a table, and check it against all the `mentions`, as `News.readable` gives them."""
        table = read_table(given)
        table = table.rename(lambda name: name.lower() if name.lower() in SHOWN else name)
        if not {*_KEYS} <= {*table.columns}:
            raise InputError(
                "with_mentions needs the columns article_id and asset, as `mentions` and "
                f"`passages` have them. The table has: {', '.join(table.columns)}."
            )
        table = table.filter(~pl.all_horizontal(pl.all().is_null()))
        rows = pl.int_range(1, len(table) + 1, eager=True)
        columns = {v.name: Column(v, v.name, rows, "The table of mentions") for v in table}
        ids = as_text(table["article_id"]).str.strip_chars()
        keys = pl.DataFrame([ids, parse_codes(columns["asset"])])
        known = mentions.with_columns(as_text(mentions["article_id"])).unique(_KEYS)
        own = keys.join(known, on=_KEYS, how="left", maintain_order="left")
        columns["article_id"].refuse(
            own["hits"].is_null(),
            ", which is no mention of that row's asset in this factor. Take the keys from its "
            "`mentions` or `passages`.",
        )
        values = []
        # Times are read back in many spellings, and only say which mention is meant.
        for name in (name for name in table.columns if name not in (*_KEYS, "date", "time")):
            if name in _SETTABLE:
                values.append(own_values(name, columns[name]).alias(name))
            elif name in SHOWN and name in own.columns:
                columns[name].refuse(
                    _differs(table[name], own[name]),
                    ", which is not what the factor has, and cannot be set. Leave the column out. "
                    "To change a count, set a weight.",
                )
            elif name in (*SHOWN, *HIDDEN):
                raise InputError(f"The column name {name!r} is taken. Rename it, or leave it out.")
            else:
                values.append(_numbers_or_text(table[name]))
        if not values:
            raise InputError("The table sets nothing. Add a tone, event, weight or new column.")
        table = keys.hstack(values)
        is_again = ~keys.select(pl.struct(_KEYS).is_first_distinct()).to_series()
        is_new = table.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        columns["article_id"].refuse(
            is_again & is_new, ", which an earlier row gives other values. Keep one."
        )
        return cls(table.filter(~is_again))

    def take(self, news: News) -> News:
        mentions = news.described
        codes = pl.Series("asset", news.assets.tolist()).gather(mentions["asset"])
        keys = pl.DataFrame([as_text(article_ids(mentions)), codes])
        given = keys.join(self.table, on=_KEYS, how="left", maintain_order="left").drop(_KEYS)
        counts = mentions["unweighted" if "weight" in mentions else "count"]
        for values in given:
            if values.name == "event":
                values = values.cast(pl.Categorical)
            if values.name in mentions.columns:  # A blank leaves what was there.
                values = pl.select(pl.coalesce(values, mentions[values.name])).to_series()
            mentions = mentions.with_columns(values)
        return replace(news, mentions=with_count(mentions, counts))

    def words(self) -> str:
        return f"with_mentions({', '.join(self.table.drop(_KEYS).columns)})"


def _differs(given: pl.Series, own: pl.Series) -> pl.Series:
    """Whether each cell says something else than the factor's own. A blank says nothing."""
    if own.dtype.is_numeric():
        return ((given.cast(pl.Float64, strict=False) - own).abs() > 1e-5).fill_null(False)
    # A CSV file keeps no padding, and has an apostrophe before what a spreadsheet would run.
    theirs, ours = (stripped(v).str.strip_prefix("'").str.to_lowercase() for v in (given, own))
    return (theirs != ours).fill_null(False)


def _numbers_or_text(values: pl.Series) -> pl.Series:
    """A new column. A file gives all its cells as text."""
    if values.dtype.is_numeric() or values.dtype == pl.Boolean:
        return values.fill_nan(None) if values.dtype.is_float() else values
    text = stripped(values)
    numbers = text.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == text.null_count() else text


@dataclass(frozen=True)
class LearnTone:
    """A tone that is learnt from `prices`, as `read_prices` gives them."""

    prices: pd.DataFrame
    target: str

    def take(self, news: News) -> News:
        from wordfactor.factor.learning import learn  # slow to import, and seldom needed

        mentions, fits = learn(news.without_dropped(), self.prices, self.target)
        return replace(news, mentions=mentions, fits=fits)

    def words(self) -> str:
        return f"learn_tone(target={self.target!r})"


@dataclass(frozen=True)
class Taken:
    """A step of which a file of format 2 holds only the result, and these words."""

    name: str
    arguments: str

    def take(self, news: News) -> News:
        return news

    def words(self) -> str:
        return f"{self.name}({self.arguments})"
