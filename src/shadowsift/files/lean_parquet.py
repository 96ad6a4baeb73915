"""Read Parquet with little memory, a few columns at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from shadowsift.files.parquet import OPEN_OPTIONS, Parquet

_BATCH_CELLS, _MIN_BATCH_ROWS = 2**19, 2**10  # 4 MB; a batch of a column has a fixed cost


class LeanParquet(Parquet):
    def __init__(self, whole: Parquet) -> None:
        vars(self).update(vars(whole))
        self._opened: dict[int, tuple[Path, _LeanFile]] = {}  # the last file of each thread

    def tallest_row_group(self) -> int:
        heights = []
        for part in self._parts:
            with self._open(part.path) as file:
                heights += [file.metadata.row_group(n).num_rows for n in range(file.num_row_groups)]
        return max(heights)

    @contextmanager
    def _open(self, path: Path) -> Iterator[_LeanFile]:
        """Each group of columns reads the file anew, and opening it takes time for all columns."""
        with self._naming_errors(path):
            known, file = self._opened.get(threading.get_ident(), (None, None))
            if file is None or known != path:
                file = _LeanFile(path)
                self._opened[threading.get_ident()] = path, file
            yield file

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_opened": {}}


class _LeanFile(pq.ParquetFile):
    schema_arrow = cached_property(pq.ParquetFile.schema_arrow.fget)

    def __init__(self, path: Path) -> None:
        super().__init__(pa.OSFile(str(path)), **OPEN_OPTIONS)

    def iter_batches(self, _: int, columns: list[str]) -> Any:
        # Memory that Arrow's own threads have freed stays with them.
        n_rows = max(_BATCH_CELLS // max(len(columns), 1), _MIN_BATCH_ROWS)
        return super().iter_batches(n_rows, columns=columns, use_threads=False)
