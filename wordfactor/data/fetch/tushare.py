"""What tushare gives: the stock list, daily bars, index members and news."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.fetch.folder import Folder
from wordfactor.data.fetch.tushare_client import Client, Codes, Endpoint, union
from wordfactor.data.fetch.waiting import (
    DAY,
    FetchError,
    beijing_now,
    check_dated,
    counted,
    warn_of,
)
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.data.news.coverage import seconds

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
        singly = [self.optional(_NAMES, ts_code=code) for code in counted(doubtful, "stocks")]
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
    for name in counted([name for name in names if not folder.is_complete(name)], "days"):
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
