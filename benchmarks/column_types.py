"""Seconds of every selector, with its defaults, on each type of column and each kind of target.

python benchmarks/column_types.py [--types text-30 mixed] [--classes 0 2 5] [--methods rfe l1]
    [--rows 5000] [--columns 100] [--limit 30]
"""

import argparse
import multiprocessing
import warnings
from functools import partial

import numpy as np
import pandas as pd
from harness import print_header, print_machine, print_row, timed
from scipy.special import ndtr

from shadowsift.chains import build_selector
from shadowsift.methods import METHODS

N_RELEVANT = 10


def text(values, rng, n_levels, skew=1):
    """Levels that are equally common, or with a `skew`, a few common ones and many rare ones."""
    names = np.array([f"level {number}" for number in rng.permutation(n_levels)], object)
    return names[(ndtr(values) ** skew * n_levels).astype(int)]


def free_text(values, rng):
    words = [text(values, rng, 8), *(text(rng.normal(size=len(values)), rng, 50) for _ in "ab")]
    return words[0] + " and " + words[1] + " or " + words[2]


# Each turns a column of normal numbers into its type.
TYPES = {
    "numbers": lambda values, rng: values,
    "gaps": lambda values, rng: np.where(rng.random(len(values)) < 0.5, np.nan, values),
    "dates": lambda values, rng: pd.Timestamp("2020") + pd.to_timedelta(300 * values, "D"),
    "text-4": partial(text, n_levels=4),
    "text-12": partial(text, n_levels=12),
    "text-30": partial(text, n_levels=30),
    "text-100": partial(text, n_levels=100),
    "text-2000": partial(text, n_levels=2000, skew=4),
    "free-text": free_text,
}


def table(kind, n_rows, n_columns, n_classes, seed=0):
    """Ten columns matter, some more than others. All share a factor, and so correlate at 0.2."""
    rng = np.random.default_rng(seed)
    values = (rng.normal(size=(n_rows, n_columns)) * 2 + rng.normal(size=(n_rows, 1))) / 5**0.5
    relevant = np.sort(rng.permutation(n_columns)[:N_RELEVANT])
    slopes = rng.normal(size=(len(relevant), max(n_classes, 1)))
    slopes *= np.linspace(1, 0.3, len(relevant))[:, None] / np.sqrt((slopes**2).mean(1))[:, None]
    scores = values[:, relevant] @ slopes + rng.gumbel(size=(n_rows, slopes.shape[1]))
    makers = list(TYPES.values()) if kind == "mixed" else [TYPES[kind]]
    columns = {f"x{j}": makers[j % len(makers)](values[:, j], rng) for j in range(n_columns)}
    return pd.DataFrame(columns), scores.argmax(axis=1) if n_classes else scores[:, 0], relevant


def fit(method, X, y):
    task = "classification" if y.dtype.kind == "i" else "regression"
    return build_selector(method, task=task).fit(X, y)


def seconds_within(limit, job):
    """In a forked process, which can be stopped."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe()
    process = context.Process(target=lambda: writer.send(timed(job)[1]))
    process.start()
    process.join(limit)
    process.kill()
    if reader.poll():
        return f"{reader.recv():.1f}"
    return "failed" if process.exitcode == 1 else f"over {limit:g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--types", nargs="+", default=[*TYPES, "mixed"])
    parser.add_argument("--classes", nargs="+", type=int, default=[0, 2, 5], help="0: regression")
    parser.add_argument("--methods", nargs="+", default=list(METHODS))
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument("--columns", type=int, default=100)
    parser.add_argument("--limit", type=float, default=30, help="seconds for one fit")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine("numba")
    for n_classes in options.classes:
        for method in options.methods:  # loads the kernels
            fit(method, *table("mixed", 300, 9, min(n_classes, 3))[:2])
    print_header("Columns", "Classes", *options.methods)
    for kind in options.types:
        for n_classes in options.classes:
            X, y, _ = table(kind, options.rows, options.columns, n_classes)
            jobs = [partial(fit, method, X, y) for method in options.methods]
            print_row(kind, n_classes or "-", *(seconds_within(options.limit, job) for job in jobs))


if __name__ == "__main__":
    main()
