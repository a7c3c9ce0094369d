import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

# Commands follow the locale, and the tests read their English.
os.environ["LANGUAGE"] = "en"
# Workers already fill the cores, and OpenMP and BLAS threads spin while they wait for one.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_ignore_collect(collection_path):
    """The search for doctests would run the scripts here, one of which rewrites stored models."""
    is_script = collection_path.suffix == ".py" and not collection_path.name.startswith("test_")
    return is_script or None


def pytest_collection_finish():
    """Each morning's orders collect garbage, which would take half a second among these imports."""
    gc.freeze()


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("WORDFACTOR_DATA"):
        pytest.skip("WORDFACTOR_DATA is not set")
    return Path(os.environ["WORDFACTOR_DATA"])


@pytest.fixture(scope="session")
def market():
    """A small simulated market. Shared, so copy a table before changing it."""
    import wordfactor as wf

    return wf.simulate(assets=40, days=160, seed=0)


@pytest.fixture(scope="session")
def factor(market):
    import wordfactor as wf

    return wf.news_factor(market.news, market.stocks)
