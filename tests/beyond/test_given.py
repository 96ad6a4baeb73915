import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier

from shadowsift import (
    Boruta,
    CalibratedBoruta,
    Forest,
    MinimalSet,
    MutualInfoFilter,
    compare,
    recommend,
)
from shadowsift.chains import build_selector, fit_selector, summarize
from shadowsift.report import render_report

every_task = pytest.mark.parametrize("task", ["regression", "classification", "survival"])


@every_task
def test_columns_that_only_follow_a_given_one_are_not_confirmed(task, cohort, target, calibrated):
    X, rng = cohort
    y = target(task, X["age"] + 0.5 * X["gene0"] + 0.5 * X["gene1"] ** 2, rng)
    assert len(calibrated(X, y)[1]) > 10
    summary, found = calibrated(X, y, given=["age"])
    assert found == {"gene0", "gene1"}
    assert summary.loc["age", ["selected", "decision"]].tolist() == [True, "given"]
    assert np.isnan(summary.loc["age", "p_value"])


def _confounders(rng, n_rows):
    """Given columns, and what both the target and the candidates get from them."""
    z, other, batch = *rng.normal(size=(2, n_rows)), rng.geometric(0.08, n_rows)
    of_batches, is_gap = rng.normal(size=batch.max() + 1)[batch], rng.random(n_rows) < 0.2
    days = rng.integers(1000, size=n_rows)
    return {
        "bend": ({"z": z}, z**2),
        "wave": ({"z": z}, 1.5 * np.sin(3 * z)),
        "step": ({"z": z}, 2.0 * (z > 0.3)),
        "product": ({"z": z, "other": other}, z * other),
        "batches": (
            {"batch": batch.astype(str), "sex": np.where(z > 0, "f", "m")},
            of_batches + (z > 0),
        ),
        "numbered batches": ({"batch": batch}, of_batches),
        "gaps": ({"z": np.where(is_gap, np.nan, z)}, z),
        "slopes by batch": ({"z": z, "batch": batch.astype(str)}, z * (1 + of_batches / 2)),
        "weekends": ({"day": pd.to_datetime(days, unit="D")}, 2.0 * (days % 7 < 2)),
        "dates": ({"day": pd.to_datetime(days, unit="D")}, 1.5 * np.sin(days / 58)),
        "outlier": ({"z": np.append(-9999, z[1:])}, z),
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*_confounders(np.random.default_rng(0), 9)])
@every_task
def test_any_kind_of_confounding_is_taken_out(kind, task, target, calibrated):
    rng = np.random.default_rng(1)
    known, shared = _confounders(rng, 600)[kind]
    X = pd.DataFrame(rng.normal(size=(600, 8)) + shared[:, None]).add_prefix("x")
    y = target(task, shared + 0.7 * (X["x0"] - shared), rng)
    assert calibrated(X.assign(**known), y, given=[*known])[1] == {"x0"}


@every_task
def test_numbered_batches_count_even_if_the_target_hardly_shows_them(task, target, calibrated):
    rng = np.random.default_rng(5)
    batch = rng.integers(40, size=600)
    shared = rng.normal(size=40)[batch]
    X = (
        pd.DataFrame(rng.normal(size=(600, 8)) + shared[:, None])
        .add_prefix("x")
        .assign(batch=batch)
    )
    assert not calibrated(X, target(task, shared / 4, rng), given="batch")[1]


@pytest.mark.slow
@pytest.mark.parametrize("shape", [np.exp, np.sign])
def test_a_tall_table_shows_no_tie_in_a_far_tail_or_beside_a_step(shape, calibrated):
    rng = np.random.default_rng(9)
    z = rng.normal(size=(150_000, 2))
    shared = 3 * shape(z).sum(axis=1, keepdims=True)
    own = rng.normal(size=(len(z), 5))
    X, y = np.hstack([z, own[:, 1:] + shared]), shared[:, 0] + own[:, 0] + own[:, 1] / 20
    assert calibrated(X, y, given=[0, 1], n_estimators=1)[1] == {"x2"}


@every_task
def test_rare_events_at_the_top_of_a_given_score_are_tested(task, calibrated):
    rng = np.random.default_rng(11)
    X = rng.normal(size=(60_000, 4))
    events = (X[:, 0] > 2.9) & (X[:, 1] > 0)
    y = {
        "classification": events,
        "regression": events * rng.uniform(1, 2, len(X)),
        "survival": np.rec.fromarrays([events, rng.random(len(X))], names="event,time"),
    }[task]
    assert calibrated(X, y, given=[0], n_estimators=1)[1] == {"x1"}


def test_nothing_adds_to_a_given_column_that_defines_a_rare_class(calibrated):
    rng = np.random.default_rng(12)
    for X in rng.normal(size=(4, 5000, 20)):
        assert not calibrated(X, X[:, 0] > 2.6, given=[0], n_estimators=1)[1]


def test_rows_that_cannot_be_adjusted_are_counted():
    X = np.random.default_rng(10).normal(size=(10_000, 4))
    X[:, 1], X[:30, 1] = X[:, 1].round(), np.nan
    X[:30, 0] = 0
    selector = CalibratedBoruta(given=[0, 1], fdr=0.2, n_rounds=5, n_estimators=1, random_state=0)
    assert selector.fit(X, X[:, 2] > X[:, 3]).dependence_ == (
        "30 of 10,000 rows have a gap in a given column, and are left out of the tests. "
        "40 of 10,000 rows lie at the far end of a given number, and are left out of the tests."
    )


def test_interactions_are_found_also_with_a_given_column(cohort, target, calibrated):
    X, rng = cohort
    X["partner"] = rng.normal(size=len(X))
    y = target("regression", X["age"] * (1 + X["gene0"]) + X["gene1"] * X["partner"], rng)
    summary, found = calibrated(X, y, given="age")
    assert found == {"gene0", "gene1", "partner"}
    assert summary.loc["gene1", "reason"] == "matters together with partner"


@pytest.mark.parametrize("ordered", [False, True])
def test_many_classes(ordered, cohort, target, calibrated):
    X, rng = cohort
    y = pd.qcut(target("regression", X["age"] + X["gene0"], rng), 4, list("abcd"))
    assert calibrated(X, y if ordered else y.astype(str), given="age")[1] == {"gene0"}


def test_determined_columns_say_so(cohort, target, calibrated):
    X, rng = cohort
    X["site"] = rng.choice(list("abcde"), len(X))
    determined = {
        "months": 12 * X["age"],
        "square": X["age"] ** 2,
        "band": pd.cut(X["age"], 3, labels=list("xyz")).astype(str),
        "country": X["site"].isin(["a", "b"]),
        "total": X["age"] + X["gene1"],
    }
    X = X.assign(**determined, nearly=X["age"] + 0.05 * X["gene0"])
    y = target("regression", X["age"] + X["gene0"], rng)
    summary, found = calibrated(X, y, given=["age", "site", "gene1"])
    assert {*summary.index[summary["reason"] == "determined by the given columns"]} == {*determined}
    assert found == {"gene0", "nearly"}


def test_a_rounded_ratio_is_determined_and_a_shared_code_is_not(calibrated):
    rng = np.random.default_rng(6)
    X = pd.DataFrame(rng.normal([80, 1.7, 0, 0], [12, 0.1, 1, 1], (400, 4)))
    X.columns = "weight", "height", "age", "marker"
    y = X["marker"] + rng.normal(size=400)
    X.loc[:39, ["age", "marker"]] = -9999
    X["bmi"] = (X["weight"] / X["height"] ** 2).round(1)
    summary, found = calibrated(X, y, given=["weight", "height", "age"])
    assert (found, summary["reason"]["bmi"]) == ({"marker"}, "determined by the given columns")


def test_a_shared_trend_over_visits_is_taken_out(calibrated):
    rng = np.random.default_rng(2)
    subjects, visits = np.divmod(np.arange(480), 6)
    own = rng.normal(size=(480, 9)) + rng.normal(size=(80, 9))[subjects]
    X = (
        pd.DataFrame(own[:, 1:] + (visits[:, None] - 2) ** 2 / 2)
        .add_prefix("x")
        .assign(visit=visits)
    )
    y = own[:, 0] + own[:, 1] + (visits - 2) ** 2 / 2
    assert len(calibrated(X, y, {"groups": subjects})[1]) == 9
    for rows in ({"groups": subjects}, {"groups": subjects, "time": visits}):
        assert calibrated(X, y, rows, given="visit")[1] == {"x0"}


@every_task
def test_naming_the_given_visit_as_the_time_costs_no_evidence(task, target, calibrated):
    rng = np.random.default_rng(8)
    subjects, visits = np.divmod(np.flatnonzero(rng.random(900) < 0.9), 6)
    X = pd.DataFrame(rng.normal(size=(len(visits), 5))).add_prefix("x").assign(visit=visits)
    y = target(task, visits / 3 + X["x0"] / 4, rng)
    X["season"] = np.array([3, 1, 4, 1, 5, 2])[visits]
    grouped, dated = (
        calibrated(X, y, {"groups": subjects, "time": time}, given="visit")[0]
        for time in (None, visits)
    )
    assert abs(np.log(dated["p_value"]["x0"] / grouped["p_value"]["x0"])) < 1
    assert dated["reason"]["season"] == "determined by the given columns"


def test_rare_events_and_rare_values_in_groups_do_not_agree_by_their_absence(calibrated):
    rng = np.random.default_rng(7)
    X = np.column_stack([rng.normal(size=2000), rng.random((2000, 200)) < 0.005])
    y, groups = rng.random(2000) < 0.01, np.arange(2000) // 20
    assert not calibrated(X, y, {"groups": groups}, given=[0])[1]


@every_task
def test_rows_without_weight_have_no_say(task, cohort, target, calibrated):
    X, rng = cohort
    is_counted = rng.random(len(X)) < 0.7
    y = target(task, X["age"] + np.where(is_counted, X["gene0"], 3 * X["gene1"]), rng)
    weights = is_counted * rng.uniform(1, 2, len(X))
    assert calibrated(X, y, {"sample_weight": weights}, given="age")[1] == {"gene0"}


def test_every_container_and_model_gives_the_answer(cohort, target, calibrated):
    X, rng = cohort
    y = target("classification", X["age"] + X["gene0"], rng)
    for table in (X.to_numpy(), sparse.csr_array(X.to_numpy())):
        assert calibrated(table, y, given=[-1])[1] == {"x0"}
    for model in (Forest(class_weight="balanced", criterion="gini"), ExtraTreesClassifier(5)):
        assert calibrated(X, y, given="age", estimator=model, n_estimators=5)[1] == {"gene0"}


def test_given_columns_stay_in_the_output_and_the_report(cohort, target):
    X, rng = cohort
    y = target("regression", X["age"] + X["gene0"], rng)
    chain = build_selector("variance,calibrated", {"fdr": 0.01, "n_estimators": 2}, given=["age"])
    fit_selector(chain, X.assign(flat=1), y)
    assert summarize(chain)["decision"][:2].tolist() == ["given", "confirmed"]
    selector = pickle.loads(pickle.dumps(chain[-1]))
    assert selector.transform(X).columns.tolist() == ["gene0", "age"]
    assert selector.selection_.given == clone(selector).given == ["age"]
    assert "1 of 12 other columns is related to the target beyond" in render_report(selector)


def test_the_minimal_set_adds_only_what_tells_more(target):
    rng = np.random.default_rng(3)
    X = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("x")
    known = ["x1", "x2", "x3", "x4", "x5"]
    total = X[known].sum(axis=1)
    X = X.assign(summed=total, proxy=total + rng.normal(size=400) / 2)
    y = target("regression", total + X["x0"], rng)
    selector = MinimalSet(given=known, cv=3).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["x0", *known]
    roles = selector.summary().set_index("feature")["role"]
    assert roles[["x1", "summed"]].tolist() == ["given", "determined"]


def test_compare_starts_from_the_given_columns(cohort, target):
    X, rng = cohort
    y = target("regression", 2 * X["age"] + X["gene0"], rng)
    result = compare(X, y, given=["age"], cv=2, relevant=["gene0"])
    assert result.scores.index.tolist() == ["all columns", "calibrated", "minimal"]
    assert result.selections.loc[["age", "gene0"]].all(axis=None)
    assert 0.5 < result.chance < result.scores["score"].min() - 0.05
    assert result.scores["specificity"]["minimal"] == 1
    own = compare(X, y, [CalibratedBoruta(given="gene1", n_estimators=1)], given=["age"], cv=2)
    assert own.selectors["calibrated"].given == ["gene1", "age"]
    assert "given=['age']" in recommend(X, y, "screen", given="age").python


def test_other_selectors_refuse_by_name(cohort):
    X, _ = cohort
    for kind in (Boruta, MutualInfoFilter):
        with pytest.raises(TypeError, match=f"{kind.__name__} cannot adjust.*CalibratedBoruta"):
            kind(given=["age"])
    with pytest.raises(ValueError, match="MRMR cannot adjust"):
        compare(X, X["gene0"], ["mrmr"], given=["age"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (["aeg"], "given names 'aeg'.*Did you mean 'age'"),
        (range(15), "every column"),
        (["patient"], "'patient' has a level for nearly every row"),
        (["age", "empty"], "Only 0 rows .* gaps of 'empty'"),
        (["gene0", "gene1"], "determine the target"),
    ],
)
def test_bad_given_is_explained(given, message, cohort):
    X = cohort[0].assign(patient=[f"p{at}" for at in range(500)], empty=np.nan)
    with pytest.raises(ValueError, match=message):
        CalibratedBoruta(given=list(given)).fit(X, X["gene0"] - X["gene1"])


def test_a_rare_class_in_the_middle_of_the_labels_keeps_its_far_rows():
    X = np.random.default_rng(11).normal(size=(10_000, 3))
    y = np.where(X[:, 0] > 2.6, 1, 2 * (np.arange(len(X)) % 2))
    selector = CalibratedBoruta(given=[0], min_features=1, fdr=0.2, n_rounds=5, n_estimators=1)
    assert "far end" not in selector.fit(X, y).dependence_
