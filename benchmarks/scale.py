"""Time and memory on large tables, with default settings, beside bankai-boruta.

Every measurement runs in a process of its own, after a warm-up fit. In each table ten columns
matter; in the sparse one they are words, of which the first occurs in 0.5% of the rows.
"""

import argparse
import json
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil
from harness import print_header, print_machine, print_row, timed
from scipy import sparse

N_RELEVANT = 10
IN_MEMORY = {
    "1x": (100_000, 50),
    "10x-rows": (1_000_000, 50),
    "10x-columns": (100_000, 500),
    "tall": (1_000_000, 200),
    "wide": (500, 100_000),
    "sparse": (50_000, 50_000),
    "pairs": (2_000, 20_000),
}
FILES = {
    "parquet-0.1x": (200_000, 500),
    "parquet": (2_000_000, 500),
    "csv": (200_000, 500),
}
ON_WORKERS = FILES["parquet"]
CHUNK_ROWS = 100_000


def make_dense(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), np.float32)
    # A few hundred rows can show only the strongest of the effects.
    score = X[:, :N_RELEVANT] @ np.geomspace(1, 0.05, N_RELEVANT).astype(np.float32)
    return X, (score + 0.5 * rng.standard_normal(n_rows) > 0).astype(np.int8)


def make_sparse(n_rows, n_columns):
    rng = np.random.default_rng(0)
    rest = sparse.random_array((n_rows, n_columns - N_RELEVANT), density=0.002, rng=rng)
    rest.data = rng.geometric(0.7, rest.nnz).astype(float)
    words = rng.random((n_rows, N_RELEVANT)) < np.geomspace(0.005, 0.1, N_RELEVANT)
    X = sparse.hstack([sparse.coo_array(words), rest], format="csr", dtype=np.float32)
    return X, (1.5 * words.sum(axis=1) + rng.logistic(size=n_rows) > 1).astype(np.int8)


def make_pairs(n_rows, n_columns):
    """Genotypes. The target follows five pairs of them, and none of those columns alone."""
    rng = np.random.default_rng(0)
    shares = rng.uniform(0.05, 0.5, n_columns)
    shares[:N_RELEVANT] = 1 - 0.5**0.5  # so that half of the rows are carriers
    X = rng.binomial(2, shares, (n_rows, n_columns)).astype(np.float32)
    differ = (X[:, :N_RELEVANT:2] > 0) != (X[:, 1:N_RELEVANT:2] > 0)
    return X, (1.2 * (differ.sum(axis=1) - 2.5) + rng.logistic(size=n_rows) > 0).astype(np.int8)


def write_table(path, n_rows, n_columns):
    """As Arrow writes it by default, in row groups of `CHUNK_ROWS`."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    names = [f"x{position}" for position in range(n_columns)] + ["y"]
    schema = pa.schema({name: pa.int8() if name == "y" else pa.float32() for name in names})
    partial = path.with_suffix(".partial")
    writer = csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter
    with writer(partial, schema) as file:
        for seed in range(n_rows // CHUNK_ROWS):
            X, y = make_dense(CHUNK_ROWS, n_columns, seed)
            file.write_table(pa.table([*np.asfortranarray(X).T, y], schema=schema))
    partial.rename(path)


def table_file(folder, suffix, shape):
    path = folder / f"{shape[0]}x{shape[1]}.{suffix}"
    if not path.exists():
        # Elsewhere, because a child starts from the peak memory of its parent.
        writing = multiprocessing.get_context("spawn").Process(
            None, write_table, args=(path, *shape)
        )
        writing.start()
        writing.join()
    return path


def describe(selected):
    """Which of the relevant columns were found, strongest first; and the false picks."""
    found = "".join("x" if column in selected else "." for column in range(N_RELEVANT))
    return f"`{found}`", sum(column >= N_RELEVANT for column in selected)


def fit_in_memory(method, case, pipe):
    from peers import PEERS

    from shadowsift import CalibratedBoruta

    def build():
        if method == "shadowsift":
            return CalibratedBoruta(random_state=0)
        return PEERS[method].build("classification", 0, -1)

    make = {"sparse": make_sparse, "pairs": make_pairs}.get(case, make_dense)
    try:
        build().fit(*make(2000, 20))
        X, y = make(*IN_MEMORY[case])
        before = psutil.Process().memory_info().rss
        pipe.send(None)
        selector, seconds = timed(lambda: build().fit(X, y))
    except (TypeError, ValueError) as error:
        pipe.send(f"refuses: {str(error).partition('. ')[0]}")
        return
    peak = peak_megabytes()
    size = (X.data.nbytes + X.indices.nbytes if case == "sparse" else X.nbytes) // 10**6
    memory = size, peak, peak - before // 10**6
    pipe.send((seconds, *memory, *describe(np.flatnonzero(selector.support_))))


def measure_in_memory(method, case, limit):
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    process = spawn.Process(None, fit_in_memory, args=(method, case, theirs))
    process.start()
    theirs.close()
    result = ours.recv() or (ours.recv() if ours.poll(limit) else f"over {limit}")
    process.kill()
    process.join()
    return (result, *[""] * 5) if isinstance(result, str) else result


def run_command(path, *options):
    """The seconds and peak megabytes of `shadowsift select`, start-up included, and its answer."""
    command = [sys.executable, "-m", "shadowsift", "select", path, "--target", "y", "--json"]

    def run():
        with subprocess.Popen([*command, *options], stdout=subprocess.PIPE) as process:
            return process.stdout.read(), os.wait4(process.pid, 0)[2].ru_maxrss

    (output, peak), seconds = timed(run)
    return seconds, 1024 * peak // 10**6, json.loads(output)


def positions(answer):
    return [int(name[1:]) for name in answer["selected"]]


def peak_megabytes():
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 10**6


def measure_workers(folder, counts):
    """Each worker has one thread, and is held to one core so that it stands for a machine."""
    from distributed import Client, LocalCluster

    path, cores = table_file(folder, "parquet", ON_WORKERS), sorted(os.sched_getaffinity(0))
    warm_up, local = table_file(folder, "parquet", (2 * CHUNK_ROWS, 24)), run_command(path)[2]
    print(f"The codes take {ON_WORKERS[0] * ON_WORKERS[1] // 10**6:,} MB.\n")
    peaks = [f"Peak MB: {place}" for place in ("a worker", "the scheduler", "the client")]
    print_header("Workers", "Seconds", *peaks, "The local answer")
    for n_workers in counts:
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster) as client:
            for pid, core in zip(client.run(os.getpid).values(), cycle(cores), strict=False):
                for thread in psutil.Process(pid).threads():
                    os.sched_setaffinity(thread.id, {core})
            run_command(warm_up, "--scheduler", cluster.scheduler_address)
            seconds, peak, answer = run_command(path, "--scheduler", cluster.scheduler_address)
            of_workers = max(client.run(peak_megabytes).values())
        print_row(n_workers, seconds, of_workers, peak_megabytes(), peak, answer == local)


def main():
    cases = [*IN_MEMORY, *FILES, "workers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    methods = ["shadowsift", "bankai"]
    parser.add_argument("--methods", nargs="+", choices=methods, default=methods)
    parser.add_argument("--limit", type=int, default=60, help="seconds for each of bankai's fits")
    parser.add_argument("--folder", type=Path, help="where to keep the generated files, 7 GB")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2, 4])
    arguments = parser.parse_args()

    print_machine("numba", "pyarrow", "dask", "bankai-boruta")
    figures = "Seconds", "Input MB", "Peak MB", "Added MB", "Found", "False picks"
    print_header("Case", "Rows × columns", "Method", *figures)
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        for case in arguments.cases:
            if case in IN_MEMORY:
                for method in arguments.methods:
                    limit = arguments.limit if method == "bankai" else None
                    shape = "{:,} × {:,}".format(*IN_MEMORY[case])
                    print_row(case, shape, method, *measure_in_memory(method, case, limit))
            elif case in FILES:
                path = table_file(folder, case.partition("-")[0], FILES[case])
                seconds, peak, answer = run_command(path, "--out", f"{scratch}/reduced.parquet")
                measured = seconds, path.stat().st_size // 10**6, peak, ""
                shape = "{:,} × {:,}".format(*FILES[case])
                print_row(case, shape, "select --out", *measured, *describe(positions(answer)))
        if "workers" in arguments.cases:
            print()
            measure_workers(folder, arguments.workers)


if __name__ == "__main__":
    main()
