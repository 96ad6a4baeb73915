"""Find where one subject's rows end and the next one's begin, in a table that names none."""

import numpy as np

from shadowsift.table.cells import sample_rows, spread_over
from shadowsift.table.table import Table

_COLUMNS = 32  # each is read whole; enough to judge what share of them has runs
_SAMPLE_ROWS = 1_000  # give the ranks, to a thousandth
_MOST_STEP = 0.7  # of the distance between any two rows; a column with longer steps shows no runs
_LEAST_SHARE = 0.45  # of the columns; a few with runs are a place or a batch, and no subject
_LEAST_SEPARATION = 0.75  # share of the variance; cutting one bell curve in two explains 0.64
_LEAST_JUMP = 0.5  # of the distance between any two rows
_LEAST_RUNS = 12  # fewer jumps are breaks in a series, or stray values


def find_runs(table: Table) -> np.ndarray | None:
    """The number of each row's run, if neighbouring rows are either much alike or far apart."""
    steps = _measure_steps(table)
    if steps is None or not steps.var():
        return None
    # Otsu's cut: the one that leaves the least variance within the short and the long steps.
    ordered, n_short = np.sort(steps), np.arange(1, len(steps))
    between = np.cumsum(ordered - steps.mean())[:-1] ** 2 / n_short / n_short[::-1]
    is_jump = steps > ordered[between.argmax()]
    if (
        between.max() < _LEAST_SEPARATION * steps.var()
        or not _LEAST_RUNS <= is_jump.sum() + 1 <= table.n_rows / 2
        or steps[is_jump].mean() < _LEAST_JUMP
    ):
        return None
    return np.append(0, np.cumsum(is_jump))


def _measure_steps(table: Table) -> np.ndarray | None:
    """How far each row is from the next, where 1 is the distance between any two rows."""
    sample = np.random.default_rng(0).permutation(sample_rows(table.n_rows, _SAMPLE_ROWS))
    total, n_counted = np.zeros(table.n_rows - 1), 0
    columns = spread_over(np.arange(table.n_columns), _COLUMNS)
    for column in columns:
        values = table.column(column)
        ranks = np.searchsorted(np.sort(values[sample]), values)
        steps, chance = np.abs(np.diff(ranks)), np.abs(np.diff(ranks[sample]))
        if table.is_category[column]:
            steps, chance = steps > 0, chance > 0
        if steps.mean() < _MOST_STEP * chance.mean():
            total += steps / chance.mean()
            n_counted += 1
    return total / n_counted if n_counted >= _LEAST_SHARE * len(columns) else None
