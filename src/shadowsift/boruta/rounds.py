"""The loop that all three rules share: draw shadows, measure, count hits, decide."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np

from shadowsift.runtime.executor import Executor
from shadowsift.stats.samplers import NullSampler
from shadowsift.stats.shuffles import Shadows

REJECTED, TENTATIVE, CONFIRMED = -1, 0, 1


class Round(NamedTuple):
    real: np.ndarray  # the importance of each active column
    shadows: np.ndarray


# (active columns, their shadows, the round's generator, threads) -> an importance for each of them
type Importance = Callable[[np.ndarray, Shadows | None, np.random.Generator, Executor], np.ndarray]


@dataclass(frozen=True)
class Game:
    """A round depends on the seed, its number and the active columns alone, so it runs anywhere."""

    turns: Sequence[tuple[Importance, NullSampler]]  # the rounds take several targets in turn
    seed: int

    def play_round(self, task: tuple[int, np.ndarray], threads: Executor) -> Round:
        number, active = task
        rng = np.random.default_rng([self.seed, number + 1])
        importance, sampler = self.turns[number % len(self.turns)]
        found = importance(active, sampler(number, active, rng), rng, threads)
        return Round(found[: len(active)], found[len(active) :])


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
    safe_rounds: int  # no further column is rejected before this many rounds have been played

    def decide(self, record: Record, scores: Round) -> bool:
        """Settle what can be settled after a round, and say whether to go on."""


def play(
    rule: Rule,
    record: Record,
    game: Game,
    executor: Executor,
    side_by_side: bool,
    report: Callable[[Record], None],
    played: Sequence[Round] = (),
) -> None:
    """Play rounds until the rule is done. Some of the first safe ones may have been `played`.

    Past the safe rounds, as many start as the executor can run at once. Those that follow a
    rejection are played again without the rejected columns, so the result is that of one round at
    a time.
    """
    lookahead = executor.capacity
    while record.n_rounds < rule.max_rounds:
        active = np.flatnonzero(record.decisions != REJECTED)
        stop = min(max(rule.safe_rounds, record.n_rounds + lookahead), rule.max_rounds)
        ready = played[record.n_rounds :]
        tasks = [(number, active) for number in range(record.n_rounds + len(ready), stop)]
        for scores in chain(ready, executor.spread(Game.play_round, game, tasks, side_by_side)):
            record.add(scores, active)
            go_on = rule.decide(record, scores)
            report(record)
            if not go_on:
                return
            if (record.decisions[active] == REJECTED).any():
                break
