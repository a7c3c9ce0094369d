"""Free A-share bars and index members from baostock. Only this file touches its insides.

Its client has no timeout, reads a closed connection for ever, and prints its failures. So it is
lent a socket that raises, and what it prints is dropped.
"""

import getpass
import io
import socket
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import pandas as pd
import polars as pl

from wordfactor.data.fetch.folder import locked
from wordfactor.data.fetch.waiting import (
    DAY,
    LONGEST_QUOTE,
    FetchError,
    TransientError,
    beijing_now,
    retry,
)
from wordfactor.errors import import_extra

TIMEOUT_SECONDS = 60.0
INDEXES = {"000300.SH": "hs300", "000905.SH": "zz500", "000016.SH": "sz50"}
_NUMBERS = "open high low close preclose volume amount tradestatus isST".split()
_MEMBERS = {"updateDate": pl.String, "code": pl.String}
_SUCCESS, _UNKNOWN_CODE, _BLACKLISTED = "0", "10004011", "10001011"
# Fewer trading days than the 2,000 rows of a page. The client hides a later page's failure.
_ONE_PAGE = pd.Timedelta(days=2500)
_FIRST_DAY = pd.Timestamp("1990-12-19")


class _Socket(socket.socket):
    """Raises if the server hangs up, or takes too long over a reply."""

    def send(self, data: Any, flags: int = 0) -> int:
        self._deadline = time.monotonic() + TIMEOUT_SECONDS
        return super().send(data, flags)

    def recv(self, size: int, flags: int = 0) -> bytes:
        if time.monotonic() > self._deadline or not (data := super().recv(size, flags)):
            raise ConnectionError
        return data


class Baostock:
    """A provider of bars and members, as `market` describes. Get one from `connected`."""

    schema = {"date": pl.String, "code": pl.String} | dict.fromkeys(_NUMBERS, pl.Float64)

    def __init__(self, client: Any) -> None:
        self._client, self.is_logged_in = client, False
        self.twins: dict[str, str] = {}

    def bars_on(self, day: pd.Timestamp) -> pl.DataFrame:
        return self._bars("query_daily_history_k_AStock", f"{day:%F}").filter(date=f"{day:%F}")

    def bars_of(self, asset: str, since: pd.Timestamp, until: pd.Timestamp) -> pl.DataFrame:
        fields, starts = ",".join(self.schema), pd.date_range(since, until, freq=_ONE_PAGE)
        code = f"{asset[-2:].lower()}.{asset[:6]}"
        pages = [(f"{day:%F}", f"{min(day + _ONE_PAGE - DAY, until):%F}") for day in starts]
        return pl.concat(self._bars("query_history_k_data_plus", code, fields, *p) for p in pages)

    def knows(self, asset: str) -> bool:
        return len(self.bars_of(asset, _FIRST_DAY, beijing_now())) > 0

    def members(self, index: str, month: pd.Period) -> pl.DataFrame:
        """The list in force as the month began, and each weekly one from the day of its update."""
        first, last = month.start_time, min(month.end_time, beijing_now()).normalize()
        days = [f"{day:%F}" for day in [*pd.date_range(first, last - DAY, freq="7D"), last]]
        query, updated = f"query_{INDEXES[index]}_stocks", pl.col("updateDate")
        # A list that was updated after the day asked for is not the list of that day.
        rows = pl.concat(retry(self._table, _MEMBERS, query, d).filter(updated <= d) for d in days)
        dated = rows.select("code", date=pl.max_horizontal(updated, pl.lit(days[0])))
        return dated.unique().sort("date", "code")

    def _bars(self, query: str, *arguments: str) -> pl.DataFrame:
        """Raw bars. `preclose` is the exchange's reference price, from which factors follow."""
        # A suspended day has no move. Should it repeat an ex-date's reference price beside the old
        # close, that dividend must not count again on each such day.
        reference = pl.when(tradestatus=0).then("close").otherwise("preclose")
        return retry(self._table, self.schema, query, *arguments).with_columns(preclose=reference)

    def _table(self, schema: dict[str, Any], query: str, *arguments: str) -> pl.DataFrame:
        if not self.is_logged_in:
            self.ask("login")
        # After any failure the connection may hold half a reply, so a new one is made.
        self.is_logged_in = False
        reply = self.ask(query, *arguments)
        try:
            rows = pl.DataFrame(reply.data, reply.fields if reply.data else [*schema], orient="row")
            texts = rows.select(pl.col(list(schema)).cast(pl.String).replace("", None))
            table = texts.cast(pl.Schema(schema))
        except (TypeError, ValueError, pl.exceptions.PolarsError):
            raise TransientError(f"baostock's {query} sent a garbled table.") from None
        self.is_logged_in = True
        return table

    def ask(self, function: str, *arguments: str) -> Any:
        """One call of the client, in silence. A failure raises `FetchError`."""
        try:
            with redirect_stdout(io.StringIO()):
                reply = getattr(self._client, function)(*arguments)
        except (LookupError, TypeError, ValueError):
            raise TransientError(f"baostock's {function} sent a garbled reply.") from None
        said = f"{reply.error_code} {reply.error_msg}"[:LONGEST_QUOTE]
        if reply.error_code == _BLACKLISTED:
            raise FetchError(
                f"baostock has blacklisted this IP address ({said}), as it does for two "
                "connections at once. Stop any other program that uses it, and run again tomorrow."
            )
        if reply.error_code not in (_SUCCESS, _UNKNOWN_CODE):
            raise TransientError(f"baostock's {function} failed: {said}.")
        return reply


@contextmanager
def connected() -> Iterator[Baostock]:
    """The user's only connection to baostock from this machine, which is made when first used."""
    client = import_extra("baostock", "baostock")
    lock = Path(tempfile.gettempdir(), f"wordfactor-baostock-{getpass.getuser()}.lock")
    with locked(lock, "baostock"), ExitStack() as stack:

        def new_socket(*kind: int) -> _Socket:
            stack.close()  # the one before
            connection = stack.enter_context(_Socket(*kind))
            connection.settimeout(TIMEOUT_SECONDS)
            return connection

        sockets = SimpleNamespace(**vars(socket) | {"socket": new_socket})
        with patch.object(client.util.socketutil, "socket", sockets):
            yield (provider := Baostock(client))
        if provider.is_logged_in:
            with suppress(FetchError):  # all that was asked for is saved
                provider.ask("logout")
