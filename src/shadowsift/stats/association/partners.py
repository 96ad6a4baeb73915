"""Go through columns in order, and find for each an earlier, kept one that it repeats."""

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.association.measures import correlate
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.moments import column_moments
from shadowsift.table import Table

_BLOCK_COLUMNS = 1024  # two blocks have 8 MB of correlations
_MIN_SKETCH_ROWS = 128  # in fewer, unrelated columns agree too often to be ruled out
_ROUNDING = 1e-12  # of a correlation that is summed in float64


def find_leaders(table: Table, threshold: float) -> np.ndarray:
    """For each column, the earliest one that leads its group; or itself. Groups do not chain."""
    threads, columns = Executor(), np.arange(table.n_columns)
    scaled = Scaled(table, column_moments(table, threads), False, threads)
    stays = np.zeros(len(columns), bool)
    partners, _ = find_partners(scaled, columns, stays, threshold, threads, closest=False)
    return np.where(partners < 0, columns, partners)


def find_partners(
    scaled: Scaled,
    order: np.ndarray,
    stays: np.ndarray,
    threshold: float,
    threads: Executor,
    closest: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """For each column, its partner (-1 if it is kept) and their correlation (NaN).

    Only two blocks of columns meet at a time. A column in the mask `stays` can be the partner of
    later ones even if it has a partner itself. Of several partners it takes the `closest`, or
    else the earliest.
    """
    n_columns = scaled.table.n_columns
    partners, correlations = np.full(n_columns, -1), np.full(n_columns, np.nan)
    # A correlation at the threshold is not above it, but a threshold of 1 means exact copies.
    limit = min(threshold + _ROUNDING, 1 - _ROUNDING)
    sketch = _Sketch(scaled, limit) if len(order) > _BLOCK_COLUMNS else None

    def match(columns: np.ndarray, others: np.ndarray, values: np.ndarray) -> None:
        strongest = (np.abs(values) if closest else np.abs(values) > limit).argmax(axis=1)
        best = values[np.arange(len(columns)), strongest]
        found = np.abs(best) > np.fmax(np.abs(correlations[columns]), limit)
        partners[columns[found]] = others[strongest[found]]
        correlations[columns[found]] = best[found]

    kept = np.empty(0, np.intp)
    for span in spans(len(order), _BLOCK_COLUMNS):
        block = order[span]
        for earlier in spans(len(kept), _BLOCK_COLUMNS):
            assert sketch is not None
            for columns, others in sketch.possible_pairs(block[partners[block] < 0], kept[earlier]):
                match(columns, others, correlate(scaled, columns, scaled, others, threads))
        block = block[(partners[block] < 0) | stays[block]]
        values = np.tril(correlate(scaled, block, scaled, block, threads), -1)
        for position in np.flatnonzero((np.abs(values) > limit).any(axis=1)):
            is_kept = (partners[block] < 0) | stays[block]
            match(block[position, None], block, np.where(is_kept, values[position, None], 0))
        kept = np.concatenate([kept, block[(partners[block] < 0) | stays[block]]])
    return partners, correlations


class _Sketch:
    """Rules out most pairs from a part of the rows, and never one that is above the limit.

    For columns of length 1, the other rows add at most the product of their lengths there
    (Cauchy-Schwarz). That covers dense numeric columns without gaps.
    """

    def __init__(self, scaled: Scaled, limit: float) -> None:
        table = scaled.table
        # A sketch is as large as the codes, which a cluster may hold only between its workers.
        is_unfit = table.is_sparse or table.cluster is not None
        self._covered = ~(table.is_category | table.has_gaps | is_unfit)
        # Unrelated columns then have a bound of about 1 - 2.5 * (1 - limit).
        wanted = max(2.5 * (1 - limit) * table.n_rows, _MIN_SKETCH_ROWS)
        rows = slice(0, table.n_rows, max(round(table.n_rows / wanted), 1))
        height, columns = len(range(table.n_rows)[rows]), np.flatnonzero(self._covered)
        self._limit = limit - 1e-3  # room for float32
        self._slots = np.cumsum(self._covered) - 1
        self._heads = np.empty((len(columns), height), np.float32)
        self._rests = np.empty(len(columns), np.float32)
        for span in spans(len(columns), 2**20 // height):
            head, _ = scaled.read(rows, columns[span])
            self._heads[span] = head.T
            self._rests[span] = np.sqrt(np.maximum(1 - np.einsum("ij,ij->j", head, head), 0))

    def possible_pairs(self, a: np.ndarray, b: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Sets of columns from `a` and `b` whose crossings hold every pair above the limit."""
        in_a, in_b = self._covered[a], self._covered[b]
        left, right = self._slots[a[in_a]], self._slots[b[in_b]]
        bound = self._heads[left] @ self._heads[right].T
        np.abs(bound, out=bound)
        bound += np.outer(self._rests[left], self._rests[right])
        close = bound > self._limit
        suspects = a[in_a][close.any(axis=1)], b[in_b][close.any(axis=0)]
        pairs = [suspects, (a[~in_a], b), (a[in_a], b[~in_b])]
        return [pair for pair in pairs if len(pair[0]) and len(pair[1])]
