"""A fit's whole result is one plain, versioned `Selection`."""

import copy
import io
import pickle

import joblib
import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

import shadowsift as ss
from shadowsift.chains import build_selector, fit_selector
from shadowsift.methods import METHODS, UNKNOWN, method_of
from shadowsift.selection.steps import selection_of
from shadowsift.selector import Selector

X = np.random.default_rng(0).normal(size=(60, 4))
Y = X[:, 0] - 2 * X[:, 2]


def leaves(value):
    if isinstance(value, dict | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


@pytest.mark.parametrize("method", METHODS)
def test_a_fit_leaves_plain_data_and_nothing_private(method):
    selector = build_selector(method).fit(X, Y)
    assert not [name for name in vars(selector) if name.startswith("_")]
    selector = copy.deepcopy(selector)  # which works out any effects that were put off
    state = selector.selection_.__getstate__()
    assert (state["version"], state["method"]) == (1, method)
    assert all(isinstance(leaf, np.ndarray | str | int | float | None) for leaf in leaves(state))
    opened = vars(pickle.loads(pickle.dumps(selector)))
    np.testing.assert_equal(vars(opened.pop("selection_")), vars(selector.selection_))
    np.testing.assert_equal(opened, {k: v for k, v in vars(selector).items() if k != "selection_"})


@pytest.mark.parametrize("method", METHODS)
def test_the_registry_says_what_a_method_can_do(method):
    dd, selector = pytest.importorskip("dask.dataframe"), build_selector(method)
    assert method_of(type("Own", (type(selector),), {})) is METHODS[method]
    if METHODS[method].on_bins:
        assert selector.fit(dd.from_array(X), Y).support_[2]
    else:
        with pytest.raises(TypeError, match="only ever held as bins"):
            selector.fit(dd.from_array(X), Y)


def test_a_later_version_is_refused_and_a_missing_field_has_its_default():
    state, blank = (
        ss.VarianceFilter().fit(X).selection_.__getstate__(),
        object.__new__(ss.Selection),
    )
    with pytest.raises(ValueError, match=r"version 2.*Upgrade shadowsift"):
        blank.__setstate__(state | {"version": 2})
    del state["steps"]
    blank.__setstate__(state | {"added_later": 1})
    assert (blank.steps, blank.n_selected) == ({}, 4)


def test_joblib_writes_the_record_of_rounds_once():
    selector = ss.CalibratedBoruta(random_state=0).fit(np.tile(X, 50), Y)
    joblib.dump(selector, stream := io.BytesIO())
    assert stream.getvalue().count(selector.importance_history_.tobytes()) == 1


def test_no_attribute_outlasts_its_fit():
    selector = ss.MutualInfoFilter(threshold=0.01).fit(X, Y)
    assert not hasattr(selector.set_params(threshold=None).fit(X, Y), "threshold_")
    with pytest.raises(ValueError, match="inconsistent"):
        selector.fit(X, Y[1:])
    assert not [name for name in ("support_", "p_values_", "task_") if hasattr(selector, name)]
    with pytest.raises(NotFittedError):
        selector.summary()


class FirstColumn(Selector):
    def __init__(self, keep=None, min_features=0):
        self.keep, self.min_features = keep, min_features

    def fit(self, X, y=None):
        self.means_ = self._own = np.mean(X, axis=0)
        is_first = np.arange(self._read_table(X).n_columns) == 0
        self._conclude(is_first, self.means_, np.where(is_first, "first", "later"))
        return self


def test_a_users_selector_keeps_its_own_attributes():
    selector = pickle.loads(pickle.dumps(FirstColumn(keep=[3]).fit(X)))
    assert selector.selection_.decisions.tolist() == ["kept", "dropped", "dropped", "forced"]
    np.testing.assert_array_equal([selector.means_, selector._own], [X.mean(axis=0)] * 2)
    assert (selector.selection_.method, method_of(FirstColumn)) == ("FirstColumn", UNKNOWN)


def test_a_chain_is_one_selection_in_the_order_of_the_table():
    constant_first = np.column_stack([np.ones(60), X])
    chain = fit_selector(build_selector("variance,l1"), constant_first, Y, groups=np.arange(60))
    selection = pickle.loads(pickle.dumps(selection_of(chain)))
    assert selection.evidence["step"].tolist() == ["variance", "l1", "l1", "l1", "l1"]
    assert selection.names[selection.selected].tolist() == ["x1", "x3"]
    assert (selection.order[0], selection.order[-1], selection.ranks[0]) == (3, 0, 5)
    assert (selection.task, selection.row_arguments) == ("regression", ("groups",))


def test_a_chain_may_hold_another_librarys_selector():
    chain = make_pipeline(ss.VarianceFilter(), SelectKBest(k=1)).fit(X, X[:, 1] > 0)
    assert selection_of(chain).selected.tolist() == [False, True, False, False]


class WithoutFirst(ss.VarianceFilter):
    def fit(self, X, y=None):
        super().fit(X, y)
        self.support_ = self.support_ & (np.arange(self.n_features_in_) > 0)
        return self


def test_a_support_that_was_changed_after_the_fit_counts_everywhere():
    summary = WithoutFirst().fit(X).summary()
    assert summary["selected"].tolist() == [True, True, True, False]
    assert summary["feature"].iloc[-1] == "x0"
    chain = make_pipeline(WithoutFirst(), ss.VarianceFilter()).fit(X)
    assert selection_of(chain).selected.tolist() == [False, True, True, True]


def test_a_refit_that_refuses_a_dask_frame_leaves_no_selection():
    frame = pytest.importorskip("dask.dataframe").from_array(X)
    selector = ss.L1Selection().fit(X, Y)
    with pytest.raises(TypeError, match="bins"):
        selector.fit(frame, Y)
    with pytest.raises(NotFittedError):
        selector.transform(X)
