"""Chinese, English and mixed text to integer tokens, and the stop words among them.

News repeats itself, so text is cut at spaces and changes of script, and only the distinct pieces
are normalised or segmented. A text's tokens never depend on the texts beside it. The segmenter
always has a private dictionary.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import chain
from pathlib import Path
from string import ascii_letters
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from wordfactor.engine.text import (
    BATCH_BYTES,
    FULL_WIDTH,
    HAN,
    HAN_BYTES,
    HAN_FIRST_BYTES,
    batch_slices,
    buffers,
    has_han,
    string_array,
)
from wordfactor.errors import InputError, check_choice
from wordfactor.threads import in_threads

# "rjieba", "jieba", or a function from a text to its tokens.
TokenizerChoice = str | Callable[[str], Iterable[str]]
# The tokens of some texts end to end, and how many each text has.
_Batch = tuple[pa.DictionaryArray, np.ndarray]

# A Chinese name is swapped for its number between two private-use characters. In other names a
# tie, which counts as a letter, stands for each space.
_OPEN, _CLOSE, _TIE = "\ue000", "\ue001", "\u203f"
_NAME = f"{_OPEN}[0-9]+{_CLOSE}"
# Ideographs and the joiners inside emoji are no part of a word in letters.
_LETTER = r"[\w&&\P{Han}&&[^\uFE0F\u200D]]"
_TOKEN = "|".join(
    [
        _NAME,
        r"https?://[!-~]*",
        r"[abh]股",
        r"(?:[a-z]\.){2,}",  # u.s.
        r"[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?",  # 1,200.50
        rf"{_LETTER}+(?:[.'’&-]{_LETTER}+)*",  # oil, at&t, gpt-5
        r"[\S\n]",  # anything else stands alone
    ]
)
_LEAST_BATCH_BYTES = 1 << 17
_BATCH_TOKENS = 1 << 17

# A word and, where the user gave one, its frequency.
Entries = tuple[tuple[str, int | None], ...]

# Small calls keep the tokens in cache, and let other threads take the GIL in between.
_CALL_BYTES = 16 << 10

# "english", "chinese", "both", a list of words, or None.
StopWords = str | Iterable[str] | None

_LANGUAGES = {"english": ["english"], "chinese": ["chinese"], "both": ["english", "chinese"]}


@dataclass(frozen=True)
class Tokens:
    """Text i is `words[ids[offsets[i]:offsets[i + 1]]]`.

    `words` is sorted. Word 0 is "", and stands for punctuation and whatever else ends a phrase.
    """

    words: pl.Series
    ids: np.ndarray
    offsets: np.ndarray

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def rows(self) -> np.ndarray:
        """The text that holds each token."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))

    def edges(self) -> np.ndarray:
        """For each token, and the end, whether a text starts there."""
        edges = np.zeros(len(self.ids) + 1, bool)
        edges[self.offsets] = True
        return edges

    def part(self, texts: slice) -> "Tokens":
        """A run of the texts, over the same words."""
        offsets = self.offsets[texts.start : texts.stop + 1]
        return Tokens(self.words, self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def batches(self) -> list[slice]:
        """Runs of texts whose arrays fit the processor's cache."""
        return batch_slices(np.diff(self.offsets), _BATCH_TOKENS)

    def without(self, unwanted: np.ndarray) -> "Tokens":
        """Drop the words marked `unwanted`, so that their neighbours meet."""
        if not unwanted.any():
            return self
        kept = np.flatnonzero(~unwanted.take(self.ids))
        return Tokens(self.words, self.ids.take(kept), np.searchsorted(kept, self.offsets))

    def broken_at(self, unwanted: np.ndarray) -> "Tokens":
        """Turn the words marked `unwanted` into punctuation."""
        ids = np.where(unwanted, 0, np.arange(len(unwanted), dtype=np.int32))
        return Tokens(self.words, ids.take(self.ids), self.offsets)


class Tokenizer:
    """Lower-cases texts and splits them into words. It can be pickled if `choice` can.

    `names` always stay whole. `entries` add words to the segmenter, which may still prefer a
    longer word.
    """

    def __init__(
        self,
        choice: TokenizerChoice = "rjieba",
        *,
        names: Iterable[str] = (),
        entries: Entries = (),
    ) -> None:
        if not callable(choice) and choice not in ("rjieba", "jieba"):
            raise InputError(f'tokenizer must be "rjieba", "jieba" or a function; got {choice!r}.')
        if callable(choice) and entries:
            raise InputError('dictionary needs tokenizer="rjieba" or "jieba", not a function.')
        self.choice = choice
        self.entries = entries
        # The segmenter sees Han characters alone, so it could never find the other entries.
        mixed = (word for word, _ in self.entries if re.sub(HAN, "", word))
        self._swaps, self._names = _stand_ins(chain(names, mixed))

    def __call__(
        self, texts: pl.Series, clean: Callable[[pl.Series], pl.Series] = lambda texts: texts
    ) -> Tokens:
        """The tokens of `texts`. `clean` is applied to them first, on all cores."""
        if callable(self.choice):
            return self._numbered([_split_by(self.choice, self._swapped(clean(texts)))])
        sizes = texts.str.len_bytes().to_numpy()
        # Larger batches share more pieces, but every core needs one.
        limit = np.clip(
            sizes.sum(dtype=np.int64) // pl.thread_pool_size() + 1, _LEAST_BATCH_BYTES, BATCH_BYTES
        )
        batches = [texts[rows] for rows in batch_slices(sizes, limit)]
        return self._numbered(list(in_threads(lambda part: self._split(clean(part)), batches)))

    def _swapped(self, texts: pl.Series) -> pl.Series:
        """The texts with a stand-in for each name."""
        if not self._swaps:
            return texts
        return texts.str.replace_many(self._swaps, ascii_case_insensitive=True, leftmost=True)

    def _split(self, texts: pl.Series) -> _Batch:
        pieces, first_pieces = _pieces(self._swapped(texts))
        distinct = pl.Series(pieces.dictionary)
        is_han = distinct.str.contains(f"^{HAN}").to_numpy()
        # The words of each distinct piece, end to end: first the other pieces, then the Chinese.
        others = distinct.filter(~is_han).str.normalize("NFKC").str.to_lowercase()
        lists = others.str.extract_all(_TOKEN).to_arrow(compat_level=pl.CompatLevel.oldest())
        found, bounds = lists.flatten(), lists.offsets.to_numpy()
        if is_han.any():
            cut = _segmenter(str(self.choice), self.entries)
            chinese, chinese_bounds = _segment(distinct.filter(is_han), cut)
            bounds = np.append(bounds[:-1], chinese_bounds + len(found))
            found = pa.concat_arrays([found, chinese])
        words = found.dictionary_encode()
        word_lists = pa.LargeListArray.from_arrays(bounds, words.indices)
        list_of_piece = np.where(is_han, len(others) + np.cumsum(is_han), np.cumsum(~is_han)) - 1
        in_order = word_lists.take(list_of_piece.take(pieces.indices.to_numpy()))
        tokens = pa.DictionaryArray.from_arrays(in_order.values, words.dictionary, safe=False)
        return tokens, np.diff(in_order.offsets.to_numpy()[first_pieces])

    def _numbered(self, batches: list[_Batch]) -> Tokens:
        """The batches as one, over a single sorted list of words."""
        dictionaries = [tokens.dictionary for tokens, _ in batches]
        merged = pa.concat_arrays(dictionaries).dictionary_encode()
        spelt = self._tidied(pl.concat([pl.Series([""]), pl.Series(merged.dictionary)]))
        # A word's id is its rank. Words that tidying made equal share one, and "" gets 0.
        ranks = spelt.rank("dense").to_numpy().astype(np.int32) - 1
        ends = np.cumsum([len(words) for words in dictionaries])
        new_ids = np.split(ranks[1:].take(merged.indices.to_numpy()), ends[:-1])
        ids = in_threads(lambda n: new_ids[n].take(batches[n][0].indices), range(len(batches)))
        offsets = np.cumsum(np.concatenate([[0], *(sizes for _, sizes in batches)]))
        one_of_each = np.empty(ranks.max() + 1, np.int64)
        one_of_each[ranks] = np.arange(len(ranks))
        return Tokens(spelt.gather(one_of_each), np.concatenate(list(ids)), offsets)

    def _tidied(self, words: pl.Series) -> pl.Series:
        """The words with names put back, no possessives, and "" for links and punctuation."""
        if not callable(self.choice):
            words = words.str.replace_all("’", "'").str.strip_suffix("'s")
            words = words.str.replace(r"^https?://.*", "")
        if self._swaps:
            words = words.replace(self._names).str.replace_all(_TIE, " ")
        return words.set(~words.str.contains(r"[\pL\pN]"), "").alias("word")


def _stand_ins(names: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """What to write for each name, longest first, so that it is one token; and the way back."""
    swaps: dict[str, str] = {}
    back = {}
    for number, name in enumerate(names):
        plain = unicodedata.normalize("NFKC", name)
        if has_han(plain):
            plain, stand_in = plain.replace(" ", ""), f"{_OPEN}{number}{_CLOSE}"
            swaps |= dict.fromkeys([name, plain, plain.translate(FULL_WIDTH)], stand_in)
            back[stand_in] = plain.lower()
        elif " " in plain:
            swaps[plain] = plain.replace(" ", _TIE)
    return dict(sorted(swaps.items(), key=lambda swap: -len(swap[0]))), back


def _pieces(texts: pl.Series) -> tuple[pa.DictionaryArray, np.ndarray]:
    """The texts cut after spaces and around Han characters, and where each text's pieces start."""
    data, offsets = buffers(texts)
    cuts = np.zeros(len(data) + 1, bool)
    np.less_equal(data, ord(" "), out=cuts[1:])
    if data.max(initial=0) >= HAN_FIRST_BYTES.start:
        # One array of marks, seen at two shifts: does a Han character start here, or end here?
        marks = np.zeros(HAN_BYTES + len(cuts), bool)
        han_starts, han_ends = marks[HAN_BYTES:], marks[:-HAN_BYTES]
        # Unsigned bytes wrap around below zero, so one comparison tests both ends of the range.
        np.less(data - HAN_FIRST_BYTES.start, len(HAN_FIRST_BYTES), out=han_starts[:-1])
        han_starts[_share_classes(data, offsets)] = False
        cuts |= han_starts != han_ends
    cuts[offsets] = True
    bounds = np.flatnonzero(cuts)
    return string_array(data, bounds).dictionary_encode(), np.searchsorted(bounds, offsets)


def _share_classes(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The bytes at which the 股 of A股, B股 or H股 starts: it belongs with its letter."""
    first, second, third = "股".encode()
    at = np.flatnonzero(data[2:-1] == second) + 1  # the rarest of the three
    at = at[(data[at] == first) & (data[at + 2] == third)]
    at = at[np.isin(data[at - 1], list(b"ABHabh")) & ~np.isin(at, offsets)]
    ends_a_word = np.isin(data[at - 2], list(ascii_letters.encode())) & ~np.isin(at - 1, offsets)
    return at[~ends_a_word]  # as in Meta股价


def _split_by(split: Callable[[str], Iterable[str]], texts: pl.Series) -> _Batch:
    """Tokens by the user's function, which never sees the stand-ins for names."""

    def tokens(text: str) -> list[str]:
        found: list[str] = []
        for part in filter(None, re.split(f"({_NAME})", text.lower())):
            found += [part] if re.fullmatch(_NAME, part) else split(part)
        return [token for token in found if token.strip(" \t")]

    found = pa.array(map(tokens, texts), pa.large_list(pa.large_string()))
    return found.flatten().dictionary_encode(), np.diff(found.offsets.to_numpy())


@lru_cache(maxsize=4)
def _segmenter(library: str, entries: Entries) -> Callable[[str], list[str]]:
    """A function from Chinese text to its words, by "rjieba" or "jieba" with further `entries`."""
    if library == "rjieba":
        import rjieba

        fast = rjieba.Jieba()
        for word, frequency in entries:
            fast.add_word(word, frequency, None)
        return fast.cut
    slow = new_jieba()
    for word, frequency in entries:
        slow.add_word(word, frequency)
    return slow.lcut


def new_jieba() -> Any:
    """A jieba tokenizer with its own copy of the dictionary. Nothing else touches jieba's insides.

    Its public `initialize` would log to stderr and trust a cache in the shared temp folder.
    """
    with warnings.catch_warnings(action="ignore"):  # about pkg_resources and regex escapes
        import jieba
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(tokenizer.get_dict_file())
    tokenizer.initialized = True
    return tokenizer


def _segment(runs: pl.Series, cut: Callable[[str], list[str]]) -> tuple[pa.Array, np.ndarray]:
    """The words of runs of Han characters end to end, and where each run's words start and end.

    A line break ends a segmenter's context, so joining runs changes none of their words.
    """
    data, edges = buffers(runs)
    lines, ends = buffers(runs + "\n")
    calls = (lines[ends[c.start] : ends[c.stop]] for c in batch_slices(np.diff(ends), _CALL_BYTES))
    spaced = b" ".join(" ".join(cut(call.tobytes().decode())).encode() for call in calls)
    # Only the cuts are kept: the words themselves stand in `data` already.
    at = np.flatnonzero(np.frombuffer(spaced, np.uint8) <= ord(" "))
    at -= np.arange(len(at))  # each cut's place once the spaces before it are gone
    bounds = np.append(0, at[np.diff(at, prepend=0) > 0])
    return string_array(data, bounds), np.searchsorted(bounds, edges)


def is_stop_word(words: pl.Series, stop_words: StopWords) -> np.ndarray:
    """Which of the lower-case `words` are among `stop_words`."""
    if isinstance(stop_words, str):
        check_choice("stop_words, if not a list of words,", stop_words, _LANGUAGES)
        listed = [word for language in _LANGUAGES[stop_words] for word in stop_list(language)]
    else:
        listed = [] if stop_words is None else [str(word).lower() for word in stop_words]
    return words.is_in(listed).to_numpy() & (words != "").to_numpy()


def without_stop_words(tokens: Tokens, stop_words: StopWords) -> Tokens:
    """Drop the stop words. As in scikit-learn, an n-gram may then span the gap."""
    return tokens.without(is_stop_word(tokens.words, stop_words))


@cache
def stop_list(language: str) -> list[str]:
    """The built-in stop words of "english" or "chinese"."""
    return Path(__file__).with_name(f"stop_{language}.txt").read_text("utf-8").split()
