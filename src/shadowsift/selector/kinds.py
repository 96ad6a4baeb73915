"""Base classes for selectors that fit models, with the parameters and the `fit` that they share."""

from dataclasses import KW_ONLY
from typing import Self

from shadowsift.estimator import Randomness, draw_seed, with_parameters
from shadowsift.selection import Selection
from shadowsift.selector.base import Selector
from shadowsift.table import ColumnChoice, RowValues, Table, TableLike, Target


@with_parameters
class ModelSelector(Selector):
    """A subclass has a `random_state`, and provides `_select`."""

    _: KW_ONLY
    time_ordered: bool | str = "auto"
    task: str = "auto"
    categorical_features: ColumnChoice = "auto"
    keep: ColumnChoice = None
    min_features: int = 0
    n_jobs: int | None = -1

    def fit(
        self,
        X: TableLike,
        y: RowValues,
        sample_weight: RowValues | None = None,
        groups: RowValues | None = None,
        time: RowValues | None = None,
    ) -> Self:
        """Decide on every column of `X`.

        `groups` names the subject that each row comes from, and `time` its date or period. Folds,
        subsamples and shuffles keep each group whole, and follow the time.
        """
        table, target = self._read(X, y, sample_weight, groups, time)
        return self._adopt(self._select(X, table, target, draw_seed(self.random_state)))

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        """`X` is as the caller gave it, for a model of theirs that was made for it."""
        raise NotImplementedError


@with_parameters
class ResamplingSelector(ModelSelector):
    """It deals the rows to folds or subsamples, and by default deals them alike in every fit."""

    _: KW_ONLY
    n_features_to_select: int | float | str = "auto"
    random_state: Randomness = 0
    verbose: int = 0
