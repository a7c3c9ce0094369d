"""Decide whether each use of a Chinese name is news about the company."""

from collections.abc import Mapping
from functools import cache

import numpy as np
import polars as pl

from wordfactor.engine.names.chinese import model, rules
from wordfactor.engine.names.chinese.names import is_ambiguous, starts_with_place
from wordfactor.engine.names.chinese.words import split_names, two_character_words
from wordfactor.engine.names.hits import Hits, Kind, Reason, first_reason
from wordfactor.engine.text import HAN_BYTES

# What is added to the model's log-odds that a use means the company.
_SHORT_FORM = -1.5
_OWN_HEADLINE = 2
_VOUCHED_FOR = 4  # the same article has the company's code, or a name that is beyond doubt
# Part of a longer name has at most these log-odds, which weigh on the article's other uses.
_LONGER_NAME_ODDS = -3


class ChineseJudge:
    """Applies the `rules`, and the model for everyday words.

    Args:
        names: The spellings to judge, by number.
        short: The numbers of the short forms.
        size: How many spellings there are in all.
    """

    def __init__(self, names: Mapping[int, str], short: set[int], size: int) -> None:
        self._model = model.load_model()
        self._ambiguous, self._short, self._regional = np.zeros((3, size), bool)
        self._chinese, self._broker, self._wire = np.zeros((3, size), bool)
        self._chinese[list(names)] = True
        texts = {number: "".join(name.split()) for number, name in names.items()}
        parts = dict(zip(texts, split_names(texts.values()), strict=True))
        for number, name in texts.items():
            self._ambiguous[number] = is_ambiguous(name, parts[number])
            self._short[number] = number in short
            self._regional[number] = starts_with_place(name)
            self._broker[number] = rules.is_broker(name)
            self._wire[number] = rules.is_wire(name)

        self._units = np.zeros((model.NAME_PLACES, size), np.uint32)
        self._units[:, list(texts)] = np.concatenate(model.name_units(list(texts.values())))
        self._name_odds = np.zeros(size)
        if doubtful := np.flatnonzero(self._ambiguous | self._short).tolist():
            doubtful_texts = [texts[number] for number in doubtful]
            doubtful_parts = [parts[number] for number in doubtful]
            self._name_odds[doubtful] = self._model.name_odds(doubtful_texts, doubtful_parts)

    def judge(self, hits: Hits) -> None:
        """Give a reason to each hit that should not count."""
        ambiguous = self._ambiguous[hits.spelling] & (hits.kind == Kind.NAME)
        short = self._short[hits.spelling] & (hits.kind == Kind.SHORT)
        chinese = self._chinese[hits.spelling]
        hits.question(chinese & rules.may_be_an_offshoot(hits), _offshoot)
        hits.question(chinese & (hits.kind == Kind.NICKNAME), self._nickname)
        hits.question(ambiguous | short, self._meaning)
        hits.question((self._broker | self._wire)[hits.spelling], self._role)

    def _nickname(self, everything: Hits, which: np.ndarray) -> np.ndarray:
        hits = everything[which]
        after = hits.after(model.CONTEXT_BYTES)
        around = model.surroundings(hits.before(model.CONTEXT_BYTES), after)
        edges = model.edges(around, self._units[:, hits.spelling])
        longer = rules.names_an_institution(after) | rules.names_another_firm(after)
        size = (hits.end - hits.start) // HAN_BYTES
        by_chance = rules.lies_across_words(around, edges, size, _word_units())
        return first_reason(
            (by_chance, Reason.EVERYDAY_WORD_OR_PLACE), (longer, Reason.PART_OF_A_LONGER_NAME)
        )

    def _meaning(self, everything: Hits, which: np.ndarray) -> np.ndarray:
        hits = everything[which]
        after = hits.after(model.CONTEXT_BYTES)
        longer = rules.names_an_institution(after)
        odds = self._name_odds[hits.spelling]
        unsure = np.flatnonzero(odds < model.CERTAIN)
        if len(unsure):
            longer[unsure], odds[unsure] = self._weigh_context(
                hits[unsure], after[unsure], longer[unsure]
            )
            beyond_doubt = everything.counting()
            beyond_doubt[which[unsure]] = False
            beyond_doubt[which[longer]] = False
            vouched = everything.beside(beyond_doubt, which[unsure])
            odds[unsure[vouched]] += _VOUCHED_FOR
        return first_reason(
            (longer, Reason.PART_OF_A_LONGER_NAME), (odds < 0, Reason.EVERYDAY_WORD_OR_PLACE)
        )

    def _weigh_context(
        self, hits: Hits, after: pl.Series, institution: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Which uses are part of a longer name, and the log-odds that each means the company."""
        around = model.surroundings(hits.before(model.CONTEXT_BYTES), after)
        units = self._units[:, hits.spelling]
        edges = model.edges(around, units)
        short = hits.kind == Kind.SHORT
        two_characters = hits.end - hits.start == 2 * HAN_BYTES
        by_chance = rules.straddles_two_words(edges) | rules.continues_an_amount(edges)
        longer = (
            institution
            | rules.names_a_sector_or_place(after)
            | (short & rules.names_another_firm(after))
            | (self._regional[hits.spelling] & rules.names_a_whole_trade(after))
            | (two_characters & by_chance)
            | (two_characters & short & rules.follows_a_surname(edges))
        )
        odds = self._name_odds[hits.spelling] + self._model.context_odds(around, units)
        odds[longer] = np.minimum(odds[longer], _LONGER_NAME_ODDS)
        odds[short & ~longer] += _SHORT_FORM
        odds[rules.heads_own_news(edges)] += _OWN_HEADLINE
        # An article mostly keeps to one sense of a word.
        return longer, (odds + _mean_by_mention(hits, odds)) / 2

    def _role(self, everything: Hits, which: np.ndarray) -> np.ndarray:
        hits = everything[which]
        before, after = hits.before(rules.BYTES_BEFORE), hits.after(rules.BYTES_AFTER)
        broker, wire = self._broker[hits.spelling], self._wire[hits.spelling]
        credited = rules.is_credited(before) | (wire & rules.has_dateline(after))
        cited = credited | (broker & rules.gives_an_opinion(after))
        subject = np.zeros(len(hits), bool)
        asked = np.flatnonzero(hits.beside(cited))  # the slowest rule, and only these need it
        subject[asked] = rules.has_own_news(after[asked])
        quoted = cited & ~subject
        # Once quoted, a firm stays a source for the article, unless the article reports on it.
        only_quoted = hits.beside(quoted) & ~hits.beside(subject)
        return first_reason(
            (only_quoted | (credited & ~subject), Reason.QUOTED_AS_A_SOURCE),
            (broker & rules.is_hired(before, after), Reason.ACTING_FOR_A_CLIENT),
        )


def _offshoot(everything: Hits, which: np.ndarray) -> np.ndarray:
    after = everything[which].after(model.CONTEXT_BYTES)
    return first_reason((rules.names_an_offshoot(after), Reason.PART_OF_A_LONGER_NAME))


@cache
def _word_units() -> np.ndarray:
    points = model.code_points(two_character_words())
    return np.sort(model.pair(points[::2], points[1::2]))


def _mean_by_mention(hits: Hits, values: np.ndarray) -> np.ndarray:
    """For each hit, the mean of `values` over the hits of its asset in its article."""
    _, mention = np.unique(hits.mentions(), return_inverse=True)
    return (np.bincount(mention, values) / np.bincount(mention))[mention]
