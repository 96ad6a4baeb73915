"""What the shortcuts for least squares and logistic regression share."""

from abc import ABC, abstractmethod

import numpy as np

from shadowsift.models.importances import TermSizes
from shadowsift.runtime.executor import Tick
from shadowsift.runtime.threads import spans
from shadowsift.table import Matrix
from shadowsift.table.cells import as_dense
from shadowsift.wrappers.subsets.refit import Refit, Search

MAX_UNKNOWNS = 4_000  # the side of the largest matrix that is inverted
_BATCH_CELLS = 2**17  # a megabyte of predictions, which stays in the cache
_START_AFRESH_BELOW = 0.8  # by then a third of each update of the inverse is spent on zeros


class LinearFold(Refit, ABC):
    """Carries a solution from one subset to the next, and refits whatever it cannot solve.

    *Inputs* are the standardised columns, of which a category has several. While shrinking, the
    inputs in `held` stay in place with coefficients of 0 for those no longer `alive`, until so
    many have gone that it pays to start afresh, which also clears rounding errors.
    """

    classes: np.ndarray | None = None

    def __init__(self, search: Search, fold: int | None) -> None:
        super().__init__(search, fold)
        self.owners = search.adapter.owners
        given = self.target.weights
        self.weights = np.ones(len(self.train)) if given is None else given
        self.held = np.empty(0, np.intp)
        self.alive = np.empty(0, bool)

    @staticmethod
    def suits(search: Search) -> bool:
        readable = search.getter == "auto" and search.scorer.needs_responses_only
        return readable and search.adapter.standardised and search.model.fit_intercept is True

    @abstractmethod
    def _start(self, inputs: np.ndarray) -> bool:
        """Get ready to solve for `inputs`, which `self.X` holds. False if that cannot be done."""

    @abstractmethod
    def _remove(self, positions: np.ndarray) -> None:
        """Fix at 0 the coefficients of some of the held inputs."""

    @abstractmethod
    def _solve(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Coefficients (outputs, held inputs) and intercepts (outputs,)."""

    @abstractmethod
    def _extend(self, extra: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Solve with each of `extra`, (candidates, width, rows), added to the held inputs.

        Returns coefficients (candidates, outputs, held inputs + width), intercepts (candidates,
        outputs), and which of the candidates were solved.
        """

    def _responses(self, raw: np.ndarray) -> np.ndarray:
        """From linear predictions (versions, outputs, rows) to (versions, rows, outputs)."""
        return raw.transpose(0, 2, 1)

    def shrink_to(self, columns: np.ndarray) -> tuple[np.ndarray, float]:
        solution = self._solution(columns)
        if solution is None:
            return super().shrink_to(columns)
        coef, intercepts = solution
        sizes = self._term_sizes(coef)
        if self.has_all_rows:
            return sizes, np.nan
        return sizes, float(self.scores_of((coef @ self.test_X.T + intercepts[:, None])[None])[0])

    def score_additions(
        self, columns: np.ndarray, candidates: np.ndarray, tick: Tick
    ) -> np.ndarray:
        scores = np.full(len(candidates), np.nan)
        self.held = self.held[:0]
        if self._solution(columns) is not None:
            starts = np.searchsorted(self.owners, candidates)
            widths = np.searchsorted(self.owners, candidates, side="right") - starts
            for width in np.unique(widths):
                alike = np.flatnonzero(widths == width)
                depth = max(width, self.target.n_strata - 1)
                for span in spans(len(alike), _BATCH_CELLS // (depth * len(self.search.adapter.y))):
                    scores[alike[span]] = self._score_batch(starts[alike[span]], width)
                    tick()
        unsolved = np.isnan(scores)
        scores[unsolved] = super().score_additions(columns, candidates[unsolved], tick)
        return scores

    def _solution(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        wanted = np.zeros(self.search.n_columns, bool)
        wanted[columns] = True
        alive = wanted[self.owners[self.held]]
        if alive.sum() > _START_AFRESH_BELOW * len(alive):
            gone, self.alive = np.flatnonzero(self.alive & ~alive), alive
            self._remove(gone)
            return self._solve()
        inputs = np.flatnonzero(wanted[self.owners])
        part = self.search.X if len(inputs) == len(self.owners) else self.search.X[:, inputs]
        self.X: Matrix = part if self.has_all_rows else part[self.train]
        self.test_X: Matrix = part[self.test]
        self.alive = np.ones(len(inputs), bool)
        self._term_sizes = TermSizes(self.X, self.owners[inputs], self.search.n_columns)
        started = self._start(inputs)
        self.held = inputs if started else inputs[:0]
        return self._solve() if started else None

    def _score_batch(self, starts: np.ndarray, width: int) -> np.ndarray:
        block = self.search.X.T[(starts[:, None] + np.arange(width)).ravel()]
        # A batch is no larger than the predictions that it makes, so it may be dense.
        block = as_dense(block).reshape(len(starts), width, -1)
        coef, intercepts, solved = self._extend(block.take(self.train, axis=2))
        coef, n_held = coef[solved], len(self.held)
        raw = times_inputs(coef[..., :n_held], self.test_X) + intercepts[solved, :, None]
        raw += times_extra(coef[..., n_held:], block.take(self.test, axis=2)[solved])
        scores = np.full(len(starts), np.nan)
        scores[solved] = self.scores_of(raw)
        return scores

    def scores_of(self, raw: np.ndarray) -> np.ndarray:
        """A score for each of the linear predictions, (versions, outputs, test rows)."""
        scorer = self.search.scorer
        return scorer.of_responses(
            self._responses(raw), self.classes, self.test_y, self.test_weights
        )


def times_inputs(coef: np.ndarray, X: Matrix) -> np.ndarray:
    """(problems, outputs, inputs) by the transpose of (rows, inputs), as one product."""
    n_problems, n_outputs, n_inputs = coef.shape
    flat = coef.reshape(n_problems * n_outputs, n_inputs) @ X.T
    return flat.reshape(n_problems, n_outputs, X.shape[0])


def times_extra(coef: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """(problems, outputs, width) by (problems, width, rows); `@` is slow for a width of 1."""
    return coef * extra if extra.shape[1] == 1 else coef @ extra
