"""What the news is about: TF-IDF, keywords, similar texts, trending terms and the term graph."""

from typing import TYPE_CHECKING, Any

from wordfactor.topics.graph import TermGraph, term_graph
from wordfactor.topics.key_terms import asset_keywords, keywords
from wordfactor.topics.nearest import similar, similarity
from wordfactor.topics.trends import term_history, trending

if TYPE_CHECKING:
    from wordfactor.topics.tfidf import Tfidf

__all__ = [
    "TermGraph", "Tfidf", "asset_keywords", "keywords", "similar", "similarity", "term_graph",
    "term_history", "trending",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Tfidf loads on first use, so that nothing else pays for importing scikit-learn."""
    if name == "Tfidf":
        from wordfactor.topics.tfidf import Tfidf

        return Tfidf
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
