"""How far Greedy Boruta runs from the least time in which this machine could count its bits.

A candidate split must read its bitset, AND it with the node and count it. That loop is timed alone:
on one bitset that stays in the first cache (the processor's limit), and on random bitsets of a pool
as large as a round's (the memory's limit). Every tree is taken to have all its 31 splits.
"""

import math
import os

import numba
import numpy as np
from harness import print_header, print_machine, print_row, timed
from speed import DEPTH, SHAPES, load, ours

from shadowsift.runtime.native.vectors import load as load_words
from shadowsift.runtime.native.vectors import popcount, splat, store
from shadowsift.trees.bit_growth import empty_bits

SPLITS_PER_COLUMN = 8


@numba.njit
def count_bits(pool, starts, node, out):
    total = splat(np.uint64(0), 4)
    wide = splat(np.uint64(0), 8)
    for start in starts:
        for word in range(0, len(node) - 7, 8):
            wide = wide + popcount(load_words(node, word, 8) & load_words(pool, start + word, 8))
        if len(node) % 8:
            word = len(node) - 4
            total = total + popcount(load_words(node, word, 4) & load_words(pool, start + word, 4))
    store(out, 0, wide)
    store(out, 8, total)


def seconds_per_candidate(n_words, n_bitsets):
    pool, node = empty_bits(n_bitsets * n_words), empty_bits(n_words)
    pool[:], node[:] = 0x5555, 0x3333
    starts = n_words * np.random.default_rng(0).integers(n_bitsets, size=2**25 // n_words)
    _, seconds = timed(lambda: count_bits(pool, starts, node, np.empty(12, np.uint64)), 4)
    return seconds / len(starts)


def main():
    print_machine("numba")
    limits = "Processor's limit, ms", "Memory's limit, ms"
    print_header("Shape", "Million candidates", "Words each", "Pool MB", *limits, "Fit, ms", "Gap")
    for shape in ("article", "madelon", "wide", "tall"):
        X, y, _ = load(shape)
        n_trees, tries = SHAPES[shape]
        selector = ours("greedy", n_trees, tries, 0, False)
        _, seconds = timed(lambda selector=selector, X=X, y=y: selector.fit(X, y), 4)
        n_views, n_words = 2 * X.shape[1], 4 * math.ceil(len(y) / 256)
        n_tries = math.isqrt(n_views) if tries == "sqrt" else int(math.log2(n_views))
        n_candidates = selector.n_iter_ * n_trees * (2**DEPTH - 1) * n_tries
        n_bitsets = n_views * SPLITS_PER_COLUMN
        least = [
            1000 * n_candidates * seconds_per_candidate(n_words, count) / os.cpu_count()
            for count in (1, n_bitsets)
        ]
        sizes = n_candidates / 1e6, n_words, 8 * n_words * n_bitsets / 1e6
        print_row(shape, *sizes, *least, 1000 * seconds, f"{1000 * seconds / max(least):.1f}×")


if __name__ == "__main__":
    main()
