"""The default ridge or logistic model, with too many coefficients to invert their Hessian."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from shadowsift.models.importances import TermSizes
from shadowsift.models.linear import centred_gram, weighted_squares
from shadowsift.runtime.executor import Tick
from shadowsift.runtime.threads import spans
from shadowsift.table import Classes, Matrix
from shadowsift.table.cells import as_dense
from shadowsift.wrappers.subsets.descent import minimise
from shadowsift.wrappers.subsets.kernels.softmax import softmax
from shadowsift.wrappers.subsets.refit import Refit, Search

_TOLERANCE = 1e-5  # of the gradient: a tenth of scikit-learn's, as in the other shortcuts
_MOST_JOINED = 1_000  # numbers whose correlations the preconditioner undoes
_BATCH_CELLS = 2**18  # of predictions


class Iterative(Refit):
    """L-BFGS, in which each fit starts from the last one.

    A *model* is (1 + inputs, outputs), with the intercepts first. Each class has an output, also
    of two. The rows outside the training set stay in place without weight.
    """

    def __init__(self, search: Search, fold: int | None) -> None:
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
            numbers = self.classes.searchsorted(y).clip(max=n_classes - 1)
            self.truth = np.arange(len(y)) * n_classes + numbers  # places in the flat predictions
            intercepts = np.log(np.bincount(numbers, self.shares).clip(1e-12))
            self.unit = 2.0 if n_classes == 2 else 1.0  # two outputs share one coefficient
            self.penalty *= self.unit
        self.model = np.zeros((1 + len(self.owners), len(intercepts)))
        self.model[0] = intercepts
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
        X, curvatures, errors = self.search.X, self._curvatures(raw), self._loss(raw.copy())[1]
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
        start, transposed = self.model[places], X.T

        def predict(model: np.ndarray) -> np.ndarray:
            raw = X @ model[1:]
            raw += model[0]
            return raw

        def evaluate(point: np.ndarray, _: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            model = point.reshape(start.shape)
            loss, errors = self._loss(predict(model))
            gradient = self.penalty * model
            gradient[0] = np.einsum("rk->k", errors)
            gradient[1:] += transposed @ errors
            loss += self.penalty / 2 * np.vdot(model[1:], model[1:])
            return np.array([loss]), gradient.reshape(1, -1)

        curvatures = self._curvatures(predict(start))
        precondition = _preconditioner(X, self.owners[inputs], curvatures, self.penalty)
        minima, solved = minimise(evaluate, precondition, start.reshape(1, -1), _TOLERANCE, True)
        if not solved[0]:
            return None
        model = np.zeros_like(self.model)
        model[places] = minima.reshape(start.shape)
        return model, predict(model[places])

    def _loss(self, raw: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss of linear predictions, and in their place its gradient."""
        if self.classes is None:
            raw -= self.truth
            errors = self.shares[:, None] * raw
            return float(np.vdot(errors, raw)) / 2, errors
        of_truth, log_totals = raw.take(self.truth), np.empty(len(raw))
        softmax(raw, self.shares, log_totals)
        raw.reshape(-1)[self.truth] -= self.shares
        return float(self.shares @ (log_totals - of_truth)), raw

    def _curvatures(self, raw: np.ndarray) -> np.ndarray:
        """Of each row's loss, on average over the contrasts between classes."""
        if self.classes is None:
            return self.shares
        probabilities = _probabilities(raw.copy())
        spreads = 1 - np.einsum("rk,rk->r", probabilities, probabilities)
        return self.shares * spreads.clip(1e-6) / max(len(self.classes) - 1, 1)

    def _own_curvatures(self, raw: np.ndarray) -> np.ndarray:
        """(rows, outputs). That of a class is up to doubled, as its rivals move the other way."""
        if self.classes is None:
            return self.shares[:, None]
        own = _probabilities(raw.copy())
        rivals = np.einsum("rk,rk->r", own, own)[:, None] - own**2
        return self.shares[:, None] * own * (1 - own + rivals.clip(0) / (1 - own).clip(1e-6))

    def _scores_of(self, raw: np.ndarray) -> np.ndarray:
        """A score for each of the linear predictions, (versions, test rows, outputs)."""
        responses = self.mean + self.unit * raw if self.classes is None else _probabilities(raw)
        scorer = self.search.scorer
        return scorer.of_responses(responses, self.classes, self.test_y, self.test_weights)


def _probabilities(raw: np.ndarray) -> np.ndarray:
    """Along the last axis. They may take the place of `raw`."""
    rows = np.ascontiguousarray(raw.reshape(-1, raw.shape[-1]))
    softmax(rows, np.ones(len(rows)), np.empty(len(rows)))
    return rows.reshape(raw.shape)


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

    A category's indicators add up to 1, so only the penalty tells their common level from the
    intercept. It puts that level at 0, and steps that stay there converge far sooner.
    """
    total, squares = curvatures.sum(), weighted_squares(X, curvatures)
    means = X.T @ curvatures / total
    _, starts, widths = np.unique(owners, return_index=True, return_counts=True)
    sums = np.add.reduceat(np.column_stack([means, squares / total]), starts)
    is_category = (widths > 1) & (np.abs(sums - 1) < 1e-9).all(axis=1)
    is_level = np.repeat(is_category, widths)
    diagonal = np.where(is_level, squares, squares - total * means**2).clip(0) + penalty
    numbers = np.flatnonzero(~is_level)
    numbers = numbers[: _MOST_JOINED * (len(numbers) <= _MOST_JOINED)]
    gram = centred_gram(as_dense(X[:, numbers]), curvatures)[0]
    inverse = np.linalg.inv(gram + penalty * np.eye(len(numbers)))

    def precondition(flat: np.ndarray, _: np.ndarray) -> np.ndarray:
        gradient = flat.reshape(1 + len(owners), -1)
        centred = gradient[1:] - means[:, None] * gradient[0]
        step = centred / diagonal[:, None]
        step[numbers] = inverse @ centred[numbers]
        if is_category.any():
            levels = np.add.reduceat(step, starts) * (is_category / widths)[:, None]
            step -= np.repeat(levels, widths, axis=0)
        return np.append(gradient[0] / total - means @ step, step)[None]

    return precondition
