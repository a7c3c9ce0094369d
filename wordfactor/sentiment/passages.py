"""The words that an article says about each company, with the company's name left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from wordfactor.engine.text import HAN_RANGE, buffers, from_buffers, starts_character

_OPENS, _CLOSES = r"[(（<\[{〔［＜【]", r"[)）>\]}〕］＞]"
# What trails a name and is still part of it: 股份有限公司, "Inc." or a code in brackets. A code may
# itself have been found as a name, which leaves its closing bracket.
_ASIDE = (
    rf"{_CLOSES}?(?:股份|集团|控股)*(?:有限公司)?"
    r"(?:,? (?:Inc|Corp|Corporation|Co|Ltd|Plc|Group)(?-u:\b)\.?)*\$?"
    rf"(?: ?(?:[(（][^()（）]*[)）]|{_OPENS} ?[0-9A-Z][0-9A-Za-z.:=_ -]*(?:{_CLOSES}|】)))*"
)
# Between two names of one list there are only separators, and perhaps names that we do not know.
LIST = (
    rf"^{_ASIDE} *(?:】?[、/&](?:[^、，。；：,涨跌]+[、和及与])*|】?(?:以及|[和及与])|{_OPENS}"
    r"|(?:, [A-Z$][A-Za-z.& ]*)*(?:,|,? ?and))? *[$#]?$"
)
# What parts two clauses: punctuation, a space after Chinese, or a conjunction.
_BREAK = (
    r"(?:[，。；！？;!?【】\n]|[.,][^0-9]|[^ -~](?:[0-9.]+%)?[ 　]|而|但"
    r"| (?:while|whereas|but|as|and|after|despite) )"
)
_BEFORE_SPACE = rf"^[{HAN_RANGE}--[而但]](?:[0-9.]+%)?"  # proves a break, but is no part of it
_UNBROKEN = r"(?:[^，。；！？;!?【】\n.,]|[.,][0-9])*"
_LAST_CLAUSE = rf"(?:{_BREAK}|[.,]$){_UNBROKEN}$"
# A turn toward another subject. After ； that is the next item of a digest, and otherwise the
# sentence goes on: 营收增长；净利润下降.
_TURN = r"[，,] ?而| (?:while|whereas) |[；;] ?(?:[0-9]+[、)）]|[^，。；：]{2,8}：)"
# The same company's results are no other subject: "sales rose while net profit fell".
_NO_TURN = (
    r"(?:[，,] ?而| (?:while|whereas))(净|归[母属]|扣非|公司| (?:its|net|operating|profits?) )"
)
_SENTENCE = r"(?s:.*?)(?:[。！？!?】\n]|[a-z0-9%)]\. |$)"
# How a sentence opens when it goes on about the same company or its results.
_SAME_SUBJECT = (
    r"\s*(?:(?:[0-9年月日第前一二三四季度上下半全今去，]|同时|此外|同期|消息面上)*"
    r"(?:该?公司|该股|该行|集团|其中|报告期|[公报]告[显称]|[年季财]报|实现|净利|归[母属]|营[收业])"
    r"|(?:Its?|The (?:company|group|firm|stock)|Shares|This|I|Net|Operating|Profit|Revenue|Sales) )"
)
# A price move is complete in its clause: what follows it is about the market or other stocks.
_PRICE_VERB = r"(?:[涨跌]|[连封]板|走[强弱高低]|[高低]开|拉升|跳水)"
_MOVE = rf"[^，。；！？,;】\n]*?{_PRICE_VERB}[^，。；、,;价】 ]*(?:[，。；、,;】 ]|$)"
_OWN_WORDS = rf"^(?:{_MOVE}|{_SENTENCE})(?:{_SAME_SUBJECT}{_SENTENCE})*"
# 甲：… and 甲公告，… introduce news of 甲, whichever other company it goes on to name.
INTRODUCES = (
    r"^[：:][^，。；,;.】]*$|^[^，。；,;.】]*(?:公告|公告称|披露|宣布)[，：,:][^，。；,;.】]*$"
)
# A name after one of these is seldom its clause's subject: "the largest bottler of Borel drinks".
_TAKES_AN_OBJECT = (
    r"(?:^| )(?:which|whose?|of|from|behind|after|with|as|by|to|than|at|in|for|like|are"
    r"|includ[a-z]+)(?: |$)"
)
_NOTHING_MORE = r"^(?:[。；！？;!?】]|\. |[ ，,.]*$)"  # after a name that closes its sentence
_PUNCTUATION = " \n\t　，。；！？：、,.;!?:$#【】"
NAME_HERE = "\ue000"  # a character that no text uses
_LONGEST = 200  # characters on either side of a name
# A figure that this limit may have cut, as "$512 million" to "$51", would be read as another.
_LAST_FIGURE = r"[$€£]?[0-9][-0-9.,%~～—–至到亿万元 ]*[a-z]*$"
LEADS_WITHIN = 160  # bytes of a text, within which its first name is its subject


@dataclass(frozen=True)
class Passages:
    """The words about each hit.

    Attributes:
        hits: `row`, `asset`, `in_title`, the `name` as written, and `passage`, which is a position
            in `texts`. `is_main` marks a name in a title, and the one that a text opens with if
            its title has none. Hits in titles come first, and then in order of row and place.
        texts: The passages. The names of one list share a passage, and a passage may be empty.
        is_object: For each passage, whether its name comes as the object of other words.
    """

    hits: pl.DataFrame
    texts: pl.Series
    is_object: pl.Series


def find_passages(articles: pl.DataFrame, hits: pl.DataFrame, gap: str = " ") -> Passages:
    """Cut out what each article says about each name in it.

    Args:
        articles: `title` and `text`.
        hits: At least one name: its article's `row`, its `asset`, `in_title`, and its `start` and
            `end` in bytes. A publisher's tag has a start and end of 0.
        gap: What stands where the name was.

    Returns:
        A passage for each hit, which depends on that article alone.

    Example:
        >>> articles = pl.DataFrame({"title": ["Acme surges while Borel plunges"], "text": ""})
        >>> names = {"row": 0, "asset": [0, 1], "in_title": True, "start": [0, 18], "end": [4, 23]}
        >>> find_passages(articles, pl.DataFrame(names)).texts.to_list()
        ['surges', 'plunges']
    """
    # A publisher's tag has no place in the text. It stands before the title, if there is one.
    is_tag, has_title = pl.col("end") == 0, (articles["title"] != "").gather(hits["row"])
    hits = hits.with_columns(in_title=pl.col("in_title") | (is_tag & has_title))
    row, start = (hits[name].to_numpy().astype(int) for name in ("row", "start"))
    hits = hits[np.lexsort([(row << 32) + start, ~hits["in_title"].to_numpy()])]
    pieces, before, follows = _cut_at_names(articles, hits)
    continues_list = follows.copy()
    continues_list[follows] = pieces.gather(before[follows]).str.contains(LIST).to_numpy()
    opens_list, closes_list = ~continues_list, ~np.append(continues_list[1:], False)
    lists = pl.DataFrame(
        {
            "before": pieces.gather(before[opens_list]),
            "after": pieces.gather(before[closes_list] + 2),
            "follows": follows[opens_list],
        }
    )
    lists = _own_words(_part_clauses(lists))
    leads = pl.col("row").is_first_distinct() & (pl.col("start") < LEADS_WITHIN)
    hits = hits.select(
        "row",
        "asset",
        "in_title",
        name=pieces.gather(before + 1),
        passage=np.cumsum(opens_list) - 1,
        is_main=pl.col("in_title") | is_tag | leads,
    )
    return Passages(hits, _join_words(lists, gap), lists["lead"].str.contains(_TAKES_AN_OBJECT))


def passage_texts(articles: pl.DataFrame, hits: pl.DataFrame, hide_names: bool) -> pl.DataFrame:
    """The `row`, `asset` and `text` of each mention: its distinct passages, a line for each."""
    if hits.is_empty():
        return hits.select("row", "asset", text=pl.lit(""))
    passages = find_passages(articles, hits, NAME_HERE)
    texts = passages.hits.with_columns(text=passages.texts.gather(passages.hits["passage"]))
    text, name = pl.col("text"), pl.lit("") if hide_names else pl.col("name")
    halves = pl.when(text.str.contains(NAME_HERE)).then(text).otherwise(NAME_HERE + text)
    lead, tail = (halves.str.splitn(NAME_HERE, 2).struct[n] for n in range(2))
    whole = pl.concat_str(lead, name, tail, separator=" ").str.replace_all(f"[ {NAME_HERE}]+", " ")
    lines = text.filter(text != "").unique(maintain_order=True).str.join("\n")
    texts = texts.with_columns(text=whole.str.strip_chars())
    return texts.group_by("row", "asset", maintain_order=True).agg(lines)


def _cut_at_names(
    articles: pl.DataFrame, hits: pl.DataFrame
) -> tuple[pl.Series, np.ndarray, np.ndarray]:
    """Cut each title or text that has hits into pieces: words, a name, words, a name, words.

    Returns the pieces; for each hit, the position of the piece before its name; and whether it
    follows another name in the same title or text.
    """
    rows = hits["row"].to_numpy()
    among_all = np.where(hits["in_title"].to_numpy(), rows, rows.astype(np.int64) + len(articles))
    follows = np.diff(among_all, prepend=-1) == 0
    fields = pl.concat([articles["title"], articles["text"]]).gather(among_all[~follows])
    field = np.cumsum(~follows) - 1
    data, offsets = buffers(fields)
    # Each earlier hit has made two pieces, and each earlier field one more.
    before = 2 * np.arange(len(hits)) + field
    cuts = np.zeros(2 * len(hits) + len(offsets), np.int64)
    cuts[before[~follows]], cuts[-1] = offsets[:-1], offsets[-1]
    cuts[before + 1] = offsets[field] + hits["start"].to_numpy()
    cuts[before + 2] = offsets[field] + hits["end"].to_numpy()
    if not starts_character(data[cuts[cuts < len(data)]]).all():
        raise ValueError("A hit cuts a character in two: start and end must count bytes.")
    # Names that overlap get an empty piece between them, and so the same passage.
    return from_buffers(data, np.maximum.accumulate(cuts)), before, follows


# The steps below have a row for each list of names, or lone name: the words `before` and `after`
# it, as far as its neighbours, and whether it `follows` another in the same title or text.


def _part_clauses(lists: pl.DataFrame) -> pl.DataFrame:
    """Find the `opening` of each name's clause, and take it from the words `after` the last."""
    after, has_next = pl.col("after"), pl.col("has_next")
    next_opening = pl.col("opening").str.replace(_BEFORE_SPACE, "").shift(-1)
    return lists.with_columns(
        has_next=pl.col("follows").shift(-1, fill_value=False),
        opening=pl.col("before").str.extract(_LAST_CLAUSE, 0),
        after=after.str.replace(f"^{_ASIDE}", ""),
    ).with_columns(
        introduces=has_next & after.str.contains(INTRODUCES),
        after=after.str.strip_suffix(pl.when(has_next).then(next_opening).fill_null("")),
    )


def _own_words(lists: pl.DataFrame) -> pl.DataFrame:
    """Add the `lead`, which is a name's own words before it, and the `tail`, those after it."""
    after, opening = pl.col("after"), pl.col("opening")
    ends_sentence = lists["after"].str.contains(_NOTHING_MORE)
    # With no break between two names, English words are both's: "Goldman downgrades Apple to
    # sell". Chinese ones are the first's, unless the second has none of its own.
    takes_all_before = ~pl.col("follows") | ends_sentence | after.str.contains("^[，, ']")
    lead = (
        pl.when(opening.is_not_null())
        .then(opening.str.replace(f"^{_BREAK}", ""))
        .when(takes_all_before)
        .then("before")
        .otherwise(pl.lit(""))
    )
    tails = lists["after"].str.strip_chars_start(_PUNCTUATION).str.head(_LONGEST)
    tails = tails.str.extract(_OWN_WORDS, 0)
    cut = (tails.str.len_chars() == _LONGEST).arg_true()
    tails = tails.scatter(cut, tails.gather(cut).str.replace(_LAST_FIGURE, ""))
    tails = tails.str.replace(_NO_TURN, ",$1").str.replace(f"(?:{_TURN})(?s:.*)", "")
    said_before = ends_sentence & (pl.col("lead") != "")
    return lists.with_columns(
        lead=lead.str.strip_chars(_PUNCTUATION), tail=tails.str.strip_chars_end(_PUNCTUATION)
    ).with_columns(tail=pl.when(said_before).then(pl.lit("")).otherwise("tail"))


def _join_words(lists: pl.DataFrame, gap: str) -> pl.Series:
    """Each passage. A name with no words of its own takes the next name's, or those before it."""
    lead, tail = pl.col("lead").str.tail(_LONGEST), pl.col("tail")
    passage = pl.col("passage")
    wordless = passage == gap
    borrows = wordless & pl.col("has_next")
    return (
        lists.with_columns(passage=pl.concat_str(lead, tail, separator=gap))
        .with_columns(pl.when(~borrows).then(passage).fill_null(strategy="backward"))
        .select(
            pl.when("introduces")
            .then(passage + " " + passage.shift(-1))
            .when(wordless & ~pl.col("follows"))  # "Going to crash. $TSLA"
            .then(pl.col("before").str.tail(_LONGEST) + gap)
            .otherwise(passage)
            .str.strip_chars()
        )
        .to_series()
    )
