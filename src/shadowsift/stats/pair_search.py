"""Choose each column's partner: all pairs meet as bits, and the best few as scores."""

from typing import Any, NamedTuple

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.kernels import pairs as kernels

# Signs keep about half of a pair's chi-square, so one that could pass is among the first few.
N_SHORTLISTED = 16
_BLOCK_WORDS = 2**13  # of the columns that meet a tile in turn: 64 kB, which stay in the cache
_TASK_WORDS = 2**22  # about a millisecond, which is worth a thread


class Signs(NamedTuple):
    """As `kernels.search_partners` reads them. Columns are filled up to whole tiles."""

    bits: np.ndarray
    ends: np.ndarray  # of each band's words
    means: np.ndarray  # (bands, columns): the count of ones, over the root of the band's rows
    scales: np.ndarray  # (bands, columns): 1 over the standard deviation
    own: np.ndarray
    shared: np.ndarray
    sign: np.float32
    head_starts: np.ndarray


def choose_partners(
    scores: np.ndarray,
    bands: np.ndarray,
    amounts: np.ndarray,
    n_effective: float,
    head_starts: np.ndarray,
    threads: Executor,
) -> np.ndarray:
    """For each of the `scores`, (columns, rows), the one whose product with it follows `amounts`.

    Those are (rows, outputs); of several outputs, the `bands` are the classes. A partner's head
    start is added to the chi-square.
    """
    n_columns, n_rows = scores.shape
    signs = _as_signs(scores, bands, amounts, head_starts)
    n_words = signs.bits.shape[1]
    n_tasks = np.clip(n_columns**2 * n_words // 2 // _TASK_WORDS, 1, 2 * threads.capacity)
    # Later columns meet fewer, so each task takes blocks from all over.
    blocks = spans(n_columns, min(_BLOCK_WORDS // n_words, n_columns // (8 * n_tasks)))
    tasks = [(n_columns, blocks[first::n_tasks]) for first in range(n_tasks)]
    keys = np.empty((n_columns, 0), np.int64)
    for found in (threads if n_tasks > 1 else threads.inline()).spread(_search, signs, tasks):
        keys = np.sort(np.hstack([keys, found]))[:, -min(N_SHORTLISTED, n_columns - 1) :]
    shortlist = np.sort(keys & (2**kernels.PARTNER_BITS - 1))
    strengths, by_output = np.empty(shortlist.shape), np.ascontiguousarray(amounts.T, np.float32)
    threads.run(
        lambda at: kernels.weigh_partners(
            scores, at.start, shortlist[at], by_output, strengths[at]
        ),
        spans(n_columns, _TASK_WORDS // 8 // n_rows),
    )
    best = (strengths / n_effective + head_starts[shortlist]).argmax(axis=1)
    return shortlist[np.arange(n_columns), best]


def _search(signs: Signs, task: tuple[int, list[slice]], threads: Executor) -> np.ndarray:
    n_columns, blocks = task
    keys = np.full((n_columns, N_SHORTLISTED), -1)
    state = keys, np.full(len(signs.head_starts), -1, np.float32), np.empty(8, np.float32)
    threads.run(lambda at: kernels.search_partners((*signs,), at.start, at.stop, *state), blocks)
    return keys


def _as_signs(
    scores: np.ndarray, bands: np.ndarray, amounts: np.ndarray, head_starts: np.ndarray
) -> Signs:
    (n_columns, n_rows), width = scores.shape, -(-len(scores) // 8) * 8
    members = [np.flatnonzero(bands == band) for band in np.flatnonzero(np.bincount(bands))]
    sizes = np.array([*map(len, members)])
    ends = np.cumsum(n_words := -(-sizes // 64))
    words = np.zeros((width, ends[-1]), np.uint64)
    for span in spans(n_columns, _TASK_WORDS // 4 // n_rows):
        is_high = scores[span] > 0
        for rows, first in zip(members, 8 * (ends - n_words), strict=True):
            packed = np.packbits(is_high.take(rows, axis=1), axis=1)
            words.view(np.uint8)[span, first : first + packed.shape[1]] = packed
    counts = np.add.reduceat(np.bitwise_count(words), ends - n_words, axis=1, dtype=float).T
    shares = counts / sizes[:, None]
    scales = np.where(shares % 1 > 0, shares * (1 - shares), np.inf) ** -0.5
    if by_class := amounts.shape[1] > 1:
        own, shared = 1 / sizes, np.full(len(sizes), n_rows**-0.5)
    else:
        shared = np.array([amounts[rows, 0].mean(dtype=float) for rows in members])
        own, shared = 0 * sizes, shared / np.sqrt(shared**2 @ sizes + 1e-30)
    bits = words.reshape(-1, 8, ends[-1]).swapaxes(1, 2).copy()
    means, padded = counts / np.sqrt(sizes[:, None]), np.resize(head_starts, width)
    floats: Any = (np.ascontiguousarray(x, np.float32) for x in (means, scales, own, shared))
    rest = np.float32(-1 if by_class else 1), padded.astype(np.float32)
    return Signs._make([bits, ends.astype(np.uint64), *floats, *rest])
