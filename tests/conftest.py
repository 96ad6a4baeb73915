import gc
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through all the imported libraries


@pytest.fixture
def public_data():
    """Find a public data set that is kept beside the checkout, or skip the test."""

    def find(name):
        path = ROOT.parent / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"{name} is not available")
        return path

    return find


@pytest.fixture
def penguins_csv():
    return ROOT / "examples" / "penguins.csv"


@pytest.fixture(params=["pandas", "nullable", "polars"])
def as_frame(request):
    """Turn a pandas frame into each kind of frame in turn."""
    if request.param == "polars":
        return pytest.importorskip("polars").from_pandas
    return pd.DataFrame.convert_dtypes if request.param == "nullable" else pd.DataFrame.copy
