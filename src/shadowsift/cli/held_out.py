"""The held-out score on the page of `select`, where the selection is quick to repeat."""

import math
import warnings

from sklearn.base import BaseEstimator

from shadowsift.evaluation import Comparison, compare
from shadowsift.files.loading import Problem
from shadowsift.report.fitted import MIN_ROWS
from shadowsift.selection.steps import named_steps
from shadowsift.table import Table

MOST_SECONDS = 5.0  # five folds then take under half a minute
MOST_CELLS = 2_000_000  # of a method that works on bins; five folds then take a few seconds


def score_held_out(
    problem: Problem,
    selector: BaseEstimator,
    seconds: float,
    seed: int,
    time_ordered: bool | str,
    scoring: str | None,
) -> Comparison | str:
    """What `compare` gives for a selection that took `seconds`, or the reason to do without."""
    if len(problem.y) < MIN_ROWS:
        return f"Fewer than {MIN_ROWS} rows are too few to hold some out."
    if len(problem.labels.targets) > 1:
        return "A model is scored on one target. Run shadowsift compare for each."
    if isinstance(problem.X, Table):
        return "The file was streamed. Run shadowsift compare on a sample of its rows."
    # The time of a method that works on bins may have gone into compiling it.
    on_bins = all(step._works_on_bins() for _, step in named_steps(selector))
    if math.prod(problem.X.shape) > MOST_CELLS if on_bins else seconds > MOST_SECONDS:
        return (
            "This selection would take long to repeat in every fold. shadowsift compare gives it, "
            "with the same --method."
        )
    try:
        with warnings.catch_warnings(action="ignore"):  # the selection itself has given them
            return compare(
                problem.X,
                problem.y,
                [selector],
                task=problem.task,
                given=problem.given,
                time_ordered=time_ordered,
                scoring=scoring,
                random_state=seed,
                **problem.rows,
            )
    except ValueError as error:  # such as too few groups, which must not cost the page
        return str(error)
