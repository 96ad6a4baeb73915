"""Bin a file in two passes, on this machine or on a cluster whose workers can open it."""

import gc
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import pandas as pd
import pyarrow as pa

from shadowsift.files.lean_parquet import LeanParquet
from shadowsift.files.parquet import Parquet
from shadowsift.files.reader import Reader
from shadowsift.files.source import Batch, Source
from shadowsift.runtime import limits
from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.progress import Progress
from shadowsift.runtime.threads import count_threads
from shadowsift.table import Table
from shadowsift.table.streamed.blocks import count_blocks, cut_blocks, share
from shadowsift.table.streamed.codes import Codes, choose_exact
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Group, Piece, to_pandas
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
        return _bin_text(request, on_labels, cluster)
    limits.require_rows(source.n_rows)
    labels = Reader(source, request.labels).frame()
    on_labels(labels)
    n_rows = int(labels[[*request.labels[: request.n_targets]]].notna().any(axis=1).sum())
    del labels
    (cluster or limits).require_binned(n_rows, len(request.candidates))
    lean, names = LeanParquet(source), request.candidates
    request = replace(request, source=lean, every_row=n_rows == source.n_rows)
    n_blocks = count_blocks(cluster, n_rows * len(names)) if cluster else 1
    # Arrow holds a page and a dictionary, megabytes together, for each column that it is reading.
    blocks = cut_blocks(names, request.categories, lean.tallest_row_group(), n_blocks)
    if cluster is None:
        return _bin_parquet(request, blocks[0], n_rows)
    surveys = cluster.deal([partial(_survey_block, request, n_rows, own) for own in blocks])
    outlines = cluster.results(surveys, "Surveying")
    exact = choose_exact([*chain(*outlines)])
    coded = cluster.deal([partial(_code_block, request, own, exact, n_rows) for own in outlines])
    return share(cluster, outlines, coded, n_rows)


def _bin_parquet(request: Request, groups: list[Group], n_rows: int) -> Table:
    n_threads, outlines = min(count_threads(-1), _MOST_THREADS), []
    with Progress("Binning", 2 * len(groups)) as progress, Executor(n_threads) as threads:
        for outline in threads.map(partial(_survey, request, n_rows), groups):
            outlines.append(outline)
            progress.update(len(outlines), "pass 1 of 2")
        codes = Codes(outlines, choose_exact(outlines), n_rows)
        filled = threads.map(partial(_fill, request, codes), enumerate(groups))
        for done, _ in enumerate(filled, len(groups) + 1):
            progress.update(done, "pass 2 of 2")
    gc.collect()  # Arrow's readers hold their buffers in cycles
    limits.release_memory()
    return codes.as_table()


def _survey(request: Request, n_rows: int, group: Group) -> Outline:
    found = Survey(group, n_rows).read(request.read(group.names))
    return _survey(request, n_rows, other) if (other := found.regroup()) else Outline(found)


def _fill(request: Request, codes: Codes, numbered: tuple[int, Group]) -> None:
    number, group = numbered
    codes.fill(number, request.read(group.names))
    limits.release_memory()


def _survey_block(request: Request, n_rows: int, groups: list[Group]) -> list[Outline]:
    _require_access(request)
    return [_survey(request, n_rows, group) for group in groups]


def _code_block(request: Request, outlines: list[Outline], exact: set[str], n_rows: int) -> Codes:
    _require_access(request)
    codes = Codes(outlines, exact, n_rows)
    for number, outline in enumerate(outlines):
        _fill(request, codes, (number, outline.group))
    return codes


def _bin_text(request: Request, on_labels: OnLabels, cluster: DaskExecutor | None) -> Table:
    """A row of text is parsed whole, so a block is one group, and costs a reading of the file."""
    names, n_blocks = request.candidates, cluster.capacity if cluster else 1
    groups = [group for (group,) in cut_blocks(names, request.categories, None, n_blocks)]
    if cluster is None:
        reader, outlines, labels = _survey_text(request, groups)
    else:  # on one worker, since only one who reads from the start knows where a row begins
        surveying = cluster.submit(partial(_survey_text_there, request, groups))
        ((reader, outlines, labels),) = cluster.results([surveying], "Surveying")
        request.source.notes.update(reader.source.notes)
        cluster.require_binned(outlines[0].n_rows, len(names))
    on_labels(labels)
    code = partial(_code_text, request, reader, choose_exact(outlines), len(labels))
    del labels
    if cluster is None:
        table = code(outlines[0]).as_table()
    else:
        coded = cluster.deal([partial(code, outline) for outline in outlines])
        table = share(cluster, [[outline] for outline in outlines], coded, outlines[0].n_rows)
    void = np.isin(names, [*request.source.unnamed]) & (table.values.moments[:, 0] == 0)
    return table[:, np.flatnonzero(~void)]


def _survey_text(
    request: Request, groups: list[Group]
) -> tuple[Reader, list[Outline], pd.DataFrame]:
    """The reader, which has settled the columns' types, their outlines, and the labels."""
    names, width = request.candidates, len(request.candidates)
    reader = Reader(request.source, [*names, *request.labels])

    def survey(batches: Iterable[Batch]) -> tuple[list[Survey], pd.DataFrame]:
        surveys, parts, lines, n_rows = [*map(Survey, groups)], [], [], 0
        for batch in batches:
            columns, numbers = _with_target(batch, width, request.n_targets)
            cells = iter(columns)
            for found in surveys:
                found.read([([*islice(cells, len(found.group.names))], numbers)])
            parts.append(pa.record_batch(batch.columns[width:], request.labels))
            lines.append(batch.lines)
            limits.require_binned(surveys[0].n_rows, len(groups[0].names))
            n_rows += len(batch.lines)
            progress.update(0, f"pass 1 of 2, {count_of(n_rows, 'row')}")
        # A column whose type is in doubt changes it in the batches, and they are then read again.
        if any(part.schema != parts[0].schema for part in parts):
            parts = [part.select([]) for part in parts]
        return surveys, to_pandas(pa.Table.from_batches(parts)).set_axis(np.concatenate(lines))

    with Progress("Binning", None) as progress:
        surveys, labels = reader.settle(survey)
        if any(others := [found.regroup() for found in surveys]):
            groups = [other or group for other, group in zip(others, groups, strict=True)]
            surveys, labels = survey(reader.batches())
    return reader, [*map(Outline, surveys)], labels


def _survey_text_there(
    request: Request, groups: list[Group]
) -> tuple[Reader, list[Outline], pd.DataFrame]:
    _require_access(request)
    return _survey_text(request, groups)


def _code_text(
    request: Request, reader: Reader, exact: set[str], n_lines: int, outline: Outline
) -> Codes:
    names = outline.group.names

    def pieces() -> Iterator[Piece]:
        n_rows = 0
        for batch in reader.of([*names, *request.labels[: request.n_targets]]).batches():
            yield _with_target(batch, len(names), request.n_targets)
            n_rows += len(batch.lines)
            progress.update(n_rows, "pass 2 of 2")

    limits.release_memory()
    codes = Codes([outline], exact, outline.n_rows)
    with Progress("Binning", n_lines) as progress:
        codes.fill(0, pieces())
    limits.release_memory()
    return codes


def _require_access(request: Request) -> None:
    try:
        next(request.source.batches(request.labels[:1]))
    except (ValueError, OSError) as error:
        if not isinstance(error.__context__ or error, FileNotFoundError | PermissionError):
            raise
        raise ValueError(
            f"A worker cannot open {request.source.label}. Put the file where every worker finds "
            "it under the same path."
        ) from None


def _with_target(batch: Batch, width: int, n_targets: int) -> Piece:
    """The first `width` columns, in the rows in which one of the targets after them has a value."""
    columns, targets = batch.columns[:width], batch.columns[width : width + n_targets]
    missing = np.all([np.asarray(own.is_null(nan_is_null=True)) for own in targets], axis=0)
    if not missing.any():
        return columns, batch.lines
    present = pa.array(~missing)
    return [column.filter(present) for column in columns], batch.lines[~missing]
