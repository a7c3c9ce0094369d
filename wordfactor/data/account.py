"""What a reader made of its input: the rows and columns that it used, and those that it left."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import pandas as pd

log = logging.getLogger("wordfactor")


@dataclass(frozen=True)
class Account:
    """What was understood of one input.

    Attributes:
        rows: How many articles, names, bars, spells or positions were read.
        first: The earliest date or time, or None if there is none.
        last: The latest.
        used: What each column that was used holds, by its header.
        unused: The headers of the other columns.
        left_out: How many rows were left out, by reason.
        meanings: How it was read, such as the zone and the unit of volume, and what showed that.
    """

    rows: int
    first: pd.Timestamp | None
    last: pd.Timestamp | None
    used: dict[str, str]
    unused: tuple[str, ...]
    left_out: dict[str, int]
    meanings: dict[str, str]


@dataclass
class Ledger:
    """The notes from which an `Account` is made. `roles` has "" for a column that is unused."""

    roles: dict[str, str] = field(default_factory=dict)
    left_out: Counter[str] = field(default_factory=Counter)
    meanings: set[tuple[str, str]] = field(default_factory=set)

    def add(self, other: "Ledger") -> None:
        """Take in the notes on another part of the input."""
        self.roles |= {name: role or self.roles.get(name, "") for name, role in other.roles.items()}
        self.left_out += other.left_out
        self.meanings |= other.meanings

    def account(self, rows: int, dates: pd.Series) -> Account:
        """The account of a table that has these dates."""
        first, last = (dates.min(), dates.max()) if dates.notna().any() else (None, None)
        meanings: dict[str, list[str]] = {}
        for subject, meaning in sorted(self.meanings):
            meanings.setdefault(subject, []).append(meaning)
        return Account(
            rows,
            first,
            last,
            {name: role for name, role in self.roles.items() if role},
            tuple(name for name, role in self.roles.items() if name and not role),
            dict(+self.left_out),
            {subject: "; ".join(each) for subject, each in meanings.items()},
        )


_OPEN: ContextVar[Ledger | None] = ContextVar("ledger", default=None)


def ledger() -> Ledger:
    """Where a reader notes what it finds of a whole input. It is lost outside `recording`."""
    return _OPEN.get() or Ledger()


@contextmanager
def recording() -> Iterator[Ledger]:
    """Keep the notes of the readers that this thread calls."""
    token = _OPEN.set(Ledger())
    try:
        yield ledger()
    finally:
        _OPEN.reset(token)
