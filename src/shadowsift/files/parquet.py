"""A Parquet file, or a folder of them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from shadowsift.files.names import require_distinct
from shadowsift.files.options import ReadOptions
from shadowsift.files.parquet_folder import Part, find_parts, key_type
from shadowsift.files.source import Batch, Source
from shadowsift.wording import count_of, list_names

BATCH_CELLS = 2**22  # 32 MB of floats
# Small buffers, so that a large row group is not held in memory. In nanoseconds, Spark's
# timestamps would wrap around after the year 2262.
OPEN_OPTIONS = {"buffer_size": 2**16, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class Parquet(Source):
    """In a folder, `name=value` subfolders are columns, unless the files store them too."""

    is_typed = True
    line_word = "row"

    def __init__(self, path: Path, label: str, options: ReadOptions) -> None:
        super().__init__(label, options)
        self._is_folder = path.is_dir()
        parts, others = find_parts(path) if self._is_folder else ([Part(path, {})], [])
        if not parts:
            raise ValueError(f"The folder {label} holds no Parquet files. Name a file instead.")
        if others:
            self.notes["folder"] = f"Not read as parts of the table: {list_names(others)}."
        self.form.append(count_of(len(parts), "Parquet file") if self._is_folder else "Parquet")
        self.n_rows = 0
        self._parts: list[Part] = []  # those with rows
        self._types = self._survey(parts)
        self.names = list(self._types)
        if self.n_rows == 0:
            raise ValueError(f"{label} has no rows. Check how it was saved.")

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        n_rows = max(1024, BATCH_CELLS // max(len(names), 1))
        first_row = 1
        for part in self._parts:
            with self._open(part.path) as file:
                present = set(file.schema_arrow.names)
                for rows in file.iter_batches(n_rows, columns=[n for n in names if n in present]):
                    stored = dict(zip(rows.schema.names, rows.columns, strict=True))
                    columns = [self._column(part, n, stored.get(n), len(rows)) for n in names]
                    yield Batch(columns, np.arange(first_row, first_row + len(rows)))
                    first_row += len(rows)

    def _column(self, part: Part, name: str, cells: pa.Array | None, n_rows: int) -> pa.Array:
        kind = self._types[name]
        if cells is None:
            cells = pa.repeat(pa.scalar(part.keys.get(name), pa.string()), n_rows)
        if cells.type == kind:
            return cells
        try:
            return pa.nulls(n_rows, kind) if cells.null_count == n_rows else cells.cast(kind)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise ValueError(
                f"Column {name!r} of {part.path} does not fit the {kind} values of the other "
                f"parts: {error}. Save all parts with one type, or leave it out with --ignore."
            ) from None

    @contextmanager
    def _open(self, path: Path) -> Iterator[pq.ParquetFile]:
        with self._naming_errors(path), pa.OSFile(str(path)) as stream:
            yield pq.ParquetFile(stream, **OPEN_OPTIONS)

    @contextmanager
    def _naming_errors(self, path: Path) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError) as error:
            name, remedy = self.label, "Check how it was saved."
            if self._is_folder:
                name, remedy = str(path), "Move it out of the folder, or name one file."
            cause = str(error).rstrip(". \n")
            raise ValueError(f"Cannot read {name} as Parquet: {cause}. {remedy}") from None

    def _survey(self, parts: list[Part]) -> dict[str, pa.DataType]:
        """Count the rows, find the index, and give each column one type for all parts."""
        stored: dict[str, set[pa.DataType]] = defaultdict(set)
        keys: dict[str, set[str | None]] = defaultdict(set)
        texts, previous, expected = set(), None, set[str]()
        for part in parts:
            with self._open(part.path) as file:
                schema, n_rows = file.schema_arrow, file.metadata.num_rows
            if n_rows == 0:  # and then perhaps no columns, or no types
                continue
            self.n_rows += n_rows
            self._parts.append(part)
            for name, value in part.keys.items():
                keys[name].add(value)
            if (schema, [*part.keys]) == previous:
                continue
            previous = schema, [*part.keys]
            require_distinct(schema.names, self.label)
            for field in schema:
                stored[field.name].add(field.type)
            index, declared_texts = _declared_by_pandas(schema)
            self.index |= index
            texts |= declared_texts
            own = {*schema.names, *part.keys} - index
            if differing := sorted(own ^ (expected := expected or own)):
                raise ValueError(
                    f"{part.path} does not have the columns of {self._parts[0].path}: only one of "
                    f"them has {list_names(differing)}. A folder must hold one table."
                )
        types = {name: next(iter(kinds)) for name, kinds in stored.items()}
        types |= self._reconcile([name for name, kinds in stored.items() if len(kinds) > 1])
        for name, kind in types.items():
            if len(self._parts) > 1 and pa.types.is_dictionary(kind):  # room for all their levels
                types[name] = pa.dictionary(pa.int32(), kind.value_type, kind.ordered)
        for name, values in keys.items():
            spelled = key_type([value for value in values if value is not None])
            types.setdefault(name, pa.string() if name in texts else spelled)
        return types

    def _reconcile(self, names: list[str]) -> dict[str, pa.DataType]:
        """For columns whose type differs between parts. That of a part with only gaps is chance."""
        types, firsts = dict.fromkeys(names, pa.null()), dict[str, Path]()
        for path, _ in self._parts if names else ():
            with self._open(path) as file:
                for field in file.schema_arrow:
                    name, kind = field.name, field.type
                    if types.get(name, kind) == kind or _has_only_gaps(file, name):
                        continue
                    first = firsts.setdefault(name, path)
                    if (common := _common_type([types[name], kind])) is None:
                        raise ValueError(
                            f"Column {name!r} holds {kind} values in {path}, but {types[name]} "
                            f"values in {first}. Save all parts with one type."
                        )
                    types[name] = common
        return types


def _declared_by_pandas(schema: pa.Schema) -> tuple[set[str], set[str]]:
    """The columns that were an index without a name, and those that were text."""
    described = schema.pandas_metadata or {}
    index = set(filter(_UNNAMED_INDEX.fullmatch, schema.names))
    if "index" in described.get("index_columns", ()):  # as fastparquet calls it
        index.add("index")
    kinds = {str(c.get("name")): c.get("pandas_type") for c in described.get("columns", ())}
    return index, {name for name, kind in kinds.items() if kind in ("unicode", "object")}


def _has_only_gaps(file: pq.ParquetFile, name: str) -> bool:
    return all(rows[name].null_count == len(rows) for rows in file.iter_batches(columns=[name]))


def _common_type(kinds: list[pa.DataType]) -> pa.DataType | None:
    """The type that holds them all; failing that, with categories as their plain values."""
    plain = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
    plain = [pa.large_string() if kind == pa.string_view() else kind for kind in plain]
    for attempt in (kinds, plain):
        with suppress(pa.ArrowInvalid, pa.ArrowTypeError):
            schemas = [pa.schema({"column": kind}) for kind in attempt]
            return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return None
