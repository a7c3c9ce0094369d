"""What a reply of "the latest articles" proves that it covers."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from wordfactor.data.news.coverage import Span, seconds

_DAY = 86_400
_LONGEST = 366 * _DAY
# Fewer articles than this do not show which of them is out of place.
_ENOUGH = 5


def reach(times: Iterable[int]) -> tuple[int, int]:
    """The oldest and newest of a reply's Unix times, but for a pinned or misdated article."""
    ordered = sorted(times)
    # The middle half sets the scale. A stray lies beyond a silence several times as long.
    low, high = len(ordered) // 4, len(ordered) - 1 - len(ordered) // 4
    silence = max(_DAY, 4 * (ordered[high] - ordered[low])) if len(ordered) >= _ENOUGH else _LONGEST
    while low > 0 and ordered[low] - ordered[low - 1] <= silence:
        low -= 1
    while high < len(ordered) - 1 and ordered[high + 1] - ordered[high] <= silence:
        high += 1
    return ordered[low], ordered[high]


def by_day(spans: Iterable[Span], zone: str) -> dict[str, list[Span]]:
    """The last year of each span, cut at the midnights of a zone that has no summer time."""
    days, offset = defaultdict(list), -seconds("1970-01-01", zone)
    for key, start, end in spans:
        first = max(start, end - _LONGEST)
        for midnight in range(first - (first + offset) % _DAY, end, _DAY):
            days[midnight].append((key, max(first, midnight), min(end, midnight + _DAY)))
    return {f"{pd.Timestamp(day + offset, unit='s'):%Y-%m-%d}": cut for day, cut in days.items()}
