import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

# The workers fill the cores. The libraries read these as they load, so none is imported above.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """xdist would also count the cores that a container withholds."""
    from joblib import cpu_count

    return min(cpu_count(), 8)  # each holds half a gigabyte


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make many objects and little garbage, so spare the collector its walks over them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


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


@pytest.fixture
def quick_defaults(monkeypatch):
    """The default models at a small part of their work, for tests of what surrounds a fit.

    They run the same code. A test of what they find, or of how well they score, must do without.
    """
    from shadowsift.embedded import alpha
    from shadowsift.models import boosting

    def classic(*data, make=boosting._classic):
        return make(*data).set_params(n_estimators=5, learning_rate=0.5)

    monkeypatch.setattr(boosting, "_classic", classic)
    monkeypatch.setattr(alpha, "_N_ALPHAS", 3)
    monkeypatch.setattr(alpha, "_LEAST_SHARE", 0.15)


@pytest.fixture(params=["pandas", "nullable", "polars"])
def as_frame(request):
    """Turn a pandas frame into each kind of frame in turn."""
    import pandas as pd

    if request.param == "polars":
        return pytest.importorskip("polars").from_pandas
    return pd.DataFrame.convert_dtypes if request.param == "nullable" else pd.DataFrame.copy
