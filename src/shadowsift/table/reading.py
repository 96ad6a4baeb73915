"""Check `y`, and any weights, groups and times, and make the kind of `Target` that they are."""

import warnings
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from shadowsift.runtime import limits
from shadowsift.table.columns import Column, as_category, read_column
from shadowsift.table.convert import column_names
from shadowsift.table.rows import Rows
from shadowsift.table.several import Several
from shadowsift.table.survival import Survival
from shadowsift.table.table import RowValues
from shadowsift.table.target import Classes, Quantity, Target
from shadowsift.wording import count_of

_MAX_LABEL_SPAN = 30  # room for the alphabet or the stages of a scale, but not for ages
_OF_ONE_COLUMN: dict[str, type[Classes | Quantity]] = {
    Classes.task: Classes,
    Quantity.task: Quantity,
}
TASKS = (*_OF_ONE_COLUMN, Survival.task)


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
    """Rows are matched by position."""
    if isinstance(y, Target):
        return y
    check_task(task)
    if y is None:
        raise ValueError("This method requires y to be passed, but the target y is None.")
    weights = None if sample_weight is None else _read_weights(sample_weight, n_rows)
    rows = Rows(
        None if groups is None else _numbered(_read_complete(groups, "groups", n_rows).values),
        None if time is None else _read_periods(time, n_rows),
    )
    columns, is_structured = _columns_of(y), bool(getattr(getattr(y, "dtype", 0), "names", None))
    if task == Survival.task or is_structured:
        _check_survival(columns, task)
        one, other = ((name, _read_complete(data, name, n_rows)) for name, data in columns)
        # A structured array has its events first, unless only its second field can be them.
        if (
            is_structured
            and columns[1][1].dtype.kind != "b"
            and (_is_binary(one[1]) or not _is_binary(other[1]))
        ):
            one, other = other, one
        return Survival.read(one, other, weights, rows)
    if len(columns) < 2:
        name = columns[0][0] if nw.dependencies.is_into_dataframe(y) else getattr(y, "name", None)
        single = _single(_read_complete(y, "y", n_rows), "y", task, weights, rows)
        return replace(single, name=name if isinstance(name, str) else "")
    limits.require_at_most(len(columns), limits.MAX_TARGETS, "targets in y", "Select for fewer.")
    parts = {name: _part(data, name, n_rows, task, weights, rows) for name, data in columns}
    return Several.of(parts, weights, rows)


def _columns_of(y: Any) -> list[tuple[str, Any]]:
    """The named columns of a `y` that has two dimensions or several fields; else none."""
    if isinstance(y, pd.DataFrame):
        return [(name, y.iloc[:, at]) for at, name in enumerate(column_names(y, "y"))]
    if nw.dependencies.is_into_dataframe(y):
        frame = nw.from_native(y, eager_only=True)
        return [(name, frame[name].to_native()) for name in frame.columns]
    if isinstance(y, np.ndarray) and y.dtype.names:
        return [(name, y[name]) for name in y.dtype.names]
    if isinstance(y, list | tuple):
        y = np.asarray(y, dtype=object)
    if sparse.issparse(y) and y.shape[-1] <= limits.MAX_TARGETS:
        y = y.toarray()
    is_matrix = isinstance(y, np.ndarray) and y.ndim == 2
    return [(f"y{at}", data) for at, data in enumerate(np.asarray(y).T)] if is_matrix else []


def _is_binary(column: Column) -> bool:
    return bool(np.isin(column.values, (0, 1)).all())


def _check_survival(columns: list[tuple[str, Any]], task: str) -> None:
    if task not in ("auto", Survival.task):
        raise ValueError(
            f"y is a structured array, which stands for a survival target, but the task is {task}. "
            "Change the task or the estimator to one of survival, or give a plain y."
        )
    if len(columns) != 2:
        raise ValueError(
            f"A survival target is a time and an event, but y has "
            f"{count_of(len(columns) or 1, 'column')}. Give two: the time, and then 1 for an event "
            "or 0 for a censored row."
        )


def _single(column: Column, name: str, task: str, weights: np.ndarray | None, rows: Rows) -> Target:
    counted = column.values if weights is None else column.values[weights > 0]
    if counted.min() == counted.max():
        raise ValueError(
            f"The target {name} is constant: it has one class or value in its "
            f"{count_of(len(counted), 'sample')}{'' if weights is None else ' with weight'}, so no "
            "column can explain it. Choose another target, or add rows with other values."
        )
    kind = _OF_ONE_COLUMN[_infer_task(column) if task == "auto" else task]
    return replace(kind.read(column, name), weights=weights, rows=rows)


def _part(
    data: RowValues, name: str, n_rows: int, task: str, weights: np.ndarray | None, rows: Rows
) -> Target:
    """One of several targets. Where it has a gap, the row has no weight and any value."""
    column = _read_complete(data, repr(name), n_rows, with_gaps=True)
    task, is_known = _infer_task(column) if task == "auto" else task, ~np.isnan(column.values)
    if not is_known.all():
        weights = is_known * (1.0 if weights is None else weights)
        if not weights.any():
            raise ValueError(f"The target {name!r} is empty in every row. Leave it out.")
        column = column._replace(
            values=np.where(is_known, column.values, column.values[is_known][0])
        )
    return replace(_single(column, repr(name), task, weights, rows), name=name)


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
    if (
        column.kind != "number"
        or high - low >= _MAX_LABEL_SPAN
        or (values != np.rint(values)).any()
    ):
        return "regression"
    # Labels repeat, and many of them are counted from 0 or 1; prices and ages are not.
    n_distinct = len(np.unique(values))
    labels = len(values) >= 2 * n_distinct and (n_distinct <= 10 or low in (0, 1))
    return "classification" if labels else "regression"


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


def _read_complete(data: RowValues, name: str, n_rows: int, with_gaps: bool = False) -> Column:
    column = _read_vector(data, name)
    if len(column.values) != n_rows:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: {n_rows} rows and "
            f"{len(column.values)} values. Give one value for each row, in the same order."
        )
    for found, what in ((np.isnan, "is missing (NaN)"), (np.isinf, "contains infinity")):
        rows = np.flatnonzero(found(column.values))
        if len(rows) and not (with_gaps and found is np.isnan):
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
