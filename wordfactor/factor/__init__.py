"""Mentions to values for each trading day, and those values beside prices.

From news to a factor: `search` (one pass over the text), `record` (the facts that are kept), `news`
(counts, baselines and values), `steps` (all that is done to them), `panel` (a step's result) and
`factor` (what users hold). Whoever uses a factor needs only `factor`, `inputs` and `alignment`.
"""

from wordfactor.factor.alignment import Alignment
from wordfactor.factor.build import find_hits, find_mentions, news_factor
from wordfactor.factor.factor import Factor, load_factor
from wordfactor.factor.inputs import FactorLike, as_factor, combine
from wordfactor.factor.settings import METHODS, Settings

__all__ = [
    "METHODS",
    "Alignment",
    "Factor",
    "FactorLike",
    "Settings",
    "as_factor",
    "combine",
    "find_hits",
    "find_mentions",
    "load_factor",
    "news_factor",
]
