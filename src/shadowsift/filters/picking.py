"""The greedy search of minimum redundancy, maximum relevance, on binned columns."""

import math

import numpy as np

from shadowsift.filters import binnings
from shadowsift.filters.contingency import cross
from shadowsift.filters.relevance import Relevance
from shadowsift.runtime.executor import Executor
from shadowsift.table import BinnedTable

_MAX_PAIR_BINS = 10  # a hundred cells show a repeat, and each further pick costs a pass
_MAX_LABELS = 2**14  # strata times classes, which bounds the memory of one table
# Two normal columns share this much when one holds half the variance of the other. Below it, a
# mixture of two causes can seem to explain one of them, because their effects cancel.
_NATS_OF_A_REPEAT = math.log(2) / 2
_LOG_P_OF_ADDING = math.log(0.01)  # strict, since each column is tested against many picks


class Picker:
    """Holds the picks so far, and what the other columns share with them."""

    def __init__(self, binned: BinnedTable, relevance: Relevance, threads: Executor) -> None:
        self._binned, self._relevance, self._threads = binned, relevance, threads
        self._n_bins = min(max(math.isqrt(binned.n_rows // 5), 3), _MAX_PAIR_BINS)
        self.picks: list[int] = []
        self.explained_by = np.full(binned.n_columns, -1)
        self._is_picked = np.zeros(binned.n_columns, bool)
        # A column has been compared with the first `_n_compared` picks, and shares this in sum.
        self._n_compared = np.zeros(binned.n_columns, np.intp)
        self._shared = np.zeros(binned.n_columns)

    @property
    def redundancy(self) -> np.ndarray:
        """Mean information shared with the picks that a column was compared with; NaN if none."""
        with np.errstate(invalid="ignore"):
            return self._shared / self._n_compared

    def pick(self, column: int) -> None:
        self.picks.append(column)
        self._is_picked[column] = True

    def pick_from(self, pool: np.ndarray, count: int, skip_explained: bool) -> None:
        """Pick from the mask `pool` until there are `count` picks in all, or it runs out."""
        information, log_p = self._relevance.information, self._relevance.log_p
        columns = np.flatnonzero(pool & ~self._is_picked)
        while len(self.picks) < count and len(columns):
            for step in range(self._n_compared[columns].min(), len(self.picks)):
                behind = columns[self._n_compared[columns] == step]
                repeats = self._compare(behind, self.picks[step])
                if skip_explained:
                    self._mark_explained(behind[repeats], self.picks[step])
                    columns = columns[self.explained_by[columns] < 0]
            if len(columns):
                merit = information[columns] - self._shared[columns] / max(len(self.picks), 1)
                tied = columns[merit == merit.max()]
                self.pick(int(tied[log_p[tied].argmin()]))
                columns = columns[columns != self.picks[-1]]

    def _compare(self, columns: np.ndarray, pick: int) -> np.ndarray:
        """Add what `columns` share with `pick`, and mark those that largely repeat it."""
        labels = binnings.column_labels(self._binned, pick, self._n_bins)
        binning = binnings.equal_counts(self._n_bins)
        tables = cross(self._binned, columns, labels, [binning], self._threads)
        shared = tables.information(self._binned.n_rows)[:, 0]
        self._shared[columns] += shared
        self._n_compared[columns] += 1
        return (shared >= _NATS_OF_A_REPEAT) | (tables.excess > tables.most_g / 2)[:, 0]

    def _mark_explained(self, columns: np.ndarray, pick: int) -> None:
        """Test again among rows that agree on `pick`: does a column still tell anything?

        It is explained if under a twentieth of what it told remains, or under half and no more than
        chance gives. The rows agree only roughly, so what `pick` itself still tells is taken off.
        """
        binned, relevance = self._binned, self._relevance
        for view in np.unique(relevance.plainest_view[columns]):
            group = columns[relevance.plainest_view[columns] == view]
            labels, binning = relevance.views[view]
            most = _MAX_LABELS // (int(labels.max()) + 1)
            n_strata = min(binnings.count_bins("sqrt", binned.n_rows), most)
            strata = binnings.column_labels(binned, pick, n_strata) % np.uint16(most)
            tables = cross(binned, np.append(group, pick), labels, [binning], self._threads, strata)
            tables = tables._replace(g=tables.g - max(tables.excess[-1, 0], 0))
            insignificant = tables.log_p_values()[:-1, 0] > _LOG_P_OF_ADDING
            allowed = relevance.plainest_excess[group] * np.where(insignificant, 0.5, 0.05)
            self.explained_by[group[tables.excess[:-1, 0] < allowed]] = pick
