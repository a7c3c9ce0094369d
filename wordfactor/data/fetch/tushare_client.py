"""Whole tables from tushare: a failure is never "no rows", nor is a full page a whole table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.fetch.tushare_connection import Connection, NoAccess, QuotaSpent, Rationed
from wordfactor.data.fetch.waiting import FetchError, PassingFault, log, retry
from wordfactor.data.io.parse_values import as_text
from wordfactor.data.io.sheets import to_polars

# Gives every code that a table should hold. It is called only if paging proves unsound.
Codes = Callable[[], Sequence[str]]

_MAX_OFFSET = 100_000
_CODES_A_CALL = 500
# tushare changes its caps, but always to a multiple of this.
_ROUND_CAP = 50
# How many times the pages are gone through, each time with their edges somewhere else.
_PASSES = 5


@dataclass(frozen=True)
class Endpoint:
    """`key` lists the fields that a reply must have. `cap` is the most rows that one holds.

    `without` says what follows from going on without the endpoint, where that is possible.
    """

    name: str
    cap: int
    key: str
    texts: str = ""
    numbers: str = ""
    without: str = ""
    is_needed: bool = True

    @property
    def fields(self) -> list[str]:
        return f"{self.key} {self.texts} {self.numbers}".split()

    def may_be_cut(self, page: pl.DataFrame) -> bool:
        """Whether a reply may have hit the cap, as documented or as it has since become."""
        return len(page) >= self.cap or (len(page) > 0 and len(page) % _ROUND_CAP == 0)


class Tushare:
    """Asks for tables, a page at a time."""

    def __init__(self) -> None:
        self._connection = Connection()
        self.went_without: set[str] = set()

    def page(self, endpoint: Endpoint, **params: Any) -> pl.DataFrame:
        """One reply, with every field of the endpoint and any others that came."""
        reply = retry(lambda: self._call(endpoint, params))
        columns = {str(name): to_polars(values) for name, values in reply.items()}
        numbers = endpoint.numbers.split()
        blank = pl.repeat(None, len(reply), eager=True)
        typed = {}
        for name in [*endpoint.fields, *columns]:
            values = columns.get(name, blank)
            typed[name] = (
                values.cast(pl.Float64, strict=False) if name in numbers else as_text(values)
            )
        return pl.DataFrame(typed)

    def rows(self, endpoint: Endpoint, codes: Codes | None = None, **params: Any) -> pl.DataFrame:
        """All the distinct rows, sorted. `codes` are asked for by name where paging is unsound."""
        first = self.page(endpoint, **params)
        found, sound = self._pages(endpoint, first, params)
        if sound:
            return union([found])
        wanted = codes() if codes else []
        missing = sorted(set(wanted) - set(found.get_column("ts_code", default=[])))
        for at in range(0, len(missing), _CODES_A_CALL):
            named = params | {"ts_code": ",".join(missing[at : at + _CODES_A_CALL])}
            found = union([found, self.page(endpoint, **named)])
        got_no_further = len(found) <= len(first.unique())
        if not wanted and len(first) >= endpoint.cap and got_no_further:
            raise FetchError(
                f"tushare cut {endpoint.name} off at {len(first):,} rows for {params}, and "
                "would not send the rest. Nothing of it was saved. Run again later."
            )
        return union([found])

    def optional(
        self, endpoint: Endpoint, codes: Codes | None = None, **params: Any
    ) -> pl.DataFrame | None:
        """`rows`, or None if the account may not use the endpoint, or only a few times."""
        if endpoint.name not in self.went_without:
            try:
                return self.rows(replace(endpoint, is_needed=False), codes, **params)
            except (NoAccess, QuotaSpent) as refusal:
                self.went_without.add(endpoint.name)
                log.warning(
                    "Going on without %s, so %s. %s", endpoint.name, endpoint.without, refusal
                )
        return None

    def _pages(
        self, endpoint: Endpoint, first: pl.DataFrame, params: dict[str, Any]
    ) -> tuple[pl.DataFrame, bool]:
        """The rows of all pages, and whether the pages kept clear of one another."""
        if not endpoint.may_be_cut(first):
            return first, True
        found, sound = union([first]), True
        # Pages that overlap have shifted, and may have hidden rows. Other offsets bring those out.
        for shift in range(_PASSES):
            before, previous = len(found), first
            offset = len(first) * (_PASSES - shift) // _PASSES
            while offset <= _MAX_OFFSET:
                page = self.page(endpoint, **params, offset=offset, limit=len(first))
                merged = union([found, page])
                if len(merged) < len(found) + len(page.unique()):
                    sound = False
                # A server that ignores the offset sends one page for ever.
                stuck = len(merged) == len(found) and union([page]).equals(union([previous]))
                found, previous, offset = merged, page, offset + len(page)
                if len(page) < len(first) or stuck:
                    break
            else:
                raise FetchError(f"{endpoint.name} has more rows for {params} than tushare pages.")
            if sound or len(found) == before:
                break
        return found, sound

    def _call(self, endpoint: Endpoint, params: dict[str, Any]) -> pd.DataFrame:
        try:
            reply = self._connection.ask(endpoint.name, endpoint.fields, params)
        except Rationed as limit:
            if endpoint.is_needed:
                raise
            raise NoAccess(str(limit)) from None
        if not set(endpoint.key.split()) <= set(reply.columns):
            raise PassingFault(f"tushare's {endpoint.name} sent an error instead of a table.")
        return reply


def union(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The distinct rows, sorted, since tushare promises no order."""
    table = pl.concat(tables, how="diagonal_relaxed").unique()
    return table.sort(table.columns, nulls_last=True)
