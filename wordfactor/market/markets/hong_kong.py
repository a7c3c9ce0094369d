"""Hong Kong: a stamp duty on each side, and a lot that each company sets."""

import re
from datetime import date

from wordfactor.language import N_
from wordfactor.market.market import ALWAYS, Levy, Market, Rate, Terms

# Four or five digits with a leading zero: a spreadsheet that ate zeros would have left none.
_CODE = re.compile(r"(\d{1,5})\.HK|HK\.?(\d{4,5})|(0\d{3,4})")
_FUND = Terms("hong_kong_fund", 1, 1, 0.001, True)
_STOCK_DUTY = [
    (ALWAYS, Rate(0.001, 0.001)),
    (date(2021, 8, 1), Rate(0.0013, 0.0013)),
    (date(2023, 11, 17), Rate(0.001, 0.001)),
]
_FUND_DUTY = [(ALWAYS, Rate(0.001, 0.001)), (date(2015, 2, 13), Rate(0.0, 0.0))]


def _spell(text: str) -> str | None:
    match = _CODE.fullmatch(text)
    return f"{int(match[1] or match[2] or match[3]):04}.HK" if match else None


MARKET = Market(
    calendar="XHKG",
    suffixes=("HK",),
    spell=_spell,
    days_per_year=246,
    boards=[
        (r"(8?(28[0-4]|3[014]\d)|7[235]\d|9[0148]\d)\d\.HK", _FUND),
        (r"(\d{4}|8\d{4})\.HK", Terms("hong_kong", 1, 1, 0.001, True)),  # the rest are warrants
    ],
    has_own_lots=True,
    levies=[Levy(["hong_kong"], _STOCK_DUTY), Levy(["hong_kong_fund"], _FUND_DUTY)],
    summary=N_("the stock list's lots or else whole shares, suspensions, and stamp duty"),
)
