"""Which columns MinimalSet keeps, on tables whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from shadowsift import MinimalSet, SelectionWarning
from shadowsift.estimator.explaining import is_explaining, without_explaining
from shadowsift.minimal import search

pytestmark = pytest.mark.filterwarnings("ignore:.*No column was selected")


def kept(X, y, rows=None, **options):
    return MinimalSet(**options).fit(X, y, **rows or {}).get_support(indices=True).tolist()


def normal(n_rows, n_columns, seed=0):
    """The columns, and one more as noise."""
    cells = np.random.default_rng(seed).normal(size=(n_rows, n_columns + 1))
    return cells[:, 1:], cells[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (lambda X, noise: 2 * X[:, 0] + X[:, 1] ** 2 + np.sin(3 * X[:, 2]) + noise / 3, [0, 1, 2]),
        (lambda X, noise: (X[:, 3] > 0) != (X[:, 7] > 0), [3, 7]),
        (lambda X, noise: np.digitize(X[:, 1], [-0.5, 0.5]) + 3 * (X[:, 5] > noise / 3), [1, 5]),
    ],
    ids=["curves", "xor", "six classes"],
)
def test_it_keeps_the_drivers_alone(effect, expected):
    X, noise = normal(600, 10)
    assert kept(X, effect(X, noise)) == expected


@pytest.mark.slow
def test_a_pure_interaction_is_found_among_hundreds_of_columns():
    X, noise = normal(600, 300)
    assert kept(X, X[:, 0] + 1.5 * np.sign(X[:, 17] * X[:, 290]) + noise, cv=3) == [0, 17, 290]


@pytest.mark.slow
def test_a_flood_of_copies_hides_no_weaker_column():
    X, noise = normal(500, 303)
    X[:, 3:] = X[:, [0]] + X[:, 3:] / 50
    chosen = kept(X, 3 * X[:, 0] + X[:, 1] + X[:, 2] + noise / 2, cv=3)
    assert len(chosen) == 3
    assert {1, 2} < set(chosen)


def test_ids_and_many_levels_fool_it_no_more_than_they_hide_a_real_category():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"of {n}": rng.integers(n, size=800).astype(str) for n in (30, 40, 200, 600)})
    X = X.assign(id=[f"u{row}" for row in range(800)], row=range(800), x=rng.normal(size=800))
    y = X["x"] + rng.normal(size=40)[X["of 40"].astype(int)] + rng.normal(size=800) > 0
    assert X.columns[kept(X, y)].tolist() == ["of 40", "x"]


@pytest.mark.slow
def test_noise_scores_at_chance_and_keeps_nothing():
    tables = [normal(100, 12, seed) for seed in range(10)]
    fits = [MinimalSet().fit(X, noise > 0) for X, noise in tables]
    assert sum(fit.n_features_ > 0 for fit in fits) <= 2
    curve = np.mean([fit.curve_["mean_score"] for fit in fits], axis=0)
    np.testing.assert_allclose(curve, 0.5, atol=0.06)


@pytest.mark.slow
def test_real_genes_with_random_labels_score_at_chance(public_data):
    X = pd.read_csv(public_data("colon.csv")).drop(columns="label").to_numpy()
    labels = [np.random.default_rng(seed).permutation(62) % 2 for seed in range(3)]
    fits = [MinimalSet(n_features_to_select=5).fit(X, y) for y in labels]
    assert np.mean([fit.curve_["mean_score"][5] for fit in fits]) < 0.65


def test_an_empty_selection_says_why():
    X = np.tile(np.eye(2), (20, 1))
    with pytest.warns(SelectionWarning, match="better than a guess"):
        assert MinimalSet(time_ordered=False).fit(X, np.arange(40) // 20).n_features_ == 0


@pytest.mark.slow
def test_madelon_needs_a_few_of_its_twenty(public_data):
    X = pd.read_parquet(public_data("madelon.parquet"))
    y = X.pop("label")
    selector = MinimalSet(cv=3).fit(X[:1500], y[:1500])
    assert 5 <= selector.n_features_ <= 12
    model = ExtraTreesClassifier(30, random_state=0).fit(selector.transform(X[:1500]), y[:1500])
    assert model.score(selector.transform(X[1500:]), y[1500:]) > 0.84


@pytest.mark.slow
def test_a_larger_tolerance_keeps_fewer():
    X, noise = normal(800, 6)
    y = X[:, :3] @ [3, 1.5, 0.8] + noise / 3  # 76%, 19% and 5% of the gain
    assert [kept(X, y, tolerance=share) for share in (0.01, 0.1, 0.4)] == [[0, 1, 2], [0, 1], [0]]


def test_a_count_takes_the_best_set_and_not_the_best_columns():
    X, noise = normal(800, 6)
    y = X[:, 0] + 3 * np.sign(X[:, 1] * X[:, 2]) + noise / 3
    assert kept(X, y, n_features_to_select=2) == [1, 2]
    with pytest.warns(SelectionWarning, match="X has no more"):
        assert len(kept(X, y, n_features_to_select=7, cv=2)) == 6


def test_keep_is_in_from_the_start():
    X, noise = normal(400, 6)
    X[:, 4] = X[:, 0]
    selector = MinimalSet(keep=[4, 5]).fit(X, 2 * X[:, 0] + X[:, 1] + noise / 3)
    first = selector.summary()[:3]
    assert first["feature"].tolist() == ["x4", "x5", "x1"]
    assert first["decision"].tolist() == ["kept", "forced", "kept"]
    assert (selector.n_features_, selector.curve_["n_features"][0]) == (3, 2)


def test_weights_decide_which_rows_count():
    X, noise = normal(600, 4)
    is_first = np.arange(600) % 2 == 0
    y = np.where(is_first, X[:, 0], X[:, 1]) + noise / 5
    assert kept(X, y, {"sample_weight": is_first * 1e9}) == [0]
    assert kept(X, y, {"sample_weight": np.where(is_first, 1e-12, 1e-9)}) == [1]


def test_columns_that_only_name_the_subject_are_dropped():
    rng = np.random.default_rng(0)
    groups = rng.permutation(600) % 60
    X = np.column_stack([rng.normal(size=600), rng.normal(size=(60, 4))[groups]])
    y = 1.5 * X[:, 0] + rng.normal(size=60)[groups]
    assert kept(X, y, {"groups": groups}) == [0]
    assert len(kept(X, y)) > 1


def test_a_column_that_only_tells_the_date_is_dropped():
    X, noise = normal(600, 4)
    X[:, 1:] = lfilter([1], [1, -0.99], X[:, 1:], axis=0)
    y, rows = 3 * X[:, 0] + lfilter([1], [1, -0.95], noise / 2), np.argsort(noise)
    assert kept(X[rows], y[rows], {"time": rows}) == [0]
    assert len(kept(X[rows], y[rows])) > 1


def test_copied_rows_add_no_evidence():
    X, noise = normal(120, 8)
    rows = np.random.default_rng(0).permutation(600) % 120
    selector = MinimalSet().fit(X[rows], noise[rows])
    assert selector.n_features_ == 0
    assert selector.curve_["mean_score"].max() < 0.1


def test_containers_and_threads_change_nothing(as_frame):
    X, noise = normal(200, 5)
    X[X < 0], y = 0, X[:, 0] + X[:, 3] + noise / 2
    expected = MinimalSet(cv=2, n_jobs=1).fit(X, y)
    for table in (as_frame(pd.DataFrame(X).add_prefix("x")), sparse.csr_array(X)):
        found = MinimalSet(cv=2, n_jobs=2).fit(table, y)
        assert found.support_.tolist() == expected.support_.tolist() == [1, 0, 0, 1, 0]
        if not sparse.issparse(table):  # whose bins differ a little
            pd.testing.assert_frame_equal(found.summary(), expected.summary())


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_of_the_target_changes_nothing(unit):
    X, noise = normal(200, 4)
    assert kept(X, (X[:, 2] + noise / 3) * unit, cv=2) == [2]


def test_the_callers_model_judges_in_few_fits():
    class Counted(LinearRegression):
        def fit(self, X, y):
            widths.append(X.shape[1])
            return super().fit(X, y)

    (X, noise), widths = normal(400, 30), []
    y = 2 * X[:, 0] ** 2 + 2 * X[:, 1] + X[:, 2] + noise / 3
    splits = [
        (np.flatnonzero(at % 5 != fold), at[fold::5])
        for at in [np.arange(400)]
        for fold in range(5)
    ]
    selector = MinimalSet(Counted(), cv=splits, n_jobs=1).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [1, 2]
    assert len(widths) <= 50
    expected = cross_val_score(LinearRegression(), X, y, cv=splits).mean()
    assert selector.curve_["mean_score"][-1] == pytest.approx(expected)


def test_a_score_that_does_not_suit_the_target_is_named():
    X, noise = normal(60, 2)
    with pytest.raises(ValueError, match="'roc_auc' cannot score a regression"):
        MinimalSet(scoring="roc_auc").fit(X, X[:, 0] + noise)


@pytest.mark.slow
def test_very_uneven_weights_hide_no_plain_effect():
    for seed in range(4):
        X, noise = normal(200, 12, seed)
        weights = np.random.default_rng(seed + 9).lognormal(0, 2, 200)
        assert kept(X, X[:, 0] + noise / 10, {"sample_weight": weights}) == [0]


def test_a_category_with_a_few_rows_to_a_level_needs_no_company():
    for seed in range(3):
        (X, noise), rng = normal(900, 2, seed), np.random.default_rng(seed + 9)
        levels = rng.integers(200, size=900)
        frame = pd.DataFrame(X).assign(id=np.arange(900).astype(str), level=levels.astype(str))
        assert kept(frame.rename(columns=str), rng.normal(size=200)[levels] + noise / 5) == [3]


def test_a_class_of_one_row_buys_no_column():
    assert kept(normal(200, 6)[0], np.arange(200) == 77) == []


def test_a_far_outlier_hides_no_column_and_is_named_in_the_score():
    X, noise = normal(300, 4)
    y = np.where(np.arange(300) == 5, 1e4, X[:, 0] + noise / 3)
    assert kept(X, y, scoring="neg_median_absolute_error") == [0]
    assert MinimalSet(cv=2).fit(X, y).selection_.curve_score == "R² with far outliers pulled in"


def test_a_fit_that_explains_nothing_keeps_the_same_columns():
    X, noise = normal(400, 30)
    y = X[:, 0] + X[:, 1] ** 2 + 0.3 * noise
    with without_explaining():
        assert kept(X, y, cv=3) == [0, 1]
    assert is_explaining()
    assert kept(X, y, cv=3) == [0, 1]


def test_such_a_fit_does_not_order_candidates_that_it_will_all_keep(monkeypatch):
    rng = np.random.default_rng(0)
    y = np.arange(1500) % 15
    X = rng.normal(size=(1500, 120)) + 0.5 * rng.normal(size=(15, 120))[y]
    monkeypatch.setattr(search, "_step_back", None)
    with without_explaining():
        assert len(kept(X, y, cv=2)) > 2 * search.N_CANDIDATES


def test_such_a_fit_skips_counts_that_are_too_few_and_ends_at_the_same_one(monkeypatch):
    monkeypatch.setattr(search, "_fall_short", lambda *_: False)
    rng = np.random.default_rng(1)
    X = rng.normal(size=(3000, 60))
    y = X[:, :40].sum(axis=1)
    plain = MinimalSet(random_state=0).fit(X, y)
    with without_explaining():
        quick = MinimalSet(random_state=0).fit(X, y)
    assert (quick.support_ == plain.support_).all()
    assert len(quick.curve_["n_features"]) < len(plain.curve_["n_features"]) / 2
