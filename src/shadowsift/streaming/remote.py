"""A binned table that stays on a cluster, and work that goes to it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from shadowsift.streaming.cluster import Cluster
from shadowsift.table import Table
from shadowsift.table.coded import CodedValues, HiddenValues


class RemoteValues(HiddenValues):
    """The future of a table's `CodedValues`."""

    def __init__(self, cluster: Cluster, future: Any, shape: tuple[int, int]) -> None:
        self.cluster, self.future, self.shape = cluster, future, shape

    def take(self, columns: np.ndarray) -> "RemoteValues":
        future = self.cluster.submit(partial(CodedValues.take, columns=columns), self.future)
        return RemoteValues(self.cluster, future, (self.shape[0], len(columns)))


def is_remote(table: Any) -> bool:
    return isinstance(table, Table) and isinstance(table.values, RemoteValues)


def start_beside(table: Table, function: Callable[[Table], Any]) -> Any:
    """The future of `function(table)`, called on a worker that has the remote table's codes."""
    task = partial(_with_values, function, replace(table, values=None))
    return table.values.cluster.submit(task, table.values.future)


def call_beside(table: Table, function: Callable[[Table], Any]) -> Any:
    """`function(table)`, wherever the table is."""
    if not is_remote(table):
        return function(table)
    return table.values.cluster.result(start_beside(table, function))


def _with_values(function: Callable[[Table], Any], table: Table, values: CodedValues) -> Any:
    return function(replace(table, values=values))
