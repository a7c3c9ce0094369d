"""Decide whether each use of an English name is news about the company."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from wordfactor.engine.names.english import rules
from wordfactor.engine.names.english.words import (
    Sense,
    is_familiar,
    is_initials,
    is_shared,
    sense_of_name,
)
from wordfactor.engine.names.hits import Hits, Kind, Reason, first_reason, matches, matches_among

# A name with this many capitals and nothing else could be anyone's abbreviation.
_ABBREVIATION_LETTERS = 3
_BRACKETED_TICKER = r"^(?:,? [A-Z][A-Za-z.]*){0,3} ?\(([A-Z]{1,5})\)"


class EnglishJudge:
    """Applies the `rules`, and weighs each use with the rest of its article.

    Args:
        names: The spellings to judge, by number.
        assets: The codes, in the stock list's order.
        size: How many spellings there are in all.
    """

    def __init__(self, names: Mapping[int, str], assets: Sequence[str], size: int) -> None:
        self._assets = pl.Series(assets, dtype=pl.String)
        self._shared, self._obscure = np.zeros((2, size), bool)
        self._sense = np.zeros(size, np.int8)
        self._english, self._phrase, self._initials, self._quotable = np.zeros((4, size), bool)
        self._english[list(names)] = True
        self._names, self._unseen = names, self._english.copy()

    def _describe_new(self, spellings: np.ndarray) -> None:
        """Work out what each spelling is like when it first turns up. Most never do.

        Two threads may both do so, and then write the same.
        """
        for number in np.unique(spellings[self._unseen[spellings]]).tolist():
            name = self._names[number]
            self._sense[number] = sense = sense_of_name(name)
            self._phrase[number] = is_phrase = " " in name or "-" in name
            self._shared[number] = is_shared(name)
            if not is_phrase and (sense != Sense.NOTHING or len(name) <= _ABBREVIATION_LETTERS):
                self._obscure[number] = not is_familiar(name)
            self._initials[number] = is_initials(name)
            self._quotable[number] = rules.is_quotable(name)
            self._unseen[number] = False

    def judge(self, hits: Hits) -> None:
        """Give a reason to each hit that should not count."""
        self._describe_new(hits.spelling)
        english = self._english[hits.spelling]
        has_other_sense = (self._sense != Sense.NOTHING) | self._shared | self._obscure
        doubtful = has_other_sense[hits.spelling] | (hits.kind < Kind.NAME)
        hits.question(english & _goes_on(hits), _another_company)
        hits.question(english & doubtful, self._meaning)
        hits.question(english & ~self._phrase[hits.spelling], _person_or_amount)
        hits.question(self._quotable[hits.spelling], _role)

    def _meaning(self, everything: Hits, which: np.ndarray) -> np.ndarray:
        hits = everything[which]
        after = hits.after(rules.CONTEXT_BYTES)
        is_name = hits.kind == Kind.NAME
        uses = rules.Uses(
            before=hits.before(rules.CONTEXT_BYTES),
            written=hits.written(),
            after=after,
            sense=self._sense[hits.spelling],
            is_short=~is_name,
            is_phrase=self._phrase[hits.spelling],
            is_initials=self._initials[hits.spelling],
            is_hint=hits.kind == Kind.HINT,
            is_shared=self._shared[hits.spelling] & (hits.kind != Kind.NICKNAME),
            is_obscure=self._obscure[hits.spelling] & is_name,
            has_own_ticker=self._has_own_ticker(hits, after),
        )
        sure = rules.is_surely_the_company(uses)
        beyond_doubt = everything.counting()
        beyond_doubt[which] = sure
        vouched = everything.beside(beyond_doubt, which)
        # After "John Harris", a bare "Harris" is the man.
        elsewhere = rules.ends_another_name(uses) | uses.abbreviates_a_term
        person = rules.could_be_a_person(uses) & hits.beside(elsewhere)
        plausible = rules.is_plausibly_the_company(uses, vouched, person)
        return first_reason(
            (sure, Reason.NONE),
            (rules.is_part_of_longer_name(uses), Reason.PART_OF_A_LONGER_NAME),
            (~plausible, Reason.EVERYDAY_WORD_OR_PLACE),
        )

    def _has_own_ticker(self, hits: Hits, after: pl.Series) -> np.ndarray:
        found = np.zeros(len(hits), bool)
        which = np.flatnonzero(matches(after, r"[A-Z]\)"))
        ticker = after.gather(which).str.extract(_BRACKETED_TICKER)
        found[which] = ticker.eq_missing(self._assets.gather(hits.asset[which])).to_numpy()
        return found


def _goes_on(hits: Hits) -> np.ndarray:
    """Which hits have "&" or a capital after the next character. Few do, so this saves time."""
    byte = hits.text.data.take(hits.end + 1, mode="clip")
    return (byte == ord("&")) | ((byte >= ord("A")) & (byte <= ord("Z")))


def _another_company(everything: Hits, which: np.ndarray) -> np.ndarray:
    after = everything[which].after(rules.CONTEXT_BYTES)
    return first_reason((rules.names_another_company(after), Reason.PART_OF_A_LONGER_NAME))


def _person_or_amount(everything: Hits, which: np.ndarray) -> np.ndarray:
    before = everything[which].before(rules.PERSON_OR_AMOUNT_BYTES)
    return first_reason((rules.is_person_or_amount(before), Reason.PART_OF_A_LONGER_NAME))


def _role(everything: Hits, which: np.ndarray) -> np.ndarray:
    hits = everything[which]
    before, after = hits.before(rules.ROLE_BYTES), hits.after(rules.ROLE_BYTES)
    quoted = rules.is_quoted(before, after)
    in_title = hits.start < hits.text.title_end[hits.row]
    ever_quoted = hits.beside(quoted)
    subject = (in_title | matches_among(after, rules.BUSINESS_AFTER, ever_quoted)) & ~quoted
    # Once quoted, a firm stays a source for the article, unless the article reports on it.
    source = quoted | (ever_quoted & ~hits.beside(subject))
    return first_reason(
        (source, Reason.QUOTED_AS_A_SOURCE),
        (rules.is_hired(before, after), Reason.ACTING_FOR_A_CLIENT),
    )
