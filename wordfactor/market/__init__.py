"""Calendars, cutoffs, asset codes and dated trading rules."""

from wordfactor.market.clock import Clock, parse_day
from wordfactor.market.codes import calendar_for, is_a_share, normalize_code

__all__ = ["Clock", "calendar_for", "is_a_share", "normalize_code", "parse_day"]
