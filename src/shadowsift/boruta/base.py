"""What the three Boruta selectors share."""

import copy
import sys
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from shadowsift.boruta.importance import ForestImportance, ImportanceSource, ModelImportance
from shadowsift.boruta.rounds import CONFIRMED, REJECTED, TENTATIVE, Game, Record, Round, Rule, play
from shadowsift.effects import Leads, with_effects_later
from shadowsift.estimator import Fittable, with_parameters
from shadowsift.estimator.parameters import AUTO, COUNT, ImportanceGetter
from shadowsift.runtime import limits
from shadowsift.runtime.backends import start_executor
from shadowsift.runtime.cluster import count_waiters
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.progress import Progress
from shadowsift.runtime.threads import one_blas_thread
from shadowsift.selection import Selection
from shadowsift.selection.result import Rounds
from shadowsift.selector import Selector
from shadowsift.selector.kinds import ModelSelector
from shadowsift.stats.samplers import NullSampler, ShuffledApart
from shadowsift.table import RowValues, Table, TableLike, Target
from shadowsift.table.dependence import examine_rows
from shadowsift.trees.forest import count_jobs

type Turn = tuple[ForestImportance | ModelImportance, NullSampler]
_DECISIONS = np.array(["rejected", "tentative", "confirmed"])


class Setup(NamedTuple):
    turns: list[Turn]
    rule: Rule
    for_effects: Leads | Target  # the published rules have only their target
    played: Sequence[Round] = ()


class _BorutaPyOutput:
    """BorutaPy's options. Not a scikit-learn class, so `set_output` wraps the inner call only."""

    support_: np.ndarray
    support_weak_: np.ndarray

    def transform(self, X: TableLike, weak: bool = False, return_df: bool = False) -> Any:
        """The selected columns of `X`, and with `weak` those of `support_weak_` too.

        A data frame stays a data frame; `return_df` makes one of an array.
        """
        check_is_fitted(self)
        selector: BaseEstimator = copy.copy(self)
        selector.support_ = self.support_ | self.support_weak_ if weak else self.support_
        reduced = Selector.transform(selector, X)
        if return_df and isinstance(X, pd.DataFrame):
            return X.iloc[:, selector.support_]  # its own names, even after a fit on X.values
        if return_df and isinstance(reduced, np.ndarray):
            return pd.DataFrame(reduced, columns=selector.get_feature_names_out())
        return reduced

    def fit_transform(
        self: Any,
        X: TableLike,
        y: RowValues | None = None,
        weak: bool = False,
        return_df: bool = False,
        **options: Any,
    ) -> Any:
        """`fit`, with any `sample_weight`, `groups` and `time`, and then `transform`."""
        return self.fit(X, y, **options).transform(X, weak, return_df)


@with_parameters
class BorutaBase(_BorutaPyOutput, ModelSelector):
    """A subclass supplies the rule, and words its verdict.

    It declares `random_state` and `verbose` too, which `Boruta` has in BorutaPy's positions.
    """

    estimator: Fittable | None = None
    _: KW_ONLY
    n_estimators: int | str | None = "auto"
    importance_getter: ImportanceGetter = "auto"

    __metadata_request__transform: ClassVar = {"weak": UNUSED, "return_df": UNUSED}
    _parameter_constraints: ClassVar = {"n_estimators": [COUNT, AUTO, None]}

    def _select(self, X: TableLike, table: Table, target: Target, seed: int) -> Selection:
        n_jobs = count_jobs(self.n_jobs, self.estimator)
        # Idle threads of BLAS spin, and would take the cores from ours.
        with one_blas_thread(), Executor(n_jobs) as threads:
            turns, rule, leads, played = self._set_up(table, target, seed, threads)
        game, side_by_side = Game(turns, seed), turns[0][0].side_by_side
        history_bytes = 16 * rule.safe_rounds * table.n_columns  # as a list, and as an array
        limits.require_memory(history_bytes, "The record of rounds", "Use fewer columns.")
        record = Record(table.n_columns, getattr(self, "perc", 100))
        with (
            start_executor(count_waiters(n_jobs, table.cluster), holder=table.cluster) as executor,
            Progress(type(self).__name__, rule.max_rounds, enabled=not self.verbose) as progress,
        ):
            play(
                rule,
                record,
                game,
                executor,
                side_by_side,
                partial(self._show, rule, progress),
                played,
            )
        self.n_iter_ = record.n_rounds
        rounds = Rounds(
            importance_history=np.array(record.importances),
            shadow_history=np.array(record.shadows),
            hits=record.hits,
            decided_at=record.decided_at,
        )
        selection = self._judge(rule, record.decisions, rounds)
        del turns, game, executor  # the forest's memory makes room for the effects
        limits.release_memory(table.n_rows * table.n_columns)
        if isinstance(leads, Leads):
            leads = replace(leads, partners=self._partners(rule, selection))
        return with_effects_later(selection, table, leads)

    def _make_rule(self, n_columns: int) -> Rule:
        raise NotImplementedError

    def _set_up(self, table: Table, target: Target, seed: int, threads: Executor) -> Setup:
        # False is the default of the published rules, where it must not contradict `time`.
        target = examine_rows(table, target, target.rows.periods is not None or self.time_ordered)
        self.dependence_ = target.rows.describe()
        source = ImportanceSource(self.estimator, self.n_estimators, self.importance_getter)
        importance = source.prepare(table, target, seed, threads)
        turns: list[Turn] = [(importance, ShuffledApart(importance.shuffler()))]
        return Setup(turns, self._make_rule(table.n_columns), target)

    def _partners(self, rule: Any, selection: Selection) -> dict[int, int] | None:
        """For `Leads`, if the rule has tested pairs."""
        return None

    def _judge(self, rule: Any, decisions: np.ndarray, rounds: Rounds) -> Selection:
        """Call `_rank` with the rule's reasons and evidence."""
        raise NotImplementedError

    def _show(self, rule: Rule, progress: Progress, record: Record) -> None:
        counts = self._describe_state(rule, record)
        progress.update(record.n_rounds, counts)
        if self.verbose:
            line = f"Round {record.n_rounds} of {rule.max_rounds}"
            print(f"{line}: {counts}" if self.verbose > 1 else line, file=sys.stderr)

    def _describe_state(self, rule: Rule, record: Record) -> str:
        rejected, tentative, confirmed = np.bincount(record.decisions + 1, minlength=3)
        return f"{confirmed} confirmed, {tentative} tentative, {rejected} rejected"

    def _rank(
        self,
        decisions: np.ndarray,
        rounds: Rounds,
        weak: np.ndarray,
        reasons: np.ndarray,
        order_of_rest: np.ndarray,
        evidence: dict[str, np.ndarray],
        **details: Any,
    ) -> Selection:
        """Rank confirmed columns 1, `weak` ones 2, and the rest by rising `order_of_rest`."""
        confirmed = (decisions == CONFIRMED) | self._is_given
        scores = np.nanmean(rounds["importance_history"], axis=0)
        rest = np.flatnonzero(~confirmed & ~weak)
        rest = rest[np.lexsort((-scores[rest], order_of_rest[rest], decisions[rest] != TENTATIVE))]
        ranking = np.where(confirmed, 1, 2)
        ranking[rest] = np.arange(len(rest)) + (3 if weak.any() else 2)
        self.support_weak_ = weak
        return self._selection(
            confirmed,
            scores,
            reasons,
            ranking=ranking,
            decisions=_DECISIONS[decisions - REJECTED],
            evidence={"hits": rounds["hits"], **evidence},
            rounds=rounds,
            **details,
        )

    def _describe_hits(self, hits: np.ndarray, rounds: np.ndarray) -> np.ndarray:
        """For each column, its `hits` out of its `rounds` in words."""
        keys, inverse = np.unique(hits * (self.n_iter_ + 1) + rounds, return_inverse=True)
        counts = (divmod(key, self.n_iter_ + 1) for key in keys.tolist())
        words = [f"beat the shadows in {won} of {played} rounds" for won, played in counts]
        return np.array(words, dtype=object)[inverse]
