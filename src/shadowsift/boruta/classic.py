"""Boruta as published, with BorutaPy's interface."""

from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from shadowsift.boruta.base import BorutaBase
from shadowsift.boruta.rounds import TENTATIVE
from shadowsift.boruta.rules import ClassicRule
from shadowsift.estimator import Randomness, with_parameters
from shadowsift.estimator.parameters import COUNT
from shadowsift.selection import Selection
from shadowsift.selection.result import Rounds


@with_parameters
class Boruta(BorutaBase):
    """Confirms columns that beat their shuffled copies in significantly more than half the rounds.

    The rule of Kursa and Rudnicki (2010). It does not limit false picks; `CalibratedBoruta` does.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The source of importance. None is `Forest()`; any other model is cloned and fitted.
    n_estimators : int, "auto" or None, default="auto"
        Trees in each round, in place of the estimator's own number, which None keeps. "auto"
        grows more for more columns.
    perc : float, default=100
        The percentile of the shadows' importances that a column must exceed for a hit.
    alpha : float, default=0.05
        The level of the test of a column's hits.
    two_step : bool, default=True
        Correct `alpha` by Benjamini-Hochberg and for the number of rounds; False corrects it
        for the number of columns.
    max_iter : int, default=100
        The most rounds to play.
    early_stopping : bool, default=False
        Stop after `n_iter_no_change` rounds without a new decision.
    n_iter_no_change : int, default=20
    time_ordered : bool or "auto", default=False
        True says that the rows are a series, so shadows are slid in time instead of shuffled.
        `time` in `fit` always does so, and "auto" also if neighbouring rows are alike.
    importance_getter, keep, min_features, task, categorical_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    support_weak_ : ndarray of shape (n_features,)
        Tentative columns whose median importance beats the median threshold.
    ranking_ : ndarray of shape (n_features,)
        1 for confirmed columns, 2 for `support_weak_`, then the rest.
    scores_, hits_, decided_at_ : ndarray of shape (n_features,)
        Mean importance, number of hits, and the round of the decision (0 for none).
    n_iter_ : int
    importance_history_ : ndarray of shape (n_iter_, n_features)
        NaN once a column has been rejected.
    shadow_history_ : ndarray of shape (n_iter_, 3)
        The shadows' least and mean importance, and the threshold for a hit.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from shadowsift import Boruta
    >>> Boruta(random_state=0).fit(*load_iris(return_X_y=True)).support_
    array([ True,  True,  True,  True])
    """

    n_estimators: int | str | None = "auto"
    perc: float = 100
    alpha: float = 0.05
    two_step: bool = True
    max_iter: int = 100
    random_state: Randomness = None
    verbose: int = 0
    early_stopping: bool = False
    n_iter_no_change: int = 20
    _: KW_ONLY
    time_ordered: bool | str = False

    _parameter_constraints: ClassVar = {
        "two_step": ["boolean"],
        "max_iter": [COUNT],
        "early_stopping": ["boolean"],
        "n_iter_no_change": [COUNT],
    }

    def _make_rule(self, n_columns: int) -> ClassicRule:
        patience = self.n_iter_no_change if self.early_stopping else None
        return ClassicRule(n_columns, self.alpha, self.two_step, self.max_iter, patience)

    def _judge(self, rule: ClassicRule, decisions: np.ndarray, rounds: Rounds) -> Selection:
        history, hits, weak = rounds["importance_history"], rounds["hits"], decisions == TENTATIVE
        to_beat = max(np.median(rounds["shadow_history"][:, 2]), 0)
        weak[weak] = np.median(history[:, weak], axis=0) > to_beat
        played = np.count_nonzero(~np.isnan(history), axis=0)
        reasons = self._describe_hits(hits, played)
        return self._rank(decisions, rounds, weak, reasons, -hits / played, {"rounds": played})
