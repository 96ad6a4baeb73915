"""A forest's parameters, resolved against one table."""

import math
from dataclasses import dataclass
from numbers import Integral


@dataclass(frozen=True)
class Settings:
    max_depth: int  # the number of rows, if unlimited
    max_features: int | float | str | None
    best_cuts: bool
    importance: str
    criterion: int  # as in `kernels.gains`
    bootstrap: bool
    max_samples: int | float | str | None
    min_leaf: int
    min_split: int

    def count_tries(self, n_columns: int) -> int:
        """Columns tried at each split."""
        if self.max_features == "sqrt":
            return max(1, math.isqrt(n_columns))
        if self.max_features == "log2":
            return max(1, int(math.log2(n_columns)))
        return _count(self.max_features, n_columns)

    def count_samples(self, n_rows: int) -> int:
        """Rows drawn for each tree."""
        return _count(self.max_samples, n_rows)


def _count(wanted: int | float | str | None, available: int) -> int:
    if wanted is None or isinstance(wanted, str):
        return available
    count = int(wanted) if isinstance(wanted, Integral) else int(wanted * available)
    return min(max(1, count), available)
