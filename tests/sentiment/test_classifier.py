import pickle
import sys

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

from wordfactor import InputError, SentimentClassifier
from wordfactor.sentiment.classifier import autoencoder, storage
from wordfactor.sentiment.classifier.features import Vectorizer
from wordfactor.sentiment.classifier.heads import HEADS
from wordfactor.sentiment.labels import polarity

THREE = ("bullish", "bearish", "neutral")


def fitted(rows, model="linear", **settings):
    if model == "autoencoder":
        pytest.importorskip("torch")
    if settings.get("head") == "xgboost":
        pytest.importorskip("xgboost")
    return SentimentClassifier(model, **settings).fit(rows["text"], rows["label"])


@pytest.mark.parametrize("labels", [THREE[:2], THREE])
@pytest.mark.parametrize("head", HEADS)
@pytest.mark.parametrize("model", ["linear", "autoencoder"])
def test_every_model_and_head_learns_and_reloads(posts, tmp_path, model, head, labels):
    classifier, new = fitted(posts(150, labels), model, head=head), posts(60, labels, seed=1)
    chances = classifier.predict_proba(new["text"])
    assert classifier.classes_.tolist() == sorted(labels)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert classifier.score(new["text"], new["label"]) >= 0.9
    classifier.save(tmp_path / "model")
    loaded = SentimentClassifier.load(tmp_path / "model")
    assert loaded.get_params() == classifier.get_params()
    assert np.array_equal(loaded.predict_proba(new["text"]), chances)


def test_it_works_inside_scikit_learn(posts):
    rows = posts(90)
    assert cross_val_score(SentimentClassifier(), rows["text"], rows["label"], cv=3).min() > 0.9
    model = fitted(rows, balance="weights")
    assert pickle.loads(pickle.dumps(model)).predict(["zorp"]).tolist() == ["bullish"]
    with pytest.raises(NotFittedError):
        clone(model).predict(["zorp"])


def test_a_text_is_scored_alone(posts):
    model, texts = fitted(posts(60)), ["zorp week", "", None, "never seen"]
    alone = np.vstack([model.predict_proba([text]) for text in texts])
    assert model.predict_proba(texts) == pytest.approx(alone)
    assert model.predict([]).shape == (0,)


@pytest.mark.parametrize("model", ["linear", "autoencoder"])
@pytest.mark.parametrize("pair", [("🦊", "🐸"), ("is zorp", "is not zorp"), ("at 15", "at 90")])
def test_emoji_negations_and_numbers_survive_cleaning(model, pair):
    pytest.importorskip("snowballstemmer")
    rows = {"text": [*pair] * 10, "label": [1, 0] * 10}
    assert fitted(rows, model, clean=True, stem=True).predict(pair).tolist() == [1, 0]


def test_cleaning_and_stemming():
    pytest.importorskip("snowballstemmer")
    texts, features = (
        pl.Series(["The rallies, running!", "rally runs"]),
        Vectorizer("autoencoder", True, True),
    )
    first, second = features.fit(texts, np.array([0, 1])).toarray()
    assert first.tolist() == second.tolist() == [1] * len(first)


@pytest.mark.parametrize(
    ("balance", "chance"), [(None, 0.9), ("weights", 0.5), ("undersample", 0.5)]
)
def test_balancing_removes_the_prior(balance, chance):
    rows = {"text": ["same words"] * 100, "label": ["bullish"] * 90 + ["bearish"] * 10}
    assert fitted(rows, balance=balance).predict_proba(["same words"])[0, 1] == pytest.approx(
        chance, abs=0.02
    )


@pytest.mark.parametrize("head", ["svm", "forest"])
def test_search_is_seeded_and_saved(posts, tmp_path, head):
    first, second = (fitted(posts(45), head=head, search=2) for _ in range(2))
    assert first.best_params_ == second.best_params_
    assert set(first.best_params_) == set(HEADS[head].space)
    first.save(tmp_path / "model")
    assert SentimentClassifier.load(tmp_path / "model").best_params_ == first.best_params_


def test_search_cannot_score_on_random_labels(posts):
    rows = posts(200).assign(label=np.random.default_rng(0).integers(2, size=200))
    rows["text"] += [f" id{n}" for n in range(200)]
    assert fitted(rows.loc[rows.index.repeat(2)], search=2).best_score_ < 0.62


def test_the_forest_predicts_as_scikit_learn_does():
    random = np.random.default_rng(0)
    rows, classes = sparse.random(200, 30, 0.3, "csr", random_state=0), random.integers(3, size=200)
    state = HEADS["forest"].fit(rows, classes, np.ones(200), n_estimators=5, random_state=1)
    theirs = RandomForestClassifier(5, random_state=1).fit(rows, classes, np.ones(200))
    assert HEADS["forest"].chances(state, rows * 0.9) == pytest.approx(
        theirs.predict_proba(rows * 0.9)
    )


def test_the_reconstruction_loss_is_cross_entropy_against_the_input_itself():
    torch = pytest.importorskip("torch")
    rows = sparse.random(20, 4000, 0.01, "csr", np.float32, random_state=0)
    teacher = {"coef": np.zeros((1, 4000)), "intercept": np.zeros(1)}
    network = autoencoder._Network(torch, rows, teacher, np.random.default_rng(0))
    with torch.no_grad():
        values = codes = torch.linspace(0, 2, 120).reshape(20, 6)
        for weight, bias in network.decoder:
            values = (values @ weight + bias).tanh()
        rebuilt = (values @ network.output.T + network.output_bias).sigmoid()
        dense = torch.tensor(rows.toarray())
        plain = float(torch.nn.functional.binary_cross_entropy(rebuilt, dense)) * 4000
        assert float(network._rebuilt(codes, rows, False)) == pytest.approx(plain, rel=1e-4)
        sampled = [float(network._rebuilt(codes, rows, True)) for _ in range(50)]
    assert np.mean(sampled) == pytest.approx(plain, rel=0.01)


def test_the_autoencoder(posts):
    torch = pytest.importorskip("torch")
    rows, seed = posts(300), torch.get_rng_state()
    model = fitted(rows, "autoencoder")
    codes, history = model.transform(rows["text"]), model.history_
    assert codes.shape == (300, 6) and codes.min() >= 0
    widths = [model.parts_["encoder"][f"weight{n}"].shape[1] for n in range(5)]
    assert widths == [100, 50, 25, 12, 6]
    assert len(history) < 100 and history["sentiment"].min() < history["sentiment"][1] / 2
    assert fitted(rows, "autoencoder").transform(rows["text"]) == pytest.approx(codes)
    assert torch.equal(seed, torch.get_rng_state())


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (["bullish"] * 4, {}, "only one class, bullish"),
        ([1, 2, 3, 4], {}, "4 classes"),
        ([1, 0, 1], {}, "one label for each of the 4 texts"),
        (["a", "b", None, float("nan")], {}, "2 texts have no label"),
        ([1, 0, 1, 0], {"head": "tree"}, "head must be one of"),
        ([1, 0, 1, 0], {"search": 2}, "3 different texts of each class"),
    ],
)
def test_bad_input(labels, settings, message):
    with pytest.raises(InputError, match=message):
        SentimentClassifier(**settings).fit(["a", "b", "c", "d"], labels)


@pytest.mark.parametrize(
    ("module", "settings"), [("torch", {"model": "autoencoder"}), ("xgboost", {"head": "xgboost"})]
)
def test_a_missing_extra_is_named(monkeypatch, module, settings):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=r"pip install .*\[(autoencoder|xgboost)\]"):
        SentimentClassifier(**settings).fit(["a", "b"], [0, 1])


def test_files_that_are_not_models_are_refused(posts, tmp_path, monkeypatch):
    model, path = fitted(posts(20)), tmp_path / "model.npz"
    model.save(path)
    for content in [pickle.dumps(model), path.read_bytes()[:500], b""]:
        path.write_bytes(content)
        with pytest.raises(InputError, match="not a sentiment model"):
            SentimentClassifier.load(path)
    np.savez(path, header=np.array({"format": 1}, object))  # readable only by unpickling
    with pytest.raises(InputError, match="not a sentiment model"):
        SentimentClassifier.load(path)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "FORMAT", 99)
        model.save(path)
    with pytest.raises(InputError, match="format 99"):
        SentimentClassifier.load(path)


def test_polarity():
    assert polarity(["Bearish", "中性", "POSITIVE"]).tolist() == [-1, 0, 1]
    assert polarity(np.array([0, 1])).tolist() == [-1, 1]
    assert polarity(np.array([-1, 0])).tolist() == [-1, 0]
    with pytest.raises(InputError, match="Cannot tell"):
        polarity(np.array([0, 1, 2]))
