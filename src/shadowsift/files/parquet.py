"""A Parquet file, or a folder of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shadowsift.files.names import require_distinct
from shadowsift.files.options import ReadOptions
from shadowsift.files.source import Batch, Source, count_of, list_names

SUFFIXES = (".parquet", ".parq", ".pq")
BATCH_CELLS = 2**22


class Parquet(Source):
    """In a folder, files are read in natural order and `name=value` subfolders are columns."""

    is_typed = True
    line_word = "row"

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        super().__init__(label, options)
        self._folder = path if path.is_dir() else None
        self._files = _files_in(path) if self._folder else [path]
        if not self._files:
            raise ValueError(f"The folder {label} holds no Parquet files. Name a file instead.")
        self.form.append(count_of(len(self._files), "Parquet file") if self._folder else "Parquet")
        self.n_rows = 0
        self.schema = self._common_schema()
        self._keys: list[dict[str, Any]] = [{}] * len(self._files)
        if self._folder:
            self._add_partitions(self._folder)
        self.names = self.schema.names
        self.index = {name for name in self.names if re.fullmatch(r"__index_level_\d+__", name)}
        if self.n_rows == 0:
            raise ValueError(f"{label} has no rows. Check how it was saved.")

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        types = [self.schema.field(position).type for position in self.positions(names)]
        n_rows = max(1024, BATCH_CELLS // max(len(names), 1))
        first_row = 1
        for path, keys in zip(self._files, self._keys, strict=True):
            with self._open(path) as file:
                present = set(file.schema_arrow.names)
                for rows in file.iter_batches(n_rows, columns=[n for n in names if n in present]):
                    stored = dict(zip(rows.schema.names, rows.columns, strict=True))
                    columns = [
                        _as_type(stored[name], kind)
                        if name in stored
                        else pa.repeat(pa.scalar(keys.get(name), kind), len(rows))
                        for name, kind in zip(names, types, strict=True)
                    ]
                    yield Batch(columns, np.arange(first_row, first_row + len(rows)))
                    first_row += len(rows)

    @contextmanager
    def _open(self, path: Path) -> Iterator[pq.ParquetFile]:
        try:
            with pa.OSFile(str(path)) as stream:
                # Small buffers, so that a large row group is not held in memory.
                yield pq.ParquetFile(stream, buffer_size=2**16, pre_buffer=False)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            name = path if self._folder else self.label
            raise ValueError(f"Cannot read {name} as Parquet: {error}") from None

    def _common_schema(self) -> pa.Schema:
        common = None
        for path in self._files:
            with self._open(path) as file:
                schema = file.schema_arrow.remove_metadata()
                self.n_rows += file.metadata.num_rows
            if common is None:
                require_distinct(schema.names, self.label)
                common = schema
            elif schema != common:
                differing = sorted(set(schema.names) ^ set(common.names))
                try:
                    if differing:
                        raise ValueError(f"only one of them has {list_names(differing)}")
                    common = pa.unify_schemas([common, schema], promote_options="permissive")
                except (ValueError, TypeError) as error:
                    raise ValueError(
                        f"{path} does not have the columns of {self._files[0]}: {error}. The "
                        "files of a folder must be parts of one table."
                    ) from None
        return common

    def _add_partitions(self, folder: Path) -> None:
        import pyarrow.dataset as ds

        dataset = ds.dataset(
            [str(path.absolute()) for path in self._files],
            format="parquet",
            partitioning="hive",
            partition_base_dir=str(folder.absolute()),
        )
        self._keys = [
            ds.get_partition_keys(part.partition_expression) for part in dataset.get_fragments()
        ]
        for field in dataset.schema:
            if field.name not in self.schema.names:
                self.schema = self.schema.append(field)


def _as_type(column: pa.Array, kind: pa.DataType) -> pa.Array:
    return column if column.type == kind else column.cast(kind)


def _files_in(folder: Path) -> list[Path]:
    """Part 2 comes before part 10. Names that start with . or _ are a writer's bookkeeping."""
    files = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in SUFFIXES
        and path.is_file()
        and not any(part[0] in "._" for part in path.relative_to(folder).parts)
    ]
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda run: run[0].zfill(24), str(path)))
