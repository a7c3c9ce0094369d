"""The term graph: a day's trending terms among their nearest terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import polars as pl

from wordfactor.data import Table
from wordfactor.data.marker import is_marked
from wordfactor.engine.terms.stop_words import StopWords
from wordfactor.engine.terms.tokens import TokenizerChoice
from wordfactor.engine.text import headlines
from wordfactor.errors import InputError, check_count, import_extra
from wordfactor.files import PathLike
from wordfactor.language import speaking
from wordfactor.topics.archive import Archive, NewsOptions
from wordfactor.topics.graph.page import graph_page
from wordfactor.topics.graph.vectors import term_vectors
from wordfactor.topics.inputs import Dictionary
from wordfactor.topics.mentions import as_terms_are_spelt, assets_near, hits_in, with_passages
from wordfactor.topics.scanner import TermScanner
from wordfactor.topics.trending_terms import find_trends
from wordfactor.topics.window import NewsWindow, read_day

# More labels than this cannot be read on one page.
_MOST_NODES = 2000
_MOST_HEADLINES = 5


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

    `news`, `date`, `window`, `min_count`, `stocks`, `stop_words`, `tokenizer`, `dictionary` and
    the `news_options` (`cutoff`, `calendar`, `tz`, `columns`, `dayfirst`) are as for `trending`.

    Args:
        top: How many trending terms to draw.
        neighbours: How many of its nearest terms to join to each.
        clusters: How many groups, and so colours, to divide the terms into.
        seed: The same news and seed give the same graph.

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
    vectors = term_vectors(gensim, trends, seed)
    sources = [term for term in trends.table["term"] if term in vectors.index]
    edges = pd.concat([_nearest(vectors, term, neighbours) for term in sources], ignore_index=True)
    nodes = pd.DataFrame({"term": pd.Series([*sources, *edges["target"]]).unique()})
    nodes["trending"] = nodes["term"].isin(sources)
    nodes["x"], nodes["y"], nodes["cluster"] = _layout(vectors.loc[nodes["term"]], clusters, seed)
    return TermGraph(nodes.join(_news_of(nodes["term"], days)), edges, trends.table)


def _news_of(terms: pd.Series, days: NewsWindow) -> pd.DataFrame:
    """Each term's headlines on the day, those that hold it first, and the assets beside it."""
    stories = days.load(days.stories().filter(day=days.first_asked))
    titles, stocks = headlines(stories), days.archive.stocks
    texts, spelt_titles = as_terms_are_spelt(stories["whole"]), as_terms_are_spelt(titles)
    hits = None if stocks is None else with_passages(hits_in(days, stories), stories)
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
