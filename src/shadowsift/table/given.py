"""The columns that are already known, beyond which the others must tell something."""

from typing import NamedTuple

import numpy as np


class Given(NamedTuple):
    """As `stats/given/preparation.py` makes it, without a look at the target."""

    columns: np.ndarray  # their positions in the table
    is_determined: np.ndarray  # for each column of the table, by the given ones; these are too
    levels: np.ndarray  # of each row in the category that has most; 0 without one
    terms: np.ndarray  # (terms, rows), standardised: numbers, marks of gaps, and other levels
    n_plain: int  # later terms are curves and products that some candidate follows, clearest first
    ranks: np.ndarray  # (numeric columns, rows): from 1 among the distinct values; 0 for a gap

    @classmethod
    def nothing(cls, n_rows: int) -> Given:
        none, empty = np.empty(0, np.intp), np.empty((0, n_rows), np.intp)
        return cls(none, none.astype(bool), np.zeros(n_rows, np.intp), empty * 1.0, 0, empty)

    def take(self, rows: np.ndarray) -> Given:
        parts = {name: getattr(self, name)[..., rows] for name in ("levels", "terms", "ranks")}
        return self._replace(**parts)
