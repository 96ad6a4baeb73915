"""The target, with the weights of its rows, how they belong together, and what is given."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from shadowsift.runtime import limits
from shadowsift.table.cells import are_sorted
from shadowsift.table.columns import Column
from shadowsift.table.given import Given
from shadowsift.table.outliers import find_fences
from shadowsift.table.rows import Rows

_LEAST_EXPECTED = 0.1  # of the mean
_MOST_POOLED, _ROWS_PER_KIND = 2**12, 400


@dataclass(frozen=True, kw_only=True)
class Target:
    """A subclass for each kind of target says how it is balanced, tamed and passed on."""

    task: ClassVar[str]
    fewest_kinds: ClassVar = 2  # of rows on each side of 0, for `as_ratios`

    values: np.ndarray
    weights: np.ndarray | None = None
    rows: Rows = field(default_factory=Rows)
    given: Given | None = None
    name: str = ""  # of its column, if that is known

    @property
    def groups(self) -> np.ndarray | None:
        return self.rows.groups

    @property
    def n_strata(self) -> int:
        return 1

    @property
    def strata(self) -> np.ndarray:
        """For each row a number from 0. Folds, subsamples and searches for copies keep to them."""
        return np.zeros(len(self.values), np.intp)

    @property
    def counted(self) -> np.ndarray:
        """A mask of the rows that have weight."""
        return np.ones(len(self.values), bool) if self.weights is None else self.weights > 0

    @property
    def parts(self) -> dict[str, Target]:
        """By name, the single targets that it consists of."""
        return {"": self}

    def varies_in(self, rows: np.ndarray) -> bool:
        return bool(np.ptp(self.values[rows]))

    def describe_rows(self) -> str:
        """As `dependence_`."""
        return f"{self.rows.describe()} {self.given.describe() if self.given else ''}".strip()

    def sort_key(self, rows: np.ndarray) -> np.ndarray | None:
        """For all rows, the part of the target by which these `rows` are sorted, if any."""
        return self.values if are_sorted(self.values[rows], False) else None

    def order_scores(self, rows: np.ndarray) -> np.ndarray:
        """(series, rows), in which neighbours are alike only if they depend on each other."""
        return rankdata(self.values[rows])[None]

    def labels(self) -> np.ndarray | pd.Categorical:
        """The target as another selector should be given it."""
        return self.values

    def without_outliers(self) -> Self:
        """For a default model, from which one far value could hide every column."""
        return self

    def with_unit_weights(self) -> Self:
        """Weights of mean 1, so that a default model's penalty does not depend on their unit."""
        if self.weights is None:
            return self
        return replace(self, weights=self.weights / self.weights[self.weights > 0].mean())

    def for_forest(self) -> Target:
        """As classes or as a quantity."""
        return self

    def as_ratios(self, residuals: np.ndarray, expected: np.ndarray) -> Quantity:
        """Residuals over their `expected` variances, which become weights.

        A node's mean is then a Newton step, such as its events over those expected, and so does
        not depend on how long its rows were followed.
        """
        # One very early event would outweigh all else.
        expected = np.maximum(expected, _LEAST_EXPECTED * expected.mean() * np.abs(residuals))
        weights = np.ones(len(expected)) if self.weights is None else self.weights
        if self.given is not None:
            weights = weights * self.given.is_tested
        if not np.ptp(expected):
            return Quantity(values=residuals, weights=weights, rows=self.rows)
        if len(expected) > _MOST_POOLED:
            ratios = np.divide(residuals, expected, out=np.zeros(len(expected)), where=expected > 0)
            return Quantity(values=ratios, weights=expected * weights, rows=self.rows)
        # Each kind of row starts a new word of a bit tree, so a small table gets few kinds.
        is_above, n_kinds = residuals > 0, max(len(expected) // _ROWS_PER_KIND, self.fewest_kinds)
        ranks = pd.Series(expected).groupby(is_above).rank(pct=True).to_numpy()
        kinds = 2 * np.ceil(ranks * n_kinds).astype(np.intp) + is_above
        sums, totals, sizes = (
            np.bincount(kinds, weights * own)[kinds] + 1e-300 for own in (residuals, expected, 1)
        )
        return Quantity(values=sums / totals, weights=weights * totals / sizes, rows=self.rows)

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values=self.values[rows],
            weights=None if self.weights is None else self.weights[rows],
            rows=self.rows.take(rows),
            given=None if self.given is None else self.given.take(rows),
        )


@dataclass(frozen=True, kw_only=True)
class Quantity(Target):
    """The values are float64."""

    task = "regression"

    @classmethod
    def read(cls, column: Column, name: str) -> Self:
        if column.levels is None:
            return cls(values=column.values.astype(np.float64))
        try:
            numbers = column.levels.astype(np.float64)
        except (TypeError, ValueError) as error:
            if column.ranks is None:
                raise ValueError(
                    f"A regression needs numbers, but the target {name} holds text ({error}). "
                    "Correct those values, or use task='classification'."
                ) from None
            numbers = column.ranks.astype(np.float64)
        return cls(values=numbers[column.values.astype(np.intp)])

    def without_outliers(self) -> Self:
        return replace(self, values=self.values.clip(*find_fences(self.values[self.counted][None])))


@dataclass(frozen=True, kw_only=True)
class Classes(Target):
    """The values are class numbers from 0, as intp."""

    task = "classification"

    classes: np.ndarray  # the labels that the numbers stand for
    ranks: np.ndarray | None  # each class's place, if they have an order or may, as numbers do

    @classmethod
    def read(cls, column: Column, name: str) -> Self:
        ranks: np.ndarray | None
        if column.levels is None:
            classes = np.sort(pd.unique(column.values))
            numbers, ranks = np.searchsorted(classes, column.values), np.arange(len(classes))
        else:
            classes, numbers, ranks = column.levels, column.values.astype(np.intp), column.ranks
        _check_classes(len(classes), len(numbers), name)
        return cls(values=numbers, classes=classes, ranks=ranks)

    @property
    def n_classes(self) -> int:
        return len(self.classes)

    @property
    def n_strata(self) -> int:
        return self.n_classes

    @property
    def strata(self) -> np.ndarray:
        return self.values

    def sort_key(self, rows: np.ndarray) -> np.ndarray | None:
        return self.values if are_sorted(self.values[rows], True) else None

    def order_scores(self, rows: np.ndarray) -> np.ndarray:
        """The commonest classes, each against the rest."""
        classes = self.values[rows]
        count = 8 if self.n_classes > 2 else 1
        return classes == np.argsort(-np.bincount(classes), kind="stable")[:count, None]

    def labels(self) -> np.ndarray | pd.Categorical:
        names, ranks = np.array(self.classes.tolist()), self.ranks
        if ranks is None or (names.dtype.kind in "biuf" and (np.diff(ranks) > 0).all()):
            return names[self.values]
        in_order = pd.Index(self.classes[np.argsort(ranks)].tolist())
        return pd.Categorical.from_codes(ranks[self.values], in_order, ordered=True)


def _check_classes(n_classes: int, n_rows: int, name: str) -> None:
    remedy = f"Use task='regression' if {name} is a quantity, or merge rare classes."
    limits.require_at_most(n_classes, limits.MAX_CLASSES, f"classes in the target {name}", remedy)
    if n_rows > 20 and n_classes > 0.75 * n_rows:
        raise ValueError(
            f"The target {name} has {n_classes:,} classes in {n_rows:,} rows, so a row is mostly a "
            f"class of its own. {remedy}"
        )
