"""Every market. To give one rules of its own, add a file here that defines `MARKET`."""

import pkgutil
from importlib import import_module

from wordfactor.market.market import Market

# The markets of which only the calendar is known, with their suffixes as Yahoo writes them.
_PLAIN = {
    "XTAI": "TW TWO", "XTKS": "T", "XKRX": "KS KQ",
    "XSES": "SI", "XASX": "AX", "XNZE": "NZ", "XBOM": "NS BO", "XIDX": "JK", "XKLS": "KL",
    "XBKK": "BK", "XPHS": "PS", "XTAE": "TA", "XSAU": "SR", "XIST": "IS", "XJSE": "JO",
    "XLON": "L IL", "XDUB": "IR", "XETR": "DE", "XFRA": "F", "XSTU": "SG", "XHAM": "HM",
    "XDUS": "DU", "XPAR": "PA", "XAMS": "AS", "XBRU": "BR", "XLIS": "LS", "XMAD": "MC",
    "XMIL": "MI", "XSWX": "SW", "XWBO": "VI", "XSTO": "ST", "XOSL": "OL", "XCSE": "CO",
    "XHEL": "HE", "XICE": "IC", "XWAR": "WA", "XPRA": "PR", "XBUD": "BD", "ASEX": "AT",
    "XMOS": "ME", "XTSE": "TO V NE CN", "BVMF": "SA", "XMEX": "MX", "XBUE": "BA", "XSGO": "SN",
}  # fmt: skip
_WITH_RULES = [
    import_module(f"{__name__}.{module.name}").MARKET for module in pkgutil.iter_modules(__path__)
]
# By calendar.
MARKETS: dict[str, Market] = {
    **{name: Market(name, suffixes.split()) for name, suffixes in _PLAIN.items()},
    **{market.calendar: market for market in _WITH_RULES},
}
