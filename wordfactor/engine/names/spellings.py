"""Every way in which the news may spell each asset, with the days on which it did."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.names.chinese import names as chinese
from wordfactor.engine.names.english import names as english
from wordfactor.engine.names.hits import FoundBy, Kind
from wordfactor.engine.text import has_han
from wordfactor.errors import InputError

# Days count from 1970. These stand for a blank start and a blank end.
ALWAYS, FOREVER = -100_000, 100_000
# New listings carry an N or a C for their first five trading days, which holidays can spread out.
_DEBUT_DAYS = 15
# A legal name belongs with a listed name if it has this share of the listed name's characters.
_SHARED_CHARACTERS = 0.75


class Spelling(NamedTuple):
    """A text that stood for an asset from the day `start` to the day `end`, both included."""

    text: str
    asset: str
    start: int
    end: int
    kind: Kind
    found_by: FoundBy = FoundBy.TEXT


class _Claim(NamedTuple):
    """The days on which a short form could have pointed to a company."""

    start: int
    end: int
    company: str


def list_spellings(stocks: pd.DataFrame) -> list[Spelling]:
    """The spellings of a `read_stocks` table.

    A short form holds only on the days when no other company's name claimed it, so that a later
    listing never changes an earlier count. A warrant, a preferred share and their like have only
    their code.
    """
    found: list[Spelling] = []
    contestable: list[tuple[Spelling, str]] = []  # each with its company
    claims: defaultdict[str, list[_Claim]] = defaultdict(list)
    starts, ends = _days(stocks["start"], ALWAYS), _days(stocks["end"], FOREVER)
    columns = (stocks[column].tolist() for column in ("asset", "name", "fullname", "dated"))
    for asset, listed, legal, dated, start, end in zip(*columns, starts, ends, strict=True):
        found.append(Spelling(asset, asset, start, end, Kind.CODE, FoundBy.CODE))
        name = unicodedata.normalize("NFKC", listed or legal).strip()
        language = chinese if has_han(name) else english
        company = language.company(name)
        if not company or (language is english and not english.is_equity(name, asset)):
            continue
        # The legal name is today's. Given to a shell's former name, it would foretell the merger.
        if dated and not _resembles(company, legal):
            legal = ""
        claim = _Claim(start, end, company.lower())
        for text in language.claims(company):
            claims[text.lower()].append(claim)
        for text, kind in language.forms(name, company, legal, asset):
            spelling = Spelling(text, asset, start, end, kind)
            if kind <= Kind.SHORT:
                contestable.append((spelling, claim.company))
            else:
                found.append(spelling)
        for text, since in chinese.nicknames(company):
            if since <= end:
                # A brand such as 海光 also begins other names, and is judged as any short form is.
                kind = Kind.SHORT if text == company[:2] else Kind.NICKNAME
                found.append(Spelling(text, asset, max(start, since), end, kind))
        for text, marker in chinese.marked_forms(company) if language is chinese else []:
            if marker == FoundBy.DEBUT_MARKER and start != ALWAYS:
                # In those few days the marker can only mean the newcomer.
                last_day = min(end, start + _DEBUT_DAYS)
                found.append(Spelling(text, asset, start, last_day, Kind.SURE, marker))
            else:
                spelling = Spelling(text, asset, start, end, Kind.SURE, marker)
                contestable.append((spelling, claim.company))
    for rivals in claims.values():
        rivals.sort()
    for spelling, company in contestable:
        found += _unclaimed(spelling, company, claims.get(spelling.text.lower(), []))
    return found


def users_spellings(
    listed: list[Spelling], aliases: Mapping[str, Iterable[str]], ignore: Iterable[str]
) -> list[Spelling]:
    """The user's phrases to ignore, and aliases. An alias holds whenever its asset's code does."""
    found = [Spelling(text, "", ALWAYS, FOREVER, Kind.IGNORE) for text in ignore]
    codes = [code for code in listed if code.asset in aliases and code.kind == Kind.CODE]
    if unknown := set(aliases) - {code.asset for code in codes}:
        raise InputError(
            f"aliases= names {', '.join(sorted(unknown)[:5])}, which the stock list lacks. "
            "Map each listed code to its spellings."
        )
    for code in codes:
        for text in aliases[code.asset]:
            found.append(Spelling(text, code.asset, code.start, code.end, Kind.ALIAS))
    return [
        spelling._replace(text=form.strip())
        for spelling in found
        for form in {spelling.text, unicodedata.normalize("NFKC", spelling.text)}
        if form.strip()
    ]


def spellings(stocks: pd.DataFrame) -> pl.DataFrame:
    """The written names of a `read_stocks` table: spelling, asset, start, end, kind."""
    return as_table(list_spellings(stocks))


def as_table(listed: Iterable[tuple]) -> pl.DataFrame:
    """The result of `list_spellings` in the form that `spellings` gives."""
    rows = [
        (text, asset, start, end, kind.name.lower())
        for text, asset, start, end, kind, found_by in listed
        if found_by == FoundBy.TEXT
    ]
    schema = {"spelling": str, "asset": str, "start": int, "end": int, "kind": str}
    return pl.DataFrame(rows, schema, orient="row").cast({"start": pl.Date, "end": pl.Date})


def _days(dates: pd.Series, blank: int) -> list[int]:
    days = dates.to_numpy("datetime64[D]")
    return np.where(np.isnat(days), blank, days.astype(np.int64)).tolist()


def _resembles(company: str, legal: str) -> bool:
    shared = sum(character in legal for character in company)
    return shared >= _SHARED_CHARACTERS * len(company)


def _unclaimed(spelling: Spelling, company: str, claims: list[_Claim]) -> list[Spelling]:
    """The company's spelling on each stretch of its days that is free of others' sorted claims."""
    text, asset, first_free, last, kind, found_by = spelling
    stretches = []
    for start, end, claimant in claims:
        if first_free > last or start > last:
            break
        if claimant != company and end >= first_free:
            if first_free < start:
                stretches.append(Spelling(text, asset, first_free, start - 1, kind, found_by))
            first_free = end + 1
    if first_free == spelling.start:
        return [spelling]
    if first_free <= last:
        stretches.append(Spelling(text, asset, first_free, last, kind, found_by))
    return stretches
