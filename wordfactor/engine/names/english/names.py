"""The spellings of an English listed name, and the kind of security that the name describes."""

import re
from collections.abc import Iterator
from functools import lru_cache

from wordfactor.engine.names.english.words import (
    Sense,
    established_forms,
    is_coined,
    is_shared,
    sense,
)
from wordfactor.engine.names.hits import Kind

LEGAL = (
    r"inc|incorporated|corp|corporation|co|cos|company|companies|ltd|limited|plc|p\.l\.c|llc"
    r"|l\.?p|n\.?v|s\.?a|sa/nv|ag|se|asa|a/s|s\.p\.a|s\.?a\.?b?\.? de c\.?v|group|holdings?"
)
_NOTES = re.compile(r"\(.*?\)|\s[/\\]\w+[/\\]?$|/\w+/$|^the\s+", re.IGNORECASE)
_SUFFIXES = re.compile(
    rf"(?=[\s,.&])(?:[\s,]+(?:(?:&|and|of)\s+)?(?:{LEGAL})\.?)*[\s,.&]*$", re.IGNORECASE
)
_INITIALS = re.compile(r"^([A-Z])(?:\. ?| )([A-Z])\.? (?=\w)|^([A-Z])([A-Z])(?=[A-Z][a-z]{3})")
_DOT_COM = re.compile(r"(?i)[. ]com$")
_PARTNERS = re.compile(r"([A-Z])\w+ & ([A-Z])\w+")
_GIVEN_INITIALS = re.compile(r"[^U]\S*\.")
_DOTTED = re.compile(r"[A-Z](\.[A-Z])+")
_PARTICLE = re.compile(r"(?i)\bdu (\w+)")
_TWO_WORDS = re.compile(r"[A-Za-z]{3,} [A-Za-z]{3,}")
_TWO_HALVES = re.compile(r"([A-Z][a-z]{2,})([A-Z][a-z]{2,})")
_JOINING_WORDS = {"&", "and", "of", "the", "de", "for"}
# Words that a name can lose and still be the same company's.
_TRADE_WORDS = frozenset(
    """& and of the group holding holdings international worldwide global industries enterprises
    technologies technology systems solutions services communications networks software brands
    products financial bancorp bancshares trust realty properties partners resources energy
    pharmaceuticals pharmaceutical therapeutics laboratories biosciences sciences stores
    entertainment manufacturing transport semiconductor insurance drilling rubber mining airways
    lines motors foods homes health healthcare""".split()
)
# One word with fewer letters is somebody's abbreviation.
_DISTINCTIVE_LETTERS = 4
# What a name has, and what some desks write in its place.
_SWAPS = [
    ("-", " "), ("-", ""), (" & ", " and "), (" and ", " & "), (" & ", "&"), ("'", "’"), ("'", ""),
    (". ", " "), (",", ""), ("!", ""), ("*", "-"), ("*", " "),
    ("United States", "U.S."), ("United States", "US"), ("/", " "),
]  # fmt: skip
_SWAPPED = re.compile("|".join(re.escape(old) for old, _ in _SWAPS))

# From here on, a listed name describes the company's own equity.
_EQUITY = (
    r"(?:class|cl|series) [a-c]\b|commo[nm]\b(?= (?:stock|share|unit|limited|class)|$)"
    r"|(?:registered )?ord(?:inary)? sh|capital stock|(?:un)?sponsored ad|american deposi?t"
    r"|ad[rs]s?\b|(?:new york|ny|global) (?:registry|deposit)|(?:subordinate|limited) voting"
    r"|(?:registered )?shares\b|(?:limited partner\w*|l\.?p\.?|trust|depositary) units"
    r"|units,? (?:rep|of ben)|each rep|when.issued"
)
_DESCRIPTION = re.compile(rf"\s(?:- )?(?:{_EQUITY}).*", re.IGNORECASE)
# Lists often say the name again after its legal form. "of America" and "II" belong to the name.
_AFTER_LEGAL_FORM = re.compile(
    r"(?i)\s(?:inc|corp|corporation|ltd|limited|plc|n\.v|l\.?p)\.?\s(?!of\b|[iv]+\b).*"
)
_OTHER_CLAIM = re.compile(
    r"%|\b1/[0-9]|\s(?:warrants?|wts?|rights?(?= to | exp|\W*$)|pfd|preference|debentures?|notes"
    r"|bonds|preferred (?!bank|apartment)|preferred$|perpetual|cumulative|zones|strats|corts"
    r"|(?<!global )dep(?:osit[ao]ry)? (?:shs|shares?))\b",
    re.IGNORECASE,
)
_UNITS = re.compile(r"\sunits?\b", re.IGNORECASE)
_PARTNERSHIP = re.compile(r"(?i)\b(?:l\.? ?p|llc|partner\w*|trust|common units?)\b")
_RECEIPT = re.compile(r"(?i)\b(?:american deposi?t\w+|ad[rs]s?)\b")
_FUND = re.compile(
    r"(?i)\s(?:fund|etf|etn|bdc|portfolio$|(?:income|municipal|term|dividend|bond) trust"
    r"|acquisitions?|merger|depositor)\b"
)
# As in BAC^N, BAC-PN, BAC.PR.N and ACME.WS.
_MARKED_TICKER = re.compile(r"[\^$+]|[-.](?:P[A-Z]?|PR\.?[A-Z]?|WS|WT|RT)$")


def company(name: str) -> str:
    """The name without "The", its legal form and its share class."""
    plain = " ".join(_NOTES.sub(" ", name.replace("’", "'")).split())
    core = _SUFFIXES.sub("", _issuer(plain), count=1)
    return _DOT_COM.sub("", core) if len(core) > 1 else ""


def claims(company: str) -> set[str]:
    """The short forms that could point to this company, and so to no other."""
    return {form for lead in [*_leads(company), company] for form in _variants(lead)}


def forms(name: str, company: str, legal: str, asset: str) -> Iterator[tuple[str, Kind]]:
    """Each way to write a listed `name`, whose core is `company`. `legal` adds none in English."""
    yield from ((form, Kind.NAME) for form in _variants(company))
    if len(asset) >= _DISTINCTIVE_LETTERS and asset.isalpha() and sense(asset) == Sense.NOTHING:
        stands_alone = is_coined(asset) and not is_shared(asset)  # INTC, but not LEVI
        yield asset, Kind.SHORT if stands_alone else Kind.HINT
    elif _spells_initials(asset, name, company):
        yield asset, Kind.HINT
    if _is_fund(name):
        return
    for short in established_forms(company):
        yield from ((form, Kind.NICKNAME) for form in _variants(short))
    for lead in _leads(company):
        if _is_distinctive(lead, company):
            yield from ((form, Kind.SHORT) for form in _variants(lead))
        else:
            yield lead, Kind.HINT
    partners = _PARTNERS.fullmatch(company)
    if partners and (asset[0], asset[-1]) == partners.groups():  # P&G, J&J
        yield "&".join(partners.groups()), Kind.SHORT


def _spells_initials(ticker: str, name: str, company: str) -> bool:
    """An article that has named a company may go on with its initials, where they are a ticker."""
    if len(ticker) < 2 or " " not in company:
        return False
    words = [
        word for word in name.replace("-", " ").split(" ") if word.lower() not in _JOINING_WORDS
    ]
    return "".join(word[:1] for word in words).upper().startswith(ticker)


def _is_distinctive(lead: str, company: str) -> bool:
    """Whether part of a name points to the company on its own. Being unclaimed is not enough.

    One word must be coined, as Palantir is. Two words, if either is common, must be all of the name
    but its trade: Compass Minerals, but not Clean Energy for Clean Energy Fuels.
    """
    if is_shared(lead):
        return False
    words = lead.split()
    if any(len(word) >= _DISTINCTIVE_LETTERS and _is_coined(word) for word in words):
        return True
    if len(words) == 1 or not is_coined(lead):  # a town, such as Palo Alto
        return False
    if len(words) > 2 or all(sense(word) < Sense.COMMON_WORD for word in words):
        return True
    return _TRADE_WORDS.issuperset(company[len(lead) :].lower().split())


def _is_coined(word: str) -> bool:
    return is_coined(word.removesuffix("'s").strip(".,'!")) and word.count(".") < 2


@lru_cache(maxsize=1)  # asked for twice in a row
def _leads(company: str) -> list[str]:
    """The opening words, as in Goldman for Goldman Sachs; and Disney for Walt Disney."""
    words = company.split()
    leads = [
        " ".join(words[:size]).rstrip(",")
        for size, last in enumerate(words[:-1], 1)
        if len(last.replace(".", "")) > 2 and last.lower() not in _JOINING_WORDS
    ]
    if len(words) == 2 and _is_given_name(words[0]) and sense(words[1]) == Sense.NOTHING:
        leads.append(words[1])
    if len(words) == 1:  # PulteGroup
        leads += re.findall(r"^([A-Z][a-z]{3,})(?i:group|corp)$", company)
    return [lead for lead in leads if sense(lead.lower().removesuffix("'s")) < Sense.COMMON_WORD]


def _is_given_name(word: str) -> bool:
    """Walt, or initials such as J.C., but not U.S."""
    return _GIVEN_INITIALS.fullmatch(word) is not None or sense(word) == Sense.PERSON


@lru_cache(maxsize=1 << 12)  # asked for twice in a row, and many names share a lead
def _variants(name: str) -> set[str]:
    """The name as different desks punctuate it."""
    found = {name}
    if match := _INITIALS.match(name):  # J.P. Morgan, J P Morgan, JPMorgan
        first, second = filter(None, match.groups())
        styles = ["{}{}", "{}{} ", "{} {} ", "{}.{}. ", "{}. {}. ", "{}.{}."]
        found |= {style.format(first, second) + name[match.end() :] for style in styles}
    if _SWAPPED.search(name):
        for old, new in _SWAPS:
            if old in name:
                found |= {form.replace(old, new) for form in found}
    if _DOTTED.fullmatch(name):  # A.B.C
        found.add(name.replace(".", ""))
    if particle := _PARTICLE.search(name):  # du Pont
        found.add(f"Du{particle[1]}")
    if _TWO_WORDS.fullmatch(name):  # Exxon Mobil
        found |= {name.replace(" ", "-"), name.replace(" ", "")}
    halves = _TWO_HALVES.fullmatch(name)
    if halves and min(map(sense, halves.groups())) < Sense.COMMON_WORD:
        found.add(" ".join(halves.groups()))  # Pepsi Americas, but not Next Decade
    return found


def _issuer(name: str) -> str:
    """A listed name without its description, such as "Class A Common Stock"."""
    name = _DESCRIPTION.sub("", name)
    more = _AFTER_LEGAL_FORM.search(name)
    return name[: more.start()] if more and not _is_fund(more[0]) else name


def is_equity(name: str, ticker: str) -> bool:
    """Whether news of the issuer is news of this security.

    That is not so for a warrant, a right, a note, a preferred share or a shell's unit. It is so for
    a partnership's units, and for a depositary receipt whatever it stands for.
    """
    if _MARKED_TICKER.search(ticker):
        return False
    if _RECEIPT.search(name):
        return "%" not in name
    if _UNITS.search(name) and not _PARTNERSHIP.search(name):
        return False
    return _OTHER_CLAIM.search(name) is None or name.endswith("Ordinary Shares")


def _is_fund(name: str) -> bool:
    """Whether the name is a fund's or a shell's, and so made of a sponsor and a theme."""
    return _FUND.search(name) is not None
