"""The columns that are already known, beyond which the others must tell something."""

from typing import NamedTuple

import numpy as np


class Given(NamedTuple):
    """As `stats/given/preparation.py` makes it. No term depends on the target."""

    columns: np.ndarray  # their positions in the table
    is_determined: np.ndarray  # for each column of the table, by the given ones; these are too
    is_known: np.ndarray  # for each row: no given column has a gap, so it can be adjusted
    is_tested: np.ndarray  # and no given number lies so far out that the curves miss it
    levels: np.ndarray  # of each row in the category that has most; 0 without one
    terms: np.ndarray  # (terms, rows), standardised: numbers, other levels, and sets of terms
    n_plain: int  # later terms are curves and products that some candidate follows, clearest first
    ranks: np.ndarray  # (numeric columns, rows): from 1 among the distinct values; 0 for a gap

    @classmethod
    def nothing(cls, n_rows: int) -> Given:
        none, empty = np.empty(0, np.intp), np.empty((0, n_rows), np.intp)
        rows = np.ones(n_rows, bool), np.ones(n_rows, bool), np.zeros(n_rows, np.intp)
        return cls(none, none.astype(bool), *rows, empty * 1.0, 0, empty)

    def describe(self) -> str:
        """For `dependence_`."""
        causes = {
            "have a gap in a given column": ~self.is_known,
            "lie at the far end of a given number": self.is_known & ~self.is_tested,
        }
        return " ".join(
            f"{rows.sum():,} of {len(rows):,} rows {cause}, and are left out of the tests."
            for cause, rows in causes.items()
            if rows.any()
        )

    def take(self, rows: np.ndarray) -> Given:
        parts = {
            name: getattr(self, name)[..., rows]
            for name in ("is_known", "is_tested", "levels", "terms", "ranks")
        }
        return self._replace(**parts)
