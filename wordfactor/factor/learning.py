"""Learning a tone from the market's answers, day by day and only from what was known by then."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data.prices.bars import load_bars
from wordfactor.errors import InputError
from wordfactor.factor.headlines import HeadlineHits, HeadlineSearch
from wordfactor.factor.learning_report import Fits
from wordfactor.factor.news import News
from wordfactor.factor.reactions import Reactions, Targets
from wordfactor.sentiment.events import OTHER, event_numbers
from wordfactor.sentiment.learnt import Features, LearntTone, own_words
from wordfactor.threads import in_threads

LEAST_MENTIONS = 200
# A fit learns from the latest of them, which bounds its time and lets it follow the market.
_MOST_MENTIONS = 50_000
# A refit is due when the known mentions have grown by a share, which is smaller while fits are
# quick, or after so many trading days.
_QUICK_FIT, _QUICK_GROWTH, _GROWTH, _LONGEST_WAIT = 2_000, 0.05, 0.2, 60


def learn(news: News, prices: pd.DataFrame, target: str) -> tuple[pl.DataFrame, Fits]:
    """The news's mentions with a tone that is learnt from the prices, and the fits behind it."""
    period, clock = _period(target), news.clock
    # In an order of their own, so that the order of the news changes no sum.
    mentions = news.described.with_row_index("place")
    if "starting_tone" in mentions.columns:
        mentions = mentions.with_columns(tone="starting_tone")
    mentions = mentions.with_columns(event=event_numbers(mentions["event"]).fill_null(OTHER))
    keys = ["day", "time", "asset", "headline", "tone", "event", "assets", "key"]
    mentions = mentions.sort([key for key in keys if key in mentions.columns])

    targets = _targets(mentions, news, prices, period)
    by_known = np.argsort(targets.known, kind="stable")
    known = np.searchsorted(targets.known[by_known], clock.moments(news.days, "cutoff"))
    refits = list(_refit_days(known))
    if not refits:
        raise InputError(
            f"Too few mentions to learn from: {known[-1]:,} of the {len(mentions):,} have a known "
            f"{target} return by {news.days[-1]:%Y-%m-%d}, and {LEAST_MENTIONS} are needed. "
            "Give more news, with the prices of the same days for two assets or more."
        )

    reader = HeadlineSearch(news.stock_list, clock.zone)
    batches = in_threads(lambda batch: _features(reader.read(batch)), reader.batches(mentions))
    features = Features.join(list(batches))
    # Ten wires that tell one story share one answer, and a list of ten movers is one article.
    shared_by = pl.len().over("day", "asset") * pl.col("assets")
    importance = mentions.select(1 / shared_by).to_series().to_numpy()
    firsts = np.searchsorted(mentions["day"].to_numpy(), [*refits, len(news.days)])

    def fit(day: int) -> LearntTone:
        rows = by_known[max(known[day] - _MOST_MENTIONS, 0) : known[day]]
        return LearntTone(features[rows], targets.returns[rows], importance[rows])

    tones = features.start.copy()
    for number, model in enumerate(in_threads(fit, refits)):
        turn = slice(firsts[number], firsts[number + 1])
        tones[turn] = model.tone(features[turn])

    is_unseen = np.arange(len(mentions)) >= firsts[0]
    learnt = pl.DataFrame(
        {
            "tone": tones,
            "starting_tone": features.start,
            "answer": np.where(is_unseen, targets.returns, np.nan).astype(np.float32),
        }
    )[mentions["place"].arg_sort()]
    dates = news.days[refits].strftime("%Y-%m-%d").tolist()
    return news.described.with_columns(learnt), Fits(target, dates, model.terms().to_dict("list"))


def _period(target: str) -> int | None:
    """The trading days of a target such as "5D", or None for the reaction."""
    if isinstance(target, str) and re.fullmatch(r"reaction|[1-9][0-9]{0,3}D", target):
        return None if target == "reaction" else int(target[:-1])
    raise InputError(f'target must be "reaction", or trading days such as "5D"; got {target!r}.')


def _targets(
    mentions: pl.DataFrame, news: News, prices: pd.DataFrame, period: int | None
) -> Targets:
    clock, days = news.clock, news.days
    bars = load_bars(prices, None, news.assets, clock=clock, stocks=news.stock_list)
    if bars.step > 1:
        raise InputError("learn_tone needs daily prices, and these are weekly or rarer.")
    entry_rows = bars.days.get_indexer(clock.entry_days(days[:-1], bars.entry_at))
    reactions = Reactions(mentions, bars, clock, entry_rows)
    if (reactions.entries < 0).all():
        priced = bars.days
        raise InputError(
            f"The prices share no day with the mentions: they run from {priced[0]:%Y-%m-%d} to "
            f"{priced[-1]:%Y-%m-%d}, and the news from {days[0]:%Y-%m-%d} to "
            f"{days[-1]:%Y-%m-%d}. Give prices of the same period."
        )
    return reactions.reaction() if period is None else reactions.later(period)


def _refit_days(known: np.ndarray) -> Iterator[int]:
    """The days that start with a new fit, from how many answers are known by each day's cutoff."""
    last_day = last = 0
    for day, count in enumerate(known.tolist()):
        growth = _QUICK_GROWTH if last < _QUICK_FIT else _GROWTH
        is_due = count >= last * (1 + growth) or day - last_day >= _LONGEST_WAIT
        if is_due and count > last and count >= LEAST_MENTIONS:
            yield day
            last_day, last = day, count


def _features(found: HeadlineHits) -> Features:
    mentions = found.mentions
    # A headline that does not name the asset is shared among all that its article names.
    focus, unnamed = np.ones(len(mentions)), found.unnamed["row"].to_numpy()
    focus[unnamed] = 1 / np.sqrt(mentions["assets"].to_numpy()[unnamed])
    texts = own_words(found.articles, found.hits, mentions["asset"])
    if "tone" in mentions.columns:
        start = mentions["tone"].fill_null(0).to_numpy()
    else:
        start = found.tones(found.unnamed.filter((texts != "").gather(unnamed))) * focus
    return Features.read(texts, focus, start, mentions["event"].to_numpy())
