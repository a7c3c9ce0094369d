"""Studies of many variants: false alarms and power, speed, and what the real news earned."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import wordfactor as wf
from benchmarks.corpus import real_sets
from benchmarks.harness import data_path, peak_gb, print_table, spawned, timed
from benchmarks.research import alphalens_clean, alphalens_seconds, ordinary, random_market
from wordfactor.stats.significance import holm, p_text


def size(trials=200):
    """Thirty persistent factors, correlated 0.5 to 0.95, with no effect and with one planted."""
    rows = []
    for days in (120, 250, 500, 1000):
        found = []
        for seed in range(trials):
            shared, opens, prices = random_market(40, days, seed)
            rng = np.random.default_rng([seed, 1])
            own = pd.DataFrame(rng.normal(size=(days, 40 * 30))).ewm(alpha=0.02).mean().to_numpy()
            shares, parts = np.linspace(0.5, 0.95, 30), np.hsplit(own, 30)
            tables = [
                s**0.5 * shared + (1 - s) ** 0.5 * p for s, p in zip(shares, parts, strict=True)
            ]
            effect = (opens.shift(-2) / opens.shift(-1) - 1).fillna(0) * 2.5 / days**0.5
            row = []
            for added in (0, effect):
                summary = wf.study(enumerate(t + added for t in tables), prices).summary
                row += [summary["p_corrected"].min(), holm(summary["p_value"]).min()]
            found.append(row)
        rows.append([days, *(f"{share:.1%}" for share in np.mean(np.less(found, 0.05), axis=0))])
    print_table(["Days", "By chance", "Under Holm", "Planted", "Under Holm"], rows)


def speed():
    """Sixty variants of 5,000 assets x 1,250 days, their making included, beside alphalens."""
    theirs = 60 * alphalens_seconds(_alphalens_ic, 5000, 1250)  # one of them, scaled
    rows = [[kind, *spawned(_speed, kind), theirs] for kind in ("settings", "steps", "tables")]
    print_table(["Variants", "Seconds", "Peak GB", "alphalens, s"], rows)


def _alphalens_ic(factor, opens):
    from alphalens.performance import factor_information_coefficient

    factor_information_coefficient(alphalens_clean(factor, opens))


def _speed(kind):
    if kind == "tables":
        table, _, prices = random_market(5000, 1250)
        variants = ((n, table + n) for n in range(60))
    else:
        market = wf.simulate(5000, 1250)
        factor, prices = wf.news_factor(market.news, market.stocks), ordinary(market.prices)
        del market
        chosen = [{}, {"exclude": "price_move"}, {"in_title": True}, {"events": "earnings"}]
        selections = [factor.select(**conditions) for conditions in chosen]
        grid = product(selections, (10, 20, 30, 60, 120), ("ratio", "textbook", "surprise"))
        variants = enumerate(f.rescore(window=window, method=method) for f, window, method in grid)
        if kind == "steps":
            variants = ((n, factor.smooth(n)) for n in range(1, 61))
    return timed(partial(wf.study, variants, prices), repeat=1)[0], peak_gb()


def real():
    """One study on each real set, with the last two fifths of its days held out."""
    wire = data_path("wire_2026", "news.parquet"), data_path("flash_2026", "stocks.csv")
    rows = []
    for name, news, stocks, prices, window in [
        ("wire_2026", *wire, data_path("wire_2026", "prices.parquet"), 10),
        *real_sets(),
    ]:
        prices, signed = (
            wf.read_prices(prices),
            wf.news_factor(news, stocks, window=window, signed=True),
        )
        variants = dict(_real_variants(signed, wf.find_themes(news, stocks, window=window), prices))
        days = signed.final_days[signed.final_days <= prices["date"].max()]
        holdout = days[max(3 * len(days) // 5, min(window + 68, len(days) - 10))]
        try:
            result = wf.study(variants, prices, holdout=holdout)
        except wf.InputError as error:
            print(f"`{name}`: {error}\n")
            continue
        print(f"`{name}`, held out from {holdout:%Y-%m-%d}:", *result.findings, "\n")
        cells = result.summary.apply(
            lambda r: f"{r['ic']:+z.3f} ({p_text(r['p_corrected'])})", axis=1
        )
        rows.append(cells.xs("5D", level="period").rename(f"`{name}`"))
    table = pd.concat(rows, axis=1).fillna("")
    print_table(["5D IC", *table], table.reset_index().to_numpy().tolist())


def _real_variants(signed, themes, prices):
    plain = signed.rescore(signed=False)
    closes = prices.assign(close=prices["close"] * prices["adj_factor"].fillna(1))
    returns = closes.pivot(index="date", columns="asset", values="close").pct_change(20)
    makers = {
        "attention": lambda: plain,
        "without price reports": lambda: plain.select(exclude="price_move"),
        **{e: partial(plain.select, events=e) for e in ("earnings", "deal", "buyback", "contract")},
        "tone": lambda: signed,
        "profit up": lambda: plain.select(where="profit_change > 0"),
        "profit down": lambda: plain.select(where="profit_change < 0"),
        "theme heat": themes.factor,
        "attention on peers": plain.spread,
        "peer momentum": lambda: wf.as_factor(returns).spread(plain),
    }
    for name, make in makers.items():
        try:
            yield name, make()
        except wf.InputError:  # The set has no such news.
            continue


PARTS = (size, speed, real)
