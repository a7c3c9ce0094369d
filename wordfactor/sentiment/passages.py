"""The words that an article says about each company, with the company's name left out."""

import numpy as np
import polars as pl

from wordfactor.engine.text import buffers, from_buffers

# What trails a name and is still part of it: 股份有限公司, "Inc." or a code in brackets.
_ASIDE = (
    r"(?:股份|集团|控股)*(?:有限公司)?(?:,? (?:Inc|Corp|Corporation|Co|Ltd|Plc|Group)(?-u:\b)\.?)*"
    r"\$?(?: ?[(（][^()（）]*[)）])?"
)
# Between two names of one list there are only separators, and perhaps names that we do not know.
_LIST = (
    rf"^{_ASIDE} *(?:[、/&](?:[^、，。；：,涨跌]+[、和及与])*|以及|[和及与]"
    r"|(?:, [A-Z$][A-Za-z.& ]*)*(?:,|,? ?and))? *[$#]?$"
)
_BREAK = (
    r"(?:[，。；！？;!?【】\n]|[.,][^0-9]|[^ -~](?:[0-9.]+%)?[ 　]|而|但"
    r"| (?:while|whereas|but|as|and|after|despite) )"
)
_BEFORE_SPACE = r"^[\p{Han}--[而但]](?:[0-9.]+%)?"  # proves a break, but is no part of it
_UNBROKEN = r"(?:[^，。；！？;!?【】\n.,]|[.,][0-9])*"
_LAST_CLAUSE = rf"(?:{_BREAK}|[.,]$){_UNBROKEN}$"
_SENTENCE = r"(?s:.*?)(?:[。；！？;!?】\n]|[a-z0-9%)]\. |[，,] ?而| (?:while|whereas) |, [A-Z]|$)"
_SAME_SUBJECT = r" *(?:公司|该公司|该股|其中|(?:It|Its|The company|The stock|Shares|This|I) )"
# A price move is complete in its clause: what follows it is about the market or other stocks.
_PRICE_VERB = r"(?:[涨跌]|[连封]板|走[强弱高低]|[高低]开|拉升|跳水)"
_MOVE = rf"[^，。；！？,;】\n]*?{_PRICE_VERB}[^，。；、,;价】 ]*"
_OWN_WORDS = rf"^(?:{_MOVE}(?:[，。；、,;】 ]|$)|{_SENTENCE}(?:{_SAME_SUBJECT}{_SENTENCE})?)"
# 甲：… and 甲公告，… introduce news of 甲, whichever other company it goes on to name.
_INTRODUCES = (
    r"^[：:][^，。；,;.】]*$|^[^，。；,;.】]*(?:公告|公告称|披露|宣布)[，：,:][^，。；,;.】]*$"
)
_PUNCTUATION = " \n\t　，。；！？：、,.;!?:$#【】"
_LONGEST = 200  # characters on either side of a name


def passages(articles: pl.DataFrame, hits: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """`hits` (row, asset, passage), and the passages. The names of one list share a passage."""
    hits = _placed(articles, hits).sort(~pl.col("in_title"), "row", "start")
    gaps, before, follows = _gaps(articles, hits)
    listed = follows.copy()  # whether a name continues the list of the name before
    listed[follows] = gaps.gather(before[follows]).str.contains(_LIST).to_numpy()
    first, last = np.flatnonzero(~listed), np.flatnonzero(~np.append(listed[1:], False))
    lists = pl.DataFrame(
        {
            "before": gaps.gather(before[first]),
            "after": gaps.gather(before[last] + 2),
            "follows": follows[first],
        }
    )
    return hits.select("row", "asset", passage=np.cumsum(~listed) - 1), _words(lists)


def _placed(articles: pl.DataFrame, hits: pl.DataFrame) -> pl.DataFrame:
    """A publisher's tag has no place in the text. It stands before the title, if there is one."""
    titled = (articles["title"] != "").gather(hits["row"])
    return hits.with_columns(in_title=pl.col("in_title") | (pl.col("end") == 0) & titled)


def _gaps(articles: pl.DataFrame, hits: pl.DataFrame) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """The fields cut at each name, the piece before each name, and whether a name precedes it."""
    place = hits["row"].to_numpy() + len(articles) * ~hits["in_title"].to_numpy()
    follows = np.diff(place, prepend=-1) == 0
    field = np.cumsum(~follows) - 1
    fields = pl.concat([articles["title"], articles["text"]]).gather(place[~follows])
    data, offsets = buffers(fields)
    before = 2 * np.arange(len(hits)) + field
    cuts = np.zeros(2 * len(hits) + len(offsets), np.int64)
    cuts[np.append(before[~follows], -1)] = offsets
    cuts[before + 1] = offsets[field] + hits["start"].to_numpy()
    cuts[before + 2] = offsets[field] + hits["end"].to_numpy()
    if len(data) and (data.take(cuts[cuts < len(data)]) & 0xC0 == 0x80).any():
        raise ValueError("A hit cuts a character in two: start and end must count bytes.")
    # Names that overlap get an empty gap, and so the same passage.
    return from_buffers(data, np.maximum.accumulate(cuts)), before, follows


def _words(lists: pl.DataFrame) -> pl.Series:
    """The start of each name's clause, then its words up to the clause of the next name."""
    before, after, follows = pl.col("before"), pl.col("after"), pl.col("follows")
    opening, lead, tail = pl.col("opening"), pl.col("lead"), pl.col("tail")
    has_next = follows.shift(-1, fill_value=False)
    ends_sentence = after.str.contains(r"^(?:[。；！？;!?】]|\. |[ ，,.]*$)")
    theirs = opening.str.replace(_BEFORE_SPACE, "")
    own = after.str.strip_chars_start(_PUNCTUATION).str.extract(_OWN_WORDS, 0)
    lists = (
        lists.with_columns(
            opening=before.str.extract(_LAST_CLAUSE, 0),
            after=after.str.replace(f"^{_ASIDE}", ""),
        )
        .with_columns(
            introduces=has_next & after.str.contains(_INTRODUCES),
            after=after.str.strip_suffix(pl.when(has_next).then(theirs.shift(-1)).fill_null("")),
        )
        .with_columns(
            # With no break between two names, the words are the first's, unless the second has
            # none of its own: "Goldman downgrades Apple."
            lead=pl.when(opening.is_not_null())
            .then(opening.str.replace(f"^{_BREAK}", ""))
            .when(~follows | ends_sentence | after.str.contains("^[，,]"))
            .then(before)
            .otherwise(pl.lit(""))
            .str.strip_chars(_PUNCTUATION),
            tail=own.str.strip_chars_end(_PUNCTUATION),
        )
        .with_columns(
            tail=pl.when(ends_sentence & (lead != "")).then(pl.lit("")).otherwise(tail),
        )
    )
    words = pl.concat_str(lead.str.tail(_LONGEST), tail.str.head(_LONGEST), separator=" ")
    passage, bare = pl.col("passage"), pl.col("passage") == " "
    return (
        lists.with_columns(passage=words)
        .with_columns(pl.when(~(bare & has_next)).then(passage).fill_null(strategy="backward"))
        .select(
            pl.when("introduces")
            .then(passage + " " + passage.shift(-1))
            .when(bare & ~follows)  # "Going to crash. $TSLA"
            .then(before.str.tail(_LONGEST))
            .otherwise(passage)
            .str.strip_chars()
        )
        .to_series()
    )
