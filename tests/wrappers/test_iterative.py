"""The default models with many coefficients, against scikit-learn's and a full search."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, special

from shadowsift import ForwardSelection, RecursiveElimination
from shadowsift.models import encoding
from shadowsift.stats.kernels.softmax import softmax
from shadowsift.table import as_table, as_target
from shadowsift.wrappers import forward
from shadowsift.wrappers.subsets import Refit, Search
from shadowsift.wrappers.subsets.iterative import Iterative


def levelled(n_classes, n_levels, n_rows=400, n_columns=8):
    """Columns 0 and 1 are numbers, the second with gaps; the others text. 0, 2 and 3 matter."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_rows, n_columns))
    y = values[:, :4] @ [1, 0, 1.5, -1] + 0.7 * rng.normal(size=n_rows)
    X = pd.DataFrame((special.ndtr(values) * n_levels).astype(int)).astype(str)
    X[0], X[1] = values[:, 0], np.where(values[:, 1] > 1, np.nan, values[:, 1])
    return X, pd.qcut(y, n_classes, labels=False) if n_classes else y


def search_on(X, y, weights=None):
    target = as_target(y, len(y), "auto", weights)
    return Search.of(RecursiveElimination(cv=3), as_table(X), target, 0, True)


@pytest.mark.parametrize("n_classes", [2, 7])
def test_softmax_is_scipys(n_classes):
    rng = np.random.default_rng(0)
    raw, factors = (
        rng.normal(size=(50, n_classes)) * np.geomspace(0.1, 900, 50)[:, None],
        rng.random(50),
    )
    found, log_totals = raw.copy(), np.empty(50)
    softmax(found, factors, log_totals)
    assert found == pytest.approx(factors[:, None] * special.softmax(raw, axis=1), abs=1e-10)
    assert log_totals == pytest.approx(special.logsumexp(raw, axis=1), abs=1e-10)


@pytest.mark.parametrize(("n_levels", "most_scaled"), [(3, 500), (3, 0), (12, 500), (12, 0)])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_iterating_gives_the_result_of_refitting(n_classes, n_levels, most_scaled, monkeypatch):
    monkeypatch.setattr(encoding, "_MOST_SCALED", most_scaled)
    search = search_on(*levelled(n_classes, n_levels), weights=np.arange(400) % 3)
    assert sparse.issparse(search.X) == (n_levels == 12)
    search.model.set_params(tol=1e-9)

    def results(fold):
        steps = [np.append(*fold.shrink_to(np.arange(count))) for count in (5, 4, 2)]
        added = fold.score_additions(np.array([0, 2]), np.array([1, 3]), lambda: None)
        return np.concatenate([*steps, added])

    expected = results(Refit(search, 0))
    monkeypatch.delattr(Refit, "_fit")
    assert results(Iterative(search, 0)) == pytest.approx(expected, abs=3e-3)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_an_estimate_sees_what_is_new_in_a_near_copy(n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 4))
    y = X[:, 1] + 0.5 * X[:, 2] + rng.normal(size=900)
    X[:, 1] = X[:, 0] + 0.2 * X[:, 1]
    fold = Iterative(search_on(X, pd.qcut(y, 3, labels=False) if n_classes else y), 0)
    question = np.array([0]), np.array([1, 2, 3]), lambda: None
    estimates, scores = fold.estimate_additions(*question), fold.score_additions(*question)
    assert estimates[0] > estimates[1] > estimates[2]
    assert estimates == pytest.approx(scores, abs=0.02 if n_classes else 1e-3)


@pytest.mark.parametrize(("n_classes", "n_levels"), [(0, 12), (3, 4)])
def test_fitting_the_finalists_adds_the_columns_that_fitting_all_does(
    n_classes, n_levels, monkeypatch
):
    X, y = levelled(n_classes, n_levels, n_rows=900)
    expected = ForwardSelection(cv=3).fit(X, y)
    monkeypatch.setitem(forward._MOST_EXTRA_CELLS, expected.task_, 0)
    found = ForwardSelection(cv=3).fit(X, y)
    assert found.get_support(True).tolist() == expected.get_support(True).tolist() == [0, 2, 3]
    assert found.scores_[found.support_] == pytest.approx(expected.scores_[[0, 2, 3]], abs=1e-3)
    assert found.scores_ == pytest.approx(expected.scores_, abs=0.01)


def test_auto_steps_are_longer_only_while_the_model_is_large():
    X, y = levelled(0, 40, n_rows=1500, n_columns=22)
    found = RecursiveElimination(cv=2).fit(X, y)
    assert found.curve_["n_features"].tolist() == [*range(13), 15, 18, 22]
    single = RecursiveElimination(step=1, cv=2).fit(X, y)
    assert single.curve_["n_features"].tolist() == list(range(23))
    assert found.get_support(True).tolist() == single.get_support(True).tolist() == [0, 2, 3]
