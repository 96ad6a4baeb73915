"""How much of a column's variance lies beyond the given columns.

Residuals have no tie to the given terms, so a column's sum against them is that of its own
residuals already. Only its variance is too large. Allowing for that wins back the power to find a
trend or a bend in a column that mostly follows the given ones; other shapes go without.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shadowsift.stats.given.projection import Projection
from shadowsift.stats.kernels.shapes import BEND, TREND
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable
from shadowsift.table.cells import sample_counted

_CELLS, _LEAST_ROWS, _MOST_ROWS = 2**24, 2**11, 2**13  # these give a variance to about 3% and 2%
_NOISE_CELLS = 2**15  # give a ratio of variances to a fraction of a percent
_SEEN = 0.8  # of a column's variance; a sample that shows less has missed its rare values
_LEAST_LEFT = 1e-3  # bins alone leave about a tenth of this


@dataclass(frozen=True)
class Overlap:
    rows: np.ndarray  # all, if they depend on each other, since each block needs its own sum
    projection: Projection  # on these rows
    masses: np.ndarray  # of these rows, with a sum of 1
    residuals: np.ndarray  # of the target in these rows, with a weighted sum of squares of 1
    weights: np.ndarray
    share_left: float  # of all rows' degrees of freedom

    @classmethod
    def of(cls, outcome: Outcome, masses: np.ndarray, n_columns: int) -> Overlap | None:
        if outcome.baseline is None:
            return None
        whole = outcome.baseline.projection
        size = np.clip(_CELLS // n_columns, _LEAST_ROWS, _MOST_ROWS) + 4 * len(whole.totals)
        rows, part = np.arange(len(masses)), whole
        if outcome.rows.are_independent and size < len(rows):
            rows = sample_counted(outcome.weights, size)
            part = Projection(whole.design.take(rows), whole.weights[rows])
        residuals, weights = outcome.outputs[rows, 0], outcome.weights[rows]
        residuals = residuals / np.sqrt(weights @ residuals**2 + np.float32(1e-30))
        masses = masses[rows] / masses[rows].sum()
        return cls(rows, part, masses, residuals, weights, whole.share_left)

    def measure(
        self, binned: BinnedTable, scores: np.ndarray, masses: np.ndarray
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """For each shape: the share left, over that of noise, and the residuals of its `scores`."""
        codes = np.ascontiguousarray(binned.codes_at(slice(None), self.rows))
        cells = codes + (np.arange(len(codes), dtype=np.int32) * scores.shape[2])[:, None]
        for shape in (TREND, BEND):
            vectors = scores[:, shape].astype(np.float32).take(cells)
            rests = self.projection.residuals(vectors)
            before, after = np.square(vectors) @ self.masses + 1e-12, self._variances(rests)
            whole = np.average(scores[:, shape] ** 2, axis=1, weights=masses) + 1e-12
            seen = np.minimum(before / whole / _SEEN, 1)
            left = seen * after / before / self._left_of_noise + 1 - seen
            rests /= np.sqrt(after)[:, None]
            yield shape, np.maximum(left, _LEAST_LEFT), rests

    @cached_property
    def _left_of_noise(self) -> float:
        """Measured, since the masses are not the weights of the projection."""
        shape = max(_NOISE_CELLS // len(self.rows), 2), len(self.rows)
        noise = np.random.default_rng(0).standard_normal(shape, np.float32)
        before, after = (
            np.square(own) @ self.masses for own in (noise, self.projection.residuals(noise))
        )
        return float(after.sum() / before.sum()) + 1e-12

    def _variances(self, rests: np.ndarray) -> np.ndarray:
        """The masses hold the residuals' own sizes, so a real tie would inflate its own variance.

        It is taken out, and made up for as if all masses were equal. That holds only as far as
        they are.
        """
        ties, squares = rests @ (self.weights * self.residuals), np.square(rests)
        untied = np.square(rests - ties[:, None] * self.residuals) @ self.masses
        untied /= np.maximum(1 - ties**2 / (squares @ self.weights + 1e-30), 1e-6)
        evenness = 1 / (self.masses @ self.masses) / np.count_nonzero(self.masses)
        return evenness * untied + (1 - evenness) * (squares @ self.masses) + 1e-12
