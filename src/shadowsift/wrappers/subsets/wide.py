"""Single elimination steps on a table with far more columns than rows.

A step changes the model little, so only the weakest columns need watching for a run of steps.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from shadowsift.models.importances import TermSizes
from shadowsift.wrappers.subsets.kernels import dual as kernels
from shadowsift.wrappers.subsets.least_squares import LeastSquares
from shadowsift.wrappers.subsets.logistic import Logistic
from shadowsift.wrappers.subsets.refit import Refit

_MAX_UNKNOWNS = 1_500  # the side of a matrix that is inverted again and again
_FEWEST_COLUMNS = 100  # below this, ordinary steps are quick enough
_FEWEST_WATCHED = 256  # so that a run is long enough to pay for a look at all columns
_MAX_NEWTON_STEPS = 60  # a guard; ordinary steps then take over


def wide_runs(fold: Refit, least: int, kept: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """Runs of removals, as columns, their importances and the scores before each.

    They end with `least` columns left, or earlier; there are none if the fold does not suit.
    """
    search, n = fold.search, len(fold.train)
    to_remove = search.n_columns - max(least, 2 * n, _FEWEST_COLUMNS)
    if to_remove <= 0 or sparse.issparse(search.X) or not isinstance(fold, Logistic | LeastSquares):
        return
    truth = fold.truth if isinstance(fold, Logistic) else (fold.y - fold.mean_y)[None]
    if fold.ridge == 0 or truth.size > _MAX_UNKNOWNS:
        return
    X, owners = search.X[np.append(fold.train, fold.test)], fold.owners
    dual = _start(X, truth, fold.weights / fold.ridge, isinstance(fold, Logistic))
    widths = np.bincount(owners)
    norms = np.bincount(owners, np.einsum("ij,ij->j", X[:n], X[:n]))
    reaches = np.where(widths == 1, np.sqrt(norms), norms / np.sqrt(n))
    free, settled, term_sizes = ~kept, False, TermSizes(X[:n], owners, search.n_columns)
    while to_remove and (settled or _solve(dual)):
        origin = dual.unknowns.copy()
        sizes = term_sizes(origin[:, :n] @ X[:n])
        n_free, tie = int(free.sum()), 1e-9 * sizes[free].max()
        n_watched = min(n_free, max(_FEWEST_WATCHED, n_free // 12))
        watched = free & (sizes <= np.partition(sizes[free], n_watched - 1)[n_watched - 1] + tie)
        candidates, others = np.flatnonzero(watched), free & ~watched
        inputs = X.take(np.flatnonzero(watched[owners]), axis=1)
        length = min(to_remove, len(candidates))
        removed, strengths = np.empty(length, np.intp), np.empty(length)
        predictions = np.empty((length, len(truth), len(fold.test)))
        count, settled = kernels.remove_weakest(
            dual,
            origin,
            inputs,
            np.append(0, np.cumsum(widths[candidates])),
            sizes[others].min(initial=np.inf),
            reaches[others].max(initial=0),
            tie,
            *(np.zeros(size) for size in (inputs.shape[1], len(X), len(candidates))),
            removed,
            strengths,
            predictions,
        )
        if not settled:
            dual.unknowns[:] = origin
        columns = candidates[removed[:count]]
        free[columns], to_remove = False, to_remove - count
        raw = predictions[:count] + getattr(fold, "mean_y", 0)
        scores = np.full(count, np.nan) if fold.has_all_rows else fold.scores_of(raw)
        yield columns, strengths[:count], scores


def _start(X: np.ndarray, truth: np.ndarray, costs: np.ndarray, is_logistic: bool) -> kernels.Dual:
    n_outputs, n = truth.shape
    size = n_outputs * (n + 1)
    gram = np.vstack([X[:n] @ X.T, np.ones(len(X))])
    shapes = (n_outputs, n + 1), (n_outputs, len(X)), truth.shape, (size, size), size, size
    return kernels.Dual(truth, costs, is_logistic, gram, *map(np.zeros, shapes))


def _solve(dual: kernels.Dual) -> bool:
    """Newton's method, which leaves a fresh inverse behind. False if it does not converge."""
    n_outputs, n = dual.truth.shape
    same = np.eye(n_outputs)[..., None]
    for _ in range(_MAX_NEWTON_STEPS):
        kernels.predict(dual)
        if not np.isfinite(dual.misses).all():
            break
        slopes = dual.fitted[:, None] * (same - dual.fitted) if dual.is_logistic else same
        jacobian = np.zeros((n_outputs, n + 1, n_outputs, n + 1))  # (unknown, condition)
        jacobian[..., :n] = (slopes * dual.costs)[:, None] * dual.gram[:, None, :n]
        for k in range(n_outputs):
            jacobian[k, :n, k] += np.eye(n, n + 1)
            jacobian[k, :n, k, n] = 1
        jacobian[:, n, :, n] = n_outputs > 1
        try:
            dual.inverse[:] = np.linalg.inv(jacobian.reshape(dual.inverse.shape))
        except np.linalg.LinAlgError:
            break
        if kernels.settle(dual, 2):
            return True
    return False
