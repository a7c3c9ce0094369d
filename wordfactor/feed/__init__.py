"""The feed's health, for factors and topics alike. docs/reference/feed.md states the rules.

`Deliveries` holds the facts, `judge_feed` turns them into the verdicts of a `Feed`, and
`expected_counts` repairs the baseline by those verdicts.
"""

from wordfactor.feed.baseline import expected_counts
from wordfactor.feed.deliveries import Deliveries
from wordfactor.feed.health import judge_feed
from wordfactor.feed.verdicts import Feed, fault_days, list_faults

__all__ = ["Deliveries", "Feed", "expected_counts", "fault_days", "judge_feed", "list_faults"]
