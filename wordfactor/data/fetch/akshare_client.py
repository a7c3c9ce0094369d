"""Tables from akshare, and the exchanges' stock list. A child process keeps calls from hanging."""

import contextlib
import json
import os
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import polars as pl

from wordfactor.data.fetch.waiting import (
    LONGEST_QUOTE,
    FetchError,
    PassingFault,
    RateLimit,
    log,
    retry,
)
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.errors import import_extra
from wordfactor.market.codes import normalize_code

TIMEOUT_SECONDS = 15.0
# Between two requests to one site.
PAUSE_SECONDS = 1.0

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


class Akshare:
    """Calls akshare's functions, until it is closed."""

    def __init__(self) -> None:
        if find_spec("akshare") is None:
            import_extra("akshare", "akshare")
        self._child: Any = None

    def close(self) -> None:
        if child := self._child:
            self._child = None
            with contextlib.suppress(OSError), child:
                child.kill()

    def call(
        self, function: str, columns: dict[str, str], **arguments: Any
    ) -> tuple[pl.DataFrame, int]:
        """One try at a table of text, and how many of the rows that the site promised it lacks.

        `columns` maps our names to akshare's, and the other columns are dropped. For a wire, the
        argument `before` asks for the page after the last, which reached back to that Unix time.
        """
        self._child = self._child or _start()
        try:
            print(json.dumps([function, arguments]), file=self._child.stdin, flush=True)
            answer = json.loads(self._child.stdout.readline())
        except (OSError, ValueError):
            self.close()
            answer = {"error": 'it hung, or it cannot start (try: python -c "import akshare")'}
        if answer.get("refused"):
            message = f"The site behind akshare's {function} refuses us ({answer['error']})."
            raise RateLimit(message, pause=300, patience=900)
        if "error" in answer:
            raise PassingFault(f"akshare's {function} failed: {answer['error'][:LONGEST_QUOTE]}.")
        rows = answer["rows"]
        if rows and (lacking := columns.values() - rows[0].keys()):
            raise PassingFault(f"akshare's {function} sent no column {min(lacking)}.")
        cells = {ours: [row[theirs] for row in rows] for ours, theirs in columns.items()}
        return pl.DataFrame(cells, dict.fromkeys(columns, pl.String)), answer["unsent"]


def _start() -> subprocess.Popen[str]:
    script = Path(__file__).with_name("akshare_worker.py")
    return subprocess.Popen(
        [sys.executable, "-P", script, str(TIMEOUT_SECONDS), str(PAUSE_SECONDS)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # akshare stamps some wires in the local zone. This spelling of Beijing's suits Windows too.
        env=os.environ | {"TZ": "CST-8"},
    )


def stocks(client: Akshare) -> tuple[pl.DataFrame, bool]:
    """Listed and delisted stocks under their known names, and whether every site answered."""
    table = partial(_table, client)
    boards = ["主板A股", "科创板"]
    shanghai = pl.concat(table("stock_info_sh_name_code", _SHANGHAI, symbol=b) for b in boards)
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
    rows = retry(client.call, function, columns, **options)[0]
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
    # An ST name that no rename brought shows a hole in the list, so it is left undated.
    is_known = pl.col("before").is_not_null() | ~pl.col("name").str.contains("ST|PT|退")
    known = shenzhen.join(originals, on="ts_code", how="left").filter(is_known)
    # A day before any listing, to which the first name is then cut.
    name, start = pl.coalesce("before", "name"), pl.lit("1990-01-01")
    first = known.select("ts_code", name=name, start_date=start)
    return pl.concat([first, renames.drop("before")])
