"""Files, tushare, Yahoo and the simulated market, all as the same three tables."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from wordfactor.data.account import Account, recording
from wordfactor.data.io.partitions import read_table
from wordfactor.data.io.sources import Table, read_lines
from wordfactor.data.lists.holdings import read_holdings
from wordfactor.data.lists.members import read_members
from wordfactor.data.lists.stocks import read_stocks
from wordfactor.data.news import NewsPart, news_parts, read_articles, read_news, read_times
from wordfactor.data.prices.reader import read_prices
from wordfactor.errors import check_choice

__all__ = [
    "Account", "NewsPart", "Table", "account_of", "news_parts", "read_articles", "read_lines",
    "read_members", "read_news", "read_prices", "read_stocks", "read_table",
]  # fmt: skip

# Each kind's reader, and the columns that date its rows.
_READERS: dict[str, tuple[Callable[..., pd.DataFrame], list[str]]] = {
    "news": (read_times, ["time"]),
    "stocks": (read_stocks, ["start", "end"]),
    "prices": (read_prices, ["date"]),
    "members": (read_members, ["start", "end"]),
    "holdings": (read_holdings, ["date"]),
}


def account_of(kind: str, source: Any, **options: Any) -> Account:
    """Read an input, and say what was made of its rows and columns.

    Args:
        kind: "news", "stocks", "prices", "members" or "holdings".
        source: Anything that the reader of that kind takes.
        **options: That reader's other arguments.

    Raises:
        Question: If the input leaves a meaning open. Its `key` is the option that answers it.

    Example:
        >>> table = pd.DataFrame({"代码": ["600519"], "简称": ["贵州茅台"], "地区": ["贵州"]})
        >>> account = account_of("stocks", table)
        >>> account.rows, account.used, account.unused
        (1, {'代码': 'asset', '简称': 'name'}, ('地区',))
    """
    check_choice("kind", kind, _READERS)
    read, dates = _READERS[kind]
    with recording() as notes:
        table = read(source, **options)
    return notes.account(len(table), pd.concat([table[name] for name in dates]))
