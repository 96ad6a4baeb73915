"""The held-out score on the page of `select`, for tables on which it is quick."""

import warnings

import numpy as np
from sklearn.base import BaseEstimator

from shadowsift.evaluation import Comparison, compare
from shadowsift.files.loading import Problem
from shadowsift.selection.steps import named_steps
from shadowsift.table import Table

MIN_ROWS, MOST_SECONDS = 50, 5.0  # ten rows to a fold; five folds then take under half a minute
MOST_CELLS, MOST_WORK = 2_000_000, 600_000  # each keeps the ten boosted fits to some seconds

_REMEDY = "shadowsift compare gives it, with the same --method."


def score_held_out(
    problem: Problem, selector: BaseEstimator, seconds: float, seed: int, time_ordered: bool | str
) -> Comparison | str:
    """What `compare` gives for a selection that took `seconds`, or the reason to do without."""
    if len(problem.y) < MIN_ROWS:
        return f"Fewer than {MIN_ROWS} rows are too few to hold some out."
    if isinstance(problem.X, Table):
        return "The file was streamed. Run shadowsift compare on a sample of its rows."
    if not _model_is_quick(problem):
        return f"A model would take long on so many rows, columns or classes. {_REMEDY}"
    # The methods that work on bins are quick on such a table, once the first run has compiled them.
    steps = [step for _, step in named_steps(selector)]
    if seconds > MOST_SECONDS and not all(step._works_on_bins() for step in steps):
        return f"This method would take long to repeat in every fold. {_REMEDY}"
    try:
        with warnings.catch_warnings(action="ignore"):  # the selection itself has given them
            return compare(
                problem.X,
                problem.y,
                [selector],
                task=problem.task,
                time_ordered=time_ordered,
                random_state=seed,
                **problem.rows,
            )
    except ValueError as error:  # such as too few groups, which must not cost the page
        return str(error)


def _model_is_quick(problem: Problem) -> bool:
    """Boosting grows trees for each of many classes.

    A tree costs as much as 30 columns by itself, and reaches its full size at about 1,000 rows.
    """
    n_rows, n_columns = problem.X.shape
    n_classes = problem.y.nunique() if problem.task == "classification" else 0
    n_trees = n_classes if n_classes > 2 else 1
    work = n_trees * (n_columns + 30) * np.clip(n_rows, 100, 1000)
    return bool(work <= MOST_WORK and n_trees * n_rows * n_columns <= MOST_CELLS)
