import numpy as np
import pandas as pd
import pytest

from wordfactor.market.clock import Clock


class World:
    """Random US prices as wide tables, which a test edits before asking for the long one."""

    def __init__(self, days=80, assets=30, seed=0):
        self.rng = np.random.default_rng(seed)
        start, end = pd.Timestamp("2021-01-04"), pd.Timestamp("2026-01-01")
        self.days = Clock("XNYS").trading_days(start, end)[:days]
        self.assets = pd.Index([f"Q{chr(65 + i // 26)}{chr(65 + i % 26)}" for i in range(assets)])
        self.open = 50 * np.exp(0.02 * self.noise().cumsum())
        self.close = self.open * np.exp(0.01 * self.noise())
        self.volume = 1e6 * np.exp(0.3 * self.noise())
        self.adj_factor = self.open * 0 + 1

    def noise(self):
        shape = len(self.days), len(self.assets)
        return pd.DataFrame(self.rng.normal(size=shape), self.days, self.assets)

    def sparse(self):
        """Like the ratio: most values are exactly 1, and the rest often tie too."""
        return (1 + (self.noise() - 0.8).clip(lower=0) * 3).round(1)

    def prices(self, **more):
        names = ["open", "close", "volume", "adj_factor"]
        wide = {name: getattr(self, name) for name in names} | more
        long = pd.DataFrame({name: table.stack() for name, table in wide.items()})
        return long.dropna(subset="close").rename_axis(["date", "asset"]).reset_index()


@pytest.fixture(scope="session")
def make_world():
    return World


@pytest.fixture
def world():
    return World()
