"""Which mentions `Factor.select` keeps."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import polars as pl

from wordfactor.errors import InputError, check_choice, check_count
from wordfactor.factor.record import Record
from wordfactor.sentiment.events import EVENTS

Names = str | Iterable[str]

_TONES = {"positive": pl.col("tone") > 0, "negative": pl.col("tone") < 0}
_NAMES_SHOWN = 20


def select_mentions(
    record: Record,
    *,
    events: Names | None,
    exclude: Names | None,
    sources: Names | None,
    in_title: bool | None,
    max_assets: int | None,
    tone: str | None,
) -> Record:
    """The record with only the mentions that meet every condition of `Factor.select`."""
    conditions: dict[str, pl.Expr] = {}  # by the words that stand for each in `Record.selections`
    if events is not None:
        events = _checked("events", events, EVENTS, "event")
        conditions[f"events={events}"] = _is_one_of(events)
    if exclude is not None:
        exclude = _checked("exclude", exclude, EVENTS, "event")
        conditions[f"exclude={exclude}"] = ~_is_one_of(exclude)
    if sources is not None:
        # The flow pools the smallest of very many sources, so the mentions may know more.
        known = {*record.feed.flow.columns, *record.mentions["source"].unique()}
        sources = _checked("sources", sources, sorted(known), "source")
        conditions[f"sources={sources}"] = pl.col("source").cast(pl.String).is_in(sources)
    if in_title is not None:
        if not isinstance(in_title, bool | np.bool_):
            raise InputError(f"in_title must be True or False; got {in_title!r}.")
        conditions[f"in_title={in_title}"] = pl.col("in_title") == bool(in_title)
    if max_assets is not None:
        check_count("max_assets", max_assets)
        conditions[f"max_assets={max_assets}"] = pl.col("assets") <= int(max_assets)
    if tone is not None:
        check_choice("tone", tone, _TONES)
        record.check_has_tone("select by tone")
        conditions[f"tone={tone!r}"] = _TONES[tone]
    if not conditions:
        return record
    words = ", ".join(conditions)
    mentions = record.described.filter(*conditions.values())
    if mentions.is_empty():
        raise InputError(
            f"None of the {len(record.mentions):,} mentions has {words}. Select more widely."
        )
    feed = record.feed.among(mentions)
    return replace(record, feed=feed, mentions=mentions, selections=(*record.selections, words))


def _is_one_of(events: list[str]) -> pl.Expr:
    return pl.col("event").is_in([EVENTS.index(event) for event in events])


def _checked(option: str, given: Names, known: Collection[str], kind: str) -> list[str]:
    """One name or several as a list, all of them known."""
    names = [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)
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
    return [str(name) for name in names]
