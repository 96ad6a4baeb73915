"""What the filters share: how a requested count is met, and the words for a test's verdict."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from sklearn.utils import Tags

from shadowsift.estimator import with_parameters
from shadowsift.selection import Selection
from shadowsift.selector import Selector
from shadowsift.table import ColumnChoice, RowValues, Table, TableLike, Target

NO_CONTRAST = "constant, or a different label in every row"


@with_parameters
class Filter(Selector):
    """A selector that judges columns without fitting a model."""

    _: KW_ONLY
    n_features_to_select: int | float | str = "auto"
    categorical_features: ColumnChoice = "auto"
    keep: ColumnChoice = None
    min_features: int = 0
    n_jobs: int | None = -1

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = isinstance(self, RelevanceFilter)
        return tags

    def _name_partners(self, partners: np.ndarray) -> np.ndarray:
        """The name of the column at each position, and None for -1."""
        return np.append(self._names, [None])[partners]

    def _take_best(
        self, order: np.ndarray, usable: np.ndarray, reasons: np.ndarray, others: str
    ) -> np.ndarray:
        """The first usable columns in `order`, up to the requested count, with their reasons."""
        count = self._requested_count()
        selected = np.zeros(len(order), bool)
        selected[order[usable[order]][:count]] = True
        reasons[selected] = f"among the best {count}"
        reasons[usable & ~selected] = f"not among the best {count}"
        self._warn_of_shortfall(selected | self._always_kept, f"each of the others is {others}")
        return selected


@with_parameters
class RelevanceFilter(Filter):
    """It tests each column against the target. A subclass provides `_select`."""

    _: KW_ONLY
    alpha: float = 0.05
    time_ordered: bool | str = "auto"
    task: str = "auto"

    def fit(
        self,
        X: TableLike,
        y: RowValues,
        *,
        groups: RowValues | None = None,
        time: RowValues | None = None,
    ) -> Self:
        """Decide on every column of `X`. The p-values allow for the rows' `groups` and `time`."""
        table, target = self._read(X, y, groups=groups, time=time)
        return self._adopt(self._select(target, table))

    def _select(self, target: Target, table: Table) -> Selection:
        raise NotImplementedError


def as_ranking(order: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """Ranks from 1 that follow `order`, with the selected columns first."""
    return np.argsort(order[np.argsort(~selected[order], kind="stable")]) + 1


def verdicts(significant: np.ndarray, constant: np.ndarray) -> np.ndarray:
    reasons = np.full(len(significant), "no more related to the target than chance", object)
    reasons[significant] = "related to the target beyond chance"
    reasons[constant] = NO_CONTRAST
    return reasons
