"""Both passes as Dask graphs, in which each worker bins its own parts of a table."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import itemgetter
from typing import Any

import pandas as pd
from dask import delayed

from shadowsift import limits
from shadowsift.selector.progress import Progress
from shadowsift.streaming.cluster import Cluster
from shadowsift.streaming.codebook import Codebook, Codes
from shadowsift.streaming.pieces import Group, Part
from shadowsift.streaming.remote import RemoteValues
from shadowsift.streaming.survey import Survey
from shadowsift.table import Table
from shadowsift.table.coded import CodedValues

_FAN_IN = 8

# A table, and those columns beside it that the client needs, such as the target.
Binned = tuple[Table, pd.DataFrame]


def bin_parts(
    parts: Sequence[Any],
    heights: Sequence[int],
    groups: list[Group],
    cluster: Cluster | None,
    labels: Sequence[str] = (),
) -> Binned:
    """Bin delayed `Part`s with these numbers of rows; without a cluster, on Dask's threads.

    The `labels` are read in the same task as the codes, so that their rows match.
    """
    n_rows, n_columns = sum(heights), sum(len(group.names) for group in groups)
    if cluster is None:
        limits.require_binned(n_rows, n_columns)
    else:
        n_bytes = n_rows * (2 * n_columns + limits.WORKING_BYTES_PER_ROW)  # the parts and the whole
        cluster.require_memory(n_bytes, f"Binning {n_rows:,} rows of {n_columns:,} columns")
    books, regrouped = _survey(parts, groups, n_rows, cluster)
    if regrouped:
        books, _ = _survey(parts, regrouped, n_rows, cluster)
    coded = [
        delayed(partial(_encode, height, labels))(books, part)
        for part, height in zip(parts, heights, strict=True)
    ]
    binned = _start(delayed(partial(_join, n_rows))(books, *coded), cluster)
    return binned if cluster is None else leave_on_cluster(binned, cluster)


def leave_on_cluster(binned: Any, cluster: Cluster) -> Binned:
    """Of the future of a `Binned`, fetch all but the codes."""
    table, shape, labels = _fetch(_outline, binned, cluster, "Binning")
    values = cluster.submit(partial(_values, _fingerprint(labels)), binned)
    return replace(table, values=RemoteValues(cluster, values, shape)), labels


def _survey(
    parts: Sequence[Any], groups: list[Group], n_rows: int, cluster: Cluster | None
) -> tuple[Any, list[Group] | None]:
    """The codebooks, left where they were made; and other groups, if those must be surveyed."""
    survey_part = delayed(partial(_survey_part, groups, n_rows))
    surveys = [survey_part(part) for part in parts]
    while len(surveys) > 1:
        starts = range(0, len(surveys), _FAN_IN)
        surveys = [delayed(_merge)(*surveys[start : start + _FAN_IN]) for start in starts]
    found = _start(delayed(_conclude)(surveys[0]), cluster)
    regrouped = _fetch(itemgetter(1), found, cluster, "Surveying")
    return delayed(itemgetter(0))(delayed(found, traverse=False)), regrouped


def _start(graph: Any, cluster: Cluster | None) -> Any:
    return graph.compute() if cluster is None else cluster.client.compute(graph)


def _fetch(function: Callable[[Any], Any], held: Any, cluster: Cluster | None, title: str) -> Any:
    if cluster is None:
        return function(held)
    with Progress(title, None) as progress:
        future = cluster.submit(function, held)
        return cluster.result(future, lambda: progress.update(0, "on the cluster"))


def _survey_part(groups: list[Group], n_rows: int, part: Part) -> list[Survey]:
    return [Survey(group, n_rows).read(part.read(group.names)) for group in groups]


def _merge(*surveys: list[Survey]) -> list[Survey]:
    # Dask may use an input again, so none is changed.
    by_group = zip(*surveys, strict=True)
    return [reduce(Survey.merge, rest, copy.deepcopy(first)) for first, *rest in by_group]


def _conclude(surveys: list[Survey]) -> tuple[list[Codebook], list[Group] | None]:
    groups = [survey.regroup() or survey.group for survey in surveys]
    if any(group is not survey.group for group, survey in zip(groups, surveys, strict=True)):
        return [], groups
    return [Codebook(survey) for survey in surveys], None


def _encode(
    n_rows: int, labels: Sequence[str], books: list[Codebook], part: Part
) -> tuple[Codes, pd.DataFrame]:
    codes = Codes(books, n_rows)
    for number, book in enumerate(books):
        codes.fill(number, part.read(book.group.names))
    if not labels:
        return codes, pd.DataFrame()
    ((columns, _),) = part.read(labels)
    return codes, pd.DataFrame({k: v.array.copy() for k, v in zip(labels, columns, strict=True)})


def _join(n_rows: int, books: list[Codebook], *parts: tuple[Codes, pd.DataFrame]) -> Binned:
    whole = Codes(books, n_rows)
    whole.paste(codes for codes, _ in parts)
    return whole.as_table(), pd.concat([labels for _, labels in parts], ignore_index=True)


def _outline(binned: Binned) -> tuple[Table, tuple[int, int], pd.DataFrame]:
    table, labels = binned
    return replace(table, values=None), table.values.shape, labels


def _fingerprint(labels: pd.DataFrame) -> int:
    return 0 if labels.empty else int(pd.util.hash_pandas_object(labels).sum())


def _values(fingerprint: int, binned: Binned) -> CodedValues:
    """After a worker's death Dask makes the codes again, and a shuffle then reorders their rows."""
    if _fingerprint(binned[1]) != fingerprint:
        raise ValueError(
            "A worker died, and the rows of the data frame came back in another order. Fit "
            "again, or save the frame as Parquet and read it from there."
        )
    return binned[0].values
