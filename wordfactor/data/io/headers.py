"""The column names that people use, and where in a file they stand."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache

from wordfactor.data.vendors import UNKNOWN, Vendor
from wordfactor.errors import ColumnError, InputError

# Each field lists its spellings, best first, as `key` writes them.
_ASSET = (
    "asset tscode concode 成分券代码 成份券代码 股票代码 证券代码 a股代码 代码 ticker symbol code "
    "stockcode seccode securitycode windcode sinfowindcode orderbookid tickersymbol actsymbol "
    "stkcd instrument 品种代码 公司代码 secucode thscode stocksymbol 样本代码 成分股代码"
)
_START = "start startdate from validfrom 开始日期 起始日期 开始时间"
_END = "end enddate to thru validto 结束日期 截止日期 结束时间"

# A time or a date may also name its zone, as in time_utc.
NEWS = {
    "time": "datetime pubtime publishtime publishedat published publishedutc timepublished "
    "createdat createtime providerpublishtime contentpubdate createdutc timestamp 发布时间 "
    "新闻时间 公告时间 日期时间 time 时间 ctime created postedat showtime displaytime ts "
    "publishedtime publishedon publicationtime publishtimestamp postpublishtime posttime newstime "
    "artshowtime newspublishtime announcementtime versioncreated releasetime createdtime "
    "发帖时间 发表时间 fulldeclaredate "
    "发布时间戳 时间戳 unixtime unixtimestamp unix epoch",
    "date": "pubdate publishdate publisheddate publicationdate datepublished 发布日期 date 日期 "
    "day anndate 公告日期 tradedate seendate newsdate postdate articledate releasedate noticedate "
    "declaredate",
    "title": "title headline contenttitle 标题 新闻标题 公告标题 articletitle headlines newstitle "
    "posttitle arttitle announcementtitle newsheadline headlinemain 帖子标题 文章标题",
    "text": "text content body fulltext 正文 内容 新闻内容 新闻正文 message tweet richtext article "
    "selftext contenttext articletext articlebody articlecontent bodytext maintext newstext "
    "messagebody messagetext postbody posttext storytext "
    "newsbody newscontent postcontent rawcontent tweettext 帖子内容 文章内容 微博正文 "
    "contentsummary summary description 摘要 news teaser abstract snippet digest brief newssummary",
    "source": "source src publisher contentproviderdisplayname sourcename provider 来源 "
    "文章来源 新闻来源 媒体 publishername medianame newssource site",
    "zone": "timezone tz 时区 tzname timezonename utcoffset gmtoffset pubdatetz",
}
# A user's own values for each row. No header is taken to mean one of them unless the user says so.
OWN_FIELDS = ("tone", "event", "weight", "id")

STOCKS = {
    "asset": _ASSET,
    "name": "displayname name 股票名称 股票简称 证券简称 a股简称 证券名称 名称 简称 公司简称 "
    "codename stockname secname shortname security securityname company companyname 公司名称 "
    "公司 longname title 成分券名称 成份券名称 品种名称 样本简称 secshortname secuabbr "
    "最新股票名称 nameofsecurities",
    "start": _START,
    "end": _END,
    "listed": "listdate listingdate ipodate listeddate 上市日期 a股上市日期 上市时间 "
    "timetomarket 公司上市日期 首发上市日期 首次上市日期 股票上市日期",
    "delisted": "delistdate delistingdate delisteddate outdate 退市日期 终止上市日期 摘牌日期 "
    "暂停上市日期",
    "lot": "lot boardlot lotsize roundlot roundlotsize 每手股数 每手 买卖单位",
    "industry": "industry 行业 所属行业 gicssector sector 行业名称 industryname 细分行业",
    "fullname": "fullname 公司全称 股票全称 全称 legalname",
    "dated": "dated",
}
PRICES = {
    "date": "date tradedate 交易日期 日期 tradingday tradingdate tradedt datetime day timestamp "
    "time 时间 交易时间",
    "asset": _ASSET + " tic",
    "open": "open 开盘 开盘价 openprice 今开 今开盘 pxopen",
    "high": "high 最高 最高价 highprice pxhigh 高",
    "low": "low 最低 最低价 lowprice pxlow 低",
    "close": "close 收盘 收盘价 closelast closeprice pxlast last price",
    "volume": "volume vol 成交量 总手 交易量 turnovervolume pxvolume",
    "adj_factor": "adjfactor 复权因子 后复权因子 accumadjfactor factor",
    "pre_close": "preclose prevclose precloseprice prevcloseprice 前收盘 前收盘价 昨收 昨收价 "
    "昨收盘",
    "up_limit": "uplimit highlimit limitup 涨停价",
    "down_limit": "downlimit lowlimit limitdown 跌停价",
    "is_st": "isst",
    "adj_close": "adjclose adjustedclose closeadj adjusted adjustprice 后复权价 后复权收盘价",
    "amount": "amount 成交额 成交金额 money amt turnovervalue totalturnover 金额 turnover",
    "source": "source",
    # Only vendors' rows and users name these: the day's return as a fraction, a factor that
    # prices are divided by, the letter that parts two stocks with one ticker, and 0 for a halt.
    "return": "",
    "divisor": "",
    "share_class": "",
    "trading": "",
}
MEMBERS = {
    "asset": _ASSET + " tickers symbols",
    "start": _START + " indate dateadded datefirstadded added 纳入日期 调入日期",
    "end": _END + " outdate dateremoved removed 剔除日期 调出日期",
    "date": "date tradedate updatedate asof asofdate 日期 交易日期 tradedt tradingday day datetime "
    "time month period snapshotdate 时间 截面 截面日期 更新日期 数据日期 月份",
    "index": "indexcode 指数代码",
    "weight": "weight 权重 iweight weightpct",
}

# What an index without a name is called once it is saved.
UNNAMED = {"", "index", "unnamed0", "indexlevel0", "level0"}

# The field of a column that the user sets aside.
UNUSED = "unused"

HEADER_WITHIN_ROWS = 30
# A longer cell is data.
_MAX_HEADER_LENGTH = 60
# Chinese, then English. A shorter tail, as in 内容ID, is part of the header.
_TRANSLATED = re.compile(r"^(\w?[一-鿿]+\s?(?:\([^()]*\))?)[\s_]*[a-z]{4}[a-z\s()]*$")
ADJUSTED = re.compile(r"[(（].*([前后]复权|[qh]fq|\badj)", re.IGNORECASE)

Columns = Mapping[str, str] | None


@lru_cache(maxsize=4096)
def key(header: str) -> str:
    """A header without its case, spacing, punctuation, unit or translation.

    `Adj. Close ($)` is `adjclose`, and `日期Date` is `日期`.
    """
    text = _TRANSLATED.sub(r"\1", unicodedata.normalize("NFKC", header).lower())
    return re.sub(r"(?<=\w)\s*\(.*\)\s*$|[\W_]", "", text)


class Fields:
    """The fields of one kind of table, with the headers that the user has mapped to them.

    Args:
        fields: Each field's usual spellings, such as `PRICES`.
        columns: The user's own headers and their fields, written either way round.
        vendors: The layouts to look for, such as `vendors.PRICES`.

    Attributes:
        mapped: The user's header for each field that has one.
        unused: The headers that the user has set aside, as `key` writes them.
        keys: Every header that is known, as `key` writes it.
    """

    def __init__(
        self, fields: Mapping[str, str], columns: Columns = None, vendors: Sequence[Vendor] = ()
    ) -> None:
        self._vendors = vendors
        self._spellings = {field: spellings.split() for field, spellings in fields.items()}
        self.mapped: dict[str, str] = {}
        self.unused: set[str] = set()
        if not isinstance(columns, Mapping | None):
            raise InputError('columns must map your headers to ours, as in {"my header": "time"}.')
        for theirs, ours in (columns or {}).items():
            if ours not in [*fields, UNUSED] and theirs in [*fields, UNUSED]:  # either way round
                theirs, ours = ours, theirs
            if ours == UNUSED:
                self.unused.add(key(str(theirs)))
                continue
            if ours not in fields:
                raise InputError(
                    f"columns maps {theirs!r} to {ours!r}, which is not one of {', '.join(fields)}."
                )
            self.mapped[ours] = str(theirs)
        spellings = (each for names in self._spellings.values() for each in names)
        of_vendors = " ".join(each for row in vendors for each in row.columns.values()).split()
        self.keys = frozenset([*spellings, *of_vendors, *map(key, self.mapped.values())])

    def add(self, field: str, header: str) -> None:
        """Ask for one more field, under the user's header for it."""
        self.mapped[field] = header
        self.keys |= {key(header)}

    def vendor(self, names: Sequence[str]) -> Vendor:
        """The layout of a table with these headers, which may be `vendors.UNKNOWN`."""
        keys = [key(name) for name in names]
        return next((vendor for vendor in self._vendors if vendor.fits(keys)), UNKNOWN)

    def match(self, names: Sequence[str], origin: str) -> dict[str, int]:
        """The position among `names` of each field that is there."""
        keys = [key(name) for name in names]
        found = {}
        for field, header in self.mapped.items():
            if key(header) not in keys and header in self._spellings and field in keys:
                field, header = header, field  # both are fields, and only this way round fits
            if key(header) not in keys:
                raise InputError(f"{origin} has no column {header!r}. It has: {listing(names)}.")
            found[field] = names.index(header) if header in names else keys.index(key(header))
        free: dict[str, int] = {}
        # Of two like headers the first counts, unless it is marked as adjusted.
        for at in sorted(range(len(keys)), key=lambda at: bool(ADJUSTED.search(names[at]))):
            if at not in found.values() and keys[at] not in self.unused:
                free.setdefault(keys[at], at)
        of_vendor = [(field, each.split()) for field, each in self.vendor(names).columns.items()]
        for field, spellings in [*of_vendor, *self._spellings.items()]:
            if field not in found and (best := next((s for s in spellings if s in free), None)):
                found[field] = free.pop(best)
        return found


def missing(field: str, names: Sequence[str], origin: str, option: str) -> ColumnError:
    """The error for a table with no column for `field`. `option` is the command line's fix."""
    return ColumnError(
        f"{origin} has no {field} column. It has: {listing(names)}. Name yours with "
        f'columns={{"my header": "{field.split()[0]}"}}, or leave out a file that does not belong.',
        option,
        {name: {name: field.split()[0]} for name in names[:20] if name},
    )


def listing(names: Sequence[str]) -> str:
    """A table's headers, short enough for a message."""
    return ", ".join(repr(name[:30]) for name in names[:20]) + (", ..." if len(names) > 20 else "")


def find_header(rows: Sequence[Sequence[str]], known: Collection[str]) -> tuple[int, int]:
    """The position of the header among a file's first rows, and how many of its names are known."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    keys = ({key(cell) for cell in row if len(cell) < _MAX_HEADER_LENGTH} for row in rows)
    scores = [len(row.intersection(known)) for row in keys]
    if best := max(scores, default=0):
        # A ticker such as LOW or TIME further down must not outdo a header that comes before it.
        tied = [at for at, score in enumerate(scores) if score == best]
        return next((at for at in tied if 2 * filled[at] > max(filled)), tied[0]), best
    # With no known name, it is the first row that is half as full as the fullest.
    for at, row in enumerate(rows):
        is_title = max(filled) > 1 and not any(cell.strip() for cell in row[1:])
        if 2 * filled[at] >= max(filled) and filled[at] and not is_title:
            return at, 0
    return 0, 0
