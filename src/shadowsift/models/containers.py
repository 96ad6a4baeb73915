"""Take, replace and join the rows and columns of whatever a model is given."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.models.encoding import with_short_indices
from shadowsift.runtime.executor import Held
from shadowsift.table import ModelData, Table, take_columns, take_rows
from shadowsift.table.coded import CodedValues
from shadowsift.table.convert import numbered
from shadowsift.table.shared import read_codes


def subset_rows(X: ModelData, rows: np.ndarray) -> ModelData:
    if not isinstance(X, Table):
        return take_rows(X, rows)
    if X.is_binned:
        return replace(X, values=_coded_rows(X.values, rows))
    frame = None if X.frame is None else take_rows(X.frame, rows)
    return replace(X, values=X.values[rows], frame=frame)


def _coded_rows(values: CodedValues, rows: np.ndarray) -> CodedValues:
    """Means and shares stay those of all rows, as the bins do. None of them saw the target."""
    share, moments = len(rows) / values.shape[0], values.moments.copy()
    moments[:, 0] = np.ceil(moments[:, 0] * len(rows) / values.shape[0])
    return replace(
        values,
        codes=read_codes(values.codes, slice(None), rows),
        moments=moments,
        level_counts=_for_each(values.level_counts, lambda counts: counts * share),
        exact=_for_each(values.exact, lambda cells: cells[rows]),
        details=_for_each(values.details, lambda held: Held(held.get()[rows])),
    )


def _for_each(entries: np.ndarray, change: Callable[[Any], Any]) -> np.ndarray:
    return np.fromiter((own if own is None else change(own) for own in entries), object)


def subset_columns(X: ModelData, positions: np.ndarray) -> ModelData:
    if isinstance(X, np.ndarray) and X.flags.c_contiguous:
        return X.take(positions, axis=1)  # quicker than indexing, and keeps the layout
    return X[:, positions] if isinstance(X, Table) else take_columns(X, positions)


def with_constants(X: Any, positions: np.ndarray) -> Any:
    """A copy in which some columns hold one value. In a frame it is one of their own."""
    if sparse.issparse(X):
        factors = np.ones(X.shape[1], X.dtype)
        factors[positions] = 0
        return with_short_indices(X @ sparse.diags_array(factors, format="csc", dtype=X.dtype))
    if isinstance(X, np.ndarray):
        X = X.copy()
        X[:, positions] = X[np.isfinite(X[:, positions]).argmax(axis=0), positions]
        return X
    frame = nw.from_native(X, eager_only=True)
    for position in positions.tolist():
        present = (~frame[:, position].is_null()).to_numpy()
        X = with_rows_from(X, [position], np.full(len(frame), present.argmax()))
    return X


def with_rows_from(X: Any, positions: Any, rows: np.ndarray) -> Any:
    """A copy in which some columns take their values from other rows.

    A sparse matrix must be CSC, and its `rows` a permutation.
    """
    if sparse.issparse(X):
        X, destinations = X.copy(), np.argsort(rows)
        for column in positions:
            stored = X.indices[X.indptr[column] : X.indptr[column + 1]]
            stored[:] = destinations[stored]
        return X.tocsr()
    if isinstance(X, np.ndarray):
        shuffled = X.copy()
        shuffled[:, positions] = X[np.ix_(rows, positions)]
        return shuffled
    if isinstance(X, pd.DataFrame):
        X = X.copy(deep=False)
        for position in positions:
            column = X.iloc[:, position]
            X.isetitem(position, column.take(rows).set_axis(column.index))
        return X
    other = nw.from_native(X, eager_only=True)
    return other.with_columns([other[:, int(at)][rows] for at in positions]).to_native()


def renamed(X: ModelData, names: Sequence[Hashable]) -> Any:
    """A data frame under other names; anything else as it is."""
    if isinstance(X, pd.DataFrame):
        return X.set_axis(names, axis=1)
    if not nw.dependencies.is_into_dataframe(X):
        return X
    frame = nw.from_native(X, eager_only=True)
    return frame.rename(dict(zip(frame.columns, names, strict=True))).to_native()


def side_by_side(blocks: Sequence[Any]) -> Any:
    """The blocks, which have the same rows, as one. A data frame's columns are numbered."""
    if any(map(sparse.issparse, blocks)):
        return with_short_indices(
            sparse.csr_matrix(sparse.hstack([*map(sparse.csr_matrix, blocks)]))
        )
    if not nw.dependencies.is_into_dataframe(blocks[0]):
        return np.hstack(blocks)
    firsts = np.cumsum([0, *(block.shape[1] for block in blocks)]).tolist()
    frames = [renamed(b, numbered(b.shape[1], at)) for b, at in zip(blocks, firsts, strict=False)]
    if isinstance(frames[0], pd.DataFrame):
        return pd.concat([frame.reset_index(drop=True) for frame in frames], axis=1)
    return nw.concat([nw.from_native(frame) for frame in frames], how="horizontal").to_native()
