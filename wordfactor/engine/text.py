"""What every part of the engine means by an article's text, and how it holds text in memory.

The rules that live here: what a Chinese character is, how a title joins its text, and what an
article's headline is.
"""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from wordfactor.errors import InputError
from wordfactor.threads import refuse_fork

# Large enough to hide the cost of a call, small enough to stay near the processor's cache.
BATCH_BYTES = 4 << 20
WINDOW_BYTES = 8
# For each number of bytes, the bits of one of `byte_windows` that hold them.
WINDOW_MASKS = np.array([256**size - 1 for size in range(WINDOW_BYTES + 1)], np.uint64)
CASE_BIT = 0x20  # by which an ASCII letter differs from its capital
# For `str.translate`: ASCII to the full-width forms that Chinese text uses.
FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}

# A Chinese character is one of U+4000 to U+9FFF. That takes in all the everyday ones, and is
# exactly those whose first byte in UTF-8 is E4 to E9, so text can be tested without decoding it.
HAN_CODE_POINTS = range(0x4000, 0xA000)
HAN_FIRST_BYTES = range(0xE4, 0xEA)
HAN_BYTES = 3
# The same for regular expressions: a range to put in a class, and a pattern for one character.
HAN_RANGE = f"{chr(HAN_CODE_POINTS[0])}-{chr(HAN_CODE_POINTS[-1])}"
HAN = f"[{HAN_RANGE}]"

_HAN = re.compile(HAN)
_LONGEST_CHARACTER_BYTES = 4
_HEADLINE_CHARACTERS = 160
_TITLE_START_CHARACTERS = 10
# Chinese wires open the text with its headline in these brackets. A shorter label, such as
# 【快讯】, is a column's name.
_BRACKETED_HEADLINE = r"^\s*【([^】]{6,})】"


def has_han(text: str) -> bool:
    """Whether the text holds a Chinese character."""
    return not text.isascii() and _HAN.search(text) is not None


def title_offsets(articles: pl.DataFrame) -> np.ndarray:
    """The byte at which each `text` repeats its `title`, or -1 where it does not.

    This is the rule for joining the two: a title that the text repeats is read once, in the text.
    """
    title, text = pl.col("title"), pl.col("text")
    # Wires mostly open with it, and testing for that costs a sixth of a search.
    bracketed = text.str.starts_with("【") & text.str.slice(1).str.starts_with(title)
    opening = (
        pl.when(bracketed)
        .then(len("【".encode()))
        .when(title != "", text.str.starts_with(title))
        .then(0)
        .otherwise(-1)
    )
    offsets = articles.select(opening.cast(pl.Int64)).to_series().to_numpy(writable=True)
    rest = articles.select("title", "text").with_row_index().filter(offsets < 0, title != "")
    # A long pattern is slow to set up. Trying the title's start first halves the time.
    rest = rest.filter(text.str.contains(title.str.head(_TITLE_START_CHARACTERS), literal=True))
    rest = rest.filter(text.str.contains(title, literal=True))
    # Not `find`, which counts bytes for one pattern and characters for a column of them.
    lead = rest.select(text.str.splitn(title, 2).struct.field("field_0").str.len_bytes())
    offsets[rest["index"].to_numpy()] = lead.to_series().to_numpy()
    return offsets


def whole_text(articles: pl.DataFrame) -> pl.Series:
    """Each article's `title`, a line break and its `text`; or the text alone if it holds the title.

    A missing or empty part is left out, along with the line break.
    """
    title, text = pl.col("title"), pl.col("text")
    articles = articles.select(title.fill_null(""), text.fill_null(""))
    whole = (
        pl.when((title == "") | pl.Series(title_offsets(articles) >= 0))
        .then(text)
        .when(text == "")
        .then(title)
        .otherwise(title + "\n" + text)
    )
    return articles.select(whole=whole).to_series()


def headlines(articles: pl.DataFrame) -> pl.Series:
    """Each article's `title`, or else the start of its `text`."""
    found = articles["title"]
    untitled = (found == "").arg_true()
    if len(untitled):
        lead = articles["text"].gather(untitled).str.head(_HEADLINE_CHARACTERS)
        opening = lead.str.extract(_BRACKETED_HEADLINE).fill_null(lead.str.strip_chars())
        found = found.clone().scatter(untitled, opening)
    # Copied, because a slice would keep the whole batch's text in memory.
    return from_buffers(*buffers(found)).alias("headline")


def as_texts(texts: Iterable[Any], option: str = "texts") -> pl.Series:
    """A list, array or Series of strings as one Arrow column. Missing values become ""."""
    refuse_fork()
    if isinstance(texts, str | bytes):
        raise InputError(f"{option} must be a list of texts, not one string. Wrap it: [text].")
    if isinstance(texts, pd.DataFrame) or getattr(texts, "ndim", 1) != 1:
        raise InputError(f"{option} must be one column of texts, not a table.")
    if not isinstance(texts, pl.Series):
        values = texts if isinstance(texts, pd.Series | np.ndarray | list) else list(texts)
        texts = pl.Series(pa.array(pd.array(values, dtype="string"), pa.large_string()))
    return texts.cast(pl.String).fill_null("")


def buffers(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The UTF-8 bytes of all texts end to end, and the n + 1 offsets that divide them."""
    # Arrow makes the copy, as it reuses its memory. Polars asks the system for new pages each time.
    array = texts.rechunk().to_arrow(compat_level=pl.CompatLevel.newest()).cast(pa.large_binary())
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def string_array(data: np.ndarray, offsets: np.ndarray) -> pa.Array:
    """UTF-8 bytes cut at `offsets`, without a copy."""
    parts = [None, pa.py_buffer(np.ascontiguousarray(offsets, np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, parts)


def from_buffers(data: np.ndarray, offsets: np.ndarray) -> pl.Series:
    """The inverse of `buffers`. The offsets must fall between characters."""
    return pl.Series(string_array(data, offsets))


def starts_character(data: np.ndarray) -> np.ndarray:
    """Which UTF-8 bytes are the first of a character. All the others are 10xxxxxx in binary."""
    return data & 0b1100_0000 != 0b1000_0000


def back_to_character(data: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Each position in UTF-8 bytes, moved back to the start of its character."""
    for _ in range(_LONGEST_CHARACTER_BYTES - 1):
        positions = np.where(starts_character(data.take(positions)), positions, positions - 1)
    return positions


def text_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
    """The text of each span of UTF-8 bytes, copied out by Arrow."""
    # Every other "string" is a span. `take` never reads those in between.
    edges = np.zeros(2 * len(starts) + 2, np.int64)
    edges[1:-1:2], edges[2::2], edges[-1] = starts, ends, len(data)
    return string_array(data, edges).take(np.arange(1, 2 * len(starts), 2))


def is_letter(data: np.ndarray) -> np.ndarray:
    """Which bytes are ASCII letters."""
    return _in_range(data | CASE_BIT, "a", "z")


def is_alphanumeric(data: np.ndarray) -> np.ndarray:
    """Which bytes are ASCII letters or digits."""
    return is_letter(data) | _in_range(data, "0", "9")


def small_letters(data: np.ndarray) -> np.ndarray:
    """The bytes with their ASCII capitals in lower case."""
    return data | _in_range(data, "A", "Z").view(np.uint8) * CASE_BIT


def _in_range(data: np.ndarray, low: str, high: str) -> np.ndarray:
    return data - np.uint8(ord(low)) <= ord(high) - ord(low)  # lower bytes wrap around


def byte_windows(data: np.ndarray) -> np.ndarray:
    """The eight bytes from each position on, as one number with the first lowest. It is a view."""
    return np.ndarray(max(len(data) - WINDOW_BYTES + 1, 0), "<u8", data, strides=(1,))


def batch_slices(sizes: np.ndarray, limit: int = BATCH_BYTES) -> list[slice]:
    """Consecutive runs of rows whose `sizes` add up to about `limit`."""
    batch = np.cumsum(sizes, dtype=np.int64) // limit
    edges = [0, *(np.flatnonzero(np.diff(batch)) + 1).tolist(), len(sizes)]
    return list(map(slice, edges[:-1], edges[1:]))
