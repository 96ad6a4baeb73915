import numpy as np
import pandas as pd
import pytest

from shadowsift import CalibratedBoruta


def _target(task, risk, rng, leaving=0.0):
    if task == "regression":
        return risk + rng.normal(size=len(risk))
    if task == "classification":
        return 2 * risk + rng.logistic(size=len(risk)) > 2 * np.median(risk)
    times, ends = rng.exponential(np.exp(-risk)), rng.exponential(np.exp(-leaving), len(risk))
    return np.rec.fromarrays([times <= ends, np.minimum(times, ends)], names="event,time")


@pytest.fixture
def target():
    """A linear, logistic or survival target for a risk; `leaving` is the risk of censoring."""
    return _target


@pytest.fixture
def cohort():
    """`gene0` and `gene1` are free for effects. The other genes follow age alone."""
    rng = np.random.default_rng(0)
    age = rng.normal(size=500)
    X = pd.DataFrame(rng.normal(size=(500, 12))).add_prefix("gene")
    X.iloc[:, 2:] += age[:, None]
    return X.assign(age=age), rng


@pytest.fixture
def calibrated():
    """The summary after few rounds, and the columns that pass at a rate too low for any noise."""

    def fit(X, y, rows=None, **options):
        selector = CalibratedBoruta(fdr=0.2, n_rounds=5, n_jobs=1, random_state=0, **options)
        summary = selector.fit(X, y, **rows or {}).summary().set_index("feature")
        return summary, {*summary.index[summary["q_value"] <= 0.002]}

    return fit
