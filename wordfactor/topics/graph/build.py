"""The term graph: a day's trending terms among the terms with the nearest Word2Vec vectors."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.marker import is_marked
from wordfactor.engine.hashing import KeyFinder
from wordfactor.engine.terms.keys import NgramHasher
from wordfactor.engine.terms.tokens import StopWords, TokenizerChoice, Tokens
from wordfactor.engine.text import headlines
from wordfactor.errors import InputError, check_count, import_extra
from wordfactor.files import PathLike
from wordfactor.language import speaking
from wordfactor.topics.graph.page import graph_page
from wordfactor.topics.inputs import Dictionary
from wordfactor.topics.mentions import assets_near, normalized
from wordfactor.topics.phrases import best_first, fold
from wordfactor.topics.scanner import (
    LONGEST_PHRASE,
    TermScanner,
    is_lone_character,
    is_noise,
    rejoin_words,
)
from wordfactor.topics.trends import Trends, find_trends
from wordfactor.topics.window import Archive, NewsOptions, read_day

# More labels than this cannot be read on one page.
_MOST_NODES = 2000
_MOST_HEADLINES = 5

# One thread trains, or the seed would not fix the result. These keep that to seconds.
_LATEST_BYTES = 4 << 20
_WORDS_TRAINED = 1_500_000
_MOST_PHRASES = 2000
_LEAST_EPOCHS, _MOST_EPOCHS = 3, 30
# A term needs this many uses to have a meaning, or this many in a corpus of so few words.
_LEAST_USES, _LEAST_USES_IF_SMALL, _SMALL_CORPUS = 5, 2, 20_000
_NO_TERM = -1


@dataclass(frozen=True, repr=False, eq=False)
class TermGraph:
    """What `term_graph` gives. A notebook shows it as its page.

    Attributes:
        nodes: A row for each term: term, trending, x and y (principal components), cluster, and
            lists of the day's `headlines` with it and of the `assets` and `names` beside it.
        edges: A row for each link: source (a trending term), target, and similarity, the cosine
            of their vectors.
        trends: The day's table from `trending`.
    """

    nodes: pd.DataFrame
    edges: pd.DataFrame
    trends: pd.DataFrame

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write one HTML page that needs no network.

        Args:
            path: The file to write.
            lang: "en" or "zh". By default English, or the language of `speaking`.

        Returns:
            That file.
        """
        with speaking(lang):
            return graph_page(self.nodes, self.edges, self.trends).save(path)

    def _repr_html_(self) -> str:
        return graph_page(self.nodes, self.edges, self.trends).inline()

    def __repr__(self) -> str:
        note = ", simulated" if is_marked(self.trends) else ""
        size = f"{len(self.nodes)} nodes, {len(self.edges)} edges"
        return f"TermGraph({self.trends.attrs['date']}, {size}{note})"


def term_graph(
    news: Table,
    date: Any = None,
    *,
    window: int = 30,
    top: int = 20,
    neighbours: int = 10,
    clusters: int = 8,
    seed: int = 0,
    min_count: int = 3,
    stocks: Table | None = None,
    stop_words: StopWords = None,
    tokenizer: TokenizerChoice = "rjieba",
    dictionary: Dictionary = None,
    **news_options: Unpack[NewsOptions],
) -> TermGraph:
    """A day's trending terms, each joined to its nearest terms. Needs the extra `graph`.

    Word2Vec learns from the window's latest stories, and from nothing after `date`. PCA places
    the terms and K-Means groups those points.

    Args:
        news: The articles: a DataFrame, file, folder or glob.
        date: The day. By default, the last day of the news.
        window: How many days before it make the baseline.
        top: How many trending terms to draw.
        neighbours: How many of its nearest terms to join to each.
        clusters: How many groups, and so colours, to divide the terms into.
        seed: The same news and seed give the same graph.
        min_count: The fewest stories that make a trend.
        stocks: A stock list. It makes days trading days, and adds the assets beside each term.
        stop_words: Words to leave out besides the built-in ones.
        tokenizer: "rjieba", "jieba" (slower), or a function from a text to its tokens.
        dictionary: More words for rjieba or jieba: a list, or a file in jieba's format.
        **news_options: `calendar`, `cutoff` and `tz` divide the news into days; `columns` and
            `dayfirst` say how to read it. `trending` describes each.

    Returns:
        The graph, whose `save` writes it as a page.
    """
    for option, value in {"top": top, "neighbours": neighbours, "clusters": clusters}.items():
        check_count(option, value)
    check_count("seed", seed, least=0)
    seed %= 2**32  # all that numpy takes
    if top * (neighbours + 1) > _MOST_NODES:
        raise InputError(f"A graph holds up to {_MOST_NODES} terms. Lower top or neighbours.")
    gensim = import_extra("gensim", "graph")
    days = read_day(Archive(news, stocks, **news_options), date, window)
    scanner = TermScanner(days.tokenizer(tokenizer, dictionary), stop_words)
    trends = find_trends(days, scanner, top, min_count=min_count)
    if trends.table.empty:
        raise InputError(
            f"No term trends on {days.dates[-1]:%Y-%m-%d}, so there is nothing to draw. "
            "Choose another day, or lower min_count."
        )
    vectors = _term_vectors(gensim, trends, seed)
    sources = [term for term in trends.table["term"] if term in vectors.index]
    edges = pd.concat([_nearest(vectors, term, neighbours) for term in sources], ignore_index=True)
    nodes = pd.DataFrame({"term": pd.Series([*sources, *edges["target"]]).unique()})
    nodes["trending"] = nodes["term"].isin(sources)
    nodes["x"], nodes["y"], nodes["cluster"] = _layout(vectors.loc[nodes["term"]], clusters, seed)
    return TermGraph(nodes.join(_news_of(nodes["term"], trends)), edges, trends.table)


def _news_of(terms: pd.Series, trends: Trends) -> pd.DataFrame:
    """Each term's headlines on the day, those that hold it first, and the assets beside it."""
    days, stories, hits = trends.days, trends.stories, trends.hits
    titles, stocks = headlines(stories), days.archive.stocks
    texts, spelt_titles = normalized(stories["whole"]), normalized(titles)
    found = []
    for term in terms:
        whole_word = f"(?:^|[^a-z]){pl.escape_regex(term)}(?:[^a-z]|$)"
        pattern = whole_word if term.isascii() else pl.escape_regex(term)
        rows = texts.str.contains(pattern).arg_true().to_numpy()[::-1]
        rows = rows[np.argsort(~spelt_titles[rows].str.contains(pattern).to_numpy(), kind="stable")]
        assets = [] if hits is None else assets_near(term, rows, hits)
        names = [] if stocks is None else stocks.names_on(assets, days.dates[-1])
        shown = titles[rows].unique(maintain_order=True).head(_MOST_HEADLINES)
        found.append((shown.to_list(), assets, names))
    return pd.DataFrame(found, columns=["headlines", "assets", "names"])


def _nearest(vectors: pd.DataFrame, term: str, neighbours: int) -> pd.DataFrame:
    cosines = (vectors @ vectors.loc[term]).drop(term).nlargest(neighbours)
    return pd.DataFrame({"source": term, "target": cosines.index, "similarity": cosines.to_numpy()})


def _layout(vectors: pd.DataFrame, clusters: int, seed: int) -> tuple[np.ndarray, ...]:
    """The x, y and cluster of each vector."""
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA

    if len(vectors) == 1:
        return np.zeros(1), np.zeros(1), np.zeros(1, np.int64)
    points = PCA(2, svd_solver="full").fit_transform(vectors.to_numpy())
    groups = KMeans(min(clusters, len(points)), n_init=10, random_state=seed).fit_predict(points)
    # Numbered by first appearance, so that the top story always has the first colour.
    return points[:, 0], points[:, 1], pd.factorize(groups)[0]


def _term_vectors(gensim: Any, trends: Trends, seed: int) -> pd.DataFrame:
    """A unit vector for each term that is used often enough to have a meaning, by term."""
    days = trends.days
    # The day's own stories are always read: they are what places its terms.
    is_today = pl.col("day") == days.first_asked
    is_recent = pl.col("size").cum_sum(reverse=True) <= _LATEST_BYTES
    sentences = _sentences(trends, days.load(days.stories().filter(is_today | is_recent))["whole"])
    words = sum(map(len, sentences))
    wanted = set(trends.table["term"])
    least = _LEAST_USES if words > _SMALL_CORPUS else _LEAST_USES_IF_SMALL

    def keep(term: str, count: int, _: int) -> int:
        kept = term in wanted or count >= least
        return gensim.utils.RULE_KEEP if kept else gensim.utils.RULE_DISCARD

    model = gensim.models.Word2Vec(
        sentences, vector_size=64, window=5, sg=1, seed=seed, workers=1, trim_rule=keep,
        epochs=int(np.clip(_WORDS_TRAINED // words, _LEAST_EPOCHS, _MOST_EPOCHS)),
    )  # fmt: skip
    # All vectors of a small corpus lean one way, which would make every pair look related.
    vectors = model.wv.vectors.astype(float) - model.wv.vectors.mean(axis=0)
    lengths = np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return pd.DataFrame(vectors / lengths, model.wv.index_to_key)


def _sentences(trends: Trends, texts: pl.Series) -> list[list[str]]:
    """Each text's meaningful terms, with the day's phrases as single terms."""
    phrases, table = trends.phrases, trends.phrases.table
    is_phrase = (table["showable"] & (table["size"] > 1)).to_numpy()
    commonest = best_first(table["count"].to_numpy(), is_phrase)[:_MOST_PHRASES]
    other_phrases = np.fromiter(fold(phrases, commonest), np.int64)
    tokens, breaks, hasher = phrases.scanner.tokenize(texts)
    noise = is_noise(tokens.words, phrases.scanner.stop_words)
    words = rejoin_words(tokens.broken_at(noise))
    noise |= is_lone_character(words) | (words == "").to_numpy()
    # Each token's term, as a position in `spellings`. A phrase stands at its first token.
    spellings = pl.concat([words, table["term"]])
    term = np.where(noise[tokens.ids], _NO_TERM, tokens.ids)
    runs, free = tokens.broken_at(breaks), np.ones(len(term), bool)
    for wanted in (trends.terms, other_phrases):
        for places, found in _claim_tokens(runs, hasher, table["key"].gather(wanted), free):
            term[places] = _NO_TERM
            term[places[:, 0]] = len(words) + wanted[found]
    kept = np.flatnonzero(term != _NO_TERM)
    spelt = spellings.gather(term[kept]).to_list()
    return [spelt[a:b] for a, b in pairwise(np.searchsorted(kept, tokens.offsets).tolist())]


def _claim_tokens(
    tokens: Tokens, hasher: NgramHasher, keys: pl.Series, free: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Find the terms `keys` on `free` tokens, longest first, and mark those tokens as taken.

    Returns:
        For each size of term: the places of each find's tokens, and its position in `keys`.
    """
    finder, claims = KeyFinder(keys.to_numpy()), []
    by_size = list(enumerate(hasher.ngrams(tokens, LONGEST_PHRASE), 1))
    for size, (starts, ngrams) in reversed(by_size):
        known, found = finder.find(ngrams)
        places = starts[known, None] + np.arange(size)
        is_free = free[places].all(axis=1)
        places, found = places[is_free], found[is_free]
        clear_of_previous = np.diff(places[:, 0], prepend=-size) >= size
        free[places[clear_of_previous]] = False
        claims.append((places[clear_of_previous], found[clear_of_previous]))
    return claims
