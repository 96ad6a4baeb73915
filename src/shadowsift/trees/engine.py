"""Share out a forest's trees over tiles of the table and over threads."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.stats.shuffles import Shadows
from shadowsift.table import BinnedTable, Classes, Target
from shadowsift.trees.bit_growth import BitGrower
from shadowsift.trees.row_growth import RowGrower
from shadowsift.trees.samples import Sample, draw_samples, is_tall, standardise
from shadowsift.trees.scratch import new_stream
from shadowsift.trees.settings import Settings
from shadowsift.trees.views import ViewReader, Views

ROOT_TURNS = 20  # tries of a column at the root, so that some cut it well
TILE_BYTES = 2**26  # most tables fit whole, and so every column can meet every other
_BLOCK_CYCLES = 2e7  # some milliseconds, which is worth a thread
_MAX_BLOCKS = 64  # fill the threads of a large machine; each has its own scratch arrays
_MAX_BINNED_TARGET_DEPTH = 8  # deeper nodes would hold one bin of the target, and stop early
_AUTO_CYCLES = 4e8  # about a tenth of a second, beyond which a column gets fewer turns


class Budget(NamedTuple):
    """What one forest spends, where the parameters leave that open."""

    root_turns: int = ROOT_TURNS
    most_samples: int | None = None  # of a tall table


class Engine:
    """Scores columns, with or without shadows, on one binned table and target.

    A *tile* is a sample of the rows and a share of the columns, small enough to hold in working
    form; most tables are one tile. A tile's trees grow in *blocks*, each with its own random
    stream. Both depend on the table and the settings alone, never on the number of threads.
    """

    def __init__(self, binned: BinnedTable, target: Target, settings: Settings, seed: int) -> None:
        self.binned = binned
        self._settings = settings
        self._unit = 1.0 if isinstance(target, Classes) else standardise(target.values)[1]
        split = settings.max_samples == "auto" and is_tall(target)
        samples = draw_samples(target, split, np.random.default_rng(seed))
        n_splits = _count_splits(binned, split)
        self._growers = [self._choose_grower(sample, n_splits) for sample in samples]

    @property
    def in_samples(self) -> bool:
        return len(self._growers) > 1

    def count_trees(self, n_columns: int, root_turns: int = ROOT_TURNS) -> int:
        """Enough trees that each column is tried at `root_turns` roots; fewer on huge tables."""
        affordable = _AUTO_CYCLES / (n_columns * self._growers[0].cycles_per_try)
        turns = min(root_turns, max(affordable, 1))
        return max(100, math.ceil(turns * n_columns / self._settings.count_tries(n_columns)))

    def working_bytes(self, n_columns: int) -> int:
        return n_columns * self._growers[0].bytes_per_view

    def importances(
        self,
        columns: np.ndarray,
        shadows: Shadows | None,
        n_trees: int,
        rng: np.random.Generator,
        threads: Executor,
        most_samples: int | None = None,
    ) -> np.ndarray:
        """The importance of each of `columns`, then of each shadow."""
        n_views = len(columns) + (0 if shadows is None else len(shadows.columns))
        n_tries = self._settings.count_tries(n_views)
        # A table that is tall enough for samples may have left little memory.
        tile_bytes = TILE_BYTES // 4 if self.in_samples else TILE_BYTES
        n_parts = math.ceil(self.working_bytes(n_views) / tile_bytes)
        n_parts = max(1, min(n_parts, n_views // (2 * n_tries), n_trees, len(columns)))
        n_samples = min(len(self._growers), max(1, n_trees // n_parts), most_samples or n_trees)
        tile_trees = iter(_shares(n_trees, n_samples * n_parts))

        def tiles() -> Iterator[_Tile]:
            for sample in rng.permutation(len(self._growers))[:n_samples]:
                grower = self._growers[sample]
                drawn = shadows
                if shadows is not None and self.in_samples:
                    drawn = shadows.within(grower.members(), rng)
                for members, real, own_shadows in _deal_columns(columns, drawn, n_parts, rng):
                    views = Views.of(real, own_shadows, grower.rows)
                    yield _Tile.plan(grower, members, views, next(tile_trees), n_tries, rng)

        # Here a tile has all threads, so that one is in memory at a time. Workers take one each.
        outer, inner = threads.inline(), threads
        if self.binned.cluster is not None:
            outer, inner = inner, outer
        sums, counts = np.zeros((2, n_views)), np.zeros(n_views)
        for members, count, grown in outer.map(partial(_grow, self.binned, inner), tiles()):
            sums[:, members] += grown
            counts[members] += count
        return self._summarise(sums / counts, counts)

    def _summarise(self, moments: np.ndarray, n_trees: np.ndarray) -> np.ndarray:
        mean, mean_square = moments
        if self._settings.importance == "gain":
            return mean / (mean.sum() or 1.0)
        if self._settings.importance == "permutation":
            return mean * self._unit * self._unit
        error = np.sqrt(np.maximum(mean_square - mean**2, 0) / n_trees)
        # Where every tree loses the same, the score is large but finite.
        error = np.maximum(error, 1e-6 * np.abs(mean))
        return np.divide(mean, error, out=np.zeros_like(mean), where=error > 0)

    def _choose_grower(self, sample: Sample, n_splits: int) -> BitGrower | RowGrower:
        settings = self._settings
        on_rows = RowGrower(sample, settings)
        limits_leaves = settings.min_leaf > 1 or settings.min_split > 2
        if (
            settings.best_cuts
            or settings.bootstrap
            or settings.count_samples(len(sample.rows)) < len(sample.rows)
            or settings.importance != "gain"
            or (limits_leaves and (sample.weights != 1).any())
            or (not sample.by_class and settings.max_depth > _MAX_BINNED_TARGET_DEPTH)
        ):
            return on_rows
        on_bits = BitGrower(sample, settings, n_splits)
        return on_bits if on_bits.cycles_per_try <= on_rows.cycles_per_try else on_rows


def _count_splits(binned: BinnedTable, in_samples: bool) -> int:
    """How many random splits of each column a tile holds."""
    if (binned.n_bins + binned.has_gaps).max() <= 2:
        return 1
    n_cells = binned.n_rows * binned.n_columns
    if binned.zero_codes is not None and binned.codes.nnz < 0.05 * n_cells:
        return 2
    if in_samples:  # each of which draws its own
        return 4
    return 16 if n_cells <= 2**17 else 8


def _shares(total: int, n_parts: int) -> list[int]:
    return [(total + part) // n_parts for part in range(n_parts)]


def _deal_columns(
    columns: np.ndarray, shadows: Shadows | None, n_parts: int, rng: np.random.Generator
) -> list[tuple[slice | np.ndarray, np.ndarray, Shadows | None]]:
    """Random parts: their positions among all views, their columns, and those columns' shadows."""
    if n_parts == 1:
        return [(slice(None), columns, shadows)]
    part_of = rng.permutation(len(columns)) % n_parts
    parts: list[tuple[slice | np.ndarray, np.ndarray, Shadows | None]] = []
    for part in range(n_parts):
        real = np.flatnonzero(part_of == part)
        if shadows is None:
            parts.append((real, columns[real], None))
            continue
        own = np.flatnonzero(np.resize(part_of, len(shadows.columns)) == part)
        parts.append((np.concatenate([real, len(columns) + own]), columns[real], shadows.take(own)))
    return parts


class _Tile(NamedTuple):
    """With all its random streams, so that it grows alike wherever its columns are."""

    grower: BitGrower | RowGrower
    members: slice | np.ndarray  # its positions among all views
    views: Views
    streams: np.ndarray  # one for each view
    n_tries: int
    blocks: list[tuple[int, np.ndarray]]  # trees, and their stream

    @classmethod
    def plan(
        cls,
        grower: BitGrower | RowGrower,
        members: slice | np.ndarray,
        views: Views,
        n_trees: int,
        n_tries: int,
        rng: np.random.Generator,
    ) -> _Tile:
        n_tries = min(n_tries, len(views.columns))
        n_blocks = math.ceil(n_trees * n_tries * grower.cycles_per_try / _BLOCK_CYCLES)
        if n_blocks > 1:  # an even number, so that two threads end together
            n_blocks += n_blocks % 2
        counts = _shares(n_trees, max(min(n_blocks, n_trees, _MAX_BLOCKS), 1))
        streams = rng.bit_generator.random_raw(len(views.columns))
        return cls(grower, members, views, streams, n_tries, [(n, new_stream(rng)) for n in counts])


def _grow(
    binned: BinnedTable, threads: Executor, tile: _Tile
) -> tuple[slice | np.ndarray, int, np.ndarray]:
    """The tile's members and trees, and the sums of their importances and squares, (2, views)."""
    grower, (columns, order_of, shifts, orders) = tile.grower, tile.views
    kinds = binned.n_bins[columns], binned.has_gaps[columns], binned.is_category[columns]
    prepare = partial(_prepare, grower.preparation, orders, threads)
    grow = partial(_grow_blocks, grower, kinds, tile.n_tries, tile.blocks, threads)
    grown = binned.by_columns(prepare, columns, order_of, shifts, tile.streams, then=grow)
    return tile.members, sum(count for count, _ in tile.blocks), grown


def _prepare(
    preparation: Callable[[ViewReader, np.ndarray, Executor], np.ndarray],
    orders: np.ndarray,
    threads: Executor,
    binned: BinnedTable,
    *entries: np.ndarray,
) -> np.ndarray:
    columns, order_of, shifts, streams = entries
    reader = ViewReader(binned, Views(columns, order_of, shifts, orders))
    return preparation(reader, streams, threads)


def _grow_blocks(
    grower: BitGrower | RowGrower,
    kinds: tuple[np.ndarray, ...],
    n_tries: int,
    blocks: list[tuple[int, np.ndarray]],
    threads: Executor,
    prepared: np.ndarray,
) -> np.ndarray:
    def grow(block: tuple[int, np.ndarray]) -> np.ndarray:
        # A stream is copied, since Dask may repeat a task.
        return grower.grow(prepared, kinds, block[0], n_tries, block[1].copy(), threads.stop)

    return sum(threads.map(grow, blocks), np.zeros((2, len(prepared))))
