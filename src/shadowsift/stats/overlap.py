"""How much of a column's variance lies beyond the given columns.

Residuals have no tie to the given terms, so a column's sum against them is that of its own
residuals already. Only its variance is too large. Allowing for that wins back the power to find a
trend or a bend in a column that mostly follows the given ones; other shapes go without.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from shadowsift.stats.given.projection import Projection
from shadowsift.stats.kernels.shapes import BEND, DISTINCT, TREND
from shadowsift.stats.outcome import Outcome
from shadowsift.table import BinnedTable
from shadowsift.table.cells import sample_counted

_CELLS, _LEAST_ROWS, _MOST_ROWS = 2**24, 2**11, 2**13  # these give a variance to about 3% and 2%
_SEEN = 0.8  # of a column's variance; a sample that shows less has missed its rare values
_LEAST_LEFT = 1e-3  # bins alone leave about a tenth of this


@dataclass(frozen=True)
class Overlap:
    rows: np.ndarray  # all, if they depend on each other, since each block needs its own sum
    projection: Projection  # on these rows
    masses: np.ndarray  # of these rows, with a sum of 1
    share_left: float  # of all rows' degrees of freedom

    @classmethod
    def of(cls, outcome: Outcome, masses: np.ndarray, n_columns: int) -> Overlap | None:
        if (whole := outcome.given_projection) is None:
            return None
        size = np.clip(_CELLS // n_columns, _LEAST_ROWS, _MOST_ROWS) + 4 * len(whole.totals)
        rows, part = np.arange(len(masses)), whole
        if outcome.rows.are_independent and size < len(rows):
            rows = sample_counted(outcome.weights, size)
            part = Projection(whole.design.take(rows), whole.weights[rows])
        return cls(rows, part, masses[rows] / masses[rows].sum(), whole.share_left)

    def measure(
        self, binned: BinnedTable, results: np.ndarray, scores: np.ndarray, masses: np.ndarray
    ) -> Iterator[tuple[int, tuple[np.ndarray, np.ndarray]]]:
        """For each shape: the share left, over that of noise, and the residuals of its `scores`."""
        codes = binned.codes_at(slice(None), self.rows)
        cells = codes + (np.arange(len(codes), dtype=np.int32) * scores.shape[2])[:, None]
        is_single = ~binned.is_category | (results[:, TREND, DISTINCT] > 0)
        for shape in (TREND, BEND):
            vectors = scores[:, shape].astype(np.float32).take(cells)
            rests = self.projection.residuals(vectors)
            before, after = (np.square(own) @ self.masses + 1e-12 for own in (vectors, rests))
            whole = np.average(scores[:, shape] ** 2, axis=1, weights=masses) + 1e-12
            seen = np.minimum(before / whole / _SEEN, 1)
            left = seen * after / before / self.projection.share_left + 1 - seen
            rests /= np.sqrt(after)[:, None]
            yield shape, (np.where(is_single, np.maximum(left, _LEAST_LEFT), 1), rests)
