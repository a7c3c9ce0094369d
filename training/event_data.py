"""The real news that the event model learns from, and the labels of its mentions.

event_labels.csv is model-labelled, by the definitions in docs/events.md. It holds no text: a
mention is a `set`, the `row` of that set's file, and an `asset`.
"""

import re
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import polars as pl

import wordfactor as wf
from training import event_sets
from training.data import data_path, part_of
from wordfactor.engine.names.matcher import Matcher
from wordfactor.engine.text import has_han

LABELS = Path(__file__).with_name("event_labels.csv")
EXAMPLES = Path(__file__).with_name("event_examples.txt")
WRITTEN_WORTH, VERSION_WORTH = 1.0, 0.4  # of one labelled mention
# For each public set: what a row is worth, the most rows of one event, and whose names it holds.
PUBLIC = {
    "fewfc": (0.4, 2000, "flash_2026"),
    "ccks": (0.15, 600, "flash_2026"),
    "sentivent": (0.8, 3000, "reuters_2008"),
    "tweets": (0.3, 400, "reuters_2008"),
}
UNMARKED_WORTH = 0.15  # a sentence in which no event was marked often has one of ours
MOVE_WORTH = 2.0  # few English mentions are price moves, and a miss leaves one in the factor
# For English and for Chinese: a name, its pronoun, a digest's opening, and reports of a move,
# whose headline ends at the bar.
_FRAMES = [
    ("Acme", "The company", "News in brief. ", ["@ shares jump| after news. ", "@ stock falls|. "]),
    (
        "某某公司",
        "公司",
        "今日要闻如下。",
        ["@涨停|。消息面上，", "@跌停|。", "@涨超8%|，消息面上，"],
    ),
]
HIT_COLUMNS = ["row", "asset", "in_title", "start", "end"]
# No training row names the asset of a test row within this time of it.
SAME_STORY = timedelta(hours=24)
# The news, its columns of time, title and text, the stock list and the language of each set.
SETS = {
    "flash_2026": ("news.parquet", "datetime", "title", "content", "stocks.csv", "Chinese"),
    "ashare_2018": ("news.parquet", "time", "title", "text", "stocks.csv", "Chinese"),
    "reuters_2008": ("news.parquet", "published", "title", "body", "stocks.csv", "English"),
    "us_2025": ("news.parquet", "time", "title", "text", "stocks.csv", "English"),
    "stocknet": ("tweets.parquet", "created_at", None, "text", "stocks.tsv", "English"),
}


@cache
def read_set(name):
    """The articles of a set, one for each row of its file, and their hits."""
    file, time, title, text, *_ = SETS[name]
    table = pl.read_parquet(data_path(name, file))
    if table[time].dtype == pl.String:
        table = table.with_columns(pl.col(time).str.to_datetime())
    articles = table.select(
        time=pl.col(time).dt.replace_time_zone("UTC"),
        title=pl.col(title).fill_null("") if title else pl.lit(""),
        text=pl.col(text).fill_null(""),
    )
    return articles, find_names(articles, name)


@cache
def stock_list(name):
    """The stock list of a set."""
    return wf.read_stocks(data_path(name, SETS[name][4]))


@cache
def _matcher(name):
    return Matcher(stock_list(name), zone="UTC")


def find_names(articles, name):
    """The hits of a set's stock list, by code. Articles with no time are read as of 2026."""
    if "time" not in articles.columns:
        articles = articles.with_columns(time=datetime(2026, 6, 1, tzinfo=UTC))
    hits = _matcher(name).hits(articles)
    codes = pl.Series(_matcher(name).assets.tolist()).gather(hits["asset"])
    return hits.with_columns(asset=codes).select(HIT_COLUMNS)


class Sample(NamedTuple):
    """Labelled mentions, each in an article of its own.

    Attributes:
        articles, hits: As `event_of` takes them.
        labels: `row`, `asset`, `event`, `set`, `story` and `worth`, in the order of the articles.
    """

    articles: pl.DataFrame
    hits: pl.DataFrame
    labels: pl.DataFrame

    def positions(self, mentions):
        """Where each label stands in a table of `row` and `asset`."""
        numbered = mentions.with_row_index()
        found = self.labels.join(numbered, on=["row", "asset"], maintain_order="left")
        return found["index"].to_numpy()


def joined(samples):
    """Several samples as one."""
    starts = accumulate((len(sample.articles) for sample in samples), initial=0)
    moved = [
        (articles, *(table.with_columns(pl.col("row") + start) for table in tables))
        for (articles, *tables), start in zip(samples, starts, strict=False)
    ]
    return Sample(
        *(pl.concat(tables, how="vertical_relaxed") for tables in zip(*moved, strict=True))
    )


def labelled(name, part):
    """The "train" or "test" mentions of a set, less any that the matcher no longer finds."""
    articles, hits = read_set(name)
    labels = pl.read_csv(LABELS).filter(set=name, part=part)
    labels = labels.join(hits, on=["row", "asset"], how="semi", maintain_order="left")
    places = labels.select("row").with_row_index("place")
    articles = articles[labels["row"]]
    hits = hits.join(places, on="row").with_columns(row="place").drop("place")
    story = pl.format("{} {}", "asset", articles["time"].dt.date())
    labels = labels.select("asset", "event", "set", row=places["place"], story=story)
    worth = pl.when(event="price_move").then(MOVE_WORTH).otherwise(1.0)
    return Sample(articles.select("title", "text"), hits, labels.with_columns(worth=worth))


def written():
    """The invented lines of event_examples.txt: as headlines, in digests and as a move's cause."""
    articles, hits, labels, event = [], [], [], None
    for line in EXAMPLES.read_text("utf-8").splitlines():
        if line.startswith("["):
            event = line.strip("[]")
        elif event and line:
            name, it, digest, moves = _FRAMES[has_han(line)]
            move = moves[len(line) % len(moves)]
            versions = [(line, ""), ("-", digest + line)]
            if event != "other":
                versions.append(
                    (move.partition("|")[0], move.replace("|", "") + line.replace("@", it))
                )
            for fields in versions:
                row = len(articles)
                articles.append([field.replace("@", name) for field in fields])
                labels.append((name, event, "written", row, line, WRITTEN_WORTH))
                for in_title, field in zip([True, False], fields, strict=True):
                    if "@" in field:
                        start = field.encode().index(b"@")
                        hits.append((row, name, in_title, start, start + len(name.encode())))
    return Sample(
        pl.DataFrame(articles, ["title", "text"], orient="row"),
        pl.DataFrame(hits, HIT_COLUMNS, orient="row"),
        pl.DataFrame(labels, ["asset", "event", "set", "row", "story", "worth"], orient="row"),
    )


def as_other_feeds_have_them(sample):
    """The mentions in headlines twice more: from a tag, and with no text below the headline."""
    in_titles = sample.hits.filter("in_title")
    labels = sample.labels.join(in_titles, on=["row", "asset"], how="semi", maintain_order="left")
    labels = labels.with_columns(pl.col("worth") * VERSION_WORTH, set=pl.lit("versions"))
    tags = labels.select("row", "asset", in_title=False, start=0, end=0)
    bare = sample.articles.with_columns(text=pl.lit(""))
    return Sample(sample.articles, tags, labels), Sample(bare, in_titles, labels)


def public(name, parts):
    """Some parts of a public set, each text once as a title and once as an untitled text.

    A row that names no company is given the first listed one in it, or else a tag.
    """
    worth, most, stocks = PUBLIC[name]
    rows = getattr(event_sets, name)().filter(pl.col("part").is_in(parts))
    rows = rows.with_columns(event=pl.col("events").list.first())
    rows = rows.filter(pl.int_range(pl.len()).shuffle(seed=0).over("event") < most)
    rows = rows.select(pl.all().gather(pl.int_range(2 * pl.len()) // 2))
    is_title = pl.int_range(pl.len()) % 2 == 0
    articles = rows.select(
        title=pl.when(is_title).then("text").otherwise(pl.lit("")),
        text=pl.when(~is_title).then("text").otherwise(pl.lit("")),
    )
    listed = find_names(articles, stocks).sort("row", "start")
    by_row, hits = listed.rows_by_key("row", include_key=True), []
    for row, (text, company) in enumerate(rows.select("text", "name").iter_rows()):
        others = by_row.get(row, [])
        if company:
            spans = [at.span() for at in re.finditer(re.escape(company).encode(), text.encode())]
        else:
            spans = [hit[3:] for hit in others if hit[1] == others[0][1]]
        hits += [hit for hit in others if all(hit[3] >= b or hit[4] <= a for a, b in spans)]
        hits += [(row, "own", row % 2 == 0 and b > 0, a, b) for a, b in spans or [(0, 0)]]
    labels = rows.select(
        asset=pl.lit("own"),
        event="event",
        set=pl.lit(name),
        row=pl.int_range(pl.len()),
        story="text",
        worth=pl.when(event="other").then(worth * UNMARKED_WORTH).otherwise(worth) / 2,
    )
    return Sample(articles, pl.DataFrame(hits, HIT_COLUMNS, orient="row"), labels)


def own_sample(parts):
    """The model-labelled mentions to learn from, in "train" and "dev" parts by their stories."""
    sample = joined([labelled(name, "train") for name in SETS])
    part = pl.col("story").map_elements(part_of, pl.String).replace("test", "train")
    return sample._replace(labels=sample.labels.filter(part.is_in(parts)))


def training_sample(parts):
    """Everything to learn from. Our own mentions that are "other" guard against false alarms."""
    sample = joined([own_sample(parts), written()])
    others = [public(name, parts) for name in PUBLIC]
    return joined([sample, *as_other_feeds_have_them(sample), *others])


def unlabelled(name):
    """The articles of a set and their hits, less those that may tell a test mention's story."""
    articles, hits = read_set(name)
    tests = pl.read_csv(LABELS).filter(set=name, part="test")
    timed = [rows.with_columns(articles["time"].gather(rows["row"])) for rows in (hits, tests)]
    pairs = timed[0].join(timed[1], on="asset")
    near = pairs.filter((pl.col("time") - pl.col("time_right")).abs() <= SAME_STORY)
    is_near = pl.int_range(pl.len()).is_in(near["row"].implode())
    emptied = articles.select(pl.when(~is_near).then(pl.col("title", "text")).fill_null(""))
    return emptied, hits.join(near, on="row", how="anti", maintain_order="left")
