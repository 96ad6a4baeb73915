"""Bin a file in two passes, on this machine or on a cluster whose workers can open it."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowsift import limits
from shadowsift.files.parquet import Parquet
from shadowsift.files.reader import Reader
from shadowsift.files.source import Batch, Source, count_of
from shadowsift.native.threads import Threads, count_threads
from shadowsift.selector.progress import Progress
from shadowsift.streaming.cluster import Cluster
from shadowsift.streaming.codebook import Codebook, Codes
from shadowsift.streaming.pieces import Group, Piece, count_sample_rows, make_groups, to_pandas
from shadowsift.streaming.survey import Survey
from shadowsift.table import Table

_PART_CELLS = 2**24
_MOST_THREADS = 2  # each holds a batch and Arrow's buffers, and Arrow has threads of its own


@dataclass(frozen=True)
class Request:
    """What to read from a source. Rows without a target are left out of the table."""

    source: Source
    candidates: Sequence[str]
    labels: Sequence[str]  # the target, and any other column that is wanted as it is
    text: Collection[str]
    categories: Collection[str]

    def read(self, names: Sequence[str]) -> Iterator[Piece]:
        """Of a typed source, whose columns can be read in any company."""
        return _with_target(Reader(self.source, [*names, self.labels[0]], self.text).batches())


# Each function below gives the table, and the labels of all rows, indexed by their lines. They
# show the labels to `check` as early as they can, so that a bad target costs no pass.
Check = Callable[[pd.DataFrame], object]


def bin_file(request: Request, check: Check) -> tuple[Table, pd.DataFrame]:
    if not isinstance(request.source, Parquet):
        return _bin_text(request, check)
    labels, n_rows = _read_labels(request, check)
    limits.require_binned(n_rows, len(request.candidates))
    groups = _cut(request, request.source)[1]
    n_threads = min(count_threads(-1), _MOST_THREADS)
    with Progress("Binning", 2 * len(groups)) as progress, Threads(n_threads) as threads:

        def survey(group: Group) -> Codebook:
            found = Survey(group, n_rows).read(request.read(group.names))
            return survey(other) if (other := found.regroup()) else Codebook(found)

        def encode(number: int) -> None:
            codes.fill(number, request.read(groups[number].names))

        books = []
        for book in threads.map(survey, groups):
            books.append(book)
            progress.update(len(books), "pass 1 of 2")
        _release_memory()
        codes = Codes(books, n_rows)
        for done, _ in enumerate(threads.map(encode, range(len(groups))), len(groups) + 1):
            progress.update(done, "pass 2 of 2")
    _release_memory()
    return codes.as_table(), labels


def bin_file_remotely(
    request: Request, check: Check, cluster: Cluster
) -> tuple[Table, pd.DataFrame]:
    from dask import delayed

    from shadowsift.streaming.partitions import bin_parts, leave_on_cluster

    source = request.source
    if not isinstance(source, Parquet):
        # Where a row of text ends is known only to one who reads from the start.
        binned = cluster.submit(partial(_bin_text_on_worker, request))
        table, labels = leave_on_cluster(binned, cluster)
        source.notes.update(labels.attrs.pop("notes"))
        check(labels)
        return table, labels
    labels, _ = _read_labels(request, check)
    slices, groups = _cut(request, source)
    has_target = labels[request.labels[0]].notna().to_numpy()
    heights = np.add.reduceat(has_target, [part.first_row for part in slices], dtype=int).tolist()
    parts = [delayed(partial(_open_on_worker, replace(request, source=part)))() for part in slices]
    return bin_parts(parts, heights, groups, cluster)[0], labels


def _bin_text(request: Request, check: Check) -> tuple[Table, pd.DataFrame]:
    """A row of text is parsed whole, so all columns are one group."""
    names, width = request.candidates, len(request.candidates)
    reader = Reader(request.source, [*names, *request.labels], request.text)
    group = Group(names, request.categories, count_sample_rows(width))

    def candidates(batches: Iterable[Batch], status: str, kept: list[Batch]) -> Iterator[Piece]:
        n_rows = 0
        for columns, lines in batches:
            kept.append(Batch(columns[width:], lines))
            n_rows += len(lines)
            progress.update(0, f"{status}, {count_of(n_rows, 'row')}")
            if status.startswith("pass 1"):
                limits.require_binned(n_rows, width)
            yield from _with_target([Batch(columns[: width + 1], lines)])

    def survey(batches: Iterable[Batch]) -> tuple[Survey, list[Batch]]:
        kept: list[Batch] = []
        return Survey(group).read(candidates(batches, "pass 1 of 2", kept)), kept

    with Progress("Binning", None) as progress:
        found, kept = reader.settle(survey)
        parts = [pa.record_batch(batch.columns, request.labels) for batch in kept]
        labels = to_pandas(pa.Table.from_batches(parts))
        labels.index = pd.Index(np.concatenate([batch.lines for batch in kept]))
        check(labels)
        if other := found.regroup():
            group = other
            found, kept = survey(reader.batches())
        book = Codebook(found)
        del found, kept, parts
        _release_memory()
        codes = Codes([book], book.n_rows)
        codes.fill(0, candidates(reader.batches(), "pass 2 of 2", []))
    _release_memory()
    table = codes.as_table()
    void = np.isin(names, [*request.source.unnamed]) & (table.values.moments[:, 0] == 0)
    return table[:, np.flatnonzero(~void)], labels


def _bin_text_on_worker(request: Request) -> tuple[Table, pd.DataFrame]:
    table, labels = _bin_text(_open_on_worker(request), lambda labels: None)
    labels.attrs["notes"] = request.source.notes
    return table, labels


def _open_on_worker(request: Request) -> Request:
    try:
        next(request.source.batches(request.labels[:1]))
    except (ValueError, OSError) as error:
        if not isinstance(error.__context__ or error, FileNotFoundError | PermissionError):
            raise
        raise ValueError(
            f"A worker cannot open {request.source.label}. Put the file where every worker finds "
            "it under the same path."
        ) from None
    return request


def _with_target(batches: Iterable[Batch]) -> Iterator[Piece]:
    """The rows in which the last column has a value, without that column."""
    for (*columns, target), lines in batches:
        present = np.asarray(to_pandas(target).notna())
        if present.all():
            yield columns, lines
        else:
            mask = pa.array(present)
            yield [column.filter(mask) for column in columns], lines[present]


def _read_labels(request: Request, check: Check) -> tuple[pd.DataFrame, int]:
    """The labels, and the number of rows with a target."""
    limits.require_rows(request.source.n_rows)  # type: ignore[attr-defined]
    labels = Reader(request.source, request.labels, request.text).frame()
    check(labels)
    return labels, int(labels[request.labels[0]].count())


def _release_memory() -> None:
    """Arrow and the C library both keep what was freed, and the codes cannot reuse it."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()


class _RowGroups(Parquet):
    """Some row groups of one file of a source."""

    def __init__(self, whole: Parquet, file: int, numbers: list[int], first_row: int) -> None:
        vars(self).update(vars(whole))
        self._files, self._keys = [whole._files[file].absolute()], [whole._keys[file]]
        self._numbers, self.first_row = numbers, first_row

    def batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for columns, lines in super().batches(names):
            yield Batch(columns, lines + self.first_row)

    @contextmanager
    def _open(self, path: Path) -> Iterator[Any]:
        with super()._open(path) as file:
            file.iter_batches = partial(file.iter_batches, row_groups=self._numbers)
            yield file


def _cut(request: Request, source: Parquet) -> tuple[list[_RowGroups], list[Group]]:
    """Cut a source by rows for the workers, and by columns to save memory.

    Arrow holds a page and a dictionary, megabytes together, for each column that it is reading.
    """
    parts, first_row, tallest = [], 0, 0
    for position, path in enumerate(source._files):
        with source._open(path) as file:
            heights = [file.metadata.row_group(at).num_rows for at in range(file.num_row_groups)]
        room = 0
        for number, height in enumerate(heights):
            if height and room <= 0:
                parts.append(_RowGroups(source, position, [], first_row))
                room = _PART_CELLS // len(request.candidates)
            if height:
                parts[-1]._numbers.append(number)
            first_row, room, tallest = first_row + height, room - height, max(tallest, height)
    return parts, make_groups(request.candidates, request.categories, tallest)
