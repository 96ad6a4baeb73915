"""Read Parquet with little memory, and in parts that workers can read on their own."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from shadowsift.files.parquet import OPEN_OPTIONS, Parquet
from shadowsift.files.source import Batch

_BATCH_CELLS, _MIN_BATCH_ROWS = 2**19, 2**10  # 4 MB; a batch of a column has a fixed cost
_PART_CELLS = 2**24  # a worker's task: long enough to be worth sending, 16 MB as codes


class RowGroups(Parquet):
    """A source, or after `cut` some row groups of one of its files."""

    def __init__(self, whole: Parquet) -> None:
        vars(self).update(vars(whole))
        self._numbers: list[int] | None = None
        self._opened: dict[int, tuple[Path, _LeanFile]] = {}  # the last file of each thread
        self.first_row = self.tallest = 0

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for columns, lines in super().batches(names):
            yield Batch(columns, lines + self.first_row)

    def cut(self) -> list[RowGroups]:
        """Parts in the order of their rows, each with the height of its `tallest` row group."""
        parts: list[RowGroups] = []
        first_row = 0
        for stored in self._parts:
            with self._open(stored.path) as file:
                heights = [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
            room, numbers = 0, list[int]()
            for number in filter(heights.__getitem__, range(len(heights))):
                if room <= 0:
                    room, numbers, part = _PART_CELLS, [], copy.copy(self)
                    part._parts, part._numbers = [stored], numbers
                    part.first_row = first_row
                    parts.append(part)
                numbers.append(number)
                part.tallest = max(part.tallest, heights[number])
                first_row += heights[number]
                room -= heights[number] * len(self.names)
        return parts

    @contextmanager
    def _open(self, path: Path) -> Iterator[_LeanFile]:
        """Each group of columns reads the file anew, and opening it takes time for all columns."""
        with self._naming_errors(path):
            known, file = self._opened.get(threading.get_ident(), (None, None))
            if file is None or known != path:
                file = _LeanFile(path, self._numbers)
                self._opened[threading.get_ident()] = path, file
            yield file

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": {}}


class _LeanFile(pq.ParquetFile):
    schema_arrow = cached_property(pq.ParquetFile.schema_arrow.fget)

    def __init__(self, path: Path, numbers: list[int] | None) -> None:
        super().__init__(pa.OSFile(str(path)), **OPEN_OPTIONS)
        self._numbers = numbers

    def iter_batches(self, _: int, columns: list[str]) -> Any:
        # Memory that Arrow's own threads have freed stays with them.
        n_rows = max(_BATCH_CELLS // max(len(columns), 1), _MIN_BATCH_ROWS)
        return super().iter_batches(n_rows, self._numbers, columns, use_threads=False)
