"""The calibrated rule's tests that need no model: of columns alone, in pairs, and beside others."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shadowsift.boruta.inside import PART_SHARES, examine_insides
from shadowsift.effects.partners import FALSE_PARTNERS
from shadowsift.runtime import limits
from shadowsift.runtime.executor import Executor
from shadowsift.runtime.progress import Progress
from shadowsift.stats import pairs
from shadowsift.stats.additive import AdditiveModel
from shadowsift.stats.censoring import censoring_discounts
from shadowsift.stats.columns import ColumnTests, examine_columns, shape_shares, starting_shares
from shadowsift.stats.kernels.shapes import BEND, SHAPES, TREND
from shadowsift.stats.kin import find_kin
from shadowsift.stats.multiple import BALLOTS, Combined, combine_tests
from shadowsift.stats.outcome import Outcome
from shadowsift.stats.remainder import examine_remainder
from shadowsift.table import BinnedTable, Quantity, Rows, Survival, Target
from shadowsift.table.inside import Insides

# Starting shares of the error rate, beside those of the shapes.
_SPREAD_SHARE, _PAIR_SHARE = 0.03, 0.05
_ON_REMAINDER = 0.4  # under half, since the plain tests find most effects
CONFIRMING_RATE = 0.05  # fixed, so that no q-value depends on the caller's `fdr`
# A column keeps the p-value with which it enters the model, and each new remainder is another look
# at the others. So entering takes more than confirming, and the looks have a price.
_ENTRY_RATE, _PRICE_OF_LOOKS = 0.01, 1.25
# A step is a pass over the table. With more entries, or fewer rows to each, the fit follows noise.
_MAX_STEPS, _ENTRIES_PER_STEP, _MAX_ENTRIES, _ROWS_PER_ENTRY = 6, 12, 48, 8
_LOG_P_OF_A_BEND = -6  # p = 0.0025: of 48 straight effects, hardly one is fitted as a curve


class Test(NamedTuple):
    kind: str  # as `summary()` names it
    repeats: int | None = None  # the test that this one repeats on the remainder
    partners: np.ndarray | None = None


@dataclass(frozen=True)
class Evidence:
    """`log_p` is (columns, tests), plainest test first, and NaN where a test does not apply."""

    tests: list[Test]
    log_p: np.ndarray
    shares: np.ndarray
    if_independent: np.ndarray  # with an obstacle: q-values alone, were the rows independent
    may_cancel: np.ndarray  # explains the remainder, but perhaps only the noise of fitted columns
    kin: np.ndarray  # the discovery that each column is most related to, or -1
    obstacle: str  # why a column may pass only `if_independent`
    is_determined: np.ndarray  # the given columns and what they determine, which are not tested
    parts: dict[str, Evidence] = field(default_factory=dict)  # of several targets: a test for each

    @cached_property
    def combined(self) -> Combined:
        # A target with many discoveries must not take the share of one with few.
        return combine_tests(self.log_p, self.shares, 0 if self.parts else BALLOTS)

    def clearest_targets(self, fdr: float) -> list[str]:
        """Of several targets, those that are the clearest of some column that may be confirmed."""
        if not self.parts:
            return []
        hopeful = self.log_p[self.combined.q_values <= 2 * fdr, : len(self.parts)]
        return [[*self.parts][at] for at in np.unique(np.nan_to_num(hopeful).argmin(axis=1))]

    def best_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """For each column, the log p-value of its clearest interaction, and the partner in it."""
        columns = np.arange(len(self.log_p))
        found = [part.best_pairs() for part in self.parts.values()] + [
            (np.nan_to_num(self.log_p[:, at]), test.partners)
            for at, test in enumerate(self.tests)
            if test.partners is not None
        ]
        log_p, partners = map(np.array, zip(*found, (np.zeros(len(columns)), columns), strict=True))
        return log_p.min(axis=0), partners[log_p.argmin(axis=0), columns]

    def find_partners(
        self, chosen: np.ndarray, is_paired: np.ndarray | bool = False
    ) -> dict[int, int]:
        """Of the `chosen` columns that clearly have one, or are known to; the clearest first."""
        log_p, partners = self.best_pairs()
        is_clear = log_p < np.log(FALSE_PARTNERS / max(chosen.sum(), 1))
        columns = np.flatnonzero(chosen & (is_clear | is_paired))
        return {
            int(at): int(partners[at]) for at in columns[np.argsort(log_p[columns], kind="stable")]
        }

    def plus(self, tests: list[Test], log_p: np.ndarray, shares: np.ndarray | float) -> Evidence:
        log_p = np.column_stack([self.log_p, log_p])
        log_p[self.is_determined] = np.nan
        shares = np.append(self.shares, shares)
        return replace(self, tests=self.tests + tests, log_p=log_p, shares=shares)


def gather_evidence(
    binned: BinnedTable,
    target: Target,
    outcomes: list[Outcome],
    threads: Executor,
    insides: Insides | None = None,
    with_bar: bool = True,
) -> Evidence:
    """The `outcomes` are the versions of the target."""
    n_columns, first = binned.n_columns, outcomes[0]
    is_given, is_determined = np.zeros((2, n_columns), bool)
    if target.given is not None:
        is_given[target.given.columns], is_determined = True, target.given.is_determined
    with Progress("Testing columns", 2 + _MAX_STEPS, with_bar) as progress:
        alone = [examine_columns(binned, outcome, threads) for outcome in outcomes]
        log_p, if_independent = (np.hstack(part) for part in zip(*alone, strict=True))
        log_p[is_determined] = if_independent[is_determined] = np.nan
        shares, obstacle = starting_shares(outcomes), _obstacle(target.rows)
        evidence = Evidence(
            [Test(shape) for shape in SHAPES] * len(outcomes),
            log_p,
            shares,
            combine_tests(if_independent, shares).q_values if obstacle else np.ones(n_columns),
            np.zeros(n_columns, bool),
            np.full(n_columns, -1),
            obstacle,
            is_determined,
        )
        progress.update(1)
        remainder = first
        if first.is_whole and not first.by_class:
            evidence, remainder = _with_remainder(
                evidence, binned, first, alone[0], threads, progress
            )
        if insides is not None:
            log_p = examine_insides(insides, outcomes, ~is_determined, threads)
            if not np.isnan(log_p).all():
                shares = np.array([*PART_SHARES.values()])
                evidence = evidence.plus([*map(Test, PART_SHARES)], log_p, shares)
        if isinstance(target, Survival):
            evidence = _with_follow_up(
                evidence, binned, target, first, alone[0], remainder, threads
            )
            # Otherwise whatever shortens the follow-up would seem to damp a real effect.
            outcomes = [remainder]
        elif isinstance(target, Quantity):
            spread = first.with_values(np.abs(first.outputs[:, 0]))
            log_p = examine_columns(binned, spread, threads, trends_only=True).log_p[:, TREND]
            evidence = evidence.plus([Test("spread")], log_p, _SPREAD_SHARE)
        del remainder
        combined = evidence.combined
        found = combined.q_values <= CONFIRMING_RATE
        if 1 < n_columns <= pairs.MAX_COLUMNS:
            for outcome in outcomes:
                log_p, partners = pairs.examine_pairs(binned, outcome, found, is_given, threads)
                evidence = evidence.plus(
                    [Test("pair", partners=partners)], log_p, _PAIR_SHARE / len(outcomes)
                )
        limits.release_memory(binned.codes.size)
        leaders = _strongest(combined, found)[:_MAX_ENTRIES]
        return replace(evidence, kin=find_kin(binned, leaders, first.weights))


def join_evidence(parts: dict[str, Evidence]) -> Evidence:
    """Of whether a column matters to any of the targets, which share the error rate equally."""
    first, *others = found = list(parts.values())
    if not others:
        return first
    log_p = np.column_stack([part.combined.log_p for part in found])
    log_p[first.is_determined] = np.nan
    return replace(
        first,
        tests=[Test("target")] * len(found),
        log_p=log_p,
        shares=np.full(len(found), 1 / len(found)),
        if_independent=np.min([part.if_independent for part in found], axis=0) * len(found),
        may_cancel=np.any([part.may_cancel for part in found], axis=0),
        kin=np.max([part.kin for part in found], axis=0),
        obstacle=max(part.obstacle for part in found),
        parts=parts,
    )


def _with_follow_up(
    evidence: Evidence,
    binned: BinnedTable,
    target: Survival,
    outcome: Outcome,
    alone: ColumnTests,
    remainder: Outcome,
    threads: Executor,
) -> Evidence:
    """Take away what censoring explains, and add a test for effects that change over time."""
    so_far = np.where(evidence.is_determined, np.nan, evidence.combined.log_p)
    discounts = censoring_discounts(binned, target, outcome, so_far, threads)
    # A chi-square is about twice a log p-value, of which dependent rows have a share only.
    kept = np.nan_to_num(alone.log_p[:, TREND] / np.minimum(alone.if_independent[:, TREND], -1e-9))
    log_p = np.minimum(evidence.log_p + (discounts * np.minimum(kept, 1) / 2)[:, None], 0)
    evidence = replace(evidence, log_p=log_p)
    assert remainder.baseline is not None
    timing = remainder.with_baseline(remainder.baseline.of_timing(outcome.weights))
    log_p = examine_columns(binned, timing, threads, trends_only=True).log_p[:, TREND]
    return evidence.plus([Test("timing")], log_p, _SPREAD_SHARE)


def _with_remainder(
    plain: Evidence,
    binned: BinnedTable,
    outcome: Outcome,
    alone: ColumnTests,
    threads: Executor,
    progress: Progress,
) -> tuple[Evidence, Outcome]:
    """Strong columns hide weak ones. Fit them, a few at a time, and test what they leave."""
    room = min(_MAX_ENTRIES, int(outcome.n_rows) // _ROWS_PER_ENTRY)
    model, others = AdditiveModel(binned, outcome), np.ones(binned.n_columns, bool)
    log_p, may_cancel = alone.log_p.copy(), plain.may_cancel
    tests = [Test(shape, repeats=number) for number, shape in enumerate(SHAPES)]
    evidence, remainder = plain, outcome
    for step in range(_MAX_STEPS):
        combined = evidence.combined
        entering = _strongest(combined, combined.q_values <= _ENTRY_RATE)
        n_places = min(_ENTRIES_PER_STEP, room - len(model.columns))
        entering = entering[others[entering]][:n_places]
        if not len(entering):
            break
        model.add(entering)
        others[entering] = False
        shown = np.nan_to_num(np.fmin(log_p[model.columns], alone.log_p[model.columns]))
        beats_trend = shown[:, BEND:].min(axis=1) < shown[:, TREND]
        curved = beats_trend | (shown[:, BEND] < _LOG_P_OF_A_BEND)
        fit, remainder = model.fit(curved)
        found, may_cancel = examine_remainder(
            binned, others & ~plain.is_determined, fit, remainder, alone, threads
        )
        log_p[others] = found[others]
        evidence = replace(plain, shares=plain.shares * (1 - _ON_REMAINDER), may_cancel=may_cancel)
        evidence = evidence.plus(
            tests, log_p + np.log(_PRICE_OF_LOOKS), shape_shares(outcome) * _ON_REMAINDER
        )
        progress.update(2 + step)
    return evidence, remainder


def _obstacle(rows: Rows) -> str:
    if rows.periods is not None:
        return "the rows are too much like their neighbours"
    return "" if rows.groups is None else f"{len(np.unique(rows.groups)):,} groups are too few"


def _strongest(combined: Combined, chosen: np.ndarray) -> np.ndarray:
    columns = np.flatnonzero(chosen)
    return columns[np.argsort(combined.log_p[columns], kind="stable")]
