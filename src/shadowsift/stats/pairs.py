"""P-values for interactions: does the correlation of two columns change with the target?

Columns are ranked within bands of the target, which takes out what each does alone. So two
effects that merely add up show nothing, and neither does a column that only cancels noise in
another.
"""

from typing import NamedTuple

import numpy as np

from shadowsift.runtime import limits
from shadowsift.runtime.threads import spans
from shadowsift.stats.blocks import judge_vectors
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.tails import log_chi_square_tail
from shadowsift.table import BinnedTable

MAX_COLUMNS = 2500  # the time grows with the square, and the rows cannot be thinned further
_PRODUCTS = 1e10  # about a tenth of a second
_CELLS = 2**23  # 32 MB of scores
_LEAST_ROWS = 1024  # show a product's correlation of 0.2 with the target among millions of pairs
_MAX_BANDS, _LEAST_BAND = 8, 40  # rows


class PairTests(NamedTuple):
    log_p: np.ndarray  # for each column, with the price of searching the partners paid
    partners: np.ndarray


def examine_pairs(
    binned: BinnedTable, outcome: Outcome, favoured: np.ndarray, is_given: np.ndarray
) -> PairTests:
    """The `favoured` and the given columns are the likeliest partners, and get half the rate."""
    n_columns, favoured = binned.n_columns, favoured | is_given
    bands, one_band = _bands(outcome), np.zeros(binned.n_rows, np.uint8)
    n_outputs = int(bands.max()) + 1 if outcome.by_class else 1
    most = min(_PRODUCTS / n_columns**2 / n_outputs, _CELLS / n_columns)
    # Bands of residuals differ in what the baseline allows for, so there they only have a veto.
    first, second = (bands, one_band) if outcome.baseline is None else (one_band, bands)
    rows = _sample(first, outcome.weights, max(_LEAST_ROWS, most))
    outcome = outcome.take(rows)
    limits.release_memory(binned.codes.size)

    def ranks(bands: np.ndarray) -> np.ndarray:
        scores = _ranks_in_bands(binned, rows, bands[rows], outcome.weights)
        return _beyond_given(scores, outcome, is_given)

    scores = ranks(first)
    amounts = outcome.weights[:, None] * outcome.outputs
    odds = np.where(favoured, 1 + n_columns / max(favoured.sum(), 1), 1)
    head_starts = (2 * np.log(odds) * outcome.n_rows).astype(np.float32)
    log_p, partners = np.empty(n_columns), np.empty(n_columns, np.intp)
    blocks = spans(n_columns, min(512, _CELLS // 8 // len(rows)))
    for span in blocks:
        own = scores[span]
        strengths = sum(((own * amount) @ scores.T) ** 2 for amount in amounts.T) + head_starts
        np.fill_diagonal(strengths[:, span], -1)
        partners[span] = strengths.argmax(axis=1)
        log_p[span] = _test_products(own * scores[partners[span]], amounts, outcome)
    if not outcome.rows.are_independent:
        # Bands would tie the products of dependent rows to the target, alike in every block.
        scores = scores if first is one_band else ranks(one_band)
        for span in blocks:
            products = scores[span] * scores[partners[span]]
            in_blocks = judge_vectors(products, outcome.weights, outcome.layers)
            log_p[span] = np.maximum(log_p[span], in_blocks)
    if second is bands:
        scores = ranks(bands)
        for span in blocks:
            in_bands = _test_products(scores[span] * scores[partners[span]], amounts, outcome)
            np.maximum(log_p[span], in_bands, out=log_p[span], where=~is_given[partners[span]])
    return PairTests(np.minimum(log_p + np.log((odds.sum() - odds) / odds[partners]), 0), partners)


def _test_products(products: np.ndarray, amounts: np.ndarray, outcome: Outcome) -> np.ndarray:
    products -= (products @ outcome.weights)[:, None] / np.float32(outcome.n_rows)
    squares, n_outputs = products**2, amounts.shape[1]
    # Products of rare values are lopsided, and each estimate of their variance can fall short:
    # that of independent columns, that of all rows, and that of the rows that count most.
    overall = np.maximum(squares @ outcome.weights / outcome.n_rows, 1)
    variances = np.maximum(overall[:, None] * (amounts**2).sum(axis=0), squares @ amounts**2)
    spread = np.average(outcome.outputs**2, 0, outcome.weights) if outcome.by_class else 1
    statistic = ((products @ amounts) ** 2 * spread / (variances + 1e-30)).sum(axis=1, dtype=float)
    return log_chi_square_tail(statistic, np.array(max(n_outputs - 1, 1)))


def _beyond_given(scores: np.ndarray, outcome: Outcome, is_given: np.ndarray) -> np.ndarray:
    """Or a column that follows a given one would take that one's part in an interaction."""
    if outcome.given_projection is not None:
        for span in spans(len(scores), _CELLS // 2 // scores.shape[1]):
            rests = outcome.given_projection.residuals(scores[span])
            rests /= np.sqrt(rests**2 @ outcome.weights / outcome.n_rows + 1e-3)[:, None]
            scores[span] = np.where(is_given[span, None], scores[span], rests)
    return scores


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


def _ranks_in_bands(
    binned: BinnedTable, rows: np.ndarray, bands: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """(columns, rows): mid-ranks, with a mean of 0 and a variance of 1 in each band."""
    scores = np.empty((binned.n_columns, len(rows)), np.float32)
    n_bands, n_codes = int(bands.max()) + 1, int(binned.n_bins.max()) + 1
    for span in spans(binned.n_columns, min(256, 2**19 // len(rows))):
        codes = binned.codes_at(span, rows)
        shape = len(codes), n_bands, n_codes
        cells = (np.arange(len(codes))[:, None] * n_bands + bands) * n_codes + codes
        counts = np.bincount(cells.ravel(), np.tile(weights, len(codes)), np.prod(shape))
        counts = counts.reshape(shape)
        totals = counts.sum(axis=2, keepdims=True) + 1e-30
        ranks = (counts.cumsum(axis=2) - counts / 2) / totals - 0.5
        variances = (counts * ranks**2).sum(axis=2, keepdims=True) / totals
        scores[span] = (ranks / np.sqrt(variances + 1e-9)).take(cells)
    return scores
