"""The share of a target's variance that a column would explain in new rows."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, kl_div, ndtri

from shadowsift.effects.gauges import ClassGauges, Gauge, Tally
from shadowsift.runtime.threads import spans
from shadowsift.stats.columns import Totals
from shadowsift.stats.kernels.sums import merge_codes
from shadowsift.table import BinnedTable

TINY = 1e-300
_COARSE = 6  # ranges; a faint curve shows in these, and would drown in all cells
_CLASS_SUMS = 2**22  # held at a time


class Explained(NamedTuple):
    """For each column."""

    share: np.ndarray
    p_value: np.ndarray  # as if the rows were independent
    noise: np.ndarray  # the variance of a row within its cell
    total: np.ndarray  # the sum of squares of which `share` is one


def merge(cells: np.ndarray, slots: np.ndarray, n_slots: int) -> np.ndarray:
    """Add up (columns, codes, ...) by each code's slot. One past the slots is left out."""
    merged = np.zeros((len(cells), n_slots + 1, cells[0, 0].size))
    flat = np.ascontiguousarray(cells).reshape(*slots.shape, -1)
    merge_codes(flat, np.minimum(slots, n_slots).astype(np.uint8), np.ones(slots.shape), merged)
    return merged[:, :n_slots].reshape(len(cells), n_slots, *cells.shape[2:])


def merge_tally(tally: Tally, slots: np.ndarray, n_slots: int) -> Tally:
    return Tally(*np.moveaxis(merge(np.stack(tally, axis=2), slots, n_slots), 2, 0))


def explain(tally: Tally, sums: np.ndarray, is_ordered: bool, is_ratio: bool) -> Explained:
    """`sums` are (columns, codes, outputs). Numbers get the best of three resolutions.

    The variance between cells, less what chance gives, is an effect's true size. A new row gains
    only as much of it as its cell's other rows can show, so an ID explains nothing.
    """
    sizes = np.stack([tally.rows, tally.weights, tally.masses], axis=2)
    weight, total = tally.weights.sum(axis=1) + TINY, tally.squares.sum(axis=1) + TINY
    by_cell = _between(sizes, sums, is_ratio)
    between, spent = by_cell.sum(axis=2)
    noise = np.ones(len(weight))  # a count of events varies by as much as is expected
    if not is_ratio:
        has_repeats = weight - spent > 1e-6 * weight
        noise = np.divide(total - between, weight - spent, total / weight, where=has_repeats)
        noise = np.maximum(noise, 1e-12 * total / weight)
    found = [_in_new_rows(sizes, by_cell, noise, sums.shape[2])]
    if is_ordered:
        present, places = tally.rows[:, 1:], np.full(tally.rows.shape, 0.5)
        places[:, 1:] = present.cumsum(axis=1) - present / 2 + 0.5
        places[:, 1:] /= present.sum(axis=1, keepdims=True) + 1
        found.append(_along(ndtri(places), sizes, sums, noise))
        slots = 1 + (places * _COARSE).astype(np.uint8)
        slots[:, 0] = 0
        sizes, sums = (merge(own, slots, _COARSE + 1) for own in (sizes, sums))
        found.append(_in_new_rows(sizes, _between(sizes, sums, is_ratio), noise, sums.shape[2]))
    explained = np.max([own for own, _ in found], axis=0).clip(0)
    total = explained + weight if is_ratio else total
    return Explained(explained / total, np.min([own for _, own in found], axis=0), noise, total)


def _between(sizes: np.ndarray, sums: np.ndarray, is_ratio: bool) -> np.ndarray:
    """(2, columns, codes): each cell's square, and how many variances of noise chance gives it."""
    weights = sizes[..., 1] + TINY
    if is_ratio:  # the deviance, since a square would make too much of one early event
        squares = 2 * kl_div(np.maximum(weights + sums[..., 0], 0), weights)
    else:
        squares = np.einsum("kco,kco->kc", sums, sums) / weights
    return np.array([squares, sizes[..., 2] / weights]) * (sizes[..., 0] > 0.5)


def _in_new_rows(
    sizes: np.ndarray, by_cell: np.ndarray, noise: np.ndarray, n_outputs: int
) -> tuple[np.ndarray, np.ndarray]:
    """What the cells would explain, and its p-value."""
    rows, weights, (squares, spent) = sizes[..., 0], sizes[..., 1], by_cell
    weight = weights.sum(axis=1, keepdims=True) + TINY
    by_chance = noise[:, None] * spent * (1 - weights / weight)
    gains, chance = squares - by_chance, by_chance.sum(axis=1)
    signal = np.maximum(gains.sum(axis=1, keepdims=True), 0) / weight
    seen = signal * weights / np.maximum(spent, 1e-100) * (1 - 1 / np.maximum(rows, 1))
    explained = (gains * (seen / (seen + noise[:, None] + TINY))).sum(axis=1)
    degrees = np.maximum((rows > 0.5).sum(axis=1) - 1, 1) * max(n_outputs - 1, 1)
    ratio = np.divide(squares.sum(axis=1), chance, out=np.zeros(len(noise)), where=chance > 1e-200)
    return explained, chdtrc(degrees, degrees * ratio)


def _along(
    scores: np.ndarray, sizes: np.ndarray, sums: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The same for a straight line."""
    weights, masses = sizes[..., 1], sizes[..., 2]
    scores = scores - ((scores * weights).sum(axis=1) / (weights.sum(axis=1) + TINY))[:, None]
    spread = (scores**2 * weights).sum(axis=1) + 1e-12
    between = np.square(np.einsum("kc,kco->ko", scores, sums)).sum(axis=1) / spread
    by_chance = noise * ((scores**2 * masses).sum(axis=1) + 1e-12) / spread + TINY
    degrees = max(sums.shape[2] - 1, 1)
    return between - by_chance, chdtrc(degrees, degrees * between / by_chance)


def explain_gauge(gauge: Gauge, tally: Tally, binned: BinnedTable) -> Explained:
    return explain(tally, tally.sums[..., None], not binned.is_category[0], gauge.kind == "ratio")


def choose_gauges(
    gauges: Sequence[Gauge | ClassGauges], binned: BinnedTable
) -> Iterator[tuple[Gauge, np.ndarray, np.ndarray]]:
    """Each gauge, the columns that tell most about it, and their shares of all classes or NaN."""
    places = np.arange(binned.n_columns)
    if len(gauges) == 1 and isinstance(gauges[0], Gauge):
        yield gauges[0], places, np.full(len(places), np.nan)
        return
    shares, classes = np.zeros((len(gauges), len(places))), {}
    for number, gauge in enumerate(gauges):
        if isinstance(gauge, Gauge):
            shares[number] = explain_gauge(gauge, gauge.tally(binned), binned).share
        else:
            shares[number], classes[number] = _explain_classes(gauge, binned)
    best = shares.round(9).argmax(axis=0)
    for number in np.unique(best).tolist():
        gauge, own = gauges[number], places[best == number]
        if isinstance(gauge, Gauge):
            yield gauge, own, np.full(len(own), np.nan)
            continue
        for one in np.unique(classes[number][own]).tolist():
            chosen = own[classes[number][own] == one]
            yield gauge.of_class(one), chosen, shares[number, chosen]


def _explain_classes(gauges: ClassGauges, binned: BinnedTable) -> tuple[np.ndarray, np.ndarray]:
    """The share of the Gini impurity, and the class that has most of it."""
    weights, labels = gauges.sample.weights, gauges.target.values
    n_codes, sizes = int(binned.n_bins.max()) + 1, np.bincount(labels, weights)
    kept = np.argsort(-sizes, kind="stable")[: max(_CLASS_SUMS // n_codes, 2)]
    slots = np.full(len(sizes), len(kept), np.uint16)
    slots[kept] = np.arange(len(kept))
    totals, shares = Totals(slots[labels], weights[:, None]), sizes[kept] / sizes.sum()
    found = []
    for span in spans(binned.n_columns, _CLASS_SUMS // (n_codes * len(kept))):
        part = binned.take(span)
        tally = gauges.of_class(int(kept[0])).tally(part)
        sums = totals.of(part)[:, :, : len(kept), 0] - tally.weights[..., None] * shares
        tally = tally._replace(squares=tally.weights * (shares @ (1 - shares)))
        between = (sums**2 / (tally.weights[..., None] + TINY)).sum(axis=1)
        by_chance = np.count_nonzero(tally.rows, axis=1)[:, None] * shares * (1 - shares)
        share = explain(tally, sums, not part.is_category[0], False).share
        found.append((share, kept[(between - by_chance).round(6).argmax(axis=1)]))
    return np.concatenate([own for own, _ in found]), np.concatenate([own for _, own in found])
