"""A scikit-learn classifier on raw text."""

from collections.abc import Iterable
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.metrics import accuracy_score
from sklearn.model_selection import ParameterSampler
from sklearn.utils import check_random_state
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import check_is_fitted

from wordfactor.engine.duplicates import wording_keys
from wordfactor.engine.text import as_texts, batch_slices
from wordfactor.errors import InputError, check_choice, check_count, import_extra
from wordfactor.files import PathLike
from wordfactor.sentiment.classifier import autoencoder, storage
from wordfactor.sentiment.classifier.features import Vectorizer
from wordfactor.sentiment.classifier.heads import HEADS, Matrix
from wordfactor.sentiment.classifier.holdout import stratified_folds
from wordfactor.sentiment.classifier.storage import Parts
from wordfactor.sentiment.labels import one_spelling

MODELS = ("linear", "autoencoder")
_SEARCH_FOLDS, _STOPPING_FOLDS = 3, 10
_HEAD_THINNING = 0.5


class SentimentClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Learns two or three classes from raw Chinese or English texts.

    It is a scikit-learn estimator. Everything is learnt inside `fit`, so it is safe in
    cross-validation. Its methods take texts, `X`, as a list, array or Series of strings.

    Args:
        model: "linear" reads word and character n-grams, and the lexicon's cues. "autoencoder"
            squeezes 1 to 3-gram TF-IDF into six codes.
        head: The classifier on top: "logistic", "svm", "forest" or "xgboost".
        head_params: Settings for the head's constructor, such as an earlier `best_params_`.
        balance: "weights" or "undersample" makes the classes count equally.
        search: How many random settings of the head to try by three-fold cross-validation.
        clean: Whether to drop English stop words and punctuation.
        stem: Whether to reduce English words to Porter stems.
        epochs: The most that the autoencoder trains for.
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted.
        parts_: All that was learnt, as plain arrays.
        best_params_: After a search, the settings that it chose.
        best_score_: After a search, their cross-validated accuracy.

    Example:
        >>> posts = ["breakout, going long", "dead money, going short"] * 5
        >>> model = SentimentClassifier().fit(posts, ["bullish", "bearish"] * 5)
        >>> model.predict(["going long"]).tolist()
        ['bullish']
    """

    def __init__(
        self, model: str = "linear", *, head: str = "logistic",
        head_params: dict[str, Any] | None = None, balance: str | None = None, search: int = 0,
        clean: bool = False, stem: bool = False, epochs: int = 100, random_state: Any = 0,
    ) -> None:  # fmt: skip
        self.model, self.head, self.head_params = model, head, head_params
        self.balance, self.search, self.clean, self.stem = balance, search, clean, stem
        self.epochs, self.random_state = epochs, random_state

    def fit(self, X: Iterable[Any], y: Iterable[Any]) -> Self:
        """Learn everything, from the vocabulary up.

        Args:
            X: The texts.
            y: A label for each, of two or three classes. Spellings of one label, such as
                `Bullish.` and `bullish`, are one class, named by the commonest of them.

        Returns:
            This classifier, fitted.
        """
        self._check_settings()
        texts = as_texts(X)
        labels, classes = _classes(y, len(texts))
        seed = int(check_random_state(self.random_state).randint(2**31))
        settings = {**HEADS[self.head].defaults, **(self.head_params or {})}
        for stale in ("best_params_", "best_score_"):
            self.__dict__.pop(stale, None)
        if self.search:
            self.best_params_, self.best_score_ = self._search(texts, classes, settings, seed)
            settings |= self.best_params_
        parts, examples = self._fit_below_head(texts, classes, seed)
        parts["head"] = HEADS[self.head].fit(*examples, **{"random_state": seed, **settings})
        parts["texts"] = {"fingerprints": np.unique(wording_keys(texts))}
        self.parts_, self.classes_ = parts, labels
        return self

    def transform(self, X: Iterable[Any]) -> Matrix:
        """Represent texts as the head sees them.

        Args:
            X: The texts.

        Returns:
            A row for each: the autoencoder's six codes, or the linear model's sparse features.
        """
        check_is_fitted(self, "parts_")
        return self._transform(as_texts(X), self.parts_)

    def predict_proba(self, X: Iterable[Any]) -> np.ndarray:
        """Work out the chance of each class.

        Args:
            X: The texts.

        Returns:
            A row for each text, and a column for each of `classes_`.
        """
        check_is_fitted(self, "parts_")
        texts, chances = as_texts(X), HEADS[self.head].chances
        if texts.is_empty():
            return np.empty((0, len(self.classes_)))
        batches = (texts[rows] for rows in batch_slices(texts.str.len_bytes().to_numpy()))
        return np.vstack([chances(self.parts_["head"], self.transform(some)) for some in batches])

    def predict(self, X: Iterable[Any]) -> np.ndarray:
        """Classify texts.

        Args:
            X: The texts.

        Returns:
            The likeliest label of each.
        """
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def score(self, X: Iterable[Any], y: Iterable[Any], sample_weight: Any = None) -> float:
        """The share of texts that get their label, however it is spelt.

        Args:
            X: The texts.
            y: Their labels.
            sample_weight: What each text counts for.

        Returns:
            The accuracy.
        """
        truth = one_spelling(np.asarray(list(y)), self.classes_)
        return float(accuracy_score(truth, self.predict(X), sample_weight=sample_weight))

    def has_seen(self, X: Iterable[Any]) -> np.ndarray:
        """Find the texts that would flatter a test.

        Args:
            X: The texts.

        Returns:
            Whether each, or a repeat of it, was given to `fit`.
        """
        check_is_fitted(self, "parts_")
        return np.isin(wording_keys(as_texts(X)), self.parts_["texts"]["fingerprints"])

    def with_head(self, head: str, X: Iterable[Any], y: Iterable[Any]) -> Self:
        """Fit another head to the features or codes that are already learnt.

        Args:
            head: Its name. It gets its default settings.
            X: The texts.
            y: Their labels.

        Returns:
            A fitted copy. This classifier is unchanged.
        """
        check_choice("head", head, HEADS)
        texts = as_texts(X)
        _, classes = _classes(y, len(texts), self.classes_)
        rows, classes, weights = self._balanced(classes, seed=0)
        matrix = self._vectorizer(self.parts_).transform(texts.gather(rows))
        matrix = _for_head(matrix, self.parts_, seed=0)
        state = HEADS[head].fit(matrix, classes, weights, random_state=0, **HEADS[head].defaults)
        other = copy(self).set_params(head=head, head_params=None, search=0)
        other.parts_ = {**self.parts_, "head": state}
        return other

    @property
    def history_(self) -> pd.DataFrame:
        """The autoencoder's losses on the rows held out for early stopping, by epoch."""
        if "encoder" not in getattr(self, "parts_", {}):
            raise AttributeError("Only a fitted autoencoder has a history_.")
        losses = self.parts_["encoder"]["history"]
        epochs = pd.RangeIndex(1, len(losses) + 1, name="epoch")
        return pd.DataFrame(losses, epochs, ["sentiment", "reconstruction"])

    def save(self, path: PathLike) -> None:
        """Write the model, with the word lists that it reads by and no text that it learnt from.

        Args:
            path: The file to write, usually named *.npz.
        """
        check_is_fitted(self, "parts_")
        settings = self.get_params()
        if isinstance(self.random_state, np.random.RandomState):
            settings["random_state"] = None
        found = {name: value for name, value in vars(self).items() if name.startswith("best_")}
        header = {"settings": settings, "classes": self.classes_.tolist(), "search": found}
        storage.write_model(path, header, self.parts_)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a saved model. The file holds only numbers and names, and none of it is run.

        Args:
            path: A file that `save` wrote, in this release or an earlier one.

        Returns:
            A fitted classifier, which scores as it did when it was saved.
        """
        header, parts = storage.read_model(path)
        try:
            loaded = cls(**header["settings"])
            loaded.parts_, loaded.classes_ = parts, np.array(header["classes"])
            if found := header["search"]:
                loaded.best_params_ = found["best_params_"]
                loaded.best_score_ = found["best_score_"]
            loaded.predict(["Do the arrays fit together?"])
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise storage.not_a_model(path, error) from error
        return loaded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def _vectorizer(self, parts: Parts) -> Vectorizer:
        return Vectorizer(self.model, self.clean, self.stem, parts["features"])

    def _check_settings(self) -> None:
        check_choice("model", self.model, MODELS)
        check_choice("head", self.head, HEADS)
        if self.balance is not None:
            check_choice("balance, if not None,", self.balance, ("weights", "undersample"))
        check_count("search", self.search, least=0)
        check_count("epochs", self.epochs)
        if self.head == "xgboost":  # say so before the features are learnt, not after
            import_extra("xgboost", "xgboost")

    def _balanced(self, classes: np.ndarray, seed: int) -> tuple[np.ndarray, ...]:
        """The rows to learn from, their classes and their weights."""
        rows = np.arange(len(classes))
        if self.balance == "undersample":
            shuffled = pd.Series(classes).sample(frac=1, random_state=seed)
            rows = np.sort(shuffled.groupby(shuffled).head(np.bincount(classes).min()).index)
        return rows, classes[rows], self._weights(classes[rows])

    def _weights(self, classes: np.ndarray) -> np.ndarray:
        return compute_sample_weight("balanced" if self.balance else None, classes)

    def _fit_below_head(
        self, texts: pl.Series, classes: np.ndarray, seed: int
    ) -> tuple[Parts, tuple[Matrix, np.ndarray, np.ndarray]]:
        """Learn the features and any encoder. Also gives the head's matrix, classes and weights."""
        rows, classes, weights = self._balanced(classes, seed)
        texts, vectorizer = texts.gather(rows), Vectorizer(self.model, self.clean, self.stem)
        matrix, parts = vectorizer.fit(texts, classes), {"features": vectorizer.learnt}
        if self.model == "autoencoder":
            held = stratified_folds(texts, classes, _STOPPING_FOLDS, seed) == _STOPPING_FOLDS - 1
            parts["encoder"] = autoencoder.train(
                matrix, classes, weights, held, epochs=self.epochs, seed=seed
            )
        return parts, (_for_head(matrix, parts, seed), classes, weights)

    def _transform(self, texts: pl.Series, parts: Parts) -> Matrix:
        matrix = self._vectorizer(parts).transform(texts)
        return autoencoder.encode(parts["encoder"], matrix) if "encoder" in parts else matrix

    def _search(
        self, texts: pl.Series, classes: np.ndarray, settings: dict[str, Any], seed: int
    ) -> tuple[dict[str, Any], float]:
        """The head's best settings and their accuracy.

        Features and codes have seen the labels, so each fold learns its own.
        """
        head, fold = HEADS[self.head], stratified_folds(texts, classes, _SEARCH_FOLDS, seed)
        if pd.Series(fold).groupby(classes).nunique().min() < _SEARCH_FOLDS:
            raise InputError(f"search needs {_SEARCH_FOLDS} different texts of each class.")
        space = head.space | {name: [value] for name, value in (self.head_params or {}).items()}
        # Drawn one at a time: the sampler warns when asked for more than a small grid holds.
        draws = [ParameterSampler(space, 1, random_state=seed + n) for n in range(self.search)]
        candidates = [candidate for draw in draws for candidate in draw]
        right = np.zeros((len(candidates), len(texts)))
        for held in (fold == k for k in range(_SEARCH_FOLDS)):
            parts, examples = self._fit_below_head(texts.filter(~held), classes[~held], seed)
            matrix = self._transform(texts.filter(held), parts)
            for n, candidate in enumerate(candidates):
                state = head.fit(*examples, **{"random_state": seed, **settings, **candidate})
                right[n, held] = head.chances(state, matrix).argmax(axis=1) == classes[held]
        scores = np.average(right, axis=1, weights=self._weights(classes))
        best = candidates[scores.argmax()]
        plain = {name: np.asarray(value).tolist() for name, value in best.items()}  # for JSON
        return plain, float(scores.max())


def _for_head(matrix: Matrix, parts: Parts, seed: int) -> Matrix:
    """Codes part the training texts better than they will new ones. Thinning evens that out."""
    if "encoder" not in parts:
        return matrix
    thinned = autoencoder.thin(matrix, _HEAD_THINNING, np.random.default_rng(seed))
    return autoencoder.encode(parts["encoder"], thinned)


def _classes(
    y: Iterable[Any], texts: int, known: Iterable[Any] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted labels, and each row's position among them."""
    values = np.asarray(y if hasattr(y, "__len__") else list(y))
    if values.shape != (texts,):
        raise InputError(f"Give one label for each of the {texts} texts; got {values.size}.")
    # In a list of strings, numpy would turn NaN into the label "nan".
    if missing := pd.Series(list(y) if isinstance(y, list) else values).isna().sum():
        raise InputError(f"{missing} texts have no label. Drop them before fitting.")
    classes, labels = pd.factorize(one_spelling(values, known), sort=True)
    if not 2 <= len(labels) <= 3:
        found = f"only one class, {labels[0]}" if len(labels) == 1 else f"{len(labels)} classes"
        raise InputError(
            f"The labels have {found}. Training needs two or three, such as bullish and bearish."
        )
    return np.asarray(labels), classes.astype(np.int64)
