"""The journal: a folder for each run of a morning, which is never changed once it is there.

Its page and CSV files are for people. Only `morning.json` is read back, so a table that a
spreadsheet has saved again harms nothing. Every release reads the formats of all earlier ones,
which tests/morning/format_* hold.
"""

import json
import re
import shutil
import uuid
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields
from itertools import count
from pathlib import Path
from typing import Any, Protocol

import filelock
import numpy as np
import pandas as pd

from wordfactor.errors import InputError, WriteError
from wordfactor.factor import Factor
from wordfactor.files import PathLike, replacing, to_csv
from wordfactor.language import N_, Sentence, listed
from wordfactor.market.clock import MARGIN
from wordfactor.trading.orders_inputs import Today

FORMAT = 1
_RUN = re.compile(r"(\d{4}-\d\d-\d\d)(?:\.(\d+))?")
# Signals are checked for revisions this many runs back.
_RUNS_READ = 20
# Any late article moves all baselines a little. A value counts as revised beyond this share.
_REVISED = 0.01
# Part of an order may go unfilled without a word.
_FILLED = 0.9
_MOST_NAMED = 5


@dataclass(frozen=True)
class Run:
    """What `morning.json` holds. Dates are text, and a table is a list of rows.

    Attributes:
        date: The trading day.
        as_of: The moment of the run.
        status: That of the brief.
        settings: All that decides the signal and the orders.
        value_date: The date of the values in `signal`.
        signal: The value of each asset that had one, or None if the news was stale.
        holdings: Rows of asset, shares, available, date and any price, or None if none were given.
        cash: The money available, or None.
        orders: Rows of asset, name, side and shares, or None.
        closes: The last close of each asset that was held or ordered.
        revised: By the folder of an earlier run, the assets whose revision has been told.
    """

    date: str
    as_of: str
    status: str
    settings: dict[str, Any]
    value_date: str
    signal: dict[str, float] | None
    holdings: list[dict[str, Any]] | None
    cash: float | None
    orders: list[dict[str, Any]] | None
    closes: dict[str, float]
    revised: dict[str, list[str]] = field(default_factory=dict)

    def shares(self) -> pd.Series:
        """The shares held, by asset."""
        lots = pd.DataFrame(self.holdings, columns=["asset", "shares"])
        return lots.groupby("asset")["shares"].sum()

    def trades(self) -> set[tuple[str, str]]:
        """The side and asset of each order."""
        return {(order["side"], order["asset"]) for order in self.orders or []}


class Account(Protocol):
    """What today's news and prices say of an earlier morning."""

    def closes(self, date: Any) -> pd.Series:
        """By asset, the closes of the trading day before it."""

    def trades(self, run: Run) -> set[tuple[str, str]] | None:
        """Its `Run.trades` as they would now be made, if they can be."""


class Journal:
    """A journal's folder, as one morning finds it.

    Attributes:
        runs: The latest runs up to that morning, by their folder's name and in order.
        notes: A sentence on each of them that cannot be read.
    """

    def __init__(self, folder: PathLike, factor: Factor, today: Today) -> None:
        self.folder, self._factor, self._today = Path(folder).expanduser(), factor, today
        self._date = f"{today.trade_date:%Y-%m-%d}"
        found = (_RUN.fullmatch(path.name) for path in self.folder.glob("*"))
        names = sorted((m[1], int(m[2] or 1), m[0]) for m in found if m and m[1] <= self._date)
        self.runs: dict[str, Run] = {}
        self.notes: list[Sentence] = []
        for *_order, name in names[-_RUNS_READ:]:
            if (run := _read(self.folder / name / "morning.json")) is not None:
                self.runs[name] = run
            elif name == names[-1][-1]:
                unread = N_("The journal's {name} cannot be read, and is passed over.")
                self.notes.append(Sentence(unread, name=name))

    def dated(self, lots: pd.DataFrame) -> pd.DataFrame:
        """The holdings, with the day of purchase for those that came since the journal began."""
        with_holdings = [run for run in self.runs.values() if run.holdings is not None]
        before = [run for run in with_holdings if run.date < self._date]
        if not before:
            return lots
        last, clock, day = before[-1], self._factor.clock, self._today.trade_date
        eve = f"{clock.trading_days(day - MARGIN, day)[-2]:%Y-%m-%d}"
        # Each later rule beats the one before. An order dates what the last holdings lacked.
        dates: dict[str, str | None] = dict.fromkeys(lots["asset"], eve)
        is_open = self._today.moment > clock.schedule(day, day)["open"].iloc[0]
        for run in [*(with_holdings[len(before) :] if is_open else []), last]:
            dates |= {asset: run.date for side, asset in run.trades() if side == "buy"}
        for lot in sorted(last.holdings or [], key=lambda lot: lot["date"] or "", reverse=True):
            dates[lot["asset"]] = lot["date"]
        known = pd.to_datetime(lots["asset"].map(dates)).astype(lots["date"].dtype)
        return lots.assign(date=lots["date"].fillna(known))

    def changes(self, run: Run, account: Account | None) -> list[Sentence]:
        """What today's run shows of the earlier ones. A revision is noted in it, and told once."""
        if not self.runs:
            return self.notes
        last = list(self.runs.values())[-1]
        sentences = [*self.notes, *_other_settings(last, run), *self._revised_signals(run)]
        earlier = [
            own for own in self.runs.values() if own.date < run.date and own.orders is not None
        ]
        if not earlier:
            return sentences
        last = earlier[-1]
        is_recent = pd.Timestamp(last.date) >= self._today.trade_date - MARGIN  # as its prices are
        if is_recent and last.settings == run.settings and account is not None:
            now = account.closes(last.date).reindex(list(last.closes))
            moved = now.index[~np.isclose(now, list(last.closes.values()), rtol=1e-4)]
            if len(moved):
                revised = N_("The closes behind the orders of {day} have been revised: {assets}.")
                sentences.append(Sentence(revised, day=last.date, assets=_Names(moved)))
            if len(moved) or len(self._differences(last, 0)):
                sentences += _other_orders(last, account.trades(last))
        return [*sentences, *_unfilled(last, run)]

    def keep(self, run: Run, page: str, tables: Mapping[str, pd.DataFrame | None]) -> Path:
        """Add the run as a folder of its own, whole or not at all, and return its path."""
        content = json.dumps({"format": FORMAT, **asdict(run)}, ensure_ascii=False, indent=1)
        texts = {"morning.json": content, "brief.html": page}
        # The mark lets Excel read Chinese.
        texts |= {f"{n}.csv": "\ufeff" + to_csv(t) for n, t in tables.items() if t is not None}
        scratch = self.folder / f".{uuid.uuid4().hex}.tmp"
        try:
            for name, text in texts.items():
                with replacing(scratch / name) as file:
                    file.write_text(text, encoding="utf-8", newline="")
            paths = (self.folder / (f"{run.date}.{n}" if n > 1 else run.date) for n in count(1))
            with filelock.FileLock(self.folder / ".lock"):
                return scratch.rename(next(path for path in paths if not path.exists()))
        except OSError as error:
            raise WriteError(f"Cannot write to the journal {self.folder}. {error}") from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _revised_signals(self, run: Run) -> Iterator[Sentence]:
        told = list(self.runs.values())[-1].revised
        last_of_day = {own.date: name for name, own in self.runs.items() if own.signal}
        news = {}
        for name in last_of_day.values():
            earlier, known = self.runs[name], told.get(name, [])
            if earlier.settings == run.settings:
                differences = self._differences(earlier, _REVISED)
                if len(untold := differences.drop(known, errors="ignore")):
                    news[earlier.date] = untold
                known = sorted({*known, *differences.index})
            if known:
                run.revised[name] = known
        if news:
            table = pd.concat(news.values()).sort_values("size", ascending=False)
            table = table[~table.index.duplicated()]
            values = (
                f"{a} {old:.2f} → {new:.2f}".replace("nan", "–")
                for a, old, new, _size in table.itertuples()
            )
            revised = N_("Later news or prices have revised the signal of {days}: {values}.")
            yield Sentence(revised, days=_Names(news), values=_Names(values))

    def _differences(self, run: Run, share: float) -> pd.DataFrame:
        """By asset, the `old` and `new` values that differ by more than a share, and its `size`."""
        new = self._factor.values.reindex([pd.Timestamp(run.value_date)]).iloc[0]
        table = pd.DataFrame({"old": pd.Series(run.signal, dtype=float), "new": new.dropna()})
        sizes = (table["new"] - table["old"]).abs()
        is_same = sizes <= share * table.abs().max(axis=1).clip(lower=table["old"].abs().mean())
        return table.assign(size=sizes.fillna(0))[~is_same]


class _Names:
    """The first few of some names, joined in the language in which they are shown."""

    def __init__(self, names: Any) -> None:
        self._names = list(names)

    def __str__(self) -> str:
        return listed(map(str, self._names), _MOST_NAMED)


def _read(path: Path) -> Run | None:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] <= FORMAT:
            return Run(**{own.name: content[own.name] for own in fields(Run)})
    except (OSError, ValueError, KeyError, TypeError):
        return None
    raise InputError(f"A newer wordfactor wrote {path.parent}. Upgrade this one.")


def _other_settings(last: Run, run: Run) -> Iterator[Sentence]:
    old, new = last.settings, run.settings
    keys = [key for key in {**old, **new} if old.get(key) != new.get(key)]
    if keys:
        changes = _Names(f"{key} {old.get(key, '–')} → {new.get(key, '–')}" for key in keys)
        changed = N_("The settings have changed since {day}: {changes}.")
        yield Sentence(changed, day=last.date, changes=changes)


def _other_orders(last: Run, trades: set[tuple[str, str]] | None) -> Iterator[Sentence]:
    if trades is not None and trades != last.trades():
        gained, lost = (
            _Names([_order(side, asset) for side, asset in sorted(own)] or ["–"])
            for own in (trades - last.trades(), last.trades() - trades)
        )
        other = N_(
            "With what is known now, the orders of {day} would add {gained} and drop {lost}."
        )
        yield Sentence(other, day=last.date, gained=gained, lost=lost)


def _unfilled(last: Run, run: Run) -> Iterator[Sentence]:
    if run.holdings is None:
        return
    gains = run.shares().sub(last.shares(), fill_value=0)
    missing = [
        _order(order["side"], f"{order['name']} {order['asset']}".strip())
        for order in last.orders or []
        if gains.get(order["asset"], 0) * (1 if order["side"] == "buy" else -1)
        < _FILLED * order["shares"]
    ]
    if missing:
        unfilled = N_("The holdings do not show {count} of the orders of {day}: {orders}.")
        yield Sentence(unfilled, count=len(missing), day=last.date, orders=_Names(missing))


def _order(side: str, asset: str) -> Sentence:
    return Sentence(N_("buy {asset}") if side == "buy" else N_("sell {asset}"), asset=asset)
