"""How reports word the names of columns and rows. The tables themselves keep their names."""

from typing import Any

import numpy as np
import pandas as pd

from wordfactor.language import N_, _
from wordfactor.page import Page
from wordfactor.research.controls import BUILT_IN_CONTROLS


def p_cell(p_value: float) -> str:
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


# Column: its heading and format.
COLUMNS: dict[str, tuple[str, Any]] = {
    "ic": (N_("Mean IC"), "+z.3f"),
    "icir": (N_("ICIR"), "+z.2f"),
    "t_stat": ("t", "+z.2f"),
    "p_value": ("p", p_cell),
    "p_corrected": (N_("Corrected p"), p_cell),
    "move": (N_("Move"), "+.1%"),
    "positive": (N_("Share above zero"), ".0%"),
    "spread": (N_("Top less bottom"), "+z.2%"),
    "top_turnover": (N_("Top turnover"), ".0%"),
    "bottom_turnover": (N_("Bottom turnover"), ".0%"),
    "rank_autocorrelation": (N_("Rank autocorrelation"), "z.2f"),
    "limit_ups": (N_("Limit-ups"), ","),
    "rate": (N_("Rate"), ".2%"),
    "base_rate": (N_("Base rate"), ".2%"),
    "lift": (N_("Lift"), "{:.1f}×"),
    "foreseen": (N_("Share of all limit-ups"), ".1%"),
    "value": (N_("Value"), ",.2f"),
    "count": (N_("Count"), ".4g"),
    "baseline": (N_("Baseline"), ".2f"),
    "daily_median": (N_("Median a day"), ",.0f"),
    "share": (N_("Share"), ".1%"),
    "spike_share": (N_("Share in spikes"), ".1%"),
    "reaction": (N_("Reaction"), "+z.2%"),
    "volume": (N_("Volume"), "+z.2f"),
    "rank_correlation": (N_("Rank correlation"), "+z.3f"),
    "low": (N_("Low"), "+z.3f"),
    "high": (N_("High"), "+z.3f"),
    "articles": (N_("Articles"), None),
    "asset": (N_("Asset"), None),
    "assets": (N_("Assets"), None),
    "buckets": (N_("Buckets"), None),
    "calendar": (N_("Calendar"), None),
    "control": (N_("Controlling for"), None),
    "cutoff": (N_("Cutoff"), None),
    "date": (N_("Date"), None),
    "dates": (N_("Dates"), None),
    "days": (N_("Days"), None),
    "days_down": (N_("Days down"), None),
    "event": (N_("Event"), None),
    "factor": (N_("Factor"), None),
    "first": (N_("First"), None),
    "headline": (N_("Headline"), None),
    "last": (N_("Last"), None),
    "mentions": (N_("Mentions"), None),
    "method": (N_("Method"), None),
    "name": (N_("Name"), None),
    "period": (N_("Period"), None),
    "periods": (N_("Periods"), None),
    "reason": (N_("Reason"), None),
    "signed": (N_("Signed"), None),
    "source": (N_("Source"), None),
    "spike": (N_("Spike"), None),
    "spikes": (N_("Spikes"), None),
    "tone": (N_("Tone"), None),
    "tz": (N_("Zone if unstated"), None),
    "window": (N_("Window"), None),
    "within": (N_("Within"), None),
    "year": (N_("Year"), None),
}

_LABELS = BUILT_IN_CONTROLS | {
    # Events
    N_("price_move"), N_("earnings"), N_("dividend"), N_("buyback"), N_("insider_buy"),
    N_("insider_sell"), N_("pledge"), N_("financing"), N_("deal"), N_("contract"), N_("product"),
    N_("management"), N_("legal"), N_("distress"), N_("rating"), N_("clarification"), N_("other"),
    # Reasons for leaving a row out
    N_("provisional day"), N_("news outage"), N_("no factor value"), N_("asset has no prices"),
    N_("day has no prices"), N_("not listed"), N_("suspended"), N_("no opening price"),
    N_("limit-up at entry"), N_("prices end too soon"), N_("exit day has no prices"), N_("kept"),
    # Other rows and targets
    N_("fresh"), N_("without price_move"), N_("last day"), N_("volume"), N_("learnt"),
    N_("starting"), N_("gain"),
}  # fmt: skip


def heading(name: str) -> str:
    """A column's heading. One that is not listed, such as "5D", is its own."""
    return _(COLUMNS[name][0]) if name in COLUMNS else name[0].upper() + name[1:]


def label(name: Any) -> Any:
    """A row's label. Only our own are translated, and never a name that a user gave."""
    return _(name) if name in _LABELS else name


def add_table(
    page: Page, table: pd.DataFrame, number_format: str = "", formats: dict[str, Any] | None = None
) -> None:
    """Show a table under readable headings.

    A column's format is that in `formats`, or else that in `COLUMNS`, or else `number_format`.
    """
    specs = {}
    for name, dtype in table.dtypes.items():
        if formats and name in formats:
            specs[heading(name)] = formats[name]
        elif name in COLUMNS:
            specs[heading(name)] = COLUMNS[name][1]
        elif name[0].isdigit() or dtype == np.float64:
            specs[heading(name)] = number_format
    index_names = [heading(name) if name else None for name in table.index.names]
    page.table(table.rename(columns=heading).rename_axis(index_names), specs)
