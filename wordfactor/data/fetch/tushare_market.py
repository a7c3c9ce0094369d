"""tushare's stock list, daily bars and index members."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.fetch.folder import Folder
from wordfactor.data.fetch.listings import A_SHARES_SETTLED, Listings, check_calendar
from wordfactor.data.fetch.tushare_client import Codes, Endpoint, Tushare, union
from wordfactor.data.fetch.waiting import FetchError, beijing_now, counted, log, some
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.market.clock import Clock

_KEY = ["ts_code", "trade_date"]
_DAILY = Endpoint(
    "daily", cap=6000, key="ts_code trade_date",
    numbers="open high low close pre_close change pct_chg vol amount",
)  # fmt: skip
_FACTORS = Endpoint(
    "adj_factor",
    cap=6000,
    key="ts_code trade_date",
    numbers="adj_factor",
    without="returns are adjusted by pre_close",
)
_LIMITS = Endpoint(
    "stk_limit",
    cap=5800,
    key="ts_code trade_date",
    numbers="up_limit down_limit",
    without="price limits are computed from the rules",
)
_STOCKS = Endpoint(
    "stock_basic",
    cap=6000,
    key="ts_code name",
    texts="industry fullname list_date delist_date",
    without="codes cannot be checked against the stock list",
)
_NAMES = Endpoint(
    "namechange",
    cap=10_000,
    key="ts_code name start_date",
    texts="end_date",
    without="some or all stocks have no name history",
)
_WEIGHTS = Endpoint(
    "index_weight", cap=6000, key="con_code trade_date", texts="index_code", numbers="weight"
)
_BEIJING_CODES = Endpoint(
    "bse_mapping", cap=1000, key="o_code n_code", without="Beijing stocks keep their old codes"
)
_STATUSES = ["L", "P", "D"]  # listed, paused and delisted
# Companies that kept their listing under a new code. Beijing's come from tushare.
_RECODED = {
    "000022.SZ": "001872.SZ", "000043.SZ": "001914.SZ", "300114.SZ": "302132.SZ",
    "601313.SH": "601360.SH",
}  # fmt: skip
# Indexes that both exchanges quote. tushare has some months under only one of the codes.
_TWINS = {f"000{n}.SH": f"399{n}.SZ" for n in (300, 852, 903, 905, 906)}
_TWINS |= {shenzhen: shanghai for shanghai, shenzhen in _TWINS.items()}
_DAY = pd.Timedelta(days=1)
# By this long after a month's end, its index weights have all arrived.
_MONTH_SETTLED = pd.Timedelta(days=10)

_Recoder = Callable[[pl.DataFrame, str], pl.DataFrame]


def stocks(client: Tushare) -> pl.DataFrame:
    """Listed, paused and delisted stocks under each of their names."""
    listings = _listings(client.rows)
    if listings.is_empty():
        raise FetchError("tushare sent an empty stock list. Run again later.")
    # No date range: it filters on announcement dates, which old names lack.
    changes = client.optional(_NAMES)
    if changes is None:
        return _merge([listings])
    changes = changes.filter(pl.col("ts_code").is_in(listings["ts_code"].implode()))
    # The whole-market reply leaves out rows that a reply for one stock has.
    doubtful = _doubtful(listings, _merge([listings, changes]))
    singly = [client.optional(_NAMES, ts_code=code) for code in counted(doubtful, "stocks")]
    return _merge([listings, union([changes, *(rows for rows in singly if rows is not None)])])


def _listings(rows: Callable[..., pl.DataFrame | None]) -> pl.DataFrame:
    """Every stock once, under today's code. `rows` is a client's `rows` or `optional`."""
    replies = [rows(_STOCKS, list_status=status) for status in _STATUSES]
    empty = pl.DataFrame(schema={"ts_code": pl.String})
    table = union([empty, *(reply for reply in replies if reply is not None)])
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
    missing = [day for day in days if not folder.is_complete(f"{day:%Y-%m-%d}")]
    listed = cache(lambda: _listings(client.optional)["ts_code"].to_list())
    recode, empty = _recoder(client), []
    for day in counted(missing, "days"):
        settled = beijing_now() > day + A_SHARES_SETTLED
        bars = recode(_bars(client, listed, trade_date=f"{day:%Y%m%d}"), "ts_code")
        if len(bars):
            folder.write(f"{day:%Y-%m-%d}", bars, complete=settled)
        elif settled:
            empty.append(f"{day:%Y-%m-%d}")
    if empty:
        log.warning("tushare has no bars for %s. The next run will ask again.", some(empty))
    check_calendar("XSHG", end)


def asset_bars(
    client: Tushare, folder: Folder, start: pd.Timestamp, end: pd.Timestamp, assets: Listings
) -> None:
    """Some stocks' bars, a file for each. Raw bars are never restated, so new ones are added."""
    idle = []
    for asset in counted(assets.trading(start, end), "stocks"):
        spans = [(start, end)]
        # What the file will cover. A day that has not settled is asked for again.
        first, last = start, min(end, (beijing_now() - A_SHARES_SETTLED).normalize())
        if note := folder.note(asset):
            held_first, held_last = pd.Timestamp(note["start"]), pd.Timestamp(note["end"])
            spans = [(start, held_first - _DAY), (held_last + _DAY, end)]
            first, last = min(first, held_first), max(last, held_last)
        new = [
            _bars(client, ts_code=asset, start_date=f"{since:%Y%m%d}", end_date=f"{until:%Y%m%d}")
            for since, until in spans
            if since <= until
        ]
        if not new:
            continue
        bars = pl.concat([*folder.read(asset), *new], how="diagonal").unique(_KEY, keep="last")
        if len(bars):
            folder.write(asset, bars.sort(_KEY), start=str(first.date()), end=str(last.date()))
        else:
            idle.append(asset)
    listed = cache(lambda: _listings(client.optional)["ts_code"].to_list())
    unknown = [
        asset
        for asset in idle
        if not assets.vouches_for(asset)
        and client.page(_DAILY, ts_code=asset).is_empty()
        and asset not in listed()
    ]
    if unknown:
        raise FetchError(f"tushare has no bars for {', '.join(unknown)}. Check the codes.")
    if idle:
        log.warning("No bars for %s, which did not trade on those days.", some(idle))


def _bars(client: Tushare, listed: Codes | None = None, **params: Any) -> pl.DataFrame:
    """Bars with their factors and limits, which stay null where the account has none."""
    by_day = "trade_date" in params
    bars = client.rows(_DAILY, listed, **params).unique(_KEY, keep="first", maintain_order=True)
    codes = bars["ts_code"].to_list if by_day else None
    for endpoint in (_FACTORS, _LIMITS):
        extra = client.optional(endpoint, codes, **params) if len(bars) else None
        if extra is None:
            blank = pl.lit(None, pl.Float64)
            bars = bars.with_columns(**dict.fromkeys(endpoint.numbers.split(), blank))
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
    missing = [month for month in months if not folder.is_complete(str(month))]
    for month in counted(missing, "months"):
        settled = beijing_now() > month.end_time + _MONTH_SETTLED
        since, until = f"{month.start_time:%Y%m%d}", f"{month.end_time:%Y%m%d}"
        weights = partial(client.rows, _WEIGHTS, start_date=since, end_date=until)
        rows = weights(index_code=index)
        if rows.is_empty() and index in _TWINS and not folder.note(str(month)):
            rows = weights(index_code=_TWINS[index])
        if len(rows):
            rows = rows.with_columns(index_code=pl.lit(index))
            folder.write(str(month), recode(rows, "con_code"), complete=settled)
    empty = [month for month in months if not folder.note(str(month))]
    if len(empty) == len(months):
        raise FetchError(f"tushare has no members of {index} then. Check the code and the dates.")
    if over := [str(month) for month in empty if month.end_time < beijing_now()]:
        log.warning(
            "tushare has no members of %s for %s. The last snapshot before holds in those months, "
            "if there is one. The next run will ask again.", index, some(over),
        )  # fmt: skip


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
