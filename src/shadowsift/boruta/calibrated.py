"""Boruta with a limit on false picks."""

import math
from dataclasses import KW_ONLY, replace
from itertools import repeat, takewhile
from numbers import Real
from typing import ClassVar

import numpy as np

from shadowsift.boruta.base import BorutaBase, Setup, Turn
from shadowsift.boruta.evidence import gather_evidence, join_evidence
from shadowsift.boruta.importance import ForestImportance, ImportanceSource
from shadowsift.boruta.reasons import explain, explain_empty
from shadowsift.boruta.rounds import TENTATIVE, Game, Record, Rule
from shadowsift.boruta.rules import CalibratedRule, plan_looks
from shadowsift.effects import Leads
from shadowsift.estimator import Randomness, with_parameters
from shadowsift.estimator.parameters import AUTO, COUNT, Interval
from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor
from shadowsift.selection import Selection
from shadowsift.selection.result import Rounds
from shadowsift.stats.given.preparation import with_given
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.samplers import ShuffledTogether
from shadowsift.table import BinnedTable, ColumnChoice, Table, Target, bin_table
from shadowsift.table.inside import Insides
from shadowsift.trees.engine import Budget

# The starting share of the error rate for importances. Our forest seldom finds what the tests miss.
_FOREST_SHARE, _MODEL_SHARE = 0.02, 0.4
# A quarter of the usual trees, and of a tall table two samples, since the mean of rounds counts.
_BUDGET = Budget(root_turns=5, most_samples=2)


@with_parameters
class CalibratedBoruta(BorutaBase):
    """Confirms relevant columns so that, on average, at most a share `fdr` of them are noise.

    A column is relevant if the target depends on it alone, or if it changes the effect of another.
    Each is tested for several shapes of effect, for interactions, and by its importance against
    the shadows. Benjamini-Hochberg draws the line. Copied rows, groups and series are allowed for.

    The target may be a survival time, or several columns with gaps. A column is then confirmed if
    it matters to any of them, and `summary()` names those under `targets`.

    Parameters
    ----------
    estimator, n_estimators
        As for `Boruta`.
    given : list, default=None
        Columns to adjust for, as for every `Selector`. They have no p-values.
    fdr : float, default=0.05
        The false discovery rate to hold.
    n_rounds : int or "auto", default="auto"
        "auto" plays up to 3 / `fdr`, and stops once no verdict hangs on the importances. A number
        is played in full. Fewer than 1 / `fdr` could not confirm a lone column by its importance.
    time_ordered : bool or "auto", default="auto"
        As for every `Selector`.
    importance_getter, keep, min_features, task, categorical_features, n_jobs, random_state, verbose
        As for every `Selector`.

    Attributes
    ----------
    p_values_, q_values_ : ndarray of shape (n_features,)
        A column is confirmed if its q-value is at most `fdr`.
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

    _: KW_ONLY
    given: ColumnChoice = None
    fdr: float = 0.05
    n_rounds: int | str = "auto"
    random_state: Randomness = None
    verbose: int = 0

    _parameter_constraints: ClassVar = {
        "fdr": [Interval(Real, 0, 1, closed="neither")],
        "n_rounds": [COUNT, AUTO],
    }

    def _validate_params(self) -> None:
        super()._validate_params()
        least = math.ceil(1 / self.fdr - 1e-9)
        if not isinstance(self.n_rounds, str) and self.n_rounds < least:
            raise ValueError(
                f"n_rounds={self.n_rounds} gives too few shadows to confirm a column at "
                f"fdr={self.fdr}. Use at least {least} rounds, or 'auto'."
            )

    def _set_up(self, table: Table, target: Target, seed: int, threads: Executor) -> Setup:
        parts = self._examine_parts(table, target)
        binned = bin_table(table, threads, with_places=True)
        fitted, turns = self._take_turns(table, binned, parts, seed, threads)
        looks, importance = self._plan_looks(len(turns)), turns[0][0]
        # On a small table the tests are mostly Python, which leaves a core for the first rounds.
        n_early = looks[0] if importance.side_by_side and table.cluster is None else 0
        early = zip(range(n_early), repeat(np.arange(table.n_columns)))
        insides, baselines, evidence = Insides(table), {}, {}
        with threads.meanwhile(Game(turns, seed).play_round, early) as played:
            for name, part in parts.items():
                outcomes = fitted.pop(name, None) or Outcome.versions_of(part, binned)
                evidence[name] = gather_evidence(binned, part, outcomes, threads, insides)
                baselines[name] = outcomes[0].baseline if part.given else None
                del outcomes
        limits.release_memory(binned.codes.size)
        share = _FOREST_SHARE if isinstance(importance, ForestImportance) else _MODEL_SHARE
        if not all(map(_has_fair_shadows, parts.values())):
            share = 0
        rule = CalibratedRule(looks, self.fdr, join_evidence(evidence), share)
        told = rule.evidence.clearest_targets(self.fdr) or [*parts]
        leads = Leads(
            {name: parts[name] for name in told}, {name: baselines[name] for name in told}, insides
        )
        return Setup(turns, rule, leads, played)

    def _take_turns(
        self,
        table: Table,
        binned: BinnedTable,
        parts: dict[str, Target],
        seed: int,
        threads: Executor,
    ) -> tuple[dict[str, list[Outcome]], list[Turn]]:
        """The outcomes whose baselines were needed, and no more turns than there can be rounds."""
        model = self.estimator, self.n_estimators, self.importance_getter
        source, most = ImportanceSource(*model, _BUDGET, on_scores=True), self._plan_looks(1)[-1]
        fitted, turns, codes = {}, list[Turn](), replace(binned, places=None)
        for name, part in takewhile(lambda _: len(turns) < most, parts.items()):
            if part.given:
                fitted[name] = Outcome.versions_of(part, binned)
            baselines = [own.baseline for own in fitted.get(name, ())] or [None]
            for baseline in baselines[: most - len(turns)]:
                importance = source.prepare(table, part, seed, threads, codes, baseline)
                risks = None if baseline is None else baseline.predictor
                turns.append((importance, ShuffledTogether(importance.shuffler(risks), seed)))
        return fitted, turns

    def _plan_looks(self, n_turns: int) -> list[int]:
        if isinstance(self.n_rounds, str):
            return plan_looks(self.fdr, n_turns)
        return [int(self.n_rounds)]

    def _partners(self, rule: CalibratedRule, selection: Selection) -> dict[int, int]:
        return rule.evidence.find_partners(
            selection.selected, selection.evidence["evidence"] == "pair"
        )

    def _examine_parts(self, table: Table, target: Target) -> dict[str, Target]:
        """Each target with its rows and the given columns."""
        parts = {name: self._examine_rows(table, part) for name, part in target.parts.items()}
        whole = replace(target, rows=next(iter(parts.values())).rows)
        given = with_given(whole, table, np.flatnonzero(self._is_given)).given
        parts = {name: replace(part, given=given) for name, part in parts.items()}
        self.dependence_ = max((part.describe_rows() for part in parts.values()), key=len)
        return parts

    def _describe_state(self, rule: Rule, record: Record) -> str:
        if record.decided_at.any():  # only in the last round
            return super()._describe_state(rule, record)
        leading = np.count_nonzero(2 * record.hits > record.n_rounds)
        return f"{leading} ahead of the shadows, {len(record.hits) - leading} behind"

    def _judge(self, rule: CalibratedRule, decisions: np.ndarray, rounds: Rounds) -> Selection:
        log_p, q_values, _ = rule.evidence.combined
        reasons, details = explain(rule.evidence, decisions, self.fdr, self._names)
        p_values, q_values = np.where(self._is_given, np.nan, [np.exp(log_p), q_values])
        return self._rank(
            decisions,
            rounds,
            decisions == TENTATIVE,
            reasons,
            log_p,
            {"p_value": p_values, "q_value": q_values, **details},
            strengths=-log_p,
            if_empty=explain_empty(reasons, self._names),
            fdr=float(self.fdr),
        )


def _has_fair_shadows(target: Target) -> bool:
    """Or else importances are no evidence."""
    if target.given is None:
        return target.rows.periods is None  # no shadow matches both a series' runs and its seasons
    # A shuffle can keep one risk of each row, but not several, nor an unknown one, nor the groups.
    return (
        target.rows.are_independent and target.n_strata <= 2 and bool(target.given.is_known.all())
    )
