"""Hashed character and word n-grams of many texts at once, with no Python object per text.

Shipped weights and saved models are indexed by these hashes. So they use only wrapping integer
arithmetic and fixed character ranges, which no library or Unicode version can change.

Example:
    >>> text = words(characters(pl.Series(["Profit up", "up"])))
    >>> text.lengths.tolist()  # each text closes with an end mark
    [3, 2]
    >>> unigrams, bigrams = hash_ngrams(text, 2)
    >>> bool(unigrams[1] == unigrams[3])  # "up" in each text
    True
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl

from wordfactor.engine.hashing import to_slots
from wordfactor.engine.text import (
    CASE_BIT,
    WINDOW_BYTES,
    WINDOW_MASKS,
    batch_slices,
    byte_windows,
    is_letter,
    starts_character,
)

# Links and @handles, which say nothing of what a text means. Saved models depend on this pattern.
LINKS = r"https?://[!-~]+|@[A-Za-z0-9_]+"
# Set in the code of every word that is spelt with letters, and of no single character.
SPELT_WORD = np.uint32(1 << 31)
# Control characters are read as spaces, which frees their codes for other uses.
_DROPPED, _END, MASKED = 0, 1, 2

_SPACE, _DIGIT = ord(" "), ord("0")
_MULTIPLIER = np.uint32(0x9E3779B1)
_STEM_MASKS = WINDOW_MASKS[:7]  # a stem has up to six bytes
_LETTERS = [(0x30, 0x39), (0x61, 0x7A), (0xDF, 0x52F)]  # digits, Latin, Greek and Cyrillic
_CAPITALS = [(0x41, 0x5A), (0xC0, 0xDE), (0x391, 0x3A9), (0x410, 0x42F)]
_SPACES = [*range(0x20), *range(0x7F, 0xA1), *range(0x2000, 0x200B), 0x3000]
# Apostrophes, joiners, emoji styles and skin tones: "don't" is "dont", and 👍🏽 is 👍.
_IGNORED = [0x27, 0x2019, 0x200B, 0x200D, 0xFE0E, 0xFE0F, *range(0x1F3FB, 0x1F400)]
# A batch of this size keeps the arrays of one step in the processor's cache. On English
# posts, `tone` takes at least 10% longer with 4 MB.
_BATCH_BYTES = 1 << 19


@dataclass(frozen=True)
class Symbols:
    """The characters or words of many texts in one array. Each text closes with an end mark.

    Attributes:
        codes: A uint32 for each symbol.
        ends: The position just past each text's end mark.
    """

    codes: np.ndarray
    ends: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        """The number of symbols in each text, its end mark included."""
        return np.diff(self.ends, prepend=0)

    @property
    def starts(self) -> np.ndarray:
        """The position of each text's first symbol."""
        return self.ends - self.lengths

    def rows(self) -> np.ndarray:
        """The text to which each symbol belongs."""
        return np.repeat(np.arange(len(self.ends)), self.lengths)

    def totals(self, values: np.ndarray) -> np.ndarray:
        """The sum for each text of `values`, which has one number per symbol."""
        return np.add.reduceat(values, self.starts)


def ngram_batches(texts: pl.Series) -> list[pl.Series]:
    """`texts` in consecutive parts, of the size that this module works through fastest."""
    sizes = texts.str.len_bytes().to_numpy() + 1
    return [texts[rows] for rows in batch_slices(sizes, _BATCH_BYTES)]


def characters(texts: pl.Series, *, numbers: bool = True) -> Symbols:
    """Read texts as characters, in lower case and half width, with runs of spaces as one.

    Args:
        texts: Strings, none of them null.
        numbers: If false, every number, such as 1,234.5, is read as "0".

    Returns:
        A symbol for each character that is kept.
    """
    if texts.is_empty():
        return _from_codes(np.zeros(0, np.uint32))
    joined = texts.str.join(" ").item() + " "  # each text's space becomes its end mark
    code_points = np.frombuffer(joined.encode("utf-32-le"), "<u4")
    codes = _folding_table(numbers).take(code_points, mode="clip")
    codes[np.cumsum(texts.str.len_chars().to_numpy() + 1, dtype=np.int64) - 1] = _END
    keep = (codes != _DROPPED) & ~_continues_run(codes == _SPACE)
    if not numbers:
        in_number = codes == _DIGIT
        separator = (codes == ord(".")) | (codes == ord(","))
        in_number[1:-1] |= separator[1:-1] & in_number[:-2] & in_number[2:]
        keep &= ~_continues_run(in_number)
    return _from_codes(codes[keep])


def words(text: Symbols) -> Symbols:
    """Join characters into words.

    Args:
        text: The result of `characters`.

    Returns:
        A symbol for each run of letters and digits. Spaces are dropped, and any other character,
        a Chinese one included, is a word by itself.
    """
    codes = text.codes.copy()
    in_word = np.logical_or.reduce([(codes >= low) & (codes <= high) for low, high in _LETTERS])
    inside_word = _continues_run(in_word)
    letters = np.flatnonzero(in_word)
    initials = np.flatnonzero(~inside_word.take(letters))
    word_starts, sizes = letters.take(initials), np.diff(initials, append=len(letters))
    place_in_word = letters.astype(np.uint32) - np.repeat(word_starts.astype(np.uint32), sizes)
    # A word's code is a sum over its letters. Each is hashed with its place, so anagrams differ.
    placed = _scramble(codes.take(letters) + (place_in_word << 16))
    codes[word_starts] = np.add.reduceat(placed, initials, dtype=np.uint32) | SPELT_WORD
    # On English, `compress` is three times as fast as `codes[mask]`.
    return _from_codes(codes.compress(~inside_word & (codes != _SPACE)))


def stems(data: np.ndarray, offsets: np.ndarray) -> Symbols:
    """Read UTF-8 as rough words, without decoding it: a quick cousin of `words`.

    Args:
        data: The bytes of many texts, each closed by a zero byte.
        offsets: Where each text starts, and then where the last one ends.

    Returns:
        A symbol for the first six letters of each word, in lower case. Every number is "0", spaces
        are dropped, and any other character, a Chinese one included, is a word by itself.
    """
    in_word = is_letter(data)
    in_number = data - np.uint8(_DIGIT) < 10
    in_number[1:-1] |= (data[1:-1] == ord(".")) & in_number[:-2] & in_number[2:]
    shown = (data > _SPACE) & ~_continues_run(in_number)
    opens = shown & starts_character(data) & ~_continues_run(in_word)
    opens[offsets[1:] - 1] = True
    folded = np.zeros(len(data) + WINDOW_BYTES, np.uint8)
    np.multiply(data | in_word.view(np.uint8) * CASE_BIT, shown, out=folded[: len(data)])
    folded[: len(data)] &= ~(in_number.view(np.uint8) * np.uint8(0x0F))  # which makes any digit "0"
    starts = np.flatnonzero(opens)
    # The eight bytes from each symbol on, as one number, less those of the next symbol.
    packed = byte_windows(folded).take(starts)
    packed[:-1] &= _STEM_MASKS.take(np.diff(starts), mode="clip")
    ends = np.flatnonzero(packed == 0) + 1
    return Symbols(to_slots(packed, 32).astype(np.uint32), ends)


def hash_ngrams(text: Symbols, longest: int) -> Iterator[np.ndarray]:
    """Hash the n-gram that starts at each symbol.

    Args:
        text: Characters or words.
        longest: The largest n.

    Yields:
        For n from 1 to `longest`, a uint32 for each symbol. An n-gram may close with its text's
        end mark. The hash is 0 where it would start at that mark or run past it.
    """
    size = len(text.codes)
    padded = np.concatenate([text.codes, np.zeros(longest, np.uint32)])
    hashes: np.ndarray = np.zeros(1, np.uint32)  # the empty n-gram, at every symbol
    for n in range(1, longest + 1):
        hashes = extend_hashes(hashes, padded[n - 1 : n - 1 + size])
        for from_end in range(1, max(n, 2)):
            hashes[np.maximum(text.ends - from_end, 0)] = 0
        yield hashes


def extend_hashes(hashes: np.ndarray | np.uint32, codes: np.ndarray) -> np.ndarray:
    """The `hashes` of n-grams, each made longer by one of `codes`. An empty n-gram's hash is 0."""
    longer = codes + (hashes ^ (hashes >> np.uint32(15)))
    longer *= _MULTIPLIER
    return longer


def hash_slots(hashes: np.ndarray, bits: int) -> np.ndarray:
    """Hashes as positions in a table of 2 ** `bits` entries, by their high, well-mixed bits."""
    return hashes >> np.uint32(32 - bits)


def _from_codes(codes: np.ndarray) -> Symbols:
    return Symbols(codes, np.flatnonzero(codes == _END) + 1)


def _continues_run(marked: np.ndarray) -> np.ndarray:
    """Which places are marked, and follow a marked place."""
    continues = np.zeros_like(marked)
    np.logical_and(marked[1:], marked[:-1], out=continues[1:])
    return continues


def _scramble(codes: np.ndarray) -> np.ndarray:
    mixed = extend_hashes(codes * _MULTIPLIER, codes)
    return mixed ^ (mixed >> np.uint32(16))


@cache
def _folding_table(numbers: bool) -> np.ndarray:
    """What each code point is read as."""
    table = np.arange(0x20000, dtype=np.uint32)
    for low, high in _CAPITALS:
        table[low : high + 1] += ord("a") - ord("A")
    if not numbers:
        table[ord("0") : ord("9") + 1] = _DIGIT
    table[_SPACES] = _SPACE
    table[ord("！") : ord("～") + 1] = table[ord("!") : ord("~") + 1]
    # A full-width comma always ends a clause, so it must not pass for a thousands separator.
    table[ord("，")] = ord("，")
    table[ord("\N{MINUS SIGN}")] = ord("-")
    table[_IGNORED] = _DROPPED
    return table
