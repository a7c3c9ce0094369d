import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

import wordfactor as wf
from wordfactor.cli import main
from wordfactor.data import news_parts
from wordfactor.factor.search import forks


@pytest.fixture(scope="module")
def folder(market, tmp_path_factory):
    """The market's news, padded so that it is read in several parts."""
    folder = tmp_path_factory.mktemp("news")
    padded = market.news.assign(text=market.news["text"] + "。" + "x" * 6000)
    for number in range(8):
        padded[number::8].to_csv(folder / f"{number}.csv", index=False)
    assert len(news_parts(folder)) >= 3
    return folder


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with (
        distributed.LocalCluster(**options, memory_limit=0) as cluster,
        cluster.get_client() as client,
    ):
        yield client


class CountingPool(ProcessPoolExecutor):
    """Counts the work that it is given, since threads would give the same factor."""

    jobs = 0

    def submit(self, *args, **kwargs):
        self.jobs += 1
        return super().submit(*args, **kwargs)


def test_a_process_pool_gives_the_same_factor(market, folder):
    with CountingPool(2, multiprocessing.get_context("spawn")) as pool:
        shared = wf.news_factor(folder, market.stocks, count="stories", executor=pool)
    assert pool.jobs == len(news_parts(folder))
    alone = wf.news_factor(folder, market.stocks, count="stories")
    assert_frame_equal(shared.mentions, alone.mentions)
    assert_frame_equal(shared.values, alone.values, check_exact=True)


@pytest.mark.parametrize("start", multiprocessing.get_all_start_methods())
def test_a_pool_still_tells_how_it_starts_its_workers(start):
    with ProcessPoolExecutor(1, multiprocessing.get_context(start)) as pool:
        assert forks(pool) == (start == "fork")


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_pool_that_forks_is_given_no_work(market, factor):
    with CountingPool(1, multiprocessing.get_context("fork")) as pool:
        built = wf.news_factor(market.news, market.stocks, executor=pool)
    assert pool.jobs == 0
    assert_frame_equal(built.values, factor.values)


def test_the_command_reaches_a_scheduler(market, factor, folder, cluster, tmp_path):
    market.stocks.to_parquet(tmp_path / "stocks.parquet")
    arguments = [
        "factor",
        folder,
        "--stocks",
        tmp_path / "stocks.parquet",
        "--out",
        tmp_path / "f.parquet",
    ]
    result = CliRunner().invoke(
        main, [*map(str, arguments), "--scheduler", cluster.scheduler.address]
    )
    assert result.exit_code == 0, result.output
    assert_frame_equal(
        wf.load_factor(tmp_path / "f.parquet").values, factor.values, check_exact=True
    )


def test_a_worker_killed_part_way_loses_nothing(market, folder, cluster, tmp_path):
    marker = str(tmp_path / "killed")

    def dies_once(texts):
        import os

        try:
            os.close(os.open(marker, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            return [0.5] * len(texts)
        os._exit(1)

    options = {"signed": True, "scorer": dies_once}
    shared = wf.news_factor(folder, market.stocks, executor=cluster.get_executor(), **options)
    assert (tmp_path / "killed").exists()
    assert_frame_equal(
        shared.values, wf.news_factor(folder, market.stocks, **options).values, check_exact=True
    )
