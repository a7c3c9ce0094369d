"""Train the weights of `event_of`: WORDFACTOR_DATA=... python -m training.events [--dev FILE]

With --dev it leaves out the development rows and writes to FILE, which is how the settings were
chosen. The test rows are never learnt from: benchmarks/events.py reports on them.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from sklearn.utils.extmath import randomized_svd

from training import event_data
from training.event_cues import CUES
from wordfactor import sentiment
from wordfactor.sentiment.events import (
    EVENTS,
    HEAVIEST,
    SLOT_BITS,
    WEIGHT_STEP,
    EventModel,
    Weights,
    damping,
    may_settle,
    read_pieces,
)
from wordfactor.sentiment.excerpts import SETTINGS, Mentions, Pieces, Role, Zone

C = 0.4
OWN_SCALE = 0.9  # of what a word means in one zone alone, against what it means in all
SETTING_SCALE = 0.3
# How far the meaning that a word has everywhere holds in each `Zone`.
SHARED = np.array([1, 1, 0.5, 1, 0.4, 1, 0.7, 0.4])
LEAST_STORIES = 2
MOST_NGRAMS = 26_000  # more gain half a point at most, and no longer fit the cache
STOPS = "。，"
PRIOR_ROWS = 5
DIMENSIONS, VECTOR_SCALE, VECTOR_LEAST_USES, OPENING_CHARACTERS = 100, 0.7, 15, 300
GLANCE_C, GLANCE_LEAST_ROWS, GLANCE_LEAST_BAR = 0.7, 8, 0.5
GLANCE_MARGIN = -0.35  # the lower it is, the more a glance settles, and the less surely
UNANIMOUS = 0.8  # the share of an article's mentions that must have the event
OTHER = EVENTS.index("other")


def as_pieces(texts):
    """Some `bytes` as the pieces that the model reads."""
    data = np.frombuffer(b"".join(text + b"\0" for text in texts), np.uint8)
    return Pieces(data, np.cumsum([0, *(len(text) + 1 for text in texts)]))


def piece_matrix(pieces, which=slice(None)):
    """What `EventModel` sums, as a matrix of pieces x slots. `which` picks words or pairs."""
    text, ngrams = read_pieces(pieces)
    ngrams = ngrams[which]
    rows, slots = np.tile(text.rows(), len(ngrams)), np.concatenate(ngrams)
    rows, slots = rows[slots != 0], slots[slots != 0]
    return sparse.csr_matrix((damping(text)[rows], (rows, slots)), (len(text.ends), 1 << SLOT_BITS))


def zone_matrices(sample):
    """For each zone, a matrix of labelled mentions x slots; and the setting of each."""
    mentions = Mentions(sample.articles, sample.hits)
    which = sample.positions(sample.hits[mentions.hit])
    excerpts = mentions.excerpts(mentions.assets > 0)
    by_piece, zones = piece_matrix(excerpts.pieces), [None] * len(Zone)
    for pieces in excerpts.reads[:, which]:
        for zone in np.unique(excerpts.zone[pieces]):
            zones[zone] = sparse.diags(1.0 * (excerpts.zone[pieces] == zone)) @ by_piece[pieces]
    return zones, excerpts.setting[which]


def setting_matrix():
    """Settings x features: the role, alone and with each of the other measures."""
    role, *measures, chinese = np.unravel_index(np.arange(np.prod(SETTINGS)), SETTINGS)
    kind = role * 2 + chinese
    features = [kind, *(measure * 2 * len(Role) + kind for measure in measures)]
    return np.hstack([np.eye(values.max() + 1)[values] for values in features]) * SETTING_SCALE


def cue_matrix():
    """Slots x events: 1 where the n-gram is a cue of the event."""
    cues = [(cue, EVENTS.index(event)) for event, words in CUES.items() for cue in words.split()]
    text, (single, pairs) = read_pieces(
        as_pieces([cue.replace("_", " ").encode() for cue, _ in cues])
    )
    slots = np.where(text.lengths == 2, single[text.starts], pairs[text.starts])
    entries = (np.ones(len(cues)), (slots, [event for _, event in cues]))
    return sparse.csr_matrix(entries, (1 << SLOT_BITS, len(EVENTS))).sign()


@cache
def word_vectors():
    """Slots x dimensions: English words that share articles lie close, and so share weight.

    This is latent semantic analysis of the openings of unlabelled articles.
    """
    articles, hits = event_data.unlabelled("reuters_2008")
    openings = articles["title"] + " " + articles["text"].str.head(OPENING_CHARACTERS)
    seen = piece_matrix(as_pieces(openings.cast(pl.Binary)), slice(1)).sign()
    uses = seen.getnnz(axis=0)
    common = (uses >= VECTOR_LEAST_USES) & (uses < len(articles) / 6)
    slots = np.flatnonzero(common & ~is_name(articles, hits, uses))
    weighted = normalize(seen[:, slots] @ sparse.diags(np.log(len(articles) / uses[slots])))
    vectors = normalize(randomized_svd(weighted, DIMENSIONS, n_iter=2, random_state=0)[2].T)
    return sparse.identity(1 << SLOT_BITS, format="csc")[:, slots] @ sparse.csr_matrix(vectors)


def is_name(articles, hits, uses):
    """Which slots owe most of their `uses` to names. No weight may learn how a company fared."""
    fields = [articles[column].cast(pl.Binary).to_list() for column in ("text", "title")]
    places = hits.unique(["row", "asset"], keep="first", maintain_order=True)
    places = places.select("in_title", "row", "start", "end").iter_rows()
    names = [fields[in_title][row][start:end] for in_title, row, start, end in places]
    return piece_matrix(as_pieces(names)).getnnz(axis=0) > uses / 2


def usable_slots(sample, zones):
    """The n-grams that recur, less those of names and lone stops."""
    stories = sample.labels["story"].rank("dense").to_numpy()
    by_story = sparse.csr_matrix((np.ones(len(stories)), (stories, np.arange(len(stories)))))
    read = sum(zones)
    recurs = (by_story @ read).getnnz(axis=0) >= LEAST_STORIES
    recurs[piece_matrix(as_pieces([stop.encode() for stop in STOPS])).indices] = False
    return np.flatnonzero(recurs & ~is_name(sample.articles, sample.hits, read.getnnz(axis=0)))


def telling(matrix, events):
    """How unevenly each n-gram is spread over the events. Telling ones are penalised least."""
    prior = np.bincount(events, minlength=len(EVENTS)) / len(events)
    counts = matrix.sign().T @ np.eye(len(EVENTS))[events] + PRIOR_ROWS * prior
    shares = counts / counts.sum(axis=1, keepdims=True)
    return np.sqrt((shares * np.log(shares / prior)).sum(axis=1) + 0.1)


def fit(slots, zones, settings, labels):
    """Weights for those of `slots` that matter most, with a glance that settles nothing."""
    first = fit_slots(slots, zones, settings, labels)
    uses = np.array([matrix[:, first.slots].getnnz(axis=0) for matrix in zones])
    worth = (np.abs(first.words).max(axis=2) * np.sqrt(uses + 1)).sum(axis=0)
    kept = first.slots[np.argsort(-worth, kind="stable")[:MOST_NGRAMS]]
    return fit_slots(kept, zones, settings, labels)


def fit_slots(slots, zones, settings, labels):
    """A linear SVM on `slots`, the cues and the words that have vectors.

    An n-gram's weight is the sum of its own, its cue's and its vector's. The first two each have a
    part that holds in all zones, and a part for one.
    """
    cues = cue_matrix()
    slots = np.unique(np.concatenate([slots, cues.nonzero()[0], word_vectors().nonzero()[0]]))
    vectors = word_vectors().tocsr()[slots] * VECTOR_SCALE
    zones = [matrix[:, slots] for matrix in zones]
    events = labels["event"].cast(pl.Enum(EVENTS)).to_physical().to_numpy()
    features = sparse.hstack([sparse.diags(telling(sum(zones), events)), cues[slots]], "csr")
    everywhere = sum(matrix * share for matrix, share in zip(zones, SHARED, strict=True))
    parts = [
        sparse.csr_matrix(setting_matrix()[settings]),
        everywhere @ features,
        everywhere @ vectors,
        *(matrix @ features * OWN_SCALE for matrix in zones),
    ]
    model = LinearSVC(C=C, fit_intercept=False, tol=0.01, dual=True, random_state=0)
    model.fit(sparse.hstack(parts, "csr"), events, sample_weight=labels["worth"].to_numpy())
    weights = (model.coef_[:OTHER] - model.coef_[OTHER]).T / WEIGHT_STEP
    by_setting, shared, by_vector, *own = np.split(
        weights, np.cumsum([part.shape[1] for part in parts[:-1]])
    )
    shared = features @ shared + vectors @ by_vector
    words = [SHARED[zone] * shared + OWN_SCALE * (features @ own[zone]) for zone in Zone]
    return Weights(
        slots=slots.astype(np.uint32),
        words=_stored(np.array(words)),
        settings=(setting_matrix() @ by_setting).round().astype(np.int16),
        glance_slots=np.zeros(0, int),
        glance_words=np.zeros((1, 0, OTHER)),
        glance_bars=np.ones(OTHER),
    )


def fit_glance(weights, articles, hits):
    """Add weights for a glance at the headline, which learn where `weights` would agree with it."""
    mentions = Mentions(articles, hits)
    found = EventModel(weights).scores(mentions.excerpts(mentions.assets > 0)).argmax(axis=1)
    votes = np.zeros((len(mentions.assets), len(EVENTS)))
    np.add.at(votes, (mentions.article, found), 1 / mentions.assets[mentions.article])
    matrix = piece_matrix(mentions.glances(), slice(1, 2))
    slots = np.flatnonzero(matrix.getnnz(axis=0) >= GLANCE_LEAST_ROWS)
    matrix, words, bars = matrix[:, slots], np.zeros((len(slots), OTHER)), np.zeros(OTHER)
    for event in range(OTHER):
        rows = may_settle(mentions.assets, mentions.brief, np.array(event))
        model = LinearSVC(penalty="l1", C=GLANCE_C, tol=0.01, dual=False, random_state=0)
        model.fit(matrix[rows], votes[rows, event] >= UNANIMOUS)
        words[:, event] = model.coef_[0]
        # Above 0, so that a headline of unknown words settles nothing.
        bars[event] = max(GLANCE_MARGIN - model.intercept_[0], GLANCE_LEAST_BAR)
    words = _stored(words / WEIGHT_STEP)
    used = words.any(axis=1)
    return weights._replace(
        glance_slots=slots[used].astype(np.uint32),
        glance_words=words[None, used],
        glance_bars=(bars / WEIGHT_STEP).astype(np.float32),
    )


def _stored(weights):
    return weights.round().clip(-HEAVIEST, HEAVIEST).astype(np.int8)


def train(parts):
    """The weights, learnt from some parts of every set."""
    sample = event_data.training_sample(parts)
    zones, settings = zone_matrices(sample)
    weights = fit(usable_slots(sample, zones), zones, settings, sample.labels)
    # The glance also learns from wordings that a flash wire lacks.
    articles, hits = event_data.unlabelled("flash_2026")
    flash = event_data.Sample(articles.select("title", "text"), hits, sample.labels.clear())
    public = event_data.joined([event_data.public(name, parts) for name in ("fewfc", "ccks")])
    public = public._replace(hits=public.hits.filter("in_title"))  # each text once
    return fit_glance(weights, *event_data.joined([flash, public, event_data.written()])[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", type=Path, metavar="FILE")
    file = parser.parse_args().dev
    target = file or Path(sentiment.__file__).with_name("events.npz")
    np.savez_compressed(target, **train(["train"] if file else ["train", "dev"])._asdict())
    print(f"{target}: {target.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
