"""Shuffles of the rows that break a column's tie to the target and keep its own structure."""

from typing import Any, NamedTuple

import numpy as np

from shadowsift.native.threads import spans
from shadowsift.table import Target

_ORDERS_PER_ROUND = 8
_SUBJECTS_PER_BLOCK = 12


class Shadows(NamedTuple):
    """Row `r` of shadow `s` is row `(orders[order_of[s], r] + shifts[s]) % n` of `columns[s]`."""

    columns: np.ndarray
    order_of: np.ndarray
    shifts: np.ndarray
    orders: np.ndarray
    independent_rows: bool = False

    def take(self, chosen: np.ndarray) -> "Shadows":
        return self._replace(
            columns=self.columns[chosen], order_of=self.order_of[chosen], shifts=self.shifts[chosen]
        )

    def join(self, other: "Shadows") -> "Shadows":
        other = other._replace(order_of=other.order_of + len(self.orders))
        arrays: Any = map(np.concatenate, zip(self[:4], other[:4], strict=True))
        return Shadows._make([*arrays, self.independent_rows])

    def within(self, rows: np.ndarray, rng: np.random.Generator) -> "Shadows":
        """Shadows for `rows` alone. Any shuffle serves independent rows, so stay in the cache."""
        if not self.independent_rows:
            return self
        orders = np.zeros(self.orders.shape, np.uint32)
        for order in orders:
            order[rows] = rng.permutation(rows)
        return self._replace(orders=orders)


class Shuffler:
    """Independent rows are permuted, a series is slid along, and subjects swap their rows whole."""

    def __init__(self, target: Target) -> None:
        rows = target.rows
        self._n_rows = len(target.values)
        self._structure: _Subjects | _Series | None = None
        if rows.groups is not None:
            self._structure = _Subjects(rows.groups)
        elif rows.periods is not None:
            self._structure = _Series(target.values)
        elif rows.sources is not None:
            self._structure = _Subjects(rows.sources)

    def apart(self, columns: np.ndarray, rng: np.random.Generator) -> Shadows:
        """A shadow for each of `columns`, each shuffled on its own."""
        order_of = shifts = np.zeros(len(columns), np.intp)
        if self._structure is None:
            orders = self._permutation(rng)[None]
            shifts = rng.integers(self._n_rows, size=len(columns))
        else:
            phases = (np.arange(_ORDERS_PER_ROUND) + rng.random()) / _ORDERS_PER_ROUND
            orders = np.array([self._structure.reorder(at, rng) for at in phases], np.uint32)
            order_of = rng.integers(len(orders), size=len(columns))
        return Shadows(columns, order_of, shifts, orders, not self._structure)

    def together(self, columns: np.ndarray, phase: float, rng: np.random.Generator) -> Shadows:
        """Shadows that share one shuffle, and so their correlations.

        `phase`, from 0 to 1, is how far a series slides; the rounds should spread it evenly.
        """
        structure, zeros = self._structure, np.zeros(len(columns), np.intp)
        order = self._permutation(rng) if structure is None else structure.reorder(phase, rng)
        return Shadows(columns, zeros, zeros, np.asarray(order, np.uint32)[None], not structure)

    def of_target(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        """The inverse of `together`'s shuffle, as far as it has one.

        Applied to the target, it pairs the same rows without moving any column.
        """
        if self._structure is not None:
            return self._structure.reorder(phase, rng, backwards=True)
        order, inverse = self._permutation(rng), np.empty(self._n_rows, np.uint32)
        for rows in spans(self._n_rows, 2**16):
            inverse[order[rows]] = np.arange(rows.start, rows.stop)
        return inverse

    def _permutation(self, rng: np.random.Generator) -> np.ndarray:
        order = np.arange(self._n_rows, dtype=np.uint32)
        rng.shuffle(order)
        return order


class _Series:
    """Slides a window along the series followed by its mirror image.

    Unlike a rotation, that never joins the last row to the first, so a drifting column stays as
    smooth as it was.
    """

    def __init__(self, target: np.ndarray) -> None:
        self._n_rows = len(target)
        self._loop = np.concatenate([np.arange(len(target)), np.arange(len(target))[::-1]])
        # Values that change together, say once a month, must still do so. `_in_step[slide]`
        # counts the target's changes that fall on its own changes after that slide.
        changes = target[self._loop] != np.roll(target[self._loop], 1)
        changes[[0, len(target)]] = True
        power = np.abs(np.fft.rfft(changes)) ** 2
        self._in_step = np.rint(np.fft.irfft(power, len(changes))).astype(np.int32)

    def reorder(
        self, phase: float, rng: np.random.Generator, backwards: bool = False
    ) -> np.ndarray:
        n_rows, length = self._n_rows, len(self._loop)
        margin = max(1, n_rows // 20)  # a short slide would leave a slow series where it was
        aim = margin + int(phase * (length - 2 * margin))
        reach = n_rows // 40
        near = np.arange(max(aim - reach, margin), min(aim + reach, length - margin) + 1)
        best = near[self._in_step[near] >= 0.8 * self._in_step[near].max()]
        slide = best[np.abs(best - aim).argmin()]
        return np.roll(self._loop, slide if backwards else -slide)[:n_rows]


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

    def reorder(
        self, phase: float, rng: np.random.Generator, backwards: bool = False
    ) -> np.ndarray:
        count = len(self._sizes)
        by_size = np.argsort(self._sizes + rng.random(count))
        blocks = np.arange(count) * max(1, count // _SUBJECTS_PER_BLOCK) // count
        donors = np.empty(count, np.intp)
        donors[by_size] = by_size[np.argsort(blocks + rng.random(count))]
        offsets, receivers = rng.integers(self._sizes[donors]), np.argsort(donors)
        if backwards:
            donors, offsets = receivers, -offsets[receivers]
        donor, position = donors[self._subject], self._position + offsets[self._subject]
        return self._rows[self._starts[donor] + position % self._sizes[donor]]
