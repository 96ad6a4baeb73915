"""Cut a table's columns into blocks for a cluster's workers, and make one table of those."""

from collections import ChainMap
from collections.abc import Collection, Sequence
from functools import partial
from itertools import chain, pairwise
from operator import attrgetter
from typing import TYPE_CHECKING

import numpy as np

from shadowsift.runtime.cluster import DaskExecutor, HeldByWorker
from shadowsift.runtime.executor import Held
from shadowsift.table.shared import SharedCodes
from shadowsift.table.streamed.codes import Codes, coded_table, detail_types
from shadowsift.table.streamed.outline import Outline
from shadowsift.table.streamed.pieces import Group, make_groups
from shadowsift.table.table import Table

if TYPE_CHECKING:
    from distributed import Future

_BLOCKS_PER_THREAD = 3  # so that work can move, and a dead worker's share can be divided
_MOST_BLOCK_BYTES = 2**28  # a worker holds one twice as it sends, receives or joins it


def cut_blocks(
    names: Sequence[str], categories: Collection[str], height: int | None, count: int
) -> list[list[Group]]:
    """At most `count` blocks of neighbouring columns, each in the groups in which it is read."""
    count = min(count, len(names))
    ends = np.arange(count + 1) * len(names) // count
    return [
        make_groups(names[start:stop], categories, height, len(names))
        for start, stop in pairwise(ends.tolist())
    ]


def count_blocks(cluster: DaskExecutor, n_cells: int) -> int:
    """The same number for each thread."""
    n_threads = cluster.capacity
    return n_threads * max(_BLOCKS_PER_THREAD, -(-n_cells // (_MOST_BLOCK_BYTES * n_threads)))


def share(
    cluster: DaskExecutor,
    outlines: Sequence[Sequence[Outline]],
    blocks: list["Future"],
    n_rows: int,
) -> Table:
    """From the `Codes` of each block. Of their cells, only the few exact columns come here."""
    exact = cluster.results([cluster.submit(attrgetter("exact"), own) for own in blocks], "Binning")
    details: dict[str, Held[np.ndarray]] = {
        name: HeldByWorker(cluster, cluster.submit(partial(_detail, name), block))
        for own, block in zip(outlines, blocks, strict=True)
        for name in detail_types(own)
    }
    widths = [sum(len(outline.group.names) for outline in own) for own in outlines]
    arrays = [cluster.submit(attrgetter("codes"), block) for block in blocks]
    codes = SharedCodes.side_by_side(cluster, arrays, widths, n_rows)
    return coded_table([*chain(*outlines)], codes, ChainMap(*exact), details)


def _detail(name: str, block: Codes) -> np.ndarray:
    return block.details[name]
