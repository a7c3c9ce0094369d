"""tushare's stock list, daily bars and index members."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data import read_stocks
from wordfactor.data.fetch.client import Endpoint, Tushare, union
from wordfactor.data.fetch.folder import Folder
from wordfactor.data.fetch.tushare_news import beijing_now
from wordfactor.data.fetch.waiting import FetchError, counted, log
from wordfactor.market.clock import Clock

_KEY = ["ts_code", "trade_date"]
_DAILY = Endpoint(
    "daily", 6000, "ts_code trade_date",
    numbers="open high low close pre_close change pct_chg vol amount",
)  # fmt: skip
_FACTORS = Endpoint("adj_factor", 6000, "ts_code trade_date", numbers="adj_factor")
_LIMITS = Endpoint("stk_limit", 5800, "ts_code trade_date", numbers="up_limit down_limit")
_STOCKS = Endpoint("stock_basic", 6000, "ts_code name", "industry fullname list_date delist_date")
_NAMES = Endpoint("namechange", 10_000, "ts_code name start_date", "end_date")
_WEIGHTS = Endpoint("index_weight", 6000, "con_code trade_date", "index_code", "weight")
_BEIJING_CODES = Endpoint("bse_mapping", 1000, "o_code n_code")
# Companies that kept their listing under a new code. Beijing's come from tushare.
_RECODED = {
    "000022.SZ": "001872.SZ", "000043.SZ": "001914.SZ", "300114.SZ": "302132.SZ",
    "601313.SH": "601360.SH",
}  # fmt: skip
_DAY = pd.Timedelta(days=1)
# By this hour the day's bars, factors and limits have all arrived.
_SETTLED = pd.Timedelta(hours=18)

_Recoder = Callable[[pl.DataFrame, str], pl.DataFrame]


def stocks(client: Tushare) -> pl.DataFrame:
    """Listed, paused and delisted stocks under each of their names."""
    listings = _listings(client.rows)
    if listings.is_empty():
        raise FetchError("tushare sent an empty stock list. Run again later.")
    # No date range: it filters on announcement dates, which old names lack.
    changes = client.optional(_NAMES)
    if changes is None:
        log.warning("This tushare account has no name history, so past names will not be found.")
        return _merge([listings])
    changes = changes.filter(pl.col("ts_code").is_in(listings["ts_code"].implode()))
    # The whole-market reply leaves out rows that a reply for one stock has.
    doubtful = _doubtful(listings, _merge([listings, changes]))
    singly = [client.rows(_NAMES, ts_code=code) for code in counted(doubtful, "stocks")]
    return _merge([listings, union([changes, *singly])])


def _listings(rows: Callable[..., pl.DataFrame | None]) -> pl.DataFrame:
    found = (rows(_STOCKS, list_status=status) for status in "LPD")
    table = union(
        [pl.DataFrame(schema={"ts_code": pl.String}), *(t for t in found if t is not None)]
    )
    renamed = [old for old, new in _RECODED.items() if new in table["ts_code"]]
    return table.filter(
        pl.col("ts_code").str.contains(r"^\d{6}\.") & ~pl.col("ts_code").is_in(renamed)
    )


def _merge(tables: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.from_pandas(read_stocks([table.to_pandas() for table in tables]))


def _doubtful(listings: pl.DataFrame, merged: pl.DataFrame) -> list[str]:
    """The stocks whose history has a gap, or does not end in today's name."""
    histories = merged.group_by(ts_code="asset").agg(
        pl.col("dated").all(), last=pl.col("name").last()
    )
    # On some days a name carries a passing mark, such as XD, and is cut short to fit it.
    name, last = (
        pl.col(n).str.normalize("NFKC").str.replace_all(" ", "") for n in ["name", "last"]
    )
    current = (name == last) | name.str.contains("^(XD|XR|DR|N|C)")
    return (
        listings.join(histories, on="ts_code")
        .filter(~(pl.col("dated") & current))["ts_code"]
        .unique()
        .sort()
        .to_list()
    )


def market_bars(client: Tushare, folder: Folder, start: pd.Timestamp, end: pd.Timestamp) -> None:
    """Every stock's bars, a file for each trading day."""
    days = Clock("XSHG").trading_days(start, end)
    missing = [day for day in days if not folder.note(f"{day:%Y-%m-%d}").get("complete")]
    listed = cache(lambda: _listings(client.optional)["ts_code"].to_list())
    recode, empty = _recoder(client), []
    for day in counted(missing, "days"):
        settled = beijing_now() > day + _SETTLED
        bars = recode(_bars(client, listed, trade_date=f"{day:%Y%m%d}"), "ts_code")
        if len(bars):
            folder.write(f"{day:%Y-%m-%d}", bars, complete=settled)
        elif settled:
            empty.append(f"{day:%Y-%m-%d}")
    if empty:
        log.warning("tushare has no bars for %s. The next run will ask again.", _some(empty))


def asset_bars(
    client: Tushare, folder: Folder, start: pd.Timestamp, end: pd.Timestamp, assets: list[str]
) -> None:
    """Some stocks' bars, a file for each. Raw bars are never restated, so new ones are added."""
    unknown = []
    for asset in counted(assets, "stocks"):
        note = folder.note(asset)
        spans = [(start, end)]
        first, last = start, min(end, (beijing_now() - _SETTLED).normalize())
        if note:
            held = pd.Timestamp(note["start"]), pd.Timestamp(note["end"])
            spans = [(start, held[0] - _DAY), (held[1] + _DAY, end)]
            first, last = min(first, held[0]), max(last, held[1])
        new = [
            _bars(client, tuple, ts_code=asset, start_date=f"{a:%Y%m%d}", end_date=f"{b:%Y%m%d}")
            for a, b in spans
            if a <= b
        ]
        if not new:
            continue
        bars = pl.concat([*folder.read(asset), *new], how="diagonal").unique(_KEY, keep="last")
        if len(bars):
            folder.write(asset, bars.sort(_KEY), start=str(first.date()), end=str(last.date()))
        else:
            unknown.append(asset)
    if unknown:
        raise FetchError(
            f"tushare has no bars for {', '.join(unknown)}. Check the codes and dates."
        )


def _bars(client: Tushare, listed: Callable[[], Sequence[str]], **params: Any) -> pl.DataFrame:
    """Bars with their factors and limits, which stay null where the account has none."""
    by_day = "trade_date" in params
    bars = client.rows(_DAILY, listed, **params).unique(_KEY, keep="first", maintain_order=True)
    codes = bars["ts_code"].to_list if by_day else tuple
    for endpoint in (_FACTORS, _LIMITS):
        extra = client.optional(endpoint, codes, **params) if len(bars) else None
        if extra is None:
            bars = bars.with_columns(
                pl.lit(None, pl.Float64).alias(n) for n in endpoint.numbers.split()
            )
        else:
            extra = extra.select(endpoint.fields).unique(_KEY, keep="first")
            bars = bars.join(extra, on=_KEY, how="left", maintain_order="left")
    return bars


def members(
    client: Tushare, folder: Folder, start: pd.Timestamp, end: pd.Timestamp, index: str
) -> None:
    """An index's snapshots, a file a month, from the month before `start`, which holds on it."""
    months = pd.period_range(start.to_period("M") - 1, end.to_period("M"))
    recode = _recoder(client)
    for month in counted([m for m in months if not folder.note(str(m)).get("complete")], "months"):
        settled = beijing_now() > month.end_time + pd.Timedelta(days=10)
        span = {"start_date": f"{month.start_time:%Y%m%d}", "end_date": f"{month.end_time:%Y%m%d}"}
        rows = client.rows(_WEIGHTS, tuple, index_code=index, **span)
        if len(rows):
            folder.write(str(month), recode(rows, "con_code"), complete=settled)
    if not any(folder.note(str(month)) for month in months):
        raise FetchError(f"tushare has no members of {index} then. Check the code and the dates.")


def _recoder(client: Tushare) -> _Recoder:
    return partial(_recoded, cache(lambda: client.optional(_BEIJING_CODES)))


def _recoded(
    beijing: Callable[[], pl.DataFrame | None], rows: pl.DataFrame, column: str
) -> pl.DataFrame:
    """Rows under today's codes, once each: tushare keeps a recoded stock under both."""
    codes = dict(_RECODED)
    if rows[column].str.contains(r"^[48]\d{5}\.BJ").any() and (mapping := beijing()) is not None:
        codes |= dict(mapping.select("o_code", "n_code").iter_rows())
    newest_first = rows.sort(pl.col(column).is_in(list(codes)), maintain_order=True)
    recoded = newest_first.with_columns(pl.col(column).replace(codes))
    return recoded.unique([column, "trade_date"], keep="first").sort("trade_date", column)


def _some(days: list[str]) -> str:
    return ", ".join(days[:5]) + (
        f" and {len(days) - 5} more trading days" if len(days) > 5 else ""
    )
