"""The three ways to turn rounds into decisions. They know nothing of forests."""

from itertools import count

import numpy as np
from scipy.special import bdtr

from shadowsift.boruta.calibration import pooled_p_values
from shadowsift.boruta.rounds import CONFIRMED, REJECTED, TENTATIVE, Record, Round
from shadowsift.selector.cutoff import benjamini_hochberg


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
        unchanged = rounds - max(record.decided_at.max(), 1)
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
    """Ranks each column among the shadows of all rounds, and confirms by Benjamini-Hochberg."""

    def __init__(self, n_rounds: int, fdr: float, tests: dict[str, np.ndarray]) -> None:
        self.max_rounds = self.safe_rounds = n_rounds
        self._fdr, self._tests = fdr, tests
        self._shadows: list[np.ndarray] = []

    def decide(self, record: Record, scores: Round) -> bool:
        n_columns = len(record.hits)
        self._shadows.append(scores.shadows[:n_columns].astype(np.float32))
        if record.n_rounds <= greedy_rounds(self._fdr, "rounds", n_columns):
            self._early_hits = record.hits.copy()
        if record.n_rounds == self.max_rounds:
            real = sum(record.importances, np.zeros(n_columns)) / record.n_rounds
            # A column that is strong by chance takes importance from the shadows of every round.
            # Credit the shadows of a round with what they took from the real columns.
            totals = np.array([np.abs(importances).sum() for importances in record.importances])
            credit = np.divide(totals.mean(), totals, out=np.ones(len(totals)), where=totals > 0)
            shadows = np.array(self._shadows) * credit.clip(0.5, 2)[:, None].astype(np.float32)
            importances = np.vstack([real, shadows], dtype=np.float32)
            by_kind = pooled_p_values({"importance": importances, **self._tests})
            p_values = np.array(list(by_kind.values()))
            self.p_values = p_values.min(axis=0)
            self.q_values = benjamini_hochberg(self.p_values)
            confirmed = self.q_values <= self._fdr
            # The plainest kind of evidence that would have been enough.
            enough = p_values <= self._fdr * confirmed.sum() / n_columns * (1 + 1e-9)
            self.evidence = np.array(list(by_kind))[enough.argmax(axis=0)]
            record.decide(confirmed, CONFIRMED)
            record.decide(self._early_hits == 0, REJECTED)
        return True
