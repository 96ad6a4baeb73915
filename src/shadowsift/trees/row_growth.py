"""Grow trees on lists of rows, which serves every setting."""

import math

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.trees.kernels.row_forest import DETOURS_AT_ONCE, grow_row_trees
from shadowsift.trees.kernels.row_layout import (
    Bag,
    CodedColumns,
    GrowthRules,
    Node,
    SplitSearch,
    Tree,
)
from shadowsift.trees.samples import Sample
from shadowsift.trees.scratch import new_decks
from shadowsift.trees.settings import Settings
from shadowsift.trees.views import ViewReader

_CHUNK_BYTES = 2**22  # of codes: a few milliseconds, which is worth a thread


def _gather(views: ViewReader, streams: np.ndarray, threads: Executor) -> np.ndarray:
    codes = np.empty((views.n_views, views.n_rows), np.uint8)
    chunks = spans(views.n_views, _CHUNK_BYTES // views.n_rows)
    threads.run(lambda span: views.gather(span, codes[span]), chunks)
    return codes


class RowGrower:
    preparation = staticmethod(_gather)

    def __init__(self, sample: Sample, settings: Settings) -> None:
        self._sample = sample
        self._settings = settings
        self.rows = sample.rows
        self.bytes_per_view = len(sample.rows)
        self._n_samples = settings.count_samples(len(sample.rows))
        depth = min(settings.max_depth, 1.5 * math.log2(self._n_samples + 1))
        n_nodes = min(2**depth, self._n_samples / 2)
        per_cell, per_node = (3, 150) if settings.best_cuts else (2, 40)
        self.cycles_per_try = int(depth * self._n_samples * per_cell + n_nodes * per_node)

    def members(self) -> np.ndarray:
        return self.rows

    def grow(
        self,
        codes: np.ndarray,
        kinds: tuple[np.ndarray, ...],
        n_trees: int,
        n_tries: int,
        stream: np.ndarray,
        stop: np.ndarray,
    ) -> np.ndarray:
        table = CodedColumns(codes, *kinds)
        sample, settings = self._sample, self._settings
        n_columns, n_rows = table.codes.shape
        n_outputs = max(sample.n_classes, 2)
        n_nodes = min(2 * n_rows, 2 ** min(settings.max_depth + 1, 40))
        rules = GrowthRules(
            n_trees,
            n_tries,
            self._n_samples,
            settings.max_depth,
            settings.min_leaf,
            settings.min_split,
            settings.criterion,
            settings.best_cuts,
            settings.bootstrap,
        )
        tree = Tree(
            nodes=np.empty((n_nodes, 5), np.int32),
            left_codes=np.empty((n_nodes, 4), np.uint64),
            gains=np.empty(n_nodes),
            predictions=np.empty(n_nodes),
            weights=np.empty(n_rows),
            members=np.empty(n_rows, np.uint32),
            spare=np.empty(n_rows, np.uint32),
        )
        node = Node(
            weights=np.empty((2, n_rows), np.float32),
            bounds=np.zeros(n_outputs + 1, np.intp),
            totals=np.empty(n_outputs, np.float32),
        )
        search = SplitSearch(
            decks=new_decks(n_columns),
            dealt=np.empty(n_tries, np.uint64),
            candidates=np.empty(2 * n_tries, np.intp),
            cells=np.zeros((n_rows, 8), np.uint8),
            sides=np.empty((n_rows, 8), np.uint8),
            labels=np.tile(np.arange(256, dtype=np.uint8), (9, 1)),
            ranges=np.empty((2, 8), np.uint8),
            span=np.empty(2, np.uint8),
            drawn=np.zeros((1, 8), np.uint8),
            sums=np.empty(8 * n_outputs, np.float32),
            histogram=np.zeros(256 * 8 * n_outputs, np.float32),
            tally=np.zeros(256, np.intp),
            levels=np.empty(256, np.uint8),
            means=np.zeros((3, 256)),
        )
        bag = None
        if settings.importance != "gain":
            bag = Bag(
                rows=np.empty(n_rows, np.uint32),
                donors=np.empty(n_rows, np.uint32),
                losses=np.empty(n_rows),
                detours=np.empty((DETOURS_AT_ONCE + n_rows, 4), np.uint32),
                moving=np.empty(DETOURS_AT_ONCE + n_rows, np.uint32),
                shifts=np.empty(n_columns, np.intp),
                last_met=np.empty(n_columns, np.intp),
                rises=np.zeros(n_columns),
            )
        importance = np.zeros((2, n_columns))
        grow_row_trees(
            table,
            sample.target,
            sample.weights,
            rules,
            tree,
            node,
            search,
            bag,
            stream,
            stop,
            importance,
        )
        return importance
