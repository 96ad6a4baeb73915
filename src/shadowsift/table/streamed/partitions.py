"""Both passes as Dask graphs, in which each worker bins its own parts of a table."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import itemgetter

import pandas as pd
from dask import delayed
from dask.delayed import Delayed

from shadowsift.runtime.cluster import HeldByWorker
from shadowsift.runtime.executor import Executor, Held
from shadowsift.table import Table
from shadowsift.table.coded import CodedValues
from shadowsift.table.streamed.codes import Codes
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Group, Partition
from shadowsift.table.streamed.remote import RemoteValues
from shadowsift.table.streamed.survey import Survey

_FAN_IN = 8  # surveys that one task holds in order to merge them

# A table, and those columns beside it that the client needs, such as the target.
type Binned = tuple[Table, pd.DataFrame]


def bin_parts(
    parts: Sequence[Delayed],
    heights: Sequence[int],
    groups: list[Group],
    executor: Executor,
    labels: Sequence[str] = (),
) -> Binned:
    """Bin delayed `Partition`s with these numbers of rows.

    The `labels` are read in the same task as the codes, so that their rows match.
    """
    n_rows = sum(heights)
    executor.require_binned(n_rows, sum(len(group.names) for group in groups))
    outlines, regrouped = _survey(parts, groups, n_rows, executor)
    if regrouped:
        outlines, _ = _survey(parts, regrouped, n_rows, executor)
    coded = [
        delayed(partial(_encode, height, labels))(outlines, part)
        for part, height in zip(parts, heights, strict=True)
    ]
    return leave_codes(executor.compute(delayed(partial(_join, n_rows))(outlines, *coded)))


def leave_codes(binned: Held[Binned]) -> Binned:
    """Fetch all but the codes, which stay where they were made."""
    if not isinstance(binned, HeldByWorker):
        return binned.get()
    table, shape, labels = binned.then(_without_codes).get("Binning")
    values = binned.then(partial(_values, _fingerprint(labels)))
    return replace(table, values=RemoteValues(values, shape)), labels


def _survey(
    parts: Sequence[Delayed], groups: list[Group], n_rows: int, executor: Executor
) -> tuple[Delayed, list[Group] | None]:
    """The outlines, left where they were made; and other groups, if those must be surveyed."""
    survey_part = delayed(partial(_survey_part, groups, n_rows))
    surveys = [survey_part(part) for part in parts]
    while len(surveys) > 1:
        starts = range(0, len(surveys), _FAN_IN)
        surveys = [delayed(_merge)(*surveys[start : start + _FAN_IN]) for start in starts]
    found = executor.compute(delayed(_conclude)(surveys[0]))
    regrouped = found.then(itemgetter(1)).get("Surveying")
    return delayed(itemgetter(0))(delayed(found.handle, traverse=False)), regrouped


def _survey_part(groups: list[Group], n_rows: int, part: Partition) -> list[Survey]:
    return [Survey(group, n_rows).read(part.read(group.names)) for group in groups]


def _merge(*surveys: list[Survey]) -> list[Survey]:
    # Dask may use an input again, so none is changed.
    by_group = zip(*surveys, strict=True)
    return [reduce(Survey.merge, rest, copy.deepcopy(first)) for first, *rest in by_group]


def _conclude(surveys: list[Survey]) -> tuple[list[Outline], list[Group] | None]:
    groups = [survey.regroup() or survey.group for survey in surveys]
    if any(group is not survey.group for group, survey in zip(groups, surveys, strict=True)):
        return [], groups
    return [Outline(survey) for survey in surveys], None


def _encode(
    n_rows: int, labels: Sequence[str], outlines: list[Outline], part: Partition
) -> tuple[Codes, pd.DataFrame]:
    codes = Codes(outlines, n_rows)
    for number, outline in enumerate(outlines):
        codes.fill(number, part.read(outline.group.names))
    if not labels:
        return codes, pd.DataFrame()
    ((columns, _),) = part.read(labels)
    return codes, pd.DataFrame({k: v.array.copy() for k, v in zip(labels, columns, strict=True)})


def _join(n_rows: int, outlines: list[Outline], *parts: tuple[Codes, pd.DataFrame]) -> Binned:
    whole = Codes(outlines, n_rows)
    whole.paste(codes for codes, _ in parts)
    return whole.as_table(), pd.concat([labels for _, labels in parts], ignore_index=True)


def _without_codes(binned: Binned) -> tuple[Table, tuple[int, int], pd.DataFrame]:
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
