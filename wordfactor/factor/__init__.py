"""Mentions to counts per trading day, formulas and ranks."""

from wordfactor.factor.build import load_factor, news_factor
from wordfactor.factor.mentions import find_hits, find_mentions
from wordfactor.factor.record import Settings
from wordfactor.factor.result import Factor
from wordfactor.factor.settled import Settled, settle

__all__ = [
    "Factor",
    "Settings",
    "Settled",
    "find_hits",
    "find_mentions",
    "load_factor",
    "news_factor",
    "settle",
]
