"""What a warm command costs on top of importing scikit-learn and Numba.

python benchmarks/startup.py [--repeats 5]
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

EXAMPLE = str(Path(__file__).parent.parent / "examples" / "penguins.csv")
COMMANDS = {
    "imports": ["-c", "import sklearn.ensemble, numba"],
    "select": ["-m", "shadowsift", "select", EXAMPLE, "--target", "species"],
    "--help": ["-m", "shadowsift", "--help"],
}


def seconds_of(arguments: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    repeats = parser.parse_args().repeats
    # The first turn fills the caches. Taking turns spreads any drift over all the commands.
    _, *turns = [
        {name: seconds_of(arguments) for name, arguments in COMMANDS.items()}
        for _ in range(repeats + 1)
    ]
    median = {name: statistics.median(turn[name] for turn in turns) for name in COMMANDS}
    for name, seconds in median.items():
        print(f"{name:8} {seconds:.2f} s")
    print(f"select takes {median['select'] - median['imports']:.2f} s more than the imports")


if __name__ == "__main__":
    main()
