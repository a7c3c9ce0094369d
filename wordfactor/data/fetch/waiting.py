"""What downloads share: their error, their log, the clock, and trying again."""

import logging
import time
from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import pandas as pd
from tqdm import tqdm

from wordfactor.errors import WordfactorError

T = TypeVar("T")
log = logging.getLogger("wordfactor.fetch")

DAY = pd.Timedelta(days=1)
# How much of a site's own words a message repeats.
LONGEST_QUOTE = 300
_RETRY_SECONDS = [1, 2, 4, 8]
_NAMED = 8


class FetchError(WordfactorError):
    """A download that stopped. What had been saved is whole, and a rerun carries on from there."""


class TransientError(FetchError):
    """A timeout, a server error or a garbled reply."""


class RateLimit(FetchError):
    """A refusal that waiting will lift: `pause` seconds at a time, for `patience` in all."""

    def __init__(self, message: str, *, pause: int = 60, patience: int = 300) -> None:
        super().__init__(message)
        self.pause, self.patience = pause, patience


def now() -> pd.Timestamp:
    """The one clock that downloads read, so that tests can set it."""
    return pd.Timestamp.now("UTC")


def sleep(seconds: float) -> None:
    """The one way in which downloads wait, so that tests need not."""
    time.sleep(seconds)


def beijing_now() -> pd.Timestamp:
    """The naive time in Beijing, in which the Chinese providers date everything."""
    return now().tz_convert("Asia/Shanghai").tz_localize(None)


def retry(attempt: Callable[..., T], *arguments: Any, **options: Any) -> T:
    """Call `attempt` until it works, its faults prove lasting, or a rate limit does not lift."""
    pauses, waited = iter(_RETRY_SECONDS), 0
    while True:
        try:
            return attempt(*arguments, **options)
        except RateLimit as limit:
            if waited >= limit.patience:
                raise RateLimit(f"{limit} It did not lift in {waited // 60} minutes.") from None
            log.warning("%s Waiting %d seconds.", limit, limit.pause)
            waited += limit.pause
            sleep(limit.pause)
        except TransientError as fault:
            if (pause := next(pauses, None)) is None:
                tries = len(_RETRY_SECONDS) + 1
                raise TransientError(f"{fault} It failed {tries} times. Run again later.") from None
            log.warning("%s Trying again in %d s.", fault, pause)
            sleep(pause)


def warn_of(names: list[str], message: str) -> None:
    """If there are any `names`, log `message` with the first few in place of its `%s`."""
    named, others = ", ".join(names[:_NAMED]), len(names) - _NAMED
    if names:
        log.warning(message, f"{named} and {others} more" if others > 0 else named)


def check_dated(dated: int, sent: int, source: str) -> None:
    """Account for the articles of a reply that have no time. If none has one, it has failed."""
    if sent and not dated:
        raise TransientError(f"{source} sent news of an unknown shape, without times.")
    if dated < sent:
        log.warning("Left out %d articles that %s sent with no time.", sent - dated, source)


def with_progress(items: Collection[T], unit: str) -> Iterable[T]:
    """`items`, under a progress bar if the work is long and someone is watching."""
    return tqdm(items, unit=f" {unit}", delay=2, disable=None, leave=False)
