"""Any shape, type and setting gives a sound result. CI runs this with bounds checks on."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from shadowsift import Boruta, CalibratedBoruta, Forest, GreedyBoruta

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::shadowsift.SelectionWarning"),
]

ROW_COUNTS = [2, 3, 5, *(base + step for base in (64, 128, 256, 512, 1024) for step in (-1, 0, 1))]
COLUMNS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "binary": lambda rng, n: rng.random(n) < 0.5,
    "one row": lambda rng, n: np.arange(n) == rng.integers(n),
    "counts": lambda rng, n: rng.poisson(0.3, n),
    "constant": lambda rng, n: np.full(n, 3.0),
    "zeros": lambda rng, n: np.zeros(n),
    "empty": lambda rng, n: np.full(n, np.nan),
    "half empty": lambda rng, n: np.where(rng.random(n) < 0.5, np.nan, rng.normal(size=n)),
    "constant or empty": lambda rng, n: rng.choice([np.nan, 1], n),
    "extreme": lambda rng, n: rng.choice([-1.7e308, -5e-324, 0, 5e-324, 1.7e308], n),
    "adjacent": lambda rng, n: 1 + rng.integers(400, size=n) * np.finfo(float).eps,
    "levels": lambda rng, n: np.where(rng.random(n) < 0.1, np.nan, rng.integers(400, size=n)),
}
TARGETS = {
    "two classes": lambda rng, n: np.arange(n) % 2,
    "one row of a class": lambda rng, n: np.arange(n) == 1,
    "many classes": lambda rng, n: np.arange(n) % min(max(n // 2, 2), 70),
    "regression": lambda rng, n: rng.normal(size=n),
    "huge": lambda rng, n: rng.uniform(-1, 1, n) * 1e150,
    "tiny": lambda rng, n: rng.uniform(-1, 1, n) * 1e-300,
}
WEIGHTS = [
    lambda rng, n: None,
    lambda rng, n: np.where(np.arange(n) < 2, 1, rng.random(n) < 0.5),
    lambda rng, n: 10 ** rng.uniform(-12, 12, n),
]
FORESTS = st.fixed_dictionaries(
    {},
    optional={
        "max_depth": st.sampled_from([1, 9, None]),
        "max_features": st.sampled_from([1, 0.5, "log2", 100, None]),
        "splitter": st.just("best"),
        "importance": st.sampled_from(["permutation", "zscore"]),
        "max_bins": st.sampled_from([2, 3, 16]),
        "max_samples": st.sampled_from([1, 0.5, None]),
        "min_samples_leaf": st.sampled_from([2, 0.3, 5000]),
        "min_samples_split": st.sampled_from([7, 1.0]),
    },
)


@st.composite
def problems(draw):
    """The table, target and weights; and the settings that describe them."""
    rng, n_rows = np.random.default_rng(draw(st.integers(0, 99))), draw(st.sampled_from(ROW_COUNTS))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=10))
    X = np.column_stack([COLUMNS[kind](rng, n_rows) for kind in kinds]).astype(float)
    container = draw(st.sampled_from([np.array, np.asfortranarray, sparse.csr_array, pd.DataFrame]))
    target = draw(st.sampled_from(list(TARGETS)))
    data = container(X), TARGETS[target](rng, n_rows), draw(st.sampled_from(WEIGHTS))(rng, n_rows)
    described = {
        "categorical_features": [kind == "levels" for kind in kinds],
        "task": "classification" if "class" in target else "regression",
    }
    return data, described, np.isin(kinds, ["constant", "zeros", "empty"])


@settings(max_examples=250)
@given(problems(), FORESTS, st.booleans())
def test_forest(problem, forest_settings, entropy):
    data, described, useless = problem
    criterion = "entropy" if entropy and described["task"] == "classification" else "auto"
    forest = Forest(3, criterion=criterion, random_state=0, **forest_settings, **described)
    importances = forest.fit(*data).feature_importances_
    assert np.isfinite(importances).all()
    assert not importances[useless].any()
    if forest.importance == "gain":
        assert importances.min() >= 0
        assert importances.sum() == pytest.approx(1) or not importances.any()


@settings(max_examples=200)
@given(
    problems(),
    st.sampled_from(
        [CalibratedBoruta(fdr=0.3), CalibratedBoruta(fdr=0.9), GreedyBoruta(), Boruta(max_iter=10)]
    ),
    st.sampled_from(["independent", "series", "subjects"]),
)
def test_selectors(problem, selector, rows):
    (X, y, weights), described, useless = problem
    groups = np.arange(len(y)) ** 2 % 7 if rows == "subjects" else None
    selector.set_params(n_estimators=4, time_ordered=rows == "series", random_state=0, **described)
    selector.fit(X, y, weights, groups)
    assert np.isfinite(selector.scores_).all()
    assert not selector.support_[useless].any()
    assert selector.transform(X).shape == (len(y), selector.n_features_)
    if isinstance(selector, CalibratedBoruta):
        assert ((selector.p_values_ > 0) & (selector.q_values_ <= 1)).all()
