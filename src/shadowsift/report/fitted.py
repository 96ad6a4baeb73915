"""What a report works out from the table: how few columns are enough, and a filter's effects."""

import copy
import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from shadowsift.effects import with_effects
from shadowsift.estimator import named_categories
from shadowsift.minimal import MinimalSet
from shadowsift.selection.steps import deciding_steps, is_chain, named_steps, selection_of
from shadowsift.table import Several, TableLike, Target, as_table, as_target
from shadowsift.table.dependence import examine_rows

MIN_ROWS = 50  # ten to a fold
MOST_CELLS = 30_000_000  # about ten seconds; a cell counts once more for every eight classes
_MOST_EXPLAINED = 500  # of a filter's columns, which may be all there are


@dataclass(frozen=True)
class Fitted:
    """A fitted selector or chain, with what it was fitted on."""

    selector: BaseEstimator
    X: TableLike
    y: Any
    task: str = "auto"
    rows: Mapping[str, Any] = field(default_factory=dict)  # "groups", "time" and "sample_weight"

    def with_effects(self) -> BaseEstimator:
        """The selector or, if it has no effects, a copy with those of the leading columns."""
        selection = selection_of(self.selector)
        if selection.effects is not None:
            return self.selector
        leading = selection.selected.copy()
        leading[selection.order[_MOST_EXPLAINED:]] = False
        table = as_table(self.X, self._categories)
        target = examine_rows(table, self._target, self._order)
        effects = with_effects(replace(selection, selected=leading), table, target).effects
        name, last = deciding_steps(self.selector)[-1]
        steps, told = selection.evidence.get("step", np.full(len(leading), name)), copy.copy(last)
        told.selection_ = replace(
            last.selection_, names=selection.names[steps == name], effects=effects
        )
        if not is_chain(self.selector):
            return told
        chain = copy.copy(self.selector)
        chain.steps = [(own, told if step is last else step) for own, step in chain.steps]
        return chain

    def minimal_set(self, scoring: str | None = None) -> MinimalSet | str | None:
        """Fitted on all columns, so that its curve is fair; or the reason to do without.

        None if the selection has such a step of its own.
        """
        selection, target = selection_of(self.selector), self._target
        if any(step.method == "minimal" for step in selection.by_step.values()):
            return None
        n_rows, n_columns = len(target.values), len(selection.names)
        if missing := sorted({*selection.row_arguments} - {*self.rows}):
            return f"The fit had {' and '.join(missing)}. Give the same to write_report."
        if n_rows < MIN_ROWS:
            return f"Fewer than {MIN_ROWS} rows are too few to hold some out."
        if len(target.parts) > 1:
            return "That is a question about one target. Run MinimalSet for each."
        if n_rows * n_columns * math.ceil(target.n_strata / 8) > MOST_CELLS:
            return "It would take long on this table. MinimalSet, or --method minimal, gives it."
        states = (getattr(step, "random_state", None) for _, step in named_steps(self.selector))
        seeds = [state for state in states if isinstance(state, Integral)]
        minimal = MinimalSet(
            given=selection.given or None,
            scoring=scoring,
            task=target.task,
            time_ordered=self._order,
            categorical_features=self._categories,
            random_state=int(seeds[0]) if seeds else 0,
        )
        try:
            with warnings.catch_warnings(action="ignore"):  # the page tells of an empty set
                return minimal.fit(self.X, self.y, **self.rows)
        except ValueError as error:  # such as too few groups, which must not cost the page
            return str(error)

    @cached_property
    def _target(self) -> Target:
        task = selection_of(self.selector).task or self.task
        return as_target(
            self.y, np.shape(self.y)[0], "auto" if task == Several.task else task, **self.rows
        )

    @property
    def _order(self) -> bool | str:
        """False counts only where it is not the step's default."""
        for _, step in named_steps(self.selector):
            own = getattr(step, "time_ordered", "auto")
            if own != getattr(type(step), "time_ordered", "auto") and own != "auto":
                return own
        return "auto"

    @property
    def _categories(self) -> Any:
        return named_categories(named_steps(self.selector)[0][1])
