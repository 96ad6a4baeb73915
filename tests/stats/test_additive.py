"""The model whose remainder is tested, against scikit-learn's."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

from shadowsift.runtime.executor import Executor
from shadowsift.stats.additive import _RIDGE, AdditiveModel
from shadowsift.stats.outcome import Outcome
from shadowsift.table import as_table, as_target, bin_table


@pytest.mark.parametrize("is_class", [False, True])
def test_columns_that_join_in_steps_give_the_ridge_fit_of_all(is_class):
    rng = np.random.default_rng(0)
    X = rng.integers(9, size=(600, 4)).astype(float)
    y = X @ [0.6, -0.3, 0.2, 0] + rng.logistic(size=600)
    binned = bin_table(as_table(X), Executor(), with_places=True)
    outcome = Outcome.versions_of(as_target(y > 2 if is_class else y, 600))[0]
    model = AdditiveModel(binned, outcome)
    for columns in ([0], [2, 1]):
        model.add(np.array(columns))
        fitted, remainder = model.fit(np.zeros(len(model.columns), bool))

    design = np.column_stack([((X - X.mean(axis=0)) / X.std(axis=0))[:, :3], np.ones(600)])
    if is_class:
        theirs = LogisticRegression(C=1 / _RIDGE, fit_intercept=False).fit(design, outcome.values)
        expected, means = theirs.decision_function(design), theirs.predict_proba(design)[:, 1]
    else:
        expected = means = (
            Ridge(_RIDGE, fit_intercept=False).fit(design, outcome.values).predict(design)
        )
    np.testing.assert_allclose(fitted, expected, atol=0.01)
    np.testing.assert_allclose(remainder.values, outcome.values - means, atol=0.003)
