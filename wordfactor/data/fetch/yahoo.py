"""Yahoo's daily bars and latest news, a symbol at a time.

Only `_ask` touches the insides of yfinance.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import pandas as pd
import polars as pl

from wordfactor.data.coverage import BY_ASSET, Span, merged, seconds, seen_unrecorded
from wordfactor.data.fetch import waiting
from wordfactor.data.fetch.folder import Folder, by_day, time_range
from wordfactor.data.fetch.market import A_SHARES_SETTLED, Listings
from wordfactor.data.fetch.waiting import (
    DAY,
    LONGEST_QUOTE,
    FetchError,
    RateLimit,
    TransientError,
    check_dated,
    retry,
    warn_of,
    with_progress,
)
from wordfactor.market.codes import is_a_share

_BARS = {"Open": "open", "High": "high", "Low": "low", "Close": "close", "Adj Close": "adj_close",
         "Volume": "volume"}  # fmt: skip
_BAR_SCHEMA = {"date": pl.Datetime, "asset": pl.String} | dict.fromkeys(_BARS.values(), pl.Float64)
_ARTICLES: dict[str, Any] = {
    "id": pl.String, "published": pl.Datetime("us", "UTC"), "title": pl.String,
    "summary": pl.String, "source": pl.String, "url": pl.String, "tickers": pl.List(pl.String),
}  # fmt: skip
_ARTICLES_ASKED = 200
# A stock whose newest article is older than this is no longer followed by Yahoo.
_QUIET_SECONDS = 90 * 86_400
# Each stock's news touches many files, so several stocks are saved at once.
_STOCKS_A_SAVE = 25
# After this many stocks in a row have failed to connect, the rest would too.
_FAULTS_IN_A_ROW = 5
# Yahoo sometimes drops a stray bar. A reply that lacks more than this share was cut short.
_STRAY_SHARE = 0.01


class NotOnYahoo(FetchError):
    """A code that Yahoo does not know."""


class NoBars(FetchError):
    """A code that Yahoo knows, and days on which it has no bars."""


def prices(
    folder: Folder, start: pd.Timestamp, end: pd.Timestamp, assets: Listings, session: Any
) -> None:
    """A file for each asset."""
    idle, absent = [], []

    def fetch(asset: str) -> None:
        try:
            _prices(folder, start, end, asset, session)
        except NoBars:
            if folder.note(asset):
                raise
            idle.append(asset)
        except NotOnYahoo:
            if not _is_beyond_yahoo(asset, assets):
                raise
            absent.append(asset)

    try:
        # Those furthest behind go first, so that runs which meet the rate limit get to them all.
        codes = assets.trading(start, end)
        _for_each(sorted(codes, key=lambda code: folder.note(code).get("end", "")), fetch)
    finally:
        warn_of(idle, "No bars for %s, which did not trade on those days.")
        warn_of(absent, "No bars for %s: Yahoo lacks delisted and Beijing stocks.")


def news(folder: Folder, listings: Listings, session: Any) -> None:
    """The latest articles on each asset, added to a file for each day."""
    assets = [asset for asset in listings.codes if not _is_beyond_yahoo(asset, listings)]
    skipped = sorted(set(listings.codes) - set(assets))
    warn_of(skipped, "No news for %s: Yahoo lacks delisted and Beijing stocks.")
    silent: list[str] = []
    articles: list[dict[str, Any]] = []
    spans: list[Span] = []
    names = sorted(path.stem for path in folder.path.glob(f"{BY_ASSET}-*.parquet"))
    files = {article: name for name in names for article in folder.read(name, _ARTICLES)["id"]}
    # Those furthest behind go first, so that runs which meet the rate limit get to them all.
    reached = {key: end for name in names for key, _, end in folder.note(name).get("covered", [])}
    assets.sort(key=lambda asset: reached.get(asset, 0))

    def latest(asset: str) -> list[Any]:
        return retry(_ask, asset, session, lambda ticker: ticker.get_news(count=_ARTICLES_ASKED))

    def save() -> None:
        _add_articles(folder, articles, spans, files)
        articles.clear()
        spans.clear()

    def add(asset: str) -> None:
        asked = seconds(waiting.now())
        # yfinance also gives an empty list for a server error, so one is not believed at once.
        if items := latest(asset) or latest(asset):
            found = [article for item in items if (article := _article(item, asset))]
            check_dated(len(found), len(items), f"Yahoo's page of {asset}")
            oldest, newest = time_range(seconds(article["published"]) for article in found)
            articles.extend(found)
            spans.append((asset, oldest, min(asked, newest + _QUIET_SECONDS)))
        else:
            silent.append(asset)
        if len(spans) == _STOCKS_A_SAVE:
            save()

    try:
        _for_each(assets, add)
    finally:
        save()
    message = "Yahoo sent no news for %s. It does that on a server error too."
    if silent and silent == assets:
        raise FetchError(f"{message % ', '.join(silent)} Check the codes, or run again later.")
    warn_of(silent, message)


def _is_beyond_yahoo(asset: str, listings: Listings) -> bool:
    """Whether the stock is one that whole stock lists hold, and that no rerun would bring."""
    return asset in listings.delisted or (asset.endswith(".BJ") and asset in listings.dated)


def _for_each(assets: list[str], work: Callable[[str], None]) -> None:
    """Do `work` for as many assets as possible, and then name those that failed."""
    failures, streak = {}, 0
    for at, asset in enumerate(with_progress(assets, "stocks")):
        try:
            work(asset)
            streak = 0
        except FetchError as error:
            failures[asset] = str(error)
            streak = streak + 1 if isinstance(error, TransientError) else 0
            if isinstance(error, RateLimit) or streak == _FAULTS_IN_A_ROW:
                failures |= dict.fromkeys(assets[at + 1 :], "Not tried.")
                break
    if failures:
        lines = "".join(f"\n  {asset}: {cause}" for asset, cause in failures.items())
        raise FetchError(
            f"Yahoo failed for {len(failures)} of {len(assets)} stocks. The rest were saved.{lines}"
        )


def _prices(
    folder: Folder, start: pd.Timestamp, end: pd.Timestamp, asset: str, session: Any
) -> None:
    held = folder.read(asset, _BAR_SCHEMA)
    if note := folder.note(asset):
        first, last = pd.Timestamp(note["start"]), pd.Timestamp(note["end"])
        if first <= start and end <= last:
            return
        # A split or dividend restates all history, so old bars are fetched again with the new.
        start, end = min(start, first), max(end, pd.Timestamp(note["asked"]))
    elif len(held):  # saved again without its note
        start, end = min(start, *held["date"]), max(end, *held["date"])
    since, until = f"{start:%Y-%m-%d}", f"{end + DAY:%Y-%m-%d}"  # its end is exclusive
    asked, raw = waiting.now(), {"auto_adjust": False, "actions": False}
    history = retry(_ask, asset, session, lambda t: t.history(start=since, end=until, **raw))
    if history.empty:
        raise NoBars("Yahoo has no bars on those days.")
    if not set(_BARS) <= set(history.columns):
        raise FetchError("Yahoo's reply holds no bars in a form that is known.")
    dates = history.index.tz_localize(None).normalize().as_unit("us")
    numbers = {ours: history[theirs].to_numpy(float) for theirs, ours in _BARS.items()}
    bars = pl.DataFrame({"date": dates.to_numpy(), "asset": asset, **numbers})
    bars = bars.filter(pl.col("date").is_between(start, end)).unique("date", keep="last")
    if (lost := len(held.join(bars, on="date", how="anti"))) > max(1, len(held) * _STRAY_SHARE):
        raise FetchError(f"Yahoo's reply lacks {lost} bars that are saved, so those were kept.")
    # A bar that may still change does not count as covered.
    local = asked.tz_convert(history.index.tz).tz_localize(None)
    settled = (local - (A_SHARES_SETTLED if is_a_share(asset) else DAY)).normalize()
    covered_to = f"{min(end, settled):%Y-%m-%d}"
    folder.write(asset, bars.sort("date"), start=since, end=covered_to, asked=f"{end:%F}")


def _article(item: Any, asset: str) -> dict[str, Any] | None:
    try:
        content = item["content"]
        published = pd.Timestamp(content["pubDate"] or content["displayTime"]).tz_convert("UTC")
        title, summary = content["title"], content.get("summary") or content.get("description")
        if published is pd.NaT or not item["id"]:
            return None
    except (KeyError, TypeError, ValueError):
        return None
    return {
        "id": item["id"], "published": published, "title": title or "", "summary": summary or "",
        "source": (content.get("provider") or {}).get("displayName") or "yahoo",
        "url": (content.get("canonicalUrl") or {}).get("url"), "tickers": [asset],
    }  # fmt: skip


def _add_articles(
    folder: Folder, articles: list[dict[str, Any]], spans: list[Span], files: dict[str, str]
) -> None:
    """An article keeps the time and words with which it was first seen, though Yahoo edits both."""
    by_file = defaultdict(list)
    for article in articles:
        name = files.setdefault(article["id"], f"{BY_ASSET}-{article['published']:%Y-%m-%d}")
        by_file[name].append(article)
    covers = {f"{BY_ASSET}-{day}": cut for day, cut in by_day(spans, "UTC").items()}
    for name in sorted({*by_file, *covers}):
        held, note = folder.read(name, _ARTICLES), folder.note(name)
        rows = pl.concat([held, pl.DataFrame(by_file[name], _ARTICLES)])
        tickers = pl.col("tickers").explode().unique().sort()
        rows = rows.group_by("id").agg(pl.exclude("tickers").first(), tickers)
        rows = rows.sort("published", "id")
        covered = merged([*note.get("covered", []), *covers.get(name, [])])
        if not (note and rows.equals(held) and covered == merged(note.get("covered", []))):
            seen = seen_unrecorded(folder.file(name), note)
            folder.write(name, rows, covered=covered, seen=seen)


def _ask(asset: str, session: Any, question: Callable[[Any], Any]) -> Any:
    """Put `question` to the asset's `yfinance.Ticker`, and make its failures plain."""
    import yfinance as yf

    if asset.endswith(".BJ"):
        raise NotOnYahoo("Yahoo does not cover the Beijing exchange. Use tushare.")
    yf.data.YfData.cache_get.cache_clear()  # it remembers failed replies too
    # Unless it is told to raise, it returns an empty table for a failure.
    was_hiding, yf.config.debug.hide_exceptions = yf.config.debug.hide_exceptions, False
    try:
        ticker = yf.Ticker(asset.replace(".SH", ".SS"), session=session)
        return question(ticker)
    except yf.exceptions.YFRateLimitError:
        raise RateLimit("Yahoo's rate limit was reached.") from None
    except yf.exceptions.YFTickerMissingError as error:
        cause = str(error.rationale)
        # A server error looks like missing prices for which Yahoo gave no reason. Only a true
        # answer describes the stock as well.
        is_about_prices = isinstance(error, yf.exceptions.YFPricesMissingError)
        no_reason = is_about_prices and error.yahoo_reason is None
        is_described = no_reason and ticker.get_history_metadata().get("exchangeTimezoneName")
        if is_described or "doesn't exist for" in cause:
            raise NoBars("Yahoo has no bars on those days.") from None
        if no_reason or "server error" in cause.lower():
            raise TransientError(f"Yahoo failed for {asset}: {cause}.") from None
        raise NotOnYahoo(f"Yahoo has nothing under this code for these dates ({cause}).") from None
    except Exception as error:  # its transports have no error class in common
        raise TransientError(f"Yahoo failed for {asset}: {str(error)[:LONGEST_QUOTE]}.") from None
    finally:
        yf.config.debug.hide_exceptions = was_hiding
