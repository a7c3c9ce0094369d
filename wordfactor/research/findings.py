"""What the evidence supports, in plain sentences.

Each sentence is written out whole, with only numbers and names filled in, so that it can be read
here and translated as one piece.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from wordfactor.language import _, current_language, listed, ngettext, paragraph, with_aside
from wordfactor.research.tables import Tables
from wordfactor.research.words import label
from wordfactor.stats.significance import holm, is_significant, p_text

_SUSPICIOUS_IC = 0.05
_EVENT_DAY = 5
_MOST_EVENTS_NAMED = 3


def findings(tables: Tables) -> list[str]:
    """A sentence or a few on each subject about which there is something to say."""
    subjects = (
        _returns, _controls, _price_moves, _by_event, _spread, _volume, _spikes, _limit_ups,
        _learnt_tone, _comparison,
    )  # fmt: skip
    paragraphs = [paragraph(sentences(tables)) for sentences in subjects]
    if tables.simulated:
        paragraphs[0] = paragraph([_("(Simulated market.)"), paragraphs[0]])
    return [paragraph for paragraph in paragraphs if paragraph]


def _returns(tables: Tables) -> Iterator[str]:
    summary, corrected = tables.summary, _corrected_p_values(tables)
    days, periods = summary["days"].max(), len(summary)
    if days == 0:
        yield _("Nothing can be said about returns: on no day does the factor tell assets apart.")
        return
    span = _("{days:,} trading days").format(days=days)
    if tables.step > 1:
        span = _("{days:,} dates about {step} trading days apart").format(
            days=days, step=tables.step
        )
    if corrected.empty:
        yield _("Nothing can be said about returns: {span} are too few to judge.").format(span=span)
        yield _("The mean {period} IC so far is {ic:+z.3f}.").format(
            period=summary.index[0], ic=summary["ic"].iloc[0]
        )
        return
    period, p_value = corrected.index[0], corrected.iloc[0]
    ic, test = summary.at[period, "ic"], p_text(p_value)
    if periods > 1:
        test = _("{test}, corrected for {periods} periods").format(test=test, periods=periods)
    facts = {"span": span, "ic": ic, "period": period, "test": test}
    if not is_significant(p_value):
        yield _("Nothing in the IC shows that the factor predicts returns.")
        yield _(
            "Over {span}, the best evidence is a mean IC of {ic:+z.3f} at {period} ({test}), "
            "which chance could give."
        ).format(**facts)
        if len(tables.comparison) and is_significant(tables.comparison["p_corrected"]).any():
            yield _("Another window or method does better: see the last finding.")
        return
    if doubts := list(_doubts(tables, period)):
        yield _("It is not proven that the factor predicts returns, since {doubts}.").format(
            doubts=_clauses(doubts)
        )
        if ic > 0:
            claim = _("Taken alone, higher values came before higher returns: {measure}.")
        else:
            claim = _("Taken alone, higher values came before lower returns: {measure}.")
    elif ic > 0:
        claim = _("Higher values were followed by higher returns: {measure}.")
    else:
        claim = _("Higher values were followed by lower returns: {measure}.")
    measure = _("over {span}, the mean IC is {ic:+z.3f} at {period} ({test})").format(**facts)
    yield claim.format(measure=measure)
    # A month's IC is usually larger than a day's.
    if abs(ic) > _SUSPICIOUS_IC * tables.step**0.5 and not tables.simulated:
        yield _("An IC this large is rare: check that each value was known at its cutoff.")


def _doubts(tables: Tables, period: str) -> Iterator[str]:
    """A clause for each thing on the page that speaks against a significant IC."""
    if not _survives(tables, period):
        yield _("its {period} IC does not survive the controls").format(period=period)
    if len(tried := tables.comparison):
        own = tried.loc[tuple(tables.settings["value"][["window", "method"]])]
        if not is_significant(own.at[period, "p_corrected"]):
            clause = _("chance could give as much among the {tried} settings and periods tried")
            yield clause.format(tried=tried["p_value"].count())


def _controls(tables: Tables) -> Iterator[str]:
    controls = (
        tables.controlled.index.unique("control").drop(["nothing", "all"]).map(label).tolist()
    )
    significant = _significant_periods(tables)
    verdicts = [_verdict(tables, p) for p in tables.summary.index if p in significant]
    if controls and verdicts:
        yield _("Controlling for {controls}, {verdicts}.").format(
            controls=_listed(controls), verdicts=_clauses(verdicts)
        )


def _verdict(tables: Tables, period: str) -> str:
    """A whole clause on what the controls leave of one period's IC."""
    ic, p_value = tables.controlled.loc["all", period][["ic", "p_value"]]
    if np.isnan(ic):
        return _("the {period} IC does not survive (nothing is left)").format(period=period)
    if _survives(tables, period):
        return _("the {period} IC survives ({ic:+z.3f}, {test})").format(
            period=period, ic=ic, test=p_text(p_value)
        )
    return _("the {period} IC does not survive ({ic:+z.3f}, {test})").format(
        period=period, ic=ic, test=p_text(p_value)
    )


def _price_moves(tables: Tables) -> Iterator[str]:
    table = tables.price_moves
    if table.empty:
        return
    share, spike_share = tables.by_event.loc["price_move", ["share", "spike_share"]]
    if np.isnan(spike_share):
        yield _("Reports of price moves are {share:.0%} of the mentions.").format(share=share)
    else:
        yield _(
            "Reports of price moves are {share:.0%} of the mentions, and {spike_share:.0%} of "
            "those behind spikes."
        ).format(share=share, spike_share=spike_share)
    whole = table.loc["all"]
    if whole.at["last day", "days"]:
        yield _(
            "The factor's rank correlation with the last day's return, which was known at the "
            "cutoff, is {ic}."
        ).format(ic=_ic_text(whole.loc["last day"]))
    # The factor's strongest period, so that no second search flatters what is left.
    period = next(iter(_corrected_p_values(tables).index), tables.summary.index[0])
    if ("without price_move", period) not in table.index:
        return
    rest = table.loc["without price_move"]
    past, (left, p_value) = rest.at["last day", "ic"], rest.loc[period, ["ic", "p_corrected"]]
    if np.isnan(past) or np.isnan(left):
        return
    yield _(
        "Without those reports it is {past:+z.3f}, and the {period} IC goes from "
        "{ic:+z.3f} to {left:+z.3f} ({test})."
    ).format(past=past, period=period, ic=whole.at[period, "ic"], left=left, test=p_text(p_value))


def _by_event(tables: Tables) -> Iterator[str]:
    table = tables.by_event
    if table.empty:
        return
    reactions = table.loc[is_significant(table["reaction_p"]), "reaction"]
    if len(reactions):
        largest = reactions[reactions.abs().nlargest(_MOST_EVENTS_NAMED).index]
        events = _listed(
            [with_aside(label(event), f"{size:+z.2%}") for event, size in largest.items()]
        )
        yield _(
            "Before entry, where nobody earns it, the largest reactions beyond chance were to "
            "{events}."
        ).format(events=events)
    periods = tables.summary.index
    p_values = table[[f"{period}_p" for period in periods]].set_axis(periods, axis=1)
    least = p_values.min(axis=1).dropna()
    passed = least[is_significant(least)]
    if least.empty:
        yield _("No event falls on enough days to test the returns that followed it.")
    elif passed.empty:
        yield _(
            "Returns after entry could be tested for {tested} of {total} events, and none is "
            "beyond chance once corrected for the number of tests."
        ).format(tested=len(least), total=len(table))
    else:
        yield _(
            "Returns after entry could be tested for {tested} of {total} events, and are beyond "
            "chance for {passed}, once corrected for the number of tests."
        ).format(tested=len(least), total=len(table), passed=len(passed))
    for event, p_value in passed.nsmallest(_MOST_EVENTS_NAMED).items():
        period = p_values.loc[event].idxmin()
        yield _(
            "After {event}, the {period} return against the average asset was {gain:+z.2%} "
            "({test})."
        ).format(
            event=label(event), period=period, gain=table.at[event, period], test=p_text(p_value)
        )


def _spread(tables: Tables) -> Iterator[str]:
    period = next(iter(_significant_periods(tables)), None)
    if period is None or not tables.spread.at[period, "days"]:
        return
    spread, p_value = tables.spread.loc[period, ["spread", "p_value"]]
    turnover = tables.stability.at[period, "top_turnover"]
    yield _(
        "The top bucket's {period} return less the bottom one's is {spread:+z.2%} before "
        "costs ({test}), and {turnover:.0%} of the top bucket changes in that time."
    ).format(period=period, spread=spread, test=p_text(p_value), turnover=turnover)


def _volume(tables: Tables) -> Iterator[str]:
    coming = tables.volume_ic.loc[0]
    if not coming["days"]:
        return
    if np.isnan(coming["p_value"]):
        yield _(
            "There are too few days to say whether the factor leads volume; so far the IC "
            "with the coming day's abnormal volume is {ic:+z.3f}."
        ).format(ic=coming["ic"])
        return
    signed, ic = tables.settings["value"].get("signed"), _ic_text(coming)
    if not _holds(coming, sign=1):
        if signed:
            yield _(
                "Nothing shows that large values of either sign lead to heavier trading: "
                "the IC with the coming day's abnormal volume is {ic}."
            ).format(ic=ic)
        else:
            yield _(
                "Nothing shows that high values lead to heavier trading: the IC with the coming "
                "day's abnormal volume is {ic}."
            ).format(ic=ic)
    elif signed:
        yield _(
            "Large values of either sign come before heavy trading: the IC with the coming "
            "day's abnormal volume is {ic}."
        ).format(ic=ic)
    elif ("all", "volume") not in tables.controlled.index:
        yield _(
            "High values come before heavy trading: the IC with the coming day's abnormal "
            "volume is {ic}."
        ).format(ic=ic)
    else:
        previous = tables.volume_ic.at[-1, "ic"]
        yield _(
            "High values come before heavy trading: the IC with the coming day's abnormal "
            "volume is {ic}, and {previous:+z.3f} with the previous day's."
        ).format(ic=ic, previous=previous)
        left = tables.controlled.loc["all", "volume"]
        if _holds(left, sign=1):
            yield _("After controlling for what was known at the cutoff, {ic} is left.").format(
                ic=_ic_text(left)
            )
        else:
            yield _(
                "After controlling for what was known at the cutoff, the lead is no longer "
                "evident, at {ic}."
            ).format(ic=_ic_text(left))


def _spikes(tables: Tables) -> Iterator[str]:
    row, count = tables.events.loc[_EVENT_DAY], tables.spike_count
    gain, low, high, days = row[["return", "return_low", "return_high", "days"]]
    if not days:
        return
    if np.isnan(low):
        yield _(
            "In the {held} days after entry, the {count:,} spikes that could be bought "
            "returned {gain:+z.2%} against the average asset, before costs."
        ).format(held=_EVENT_DAY, count=count, gain=gain)
        yield _("That rests on {days:.0f} days, too few to judge.").format(days=days)
    elif low <= 0 <= high:
        yield _(
            "In the {held} days after entry, the {count:,} spikes that could be bought "
            "returned {gain:+z.2%} against the average asset, before costs (95% interval "
            "{low:+z.2%} to {high:+z.2%}, which includes zero)."
        ).format(held=_EVENT_DAY, count=count, gain=gain, low=low, high=high)
    else:
        yield _(
            "In the {held} days after entry, the {count:,} spikes that could be bought "
            "returned {gain:+z.2%} against the average asset, before costs (95% interval "
            "{low:+z.2%} to {high:+z.2%})."
        ).format(held=_EVENT_DAY, count=count, gain=gain, low=low, high=high)


def _limit_ups(tables: Tables) -> Iterator[str]:
    table = tables.limit_ups
    if ("all", "1D") not in table.index:
        return
    every = table.loc["all", "1D"]
    yield _(
        "The coming day closed at limit-up after {rate:.2%} of spikes, against a base "
        "rate of {base_rate}."
    ).format(rate=every["rate"], base_rate=_base_rate_text(every))
    if ("fresh", "1D") in table.index:
        fresh = table.loc["fresh", "1D"]
        yield _(
            "Among assets that could be bought and were not at limit-up already, it was "
            "{rate:.2%} against {base_rate}."
        ).format(rate=fresh["rate"], base_rate=_base_rate_text(fresh))


def _learnt_tone(tables: Tables) -> Iterator[str]:
    yield from tables.learnt_findings


def _comparison(tables: Tables) -> Iterator[str]:
    table = tables.comparison
    if table.empty or _corrected_p_values(tables).empty:
        return
    tried = table["p_value"].count()
    passed = int(np.count_nonzero(is_significant(table["p_corrected"])))
    if passed == 0:
        yield _(
            "Of {tried} combinations of window, method and period, none remains significant "
            "once corrected for the number tried."
        ).format(tried=tried)
    else:
        yield ngettext(
            "Of {tried} combinations of window, method and period, {passed} remains significant "
            "once corrected for the number tried.",
            "Of {tried} combinations of window, method and period, {passed} remain significant "
            "once corrected for the number tried.",
            passed,
        ).format(tried=tried, passed=passed)


def _corrected_p_values(tables: Tables) -> pd.Series:
    """The p-values of the periods with days enough, corrected for all; the strongest first."""
    return holm(tables.summary["p_value"].sort_values()).dropna()


def _significant_periods(tables: Tables) -> list[str]:
    """The periods whose IC supports a claim, the strongest first."""
    corrected = _corrected_p_values(tables)
    return corrected.index[is_significant(corrected)].tolist()


def _survives(tables: Tables, period: str) -> bool:
    """Whether a period's IC keeps its sign and its significance under all the controls."""
    return _holds(tables.controlled.loc["all", period], sign=tables.summary.at[period, "ic"])


def _holds(row: pd.Series, sign: float) -> bool:
    return bool(is_significant(row["p_value"]) and np.sign(row["ic"]) == np.sign(sign))


def _ic_text(row: pd.Series) -> str:
    return with_aside(f"{row['ic']:+z.3f}", p_text(row["p_value"]))


def _base_rate_text(row: pd.Series) -> str:
    if np.isnan(row["p_value"]):
        return f"{row['base_rate']:.2%}"
    return with_aside(f"{row['base_rate']:.2%}", p_text(row["p_value"]))


def _clauses(clauses: Sequence[str]) -> str:
    """Whole clauses in one sentence. Chinese parts them with semicolons, and has no "and"."""
    return "；".join(clauses) if current_language() == "zh" else _listed(clauses)


def _listed(items: Sequence[str]) -> str:
    if len(items) == 1:
        return items[0]
    return _("{items} and {last}").format(items=listed(items[:-1]), last=items[-1])
