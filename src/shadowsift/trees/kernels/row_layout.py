"""The arrays on which trees grow from lists of rows."""

from typing import NamedTuple

import numpy as np


class CodedColumns(NamedTuple):
    codes: np.ndarray  # (views, rows)
    n_bins: np.ndarray
    has_gaps: np.ndarray
    is_category: np.ndarray


class GrowthRules(NamedTuple):
    n_trees: int
    n_tries: int
    n_samples: int
    max_depth: int
    min_leaf: int
    min_split: int
    criterion: int
    best_cuts: bool
    bootstrap: bool


class Tree(NamedTuple):
    nodes: np.ndarray  # (nodes, the fields in `row_trees`)
    left_codes: np.ndarray  # (nodes, 4): a bitset of the codes that go left
    gains: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray  # per row; 0 if it is out of the bag
    members: np.ndarray
    spare: np.ndarray


class Node(NamedTuple):
    """The node being split, in the terms of `gains`."""

    weights: np.ndarray
    bounds: np.ndarray
    totals: np.ndarray


class SplitSearch(NamedTuple):
    decks: np.ndarray
    dealt: np.ndarray
    candidates: np.ndarray
    cells: np.ndarray  # (rows, lanes)
    sides: np.ndarray  # (rows, lanes): 1 for left
    labels: np.ndarray  # (lanes + 1, codes)
    ranges: np.ndarray  # (2, lanes)
    span: np.ndarray  # the least and the greatest code in any lane
    drawn: np.ndarray  # (1, lanes): thresholds
    sums: np.ndarray
    histogram: np.ndarray
    tally: np.ndarray
    levels: np.ndarray
    means: np.ndarray


class Bag(NamedTuple):
    """For permutation importance."""

    rows: np.ndarray  # those out of the bag
    donors: np.ndarray  # the same, shuffled; a column reads them from its own shift on
    losses: np.ndarray  # per row, with nothing permuted
    detours: np.ndarray
    moving: np.ndarray  # the detours that have not reached a leaf
    shifts: np.ndarray
    last_met: np.ndarray
    rises: np.ndarray
