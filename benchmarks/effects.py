"""Effects: their cost, their strengths and intervals, the tests inside columns, and drift.

python benchmarks/effects.py time report strength intervals inside drift [--runs N] [--first SEED]
"""

import argparse
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_machine, timed
from scipy.signal import lfilter
from scipy.stats import f_oneway
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, TargetEncoder
from tables import load

import shadowsift as ss
from shadowsift.evaluation.notes import drift_notes
from shadowsift.report import write_report

# The forest has no part in these tests, and one tree saves most of the time.
quick = partial(ss.CalibratedBoruta, n_estimators=1, n_jobs=1, random_state=0)


def show(rows):
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.3f}".format), flush=True)


def table_of(name):
    X, y = load(name)
    if name == "movielens":
        X = X.drop(columns="timestamp").astype({"userId": str, "movieId": str})
    return X, pd.Series(y, name="target")


def cost(seeds):
    """Seconds for a fit, and for the first reading of its effects; the best of five."""
    rng, rows = np.random.default_rng(0), []
    names = "churn ames prostate births madelon grants credit cells soybean reviews movielens"
    tables = {name: table_of(name) for name in names.split()}
    for shape in [(200_000, 50), (500, 20_000)]:
        X = rng.normal(size=shape)
        tables["{:,} x {:,}".format(*shape)] = X, X[:, :10].sum(axis=1) + rng.normal(size=len(X))

    for name, (X, y) in tables.items():
        rows.append({"table": name})
        for kind in (ss.CalibratedBoruta, ss.GreedyBoruta):
            fits, reads = [], []
            for _ in range(5):
                selector, seconds = timed(partial(kind(random_state=0).fit, X, y))
                fits.append(seconds)
                reads.append(timed(selector.effects)[1])
            label = kind.__name__.removesuffix("Boruta")
            rows[-1].setdefault("kept", selector.n_features_)
            rows[-1] |= {f"{label}: fit": min(fits), f"{label}: first read": min(reads)}
    show(rows)


def report(seeds):
    """Seconds for `write_report` after a fit, and for the whole command with and without it."""
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        file, page = Path(folder, "t.parquet"), Path(folder, "r.html")
        for name in ("churn", "churn", "madelon", "grants", "prostate"):
            X, y = table_of(name)
            X.assign(target=y).to_parquet(file)
            selector = ss.CalibratedBoruta(random_state=0).fit(X, y)
            command = [sys.executable, "-m", "shadowsift", "select", file, "-t", "target"]
            run = partial(subprocess.run, check=True, capture_output=True)
            jobs = {
                "write_report": partial(write_report, page, selector, X, y),
                "select": partial(run, command),
                "select --report": partial(run, [*command, "--report", page]),
            }
            rows.append({"table": name})
            for label, job in jobs.items():
                rows[-1][label] = timed(job)[1]
    show(rows[1:])  # the first warms up


def strength(seeds):
    """Beside the held-out R² of scikit-learn's target encoding of the one column."""
    for name in ("movielens", "ames"):
        (X, y), rows = table_of(name), []
        for own in ss.CalibratedBoruta(random_state=0).fit(X, y).summary().itertuples():
            if own.selected and not own.partner:
                column, steps = X[[own.feature]], [TargetEncoder(target_type="continuous")]
                if column.dtypes.iloc[0].kind in "if" and column.nunique().iloc[0] > 20:
                    column = column.fillna(column.min() - 1)
                    steps.insert(0, KBinsDiscretizer(20, encode="ordinal"))
                model, folds = (
                    make_pipeline(*steps, LinearRegression()),
                    KFold(10, shuffle=True, random_state=0),
                )
                held_out = cross_val_score(model, column, y, cv=folds).mean()
                rows.append({"column": own.feature, "strength": own.strength, "held out": held_out})
        frame = pd.DataFrame(rows).set_index("column")
        show(rows[:5])
        gaps = frame["strength"] - frame["held out"]
        print(f"{name}: {len(rows)} columns; differences {gaps.describe().round(3).to_dict()}")


def wander(rng, n, memory):
    return lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=n + 500))[500:]


def noise_of(kind, rng, n):
    """Noise of variance 1, and what `fit` is told of its rows."""
    subjects, periods = np.arange(n) // 20, np.arange(n) % 20
    if kind == "groups":
        return (rng.normal(size=n)[subjects] + rng.normal(size=n)) / 2**0.5, {"groups": subjects}
    if kind == "panel":
        parts = rng.normal(size=n)[subjects], wander(rng, 20, 0.8)[periods], rng.normal(size=n)
        return sum(parts) / 3**0.5, {"groups": subjects, "time": periods}
    if kind == "series":
        return wander(rng, n, 0.9), {"time": np.arange(n)}
    return wander(rng, n, 0.98) if kind == "unannounced" else rng.normal(size=n), {}


def intervals(seeds):
    """How often a 95% interval holds the true mean, for a column that is as dependent as y."""
    rows = []
    for kind in ("independent", "groups", "series", "panel", "given", "rare class", "survival"):
        covered = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            (x, _), (y, told) = (noise_of(kind, rng, 2000) for _ in range(2))
            X, truth, options = pd.DataFrame({"x": x}), 0, {}
            if kind == "given":
                X["known"], options = x + 0.7 * rng.normal(size=2000), {"given": "known"}
                y = y + 2 * (X["known"] - X["known"].mean())
            elif told:  # the interval is for a range's distance from the mean of all rows
                truth = y.mean()
            elif kind == "rare class":
                y, truth = rng.random(2000) < 0.03, 0.03
            elif kind == "survival":
                y, truth = np.rec.fromarrays([y > 0, rng.random(2000)], names="event,time"), 1
            own = quick(keep="x", **options).fit(X, y, **told).effects()
            covered += ((own["lower"] <= truth) & (truth <= own["upper"])).tolist()
        rows.append({"rows": kind, "covered": np.mean(covered)})
    show(rows)


def real_parts(rng, n):
    """Real reviews, films and moments of rating, as runs of their own files."""
    films, start = load("movielens")[0], rng.integers(100_004 - n)
    films = films[start : start + n].reset_index(drop=True)
    return pd.DataFrame(
        {
            "review": np.roll(load("reviews")[0]["review"], rng.integers(4000))[:n],
            "film": films["movieId"].astype(str),
            "user": films["userId"].astype(str),
            "moment": pd.to_datetime(films["timestamp"], unit="s"),
            "clock": pd.date_range("2020-01-01", periods=n, freq="5h")
            + pd.Timedelta(hours=int(start)),
            "visit": (np.arange(n) + start) // 7,
        }
    ).astype({"visit": str})


def inside(seeds):
    """The share of runs with any pick on noise, then the recall beside the plain test."""
    rows, n = [], 3000
    kinds = "independent groups series unannounced panel given skewed rare classes survival"
    for kind in kinds.split():
        picks = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            X, (y, told), options = real_parts(rng, n), noise_of(kind, rng, n), {}
            if kind == "given":  # the target follows what the parts do, but only through these
                X["length"], X["hour"] = X["review"].str.len(), X["clock"].dt.hour
                y = y + np.log(X["length"]) + np.sin(X["hour"] / 4)
                options = {"given": ["length", "hour"]}
            y = {
                "skewed": np.exp(2 * y),
                "rare": y > 2,
                "classes": rng.choice(list("abcde"), n, p=[0.6, 0.2, 0.1, 0.07, 0.03]),
                "survival": np.rec.fromarrays([y > 0, rng.random(n)], names="event,time"),
            }.get(kind, y)
            picks.append((quick(**options).fit(X, y, **told).q_values_ <= 0.05)[:6])
        by_column = dict(zip(X, np.mean(picks, axis=0), strict=False))
        rows.append({"noise": kind, "any": np.any(picks, axis=1).mean(), **by_column})
    show(rows)
    found = []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        X = real_parts(rng, n).drop(columns=["user", "visit"]).sample(frac=1, random_state=seed)
        parts = {
            "film": (films := pd.factorize(X["film"])[0], 0.35 * rng.normal(size=n)[films]),
            "clock": (days := X["clock"].dt.day_of_week.to_numpy(), 0.18 * (days > 4)),
            "review": (has := X["review"].str.contains(r"\bnot\b").to_numpy(), 0.2 * has),
        }
        for name, (levels, effect) in parts.items():
            y = effect + rng.normal(size=n)
            plain = f_oneway(*(own for _, own in pd.Series(y).groupby(levels))).pvalue
            ours = name in quick().fit(X, y).get_feature_names_out()
            found.append({"part": name, "ours": ours, "told the part": plain < 0.05 / X.shape[1]})
    print(pd.DataFrame(found).groupby("part").mean().round(2))


def drift(seeds):
    """The share of runs with a note, of ten columns that matter."""
    rows, n = [], 2000
    late = np.arange(n) >= 2 * n / 3
    changes = {
        "steady": 1,
        "gone": ~late,
        "reversed": 1 - 2 * late,
        "fading": np.linspace(1.5, -0.3, n),
    }
    for kind in ("independent", "series", "panel", "seasons", "classes"):
        rows.append({"rows": kind})
        for change, factor in changes.items():
            noted = []
            for seed in seeds:
                rng = np.random.default_rng(seed)
                (y, told), X = (
                    noise_of(kind, rng, n),
                    np.array([noise_of(kind, rng, n)[0] for _ in range(10)]),
                )
                told = {"time": np.arange(n)} | told
                if kind == "seasons":
                    X += 2 * np.sin(np.arange(n) / rng.uniform(5, 40, (10, 1)))
                slopes = np.broadcast_to(factor, n)[told["time"] * (n // (told["time"].max() + 1))]
                y = y + slopes * X[0] + 0.3 * X[1:].sum(axis=0)
                selector = quick(keep=[0]).fit(X.T, y > 0 if kind == "classes" else y, **told)
                notes = drift_notes(selector.selection_)
                noted.append(any(change == "steady" or "x0" in note.columns for note in notes))
            rows[-1][change] = np.mean(noted)
    show(rows)
    for name, when in (
        ("births", None),
        ("ozone", None),
        ("txhousing", "date"),
        ("wagepan", "year"),
    ):
        X, y = load(name)
        told = {"time": X[when], "groups": X.get("city", X.get("nr"))} if when else {}
        notes = drift_notes(quick(time_ordered=True).fit(X, y, **told).selection_)
        print(name, [(note.columns, note.text[-110:-70]) for note in notes])


if __name__ == "__main__":
    jobs = {"time": cost} | {
        job.__name__: job for job in (report, strength, intervals, inside, drift)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=jobs)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--first", type=int, default=1000, help="0 to 999 served for tuning")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine()
    for name in options.jobs:
        jobs[name](range(options.first, options.first + options.runs))
