"""The loop that all three rules share: score, count hits, decide."""

from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

REJECTED, TENTATIVE, CONFIRMED = -1, 0, 1


class Round(NamedTuple):
    real: np.ndarray  # the importance of each active column
    shadows: np.ndarray


class Record:
    """What the rounds so far have shown, and what has been decided."""

    def __init__(self, n_columns: int, perc: float) -> None:
        self._perc = perc
        self.decisions = np.full(n_columns, TENTATIVE)
        self.decided_at = np.zeros(n_columns, np.int64)
        self.hits = np.zeros(n_columns, np.int64)
        self.importances: list[np.ndarray] = []  # per round; NaN for a column that has left
        self.shadows: list[tuple[float, float, float]] = []  # per round: least, mean, threshold

    @property
    def n_rounds(self) -> int:
        return len(self.importances)

    def add(self, scores: Round, active: np.ndarray) -> None:
        shadows = scores.shadows
        threshold = shadows.max() if self._perc == 100 else np.percentile(shadows, self._perc)
        # An importance of 0 or less shows nothing, even if every shadow did worse.
        self.hits[active] += scores.real > max(threshold, 0)
        self.importances.append(np.full(len(self.hits), np.nan))
        self.importances[-1][active] = scores.real
        self.shadows.append((shadows.min(), shadows.mean(), threshold))

    def decide(self, columns: np.ndarray, decision: int) -> None:
        """Settle those of `columns` (a mask) that are still open."""
        columns = columns & (self.decisions == TENTATIVE)
        self.decisions[columns] = decision
        self.decided_at[columns] = self.n_rounds


class Rule(Protocol):
    max_rounds: int
    safe_rounds: int  # no column is rejected before this many rounds have been played

    def decide(self, record: Record, scores: Round) -> bool:
        """Settle what can be settled after a round, and say whether to go on."""


def play(
    rule: Rule,
    record: Record,
    score: Callable[[range, np.ndarray], Iterable[Round]],
    lookahead: int,
    report: Callable[[Record], None],
) -> None:
    """Play rounds until the rule is done.

    `score(numbers, active)` may work on its rounds at the same time. Past the safe rounds it is
    asked for `lookahead` at once, and those that follow a rejection are scored again without the
    rejected columns; so the result is that of one round at a time.
    """
    while record.n_rounds < rule.max_rounds:
        active = np.flatnonzero(record.decisions != REJECTED)
        stop = min(max(rule.safe_rounds, record.n_rounds + lookahead), rule.max_rounds)
        for scores in score(range(record.n_rounds, stop), active):
            record.add(scores, active)
            go_on = rule.decide(record, scores)
            report(record)
            if not go_on:
                return
            if (record.decisions[active] == REJECTED).any():
                break
