"""Shuffles of the rows that break a column's tie to the target and keep its own structure."""

from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from shadowsift.table import Target

_ORDERS_PER_ROUND = 8  # each is an array of all rows, too much to draw for every shadow
_SUBJECTS_PER_BLOCK = 12  # swap among themselves: few stay put, and their sizes are alike


class Shadows(NamedTuple):
    """Row `r` of shadow `s` is row `(orders[order_of[s], r] + shifts[s]) % n` of `columns[s]`."""

    columns: np.ndarray
    order_of: np.ndarray
    shifts: np.ndarray
    orders: np.ndarray
    is_undrawn: bool = False  # the orders, until `within` draws them

    def take(self, chosen: np.ndarray) -> Shadows:
        return self._replace(
            columns=self.columns[chosen], order_of=self.order_of[chosen], shifts=self.shifts[chosen]
        )

    def join(self, other: Shadows) -> Shadows:
        other = other._replace(order_of=other.order_of + len(self.orders))
        arrays: Any = map(np.concatenate, zip(self[:4], other[:4], strict=True))
        return Shadows._make([*arrays, self.is_undrawn])

    def within(self, rows: np.ndarray, rng: np.random.Generator) -> Shadows:
        """Shadows for `rows` alone. Any shuffle serves independent rows, so stay in the cache."""
        if not self.is_undrawn:
            return self
        orders = np.zeros(self.orders.shape, np.uint32)
        for order in orders:
            order[rows] = rng.permutation(rows)
        return self._replace(orders=orders, is_undrawn=False)


class Shuffler:
    """Independent rows are permuted, a series is slid along, and subjects swap their rows whole.

    In a panel, subjects swap and time slides at once. A copy follows its original.
    """

    def __init__(
        self, target: Target, risks: np.ndarray | None = None, in_samples: bool = False
    ) -> None:
        """Independent rows swap only with those of similar `risks`, if given.

        For a forest that grows `in_samples`, a shuffle of all of them would go to waste.
        """
        self._n_rows = len(target.values)
        self._structure = _structure_of(target, risks)
        self._shared_columns = target.rows.shared_columns
        self._is_undrawn = in_samples and self._structure is None

    def apart(self, columns: np.ndarray, rng: np.random.Generator) -> Shadows:
        """A shadow for each of `columns`, each shuffled on its own."""
        order_of = shifts = np.zeros(len(columns), np.intp)
        if self._structure is None:
            orders = self._reorder(0, rng)
            shifts = rng.integers(self._n_rows, size=len(columns))
        else:
            phases = (np.arange(_ORDERS_PER_ROUND) + rng.random()) / _ORDERS_PER_ROUND
            drawn = [self._structure.reorder(phase, rng) for phase in phases]
            orders = np.concatenate(drawn).astype(np.uint32)
            firsts = len(drawn[0]) * rng.integers(len(drawn), size=len(columns))
            order_of = firsts + self._order_of(columns, drawn[0])
        return Shadows(columns, order_of, shifts, orders, self._is_undrawn)

    def together(self, columns: np.ndarray, phase: float, rng: np.random.Generator) -> Shadows:
        """Shadows that share one shuffle, and so their correlations.

        `phase`, from 0 to 1, is how far a series slides; the rounds should spread it evenly.
        """
        orders = self._reorder(phase, rng)
        order_of, shifts = self._order_of(columns, orders), np.zeros(len(columns), np.intp)
        return Shadows(columns, order_of, shifts, orders, self._is_undrawn)

    @staticmethod
    def for_fold(target: Target, count: int, seed: int | list[int]) -> np.ndarray:
        """Permutations, (count, rows), of held-out rows that keep groups and neighbours together.

        Unlike shadows, they take every row once. A fold is so small that the score would otherwise
        vary more with which rows were taken than with how they were paired.
        """
        rng, rows, n_rows = np.random.default_rng(seed), target.rows, len(target.values)
        groups, periods = rows.sources if rows.are_independent else rows.groups, rows.periods
        shuffles = rng.permuted(np.tile(np.arange(n_rows), (count, 1)), axis=1)
        if groups is None and periods is None:
            return shuffles
        subjects, times = (
            np.zeros(n_rows, np.intp) if labels is None else _Sets(labels).of_row
            for labels in (groups, periods)
        )
        receivers, n_periods = np.lexsort((times, subjects)), int(times.max()) + 1
        margin = max(1, n_periods // 4)  # a short turn would leave a slow series where it was
        for shuffle in shuffles:
            places = rng.permutation(subjects.max() + 1)[subjects]
            turn = rng.integers(margin, n_periods - margin + 1) if n_periods > 1 else 0
            shuffle[receivers] = np.lexsort((shuffle, (times - turn) % n_periods, places))
        return shuffles

    def _reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        if self._is_undrawn:
            return np.zeros((1, self._n_rows), np.uint32)
        structure = self._structure or _Independent(self._n_rows)
        return np.asarray(structure.reorder(phase, rng), np.uint32)

    def _order_of(self, columns: np.ndarray, orders: np.ndarray) -> np.ndarray:
        if len(orders) == 1 or self._shared_columns is None:
            return np.zeros(len(columns), np.intp)
        return np.isin(columns, self._shared_columns).astype(np.intp)


class _Structure(Protocol):
    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        """(1, rows): the row from which each takes its value. A `_Panel` may give two orders."""


def _structure_of(target: Target, risks: np.ndarray | None) -> _Structure | None:
    rows, periods = target.rows, target.rows.steps_in_time
    if rows.sources is not None:
        return _Families(target, rows.sources, risks)
    if risks is not None and rows.are_independent:
        return _Matched(risks)
    if periods is None or not np.ptp(periods):
        return None if rows.groups is None else _Subjects(rows.groups)
    series = _Series(periods, target.values)
    if rows.groups is None:
        return series
    return _Panel(_Subjects(rows.groups), series, rows.shared_columns is not None)


class _Sets:
    """The rows that share each label. Sets are numbered from 0, in the order of their labels."""

    def __init__(self, labels: np.ndarray) -> None:
        self.labels, self.of_row, self.sizes = np.unique(
            labels, return_inverse=True, return_counts=True
        )
        self.starts = np.cumsum(self.sizes) - self.sizes
        self._rows = np.argsort(self.of_row, kind="stable")
        self.places = np.argsort(self._rows) - self.starts[self.of_row]  # of each row in its set

    def rows_at(self, sets: np.ndarray, places: np.ndarray) -> np.ndarray:
        """A set that is too short starts again."""
        return self._rows[self.starts[sets] + places % self.sizes[sets]]


class _Independent(NamedTuple):
    n_rows: int

    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        order = np.arange(self.n_rows, dtype=np.uint32)
        rng.shuffle(order)
        return order[None]


class _Matched:
    """Shuffles within short runs of the rows in the order of their risks.

    A shadow then keeps whatever its column tells of the target through the given columns.
    """

    def __init__(self, risks: np.ndarray) -> None:
        ties = np.random.default_rng(0).permutation(len(risks)).astype(np.uint32)
        self._by_risk = ties[np.argsort(risks[ties], kind="stable")]
        self._size = max(int(len(risks) ** 0.5 / 2), 2)

    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        donors, start = self._by_risk.copy(), rng.integers(self._size)
        stop = len(donors) - (len(donors) - start) % self._size
        for runs in (donors[:start], donors[start:stop].reshape(-1, self._size), donors[stop:]):
            rng.permuted(runs, axis=-1, out=runs)
        order = np.empty_like(donors)
        order[self._by_risk] = donors
        return order[None]


class _Families:
    """Shuffles the originals, and gives each copy the value that its original got."""

    def __init__(self, target: Target, sources: np.ndarray, risks: np.ndarray | None) -> None:
        self._originals, self._family = np.unique(sources, return_inverse=True)
        alone = replace(target, rows=replace(target.rows, sources=None)).take(self._originals)
        inner = _structure_of(alone, None if risks is None else risks[self._originals])
        self._inner = inner or _Independent(len(self._originals))

    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        return self._originals[self._inner.reorder(phase, rng)[:, self._family]]


class _Series:
    """Slides a window along the periods followed by their mirror image.

    Unlike a rotation, that never joins the last period to the first, so a drifting column stays as
    smooth as it was.
    """

    def __init__(self, periods: np.ndarray, target: np.ndarray) -> None:
        self.periods = _Sets(periods)
        count = len(self.periods.sizes)
        self._loop = np.concatenate([np.arange(count), np.arange(count)[::-1]])
        # Values that change together, say once a month, must still do so. `_in_step[slide]`
        # counts the target's changes that fall on its own changes after that slide.
        levels = (np.bincount(self.periods.of_row, target) / self.periods.sizes)[self._loop]
        changes = levels != np.roll(levels, 1)
        changes[[0, count]] = True
        power = np.abs(np.fft.rfft(changes)) ** 2
        self._in_step = np.rint(np.fft.irfft(power, len(changes))).astype(np.int32)

    def donors(self, phase: float) -> np.ndarray:
        """For each row, the period from which it takes its value."""
        count, length = len(self.periods.sizes), len(self._loop)
        margin = max(1, count // 20)  # a short slide would leave a slow series where it was
        aim = margin + int(phase * (length - 2 * margin))
        reach = count // 40
        near = np.arange(max(aim - reach, margin), min(aim + reach, length - margin) + 1)
        best = near[self._in_step[near] >= 0.8 * self._in_step[near].max()]
        slide = best[np.abs(best - aim).argmin()]
        return np.roll(self._loop, -slide)[self.periods.of_row]

    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        periods, donors = self.periods, self.donors(phase)
        places = periods.places
        if len(periods.sizes) < len(places):
            # Of a few periods, one often slides onto itself; its rows must still change places.
            turns = (rng.random() * periods.sizes).astype(np.intp)
            places = places + turns[donors]
        return periods.rows_at(donors, places)[None]


class _Subjects:
    """Gives each subject the rows of another of similar size, from a random starting row.

    A longer donor is cut short and a shorter one repeats, so a column that is constant or drifts
    within subjects still does.
    """

    def __init__(self, groups: np.ndarray) -> None:
        self.subjects = _Sets(groups)
        if len(self.subjects.sizes) < 2:
            raise ValueError(
                "groups has the same value in every row, so there are no subjects to compare. "
                "Leave it out, or give a column that tells the subjects apart."
            )

    def donors(self, rng: np.random.Generator) -> np.ndarray:
        """For each subject, the one whose rows it gets."""
        count = len(self.subjects.sizes)
        by_size = np.argsort(self.subjects.sizes + rng.random(count))
        blocks = np.arange(count) * max(1, count // _SUBJECTS_PER_BLOCK) // count
        donors = np.empty(count, np.intp)
        donors[by_size] = by_size[np.argsort(blocks + rng.random(count))]
        return donors

    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        subjects, donors = self.subjects, self.donors(rng)
        offsets = rng.integers(subjects.sizes[donors])
        places = subjects.places + offsets[subjects.of_row]
        return subjects.rows_at(donors[subjects.of_row], places)[None]


class _Panel:
    """Gives the row of a subject and a period that of another subject in the slid period.

    Where the donor has no row in that period, no one row keeps both kinds of column whole. The
    first order then stays with the donor, and a second, for shared columns, with the period.
    """

    def __init__(self, subjects: _Subjects, series: _Series, has_shared_columns: bool) -> None:
        self._subjects, self._series = subjects, series
        groups, periods = subjects.subjects, series.periods
        self._by_subject = _Grid(groups.of_row, periods.of_row)
        needs_two = has_shared_columns and not self._by_subject.is_full
        self._by_period = _Grid(periods.of_row, groups.of_row) if needs_two else None

    def reorder(self, phase: float, rng: np.random.Generator) -> np.ndarray:
        donors = self._subjects.donors(rng)
        subjects = donors[self._subjects.subjects.of_row]
        periods = self._series.donors(phase)
        order = self._by_subject.rows_near(subjects, periods)
        if self._by_period is None:
            return order[None]
        return np.array([order, self._by_period.rows_near(periods, subjects)])


class _Grid:
    """Finds rows by two numbers: a line, which is kept exactly, and a step along that line."""

    def __init__(self, lines: np.ndarray, steps: np.ndarray) -> None:
        self._width = int(steps.max()) + 1
        self._cells = _Sets(lines.astype(np.int64) * self._width + steps)
        keys = self._cells.labels
        bounds = np.searchsorted(keys, np.arange(int(lines.max()) + 2) * self._width)
        self._firsts, self._lasts = keys[bounds[:-1]], keys[bounds[1:] - 1]
        self.is_full = len(keys) == len(self._firsts) * self._width

    def rows_near(self, lines: np.ndarray, steps: np.ndarray) -> np.ndarray:
        """For each row a step of a line. A step beyond the line's ends is mirrored back into it."""
        keys, firsts = self._cells.labels, self._firsts[lines]
        lengths = self._lasts[lines] - firsts + 1
        along = (lines.astype(np.int64) * self._width + steps - firsts) % (2 * lengths)
        wanted = firsts + np.minimum(along, 2 * lengths - 1 - along)
        cells = np.searchsorted(keys, wanted)
        cells -= (wanted < keys[cells]) & (wanted - keys[cells - 1] < keys[cells] - wanted)
        return self._cells.rows_at(cells, self._cells.places)
