"""Which stock a table of prices is about, where it has no column of codes."""

import os
import re
from functools import cached_property
from pathlib import Path

import polars as pl

from wordfactor.data.io.formats import label_of
from wordfactor.data.io.parse_values import as_text, is_code
from wordfactor.data.io.sheets import Sheet
from wordfactor.data.io.sources import Table, expand
from wordfactor.market.codes import code_in, is_a_share, normalize_code

# Words in file names that would pass for tickers.
_NOT_CODES = {
    "bars", "close", "daily", "data", "index", "ohlc", "ohlcv", "price", "quote", "sheet", "stock",
    "table", "test",
}  # fmt: skip
# Six digits that may be a month, as in 202401.csv.
_MONTH = re.compile(r"(19|20)\d{4}")
_B_SHARE = re.compile(r"[29]00\d{3}\D")


class FileCodes:
    """The codes that the names of a source's files and worksheets stand for.

    Args:
        source: All that is being read.
        asset: The user's code for a table that has none.
    """

    def __init__(self, source: Table, asset: str | None) -> None:
        self._source, self.asset = source, asset

    def of(self, sheet: Sheet) -> pl.Series | None:
        """Each row's code, or None if nothing tells."""
        cells = sheet.cells
        labels = cells["label"] if "label" in cells else pl.repeat("", len(sheet), eager=True)
        title = _code_in_title(sheet)
        codes = {label: self._code(label) or title for label in labels.unique()}
        if not all(codes.values()):
            return None
        return as_text(labels.replace_strict(codes, return_dtype=pl.String)).alias("asset")

    def _code(self, label: str) -> str | None:
        named = _code_in(label)
        if not self.asset:
            return named
        if not named or self._is_the_only_file(label):
            return self.asset
        # old.csv and 202401.csv may be parts of the user's stock, unless it has a file of its own.
        is_doubtful = named.islower() or _MONTH.fullmatch(label)
        return self.asset if is_doubtful and not self._has_own_file else named

    def _is_the_only_file(self, label: str) -> bool:
        source = self._source
        if isinstance(source, list | tuple) and len(source) == 1:
            source = source[0]
        is_file = isinstance(source, str | os.PathLike) and Path(source).expanduser().is_file()
        return is_file and self._labels == [label]

    @cached_property
    def _labels(self) -> list[str]:
        return [label_of(item) for item in expand(self._source) if isinstance(item, Path)]

    @cached_property
    def _has_own_file(self) -> bool:
        named = {normalize_code(code) for code in map(_code_in, self._labels) if code}
        return normalize_code(self.asset) in named


def _code_in_title(sheet: Sheet) -> str | None:
    """The A-share code that opens the row above the header, as 通达信 writes it."""
    words = " ".join(sheet.preamble[0]).split() if sheet.preamble else []
    code = code_in(words[0]) if words else None
    return code if code and is_a_share(code) else None


def _code_in(label: str) -> str | None:
    """The one code in the name of a file or worksheet, such as `sh600519` or `AAPL_daily`.

    A guess from small letters, such as `aapl`, stays in them.
    """
    if label.lower() in _NOT_CODES:
        return None
    if code := code_in(label[:6] if _B_SHARE.match(label) else label):
        return code
    label = label.removesuffix("_us_d")  # Stooq's
    label = re.sub(r"^Download Data - [A-Z]+_US_[A-Z]{4}_", "", label)  # MarketWatch's
    if is_code(label.upper()) and not label.isdigit():
        return label
    words = re.split(r"[_ ]|-(?![A-Z]$)", label)  # BRK-B stays whole
    codes = [
        word
        for word in words
        if is_code(word) and not word.isdigit() and word.lower() not in _NOT_CODES
    ]
    return codes[0] if len(codes) == 1 else None
