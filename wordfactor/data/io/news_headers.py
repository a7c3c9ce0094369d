"""What news services and scrapers call their columns, and the zones that they leave unsaid."""

from wordfactor.data.vendors import Vendor

# Each field lists its spellings, best first, as `headers.key` writes them. A time or a date may
# also name its zone, as in time_utc.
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
    "newsbody newscontent postcontent rawcontent tweettext 帖子内容 文章内容 微博正文 "
    "contentsummary summary description 摘要 news teaser abstract snippet digest brief newssummary",
    "source": "source src publisher contentproviderdisplayname sourcename provider 来源 "
    "文章来源 新闻来源 媒体 publishername medianame newssource site",
}
# A user's own values for each row. No header is taken to mean one of them unless the user says so.
OWN_FIELDS = ("tone", "event", "weight", "id")

SERVICES = [
    Vendor("Alpha Vantage", "timepublished title summary", zone="UTC"),
    Vendor("GDELT", "seendate title", {"time": "seendate", "source": "domain"}, zone="UTC"),
    Vendor("NewsData.io", "pubdate pubdatetz", zone="UTC"),
    Vendor("Refinitiv", "versioncreated storyid", {"source": "sourcecode"}, zone="UTC"),
    # Its "timestamp" is the local time of whoever ran the scraper.
    Vendor("Reddit", "created timestamp commsnum", {"time": "created"}),
]
