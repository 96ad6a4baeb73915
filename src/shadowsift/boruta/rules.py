"""The three ways to turn rounds into decisions. They know nothing of forests."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import count, takewhile

import numpy as np
from scipy.special import bdtr, logsumexp

from shadowsift.boruta.calibration import importance_log_p_values
from shadowsift.boruta.evidence import Evidence, Test
from shadowsift.boruta.rounds import CONFIRMED, REJECTED, TENTATIVE, Record, Round
from shadowsift.stats.multiple import benjamini_hochberg

_REACH = 10  # times by which more rounds may lower a p-value of importance
_SHADOWS_FOR_A_TAIL = 1000  # fewer cannot tell how far ahead a column is that beats them all


def greedy_rounds(alpha: float, correction: str, n_columns: int) -> int:
    """K: the shortest run of misses that a fair coin gives with a chance of `alpha` at most."""
    return next(
        rounds
        for rounds in count(1)
        if 0.5**rounds <= alpha / {"rounds": rounds, "features": n_columns, "none": 1}[correction]
    )


class ClassicRule:
    """A binomial test of each column's hits against one half, after every round."""

    def __init__(
        self, n_columns: int, alpha: float, two_step: bool, max_rounds: int, patience: int | None
    ) -> None:
        self._alpha, self._two_step, self._patience = alpha, two_step, patience
        self.max_rounds = max_rounds
        self.safe_rounds = greedy_rounds(alpha, "rounds" if two_step else "features", n_columns)

    def decide(self, record: Record, scores: Round) -> bool:
        rounds = record.n_rounds
        active = record.decisions != REJECTED
        at_most = bdtr(np.arange(rounds + 1), rounds, 0.5) * (1 - 1e-12)
        for decision, extreme in ((CONFIRMED, rounds - record.hits), (REJECTED, record.hits)):
            p_values = at_most[extreme]
            significant = p_values <= self._alpha / (rounds if self._two_step else len(active))
            if (significant & (record.decisions == TENTATIVE)).any():
                if self._two_step:
                    significant[active] &= benjamini_hochberg(p_values[active]) <= self._alpha
                record.decide(significant, decision)
        unchanged = rounds - int(record.decided_at.max(initial=1))
        patient = self._patience is None or unchanged < self._patience
        return patient and bool((record.decisions == TENTATIVE).any())


class GreedyRule:
    """One hit confirms; none in K rounds rejects."""

    def __init__(self, n_rounds: int) -> None:
        self.max_rounds = self.safe_rounds = n_rounds

    def decide(self, record: Record, scores: Round) -> bool:
        record.decide(record.hits > 0, CONFIRMED)
        if record.n_rounds == self.max_rounds:
            record.decide(record.hits == 0, REJECTED)
        return True


class CalibratedRule:
    """Adds the model's importances to the other evidence, and confirms by Benjamini-Hochberg.

    It takes stock after each of the `looks`, which are numbers of rounds, and goes on to the next
    only for a close call. So stopping early never confirms a column for its importance.
    """

    def __init__(
        self, looks: Sequence[int], fdr: float, evidence: Evidence, model_share: float
    ) -> None:
        self.safe_rounds, *self._later_looks = looks
        self.max_rounds = looks[-1]
        self.evidence = evidence
        self._fdr, self._model_share = fdr, model_share
        self._shadows: list[np.ndarray] = []

    def decide(self, record: Record, scores: Round) -> bool:
        n_columns = len(record.hits)
        self._shadows.append(scores.shadows[:n_columns].astype(np.float32))
        if record.n_rounds <= greedy_rounds(self._fdr, "rounds", n_columns):
            self._early_hits = record.hits.copy()
        if record.n_rounds < self.safe_rounds:
            return True
        evidence = self.evidence
        if self._model_share:
            evidence = self._with_importances(np.array(record.importances, np.float32))
            if self._later_looks and self._has_close_call(evidence):
                self.safe_rounds = self._later_looks.pop(0)
                return True
        self.evidence = evidence
        record.decide(evidence.combined.q_values <= self._fdr, CONFIRMED)
        is_open = (self._early_hits > 0) | evidence.may_cancel
        record.decide(~is_open | evidence.is_determined, REJECTED)
        return False

    def _with_importances(self, real: np.ndarray) -> Evidence:
        """A model also values a column that cancels noise in another, so kin get no credit."""
        evidence, has_kin = self.evidence, self.evidence.kin >= 0
        log_p = importance_log_p_values(real, np.array(self._shadows))
        helps = benjamini_hochberg(np.exp(log_p)) <= self._fdr
        evidence = replace(evidence, may_cancel=evidence.may_cancel | (helps & has_kin))
        log_p[has_kin] = np.nan
        return evidence.plus([Test("importance")], log_p, self._model_share)

    def _has_close_call(self, evidence: Evidence) -> bool:
        """Whether importance, the last test, is near the line where all others fall short of it."""
        _, q_values, by_test = evidence.combined
        line = np.log(self._fdr * (np.count_nonzero(q_values <= self._fdr) + 1) / len(q_values))
        log_p, n_shadows = evidence.log_p[:, -1], len(self._shadows) * len(q_values)
        is_near = (by_test[:, -1] < line + np.log(_REACH)) & (log_p < 0)
        if n_shadows < _SHADOWS_FOR_A_TAIL:
            is_near |= log_p < -np.log(n_shadows)
        return bool((-logsumexp(-by_test[is_near, :-1], axis=1) > line).any())


def plan_looks(fdr: float, n_turns: int) -> list[int]:
    """Greedy's K rounds, and twice as many each time. Each of `n_turns` targets has as many."""
    most = math.ceil(3 / fdr - 1e-9)  # three times the least, for a steadier tail
    first = math.ceil(greedy_rounds(fdr, "rounds", 1) / n_turns) * n_turns
    return [*takewhile(lambda look: look < most, (first << step for step in count())), most]
