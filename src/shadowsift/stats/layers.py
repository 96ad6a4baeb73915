"""Split a target whose rows depend on each other into layers, each tested block by block.

A block is a group, or a stretch of a series. Each layer gives one number for each block:

    rows      layer            the question                                     like the t-test
    groups    between groups   do their mean scores follow the target's means?  of two samples
              within groups    is the covariance alike in sign in all groups?   of pairs
    series    over time        and in all stretches, with slow waves damped?    of pairs

Rows that share a period add a layer within periods. A panel has the layer over time, for the
periods' means, and both layers of its groups.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.fft import dct, idct
from scipy.linalg import orth

from shadowsift.table import BinnedTable, Classes, Rows, Target
from shadowsift.table.cells import sample_rows

_MAX_BLOCKS = 64  # a t-test on more would gain little
NOTHING = 1e-9  # a share of variance that is a rounding error
_STRETCHES = 96  # more, as neighbours count for less than one each
_SORTED_STRETCHES = 24  # nothing is damped there, so they must outlast the columns' memory
_SLOW_WAVES = 6  # up to three cycles over the series
_DAMPING = 0.4  # 0.5 would whiten fully, and lose effects that only change slowly
_RUNS_PER_CLASS, _FEW_RUNS = 3, 10  # as when a few sorted parts were joined
_BLOCKS_PER_RUN = 8  # enough to see a column's memory within a run
_MAX_PIECES = 1024  # bounds the sums that a column keeps for each code
_FEW_BLOCKS = 16  # a t-test on fewer has little power, so large units are cut up
_LEAST_PIECE = 4  # rows
_SWEEPS = 10  # of alternating means, which settle in a few unless the panel falls apart

type ShareLeft = Callable[[np.ndarray], float]  # from the unit of each row


class Layer(NamedTuple):
    """The test is whether a column's sums of score × amount, block by block, follow `pattern`."""

    blocks: np.ndarray  # of each row
    amounts: np.ndarray  # (rows, outputs)
    pattern: np.ndarray  # (blocks, k), orthonormal
    of_means: bool  # the sums are means, and are compared with each other instead of with 0
    in_order: bool  # neighbouring blocks may be alike
    # (blocks, waves): the slowest waves of the blocks' total amounts. With them, `amounts` has one
    # more output, which gives the blocks' mean scores.
    slow_waves: np.ndarray | None = None
    least_likeness: float = -1  # the correlation of next blocks that every column is held to have
    share_left: float = 1  # of the blocks' degrees of freedom, after the given columns


def layer_of_runs(binned: BinnedTable, target: Target, weights: np.ndarray) -> Layer | None:
    """For a series that is arranged by class: stretches within the classes' runs, to compare.

    Damping would leave only the few rows at which the class changes.
    """
    periods = target.rows.periods
    if not isinstance(target, Classes) or periods is None or target.groups is not None:
        return None
    rows = np.flatnonzero(weights)
    rows = rows[np.argsort(periods[rows], kind="stable")]
    classes = np.unique(target.values[rows], return_inverse=True)[1]
    runs = np.cumsum(np.diff(classes, prepend=classes[0]) != 0)
    n_runs, n_classes = int(runs[-1]) + 1, int(classes.max()) + 1
    most_runs = min(max(_RUNS_PER_CLASS * n_classes, _FEW_RUNS), len(rows) / _LEAST_PIECE)
    if n_runs > most_runs:
        return None
    blocks, subjects = np.zeros(len(weights), np.uint16), target.rows.runs
    if subjects is not None and subjects.max() < _MAX_PIECES:
        blocks[rows] = np.unique(subjects[rows] + runs, return_inverse=True)[1]  # both only rise
    else:
        count = np.clip(_BLOCKS_PER_RUN * n_runs, _SORTED_STRETCHES, max(_MAX_PIECES, 2 * n_runs))
        sizes = np.bincount(runs)
        blocks[rows] = _pieces(runs, np.rint(sizes * count / len(rows)).astype(int).clip(1, sizes))
    of_blocks = np.zeros((blocks.max() + 1, n_classes))
    of_blocks[blocks[rows], classes] = 1
    shares = (weights / np.bincount(blocks, weights)[blocks]).astype(np.float32)[:, None]
    pattern = orth(of_blocks - of_blocks.mean(axis=0), 1e-4)
    # A drifting column that happens to match the classes hides its drift, but the others show it.
    rows = rows[:: 1 + len(rows) // 2**16]
    codes = binned.codes_at(sample_rows(binned.n_columns, 128), rows).T.astype(np.float32)
    rest = _means(codes, weights[rows], blocks[rows], len(pattern))
    rest -= rest.mean(axis=0) + pattern @ (pattern.T @ rest)
    likeness = (rest[1:] * rest[:-1]).sum(axis=0) / ((rest**2).sum(axis=0) + NOTHING)
    return Layer(blocks, shares, pattern, True, True, least_likeness=float(np.median(likeness)))


def split_target(
    outputs: np.ndarray, weights: np.ndarray, rows: Rows, share_left: ShareLeft
) -> list[Layer]:
    """The layers in which a target varies. `outputs`, (rows, outputs), are its standard scores."""
    if rows.steps_in_time is None:
        groups = rows.groups
        return [] if groups is None else [*_of_groups(outputs, weights, groups, None, share_left)]
    periods = _renumbered(rows.steps_in_time, weights)
    if rows.groups is not None:
        # Where visits have dates of their own, the periods' means would be the rows themselves.
        n_rows, n_groups = int(np.count_nonzero(weights)), int(rows.groups.max()) + 1
        if n_rows < min(_LEAST_PIECE, 0.75 * n_groups) * (periods.max() + 1):
            periods = _stretches(periods, max(n_rows // (2 * _LEAST_PIECE), 1))
        of_groups = np.zeros_like(outputs)
        for _ in range(_SWEEPS):  # one is exact if every group has every period
            of_periods = _means(outputs - of_groups, weights, periods)
            of_groups = _means(outputs - of_periods[periods], weights, rows.groups)[rows.groups]
        rest = _of_groups(outputs - of_periods[periods], weights, rows.groups, periods, share_left)
        return [*_over_time(of_periods, weights, periods, share_left), *rest]
    layers = [*_over_time(_means(outputs, weights, periods), weights, periods, share_left)]
    if np.count_nonzero(weights) > 1.5 * (periods.max() + 1):
        layers += _within(outputs, weights, periods, None, True)
    return layers


def _of_groups(
    outputs: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray,
    periods: np.ndarray | None,
    share_left: ShareLeft,
) -> Iterator[Layer]:
    groups = _renumbered(groups, weights)
    for layer in _between(outputs, weights, groups):
        yield layer._replace(share_left=share_left(groups))
    yield from _within(outputs, weights, groups, periods, False)


def _between(outputs: np.ndarray, weights: np.ndarray, units: np.ndarray) -> Iterator[Layer]:
    totals, means = np.bincount(units, weights), _means(outputs, weights, units)
    if len(totals) < 3 or means.var(axis=0).sum() < NOTHING:
        return
    # The means of small units vary more, in the target and in a column alike: even them out.
    counts = totals**2 / np.bincount(units, weights**2)
    inside = (weights @ (outputs - means[units]) ** 2).sum() / totals.sum()
    inside /= max(1 - np.mean(1 / counts), NOTHING)
    outside = max(means.var(axis=0, ddof=1).sum() - inside * np.mean(1 / counts), 0)
    evened = (means - means.mean(axis=0)) / np.sqrt(outside + inside / counts)[:, None]
    evened -= evened.mean(axis=0)
    shares = (weights / totals[units]).astype(np.float32)[:, None]
    if len(totals) <= _MAX_BLOCKS:
        yield Layer(units.astype(np.uint16), shares, orth(evened, 1e-4), True, False)
    else:
        yield from _against_zero(units, shares * evened[units], False)


def _within(
    outputs: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    periods: np.ndarray | None,
    in_order: bool,
) -> Iterator[Layer]:
    if units.max() < _FEW_BLOCKS - 1:
        units, in_order = _cut_up(units, weights, periods), periods is not None
    amounts = weights[:, None] * (outputs - _means(outputs, weights, units)[units])
    if (amounts**2).sum() > NOTHING * (weights**2).sum():
        yield from _against_zero(units, amounts, in_order)


def _over_time(
    means: np.ndarray, weights: np.ndarray, periods: np.ndarray, share_left: ShareLeft
) -> Iterator[Layer]:
    left = share_left(periods)
    if len(means) * left > 2 and means.var(axis=0).sum() > NOTHING:
        shares = weights / np.bincount(periods, weights)[periods]
        for layer in _against_zero(periods, shares[:, None] * _damped(means)[periods], True):
            blocks = layer.blocks
            totals = np.column_stack([np.bincount(blocks, amount) for amount in layer.amounts.T])
            n_waves = min(_SLOW_WAVES, len(totals) // 8)
            waves = dct(np.eye(len(totals)), norm="ortho")[:, 1 : 1 + n_waves]
            amounts = np.column_stack([layer.amounts, shares / np.bincount(blocks, shares)[blocks]])
            slow_waves = waves * np.linalg.norm(waves.T @ totals, axis=1)
            yield layer._replace(
                amounts=amounts.astype(np.float32), slow_waves=slow_waves, share_left=left
            )


def _damped(series: np.ndarray) -> np.ndarray:
    """Prewhitening: tone down the slow waves, in which any two series may agree by chance.

    Power is measured by octaves, so that a season's single frequency still stands out.
    """
    waves = dct(series, axis=0, norm="ortho")
    waves[0] = 0
    logs = np.log(np.arange(2, len(series) + 1))
    octaves = np.maximum(np.log2(np.arange(1, len(series))) - 1, 0).astype(np.intp)
    counts = np.bincount(octaves)
    power = np.bincount(octaves, (waves[1:] ** 2).sum(axis=1)) / counts
    power = np.maximum.accumulate(power[::-1])[::-1] + NOTHING * power.max()
    smooth = np.interp(logs, np.bincount(octaves, logs) / counts, np.log(power / power[-1]))
    waves[1:] *= np.exp(-_DAMPING * smooth)[:, None]
    return idct(waves, axis=0, norm="ortho")


def _against_zero(units: np.ndarray, amounts: np.ndarray, in_order: bool) -> Iterator[Layer]:
    """A one-sample test on the units in which the target varies, merged if they are many."""
    squares = np.bincount(units, (amounts**2).sum(axis=1))
    units = _renumbered(units, (squares > NOTHING * squares.mean())[units])
    blocks = _stretches(units, _STRETCHES) if in_order else units % _MAX_BLOCKS
    if (count := int(blocks.max()) + 1) > 2:
        pattern = np.full((count, 1), count**-0.5)
        yield Layer(blocks.astype(np.uint16), amounts.astype(np.float32), pattern, False, in_order)


def _stretches(periods: np.ndarray, count: int) -> np.ndarray:
    n_periods = int(periods.max()) + 1
    return periods * min(count, n_periods) // n_periods


def _cut_up(units: np.ndarray, weights: np.ndarray, periods: np.ndarray | None) -> np.ndarray:
    """Pieces of a few large units: in time, or else at random, since the file may be sorted."""
    keys = np.random.default_rng(0).random(len(units)) if periods is None else periods
    order = np.lexsort((keys, units))
    order = order[weights[order] > 0]
    sizes = np.bincount(units[order])
    pieces = np.zeros(len(units), np.intp)
    pieces[order] = _pieces(
        units[order], np.clip(sizes // _LEAST_PIECE, 1, _MAX_BLOCKS // len(sizes))
    )
    return pieces


def _pieces(units: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Cut each of the `units`, which are sorted, into its count of equal pieces."""
    sizes = np.bincount(units)
    places = np.arange(len(units)) - (np.cumsum(sizes) - sizes)[units]
    return (np.cumsum(counts) - counts)[units] + places * counts[units] // sizes[units]


def _renumbered(units: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Numbers from 0 for the units that have weight. The others join a neighbour."""
    return np.maximum(np.cumsum(np.bincount(units, weights) > 0) - 1, 0)[units]


def _means(
    outputs: np.ndarray, weights: np.ndarray, units: np.ndarray, count: int = 0
) -> np.ndarray:
    sums = np.column_stack([np.bincount(units, weights * output, count) for output in outputs.T])
    return sums / np.maximum(np.bincount(units, weights, count), 1e-300)[:, None]
