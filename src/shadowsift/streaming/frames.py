"""Let a selector's `fit` take a Dask data frame, and a table that is on a cluster."""

import copy
import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd
from narwhals.stable.v2.dependencies import is_dask_dataframe

import shadowsift
from shadowsift.estimator import named_categories
from shadowsift.streaming.cluster import Cluster
from shadowsift.streaming.remote import call_beside, is_remote
from shadowsift.table import Table
from shadowsift.table.coded import NEEDS_NUMBERS
from shadowsift.table.convert import check_shape, column_names, find_categories

Fit = TypeVar("Fit", bound=Callable[..., Any])


def works_on_bins(selector: Any) -> bool:
    """Whether a selector can do without the values themselves."""
    model = getattr(selector, "estimator", None)
    return (
        hasattr(selector.fit, "takes_bins")
        and (model is None or isinstance(model, shadowsift.Forest))
        and getattr(selector, "method", None) != "knn"
    )


def takes_partitions(fit: Fit) -> Fit:
    """For a `fit` that deals with a remote table itself. A Dask frame is binned before the call."""

    @functools.wraps(fit)
    def binning_first(self: Any, X: Any, *vectors: Any, **named: Any) -> Any:
        if not is_dask_dataframe(X):
            return fit(self, X, *vectors, **named)
        if not works_on_bins(self):
            raise TypeError(NEEDS_NUMBERS)
        self._validate_params()
        _, _, *given = inspect.signature(fit).bind(self, X, *vectors, **named).arguments.items()
        table, loaded = _bin_frame(X, dict(given), named_categories(self))
        return fit(self, table, **loaded)

    binning_first.takes_bins = True  # type: ignore[attr-defined]
    return cast(Fit, binning_first)


def fits_on_a_worker(fit: Fit) -> Fit:
    """For a `fit` that is one job. If the table is on a cluster, the whole job goes there."""

    @functools.wraps(fit)
    def beside_table(self: Any, X: Any, *vectors: Any, **named: Any) -> Any:
        if not is_remote(X):
            return fit(self, X, *vectors, **named)
        vars(self).pop("support_", None)
        state, warned = call_beside(X, functools.partial(_fit_copy, self, vectors, named))
        parameters = {name: getattr(self, name) for name in self.get_params(deep=False)}
        self.__dict__ = state | parameters
        for message in warned:
            self._warn(message)
        return self

    return takes_partitions(cast(Fit, beside_table))


def _fit_copy(
    selector: Any, vectors: Sequence[Any], named: dict[str, Any], table: Table
) -> tuple[dict[str, Any], list[str]]:
    """The fitted state, and the warnings, which nobody would see on a worker."""
    selector, warned = copy.copy(selector), list[str]()
    selector._warn = warned.append
    selector.fit(table, *vectors, **named)
    del selector._warn
    return vars(selector), warned


class _Partition:
    def __init__(self, names: Sequence[str], first_row: int, frame: pd.DataFrame) -> None:
        self._positions = {name: position for position, name in enumerate(names)}
        self._frame, self._numbers = frame, first_row + np.arange(len(frame))

    def read(self, names: Sequence[str]) -> Iterator[tuple[list[pd.Series], np.ndarray]]:
        yield [self._frame.iloc[:, self._positions[name]] for name in names], self._numbers


def _bin_frame(
    X: Any, vectors: dict[str, Any], categorical_features: Any
) -> tuple[Table, dict[str, Any]]:
    """The table, and the target, weights, groups and times in memory."""
    from dask import delayed, is_dask_collection
    from dask.dataframe import Series
    from dask.dataframe.dask_expr._expr import are_co_aligned

    from shadowsift.streaming.partitions import bin_parts
    from shadowsift.streaming.pieces import make_groups

    cluster, names = _find_cluster(), column_names(X)
    categories = [names[at] for at in find_categories(categorical_features, names)]
    counting = X.iloc[:, :1].map_partitions(len)
    heights = (
        counting.compute() if cluster is None else cluster.result(cluster.client.compute(counting))
    ).tolist()
    check_shape((sum(heights), len(names)))

    # A shuffled frame orders its rows anew each time, so its target must be read along with it.
    carried = {
        f"\0{key}": vector
        for key, vector in vectors.items()
        if isinstance(vector, Series) and are_co_aligned(X.expr, vector.expr)
    }
    partitions = (X.assign(**carried) if carried else X).to_delayed()
    parts = [
        delayed(functools.partial(_Partition, [*names, *carried], first_row))(partition)
        for first_row, partition in zip(np.cumsum([1, *heights[:-1]]), partitions, strict=True)
    ]
    groups = make_groups(names, categories, max(heights))
    table, labels = bin_parts(parts, heights, groups, cluster, [*carried])
    loaded = vectors | {key[1:]: labels[key] for key in carried}
    loaded = {k: v.compute() if is_dask_collection(v) else v for k, v in loaded.items()}
    return replace(table, frame=pd.DataFrame(columns=X.columns)), loaded


def _find_cluster() -> Cluster | None:
    """That of joblib's backend, or else of Dask's current client."""
    try:
        from distributed import get_client

        return Cluster.active() or Cluster(get_client())
    except (ImportError, ValueError):
        return None
