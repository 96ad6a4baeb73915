"""Find groups of columns that say the same thing, as the correlation filter would by ranks."""

import numpy as np
import pandas as pd

from shadowsift.stats.association.partners import find_leaders
from shadowsift.table import Table, as_table
from shadowsift.table.cells import sample_rows
from shadowsift.table.convert import with_categories

_ALIKE = 0.9  # the filter's default threshold
# These keep the note to a fraction of a second. A pair of categories costs far more than others.
_SAMPLE_ROWS, _MAX_COLUMNS, _MAX_CATEGORIES = 1_000, 1_000, 200
_LEAST_UNUSUAL_ROWS = 10  # columns with the same value in nearly every row look alike by chance


def find_redundant_groups(table: Table, columns: np.ndarray) -> list[np.ndarray]:
    """Groups among `columns`, in each of which every member is much like the first."""
    columns = columns[:_MAX_COLUMNS]
    is_category = table.is_category[columns]
    columns = columns[~is_category | (np.cumsum(is_category) <= _MAX_CATEGORIES)]
    if len(columns) < 2 or table.n_rows < 2 * _LEAST_UNUSUAL_ROWS:
        return []
    sample = pd.DataFrame(table.cells(columns, sample_rows(table.n_rows, _SAMPLE_ROWS)).T)
    n_unusual = (sample.notna() & (sample != sample.quantile(0.5, interpolation="lower"))).sum()
    varied = np.flatnonzero(n_unusual >= _LEAST_UNUSUAL_ROWS)
    if len(varied) < 2:
        return []
    columns, numbers = columns[varied], as_table(sample.to_numpy()[:, varied])
    leaders = find_leaders(
        with_categories(numbers, np.flatnonzero(table.is_category[columns])), _ALIKE, ranked=True
    )
    return [columns[leaders == leader] for leader in np.flatnonzero(np.bincount(leaders) > 1)]
