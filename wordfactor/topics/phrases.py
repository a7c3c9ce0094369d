"""The phrases of some texts, how often earlier texts used them, and which merely repeat others."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from wordfactor.engine.terms.keys import NgramHasher, distinct_pairs
from wordfactor.engine.terms.matrix import check_ngram_range
from wordfactor.engine.terms.tokens import Tokens
from wordfactor.engine.text import HAN
from wordfactor.topics.scanner import LONGEST_PHRASE, SHORT_PHRASE, Chunks, Clauses, TermScanner

# A headline and a first sentence.
_LEAD_TOKENS = 60
# A clause is a template once it has come back on this many earlier days, or this many of the
# texts repeat it after their leads.
_TEMPLATE = 3
# A term is boilerplate when this share of its texts use it only in templates.
_BOILERPLATE = 0.5
# Names that three words would cut short: Chinese ones, and Federal Reserve Bank of New York. They
# may run on if this many texts use them.
_LONG_NAME, _LONG_NAME_TEXTS = rf"{HAN}|^(?:\S+ ){{1,3}}of(?: \S+){{1,3}}$", 3
# A loose "of", a past tense at the end, or a lone character that the segmenter left over.
_RAGGED = rf"^of\b|\bof$|[a-z]{{2}}[a-df-z]ed$|^{HAN}$"

# A better phrase explains a term when it covers the term in this share of the term's texts.
_EXPLAINED = 0.7
# A term is a repeat when, in this share of its texts, it always touches a term shown already.
_REPEATED = 0.5
# A story that fills at most this share of the texts gets at most this many terms.
_MINOR_STORY, _TERMS_PER_STORY = 0.05, 2
# A term tells a story again when this share of its texts have had those terms already.
_SAME_STORY = 0.75
# Each size of phrase, with each number of words by which it can start before a term that it holds.
_SIZES, _LEADS = np.tril_indices(LONGEST_PHRASE + 1, -1)
# Spare places at both ends of the tokens, so that looking around a use never leaves the arrays.
_MARGIN = LONGEST_PHRASE
_NO_TERM = -1


class Phrases:
    """The terms that at least `min_count` of `texts` use.

    Attributes:
        table: A row for each term, in alphabetical order: term, key, size (words), count (texts),
            leads (texts that use it in their lead), weight (the sum over texts of 1 + ln uses)
            and showable (of the size asked for, and no fragment).
        uses: A row for each use, in order of term: term (its row in `table`), row (its text),
            start (its first token), size, in_lead, and the columns of `_clauses`.
    """

    def __init__(
        self, scanner: TermScanner, texts: pl.Series, min_count: int, ngram_range: tuple[int, int]
    ) -> None:
        showable = _is_showable(*check_ngram_range(ngram_range))
        self.scanner = scanner
        self.tokens, breaks, hasher = scanner.tokenize(texts)
        uses = _find_uses(self.tokens, breaks, hasher, min_count)
        table = _tally(uses).filter(pl.col("count") >= min_count)
        terms = hasher.spell(self.tokens.ids, table["start"].to_numpy(), table["size"].to_numpy())
        self.table = table.with_columns(terms).with_columns(showable=showable).sort("term", "key")
        numbers = self.table.select("key").with_row_index("term")
        self.uses = uses.join(numbers, on="key").drop("key").sort("term", "start")
        self._bounds = np.searchsorted(self.uses["term"].to_numpy(), np.arange(len(table) + 1))

    def uses_of(self, term: int) -> slice:
        """The rows of `uses` that belong to a term."""
        return slice(int(self._bounds[term]), int(self._bounds[term + 1]))

    def texts_with(self, term: int) -> np.ndarray:
        """The texts that use a term."""
        return np.unique(self.uses["row"][self.uses_of(term)].to_numpy())

    def count_earlier(self, chunks: Chunks, days: int) -> tuple[np.ndarray, np.ndarray]:
        """Look for the terms in that many days of earlier texts.

        Returns:
            The number of texts that used each term, as days x terms; and whether each term is
            boilerplate, which it is when most of its texts now use it only in templates.
        """
        clauses = self.uses["clause"].unique().to_numpy()
        counts, days_seen = self.scanner.count(chunks, days, self.table["key"].to_numpy(), clauses)
        recurs = pl.col("clause").is_in(pl.Series(clauses[days_seen >= _TEMPLATE]).implode())
        is_long, is_copied = pl.col("long"), pl.col("copied")
        # Wires copy a big story's lead from each other, so there it takes more to be a template.
        in_template = (
            pl.when("in_lead").then(recurs & is_long).otherwise(recurs | (is_long & is_copied))
        )
        by_text = (
            self.uses.select("term", "row", in_template=in_template)
            .group_by("term", "row")
            .agg(pl.col("in_template").all())
        )
        shares = by_text.group_by("term").agg(pl.col("in_template").mean()).sort("term")
        return counts, shares["in_template"].to_numpy() >= _BOILERPLATE


def best_first(scores: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """The positions of the terms marked `eligible`, by falling score. Ties keep their order."""
    terms = np.flatnonzero(eligible)
    return terms[np.argsort(-scores[terms], kind="stable")]


def _is_showable(shortest: int, longest: int) -> pl.Expr:
    term, size = pl.col("term"), pl.col("size")
    short_enough = size <= longest
    if longest >= SHORT_PHRASE:
        short_enough |= term.str.contains(_LONG_NAME) & (pl.col("count") >= _LONG_NAME_TEXTS)
    return (size >= shortest) & short_enough & ~term.str.contains(_RAGGED)


def _find_uses(
    tokens: Tokens, breaks: np.ndarray, hasher: NgramHasher, min_count: int
) -> pl.DataFrame:
    """Each use of an n-gram that occurs `min_count` times. Only a single word may occur once."""
    is_common = pl.len().over("key") >= max(min_count, 2)

    def worth_growing(size: int, keys: np.ndarray) -> np.ndarray | bool:
        if size < SHORT_PHRASE:
            return True
        return pl.DataFrame({"key": keys}).select(is_common).to_series().to_numpy()

    ngrams = hasher.ngrams(tokens.broken_at(breaks), LONGEST_PHRASE, worth_growing)
    uses = pl.concat(
        pl.DataFrame({"key": keys, "start": starts}).with_columns(size=size)
        for size, (starts, keys) in enumerate(ngrams, 1)
    )
    uses = uses.filter(is_common | (pl.col("size") == 1) if min_count == 1 else is_common)
    starts = uses["start"].to_numpy()
    rows = tokens.rows()[starts]
    in_lead = starts - tokens.offsets[rows] < _LEAD_TOKENS
    return uses.with_columns(row=rows, in_lead=in_lead).hstack(_clauses(tokens, hasher, starts))


def _clauses(tokens: Tokens, hasher: NgramHasher, places: np.ndarray) -> pl.DataFrame:
    """The clause at each place: its key, whether several texts `copied` it, and if it is `long`."""
    clauses = Clauses(hasher)
    starts, keys = clauses.find(tokens)
    table = pl.DataFrame({"clause": keys, "row": tokens.rows()[starts]}).select(
        "clause",
        copied=pl.col("row").n_unique().over("clause") >= _TEMPLATE,
        long=clauses.could_be_templates(tokens, starts),
    )
    return table[np.searchsorted(starts, places, side="right") - 1]


def _tally(uses: pl.DataFrame) -> pl.DataFrame:
    """A row for each key, with the start and size of one use, from which to spell it."""
    example = pl.col("start", "size").first()
    by_text = uses.group_by("key", "row", maintain_order=True).agg(
        example, pl.col("in_lead").any(), times=pl.len()
    )
    return by_text.group_by("key").agg(
        example,
        count=pl.len().cast(pl.Int64),
        leads=pl.col("in_lead").sum(),
        weight=(pl.col("times").log() + 1).sum(),
    )


def fold(phrases: Phrases, ranked: np.ndarray) -> Iterator[int]:
    """The terms `ranked` (rows of `phrases.table`), less those that another of them explains."""
    term, row, size = (phrases.uses[name].to_numpy() for name in ("term", "row", "size"))
    start = phrases.uses["start"].to_numpy() + _MARGIN
    counts = phrases.table["count"].to_numpy()
    places = len(phrases.tokens.ids) + 2 * _MARGIN + 1
    # term_at[n, place] is the ranked term of n words that starts at that place.
    term_at = np.full((LONGEST_PHRASE + 1, places), _NO_TERM, np.int32)
    is_ranked = np.isin(term, ranked)
    term_at[size[is_ranked], start[is_ranked]] = term[is_ranked]
    shown = np.zeros(places, bool)
    for candidate in ranked.tolist():
        own = phrases.uses_of(candidate)
        rows, starts, ends = row[own], start[own], start[own] + size[own]
        touches_shown = shown[_places(starts - 1, ends + 1)].any(axis=1)
        if len(np.unique(rows[~touches_shown])) <= (1 - _REPEATED) * counts[candidate]:
            continue
        longer = _longer(term_at, starts, ends)
        shifted = _shifted(term_at, starts, ends, counts, candidate)
        if _most_texts(np.column_stack([longer, shifted]), rows) < _EXPLAINED * counts[candidate]:
            shown[_places(starts, ends)] = True
            yield candidate


def limit_per_story(phrases: Phrases, terms: Iterator[int]) -> Iterator[int]:
    """`terms`, less the third and later of one small story, so that it cannot fill a list."""
    terms_of_text = np.zeros(len(phrases.tokens), np.int32)
    for term in terms:
        rows = phrases.texts_with(term)
        is_minor = len(rows) <= _MINOR_STORY * len(terms_of_text)
        is_told = np.mean(terms_of_text[rows] >= _TERMS_PER_STORY) >= _SAME_STORY
        if not (is_minor and is_told):
            terms_of_text[rows] += 1
            yield term


def _places(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A row for each span, of the places that it covers. Short rows repeat their last place."""
    return np.minimum(starts[:, None] + np.arange((ends - starts).max()), ends[:, None] - 1)


def _longer(term_at: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """A row for each use, of the longer terms that hold it."""
    opens = starts[:, None] - _LEADS
    is_longer = (ends - starts)[:, None] < _SIZES
    reaches_end = opens + _SIZES >= ends[:, None]
    return np.where(is_longer & reaches_end, term_at[_SIZES, opens], _NO_TERM)


def _shifted(
    term_at: np.ndarray, starts: np.ndarray, ends: np.ndarray, counts: np.ndarray, term: int
) -> np.ndarray:
    """A row for each use, of the commoner terms of its size a word to either side.

    So "insurer american international" gives way to "american international group".
    """
    sizes = (ends - starts)[:, None]
    beside = term_at[sizes, starts[:, None] + [-1, 1]]
    return np.where((sizes >= SHORT_PHRASE) & (counts[beside] > counts[term]), beside, _NO_TERM)


def _most_texts(terms: np.ndarray, rows: np.ndarray) -> int:
    """In how many texts the commonest of `terms` stands. Both have a row for each use."""
    use, column = np.nonzero(terms != _NO_TERM)
    once_a_text, _, _ = distinct_pairs(terms[use, column], rows[use])
    return np.unique_counts(once_a_text).counts.max(initial=0)
