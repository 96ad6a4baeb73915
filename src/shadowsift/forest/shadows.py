"""Shuffles of the rows that break a column's tie to the target and keep its own structure."""

from typing import NamedTuple

import numpy as np

_ORDERS_PER_ROUND = 8
_SUBJECTS_PER_BLOCK = 12


class Shadows(NamedTuple):
    """Row `r` of shadow `s` is row `(orders[order_of[s], r] + shifts[s]) % n` of `columns[s]`."""

    columns: np.ndarray
    order_of: np.ndarray
    shifts: np.ndarray
    orders: np.ndarray


class Shuffler:
    """Independent rows are permuted, a series is rotated, and subjects swap their rows whole."""

    def __init__(self, n_rows: int, groups: np.ndarray | None, time_ordered: bool) -> None:
        self._n_rows = n_rows
        self._time_ordered = time_ordered
        self._subjects = None if groups is None else _Subjects(groups)

    def apart(self, columns: np.ndarray, rng: np.random.Generator) -> Shadows:
        """A shadow for each of `columns`, each shuffled on its own."""
        order_of = shifts = np.zeros(len(columns), np.intp)
        if self._subjects is not None:
            orders = [self._subjects.swap(rng)[0] for _ in range(_ORDERS_PER_ROUND)]
            order_of = rng.integers(len(orders), size=len(columns))
        elif self._time_ordered:
            orders = [np.arange(self._n_rows)[:: rng.choice((1, -1))]]
            shifts = self._rotations(len(columns), rng)
        else:
            orders = [rng.permutation(self._n_rows)]
            shifts = rng.integers(self._n_rows, size=len(columns))
        return Shadows(columns, order_of, shifts, np.array(orders, np.uint32))

    def together(self, columns: np.ndarray, rng: np.random.Generator) -> tuple[Shadows, np.ndarray]:
        """Shadows that share one shuffle, and so their correlations; and the shuffle's inverse.

        Applying the inverse to the target pairs the same rows without moving any column.
        """
        if self._subjects is not None:
            order, inverse = self._subjects.swap(rng)
        else:
            rows = np.arange(self._n_rows)
            if self._time_ordered:
                order = np.roll(rows[:: rng.choice((1, -1))], self._rotations(1, rng)[0])
            else:
                order = rng.permutation(self._n_rows)
            inverse = np.empty_like(order)
            inverse[order] = rows
        zeros = np.zeros(len(columns), np.intp)
        return Shadows(columns, zeros, zeros, order.astype(np.uint32)[None]), inverse.astype(
            np.int32
        )

    def _rotations(self, count: int, rng: np.random.Generator) -> np.ndarray:
        margin = max(1, self._n_rows // 20)  # a short one would leave a slow series where it was
        return rng.integers(margin, self._n_rows - margin + 1, count)


class _Subjects:
    """Gives each subject the rows of another of similar size, from a random starting row.

    A longer donor is cut short and a shorter one repeats, so a column that is constant or drifts
    within subjects still does.
    """

    def __init__(self, groups: np.ndarray) -> None:
        _, self._subject, self._sizes = np.unique(groups, return_inverse=True, return_counts=True)
        if len(self._sizes) < 2:
            raise ValueError(
                "groups has the same value in every row, so there are no subjects to compare. "
                "Leave it out, or give a column that tells the subjects apart."
            )
        self._rows = np.argsort(self._subject, kind="stable")
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._position = np.argsort(self._rows) - self._starts[self._subject]

    def swap(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """An order of the rows, and the one that undoes it as far as the sizes allow."""
        count = len(self._sizes)
        by_size = np.argsort(self._sizes + rng.random(count))
        blocks = np.arange(count) * max(1, count // _SUBJECTS_PER_BLOCK) // count
        donors = np.empty(count, np.intp)
        donors[by_size] = by_size[np.argsort(blocks + rng.random(count))]
        offsets, receivers = rng.integers(self._sizes[donors]), np.argsort(donors)
        return self._borrow(donors, offsets), self._borrow(receivers, -offsets[receivers])

    def _borrow(self, donors: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        donor, position = donors[self._subject], self._position + offsets[self._subject]
        return self._rows[self._starts[donor] + position % self._sizes[donor]]
