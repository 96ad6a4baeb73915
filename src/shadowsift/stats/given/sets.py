"""Sets of terms that enter a model together, since each alone would be too faint to be chosen.

A number may be a code, such as that of a batch, with an effect for each value. And a term's slope
may differ from level to level.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtri

from shadowsift.stats.given.projection import standardised
from shadowsift.table.given import Given

_MAX_TERMS = 300  # in one set; name more codes as a category, whose levels cost no terms
_UNITS_PER_CODE, _UNITS_PER_SLOPE = 2, 4  # rows, or subjects
_MAX_SLOPES = 24  # terms whose slopes are tried
_MOST_OF_ONE = 12  # of chi-square, so that one step or one rare value does not decide


class TermSet(NamedTuple):
    """Its terms are a `factor` within each of some `groups` of rows but the first."""

    groups: np.ndarray
    factor: np.ndarray
    contrasts: sparse.csr_array  # (contrasts, tried rows), each of length 1 under the variances
    overlap: float  # how many contrasts are worth one

    def terms(self) -> np.ndarray:
        return standardised((self.groups == np.unique(self.groups)[1:, None]) * self.factor)


class TermSets:
    """They are tried on some rows; with subjects, on one row of each."""

    def __init__(
        self, given: Given, rows: np.ndarray, variances: np.ndarray, subjects: np.ndarray | None
    ) -> None:
        """`variances` are those of the `rows`, in any unit."""
        self._places, n_units = np.arange(len(rows)), len(given.levels)
        if subjects is not None:
            shuffled = np.random.default_rng(0).permutation(len(rows))
            self._places = shuffled[np.unique(subjects[rows[shuffled]], return_index=True)[1]]
            n_units = int(subjects.max()) + 1
        rows, variances = rows[self._places], variances[self._places]
        self._room = n_units / _UNITS_PER_CODE
        variances = variances / variances.mean()
        self._sets = [
            *_codes(given, rows, variances, n_units),
            *_slopes(given, rows, variances, n_units),
        ]

    def __len__(self) -> int:
        return len(self._sets)

    def are_shown(self, responses: np.ndarray, rate: float) -> np.ndarray:
        """For each set, whether a response shows it. `rate` is that of chance for each response."""
        responses = responses[:, self._places].T.copy()
        responses /= np.sqrt(np.mean(responses**2, axis=0) + 1e-30)
        shown = np.zeros(len(self._sets), bool)
        for at, own in enumerate(self._sets):
            sums = np.minimum((own.contrasts @ responses) ** 2, _MOST_OF_ONE).sum(axis=0)
            degrees = own.contrasts.shape[0] / own.overlap
            shown[at] = sums.max() > own.overlap * chdtri(degrees, rate / len(self._sets))
        return shown

    def terms(self, shown: np.ndarray) -> list[np.ndarray]:
        """Of as many of these sets as the rows allow."""
        found, room = [], self._room
        for at in np.flatnonzero(shown):
            if (size := len(np.unique(self._sets[at].groups)) - 1) <= room:
                found.append(self._sets[at].terms())
                room -= size
        return found


def _codes(
    given: Given, rows: np.ndarray, variances: np.ndarray, n_units: int
) -> Iterator[TermSet]:
    """Means that jump from one value to the next, as they do along no curve."""
    for ranks in given.ranks:
        if not 2 < ranks.max() <= min(_MAX_TERMS, n_units / _UNITS_PER_CODE):
            continue
        places = np.unique(ranks[rows], return_inverse=True)[1]
        sizes = np.bincount(places, variances)
        if len(sizes) > 1:
            means = sparse.csr_array((1 / sizes[places], (places, np.arange(len(rows)))))
            jumps = (means[1:] - means[:-1]) / np.sqrt(1 / sizes[1:] + 1 / sizes[:-1])[:, None]
            yield TermSet(ranks, np.ones(1), sparse.csr_array(jumps), overlap=1.5)


def _slopes(
    given: Given, rows: np.ndarray, variances: np.ndarray, n_units: int
) -> Iterator[TermSet]:
    if not 1 < given.levels.max() < min(_MAX_TERMS, n_units / _UNITS_PER_SLOPE):
        return
    places = np.unique(given.levels[rows], return_inverse=True)[1]
    for term in given.terms[: min(given.n_plain, _MAX_SLOPES)]:
        means = np.bincount(places, variances * term[rows]) / np.bincount(places, variances)
        centred = term[rows] - means[places]
        sizes = np.bincount(places, variances * centred**2)
        if (varies := sizes > 1e-9).sum() > 1:
            cells = centred / np.sqrt(sizes + 1e-9)[places], (places, np.arange(len(rows)))
            yield TermSet(given.levels, term, sparse.csr_array(cells)[varies], overlap=1)
