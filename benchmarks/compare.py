"""The default set of `compare`: the time it takes, and each method's held-out score.

python benchmarks/compare.py [madelon] [ames] [letters] [survival]
"""

import sys

import numpy as np
import pandas as pd
import tables
from harness import print_header, print_machine, print_row, timed
from scipy.ndimage import gaussian_filter1d
from sklearn.ensemble import ExtraTreesClassifier

from shadowsift import compare


def letters(n_rows=1560, n_columns=617, n_classes=26, seed=0):
    """Like ISOLET's test set: smooth spectra, in which letters of one family sound nearly alike."""
    rng = np.random.default_rng(seed)

    def spectra(count, width):
        smooth = gaussian_filter1d(rng.normal(size=(count, n_columns)), width)
        return smooth / smooth.std()

    y = rng.permutation(n_rows) % n_classes
    means = 0.8 * spectra(7, 6)[np.arange(n_classes) % 7] + 0.35 * spectra(n_classes, 3)
    means[:, -n_columns // 8 :] = 0
    speakers = 0.5 * rng.normal(size=(n_rows, 10)) @ spectra(10, 20) / 10**0.5
    noise = 0.8 * spectra(n_rows, 2) + 0.4 * rng.normal(size=(n_rows, n_columns))
    return pd.DataFrame(np.tanh((means[y] + speakers + noise) / 1.5)).add_prefix("x"), y


def survival(n_rows=40_000, n_columns=80, seed=0):
    """Ten columns move the hazard, and about half of the rows are censored."""
    rng = np.random.default_rng(seed)
    X = (2 * rng.normal(size=(n_rows, n_columns)) + rng.normal(size=(n_rows, 1))) / 5**0.5
    time = rng.exponential(np.exp(X[:, :10] @ np.linspace(-0.6, 0.5, 10)))
    end = rng.exponential(size=n_rows)
    y = np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time")
    return pd.DataFrame(X).add_prefix("x"), np.asarray(y)


TABLES = {
    "madelon": lambda: tables.load("madelon"),
    "ames": lambda: tables.load("ames"),
    "letters": letters,
    "survival": survival,
}


def main(names):
    print_machine("numba")
    for name in names or TABLES:
        X, y = TABLES[name]()
        compare(X.iloc[:300, :8], y[:300], cv=2)  # loads the compiled kernels
        result, seconds = timed(lambda X=X, y=y: compare(X, y))
        print_header(
            "Method", "Columns", result.scoring, "Spread", "Stability", "Seconds to select"
        )
        for row in result.scores.itertuples():
            print_row(
                row.Index, row.n_features, row.score, row.score_std, row.stability, row.seconds
            )
        print(f"\n{name}, {len(X):,} rows and {X.shape[1]} columns: {seconds:.1f} s in all\n")
        if name == "madelon":
            forest = compare(X, y, "calibrated", estimator=ExtraTreesClassifier())
            before, after = forest.scores["score"]
            print(f"Extra trees: {before:.3f} with all columns, {after:.3f} with calibrated's\n")


if __name__ == "__main__":
    main(sys.argv[1:])
