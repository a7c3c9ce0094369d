"""A backtest's statistics and blocked orders as text, for the page and for the terminal."""

from __future__ import annotations

import math

import pandas as pd

from wordfactor.language import N_, _

# The label and the format of each row of `Backtest.stats`. Its annual excess gives way to `lead`,
# so that a page has one figure for the excess: the total return less the benchmark's.
_STATS = {
    "total_return": (N_("Total return"), "+.1%"),
    "lead": (N_("Excess return"), "+.1%"),
    "annual_return": (N_("Return a year"), "+.1%"),
    "volatility": (N_("Volatility a year"), ".1%"),
    "sharpe": (N_("Sharpe ratio"), ".2f"),
    "max_drawdown": (N_("Worst drawdown"), ".1%"),
    "tracking_error": (N_("Tracking error"), ".1%"),
    "information_ratio": (N_("Information ratio"), ".2f"),
    "beta": (N_("Beta"), ".2f"),
    "turnover": (N_("Turnover, times a year"), ".1f"),
    "exposure": (N_("Mean share in stocks"), ".0%"),
    "win_rate": (N_("Positions that won"), ".0%"),
    "costs": (N_("Fees and slippage"), ",.0f"),
    "trades": (N_("Trades"), ",.0f"),
}
_HEADLINE_STATS = (
    "total_return",
    "lead",
    "information_ratio",
    "sharpe",
    "max_drawdown",
    "trades",
)
# The meaning of each of the ledger's reasons.
_REASONS = {
    N_("limit-up"): N_("The price was at its upper limit, where sellers are scarce."),
    N_("limit-down"): N_("The price was at its lower limit, where buyers are scarce."),
    N_("suspended"): N_("The stock did not trade that day."),
    N_("no free slot"): N_("The sale that was to make room was blocked."),
    N_("below one lot"): N_("The money or the shares came to less than the smallest order."),
    N_("cash"): N_("The cash left did not pay for one lot."),
    N_("volume"): N_("The order was cut to the cap on its share of the day's volume."),
    N_("T+1"): N_("The shares were bought that same day."),
    N_("beyond the limit"): N_("The order's price was outside the day's price limits."),
    N_("not held"): N_("There was nothing to sell."),
    N_("delisted"): N_("The stock was gone, so the position was closed at its last price."),
}
# The format of each column of the positions.
_POSITIONS = {
    N_("asset"): "", N_("name"): "", N_("side"): "", N_("bought"): "", N_("sold"): "",
    N_("paid"): ",.0f", N_("profit"): "+z,.0f", N_("return"): "+.1%", N_("value"): ".2f",
    N_("count"): ".4g", N_("event"): "", N_("headline"): "", N_("published"): "",
}  # fmt: skip
_MONTHS = (
    N_("Jan"), N_("Feb"), N_("Mar"), N_("Apr"), N_("May"), N_("Jun"),
    N_("Jul"), N_("Aug"), N_("Sep"), N_("Oct"), N_("Nov"), N_("Dec"),
)  # fmt: skip
# They stand in cells, and are named here for the catalogue.
_SIDES = N_("buy"), N_("sell"), N_("long"), N_("short")


def stats_table(stats: pd.DataFrame, benchmark_name: str) -> pd.DataFrame:
    """`Backtest.stats` as text, with a label for each row."""
    stats = _with_lead(stats)
    rows = [
        [_(label), *(_text(value, spec) for value in stats.loc[name])]
        for name, (label, spec) in _STATS.items()
    ]
    return pd.DataFrame(rows, columns=[_("statistic"), _("strategy"), benchmark_name])


def headline_stats(stats: pd.DataFrame) -> dict[str, str]:
    """The strategy's main statistics as text, by label."""
    stats, texts = _with_lead(stats), {}
    for name in _HEADLINE_STATS:
        label, spec = _STATS[name]
        texts[_(label)] = _text(stats.at[name, "strategy"], spec, missing="–")
    return texts


def skipped_table(skipped: pd.DataFrame) -> pd.DataFrame:
    """How often each side was blocked for each reason, and what the reason means."""
    rows = [
        [_(side), _(reason), times, _(_REASONS[reason])]
        for (side, reason), times in skipped.value_counts(["side", "reason"]).items()
    ]
    return pd.DataFrame(rows, columns=[_("side"), _("reason"), _("times"), _("meaning")])


def returns_table(returns: pd.DataFrame, period: str, benchmark_name: str) -> pd.DataFrame:
    """The strategy's, the benchmark's and the excess return, with the index under `period`."""
    labels = [_("strategy"), benchmark_name, _("excess")]
    return returns.set_axis(labels, axis=1).set_axis(returns.index.astype(str).rename(period))


def months_table(returns: pd.Series) -> pd.DataFrame:
    """Monthly returns with a row for each year, and a column for each month."""
    months = returns.index
    table = returns.set_axis([months.year.astype(str), months.month]).unstack()
    return table.rename_axis(_("year")).rename(columns=lambda month: _(_MONTHS[month - 1]))


def positions_table(positions: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
    """`Backtest.round_trips` in the current language, and the formats of its columns."""
    words = {
        name: positions[name].map(_, na_action="ignore")
        for name in ("side", "event")
        if name in positions
    }
    formats = {_(name): spec for name, spec in _POSITIONS.items() if spec}
    return positions.assign(**words).rename(columns=_), formats


def _with_lead(stats: pd.DataFrame) -> pd.DataFrame:
    own, other = stats.loc["total_return"]
    return pd.concat([stats, pd.DataFrame({"strategy": own - other}, ["lead"])])


def _text(value: float, spec: str, missing: str = "") -> str:
    return missing if math.isnan(value) else format(value, spec)
