"""Weighted least squares on some terms and on the levels of one category."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from shadowsift.runtime.threads import spans

_COLLINEAR = 1e-9  # a direction with this share of the largest variance is a rounding error
CACHED_CELLS, _ROWS_PER_TERM = 2**17, 200
_FEW_LEVELS = 32  # up to here, a dense product is the faster


class Design(NamedTuple):
    """The levels cost no term each, so there may be any number of them."""

    levels: np.ndarray  # of each row
    terms: np.ndarray  # (terms, rows), standardised

    @property
    def is_bare(self) -> bool:
        return not (len(self.terms) or self.levels.any())

    def plus(self, *terms: np.ndarray) -> Design:
        return Design(self.levels, np.vstack([self.terms, *terms])) if terms else self

    def take(self, rows: np.ndarray) -> Design:
        return Design(self.levels[rows], self.terms.take(rows, 1))


def standardised(terms: np.ndarray) -> np.ndarray:
    """Each of (terms, rows) with a mean of 0 and a variance of 1. A gap is 0."""
    scores = np.zeros(terms.shape)
    for span in spans(len(terms), CACHED_CELLS // terms.shape[1]):
        is_known, own = ~np.isnan(terms[span]), scores[span]
        np.copyto(own, terms[span], where=is_known)
        own /= np.maximum(np.abs(own).max(axis=1, keepdims=True), 1e-300)  # no square overflows
        own -= own.sum(axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True).clip(1)
        own *= is_known
        deviations = np.sqrt(np.einsum("tr,tr->t", own, own) / own.shape[1])
        own /= np.where(deviations > 1e-13, deviations, np.inf)[:, None]
    return scores


class Projection:
    """Vectors are (vectors, rows), or one of them, in float32 or float64.

    The terms, centred within each level and whitened, make a *basis* that is orthonormal under the
    weights. It is never written out, since that would cost a tall table more than all else.
    """

    def __init__(self, design: Design, weights: np.ndarray) -> None:
        self.design, self.weights = design, weights.astype(np.float64)
        (levels, terms), rows = design, np.arange(len(weights) + 1)
        self.totals = np.maximum(np.bincount(levels, self.weights), 1e-300)
        self._members = sparse.csr_array((np.ones(len(levels), np.float32), levels, rows))
        gram, sums = np.zeros((len(terms), len(terms))), np.zeros((len(terms), len(self.totals)))
        for span in spans(len(levels), max(CACHED_CELLS // max(len(terms), 1), len(self.totals))):
            roots = np.sqrt(self.weights[span])
            scaled = terms[:, span] * roots
            gram += scaled @ scaled.T
            sums += _sums(scaled * roots, self._members[span])
        self._means = sums / self.totals
        variances, axes = np.linalg.eigh(gram - self._means @ sums.T)
        kept = variances > _COLLINEAR * max(variances.max(initial=0), self.totals.sum())
        self.variances, self.axes = variances[kept], axes[:, kept]
        self._whitening = self.axes / np.sqrt(self.variances)

    def coordinates(self, vectors: np.ndarray) -> np.ndarray:
        """Their plain products with the basis."""
        by_level = _sums(vectors, self._members)
        return (vectors @ self._terms_like(vectors).T - by_level @ self._means.T) @ self._whitening

    def combine(self, coordinates: np.ndarray, by_level: np.ndarray) -> np.ndarray:
        """A sum of the basis and of a value for each level, in the type of the latter."""
        slopes = coordinates @ self._whitening.T
        vectors = slopes.astype(by_level.dtype) @ self._terms_like(by_level)
        by_level = (by_level - slopes @ self._means).astype(by_level.dtype)
        vectors += by_level if len(self.totals) == 1 else by_level.take(self.design.levels, -1)
        return vectors

    def residuals(self, vectors: np.ndarray) -> np.ndarray:
        weighted = vectors * self.weights.astype(vectors.dtype)
        means = (_sums(weighted, self._members) / self.totals).astype(vectors.dtype)
        explained = self.combine(self.coordinates(weighted), means)
        return np.subtract(vectors, explained, out=explained)

    @cached_property
    def leverages(self) -> np.ndarray:
        levels, terms = self.design
        of_terms = np.full(len(levels), len(self.variances) / self.totals.sum())
        if len(levels) < _ROWS_PER_TERM * len(terms):  # else they hardly matter
            basis = self._whitening.T @ (terms - self._means.take(levels, 1))
            of_terms = np.einsum("tr,tr->r", basis, basis)
        return np.minimum(self.weights * (of_terms + 1 / self.totals[levels]), 1)

    @cached_property
    def share_left(self) -> float:
        """Of the variance of noise, after the projection."""
        return float(1 - self.weights @ self.leverages / self.weights.sum())

    def share_left_of(self, units: np.ndarray) -> float:
        """The same for noise that is alike within each unit, such as a subject, beyond its mean."""
        rows, totals = np.arange(len(units)), np.bincount(units, self.weights)
        members = sparse.csr_array((self.weights / np.sqrt(totals + 1e-300)[units], (rows, units)))
        in_levels = self._members.T @ members
        centred = self.design.terms @ members - self._means @ in_levels
        n_used = (in_levels.power(2).sum(axis=1) / self.totals).sum()
        n_used += ((self._whitening.T @ centred) ** 2).sum()
        n_units = int(np.count_nonzero(totals))
        return max(n_units - float(n_used), 0) / max(n_units - 1, 1)

    def _terms_like(self, vectors: np.ndarray) -> np.ndarray:
        return self._single_terms if vectors.dtype == np.float32 else self.design.terms

    @cached_property
    def _single_terms(self) -> np.ndarray:
        return self.design.terms.astype(np.float32)


def _sums(vectors: np.ndarray, members: sparse.csr_array) -> np.ndarray:
    """By level."""
    if members.shape[1] == 1:
        return vectors.sum(axis=-1, keepdims=True)
    if vectors.ndim == 2 and members.shape[1] <= min(_FEW_LEVELS, len(vectors)):
        return vectors @ members.toarray().astype(vectors.dtype, copy=False)
    return vectors @ members
