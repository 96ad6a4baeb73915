"""Every selector on awkward shapes, and the Boruta classes beside the fastest peer.

    python benchmarks/corners.py peers       # same rounds, trees, depth and tries on both sides
    python benchmarks/corners.py interfaces  # default settings; arrays, pandas, Polars, command

A peer gets text as numbers and gaps filled, outside its timing. Times are per round, with binning
included: over 8 rounds for the peer, Greedy and Boruta, and over 60 for the calibrated rule.
"""

import argparse
import contextlib
import io
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from harness import print_header, print_machine, print_row, timed
from peers import as_matrix

import shadowsift
from shadowsift.cli.process import run as command
from shadowsift.methods import METHODS

N_TREES, N_ROUNDS = 100, 8


class Corner(NamedTuple):
    n_rows: int = 5000
    n_columns: int = 100
    n_classes: int = 2  # 0 for a regression
    forest: tuple = ()  # settings of Forest
    form: str = ""

    def make(self):
        """X, y and the weights."""
        rng = np.random.default_rng(0)
        X = rng.standard_normal((self.n_rows, self.n_columns), np.float32)
        y = X[:, 0] + X[:, 1] * X[:, 2] + 0.5 * X[:, 3] + rng.standard_normal(self.n_rows)
        if self.n_classes:
            y = pd.qcut(y, self.n_classes, labels=False)
        if self.form == "text":
            words = np.array([f"word {number}" for number in rng.permutation(20)])
            X = pd.DataFrame(words[(3 * X + 10).clip(0, 19).astype(int)]).add_prefix("x")
        elif self.form == "gaps":
            X[rng.random(X.shape) < 0.5] = np.nan
        elif self.form == "fortran":
            X = np.asfortranarray(X, np.float64)
        return X, y, rng.exponential(size=self.n_rows) if self.form == "weights" else None


BEST, DEEP = ("splitter", "best"), ("max_depth", None)
CORNERS = {
    "150x4": Corner(150, 4, 3),
    "60x20000": Corner(60, 20_000),
    "500000x20": Corner(500_000, 20),
    "26-classes": Corner(n_classes=26),
    "regression": Corner(n_classes=0),
    "weights": Corner(form="weights"),
    "text": Corner(form="text"),
    "half-empty": Corner(form="gaps"),
    "float64-fortran": Corner(form="fortran"),
    "deep": Corner(forest=(DEEP,)),
    "best-cuts": Corner(forest=(BEST,)),
    "z-scores": Corner(2000, forest=(BEST, DEEP, ("importance", "zscore"))),
}


def peer_selectors(corner, forest):
    """The contenders for the fastest peer. bankai has no regression."""
    shared = {"max_depth": forest.max_depth, "max_features": "sqrt", "n_jobs": -1}
    rule = {"n_estimators": N_TREES, "max_iter": N_ROUNDS + 1, "random_state": 0}
    if not corner.n_classes:
        from boruta import BorutaPy
        from sklearn.ensemble import ExtraTreesRegressor

        return {"Boruta": BorutaPy(ExtraTreesRegressor(**shared), **rule)}

    from bankai_boruta import BankaiBoruta
    from bankai_random_forest import BankaiRandomForestClassifier

    best = forest.splitter == "best"
    shared |= {"bootstrap": best, "extra_trees": not best}
    shared["importance_type"] = "gain" if forest.importance == "gain" else "permutation"
    binned = {"max_bins": 255} | ({} if best else {"extra_trees_backend": "binned"})
    return {
        f"bankai-{name}": BankaiBoruta(BankaiRandomForestClassifier(**shared, **options), **rule)
        for name, options in (("exact", {}), ("binned", binned))
    }


def seconds_per_round(selector, X, y, weights, repeats):
    options = {} if weights is None else {"sample_weight": weights}
    _, seconds = timed(lambda: selector.fit(X, y, **options), repeats)
    return seconds / getattr(selector, "n_iter_", N_ROUNDS)


def beside_peers(names):
    print_machine("numba", "bankai-boruta", "Boruta")
    print_header("Corner", "Fastest peer", "Its ms a round", "Greedy", "Boruta", "Calibrated")
    for name in names:
        corner = CORNERS[name]
        X, y, weights = corner.make()
        repeats = 20 if X.size < 10_000 else 1
        forest = shadowsift.Forest(max_samples=None, **dict(corner.forest))
        shared = {"n_estimators": N_TREES, "random_state": 0}
        ours = [
            shadowsift.GreedyBoruta(forest, **shared),
            # Ends before the first rejection, so that every round holds all columns.
            shadowsift.Boruta(forest, max_iter=N_ROUNDS, **shared),
            shadowsift.CalibratedBoruta(forest, n_rounds=60, **shared),
        ]
        ours[2].fit(X[:100], y[:100])
        times = [seconds_per_round(selector, X, y, weights, repeats) for selector in ours]
        matrix = as_matrix(X)[0][:, : X.shape[1]].copy()
        peers = {
            label: seconds_per_round(selector, matrix, y, weights, repeats)
            for label, selector in peer_selectors(corner, forest).items()
        }
        fastest = min(peers, key=peers.get)
        ratios = [f"{peers[fastest] / seconds:.1f}×" for seconds in times]
        print_row(name, fastest, 1000 * peers[fastest], *ratios)


def through_interfaces(names, methods, folder):
    print_machine("numba")
    print_header("Corner", "Method", "Array s", "pandas s", "Polars s", "Command s")
    path = Path(folder, "table.parquet")
    for name in names:
        X, y, weights = CORNERS[name].make()
        if CORNERS[name].forest or weights is not None:
            continue  # settings of the forest, not of a table
        frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
        frame.assign(target=y).to_parquet(path)
        tables = np.asarray(X), frame, pl.from_pandas(frame)
        for method in methods:
            selector = getattr(shadowsift, METHODS[method].class_name)()
            selector.fit(tables[0][:60, :4].copy(), np.arange(60) % 2)
            times = [timed(lambda s=selector, t=table, y=y: s.fit(t, y))[1] for table in tables]
            arguments = ["select", str(path), "--target", "target", "--method", method]
            with (
                contextlib.redirect_stdout(io.StringIO()),
                contextlib.redirect_stderr(io.StringIO()),
            ):
                status, seconds = timed(lambda arguments=arguments: command(arguments))
            print_row(name, method, *times, "failed" if status else seconds)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=["peers", "interfaces"])
    parser.add_argument("--corners", nargs="+", choices=CORNERS, default=list(CORNERS))
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", shadowsift.SelectionWarning)
    if arguments.table == "peers":
        beside_peers(arguments.corners)
    else:
        with tempfile.TemporaryDirectory() as folder:
            through_interfaces(arguments.corners, arguments.methods, folder)


if __name__ == "__main__":
    main()
