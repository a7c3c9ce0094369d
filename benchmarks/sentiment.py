"""Sentiment, beside the textbook autoencoder and a plain linear SVM."""

import re
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, LinearSVC

import wordfactor as wf
from benchmarks.harness import data_path, measure_command, print_table, timed
from training import tone_data
from wordfactor.sentiment import tone_toward


def plain_svm(chinese=False):
    if chinese:
        features = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True)
    else:
        features = make_union(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+|[^\w\s]"),
            TfidfVectorizer(analyzer="char", ngram_range=(1, 4), sublinear_tf=True),
        )
    return make_pipeline(features, LinearSVC(C=0.3 if chinese else 0.2))


def textbook(train, test, epochs):
    """The recipe as usually written: its accuracies, and seconds of set-up and of training."""
    import snowballstemmer
    import torch
    from torch import nn

    stem = snowballstemmer.stemmer("porter").stemWords

    def clean(text):
        words = re.sub("[^a-zA-Z]", " ", text).lower().split()
        return " ".join(stem([word for word in words if word not in ENGLISH_STOP_WORDS]))

    bearish = train[train["label"] < 0]
    train = pd.concat([train[train["label"] > 0].sample(len(bearish), random_state=0), bearish])

    def featurise():
        texts = [clean(text) for text in [*train["text"], *test["text"]]]
        tfidf = TfidfVectorizer(ngram_range=(1, 3), max_features=10_000).fit_transform(texts)
        return torch.tensor(MinMaxScaler().fit_transform(tfidf.toarray()), dtype=torch.float32)

    setting_up, rows = timed(featurise, 1)
    torch.manual_seed(0)
    widths = [rows.shape[1], 100, 50, 25, 12, 6]
    encoder = nn.ModuleList(nn.Linear(*shape) for shape in pairwise(widths))
    decoder = nn.ModuleList(nn.Linear(*shape) for shape in pairwise(widths[::-1]))
    optimiser = torch.optim.Adam([*encoder.parameters(), *decoder.parameters()])

    def encode(values):
        activity = 0
        for layer in encoder[:-1]:
            values = layer(values).tanh()
            activity += values.abs().sum() / len(values)
        return encoder[-1](values).relu(), activity

    def learn():
        inputs, targets = rows[: len(train)].chunk(2)  # bullish posts in, bearish posts out
        for _ in range(epochs):
            for batch in torch.randperm(len(inputs)).split(16):
                values, activity = encode(inputs[batch])
                for layer in decoder[:-1]:
                    values = layer(values).tanh()
                error = nn.functional.binary_cross_entropy(
                    decoder[-1](values).sigmoid(), targets[batch].clamp(0, 1)
                )
                optimiser.zero_grad()
                (error + 1e-4 * activity).backward()
                optimiser.step()

    learning, _ = timed(learn, 1)
    seen, unseen = np.split(encode(rows)[0].detach().numpy(), [len(train)])
    heads = [LogisticRegression(), SVC(), RandomForestClassifier(random_state=0)]
    scores = [head.fit(seen, train["label"]).score(unseen, test["label"]) for head in heads]
    return scores, setting_up, learning


def accuracy():
    train, test = tone_data.finfe()
    sets = {
        "StockEmotions": tone_data.stockemotions(),
        "News tweets": tone_data.tfns(),
        "FinFE, all held-out posts": (train, test),
        # A post that a random split leaves unseen is nearly always one that occurs once.
        "FinFE, those that occur once": (train, test.drop_duplicates("text", keep=False)),
        "Wind, the latest headlines": tone_data.wind(),
    }
    rows = []
    for name, (train, test) in sets.items():
        models = [plain_svm(name[:4] in ("FinF", "Wind")), wf.SentimentClassifier()]
        fitted = [model.fit(train["text"], train["label"]) for model in models]
        scores = [model.score(test["text"], test["label"]) for model in fitted]
        majority = test["label"].value_counts(normalize=True).max()
        rows.append([name, len(test), majority, *scores, *_signs(wf.tone(test["text"]), test)])
    spy, entities = tone_data.spy()[1], tone_data.cfsc()[1]
    toward = tone_toward(*tone_data.entity_hits(entities)).filter(asset=0).sort("row")["tone"]
    for name, test, tones in [
        ("SPY posts", spy, wf.tone(spy["text"])),
        ("CFSC, `tone` of the whole sentence", entities, wf.tone(entities["text"])),
        ("CFSC, toward the entity", entities, toward),
    ]:
        majority = test["label"].value_counts(normalize=True).max()
        rows.append([name, len(test), majority, "", "", *_signs(tones, test)])
    header = ["Held-out rows", "Rows", "Majority", "Plain SVM", "Linear model", "Sign of `tone`"]
    print_table([*header, "Median size of `tone` on neutral rows"], rows)


def _signs(tones, test):
    tones, labels = tones.to_numpy(), test["label"].to_numpy()
    neutral = labels == 0
    right = float(np.mean(np.sign(tones[~neutral]) == labels[~neutral]))
    return right, float(np.median(np.abs(tones[neutral]))) if neutral.any() else ""


def entities():
    """The tone toward one entity, on sets that people labelled. Neutral is within a third of 0."""
    rows = []
    for name, table in [("SEntFiN", tone_data.sentfin()[1]), ("FinNSP", tone_data.finnsp()[1])]:
        # FinNSP asks only whether the text is negative.
        found = [classes_toward(table, alone) for alone in (False, True)]
        found = np.clip(found, -1, table["label"].max())
        rows.append([name, len(table), *(found == table["label"].to_numpy()).mean(axis=1)])
    print_table(["Held-out rows", "Rows", "All entities listed", "Only that one listed"], rows)


def classes_toward(table, alone):
    found = tone_toward(*tone_data.entity_hits(table, alone)).filter(asset=0)
    tones = np.zeros(len(table))
    tones[found["row"]] = found["tone"]
    return np.sign(tones) * (np.abs(tones) > 1 / 3)


def results(parts=("test",)):
    """Results stories from the body alone, through `news_factor`, against their headlines."""
    stories = tone_data.results_stories(parts).to_pandas()
    stories["time"] = pd.date_range("2026-06-01 00:30", periods=len(stories), freq="h")
    stocks = wf.read_stocks(data_path("flash_2026", "stocks.csv"))
    factor = wf.news_factor(stories[["time", "text"]], stocks, window=2, signed=True)
    found = factor.mentions.merge(stocks[["asset", "name"]])
    found = stories.merge(found.assign(time=found["time"].dt.tz_localize(None)), "left")
    falls, rises = (found["tone"][found["change"] * way > 0] * way > 1 / 3 for way in (-1, 1))
    # Headlines round to a whole percent at most.
    same = (found.get("profit_change", np.nan) - found["change"]).abs() <= 0.00501
    names = ["Falls are negative", "Rises are positive", "`profit_change` is the headline's"]
    rows = zip(names, (falls, rises, same), strict=True)
    print_table(["Results stories", "Rows", "Share"], [[n, len(r), r.mean()] for n, r in rows])
    return found[~same | ~(found["tone"] * np.sign(found["change"]) > 1 / 3)]


def autoencoder(epochs=3):
    train, test = tone_data.stockemotions()
    scores, setting_up, learning = textbook(train, test, epochs)
    slow = setting_up + learning * 100 / epochs
    scaled = "" if epochs == 100 else f" ({epochs} run, time scaled)"
    rows = [[f"Textbook, 100 epochs{scaled}", max(scores), slow, 1.0]]
    model = wf.SentimentClassifier("autoencoder")
    seconds, _ = timed(lambda: model.fit(train["text"], train["label"]), 2)
    name = f"wordfactor, stopped after {len(model.history_)} epochs"
    rows.append([name, model.score(test["text"], test["label"]), seconds, slow / seconds])
    print_table(["Autoencoder on StockEmotions", "Accuracy", "Fit (s)", "Times as fast"], rows)


def speed():
    english, chinese = tone_data.stockemotions()[0], tone_data.wind()[0]
    posts = np.resize(tone_data.spy()[0]["text"].to_numpy(), 100_000).tolist()
    flash = wf.read_news(data_path("flash_2026", "news.parquet"))["title"]
    headlines = np.resize(flash[flash != ""].to_numpy(), 100_000).tolist()
    rows = []
    for name, train, texts in [("posts", english, posts), ("headlines", chinese, headlines)]:
        svm, ours = plain_svm(train is chinese), wf.SentimentClassifier()
        fits = [timed(lambda m=m, t=train: m.fit(t["text"], t["label"]), 1)[0] for m in (svm, ours)]
        rows.append([f"Linear model: fit {len(train):,} {name}", *fits])
        for some in (texts[:100], texts):
            slow, _ = timed(lambda m=svm, t=some: m.predict(t), 1 if some is texts else 5)
            fast, _ = timed(lambda t=some: wf.tone(t))
            rows.append([f"`tone` on {len(some):,} {name}", slow, fast])
        seconds, _ = timed(lambda m=ours, t=texts: m.predict(t), 1)
        rows.append([f"Linear model: predict {len(texts):,} {name}", slow, seconds])
    header = ["Task", "Plain SVM (s)", "wordfactor (s)", "Times as fast"]
    print_table(header, [[*row, row[1] / row[2]] for row in rows])
    with tempfile.TemporaryDirectory() as folder:
        rows = []
        for count in (100, len(posts)):
            table = Path(folder, f"{count}.csv")
            pd.DataFrame({"text": posts[:count]}).to_csv(table, index=False)
            seconds, _ = measure_command(
                "sentiment", "score", table, "--out", Path(folder, "scored.csv")
            )
            rows.append([f"`sentiment score`, {count:,} posts", seconds])
        labelled = data_path("sentiment", "stockemotions_train.csv")
        seconds, _ = measure_command(
            "sentiment", "train", labelled, "--out", Path(folder, "model.npz")
        )
        print_table(["Command", "Seconds"], [*rows, ["`sentiment train`, 8,000 posts", seconds]])


def signed():
    news = wf.read_news(data_path("flash_2026", "news.parquet"))
    stocks = wf.read_stocks(data_path("flash_2026", "stocks.csv"))
    # Each copy is a second later, so that none is dropped as a repeat.
    copies = [news.assign(time=news["time"] + pd.Timedelta(seconds=n)) for n in range(10)]
    rows = []
    for table in (news, pd.concat(copies, ignore_index=True)):
        plain, toned = (
            timed(lambda t=table, s=sign: wf.news_factor(t, stocks, window=10, signed=s))[0]
            for sign in (False, True)
        )
        rows.append([f"{len(table):,}", plain, toned, toned / plain])
    print_table(["Flash articles", "Plain factor (s)", "Signed (s)", "Cost"], rows)


PARTS = (accuracy, entities, results, autoencoder, speed, signed)
