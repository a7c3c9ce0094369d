"""A Backtrader feed over arrays: loaded in bulk, quick to step, and blind to later bars.

This relies on private details of Backtrader 1.9.78.123, which is why that version is pinned.
"""

from __future__ import annotations

import array
import math
from bisect import bisect_right
from typing import Any

import backtrader as bt
import numpy as np
import pandas as pd

# 23:59:59.99999, the stamp that Backtrader's CSV feeds give a daily bar.
_END_OF_DAY = 1 - 1e-5 / 86_400


class _PastLine(bt.LineBuffer):
    """A preloaded line shows later bars at `[1]`, and its very last at `[-1]` on the first."""

    def __getitem__(self, ago: int) -> float:
        if ago > 0:
            raise IndexError("A later bar is not known yet.")
        index = self._idx + ago
        return self.array[index] if index >= 0 else math.nan

    def get(self, ago: int = 0, size: int = 1) -> Any:
        if ago > 0:
            raise IndexError("A later bar is not known yet.")
        return super().get(ago, size) if self._idx + ago >= -1 else self.array[:0]


class ArrayFeed(bt.feed.DataBase):
    """Daily bars from one float array for each line, by name. Lines left out are NaN."""

    # The broker reads these before the lines. Only replaying needs them.
    tick_open = tick_high = tick_low = tick_close = None

    def __init__(self, arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self._arrays = arrays
        self._buffers = list(self.lines.lines)
        self._stamps = self.lines.datetime
        for name, line in zip(self.getlinealiases(), self._buffers, strict=False):
            setattr(self, name, line)  # or each `feed.close` takes a failed look-up first
            if line is not self._stamps:
                line.__class__ = _PastLine

    def start(self) -> None:
        super().start()
        self._cursor = 0
        self._stamp_offset = _END_OF_DAY if self._env_stamps_late() else 0.0

    def preload(self) -> None:
        if self._filters or self._tzinput:
            super().preload()
            return
        stamps = self._arrays["datetime"] + self._stamp_offset
        chosen = slice(
            stamps.searchsorted(self.fromdate), stamps.searchsorted(self.todate, "right")
        )
        arrays, absent = self._arrays | {"datetime": stamps}, np.full(len(stamps), np.nan)
        for name, line in zip(self.getlinealiases(), self._buffers, strict=False):
            line.array = array.array("d", arrays.get(name, absent)[chosen].tobytes())
            line.extension = 0
        self._cursor = len(stamps)
        self.home()

    def open_in(self, cerebro: bt.Cerebro) -> None:
        """Preload for the run under way, without being among the feeds that `cerebro` steps."""
        self.setenvironment(cerebro)
        self._start()
        self.preload()
        self._arrays = {}  # it is never loaded again, and a whole market has thousands

    def seek(self, stamp: float) -> None:
        """Move a preloaded feed to its last bar at or before `stamp`."""
        if steps := bisect_right(self._stamps.array, stamp) - self._stamps.lencount:
            self.advance(steps)

    def _load(self) -> bool:
        if self._cursor == len(self._arrays["datetime"]):
            return False
        for name, values in self._arrays.items():
            getattr(self.lines, name)[0] = float(values[self._cursor])
        self._stamps[0] += self._stamp_offset
        self._cursor += 1
        return True

    def _env_stamps_late(self) -> bool:
        """Whether to stamp bars at the end of the day, and not at midnight as pandas feeds do.

        Backtrader steps once for each distinct stamp. Beside CSV feeds midnight would double the
        steps, and beside intraday feeds it would show a day's close before its first minute.
        """
        if isinstance(self._env, bt.Cerebro):
            return any(map(_stamps_late, self._env.datas))
        return False

    def __len__(self) -> int:
        return self._stamps.lencount

    def __eq__(self, other: object) -> Any:
        # Backtrader would compare prices, even for `feed in feeds`.
        return self is other if isinstance(other, bt.AbstractDataBase) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        if isinstance(other, bt.AbstractDataBase):
            return self is not other
        return super().__ne__(other)

    __hash__ = object.__hash__

    def advance_peek(self) -> float:
        stamps = self._stamps
        return stamps.array[stamps.lencount] if stamps.lencount < stamps.buflen() else math.inf

    def advance(self, size: int = 1, datamaster: Any = None, ticks: bool = True) -> None:
        if datamaster is not None or self.replaying:
            super().advance(size, datamaster, ticks)
            return
        for line in self._buffers:
            line._idx += size
            line.lencount += size

    def _tick_fill(self, force: bool = False) -> None:
        if self.replaying:
            super()._tick_fill(force)

    def _tick_nullify(self) -> None:
        if self.replaying:
            super()._tick_nullify()

    def qbuffer(self, savemem: int = 0, replaying: bool = False) -> None:
        """Keep every bar: `exactbars` misaligns feeds with gaps, and the arrays exist anyway."""

    def _stage2(self) -> None:
        """Called as a strategy starts. In batch, an indicator longer than its feed would crash."""
        super()._stage2()
        for strategy in self._env.runningstrats:
            periods = dict(zip(strategy.datas, getattr(strategy, "_minperiods", []), strict=False))
            if periods.get(self, 0) > self.buflen():
                self._env._dorunonce = False


def _stamps_late(feed: bt.AbstractDataBase) -> bool:
    if isinstance(feed, ArrayFeed) or feed._clone:
        return False
    frame = feed.p.dataname
    if not isinstance(frame, pd.DataFrame) or feed._timeframe < bt.TimeFrame.Days:
        return True
    return isinstance(frame.index, pd.DatetimeIndex) and not frame.index.is_normalized
