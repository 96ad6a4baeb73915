"""Curves, steps and products of the given columns, and a greedy choice among them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri, ndtri

from shadowsift.runtime.threads import spans
from shadowsift.stats.given.projection import CACHED_CELLS, Design, Projection, standardised

_BINS = 2048  # of ranks, in which a curve is level
_MAX_FACTORS, _MAX_LEVEL_FACTORS = 24, 8  # a few hundred products
_NEW_SHARE = 1e-4  # of its variance; a term with less beyond the others is one of them
# Chi-squares that a term must reach. The few plain curves get the benefit of the doubt.
PLAIN_BAR, BAR = 3.0, 9.0
_CHANCE = 0.03  # that a straight model is taken for a wrong one, by each of two tests
N_PLAIN_CURVES = 3

_MIDDLES = (np.arange(_BINS) + 0.5) / _BINS
_NORMAL = ndtri(_MIDDLES)
# (curves, bins): three powers of the normal score, and then ever shorter waves.
_CURVES = np.vstack(
    [_NORMAL, _NORMAL**2 - 1, _NORMAL**3, np.cos(np.pi * np.outer(np.arange(1, 46), _MIDDLES))]
)


class Offer(NamedTuple):
    """Some terms, which are never all worked out for all rows."""

    bars: np.ndarray
    at: Callable[[np.ndarray, np.ndarray | slice], np.ndarray]  # (terms, rows) -> their values
    sums: Callable[[np.ndarray], np.ndarray]  # of each term times a vector, over all rows


def offer_values(terms: np.ndarray, bar: float) -> Offer:
    return Offer(np.full(len(terms), bar), lambda at, rows: terms[at][:, rows], terms.__matmul__)


def offer_curves(ranks: np.ndarray, most: int) -> list[Offer]:
    return [_curves_of(own, most) for own in ranks if own.max() > 2]


def _curves_of(ranks: np.ndarray, most: int) -> Offer:
    counts = np.bincount(ranks)[1:]
    places = (counts.cumsum() - counts / 2) / counts.sum() * _BINS
    bins = np.append(0, np.minimum(places, _BINS - 1)).astype(np.int16)[ranks]
    curves = _CURVES[: min(most, 2 * len(counts))]
    return Offer(
        np.where(np.arange(len(curves)) < N_PLAIN_CURVES, PLAIN_BAR, BAR),
        lambda at, rows: curves[at].take(bins[rows], 1),
        lambda vector: curves @ np.bincount(bins, vector, _BINS),
    )


def offer_steps(
    ranks: np.ndarray, rows: np.ndarray | slice, responses: np.ndarray, variances: np.ndarray
) -> Offer:
    """For each column, a step where the responses on its two sides differ most, at some `rows`."""
    cuts = np.zeros((len(ranks), 1), np.intp)
    for cut, own in zip(cuts, ranks[:, rows], strict=True):
        below = np.bincount(own, variances).cumsum() / variances.sum()
        squares = sum(np.bincount(own, response).cumsum() ** 2 for response in responses)
        cut[0] = (squares / (below * (1 - below) + 1e-3)).argmax()
    return Offer(
        np.full(len(ranks), BAR),
        lambda at, rows: (ranks[:, rows][at] > cuts[at]).astype(np.float64),
        lambda vector: np.array(
            [vector @ (own > cut) for own, cut in zip(ranks, cuts, strict=True)]
        ),
    )


def offer_products(design: Design, n_plain: int) -> Offer:
    """Of a plain term or a common level with another, or with a term that was chosen later."""
    counts = np.bincount(design.levels)
    common = np.argsort(-counts)[: min(_MAX_LEVEL_FACTORS, np.count_nonzero(counts) - 1)]
    plain = [*design.terms[: min(n_plain, _MAX_FACTORS)], *(design.levels == common[:, None])]
    factors = [*plain, *design.terms[n_plain:][:_MAX_FACTORS]]  # stacking all rows would be slow
    ones, others = np.triu_indices(len(plain), 0, len(factors))

    def products(at: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        used, (left, right) = np.unique([ones[at], others[at]], return_inverse=True)
        dtype = np.float64 if isinstance(rows, slice) else np.float32  # a sample needs less
        own = np.empty((len(used), len(design.levels[rows])), dtype)
        for out, factor in zip(own, used, strict=True):
            out[:] = factors[factor][rows]
        return own[left] * own[right]

    def sums(vector: np.ndarray) -> np.ndarray:
        totals = np.zeros((len(plain), len(factors)))
        for span in spans(len(vector), CACHED_CELLS // len(factors)):
            own = np.array([factor[span] for factor in factors], float)
            totals += (own[: len(plain)] * vector[span]) @ own.T
        return totals[ones, others]

    return Offer(np.full(len(ones), BAR), products, sums)


class Market:
    """Offered terms, less what a design explains of them, on a sample of the rows."""

    def __init__(
        self,
        offers: Sequence[Offer],
        projection: Projection,
        rows: np.ndarray,
        subjects: np.ndarray | None,
    ) -> None:
        """The `projection` is for these `rows`."""
        self._offers, self._members = offers, None
        if subjects is not None:
            self._members = sparse.csr_array(
                (np.ones(len(rows)), (range(len(rows)), subjects[rows]))
            )
        self.bars = np.concatenate([offer.bars for offer in offers])
        values = np.vstack([own.at(np.arange(len(own.bars)), rows) for own in offers], dtype="f4")
        weights = (projection.weights / projection.weights.sum()).astype(np.float32)
        self._least = _NEW_SHARE * (values**2 @ weights) + 1e-12
        self.rests = projection.residuals(values) * np.sqrt(weights)
        self.sizes = np.einsum("tr,tr->t", self.rests, self.rests, dtype=np.float64) + 1e-13

    def sums(self, vector: np.ndarray) -> np.ndarray:
        return np.concatenate([offer.sums(vector) for offer in self._offers])

    def inflations(self, responses: np.ndarray) -> np.ndarray | float:
        """(terms, responses): what the likeness of a subject's rows adds to a tie's variance."""
        if self._members is None:
            return 0.0
        of_terms, of_responses, most = (
            ((vectors @ self._members) ** 2).sum(axis=1) / ((vectors**2).sum(axis=1) + 1e-30) - 1
            for vectors in (self.rests, responses, np.ones((1, self.rests.shape[1])))
        )
        return np.outer(of_terms.clip(0), of_responses.clip(0)) / (most + 1e-9)

    def is_wanted(self, chi_squares: np.ndarray) -> bool:
        """Whether one term stands out among all, or the plain ones do together."""
        is_new = self.sizes > self._least
        is_plain = is_new & (self.bars == PLAIN_BAR)
        if chi_squares[is_new].max(initial=0) > chdtri(1, _CHANCE / max(is_new.sum(), 1)):
            return True
        if not is_plain.any():
            return False
        units = self.rests[is_plain] / np.sqrt(self.sizes[is_plain])[:, None]
        overlap = ((units @ units.T) ** 2).sum() / len(units)  # Satterthwaite's
        return bool(
            chi_squares[is_plain, 0].sum() > overlap * chdtri(len(units) / overlap, _CHANCE)
        )

    def choose(self, ties: np.ndarray, bars: np.ndarray, most: int) -> list[np.ndarray]:
        """The terms, for all rows, that explain some response beyond its bar, one after another.

        `ties`, (terms, responses), are the covariances of the `rests` with responses of variance
        1. `bars` are shares of the variance that is left.
        """
        rests, ties, left = self.rests, ties.copy(), np.ones(ties.shape[1])
        sizes = self.sizes.copy()
        picks: list[int] = []
        units = np.empty((most, rests.shape[1]), np.float32)
        while len(picks) < most and ties.size:
            merits = ties**2 / bars / left / np.where(sizes > self._least, sizes, np.inf)[:, None]
            if not (passes := merits.max(axis=1) > 1).any():
                break
            pick = int((merits.sum(axis=1) * passes).argmax())
            earlier, root = units[: len(picks)], np.sqrt(sizes[pick])
            units[len(picks)] = (rests[pick] - (earlier @ rests[pick]) @ earlier) / root
            overlaps, explained = rests @ units[len(picks)], ties[pick] / root
            ties -= np.outer(overlaps, explained)
            sizes, left = sizes - overlaps**2, np.maximum(left - explained**2, 0.02)
            sizes[pick] = 0
            picks.append(pick)
        starts = np.cumsum([0, *(len(offer.bars) for offer in self._offers)])
        owners = np.searchsorted(starts, picks, "right") - 1
        return [
            standardised(self._offers[owner].at(np.array([pick - starts[owner]]), slice(None)))
            for owner, pick in zip(owners, picks, strict=True)
        ]
