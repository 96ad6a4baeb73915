"""The target, with the weights of its rows and the way in which they belong together."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from shadowsift.runtime import limits
from shadowsift.table.columns import Column, as_category, read_column
from shadowsift.table.outliers import find_fences
from shadowsift.table.rows import Rows
from shadowsift.table.table import RowValues
from shadowsift.wording import count_of

_MAX_LABEL_SPAN = 30  # room for the alphabet or the stages of a scale, but not for ages


@dataclass(frozen=True, kw_only=True)
class Target(ABC):
    """A subclass for each kind of target says how it is read, balanced, tamed and passed on."""

    task: ClassVar[str]

    values: np.ndarray
    weights: np.ndarray | None = None
    rows: Rows = field(default_factory=Rows)

    @classmethod
    @abstractmethod
    def read(cls, column: Column) -> Self: ...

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

    def labels(self) -> np.ndarray | pd.Categorical:
        """The target as another selector should be given it."""
        return self.values

    def without_outliers(self) -> Self:
        """For a default model, from which one far value could hide every column."""
        return self

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            values=self.values[rows],
            weights=None if self.weights is None else self.weights[rows],
            rows=self.rows.take(rows),
        )


@dataclass(frozen=True, kw_only=True)
class Quantity(Target):
    """The values are float64."""

    task = "regression"

    @classmethod
    def read(cls, column: Column) -> Self:
        if column.levels is None:
            return cls(values=column.values.astype(np.float64))
        try:
            numbers = column.levels.astype(np.float64)
        except (TypeError, ValueError) as error:
            if column.ranks is None:
                raise ValueError(
                    f"A regression needs numbers, but the target y holds text ({error}). "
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
    def read(cls, column: Column) -> Self:
        ranks: np.ndarray | None
        if column.levels is None:
            classes = np.sort(pd.unique(column.values))
            numbers, ranks = np.searchsorted(classes, column.values), np.arange(len(classes))
        else:
            classes, numbers, ranks = column.levels, column.values.astype(np.intp), column.ranks
        _check_classes(len(classes), len(numbers))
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

    def labels(self) -> np.ndarray | pd.Categorical:
        names, ranks = np.array(self.classes.tolist()), self.ranks
        if ranks is None or (names.dtype.kind in "biuf" and (np.diff(ranks) > 0).all()):
            return names[self.values]
        in_order = pd.Index(self.classes[np.argsort(ranks)].tolist())
        return pd.Categorical.from_codes(ranks[self.values], in_order, ordered=True)


TASKS: dict[str, type[Target]] = {Classes.task: Classes, Quantity.task: Quantity}


def check_task(task: str) -> None:
    """For functions; a selector checks its parameters itself."""
    if task not in ("auto", *TASKS):
        raise ValueError(f"task={task!r} is not 'auto', {' or '.join(map(repr, TASKS))}.")


def infer_task(y: RowValues) -> str:
    """ "classification" for text, two values or small whole-number labels; else "regression"."""
    return _infer_task(_read_vector(y, "y"))


def as_target(
    y: RowValues,
    n_rows: int,
    task: str = "auto",
    sample_weight: RowValues | None = None,
    groups: RowValues | None = None,
    time: RowValues | None = None,
) -> Target:
    """Validate `y`, and any weights, groups and times. Rows are matched by position."""
    if isinstance(y, Target):
        return y
    check_task(task)
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    column = _read_complete(y, "y", n_rows)
    weights = None if sample_weight is None else _read_weights(sample_weight, n_rows)
    counted = column.values if weights is None else column.values[weights > 0]
    if counted.min() == counted.max():
        raise ValueError(
            "The target y is constant: it has one class or value in its "
            f"{count_of(len(counted), 'sample')}{'' if weights is None else ' with weight'}, so no "
            "column can explain it. Choose another target, or add rows with other values."
        )
    rows = Rows(
        None if groups is None else _numbered(_read_complete(groups, "groups", n_rows).values),
        None if time is None else _read_periods(time, n_rows),
    )
    kind = TASKS[_infer_task(column) if task == "auto" else task]
    return replace(kind.read(column), weights=weights, rows=rows)


def _numbered(values: np.ndarray) -> np.ndarray:
    return as_category(values).values.astype(np.intp)


def _read_periods(time: RowValues, n_rows: int) -> np.ndarray:
    column = _read_complete(time, "time", n_rows)
    times = column.values
    if column.levels is not None:
        of_levels = _read_iso_dates(column.levels) if column.ranks is None else column.ranks
        times = of_levels[times.astype(np.intp)]
    if times.min() == times.max():
        raise ValueError(
            "time has the same value in every row, so no row is earlier than another. Leave it "
            "out, or give a column that tells the periods apart."
        )
    return _numbered(times)


def _read_iso_dates(texts: np.ndarray) -> np.ndarray:
    """No other text has a certain order: 01/02/2024 may be in January or February."""
    dates = pd.to_datetime(texts, errors="coerce", format="ISO8601", utc=True)
    if dates.hasnans:
        raise ValueError(
            f"time holds text, such as {texts[dates.isna()][0]!r}, whose order in time is unknown. "
            "Give dates such as 2024-01-31, numbers or an ordered category."
        )
    return dates.tz_localize(None).to_numpy().view(np.int64)


def _infer_task(column: Column) -> str:
    if column.kind == "category":
        return "classification"
    values = column.values[~np.isnan(column.values)]
    if len(values) == 0 or ((values == values.min()) | (values == values.max())).all():
        return "classification"
    low, high = values.min(), values.max()
    if column.kind == "time" or high - low >= _MAX_LABEL_SPAN or (values != np.rint(values)).any():
        return "regression"
    # Labels repeat, and many of them are counted from 0 or 1; prices and ages are not.
    n_distinct = len(np.unique(values))
    labels = len(values) >= 2 * n_distinct and (n_distinct <= 10 or low in (0, 1))
    return "classification" if labels else "regression"


def _check_classes(n_classes: int, n_rows: int) -> None:
    remedy = "Use task='regression' if y is a quantity, or merge rare classes."
    limits.require_at_most(n_classes, limits.MAX_CLASSES, "classes in the target y", remedy)
    if n_rows > 20 and n_classes > 0.75 * n_rows:
        raise ValueError(
            f"The target y has {n_classes:,} classes in {n_rows:,} rows, so a row is mostly a "
            f"class of its own. {remedy}"
        )


def _read_vector(data: RowValues, name: str) -> Column:
    if isinstance(data, str):
        raise ValueError(
            f"{name} must hold a value for each row, not a name. Pass X.pop({data!r})."
        )
    if isinstance(data, pd.Categorical | pd.CategoricalIndex):
        data = pd.Series(data)  # an array would forget the order of the levels
    if not nw.dependencies.is_into_series(data):
        is_list = isinstance(data, list | tuple)
        data = np.asarray(data, dtype=object if is_list else None)
        if data.ndim == 2 and data.shape[1] == 1:
            warnings.warn(
                f"A column-vector {name} was passed when a 1d array was expected. "
                "It is read as a single column.",
                DataConversionWarning,
                stacklevel=2,
            )
            data = data[:, 0]
        if data.ndim != 1:
            raise ValueError(
                f"{name} should be a 1d array, but it has the shape {data.shape}. Give one dense "
                "column, with a value for each row."
            )
    return read_column(data, name)


def _read_complete(data: RowValues, name: str, n_rows: int) -> Column:
    column = _read_vector(data, name)
    if len(column.values) != n_rows:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {n_rows} rows and "
            f"{len(column.values)} values. Give one value for each row, in the same order."
        )
    for found, what in ((np.isnan, "is missing (NaN)"), (np.isinf, "contains infinity")):
        rows = np.flatnonzero(found(column.values))
        if len(rows):
            raise ValueError(
                f"Input {name} {what} in {len(rows)} of {n_rows} rows, first at position "
                f"{rows[0]}. Leave those rows out or fill them in."
            )
    return column


def _read_weights(sample_weight: RowValues, n_rows: int) -> np.ndarray:
    if np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, sample_weight)
    column = _read_complete(sample_weight, "sample_weight", n_rows)
    if column.kind != "number" or (column.values < 0).any():
        raise ValueError("Negative values or text in sample_weight. Give numbers of 0 or more.")
    if not column.values.any():
        raise ValueError("Every sample_weight is zero. Give some rows a positive weight.")
    return column.values.astype(np.float64)
