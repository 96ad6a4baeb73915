"""Families of columns that say the same thing, as the correlation filter would judge by ranks."""

from typing import NamedTuple

import numpy as np
from scipy.special import betainccinv

from shadowsift.runtime.executor import Executor
from shadowsift.stats.association.measures import correlate
from shadowsift.stats.association.partners import find_partners
from shadowsift.stats.association.scaled import Scaled
from shadowsift.stats.moments import column_moments
from shadowsift.table import Table
from shadowsift.table.binned import MAX_BINS
from shadowsift.table.cells import sample_rows
from shadowsift.table.detail import in_detail
from shadowsift.table.inside import Insides

ALIKE = 0.9  # the filter's default threshold
# These keep it to a fraction of a second. A pair of categories costs far more than others.
_SAMPLE_ROWS, _MAX_COLUMNS, _MAX_CATEGORIES = 1_000, 2_500, 200
_ROWS_PER_LEVEL, _MAX_CELLS = 3, 2**21  # what a category determines shows only where levels repeat
_CHANCE = 0.001
_LEAST_UNUSUAL_ROWS = 10  # columns with the same value in nearly every row look alike by chance


class Kinship(NamedTuple):
    """For each column."""

    heads: np.ndarray  # the column that stands for its family
    are_loose: np.ndarray  # that one is a category which determines others that are not all alike


def find_families(table: Table, columns: np.ndarray) -> Kinship:
    """Of the `columns`, best first.

    A head is the best member that is much like every other, so families do not chain.
    """
    heads, is_category = columns.copy(), table.is_category[columns]
    are_loose = np.zeros(len(columns), bool)
    places = np.flatnonzero(~is_category | (np.cumsum(is_category) <= _MAX_CATEGORIES))
    places = places[:_MAX_COLUMNS]
    if len(places) < 2 or table.n_rows < 2 * _LEAST_UNUSUAL_ROWS:
        return Kinship(heads, are_loose)
    sample, threads = _sample(table, columns[places]), Executor()
    scaled = Scaled(sample, column_moments(sample, threads), True, threads)
    varied = np.flatnonzero(_count_unusual(sample.values.T) >= _LEAST_UNUSUAL_ROWS)
    # A category comes before those that it determines, which need not be like each other.
    order = varied[np.argsort(-np.maximum(sample.n_levels[varied], 2), kind="stable")]
    # Among thousands of columns in a few dozen rows, some pair is alike by chance.
    bar = max(ALIKE, betainccinv(0.5, sample.n_rows / 2 - 1, _CHANCE / len(places) ** 2) ** 0.5)
    leaders = find_partners(scaled, order, np.zeros(len(places), bool), bar, threads)[0]
    leaders = np.where(leaders < 0, np.arange(len(places)), leaders)
    for leader in np.flatnonzero(
        (np.bincount(leaders, None, len(places)) > 1) & sample.is_category
    ):
        members = np.flatnonzero(leaders == leader)
        are_alike = np.abs(correlate(scaled, members, scaled, members, threads)) > ALIKE
        leaders[members] = members[(are_alike.all(axis=1) | (members == leader)).argmax()]
        are_loose[places[members]] = leaders[leader] == leader and not are_alike.all()
    heads[places] = columns[places[leaders]]
    return Kinship(heads, are_loose)


def _sample(table: Table, columns: np.ndarray) -> Table:
    """A date is a number here even if it is text, or it would determine every part of its day."""
    insides, n_levels = Insides(table), table.n_levels[columns]
    dates = [at for at in np.flatnonzero(n_levels).tolist() if insides.is_date(columns[at])]
    n_levels[dates] = 0
    wanted = _ROWS_PER_LEVEL * n_levels[n_levels < table.n_rows / 2].max(initial=0)
    rows = sample_rows(table.n_rows, max(min(wanted, _MAX_CELLS // len(columns)), _SAMPLE_ROWS))
    cells = table.cells(columns, rows).astype(np.float64)
    for at in np.flatnonzero((n_levels > MAX_BINS) & table.is_binned).tolist():
        cells[at] = in_detail(table, columns[at]).column(0, rows)
    for at in dates:
        cells[at] = insides.seconds(columns[at])[rows]
    return Table(cells.T, (), n_levels, np.isnan(cells).any(axis=1))


def _count_unusual(cells: np.ndarray) -> np.ndarray:
    """For each of (columns, rows), the values that differ from its median."""
    ordered, n_present = np.sort(cells), np.count_nonzero(~np.isnan(cells), axis=1)
    medians = ordered[np.arange(len(cells)), np.maximum(n_present - 1, 0) // 2]
    return n_present - np.count_nonzero(cells == medians[:, None], axis=1)
