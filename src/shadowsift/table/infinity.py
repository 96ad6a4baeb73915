"""Finite stand-ins for infinity, which put it at the end of its column.

They depend only on the least and greatest finite value. So they move with the column's unit and
offset, and are the same whether it is read whole or in pieces.
"""

import math
import sys
from typing import NamedTuple, Self

import numpy as np

# Of the finite range: enough to outlast rounding to float32, too little to make an outlier.
_MARGIN = 1 / 8
# Near the end of float64, this exact factor makes room for the stand-ins and their difference.
_SHRINK = 1 / 8


class StandIns(NamedTuple):
    """What takes the place of -inf and of +inf in one column."""

    below: float
    above: float
    scale: float  # of the finite values: 1, unless they are huge

    @classmethod
    def around(cls, values: np.ndarray) -> Self:
        finite = values[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 0.0)
        scale = _SHRINK if max(-low, high) > _SHRINK * sys.float_info.max else 1.0
        low, high = scale * low, scale * high
        step = _MARGIN * (high - low) if high > low else max(abs(high), 1.0)
        below = min(low - step, math.nextafter(low, -math.inf))
        above = max(high + step, math.nextafter(high, math.inf))
        return cls(below, above, scale)

    def put_into(self, cells: np.ndarray) -> None:
        """Change float64 cells of the column in place."""
        cells *= self.scale
        cells.clip(self.below, self.above, out=cells)

    def take_out_of(self, cells: np.ndarray) -> None:
        """Undo `put_into`."""
        cells[cells == self.below], cells[cells == self.above] = -np.inf, np.inf
        cells /= self.scale
