"""Every setting, declared once: its key in the file and in Python, its type, and its flag.

A key is the name of the library's argument. Defaults stay with the library, so a setting that is
not given is not passed. To add a key, a section or a step, add its row.
"""

from datetime import date
from pathlib import Path
from typing import Any, Literal, NamedTuple, NewType

# Text that is a file's path if that file exists, and otherwise an asset's code.
CodeOrPath = NewType("CodeOrPath", str)
# One of `STEPS` with its arguments.
Step = NewType("Step", dict)
Method = Literal["ratio", "textbook", "surprise"]
# The key that stands for any name of the user's own.
ANY = "*"


class Setting(NamedTuple):
    """One key of a section, or one argument of a step.

    Attributes:
        kind: Its type. A `Path` is relative to the file, and a `date` is passed on as text.
        help: What `--help` says. A setting without any has no flag, unless it names one.
        metavar: What `--help` calls its value, if not as its type suggests. A list with one of its
            own is split at commas only if that ends in ",...".
        flag: Its flag, where that is not the key's own name. Several settings may share one.
    """

    kind: Any
    help: str = ""
    metavar: str | None = None
    flag: str = ""


def _reading(table: str, flag: str) -> dict[str, Setting]:
    """The keys that say how to read any table."""
    return {
        "columns": Setting(
            dict[str, str], f"Unrecognised headers of {table}.", "NAME=HEADER", flag
        ),
        "dayfirst": Setting(
            bool, "How to read a date such as 01/02/2026.", flag="--dayfirst/--monthfirst"
        ),
    }


_USUAL = "  [default: {} for A-shares, else 0]"
# The keys of [backtest] that belong to one strategy or another.
STRATEGY = {
    "strategy": Setting(Literal["spikes", "top", "avoid", "weights"], "[default: spikes]"),
    "threshold": Setting(float, "spikes, avoid: the lowest spike.  [default: 3]"),
    "hold": Setting(int, "spikes, avoid: trading days in, or out.  [default: 5]"),
    "max_positions": Setting(int, "spikes: equal shares of the equity.  [default: 10]"),
    "stop_loss": Setting(float, "spikes: sell after a close this far down, such as 0.08."),
    "take_profit": Setting(float, "spikes: likewise, this far up."),
    "top": Setting(int | float, "top: how many to hold, such as 50 or 0.2.  [default: 0.1]"),
    "bottom": Setting(int | float, "top: how many to sell short."),
    "buffer": Setting(float, "top: keep a holding this share past the edge, such as 0.5."),
    "weights": Setting(
        Literal["equal", "index"] | Path,
        "top, avoid: what sizes the positions.",
        "equal|index|FILE",
        "--weighting",
    ),
    "rebalance": Setting(
        int | str, "[default: W for top, M for avoid, D for weights]", "D|W|M|DAYS"
    ),
    "offset": Setting(int, "Rebalance this many trading days into each period."),
    "tolerance": Setting(float, "Leave a position within this share of its target."),
}
# The keys of [backtest] that the morning's orders follow too.
TRADING = STRATEGY | {
    "exclude": Setting(
        list[str], "Never buy these: main, chinext, star, beijing, st.", flag="--leave-out"
    ),
    "commission": Setting(float, "Share of the value." + _USUAL.format(0.00025)),
    "min_commission": Setting(float, "For each order." + _USUAL.format(5)),
    "slippage": Setting(float, "Share of the price lost on each fill."),
    "volume_share": Setting(float, "Most of a bar's volume to fill; 0 is any.  [default: 0.25]"),
    "volume_cap": Setting(float, flag="--volume-cap"),
    "borrow_fee": Setting(float, "Yearly, on short positions.  [default: 0.01]"),
    "lots": Setting(bool),
    "start": Setting(date, "The date of the first value to trade."),
}

_THEMES = {
    "terms": Setting(list[str] | dict[str, list[str]]),
    "window": Setting(int, "Trading days in a theme's baseline.  [default: 20]"),
}

SECTIONS: dict[str, dict[str, Setting]] = {
    "news": {
        "path": Setting(list[Path], flag="NEWS"),
        "tz": Setting(str, "Zone of times that state none.  [default: the exchange's]", "ZONE"),
        "tags": Setting(str, "Use this column of codes in place of matching.", "COLUMN"),
        **_reading("NEWS, such as time=发布时间", "--columns"),
    },
    "stocks": {
        "path": Setting(list[Path], "The stock list; may be repeated.", flag="--stocks"),
        **_reading("--stocks", "--stock-columns"),
    },
    "prices": {
        "path": Setting(list[Path], "Daily prices: a file, folder or glob.", flag="--prices"),
        "adjusted": Setting(
            bool, "Whether --prices are adjusted already.", flag="--adjusted/--unadjusted"
        ),
        "volume": Setting(Literal["shares", "lots"], "The unit of volume in --prices."),
        "asset": Setting(str, "The code, if --prices are of one stock.", "CODE", "--price-asset"),
        **_reading("--prices", "--price-columns"),
    },
    "members": {
        "partial": Setting(
            Literal["skip", "keep"],
            "Snapshots of --within that lack many members.",
            flag="--partial",
        ),
        **_reading("--within", "--member-columns"),
    },
    "holdings": _reading("--holdings", "--holding-columns"),
    "factor": {
        "path": Setting(Path, "A saved factor. Any NEWS is added to it.", flag="--factor"),
        "weights": Setting(Path, "Target weights to hold, in place of NEWS."),
        "store": Setting(Path, "A cache of the news, so that only new files are read."),
        "window": Setting(int, "Trading days in the baseline.  [default: 30]"),
        "method": Setting(Method, "[default: ratio]"),
        "count": Setting(
            Literal["articles", "mentions", "stories", "relevance"], "[default: articles]"
        ),
        "cutoff": Setting(str, "End of a day's news.  [default: open]", "open|close|HH:MM"),
        "calendar": Setting(str, "Such as XSHG.  [default: from the codes]", "NAME"),
        "signed": Setting(bool, "Multiply by the day's tone.", flag="--signed/--unsigned"),
        "scorer": Setting(Path, "A saved sentiment model, for --signed or --tone."),
        "aliases": Setting(
            Path | dict[str, list[str]], "Further spellings: code and spelling.", "FILE"
        ),
        "ignore": Setting(Path | list[str], "Phrases that name no company, one a line.", "FILE"),
        "scheduler": Setting(str, "Search the news on this Dask cluster.", "ADDRESS"),
        "steps": Setting(list[Step]),
    },
    "tearsheet": {
        "periods": Setting(list[int], "Trading days to hold.  [default: 1,5,10]"),
        "start": Setting(date, "The date of the first value to test."),
        "end": Setting(date, "The last date of both values and prices."),
        "buckets": Setting(int, "How many buckets to sort each day's assets into.  [default: 5]"),
        "groupby": Setting(Path, "A group for each asset, in place of its industry."),
        "controls": Setting(
            dict[str, Path],
            "A table to control for, such as size. May be repeated.",
            flag="--controls --control",
        ),
        "threshold": Setting(
            float, "The lowest spike.  [default: 3, or the top bucket if transformed]"
        ),
        "windows": Setting(list[int], "Windows to compare.  [default: 30,60,250]"),
        "methods": Setting(list[Method], "Methods to compare.  [default: all]", "METHOD,..."),
    },
    "themes": _THEMES,
    "study": {
        "window": Setting(list[int], "Windows to try.", flag="--windows"),
        "method": Setting(list[Method], "Methods to try.", "METHOD,...", "--methods"),
        "signed": Setting(list[bool]),
        "steps": Setting(list[list[Step]]),
        "periods": Setting(list[int], "Trading days to hold.  [default: 1,5]"),
        "holdout": Setting(date, "Keep the days from this date on for testing the best."),
        "base": Setting(Path, "A saved factor or a table, whose IC is taken from each variant's."),
    },
    "backtest": {
        **TRADING,
        "end": Setting(date, "The last day of the run."),
        "cash": Setting(float, "The money to start with.  [default: 1,000,000]"),
        "benchmark": Setting(
            CodeOrPath,
            "An asset in the prices, or a file of its own.  [default: the market, or --within]",
            "CODE|FILE",
        ),
    },
    "morning": {
        "holdings": Setting(Path, "What the account holds, as the broker exports it."),
        "cash": Setting(float, "The money available.  [default: as --holdings states]"),
        "trends": Setting(bool, "Add the terms that trend in NEWS.", flag="--trends/--no-trends"),
        "themes": Setting(bool, "Add the hot themes in NEWS.", flag="--themes/--no-themes"),
        "journal": Setting(Path, "Keep each morning in this folder.", "FOLDER"),
        # It has no flag, since other users of a machine can read a command line.
        "notify": Setting(list[str]),
    },
}

# The methods of `Factor` and their arguments, in the order in which flags add them.
STEPS: dict[str, dict[str, Setting]] = {
    "with_mentions": {
        "table": Setting(
            Path, "Your own tone, event or weight for some mentions.", flag="--mentions"
        ),
    },
    "select": {
        "events": Setting(list[str], "Count only these events, such as earnings."),
        "exclude": Setting(list[str], "Leave out these events, such as price_move."),
        "sources": Setting(list[str], "Count only these sources."),
        "in_title": Setting(
            bool, "Count only mentions that are (not) in a title.", flag="--in-title/--not-in-title"
        ),
        "max_assets": Setting(int, "Leave out articles that name more assets than this."),
        "tone": Setting(Literal["positive", "negative"], "Count only this tone."),
        "contains": Setting(list[str], "Count only headlines with this text.", "TEXT"),
        "where": Setting(str, 'Count only such mentions: "tone < -0.5 and assets = 1".', "SQL"),
    },
    "learn_tone": {
        "target": Setting(
            str, "What --learn-tone learns.  [default: reaction]", "reaction|5D", "--learn-target"
        ),
    },
    "rescore": {"window": Setting(int), "method": Setting(Method), "signed": Setting(bool)},
    "themes": _THEMES,
    "spread": {
        "over": Setting(
            Literal["peers", "industry", "themes"] | Path,
            "Give each asset the mean of its neighbours.",
            "peers|industry|themes|FILE",
            "--spread",
        ),
    },
    "within": {"members": Setting(Path, "Index members to rank among.", flag="--within")},
    "smooth": {
        "halflife": Setting(float, "Smooth the values with this half-life.", "DAYS", "--smooth"),
    },
    "neutralize": {
        "industry": Setting(bool | Path),
        ANY: Setting(
            Path,
            "Take out a table, such as size, or the industries. May be repeated.",
            "NAME=FILE|industry",
            "--neutralize",
        ),
    },
    "negate": {},
    "combine": {
        "factors": Setting(
            dict[str, Path],
            "Add a saved factor, or a table that is known at the close. May be repeated.",
            flag="--combine",
        ),
        "weights": Setting(
            dict[str, float],
            "Such as news=-1,reversal=1.  [default: 1 each]",
            flag="--combine-weights",
        ),
        "missing": Setting(Literal["drop", "neutral"]),
        "clip": Setting(float),
    },
    "between": {"start": Setting(date), "end": Setting(date)},
}
# The argument without which a step means nothing.
NEEDED = {"with_mentions": "table", "within": "members", "smooth": "halflife", "combine": "factors"}
SETTINGS = SECTIONS | STEPS


def flag_of(section: str, key: str) -> str:
    """A setting's flag, as `Setting.flag` writes it, or "" if it has none."""
    setting = SETTINGS[section][key]
    return setting.flag or (f"--{key.replace('_', '-')}" if setting.help else "")
