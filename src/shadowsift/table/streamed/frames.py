"""Bin a Dask data frame."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from dask import delayed, is_dask_collection
from dask.dataframe import DataFrame, Series
from dask.dataframe.dask_expr._expr import are_co_aligned

from shadowsift.runtime.backends import find_cluster
from shadowsift.table.choices import find_categories
from shadowsift.table.convert import check_shape, column_names
from shadowsift.table.streamed.partitions import bin_parts
from shadowsift.table.table import ColumnChoice, RowValues, Table


class _FramePartition:
    def __init__(self, names: Sequence[str], first_row: int, frame: pd.DataFrame) -> None:
        self._positions = {name: position for position, name in enumerate(names)}
        self._frame, self._numbers = frame, first_row + np.arange(len(frame))

    def read(self, names: Sequence[str]) -> Iterator[tuple[list[pd.Series], np.ndarray]]:
        yield [self._frame.iloc[:, self._positions[name]] for name in names], self._numbers


def bin_frame(
    X: DataFrame, vectors: Sequence[RowValues | None], categorical_features: ColumnChoice
) -> tuple[Table, list[RowValues | None]]:
    """The table, and in memory the `vectors`: the target and any weights, groups and times."""
    cluster, names = find_cluster(), column_names(X)
    categories = [names[at] for at in find_categories(categorical_features, names)]
    lengths = X.iloc[:, :1].map_partitions(len)
    heights = (
        cluster.result(cluster.client.compute(lengths)) if cluster else lengths.compute()
    ).tolist()
    check_shape((sum(heights), len(names)))

    # A shuffled frame orders its rows anew each time, so its target must be read along with it.
    carried: dict[str, Series] = {}
    for key, vector in enumerate(vectors):
        if isinstance(vector, Series | DataFrame) and are_co_aligned(X.expr, vector.expr):
            columns = (
                [vector] if isinstance(vector, Series) else [vector[n] for n in vector.columns]
            )
            carried |= {f"\0{key} {at}": column for at, column in enumerate(columns)}
    partitions = (X.assign(**carried) if carried else X).to_delayed()
    parts = [
        delayed(functools.partial(_FramePartition, [*names, *carried], first_row))(partition)
        for first_row, partition in zip(np.cumsum([1, *heights[:-1]]), partitions, strict=True)
    ]
    table, labels = bin_parts(parts, heights, names, categories, [*carried], cluster)
    loaded: list[Any] = list(vectors)
    for key, vector in enumerate(loaded):
        if f"\0{key} 0" in carried:
            own = labels.filter(like=f"\0{key} ")
            loaded[key] = (
                own.set_axis(vector.columns, axis=1)
                if isinstance(vector, DataFrame)
                else own.iloc[:, 0]
            )
        elif is_dask_collection(vector):
            loaded[key] = vector.compute()
    return replace(table, frame=pd.DataFrame(columns=X.columns)), loaded
