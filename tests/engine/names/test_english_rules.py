"""Each rule for English names on its own. The name under test stands in [brackets]."""

import re

import numpy as np
import polars as pl
import pytest

from wordfactor.engine.names.english import rules
from wordfactor.engine.names.english.words import Sense, needs_its_case, sense_of_name

YES, NO = np.array([True]), np.array([False])


def use(sentence, sense=Sense.COMMON_WORD, short=False, hint=False):
    before, written, after = re.split(r"[\[\]]", sentence)
    return rules.Uses(
        before=pl.Series([before]),
        written=pl.Series([written]),
        after=pl.Series([after]),
        sense=np.array([sense]),
        is_short=np.array([short or hint]),
        is_phrase=np.array([" " in written]),
        is_initials=np.array([len(written) <= 2]),
        is_hint=np.array([hint]),
        is_shared=NO,
        is_obscure=NO,
        has_own_ticker=NO,
    )


@pytest.mark.parametrize(
    ("cue", "shown", "not_shown"),
    [
        ("has_legal_form", "[Gap], Inc. closes stores", "[Target] companies are cheap"),
        ("has_business_word", "[Target]'s CEO resigns", "[Total] revenue rose"),
        ("has_business_word", "shares of [Gap] fell", "part of [Gap] fell"),
        ("acts", "[Target] cuts its outlook", "[Target] practice"),
        ("has_any_verb", "[Delta] rerouted flights", "[Delta] of the river"),
        ("reads_as_noun", "Lifts Price [Target]", "shopping at [Target]"),
        ("has_capital_before", "actor Harrison [Ford]", "When [Ford] recalls"),
        ("has_capital_after", "[Southern] California", "[Southern] raised rates"),
        ("names_a_landmark", "the [Amazon] rainforest", "the [Amazon] website"),
        ("opens_sentence", "It rose. [Gap] fell", "It rose and [Gap] fell"),
        ("in_prose", "[Gap] closed stores", "[Gap] Closes Stores\nthe chain closed stores"),
        ("in_lower_case", "[Best buy] of the year", "[Bank of America] rose"),
    ],
)
def test_a_cue(cue, shown, not_shown):
    assert getattr(use(shown), cue).item()
    assert not getattr(use(not_shown), cue).item()


@pytest.mark.parametrize(
    ("rule", "applies", "does_not"),
    [
        (rules.ends_another_name, use("actor Harrison [Ford] smiled"), use("New [Ford] Trucks")),
        (
            rules.ends_another_name,
            use("lender Old [Western Alliance] failed", short=True),
            use("lender Old [Western Alliance] failed"),
        ),
        (
            rules.begins_another_name,
            use("fires spread across [Southern] California"),
            use("across [Southern] Co plants"),
        ),
        (
            rules.is_part_of_longer_name,
            use("singer Fiona [Apple] smiled", Sense.RARE_WORD),
            use("Chipmaker [Apple] reported losses", Sense.RARE_WORD),
        ),
        (
            rules.is_part_of_longer_name,
            use("fans filled the [Target] Center"),
            use("news about the [Apple] Watch", Sense.RARE_WORD),
        ),
        (rules.is_surely_the_company, use("[Gap] Inc. fell"), use("[gap] Inc. fell")),
        (rules.is_surely_the_company, use("[Target] shares fell"), use("Price [Target] Results")),
        (rules.is_surely_the_company, use("[HP] shares fell"), use("[HP] shares", hint=True)),
        (rules.has_telling_capital, use("he shopped at [Gap]"), use("[Gap] widened")),
        (
            rules.has_telling_capital,
            use("he shopped at [Gap]"),
            use("a trip to [Ohio] today", Sense.PLACE),
        ),
        (rules.could_be_a_person, use("[Harris]", Sense.PERSON), use("[Gap]")),
    ],
)
def test_a_rule(rule, applies, does_not):
    assert rule(applies).item()
    assert not rule(does_not).item()


@pytest.mark.parametrize(
    ("uses", "alone", "vouched_for"),
    [
        # A hint: initials, a place or a surname
        (use("[HP] cuts jobs", Sense.RARE_WORD, hint=True), False, True),
        (use("living in [Boston] today", Sense.PLACE, hint=True), False, False),
        (use("[Levi] cuts jobs", Sense.PERSON, hint=True), False, True),
        # A distinctive short form that is a surname, a rare word or no word
        (use("[Schwab] cuts fees", Sense.PERSON, short=True), True, True),
        (use("[Delta] rerouted flights", Sense.RARE_WORD, short=True), True, True),
        (use("farmers in the [Delta] waited", Sense.RARE_WORD, short=True), False, True),
        (use("ask [Verizon] about it", Sense.NOTHING, short=True), True, True),
        (use("ask [verizon] about it", Sense.NOTHING, short=True), False, True),
        (use("the [Verizon] network", Sense.NOTHING, short=True), False, True),
        # A listed name that is a place, a common word or a rare one
        (use("[Nasdaq] cuts fees", Sense.PLACE), False, True),
        (use("stocks on the [Nasdaq] fell", Sense.PLACE), False, False),
        (use("[Target] Cuts Jobs"), True, True),
        (use("[Target] And Others"), False, True),
        (use("jeans from the [Gap] stores"), False, True),
        (use("Lifts Price [Target]"), False, False),
        (use("The [Apple] Effect", Sense.RARE_WORD), True, True),
        (use("eat an [apple] daily", Sense.RARE_WORD), False, False),
    ],
)
def test_what_each_sort_of_name_needs(uses, alone, vouched_for):
    assert rules.is_plausibly_the_company(uses, NO, person=NO).item() == alone
    assert rules.is_plausibly_the_company(uses, YES, person=NO).item() == vouched_for


def test_a_name_that_the_article_gave_to_a_person_must_be_vouched_for():
    harris = use("[Harris] said so", Sense.PERSON)
    assert rules.other_name_counts(harris, vouched=NO, person=NO).item()
    assert not rules.other_name_counts(harris, vouched=NO, person=YES).item()
    assert rules.other_name_counts(harris, vouched=YES, person=YES).item()


def test_titles_bylines_and_currencies_come_before_no_company():
    before = pl.Series(["said Mr. ", "(Reporting by Ann ", "raises $", "a deal with "])
    assert rules.is_person_or_amount(before).tolist() == [True, True, True, False]


@pytest.mark.parametrize(
    ("sentence", "quoted", "hired"),
    [
        ("[Goldman Sachs] analysts expect a cut", True, False),
        ("according to [Moody's] last week", True, False),
        ("Acme was advised by [Morgan Stanley] on it", False, True),
        ("[Citigroup] acted as bookrunner", False, True),
        ("[Citigroup] posted a loss", False, False),
    ],
)
def test_roles(sentence, quoted, hired):
    firm = use(sentence)
    assert rules.is_quotable(firm.written.item())
    assert rules.is_quoted(firm.before, firm.after).item() == quoted
    assert rules.is_hired(firm.before, firm.after).item() == hired


def test_the_sense_of_a_whole_name():
    names = ["Target", "Best Buy", "Exxon Mobil", "New York"]
    senses = [Sense.COMMON_WORD, Sense.RARE_WORD, Sense.NOTHING, Sense.PLACE]
    assert list(map(sense_of_name, names)) == senses
    assert list(map(needs_its_case, ["Apple", "IBM", "Verizon"])) == [True, True, False]
