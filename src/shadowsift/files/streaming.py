"""Bin a file in two passes, on this machine or on a cluster whose workers can open it."""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowsift.files.parquet import Parquet
from shadowsift.files.reader import Reader
from shadowsift.files.row_groups import RowGroups
from shadowsift.files.source import Batch, Source
from shadowsift.runtime import limits
from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.progress import Progress
from shadowsift.runtime.threads import count_threads
from shadowsift.table import Table
from shadowsift.table.streamed.codes import Codes
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Group, Piece, count_sample_rows, make_groups, to_pandas
from shadowsift.table.streamed.survey import Survey
from shadowsift.wording import count_of

_MOST_THREADS = 2  # each holds Arrow's buffers, when the codes have left little room

# Receives the labels of all rows, indexed by their lines, as early as they are known.
type OnLabels = Callable[[pd.DataFrame], object]


@dataclass(frozen=True)
class Request:
    """What to read from a source. Rows without any target are left out of the table."""

    source: Source
    candidates: Sequence[str]
    labels: Sequence[str]  # the targets, and any other column that is wanted as it is
    categories: Collection[str] = ()
    n_targets: int = 1
    every_row: bool = False  # is known to have a target

    def read(self, names: Sequence[str]) -> Iterator[Piece]:
        """For a typed source, whose columns need no look at the whole file to be understood."""
        if self.every_row:
            return Reader(self.source, names).batches()
        batches = Reader(self.source, [*names, *self.labels[: self.n_targets]]).batches()
        return (_with_target(batch, len(names), self.n_targets) for batch in batches)


def bin_file(request: Request, on_labels: OnLabels, cluster: DaskExecutor | None = None) -> Table:
    source = request.source
    if not isinstance(source, Parquet):
        # A row of text is parsed whole, so all columns are one group.
        names = request.candidates
        group = Group(names, request.categories, count_sample_rows(len(names)))
        if cluster is None:
            return _bin_text(request, group, on_labels)
        return _bin_text_on(cluster, request, group, on_labels)

    limits.require_rows(source.n_rows)
    labels = Reader(source, request.labels).frame()
    on_labels(labels)
    has_target = labels[[*request.labels[: request.n_targets]]].notna().any(axis=1).to_numpy()
    del labels
    request = replace(request, source=RowGroups(source), every_row=bool(has_target.all()))
    parts = RowGroups(source).cut()
    # Arrow holds a page and a dictionary, megabytes together, for each column that it is reading.
    groups = make_groups(request.candidates, request.categories, max(p.tallest for p in parts))
    if cluster is None:
        return _bin_parquet(request, groups, int(has_target.sum()))

    from dask import delayed

    from shadowsift.table.streamed.partitions import bin_parts

    heights = np.add.reduceat(has_target, [part.first_row for part in parts], dtype=int).tolist()
    opened = [delayed(partial(_on_worker, replace(request, source=part)))() for part in parts]
    return bin_parts(opened, heights, groups, cluster)[0]


def _bin_parquet(request: Request, groups: list[Group], n_rows: int) -> Table:
    def survey(group: Group) -> Outline:
        found = Survey(group, n_rows).read(request.read(group.names))
        return survey(other) if (other := found.regroup()) else Outline(found)

    def encode(number: int) -> None:
        codes.fill(number, request.read(groups[number].names))
        limits.release_memory()

    limits.require_binned(n_rows, len(request.candidates))
    n_threads, outlines = min(count_threads(-1), _MOST_THREADS), []
    with Progress("Binning", 2 * len(groups)) as progress, Executor(n_threads) as threads:
        for outline in threads.map(survey, groups):
            outlines.append(outline)
            progress.update(len(outlines), "pass 1 of 2")
        codes = Codes(outlines, n_rows)
        for done, _ in enumerate(threads.map(encode, range(len(groups))), len(groups) + 1):
            progress.update(done, "pass 2 of 2")
    gc.collect()  # Arrow's readers hold their buffers in cycles
    limits.release_memory()
    return codes.as_table()


def _bin_text(request: Request, group: Group, on_labels: OnLabels) -> Table:
    names, width = request.candidates, len(request.candidates)
    reader = Reader(request.source, [*names, *request.labels])

    def survey(batches: Iterable[Batch]) -> tuple[Survey, pd.DataFrame]:
        found, parts, lines, n_rows = Survey(group), [], [], 0
        for batch in batches:
            found.read([_with_target(batch, width, request.n_targets)])
            parts.append(pa.record_batch(batch.columns[width:], request.labels))
            lines.append(batch.lines)
            limits.require_binned(found.n_rows, width)
            n_rows += len(batch.lines)
            progress.update(0, f"pass 1 of 2, {count_of(n_rows, 'row')}")
        # A column whose type is in doubt changes it in the batches, and they are then read again.
        if any(part.schema != parts[0].schema for part in parts):
            parts = [part.select([]) for part in parts]
        return found, to_pandas(pa.Table.from_batches(parts)).set_axis(np.concatenate(lines))

    def pieces() -> Iterator[Piece]:
        n_rows = 0
        for batch in reader.batches():
            yield _with_target(batch, width, request.n_targets)
            n_rows += len(batch.lines)
            progress.update(n_rows, "pass 2 of 2")

    with Progress("Binning", None) as progress:
        found, labels = reader.settle(survey)
        if other := found.regroup():
            group = other
            found, labels = survey(reader.batches())
    on_labels(labels)
    outline, n_lines = Outline(found), len(labels)
    del found, labels
    limits.release_memory()
    codes = Codes([outline], outline.n_rows)
    with Progress("Binning", n_lines) as progress:
        codes.fill(0, pieces())
    limits.release_memory()
    table = codes.as_table()
    void = np.isin(names, [*request.source.unnamed]) & (table.values.moments[:, 0] == 0)
    return table[:, np.flatnonzero(~void)]


def _bin_text_on(
    cluster: DaskExecutor, request: Request, group: Group, on_labels: OnLabels
) -> Table:
    """One worker does it all: only one who reads from the start knows where a row begins."""
    from dask import delayed

    from shadowsift.table.streamed.partitions import leave_codes

    binning = delayed(partial(_bin_text_there, request, group))()
    table, labels = leave_codes(cluster.compute(binning))
    request.source.notes.update(labels.attrs.pop("notes"))
    on_labels(labels)
    return table


def _bin_text_there(request: Request, group: Group) -> tuple[Table, pd.DataFrame]:
    received: list[pd.DataFrame] = []
    table = _bin_text(_on_worker(request), group, received.append)
    received[0].attrs["notes"] = request.source.notes
    return table, received[0]


def _on_worker(request: Request) -> Request:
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


def _with_target(batch: Batch, width: int, n_targets: int) -> Piece:
    """The first `width` columns, in the rows in which one of the targets after them has a value."""
    columns, targets = batch.columns[:width], batch.columns[width : width + n_targets]
    missing = np.all([np.asarray(own.is_null(nan_is_null=True)) for own in targets], axis=0)
    if not missing.any():
        return columns, batch.lines
    present = pa.array(~missing)
    return [column.filter(present) for column in columns], batch.lines[~missing]
