"""What a sentence says of themes: which terms it calls one, and which assets it ties to them.

Each article is judged on its own text, and each term without regard to the others. So a theme that
later news adds changes nothing that was found before.
"""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np
import polars as pl

from wordfactor.engine.duplicates import article_keys
from wordfactor.engine.names.hits import TextBuffer
from wordfactor.engine.names.matcher import Matcher
from wordfactor.engine.names.scan import PADDING, Matches, Scanner
from wordfactor.engine.text import HAN_RANGE, buffers, headlines, is_alphanumeric
from wordfactor.factor.search import Found
from wordfactor.topics.scanner import is_noise

# The words that call the term before them a theme.
_LABELS = ("概念", "板块", "产业链", "题材", " stocks", " sector", " makers", " industry")
_DENIALS = (
    "澄清", "辟谣", "否认", "不实", "不涉及", "未涉及", "暂无", "尚无", "并无", "没有", "未有",
    "不存在", "不是", "无关", "无法", "未与", "尚未", "暂未", "暂不", "未开展", "未从事", "未布局",
    "未生产", "不生产", "无任何", "无相关",
    "denies", "denied", "clarifies", "clarified", "has no ", "have no ", "no exposure", "no plans",
    "not involved", "does not ", "doesn't ", "is not a",
)  # fmt: skip
_STOPS = ("。", "！", "？", "；", "】", ". ", "! ", "? ", "; ")
_LATIN = "A-Za-z0-9"
_TERM_BEFORE_LABEL = f"([{HAN_RANGE}][{HAN_RANGE}{_LATIN}]*|[{_LATIN}]+[{HAN_RANGE}{_LATIN}-]*)$"
# What runs on before a Chinese term without being part of it: a time, a market or a link word.
_LEAD = (
    "^.*(?:午后|早盘|盘中|尾盘|今日|日内|此前|近期|最近|[A港美]股|市场|部分|其中|焦点股|热[门点]|带动|加仓|抛售"
    "|多[只家个]|[0-9]只|等|的|从|而)"
)
_TAIL = "(?:等|相关|概念|板块|产业链|股|类)+$"
_LONGEST_TERM = 8
# English words that say where or what sort of stocks, and not which business.
_NO_BUSINESS = (
    r"^(?:.*(?:[^rl]an|ese|ish|ing|est|ed)|us|uk|eu|asia|china|japan|europe|tokyo|kong|street|world"
    r"|global|french|dutch|swiss|foreign|local|domestic|private|public|policy|law|common|major|top"
    r"|big|large|small|key|entire|whole|broader|wider|individual|blue-chip|sent|drove|buy|sell|hit"
    r"|tracks|rival|deep|defensive|cyclical|growth|value|company|goods|products|services?)$"
)
_BUSINESSES = "^(?:bank|min|hous|shipp|manufactur|gam|lend|build|homebuild|publish|stream)ing$"
_IS_LABELLED = (
    r"^(?:[^，。；涨跌]{0,8}(?:概念|板块|产业链|题材|股|方向)|s? (?:stocks|shares|sector|makers))"
)
_IN_A_LIST = "^[^，。]{0,5}、"
# A label this close to a term is its own. The next one opens another theme's stocks.
_OWN_LABEL_BYTES = 40
# A sentence that calls a term a theme counts for the assets that it names, up to this many.
_MOST_POINTS = 3


class Sentences:
    """A batch of articles with the places of its assets, sentences, labels and denials.

    Attributes:
        text: The batch. All places are bytes of it, in ascending order.
        assets: The `row`, `asset`, `start`, `end` and `sentence` of each hit.
    """

    def __init__(self, batch: pl.DataFrame, hits: pl.DataFrame) -> None:
        self.text = text = TextBuffer(batch)
        row = hits["row"].to_numpy()
        literal, start, end = _marks_in(text, np.unique(row))
        self.labels = np.sort(start[literal < len(_LABELS)])
        is_stop = literal >= len(_LABELS) + len(_DENIALS)
        self.denials = start[(literal >= len(_LABELS)) & ~is_stop]
        # The full stop of "U.S. banks" or "Inc. said" ends nothing.
        before, after = text.data.take(start - 1), text.data.take(end)
        is_short_form = ((before >= ord("A")) & (before <= ord("Z"))) | (after >= ord("a"))
        is_stop &= (text.data.take(start) != ord(".")) | ~is_short_form
        self._stops = np.sort(np.append(start[is_stop], np.flatnonzero(text.data == ord("\n"))))
        origin = np.where(hits["in_title"].to_numpy(), text.title_start[row], text.text_start[row])
        places = hits.select("row", "asset", start=hits["start"] + origin, end=hits["end"] + origin)
        places = places.sort("start")
        self.assets = places.with_columns(sentence=self.number(places["start"].to_numpy()))

    def number(self, places: np.ndarray) -> np.ndarray:
        """The sentence in which each place lies."""
        return self._stops.searchsorted(places)

    def in_a_name(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether each span ends inside a company's name, and is not that whole name."""
        latest = self.assets["start"].to_numpy().searchsorted(ends) - 1
        first, last = (np.append(self.assets[edge], -1)[latest] for edge in ("start", "end"))
        return (last >= ends) & ((first != starts) | (last != ends))


def called_themes(batch: pl.DataFrame, matcher: Matcher) -> pl.DataFrame:
    """The terms that sentences about listed assets call a theme.

    Returns:
        The `key` and `time` of the article, the `term`, and its `points` for the assets named.
    """
    has_label = [pl.col(name).str.contains("|".join(_LABELS)) for name in ("title", "text")]
    batch = batch.filter(pl.any_horizontal(has_label))
    articles = batch.select(article_keys(), "time")
    if batch.is_empty():
        return articles.with_columns(term=pl.lit(""), points=pl.lit(0, pl.UInt32))
    found = Sentences(batch, matcher.hits(batch))
    labels = found.labels[~found.in_a_name(found.labels, found.labels)]
    rows = found.text.rows(labels)
    term = found.text.before(rows, labels, 60).str.extract(_TERM_BEFORE_LABEL)
    term = term.str.replace(_LEAD, "").str.replace(_TAIL, "").fill_null("")
    small, is_english = term.str.to_lowercase(), found.text.data.take(labels) == ord(" ")
    is_vague = (
        is_noise(small, None)
        | (small.str.contains(_NO_BUSINESS) & ~small.str.contains(_BUSINESSES)).to_numpy()
    )
    is_term = np.where(is_english, ~is_vague, term.str.len_chars().to_numpy() <= _LONGEST_TERM)
    term = term.zip_with(term.str.contains("^[A-Z]{2}$") | pl.Series(~is_english), small)
    called = pl.DataFrame({"row": rows, "sentence": found.number(labels), "term": term})
    points = pl.col("asset").n_unique().clip(upper_bound=_MOST_POINTS).alias("points")
    called = called.filter(is_term, term != "").join(
        found.assets.group_by("sentence").agg(points), "sentence"
    )
    called = called.group_by("row", "term").agg(pl.max("points"))
    return articles[called["row"]].hstack(called.drop("row"))


class ThemeReader:
    """Listens to the search for assets, and keeps the themes' mentions and their ties to assets.

    Args:
        spellings: Those of each theme, in the order of the themes' numbers.

    Attributes:
        mentions: For each batch, a row for each article and `theme` that it names.
        ties: For each batch, the `time`, `headline`, `asset` and `theme` of each tie.
    """

    def __init__(self, spellings: Mapping[str, Sequence[str]]) -> None:
        texts = [text for own in spellings.values() for text in own]
        self._themes = np.repeat(np.arange(len(spellings)), list(map(len, spellings.values())))
        # In lower case, AI and IT are other words.
        self._scanner = Scanner(texts, [len(text) > 2 or not text.isupper() for text in texts])
        self.mentions: list[pl.DataFrame] = []
        self.ties: list[pl.DataFrame] = []

    def __call__(self, batch: pl.DataFrame, hits: pl.DataFrame, found: Found) -> None:
        sentences = Sentences(batch, hits)
        terms = self._terms(sentences)
        mentions = terms.group_by("row", "theme").agg(hits=pl.len(), in_title=pl.any("in_title"))
        named = np.bincount(found.mentions["row"].to_numpy(), minlength=len(batch))
        articles = found.articles.with_columns(headlines(batch), assets=named)
        ties = _ties(sentences, terms, found.mentions)
        self.mentions.append(articles[mentions["row"]].hstack(mentions.drop("row")))
        self.ties.append(articles.select("time", "headline")[ties["row"]].hstack(ties.drop("row")))

    def _terms(self, sentences: Sentences) -> pl.DataFrame:
        """Each place where a theme is named, as a whole word or its plural."""
        text = sentences.text
        literal, start, end = self._scanner.scan(text.data)
        word_end = end + (text.data.take(end) == ord("s"))
        runs_on = is_alphanumeric(text.data.take(end - 1)) & is_alphanumeric(text.data[word_end])
        kept = np.flatnonzero(~runs_on & ~sentences.in_a_name(start, end))
        start, end, row = start[kept], end[kept], text.rows(start[kept])
        in_title = (start >= text.title_start[row]) & (end <= text.title_end[row])
        places = {"first": start, "last": end, "sentence": sentences.number(start)}
        theme = self._themes[literal[kept]]
        return pl.DataFrame({"row": row, "theme": theme, "in_title": in_title, **places})


def _ties(sentences: Sentences, terms: pl.DataFrame, mentions: pl.DataFrame) -> pl.DataFrame:
    """The `row`, `asset` and `theme` wherever a sentence ties the two together.

    A labelled theme takes the assets that follow it, up to the next label. Any other term takes
    those of its sentence, unless it only stands beside them in a report of prices or in a list.
    """
    text = sentences.text
    terms = terms.join(sentences.assets, "sentence", how="semi")
    rows, first, last = (terms[name].to_numpy() for name in ("row", "first", "last"))
    after, labels = text.after(rows, last, 30), np.append(sentences.labels, len(text.data))
    terms = terms.select(
        "sentence",
        "theme",
        "first",
        is_labelled=after.str.contains(_IS_LABELLED),
        in_a_list=after.str.contains(_IN_A_LIST) | text.before(rows, first, 3).str.ends_with("、"),
        reach=labels.take(labels.searchsorted(last + _OWN_LABEL_BYTES), mode="clip"),
    )
    roles = mentions.select(
        "row",
        pl.col("asset").cast(sentences.assets["asset"].dtype),
        is_move=pl.col("event") == "price_move",
        is_subject=pl.col("in_title") | (pl.col("assets") == 1),
    )
    is_move, is_subject = pl.col("is_move"), pl.col("is_subject")
    follows = pl.col("is_labelled") & pl.col("start").is_between("first", "reach")
    is_told = ~is_move & (is_subject | ~pl.col("in_a_list"))
    # A company's own statement may name the theme in one sentence, and deny it in the next.
    is_denied = pl.col("sentence").is_in(pl.Series(sentences.number(sentences.denials)).implode())
    is_denied |= is_subject & pl.col("row").is_in(pl.Series(text.rows(sentences.denials)).implode())
    pairs = terms.join(sentences.assets, "sentence").join(roles, ["row", "asset"])
    return pairs.filter(follows | is_told, ~is_denied).select("row", "asset", "theme").unique()


def _marks_in(text: TextBuffer, rows: np.ndarray) -> Matches:
    """The labels, denials and stops of some articles. Most name no asset, and so need none."""
    articles = text.between(text.bounds[rows], text.bounds[rows + 1])
    data, offsets = buffers(articles.append(pl.Series([PADDING])))
    literal, start, end = _marks().scan(data)
    shift = (text.bounds[rows] - offsets[:-2]).take(offsets.searchsorted(start, "right") - 1)
    return Matches(literal, start + shift, end + shift)


@cache
def _marks() -> Scanner:
    marks = [*_LABELS, *_DENIALS, *_STOPS]
    return Scanner(marks, [True] * len(marks))
