"""The default ridge or logistic model, with too many coefficients to invert their Hessian."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from shadowsift.models.importances import TermSizes
from shadowsift.models.linear import centred_gram, weighted_squares
from shadowsift.runtime.executor import Tick
from shadowsift.runtime.threads import spans
from shadowsift.stats.kernels.softmax import as_probabilities, softmax
from shadowsift.table import Classes, Matrix
from shadowsift.table.cells import as_dense
from shadowsift.wrappers.subsets.descent import minimise
from shadowsift.wrappers.subsets.refit import Refit, Search

_TOLERANCE = 1e-5  # of the gradient: a tenth of scikit-learn's, as in the other shortcuts
_MOST_JOINED = 1_000  # numbers whose correlations the preconditioner undoes
_BATCH_CELLS, _BLOCK_CELLS = 2**18, 2**16  # of predictions

type Start = np.ndarray | None  # an earlier model of the same fold


class Iterative(Refit):
    """L-BFGS, in which each fit starts from the last one.

    A *model* is (1 + inputs, outputs), with the intercepts first. Each class has an output, also
    of two. The rows outside the training set have no weight, and are only predicted.
    """

    def __init__(self, search: Search, fold: int | None, start: Start = None) -> None:
        super().__init__(search, fold)
        y, self.owners = search.adapter.y, search.adapter.owners
        weights = np.bincount(self.train, self.target.weights, len(y))
        self.shares, self.penalty = weights / weights.sum(), 1 / weights.sum()
        self.widths = np.bincount(self.owners)
        self.classes = np.unique(self.y) if isinstance(self.target, Classes) else None
        if self.classes is None:
            self.mean = self.shares @ y
            self.unit = np.sqrt(self.shares @ (y - self.mean) ** 2) or 1.0
            self.truth, intercepts = (y - self.mean)[:, None] / self.unit, np.zeros(1)
        else:
            n_classes = len(self.classes)
            self.truth = self.classes.searchsorted(y).clip(max=n_classes - 1)
            intercepts = np.log(np.bincount(self.truth, self.shares).clip(1e-12))
            self.unit = 2.0 if n_classes == 2 else 1.0  # two outputs share one coefficient
            self.penalty *= self.unit
        self.model = np.zeros((1 + len(self.owners), len(intercepts)))
        self.model[0] = intercepts
        if start is not None:
            self.model = start
        self._term_sizes = TermSizes(search.X, self.owners, search.n_columns, self.train)

    def shrink_to(self, columns: np.ndarray) -> tuple[np.ndarray, float]:
        if (solution := self._solve(columns)) is None:
            return super().shrink_to(columns)
        self.model, raw = solution
        score = np.nan if self.has_all_rows else self._scores_of(raw[None, self.test])[0]
        return self.unit * self._term_sizes(self.model[1:].T), score

    def score_additions(
        self, columns: np.ndarray, candidates: np.ndarray, tick: Tick
    ) -> np.ndarray:
        if len(candidates) > 1 and (held := self._solve(columns)) is not None:
            self.model = held[0]
        scores = np.empty(len(candidates))
        for at, candidate in enumerate(candidates):
            joined = np.union1d(columns, [candidate])
            if (solution := self._solve(joined)) is None:
                scores[at] = self.score_of(joined)
            else:
                scores[at] = self._scores_of(solution[1][None, self.test])[0]
            tick()
        return scores

    def estimate_additions(
        self, columns: np.ndarray, candidates: np.ndarray, tick: Tick
    ) -> np.ndarray:
        """Near `score_additions`, from one Newton step for each candidate's own coefficients.

        A number moves together with the held numbers, so that it counts for what is new in it.
        """
        if (held := self._solve(columns)) is None:
            return self.score_additions(columns, candidates, tick)
        self.model, raw = held
        X, curvatures = self.search.X, self._curvatures(raw.copy()).mean(axis=1)
        errors = self._loss(raw.copy(), self.shares, self.truth)[1]
        starts = self.widths.cumsum() - self.widths
        joined = as_dense(X[:, starts[columns[self.widths[columns] == 1]]])
        joined = np.column_stack([np.ones(len(raw)), joined])
        weighted = curvatures[:, None] * joined
        cross = (weighted.T @ X) * (self.widths[self.owners] == 1)
        slopes = np.linalg.lstsq(weighted.T @ joined, cross)[0]
        shares_new = 1 - (cross * slopes).sum(axis=0) / weighted_squares(X, curvatures).clip(1e-300)
        gradients = X.T @ errors - slopes.T @ (joined.T @ errors)
        squares = shares_new.clip(0)[:, None] * weighted_squares(X, self._own_curvatures(raw))
        steps = -gradients / (squares + self.penalty)
        if self.classes is not None:  # where Newton multiplies a level's odds by exp(n), n will do
            lows, highs = (as_dense(ends).ravel() for ends in (X.min(axis=0), X.max(axis=0)))
            levels = np.flatnonzero((lows == 0) & (highs > 0))
            steps[levels] = np.arcsinh(steps[levels] * highs[levels, None]) / highs[levels, None]

        test_X, raw, joined = X[self.test], raw[self.test], joined[self.test]
        scores = np.empty(len(candidates))
        for span in spans(len(candidates), _BATCH_CELLS // raw.size):
            batch = candidates[span]
            inputs = np.flatnonzero(np.isin(self.owners, batch))
            places = batch.searchsorted(self.owners[inputs])
            moved = _terms(test_X[:, inputs], places, steps[inputs]) + raw
            for place in np.flatnonzero(self.widths[batch] == 1):
                own = starts[batch[place]]
                moved[place] -= joined @ np.outer(slopes[:, own], steps[own])
            scores[span] = self._scores_of(moved)
            tick()
        return scores

    def _solve(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
        """The model on `columns`, with zeros for the others, and its linear predictions."""
        inputs = np.flatnonzero(np.isin(self.owners, columns))
        X, places = self.search.X[:, inputs], np.append(0, 1 + inputs)
        start, ones = self.model[places], np.ones((X.shape[0], 1))
        whole = sparse.hstack([ones, X], "csr") if sparse.issparse(X) else np.hstack([ones, X])
        # A block's predictions stay in the cache, and outnumber the gradient that it adds to.
        height = max(_BLOCK_CELLS // start.shape[1], 2 * len(start))
        rows = np.flatnonzero(self.shares)
        blocks = [
            (own := whole[rows[span]], own.T, self.shares[rows[span]], self.truth[rows[span]])
            for span in spans(len(rows), height)
        ]

        def evaluate(point: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            model = point.reshape(start.shape)
            gradient = self.penalty * model
            gradient[0] = 0
            total = np.vdot(gradient, model) / 2
            for own, transposed, *about in blocks:
                loss, errors = self._loss(own @ model, *about)
                gradient += transposed @ errors
                total += loss
            return np.array([total]), gradient.reshape(1, -1)

        curvatures = self._curvatures(whole @ start)
        precondition = _preconditioner(X, self.owners[inputs], curvatures, self.penalty)
        minima, solved = minimise(evaluate, precondition, start.reshape(1, -1), _TOLERANCE, True)
        if not solved[0]:
            return None
        model = np.zeros_like(self.model)
        model[places] = minima.reshape(start.shape)
        return model, whole @ model[places]

    def _loss(
        self, raw: np.ndarray, shares: np.ndarray, truth: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Some rows' part in the mean loss of linear predictions; in their place its gradient."""
        if self.classes is None:
            raw -= truth
            errors = shares[:, None] * raw
            return float(np.vdot(errors, raw)) / 2, errors
        places, log_totals = np.arange(0, raw.size, raw.shape[1]) + truth, np.empty(len(raw))
        of_truth = raw.take(places)
        softmax(raw, shares, log_totals)
        raw.reshape(-1)[places] -= shares
        return float(shares @ (log_totals - of_truth)), raw

    def _curvatures(self, raw: np.ndarray) -> np.ndarray:
        """(rows, outputs), in the place of `raw`: of the loss, as one class gains on all others."""
        if self.classes is None:
            return self.shares[:, None]
        own, n_classes = as_probabilities(raw), len(self.classes)
        own *= 1 + 1e-6 - own
        own *= self.shares[:, None] * (n_classes / max(n_classes - 1, 1))
        return own

    def _own_curvatures(self, raw: np.ndarray) -> np.ndarray:
        """(rows, outputs). That of a class is up to doubled, as its rivals move the other way."""
        if self.classes is None:
            return self.shares[:, None]
        own = as_probabilities(raw.copy())
        for span in spans(len(own), _BLOCK_CELLS // own.shape[1]):
            rest, squares = 1 - own[span], own[span] ** 2
            rivals = (squares.sum(axis=1, keepdims=True) - squares) / rest.clip(1e-6)
            own[span] *= self.shares[span, None] * (rest + rivals)
        return own

    def _scores_of(self, raw: np.ndarray) -> np.ndarray:
        """A score for each of the linear predictions, (versions, test rows, outputs)."""
        responses = self.mean + self.unit * raw if self.classes is None else as_probabilities(raw)
        scorer = self.search.scorer
        return scorer.of_responses(responses, self.classes, self.test_y, self.test_weights)


def _terms(X: Matrix, places: np.ndarray, coef: np.ndarray) -> np.ndarray:
    """(terms, rows, outputs): `X @ coef`, apart for the inputs that have each of `places`."""
    X, n_rows = sparse.csc_array(X), X.shape[0]
    rows = X.indices + n_rows * np.repeat(places, np.diff(X.indptr))
    apart = sparse.csc_array((X.data, rows, X.indptr), (n_rows * (places[-1] + 1), len(places)))
    return (apart @ coef).reshape(-1, n_rows, coef.shape[1])


def _preconditioner(
    X: Matrix, owners: np.ndarray, curvatures: np.ndarray, penalty: float
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The inverse Hessian, were no category correlated with another column, nor class with class.

    Each output has its own means, and all share the numbers' correlations about them. Only the
    penalty tells the common level of a category's indicators from the intercept, or that of all
    classes from none. It puts both at 0, and steps that stay there converge far sooner.
    """
    totals = curvatures.sum(axis=0).clip(1e-300)
    means, squares = X.T @ curvatures / totals, weighted_squares(X, curvatures)
    _, starts, widths = np.unique(owners, return_index=True, return_counts=True)
    sums = np.add.reduceat(np.column_stack([means @ totals, squares.sum(axis=1)]), starts)
    is_category = (widths > 1) & (np.abs(sums / totals.sum() - 1) < 1e-9).all(axis=1)
    is_level = np.repeat(is_category, widths)
    diagonal = np.where(is_level[:, None], squares, squares - totals * means**2).clip(0) + penalty
    numbers = np.flatnonzero(~is_level)
    numbers = numbers[: _MOST_JOINED * (len(numbers) <= _MOST_JOINED)]
    gram, centre = centred_gram(as_dense(X[:, numbers]), curvatures.sum(axis=1))
    apart = means[numbers] - centre[:, None]
    spreads, axes = np.linalg.eigh((gram - (apart * totals) @ apart.T) / totals.sum())
    along_axes = np.outer(spreads.clip(0), totals) + penalty

    def precondition(flat: np.ndarray, _: np.ndarray) -> np.ndarray:
        gradient = flat.reshape(1 + len(owners), -1)
        centred = gradient[1:] - means * gradient[0]
        step = centred / diagonal
        step[numbers] = axes @ (axes.T @ centred[numbers] / along_axes)
        if is_category.any():
            levels = np.add.reduceat(step, starts) * (is_category / widths)[:, None]
            step -= np.repeat(levels, widths, axis=0)
        step = np.vstack([gradient[0] / totals - np.einsum("ik,ik->k", means, step), step])
        if len(totals) > 1:
            step -= step.mean(axis=1, keepdims=True)
        return step.reshape(1, -1)

    return precondition
