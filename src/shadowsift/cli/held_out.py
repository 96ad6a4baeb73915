"""The held-out score on the page of `select`, where the selection is quick to repeat."""

import math
import warnings

from sklearn.base import BaseEstimator

from shadowsift.estimator import works_on_bins
from shadowsift.evaluation import Comparison, compare
from shadowsift.files.loading import Problem
from shadowsift.report.fitted import MIN_ROWS
from shadowsift.selection.steps import selection_of
from shadowsift.table import Table

MOST_SECONDS = 5.0  # five folds then take under half a minute
MOST_CELLS = 20_000_000  # a chain with the default rule takes about `MOST_SECONDS` on these


def score_held_out(
    problem: Problem,
    selector: BaseEstimator,
    seconds: float,
    seed: int,
    time_ordered: bool | str,
    scoring: str | None,
) -> Comparison | str | None:
    """What `compare` gives for a selection that took `seconds`, or the reason to do without.

    None for the Boruta classes and `MinimalSet`, whose pages tell that by the curve of the fewest.
    """
    selection = selection_of(selector)
    if selection.rounds is not None or (selection.fair_curves and not selection.steps):
        return None
    if len(problem.y) < MIN_ROWS:
        return f"Fewer than {MIN_ROWS} rows are too few to hold some out."
    if len(problem.labels.targets) > 1:
        return "A model is scored on one target. Run shadowsift compare for each."
    if isinstance(problem.X, Table):
        return "The file was streamed. shadowsift compare gives it, with the same --method."
    # If a method that works on bins was slow on a small table, the time went into compiling it.
    on_bins = works_on_bins(selector)
    if seconds > MOST_SECONDS and not (on_bins and math.prod(problem.X.shape) <= MOST_CELLS):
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
