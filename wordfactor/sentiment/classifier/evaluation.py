"""How well a classifier does on texts that it has not seen, as tables and as a page."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import accuracy_score, confusion_matrix, f1_score

from wordfactor.data import Table
from wordfactor.data.io.headers import Columns
from wordfactor.errors import InputError, MissingExtraError
from wordfactor.files import PathLike
from wordfactor.language import N_, Sentence, _, paragraph, speaking
from wordfactor.page import BLUE, GREY, ORANGE, Page, new_figure
from wordfactor.sentiment.classifier.estimator import SentimentClassifier
from wordfactor.sentiment.classifier.heads import HEADS
from wordfactor.sentiment.classifier.holdout import Holdout, hold_out
from wordfactor.sentiment.tables import read_labelled

_MOST_PLOTTED = 1500

_STANDARD_ERRORS_95 = 1.96
# The models, the heads and the scores, named here for the catalogue.
_WORDS = (
    N_("linear"), N_("autoencoder"), N_("logistic"), N_("svm"), N_("forest"), N_("xgboost"),
    N_("accuracy"), N_("macro F1"), N_("weighted F1"),
)  # fmt: skip


@dataclass(frozen=True)
class Evaluation:
    """A classifier's results on rows that it never saw.

    Attributes:
        classifier: The fitted classifier that was tested.
        train: The rows that it learnt from. It is empty if the classifier came already fitted.
        test: The rows that it was tested on: `text`, `label` and `predicted`.
    """

    classifier: SentimentClassifier
    train: pd.DataFrame
    test: pd.DataFrame
    _notes: list[Sentence]

    @property
    def notes(self) -> list[str]:
        """How the rows were read and split, a sentence each."""
        return list(map(str, self._notes))

    @property
    def summary(self) -> pd.DataFrame:
        """Accuracy and F1 of the classifier, and of always giving the test's commonest label."""
        name = f"{self.classifier.model}, {self.classifier.head}"
        return self._scores({name: self.test["predicted"]})

    @property
    def confusion(self) -> pd.DataFrame:
        """Counts of test rows by true label (rows) and predicted label (columns)."""
        labels = self.classifier.classes_
        counts = confusion_matrix(self.test["label"], self.test["predicted"], labels=labels)
        columns = [f"predicted {label}" for label in labels]
        return pd.DataFrame(counts, pd.Index(labels, name="true label"), columns)

    def compare_heads(self) -> pd.DataFrame:
        """Fit every other installed head to the same features or codes, if there are `train` rows.

        Returns:
            The accuracy and F1 of each head, and last those of the majority class.
        """
        guesses = {}
        for head in HEADS:
            if head == self.classifier.head:
                guesses[head] = self.test["predicted"]
            elif len(self.train):
                try:
                    other = self.classifier.with_head(head, self.train["text"], self.train["label"])
                except MissingExtraError:
                    continue
                guesses[head] = other.predict(self.test["text"])
        return self._scores(guesses)

    def save(self, path: PathLike, lang: str | None = None) -> Path:
        """Write a page that compares the heads and plots the codes.

        Args:
            path: The HTML file to write.
            lang: "en" or "zh". By default English, or the language of `speaking`.

        Returns:
            The path written.
        """
        with speaking(lang):
            return _page(self).save(path)

    @property
    def _commonest(self) -> object:
        return self.test["label"].mode().iloc[0]

    def _scores(self, guesses: dict) -> pd.DataFrame:
        truth, commonest = self.test["label"], self._commonest
        guesses = {**guesses, f"majority class ({commonest})": np.full(len(truth), commonest)}
        rows = [
            {
                "accuracy": accuracy_score(truth, guess),
                "macro F1": f1_score(truth, guess, average="macro", zero_division=0),
                "weighted F1": f1_score(truth, guess, average="weighted", zero_division=0),
            }
            for guess in guesses.values()
        ]
        return pd.DataFrame(rows, pd.Index(list(guesses), name="model"))


def evaluate(
    source: Table, classifier: SentimentClassifier | None = None, *, test: Table | None = None,
    test_size: float = 0.2, columns: Columns = None, dayfirst: bool | None = None,
) -> Evaluation:  # fmt: skip
    """Fit a copy of a classifier on some labelled texts, and test it on others.

    Args:
        source: A table of texts and labels, as `read_labelled` takes it.
        classifier: The settings to test, by default those of `SentimentClassifier()`. One that is
            already fitted is tested as it is, on the rows that it has not seen.
        test: A separate table to test on. Without it, `source` is split.
        test_size: The share to test on: the latest rows or, without times, some of each class.
        columns: Headers that are not recognised, each mapped to "text", "title", "label" or "time".
        dayfirst: Whether 01/02/2026 is in February. It is needed only if the dates leave it open.

    Returns:
        The scores, and the rows behind them.

    Example:
        >>> texts = [f"{words} {n}" for n in range(10) for words in ("going long", "going short")]
        >>> result = evaluate(pd.DataFrame({"text": texts, "label": ["bullish", "bearish"] * 10}))
        >>> result.summary["accuracy"].to_dict()
        {'linear, logistic': 1.0, 'majority class (bearish)': 0.5}
    """
    classifier = SentimentClassifier() if classifier is None else classifier
    is_fitted = hasattr(classifier, "classes_")
    rows, note = _usable_rows(source, columns, dayfirst)
    notes = [note]
    if test is not None:
        held, note = _usable_rows(test, columns, dayfirst)
        notes.append(Sentence(N_("Test table: {note}"), note=note))
        if is_fitted:
            return _test(classifier, Holdout(rows[:0], held, notes))
        return _fit_and_test(classifier, Holdout(rows, held, []), notes)
    if is_fitted:
        if not _seen(classifier, rows).all():
            return _test(classifier, Holdout(rows[:0], rows, notes))
        afresh = N_("The model has seen every row, so its settings were trained afresh.")
        notes.append(Sentence(afresh))
    return _fit_and_test(classifier, hold_out(rows, test_size), notes)


def train(
    source: Table, classifier: SentimentClassifier, *, test_size: float = 0.2,
    columns: Columns = None, dayfirst: bool | None = None,
) -> tuple[SentimentClassifier, Evaluation | None, list[str]]:  # fmt: skip
    """Test a classifier's settings, then fit a copy on all labelled rows.

    The arguments are those of `evaluate`. A `test_size` of 0 skips the test.

    Returns:
        The fitted copy, the test if there was one, and sentences on both.
    """
    rows, note = _usable_rows(source, columns, dayfirst)
    tested = _fit_and_test(classifier, hold_out(rows, test_size), [note]) if test_size else None
    fitted = clone(classifier).fit(rows["text"], rows["label"])
    notes = tested.notes if tested else [str(note)]
    searched = _search_notes(fitted, N_("For the saved model, the search chose {chosen}."))
    return fitted, tested, [*notes, *map(str, searched)]


def _usable_rows(
    source: Table, columns: Columns, dayfirst: bool | None
) -> tuple[pd.DataFrame, Sentence]:
    """The rows with both a text and a label, and a sentence that counts the others."""
    rows = read_labelled(source, columns=columns, dayfirst=dayfirst)
    unlabelled = rows["label"].isna()
    blank = ~unlabelled & (rows["text"].str.strip() == "")
    kept = rows[~unlabelled & ~blank]
    read = N_("Read {rows:,} rows: {kept:,} labelled, {unlabelled:,} unlabelled.")
    if blank.any():
        read = N_(
            "Read {rows:,} rows: {kept:,} labelled, {unlabelled:,} unlabelled, {blank:,} with no "
            "text."
        )
    counts = {"unlabelled": unlabelled.sum(), "blank": blank.sum()}
    note = Sentence(read, rows=len(rows), kept=len(kept), **counts)
    if kept.empty:
        raise InputError(f"{note} Give a table with both texts and labels.")
    if kept["label"].dtype == "Int64":
        kept = kept.astype({"label": "int64"})
    return kept, note


def _fit_and_test(
    settings: SentimentClassifier, parts: Holdout, notes: list[Sentence]
) -> Evaluation:
    classifier = clone(settings).fit(parts.train["text"], parts.train["label"])
    return _test(classifier, Holdout(parts.train, parts.test, notes + parts.notes))


def _test(classifier: SentimentClassifier, parts: Holdout) -> Evaluation:
    if unknown := set(parts.test["label"]) - set(classifier.classes_):
        raise InputError(
            f"The test rows have the label {unknown.pop()!r}, but the model knows only "
            f"{', '.join(map(str, classifier.classes_))}. Use the same labels in both."
        )
    seen, notes = _seen(classifier, parts.test), list(parts.notes)
    if seen.all():
        raise InputError("The model has seen every test text. Test it on new ones.")
    if seen.any():
        left_out = N_("Left out {count:,} test rows that the model had seen.")
        notes.append(Sentence(left_out, count=seen.sum()))
    test = parts.test[~seen]
    test = test.assign(predicted=classifier.predict(test["text"]))
    notes += _search_notes(classifier, N_("For the tested model, the search chose {chosen}."))
    return Evaluation(classifier, parts.train, test, notes)


def _seen(classifier: SentimentClassifier, rows: pd.DataFrame) -> np.ndarray:
    seen = classifier.has_seen(rows["text"])
    if "title" in rows:
        # Models of format 1 learnt from the title and the text even where the text held the title.
        seen |= classifier.has_seen(rows["title"] + "\n" + rows["text"])
    return seen


def _search_notes(classifier: SentimentClassifier, message: str) -> list[Sentence]:
    chosen = [
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in getattr(classifier, "best_params_", {}).items()
    ]
    return [Sentence(message, chosen=", ".join(chosen))] if chosen else []


def _page(result: Evaluation) -> Page:
    """The scores of each head, the confusion matrix, and a chart of the test texts."""
    model, head = result.classifier.model, result.classifier.head
    heads, confusion = result.compare_heads(), result.confusion
    accuracy, majority = heads.at[head, "accuracy"], heads["accuracy"].iloc[-1]
    test_rows = confusion.to_numpy().sum()
    subtitle = _("{model} model, {head} head").format(model=_(model), head=_(head))
    page = Page(_("Sentiment evaluation"), subtitle)
    page.tiles(
        {
            _("Accuracy"): f"{accuracy:.1%}",
            _("Majority class"): f"{majority:.1%}",
            _("Macro F1"): f"{heads.at[head, 'macro F1']:.3f}",
            _("Test rows"): f"{test_rows:,}",
        }
    )
    page.text(paragraph(result.notes))
    page.heading(_("Heads"))
    majority_name = _("majority class ({label})").format(label=result._commonest)
    names = [*map(_, heads.index[:-1]), majority_name]
    page.table(heads.set_axis(pd.Index(names, name=_("model"))).rename(columns=_))
    # Agresti and Coull's interval, which stays wider than zero when every guess is right.
    share = (accuracy * test_rows + 2) / (test_rows + 4)
    margin = _STANDARD_ERRORS_95 * np.sqrt(share * (1 - share) / (test_rows + 4))
    if result.train.empty:
        others = _("To compare heads, evaluate settings rather than a saved model.")
    else:
        others = _("The other heads have their default settings, and xgboost needs its extra.")
    known = _("With this many test rows, an accuracy is known to within about {margin:.3f}.")
    page.note(paragraph([known.format(margin=margin), others]))
    page.heading(_("Confusion matrix"))
    guessed = [_("predicted {label}").format(label=label) for label in confusion.index]
    page.table(confusion.set_axis(guessed, axis=1).rename_axis(_("true label")))
    _add_chart(page, result.classifier, result.test)
    return page


def _add_chart(page: Page, classifier: SentimentClassifier, test: pd.DataFrame) -> None:
    shown = test.sample(min(len(test), _MOST_PLOTTED), random_state=0)
    classes, labels = classifier.classes_, shown["label"].to_numpy()
    chances, vectors = classifier.predict_proba(shown["text"]), classifier.transform(shown["text"])
    has_codes = not sparse.issparse(vectors)
    page.heading(_("Codes") if has_codes else _("Features"))
    figure, (plane, spread) = new_figure(1, 2, height=4)
    points, bins = _in_two_dimensions(vectors), np.linspace(0, 1, 21)
    for label, color in zip(classes, (ORANGE, BLUE, GREY), strict=False):
        own = labels == label
        plane.scatter(*points[own].T, s=9, alpha=0.55, color=color, linewidths=0, label=" ")
        spread.hist(chances[own, 1], bins, histtype="step", linewidth=1.8, color=color)
    # Labels are filled in afterwards: matplotlib would hide "_up", and read "$x$" as a formula.
    legend = plane.legend(frameon=False, markerscale=2, fontsize=9)
    for text, label in zip(legend.get_texts(), classes, strict=True):
        text.set(text=str(label), parse_math=False)
    plane.set(xlabel=_("First component"), ylabel=_("Second component"))
    spread.set_ylabel(_("Test texts"))
    spread.set_xlabel(_("Predicted chance of {label}").format(label=classes[1]), parse_math=False)
    page.figure(figure)
    colored = _("Test texts, coloured by true label.")
    if not has_codes:
        left = _(
            "Left: their n-gram features (only an autoencoder has codes), reduced to two "
            "dimensions."
        )
        page.note(paragraph([colored, left]))
        return
    page.note(paragraph([colored, _("Left: their six codes, reduced to two dimensions.")]))
    codes = pd.DataFrame(vectors).rename(columns=lambda n: _("code {n}").format(n=n + 1))
    page.table(codes.groupby(labels).mean().rename_axis(_("mean for")))


def _in_two_dimensions(vectors: np.ndarray | sparse.csr_matrix) -> np.ndarray:
    from sklearn.decomposition import PCA, TruncatedSVD  # only a page waits for these

    if min(vectors.shape) <= 2:
        return np.zeros((vectors.shape[0], 2))
    reducer = TruncatedSVD(2, random_state=0) if sparse.issparse(vectors) else PCA(2)
    with np.errstate(invalid="ignore", divide="ignore"):  # equal codes have no variance to share
        return reducer.fit_transform(vectors)
