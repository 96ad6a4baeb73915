"""Why each column is kept or dropped: what could replace a kept one, and what covers the rest."""

from functools import partial
from typing import NamedTuple

import numpy as np

from shadowsift.minimal.search import N_CANDIDATES, N_SHORTLISTED, Bench, with_first
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.runtime.threads import spans
from shadowsift.stats.association.measures import correlate
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.moments import column_moments
from shadowsift.table import Table
from shadowsift.table.cells import sample_counted

_ROWS, _BLOCK_COLUMNS = 2048, 2048  # these show a correlation to about 0.02, in 32 MB
_ALIKE = 0.4  # a sum of five columns correlates with each by 0.45
_NEAR_COPY = 0.8  # nearly two thirds of its variance
_CHANCE_DEVIATIONS = 4  # of a correlation, which on few rows is more than `_ALIKE`
_MOST_COVERING, _MOST_STAND_INS = 3, 5  # more would not be read
_LEAST_SLACK = 0.01  # of the gain; two fits on the same columns differ by nearly as much
_REGAINED = 0.9  # of what a column is missed by
_CLEARLY = 3  # slacks: a column that is missed by less could be made up for by any other
_REASONS = {
    "essential": "essential: no other column replaces it",
    "replaceable": "could be replaced by ",
    "spare": "adds nothing clear",
    "covered": "covered by ",
    "minor": "related to the target, but adds less than the kept columns",
    "unrelated": "tells nothing clear about the target",
}


class ColumnRoles(NamedTuple):
    kinds: np.ndarray  # keys of `_REASONS`
    stand_ins: dict[int, list[int]]
    covers: dict[int, list[int]]


class _Question(NamedTuple):
    column: int
    others: np.ndarray  # the kept columns beside which it is tried
    look_alikes: dict[int, float]  # with their correlations, the closest first
    runners_up: np.ndarray


def find_roles(
    table: Table,
    counted: np.ndarray,
    bench: Bench,
    order: np.ndarray,
    n_kept: int,
    is_related: np.ndarray,
    tolerance: float,
    workers: Executor,
) -> ColumnRoles:
    """`counted` marks the rows of the table that have weight."""
    kept, kinds = order[:n_kept], np.where(is_related, "minor", "unrelated").astype(object)
    if not n_kept:
        return ColumnRoles(kinds, {}, {})
    compared = with_first(order[: n_kept + N_SHORTLISTED], np.flatnonzero(is_related))
    look_alikes, covers = _look_alikes(table, counted, kept, compared)
    # Beside more than the leading columns, a fit is slow and no single column shows.
    leaders, runners_up = kept[:N_CANDIDATES], order[n_kept:][:N_CANDIDATES]
    questions = [
        _Question(column, leaders[leaders != column], look_alikes[column], runners_up)
        for column in kept.tolist()
        if look_alikes[column] or column in leaders
    ]
    answers = workers.fit_each(_try_without, (bench, max(tolerance, _LEAST_SLACK)), questions)
    kinds[kept], stand_ins = np.where(is_related[kept], "essential", "spare"), {}
    for (column, *_), (is_missed, found) in zip(questions, answers, strict=True):
        if found:
            kinds[column], stand_ins[column] = "replaceable", found
        elif is_missed:
            kinds[column] = "essential"
        for other in found:
            covers[other] = list(dict.fromkeys([column, *covers.get(other, [])]))[:_MOST_COVERING]
    for column in kept.tolist():
        covers.pop(column, None)
    kinds[list(covers)] = "covered"
    return ColumnRoles(kinds, stand_ins, covers)


def _look_alikes(
    table: Table, counted: np.ndarray, kept: np.ndarray, compared: np.ndarray
) -> tuple[dict[int, dict[int, float]], dict[int, list[int]]]:
    """For each kept column the compared ones that are like it, and the reverse; closest first."""
    rows, threads = sample_counted(counted, _ROWS), Executor()
    least = max(_ALIKE, min(_CHANCE_DEVIATIONS / len(rows) ** 0.5, 0.9))

    def ranked(columns: np.ndarray) -> tuple[Scaled, np.ndarray]:
        kinds = table.n_levels[columns], table.has_gaps[columns]
        part = Table(table.cells(columns, rows).T, (), *kinds)
        return Scaled(part, column_moments(part, threads), True, threads), np.arange(len(columns))

    of_kept, links = ranked(kept), []
    for span in spans(len(compared), _BLOCK_COLUMNS):
        block = compared[span]
        sizes = np.abs(correlate(*of_kept, *ranked(block), threads))
        ones, others = np.nonzero((sizes >= least) & (kept[:, None] != block))
        links.append(np.column_stack([sizes[ones, others], kept[ones], block[others]]))
    found = np.concatenate(links)
    look_alikes: dict[int, dict[int, float]] = {column: {} for column in kept.tolist()}
    covers: dict[int, list[int]] = {}
    for size, *pair in found[np.argsort(-found[:, 0], kind="stable")].tolist():
        one, other = map(int, pair)
        if len(look_alikes[one]) < _MOST_STAND_INS:
            look_alikes[one][other] = size
        if len(covers.setdefault(other, [])) < _MOST_COVERING:
            covers[other].append(one)
    return look_alikes, covers


def _try_without(
    shared: tuple[Bench, float], question: _Question, tick: Tick
) -> tuple[bool, list[int]]:
    """Whether the column is missed, and the columns with which it is not."""
    (bench, tolerance), (column, others, look_alikes, runners_up) = shared, question
    pool = with_first(np.append(column, others), np.union1d([*look_alikes], runners_up).astype(int))
    run = partial(bench.trials(pool, tick).run, n_fits=bench.n_fits)
    rest = np.arange(1, 1 + len(others))
    whole = run(np.append(0, rest))
    slack, cost = tolerance * whole.gain, run(rest).loss - whole.loss

    def replaces(other: int, allowed: float) -> bool:
        return run(with_first(np.flatnonzero(pool == other), rest)).loss <= whole.loss + allowed

    if cost <= slack:  # any column would pass, so only a near-copy counts
        near = [other for other, size in look_alikes.items() if size >= _NEAR_COPY]
        return False, [other for other in near if replaces(other, slack)]
    allowed = max(min(slack, cost / 2), (1 - _REGAINED) * cost)
    found = [other for other in look_alikes if other not in others and replaces(other, allowed)]
    if not found and cost > _CLEARLY * slack and len(pool) > 1 + len(others):
        # A square stands in for its root, and is not correlated with it.
        credits = run(np.arange(1, len(pool))).credits()[1 + len(others) :]
        best = int(pool[1 + len(others) + credits.argmax()])
        found = [best] if replaces(best, allowed) else []
    return True, found


def explain(roles: ColumnRoles, names: np.ndarray) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A reason for each column, and further columns for `summary()`."""
    stand_ins, covers = np.full((2, len(names)), "", object)
    for texts, found in ((stand_ins, roles.stand_ins), (covers, roles.covers)):
        for column, others in found.items():
            texts[column] = ", ".join(names[others])
    reasons = np.array([_REASONS[kind] for kind in roles.kinds], object) + stand_ins + covers
    return reasons, {"role": roles.kinds, "stand_ins": stand_ins, "covered_by": covers}
