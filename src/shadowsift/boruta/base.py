"""What the three Boruta selectors share."""

import copy
import sys
from collections.abc import Callable, Iterable
from functools import partial
from numbers import Integral, Real
from operator import itemgetter
from typing import Any, ClassVar, Self

import joblib
import numpy as np
import pandas as pd
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from shadowsift import limits
from shadowsift.boruta.rounds import CONFIRMED, REJECTED, TENTATIVE, Record, Round, Rule, play
from shadowsift.boruta.scorers import Scorer, make_scorer
from shadowsift.estimator import SHARED_CONSTRAINTS, draw_seed
from shadowsift.forest.forest import count_jobs
from shadowsift.native.threads import Inline, Threads
from shadowsift.selector import Selector
from shadowsift.selector.progress import Progress
from shadowsift.sklearn_private import Interval, StrOptions
from shadowsift.streaming.cluster import Cluster
from shadowsift.streaming.frames import takes_partitions
from shadowsift.streaming.remote import is_remote, start_beside
from shadowsift.table import Table, Target
from shadowsift.table.dependence import examine_rows

BORUTA_CONSTRAINTS: dict[str, list[Any]] = {
    **SHARED_CONSTRAINTS,
    "alpha": [Interval(Real, 0, 1, closed="right")],
    "importance_getter": [str, callable],
    "n_estimators": [Interval(Integral, 1, None, closed="left"), StrOptions({"auto"}), None],
    "perc": [Interval(Real, 0, 100, closed="right")],
}
_DECISIONS = np.array(["rejected", "tentative", "confirmed"])


class _BorutaPyOutput:
    """BorutaPy's options. Not a scikit-learn class, so `set_output` wraps the inner call only."""

    support_: np.ndarray
    support_weak_: np.ndarray

    def transform(self, X: Any, weak: bool = False, return_df: bool = False) -> Any:
        """The selected columns of `X`, and with `weak` those of `support_weak_` too.

        A data frame stays a data frame; `return_df` makes one of an array.
        """
        check_is_fitted(self)
        selector: Any = copy.copy(self)
        selector.support_ = self.support_ | self.support_weak_ if weak else self.support_
        reduced = Selector.transform(selector, X)
        if return_df and isinstance(X, pd.DataFrame):
            return X.iloc[:, selector.support_]  # its own names, even after a fit on X.values
        if return_df and isinstance(reduced, np.ndarray):
            return pd.DataFrame(reduced, columns=selector.get_feature_names_out())
        return reduced

    def fit_transform(
        self: Any,
        X: Any,
        y: Any = None,
        weak: bool = False,
        return_df: bool = False,
        **options: Any,
    ) -> Any:
        """`fit`, with any `sample_weight`, `groups` and `time`, and then `transform`."""
        return self.fit(X, y, **options).transform(X, weak, return_df)


class BorutaBase(_BorutaPyOutput, Selector):
    """A subclass supplies the rule, and words its verdict."""

    __metadata_request__transform: ClassVar = {"weak": UNUSED, "return_df": UNUSED}
    _calibrated = False

    estimator: Any
    n_estimators: int | str | None
    importance_getter: Any
    time_ordered: bool | str
    n_jobs: int | None
    random_state: Any
    verbose: int

    @takes_partitions
    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Decide on every column of `X`.

        `groups` names the subject that each row comes from, and `time` its date or period.
        """
        table = self._read_table(X)
        self._check_rule()
        target = self._read_target(y, table, sample_weight, groups, time)
        seed = draw_seed(self.random_state)
        record = Record(table.n_columns, getattr(self, "perc", 100))
        if is_remote(table):
            cluster = table.values.cluster
            prepared = start_beside(table, partial(self._prepare, target, seed))
            scorer = cluster.submit(itemgetter(0), prepared)
            rule, self.dependence_ = cluster.result(cluster.submit(itemgetter(1, 2), prepared))
        else:
            cluster = Cluster.active(self.n_jobs)
            scorer, rule, self.dependence_ = self._prepare(target, seed, table)
        if cluster is None:
            self._play_here(rule, record, scorer)
        else:
            self._play_on(cluster, rule, record, scorer)
        self.n_iter_ = record.n_rounds
        self.hits_ = record.hits
        self.decided_at_ = record.decided_at
        self.importance_history_ = np.array(record.importances)
        self.shadow_history_ = np.array(record.shadows)
        self._judge(rule, record)
        return self

    def plot(self, ax: Any = None, kind: str = "importance") -> Any:
        """Draw each column's "importance" against the shadows, or the "decisions" by round."""
        from shadowsift.plots import plot_selector

        check_is_fitted(self)
        return plot_selector(self, ax, kind=kind)

    def _check_rule(self) -> None:
        """Refuse parameters that do not fit together, before any work."""

    def _make_rule(self, n_columns: int) -> Rule:
        raise NotImplementedError

    def _set_up(
        self, table: Table, target: Target, seed: int, threads: Inline
    ) -> tuple[Scorer, Rule]:
        return make_scorer(self, table, target, seed, threads), self._make_rule(table.n_columns)

    def _judge(self, rule: Any, record: Record) -> None:
        """Call `_report` with the rule's reasons and evidence."""
        raise NotImplementedError

    def _prepare(self, target: Target, seed: int, table: Table) -> tuple[Scorer, Rule, str]:
        """This runs beside the table, maybe on a cluster, so it returns `dependence_` too."""
        # False is the default of the published rules, where it must not contradict `time`.
        named = target.rows.periods is not None and not self._calibrated
        target = examine_rows(table, target, named or self.time_ordered)
        with Threads(count_jobs(self.n_jobs, self.estimator)) as threads:
            return *self._set_up(table, target, seed, threads), target.rows.describe()

    def _play_here(self, rule: Rule, record: Record, scorer: Scorer) -> None:
        def score(numbers: range, active: np.ndarray) -> Iterable[Round]:
            if scorer.side_by_side:
                return threads.map(lambda n: scorer(n, active, Inline(threads.stop)), numbers)
            return (scorer(number, active, threads) for number in numbers)

        with Threads(count_jobs(self.n_jobs, self.estimator)) as threads:
            self._play(rule, record, score, threads.count if scorer.side_by_side else 1)

    def _play_on(self, cluster: Cluster, rule: Rule, record: Record, scorer: Any) -> None:
        """Each round is a task. `scorer` may be a future."""

        def score(numbers: range, active: np.ndarray) -> Iterable[Round]:
            return cluster.map(partial(_score_round, active), scorer, numbers)

        with cluster:
            self._play(rule, record, score, cluster.count_threads())

    def _play(
        self,
        rule: Rule,
        record: Record,
        score: Callable[[range, np.ndarray], Iterable[Round]],
        lookahead: int,
    ) -> None:
        history_bytes = 16 * rule.safe_rounds * len(record.hits)  # as a list, and as an array
        limits.require_memory(history_bytes, "The record of rounds", "Use fewer columns.")

        def report(record: Record) -> None:
            rejected, tentative, confirmed = np.bincount(record.decisions + 1, minlength=3)
            counts = f"{confirmed} confirmed, {tentative} tentative, {rejected} rejected"
            if self._calibrated and record.n_rounds < rule.max_rounds:
                leading = np.count_nonzero(2 * record.hits > record.n_rounds)
                counts = f"{leading} ahead of the shadows, {tentative - leading} behind"
            progress.update(record.n_rounds, counts)
            if self.verbose:
                line = f"Round {record.n_rounds} of {rule.max_rounds}"
                print(f"{line}: {counts}" if self.verbose > 1 else line, file=sys.stderr)

        with Progress(type(self).__name__, rule.max_rounds, enabled=not self.verbose) as progress:
            play(rule, record, score, lookahead, report)

    def _report(
        self,
        record: Record,
        weak: np.ndarray,
        reasons: Any,
        order_of_rest: np.ndarray,
        **evidence: np.ndarray,
    ) -> None:
        """Rank confirmed columns 1, `weak` ones 2, and the rest by rising `order_of_rest`."""
        confirmed = record.decisions == CONFIRMED
        scores = np.nanmean(self.importance_history_, axis=0)
        rest = np.flatnonzero(~confirmed & ~weak)
        rest = rest[
            np.lexsort((-scores[rest], order_of_rest[rest], record.decisions[rest] != TENTATIVE))
        ]
        ranking = np.where(confirmed, 1, 2)
        ranking[rest] = np.arange(len(rest)) + 2 + weak.any()
        self.support_weak_ = weak
        self._conclude(
            confirmed,
            scores,
            reasons,
            ranking=ranking,
            decisions=_DECISIONS[record.decisions - REJECTED],
            evidence={"hits": record.hits, **evidence},
        )

    def _describe_hits(self, rounds: np.ndarray) -> np.ndarray:
        """For each column, its hits out of its `rounds` in words."""
        keys, inverse = np.unique(self.hits_ * (self.n_iter_ + 1) + rounds, return_inverse=True)
        counts = (divmod(key, self.n_iter_ + 1) for key in keys.tolist())
        words = [f"beat the shadows in {hits} of {played} rounds" for hits, played in counts]
        return np.array(words, dtype=object)[inverse]


def _score_round(active: np.ndarray, scorer: Scorer, number: int) -> Round:
    with joblib.parallel_config("threading"):  # for an outside model that uses joblib itself
        return scorer(number, active, Inline())
