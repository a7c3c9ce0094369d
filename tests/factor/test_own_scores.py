"""Users' own tones, events, weights and ids, in the feed or brought back afterwards."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.cli import main

A, B = "600001.SH", "600002.SH"
COLUMNS = {"sent": "tone", "kind": "event", "relevance": "weight", "news_id": "id"}
FEED = pd.DataFrame(
    [
        ("2026-06-01 08:00", 1, A, 0.5, "M&A", 1),
        ("2026-06-02 08:00", 2, A, 0.5, "M&A", 1),
        ("2026-06-03 08:00", 3, A, -0.8, "Lawsuit", 3),
        ("2026-06-03 08:00", 3, B, 0.4, "Lawsuit", 0.5),
        ("2026-06-03 08:00", 4, A, -0.4, None, 2),
        ("2026-06-03 08:30", 5, A, 1.0, "M&A", 0),
    ],
    columns=["time", "news_id", "code", "sent", "kind", "relevance"],
)


def vendor(feed, stocks, columns=COLUMNS):
    return wf.news_factor(feed, stocks, tags="code", signed=True, window=2, columns=columns)


@pytest.fixture(scope="module")
def texts(news):
    return news(
        ("2026-06-01 08:00", "云岭精工拟回购股份"),
        ("2026-06-02 08:00", "昨日云岭精工中标，澜川智能遭立案调查"),
        ("2026-06-03 08:00", "云岭精工发布 New Product", 3),
    )


@pytest.fixture(scope="module")
def plain(texts, stocks):
    return wf.news_factor(texts, stocks, window=2)


@pytest.mark.parametrize("saved", [False, True])
def test_a_vendors_feed_needs_no_text(stocks, tmp_path, saved):
    FEED.to_csv(tmp_path / "feed.csv", sep=";", decimal=",", index=False)
    factor = vendor(tmp_path / "feed.csv" if saved else FEED, stocks)
    assert factor.flow.sum(axis=1).tolist() == [1, 1, 3]
    assert factor.counts.iloc[-1].tolist() == [5, 0.5]
    assert factor.tone.iloc[-1].tolist() == pytest.approx([-0.6, 0.4])
    # A's baseline is 1, and one of the day's articles is not counted for it: (1 + 10) / (0 + 10).
    assert factor.values[A].iloc[-1] == pytest.approx(-0.6 * 6 / 2.1)
    assert factor.mentions["event"].tolist() == ["M&A", "M&A", "Lawsuit", "Lawsuit", "other"]
    assert factor.mentions["article_id"].astype(int).tolist() == [1, 2, 3, 3, 4]
    assert factor.select(events="Lawsuit").counts.sum().tolist() == [3, 0.5]
    assert factor.latest("2026-06-03").loc[A, "event"] == "Lawsuit"


def test_a_later_version_of_an_article_adds_only_the_assets_that_are_new(stocks):
    later = FEED[:2].assign(news_id=1, time="2026-06-03 08:10", code=[A, B])
    assert vendor(pd.concat([FEED, later]), stocks).counts.to_numpy().tolist() == [
        [1, 0],
        [1, 0],
        [5, 1.5],
    ]


def test_without_an_id_a_whole_row_tells_one_article_from_another(stocks):
    feed, columns = FEED.drop(columns="news_id"), {"sent": "tone"}
    assert vendor(pd.concat([feed, feed]), stocks, columns).counts[A].tolist() == [1, 1, 3]
    dated = feed.assign(time=feed["time"].str[:10])
    with pytest.raises(wf.InputError, match=r"may be one article or several"):
        vendor(pd.concat([dated, dated]), stocks, columns)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sent": 55}, "sent is '55', but a tone runs from -1 to 1"),
        ({"sent": "good"}, "not a number"),
        ({"relevance": -1}, "a weight is 0 or more"),
        ({"news_id": None}, "Give every article an id"),
        ({"time": [None, *FEED["time"][1:]]}, "Give the article a time"),
    ],
)
def test_a_bad_cell_of_the_feed_is_named(stocks, change, message):
    with pytest.raises(wf.InputError, match=message):
        vendor(FEED.assign(**change), stocks)


def test_the_reports_take_the_users_events(market, factor, tmp_path):
    feed = factor.mentions.assign(kind=lambda table: "<b>" + table["event"], sent=0.5)
    feed = feed[["time", "asset", "article_id", "kind", "sent"]]
    columns = {"kind": "event", "sent": "tone", "article_id": "id"}
    own = wf.news_factor(feed, market.stocks, tags="asset", columns=columns, signed=True)
    sheet = wf.tear_sheet(own, market.prices, windows=[], methods=[])
    assert set(sheet.by_event.index) == set(feed["kind"])
    assert "<b>earnings" not in sheet.save(tmp_path / "a.html").read_text("utf-8")
    date, asset = own.to_series().idxmax()
    assert own.keywords(asset, date) == []


def test_an_id_follows_from_the_article_alone(plain, texts, stocks):
    fewer = wf.news_factor(texts[:0:-1], stocks[:1], window=1, cutoff="close")
    assert set(fewer.mentions["article_id"]) < set(plain.mentions["article_id"])
    assert plain.mentions["article_id"].nunique() == 5


def test_passages_are_the_words_about_each_mention(plain, texts):
    shown, hidden = (plain.passages(texts[1:2], hide_names=hide) for hide in (False, True))
    assert shown.columns.tolist() == ["article_id", "asset", "time", "text"]
    assert shown["text"].tolist() == ["昨日 云岭精工 中标", "澜川智能 遭立案调查 第1条"]
    assert hidden["text"].tolist() == ["昨日 中标", "遭立案调查 第1条"]
    keys = ["article_id", "asset", "time"]
    assert_frame_equal(plain.passages(texts)[keys], plain.mentions[keys])
    with pytest.raises(wf.InputError, match="none of the factor's articles"):
        plain.passages(texts.assign(text="云岭精工"))


def test_scores_come_back_through_a_file(plain, texts, tmp_path):
    scored = plain.passages(texts).assign(Tone=[0.1, 0.2, -0.9, 1, None, 0.5], sure=np.arange(6))
    scored.to_csv(tmp_path / "scores.csv", index=False)
    factor = plain.with_mentions(tmp_path / "scores.csv").rescore(signed=True)
    assert factor.tone.to_numpy().tolist() == [pytest.approx(row) for row in TONES]
    assert factor.select(where="sure >= 4").counts.sum().tolist() == [2, 0]
    plain.save(tmp_path / "f.parquet")
    line = f"factor --factor {tmp_path}/f.parquet --mentions {tmp_path}/scores.csv --signed"
    chosen = ["--where", "sure < 4", "--contains", "精工", "--out", f"{tmp_path}/g.parquet"]
    assert CliRunner().invoke(main, [*line.split(), *chosen]).exit_code == 0
    assert wf.load_factor(tmp_path / "g.parquet").tone[A].iloc[-1] == 1


TONES = [[0.1, 0], [0.2, -0.9], [0.75, 0]]


def test_a_correction_is_a_fact_that_selections_see_and_that_can_be_undone(plain):
    edited = plain.mentions
    edited.loc[0, "event"] = "dividend"
    assert plain.mentions.loc[0, "event"] == "buyback"
    selected = plain.select(exclude="dividend").smooth(1).with_mentions(edited)
    assert selected.counts[A].tolist() == [0, 1, 3]
    last = plain.mentions.tail(1)[["article_id", "asset"]]
    dropped = plain.with_mentions(last.assign(weight=0))
    assert (dropped.counts[A].iloc[-1], len(dropped.explain(A, "2026-06-03"))) == (2, 2)
    assert dropped.with_mentions(last.assign(weight=2.5)).counts[A].iloc[-1] == 4.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(article_id="x", tone=1), "row 1: article_id is 'x', which is no"),
        (lambda rows: rows.assign(asset=B, tone=1), "no mention of that row's asset"),
        (lambda rows: rows.assign(tone=-1.5), "a tone runs from -1 to 1"),
        (lambda rows: rows.assign(count=7), "To change a count, set a weight"),
        (lambda rows: rows.assign(day=7), "'day' is taken"),
        (lambda rows: rows, "sets nothing"),
        (lambda rows: rows.drop(columns="asset"), "needs the columns article_id and asset"),
        (lambda rows: pd.concat([rows, rows]).assign(tone=[0, 1]), "an earlier row gives other"),
    ],
)
def test_a_bad_correction_is_refused(plain, change, message):
    with pytest.raises(wf.InputError, match=message):
        plain.with_mentions(change(plain.mentions.head(1)[["article_id", "asset"]]))


@pytest.mark.parametrize(
    ("conditions", "counts"),
    [
        ({"contains": "回购"}, [1, 0]),
        ({"contains": ["new product", "回购"]}, [4, 0]),
        ({"where": "assets = 2 and asset like '600002%'"}, [0, 1]),
        ({"where": "assets in (2, 3) or event in ('buyback')"}, [2, 1]),
        ({"where": "date >= date '2026-06-03' -- the last day"}, [3, 0]),
    ],
)
def test_selecting_by_words_and_conditions(plain, conditions, counts):
    assert plain.select(**conditions).counts.sum().tolist() == counts


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("tone < 0", "tone.*The columns are date, time"),
        ("hits >", "cannot be used"),
        ("hits", "is no condition"),
        ("hits >= avg(hits)", "may look at other mentions"),
        ("lead(hits) over (order by time) > 0", "may look at other mentions"),
        ("hits in (select hits from self)", "where="),
        ("true) as met from self union select (true", "cannot use select"),
    ],
)
def test_a_bad_condition_is_refused(plain, where, message):
    with pytest.raises(wf.InputError, match=message):
        plain.select(where=where)


def test_mentions_and_hits_have_the_same_times(texts, stocks):
    times = [find(texts, stocks)["time"][0] for find in (wf.find_mentions, wf.find_hits)]
    assert times == [pd.Timestamp("2026-06-01 08:00", tz="Asia/Shanghai")] * 2


def test_the_recipe_for_an_endpoint_runs(plain, texts, tmp_path, monkeypatch):
    asked = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"][1]
            asked.append(text["content"])
            message = {"content": "-0.9" if "立案" in text["content"] else "0.25\n"}
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    page = Path(__file__).parents[2] / "docs" / "own-scores.md"
    recipe = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)[-1]
    with HTTPServer(("127.0.0.1", 0), Model) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        monkeypatch.setenv("OPENAI_MODEL", "model")
        exec(recipe, names := {"factor": plain, "news": texts})
        server.shutdown()
    assert names["scored"].mentions["tone"].tolist() == [0.25, 0.25, -0.9, 0.25, 0.25, 0.25]
    assert not any("云岭" in text or "澜川" in text for text in asked)
