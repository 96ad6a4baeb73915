"""The arrays on which boosted trees grow. Rows are filled up to a multiple of `ROW_BLOCK`."""

from typing import NamedTuple

import numpy as np

LANES = 8  # rows in a vector of floats, and columns in a tile
ROW_BLOCK = 32  # rows in a vector of bytes
SLOPE, CURVATURE, CHECKED_SLOPE = range(3)  # a row's pulls; a fourth fills the vector
COPIES = 4  # of each leaf's sums, so that neighbouring rows do not wait for each other
LARGEST_SCORE = 16.0  # in log odds; beyond it, a probability is 1 in float32
N_CODES = 256
STEPS = 32  # of a column within one tree; step 0 of a number holds its gaps


class Course(NamedTuple):
    """What one fit learns from."""

    codes: np.ndarray  # uint8, (all columns, rows)
    n_bins: np.ndarray
    has_levels: np.ndarray  # a category of more than two levels
    columns: np.ndarray  # those that it may use; the fit shuffles them
    truth: np.ndarray  # float32: the standardised target, the class number, or the event
    offsets: (
        np.ndarray
    )  # float32: the log of the events expected of each row; empty but in survival
    weights: np.ndarray  # float32, with 0 for a row that is not trained on
    checks: np.ndarray  # float32: the weights of the rows whose loss ends the fit
    start: np.ndarray  # per output: one, or for more than two classes whole vectors
    n_classes: int


class Pace(NamedTuple):
    rate: float
    n_rounds: int
    patience: int  # rounds without a lower loss, after which the fit ends
    n_leaves: int
    n_drawn: float  # rows for each tree, on average
    n_tried: int  # columns for each tree, at most
    penalty: float  # added to the curvature of each leaf
    least_curvature: float


class Ensemble(NamedTuple):
    """Split `s` of a tree takes some rows of one leaf, and makes leaf `s + 1` of them."""

    n_splits: np.ndarray  # (rounds,)
    # int32, (rounds, splits, 3): the leaf, the column, and the last code to stay; -1 for levels
    splits: np.ndarray
    movers: np.ndarray  # uint8, (rounds, splits, codes): for levels, 1 if that code moves
    credits: np.ndarray  # float32, (rounds, splits)
    values: np.ndarray  # float32, (rounds, leaves, outputs or a whole vector)


class Fitting(NamedTuple):
    """Scratch for the rounds, in float32 but for `leaf_of`."""

    scores: np.ndarray  # (rows, outputs); of more than two classes, their odds
    shares: np.ndarray  # (rows,): 1 over the sum of those odds
    factors: np.ndarray  # (leaves, outputs): by which the last tree multiplies them
    half: np.ndarray  # (outputs,): 1 for the classes that the present tree parts from the others
    residuals: np.ndarray  # (rows,)
    pulls: np.ndarray  # (rows, 4): the slope and curvature in training, and the slope in checking
    sizes: np.ndarray  # (2, rows): of the slope, and later the chance of a draw; of the curvature
    luck: np.ndarray  # (2 * rows,), uniform from 0 to 1
    leaf_of: np.ndarray  # uint8, (rows,)
    copies: np.ndarray  # (leaves, copies, 4)
    leaf_sums: np.ndarray  # (leaves, pulls, outputs or a whole vector)


class Growth(NamedTuple):
    """Scratch for one tree. A *sum* is a word with the slope above the curvature, as integers."""

    rows: np.ndarray  # uint32: the drawn ones
    sums: np.ndarray  # uint64, per drawn row
    members: np.ndarray  # uint32: places in `rows`, leaf by leaf
    spare: np.ndarray
    step_of: np.ndarray  # uint8, (tried columns, codes)
    starts: np.ndarray  # uint64, (lanes,): where the columns of one tile begin among all codes
    steps: np.ndarray  # uint64, (tiles, drawn rows), flat: a byte for each lane
    by_level: np.ndarray  # (codes, 4): sums of the slope, its square, the curvature and 1
    handicaps: np.ndarray  # per tried column
    ramps: np.ndarray  # uint64, (leaves, tiles, steps, lanes), flat: sums up to each step
    leaves: np.ndarray  # intp, (leaves, the fields in `boost_trees`)
    leaf_gains: np.ndarray
    spare_steps: np.ndarray  # (lanes,)
