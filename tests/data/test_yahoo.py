import pandas as pd
import pytest
import requests

import wordfactor as wf
from wordfactor.data.coverage import download_gaps, read_coverage
from wordfactor.data.fetch import FetchError
from wordfactor.market.clock import Clock

BARS = {"2024-03-04": (100.0, 99.0), "2024-03-05": (102.0, 102.0)}


@pytest.fixture
def prices(yahoo, tmp_path):
    def fetch(assets, end="2024-03-05", **options):
        options |= {"assets": assets, "session": yahoo.session}
        return wf.read_prices(wf.fetch_prices(tmp_path, start="2024-03-04", end=end, **options))

    return fetch


@pytest.fixture
def news(yahoo, tmp_path):
    return lambda assets: wf.read_news(
        wf.fetch_news(tmp_path, assets=assets, session=yahoo.session), tags="tickers"
    )


def story(number, time, title=None):
    attributes = {"publishTime": time, "summary": None, "provider": {"displayName": "Wire"}}
    title = title or f"Story {number}"
    return {
        "__typename": "Story",
        "id": str(number),
        "title": title,
        "contentAttributes": attributes,
    }


def test_prices_include_the_last_day_and_the_adjustment(yahoo, prices, tmp_path):
    yahoo.bars = {"AAPL": BARS, "BRK-B": BARS}
    table = prices(["aapl", "BRK.B"])
    assert table["asset"].tolist() == ["AAPL", "BRK-B"] * 2
    assert table["close"].tolist() == [100, 100, 102, 102]
    assert table["adj_factor"].tolist() == [0.99, 0.99, 1, 1]
    assert len(pd.read_parquet(tmp_path)) == 4
    prices("AAPL,BRK-B")
    assert yahoo.asked == ["AAPL", "BRK-B"]


def test_restated_history_replaces_the_old(yahoo, prices):
    yahoo.bars = {"AAPL": BARS}
    prices("AAPL")
    halved = {day: (close / 2, adjusted / 2) for day, (close, adjusted) in BARS.items()}
    yahoo.bars = {"AAPL": halved | {"2024-03-06": (52.0, 52.0)}}
    assert prices("AAPL", end="2024-03-06")["close"].tolist() == [50, 51, 52]


def test_a_bar_of_today_is_fetched_again(yahoo, prices, set_clock):
    yahoo.bars = {"AAPL": BARS}
    set_clock("2024-03-05 11:00", "America/New_York")
    prices("AAPL")
    yahoo.bars = {"AAPL": BARS | {"2024-03-05": (104.0, 104.0)}}
    assert prices("AAPL")["close"].tolist() == [100, 104]


def test_a_shrunken_reply_does_not_replace_saved_bars(yahoo, prices, tmp_path):
    yahoo.bars = {"AAPL": BARS}
    prices("AAPL")
    yahoo.bars = {"AAPL": {"2024-03-06": (1.0, 1.0)}}
    with pytest.raises(FetchError, match="lacks 2 bars"):
        prices("AAPL", end="2024-03-06")
    assert len(wf.read_prices(tmp_path)) == 2


def test_files_that_were_saved_again_keep_their_rows(yahoo, prices, tmp_path, tmp_path_factory):
    articles = tmp_path_factory.mktemp("news")
    yahoo.bars, yahoo.news = {"AAPL": BARS}, {"AAPL": [story(1, "2024-03-04T14:00:00Z")]}
    prices("AAPL")
    wf.fetch_news(articles, assets="AAPL", session=yahoo.session)
    for file in [tmp_path / "AAPL.parquet", articles / "yahoo-2024-03-04.parquet"]:
        pd.read_parquet(file).to_parquet(file)
    assert len(prices("AAPL", end="2024-03-04")) == 2
    yahoo.news = {"AAPL": [story(2, "2024-03-04T15:00:00Z")]}
    wf.fetch_news(articles, assets="AAPL", session=yahoo.session)
    assert wf.read_news(articles)["title"].tolist() == ["Story 1", "Story 2"]


def test_each_failure_is_named_and_the_rest_are_saved(yahoo, prices, tmp_path):
    yahoo.bars = {"600519.SS": BARS}
    with pytest.raises(FetchError, match=r"(?s)2 of 3.*GONE: .*920017.BJ: .*Beijing"):
        prices(["GONE", "920017", "600519"], provider="yahoo")
    saved = wf.read_prices(tmp_path)
    assert saved[["asset", "volume"]].to_numpy().tolist() == [["600519.SH", 500]] * 2


@pytest.mark.parametrize(("fault", "pause"), [(429, 60), (500, 1), (requests.ReadTimeout(), 1)])
def test_faults_are_waited_out(yahoo, prices, pauses, fault, pause):
    yahoo.bars, yahoo.faults = {"AAPL": BARS}, [fault] * 2  # yfinance itself tries twice
    assert len(prices("AAPL")) == 2
    assert pauses[0] == pause


def test_a_lasting_rate_limit_stops_the_run(yahoo, prices):
    import yfinance

    yahoo.bars, yahoo.faults = {"AAPL": BARS, "MSFT": BARS}, [429] * 99
    with pytest.raises(FetchError, match=r"(?s)AAPL: .*rate limit.*MSFT: Not tried"):
        prices("AAPL,MSFT")
    assert yfinance.config.debug.hide_exceptions is True


def test_the_insides_of_yfinance_have_not_moved(yahoo):
    """`yahoo._ask` relies on each of these."""
    import yfinance

    assert callable(yfinance.data.YfData.cache_get.cache_clear)
    assert yfinance.config.debug.hide_exceptions is True
    missing = yfinance.exceptions.YFPricesMissingError("AAPL", "")
    assert isinstance(missing, yfinance.exceptions.YFTickerMissingError)
    assert (missing.yahoo_reason, missing.rationale) == (None, "no price data found")


def test_news_builds_up_without_doubles(yahoo, news):
    shared = story(1, "2024-03-04T14:00:00Z")
    yahoo.news = {"AAPL": [shared], "MSFT": [shared, story(2, "2024-03-04T15:00:00Z")]}
    news("AAPL,MSFT")
    yahoo.news = {
        "AAPL": [story(3, "2024-03-05T10:00:00Z"), story(1, "2024-03-05T09:00:00Z", "Edited")]
    }
    table = news("AAPL")
    assert table["title"].tolist() == ["Story 1", "Story 2", "Story 3"]
    assert table["time"][0] == pd.Timestamp("2024-03-04 14:00", tz="UTC")
    assert list(table["tickers"][0]) == ["AAPL", "MSFT"]
    assert set(table["source"]) == {"Wire"}


def test_a_server_error_is_not_taken_for_no_news(yahoo, news):
    yahoo.news, yahoo.faults = {"AAPL": [story(1, "2024-03-04T14:00:00Z")]}, [500] * 9
    with pytest.raises(FetchError, match="no news for AAPL"):
        news("AAPL")


def test_news_of_an_unknown_shape_is_an_error(yahoo, news):
    yahoo.news = {"AAPL": [story(1, None)]}
    with pytest.raises(FetchError, match="unknown shape"):
        news("AAPL")


def test_an_undated_item_loses_no_other(yahoo, news, caplog):
    yahoo.news = {"AAPL": [story(1, None), story(2, "2024-03-04T14:00:00Z")]}
    assert news("AAPL")["title"].tolist() == ["Story 2"]
    assert "Left out 1 articles that Yahoo's page of AAPL" in caplog.text


@pytest.mark.parametrize(
    ("start", "end"),
    [("2024-03-02", "2024-03-03"), ("2024-01-15", "2024-01-15"), ("2024-03-06", None)],
    ids=["weekend", "holiday", "before the open"],
)
def test_a_range_without_trading_is_nothing_to_do(yahoo, tmp_path, pauses, set_clock, start, end):
    yahoo.bars = {"AAPL": BARS}
    set_clock("2024-03-06 08:00", "America/New_York")
    wf.fetch_prices(tmp_path, start=start, end=end, assets="AAPL", session=yahoo.session)
    assert (yahoo.asked, pauses) == ([], [])


def test_a_stock_that_did_not_trade_is_named_and_not_retried(yahoo, prices, pauses, caplog):
    yahoo.bars = {"AAPL": BARS, "NEW": {"2024-06-03": (1.0, 1.0)}}
    assert set(prices("NEW,AAPL")["asset"]) == {"AAPL"}
    assert (pauses, "No bars for NEW" in caplog.text) == ([], True)


def test_a_whole_a_share_list_gets_free_prices(yahoo, prices, caplog):
    yahoo.bars = {"600519.SS": BARS}
    codes = ["600519.SH", "600001.SH", "600002.SH", "920017.BJ"]
    delisted = [None, "2009-12-29", "2024-06-03", None]
    stocks = pd.DataFrame({"code": codes, "list_date": "2001-08-27", "delist_date": delisted})
    table = prices(stocks, provider="yahoo")
    assert table[["asset", "close"]].to_numpy().tolist() == [["600519.SH", 100], ["600519.SH", 102]]
    assert "No bars for 600002.SH, 920017.BJ: Yahoo lacks" in caplog.text


def test_each_asset_is_covered_from_its_oldest_article_to_the_poll(
    yahoo, news, set_clock, tmp_path
):
    def poll(at, **hours):
        set_clock(at, "UTC")
        yahoo.news = {
            asset: [story(f"{asset}{t}", f"2024-03-{t}:00:00Z") for t in times]
            for asset, times in hours.items()
        }
        news(list(hours))

    poll("2024-03-05 12:00", AAPL=["05T08", "05T10"], MSFT=["01T09"])
    poll("2024-03-08 12:00", AAPL=["07T08", "08T10"], MSFT=["01T09", "08T09"])
    gaps = download_gaps(read_coverage(tmp_path, Clock("XNYS")), ["AAPL", "MSFT", "IBM"])
    assert gaps.write_csv(include_header=False, datetime_format="%F %H").splitlines() == [
        ",AAPL,1970-01-01 00,2024-03-05 08",
        ",AAPL,2024-03-05 12,2024-03-07 08",
        ",AAPL,2024-03-08 12,2200-01-01 00",
        ",IBM,1970-01-01 00,2200-01-01 00",
        ",MSFT,1970-01-01 00,2024-03-01 09",
        ",MSFT,2024-03-08 12,2200-01-01 00",
    ]


def test_a_busy_stock_has_no_value_before_it_has_a_covered_window(yahoo, tmp_path, set_clock):
    set_clock("2024-03-08 15:00", "UTC")
    yahoo.news = {
        asset: [
            story(f"{asset}{n}", f"{time:%FT%T}Z", f"{name} makes announcement {n}")
            for n, time in enumerate(pd.date_range(end="2024-03-08 14:50", periods=200, freq=every))
        ]
        for asset, name, every in [("AAPL", "Apple Inc", "36min"), ("MSFT", "Microsoft", "9h")]
    }
    wf.fetch_news(tmp_path, assets="AAPL,MSFT", session=yahoo.session)
    values = wf.news_factor(tmp_path, {"AAPL": "Apple Inc", "MSFT": "Microsoft"}).values
    assert values["AAPL"].isna().all()
    assert values["MSFT"].notna().any()


def test_a_rerun_starts_with_the_stocks_that_are_behind(yahoo, prices, set_clock):
    yahoo.bars = {"600519.SS": BARS, "600000.SS": BARS}
    set_clock("2024-03-05 11:00")
    prices("600519", provider="yahoo")
    set_clock("2024-03-05 18:30")
    for _ in range(2):
        prices("600519,600000", provider="yahoo")
    assert yahoo.asked == ["600519.SS", "600000.SS", "600519.SS"]
