"""How far the default rule's list of genes depends on the seed or on the order of the columns.

python benchmarks/steady.py --runs 5
"""

import argparse
from itertools import combinations

import numpy as np
from harness import print_header, print_machine, print_row
from scipy import stats
from tables import load

from shadowsift import CalibratedBoruta


def overlap(masks):
    """The mean Jaccard index of all pairs."""
    return np.mean([(a & b).sum() / (a | b).sum() for a, b in combinations(masks, 2)])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=5)
    runs = range(parser.parse_args().runs)
    print_machine()
    print_header("Table", "Picks", "Between seeds", "Between orders", "Mann-Whitney", "Of those")
    for name in ("colon", "prostate"):
        frame, y = load(name)
        X = frame.to_numpy(float)
        by_seed = [CalibratedBoruta(random_state=seed).fit(X, y).support_ for seed in runs]
        by_order = []
        for seed in runs:
            order = np.random.default_rng(seed).permutation(X.shape[1])
            picked = CalibratedBoruta(random_state=0).fit(X[:, order], y).support_
            by_order.append(picked[np.argsort(order)])
        p_values = stats.mannwhitneyu(X[y == y[0]], X[y != y[0]], method="asymptotic").pvalue
        plain = stats.false_discovery_control(p_values) <= 0.05
        counts = np.sum(by_seed, axis=1)
        print_row(
            name,
            f"{counts.min():,} to {counts.max():,}",
            overlap(by_seed),
            overlap(by_order),
            f"{plain.sum():,}",
            np.mean([picked[plain].mean() for picked in by_seed]),
        )


if __name__ == "__main__":
    main()
