"""Whole tables from tushare: a failure is never "no rows", nor is a full page a whole table.

Only this file sees the token. The request is the one that tushare's own client sends. That client
is not used, because it sends the token over plain HTTP unless a private attribute is changed, and
it follows redirects.
"""

import contextlib
import io
import json
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import polars as pl
import requests

from wordfactor.data.fetch.waiting import (
    LONGEST_QUOTE,
    FetchError,
    PassingFault,
    RateLimit,
    log,
    retry,
)
from wordfactor.data.io.parse_values import as_text
from wordfactor.data.io.sheets import to_polars
from wordfactor.errors import InputError

# Gives every code that a table should hold. It is called only if paging proves unsound.
Codes = Callable[[], Sequence[str]]

_URL = "https://api.waditu.com/dataapi"
_THIS_MACHINE = ("127.0.0.1", "localhost", "::1")
TIMEOUT_SECONDS = 30
# The free tier allows 50 calls a minute. Fewer than this are a trial.
_FEW_CALLS = 20
_MAX_OFFSET = 100_000
_CODES_A_CALL = 500
# tushare changes its caps, but always to a multiple of this.
_ROUND_CAP = 50
# How many times the pages are gone through, each time with their edges somewhere else.
_PASSES = 5
# What follows from going on without an endpoint.
_WITHOUT = {
    "adj_factor": "returns are adjusted by pre_close",
    "stk_limit": "price limits are computed from the rules",
    "stock_basic": "codes cannot be checked against the stock list",
    "namechange": "some or all stocks have no name history",
    "bse_mapping": "Beijing stocks keep their old codes",
}


class NoAccess(FetchError):
    """An endpoint that the account may not use, or not until tomorrow."""


@dataclass(frozen=True)
class Endpoint:
    """`cap` is the most rows that a reply holds, and `key` lists the fields that it must have."""

    name: str
    cap: int
    key: str = "ts_code trade_date"
    texts: str = ""
    numbers: str = ""
    is_needed: bool = True

    @property
    def schema(self) -> dict[str, Any]:
        texts = dict.fromkeys(f"{self.key} {self.texts}".split(), pl.String)
        return texts | dict.fromkeys(self.numbers.split(), pl.Float64)

    def may_be_cut(self, page: pl.DataFrame) -> bool:
        """Whether a reply may have hit the cap, as documented or as it has since become."""
        return len(page) >= self.cap or (len(page) > 0 and len(page) % _ROUND_CAP == 0)


class Client:
    """Asks the server of `TUSHARE_URL`, or tushare's own, for tables, a page at a time."""

    def __init__(self) -> None:
        self._url, self._token = _safe_url(), _token()
        self.went_without: set[str] = set()

    def page(self, endpoint: Endpoint, **params: Any) -> pl.DataFrame:
        """One reply, in the endpoint's schema."""
        reply = retry(self._ask, endpoint, params).reindex(columns=list(endpoint.schema))
        texts = {name: as_text(to_polars(reply[name])) for name in endpoint.schema}
        return pl.DataFrame(texts).cast(pl.Schema(endpoint.schema), strict=False)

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
    ) -> pl.DataFrame:
        """`rows`, or none if the account may not use the endpoint, or only a few times."""
        if (name := endpoint.name) not in self.went_without:
            try:
                return self.rows(replace(endpoint, is_needed=False), codes, **params)
            except NoAccess as refusal:
                self.went_without.add(name)
                log.warning("Going on without %s, so %s. %s", name, _WITHOUT[name], refusal)
        return pl.DataFrame(schema=endpoint.schema)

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

    def _ask(self, endpoint: Endpoint, params: dict[str, Any]) -> pd.DataFrame:
        try:
            response = requests.post(
                f"{self._url}/{endpoint.name}",
                json={
                    "api_name": endpoint.name,
                    "token": self._token,
                    "params": {**params, "ts_type_name": self._url},
                    "fields": ",".join(endpoint.schema),
                },
                timeout=TIMEOUT_SECONDS,
                # A redirect, or a proxy for a local server, could carry the token off in clear.
                allow_redirects=False,
                proxies={"http": ""},
            )
            is_ok = response.status_code == requests.codes.ok
            reply: Any = json.loads(response.text) if is_ok else {"code": None}
            if reply["code"] == 0 and set(endpoint.key.split()) <= set(reply["data"]["fields"]):
                return pd.DataFrame(reply["data"]["items"], columns=reply["data"]["fields"])
            said = self._quote(reply["msg"] if reply["code"] else "an error instead of a table")
            fault = _refusal(endpoint, said)
        except (OSError, ValueError, KeyError, TypeError) as error:  # no reply, or a garbled one
            said, fault = self._quote(error), None
        # Raised out here, so that no chained error can carry the token.
        raise fault or PassingFault(f"tushare's {endpoint.name} failed: {said}.")

    def _quote(self, said: object) -> str:
        return str(said).replace(self._token, "***")[:LONGEST_QUOTE]


def union(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The distinct rows, sorted, since tushare promises no order."""
    table = pl.concat(tables).unique()
    return table.sort(table.columns, nulls_last=True)


def _safe_url() -> str:
    url = os.environ.get("TUSHARE_URL", "").strip().rstrip("/") or _URL
    parts = urlsplit(url)
    is_local = parts.scheme == "http" and parts.hostname in _THIS_MACHINE
    if not (parts.scheme == "https" or is_local) or not url.endswith("/dataapi"):
        raise InputError(
            "TUSHARE_URL must start with https://, so that the token is not sent in clear text, "
            "and end in /dataapi. Only a server on this machine may use http://."
        )
    return url


def _token() -> str:
    import tushare

    with contextlib.redirect_stdout(io.StringIO()):  # it prints its own advice
        token = (tushare.get_token() or "").strip()
    if not token:
        raise InputError(
            "No tushare token was found. Copy yours from tushare.pro and set TUSHARE_TOKEN. "
            "With no account, use --provider akshare for news and stocks, baostock for prices."
        )
    return token


def _refusal(endpoint: Endpoint, said: str) -> FetchError | None:
    """What tushare's message means, or None if it is not a known refusal."""
    name = endpoint.name
    # Rate limits first: their older wording also speaks of permission.
    if re.search("频率超限|最多访问", said):
        if re.search("/天|每天|每日", said):
            return NoAccess(f"The tushare quota for {name} is spent. Carry on tomorrow. ({said})")
        message = f"tushare's rate limit for {name} was reached."
        calls = re.search(r"(\d+)\s*次", said)
        # A table that can be gone without is not worth a long wait.
        if not endpoint.is_needed and ("小时" in said or (calls and int(calls[1]) < _FEW_CALLS)):
            return NoAccess(message)
        if "小时" in said:
            return RateLimit(message, pause=600, patience=7200)
        return RateLimit(message, pause=15)
    if "token" in said.lower():
        return FetchError("tushare rejected the token. Copy it again into TUSHARE_TOKEN.")
    if "IP" in said:
        return FetchError(f"The tushare token is in use from too many IP addresses. ({said})")
    if re.search("权限|积分|接口名", said):
        needs = "its news licence, which points do not unlock" if "news" in name else "more points"
        return NoAccess(f"tushare gives no permission for {name}: it needs {needs}. ({said})")
    return None
