"""Columns as text, numbers and asset codes, and HTML as the text that a reader would see."""

import html
import re
from collections.abc import Callable, Collection, Mapping

import numpy as np
import polars as pl

from wordfactor.data.io.headers import key
from wordfactor.data.io.sheets import Column, Sheet
from wordfactor.data.vendors import Vendor
from wordfactor.errors import InputError
from wordfactor.market.codes import normalize_code

_BLANKS = ["", "-", "--", "—", "null", "nan", "nat", "none", "na", "n/a", "#n/a", "<na>", "\\n"]
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "万": 1e4, "亿": 1e8}
# Spellings that show which mark is the decimal one. 1,234 and 1.234 show nothing.
_DECIMAL_COMMA = r",(\d{1,2}|\d{4,})$|\.\d{3}[.,]\d|^-?(0|\d{4,}),\d"
_DECIMAL_POINT = r"\.(\d{1,2}|\d{4,})$|,\d{3}[.,]\d|^-?(0|\d{4,})\.\d"
# A Chinese name, or several words.
PROSE = r"[一-鿿]|[a-z]{2}[.:]? +\S{2}"
_CODE = re.compile(
    r"\d{6}\.(SH|SZ|BJ)|\d{4,5}\.HK|[A-Z]{1,5}(-[A-Z]{1,2})?|[A-Z\d-]{1,10}\.[A-Z]{1,2}"
)

# Only real tags count: Reuters writes codes as <XOM.N>, and traders write "a<b and c>d".
_INLINE = "a|b|big|cite|code|em|font|i|mark|o:p|s|small|span|strike|strong|sub|sup|u|wbr"
_BLOCK = (
    "article|aside|audio|blockquote|body|br|button|caption|center|col|colgroup|dd|div|dl|dt|embed|"
    "figcaption|figure|footer|form|h[1-6]|head|header|hr|html|iframe|img|input|li|link|main|meta|"
    "nav|ol|p|picture|pre|section|source|svg|table|tbody|td|tfoot|th|thead|title|tr|ul|video"
)
_ATTRIBUTES = r"(?:\s[^<>]*=[^<>]*|\s*/?)>"
_INLINE_TAG = rf"(?i)</?(?:{_INLINE}){_ATTRIBUTES}"
_BLOCK_TAGS = rf"(?i)(?:</?(?:{_BLOCK}){_ATTRIBUTES}\s*)+"
# What follows the "<" of markup that hides text.
_HIDING = r"(?i:/?(?:script|style)[\s>]|!--|!doctype)"
_ENTITY = r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,30});"
_MAY_BE_HTML = rf"<[a-zA-Z!/]|{_ENTITY}"
# Feeds often escape their HTML, and some do so twice.
_MAX_PASSES = 4

# Databases' own numbers, which would pass for A-share codes.
_NOT_CODES = {"permno", "lpermno", "permco", "gvkey", "cik", "cikstr", "innercode"}
_ROWS_JUDGED = 200
_A_SHARE_DIGITS = re.compile(r"(00|30|60|68|43|8[37]|92)\d{4}")


def as_text(values: pl.Series) -> pl.Series:
    """Cells as text, with "" for a blank. A list becomes its lines."""
    if values.dtype == pl.List:
        values = values.cast(pl.List(pl.String)).list.join("\n")
    elif values.dtype == pl.Duration:  # a time of day, as databases give it
        values = values.dt.total_nanoseconds().cast(pl.Time, strict=False)
    elif values.dtype.is_float():
        values = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String).fill_null("")


def stripped(values: pl.Series) -> pl.Series:
    """Cells as text without padding, and null where they hold one of the ways to say "none"."""
    text = as_text(values).str.strip_chars()
    return text.set(text.str.to_lowercase().is_in(_BLANKS), None)


def parse_numbers(columns: Mapping[str, Column]) -> dict[str, pl.Series]:
    """Columns as floats. They share one decimal mark, which any of them may reveal."""
    numbers, untidy = {}, {}
    for name, column in columns.items():
        values = (
            column.values if column.values.dtype.is_numeric() else column.values.cast(pl.String)
        )
        numbers[name] = values.cast(pl.Float64, strict=False)
        if numbers[name].null_count() > values.null_count():
            untidy[name] = _digits(values)
    if any(text.str.contains(",", literal=True).any() for text in untidy.values()):
        texts = {
            name: _digits(column.values)
            for name, column in columns.items()
            if column.values.dtype == pl.String
        }
        untidy = _with_decimal_points(texts | untidy, columns)
    for name, text in untidy.items():
        scale = text.str.tail(1).replace_strict(_MULTIPLES, default=1.0)
        numbers[name] = text.str.replace("[kmb万亿]$", "").cast(pl.Float64, strict=False) * scale
        bad = numbers[name].is_null() & text.is_not_null()
        columns[name].refuse(bad, ", which is not a number. Correct it or leave it blank.")
    for name, values in numbers.items():
        columns[name].refuse(values.is_infinite(), ". Correct it or leave it blank.")
    return {name: values.fill_nan(None).alias(name) for name, values in numbers.items()}


def _digits(values: pl.Series) -> pl.Series:
    """Numbers as text, without currency signs or spacing."""
    text = stripped(values).str.normalize("NFKC").str.to_lowercase().str.replace("−", "-")
    return text.str.replace_all(r"(us|hk)?\$|[¥€£元\s'’]|usd|cny|rmb", "")


def _with_decimal_points(
    texts: dict[str, pl.Series], columns: Mapping[str, Column]
) -> dict[str, pl.Series]:
    """Numbers as 1234.5, whichever of the comma and the point was the decimal mark."""
    bare = [text.str.strip_chars("kmb万亿") for text in texts.values()]
    shows_comma = any(text.str.contains(_DECIMAL_COMMA).any() for text in bare)
    shows_point = any(text.str.contains(_DECIMAL_POINT).any() for text in bare)
    if shows_comma and not shows_point:
        return {
            name: text.str.replace_all(".", "", literal=True).str.replace(",", ".")
            for name, text in texts.items()
        }
    for name, text in texts.items():
        doubtful = text.str.contains(_DECIMAL_COMMA if shows_point else ",")
        why = ", whose comma may mark thousands or decimals. Save numbers as 1234.5."
        columns[name].refuse(doubtful, why)
    return {name: text.str.replace_all(",", "") for name, text in texts.items()}


def normalize_codes(codes: pl.Series) -> pl.Series:
    """Each code in our spelling, unchecked."""
    return pl.Series([normalize_code(code) for code in codes], dtype=pl.String)


def parse_codes(column: Column) -> pl.Series:
    """Asset codes in our spelling. Each distinct one is translated once."""
    text = as_text(column.values)
    spelt = text.unique()
    # A spreadsheet may have grouped the digits, as in 600,519.
    plain = spelt.str.replace(r"^(\d{1,3})[,.\s](\d{3})$", "$1$2").str.strip_suffix(".")
    codes = normalize_codes(plain)
    odd = spelt.filter(codes.str.contains(r"^\W*$|[<>,;[:cntrl:]]"))
    if len(odd):
        column.refuse(text.is_in(odd.implode()), ". Give the row one code, such as 600519.SH.")
    return (text if codes.equals(spelt) else text.replace_strict(spelt, codes)).alias("asset")


def is_code(text: str) -> bool:
    """Whether text could be nothing but a code: `600519`, `sh.600519` or `AAPL`, and not `name`."""
    distinct = text.isupper() or re.search(r"\d{4}", text) is not None
    return distinct and _CODE.fullmatch(normalize_code(text)) is not None


def is_prose(text: str) -> bool:
    """Whether text is a Chinese name or several words, and so cannot be a code."""
    return re.search(PROSE, text) is not None


def strip_html(texts: pl.Series) -> pl.Series:
    """`texts` without tags and entities. It is the same object if there were none."""
    rows = texts.str.contains(_MAY_BE_HTML).arg_true()
    for _ in range(_MAX_PASSES):
        if rows.is_empty():
            break
        before = texts.gather(rows)
        after = _without_entities(_without_tags(before))
        changed = after != before
        if not changed.any():
            break
        rows, after = rows.filter(changed), after.filter(changed).str.strip_chars()
        texts = texts.clone().scatter(rows, after)
        rows = rows.filter(after.str.contains(_MAY_BE_HTML))
    return texts


def _without_tags(texts: pl.Series) -> pl.Series:
    # Plain tags need no parser, and lxml makes news that is full of them six times slower to read.
    texts = texts.str.replace_all(_INLINE_TAG, "")
    rows = texts.str.contains(f"<{_HIDING}").arg_true()
    if len(rows):
        texts = texts.scatter(rows, _without_hidden_text(texts.gather(rows)))
    return texts.str.replace_all(_BLOCK_TAGS, "\n")


def _without_hidden_text(texts: pl.Series) -> pl.Series:
    """Drop scripts, styles and comments, and leave all else as it is written."""
    from lxml import etree

    # The parser would take any "<" for a tag, and the "&copy" of a link for an entity.
    escaped = texts.str.replace_many({"&": "&amp;", "<": "&lt;", "\r": "&#13;"})
    escaped = escaped.str.replace_all(f"&lt;({_HIDING})", "<$1")
    parser = etree.HTMLParser(huge_tree=True)
    visible = etree.XPath("//p/text()", smart_strings=False)
    pages = (etree.fromstring(f"<p>{text}", parser) for text in escaped)
    return pl.Series(["".join(visible(page)) for page in pages], dtype=pl.String)


def _without_entities(texts: pl.Series) -> pl.Series:
    texts = texts.str.replace_all(r"&(?:amp;)+", "&")
    entities = texts.str.extract_all(_ENTITY).explode().drop_nulls().unique().to_list()
    meanings = {entity: html.unescape(entity).replace("\xa0", " ") for entity in entities}
    return texts.str.replace_many(meanings) if meanings else texts


def data_rows(sheet: Sheet, vendor: Vendor) -> Sheet:
    """The sheet without the rows that its vendor adds, such as units or test issues."""
    sheet = sheet.without_units()
    if vendor.name:
        sheet.notes.meanings.add(("layout", vendor.name))
    for at, name in enumerate(sheet.names):
        if pattern := vendor.skip.get(key(name)):
            sheet = sheet.without(
                as_text(sheet.column(at).values).str.contains(pattern), f"no stock, by its {name}"
            )
    return sheet


def are_codes(cells: list[str]) -> bool:
    """Whether nine in ten of the cells are codes. Numbers need all six digits of an A-share."""
    if len(cells) > 1 and len(set(cells)) == 1 and cells[0].isalpha():  # USD or NYSE
        return False
    return sum(map(_is_whole_code, cells)) >= 0.9 * len(cells)


def _is_whole_code(cell: str) -> bool:
    is_number = cell[0].isdigit() and not cell[-1].isalpha()
    return _A_SHARE_DIGITS.fullmatch(cell) is not None if is_number else is_code(cell)


def columns_that(
    fit: Callable[[list[str]], bool], sheet: Sheet, taken: Collection[int] = ()
) -> list[int]:
    """The positions, other than those taken, of the columns whose first filled cells fit."""
    samples = {
        at: stripped(sheet.column(at).values.drop_nulls().head(_ROWS_JUDGED)).drop_nulls().to_list()
        for at, name in enumerate(sheet.names)
        if at not in taken and key(name) not in _NOT_CODES
    }
    return [at for at, cells in samples.items() if cells and fit(cells)]


def refuse_database_numbers(sheet: Sheet, asset: int | None) -> None:
    """Refuse a table whose assets, at that position or at none, are only a database's numbers."""
    for name in sheet.names if asset is None else [sheet.names[asset]]:
        if key(name) in _NOT_CODES:
            raise InputError(
                f"{sheet.origin} tells its stocks only by {name}, a number that no exchange or "
                "article uses. Export it again with the ticker."
            )


def parse_assets(column: Column, vendor: Vendor) -> pl.Series:
    """A column of codes in our spelling."""
    if vendor.respell:
        text = as_text(column.values).str.strip_chars()
        for theirs, ours in vendor.respell.items():
            text = text.str.replace_all(f"(?i){theirs}", ours)
        column = column.holding(text)
    # An A-share that has lost its zeros has four digits at most.
    column.refuse(
        as_text(column.values).str.contains(r"^[1-9]\d{4}$"),
        ", which is no stock's code, though it may be a database's number. Give the ticker.",
    )
    return parse_codes(column)


def numbered_assets(column: Column, vendor: Vendor) -> tuple[list[str], np.ndarray]:
    """The distinct codes in our spelling, sorted, and each row's position among them."""
    # The streaming engine uses every core: 5 million codes take 50 ms, or 115 without it.
    text = as_text(column.values).to_frame("code").lazy()
    spelt = text.select(pl.col("code").unique()).collect(engine="streaming").to_series()
    try:
        ours = parse_assets(column.holding(spelt), vendor)
    except InputError:
        parse_assets(column, vendor)  # raises it again, with the right row
        raise
    positions = text.select(pl.col("code").cast(pl.Enum(spelt)).to_physical())
    return renumbered(ours.to_list(), positions.collect(engine="streaming").to_series().to_numpy())


def renumbered(codes: list[str], positions: np.ndarray) -> tuple[list[str], np.ndarray]:
    """`codes` sorted and each once, and the new positions of those at `positions`."""
    distinct, moved = np.unique(np.array(codes, str), return_inverse=True)
    return distinct.tolist(), moved.astype(np.int32).take(positions)
