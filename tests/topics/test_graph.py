from itertools import combinations

import pandas as pd
import pytest

import wordfactor as wf
from wordfactor.topics.graph.page import graph_page, label_boxes

pytest.importorskip("gensim")

STORIES = {"swine flu": "virus, vaccine, clinic", "固态电池": "电解质，续航，锂矿"}


@pytest.fixture(scope="module")
def news(feed):
    plant = {day: list(STORIES.values()) * 4 for day in range(1, 13)}
    plant[11] = [f"{term}, {words}" for term, words in STORIES.items()] * 10
    return feed(plant | {12: ["swine flu, tomorrowland"] * 20})


@pytest.fixture(scope="module")
def graph(news):
    return wf.term_graph(news, "2026-03-11", top=2, clusters=2)


def test_each_trending_term_joins_its_ten_nearest(graph):
    nearest = graph.edges.groupby("source")["target"].agg(list)
    assert nearest.map(len).to_dict() == {"swine flu": 10, "固态电池": 10}
    assert {"virus", "vaccine"} <= set(nearest["swine flu"][:4])
    assert {"电解质", "续航"} <= set(nearest["固态电池"][:4])
    nodes = graph.nodes.set_index("term")
    assert set(nodes.index) == {*graph.edges["source"], *graph.edges["target"]}
    assert set(nodes.index[nodes["trending"]]) == set(STORIES)
    assert nodes.loc["swine flu", "cluster"] == nodes.loc["virus", "cluster"]
    assert nodes.loc["swine flu", "cluster"] != nodes.loc["固态电池", "cluster"]


def test_it_is_seeded_and_learns_nothing_later(news, graph):
    again = wf.term_graph(news[news["time"] < "2026-03-12"], top=2, clusters=2)
    pd.testing.assert_frame_equal(again.nodes, graph.nodes)
    pd.testing.assert_frame_equal(again.edges, graph.edges)


def test_the_page_needs_no_network(graph, tmp_path):
    page = graph.save(tmp_path / "graph.html").read_text("utf-8")
    assert all(f">{term}</text>" in page for term in graph.nodes["term"])
    assert "Scroll or use the buttons" in page
    assert "http" not in page.replace("http-equiv", "")


def test_terms_stay_text(graph):
    swap = {"virus": "<script>alert(1)</script>"}
    page = graph_page(graph.nodes.replace(swap), graph.edges.replace(swap), graph.trends).render()
    assert "<script>alert" not in page
    assert "&lt;script&gt;alert" in page


def test_labels_never_overlap_even_on_one_point():
    nodes = pd.DataFrame({"term": [f"词语{n}" * (1 + n % 3) for n in range(120)], "x": 0, "y": 0})
    for a, b in combinations(label_boxes(nodes.assign(trending=nodes.index < 20)).tolist(), 2):
        assert any(a[i] + a[i + 2] <= b[i] or b[i] + b[i + 2] <= a[i] for i in (0, 1))


def test_nothing_to_draw(news):
    with pytest.raises(wf.InputError, match="No term trends on 2026-03-05"):
        wf.term_graph(news, "2026-03-05", min_count=25)


def test_a_term_has_its_headlines_and_its_stocks_by_name(feed):
    plant = {day: ["电解质，续航，锂矿"] * 4 for day in range(1, 11)}
    news = feed(plant | {11: ["<宁德时代>量产固态电池，电解质，续航"] * 10})
    stocks = {"300750": "宁德时代"}
    graph = wf.term_graph(news, "2026-03-11", stocks=stocks, top=1, calendar="24/7", cutoff="23:59")
    node = graph.nodes.iloc[0]
    assert node["names"] == ["宁德时代"] and all("固态电池" in line for line in node["headlines"])
    page = graph_page(graph.nodes, graph.edges, graph.trends).render()
    assert "宁德时代 (300750.SZ)" in page and "&lt;宁德时代&gt;" in page and 'type="search"' in page
