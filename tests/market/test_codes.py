import pytest

from wordfactor import InputError
from wordfactor.market import calendar_for, normalize_code

SPELLINGS = {
    "600519.SH": [
        "600519",
        600519,
        "sh.600519",
        "SH600519",
        "600519.SS",
        "600519.XSHG",
        "SH#600519",
    ],
    "000002.SZ": [2, "2", 2.0, "000002", "sz000002", "000002.XSHE", "０００００２"],
    "300750.SZ": ["300750"],
    "920002.BJ": ["920002", "bj920002"],
    "900901.SH": ["900901"],
    "BRK-B": ["BRK.B", "brk-b", "$BRK.B", "BRK/B"],
    "AAPL": ["aapl", "$AAPL", " AAPL ", "AAPL.O", "AAPL.US"],
    "0700.HK": ["700.HK", "00700.HK", "00700", "hk00700"],
    "VOD.L": ["vod.l"],
}


@pytest.mark.parametrize("expected", SPELLINGS)
def test_every_spelling_gives_one_code(expected):
    assert {normalize_code(code) for code in [*SPELLINGS[expected], expected]} == {expected}


def test_the_calendar_follows_from_the_codes():
    assert calendar_for(["600519.SH", "000002.SZ", "920002.BJ"]) == "XSHG"
    assert calendar_for(["AAPL", "T", "BRK-B"]) == "XNYS"
    assert calendar_for(["0700.HK"]) == "XHKG"


def test_mixed_markets_need_a_calendar():
    with pytest.raises(InputError, match=r"AAPL on XNYS.*calendar="):
        calendar_for(["600519.SH", "AAPL"])
