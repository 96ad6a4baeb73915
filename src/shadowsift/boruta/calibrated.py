"""Boruta with a limit on false picks."""

import math
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, ClassVar

import numpy as np

from shadowsift import limits
from shadowsift.binning import bin_table
from shadowsift.boruta.base import BORUTA_CONSTRAINTS, BorutaBase
from shadowsift.boruta.evidence import gather_evidence
from shadowsift.boruta.reasons import FROM_CHANCE, explain
from shadowsift.boruta.rounds import TENTATIVE, Record
from shadowsift.boruta.rules import CalibratedRule
from shadowsift.boruta.scorers import ForestScorer, Scorer, make_scorer
from shadowsift.native.threads import Inline
from shadowsift.sklearn_private import Interval, StrOptions
from shadowsift.table import Table, Target

# The starting share of the error rate for importances. Our forest seldom finds what the tests miss.
_FOREST_SHARE, _MODEL_SHARE = 0.02, 0.4


class CalibratedBoruta(BorutaBase):
    """Confirms relevant columns so that, on average, at most a share `fdr` of them are noise.

    A column is relevant if the target depends on it alone, or if it changes the effect of another.
    Each is tested for several shapes of effect, for interactions, and by its importance against
    the shadows. Benjamini-Hochberg draws the line. Copied rows, groups and series are allowed for.

    Parameters
    ----------
    estimator : estimator or None, default=None
        The source of importance. None is `Forest()`; any other model is cloned and fitted.
    n_estimators : int, "auto" or None, default="auto"
        Trees in each round, in place of the estimator's own number, which None keeps.
    fdr : float, default=0.05
        The false discovery rate to hold.
    n_rounds : int or "auto", default="auto"
        "auto" is 3 / `fdr`. Fewer than 1 / `fdr` could not confirm a lone column.
    importance_getter : "auto", "shap", str or callable, default="auto"
        How to read importances from an outside estimator: "shap" for XGBoost, LightGBM and
        CatBoost, an attribute path, or a function of `(model)`, `(model, X)` or `(model, X, y)`.
    time_ordered : bool or "auto", default="auto"
        True says that the rows are a series, and False that their order means nothing. "auto"
        takes them for one if `fit` is given `time`, or if neighbouring rows are alike.
    keep, min_features, task, categorical_features, n_jobs, random_state, verbose
        As for every selector.

    Attributes
    ----------
    p_values_, q_values_ : ndarray of shape (n_features,)
        A column is confirmed if its q-value is at most `fdr`.
    dependence_ : str
        How the rows belong together, as far as that was allowed for; empty if they do not.
    support_weak_ : ndarray of shape (n_features,)
        Tentative columns: not confirmed, but with a hit in the rounds that Greedy would play, or of
        use to a model only beside a related column.
    ranking_, scores_, hits_, decided_at_, n_iter_, importance_history_, shadow_history_
        As for `Boruta`.

    Examples
    --------
    >>> import numpy as np
    >>> from shadowsift import CalibratedBoruta
    >>> X = np.random.default_rng(0).normal(size=(500, 20))
    >>> y = (X[:, 3] > 0) != (X[:, 7] > 0)
    >>> CalibratedBoruta(fdr=0.01, random_state=0).fit(X, y).get_support(indices=True)
    array([3, 7])
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **BORUTA_CONSTRAINTS,
        "fdr": [Interval(Real, 0, 1, closed="neither")],
        "n_rounds": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"})],
    }
    _calibrated = True

    def __init__(
        self,
        estimator: Any = None,
        *,
        n_estimators: int | str | None = "auto",
        fdr: float = 0.05,
        n_rounds: int | str = "auto",
        importance_getter: Any = "auto",
        time_ordered: bool | str = "auto",
        keep: Any = None,
        min_features: int = 0,
        task: str = "auto",
        categorical_features: Any = "auto",
        n_jobs: int | None = -1,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.fdr = fdr
        self.n_rounds = n_rounds
        self.importance_getter = importance_getter
        self.time_ordered = time_ordered
        self.keep = keep
        self.min_features = min_features
        self.task = task
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def _check_rule(self) -> None:
        least = math.ceil(1 / self.fdr - 1e-9)
        if not isinstance(self.n_rounds, str) and self.n_rounds < least:
            raise ValueError(
                f"n_rounds={self.n_rounds} gives too few shadows to confirm a column at "
                f"fdr={self.fdr}. Use at least {least} rounds, or 'auto'."
            )

    def _set_up(
        self, table: Table, target: Target, seed: int, threads: Inline
    ) -> tuple[Scorer, CalibratedRule]:
        binned = bin_table(table, threads, with_places=True)
        evidence = gather_evidence(binned, target, threads)
        binned = replace(binned, places=None)
        limits.release_memory(binned.codes.size)
        scorer = make_scorer(self, table, target, seed, threads, True, binned)
        auto = math.ceil(3 / self.fdr - 1e-9)
        n_rounds = auto if isinstance(self.n_rounds, str) else int(self.n_rounds)
        share = _FOREST_SHARE if isinstance(scorer, ForestScorer) else _MODEL_SHARE
        if target.rows.periods is not None:
            share = 0  # no shadow of a series matches both its runs and its seasons
        return scorer, CalibratedRule(n_rounds, self.fdr, evidence, share)

    def _judge(self, rule: CalibratedRule, record: Record) -> None:
        log_p, self.q_values_, _ = rule.combined
        self.p_values_, self._strengths = np.exp(log_p), -log_p
        kinds, reasons = explain(
            rule.evidence, rule.combined, record.decisions, self.fdr, self._names
        )
        self._report(
            record,
            record.decisions == TENTATIVE,
            reasons,
            log_p,
            p_value=self.p_values_,
            q_value=self.q_values_,
            evidence=kinds,
        )

    def _if_empty(self) -> str:
        held_back = self._reasons[[reason.endswith(FROM_CHANCE) for reason in self._reasons]]
        if not len(held_back):
            return super()._if_empty()
        name = self._names[self._reasons == held_back[0]][0]
        return (
            f"{name!r} would pass on independent rows, but {held_back[0]}. That takes more groups, "
            "or a longer series."
        )
