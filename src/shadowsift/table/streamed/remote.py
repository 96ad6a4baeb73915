"""A binned table that stays on a cluster."""

from dataclasses import replace
from functools import partial

import numpy as np

from shadowsift.runtime.executor import Held
from shadowsift.table.coded import CodedValues
from shadowsift.table.table import HiddenValues, Table


class RemoteValues(HiddenValues):
    def __init__(self, held: Held[CodedValues], shape: tuple[int, int]) -> None:
        self._held, self.shape = held, shape

    def take(self, columns: np.ndarray) -> RemoteValues:
        taken = self._held.then(partial(CodedValues.take, columns=columns))
        return RemoteValues(taken, (self.shape[0], len(columns)))

    def hold(self, table: Table) -> Held[Table]:
        return self._held.then(partial(_with_values, replace(table, values=None)))


def _with_values(table: Table, values: CodedValues) -> Table:
    return replace(table, values=values)
