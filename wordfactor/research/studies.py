"""Many variants of a factor, tested together so that the best of them cannot pass by luck."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from tqdm import tqdm

from wordfactor.data import Table, read_prices
from wordfactor.data.dated import usual_step
from wordfactor.errors import InputError
from wordfactor.factor import Alignment, Factor, FactorLike, as_factor
from wordfactor.factor.gaps import find_gaps
from wordfactor.factor.news import News
from wordfactor.language import _, day_text, paragraph
from wordfactor.market import parse_day
from wordfactor.page import Page, Report
from wordfactor.research import charts
from wordfactor.research.sample import Sample
from wordfactor.research.statistics import rank_ic
from wordfactor.research.words import add_table
from wordfactor.stats.grids import take_rows
from wordfactor.stats.ranks import Ranked
from wordfactor.stats.significance import (
    LEAST_DAYS,
    days_in,
    estimate,
    is_significant,
    joint_estimates,
    p_text,
)

Variants = Mapping[Any, FactorLike] | Iterable[tuple[Any, FactorLike]]
_MOST_TESTS = 2000
# Laying out the prices takes as long as several variants, and their grids are large.
_SAMPLES_KEPT = 2


@dataclass(frozen=True, repr=False, eq=False)
class Study(Report):
    """What `study` gives. A notebook shows it as its page.

    Attributes:
        summary: A row for each (factor, period), from the days before the holdout: the mean `ic`,
            `t_stat`, `p_value`, `p_corrected` (for all the rows), `days`, and `chance`, the size
            of IC beyond which the corrected p is significant.
        best: The (factor, period) with the strongest evidence on those days, of either sign.
        holdout: Its `ic`, `t_stat`, `p_value`, `low`, `high` and `days` on the rest, or None.
        holdout_start: The first date of the holdout, or None.
        has_base: Whether each `ic` is less that of a base.
        simulated: Whether a factor or the prices are simulated.
    """

    summary: pd.DataFrame
    best: tuple[Any, str]
    holdout: pd.Series | None
    holdout_start: pd.Timestamp | None
    has_base: bool
    simulated: bool
    _alignment: Alignment

    @property
    def findings(self) -> list[str]:
        """The verdict, and then the evidence for it, in plain sentences."""
        best, tests = self.summary.loc[self.best], self.summary["p_value"].count()
        sentences = [
            self._verdict(),
            _(
                "The best of {tests:,} tests is {factor} at {period}: {ic:+z.3f} over {days:,.0f} "
                "days ({test} once corrected, {alone} alone)."
            ).format(
                tests=tests,
                factor=self.best[0],
                period=self.best[1],
                ic=best["ic"],
                days=best["days"],
                test=p_text(best["p_corrected"]),
                alone=p_text(best["p_value"]),
            ),
            _(
                "By chance alone, the best of so many would have {test} in half of all studies. "
                "Significant here: {alone:,} taken alone, and {corrected:,} once corrected."
            ).format(
                test=p_text(self.summary.attrs["usual_least_p"]),
                alone=is_significant(self.summary["p_value"]).sum(),
                corrected=is_significant(self.summary["p_corrected"]).sum(),
            ),
        ]
        if self.holdout is not None and self.holdout_start is not None:
            held = _(
                "On the holdout, from {day}, it has {ic:+z.3f} over {days:,.0f} days ({test})."
            )
            day, test = day_text(self.holdout_start), p_text(self.holdout["p_value"])
            sentences.append(held.format(day=day, test=test, **self.holdout))
        return sentences

    def __repr__(self) -> str:
        return "\n".join(["Study (simulated)" if self.simulated else "Study", *self.findings])

    def _verdict(self) -> str:
        best, held = self.summary.loc[self.best], self.holdout
        is_confirmed = (
            held is not None and is_significant(held["p_value"]) and held["ic"] * best["ic"] > 0
        )
        if self.has_base and best["ic"] <= 0:
            return _("No variant adds to the base.")
        if not is_significant(best["p_corrected"]):
            if is_confirmed:
                return _("No variant is beyond chance before the holdout, but the best is on it.")
            if self.has_base:
                return _("Nothing shows that any variant adds to the base.")
            return _("Nothing shows that any variant predicts returns.")
        if held is None:
            return _("The best variant is beyond chance, but no holdout has tested it.")
        if np.isnan(held["p_value"]):
            return _("The best variant is beyond chance, but the holdout is too short to test it.")
        if is_confirmed:
            return _("The best variant is beyond chance, and the holdout confirms it.")
        return _("The best variant is beyond chance, but the holdout does not confirm it.")

    def _page(self) -> Page:
        measure = _("Each figure is a mean daily rank IC.")
        if self.has_base:
            measure = _("Each figure is a mean daily rank IC, less the base's on the same rows.")
        page = Page(_("Study of variants"), measure, self.simulated)
        page.gaps([gap.sentence for gap in find_gaps(self._alignment)])
        page.findings(self.findings)
        page.figure(charts.variants(self.summary, self.best, self.holdout))
        bands = _(
            "In 19 studies of 20, chance alone keeps every bar within its grey band. A pale bar "
            "has too few days for a test."
        )
        dot = "" if self.holdout is None else _("The dot is the best variant on the holdout.")
        page.note(paragraph([bands, dot]))
        add_table(page, self.summary.drop(columns="chance").sort_values("p_value"))
        page.note(_("These are statistics of the past, before costs. They promise no profit."))
        return page


def study(
    factors: Variants,
    prices: Table,
    periods: int | Iterable[int] | None = (1, 5),
    *,
    holdout: Any = None,
    base: FactorLike | None = None,
    progress: bool = False,
) -> Study:
    """Test many variants at once, and correct for having tried them all.

    Args:
        factors: Factors by name, each as `tear_sheet` takes it. To hold one at a time in memory,
            give a generator of (name, factor).
        prices: Anything that `read_prices` takes.
        periods: One holding period or several, in trading days.
        holdout: A date. Nothing from then on touches the summary or the choice of the best.
        base: A factor that you already have. Each IC is then less the base's, on the rows that
            both have, and the best is the one that gains most surely. To test an addition to the
            base, give their `combine` as a variant.
        progress: Show a progress bar on a terminal.

    Returns:
        A `Study`.

    Raises:
        InputError: If the calendars differ, the days are too few, or the holdout is outside them.

    Example:
        >>> import wordfactor as wf
        >>> market = wf.simulate(assets=30, days=120)
        >>> factor = wf.news_factor(market.news, market.stocks)
        >>> result = wf.study({"raw": factor, "smooth": factor.smooth(3)}, market.prices, 5)
        >>> result.summary.index.tolist()
        [('raw', '5D'), ('smooth', '5D')]
    """
    if isinstance(factors, Factor | pd.DataFrame | pd.Series | str):
        raise InputError('factors must be named, as in {"all": factor, "smooth": other}.')
    start = None if holdout is None else parse_day(holdout, "holdout")
    prices, base = read_prices(prices), None if base is None else as_factor(base)
    periods = tuple(periods) if isinstance(periods, Iterator) else periods
    before = _Tester(prices, periods, base, end=start and start - pd.Timedelta(days=1))
    pairs = factors.items() if isinstance(factors, Mapping) else factors
    daily, steps, simulated = {}, {}, False
    best: _Best | None = None
    for name, given in tqdm(pairs, "Testing", leave=False, disable=None if progress else True):
        if name in steps:
            raise InputError(f"Two factors are named {name!r}. Give each a name of its own.")
        try:
            factor = as_factor(given)
            sample, ics = before.daily_ics(factor)
        except InputError as error:
            where = "" if start is None else f" before the holdout, {start:%Y-%m-%d}"
            raise InputError(f"Cannot test {name!r}{where}. {error}") from error
        steps[name], simulated = sample.step, simulated or sample.simulated or factor.simulated
        for period, series in ics.items():
            daily[name, period] = series
            test = estimate(series, days_in(period), step=sample.step)
            sort_key = (base is not None and not test.mean > 0, test.p_value)
            if not np.isnan(test.p_value) and (best is None or sort_key < best.sort_key):
                best = _Best(sort_key, (name, period), factor, sample.alignment)
        if len(daily) > _MOST_TESTS:
            raise InputError(f"A study holds up to {_MOST_TESTS:,} factors times periods.")
    if best is None:
        days = max((series.count() for series in daily.values()), default=0)
        raise InputError(
            f"Too few days for a study: the most that a factor can be tested on is {days}, and a "
            f"claim needs {LEAST_DAYS} trading days. Give more history, or a later holdout."
        )
    summary = joint_estimates(daily, [steps[name] for name, _period in daily])
    summary = summary.rename_axis(["factor", "period"])
    held = None
    if start is not None:
        period = best.label[1]
        try:
            after = _Tester(prices, days_in(period), base, start=start)
            sample, ics = after.daily_ics(best.factor)
        except InputError as error:
            raise InputError(f"The holdout, {start:%Y-%m-%d}, has no data. {error}") from error
        test = estimate(ics[period], days_in(period), step=sample.step)
        held = pd.Series(test._asdict(), name=best.label).rename({"mean": "ic"})
    return Study(summary, best.label, held, start, base is not None, simulated, best.alignment)


def compare_settings(
    sample: Sample, windows: Sequence[int], methods: Sequence[str]
) -> pd.DataFrame:
    """The study of a news factor under its own and other windows and methods, for its tear sheet.

    A window longer than the news is left out. The table is empty for any other factor.
    """
    own = sample.factor.settings
    if own is None:
        return pd.DataFrame()
    daily: dict[tuple[Any, ...], pd.Series] = {}
    cache = _ValueCache()
    for window, method in product(sorted({own.window, *windows}), sorted({own.method, *methods})):
        with suppress(InputError):
            ranked = sample.ranked
            if (window, method) != (own.window, own.method):
                values = cache.values(sample.factor.rescore(window=window, method=method))
                ranked = Ranked.of_grid(values, sample.buyable)
            if len(ics := rank_ic(sample, ranked).dropna(how="all")):
                daily |= {(window, method, period): series for period, series in ics.items()}
    if not daily:
        return pd.DataFrame()
    table = joint_estimates(daily, [sample.step] * len(daily)).drop(columns="chance")
    return table.rename_axis(["window", "method", "period"])


class _Best(NamedTuple):
    """The best variant so far. The least `sort_key` is the best."""

    sort_key: tuple[bool, float]
    label: tuple[Any, str]
    factor: Factor
    alignment: Alignment


class _ValueCache:
    """Gives factors' final values, and leaves none of the grids behind them on the user's factors.

    Those take 200 MB for a whole market. The last ones serve again for the same mentions.
    """

    def __init__(self) -> None:
        self._last: News | None = None

    def values(self, factor: Factor) -> np.ndarray:
        news, last = factor.panel.step, self._last
        if not isinstance(news, News):
            return factor.final(factor.panel.values)
        is_same = last is not None and last.mentions is news.mentions and last.feed is news.feed
        self._last = (last if last and is_same else news).rescored(**vars(news.settings))
        return factor.final(self._last.values)


class _Tester:
    """Gives factors' daily ICs within some dates. Like factors share their prices' grids."""

    def __init__(self, prices: pd.DataFrame, periods: Any, base: Factor | None, **dates: Any):
        self._prices, self._periods, self._base, self._dates = prices, periods, base, dates
        self._calendar = base and base.clock.calendar
        self._samples: list[tuple[Factor, Sample, Ranked | None]] = []
        self._cache = _ValueCache()

    def daily_ics(self, factor: Factor) -> tuple[Sample, pd.DataFrame]:
        """The sample on which the factor was tested, and days x periods."""
        self._calendar = self._calendar or factor.clock.calendar
        if factor.clock.calendar != self._calendar:
            raise InputError(
                f"It is on the calendar {factor.clock.calendar}, and the others on "
                f"{self._calendar}. Study each market by itself."
            )
        found = next((kept for kept in self._samples if _are_alike(kept[0], factor)), None)
        if found is None:
            sample = Sample(Alignment(factor, self._prices, **self._dates), self._periods)
            found = factor, sample, None if self._base is None else _ranked_base(sample, self._base)
            self._samples = [found, *self._samples][:_SAMPLES_KEPT]
        _first, sample, base = found
        start = factor.days.get_loc(sample.days[0])
        values = self._cache.values(factor)[start : start + len(sample.days)]
        ranked = Ranked.of_grid(values, sample.buyable if base is None else base.known)
        ics = rank_ic(sample, ranked)
        if base is not None:
            ics -= rank_ic(sample, base.within(ranked.known))
        return sample, ics


def _are_alike(one: Factor, other: Factor) -> bool:
    """Whether two factors meet the prices on the same days, in the same assets."""
    if one.clock != other.clock or one.stock_list is not other.stock_list:
        return False
    if not (one.final_days.equals(other.final_days) and one.assets.equals(other.assets)):
        return False
    return _step(one) == _step(other)


def _step(factor: Factor) -> int:
    if factor.has_news:
        return 1
    return usual_step(np.flatnonzero(~np.isnan(factor.panel.values).all(axis=1)))


def _ranked_base(sample: Sample, base: Factor) -> Ranked:
    """The base's values that are traded at the same open as the sample's, ranked."""
    entries = pd.Index(base.clock.entry_days(base.final_days))
    rows = entries.dropna().get_indexer(sample.factor.clock.entry_days(sample.days))
    values = take_rows(base.final(base.panel.values), rows)
    ranked = Ranked.of_grid(
        take_rows(values.T, base.assets.get_indexer(sample.assets)).T, sample.buyable
    )
    if not ranked.known.any():
        raise InputError("It shares no day and asset with the base.")
    return ranked
