"""Find the split of a node that is a list of rows.

Candidates are scored eight at a time: `cells[row, lane]` is the row's code in the lane's column,
mapped through `labels[lane]` if the column has gaps or is a category, and codes up to a
threshold go left. `row_layout.py` lists the fields of `table`, `rules`, `node` and `search`.
"""

from typing import Any

import numpy as np
from numba import float32, intp, uint8, uint64

from shadowsift.runtime.native.jit import helper
from shadowsift.runtime.native.random import advance
from shadowsift.runtime.native.vectors import as_bits, convert, load, splat, store, where
from shadowsift.trees.kernels.draws import below, deal
from shadowsift.trees.kernels.gains import (
    ENTROPY,
    SQUARED_ERROR,
    best_lane,
    gains,
    gains_of_two,
    lanes_of,
    sum_outputs,
)
from shadowsift.trees.kernels.row_layout import CodedColumns, GrowthRules, Node, SplitSearch

LEAF = -1
_PLAIN, _GAPS_LAST, _CATEGORY = range(3)
_FEW_ROWS = 20  # up to here, trying each row's code as the threshold beats a histogram


@helper
def _order_levels(
    cells: np.ndarray,
    lane: int,
    n_rows: int,
    node: Node,
    start: int,
    stop: int,
    search: SplitSearch,
) -> None:
    """Label a category's levels by their mean target (start < 0), or their share of one class."""
    weights, labels, means, levels = node.weights, search.labels[lane], search.means, search.levels
    n_levels = 0
    for item in range(n_rows):
        code = cells[item, lane]
        if means[0, code] == 0:
            levels[n_levels] = code
            n_levels += 1
        means[0, code] += weights[0, item]
        if start < 0:
            means[1, code] += weights[1, item]
        elif start <= item < stop:
            means[1, code] += weights[0, item]
    for level in range(n_levels):
        means[2, level] = means[1, levels[level]] / means[0, levels[level]]
    for level in range(n_levels):
        rank = 0
        for other in range(n_levels):
            rank += means[2, other] < means[2, level]
        labels[levels[level]] = rank
        means[0, levels[level]] = means[1, levels[level]] = 0


@helper
def _scatter_levels(labels: np.ndarray, n_bins: int, stream: np.ndarray) -> None:
    for code in range(n_bins + 1):
        stream[0] = advance(stream[0])
        labels[code] = stream[0] >> uint64(56)


@helper
def _find_ranges(n_rows: int, n_lanes: int, min_leaf: int, search: SplitSearch) -> None:
    """Thresholds from `ranges[0]` up to, but without, `ranges[1]` leave `min_leaf` on each side."""
    cells, ranges, tally = search.cells, search.ranges, search.tally
    low = high = load(cells, 0, 8)
    for item in range(1, n_rows):
        codes = load(cells, 8 * item, 8)
        low, high = where(codes < low, codes, low), where(codes > high, codes, high)
    store(ranges, 0, low)
    store(ranges, 8, high)
    search.span[0], search.span[1] = 255, 0
    for lane in range(n_lanes):
        search.span[0] = min(search.span[0], ranges[0, lane])
        search.span[1] = max(search.span[1], ranges[1, lane])
    for lane in range(n_lanes if min_leaf > 1 else 0):
        for item in range(n_rows):
            tally[cells[item, lane]] += 1
        seen = 0
        for code in range(intp(ranges[0, lane]), intp(ranges[1, lane]) + 1):
            if seen < min_leaf:
                ranges[0, lane] = code
            if seen <= n_rows - min_leaf:
                ranges[1, lane] = code
            seen += tally[code]
            tally[code] = 0
    for lane in range(n_lanes, 8):
        ranges[1, lane] = 0


@helper
def _try_thresholds(
    thresholds: np.ndarray,
    n_thresholds: int,
    n_rows: int,
    n_outputs: int,
    weight: float,
    criterion: int,
    node: Node,
    search: SplitSearch,
) -> tuple[Any, Any]:
    """The best gain and threshold of each lane, among rows of `thresholds`."""
    cells, sides, ranges, sums = search.cells, search.sides, search.ranges, search.sums
    best, best_threshold = splat(float32(-1), 8), splat(uint8(0), 8)
    mean = node.totals[1] / weight
    for choice in range(n_thresholds):
        threshold = load(thresholds, 8 * choice, 8)
        if n_outputs == 2 and criterion != ENTROPY:
            left = moment = splat(float32(0), 8)
            for item in range(uint64(n_rows)):
                sent = load(cells, uint64(8) * item, 8) <= threshold
                left = left + where(sent, splat(node.weights[0, item], 8), 0.0)
                moment = moment + where(sent, splat(node.weights[1, item], 8), 0.0)
            first = left if criterion == SQUARED_ERROR else left - moment
            found = gains_of_two(first, moment, mean, weight, float32(0), criterion)
        else:
            for item in range(n_rows):
                sent = load(cells, 8 * item, 8) <= threshold
                store(sides, 8 * item, where(sent, splat(uint8(1), 8), 0))
            sum_outputs(sides, node.weights, node.bounds, n_outputs, criterion, sums, 0)
            found = gains(sums, 0, node.totals, n_outputs, weight, float32(0), criterion)
        better = (
            (found > best) & (threshold >= load(ranges, 0, 8)) & (threshold < load(ranges, 8, 8))
        )
        best, best_threshold = where(better, found, best), where(better, threshold, best_threshold)
    return best, best_threshold


@helper
def _try_every_threshold(
    n_rows: int,
    n_lanes: int,
    n_outputs: int,
    weight: float,
    criterion: int,
    node: Node,
    search: SplitSearch,
) -> tuple[Any, Any]:
    """As `_try_thresholds`, from a histogram: (codes, outputs, lanes), zero between calls."""
    cells, histogram, sums, weights = search.cells, search.histogram, search.sums, node.weights
    stride = uint64(8 * n_outputs)
    for output in range(n_outputs):
        if criterion == SQUARED_ERROR:
            start, stop, own = 0, n_rows, weights[output]
        else:
            start, stop, own = node.bounds[output], node.bounds[output + 1], weights[0]
        part = histogram[8 * output :]
        for item in range(uint64(start), uint64(stop)):
            row_weight = own[item]
            for lane in range(uint64(n_lanes)):
                part[cells[item, lane] * stride + lane] += row_weight
        store(sums, 8 * output, splat(float32(0), 8))
    low, high = lanes_of(search.ranges, 0), lanes_of(search.ranges, 1)
    zero = splat(float32(0), 8)
    bottom, top = intp(search.span[0]), intp(search.span[1])
    best, best_code, code, first, second = zero - 1.0, zero, zero + bottom, zero, zero
    mean = node.totals[1] / weight
    for at in range(bottom * 8 * n_outputs, (top + 1) * 8 * n_outputs, 8 * n_outputs):
        if n_outputs == 2 and criterion != ENTROPY:
            first, second = first + load(histogram, at, 8), second + load(histogram, at + 8, 8)
            store(histogram, at, splat(float32(0), 16))
            found = gains_of_two(first, second, mean, weight, float32(0), criterion)
        else:
            for slot in range(0, 8 * n_outputs, 8):
                store(sums, slot, load(sums, slot, 8) + load(histogram, at + slot, 8))
                store(histogram, at + slot, zero)
            found = gains(sums, 0, node.totals, n_outputs, weight, float32(0), criterion)
        found = where((code >= low) & (code < high), found, -1.0)
        best_code = where(found > best, code, best_code)
        best = where(found > best, found, best)
        code = code + 1.0
    return best, convert(best_code, uint8)


@helper
def _load_lane(
    lane: int,
    candidate: int,
    members: np.ndarray,
    table: CodedColumns,
    n_outputs: int,
    rules: GrowthRules,
    node: Node,
    search: SplitSearch,
    stream: np.ndarray,
) -> None:
    """Fill the lane's cells. A candidate is `4 * column + treatment`."""
    column, treatment = candidate >> 2, candidate & 3
    codes, cells, labels = table.codes[column], search.cells, search.labels[lane]
    for item in range(len(members)):
        cells[item, uint64(lane)] = codes[members[item]]
    if treatment == _PLAIN:
        return
    if treatment == _GAPS_LAST:
        for code in range(256):
            labels[code] = code - 1
        labels[0] = max(table.n_bins[column], 1)
    elif not rules.best_cuts:
        _scatter_levels(labels, table.n_bins[column], stream)
    else:
        start = stop = -1
        if rules.criterion != SQUARED_ERROR:
            output = below(stream, n_outputs)
            start, stop = node.bounds[output], node.bounds[output + 1]
        _order_levels(cells, lane, len(members), node, start, stop, search)
    for item in range(len(members)):
        cells[item, lane] = labels[cells[item, lane]]


@helper
def _list_candidates(
    table: CodedColumns, depth: int, rules: GrowthRules, search: SplitSearch, stream: np.ndarray
) -> int:
    """Deal columns. Best cuts try gaps on both sides; a random cut picks a side."""
    deal(search.decks, depth, rules.n_tries, 2, stream, search.dealt)
    count = 0
    for slot in range(rules.n_tries):
        column, coin = intp(search.dealt[slot]) >> 1, intp(search.dealt[slot]) & 1
        treatment = _PLAIN
        if table.is_category[column]:
            treatment = _CATEGORY
        elif table.has_gaps[column] and rules.best_cuts:
            search.candidates[count] = 4 * column + _GAPS_LAST
            count += 1
        elif table.has_gaps[column] and coin:
            treatment = _GAPS_LAST
        search.candidates[count] = 4 * column + treatment
        count += 1
    return count


@helper
def find_split(
    members: np.ndarray,
    table: CodedColumns,
    depth: int,
    n_outputs: int,
    weight: float,
    rules: GrowthRules,
    node: Node,
    search: SplitSearch,
    stream: np.ndarray,
    left_codes: np.ndarray,
) -> tuple[float, int]:
    """The gain and column of the node's split; `left_codes` becomes a bitset of its left codes."""
    n_rows, ranges, drawn, criterion = len(members), search.ranges, search.drawn, rules.criterion
    gain, column, n_tried = float32(-1), LEAF, 0
    while gain < 0 and n_tried < len(table.codes):  # draw again if nothing divides the node
        n_tried += rules.n_tries
        n_candidates = _list_candidates(table, depth, rules, search, stream)
        for first in range(0, n_candidates, 8):
            n_lanes = min(8, n_candidates - first)
            for lane in range(n_lanes):
                candidate = search.candidates[first + lane]
                _load_lane(lane, candidate, members, table, n_outputs, rules, node, search, stream)
            _find_ranges(n_rows, n_lanes, rules.min_leaf, search)
            if rules.best_cuts and n_rows > _FEW_ROWS:
                found, thresholds = _try_every_threshold(
                    n_rows, n_lanes, n_outputs, weight, criterion, node, search
                )
            else:
                for lane in range(0 if rules.best_cuts else n_lanes):
                    width = max(intp(ranges[1, lane]) - intp(ranges[0, lane]), 1)
                    drawn[0, lane] = ranges[0, lane] + below(stream, width)
                choices, n_choices = (search.cells, n_rows) if rules.best_cuts else (drawn, 1)
                found, thresholds = _try_thresholds(
                    choices, n_choices, n_rows, n_outputs, weight, criterion, node, search
                )
            top, lane = best_lane(found)
            if top > gain:
                gain, column = top, search.candidates[first + lane] >> 2
                store(drawn, 0, thresholds)
                is_plain = search.candidates[first + lane] & 3 == _PLAIN
                labels = search.labels[8 if is_plain else lane]  # row 8 leaves codes as they are
                for word in range(4):
                    left_codes[word] = as_bits(load(labels, 64 * word, 64) <= drawn[0, lane])
    return gain, column
