from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from shadowsift import ForwardSelection, L1Selection, StabilitySelection


class Recording(SelectKBest):
    """Notes the rows that it is given, by the number in the first column, and what it keeps."""

    fits: ClassVar[list] = []

    def fit(self, X, y):
        self.fits.append((X[:, 0].astype(int), super().fit(X, y).get_support()))
        return self


def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 8))
    return X, X[:, 1] - X[:, 2] + rng.normal(size=200)


def test_scores_are_the_frequencies_on_subsamples_of_whole_groups():
    X, y = table()
    X[:, 0], groups = np.arange(200), np.arange(200) // 4
    Recording.fits.clear()
    selector = StabilitySelection(Recording(f_regression, k=3), n_resamples=12, sample_fraction=0.5)
    selector.fit(X, y, groups=groups)
    rows, votes = zip(*Recording.fits, strict=True)
    assert len({drawn.tobytes() for drawn in rows}) == 12
    assert {(len(set(drawn)), len(set(groups[drawn]))) for drawn in rows} == {(100, 25)}
    assert selector.scores_.tolist() == np.mean(votes, axis=0).tolist()
    assert selector.support_.tolist() == (selector.scores_ >= 0.8).tolist()


def test_a_chain_of_selectors_votes_on_the_original_columns():
    X, y = table()
    X = pd.DataFrame(X).add_prefix("x").assign(x2=np.where(X[:, 2] > 0, "high", "low"))
    chain = make_pipeline(L1Selection(n_features_to_select=4), ForwardSelection())
    selector = StabilitySelection(chain, n_resamples=5).fit(X, y)
    assert selector.get_feature_names_out().tolist() == ["x1", "x2"]


def test_near_copies_do_not_split_the_vote():
    rng = np.random.default_rng(0)
    for _ in range(5):
        signal = rng.normal(size=200)
        X = signal[:, None] + 0.02 * rng.normal(size=(200, 6))
        y = signal + rng.normal(size=200)
        assert StabilitySelection(sample_fraction=0.5).fit(X, y).n_features_ >= 1


@pytest.mark.slow
def test_it_keeps_less_noise_than_one_lasso():
    noise = np.zeros(2)
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(100, 100))
        y = X[:, :5].sum(axis=1) + rng.normal(size=100)
        for at, kind in enumerate((StabilitySelection, L1Selection)):
            support = kind().fit(X, y).support_
            assert support[:5].all()
            noise[at] += support[5:].sum()
    assert noise[0] < noise[1] / 2


def test_what_cannot_be_honoured_is_refused():
    with pytest.raises(ValueError, match="has no get_support"):
        StabilitySelection(make_pipeline(StandardScaler(), L1Selection())).fit(*table())
    with pytest.raises(ValueError, match="SelectKBest cannot be fitted with weights"):
        StabilitySelection(SelectKBest()).fit(*table(), np.ones(200))


def test_of_two_exact_copies_the_lasso_mostly_keeps_one():
    n_kept = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 8))
        X[:, 5], y = X[:, 0], X[:, 0] + X[:, 1] + rng.normal(size=200) > 0
        n_kept.append(StabilitySelection(n_resamples=20).fit(X, y).support_[[0, 5]].sum())
    assert min(n_kept) == 1
    assert np.mean(n_kept) < 1.5
