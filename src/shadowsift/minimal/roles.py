"""Why each column is kept or dropped: what could replace a kept one, and what covers the rest."""

from typing import NamedTuple

import numpy as np

from shadowsift.boruta.reasons import DETERMINED
from shadowsift.estimator.explaining import is_explaining
from shadowsift.minimal.search import N_CANDIDATES, N_SHORTLISTED, Bench, with_first
from shadowsift.runtime.executor import Executor, Tick
from shadowsift.runtime.threads import spans
from shadowsift.stats.association.measures import correlate
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.moments import column_moments
from shadowsift.table import Table
from shadowsift.table.cells import sample_counted
from shadowsift.table.given import Given

_ROWS, _BLOCK_COLUMNS = 2048, 2048  # these show a correlation to about 0.02, in 32 MB
_ALIKE = 0.4  # a sum of five columns correlates with each by 0.45
_NEAR_COPY = 0.8  # nearly two thirds of its variance
_CHANCE_DEVIATIONS = 4  # of a correlation, which on few rows is more than `_ALIKE`
_MOST_COVERING, _MOST_STAND_INS = 3, 5  # more would not be read
_LEAST_SLACK = 0.01  # of the gain; two fits on the same columns differ by nearly as much
_REGAINED = 0.9  # of what a column is missed by
_CLEARLY = 4  # a cost of so many slacks is clear, and one of a slack over this is none
_REASONS = {
    "essential": "essential: no other column replaces it",
    "replaceable": "could be replaced by ",
    "spare": "adds nothing clear beside the other kept columns",
    "covered": "covered by ",
    "next": "would add more, but is past the number that was asked for",
    "minor": "related to the target, but adds too little",
    "unrelated": "tells nothing clear about the target",
    "determined": DETERMINED,
    "given": "",  # as for every selector
}


class Verdicts(NamedTuple):
    kinds: np.ndarray  # keys of `_REASONS`
    stand_ins: dict[int, list[int]]
    covers: dict[int, list[int]]


class _Question(NamedTuple):
    column: int
    is_related: bool
    others: np.ndarray  # the kept columns beside which it is tried
    look_alikes: dict[int, float]  # with their correlations, the closest first
    runners_up: np.ndarray
    is_leading: bool


class _Inquiry(NamedTuple):
    bench: Bench
    tolerance: float
    known: dict[tuple[int, ...], tuple[float, float]]  # losses and gains, which questions share


class Cut(NamedTuple):
    order: np.ndarray
    n_kept: int
    n_needed: int  # more than are kept, if a count was asked for that is too low
    is_related: np.ndarray  # to the target
    tolerance: float


def find_roles(
    table: Table, counted: np.ndarray, bench: Bench, cut: Cut, workers: Executor
) -> Verdicts:
    """`counted` marks the rows of the table that have weight."""
    order, n_kept, n_needed, is_related, tolerance = cut
    kept, kinds = order[:n_kept], np.where(is_related, "minor", "unrelated").astype(object)
    if not n_kept or not is_explaining():
        return Verdicts(kinds, {}, {})
    compared = with_first(order[: n_kept + N_SHORTLISTED], np.flatnonzero(is_related))
    look_alikes, covers = _look_alikes(table, counted, kept, compared)
    for column in order[n_kept:n_needed][is_related[order[n_kept:n_needed]]].tolist():
        kinds[column] = "next"
        covers.pop(column, None)

    # Beside more than the leading columns, a fit is slow and no single column shows.
    leaders, runners_up = kept[:N_CANDIDATES], order[n_kept:][:N_CANDIDATES]
    questions = [
        _Question(
            at, is_related[at], leaders[leaders != at], look_alikes[at], runners_up, at in leaders
        )
        for at in kept.tolist()
        if look_alikes[at] or at in leaders
    ]
    inquiry = _Inquiry(bench, max(tolerance, _LEAST_SLACK), {})
    answers = workers.fit_each(_try_without, inquiry, questions)
    kinds[kept], stand_ins = np.where(is_related[kept], "essential", "spare"), {}
    for (column, *_), (is_missed, found) in zip(questions, answers, strict=True):
        kinds[column] = "replaceable" if found else "essential" if is_missed else "spare"
        stand_ins[column] = found
        for other in found:
            covers[other] = list(dict.fromkeys([column, *covers.get(other, [])]))[:_MOST_COVERING]
    for column in kept.tolist():
        covers.pop(column, None)
    kinds[list(covers)] = "covered"
    return Verdicts(kinds, stand_ins, covers)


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


def _try_without(inquiry: _Inquiry, question: _Question, tick: Tick) -> tuple[bool, list[int]]:
    """Whether the column is missed, and the columns with which it is not."""
    bench, tolerance, known = inquiry
    column, is_related, others, look_alikes, runners_up, is_leading = question
    pool = with_first(np.append(column, others), np.union1d([*look_alikes], runners_up).astype(int))
    # There may be a hundred columns behind the leading ones, so they get the checks of a fold.
    run = bench._replace(is_final=is_leading).trials(pool, tick).run

    def measure(places: np.ndarray) -> tuple[float, float]:
        if (key := (is_leading, *pool[places].tolist())) not in known:
            attempt = run(places)
            known[key] = attempt.loss, attempt.gain
        return known[key]

    rest = np.arange(1, 1 + len(others))
    loss, gain = measure(np.append(0, rest))
    # The best of so many useless columns would be missed by this much, as in least squares.
    chance = 2 * np.log(bench.binned.n_columns + 1) / bench.binned.n_rows * loss
    slack, cost = max(tolerance * gain, chance), measure(rest)[0] - loss

    def change_with(other: int, beside: np.ndarray = rest) -> float:
        return measure(with_first(np.flatnonzero(pool == other), beside))[0] - loss

    if cost <= slack:  # any column would pass, so only a near-copy counts
        near = [other for other, size in look_alikes.items() if size >= _NEAR_COPY]
        found = [other for other in near if change_with(other) <= slack]
        return is_related and cost > slack / _CLEARLY, found
    allowed = max(min(slack, cost / 2), (1 - _REGAINED) * cost)
    found = [at for at in look_alikes if at not in others and change_with(at) <= allowed]
    is_clear = cost > _CLEARLY * slack
    if is_clear and not found and len(pool) > 1 + len(others):
        # A square stands in for its root, and is not correlated with it. Unlike a column that is
        # merely as good, it adds nothing beside it.
        credits = run(np.arange(1, len(pool))).credits()[1 + len(others) :]
        best = int(pool[1 + len(others) + credits.argmax()])
        if change_with(best) <= allowed and change_with(best, np.append(0, rest)) > -cost / 2:
            found = [best]
    return is_related or is_clear, found


def explain(
    roles: Verdicts, names: np.ndarray, given: Given | None
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """A reason for each column, and further columns for `summary()`."""
    stand_ins, covers = np.full((2, len(names)), "", object)
    for texts, found in ((stand_ins, roles.stand_ins), (covers, roles.covers)):
        for column, others in found.items():
            texts[column] = ", ".join(names[others])
    kinds = roles.kinds.copy()
    if given is not None:
        kinds[given.is_determined], kinds[given.columns] = "determined", "given"
        stand_ins[given.is_determined] = covers[given.is_determined] = ""
    reasons = np.array([_REASONS[kind] for kind in kinds], object) + stand_ins + covers
    if given is not None:
        reasons[kinds == "unrelated"] += " beyond the given columns"
    return reasons, {"role": kinds, "stand_ins": stand_ins, "covered_by": covers}
