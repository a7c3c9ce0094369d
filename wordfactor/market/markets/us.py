"""The United States: whole shares, and no limits or levies."""

import re

from wordfactor.market.market import Market

_COMMON = re.compile(r"([A-Z]{1,5})(?:[./ _-]([ABC]))?(?:\.(?:US|N|O|OQ))?")
_PREFERRED = re.compile(r"([A-Z]{1,5})(?:[$^]|[./ ]PR\.?|-P)([A-Z]?)(?:\.US)?")


def _spell(text: str) -> str | None:
    if match := _COMMON.fullmatch(text):
        return f"{match[1]}-{match[2]}" if match[2] else match[1]
    match = _PREFERRED.fullmatch(text)
    return f"{match[1]}-P{match[2]}" if match else None


MARKET = Market(
    calendar="XNYS",
    # These are not exchanges, but share classes, units, warrants and rights.
    suffixes=("US", "A", "B", "C", "U", "W", "R", "UN", "WS", "WT", "RT", "WI"),
    spell=_spell,
    days_per_year=252,
)
