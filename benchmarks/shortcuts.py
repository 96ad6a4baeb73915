"""What each shortcut of the wrappers and the correlation filter buys: CPU seconds with and without.

python benchmarks/shortcuts.py
"""

import warnings
from unittest.mock import patch

import numpy as np
import tables
from harness import cpu_timed, print_header, print_machine, print_row
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import shadowsift as ss
from shadowsift.datasets import make_blocks, make_linear
from shadowsift.models import permutation, trees
from shadowsift.stats.association import partners
from shadowsift.wrappers import elimination
from shadowsift.wrappers.subsets import LeastSquares, Logistic

NO_PATHS = trees, "flatten", lambda fitted, X: None
# The selector, its table, and the attribute that turns the shortcut off.
SHORTCUTS = {
    "Least squares, in forward selection": (
        ss.ForwardSelection(),
        make_linear(1000, 50, n_relevant=5, effect=0.5, task="regression")[:2],
        (LeastSquares, "suits", lambda search: False),
    ),
    "Logistic, in forward selection": (
        ss.ForwardSelection(),
        make_linear(1000, 50, n_relevant=5, effect=0.5)[:2],
        (Logistic, "suits", lambda search: False),
    ),
    "Runs of steps, in elimination": (
        ss.RecursiveElimination(),
        tables.load("colon"),
        (elimination, "wide_runs", lambda *fold: ()),
    ),
    "Paths through a forest, in permutation": (
        ss.PermutationImportance(RandomForestClassifier(30)),
        make_linear(1000, 50)[:2],
        NO_PATHS,
    ),
    "Paths through boosting, in permutation": (
        ss.PermutationImportance(),
        make_linear(1000, 200)[:2],
        NO_PATHS,
    ),
    "Several shuffles in one prediction": (
        ss.PermutationImportance(LogisticRegression()),
        make_linear(1000, 50)[:2],
        (permutation, "_MAX_STACKED_CELLS", 1),
    ),
    "A bound from a part of the rows, in the correlation filter": (
        ss.CorrelationFilter(),
        make_blocks(3000, 10_000, correlation=0.5)[:2],
        (partners._Sketch, "possible_pairs", lambda self, a, b: [(a, b)]),
    ),
}


def fit(selector, X, y):
    fitted, seconds = cpu_timed(lambda: selector.set_params(n_jobs=1).fit(X, y))
    return seconds, fitted.support_


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_machine()
    print_header("Shortcut", "Table", "With", "Without", "Ratio", "Same selection")
    for name, (selector, (X, y), switch) in SHORTCUTS.items():
        fit(selector, X, y)  # loads the kernels
        quick, found = fit(selector, X, y)
        with patch.object(*switch):
            slow, expected = fit(selector, X, y)
        size, same = f"{X.shape[0]:,} × {X.shape[1]:,}", np.array_equal(found, expected)
        print_row(name, size, quick, slow, f"{slow / quick:.1f}×", "yes" if same else "no")
