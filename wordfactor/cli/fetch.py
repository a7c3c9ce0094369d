"""`wordfactor fetch`."""

from pathlib import Path
from typing import Any

import click

_start = click.option("--start", metavar="DAY", help="The first day, such as 2026-01-01.")
_end = click.option("--end", metavar="DAY", help="The last day, included.  [default: today]")
_folder = click.option("--out", required=True, metavar="FOLDER", help="Where to keep the files.")
_assets = click.option(
    "--assets", "--stocks", "assets", metavar="CODES|FILE",
    help="Codes such as AAPL,MSFT, or a stock list.  [default: all A-shares]",
)  # fmt: skip


def _provider(*names: str, **options: Any) -> Any:
    return click.option("--provider", type=click.Choice(names), **options)


@click.group()
def fetch() -> None:
    """Download data from tushare (set TUSHARE_TOKEN), or free from akshare, baostock and Yahoo.

    Run the same command again to carry on after a stop, or to add the latest days.
    """


@fetch.command()
@_start
@_end
@_folder
@click.option(
    "--source", multiple=True, metavar="NAME",
    help="A source such as cls; 新浪财经 for tushare's major_news; announcements for akshare's. "
    "Repeat it for several.  [default: sina; for akshare, all its wires]",
)  # fmt: skip
@_assets
@_provider("tushare", "yahoo", "akshare", help="[default: from the codes]")
@click.option(
    "--every", type=float, metavar="SECONDS", help="Stay up, and poll akshare's wires this often."
)
def news(source: tuple[str, ...], **options: Any) -> None:
    """Download news: whole sources from tushare or akshare, or Yahoo's latest on some stocks."""
    from wordfactor.data.fetch import fetch_news

    _report(fetch_news(source=",".join(source) if source else None, **options))


@fetch.command()
@click.option("--start", hidden=True)
@click.option("--end", hidden=True)
@click.option("--out", required=True, metavar="PATH", help="A .parquet or .csv file, or a folder.")
@_provider("tushare", "akshare", default="tushare", help="akshare needs no account.")
def stocks(**options: Any) -> None:
    """Download every A-share, past and present, with its name history."""
    from wordfactor.data.fetch import fetch_stocks

    _report(fetch_stocks(**options))


@fetch.command()
@_start
@_end
@_folder
@_assets
@_provider("tushare", "yahoo", "baostock", help="[default: from the codes]")
def prices(**options: Any) -> None:
    """Download daily bars, with adjustment factors and price limits where there are any."""
    from wordfactor.data.fetch import fetch_prices

    _report(fetch_prices(**options))


@fetch.command()
@_start
@_end
@click.option("--out", required=True, metavar="PATH", help="A folder, or a .parquet or .csv file.")
@click.option("--index", default="000300.SH", metavar="CODE", help="The index.")
@_provider("tushare", "baostock", default="tushare", help="baostock needs no account.")
def members(**options: Any) -> None:
    """Download an index's members, for --within."""
    from wordfactor.data.fetch import fetch_members

    _report(fetch_members(**options))


def _report(path: Path) -> None:
    click.echo(f"Saved in {path}")
