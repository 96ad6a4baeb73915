"""Lay rows out as bitsets, and grow trees on them."""

from functools import partial

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.table import as_table, bin_table
from shadowsift.trees.kernels.bit_trees import grow_bit_trees
from shadowsift.trees.kernels.packing import pack_splits
from shadowsift.trees.samples import Sample
from shadowsift.trees.scratch import new_decks
from shadowsift.trees.settings import Settings
from shadowsift.trees.views import ViewReader

_TARGET_BINS = 24  # keep nearly all of the variance; each may pad a word
_WEIGHT_BINS = 8  # few, since they multiply the strata; a word takes its mean weight
_CHUNK_BYTES = 2**20  # of gathered codes, which stay in the cache until they are packed
_MOST_CHUNKS = 16  # in one task, after which Ctrl-C is heard


class BitLayout:
    """Rows in words of 64. Each *stratum* starts a new word, and its rows are alike:

        stratum    class 0, light   | class 0, heavy | class 1, light   | (padding)
        word       0        1       | 2              | 3        4       | 5 6 7
        root       1111..11 111..00 | 1111..00       | 1111..11 11..000 | 0 0 0

    A regression's strata are bins of the target. The rows of a word share its mean weight and
    mean target, which is exact for classes and for a few distinct values.
    """

    def __init__(self, sample: Sample) -> None:
        strata = sample.target if sample.by_class else _bin(sample.target, _TARGET_BINS)
        strata = strata.astype(np.intp)
        order = np.arange(len(strata))
        if (sample.weights != 1).any():
            strata = strata * (_WEIGHT_BINS + 1) + _bin(sample.weights, _WEIGHT_BINS)
            order = np.lexsort((sample.weights if sample.by_class else order, strata))
        strata, target, weights = strata[order], sample.target[order], sample.weights[order]

        sizes = np.bincount(strata)
        padding = -sizes % 64
        slots = np.arange(len(strata)) + (np.cumsum(padding) - padding)[strata]
        self.n_words = -(-(int(slots[-1]) + 1) // 256) * 4
        self.rows = np.zeros(64 * self.n_words, np.uint32)
        self.rows[slots] = sample.rows[order]
        in_use = np.zeros(len(self.rows), bool)
        in_use[slots] = True
        self.root = np.packbits(in_use, bitorder="little").view(np.uint64)

        words = slots // 64
        sums = np.array([np.bincount(words, x, self.n_words) for x in (weights, weights * target)])
        self.weights = (sums / np.maximum(np.bitwise_count(self.root), 1)).astype(np.float32)
        self.lightest = float(self.weights[0, : words[-1] + 1].min())
        if (weights != 1).any():  # in float32, anything lighter could be a rounding error
            self.lightest = max(self.lightest, 1e-5 * len(weights))
        if sample.by_class:
            firsts = np.flatnonzero(np.diff(target, prepend=-1))
            self.bounds = np.append(words[firsts], words[-1] + 1)
            self.totals = np.add.reduceat(weights, firsts).astype(np.float32)
        else:
            self.bounds = np.array([0, words[-1] + 1])
            self.totals = sums.sum(axis=1).astype(np.float32)


def _bin(values: np.ndarray, max_bins: int) -> np.ndarray:
    return bin_table(as_table(values[:, None]), Executor(), max_bins).codes[0]


def empty_bits(*shape: int) -> np.ndarray:
    """Words that start on a cache line."""
    size = int(np.prod(shape))
    words = np.empty(size + 8, np.uint64)
    start = -words.ctypes.data % 64 // 8
    return words[start : start + size].reshape(shape)


def _pack(n_splits: int, views: ViewReader, streams: np.ndarray, threads: Executor) -> np.ndarray:
    """(views, splits, words)"""
    bits = empty_bits(views.n_views, n_splits, views.n_rows // 64)

    kinds = views.n_bins, views.has_gaps, views.is_category, views.lone_codes
    chunks = spans(views.n_views, _CHUNK_BYTES // views.n_rows)

    def pack(own: slice) -> None:
        # One array for several chunks, since on a Dask worker each new one is fresh pages.
        room = np.empty((chunks[0].stop, views.n_rows), np.uint8)
        for span in chunks[own]:
            cells = views.gather(span, room[: span.stop - span.start])
            scratch = streams[span].copy(), np.zeros(256, np.uint8)
            pack_splits(cells, *(kind[span] for kind in kinds), *scratch, bits[span])

    threads.run(pack, spans(len(chunks), min(-(-len(chunks) // threads.count), _MOST_CHUNKS)))
    return bits


class BitGrower:
    """Random cuts and gain importance, on a sample that every tree sees whole."""

    def __init__(self, sample: Sample, settings: Settings, n_splits: int) -> None:
        self._layout = BitLayout(sample)
        self._settings = settings
        self.preparation = partial(_pack, n_splits)
        self._depth = min(settings.max_depth, len(sample.rows))
        self.rows = self._layout.rows
        self.bytes_per_view = 8 * n_splits * self._layout.n_words
        n_nodes = min(2 ** min(self._depth, 40) - 1, len(sample.rows) // 2)
        self.cycles_per_try = n_nodes * (20 + self._layout.n_words + 2 * sample.n_classes)

    def members(self) -> np.ndarray:
        """`rows` without the padding."""
        return self.rows[np.unpackbits(self._layout.root.view(np.uint8), bitorder="little") > 0]

    def grow(
        self,
        bits: np.ndarray,
        kinds: tuple[np.ndarray, ...],
        n_trees: int,
        n_tries: int,
        stream: np.ndarray,
        stop: np.ndarray,
    ) -> np.ndarray:
        layout, settings = self._layout, self._settings
        n_outputs = len(layout.totals)
        scratch = (
            empty_bits(self._depth + 1, layout.n_words),
            np.empty((self._depth + 1, n_outputs), np.float32),
            np.empty(self._depth + 1, np.intp),
            new_decks(len(bits)),
            np.empty(n_tries, np.uint64),
            empty_bits(layout.n_words, 1).view(np.uint8),
            np.empty((n_tries + 8) * n_outputs, np.float32),
            np.empty(8, np.uint64),
        )
        rows = layout.root, layout.totals, layout.weights, layout.bounds, layout.lightest
        rules = n_trees, self._depth, n_tries, settings.min_leaf, settings.min_split
        importance = np.zeros((2, len(bits)))
        grow_bit_trees(
            bits, rows, (*rules, settings.criterion), scratch, stream, stop, importance[0]
        )
        return importance
