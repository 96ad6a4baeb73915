import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from shadowsift import Forest, SelectionWarning, TreeImportance


def with_ids(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(400, 20))).add_prefix("x")
    X["flag"], X["id"] = rng.random(400) < 0.5, rng.permutation(400)
    X["text id"] = X["id"].map("row-{}".format)
    return X, X["flag"] + rng.normal(size=400) > 0.5


@pytest.mark.parametrize("model", [None, RandomForestClassifier(20, max_depth=4)])
def test_an_id_column_does_not_come_out_important(model):
    fits = [TreeImportance(model, random_state=seed).fit(*with_ids(seed)) for seed in range(8)]
    *_, flag, number_id, text_id = np.mean([fit.support_ for fit in fits], axis=0)
    assert flag == 1
    assert number_id + text_id <= 0.25


def test_a_count_keeps_the_forests_best_columns():
    X, y = with_ids(0)
    selector = TreeImportance(n_features_to_select=3, random_state=0).fit(X, y)
    importances = Forest(random_state=0).fit(X, y).feature_importances_
    np.testing.assert_array_equal(selector.scores_, importances)
    assert set(selector.get_support(indices=True)) == set(np.argsort(importances)[-3:])


def test_asking_for_too_many_says_why():
    with pytest.warns(SelectionWarning, match="30 columns were asked for, but only 23.*no more"):
        TreeImportance(n_features_to_select=30).fit(*with_ids(0))
