"""The boosted model that scores sets of columns for `compare` and `MinimalSet`."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import brier_score_loss, make_scorer, roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_score

from shadowsift import compare
from shadowsift.models import Scorer
from shadowsift.models.trials import training_sample
from shadowsift.table import as_target


def all_columns(X, y, **options):
    return compare(X, y, "variance", **{"cv": 2, **options}).fold_scores.loc["all columns"]


def test_it_scores_as_histogram_boosting_does_on_real_rows(public_data):
    X = pd.read_parquet(public_data("credit_default.parquet"))[:3000]
    y, cv = X.pop("default"), StratifiedKFold(2, shuffle=True, random_state=0)
    model = HistGradientBoostingClassifier(max_iter=30)
    expected = cross_val_score(model, X, y, cv=cv, scoring="roc_auc").mean()
    assert expected - 0.01 < all_columns(X, y, cv=cv).mean() < expected + 0.04


def test_a_rare_class_is_scored_by_its_auc():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 3))
    y = 1.3 * X[:, 0] + rng.logistic(size=6000) > 4.5
    result = compare(X, y, "variance", cv=2)
    assert (result.scoring, result.chance) == ("roc_auc", 0.5)
    assert result.scores["score"].iloc[0] == pytest.approx(roc_auc_score(y, X[:, 0]), abs=0.05)


def test_folds_that_lack_a_class_get_a_score_that_they_allow():
    X = np.random.default_rng(0).normal(size=(60, 2))
    assert compare(X, X[:, 0] > np.sort(X[:, 0])[-4], "variance").scoring == "balanced_accuracy"


def test_the_quick_auc_is_scikit_learns():
    rng = np.random.default_rng(0)
    y, risks, weights = rng.choice([3, 7], 200), rng.random(200).round(1), rng.random(200)
    responses = np.column_stack([1 - risks, risks])[None]
    for given in (None, weights):
        found = Scorer("roc_auc", None, n_classes=2).of_responses(responses, [3, 7], y, given)
        assert found[0] == pytest.approx(roc_auc_score(y, risks, sample_weight=given))


def test_a_scorer_of_the_callers_gets_their_rows_and_a_model_that_predicts():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"flat": 1, "x": rng.normal(size=300), "town": rng.choice([*"abcd"], 300)})
    y = np.where(X["x"] + 2 * X["town"].isin(["a", "c"]) + rng.normal(size=300) > 1, "yes", "no")
    seen = set()

    def by_hand(model, rows, labels):
        seen.add(tuple(rows.columns))
        risks = model.predict_proba(rows[::-1] if rows.shape[1] else rows)[::-1, 1]
        return -np.mean((risks - (labels == model.classes_[1])) ** 2)

    metric = make_scorer(
        brier_score_loss, response_method="predict_proba", greater_is_better=False, pos_label="yes"
    )
    found, expected = (compare(X, y, "variance", cv=2, scoring=s) for s in (by_hand, metric))
    np.testing.assert_allclose(found.fold_scores, expected.fold_scores)
    assert found.chance == pytest.approx(expected.chance)
    assert seen == {(), ("x", "town"), ("flat", "x", "town")}


def test_a_few_columns_are_found_among_more_than_one_fit_takes():
    X = sparse.random_array((300, 3000), density=0.05, rng=0, format="csc")
    X = sparse.hstack([X, np.arange(300)[:, None] % 2], format="csr")
    assert all_columns(X, np.arange(300) % 2, time_ordered=False).min() > 0.99


def test_thinning_spares_a_rare_class_and_keeps_the_shares():
    y = np.repeat([0, 1, 2], [9000, 950, 50])
    rows, target = training_sample(as_target(y, len(y)), np.arange(len(y)), 0, most=1000)
    np.testing.assert_allclose(np.bincount(y[rows]), [475, 475, 50], rtol=0.15)
    totals = np.bincount(target.values, target.weights)
    np.testing.assert_allclose(totals, [9000, 950, 50], rtol=0.15)
