"""What each vendor's layout means, where the usual headers in `io.headers` do not tell.

To add a vendor, add a row here and a sample to `tests/data/test_vendors.py`. Headers are spelt as
`headers.key` writes them. The first row that fits a table is taken.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Vendor:
    """One layout: how to recognise it, and what it means.

    Attributes:
        name: Whose export it is.
        shows: The headers that together give it away. `a|b` is either, `-a` is the lack of one,
            and `a,b` is one straight after the other.
        columns: The headers, best first, of each field that is not under its usual one.
        zone: The zone of times that state none. None is the exchange's.
        lots: Whether A-share volume is in lots, or None if that is not known.
        adjusted: Whether prices come multiplied by the factor, and volume divided by it.
        ex_dates: Whether a table of factors lists only the days on which they change.
        signed: Whether a minus sign marks a price as a quote, and any other number as missing.
        skip: By header, a pattern for the cells of rows that are not wanted.
        respell: Patterns in codes, and what each becomes.
        name_changes: Whether each row of a stock list ends the name in the row before.
    """

    name: str
    shows: str
    columns: Mapping[str, str] = field(default_factory=dict)
    zone: str | None = None
    lots: bool | None = None
    adjusted: bool = False
    ex_dates: bool = False
    signed: bool = False
    skip: Mapping[str, str] = field(default_factory=dict)
    respell: Mapping[str, str] = field(default_factory=dict)
    name_changes: bool = False

    def fits(self, keys: Sequence[str]) -> bool:
        """Whether a table with these headers has this layout."""
        header = f",{','.join(keys)},"
        return all(
            any(f",{one}," in header for one in sign.lstrip("-").split("|")) != (sign[0] == "-")
            for sign in self.shows.split()
        )


UNKNOWN = Vendor("", shows="")

# Under its English header, CSMAR has a row of Chinese ones and a row of units.
_CSMAR_HEADS = {"stkcd": r"^\s*[^\d\s]"}
# Yahoo's spelling of warrants, units, rights and share classes.
_NASDAQ_CODES = {r"\.WS?$": "-WT", r"\.U$": "-UN", r"\.R$": "-RI", r"[./]": "-"}
_SHARED_LISTS = [
    Vendor(
        "HKEX",
        "stockcode nameofsecurities",
        skip={"category": "Warrants|Bull/Bear|Debt|Exchange Traded"},
        respell={r"^(\d{1,5})$": "${1}.HK"},
    ),
    Vendor("Nasdaq directory", "testissue", skip={"testissue": "Y"}, respell=_NASDAQ_CODES),
    Vendor("Nasdaq screener", "symbol lastsale", respell=_NASDAQ_CODES),
    Vendor(
        "iShares holdings",
        "ticker assetclass marketvalue",
        skip={"assetclass": r"^\s*$|Cash|Money Market|Futures|FX", "ticker": "^-+$"},
        respell={"^(BRK|BF)B$": "${1}-B"},
    ),
    Vendor("SPDR holdings", "ticker identifier sedol", skip={"ticker": r"^[-\s]*$|^CASH_"}),
]

NEWS = [
    Vendor("Alpha Vantage", "timepublished title summary", zone="UTC"),
    Vendor("GDELT", "seendate title", {"time": "seendate", "source": "domain"}, zone="UTC"),
    Vendor("Refinitiv", "versioncreated storyid", {"source": "sourcecode"}, zone="UTC"),
    # Its "timestamp" is the local time of whoever ran the scraper.
    Vendor("Reddit", "created timestamp commsnum", {"time": "created"}),
]

# fmt: off
PRICES = [
    Vendor("CRSP", "prc|dlyprc|dlyclose", signed=True, skip={"ticker": r"^\s*$"}, columns={
        "date": "dlycaldt", "open": "openprc dlyopen", "high": "askhi dlyhigh",
        "low": "bidlo dlylow", "close": "prc dlyprc dlyclose", "volume": "dlyvol",
        "return": "ret dlyret retx dlyretx", "divisor": "cfacpr dlycumfacpr",
        "share_class": "shrcls shareclass"}),
    Vendor("Stooq", "openint", respell={r"\.UK$": ".L", r"\.JP$": ".T", "_": "^"}),
    Vendor("JoinQuant", "factor money|paused|highlimit", lots=False, adjusted=True),
    Vendor("qlib", "factor instrument|change -tscode -code -preclose", adjusted=True),
    Vendor("baostock", "adjustflag|tradestatus|isst -tscode -vol", lots=False,
           columns={"trading": "tradestatus"}),
    Vendor("baostock factors", "dividoperatedate backadjustfactor", ex_dates=True,
           columns={"date": "dividoperatedate", "adj_factor": "backadjustfactor"}),
    Vendor("akshare factors", "hfqfactor -close", {"adj_factor": "hfqfactor"}, ex_dates=True),
    Vendor("RiceQuant factors", "exdate excumfactor", ex_dates=True,
           columns={"date": "exdate", "adj_factor": "excumfactor"}),
    Vendor("Wind database", "sdqclose|sdqadjclose|sdqadjfactor", lots=True, columns={
        "open": "sdqopen", "high": "sdqhigh", "low": "sdqlow", "close": "sdqclose",
        "volume": "sdqvolume", "amount": "sdqamount", "pre_close": "sdqpreclose",
        "adj_factor": "sdqadjfactor", "adj_close": "sdqadjclose", "up_limit": "sdqlimit",
        "down_limit": "sdqstopping"}),
    Vendor("CSMAR", "stkcd trddt", lots=False, skip=_CSMAR_HEADS, columns={
        "date": "trddt", "open": "opnprc", "high": "hiprc", "low": "loprc", "close": "clsprc",
        "volume": "dnshrtrd", "amount": "dnvaltrd", "adj_close": "adjprcwd adjprcnd",
        "return": "dretwd changeratio dretnd"}),
    Vendor("CSMAR in Chinese", "证券代码 日收盘价", lots=False, columns={
        "open": "日开盘价", "high": "日最高价", "low": "日最低价", "close": "日收盘价",
        "volume": "日个股交易股数", "adj_close": "考虑现金红利再投资的收盘价的可比价格",
        "return": "考虑现金红利再投资的日个股回报率"}),
    Vendor("RESSET", "股票代码 复权价1元adjclpr1|复权价2元adjclpr2", lots=False,
           columns={"adj_close": "复权价1元adjclpr1 复权价2元adjclpr2"}),
    Vendor("RESSET in English", "clpr", lots=False, columns={
        "open": "oppr", "high": "hipr", "low": "lopr", "close": "clpr", "pre_close": "prevclpr",
        "volume": "trdvol", "amount": "trdsum", "adj_close": "adjclpr1 adjclpr2",
        "return": "dret"}),
    Vendor("Polygon", "ticker windowstart", {"date": "windowstart"}),
    Vendor("Uqer", "secid closeprice", lots=False, columns={
        "asset": "secid", "high": "highestprice", "low": "lowestprice", "volume": "turnovervol"}),
    Vendor("Futu", "timekey", {"date": "timekey", "pre_close": "lastclose"}, lots=False),
    Vendor("tushare", "vol", lots=True),
    Vendor("tushare get_hist_data", "pchange", lots=True),
    Vendor("tushare get_k_data", "date,open,close,high,low,volume,code", lots=True),
    Vendor("akshare from Tencent", "date,open,close,high,low,amount -volume", lots=True,
           columns={"volume": "amount"}),
    Vendor("同花顺", "涨幅,振幅,总手", lots=False),  # though 总手 means "all lots"
    Vendor("Eastmoney, also through akshare", "振幅|总手|开盘,收盘,最高,最低,成交量", lots=True),
    Vendor("通达信", "日期,开盘,最高,最低,收盘,成交量,成交额", lots=False),
    Vendor("Yahoo", "adjclose|stocksplits", lots=False),
    Vendor("Alpha Vantage", "1open 4close", columns={
        "open": "1open", "high": "2high", "low": "3low", "close": "4close",
        "volume": "5volume 6volume", "adj_close": "5adjustedclose"}),
    Vendor("Compustat", "datadate prccd", columns={
        "date": "datadate", "asset": "tic", "open": "prcod", "high": "prchd", "low": "prcld",
        "close": "prccd", "volume": "cshtrd", "adj_factor": "trfd", "divisor": "ajexdi"}),
]

STOCKS = [
    # Funds, indexes and bonds are left out.
    Vendor("baostock", "code codename", skip={"code": r"^(of\.|sh\.[015]|sz\.(1|399))"}),
    Vendor("Eastmoney", "f12 f14", {"asset": "f12", "name": "f14"}),
    Vendor("JoinQuant", "displayname", {"listed": "startdate", "delisted": "enddate"}),
    Vendor("qlib", "instrument startdatetime",
           {"listed": "startdatetime", "delisted": "enddatetime"}),
    Vendor("tushare members", "tscode concode", {"asset": "concode", "name": "conname"}),
    Vendor("tushare namechange", "tscode startdate -start", name_changes=True),
    Vendor("CSMAR", "stkcd", skip=_CSMAR_HEADS, columns={
        "name": "stknme constdnme", "listed": "listdt", "fullname": "conme",
        "industry": "nnindnme nindnme indnme"}),
    # Its EndDate is that of a report.
    Vendor("CSMAR yearly", "symbol shortname enddate listingdate", {"unused": "enddate"}),
    Vendor("Shenzhen's renames", "变更日期 变更后简称", name_changes=True,
           columns={"name": "变更后简称", "start": "变更日期"}),
    Vendor("Wind database", "sinfowindcode sinfoname", {
        "name": "sinfoname", "fullname": "sinfocompname", "listed": "sinfolistdate",
        "delisted": "sinfodelistdate", "start": "begindate"}),
    Vendor("CRSP", "comnam|issuernm", skip={"ticker": r"^\s*$"}, columns={
        "name": "comnam issuernm", "start": "namedt", "end": "nameenddt nameendt"}),
    *_SHARED_LISTS,
]

MEMBERS = [
    Vendor("Wind database", "sconwindcode", {
        "asset": "sconwindcode", "index": "sinfowindcode finfowindcode", "start": "sconindate",
        "end": "sconoutdate", "date": "tradedt"}),
    Vendor("tushare members", "tscode concode", {"asset": "concode", "index": "tscode"}),
    Vendor("CSMAR", "stkcd", {"date": "enddt", "index": "indexcd"}, skip=_CSMAR_HEADS),
    Vendor("qlib", "instrument startdatetime", {"start": "startdatetime", "end": "enddatetime"}),
    Vendor("CRSP", "permno", {"start": "mbrstartdt", "end": "ending mbrenddt"}),
    *_SHARED_LISTS,
]
# fmt: on
