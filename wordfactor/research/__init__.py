"""A factor and prices to alphalens data, statistics and the tear sheet."""

from wordfactor.research.alphalens_data import to_alphalens
from wordfactor.research.sheet import TearSheet, tear_sheet
from wordfactor.research.studies import Study, study

__all__ = ["Study", "TearSheet", "study", "tear_sheet", "to_alphalens"]
