"""Every selector asks how the rows belong together, or says that it has no use for it."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.utils.validation import has_fit_parameter

import shadowsift as ss
from shadowsift import chains
from shadowsift.filters import chi_square, relevance
from shadowsift.methods import METHODS
from shadowsift.report import render_report
from shadowsift.selection.steps import selection_of
from shadowsift.stats.effective_rows import count_effective_rows
from shadowsift.table import Quantity, as_target
from shadowsift.table.rows import Rows

pytestmark = pytest.mark.filterwarnings("ignore:.*No column was selected")

BLIND = ["variance", "correlation"]
P_VALUE_FILTERS = ["mutual-info", "chi2", "mrmr"]
WITH_FOLDS = [ss.L1Selection, ss.RecursiveElimination, ss.ForwardSelection, ss.StabilitySelection]
N_ROWS = 160
ROWS = {"groups": np.arange(N_ROWS) % 20, "time": np.arange(N_ROWS) * 37 % N_ROWS}


def plain_table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N_ROWS, 6))
    return X, X @ [1, 0.3, 0.25, 0.2, 0, 0] + rng.normal(size=N_ROWS)


def dependent_noise(kind, seed, n_rows=300):
    rng = np.random.default_rng(seed)
    cells = rng.normal(size=(n_rows, 16))
    if kind == "series":
        cells = lfilter([1], [1, -0.9], cells, axis=0)
    elif kind == "runs":
        subjects = np.arange(n_rows).repeat(rng.integers(3, 15, n_rows))[:n_rows]
        cells = cells[subjects] + 0.3 * rng.normal(size=cells.shape)
    else:
        cells = cells[rng.integers(n_rows // 3, size=n_rows)]
    return cells[:, 1:], cells[:, 0]


@pytest.mark.parametrize("argument", ROWS)
@pytest.mark.parametrize("method", METHODS)
def test_no_selector_takes_groups_or_time_and_ignores_them(method, argument, monkeypatch):
    selector, given = chains.build_selector(method), {argument: ROWS[argument]}
    if method in BLIND:
        assert not has_fit_parameter(selector, argument)
        with pytest.warns(ss.SelectionWarning, match=f"{method} does not use {argument}"):
            chains.fit_selector(selector, *plain_table(), **given)
        return
    for module in (relevance, chi_square):  # whatever the allowance is, every p-value must get it
        monkeypatch.setattr(module, "allow_for_dependence", lambda log_p, *_: log_p / 2)
    plain, told = clone(selector).fit(*plain_table()), selector.fit(*plain_table(), **given)
    assert plain.dependence_ == ""
    assert ("20 groups" if argument == "groups" else "time order") in told.dependence_
    assert not told.summary().equals(plain.summary()) or not np.array_equal(
        told.curve_["mean_score"], plain.curve_["mean_score"]
    )
    if method in P_VALUE_FILTERS:
        assert told.p_values_[0] > plain.p_values_[0]
        assert told.q_values_[0] > plain.q_values_[0]


@pytest.mark.parametrize("kind", [ss.L1Selection, ss.RecursiveElimination, ss.TreeImportance])
def test_a_given_count_says_that_the_rows_made_no_difference(kind):
    with pytest.warns(ss.SelectionWarning, match="groups and time made no difference"):
        selector = kind(n_features_to_select=2).fit(*plain_table(), **ROWS)
    assert selector.dependence_ == ""


@pytest.mark.filterwarnings("error")
def test_held_out_importances_use_the_groups_even_with_a_count():
    selector = ss.RecursiveElimination(KNeighborsRegressor(), n_features_to_select=2)
    grouped = clone(selector).fit(*plain_table(), groups=ROWS["groups"])
    assert "20 groups" in grouped.dependence_
    assert not np.array_equal(grouped.scores_, selector.fit(*plain_table()).scores_)


@pytest.mark.slow
@pytest.mark.parametrize("noise", ["series", "runs", "copies"])
@pytest.mark.parametrize("kind", [*WITH_FOLDS, ss.TreeImportance])
def test_dependent_noise_is_hardly_kept(kind, noise):
    fitted = [kind(random_state=0).fit(*dependent_noise(noise, seed)) for seed in range(6)]
    assert all(selector.dependence_ for selector in fitted)
    assert np.mean([selector.n_features_ for selector in fitted]) <= 2


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("method", P_VALUE_FILTERS)
def test_a_filter_counts_no_copy(method, container):
    X, y = plain_table()
    once = chains.build_selector(method).fit(container(X), y > 0)
    thrice = chains.build_selector(method).fit(container(np.tile(X, (3, 1))), np.tile(y > 0, 3))
    assert "320 of 480 rows" in thrice.dependence_
    np.testing.assert_allclose(thrice.p_values_, once.p_values_)


def test_nearest_neighbours_are_not_copies():
    X, y = plain_table()
    selector = ss.MutualInfoFilter(method="knn", random_state=0)
    thrice = clone(selector).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    np.testing.assert_allclose(thrice.scores_, selector.fit(X, y).scores_)


def test_a_slow_series_counts_as_few_rows_and_a_sorted_file_as_all():
    rng, rows = np.random.default_rng(0), Rows(periods=np.arange(4000))
    x, y = lfilter([1], [1, -0.8], rng.normal(size=(2, 4000)))
    bartlett = 4000 * (1 - 0.64) / (1 + 0.64)
    assert count_effective_rows(x, Quantity(values=y, rows=rows)) == pytest.approx(
        bartlett, rel=0.25
    )
    y = np.sort(y)
    assert count_effective_rows(y + rng.normal(size=4000), Quantity(values=y, rows=rows)) > 2000


def test_time_may_be_dates_text_or_an_ordered_category():
    days = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(ROWS["time"], "D"))
    backwards = pd.Categorical(-ROWS["time"], -np.arange(N_ROWS), ordered=True)
    for time in (days, days.astype(str), backwards):
        periods = as_target(plain_table()[1], N_ROWS, time=time).rows.periods
        np.testing.assert_array_equal(periods, ROWS["time"])


@pytest.mark.parametrize(
    ("time_ordered", "time", "message"),
    [
        (False, ROWS["time"], "Leave one of them out"),
        ("auto", np.ones(N_ROWS), "same value in every row"),
        ("auto", ["May", "June"] * 80, "order in time is unknown"),
    ],
)
def test_a_time_that_cannot_be_used_is_refused(time_ordered, time, message):
    with pytest.raises(ValueError, match=message):
        ss.L1Selection(time_ordered=time_ordered).fit(*plain_table(), time=time)


def spy_on_targets(seen):
    class Spy(ss.MutualInfoFilter):
        def _examine_rows(self, table, target):
            seen.append((self.time_ordered, target))
            return super()._examine_rows(table, target)

    return Spy()


def fit_inside(outer, inner, X, y, time_ordered="auto", **rows):
    if outer == "compare":
        ss.compare(X, y, [inner], cv=2, time_ordered=time_ordered, n_jobs=1, **rows)
    else:
        ss.StabilitySelection(inner, n_resamples=3, time_ordered=time_ordered).fit(X, y, **rows)


@pytest.mark.usefixtures("quick_defaults")
@pytest.mark.parametrize("outer", ["compare", "stability"])
def test_an_inner_selector_is_told_about_its_rows(outer):
    seen = []
    fit_inside(outer, spy_on_targets(seen), *plain_table(), **ROWS)
    assert len(seen) == 3
    assert all(target.rows.fit_arguments().keys() == ROWS.keys() for _, target in seen)
    for time_ordered in (True, False):
        seen.clear()
        fit_inside(outer, spy_on_targets(seen), *plain_table(), time_ordered)
        assert {told for told, _ in seen} == {time_ordered}


@pytest.mark.usefixtures("quick_defaults")
@pytest.mark.parametrize("kind", ["categorical", "series", "polars", "text"])
@pytest.mark.parametrize("outer", ["compare", "stability"])
def test_an_inner_selector_sees_the_order_of_the_classes(outer, kind):
    (X, y), seen, levels = plain_table(), [], ["low", "middle", "high"]
    stages = pd.qcut(y, 3, levels)
    if kind == "polars":
        polars = pytest.importorskip("polars")
        stages = polars.Series(stages.tolist(), dtype=polars.Enum(levels))
    elif kind != "categorical":
        stages = pd.Series(stages) if kind == "series" else stages.tolist()
    fit_inside(outer, spy_on_targets(seen), X, stages)
    assert len(seen) == 3
    for _, target in seen:
        if kind == "text":
            assert target.ranks is None
        else:
            assert target.classes[np.argsort(target.ranks)].tolist() == levels


def test_a_chain_names_the_steps_that_allowed_for_an_order():
    chain = chains.fit_selector(
        chains.build_selector("variance,greedy,l1"), *dependent_noise("series", 0)
    )
    assert selection_of(chain).dependence.startswith("For l1: Neighbouring rows")
    with pytest.warns(ss.SelectionWarning, match="does not use the time order"):
        chains.build_selector("variance,correlation", time_ordered=True)


def test_a_report_says_what_was_allowed_for_and_repeats_it():
    selector = ss.L1Selection().fit(*plain_table(), **ROWS)
    result = ss.compare(*plain_table(), ["l1", "chi2"], cv=2, estimator=Ridge(), **ROWS)
    for page in (render_report(selector), render_report(result)):
        assert "The rows belong to 20 groups. The rows are in time order." in page
        assert "groups=groups, time=time" in page


def test_a_forest_inside_a_selector_has_its_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(40, size=(400, 3)), columns=[*"abc"])
    y = X["a"] % 2 + rng.normal(size=400)

    def scores(own, forests):
        forest = ss.Forest(categorical_features=forests)
        return ss.TreeImportance(forest, categorical_features=own, random_state=0).fit(X, y).scores_

    np.testing.assert_array_equal(scores("auto", ["a"]), scores(["a"], "auto"))
    np.testing.assert_array_equal(scores([False, True, False], ["a"]), scores([0, 1], "auto"))
    assert not np.array_equal(scores("auto", ["a"]), scores("auto", "auto"))


def test_a_far_outlier_of_the_target_is_clipped_for_a_given_forest():
    X, y = plain_table()
    y[0] = 1e6
    given, default = (ss.Boruta(forest, random_state=0).fit(X, y) for forest in (ss.Forest(), None))
    assert given.support_[0]
    np.testing.assert_array_equal(given.scores_, default.scores_)
