"""What the news is about: TF-IDF, keywords, similar texts, trending terms and the term graph."""

from importlib import import_module
from typing import Any

# Names load on first use, so that only Tfidf and the graph pay for importing scikit-learn.
_HOME = {
    "Tfidf": "tfidf",
    "keywords": "key_terms", "asset_keywords": "key_terms",
    "similar": "nearest", "similarity": "nearest",
    "trending": "trends", "term_history": "trends",
    "TermGraph": "graph", "term_graph": "graph",
}  # fmt: skip
__all__ = sorted(_HOME)


def __getattr__(name: str) -> Any:
    if name not in _HOME:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
