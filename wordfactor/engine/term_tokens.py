"""Chinese, English and mixed text to integer tokens.

News repeats itself, so the text is cut at spaces and Chinese punctuation, and only the distinct
pieces are normalised and segmented. A text's tokens never depend on the texts beside it.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
import polars as pl
import pyarrow as pa

from wordfactor.engine.term_segment import read_dictionary, segment, segmenter
from wordfactor.engine.text import batch_slices, buffers, in_threads
from wordfactor.errors import InputError
from wordfactor.files import PathLike

Split = str | Callable[[str], Iterable[str]]

# Private-use characters fence a name in, and a tie (a word character) stands for its spaces.
_OPEN, _CLOSE, _TIE = "\ue000", "\ue001", "\u203f"
_LETTER = r"[\w&&\P{Han}&&[^\uFE0F\u200D]]"
_TOKEN = "|".join(
    [
        r"\p{Han}+",
        f"{_OPEN}[^{_OPEN}{_CLOSE}]*{_CLOSE}",
        r"https?://[!-~]*",
        r"[abh]股",
        r"(?:[a-z]\.){2,}",
        r"[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?",
        rf"{_LETTER}+(?:[.'’&-]{_LETTER}+)*",
        r"[\S\n]",
    ]
)
_HAN = re.compile("[\u3400-\u9fff]")
_WIDE = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}
_MARKS = np.array([int.from_bytes(mark.encode()) for mark in "，。、：；！？（）【】《》"])
_PIECE_BYTES = 1 << 20
_BATCH_TOKENS = 1 << 17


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

    def slice(self, texts: slice) -> "Tokens":
        offsets = self.offsets[texts.start : texts.stop + 1]
        return Tokens(self.words, self.ids[offsets[0] : offsets[-1]], offsets - offsets[0])

    def batches(self) -> list[slice]:
        """Runs of texts whose arrays fit the processor's cache."""
        return batch_slices(np.diff(self.offsets), _BATCH_TOKENS)

    def without(self, unwanted: np.ndarray) -> "Tokens":
        """Drop the words marked `unwanted`, so that their neighbours meet."""
        kept = np.flatnonzero(~unwanted[self.ids])
        return Tokens(self.words, self.ids[kept], np.searchsorted(kept, self.offsets))

    def broken_at(self, unwanted: np.ndarray) -> "Tokens":
        """Turn the words marked `unwanted` into punctuation."""
        ids = np.where(unwanted, 0, np.arange(len(unwanted), dtype=np.int32))
        return Tokens(self.words, ids[self.ids], self.offsets)


class Tokenizer:
    """Lower-cases texts and splits them into words. It can be pickled if `split` can.

    `split` is "rjieba", "jieba" or a function from a text to its tokens. `names` always stay
    whole. `dictionary` adds words to the segmenter, which may still prefer a longer word.
    """

    def __init__(
        self,
        split: Split = "rjieba",
        *,
        names: Iterable[str] = (),
        dictionary: PathLike | Iterable[str] | None = None,
    ) -> None:
        if not callable(split) and split not in ("rjieba", "jieba"):
            raise InputError(f'tokenizer must be "rjieba", "jieba" or a function; got {split!r}.')
        if callable(split) and dictionary is not None:
            raise InputError('dictionary needs tokenizer="rjieba" or "jieba", not a function.')
        self.split = split
        self.entries = read_dictionary(dictionary)
        # The segmenter sees Han characters alone, so it could never find the other entries.
        mixed = (word for word, _ in self.entries if _HAN.sub("", word))
        self.fences = _fences(chain(names, mixed))

    def __call__(self, texts: pl.Series) -> Tokens:
        if callable(self.split):
            return self._by_function(self._fenced(texts), self.split)
        batches = batch_slices(texts.str.len_bytes().to_numpy())
        cut = list(in_threads(lambda rows: _pieces(self._fenced(texts[rows])), batches))
        pieces, codes = _merge([found for found, _ in cut])
        parts = batch_slices(pieces.str.len_bytes().to_numpy(), _PIECE_BYTES)
        words, lists = _number(list(in_threads(lambda part: self._split(pieces[part]), parts)))

        def expand(batch: int) -> tuple[np.ndarray, np.ndarray]:
            found, bounds = cut[batch]
            taken = lists.take(codes[batch]).take(found.indices)
            return taken.values.to_numpy(), np.diff(taken.offsets.to_numpy()[bounds])

        ids, sizes = map(np.concatenate, zip(*in_threads(expand, range(len(cut))), strict=True))
        return Tokens(words, ids, _offsets(sizes))

    def _fenced(self, texts: pl.Series) -> pl.Series:
        if not self.fences:
            return texts
        return texts.str.replace_many(self.fences, ascii_case_insensitive=True, leftmost=True)

    def _split(self, pieces: pl.Series) -> tuple[pa.DictionaryArray, np.ndarray]:
        """The tokens of all `pieces` end to end, and how many each has."""
        found = _arrow(pieces.str.normalize("NFKC").str.to_lowercase().str.extract_all(_TOKEN))
        runs = found.flatten().dictionary_encode()
        distinct = pl.Series(runs.dictionary)
        han = distinct.str.contains(r"^\p{Han}{2}").to_numpy()
        lists = _arrow(distinct.filter(~han).reshape((-1, 1)).cast(pl.List(pl.String)))
        if han.any():
            words = segment(distinct.filter(han), segmenter(str(self.split), self.entries))
            lists = pa.concat_arrays([lists, _arrow(words)])
        words = lists.flatten().dictionary_encode()
        place = np.argsort(np.argsort(han, kind="stable"))[runs.indices.to_numpy()]
        taken = pa.LargeListArray.from_arrays(lists.offsets, words.indices).take(place)
        sizes = np.diff(taken.offsets.to_numpy()[found.offsets.to_numpy()])
        return pa.DictionaryArray.from_arrays(taken.values, words.dictionary, safe=False), sizes

    def _by_function(self, texts: pl.Series, split: Callable[[str], Iterable[str]]) -> Tokens:
        def tokens(text: str) -> list[str]:
            parts = re.split(f"({_OPEN}.*?{_CLOSE})", text.lower())
            found = ([part] if part[:1] == _OPEN else split(part) for part in parts if part)
            return [token for token in chain.from_iterable(found) if token.strip(" \t")]

        found = pa.array(map(tokens, texts), pa.large_list(pa.large_string()))
        sizes = np.diff(found.offsets.to_numpy())
        words, lists = _number([(found.flatten().dictionary_encode(), sizes)], tidy=False)
        return Tokens(words, lists.values.to_numpy(), _offsets(sizes))


def _fences(names: Iterable[str]) -> dict[str, str]:
    """What to write in place of each name, longest first, so that it comes out as one token."""
    fences = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name)
        if _HAN.search(plain):
            plain = plain.replace(" ", "")
            spellings = [name, plain, plain.translate(_WIDE)]
            fences |= dict.fromkeys(spellings, _OPEN + plain + _CLOSE)
        elif " " in plain:
            fences[plain] = plain.replace(" ", _TIE)
    return dict(sorted(fences.items(), key=lambda fence: -len(fence[0])))


def _pieces(texts: pl.Series) -> tuple[pa.DictionaryArray, np.ndarray]:
    """The texts cut after each space and Chinese mark, and where each text's pieces start."""
    data, offsets = buffers(texts)
    cuts = np.zeros(len(data) + 1, bool)
    np.less_equal(data, ord(" "), out=cuts[1:])
    wide = np.flatnonzero((data == 0xE3) | (data == 0xEF))
    spelt = data[wide].astype(np.int64) << 16 | data[wide + 1].astype(np.int64) << 8
    cuts[wide[np.isin(spelt | data[wide + 2], _MARKS)] + 3] = True
    cuts[offsets] = True
    bounds = np.flatnonzero(cuts)
    parts = [None, pa.py_buffer(bounds), pa.py_buffer(data)]
    pieces = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, parts)
    return pieces.dictionary_encode(), np.searchsorted(bounds, offsets)


def _merge(encoded: list[pa.DictionaryArray]) -> tuple[pl.Series, list[np.ndarray]]:
    """The distinct strings of all dictionaries, and each dictionary's positions among them."""
    merged = pa.concat_arrays([array.dictionary for array in encoded]).dictionary_encode()
    ends = np.cumsum([len(array.dictionary) for array in encoded])
    return pl.Series(merged.dictionary), np.split(merged.indices.to_numpy(), ends[:-1])


def _number(
    split: list[tuple[pa.DictionaryArray, np.ndarray]], tidy: bool = True
) -> tuple[pl.Series, pa.LargeListArray]:
    """The sorted words, and the tokens of each piece as positions among them."""
    raw, codes = _merge([found for found, _ in split])
    word = pl.first().str.replace_many({_OPEN: "", _CLOSE: "", _TIE: " ", "’": "'"})
    if tidy:
        word = word.str.strip_suffix("'s").str.replace(r"^https?://.*", "")
    spelt = pl.concat([pl.Series([""]), raw.alias("")]).to_frame().select(word)
    spelt = spelt.select(pl.when(pl.first().str.contains(r"[\pL\pN]")).then(pl.first()))
    words = spelt.to_series().fill_null("").alias("word")
    ranks = words.rank("dense").to_numpy().astype(np.int32) - 1
    ids = [ranks[1:][code][found.indices] for code, (found, _) in zip(codes, split, strict=True)]
    offsets = _offsets(np.concatenate([sizes for _, sizes in split]))
    spelling = np.empty(ranks.max() + 1, np.int64)
    spelling[ranks] = np.arange(len(ranks))
    return words.gather(spelling), pa.LargeListArray.from_arrays(offsets, np.concatenate(ids))


def _arrow(series: pl.Series) -> pa.Array:
    return series.rechunk().to_arrow(compat_level=pl.CompatLevel.oldest())


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
