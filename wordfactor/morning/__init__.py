"""The morning: `briefing` runs it, `sections` finds its tables, and `result` tells them.

`journal` keeps each run, and `push` sends it to a phone.
"""

from wordfactor.morning.briefing import brief
from wordfactor.morning.result import Brief

__all__ = ["Brief", "brief"]
