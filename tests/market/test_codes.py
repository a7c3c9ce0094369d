import pytest

from wordfactor import InputError
from wordfactor.market import calendar_for, normalize_code
from wordfactor.market.calendars import calendar_name
from wordfactor.market.codes import code_in
from wordfactor.market.markets import MARKETS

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
    "113050.SH": ["113050"],
    "159915.SZ": ["159915"],
    "XYZ-B": ["xyz-b.us"],
    "XYZ-P": ["XYZ$", "XYZ^"],
    "XYZ-PA": ["XYZ$A", "XYZ^A", "XYZ.PR.A", "XYZ.PRA"],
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


@pytest.mark.parametrize(
    ("asset", "calendar"),
    [("ENI.MI", "XMIL"), ("035720.KQ", "XKRX"), ("6488.TWO", "XTAI"), ("VALE3.SA", "BVMF")],
)
def test_other_exchanges_have_their_own_calendar(asset, calendar):
    assert calendar_for([normalize_code(asset)]) == calendar


def test_every_suffix_names_a_calendar_that_exists():
    assert all(calendar_name(name) == name for name in MARKETS)


@pytest.mark.parametrize("asset", ["VNM.VN", "BTC-USD", "EURUSD=X", "^N225", "平安银行"])
def test_an_unknown_exchange_is_asked_for(asset):
    with pytest.raises(InputError, match=r"cannot be told.*calendar="):
        calendar_for([asset])


def test_us_lists_may_hold_share_classes_units_and_indexes():
    assert calendar_for(["MKC.V", "AAC.U", "ACHR.WS", "ABR-PD", "^GSPC"]) == "XNYS"
    assert calendar_for(["ABC.V", "RY.TO"]) == "XTSE"


NAMES = {
    "000001.SZ": ["000001", "000001_daily", "sz000001", "000001.SZ_qfq", "平安银行000001"],
    "600000.SH": ["600000_daily.csv", "data/SH#600000.txt", "600000_2020_2024", "600000_sh_1"],
    "000300.SH": ["index_000300.SH", "sh.000300_close"],
    "0700.HK": ["0700.HK", "00700", "tencent_0700.hk"],
    "AAPL": ["AAPL", "AAPL_daily.csv", "aapl.us.txt"],
    "BRK-B": ["BRK.B", "BRK/B", "BRK-B"],
    "005930.KS": ["005930.KS"],
    "BTC-USD": ["BTC-USD"],
    None: ["", "平安银行", "pingan", "PINGAN", "gree", "Daily", "2024", "data0", "data_202401",
           "600000_vs_600036", "x_005930.KS", "FOO.XX"],
}  # fmt: skip


@pytest.mark.parametrize("code", NAMES)
def test_the_code_in_a_free_name(code):
    assert {name: code_in(name) for name in NAMES[code]} == dict.fromkeys(NAMES[code], code)


@pytest.mark.parametrize(
    ("written", "code"),
    [("ZpC", "Z-PC"), ("BACpK", "BAC-PK"), ("PSAp", "PSA-P"), ("zpc", "ZPC"), ("Hp", "HP")],
)
def test_a_small_p_among_capitals_marks_a_preferred_share(written, code):
    assert normalize_code(written) == code
