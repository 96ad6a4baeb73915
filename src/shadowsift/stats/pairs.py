"""P-values for interactions: does the correlation of two columns change with the target?

Columns are ranked within bands of the target, which takes out what each does alone. So two
effects that merely add up show nothing, and neither does a column that only cancels noise in
another.
"""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.threads import spans
from shadowsift.stats.blocks import judge_vectors
from shadowsift.stats.kernels.pairs import rank_in_bands
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.pair_search import choose_partners
from shadowsift.stats.tails import log_chi_square_tail
from shadowsift.table import BinnedTable
from shadowsift.table.shared import as_slice

MAX_COLUMNS = 50_000  # take some seconds, and the time grows with the square
_CELLS, _MOST_CELLS = 2**23, 5e7  # 32 MB of scores, and 200 MB for the widest tables
_LEAST_ROWS = 2048  # show a product's correlation of 0.15 with the target among millions of pairs
_MAX_BANDS, _LEAST_BAND = 8, 40  # rows
_LEAST_VARIED = 4  # rows that differ from all others; the words of a sparse table seldom have them
_BLOCK_CELLS = 2**18  # stay in the cache


class PairTests(NamedTuple):
    # For each column, with the price of searching the partners paid. NaN if it hardly varies.
    log_p: np.ndarray
    partners: np.ndarray


def examine_pairs(
    binned: BinnedTable,
    outcome: Outcome,
    favoured: np.ndarray,
    is_given: np.ndarray,
    threads: Executor,
) -> PairTests:
    """The `favoured` and the given columns are the likeliest partners, and get half the rate."""
    n_columns, bands = binned.n_columns, _bands(outcome)
    size = np.clip(_LEAST_ROWS, _CELLS / n_columns, _MOST_CELLS / n_columns)
    rows = _sample(bands if outcome.baseline is None else 0 * bands, outcome.weights, size)
    limits.release_memory(binned.codes.size)
    codes = binned.codes_at(slice(None), rows)
    usual = np.sort(codes[:, : 2 * _LEAST_VARIED - 1])[:, min(_LEAST_VARIED, len(rows)) - 1, None]
    varied = np.flatnonzero(np.count_nonzero(codes != usual, axis=1) >= _LEAST_VARIED)
    log_p, partners = np.full(n_columns, np.nan), np.arange(n_columns)
    if len(varied) > 1:
        codes, kinds = codes[as_slice(varied)], ((favoured | is_given)[varied], is_given[varied])
        with binned.cluster.again(threads.count) if binned.cluster else nullcontext(threads) as own:
            log_p[varied], places = _examine(codes, bands[rows], outcome.take(rows), *kinds, own)
        partners[varied] = varied[places]
    return PairTests(log_p, partners)


def _examine(
    codes: np.ndarray,
    bands: np.ndarray,
    outcome: Outcome,
    favoured: np.ndarray,
    is_given: np.ndarray,
    threads: Executor,
) -> PairTests:
    scores, one_band = np.empty(codes.shape, np.float32), 0 * bands
    blocks, n_codes = spans(len(codes), _BLOCK_CELLS // len(bands)), int(codes.max()) + 1
    workers = threads if len(blocks) > 1 else threads.inline()

    def rank_within(bands: np.ndarray) -> None:
        work = (int(bands.max()) + 1, n_codes)
        workers.run(
            lambda at: rank_in_bands(codes[at], bands, outcome.weights, np.empty(work), scores[at]),
            blocks,
        )
        _take_out_given(scores, outcome, is_given)

    def for_products(test: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        return np.hstack([*workers.map(lambda at: test(scores[at] * scores[partners[at]]), blocks)])

    outputs = outcome.outputs
    amounts = outcome.weights[:, None] * outputs
    spread = np.average(outputs**2, 0, outcome.weights) if outcome.by_class else 1
    # Bands of residuals differ in what the baseline allows for, so there they only have a veto.
    has_baseline = outcome.baseline is not None
    rank_within(one_band if has_baseline else bands)
    odds = np.where(favoured, 1 + len(codes) / max(favoured.sum(), 1), 1)
    partners = choose_partners(scores, bands, amounts, outcome.n_rows, 2 * np.log(odds), workers)
    as_if_independent = partial(_test_products, amounts=amounts, spread=spread, outcome=outcome)
    log_p = for_products(as_if_independent)
    if not outcome.rows.are_independent:
        if not has_baseline:  # bands would tie the products to the target, alike in every block
            rank_within(one_band)
        in_blocks = partial(judge_vectors, weights=outcome.weights, layers=outcome.layers)
        log_p = np.maximum(log_p, for_products(in_blocks))
    if has_baseline:
        rank_within(bands)
        np.maximum(log_p, for_products(as_if_independent), out=log_p, where=~is_given[partners])
    return PairTests(np.minimum(log_p + np.log((odds.sum() - odds) / odds[partners]), 0), partners)


def _test_products(
    products: np.ndarray, amounts: np.ndarray, spread: np.ndarray | int, outcome: Outcome
) -> np.ndarray:
    products -= (products @ outcome.weights)[:, None] / np.float32(outcome.n_rows)
    squares, n_outputs = products**2, amounts.shape[1]
    # Products of rare values are lopsided, and each estimate of their variance can fall short:
    # that of independent columns, that of all rows, and that of the rows that count most.
    overall = np.maximum(squares @ outcome.weights / outcome.n_rows, 1)
    variances = np.maximum(overall[:, None] * (amounts**2).sum(axis=0), squares @ amounts**2)
    statistic = ((products @ amounts) ** 2 * spread / (variances + 1e-30)).sum(axis=1, dtype=float)
    return log_chi_square_tail(statistic, np.array(max(n_outputs - 1, 1)))


def _take_out_given(scores: np.ndarray, outcome: Outcome, is_given: np.ndarray) -> None:
    """Or a column that follows a given one would take that one's part in an interaction."""
    if outcome.given_projection is not None:
        for span in spans(len(scores), _CELLS // 2 // scores.shape[1]):
            rests = outcome.given_projection.residuals(scores[span])
            rests /= np.sqrt(rests**2 @ outcome.weights / outcome.n_rows + 1e-3)[:, None]
            scores[span] = np.where(is_given[span, None], scores[span], rests)


def _bands(outcome: Outcome) -> np.ndarray:
    """The classes, or ranges of about equal size."""
    if outcome.by_class:
        return outcome.merged_classes
    counted = outcome.values[outcome.weights > 0].astype(np.float32)
    count = np.clip(len(counted) // _LEAST_BAND, 2, _MAX_BANDS)
    cuts = np.unique(np.quantile(counted, np.arange(1, count) / count, method="lower"))
    if cuts[-1] == counted.max():  # the highest value is common, and becomes a band
        cuts[-1] = counted[counted < cuts[-1]].max(initial=counted.min())
    return sum(
        (outcome.values > cut for cut in np.unique(cuts)), np.zeros(len(outcome.values), np.uint8)
    )


def _sample(bands: np.ndarray, weights: np.ndarray, size: float) -> np.ndarray:
    """About `size` of the rows that have weight, thinning the common bands first."""
    counted = weights > 0
    if np.count_nonzero(counted) > size:
        counts = np.bincount(bands[counted])
        chances = size / np.count_nonzero(counts) / np.maximum(counts, 1)
        rng = np.random.default_rng(0)
        for span in spans(len(counted), 2**16):  # to save memory
            part = counted[span]
            own = bands[span][part]
            part[part.copy()] = rng.random(len(own)) < chances[own]
    return np.flatnonzero(counted)
