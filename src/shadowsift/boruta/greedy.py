"""Greedy Boruta: a few rounds, and one hit is enough."""

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from shadowsift.boruta.base import BorutaBase
from shadowsift.boruta.chance import expected_chance_picks
from shadowsift.boruta.rules import GreedyRule, greedy_rounds
from shadowsift.estimator import Randomness, with_parameters
from shadowsift.estimator.parameters import StrOptions
from shadowsift.selection import Selection
from shadowsift.selection.result import Rounds
from shadowsift.stats.samplers import MIN_SHADOWS


@with_parameters
class GreedyBoruta(BorutaBase):
    """Confirms every column that beats the shadows once in K rounds.

    The rule of Vana and Prado (2025). It misses little, and picks a few columns by chance.

    Parameters
    ----------
    estimator, n_estimators, perc, alpha, time_ordered
        As for `Boruta`.
    correction : {"rounds", "features", "none"}, default="rounds"
        K is the least count for which 2 ** -K is at most `alpha` divided by K, by the number of
        columns, or by nothing.
    two_step : bool, default=None
        The correction as `greedyboruta` 0.1 names it: True is "rounds", and False "features".
    bonferroni : bool, default=None
        The correction as `greedyboruta` 1.0 names it: True is "features", and False "none".
    importance_getter, keep, min_features, task, categorical_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    n_chance_picks_ : float
        About how many of the confirmed columns chance alone would give.
    support_weak_, ranking_, scores_, hits_, decided_at_, n_iter_
        As for `Boruta`; nothing is tentative.
    importance_history_, shadow_history_
        As for `Boruta`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from shadowsift import GreedyBoruta
    >>> selector = GreedyBoruta(random_state=0).fit(*load_iris(return_X_y=True))
    >>> selector.n_features_, selector.n_iter_
    (4, 8)
    """

    _: KW_ONLY
    perc: float = 100
    alpha: float = 0.05
    correction: str = "rounds"
    two_step: bool | None = None
    bonferroni: bool | None = None
    time_ordered: bool | str = False
    random_state: Randomness = None
    verbose: int = 0

    _parameter_constraints: ClassVar = {
        "correction": [StrOptions({"rounds", "features", "none"})],
        "two_step": ["boolean", None],
        "bonferroni": ["boolean", None],
    }

    @property
    def max_iter(self) -> int:
        """K, after a fit, under the name that `greedyboruta` gives it."""
        return self.n_iter_

    def _validate_params(self) -> None:
        super()._validate_params()
        self._correction()

    def _correction(self) -> str:
        asked = {} if self.correction == "rounds" else {"correction": self.correction}
        if self.two_step is not None:
            asked["two_step"] = "rounds" if self.two_step else "features"
        if self.bonferroni is not None:
            asked["bonferroni"] = "features" if self.bonferroni else "none"
        if len(set(asked.values())) > 1:
            given = " and ".join(f"{name}={getattr(self, name)!r}" for name in asked)
            raise ValueError(f"{given} ask for different corrections. Give one of them.")
        return next(iter(asked.values()), "rounds")

    def _make_rule(self, n_columns: int) -> GreedyRule:
        return GreedyRule(greedy_rounds(self.alpha, self._correction(), n_columns))

    def _judge(self, rule: GreedyRule, decisions: np.ndarray, rounds: Rounds) -> Selection:
        hits, weak = rounds["hits"], np.zeros(len(decisions), bool)
        n_shadows = max(len(hits), MIN_SHADOWS)
        by_chance = expected_chance_picks(rounds["importance_history"], hits, n_shadows, self.perc)
        reasons = self._describe_hits(hits, np.full(len(hits), self.n_iter_))
        return self._rank(decisions, rounds, weak, reasons, -hits, {}, n_chance_picks=by_chance)
