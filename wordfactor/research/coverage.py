"""The news behind a factor: how much each source delivered, and when the feed was down."""

import pandas as pd

from wordfactor.feed import fault_days
from wordfactor.stats.grids import runs


def by_source(flow: pd.DataFrame, faults: pd.DataFrame) -> pd.DataFrame:
    """From articles by day and source, a row per source that had any, largest first."""
    days_down = fault_days(faults, "down", flow.index).sum()
    rows = {}
    for source, articles in flow.items():
        active = articles.index[articles > 0]
        if len(active):
            down = int(days_down.get(source, 0))
            rows[source] = [articles.sum(), articles.median(), active[0], active[-1], down]
    columns = ["articles", "daily_median", "first", "last", "days_down"]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=columns).rename_axis("source")
    return table.sort_values("articles", ascending=False)


def outage_runs(days: pd.Index, outages: pd.DatetimeIndex) -> pd.DataFrame:
    """A row per run of `days` that are outages."""
    starts, stops = runs(days.isin(outages)).T
    return pd.DataFrame({"start": days[starts], "end": days[stops - 1], "days": stops - starts})
