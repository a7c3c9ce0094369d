"""The options that decide a news factor's values, and how reports word them."""

from dataclasses import dataclass

from wordfactor.errors import check_choice, check_count
from wordfactor.language import N_, _
from wordfactor.market import Clock

COUNTS = ("articles", "mentions", "stories", "relevance")
METHODS = ("ratio", "textbook", "surprise")
_TRANSLATED = {
    N_("ratio"), N_("textbook"), N_("surprise"),
    N_("articles"), N_("mentions"), N_("stories"), N_("relevance"), N_("reaction"),
    N_("open"), N_("close"), N_("True"), N_("False"),
    N_("XSHG"), N_("XHKG"), N_("XNYS"),
    N_("Asia/Shanghai"), N_("Asia/Hong_Kong"), N_("America/New_York"),
}  # fmt: skip


@dataclass(frozen=True)
class Settings:
    """The options that a factor was built with. `news_factor` describes each."""

    window: int
    method: str
    count: str
    cutoff: str
    calendar: str
    tz: str | None
    signed: bool

    def __post_init__(self) -> None:
        check_count("window", self.window)
        object.__setattr__(self, "window", int(self.window))  # JSON takes no numpy integer
        check_choice("method", self.method, METHODS)
        check_choice("count", self.count, COUNTS)

    @property
    def clock(self) -> Clock:
        """The calendar, cutoff and time zone together."""
        return Clock(self.calendar, self.cutoff, self.tz)

    def in_words(self, learnt_from: str | None) -> str:
        """The settings as a line of text. `learnt_from` is the target of a learnt tone."""
        method = worded(self.method)
        if self.signed and learnt_from:
            signed = _("signed (learnt from {target} returns) {method}")
            method = signed.format(target=worded(learnt_from), method=method)
        elif self.signed:
            method = _("signed {method}").format(method=method)
        return _(
            "{method} of {count}, window {window}, cutoff {cutoff} on {calendar}; times without a "
            "zone are {zone}"
        ).format(
            method=method,
            count=worded(self.count),
            window=self.window,
            cutoff=worded(self.cutoff),
            calendar=worded(self.calendar),
            zone=worded(self.clock.news_zone),
        )


def worded(value: object) -> str:
    """A method, count, cutoff, calendar or zone in the current language, or else as it is given."""
    text = str(value)
    return _(text) if text in _TRANSLATED else text
