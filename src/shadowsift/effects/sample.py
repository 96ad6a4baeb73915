"""The rows on which a target's effects are measured, and the blocks in which they are alike."""

from typing import NamedTuple

import numpy as np

from shadowsift.table import Target
from shadowsift.table.cells import scramble

LEAST_ROWS = 10  # of any range or level that is shown or stored, so that no row can be read off
N_STRETCHES, N_LATE = 24, 8  # of a series; the late ones are its last third
_MAX_GROUPS = 32  # more blocks would hardly steady an interval


class RowSample(NamedTuple):
    """Arrays of floats with an entry for every row. Those that are equal are the same object."""

    rows: np.ndarray  # 1 for a row that counts, else 0
    originals: np.ndarray  # and that is no copy
    weights: np.ndarray  # with a mean of 1 in those rows
    clout: np.ndarray | None  # the weight of a row and its copies; None if that is always 1
    blocks: dict[str, np.ndarray]  # "groups", and "time" or, if nobody named one, "order"

    @classmethod
    def of(cls, target: Target) -> RowSample | None:
        """None if no row counts, as in a sample of a target with many gaps."""
        counted = (
            target.counted if target.given is None else target.counted & target.given.is_tested
        )
        if not counted.any():
            return None
        rows = np.broadcast_to(1.0, len(counted)) if counted.all() else counted * 1.0
        weights = originals = rows
        clout, sources = None, target.rows.sources
        if target.weights is not None:
            weights = rows * (target.weights / target.weights.max())
            weights = clout = weights / weights[counted].mean()
        if sources is not None:
            originals, clout = rows * target.rows.originals, np.bincount(sources, weights)[sources]
        return cls(rows, originals, weights, clout, _blocks(target, np.flatnonzero(counted)))


def _blocks(target: Target, counted: np.ndarray) -> dict[str, np.ndarray]:
    rows, blocks = target.rows, {}
    if rows.groups is not None:
        blocks["groups"] = (rows.groups % _MAX_GROUPS).astype(np.uint16)
    if (steps := rows.steps_in_time) is not None:
        # A period that holds more than one stretch is dealt over them by lot, a group as a whole.
        lots = scramble(1 + (counted if rows.groups is None else rows.groups[counted]))
        stretches = np.zeros(len(steps), np.uint16)
        in_order = counted[np.lexsort((lots, steps[counted]))]
        stretches[in_order] = np.arange(len(counted)) * N_STRETCHES // len(counted)
        blocks["order" if rows.order_is_inferred else "time"] = stretches
    return blocks
