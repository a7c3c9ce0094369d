"""The A-share stock list from the exchanges' own sites, through akshare."""

from functools import partial

import polars as pl

from wordfactor.data.fetch.akshare_client import Akshare
from wordfactor.data.fetch.waiting import FetchError, log, retry
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.market.codes import normalize_code

_USUAL = {"ts_code": "证券代码", "name": "证券简称", "list_date": "上市日期"}
_SHANGHAI = _USUAL | {"fullname": "公司全称", "company": "公司简称"}
_SHENZHEN = {
    "ts_code": "A股代码", "name": "A股简称", "list_date": "A股上市日期", "industry": "所属行业",
}  # fmt: skip
_LEFT_SHANGHAI = _USUAL | {"ts_code": "公司代码", "name": "公司简称", "delist_date": "暂停上市日期"}
_RENAMES = {
    "ts_code": "证券代码", "before": "原证券简称", "name": "新证券简称", "start_date": "变更日期",
}  # fmt: skip
_A_SHARE = r"^(6\d{5}\.SH|[03]\d{5}\.SZ|\d{6}\.BJ)$"
# On some days a name carries a passing mark, and is cut short to fit it.
_MARKED = r"^(XD|XR|DR|N|C)\p{Han}"


def stocks(client: Akshare) -> tuple[pl.DataFrame, bool]:
    """Listed and delisted stocks under their known names, and whether every site answered."""
    table = partial(_table, client)
    shanghai = pl.concat(
        table("stock_info_sh_name_code", _SHANGHAI, symbol=board) for board in ["主板A股", "科创板"]
    )
    name = pl.when(pl.col("name").str.contains(_MARKED)).then("company").otherwise("name")
    lists = [
        shanghai.with_columns(name=name).drop("company"),
        table("stock_info_sz_name_code", _SHENZHEN),
        table("stock_info_sh_delist", _LEFT_SHANGHAI),
        table("stock_info_sz_delist", _USUAL | {"delist_date": "终止上市日期"}),
    ]
    beijing = renames = None
    try:
        beijing = table("stock_info_bj_name_code", _USUAL | {"industry": "所属行业"})
        lists.append(beijing)
    except FetchError as error:
        log.warning("The stock list lacks the Beijing exchange. %s", error)
    try:
        renames = table("stock_info_sz_change_name", _RENAMES, symbol="简称变更")
    except FetchError as error:
        log.warning("The stock list lacks Shenzhen's past names. %s", error)
    # A company whose B shares were delisted is in both lists, and its A shares still trade.
    listings = pl.concat(lists, how="diagonal").unique("ts_code", keep="first").sort("ts_code")
    tables = [listings] if renames is None else [listings, _history(listings, renames)]
    merged = pl.from_pandas(read_stocks([each.to_pandas() for each in tables]))
    return merged, beijing is not None and renames is not None


def _table(client: Akshare, function: str, columns: dict[str, str], **options: str) -> pl.DataFrame:
    rows = retry(lambda: client.call(function, columns, **options)).rows
    codes = pl.Series([normalize_code(code) for code in rows["ts_code"]], dtype=pl.String)
    rows = rows.with_columns(ts_code=codes).filter(codes.str.contains(_A_SHARE))
    if rows.is_empty():
        raise FetchError(f"akshare's {function} sent an empty list. Run again later.")
    return rows


def _history(listings: pl.DataFrame, renames: pl.DataFrame) -> pl.DataFrame:
    """Shenzhen's names in the form of tushare's history."""
    shenzhen = listings.filter(pl.col("ts_code").str.ends_with(".SZ"))
    renames = renames.join(shenzhen, on="ts_code", how="semi").sort("start_date")
    originals = renames.unique("ts_code", keep="first").select("ts_code", "before")
    # A day before any listing, to which the first name is then cut.
    first = (
        shenzhen.join(originals, on="ts_code", how="left")
        .filter(
            # An ST name that no rename brought shows a hole in the list, so it is left undated.
            pl.col("before").is_not_null() | ~pl.col("name").str.contains("ST|PT|退")
        )
        .select("ts_code", name=pl.coalesce("before", "name"), start_date=pl.lit("1990-01-01"))
    )
    return pl.concat([first, renames.drop("before")])
