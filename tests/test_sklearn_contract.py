"""Every selector, and the forest, against scikit-learn's own checks."""

import pickle

import numpy as np
import pytest
from sklearn.utils import estimator_checks as checks

import shadowsift
from shadowsift.methods import METHODS

pytestmark = [pytest.mark.filterwarnings("ignore"), pytest.mark.usefixtures("quick_defaults")]

SELECTORS = [method.class_name for method in METHODS.values()]
NAMES = [*SELECTORS, "Forest"]

# Settings that only make the hundreds of tiny fits quicker.
QUICK = {
    "Boruta": {"max_iter": 9, "n_estimators": 20},
    "CalibratedBoruta": {"fdr": 0.2, "n_rounds": 5, "n_estimators": 20},
    "ForwardSelection": {"cv": 2, "tol": 0.05},
    "GreedyBoruta": {"n_estimators": 20},
    "L1Selection": {"cv": 2},
    "MinimalSet": {"cv": 2},
    "PermutationImportance": {"cv": 2, "n_repeats": 1},
    "RecursiveElimination": {"cv": 2, "step_fraction": 0.7},
    "StabilitySelection": {"n_resamples": 2},
}

WEIGHTS_ARE_NOT_REPEATS = (
    "A weight is a row's share of the evidence, not a count of rows: repeating a row changes "
    "the shuffles, folds and sample size, and weighting it does not."
)
EXCEPTIONS = {
    "check_sample_weight_equivalence_on_dense_data": WEIGHTS_ARE_NOT_REPEATS,
    "check_sample_weight_equivalence_on_sparse_data": WEIGHTS_ARE_NOT_REPEATS,
}

CHECKS_LEFT_OUT_OF_CHECK_ESTIMATOR = [
    checks.check_dataframe_column_names_consistency,
    checks.check_get_feature_names_out_error,
    checks.check_global_output_transform_pandas,
    checks.check_global_set_output_transform_polars,
    checks.check_param_validation,
    checks.check_set_output_transform,
    checks.check_set_output_transform_pandas,
    checks.check_set_output_transform_polars,
    checks.check_transformer_get_feature_names_out,
    checks.check_transformer_get_feature_names_out_pandas,
]


def make(name):
    estimator = getattr(shadowsift, name)(**QUICK.get(name, {}))
    # The checks pass on an empty selection without testing anything.
    return estimator if name == "Forest" else estimator.set_params(min_features=1)


@pytest.mark.parametrize("name", NAMES)
def test_check_estimator(name):
    results = checks.check_estimator(make(name), expected_failed_checks=EXCEPTIONS, on_fail=None)
    failed = {r["check_name"]: repr(r["exception"]) for r in results if r["status"] == "failed"}
    assert len(results) > 30
    assert not failed


@pytest.mark.parametrize("check", CHECKS_LEFT_OUT_OF_CHECK_ESTIMATOR)
@pytest.mark.parametrize("name", SELECTORS)
def test_output_and_feature_names(name, check):
    check(name, make(name))


@pytest.mark.parametrize("name", NAMES)
def test_pickle_names_the_public_class_and_holds_no_rows(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    stored = pickle.dumps(make(name).fit(X, X[:, 0] > 0))
    assert b"shadowsift." not in stored.replace(b"shadowsift.methods", b"")
    assert len(stored) < X.nbytes / 4
    assert type(pickle.loads(stored)) is getattr(shadowsift, name)
