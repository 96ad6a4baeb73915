"""Turn an array, a sparse matrix or a data frame into a `Table`."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.runtime import limits
from shadowsift.table.cells import stored_cells
from shadowsift.table.choices import find_categories, labels_as_names
from shadowsift.table.columns import as_category, read_column
from shadowsift.table.infinity import StandIns
from shadowsift.table.table import NEEDS_NUMBERS, ColumnChoice, Matrix, Table, TableLike

_FEWER = "Use fewer rows or columns, or select from the file with the command line."


def as_table(X: TableLike, categorical_features: ColumnChoice = "auto") -> Table:
    """Validate `X`. Text is always a category; `categorical_features` adds numeric columns."""
    if isinstance(X, Table):
        return X
    if nw.dependencies.is_dask_dataframe(X):
        raise TypeError(NEEDS_NUMBERS)
    if sparse.issparse(X):
        table = _from_sparse(X)
    elif isinstance(X, pd.DataFrame):
        table = _from_pandas(X)
    elif not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X):
        table = _from_other_frame(X)
    else:
        table = _from_array(as_array(X))
    wanted = labels_as_names(categorical_features, table, "categorical_features")
    chosen = find_categories(wanted, table.names)
    return with_categories(table, chosen[table.n_levels[chosen] == 0])


def column_names(frame: Any, owner: str = "X") -> list[str]:
    """Those of a pandas or Dask frame, as text."""
    names = [str(name) for name in frame.columns.tolist()]
    if len(set(names)) < len(names):
        repeated = next(name for name, count in Counter(names).items() if count > 1)
        raise ValueError(f"{owner} has a duplicate column name, {repeated!r}. Rename or drop one.")
    return names


def as_array(X: TableLike) -> Any:
    """`X` as a two-dimensional array in which numbers beside text stay numbers.

    A `Table` or a Dask frame may be far too large for that, and stays as it is.
    """
    if isinstance(X, Table) or nw.dependencies.is_dask_dataframe(X):
        return X
    if hasattr(X, "collect"):
        raise TypeError("X is a lazy frame. Call X.collect() first.")
    if isinstance(X, Mapping) or (isinstance(X, np.ndarray) and X.dtype.names):
        raise TypeError("X is a dict or an array of records. Pass pandas.DataFrame(X) instead.")
    if isinstance(X, np.ma.MaskedArray):
        gap: Any = np.nan if X.dtype.kind in "biuf" else None
        return np.where(np.ma.getmaskarray(X), gap, X.data)
    try:
        array = np.asarray(X)
    except ValueError:
        raise ValueError("The rows of X differ in length. Fill the gaps with None.") from None
    if array.dtype.kind in "US" and not isinstance(X, np.ndarray):
        array = np.asarray(X, dtype=object)
    _check_two_dimensions(array.shape)
    return array


def _check_two_dimensions(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but it has the shape {shape}. "
            "Reshape your data with X.reshape(-1, 1) if it is a single column."
        )


def check_shape(shape: tuple[int, ...]) -> None:
    _check_two_dimensions(shape)
    if shape[1] == 0:
        raise ValueError(
            f"X has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required. "
            "If an earlier step of a pipeline kept none, set its min_features."
        )
    if shape[0] == 0:
        raise ValueError(f"X has no rows (shape={shape}). Check how it was read or filtered.")
    limits.require_rows(shape[0])
    limits.require_columns(shape[1])


def numbered(count: int, first: int = 0) -> list[str]:
    """The names of columns that have none."""
    return [f"x{position}" for position in range(first, first + count)]


def _from_pandas(frame: pd.DataFrame) -> Table:
    check_shape(frame.shape)
    names, types = column_names(frame), set(frame.dtypes)
    if all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in types):
        table = _from_sparse(frame.sparse.to_coo(), names)
    elif all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in types) and (
        len(types) == 1 or not _has_long_integers(frame.select_dtypes("integer").to_numpy())
    ):
        table = _from_array(frame.to_numpy(np.result_type(*types)), names)
    else:
        table = _from_columns(lambda position: frame.iloc[:, position], names, len(frame))
    return replace(table, frame=frame)


def _from_other_frame(native: Any) -> Table:
    frame = nw.from_native(native, eager_only=True)
    check_shape(frame.shape)
    names, types = frame.columns, set(frame.schema.dtypes())
    if len(types) == 1 and types <= {nw.Float32(), nw.Float64()}:
        limits.require_memory(4 * len(frame) * len(names), "Reading X", _FEWER)
        table = _from_array(frame.to_numpy(), names)
    else:
        table = _from_columns(lambda at: frame.get_column(names[at]).to_native(), names, len(frame))
    return replace(table, frame=native)


def _has_long_integers(array: np.ndarray) -> bool:
    return array.size > 0 and max(int(array.max()), -int(array.min())) >= 2**53


def _float_type(dtype: np.dtype) -> np.dtype:
    if dtype.kind == "c":
        raise ValueError("Complex data not supported: split X into real and imaginary columns.")
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def _from_array(array: np.ndarray, names: Sequence[str] = ()) -> Table:
    check_shape(array.shape)
    names = names or numbered(array.shape[1])
    if array.dtype.kind not in "biufc" or (array.dtype.kind in "iu" and _has_long_integers(array)):
        return _from_columns(lambda position: array[:, position], names, len(array))
    dtype = _float_type(array.dtype)
    if dtype != array.dtype:
        limits.require_memory(array.size * dtype.itemsize, "Reading X as floats", _FEWER)
    values = array.astype(dtype, copy=False)
    return _finish(values, names, np.zeros(len(names), np.int64), borrowed=values is array)


def _from_sparse(matrix: sparse.csc_array, names: Sequence[str] = ()) -> Table:
    check_shape(matrix.shape)
    values = sparse.csc_array(matrix, dtype=_float_type(matrix.dtype), copy=True)
    values.sum_duplicates()
    values.eliminate_zeros()
    return _finish(values, names or numbered(values.shape[1]), np.zeros(values.shape[1], int))


def _from_columns(column_at: Callable[[int], Any], names: Sequence[str], n_rows: int) -> Table:
    limits.require_memory(8 * n_rows * len(names), "Reading X", _FEWER)
    values = np.empty((n_rows, len(names)), order="F")
    n_levels, levels, units = np.zeros(len(names), np.int64), {}, {}
    for position, name in enumerate(names):
        column = read_column(column_at(position), f"column {name!r}")
        values[:, position] = column.values
        if column.levels is not None:
            n_levels[position], levels[position] = len(column.levels), column.levels
            limits.require_levels(len(column.levels), name)
        if column.unit:
            units[position] = column.unit
    return replace(_finish(values, names, n_levels), levels=levels, units=units)


def _finish(
    values: Matrix, names: Sequence[str], n_levels: np.ndarray, borrowed: bool = False
) -> Table:
    """Find the gaps and replace the infinities. A finite sum clears a column in one pass."""
    with np.errstate(all="ignore"):
        sums = np.asarray(values.sum(axis=0)).ravel()
    has_gaps, endless = np.zeros(len(names), bool), []
    for position in np.flatnonzero(~np.isfinite(sums)).tolist():
        cells = np.ascontiguousarray(stored_cells(values, position))
        has_gaps[position] = np.isnan(cells).any()
        if np.isinf(cells).any():
            endless.append(position)
    if endless and (borrowed or values.dtype != np.float64):
        # In float32 a stand-in would be rounded, or out of range.
        limits.require_memory(8 * values.size, "Copying X, which holds infinity,", _FEWER)
        values = values.astype(np.float64)
    stand_ins = {position: replace_infinity(values, position) for position in endless}
    return Table(values, names, n_levels, has_gaps, stand_ins=stand_ins)


def replace_infinity(values: Matrix, position: int) -> StandIns:
    """In place, in one column of a float64 array or CSC array."""
    cells = stored_cells(values, position)
    has_unstored_zero = len(cells) < values.shape[0]
    stand_ins = StandIns.around(np.append(cells, 0) if has_unstored_zero else cells)
    stand_ins.put_into(cells)
    return stand_ins


def with_categories(table: Table, chosen: np.ndarray) -> Table:
    """The table in which each distinct number of some numeric columns is a level."""
    if len(chosen) == 0:
        return table
    values, n_levels, levels = table.values.copy(), table.n_levels.copy(), dict(table.levels)
    for position in chosen.tolist():
        cells = stored_cells(values, position)
        _, cells[:], names, *_ = as_category(cells)
        assert names is not None
        if position in table.stand_ins:
            table.stand_ins[position].take_out_of(names)
        if table.is_sparse:  # zero stays unstored, as level 0
            cells[:], names = cells + 1, np.append(0, names)
        levels[position] = names if len(names) else np.zeros(1)  # gaps alone are a category too
        n_levels[position] = len(levels[position])
    stand_ins = {at: own for at, own in table.stand_ins.items() if not n_levels[at]}
    units = {at: own for at, own in table.units.items() if at not in chosen}
    return replace(
        table, values=values, n_levels=n_levels, stand_ins=stand_ins, levels=levels, units=units
    )
