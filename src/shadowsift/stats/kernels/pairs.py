"""Rank columns within bands of the target, and find each column's likeliest partners.

The search reads columns as one bit for each row, eight columns to a *tile*, so that a vector holds
the same word of eight partners: `bits` is (tiles, words, 8). Each band starts a new word.
"""

import math

import numpy as np
from numba import float32, int64, uint64

from shadowsift.runtime.native.jit import helper, kernel
from shadowsift.runtime.native.vectors import (
    as_bits,
    convert,
    load,
    lowest_bit,
    popcount,
    splat,
    store,
    total,
)

# A key is a strength in steps, and below it the partner. So ties fall alike in any order of search.
PARTNER_BITS, _STEPS = 24, 1024


@kernel
def rank_in_bands(
    codes: np.ndarray, bands: np.ndarray, weights: np.ndarray, work: np.ndarray, out: np.ndarray
) -> None:
    """Mid-ranks with a mean of 0 and a variance of 1 in each band. `work` is (bands, codes)."""
    for column in range(len(codes)):
        own, scores = codes[column], out[column]
        for band in range(len(work)):
            counts = work[band]
            for code in range(uint64(len(counts))):
                counts[code] = 0.0
        for row in range(uint64(len(own))):
            work[bands[row], own[row]] += weights[row]
        for band in range(len(work)):
            counts = work[band]
            size = cubes = 0.0
            for count in counts:
                size += count
                cubes += count * count * count
            size += 1e-30
            scale = 1 / size / math.sqrt(max(1 - cubes / size**3, 0.0) / 12 + 1e-9)
            below = -size / 2
            for code in range(uint64(len(counts))):
                count = counts[code]
                counts[code] = (below + count / 2) * scale
                below += count
        for row in range(uint64(len(own))):
            scores[row] = work[bands[row], own[row]]


@helper
def _offer(keys: np.ndarray, bars: np.ndarray, column: int, partner: int, strength: float) -> None:
    """`keys[column]` rise, and `bars[column]` is the strength of the first."""
    own, key = keys[column], int64(strength * _STEPS) << PARTNER_BITS | partner
    if key > own[0]:
        slot = 0
        while slot + 1 < len(own) and own[slot + 1] < key:
            own[slot] = own[slot + 1]
            slot += 1
        own[slot] = key
        bars[column] = float32((own[0] >> PARTNER_BITS) / _STEPS)


@kernel
def search_partners(
    signs: tuple, start: int, stop: int, keys: np.ndarray, bars: np.ndarray, lanes: np.ndarray
) -> None:
    """Offer each of the columns from `start` to `stop` to all later ones, and those to it.

    In band `b`, two columns have a sum z of standardised products. Their strength is
    Σ own[b] · z² + sign · (Σ shared[b] · z)², plus the partner's head start.
    """
    bits, ends, means, scales, own, shared, sign, head_starts = signs
    n_columns, n_words, width = len(keys), bits.shape[1], means.shape[1]
    for first in range(start - start % 8, n_columns, 8):
        their_starts = load(head_starts, first, 8)
        for column in range(start, min(stop, first + 7)):
            squares = together = splat(float32(0), 8)
            word, tile = uint64(0), bits[column >> 3]
            for band in range(len(ends)):
                counts = splat(uint64(0), 8)
                while word < ends[band]:
                    theirs = load(bits, uint64(first * n_words) + uint64(8) * word, 8)
                    counts = counts + popcount(theirs & tile[word, uint64(column & 7)])
                    word += uint64(1)
                at, mine = band * width + first, uint64(column)
                z = convert(counts, float32) - load(means, at, 8) * means[band, mine]
                z = z * (load(scales, at, 8) * scales[band, mine])
                squares = squares + z * z * own[band]
                together = together + z * shared[band]
            strengths = squares + together * together * sign
            hopeful = as_bits(strengths + their_starts >= bars[column])
            hopeful |= as_bits(strengths + head_starts[column] >= load(bars, first, 8))
            store(lanes, 0, strengths)
            while hopeful:
                lane = lowest_bit(hopeful)
                hopeful &= hopeful - uint64(1)
                other = first + lane
                if column < other < n_columns:
                    _offer(keys, bars, column, other, abs(lanes[lane] + head_starts[other]))
                    _offer(keys, bars, other, column, abs(lanes[lane] + head_starts[column]))


@kernel
def weigh_partners(
    scores: np.ndarray, first: int, partners: np.ndarray, amounts: np.ndarray, out: np.ndarray
) -> None:
    """For the columns from `first` on: Σ over outputs of (Σ over rows of product × amount)²."""
    n_rows = scores.shape[1]
    whole = n_rows - n_rows % 32
    for at in range(len(partners)):
        for slot in range(partners.shape[1]):
            one, other = scores[first + at], scores[partners[at, slot]]
            out[at, slot] = 0
            for output in range(len(amounts)):
                amount, sums = amounts[output], splat(float32(0), 32)
                for row in range(0, whole, 32):
                    sums = sums + load(one, row, 32) * load(other, row, 32) * load(amount, row, 32)
                found = total(sums)
                for row in range(whole, n_rows):
                    found += one[row] * other[row] * amount[row]
                out[at, slot] += found * found
