"""Rules on the text around an English name. Each gives a boolean for each use.

The first tell the company from a word, a place, a person or another name. A use is *vouched for*
if the same article names the same company beyond doubt, as by its code. The last show a bank or a
paper to be only a source or an adviser.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wordfactor.engine.names.english.names import LEGAL
from wordfactor.engine.names.english.words import Sense
from wordfactor.engine.names.hits import matches, matches_among

CONTEXT_BYTES = 40

_OFFICERS = "CEO|CFO|COO|chief|chairman|chairwoman|president|executives?|spokes[a-z]+|board"
_BUSINESS = (
    f"{_OFFICERS}|shares?|stock|shareholders|earnings|profits?|revenue|results|dividend"
    "|Q[1-4]|[1-4]Q|quarterly|[a-z]+[- ]quarter|same-store|EPS|[-+][0-9.]+"
)
_VERBS = (
    "says?|said|reports|reported|posts|posted|announce[sd]|unveil(s|ed)|launche[sd]|cuts?|raise[sd]"
    "|lowers|lowered|beats?|misse[sd]|tops|sees|expects|forecasts|warns|warned|plans|agree[sd]"
    "|buys|bought|sells|acquire[sd]|names|hires|recalls|settles|sue[sd]|wins|opens|closes|lifts"
    "|boosts|slashes|confirms|denies|rejects|jumps|soars|surges|rises|rose|falls|fell|slides|drops"
    "|tumbles|plunges|gains|to (buy|sell|cut|close|open|acquire|pay|spin|invest|launch|raise|lay)"
)
_LEGAL_FORM = rf"^,? (& )?(?:(?i:{LEGAL})\b)"
_LEGAL_CAPITAL = r"^,? (& )?([A-Z]|plc)"
BUSINESS_AFTER = rf"(?i)^(['’]s?)? ({_BUSINESS})\b"
_ACTION_AFTER = rf"(?i)^(['’]s\b| ({_VERBS})\b| ?\(\s*[$A-Z])"
# "Total revenue" opens sentences about anyone.
_QUANTITY = r"(?i)^(total|net|gross|global|core|average)$"
_INTRODUCED = r"(?i)\b(shares (of|in)|retailer|maker|chain|rival|giant|insurer|utility|operator) $"
# Words after which a common noun is meant, whatever its capitals.
_NOUN_MARKER = (
    r"(?i)(\b(the|an?|its|their|his|her|our|your|my|this|no|price|sales|profit|growth|inflation"
    r"|good|bad|big|new|breaking|latest|stock|market|trade)|['’]s|[0-9%]) $"
)
_CAPITAL_BEFORE = r"\b[A-Z][A-Za-z]+[ -]$"
_SMALL_WORD_BEFORE = (
    r"(?i)\b(the|a|an|and|but|or|at|for|in|on|of|to|by|with|from|as|if|when|while|after|why|how"
    r"|is|will|did|does|can|should|that|both|like|unlike|buy|sell|rival|retailer|[a-z]+day) $"
)
_NO_VERB_AFTER = r"^(['’]| ?\()"
# As in "Merck KGaA" and "Kirby McInerney LLP". Further words count only if none could be a verb.
_OTHER_FORMS = r"KGaA|GmbH|LLP|L\.L\.P|Pty|Pvt|Pte|Bhd|Berhad|Tbk|Oyj|K\.K|B\.V|S\.r\.l|PLLC|P\.C"
_NOUN_IN_A_NAME = (
    r"[A-Z]([A-Za-z]*[a-ce-rt-zA-Z]|[a-z]*(ies|ics|als|ers|ices|ises|ures|tions|ems|ess))"
)
_USUAL_FORMS = r"Inc|Corp|Corporation|Ltd|Limited|[Pp]lc|PLC|AG|SE|N\.?V|S\.?A"
_ANOTHER_COMPANY = (
    rf"^(( &)? {_NOUN_IN_A_NAME}){{0,3}},? ({_OTHER_FORMS})\b"
    rf"|^( {_NOUN_IN_A_NAME}){{1,2}},? ({_USUAL_FORMS})\b"
)
# Words that keep a name the same, or that only a headline would write with a capital.
_NOT_A_NEW_NAME = (
    r"(?i)^ (group|holdings?|companies|company|co|corp|corporation|inc|stores|platforms|usa"
    r"|international|technologies|systems|mining|communications|and|or|to"
    r"|with|for|in|on|of|vs|over|from|stock|rival|buy|sue|partner|parent|owner)\b"
)
_SHARES_BEFORE, _SHARES_AFTER = r"(?i)\b(why|is|shares of) $", r"(?i)^ (stock|shares)\b"
_DEFINED = r"\b[a-z]{3,} \($"
_LANDMARK = (
    r"(?i)^ (river|street|county|valley|university|college|city|island|basin|rain ?forest)\b"
)
# A word in lower case that a headline in capitals or title case would not have.
_PROSE = r" ([a-z]{5,}|said|says|was|has|is|will)\b"

PERSON_OR_AMOUNT_BYTES = 64
_PERSON_OR_AMOUNT = (
    r"((?i:(report|edit|writ)ing by) [^)\n]*|\b(Mrs?|Ms|Dr|Sen|Rep|Gov|Gen)\.? |[a-z] [A-Z]\. "
    r"|[$£€]|[0-9][.,])$"
)

ROLE_BYTES = 60

_ANALYST_AFTER = (
    r"(?i)^( (&|and) co| chase( & co)?| securities| research| investors service)?"
    r"( \([^)]*\))?(['’]s)? "
    r"((senior|chief|equity|global|u\.s\.|[a-z]+ing) )*"
    r"(analysts?|economists?|strategists?|upgrade[sd]|downgrade[sd]|reiterate[sd]|initiate[sd]"
    r"|(said|wrote) in a (research )?note"
    r"|(cut|raised|lowered|lifted|affirmed) (its|their) ([a-z-]+ )?"
    r"(ratings?|price targets?|recommendation))\b"
    r"|^ investors service\b|^( news| television| radio| newspaper)? "
    r"(reported(,|\.| that| on its| on [a-z]+day(,|\.| that))|poll\b)"
)
_ANALYST_BEFORE = (
    r"(?i)(\b(analyst|economist|strategist|of research|trader|portfolio manager)s?,? "
    r"(at|with|for|from)"
    r"|(upgraded|downgraded|reiterated|initiated) (at|by)|according to( the)?|told( the)?"
    r"|(report|article|story|column) in( the)?|interview (with|on)( the)?) $"
)
_HIRED_BEFORE = (
    r"(?i)\b((advised|arranged|underwritten|managed|represented) by|(advis[eo]rs?|underwriters?"
    r"|bookrunners?)( are| were| is| was| include)?,?)[^.;]{0,40} $"
)
_HIRED_AFTER = r"(?i)^[^.;]{0,40}\b(advised|advising|underwrote|(acted|acting|served|serving) as)\b"
_QUOTABLE = re.compile(
    r"(?i)morgan|goldman|sachs|citi|bank|fargo|merrill|lehman|barclays|suisse|ubs|hsbc|nomura"
    r"|jefferies|stifel|raymond|schwab|moody|capital|financial|securities|reuters|trust"
    r"|state street|times|journal|post|news|cbs|fox"
)


def names_another_company(after: pl.Series) -> np.ndarray:
    """The name goes on to the legal form of another company, as in "Coca-Cola HBC AG"."""
    found = matches(after, _ANOTHER_COMPANY)
    return found & ~matches_among(after, _NOT_A_NEW_NAME, found)


@dataclass
class Uses:
    """Uses of doubtful names: each as it is written, its context, and what is known of the name.

    Every cue is an array with a boolean for each use.
    """

    before: pl.Series
    written: pl.Series
    after: pl.Series
    sense: np.ndarray  # what else the name can be
    is_short: np.ndarray  # a short form, and not the listed name
    is_phrase: np.ndarray
    is_initials: np.ndarray
    is_hint: np.ndarray  # a short form that could be anyone's
    is_shared: np.ndarray  # a listed name that mostly means something else, such as Dow
    is_obscure: np.ndarray  # a listed name that is a word, a surname or initials, and little known
    has_own_ticker: np.ndarray  # as in "Sage (SAGE)"

    @cached_property
    def has_legal_form(self) -> np.ndarray:
        """As in "Gap Inc", but not "Target companies"."""
        return matches(self.after, _LEGAL_FORM) & matches(self.after, _LEGAL_CAPITAL)

    @cached_property
    def has_business_word(self) -> np.ndarray:
        """As in "Target's CEO" and "retailer Gap"."""
        found = matches(self.after, BUSINESS_AFTER) | matches(self.before, _INTRODUCED)
        return found & ~matches(self.written, _QUANTITY)

    @cached_property
    def acts(self) -> np.ndarray:
        """As in "Target cuts", "Target's" and "Target (TGT)"."""
        return matches(self.after, _ACTION_AFTER)

    @cached_property
    def has_business_verb(self) -> np.ndarray:
        """As in "Crane raises its outlook"."""
        return self.acts & ~matches(self.after, _NO_VERB_AFTER)

    @cached_property
    def is_traded(self) -> np.ndarray:
        """As in "Why Sage Stock Jumped"."""
        return matches_among(self.before, _SHARES_BEFORE, matches(self.after, _SHARES_AFTER))

    @cached_property
    def abbreviates_a_term(self) -> np.ndarray:
        """As in "pancreatic cancer (PDAC)"."""
        return matches_among(self.before, _DEFINED, self.after.str.starts_with(")").to_numpy())

    @cached_property
    def has_any_verb(self) -> np.ndarray:
        """The next word ends as a verb does, as in "Delta rerouted flights"."""
        return matches(self.after, r"^ [a-z]+(s|ed) ")

    @cached_property
    def reads_as_noun(self) -> np.ndarray:
        """As in "the Gap" and "Price Target"."""
        return matches(self.before, _NOUN_MARKER)

    @cached_property
    def has_capital_before(self) -> np.ndarray:
        """As in "Harrison Ford", but not "When Ford"."""
        return matches(self.before, _CAPITAL_BEFORE) & ~matches(self.before, _SMALL_WORD_BEFORE)

    @cached_property
    def has_capital_after(self) -> np.ndarray:
        """As in "Southern California"."""
        return matches(self.after, r"^( &| of)?[ -][A-Z]")

    @cached_property
    def names_a_landmark(self) -> np.ndarray:
        """As in "Amazon river"."""
        return matches(self.after, _LANDMARK)

    @cached_property
    def opens_sentence(self) -> np.ndarray:
        """Any word would have a capital here."""
        return matches(self.before, r"(^|[.!?:\n\"“)-]) *$")

    @cached_property
    def in_prose(self) -> np.ndarray:
        """The line is no headline full of capitals, where a capital would tell nothing."""
        earlier = matches(self.before, rf"{_PROSE}[^\n]*$")
        return earlier | matches(self.after, rf"^[^\n]*{_PROSE}")

    @cached_property
    def in_lower_case(self) -> np.ndarray:
        """The first or the last word has no capital, as in "Best buy"."""
        return ~matches(self.written, r"^[^a-z](.*[ -][^a-z][^ -]*|[^ -]*)$")


def is_person_or_amount(before: pl.Series) -> np.ndarray:
    """The text before one word makes it a surname, as "Mr." does, or an amount, as in "$3M"."""
    return matches(before, _PERSON_OR_AMOUNT)


def ends_another_name(uses: Uses) -> np.ndarray:
    """A capitalised word leads up to the name, as in "actor Harrison Ford".

    That is no sign where the name is a whole listed phrase, or a word with no other sense.
    """
    could_be_part = np.where(uses.is_phrase, uses.is_short, uses.sense != Sense.NOTHING)
    return could_be_part & uses.has_capital_before & uses.in_prose


def begins_another_name(uses: Uses) -> np.ndarray:
    """A capitalised word follows, as in "Southern California", and is no "Corp" or "CEO"."""
    explained = uses.has_legal_form | uses.has_business_word
    return uses.has_capital_after & uses.in_prose & ~explained


def is_part_of_longer_name(uses: Uses) -> np.ndarray:
    """The name is part of a landmark's, a person's or another body's.

    A short form, a surname, a common word or a place gives way to a capital on either side. Any
    other name gives way only to one before it, and only if nothing marks it as a company.
    """
    gives_way = uses.is_short | (uses.sense >= Sense.PERSON)
    marked_as_company = uses.has_legal_form | uses.has_business_word | uses.acts
    ends_one = ends_another_name(uses) & (gives_way | ~marked_as_company)
    begins_one = begins_another_name(uses) & gives_way
    return uses.names_a_landmark | ends_one | begins_one


def is_surely_the_company(uses: Uses) -> np.ndarray:
    """A legal form or a business word settles it, as in "Gap Inc" and "Target shares".

    Neither settles a hint: "Tata Group" is not Tata Motors. A shared name needs its legal form
    and no capital before it, since "Q2 results" and "Community Bancorp Inc" are others'.
    """
    settled = np.select(
        [uses.is_hint, uses.is_shared],
        [uses.is_traded, uses.is_traded | (uses.has_legal_form & ~uses.has_capital_before)],
        default=uses.has_legal_form | (uses.has_business_word & ~uses.reads_as_noun),
    )
    return uses.has_own_ticker | (settled & ~uses.in_lower_case & ~is_part_of_longer_name(uses))


def has_telling_capital(uses: Uses) -> np.ndarray:
    """The name stands where an ordinary word would have no capital. A place always has one."""
    return uses.in_prose & ~uses.opens_sentence & (uses.sense != Sense.PLACE)


def could_be_a_person(uses: Uses) -> np.ndarray:
    """The name is a known surname, or a short form, which may be an unknown one."""
    return (uses.sense == Sense.PERSON) | uses.is_short


def weak_short_form_counts(uses: Uses, vouched: np.ndarray) -> np.ndarray:
    """Initials, a place or a shared name must be vouched for, and read as a company here too."""
    return vouched & (uses.acts | (has_telling_capital(uses) & ~uses.reads_as_noun))


def rare_short_form_counts(uses: Uses, vouched: np.ndarray, person: np.ndarray) -> np.ndarray:
    """A short form such as "Delta" counts if it is vouched for, or reads as a company."""
    is_subject = uses.opens_sentence & uses.has_any_verb
    reads_as_name = uses.acts | has_telling_capital(uses) | is_subject
    return vouched | (reads_as_name & ~uses.reads_as_noun & ~person)


def obscure_name_counts(uses: Uses, vouched: np.ndarray, person: np.ndarray) -> np.ndarray:
    """A name such as "Crane" must act as a company, or be a word with a capital that it needs."""
    is_word = np.isin(uses.sense, [Sense.RARE_WORD, Sense.COMMON_WORD]) & ~uses.is_initials
    stands_alone = ~uses.has_capital_before & ~uses.reads_as_noun & ~person
    is_proper_noun = is_word & has_telling_capital(uses) & ~uses.has_capital_after
    return (vouched & ~uses.reads_as_noun) | (
        stands_alone & (uses.has_business_verb | is_proper_noun)
    )


def common_word_counts(uses: Uses, vouched: np.ndarray) -> np.ndarray:
    """A name such as "Target" needs one sign. After "the", it needs a capital and a voucher."""
    capital = has_telling_capital(uses)
    return np.where(uses.reads_as_noun, vouched & capital, uses.acts | capital | vouched)


def other_name_counts(uses: Uses, vouched: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Any other name counts, unless it is a person here, or a short form that reads as a noun."""
    return vouched | ~(person | (uses.is_short & uses.reads_as_noun))


def has_acceptable_case(uses: Uses, vouched: np.ndarray) -> np.ndarray:
    """Lower case passes only for a name that is no word, and for a short form if vouched for."""
    is_no_word = np.isin(uses.sense, [Sense.NOTHING, Sense.PERSON])
    return ~uses.in_lower_case | (is_no_word & (vouched | ~uses.is_short))


def is_plausibly_the_company(uses: Uses, vouched: np.ndarray, person: np.ndarray) -> np.ndarray:
    """Each use by the rule for its sort of name. The first sort that fits is taken.

    Args:
        uses: The uses to judge.
        vouched: Which are vouched for.
        person: Which the article has elsewhere as a person's name.
    """
    short, sense = uses.is_short, uses.sense
    weak = uses.is_initials | (sense >= Sense.COMMON_WORD)
    sorts, verdicts = zip(
        ((uses.is_hint & weak) | uses.is_shared, weak_short_form_counts(uses, vouched)),
        (uses.is_hint, vouched),
        (short & (sense != Sense.NOTHING), rare_short_form_counts(uses, vouched, person)),
        (sense == Sense.PLACE, vouched & ~uses.reads_as_noun),
        (uses.is_obscure, obscure_name_counts(uses, vouched, person)),
        (sense == Sense.COMMON_WORD, common_word_counts(uses, vouched)),
        strict=True,
    )
    counts = np.select(sorts, verdicts, default=other_name_counts(uses, vouched, person))
    return counts & has_acceptable_case(uses, vouched)


def is_quotable(name: str) -> bool:
    """Whether the name is that of a bank, a broker, a rating agency or a news outlet."""
    return _QUOTABLE.search(name) is not None


def is_quoted(before: pl.Series, after: pl.Series) -> np.ndarray:
    """As in "Goldman Sachs analysts" and "according to Moody's"."""
    return matches(after, _ANALYST_AFTER) | matches(before, _ANALYST_BEFORE)


def is_hired(before: pl.Series, after: pl.Series) -> np.ndarray:
    """As in "advised by Morgan Stanley"."""
    named_after = matches_among(
        after, _HIRED_AFTER, _holds(after, "advis", "underwrote", "ed as", "ing as")
    )
    leads_up = _holds(before, "ed by", "advis", "underwrit", "bookrunner")
    return named_after | matches_among(before, _HIRED_BEFORE, leads_up)


def _holds(texts: pl.Series, *words: str) -> np.ndarray:
    return texts.str.contains_any(list(words), ascii_case_insensitive=True).to_numpy()
