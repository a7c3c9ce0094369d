"""Fit the tables that tell Chinese company names from everyday words.

    WORDFACTOR_DATA=... python -m training.chinese_names

1. Vectors for characters and pairs come from unlabelled news: one set from their neighbours, one
   from the articles that they share.
2. A logistic regression on the labelled snippets of `ambiguous_names` weighs each unit and each
   vector by its place. The vectors are then folded into the units' weights.
3. Listed names and short forms get a prior from how that model reads their uses in flash news,
   and from `everyday_names.txt`.
"""

import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse, special
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from training.data import data_path
from wordfactor.engine.names.chinese import model, names, words
from wordfactor.engine.text import HAN_CODE_POINTS

UNITS = 60_000
# The first unit stands for all unknown ones, so it is one that no text can hold.
UNKNOWN_UNIT = np.uint32(0xFFFFFFFF)
# For each place, in the model's order: the scale of its units, and of their vectors.
NAME_SCALES = [(0, 0.6), (0, 0.6), (0, 0.3)]
CONTEXT_SCALES = [
    (1, 1), (0.5, 0.5), (1, 1), (0.5, 0.5), (0.7, 0), (0.7, 0),
    (1, 1), (0.5, 0.5), (1, 1), (0.5, 0.5), (0.5, 0.5),
    (0.5, 0.2), (0.5, 0.2), (0.2, 0.15),
    (0.3, 0.5), (0.3, 0.5),
]  # fmt: skip
IDENTITY_SCALE = 1.5
STRENGTH = 0.2


def flash_news():
    news = pl.read_parquet(data_path("flash_2026", "news.parquet"))
    return news.select(text="content", tags="tagged_codes").unique("text", maintain_order=True)


def listed_names():
    """The core name and code of every stock in the lists of 2019, 2023 and 2026."""
    files = ["formats/stocks/tushare_2019.csv", "formats/stocks/tushare_2023-03.csv"]
    stocks = pd.concat(pd.read_csv(data_path(f)) for f in [*files, "flash_2026/stocks.csv"])
    cores = stocks["name"].str.normalize("NFKC").map(names.company)
    return {
        name: asset for name, asset in zip(cores, stocks["ts_code"], strict=True) if len(name) > 2
    }


def uses(news, wanted):
    """Each occurrence of the `wanted` strings: row, name, and the text before and after."""
    text, wanted = pl.col("text"), sorted(wanted, key=lambda name: (-len(name), name))
    found = (
        news.with_row_index("row")
        .select(
            "row",
            name=text.str.extract_many(wanted, leftmost=True),
            at=text.str.find_many(wanted, leftmost=True),
        )
        .explode("name", "at")
        .drop_nulls()
    )
    encoded = [text.encode() for text in news["text"]]
    spans = [(encoded[row], at, at + len(name.encode())) for row, name, at in found.iter_rows()]
    return found.select("row", "name").with_columns(
        before=pl.Series([t[max(s - 90, 0) : s].decode(errors="ignore") for t, s, _ in spans]),
        after=pl.Series([t[e : e + 90].decode(errors="ignore") for t, _, e in spans]),
    )


def short_uses(news, listed, full):
    """Uses of short forms, labelled by whether the article has the full name or the code's tag."""
    owners = pl.DataFrame(
        [(names.short_form(n), n, a) for n, a in listed.items()],
        ["name", "full", "asset"],
        orient="row",
    ).filter(pl.col("name") != "")
    found = uses(news, {*listed, *owners["name"]}).filter(~pl.col("name").is_in(list(listed)))
    named = full.select("row", full="name").join(owners, on="full")["row", "name"]
    tagged = (
        news.with_row_index("row")
        .select("row", asset="tags")
        .explode("asset")
        .join(owners, on="asset")["row", "name"]
    )
    evidence = pl.concat([named, tagged]).unique().with_columns(label=1.0)
    return found.join(evidence, on=["row", "name"], how="left", maintain_order="left").with_columns(
        pl.col("label").fill_null(0)
    )


def count_pairs(news, listed, shorts):
    """log2 counts of character pairs outside listed names, raised for common dictionary words."""
    masked = news["text"].str.replace_many(
        sorted(listed, key=len, reverse=True), [" "], leftmost=True
    )
    points = np.frombuffer("\n".join(masked).encode("utf-32-le"), "<u4").astype(np.int64)
    han = (points >= HAN_CODE_POINTS.start) & (points < HAN_CODE_POINTS.stop)
    slots = words.pair_slot(points[:-1], points[1:])[han[:-1] & han[1:]]
    counts = np.bincount(slots, minlength=1 << words.PAIR_BITS)
    for text, frequency, tag in (
        words.dictionary().filter(pl.col("text").str.len_chars() == 2).iter_rows()
    ):
        slot = words.pair_slot(*map(ord, text))
        counts[slot] = max(counts[slot], frequency // (3 if tag == "ns" else 40))
    # 茅台 is common, but mostly as the company.
    rates = shorts.unique(["row", "name"]).group_by("name").agg(pl.mean("label"), n=pl.sum("label"))
    for name in rates.filter(
        pl.col("label") >= 0.25, pl.col("n") >= 3, pl.col("name").str.len_chars() == 2
    )["name"]:
        counts[words.pair_slot(*map(ord, name))] = 0
    _, _, famous = everyday_names()
    for name in famous:
        counts[words.pair_slot(*map(ord, name))] = 0
    return np.log2(counts + 1).astype(np.uint8)


def labelled_snippets():
    table = pl.read_csv(data_path("ambiguous_names", "examples.csv"))
    return table.select(
        "text",
        name="mention",
        before=pl.col("text").str.slice(0, "offset"),
        after=pl.col("text").str.slice(pl.col("offset") + pl.col("mention").str.len_chars()),
        label=pl.col("is_company").cast(pl.Float64),
    )


def held_out(snippets):
    """A quarter of the names, and a fifth of the other names' snippets, chosen by hash."""
    new_name = np.array([zlib.crc32(name.encode()) % 4 == 0 for name in snippets["name"]])
    new_text = np.array([zlib.crc32(text.encode()) % 5 == 0 for text in snippets["text"]])
    return new_name, new_text & ~new_name


def reduced(rows, contexts, size):
    """Positive pointwise mutual information of units and contexts, reduced by SVD."""
    counts = (
        sparse.hstack(
            [
                sparse.csr_array(
                    (np.ones(len(rows), np.float32), (rows, context)), (UNITS, context.max() + 1)
                )
                for context in contexts
            ]
        )
        .tocsr()
        .tocoo()
    )
    unit, context = counts.sum(1), counts.sum(0) ** 0.75
    counts.data = np.log(counts.data * context.sum() / unit[counts.row] / context[counts.col]).clip(
        0
    )
    left, strengths, _ = randomized_svd(normalize(counts.tocsr()), size, n_iter=2, random_state=0)
    return normalize(left * np.sqrt(strengths))


def learn_vectors(texts):
    """An untrained model with the commonest units, their vectors by neighbours, and by topic."""
    points = model.code_points("\n".join(texts))
    pairs = model.pair(points, np.roll(points, -1))
    frequent = (
        pl.Series(np.concatenate([points, pairs])).value_counts().sort("count", "", descending=True)
    )
    units = np.append(UNKNOWN_UNIT, frequent[""].to_numpy()[: UNITS - 1])
    blank = model.Model(units, *[np.zeros(0)] * 4)
    rows = np.concatenate([blank.rows(points), blank.rows(pairs)]).astype(np.int32)
    # How far to roll the text to reach each neighbour of a character, and of a pair.
    around = [(1, 1), (-1, -2), (2, 2), (-2, -3)]
    neighbours = [
        np.concatenate([np.roll(points, a), np.roll(points, b)]).astype(np.int32) for a, b in around
    ]
    near = np.hstack([reduced(rows, neighbours, 64), dictionary_traits(units)])
    topic = reduced(rows, [np.tile(np.cumsum(points == model.NOTHING, dtype=np.int32), 2)], 64)
    topic[np.isin(units, [model.NOTHING, UNKNOWN_UNIT])] = 0  # padding weighs nothing in a bag
    return blank, near, topic


def dictionary_traits(units):
    """Each unit's part of speech and frequency, where it is a word."""
    entries = {text: (frequency, tag) for text, frequency, tag in words.dictionary().iter_rows()}
    texts = [
        chr(second) if first == model.NOTHING else chr(first) + chr(second)
        for first, second in zip(*model.unpair(units), strict=True)
    ]
    found = [entries.get(text, (0, "")) for text in texts]
    levels = pd.get_dummies([frequency.bit_length() // 3 for frequency, _ in found])
    return 0.6 * np.hstack([levels, pd.get_dummies([tag for _, tag in found])])


def fit(snippets, blank, near, topic):
    """The model that the labels give, with a prior for each of their names."""
    texts = snippets["name"].to_list()
    distinct, identity = np.unique(texts, return_inverse=True)
    parts = dict(zip(distinct, words.split_names(distinct.tolist()), strict=True))
    own = model.name_units(texts)
    places = own + model.context_units(
        model.surroundings(snippets["before"], snippets["after"]), np.concatenate(own)
    )
    blocks, bases = [], []
    for units, (unit_scale, vector_scale) in zip(places, NAME_SCALES + CONTEXT_SCALES, strict=True):
        example = np.broadcast_to(np.arange(len(texts)), units.shape).ravel()
        counts = sparse.csr_array(
            (np.ones(units.size), (example, blank.rows(units).ravel())), (len(texts), UNITS)
        )
        vectors = vector_scale * (near if len(units) == 1 else topic)
        basis = sparse.hstack(
            [
                unit_scale
                * sparse.diags_array(
                    (blank.units != model.NOTHING) | (len(units) == 1), dtype=float
                ),
                vectors,
            ]
        ).tocsr()
        blocks.append(counts @ basis)
        bases.append(basis)
    blocks.append(
        sparse.csr_array(np.array([model.name_traits(name, parts[name]) for name in texts], float))
    )
    blocks.append(IDENTITY_SCALE * sparse.eye_array(len(distinct), format="csr")[identity])
    features = sparse.csr_matrix(sparse.hstack(blocks))
    used = np.unique(features.indices)
    found = np.zeros(features.shape[1])
    regression = LogisticRegression(
        C=STRENGTH, fit_intercept=False, solver="liblinear", dual=True, tol=0.01
    )
    found[used] = regression.fit(features[:, used], snippets["label"]).coef_[0]
    *by_place, traits, identities = np.split(
        found, np.cumsum([block.shape[1] for block in blocks])[:-1]
    )
    traits[0] -= 0.3  # cross-validation favours a slightly cautious threshold
    weights = np.stack([basis @ weight for basis, weight in zip(bases, by_place, strict=True)])
    return model.Model(
        blank.units, np.round(weights * model.WEIGHT_SCALE).astype(np.int16), traits,
        np.array([model.name_hash(name) for name in distinct], np.uint32),
        IDENTITY_SCALE * identities,
    )  # fmt: skip


def predict(fitted, examples):
    texts = examples["name"].to_list()
    distinct, identity = np.unique(texts, return_inverse=True)
    own = fitted.name_odds(distinct.tolist(), words.split_names(distinct.tolist()))[identity]
    units = np.concatenate(model.name_units(texts))
    return own, fitted.context_odds(
        model.surroundings(examples["before"], examples["after"]), units
    )


def everyday_names():
    """Names that are nearly always a word, those that can be either, and famous short forms."""
    sections = Path(__file__).with_name("everyday_names.txt").read_text(encoding="utf-8").split("#")
    return [set(section.partition("\n")[2].split()) for section in sections[-3:]]


def add_priors(fitted, candidates, found):
    """Move each candidate name's prior toward the sense that it mostly has in flash news.

    The labelled names were picked for being ambiguous, so they understate how often a listed name
    means the company. A name that 100,000 articles never use is no everyday word either.
    """
    own, context = predict(fitted, found)
    uses = found.with_columns(own=own, chance=special.expit(context + own.clip(-1, 1)))
    usual = uses.group_by("name").agg(pl.mean("chance", "own"), pl.len(), pl.mean("tagged"))
    known = dict(zip(fitted.known_names.tolist(), fitted.known_odds, strict=True))
    trained = dict(known)
    shifts = dict.fromkeys(candidates, 0.5)
    for name, chance, prior, size, tagged in usual.iter_rows():
        wanted = np.clip(1.5 * special.logit(chance) + tagged, -5, 6)
        shifts[name] = (size * (wanted - prior) + 3 * 0.5) / (size + 3)
    for name, shift in shifts.items():
        labelled = model.name_hash(name) in known
        known[model.name_hash(name)] = known.get(model.name_hash(name), 0) + shift * (
            0.2 if labelled else 1
        )
    plain, phrases, famous = everyday_names()
    base = fitted.name_odds(candidates, words.split_names(candidates))
    for name, odds in zip(candidates, base, strict=True):
        key = model.name_hash(name)
        total = odds - trained.get(key, 0) + known[key]
        if name in plain:
            known[key] += min(total, -2) - total
        elif name not in phrases:
            known[key] += model.CERTAIN + 1 - total
    famous = sorted(famous)
    for name, odds in zip(famous, fitted.name_odds(famous, words.split_names(famous)), strict=True):
        known[model.name_hash(name)] = 4 - odds
    hashes = sorted(known)
    return model.Model(
        fitted.units, fitted.weights, fitted.trait_weights,
        np.array(hashes, np.uint32), np.array([known[key] for key in hashes], np.float32),
    )  # fmt: skip


def prepare():
    """What needs no labels: the vectors, the names that may need a prior, and their uses."""
    news, listed = flash_news(), listed_names()
    full = uses(news, listed)
    shorts = short_uses(news, listed, full)
    levels = count_pairs(news, listed, shorts)
    ambiguous = [
        n
        for n, p in zip(listed, words.split_names(listed), strict=True)
        if names.is_ambiguous(n, p)
    ]
    full = full.filter(pl.col("name").is_in(ambiguous))
    tags = news["tags"].gather(full["row"])
    full = full.with_columns(
        tagged=tags.list.contains(full["name"].replace_strict(listed)).cast(pl.Float64)
    )
    found = pl.concat([full, shorts.select(*full.columns[:-1], tagged=pl.col("label"))])
    others = pl.read_csv(data_path("sentiment", "cfsc_entities.csv"))["sentence"].unique().sort()
    return levels, [*news["text"].str.head(200), *others], ambiguous, found


def train(snippets, prepared, unseen=()):
    """The finished model. Names in `unseen` get no prior, so that they can measure it."""
    _, texts, ambiguous, found = prepared
    fitted = fit(snippets, *learn_vectors([*texts, *snippets["text"]]))
    candidates = [name for name in ambiguous if name not in unseen]
    return add_priors(fitted, candidates, found.filter(~pl.col("name").is_in(list(unseen))))


if __name__ == "__main__":
    prepared = prepare()
    finished = train(labelled_snippets(), prepared)
    np.savez_compressed(words.PAIRS_FILE, levels=prepared[0])
    np.savez_compressed(
        model.MODEL_FILE,
        **{name: getattr(finished, name) for name in model.Model.__dataclass_fields__},
    )
