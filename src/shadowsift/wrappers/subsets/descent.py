"""Minimise many smooth convex functions at once, by preconditioned L-BFGS."""

from collections.abc import Callable

import numpy as np

_MAX_EVALUATIONS = 400  # a guard; what is still unsolved is refitted by the model itself
_MEMORY = 10  # steps, as in SciPy's L-BFGS


def minimise(
    evaluate: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    precondition: Callable[[np.ndarray, np.ndarray], np.ndarray],
    start: np.ndarray,
    tolerance: float,
    rescale: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The minima, (problems, unknowns), and which of them have no gradient above `tolerance`.

    Both functions take points or gradients, and the numbers of the problems still unsolved.
    `evaluate` gives values and gradients; `precondition` applies an approximate inverse Hessian,
    whose scale is learnt on the way with `rescale`.
    """
    minima, solved = start.copy(), np.zeros(len(start), bool)
    problems: np.ndarray = np.arange(len(start))
    lengths: np.ndarray = np.ones(len(start))
    points = start
    values, gradients = evaluate(points, problems)
    history: list[tuple[np.ndarray, ...]] = []  # steps, changes of gradient, 1 / their products
    for _ in range(_MAX_EVALUATIONS):
        done = np.abs(gradients).max(axis=1) <= tolerance
        if done.any():
            minima[problems[done]], solved[problems[done]] = points[done], True
            if done.all():
                break
            state = (problems, points, lengths, values, gradients)
            problems, points, lengths, values, gradients = (part[~done] for part in state)
            history = [tuple(part[~done] for part in entry) for entry in history]

        direction, shares = -gradients, []
        for step, change, inverse in reversed(history):
            shares.append(inverse * np.vecdot(step, direction))
            direction = direction - shares[-1][:, None] * change
        direction = precondition(direction, problems)
        if rescale and history:
            _, change, inverse = history[-1]
            curvature = inverse * np.vecdot(change, precondition(change, problems))
            direction /= np.where(curvature > 0, curvature, 1)[:, None]
        for (step, change, inverse), share in zip(history, reversed(shares), strict=True):
            direction += (share - inverse * np.vecdot(change, direction))[:, None] * step

        step = lengths[:, None] * direction
        new_values, new_gradients = evaluate(points + step, problems)
        # A step that does not pay is not taken, and the next try is shorter.
        paid = new_values <= values + 1e-4 * np.vecdot(gradients, step) + 1e-14
        change = new_gradients - gradients
        curvature = np.vecdot(step, change)
        inverse = np.divide(1, curvature, out=np.zeros(len(step)), where=curvature > 1e-300)
        history = [*history[1 - _MEMORY :], (step, change, inverse)]
        lengths = np.where(paid, 1, lengths / 2)
        values = np.where(paid, new_values, values)
        points = np.where(paid[:, None], points + step, points)
        gradients = np.where(paid[:, None], new_gradients, gradients)
    return minima, solved
