"""The strategy that holds the highest values."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np

from wordfactor.errors import InputError, check_count, check_number
from wordfactor.market.rules import check_short
from wordfactor.trading.strategies.portfolio import WeightedStrategy

_USUAL_TOP = 0.1
# A tie of up to this many is shared, however few the places.
_SMALL_TIE = 10


class TopStrategy(WeightedStrategy):
    """Hold the highest values with all the equity, and sell the lowest short for as much again.

    Assets that tie at the edge share the places that are left. If they number over ten and more
    than all the places, as stocks with no news do, none is held and those places stay in cash.

    It takes the parameters of `PortfolioStrategy`, and these.

    Args:
        top: How many to hold, or a share of those with values, such as 0.2. By default 0.1,
            unless `bottom` is given.
        bottom: Likewise, how many to sell short.
        buffer: A holding stays until its rank is this share beyond the edge. With `top=50`, 0.5
            keeps it down to rank 75.
        weights: "equal"; "index" for the weights of `within`; or numbers such as market values,
            in any table that `tear_sheet` takes as a control. An asset that lacks one is not held.

    Attributes:
        ties: How many rebalancing days had a tie at an edge that was "shared", or "left out".

    Example:
        >>> import pandas as pd
        >>> import wordfactor as wf
        >>> days = pd.bdate_range("2024-03-04", periods=2)
        >>> prices = pd.DataFrame({"date": days[1], "asset": ["GE", "KO", "PG"], "close": 50.0})
        >>> factor = pd.DataFrame({"GE": 3.0, "KO": 2.0, "PG": 2.0}, days)
        >>> wf.backtest(factor, prices, strategy="top", top=2).holdings["value"].tolist()
        [500000.0, 250000.0, 250000.0]
    """

    params: Any = (("top", None), ("bottom", None), ("buffer", 0.0))

    def targets(self, values: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The weights of the top, less those of the bottom."""
        sizes, wanted = self._sizes(), np.zeros(len(values))
        (ranked,) = np.isfinite(values + sizes).nonzero()
        ties = set()
        for sign, edge in self._edges.items():
            places = int(edge) if isinstance(edge, Integral) else max(round(edge * len(ranked)), 1)
            if not (places := min(places, len(ranked) // len(self._edges))):
                continue
            is_held = sign * held[ranked] > 0
            shares = _choose(sign * values[ranked], is_held, places, self.p.buffer)
            if (shares % 1).any():
                ties.add("shared")
            elif shares.sum() < places:
                ties.add("left out")
            if shares.any():
                weights = shares * sizes[ranked]
                wanted[ranked] += sign * weights / weights.sum() * shares.sum() / places
        if self._is_turn:
            self.ties.update(ties)
        return wanted

    def _prepare_run(self) -> None:
        edges = {"top": self.p.top, "bottom": self.p.bottom}
        for name, edge in edges.items():
            if isinstance(edge, Integral):
                check_count(name, edge)
            elif edge is not None and not (isinstance(edge, float) and 0 < edge <= 1):
                raise InputError(
                    f"{name} must be a whole number of assets, such as 50, or a share of them, "
                    f"such as 0.2; got {edge!r}."
                )
        if self.p.buffer != 0:
            check_number("buffer", self.p.buffer, above=0)
        given = {1: self.p.top, -1: self.p.bottom}
        self._edges = {sign: edge for sign, edge in given.items() if edge} or {1: _USUAL_TOP}
        super()._prepare_run()
        if self.p.bottom:
            check_short(self.assets[0])


def _choose(values: np.ndarray, is_held: np.ndarray, places: int, buffer: float) -> np.ndarray:
    """Each asset's share of one of `places`, from 0 to 1."""
    if buffer:
        # Tied values all get the worst of their ranks, so the buffer ends before a large tie.
        ranks = len(values) - np.sort(values).searchsorted(values)
        stays = is_held & (ranks <= round(places * (1 + buffer), 9))
        values = np.where(stays, len(values), 0) - ranks  # Those that stay rank above all others.
    edge = np.partition(values, -places)[-places]
    above, tied = values > edge, values == edge
    if tied.sum() > max(places, _SMALL_TIE):
        return above.astype(float)
    return above + tied * (places - above.sum()) / tied.sum()
