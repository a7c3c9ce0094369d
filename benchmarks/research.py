"""The tear sheet beside alphalens.

speed         seconds for the statistics of a plain factor, from an ordinary long price table
page          seconds for a news factor's whole default page, from such a table
command       seconds for that page from the command line
memory        peak memory of the large report
size          how often a random factor is called significant
planted       a known effect, as the tear sheet measures it
real          what the default factor earned on each real data set
events        each event's reaction and later return on the real data sets
"""

import contextlib
import io
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import wordfactor as wf
from benchmarks.corpus import real_sets
from benchmarks.harness import peak_gb, print_table, run_command, timed
from wordfactor.market.clock import Clock
from wordfactor.stats.significance import p_text

PERIODS = (1, 5, 10)
SIZES = [(300, 500), (5000, 1250)]


def random_market(assets, days, seed=0):
    """A dense, persistent factor, which alphalens can bucket, and A-share prices in both shapes."""
    rng = np.random.default_rng(seed)
    dates = Clock("XSHG").trading_days(pd.Timestamp("2019-01-01"), pd.Timestamp("2025-12-31"))
    codes = [f"{600000 + i}.SH" if i < 2500 else f"{i - 2499:06}.SZ" for i in range(assets)]

    def noise():
        return pd.DataFrame(rng.normal(size=(days, assets)), dates[-days:], sorted(codes))

    opens = (50 * np.exp(0.02 * noise().cumsum())).round(2)
    wide = {"open": opens, "close": (opens * np.exp(0.01 * noise())).round(2)}
    wide |= {"volume": np.exp(14 + noise()).round(), "adj_factor": opens * 0 + 1}
    index = pd.MultiIndex.from_product([opens.index, opens.columns], names=["date", "asset"])
    long = pd.DataFrame({name: grid.to_numpy().ravel() for name, grid in wide.items()}, index)
    return noise().ewm(alpha=0.02).mean(), opens, long.reset_index()


def ordinary(prices):
    """As a user's table: by stock and then date, in its own column order, and with no limits."""
    columns = ["asset", "date", "close", "open", "high", "low", "volume", "adj_factor"]
    table = prices.filter(columns).sort_values(["asset", "date"], ignore_index=True)
    table.attrs = {}
    return table


def alphalens_clean(factor, opens):
    from alphalens.utils import get_clean_factor_and_forward_returns

    with contextlib.redirect_stdout(io.StringIO()):
        return get_clean_factor_and_forward_returns(factor, opens, periods=PERIODS)


def alphalens_statistics(factor, opens):
    from alphalens import performance

    data = alphalens_clean(factor, opens)
    performance.factor_information_coefficient(data)
    performance.mean_return_by_quantile(data)
    performance.factor_returns(data)
    # The least that a user would look at; alphalens's own sheet takes every bucket and period.
    for bucket in (1, 5):
        performance.quantile_turnover(data["factor_quantile"], bucket)


def alphalens_report(factor, opens):
    from alphalens.tears import create_full_tear_sheet

    with contextlib.redirect_stdout(io.StringIO()):
        create_full_tear_sheet(alphalens_clean(factor, opens))


def our_tables(factor, prices, names):
    sheet = wf.tear_sheet(factor, prices, PERIODS, cutoff="open")
    return [getattr(sheet, name) for name in names]


def our_page(factor, prices, **options):
    with tempfile.TemporaryDirectory() as folder:
        wf.tear_sheet(factor, prices, PERIODS, **options).save(Path(folder, "page.html"))


def alphalens_seconds(work, assets, days):
    """One run on a dense factor, since it cannot bucket ties. Imports are paid before the clock."""
    import alphalens  # noqa: F401
    import matplotlib

    matplotlib.use("Agg")
    factor, opens, _ = random_market(assets, days)
    with warnings.catch_warnings(action="ignore"):
        return timed(partial(work, factor.stack(), opens), repeat=1)[0]


def print_race(theirs, ours):
    """`ours` has our seconds, the best of three, by size and then by the name of the work."""
    rows = []
    for (assets, days), seconds in ours.items():
        baseline, size = alphalens_seconds(theirs, assets, days), f"{assets:,} x {days:,}"
        rows += [[size, name, s, baseline, f"{baseline / s:.1f}"] for name, s in seconds.items()]
    print_table(["Assets x days", "Work", "wordfactor, s", "alphalens, s", "Times as fast"], rows)


def statistics_seconds(assets, days):
    factor, _, prices = random_market(assets, days)
    by_stock = ordinary(prices)
    tables = {"by stock": by_stock, "by date": by_stock.sort_values(["date", "asset"])}
    names = ["summary", "bucket_returns", "cumulative_returns", "turnover"]
    return {
        f"statistics, prices sorted {order}": timed(partial(our_tables, factor, table, names))[0]
        for order, table in tables.items()
    }


def page_seconds(assets, days):
    market = wf.simulate(assets, days)
    prices = ordinary(market.prices)
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        wf.news_factor(market.news, market.stocks).save(Path(folder, "factor.parquet"))
        del market
        for _ in range(3):
            factor = wf.load_factor(Path(folder, "factor.parquet"))  # with nothing worked out yet
            seconds.append(timed(partial(our_page, factor, prices), repeat=1)[0])
    return {"a news factor's whole page": min(seconds)}


def speed():
    print_race(alphalens_statistics, {size: statistics_seconds(*size) for size in SIZES})


def page():
    print_race(alphalens_report, {size: page_seconds(*size) for size in SIZES})


def command():
    rows = []
    for assets, days in SIZES:
        market = wf.simulate(assets, days)
        with tempfile.TemporaryDirectory() as folder:
            wf.news_factor(market.news, market.stocks).save(Path(folder, "factor.parquet"))
            ordinary(market.prices).to_parquet(Path(folder, "prices.parquet"))
            arguments = "tearsheet --factor factor.parquet --prices prices.parquet --out page.html"
            run = partial(run_command, *arguments.split(), cwd=folder)
            rows.append([f"{assets:,} x {days:,}", timed(run, repeat=1)[0]])
    print_table(["Assets x days", "Command, s"], rows)


def memory():
    factor, _, prices = random_market(*SIZES[-1])
    rows = [["the inputs", peak_gb()]]
    our_tables(factor, prices, ["ic", "summary"])
    rows.append(["`ic` and `summary`", peak_gb()])
    our_page(factor, prices)
    print_table(["After", "Peak memory, GB"], [*rows, ["the saved page", peak_gb()]])


def size(trials=200):
    from scipy.stats import ttest_1samp

    rows = []
    for days in (30, 60, 120, 250, 500):
        ours, theirs = [], []
        for seed in range(trials):
            factor, _, prices = random_market(60, days, seed)
            sheet = wf.tear_sheet(factor, prices, PERIODS)
            ours.append(sheet.summary["p_value"] < 0.05)
            theirs.append(ttest_1samp(sheet.ic["10D"].dropna(), 0).pvalue < 0.05)
        shares = [*np.mean(ours, axis=0), np.mean(theirs)]
        rows.append([days, *(f"{share:.1%}" for share in shares)])
    print_table(["Days", "1D", "5D", "10D", "alphalens's t-test, 10D"], rows)


def planted():
    rows = []
    for effect in (0.02, 0, -0.02):
        market = wf.simulate(effect=effect)
        sheet = wf.tear_sheet(wf.news_factor(market.news, market.stocks), market.prices)
        found = "{return:+.2%} ({return_low:+.2%} to {return_high:+.2%})"
        ic, p_value = sheet.summary.loc["5D", ["ic", "p_value"]]
        interval = found.format_map(sheet.events.loc[5])
        rows.append([f"{effect:+.0%}", interval, f"{ic:+z.3f} ({p_text(p_value)})"])
    print_table(["Planted", "Five days after a spike (95% interval)", "5D IC"], rows)


def real():
    rows = []
    for name, articles, stocks, prices, window in real_sets():
        sheet = wf.tear_sheet(wf.news_factor(articles, stocks, window=window), prices)
        controlled = sheet.controlled.loc["all"]
        results = [*(sheet.summary.loc[label] for label in sheet.ic), controlled.loc["5D"]]
        results += [sheet.volume_ic.loc[0], controlled.loc["volume"]]
        cells = [f"{row['ic']:+z.3f} ({p_text(row['p_value'])})" for row in results]
        rows.append([f"`{name}`", window, sheet.summary.at["1D", "days"], *cells])
    targets = ["1D", "5D", "10D", "5D, controlled", "Volume", "Volume, controlled"]
    print_table(["Data", "Window", "Days", *targets], rows)


PARTS = (memory, speed, page, command, size, planted, real)
