"""What a learnt tone learnt, and how it scored on news that it had not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.language import _, listed
from wordfactor.market import parse_day
from wordfactor.stats.significance import days_in, estimate, is_significant, p_text
from wordfactor.threads import refuse_fork


@dataclass(frozen=True)
class Fits:
    """What `learn_tone` leaves beside the mentions, as it is saved. `Learning` describes each."""

    target: str
    refits: list[str]
    terms: dict[Any, list[Any]]


class Learning:
    """The account that `Factor.learning` gives of a learnt tone.

    Attributes:
        target: What it learnt from: "reaction", or a period such as "5D".
        refits: The days that started with a new fit. Before the first, the tone is not yet learnt.
        terms: The words that the last fit weighs most, from best to worst: the `term`, the
            `weight` that it adds to a headline's tone, the part of that which is a `change` to
            the built-in tone, and how many `mentions` taught it.
    """

    def __init__(self, mentions: pl.DataFrame, days: pd.DatetimeIndex, fits: Fits) -> None:
        self._mentions, self._days = mentions, days
        self.target = fits.target
        self.refits = pd.DatetimeIndex(fits.refits, name="date").as_unit("us")
        self.terms = pd.DataFrame(fits.terms)

    def scores(self, start: Any = None, end: Any = None) -> pd.DataFrame:
        """How well each tone ranks the targets of mentions that no fit had seen when they came.

        Args:
            start: The first trading day to score. By default that of the first fit.
            end: The last. By default the last with a target.

        Returns:
            The rows "learnt", "starting" (the tone before learning) and "gain" (the difference).
            The columns are rank_correlation, its 95% interval from low to high, p_value, mentions
            and days. The test takes each day's mentions together, since they share its shocks.
        """
        refuse_fork()
        days, day = self._days, pl.col("day")
        unseen = self._mentions.filter(pl.col("answer").is_not_nan())
        if start is not None:
            unseen = unseen.filter(day >= int(days.searchsorted(parse_day(start, "start"))))
        if end is not None:
            unseen = unseen.filter(day < int(days.searchsorted(parse_day(end, "end"), "right")))
        ranks = pl.col("tone", "starting_tone", "answer").rank()
        standard = unseen.select(day, ((ranks - ranks.mean()) / ranks.std(ddof=0)).fill_nan(0))
        learnt, starting = (pl.col(name) * pl.col("answer") for name in ("tone", "starting_tone"))
        products = standard.select(day, learnt=learnt, starting=starting, gain=learnt - starting)
        daily = products.group_by(day).agg(pl.all().sum(), size=pl.len()).sort(day)
        overlap = 1 if self.target == "reaction" else days_in(self.target)
        sizes = daily["size"].to_numpy().astype(float)
        rows = {}
        for name in ("learnt", "starting", "gain"):
            # Daily values whose mean is the correlation, and which vary as its error does.
            sums = daily[name].to_numpy()
            if len(unseen):
                mean = sums.sum() / len(unseen)
                sums = mean + (sums - mean * sizes) / sizes.mean()
            test = estimate(sums, overlap)
            rows[name] = (test.mean, test.low, test.high, test.p_value, len(unseen), test.days)
        columns = ["rank_correlation", "low", "high", "p_value", "mentions", "days"]
        return pd.DataFrame(rows.values(), pd.Index(rows, name="tone"), columns)

    def findings(self, start: Any = None, end: Any = None) -> list[str]:
        """The `scores` in words, for a report.

        Args:
            start: The first day whose mentions are scored.
            end: The last.

        Returns:
            One sentence, and a second if learning brought nothing clear.
        """
        scores = self.scores(start, end)
        learnt, starting, gain = (scores.loc[name] for name in scores.index)
        if not learnt["mentions"]:
            return [_("The learnt tone is untested: no mention after a fit has a known return.")]
        if self.target == "reaction":
            scored = _(
                "On {mentions:,.0f} mentions that it had not seen, the learnt tone has a rank "
                "correlation of {learnt:+.3f} with the reaction ({test}), against {starting:+.3f} "
                "before learning. The reaction comes before entry, so nobody earns it."
            )
        else:
            scored = _(
                "On {mentions:,.0f} mentions that it had not seen, the learnt tone has a rank "
                "correlation of {learnt:+.3f} with the {target} return from entry ({test}), "
                "against {starting:+.3f} before learning."
            )
        sentences = [
            scored.format(
                mentions=learnt["mentions"],
                learnt=learnt["rank_correlation"],
                starting=starting["rank_correlation"],
                target=self.target,
                test=p_text(learnt["p_value"]),
            )
        ]
        if np.isnan(learnt["p_value"]):
            return sentences
        if not _is_above_zero(learnt):
            sentences.append(_("That is no better than chance, so its terms may be noise."))
        elif not _is_above_zero(gain):
            sentences.append(_("Learning has brought no clear gain."))
        return sentences

    def __repr__(self) -> str:
        terms, lines = self.terms, self.findings()
        for title, own in [
            (_("Best terms: {terms}"), terms[terms["weight"] > 0]),
            (_("Worst terms: {terms}"), terms[terms["weight"] < 0][::-1]),
        ]:
            if len(own):
                lines.append(title.format(terms=listed(own["term"].head(10))))
        return "\n".join(lines)


def _is_above_zero(score: pd.Series) -> bool:
    return bool(score["rank_correlation"] > 0 and is_significant(score["p_value"]))
