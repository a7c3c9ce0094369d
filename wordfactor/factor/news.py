"""A record's mentions as counts, baselines and values by trading day and asset."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.engine.text import from_buffers
from wordfactor.errors import InputError, StaleNewsError
from wordfactor.factor import formulas
from wordfactor.factor.learning_report import Fits
from wordfactor.factor.record import Record
from wordfactor.factor.settings import Settings
from wordfactor.feed import Feed, expected_counts
from wordfactor.feed.verdicts import OUTAGE_SHARE
from wordfactor.language import _, day_text, paragraph
from wordfactor.market import Clock, StockList
from wordfactor.market.stock_list import covered
from wordfactor.stats.grids import summable

# The value of an asset at or below its baseline, under the methods that tie all such assets.
_USUAL_VALUES = {"ratio": 1, "surprise": 0}
# A day under way is stale once a silence has cost it this share of its usual articles.
_MOST_OVERDUE = 0.8
# The order in which users see the columns of the mentions. Their own columns follow.
SHOWN = (
    "date", "time", "asset", "source", "headline", "hits", "in_title", "tone", "count", "event",
    "assets", "starting_tone", "article_id", "weight", "profit_change",
)  # fmt: skip
# The `answer` of a learnt tone lies in its mention's future, so it must never be selected on.
HIDDEN = ("key", "id", "day", "answer", "fingerprint", "unweighted")


class Edit(Protocol):
    """A step that changes which mentions count, or how."""

    def take(self, news: "News") -> "News":
        """The news after this step. The caller notes the step among its `edits`."""

    def words(self) -> str:
        """The step as a call, such as "select(in_title=True)"."""


@dataclass(frozen=True, eq=False)
class News:
    """A record, and the mentions of it that count.

    Attributes:
        record: The facts.
        settings: How counts become values.
        edits: The steps from the record's mentions to `mentions`.
        mentions: As in `Record`. A learnt tone adds a `starting_tone`, and the `answer` on which
            each is scored, or NaN.
        feed: The record's, as far as it bears on these mentions.
        fits: Only if the tone is learnt.
        is_of_themes: Whether themes stand where the assets would.
    """

    record: Record
    settings: Settings
    edits: tuple[Edit, ...]
    mentions: pl.DataFrame
    feed: Feed
    fits: Fits | None = None
    is_of_themes: bool = False
    # A tear sheet tries nine settings, which share the grids that do not depend on them.
    grids: dict[Any, Any] = field(default_factory=dict, init=False, metadata={"saved": False})

    @classmethod
    def of(cls, record: Record, settings: Settings, edits: Iterable[Edit] = ()) -> Self:
        """Take the edits in order, starting from all the record's mentions."""
        news: Any = cls(record, settings, (), record.mentions, record.feed)
        for edit in edits:
            news = replace(edit.take(news), edits=(*news.edits, edit))
        return news.without_dropped()

    def then(self, edit: Edit) -> "News":
        """Take one more edit."""
        return replace(edit.take(self), edits=(*self.edits, edit)).without_dropped()

    def without_dropped(self) -> Self:
        """Without the mentions whose weight is 0."""
        if "weight" not in self.mentions.columns or self.mentions["weight"].min() != 0:
            return self
        return replace(self, mentions=self.mentions.filter(pl.col("weight") > 0))

    def rescored(self, **changes: Any) -> Self:
        """The same mentions under other settings."""
        if changes.get("signed"):
            self.check_has_tone("be signed")
        rescored = replace(self, settings=replace(self.settings, **changes))
        wanted = ("counts", "listed", "tone", rescored._baseline_name)
        rescored.grids.update({name: self.grids[name] for name in wanted if name in self.grids})
        return rescored

    @property
    def days(self) -> pd.DatetimeIndex:
        """The rows of every grid."""
        return self.feed.flow.index

    @property
    def stock_list(self) -> StockList:
        """The assets that were looked for."""
        return self.record.stock_list

    @property
    def assets(self) -> pd.Index:
        """The columns of every grid."""
        return self.stock_list.assets

    @property
    def clock(self) -> Clock:
        """The calendar and cutoff."""
        return self.settings.clock

    @property
    def usual(self) -> float | None:
        """The value that ties all assets at their usual attention. "textbook" has no such tie."""
        return 0 if self.settings.signed else _USUAL_VALUES.get(self.settings.method)

    @property
    def is_outage(self) -> np.ndarray:
        """Whether each day has no values because the feed was down."""
        return self.feed.outages & (self.settings.method != "textbook")

    @property
    def uses_built_in_tone(self) -> bool:
        """Whether the values may rest on the built-in tone. Old files do not say."""
        history = self.record.history
        is_own = history and (history.samples is not None or history.search.is_given("tone"))
        was_scored = self.fits is not None or "tone" in self.record.mentions.columns
        return self.settings.signed and was_scored and not is_own

    @property
    def described(self) -> pl.DataFrame:
        """The mentions, with `key`, `event` and `assets` even if they were saved without."""
        return self.record.described if self.mentions is self.record.mentions else self.mentions

    def readable(self, mentions: pl.DataFrame) -> pl.DataFrame:
        """Some of `described` as users see them, with dates and codes in place of positions."""
        mentions = mentions.with_columns(
            pl.Series("date", self.days.to_numpy()).gather(mentions["day"]),
            pl.Series("asset", self.assets.tolist()).gather(mentions["asset"]),
            pl.col("source", "event").cast(pl.String),
            article_ids(mentions),
        )
        own = [name for name in mentions.columns if name not in (*SHOWN, *HIDDEN)]
        return mentions.select(*(name for name in SHOWN if name in mentions.columns), *own)

    @cached_property
    def cells(self) -> np.ndarray:
        """The place of each mention in a flattened grid."""
        day, asset = self.mentions["day"].to_numpy(), self.mentions["asset"].to_numpy()
        return day.astype(np.int64) * len(self.assets) + asset

    def counts(self) -> np.ndarray:
        """Each day's count for each asset: in whole numbers, unless the weights are fractions."""
        if "counts" not in self.grids:
            counts = self.mentions["count"]
            totals = self._total(counts.to_numpy())
            self.grids["counts"] = totals if counts.dtype.is_float() else totals.astype(np.int64)
        return self.grids["counts"]

    def tone(self) -> np.ndarray:
        """The mean tone of each day's mentions that have one, and 0 without any."""
        if "tone" not in self.grids:
            means = np.zeros((len(self.days), len(self.assets)))
            if "tone" in self.mentions.columns:
                tones = self.mentions["tone"].to_numpy()
                means = self._total(np.nan_to_num(tones))
                means /= np.maximum(self._total(~np.isnan(tones)), 1)
            self.grids["tone"] = means
        return self.grids["tone"]

    def baseline(self) -> np.ndarray:
        """The count to expect, as `Factor.baseline` describes it."""
        if self._baseline_name not in self.grids:
            counts, window = self._listed_counts(), self.settings.window
            if self.settings.method == "textbook":
                baseline = formulas.mean_including_today(counts, window)
            else:
                is_plain = self.settings.count == "articles" and "weight" not in self.mentions
                own = None if is_plain else self._total(None)
                uncovered = covered(self.feed.uncovered, self.days, self.assets)
                # Later news finds more themes, so no theme's baseline may rest on the others.
                baseline = expected_counts(
                    self.feed, self.mentions, counts, own, uncovered, window, not self.is_of_themes
                )
            self.grids[self._baseline_name] = baseline
        return self.grids[self._baseline_name]

    @cached_property
    def values(self) -> np.ndarray:
        """Each count against its baseline, by the `method`, and times the tone if signed."""
        counts, baseline = self._listed_counts(), self.baseline()
        if self.settings.method == "ratio":
            values = formulas.ratio(counts, baseline)
        elif self.settings.method == "textbook":
            values = formulas.textbook(counts, baseline)
        else:
            values = formulas.surprise(counts, baseline, self.settings.window, self.is_outage)
        if self.settings.signed:
            values *= self.tone()
        return values

    def check_has_tone(self, purpose: str) -> None:
        """Raise `InputError` unless the mentions have a tone."""
        if "tone" not in self.mentions.columns:
            raise InputError(
                f"This factor has no tone, so it cannot {purpose}. Build it with signed=True "
                "(--signed), or call learn_tone (--learn-tone)."
            )

    def check_window_fits(self) -> None:
        """Raise `InputError` unless some day has a full window."""
        outages = int(self.is_outage.sum())
        usable = len(self.days) - outages
        if self.settings.method != "textbook":  # Only its window takes in the day itself.
            usable -= 1
        if usable < self.settings.window:
            skipped = _(", not counting {count} outages").format(count=outages) if outages else ""
            raise InputError(
                _(
                    "Too little news for a window of {window} trading days: it covers {days} "
                    "before the last, from {first}{skipped}. Add earlier news, or choose a "
                    "shorter window (--window)."
                ).format(
                    window=self.settings.window,
                    days=usable,
                    first=day_text(self.days[0]),
                    skipped=skipped,
                )
            )

    def lacks(self, moment: pd.Timestamp, trade_date: pd.Timestamp) -> str:
        """Say what the news behind a signal lacked. Raise if it is stale at `moment`, or down."""
        feed, provisional = self.feed, self.days[-1]
        date = self.clock.days_to_trade(self.clock.moment(trade_date))[1]
        cutoff = self.clock.period(date)[1]
        ended = f"{feed.last_article:%Y-%m-%d %H:%M}"
        silence = min(moment, cutoff) - feed.last_article
        overdue = feed.overdue(moment, cutoff) if date == provisional else 0
        if date > provisional or silence > feed.stale_after or overdue > _MOST_OVERDUE:
            raise StaleNewsError(
                _(
                    "The news is stale: it ends at {time}, and the signal for {day} needs newer "
                    "articles. Update the news, or ask for a past signal with as_of= "
                    "(--as-of)."
                ).format(time=ended, day=day_text(trade_date))
            )
        missing = feed.missing(date) if date in self.days else ""
        is_down_now = date == provisional and feed.delivered < OUTAGE_SHARE
        if date in self.days[self.is_outage] or is_down_now:
            down = _("There is no signal for {day}: the feed had an outage.")
            raise StaleNewsError(paragraph([down.format(day=day_text(trade_date)), missing]))
        if date not in self.days or np.isnan(self.values[self.days.get_loc(date)]).all():
            short = _("There is no signal for {day}: it has no full window of news.")
            raise InputError(paragraph([short.format(day=day_text(trade_date)), missing]))
        if overdue:
            sentence = _("The news ends at {time}, and lacks {share} of the day's usual articles.")
            return paragraph([missing, sentence.format(time=ended, share=f"{overdue:.0%}")])
        return missing

    @property
    def _baseline_name(self) -> tuple[int, bool]:
        return self.settings.window, self.settings.method == "textbook"

    def _listed_counts(self) -> np.ndarray:
        """Counts with NaN where the asset was unlisted or uncovered, to keep short windows out."""
        if "listed" not in self.grids:
            counts = self._total(self.mentions["count"].to_numpy())
            counts[~self.stock_list.listed(self.days)] = np.nan
            if len(self.feed.uncovered):
                counts[covered(self.feed.uncovered, self.days, self.assets)] = np.nan
            self.grids["listed"] = counts
        return self.grids["listed"]

    def _total(self, amounts: np.ndarray | None) -> np.ndarray:
        """The sum of an amount for each mention, or their number, by day and asset."""
        if amounts is not None and amounts.dtype.kind == "f":
            amounts = summable(amounts)
        shape = len(self.days), len(self.assets)
        totals = np.bincount(self.cells, amounts, shape[0] * shape[1])
        return totals.astype(float, copy=False).reshape(shape)


def article_ids(mentions: pl.DataFrame) -> pl.Series:
    """The user's own ids, or else each key as a letter and 16 hex digits.

    The letter keeps a spreadsheet from taking the id for a number.
    """
    if "id" in mentions.columns:
        return mentions["id"].alias("article_id")
    digits = mentions["key"].to_numpy().astype(">u8").tobytes().hex().encode()
    texts = from_buffers(np.frombuffer(digits, np.uint8), 16 * np.arange(len(mentions) + 1))
    return ("a" + texts).alias("article_id")
