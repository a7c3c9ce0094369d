"""How well and how fast `event_of` tells events: python -m benchmarks events [PART...]

`accuracy` is on model-labelled mentions, and `public` on sets that people labelled. The test rows
were drawn first. docs/figures.md says how far they are held out.
"""

import time
from unittest import mock

import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score, precision_recall_fscore_support
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import wordfactor as wf
from benchmarks.corpus import many_articles, stock_list
from benchmarks.harness import print_table, timed
from training import event_data, event_sets
from training.event_cues import CUES
from wordfactor.sentiment import events

LANGUAGES = ("Chinese", "English")


def _sample(language, part):
    names = [name for name, about in event_data.SETS.items() if about[-1] == language]
    return event_data.joined([event_data.labelled(name, part) for name in names])


def _found(sample, found):
    return found["event"].cast(pl.String).gather(sample.positions(found)).to_numpy()


def _headlines(sample):
    title = pl.col("title")
    return sample.articles.select(pl.when(title != "").then(title).otherwise("text")).to_series()


def _first_cue(sample):
    """The event of the first keyword in the headline."""
    event = {cue.replace("_", " "): event for event, cues in CUES.items() for cue in cues.split()}
    pattern = "|".join(
        rf"\b{pl.escape_regex(cue)}\b" if cue.isascii() else cue for cue in sorted(event, key=len)
    )
    first = _headlines(sample).str.to_lowercase().str.extract(pattern, 0)
    return first.replace_strict(event, default="other").to_numpy()


def _contexts(sample):
    """Each headline, and the text around the first hit."""
    first = sample.labels.join(sample.hits, on=["row", "asset"], maintain_order="left")
    first = first.unique("row", keep="first", maintain_order=True)
    places = np.where(first["in_title"], 0, first["start"])
    return [
        f"{title} {text.encode()[max(place - 60, 0) : place + 150].decode(errors='ignore')}"
        for (title, text), place in zip(sample.articles.iter_rows(), places, strict=True)
    ]


def _svm(language, train, test):
    chinese = language == "Chinese"
    terms = TfidfVectorizer(analyzer="char" if chinese else "word", ngram_range=(1, 2))
    model = make_pipeline(terms, LinearSVC(random_state=0))
    return model.fit(_contexts(train), train.labels["event"].to_list()).predict(_contexts(test))


def accuracy():
    """Beside the baselines, and then by set and by event."""
    by_method, by_set, by_event = [], [], []
    for language in LANGUAGES:
        train, test = _sample(language, "train"), _sample(language, "test")
        truth = test.labels["event"].to_numpy()
        ours = _found(test, events.event_of(test.articles, test.hits))
        tags = test.labels.select("row", "asset", in_title=False, start=0, end=0)
        methods = {
            "The commonest event": np.full(len(truth), test.labels["event"].mode().min()),
            "The first keyword in the headline": _first_cue(test),
            "TF-IDF and a linear SVM, on the same labels": _svm(language, train, test),
            "wordfactor": ours,
            "wordfactor, from a tag": _found(
                test, events.event_of_tags(test.articles, tags, test.hits)
            ),
            "wordfactor, from a tag with no name found": _found(
                test, events.event_of(test.articles, tags)
            ),
        }
        for method, found in methods.items():
            moves = f1_score(truth == "price_move", found == "price_move", zero_division=0)
            by_method.append([language, len(truth), method, (found == truth).mean(), moves])
        right = test.labels.with_columns(right=ours == truth)
        by_set += right.group_by("set", maintain_order=True).agg(pl.len(), pl.mean("right")).rows()
        scores = precision_recall_fscore_support(truth, ours, labels=events.EVENTS, zero_division=0)
        by_event.append([f"{f1:.2f} ({n})" if n else "" for f1, n in zip(*scores[2:], strict=True)])
    print_table(["Language", "Rows", "Method", "Accuracy", "F1 of price_move"], by_method)
    print_table(["Set", "Rows", "Accuracy"], by_set)
    print_table(["F1 (rows)", *LANGUAGES], zip(events.EVENTS, *by_event, strict=True))


def public(part="test"):
    """The share of rows whose event is one that people gave them, as a title and as a text."""
    stocks = event_data.stock_list("flash_2026")
    codes = dict(zip(stocks["name"], stocks["asset"], strict=True))
    sentences, has_none = event_sets.sentivent(), pl.col("events").list.contains("other")
    sets = {
        "FewFC, listed companies": event_sets.fewfc(),
        "The same, by class and not by trigger": event_sets.fewfc(by_trigger=False),
        "CCKS 2019, listed companies": event_sets.ccks(),
        "SENTiVENT, sentences with an event": sentences.filter(~has_none),
        "SENTiVENT, sentences with none": sentences.filter(has_none),
        "News tweets": event_sets.tweets(),
    }
    results = []
    for name, rows in sets.items():
        rows = rows.filter(pl.col("name").is_in(["", *codes]), part=part).with_row_index("row")
        rows = rows.with_columns(asset=pl.col("name").replace(codes))
        results.append([name, len(rows), _share_right(rows, "title"), _share_right(rows, "text")])
    print_table(["Set", "Rows", "As a title", "As a text"], results)


def _share_right(rows, field):
    """A company that the matcher misses counts as wrong. A row that names none is a tag."""
    articles = rows.select(**{"title": pl.lit(""), "text": pl.lit(""), field: "text"})
    if (rows["name"] == "").all():
        hits = rows.select("row", "asset", in_title=False, start=0, end=0)
    else:
        hits = event_data.find_names(articles, "flash_2026")
    found = rows.join(events.event_of(articles, hits), on=["row", "asset"])
    is_right = pl.col("events").list.contains(pl.col("event").cast(pl.String))
    return len(found.filter(is_right)) / len(rows)


def speed(size=1_000_000):
    """`news_factor(...).ranks`, as it is and with the events remembered from an earlier run."""
    news, stocks = many_articles(size), stock_list()

    def run():
        start = time.process_time()
        seconds, _ = timed(lambda: wf.news_factor(news, stocks).ranks, repeat=1)
        return seconds, time.process_time() - start

    def remembered(model, articles, hits):
        key = len(hits), hits["row"].sum(), hits["start"].sum()
        if key not in known:
            known[key] = judge(model, articles, hits)
        return known[key]

    judge, known = events.EventModel.events, {}
    runs = {"With events": [], "Without": []}
    for _ in range(3):
        runs["With events"].append(run())
        with mock.patch.object(events.EventModel, "events", remembered):
            runs["Without"].append(run())
    rows = [[name, *np.min(times, axis=0)] for name, times in runs.items()]
    print_table([f"{size:,} articles", "Seconds", "Processor seconds"], rows)


PARTS = [accuracy, public, speed]
