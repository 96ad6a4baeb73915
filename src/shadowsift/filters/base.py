"""What the filters share: how a requested count is met, and the words for a test's verdict."""

from numbers import Integral, Real

import numpy as np

from shadowsift.estimator.parameters import Interval, StrOptions
from shadowsift.selector import Selector
from shadowsift.selector.cutoff import requested_count

ALPHA = [Interval(Real, 0, 1, closed="right")]
N_BINS = [Interval(Integral, 2, None, closed="left"), StrOptions({"auto", "sqrt", "sturges"})]
NO_CONTRAST = "constant, or a different label in every row"


class Filter(Selector):
    """A selector that judges columns without fitting a model."""

    n_features_to_select: int | float | str

    def _requested_count(self) -> int | None:
        return requested_count(self.n_features_to_select, self.n_features_in_)

    def _name_partners(self, partners: np.ndarray) -> np.ndarray:
        """The name of the column at each position, and None for -1."""
        return np.append(self._names, [None])[partners]

    def _take_best(
        self, order: np.ndarray, usable: np.ndarray, reasons: np.ndarray, others: str
    ) -> np.ndarray:
        """The first usable columns in `order`, up to the requested count, with their reasons."""
        count = self._requested_count()
        selected = np.zeros(len(order), bool)
        selected[order[usable[order]][:count]] = True
        reasons[selected] = f"among the best {count}"
        reasons[usable & ~selected] = f"not among the best {count}"
        if shortfall := self._explain_shortfall(selected | self._always_kept, others):
            self._warn(shortfall)
        return selected

    def _explain_shortfall(self, selected: np.ndarray, others: str) -> str:
        """Why there are fewer columns than were asked for; empty if there are enough."""
        count, found = self._requested_count(), int(selected.sum())
        if count is None or found >= count:
            return ""
        cause = "X has no more" if selected.all() else f"each of the others is {others}"
        return f"{count} columns were asked for, but only {found} can be selected: {cause}."


def as_ranking(order: np.ndarray, selected: np.ndarray) -> np.ndarray:
    """Ranks from 1 that follow `order`, with the selected columns first."""
    return np.argsort(order[np.argsort(~selected[order], kind="stable")]) + 1


def verdicts(significant: np.ndarray, constant: np.ndarray) -> np.ndarray:
    reasons = np.full(len(significant), "no more related to the target than chance", object)
    reasons[significant] = "related to the target beyond chance"
    reasons[constant] = NO_CONTRAST
    return reasons
