"""Take columns or rows of the caller's data, keeping its kind, types and index."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from shadowsift.table.convert import as_array
from shadowsift.table.table import TableLike


def as_indexable(X: Any) -> Any:
    """`X` itself if it is a frame or a compressed sparse matrix; else the nearest such thing."""
    if sparse.issparse(X):
        return X if X.format in ("csr", "csc") else X.tocsr()
    return X if nw.dependencies.is_into_dataframe(X) else as_array(X)


def take_columns(X: TableLike, positions: np.ndarray) -> Any:
    X = as_indexable(X)
    if isinstance(X, pd.DataFrame) or nw.dependencies.is_dask_dataframe(X):
        return X.iloc[:, positions]
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True)[:, positions.tolist()].to_native()
    return X[:, positions]


def take_rows(X: TableLike, positions: np.ndarray) -> Any:
    X = as_indexable(X)
    if isinstance(X, pd.DataFrame):
        return X.iloc[positions]
    if nw.dependencies.is_into_dataframe(X):
        return nw.from_native(X, eager_only=True)[positions].to_native()
    return X[positions]
