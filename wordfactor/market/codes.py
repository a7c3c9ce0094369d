"""Asset codes: tushare's spelling for A-shares, Yahoo's elsewhere."""

import re
import unicodedata
from collections.abc import Iterable

from wordfactor.errors import InputError
from wordfactor.market.market import Market
from wordfactor.market.markets import MARKETS, mainland
from wordfactor.market.markets.mainland import EXCHANGE

A_SHARE_SUFFIXES = tuple(f".{suffix}" for suffix in mainland.MARKET.suffixes)

_SPELLERS = [market.spell for market in MARKETS.values() if market.spell]
# A small p among capitals marks a preferred share: ZpC is not ZPC. Hp is just HP.
_SMALL_P = re.compile(r"^(?=...)([A-Z]{1,5})p([A-Z]?)$")
# Digits in full, a ticker in capitals or with .US, an index, a currency, a future or a coin.
_WHOLE_CODE = re.compile(
    r"\d{6}|0\d{3,4}|\$?[A-Z]{1,5}(?:[./][ABCNO]|\.OQ|[$^-][A-Z]{0,4})?|.+\.(?i:us)|\^\w+|\w+=[XF]"
)
# A code within a longer name, as in 600000_daily.csv. Bare digits must begin as a code does.
_CODE_WITHIN = re.compile(
    rf"(?<!\d)(?:(?:{EXCHANGE})[.#:_]?\d{{6}}|\d{{6}}[._]?(?:{EXCHANGE})(?![A-Z])|\d{{4,5}}\.HK"
    r"|(?:00|30|43|60|68|8[37]|92|5\d|1[1256])\d{4}(?!\.[A-Z]{1,2}(?![A-Z])))(?!\d)"
)
_FILE_ENDING = re.compile(r"(?i)(?:[_ -](?:daily|weekly|monthly|\d+[dwhm]))?(?:\.csv|\.txt)?$")

_BY_SUFFIX = {suffix: market for market in MARKETS.values() for suffix in market.suffixes}
_UNKNOWN = Market(calendar=None)
_US_INDEXES = ("^GSPC", "^SPX", "^DJI", "^IXIC", "^NDX", "^RUT", "^VIX")
# Other indexes, currencies, futures, coins, and names in another script.
_NO_EXCHANGE = re.compile(r"^\^|=[XF]$|-(?:USDT?|EUR|BTC)$|[^\x00-\x7f]")


def normalize_code(code: object) -> str:
    """Spell a code our way: `sh.600519` is `600519.SH`, `2` is `000002.SZ`, `$BRK.B` is `BRK-B`."""
    text = unicodedata.normalize("NFKC", str(code)).strip().strip("'=\"")
    if text.startswith("$"):  # A cashtag. Otherwise a last $ marks a preferred share.
        text = text.strip("$")
    if match := _SMALL_P.match(text):
        return f"{match[1]}-P{match[2]}"
    text = text.upper()
    for spell in _SPELLERS:
        if spelt := spell(text):
            return spelt
    return text


def code_in(name: str) -> str | None:
    """The code that a free name, such as a feed's or a file's, states beyond doubt; or None.

    `pingan`, `gree` and `2024` could be anything, so a ticker needs capitals and a number needs
    all its digits.
    """
    stem = _FILE_ENDING.sub("", re.split(r"[/\\](?=..)", name.strip())[-1], count=1)
    code = normalize_code(stem)
    has_suffix = re.fullmatch(r"[A-Z0-9&.-]+\.[A-Z]+", code) and not stem.isdigit()
    if has_suffix and calendar_of(code):
        return code
    if _WHOLE_CODE.fullmatch(stem):
        return code
    within = {
        normalize_code(found.replace("_", "")) for found in _CODE_WITHIN.findall(stem.upper())
    }
    return within.pop() if len(within) == 1 else None


def is_a_share(asset: str) -> bool:
    """Whether a normalised code is listed in Shanghai, Shenzhen or Beijing."""
    return asset.endswith(A_SHARE_SUFFIXES)


def calendar_for(assets: Iterable[str]) -> str:
    """The exchange calendar that normalised codes share. Codes with no suffix are US."""
    examples: dict[str | None, str] = {}
    # An index may come from anywhere, and .V is a Canadian exchange or a US share class.
    doubtful: dict[str | None, str] = {}
    for asset in assets:
        is_doubtful = asset.startswith("^") or asset.endswith(".V")
        (doubtful if is_doubtful else examples)[calendar_of(asset)] = asset
    examples = examples or doubtful
    if None in examples:
        raise InputError(
            f"The exchange of {examples[None]} cannot be told from its code. Name its calendar "
            "with calendar= (--calendar), such as XSHG, XNYS or 24/7."
        )
    if len(examples) != 1:
        found = ", ".join(f"{asset} on {name}" for name, asset in examples.items()) or "no assets"
        raise InputError(
            f"The assets do not share one exchange calendar ({found}). "
            "Keep to one market, or choose with calendar= (--calendar)."
        )
    return str(next(iter(examples)))


def calendar_of(asset: str) -> str | None:
    """The calendar of one normalised code, or None if the code does not tell."""
    return market_of(asset).calendar


def market_of(asset: str) -> Market:
    """The market of a normalised code. Codes with no suffix are US."""
    _, dot, suffix = asset.rpartition(".")
    if dot:
        return _BY_SUFFIX.get(suffix, _UNKNOWN)
    return _UNKNOWN if _NO_EXCHANGE.search(asset) and asset not in _US_INDEXES else MARKETS["XNYS"]
