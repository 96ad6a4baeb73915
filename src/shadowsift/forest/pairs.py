"""Evidence that a column matters together with one other."""

import numpy as np

from shadowsift.binning import BinnedTable
from shadowsift.forest.bit_growth import BitLayout, empty_bits
from shadowsift.forest.kernels.gains import GINI, SQUARED_ERROR
from shadowsift.forest.kernels.pairs import scan_pairs
from shadowsift.forest.samples import Sample
from shadowsift.forest.views import Views
from shadowsift.stats.shuffles import Shadows

MAX_COLUMNS = 2500
_WORDS_PER_SCAN = 5e7
_LEAST_ROWS = 1024
_LEAST_SIDE = 4.5  # rows


class PairScan:
    """Halves every column at its median, and tries it on both sides of every real column.

    Columns that matter alone are the likeliest partners, so together the `favoured` ones count
    for as much as all columns do.
    """

    def __init__(
        self, binned: BinnedTable, sample: Sample, favoured: np.ndarray, rng: np.random.Generator
    ) -> None:
        odds = favoured * len(favoured) / max(favoured.sum(), 1)
        self._head_starts = (2 * np.log1p(odds)).astype(np.float32)
        sample = _thin(
            sample, max(_LEAST_ROWS, int(64 * _WORDS_PER_SCAN / binned.n_columns**2)), rng
        )
        self._binned = binned
        self._layout = layout = BitLayout(sample)
        self._criterion = GINI if sample.n_classes else SQUARED_ERROR
        columns = np.arange(binned.n_columns)
        codes = self._gather(Views(binned, columns, None, sample.rows))
        ordered = np.sort(codes, axis=1, kind="stable")
        medians = ordered[:, len(sample.rows) // 2]
        # Where the median is a common value, put it on the side that balances the halves better.
        up_to, below = (codes <= medians[:, None]).mean(1), (codes < medians[:, None]).mean(1)
        self._cuts = (medians - (abs(below - 0.5) < abs(up_to - 0.5)))[:, None].astype(np.uint8)
        self._real = self._pack(Views(binned, columns, None, layout.rows))

        counts = np.bitwise_count(np.stack([self._real, layout.root ^ self._real], axis=1))
        if sample.n_classes:
            halves = np.add.reduceat(counts * layout.weights[0], layout.bounds[:-1], axis=2)
            weight = halves.sum(axis=2, keepdims=True) + 1e-9
            impurity = 1 - ((halves / weight) ** 2).sum(axis=2)
            impurity /= np.maximum(np.count_nonzero(halves, axis=2) - 1, 1)
        else:
            halves = np.einsum("psw,ow->pso", counts, layout.weights)
            squares = layout.weights[1] ** 2 / np.maximum(layout.weights[0], 1e-30)
            weight = halves[..., 0] + 1e-9
            impurity = (
                np.einsum("psw,w->ps", counts, squares) / weight - (halves[..., 1] / weight) ** 2
            )
        self._halves = np.ascontiguousarray(halves, np.float32)
        # A nearly pure side says little: one stray row would count for too much.
        self._scales = (1 / np.maximum(impurity, 0.25 * np.median(impurity) + 1e-6)).astype(
            np.float32
        )

    def scores(self, shadows: Shadows | None) -> np.ndarray:
        """For each column, or for the shadow of each, the chi-square with its best partner."""
        layout, bits = self._layout, self._real
        if shadows is not None:
            bits = self._pack(Views(self._binned, shadows.columns[:0], shadows, layout.rows))
        n_sums = 8 * self._halves.shape[2]
        scratch = (
            np.empty(8, np.uint64),
            np.empty((layout.n_words, 8), np.uint8),
            np.empty(n_sums, np.float32),
            np.empty(n_sums, np.float32),
        )
        rows = layout.root, layout.weights, layout.bounds, np.float32(_LEAST_SIDE * layout.lightest)
        best = np.zeros(len(bits) + 8, np.float32)
        partners = self._real, self._halves, self._scales, self._head_starts
        scan_pairs(bits, *partners, rows, self._criterion, scratch, best)
        return best[: len(bits)]

    def _gather(self, views: Views) -> np.ndarray:
        return views.gather(slice(None), np.empty((len(views), views.n_rows), np.uint8))

    def _pack(self, views: Views) -> np.ndarray:
        packed = np.packbits(self._gather(views) <= self._cuts, axis=1, bitorder="little")
        bits = empty_bits(len(views), self._layout.n_words)
        return np.bitwise_and(packed.view(np.uint64), self._layout.root, out=bits)


def _thin(sample: Sample, n_rows: int, rng: np.random.Generator) -> Sample:
    """About `n_rows` of the rows, taken from common classes first."""
    if len(sample.rows) <= n_rows:
        return sample
    chance: np.ndarray | float = n_rows / len(sample.rows)
    if sample.n_classes:
        classes = sample.target.astype(np.intp)
        chance = n_rows / sample.n_classes / np.bincount(classes)[classes]
    kept = rng.random(len(sample.rows)) < chance
    weights = sample.weights[kept]
    return Sample(
        sample.rows[kept], sample.target[kept], weights / weights.mean(), sample.n_classes
    )
