import itertools

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from shadowsift import CalibratedBoruta, GreedyBoruta, VarianceFilter, compare
from shadowsift.chains import build_selector, fit_selector
from shadowsift.datasets import make_drivers
from shadowsift.methods import METHODS
from shadowsift.plots import plot_selector
from shadowsift.plots.colours import LOOKS
from shadowsift.plots.rows import MAX_ROWS, choose_rows
from shadowsift.plots.selectors import plot_kinds
from shadowsift.plots.style import shorten
from shadowsift.selection.steps import selection_of

pytestmark = pytest.mark.usefixtures("quick_defaults")

BAD_MATH = r"$\frac{ per $m^"
X, y, _ = make_drivers()
X = X.rename(columns={"x1": BAD_MATH, "x3": "a long name, " * 20 + "part 3"})
QUICK = {"forward": {"cv": 2}, "rfe": {"cv": 2}, "stability": {"n_resamples": 5}}


def assert_legible(ax, least_width=0.35):
    """Draw it: all text lies inside the figure, and no two row labels touch."""
    FigureCanvasAgg(ax.figure).draw()
    page = ax.figure.bbox.padded(1)
    for box in [
        ax.get_tightbbox(),
        ax.get_legend().get_window_extent() if ax.get_legend() else page,
    ]:
        assert page.x0 <= box.x0 < box.x1 <= page.x1
        assert page.y0 <= box.y0 < box.y1 <= page.y1
    assert ax.get_position().width > least_width
    boxes = [label.get_window_extent() for label in ax.get_yticklabels() if label.get_text()]
    assert not any(first.overlaps(second) for first, second in itertools.pairwise(boxes))


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.slow
@pytest.mark.parametrize("method", [*METHODS, "variance,mrmr"])
def test_every_picture_of_every_method_is_legible(method):
    selector = fit_selector(build_selector(method, QUICK.get(method)), X, y)
    for kind in plot_kinds(selection_of(selector)):
        ax = plot_selector(selector, Figure(), kind)
        for panel in ax.figure.axes:
            assert_legible(panel, 0.35 if len(ax.figure.axes) == 1 else 0.2)
        assert kind not in ("evidence", "importance", "scores") or BAD_MATH in labels(ax)


def test_plot_makes_its_own_axes_or_uses_the_given_ones():
    mpl.use("agg")
    import matplotlib.pyplot as plt

    plt.close("all")  # those of other tests
    selector = GreedyBoruta(random_state=0).fit(X, y)
    settings = dict(mpl.rcParams)
    ax = Figure().add_subplot()
    assert selector.plot(ax, kind="decisions") is ax
    assert not plt.get_fignums()
    assert selector.plot().figure is plt.gcf()
    plt.close("all")
    assert dict(mpl.rcParams) == settings
    with pytest.raises(ValueError, match="'importance' or 'evidence' or 'decisions'"):
        selector.plot(kind="boxes")
    with pytest.raises(NotFittedError):
        plot_selector(GreedyBoruta())


def test_points_stand_at_the_scores():
    selector = VarianceFilter(threshold=1.5).fit(X)
    ax = selector.plot(Figure())
    points = [line.get_xydata()[0] for line in ax.lines if line.get_marker() in ("o", "X")]
    summary = selector.summary()
    np.testing.assert_allclose(points, np.c_[summary["score"], summary.index])
    assert labels(ax) == [shorten(name) for name in summary["feature"]]
    assert ax.lines[-1].get_xdata()[0] == 1.5


@pytest.mark.parametrize("method", ["calibrated", "greedy", "boruta"])
def test_decisions_add_up_in_every_round(method):
    selector = fit_selector(build_selector(method), X, y)
    ax = selector.plot(Figure(), kind="decisions")
    counts = {line.get_label().split(" (")[0]: line.get_ydata() for line in ax.lines}
    assert set(counts["confirmed"] + counts["undecided"] + counts["rejected"]) == {20}
    final = selector.summary()["decision"].value_counts()
    assert counts["confirmed"][-1] == final["confirmed"]
    assert counts["undecided"][-1] == final.get("tentative", 0)


def test_the_calibrated_picture_names_the_evidence():
    selector = CalibratedBoruta(random_state=0).fit(X, y)
    remarks = [text.get_text() for text in selector.plot(Figure(), "importance").texts]
    confirmed = selector.summary().query("selected").sort_values("p_value")
    expected = [f"q = {row.q_value:.2g} ({row.evidence})" for row in confirmed.itertuples()]
    assert remarks[: len(expected)] == expected
    assert len(expected) >= 8


@pytest.mark.parametrize("method", ["greedy", "variance", "correlation", "l1"])
def test_ten_thousand_long_names(method):
    values = np.random.default_rng(0).normal(size=(60, 10_000))
    wide = pd.DataFrame(values).add_prefix("expression of a gene with a long name, probe ")
    settings = {"l1": {"cv": 2}, "greedy": {"n_estimators": 100}}.get(method)
    selector = fit_selector(build_selector(method, settings), wide, values[:, :2].sum(axis=1))
    rows = choose_rows(selector.selection_)
    assert len(rows) <= MAX_ROWS
    assert sorted(np.concatenate([row.columns for row in rows])) == list(range(10_000))
    ax = selector.plot(Figure())
    assert_legible(ax)
    assert len(set(labels(ax))) == len(labels(ax))


@pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning")
@pytest.mark.parametrize("method", ["calibrated", "chi2", "rfe", "forward", "l1"])
def test_one_constant_column_and_an_empty_selection(method):
    selector = fit_selector(build_selector(method), np.ones((40, 1)), np.arange(40) % 2)
    assert selector.n_features_ == 0
    assert_legible(selector.plot(Figure()))


@pytest.mark.parametrize("kind", ["scores", "selections", "agreement"])
def test_pictures_of_a_comparison(kind):
    methods = {BAD_MATH: "chi2", "variance,mutual-info,correlation,mrmr": "mrmr", "l1": "l1"}
    ax = compare(X, y, methods, estimator=LogisticRegression(), cv=2).plot(Figure(), kind)
    assert_legible(ax)
    assert BAD_MATH in labels(ax)


def test_shortening_keeps_both_ends_and_counts_wide_letters_twice():
    assert shorten("line\nbreak") == "line break"
    assert shorten("abcdefghijklmnop", 9) == "abcd…mnop"
    assert shorten("가나다라마바사", 9) == "가나…바사"


def test_decisions_on_axes_that_share_a_scale():
    X = np.random.default_rng(0).normal(size=(60, 120))
    selector = GreedyBoruta(random_state=0).fit(X, X[:, 0] > 0)
    for ax in Figure().subplots(1, 2, sharey=True):
        assert selector.plot(ax, kind="decisions").get_yscale() == "symlog"


@pytest.mark.parametrize("method", ["calibrated", "greedy", "boruta"])
def test_the_evidence_lies_on_the_side_of_each_decision(method):
    rng = np.random.default_rng(0)
    faint = rng.normal(size=(600, 60))
    target = faint[:, :20] @ np.linspace(0, 0.5, 20) + rng.normal(size=600)
    selector = fit_selector(build_selector(method), faint, target)
    ax = selector.plot(Figure(), "evidence")
    marks = [ax.transData.transform(own.get_xydata())[:, 0] for own in ax.lines[:-1]]
    line = ax.transData.transform([ax.lines[-1].get_xdata()[0], 0])[0]
    by_colour = {own.get_color(): [] for own in ax.lines}
    for own, places in zip(ax.lines, marks, strict=False):
        by_colour[own.get_color()].extend(places)
    assert max(by_colour[LOOKS["rejected"][0]]) < line < min(by_colour[LOOKS["confirmed"][0]])
