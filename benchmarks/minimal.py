"""MinimalSet beside other ways to a small set of columns, on real tables.

python benchmarks/minimal.py run [--splits N ...] [--tables T ...] [--methods M ...] [--fresh]
python benchmarks/minimal.py show [--timed N]      the tables, from all stored runs
python benchmarks/minimal.py tall                  1,000,000 x 200 beside one LightGBM fit
"""

import argparse
import json
import tracemalloc
import warnings

import lightgbm
import numpy as np
import pandas as pd
from harness import RESULTS, cpu_timed, print_header, print_machine, print_row, timed
from minimal_peers import COUNTS, PEERS, firsts
from minimal_tables import TUNED, UNSEEN, split
from threadpoolctl import threadpool_limits

from shadowsift import MinimalSet

STORE, OURS, EVERYTHING = RESULTS / "minimal", "MinimalSet", "all columns"
CHOOSERS = ["RFECV", "probatus"]


def minimal_set(split):
    """Its folds are shuffled or follow the time, as the peers' folds and the test rows do."""
    selector = MinimalSet(task=split.task, time_ordered=split.is_series, n_jobs=1)
    _, seconds = cpu_timed(lambda: selector.fit(split.X, split.y))
    return seconds, selector.get_support(indices=True), firsts(np.argsort(selector.ranking_))


METHODS = {OURS: minimal_set, **PEERS}


def run(tables, splits, methods, fresh):
    """Stored runs are not repeated, unless `fresh`."""
    STORE.mkdir(parents=True, exist_ok=True)
    for name in ("alzheimer", "ames"):  # loads the compiled kernels
        minimal_set(split(name, 99))
    for number in splits:
        for name in tables:
            rows = split(name, number)
            for method in methods:
                if method == "probatus" and rows.n_classes > 2:  # version 3.1.5 fails on these
                    continue
                path = STORE / f"{name} {number} {method}.json"
                if path.exists() and not fresh:
                    continue
                found = _measure(rows, method)
                path.write_text(json.dumps(found))
                print(name, number, method, found, flush=True)


def _measure(rows, method):
    with threadpool_limits(1):
        seconds, chosen, best = METHODS[method](rows)
    found = {"seconds": seconds, "scores": {count: rows.judge(best[count]) for count in COUNTS}}
    if chosen is not None:
        found |= {"n_columns": len(chosen), "score": rows.judge(chosen)}
    if method == OURS:
        found |= {EVERYTHING: rows.judge(np.arange(rows.X.shape[1])), "chance": rows.chance}
    return found


def stored():
    """By method, a frame with a row for each table and split."""
    records = []
    for path in STORE.glob("*.json"):
        name, number, method = path.stem.split(" ", 2)
        found = json.loads(path.read_text())
        records.append({"table": name, "split": int(number), "method": method})
        records[-1] |= found.pop("scores") | found
    frame = pd.DataFrame(records).set_index(["table", "split"]).sort_index()
    return {method: part.drop(columns="method") for method, part in frame.groupby("method")}


def by_table(values):
    return values.dropna().groupby("table").mean()


def geometric_mean(values):
    return float(np.exp(np.log(values).mean()))


def _score_at(found, counts):
    """Between the counts at which a peer was judged; NaN beyond the largest."""
    known = {**{count: found[str(count)] for count in COUNTS}, found["n_columns"]: found["score"]}
    sizes, scores = zip(*sorted(known.items()), strict=True)
    return np.interp(np.log(counts.get(found.name, np.nan)), np.log(sizes), scores, right=np.nan)


def show(timed_split):
    results = stored()
    ours, counts = results[OURS], [str(count) for count in COUNTS]
    gain = ours[EVERYTHING] - ours["chance"]

    print("Our score less the peer's, in thousandths, on the same splits")
    print_header("Peer", "Runs", *(f"At {count}" for count in counts), "The same, unseen tables")
    for peer in PEERS:
        leads = 1000 * (ours[counts] - results[peer][counts]).dropna()
        means, errors = by_table(leads).mean(), by_table(leads).sem()
        cells = [f"{means[count]:+.1f} ± {errors[count]:.1f}" for count in counts]
        unseen = by_table(leads).reindex(UNSEEN).mean()
        print_row(peer, len(leads), *cells, ", ".join(f"{lead:+.1f}" for lead in unseen))

    print("\nColumns / score by default, on the splits that RFECV has")
    shared = results["RFECV"].index
    print_header("Table", "Shape", "All columns", OURS, *CHOOSERS)
    for name in TUNED + UNSEEN:
        cells = []
        for method in [OURS, *CHOOSERS]:
            found = by_table(results[method].reindex(shared)[["n_columns", "score"]]).T.get(name)
            cells.append("" if found is None else f"{found.iloc[0]:.0f} / {found.iloc[1]:.3f}")
        shape = "{:,} × {:,}".format(*split(name, 0).X.shape)
        print_row(name, shape, f"{by_table(ours[EVERYTHING].reindex(shared))[name]:.3f}", *cells)

    losses = by_table(100 * (ours[EVERYTHING] - ours["score"]) / gain)
    print("\nPercent of the gain lost, on all splits:", losses.round(1).to_dict())
    print(f"mean {losses.mean():.1f}, median {losses.median():.1f}", end=", ")
    print(
        f"mean of unseen {losses[UNSEEN].mean():.1f}, of losses alone {losses.clip(0).mean():.1f}"
    )
    for peer in CHOOSERS:
        theirs = results[peer]
        sizes = by_table(ours["n_columns"].reindex(theirs.index)) / by_table(theirs["n_columns"])
        lead = by_table(100 * (ours["score"] - theirs["score"]) / gain).mean()
        print(f"{peer}: {geometric_mean(sizes):.2f} times its columns, {lead:+.1f}% of the gain")

    theirs = results["probatus"].apply(_score_at, axis=1, counts=ours["n_columns"])
    leads = by_table(100 * (ours["score"] - theirs) / gain)
    print(f"probatus with as many columns as we keep: {leads.mean():+.1f}% ± {leads.sem():.1f}")

    print(f"\nSeconds on split {timed_split}")
    seconds = pd.DataFrame({name: results[name]["seconds"] for name in METHODS})
    seconds = seconds.xs(timed_split, level="split").reindex(TUNED + UNSEEN)
    print_header("Table", *METHODS)
    for name, row in seconds.iterrows():
        print_row(name, *("" if np.isnan(value) else float(f"{value:.3g}") for value in row))
    ratios = [geometric_mean(seconds[name] / seconds[OURS]) for name in METHODS]
    print_row("Geometric mean, to ours", *ratios)


def tall():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((1_000_000, 200), np.float32)
    y = X[:, :10] @ np.linspace(0.5, 1, 10) + X[:, 10] * X[:, 11] + rng.logistic(size=len(X)) > 0
    MinimalSet().fit(X[:5000, :30], y[:5000])  # loads the compiled kernels
    selector, seconds = timed(lambda: MinimalSet().fit(X, y))
    print(f"MinimalSet: {seconds:.1f} s", flush=True)
    print("The first twelve columns matter. Kept:", selector.get_support(indices=True), flush=True)
    _, seconds = timed(lambda: lightgbm.LGBMClassifier(verbose=-1).fit(X, y))
    print(f"LightGBM: {seconds:.1f} s", flush=True)
    tracemalloc.start()
    MinimalSet().fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    print(f"MinimalSet's peak: {peak / 1e6:.0f} MB, for {X.size / 1e6:.0f} MB of bins")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=["run", "show", "tall"])
    parser.add_argument("--splits", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--tables", nargs="+", choices=TUNED + UNSEEN, default=TUNED + UNSEEN)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--fresh", action="store_true", help="repeat runs that are stored")
    parser.add_argument("--timed", type=int, default=2, help="the split whose times to show")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print_machine("numba", "lightgbm", "catboost", "probatus")
    if options.job == "run":
        run(options.tables, options.splits, options.methods, options.fresh)
    elif options.job == "show":
        show(options.timed)
    else:
        tall()
