"""Shanghai, Shenzhen and Beijing: stocks, funds and bonds follow their board's rules of the day."""

import re
from datetime import date

from wordfactor.language import N_
from wordfactor.market.market import ALWAYS, Debut, Levy, Limit, Market, Rate, Terms

STOCK_BOARDS = ("main", "chinext", "star", "beijing")

_EXCHANGES = {
    **dict.fromkeys(["SH", "SS", "XSHG", "SSE", "SHSE"], "SH"),
    **dict.fromkeys(["SZ", "XSHE", "SZSE"], "SZ"),
    **dict.fromkeys(["BJ", "BSE", "BJSE"], "BJ"),
}
EXCHANGE = "|".join(_EXCHANGES)
_SUFFIXED = re.compile(rf"(?P<digits>\d{{1,6}})\.?(?P<exchange>{EXCHANGE})")
_PREFIXED = re.compile(rf"(?P<exchange>{EXCHANGE})[.#:_]?(?P<digits>\d{{6}})")
# Four or five digits with a leading zero are Hong Kong's.
_BARE = re.compile(r"(?!0\d{3,4}$)(\d{1,6})(?:\.0)?")

_CHINEXT_REFORM = date(2020, 8, 24)
_CONVERTIBLE_REFORM = date(2022, 8, 1)

_LIMITS = {
    "main": [
        (ALWAYS, Limit(0, 0)),
        (date(1996, 12, 16), Limit(10, 5)),
        (date(2026, 7, 6), Limit(10, 10)),
    ],
    "chinext": [(ALWAYS, Limit(10, 5)), (_CHINEXT_REFORM, Limit(20, 20))],
    "star": [(ALWAYS, Limit(20, 20))],
    "beijing": [(ALWAYS, Limit(30, 30))],
    "fund": [(ALWAYS, Limit(10, 10))],
    "growth_fund": [(ALWAYS, Limit(10, 10)), (_CHINEXT_REFORM, Limit(20, 20))],
    "convertible": [(ALWAYS, Limit(0, 0)), (_CONVERTIBLE_REFORM, Limit(20, 20))],
}
_OLD_DEBUTS = [(ALWAYS, Debut(days=1)), (date(2014, 1, 1), Debut(days=1, up=44, down=36))]
_DEBUTS = {
    "main": [*_OLD_DEBUTS, (date(2023, 4, 10), Debut(days=5))],
    "chinext": [*_OLD_DEBUTS, (_CHINEXT_REFORM, Debut(days=5))],
    "star": [(ALWAYS, Debut(days=5))],
    "beijing": [(ALWAYS, Debut(days=1))],
    "convertible": [(ALWAYS, Debut(days=1)), (_CONVERTIBLE_REFORM, Debut(1, 57.3, 43.3))],
}

# Shenzhen's fund codes do not say what a fund holds, so these are the well-known ones.
_GROWTH_FUNDS = (  # they hold ChiNext or STAR stocks
    r"(58[89]|506).*SH"
    r"|159(603|68[12]|78[0-3]|808|81[04]|908|915|94[89]|95[278]|96[467]|97[17]|991)\.SZ"
)
_SAME_DAY_FUNDS = (  # they hold bonds, money, commodities or foreign stocks
    r"(51[138]|520|551|510900).*SH|(159(00[135]|50[19]|513|60[57]|632|659|74[0-2]|792|866|892"
    r"|920|93[47]|941|954|972|98[015])|161129|161226|162411|164906)\.SZ"
)
_BOARDS = [
    (r".*\.BJ", Terms("beijing", 100, 1, 0.01, False)),
    (r"68[89].*\.SH", Terms("star", 200, 1, 0.01, False)),
    (r"30.*\.SZ", Terms("chinext", 100, 100, 0.01, False)),
    (_GROWTH_FUNDS, Terms("growth_fund", 100, 100, 0.001, False)),
    (r"5.*\.SH|1[568].*\.SZ", Terms("fund", 100, 100, 0.001, False)),
    (r"11[0138].*\.SH|12[35-8].*\.SZ", Terms("convertible", 10, 10, 0.001, True)),
    (r"(0[12]|[12]).*\.SH|1.*\.SZ", Terms("bond", 10, 10, 0.001, True)),
    (r"900.*\.SH", Terms("main", 100, 100, 0.001, False)),  # B-shares in dollars
    (r".*\.S[HZ]", Terms("main", 100, 100, 0.01, False)),
]

_STAMP_DUTY = [
    (ALWAYS, Rate(0.001, 0.001)),
    (date(2007, 5, 30), Rate(0.003, 0.003)),
    (date(2008, 4, 24), Rate(0.001, 0.001)),
    (date(2008, 9, 19), Rate(0.0, 0.001)),
    (date(2023, 8, 28), Rate(0.0, 0.0005)),
]
_LATEST_TRANSFER_FEE = (date(2022, 4, 29), Rate(0.00001, 0.00001))
_SHARED_TRANSFER_FEES = [(date(2015, 8, 1), Rate(0.00002, 0.00002)), _LATEST_TRANSFER_FEE]
_TRANSFER_FEES = {
    "SH": [(ALWAYS, Rate(0.0, 0.0, per_share=0.0003)), *_SHARED_TRANSFER_FEES],
    "SZ": [(ALWAYS, Rate(0.0000255, 0.0000255)), *_SHARED_TRANSFER_FEES],
    "BJ": [(ALWAYS, Rate(0.000025, 0.000025)), _LATEST_TRANSFER_FEE],
}


def _spell(text: str) -> str | None:
    if match := _SUFFIXED.fullmatch(text) or _PREFIXED.fullmatch(text):
        return f"{match['digits']:0>6}.{_EXCHANGES[match['exchange']]}"
    if match := _BARE.fullmatch(text):
        digits = match[1].zfill(6)
        return f"{digits}.{_exchange_of(digits)}"
    return None


def _exchange_of(digits: str) -> str:
    """The exchange to which a stock's, fund's or bond's six digits belong."""
    if digits.startswith(("4", "8", "92")):
        return "BJ"
    return "SH" if digits.startswith(("5", "6", "9", "11", "132")) else "SZ"


MARKET = Market(
    calendar="XSHG",
    suffixes=("SH", "SZ", "BJ"),
    spell=_spell,
    days_per_year=243,
    boards=_BOARDS,
    same_day=_SAME_DAY_FUNDS,
    limits=_LIMITS,
    debuts=_DEBUTS,
    rounds_inward=["beijing"],
    levies=[
        Levy(STOCK_BOARDS, _STAMP_DUTY),
        *(Levy(STOCK_BOARDS, fees, exchange) for exchange, fees in _TRANSFER_FEES.items()),
    ],
    commission=0.00025,
    min_commission=5.0,
    no_shorts="A-shares can hardly be borrowed",
    summary=N_(
        "lots, T+1, price limits, suspensions, commission (usually 0.025%, at least 5 yuan), "
        "stamp duty and transfer fee"
    ),
)
