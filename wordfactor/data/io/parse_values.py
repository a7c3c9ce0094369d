"""Columns as text, numbers and asset codes, and HTML as the text that a reader would see."""

import html
import re
from collections.abc import Mapping

import polars as pl

from wordfactor.data.io.sheets import Column
from wordfactor.market.codes import normalize_code

_BLANKS = ["", "-", "--", "—", "null", "nan", "nat", "none", "na", "n/a", "#n/a", "<na>", "\\n"]
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "万": 1e4, "亿": 1e8}
# Spellings that show which mark is the decimal one. 1,234 and 1.234 show nothing.
_DECIMAL_COMMA = r",(\d{1,2}|\d{4,})$|\.\d{3}[.,]\d|^-?(0|\d{4,}),\d"
_DECIMAL_POINT = r"\.(\d{1,2}|\d{4,})$|,\d{3}[.,]\d|^-?(0|\d{4,})\.\d"
# A Chinese name, or several words.
PROSE = r"[一-鿿]|[a-z]{2}\S* +\S{2}"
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


def parse_codes(column: Column) -> pl.Series:
    """Asset codes in our spelling. Each distinct one is translated once."""
    text = as_text(column.values)
    spelt = text.unique()
    # A spreadsheet may have grouped the digits, as in 600,519.
    plain = spelt.str.replace(r"^(\d{1,3})[,.\s](\d{3})$", "$1$2").str.strip_suffix(".")
    codes = pl.Series([normalize_code(code) for code in plain], dtype=pl.String)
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
