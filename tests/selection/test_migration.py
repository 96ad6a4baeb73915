"""Selectors that release 0.1.0 pickled open whole."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.base import clone

from shadowsift.methods import METHODS, short_name
from shadowsift.plots.selectors import plot_kinds
from shadowsift.report import render_report

pytestmark = pytest.mark.usefixtures("quick_defaults")

STORED = Path(__file__).parent.parent / "boruta" / "selectors-0.1.pickle"
FIRST_PLOTS = {"rfe": "curve", "forward": "curve", "l1": "path"}
FIRST_PLOTS |= {"calibrated": "evidence", "greedy": "importance", "boruta": "importance"}
RELEASED = [*FIRST_PLOTS, "variance", "mutual-info", "chi2", "correlation", "mrmr"]
RELEASED += ["stability", "tree", "permutation"]


class AsWritten(pickle.Unpickler):
    """Gives each selector's attributes as they lie in the file, with none of our code."""

    def find_class(self, module, name):
        return type(name, (), {}) if module == "shadowsift" else super().find_class(module, name)


@pytest.fixture(params=RELEASED)
def stored(request):
    """The method, its selector, the attributes that were written, and the selected names."""
    with STORED.open("rb") as stream:
        written = AsWritten(stream).load()
    for (selector, selected), (raw, _) in zip(
        pickle.loads(STORED.read_bytes()), written, strict=True
    ):
        if short_name(type(selector)) == request.param:
            return request.param, selector, vars(raw), selected
    raise AssertionError(f"{request.param} is not in the file")


def test_the_summary_and_every_public_attribute_are_as_written(stored):
    _, selector, written, _ = stored
    columns = {"feature": "_names", "selected": "support_", "decision": "_decisions"}
    columns |= {"score": "scores_", "rank": "ranking_", "reason": "_reasons"}
    expected = pd.DataFrame({name: written[key] for name, key in columns.items()})
    expected = expected.assign(**written["_evidence"]).sort_values(
        ["selected", "rank", "score"], ascending=[False, True, False], ignore_index=True
    )
    for opened in (selector, pickle.loads(pickle.dumps(selector))):
        pd.testing.assert_frame_equal(opened.summary(), expected, check_exact=True)
        assert not [name for name in vars(opened) if name.startswith("_")]
        for name in {name for name in written if not name.startswith("_")} - {"estimator"}:
            np.testing.assert_equal(getattr(opened, name), written[name], name)


def test_it_transforms_draws_and_fits_again(stored, penguins_csv):
    method, selector, _, selected = stored
    X = pd.read_csv(penguins_csv)
    y = X.pop("species")
    assert METHODS[method].class_name in repr(selector)
    assert selector.get_params().get("time_ordered", False) is False
    assert hasattr(selector, "dependence_") == hasattr(selector, "time_ordered")
    assert list(selector.transform(X)) == selected
    assert plot_kinds(selector.selection_)[0] == FIRST_PLOTS.get(method, "scores")
    assert selector.plot(Figure()).has_data()
    assert selected[0] in render_report(selector)
    assert repr(clone(selector)) == repr(selector)
    assert selector.fit(X[::4], y[::4]).n_features_
