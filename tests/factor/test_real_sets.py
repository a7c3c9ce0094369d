import pytest

import wordfactor as wf


@pytest.mark.parametrize(
    ("folder", "news", "stocks", "prices", "window", "leader"),
    [
        ("flash_2026", "news.parquet", "stocks.csv", "prices.parquet", 10, "603986.SH"),
        ("stocknet", "tweets.parquet", "stocks.tsv", "prices.csv.gz", 30, "AAPL"),
        ("reuters_2008", "news.parquet", "stocks.csv", "prices.parquet", 30, "C"),
    ],
)
def test_real_news_gives_a_factor_with_no_sign_of_a_leak(
    real_data, folder, news, stocks, prices, window, leader
):
    folder = real_data / folder
    factor = wf.news_factor(folder / news, folder / stocks, window=window)
    assert factor.counts.sum().idxmax() == leader
    assert wf.tear_sheet(factor, folder / prices).summary["ic"].abs().max() < 0.05
    signed = wf.news_factor(folder / news, folder / stocks, window=window, signed=True)
    assert signed.tone.min(axis=None) < -0.5 < 0.5 < signed.tone.max(axis=None)


def test_real_feeds_lose_only_the_days_on_which_they_were_down(real_data):
    flash, reuters = (
        wf.news_factor(
            real_data / name / "news.parquet", real_data / name / "stocks.csv", **options
        )
        for name, options in [
            ("flash_2026", {"window": 10}),
            ("reuters_2008", {"calendar": "24/7"}),
        ]
    )
    assert flash.outages.equals(flash.days[(flash.health < 0.5).all(axis=1)])
    assert flash.values["2026-07-07":"2026-07-10"].notna().any(axis=1).all()
    assert len(reuters.outages) == 1 and reuters.outages[0].day_name() == "Tuesday"  # Memorial Day
