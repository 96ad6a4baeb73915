"""The algorithm of Kursa and Rudnicki (2010): its published answers, and its speed elsewhere.

    python benchmarks/original.py answers
    python benchmarks/original.py speed --rscript PATH

Every side grows 500 unlimited best-cut trees a round and scores by Z-score, on all cores.
"""

import argparse
import importlib.util
import shutil
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from harness import (
    MADELON_RELEVANT,
    PUBLIC_DATA,
    print_header,
    print_machine,
    print_row,
    timed,
)
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold

from shadowsift import Boruta, Forest, SelectionWarning

OZONE_RELEVANT = ["V1", "V5", "V7", "V8", "V9", "V10", "V11", "V12", "V13"]

R_SCRIPT = """
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
y <- if (arguments[3] == "classes") factor(table$target) else table$target
table$target <- NULL
library(Boruta); set.seed(as.integer(arguments[4])); runs <- as.integer(arguments[2]) + 1
time <- system.time(fit <- Boruta(table, y, maxRuns = runs, num.threads = parallel::detectCores()))
cat(time[["elapsed"]], nrow(fit$ImpHistory), sum(fit$finalDecision == "Confirmed"))
"""


def load(name):
    """X, y and the names of the relevant columns."""
    if name == "ozone":
        X = pd.read_csv(PUBLIC_DATA / "ozone.csv").dropna().astype(float).reset_index(drop=True)
        return X, X.pop("V4"), OZONE_RELEVANT
    X = pd.read_parquet(PUBLIC_DATA / "madelon.parquet")
    y = X.pop("label").astype(str).astype("category")
    return X.astype(float), y, X.columns[MADELON_RELEVANT]


def original(seed, max_iter=100):
    forest = Forest(splitter="best", max_depth=None, importance="zscore")
    return Boruta(forest, 500, alpha=0.01, two_step=False, max_iter=max_iter, random_state=seed)


def answers(n_seeds, n_splits):
    print_header("Data", "Seed", "Rounds", "Relevant confirmed", "Others confirmed", "Tentative")
    for name in ("ozone", "madelon"):
        X, y, relevant = load(name)
        for seed in range(n_seeds):
            selector = original(seed).fit(X, y)
            decisions = selector.summary().set_index("feature")["decision"]
            confirmed = decisions == "confirmed"
            found = f"{confirmed[relevant].sum()} of {len(relevant)}"
            others, open_ = confirmed.drop(relevant), decisions == "tentative"
            names = [" ".join(mask.index[mask]) or "none" for mask in (others, open_)]
            print_row(name, seed, selector.n_iter_, found, *names)

    errors = []
    splits = StratifiedKFold(10, shuffle=True, random_state=0).split(X, y)
    for seed, (train, test) in zip(range(n_splits), splits, strict=False):
        kept = original(seed).fit(X.iloc[train], y.iloc[train]).support_
        model = RandomForestClassifier(200, n_jobs=-1, random_state=seed)
        errors.append([])
        for columns in (X, X.loc[:, kept]):
            model.fit(columns.iloc[train], y.iloc[train])
            errors[-1].append(1 - model.score(columns.iloc[test], y.iloc[test]))
    before, after = np.mean(errors, axis=0)
    print(f"\nMadelon, mean test error over {n_splits} 90/10 splits: {before:.3f} to {after:.3f}")


def run_ours(X, y, max_rounds, seed):
    original(0, 1).fit(X[:100], y[:100])
    selector, seconds = timed(lambda: original(seed, max_rounds).fit(X, y))
    return seconds, selector.n_iter_, selector.n_features_


def run_r(X, y, max_rounds, seed, rscript):
    kind = "classes" if y.dtype == "category" else "numbers"
    with tempfile.TemporaryDirectory() as folder:
        table, script = Path(folder, "table.csv"), Path(folder, "run.R")
        X.assign(target=y).to_csv(table, index=False)
        script.write_text(R_SCRIPT)
        printed = subprocess.check_output(
            [rscript, script, table, str(max_rounds), kind, str(seed)]
        )
    seconds, rounds, confirmed = printed.split()
    return float(seconds), int(rounds), int(confirmed)


def run_fru(X, y, max_rounds, seed):
    import boruta_fru

    selector = boruta_fru.Boruta(max_runs=max_rounds, trees=500, seed=seed)
    _, seconds = timed(lambda: selector.fit(X, y))
    return seconds, np.nan, int((np.asarray(selector.final_decision()) == "Confirmed").sum())


def speed(rscript, madelon_rounds, n_seeds):
    print_header("Data", "Most rounds", "Program", "Seconds", "Times ours", "Rounds", "Confirmed")
    programs = {"shadowsift": run_ours}
    if rscript:
        programs["R Boruta"] = lambda *work: run_r(*work, rscript)
    if importlib.util.find_spec("boruta_fru"):
        programs["boruta-fru"] = run_fru
    # No column leaves in the first ten rounds, so under that cap all sides do the same work.
    cases = [("ozone", 100, n_seeds), ("ozone", 10, n_seeds), ("madelon", madelon_rounds, 1)]
    for name, max_rounds, n_runs in cases:
        X, y, _ = load(name)
        baseline = None
        for program, run in programs.items():
            seconds, *counts = np.mean([run(X, y, max_rounds, s) for s in range(n_runs)], axis=0)
            baseline = baseline or seconds
            print_row(name, max_rounds, program, seconds, seconds / baseline, *counts)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=["answers", "speed"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--splits", type=int, default=10, help="for Madelon's test error")
    parser.add_argument("--rscript", default=shutil.which("Rscript"), help="R with Boruta in it")
    parser.add_argument("--madelon-rounds", type=int, default=10, help="the cap for all sides")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", SelectionWarning)
    print_machine("numba")
    if arguments.table == "answers":
        answers(arguments.seeds, arguments.splits)
    else:
        speed(arguments.rscript, arguments.madelon_rounds, arguments.seeds)


if __name__ == "__main__":
    main()
