"""The stock list, daily bars, index members and news from tushare.

A failure is never "no rows", nor is a full page a whole table.

Only `Client` sees the token. The request is the one that tushare's own client sends. That client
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
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
import polars as pl
import requests

from wordfactor.data.coverage import seconds
from wordfactor.data.fetch.folder import Folder
from wordfactor.data.fetch.waiting import (
    DAY,
    LONGEST_QUOTE,
    FetchError,
    RateLimit,
    TransientError,
    beijing_now,
    check_dated,
    log,
    retry,
    warn_of,
    with_progress,
)
from wordfactor.data.io.parse_values import as_text
from wordfactor.data.io.sheets import to_polars
from wordfactor.data.lists.stocks import read_stocks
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


_KEY = ["ts_code", "trade_date"]
_DAILY = Endpoint("daily", 6000, numbers="open high low close pre_close change pct_chg vol amount")
_FACTORS = Endpoint("adj_factor", 6000, numbers="adj_factor")
_LIMITS = Endpoint("stk_limit", 5800, numbers="up_limit down_limit")
_STOCKS = Endpoint("stock_basic", 6000, "ts_code name", "industry fullname list_date delist_date")
_NAMES = Endpoint("namechange", 10_000, "ts_code name start_date", "end_date")
_WEIGHTS = Endpoint("index_weight", 6000, "con_code trade_date", "index_code", numbers="weight")
_BEIJING_CODES = Endpoint("bse_mapping", 1000, "o_code n_code")
_STATUSES = ["L", "P", "D"]  # listed, paused and delisted
# Companies that kept their listing under a new code. Beijing's come from tushare.
_RECODED = {
    "000022.SZ": "001872.SZ", "000043.SZ": "001914.SZ", "300114.SZ": "302132.SZ",
    "601313.SH": "601360.SH",
}  # fmt: skip
# Indexes that both exchanges quote. tushare has some months under only one of the codes.
_TWINS = {f"000{n}.SH": f"399{n}.SZ" for n in (300, 852, 903, 905, 906)}
_TWINS |= {shenzhen: shanghai for shanghai, shenzhen in _TWINS.items()}

_NEWS = Endpoint("news", 1500, "datetime content", "title channels")
_MAJOR_NEWS = Endpoint("major_news", 400, "pub_time title", "content src")
_ARTICLES = dict.fromkeys("datetime title content channels src repeated_content".split(), pl.String)
_SECOND = pd.Timedelta(seconds=1)
# Articles reach tushare a little after they are published, and a stalled source may catch up.
_LATE, _STALLED = pd.Timedelta(hours=1), pd.Timedelta(days=7)


class NoAccess(FetchError):
    """An endpoint that the account may not use, or not until tomorrow."""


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
        raise fault or TransientError(f"tushare's {endpoint.name} failed: {said}.")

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


class Tushare(Client):
    """The stock list, and a provider of bars and members as `market` describes."""

    schema = {"trade_date": pl.String} | _DAILY.schema | _FACTORS.schema | _LIMITS.schema
    twins = _TWINS

    def stocks(self) -> tuple[pl.DataFrame, bool]:
        """Listed, paused and delisted stocks under each name, and whether nothing was denied."""
        listings = _listings(self.rows)
        if listings.is_empty():
            raise FetchError("tushare sent an empty stock list. Run again later.")
        # No date range: it filters on announcement dates, which old names lack.
        changes = self.optional(_NAMES)
        changes = changes.filter(pl.col("ts_code").is_in(listings["ts_code"].implode()))
        # The whole-market reply leaves out rows that a reply for one stock has.
        doubtful = _doubtful(listings, _merge([listings, changes]))
        singly = [self.optional(_NAMES, ts_code=code) for code in with_progress(doubtful, "stocks")]
        return _merge([listings, union([changes, *singly])]), not self.went_without

    def bars_on(self, day: pd.Timestamp) -> pl.DataFrame:
        bars = self._bars(lambda: self._listed, trade_date=f"{day:%Y%m%d}")
        return self._recoded(bars, "ts_code")

    def bars_of(self, asset: str, since: pd.Timestamp, until: pd.Timestamp) -> pl.DataFrame:
        return self._bars(ts_code=asset, start_date=f"{since:%Y%m%d}", end_date=f"{until:%Y%m%d}")

    def knows(self, asset: str) -> bool:
        return len(self.page(_DAILY, ts_code=asset)) > 0 or asset in self._listed

    def members(self, index: str, month: pd.Period) -> pl.DataFrame:
        since, until = f"{month.start_time:%Y%m%d}", f"{month.end_time:%Y%m%d}"
        rows = self.rows(_WEIGHTS, index_code=index, start_date=since, end_date=until)
        return self._recoded(rows, "con_code")

    def _bars(self, listed: Codes | None = None, **params: Any) -> pl.DataFrame:
        """Bars with their factors and limits, which stay null where the account has none."""
        bars = self.rows(_DAILY, listed, **params).unique(_KEY, keep="first", maintain_order=True)
        codes = bars["ts_code"].to_list if listed else None
        for endpoint in (_FACTORS, _LIMITS) if len(bars) else ():
            extra = self.optional(endpoint, codes, **params).unique(_KEY, keep="first")
            bars = bars.join(extra, on=_KEY, how="left", maintain_order="left")
        return bars.match_to_schema(self.schema, missing_columns="insert")

    @cached_property
    def _listed(self) -> list[str]:
        return _listings(self.optional)["ts_code"].to_list()

    @cached_property
    def _beijing_codes(self) -> dict[str, str]:
        return dict(self.optional(_BEIJING_CODES).iter_rows())

    def _recoded(self, rows: pl.DataFrame, column: str) -> pl.DataFrame:
        """Rows under today's codes, once each: tushare keeps a recoded stock under both."""
        has_old_beijing = rows[column].str.contains(r"^[48]\d{5}\.BJ").any()
        codes = _RECODED | (self._beijing_codes if has_old_beijing else {})
        newest_first = rows.sort(pl.col(column).is_in(list(codes)), maintain_order=True)
        recoded = newest_first.with_columns(pl.col(column).replace(codes))
        return recoded.unique([column, "trade_date"], keep="first").sort("trade_date", column)


def _listings(rows: Callable[..., pl.DataFrame]) -> pl.DataFrame:
    """Every stock once, under today's code. `rows` is a client's `rows` or `optional`."""
    table = union([rows(_STOCKS, list_status=status) for status in _STATUSES])
    renamed = [old for old, new in _RECODED.items() if new in table["ts_code"]]
    return table.filter(
        pl.col("ts_code").str.contains(r"^\d{6}\.") & ~pl.col("ts_code").is_in(renamed)
    )


def _merge(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.from_pandas(read_stocks([table.to_pandas() for table in tables if len(table)]))


def _doubtful(listings: pl.DataFrame, merged: pl.DataFrame) -> list[str]:
    """The stocks whose history has a gap, or does not end in today's name."""
    histories = merged.group_by(ts_code="asset").agg(pl.all("dated"), old=pl.last("name"))
    name, old = (pl.col(n).str.normalize("NFKC").str.replace_all(" ", "") for n in ["name", "old"])
    # On some days a name carries a passing mark, such as XD, and is cut short to fit it.
    current = (name == old) | name.str.contains("^(XD|XR|DR|N|C)")
    doubtful = listings.join(histories, on="ts_code").filter(~(pl.col("dated") & current))
    return sorted(set(doubtful["ts_code"]))


def news(client: Client, folder: Folder, days: pd.DatetimeIndex, sources: list[str]) -> None:
    """Fetch each source's days, but for those that the folder holds complete."""
    names = {f"{source}-{day:%Y-%m-%d}": (source, day) for day in days for source in sources}
    empty = []
    for name in folder.incomplete(names, "days"):
        source, day = names[name]
        last, asked = day + DAY - _SECOND, beijing_now()
        rows = _window(client, source, day, last)
        rows = _once_each(pl.concat([folder.read(name, _ARTICLES), rows]), source)
        grace = _STALLED if rows.is_empty() else _LATE
        covered = [(source, seconds(day), seconds(min(asked, last + _SECOND)))]
        folder.write(name, rows, complete=asked > last + grace, covered=covered)
        if rows.is_empty():
            empty.append(name)
    warn_of(empty, "tushare has no news for %s. The source may have stalled, or be misspelt.")


def _window(client: Client, source: str, first: pd.Timestamp, last: pd.Timestamp) -> pl.DataFrame:
    """The articles from `first` to `last`, halving the span for as long as a reply is full."""
    endpoint = _NEWS if source.isascii() else _MAJOR_NEWS
    # A second wider, since tushare does not say whether its bounds are inclusive.
    since, until = str(first - _SECOND), str(last + _SECOND)
    ask = client.rows if first == last else client.page  # one second cannot be halved
    page = ask(endpoint, src=source, start_date=since, end_date=until)
    rows = page.rename({"pub_time": "datetime"}, strict=False).with_columns(src=pl.lit(source))
    times = rows["datetime"].str.to_datetime("%Y-%m-%d %H:%M:%S", strict=False)
    check_dated(times.count(), len(times), source)
    rows = rows.select(name if name in rows else pl.lit("").alias(name) for name in _ARTICLES)
    rows = rows.filter(times.is_between(first, last))
    if first == last or not endpoint.may_be_cut(page):
        return rows
    middle = (first + (last - first) / 2).floor("s")
    halves = [(first, middle), (middle + _SECOND, last)]
    return union([rows, *(_window(client, source, *half) for half in halves)])


def _once_each(rows: pl.DataFrame, source: str) -> pl.DataFrame:
    """The distinct articles. A body that an earlier one has under another title is set aside.

    `major_news` has many. Left in `content`, their companies would be counted for every title.
    """
    # As tushare sent them, so that a new copy of a saved one is seen to be the same.
    as_sent = pl.col("content") + pl.col("repeated_content")
    rows = union([rows.with_columns(content=as_sent, repeated_content=pl.lit(""))])
    if source.isascii():
        return rows
    repeated = pl.col("title") != pl.col("title").first().over("content")
    return rows.with_columns(
        content=pl.when(repeated).then(pl.lit("")).otherwise("content"),
        repeated_content=pl.when(repeated).then("content").otherwise(pl.lit("")),
    )
