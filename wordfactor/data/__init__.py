"""Files, tushare, Yahoo and the simulated market, all as the same three tables."""

from wordfactor.data.io.partitions import read_table
from wordfactor.data.io.sources import Table
from wordfactor.data.io.text import read_lines
from wordfactor.data.lists.members import read_members
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.data.news.reader import NewsPart, news_parts, read_articles, read_news
from wordfactor.data.prices.reader import read_prices

__all__ = [
    "NewsPart", "Table", "news_parts", "read_articles", "read_lines", "read_members", "read_news",
    "read_prices", "read_stocks", "read_table",
]  # fmt: skip
