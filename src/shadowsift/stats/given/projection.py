"""Weighted least squares on some terms and on the levels of one category."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

_COLLINEAR = 1e-9  # a direction with this share of the largest variance is a rounding error
_FEW_LEVELS = 32  # up to here, a dense product is the faster


class Design(NamedTuple):
    """The levels cost no term each, so there may be any number of them."""

    levels: np.ndarray  # of each row
    terms: np.ndarray  # (terms, rows), standardised

    @property
    def is_bare(self) -> bool:
        return not (len(self.terms) or self.levels.any())

    def plus(self, terms: np.ndarray) -> Design:
        return Design(self.levels, np.vstack([self.terms, terms]))

    def take(self, rows: np.ndarray) -> Design:
        return Design(self.levels[rows], self.terms.take(rows, 1))


def standardised(terms: np.ndarray) -> np.ndarray:
    """Each of (terms, rows) with a mean of 0 and a variance of 1. A gap is 0."""
    is_known = ~np.isnan(terms)
    terms = np.where(is_known, terms, 0.0)
    terms /= np.maximum(np.abs(terms).max(axis=1, keepdims=True), 1e-300)  # no square overflows
    terms -= terms.sum(axis=1, keepdims=True) / is_known.sum(axis=1, keepdims=True).clip(1)
    terms *= is_known
    deviations = terms.std(axis=1, keepdims=True)
    return terms / np.where(deviations > 1e-13, deviations, np.inf)


class Projection:
    """Vectors are (vectors, rows), or one of them. Terms are centred within each level."""

    def __init__(self, design: Design, weights: np.ndarray) -> None:
        self.design, self.weights = design, weights.astype(np.float64)
        levels, rows = design.levels, np.arange(len(weights))
        self.totals = np.maximum(np.bincount(levels, self.weights), 1e-300)
        self._shares = self.weights / self.totals[levels]
        if len(self.totals) > 1:
            self._shares = sparse.csr_array((self._shares, levels, np.append(rows, len(rows))))
        centred = design.terms - self._level_means(design.terms)
        variances, axes = np.linalg.eigh((centred * self.weights) @ centred.T)
        kept = variances > _COLLINEAR * max(variances.max(initial=0), self.totals.sum())
        self.variances, self.axes = variances[kept], axes[:, kept]
        # Orthonormal under the weights.
        self.basis = (self.axes / np.sqrt(self.variances)).T @ centred

    @cached_property
    def leverages(self) -> np.ndarray:
        own = 1 / self.totals[self.design.levels] + np.einsum("tr,tr->r", self.basis, self.basis)
        return np.minimum(self.weights * own, 1)

    @cached_property
    def share_left(self) -> float:
        """Of the variance of noise, after the projection."""
        return float(1 - self.weights @ self.leverages / self.weights.sum())

    def share_left_of(self, units: np.ndarray) -> float:
        """The same for noise that is alike within each unit, such as a subject, beyond its mean."""
        rows, totals = np.arange(len(units)), np.bincount(units, self.weights)
        members = sparse.csr_array((self.weights / np.sqrt(totals + 1e-300)[units], (rows, units)))
        in_levels = sparse.csr_array((np.ones(len(rows)), (self.design.levels, rows))) @ members
        n_used = (in_levels.power(2).sum(axis=1) / self.totals).sum()
        n_used += ((self.basis @ members) ** 2).sum()
        n_units = int(np.count_nonzero(totals))
        return max(n_units - float(n_used), 0) / max(n_units - 1, 1)

    def residuals(self, vectors: np.ndarray) -> np.ndarray:
        basis, weighted = self._singles if vectors.dtype == np.float32 else (self.basis, None)
        rest = vectors - self._level_means(vectors)
        rest -= ((rest * self.weights) @ basis.T if weighted is None else rest @ weighted) @ basis
        return rest

    @cached_property
    def _singles(self) -> tuple[np.ndarray, np.ndarray]:
        return self.basis.astype(np.float32), (self.basis * self.weights).astype(np.float32).T

    def _level_means(self, vectors: np.ndarray) -> np.ndarray:
        if self._shares.ndim == 1:
            return (vectors @ self._shares.astype(vectors.dtype))[..., None]
        if vectors.ndim == 2 and self._shares.shape[1] <= _FEW_LEVELS:
            means = vectors @ self._shares.astype(vectors.dtype).toarray()
        else:
            means = np.ascontiguousarray(vectors @ self._shares.astype(vectors.dtype))
        return means.take(self.design.levels, -1)
