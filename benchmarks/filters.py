"""The filters beside their peers, and on large tables.

python benchmarks/filters.py [mutual-info] [mrmr] [correlation] [variance] [corners] [large]
"""

import multiprocessing
import resource
import sys
import warnings
from functools import partial
from itertools import zip_longest

import numpy as np
import pandas as pd
import polars as pl
import psutil
from harness import print_header, print_machine, print_row, timed
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_selection import VarianceThreshold, mutual_info_classif, mutual_info_regression

import shadowsift
from shadowsift import MRMR, CorrelationFilter, MutualInfoFilter, VarianceFilter

FILTERS = ["VarianceFilter", "MutualInfoFilter", "ChiSquareFilter", "MRMR", "CorrelationFilter"]
N_RELEVANT = 20


def peer_table():
    """20,000 × 200, of which the first ten columns are informative and the next ten mix them."""
    X, y = make_classification(
        20_000, 200, n_informative=10, n_redundant=10, shuffle=False, random_state=0
    )
    rows = np.random.default_rng(0).permutation(len(y))
    return X[rows], y[rows]


def found(columns):
    relevant = np.count_nonzero(np.asarray(columns) < N_RELEVANT)
    return f"{relevant} relevant, {len(columns) - relevant} noise"


def compare(work, ours, peer, peer_time, peer_result, X, y):
    for kind, data in (("array", X), ("frame", pd.DataFrame(X))):
        fitted, seconds = timed(lambda data=data: ours.fit(data, y), repeats=3)
        result = found(fitted.get_support(indices=True)) if peer_result else ""
        ratio = f"{peer_time / seconds:.1f}×"
        print_row(f"{work}, {kind}", seconds, peer, peer_time, ratio, result, peer_result)


def mutual_info():
    X, y = peer_table()
    scores, seconds = timed(lambda: mutual_info_classif(X, y, random_state=0))
    best = found(np.argsort(-scores)[:N_RELEVANT])
    ours = MutualInfoFilter(n_features_to_select=N_RELEVANT)
    compare("Mutual information, best 20", ours, "`mutual_info_classif`", seconds, best, X, y)


def mrmr():
    from fast_select import mRMR
    from mrmr import mrmr_classif

    X, y = peer_table()
    frame, series = pd.DataFrame(X), pd.Series(y)
    # fast-select takes discrete data only; the binning is not counted in its time.
    codes = frame.apply(pd.qcut, q=10, labels=False).to_numpy()
    mRMR(2, backend="cpu").fit(codes[:100, :5].copy(), y[:100])
    peers = {
        "`mrmr-selection`": lambda: mrmr_classif(frame, series, K=20, show_progress=False),
        "`fast-select`": lambda: mRMR(20, backend="cpu").fit(codes, y).top_features_,
    }
    for name, peer in peers.items():
        columns, seconds = timed(peer, repeats=2)
        compare("mRMR, 20", MRMR(n_features_to_select=20), name, seconds, found(columns), X, y)


def correlation():
    X, y = peer_table()
    frame = pd.DataFrame(X)
    for method in ("pearson", "spearman"):
        _, seconds = timed(partial(frame.corr, method))
        ours = CorrelationFilter(method=method)
        compare(f"Correlation, {method.title()}", ours, "`DataFrame.corr`", seconds, "", X, y)


def variance():
    rng = np.random.default_rng(0)
    for shape in ((100, 10), (2_000, 200), (20_000, 200), (500, 20_000)):
        X = rng.normal(size=shape)
        for kind, data in (("array", X), ("frame", pd.DataFrame(X))):
            _, peer = timed(lambda data=data: VarianceThreshold().fit(data), repeats=7)
            _, ours = timed(lambda data=data: VarianceFilter().fit(data), repeats=7)
            work = f"Variance, {shape[0]:,} × {shape[1]:,}, {kind}"
            print_row(work, ours, "`VarianceThreshold`", peer, f"{peer / ours:.1f}×", "", "")


def corner_tables():
    """Shapes and types far from the table above. The first two columns drive the target."""
    rng = np.random.default_rng(0)

    def draw(n_rows, n_columns):
        X = rng.normal(size=(n_rows, n_columns))
        return X, X[:, 0] + X[:, 1] + rng.normal(size=n_rows)

    for shape in ((150, 4), (60, 20_000), (500_000, 20), (20_000, 200)):
        X, score = draw(*shape)
        yield f"{shape[0]:,} × {shape[1]:,}", X, score > 0
    yield "the same, float32", X.astype(np.float32), score > 0
    yield "the same, Fortran order", np.asfortranarray(X), score > 0
    yield "the same, 26 classes", X, pd.qcut(score, 26, labels=False)
    yield "the same, regression", X, score
    yield "the same, half empty", np.where(rng.random(X.shape) < 0.5, np.nan, X), score > 0
    words = np.array([f"level {number}" for number in range(20)], object)
    yield "20,000 × 50, all text", words[(4 * X[:, :50] + 10).astype(int).clip(0, 19)], score > 0


def corner_peers(X, y):
    """The neighbour estimate takes one column at a time, so a few columns give its pace."""
    if X.dtype == object:
        return None, None
    variance = timed(lambda: VarianceThreshold().fit(X), repeats=3)[1]
    if np.isnan(X).any():
        return variance, None
    estimate = mutual_info_regression if y.dtype == float else mutual_info_classif
    part = X[:, : min(max(100_000 // len(X), 1), 100)]
    return variance, timed(lambda: estimate(part, y))[1] * X.shape[1] / part.shape[1]


def corners():
    """Milliseconds through an array, pandas and Polars, and the array's ratio to scikit-learn."""
    print_header("Table", *(f"`{name}`" for name in FILTERS))
    for table, X, y in corner_tables():
        frame = pd.DataFrame(X).rename(columns=str)
        inputs, cells = (X, frame, pl.from_pandas(frame)), []
        for name, peer in zip_longest(FILTERS, corner_peers(X, y)):
            fit = getattr(shadowsift, name)().fit
            times = [timed(partial(fit, data, y), repeats=2)[1] for data in inputs]
            cell = " / ".join(f"{1000 * each:.{int(each < 0.01)}f}" for each in times)
            cells.append(cell + (f" ({peer / times[0]:.1f}×)" if peer else ""))
        print_row(table, *cells)
    print()


def dense_table(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    return X, X[:, 0] + X[:, 1] + rng.standard_normal(n_rows) > 0


def sparse_table(n_rows, n_columns):
    """Words at 0.2% density. The first is in 0.5% of the rows, nine in ten of them positive."""
    rng = np.random.default_rng(0)
    word = rng.random(n_rows) < 0.005
    cells = rng.integers((n_rows, n_columns - 1), size=(n_rows * n_columns // 500, 2)).T
    rest = sparse.csr_array((np.ones(cells.shape[1], np.float32), cells), (n_rows, n_columns - 1))
    X = sparse.hstack([sparse.csr_array(word[:, None].astype(np.float32)), rest], format="csr")
    return X, rng.random(n_rows) < np.where(word, 0.9, 0.3)


LARGE = {
    "100,000 × 200 float32": (dense_table, 100_000, 200),
    "1,000,000 × 200 float32": (dense_table, 1_000_000, 200),
    "500 × 10,000 float32": (dense_table, 500, 10_000),
    "500 × 100,000 float32": (dense_table, 500, 100_000),
    "50,000 × 50,000 sparse": (sparse_table, 50_000, 50_000),
}


def measure_fit(name, X, y, results):
    """In a forked process, whose peak memory starts from what it inherits."""
    before = psutil.Process().memory_info().rss
    fitted, seconds = timed(lambda: getattr(shadowsift, name)().fit(X, y))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    lost = "" if fitted.support_[0] else ", signal lost"
    results.put((f"{seconds:.2f} s, {max(peak - before, 0) / 1e6:.0f} MB{lost}", peak))


def large():
    """Time and memory on top of the table, and the largest size of the whole process."""
    print_header("Table", *(f"`{name}`" for name in FILTERS), "Process")
    context = multiprocessing.get_context("fork")
    for table, (make, n_rows, n_columns) in LARGE.items():
        X, y = make(n_rows, n_columns)
        results = context.SimpleQueue()
        for name in FILTERS:
            getattr(shadowsift, name)().fit(*make(2_000, 20))  # load the kernels
            process = context.Process(target=measure_fit, args=(name, X, y, results))
            process.start()
            process.join()
            assert process.exitcode == 0
        cells, peaks = zip(*(results.get() for _ in FILTERS), strict=True)
        print_row(table, *cells, f"{max(peaks) / 1e9:.1f} GB")


if __name__ == "__main__":
    warnings.simplefilter("ignore", shadowsift.SelectionWarning)
    beside_peers = {
        "mutual-info": mutual_info,
        "mrmr": mrmr,
        "correlation": correlation,
        "variance": variance,
    }
    wanted = sys.argv[1:] or [*beside_peers, "corners", "large"]
    print_machine("numba", "mrmr-selection", "fast-select")
    if chosen := [job for name, job in beside_peers.items() if name in wanted]:
        print_header("Work", "Seconds", "Peer", "Seconds", "Ratio", "Ours keeps", "Peer keeps")
        for job in chosen:
            job()
        print()
    if "corners" in wanted:
        corners()
    if "large" in wanted:
        large()
