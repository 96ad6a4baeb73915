"""Codes that the workers of a cluster share by columns, so that no process holds them all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import numpy as np

from shadowsift.runtime.cluster import DaskExecutor

if TYPE_CHECKING:
    from distributed import Future

# (a block, the places of some columns in it, their entries of further arrays) -> an entry for each
type BlockJob = Callable[..., np.ndarray]


@dataclass(frozen=True, eq=False)
class SharedCodes:
    """Stands for an array of (columns, rows). Choosing columns moves none of them."""

    cluster: DaskExecutor
    blocks: Sequence["Future"]  # each an array of whole columns, which Dask can make again
    owners: np.ndarray  # for each column, its block
    places: np.ndarray  # and its place there
    n_rows: int

    @classmethod
    def side_by_side(
        cls, cluster: DaskExecutor, blocks: Sequence["Future"], widths: Sequence[int], n_rows: int
    ) -> SharedCodes:
        owners = np.repeat(np.arange(len(widths)), widths)
        return cls(cluster, blocks, owners, np.concatenate([*map(np.arange, widths)]), n_rows)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.owners), self.n_rows

    @property
    def size(self) -> int:
        return len(self.owners) * self.n_rows

    def __getitem__(self, columns: slice | np.ndarray) -> SharedCodes:
        return replace(self, owners=self.owners[columns], places=self.places[columns])

    def fetch(self, rows: slice | np.ndarray) -> np.ndarray:
        if not len(self.owners):
            return np.empty((0, len(np.arange(self.n_rows)[rows])), np.uint8)
        return self.collect(partial(read_codes, rows=rows))

    def collect(
        self, job: BlockJob, *entries: np.ndarray, then: Callable[[np.ndarray], Any] | None = None
    ) -> Any:
        """The jobs' results as one array; or what a worker makes of that, with `then`."""
        members, parts = self._start(job, entries)
        order = [*chain(*members)]
        if then is None:
            return _interleave(order, *self.cluster.results(parts))
        return self.cluster.result(self.cluster.submit(partial(_finish, then, order), *parts))

    def rewrite(self, job: BlockJob, n_rows: int, *entries: np.ndarray) -> SharedCodes:
        """The jobs' results as new codes, which stay where they are made."""
        members, parts = self._start(job, entries)
        blocks = [
            self.cluster.submit(itemgetter(at), part)
            for own, part in zip(members, parts, strict=True)
            for at in range(len(own))
        ]
        order = [*chain(*members)]
        made = self.side_by_side(self.cluster, blocks, [*map(len, order)], n_rows)
        return made[np.argsort(np.concatenate(order))]

    def _start(
        self, job: BlockJob, entries: Sequence[np.ndarray]
    ) -> tuple[list[list[np.ndarray]], list["Future"]]:
        """For each task, the columns of each of its blocks; and the tasks."""
        used = np.unique(self.owners).tolist()
        members = [np.flatnonzero(self.owners == number) for number in used]
        arguments = [(self.places[at], *(own[at] for own in entries)) for at in members]
        tasks = self.cluster.submit_beside(job, [self.blocks[at] for at in used], arguments)
        return [[members[at] for at in own] for own, _ in tasks], [task for _, task in tasks]


def read_codes(codes: Any, columns: slice | np.ndarray, rows: slice | np.ndarray) -> np.ndarray:
    """Some dense codes, (columns, rows), wherever they are. It may be a view."""
    if isinstance(codes, SharedCodes):
        return codes[columns].fetch(rows)
    if isinstance(rows, slice):
        return codes[as_slice(columns), rows]
    if isinstance(columns := as_slice(columns), slice):
        return codes[columns].take(rows, axis=1)
    return codes[columns[:, None], rows]


def as_slice(columns: slice | np.ndarray) -> slice | np.ndarray:
    """Neighbouring positions as a slice, which takes no copy."""
    if isinstance(columns, slice) or not len(columns) or (np.diff(columns) != 1).any():
        return columns
    return slice(columns[0], columns[-1] + 1)


def _interleave(members: list[np.ndarray], *lists: list[np.ndarray]) -> np.ndarray:
    parts = [*chain(*lists)]
    whole = np.empty((sum(map(len, members)), *parts[0].shape[1:]), parts[0].dtype)
    for at, part in zip(members, parts, strict=True):
        whole[at] = part
    return whole


def _finish(then: Callable[[np.ndarray], Any], members: list[np.ndarray], *parts: Any) -> Any:
    return then(_interleave(members, *parts))
