"""Both passes over the partitions of a Dask data frame, each where Dask has computed it.

partition 0  ->  piece  piece  piece       A worker codes all columns of its partitions.
partition 1  ->  piece  piece  piece
                   |      |      |
                 block  block  block       Another joins all rows of some columns.
"""

import copy
import zlib
from collections.abc import Collection, Sequence
from functools import partial, reduce
from itertools import chain
from typing import NamedTuple

import pandas as pd
from dask import compute, delayed
from dask.delayed import Delayed

from shadowsift.runtime import limits
from shadowsift.runtime.cluster import DaskExecutor
from shadowsift.table import Table
from shadowsift.table.streamed.blocks import count_blocks, cut_blocks, share
from shadowsift.table.streamed.codes import Codes, choose_exact
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Group, Partition
from shadowsift.table.streamed.survey import Survey

_FAN_IN = 8  # surveys that one task holds in order to merge them

type Outlines = list[list[Outline]]  # by block


class _Piece(NamedTuple):
    codes: Codes
    fingerprint: int  # of its whole partition


def bin_parts(
    parts: Sequence[Delayed],
    heights: Sequence[int],
    names: Sequence[str],
    categories: Collection[str],
    labels: Sequence[str],
    cluster: DaskExecutor | None,
) -> tuple[Table, pd.DataFrame]:
    """Bin delayed `Partition`s with these numbers of rows.

    The `labels` are read in the same task as the codes, so that their rows match.
    """
    n_rows, n_blocks = sum(heights), 1
    (cluster or limits).require_binned(n_rows, len(names))
    if cluster is not None:
        n_blocks = count_blocks(cluster, n_rows * len(names))
    outlines = _survey(
        parts, cut_blocks(names, categories, max(heights), n_blocks), n_rows, cluster
    )
    exact = choose_exact([*chain(*outlines)])
    plan = delayed(partial(tuple, (outlines, exact, labels)))()  # one task, so that it is sent once
    coded = [
        delayed(partial(_encode, height), nout=1 + len(outlines))(plan, part)
        for part, height in zip(parts, heights, strict=True)
    ]
    joins = [partial(_join, own, exact, n_rows) for own in outlines]
    if cluster is None:
        found, pieces = zip(*compute(*coded), strict=True)
        table = joins[0]([fingerprint for _, fingerprint in found], *pieces).as_table()
    else:
        heads, *by_block = cluster.start([*zip(*coded, strict=True)])
        found = tuple(cluster.results(heads, "Binning"))
        fingerprints = [fingerprint for _, fingerprint in found]
        blocks = cluster.deal([partial(join, fingerprints) for join in joins], by_block)
        del by_block  # so that the workers drop the pieces as they join them
        table = share(cluster, outlines, blocks, n_rows)
    return table, pd.concat([frame for frame, _ in found], ignore_index=True)


def _survey(
    parts: Sequence[Delayed], blocks: list[list[Group]], n_rows: int, cluster: DaskExecutor | None
) -> Outlines:
    survey_part = delayed(partial(_survey_part, blocks, n_rows), nout=len(blocks))
    graphs = []
    for by_part in zip(*map(survey_part, parts), strict=True):
        surveys = list(by_part)
        while len(surveys) > 1:
            starts = range(0, len(surveys), _FAN_IN)
            surveys = [delayed(_merge)(*surveys[start : start + _FAN_IN]) for start in starts]
        graphs.append(delayed(_conclude)(surveys[0]))
    if cluster is None:
        found = list(compute(*graphs))
    else:
        found = cluster.results(cluster.start([graphs])[0], "Surveying")
    if all(outlines for outlines, _ in found):
        return [outlines for outlines, _ in found]
    return _survey(parts, [groups for _, groups in found], n_rows, cluster)


def _survey_part(blocks: list[list[Group]], n_rows: int, part: Partition) -> list[list[Survey]]:
    return [[Survey(own, n_rows).read(part.read(own.names)) for own in block] for block in blocks]


def _merge(*surveys: list[Survey]) -> list[Survey]:
    # Dask may use an input again, so none is changed.
    by_group = zip(*surveys, strict=True)
    return [reduce(Survey.merge, rest, copy.deepcopy(first)) for first, *rest in by_group]


def _conclude(surveys: list[Survey]) -> tuple[list[Outline], list[Group]]:
    """No outlines, if other groups must be surveyed."""
    groups = [survey.regroup() or survey.group for survey in surveys]
    is_final = all(group is survey.group for group, survey in zip(groups, surveys, strict=True))
    return [Outline(survey) for survey in surveys if is_final], groups


def _encode(
    n_rows: int, plan: tuple[Outlines, set[str], Sequence[str]], part: Partition
) -> tuple[object, ...]:
    """The labels with the partition's fingerprint, and then a piece for each block."""
    outlines, exact, names = plan
    ((columns, _),) = part.read(names)
    labels = pd.DataFrame({k: v.array.copy() for k, v in zip(names, columns, strict=True)})
    fingerprint = zlib.crc32(pd.util.hash_pandas_object(labels).to_numpy()) if names else 0
    pieces = [Codes(own, exact, n_rows) for own in outlines]
    for codes, own in zip(pieces, outlines, strict=True):
        for number, outline in enumerate(own):
            codes.fill(number, part.read(outline.group.names))
        fingerprint = zlib.crc32(codes.codes, fingerprint)
    return (labels, fingerprint), *(_Piece(codes, fingerprint) for codes in pieces)


def _join(
    outlines: list[Outline], exact: set[str], n_rows: int, fingerprints: list[int], *pieces: _Piece
) -> Codes:
    """After a worker's death Dask makes the pieces again, and a shuffle reorders their rows."""
    if [piece.fingerprint for piece in pieces] != fingerprints:
        raise ValueError(
            "A worker died, and the rows of the data frame came back in another order. Fit "
            "again, or save the frame as Parquet and read it from there."
        )
    whole = Codes(outlines, exact, n_rows)
    whole.paste(piece.codes for piece in pieces)
    return whole
