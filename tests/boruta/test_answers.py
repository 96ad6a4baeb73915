"""What the default rule confirms, and what it says, on tables that mislead a plain Boruta."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

from shadowsift import (
    MRMR,
    CalibratedBoruta,
    ChiSquareFilter,
    MutualInfoFilter,
    SelectionWarning,
    datasets,
)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.filterwarnings("ignore:.*No column was selected"),
]
every_test = pytest.mark.parametrize(
    "selector", [CalibratedBoruta, MutualInfoFilter, ChiSquareFilter, MRMR]
)


def fit(X, y, seed=0, **vectors):
    return CalibratedBoruta(random_state=seed, n_rounds=20).fit(X, y, **vectors)


def verdicts(selector):
    return selector.summary().set_index("feature")


@pytest.mark.parametrize("model", [None, Ridge(), RandomForestRegressor(10, max_depth=6)])
def test_a_column_that_only_cancels_noise_is_tentative_and_says_so(model):
    signal, error, other, *noise = np.random.default_rng(0).normal(size=(8, 500))
    X = pd.DataFrame(
        {"reading": signal + error, "error": error} | dict(zip("abcde", noise, strict=True))
    )
    selector = CalibratedBoruta(model, n_estimators=None, n_rounds=20, random_state=0)
    said = verdicts(selector.fit(X, signal + 0.3 * other))
    assert said["decision"][["reading", "error"]].tolist() == ["confirmed", "tentative"]
    assert said["reason"]["error"].endswith("may only cancel noise in reading")


def test_the_kin_of_a_column_that_parts_the_classes_are_not_confirmed():
    X, y, _ = datasets.make_blocks(2000, 200, correlation=0.6)
    X[:, [0, 10]] += 4 * y[:, None]
    picked = fit(X, y).support_
    assert picked[[0, 10]].all()
    assert picked.sum() <= 3


def test_each_reason_names_the_effect_that_the_column_has():
    rng = np.random.default_rng(0)
    names = ["trend", "gaps", "bend", "rare values", "ranges", "spread", "pair", "partner"]
    X = pd.DataFrame(rng.normal(size=(4000, 8)), columns=names)
    X["rare values"], X["ranges"] = rng.integers(60, size=4000), rng.uniform(size=4000)
    X.loc[rng.random(4000) < 0.3, "gaps"] = np.nan
    y = 0.2 * (X["trend"] + X["bend"] ** 2 + 2 * X["gaps"].isna() + X["pair"] * X["partner"])
    y += 1.2 * (X["rare values"] == 20) + 0.25 * np.cos(8 * np.pi * X["ranges"])
    said = verdicts(fit(X, y + rng.normal(size=4000) * np.exp(0.2 * X["spread"])))
    assert said["evidence"][names].tolist() == [*names[:-1], "pair"]
    assert said["reason"]["pair"] == "matters together with partner"


def test_a_column_that_a_dominant_one_hides_says_so():
    X = np.random.default_rng(0).normal(size=(500, 40))
    said = verdicts(fit(X[:, :-1], 30 * X[:, 0] + X[:, 1] + X[:, -1]))
    assert said["reason"]["x0"] == "the target changes with it"
    assert said["reason"]["x1"].endswith("once stronger columns are allowed for")


def test_an_outside_model_finds_what_no_test_does():
    X = np.random.default_rng(0).integers(2, size=(600, 6))
    model = RandomForestRegressor(10, max_features=None)
    selector = CalibratedBoruta(model, n_estimators=None, random_state=0)
    said = verdicts(selector.fit(X, X[:, :3].sum(axis=1) % 2))
    assert said["evidence"][["x0", "x1", "x2"]].tolist() == ["importance"] * 3


@pytest.mark.parametrize("n_rows", [1000, 30_000])
def test_strong_columns_are_listed_by_their_evidence(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 5))
    summary = fit(X[:, :4], X @ [1, 2, 1.5, 2.5, 1]).summary()
    assert summary["feature"].tolist() == ["x3", "x1", "x2", "x0"]
    assert summary["q_value"].is_monotonic_increasing
    assert summary["q_value"].is_unique or n_rows > 1000  # where they underflow


def test_neither_the_seed_nor_any_order_changes_the_list():
    X, y, _ = datasets.make_blocks(80, 400, correlation=0.6, n_relevant_blocks=4, effect=1)
    first = fit(X, y).support_
    assert 5 < first.sum() < 60
    np.testing.assert_array_equal(fit(X, y, seed=1).support_, first)
    np.testing.assert_array_equal(fit(X[:, ::-1], y).support_[::-1], first)
    for key in (y, X[:, 0]):
        order = np.argsort(key, kind="stable")
        selector = fit(X[order], y[order])
        np.testing.assert_array_equal(selector.support_, first)
        assert selector.dependence_ == ""


@pytest.mark.parametrize("kind", ["count", "stages", "ordered"])
def test_an_ordered_target_loses_nothing_to_being_taken_for_classes(kind):
    found = np.zeros(2)
    for seed in range(6):
        X, score, relevant = datasets.make_linear(
            300, 60, n_relevant=10, effect=0.25, task="regression", random_state=seed
        )
        numbers = np.searchsorted(np.linspace(-2, 2, 20 if kind == "count" else 4), score)
        y = numbers
        if kind == "ordered":
            y = pd.Series(pd.Categorical.from_codes(numbers, [*"daebc"], ordered=True))
        as_classes = fit(X, y)
        assert as_classes.task_ == "classification"
        found += as_classes.support_[relevant].sum(), fit(X, numbers + 0.5).support_[relevant].sum()
    assert found[0] >= 0.95 * found[1] > 30


@every_test
def test_a_series_needs_no_option_and_the_output_says_so(selector):
    X, y, relevant = datasets.make_autocorrelated(task="regression")
    fitted = selector().fit(X, y)
    assert fitted.support_[relevant].all()
    assert fitted.support_[~relevant].sum() <= 1
    assert "Neighbouring rows are alike" in fitted.dependence_
    assert selector(time_ordered=False).fit(X, y).support_[~relevant].sum() > 5


@every_test
def test_groups_are_no_evidence_for_noise(selector):
    X, y, _, groups = datasets.make_grouped(600, 40, n_groups=30, n_relevant=0, subject_share=1)
    assert selector().fit(X, y, groups=groups).n_features_ <= 1
    assert selector().fit(X, y).n_features_ > 5


@pytest.mark.parametrize("late_starts", [False, True])
def test_a_panel_without_times_confirms_no_series_that_its_groups_share(late_starts):
    rng = np.random.default_rng(0)
    groups, periods = np.divmod(np.arange(30 * 100), 100)
    shared = datasets.make_autocorrelated(100, 21, n_relevant=0)[0][periods]
    own = rng.normal(size=3000)
    X, y = np.column_stack([own, shared[:, 1:]]), shared[:, 0] + own + rng.normal(size=3000)
    seen = periods >= late_starts * 2 * groups
    selector = CalibratedBoruta(time_ordered=True, random_state=0)
    selector.fit(X[seen], y[seen], groups=groups[seen])
    assert selector.support_[0]
    assert selector.n_features_ <= 2


def test_groups_still_count_where_each_visit_has_a_date_of_its_own():
    X, y, relevant, groups = datasets.make_grouped(600, 40, n_groups=60, task="regression")
    picked = fit(X, y, groups=groups, time=np.random.default_rng(0).permutation(600)).support_
    assert picked[relevant].sum() >= 3
    assert picked[~relevant].sum() <= 1


@every_test
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array, "dask"])
@pytest.mark.parametrize("interpolated", [False, True])
def test_an_oversampled_class_is_no_evidence_for_noise(selector, container, interpolated):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 70)) if interpolated else rng.integers(5, size=(500, 70))
    parents = rng.integers(45, size=410)
    others = (parents + rng.integers(1, 6, 410)) % 45 if interpolated else parents
    X = np.vstack([X, X[parents] + rng.random((410, 1)) * (X[others] - X[parents])])
    y = (np.arange(910) < 45) | (np.arange(910) >= 500)
    if container == "dask":
        X = pytest.importorskip("dask.dataframe").from_pandas(pd.DataFrame(X).add_prefix("x"), 2)
    fitted = selector().fit(X if container == "dask" else container(X), y)
    assert fitted.n_features_ <= 1
    assert "add no evidence" in fitted.dependence_


def test_seasons_are_found_beside_a_drift():
    rng, days = np.random.default_rng(0), pd.date_range("2000-01-01", periods=2500)
    X = pd.DataFrame({"weekday": days.day_name(), "month": days.month})
    X["drift"] = rng.normal(size=2500).cumsum()
    y = (days.day_of_week > 4) + np.sin(days.month) + rng.normal(size=2500).cumsum() / 10
    y = y.to_numpy() + rng.normal(size=2500)
    order = rng.permutation(2500)
    selector = fit(X.iloc[order], y[order], time=days[order])
    assert selector.get_feature_names_out().tolist() == ["weekday", "month"]


def test_a_file_arranged_by_class_keeps_its_columns():
    rng = np.random.default_rng(0)
    y = np.tile(np.arange(15), 2).repeat(20)
    X, _, _ = datasets.make_autocorrelated(600, 12, coefficient=0.4)
    X[:, :4] += rng.normal(size=(15, 4))[y]
    selector = fit(X, y.astype(str))
    assert selector.dependence_
    assert selector.get_support(indices=True).tolist() == [0, 1, 2, 3]


def test_too_few_groups_are_named_as_the_cause():
    groups = np.arange(120) // 20
    X = (
        pd.DataFrame(np.random.default_rng(0).normal(size=(120, 20)))
        .add_prefix("x")
        .assign(arm=groups % 2)
    )
    with pytest.warns(SelectionWarning, match="'arm' would pass .* 6 groups are too few"):
        selector = CalibratedBoruta(random_state=0).fit(X, groups % 2, groups=groups)
    assert verdicts(selector)["reason"]["arm"] == "6 groups are too few to tell it from chance"


@pytest.mark.parametrize("name", ["colon.csv", "prostate.parquet"])
def test_real_genes(name, public_data):
    X = (pd.read_csv if name.endswith("csv") else pd.read_parquet)(public_data(name))
    y, X = X.pop("label").to_numpy(), X.to_numpy(float)
    p_values = stats.mannwhitneyu(X[y == y[0]], X[y != y[0]]).pvalue
    assert fit(X, y).support_[stats.false_discovery_control(p_values) <= 0.05].mean() >= 0.85

    shares = []
    for seed in range(6):
        labels = np.random.default_rng(seed).permutation(y) == y[0]
        spiked = X[:, :1000].copy()
        spiked[:, :40] += 1.5 * spiked[:, :40].std(axis=0) * labels[:, None]
        picked = fit(spiked, labels).support_
        assert picked[:40].sum() >= 36
        shares.append(picked[40:].sum() / picked.sum())
    assert np.median(shares) <= 0.05
