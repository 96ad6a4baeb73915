"""Generated tables whose rows depend on each other, or are few, in ways that users bring."""

import numpy as np
from scipy.spatial import distance

from shadowsift import datasets


def runs(task, n_relevant=0, by_class=False, n_subjects=40, stretch=1, random_state=0):
    """Subjects in runs of 3 to 14 rows, times `stretch`, and nothing to say so."""
    rng = np.random.default_rng(random_state)
    subjects = np.repeat(np.arange(n_subjects), stretch * rng.integers(3, 15, n_subjects))
    shares = np.resize([1.0, 0.9, 0.7, 0.5], 40)
    X = np.sqrt(shares) * rng.standard_normal((n_subjects, 40))[subjects]
    X += np.sqrt(1 - shares) * rng.standard_normal(X.shape)
    score = X[:, :n_relevant].sum(axis=1) + rng.standard_normal(n_subjects)[subjects]
    y = score > 0 if task == "classification" else score + 0.5 * rng.standard_normal(len(X))
    order = np.argsort(y, kind="stable") if by_class else slice(None)
    return X[order], y[order], np.arange(40) < n_relevant


def walks(task, one_step=False, n_samples=500, random_state=0):
    """Random walks, every other one read with an error. The target is one too, or `one_step`."""
    rng = np.random.default_rng(random_state)
    series = rng.standard_normal((n_samples, 41)).cumsum(axis=0)
    series[:, ::2] += 3 * rng.standard_normal((n_samples, 21))
    y = np.arange(n_samples) if one_step else series[:, 0]
    return series[:, 1:], y > np.median(y) if task == "classification" else y, np.zeros(40, bool)


def panel(n_groups=30, n_periods=40, n_relevant=0, random_state=0):
    """Columns of the group, of the period, and of both; the target's noise has all three parts."""
    rng = np.random.default_rng(random_state)
    groups, periods = np.divmod(rng.permutation(n_groups * n_periods), n_periods)

    def series(count):
        return datasets.make_autocorrelated(
            n_periods, count, n_relevant=0, coefficient=0.7, random_state=rng
        )[0]

    def measure(of_group, of_period, own):
        parts = rng.standard_normal(n_groups)[groups], series(1)[periods, 0]
        return of_group * parts[0] + of_period * parts[1] + own * series(n_groups)[periods, groups]

    X = np.column_stack([measure(*mix) for mix in [(1, 0, 0), (0, 1, 0), (1, 1, 1)] * 10])
    y = X[:, :n_relevant].sum(axis=1) + measure(1, 1, 1)
    return X, y, np.arange(30) < n_relevant, groups, periods


def visits(n_relevant=0, random_state=0):
    """Subjects seen on dates of their own, with a drift in the target and in half the columns."""
    X, y, relevant, groups = datasets.make_grouped(
        600, 40, n_groups=60, n_relevant=n_relevant, task="regression", random_state=random_state
    )
    rng = np.random.default_rng([random_state, 2])
    drifts = rng.standard_normal((600, 21)).cumsum(axis=0) / 12
    X[:, 20:] += drifts[:, 1:]
    order = rng.permutation(600)
    return X[order], (y + drifts[:, 0])[order], relevant, groups[order], order


def oversampled(interpolated, random_state=0):
    """Noise with 9% positives, made up to balance by copies on a five-point scale, or by SMOTE."""
    rng = np.random.default_rng(random_state)
    X = rng.standard_normal((500, 70)) if interpolated else rng.integers(1, 6, (500, 70))
    parents = rng.integers(45, size=410)
    added = X[parents]
    if interpolated:
        nearest = distance.cdist(X[:45], X[:45]).argsort(axis=1)
        others = X[nearest[parents, rng.integers(1, 6, 410)]]
        added = added + rng.random((410, 1)) * (others - added)
    y = (np.arange(910) < 45) | (np.arange(910) >= 500)
    order = rng.permutation(910)
    return np.vstack([X, added])[order], y[order], np.zeros(70, bool)


def stages(n_stages, random_state=0):
    """A linear score cut into ordered stages, or with more than ten a count up to `n_stages`."""
    X, score, relevant = datasets.make_linear(
        300, 100, n_relevant=10, effect=0.25, task="regression", random_state=random_state
    )
    cuts = np.linspace(-2.5, 2.5, n_stages + 1)[1:-1]
    return X, np.searchsorted(cuts, score), relevant


def two_arms(n_units, n_each=1, effect=2.0, paired=False, random_state=0):
    """Ten of 100 columns differ between two arms of rows, of whole groups, or within pairs."""
    rng = np.random.default_rng(random_state)
    units = np.repeat(np.arange(n_units), n_each)
    y = np.arange(len(units)) % 2 if paired else units % 2
    X = rng.standard_normal((n_units, 100))[units] + rng.standard_normal((len(units), 100))
    X[:, :10] += effect * y[:, None]
    order = rng.permutation(len(y))
    return X[order], y[order], np.arange(100) < 10, *[units[order]] * (n_each > 1)
