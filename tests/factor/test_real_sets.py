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
