"""Recall and false picks of our rules and of other packages, on tables with known answers.

    python benchmarks/truth.py --methods bankai borutapy-extra --peer-seeds 5
    python benchmarks/truth.py --scenarios 'noise-*' article --seeds 50 --minutes 2

Each run is stored under benchmarks/results/ and not repeated, so a long job can go in portions.
`--minutes 0` prints what is stored. The verdicts use every stored run of a classic peer.
"""

import argparse
import json
import math
import time
import warnings
from fnmatch import fnmatchcase

import pandas as pd
from harness import RESULTS, cpu_timed, print_header, print_machine, print_row
from peers import PEERS
from scenarios import GENERATED, SCENARIOS
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import shadowsift
from shadowsift.methods import METHODS

RULES = ("calibrated", "greedy", "boruta")
MODELS = ("with-forest", "with-lightgbm")  # the calibrated rule on an outside estimator
ONE_TREE = "one-tree"  # the calibrated rule with next to no forest, for many seeds in little time
STATED_RATE = 0.05
RECALL_MARGIN = 0.10
XOR_SHARE = 0.8
RIVALS = {"ipss": 1.0, "t-test": 0.9, "classical": 0.9}  # and the share of their recall to reach
FIELDS = [
    "scenario",
    "recipe",
    "seed",
    "irrelevant",
    "relevant",
    "picks",
    "found",
    "false",
    "seconds",
]


def outside_model(method, task):
    if method == "with-forest":
        kind = RandomForestRegressor if task == "regression" else RandomForestClassifier
        return kind(50, max_depth=5, max_features="sqrt")
    import lightgbm

    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    return kind(n_estimators=50, num_leaves=8, importance_type="gain", n_jobs=1, verbose=-1)


def select(method, case, seed, n_jobs):
    if method in PEERS:
        return PEERS[method].select(case, seed, n_jobs)
    options = case.options | {"random_state": seed, "n_jobs": n_jobs}
    if method in MODELS:
        model = outside_model(method, case.task)
        rule = shadowsift.CalibratedBoruta(model, n_estimators=None, n_rounds=20, **options)
    elif method == ONE_TREE:
        rule = shadowsift.CalibratedBoruta(n_estimators=1, n_rounds=20, **options)
    else:
        rule = getattr(shadowsift, METHODS[method].class_name)(**options)
    with warnings.catch_warnings(action="ignore", category=shadowsift.SelectionWarning):
        return rule.fit(case.X, case.y, **case.fit_options).support_


def measure(method, name, seed, n_jobs):
    case = SCENARIOS[name].make(seed)
    picked, seconds = cpu_timed(lambda: select(method, case, seed, n_jobs))
    if given := case.options.get("given"):
        picked = picked & ~case.X.columns.isin(given)
    return {
        "scenario": name,
        "recipe": SCENARIOS[name].recipe,
        "seed": seed,
        "irrelevant": int(case.irrelevant.sum()),
        "relevant": int(case.relevant.sum()),
        "picks": int(picked.sum()),
        "found": int((picked & case.relevant).sum()),
        "false": int((picked & case.irrelevant).sum()),
        "seconds": seconds,
    }


def results_file(method):
    return RESULTS / f"truth-{method}.jsonl"


def stored_runs(method):
    """The runs on scenarios as they are now defined, by scenario and seed."""
    path = results_file(method)
    runs = map(json.loads, path.read_text().splitlines() if path.exists() else [])
    recipes = {name: scenario.recipe for name, scenario in SCENARIOS.items()}
    return {
        (run["scenario"], run["seed"]): run
        for run in runs
        if run["recipe"] == recipes.get(run["scenario"]) and [*run] == FIELDS
    }


def forget(method, names):
    others = [run for run in stored_runs(method).values() if run["scenario"] not in names]
    draft = results_file(method).with_suffix(".draft")
    draft.write_text("".join(json.dumps(run) + "\n" for run in others))
    draft.replace(results_file(method))


def seed_count(method, scenario, options):
    if method not in PEERS:
        return min(scenario.seeds, options.seeds)
    if scenario.task not in PEERS[method].tasks:
        return 0
    return min(scenario.peer_seeds, options.peer_seeds, options.seeds)


def run_missing(names, options):
    """Do the runs that are not stored yet, and return how many there was no time for."""
    jobs = []
    for method in options.methods:
        done = stored_runs(method)
        for name in names:
            count = seed_count(method, SCENARIOS[name], options)
            jobs += [
                (seed / count, method, name, seed)
                for seed in range(count)
                if (name, seed) not in done
            ]
    jobs.sort(key=lambda job: job[0])  # an early stop leaves every scenario equally far along
    deadline = time.monotonic() + 60 * options.minutes
    for position, (_, method, name, seed) in enumerate(jobs):
        if time.monotonic() >= deadline:
            return len(jobs) - position
        run = measure(method, name, seed, options.threads)
        with results_file(method).open("a") as file:
            file.write(json.dumps(run) + "\n")
    return 0


def scored_runs(methods, names):
    """A row for each stored run. Recall and F1 are NaN where no column is relevant."""
    runs = pd.DataFrame(
        [
            {"method": method, **run}
            for name in names
            for method, stored in methods.items()
            for run in stored.values()
            if run["scenario"] == name
        ],
        columns=["method", *FIELDS],
    )
    relevant = runs["relevant"].where(runs["relevant"] > 0)
    return runs.assign(
        recall=runs["found"] / relevant,
        specificity=1 - runs["false"] / runs["irrelevant"],
        f1=2 * runs["found"] / (runs["found"] + runs["false"] + relevant),
        false_share=runs["false"] / runs["picks"].clip(lower=1),
    )


def figure(value, digits=3):
    return "–" if pd.isna(value) else f"{value:.{digits}f}"


def print_table(method, runs):
    print(f"## {method}\n")
    print_header(
        "Scenario", "Recall", "Specificity", "F1", "False picks", "FDR", "s.e.", "CPU s", "Seeds"
    )
    for name, of_scenario in runs.groupby("scenario", sort=False):
        print_row(
            name,
            figure(of_scenario["recall"].mean()),
            figure(of_scenario["specificity"].mean(), 4),
            figure(of_scenario["f1"].mean()),
            figure(of_scenario["false"].mean(), 2),
            figure(of_scenario["false_share"].mean()),
            figure(of_scenario["false_share"].sem()),
            of_scenario["seconds"].median(),  # the first run may load or compile code
            len(of_scenario),
        )
    recall = runs.groupby("scenario")["recall"].mean().filter(GENERATED).mean()
    print(f"\nMean recall in the generators' scenarios: {figure(recall)}\n")


def print_verdict(is_met, text):
    print(f"- {'Met' if is_met else 'NOT MET'}: {text}")


def print_rate_verdict(ours):
    rates = ours.groupby("scenario", sort=False)["false_share"].agg(["mean", "sem"]).dropna()
    if rates.empty:
        print("- Not measured: the false discovery rate needs two seeds or more.")
        return
    over = rates[rates["mean"] > STATED_RATE + 2 * rates["sem"]]
    print_verdict(
        over.empty,
        f"false discovery rate within two standard errors of {STATED_RATE} in "
        f"{len(rates) - len(over)} of {len(rates)} scenarios.",
    )
    for name, rate, error in over.itertuples():
        print(f"  - {name}: {rate:.3f} ± {error:.3f}")


def print_recall_verdicts(ours, peers):
    # Only the seeds that both sides ran, so that an easy table favours neither.
    pairs = peers.merge(ours, on=["scenario", "seed"], suffixes=("", "_ours"))
    by_peer = pairs.dropna(subset="recall").groupby(["method", "scenario"], sort=False)
    recalls = by_peer.agg(
        ours=("recall_ours", "mean"), theirs=("recall", "mean"), seeds=("seed", "size")
    ).reset_index()
    if recalls.empty:
        print("- Not measured: recall against a classic peer, for want of runs on the same tables.")
        return
    for peer, of_peer in recalls.groupby("method", sort=False):
        mine, theirs = of_peer["ours"].mean(), of_peer["theirs"].mean()
        print_verdict(
            mine >= theirs,
            f"mean recall {mine:.3f} against {theirs:.3f} for {peer}, "
            f"over {len(of_peer)} scenarios.",
        )
    for row in recalls[recalls["scenario"] == "article"].itertuples():
        print_verdict(
            row.ours > row.theirs,
            f"recall on the article's data {row.ours:.3f} against {row.theirs:.3f} "
            f"for {row.method}.",
        )
    behind = recalls[(recalls["theirs"] - recalls["ours"]).round(9) > RECALL_MARGIN]
    print_verdict(
        behind.empty,
        f"{behind['scenario'].nunique()} of {recalls['scenario'].nunique()} scenarios are more "
        f"than {RECALL_MARGIN:.2f} below a classic peer.",
    )
    for row in behind.itertuples():
        print(
            f"  - {row.scenario}: {row.ours:.3f} against {row.theirs:.3f} for {row.method} "
            f"({row.seeds} seeds)"
        )


def print_rival_verdicts(ours, rivals):
    """Against the peers that also limit false picks, on the seeds that both sides ran."""
    pairs = rivals.merge(ours, on=["scenario", "seed"], suffixes=("", "_ours"))
    for (peer, name), runs in pairs.dropna(subset="recall").groupby(["method", "scenario"]):
        mean = runs.mean(numeric_only=True)
        print_verdict(
            mean["recall_ours"] >= RIVALS[peer] * mean["recall"],
            f"{name}: recall {mean['recall_ours']:.3f} at FDR {mean['false_share_ours']:.3f}, "
            f"against {mean['recall']:.3f} at {mean['false_share']:.3f} for {peer} "
            f"({len(runs)} seeds).",
        )


def print_xor_verdicts(ours):
    for name, runs in ours[ours["scenario"].str.startswith("xor")].groupby("scenario"):
        complete = runs["found"] == runs["relevant"]
        print_verdict(
            complete.mean() >= XOR_SHARE,
            f"both columns of {name} found in {complete.sum()} of {len(runs)} runs.",
        )


def report(methods, names):
    classic = [name for name, peer in PEERS.items() if peer.classic]
    stored = {method: stored_runs(method) for method in (*methods, *classic, *RIVALS)}
    runs = scored_runs(stored, names)
    for method in methods:
        print_table(method, runs[runs["method"] == method])
    for method in ("calibrated", ONE_TREE):
        if method not in methods or not len(ours := runs[runs["method"] == method]):
            continue
        print(f"## Verdicts on {method}\n")
        print_rate_verdict(ours)
        print_recall_verdicts(ours, runs[runs["method"].isin(classic)])
        print_rival_verdicts(ours, runs[runs["method"].isin(RIVALS)])
        print_xor_verdicts(ours)


def main(arguments=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--methods", nargs="+", choices=[*RULES, ONE_TREE, *MODELS, *PEERS], default=["calibrated"])
    add("--scenarios", nargs="+", default=["*"], metavar="NAME", help="names or patterns with *")
    add("--seeds", type=int, default=200, help="the most seeds of a scenario (200)")
    add("--peer-seeds", type=int, default=10, help="the most seeds for a peer (10)")
    add("--minutes", type=float, default=math.inf, help="start no run after this long")
    add("--threads", type=int, default=1, help="for each fit (1)")
    add("--fresh", action="store_true", help="first forget these methods' runs of these scenarios")
    options = parser.parse_args(arguments)
    for pattern in options.scenarios:
        if not any(fnmatchcase(name, pattern) for name in SCENARIOS):
            parser.error(f"no scenario matches {pattern!r}; choose from {', '.join(SCENARIOS)}")
    names = [name for name in SCENARIOS if any(fnmatchcase(name, p) for p in options.scenarios)]

    print_machine(*sorted({PEERS[m].package for m in options.methods if m in PEERS}))
    RESULTS.mkdir(exist_ok=True)
    if options.fresh:
        for method in options.methods:
            forget(method, names)
    n_left = run_missing(names, options)
    report(options.methods, names)
    if n_left:
        print(f"\n{n_left:,} runs are left. To go on, repeat the command without --fresh.")


if __name__ == "__main__":
    main()
