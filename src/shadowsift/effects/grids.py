"""Cut columns into cells that a reader can name: levels, or fine ranges between round numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from shadowsift.effects.kernels.cells import MAX_CELLS, find_ends, find_openings
from shadowsift.effects.scales import PLAIN, LevelScale, NumberScale, Scale
from shadowsift.runtime.threads import spans
from shadowsift.table import BinnedTable, Table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.binning import alike_in_length
from shadowsift.table.bins import Bins, by_column, sorted_values
from shadowsift.table.coded import look_up
from shadowsift.table.detail import in_detail
from shadowsift.table.inside import DAY, HOUR, Insides
from shadowsift.table.shared import read_codes
from shadowsift.table.table import level_slots

_BATCH_CELLS, _BATCH_COLUMNS = 2**20, 512  # a few megabytes of values, and of sums
_MOST_CUTS = 2 * MAX_CELLS
_ROUND_ORIGIN = 10**15  # floats hold smaller whole numbers exactly
_LEAST_UNITS = 50  # days or hours that a time must span to be counted in them
_INTO_NEXT_BIN = 0.1  # of the way to its middle; a cut there misplaces next to no row


class CellGrid(NamedTuple):
    """Columns of one kind, or parts of them. Many levels have codes of two bytes."""

    columns: np.ndarray  # the table's column for each
    parts: list[str]  # empty for a whole column
    binned: BinnedTable
    scales: Sequence[Scale]

    def take(self, chosen: np.ndarray) -> CellGrid:
        if len(chosen) == len(self.columns):
            return self
        parts, scales = [self.parts[at] for at in chosen], [self.scales[at] for at in chosen]
        return CellGrid(self.columns[chosen], parts, self.binned.take(chosen), scales)


def make_grids(insides: Insides, columns: np.ndarray) -> Iterator[CellGrid]:
    """For each of the `columns`, or for the parts of a date."""
    table = insides.table
    special = np.union1d(insides.candidates(), [*table.units]).astype(np.intp)
    for column in np.intersect1d(special, columns).tolist():
        is_date = insides.is_date(column)
        if not (is_date or column in table.units or table.n_levels[column] > MAX_BINS):
            continue
        columns = columns[columns != column]
        own = insides.calendar(column) if is_date else in_detail(table, column)
        for at, part in enumerate(own.names if is_date else [""]):
            single = own[:, np.array([at])]
            yield CellGrid(np.array([column]), [part], *_cut(single, table, np.array([column])))
    for kind in (columns[~table.is_category[columns]], columns[table.is_category[columns]]):
        batches = [kind[span] for span in spans(len(kind), _BATCH_CELLS // table.n_rows)]
        if table.is_sparse and len(kind) and not table.is_category[kind[0]]:
            batches = [kind[batch] for batch in alike_in_length(table[:, kind])]
        for batch in (own[span] for own in batches for span in spans(len(own), _BATCH_COLUMNS)):
            yield CellGrid(batch, [""] * len(batch), *_cut_batch(table, batch))


def _cut_batch(table: Table, columns: np.ndarray) -> tuple[BinnedTable, Sequence[Scale]]:
    """Of a streamed table it cuts a row for each code, which spares decoding and sorting all."""
    if not table.is_binned:
        return _cut(table.with_numbers(columns), table, columns)
    codes = read_codes(table.values.codes, columns, slice(None))
    counts = np.array([np.bincount(own, minlength=MAX_BINS + 1) for own in codes])
    by_code = replace(table[:, columns], values=table.values.bins.middles[columns].T)
    binned, scales = _cut(by_code, table, columns, counts)
    return replace(binned, codes=look_up(binned.codes, codes)), scales


def _cut(
    part: Table, table: Table, columns: np.ndarray, counts: np.ndarray | None = None
) -> tuple[BinnedTable, Sequence[Scale]]:
    """`part` holds these `columns` of the table, or what is inside them.

    With `counts`, (columns, rows), each of its cells stands for so many.
    """
    if (ranks := part.units.get(0, PLAIN).ranks) is not None and len(ranks) <= MAX_BINS:
        values = np.append(np.nan, ranks)[level_slots(part.values)]
        binned, (scale,) = _cut_numbers(
            replace(part, values=values, n_levels=0 * part.n_levels), None
        )
        return binned, [scale._replace(names=part.level_names(0)[np.argsort(ranks)])]
    if not part.is_category[0]:
        is_coarse = table.is_binned and table.values.details[columns[0]] is None
        return _cut_numbers(part, table.values.bins.take(columns) if is_coarse else None, counts)
    places = np.arange(part.n_columns)
    codes = level_slots(part.cells(places))
    codes = codes.astype(np.uint8 if part.n_levels.max() <= MAX_BINS else np.uint16)
    binned = BinnedTable(codes, part.n_levels.astype(np.int32), part.has_gaps, part.is_category)
    return binned, [LevelScale(part.level_names(at)) for at in places.tolist()]


def _cut_numbers(
    part: Table, streamed: Bins | None, counts: np.ndarray | None = None
) -> tuple[BinnedTable, list[NumberScale]]:
    """Of a `streamed` table, the values are the middles of those bins. A unit has a part alone."""
    unit, size = part.units.get(0, PLAIN), _size_of_step(part)
    values = part.values if part.is_sparse else by_column(part).T
    numbers = replace(part, values=values if size == 1 else values / size, stand_ins={}, levels={})
    ordered = sorted_values(numbers)
    if counts is not None:
        counts = np.take_along_axis(counts, np.argsort(values.T), axis=1)
        ordered = ordered.repeat(counts.ravel()).reshape(len(ordered), -1)
    openings = np.full((len(ordered), _MOST_CUTS, 2), np.inf)
    are_whole = np.empty(len(ordered), bool)
    find_openings(ordered, openings, are_whole)
    n_cuts = np.isfinite(openings[..., 0]).sum(axis=1)
    openings = openings[:, : n_cuts.max() + 1]
    if streamed is not None:
        _move_to_edges(openings, are_whole, streamed, size)
    shift = unit.origin % _ROUND_ORIGIN  # so that the cuts are round in the column's own numbers
    cuts = roundest(openings[..., 0] + shift, openings[..., 1] + shift, ordered.dtype) - shift
    exact = cuts.astype(ordered.dtype)
    ends = np.full((*cuts.shape, 2), np.nan)
    find_ends(ordered, exact, ends)
    if streamed is not None:  # a bin may hold more than its middle
        for at, own in enumerate(ends):
            own[:, 1] = _edges_above(streamed, at, own[:, 1], size)[0]
    edges = np.full((len(cuts), MAX_BINS + 1), np.inf, ordered.dtype)
    edges[:, : cuts.shape[1]] = np.where(cuts < np.inf, np.nextafter(exact, -np.inf), np.inf)
    del ordered
    binned = Bins((n_cuts + 1).astype(np.int32), edges, None, {}, {}).transform(numbers)
    scales = []
    for at, (own, is_whole) in enumerate(zip(cuts.tolist(), are_whole.tolist(), strict=True)):
        stand_ins = part.stand_ins.get(at)
        factor = size / (stand_ins.scale if stand_ins else 1)
        scales.append(NumberScale([-np.inf, *own], ends[at], is_whole, unit, factor, stand_ins))
    return binned, scales


def _size_of_step(part: Table) -> int:
    """In seconds: the days or hours in which a time is cut. 1 for any other column."""
    kind = part.units.get(0, PLAIN).kind
    if kind not in ("date", "duration"):
        return HOUR if kind == "time" else 1
    seconds = part.column(0)
    extent = np.fmax.reduce(seconds) - np.fmin.reduce(seconds)
    for size in (DAY, HOUR):
        if extent >= _LEAST_UNITS * size or not np.nan_to_num(seconds % size).any():
            return size
    return 1


def roundest(lows: np.ndarray, highs: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """For each pair, a round number above the low and up to the high, as `dtype` compares them."""
    found, is_open = highs.copy(), np.isfinite(highs)
    lows, highs = lows[is_open], highs[is_open]
    best = highs
    with np.errstate(all="ignore"):
        powers = np.floor(np.log10(highs - lows))
        # Dividing by a power of ten gives the nearest float to a decimal, where multiplying fails.
        up, down = 10 ** np.maximum(-powers, 0), 10 ** np.maximum(powers, 0)
        for multiple, slack in product((1, 5, 10), (-1e-5, 1e-5)):  # either may be just off
            tried = np.floor(highs * up / down / multiple + slack) * multiple * down / up
            seen = tried.astype(dtype)
            # A float32 column may have been widened, and still equals such a cut for its owner.
            is_above = (lows < seen) & (lows != tried.astype(np.float32))
            best = np.where(is_above & (seen <= highs), tried, best)
    found[is_open] = best
    return found


def _move_to_edges(openings: np.ndarray, are_whole: np.ndarray, bins: Bins, size: int) -> None:
    """A bin's rows cannot be told apart, so a cut must follow its edge closely."""
    for at, own in enumerate(openings):
        own = own[: np.isfinite(own[:, 0]).sum()]
        edges, next_middles = _edges_above(bins, at, own[:, 0], size)
        assert bins.middles is not None
        inner = slice(0, max(bins.n_bins[at] - 1, 0))
        if (bins.middles[at, 1:][inner] != bins.edges[at, inner]).any():
            are_whole[at] &= not (edges % 1).any()
            room = 1 if are_whole[at] else _INTO_NEXT_BIN * (next_middles - edges)
            own[:, 0], own[:, 1] = edges, np.maximum(edges + room, np.nextafter(edges, np.inf))


def _edges_above(bins: Bins, at: int, middles: np.ndarray, size: int) -> np.ndarray:
    """For the bins with these `middles`: their edges, and the middles of the next ones."""
    assert bins.middles is not None
    known = bins.middles[at, 1 : bins.n_bins[at] + 1] / size
    edges = np.append(bins.edges[at, : len(known) - 1] / size, known[-1:])
    places = np.searchsorted(known, middles).clip(0, len(known))
    return np.array([np.append(edges, np.nan)[places], np.append(known, [np.nan] * 2)[places + 1]])
