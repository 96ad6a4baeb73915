"""The default rule beside that of release 0.1.0, which is taken from this repository's history.

Each side runs in a process of its own, after a warm-up fit, and the best of its times counts.
"""

import argparse
import io
import json
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from harness import print_header, print_machine, print_row, timed
from scale import CHUNK_ROWS, FILES, N_RELEVANT, make_dense, positions, run_command, table_file
from speed import load

RELEASE = "7d3f470"
REPOSITORY = Path(__file__).resolve().parents[1]
TUNED = ["100000x200", "1000000x200", "20000x2000", "500x100000", "madelon"]
OTHERS = ["300x30", "5000x5000", "400000x30", "100x10000"]  # no part in tuning
ENOUGH_SECONDS, MOST_FITS = 3, 9


def fit(shape):
    """Seconds, relevant columns found, and false picks."""
    from shadowsift import CalibratedBoruta

    warnings.simplefilter("ignore")
    if shape == "madelon":
        X, y, relevant = load(shape)
    else:
        X, y = make_dense(*map(int, shape.split("x")))
        relevant = np.arange(X.shape[1]) < N_RELEVANT
    CalibratedBoruta().fit(*make_dense(3000, 30))
    times = []
    while sum(times) < ENOUGH_SECONDS and len(times) < MOST_FITS:
        selector, seconds = timed(lambda: CalibratedBoruta(random_state=0).fit(X, y))
        times.append(seconds)
    picked = selector.support_
    return min(times), int(picked[relevant].sum()), int(picked[~relevant].sum())


def fit_elsewhere(shape):
    command = [sys.executable, __file__, "--fit", shape]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def select(folder):
    run_command(table_file(folder, "parquet", (CHUNK_ROWS, 12)))
    with tempfile.TemporaryDirectory() as scratch:
        path = table_file(folder, "parquet", FILES["parquet"])
        seconds, peak, answer = run_command(path, "--out", f"{scratch}/reduced.parquet")
    found = sum(column < N_RELEVANT for column in positions(answer))
    return seconds, found, len(positions(answer)) - found, f"{peak:,} MB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", default=[*TUNED, *OTHERS, "parquet"])
    parser.add_argument("--folder", type=Path, help="where to keep the Parquet file, of 6 GB")
    parser.add_argument("--fit", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fit:
        print(json.dumps(fit(arguments.fit)))
        return

    print_machine("numba")
    print_header("Table", "Seconds", "In 0.1.0", "Ratio", "Found, false", "In 0.1.0")
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=REPOSITORY)
        with tarfile.open(fileobj=io.BytesIO(archive)) as file:
            file.extractall(scratch, filter="data")
        ratios = {}
        for shape in arguments.shapes:
            sides = []
            for root in (REPOSITORY, Path(scratch)):
                with mock.patch.dict(os.environ, PYTHONPATH=str(root / "src")):
                    folder = arguments.folder or Path(scratch)
                    sides.append(select(folder) if shape == "parquet" else fit_elsewhere(shape))
            (now, *_), (before, *_) = sides
            ratios[shape] = before / now
            answers = (", ".join(map(str, side[1:])) for side in sides)
            print_row(shape, now, before, ratios[shape], *answers)
    if ratios.keys() >= {*TUNED}:
        mean = statistics.geometric_mean(ratios[shape] for shape in TUNED)
        print(f"\nThe geometric mean of the first {len(TUNED)} ratios is {mean:.1f}.")


if __name__ == "__main__":
    main()
