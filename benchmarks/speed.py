"""Greedy and classic Boruta beside the peers, on the same work.

Every method gets the same rounds, trees, depth, columns tried per split and threads. Each runs in
a process of its own, after a warm-up fit that takes imports and compilation out of the timing.
`--rule defaults` instead sets the calibrated rule's defaults against those of bankai-exact.
"""

import argparse
import multiprocessing
import os
import resource
import statistics
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import numpy as np
import pandas as pd
from harness import MADELON_RELEVANT, PUBLIC_DATA, print_header, print_machine, print_row, timed
from joblib.externals.loky import get_reusable_executor
from sklearn.datasets import make_classification, make_friedman1

ALPHA, DEPTH, CLASSIC_ROUNDS = 0.01, 5, 99

# Trees and columns tried per split.
SHAPES = {
    "article": (500, "log2"),
    "madelon": (500, "sqrt"),
    "wide": (500, "sqrt"),
    "tall": (100, "sqrt"),
    "friedman": (500, "sqrt"),
}
GENERATED = {
    "article": (1000, 500, 5, 50, {"n_clusters_per_class": 1, "flip_y": 0.3, "class_sep": 0.0001}),
    "wide": (200, 10_000, 10, 60, {}),
    "tall": (100_000, 200, 15, 15, {"flip_y": 0.1, "class_sep": 0.7}),
}


def load(shape):
    """X as float32, which the peers' fastest paths need; y; and the relevant columns."""
    if shape == "madelon":
        frame = pd.read_parquet(PUBLIC_DATA / "madelon.parquet")
        y, X, relevant = frame.pop("label").to_numpy(), frame.to_numpy(), MADELON_RELEVANT
    elif shape == "friedman":
        (X, y), relevant = make_friedman1(2000, 500, noise=1.0, random_state=42), range(5)
    else:
        n_rows, n_columns, informative, redundant, options = GENERATED[shape]
        options = {"n_informative": informative, "n_redundant": redundant, **options}
        X, y = make_classification(n_rows, n_columns, shuffle=False, random_state=42, **options)
        order = np.random.default_rng(42).permutation(n_rows)
        X, y, relevant = X[order], y[order], range(informative + redundant)
    return np.ascontiguousarray(X, np.float32), y, np.isin(np.arange(X.shape[1]), relevant)


def ours(rule, n_trees, tries, seed, regression):
    from shadowsift import Boruta, Forest, GreedyBoruta

    forest = Forest(max_depth=DEPTH, max_features=tries, max_samples=None)
    shared = {"n_estimators": n_trees, "alpha": ALPHA, "random_state": seed}
    if rule == "greedy":
        return GreedyBoruta(forest, correction="features", **shared)
    return Boruta(forest, two_step=False, max_iter=CLASSIC_ROUNDS, **shared)


def bankai(backend):
    def make(rule, n_trees, tries, seed, regression):
        from bankai_boruta import BankaiBoruta
        from bankai_random_forest import BankaiRandomForestClassifier

        forest = BankaiRandomForestClassifier(
            extra_trees=True,
            extra_trees_backend=backend,
            max_bins=255 if backend == "binned" else None,
            importance_type="gain",
            max_depth=DEPTH,
            max_features=tries,
            bootstrap=False,
            n_jobs=-1,
        )
        shared = {"n_estimators": n_trees, "alpha": ALPHA, "random_state": seed}
        options = {"greedy": rule == "greedy", "two_step": False, "max_iter": CLASSIC_ROUNDS + 1}
        return BankaiBoruta(forest, **options, **shared)

    return make


def python_peer(rule, n_trees, tries, seed, regression):
    from boruta import BorutaPy
    from greedyboruta import GreedyBorutaPy
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    trees = ExtraTreesRegressor if regression else ExtraTreesClassifier
    forest = trees(max_depth=DEPTH, max_features=tries, n_jobs=-1)
    shared = {"n_estimators": n_trees, "alpha": ALPHA, "random_state": seed}
    if rule == "greedy":
        return GreedyBorutaPy(forest, bonferroni=True, n_jobs=-1, **shared)
    return BorutaPy(forest, two_step=False, max_iter=CLASSIC_ROUNDS + 1, **shared)


METHODS = {
    "shadowsift": ours,
    "shadowsift-avx2": ours,
    "bankai-exact": bankai("exact"),
    "bankai-binned": bankai("binned"),
    "python": python_peer,
}


WITHOUT_AVX512 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}


def defaults(method, seed):
    """The calibrated rule, or bankai's classic rule, with nothing set but the threads."""
    from peers import PEERS

    from shadowsift import CalibratedBoruta

    if method.startswith("shadowsift"):
        return CalibratedBoruta(random_state=seed)
    return PEERS["bankai"].build("classification", seed, -1)


def measure(method, rule, shape, n_seeds):
    """Median seconds, peak megabytes of the process, mean recall and mean false picks."""
    X, y, relevant = load(shape)
    make, regression = METHODS[method], shape == "friedman"
    make("greedy", 2, "sqrt", 0, regression).fit(X[:300, :30].copy(), y[:300])
    times, picks = [], []
    for seed in range(n_seeds):
        selector = make(rule, *SHAPES[shape], seed, regression)
        if rule == "defaults":
            selector = defaults(method, seed)
            if seed == 0:
                defaults(method, seed).fit(X[:300, :30].copy(), y[:300])
        times.append(timed(lambda selector=selector: selector.fit(X, y))[1])
        picks.append(selector.support_)
    get_reusable_executor().shutdown()  # greedyboruta's idle workers would hold up the exit
    picks = np.array(picks)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    return (
        statistics.median(times),
        peak,
        picks[:, relevant].mean(),
        picks[:, ~relevant].sum(1).mean(),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rule", choices=["greedy", "classic", "defaults"], default="greedy")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=5, help="for shadowsift and bankai")
    parser.add_argument("--tall-seeds", type=int, default=2, help="for bankai on the tall shape")
    parser.add_argument("--python-seeds", type=int, default=1, help="for greedyboruta and Boruta")
    arguments = parser.parse_args()

    print_machine("numba", "bankai-boruta", "greedyboruta", "Boruta")
    print_header("Shape", "Method", "Seconds", "Times ours", "Peak MB", "Recall", "False picks")
    spawn = multiprocessing.get_context("spawn")
    for shape in arguments.shapes:
        baseline = None
        for method in arguments.methods:
            if shape == "friedman" and method.startswith("bankai"):
                continue  # classification only
            n_seeds = arguments.python_seeds if method == "python" else arguments.seeds
            if shape == "tall" and method.startswith("bankai"):
                n_seeds = min(n_seeds, arguments.tall_seeds)
            settings = WITHOUT_AVX512 if method == "shadowsift-avx2" else {}
            with mock.patch.dict(os.environ, settings), ProcessPoolExecutor(1, spawn) as process:
                seconds, *rest = process.submit(
                    measure, method, arguments.rule, shape, n_seeds
                ).result()
            baseline = baseline or seconds
            peer = "greedyboruta" if arguments.rule == "greedy" else "Boruta"
            print_row(
                shape, peer if method == "python" else method, seconds, seconds / baseline, *rest
            )


if __name__ == "__main__":
    main()
