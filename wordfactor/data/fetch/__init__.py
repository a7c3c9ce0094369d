"""Downloads from tushare, Yahoo, akshare and baostock. A rerun fetches only what is missing.

The examples here need the live services, so the tests run such calls against local stand-ins.
"""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.fetch import akshare, baostock, market, tushare, yahoo
from wordfactor.data.fetch.folder import opened, save_table
from wordfactor.data.fetch.market import Listings
from wordfactor.data.fetch.tushare import Tushare
from wordfactor.data.fetch.waiting import FetchError, beijing_now, log
from wordfactor.data.io.partitions import read_table
from wordfactor.data.io.sources import TABLE_NAME, Table
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.errors import InputError, check_choice, check_number
from wordfactor.files import PathLike
from wordfactor.market.clock import parse_day
from wordfactor.market.codes import is_a_share, normalize_code
from wordfactor.threads import refuse_fork

__all__ = ["FetchError", "fetch_members", "fetch_news", "fetch_prices", "fetch_stocks"]

Assets = Table | Iterable[str] | None
_TABLE_SUFFIXES = (".csv", ".parquet")
# Sources and codes become the names of files.
_SOURCE_NAME = re.compile(r"\w{1,30}")
_CODE = re.compile(r"[A-Z\d^][A-Z\d.^=&-]{0,19}")


def fetch_news(
    out: PathLike,
    *,
    start: Any = None,
    end: Any = None,
    source: str | Iterable[str] | None = None,
    assets: Assets = None,
    provider: str | None = None,
    session: Any = None,
    every: float | None = None,
) -> Path:
    """Download news: whole sources from tushare or akshare, or some stocks' latest from Yahoo.

    Yahoo and akshare's flash wires keep no history, so their folders build up as you rerun this.
    The folder records what was covered, and `news_factor` does not take the rest for silence.

    Args:
        out: The folder to fill. A rerun fetches only what it lacks.
        start: The first day, such as "2026-01-01". tushare and akshare's announcements need it.
        end: The last day, included; by default today.
        source: One or more sources. tushare's include "sina", the default, and "cls". One named in
            Chinese, such as 新浪财经, comes from `major_news`. akshare has "announcements" and the
            wires "eastmoney", "cls", "sina", "10jqka" and "futu". Its default is all the wires
            and, if `start` is given, the announcements.
        assets: For Yahoo: codes, as a list or separated by commas, or a stock list.
        provider: "tushare", "yahoo" or "akshare". By default Yahoo if `assets` are not A-shares,
            and otherwise tushare.
        session: An HTTP session for yfinance to use.
        every: For akshare's wires: poll again this many seconds later, until interrupted.

    Returns:
        The folder, which `read_news` opens.

    Raises:
        FetchError: If the download stopped. What was saved is whole, and a rerun carries on.

    Example:
        >>> wf.fetch_news("news/", start="2026-01-01", source=["sina", "cls"])  # doctest: +SKIP
        >>> wf.fetch_news("free/", provider="akshare", every=60)  # doctest: +SKIP
    """
    refuse_fork()
    listings, sources = _listings(assets), _sources(source)
    if provider == "akshare":
        if assets is not None:
            log.warning("akshare's news covers the whole market, so the assets are ignored.")
        return _from_akshare(out, start, end, sources, every)
    if every is not None or akshare.ANNOUNCEMENTS in sources:
        raise InputError('every= and announcements need provider="akshare" (--provider akshare).')
    if _provider(provider, listings.codes, "akshare") == "yahoo":
        with opened(out, "Yahoo articles") as folder:
            yahoo.news(folder, listings, session)
        return folder.path
    days, client = pd.date_range(*_span(start, end)), Tushare()
    with opened(out, "tushare articles") as folder:
        tushare.news(client, folder, days, sources or ["sina"])
    return folder.path


def fetch_prices(
    out: PathLike,
    *,
    start: Any,
    end: Any = None,
    assets: Assets = None,
    provider: str | None = None,
    session: Any = None,
) -> Path:
    """Download daily bars, with what is needed to adjust them.

    Args:
        out: The folder to fill. A rerun fetches only what it lacks.
        start: The first day, such as "2026-01-01".
        end: The last day, included; by default today.
        assets: Codes, as a list or separated by commas, or a stock list. By default all A-shares.
        provider: "tushare", "yahoo" or "baostock", which needs no account for the A-shares of
            Shanghai and Shenzhen. By default tushare for A-shares, and Yahoo for the rest.
        session: An HTTP session for yfinance to use.

    Returns:
        The folder, which `read_prices` opens.

    Raises:
        FetchError: If the download stopped. What was saved is whole, and a rerun carries on.

    Example:
        >>> wf.fetch_prices("daily/", start="2024-01-01", assets="AAPL,MSFT")  # doctest: +SKIP
    """
    refuse_fork()
    listings, (first, last) = _listings(assets), _span(start, end)
    if (provider := _provider(provider, listings.codes, "baostock")) == "yahoo":
        with opened(out, "Yahoo prices") as folder:
            yahoo.prices(folder, first, last, listings, session)
        return folder.path
    with _connected(provider) as client, opened(out, f"{provider} prices") as folder:
        if listings.codes:
            market.bars_by_asset(folder, first, last, listings, client)
        else:
            market.bars_by_day(folder, first, last, client)
    return folder.path


def fetch_stocks(
    out: PathLike, *, start: Any = None, end: Any = None, provider: str = "tushare"
) -> Path:
    """Download every A-share, delisted ones too, with its name history.

    Args:
        out: A .parquet or .csv file, or a folder in which to write stocks.parquet.
        start: Ignored. The list covers all time, because tushare's date filter loses old names.
        end: Ignored, for the same reason.
        provider: "tushare" or "akshare", which needs no account but dates only Shenzhen's names.

    Returns:
        The file, which `read_stocks` opens.

    Raises:
        FetchError: If the download failed. An older file is then left as it was.

    Example:
        >>> wf.fetch_stocks("stocks.parquet")  # doctest: +SKIP
    """
    refuse_fork()
    check_choice("provider", provider, ["tushare", "akshare"])
    path = Path(out).expanduser()
    if path.suffix.lower() not in _TABLE_SUFFIXES:
        if TABLE_NAME.search(path.name):
            raise InputError(f"The stock list is saved as .parquet or .csv; got {out}.")
        path /= "stocks.parquet"
    if provider == "akshare":
        with closing(akshare.Akshare()) as client:
            table, is_whole = akshare.stocks(client)
    else:
        table, is_whole = Tushare().stocks()
    if not is_whole and _holds_more(path, table):
        raise FetchError(
            f"The new stock list lacks stocks or past names that {path} has, so that file was "
            "kept. Run again later, or delete the file to take the list as it is."
        )
    save_table(table, path)
    return path


def fetch_members(
    out: PathLike,
    *,
    start: Any,
    end: Any = None,
    index: str = "000300.SH",
    provider: str = "tushare",
) -> Path:
    """Download the dated members of `index`, for `Factor.within`.

    Args:
        out: A folder, which a rerun tops up, or a .parquet or .csv file, which it replaces.
        start: The first day on which members are needed. The month before it is fetched too.
        end: The last day, included; by default today.
        index: The index's code; by default the CSI 300.
        provider: "tushare" or "baostock", which needs no account and has the CSI 300, the CSI 500
            (000905.SH) and the SSE 50 (000016.SH), without weights.

    Returns:
        The folder or file, which `Factor.within` and `read_members` open.

    Raises:
        FetchError: If the download stopped. What was saved is whole, and a rerun carries on.

    Example:
        >>> wf.fetch_members("csi500/", start="2026-01-01", index="000905.SH")  # doctest: +SKIP
    """
    refuse_fork()
    check_choice("provider", provider, ["tushare", "baostock"])
    path, (first, last) = Path(out).expanduser(), _span(start, end)
    if path.suffix.lower() in _TABLE_SUFFIXES and not path.is_dir():
        with tempfile.TemporaryDirectory() as scratch:
            fetch_members(scratch, start=first, end=last, index=index, provider=provider)
            save_table(read_table(scratch), path)
        return path
    # As a stock's code, 000300 would be in Shenzhen.
    code = f"{index}.SH" if re.fullmatch(r"000\d{3}", str(index)) else normalize_code(index)
    holds = f"the members of {code}"
    if provider == "baostock":
        check_choice("With baostock, index", code, baostock.INDEXES)
        holds += " from baostock"
    with _connected(provider) as client, opened(path, holds) as folder:
        market.members_by_month(folder, first, last, code, client)
    return folder.path


def _connected(provider: str) -> Any:
    return baostock.connected() if provider == "baostock" else nullcontext(Tushare())


def _sources(source: str | Iterable[str] | None) -> list[str]:
    if source is None:
        return []
    sources = list(dict.fromkeys(source.split(",") if isinstance(source, str) else source))
    if not sources or not all(_SOURCE_NAME.fullmatch(name) for name in sources):
        raise InputError(f"source must be a name such as sina, cls or 新浪财经; got {source!r}.")
    return sources


def _from_akshare(
    out: PathLike, start: Any, end: Any, sources: list[str], every: float | None
) -> Path:
    for name in sources:
        check_choice("source", name, [*akshare.WIRES, akshare.ANNOUNCEMENTS])
    wires = [name for name in sources or akshare.WIRES if name in akshare.WIRES]
    is_dated = start is not None or end is not None
    wants_history = akshare.ANNOUNCEMENTS in sources or (is_dated and not sources)
    if every is not None:
        check_number("every", every, above=0)
        if wants_history:
            raise InputError(
                "every= (--every) is for the flash wires, which take no dates. Fetch the "
                "announcements into the same folder with a second command."
            )
    if is_dated and not wants_history:
        log.warning("The wires give only their latest news, so the dates are ignored.")
    days = pd.date_range(*_span(start, end)) if wants_history else None
    with closing(akshare.Akshare()) as client:
        with opened(out, akshare.HOLDS) as folder:
            path = folder.path
        # The wires come first, since their news passes. If none answers, the rest is still fetched.
        silent = akshare.collect(client, path, wires, every)
        if days is not None:
            akshare.announcements(client, path, days)
    if wires and silent == wires:
        raise FetchError(
            f"No wire answered ({', '.join(wires)}). Run again later. If it lasts, the sites may "
            "have changed: pip install -U akshare"
        )
    return path


def _span(start: Any, end: Any) -> tuple[pd.Timestamp, pd.Timestamp]:
    if start is None:
        raise InputError("Say from which day to download with start= (--start), as in 2026-01-01.")
    today = beijing_now().normalize()
    first = parse_day(start, "start")
    last = today if end is None else min(parse_day(end, "end"), today)
    if first > last:
        raise InputError(f"start, {first:%Y-%m-%d}, is after the last day, {last:%Y-%m-%d}.")
    return first, last


def _holds_more(path: Path, table: pl.DataFrame) -> bool:
    try:
        old = read_stocks(path)
    except InputError:
        return False
    has_more_names = old["dated"].sum() > table["dated"].sum()
    return has_more_names or old["asset"].nunique() > table["asset"].n_unique()


def _listings(assets: Any) -> Listings:
    if assets is None:
        return Listings(pd.DataFrame({"asset": []}))
    # Path.is_file would raise on a long list of codes.
    if isinstance(assets, str) and not os.path.isfile(assets):  # noqa: PTH113
        assets = [code for code in assets.split(",") if code.strip()]
    listings = Listings(read_stocks(assets))
    if odd := [code for code in listings.codes if not _CODE.fullmatch(code)]:
        raise InputError(f"{odd[0]!r} is not a stock code. Write 600519.SH, AAPL or 0700.HK.")
    return listings


def _provider(provider: str | None, codes: list[str], free: str) -> str:
    """The provider that was named, or that suits the codes. `free` is the one with no account."""
    others = [code for code in codes if not is_a_share(code)]
    if provider is None:
        if 0 < len(others) < len(codes):
            raise InputError(
                "The codes mix A-shares with other stocks. Download each market into its own "
                'folder, or take all from Yahoo with provider="yahoo" (--provider yahoo).'
            )
        return "yahoo" if others else "tushare"
    check_choice("provider", provider, ["tushare", "yahoo", free])
    if provider == "yahoo" and not codes:
        raise InputError("Yahoo needs the stocks to be named. Give assets= (--assets).")
    if provider != "yahoo" and others:
        raise InputError(f"{provider} is used for A-shares alone, and {others[0]} is not one.")
    return provider
