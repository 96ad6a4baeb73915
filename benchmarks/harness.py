"""What the benchmark scripts share: timing, tables and a description of the machine."""

import os
import platform
import time
from importlib.metadata import version
from pathlib import Path

PUBLIC_DATA = Path(
    os.environ.get("SHADOWSIFT_DATA", Path(__file__).resolve().parents[2] / "shared" / "data")
)
RESULTS = Path(__file__).parent / "results"
MADELON_RELEVANT = [28, 48, 64, 105, 128, 153, 241, 281, 318, 336]
MADELON_RELEVANT += [338, 378, 433, 442, 451, 453, 455, 472, 475, 493]


def timed(job, repeats=1, clock=time.perf_counter):
    """The last result of `job()`, and the least of its times in seconds."""
    best = float("inf")
    for _ in range(repeats):
        start = clock()
        result = job()
        best = min(best, clock() - start)
    return result, best


def cpu_timed(job):
    """In CPU seconds of all threads, which other work on the machine hardly moves."""
    return timed(job, clock=time.process_time)


def print_header(*columns):
    """Start a Markdown table, whose rows can then appear as they are measured."""
    print_row(*columns)
    print("|" + "---|" * len(columns), flush=True)


def print_row(*cells):
    texts = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print("| " + " | ".join(texts) + " |", flush=True)


def print_machine(*packages):
    versions = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", *packages))
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(versions + "\n")
